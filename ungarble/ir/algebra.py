"""Exact term arithmetic: rational constant folding, and simplified sums and products."""

from collections.abc import Iterable
from fractions import Fraction
from math import prod

from ungarble.ir.constants import ONE, ZERO
from ungarble.ir.ops import Op
from ungarble.ir.terms import Term


def fold_rational(term: Term) -> Fraction | None:
    """Return the exact value of ``term`` if it is arithmetic on number literals, or else None."""
    if term.op == Op.NUMBER:
        return term.rational
    if term.free or term.op not in (Op.ADD, Op.MUL, Op.NEG, Op.DIV):
        return None
    parts = [part for part in map(fold_rational, term.args) if part is not None]
    if len(parts) < len(term.args):
        return None
    if term.op == Op.DIV:
        return parts[0] / parts[1] if parts[1] else None
    if term.op == Op.NEG:
        return -parts[0]
    return sum(parts, Fraction(0)) if term.op == Op.ADD else prod(parts, start=Fraction(1))


def fold_integer(term: Term) -> int | None:
    """Return the value of ``term`` if it is constant arithmetic with an integer result, or None."""
    value = fold_rational(term)
    return value.numerator if value is not None and value.denominator == 1 else None


def add_terms(terms: Iterable[Term]) -> Term:
    """Return the sum of ``terms``, omitting literal zeros."""
    nonzero_terms = tuple(term for term in terms if term is not ZERO)
    return (
        Term(Op.ADD, nonzero_terms)
        if len(nonzero_terms) > 1
        else nonzero_terms[0]
        if nonzero_terms
        else ZERO
    )


def multiply_terms(*factors: Term) -> Term:
    """Return the product of ``factors``, omitting literal ones, or zero if any factor is zero."""
    if ZERO in factors:
        return ZERO
    nonunit_factors = tuple(factor for factor in factors if factor is not ONE)
    return (
        Term(Op.MUL, nonunit_factors)
        if len(nonunit_factors) > 1
        else nonunit_factors[0]
        if nonunit_factors
        else ONE
    )


def negate_term(term: Term) -> Term:
    return term if term is ZERO else -term
