import pytest
from hypothesis import given
from hypothesis import strategies as st

from ungarble.documents import Macro, parse


def extract_formulas(text, name="notes.md"):
    return parse(text, name).formulas


def extract_formula_texts(text, name="notes.md"):
    return [formula.text for formula in extract_formulas(text, name)]


@pytest.mark.parametrize(
    ("source", "display"),
    [
        ("so $a=b$ holds", False),
        ("so $ a=b $ holds", False),
        (r"so \(a=b\) holds", False),
        (r"so \\(a=b\\) holds", False),
        ("so $`a=b`$ holds", False),
        ("so {math}`a=b` holds", False),
        ("so <math>a=b</math> holds", False),
        ("<td><eq>a=b</eq></td>", False),
        ('<math display="block">a=b</math>', True),
        ("$$a=b$$", True),
        ("$$\na=b\n$$", True),
        ("$$\n\na=b\n\n$$", True),
        ("$$\n\n    a=b\n\n$$", True),
        (r"\[a=b\]", True),
        ("\\\\[\na=b\n\\\\]", True),
        ("```math\na=b\n```", True),
        ("```{math}\n:label: one\n\na=b\n```", True),
        ("```{note}\n$$a=b$$\n```", True),
        ("!!! note\n\n    $$a=b$$", True),
        ("1. First\n\n    $$a=b$$", True),
        ("> $$\n> a=b\n> $$", True),
        ("\\begin{equation*}\na=b\n\\end{equation*}", True),
        ("\\begin{alignat}{2}a=b\\end{alignat}", True),
    ],
)
def test_parse_recognises_math_delimiters(source, display):
    (formula,) = extract_formulas(source)
    assert (formula.text, formula.display) == ("a=b", display)
    assert source[slice(*formula.span)] == "a=b"


@pytest.mark.parametrize(
    "source",
    [
        "It costs $5, or $10 with tax.",
        "From $5-$10, or ($3/$4).",
        "US$ 5 and then US$ 6",
        r"An escaped \$a=b\$ pair",
        "Set $x=1; $y=2 in the shell",
        "`$a=b$` and ``$$a=`b$$``",
        "```python\n$$a=b$$\n```",
        "~~~\n$a=b$\n",
        "Code:\n\n    $a=b$\n",
        "<!-- $a=b$\n\n$$c=d$$ -->",
        "<pre>\n$a=b$\n</pre> <code>$a=b$</code>",
        "---\ntitle: $a=b$\n---\n",
        "\ufeff---\r\ntitle: $a=b$\r\n---\r\n",
        r"As \[12\] shows",
        "See https://example.org/?$a=1&$b=2",
        "<math><mi>x</mi></math>",
    ],
)
def test_parse_ignores_currency_code_and_comments(source):
    assert extract_formula_texts(source) == []


def test_parse_distinguishes_currency_from_formulas():
    assert extract_formula_texts("For $5 you get $x=2$, and for $10 even $2y$.") == ["x=2", "2y"]


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("$$a=b\n\nSome words here.\n\n$$c=d$$\n\n$$e=f$$", ["a=b", "c=d", "e=f"]),
        ("$$a=b\n\n$$c=d$$", ["a=b", "c=d"]),
        ("$$a=b\nwhere\n$$c=d$$", ["a=b", "c=d"]),
        ("$$\na=b\n\nand\n\n$$\nc=d\n$$", ["a=b", "c=d"]),
        ("a=b$$\n\nand then\n\n$$c=d$$", ["c=d"]),
        ("Lost $a=b here.\n\nThen $c=d$.", ["c=d"]),
        ("Lost $a=b and so $c=d$, $e=f$.", ["c=d", "e=f"]),
        ("\\[a=b\n\n\\[c=d\\]", ["a=b", "c=d"]),
        ("\\begin{align}a=b\n\nWords.\n\n\\begin{align}c=d\\end{align}", ["a=b", "c=d"]),
        ("$$\na=b\n$$ and so $$\nc=d\n$$", ["a=b", "c=d"]),
        ("$a$$b$", ["a", "b"]),
        (r"$a \text{ if $b$}$", [r"a \text{ if $b$}"]),
    ],
)
def test_missing_delimiter_affects_at_most_one_formula(source, expected):
    assert extract_formula_texts(source) == expected


@pytest.mark.parametrize(
    ("source", "label"),
    [
        (r"$$a=b \tag{1.2}$$", "(1.2)"),
        (r"$$a=b \tag*{(A-4)}$$", "(A-4)"),
        (r"$$a=b. \qquad (1.2)$$", "(1.2)"),
        (r"$$a=b \quad \text{(3a)}$$", "(3a)"),
        (r"$$\label{eq:x} a=b$$", "eq:x"),
        (r"$$\label{eq:x} a=b \tag{7}$$", "(7)"),
        ("$$a=b$$ (A-4)", "(A-4)"),
        ("$$a=b$$\n (A-4)\n", "(A-4)"),
        ("\\[a=b\\] (12)\n\nMore.", "(12)"),
        ("$$a=b$$\n, i = 1, 2. (2.3)", "(2.3)"),
        ("$$a=b$$ {#eq-one}", "eq-one"),
        ("$$a=b$$\n:eqlabel:`one`", "one"),
        ("```{math}\n:label: one\na=b\n```", "one"),
        ("and\n\n(A-4)\n\n$$a=b$$", "(A-4)"),
        ("It is $a=b$. (3.2)\nNext", "(3.2)"),
        ("It is $a=b$ (3.2) that counts.", None),
        ("$$a=f(2)$$", None),
        ("$$a=b$$\n(1) is what we began with.", None),
    ],
)
def test_parse_extracts_formula_label(source, label):
    assert extract_formulas(source)[0].label == label


def test_number_between_displays_labels_first_display():
    assert [formula.label for formula in extract_formulas("$$a$$\n(1)\n$$b$$")] == ["(1)", None]


def test_get_label_at_returns_row_label():
    (formula,) = extract_formulas(r"\begin{align}a&=b \tag{1}\\ &=c \\ &=d \tag{2}\end{align}")
    assert [formula.get_label_at(formula.text.index(side)) for side in "cd"] == ["(2)", "(2)"]
    assert formula.get_label_at(0) == "(1)"


def test_surrounding_prose_ends_at_displays_and_headings():
    text = "Far.\n\nFor $a>0$,\n\n$$x=1$$ (1)\n\nwhere `code` n is odd.\n\n# Next\n$$y=2$$"
    _, first, second = extract_formulas(text)
    assert (first.before, first.after) == ("For $a>0$,", "where n is odd.")
    assert (second.before, second.section - first.section) == ("", 1)


@pytest.mark.parametrize(
    "source",
    [
        "$$a$$\n<!-- ungarble: ignore -->\n$$b$$\n$$c$$",
        "$a$ $b$ <!-- ungarble: ignore (wrong on purpose) --> $c$",
        "$$a$$\n$$\nb % ungarble: ignore\n$$\n$$c$$",
    ],
)
def test_ignore_comment_applies_to_one_formula(source):
    assert [(f.text, f.is_ignored) for f in extract_formulas(source)] == [
        ("a", False),
        ("b", True),
        ("c", False),
    ]


def test_ignore_comment_in_code_span_has_no_effect():
    assert not extract_formulas("`<!-- ungarble: ignore -->` $a$")[0].is_ignored


def test_percent_sign_is_not_parsed_as_comment():
    assert extract_formula_texts("$5 % = x$ and $y = 5% + z$") == ["5 % = x", "y = 5% + z"]


def test_macros_defined_in_formulas_are_registered():
    (formula,) = extract_formulas("$\\newcommand{\\R}{\\mathbb{R}}$\n\n$$\\def\\e{2} x \\in \\R$$")
    assert formula.text == r"x \in \R"
    assert formula.macros == {r"\R": Macro(0, r"\mathbb{R}"), r"\e": Macro(0, "2")}


def test_indented_plain_text_is_not_masked_as_code():
    assert extract_formula_texts("Words.\n\n    $$a=b$$", "scan.txt") == ["a=b"]


FRAGMENTS = [
    *["$", "$$", r"\[", r"\]", r"\(", r"\)", "\n", "\n\n", " ", "\t", "`", "```", "|", "---"],
    *["a=b", "1.5", "some words", "{", "}", "%", "> ", "<!--", "-->", "(1)", "&", "\\\\", "# "],
    *[r"\begin{align}", r"\end{align}", r"\begin{tabular}{c}", r"\end{tabular}", r"\def\a"],
    *["<table>", "<tr>", "<td>", "</table>", r"\newcommand", r"\verb", "Table 1", "math"],
]
RANDOM_MARKUP = st.lists(st.sampled_from(FRAGMENTS), max_size=25).map("".join)


@given(RANDOM_MARKUP, st.sampled_from(["a.md", "a.txt", "a.tex"]))
def test_formula_spans_are_ordered_and_match_source(text, name):
    end = 0
    for formula in extract_formulas(text, name):
        assert end <= formula.span.start < formula.span.end
        end = formula.span.end
        source_text = text[slice(*formula.span)]
        assert all(a in (b, " ") for a, b in zip(formula.text, source_text, strict=True))


@given(RANDOM_MARKUP, st.sampled_from(["a.md", "a.txt", "a.tex"]))
def test_parse_is_invariant_to_bom_and_crlf(text, name):
    def summarise_document(document):
        formula_fields = [
            (f.text.split(), f.line, f.label, f.before, f.after) for f in document.formulas
        ]
        cells = [[cell.text.split() for row in t.rows for cell in row] for t in document.tables]
        return formula_fields, cells

    assert summarise_document(
        parse("\ufeff" + text.replace("\n", "\r\n"), name)
    ) == summarise_document(parse(text, name))
