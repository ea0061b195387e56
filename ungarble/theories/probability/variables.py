"""Decide which names of a section are random variables."""

import re
from collections.abc import Iterator
from functools import cached_property

from ungarble.ir.terms import Term, get_entries
from ungarble.reader import Node
from ungarble.reader.node_kinds import NodeKind
from ungarble.reader.tree import strip_groups
from ungarble.theories.model import SectionModel
from ungarble.theories.probability.declarations import LawRegistry
from ungarble.theories.probability.notation import get_base, is_capital, parse_invocation
from ungarble.theories.probability.operators import iterate_names, parse_operator
from ungarble.theories.statements import Statement
from ungarble.theories.theory import StatementInterpreter

_RANDOM_LETTER = re.compile(r"\\(?:(?:var)?epsilon|xi|(?:wide)?hat\{.*|bar\{.*)")


class RandomVariables:
    """Classifies names by their letter, so X₁ and Xᵢ are alike."""

    def __init__(self, model: SectionModel, registry: LawRegistry) -> None:
        self._model = model
        self._registry = registry

    @cached_property
    def _operands(self) -> list[Node]:
        nodes = (node for _, node in self._model.nodes if parse_operator(node))
        return [strip_groups(a) for node in nodes for a in parse_invocation(node).arguments]

    @cached_property
    def _declared(self) -> set[str]:
        declarations = self._registry.declarations
        variables = (node for declaration in declarations for node in declaration.variables)
        names = (
            name
            for node in variables
            if node.kind in (NodeKind.NAME, NodeKind.MATRIX)
            for name in iterate_names(node)
        )
        return set(map(get_base, names))

    @cached_property
    def _constants(self) -> set[str]:
        """The parameters of laws, and the names that the value of an operator is expressed in."""
        nodes = [
            parameter
            for declaration in self._registry.declarations
            if declaration.distribution
            for parameter in declaration.distribution.parameters
        ]
        for statement in self._model.statements:
            operators = list(filter(parse_operator, _iterate_operands(statement.left)))
            if operators and not any(parse_invocation(node).conditions for node in operators):
                nodes += (statement.left, statement.right)
        return {get_base(name) for node in nodes for name in iterate_names(node, is_outside=True)}

    @cached_property
    def _random_bases(self) -> set[str]:
        bases = set(self._declared)
        for operand in self._operands:
            names = set(map(get_base, iterate_names(operand)))
            if len(names) == 1 and all(map(is_capital, names)):
                bases |= names - (self._constants if self._has_mean(operand) else set())
            elif len(names) == 1:
                bases |= names - self._constants
        for operand in self._operands:
            names = set(map(get_base, iterate_names(operand))) - self._constants
            names -= self._model.unknowns.integers
            typical = {name for name in names if is_capital(name) or _RANDOM_LETTER.fullmatch(name)}
            bases |= typical if typical or names & bases else names
        for statement in (*self.definitions, *self.definitions):
            if not bases.isdisjoint(map(get_base, iterate_names(statement.right, is_outside=True))):
                bases.add(get_base(statement.left))
        return bases

    def _has_mean(self, operand: Node) -> bool:
        """Return whether a statement says that ``operand`` is its own expectation."""
        return any(
            parse_operator(s.left) and get_base(s.right) == get_base(operand) != ""
            for s in self._model.statements
            if operand in parse_invocation(s.left).arguments
        )

    @cached_property
    def definitions(self) -> list[Statement]:
        """The statements that give a name a value, and no law."""
        return [
            statement
            for statement in self._model.statements
            if statement.position == 1
            and statement.relation in ("=", "define", "equiv")
            and statement.left.kind == NodeKind.NAME
            and statement.formula.chains[statement.chain_index].connective != "for"
            and get_base(statement.left) not in map(get_base, iterate_names(statement.right))
        ]

    def is_random(self, node: Node) -> bool:
        """Return whether ``node`` has a random variable outside of any operator."""
        names = iterate_names(node, is_outside=True)
        return not self._random_bases.isdisjoint(map(get_base, names))

    def collect_heads(self, interpreter: StatementInterpreter, node: Node) -> set[str]:
        """Return the heads of the random variables under ``node``."""
        names = filter(self.is_random, iterate_names(node))
        return {head for name in names for head in self.list_heads(interpreter, name)}

    def list_heads(self, interpreter: StatementInterpreter, node: Node) -> list[str]:
        """Return the heads of the unknowns in the value of ``node``."""
        terms: tuple[Term, ...] = get_entries(interpreter.lower_node(node))
        return [self._model.unknowns.get_application(n).head for term in terms for n in term.free]


def _iterate_operands(node: Node) -> Iterator[Node]:
    """Yield ``node`` and its descendants, except those under an operator."""
    yield node
    if not parse_operator(node):
        for child in node.children:
            yield from _iterate_operands(child)
