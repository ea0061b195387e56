"""Special functions, in the notation and on the branches of the DLMF (dlmf.nist.gov)."""

from collections.abc import Sequence
from functools import partial
from itertools import permutations

from ungarble.functions.spec import (
    Function,
    Spelling,
    accept_any_box,
    load_routine,
    parse_letters,
    parse_words,
    wrap_method,
)
from ungarble.ir.constants import HALF, ONE, PI, TWO, ZERO, I
from ungarble.ir.ops import Op
from ungarble.ir.terms import Term, make_call, make_constant, make_number, make_variable

INFINITY = make_constant("inf")
_exp, _gamma, _rgamma = (partial(make_call, name) for name in ("exp", "gamma", "rgamma"))


def build_hypergeometric(upper: Sequence[Term], lower: Sequence[Term], z: Term) -> Term:
    """Return the term for pFq with the parameters ``upper`` and ``lower`` at ``z``.

    The arguments of a general call are p, the upper parameters, the lower parameters and ``z``.
    """
    if name := {(0, 1): "hyp0f1", (1, 1): "hyp1f1", (2, 1): "hyp2f1"}.get((len(upper), len(lower))):
        return make_call(name, *upper, *lower, z)
    if z is ONE and len(upper) == len(lower) + 1:  # Arb fails on the unit circle
        k = make_variable("#term")
        numerators, denominators = (
            [make_call("pochhammer", a, k) for a in row] for row in (upper, [*lower, ONE])
        )
        general_term = Term(Op.MUL, (ONE, *numerators)) / Term(Op.MUL, (ONE, *denominators))
        return Term(Op.SUM, (general_term, ZERO, INFINITY), k.data)
    return make_call("hyper", make_number(len(upper)), *upper, *lower, z)


def _differentiate_pfq(p: int, *arguments: Term) -> Term:
    upper, lower, z = arguments[:p], arguments[p:-1], arguments[-1]
    shifted = build_hypergeometric([a + ONE for a in upper], [b + ONE for b in lower], z)
    return Term(Op.MUL, (shifted, ONE, *upper)) / Term(Op.MUL, (ONE, ONE, *lower))


def _make_bracketed(head: str, subscripts: int, superscripts: int) -> tuple[Spelling, ...]:
    return (Spelling(head, subscripts, superscripts, guess=True, bracketed=True),)


def _define_bessel(
    letter: str, signs: tuple[Term, Term], limit_at_infinity: Term, heads: str = ""
) -> Function:
    name = f"bessel_{letter}"
    return Function(
        name,
        2,
        parse_letters(f"{letter.upper()} {heads}", 1),
        ball=wrap_method(name),
        slope=lambda n, z: (
            signs[0] * make_call(name, n - ONE, z) + signs[1] * make_call(name, n + ONE, z)
        ),
        at_infinity={1: limit_at_infinity},
        numpy=f"special.{letter}v({{0}}, {{1}})",
        sympy=f"bessel{letter}",
    )


def _define_spherical(letter: str) -> Function:
    name = f"spherical_{letter}"
    return Function(
        name,
        2,
        parse_letters(rf"{letter} \mathsf{{{letter}}}", 1),
        ball=load_routine(f"enclose_{name}"),
        slope=lambda n, z: n / z * make_call(name, n, z) - make_call(name, n + ONE, z),
        at_infinity={1: ZERO},
        numpy=f"(np.sqrt(np.pi / 2) / np.sqrt({{1}}) * special.{letter}v({{0}} + 0.5, {{1}}))",
        sympy=f"{letter}n",
    )


def _define_airy(kind: str, column: int, limit_at_infinity: Term) -> tuple[Function, Function]:
    name = f"airy_{kind}"
    value = Function(
        name,
        spellings=parse_words(kind.title()),
        ball=wrap_method(name),
        slope=partial(make_call, f"{name}_prime"),
        at_infinity={-1: ZERO, 1: limit_at_infinity},
        numpy=f"special.airy({{0}})[{column}]",
        sympy=f"airy{kind}",
    )
    slope = Function(
        f"{name}_prime",
        ball=wrap_method(name, derivative=1),
        slope=lambda z: z * make_call(name, z),
        numpy=f"special.airy({{0}})[{column + 1}]",
        sympy=f"airy{kind}prime",
    )
    return value, slope


def _define_jacobi(p: str, q: str) -> Function:
    """Define Glaisher's quotient of ``p`` and ``q``, a function of the argument and the modulus."""

    def build_factor(letter: str, z: Term, k: Term) -> Term:
        return ONE if letter == "n" else make_call(f"jacobi_{letter}", k**TWO, z)

    return Function(
        p + q,
        2,
        parse_words(p + q),
        lambda z, k: build_factor(p, z, k) / build_factor(q, z, k),
        prime_index=0,
    )


def _define_by_modulus(name: str, arity: int, heads: str) -> Function:
    """Define the elliptic integral ``name`` in terms of the modulus k; Arb takes k squared."""
    return Function(
        f"{name}_modulus",
        arity,
        parse_letters(heads),
        lambda *a: make_call(name, *a[:-1], a[-1] ** TWO),
    )


def _define_carlson(letter: str, arity: int) -> Function:
    placeholders = ", ".join(f"{{{n}}}" for n in range(arity))
    return Function(
        f"carlson_r{letter}",
        arity,
        (Spelling(f"R_{letter.upper()}"),),
        ball=load_routine(f"enclose_carlson_r{letter}"),
        numpy=f"special.ellipr{letter}({placeholders})",
    )


def _define_integer_only(
    name: str, arity: int | None, spellings: tuple[Spelling, ...], sympy: str | None = None
) -> Function:
    """Define the function ``name``, which accepts only integer arguments."""
    exact = load_routine(f"compute_exact_{name}")
    return Function(
        name, arity, spellings, ball=load_routine("enclose_integer_only"), exact=exact, sympy=sympy
    )


def _build_density(x: Term) -> Term:
    return _exp(-(x**TWO) / TWO) / (TWO * PI) ** HALF


def _build_gaussian(x: Term) -> Term:
    return TWO / PI**HALF * _exp(-(x**TWO))


# fmt: off
_GAMMA = (
    Function("gamma", 1, parse_words(r"\Gamma"), ball=wrap_method("gamma"), real="gamma",
             exact=lambda x: load_routine("compute_exact_factorial")(x - 1) if x > 0 else None,
             slope=lambda x: _gamma(x) * make_call("digamma", x), at_infinity={1: INFINITY},
             numpy="special.gamma({0})", sympy="gamma"),
    Function("rgamma", ball=wrap_method("rgamma"), real="rgamma", at_infinity={1: ZERO},
             exact=load_routine("compute_exact_rgamma"),
             slope=lambda x: -_rgamma(x) * make_call("digamma", x),
             numpy="special.rgamma({0})"),
    Function("log_gamma", 1, parse_words("lgamma loggamma"), ball=wrap_method("lgamma"),
             slope=partial(make_call, "digamma"), numpy="special.loggamma({0})", sympy="loggamma"),
    Function("factorial", ball=lambda x: (x + 1).gamma(),
             exact=load_routine("compute_exact_factorial"),
             slope=lambda x: _gamma(x + ONE) * make_call("digamma", x + ONE),
             at_infinity={1: INFINITY}, numpy="special.gamma({0} + 1)", sympy="factorial"),
    Function("double_factorial", ball=load_routine("enclose_double_factorial"),
             exact=load_routine("compute_exact_double_factorial"), sympy="factorial2",
             numpy="(2 ** ({0} / 2) * (2 / np.pi) ** (np.sin(np.pi * {0} / 2) ** 2 / 2)"
                   " * special.gamma({0} / 2 + 1))"),
    Function("binomial", 2, ball=load_routine("enclose_binomial"),
             exact=load_routine("compute_exact_binomial"),
             numpy="special.binom({0}, {1})", sympy="binomial"),
    Function("pochhammer", 2, ball=load_routine("enclose_pochhammer"),
             exact=load_routine("compute_exact_pochhammer"),
             numpy="special.poch({0}, {1})", sympy="RisingFactorial"),
    Function("falling", 2, (), lambda x, n: make_call("pochhammer", x - n + ONE, n),
             sympy="FallingFactorial"),
    Function("beta", 2, parse_words("Beta") + parse_letters(r"B \mathrm{B} \beta"), sympy="beta",
             ball=lambda a, b: a.gamma() * b.gamma() * (a + b).rgamma(),
             slope=lambda a, b: make_call("beta", a,
                 b) * (make_call("digamma", b) - make_call("digamma", a + b)),
             numpy="special.beta({0}, {1})"),
    Function("incomplete_beta", 3, parse_letters(r"B \mathrm{B}",
             1) + parse_letters(r"B \mathrm{B}"),
             lambda x, a, b: make_call("lower_beta", a, b, x)),
    Function("lower_beta", 3, ball=wrap_method("beta_lower"),
             slope=lambda a, b, x: x ** (a - ONE) * (ONE - x) ** (b - ONE),
             numpy="(special.betainc({0}, {1}, {2}) * special.beta({0}, {1}))"),
    Function("regularized_lower_beta", 3, ball=wrap_method("beta_lower", regularized=True),
             slope=lambda a, b, x: x ** (a - ONE) * (ONE - x) ** (b - ONE)
             / make_call("beta", a, b), numpy="special.betainc({0}, {1}, {2})"),
    Function("regularized_beta", 3, parse_letters("I", 1) + parse_letters("I"),
             lambda x, a, b: make_call("lower_beta", a, b, x) / make_call("beta", a, b)),
    Function("upper_gamma", 2, parse_words(r"\Gamma"), ball=wrap_method("gamma_upper"),
             at_infinity={1: ZERO},
             slope=lambda a, z: -(z ** (a - ONE)) * _exp(-z), sympy="uppergamma",
             numpy="(special.gammaincc({0}, {1}) * special.gamma({0}))"),
    Function("lower_gamma", 2, parse_letters(r"\gamma"), ball=wrap_method("gamma_lower"),
             slope=lambda a, z: z ** (a - ONE) * _exp(-z), sympy="lowergamma",
             numpy="(special.gammainc({0}, {1}) * special.gamma({0}))"),
    Function("gamma_p", 2, parse_letters("P"), lambda a,
             z: make_call("lower_gamma", a, z) * _rgamma(a)),
    Function("gamma_q", 2, parse_letters("Q"), lambda a,
             z: make_call("upper_gamma", a, z) * _rgamma(a)),
    Function("digamma", 1, parse_letters(r"\psi \Psi \digamma") + parse_words("digamma"),
             ball=wrap_method("digamma"), real="digamma",
             slope=partial(make_call, "polygamma", ONE),
             at_infinity={1: INFINITY}, numpy="special.digamma({0})", sympy="digamma"),
    Function("polygamma", 2, _make_bracketed(r"\psi", 0, 1) + parse_letters(r"\psi", 1),
             ball=wrap_method("polygamma"), slope=lambda n, z: make_call("polygamma", n + ONE, z),
             numpy="special.polygamma({0}, {1})", sympy="polygamma"),
    Function("barnes_g", 1, parse_letters("G"), ball=wrap_method("barnes_g")),
)

_ERROR = (
    Function("erf", 1, parse_words("erf Erf"), ball=wrap_method("erf"), real="erf",
             slope=_build_gaussian,
             is_cut_free=accept_any_box, at_infinity={-1: -ONE, 1: ONE}, numpy="special.erf({0})",
             sympy="erf", inverse="erfinv"),
    Function("erfc", 1, parse_words("erfc Erfc"), ball=wrap_method("erfc"), real="erfc",
             slope=lambda x: -_build_gaussian(x), is_cut_free=accept_any_box,
             at_infinity={-1: TWO, 1: ZERO},
             numpy="special.erfc({0})", sympy="erfc", inverse="erfcinv"),
    Function("erfi", 1, parse_words("erfi"), ball=wrap_method("erfi"), real="erfi",
             is_cut_free=accept_any_box,
             slope=lambda x: TWO / PI**HALF * _exp(x**TWO), numpy="special.erfi({0})",
             at_infinity={-1: -INFINITY, 1: INFINITY}, sympy="erfi"),
    Function("erfcx", 1, parse_words("erfcx"), lambda x: _exp(x**TWO) * make_call("erfc", x)),
    Function("erfinv", 1, parse_words("erfinv inverf"),
             ball=lambda x: load_routine("enclose_erfcinv")(1 - x),
             real="erfinv", slope=lambda x: ONE / _build_gaussian(make_call("erfinv", x)),
             numpy="special.erfinv({0})", sympy="erfinv"),
    Function("erfcinv", 1, parse_words("erfcinv inverfc"), ball=load_routine("enclose_erfcinv"),
             slope=lambda x: -ONE / _build_gaussian(make_call("erfcinv", x)),
             numpy="special.erfcinv({0})", sympy="erfcinv"),
    Function("dawson", 1, parse_words("daw") + parse_letters("F"),
             lambda x: make_call("erfi", x) * _exp(-(x**TWO)) * PI**HALF / TWO),
    Function("normal_cdf", 1, parse_letters(r"\Phi N"), ball=load_routine("enclose_normal_cdf"),
             slope=_build_density,
             exact=lambda x: (x + 1) / 2 if x == 0 else None, is_cut_free=accept_any_box,
             at_infinity={-1: ZERO, 1: ONE}, numpy="special.ndtr({0})", sympy="Phi",
             inverse="normal_quantile"),
    Function("normal_pdf", 1, parse_letters(r"\phi \varphi"), _build_density),
    Function("normal_tail", 1, parse_letters("Q"), lambda x: make_call("normal_cdf", -x)),
    Function("normal_quantile", 1, parse_words("probit"),
             ball=load_routine("enclose_normal_quantile"),
             exact=lambda p: 0 if 2 * p == 1 else None,
             slope=lambda p: ONE / _build_density(make_call("normal_quantile", p)),
             numpy="special.ndtri({0})", sympy="PhiInverse"),
    Function("fresnel_s", 1, parse_letters("S"), ball=wrap_method("fresnel_s"), sympy="fresnels",
             slope=lambda x: make_call("sin", PI * x**TWO / TWO), at_infinity={-1: -HALF, 1: HALF},
             numpy="special.fresnel({0})[0]"),
    Function("fresnel_c", 1, parse_letters("C"), ball=wrap_method("fresnel_c"), sympy="fresnelc",
             slope=lambda x: make_call("cos", PI * x**TWO / TWO), at_infinity={-1: -HALF, 1: HALF},
             numpy="special.fresnel({0})[1]"),
    Function("ei", 1, parse_words("Ei"), ball=wrap_method("ei"), slope=lambda x: _exp(x) / x,
             at_infinity={-1: ZERO, 1: INFINITY}, numpy="special.expi({0})", sympy="Ei"),
    Function("expint", 2, parse_letters("E", 1), ball=wrap_method("expint"), at_infinity={1: ZERO},
             slope=lambda n, z: -make_call("expint", n - ONE, z), sympy="expint",
             numpy="np.where({0} % 1 == 0, special.expn(np.floor({0}), {1}), np.nan)"),
    Function("li", 1, parse_words("li"), ball=wrap_method("li"),
             slope=lambda x: ONE / make_call("log", x),
             numpy="special.expi(np.log({0}))", sympy="li"),
    Function("offset_li", 1, parse_words("Li"),
             lambda x: make_call("li", x) - make_call("li", TWO), sympy="Li"),
    Function("si", 1, parse_words("Si"), ball=wrap_method("si"), slope=partial(make_call, "sinc"),
             sympy="Si",
             at_infinity={-1: -PI / TWO, 1: PI / TWO}, numpy="special.sici({0})[0]"),
    Function("shifted_si", 1, parse_words("si"), lambda x: make_call("si", x) - PI / TWO),
    Function("ci", 1, parse_words("Ci ci"), ball=wrap_method("ci"),
             slope=lambda x: make_call("cos", x) / x,
             at_infinity={1: ZERO}, numpy="special.sici({0})[1]", sympy="Ci"),
    Function("shi", 1, parse_words("Shi shi"), ball=wrap_method("shi"),
             slope=lambda x: make_call("sinh", x) / x,
             numpy="special.shichi({0})[0]", sympy="Shi"),
    Function("chi", 1, parse_words("Chi"), ball=wrap_method("chi"),
             slope=lambda x: make_call("cosh", x) / x,
             numpy="special.shichi({0})[1]", sympy="Chi"),
)

_ZETA = (
    Function("zeta", 1, parse_words(r"\zeta"), ball=wrap_method("zeta"), real="zeta",
             at_infinity={1: ONE},
             numpy="special.zeta({0})", sympy="zeta"),
    Function("hurwitz_zeta", 2, parse_words(r"\zeta"), ball=lambda s, a: s.zeta(a), sympy="zeta",
             prime_index=0,
             slope=lambda s, a: -s * make_call("hurwitz_zeta", s + ONE, a),
             numpy="special.zeta({0}, {1})"),
    Function("dirichlet_eta", 1, parse_letters(r"\eta"), ball=wrap_method("dirichlet_eta"),
             sympy="dirichlet_eta"),
    Function("polylog", 2, (Spelling("Li", 1),), ball=wrap_method("polylog"), sympy="polylog",
             slope=lambda s, z: make_call("polylog", s - ONE, z) / z),
    Function("lerch_phi", 3, parse_letters(r"\Phi"), ball=lambda z, s, a: z.lerch_phi(s, a),
             sympy="lerchphi"),
    Function("lambert_w", 1, parse_letters("W") + parse_words("Wp LambertW"),
             ball=wrap_method("lambertw"),
             slope=lambda z: _exp(-make_call("lambert_w", z)) / (ONE + make_call("lambert_w", z)),
             at_infinity={1: INFINITY}, sympy="LambertW",
             numpy="np.where({0} >= -np.exp(-1), special.lambertw({0}).real, np.nan)"),
    Function("lambert_w_branch", 2, parse_letters("W", 1), ball=load_routine("enclose_lambert_w")),
)

_NUMBERS = (
    Function("bernoulli", 1, parse_letters("B", 1), ball=load_routine("enclose_bernoulli"),
             exact=load_routine("compute_exact_bernoulli")),
    Function("bernoulli_polynomial", 2, parse_letters("B", 1),
             ball=load_routine("enclose_bernoulli_polynomial"),
             slope=lambda n, x: n * make_call("bernoulli_polynomial", make_call("abs", n - ONE),
                 x)),
    Function("bernoulli_plus", 1, (), lambda n: (-ONE) ** n * make_call("bernoulli", n),
             sympy="bernoulli"),  # SymPy's B_1 is 1/2
    _define_integer_only("euler_number", 1, parse_letters("E", 1), "euler"),
    Function("euler_polynomial", 2, parse_letters("E", 1), lambda n, x: TWO / (n + ONE) * (
        make_call("bernoulli_polynomial", n + ONE, x)
        - TWO ** (n + ONE) * make_call("bernoulli_polynomial", n + ONE, x / TWO))),
    _define_integer_only("bell", 1, parse_letters("B") + parse_letters("B", 1), "bell"),
    _define_integer_only("stirling_first", 2, parse_letters("s")),
    _define_integer_only("stirling_second", 2, parse_letters("S")),
    Function("stirling_cycles", 2, (), lambda n,
             k: make_call("abs", make_call("stirling_first", n, k))),
    Function("fibonacci", 1, parse_letters("F", 1), ball=load_routine("enclose_fibonacci"),
             exact=load_routine("compute_exact_fibonacci"), sympy="fibonacci"),
    Function("lucas", 1, parse_letters("L", 1), sympy="lucas",
             definition=lambda n: make_call("fibonacci", n - ONE) + make_call("fibonacci",
                 n + ONE)),
    Function("catalan_number", 1, parse_letters("C", 1) + parse_letters("C"), sympy="catalan",
             definition=lambda n: make_call("binomial", TWO * n, n) / (n + ONE)),
    Function("combinations", 2, parse_letters("C") + parse_letters("C", 1, 1),
             partial(make_call, "binomial")),
    Function("harmonic", 1, parse_letters("H", 1), ball=load_routine("enclose_harmonic"),
             exact=load_routine("compute_exact_harmonic"), at_infinity={1: INFINITY},
             numpy="(special.digamma({0} + 1) + np.euler_gamma)", sympy="harmonic"),
    Function("generalized_harmonic", 2, _make_bracketed("H", 1, 1) + parse_letters("H", 2),
             ball=load_routine("enclose_generalized_harmonic"), sympy="harmonic"),
    _define_integer_only("gcd", None, parse_words("gcd")),
    _define_integer_only("lcm", None, parse_words("lcm")),
)

_BESSEL = (
    _define_bessel("j", (HALF, -HALF), ZERO),
    _define_bessel("y", (HALF, -HALF), ZERO, "N"),
    _define_bessel("i", (HALF, HALF), INFINITY),
    _define_bessel("k", (-HALF, -HALF), ZERO),
    Function("hankel", 3, _make_bracketed("H", 1, 1), lambda n, kind, z: (
        make_call("bessel_j", n, z) + (make_number(3) - TWO * kind) * I * make_call("bessel_y", n,
            z))),
    *map(_define_spherical, "jy"),
    Function("struve_h", 2, parse_letters(r"\mathbf{H}", 1), ball=load_routine("enclose_struve_h"),
             numpy="special.struve({0}, {1})"),
    Function("struve_l", 2, parse_letters(r"\mathbf{L}", 1), ball=load_routine("enclose_struve_l"),
             numpy="special.modstruve({0}, {1})"),
    *_define_airy("ai", 0, ZERO),
    *_define_airy("bi", 2, INFINITY),
)

_ORTHOGONAL = (
    Function("legendre", 2, parse_letters(r"P \mathsf{P}", 1), ball=wrap_method("legendre_p"),
             slope=lambda n, x: make_call("gegenbauer", n - ONE, ONE + HALF, x),
             numpy="special.eval_legendre({0}, {1})", sympy="legendre"),
    Function("chebyshev_t", 2, parse_letters("T", 1), ball=wrap_method("chebyshev_t"),
             sympy="chebyshevt",
             slope=lambda n, x: n * make_call("chebyshev_u", n - ONE, x),
             numpy="special.eval_chebyt({0}, {1})"),
    Function("chebyshev_u", 2, parse_letters("U", 1), ball=wrap_method("chebyshev_u"),
             sympy="chebyshevu",
             numpy="special.eval_chebyu({0}, {1})"),
    Function("hermite", 2, parse_letters("H", 1), ball=wrap_method("hermite_h"), sympy="hermite",
             slope=lambda n, x: TWO * n * make_call("hermite", n - ONE, x),
             numpy="special.eval_hermite(np.asarray({0}, dtype=int), {1})"),
    Function("hermite_probabilists", 2, (Spelling("He", 1),), sympy="hermite_prob",
             definition=lambda n, x: make_call("hermite", n, x / TWO**HALF) / TWO ** (n / TWO)),
    Function("laguerre", 2, parse_letters("L", 1), sympy="laguerre",
             definition=lambda n, x: make_call("generalized_laguerre", n, ZERO, x)),
    Function("generalized_laguerre", 3, _make_bracketed("L", 1, 1) + parse_letters("L", 1, 1),
             ball=wrap_method("laguerre_l"),
             numpy="special.eval_genlaguerre(np.asarray({0}, dtype=int), {1}, {2})",
             sympy="assoc_laguerre"),
    Function("gegenbauer", 3, _make_bracketed("C", 1, 1) + parse_letters("C", 1, 1),
             ball=load_routine("enclose_gegenbauer"), sympy="gegenbauer",
             slope=lambda n, a, x: TWO * a * make_call("gegenbauer", n - ONE, a + ONE, x),
             numpy="special.eval_gegenbauer({0}, {1}, {2})"),
    Function("jacobi_polynomial", 4, _make_bracketed("P", 1, 2), ball=wrap_method("jacobi_p"),
             numpy="special.eval_jacobi({0}, {1}, {2}, {3})", sympy="jacobi"),
    Function("ferrers_p", 3, (Spelling(r"\mathsf{P}", 1, 1),),
             ball=wrap_method("legendre_p", type=2),
             numpy="special.lpmv({1}, {0}, {2})", sympy="assoc_legendre"),
    Function("ferrers_q", 3, (Spelling(r"\mathsf{Q}", 1, 1),),
             ball=wrap_method("legendre_q", type=2)),
    Function("ferrers_q0", 2, (Spelling(r"\mathsf{Q}", 1),),
             lambda n, x: make_call("ferrers_q", n, ZERO, x)),
    # Books use the same letters for Ferrers functions, so these denote them on (-1, 1).
    Function("legendre_p", 3, parse_letters("P", 1, 1), ball=load_routine("enclose_legendre_p")),
    Function("legendre_q", 3, parse_letters("Q", 1, 1), ball=load_routine("enclose_legendre_q")),
    Function("legendre_q0", 2, parse_letters("Q", 1), lambda n,
             x: make_call("legendre_q", n, ZERO, x)),
)

_HYPERGEOMETRIC = (
    Function("hyper", None, ball=load_routine("enclose_hyper"),
             slope=lambda p, *rest: _differentiate_pfq(int(p.rational), *rest)),
    Function("hyp0f1", 2, ball=wrap_method("hypgeom_0f1"), slope=partial(_differentiate_pfq, 0),
             numpy="special.hyp0f1({0}, {1})"),
    Function("hyp1f1", 3, parse_letters(r"M \Phi"), ball=wrap_method("hypgeom_1f1"),
             slope=partial(_differentiate_pfq, 1), numpy="special.hyp1f1({0}, {1}, {2})"),
    Function("hyp2f1", 4, parse_letters("F"), ball=load_routine("enclose_hyp2f1"),
             exact=load_routine("compute_exact_hyp2f1"),
             slope=partial(_differentiate_pfq, 2), numpy="special.hyp2f1({0}, {1}, {2}, {3})"),
    Function("olver_m", 3, parse_letters(r"\mathbf{M}"),
             ball=wrap_method("hypgeom_1f1", regularized=True)),
    Function("olver_f", 4, parse_letters(r"\mathbf{F}"), ball=load_routine("enclose_olver_f")),
    Function("tricomi_u", 3, parse_letters(r"U \Psi"), ball=wrap_method("hypgeom_u"),
             slope=lambda a, b, z: -a * make_call("tricomi_u", a + ONE, b + ONE, z),
             numpy="special.hyperu({0}, {1}, {2})"),
    *(Function(f"whittaker_{head.lower()}", 3, parse_letters(head, 2), partial(
        lambda kind, k, m, z: _exp(-z / TWO) * z ** (m + HALF)
        * make_call(kind, HALF + m - k, ONE + TWO * m, z), kind))
      for head, kind in (("M", "hyp1f1"), ("W", "tricomi_u"))),
    Function("parabolic_d", 2, parse_letters("D", 1), lambda n, z: (
        _exp(-(z**TWO) / make_number(4)) * make_call("hermite", n,
            z / TWO**HALF) / TWO ** (n / TWO))),
)

_ELLIPTIC = (
    _define_by_modulus("elliptic_k", 1, r"K \mathbf{K}"),
    _define_by_modulus("elliptic_e", 1, r"E \mathbf{E}"),
    _define_by_modulus("elliptic_f", 2, "F"),
    _define_by_modulus("elliptic_e_incomplete", 2, "E"),
    _define_by_modulus("elliptic_pi", 2, r"\Pi"),
    Function("elliptic_pi_incomplete_modulus", 3, parse_letters(r"\Pi"),
             lambda phi, n, k: make_call("elliptic_pi_incomplete", n, phi, k**TWO)),
    Function("elliptic_k", 1, parse_letters("K"), ball=wrap_method("elliptic_k"),
             numpy="special.ellipk({0})", sympy="elliptic_k"),
    Function("elliptic_e", 1, parse_letters("E"), ball=wrap_method("elliptic_e"),
             numpy="special.ellipe({0})", sympy="elliptic_e"),
    Function("elliptic_f", 2, parse_letters("F"), ball=lambda phi, m: type(m).elliptic_f(phi, m),
             numpy="special.ellipkinc({0}, {1})", sympy="elliptic_f"),
    Function("elliptic_e_incomplete", 2, parse_letters("E"), sympy="elliptic_e",
             ball=lambda phi, m: type(m).elliptic_e_inc(phi, m),
             numpy="special.ellipeinc({0}, {1})"),
    Function("elliptic_pi", 2, parse_letters(r"\Pi"), ball=load_routine("enclose_elliptic_pi"),
             sympy="elliptic_pi"),
    Function("elliptic_pi_incomplete", 3, parse_letters(r"\Pi"), sympy="elliptic_pi",
             ball=load_routine("enclose_elliptic_pi_incomplete")),
    *(_define_carlson(letter, arity) for letter,
      arity in zip("cfgdj", (2, 3, 3, 3, 4), strict=True)),
    Function("agm", 2, parse_words("agm AGM") + parse_letters("M"), ball=lambda a, b: a.agm(b),
             numpy="special.agm({0}, {1})"),
    Function("jacobi_s", 2, ball=load_routine("enclose_sn"), numpy="special.ellipj({1}, {0})[0]",
             slope=lambda m, z: make_call("jacobi_c", m, z) * make_call("jacobi_d", m, z)),
    Function("jacobi_c", 2, ball=load_routine("enclose_cn"), numpy="special.ellipj({1}, {0})[1]",
             slope=lambda m, z: -make_call("jacobi_s", m, z) * make_call("jacobi_d", m, z)),
    Function("jacobi_d", 2, ball=load_routine("enclose_dn"), numpy="special.ellipj({1}, {0})[2]",
             slope=lambda m, z: -m * make_call("jacobi_s", m, z) * make_call("jacobi_c", m, z)),
    *(_define_jacobi(p, q) for p, q in permutations("scdn", 2)),
    Function("theta", 3, parse_letters(r"\theta \vartheta", 1), ball=load_routine("enclose_theta"),
             prime_index=1),
    Function("theta_of_periods", 3, ball=load_routine("enclose_theta_of_periods"), prime_index=1),
)
# fmt: on

SPECIAL = _GAMMA + _ERROR + _ZETA + _NUMBERS + _BESSEL + _ORTHOGONAL + _HYPERGEOMETRIC + _ELLIPTIC
