import doctest
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from importlib import import_module

import flint
import mpmath
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sympy import Matrix, Rational, cos, exp, log, oo, pi, sqrt, symbols

from ungarble import finite_differences, quad
from ungarble.errors import ConvergenceError, InputError

x, y = symbols("x y")


def assert_digits(value, expected, digits):
    with mpmath.workdps(digits + 20):
        expected = mpmath.mpmathify(expected.evalf(digits + 20))
        assert abs(value - expected) <= abs(expected) * mpmath.mpf(10) ** -digits


@pytest.mark.parametrize("name", ["quad", "finite_differences"])
def test_doctests_pass(name):
    assert doctest.testmod(import_module(f"ungarble.oracles.{name}"))[0] == 0


@pytest.mark.slow
@settings(max_examples=8)
@given(st.integers(-5000, 5000), st.integers(-5, 5), st.sampled_from([15, 30, 60]))
def test_quad_computes_gaussian_moments_at_any_scale(centre, decades, digits):
    width = Rational(10) ** decades
    density = exp(-(((x - centre) / width) ** 2) / 2) / (width * sqrt(2 * pi))
    result = quad([density, x**2 * density], (x, -oo, oo), digits=digits)
    assert_digits(result.value[0], Rational(1), digits)
    assert_digits(result.value[1], centre**2 + width**2, digits)


def test_quad_error_bounds_actual_error():
    result = quad(4 / (1 + x**2), (x, 0, 1), digits=100)
    with mpmath.workdps(150):
        assert abs(result.value - mpmath.pi) <= result.error < mpmath.mpf(10) ** -100
    assert result.rigorous


def test_quad_keeps_relative_precision_under_cancellation():
    result = quad(exp(-(x**2)) * cos(16 * x), (x, -oo, oo), digits=30)
    assert_digits(result.value, sqrt(pi) * exp(-64), 30)


def test_quad_returns_absolute_error_for_zero_integral():
    result = quad(x * exp(-(x**2)), (x, -3, 3), digits=20)
    assert result.value == 0
    assert result.error < 1e-60


def test_quad_shares_nodes_between_integrands():
    single, batched = (quad(f, (x, 0, 2)) for f in (exp(x), [exp(x), x * exp(x), x**2 * exp(x)]))
    assert batched.evaluations < 1.3 * single.evaluations


def test_quad_accepts_matrices_contours_and_multiple_ranges():
    assert quad(Matrix([[2 * x, 1]]), (x, 0, 3), digits=10).value[0, 1] == pytest.approx(3)
    assert_digits(quad(1 / x, (x, 1, 1j, -1, -1j, 1)).value, 2 * pi * sqrt(-1), 50)
    assert_digits(quad(x * exp(y), (x, 0, y), (y, 0, 1), digits=30).value, exp(1) / 2 - 1, 30)


def test_quad_accepts_mpmath_callables():
    def compute_moment_integrands(t):
        return [mpmath.exp(-t * t), t * t * mpmath.exp(-t * t)]

    result = quad(compute_moment_integrands, (-mpmath.inf, mpmath.inf), digits=30)
    assert_digits(result.value[1], sqrt(pi) / 2, 30)
    assert_digits(quad(lambda t: 1 / mpmath.sqrt(1 - t * t), (0, 1), digits=30).value, pi / 2, 30)
    assert_digits(quad(lambda t: abs(t - 1), (0, 1, 3), digits=30).value, Rational(5, 2), 30)


@pytest.mark.parametrize(
    ("integrands", "limits", "message"),
    [
        (1 / x, (x, 0, 1), "diverges"),
        ([x, 1 / (x - 1) ** 2], (x, 0, 2), "integrand 2: .*diverges"),
        ((1 - x) ** (Rational(1, 10**6) - 1), (x, 0, 1), "did not converge"),
    ],
)
def test_quad_raises_convergence_error_with_reason(integrands, limits, message):
    with pytest.raises(ConvergenceError, match=message):
        quad(integrands, limits, digits=15)


@pytest.mark.parametrize(
    ("arguments", "digits", "message"),
    [
        ((x, (x, 0, 1)), 0, "digits"),
        ((x,), 20, "needs a range"),
        ((x, (0, 1)), 20, "a symbol and its limits"),
        ((x * y, (x, 0, 1)), 20, "y must have a value"),
        (([], (x, 0, 1)), 20, "integrands is empty"),
        ((float, (0, 1)), 20, "floats"),
    ],
)
def test_quad_names_invalid_argument(arguments, digits, message):
    with pytest.raises(InputError, match=message):
        quad(*arguments, digits=digits)


def test_finite_differences_keeps_precision_at_any_scale():
    result = finite_differences(
        lambda a, b: [mpmath.log(a) * b, b**3], [Fraction(1, 10**40), 0], 40
    )
    assert (result[0, 0], result[1, 0], result[1, 1]) == (0, 0, 0)
    with mpmath.workdps(60):
        assert abs(result[0, 1] / mpmath.log(10) + 40) < 1e-38


def test_finite_differences_is_accurate_for_near_zero_coordinate():
    assert abs(finite_differences(lambda a, b: a + b, [1, mpmath.mpf("1e-60")])[0, 1] - 1) < 1e-30


def test_finite_differences_rejects_floats_and_discontinuities():
    with pytest.raises(InputError, match="floats"):
        finite_differences(float, [1])
    with pytest.raises(ConvergenceError, match="not smooth"):
        finite_differences(mpmath.floor, [1])


@pytest.mark.parametrize("is_callable", [False, True])
def test_quad_in_threads_keeps_digits_and_restores_precision(is_callable):
    arguments = (mpmath.log, (1, 2)) if is_callable else (log(x) / (1 + x), (x, 0, 1))
    digit_counts, precisions = [15, 60, 20, 80] * 2, (flint.ctx.prec, mpmath.mp.prec)
    with ThreadPoolExecutor(4) as executor:
        results = list(executor.map(lambda n: quad(*arguments, digits=n), digit_counts))
    assert (flint.ctx.prec, mpmath.mp.prec) == precisions
    with mpmath.workdps(100):
        expected = mpmath.log(4) - 1 if is_callable else -(mpmath.pi**2) / 12
        for digits, result in zip(digit_counts, results, strict=True):
            assert abs(result.value - expected) < mpmath.mpf(10) ** -digits


@pytest.mark.parametrize(
    "peak",
    [
        exp(-((log(x) - 40) ** 2)) / x,
        exp(-((x ** Rational(1, 6) - 50) ** 2)) / (6 * x ** Rational(5, 6)),
    ],
)
def test_quad_finds_far_peak_of_logarithm_or_root(peak):
    assert_digits(quad(exp(-x) + peak, (x, 0, oo), digits=15).value, 1 + sqrt(pi), 15)


def test_quad_rejects_function_that_is_zero_at_every_node():
    with pytest.raises(ConvergenceError, match="0 at every node"):
        quad(lambda t: int(t > 0.9999), (0, 1), digits=15)


@pytest.mark.parametrize(
    ("integrand", "upper"),
    [
        (exp(-x) + 1 / (10**80 * (x + 1)), oo),
        (1 + 1 / (10**80 * x), 1),
        (1 + 1 / (10**80 * (1 - x)), 1),
    ],
)
def test_divergent_term_below_the_tolerance_is_detected(integrand, upper):
    with pytest.raises(ConvergenceError, match="diverges"):
        quad(integrand, (x, 0, upper), digits=20)
