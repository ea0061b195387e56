"""Truncated series in a small positive variable, with rational exponents and term coefficients."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from fractions import Fraction
from math import inf
from typing import NamedTuple

from ungarble.ir.algebra import add_terms, fold_rational, multiply_terms
from ungarble.ir.constants import ONE, ZERO
from ungarble.ir.terms import Term, make_number

type Order = Fraction | float  # the float is infinity

_MAX_TERM_COUNT = 16


class Series(NamedTuple):
    """The sum of ``coefficients[k]`` εᵏ, plus O(ε^``order``). The exponents ascend."""

    coefficients: Mapping[Fraction, Term]
    order: Order = inf

    @property
    def leading_exponent(self) -> Order:
        return next(iter(self.coefficients), self.order)


def build_series(terms: Iterable[tuple[Fraction, Term]], order: Order = inf) -> Series:
    """Return the sum of the (exponent, coefficient) pairs ``terms``, truncated at ``order``."""
    groups = defaultdict(list)
    for exponent, coefficient in terms:
        if exponent < order:
            groups[exponent].append(coefficient)
    sums = ((exponent, _fold_number(add_terms(groups[exponent]))) for exponent in sorted(groups))
    nonzero = [(exponent, total) for exponent, total in sums if total is not ZERO]
    if len(nonzero) > _MAX_TERM_COUNT:
        order = nonzero[_MAX_TERM_COUNT][0]
    return Series(dict(nonzero[:_MAX_TERM_COUNT]), order)


def build_monomial(coefficient: Term, exponent: Fraction | int = 0) -> Series:
    return build_series([(Fraction(exponent), coefficient)])


def add_series(*operands: Series) -> Series:
    terms = (term for series in operands for term in series.coefficients.items())
    return build_series(terms, min(series.order for series in operands))


def multiply_series(first: Series, second: Series) -> Series:
    order = min(first.order + second.leading_exponent, second.order + first.leading_exponent)
    products = (
        (i + j, _fold_number(multiply_terms(a, b)))
        for i, a in first.coefficients.items()
        for j, b in second.coefficients.items()
        if i + j < order
    )
    return build_series(products, order)


def compose_series(outer: Series, inner: Series) -> Series:
    """Return ``outer``, a power series, at ``inner``, which tends to zero."""
    remainder = Series({}, outer.order * inner.leading_exponent)
    parts, power = [remainder], build_monomial(ONE)
    for degree in range(int(max(outer.coefficients, default=0)) + 1):
        if degree:
            power = add_series(multiply_series(power, inner), remainder)
        if (coefficient := outer.coefficients.get(Fraction(degree))) is not None:
            parts.append(multiply_series(build_monomial(coefficient), power))
    return add_series(*parts)


def evaluate_series(series: Series, variable: Term) -> Term:
    """Return the sum of the terms of ``series`` at ε = ``variable``."""
    return add_terms(
        multiply_terms(coefficient, variable ** make_number(exponent) if exponent else ONE)
        for exponent, coefficient in series.coefficients.items()
    )


def _fold_number(term: Term) -> Term:
    value = fold_rational(term) if term.args else None
    return term if value is None else make_number(value)
