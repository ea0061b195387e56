"""Rendering of a report as one self-contained HTML page without scripts."""

import re
from base64 import b64encode
from collections.abc import Sequence
from html import escape
from importlib.resources import files
from unicodedata import normalize

from ungarble.render.messages import escape_unprintable
from ungarble.render.typeset.mathml import render_mathml
from ungarble.report.blocks import (
    Block,
    Crop,
    Display,
    Heading,
    Inline,
    KeepTogether,
    LabelledText,
    MathInline,
    Paragraph,
    Picture,
    Report,
    SideBySide,
    SourceText,
    Table,
    TableOfContents,
    Text,
    TextRun,
    flatten_blocks,
)

_CONTENT_SECURITY_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"


def render_page(report: Report) -> str:
    """Render ``report`` as a complete HTML document."""
    return f"""<!DOCTYPE html>
<!-- Written by ungarble. Findings: {report.fingerprint} -->
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{_CONTENT_SECURITY_POLICY}">
<title>{_escape_text(report.title)}</title>
{_load_stylesheet()}
</head>
<body class="ungarble">
<h1>{_escape_text(report.title)}</h1>
<p>A check of the formulas by computation<br>{_escape_text(report.citation)}</p>
{_render_blocks(report.blocks)}
</body>
</html>
"""


def render_fragment(blocks: Sequence[Block]) -> str:
    """Render ``blocks`` as an embeddable HTML fragment that MathJax does not process."""
    return (
        f'{_load_stylesheet()}<div class="ungarble tex2jax_ignore '
        f'mathjax_ignore">{_render_blocks(blocks)}</div>'
    )


def _load_stylesheet() -> str:
    rules = (files(__package__) / "templates" / "style.css").read_text(encoding="utf-8")
    return f"<style>\n{rules}</style>"


def _render_blocks(blocks: Sequence[Block]) -> str:
    return "\n".join(_render_block(block, blocks) for block in blocks)


def _render_block(block: Block, blocks: Sequence[Block]) -> str:
    match block:
        case Heading(level, text, anchors, annotation):
            target = "".join(f'<a id="{anchor}"></a>' for anchor in anchors)
            title = f"<span>{target}{_render_text(text)}</span>{_render_small_text(annotation)}"
            return f"<h{level + 1}>{title}</h{level + 1}>"
        case Paragraph(text, small):
            return f"<p>{_render_small_text(text) if small else _render_text(text)}</p>"
        case Display(formula, tag):
            number = f'<span class="tag">{_escape_text(tag)}</span>' if tag else ""
            return f'<div class="display">{_render_inline(formula)}{number}</div>'
        case LabelledText(label, text):
            return (
                f'<div class="labelled">{_render_small_text([label])}<div>'
                f"{_render_text(text)}</div></div>"
            )
        case SideBySide(sides):
            halves = [LabelledText(TextRun(label), text) for label, text in sides]
            return f'<div class="pair">{_render_blocks(halves)}</div>'
        case Table():
            return _render_table(block)
        case Picture(number, caption, _, svg):
            data = f"data:image/svg+xml;base64,{b64encode(svg).decode()}"
            return (
                f'<figure><img alt="Figure {number}" src="{data}">'
                f"<figcaption><b>Figure {number}.</b> {_render_text(caption)}</figcaption></figure>"
            )
        case Crop(_, label, png, width):
            data = f"data:image/png;base64,{b64encode(png).decode()}"
            return (
                f'<div class="labelled crop">{_render_small_text([TextRun(label)])}<img alt="The '
                f'printed formula" style="width: {width / 10:.1f}em" src="{data}"></div>'
            )
        case KeepTogether(parts):
            return _render_blocks(parts)
        case TableOfContents():
            links = (
                f'<a class="level{part.level}" href="#{part.anchors[0]}">'
                f"{_render_text(part.text)}</a>"
                for part in flatten_blocks(blocks)
                if isinstance(part, Heading) and part.anchors and part.level < 3
            )
            return f"<nav><h2>Contents</h2>{''.join(links)}</nav>"


def _render_table(table: Table) -> str:
    def render_cells(tag: str, texts: Sequence[Text]) -> str:
        starts = (f'<{tag} class="r">' if side == "r" else f"<{tag}>" for side in table.alignment)
        return "".join(
            f"{s}{_render_text(text)}</{tag}>" for s, text in zip(starts, texts, strict=True)
        )

    rows = "\n".join(
        ('<tr class="gap">' if index in table.group_starts else "<tr>")
        + render_cells("td", texts)
        + "</tr>"
        for index, texts in enumerate(table.rows)
    )
    spans = "".join(
        f'<th colspan="{count}">{_render_text(text)}</th>' for text, count in table.column_groups
    )
    head = (
        f"<thead>{spans and f'<tr>{spans}</tr>'}<tr>{render_cells('th', table.header)}</tr></thead>"
    )
    return f'<div class="wide"><table>{head}<tbody>\n{rows}</tbody></table></div>'


def _render_small_text(text: Text) -> str:
    return f"<small>{_render_text(text)}</small>" if text else ""


def _render_text(text: Text) -> str:
    return "".join(map(_render_inline, text))


def _render_inline(item: Inline) -> str:
    match item:
        case TextRun():
            return _render_text_run(item)
        case SourceText():
            segments = (
                f'<span class="{item.colour}">{_escape_text(segment)}</span>'
                if is_highlighted
                else _escape_text(segment)
                for segment, is_highlighted in item.split_segments()
            )
            return f"<code>{''.join(segments)}</code>"
        case MathInline(display=False):
            return " ".join(
                render_mathml(line, item.colour) for lines in item.statements for line in lines
            )
    rendered_lines = (
        f'<span class="line{" more" * bool(index)}">'
        f"{render_mathml(line, item.colour, display=True)}</span>"
        for lines in item.statements
        for index, line in enumerate(lines)
    )
    classes = f"lines {item.colour}" if item.fully_coloured else "lines"
    return f'<span class="{classes}">{"".join(rendered_lines)}</span>'


def _render_text_run(text_run: TextRun) -> str:
    # Few fonts have Unicode subscripts, and the fallback glyphs are illegible.
    text = re.sub(
        "[₀-₎ₐ-ₜᵢ-ᵥⱼ]+",
        lambda match: f"<sub>{normalize('NFKC', match[0])}</sub>",
        _escape_text(text_run.text),
    )
    if text_run.bold:
        text = f"<b>{text}</b>"
    if text_run.superscript:
        text = f"<sup>{text}</sup>"
    if text_run.colour:
        text = f'<span class="{text_run.colour}">{text}</span>'
    return f'<a href="#{text_run.link}">{text}</a>' if text_run.link else text


def _escape_text(text: str) -> str:
    return escape(escape_unprintable(text))
