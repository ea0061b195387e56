"""MathML rendering of layout nodes, which needs no script and no network access."""

import re
from html import escape

from ungarble.render.messages import escape_unprintable
from ungarble.render.typeset.allowlist import LIMIT_OPERATORS, SPACES
from ungarble.render.typeset.box_parser import LayoutNode

# Drawn as borders: Chromium sets a macron so low that it merges with a capital.
_BORDER_ACCENTS = {r"\underline": "underline", r"\overline": "overline", r"\bar": "overline"}
_THIN_SPACE = '<mspace width=".17em"></mspace>'


def render_mathml(node: LayoutNode, colour: str = "wrong", *, display: bool = False) -> str:
    """Render ``node`` as a ``math`` element, with ``colour`` as the class of marked symbols."""
    style = ' displaystyle="true"' if display else ""
    return f"<math{style}>{_render_node(node, colour)}</math>"


def _render_node(node: LayoutNode, colour: str) -> str:
    markup = _render_unmarked(node, colour)
    return f'<mrow class="changed {colour}">{markup}</mrow>' if node.marked else markup


def _render_unmarked(node: LayoutNode, colour: str) -> str:
    if node.kind == "array":
        return _render_array(node, colour)
    if node.kind == "row":
        return f"<mrow>{_render_row(node.children, colour)}</mrow>"
    inner = [_render_node(child, colour) for child in node.children]
    match node.kind:
        case "fraction":
            return f"<mfrac>{inner[0]}{inner[1]}</mfrac>"
        case "binomial":
            stack = f'<mfrac linethickness="0">{inner[0]}{inner[1]}</mfrac>'
            return f"<mrow><mo>(</mo>{stack}<mo>)</mo></mrow>"
        case "root" if node.children[1].is_empty:
            return f"<msqrt>{inner[0]}</msqrt>"
        case "root":
            return f"<mroot>{inner[0]}{inner[1]}</mroot>"
        case "accent" if node.tex in _BORDER_ACCENTS:
            return f'<mrow class="{_BORDER_ACCENTS[node.tex]}">{inner[0]}</mrow>'
        case "accent":
            mark = {"^": "ˆ", "~": "˜"}.get(node.text, node.text)
            return f'<mover accent="true">{inner[0]}<mo stretchy="false">{mark}</mo></mover>'
        case "fenced":
            opening, closing = (_render_fence(node.children[side], colour) for side in (0, 2))
            return f"<mrow>{opening}{inner[1]}{closing}</mrow>"
        case "scripts":
            return _render_scripts(node, inner)
    return _render_symbol(node)


def _render_array(node: LayoutNode, colour: str) -> str:
    classes = {"c": "", "l": ' class="left"', "|c": ' class="ruled"'}
    columns = [classes[column] for column in re.findall(r"\|?c|l", node.tex)]
    rows = (
        ('<mtr class="ruled">' if cells.tex else "<mtr>")
        + "".join(
            f"<mtd{column}>{_render_node(cell, colour)}</mtd>"
            for column, cell in zip(columns, cells.children, strict=False)
        )
        for cells in node.children
    )
    return f'<mtable displaystyle="true">{"</mtr>".join(rows)}</mtr></mtable>'


def _render_row(nodes: list[LayoutNode], colour: str) -> str:
    elements = []
    for before, node, after in zip([None, *nodes], nodes, [*nodes[1:], None], strict=False):
        element = _render_node(node, colour)
        if node.kind == "bin" and (not before or before.kind in ("bin", "rel", "open", "punct")):
            element = element.replace("<mo>", '<mo lspace="0" rspace="0">')
        if (node.children[0] if node.is_scripts else node).kind == "word":
            needs_leading_space = before and before.kind not in ("bin", "rel", "open")
            needs_trailing_space = after and after.kind not in ("open", "fenced")
            element = (
                _THIN_SPACE * bool(needs_leading_space)
                + element
                + _THIN_SPACE * bool(needs_trailing_space)
            )
        elements.append(element)
    return "".join(elements)


def _render_fence(node: LayoutNode, colour: str) -> str:
    marked = f' class="{colour}"' if node.marked else ""
    return node.text and f'<mo stretchy="true" lspace="0" rspace="0"{marked}>{node.text}</mo>'


def _render_scripts(node: LayoutNode, inner: list[str]) -> str:
    base, *scripts = node.children
    names = ("under", "over") if base.text in LIMIT_OPERATORS else ("sub", "sup")
    used = [index for index, script in enumerate(scripts) if not script.is_empty]
    if not used:
        return inner[0]
    if len(used) == 1 and {symbol.text for symbol in scripts[1].children} == {"′"}:
        return f"<mrow>{inner[0]}{inner[2]}</mrow>"  # Unicode's prime is raised already
    tag = "m" + "".join(names[index] for index in used)
    return f"<{tag}>{inner[0]}{''.join(inner[index + 1] for index in used)}</{tag}>"


def _render_symbol(node: LayoutNode) -> str:
    text = escape(escape_unprintable(node.text))
    match node.kind:
        case "space":
            return f'<mspace width="{SPACES[node.tex]}em"></mspace>'
        case "number":
            return f"<mn>{text}</mn>"
        case "ord":
            return f"<mi>{text}</mi>"
        case "upright" | "word":
            return f'<mi mathvariant="normal">{text}</mi>'
        case "text":
            return f"<mtext>{text.replace(' ', '&#160;')}</mtext>"
        case "open" | "close":
            return f'<mo stretchy="false" lspace="0" rspace="0">{text}</mo>'
    return text and f"<mo>{text}</mo>"
