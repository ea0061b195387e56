"""Claims about a number quoted in a paper's prose."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import sympy

from ungarble.call_site import CallSite
from ungarble.comparison.witness import format_exact
from ungarble.derivation import evaluation
from ungarble.derivation.cases import call_with_case
from ungarble.derivation.claims.base import Claim, ClaimContext
from ungarble.derivation.model import Model
from ungarble.derivation.quantity import MatrixEntry, Quantity
from ungarble.documents.anchoring.locator import Excerpt
from ungarble.errors import ConvergenceError
from ungarble.findings import Finding, Verdict, Witness
from ungarble.tables.cell_classifier import classify_number

_DIGITS = 30


class FigureClaim(Claim):
    """Claims that the derived value lies in the rounding interval of a printed number."""

    kind = "figure"

    def __init__(
        self,
        model: Model,
        label: str,
        derived: Any,
        *,
        text: str,
        within: str | None = None,
        at: Mapping[Any, Any] | None = None,
        transcription: str | None = None,
        **erratum: Any,
    ) -> None:
        excerpt = Excerpt(label, CallSite.from_caller(), text, within, "number")
        super().__init__(model, label, excerpt, **erratum)
        self.derived, self.at, self.transcription = derived, at or {}, transcription

    def compute_findings(self, context: ClaimContext) -> list[Finding]:
        assert self.excerpt
        located = context.locator.locate_excerpt(self.excerpt)
        if located is None:
            return [self.build_missing_finding(context.locator)]
        with self.origin.attribute_errors():
            point, case = evaluation.split_assignment(self.model, self.at)
            try:
                expected = self._compute_expected_value(case, max(_DIGITS, len(located.text) + 5))
            except ConvergenceError as error:
                return [self.build_finding(Verdict.UNDECIDED, located, reason=str(error))]
            transcribed = self.transcription if located.unchanged else None
            classification = classify_number(transcribed or located.text, expected)
        formatted_point = {name: format_exact(value) for name, value in point.items()}
        witness = Witness(
            point=formatted_point,
            left=transcribed or located.text,
            right=classification.value or "",
        )
        finding = self.build_finding(
            classification.verdict,
            located,
            reason=classification.reason,
            transcribed=bool(transcribed),
            read_as=transcribed,
            value=classification.value,
            witness=witness if classification.verdict is Verdict.WRONG else None,
            damage=classification.damage,
            cause=classification.cause,
            why=classification.why,
            repairs=classification.repairs,
            method="rounding interval",
        )
        finding = self.apply_erratum(finding, located)
        if finding.expected and self.erratum != "scan":
            # The recorded cause takes precedence over the cause inferred from the digits.
            repairs = tuple(replace(repair, cause=self.erratum) for repair in finding.repairs)
            finding = replace(finding, repairs=repairs, damage=())
        return [finding]

    def _compute_expected_value(self, case: Mapping[str, Any], digits: int) -> Any:
        derived = self.derived
        if callable(derived) and not isinstance(derived, Quantity | sympy.Basic):
            derived = call_with_case(case, derived, self.model.choices)
        is_symbolic = isinstance(derived, Quantity | MatrixEntry | sympy.Basic)
        if is_symbolic:
            return evaluation.evaluate_expression(self.model, derived, self.at, digits)
        return derived
