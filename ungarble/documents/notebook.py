"""Extraction of Jupyter Markdown cells, with a source map into the notebook's JSON text."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import PurePath

from ungarble.documents.source_map import Source, TextSegment, merge_character_spans
from ungarble.errors import InputError
from ungarble.findings import Edit, Span

_JSON_TOKEN = re.compile(r'"(?:[^"\\]++|\\.)*+"|[\[\]{}:]')
_CHARACTER = re.compile(
    r'(?P<separator>"\s*,\s*")|\\u[dD][89abAB]..\\u[dD][c-fC-F]..|\\u....|\\.|.', re.DOTALL
)
_MAGIC = re.compile(r"%%(?:latex|markdown)\b")


def extract_segments(source: Source) -> Iterator[TextSegment]:
    """Yield the Markdown cells and the ``%%latex`` or ``%%markdown`` code cells of ``source``."""
    try:
        notebook = json.loads(source.text.removeprefix("\ufeff"))
    except json.JSONDecodeError as error:
        raise InputError(f"{source.name}:{error.lineno}: not a notebook: {error.msg}") from None
    except RecursionError:
        raise InputError(f"{source.name}: not a notebook: its JSON is nested too deep") from None
    cells = notebook.get("cells") if isinstance(notebook, dict) else None
    if not isinstance(cells, list) or not all(isinstance(cell, dict) for cell in cells):
        raise InputError(f"{source.name}: not a notebook of format 4: it has no list of cells")
    for index, span in _find_cell_sources(source.text):
        cell = cells[index]
        parts = [cell["source"]] if isinstance(cell["source"], str) else cell["source"]
        if not isinstance(parts, list) or not all(isinstance(part, str) for part in parts):
            raise InputError(f"{source.name}: the source of cell {index + 1} is not text")
        text = "".join(parts)
        if text and (cell.get("cell_type") == "markdown" or _MAGIC.match(text)):
            yield TextSegment(source, text, _compute_character_spans(source.text, span))


def _find_cell_sources(text: str) -> Iterator[tuple[int, Span]]:
    """Yield each cell's index and the span of its source, excluding the outermost quotes."""
    keys: list[str | None] = []  # the current key at each depth
    index, last_key = -1, ""
    span: Span | None = None
    tokens = list(_JSON_TOKEN.finditer(text))
    for token, next_token in zip(tokens, [*tokens[1:], None], strict=True):
        if token[0] in ("[", "{"):
            index += keys == ["cells", None]
            keys.append(None)
        elif token[0] in ("]", "}"):
            keys.pop()
            if span and len(keys) == 2:
                yield index, span
                span = None
        elif token[0] == ":":
            keys[-1] = json.loads(last_key)
        elif next_token and next_token[0] == ":":
            last_key = token[0]
        elif keys[:3] == ["cells", None, "source"]:
            span = Span(span.start if span else token.start() + 1, token.end() - 1)


def _compute_character_spans(text: str, span: Span) -> list[Span]:
    return [
        Span(*match.span()) for match in _CHARACTER.finditer(text, *span) if not match["separator"]
    ]


def map_edit_to_file(file: str, text: str, span: Span, edit: Edit) -> Edit:
    """Convert ``edit`` from formula or cell offsets to offsets in ``file``.

    ``text`` is the file's text, and ``span`` locates the formula or cell in it. In a notebook the
    replacement is JSON-escaped, so the rest of the file is unchanged.
    """
    if PurePath(file).suffix.lower() != ".ipynb":
        return replace(edit, span=Span(span.start + edit.span.start, span.start + edit.span.end))
    return replace(
        edit,
        span=merge_character_spans(_compute_character_spans(text, span) or [span], *edit.span),
        replacement=json.dumps(edit.replacement, ensure_ascii=False)[1:-1],
    )


def is_edit_applicable(file: str, text: str, span: Span, printed: str, edit: Edit) -> bool:
    """Return whether ``edit`` changes only characters that ``printed`` and the file share.

    They differ at decoded entities, masked comments and the delimiters inside a split formula.
    """
    original = text[span.start : span.end]
    if PurePath(file).suffix.lower() == ".ipynb":
        spans = _compute_character_spans(text, span)
        original = "".join(json.loads(f'"{text[start:end]}"') for start, end in spans)
    start, end = edit.span
    if start < end:
        return original[start:end] == printed[start:end]
    return any(original[i : i + 1] == printed[i : i + 1] for i in (start - 1, start))
