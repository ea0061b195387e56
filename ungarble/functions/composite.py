"""Less common special functions, each defined by a formula in more common ones."""

from collections.abc import Callable
from functools import partial

from ungarble.functions.spec import Function, Spelling, parse_letters, parse_words
from ungarble.functions.special import build_hypergeometric
from ungarble.ir.constants import HALF, ONE, PI, TWO, ZERO, I
from ungarble.ir.ops import Op
from ungarble.ir.terms import Term, make_call, make_constant, make_number, make_variable

_exp, _rgamma = partial(make_call, "exp"), partial(make_call, "rgamma")
_THREE, _FOUR = make_number(3), make_number(4)


def _make_fresh_variable(*terms: Term) -> Term:
    """Return a variable that is not free in any of ``terms``."""
    name = "#t"
    while any(name in term.free for term in terms):
        name += "'"
    return make_variable(name)


def _define_complements(name: str, head: str) -> tuple[Function, Function]:
    spellings = parse_letters(f"{head}'")
    return (
        Function(
            f"{name}_modulus_complement", 1, spellings, lambda k: make_call(name, ONE - k**TWO)
        ),
        Function(f"{name}_complement", 1, spellings, lambda m: make_call(name, ONE - m)),
    )


def _define_kelvin(
    head: str, part: str, build_complex: Callable[[Term, Term], Term]
) -> tuple[Function, Function]:
    """Return the general-order and order-0 Kelvin functions ``head``, for positive arguments."""
    return (
        Function(
            f"kelvin_{head}",
            2,
            (Spelling(head, 1),),
            lambda n, x: make_call(part, build_complex(n, x)),
        ),
        Function(
            f"kelvin_{head}_0",
            1,
            parse_words(head),
            lambda x: make_call(part, build_complex(ZERO, x)),
        ),
    )


def _build_first_kelvin(n: Term, x: Term) -> Term:
    return make_call("bessel_j", n, x * _exp(_THREE * PI * I / _FOUR))


def _build_second_kelvin(n: Term, x: Term) -> Term:
    return _exp(-n * PI * I / TWO) * make_call("bessel_k", n, x * _exp(PI * I / _FOUR))


def _build_spherical_bessel(name: str, order: Term, z: Term) -> Term:
    return (PI / TWO) ** HALF / z**HALF * make_call(name, order, z)


def _build_spherical_i(n: Term, z: Term) -> Term:
    """Return the power series of √(π/2z) I_{n+½}(z), which is regular at ``z`` = 0."""
    b = n + ONE + HALF
    return PI**HALF / TWO * (z / TWO) ** n * _rgamma(b) * make_call("hyp0f1", b, z**TWO / _FOUR)


def _build_parabolic_u(a: Term, z: Term) -> Term:
    n = -a - HALF
    return _exp(-(z**TWO) / _FOUR) * make_call("hermite", n, z / TWO**HALF) / TWO ** (n / TWO)


def _build_parabolic_v(a: Term, z: Term) -> Term:
    combination = make_call("sin", PI * a) * _build_parabolic_u(a, z) + _build_parabolic_u(a, -z)
    return make_call("gamma", HALF + a) / PI * combination


def _build_scorer(coefficient: Term, sign: Term, z: Term) -> Term:
    series = build_hypergeometric(
        [ONE], [make_number("4/3"), make_number("5/3")], z**_THREE / make_number(9)
    )
    return coefficient * make_call("airy_bi", z) + sign * z**TWO / (TWO * PI) * series


def _build_anger_weber(sinusoid: str, n: Term, z: Term) -> Term:
    t = _make_fresh_variable(n, z)
    return (
        Term(Op.INTEGRAL, (make_call(sinusoid, n * t - z * make_call("sin", t)), ZERO, PI), t.data)
        / PI
    )


def _build_owen_t(h: Term, a: Term) -> Term:
    t = _make_fresh_variable(h, a)
    integrand = _exp(-(h**TWO) * (ONE + t**TWO) / TWO) / (ONE + t**TWO)
    return Term(Op.INTEGRAL, (integrand, ZERO, a), t.data) / (TWO * PI)


def _build_jacobi_amplitude(z: Term, k: Term) -> Term:
    """Return the Jacobi amplitude: each half period adds π if ``k``² < 1, else it oscillates."""
    m = k**TWO
    half_period = TWO * make_call("elliptic_k", m)
    half_period_count = make_call("floor", make_call("re", z / half_period) + HALF)
    rotating = PI * half_period_count + make_call(
        "asin", make_call("jacobi_s", m, z - half_period_count * half_period)
    )
    oscillating = make_call("asin", make_call("jacobi_s", m, z))
    is_rotating = Term(Op.LT, (make_call("re", m), ONE))
    return Term(Op.BRANCH, (is_rotating, rotating, make_constant("true"), oscillating))


def _build_q_pochhammer(a: Term, q: Term, n: Term) -> Term:
    k = _make_fresh_variable(a, q, n)
    last = n if n is make_constant("inf") else n - ONE
    return Term(Op.PRODUCT, (ONE - a * q**k, ZERO, last), k.data)


def _build_multinomial(n: Term, *parts: Term) -> Term:
    return Term(Op.MUL, (make_call("factorial", n), *(_rgamma(part + ONE) for part in parts)))


def _make_kind_spellings(head: str) -> tuple[Spelling, ...]:
    return (Spelling(head, 1, 1, guess=True, bracketed=True),)


# fmt: off
COMPOSITE = (
    Function("ein", 1, parse_words("Ein"), lambda z: z * build_hypergeometric([ONE, ONE],
             [TWO, TWO], -z)),
    Function("cin", 1, parse_words("Cin"), lambda z: z**TWO / _FOUR * build_hypergeometric(
        [ONE, ONE], [TWO, TWO, ONE + HALF], -(z**TWO) / _FOUR)),
    Function("owen_t", 2, parse_letters("T"), _build_owen_t),
    Function("normal_density", 3, (), lambda x, mean, variance: (
        _exp(-((x - mean) ** TWO) / (TWO * variance)) / (TWO * PI * variance) ** HALF)),
    *_define_kelvin("ber", "re", _build_first_kelvin),
    *_define_kelvin("bei", "im", _build_first_kelvin),
    *_define_kelvin("ker", "re", _build_second_kelvin)[:1],
                    # without an order, ker is a map's kernel
    *_define_kelvin("kei", "im", _build_second_kelvin),
    Function("spherical_i", 3, _make_kind_spellings(r"\mathsf{i}"),
             lambda n, kind, z: _build_spherical_i((_THREE - TWO * kind) * (n + HALF) - HALF, z)),
    Function("spherical_k", 2, parse_letters(r"\mathsf{k}", 1),
             lambda n, z: _build_spherical_bessel("bessel_k", n + HALF, z)),
    Function("spherical_h", 3, _make_kind_spellings(r"\mathsf{h}") + _make_kind_spellings("h"),
             lambda n, kind, z: _build_spherical_bessel("bessel_j", n + HALF, z)
             + (_THREE - TWO * kind) * I * _build_spherical_bessel("bessel_y", n + HALF, z)),
    Function("anger", 2, parse_letters(r"\mathbf{J}", 1), partial(_build_anger_weber, "cos")),
    Function("weber", 2, parse_letters(r"\mathbf{E}", 1), partial(_build_anger_weber, "sin")),
    Function("scorer_gi", 1, parse_words("Gi"), partial(_build_scorer, ONE / _THREE, -ONE)),
    Function("scorer_hi", 1, parse_words("Hi"), partial(_build_scorer, TWO / _THREE, ONE)),
    Function("parabolic_u", 2, parse_letters("U"), _build_parabolic_u),
    Function("parabolic_v", 2, parse_letters("V"), _build_parabolic_v),
    Function("legendre_p_without_phase", 3, parse_letters("P", 1, 1),
             lambda n, m, x: (-ONE) ** m * make_call("ferrers_p", n, m, x)),
    *_define_complements("elliptic_k", "K"),
    *_define_complements("elliptic_e", "E"),
    Function("jacobi_amplitude", 2, parse_words("am"), _build_jacobi_amplitude),
    Function("multinomial", None, (), _build_multinomial),
    Function("q_pochhammer", 3, (), _build_q_pochhammer),
    Function("q_binomial", 3, (), lambda n, k, q: (
        _build_q_pochhammer(q ** (n - k + ONE), q, k) / _build_q_pochhammer(q, q, k))),
)
# fmt: on
