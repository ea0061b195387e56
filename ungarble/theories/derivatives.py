"""The theory of derivatives: an unknown function is the list of its derivatives at a point."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property, partial
from itertools import product

from ungarble.ir.algebra import fold_integer
from ungarble.ir.constants import ZERO
from ungarble.ir.ops import Op
from ungarble.ir.terms import Term, Value, get_entries, make_variable
from ungarble.reader import Node
from ungarble.reader.names import Name
from ungarble.reader.node_kinds import NodeKind
from ungarble.reader.tree import strip_groups
from ungarble.semantics.matrices import map_entries
from ungarble.semantics.scope import InterpretationError
from ungarble.theories.statements import Equation, Role, Sides, Statement, Transform
from ungarble.theories.theory import StatementInterpreter, Theory
from ungarble.theories.unknowns import TIME

_DOTTED = re.compile(r"\\(d+)ot\{(.+)\}")
_OPTIMUM = re.compile(
    r"\\(?:wide)?hat\{(.+)\}(_.+)?|(.+?)(?:\^\*|_\{?(?:\\?m(?:in|ax)|opt|0|c)\}?)"
)
_DIFFERENTIAL_EQUATION = re.compile(r"(?i:differential equation|initial.value problem)|\bODEs?\b")
_DERIVATIVE_SIGN = re.compile(r"\\partial|∂|(?<![A-Za-z\\])d")
_MAX_ORDER = 4
_PROPAGATION_PASS_COUNT = 3


class DerivativeTheory(Theory):
    """Infers what depends on what from a section's derivatives and definitions."""

    def declare_unknowns(self) -> None:
        variables: dict[Term, None] = {}
        # For each head and variable, whether each derivative is written with ∂.
        signs: dict[tuple[str, Term], set[bool]] = defaultdict(set)
        for statement, node in sorted(
            self.model.nodes, key=lambda item: item[1].kind != NodeKind.NAME
        ):
            with suppress(InterpretationError):
                heads, own_variables = self._find_dependence(statement, node)
                variables |= dict.fromkeys(own_variables)
                for head, variable in product(heads, own_variables):
                    self.unknowns.declare_parameter(head, variable)
                    signs[head, variable].add(_is_partial(statement, node))
        for (head, variable), kinds in signs.items():
            if kinds == {False}:
                self.unknowns.curve_parameters.add(variable.name)
            # Beside ẋ or df/dt, ∂f/∂t is the explicit dependence on t.
            if len(kinds) == 1 and not (True in kinds and variable is TIME and self._has_dots):
                self.unknowns.mark_total(head, variable)
        integration_nodes = (n for _, n in self.model.nodes if n.kind == NodeKind.INTEGRAL)
        variables |= {
            make_variable(n.value): None for n in integration_nodes if isinstance(n.value, str)
        }
        self.model.bound_names.update(variable.name for variable in variables)
        self.propagate_dependence(list(variables))

    def propagate_dependence(self, variables: list[Term]) -> None:
        """Make each defined name depend on the ``variables`` that its definition depends on."""
        for _ in range(_PROPAGATION_PASS_COUNT if variables else 0):
            for statement in self.model.statements:
                with suppress(InterpretationError):
                    self._propagate_statement(statement, variables)

    def _find_dependence(self, statement: Statement, node: Node) -> tuple[list[str], list[Term]]:
        """Return the heads that ``node`` differentiates, and its variables."""
        interpreter = self.model.get_interpreter(statement)
        if node.kind == NodeKind.NAME and (stem := remove_dots(node)[0]) is not node:
            operand, variables = stem, [TIME]
        elif node.kind == NodeKind.NAME and self._is_primed_derivative(node):
            operand, variables = _remove_primes(node), [self._guess_variable(node)]
            if self._get_parameters(interpreter, operand):
                return [], []
        elif node.kind == NodeKind.DERIVATIVE:
            operand = strip_groups(node.children[0])
            nodes = (n for n in node.children[1::2] if not self._is_placeholder(n))
            values = map(interpreter.lower_node, nodes)
            variables = [t for value in values for t in get_entries(value) if t.op == Op.VARIABLE]
        else:
            return [], []
        if operand.kind != NodeKind.NAME:
            return [], variables
        terms = (t for t in get_entries(interpreter.lower_node(operand)) if t.op == Op.VARIABLE)
        return [self.unknowns.get_application(term.name).head for term in terms], variables

    def _is_primed_derivative(self, node: Node) -> bool:
        """Return whether the primes of the name ``node`` show that it is a function."""
        return node.name.marks == "''" or (
            node.name.marks == "'" and self.model.has_prose(_DIFFERENTIAL_EQUATION)
        )

    def _guess_variable(self, node: Node) -> Term:
        """Return the variable by which the primed name ``node`` is differentiated."""
        names = {str(n.name) for _, n in self.model.nodes if n.kind == NodeKind.NAME}
        is_time = "x" in node.name.base or ("t" in names and "x" not in names)
        return TIME if is_time else make_variable("x")

    def _is_placeholder(self, node: Node) -> bool:
        """Return whether ``node`` stands for any coordinate, as q does in Lagrange's equations."""
        return node.kind == NodeKind.NAME and remove_dots(node)[0].name in self._placeholders

    @cached_property
    def _placeholders(self) -> set[Name]:
        """The names that have a velocity, and that displays only differentiate by."""
        derivatives = (n for _, n in self.model.nodes if n.kind == NodeKind.DERIVATIVE)
        variables = [v for n in derivatives for v in n.children[1::2] if v.kind == NodeKind.NAME]
        names = {stem.name for stem, order in map(remove_dots, variables) if order}
        identities = set(map(id, variables))
        for statement, node in self.model.nodes if names else ():
            is_operand = node.kind == NodeKind.NAME and id(node) not in identities
            if is_operand and statement.formula.is_display:
                names.discard(remove_dots(node)[0].name)
        return names

    def _propagate_statement(self, statement: Statement, variables: list[Term]) -> None:
        if statement.left.kind != NodeKind.NAME or statement.position > 1:
            return
        equation = self.model.lower_statement(statement, statement, None)
        for left, right in zip(equation.left, equation.right, strict=True) if equation else ():
            if left.op != Op.VARIABLE or self.unknowns.get_application(left.name).derivatives:
                continue
            for variable in variables:
                is_known = variable.name in self.unknowns.get_dependencies(left)
                if not is_known and variable.name in self.unknowns.get_dependencies(right):
                    head = self.unknowns.get_application(left.name).head
                    self.unknowns.declare_parameter(head, variable, is_total=True)

    def _get_parameters(self, interpreter: StatementInterpreter, node: Node) -> list[Term]:
        value = interpreter.lower_node(node)
        if not isinstance(value, Term) or value.op != Op.VARIABLE:
            return []
        return list(self.unknowns.get_parameters(self.unknowns.get_application(value.name).head))

    @cached_property
    def _has_dots(self) -> bool:
        names = (node for _, node in self.model.nodes if node.kind == NodeKind.NAME)
        return any(remove_dots(node)[1] for node in names)

    def lower_node(self, interpreter: StatementInterpreter, node: Node) -> Value | None:
        statement = interpreter.statement
        is_asserted = node.kind == NodeKind.DERIVATIVE and Role.ASSERTED in statement.formula.roles
        if is_asserted or (node.kind == NodeKind.CALL and node.call.derived):
            # The identity pass takes "... = 0" for an equation, even if it has no unknown function.
            self.model.rewritten_statements.add(statement)
        match node.kind:
            case NodeKind.NAME:
                return self._lower_marked_name(interpreter, node)
            case NodeKind.APPLY if node.children[0].kind == NodeKind.NAME:
                return self._lower_dotted_call(interpreter, node)
            case NodeKind.DERIVATIVE:
                return self._lower_leibniz(interpreter, node)
            case NodeKind.AT:
                return self._lower_derivative_at(interpreter, node)
            case NodeKind.PRIME | NodeKind.ITERATED | NodeKind.GRADIENT:
                operand = get_entries(interpreter.lower_node(node.children[0]))
                if not all(self._is_explicit(term) for term in operand):
                    return self.model.lower_opaque(node)
                return None
            case _:
                return None

    def _is_explicit(self, term: Term) -> bool:
        return self.unknowns.get_dependencies(term) == term.free and term.op != Op.VARIABLE

    def differentiate_value(self, value: Value, name: str, order: int = 1) -> Value:
        """Return the derivative of ``value`` by the variable ``name``, entry by entry."""
        for _ in range(order):
            value = map_entries(lambda term: self.unknowns.differentiate(term, name), value)
        return value

    def _lower_marked_name(self, interpreter: StatementInterpreter, node: Node) -> Value | None:
        stem, order = remove_dots(node)
        if order:
            return self.differentiate_value(interpreter.lower_node(stem), TIME.name, order)
        marks = node.name.marks
        if not marks or marks.strip("'"):
            return None
        parameters = self._get_parameters(interpreter, stem := _remove_primes(node))
        if len(parameters) != 1 or (parameters[0] is TIME and self._has_dots):
            return None
        return self.differentiate_value(
            interpreter.lower_node(stem), parameters[0].name, len(marks)
        )

    def _lower_dotted_call(self, interpreter: StatementInterpreter, node: Node) -> Value | None:
        callee, *arguments = node.children
        if not remove_dots(callee)[1] or len(arguments) != 1:
            return None
        values = {TIME.name: interpreter.lower_scalar(arguments[0])}
        value = interpreter.lower_node(callee)
        return map_entries(lambda term: self.unknowns.substitute(term, values), value)

    def _lower_leibniz(self, interpreter: StatementInterpreter, node: Node) -> Value:
        value = interpreter.lower_node(node.children[0])
        for variable_node, order_node in zip(node.children[1::2], node.children[2::2], strict=True):
            variable = interpreter.lower_scalar(variable_node)
            order = fold_integer(interpreter.lower_scalar(order_node))
            if variable.op != Op.VARIABLE or order is None or not 0 < order <= _MAX_ORDER:
                raise InterpretationError("the variable or the order of this derivative is unknown")
            is_partial = _is_partial(interpreter.statement, node)
            entries = get_entries(value)
            names = frozenset().union(*map(self.unknowns.get_dependencies, entries))
            for _ in range(order):
                value = self._differentiate_once(value, variable, names, is_partial=is_partial)
        return value

    def _differentiate_once(
        self, value: Value, variable: Term, names: frozenset[str], *, is_partial: bool
    ) -> Value:
        """Differentiate ``value``, which derives from an operand that depends on ``names``."""
        if is_partial and isinstance(value, Term) and value.op == Op.VARIABLE:
            application = self.unknowns.get_application(value.name)
            arguments = self.unknowns.get_arguments(application)
            if arguments.count(variable) == 1:
                position = arguments.index(variable)
                if not self.unknowns.is_indirect(application.head, position):
                    return self.unknowns.differentiate_position(application, position)
        has_member = (self.unknowns.has_dependence(t, variable.name) for t in get_entries(value))
        if variable.name in names or any(has_member):
            return self.differentiate_value(value, variable.name)
        # On a curve with one parameter s, dy/dx is (dy/ds)/(dx/ds), and s may be y itself.
        shared = names & self.unknowns.get_dependencies(variable)
        if is_partial or len(shared) != 1:
            raise InterpretationError(f"nothing shows how it depends on ${variable.name}$")
        (name,) = shared
        rate = self.unknowns.differentiate(variable, name)
        return map_entries(lambda term: term / rate, self.differentiate_value(value, name))

    def _lower_derivative_at(self, interpreter: StatementInterpreter, node: Node) -> Value:
        derivative, *nodes = node.children
        parameters = self._get_parameters(interpreter, derivative.children[0])
        if len(parameters) != len(nodes):
            raise InterpretationError("the parameters of this function are not known")
        names = (parameter.name for parameter in parameters)
        values = dict(zip(names, map(interpreter.lower_scalar, nodes), strict=True))
        value = interpreter.lower_node(derivative)
        return map_entries(lambda term: self.unknowns.substitute(term, values), value)

    def find_related_heads(self, name: str) -> Iterator[str]:
        if variable := self._stationary_points.get(name):
            yield variable

    @cached_property
    def _stationary_points(self) -> dict[str, str]:
        """The variable of each name that may denote its optimum, such as Q for Q*."""
        points = {}
        for statement in self.model.statements:
            if statement.left.kind == NodeKind.NAME and statement.position < 2:
                name = str(statement.left.name)
                match = _OPTIMUM.fullmatch(name)
                is_announced = Role.STATIONARY in statement.formula.roles
                if match and (is_announced or not name.endswith(("_0", "_c"))):
                    points[name] = match[3] or match[1] + (match[2] or "")
                elif is_announced:
                    points[name] = name
        return points

    def find_transforms(self, equation: Equation, name: str) -> Iterator[Transform]:
        """Yield "the derivative of the right side is zero at ``name``" for a definition."""
        variable, node = self._stationary_points.get(name), equation.statement.left
        if variable is None or len(equation.left) != 1 or variable not in equation.right[0].free:
            return
        base = node.children[0] if node.kind == NodeKind.POWER else node
        if base.kind in (NodeKind.NAME, NodeKind.APPLY, NodeKind.CALL, NodeKind.MULTIPLY) and (
            equation.left[0].free.isdisjoint({name, variable})
        ):
            yield partial(self._derive_stationarity, variable, name)

    def _derive_stationarity(self, variable: str, point: str, sides: Sides) -> Sides:
        derivative = self.unknowns.differentiate(sides[1][0], variable)
        return (self.unknowns.substitute(derivative, {variable: make_variable(point)}),), (ZERO,)


def _is_partial(statement: Statement, node: Node) -> bool:
    """Return whether ``node`` is a derivative that is written with ∂."""
    sign = _DERIVATIVE_SIGN.search(statement.formula.text, *node.span)
    return node.kind == NodeKind.DERIVATIVE and sign is not None and sign[0] != "d"


def remove_dots(node: Node) -> tuple[Node, int]:
    """Return the name ``node`` without its dot accent, and the number of dots."""
    if match := _DOTTED.fullmatch(node.name.base):
        return node._replace(value=node.name._replace(base=match[2])), len(match[1])
    return node, 0


def _remove_primes(node: Node) -> Node:
    return node._replace(value=node.name._replace(marks=""))
