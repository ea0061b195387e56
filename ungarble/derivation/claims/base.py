"""The base class of all claims."""

from dataclasses import dataclass, field, replace
from typing import Any, Literal, get_args

from ungarble.call_site import CallSite, format_display_path
from ungarble.derivation.model import Model
from ungarble.derivation.quantity import Quantity
from ungarble.documents.anchoring.concatenated_text import LocatedText
from ungarble.documents.anchoring.locator import ClaimLocator, Excerpt
from ungarble.findings import Cause, Finding, Kind, Verdict
from ungarble.seeds import derive_seed

SearchDepth = Literal["none", "quick", "deep"]


@dataclass(frozen=True)
class ClaimContext:
    """The document and the run's options, for checking one claim."""

    locator: ClaimLocator
    search_depth: SearchDepth = "quick"
    run_seed: int = 0
    # Output: the names of the quantities that the claim's repaired texts read.
    repair_dependencies: set[str] = field(default_factory=set)

    def get_seed(self, id: str) -> int:
        """Return the deterministic seed for the claim ``id`` and ``run_seed``."""
        return derive_seed(f"{id} {self.run_seed}" if self.run_seed else id)


class Claim:
    """A unit of verification: declared without computation, and checked as one job or test."""

    kind: Kind = "formula"
    is_pending = False
    quantities: tuple[Quantity, ...] = ()  # those that it compares with an oracle

    def __init__(
        self,
        model: Model,
        id: str,
        excerpt: Excerpt | None = None,
        *,
        erratum: Cause | None = None,
        why: str | None = None,
        headline: bool = False,
    ) -> None:
        self.model = model
        self.id = id
        self.excerpt = excerpt
        self.erratum = erratum
        self.why = why
        self.headline = headline
        self.origin = CallSite.from_caller()
        self.eager_dependencies = frozenset(model.eager_dependencies)
        if erratum is not None and erratum not in get_args(Cause):
            causes = ", ".join(map(repr, get_args(Cause)))
            raise self.origin.build_error(f"erratum must be one of {causes}, not {erratum!r}")

    @property
    def has_oracle(self) -> bool:
        """Whether the claim's findings decide if its ``quantities`` are confirmed."""
        return bool(self.quantities)

    def compute_findings(self, context: ClaimContext) -> list[Finding]:
        """Return the claim's findings, reading the printed text through ``context.locator``."""
        raise NotImplementedError

    def build_finding(
        self, verdict: Verdict, located: LocatedText | None = None, **fields: Any
    ) -> Finding:
        """Build a finding at ``located``, or at the claim's call site if that is None."""
        defaults: dict[str, Any] = {"id": self.id, "kind": self.kind}
        if located:
            defaults |= {"file": located.file, "line": located.line}
            defaults |= {"span": located.span, "printed": located.text}
        else:
            defaults |= {"file": format_display_path(self.origin.file), "line": self.origin.line}
        return Finding(verdict=verdict, claim=self.id, **defaults | fields)

    def build_pending_finding(self, located: LocatedText | None) -> Finding:
        """Build the undecided finding for a placeholder claim."""
        reason = f"not yet checked: fill in the claim at {self.origin}"
        return self.build_finding(Verdict.UNDECIDED, located, reason=reason)

    def build_missing_finding(self, locator: ClaimLocator, **fields: Any) -> Finding:
        """Build the unreadable finding for a claim whose text is absent from the document."""
        reason = f"its text was not found in {format_display_path(locator.document.name)}"
        return self.build_finding(Verdict.UNREADABLE, reason=reason, **fields)

    def apply_erratum(self, finding: Finding, located: LocatedText) -> Finding:
        """Apply the recorded erratum to ``finding``; it is expected only if the text is
        unchanged.
        """
        if self.erratum is None:
            return finding
        if not located.unchanged:
            # OCR errors may hide an authors' typo, which --fix must not edit by default.
            cause = "cannot tell" if finding.is_fault and self.erratum != "scan" else finding.cause
            return replace(finding, mended=finding.verdict is Verdict.HOLDS, cause=cause)
        reason, why = finding.reason, self.why or finding.why
        if finding.verdict is Verdict.HOLDS:
            reason = f"it holds, yet {self.origin} records an erratum on this text"
        return replace(finding, expected=True, cause=self.erratum, why=why, reason=reason)
