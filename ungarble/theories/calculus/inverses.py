"""The theory of inverse functions: f(f⁻¹(y)) = y, and the derivative of f⁻¹."""

import re
from functools import cached_property
from itertools import pairwise

from ungarble.functions.table import apply
from ungarble.ir.constants import ONE
from ungarble.ir.ops import Op
from ungarble.ir.terms import Term, Value, make_number, make_variable
from ungarble.reader import Node
from ungarble.reader.node_kinds import NodeKind
from ungarble.reader.tree import OpaqueForm, split_opaque, strip_groups
from ungarble.semantics.matrices import multiply_values
from ungarble.theories.statements import Statement
from ungarble.theories.theory import StatementInterpreter, Theory
from ungarble.theories.unknowns import Application

INVERTED = "the function is applied to both sides"
INSTANTIATED = "the function is an increasing one with random coefficients"

_SUFFIX = "^{-1}"
_FUNCTION_LETTERS = frozenset({"f", "g", "h"})
_INVERTIBLE = re.compile(
    r"strictly (?:in|de)creasing|monoton|bijecti|one-to-one|inverse function|quantile"
)


class InverseTheory(Theory):
    """Lowers f⁻¹(y) to an application that cancels against f."""

    @cached_property
    def _heads(self) -> set[str]:
        """The functions whose inverse the section applies."""
        heads = set()
        for _, node in self.model.nodes:
            if node.kind == NodeKind.OPAQUE and _is_inverse_call(node):
                heads.add(node.opaque.head)
            elif is_inverse_power(node) and self._is_function(str(node.children[0].name)):
                heads.add(str(node.children[0].name))
        return heads

    def _is_function(self, head: str) -> bool:
        """Return whether ``head`` is a function, unlike the matrix in A⁻¹(x - b)."""
        if self.unknowns.get_parameters(head):
            return True
        uses = sum(n.kind == NodeKind.NAME and str(n.name) == head for _, n in self.model.nodes)
        calls = sum(
            _get_callee(factor) == head and group.kind == NodeKind.GROUP
            for _, node in self.model.nodes
            if node.kind == NodeKind.MULTIPLY
            for factor, group in pairwise(node.children)
        )
        return uses == calls and (head in _FUNCTION_LETTERS or self.model.has_prose(_INVERTIBLE))

    def lower_node(self, interpreter: StatementInterpreter, node: Node) -> Value | None:
        if not self._heads:
            return None
        if call := self._split_call(node):
            return self._lower_call(interpreter, *call)
        factors = node.children if node.kind == NodeKind.MULTIPLY and not node.value else ()
        for index, pair in enumerate(pairwise(factors)):
            if value := self._lower_pair(interpreter, *pair):
                rest = (*factors[:index], *factors[index + 2 :])
                if len(rest) > 1:
                    rest = (node._replace(children=rest),)
                return multiply_values([*map(interpreter.lower_node, rest), value])
        return None

    def _split_call(self, node: Node) -> tuple[str, Node] | None:
        """Return the head and the argument of a call of an invertible function or its inverse."""
        if node.kind == NodeKind.OPAQUE and _is_inverse_call(node):
            return node.opaque.head + _SUFFIX, split_opaque(node).arguments[0]
        if node.kind not in (NodeKind.APPLY, NodeKind.MULTIPLY) or len(node.children) != 2:
            return None
        callee, argument = node.children
        head = _get_callee(callee)
        if head not in self._heads or (node.kind == NodeKind.MULTIPLY and argument.value != "("):
            return None
        return head + _SUFFIX * is_inverse_power(callee), argument

    def _lower_pair(
        self, interpreter: StatementInterpreter, factor: Node, group: Node
    ) -> Term | None:
        """Lower two adjacent factors if they are f⁻¹(y), f(x), f'(x) or (f⁻¹)'(y)."""
        if call := self._split_call(Node(NodeKind.MULTIPLY, factor.span, (factor, group))):
            return self._lower_call(interpreter, *call)
        if group.kind != NodeKind.GROUP:
            return None
        if (head := _get_callee(factor)).endswith("'") and head[:-1] in self._heads:
            arguments = (interpreter.lower_scalar(group),)
            return self.unknowns.get_variable(Application(head[:-1], arguments, (0,)))
        if factor.kind != NodeKind.PRIME or factor.mark_count != 1:
            return None
        inverse = strip_groups(factor.children[0])
        if not is_inverse_power(inverse) or (head := _get_callee(inverse)) not in self._heads:
            return None
        point = self._apply_function(head + _SUFFIX, interpreter.lower_scalar(group))
        return ONE / self.unknowns.get_variable(Application(head, (point,), (0,)))

    def _lower_call(self, interpreter: StatementInterpreter, head: str, argument: Node) -> Term:
        value, function = interpreter.lower_scalar(argument), head.removesuffix(_SUFFIX)
        if function not in self._unconstrained_heads or not interpreter.prefers(INSTANTIATED):
            return self._apply_function(head, value)
        # An edit then keeps the unknowns, although it changes which of f and f⁻¹ is applied.
        a, b, c, d = (self._get_coefficient(function, index) for index in range(4))
        if head == function:
            return a * apply("sinh", b * value - c) - d
        return (apply("asinh", (value + d) / a) + c) / b

    @cached_property
    def _unconstrained_heads(self) -> set[str]:
        """The functions that one statement alone mentions, and composes with their inverse."""
        users: dict[str, list[Statement]] = {head: [] for head in self._heads}
        for statement, node in self.model.nodes:
            is_opaque = node.kind == NodeKind.OPAQUE
            if is_opaque or node.kind == NodeKind.NAME:
                users.get(node.opaque.head if is_opaque else str(node.name), []).append(statement)
        return {head for head, uses in users.items() if len(uses) > len(set(uses)) == 1}

    def _get_coefficient(self, function: str, index: int) -> Term:
        head = rf"\mathrm{{coefficient}}_{{{function}}}"
        self.unknowns.structural_heads.add(head)
        return self.unknowns.get_variable(Application(head, (make_number(index),)))

    def _apply_function(self, head: str, argument: Term) -> Term:
        if argument.op == Op.VARIABLE:
            inner = self.unknowns.get_application(argument.name)
            arguments = self.unknowns.get_arguments(inner)
            is_inverse = _SUFFIX in (head.removeprefix(inner.head), inner.head.removeprefix(head))
            if is_inverse and len(arguments) == 1 and not inner.derivatives:
                return arguments[0]
        return self.unknowns.get_variable(Application(head, (argument,)))

    def lower_relation(
        self, interpreter: StatementInterpreter, statement: Statement
    ) -> tuple[Value, Value] | None:
        """Offer f(x) = y for f⁻¹(y) = x, which the definition of f can decide."""
        call = self._split_call(statement.left) if self._heads else None
        if not call or not call[0].endswith(_SUFFIX) or statement.relation != "=":
            return None
        head = call[0].removesuffix(_SUFFIX)
        parameters = self.unknowns.get_parameters(head)
        if len(parameters) != 1 or not interpreter.prefers(INVERTED):
            return None
        name = parameters[0].name
        function = make_variable(head)
        body = self.model.expand_definitions(interpreter, function, name) or function
        image = self.unknowns.substitute(body, {name: interpreter.lower_scalar(statement.right)})
        return image, interpreter.lower_scalar(call[1])


def is_inverse_power(node: Node) -> bool:
    """Return whether ``node`` is a name with the exponent -1."""
    return (
        node.kind == NodeKind.POWER
        and node.children[0].kind == NodeKind.NAME
        and node.exponent_tokens == ("-", "1")
    )


def _is_inverse_call(node: Node) -> bool:
    parts = split_opaque(node)
    return (
        node.opaque.form == OpaqueForm.CALL
        and node.text.startswith(parts.head + _SUFFIX)
        and len(parts.arguments) == 1
        and not parts.conditions
    )


def _get_callee(node: Node) -> str:
    """Return the name that ``node`` is or inverts, or an empty string."""
    node = node.children[0] if is_inverse_power(node) else node
    return str(node.name) if node.kind == NodeKind.NAME else ""
