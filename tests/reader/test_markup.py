"""Layout commands, labels and comments in a formula do not change its syntax tree."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ungarble.reader import Notation, first_error, read, to_latex

LAYOUT_COMMANDS = (
    r"\hfil",
    r"\displaybreak[0]",
    r"\hskip\fontdimen2\font",
    r"\hskip 2pt plus 1fil",
    r"\kern-\arraycolsep",
    r"\cite[p.~3]{key}",
    r"\rule{0pt}{2ex}",
    r"\xspace",
    "% a comment\n",
)


def normalize_latex(text, notation=Notation()):  # noqa: B008
    node = read(text, notation)
    assert first_error(node) is None
    return to_latex(node)


@pytest.mark.parametrize(
    ("text", "equivalent"),
    [
        (r"( 4 . 2 ) \quad a = b", "a = b"),
        (r"(4)\ \ -a = b", "-a = b"),
        (r"a = 3 \hspace{1cm} (5)", "a = 3"),
        (r"a = 3 ~~ ( 1 2 ) \\ b = 4 \eqno (13)", "a = 3, b = 4"),
        (r"a = 3~[7]", "a = 3"),
        (r"a = 2\,(3)", "a = 2 (3)"),
        (r"a = \Gamma\ (3)", r"a = \Gamma(3)"),
        (r"a \in \quad [1,2]", r"a \in [1, 2]"),
        (r"a &= b \\ (*) &= c", "a = b = c"),
        (r"a &= b \intertext{Put $u = 1$. Then} &= c", "a = b = c"),
        ("a = 3 % 4 before", "a = 3"),
        ("a = \\frac{1}{3}%\n + b", r"a = \frac{1}{3} + b"),
        (r"20% \cdot 5 = 100%", r"20\% \cdot 5 = 100\%"),
        (r"a \colon = b", "a := b"),
        (r"a = 1 \quad \text e \quad b = 2", "a = 1, b = 2"),
        (r"a = 1 \text{ und } b = 2", "a = 1, b = 2"),
        (r"a \text{ \textendash } b", "a - b"),
        (r"w\_0 << 1", r"w_0 \ll 1"),
        (r"\int\displaylimits_0^1 \mathsmaller{x} {\rm d}x", r"\int_0^1 x \, dx"),
        (r"\begin{darray}{l} a = b \\ c = d \end{darray}", "a = b, c = d"),
        (r"\begin{cases} a = b \\ c = d \end{cases}", "a = b, c = d"),
        (r"\left\{\begin{array}{rcl} a &=& b \\ c &=& d \end{array}\right.", "a = b, c = d"),
        (r"a > 0 \wedge b > 0", "a > 0, b > 0"),
        (r"[2 ~ 0 ~ -1]", r"\begin{bmatrix} 2 & 0 & -1 \end{bmatrix}"),
        (r"{n \choose {a, b}}", r"\binom{n}{a, b}"),
        (r"\sum_{jk} a_j b_k", r"\sum_j \sum_k a_j b_k"),
        (r"\int_0^1 {\int_0^2 x} y \, dx \, dy", r"\int_0^1 \int_0^2 x y \, dx \, dy"),
        (r"\int_0^1 r \, dr \, e^{r}", r"\int_0^1 r e^{r} \, dr"),
        (r"\DeclarePairedDelimiter\size{|}{|} \size{a}", "|a|"),
    ],
)
def test_markup_is_not_parsed_as_mathematics(text, equivalent):
    assert normalize_latex(text) == normalize_latex(equivalent)


@given(st.lists(st.sampled_from(("", *LAYOUT_COMMANDS)), min_size=6, max_size=6))
def test_layout_commands_between_tokens_are_ignored(commands):
    parts = ("a", "+", r"\frac{b}{2}", "=", "c", "^2")
    text = " ".join(f"{command} {part}" for command, part in zip(commands, parts, strict=True))
    assert normalize_latex(text) == normalize_latex(" ".join(parts))


def test_redefined_space_still_separates_statements():
    notation = Notation(macros={r"\quad": r"\hskip\somelength"})
    assert normalize_latex(r"a = b \quad c = d", notation) == normalize_latex("a = b, c = d")
