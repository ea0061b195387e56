"""The reading of ‖A‖₂ beside a derivative."""

from ungarble.reader.node_kinds import NodeKind
from ungarble.reader.tree import Node, strip_groups, walk_tree

_DERIVATIVE_KINDS = (NodeKind.DERIVATIVE, NodeKind.GRADIENT, NodeKind.JACOBIAN)


def resolve_two_norms(formula: Node) -> Node:
    """Read ‖A‖₂ as the Frobenius norm in a formula that has a derivative.

    The subscript is dropped, which leaves the 2-norm of a vector unchanged.
    """
    nodes = list(walk_tree(formula))
    if any(map(_is_two_norm, nodes)) and any(node.kind in _DERIVATIVE_KINDS for node in nodes):
        return _drop_norm_subscripts(formula)
    return formula


def _is_two_norm(node: Node) -> bool:
    has_subscript = node.kind == NodeKind.NORM and len(node.children) == 2
    return has_subscript and strip_groups(node.children[1]).value == "2"


def _drop_norm_subscripts(node: Node) -> Node:
    children = node.children[:1] if _is_two_norm(node) else node.children
    return node._replace(children=tuple(map(_drop_norm_subscripts, children)))
