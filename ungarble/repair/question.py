"""Which sides of an equation are its question, and which are answers that ``--fix`` may edit."""

from collections.abc import Iterable, Sequence

from ungarble.findings import Edit
from ungarble.reader import Node, get_definition_signature
from ungarble.reader.node_kinds import NodeKind
from ungarble.reader.tree import strip_groups, walk_tree
from ungarble.repair.edits.model import BINDER_KINDS
from ungarble.semantics.scope import Scope

_OPERATOR_KINDS = (*BINDER_KINDS, NodeKind.DERIVATIVE, NodeKind.GRADIENT, NodeKind.PRIME)
_NAME_KINDS = (NodeKind.NAME, NodeKind.OPAQUE, NodeKind.APPLY)
_FUNCTION_KINDS = (NodeKind.CALL, NodeKind.APPLY)
# Rules that make the source parse as it was typed, without a change of number, name or operator.
_MARKUP_RULES = frozenset(
    {
        "lost braces",
        "lost bracket",
        "stray bracket",
        "wrong bracket",
        "bar for slash",
        "misspelt command",
    }
)


def find_name_indices(sides: Sequence[Node], scope: Scope) -> set[int]:
    """Return the index of the side that only names the quantity, as in ``name = expression``."""
    if _is_name(sides[0]):
        return {0}
    is_known_name = _is_name(sides[-1]) and str(sides[-1].value) in scope.values
    return {len(sides) - 1} if is_known_name else set()


def find_question_indices(sides: Sequence[Node]) -> set[int]:
    r"""Return the indices of the ``sides`` that may state what is to be computed.

    The question is the first side. If only the last side has an operator, as in
    ``1/3 = \int_0^1 x^2 dx``, the equation may be written in reverse, and both are returned unless
    the form decides.
    """
    first, last = sides[0], sides[-1]
    if _is_name(first) or not has_operator(last) or any(map(has_operator, sides[:-1])):
        return {0}
    if not any(node.kind in (NodeKind.NAME, *_FUNCTION_KINDS) for node in walk_tree(first)):
        return {len(sides) - 1}
    return {0} if _is_representation(first, last) else {0, len(sides) - 1}


def has_question_edit(sides: Sequence[Node], edits: Iterable[Edit]) -> bool:
    """Return whether one of ``edits`` changes the mathematics of a question among ``sides``."""
    spans = [sides[index].span for index in find_question_indices(sides)]
    return any(
        edit.span.start <= span.end and span.start <= edit.span.end
        for edit in edits
        if edit.rule not in _MARKUP_RULES
        for span in spans
    )


def _is_name(side: Node) -> bool:
    return side.kind in _NAME_KINDS and get_definition_signature(side) is not None


def has_operator(side: Node) -> bool:
    return any(node.kind in _OPERATOR_KINDS for node in walk_tree(side))


def _is_representation(first: Node, last: Node) -> bool:
    """Return whether ``last`` is a series or an integral for the function value ``first``."""
    if strip_groups(first).kind in _FUNCTION_KINDS and get_definition_signature(first):
        return True
    has_variable = any(node.kind == NodeKind.NAME for node in walk_tree(first))
    return has_variable and any(
        node.kind == NodeKind.SUM and node.children[-1].value == r"\infty"
        for node in walk_tree(last)
    )
