"""A document and its included files, concatenated into one searchable text."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from ungarble.call_site import format_display_path
from ungarble.documents import Document, Formula, Macro, Table
from ungarble.documents.anchoring.alignment import remove_whitespace
from ungarble.findings import Span


@dataclass(frozen=True)
class LocatedText:
    """The text and location of a claim's excerpt in a document."""

    text: str
    span: Span  # in the text of ``source``
    source: str  # the file's key in ``Document.sources``
    line: int
    recorded: str  # the text that the claim was written for
    macros: Mapping[str, Macro] = field(default_factory=dict)

    @property
    def file(self) -> str:
        return format_display_path(self.source)

    @property
    def unchanged(self) -> bool:
        return remove_whitespace(self.text) == remove_whitespace(self.recorded)


class ConcatenatedText:
    """A document's sources as one ``text``; spans of ``formulas`` and ``tables`` index it."""

    def __init__(self, document: Document) -> None:
        self.document = document
        self.text = "\n".join(source.text for source in document.sources.values())
        self._starts: dict[str, int] = {}
        start = 0
        for name, source in document.sources.items():
            self._starts[name] = start
            start += len(source.text) + 1
        self.formulas = [self._shift_span(formula) for formula in document.formulas]
        self.tables = [self._shift_span(table) for table in document.tables]

    def find_overlapping_formulas(self, span: Span) -> list[Formula]:
        return [formula for formula in self.formulas if has_overlap(formula.span, span)]

    def trim_span(self, span: Span) -> Span:
        span_text = self.text[span.start : span.end]
        return Span(span.end - len(span_text.lstrip()), span.start + len(span_text.rstrip()))

    def get_text(self, span: Span) -> str:
        """Return the text at ``span``; for a complete formula, without comments or notebook
        escapes.
        """
        exact_matches = [
            f
            for f in self.find_overlapping_formulas(span)
            if self.trim_span(f.span) == self.trim_span(span)
        ]
        return exact_matches[0].text.strip() if exact_matches else self.text[span.start : span.end]

    def build_located_text(self, span: Span, recorded: str) -> LocatedText:
        name, shift = next((n, s) for n, s in reversed(self._starts.items()) if s <= span.start)
        local = Span(span.start - shift, span.end - shift)
        macros = next(
            (formula.macros for formula in self.find_overlapping_formulas(span)),
            self.document.macros,
        )
        line = self.document.get_line_number(local.start, name)
        text, raw_text = self.get_text(span), self.text[span.start : span.end]
        if text != raw_text and remove_whitespace(raw_text) == remove_whitespace(recorded):
            recorded = text  # it quotes markup that the scanner removes
        return LocatedText(text, local, name, line, recorded, macros)

    def _shift_span[Item: (Formula, Table)](self, item: Item) -> Item:
        shift = self._starts[item.file]
        return replace(item, span=Span(item.span.start + shift, item.span.end + shift))


def has_overlap(a: Span, b: Span) -> bool:
    return a.start < b.end and b.start < a.end
