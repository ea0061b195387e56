"""Write classified lines as Markdown, and record where each piece of it is printed."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise

from ungarble.documents.conversion import Conversion, MarkdownBuilder
from ungarble.documents.pdf.atoms import Atom
from ungarble.documents.pdf.displays import Display
from ungarble.documents.pdf.extraction import PageFrame
from ungarble.documents.pdf.inline import MIN_SPACE, find_formulas
from ungarble.documents.pdf.latex_printer import mark_unrecognized, print_atoms
from ungarble.documents.pdf.lines import SECTION_NUMBER, Line, LineKind
from ungarble.documents.pdf.nodes import Bounds, Style, compute_bounds

# A backslash becomes an entity, since "\\(" would open a formula.
_ESCAPES = str.maketrans(
    {"\\": "&#92;", "<": "&lt;"} | {character: "\\" + character for character in "$`*_#~"}
)
_CAPTION = re.compile(r"(Figure|Fig\.|Table|Algorithm) [A-Z]?[\d.]+[:.]", re.IGNORECASE)
_LINE_BREAK_GAP = 0.33  # em: a line break counts as a word space


@dataclass
class _PageGeometry:
    frame: PageFrame
    graphics: Sequence[Bounds]


def escape_text(text: str) -> str:
    """Escape ``text`` so that Markdown reads it as prose."""
    return text.translate(_ESCAPES)


class MarkdownWriter:
    """Takes lines in reading order. A paragraph or a display may continue on the next page."""

    def __init__(self) -> None:
        self._builder = MarkdownBuilder()
        self._is_empty = True
        self._pages: dict[int, _PageGeometry] = {}
        self._paragraph: list[Line] = []
        self._display: Display | None = None
        self._footnotes: list[Line] = []
        self._asides: list[tuple[str, int, Bounds]] = []
        self._previous: Line | None = None
        # The last page on which the rest of an interrupted inline formula may appear.
        self._interrupted_until = 0

    def add_page(
        self, page: int, lines: Sequence[Line], frame: PageFrame, graphics: Sequence[Bounds]
    ) -> None:
        """Write the ``lines`` of ``page``. A formula around one of ``graphics`` is unreadable."""
        self._pages[page] = _PageGeometry(frame, graphics)
        for line in lines:
            if line.kind is LineKind.FOOTNOTE:
                self._footnotes.append(line)
            elif not self._extend_block(line):
                self._start_block(line)
        if (expired := self._pages.get(page - 2)) is not None:
            expired.graphics = ()

    def add_aside(self, markdown: str, page: int, box: Bounds) -> None:
        """Write ``markdown`` as a paragraph of its own, after the current one."""
        self._asides.append((markdown, page, box))

    def start_raw_block(self) -> MarkdownBuilder:
        """Write what is pending, and return the builder, to which the caller appends a block."""
        self._flush_block()
        self._flush_deferred()
        self._write_separator("\n\n")
        self._is_empty, self._previous = False, None
        return self._builder

    def build_conversion(self, omissions: Sequence[str]) -> Conversion:
        """Write what is pending, and return the Markdown with its source map."""
        self._flush_block()
        self._flush_deferred()
        self._write_separator("\n")
        self._builder.omissions += omissions
        return self._builder.build_conversion()

    def _extend_block(self, line: Line) -> bool:
        if self._display is not None:
            return line.kind is LineKind.DISPLAY and self._display.add_line(line)
        if self._paragraph and _continues_paragraph(self._paragraph[-1], line):
            self._paragraph.append(line)
            return True
        return False

    def _start_block(self, line: Line) -> None:
        self._flush_block()
        if self._previous is None or _starts_paragraph(self._previous, line):
            self._flush_deferred()
            self._write_separator("\n\n")
        else:
            self._write_separator("\n")
        if line.kind is LineKind.DISPLAY:
            self._display = Display()
            self._display.add_line(line)
        else:
            self._paragraph = [line]

    def _flush_block(self) -> None:
        if self._display is not None:
            self._write_display(self._display)
            self._previous = self._display.rows[-1] if self._display.rows else None
        elif self._paragraph:
            self._write_paragraph(self._paragraph)
            self._previous = self._paragraph[-1]
        self._display, self._paragraph = None, []

    def _flush_deferred(self) -> None:
        starts = [i for i, line in enumerate(self._footnotes) if not i or not line.atoms[0].nodes]
        for start, end in zip(starts, [*starts[1:], None], strict=False):
            self._write_separator("\n\n")
            self._write_paragraph(self._footnotes[start:end])
        for markdown, page, box in self._asides:
            self._write_separator("\n\n")
            self._write_text(markdown, page, box)
        self._footnotes, self._asides = [], []

    def _write_separator(self, separator: str) -> None:
        if not self._is_empty:
            self._write_markup(separator)

    def _write_markup(self, text: str) -> None:
        self._builder.append_text(text)
        self._is_empty = False

    def _write_text(self, text: str, page: int, box: Bounds) -> None:
        self._builder.append_text(text, page=page, box=self._pages[page].frame.make_box(box))
        self._is_empty = False

    def _has_graphic(self, page: int, box: Bounds) -> bool:
        """Return whether a drawing or an unexplained rule lies inside ``box``."""
        return any(
            box.left - 3 < graphic.left
            and graphic.right < box.right + 3
            and box.bottom - 2.5 < (graphic.bottom + graphic.top) / 2 < box.top + 2.5
            for graphic in self._pages[page].graphics
        )

    def _write_display(self, display: Display) -> None:
        if not display.rows:
            self._write_markup(f"({escape_text(display.label)})")
            return
        is_aligned = len(display.rows) > 1
        self._write_markup("$$\n\\begin{aligned}\n" if is_aligned else "$$\n")
        for row, latex in zip(display.rows, display.print_rows(), strict=True):
            if not display.is_recognized or self._has_graphic(row.page, row.box):
                latex = f"{mark_unrecognized('')} {latex}"
            self._write_text(latex, row.page, row.box)
            self._write_markup("\n" if row is display.rows[-1] else " \\\\\n")
        self._write_markup("\\end{aligned}\n$$" if is_aligned else "$$")

    def _write_paragraph(self, lines: Sequence[Line]) -> None:
        is_heading = lines[0].kind is LineKind.HEADING
        if is_heading:
            number = SECTION_NUMBER.match(lines[0].text)
            self._write_markup("#" * min(6, 2 + number[2].count(".") if number else 2) + " ")
        for line in lines[1:]:
            line.atoms[0].gap, line.atoms[0].starts_line = _LINE_BREAK_GAP, True
        atoms = [atom for line in lines for atom in line.atoms]
        owners = [line for line in lines for _ in line.atoms]
        pieces = _print_prose(atoms, owners, is_heading)
        formula_indices: list[int] = [-1] * len(atoms)
        for start, end in find_formulas(atoms):
            prefix = " " * (start > 0 and atoms[start].gap > MIN_SPACE)
            if start and owners[start] is not owners[start - 1] and not is_heading:
                prefix = "\n"
            formula = self._print_formula(atoms, owners, start, end)
            formula[0] = f"{prefix}${formula[0]}"
            formula[-1] += "$"
            pieces[start:end], formula_indices[start:end] = formula, [start] * (end - start)
        if atoms[-1].is_infix and lines[-1].right_indent < 0.5:
            self._interrupted_until = lines[-1].page + 1
        for (line, _), group in groupby(
            range(len(atoms)), lambda i: (owners[i], formula_indices[i])
        ):
            indices = list(group)
            text = "".join([pieces[index] for index in indices])
            box = compute_bounds([n for i in indices for n in atoms[i].nodes + atoms[i].scripts])
            stripped = text.lstrip()
            self._write_markup(text[: len(text) - len(stripped)])
            self._write_text(stripped, line.page, box)

    def _print_formula(
        self, atoms: Sequence[Atom], owners: Sequence[Line], start: int, end: int
    ) -> list[str]:
        """Return the LaTeX of each atom of the inline formula from ``start`` to ``end``."""
        pieces = print_atoms(atoms[start:end])
        is_recognized = not any(
            self._has_graphic(line.page, compute_bounds(atoms[index].bounds for index in indices))
            for line, indices in groupby(range(start, end), owners.__getitem__)
        )
        # Stacked material without delimiters arrives as several lines.
        for upper, lower in pairwise(owners[max(start - 1, 0) : end + 1]):
            is_recognized &= upper is lower or not lower.is_beside(upper)
        if start == 0 and owners[0].page <= self._interrupted_until and owners[0].indent < 0.5:
            is_recognized, self._interrupted_until = False, 0
        if not is_recognized:
            pieces[0] = mark_unrecognized("") + pieces[0]
        return pieces


def _print_prose(atoms: Sequence[Atom], owners: Sequence[Line], is_heading: bool) -> list[str]:
    """Return each of ``atoms`` as prose, with the space or line break before it."""
    pieces: list[str] = []
    for index, atom in enumerate(atoms):
        text = escape_text(atom.text)
        if atom.scripts:
            tag = "sup" if atom.scripts[0].axis > atom.axis else "sub"
            script = "".join(node.symbol.text for node in atom.scripts)
            text += f"<{tag}>{escape_text(script)}</{tag}>"
        if index and owners[index] is not owners[index - 1]:
            if index > 1 and pieces[-1] == "-" and atoms[index - 2].is_word and text[:1].islower():
                pieces[-1] = ""
            else:
                text = (" " if is_heading else "\n") + text
        elif index and atom.gap > MIN_SPACE:
            text = ("  " if atom.gap > 1 and not is_heading else " ") + text
        pieces.append(text)
    if not is_heading:
        _mark_run_in_heading(atoms, pieces)
    return pieces


def _mark_run_in_heading(atoms: Sequence[Atom], pieces: list[str]) -> None:
    """Mark in ``pieces`` the bold words that open a paragraph, such as "Theorem 1."."""
    if not atoms[0].is_word or len(atoms[0].nodes) < 4:
        return
    count = 0
    for atom in atoms:
        is_variable = atom.symbol.is_math or (atom.is_word and len(atom.nodes) < 2)
        if (
            is_variable
            or atom.scripts
            or not (atom.symbol.style is Style.BOLD or (count and atom.text == "."))
        ):
            break
        count += 1
    if count and not any(start < count for start, _ in find_formulas(atoms[: count + 3])):
        pieces[0] = "**" + pieces[0]
        pieces[count - 1] += "**"


def _continues_paragraph(last: Line, line: Line) -> bool:
    if line.kind is last.kind and line.is_beside(last):
        return True
    if line.kind is not last.kind or abs(line.size - last.size) > 0.07 * last.size:
        return False
    if not line.shares_column(last):
        is_open = last.right_indent < 0.5 and line.indent < 0.5
        return is_open and line.kind is LineKind.PROSE and not _CAPTION.match(line.text)
    if line.kind is LineKind.HEADING:
        return line.get_gap_below(last) < 0.6 and not SECTION_NUMBER.match(line.text)
    if last.atoms[-1].is_infix and line.get_gap_below(last) < 1.6:
        return True
    is_sentence_end = last.text.endswith((".", ":", "?", "!", "□", "∎"))
    if not is_sentence_end:
        return line.get_gap_below(last) < (1.6 if last.right_indent < 0.5 else 0.75) and not (
            line.starts_list_item and last.right_indent > 0.5
        )
    is_indented = line.box.left > last.box.left + 0.7 * line.size and not last.starts_list_item
    return not (
        is_indented
        or line.starts_list_item
        or last.right_indent > 3
        or line.get_gap_below(last) > 0.75
    )


def _starts_paragraph(previous: Line, line: Line) -> bool:
    """Return whether the block that starts with ``line`` is set off from ``previous``."""
    kinds = previous.kind, line.kind
    if kinds == (LineKind.DISPLAY, LineKind.PROSE):
        return (
            line.indent > 0.7
            or line.atoms[0].symbol.style is Style.BOLD
            or line.starts_list_item
            or line.text.startswith("(")
        )
    return line.kind is not LineKind.DISPLAY or previous.kind is LineKind.HEADING
