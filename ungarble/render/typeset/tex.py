"""Rendering of layout nodes and arbitrary text as LaTeX that pdflatex can compile."""

import re
import unicodedata

from ungarble.render.messages import escape_unprintable
from ungarble.render.typeset.allowlist import LIMIT_OPERATORS, SYMBOLS
from ungarble.render.typeset.box_parser import LayoutNode
from ungarble.render.typeset.layout import estimate_height

_ESCAPES = {character: f"\\{character}" for character in "#$%&_{}"} | {
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    '"': r"\textquotedbl{}",
    "`": r"\textasciigrave{}",
    # Braces prevent ligatures and parsing as an optional argument.
    **{character: f"{{{character}}}" for character in "<>[]*"},
}
_PUNCTUATION = "–—‘’“”„…•†‡‰€"
# The letters below U+0180 that LaTeX's T1 fonts lack.
_MISSING_LETTERS = "ĦħĲĳĸĿŀŉŦŧſ"
_COMBINING = {"\u0302": r"\hat", "\u0304": r"\bar", "\u0303": r"\tilde", "\u0307": r"\dot"}
_MATH_CLASSES = {"bin": r"\mathbin", "rel": r"\mathrel", "large": r"\mathop", "word": r"\mathop"}
# A longer word may break at any character, so that it fits a narrow column.
_MAX_UNBROKEN_LENGTH = 16


def escape_text(raw_text: str) -> str:
    """Escape ``raw_text`` for LaTeX. A character missing from the fonts becomes its code point."""
    words = escape_unprintable(unicodedata.normalize("NFC", raw_text)).split(" ")
    # TeX reads a line at a time into a buffer of fixed size.
    return ("\n" if len(raw_text) > 5000 and all(words) else " ").join(map(_escape_word, words))


def _escape_word(word: str) -> str:
    escaped_clusters = [
        _escape_cluster(cluster) for cluster in re.findall(".[\u0300-\u036f]?", word)
    ]
    is_long = len(word) + sum(map(str.isupper, word)) > _MAX_UNBROKEN_LENGTH or "U+" in "".join(
        escaped_clusters
    )
    joined = (r"\wrap{}" if is_long else "").join(escaped_clusters)
    return re.sub(r"(?<=[-,!?'])(?=[-,'‘])", "{}", joined)


def _escape_cluster(cluster: str) -> str:
    base, accent = cluster[0], cluster[1:]
    if accent in _COMBINING and base in SYMBOLS:
        return rf"\({_COMBINING[accent]}{{{SYMBOLS[base].tex}}}\)"
    return "".join(map(_escape_character, cluster))


def _escape_character(character: str) -> str:
    if character.isascii():
        return _ESCAPES.get(character, character)
    if character in _PUNCTUATION:
        return character
    if character == "′":
        return r"\({}'\)"
    if character in SYMBOLS:
        return rf"\({{{SYMBOLS[character].tex}}}\)"
    if character < "\u0180" and character not in _MISSING_LETTERS:
        return character
    normalised = unicodedata.normalize("NFKC", character)
    if normalised == character:
        return f"{{[}}U+{ord(character):04X}{{]}}"
    form = unicodedata.decomposition(character).split(" ")[0]
    command = {"<sub>": r"\textsubscript", "<super>": r"\textsuperscript"}.get(form, "")
    return f"{command}{{{''.join(map(_escape_character, normalised))}}}"


def render_formula(node: LayoutNode, colour: str = "wrong") -> str:
    """Render ``node`` in math mode, with its marked symbols highlighted in ``colour``."""
    latex = _render_unmarked(node, colour)
    if node.marked:
        return rf"{_MATH_CLASSES.get(node.kind, '')}{{\changed{{{colour}}}{{{latex}}}}}"
    if node.kind == "fenced" and (node.children[0].marked or node.children[2].marked):
        return rf"{{{{\color{{{colour}}}{latex}}}}}"  # two groups, so a script attaches
    return latex


def _render_unmarked(node: LayoutNode, colour: str) -> str:
    if node.kind == "array":
        return _render_array(node, colour)
    if node.kind == "row":
        return " ".join(
            f"{{{render_formula(child, colour)}}}"
            if child.kind == "row"
            else render_formula(child, colour)
            for child in node.children
        )
    inner = [render_formula(child, colour) for child in node.children]
    match node.kind:
        case "fraction" | "binomial":
            command = r"\frac" if node.kind == "fraction" else r"\binom"
            return f"{command}{{{inner[0]}}}{{{inner[1]}}}"
        case "root":
            return rf"\sqrt{f'[{{{inner[1]}}}]' if inner[1] else ''}{{{inner[0]}}}"
        case "accent":
            return f"{node.tex}{{{inner[0]}}}"
        case "fenced":
            coloured = node.children[0].marked or node.children[2].marked
            body = rf"{{\color{{black}}{inner[1]}}}" if coloured else inner[1]
            return rf"\left{node.children[0].tex} {body} \right{node.children[2].tex}"
        case "scripts":
            base = inner[0]
            if node.children[0].kind == "row":
                # TeX removes a group that contains only an accent, which would cause a double
                # script.
                accented = any(part.kind == "accent" for part in node.children[0].iter_nodes())
                base = f"{{{base}{'{}' * accented}}}"
            scripts = zip("_^", inner[1:], strict=True)
            return base + "".join(f"{mark}{{{script}}}" for mark, script in scripts if script)
        case "word":
            limits = r"\limits" if node.text in LIMIT_OPERATORS else r"\nolimits"
            return rf"\mathop{{\textup{{{escape_text(node.text)}}}}}{limits}"
        case "text":
            return rf"\textup{{{escape_text(node.text)}}}"
        case "space":
            return node.tex + "{}" * (node.tex == "\\ ")
    return node.tex


def _render_array(node: LayoutNode, colour: str) -> str:
    rows = []
    for cells in node.children:
        # A strut instead of row spacing keeps the rules between blocks continuous.
        strut = (
            r"\rule[-1.15em]{0pt}{3em}"
            if estimate_height(cells) >= 2
            else r"\rule[-.45em]{0pt}{1.5em}"
        )
        entries = (rf"\displaystyle {render_formula(cell, colour)}" for cell in cells.children)
        rows.append(f"{cells.tex}{' & '.join(entries)}{strut}")
    body = " \\\\\n".join(rows)
    return rf"\begin{{array}}{{@{{\,}}{node.tex}@{{\,}}}}{body}\end{{array}}"
