"""Tests the native target's elementary functions and arithmetic."""

from concurrent.futures import ThreadPoolExecutor

import flint
import numpy as np
import pytest
import sympy
from numpy.testing import assert_allclose, assert_array_equal
from sympy.codegen.cfunctions import expm1, log1p

from ungarble import Phi, PhiInverse, lambdify

pytest.importorskip("llvmlite")

x, y = sympy.symbols("x y")
rng = np.random.default_rng(0)


def sample_uniform(lower, upper):
    return rng.uniform(lower, upper, 300)


WIDE = np.r_[
    sample_uniform(-3, 3),
    sample_uniform(-38, 38),
    10 ** sample_uniform(-20, 0),
    -(10 ** sample_uniform(-20, 0)),
    sample_uniform(-750, 750),
]
UNIT = np.r_[
    sample_uniform(-1, 1),
    1 - 10 ** sample_uniform(-15, 0),
    10 ** sample_uniform(-300, 0),
    10 ** sample_uniform(-15, 0) - 1,
]
POSITIVE = np.r_[
    sample_uniform(0, 3), 10 ** sample_uniform(-322, 308), 1 + sample_uniform(-1e-3, 1e-3)
]
ANGLES = np.r_[WIDE, 10 ** sample_uniform(0, 20), np.pi / 2 * np.arange(1, 300)]
EDGE_CASES = np.array(
    [0, -0.0, 1, -1, 0.5, 2, -3, np.inf, -np.inf, np.nan, 1e-310, 1e308, -1e308, 710.2]
)


def build_function_cases(names, points):
    return [(getattr(sympy, name)(x), getattr(flint.arb, name), points) for name in names.split()]


FUNCTIONS = [
    *build_function_cases("exp sinh cosh tanh atan asinh erf erfc", WIDE),
    *build_function_cases("sin cos tan", ANGLES),
    *build_function_cases("asin acos atanh erfinv", UNIT),
    *build_function_cases("log", POSITIVE),
    *build_function_cases("acosh", 1 + POSITIVE),
    (expm1(x), flint.arb.expm1, WIDE),
    (log1p(x), flint.arb.log1p, np.r_[UNIT, POSITIVE]),
    (Phi(x), lambda v: (-v / flint.arb(2).sqrt()).erfc() / 2, WIDE),
    (PhiInverse(x), lambda p: -(2 * p).erfcinv() * flint.arb(2).sqrt(), np.abs(UNIT)),
    (x**1234.5625, lambda v: v**1234.5625, sample_uniform(0.57, 1.7)),
    (x**0.3, lambda v: v**0.3, POSITIVE),
    (sympy.atan2(x, -0.75), lambda v: flint.arb.atan2(v, flint.arb(-0.75)), WIDE),
    (sympy.exp(x) / (1 + sympy.exp(x)), lambda v: 1 / (1 + (-v).exp()), WIDE),
]


@pytest.mark.slow
@pytest.mark.parametrize(("expr", "exact", "points"), FUNCTIONS, ids=[str(f[0]) for f in FUNCTIONS])
def test_unary_functions_meet_ulp_bound_and_edge_cases(expr, exact, points):
    function = lambdify(x, expr, target="native")
    with flint.ctx.workprec(200):
        expected = np.array([float(exact(flint.arb(point))) for point in points])
    actual, finite = function(points), np.isfinite(expected)
    assert_array_equal(actual[~finite], expected[~finite])
    ulps = np.abs(actual[finite] - expected[finite]) / np.spacing(np.abs(expected[finite]))
    assert ulps.max() <= (7 if expr.has(sympy.erfc, Phi) else 4)
    with np.errstate(all="ignore"):
        assert_allclose(
            function(EDGE_CASES), lambdify(x, expr)(EDGE_CASES), rtol=1e-13, atol=1e-307
        )


@pytest.mark.parametrize(
    "expr",
    [x**y, sympy.atan2(x, y), sympy.Max(x, y), sympy.Min(x, y), sympy.sign(x) * sympy.floor(y)],
    ids=str,
)
def test_binary_functions_match_numpy_on_edge_cases(expr):
    pairs = np.meshgrid(EDGE_CASES, EDGE_CASES)
    with np.errstate(all="ignore"):
        expected = lambdify((x, y), expr)(*pairs)
    assert_allclose(lambdify((x, y), expr, target="native")(*pairs), expected, rtol=1e-15)


def test_integer_powers_are_exact():
    base, exponent = np.meshgrid(np.arange(1, 200), np.arange(7))
    actual = lambdify((x, y), x**y, target="native")(base.astype(float), exponent.astype(float))
    assert_array_equal(actual, base**exponent)


def test_arithmetic_is_neither_fused_nor_reordered():
    expr = [x**2 - y**2, sympy.UnevaluatedExpr(x + 10**17) - 10**17]
    points = sample_uniform(1, 2)
    assert not np.any(lambdify((x, y), expr, target="native")(points, points.copy()))


def test_simd_loop_handles_any_array_length():
    function = lambdify((x, y), [x + y, y], target="native")
    for length in range(70):
        points = np.arange(length, dtype=float)
        assert_array_equal(function(points, 0.5), [points + 0.5, np.full(length, 0.5)])


def test_results_are_independent_of_thread_count():
    points = rng.uniform(0.5, 3, 200_003)
    expr = sympy.sin(x) * sympy.gamma(sympy.sqrt(sympy.gamma(x + 1)))
    single_threaded = lambdify(x, expr, target="native", threads=1)(points)
    threaded_function = lambdify(x, expr, target="native", threads=3)
    with ThreadPoolExecutor(2) as pool:
        for actual in pool.map(threaded_function, [points, points]):
            assert_array_equal(actual, single_threaded)
    assert_allclose(single_threaded, lambdify(x, expr)(points), rtol=1e-14)
