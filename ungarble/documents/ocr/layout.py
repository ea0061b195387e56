"""Segmentation of a normalized page into prose lines, displays and figures, in reading order."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from itertools import groupby

import numpy as np

from ungarble.documents.ocr.page_image import EM, Mask, Rectangle
from ungarble.documents.ocr.tesseract import Word

_MIN_WORD_CONFIDENCE = 60
_MAX_ROW_HEIGHT = 12 * EM  # taller connected ink is a figure
_MAX_DISPLAY_GAP = 1.1 * EM
_WORD = re.compile(
    r"[(\"“‘]?(?:(?=[a-zA-Z-]*[aeiouyAEIOU])[A-Za-z][a-z]{2,}(?:[-’'][A-Za-z]+)*"
    r"|(?i:an|as|at|be|by|if|in|is|it|of|on|or|so|to|we))[)\"”’.,:;?!]*"
)
_FUNCTION_NAME = re.compile(
    r"\W*(?:(?:ar|arc)?(?:sin|cos|tan|cot|sec|csc)h?|exp|log|lim|max|min|sup|inf|det|erfc?|var|cov"
    r"|arg|mod|In)[a-z]?\W*"
)
_EQUATION_NUMBER = re.compile(r"\(((?:[A-Z]\.?)?\d+(?:\.\d+)*[a-z]?)\)")
_HEADING = re.compile(r"\d{1,2}(?:\.\d{1,2})* [A-Z][a-z]+(?: [A-Za-z’'-]+){0,6}")
_RELATION = re.compile(r"[=<>€≤≥]")


class BlockKind(Enum):
    PROSE = auto()
    DISPLAY = auto()
    HEADING = auto()
    FIGURE = auto()


@dataclass(frozen=True)
class InlineFormula:
    """A run of a prose line that contains a relation. The formula model reads it."""

    bounds: Rectangle


@dataclass
class Block:
    """A line of prose, a numbered heading, a display with all its rows, or a figure."""

    kind: BlockKind
    bounds: Rectangle
    column: Rectangle
    items: list[Word | InlineFormula] = field(default_factory=list)
    numbers: list[tuple[str, Rectangle]] = field(default_factory=list)  # equation numbers


def segment_page(ink: Mask, recognize_words: Callable[[Rectangle], list[Word]]) -> list[Block]:
    """Return the blocks of ``ink``. ``recognize_words`` gives the words of one column."""
    blocks = []
    for column in find_columns(ink):
        words = recognize_words(column)
        rows = [_classify_row(row, column, words) for row in _find_rows(ink, column)]
        for row in rows:
            if row.kind is BlockKind.DISPLAY:
                row.numbers += _find_equation_numbers(ink, row, recognize_words)
        blocks += _merge_display_rows(rows)
    for block in blocks:
        if block.kind is BlockKind.PROSE:
            words = [item for item in block.items if isinstance(item, Word)]
            block.items = list(_group_inline_formulas(ink, words, block.bounds))
    return blocks


def _find_runs(profile: Mask, min_gap: float) -> list[tuple[int, int]]:
    """Return the half-open runs of ``profile``, joined across gaps shorter than ``min_gap``."""
    indices = np.flatnonzero(profile)
    groups = np.split(indices, np.flatnonzero(np.diff(indices) > min_gap) + 1)
    return [(int(group[0]), int(group[-1]) + 1) for group in groups if group.size]


def _trim_rectangle(ink: Mask, area: Rectangle) -> Rectangle | None:
    """Return the bounds of the ink inside ``area``, or None if there is none."""
    xs, ys = (np.flatnonzero(ink[area.slices].any(axis)).tolist() for axis in (0, 1))
    if not xs:
        return None
    left, top = area.left, area.top
    return Rectangle(left + xs[0], top + ys[0], left + xs[-1] + 1, top + ys[-1] + 1)


def _find_rows(ink: Mask, area: Rectangle) -> list[Rectangle]:
    runs = _find_runs(ink[area.slices].any(1), 1)
    rows = (area._replace(top=area.top + top, bottom=area.top + bottom) for top, bottom in runs)
    return [trimmed for row in rows if (trimmed := _trim_rectangle(ink, row))]


def find_columns(ink: Mask) -> list[Rectangle]:
    """Return the page's text areas in reading order: full-width ones, and pairs of columns."""
    page = _trim_rectangle(ink, Rectangle(0, 0, ink.shape[1], ink.shape[0]))
    if page is None:
        return []
    if page.width < 24 * EM:
        return [page]
    rows = _find_rows(ink, page)
    profiles = np.array([ink[row.top : row.bottom].any(0) for row in rows])
    margin = EM // 4
    candidates = range(page.left + page.width * 9 // 20, page.right - page.width * 9 // 20, 2)
    heights = np.array([row.height for row in rows])
    gutter = min(candidates, key=lambda x: heights @ profiles[:, x - margin : x + margin].any(1))
    is_crossing = profiles[:, gutter - margin : gutter + margin].any(1)
    areas: list[Rectangle] = []
    was_split = True
    for crosses, indices in groupby(range(len(rows)), is_crossing.__getitem__):
        section = Rectangle.merge(*(rows[index] for index in indices))
        section = section._replace(left=page.left, right=page.right)
        halves = section._replace(right=gutter), section._replace(left=gutter)
        is_split = not crosses and _has_justified_text(ink, halves[0])
        if is_split:
            areas += [area for half in halves if (area := _trim_rectangle(ink, half))]
        else:
            areas.append(section if was_split else areas.pop().merge(section))
        was_split = is_split
    return areas


def _has_justified_text(ink: Mask, area: Rectangle) -> bool:
    """Return whether several rows fill the width of ``area``, as those of a text column do."""
    return sum(row.width > area.width - 3 * EM for row in _find_rows(ink, area)) >= 3


def is_prose_word(word: Word) -> bool:
    """Return whether ``word`` is natural language, and not Tesseract's reading of symbols."""
    is_word = _WORD.fullmatch(word.text) and not _FUNCTION_NAME.fullmatch(word.text)
    return bool(is_word) and word.confidence >= _MIN_WORD_CONFIDENCE


def _classify_row(row: Rectangle, column: Rectangle, words: Sequence[Word]) -> Block:
    words = [w for w in words if row.top <= (w.bounds.top + w.bounds.bottom) / 2 < row.bottom]
    prose_words = [word for word in words if is_prose_word(word)]
    coverage = sum(word.bounds.width for word in prose_words) / row.width
    # An indented line that is not centered starts a paragraph or a list item.
    indent, right_indent = row.left - column.left, column.right - row.right
    is_flush = indent < 2.6 * EM and (len(prose_words) > 1 or indent < right_indent - EM)
    starts_with_word = bool(words) and is_prose_word(words[0]) and indent < 2.6 * EM
    if coverage > 0.55 or starts_with_word or (prose_words and is_flush):
        is_heading = _HEADING.fullmatch(" ".join(word.text for word in words)) and indent < EM
        return Block(BlockKind.HEADING if is_heading else BlockKind.PROSE, row, column, [*words])
    if row.height > _MAX_ROW_HEIGHT:
        return Block(BlockKind.FIGURE, row, column)
    return Block(BlockKind.DISPLAY, row, column, list(words))


def _find_equation_numbers(
    ink: Mask, block: Block, recognize_words: Callable[[Rectangle], list[Word]]
) -> Iterator[tuple[str, Rectangle]]:
    """Yield the number at either margin of the display row ``block``, with its bounds."""
    row, column = block.bounds, block.column
    clusters = _find_runs(ink[row.slices].any(0), 0.9 * EM)
    for start, end in sorted({clusters[0], clusters[-1]}):
        bounds = row._replace(left=row.left + start, right=row.left + end)
        is_marginal = min(bounds.left - column.left, column.right - bounds.right) < 2 * EM
        if not is_marginal or not EM / 2 < bounds.width < 4 * EM:
            continue
        # Beside a fraction or a sum, Tesseract misses the number, so it is read on its own.
        text = "".join(word.text for word in recognize_words(bounds))
        if number := _EQUATION_NUMBER.fullmatch(text):
            yield number[1], bounds


def _merge_display_rows(rows: Sequence[Block]) -> list[Block]:
    """Join the rows of each display: numerators, rules, limits and the steps of a chain."""
    blocks: list[Block] = []
    for row in rows:
        if blocks and _continues_display(blocks[-1], row):
            last = blocks[-1]
            last.kind, last.bounds = BlockKind.DISPLAY, last.bounds.merge(row.bounds)
            last.items += row.items
            last.numbers += row.numbers
        else:
            blocks.append(row)
    for block in blocks:
        # A page number, a rule or a stray mark is no formula.
        bounds = block.bounds
        if block.kind is BlockKind.DISPLAY and (bounds.width < 1.7 * EM or bounds.height < EM / 3):
            block.kind = BlockKind.PROSE
    return [block for block in blocks if block.items or block.kind is not BlockKind.PROSE]


def _continues_display(last: Block, row: Block) -> bool:
    gap = row.bounds.top - last.bounds.bottom
    if last.kind is row.kind is BlockKind.DISPLAY:
        # A flush-left row above a display is the last line of a paragraph.
        is_paragraph_end = last.bounds.left - last.column.left < EM / 4 and (
            last.bounds.right < row.bounds.left
        )
        return gap < _MAX_DISPLAY_GAP and not is_paragraph_end
    # A numerator or a limit that consists of letters resembles a word.
    kinds = {last.kind, row.kind}
    prose = last if last.kind is BlockKind.PROSE else row
    is_indented = prose.bounds.left - prose.column.left > 2.6 * EM
    return kinds == {BlockKind.PROSE, BlockKind.DISPLAY} and is_indented and gap < 0.4 * EM


def _group_inline_formulas(
    ink: Mask, words: Sequence[Word], row: Rectangle
) -> Iterator[Word | InlineFormula]:
    """Yield ``words``, with each run of symbols that has a relation as one InlineFormula."""
    left = row.left
    groups = [(key, list(group)) for key, group in groupby(words, is_prose_word)]
    for index, (is_prose, group) in enumerate(groups):
        right = groups[index + 1][1][0].bounds.left - 3 if index + 1 < len(groups) else row.right
        has_relation = not is_prose and any(_RELATION.search(word.text) for word in group)
        bounds = has_relation and _trim_rectangle(ink, row._replace(left=left, right=right))
        yield from [InlineFormula(bounds)] if bounds else group
        left = group[-1].bounds.right + 3
