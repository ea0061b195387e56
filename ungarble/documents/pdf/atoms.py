"""Group the nodes of a row into atoms: a symbol or a word, with its scripts."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from ungarble.documents.pdf.nodes import Bounds, Kind, Node, Style, Symbol, compute_bounds
from ungarble.documents.pdf.rows import SCRIPT_SIZE_RATIO, find_reference, is_on_main_line

_MAX_LETTER_GAP = 0.09  # em; wider than a kern, narrower than the thin space of mathptmx
_EMPTY_BASE = Symbol(Kind.ORDINARY, "", "{}")


@dataclass(slots=True, eq=False)
class Atom:
    """A base with its scripts. The base of a prescript is empty."""

    symbol: Symbol  # of the first node
    nodes: list[Node]
    gap: float  # from the previous atom, in em
    axis: float
    size: float
    scripts: list[Node] = field(default_factory=list)
    word_space: float = 0.22  # between the words of its line, in em
    starts_line: bool = False

    @property
    def text(self) -> str:
        return "".join([node.symbol.text for node in self.nodes])

    @property
    def bounds(self) -> Bounds:
        return compute_bounds(self.nodes + self.scripts)

    @property
    def is_word(self) -> bool:
        """Whether the base consists of letters of a text font."""
        return self.symbol.kind is Kind.LETTER and not self.symbol.is_math

    @property
    def is_infix(self) -> bool:
        return self.symbol.kind in (Kind.BINARY, Kind.RELATION)


def group_atoms(row: Sequence[Node]) -> list[Atom]:
    """Return the atoms of ``row``, which must not be empty."""
    reference = find_reference(row)
    atoms: list[Atom] = []
    right, overhang = row[0].left, 0.0
    for node in row:
        symbol = node.symbol
        last = atoms[-1] if atoms else None
        # An overhang hides the space between words, and is no part of the space in a formula.
        is_text_letter = symbol.kind is Kind.LETTER and not symbol.is_math
        is_small = node.size < SCRIPT_SIZE_RATIO * reference.size and not node.is_centered
        gap = node.left - right - (0 if is_text_letter and not is_small else overhang)
        gap /= reference.size or 1
        if is_on_main_line(node, reference) and not (
            is_small and last and _is_in_script(last, gap)
        ):
            if reference.is_centered and not node.is_centered:
                reference = node
            if last and gap < _MAX_LETTER_GAP and _continues_word(last, symbol):
                last.nodes.append(node)
            else:
                atoms.append(Atom(symbol, [node], gap, reference.axis, reference.size))
        elif last and gap < (0.6 if last.scripts else 0.32) and not _is_prescript(last, gap):
            last.scripts.append(node)
        else:
            atoms.append(Atom(_EMPTY_BASE, [], gap, reference.axis, reference.size, [node]))
        right, overhang = max(right, node.right), node.overhang
    return atoms


def _is_in_script(last: Atom, gap: float) -> bool:
    """Return whether a small node on the baseline continues the scripts of ``last``."""
    return bool(last.scripts) and gap < _MAX_LETTER_GAP


def _is_prescript(last: Atom, gap: float) -> bool:
    """Return whether a script at ``gap`` from ``last`` belongs to the next base instead."""
    if last.scripts:
        return False
    kind = last.symbol.kind
    # Other bases are followed by an italic correction or a null delimiter.
    is_tight = last.symbol.style is Style.UPRIGHT or kind in (
        Kind.DIGIT,
        Kind.BINARY,
        Kind.RELATION,
        Kind.PUNCTUATION,
    )
    return kind is Kind.OPEN or (is_tight and gap > 0.13)


def _continues_word(last: Atom, symbol: Symbol) -> bool:
    return (
        symbol.kind is Kind.LETTER
        and not symbol.is_math
        and last.symbol.kind is Kind.LETTER
        and last.symbol.style is symbol.style
        and not last.symbol.is_math
        and not last.scripts
    )


def split_scripts(atom: Atom) -> list[tuple[str, list[Node]]]:
    """Split the scripts of ``atom`` into runs, each with its operator, ``^`` or ``_``."""
    runs: list[tuple[str, list[Node]]] = []
    for node in atom.scripts:
        operator = "^" if node.axis > atom.axis else "_"
        is_smallest = node.size < 0.62 * atom.size or atom.size < 8.5
        if runs and not _starts_script(node, runs[-1][1][0], operator != runs[-1][0], is_smallest):
            runs[-1][1].append(node)
        else:
            runs.append((operator, [node]))
    return runs


def _starts_script(node: Node, first: Node, is_other_side: bool, is_smallest: bool) -> bool:
    if is_on_main_line(node, first):
        return False
    if node.left < first.left + min(0.3 * first.size, 0.6 * first.width):
        return True
    if node.size < SCRIPT_SIZE_RATIO * first.size:
        return False
    # In the smallest size, a script of a script is as large as its base.
    return is_other_side or not (first.is_centered or node.is_centered or is_smallest)
