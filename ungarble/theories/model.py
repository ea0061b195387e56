"""The model of a section: its statements as equations, and their instances."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property

from ungarble.comparison.relations import EQUALITIES_AND_DEFINITIONS
from ungarble.ir.constants import ZERO
from ungarble.ir.ops import Op
from ungarble.ir.terms import (
    Term,
    TermMatrix,
    Value,
    get_entries,
    make_variable,
    substitute_variables,
)
from ungarble.reader import Node, first_error, to_latex
from ungarble.reader.node_kinds import NodeKind
from ungarble.reader.tree import walk_tree
from ungarble.semantics.matrices import conform_shapes
from ungarble.semantics.scope import InterpretationError, ShapeError
from ungarble.theories.statements import Equation, Statement
from ungarble.theories.sums import SumAlgebra
from ungarble.theories.theory import LOWER_SIGNS, StatementInterpreter, Theory
from ungarble.theories.unknowns import INDEX_MARK, Application, UnknownTable

_MAX_VARIANTS = 4
_MAX_INSTANTIATED_NAMES = 2000  # unknowns in all the instances of premises with large sums
_MAX_UNCOUNTED_NAMES = 40
_MAX_DEFINITION_DEPTH = 6
_SYMBOL = re.compile(r"\\[A-Za-z]+|[A-Za-z]")
_WORD = re.compile(r"\\(?:mathrm|operatorname|text)\{[^{}]*\}")
_NOT_VALUES = frozenset({NodeKind.DOTS, NodeKind.ERROR, NodeKind.LIST, NodeKind.ROW, NodeKind.SET})


class SectionModel:
    """Lowers statements through ``theory_types``, which are consulted in order."""

    def __init__(
        self, statements: Sequence[Statement], theory_types: Sequence[type[Theory]]
    ) -> None:
        self.statements = statements
        self.unknowns = UnknownTable()
        self.sums = SumAlgebra(self.unknowns)
        self.bound_names: set[str] = set()  # indices, and variables of integration
        self.errors: dict[Statement, str] = {}  # why a statement has no equation
        self.opaque_heads: set[str] = set()
        self.opaque_mentions: dict[str, frozenset[str]] = {}  # the names in each spelling
        self._interpreters: dict[tuple[Statement, str | None], StatementInterpreter] = {}
        self._equations: dict[Statement, list[Equation]] = {}
        self._remaining_name_count = _MAX_INSTANTIATED_NAMES
        self._instances: dict[str, list[Equation]] = {}
        # Statements in plain variables whose operators only a theory can evaluate.
        self.rewritten_statements: set[Statement] = set()
        self.is_declared = False
        self._prose_matches: dict[re.Pattern[str], bool] = {}
        self.theories = [theory_type(self) for theory_type in theory_types]
        for theory in self.theories:
            theory.declare_parameters()
        for theory in reversed(self.theories):  # the general ones first
            theory.declare_unknowns()
        self._interpreters.clear()
        self.is_declared = True

    @cached_property
    def nodes(self) -> list[tuple[Statement, Node]]:
        """Each node of each side, once."""
        sides = {id(side): (s, side) for s in self.statements for side in (s.left, s.right)}
        return [(s, node) for s, side in sides.values() for node in walk_tree(side)]

    def has_prose(self, pattern: re.Pattern[str]) -> bool:
        """Return whether ``pattern`` occurs in the text around the section's own formulas."""
        if pattern not in self._prose_matches:
            formulas = {s.formula for s in self.statements if not s.formula.is_imported}
            self._prose_matches[pattern] = any(pattern.search(f.prose) for f in formulas)
        return self._prose_matches[pattern]

    def get_theory[T: Theory](self, theory_type: type[T]) -> T:
        return next(theory for theory in self.theories if isinstance(theory, theory_type))

    def get_interpreter(
        self, statement: Statement, variant: str | None = None
    ) -> StatementInterpreter:
        if (statement, variant) not in self._interpreters:
            self._interpreters[statement, variant] = StatementInterpreter(self, statement, variant)
        return self._interpreters[statement, variant]

    def get_equations(self, statement: Statement) -> list[Equation]:
        """Return the distinct variants of ``statement``, the default first."""
        if statement not in self._equations:
            equations = self._equations[statement] = []
            interpreter = self.get_interpreter(statement)
            if default := self.lower_statement(statement, statement, None):
                equations.append(default)
            if interpreter.metadata.signs:
                interpreter.prefers(LOWER_SIGNS)
            for variant in list(interpreter.offered_variants)[:_MAX_VARIANTS]:
                other = self.lower_statement(statement, statement, variant)
                if other and all((other.left, other.right) != (e.left, e.right) for e in equations):
                    equations.append(other)
        return self._equations[statement]

    def lower_statement(
        self, statement: Statement, edited: Statement, variant: str | None
    ) -> Equation | None:
        """Lower ``edited``, which is ``statement`` or a copy of it with other sides."""
        interpreter = self.get_interpreter(statement, variant)
        interpreter.criterion = None
        try:
            sides = self._lower_relation(interpreter, edited)
            if sides is None:
                return None
            left, right = conform_shapes(*sides)
            if getattr(left, "shape", None) != getattr(right, "shape", None):
                raise ShapeError("the sides differ in size")
        except InterpretationError as error:
            if edited is statement:
                self.errors.setdefault(statement, str(error))
            return None
        return Equation(
            statement=statement,
            left=get_entries(left),
            right=get_entries(right),
            variant=variant,
            column_count=left.shape[1] if isinstance(left, TermMatrix) else 0,
            sources=frozenset(interpreter.sources),
            criterion=interpreter.criterion,
        )

    def _lower_relation(
        self, interpreter: StatementInterpreter, statement: Statement
    ) -> tuple[Value, Value] | None:
        for theory in self.theories:
            if sides := theory.lower_relation(interpreter, statement):
                return sides
        if statement.relation not in EQUALITIES_AND_DEFINITIONS:
            return None
        return interpreter.lower_node(statement.left), interpreter.lower_node(statement.right)

    def lower_opaque(self, node: Node) -> Term:
        """Return the unknown that stands for ``node``, keyed by its canonical spelling."""
        if node.kind in _NOT_VALUES or first_error(node):
            raise InterpretationError("a set, a list or an ellipsis has no value", node.span)
        head = to_latex(node).replace(INDEX_MARK, "")
        if head not in self.opaque_heads:
            self.opaque_heads.add(head)
            # An index or a variable of integration may occur anywhere in it.
            names = set(_SYMBOL.findall(_WORD.sub("", head)))
            names |= {str(part.name) for part in walk_tree(node) if part.kind == NodeKind.NAME}
            self.opaque_mentions[head] = frozenset(names)
            for name in sorted(names):
                for bound in sorted(self.unknowns.get_dependencies(make_variable(name))):
                    if bound in self.bound_names:
                        self.unknowns.declare_parameter(head, make_variable(bound))
        return make_variable(head)

    def find_instances(self, name: str) -> list[Equation]:
        """Return the equations, printed or derived from a printed one, that contain ``name``."""
        if name not in self._instances:
            self._instances[name] = [
                instance
                for equation in self._find_related_equations(name)
                for instance in self.instantiate(equation, name)
            ]
        return self._instances[name]

    def _find_related_equations(self, name: str) -> list[Equation]:
        heads = {self.unknowns.get_application(name).head}
        heads.update(*(theory.find_related_heads(name) for theory in self.theories))
        by_head = self._equations_by_head
        return list({e: None for head in sorted(heads) for e in by_head.get(head, ())})

    @cached_property
    def _equations_by_head(self) -> dict[str, list[Equation]]:
        equations = defaultdict(list)
        for equation in (e for statement in self.statements for e in self.get_equations(statement)):
            names = () if equation.criterion else equation.names
            for head in {self.unknowns.get_application(name).head for name in names}:
                equations[head].append(equation)
        return equations

    def instantiate(self, equation: Equation, name: str) -> Iterator[Equation]:
        """Yield ``equation`` if it contains ``name``, and each consequence of it that does."""
        if name in equation.names:
            yield equation
        # Each instance of a nested sum has many new members, which ask for further instances.
        dependencies = self.unknowns.get_dependencies(make_variable(name))
        has_sum = any(map(self.unknowns.is_structural, equation.names))
        if has_sum and self.sums.has_nested_range(dependencies):
            return
        is_at_node = has_sum and any(map(self.unknowns.is_structural, dependencies))
        is_large = has_sum and len(equation.names) > _MAX_UNCOUNTED_NAMES
        is_counted = is_at_node or is_large or self.sums.has_nested_range(equation.names)
        cost = len(equation.names) * is_counted
        for theory in self.theories if cost <= self._remaining_name_count else ():
            for transform in theory.find_transforms(equation, name):
                if cost > self._remaining_name_count:
                    return
                self._remaining_name_count -= cost
                instance = equation.apply_transform(transform)
                # A generic sum has no member in particular, so its derivative by one is unknown.
                is_lost = set(instance.right) == {ZERO} and any(
                    map(self.unknowns.is_structural, equation.names)
                )
                is_lost &= not any(map(self.unknowns.is_structural, instance.names))
                if name in instance.names and instance.left != instance.right and not is_lost:
                    yield instance

    def expand_definitions(
        self, interpreter: StatementInterpreter, term: Term, bound_name: str
    ) -> Term | None:
        """Replace each unknown of ``term`` that depends on ``bound_name`` by its definition.

        Return None if one has no definition.
        """
        sources = set()
        for _ in range(_MAX_DEFINITION_DEPTH):
            values = {}
            for name in self.unknowns.find_dependent_unknowns(term, bound_name):
                definition = self.find_definition(name, interpreter.statement)
                if definition is None:
                    return None
                sources.add(definition.statement)
                values[name] = definition.right[definition.left.index(make_variable(name))]
            if not values:
                interpreter.sources |= sources
                return term
            term = substitute_variables(term, values)
        return None

    def find_definition(self, name: str, user: Statement) -> Equation | None:
        """Return the definition of ``name`` that precedes ``user``, or else the first after it."""
        head = self.unknowns.get_application(name).head
        candidates = (s for s in self.statements if not s.shares_chain(user) and s.position < 2)
        for statement in sorted(
            candidates, key=lambda s: (s.index > user.index, abs(s.index - user.index))
        ):
            if statement.left.kind not in (
                NodeKind.NAME,
                NodeKind.APPLY,
                NodeKind.CALL,
                NodeKind.OPAQUE,
            ):
                continue
            equation = self.lower_statement(statement, statement, None)
            if not equation or equation.criterion or head not in self._get_heads(equation.left):
                continue
            names = frozenset().union(*(term.free for term in equation.right))
            if any(
                head == self.unknowns.get_application(n).head or self.unknowns.is_structural(n)
                for n in names
            ):
                continue
            for instance in self.instantiate(equation, name):
                if make_variable(name) in instance.left:
                    return instance
        return None

    def _get_heads(self, terms: Sequence[Term]) -> set[str]:
        variables = (term.name for term in terms if term.op == Op.VARIABLE)
        return {self.unknowns.get_application(name).head for name in variables}

    def is_plain(self, name: str) -> bool:
        """Return whether ``name`` is a scalar that only equations relate to other unknowns."""
        return name not in self.opaque_heads and (
            self.unknowns.get_application(name) == Application(name)
        )
