"""Rendering of a report as LaTeX, for any engine and a basic TeX installation."""

from dataclasses import replace
from importlib.resources import files

from ungarble.render.typeset import layout, tex
from ungarble.render.typeset.box_parser import LayoutNode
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

# In ems. A narrower formula is emitted as ordinary inline math, which TeX may break.
_MAX_UNSCALED_WIDTH = 5
_MAX_CROP_WIDTH = 380  # points
_NEXT_LINE = "\\\\*[2pt]\n"


def render_document(report: Report) -> str:
    """Render ``report`` as a .tex file that includes the files from ``collect_figure_files``."""
    preamble = (files(__package__) / "templates" / "preamble.tex").read_text(encoding="utf-8")
    opening = (
        rf"{{\raggedright{{\LARGE\bfseries {tex.escape_text(report.title)}\par}}\smallskip"
        rf"{{\large A check of the formulas by computation\par}}"
        rf"{{{tex.escape_text(report.citation)}\par}}}}"
    )
    parts = [_render_block(block, report) for block in report.blocks]
    end = report.blocks.index(TableOfContents()) if TableOfContents() in report.blocks else 0
    front_page = "\n\n".join([opening, *parts[:end]])
    parts = [
        f"% Written by ungarble. Findings: {report.fingerprint}\n{preamble}",
        r"\begin{document}",
        f"\\begin{{onepage}}\n{front_page}\n\\end{{onepage}}" if end else front_page,
        *parts[end:],
        "\\end{document}\n",
    ]
    return "\n\n".join(parts)


def collect_figure_files(report: Report) -> dict[str, bytes]:
    """Return the figures and crops of ``report``, keyed by path relative to the .tex file."""
    return {
        _get_figure_path(block, report): block.png if isinstance(block, Crop) else block.pdf
        for block in flatten_blocks(report.blocks)
        if isinstance(block, Picture | Crop)
    }


def _get_figure_path(picture: Picture | Crop, report: Report) -> str:
    if isinstance(picture, Crop):
        return f"figures/{report.name}-crop-{picture.number}.png"
    return f"figures/{report.name}-{picture.number}.pdf"


def _render_block(block: Block, report: Report) -> str:
    match block:
        case Heading():
            return _render_heading(block)
        case Paragraph(text, small, keep_with_next):
            body_text = rf"{{\small {_render_text(text)}\par}}" if small else _render_text(text)
            return rf"\leadin{{{body_text}}}" if keep_with_next else body_text
        case Display():
            return _render_display(block)
        case KeepTogether(parts):
            body = "\n\n".join(_render_block(part, report) for part in parts)
            return f"\\begin{{together}}\n{body}\n\\end{{together}}"
        case LabelledText(label, text):
            return (
                f"\\begin{{labelled}}{{{_render_inline(label)}}}\n"
                f"{_render_text(text)}\n\\end{{labelled}}"
            )
        case SideBySide(sides):
            return "%\n".join(
                rf"\begin{{minipage}}[t]{{.5\linewidth}}\makebox[6.5em][l]{{\small {label}}}"
                rf"\parbox[t]{{\dimexpr\linewidth-6.6em}}{{\raggedright "
                rf"{_render_text(text)}\strut}}"
                r"\end{minipage}"
                for label, text in sides
            )
        case Table():
            return _render_table(block)
        case Picture(number, caption):
            size = r"width=\linewidth"
            return (
                "\\begin{figure}[!htbp]\n"
                f"\\centerline{{\\includegraphics["
                f"{size}]{{{_get_figure_path(block, report)}}}}}\\smallskip\n"
                f"{{\\small\\textbf{{Figure {number}.}} {_render_text(caption)}\\par}}\n"
                r"\end{figure}"
            )
        case Crop():
            return _render_crop(block, report)
        case TableOfContents():
            return r"\contents"


def _render_crop(crop: Crop, report: Report) -> str:
    width = r"\linewidth" if crop.width > _MAX_CROP_WIDTH else f"{crop.width:.1f}pt"
    image = rf"\includegraphics[width={width}]{{{_get_figure_path(crop, report)}}}"
    return (
        f"\\begin{{labelled}}{{{crop.label}}}\n$\\vcenter{{\\hbox{{{image}}}}}$\n\\end{{labelled}}"
    )


def _render_display(display: Display) -> str:
    """Render ``display`` with its tag beside the formula, not the subexpression definitions."""
    formula, tag = (
        display.formula,
        rf"\margin{{{tex.escape_text(display.tag)}}}" * bool(display.tag),
    )
    parts = [formula]
    if tag and isinstance(formula, MathInline) and formula.statements[1:]:
        first, *rest = formula.statements
        parts = [replace(formula, statements=[first]), replace(formula, statements=rest)]
    body = (
        _render_inline(parts[0])
        + tag
        + "".join(f"\\par\\nobreak\n{_render_inline(p)}" for p in parts[1:])
    )
    return f"\\begin{{display}}\n{body}\n\\end{{display}}"


def _render_heading(heading: Heading) -> str:
    title = _render_text(heading.text)
    anchor = "".join(rf"\label{{{name}}}" for name in heading.anchors)
    if heading.level == 3:
        target = rf"\phantomsection{anchor}" if anchor else ""
        return rf"\finding{{{target}{title}}}{{{_render_text(heading.annotation)}}}"
    command = "section" if heading.level == 1 else "subsection"
    title = title.replace(r"\fit", r"\protect\fit")
    if not anchor:
        return rf"\{command}*{{\raggedright {title}}}"
    return (
        rf"\need{{9\baselineskip}}\{command}[{{{title}}}]{{\raggedright\boldmath {title}}}{anchor}"
    )


def _render_table(table: Table) -> str:
    flush = {"l": r"\raggedright", "r": r"\raggedleft"}
    columns = "".join(
        rf">{{{flush[side]}\arraybackslash}}p{{{width:.1f}em}}"
        for side, width in zip(table.alignment, table.widths, strict=True)
    )
    rows = [
        r"\addlinespace " * (0 < index in table.group_starts)
        + " & ".join(_render_text(cell).replace(_NEXT_LINE, "\\newline\n") for cell in cells)
        + r" \\"
        for index, cells in enumerate(table.rows)
    ]
    size = r"\footnotesize" if table.dense else r"\small"
    head = (
        rf"\toprule {_render_column_groups(table)}"
        rf"{' & '.join(map(_render_text, table.header))} \\ \midrule"
    )
    if table.unbreakable:
        start = rf"\medskip\centerline{{{size}\begin{{tabular}}{{@{{}}{columns}@{{}}}}"
        return "\n".join([start, head, *rows, r"\bottomrule\end{tabular}}\medskip"])
    return "\n".join(
        [
            rf"{{{size}\begin{{longtable}}{{@{{}}{columns}@{{}}}}",
            rf"{head}\endhead",
            r"\bottomrule\endfoot",
            *rows,
            r"\end{longtable}}",
        ]
    )


def _render_column_groups(table: Table) -> str:
    cells, rules, start = [], "", 0
    for text, count in table.column_groups:
        width = sum(table.widths[start : start + count]) + count - 1
        column = "@{}" * (start == 0) + rf">{{\centering\arraybackslash}}p{{{width:.1f}em}}"
        column += "@{}" * (start + count == len(table.widths))
        cells.append(rf"\multicolumn{{{count}}}{{{column}}}{{{_render_text(text)}}}")
        rules += rf"\cmidrule(l){{{start + 1}-{start + count}}}" * bool(text)
        start += count
    return f"{' & '.join(cells)} \\\\ {rules}\n" if cells else ""


def _render_text(text: Text) -> str:
    return "".join(map(_render_inline, text))


def _render_inline(item: Inline) -> str:
    match item:
        case TextRun():
            return _render_text_run(item)
        case SourceText():
            segments = (
                rf"\textcolor{{{item.colour}}}{{{{}}{_render_verbatim(segment)}}}"
                if marked
                else _render_verbatim(segment)
                for segment, marked in item.split_segments()
            )
            return rf"{{\ttfamily\small {''.join(segments)}}}"
        case MathInline(display=False):
            return " ".join(
                _render_math_line(line, item, r"\linewidth", is_continuation=index > 0)
                for lines in item.statements
                for index, line in enumerate(lines)
            )
    return _NEXT_LINE.join(
        r"\hspace*{2em}" + _render_math_line(line, item, r"\linewidth-2em", is_continuation=True)
        if index
        else _render_math_line(line, item, r"\linewidth")
        for lines in item.statements
        for index, line in enumerate(lines)
    )


def _render_verbatim(text: str) -> str:
    # Keep lines short, since TeX reads each into a fixed-size buffer.
    chunks = (text[start : start + 400] for start in range(0, len(text), 400))
    quoted = (tex.escape_text(chunk).replace("'", r"\textquotesingle{}") for chunk in chunks)
    return "\\wrap{}%\n{}".join(quoted)


def _render_text_run(text_run: TextRun) -> str:
    text = "~=~" if text_run.text == " = " else tex.escape_text(text_run.text)
    if text_run.bold:
        text = rf"\textbf{{{text}}}"
    if text_run.superscript:
        text = rf"\textsuperscript{{{text}}}"
    if text_run.colour:
        text = rf"\textcolor{{{text_run.colour}}}{{{{}}{text}}}"
    return (
        rf"\hyperref[{text_run.link}]{{{text}}}~(p.~\pageref{{{text_run.link}}})"
        if text_run.link
        else text
    )


def _render_math_line(
    line: LayoutNode, formula: MathInline, available_width: str, *, is_continuation: bool = False
) -> str:
    body = "{}" * is_continuation + tex.render_formula(line, formula.colour)
    body = rf"\color{{{formula.colour}}}{body}" if formula.fully_coloured else body
    if formula.display:
        return rf"\fit{{{available_width}}}{{\displaystyle {body}}}"
    is_breakable = any(node.kind in ("bin", "rel") for node in line.children)
    unbroken_width = layout.estimate_width(line) / (3 if is_breakable else 1)
    return (
        f"${body}$"
        if unbroken_width < _MAX_UNSCALED_WIDTH
        else rf"\fit{{{available_width}}}{{{body}}}"
    )
