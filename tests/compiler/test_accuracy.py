"""Compares compiled values with high-precision values, on every dispatch path."""

from fractions import Fraction

import mpmath
import numpy as np
import pytest
import sympy
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sympy import Rational, cos, cosh, erf, erfc, exp, gamma, log, sqrt, symbols, tanh

from ungarble import Phi, lambdify
from ungarble.balls.evaluate import Status, evaluate_program, evaluate_terms
from ungarble.compiler.lambdify import compile_program
from ungarble.ir.ops import Op
from ungarble.ir.program import lower_terms
from ungarble.ir.terms import (
    Term,
    iterate_subterms,
    make_constant,
    make_number,
    make_variable,
)
from ungarble.symbolic.from_sympy import from_sympy

x, y = symbols("x y")


def evaluate_on_all_paths(function, a, b):
    """Evaluate ``function`` on scalars, a list, one block, many blocks and a broadcast grid."""
    return [
        function(a, b),
        function([a], b)[0],
        function(np.full(21, a), np.full(21, b))[-1],
        function(np.full(8200, a), b)[-1],
        function(np.full((70, 1), a), np.full(70, b))[-1, -1],
    ]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("expr", "a", "b"),
    [
        ((1 + erf(x / sqrt(2))) / 2, -9, 0),
        (y - y * erf(x), 7, 3),
        (1 - erfc(x) / 2, -9, 0),
        (1 - erfc(x), 1e-20, 0),
        (1 - Phi(x), 9, 0),
        (Phi(x) - Phi(y), 10, 9),
        (Phi(x) - Phi(y), -9, -10),
        (erf(x) / 2 - erf(y) / 2, 7, 6),
        (erf(x) - erf(y), 3e-20, 1e-20),
        ((exp(x) - 1) / x, 1e-12, 0),
        (y / 3 - y * exp(-x) / 3 + x**2, 1e-18, 2),
        (1 - cos(x), 1e-9, 0),
        (cosh(x) - 1, 1e-9, 0),
        (1 - tanh(x), 30, 0),
        (1 + tanh(x), -30, 0),
        (log(1 - x * y), 1e-18, 2),
        (log(1 + exp(x)), 800, 0),
        (log(1 + exp(x)), -50, 0),
        (log(exp(x) + exp(y)), -900, -901),
        (log(Phi(x)), -50, 0),
        (log(erfc(x) / 2), 40, 0),
        (log(gamma(x)), 500, 0),
        (log(gamma(x)), -1.5, 0),
        (log(sympy.factorial(x)), 500, 0),
        (exp(x) / (1 + exp(x)), 800, 0),
        (y * exp(x) / (3 + exp(x)) ** 2, 400, 2),
        (exp(x) / (exp(x) + exp(y)), 900, 901),
    ],
    ids=str,
)
def test_stability_rewrites_preserve_accuracy(expr, a, b, target):
    (expected,) = evaluate_terms([from_sympy(expr)], {"x": Fraction(a), "y": Fraction(b)}, 20)
    with np.errstate(over="ignore"):
        actual = evaluate_on_all_paths(lambdify((x, y), expr, target=target), float(a), float(b))
    assert_allclose(actual, float(mpmath.re(expected)), rtol=5e-14)


leaves = st.sampled_from([x, y, x, y, sympy.pi, *map(Rational, (1, -1, 2, "1/3", "-5/2"))])
functions = st.sampled_from(
    [exp, log, sqrt, cos, tanh, erf, Phi, abs, sympy.atan, sympy.sinh, gamma]
)
powers = st.sampled_from([-3, -1, 2, 5, Rational(3, 2), Rational(-1, 2), Rational(1, 3), y])


def _extend_strategy(parts):
    operand_lists = st.lists(parts, min_size=2, max_size=4)
    return st.one_of(
        operand_lists.map(lambda terms: sympy.Add(*terms)),
        operand_lists.map(lambda terms: sympy.Mul(*terms)),
        st.builds(lambda a, b: a - b, parts, parts),
        st.builds(
            lambda a, b, c: a / (x + c) + b / (x + c) ** 2 - a * b / (x + c), parts, parts, parts
        ),
        st.builds(lambda f, a: f(a + y), functions, parts),
        st.builds(lambda f, a, b: b * f(a * x) - b, functions, parts, parts),
        st.builds(lambda a, n: (a + x) ** n, parts, powers),
        st.builds(lambda a, b: sympy.Piecewise((a, x < y), (b, True)), parts, parts),
    )


coordinates = st.integers(-200, 300).map(lambda k: k / 101 + 0.003)


@pytest.mark.slow
@settings(max_examples=60)
@given(st.recursive(leaves, _extend_strategy, max_leaves=9), coordinates, coordinates)
def test_random_formulas_match_high_precision(target, expr, a, b):
    assume(not expr.has(sympy.zoo, sympy.nan, sympy.I))
    term = from_sympy(expr)
    parts = [
        part for part in iterate_subterms([term]) if part.op not in (Op.LT, Op.LE, Op.CONSTANT)
    ]
    outcomes = evaluate_program(
        lower_terms([term, *parts], ["x", "y"]), {"x": Fraction(a), "y": Fraction(b)}, 30
    )
    assume(all(outcome.status is Status.OK for outcome in outcomes))
    sizes = [outcome.to_mpmath() for outcome in outcomes]
    assume(all(not mpmath.im(size) and (not size or 1e-3 < abs(size) < 1e3) for size in sizes))
    with np.errstate(all="ignore"):
        actual = evaluate_on_all_paths(lambdify((x, y), expr, target=target), a, b)
    assert_allclose(actual, float(sizes[0]), rtol=1e-10, atol=1e-11)


k = symbols("k", integer=True)


@pytest.mark.parametrize(
    ("expr", "point", "expected"),
    [
        (sympy.Sum(x**k / sympy.factorial(k), (k, 0, sympy.oo)), -250, np.exp(-250)),
        (sympy.Sum(x**k / sympy.factorial(k), (k, 0, 250)), -40, np.exp(-40)),
        (sympy.Sum(2**-k + 2 ** -((k - x) ** 2), (k, 0, sympy.oo)), 700, 4.128936827211877),
        (sympy.Integral(x * y**3 / (1 + y**4), (y, -sympy.oo, sympy.oo)), 1, np.nan),
        (
            sympy.Integral(1 + sympy.exp(-1e4 * (sympy.log(y) - x) ** 2) / y, (y, 0, 500)),
            4,
            500 + np.sqrt(np.pi) / 100,
        ),
        (sympy.Integral(abs(sympy.sin(y)), (y, 0, x)), 4, 3 + np.cos(4)),
        (sympy.im(sympy.loggamma(1 + sympy.I * x), evaluate=False), 2, 0.12964631630978832),
        (sympy.im(sympy.sqrt(x), evaluate=False), -4, np.nan),
        (sympy.betainc_regularized(700, 700, 0, x), 0.5, 0.5),
        (sympy.betainc_regularized(1, 40, x, 1), 0.75, 0.25**40),
        (sympy.log(1 + x), 1e-20 + 0j, 1e-20),
    ],
)
@pytest.mark.filterwarnings("ignore:invalid value")
def test_value_is_accurate_where_plain_float64_fails(expr, point, expected):
    assert_allclose(lambdify(x, expr)(point), expected, rtol=1e-11)


def test_compile_program_evaluates_roots_and_constants():
    t = make_variable("t")
    root = Term(Op.ROOT, (t * t - make_variable("x"), make_number(0), make_number(10)), "t")
    compiled = compile_program(
        lower_terms([root, make_constant("catalan"), make_number(1) / make_number(0)], ["x"])
    )
    roots, catalan, infinite = compiled([2, 9, -1])
    assert_allclose(roots, [2**0.5, 3, np.nan], rtol=1e-15)
    assert list(catalan) == [float(mpmath.catalan)] * 3
    assert list(infinite) == [np.inf] * 3
