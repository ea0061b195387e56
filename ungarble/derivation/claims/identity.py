"""Claims that two derived expressions, or a quantity and its definition, are equal."""

from collections.abc import Sequence
from typing import Any

from ungarble.comparison.domain import Domain
from ungarble.comparison.obligation import Obligation
from ungarble.derivation.cases import ChoiceAssignment, to_string_tuple
from ungarble.derivation.claims import float64_accuracy
from ungarble.derivation.claims.aggregation import (
    Evidence,
    Options,
    discharge_in_case,
    iterate_claim_cases,
)
from ungarble.derivation.claims.base import Claim, ClaimContext
from ungarble.derivation.closed_form import OPERATIONS
from ungarble.derivation.model import Model
from ungarble.derivation.quantity import Quantity, resolve_expression
from ungarble.findings import Finding, Verdict
from ungarble.functions.derivatives import force_finite_differences
from ungarble.ir.terms import TermMatrix, Value
from ungarble.symbolic.latex_printer import render_latex

_METHODS = {
    "Integral": "quadrature",
    "Sum": "summation",
    "Product": "multiplication",
    "Derivative": "finite differences",
    "Limit": "extrapolation",
}
FLOAT64_SUFFIX = " in float64"  # of the id of a finding about compiled code
_RULE_BASED_METHOD = "differentiation without SymPy"


class IdentityClaim(Claim):
    """Claims that the derived expressions ``left`` and ``right`` are equal."""

    kind = "quantity"

    def __init__(
        self,
        model: Model,
        id: str,
        left: Any,
        right: Any,
        *,
        given: Sequence[str] = (),
        cases: Options | None = None,
    ) -> None:
        super().__init__(model, id)
        self.left, self.right, self.given, self.cases = left, right, to_string_tuple(given), cases

    def compute_findings(self, context: ClaimContext) -> list[Finding]:
        model, seed = self.model, context.get_seed(self.id)

        def build_obligation(case: ChoiceAssignment) -> Obligation:
            operands = [resolve_expression(side, case, model) for side in (self.left, self.right)]
            given = (
                *self.given,
                *model.get_required_conditions([self.left, self.right, *operands], case),
            )
            left, right = (model.lower_expression(side, case) for side in operands)
            return Obligation(left, right, domain=model.get_domain(case, given))

        with self.origin.attribute_errors():
            evidence = Evidence.aggregate_results(
                discharge_in_case(obligation, case, seed)
                for case, obligation in iterate_claim_cases(model, build_obligation, self.cases)
            )
        method = "both sides at high precision"
        return [self.build_finding(evidence.verdict, method=method, seed=seed, **evidence.fields)]


class QuantityClaim(Claim):
    """Claims that a quantity's formula equals its definition, also when compiled to float64."""

    kind = "quantity"

    def __init__(self, model: Model, quantity: Quantity) -> None:
        super().__init__(model, f"quantity {quantity.key}")
        self.quantity, self.quantities = quantity, (quantity,)

    @property
    def has_oracle(self) -> bool:
        return not self.quantity.has_oracle  # otherwise it checks only the float64 code

    def compute_findings(self, context: ClaimContext) -> list[Finding]:
        quantity, seed = self.quantity, context.get_seed(self.id)
        symbols = self.model.symbols
        with self.origin.attribute_errors():
            cases = list(iterate_claim_cases(self.model, self._prepare_operands))
            compiled = Evidence.aggregate_results(
                float64_accuracy.check_float64_accuracy(
                    value, domain, symbols, case, context.get_seed("float64")
                )
                for case, (value, _, domain) in cases
            )
            evidence_by_id = {f"{self.id}{FLOAT64_SUFFIX}": compiled}
            if not quantity.has_oracle:
                confirmed = [
                    self._compare_with_definition(case, *operands, seed) for case, operands in cases
                ]
                if any(evidence.verdict is not Verdict.SKIPPED for evidence in confirmed):
                    evidence_by_id = {
                        self.id: Evidence.aggregate_results(confirmed),
                        **evidence_by_id,
                    }
        return [
            self.build_finding(e.verdict, id=id, quantity=quantity.key, seed=seed, **e.fields)
            for id, e in evidence_by_id.items()
        ]

    def _prepare_operands(self, case: ChoiceAssignment) -> tuple[Value, Value | None, Domain]:
        """Return the lowered formula, the lowered definition if it is an oracle, and the domain."""
        quantity, model = self.quantity, self.model
        definition = quantity.definition(case)
        is_oracle = not quantity.has_oracle and definition.has(*OPERATIONS)
        oracle = (
            model.lower_expression(definition, case, quantity.parameters) if is_oracle else None
        )
        return (
            quantity.get_body(case),
            oracle,
            model.get_domain(case, model.get_required_conditions([quantity], case)),
        )

    def _compare_with_definition(
        self, case: ChoiceAssignment, value: Value, oracle: Value | None, domain: Domain, seed: int
    ) -> Evidence:
        quantity = self.quantity
        derived = f"{quantity.head} = {render_latex(quantity.formula(case))}"
        if oracle is None and not quantity.by_definition:
            reason = (
                "no oracle confirms it: return its unevaluated Integral, Sum, Derivative or Limit, "
                "give it a @paper.oracle, or use paper.define if it is true by definition"
            )
            return Evidence(Verdict.UNDECIDED, {"reason": reason, "derived": derived})
        if oracle is None or oracle == value:  # the formula is identical to its definition
            return Evidence(Verdict.SKIPPED, {})
        kinds = {
            type(operation).__name__ for operation in quantity.definition(case).atoms(*OPERATIONS)
        }
        differenced = _use_finite_differences(oracle)
        methods = (
            _METHODS if differenced != oracle else _METHODS | {"Derivative": _RULE_BASED_METHOD}
        )
        method = " and ".join(method_name for kind, method_name in methods.items() if kind in kinds)
        evidence = discharge_in_case(Obligation(value, differenced, domain=domain), case, seed)
        return Evidence(evidence.verdict, evidence.fields | {"derived": derived, "method": method})


def _use_finite_differences(value: Value) -> Value:
    if isinstance(value, TermMatrix):
        return TermMatrix(tuple(tuple(map(force_finite_differences, row)) for row in value.rows))
    return force_finite_differences(value)
