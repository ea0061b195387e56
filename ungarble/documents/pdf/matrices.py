"""Collapse rows between tall delimiters: matrices, binomial coefficients and cases."""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import pairwise

from ungarble.documents.pdf.nodes import Kind, Node, make_structure, merge_nodes
from ungarble.documents.pdf.rows import find_reference, split_rows

_ENVIRONMENTS = {
    ("(", ")"): "pmatrix",
    ("[", "]"): "bmatrix",
    (r"\{", r"\}"): "Bmatrix",
    ("|", "|"): "vmatrix",
    (r"\|", r"\|"): "Vmatrix",
    (r"\{", "."): "cases",
}
_DELIMITER_KINDS = (Kind.OPEN, Kind.CLOSE, Kind.BAR)


def collapse_matrices(nodes: Sequence[Node]) -> list[Node]:
    """Return ``nodes`` with each delimited stack of rows as one node, innermost first."""
    result = list(nodes)
    for index in reversed(range(len(result))):
        if result[index].is_centered and result[index].symbol.kind in (Kind.OPEN, Kind.BAR):
            _collapse_after_opener(result, index)
    for index in reversed(range(len(result))):
        if index < len(result) and result[index].is_centered and result[index].symbol.text == "}":
            _collapse_before_closer(result, index)
    return result


def _is_beside(node: Node, delimiter: Node) -> bool:
    margin = 0.1 * delimiter.size
    return delimiter.bottom - margin < node.middle < delimiter.top + 3 * margin


def _is_partner(node: Node, delimiter: Node) -> bool:
    """Return whether ``node`` is a delimiter with the vertical extent of ``delimiter``."""
    return (
        node.symbol.kind in _DELIMITER_KINDS
        and abs(node.middle - delimiter.middle) < 0.1 * delimiter.size
        and abs(node.height - delimiter.height) < 0.2 * delimiter.height
    )


def _count_descending(rows: Sequence[Sequence[Node]]) -> int:
    """Return how many leading ``rows`` each lie below the previous one."""
    axes = [find_reference(row).axis for row in rows]
    return next((i for i, (a, b) in enumerate(pairwise(axes), 1) if b >= a), len(rows))


def _collapse_after_opener(nodes: list[Node], index: int) -> None:
    opener, closer = nodes[index], None
    end, depth = index + 1, 0
    while end < len(nodes) and _is_beside(nodes[end], opener) and nodes[end].left > opener.left:
        if _is_partner(nodes[end], opener):
            kind = nodes[end].symbol.kind
            if depth == 0 and (kind is Kind.CLOSE or kind is opener.symbol.kind is Kind.BAR):
                closer = nodes[end]
                break
            depth += (kind is Kind.OPEN) - (kind is Kind.CLOSE)
        end += 1
    rows = split_rows(nodes[index + 1 : end])
    row_count = _count_descending(rows)
    is_stack = row_count > 1 and find_reference(rows[0]).axis > opener.axis + 0.1 * opener.size
    if not (is_stack or (closer and len(rows) == 1 and _is_row_vector(rows[0], opener.size))):
        return
    if row_count < len(rows):
        rows, closer = rows[:row_count], None
    if closer is None and opener.symbol.text != "{":
        return
    end = index + 1 + sum(map(len, rows)) + (closer is not None)
    nodes[index:end] = [_build_matrix(rows, opener, closer, nodes[index:end])]


def _is_row_vector(row: Sequence[Node], size: float) -> bool:
    """Return whether ``row`` has the gaps of matrix columns, and is no list or condition."""
    if any(node.symbol.kind is Kind.RELATION for node in row):
        return False
    boundaries = _find_column_boundaries([row], 0.75 * size)
    return bool(boundaries) and not any(
        first.symbol.kind is Kind.PUNCTUATION and second.left - first.right > 0.5 * size
        for first, second in pairwise(row)
    )


def _collapse_before_closer(nodes: list[Node], index: int) -> None:
    """Collapse rows that have only a right brace."""
    closer, start = nodes[index], index
    while start and _is_beside(nodes[start - 1], closer) and nodes[start - 1].left < closer.left:
        start -= 1
    rows = split_rows(nodes[start:index])
    if len(rows) > 1 and _count_descending(rows) == len(rows):
        nodes[start : index + 1] = [_build_matrix(rows, None, closer, nodes[start : index + 1])]


def _build_matrix(
    rows: list[list[Node]], opener: Node | None, closer: Node | None, members: Sequence[Node]
) -> Node:
    delimiter = opener or members[-1]
    left, right = (node.symbol.latex if node else "." for node in (opener, closer))
    size = max(find_reference(row).size for row in rows)
    is_small = size < 0.85 * delimiter.size and delimiter.height < 0.95 * len(rows) * delimiter.size
    boundaries = _find_column_boundaries(rows, (0.3 if is_small else 0.65) * size)
    environment = _ENVIRONMENTS.get((left, right))
    if environment == "cases":
        boundaries = boundaries[:1]
    cells: list[list[Node]] = []
    for row in rows:
        row_cells: list[list[Node]] = [[] for _ in range(len(boundaries) + 1)]
        for node in row:
            row_cells[bisect_right(boundaries, node.center)].append(node)
        cells += row_cells
    body = r" \\ ".join([" & ".join("#" * (len(boundaries) + 1))] * len(rows))
    if (
        environment == "pmatrix"
        and len(cells) == len(rows) == 2
        and (is_small or _is_binomial(rows, delimiter.axis, size))
    ):
        template = r"\binom{#}{#}"
    elif environment:
        template = rf"\begin{{{environment}}} {body} \end{{{environment}}}"
    else:
        template = rf"\left{left} \begin{{matrix}} {body} \end{{matrix}} \right{right}"
    matrix = merge_nodes(make_structure(template), members, delimiter, cells)
    matrix.size = size
    return matrix


def _is_binomial(rows: Sequence[Sequence[Node]], axis: float, size: float) -> bool:
    """Tell a displayed binomial coefficient around ``axis`` from a column vector."""
    upper, lower = (find_reference(row).baseline for row in rows)
    # At any line spacing, struts put 0.3 of the row distance above the axis; a binomial has more.
    has_struts = (upper - axis) / (upper - lower) < 0.301
    return 1.31 < (upper - lower) / size < 1.48 and not has_struts


def _find_column_boundaries(rows: Sequence[Sequence[Node]], min_gap: float) -> list[float]:
    """Return the x of each gap of at least ``min_gap`` that runs through all ``rows``."""
    nodes = sorted((node for row in rows for node in row), key=lambda node: node.left)
    boundaries = []
    right = nodes[0].right
    for node in nodes:
        if node.left - right >= min_gap:
            boundaries.append((node.left + right) / 2)
        right = max(right, node.right)
    return boundaries
