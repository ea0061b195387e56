"""Elementary functions, on their principal branches (DLMF chapter 4), and piecewise ones."""

from collections.abc import Callable
from typing import Any

from ungarble.functions.spec import (
    Function,
    Spelling,
    accept_any_box,
    avoids_negative_axis,
    avoids_outer_imaginary_axis,
    avoids_outer_real_axis,
    load_routine,
    parse_letters,
    parse_words,
    wrap_method,
)
from ungarble.ir.constants import HALF, ONE, PI, TWO, ZERO
from ungarble.ir.ops import Op
from ungarble.ir.terms import Term, make_call, make_constant, make_number

INFINITY = make_constant("inf")


def _define_smooth(
    name: str,
    heads: str,
    slope: Callable[[Term], Term],
    rational_point: tuple[int, int],
    limits_at_infinity: tuple[Term | None, Term | None] = (None, None),
    is_cut_free: Callable[[Any], bool] = accept_any_box,
    inverse: str | None = None,
) -> Function:
    """Define a function that Arb, NumPy and SymPy all implement.

    ``rational_point`` is its only (argument, value) pair of rational numbers.
    """
    return Function(
        name,
        spellings=parse_words(heads),
        ball=wrap_method(name),
        real=name,
        exact=lambda x: rational_point[1] if x == rational_point[0] else None,
        slope=slope,
        is_cut_free=is_cut_free,
        at_infinity={
            sign: limit for sign, limit in zip((-1, 1), limits_at_infinity, strict=True) if limit
        },
        numpy=f"np.{'arc' + name[1:] if name[0] == 'a' else name}({{0}})",
        sympy=name,
        inverse=inverse,
    )


def _define_composite(
    name: str, heads: str, definition: Callable[[Term], Term], inverse: str | None = None
) -> Function:
    return Function(name, 1, parse_words(heads), definition, sympy=name, inverse=inverse)


def _define_piecewise(
    name: str, heads: str, sympy: str, numpy: str, arity: int | None = 1
) -> Function:
    return Function(
        name,
        arity,
        parse_words(heads),
        ball=load_routine(f"enclose_{name}"),
        exact=load_routine(f"compute_exact_{name}"),
        numpy=numpy,
        sympy=sympy or None,
    )


def _make_variadic(name: str) -> Callable[..., Term]:
    def fold_arguments(first: Term, *others: Term) -> Term:
        for other in others:
            first = make_call(name, first, other)
        return first

    return fold_arguments


def _build_sqrt(x: Term) -> Term:
    return x**HALF


def _build_inverse_cotangent(x: Term) -> Term:
    is_zero = Term(Op.EQ, (x, ZERO))
    return Term(Op.BRANCH, (is_zero, PI / TWO, make_constant("true"), make_call("atan", ONE / x)))


_UNBOUNDED, _SIGMOID = (-INFINITY, INFINITY), (-ONE, ONE)

# fmt: off
ELEMENTARY = (
    _define_smooth("exp", "exp Exp", lambda x: make_call("exp", x), (0, 1), (ZERO, INFINITY)),
    _define_smooth("log", "ln log Log", lambda x: ONE / x, (1, 0), (INFINITY, INFINITY),
            avoids_negative_axis),
    _define_smooth("expm1", "expm1", lambda x: make_call("exp", x), (0, 0), (-ONE, INFINITY)),
    _define_smooth("log1p", "log1p", lambda x: ONE / (ONE + x), (0, 0), (INFINITY, INFINITY),
            lambda box: avoids_negative_axis(box + 1)),
    _define_smooth("sin", "sin sen Sin", lambda x: make_call("cos", x), (0, 0), inverse="asin"),
    _define_smooth("cos", "cos Cos", lambda x: -make_call("sin", x), (0, 1), inverse="acos"),
    _define_smooth("tan", "tan tg tang Tan", lambda x: ONE / make_call("cos", x) ** TWO, (0, 0),
            inverse="atan"),
    _define_smooth("sinh", "sinh sh senh", lambda x: make_call("cosh", x), (0, 0), _UNBOUNDED,
            inverse="asinh"),
    _define_smooth("cosh", "cosh ch", lambda x: make_call("sinh", x), (0, 1), (INFINITY, INFINITY),
            inverse="acosh"),
    _define_smooth("tanh", "tanh th tgh", lambda x: ONE / make_call("cosh", x) ** TWO, (0, 0),
                   _SIGMOID,
            inverse="atanh"),
    _define_smooth("asin", "arcsin asin arcsen Arcsin", lambda x: ONE / _build_sqrt(ONE - x**TWO),
                   (0, 0),
            is_cut_free=avoids_outer_real_axis),
    _define_smooth("acos", "arccos acos Arccos", lambda x: -ONE / _build_sqrt(ONE - x**TWO), (1, 0),
            is_cut_free=avoids_outer_real_axis),
    _define_smooth("atan", "arctan atan arctg Arctan Arctg", lambda x: ONE / (ONE + x**TWO), (0, 0),
            (-PI / TWO, PI / TWO), avoids_outer_imaginary_axis),
    _define_smooth("asinh", "arcsinh arsinh asinh arsh argsh argsinh arcsh Arsh arcsenh",
            lambda x: ONE / _build_sqrt(ONE + x**TWO), (0, 0), _UNBOUNDED,
            avoids_outer_imaginary_axis),
    _define_smooth("acosh", "arccosh arcosh acosh arch argch argcosh arcch Arch",
            lambda x: ONE / (_build_sqrt(x - ONE) * _build_sqrt(x + ONE)), (1, 0), (None, INFINITY),
            lambda box: avoids_negative_axis(box - 1)),
    _define_smooth("atanh", "arctanh artanh atanh arth argth argtanh arcth Arth",
            lambda x: ONE / (ONE - x**TWO), (0, 0), is_cut_free=avoids_outer_real_axis),
    _define_composite("cot", "cot ctg cotg cotan ctn",
                      lambda x: make_call("cos", x) / make_call("sin", x), "acot"),
    _define_composite("sec", "sec", lambda x: ONE / make_call("cos", x), "asec"),
    _define_composite("csc", "csc cosec", lambda x: ONE / make_call("sin", x), "acsc"),
    _define_composite("coth", "coth cth ctgh cotanh", lambda x: ONE / make_call("tanh", x),
                      "acoth"),
    _define_composite("sech", "sech", lambda x: ONE / make_call("cosh", x), "asech"),
    _define_composite("csch", "csch cosech", lambda x: ONE / make_call("sinh", x), "acsch"),
    _define_composite("acot", "arccot acot arcctg arccotg arccotan", _build_inverse_cotangent),
    # Calculus books use the range (0, pi), whereas the DLMF's branch is discontinuous at 0.
    Function("acot_continuous", 1, parse_letters("arccot acot arcctg arccotg arccotan"),
             lambda x: PI / TWO - make_call("atan", x)),
    _define_composite("asec", "arcsec asec", lambda x: make_call("acos", ONE / x)),
    _define_composite("acsc", "arccsc acsc arccosec", lambda x: make_call("asin", ONE / x)),
    _define_composite("acoth", "arccoth arcoth acoth argcoth",
                      lambda x: make_call("atanh", ONE / x)),
    _define_composite("asech", "arcsech arsech asech", lambda x: make_call("acosh", ONE / x)),
    _define_composite("acsch", "arccsch arcsch acsch", lambda x: make_call("asinh", ONE / x)),
    Function("sqrt", 1, parse_words("sqrt"), _build_sqrt),
    Function("log_base", 2, (Spelling("log", 1),), lambda b,
             x: make_call("log", x) / make_call("log", b)),
    Function("log10", 1, parse_words("lg") + parse_letters("log"),
             lambda x: make_call("log", x) / make_call("log", make_number(10))),
    Function("log2", 1, parse_words("lb ld") + parse_letters("lg log"),
             lambda x: make_call("log", x) / make_call("log", TWO)),
    Function("gudermannian", 1, parse_words("gd"),
             lambda x: make_call("atan", make_call("sinh", x)),
             inverse="inverse_gudermannian"),
    Function("inverse_gudermannian", 1, parse_words("arcgd"),
             lambda x: make_call("asinh", make_call("tan", x))),
    Function("complex_sign", 1, parse_words("csgn"), lambda z: _build_sqrt(z**TWO) / z),
    Function("logistic", 1, parse_words("sigmoid expit logistic") + parse_letters(r"\sigma"),
             lambda x: ONE / (ONE + make_call("exp", -x)), inverse="logit"),
    Function("logit", 1, parse_words("logit"), lambda p: make_call("log", p / (ONE - p))),
    Function("softplus", 1, parse_words("softplus"),
             lambda x: make_call("log1p", make_call("exp", x))),
    Function("relu", 1, parse_words("ReLU relu"), lambda x: make_call("maximum", x, ZERO)),
    Function("sinc", 1, parse_words("sinc"), ball=wrap_method("sinc"), real="sinc",
             is_cut_free=accept_any_box,
             slope=lambda x: (make_call("cos", x) - make_call("sinc", x)) / x,
             at_infinity={-1: ZERO, 1: ZERO}, numpy="np.sinc({0} / np.pi)", sympy="sinc"),
    Function("sinc_pi", 1, parse_letters("sinc"), lambda x: make_call("sinc", PI * x)),
    # Exact at the zeros, where a ball around a multiple of pi is not.
    Function("sin_pi", ball=wrap_method("sin_pi"), real="sin_pi",
             exact=load_routine("compute_exact_sin_pi"),
             is_cut_free=accept_any_box, slope=lambda x: PI * make_call("cos_pi", x),
             numpy="np.sin(np.pi * {0})"),
    Function("cos_pi", ball=wrap_method("cos_pi"), real="cos_pi",
             exact=load_routine("compute_exact_cos_pi"),
             is_cut_free=accept_any_box, slope=lambda x: -PI * make_call("sin_pi", x),
             numpy="np.cos(np.pi * {0})"),
    # The nth root under a radical sign: real for a negative number and an odd n.
    Function("root", 2, ball=load_routine("enclose_root"), exact=load_routine("compute_exact_root"),
             slope=lambda n, x: make_call("root", n, x) / (n * x),
             numpy="(np.where({0} % 2 == 1, np.sign({1}), np.sqrt(np.sign({1})))"
                   " * np.abs({1}) ** (1 / {0}))"),
    Function("atan2", 2, parse_words("atan2 arctan2"), ball=load_routine("enclose_atan2"),
             numpy="np.arctan2({0}, {1})", sympy="atan2"),
    _define_piecewise("abs", "abs", "Abs", "np.abs({0})"),
    _define_piecewise("sign", "sgn sign sig signum", "sign", "np.sign({0})"),
    _define_piecewise("floor", "floor", "floor", "np.floor({0})"),
    _define_piecewise("ceiling", "ceil", "ceiling", "np.ceil({0})"),
    _define_piecewise("re", r"Re \Re", "re", "np.real({0})"),
    _define_piecewise("im", r"Im \Im", "im",
                      "np.where(np.isnan({0}), np.nan, np.imag({0}))"),
    _define_piecewise("arg", "arg Arg ph", "arg", "np.angle({0})"),
    _define_piecewise("conjugate", "conj", "conjugate", "np.conj({0})"),
    _define_piecewise("maximum", "", "", "np.maximum({0}, {1})", 2),
    _define_piecewise("minimum", "", "", "np.minimum({0}, {1})", 2),
    Function("max", None, parse_words("max"), _make_variadic("maximum"), sympy="Max"),
    Function("min", None, parse_words("min"), _make_variadic("minimum"), sympy="Min"),
    Function("frac", 1, (), lambda x: x - make_call("floor", x), sympy="frac"),
    Function("mod", 2, parse_words("mod"), lambda a, b: a - b * make_call("floor", a / b),
             sympy="Mod"),
    Function("heaviside", 1, parse_words("Heaviside"),
             lambda x: (ONE + make_call("sign", x)) / TWO),
    Function("kronecker", 2, parse_letters(r"\delta", 2),
             lambda i, j: ONE - make_call("abs", make_call("sign", i - j)), sympy="KroneckerDelta"),
)
# fmt: on
