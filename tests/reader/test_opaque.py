"""Notation without a built-in meaning parses to nodes that keep their operands."""

import pytest

from ungarble.reader import first_error, list_chains, read, to_latex
from ungarble.reader.node_kinds import NodeKind
from ungarble.reader.tree import OpaqueForm, split_opaque
from ungarble.semantics.lowering import interpret_node
from ungarble.semantics.scope import InterpretationError


def parse_last_side(text):
    tree = read(text)
    assert first_error(tree) is None
    (chain,) = list_chains(tree)
    return chain.sides[-1]


@pytest.mark.parametrize(
    ("text", "form", "head", "expected_parts"),
    [
        (r"\mathbb{E}_{z \sim q}[z^2 \mid w]", "call", "E", (r"z \sim q", "", "z^{2}", "w")),
        (r"\mathbb{E} X", "call", "E", ("", "", "X", "")),
        (r"\operatorname{Cov}(U, 2V)", "call", r"\mathrm{Cov}", ("", "", "U; 2 V", "")),
        (r"P(|X| > 1, Y = 0 | Z)", "call", "P", ("", "", r"\left|X\right| > 1; Y = 0", "Z")),
        (r"P(\text{heads or tails})", "call", "P", ("", "", r"\mathrm{heads or tails}", "")),
        (r"\mathrm{KL}[q \,||\, r]", "call", r"\mathrm{KL}", ("", "", "q", "r")),
        (r"D_\alpha(q \| r)", "call", "D", (r"\alpha", "", "q", "r")),
        (r"w(s = 0)", "call", "w", ("", "", "s = 0", "")),
        (r"g^{-1}(2y)", "call", "g", ("", "-1", "2 y", "")),
        (r"U \sim \mathcal{N}(0, s^2)", "call", r"\mathcal{N}", ("", "", "0; s^{2}", "")),
        (r"U | V \sim \chi^2_k", "call", r"\chi", ("k", "2", "", "")),
        (r"\foo{a}{b}", "call", r"\foo", ("", "", "a; b", "")),
        (r"a b \oplus c", "infix", r"\oplus", ("", "", "a b; c", "")),
        (r"w = u \wedge v", "infix", r"\land", ("", "", "u; v", "")),
        (r"G_k^+", "postfix", "", ("", "+", "G_k", "")),
        (r"w^\vee", "postfix", "", ("", r"\lor", "w", "")),
        (r"\mathbf{z}^{(k+1)}", "postfix", "", ("", "k + 1", r"\mathbf{z}", "")),
        (r"z^{(2:m)}", "postfix", "", ("", "(2:m)", "z", "")),
        (r"\left. J \right|_{3 \times 2}", "postfix", "|", (r"3 \times 2", "", "J", "")),
        (r"\langle 2u \rangle_r", "brackets", r"\langle\rangle", ("r", "", "2 u", "")),
        (r"\{u \mid u > 1\}", "brackets", r"\{\}", ("", "", "u", "u > 1")),
        (r"\bigcup_k A_k", "prefix", r"\bigcup", ("k", "", "A_k", "")),
        (r"\arg\min_w w^2 + w", "prefix", r"\mathrm{argmin}", ("w", "", "w^{2} + w", "")),
        (r"\Delta \frac{k}{2}", "prefix", r"\Delta", ("", "", r"\frac{k}{2}", "")),
    ],
)
def test_opaque_node_keeps_head_and_operands(text, form, head, expected_parts):
    node = parse_last_side(text)
    parts = split_opaque(node)
    assert (node.opaque.form, parts.head) == (OpaqueForm(form), head)
    assert tuple("; ".join(map(to_latex, part)) for part in parts[1:]) == expected_parts
    with pytest.raises(InterpretationError):
        interpret_node(node)


def test_opaque_spelling_identifies_the_notation():
    texts = (r"a \oplus b", r"a \ominus b", r"b \oplus a", "a^+", "a^-", r"\foo^+", r"\baz^+")
    assert len({parse_last_side(text).text for text in texts}) == len(texts)
    assert parse_last_side("a⊕{b}").text == parse_last_side(r"a \oplus b").text


@pytest.mark.parametrize(
    ("text", "kind", "expected_children", "expected_variables"),
    [
        (r"\sum_{u \in S} u^2", "set_sum", ["u^{2}", r"u \in S"], ("u",)),
        (r"\prod_{k \le m} k", "set_product", ["k", r"k \le m"], ("k",)),
        (r"\sum_{u: u > 0} u", "set_sum", ["u", "u > 0"], ("u",)),
        (r"\int_D u v \, du \, dv", "region_integral", ["u v", "D"], ("u", "v")),
        (r"\oint u \, ds", "region_integral", ["u"], ("s",)),
        (r"\int_a^b (u\,dx + v\,dy)", "region_integral", ["u d x + v d y", "a", "b"], ()),
        (r"\frac{\partial w}{\partial (u, v)}", "jacobian", ["w", "u", "v"], None),
        (r"\nabla \cdot F", "divergence", ["F"], None),
        (r"\nabla \times F", "curl", ["F"], None),
        (r"\nabla^2 w", "laplacian", ["w"], None),
        (r"\mathcal{O}(h^2)", "order", ["h^{2}"], None),
    ],
)
def test_unevaluated_operator_has_its_own_node(text, kind, expected_children, expected_variables):
    node = parse_last_side(text)
    assert node.kind == NodeKind(kind)
    assert [to_latex(child) for child in node.children] == expected_children
    assert expected_variables is None or node.binder.variables == expected_variables
    assert to_latex(read(to_latex(node))) == to_latex(node)
    with pytest.raises(InterpretationError):
        interpret_node(node)


@pytest.mark.parametrize(
    "text",
    [
        r"a \oplus",
        r"\langle a + \rangle",
        r"\langle a",
        r"\frac{a}",
        r"\sqrtt{a}",
        r"10^{-}",
        r"(a = b) + c",
        r"\sum_{k=1} k",
        r"\int^1 x \, dx",
        r"\begin{pmatrix} 1 & \\ 2 & 3 \end{pmatrix}",
    ],
)
def test_garbled_text_stays_unreadable(text):
    assert first_error(read(text)) is not None
