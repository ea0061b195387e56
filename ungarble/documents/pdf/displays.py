"""Group display lines into formulas, and print their rows."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from ungarble.documents.pdf.latex_printer import print_atoms
from ungarble.documents.pdf.lines import Line
from ungarble.documents.pdf.nodes import Kind

_MAX_ROW_GAP = 0.95  # em of blank space between rows that share no alignment


@dataclass
class Display:
    """The rows of one displayed formula."""

    rows: list[Line] = field(default_factory=list)
    label: str = ""  # printed on a line of its own, before the rows
    is_closed: bool = False
    is_recognized: bool = True

    def add_line(self, line: Line) -> bool:
        """Add ``line`` if it belongs to this display, and tell whether it does."""
        if not self.rows:
            if is_label_line(line):
                self.label = line.label
            else:
                self.rows.append(line)
            return True
        last = self.rows[-1]
        is_beside = line.is_beside(last)
        if is_label_line(line):
            if last.label or (line.indent < 1 and not is_beside):
                return False
            last.label, self.is_closed = line.label, is_beside
        elif is_beside and all(atom.symbol.kind is Kind.PUNCTUATION for atom in line.atoms):
            last.label = last.label or line.label
            line.atoms[0].gap = 0
            last.atoms += line.atoms
        elif is_beside:
            # Rows without delimiters, next to other material.
            self.is_recognized = False
            self.rows.append(line)
        elif _continues_formula(last, line) or (not self.is_closed and _is_next_row(last, line)):
            self.rows.append(line)
        else:
            return False
        return True

    def print_rows(self) -> list[str]:
        """Return the LaTeX of each row, with its alignment mark and its tag."""
        positions = Counter(x for row in self.rows for x in _get_relation_positions(row))
        rows = []
        for row in self.rows:
            pieces = print_atoms(row.atoms)
            if len(self.rows) > 1:
                index = _find_alignment_index(row, positions)
                _separate_annotation(row, pieces, index, self.rows)
                pieces.insert(index, " &" if index else "&")
            label = row.label or (self.label if row is self.rows[-1] else "")
            rows.append("".join(pieces).strip() + (rf" \tag{{{label}}}" if label else ""))
        return rows


def _separate_annotation(row: Line, pieces: list[str], start: int, rows: Sequence[Line]) -> None:
    """In a chain of ``rows``, move what follows a wide gap after ``start`` to another column."""
    if not any(other.atoms[0].is_infix for other in rows[rows.index(row) :][:2]):
        return
    for index in range(start + 1, len(pieces)):
        if pieces[index].startswith(r" \qquad") and not row.atoms[index].is_infix:
            pieces[index] = " &&" + pieces[index].removeprefix(r" \qquad")
            return


def is_label_line(line: Line) -> bool:
    """Return whether ``line`` holds only an equation number."""
    return (
        bool(line.label)
        and not line.word_count
        and line.atoms[0].text == "("
        and (
            line.text.strip("()").replace(" ", "").replace("–", "-").replace("∗", "*")
            == line.label.rstrip("'")
        )
    )


def _continues_formula(last: Line, line: Line) -> bool:
    """Return whether an operator at the break joins ``line`` to ``last``, across pages too."""
    first = line.atoms[0]
    if last.atoms[-1].is_infix or first.symbol.kind is Kind.RELATION:
        return True
    # A binary operator is followed by a space, unlike a sign.
    return first.is_infix and (
        first.text not in "−±∓"
        or (len(line.atoms) > 1 and line.atoms[1].gap > 0.2 and not _get_relation_positions(line))
    )


def _is_next_row(last: Line, line: Line) -> bool:
    if not line.shares_column(last):
        return False
    gap = line.get_gap_below(last)
    is_aligned = not _get_relation_positions(last).isdisjoint(_get_relation_positions(line))
    if is_aligned and not (last.is_centered and line.is_centered and gap > 1.3):
        return gap < 2
    are_equations = bool(_get_relation_positions(last) and _get_relation_positions(line))
    return gap < _MAX_ROW_GAP and not (are_equations and last.is_centered and line.is_centered)


def _get_relation_positions(line: Line) -> set[int]:
    """Return the x of each relation in ``line``, in half points."""
    return {
        round(2 * atom.nodes[0].left) for atom in line.atoms if atom.symbol.kind is Kind.RELATION
    }


def _find_alignment_index(line: Line, positions: Counter[int]) -> int:
    """Return the index of the relation of ``line`` at the most common of ``positions``, else 0."""
    relations: Sequence[int] = [
        index for index, atom in enumerate(line.atoms) if atom.symbol.kind is Kind.RELATION
    ]
    if line.atoms[0].is_infix and line.atoms[0].text != "−":
        return 0
    index = max(
        relations, key=lambda i: positions[round(2 * line.atoms[i].nodes[0].left)], default=0
    )
    return index - 1 if index and line.atoms[index - 1].text == ":" else index
