from fractions import Fraction

import mpmath
import pytest
from flint import ctx
from hypothesis import given
from hypothesis import strategies as st

from ungarble.balls.evaluate import Status, evaluate_program, evaluate_terms
from ungarble.errors import ConvergenceError
from ungarble.ir.program import lower_terms
from ungarble.reader import read
from ungarble.semantics.lowering import interpret_node


def parse_term(latex):
    return interpret_node(read(latex))


def evaluate_latex(latex, **point):
    return evaluate_program(lower_terms([parse_term(latex)], list(point)), point, 30)[0]


@pytest.mark.parametrize(
    ("latex", "value"),
    [
        (r"\lfloor 3 \cdot \frac{1}{3} \rfloor", 1),
        ("0^0", 1),
        (r"\sqrt{4/9}", Fraction(2, 3)),
        (r"\sqrt[3]{-27}", -3),
        (r"\sin(7\pi/6)", Fraction(-1, 2)),
        (r"e^{i\pi}", -1),
        (r"\frac{5!}{7!\,(-2)!}", 0),
        (r"\binom{-1/2}{2}", Fraction(3, 8)),
        (r"\sum_{k=1}^{0} \frac{1}{0}", 0),
        (r"\prod_{k=1}^{4} k", 24),
        (r"e^{-\infty} + \frac{1}{\infty} + \operatorname{erf}(\infty)", 1),
    ],
)
def test_rational_values_stay_exact(latex, value):
    assert evaluate_latex(latex).exact == value


@pytest.mark.parametrize(
    ("latex", "status"),
    [
        (r"\frac{1}{1-1}", Status.UNDEFINED),
        (r"\tan(\pi/2)", Status.UNDEFINED),
        (r"\Gamma(-3)", Status.UNDEFINED),
        (r"\ln 0", Status.UNDEFINED),
        (r"2 - \infty", Status.DIVERGENT),
        (r"\infty - \infty", Status.UNCONVERGED),
        (r"\sum_{k=0}^{5/2} k", Status.UNCONVERGED),
        (r"\frac{1}{\sqrt{2}\sqrt{2} - 2}", Status.IMPRECISE),
    ],
)
def test_failed_evaluation_has_status_and_reason(latex, status):
    result = evaluate_latex(latex)
    assert result.status is status
    assert result.reason
    assert not result.ball.is_finite()


def test_failure_affects_only_dependent_outputs():
    failed, succeeded = evaluate_program(
        lower_terms([parse_term("1/x"), parse_term("x+1")], ["x"]), {"x": 0}, 30
    )
    assert (failed.status, succeeded.exact) == (Status.UNDEFINED, 1)


def test_power_of_ball_containing_zero_contains_zero():
    assert evaluate_latex(r"(\sqrt{2}\sqrt{2} - 2)^3").ball.contains(0)


def test_scale_equals_largest_term_magnitude():
    assert 900 < evaluate_latex(r"(1000 + \pi) - 1000 - \pi").scale < 1100


@given(st.fractions(-9, 9, max_denominator=99), st.fractions(-9, 9, max_denominator=99))
def test_principal_branches_match_mpmath(real, imaginary):
    if not real:
        return
    formula = parse_term(r"\ln z + \sqrt{z} + z^{1/3} + \arcsin z")
    (result,) = evaluate_terms([formula], {"z": (real, imaginary)}, 30)
    with mpmath.workdps(45):
        z = mpmath.mpc(
            *(mpmath.mpf(part.numerator) / part.denominator for part in (real, imaginary))
        )
        expected = mpmath.log(z) + mpmath.sqrt(z) + mpmath.cbrt(z) + mpmath.asin(z)
        assert abs(result - expected) < 1e-29 * abs(expected)


def test_evaluation_handles_cancellation_and_restores_precision():
    before = ctx.prec, mpmath.mp.prec
    tiny, zero = evaluate_terms(
        [parse_term(r"1 - \operatorname{erf}(20)"), parse_term(r"\sin^2 1 + \cos^2 1 - 1")], {}, 30
    )
    assert (ctx.prec, mpmath.mp.prec) == before
    with mpmath.workdps(40):
        assert abs(tiny / mpmath.erfc(20) - 1) < 1e-30
    assert zero == 0
    with pytest.raises(ConvergenceError, match="divides by zero"):
        evaluate_terms([parse_term("1/0")], {}, 30)
