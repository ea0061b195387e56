"""Affine forms of indices, so that n + 1 - 1 is n, and a shift can be read off."""

from collections.abc import Iterator
from fractions import Fraction
from typing import NamedTuple

from ungarble.ir.algebra import add_terms, fold_rational
from ungarble.ir.ops import Op
from ungarble.ir.terms import Term, make_number, make_variable


class AffineForm(NamedTuple):
    """A rational combination of variables, sorted by name, plus ``offset``."""

    slopes: tuple[tuple[str, Fraction], ...]
    offset: Fraction

    def get_slope(self, name: str) -> Fraction:
        return dict(self.slopes).get(name, Fraction(0))


def find_affine_form(term: Term) -> AffineForm | None:
    """Return the affine form of ``term``, or None if it has none with rational coefficients."""
    totals: dict[str | None, Fraction] = {}
    for part, factor in _iterate_summands(term, Fraction(1)):
        value = fold_rational(part)
        if value is None and part.op != Op.VARIABLE:
            return None
        key = part.name if value is None else None
        totals[key] = totals.get(key, Fraction(0)) + factor * (1 if value is None else value)
    slopes = sorted((name, slope) for name, slope in totals.items() if name is not None and slope)
    return AffineForm(tuple(slopes), totals.get(None, Fraction(0)))


def simplify_affine(term: Term) -> Term:
    """Return the canonical term of the affine form of ``term``, or else ``term``."""
    form = find_affine_form(term) if term.op in (Op.ADD, Op.NEG, Op.MUL) else None
    if form is None:
        return term
    parts = []
    for name, slope in sorted(form.slopes, key=lambda item: item[1] < 0):
        part = make_variable(name)
        part = part if abs(slope) == 1 else make_number(abs(slope)) * part
        parts.append(part if slope > 0 else -part)
    return add_terms([*parts, make_number(form.offset)])


def solve_index(index: Term, name: str, value: Term) -> Term | None:
    """Return the value of ``name`` at which ``index``, of slope ±1 in it, equals ``value``."""
    form, variable = find_affine_form(index), make_variable(name)
    if form is None or abs(slope := form.get_slope(name)) != 1:
        return None
    return simplify_affine(variable + make_number(slope) * (value - index))


def _iterate_summands(term: Term, factor: Fraction) -> Iterator[tuple[Term, Fraction]]:
    if term.op in (Op.ADD, Op.NEG):
        for argument in term.args:
            yield from _iterate_summands(argument, factor if term.op == Op.ADD else -factor)
    elif term.op == Op.MUL and len(term.args) == 2 and term.args[0].op == Op.NUMBER:
        yield from _iterate_summands(term.args[1], factor * term.args[0].rational)
    else:
        yield term, factor
