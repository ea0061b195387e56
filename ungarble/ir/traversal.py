"""Traversal and rewriting of term graphs, shared by the float64 passes.

Those passes add the following ops to those of ``ir.terms``:

| op | args | data |
|---|---|---|
| sub | two | |
| select | condition, value if true, value if false | |
| tuple | its items | |
| part | a tuple-valued term | the item's index |
| trapezoid | a tuple of two factors for each integrand, lower, upper, step | the variable |

An integral's arguments after its two limits are its split points.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from fractions import Fraction
from typing import NamedTuple

from ungarble.ir.constants import ONE, ZERO
from ungarble.ir.ops import Op
from ungarble.ir.program import Program
from ungarble.ir.terms import (
    BINDERS,
    Term,
    Value,
    get_entries,
    iterate_subterms,
    make_number,
    make_variable,
)

CONDITIONS = frozenset({Op.LT, Op.LE, Op.EQ, Op.NE, Op.AND, Op.OR, Op.NOT})


def is_condition(term: Term) -> bool:
    return term.op in CONDITIONS or (term.op == Op.CONSTANT and term.data in ("true", "false"))


def is_call(term: Term, name: str) -> bool:
    return term.op == Op.CALL and term.data == name


def transform_terms(roots: Sequence[Term], rule: Callable[[Term], Term]) -> list[Term]:
    """Apply ``rule`` to every subterm of ``roots``, bottom-up."""
    memo: dict[Term, Term] = {}
    for term in iterate_subterms(roots):
        args = tuple([memo[arg] for arg in term.args])
        memo[term] = rule(term if args == term.args else Term(term.op, args, term.data))
    return [memo[root] for root in roots]


def replace_terms(roots: Sequence[Term], values: Mapping[Term, Term]) -> list[Term]:
    """Replace the keys of ``values`` in ``roots``, except where a binder shadows their
    variables.
    """
    memo: dict[Term, Term] = {}
    for term in iterate_subterms(roots):
        args = [memo[arg] for arg in term.args]
        if term.op in BINDERS and any(term.bound in old.free for old in values):
            body_values = {old: new for old, new in values.items() if term.bound not in old.free}
            args[:1] = replace_terms(term.args[:1], body_values)
        memo[term] = values.get(term) or Term(term.op, tuple(args), term.data)
    return [memo[root] for root in roots]


def find_outermost(roots: Iterable[Term], predicate: Callable[[Term], bool]) -> list[Term]:
    """Return the subterms of ``roots`` that satisfy ``predicate``, without descending into
    a match.
    """
    matches: list[Term] = []
    seen: set[Term] = set()
    stack = list(roots)[::-1]
    while stack:
        if (term := stack.pop()) not in seen:
            seen.add(term)
            if predicate(term):
                matches.append(term)
            else:
                stack.extend(reversed(term.args))
    return matches


def decompile_program(program: Program, inputs: Sequence[Term] | None = None) -> list[Term]:
    """Return the term for each output of ``program``."""
    slots = list(map(make_variable, program.inputs) if inputs is None else inputs)
    for step in program.steps:
        body_inputs = [slots[slot] for slot in step.captured]
        if step.op in BINDERS:
            body_inputs.insert(0, make_variable(step.bodies[0].inputs[0]))
        bodies = [decompile_program(body, body_inputs)[0] for body in step.bodies]
        slots.append(Term(step.op, (*bodies, *(slots[slot] for slot in step.args)), step.data))
    return [slots[slot] for slot in program.outputs]


def join_terms(op: Op, terms: Sequence[Term]) -> Term:
    """Return the sum or the product of any number of ``terms``, as ``op`` selects."""
    if len(terms) > 1:
        return Term(op, tuple(terms))
    return terms[0] if terms else {Op.ADD: ZERO, Op.MUL: ONE}[op]


def negate_term(term: Term) -> Term:
    return term.args[0] if term.op == Op.NEG else -term


class Factors(NamedTuple):
    """A term as a rational ``coefficient`` times ``numerator`` over ``denominator`` factors."""

    coefficient: Fraction
    numerator: tuple[Term, ...] = ()
    denominator: tuple[Term, ...] = ()

    @classmethod
    def from_term(cls, term: Term) -> Factors:
        """Decompose the sign, the top-level quotient and the product on each side of ``term``."""
        coefficient = Fraction(1)
        while term.op == Op.NEG:
            coefficient, term = -coefficient, term.args[0]
        sides: tuple[list[Term], list[Term]] = ([], [])
        for side, part in enumerate(term.args if term.op == Op.DIV else (term,)):
            for factor in part.args if part.op == Op.MUL else (part,):
                while factor.op == Op.NEG:
                    coefficient, factor = -coefficient, factor.args[0]
                if factor.op == Op.NUMBER and factor.data:
                    coefficient *= 1 / factor.rational if side else factor.rational
                else:
                    sides[side].append(factor)
        return cls(coefficient, tuple(sides[0]), tuple(sides[1]))

    def remove_factor(self, factor: Term) -> Factors:
        index = self.numerator.index(factor)
        return self._replace(numerator=self.numerator[:index] + self.numerator[index + 1 :])

    def add_factors(self, *factors: Term) -> Factors:
        return self._replace(numerator=(*self.numerator, *factors))

    def scale_coefficient(self, scale: int | Fraction) -> Factors:
        return self._replace(coefficient=self.coefficient * scale)

    def to_term(self) -> Term:
        magnitude = abs(self.coefficient)
        term = join_terms(
            Op.MUL, self.numerator if magnitude == 1 else (make_number(magnitude), *self.numerator)
        )
        term = term / join_terms(Op.MUL, self.denominator) if self.denominator else term
        return -term if self.coefficient < 0 else term


def get_free_variables(*values: Value) -> frozenset[str]:
    """Return the names of the free variables of ``values``."""
    return frozenset().union(*(term.free for value in values for term in get_entries(value)))
