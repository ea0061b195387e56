"""Extraction of a formula's equation number and surrounding prose."""

import re
from bisect import bisect_left
from collections.abc import Sequence

from ungarble.documents.delimiters import FormulaMatch
from ungarble.documents.source_map import BLANK_LINE, CachedSearcher
from ungarble.reader.raw_text import replace_mask_with_spaces

# Maximum number of prose characters stored on each side of a formula.
MAX_CONTEXT_LENGTH = 600

_NUMBER = r"\(\s*((?:[A-Z]{1,3}[-.–]? ?)?\d+(?:[-.–]\d+)*[a-z]?['′*]?)\s*\)"
# Inside a formula, OCR output separates the characters of a number by spaces.
_SPACED_NUMBER = r"\(\s*((?:[A-Z]{1,3} ?[-.–]? ?)?\d(?: ?[-.–]? ?\d)*(?: ?[a-z])?(?: ?['′*])?)\s*\)"
_STYLED_NUMBER = rf"(?:\\(?:text|textrm|mathrm|mbox)\s*\{{\s*)?{_SPACED_NUMBER}"
_WIDE_SPACE = r"\\q?quad|\\hfill|\\hspace\*?\s*\{[^{}]*\}|(?:~|\\[ ;])\s*(?:~|\\[ ;])"
_INNER_LABEL = re.compile(
    r"\\tag\*?\s*\{\s*\(?((?:[^{}]|\{[^{}]*\})*?)\)?\s*\}|\\label\s*\{([^{}]*)\}"
    rf"|(?:{_WIDE_SPACE}|\\l?eqno|(?<!\\),(?=\s))\s*{_STYLED_NUMBER}(?=[\s}}.,]*(?:\\\\|\\end\b|$))"
    rf"|(?:^|(?<=\\\\))\s*{_STYLED_NUMBER}(?=[\s}}]*(?:{_WIDE_SPACE}))"
)
_ROW_END = re.compile(r"\\\\")
_TRAILING_LABEL = re.compile(
    rf"[ \t.,]*(?:\r?\n[ \t]*){{0,2}}(?:\d?{_NUMBER}[ \t.]*(?![^\r\n])"
    r"|:eqlabel:`([^`]+)`|\{#([\w:.-]+)\})"
    rf"|[ \t]*\(([A-Za-z][\w:-]*)\)[ \t]*(?![^\r\n])"
    # A side condition may precede the number, as in "$$...$$, i = 1, 2. (2.3)".
    rf"|(?:\r?\n)?[ \t]*,[^\r\n]{{0,80}}[.,$] +{_NUMBER}[ \t]*(?![^\r\n])"
)
_LEADING_LABEL = re.compile(rf"(?<![^\r\n])[ \t]*{_NUMBER}\s*\Z")
# OCR output renders some numbered equations as inline formulas.
_INLINE_LABEL = re.compile(rf"[.,]?[ \t]+{_NUMBER}[ \t]*(?![^\r\n])")


def find_inner_labels(
    text: str, automatic_numbers: Sequence[tuple[int, str]]
) -> tuple[str | None, list[tuple[int, str]]]:
    """Return the label of the formula ``text``, and each row's end offset and label.

    A row in ``automatic_numbers`` is listed under its LaTeX number as well as under its key.
    """
    rows: dict[int, str] = {}
    numbers = []
    finder = CachedSearcher(text)
    for match in _INNER_LABEL.finditer(text):
        row_end = finder.find_offset(_ROW_END, match.end())
        if match[2] is None:
            printed_number = (match[3] or match[4] or "").replace(" ", "")
            numbers.append(f"({_normalise_whitespace(match[1] or printed_number)})")
            rows[row_end] = numbers[-1]
        else:
            rows.setdefault(row_end, _normalise_whitespace(match[2]))
    if automatic_numbers and not numbers:  # a key labels the next numbered row
        ends = [end for end, _ in automatic_numbers]
        rows = {ends[min(bisect_left(ends, end), len(ends) - 1)]: key for end, key in rows.items()}
    labels = sorted([*rows.items(), *automatic_numbers], key=lambda row: row[0])
    return next(iter([*numbers, *(label for _, label in labels)]), None), labels


def find_leading_label(text: str, min_offset: int, start: int) -> str | None:
    """Return the equation number on its own line between ``min_offset`` and ``start``, if any."""
    match = _LEADING_LABEL.search(text, max(min_offset, start - MAX_CONTEXT_LENGTH), start)
    return f"({match[1]})" if match else None


def find_trailing_label(text: str, formula: FormulaMatch) -> tuple[str | None, int]:
    """Return the label that follows ``formula``, and the offset at which the prose resumes."""
    end = formula.outer.end
    if not formula.display:
        closing = _INLINE_LABEL.match(text, end)
        return (f"({closing[1]})", closing.end()) if closing else (None, end)
    match = _TRAILING_LABEL.match(text, end, end + MAX_CONTEXT_LENGTH)
    if match is None:
        return None, end
    if match[5]:
        return f"({match[5]})", end
    return (f"({match[1]})" if match[1] else match[2] or match[3] or match[4]), match.end()


def extract_preceding_prose(text: str, formula: FormulaMatch, min_offset: int) -> str:
    """Return the paragraph up to ``formula``; for a display, the last paragraph before it."""
    start = formula.outer.start
    excerpt = text[max(min_offset, start - MAX_CONTEXT_LENGTH) : start]
    return _normalise_whitespace(
        BLANK_LINE.split(excerpt.rstrip() if formula.display else excerpt)[-1]
    )


def extract_following_prose(text: str, formula: FormulaMatch, start: int, max_offset: int) -> str:
    """Return the rest of the paragraph of ``formula``; for a display, the next paragraph."""
    excerpt = text[start : min(max_offset, start + MAX_CONTEXT_LENGTH)]
    return _normalise_whitespace(
        BLANK_LINE.split(excerpt.lstrip() if formula.display else excerpt, maxsplit=1)[0]
    )


def extract_prose_since(text: str, start: int, formula: FormulaMatch) -> str:
    """Return all text from offset ``start`` to ``formula``."""
    return replace_mask_with_spaces(text[start : formula.outer.start])


def _normalise_whitespace(prose: str) -> str:
    return " ".join(replace_mask_with_spaces(prose).split())
