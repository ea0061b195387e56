"""Classify the printed sides that have no value in a derivation."""

from ungarble.ir.traversal import get_free_variables
from ungarble.reader import Node, first_error
from ungarble.reader.node_kinds import NodeKind
from ungarble.reader.tree import strip_groups
from ungarble.semantics.lowering import interpret_node
from ungarble.semantics.scope import InterpretationError, Scope

# A side with one of these node kinds is an assertion, and is never a label.
_ASSERTION_KINDS = frozenset(
    {
        NodeKind.ADD,
        NodeKind.INTEGRAL,
        NodeKind.SUM,
        NodeKind.PRODUCT,
        NodeKind.LIMIT,
        NodeKind.EVALUATED,
        NodeKind.MATRIX,
    }
)


def is_label(side: Node, scope: Scope) -> bool:
    """Return whether ``side`` is a name or notation, like Var(X), with no value in ``scope``."""
    side = strip_groups(side)
    if first_error(side):
        return False
    if side.kind in (NodeKind.DERIVATIVE, NodeKind.GRADIENT) and _has_hidden_dependence(
        side, scope
    ):
        return True
    has_factors = side.kind in (NodeKind.MULTIPLY, NodeKind.MINUS, NodeKind.FRACTION)
    parts = (side, *side.children) if has_factors else (side,)
    if any(strip_groups(part).kind in _ASSERTION_KINDS for part in parts):
        return False
    return _find_variables(side, scope) is None


def is_opaque_label(side: Node, scope: Scope) -> bool:
    """Return whether ``side`` is a lone opaque term with no value, such as -E[l'']."""
    unsigned = strip_groups(side.children[0] if side.kind == NodeKind.MINUS else side)
    return unsigned.kind == NodeKind.OPAQUE and is_label(side, scope)


def is_new_name(side: Node, scope: Scope) -> bool:
    """Return whether ``side`` is an undeclared name, or such a name applied to names."""
    side = strip_groups(side)
    if side.kind in (NodeKind.APPLY, NodeKind.MULTIPLY):
        head, *arguments = side.children
        is_call = side.kind == NodeKind.APPLY or [a.kind for a in arguments] == [NodeKind.GROUP]
        has_names = all(strip_groups(argument).kind == NodeKind.NAME for argument in arguments)
        return is_call and has_names and is_new_name(head, scope) and is_label(side, scope)
    return side.kind == NodeKind.NAME and _find_variables(side, scope) is None


def _has_hidden_dependence(derivative: Node, scope: Scope) -> bool:
    """Return whether ``derivative`` differentiates names by a variable that they do not contain.

    Its value would be 0, although the text means a dependence that the derivation omits.
    """
    operand, *variables = map(strip_groups, derivative.children)
    factors = operand.children if operand.kind == NodeKind.MULTIPLY else (operand,)
    if any(factor.kind != NodeKind.NAME for factor in factors):
        return False
    operand_names = _find_variables(operand, scope) or frozenset()
    names = (variable for variable in variables if variable.kind == NodeKind.NAME)
    return any(operand_names.isdisjoint(_find_variables(name, scope) or ()) for name in names)


def _find_variables(node: Node, scope: Scope) -> frozenset[str] | None:
    """Return the free variables of the value of ``node``, or None if it has no value."""
    try:
        return get_free_variables(interpret_node(node, scope))
    except InterpretationError:
        return None
