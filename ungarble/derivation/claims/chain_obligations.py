"""The obligations of a formula claim in one case, and their evidence."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Any

from ungarble.comparison.domain import Domain
from ungarble.comparison.obligation import Obligation, discharge
from ungarble.derivation.cases import ChoiceAssignment
from ungarble.derivation.claims.aggregation import Evidence, discharge_in_case
from ungarble.findings import Span, Verdict
from ungarble.ir.terms import TermMatrix, Value, get_entries


@dataclass(frozen=True)
class ClaimStep:
    """The ``obligation`` of one printed side, and the LaTeX of its expected value."""

    obligation: Obligation
    derived: str | None


@dataclass
class ChainObligations:
    """The steps of one chain in one case, with evidence for those that could not be built."""

    parts: list[ClaimStep | Evidence] = field(default_factory=list)
    target: Value | None = None  # the expected value of every side, if the claim specifies one
    label: Span | None = None
    unconfirmed: list[str] = field(default_factory=list)  # the LaTeX of sides that have no value


@dataclass
class Obligations:
    """The obligations of a claim in one case, by chain index."""

    chains: dict[int, ChainObligations] = field(default_factory=dict)
    domain: Domain = field(default_factory=Domain)
    derived: str | None = None  # the derived formula, as LaTeX
    target: Value | None = None  # the target of all chains, if they share one
    remark: str | None = None
    bindings: Mapping[str, Any] = field(default_factory=dict)  # the claim's local names

    def check_chain(
        self, chain_index: int, case: ChoiceAssignment, seed: int, *, trust_labels: bool
    ) -> Evidence:
        """Return the evidence on one chain; ``trust_labels`` ignores its unconfirmed sides."""
        chain = self.chains[chain_index]
        evidence = Evidence.aggregate_results(
            self._check_step(part, case, seed) if isinstance(part, ClaimStep) else part
            for part in chain.parts
        )
        if evidence.verdict is Verdict.HOLDS and chain.unconfirmed and not trust_labels:
            return build_undecided_evidence(
                f"the other sides agree, but ${chain.unconfirmed[0]}$ has no value in the "
                "derivation: if it is printed correctly, bind it with names="
            )
        return replace(
            evidence, fields=evidence.fields | {"reason": evidence.fields["reason"] or self.remark}
        )

    def _check_step(self, step: ClaimStep, case: ChoiceAssignment, seed: int) -> Evidence:
        obligation = replace(step.obligation, domain=self.domain)
        evidence = discharge_in_case(obligation, case, seed)
        fields = evidence.fields | {"derived": step.derived}
        if (witness := evidence.fields["witness"]) and witness.entry:
            entries = _find_wrong_entries(obligation, seed)
            if len(entries) == len(get_entries(obligation.left)) > 1:
                fields["reason"] = "the sides differ in every entry"
            elif len(entries) > 1:
                fields["reason"] = f"the sides differ in the entries {', '.join(entries)}"
        return Evidence(evidence.verdict, fields)


def _find_wrong_entries(obligation: Obligation, seed: int) -> list[str]:
    """Return the 1-based positions at which the matrices of ``obligation`` differ."""
    left, right = obligation.left, obligation.right
    assert isinstance(left, TermMatrix) and isinstance(right, TermMatrix)
    return [
        f"({row + 1}, {column + 1})"
        for row, column in product(*map(range, left.shape))
        if (actual := left.rows[row][column]) is not (expected := right.rows[row][column])
        and discharge(replace(obligation, left=actual, right=expected), seed=seed).witness
    ]


def build_undecided_evidence(reason: str) -> Evidence:
    return Evidence(Verdict.UNDECIDED, {"reason": reason})
