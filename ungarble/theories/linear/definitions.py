"""Write a term out in the variables of a derivative, through the section's definitions."""

from collections import defaultdict
from collections.abc import Iterator, Set
from contextlib import suppress
from functools import cached_property

from ungarble.comparison.relations import EQUALITIES_AND_DEFINITIONS
from ungarble.ir.ops import Op
from ungarble.ir.terms import Term, get_entries, make_variable, substitute_variables
from ungarble.reader.node_kinds import NodeKind
from ungarble.reader.tree import strip_groups, walk_tree
from ungarble.semantics.scope import InterpretationError
from ungarble.theories.linear import notation
from ungarble.theories.model import SectionModel
from ungarble.theories.statements import Role, Statement

_MAX_CANDIDATES = 3
_MAX_DEPTH = 8
_MAX_NAME_COUNT = 400  # that one derivative writes out
_LABEL_KINDS = (NodeKind.NAME, NodeKind.APPLY, NodeKind.CALL, NodeKind.OPAQUE, NodeKind.MATRIX)


class DefinitionIndex:
    """Finds the statements that give an unknown's value explicitly."""

    def __init__(self, model: SectionModel) -> None:
        self.model = model

    @cached_property
    def _statements_by_head(self) -> dict[str, list[Statement]]:
        statements = defaultdict(list)
        for statement in filter(_may_define, self.model.statements):
            with suppress(InterpretationError):
                terms = get_entries(
                    self.model.get_interpreter(statement).lower_node(statement.left)
                )
                if all(term.op == Op.VARIABLE for term in terms):
                    for head in {self.model.unknowns.get_application(t.name).head for t in terms}:
                        statements[head].append(statement)
        return statements

    def iterate_definitions(
        self, name: str, user: Statement
    ) -> Iterator[tuple[Statement, Term, Term]]:
        """Yield each statement that defines ``name``, with both sides. Earlier ones come first."""
        unknowns = self.model.unknowns
        head, _, derivatives = unknowns.get_application(name)
        statements = sorted(
            (s for s in self._statements_by_head.get(head, ()) if not s.shares_chain(user)),
            key=lambda s: (s.index > user.index, not s.position, abs(s.index - user.index)),
        )
        for statement in statements[: _MAX_CANDIDATES * (not derivatives)]:
            equation = self.model.lower_statement(statement, statement, None)
            for left, right in zip(equation.left, equation.right, strict=True) if equation else ():
                if left.op == Op.VARIABLE and unknowns.get_application(left.name).head == head:
                    yield statement, left, right
                    break


class Expansion:
    """The substitutions for one derivative. ``sources`` collects the definitions that they use."""

    def __init__(self, index: DefinitionIndex, user: Statement, *, is_shallow: bool) -> None:
        """With ``is_shallow``, a term that contains a variable is not written out further."""
        self.sources: set[Statement] = set()
        self._index = index
        self._unknowns = index.model.unknowns
        self._user = user
        self._is_shallow = is_shallow
        self._values: dict[tuple[str, Set[str]], Term] = {}

    def find_component(self, term: Term) -> Term:
        """Return the x of "s = (x, y, θ)" for the first entry of s, and otherwise ``term``."""
        if term.op == Op.VARIABLE:
            for statement, _, right in self._index.iterate_definitions(term.name, self._user):
                if notation.is_list_of_names(statement.right) and right.op == Op.VARIABLE:
                    self.sources.add(statement)
                    return right
        return term

    def expand_term(self, term: Term, variables: Set[str], depth: int = 0) -> Term:
        """Return ``term`` with each unknown that depends on ``variables`` written out."""
        if depth > _MAX_DEPTH or (self._is_shallow and not term.free.isdisjoint(variables)):
            return term
        names = sorted(term.free - variables)
        return substitute_variables(
            term, {n: self._expand_name(n, variables, depth) for n in names}
        )

    def _expand_name(self, name: str, variables: Set[str], depth: int) -> Term:
        key = name, variables
        if key not in self._values:
            if len(self._values) >= _MAX_NAME_COUNT:
                raise InterpretationError("written out, this derivative has too many unknowns")
            self._values[key] = make_variable(name)  # so that a circular definition ends here
            self._values[key] = self._find_value(name, variables, depth + 1)
        return self._values[key]

    def _find_value(self, name: str, variables: Set[str], depth: int) -> Term:
        unknowns = self._unknowns
        application = unknowns.get_application(name)
        for statement, left, right in self._index.iterate_definitions(name, self._user):
            instance = self._instantiate_definition(name, left, right)
            if instance is None or name in instance.free:
                continue
            value = self.expand_term(instance, variables, depth)
            if name not in value.free and not variables.isdisjoint(
                unknowns.get_dependencies(value)
            ):
                self.sources.add(statement)
                return value
        arguments = unknowns.get_arguments(application)
        expanded = tuple(self.expand_term(argument, variables, depth) for argument in arguments)
        if expanded == arguments:
            return make_variable(name)
        return unknowns.get_variable(application._replace(arguments=expanded))

    def _instantiate_definition(self, name: str, left: Term, right: Term) -> Term | None:
        """Return the value of ``name`` by "left = right", which may be at other arguments."""
        if left.name == name:
            return right
        heads = {self._unknowns.get_application(other).head for other in right.free}
        if self._unknowns.get_application(name).head in heads:
            return None  # a recurrence
        formals, actuals = (
            self._unknowns.get_arguments(self._unknowns.get_application(n))
            for n in (left.name, name)
        )
        if len(formals) != len(actuals) or any(formal.op != Op.VARIABLE for formal in formals):
            return None
        pairs = [pair for pair in zip(formals, actuals, strict=True) if pair[0] is not pair[1]]
        values = {formal.name: actual for formal, actual in pairs}
        values |= {self.find_component(formal).name: actual for formal, actual in pairs}
        return self._unknowns.substitute(self.expand_term(right, frozenset(values)), values)


def _may_define(statement: Statement) -> bool:
    """Return whether ``statement`` can be a definition. One by a derivative would be circular."""
    nodes = [*walk_tree(statement.left), *walk_tree(statement.right)]
    return (
        strip_groups(statement.left).kind in _LABEL_KINDS
        and statement.relation in EQUALITIES_AND_DEFINITIONS
        and statement.formula.last_user_index is None
        and Role.DENIED not in statement.formula.roles
        and not any(node.kind in notation.DERIVATIVE_KINDS for node in nodes)
        and not (statement.left.kind == NodeKind.NAME and notation.has_dots(statement.left))
    )
