"""Locate each claim's excerpt in the document under verification."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from ungarble.call_site import CallSite, format_display_path
from ungarble.documents import Document
from ungarble.documents.anchoring import labels
from ungarble.documents.anchoring.alignment import Alignment, CompactText, remove_whitespace
from ungarble.documents.anchoring.concatenated_text import (
    ConcatenatedText,
    LocatedText,
    has_overlap,
)
from ungarble.findings import Span, Uncovered

# Adjacent operators that would change a formula's value if excluded from its span.
_OPERATOR_AFTER = re.compile(r"[ \t]*(?:[-+−*/^_]|\\cdot\b|\\times\b)")
_OPERATOR_BEFORE = re.compile(r"(?:[-+−*/]|\\cdot|\\times)[ \t]*$")
_PROSE = re.compile(r"(?<![\\a-zA-Z])[a-z]{4,}")
_NUMBER_BEFORE = re.compile(r"(?:(?<![\w)\]}%−–—-])[-−])?\d*\.?\d*$")
_NUMBER_AFTER = re.compile(r"\d*(?:\.\d+)?")


@dataclass(frozen=True)
class Excerpt:
    """Identifies a claim's text by quotation, or by ``label`` in the reference document."""

    label: str
    origin: CallSite
    text: str | None = None
    within: str | None = None
    shape: Literal["formula", "number", "table"] = "formula"


class ClaimLocator:
    """Locates excerpts of ``reference_document`` in ``document``, which may be the same one."""

    def __init__(
        self,
        reference_document: Document,
        document: Document,
        excerpts: Sequence[Excerpt],
    ) -> None:
        self.reference_document = reference_document
        self.document = document
        self._reference, self._target = (
            ConcatenatedText(reference_document),
            ConcatenatedText(document),
        )
        self._equations = labels.get_equation_spans(self._reference)
        self._compact_reference = CompactText(self._reference.text)
        quoted = {excerpt: self._find_exact_span(excerpt) for excerpt in excerpts}
        self._quoted_spans = [span for span in quoted.values() if span]
        self._reference_spans = {
            excerpt: span or self._find_approximate_span(excerpt)
            for excerpt, span in quoted.items()
        }
        self._spans = {
            e: span and self._find_target_span(e, span) for e, span in self._reference_spans.items()
        }

    def locate_excerpt(self, excerpt: Excerpt) -> LocatedText | None:
        """Return the text and location of ``excerpt`` in the document, or None if it is absent."""
        reference_span, span = self._reference_spans[excerpt], self._spans[excerpt]
        if reference_span is None or span is None:
            return None
        return self._target.build_located_text(
            span, excerpt.text or self._reference.get_text(reference_span)
        )

    def find_uncovered_displays(self) -> tuple[Uncovered, ...]:
        """Return the document's display formulas that no claim covers."""
        spans = [span for span in self._spans.values() if span]
        return tuple(
            Uncovered(file=format_display_path(f.file), line=f.line, printed=f.text, label=f.label)
            for f in self._target.formulas
            if f.display and not any(has_overlap(f.span, span) for span in spans)
        )

    def _find_exact_span(self, excerpt: Excerpt) -> Span | None:
        """Return the span of an exact match of ``excerpt`` in the reference document, or None."""
        if excerpt.text is None:
            return self._find_labelled_span(excerpt)
        if not excerpt.text.strip():
            raise excerpt.origin.build_error(f"the text of {excerpt.label} is empty")
        if excerpt.within is None:
            return self._find_text(excerpt.text)
        if remove_whitespace(excerpt.text) not in remove_whitespace(excerpt.within):
            raise excerpt.origin.build_error(
                f"the text of {excerpt.label} is not part of its `within`"
            )
        context_span = self._find_text(excerpt.within)
        return context_span and self._compact_reference.find_span(excerpt.text, context_span)

    def _find_text(self, text: str) -> Span | None:
        """Return the first exact occurrence of ``text``, else the first ignoring whitespace."""
        start = self._reference.text.find(text.strip())
        return (
            Span(start, start + len(text.strip()))
            if start >= 0
            else self._compact_reference.find_span(text)
        )

    def _find_labelled_span(self, excerpt: Excerpt) -> Span:
        is_table = excerpt.shape == "table"
        spans = labels.get_table_spans(self._reference) if is_table else self._equations
        if span := labels.find_label_span(excerpt.label, spans):
            return span
        raise excerpt.origin.build_error(
            f"{format_display_path(self.reference_document.name)} has no "
            f"{'table' if is_table else 'equation'} labelled "
            f"{excerpt.label} (its labels: {', '.join(spans) or 'none'}); "
            "correct the label, or quote the text with text="
        )

    def _find_approximate_span(self, excerpt: Excerpt) -> Span | None:
        """Return the span of a quoted ``excerpt`` in a reference document that was since edited."""
        assert excerpt.text is not None
        context = excerpt.within or excerpt.text
        inner = CompactText(context).find_span(excerpt.text)
        excluded = [] if excerpt.within else self._quoted_spans
        span = inner and Alignment(context, self._compact_reference, excluded).map_span(inner)
        return span and _extend_to_number_bounds(span, self._reference.text)

    def _find_target_span(self, excerpt: Excerpt, reference_span: Span) -> Span | None:
        if excerpt.text and excerpt.shape == "number":
            reference_span = _extend_to_number_bounds(reference_span, self._reference.text)
        if excerpt.text and excerpt.shape == "formula" and not excerpt.within:
            reference_span = _extend_to_adjacent_terms(
                reference_span, self._reference, self._quoted_spans
            )
        if self._target.text == self._reference.text:
            return reference_span
        span = self._alignment.map_span(reference_span)
        if excerpt.shape == "table":
            return span
        if excerpt.shape == "number":
            return span and _extend_to_number_bounds(span, self._target.text)
        return (
            self._extend_to_formula_bounds(span, reference_span)
            if span
            else self._find_span_by_label(reference_span)
        )

    @cached_property
    def _alignment(self) -> Alignment:
        return Alignment(self._reference.text, CompactText(self._target.text))

    def _extend_to_formula_bounds(self, span: Span, reference_span: Span) -> Span:
        """Extend ``span`` to each formula boundary that ``reference_span`` coincides with."""
        reference_formulas, target_formulas = (
            self._reference.find_overlapping_formulas(reference_span),
            self._target.find_overlapping_formulas(span),
        )
        if reference_formulas and target_formulas:
            begins = (
                self._reference.trim_span(reference_formulas[0].span).start == reference_span.start
            )
            ends = self._reference.trim_span(reference_formulas[-1].span).end == reference_span.end
            start = target_formulas[0].span.start if begins else span.start
            return self._target.trim_span(
                Span(start, target_formulas[-1].span.end if ends else span.end)
            )
        ends_its_line = not self._reference.text[reference_span.end :].partition("\n")[0].strip()
        return _extend_to_adjacent_terms(span, self._target, []) if ends_its_line else span

    def _find_span_by_label(self, reference_span: Span) -> Span | None:
        """Return the span of the formula with the same label; the fallback if alignment fails."""
        reference_formulas = self._reference.find_overlapping_formulas(reference_span)
        if (
            len(reference_formulas) != 1
            or not reference_formulas[0].label
            or self._reference.trim_span(reference_formulas[0].span) != reference_span
        ):
            return None
        matching_spans = [
            formula.span
            for formula in self._target.formulas
            if formula.label == reference_formulas[0].label
        ]
        return self._target.trim_span(matching_spans[0]) if len(matching_spans) == 1 else None


def _extend_to_number_bounds(span: Span, text: str) -> Span:
    """Extend ``span`` so that it splits no number in ``text`` and includes a leading sign."""
    start, end = span
    if text[start] in ".0123456789":
        before = _NUMBER_BEFORE.search(text, max(start - 30, 0), start)
        start = before.start() if before else start
    if text[end - 1].isdigit():
        after = _NUMBER_AFTER.match(text, end)
        end = after.end() if after else end
    return Span(start, end)


def _extend_to_adjacent_terms(
    span: Span, document_text: ConcatenatedText, excluded: Sequence[Span]
) -> Span:
    """Extend ``span`` over adjacent terms that do not overlap ``excluded``."""
    text = document_text.text
    line_end = text.find("\n", span.end)
    line = Span(text.rfind("\n", 0, span.start) + 1, len(text) if line_end < 0 else line_end)
    enclosing_spans = [
        formula.span for formula in document_text.find_overlapping_formulas(span)
    ] or [line]
    before, after = (
        Span(enclosing_spans[0].start, span.start),
        Span(span.end, enclosing_spans[-1].end),
    )

    def is_unclaimed(part: Span) -> bool:
        is_prose = enclosing_spans == [line] and _PROSE.search(text, *part)
        return (
            part.start < part.end
            and not is_prose
            and not any(has_overlap(part, s) for s in excluded)
        )

    extends_left = is_unclaimed(before) and _OPERATOR_BEFORE.search(text, *before)
    extends_right = is_unclaimed(after) and _OPERATOR_AFTER.match(text, *after)
    extended = Span(
        before.start if extends_left else span.start, after.end if extends_right else span.end
    )
    return _extend_to_number_bounds(document_text.trim_span(extended), text)
