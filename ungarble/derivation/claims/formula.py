"""Claims that a printed formula equals a derived expression, or is only notation."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from ungarble.call_site import CallSite
from ungarble.derivation.cases import ChoiceAssignment, to_string_tuple
from ungarble.derivation.claims.aggregation import Evidence, Options, iterate_claim_cases
from ungarble.derivation.claims.base import Claim, ClaimContext
from ungarble.derivation.claims.chain_obligations import ChainObligations, ClaimStep, Obligations
from ungarble.derivation.claims.correction import build_correction_repair
from ungarble.derivation.claims.formula_obligations import ParsedClaim
from ungarble.derivation.claims.lost_factor import propose_lost_factor
from ungarble.derivation.dependencies import track_dependencies
from ungarble.derivation.model import Model, NameResolver, canonicalize_name
from ungarble.documents.anchoring.concatenated_text import LocatedText
from ungarble.documents.anchoring.locator import Excerpt
from ungarble.findings import Finding, Repair, Span, Verdict
from ungarble.reader import Notation
from ungarble.repair import find_repairs
from ungarble.repair.problem import RepairCase, RepairProblem
from ungarble.seeds import derive_seed
from ungarble.semantics.scope import Scope


class NotationClaim(Claim):
    """Marks printed text as a definition or notation, which is skipped."""

    def __init__(
        self,
        model: Model,
        label: str,
        *,
        text: str | None = None,
        within: str | None = None,
        reason: str = "notation or a definition",
    ) -> None:
        super().__init__(model, label, Excerpt(label, CallSite.from_caller(), text, within))
        self.reason = reason

    def compute_findings(self, context: ClaimContext) -> list[Finding]:
        assert self.excerpt
        return [
            self.build_finding(
                Verdict.SKIPPED, context.locator.locate_excerpt(self.excerpt), reason=self.reason
            )
        ]


class FormulaClaim(Claim):
    """Claims that each side of a printed formula equals ``derived`` in every case."""

    def __init__(
        self,
        model: Model,
        label: str,
        derived: Any = None,
        *,
        text: str | None = None,
        within: str | None = None,
        each: Options | None = None,
        cases: Options | None = None,
        given: Sequence[str] = (),
        names: Mapping[str, Any] | None = None,
        transcription: str | None = None,
        correction: Mapping[str, str] | None = None,
        left: bool = False,
        **erratum: Any,
    ) -> None:
        super().__init__(
            model, label, Excerpt(label, CallSite.from_caller(), text, within), **erratum
        )
        self.derived, self.each, self.cases, self.given = (
            derived,
            each or {},
            cases,
            to_string_tuple(given),
        )
        self.names = {canonicalize_name(name): binding for name, binding in (names or {}).items()}
        self.transcription, self.reads_left = transcription, left
        self.correction = correction
        self.is_pending = derived is ...

    def compute_findings(self, context: ClaimContext) -> list[Finding]:
        assert self.excerpt
        located = context.locator.locate_excerpt(self.excerpt)
        if self.is_pending:
            return [self.build_pending_finding(located)]
        with self.origin.attribute_errors():
            if located is None:
                return [
                    self.build_missing_finding(
                        context.locator, derived=self._format_derived(self._parse_text("", None))
                    )
                ]
            return self._check_located_text(located, context)

    def _check_located_text(self, located: LocatedText, context: ClaimContext) -> list[Finding]:
        """Return one finding for each faulty formula of the text, or one for the whole text."""
        seed = context.get_seed(self.id)
        transcription = self.transcription if located.unchanged else None
        parsed_claim = self._parse_text(transcription or located.text, located)
        evidence_by_chain = dict(self._check_chains(parsed_claim, seed))
        faults = parsed_claim.select_faults(evidence_by_chain)
        findings: list[Finding] = []
        for evidence in faults.values() or [Evidence.aggregate_results(evidence_by_chain.values())]:
            fields = {"read_as": parsed_claim.read_as, "method": "read and compared"}
            fields |= evidence.fields
            if evidence.verdict is not Verdict.HOLDS and not fields.get("derived"):
                fields["derived"] = self._format_derived(parsed_claim)
            fields["id"] = f"{self.id} #{len(findings) + 1}" if findings else self.id
            findings.append(
                self.build_finding(
                    evidence.verdict, located, transcribed=bool(transcription), seed=seed, **fields
                )
            )
        if faults and self.correction and located.unchanged:
            repair = build_correction_repair(parsed_claim.text, self.correction)
            if not self._is_valid_repair(repair.latex, located, seed):
                reason = f"the correction that {self.origin} records does not hold either"
                return [replace(finding, reason=reason) for finding in findings]
            findings[0] = replace(findings[0], repairs=(repair,))
        elif faults and context.search_depth != "none":
            findings = self._attach_repairs(
                parsed_claim, located, dict(zip(faults, findings, strict=True)), context
            )
        return [self.apply_erratum(finding, located) for finding in findings]

    def _parse_text(self, text: str, located: LocatedText | None) -> ParsedClaim:
        notation: Notation = self.model.build_notation(self.names)
        notation = replace(notation, macros=located.macros if located else {})
        recorded = self.transcription or (located.recorded if located else text)
        return ParsedClaim(self, text, recorded, notation)

    def _iterate_obligations(
        self, parsed_claim: ParsedClaim
    ) -> Iterator[tuple[ChoiceAssignment, Obligations]]:
        return iterate_claim_cases(
            self.model, parsed_claim.build_obligations, self.cases, self.each
        )

    def _check_chains(
        self,
        parsed_claim: ParsedClaim,
        seed: int,
        only_index: int | None = None,
        *,
        trust_labels: bool = False,
    ) -> Iterator[tuple[int, Evidence]]:
        """Yield the index of each chain, or only ``only_index``, and its evidence in all cases."""
        by_case = list(self._iterate_obligations(parsed_claim))
        for index in by_case[0][1].chains:
            if only_index in (None, index):
                results = (
                    obligations.check_chain(index, case, seed, trust_labels=trust_labels)
                    for case, obligations in by_case
                )
                yield index, Evidence.aggregate_results(results)

    def _is_valid_repair(
        self,
        repaired_text: str,
        located: LocatedText,
        seed: int,
        chain_index: int | None = None,
        *,
        trust_labels: bool = False,
    ) -> bool:
        results = self._check_chains(
            self._parse_text(repaired_text, located),
            derive_seed(f"{seed} confirmed"),
            chain_index,
            trust_labels=trust_labels,
        )
        is_checked = False
        for _, evidence in results:
            if evidence.verdict not in (Verdict.HOLDS, Verdict.SKIPPED):
                return False
            is_checked |= evidence.verdict is Verdict.HOLDS
        return is_checked

    def _format_derived(self, parsed_claim: ParsedClaim) -> str | None:
        """Return the LaTeX of the derived formula for each index, in the first case."""
        latex_by_index: dict[tuple[Any, ...], str] = {}
        for case, obligations in self._iterate_obligations(parsed_claim):
            if obligations.derived:
                latex_by_index.setdefault(
                    tuple(case[index] for index in self.each), obligations.derived
                )
        return r",\qquad ".join(dict.fromkeys(latex_by_index.values())) or None

    def _attach_repairs(
        self,
        parsed_claim: ParsedClaim,
        located: LocatedText,
        findings_by_chain: Mapping[int, Finding],
        context: ClaimContext,
    ) -> list[Finding]:
        """Search the whole text if one typo may explain all faults, else each faulty chain."""
        first, *others = findings = list(findings_by_chain.values())
        if not others or any(finding.verdict is Verdict.UNREADABLE for finding in findings):
            repairs = self._search_repairs(parsed_claim, located, first, None, context)
            if repairs or len(parsed_claim.chains) < 2:
                return [replace(first, repairs=repairs), *others]
        return [
            replace(f, repairs=self._search_repairs(parsed_claim, located, f, index, context))
            for index, f in findings_by_chain.items()
        ]

    def _search_repairs(
        self,
        parsed_claim: ParsedClaim,
        located: LocatedText,
        finding: Finding,
        chain_index: int | None,
        context: ClaimContext,
    ) -> tuple[Repair, ...]:
        """Return the repairs of the chain at ``chain_index``, or of the whole text if None."""
        model, seed, text = self.model, context.get_seed(self.id), parsed_claim.text
        is_whole = chain_index is None
        start, end = (
            (0, len(text)) if chain_index is None else parsed_claim.chains[chain_index].span
        )
        # An edit may introduce a name that depends on a choice which the printed text does not.
        defaults = {name: next(iter(options)) for name, options in model.choices.items()}
        by_case = list(self._iterate_obligations(parsed_claim))
        chains = [c for i, c in by_case[0][1].chains.items() if chain_index in (None, i)]
        cases = [
            RepairCase(
                scope=self.build_scope(
                    NameResolver(model, {**defaults, **case}, obligations.bindings), case
                ),
                domain=obligations.domain,
                derived=(
                    obligations if chain_index is None else obligations.chains[chain_index]
                ).target,
            )
            for case, obligations in by_case
        ]
        problem = RepairProblem(
            text=text[start:end],
            notation=parsed_claim.notation,
            cases=cases,
            holds=lambda candidate: self._is_valid_repair(
                text[:start] + candidate + text[end:], located, seed, chain_index, trust_labels=True
            ),
            seed=seed,
            label_span=next((_shift_span(c.label, -start) for c in chains[::-1] if c.label), None),
            fault_span=finding.fault and _shift_span(finding.fault, -start),
            recorded_text=parsed_claim.recorded if is_whole else None,
        )
        with track_dependencies():  # the search reads quantities that no result depends on
            candidates = find_repairs(problem, deep=context.search_depth == "deep")
            candidates = candidates or _find_lost_factors(problem, chains, start)
        repairs = []
        for repair in candidates:
            latex = text[:start] + repair.latex + text[end:]
            with track_dependencies() as names:
                by_case = list(self._iterate_obligations(self._parse_text(latex, located)))
            context.repair_dependencies.update(names)
            # Beside a side that has no value, the edited side may have been the correct one.
            is_confirmed = not any(
                c.unconfirmed for i, c in by_case[0][1].chains.items() if chain_index in (None, i)
            )
            edits = tuple(replace(e, span=_shift_span(e.span, start)) for e in repair.edits)
            repairs.append(
                replace(repair, latex=latex, edits=edits, safe=repair.safe and is_confirmed)
            )
        return tuple(repairs)

    def build_scope(self, names: NameResolver, case: ChoiceAssignment) -> Scope:
        return Scope(names, indices={index: case[index] for index in self.each}, closed=True)


def _find_lost_factors(
    problem: RepairProblem, chains: Sequence[ChainObligations], offset: int
) -> tuple[Repair, ...]:
    """Return the valid lost-factor repairs of ``problem.text``, which starts at ``offset``."""
    obligations = (
        replace(part.obligation, span=problem.fault_span)
        for chain in chains
        for part in chain.parts
        if isinstance(part, ClaimStep)
        and chain.target is not None
        and problem.fault_span
        and part.obligation.span == _shift_span(problem.fault_span, offset)
    )
    proposals = (propose_lost_factor(problem.text, obligation) for obligation in obligations)
    return tuple(repair for repair in proposals if repair and problem.holds(repair.latex))


def _shift_span(span: Span, offset: int) -> Span:
    return Span(span.start + offset, span.end + offset)
