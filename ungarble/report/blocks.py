"""The format-independent block model of a report."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

from ungarble.findings import Span
from ungarble.render import messages
from ungarble.render.typeset import layout
from ungarble.render.typeset.box_parser import LayoutNode, parse_layout

# Widths in ems.
PAGE_WIDTH = 45.0
LABEL_WIDTH = 6.5

Colour = Literal["wrong", "right", "doubt", "variant", "faint"]

_CHARACTER_WIDTHS = dict.fromkeys(" .,", 0.32) | dict.fromkeys("()", 0.42) | {"−": 0.85}
_MINUS = re.compile(r"(?<![\w.)\-])-(?=\.?\d)")
_MARKUP = re.compile(r"\$\$?([^$]+)\$\$?|``?([^`]+)``?")
_SUBSCRIPTED = re.compile(
    r"(?<![\w\\])((?:[A-Z][a-z]{0,2}|[a-zΑ-ω])(?:_[A-Za-z0-9Α-ω]{1,2}|∞)\*?)(?![A-Za-z0-9_]|\.\w)"
)


@dataclass(frozen=True)
class TextRun:
    """A run of text with uniform styling."""

    text: str
    colour: Colour | None = None
    bold: bool = False
    superscript: bool = False
    link: str | None = None  # a heading's anchor


@dataclass(frozen=True)
class SourceText:
    """Verbatim document text, with ``highlight_spans`` rendered in ``colour``."""

    text: str
    highlight_spans: Sequence[Span] = ()
    colour: Colour = "wrong"

    def split_segments(self) -> list[tuple[str, bool]]:
        """Split ``text`` at the span boundaries into (segment, is highlighted) pairs."""
        boundaries = sorted(
            {0, len(self.text), *(offset for span in self.highlight_spans for offset in span)}
        )
        return [
            (
                self.text[start:end],
                any(span.start <= start < span.end for span in self.highlight_spans),
            )
            for start, end in pairwise(boundaries)
        ]


@dataclass(frozen=True)
class MathInline:
    """A typeset formula: a sequence of statements, each of one or more lines."""

    statements: Sequence[Sequence[LayoutNode]]
    colour: Colour = "wrong"  # of the marked symbols
    display: bool = False
    fully_coloured: bool = False  # apply ``colour`` to every symbol


Inline = TextRun | SourceText | MathInline
Text = Sequence[Inline]


@dataclass(frozen=True)
class Heading:
    """Level 1 is a part, level 2 a section in it, and level 3 one finding."""

    level: int
    text: Text
    anchors: Sequence[str] = ()  # link targets
    annotation: Text = ()


@dataclass(frozen=True)
class Paragraph:
    text: Text
    small: bool = False
    keep_with_next: bool = False  # no page break before the following display


@dataclass(frozen=True)
class Display:
    """A displayed formula, with the paper's equation number as ``tag``."""

    formula: MathInline | SourceText
    tag: str = ""  # includes the case label, if any


@dataclass(frozen=True)
class SideBySide:
    """Two short labelled texts in adjacent columns."""

    sides: Sequence[tuple[str, Text]]


@dataclass(frozen=True)
class LabelledText:
    """Text or a formula with a hanging label in the margin."""

    label: TextRun
    text: Text


@dataclass(frozen=True)
class Table:
    header: Sequence[Text]
    rows: Sequence[Sequence[Text]]
    widths: Sequence[float]  # in ems of the table's font size
    alignment: str  # "l" or "r" for each column
    group_starts: frozenset[int] = frozenset()  # row indices
    column_groups: Sequence[tuple[Text, int]] = ()  # (heading, column count)
    dense: bool = False  # use a smaller font size
    unbreakable: bool = False  # never split between pages


@dataclass(frozen=True)
class Picture:
    number: int
    caption: Text
    pdf: bytes
    svg: bytes


@dataclass(frozen=True)
class Crop:
    """The image of a formula in the checked PDF."""

    number: int
    label: str
    png: bytes
    width: float  # in points


@dataclass(frozen=True)
class TableOfContents:
    """Marker for the end of the first page and the position of the table of contents."""


@dataclass(frozen=True)
class KeepTogether:
    """Blocks kept on one page if they fit. A table among them must be ``unbreakable``."""

    blocks: Sequence[Block]


Block = (
    Heading
    | Paragraph
    | Display
    | SideBySide
    | LabelledText
    | Table
    | Picture
    | Crop
    | TableOfContents
    | KeepTogether
)


@dataclass(frozen=True)
class Report:
    name: str  # stem of the output files
    title: str
    citation: str
    fingerprint: str
    blocks: Sequence[Block]


def flatten_blocks(blocks: Iterable[Block]) -> Iterator[Block]:
    """Yield ``blocks`` with each ``KeepTogether`` expanded, for output without page breaks."""
    for block in blocks:
        yield from block.blocks if isinstance(block, KeepTogether) else [block]


def typeset_math(
    latex: str, available_width: float = PAGE_WIDTH / 2, *, display: bool = False
) -> MathInline | SourceText:
    """Typeset ``latex`` in lines of ``available_width`` ems, or return it verbatim if invalid."""
    return fit_formula(parse_layout(latex), available_width, display=display) or SourceText(latex)


def fit_formula(
    node: LayoutNode | None,
    available_width: float,
    colour: Colour = "wrong",
    *,
    display: bool = True,
) -> MathInline | None:
    """Lay out ``node`` in lines of ``available_width`` ems; return None if it cannot fit."""
    statements = node and layout.layout_formula(node, available_width)
    return MathInline(statements, colour, display) if statements else None


def parse_prose(text: str) -> list[Inline]:
    """Parse ``text`` with ``$...$`` formulas and backquoted code into inline elements."""
    result: list[Inline] = []
    text, position = " ".join(text.split()), 0
    for markup in _MARKUP.finditer(text):
        result += _parse_unmarked_text(text[position : markup.start()])
        result.append(typeset_math(markup[1]) if markup[1] else SourceText(markup[2]))
        position = markup.end()
    return [
        item for item in [*result, *_parse_unmarked_text(text[position:])] if item != TextRun("")
    ]


def _parse_unmarked_text(text: str) -> Iterator[Inline]:
    """Yield inline elements for ``text``, typesetting names such as I_C and Eff∞ with
    subscripts.
    """
    for index, part in enumerate(_SUBSCRIPTED.split(text)):
        if index % 2 == 0:
            yield TextRun(_MINUS.sub("−", re.sub(r'"([^"]*)"', r"“\1”", part)))
        else:
            base, script = re.split("_|(?=∞)", part.rstrip("*"), maxsplit=1)
            base = base if len(base) == 1 else rf"\mathrm{{{base}}}"
            yield typeset_math(f"{base}_{{{script}}}" + "^*" * part.endswith("*"))


def parse_paragraphs(text: str) -> list[Paragraph]:
    """Parse ``text`` into paragraphs, splitting at blank lines."""
    return [Paragraph(parse_prose(part)) for part in re.split(r"\n\s*\n", text) if part.strip()]


def parse_label(text: str) -> list[Inline]:
    """Parse the name or key ``text``, which may be prose, such as "model", or undelimited LaTeX."""
    if "$" in text or not re.search(r"[\\_^]|^[A-Za-z](?: *=|$)|^\w+\[\w+\]$", text):
        return parse_prose(text)
    return [typeset_math(re.sub(r"^[A-Za-z]{2,}(?=[\[_])", r"\\mathrm{\g<0>}", text))]


def format_assignments(
    point: Mapping[str, str], option_labels: messages.OptionLabels
) -> list[Inline]:
    """Format the variable values in ``point``, then its choices, whose names are in ``\\text``."""
    values: list[Text] = []
    cases: list[Text] = []
    for name, value in point.items():
        if choice := re.fullmatch(r"\\text\{(.*)\}", name):
            cases.append(parse_prose(messages.format_case_label(choice[1], value, option_labels)))
        else:
            values.append([*parse_label(name), TextRun(" = "), *format_number(value)])
    return join_texts([*values, *cases])


def format_sentence(text: str) -> str:
    """Return ``text`` with an initial capital and final punctuation."""
    text = text.strip()
    start = text[:1].upper() if re.match(r"[a-z]{2}|a ", text) else text[:1]
    return start + text[1:] + "." * (not text.endswith((".", "?", "!")))


def join_texts(texts: Iterable[Text], separator: str = ", ") -> list[Inline]:
    """Concatenate ``texts`` with ``separator`` between them."""
    return [item for text in texts for item in (TextRun(separator), *text)][1:]


def estimate_text_width(text: Text) -> float:
    """Estimate the width of ``text`` on one line, in ems."""
    return sum(
        sum(layout.estimate_width(line) for lines in item.statements for line in lines)
        if isinstance(item, MathInline)
        else sum(_CHARACTER_WIDTHS.get(character, 0.55) for character in item.text)
        for item in text
    )


def format_number(text: str, colour: Colour | None = None, *, bold: bool = False) -> list[Inline]:
    """Format the number ``text`` with Unicode minus signs and a superscript exponent."""
    if "\\" in text and isinstance(formula := typeset_math(text, LABEL_WIDTH), MathInline):
        return [formula]
    if power := re.fullmatch(r"(-?[\d.]+)e\+?(-?)0*(\d+)", text):
        exponent = TextRun("−" * bool(power[2]) + power[3], colour, bold, superscript=True)
        return [*format_number(f"{power[1]}×10", colour, bold=bold), exponent]
    return [TextRun(_MINUS.sub("−", text), colour, bold)]
