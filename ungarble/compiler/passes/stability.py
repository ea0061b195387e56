"""Value-preserving rewrites that avoid cancellation or overflow in float64."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from typing import NamedTuple

from ungarble.ir.constants import HALF, ONE, TWO, ZERO
from ungarble.ir.ops import Op
from ungarble.ir.terms import Term, make_call, make_constant, make_number
from ungarble.ir.traversal import (
    Factors,
    is_call,
    is_condition,
    join_terms,
    negate_term,
    transform_terms,
)


class Complement(NamedTuple):
    """A cancellation-free ``form`` of ``function(x) + shift``."""

    function: str
    shift: int
    form: Callable[[Term], Term]


COMPLEMENTS = (
    Complement("exp", -1, lambda x: make_call("expm1", x)),
    Complement("erf", 1, lambda x: make_call("erfc", negate_term(x))),
    Complement("erf", -1, lambda x: -make_call("erfc", x)),
    Complement("erfc", -1, lambda x: -make_call("erf", x)),
    Complement("erfc", -2, lambda x: -make_call("erfc", negate_term(x))),
    Complement("normal_cdf", -1, lambda x: -make_call("normal_cdf", negate_term(x))),
    Complement("cos", -1, lambda x: -(TWO * make_call("sin", HALF * x) ** TWO)),
    Complement("cosh", -1, lambda x: TWO * make_call("sinh", HALF * x) ** TWO),
    Complement("tanh", 1, lambda x: TWO * make_call("expit", TWO * x)),
    Complement("tanh", -1, lambda x: -(TWO * make_call("expit", -(TWO * x)))),
)


def stabilise_terms(terms: Sequence[Term], *, real: bool = True) -> list[Term]:
    """Apply the rewrites to ``terms``; unless ``real``, only those valid for complex values."""
    rewrites = REAL_REWRITES + REWRITES if real else REWRITES

    def apply_rewrites(term: Term) -> Term:
        if term.op == Op.POW and term.args[0] is make_constant("e"):
            return make_call("exp", term.args[1])
        if term.op == Op.BRANCH and all(map(is_condition, term.args[1::2])):
            return _to_boolean_expression(term)
        for rewrite in rewrites:
            while (rewritten := rewrite(term)) is not None:
                term = rewritten
        return term

    return transform_terms(terms, apply_rewrites)


def _to_boolean_expression(branch: Term) -> Term:
    """Convert ``branch``, whose values are conditions, to a Boolean expression."""
    result = make_constant("false")
    for test, value in zip(branch.args[-2::-2], branch.args[::-2], strict=True):
        result = Term(
            Op.OR, (Term(Op.AND, (test, value)), Term(Op.AND, (Term(Op.NOT, (test,)), result)))
        )
    return result


def _has_same_factors(a: Factors, b: Factors) -> bool:
    same_factors = Counter(a.numerator) == Counter(b.numerator) and Counter(
        a.denominator
    ) == Counter(b.denominator)
    return a.coefficient == b.coefficient and same_factors


def _iterate_call_factors(addends: Sequence[Factors]) -> Iterator[tuple[int, Term, Factors]]:
    """Yield ``(index, call, cofactor)`` for each call that is a factor of one of ``addends``."""
    for position, addend in enumerate(addends):
        for factor in addend.numerator:
            if factor.op == Op.CALL:
                yield position, factor, addend.remove_factor(factor)


def _merge_addends(term: Term, first: int, second: int, replacement: Factors) -> Term:
    others = [arg for position, arg in enumerate(term.args) if position not in (first, second)]
    return join_terms(Op.ADD, [replacement.to_term(), *others])


def rewrite_complement(term: Term) -> Term | None:
    """Rewrite c·exp(x) - c in ``term`` as c·expm1(x), and likewise for all ``COMPLEMENTS``."""
    addends = list(map(Factors.from_term, term.args)) if term.op == Op.ADD else []
    for position, call_term, cofactor in _iterate_call_factors(addends):
        for name, shift, form in COMPLEMENTS:
            for other, addend in enumerate(addends if name == call_term.data else ()):
                if other != position and _has_same_factors(
                    addend, cofactor.scale_coefficient(shift)
                ):
                    return _merge_addends(
                        term, position, other, cofactor.add_factors(form(*call_term.args))
                    )
    return None


def rewrite_normal_interval(term: Term) -> Term | None:
    """Rewrite Φ(a) - Φ(b) in ``term`` using the nearer tail; likewise erf, away from zero."""
    addends = list(map(Factors.from_term, term.args)) if term.op == Op.ADD else []
    calls = [
        call_factor
        for call_factor in _iterate_call_factors(addends)
        if call_factor[1].data in ("normal_cdf", "erf")
    ]
    for first, left, cofactor in calls:
        for second, right, opposite in calls:
            if left.data == right.data and _has_same_factors(
                opposite, cofactor.scale_coefficient(-1)
            ):
                difference = _build_tail_difference(left.name, left.args[0], right.args[0])
                return _merge_addends(term, first, second, cofactor.add_factors(difference))
    return None


def _build_tail_difference(name: str, a: Term, b: Term) -> Term:
    side = Term(Op.SELECT, (Term(Op.LT, (ZERO, a + b)), -ONE, ONE))
    if name == "normal_cdf":
        return side * Term(Op.SUB, (make_call(name, side * a), make_call(name, side * b)))
    tails = side * Term(Op.SUB, (make_call("erfc", -(side * a)), make_call("erfc", -(side * b))))
    central = Term(Op.SUB, (make_call(name, a), make_call(name, b)))
    return Term(Op.SELECT, (Term(Op.LT, (make_call("abs", a + b), ONE)), central, tails))


def _get_logarithm_addends(term: Term) -> tuple[Term, ...]:
    return term.args[0].args if is_call(term, "log") and term.args[0].op == Op.ADD else ()


def rewrite_log_sum_exp(term: Term) -> Term | None:
    """Rewrite ``term`` to avoid overflow if it is log(exp(a) + exp(b)) or log(1 + exp(a))."""
    addends = _get_logarithm_addends(term)
    if not addends or not all(a is ONE or is_call(a, "exp") for a in addends):
        return None
    total, *others = [ZERO if addend is ONE else addend.args[0] for addend in addends]
    for other in others:
        distance = Term(
            Op.SELECT, (Term(Op.EQ, (total, other)), ZERO, make_call("abs", total - other))
        )
        distance = make_call("abs", other) if total is ZERO else distance
        total = make_call("maximum", total, other) + make_call("log1p", make_call("exp", -distance))
    return total


def rewrite_log1p(term: Term) -> Term | None:
    """Rewrite ``term`` as log1p(x) if it is log(1 + x)."""
    addends = list(_get_logarithm_addends(term))
    if ONE not in addends:
        return None
    addends.remove(ONE)
    return make_call("log1p", join_terms(Op.ADD, addends))


def rewrite_log_of_tail(term: Term) -> Term | None:
    """Rewrite ``term`` to avoid underflow in log Φ(x) or log erfc(x), or overflow in log Γ(x)."""
    if not is_call(term, "log"):
        return None
    scale, numerator, denominator = Factors.from_term(term.args[0])
    if scale <= 0 or denominator or len(numerator) != 1 or numerator[0].op != Op.CALL:
        return None
    name, x = numerator[0].data, numerator[0].args[0]
    if name == "erfc":
        name, x, scale = "normal_cdf", -(TWO**HALF * x), 2 * scale
    elif name == "factorial":
        name, x = "gamma", x + ONE
    if name not in ("normal_cdf", "gamma"):
        return None
    logarithm = make_call("log_of_gamma" if name == "gamma" else "log_normal_cdf", x)
    return logarithm if scale == 1 else logarithm + make_call("log", make_number(scale))


def rewrite_logistic(term: Term) -> Term | None:
    """Rewrite exp(x) / (c + exp(x)) in ``term`` as expit(x - log c), to avoid inf / inf."""
    factors = Factors.from_term(term) if term.op == Op.DIV else Factors(Fraction(1))
    for exponential in (factor for factor in factors.numerator if is_call(factor, "exp")):
        for position, divisor in enumerate(factors.denominator):
            is_squared = divisor.op == Op.POW and divisor.args[1] is TWO
            total = divisor.args[0] if is_squared else divisor
            if total.op != Op.ADD or len(total.args) != 2 or exponential not in total.args:
                continue
            other, x = total.args[total.args[0] is exponential], exponential.args[0]
            if is_call(other, "exp"):
                x = x - other.args[0]
            elif other.op == Op.NUMBER and other.rational > 0:
                x = x if other is ONE else x - make_call("log", other)
            else:
                continue
            denominator = list(factors.denominator)
            denominator[position : position + 1] = [total] if is_squared else []
            return (
                factors.remove_factor(exponential)
                .add_factors(make_call("expit", x))
                ._replace(denominator=tuple(denominator))
                .to_term()
            )
    return None


REWRITES = (rewrite_complement, rewrite_log1p)
REAL_REWRITES = (
    rewrite_normal_interval,
    rewrite_log_sum_exp,
    rewrite_log_of_tail,
    rewrite_logistic,
)
