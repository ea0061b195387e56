"""Print atoms as LaTeX."""

import re
from collections.abc import Sequence

from ungarble.documents.conversion import UNRECOGNIZED_LAYOUT
from ungarble.documents.pdf.atoms import Atom, group_atoms, split_scripts
from ungarble.documents.pdf.nodes import SLOT, Kind, Node, Style
from ungarble.documents.pdf.rows import split_rows
from ungarble.documents.pdf.symbol_tables import COMMON_WORDS, FUNCTION_NAMES, OPERATOR_NAMES

# Kinds that are only ever part of a structure.
_LEFTOVER_KINDS = (
    Kind.ACCENT,
    Kind.WIDE_ACCENT,
    Kind.RADICAL,
    Kind.PIECE,
    Kind.BRACE_TIP,
    Kind.BRACE,
    Kind.RULE,
)
_OPERAND_KINDS = (Kind.LETTER, Kind.DIGIT, Kind.ORDINARY, Kind.STRUCTURE)
_TEXT_STYLES = (Style.UPRIGHT, Style.ITALIC, Style.SANS)
_TRAILING_COMMAND = re.compile(r"\\[A-Za-z]+$")
_WORD_SPACE = 0.21  # em


def mark_unrecognized(latex: str) -> str:
    """Wrap ``latex`` so that the formula that contains it is unreadable."""
    return f"{UNRECOGNIZED_LAYOUT}{{{latex}}}"


def print_nodes(nodes: Sequence[Node]) -> str:
    """Print the nodes of one row. Several rows are an unrecognized layout."""
    rows = ["".join(print_atoms(group_atoms(row))).strip() for row in split_rows(nodes)]
    return mark_unrecognized(" ".join(rows)) if len(rows) > 1 else "".join(rows)


def print_atoms(atoms: Sequence[Atom]) -> list[str]:
    """Return the LaTeX of each of ``atoms``, with the spacing that precedes it."""
    bases = [_print_base(atoms, index) for index in range(len(atoms))]
    _join_phrases(atoms, bases)
    _pair_tall_bars(atoms, bases)
    pieces: list[str] = []
    for index, (atom, base) in enumerate(zip(atoms, bases, strict=True)):
        latex = _attach_scripts(base, atom, _precedes_hypergeometric(atoms, index))
        if index and latex:
            previous = atoms[index - 1]
            if _overlaps_previous_atom(previous, atom):
                latex = mark_unrecognized(latex)
            space = _print_space(previous, atom, bases[index - 1] or r"\text", base)
            if not space and latex[0].isalpha() and _TRAILING_COMMAND.search(pieces[-1]):
                space = " "
            latex = space + latex
        pieces.append(latex)
    return pieces


def _overlaps_previous_atom(previous: Atom, atom: Atom) -> bool:
    """Return whether ``atom`` is printed over ``previous``, as in an unknown composed symbol."""
    if atom.gap > 0 or not (atom.nodes and previous.nodes) or previous.symbol.kind is Kind.OPERATOR:
        return False
    first, second = previous.nodes[-1], atom.nodes[0]
    return first.right - second.left > max(0.7 * min(first.width, second.width), 0.25 * atom.size)


def _print_space(previous: Atom, atom: Atom, previous_base: str, base: str) -> str:
    kinds = previous.symbol.kind, atom.symbol.kind
    if atom.gap > 0.85 and not (atom.gap < 1.2 and Kind.OPERATOR in kinds):
        return r" \qquad " if atom.gap > 1.85 else r" \quad "
    if previous_base == ":" and base == "=":
        return ""
    if Kind.RELATION in kinds or Kind.OPERATOR in kinds or r"\mid" in (base, previous_base):
        return " "
    if kinds[0] is Kind.PUNCTUATION and atom.gap > 0.4:
        return r"\ "
    is_named = previous.is_word and len(previous.nodes) > 1 and previous_base.startswith("\\")
    if atom.gap > 0.14 and not is_named and not (atom.is_word and len(atom.nodes) > 1):
        is_number = kinds == (Kind.DIGIT, Kind.DIGIT)
        if is_number or (kinds[1] is Kind.LETTER and kinds[0] in (*_OPERAND_KINDS, Kind.CLOSE)):
            return r"\," if previous.nodes and not previous.nodes[0].is_centered else " "
    return " " if atom.gap > 0.12 else ""


def _print_base(atoms: Sequence[Atom], index: int) -> str:
    atom = atoms[index]
    symbol = atom.symbol
    following = atoms[index + 1] if index + 1 < len(atoms) else None
    if not atom.nodes:
        return symbol.latex
    if atom.is_word:
        return _print_word(atom, following, is_first=index == 0)
    if symbol.kind in _LEFTOVER_KINDS or symbol.latex in (r"\not", r"\mapstochar", r"\lhook"):
        return mark_unrecognized("")
    if parts := atom.nodes[0].parts:
        literals = symbol.latex.split(SLOT)
        return literals[0] + "".join(
            print_nodes(part) + literal for part, literal in zip(parts, literals[1:], strict=True)
        )
    if (
        symbol.latex == "|"
        and index
        and following
        and _is_spaced_bar(atoms[index - 1], atom, following)
    ):
        return r"\mid"
    if symbol.latex == r"\backslash" and atom.gap > 0.15:
        return r"\setminus"
    if symbol.style is Style.MATH or (symbol.style is Style.MONOSPACE and not symbol.is_math):
        return symbol.latex
    return f"{symbol.style.value}{{{symbol.latex}}}"


def _is_spaced_bar(previous: Atom, bar: Atom, following: Atom) -> bool:
    """Return whether ``bar`` has the spacing of a relation, between two operands."""
    return (
        min(bar.gap, following.gap) > 0.2
        and not (previous.is_infix or following.symbol.kind is Kind.RELATION or bar.scripts)
        and not (following.symbol.kind is Kind.BINARY or bar.nodes[0].is_centered)
    )


def _print_word(atom: Atom, following: Atom | None, is_first: bool) -> str:
    text, style = atom.text, atom.symbol.style
    is_spaced = (not is_first and atom.gap > _WORD_SPACE) or (
        following is not None and following.gap > _WORD_SPACE
    )
    if style is Style.SHARED_ITALIC:
        is_common = len(text) > 2 or text in ("if", "or")
        return rf"\text{{{text}}}" if is_spaced and is_common and text in COMMON_WORDS else text
    if style not in _TEXT_STYLES:
        if len(text) > 3 or style is Style.MONOSPACE:
            return f"{style.value}{{{text}}}"
        return "".join(f"{style.value}{{{letter}}}" for letter in text)
    if text in FUNCTION_NAMES:
        return "\\" + text
    if text == "mod":
        return r"\bmod"
    is_applied = (
        following is not None and following.symbol.kind is Kind.OPEN and following.gap < 0.2
    )
    if text in OPERATOR_NAMES or (len(text) > 1 and is_applied and style is Style.UPRIGHT):
        return rf"\operatorname{{{text}}}"
    is_prose = is_spaced or (len(text) > 3 and text in COMMON_WORDS)
    if not text.isascii() or (len(text) > 1 and is_prose and not atom.scripts):
        return rf"\text{{{text}}}"
    return f"{style.value}{{{text}}}"


def _join_phrases(atoms: Sequence[Atom], bases: list[str]) -> None:
    """Join in ``bases`` the words of one phrase or operator name. A joined word becomes empty."""
    for index in reversed(range(1, len(atoms))):
        previous, atom = atoms[index - 1], atoms[index]
        first, second = bases[index - 1], bases[index]
        if previous.scripts or atom.gap > 0.85:
            continue
        if first == r"\lim" and second in (r"\inf", r"\sup"):
            bases[index - 1 : index + 1] = "", first + second[1:]
        elif first.startswith(r"\text{") and second.startswith(r"\text{"):
            bases[index - 1 : index + 1] = f"{first[:-1]} {second.removeprefix(r'\text{')}", ""
    for index, base in enumerate(bases):
        if base.startswith(r"\text{"):
            end = next((i for i in range(index + 1, len(bases)) if bases[i]), None)
            has_space_before = (
                index and not atoms[index - 1].is_infix and 0.2 < atoms[index].gap < 0.85
            )
            has_space_after = end and not atoms[end].is_infix and 0.2 < atoms[end].gap < 0.85
            phrase = base.removeprefix(r"\text{")[:-1]
            bases[index] = (
                rf"\text{{{' ' * bool(has_space_before)}{phrase}{' ' * bool(has_space_after)}}}"
            )
    _join_modulus(atoms, bases)


def _pair_tall_bars(atoms: Sequence[Atom], bases: list[str]) -> None:
    """Mark in ``bases`` which tall bars open and close, since only their heights tell."""
    openers: list[int] = []
    for index, atom in enumerate(atoms):
        if atom.symbol.kind is not Kind.BAR or not atom.nodes[0].is_centered:
            continue
        height = atom.nodes[0].height
        if openers and abs(atoms[openers[-1]].nodes[0].height - height) < 0.1 * height:
            start = openers.pop()
            if bases[start].removeprefix(r"\Big") == bases[index]:
                bases[start], bases[index] = r"\left" + bases[index], r"\right" + bases[index]
                continue
        if not atom.scripts:
            openers.append(index)
        bases[index] = r"\Big" + bases[index]


def _join_modulus(atoms: Sequence[Atom], bases: list[str]) -> None:
    """Rewrite ``(mod n)`` in ``bases`` with the command that prints it."""
    for index in range(1, len(bases)):
        if bases[index - 1 : index + 1] != ["(", r"\bmod"]:
            continue
        depth = 1
        for end in range(index + 1, len(bases)):
            depth += (bases[end] == "(") - (bases[end] == ")")
            if depth == 0:
                bases[index - 1], bases[index], bases[end] = r"\pmod{", "", "}"
                atoms[index - 1].gap = min(atoms[index - 1].gap, 0.5)
                break


def _attach_scripts(base: str, atom: Atom, ends_with_prescript: bool) -> str:
    if not atom.scripts:
        return base
    runs = split_scripts(atom)
    prescript = ""
    if ends_with_prescript and runs[-1][0] == "_":
        prescript = f"{{}}_{{{print_nodes(runs.pop()[1])}}}"
    if atom.nodes and atom.nodes[0].parts and atom.symbol.kind is Kind.OPERATOR:
        base = f"{{{base}}}"
    scripts: dict[str, str] = {}
    for operator, nodes in runs:
        if operator in scripts:
            base, scripts = f"{{{base}{_print_scripts(scripts)}}}", {}
        scripts[operator] = print_nodes(nodes)
    return base + _print_scripts(scripts) + prescript


def _precedes_hypergeometric(atoms: Sequence[Atom], index: int) -> bool:
    """Return whether the last script of the atom at ``index`` is the p of pFq(a; b; z)."""
    if not (atoms[index].nodes and atoms[index].scripts) or index + 2 >= len(atoms):
        return False
    function, opener = atoms[index + 1 : index + 3]
    scripts = [atoms[index].scripts[-1], *function.scripts]
    return (
        function.text == "F"
        and function.gap < 0.12
        and [node.symbol.kind for node in scripts] == [Kind.DIGIT] * 2
        and opener.symbol.kind is Kind.OPEN
        and any(atom.text == ";" for atom in atoms[index + 3 :])
    )


def _print_scripts(scripts: dict[str, str]) -> str:
    superscript = scripts.get("^", "")
    primes = ""
    while superscript.startswith(r"\prime"):
        primes, superscript = primes + "'", superscript.removeprefix(r"\prime").lstrip()
    subscript = f"_{{{scripts['_']}}}" if "_" in scripts else ""
    return subscript + primes + (f"^{{{superscript}}}" if superscript else "")
