"""Source text in a numbered gutter, with spans underlined."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from rich.cells import cell_len
from rich.text import Text

from ungarble.findings import Span
from ungarble.render.messages import escape_unprintable

GUTTER_WIDTH = 5
MAX_ROWS = 8


@dataclass
class _Row:
    """The part of one source line that fits the terminal width."""

    line: int  # offset from the excerpt's first line
    is_continuation: bool = False
    segments: list[tuple[str, bool]] = field(default_factory=list)  # (display text, is marked)

    @property
    def marked(self) -> bool:
        return any(marked for _, marked in self.segments)


def render_excerpt(
    text: str,
    spans: Sequence[Span],
    *,
    first_line: int | None,
    width: int,
    sign: str = "|",
    style: str = "bold red",
    only_marked: bool = False,
) -> Iterator[Text]:
    """Yield the rows of ``text`` with carets under ``spans``; if it is long, only nearby rows."""
    rows = _wrap_rows(text, spans, max(width - GUTTER_WIDTH - 6, 20))
    visible_indices = _select_rows(rows, only_marked)
    for previous, index in zip([-1, *visible_indices], visible_indices, strict=False):
        has_skipped_rows = index > previous + 1
        if has_skipped_rows and not only_marked:
            yield _render_gutter("...", sign)
        row = rows[index]
        unnumbered = first_line is None or (row.is_continuation and not has_skipped_rows)
        line = _render_gutter("" if unnumbered else str((first_line or 0) + row.line), sign)
        for segment, marked in row.segments:
            line.append(segment, style if marked else None)
        is_truncated = (
            index + 1 not in visible_indices
            and rows[index + 1 :]
            and rows[index + 1].is_continuation
        )
        yield line.append("...", "blue") if is_truncated and only_marked else line
        if row.marked:
            carets = "".join(
                ("^" if is_marked else " ") * cell_len(segment)
                for segment, is_marked in row.segments
            )
            yield _render_gutter("", "|").append(carets.rstrip(), style)
    if visible_indices[-1] < len(rows) - 1 and not only_marked:
        yield _render_gutter("...", sign)


def _render_gutter(number: str, sign: str) -> Text:
    return Text.assemble((f"{number:>{GUTTER_WIDTH}} {sign} ", "blue"))


def _wrap_rows(text: str, spans: Sequence[Span], width: int) -> list[_Row]:
    # An empty span (an insertion point) marks the character after it.
    marked = {offset for start, end in spans for offset in range(start, max(end, start + 1))}
    empty_span_offsets = {start for start, end in spans if start == end}
    rows, used_width = [_Row(0)], 0
    for offset, character in enumerate(text + "\n"):
        if character in "\r\n":
            if offset in empty_span_offsets:
                rows[-1].segments.append((" ", True))
            if character == "\n" or text[offset + 1 : offset + 2] not in ("\n", ""):
                rows.append(_Row(rows[-1].line + 1))
                used_width = 0
            continue
        display_text = escape_unprintable(character)
        if used_width + cell_len(display_text) > width:
            carried = _pop_last_word(rows[-1].segments)
            rows.append(_Row(rows[-1].line, is_continuation=True, segments=carried))
            used_width = sum(cell_len(segment) for segment, _ in carried)
        rows[-1].segments.append((display_text, offset in marked))
        used_width += cell_len(display_text)
    return rows[:-1]


def _pop_last_word(segments: list[tuple[str, bool]]) -> list[tuple[str, bool]]:
    """Remove and return the ``segments`` after the last space, if it is in the second half."""
    spaces = [index for index, (segment, _) in enumerate(segments) if segment == " "]
    split_index = spaces[-1] + 1 if spaces and 2 * spaces[-1] > len(segments) else len(segments)
    segments[:], carried = segments[:split_index], segments[split_index:]
    return carried


def _select_rows(rows: Sequence[_Row], only_marked: bool) -> list[int]:
    marked = [index for index, row in enumerate(rows) if row.marked]
    if only_marked and marked:
        lines = {rows[index].line for index in marked}
        full_line_indices = [index for index, row in enumerate(rows) if row.line in lines]
        return full_line_indices if len(full_line_indices) <= len(lines) + 1 else marked[:MAX_ROWS]
    anchors = marked[:MAX_ROWS] or [0]
    nearest = sorted(range(len(rows)), key=lambda index: min(abs(index - a) for a in anchors))
    return sorted(nearest[:MAX_ROWS])
