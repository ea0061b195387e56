"""Test an exported function against the balls, across its domain's scales and edges."""

import cmath
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from fractions import Fraction
from functools import lru_cache
from itertools import islice, product
from operator import itemgetter
from typing import Any

import mpmath
import numpy as np

from ungarble.balls.evaluate import evaluate_terms
from ungarble.comparison.domain import Domain, Exact
from ungarble.compiler.passes.ball_fallback import evaluate_to_double
from ungarble.derivation.claims.aggregation import sample_typical_points
from ungarble.errors import ConvergenceError
from ungarble.export.specification import FunctionSpec, get_output_terms
from ungarble.export.targets.base import Target
from ungarble.ir.constants import I
from ungarble.ir.ops import Op
from ungarble.ir.terms import BINDERS, Term, iterate_subterms, make_number
from ungarble.ir.traversal import find_outermost, replace_terms
from ungarble.render.messages import format_count

MIN_DIGITS = 8
_MAX_DIGITS = 16
_POINT_COUNT, _LOOP_POINT_COUNT = 48, 6  # per function, shared among its cases
_SCALES = [Fraction(10) ** exponent for exponent in (-6, 3, -12, 6, -3, 12)]
_LOOP_SCALES = [Fraction(10) ** exponent for exponent in (-3, 3, -6)]


@dataclass
class AccuracyResult:
    """The digits that agreed at each point compared, and the count of points refused."""

    has_high_precision: bool
    digits: list[tuple[int, Mapping[str, complex]]] = field(default_factory=list)
    refused_count: int = 0
    deferred_count: int = 0  # of points with a loop that float64 does not take

    def compare_points(
        self,
        function: Callable[..., Any],
        terms: Sequence[Term],
        points: Sequence[Mapping[str, complex]],
        has_loop: bool,
    ) -> None:
        """Compare ``function``, which refuses with ValueError or NaN, with ``terms``."""
        for point in points:
            try:
                actual = np.ravel(function(*point.values()))
            except ValueError:
                actual = np.array([np.nan])
            if np.isnan(actual).any():
                is_deferred = has_loop and self.has_high_precision
                self.deferred_count += is_deferred
                self.refused_count += not is_deferred
                continue
            with suppress(ConvergenceError):
                expected = np.array(_compute_reference(terms, point))
                is_normwise = has_loop or not self.has_high_precision
                self.digits.append((_count_digits(actual, expected, is_normwise), point))

    def get_rejection_reason(self) -> str | None:
        """Code with higher precision must agree at every point; other code, at half of them."""
        if not self.digits:
            return "its code has no real finite value at the points tried"
        failures = self._list_failures()
        if len(failures) > (0 if self.has_high_precision else len(self.digits) / 2):
            return f"its code keeps only {failures[0][0]} digits at {_format_point(failures[0][1])}"
        return None

    def format_evidence(self) -> Iterator[str]:
        failures = self._list_failures()
        passed = [digits for digits, _ in self.digits if digits >= MIN_DIGITS]
        subject = "this code" if self.has_high_precision else "these operations in float64"
        refusals = f", and refuses {self.refused_count}" if self.refused_count else ""
        refusals += f"; {self.deferred_count} left to mpmath, untested" * bool(self.deferred_count)
        yield (
            f"{subject} against the high-precision value: agrees to {min(passed)} digits at "
            f"{format_count(len(passed), 'point')}{refusals}"
        )
        if failures:
            yield f"NOT ACCURATE at or near {format_count(len(failures), 'other point')}:"
            yield from (f"    {n} digits at {_format_point(point)}" for n, point in failures)

    def _list_failures(self) -> list[tuple[int, Mapping[str, complex]]]:
        return sorted((item for item in self.digits if item[0] < MIN_DIGITS), key=itemgetter(0))


def measure_accuracy(spec: FunctionSpec, target: Target) -> AccuracyResult:
    """Compare the code of ``target`` with the balls, in each distinct case of ``spec``."""
    result = AccuracyResult(target.has_high_precision)
    cases = {tuple(get_output_terms(case)): case for case in spec.cases}
    for terms, case in cases.items():
        has_loop = any(term.op in BINDERS for term in iterate_subterms(terms))
        count = max((_LOOP_POINT_COUNT if has_loop else _POINT_COUNT) // len(cases), 2)
        points = list(islice(_generate_points(case.domain, spec.variables, count, has_loop), count))
        previous_count = len(result.digits)
        # A loop takes seconds a point in mpmath, so it runs there only if float64 takes no point.
        function = target.build_evaluator(spec, case, use_mpmath=not has_loop)
        result.compare_points(function, terms, points, has_loop)
        if has_loop and target.has_high_precision and len(result.digits) == previous_count:
            result.deferred_count -= 1
            function = target.build_evaluator(spec, case, use_mpmath=True)
            result.compare_points(function, terms, points[:1], has_loop)
    return result


def _compute_reference(terms: Sequence[Term], point: Mapping[str, complex]) -> list[complex]:
    """Evaluate ``terms`` on balls. Quantities share integrals, so those are cached."""
    loops = find_outermost(terms, lambda term: term.op in BINDERS or term.op == Op.BRANCH)
    values = {
        loop: _evaluate_integral(loop, frozendict({name: point[name] for name in loop.free}))
        for loop in loops
        if loop.op == Op.INTEGRAL
    }
    return evaluate_to_double(replace_terms(terms, values), point)


@lru_cache(maxsize=1024)
def _evaluate_integral(integral: Term, point: Mapping[str, complex]) -> Term:
    """Return ``integral`` to 24 digits, more than float64 code can keep after cancellation."""
    exact = {name: (Fraction(z.real), Fraction(z.imag)) for name, z in point.items()}
    (value,) = evaluate_terms([integral], exact, 24)
    if not cmath.isfinite(value):
        raise ConvergenceError("the integral is not finite")
    real, imaginary = (make_number(mpmath.nstr(part, 24)) for part in (value.real, value.imag))
    return real + imaginary * I if value.imag else real


def _format_point(point: Mapping[str, complex]) -> str:
    return ", ".join(f"{name} = {value:.12g}" for name, value in point.items())


def _count_digits(actual: Any, expected: Any, is_relative_to_largest: bool) -> int:
    sizes = np.abs(expected).max() if is_relative_to_largest else np.abs(expected)
    with np.errstate(all="ignore"):
        errors = np.abs(actual - expected) / np.maximum(sizes, 1e-300)
    error = np.where(
        (actual == expected) | ~np.isfinite(actual) & np.isinf(expected), 0, errors
    ).max()
    return int(-math.log10(max(error, 10.0**-_MAX_DIGITS))) if error < 1 else 0


def _generate_points(
    domain: Domain, names: Sequence[str], count: int, has_loop: bool
) -> Iterator[dict[str, complex]]:
    """Yield distinct points of floats: a typical one, its rescalings, and the sampler's edges."""
    # Functions that sample the same variables get the same points, and share cached integrals.
    sampled_names = set(names).union(*(term.free for term in domain.terms if has_loop))
    (typical,) = sample_typical_points(domain, sampled_names, 0, 1)
    rescaled = (
        {**typical, name: _scale_number(typical[name], scale)}
        for scale, name in product(_LOOP_SCALES if has_loop else _SCALES, names)
    )
    candidates = [
        typical,
        *islice(filter(domain.contains_point, rescaled), count // 2),
        *domain.sample_points(sampled_names, 0, count),
    ]
    for numbers in dict.fromkeys(tuple(_to_float(p[name]) for name in names) for p in candidates):
        if all(map(cmath.isfinite, numbers)):
            yield dict(zip(names, numbers, strict=True))


def _scale_number(number: Exact, scale: Fraction) -> Exact:
    return (number[0] * scale, number[1] * scale) if isinstance(number, tuple) else number * scale


def _to_float(number: Exact) -> complex:
    return complex(*map(float, number)) if isinstance(number, tuple) else float(number)
