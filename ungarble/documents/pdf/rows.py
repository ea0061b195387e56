"""Split a sequence of nodes into rows, and tell a row's main line from its scripts."""

from collections.abc import Sequence

from ungarble.documents.pdf.nodes import Kind, Node

# A node smaller than this fraction of the main size is in a script size.
SCRIPT_SIZE_RATIO = 0.9
_MAX_PRESCRIPT_LENGTH = 8


def is_on_main_line(node: Node, reference: Node) -> bool:
    """Return whether ``node`` is on the same line as ``reference``, and not one of its scripts."""
    if node is reference:
        return True
    size = max(node.size, reference.size)
    may_match = node.is_centered or reference.is_centered or node.size > SCRIPT_SIZE_RATIO * size
    # A fraction that is forced into a larger style is centered on the axis of that style.
    is_enlarged = node.is_centered and bool(node.parts) and node.size > SCRIPT_SIZE_RATIO * size
    if may_match and abs(node.axis - reference.axis) < (0.14 if is_enlarged else 0.09) * size:
        return True
    return not node.is_centered and abs(node.baseline - reference.baseline) < 0.015 * size


def find_reference(nodes: Sequence[Node], start: int = 0) -> Node:
    """Return the first main-line node of the row that begins at ``start``, after any prescripts."""
    first = nodes[start]
    if first.is_centered:
        return first
    right = first.right
    for node in nodes[start + 1 : start + _MAX_PRESCRIPT_LENGTH]:
        if node.left > right + 0.5 * first.size or node.left < first.left - first.size:
            break
        if SCRIPT_SIZE_RATIO * node.size > first.size and not node.is_centered:
            is_adjacent = node.left > right - 0.3 * node.size
            if is_adjacent and abs(first.baseline - node.baseline) < 0.6 * node.size:
                return node
            break
        right = max(right, node.right)
    return first


def _is_script(node: Node, base: Node, previous: Node, size: float) -> bool:
    """Return whether ``node``, which is off the main line of ``size``, is a script of ``base``."""
    # The lower limit of an integral is kerned under its sign.
    kern = 0.6 * base.width if base.symbol.kind is Kind.OPERATOR else 0.3 * size
    if node.left < base.right - kern:
        return False
    top = max(base.top, base.axis + 0.3 * size, previous.top)
    bottom = min(base.bottom, base.baseline, previous.bottom)
    if node.bottom > top + 0.3 * size or node.top < bottom - 0.3 * size:
        return False
    is_adjacent = node.left < max(base.right, previous.right) + 0.45 * size
    if node.size < SCRIPT_SIZE_RATIO * size:
        return is_adjacent or abs(node.axis - base.axis) < 0.6 * size
    # Without a smaller size as evidence: the smallest script size, or a size that is approximate.
    return is_adjacent and (
        node.is_centered or base.is_centered or abs(node.axis - base.axis) < 0.45 * size
    )


def split_rows(nodes: Sequence[Node]) -> list[list[Node]]:
    """Split ``nodes``, whose vertical structures are already single nodes, at each line change."""
    rows: list[list[Node]] = []
    index = 0
    while index < len(nodes):
        reference = base = find_reference(nodes, index)
        end = index + 1
        while nodes[end - 1] is not reference:
            end += 1
        while end < len(nodes):
            node = nodes[end]
            if is_on_main_line(node, reference) and node.right > base.left - reference.size:
                base = node
                if not node.is_centered and (reference.is_centered or node.size > reference.size):
                    reference = node
            elif not _is_script(node, base, nodes[end - 1], reference.size):
                break
            end += 1
        rows.append(list(nodes[index:end]))
        index = end
    return rows
