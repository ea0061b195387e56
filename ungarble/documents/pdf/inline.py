"""Find the inline formulas among the atoms of a line or a paragraph."""

from collections.abc import Iterator, Sequence
from enum import Enum, auto

from ungarble.documents.conversion import UNMAPPED_GLYPH
from ungarble.documents.pdf.atoms import Atom
from ungarble.documents.pdf.fonts import UNMAPPED
from ungarble.documents.pdf.nodes import Kind, Style
from ungarble.documents.pdf.symbol_tables import COMMON_WORDS, FUNCTION_NAMES, OPERATOR_NAMES

MIN_SPACE = 0.12  # em
_WORD_SPACE = 0.195  # em; a thin space is 0.167
_CELL_GAP = 1.6  # em
_MAX_BRACKET_LENGTH = 40  # atoms
_SUFFIXES = ("s", "st", "nd", "rd", "th")
_NAMES = FUNCTION_NAMES | OPERATOR_NAMES | {"mod"}
_VARIABLE_STYLES = (Style.SHARED_ITALIC, Style.BOLD, Style.BOLD_ITALIC)


class Role(Enum):
    """Whether an atom belongs to a formula."""

    PROSE = auto()
    MATH = auto()
    NEUTRAL = auto()  # digits, brackets and punctuation, which follow their neighbors


def assign_roles(atoms: Sequence[Atom]) -> list[Role]:
    """Return the role of each of ``atoms``."""
    roles = [_get_own_role(atom) for atom in atoms]
    words = [index for index, role in enumerate(roles) if role is Role.PROSE]
    # A word can depend on either neighbor, as in "sin cos x" and "x dy".
    for index in (*reversed(words), *words):
        if (
            roles[index] is Role.PROSE
            and atoms[index].is_word
            and _is_math_word(atoms, roles, index)
        ):
            roles[index] = Role.MATH
    for index in range(1, len(atoms) - 1):
        if atoms[index].symbol.kind is Kind.TEXT and _is_text_operator(atoms, roles, index):
            roles[index] = Role.MATH
    _mark_bracketed_words(atoms, roles)
    return roles


def _mark_bracketed_words(atoms: Sequence[Atom], roles: list[Role]) -> None:
    """Mark in ``roles`` the words between brackets that a formula opens, as in P(heads)."""
    for start in range(1, len(atoms)):
        opener, previous = atoms[start], atoms[start - 1]
        if opener.symbol.kind is not Kind.OPEN or roles[start - 1] is not Role.MATH:
            continue
        if opener.gap < _WORD_SPACE or previous.is_infix:
            end = _find_closer(atoms[: start + _MAX_BRACKET_LENGTH], start)
            roles[start : end or start] = [Role.MATH] * ((end or start) - start)


def _find_closer(atoms: Sequence[Atom], start: int) -> int | None:
    """Return the index of the bracket that closes the one at ``start``, if any."""
    depth = 0
    for index in range(start, len(atoms)):
        kind = atoms[index].symbol.kind
        depth += (kind is Kind.OPEN) - (kind is Kind.CLOSE)
        if depth == 0:
            return index
    return None


def _is_text_operator(atoms: Sequence[Atom], roles: Sequence[Role], index: int) -> bool:
    """Return whether the text symbol at ``index``, such as a bullet, is inside a formula."""
    previous, atom, following = atoms[index - 1 : index + 2]
    neighbor_roles = roles[index - 1], roles[index + 1]
    if Role.PROSE in neighbor_roles or Role.MATH not in neighbor_roles:
        return False
    if previous.is_infix or previous.symbol.kind is Kind.OPEN or following.is_infix:
        return True
    # A hyphen or a dash between two formulas is prose.
    return atom.symbol.latex not in ("-", UNMAPPED_GLYPH) and Kind.PUNCTUATION not in (
        previous.symbol.kind,
        following.symbol.kind,
    )


def _get_own_role(atom: Atom) -> Role:
    symbol = atom.symbol
    if symbol.kind in (Kind.TEXT, Kind.ACCENT) or symbol.style is Style.MONOSPACE:
        return Role.MATH if symbol.is_math else Role.PROSE
    if atom.is_word:
        return Role.PROSE
    if not atom.nodes:
        return Role.NEUTRAL
    has_scripts = bool(atom.scripts) and symbol.kind is not Kind.PUNCTUATION
    is_ordinal = has_scripts and "".join(n.symbol.text for n in atom.scripts) in _SUFFIXES
    if symbol.is_math or atom.nodes[0].is_centered or (has_scripts and not is_ordinal):
        return Role.MATH
    return Role.NEUTRAL


def _is_math_word(atoms: Sequence[Atom], roles: Sequence[Role], index: int) -> bool:
    """Return whether the text-font word at ``index`` is a variable or a name in a formula."""
    atom = atoms[index]
    # Each neighbor, with its role and its distance.
    neighbors = [
        (atoms[other], roles[other], atoms[max(index, other)].gap)
        for other in (index - 1, index + 1)
        if 0 <= other < len(atoms)
    ]
    is_variable_style = atom.symbol.style in _VARIABLE_STYLES
    if not is_variable_style and not atom.scripts and all(n[1] is Role.PROSE for n in neighbors):
        return False
    text = atom.text
    if atom.symbol.style is Style.MONOSPACE:
        return False
    if _is_applied_name(atoms, roles, index) or _has_math_scripts(atom):
        return True
    is_common = text.lower() in COMMON_WORDS
    if _is_operand(atoms, index) and (not is_common or (is_variable_style and len(text) < 3)):
        return True
    touches_math = any(role is Role.MATH and gap < _WORD_SPACE for _, role, gap in neighbors)
    if not is_variable_style:
        # A unit follows its number after a thin space.
        is_unit = index > 0 and roles[index - 1] is not Role.PROSE and 0.1 < atom.gap < 0.175
        is_attached = index > 0 and roles[index - 1] is Role.MATH and atom.gap < MIN_SPACE
        if is_attached:
            return text not in _SUFFIXES
        return is_unit or (len(text) == 1 and touches_math)
    is_glued = any(
        role is Role.MATH and other.is_word and gap < MIN_SPACE for other, role, gap in neighbors
    )
    if is_glued or (touches_math and len(text) <= 4 and not is_common):
        return True
    is_in_phrase = any(
        other.is_word
        and role is Role.PROSE
        and other.symbol.style is atom.symbol.style
        and (len(other.nodes) > 3 or other.text.lower() in COMMON_WORDS)
        for other, role, _ in neighbors
    )
    if len(text) == 1:
        return not (is_in_phrase and text in "aAI") and not _is_abbreviation(atoms, index)
    return (
        len(text) <= 3
        and not (is_common or is_in_phrase)
        and atom.symbol.style is Style.SHARED_ITALIC
    )


def _is_abbreviation(atoms: Sequence[Atom], index: int) -> bool:
    """Return whether the letter at ``index`` follows an apostrophe, or is part of "i.e."."""
    if index and atoms[index - 1].text in ("’", "'") and atoms[index].gap < MIN_SPACE:
        return True
    for start in (index, index - 2):
        window = atoms[start : start + 3] if start >= 0 else []
        if len(window) == 3 and window[1].text == "." and window[0].is_word and window[2].is_word:
            return window[2].gap < MIN_SPACE
    return False


def _has_math_scripts(atom: Atom) -> bool:
    """Tell scripts in a formula from a footnote mark after a word."""
    if len(atom.nodes) == 1 or (atom.symbol.style in _VARIABLE_STYLES and len(atom.nodes) < 4):
        return bool(atom.scripts)
    return any(
        node.axis < atom.axis or (node.symbol.is_math and node.symbol.text not in "∗⋆")
        for node in atom.scripts
    )


def _is_applied_name(atoms: Sequence[Atom], roles: Sequence[Role], index: int) -> bool:
    """Return whether the word at ``index`` is a function name followed by its argument."""
    if index + 1 == len(atoms):
        return False
    following = atoms[index + 1]
    if following.symbol.kind is Kind.OPEN and following.gap < MIN_SPACE:
        return [atom.text for atom in atoms[index + 2 : index + 4]] != ["s", ")"]
    is_argument = roles[index + 1] is Role.MATH or following.symbol.kind in (Kind.DIGIT, Kind.OPEN)
    return is_argument and atoms[index].text in _NAMES


def _is_operand(atoms: Sequence[Atom], index: int) -> bool:
    """Return whether the atom at ``index`` is next to an infix operator that has two operands."""
    if index and atoms[index - 1].is_infix:
        return True
    if index + 1 == len(atoms) or not atoms[index + 1].is_infix:
        return False
    # A sign, unlike a binary operator, touches its operand.
    return (
        index + 2 == len(atoms)
        or atoms[index + 2].gap > MIN_SPACE
        or atoms[index + 1].gap < MIN_SPACE
    )


def find_formulas(atoms: Sequence[Atom]) -> Iterator[tuple[int, int]]:
    """Yield the start and end index of each formula in ``atoms``."""
    roles = assign_roles(atoms)
    start = depth = 0
    for index in range(len(atoms) + 1):
        is_prose = index == len(atoms) or roles[index] is Role.PROSE
        if is_prose or (index > start and _is_boundary(atoms, roles, start, index, depth)):
            if Role.MATH in roles[start:index]:
                first, last = _trim_formula(atoms, start, index)
                if Role.MATH in roles[first:last] and not all(
                    atom.symbol == UNMAPPED for atom in atoms[first:last]
                ):
                    yield first, last
            start, depth = index + is_prose, 0
        if not is_prose:
            kind = atoms[index].symbol.kind
            depth = max(0, depth + (kind is Kind.OPEN) - (kind is Kind.CLOSE))


def _is_boundary(
    atoms: Sequence[Atom], roles: Sequence[Role], start: int, index: int, depth: int
) -> bool:
    """Return whether the formula from ``start`` ends before ``index``, at bracket ``depth``."""
    previous, atom = atoms[index - 1], atoms[index]
    if atom.gap > _CELL_GAP:
        return True
    if atom.gap < _WORD_SPACE or depth or previous.is_infix:
        return False
    if previous.symbol.kind is Kind.PUNCTUATION and (
        previous.text != ":" or previous.gap < MIN_SPACE
    ):
        return not previous.symbol.is_math or atom.gap > 0.3
    if atom.is_infix or ":" in (atom.text, previous.text):
        return False
    if previous.symbol.kind is Kind.OPERATOR or previous.text in _NAMES:
        return False
    # TeX breaks a formula only after an operator.
    if atom.starts_line:
        return True
    is_modulus = index + 1 < len(atoms) and atoms[index + 1].text == "mod"
    if is_modulus or (roles[index] is Role.MATH and Role.MATH in roles[start:index]):
        return False
    # Scripts and tall nodes are padded, beyond the thin space that may follow them.
    is_tall = any(node.is_centered for node in previous.nodes[:1] + atom.nodes[:1])
    padding = 0.05 * bool(previous.scripts) + 0.1 * is_tall
    return atom.gap - padding > max(_WORD_SPACE, atom.word_space - 0.02)


def _trim_formula(atoms: Sequence[Atom], start: int, end: int) -> tuple[int, int]:
    """Remove the sentence's punctuation and unmatched parentheses from both ends."""
    while start < end:
        kinds = [atom.symbol.kind for atom in atoms[start:end]]
        excess = kinds.count(Kind.OPEN) - kinds.count(Kind.CLOSE)
        if atoms[start].text == "∙":  # of a list item
            start += 1
        elif kinds[-1] in (Kind.PUNCTUATION, Kind.OPEN) or (
            excess < 0 and atoms[end - 1].text in (")", "]")
        ):
            end -= 1
        elif kinds[0] in (Kind.PUNCTUATION, Kind.CLOSE) or (
            excess > 0 and atoms[start].text in ("(", "[")
        ):
            start += 1
        elif (
            atoms[start].text == "("
            and Kind.RELATION in kinds
            and _find_closer(atoms[:end], start) == end - 1
            and not atoms[end - 1].scripts
        ):
            start, end = start + 1, end - 1
        else:
            break
    return start, end
