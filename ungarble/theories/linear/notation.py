"""Recognise the notation of vectors and matrices in a syntax tree."""

import re
from itertools import pairwise

from ungarble.reader import Node, to_latex
from ungarble.reader.node_kinds import NodeKind
from ungarble.reader.tree import OpaqueForm, split_opaque, strip_groups, walk_tree
from ungarble.semantics.matrices import IDENTITIES, ONES

DOT, CROSS = r"\cdot", r"\times"
HAT, VEE, PSEUDOINVERSE, EXPONENTIAL = r"\land", r"\lor", "+", "exp"
SIGN_KINDS = (NodeKind.PLUS, NodeKind.MINUS, NodeKind.PLUSMINUS, NodeKind.MINUSPLUS)
DERIVATIVE_KINDS = (NodeKind.DERIVATIVE, NodeKind.JACOBIAN, NodeKind.GRADIENT, NodeKind.LAPLACIAN)

_BOLD = re.compile(r"\\(?:mathbf|boldsymbol|vec)\{")
_DOTS = re.compile(r"\\d+ot\{(.+)\}")
_SHIFT = re.compile(r"(?<=[a-z])[-+]\d+")
_INCREMENT = re.compile(r"\\[Dd]elta (?=.)")
_OPERATOR_WORDS = {
    r"\mathrm{skew}": HAT,
    r"\mathrm{hat}": HAT,
    r"\mathrm{pinv}": PSEUDOINVERSE,
    r"\mathrm{expm}": EXPONENTIAL,
    r"\mathrm{matexp}": EXPONENTIAL,
}


def is_bold(node: Node) -> bool:
    return node.kind == NodeKind.NAME and bool(_BOLD.search(node.name.base))


def get_letter(node: Node) -> str:
    """Return the letter of the name ``node``, without its font, accents and scripts."""
    return str(re.findall(r"[^\W_]+|$", node.name.base)[-2:][0])


def is_capital(node: Node) -> bool:
    is_word = node.name.base.startswith(r"\mathrm{") and len(get_letter(node)) > 1
    return get_letter(node)[:1].isupper() and not is_word


def is_identity(node: Node) -> bool:
    if node.kind != NodeKind.NAME or node.name.marks:
        return False
    return node.name.base in IDENTITIES and node.name.subscript not in (("0",), ("1",))


def is_ones(node: Node) -> bool:
    return node.kind == NodeKind.NAME and node.name.base in ONES


def get_shape_key(node: Node) -> str:
    """Return a key that a name shares with its calls, time derivatives, increments and shifts."""
    if node.kind == NodeKind.APPLY:
        node = node.children[0]
    if node.kind != NodeKind.NAME:
        return to_latex(node)
    name = node.name
    base = _DOTS.sub(r"\1", _INCREMENT.sub("", name.base))
    subscript = () if CROSS in name.subscript else _SHIFT.sub("", "".join(name.subscript))
    script = name.subscript if subscript == "".join(name.subscript) else tuple(subscript)
    return str(name._replace(base=base, subscript=script))


def has_dots(node: Node) -> bool:
    return bool(_DOTS.fullmatch(node.name.base))


def is_letter(node: Node, letter: str) -> bool:
    return node.kind == NodeKind.NAME and str(node.name) == letter


def is_minus_one(node: Node) -> bool:
    node = strip_groups(node)
    return node.kind == NodeKind.MINUS and node.children[0].value == "1"


def is_zero(node: Node) -> bool:
    return node.kind == NodeKind.NUMBER and node.value == "0"


def split_postfix(node: Node) -> tuple[str, Node] | None:
    """Return the operator and the operand of A⁺, ω^∧, Ω^∨ skew(ω) or expm(A)."""
    if node.kind == NodeKind.APPLY and node.call.spelling in _OPERATOR_WORDS:
        return _OPERATOR_WORDS[node.call.spelling], node.children[-1]
    if node.kind == NodeKind.OPAQUE and node.opaque.form == OpaqueForm.POSTFIX:
        parts = split_opaque(node)
        scripts = (*parts.superscript, *parts.subscript)
        if len(scripts) == 1 and scripts[0].kind == NodeKind.OPAQUE:
            operator = HAT if scripts[0].text == CROSS else scripts[0].text
            if operator in (HAT, VEE) or (operator == PSEUDOINVERSE and parts.superscript):
                return operator, parts.arguments[0]
    return None


def strip_size_label(node: Node) -> Node:
    """Return ``node`` without brackets, and without a subscript such as 3×3 that gives its size."""
    node = strip_groups(node)
    if node.kind == NodeKind.ENTRY:
        operands, scripts = node.children[:1], node.children[1:]
    elif node.kind == NodeKind.OPAQUE and node.opaque.form == OpaqueForm.POSTFIX:
        operands, scripts = split_opaque(node).arguments, split_opaque(node).subscript
    else:
        return node
    is_size = len(scripts) == 1 and scripts[0][::3] == (NodeKind.MULTIPLY, CROSS)
    return strip_size_label(operands[0]) if is_size else node


def list_product_signs(node: Node, text: str) -> list[str]:
    """Return the sign before each factor of ``node`` but the first, from the source ``text``."""
    gaps = (text[first.span.end : second.span.start] for first, second in pairwise(node.children))
    if not node.text:
        return ["" for _ in gaps]
    return [CROSS if CROSS in gap else DOT if DOT in gap else node.text for gap in gaps]


def list_derivative_variables(node: Node) -> tuple[Node, ...]:
    """Return what the derivative, Jacobian or gradient ``node`` differentiates by."""
    return node.children[1::2] if node.kind == NodeKind.DERIVATIVE else node.children[1:]


def is_list_of_names(node: Node) -> bool:
    """Return whether ``node`` is a vector or a matrix of names, such as (x, y, θ)ᵀ."""
    node = strip_groups(node)
    if node.kind in (NodeKind.TRANSPOSE, NodeKind.POWER):
        return is_list_of_names(node.children[0])
    kinds = (NodeKind.MATRIX, NodeKind.TUPLE, NodeKind.ROW)
    return node.kind in kinds and all(
        child.kind == NodeKind.NAME or is_list_of_names(child) for child in node.children
    )


def list_normalizer_sizes(side: Node) -> list[str]:
    """Return the names in exponents of π under ``side``, as the dimension n in (2π)ⁿ."""
    return [
        str(part.name)
        for node in walk_tree(side)
        if node.kind == NodeKind.POWER
        and any(n.value == r"\pi" for n in walk_tree(node.children[0]))
        for part in walk_tree(node.children[1])
        if part.kind == NodeKind.NAME
    ]
