"""Lower the right side of an equation, and substitute the definitions in effect there."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import chain as concatenate

from ungarble.equations.definitions import StatementChain, list_candidate_definitions
from ungarble.equations.lowering import ExactModel, MissingSize
from ungarble.errors import CompileError
from ungarble.ir.ops import Op
from ungarble.ir.terms import (
    Term,
    TermMatrix,
    Value,
    get_entries,
    make_number,
    make_variable,
    substitute_variables,
)
from ungarble.ir.traversal import get_free_variables
from ungarble.reader import Node
from ungarble.reader.node_kinds import NodeKind
from ungarble.reader.tree import walk_tree
from ungarble.semantics.matrices import map_entries
from ungarble.semantics.scope import InterpretationError
from ungarble.theories.functions import EVALUATED
from ungarble.theories.statements import Equation, Statement
from ungarble.theories.theory import StatementInterpreter

_MAX_DEFINITION_DEPTH = 24
_BINDER_KINDS = (NodeKind.SUM, NodeKind.PRODUCT, NodeKind.INTEGRAL)
_PARAMETRIZED_KINDS = (NodeKind.APPLY, NodeKind.CALL, NodeKind.DERIVATIVE)


@dataclass(frozen=True)
class _Frame:
    """The chain being lowered, and the variables that no definition replaces in it."""

    chain: StatementChain
    fixed_names: frozenset[str]
    defined_names: frozenset[str]  # by this chain and the chains that use it
    statements: dict[Statement, None] = field(default_factory=dict)  # those that were used


class Resolver:
    """Resolves ``target`` down to ``argument_names`` and the variables without a definition.

    ``sizes`` fixes variables, and ``edited_sides`` replaces the right side of statements.
    """

    def __init__(
        self,
        model: ExactModel,
        chains: Sequence[StatementChain],
        target: StatementChain,
        *,
        argument_names: frozenset[str] = frozenset(),
        sizes: Mapping[str, int],
        edited_sides: Mapping[Statement, Node] | None = None,
    ) -> None:
        self._model, self._chains, self._target = model, chains, target
        self._argument_names = argument_names
        self._sizes = {name: make_number(size) for name, size in sizes.items()}
        self._edited_sides = edited_sides or {}
        self._frames: list[_Frame] = []
        self._definitions: dict[object, tuple[Equation, _Frame] | None] = {}

    def resolve_target(self) -> tuple[Value, list[Statement]]:
        """Return the value, and the statements that it was read from: the target's first."""
        self._model.expand_body = self._expand_term
        left_names = defined_names = frozenset[str]()
        if self._target.left is not self._target.statements[0].right:  # not a bare expression
            left_names = _collect_parameter_names(self._target.left)
            defined_names = self._lower_left_names(self._target)
        frame = _Frame(
            self._target, self._argument_names | left_names | defined_names, defined_names
        )
        try:
            return self._lower_chain(frame), list(frame.statements)
        finally:
            self._model.expand_body = None

    def find_components(self, entries: Sequence[str]) -> dict[str, Term]:
        """Map the x and y of a definition p = (x, y) to the ``entries`` of p."""
        frame = _Frame(self._target, frozenset(), frozenset())
        self._frames.append(frame)
        try:
            values = [self._find_value(entry, frame) for entry in entries]
        except CompileError:
            return {}
        finally:
            self._frames.pop()
        names = [value.name for value in values if value and value.op == Op.VARIABLE]
        if len(set(names)) < len(entries):
            return {}
        return dict(zip(names, map(make_variable, entries), strict=True))

    def _lower_chain(self, frame: _Frame) -> Value:
        """Return the last side that has variables, unlike the 0 of f(x) = x² - 1 = 0."""
        results: list[tuple[Value, _Frame]] = []
        errors: list[CompileError] = []
        for statement in reversed(frame.chain.statements):
            attempt = replace(frame, statements={statement: None})
            try:
                results.append((self._lower_side(statement, attempt), attempt))
            except MissingSize:
                raise
            except CompileError as error:
                errors.append(error)
            if results and get_free_variables(results[-1][0]):
                results = results[-1:]
                break
        if not results:
            raise errors[0]
        frame.statements.update(results[0][1].statements)
        return results[0][0]

    def _lower_side(self, statement: Statement, frame: _Frame) -> Value:
        node = self._edited_sides.get(statement, statement.right)
        bound_names = {str(part.value) for part in walk_tree(node) if part.kind in _BINDER_KINDS}
        interpreter = StatementInterpreter(self._model, statement, EVALUATED)
        self._frames.append(replace(frame, fixed_names=frame.fixed_names | bound_names))
        try:
            value = interpreter.lower_node(node)
            if interpreter.metadata.signs:
                raise CompileError(f"{statement.formula.label} has ±, so it has two values")
            frame.statements.update(dict.fromkeys(interpreter.sources))
            self._frames[-1] = frame
            return map_entries(self._expand_term, value)
        except InterpretationError as error:
            raise CompileError(f"{statement.formula.label} has no value: {error}") from None
        finally:
            self._frames.pop()

    def _expand_term(self, term: Term) -> Term:
        if not self._frames:  # a left side is being lowered
            return term
        frame = self._frames[-1]
        term = self._model.unknowns.substitute(term, self._sizes)
        values = {
            name: value
            for name in sorted(term.free - frame.fixed_names)
            if (value := self._find_value(name, frame)) is not None
        }
        return substitute_variables(term, values)

    def _find_value(self, name: str, frame: _Frame) -> Term | None:
        """Return the value of the variable ``name`` by its nearest definition, if it has one."""
        unknowns, variable = self._model.unknowns, make_variable(name)
        head = unknowns.get_application(name).head
        if head in frame.fixed_names & self._argument_names:
            return None
        for chain in self._list_candidates(frame):
            heads = {unknowns.get_application(n).head for n in self._lower_left_names(chain)}
            definition = self._lower_definition(chain, frame) if head in heads else None
            for instance in self._model.instantiate(definition[0], name) if definition else ():
                if definition and variable in instance.left:
                    frame.statements.update(definition[1].statements)
                    value = instance.right[instance.left.index(variable)]
                    # The arguments of a call may have definitions of their own.
                    is_call = instance.transforms or unknowns.get_parameters(head)
                    return self._expand_arguments(value, chain) if is_call else value
        return None

    def _expand_arguments(self, value: Term, chain: StatementChain) -> Term:
        frame = self._frames[-1]
        defined_names = frame.defined_names | self._lower_left_names(chain)
        self._frames.append(replace(frame, defined_names=defined_names))
        try:
            return self._expand_term(value)
        finally:
            self._frames.pop()

    def _list_candidates(self, frame: _Frame) -> Iterator[StatementChain]:
        if len(self._frames) > _MAX_DEFINITION_DEPTH:
            raise CompileError(f"definitions are nested more than {_MAX_DEFINITION_DEPTH} deep")
        active = {outer.chain.index for outer in self._frames}
        for chain in concatenate(
            list_candidate_definitions(self._chains, frame.chain),
            list_candidate_definitions(self._chains, self._target),
        ):
            if chain.index not in active:
                yield chain

    def _lower_definition(
        self, chain: StatementChain, user: _Frame
    ) -> tuple[Equation, _Frame] | None:
        """Return ``chain`` as a resolved equation, or None if it is circular or a recurrence."""
        key = chain.index, user.fixed_names, user.defined_names
        if key in self._definitions:
            return self._definitions[key]
        left, left_names = self._lower_left(chain), self._lower_left_names(chain)
        frame = _Frame(
            chain,
            user.fixed_names | _collect_parameter_names(chain.left) | left_names,
            user.defined_names | left_names,
        )
        right, unknowns = self._lower_chain(frame), self._model.unknowns
        defined_heads = {unknowns.get_application(name).head for name in left_names}
        names = get_free_variables(right)
        is_circular = not user.defined_names.isdisjoint(names) or any(
            unknowns.get_application(name).head in defined_heads for name in names
        )
        self._definitions[key] = None
        if left is not None and not is_circular:
            if len(get_entries(left)) != len(get_entries(right)):
                raise CompileError(f"the sides of {chain.formula.label} differ in size")
            equation = Equation(
                statement=chain.statements[0],
                left=get_entries(left),
                right=get_entries(right),
                column_count=left.shape[1] if isinstance(left, TermMatrix) else 0,
            )
            self._definitions[key] = equation, frame
        return self._definitions[key]

    def _lower_left(self, chain: StatementChain) -> Value | None:
        with suppress(InterpretationError, CompileError):
            return self._model.get_interpreter(chain.statements[0]).lower_node(chain.left)
        return None

    def _lower_left_names(self, chain: StatementChain) -> frozenset[str]:
        """Return the variables that ``chain`` defines: none if its left side is an expression."""
        left = self._lower_left(chain)
        entries = () if left is None else get_entries(left)
        is_label = all(entry.op == Op.VARIABLE for entry in entries)
        return frozenset(entry.name for entry in entries if is_label)


def _collect_parameter_names(left: Node) -> frozenset[str]:
    """Return the independent variables of ``left``, such as the x of f(x) or of df/dx."""
    nodes = (
        child
        for node in walk_tree(left)
        if node.kind in _PARAMETRIZED_KINDS
        for child in node.children[node.kind != NodeKind.CALL :]
    )
    return frozenset(str(node.name) for node in nodes if node.kind == NodeKind.NAME)
