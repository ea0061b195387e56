"""Cheap evaluation at fixed points, to discard hypotheses before ``discharge`` sees them.

No verdict rests on a screening value. Values are memoized per term, so a search that builds many
similar terms pays only for their new nodes.
"""

import operator
from collections.abc import Callable, Iterable, Mapping
from fractions import Fraction
from functools import reduce
from typing import Any

from flint import acb, arb, ctx, fmpq

from ungarble.balls.evaluate import Status, evaluate_program
from ungarble.functions.table import FUNCTIONS
from ungarble.ir.ops import Op
from ungarble.ir.program import lower_terms
from ungarble.ir.terms import BINDERS, Term, iterate_subterms, substitute_variables
from ungarble.seeds import derive_seed

type Ball = Any  # flint.acb; not finite where a term has no value

UNDEFINED: Ball = acb(arb.nan())
_BITS = 100
_BINDER_DIGITS = 12
_UNCONVERGED_COST = 8  # in binders: an integral that does not converge uses all its work limit
_MAX_RELATIVE_RADIUS = 1e-7
_DENOMINATOR = 2**20


class ScreeningPoint:
    """A generic point at which every variable has a value that depends only on its name.

    A variable lies in ``get_range(name)``, and is an integer if the range's ends are ``int``.
    """

    def __init__(
        self,
        seed: int,
        get_range: Callable[[str], tuple[int, int] | tuple[Fraction, Fraction]],
        max_binder_count: int,
    ) -> None:
        self._seed = seed
        self._get_range = get_range
        self._values: dict[Term, Ball] = {}
        self.remaining_binder_count = max_binder_count

    def get_coordinate(self, name: str) -> Fraction:
        low, high = self._get_range(name)
        draw = derive_seed(f"{self._seed} {name}")
        if isinstance(low, int) and isinstance(high, int):
            return Fraction(low + draw % (high - low + 1))
        return low + (high - low) * Fraction(draw % _DENOMINATOR, _DENOMINATOR)

    def evaluate(self, term: Term) -> Ball:
        """Return the value of ``term``."""
        with ctx.workprec(_BITS):
            return self._evaluate_term(term)

    def _evaluate_term(self, term: Term) -> Ball:
        value = self._values.get(term)
        if value is None:
            if term.op == Op.VARIABLE:
                value = _to_ball(self.get_coordinate(term.name))
            elif (value := _apply_operator(term, self._evaluate_term)) is None:
                value = self._evaluate_program(term)
            self._values[term] = value
        return value

    def _evaluate_program(self, term: Term) -> Ball:
        if any(part.op in BINDERS for part in iterate_subterms([term])):
            if self.remaining_binder_count <= 0:
                return UNDEFINED
            self.remaining_binder_count -= 1
        names = sorted(term.free)
        point = {name: self.get_coordinate(name) for name in names}
        (outcome,) = evaluate_program(lower_terms([term], names), point, _BINDER_DIGITS)
        if outcome.status is Status.UNCONVERGED:
            self.remaining_binder_count -= _UNCONVERGED_COST
        return outcome.ball if outcome.status is Status.OK else UNDEFINED


class SolvedPoint:
    """``point``, with each variable of ``solutions`` replaced by the value of its term.

    A term may refer to other solved variables, without cycles.
    """

    def __init__(self, point: ScreeningPoint, solutions: Mapping[str, Term]) -> None:
        self._point = point
        self._solutions = solutions
        self._values: dict[Term, Ball] = {}

    def are_equal(self, left: Iterable[Term], right: Iterable[Term]) -> bool | None:
        """Return whether the terms agree pairwise, or None if one has no accurate value."""
        with ctx.workprec(_BITS):
            for first, second in zip(left, right, strict=True):
                if first is second:
                    continue
                a, b = self._evaluate_term(first), self._evaluate_term(second)
                difference = a - b
                if not difference.is_finite():
                    return None
                if not difference.contains(0):
                    return False
                if float(difference.rad()) > _MAX_RELATIVE_RADIUS * max(float(abs(a).mid()), 1e-3):
                    return None
        return True

    def evaluate(self, term: Term) -> Ball:
        """Return the value of ``term``."""
        with ctx.workprec(_BITS):
            return self._evaluate_term(term)

    def _evaluate_term(self, term: Term) -> Ball:
        value = self._values.get(term)
        if value is None:
            if term.free.isdisjoint(self._solutions):
                return self._point._evaluate_term(term)
            if term.op == Op.VARIABLE:
                value = self._evaluate_term(self._solutions[term.name])
            elif (value := _apply_operator(term, self._evaluate_term)) is None:
                value = self._point._evaluate_term(resolve_solutions(term, self._solutions))
            self._values[term] = value
        return value


def resolve_solutions(term: Term, solutions: Mapping[str, Term]) -> Term:
    """Substitute ``solutions`` into ``term`` until it contains no solved variable."""
    while not term.free.isdisjoint(solutions):
        term = substitute_variables(term, solutions)
    return term


def _to_ball(value: Fraction) -> Ball:
    return acb(fmpq(value.numerator, value.denominator))


def _apply_operator(term: Term, evaluate: Callable[[Term], Ball]) -> Ball | None:
    """Return the value of ``term`` from its arguments' values, or None if it needs a program."""
    match term.op:
        case Op.MUL:
            return reduce(operator.mul, map(evaluate, term.args))
        case Op.ADD:
            return reduce(operator.add, map(evaluate, term.args))
        case Op.NUMBER:
            return _to_ball(term.rational)
        case Op.NEG:
            return -evaluate(term.args[0])
        case Op.DIV:
            return evaluate(term.args[0]) / evaluate(term.args[1])
        case Op.POW:
            return evaluate(term.args[0]) ** evaluate(term.args[1])
        case Op.CALL if ball := FUNCTIONS[term.name].ball:
            arguments = [evaluate(argument) for argument in term.args]
            if not all(value.is_finite() and abs(value) < 1e4 for value in arguments):
                return UNDEFINED
            try:
                value = ball(*arguments)
            except ArithmeticError, ValueError:
                return UNDEFINED
            return acb(value) if isinstance(value, acb | arb | fmpq | int) else UNDEFINED
        case _:
            return None
