"""The theory of differentials outside integrals, as in dv/v = -k dt and dU = T dS - P dV."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import cached_property, partial
from itertools import pairwise

from ungarble.ir.algebra import add_terms, multiply_terms
from ungarble.ir.terms import Term, Value, make_variable
from ungarble.reader import Node
from ungarble.reader.node_kinds import NodeKind
from ungarble.reader.tree import walk_tree
from ungarble.semantics.matrices import map_entries, multiply_values
from ungarble.theories.model import SectionModel
from ungarble.theories.statements import Equation, Transform, map_sides
from ungarble.theories.theory import StatementInterpreter, Theory
from ungarble.theories.unknowns import UnknownTable

_SIGNS = frozenset({"d", r"\mathrm{d}"})
_PREFIX = r"\mathrm{d}"
_STOCHASTIC = re.compile(r"\bIt[oô\\]|Brownian|Wiener|[Ss]tochastic|\bSDE")
_WIENER_INCREMENT = re.compile(r"(?<![a-z])d\}?\s*[WB]_\{?[ts]\b")
_OPERAND_KINDS = (NodeKind.NAME, NodeKind.APPLY, NodeKind.CALL, NodeKind.GROUP)


class DifferentialTheory(Theory):
    """Lowers dX to the total differential of X in the independent variables of the section."""

    @cached_property
    def _operands(self) -> list[Node]:
        """The operands of the section's differentials; none if d may be a variable."""
        pairs = {
            id(sign): (statement.formula, _get_base(operand))
            for statement, node in self.model.nodes
            for sign, operand in _list_differentials(node)
        }
        if pairs and is_stochastic(self.model):
            return []
        if not pairs or any(_is_sign(n) and id(n) not in pairs for _, n in self.model.nodes):
            return []
        # An equation between differentials has two different ones.
        keys = {(formula, operand.kind, str(operand.value)) for formula, operand in pairs.values()}
        is_balanced = len(keys) > len({formula for formula, _ in pairs.values()})
        return [operand for _, operand in pairs.values()] if is_balanced else []

    @cached_property
    def _varying_names(self) -> frozenset[str]:
        """The names with a differential of their own, or else those inside d(...)."""
        names = {str(node.name) for node in self._operands if node.kind == NodeKind.NAME}
        for operand in self._operands:
            inner = {str(node.name) for node in walk_tree(operand) if node.kind == NodeKind.NAME}
            if names.isdisjoint(inner):
                names |= inner
        return frozenset(names)

    def lower_node(self, interpreter: StatementInterpreter, node: Node) -> Value | None:
        operands = {id(operand) for _, operand in _list_differentials(node)}
        if not operands or not self._operands:
            return None
        values = [
            self._lower_differential(interpreter, factor)
            if id(factor) in operands
            else interpreter.lower_node(factor)
            for factor in node.children
            if not _is_sign(factor)
        ]
        return multiply_values(values)

    def _lower_differential(self, interpreter: StatementInterpreter, operand: Node) -> Value:
        base = _get_base(operand)
        value = map_entries(self._compute_differential, interpreter.lower_node(base))
        if base is operand:
            return value
        exponent = interpreter.lower_scalar(operand.children[1])  # dx² is (dx)²
        return map_entries(lambda term: term**exponent, value)

    def _compute_differential(self, term: Term) -> Term:
        return compute_differential(
            partial(self.unknowns.differentiate, term),
            find_independent_names(self.unknowns, self._varying_names),
        )

    def find_related_heads(self, name: str) -> Iterator[str]:
        if name.startswith(_PREFIX) and self._operands:
            yield name.removeprefix(_PREFIX)

    def find_transforms(self, equation: Equation, name: str) -> Iterator[Transform]:
        """Yield the differential of an equation that relates several varying names."""
        if not name.startswith(_PREFIX) or any(n.startswith(_PREFIX) for n in equation.names):
            return
        if len(equation.names & self._varying_names) > 1:
            yield map_sides(self._compute_differential)


def is_stochastic(model: SectionModel) -> bool:
    """Return whether the section has Itô differentials, which obey no ordinary chain rule."""
    return model.has_prose(_STOCHASTIC) or any(
        _WIENER_INCREMENT.search(statement.formula.text) for statement in model.statements
    )


def find_independent_names(unknowns: UnknownTable, names: Collection[str]) -> list[str]:
    """Return those of ``names`` that are no function of another of them."""
    return [
        name
        for name in sorted(names)
        if unknowns.get_dependencies(make_variable(name)).isdisjoint(set(names) - {name})
    ]


def compute_differential(differentiate: Callable[[str], Term], names: Sequence[str]) -> Term:
    """Return the sum over ``names`` of the derivative by a name, times its differential."""
    return add_terms(
        multiply_terms(differentiate(name), make_variable(_PREFIX + name)) for name in names
    )


def _list_differentials(node: Node) -> list[tuple[Node, Node]]:
    """Return each sign d of the product ``node``, with the factor after it."""
    return [
        (sign, operand)
        for sign, operand in pairwise(node.children if node.kind == NodeKind.MULTIPLY else ())
        if _is_sign(sign) and _get_base(operand).kind in _OPERAND_KINDS and not _is_sign(operand)
    ]


def _is_sign(node: Node) -> bool:
    return node.kind == NodeKind.NAME and str(node.name) in _SIGNS


def _get_base(node: Node) -> Node:
    return node.children[0] if node.kind == NodeKind.POWER else node
