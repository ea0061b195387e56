"""``assert_integral``: an integral equals an expected formula."""

import math
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import sympy
lazy from scipy.integrate import quad

from ungarble.comparison.float_derivatives import Array
from ungarble.errors import InputError
from ungarble.ir.ops import Op
from ungarble.ir.terms import Term, TermMatrix, Value
from ungarble.testing.identities import require_equal
from ungarble.testing.operands import (
    AssertionContext,
    NumericOperand,
    Operand,
    Sample,
    SymbolicOperand,
    call_ignoring_fp_errors,
    get_canonical_name,
    get_required_parameters,
    is_function,
    require_tolerance,
    to_exact,
    to_float_array,
)

_SCAN_POINT_COUNT = 2001  # per scan for peaks
_MAX_PEAKS = 12


def assert_integral(
    integrand: Any,
    limits: Sequence[Any],
    expected: Any,
    *,
    assume: Any = (),
    args: Any = None,
    at: Any = None,
    rtol: float = 1e-9,
    seed: int = 0,
) -> None:
    r"""Assert that the integral over ``limits``, which are ``(x, a, b)``, equals ``expected``.

    >>> import numpy as np
    >>> assert_integral("e^{-ax}", ("x", 0, np.inf), "1/a", assume="a > 0")
    >>> assert_integral(lambda x, a: np.exp(-a * x), (0, np.inf), lambda a: 1 / a, assume="a > 0")

    A NumPy integrand takes the variable first, so its limits may be just ``(a, b)``. ``args`` are
    the other variables, and the remaining options are those of ``assert_identity``.
    """
    __tracebackhide__ = True
    require_tolerance(rtol)
    if not hasattr(limits, "__len__") or len(limits) not in (
        (2, 3) if is_function(integrand) else (3,)
    ):
        raise InputError(f"limits must be a variable and its two limits, not {limits!r}")
    bounds = [
        end if isinstance(end, str) else sympy.sympify(end, strict=True) for end in limits[-2:]
    ]
    context = AssertionContext([integrand, *limits[:-2], *bounds, expected], args, assume)
    lower, upper = map(context.lower_scalar, bounds)
    integral: Operand
    if is_function(integrand):
        parameter_names = (
            tuple(map(get_canonical_name, get_required_parameters(integrand)[1:]))
            if context.args is None
            else context.args
        )
        integral = _build_numeric_integral(integrand, parameter_names, lower, upper)
    else:
        integral = SymbolicOperand(
            _build_integral_term(
                context.lower_value(integrand), get_canonical_name(limits[0]), lower, upper
            )
        )
    value = context.build_operand(expected, integral.names)
    require_equal(integral, value, ("integral", "expected"), context, at, rtol, seed)


def _build_integral_term(body: Value, name: str, lower: Term, upper: Term) -> Value:
    if isinstance(body, Term):
        return Term(Op.INTEGRAL, (body, lower, upper), name)
    return TermMatrix(
        tuple(tuple(Term(Op.INTEGRAL, (t, lower, upper), name) for t in row) for row in body.rows)
    )


def _build_numeric_integral(
    f: Callable[..., Any], parameter_names: tuple[str, ...], lower: Term, upper: Term
) -> NumericOperand:
    names = (*parameter_names, *sorted((lower.free | upper.free) - set(parameter_names)))
    bounds = [SymbolicOperand(end) for end in (lower, upper)]

    def evaluate_integral(*values: Any) -> Sample | str:
        point = {name: to_exact(value) for name, value in zip(names, values, strict=True)}
        a, b = (end.evaluate_extended_real(point) for end in bounds)
        if math.isnan(a) or math.isnan(b):
            return "a limit is not a real number"
        parameter_values = values[: len(parameter_names)]
        result = _integrate_between_peaks(
            lambda x: to_float_array(call_ignoring_fp_errors(f, x, *parameter_values)),
            min(a, b),
            max(a, b),
        )
        if isinstance(result, str) or a <= b:
            return result
        return Sample(-result.values, result.scale, result.error)

    return NumericOperand(evaluate_integral, names, returns_sample=True)


def _build_scan_grid(a: float, b: float) -> Array:
    """Return points in (``a``, ``b``), log-spaced around 0 and around each finite endpoint."""
    decades = np.geomspace(1e-9, 1e9, _SCAN_POINT_COUNT)
    origins = [x for x in (a, 0.0, b) if math.isfinite(x)]
    parts = [origin + sign * decades for origin in origins for sign in (-1, 1)]
    if math.isfinite(b - a):
        parts.append(np.linspace(a, b, _SCAN_POINT_COUNT))
    points = np.unique(np.concatenate(parts))
    return points[(a < points) & (points < b)]


def _integrate_between_peaks(f: Callable[[Any], Array], a: float, b: float) -> Sample | str:
    """Integrate ``f`` with QUADPACK twice, with different breakpoints around its scanned peaks."""
    grid = _build_scan_grid(a, b)
    if a == b or not grid.size:
        return Sample(to_float_array(0))
    try:
        scan = f(grid)
    except TypeError, ValueError:  # ``f`` is not vectorised
        scan = np.empty(0)
    shape = f(grid[grid.size // 2]).shape
    if scan.shape != (*shape, grid.size):
        scan = np.stack([f(x) for x in grid], axis=-1)
    values, scales, errors = (np.zeros(shape, dtype) for dtype in (scan.dtype, float, float))
    for entry in np.ndindex(shape):
        magnitudes = np.nan_to_num(abs(scan[entry]), nan=0, posinf=0)
        if not magnitudes.any():
            return "the integrand is 0 wherever it was sampled, so a peak may have been missed"
        breakpoints = _choose_breakpoints(grid, magnitudes)
        first_estimate, second_estimate = (
            _integrate_subintervals(
                lambda x, entry=entry: f(x)[entry],  # type: ignore[misc]
                [a, *interior_points, b],
                scan.dtype == complex,
            )
            for interior_points in (
                breakpoints,
                [(2 * p + q) / 3 for p, q in pairwise(breakpoints)]
                or [(breakpoints[0] + grid[0]) / 2],
            )
        )
        values[entry], scales[entry] = first_estimate[0], np.trapezoid(magnitudes, grid)
        errors[entry] = 10 * (
            min(first_estimate[1], second_estimate[1]) + abs(first_estimate[0] - second_estimate[0])
        )
    if not np.all(errors <= 1e-6 * np.maximum(abs(values), 1e-3 * scales)):
        return "float64 quadrature did not converge; a SymPy or LaTeX integrand can do better"
    return Sample(values, scales, errors)


def _choose_breakpoints(grid: Array, magnitudes: Array) -> list[float]:
    """Return breakpoints around each peak of ``magnitudes``, and at quantiles of its mass."""
    inner = magnitudes[1:-1]
    peaks = 1 + np.flatnonzero((inner > magnitudes[:-2] * (1 + 1e-9)) & (inner >= magnitudes[2:]))
    peaks = peaks[np.argsort(-magnitudes[peaks], kind="stable")[:_MAX_PEAKS]]
    around = [peaks + side * offset for side in (-1, 1) for offset in (1, 4, 16)]
    mass = np.cumsum(magnitudes * np.gradient(grid)) if grid.size > 1 else magnitudes
    quantile_indices = np.searchsorted(mass, mass[-1] * np.array([1e-3, 0.1, 0.5, 0.9, 0.999]))
    indices = np.unique(np.clip(np.concatenate([*around, quantile_indices]), 0, grid.size - 1))
    return list(map(float, grid[indices]))


def _integrate_subintervals(
    f: Callable[[float], Any], breakpoints: Sequence[float], is_complex: bool
) -> tuple[Any, float]:
    total, error = 0j, 0.0
    for a, b in pairwise(breakpoints):
        # An infinite subinterval is rescaled by the magnitude of its finite endpoint.
        unit = 1.0 if math.isfinite(b - a) else max(min(abs(a), abs(b)), 1e-9)
        for turn in (1, 1j)[: 1 + is_complex]:
            part = quad(
                lambda t, turn=turn, unit=unit: np.nan_to_num((f(t * unit) / turn).real) * unit,
                a / unit,
                b / unit,
                epsabs=0,
                epsrel=1e-12,
                limit=200,
                full_output=True,
            )
            failed = len(part) > 3 and "divergent" in part[3]
            total, error = total + turn * part[0], error + (math.inf if failed else part[1])
    return total if is_complex else total.real, error
