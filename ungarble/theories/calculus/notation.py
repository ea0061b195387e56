"""Shorthand for functions that is recognised once their variables are known."""

import re
from functools import cached_property
from itertools import pairwise

from ungarble.ir.ops import Op
from ungarble.ir.terms import Term, Value, make_variable
from ungarble.reader import Node
from ungarble.reader.names import Name
from ungarble.reader.node_kinds import NodeKind
from ungarble.reader.tree import strip_groups
from ungarble.theories.theory import StatementInterpreter, Theory

_PARTIAL_EQUATION = re.compile(r"(?i:partial d|(?:heat|wave|diffusion|transport) equation)|\bPDE")
_COORDINATES = frozenset({"x", "y", "z", "t", "r", r"\theta", r"\xi", r"\eta", r"\tau"})
_MAX_ORDER = 4


class FunctionNotationTheory(Theory):
    """Lowers v²(t), x(τ) after a change of variable, (fg)' and subscripts as in u_t = u_xx."""

    def declare_unknowns(self) -> None:
        for base, variables in self._subscript_variables.items():
            self.model.bound_names.update(variables)
            for variable in map(make_variable, variables):
                self.unknowns.declare_parameter(base, variable, is_total=True)

    @cached_property
    def _subscript_variables(self) -> dict[str, list[str]]:
        """The variables of each function whose subscripts denote partial derivatives."""
        subscripts: dict[str, dict[tuple[str, ...], None]] = {}
        for _, node in self.model.nodes:
            if node.kind == NodeKind.NAME and _has_coordinate_subscript(node.name):
                subscripts.setdefault(node.name.base, {})[node.name.subscript] = None
        result = {}
        for base, items in subscripts.items():
            variables = list(dict.fromkeys(token for item in items for token in item))
            declared = {parameter.name for parameter in self.unknowns.get_parameters(base)}
            # Components such as v_x and σ_xx are commoner, and never have t or two orders.
            is_evolution = "t" in variables and any(len(item) > 1 for item in items)
            is_function = len(declared) > 1 and declared.issuperset(variables)
            if (is_evolution and (is_function or base in ("u", "v", "w"))) or (
                (is_function or base == "u") and self.model.has_prose(_PARTIAL_EQUATION)
            ):
                result[base] = sorted(variables, key=lambda name: (name == "t", name))
        return result

    def lower_node(self, interpreter: StatementInterpreter, node: Node) -> Value | None:
        match node.kind:
            case NodeKind.NAME if self._is_partial_derivative(node):
                value = make_variable(node.name.base)
                for variable in node.name.subscript:
                    value = self.unknowns.differentiate(value, variable)
                return value
            case NodeKind.APPLY if node.children[0].kind == NodeKind.NAME and not node.call.derived:
                return self._lower_call(interpreter, node)
            case NodeKind.MULTIPLY if not node.value:
                return self._lower_product(interpreter, node)
            case NodeKind.PRIME:
                return self._lower_prime(interpreter, node)
            case _:
                return None

    def _is_partial_derivative(self, node: Node) -> bool:
        return node.name.base in self._subscript_variables and _has_coordinate_subscript(node.name)

    def _lower_call(self, interpreter: StatementInterpreter, node: Node) -> Value | None:
        callee, *arguments = node.children
        if self._is_partial_derivative(callee):
            names = [parameter.name for parameter in self.unknowns.get_parameters(callee.name.base)]
            if len(names) != len(arguments):
                return None
            values = dict(zip(names, map(interpreter.lower_scalar, arguments), strict=True))
            return self.unknowns.substitute(interpreter.lower_scalar(callee), values)
        # A function keeps its name when its variable changes: x(τ) is x, and not x(t) at t = τ.
        is_alias = len(arguments) == 1 and self._find_parameter(callee, arguments[0])
        return interpreter.lower_node(callee) if is_alias else None

    def _find_parameter(self, callee: Node, argument: Node) -> int | None:
        """Return the index of the name ``argument`` among the parameters of ``callee``."""
        if callee.kind != NodeKind.NAME or argument.kind != NodeKind.NAME:
            return None
        names = [parameter.name for parameter in self.unknowns.get_parameters(str(callee.name))]
        return names.index(str(argument.name)) if str(argument.name) in names else None

    def _lower_product(self, interpreter: StatementInterpreter, node: Node) -> Value | None:
        """Lower a product in which a function, or its power, is followed by its variable."""
        for index, (factor, group) in enumerate(pairwise(node.children), start=1):
            base = factor.children[0] if factor.kind == NodeKind.POWER else factor
            if group.kind != NodeKind.GROUP or group.value != "(":
                continue
            if self._find_parameter(base, strip_groups(group)) is not None:
                children = (*node.children[:index], *node.children[index + 1 :])
                return interpreter.lower_node(
                    node._replace(children=children) if children[1:] else factor
                )
        return None

    def _lower_prime(self, interpreter: StatementInterpreter, node: Node) -> Value | None:
        """Lower the prime on a bracket whose functions all have the same single variable."""
        value = interpreter.lower_node(node.children[0])
        if not isinstance(value, Term):
            return None
        applications = map(self.unknowns.get_application, value.free)
        parameters = {p for a in applications for p in self.unknowns.get_parameters(a.head)}
        if len(parameters) != 1 or (variable := parameters.pop()).op != Op.VARIABLE:
            return None
        if variable.name not in self.unknowns.get_dependencies(value):
            return None
        for _ in range(node.mark_count):
            value = self.unknowns.differentiate(value, variable.name)
        return value


def _has_coordinate_subscript(name: Name) -> bool:
    is_plain = not name.marks and not name.superscript
    return (
        is_plain
        and 0 < len(name.subscript) <= _MAX_ORDER
        and _COORDINATES.issuperset(name.subscript)
    )
