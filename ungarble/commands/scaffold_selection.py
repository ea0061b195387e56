"""The part of a document that a template covers: some equations, some sections, or all."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from ungarble.documents.anchoring import labels
from ungarble.documents.anchoring.concatenated_text import ConcatenatedText, has_overlap
from ungarble.errors import InputError
from ungarble.findings import Span

_LATEX_LEVELS = ("part", "chapter", "section", "subsection", "subsubsection", "paragraph")
_HEADING = re.compile(
    r"(?s:^```.*?^```)|^%.*"  # code and comments contain no heading
    r"|^(?P<marks>#{1,6})[ \t]+(?P<text>.*)"
    rf"|\\(?P<command>{'|'.join(_LATEX_LEVELS)})\*?\s*(?:\[[^\]]*\]\s*)?\{{(?P<title>.*)\}}",
    re.MULTILINE,
)


@dataclass(frozen=True)
class Selection:
    """Spans of a document's concatenated text. No spans select all of it."""

    spans: tuple[Span, ...] = ()

    def includes(self, span: Span) -> bool:
        return not self.spans or any(has_overlap(span, selected) for selected in self.spans)


def select_spans(
    document_text: ConcatenatedText, only: Sequence[str], sections: Sequence[str]
) -> Selection:
    """Select the equations and tables labelled ``only``, and the sections titled ``sections``."""
    labelled = labels.get_table_spans(document_text) | labels.get_equation_spans(document_text)
    spans = [_find_section_span(document_text.text, title) for title in sections]
    for label in only:
        if (span := labels.find_label_span(label, labelled)) is None:
            raise InputError(f"--only {label}: no equation or table has this label")
        spans.append(span)
    return Selection(tuple(spans))


def _find_section_span(text: str, title: str) -> Span:
    """Return the section with ``title``, or with a title that contains it, and its subsections."""
    headings = [
        (
            match.start(),
            len(match["marks"]) if match["marks"] else _LATEX_LEVELS.index(match["command"]),
            (match["text"] or match["title"] or "").partition(r"}\label")[0].strip(),
        )
        for match in _HEADING.finditer(text)
        if match["marks"] or match["command"]
    ]
    matches = [h for h in headings if title.casefold() == h[2].casefold()] or [
        h for h in headings if title.casefold() in h[2].casefold()
    ]
    if len(matches) != 1:
        titles = "; ".join(heading[2] for heading in (matches or headings)[:10]) or "none"
        raise InputError(f"--section {title} matches {len(matches)} headings; candidates: {titles}")
    start, level, _ = matches[0]
    ends = (offset for offset, other, _ in headings if offset > start and other <= level)
    return Span(start, next(ends, len(text)))
