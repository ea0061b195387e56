"""Check derived quantities against a function that computes them by an independent method."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import Any

import mpmath
import sympy
lazy import numpy as np

from ungarble.comparison.compare import Comparison
from ungarble.comparison.domain import Domain
from ungarble.comparison.external import ExternalComparison, compare_external
from ungarble.comparison.measurement import Measurement, Tolerance
from ungarble.comparison.point_evaluation import Exact, ExactPoint
from ungarble.derivation import evaluation
from ungarble.derivation.cases import ChoiceAssignment, UnassignedChoice, to_string_tuple
from ungarble.derivation.claims.aggregation import (
    Evidence,
    Options,
    iterate_claim_cases,
    sample_typical_points,
)
from ungarble.derivation.claims.base import Claim, ClaimContext
from ungarble.derivation.model import Model
from ungarble.derivation.quantity import Quantity
from ungarble.errors import ConvergenceError, InputError
from ungarble.findings import Finding, Verdict
from ungarble.ir.terms import Value
from ungarble.ir.traversal import get_free_variables
from ungarble.oracles.simulation import Estimate, compute_critical_z_score
from ungarble.symbolic.latex_printer import render_latex

_GUARD_DIGITS = 10
_REFINEMENT_DIGITS = 15  # added when an oracle that disagrees is run again
_CONVERGENCE_MARGIN = 1000  # a difference must exceed this multiple of the oracle's change
_FLOAT_ERROR = 1e-8  # relative, of an oracle that returns floats
_SIMULATION_TOLERANCE = Tolerance(relative=1e-12, max_digits=16)


class _Choices(dict[str, Any]):
    def __missing__(self, name: str) -> Any:
        raise UnassignedChoice(name)


class Point:
    """An oracle's evaluation point: ``at[x]`` is the value of ``x`` as an mpmath number."""

    def __init__(
        self, model: Model, values: Mapping[str, Exact], case: ChoiceAssignment, seed: int
    ) -> None:
        self._model, self._values, self._seed = model, values, seed
        self.case: Mapping[str, Any] = _Choices(case)
        self.accessed_names: set[str] = set()

    def __getitem__(self, symbol: Any) -> Any:
        if isinstance(symbol, Quantity) or not isinstance(symbol, sympy.Symbol):
            lowered = self._model.lower_source(symbol, self.case)
            self.accessed_names |= get_free_variables(lowered)
            return evaluation.evaluate_at_point(lowered, self._values, mpmath.mp.dps)
        value = self.exact(symbol)
        return mpmath.mpc(*map(_to_mpf, value)) if isinstance(value, tuple) else _to_mpf(value)

    def exact(self, symbol: Any) -> Any:
        """Return the value of ``symbol`` as a Fraction, or a pair of Fractions if it is complex."""
        if symbol.name not in self._values:
            raise InputError(f"the point has no value for {symbol.name}")
        self.accessed_names.add(symbol.name)
        value = self._values[symbol.name]
        return value if isinstance(value, tuple) else Fraction(value)

    @cached_property
    def rng(self) -> Any:
        """A seeded NumPy generator, for simulations."""
        return np.random.default_rng(self._seed)


@dataclass(frozen=True)
class _OracleSample:
    """The oracle's result for one quantity at one point."""

    case: ChoiceAssignment
    point: Mapping[str, Exact]
    witness_point: Mapping[str, Exact]
    seed: int
    value: Value
    oracle_value: Any
    domain: Domain


@dataclass(frozen=True)
class _OracleResult:
    """An oracle's ``value`` at one point, and a function that recomputes it with more digits."""

    value: Any
    recompute: Callable[[], Any]
    max_standard_errors: float | None  # None unless it is a simulation

    def measure_at(self, point: ExactPoint) -> Measurement | str:
        if isinstance(self.value, ConvergenceError):
            return f"the oracle did not converge: {self.value}"
        rows, numbers = _to_rows(self.value), _flatten_value(self.value)
        shape = len(rows), len(rows[0])
        if self.max_standard_errors is None:
            return Measurement(numbers, shape)
        estimates = list(map(_to_estimate, numbers))
        if not all(mpmath.isfinite(e.value + e.standard_error) for e in estimates):
            return "the simulation gave no finite estimate"
        allowances = [self.max_standard_errors * e.standard_error for e in estimates]
        return Measurement([e.value for e in estimates], shape, allowances=allowances)

    def refine_measurement(self, point: ExactPoint, measurement: Measurement) -> Measurement | str:
        """Return the recomputed values, with errors from their change."""
        if self.max_standard_errors is not None:
            return measurement
        refined = replace(self, value=self.recompute()).measure_at(point)
        if isinstance(refined, str):
            return refined
        errors = [
            _CONVERGENCE_MARGIN * abs(new - old) + _FLOAT_ERROR * abs(new) * isinstance(new, float)
            for old, new in zip(measurement.values, refined.values, strict=True)
        ]
        reason = "the oracle has not converged"
        if any(isinstance(number, float) for number in refined.values):
            reason = "the oracle returns floats: use mpmath, or ask fewer digits="
        return replace(refined, errors=errors, error_reason=reason)


class OracleClaim(Claim):
    """Claims that ``quantities`` equal the values that ``compute`` returns."""

    kind = "quantity"

    def __init__(
        self,
        model: Model,
        quantities: Sequence[Quantity],
        compute: Callable[[Point], Any],
        *,
        method: str | None = None,
        digits: int = 30,
        points: int | Sequence[Mapping[Any, Any]] = 3,
        given: Sequence[str] = (),
        cases: Options | None = None,
    ) -> None:
        if not quantities or not all(isinstance(q, Quantity) for q in quantities):
            raise InputError("pass the quantities to confirm: @paper.oracle(quantity, ...)")
        if not points or digits < 1:
            raise InputError("an oracle's points= and digits= must each be at least 1")
        name = compute.__name__.strip("_")
        is_named = name not in ("", "<lambda>", "oracle")
        name = name if is_named else f"for {quantities[0].key}"
        super().__init__(model, f"oracle {name}")
        self.quantities, self.compute, self.method = tuple(quantities), compute, method or self.id
        self.digits, self.points, self.given, self.cases = (
            digits,
            points,
            to_string_tuple(given),
            cases,
        )
        for quantity in quantities:
            quantity.has_oracle = True

    def compute_findings(self, context: ClaimContext) -> list[Finding]:
        seed = context.get_seed(self.id)
        with self.origin.attribute_errors():
            by_case = iterate_claim_cases(
                self.model, lambda c: self._collect_samples(c, seed), self.cases
            )
            rows = [row for _, samples in by_case for row in samples]
            if not rows:
                raise InputError("none of the oracle's points belongs to one of its cases")
            estimate_count = sum(
                isinstance(number, Estimate)
                for r in rows
                for t in r
                for number in _flatten_value(t.oracle_value)
            )
            return [
                self._build_quantity_finding(
                    index, [row[index] for row in rows], estimate_count, seed
                )
                for index in range(len(self.quantities))
            ]

    def _collect_samples(self, case: ChoiceAssignment, seed: int) -> list[list[_OracleSample]]:
        model = self.model
        values = [quantity.get_body(case) for quantity in self.quantities]
        domain = model.get_domain(
            case, (*self.given, *model.get_required_conditions(self.quantities, case))
        )
        rows = []
        for point_index, point in enumerate(
            self._generate_points(case, domain, get_free_variables(*values), seed)
        ):
            oracle_point = Point(self.model, point, case, seed + point_index)
            oracle_values = self._call_oracle(oracle_point, self.digits)
            rows.append(
                [
                    _OracleSample(
                        case,
                        point,
                        _restrict_point(point, value, oracle_point.accessed_names),
                        seed + point_index,
                        value,
                        oracle_value,
                        domain,
                    )
                    for value, oracle_value in zip(values, oracle_values, strict=True)
                ]
            )
        return rows

    def _generate_points(
        self, case: ChoiceAssignment, domain: Domain, required_names: frozenset[str], seed: int
    ) -> Iterator[Mapping[str, Exact]]:
        names = sorted(required_names | self.model.symbols.keys())
        if isinstance(self.points, int):
            yield from sample_typical_points(domain, names, seed, self.points)
            return
        for assignment in self.points:
            point, choices = evaluation.split_assignment(self.model, assignment)
            if derived := sorted(point.keys() & self.model.quantities.keys()):
                raise InputError(f"{derived[0]} is a quantity: points= accepts only symbols")
            if all(_Choices(case)[name] == option for name, option in choices.items()):
                if missing := sorted(required_names - point.keys()):
                    raise InputError(f"a point gives no value for {', '.join(missing)}")
                yield point

    def _call_oracle(self, oracle_point: Point, digits: int) -> Sequence[Any]:
        try:
            with mpmath.workdps(digits + _GUARD_DIGITS):
                oracle_value = self.compute(oracle_point)
        except ConvergenceError as error:
            return [error] * len(self.quantities)
        if len(self.quantities) == 1:
            return (
                oracle_value
                if isinstance(oracle_value, tuple) and len(oracle_value) == 1
                else [oracle_value]
            )
        if not hasattr(oracle_value, "__len__") or len(oracle_value) != len(self.quantities):
            raise InputError(f"the oracle must return {len(self.quantities)} values, in order")
        return list(oracle_value)

    def _build_quantity_finding(
        self, index: int, samples: list[_OracleSample], estimate_count: int, seed: int
    ) -> Finding:
        quantity = self.quantities[index]
        evidence = Evidence.aggregate_results(
            Evidence.from_comparison(
                self._compare_sample(index, sample, estimate_count),
                sample.case,
                derived=f"{quantity.head} = {render_latex(quantity.formula(sample.case))}",
            )
            for sample in samples
        )
        fields = {"quantity": quantity.key, "method": self.method, "seed": seed, **evidence.fields}
        return self.build_finding(
            evidence.verdict, id=f"quantity {quantity.key}, {self.id}", **fields
        )

    def _compare_sample(self, index: int, sample: _OracleSample, estimate_count: int) -> Comparison:
        def recompute_value() -> Any:
            oracle_point = Point(self.model, sample.point, sample.case, sample.seed)
            return self._call_oracle(oracle_point, self.digits + _REFINEMENT_DIGITS)[index]

        numbers = _flatten_value(sample.oracle_value)
        max_standard_errors = None
        tolerance = Tolerance(
            relative=Fraction(1, 10**self.digits),
            max_digits=self.digits + 5,
            allows_cancellation=True,
        )
        if any(isinstance(number, Estimate) for number in numbers):
            max_standard_errors = compute_critical_z_score(estimate_count)
            tolerance = _SIMULATION_TOLERANCE
        result = compare_external(
            sample.value,
            _OracleResult(sample.oracle_value, recompute_value, max_standard_errors),
            sample.domain,
            tolerance=tolerance,
            points=[sample.witness_point],
        )
        if result.witness and result.witness.kind == "shape":
            return replace(result, reason="the oracle gives another shape")
        if max_standard_errors is not None:
            return _describe_simulation(result, numbers, max_standard_errors)
        if result.verdict is Verdict.WRONG:
            return replace(result, reason="the derived formula and its oracle differ")
        return result


def _describe_simulation(
    result: ExternalComparison, numbers: Sequence[Any], max_standard_errors: float
) -> Comparison:
    """Restate ``result``, a comparison with the estimates ``numbers``, in standard errors."""
    if result.verdict is Verdict.HOLDS:
        reason = f"within {max_standard_errors:.1f} standard errors"
        return replace(result, reason=reason, digits=None)
    if not result.witness:
        return result
    estimate = next(e for e in map(_to_estimate, numbers) if e.value == result.values[1])
    return replace(
        result,
        reason=f"simulation puts it more than {max_standard_errors:.1f} standard errors away",
        digits=None,
        witness=replace(
            result.witness, right=f"{estimate.value:.6g} ± {estimate.standard_error:.2g}"
        ),
    )


def _to_estimate(number: Any) -> Estimate:
    return number if isinstance(number, Estimate) else Estimate(float(number), 0.0)


def _to_rows(oracle_value: Any) -> list[list[Any]]:
    """Convert ``oracle_value`` (a number, vector or matrix) to a list of rows."""
    nested = oracle_value.tolist() if hasattr(oracle_value, "tolist") else oracle_value
    if not isinstance(nested, list | tuple):
        return [[nested]]
    return [list(row) if isinstance(row, list | tuple) else [row] for row in nested]


def _flatten_value(oracle_value: Any) -> list[Any]:
    numbers = [number for row in _to_rows(oracle_value) for number in row]
    if None in numbers:
        raise InputError("the oracle returned None, where a number is needed")
    return numbers


def _restrict_point(
    point: Mapping[str, Exact], value: Value, accessed_names: set[str]
) -> dict[str, Exact]:
    return {name: point[name] for name in accessed_names | get_free_variables(value)}


def _to_mpf(value: int | Fraction) -> Any:
    return mpmath.mpf(value.numerator) / value.denominator
