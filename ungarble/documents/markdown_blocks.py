"""Masking of Markdown's blocks: code, quote markers, and the markup of MyST directives."""

import re
from dataclasses import dataclass, field
from functools import cache

lazy from markdown_it import MarkdownIt
lazy from markdown_it.token import Token

from ungarble.documents.source_map import BLANK_LINE, find_line_starts, mask_spans
from ungarble.findings import Span

# Sphinx directives and Quarto or knitr engines whose content is not prose.
CODE_DIRECTIVES = frozenset({
    "code", "code-block", "code-cell", "sourcecode", "literalinclude", "parsed-literal", "raw",
    "raw-cell", "doctest", "testcode", "testoutput", "testsetup", "testcleanup", "ipython",
    "ipython3", "jupyter-execute", "plot", "toctree", "bibliography", "autosummary", "mermaid",
    "graphviz", "digraph", "dot", "tikz", "uml", "productionlist", "r", "rcpp", "rscript",
    "python", "python3", "pyodide", "webr", "webr-r", "julia", "bash", "sh", "zsh", "shell",
    "powershell", "sql", "ojs", "js", "javascript", "node", "d3", "css", "scss", "sass", "html",
    "stan", "stata", "sas", "octave", "matlab", "perl", "ruby", "php", "awk", "scala", "haskell",
    "go", "c", "cc", "cpp", "fortran", "fortran95", "yaml", "json", "verbatim", "comment", "cat",
})  # fmt: skip
_MAX_DIRECTIVE_DEPTH = 20
_DIRECTIVE = re.compile(r"\{([A-Za-z][\w:-]*)\}")
_COLON_FENCE = re.compile(
    rf"(?<![^\r\n])[ \t]*(:{{3,}})[ \t]*{_DIRECTIVE.pattern}"
    r"|(?<![^\r\n])[ \t]*(:{3,})[ \t]*(?![^\r\n])"
)
_RST_MATH = re.compile(r"(?<![^\r\n])([ \t]*)\.\. math::([^\r\n]*(?:[\r\n]+\1[ \t][^\r\n]*)*)")
_OPTIONS = re.compile(
    r"[ \t]*[\r\n]+[ \t]*---[ \t]*[\r\n](?:[^\r\n]*[\r\n]){1,20}?[ \t]*---"
    r"|(?:\s*(?<![^\s]):[\w-]+:(?!\S)[^\r\n]*)*"
)
_LABEL_OPTION = re.compile(r"\b(?:label|name):[ \t]*(\S+)")
_QUOTE_MARKS = re.compile(r"[ \t]*(?:(?:[-*+]|\d+[.)])[ \t]+)?((?:>[ \t]?)+)")
_ADMONITION = re.compile(r"(?:!!!|\?\?\?\+?|===) ")


@dataclass
class MaskedText:
    """A segment's text with offsets preserved, and the constructs recorded during masking."""

    text: str
    ignore_offsets: list[int] = field(default_factory=list)  # of ignore comments
    math_blocks: list[tuple[Span, str | None]] = field(default_factory=list)  # with labels
    listings: list[Span] = field(default_factory=list)  # masked, but may contain a text table


def mask_blocks(text: str, *, indented_code: bool) -> MaskedText:
    """Mask the code blocks and block markup of ``text``, and record its math blocks."""
    masker = _BlockMasker(text)
    masker.scan_blocks(Span(0, len(text)), indented_code, depth=0)
    masker.apply_masks()
    masker.scan_colon_fences()
    masker.apply_masks()
    masker.result.math_blocks.sort(key=lambda block: block[0])
    masker.result.listings.sort()
    return masker.result


@cache
def _get_block_parser() -> MarkdownIt:
    return MarkdownIt("commonmark").disable(["inline", "text_join", "reference", "lheading"])


class _BlockMasker:
    def __init__(self, text: str) -> None:
        self.result = MaskedText(text)
        self._masked_spans: list[Span] = []

    def apply_masks(self) -> None:
        self.result.text = mask_spans(self.result.text, self._masked_spans)
        self._masked_spans = []

    def scan_blocks(self, span: Span, indented_code: bool, depth: int) -> None:
        text = self.result.text[span.start : span.end]
        starts = [span.start + start for start in (*find_line_starts(text), len(text))]
        quoted_lines: set[int] = set()
        fences: list[tuple[Token, list[int]]] = []
        in_admonition = False
        delimiter_count = 0  # $$ in the current run of paragraphs and indented blocks
        for token in _get_block_parser().parse(text):
            if token.map is None:
                continue
            first, last = token.map
            if token.type == "blockquote_open" and delimiter_count % 2 == 0:
                quoted_lines.update(starts[first:last])
            elif token.type == "fence":
                fences.append((token, starts[first : last + 1]))
                delimiter_count = 0
            elif token.type == "code_block":
                if indented_code and not in_admonition and delimiter_count % 2 == 0:
                    self.result.listings.append(Span(starts[first], starts[last]))
                    self._masked_spans.append(self.result.listings[-1])
                else:
                    delimiter_count += token.content.count("$$")
            elif token.type == "inline":
                in_admonition = bool(_ADMONITION.match(token.content))
                # Only a $$ on its own line opens a display that extends beyond the paragraph.
                count = delimiter_count + token.content.count("$$")
                delimiter_count = count if re.search(r"(?m)^\s*\$\$\s*$", token.content) else 0
        self._remove_quote_markers(quoted_lines)
        for token, line_starts in fences:
            self._scan_fence(token, line_starts, depth)

    def scan_colon_fences(self) -> None:
        """Scan the ``:::`` directives that contain math or code. Other content is prose already."""
        opener = None
        for fence in _COLON_FENCE.finditer(self.result.text):
            if opener is None and (fence[2] == "math" or fence[2] in CODE_DIRECTIVES):
                opener = fence
            elif opener and fence[3] and len(fence[3]) >= len(opener[1]):
                self._scan_directive(opener[2], Span(opener.end(), fence.start()), depth=0)
                self._masked_spans += [Span(*opener.span()), Span(*fence.span())]
                opener = None

    def _remove_quote_markers(self, line_starts: set[int]) -> None:
        text, pieces, position = self.result.text, [], 0
        for start in sorted(line_starts):
            if markers := _QUOTE_MARKS.match(text, start):
                pieces += [text[position : markers.start(1)], " " * len(markers[1])]
                position = markers.end(1)
        if pieces:
            self.result.text = "".join([*pieces, text[position:]])

    def _scan_fence(self, token: Token, line_starts: list[int], depth: int) -> None:
        text, start, end = self.result.text, line_starts[0], line_starts[-1]
        is_closed = token.content.count("\n") < len(line_starts) - 2 and text[
            line_starts[-2] : end
        ].rstrip().endswith(token.markup)
        content = Span(line_starts[1], line_starts[-2] if is_closed else end)
        info = token.info.strip()
        if directive := _DIRECTIVE.match(info):
            content = Span(text.index("}", start) + 1, content.end)
            self._scan_directive(directive[1], content, depth)
        elif info == "math":
            self.result.math_blocks.append((content, None))
        else:
            if info in ("", "text", "txt", "tsv"):
                self.result.listings.append(content)
            self._masked_spans.append(content)
        self._masked_spans += [Span(start, content.start), Span(content.end, end)]

    def _scan_directive(self, name: str, content: Span, depth: int) -> None:
        """Scan ``content``, which starts with the argument of the directive ``name``."""
        if name == "math":
            self._scan_math_directive(content)
        elif name.lower() in CODE_DIRECTIVES:
            self._masked_spans.append(content)
        elif name == "eval-rst":
            for directive in _RST_MATH.finditer(self.result.text, *content):
                self._masked_spans.append(Span(directive.start(), directive.start(2)))
                self._scan_math_directive(Span(*directive.span(2)))
        elif depth < _MAX_DIRECTIVE_DEPTH:
            # In a list item the whole content is indented, so indentation does not mark code.
            self.scan_blocks(content, indented_code=False, depth=depth + 1)

    def _scan_math_directive(self, content: Span) -> None:
        """Record the equations in ``content``. A blank line outside any group separates two."""
        text = self.result.text
        argument = re.compile(r"[^\r\n]*").match(text, *content)
        assert argument is not None
        options = _OPTIONS.match(text, argument.end(), content.end)
        assert options is not None
        self._masked_spans.append(Span(*options.span()))
        label = _LABEL_OPTION.search(options[0])
        breaks = [match.start() for match in BLANK_LINE.finditer(text, options.end(), content.end)]
        start = position = content.start if argument[0].strip() else options.end()
        depth = 0
        for end in [*breaks, content.end]:
            part, position = text[position:end], end
            depth += part.count("{") + part.count(r"\begin") - part.count("}") - part.count(r"\end")
            depth -= part.count(r"\{") - part.count(r"\}")
            if (depth <= 0 or end == content.end) and text[start:end].strip():
                self.result.math_blocks.append((Span(start, end), label and label[1]))
                start, label = end, None
