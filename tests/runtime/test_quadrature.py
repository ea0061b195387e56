"""Tests float64 evaluation of unevaluated integrals, sums and products."""

import numpy as np
import pytest
import sympy
from numpy.testing import assert_allclose
from scipy import special
from sympy import Integral, Piecewise, Product, Sum, exp, factorial, log, oo, sin, sqrt, symbols

from ungarble import lambdify
from ungarble.compiler.passes.integrals import merge_into_trapezoid_rule
from ungarble.compiler.passes.pipeline import prepare_terms
from ungarble.compiler.python.block_evaluator import compile_unbuffered
from ungarble.symbolic.from_sympy import from_sympy

a, t, s, k = symbols("a t s k")
A = np.array([0.25, 1.5, 3.0])


@pytest.mark.parametrize(
    ("expr", "expected"),
    [
        (Integral(t ** (a - 1) * exp(-t), (t, 0, oo)), special.gamma(A)),
        (Integral(exp(a * t), (t, -oo, 1)), np.exp(A) / A),
        (Integral(t, (t, a, 1.5)), (2.25 - A**2) / 2),
        (Integral(exp(-((t - 1000 * a) ** 2) * 10**4), (t, -oo, oo)), np.sqrt(np.pi) / 100),
        (Integral(exp(-t * a * 10**12), (t, 0, 1)), 1e-12 / A),
        (Integral(exp(-t - 600) / a, (t, 0, oo)), np.exp(-600) / A),
        (Integral((t * (1 - t)) ** (a - 1), (t, 0, 1)), special.beta(A, A)),
        (Integral(1 / sqrt(a**2 - t**2), (t, -a, a)), np.pi),
        (Integral(log(abs(t - a)), (t, a - 1, a + 1)), -2),
        (Integral(Piecewise((1, t < a), (0, True)), (t, 0, 2)), np.minimum(A, 2)),
        (Integral(sin(a * t), (t, -1, 1)) + 1, 1),
        (Integral(a, (t, 0, 2)), 2 * A),
        (Integral(exp(sympy.I * a * t - t), (t, 0, oo)), 1 / (1 - 1j * A)),
        (Integral(s * t, (s, 0, t), (t, 0, a)), A**4 / 8),
        (sin(a) * Integral(sin(a), (a, 0, a)), np.sin(A) * (1 - np.cos(A))),
        (Sum(a**k / factorial(k), (k, 0, oo)), np.exp(A)),
        (Sum(k ** (-1 - a), (k, 1, oo)), special.zeta(1 + A)),
        (Sum((-1) ** k / (k + a), (k, 0, oo)), (special.psi(A / 2 + 0.5) - special.psi(A / 2)) / 2),
        (Sum(exp(-a * abs(k)), (k, -oo, oo)), 1 / np.tanh(A / 2)),
        (Sum(k, (k, 1, 4000 * a)), 2000 * A * (4000 * A + 1)),
        (Sum(k, (k, 7, 4 * a)), [-20, 0, 57]),
        (Sum(Integral(t**k, (t, 0, a)), (k, 0, 1)), A + A**2 / 2),
        (Product(k + a, (k, 0, 3)), special.poch(A, 4)),
        (a**2 + Sum(a**2, (a, 1, 3)), A**2 + 14),
    ],
    ids=lambda value: str(value) if isinstance(value, sympy.Basic) else "",
)
def test_integrals_sums_and_products_match_closed_forms(expr, expected):
    function = lambdify(a, expr)
    tolerance = 1e-10 if expr.has(Sum) else 1e-13
    assert_allclose(function(A), expected, rtol=tolerance)
    assert_allclose(function(A[2]), np.broadcast_to(expected, 3)[2], rtol=tolerance)


@pytest.mark.parametrize(
    "expr",
    [
        Integral(1 / t, (t, 0, a)),
        Integral(1 / t, (t, -a, a)),
        Integral(1 / (t + a), (t, 0, oo)),
        Integral(exp(t), (t, a, oo)),
        Integral(sin(t), (t, a, oo)),
        Integral(sqrt(t - 1), (t, 0, a)),
        Sum(a / k, (k, 1, oo)),
        Sum(a / sqrt(k), (k, 1, oo)),
        Sum(a * (-1) ** k, (k, 0, oo)),
        Sum(a**k, (k, 0, oo)),
        Sum(1 / (k - 2 * a), (k, 0, oo)),
        Sum(k, (k, 0, a)),
    ],
    ids=str,
)
def test_nonconvergent_expression_returns_nan(expr):
    assert np.isnan(lambdify(a, expr)(1.5))


def test_sum_detects_pole_among_negligible_terms():
    assert np.isnan(lambdify(a, Sum(exp(-k) / (k - a), (k, 0, oo)))(100))


def test_trapezoid_rule_uses_per_point_step_and_range():
    density = exp(-((t / a) ** 2) / 2) / (a * sqrt(2 * sympy.pi))
    moments = [from_sympy(Integral(t**n * density, (t, -oo, oo))) for n in (0, 2)]
    terms = merge_into_trapezoid_rule(moments, *map(from_sympy, (-10 * a, 10 * a, a / 2)))
    function = compile_unbuffered(prepare_terms(terms, for_speed=True), ["a"])
    widths = np.append(np.random.default_rng(0).permutation(np.geomspace(1e-8, 1e8, 900)), np.nan)
    assert_allclose(function(widths), [widths / widths, widths**2], rtol=1e-14)


def test_integral_is_accurate_at_singular_endpoint():
    angle, amplitude = sympy.symbols("angle amplitude")
    integral = sympy.Integral(
        1 / sympy.sqrt(sympy.cos(angle) - sympy.cos(amplitude)), (angle, 0, amplitude)
    )
    amplitudes = np.array([0.3, 1.0, 3.0])
    expected = np.sqrt(2) * special.ellipk(np.sin(amplitudes / 2) ** 2)
    assert lambdify(amplitude, integral)(amplitudes) == pytest.approx(expected, rel=1e-11)
