"""Parser from LaTeX to a layout tree. It assigns no semantics and executes nothing."""

import re
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import groupby

from ungarble.render.typeset import allowlist as known
from ungarble.render.typeset.allowlist import SYMBOLS

# Well below the nesting limits of TeX and Python.
MAX_DEPTH = 24

_TOKEN = re.compile(r"\\[A-Za-z]+|\\.|\s+|.", re.DOTALL)


@dataclass
class LayoutNode:
    """A symbol, or a composite of layout nodes.

    Besides the symbol kinds, ``kind`` may be: number, word, text, space, break; row; fraction and
    binomial (top, bottom); root (radicand, index); accent (base); scripts (base, subscript,
    superscript); fenced (open, body, close); array (rows of cells).

    An array's ``tex`` is its column specification, such as ``c|cc``; its rows' ``tex`` may be a
    horizontal rule.
    """

    kind: str
    tex: str = ""
    text: str = ""
    children: list[LayoutNode] = field(default_factory=list)
    marked: bool = False

    def iter_nodes(self) -> Iterator[LayoutNode]:
        """Yield this node and its descendants in pre-order."""
        yield self
        for child in self.children:
            yield from child.iter_nodes()

    @property
    def is_scripts(self) -> bool:
        return self.kind == "scripts"

    @property
    def is_empty(self) -> bool:
        return self.kind == "row" and not self.children


def build_row(*children: LayoutNode) -> LayoutNode:
    """Return a row node with ``children``."""
    return LayoutNode("row", children=list(children))


def build_symbol(tex: str) -> LayoutNode:
    """Return the node for the allowlisted symbol ``tex``."""
    return LayoutNode(*SYMBOLS[tex])


def parse_layout(latex: str) -> LayoutNode | None:
    """Parse ``latex`` into a row; return None for an unknown command or unbalanced delimiters."""
    parser = _Parser(latex)
    try:
        formula = parser.parse_row(("",))
    except _ParseError:
        return None
    return (
        formula if any(node.kind not in ("space", "break") for node in formula.children) else None
    )


class _ParseError(Exception):
    pass


class _Parser:
    def __init__(self, latex: str) -> None:
        self._tokens: list[str] = _TOKEN.findall("".join(map(_convert_unicode_script, latex)))[::-1]
        self._depth = 0

    def parse_row(self, terminators: tuple[str, ...]) -> LayoutNode:
        """Parse nodes up to one of ``terminators``, which is not consumed; "" is end of input."""
        nodes: list[LayoutNode] = []
        while (token := self._peek_token()) not in terminators:
            if token in ("^", "_", "'"):
                self._attach_script(nodes)
            elif (node := self._parse_node()).kind == "lines":
                nodes += node.children
            elif node.kind == "number" and nodes and nodes[-1].kind == "number":
                nodes[-1].tex = nodes[-1].text = nodes[-1].text + node.text
            elif not node.is_empty or token == "{":
                nodes.append(node)
        return build_row(*nodes)

    def _peek_token(self) -> str:
        while self._tokens and (self._tokens[-1].isspace() or self._tokens[-1] in known.IGNORED):
            self._tokens.pop()
        return self._tokens[-1] if self._tokens else ""

    def _consume_token(self, expected: str | None = None) -> str:
        token = self._peek_token()
        if not token or expected not in (None, token):
            raise _ParseError
        return self._tokens.pop()

    def _parse_until(self, terminator: str) -> LayoutNode:
        body = self.parse_row((terminator,))
        self._consume_token(terminator)
        return body

    def _parse_raw_argument(self) -> str:
        """Return the source text of a braced argument."""
        self._consume_token("{")
        tokens: list[str] = []
        depth = 1
        while self._tokens:
            token = self._tokens.pop()
            depth += {"{": 1, "}": -1}.get(token, 0)
            if not depth:
                return "".join(tokens)
            tokens.append(token)
        raise _ParseError

    def _parse_argument(self) -> LayoutNode:
        node = self._parse_node()
        return (
            node
            if node.kind == "row"
            else build_row(*node.children if node.kind == "lines" else [node])
        )

    def _attach_script(self, nodes: list[LayoutNode]) -> None:
        token = self._consume_token()
        script = build_row(build_symbol(r"\prime")) if token == "'" else self._parse_argument()
        if not nodes or nodes[-1].kind in ("space", "break"):
            nodes.append(build_row())
        if not nodes[-1].is_scripts:
            nodes[-1] = LayoutNode("scripts", children=[nodes[-1], build_row(), build_row()])
        # Two scripts in the same position, as in x'' or x₁₂, are concatenated.
        nodes[-1].children[1 if token == "_" else 2].children += script.children

    def _parse_node(self) -> LayoutNode:
        self._depth += 1
        if self._depth > MAX_DEPTH:
            raise _ParseError
        token = self._consume_token()
        node = self._parse_leaf(token) or self._parse_composite(token)
        self._depth -= 1
        return node

    def _parse_leaf(self, token: str) -> LayoutNode | None:
        if token in SYMBOLS:
            return build_symbol(token)
        if token.isascii() and token.isdigit():
            return LayoutNode("number", token, token)
        if token[0] == "\\" and token[1:].isspace():
            token = "\\ "
        if token in known.SPACES:
            return LayoutNode("space", token)
        if token[0] == "\\" and token[1:] in known.OPERATOR_NAMES:
            return LayoutNode("word", text=token[1:])
        if token in known.TEXT_COMMANDS:
            return LayoutNode("text", text=re.sub(r"\\[ ,;]|\s+", " ", self._parse_raw_argument()))
        if token in known.IGNORED_WITH_ARGUMENT:
            self._parse_raw_argument()
            return build_row()
        return {"\\\\": LayoutNode("break"), "&": build_row()}.get(token)

    def _parse_composite(self, token: str) -> LayoutNode:
        if token == "{":
            return self._parse_until("}")
        if token in known.FRACTIONS | known.BINOMIALS:
            kind = "fraction" if token in known.FRACTIONS else "binomial"
            return LayoutNode(kind, children=[self._parse_argument(), self._parse_argument()])
        if token in known.ACCENTS:
            return LayoutNode("accent", token, known.ACCENTS[token], [self._parse_argument()])
        if token in known.FONTS:
            return _apply_font(self._parse_argument(), token)
        if token == r"\operatorname":
            name = "".join(node.text for node in self._parse_argument().iter_nodes())
            return LayoutNode("word", text=name)
        if token == r"\sqrt":
            index = (
                self._consume_token() and self._parse_until("]")
                if self._peek_token() == "["
                else None
            )
            return LayoutNode("root", children=[self._parse_argument(), index or build_row()])
        if token == r"\left":
            opening, body = self._parse_delimiter(), self._parse_until(r"\right")
            return LayoutNode("fenced", children=[opening, body, self._parse_delimiter()])
        if token == r"\begin":
            return self._parse_environment(self._parse_raw_argument())
        raise _ParseError

    def _parse_delimiter(self) -> LayoutNode:
        token = self._consume_token()
        token = {"<": r"\langle", ">": r"\rangle"}.get(token, token)
        if token not in SYMBOLS:
            raise _ParseError
        if SYMBOLS[token].kind not in known.DELIMITERS and SYMBOLS[token].text not in known.BARS:
            raise _ParseError
        return _build_fence(token)

    def _parse_environment(self, name: str) -> LayoutNode:
        if name.rstrip("*") in known.MULTILINE_ENVIRONMENTS:
            node = LayoutNode("lines", children=self._parse_until(r"\end").children)
        elif name in known.ARRAYS:
            node = self._parse_array(name)
        else:
            raise _ParseError
        if self._parse_raw_argument() != name:
            raise _ParseError
        return node

    def _parse_array(self, name: str) -> LayoutNode:
        opening, closing, alignment = known.ARRAYS[name]
        columns = (
            re.sub(r"[^|c]", "", re.sub("[lr]", "c", self._parse_raw_argument()))
            if name == "array"
            else ""
        )
        rows, end = [build_row()], ""
        while end != r"\end":
            if self._peek_token() == r"\hline":
                rows[-1].tex = self._consume_token()
            rows[-1].children.append(self.parse_row(("&", "\\\\", r"\end")))
            if (end := self._consume_token()) == "\\\\":
                rows.append(build_row())
        if len(rows) > 1 and all(cell.is_empty for cell in rows[-1].children):
            rows.pop()
        column_count = max(len(cells.children) for cells in rows)
        columns = (
            columns.strip("|") if columns.count("c") == column_count else alignment * column_count
        )
        array = LayoutNode("array", columns, children=rows)
        if opening == closing == ".":
            return array
        return LayoutNode(
            "fenced", children=[_build_fence(opening), build_row(array), _build_fence(closing)]
        )


def _build_fence(token: str) -> LayoutNode:
    return LayoutNode("open", ".") if token == "." else build_symbol(token)


def _convert_unicode_script(character: str) -> str:
    """Convert a Unicode subscript or superscript ``character`` to LaTeX."""
    mark = {"<sub>": "_", "<super>": "^"}.get(unicodedata.decomposition(character).split(" ")[0])
    return f"{mark}{{{unicodedata.normalize('NFKC', character)}}}" if mark else character


def _apply_font(body: LayoutNode, command: str) -> LayoutNode:
    """Apply the font ``command`` to the letters of ``body`` that the font supports."""
    style = known.FONTS[command]
    if not style:
        runs = groupby(body.children, key=lambda node: node.kind == "ord" and node.tex.isalpha())
        nodes: list[LayoutNode] = []
        for is_word, run in runs:
            nodes += (
                [LayoutNode("text", text="".join(node.text for node in run))] if is_word else run
            )
        return build_row(*nodes)
    command = {r"\bm": r"\boldsymbol", r"\mathscr": r"\mathcal"}.get(command, command)
    for node in body.iter_nodes():
        is_letter = node.kind in ("ord", "upright") and node.tex.lstrip("\\").isalpha()
        has_glyph = (
            node.tex.isupper() if style in ("SCRIPT", "DOUBLE-STRUCK") else node.tex.isalpha()
        )
        if is_letter and (has_glyph or "BOLD" in style):
            node.tex = (command if has_glyph else r"\boldsymbol") + f"{{{node.tex}}}"
            node.text = _get_styled_letter(node.text, style)
    return body


def _get_styled_letter(letter: str, style: str) -> str:
    name = unicodedata.name(letter, "").replace("LETTER ", "").partition(" ")[2]
    # A few letters, such as ℝ, were in Unicode before the rest of their alphabets.
    for unicode_name in (f"MATHEMATICAL {style} {name}", f"{style} {name}"):
        with suppress(KeyError):
            return unicodedata.lookup(unicode_name)
    return letter
