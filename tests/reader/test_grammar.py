"""Test the parser by printing its syntax trees as LaTeX."""

import pytest

from ungarble.errors import InputError
from ungarble.reader import (
    Notation,
    canonical,
    first_error,
    get_definition_signature,
    list_chains,
    read,
    readings,
    to_latex,
)
from ungarble.reader.node_kinds import NodeKind
from ungarble.reader.tree import walk_tree


def normalize_latex(text, notation=Notation()):  # noqa: B008
    node = read(text, notation)
    assert first_error(node) is None
    return to_latex(node)


@pytest.mark.parametrize(
    ("text", "equivalent"),
    [
        (r"a/2n", r"\frac{a}{2n}"),
        (r"x/\pi_1\pi_2", r"\frac{x}{\pi_1 \pi_2}"),
        (r"\frac { 1 } { 1 6 }", r"\frac{1}{16}"),
        (r"\frac12 + 9^\frac12", r"\frac{1}{2} + 9^{\frac{1}{2}}"),
        (r"\mu_{21}^{*2}", r"(\mu_{21}^*)^2"),
        ("π₁* + x² − √2", r"\pi_1^* + x^2 - \sqrt{2}"),
        (r"{\cos}^{4}z", r"(\cos(z))^4"),
        (r"\sin 2x \cos x", r"\sin(2x) \cos(x)"),
        (r"\operatorname { s i n } x + l n (x)", r"\sin(x) + \ln(x)"),
        (r"\sin^{-1} x", r"\arcsin(x)"),
        (r"{n \choose k} + \genfrac{(}{)}{0pt}{}{a}{b}", r"\binom{n}{k} + \binom{a}{b}"),
        (r"{a \over b + c}", r"\frac{a}{b+c}"),
        (r"\def\d{\mathrm d} \int_0^1 x \d x", r"\int_0^1 x \, dx"),
        (r"\newcommand{\p}[1]{\left(#1\right)} \p{a+b}^2", "(a+b)^2"),
        (r"\int_0^1 \frac{dx}{1+x} + 1", r"\int_0^1 \frac{1}{1+x} dx + 1"),
        (r"\int_0^1 dx \int_0^x dy \, x y", r"\int_0^1 \int_0^x x y \, dy \, dx"),
        (r"\iint_{[0,1]^2} x y \,dx\,dy", r"\int_0^1 \int_0^1 x y \,dx\,dy"),
        (r"\sum_{k \ge 1} k^{-2}", r"\sum_{k=1}^\infty k^{-2}"),
        (r"\sum_{k=1}^n k^2 + k", r"\sum_{k=1}^n (k^2 + k)"),
        (r"\prod_{k=1}^n k \prod_{j=1}^n j", r"(\prod_{k=1}^n k) (\prod_{j=1}^n j)"),
        (r"x^2 - x \Big|_0^1", r"[x^2 - x]_{x=0}^{1}"),
        (r"\left. x^2 \right|_0^1", r"[x^2]_{x=0}^{1}"),
        (r"dy/dx + \partial_x y + D_x y", r"\frac{dy}{dx} + \frac{dy}{dx} + \frac{dy}{dx}"),
        (r"{\frac{d}{dx}} x^2", r"\frac{\mathrm{d}}{\mathrm{d}x} (x^2)"),
        (r"||a|-|b||", r"\left| \left|a\right| - \left|b\right| \right|"),
        (r"{}_2F_1\left({a,b \atop c};z\right)", r"{}_2F_1(a,b;c;z)"),
        (r"1,000 + 2\,000", "1000 + 2000"),
        (r"a = b$$ $$+ c. \qquad (1.2)", "a = b + c"),
        (r"\boxed{a = b} \tag{3} \label{x}", "a = b"),
        ("\ufeffa =\r\n b", "a = b"),
        (r"\begin{aligned} a &= b \\ &\quad + c \\[2pt] &= d \end{aligned}", "a = b + c = d"),
        (r"\begin{array}{rl} {a} & {= b} \\ & {+ c} \end{array}", "a = b + c"),
        (r"a = \left( b + \right. \\ \left. c \right) d", "a = (b + c) d"),
        (r"x^TAx", r"x^\top A x"),
        (
            r"\left\{ \begin{array}{ll} x & \text{if } x>0 \\ 0 & \text{else} \end{array} \right.",
            r"\begin{cases} x, x>0 \\ 0 & \text{otherwise} \end{cases}",
        ),
    ],
)
def test_equivalent_notations_parse_identically(text, equivalent):
    assert normalize_latex(text) == normalize_latex(equivalent)


def test_bracket_after_non_function_name_parses_as_factor():
    def get_node_kind(text, **declared):
        return list_chains(read(text, Notation(**declared)))[0].sides[0].kind

    assert get_node_kind(r"\alpha_1(1-\alpha_2)") == "multiply"
    assert get_node_kind("s(s+1) = s^2 + s") == "multiply"
    assert get_node_kind("f(x+h)") == "apply"
    assert get_node_kind(r"\Gamma(x+1)") == "call"
    assert get_node_kind(r"\Gamma(x+1)", symbols=frozenset({r"\Gamma"})) == "multiply"
    assert get_node_kind(r"\Gamma(x+1)", functions=frozenset({r"\Gamma"})) == "apply"
    assert get_node_kind("F_n") == "call"
    assert get_node_kind("F_x") == "name"
    assert get_node_kind("F_X(t)") == "apply"
    assert get_node_kind("F_i", symbols=frozenset({"F_0", "F_1"})) == "name"


@pytest.mark.parametrize(
    ("text", "expected_source", "expected_message"),
    [
        (r"(t|\pi)^2", "|", "never closed"),
        (r"\Gamma(a|b)", "|", "never closed"),
        ("(a+b", "(", "never closed"),
        ("a+b)", ")", "closes nothing"),
        (r"a + \alpah", r"\alpah", "not a command"),
        (r"\int_0^1 x", r"\int", "no differential"),
        (r"\int_0 f(z) dz", r"\int", "one limit"),
        (r"\stackrel{e}{e_1}", r"\stackrel{e}{e_1}", "not a command"),
        (r"\frac{d^2 y}{dx^3}", r"\frac{d^2 y}{dx^3}", "orders"),
        (r"\def\a{\a\a} \a", r"\a", "expands"),
        ("a =", "=", "nothing follows"),
    ],
)
def test_parse_error_reports_span_and_message(text, expected_source, expected_message):
    error = first_error(read(text))
    assert text[slice(*error.span)] == expected_source
    assert expected_message in error.value


def test_parse_error_does_not_affect_other_sides():
    (chain,) = list_chains(read("a = (b = c + d"))
    assert [first_error(side) is None for side in chain.sides] == [True, False, True]


def test_subscript_span_supports_text_replacement():
    text = r"\chi_{1} = \pi_{2}\alpha_{2}[V_{2} - 2 m_{1}(t/\pi_{1}^{*})]"
    (name,) = (node for node in walk_tree(read(text)) if str(node.value) == "m_1")
    start, end = name.children[0].span
    assert text[:start] + "2" + text[end:] == text.replace("m_{1}", "m_{2}")


@pytest.mark.parametrize(
    ("text", "conditions"),
    [
        ("a_i = b_i, i = 1, 2", ["i = 1, 2"]),
        (r"a = b \quad (x, y > 0)", ["x, y > 0"]),
        (r"a = b \qquad [x>0,\ 0<y<1]", ["x > 0", "0 < y < 1"]),
        (r"a = b \text{ for all } n \ge 1", [r"n \ge 1"]),
        (r"a = b, \ n \text{ a positive integer}", ["n > 0", r"n \in \mathbb{Z}"]),
        (r"a = b \text{ for odd } n", [r"n \in \mathbb{Z}", r"\left(-1\right)^{n} < 0"]),
        (r"a = b, \quad c = d \text{ and } e = f", []),
    ],
)
def test_parser_distinguishes_conditions_from_claims(text, conditions):
    assert [to_latex(c.node) for c in list_chains(read(text)) if c.is_condition] == conditions


@pytest.mark.parametrize(
    ("spelling", "name"),
    [
        (r"\pi_{1}^{\star}", r"\pi_1^*"),
        ("π₁*", r"\pi_1^*"),
        (r"\mu^{*}_{11}", r"\mu_{11}^*"),
        (r"\widehat{\beta_0}", r"\hat{\beta}_0"),
        (r"\bm{\hat\mu}", r"\hat{\boldsymbol{\mu}}"),
        (r"m_{1}^{(2)}", "m_1^{(2)}"),
        (r"Cov[R_{1}, R_{2}]", r"\mathrm{Cov}[R_1,R_2]"),
    ],
)
def test_canonical_normalizes_name_variants(spelling, name):
    assert canonical(spelling) == canonical(name) == name


@pytest.mark.parametrize("text", ["", "2", "a+b", r"\foo", "x_"])
def test_canonical_rejects_invalid_names(text):
    with pytest.raises(InputError, match="not a name"):
        canonical(text)


def test_notation_supports_superscripts_aliases_and_multi_token_names():
    names = frozenset({r"\sigma_\tau^2", r"d\tau", "I", r"\epsilon"})
    notation = Notation(symbols=names, aliases={"u": "I"})
    node = read(r"\sigma_{\tau}^{2} (d\tau)^2 \underline{I} u \varepsilon", notation)
    parsed_names = [
        str(n.value) for n in walk_tree(node) if n.kind in (NodeKind.NAME, NodeKind.OPAQUE)
    ]
    assert [name for name in parsed_names if name != r"\tau"] == [
        r"\sigma_\tau^2",
        r"d\tau",
        "I",
        "I",
        r"\epsilon",
    ]


def test_ambiguous_notation_yields_ranked_parses():
    first, second = readings("1/2 x")
    assert (first[0], to_latex(first[1])) == ("", r"\frac{1}{2 x}")
    assert "slash" in second[0]
    assert to_latex(second[1]) == r"\frac{1}{2} x"
    assert len(readings(r"\frac{a}{b} + c")) == 1


@pytest.mark.parametrize(
    ("side", "expected"),
    [("a_1", ("a_1", ())), ("f(x, y)", ("f", ("x", "y"))), ("f(x+1)", None), ("2a", None)],
)
def test_definition_signature_is_extracted_from_left_side(side, expected):
    assert get_definition_signature(list_chains(read(side))[0].sides[0]) == expected


def test_to_latex_sanitizes_commands_in_names():
    assert r"\input" not in normalize_latex(r"x_{\input a}")
