"""Strength reduction of sums, products and powers to few binary operations.

Only the operands of a single sum or product are reordered; the formula's grouping is preserved.
"""

from collections import Counter
from collections.abc import Collection, Sequence
from fractions import Fraction
from functools import reduce
from itertools import combinations

from ungarble.ir.constants import ONE, ZERO
from ungarble.ir.ops import Op
from ungarble.ir.terms import Term, iterate_subterms, make_call, make_constant, make_number
from ungarble.ir.traversal import (
    CONDITIONS,
    Factors,
    is_call,
    is_condition,
    join_terms,
    negate_term,
    transform_terms,
)

_MAX_EXPANDED_POWER = 32
_MIN_DIVISIONS_FOR_RECIPROCAL = 3
_MAX_PAIRED_OPERANDS = 48
_PAIRING_PASS_COUNT = 3
_DISCONTINUOUS_FUNCTIONS = frozenset({"floor", "ceiling", "sign", "remainder"})


def reduce_arithmetic(terms: Sequence[Term], *, for_speed: bool) -> list[Term]:
    """Reduce ``terms`` to the operations of generated code.

    With ``for_speed``, minimise the operation count at the expense of readability.
    """
    terms = _reduce_strength(transform_terms(terms, _normalise_term), for_speed)
    for _ in range(_PAIRING_PASS_COUNT if for_speed else 0):
        terms = _share_pairs(terms)
    return transform_terms(terms, _to_binary_operations)


def group_invariants(terms: Sequence[Term], names: Collection[str]) -> list[Term]:
    """Group the operands in ``terms`` that depend only on ``names``, for hoisting."""

    def group_operands(term: Term) -> Term:
        if term.op not in (Op.ADD, Op.MUL) or term.free.issubset(names):
            return term
        invariant = [arg for arg in term.args if arg.free.issubset(names)]
        varying = [arg for arg in term.args if arg not in invariant]
        return (
            join_terms(term.op, [join_terms(term.op, invariant), *varying]) if invariant else term
        )

    return transform_terms(terms, group_operands)


def _make_signed_number(value: Fraction) -> Term:
    return -make_number(-value) if value < 0 else make_number(value)


def _get_literal_value(term: Term) -> Fraction | None:
    if term.op == Op.NEG and term.args[0].op == Op.NUMBER:
        return -term.args[0].rational
    return term.rational if term.op == Op.NUMBER else None


def _to_condition(term: Term) -> Term:
    return term if is_condition(term) else Term(Op.NE, (term, ZERO))


def _normalise_term(term: Term) -> Term:
    """Convert branches in ``term`` to selections, move signs outwards and fold rationals."""
    match term.op:
        case Op.NUMBER:
            return _make_signed_number(term.rational)
        case Op.NEG:
            return negate_term(term.args[0])
        case Op.AND | Op.OR | Op.NOT:
            neutral = make_constant("false" if term.op == Op.OR else "true")
            args = [
                _to_condition(arg) for arg in term.args if term.op == Op.NOT or arg is not neutral
            ]
            if term.op == Op.NOT:
                return Term(Op.NOT, tuple(args))
            return reduce(lambda a, b: Term(term.op, (a, b)), args or [neutral])
        case Op.BRANCH:
            result = make_constant("nan")
            for condition, value in zip(term.args[-2::-2], term.args[::-2], strict=True):
                is_last = condition is make_constant("true")
                result = (
                    value if is_last else Term(Op.SELECT, (_to_condition(condition), value, result))
                )
            return result
        case Op.ADD | Op.SUB:
            addends = term.args if term.op == Op.ADD else (term.args[0], negate_term(term.args[1]))
            total = sum(filter(None, map(_get_literal_value, addends)), Fraction())
            others = [arg for arg in addends if _get_literal_value(arg) is None]
            return join_terms(Op.ADD, [*others, _make_signed_number(total)] if total else others)
        case Op.MUL | Op.DIV:
            factors = Factors.from_term(term)
            if ZERO in factors.denominator:  # Python would raise, where NumPy gives inf or nan
                denominator = tuple(factor for factor in factors.denominator if factor is not ZERO)
                factors = factors._replace(denominator=denominator).add_factors(
                    make_constant("inf")
                )
            reciprocals = [f for f in factors.numerator if f.op == Op.DIV and f.args[0] is ONE]
            if reciprocals and not factors.denominator:
                factors = factors.remove_factor(reciprocals[0])._replace(
                    denominator=reciprocals[0].args[1:]
                )
            return factors.to_term()
        case Op.POW:
            base, exponent = map(_get_literal_value, term.args)
            if base and exponent is not None and exponent.denominator == 1 and abs(exponent) < 999:
                return _make_signed_number(base ** int(exponent))
    return term


def _reduce_strength(terms: Sequence[Term], for_speed: bool) -> list[Term]:
    """Expand small powers in ``terms``, and share reciprocals and exponentials."""
    all_terms = list(iterate_subterms(terms))
    # At a discontinuity the last bit matters: floor(49 / 49) must be 1.
    discontinuous = (
        term for term in all_terms if term.op in CONDITIONS or term.data in _DISCONTINUOUS_FUNCTIONS
    )
    exact = set(iterate_subterms(discontinuous) if for_speed else all_terms)
    quotients = (term for term in all_terms if term.op == Op.DIV and term not in exact)
    divisions = Counter(
        _split_power(f)[0] for term in quotients for f in Factors.from_term(term).denominator
    )
    exponentials = {term.args[0] for term in all_terms if is_call(term, "exp")}

    def reduce_product(term: Term) -> Term:
        coefficient, factors, divisors = Factors.from_term(term)
        numerator, denominator = [memo[factor] for factor in factors], []
        for divisor in divisors:
            base, exponent = _split_power(divisor)
            if term not in exact and divisions[base] >= _MIN_DIVISIONS_FOR_RECIPROCAL:
                numerator.append(_expand_power(ONE / memo[base], exponent))
            else:
                denominator.append(memo[divisor])
        p, q = coefficient.as_integer_ratio()
        is_inexact = q & (q - 1) and (abs(p) == 1 or term in exact)
        if 1 < q < 10**6 and (is_inexact or not for_speed):
            coefficient, denominator = Fraction(p), [make_number(q), *denominator]
        return Factors(coefficient, tuple(numerator), tuple(denominator)).to_term()

    memo: dict[Term, Term] = {}
    for term in all_terms:
        args = tuple(memo[arg] for arg in term.args)
        if term.op in (Op.MUL, Op.DIV):
            memo[term] = reduce_product(term)
        elif exponent := _get_expandable_exponent(term):
            memo[term] = _expand_power(args[0], exponent)
        elif (
            is_call(term, "exp")
            and term not in exact
            and _get_negated_argument(term) in exponentials
        ):
            memo[term] = ONE / make_call("exp", negate_term(args[0]))
        else:
            memo[term] = Term(term.op, args, term.data)
    return [memo[term] for term in terms]


def _get_negated_argument(exponential: Term) -> Term | None:
    return exponential.args[0].args[0] if exponential.args[0].op == Op.NEG else None


def _split_power(term: Term) -> tuple[Term, Fraction]:
    exponent = _get_expandable_exponent(term)
    if exponent and exponent > 0 and exponent.denominator == 1:
        return term.args[0], exponent
    return term, Fraction(1)


def _get_expandable_exponent(term: Term) -> Fraction | None:
    """Return the exponent of ``term`` if it expands to products and a square root, else None."""
    value = _get_literal_value(term.args[1]) if term.op == Op.POW else None
    is_small = value and value.denominator <= 2 and abs(value) <= _MAX_EXPANDED_POWER
    return value if is_small else None


def _expand_power(base: Term, exponent: Fraction) -> Term:
    if exponent < 0:
        return ONE / _expand_power(base, -exponent)
    if exponent.denominator == 2:
        root = make_call("sqrt", base)
        return _expand_power(base, Fraction(int(exponent))) * root if exponent > 1 else root
    if exponent == 1:
        return base
    if exponent % 2:
        return _expand_power(base, exponent - 1) * base
    half = _expand_power(base, exponent / 2)
    return half * half


def _share_pairs(terms: Sequence[Term]) -> list[Term]:
    """Group the operand pairs common to several sums, or several products, in ``terms``."""
    all_terms = list(iterate_subterms(terms))
    rank = {term: position for position, term in enumerate(all_terms)}

    def list_pairs(term: Term) -> list[tuple[str, int, int]]:
        if term.op not in (Op.ADD, Op.MUL) or len(term.args) > _MAX_PAIRED_OPERANDS:
            return []
        ranks = sorted(rank[arg] for arg in term.args)
        return [(term.op, a, b) for a, b in dict.fromkeys(combinations(ranks, 2))]

    use_counts = Counter(pair for term in all_terms for pair in list_pairs(term))
    memo: dict[Term, Term] = {}
    for term in all_terms:
        remaining, args = [rank[arg] for arg in term.args], []
        for pair in sorted(list_pairs(term), key=lambda pair: -use_counts[pair]):
            if use_counts[pair] > 1 and not Counter(pair[1:]) - Counter(remaining):
                for position in pair[1:]:
                    remaining.remove(position)
                args.append(Term(term.op, tuple(memo[all_terms[k]] for k in pair[1:])))
        args += [memo[all_terms[position]] for position in remaining]
        memo[term] = (
            join_terms(term.op, args) if list_pairs(term) else Term(term.op, tuple(args), term.data)
        )
    return [memo[term] for term in terms]


def _to_binary_operations(term: Term) -> Term:
    if term.op == Op.NEG:
        return negate_term(term.args[0])
    if term.op in (Op.MUL, Op.DIV):
        magnitudes = [arg.args[0] if arg.op == Op.NEG else arg for arg in term.args]
        result = reduce(lambda a, b: Term(term.op, (a, b)), magnitudes)
        return -result if sum(arg.op == Op.NEG for arg in term.args) % 2 else result
    if term.op != Op.ADD:
        return term
    if all(arg.op == Op.NEG for arg in term.args):
        return -reduce(Term.__add__, map(negate_term, term.args))
    addends = list(term.args)
    total = addends.pop(next(k for k, arg in enumerate(addends) if arg.op != Op.NEG))
    for arg in addends:
        total = Term(Op.SUB, (total, arg.args[0])) if arg.op == Op.NEG else total + arg
    return total
