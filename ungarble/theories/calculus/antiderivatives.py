"""The fundamental theorem: an equation between integrals is checked through its derivative."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from ungarble.comparison.relations import EQUALITIES_AND_DEFINITIONS
from ungarble.ir.algebra import add_terms, multiply_terms
from ungarble.ir.constants import ONE, ZERO
from ungarble.ir.ops import Op
from ungarble.ir.terms import Term, Value, make_variable
from ungarble.reader import Node
from ungarble.reader.names import Name
from ungarble.reader.node_kinds import NodeKind
from ungarble.semantics.matrices import build_column
from ungarble.semantics.scope import InterpretationError
from ungarble.theories.calculus.differentials import (
    compute_differential,
    find_independent_names,
    is_stochastic,
)
from ungarble.theories.statements import Statement
from ungarble.theories.theory import StatementInterpreter, Theory
from ungarble.theories.unknowns import TIME

DIFFERENTIATED = "both sides are differentiated"

_LINEAR_KINDS = frozenset(
    {NodeKind.ADD, NodeKind.PLUS, NodeKind.MINUS, NodeKind.MULTIPLY, NodeKind.GROUP}
    | {NodeKind.FRACTION, NodeKind.DIVIDE}
)


class _Integral(NamedTuple):
    """An integral of a statement. The variable ``placeholder`` stands for it in its side."""

    placeholder: str
    integrand: Term  # at the upper limit
    lower: Term | None
    upper: Term  # the variable of integration, if there are no limits


class AntiderivativeTheory(Theory):
    """Lowers an equation with indefinite integrals, or variable upper limits, to its derivative.

    With limits, the sides must also agree where the upper limits equal the lower ones.
    """

    def lower_relation(
        self, interpreter: StatementInterpreter, statement: Statement
    ) -> tuple[Value, Value] | None:
        nodes = [
            node for side in (statement.left, statement.right) for node in _find_integrals(side)
        ]
        if not nodes or statement.relation not in EQUALITIES_AND_DEFINITIONS:
            return None
        if is_stochastic(self.model):
            return None
        with suppress(InterpretationError):
            names = {id(node): Name(rf"\int_{index}") for index, node in enumerate(nodes)}
            integrals = [self._lower_integral(interpreter, n, str(names[id(n)])) for n in nodes]
            sides = [
                interpreter.lower_scalar(_replace_integrals(side, names))
                for side in (statement.left, statement.right)
            ]
            if all(integral.lower is None for integral in integrals):
                return self._lower_indefinite(interpreter, sides, integrals)
            return self._lower_definite(interpreter, sides, integrals)
        return None

    def _lower_integral(
        self, interpreter: StatementInterpreter, node: Node, placeholder: str
    ) -> _Integral:
        body, *limits = map(interpreter.lower_scalar, node.children)
        if not limits:
            return _Integral(placeholder, body, None, make_variable(node.text))
        lower, upper = limits
        constant_part = self.unknowns.substitute(body, {node.text: make_variable(placeholder)})
        if upper.op == Op.VARIABLE and upper.name in self.unknowns.get_dependencies(constant_part):
            raise InterpretationError("the integrand depends on the upper limit")
        integrand = self.unknowns.substitute(body, {node.text: upper})
        return _Integral(placeholder, integrand, lower, upper)

    def _lower_indefinite(
        self,
        interpreter: StatementInterpreter,
        sides: Sequence[Term],
        integrals: Sequence[_Integral],
    ) -> tuple[Term, Term] | None:
        variables = {integral.upper.name for integral in integrals}
        names = find_independent_names(self.unknowns, variables)
        outside = frozenset().union(*map(self.unknowns.get_dependencies, sides))
        if len(variables) == 1 and variables.isdisjoint(outside):
            return None  # an integral over the whole space
        if len(names) == 1:
            integrals = [self._expand_variable(interpreter, i, names[0]) for i in integrals]
        derivatives = [
            self._differentiate_side(side, integrals, names[0])
            if len(names) == 1
            else compute_differential(partial(self._differentiate_side, side, integrals), names)
            for side in sides
        ]
        # H(x) = -∫ p log p dx is definite too, although its left side mentions x.
        is_explicit = any(not variables.isdisjoint(side.free) for side in sides)
        if is_explicit or TIME.name in variables or interpreter.prefers(DIFFERENTIATED):
            return derivatives[0], derivatives[1]
        return None

    def _expand_variable(
        self, interpreter: StatementInterpreter, integral: _Integral, name: str
    ) -> _Integral:
        """Substitute the definition of u in terms of ``name``, so that f(u) matches f(x²)."""
        variable = integral.upper.name
        if not self.unknowns.find_dependent_unknowns(integral.integrand, variable):
            return integral
        value = self.model.expand_definitions(interpreter, integral.upper, name) or integral.upper
        integrand = self.unknowns.substitute(integral.integrand, {variable: value})
        return integral._replace(integrand=integrand, upper=value)

    def _lower_definite(
        self,
        interpreter: StatementInterpreter,
        sides: Sequence[Term],
        integrals: Sequence[_Integral],
    ) -> tuple[Value, Value] | None:
        starts = {i.upper.name: i.lower for i in integrals if i.upper.op == Op.VARIABLE and i.lower}
        names = find_independent_names(self.unknowns, starts)
        if len(names) != 1 or not self._is_running_limit(names[0], sides, integrals):
            return None
        name = names[0]
        pairs = [[self._differentiate_side(side, integrals, name) for side in sides]]
        if not interpreter.prefers(DIFFERENTIATED):
            return None
        start = {name: starts[name]} | {integral.placeholder: ZERO for integral in integrals}
        pairs.append([self.unknowns.substitute(side, start) for side in sides])
        for integral in integrals:
            if integral.lower is None or name in self.unknowns.get_dependencies(integral.lower):
                return None
            pairs.append([self.unknowns.substitute(integral.upper, start), integral.lower])
        pairs[1:] = [pair for pair in pairs[1:] if pair[0] is not pair[1]]
        lefts, rights = zip(*pairs, strict=True)
        if sides[0].op == Op.VARIABLE and self.unknowns.find_dependent_unknowns(sides[0], name):
            return build_column(lefts), build_column(rights)
        # As a separate premise, a misprinted constant would be taken for an initial condition.
        return self._combine_terms(lefts), self._combine_terms(rights)

    def _combine_terms(self, terms: Sequence[Term]) -> Term:
        """Return a generic linear combination of ``terms``."""
        heads = [rf"\mathrm{{weight}}_{{{index}}}" for index in range(1, len(terms))]
        self.unknowns.structural_heads.update(heads)
        weights = [ONE, *map(make_variable, heads)]
        return add_terms(map(multiply_terms, weights, terms, strict=True))

    def _is_running_limit(
        self, name: str, sides: Sequence[Term], integrals: Sequence[_Integral]
    ) -> bool:
        """Return whether the equation holds for each upper limit ``name``, unlike ∫₀ᴸ ρ = M."""
        if any(self.unknowns.find_dependent_unknowns(side, name) for side in sides):
            return True
        is_variable = name in self.model.bound_names or name == TIME.name
        return len(integrals) > 1 or (is_variable and any(name in side.free for side in sides))

    def _differentiate_side(self, side: Term, integrals: Sequence[_Integral], name: str) -> Term:
        differentiate = self.unknowns.differentiate
        terms = (
            multiply_terms(
                differentiate(side, i.placeholder), i.integrand, differentiate(i.upper, name)
            )
            for i in integrals
        )
        derivative = add_terms([differentiate(side, name), *terms])
        dependencies = self.unknowns.get_dependencies(derivative)
        if any(integral.placeholder in dependencies for integral in integrals):
            raise InterpretationError(f"the derivative by ${name}$ still contains an integral")
        return derivative


def _find_integrals(node: Node) -> Iterator[Node]:
    """Yield the integrals that are terms or factors of ``node``."""
    if node.kind == NodeKind.INTEGRAL and isinstance(node.value, str):
        yield node
    elif node.kind in _LINEAR_KINDS:
        for child in node.children:
            yield from _find_integrals(child)


def _replace_integrals(node: Node, names: dict[int, Name]) -> Node:
    """Return ``node`` with a name for each integral whose id is in ``names``."""
    if id(node) in names:
        return Node(NodeKind.NAME, node.span, (), names[id(node)])
    if next(_find_integrals(node), None) is None:
        return node
    return node._replace(children=tuple(_replace_integrals(c, names) for c in node.children))
