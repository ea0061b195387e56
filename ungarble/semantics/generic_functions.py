"""Select the generic functions of a relation: positive only where the text requires it."""

import re
from collections.abc import Callable, Iterable, Iterator

from ungarble.ir.terms import Abstraction
from ungarble.reader.node_kinds import NodeKind
from ungarble.reader.tree import Node, strip_groups, walk_tree
from ungarble.semantics.scope import build_generic_function

_LOGARITHMS = frozenset({"log", "log2", "log10", "log_base"})
_SIGN_PRESERVING_KINDS = frozenset(
    {NodeKind.GROUP, NodeKind.MULTIPLY, NodeKind.DIVIDE, NodeKind.FRACTION, NodeKind.ADD}
    | {NodeKind.PLUS, NodeKind.SUM, NodeKind.PRODUCT}
)
_POSITIVITY = re.compile(r"([^\s(),<>=]+?)\s*(?:\\left)?(?:\(.*?\))?\s*(?:>|\\ge\w*)\s*0(?![.\d])")


def select_generic_functions(
    nodes: Iterable[Node], conditions: Iterable[str]
) -> Callable[[str, int], Abstraction]:
    """Return a factory of generic functions for the relation whose sides are ``nodes``.

    A function is positive if one of the LaTeX ``conditions`` says so, or if it stands under a
    logarithm, a root or a non-integer power, or divides in an integrand.
    """
    positive_names = {name for text in conditions for name in _POSITIVITY.findall(text)}
    for part in (part for node in nodes for part in walk_tree(node)):
        for operand in _iter_positive_operands(part):
            positive_names.update(_iter_factor_names(operand))
    return lambda name, arity: build_generic_function(
        name, arity, is_positive=name in positive_names
    )


def _iter_positive_operands(node: Node) -> Iterator[Node]:
    """Yield the parts of ``node`` that must keep their sign for it to be real and finite."""
    if node.kind == NodeKind.CALL and node.call.function in _LOGARITHMS:
        yield from node.children
    elif node.kind == NodeKind.ROOT:
        yield node.children[0]
    elif node.kind == NodeKind.POWER:
        exponent = strip_groups(node.children[1])
        if exponent.kind != NodeKind.NUMBER or not exponent.text.isdecimal():
            yield node.children[0]
    elif node.kind == NodeKind.INTEGRAL:
        for part in walk_tree(node.children[0]):
            if part.kind in (NodeKind.DIVIDE, NodeKind.FRACTION):
                divisor = strip_groups(part.children[1])
                yield divisor.children[0] if divisor.kind == NodeKind.POWER else divisor


def _iter_factor_names(node: Node) -> Iterator[str]:
    """Yield the names whose positivity makes ``node`` positive. A square needs none."""
    if node.kind == NodeKind.NAME:
        yield str(node.name)
    elif node.kind == NodeKind.APPLY and not node.call.derived:
        yield node.call.function
    elif node.kind in _SIGN_PRESERVING_KINDS:
        for child in node.children:
            yield from _iter_factor_names(child)
