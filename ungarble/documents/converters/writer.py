"""A Markdown writer for documents that arrive as a stream of prose, formulas and blocks."""

import re

from ungarble.documents.conversion import Conversion, MarkdownBuilder

# Prose that the scanner would take for code, a comment or a tag.
_MARKUP = re.compile(r"`|<(?=!--|/?(?:pre|code|script|style|math|eq|table|tr|td|th)\b)")
_BLOCK_MARKER = re.compile(r"[>#]|~~~|:::|---|\+\+\+")
_BLANK_LINES = re.compile(r"\n\s*\n")


class MarkdownWriter:
    """Writes Markdown with normalized whitespace. Each ``line`` is that of the original file."""

    def __init__(self) -> None:
        self._builder = MarkdownBuilder()
        self._separator = ""  # the whitespace to write before the next text
        self._last_text = ""
        self._is_after_formula = False

    def build_conversion(self) -> Conversion:
        self._builder.append_text("\n")
        return self._builder.build_conversion()

    def record_omission(self, message: str) -> None:
        self._builder.omissions.append(message)

    def end_block(self) -> None:
        """End the current paragraph, unless only a heading or list marker has been written."""
        if not self._last_text.endswith(" "):
            self._separator = "\n\n"

    def write_markup(self, markup: str, line: int | None = None) -> None:
        """Write ``markup`` unescaped."""
        if self._last_text and not self._last_text.endswith(" "):
            self._builder.append_text(self._separator)
        self._builder.append_text(markup, line=line)
        self._separator, self._last_text, self._is_after_formula = "", markup, False

    def start_block(self, marker: str) -> None:
        """Start a heading or list item with ``marker``, which ends with a space."""
        self._separator, self._last_text = "\n\n", self._last_text.strip()
        self.write_markup(marker)

    def write_prose(self, text: str, line: int | None, *, has_tex: bool = False) -> None:
        """Write ``text``. If ``has_tex`` is true, math delimiters in it stay delimiters."""
        if not has_tex:
            text = re.sub(r"\$|\\(?=[\[(])", lambda m: r"\$" if m[0] == "$" else "\\ ", text)
        text = _MARKUP.sub(lambda match: r"\`" if match[0] == "`" else "< ", text)
        for index, raw_line in enumerate(text.split("\n")):
            words = " ".join(raw_line.split())
            if index:
                self._add_separator("\n")
            if raw_line[:1].isspace() or (self._is_after_formula and words[:1].isalnum()):
                self._add_separator(" ")
            if words:
                if self._separator == "\n" and _BLOCK_MARKER.match(words):
                    self._separator = " "
                self.write_markup(words, line and line + index)
                self._separator = " " if raw_line[-1].isspace() else ""

    def write_formula(self, latex: str, line: int | None, *, display: bool) -> None:
        latex = _BLANK_LINES.sub("\n", latex).strip()
        if not latex:
            return
        if latex.endswith("\\") and not latex.endswith("\\\\"):
            latex += ","  # stripping has cut a control space
        if display:
            self.end_block()
        elif self._is_after_formula:
            self._add_separator(" ")
        self.write_markup("$$\n" if display else "$")
        self.write_markup(latex, line)
        self.write_markup("\n$$" if display else "$")
        self._is_after_formula = not display
        if display:
            self.end_block()

    def _add_separator(self, separator: str) -> None:
        self._separator = max(self._separator, separator, key=("", " ", "\n", "\n\n").index)
