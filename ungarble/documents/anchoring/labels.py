"""Map a document's equation numbers and table labels to text spans."""

import re
from collections.abc import Iterator

from ungarble.documents import Formula
from ungarble.documents.anchoring.alignment import remove_whitespace
from ungarble.documents.anchoring.concatenated_text import ConcatenatedText
from ungarble.findings import Span

_CONTINUATION = re.compile(r"[\s&]*(?:[-+=]|\\(?:times|cdot)\b)")
_EXPLICIT_LABEL = re.compile(r"\\(?:tag|label)\b")


def get_equation_spans(document_text: ConcatenatedText) -> dict[str, Span]:
    """Return the span of each equation label. For duplicate labels, the first is used."""
    spans: dict[str, Span] = {}
    for group in group_adjacent_formulas(document_text):
        for label, span in _get_group_spans(group):
            spans.setdefault(label, document_text.trim_span(span))
    return spans


def get_table_spans(document_text: ConcatenatedText) -> dict[str, Span]:
    pairs = [(label, t.span) for t in document_text.tables for label in (t.label, t.key) if label]
    return dict(reversed(pairs))


def find_label_span(label: str, spans: dict[str, Span]) -> Span | None:
    """Return the span for ``label``, which may have a suffix, as in "(3) variance"."""
    by_name = {normalize_label(name): span for name, span in spans.items()}
    names = (normalize_label(name) for name in (label, *label.split()[:1]))
    return next((by_name[name] for name in names if name in by_name), None)


def group_adjacent_formulas(document_text: ConcatenatedText) -> Iterator[list[Formula]]:
    """Yield groups of displays with no text between them; a labelled display ends its group."""
    group: list[Formula] = []
    for formula in document_text.formulas:
        if group and (
            group[-1].label
            or not (group[-1].display and formula.display)
            or document_text.text[group[-1].span.end : formula.span.start].replace("$", "").strip()
        ):
            yield group
            group = []
        group.append(formula)
    if group:
        yield group


def _get_group_spans(group: list[Formula]) -> list[tuple[str, Span]]:
    last = group[-1]
    ends = sorted({end for end, _ in last.labels})
    if len(ends) > 1 and len(last.text) == last.span.end - last.span.start:
        starts, shift = dict(zip(ends, [0, *ends], strict=False)), last.span.start
        return [(label, Span(shift + starts[end], shift + end)) for end, label in last.labels]
    # OCR splits a multi-line equation into displays, and attaches its number to the last.
    first = len(group) - 1 if _EXPLICIT_LABEL.search(last.text) else 0
    while first and _CONTINUATION.match(group[first].text):
        first -= 1
    labels = dict.fromkeys((last.label, *(label for _, label in last.labels)))
    return [(label, Span(group[first].span.start, last.span.end)) for label in labels if label]


def normalize_label(label: str) -> str:
    return remove_whitespace(label).strip("()").rstrip(".:").casefold()
