"""Turn a page's content into classified lines: prose, headings, displays and footnotes."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from itertools import groupby, pairwise
from statistics import median_low

from ungarble.documents.pdf.atoms import Atom, group_atoms
from ungarble.documents.pdf.composition import compose_symbols
from ungarble.documents.pdf.extraction import PageContent
from ungarble.documents.pdf.inline import MIN_SPACE, Role, assign_roles
from ungarble.documents.pdf.nodes import Bounds, Kind, Node, Style, compute_bounds
from ungarble.documents.pdf.rows import split_rows
from ungarble.documents.pdf.structures import collapse_structures

_EQUATION_NUMBER = re.compile(
    r"\(((?:[A-Z]{1,4}[.\-–]?)?\d+(?:[.\-–]\d+)*\.?[a-z]?[′’*∗]?|[*∗†⋆]+)\)"
)
_LIST_MARKER = re.compile(r"([•∙–∗·]|\d{1,2}[.):]|\(?([a-z]|[ivx]{1,4})[.)]) ")
SECTION_NUMBER = re.compile(r"(\d+|[A-Z]|[IVX]+)((?:\.\d+)*)\.? +(?=[^\W\d])")
_MAX_LABEL_ATOMS = 12
# The search for the parts of a rule takes time in proportion to the length of the page.
_MAX_RULE_RUN, _MAX_PAGE_RULES = 100, 2_000


class LineKind(Enum):
    PROSE = auto()
    HEADING = auto()
    DISPLAY = auto()
    FOOTNOTE = auto()


@dataclass(eq=False)
class Line:
    """One row of a page. ``atoms`` and ``box`` exclude a display's equation number."""

    atoms: list[Atom]
    box: Bounds
    page: int
    size: float
    text: str
    word_count: int
    math_count: int
    kind: LineKind = LineKind.PROSE
    label: str = ""
    column: int = 0
    left_margin: float = 0.0
    right_margin: float = 0.0

    @property
    def axis(self) -> float:
        return self.atoms[-1].axis

    @property
    def indent(self) -> float:
        """The distance from the left margin, in em."""
        return (self.box.left - self.left_margin) / self.size

    @property
    def right_indent(self) -> float:
        return (self.right_margin - self.box.right) / self.size

    @property
    def is_centered(self) -> bool:
        margins = self.indent, self.right_indent
        return min(margins) > 0.3 and max(margins) - min(margins) < 1

    @property
    def starts_list_item(self) -> bool:
        return bool(_LIST_MARKER.match(self.text)) and (self.word_count > 0 or self.text[0] in "•∙")

    def shares_column(self, other: Line) -> bool:
        return (self.page, self.column) == (other.page, other.column)

    def is_beside(self, other: Line) -> bool:
        """Return whether this line, which follows ``other``, is too high to be the next one."""
        size = min(self.size, other.size)
        return self.shares_column(other) and (
            self.axis > other.axis - 0.7 * size or self.box.top > other.box.bottom + 0.5 * size
        )

    def get_gap_below(self, other: Line) -> float:
        """Return the height of the blank space between ``other`` and this line below it, in em."""
        return (other.box.bottom - self.box.top) / max(self.size, other.size)


def join_text(atoms: Sequence[Atom]) -> str:
    """Return the characters of ``atoms`` without their scripts, with word spaces."""
    return "".join([" " * (atom.gap > MIN_SPACE) + atom.text for atom in atoms]).strip()


def build_lines(content: PageContent, page: int) -> tuple[list[Line], list[Bounds]]:
    """Return the lines of ``content``, and the graphics that belong to no structure."""
    nodes, graphics = _remove_frames(*_remove_drawings(content.nodes, content.graphics))
    nodes, rules = collapse_structures(compose_symbols(nodes))
    graphics += [compute_bounds([rule]) for rule in rules]
    for matrix in (node for node in nodes if " & " in node.symbol.latex):
        graphics = [box for box in graphics if not _is_partition(box, matrix)]
    return [_make_line(group_atoms(row), page) for row in split_rows(nodes)], graphics


def _remove_drawings(nodes: list[Node], graphics: list[Bounds]) -> tuple[list[Node], list[Bounds]]:
    """Move long runs of rules, such as the markers of a plot, from ``nodes`` to ``graphics``."""
    kept: list[Node] = []
    drawings: list[Bounds] = []
    rule_count = 0
    for is_rule, group in groupby(nodes, lambda node: node.symbol.kind is Kind.RULE):
        run = list(group)
        if is_rule and (len(run) > _MAX_RULE_RUN or rule_count > _MAX_PAGE_RULES):
            drawings += [Bounds(rule.left, rule.bottom, rule.right, rule.top) for rule in run]
        else:
            kept += run
            rule_count += len(run) * is_rule
    return kept, graphics + drawings


def _is_partition(box: Bounds, matrix: Node) -> bool:
    """Return whether ``box`` is a line between the rows or the columns of ``matrix``."""
    if not (matrix.left < box.left and box.right < matrix.right):
        return False
    is_line = box.right - box.left < 1 or (
        box.top - box.bottom < 1 and box.right - box.left > matrix.width - 2.5 * matrix.size
    )
    return is_line and matrix.bottom < (box.bottom + box.top) / 2 < matrix.top


def _remove_frames(nodes: list[Node], graphics: list[Bounds]) -> tuple[list[Node], list[Bounds]]:
    """Remove the rules that meet at a corner, as around a boxed formula or a table."""
    verticals = [box for box in graphics if box.right - box.left < 1.5]
    if not verticals:
        return nodes, list(graphics)
    # The ends of the vertical rules, by their position on a grid of points.
    ends = {
        (round(box.left) + dx, round(y) + dy): box
        for box in verticals
        for y in (box.bottom, box.top)
        for dx in (-1, 0, 1)
        for dy in (-1, 0, 1)
    }
    kept, sides = [], set()
    for node in nodes:
        if node.symbol.kind is Kind.RULE:
            corners = [ends.get((round(x), round(node.axis))) for x in (node.left, node.right)]
            if all(corners):
                sides.update(corners)
                continue
        kept.append(node)
    return kept, [box for box in graphics if box not in sides]


def _make_line(atoms: list[Atom], page: int) -> Line:
    roles = assign_roles(atoms)
    word_count = sum(
        role is Role.PROSE and len(atom.nodes) > 1 for atom, role in zip(atoms, roles, strict=True)
    )
    word_gaps = [b.gap for a, b in pairwise(atoms) if a.is_word and b.is_word and b.gap > 0.18]
    if word_gaps:
        word_space = median_low(word_gaps)
        for atom in atoms:
            atom.word_space = word_space
    box = compute_bounds([node for atom in atoms for node in atom.nodes + atom.scripts])
    size = max(atom.size for atom in atoms) or 1
    return Line(atoms, box, page, size, join_text(atoms), word_count, roles.count(Role.MATH))


def classify_lines(lines: list[Line], sizes: Counter[float]) -> None:
    """Set the column, margins, kind and label of one page's ``lines``.

    ``sizes`` counts the words of each font size in the document so far, and is updated.
    """
    for line in lines:
        sizes[round(line.size, 1)] += line.word_count
    body_size = max(sizes, key=sizes.__getitem__, default=0)
    for column in _split_columns(lines):
        _set_margins(column)
        for index, line in enumerate(column):
            previous = column[index - 1] if index else None
            if _is_heading(line, body_size):
                line.kind = LineKind.HEADING
            elif _separate_label(line, previous) or _is_display(line, previous):
                line.kind = LineKind.DISPLAY
        _extend_displays(column)
        _mark_footnotes(column, body_size)


def _split_columns(lines: Sequence[Line]) -> list[list[Line]]:
    """Split ``lines`` where the content stream returns to the top of another column."""
    columns: list[list[Line]] = []
    for line in lines:
        previous = columns[-1][-1] if columns else None
        is_label = bool(_EQUATION_NUMBER.fullmatch(line.text)) or (
            len(line.atoms) == 1 and not line.word_count
        )
        rise = (line.axis - previous.axis) / line.size if previous else 0
        if previous is None or (not is_label and rise > (1.5 if line.word_count > 3 else 5)):
            columns.append([])
        line.column = len(columns)
        columns[-1].append(line)
    return columns


def _set_margins(column: Sequence[Line]) -> None:
    prose = [index for index, line in enumerate(column) if line.word_count >= 3]
    prose = prose or list(range(len(column)))
    left_margin = min(column[index].box.left for index in prose)
    for index, line in enumerate(column):
        # Only nearby lines count, since a full-width title may precede two columns.
        start = max(0, min(bisect_left(prose, index) - 3, len(prose) - 6))
        nearest = prose[start : start + 6]
        line.left_margin = left_margin
        line.right_margin = max(column[other].box.right for other in nearest)


def _is_heading(line: Line, body_size: float) -> bool:
    words = [atom for atom in line.atoms if atom.is_word and len(atom.nodes) > 1]
    if not line.word_count or line.math_count > 2 * line.word_count or line.word_count > 15:
        return False
    if line.size > 1.15 * body_size:
        return True
    if line.text.endswith((".", ",", ":")) or line.size < 0.85 * body_size or "=" in line.text:
        return False
    if all(atom.symbol.style is Style.BOLD for atom in words):
        return line.right_indent > 1 and not any(atom.gap > 1.5 for atom in line.atoms)
    is_numbered = SECTION_NUMBER.match(line.text) is not None
    return (
        is_numbered
        and not line.math_count
        and (line.text.isupper() or (line.is_centered and line.indent > 4))
    )


def _separate_label(line: Line, previous: Line | None) -> bool:
    """Move an equation number at either end of ``line`` to its label, and tell if it had one."""
    atoms = line.atoms
    for length in range(3, min(len(atoms), _MAX_LABEL_ATOMS) + 1):
        for label, rest in ((atoms[-length:], atoms[:-length]), (atoms[:length], atoms[length:])):
            if label[0].symbol.text != "(" or label[-1].symbol.text != ")":
                continue
            text = "".join(
                atom.text + "".join(n.symbol.text for n in atom.scripts) for atom in label
            )
            match = _EQUATION_NUMBER.fullmatch(text)
            if match and _is_label_position(line, previous, label, rest):
                line.label = match[1].replace("–", "-").replace("′", "'").replace("∗", "*")
                if rest:
                    line.atoms, line.box = rest, compute_bounds(atom.bounds for atom in rest)
                    line.text = join_text(rest)
                return True
    return False


def _is_label_position(
    line: Line, previous: Line | None, label: Sequence[Atom], rest: Sequence[Atom]
) -> bool:
    if not rest:
        return line.indent > 4 or line.indent < 0.3
    if not line.math_count:
        return False
    if label[0] is line.atoms[0]:
        is_set_apart = (
            previous is None or previous.right_indent > 1 or line.get_gap_below(previous) > 0.6
        )
        is_formula = line.indent < 0.3 and line.math_count > 2 * line.word_count
        return rest[0].gap > 1.2 or (is_formula and is_set_apart and rest[0].gap > MIN_SPACE)
    return label[0].gap > 1.5 or (
        label[0].gap > 0.42 and line.word_count < 2 and line.right_indent < 0.3
    )


def _has_display_style(line: Line) -> bool:
    """Return whether ``line`` has a full-size fraction or an operator of display size."""
    return any(
        node.is_centered and node.height > 1.35 * line.size and node.size > 0.9 * line.size
        for atom in line.atoms
        if atom.symbol.kind is Kind.OPERATOR or atom.symbol.latex.startswith(r"\frac")
        for node in atom.nodes
    )


def _is_display(line: Line, previous: Line | None) -> bool:
    if line.starts_list_item:
        return False
    if not line.math_count:
        return line.is_centered and not line.word_count and line.atoms[0].symbol.kind is Kind.OPEN
    gap = line.get_gap_below(previous) if previous else 1.0
    if previous and previous.kind is LineKind.PROSE and previous.word_count:
        is_wrapped = previous.right_indent < 0.5 and previous.axis - line.axis < 1.45 * line.size
        if is_wrapped and line.box.left < previous.box.left + 3 * line.size and gap < 0.75:
            return False
    if line.math_count > 3 * line.word_count and _has_display_style(line):
        return True
    if not line.word_count:
        is_set_apart = gap > 0.75 and (previous is not None or line.atoms[0].is_infix)
        return line.indent > 2.2 or line.is_centered or is_set_apart or line.right_indent < -0.5
    if line.atoms[0].symbol.kind is Kind.RELATION and previous is None:
        return True  # a chain that continues from the previous page
    if line.indent < 1.9:
        return gap > 0.75 and line.is_centered and line.math_count > 3 * line.word_count
    if line.atoms[0].is_infix or _has_display_style(line):
        return line.math_count >= line.word_count
    if line.is_centered:
        return line.math_count >= line.word_count or (
            line.indent > 4 and "=" in line.text and line.word_count < 6
        )
    return line.indent > 3 and line.math_count >= 2 * line.word_count


def _extend_displays(column: Sequence[Line]) -> None:
    """Add to a display its rows that start at the margin, and the punctuation that follows it."""
    pairs = list(pairwise(column))
    for display, line in (*pairs, *[(lower, upper) for upper, lower in reversed(pairs)]):
        if display.kind is not LineKind.DISPLAY or line.kind is not LineKind.PROSE:
            continue
        gap = max(line.get_gap_below(display), display.get_gap_below(line))
        is_row = not line.word_count or (
            line.math_count > 3 * line.word_count
            and not line.atoms[0].is_word
            and gap < 0.6
            and line.indent > 0.3
        )
        overlaps = gap < -0.3 and (line.word_count < 3 or line.indent > 1)
        if overlaps or (is_row and gap < 0.95 and (line.math_count or line.indent > 2.2)):
            line.kind = LineKind.DISPLAY


def _mark_footnotes(column: Sequence[Line], body_size: float) -> None:
    """Mark the small lines at the end of ``column``, from the first that starts with a mark."""
    start = len(column)
    while start and column[start - 1].size < 0.93 * body_size:
        start -= 1
    is_footnote = False
    for line in column[start:] if start else ():
        is_footnote = is_footnote or not line.atoms[0].nodes
        if is_footnote and line.kind is LineKind.PROSE:
            line.kind = LineKind.FOOTNOTE
