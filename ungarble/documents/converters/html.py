"""Conversion of HTML to Markdown. A formula's TeX source is preferred to its MathML."""

import re
from collections.abc import Iterator

from lxml import etree
from lxml.html import HtmlElement, HTMLParser

from ungarble.documents.conversion import Conversion, decode_text
from ungarble.documents.converters.mathml import convert_mathml, get_local_name
from ungarble.documents.converters.writer import MarkdownWriter
from ungarble.errors import InputError

_SKIPPED_TAGS = frozenset({
    "head", "script", "style", "pre", "code", "kbd", "samp", "textarea", "template", "noscript",
    "nav", "button", "select", "del",
})  # fmt: skip
# Permalinks, LaTeXML's own bullets, and renderings of a formula whose source is beside them.
_SKIPPED_CLASSES = frozenset({
    "headerlink", "anchor-link", "ltx_tag_item", "ltx_listing", "MathJax_Preview",
    "mwe-math-fallback-image-inline", "mwe-math-fallback-image-display",
})  # fmt: skip
_MATHJAX_2_CLASSES = frozenset({"MathJax", "MathJax_Display", "MathJax_CHTML", "MathJax_SVG"})
_BLOCK_TAGS = frozenset({
    "p", "div", "section", "article", "aside", "blockquote", "figure", "figcaption", "caption",
    "ul", "ol", "dl", "dt", "dd", "header", "footer", "main", "details", "summary", "hr", "center",
    "table", "tr", "td", "th",
})  # fmt: skip
_TEX_ENCODINGS = frozenset({"application/x-tex", "application/x-latex", "tex", "latex"})
_FORMULA_CLASSES = frozenset({"math", "tex", "latex", "equation", "formula"})
_DISPLAY_CLASSES = frozenset({"display", "katex-display", "math-display"})
_TEX_DELIMITER = re.compile(r"\s*(?:\\[\[(]|\$|\\begin\{(?:equation|align|gather|multline)\*?\})")
_STYLE_WRAPPER = re.compile(r"\{\\(?:display|text)style (.*)\}", re.DOTALL)
_WRAPPED_LINE = re.compile(r"(?<!\\)%\r?\n")  # LaTeXML wraps long TeX with a comment
_MATH_SYMBOL = re.compile(r"[\\^_=<>{}+]|^.{1,3}$")


def convert_html(data: bytes, name: str, *, is_intermediate: bool = False) -> Conversion:
    """Convert the HTML ``data`` of the file ``name``.

    If ``is_intermediate`` is true, the HTML was generated from that file, so its line numbers are
    not recorded and its prose has no TeX.
    """
    parser = HTMLParser(encoding="utf-8", huge_tree=True)
    root = etree.fromstring(decode_text(data, name).encode() or b" ", parser)
    if errors := parser.error_log.filter_from_fatals():
        raise InputError(f"{name}:{errors[0].line}: cannot parse the HTML: {errors[0].message}")
    converter = _HtmlConverter(name, is_intermediate)
    try:
        if root is not None:
            converter.convert_element(root)
    except RecursionError:
        raise InputError(f"{name}: its elements are nested too deeply") from None
    return converter.writer.build_conversion()


class _HtmlConverter:
    def __init__(self, name: str, is_intermediate: bool) -> None:
        self.writer = MarkdownWriter()
        self._name = name
        self._is_intermediate = is_intermediate
        self._line = 1
        self._in_data_table = False

    def convert_element(self, element: HtmlElement) -> None:
        tag = get_local_name(element)
        if not tag:
            comment = " ".join((element.text or "").split())
            if re.match(r"ungarble ?: ?ignore\b", comment):
                self.writer.write_markup("<!-- ungarble: ignore -->")
            self._line = element.sourceline or self._line
            return
        self._line = max(self._line, element.sourceline or 0)
        if self._convert_formula(element, tag) or _is_skipped(element, tag):
            self._line += element.text_content().count("\n")
        elif tag == "table" and any(map(_is_equation_table_class, element.classes)):
            self._convert_equation_table(element)
        elif tag == "table" and not self._in_data_table and _is_data_table(element):
            self._convert_data_table(element)
        else:
            self._convert_container(element, tag)

    def _get_line(self, element: HtmlElement | None = None) -> int | None:
        if self._is_intermediate:
            return None
        return self._line if element is None else element.sourceline

    def _write_prose(self, text: str | None) -> None:
        if text:
            self.writer.write_prose(text, self._get_line(), has_tex=not self._is_intermediate)
            self._line += text.count("\n")

    def _convert_children(self, element: HtmlElement) -> None:
        self._write_prose(element.text)
        for child in element:
            self.convert_element(child)
            self._write_prose(child.tail)

    def _convert_container(self, element: HtmlElement, tag: str) -> None:
        is_heading = bool(re.fullmatch("h[1-6]", tag))
        is_block = is_heading or tag in _BLOCK_TAGS or tag == "li" or "eqno" in element.classes
        is_block &= not self._in_data_table
        if is_block and (is_heading or tag == "li"):
            self.writer.start_block(f"{'#' * int(tag[1])} " if is_heading else "- ")
        elif is_block:
            self.writer.end_block()
        elif tag == "br":
            self.writer.write_prose("\n", None)
        elif tag in ("sup", "sub"):
            self.writer.write_markup("^{" if tag == "sup" else "_{")
        self._convert_children(element)
        if is_block:
            self.writer.end_block()
        elif tag in ("sup", "sub"):
            self.writer.write_markup("}")

    def _convert_formula(self, element: HtmlElement, tag: str) -> bool:
        """Write ``element`` if it is a formula, and return whether it is one."""
        script_type = element.get("type", "") if tag == "script" else ""
        if tag == "math":
            latex = _extract_latex(element)
        elif script_type.startswith("math/tex"):
            latex = re.sub(r"%?\s*(?:<!\[CDATA\[|\]\]>)", "", element.text or "")
        elif tag == "mjx-container" or "katex" in element.classes:
            mathml = next(_find_descendants(element, "math"), None)
            if mathml is not None:
                return self._convert_formula(mathml, "math")
            self._record_omission("a rendered formula has neither TeX nor MathML")
            return True
        elif tag == "img" and _is_formula_image(element):
            latex = element.get("alt", "")
            if not _MATH_SYMBOL.search(latex):
                self._record_omission("a formula is an image without TeX in its alt attribute")
                return True
        elif "math" in element.classes and not len(element) and tag not in _SKIPPED_TAGS - {"code"}:
            latex = element.text or ""
        else:
            return False
        if _TEX_DELIMITER.match(latex) and tag != "math":
            self.writer.write_prose(latex, self._get_line(), has_tex=True)
        else:
            line = self._line + latex[: len(latex) - len(latex.lstrip())].count("\n")
            self.writer.write_formula(
                latex, self._get_line() and line, display=_is_display(element)
            )
        return True

    def _record_omission(self, reason: str) -> None:
        line = self._get_line()
        self.writer.record_omission(f"{self._name}{f':{line}' if line else ''}: {reason}")

    def _convert_equation_table(self, table: HtmlElement) -> None:
        """Write a table in which LaTeXML has spread a display over rows and cells."""
        rows: list[str] = []
        first_line = None

        def flush_rows() -> None:
            latex = " \\\\\n".join(rows)
            if "&" in latex or len(rows) > 1:
                latex = rf"\begin{{aligned}} {latex} \end{{aligned}}"
            self.writer.write_formula(latex, first_line, display=True)
            rows.clear()

        for row in table.iter("tr"):
            formulas = list(_find_descendants(row, "math"))
            cells = [cell for cell in row if _is_equation_cell(cell)]
            if not formulas or any(
                len(cells) == 1 and c.get("colspan") and _has_prose(c) for c in cells
            ):
                flush_rows()
                self._convert_container(row, "tr")
                continue
            first_line = first_line if rows else self._get_line(formulas[0])
            number = "".join(c.text_content() for c in row if c not in cells).strip().strip("()")
            latex = " & ".join(" ".join(_extract_cell_parts(cell)) for cell in cells)
            rows.append(
                latex + (rf" \tag{{{number}}}" if re.fullmatch(r"[\w.*′'-]+", number) else "")
            )
        flush_rows()

    def _convert_data_table(self, table: HtmlElement) -> None:
        for caption in table.findall("caption"):
            self.convert_element(caption)
        self._in_data_table = True
        self.writer.end_block()
        self.writer.write_markup("<table>", self._get_line(table))
        for row in table.iter("tr"):
            self.writer.write_markup("\n<tr>")
            for cell in row.iterchildren("td", "th"):
                spans = [(key, cell.get(key, "")) for key in ("colspan", "rowspan")]
                attributes = "".join(f' {key}="{n}"' for key, n in spans if n.isdecimal())
                self.writer.write_markup(f"<td{attributes}>")
                self.convert_element(cell)
                self.writer.write_markup("</td>")
            self.writer.write_markup("</tr>")
        self.writer.write_markup("\n</table>")
        self.writer.end_block()
        self._in_data_table = False


def _find_descendants(element: HtmlElement, tag: str) -> Iterator[HtmlElement]:
    return (node for node in element.iterdescendants() if get_local_name(node) == tag)


def _extract_latex(math: HtmlElement) -> str:
    """Return the TeX source of the element ``math``, or else the conversion of its MathML."""
    annotations = (
        node.text_content()
        for node in _find_descendants(math, "annotation")
        if node.get("encoding", "").lower() in _TEX_ENCODINGS
    )
    # Some publishers put spoken English in alttext.
    alttext = math.get("alttext", "")
    is_tex = _MATH_SYMBOL.search(alttext) or "ltx_Math" in math.classes
    source = next(annotations, "").strip() or (alttext.strip() if is_tex else "")
    if not source:
        # Prose between <math> tags is TeX in wikis and in OCR output.
        return convert_mathml(math) if len(math) else math.text or ""
    wrapper = _STYLE_WRAPPER.fullmatch(source) if "ltx_Math" not in math.classes else None
    return _WRAPPED_LINE.sub("", wrapper[1] if wrapper else source)


def _extract_cell_parts(element: HtmlElement) -> Iterator[str]:
    """Yield the LaTeX for each formula and each run of text in ``element``."""
    if get_local_name(element) == "math":
        yield _extract_latex(element).removeprefix(r"\displaystyle").strip()
    elif get_local_name(element):
        yield from _format_text(element.text)
        for child in element:
            yield from _extract_cell_parts(child)
            yield from _format_text(child.tail)


def _format_text(text: str | None) -> list[str]:
    words = " ".join(re.sub(r"[\\{}%$&#]", " ", text or "").split())
    return [rf"\text{{ {words} }}"] if words else []


def _has_prose(cell: HtmlElement) -> bool:
    return any(part.startswith(r"\text{ ") for part in _extract_cell_parts(cell))


def _is_equation_table_class(name: str) -> bool:
    return name in ("ltx_equation", "ltx_equationgroup", "ltx_eqn_table")


def _is_equation_cell(cell: HtmlElement) -> bool:
    """Return whether ``cell`` is part of a formula, rather than padding or its number."""
    if get_local_name(cell) != "td" or re.search(r"pad(?:left|right)|eqno", cell.get("class", "")):
        return False
    return not re.fullmatch(r"\([\w.*′'-]+\)", cell.text_content().strip())


def _is_data_table(table: HtmlElement) -> bool:
    """Return whether ``table`` holds data, rather than laying out a page or a numbered display."""
    has_display = any(
        map(_is_display, [*_find_descendants(table, "math"), *table.find_class("math")])
    )
    return len(table.findall(".//tr")) > 1 and table.find(".//table") is None and not has_display


def _is_skipped(element: HtmlElement, tag: str) -> bool:
    if tag in _SKIPPED_TAGS or not _SKIPPED_CLASSES.isdisjoint(element.classes):
        return True
    if _MATHJAX_2_CLASSES.isdisjoint(element.classes):
        return False
    sibling = element.getnext()
    return sibling is not None and sibling.get("type", "").startswith("math/tex")


def _is_formula_image(image: HtmlElement) -> bool:
    parents = [node for node in image.iterancestors("div", "span") if "math" in node.classes]
    return bool(parents) or not _FORMULA_CLASSES.isdisjoint(image.classes)


def _is_display(element: HtmlElement) -> bool:
    if element.get("display") == "block" or "mode=display" in element.get("type", ""):
        return True
    return any(
        not _DISPLAY_CLASSES.isdisjoint(node.classes)
        or (node.tag == "div" and "math" in node.classes)
        or (node.tag == "mjx-container" and node.get("display") == "true")
        for node in (element, *list(element.iterancestors())[:3])
    )
