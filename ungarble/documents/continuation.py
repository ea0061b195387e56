"""Detection of one formula that is split over adjacent pairs of delimiters."""

import re

from ungarble.documents.delimiters import FormulaMatch
from ungarble.documents.source_map import BLANK_LINE, trim_span
from ungarble.findings import Span

_RELATION = r"[=<>≤≥≈≡]|\\(?:[lg]eq?|approx|equiv)(?![A-Za-z])"
_SIGN = r"[-−±∓]|\\(?:pm|mp)(?![A-Za-z])"
_OPERATOR = rf"{_RELATION}|{_SIGN}|[+×·⋅]|\\(?:times|cdot)(?![A-Za-z])"
_SPACING = r"[\s&~]|\\[,;:! \\]|\\q?quad|\{\s*\}|\\displaystyle|\\nonumber|\\notag"
_ALIGNMENT = r"\s*\{(?:aligned|split|gathered)\}"
_LEADING_OPERATOR = re.compile(rf"(?:{_SPACING}|\\left\s*\.|\\begin{_ALIGNMENT})*+({_OPERATOR})")
_PADDING = rf"(?:{_SPACING}|\\right\s*\.|\\end{_ALIGNMENT})*+\Z"
# The first alternative consumes a sign that is not an operator, as in x^+ or x \to 0+.
_TRAILING_OPERATOR = re.compile(
    rf"(?:[\^_\\]|\\right|\\to\s*\w+)\s*[-+>]|({_OPERATOR})(?={_PADDING})"
)
_TERMINATOR = re.compile(rf"(?<!\\right)(?<![\\.])[.,;]{_PADDING}")
_GROUP = re.compile(r"[_^]\s*\{[^{}]*\}")
_MAX_TAIL_LENGTH = 80


def find_seam(text: str, first: FormulaMatch, second: FormulaMatch) -> Span | None:
    """Return the span to mask if ``second`` continues the expression of ``first``, else None.

    The span covers the delimiters between them, and an operator that is repeated after the break.
    """
    gap = text[first.outer.end : second.outer.start]
    is_inline = not (first.display or second.display)
    if gap.strip() or (is_inline and ("\t" in gap or BLANK_LINE.search(gap))):
        return None
    head, tail = trim_span(text, *first.inner), trim_span(text, *second.inner)
    ending = text[max(head.start, head.end - _MAX_TAIL_LENGTH) : head.end]
    leading = _LEADING_OPERATOR.match(text, *tail)
    trailing = next((match[1] for match in _TRAILING_OPERATOR.finditer(ending) if match[1]), None)
    if trailing:
        if leading and leading[1] == trailing:
            return Span(head.end, leading.end()) if "\\begin" not in leading[0] else None
        return Span(head.end, tail.start)
    # A leading relation starts a new step, which the checker links to the previous formula.
    if not leading or re.match(_RELATION, leading[1]) or _TERMINATOR.search(ending):
        return None
    if re.match(_SIGN, leading[1]) and _has_relation(text, head) and _has_relation(text, tail):
        return None  # an equation that starts with a sign
    return Span(head.end, tail.start)


def _has_relation(text: str, span: Span) -> bool:
    return bool(re.search(_RELATION, _GROUP.sub("", text[span.start : span.end])))
