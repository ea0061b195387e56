"""Test each function against mpmath, and each derivative rule against finite differences."""

from fractions import Fraction

import mpmath as mp
import pytest
import sympy
from flint import ctx
from sympy.codegen.cfunctions import expm1, log1p

from ungarble.balls.evaluate import evaluate_program, evaluate_terms
from ungarble.errors import InputError
from ungarble.functions import table
from ungarble.functions.derivatives import force_finite_differences
from ungarble.functions.table import (
    FUNCTIONS,
    Function,
    Spelling,
    apply,
    find_by_spelling,
    register,
)
from ungarble.ir.ops import Op
from ungarble.ir.program import lower_terms
from ungarble.ir.terms import Term, make_number, make_variable
from ungarble.symbolic.from_sympy import from_sympy
from ungarble.symbolic.normal import Phi, PhiInverse

GENERIC_ARGUMENTS = [Fraction(3, 8), Fraction(5, 16), Fraction(11, 16), Fraction(7, 32)]
INTEGER_FIRST_ARGUMENT = {
    "bernoulli_polynomial",
    "euler_polynomial",
    "root",
    "theta",
    "hermite_probabilists",
}

INTEGER_FIRST_ARGUMENT_IN_SYMPY = {
    "lucas",
    "generalized_harmonic",
    "jacobi_polynomial",
    "gegenbauer",
    "laguerre",
    "generalized_laguerre",
    "spherical_j",
    "spherical_y",
}

REFERENCES = {
    "gudermannian": lambda x: mp.asin(mp.tanh(x)),
    "acot_continuous": lambda x: mp.atan2(1, x),
    "sinc_pi": mp.sincpi,
    "root": lambda n, x: mp.root(x, int(n)),
    "log_base": lambda b, x: mp.log(x, b),
    "rgamma": mp.rgamma,
    "incomplete_beta": lambda x, a, b: mp.betainc(a, b, 0, x),
    "regularized_beta": lambda x, a, b: mp.betainc(a, b, 0, x, regularized=True),
    "gamma_p": lambda a, z: mp.gammainc(a, 0, z, regularized=True),
    "gamma_q": lambda a, z: mp.gammainc(a, z, regularized=True),
    "barnes_g": mp.barnesg,
    "normal_pdf": mp.npdf,
    "normal_tail": lambda x: 1 - mp.ncdf(x),
    "dawson": lambda x: mp.quad(lambda t: mp.exp(t * t - x * x), [0, x]),
    "bernoulli_polynomial": mp.bernpoly,
    "euler_polynomial": mp.eulerpoly,
    "struve_h": mp.struveh,
    "struve_l": mp.struvel,
    "ferrers_q": lambda n, m, x: mp.legenq(n, m, x, type=2),
    "legendre_p": lambda n, m, x: mp.legenp(n, m, x, type=2),
    "hyp0f1": mp.hyp0f1,
    "hyp1f1": mp.hyp1f1,
    "hyp2f1": mp.hyp2f1,
    "olver_m": lambda a, b, z: mp.hyp1f1(a, b, z) / mp.gamma(b),
    "olver_f": lambda a, b, c, z: mp.hyp2f1(a, b, c, z) / mp.gamma(c),
    "tricomi_u": mp.hyperu,
    "whittaker_m": mp.whitm,
    "whittaker_w": mp.whitw,
    "parabolic_d": mp.pcfd,
    "elliptic_k_modulus": lambda k: mp.ellipk(k * k),
    "elliptic_f_modulus": lambda phi, k: mp.ellipf(phi, k * k),
    "elliptic_pi_incomplete_modulus": lambda phi, n, k: mp.ellippi(n, phi, k * k),
    "agm": mp.agm,
    **{f"kelvin_{name}": getattr(mp, name) for name in ("ber", "bei", "ker", "kei")},
    "anger": mp.angerj,
    "weber": mp.webere,
    "scorer_gi": mp.scorergi,
    "scorer_hi": mp.scorerhi,
    "parabolic_u": mp.pcfu,
    "parabolic_v": mp.pcfv,
    "elliptic_k_modulus_complement": lambda k: mp.ellipk(1 - k * k),
    "ein": lambda z: mp.e1(z) + mp.log(z) + mp.euler,
    "cin": lambda z: mp.log(z) + mp.euler - mp.ci(z),
    "theta": lambda j, z, q: mp.jtheta(int(j), z, q),
    **{f"carlson_r{letter}": getattr(mp, f"ellipr{letter}") for letter in "cfgdj"},
    **{
        p + q: lambda z, k, name=p + q: mp.ellipfun(name, z, k=k)
        for p in "scdn"
        for q in "scdn"
        if p != q
    },
}


def make_arguments(name, integer_first=False):
    point = GENERIC_ARGUMENTS[: FUNCTIONS[name].arity or 2]
    return [Fraction(3), *point[1:]] if integer_first or name in INTEGER_FIRST_ARGUMENT else point


def evaluate_function(name, point):
    return evaluate_terms([apply(name, *map(make_number, point))], {}, 25)[0]


@pytest.mark.parametrize("name", REFERENCES)
def test_function_value_matches_mpmath(name):
    point = make_arguments(name)
    with mp.workdps(35):
        assert mp.almosteq(
            evaluate_function(name, point), REFERENCES[name](*map(to_mpf, point)), 1e-24
        )


def to_mpf(fraction):
    return mp.mpf(fraction.numerator) / fraction.denominator


@pytest.mark.parametrize("name", [name for name, function in FUNCTIONS.items() if function.sympy])
def test_function_value_matches_sympy(name):
    function = FUNCTIONS[name]
    sympy_class = {"Phi": Phi, "PhiInverse": PhiInverse, "log1p": log1p, "expm1": expm1}.get(
        function.sympy
    ) or getattr(sympy, function.sympy)
    is_integer_only = name in (
        "bell",
        "euler_number",
        "bernoulli_plus",
        "double_factorial",
        "polygamma",
    )
    point = make_arguments(name, is_integer_only or name in INTEGER_FIRST_ARGUMENT_IN_SYMPY)
    with mp.workdps(35):
        expected = sympy_class(*map(sympy.Rational, point))
        expected = expected.rewrite(sympy.erfinv) if name == "erfcinv" else expected
        assert mp.almosteq(evaluate_function(name, point), mp.mpmathify(expected.evalf(35)), 1e-24)


@pytest.mark.parametrize("name", [n for n, f in FUNCTIONS.items() if f.slope and f.arity])
def test_derivative_rule_matches_finite_differences(name):
    *others, last = map(make_number, make_arguments(name))
    derivative = Term(Op.DERIVATIVE, (apply(name, *others, make_variable("x")), last), ("x", 1))
    symbolic, numerical = evaluate_program(
        lower_terms([derivative, force_finite_differences(derivative)], []), {}, 20
    )
    with ctx.workprec(100):
        assert abs(symbolic.ball - numerical.ball) < abs(symbolic.ball) * 1e-18
    assert (symbolic.rigorous, numerical.rigorous) == (True, False)


@pytest.mark.parametrize(
    ("name", "point", "expected"),
    [
        ("stirling_first", (5, 2), -50),
        ("stirling_second", (5, 2), 15),
        ("bernoulli", (1,), -0.5),
        ("double_factorial", (-1,), 1),
        ("binomial", (3, 5), 0),
        ("binomial", (-2, 3), -4),
        ("pochhammer", (-2, 5), 0),
        ("gcd", (12, 18, 8), 2),
        ("hyp2f1", (-2, 1, -3, 3), 6),
    ],
)
def test_function_values_at_integers_follow_conventions(name, point, expected):
    assert evaluate_function(name, point) == expected


def test_single_letter_spellings_are_marked_ambiguous():
    assert all(spelling.guess for head in "BKSJP" for spelling, _ in table.SPELLINGS[head])
    assert [function.name for _, function in find_by_spelling("tg")] == ["tan"]
    assert [function.name for _, function in find_by_spelling(r"\Gamma", arguments=2)] == [
        "upper_gamma"
    ]


def test_register_adds_function_and_rejects_invalid_specs():
    register(Function("clausen_2", spellings=(Spelling("Cltwo"),), mpmath=lambda x: mp.clsin(2, x)))
    assert find_by_spelling("Cltwo")[0][1].name == "clausen_2"
    with mp.workdps(35):
        assert mp.almosteq(evaluate_function("clausen_2", [1]), mp.clsin(2, 1), 1e-25)
    with pytest.raises(InputError, match="already"):
        register(Function("sin", mpmath=mp.sin))
    with pytest.raises(InputError, match="exactly one"):
        register(Function("nothing"))


def test_normal_cdf_and_quantile_preserve_tail_accuracy():
    x = sympy.Symbol("x", real=True)
    assert PhiInverse(Phi(x)) == Phi(PhiInverse(x)) == x
    assert Phi(x).diff(x) == sympy.exp(-(x**2) / 2) / sympy.sqrt(2 * sympy.pi)
    assert sympy.latex(PhiInverse(x)) == r"\Phi^{-1}\left(x\right)"
    tail = sympy.Rational(1, 10**50)
    with mp.workdps(30):
        for quantile in (
            PhiInverse(tail).evalf(30),
            *evaluate_terms([from_sympy(-PhiInverse(1 - tail))], {}, 30),
        ):
            assert mp.almosteq(mp.ncdf(quantile) * 10**50, 1, 1e-25)


@pytest.mark.parametrize("order", [Fraction(2), Fraction(7, 16)])
def test_high_degree_gegenbauer_matches_mpmath(order):
    with mp.workdps(200):
        expected = mp.gegenbauer(90, to_mpf(order), mp.mpf(3) / 8)
        assert mp.almosteq(
            evaluate_function("gegenbauer", (90, order, Fraction(3, 8))), expected, 1e-24
        )


@pytest.mark.parametrize(
    ("name", "point", "compute_expected"),
    [
        ("carlson_rc", ("1/4", -2), lambda: mp.log(2) / 3),
        ("carlson_rc", (0, -1), lambda: 0),
        ("carlson_rj", (2, 3, 4, "-1/2"), lambda: 0.24723819703052),  # Carlson's check values
        ("carlson_rj", (4, 2, 3, -5), lambda: -0.12711230042964),
        ("spherical_j", (0, 0), lambda: 1),
        ("spherical_j", (2, 0), lambda: 0),
        ("spherical_j", (0, -2), lambda: mp.sin(2) / 2),
        ("spherical_y", (0, -2), lambda: mp.cos(2) / 2),
        ("spherical_i", (0, 1, 0), lambda: 1),
        ("spherical_i", (0, 2, 3), lambda: mp.cosh(3) / 3),
        ("jacobi_amplitude", (5, 2), lambda: mp.asin(mp.ellipfun("sn", 5, k=2))),
        ("jacobi_amplitude", (5, 1), lambda: mp.atan(mp.sinh(5))),
        ("jacobi_amplitude", (5, 0), lambda: 5),
    ],
)
def test_function_values_at_poles_and_origin(name, point, compute_expected):
    assert mp.almosteq(evaluate_function(name, point), compute_expected(), 1e-13)


def test_theta_of_periods_keeps_real_part_of_tau():
    index, z = make_number(2), make_number("1/3")
    terms = [apply("theta_of_periods", index, z, from_sympy(sympy.I + shift)) for shift in (0, 2)]
    unshifted, shifted = evaluate_terms(terms, {}, 20)
    assert mp.almosteq(unshifted, mp.jtheta(2, mp.mpf(1) / 3, mp.exp(-mp.pi)), 1e-14)
    assert mp.almosteq(shifted, 1j * unshifted, 1e-14)
