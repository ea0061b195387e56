"""Markup around and inside formulas: directives, entities, split formulas and hidden inputs."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ungarble.documents import find_documents, is_edit_applicable, load, parse
from ungarble.documents.anchoring.concatenated_text import ConcatenatedText
from ungarble.findings import Edit, Span


def extract_texts(text, name="a.md"):
    return [" ".join(formula.text.split()) for formula in parse(text, name).formulas]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("````{prf:lemma} On $x$\n```{math}\na=b\n```\n```python\n$c$\n```\n````", ["x", "a=b"]),
        ("```{any-extension}\n$$a=b$$\n```", ["a=b"]),
        ("- item\n\n    ```{warning}\n    text\n\n    $$a=b$$\n    ```", ["a=b"]),
        ("> ```{math}\n> a=b\n> ```", ["a=b"]),
        ("::::{note}\n:::{math}\n:label: k\na=b\n:::\n$c$\n::::", ["a=b", "c"]),
        ("```{math} a=b\n```", ["a=b"]),
        ("```{math}\n---\nlabel: k\n---\na=b\n```", ["a=b"]),
        ("```{math}\n:label: k\n\na=b\n\nc=d\n```", ["a=b", "c=d"]),
        ("```{math}\n\\frac{a\n\n}{b}=c\n```", [r"\frac{a }{b}=c"]),
        ("```{eval-rst}\n.. math::\n\n   a=b\n\nSo :math:`c=d`.\n```", ["a=b", "c=d"]),
        ("```{code-cell} ipython3\n$a$\n```\n```{r}\nx$a$b\n```\n```{r, echo=F}\n$a$\n```", []),
        (":::{code-block} sh\necho $a$\n:::", []),
    ],
)
def test_myst_directives_are_scanned(text, expected):
    assert extract_texts(text) == expected
    assert extract_texts(text.replace("\n", "\r\n")) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("$$a &amp;= b &lt;= c &#62; d &amp;lt; e$$", "a &= b <= c > d < e"),
        ("$$a &b; c$$", "a &b; c"),
        ("$$a = 10 % was 11\n+ b$$", "a = 10 + b"),
        ("$$a = \\frac{1}{2}% = 3\n$$", r"a = \frac{1}{2}"),
        ("$$5% of 200 = 10$$", "5% of 200 = 10"),
        ("$$a = 5\\% b$$", r"a = 5\% b"),
    ],
)
def test_entities_are_decoded_and_comments_masked(text, expected):
    assert extract_texts(text) == [expected]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("$$a = b$$\n\n$$+ c$$\n$$\\quad - d$$", [r"a = b + c \quad - d"]),
        ("$$a = b -$$\n\n$$- c$$", ["a = b - c"]),
        ("So $a =$ $b$ holds", ["a = b"]),
        ("So $a =$\n$$b$$", ["a = b"]),
        ("$$a = b$$\n\n$$-c = d$$", ["a = b", "-c = d"]),
        ("$$a = b$$\n\n$$= c$$", ["a = b", "= c"]),
        ("$$a = b.$$\n\n$$+ c$$", ["a = b.", "+ c"]),
        ("$$a = b^+$$\n\n$$c = d$$", ["a = b^+", "c = d"]),
        ("$$a = b$$ and $$+ c$$", ["a = b", "+ c"]),
        ("$a = 1$\t$-2$", ["a = 1", "-2"]),
    ],
)
def test_split_formula_is_merged(text, expected):
    assert extract_texts(text) == expected


@pytest.mark.parametrize(
    ("body", "label"),
    [
        (r"( 3 . 1 2 ) \quad a = b", "(3.12)"),
        (r"\text{(A-4)} \qquad a = b", "(A-4)"),
        (r"a = b \hspace{1cm} (5)", "(5)"),
        (r"a = b ~~~ (6b)", "(6b)"),
        (r"a = b \ \ ( 7 )", "(7)"),
        (r"(2) (3) = 6", None),
        (r"a = f \, (2)", None),
    ],
)
def test_equation_number_on_either_side_is_the_label(body, label):
    assert parse(f"$${body}$$").formulas[0].label == label


@pytest.mark.parametrize(
    ("text", "span", "expected"),
    [
        ("$$1 &lt; 0$$", Span(7, 8), True),
        ("$$1 &lt; 0$$", Span(5, 6), False),
        ("$$1 &lt; 0$$", Span(5, 5), False),
        ("$$1 =$$ $$2$$", Span(8, 9), True),
        ("$$1 =$$ $$2$$", Span(2, 9), False),
    ],
)
def test_edit_of_rewritten_characters_is_not_applicable(text, span, expected):
    (formula,) = parse(text, "a.md").formulas
    edit = Edit(span=span, replacement="3", rule="")
    assert is_edit_applicable("a.md", text, formula.span, formula.text, edit) is expected


@pytest.mark.parametrize(
    "command",
    [
        r"\newcommand{\start}{\input{parts/b}}\start",
        r"\newcommand{\inner}[1]{\input{parts/#1}}\def\outer{\inner{b}}\outer",
        r"\def\root{parts}\input{\root/b}",
        r"\IfFileExists{c.tex}{\input{c}}{}\InputIfFileExists{d}{}{}\input{parts/b}",
        r"\def\loop{\loop\loop}\loop\input{parts/b}",
    ],
)
def test_hidden_input_is_followed(tmp_path, command):
    (tmp_path / "parts").mkdir()
    (tmp_path / "parts/b.tex").write_text("$a=b$")
    document = parse(command, str(tmp_path / "a.tex"))
    assert ([formula.text for formula in document.formulas], document.omissions) == (["a=b"], ())


def test_macro_that_defines_a_macro_is_expanded():
    text = r"\def\make#1{\expandafter\def\csname v#1\endcsname{\mathbf{#1}}}\make{u}"
    assert parse(text, "a.tex").macros[r"\vu"].body == r"\mathbf{u}"


def test_unreadable_inputs_are_omissions_and_scanning_continues(tmp_path):
    (tmp_path / "a.tex").write_text("\\input{missing}\n\\input{b}\n$a=b$")
    (tmp_path / "b.tex").write_bytes(b"\xe9")
    document = load(tmp_path / "a.tex")
    assert [formula.line for formula in document.formulas] == [3]
    assert "a.tex:1: \\input names 'missing'" in document.omissions[0]
    assert "b.tex:1: not UTF-8" in document.omissions[1]


def test_one_file_of_an_input_cycle_is_found(tmp_path):
    (tmp_path / "a.tex").write_text(r"\input{b}")
    (tmp_path / "b.tex").write_text(r"\input{a}")
    assert find_documents([tmp_path]) == [tmp_path / "a.tex"]


FRAGMENTS = ["```", "````", ":::", "{math}", "{note}", "\n", "\n\n", "$$", "$", "a", "=", "+", "> "]


@given(st.lists(st.sampled_from([*FRAGMENTS, ":label: k", "&lt;", "%", " "]), max_size=30))
def test_formula_text_has_the_length_of_its_span(fragments):
    for formula in parse("".join(fragments), "a.md").formulas:
        assert len(formula.text) == formula.span.end - formula.span.start


def test_entities_are_decoded_in_surrounding_prose():
    formulas = parse("For $b &lt; 0$ and &#36;x&#36;,\n\n$$a = b$$").formulas
    assert (len(formulas), formulas[1].before[:11]) == (2, "For $b < 0$")


def test_quotation_of_split_formula_is_unchanged():
    document = parse("$$a = b$$\n\n$$+ c$$")
    span = document.formulas[0].span
    assert ConcatenatedText(document).build_located_text(span, "a = b$$ $$+ c").unchanged
    assert not ConcatenatedText(document).build_located_text(span, "a = b$$ $$- c").unchanged
