"""Parts of a formula's source that ``--fix`` preserves: equation numbers and uses of macros."""

import re
from collections.abc import Iterable
from contextlib import suppress

from ungarble.findings import Edit, Span
from ungarble.reader import Notation
from ungarble.reader.macro_expansion import expand_macros
from ungarble.reader.symbol_tables import BUILT_IN_MACROS
from ungarble.reader.tree import ParseError

_COMMAND = re.compile(r"\\[a-zA-Z]+")
_SPACING = r"(?:[~&]|\\[ ,;:]|\\(?:q?quad|hfill|l?eqno)\b|\\hspace\*?\{[^{}]*\})"
_NUMBER = r"(?:\\left)?[(\[]\s*(?:[A-Z][-. ]*)?\d[-–.,\d ]*[a-z]?['*]?\s*(?:\\right)?[)\]]"
_EQUATION_NUMBER = re.compile(
    rf"(?:\A|\\\\)[\s&]*(?P<leading>{_NUMBER})(?=\s|{_SPACING})"
    rf"|(?:{_SPACING}|[\d}})\]]\s|(?<![\\a-zA-Z])[a-zA-Z]+\s)\s*(?P<trailing>{_NUMBER})"
    r"(?=[\s.,]*(?:\\\\|\\end\b|\Z))"
    r"|(?P<command>\\(?:tag\*?|label|eqref|cite)\s*\{[^{}]*\})"
)


def find_equation_numbers(text: str) -> list[Span]:
    """Return the spans of ``text`` that have the form and position of an equation number."""
    return [Span(*match.span(match.lastgroup or 0)) for match in _EQUATION_NUMBER.finditer(text)]


def find_macro_uses(text: str, notation: Notation) -> set[Span]:
    """Return the spans of the author's macros in ``text``, each with its arguments."""
    with suppress(ParseError):
        return {
            Span(start, end)
            for token, start, end in expand_macros(text, notation.macros)
            if (command := _COMMAND.match(text, start))
            and token != text[start:end]
            and (command[0] in notation.macros or command[0] not in BUILT_IN_MACROS)
        }
    return {Span(0, len(text))}


def has_edit_inside(spans: Iterable[Span], edits: Iterable[Edit]) -> bool:
    """Return whether one of ``edits`` deletes from or inserts into one of ``spans``."""
    edit_spans = [edit.span for edit in edits]
    return any(start < span.end and span.start < end for span in spans for start, end in edit_spans)


def has_command_deletion(text: str, edits: Iterable[Edit]) -> bool:
    """Return whether ``edits`` delete an unreadable command, which a package may define."""
    return any(edit.rule == "stray symbol" and _COMMAND.search(text, *edit.span) for edit in edits)
