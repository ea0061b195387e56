"""Constant folding in high precision."""

import math
from collections.abc import Sequence
from fractions import Fraction

from ungarble.errors import UngarbleError
from ungarble.functions import table
from ungarble.ir.ops import Op
from ungarble.ir.terms import BINDERS, Term, iterate_subterms, make_constant, make_number
from ungarble.ir.traversal import Factors, find_outermost, is_condition, replace_terms
lazy from ungarble.balls.evaluate import evaluate_terms


def fold_constants(terms: Sequence[Term]) -> list[Term]:
    """Replace each constant subterm of ``terms`` by the nearest float64, despite cancellation."""
    constants = find_outermost(terms, _is_foldable)
    return replace_terms(terms, {term: _fold_term(term) for term in constants})


def _is_foldable(term: Term) -> bool:
    if not term.args:
        return term is make_constant("pi")
    if term.free or is_condition(term):
        return False
    return not any(
        part.op in BINDERS or (part.op == Op.CALL and part.data not in table.FUNCTIONS)
        for part in iterate_subterms([term])
    )


def _fold_term(term: Term) -> Term:
    if term is make_constant("pi"):
        return _from_float(math.pi)
    _, numerator, denominator = Factors.from_term(term)
    if all(
        factor is make_constant("inf") or factor is make_constant("i")
        for factor in numerator + denominator
    ):
        return term
    try:
        value = complex(evaluate_terms([term], {}, 20)[0])
    except UngarbleError:
        return term
    return (
        _from_float(value.real) + _from_float(value.imag) * make_constant("i")
        if value.imag
        else _from_float(value.real)
    )


def _from_float(value: float) -> Term:
    magnitude = (
        make_number(Fraction(abs(value)))
        if math.isfinite(value)
        else make_constant(str(abs(value)))
    )
    return -magnitude if value < 0 else magnitude
