"""Recognize the running heads, footers, page numbers and line numbers of a page."""

import re
from collections.abc import Collection, Sequence
from itertools import groupby, pairwise

from ungarble.documents.pdf.lines import Line, join_text
from ungarble.documents.pdf.nodes import Bounds, Kind, Node, compute_bounds

_PAGE_NUMBER = re.compile(r"(page )?[-–—]? ?(\d{1,5}|[ivxl]{1,6}) ?[-–—]?( ?(of|/) ?\d+)?", re.I)
_MARGIN_FRACTION = 0.22  # of the page height
_MIN_LINE_NUMBER_COUNT = 3
_FIELD_GAP = 2.5  # em

# A marginal line's text without the page number, and its rounded height on the page.
type HeadKey = tuple[str, int]


def remove_line_numbers(nodes: list[Node]) -> list[Node]:
    """Return ``nodes`` without the evenly counting numbers in the left or the right margin."""
    body = [node for node in nodes if node.symbol.kind is not Kind.DIGIT]
    digits = [node for node in nodes if node.symbol.kind is Kind.DIGIT]
    if not body or len(digits) < _MIN_LINE_NUMBER_COUNT:
        return nodes
    bounds = compute_bounds(body)
    removed: set[Node] = set()
    for margin in (
        [node for node in digits if node.right < bounds.left - 0.3 * node.size],
        [node for node in digits if node.left > bounds.right + 0.3 * node.size],
    ):
        rows = groupby(margin, lambda node: round(node.axis))
        numbers = [int("".join(node.symbol.text for node in row)[:9]) for _, row in rows]
        steps = {second - first for first, second in pairwise(numbers)}
        if len(numbers) >= _MIN_LINE_NUMBER_COUNT and steps in ({1}, {5}):
            removed.update(margin)
    return [node for node in nodes if node not in removed]


def find_marginal_lines(lines: Sequence[Line], bounds: Bounds) -> list[Line]:
    """Return the topmost and bottommost ``lines`` that lie in a margin, apart from the body."""
    margin = _MARGIN_FRACTION * (bounds.top - bounds.bottom)
    marginal = []
    for direction, edge in ((1, bounds.top), (-1, bounds.bottom)):
        outermost = max(lines, key=lambda line: direction * line.axis, default=None)
        if outermost is None or abs(edge - outermost.axis) > margin:
            continue
        distances = [abs(line.axis - outermost.axis) / outermost.size for line in lines]
        if all(distance < 0.5 or distance > 1.7 for distance in distances):
            marginal += [line for line, d in zip(lines, distances, strict=True) if d < 0.5]
    return [line for line in marginal if not _has_formula(line)]


def _has_formula(line: Line) -> bool:
    return any(atom.symbol.kind in (Kind.RELATION, Kind.STRUCTURE) for atom in line.atoms)


def _split_fields(line: Line) -> list[str]:
    """Split the text of ``line`` at its wide gaps."""
    starts = [0] + [index for index, atom in enumerate(line.atoms) if atom.gap > _FIELD_GAP]
    ends = [*starts[1:], len(line.atoms)]
    return [join_text(line.atoms[start:end]) for start, end in zip(starts, ends, strict=True)]


def get_head_key(line: Line) -> HeadKey:
    """Return what ``line`` shares with the same running head on another page."""
    fields = [field for field in _split_fields(line) if not _PAGE_NUMBER.fullmatch(field)]
    return " ".join(fields), round(line.axis / 2)


def is_running_head(line: Line, neighbor_keys: Collection[HeadKey]) -> bool:
    """Return whether the marginal ``line`` has a page number, or repeats on a neighboring page."""
    fields = _split_fields(line)
    has_number = len(fields) <= 3 and any(map(_PAGE_NUMBER.fullmatch, fields))
    if has_number and (len(fields) > 1 or not line.math_count):
        return True
    return line.word_count > 0 and get_head_key(line) in neighbor_keys
