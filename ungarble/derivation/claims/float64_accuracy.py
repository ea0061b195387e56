"""Check a formula's compiled float64 code against its high-precision value."""

import cmath
from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache, partial

from ungarble.comparison.domain import Domain
from ungarble.comparison.external import compare_external, round_point
from ungarble.comparison.measurement import (
    Measurement,
    ReferenceValue,
    Tolerance,
    get_value_program,
)
from ungarble.comparison.point_evaluation import Exact, ExactPoint
from ungarble.comparison.witness import format_exact
from ungarble.derivation.cases import ChoiceAssignment
from ungarble.derivation.claims.aggregation import Evidence, sample_typical_points
from ungarble.errors import CompileError
from ungarble.findings import Verdict
from ungarble.ir.terms import TermMatrix, Value
lazy from ungarble.compiler.lambdify import compile_program

_POINT_COUNT = 3
_ACCURATE = Tolerance(relative=1e-8, max_digits=16, allows_cancellation=True, is_float64=True)
_APPROXIMATE = replace(_ACCURATE, relative=1e-4)
_METHOD = "compiled code against the high-precision value"


class _CompiledValue:
    """The float64 code of ``value``. Raises CompileError."""

    def __init__(self, value: Value) -> None:
        self._value, self._program = value, get_value_program(value)
        self._function = compile_program(self._program)
        self.has_unconverged_point = False

    def measure_at(self, point: ExactPoint) -> Measurement | str:
        arguments = (_to_float(point[name]) for name in self._program.inputs)
        values = [complex(number) for number in self._function(*arguments)]
        return Measurement(values, self._value.shape if isinstance(self._value, TermMatrix) else ())

    def refine_measurement(self, point: ExactPoint, measurement: Measurement) -> Measurement | str:
        """Reject ``point`` if real-valued code gives NaN for a complex value."""
        if not any(map(cmath.isnan, measurement.values)):
            return measurement
        expected = ReferenceValue(self._value, _ACCURATE.max_digits).measure_at(point)
        if isinstance(expected, str) or any(number.imag for number in expected.values):
            return "it is not real"
        self.has_unconverged_point |= any(step.bodies for step in self._program.steps)
        return measurement


def check_float64_accuracy(
    value: Value, domain: Domain, symbols: Iterable[str], case: ChoiceAssignment, seed: int
) -> Evidence:
    """Check that the compiled ``value`` agrees with its high-precision value to eight digits.

    Fewer digits at some points indicates cancellation; at all points, incorrect code. Points are
    sampled for all ``symbols``, so that quantities share cached integrals.
    """
    try:
        compiled = _CompiledValue(value)
    except CompileError as error:
        return Evidence(Verdict.SKIPPED, {"reason": str(error), "method": _METHOD})
    names = get_value_program(value).inputs
    sampled_points = [
        {name: point[name] for name in names}
        for point in _sample_shared_points(domain, frozenset({*symbols, *names}), seed)
    ]
    points = [round_point(point, domain) for point in sampled_points]
    compare = partial(compare_external, value, compiled, domain)
    result = compare(tolerance=_ACCURATE, points=points, sufficient_count=_POINT_COUNT)
    if compiled.has_unconverged_point:
        reason = "its integral or series does not converge in float64, and gives NaN"
        return Evidence(Verdict.UNDECIDED, {"reason": reason, "method": _METHOD})
    if result.verdict is Verdict.UNDECIDED:
        reason = "it has no real value within float64's range at the points tried"
        return Evidence(Verdict.UNDECIDED, {"reason": reason, "method": _METHOD})
    if result.witness:
        agrees_somewhere = any(
            compare(tolerance=_APPROXIMATE, points=[point]).verdict is Verdict.HOLDS
            for point in points
        )
        unrounded = sampled_points[points.index(result.witness_point)]
        result = replace(
            result,
            verdict=Verdict.UNDECIDED if agrees_somewhere else Verdict.WRONG,
            reason=f"float64 keeps only {result.digits} digits of it here",
            witness=replace(result.witness, point={n: format_exact(unrounded[n]) for n in names}),
        )
    return Evidence.from_comparison(result, case, method=_METHOD)


@lru_cache(maxsize=64)
def _sample_shared_points(
    domain: Domain, names: frozenset[str], seed: int
) -> list[dict[str, Exact]]:
    return sample_typical_points(domain, names, seed, 3 * _POINT_COUNT)


def _to_float(value: Exact) -> float | complex:
    return complex(*map(float, value)) if isinstance(value, tuple) else float(value)
