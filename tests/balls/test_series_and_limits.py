"""Tests of series, limits and derivatives against closed forms that contain none of them."""

import pytest
from flint import ctx

from ungarble.balls.evaluate import Status, evaluate_program
from ungarble.functions.derivatives import force_finite_differences
from ungarble.ir.ops import Op
from ungarble.ir.program import lower_terms
from ungarble.ir.terms import Term, make_call, make_constant, make_number, make_variable
from ungarble.reader import read
from ungarble.semantics.lowering import interpret_node
from ungarble.semantics.scope import Scope

S, P = r"\sum_{n=1}^\infty ", r"\prod_{n=1}^\infty "
TO_INFINITY, TO_ZERO = r"\lim_{n\to\infty} ", r"\lim_{x\to0} "
x = make_variable("x")


SCOPE = Scope({r"\gamma": make_constant("euler")})


def evaluate_term(term, digits=25, **options):
    term = interpret_node(read(term), SCOPE) if isinstance(term, str) else term
    return evaluate_program(lower_terms([term], []), {}, digits, **options)[0]


def assert_encloses(result, closed_form):
    assert result.status is Status.OK, result.reason
    expected = evaluate_term(closed_form, 50).ball
    with ctx.workprec(200):
        assert result.ball.overlaps(expected)
        assert result.ball.rad() <= (result.scale if expected == 0 else abs(expected)) * 1e-21


REFERENCE_VALUES = [
    (S + r"n^{-101/100}", r"\zeta(101/100)"),
    (S + r"n^{-2-3i}", r"\zeta(2+3i)"),
    (S + r"\frac{(-1)^n \ln n}{n}", r"\gamma \ln 2 - \frac{\ln^2 2}{2}"),
    (S + r"\frac{\sin n}{n}", r"\frac{\pi-1}{2}"),
    (S + r"\frac{\sin(n\pi/10)}{n}", r"\frac{9\pi}{20}"),
    (S + r"\frac{1+(-1)^n}{n^2}", r"\pi^2/12"),
    (S + r"\frac{(-1)^{\lfloor (n-1)/2 \rfloor}}{2n-1}", r"\pi/\sqrt{8}"),
    (S + r"\frac{\psi(n+1)+\gamma}{n^2}", r"2\zeta(3)"),
    (S + r"\frac{1}{n^2}\sum_{k=1}^n \frac{1}{k^2}", r"7\pi^4/360"),
    (S + r"\left(\frac{1}{\ln(n+2)} - \frac{1}{\ln(n+3)}\right)", r"1/\ln 3"),
    (S + r"(999/1000)^n", "999"),
    (S + r"\frac{400^n}{n!}", r"e^{400}-1"),
    (S + r"\left(2^{-n} + 10^{-10} e^{-1000(n-700)^2}\right)", r"1 + 10^{-10}"),
    (S + r"\left(n^{-2} + e^{-1000(n-700)^2}\right)", r"\pi^2/6 + 1"),
    (S + r"\binom{7}{n}", "127"),
    (r"\sum_{n=-\infty}^\infty \frac{1}{n^2+1}", r"\pi\coth\pi"),
    (P + r"\frac{4n^2}{4n^2-1}", r"\pi/2"),
    (P + r"\left(1-\frac{49}{4n^2}\right)", r"-\frac{2}{7\pi}"),
    (P + r"\left(1-\frac{9}{n^2}\right)", "0"),
    (P + r"\frac{n}{n+1}", "0"),
    (TO_INFINITY + r"(1+3/n)^n", "e^3"),
    (TO_INFINITY + r"\frac{n!\,e^n}{n^{n+1/2}}", r"\sqrt{2\pi}"),
    (TO_INFINITY + r"n \sin(2\pi\sqrt{n^2+1})", r"\pi"),
    (TO_INFINITY + r"\sum_{k=1}^n \frac{1}{n+k}", r"\ln 2"),
    (TO_INFINITY + r"\sum_{k=1}^n \frac{(-1)^k}{k}", r"-\ln 2"),
    (r"\lim_{x\to\infty} \int_0^x \frac{\sin t}{t} dt", r"\pi/2"),
    (r"\lim_{x\to\infty} \frac{1}{\ln x}", "0"),
    (r"\lim_{x\to\infty} \frac{\ln x}{x^{1/1000}}", "0"),
    (r"\lim_{x\to\pi/2} (x-\pi/2)\tan x", "-1"),
    (TO_ZERO + r"x \ln x", "0"),
    (TO_ZERO + r"\frac{e^{3+x}+e^{3-x}-2e^3}{x^2}", "e^3"),
    (TO_ZERO + r"\frac{\int_0^x (e^{t^2}-1) dt}{x^3}", "1/3"),
    (S + r"\frac{\sin 6.29n}{n}", r"\frac{3\pi-6.29}{2}"),
    (TO_INFINITY + r"\frac{(n+1)^2\ln^2(n+1)-n^2\ln^2 n}{n\ln^2 n}", "2"),
]


@pytest.mark.parametrize(("formula", "closed_form"), REFERENCE_VALUES)
def test_series_and_limits_enclose_closed_form(formula, closed_form):
    assert_encloses(evaluate_term(formula), closed_form)


@pytest.mark.parametrize(
    ("formula", "closed_form"), [REFERENCE_VALUES[k] for k in (0, 3, 10, 11, 16)]
)
def test_cross_check_confirms_series(formula, closed_form):
    assert_encloses(evaluate_term(formula, confirm=True), closed_form)


@pytest.mark.parametrize(
    ("formula", "direction"),
    [
        (S + "3^n", 1),
        (S + r"\frac{-1}{n}", -1),
        (S + r"\frac{1}{(n+1)\ln(n+1)}", 1),
        (S + r"\frac{1.01^n}{n^2}", 1),
        (S + r"(-1)^n", None),
        (S + r"\frac{(-1)^n n}{n+1}", None),
        (S + r"\sin n", None),
        (S + r"\frac{(-1)^n n!}{1000^n}", None),
        (P + r"(1+1/n)", 1),
        (TO_INFINITY + r"(-1)^n", None),
        (TO_INFINITY + r"\ln n", 1),
        (TO_ZERO + r"\frac{-1}{x^2}", -1),
        (TO_ZERO + r"\frac{1}{x}", None),
        (TO_ZERO + r"\frac{|x|}{x}", None),
        (TO_ZERO + r"\sin(1/x)", None),
    ],
)
def test_divergent_formula_reports_status_and_direction(formula, direction):
    result = evaluate_term(formula)
    assert (result.status, result.direction) == (Status.DIVERGENT, direction)


def build_derivative(latex, point, order=1):
    return Term(Op.DERIVATIVE, (interpret_node(read(latex)), make_number(point)), ("x", order))


@pytest.mark.parametrize("mark", [lambda term: term, force_finite_differences])
@pytest.mark.parametrize(
    ("term", "closed_form"),
    [
        (build_derivative(r"\tan x", 0, 9), "7936"),
        (build_derivative(r"\zeta(x)", 0), r"-\frac{\ln(2\pi)}{2}"),
        (build_derivative(r"x|x|", 0), "0"),
        (build_derivative(r"J_0(x)", 2, 2), r"\frac{J_1(2)}{2} - J_0(2)"),
        (build_derivative(r"\int_0^\infty e^{-xt^2} dt", 1), r"-\sqrt{\pi}/4"),
        (build_derivative(r"\int_1^{x^2} e^{-t^2} dt", 2), r"4e^{-16}"),
    ],
)
def test_derivative_encloses_closed_form(term, closed_form, mark):
    assert_encloses(evaluate_term(mark(term)), closed_form)


def test_symbolic_derivative_keeps_precision_of_saturated_function():
    result = evaluate_term(build_derivative(r"\operatorname{erf}(x)", 40))
    assert result.rigorous
    assert_encloses(result, r"2e^{-1600}/\sqrt{\pi}")


def test_derivative_fails_at_nondifferentiable_point():
    assert evaluate_term(build_derivative("|x|", 0)).status is not Status.OK


def test_root_converges_only_at_zero_of_function():
    cubic = x * x * x - make_number(2)
    for upper in (make_number(5), Term(Op.CONSTANT, (), "inf")):
        assert_encloses(
            evaluate_term(Term(Op.ROOT, (cubic, make_number(0), upper), "x")), "2^{1/3}"
        )
    for body in (
        make_call("exp", x),
        make_number(1) / (x - make_number("1/3")),
        make_call("sign", x * x - make_number("1/2")),
    ):
        assert (
            evaluate_term(Term(Op.ROOT, (body, make_number(0), make_number(1)), "x")).status
            is Status.UNCONVERGED
        )


def test_sum_with_excessive_term_count_is_unconverged():
    assert evaluate_term(r"\sum_{n=1}^{10^{12}} \sin n").status is Status.UNCONVERGED
