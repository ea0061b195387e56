"""Prove two terms equal as rational functions, using SymPy's polynomial arithmetic."""

from collections.abc import Collection
from typing import Any

from sympy import QQ, ring

from ungarble.ir.ops import Op
from ungarble.ir.terms import Term, Value, get_entries, iterate_subterms

_ARITHMETIC = frozenset({Op.ADD, Op.MUL, Op.NEG, Op.DIV})
_MAX_UNKNOWNS = 40
_MAX_PRODUCTS = 5000  # of monomials, in one proof
_MAX_EXPONENT = 12


class _BudgetExceededError(Exception):
    pass


def prove_equality(left: Value, right: Value) -> bool:
    """Return True if ``left`` and ``right`` are proved equal wherever both are defined.

    False means only that no proof was found. Non-arithmetic subterms are treated as unknowns, and
    on the first attempt so are all shared subterms.
    """
    return all(
        a is b
        or _is_rational_identity(a, b, {*iterate_subterms([a])} & {*iterate_subterms([b])})
        or _is_rational_identity(a, b, ())
        for a, b in zip(get_entries(left), get_entries(right), strict=True)
    )


def _is_arithmetic(term: Term) -> bool:
    if term.op == Op.POW:
        exponent = term.args[1]
        return exponent.op == Op.NUMBER and exponent.data in range(_MAX_EXPONENT + 1)
    return term.op in _ARITHMETIC


def _is_rational_identity(left: Term, right: Term, opaque: Collection[Term]) -> bool:
    reached = {left, right}
    order = []
    for term in reversed(list(iterate_subterms([left, right]))):
        if term in reached:
            is_expanded = _is_arithmetic(term) and not (term in opaque and term.free)
            order.append((term, is_expanded))
            reached.update(term.args if is_expanded else ())
    unknowns = [term for term, is_expanded in order if not is_expanded and term.op != Op.NUMBER]
    if len(unknowns) > _MAX_UNKNOWNS:
        return False
    polynomials, *generators = ring(f"x:{len(unknowns) + 1}", QQ)
    fractions = _FractionArithmetic(polynomials)
    fraction_by_term = {
        term: (x, polynomials.one) for term, x in zip(unknowns, generators, strict=False)
    }
    try:
        for term, _ in reversed(order):
            if term not in fraction_by_term:
                fraction_by_term[term] = fractions.convert_term(
                    term, [fraction_by_term[arg] for arg in term.args]
                )
        (a, b), (c, d) = fraction_by_term[left], fraction_by_term[right]
        return bool(
            b and d and fractions.multiply_polynomials(a, d) == fractions.multiply_polynomials(c, b)
        )
    except _BudgetExceededError:
        return False


class _FractionArithmetic:
    """Arithmetic on unreduced (numerator, denominator) pairs, with a work budget."""

    def __init__(self, polynomials: Any) -> None:
        self._ring, self._budget = polynomials, _MAX_PRODUCTS

    def multiply_polynomials(self, a: Any, b: Any) -> Any:
        self._budget -= len(a) * len(b)
        if self._budget < 0:
            raise _BudgetExceededError
        return a * b

    def convert_term(self, term: Term, operands: list[tuple[Any, Any]]) -> tuple[Any, Any]:
        one = self._ring.one
        if term.op == Op.NUMBER:
            return self._ring(QQ(term.rational.numerator, term.rational.denominator)), one
        if term.op == Op.NEG:
            return -operands[0][0], operands[0][1]
        if term.op == Op.DIV:
            operands = [operands[0], operands[1][::-1]]
        elif term.op == Op.POW:
            operands = [(one, one)] + [operands[0]] * int(term.args[1].rational)
        numerator, denominator = operands[0]
        for operand_numerator, operand_denominator in operands[1:]:
            if term.op != Op.ADD:
                numerator, denominator = (
                    self.multiply_polynomials(numerator, operand_numerator),
                    self.multiply_polynomials(denominator, operand_denominator),
                )
            elif denominator == operand_denominator:
                numerator += operand_numerator
            else:
                numerator = self.multiply_polynomials(
                    numerator, operand_denominator
                ) + self.multiply_polynomials(operand_numerator, denominator)
                denominator = self.multiply_polynomials(denominator, operand_denominator)
        return numerator, denominator
