"""Conversion of reStructuredText, including Sphinx's directives, to Markdown."""

import re
from textwrap import dedent

from docutils import nodes
from docutils.core import publish_doctree

from ungarble.documents.conversion import Conversion, decode_text
from ungarble.documents.converters.writer import MarkdownWriter
from ungarble.documents.markdown_blocks import CODE_DIRECTIVES, mask_blocks
from ungarble.documents.source_map import NEWLINE
from ungarble.errors import InputError

_DIRECTIVE = re.compile(r"(\s*(?:(?:[-*+]|\d+\.|#\.) +)*)\.\. +([\w:+.-]+?) ?::(?= |$)(.*)")
_MATH_COMMENT = re.compile(r"math@(\d+)")
_IGNORE_COMMENT = re.compile(r"ungarble\s*:\s*ignore\b")
# Directives that docutils must interpret for the text to be read correctly.
_PRESERVED_DIRECTIVES = frozenset({"default-role", "role", "table", "list-table"})
_SETTINGS = {
    "report_level": 5,
    "halt_level": 5,
    "file_insertion_enabled": False,
    "raw_enabled": False,
    "doctitle_xform": False,
    "docinfo_xform": False,
    "line_length_limit": 10**8,
    "_disable_config": True,
}


def convert_rst(data: bytes, name: str) -> Conversion:
    """Convert ``data``, the content of the reStructuredText file ``name``."""
    lines = NEWLINE.split(decode_text(data, name).removeprefix("\ufeff"))
    source = "\n".join(_rewrite_directive(line, number) for number, line in enumerate(lines, 1))
    converter = _RstConverter(name)
    try:
        converter.convert_node(publish_doctree(source, settings_overrides=_SETTINGS), depth=0)
    except RecursionError:
        raise InputError(f"{name}: its blocks are nested too deeply") from None
    return converter.writer.build_conversion()


def _rewrite_directive(line: str, number: int) -> str:
    """Rewrite a directive on ``line``, since docutils drops those that Sphinx adds or extends.

    Math becomes a comment that records ``number``, code a plain comment, and the rest prose.
    """
    directive = _DIRECTIVE.match(line)
    if directive is None or directive[2] in _PRESERVED_DIRECTIVES:
        return line
    prefix, name, argument = directive.groups()
    if name.lower() == "math":
        return f"{prefix}.. math@{number}{argument}"
    if name.lower() in CODE_DIRECTIVES:
        return f"{prefix}.. code"
    return f"{prefix}{name.rpartition(':')[2].capitalize()}.{argument}"


class _RstConverter:
    def __init__(self, name: str) -> None:
        self.writer = MarkdownWriter()
        self._name = name
        self._line = 1

    def convert_node(self, node: nodes.Node, depth: int) -> None:
        """Write ``node``, which is inside ``depth`` sections."""
        if isinstance(node, nodes.paragraph | nodes.term | nodes.line | nodes.math_block):
            self._line = node.line or self._line
        match node:
            case nodes.Text():
                self.writer.write_prose(node.astext(), self._line)
            case nodes.math() | nodes.math_block():
                is_display = isinstance(node, nodes.math_block)
                self.writer.write_formula(node.astext(), self._line, display=is_display)
            case nodes.comment():
                self._convert_comment(node.astext())
            case nodes.system_message():
                self._report_dropped_math(node)
            case nodes.literal() | nodes.FixedTextElement() | nodes.Invisible():
                pass
            case nodes.Element():
                self._convert_container(node, depth + isinstance(node, nodes.section))
                return
        self._line += node.astext().count("\n")

    def _convert_container(self, node: nodes.Element, depth: int) -> None:
        if isinstance(node, nodes.title) and isinstance(node.parent, nodes.section):
            self._line = (node.line or 2) - 1  # docutils gives the line of the underline
            self.writer.start_block(f"{'#' * min(depth, 6)} ")
        elif isinstance(node, nodes.list_item):
            self.writer.start_block("- ")
        for child in node.children:
            self.convert_node(child, depth)
        if not isinstance(node, nodes.Inline):
            self.writer.end_block()

    def _convert_comment(self, text: str) -> None:
        if _IGNORE_COMMENT.match(text):
            self.writer.write_markup("<!-- ungarble: ignore -->")
            self.writer.end_block()
        elif marker := _MATH_COMMENT.match(text):
            # The content of MyST's math directive has the same syntax.
            argument, _, content = text[marker.end() :].partition("\n")
            fenced = mask_blocks(
                f"```{{math}}{argument}\n{dedent(content)}\n```", indented_code=False
            )
            for (start, end), label in fenced.math_blocks:
                latex = fenced.text[start:end].strip() + (rf" \label{{{label}}}" if label else "")
                line_offset = fenced.text.count("\n", 0, end - len(fenced.text[start:end].lstrip()))
                self.writer.write_formula(latex, int(marker[1]) + line_offset, display=True)

    def _report_dropped_math(self, message: nodes.system_message) -> None:
        """Record an omission if docutils has rejected a block that contains a formula."""
        blocks = [block.astext() for block in message.findall(nodes.literal_block)]
        if any(":math:" in block or _MATH_COMMENT.search(block) for block in blocks):
            reason = message.children[0].astext().partition("\n")[0]
            self.writer.record_omission(f"{self._name}:{message.get('line', self._line)}: {reason}")
