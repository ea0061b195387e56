"""Single-line Unicode rendering of short formulas, for terminals."""

import re

from ungarble.render.typeset.box_parser import LayoutNode, parse_layout

_SUBSCRIPTS = dict(zip("0123456789+−()aeijkmnprstx∞", "₀₁₂₃₄₅₆₇₈₉₊₋₍₎ₐₑᵢⱼₖₘₙₚᵣₛₜₓ∞", strict=True))
_SUPERSCRIPTS = dict(zip("0123456789+−()inT*′†", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁽⁾ⁱⁿᵀ*′†", strict=True))
_COMBINING = {"^": "\u0302", "¯": "\u0304", "‾": "\u0304", "~": "\u0303", "˙": "\u0307"}


class _NotInlineError(Exception):
    """The formula has no single-line Unicode form."""


def render_formula(latex: str) -> str:
    r"""Render ``latex`` as one line of Unicode, or return it unchanged if it has no such form.

    >>> print(render_formula(r"\pi_1^* \le \frac{\sigma_\tau^2}{n - 1}"))
    π₁* ≤ σ_τ²/(n − 1)
    """
    node = parse_layout(latex)
    try:
        return " ".join(_render_node(node).split()) if node else latex
    except _NotInlineError:
        return latex


def render_prose(text: str) -> str:
    """Render each ``$...$`` formula in ``text`` as Unicode."""
    return re.sub(r"\$([^$]+)\$", lambda match: render_formula(match[1]), text)


def render_label(text: str) -> str:
    """Render the name or key ``text``, which may be prose or undelimited LaTeX."""
    return (
        render_prose(text)
        if "$" in text or not re.search(r"[\\_^]", text)
        else render_formula(text)
    )


def _render_node(node: LayoutNode) -> str:
    inner = [_render_node(child) for child in node.children]
    match node.kind:
        case "array" | "binomial":
            raise _NotInlineError
        case "row":
            pairs = zip([None, *node.children], node.children, inner, strict=False)
            return "".join(_add_spacing(*pair) for pair in pairs)
        case "fraction":
            return f"{_parenthesise_compound(inner[0])}/{_parenthesise_compound(inner[1])}"
        case "root":
            return (
                f"{_render_script(inner[1], _SUPERSCRIPTS, '')}√{_parenthesise_compound(inner[0])}"
            )
        case "accent" if node.tex == r"\underline":
            return inner[0]
        case "accent" if node.text in _COMBINING and len(inner[0]) == 1:
            return inner[0] + _COMBINING[node.text]
        case "accent":
            raise _NotInlineError
        case "scripts":
            return (
                inner[0]
                + _render_script(inner[1], _SUBSCRIPTS, "_")
                + _render_script(inner[2], _SUPERSCRIPTS, "^")
            )
        case "space" | "break":
            return " "
    return "".join(inner) or node.text.replace("∗", "*").replace("⋆", "*")


def _add_spacing(before: LayoutNode | None, node: LayoutNode, text: str) -> str:
    follows_operand = before is not None and before.kind not in ("bin", "rel", "open", "punct")
    if follows_operand and node.kind in ("bin", "rel"):
        return f" {text} "
    if before is None or node.kind in ("close", "punct"):
        return text
    is_argument = before.kind == "word" and node.kind not in ("open", "fenced")
    needs_space = before.kind in ("punct", "fraction") or (
        follows_operand and node.kind in ("word", "fraction")
    )
    return f" {text}" if is_argument or needs_space else text


def _parenthesise_compound(text: str) -> str:
    """Parenthesise ``text`` unless it is one number or one letter with scripts."""
    marks = re.escape(
        "".join([*_SUBSCRIPTS.values(), *_SUPERSCRIPTS.values(), *_COMBINING.values()])
    )
    return text if re.fullmatch(rf"[\d.]+|[^\W\d](?:_\w)?[{marks}]*", text) else f"({text})"


def _render_script(text: str, alphabet: dict[str, str], mark: str) -> str:
    text = text.replace(" ", "")
    if set(text) <= alphabet.keys():
        return "".join(alphabet[character] for character in text)
    return f"{mark}{text}" if len(text) == 1 else f"{mark}({text})"
