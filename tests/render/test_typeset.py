from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ungarble.render.typeset import layout, mathml, tex
from ungarble.render.typeset.box_parser import parse_layout
from ungarble.render.typeset.diff import mark_difference

LONG_SUM = " + ".join(rf"a_{{{i}}} (x - {i})^2" for i in range(20))


def join_symbol_text(*nodes, only_marked=False):
    descendants = (node for root in nodes for node in root.iter_nodes())
    return "".join(node.text for node in descendants if node.marked or not only_marked)


@pytest.mark.parametrize(
    "latex",
    [
        r"\input{notes}",
        r"\write18{echo}",
        r"x^^5cinput",
        r"\href{page}{x}",
        r"\frac{1}{2",
        "x}",
        r"\left( x",
        r"\begin{pmatrix} 1 \end{bmatrix}",
        r"\begin{document} x \end{document}",
        "x % y",
        "{" * 500 + "}" * 500,
        "$$",
    ],
)
def test_parse_layout_rejects_unknown_or_unbalanced_input(latex):
    assert parse_layout(latex) is None


@pytest.mark.parametrize(
    ("latex", "expected"),
    [
        (r"$$x_1^2 \tag{3}$$", "x_{1}^{2}"),
        ("π₁² ≤ 10", r"\pi_{1}^{2} \leq 10"),
        (r"\frac12", r"\frac{1}{2}"),
        ("f''", r"f^{\prime \prime}"),
        (r"\mathbb{R1}", r"{\mathbb{R} 1}"),
        (r"\text{\input}", r"\textup{\textbackslash{}input}"),
    ],
)
def test_render_formula_normalises_latex(latex, expected):
    assert tex.render_formula(parse_layout(latex)) == expected


@pytest.mark.parametrize(
    ("printed", "corrected", "red", "green"),
    [
        (r"\alpha_1 (1 - \alpha_1)", r"\alpha_{1}(1-\alpha_2)", "1", "2"),
        (r"a + \mu_1 + b", r"a + \mu_1^* + b", "", "∗"),
        ("a + b + x_2", "a + b + x^2", "2", "2"),
        (r"y = a + \frac{b}{2} (c + d) e", r"y = a - k + \frac{e (d + c) b}{2}", "", "−k"),
        ("a + b", r"\frac{p}{q}", "", ""),
    ],
)
def test_mark_difference_marks_only_changed_symbols(printed, corrected, red, green):
    first, second = parse_layout(printed), parse_layout(corrected)
    mark_difference(first, second)
    assert (
        join_symbol_text(first, only_marked=True),
        join_symbol_text(second, only_marked=True),
    ) == (red, green)


def test_long_sum_breaks_before_operators_and_preserves_symbols():
    (lines,) = layout.layout_formula(parse_layout(f"y = {LONG_SUM}"), 30)
    assert len(lines) > 3
    assert len(lines) > 1
    assert all(layout.estimate_width(line) <= 32 for line in lines)
    assert {line.children[0].text for line in lines[1:]} == {"+"}
    assert join_symbol_text(*lines) == join_symbol_text(parse_layout(f"y = {LONG_SUM}"))


@pytest.mark.parametrize(
    "shape", [r"\frac{@}{1 + @}", r"\left(@\right)^2", r"\sqrt{@}", "e^{@}", "{@}"]
)
def test_layout_breaks_inside_wide_subexpressions(shape):
    (lines,) = layout.layout_formula(parse_layout(shape.replace("@", LONG_SUM)), 30)
    assert len(lines) > 1
    assert all(layout.estimate_width(line) <= 32 for line in lines)


def test_layout_replaces_wide_matrix_entries_with_names():
    matrix, *parts = layout.layout_formula(
        parse_layout(rf"\begin{{pmatrix}}1&{LONG_SUM}\\-{LONG_SUM}&{LONG_SUM}\end{{pmatrix}}"), 30
    )
    assert join_symbol_text(*matrix) == "(1𝖤1𝖤2𝖤1)"
    assert [join_symbol_text(*part) for part in parts] == [
        f"where 𝖤1={join_symbol_text(parse_layout(LONG_SUM))}",
        f"𝖤2=−{join_symbol_text(parse_layout(LONG_SUM))}",
    ]


LATEX_FRAGMENTS = [
    *"x1^_{}()<>&'+= ",
    r"\frac",
    r"\sqrt",
    r"\text{<b>}",
    r"\hat",
    r"\mathbf",
    "\\\\",
    LONG_SUM,
]


@given(st.lists(st.sampled_from(LATEX_FRAGMENTS), max_size=8).map("".join))
def test_formula_is_rejected_or_renders_well_formed_mathml(latex):
    node = parse_layout(latex)
    for statement in (node and layout.layout_formula(node, 20)) or []:
        for line in statement:
            elements = ElementTree.fromstring(mathml.render_mathml(line)).iter()
            assert all(element.tag.startswith("m") for element in elements)
