"""Fuzz tests: parsing always returns a tree, and lowering returns or raises InterpretationError."""

from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ungarble.reader import first_error, list_chains, read, readings, to_latex
from ungarble.reader.symbol_tables import MAX_DEPTH, MAX_LENGTH
from ungarble.reader.tree import walk_tree
from ungarble.semantics.lowering import interpret_node
from ungarble.semantics.scope import InterpretationError

TOKENS = r"""a b d e f i n x A F J T 0 1 2 . , ; + - * / = < ^ _ ' ! | ( ) [ ] { } { } & $ $$ # ? ~
    \\ \, \{ \} \| \frac \sqrt \sum \prod \int \iint \lim \to \infty \sin \log \Gamma \partial
    \nabla \left \right \left. \right| \dots \quad \text \text{if} \text{even} \mathrm \mathbf \hat
    \overline \rm \def \a \over \choose \binom \begin{cases} \end{cases} \begin{matrix}
    \end{matrix} \begin{aligned} \end{aligned} \in \mathbb{R} \top \pm \cdot \underset dx _{k=1}
    ² ₁ π √ \det \genfrac \not \operatorname""".split()  # noqa: SIM905

token_sequences = st.lists(st.sampled_from(TOKENS), max_size=14).map(" ".join)
formulas = st.recursive(
    st.sampled_from(["x", "y", "2", "13", r"\alpha_1", r"\pi"]),
    lambda inner: st.builds(
        str.format,
        st.sampled_from(
            [
                "{} + {}",
                "{} - {}",
                r"({}) \cdot ({})",
                "({})/({})",
                r"\frac{{{}}}{{{}}}",
                "({})^{{{}}}",
                r"\sin({}) \sqrt{{{}}}",
                r"\left|{}\right| ({})!",
                r"\int_0^{{{}}} ({}) \, dx",
                r"\left(\sum_{{k=1}}^{{{}}} ({})\right)",
            ]
        ),
        inner,
        inner,
    ),
    max_leaves=8,
)


@pytest.mark.slow
@settings(max_examples=1500)
@given(token_sequences | st.text(max_size=12))
def test_arbitrary_text_parses_with_spans_in_bounds(text):
    for _, node in readings(text):
        assert all(0 <= part.span.start <= part.span.end <= len(text) for part in walk_tree(node))
        assert isinstance(to_latex(node), str)
        for chain in list_chains(node):
            for part in (chain.node, *chain.sides):
                with suppress(InterpretationError):
                    interpret_node(part)


@pytest.mark.slow
@settings(max_examples=200)
@given(formulas)
def test_to_latex_output_round_trips(text):
    node = read(text)
    assert first_error(node) is None
    assert to_latex(read(to_latex(node))) == to_latex(node)


@given(formulas)
def test_parser_ignores_whitespace_between_tokens(text):
    spaced = "".join(f" {c} " if c in "{}^_+-()0123456789" else c for c in text)
    assert to_latex(read(spaced)) == to_latex(read(text))


@pytest.mark.slow
@pytest.mark.parametrize(
    "text",
    [
        "(" * 900 + "x" + ")" * 900,
        "{" * 900 + "x" + "}" * 900,
        r"\frac{1}{" * 900 + "x" + "}" * 900,
        r"\sin " * 900 + "x",
        r"\hat " * 900 + "x",
        r"\sqrt(" * 900 + "x" + ")" * 900,
        r"\int " * 900 + "x",
        r"\sum_k " * 900 + "x",
        "-" * 900 + "x",
        "x" + "/y" * 900,
        "x" + "!" * 900,
        "x" + "^2" * 900,
        "|(" * 900 + "x" + ")|" * 900,
        "a=b" + "(a>b," * 900 + ")" * 900,
        r"\begin{matrix}" * 300 + "x" + r"\end{matrix}" * 300,
    ],
    ids=lambda text: text[:12],
)
def test_parser_rejects_excessive_nesting(text):
    assert f"limit of {MAX_DEPTH} levels" in first_error(read(text)).value


def test_parser_accepts_input_only_within_size_limits():
    assert interpret_node(
        read(r"\frac{1}{1+" * (MAX_DEPTH - 2) + "x" + "}" * (MAX_DEPTH - 2))
    ).free == {"x"}
    long_text = "+".join("x" * (MAX_LENGTH // 2))
    assert len(interpret_node(read(long_text)).args) == MAX_LENGTH // 2
    assert "longer than the limit" in first_error(read(long_text + "+x")).value
