"""The intermediate representation of formulas: scalar expressions as unsimplified DAGs.

Terms are interned, so common subexpressions are shared by construction.

| op | args | data |
|---|---|---|
| number | | a Fraction |
| constant | | pi, e, i, inf, nan, euler, catalan, true or false |
| variable | | its name |
| add, mul, and, or | two or more | |
| neg, not | one | |
| div, pow, lt, le, eq, ne | two | |
| call | the function's arguments | its name in the table of functions |
| branch | condition, value, condition, value, ...; undefined if none is true | |
| integral, sum, product | body, lower, upper | the variable |
| root | body, lower, upper: the zero of the body between them | the variable |
| limit | body, point | the variable, and "+", "-" or "+-" |
| derivative | body, point | the variable, and the order |
| trapezoid | see ``ir.traversal``; only in float64 code | the variable |
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Any
from weakref import WeakValueDictionary

from ungarble.ir.ops import Op
from ungarble.ir.payloads import Payload, PayloadAccessors

BINDERS = frozenset(
    {Op.INTEGRAL, Op.SUM, Op.PRODUCT, Op.ROOT, Op.LIMIT, Op.DERIVATIVE, Op.TRAPEZOID}
)

_interned: WeakValueDictionary[tuple[object, ...], Term] = WeakValueDictionary()


class Term(PayloadAccessors):
    """An interned node of an expression graph. ``free`` holds its free variables' names."""

    __slots__ = ("__weakref__", "args", "data", "free", "op")
    op: Op
    args: tuple[Term, ...]
    data: Payload
    free: frozenset[str]

    def __new__(cls, op: Op, args: tuple[Term, ...] = (), data: Payload = None) -> Term:
        key = (op, args, data)
        term = _interned.get(key)
        if term is None:
            term = _interned[key] = object.__new__(cls)
            term.op, term.args, term.data = key
            term.free = _compute_free_variables(term)
        return term

    def __reduce__(self) -> tuple[Any, ...]:
        return Term, (self.op, self.args, self.data)

    def __repr__(self) -> str:
        if not self.args:
            return str(self.data)
        head = self.op if self.data is None else f"{self.op}[{self.data}]"
        return f"{head}({', '.join(map(repr, self.args))})"

    def __add__(self, other: Term) -> Term:
        return Term(Op.ADD, (self, other))

    def __sub__(self, other: Term) -> Term:
        return Term(Op.ADD, (self, -other))

    def __mul__(self, other: Term) -> Term:
        return Term(Op.MUL, (self, other))

    def __truediv__(self, other: Term) -> Term:
        return Term(Op.DIV, (self, other))

    def __pow__(self, other: Term) -> Term:
        return Term(Op.POW, (self, other))

    def __neg__(self) -> Term:
        return Term(Op.NEG, (self,))


@dataclass(frozen=True)
class TermMatrix:
    """A matrix of terms. Matrix algebra is expanded, so that every target is scalar."""

    rows: tuple[tuple[Term, ...], ...]

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.rows), len(self.rows[0])


Value = Term | TermMatrix


@dataclass(frozen=True)
class Abstraction:
    """A function defined by a document or a derivation: its ``parameters`` and ``body``."""

    parameters: tuple[str, ...]
    body: Value

    def __call__(self, *arguments: Term) -> Value:
        return substitute_value(self.body, dict(zip(self.parameters, arguments, strict=True)))


def make_number(value: int | Fraction | str) -> Term:
    return Term(Op.NUMBER, (), Fraction(value))


def make_constant(name: str) -> Term:
    return Term(Op.CONSTANT, (), name)


def make_variable(name: str) -> Term:
    return Term(Op.VARIABLE, (), name)


def make_call(name: str, *arguments: Term) -> Term:
    return Term(Op.CALL, arguments, name)


def get_entries(value: Value) -> tuple[Term, ...]:
    """Return the terms of ``value`` in row-major order."""
    return (value,) if isinstance(value, Term) else tuple(t for row in value.rows for t in row)


def iterate_subterms(roots: Iterable[Term]) -> Iterator[Term]:
    """Yield each term reachable from ``roots`` once, in post-order."""
    seen: set[Term] = set()
    stack = [(root, False) for root in roots][::-1]
    while stack:
        term, expanded = stack.pop()
        if expanded:
            yield term
        elif term not in seen:
            seen.add(term)
            stack.append((term, True))
            stack.extend((arg, False) for arg in reversed(term.args))


def substitute_variables(term: Term, values: Mapping[str, Term]) -> Term:
    """Substitute ``values`` for the free variables of ``term``, simultaneously and without
    capture.
    """
    return _Substitution(values)(term)


def substitute_value(value: Value, values: Mapping[str, Term]) -> Value:
    """Apply ``substitute_variables`` to ``value``: a term, or each entry of a matrix."""
    apply = _Substitution(values)
    if isinstance(value, Term):
        return apply(value)
    return TermMatrix(tuple(tuple(map(apply, row)) for row in value.rows))


class _Substitution:
    def __init__(self, values: Mapping[str, Term]) -> None:
        self._values = values
        self._memo: dict[Term, Term] = {}

    def __call__(self, term: Term) -> Term:
        if term.free.isdisjoint(self._values):
            return term
        if term not in self._memo:
            if term.op == Op.VARIABLE:
                self._memo[term] = self._values[term.name]
            elif term.op in BINDERS:
                self._memo[term] = self._substitute_in_binder(term)
            else:
                self._memo[term] = Term(term.op, tuple(map(self, term.args)), term.data)
        return self._memo[term]

    def _substitute_in_binder(self, term: Term) -> Term:
        body, *limits = term.args
        free_names = body.free - {term.bound}
        body_values = {name: self._values[name] for name in free_names if name in self._values}
        used_names = free_names.union(*(value.free for value in body_values.values()))
        name = term.bound
        while name in used_names:
            name += "#"
        if name != term.bound:
            body_values[term.bound] = make_variable(name)
        data = term.rename_bound(name)
        return Term(term.op, (substitute_variables(body, body_values), *map(self, limits)), data)


def _compute_free_variables(term: Term) -> frozenset[str]:
    if term.op == Op.VARIABLE:
        return frozenset((term.name,))
    parts = [arg.free for arg in term.args]
    if term.op in BINDERS:
        parts[0] -= {term.bound}
    return frozenset().union(*parts)
