"""Merge the glyphs that together draw one symbol: pieces, overlays, dots and accents."""

import unicodedata
from collections.abc import Sequence

from ungarble.documents.pdf import symbol_tables as tables
from ungarble.documents.pdf.nodes import (
    Kind,
    Node,
    Style,
    Symbol,
    make_bold,
    make_structure,
    merge_nodes,
)
from ungarble.documents.pdf.rows import SCRIPT_SIZE_RATIO

# The delimiter that a set of different pieces forms.
_ASSEMBLIES = {frozenset("⌈⌊"): "[", frozenset("⌉⌋"): "]"}
_ZERO_WIDTH_PREFIXES = (tables.MAPSTO_BAR, tables.NEGATION_SLASH)
# LuaTeX maps each piece to the character of its whole delimiter.
_STACKABLE_KINDS = (Kind.PIECE, Kind.BAR, Kind.OPEN, Kind.CLOSE, Kind.RADICAL)
_BRACE_TIP_COUNT = 4


def compose_symbols(nodes: Sequence[Node]) -> list[Node]:
    """Return ``nodes`` with each multi-glyph symbol as one node."""
    result: list[Node] = []
    index = 0
    while index < len(nodes):
        node, count = nodes[index], 1
        if node.symbol.kind is not Kind.LETTER or node.symbol.text == "h":
            node, count = (
                _merge_pieces(nodes, index)
                or _merge_brace(nodes, index)
                or _merge_dots(nodes[index : index + 3])
                or (node, 1)
            )
            while result and (overlay := _merge_overlay(result[-1], node)):
                result.pop()
                node = overlay
        if result and _is_overprint(result[-1], node):
            result[-1].symbol = make_bold(node.symbol)
        else:
            result.append(node)
        index += count
    _center_script_delimiters(result)
    return _attach_accents(result)


def _center_script_delimiters(nodes: Sequence[Node]) -> None:
    """Mark each pair of text-size delimiters that TeX uses as tall ones around script-size text."""
    for index, opener in enumerate(nodes):
        if opener.symbol.kind not in (Kind.OPEN, Kind.BAR) or opener.is_centered:
            continue
        end = index + 1
        while end < len(nodes) and nodes[end].size < SCRIPT_SIZE_RATIO * opener.size:
            end += 1
        if end in (index + 1, len(nodes)):
            continue
        closer, tolerance = nodes[end], 0.03 * opener.size
        if opener.symbol.kind is Kind.OPEN:
            is_pair = closer.symbol.kind is Kind.CLOSE
        else:  # unless a script follows a closing bar, as in |x|^2|y|
            is_pair = closer.symbol == opener.symbol and any(
                abs(node.axis - opener.axis) < tolerance for node in nodes[index + 1 : end]
            )
        if is_pair and abs(closer.axis - opener.axis) < tolerance:
            opener.is_centered = closer.is_centered = True


def _is_overprint(first: Node, second: Node) -> bool:
    """Return whether ``second`` repeats ``first`` at a slight offset, to simulate a bold font."""
    return (
        abs(first.left - second.left) < 0.09 * first.size
        and abs(first.axis - second.axis) < 0.06 * first.size
        and first.symbol.text == second.symbol.text
    )


def _merge_pieces(nodes: Sequence[Node], start: int) -> tuple[Node, int] | None:
    """Merge the vertical stack of pieces at ``start`` into a delimiter or a radical."""
    first = nodes[start]
    if first.symbol.kind not in _STACKABLE_KINDS:
        return None
    pieces = [first]
    for index in range(start + 1, len(nodes)):
        node, last = nodes[index], pieces[-1]
        gap = max(last.bottom - node.top, node.bottom - last.top)
        is_stacked = abs(node.left - first.left) < 0.05 * first.size and gap < 0.05 * first.size
        if node.symbol.kind not in _STACKABLE_KINDS or not is_stacked:
            break
        pieces.append(node)
    if len(pieces) == 1 and first.symbol.kind is not Kind.PIECE:
        return None
    characters = frozenset(
        node.symbol.latex if node.symbol.kind is Kind.PIECE else node.symbol.text for node in pieces
    ) - {""}
    character = next(iter(characters)) if len(characters) == 1 else _ASSEMBLIES.get(characters)
    if character is None:
        return None
    merged = merge_nodes(tables.SYMBOLS[character], pieces, first)
    merged.axis, merged.is_centered = merged.middle, True
    return merged, len(pieces)


def _merge_brace(nodes: Sequence[Node], start: int) -> tuple[Node, int] | None:
    """Merge the four tips of a horizontal brace, and the rules between them."""
    first = nodes[start]
    if first.symbol.kind is not Kind.BRACE_TIP:
        return None
    members: list[Node] = []
    for index in range(start, len(nodes)):
        node = nodes[index]
        if (
            node.symbol.kind not in (Kind.BRACE_TIP, Kind.RULE)
            and node.symbol.text != tables.BRACE_PIECE
        ):
            break
        members.append(node)
        if sum(member.symbol.kind is Kind.BRACE_TIP for member in members) == _BRACE_TIP_COUNT:
            return merge_nodes(first.symbol._replace(kind=Kind.BRACE), members, first), len(members)
    return None


def _merge_dots(dots: Sequence[Node]) -> tuple[Node, int] | None:
    """Merge three evenly spaced dots into an ellipsis."""
    text = dots[0].symbol.text
    if text not in (".", "·", "⋅") or [node.symbol.text for node in dots] != [text] * 3:
        return None
    first, second, third = dots
    step_x, step_y = second.left - first.left, second.axis - first.axis
    deviation = abs(third.left - second.left - step_x) + abs(third.axis - second.axis - step_y)
    if deviation > 0.12 * first.size or max(abs(step_x), abs(step_y)) > 0.7 * first.size:
        return None
    if abs(step_y) < 0.05 * first.size:
        symbol = tables.SYMBOLS["…" if text == "." else "⋯"]
        return merge_nodes(symbol, dots, first), 3
    is_vertical = abs(step_x) < 0.05 * first.size
    merged = merge_nodes(tables.SYMBOLS["⋮" if is_vertical else "⋱"], dots, third)
    if not is_vertical:
        merged.axis -= 1  # LaTeX raises the last dot of \ddots by one point
    return merged, 3


def _merge_overlay(first: Node, second: Node) -> Node | None:
    """Merge two overlapping glyphs that form one relation, such as a slash and an equals sign."""
    size = second.size
    if not (first.symbol.is_math or second.symbol.is_math) or abs(first.size - size) > 0.1 * size:
        return None
    overlap = min(first.right, second.right) - max(first.left, second.left)
    min_overlap = -0.3 if first.symbol.text in _ZERO_WIDTH_PREFIXES else 0.08
    if overlap < min_overlap * size or abs(first.axis - second.axis) > 0.7 * size:
        return None
    pair = first.symbol.text + second.symbol.text
    if tables.NEGATION_SLASH in pair and len(pair) == 2:
        negated = second if pair[0] == tables.NEGATION_SLASH else first
        if negated.symbol.kind not in (Kind.RELATION, Kind.BAR):
            return None
        text = unicodedata.normalize("NFC", negated.symbol.text + tables.NEGATION_SLASH)
        fallback = Symbol(Kind.RELATION, text, r"\not" + negated.symbol.latex)
        symbol = tables.SYMBOLS.get("∤" if negated.symbol.latex == "|" else text, fallback)
        return merge_nodes(symbol, (first, second), negated)
    is_stacked = pair in ("∼=", ".=")
    if pair not in tables.COMPOSED_SYMBOLS or (
        not is_stacked and abs(first.axis - second.axis) > 0.1 * size
    ):
        return None
    merged = merge_nodes(tables.SYMBOLS[tables.COMPOSED_SYMBOLS[pair]], (first, second), second)
    if pair == "∼=":
        merged.axis += 0.5  # LaTeX lowers the equals sign of \cong by half a point
    return merged


def _attach_accents(nodes: list[Node]) -> list[Node]:
    """Attach each accent to the glyph under it. The innermost of nested accents comes last."""
    for index in reversed(range(len(nodes))):
        if index >= len(nodes) or nodes[index].symbol.kind is not Kind.ACCENT:
            continue
        accent = nodes[index]
        if accent.width > 0.62 * accent.size:
            command = accent.symbol.latex
            wide = {r"\hat": r"\widehat", r"\tilde": r"\widetilde"}.get(command, command)
            accent.symbol = Symbol(Kind.WIDE_ACCENT, accent.symbol.text, wide)
            continue
        for base_index in (index + 1, index - 1):
            if 0 <= base_index < len(nodes) and _is_under_accent(nodes[base_index], accent):
                start = min(index, base_index)
                word_length = _count_adjacent_letters(nodes, base_index)
                nodes[start : start + 2] = [_apply_accent(accent, nodes[base_index], word_length)]
                break
        else:
            if accent.symbol.text not in "^~`":
                accent.symbol = accent.symbol._replace(kind=Kind.WIDE_ACCENT)
    return nodes


def _is_under_accent(base: Node, accent: Node) -> bool:
    size = accent.size
    return (
        base.symbol.kind not in (Kind.ACCENT, Kind.RULE)
        and base.left - 0.05 * size < accent.center < base.right + base.overhang + 0.15 * size
        and -0.25 * size < accent.bottom - base.top < 0.45 * size
    )


def _count_adjacent_letters(nodes: Sequence[Node], index: int) -> int:
    """Return the length of the word of text letters around ``nodes[index]``."""
    base = nodes[index]
    if base.symbol.is_math or base.symbol.kind is not Kind.LETTER:
        return 0
    count = 1
    for neighbors in (nodes[index + 1 : index + 7], nodes[max(index - 6, 0) : index][::-1]):
        last = base
        for node in neighbors:
            if node.symbol.kind is Kind.ACCENT:
                continue
            gap = max(node.left - last.right, last.left - node.right)
            if node.symbol.kind is not Kind.LETTER or node.symbol.style is not base.symbol.style:
                break
            if gap > 0.1 * base.size or node.size != base.size:
                break
            count, last = count + 1, node
    return count


def _apply_accent(accent: Node, base: Node, word_length: int) -> Node:
    command, style = accent.symbol.latex, base.symbol.style
    if base.symbol.text == "ı":
        base.symbol = base.symbol._replace(text="i", latex="i")
    if word_length >= (2 if style in (Style.UPRIGHT, Style.ITALIC) else 5):
        text = unicodedata.normalize("NFC", base.symbol.text + tables.COMBINING_ACCENTS[command])
        base.symbol = base.symbol._replace(text=text, latex=text)
        return base
    if command == r"\bar" and base.symbol.text == "h" and accent.top < base.top:
        merged = merge_nodes(tables.SYMBOLS["ℏ"], (base,), base)
    else:
        merged = merge_nodes(make_structure(command + "{#}"), (base,), base, [[base]])
    merged.top, merged.overhang = max(base.top, accent.top), base.overhang
    return merged
