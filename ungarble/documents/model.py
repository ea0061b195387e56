"""The data model of a document, its formulas and its tables."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

from ungarble.documents.scanned_formula import ScannedFormula
from ungarble.documents.scopes import DocumentScope
from ungarble.documents.source_map import Source
from ungarble.findings import Box, Finding, Span
from ungarble.reader.macro_definitions import Macro


@dataclass(frozen=True, kw_only=True)
class Formula:
    """The content of a pair of math delimiters or of a math environment."""

    text: str  # comments and quote markers masked; notebook JSON escapes decoded
    span: Span  # in the text of ``file``
    file: str
    line: int
    page: int | None = None
    box: Box | None = None
    scan: ScannedFormula | None = None  # if it was recognized from an image
    display: bool
    environment: str | None = None  # without its star
    label: str | None = None  # the first number, as "(1.2)", or else the first \label's key
    labels: tuple[tuple[int, str], ...] = ()  # (row end offset in ``text``, label)
    before: str = ""  # preceding prose, including inline formulas
    after: str = ""
    preceding_text: str = ""  # since the previous formula, with line breaks
    section: int = 0  # number of preceding headings
    scope_path: tuple[DocumentScope, ...] = ()  # outermost first
    is_ignored: bool = False
    macros: Mapping[str, Macro] = field(default_factory=dict, repr=False, hash=False)

    def get_label_at(self, offset: int) -> str | None:
        """Return the label of the row that contains ``offset``, or of the next labelled row."""
        return next((label for end, label in self.labels if offset <= end), None)


@dataclass(frozen=True)
class TableCell:
    """A cell's stripped text and its span in the file."""

    text: str
    span: Span


@dataclass(frozen=True, kw_only=True)
class Table:
    """Rows of cells, including headers. A merged cell is repeated at each position it spans."""

    rows: tuple[tuple[TableCell, ...], ...]
    style: Literal["pipe", "html", "tabular", "tabs", "spaces"]
    span: Span
    file: str
    line: int
    label: str | None = None  # such as "Table 1"
    key: str | None = None  # of its \label
    caption: str | None = None


@dataclass(frozen=True, kw_only=True)
class Document:
    """A parsed file, including its input files."""

    name: str
    sources: Mapping[str, Source] = field(repr=False)  # by name, this file first
    formulas: tuple[Formula, ...]
    tables: tuple[Table, ...]
    macros: Mapping[str, Macro]  # as defined at the end of the document
    omissions: tuple[str, ...] = ()  # one message for each part that could not be read

    @cached_property
    def text(self) -> str:
        """The unmodified text of the main file."""
        return self.sources[self.name].text

    @property
    def writable_texts(self) -> dict[str, str]:
        """The text of each file that ``--fix`` may change, by name."""
        return {name: file.text for name, file in self.sources.items() if not file.conversion}

    def attach_page(self, finding: Finding) -> Finding:
        """Return ``finding`` with the page and box of its span, if this document has pages."""
        if finding.span is None:
            return finding
        page, box = self.sources[self.name].locate_span(finding.span)
        return replace(finding, page=page, box=box)

    def get_line_number(self, offset: int, file: str | None = None) -> int:
        """Return the 1-based line number of ``offset`` in ``file`` (default: the main file)."""
        return self.sources[file or self.name].get_line_number(offset)
