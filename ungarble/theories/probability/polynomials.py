"""Expand a term as a polynomial in some of its subterms."""

from collections.abc import Callable, Iterable
from functools import reduce

from ungarble.functions.table import apply
from ungarble.ir.algebra import add_terms, fold_integer, multiply_terms
from ungarble.ir.constants import HALF, ONE
from ungarble.ir.ops import Op
from ungarble.ir.terms import Term, make_constant
from ungarble.semantics.scope import InterpretationError

type Monomial = tuple[Term, ...]  # its factors with repetition, in order of first expansion
type Polynomial = dict[Monomial, Term]

_MAX_DEGREE = 8
_MAX_PRODUCT_COUNT = 2500
_EULER_NUMBER = make_constant("e")


class PolynomialExpander:
    """Expands in the atoms: the terms that ``is_indeterminate`` accepts and that do not expand."""

    def __init__(self, is_indeterminate: Callable[[Term], bool]) -> None:
        self._is_indeterminate = is_indeterminate
        self._ranks: dict[Term, int] = {}
        self._memo: dict[Term, Polynomial] = {}

    def expand_term(self, term: Term) -> Polynomial:
        if term not in self._memo:
            is_constant = not self._is_indeterminate(term)
            self._memo[term] = {(): term} if is_constant else self._expand_operation(term)
        return self._memo[term]

    def _expand_operation(self, term: Term) -> Polynomial:
        match term.op:
            case Op.ADD:
                parts = map(self.expand_term, term.args)
                return _collect_monomials(item for part in parts for item in part.items())
            case Op.NEG:
                return {m: -c for m, c in self.expand_term(term.args[0]).items()}
            case Op.MUL:
                return reduce(self._multiply_polynomials, map(self.expand_term, term.args))
            case Op.DIV if not self._is_indeterminate(term.args[1]):
                return {m: c / term.args[1] for m, c in self.expand_term(term.args[0]).items()}
            case Op.POW if 0 < (degree := fold_integer(term.args[1]) or 0) <= _MAX_DEGREE:
                return reduce(self._multiply_polynomials, [self.expand_term(term.args[0])] * degree)
            case _:
                self._ranks.setdefault(term, len(self._ranks))
                return {(term,): ONE}

    def _multiply_polynomials(self, first: Polynomial, second: Polynomial) -> Polynomial:
        if len(first) * len(second) > _MAX_PRODUCT_COUNT:
            raise InterpretationError("its expansion has too many terms")
        return _collect_monomials(
            (tuple(sorted(m + n, key=self._ranks.__getitem__)), multiply_terms(a, b))
            for m, a in first.items()
            for n, b in second.items()
        )


def _collect_monomials(items: Iterable[tuple[Monomial, Term]]) -> Polynomial:
    groups: dict[Monomial, list[Term]] = {}
    for monomial, coefficient in items:
        groups.setdefault(monomial, []).append(coefficient)
    return {monomial: add_terms(coefficients) for monomial, coefficients in groups.items()}


def get_exponent(term: Term) -> Term | None:
    """Return u if ``term`` is exp(u), or v·log(z) if it is z^v, or else None."""
    if term.op == Op.CALL and term.name == "exp":
        return term.args[0]
    if term.op != Op.POW:
        return None
    base, exponent = term.args
    return exponent if base is _EULER_NUMBER else exponent * expand_logarithm(base)


def expand_logarithm(term: Term) -> Term:
    """Return the logarithm of ``term``, a product of positive factors, as a sum."""
    match term.op:
        case Op.MUL:
            return add_terms(map(expand_logarithm, term.args))
        case Op.DIV:
            return expand_logarithm(term.args[0]) - expand_logarithm(term.args[1])
        case Op.CALL if term.name == "sqrt":
            return HALF * expand_logarithm(term.args[0])
        case Op.POW if fold_integer(term.args[1]) is not None:
            return apply("log", term)  # The base of an even power may be negative.
        case _:
            return get_exponent(term) or apply("log", term)
