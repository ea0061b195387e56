import mpmath
import pytest
from flint import ctx
from sympy import (
    Abs,
    Catalan,
    Ci,
    E,
    EulerGamma,
    I,
    Integral,
    Max,
    Piecewise,
    Rational,
    airyai,
    besselj,
    besselk,
    beta,
    cos,
    elliptic_k,
    erf,
    erfc,
    exp,
    factorial,
    floor,
    gamma,
    log,
    oo,
    pi,
    sech,
    sin,
    sqrt,
    symbols,
    tan,
)

from ungarble.balls.evaluate import Status, evaluate_program
from ungarble.balls.methods import double_exponential
from ungarble.ir.program import lower_terms
from ungarble.symbolic.from_sympy import from_sympy

x, y, z = symbols("x y z")
third = Rational(1, 3)


def evaluate_expression(expression, **options):
    return evaluate_program(lower_terms([from_sympy(expression)], []), {}, 25, **options)[0]


def assert_encloses(result, expected):
    """Assert that the ball of ``result`` contains SymPy's value of ``expected``, to 22 digits."""
    assert result.status is Status.OK, result.reason
    with mpmath.workdps(50), ctx.workprec(200):
        value = mpmath.mpmathify(expected.evalf(50) if hasattr(expected, "evalf") else expected)
        assert abs(result.to_mpmath() - value) <= mpmath.mpf(result.ball.rad()) + abs(value) * 1e-45
        assert result.ball.rad() < (abs(result.ball) if expected else result.scale) * 1e-22


REFERENCE_INTEGRALS = {
    "far peak": (x * exp(-((x + 650) ** 2)), -oo, oo, -650 * sqrt(pi)),
    "mass far from the end": (exp(-(x**2)), -oo, 45, sqrt(pi) * (1 + erf(45)) / 2),
    "hidden component": (exp(-(x**2)) + exp(-((x - 3000) ** 2)), -oo, oo, 2 * sqrt(pi)),
    "small peak in tail": (
        1 / (1 + x**2) + exp(-((x - 700) ** 2)) / 10**15,
        -oo,
        oo,
        pi + sqrt(pi) / 10**15,
    ),
    "peak in oscillatory tail": (
        cos(x) / (1 + x**2) + exp(-((x - 900) ** 2)),
        0,
        oo,
        pi / E / 2 + sqrt(pi),
    ),
    "pole in oscillatory tail": (sin(x) / ((x - 400) ** 2 + 1), -oo, oo, pi / E * sin(400)),
    "narrow peak": (1 + exp(-(10**12) * (x - third) ** 2), 0, 1, 1 + sqrt(pi) / 10**6),
    "narrow sech": (exp(-x) + sech(1000 * (x - 70)) ** 2, 0, oo, Rational(1002, 1000)),
    "far triangle": (Max(0, 1 - Abs(x - 50)), -oo, oo, 1),
    "distant narrow support": (
        Piecewise((1000, Abs(x - 500) < Rational(1, 1000)), (0, True)),
        -oo,
        oo,
        2,
    ),
    "high power": (x**300 * exp(-x), 0, oo, factorial(300)),
    "nondifferentiable points": (Abs(sin(x)), 0, 10, 7 + cos(10)),
    "cases": (Piecewise((x, x < third), (2, 3 - x > 1), (5, True)), 4, 0, -Rational(241, 18)),
    "one case only": (Piecewise((1 / x, x < -5), (exp(-x), True)), 0, oo, 1),
    "jumps": (floor(x), 0, 12, 66),
    "double zero": (sqrt(x**2 - 2 * x + 1), 0, 3, Rational(5, 2)),
    "double zero at pi": (sqrt(1 + cos(x)), 0, 2 * pi, 4 * sqrt(2)),
    "strong singularity": ((1 - x) ** Rational(-49, 50), 0, 1, 50),
    "singular inside": (1 / sqrt(Abs(x - third)), 0, 1, 2 * sqrt(third) + 2 * sqrt(2 * third)),
    "singular at pi/2": (
        cos(x) ** Rational(-9, 10),
        0,
        pi / 2,
        beta(Rational(1, 2), Rational(1, 20)) / 2,
    ),
    "logarithmic end": (1 / ((1 - x) * log(1 - x) ** 2), Rational(1, 2), 1, 1 / log(2)),
    "slow tail": (x ** Rational(-1, 50) / (1 + x), 0, oo, pi / sin(pi / 50)),
    "cancelling end": (exp(-x) * (1 / (1 - exp(-x)) - 1 / x), 0, oo, EulerGamma),
    "tiny": (x * exp(-(x**2)), 30, oo, exp(-900) / 2),
    "zero": (x * exp(-(x**2)), -oo, oo, 0),
    "many decades": (1 / x, 1, 10**30, 30 * log(10)),
    "Dirichlet": (sin(x) / x, oo, 0, -pi / 2),
    "oscillation with nonzero mean": (sin(x) ** 2 / x**2, 0, oo, pi / 2),
    "Fresnel": (sin(x**2), 0, oo, sqrt(pi / 8)),
    "oscillation at 0": (sin(1 / x), 0, 1, sin(1) - Ci(1)),
    "Bessel J": (besselj(0, x), 0, oo, 1),
    "Bessel K": (besselk(0, x), 0, oo, pi / 2),
    "Airy": (airyai(x), 0, oo, third),
    "elliptic": (elliptic_k(x**2), 0, 1, 2 * Catalan),
    "complex limit": (1 / x, 1, I - 1, log(I - 1)),
    "complex start": (exp(-(x**2)), 1 + I, oo, sqrt(pi) * erfc(1 + I) / 2),
    "vertical line": (gamma(x), 1 - I * oo, 1 + I * oo, 2 * pi * I / E),
    "across a cut": (sqrt(exp(I * x)), 0, 2 * pi, 4),
    "modulus": (Abs(1 + I * x) ** 2, -1, 1, 8 * third),
}


@pytest.mark.parametrize(
    ("integrand", "a", "b", "expected"), REFERENCE_INTEGRALS.values(), ids=REFERENCE_INTEGRALS
)
def test_difficult_integral_encloses_closed_form(integrand, a, b, expected):
    assert_encloses(evaluate_expression(Integral(integrand, (x, a, b))), expected)


@pytest.mark.parametrize(
    "name", ["strong singularity", "Dirichlet", "Airy", "slow tail", "nondifferentiable points"]
)
def test_cross_check_confirms_integral(name):
    integrand, a, b, expected = REFERENCE_INTEGRALS[name]
    assert_encloses(evaluate_expression(Integral(integrand, (x, a, b)), confirm=True), expected)


def test_cross_check_detects_faulty_quadrature(monkeypatch):
    rule = double_exponential.get_double_exponential_node
    monkeypatch.setattr(
        double_exponential,
        "get_double_exponential_node",
        lambda *a: (rule(*a)[0], rule(*a)[1] * 1.001),
    )
    result = evaluate_expression(Integral(x ** Rational(-3, 7), (x, 0, 1)), confirm=True)
    assert result.status is Status.UNCONVERGED
    assert "two methods" in result.reason


def test_rigorous_flag_requires_proved_error_bound():
    assert evaluate_expression(Integral(exp(-(x**2)), (x, 0, 3))).rigorous
    assert not evaluate_expression(Integral(log(x), (x, 0, 3))).rigorous
    assert not evaluate_expression(Integral(besselj(0, x), (x, 0, 3))).rigorous


@pytest.mark.parametrize(
    ("integral", "expected"),
    [
        (Integral(exp(-(x**2) - y**2), (x, -oo, oo), (y, -oo, oo)), pi),
        (Integral(exp(y**2), (x, -y, y), (y, 0, 2)), exp(4) - 1),
        (Integral(x * y * z, (z, 0, 1 - x - y), (y, 0, 1 - x), (x, 0, 1)), Rational(1, 720)),
        (Integral(sqrt(1 - x**2 - y**2), (y, 0, sqrt(1 - x**2)), (x, 0, 1)), pi / 6),
    ],
)
def test_multiple_integral_encloses_closed_form(integral, expected):
    assert_encloses(evaluate_expression(integral), expected)


@pytest.mark.parametrize(
    ("integrand", "a", "b", "direction"),
    [
        (1 / x, 0, 1, 1),
        (-1 / x**2, -1, 1, -1),
        (1 / x, -1, 2, None),
        (1 / (x * log(x)), 2, oo, 1),
        (tan(x), 0, pi / 2, 1),
        (exp(x / 10), 0, oo, 1),
        (exp(1 / x), 0, 1, 1),
        (x / (1 + x**2), -oo, oo, None),
        (sin(x), 0, oo, None),
    ],
)
def test_divergent_integral_reports_status_and_direction(integrand, a, b, direction):
    result = evaluate_expression(Integral(integrand, (x, a, b)))
    assert (result.status, result.direction) == (Status.DIVERGENT, direction)


def test_slowly_convergent_integral_is_reported_unconverged():
    result = evaluate_expression(
        Integral(log(1 - x) * (1 - x) ** (Rational(1, 10**6) - 1), (x, 0, 1))
    )
    assert result.status is Status.UNCONVERGED


@pytest.mark.parametrize("frequency", [pi, 2 * pi, Rational(7, 3)])
def test_squared_oscillation_converges(frequency):
    result = evaluate_expression(Integral((sin(frequency * x) / (frequency * x)) ** 2, (x, 0, oo)))
    assert_encloses(result, pi / (2 * frequency))
