import re

import pytest

from ungarble.documents import Macro, find_documents, load, loader, parse
from ungarble.errors import InputError


def extract_formula_texts(text):
    return [" ".join(formula.text.split()) for formula in parse(text, "a.tex").formulas]


def write_files(directory, files):
    for name, text in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_text(text, encoding="utf-8")


@pytest.mark.parametrize(
    "hidden",
    [
        "% $x=y$\n",
        r"\verb|$x=y$|",
        r"\lstinline{$x=y$}",
        "\\begin{verbatim}\n$x=y$ %\n\\end{verbatim}",
        "\\begin{comment}\n$x=y$\n\\end{comment}",
        r"\iffalse \ifx a\fi $x \iff y$ \fi",
        r"\newcommand{\law}{$x=y$}",
        r"5\% of \$3 \\[2pt] \url{a%b$c}",
    ],
)
def test_parse_ignores_comments_verbatim_and_skipped_text(hidden):
    assert extract_formula_texts(f"{hidden} $a=b$\n\\end{{document}} $c=d$") == ["a=b"]


def test_comment_line_does_not_terminate_formula():
    assert extract_formula_texts("$a % one $\n% two\n= b$") == ["a = b"]


@pytest.mark.parametrize(
    ("definition", "name", "macro"),
    [
        (r"\newcommand{\f}[2]{#1^{#2}}", r"\f", Macro(2, "#1^{#2}")),
        (r"\newcommand*\f[2][n]{#1}", r"\f", Macro(2, "#1", "n")),
        (r"\def\f#1#2{\frac{#1}{#2}}", r"\f", Macro(2, r"\frac{#1}{#2}")),
        (r"\DeclareMathOperator*{\tr}{tr}", r"\tr", Macro(0, r"\operatorname{tr}")),
        (r"\let\eps=\varepsilon", r"\eps", Macro(0, r"\varepsilon")),
        (
            r"\DeclarePairedDelimiter\abs\lvert\rvert",
            r"\abs",
            Macro(1, r"\left\lvert #1 \right\rvert"),
        ),
        (r"\NewDocumentCommand{\f}{O{2} m}{#2^#1}", r"\f", Macro(2, "#2^#1", "2")),
        (r"\def\f{1}\providecommand{\f}{2}", r"\f", Macro(0, "1")),
    ],
)
def test_parse_extracts_macro_definitions(definition, name, macro):
    assert parse(definition, "a.tex").macros == {name: macro}


def test_formula_captures_macros_defined_at_its_position():
    first, second = parse(r"\def\c{1} $\c$ \renewcommand{\c}{2} $\c$", "a.tex").formulas
    assert (first.macros[r"\c"].body, second.macros[r"\c"].body) == ("1", "2")


def test_macro_aliases_delimit_displays():
    preamble = r"""\newcommand{\be}{\begin{equation}} \def\ee{\end{equation}}
    \newenvironment{eq}{\begin{align}}{\end{align}}"""
    assert extract_formula_texts(preamble + r"\be a=b \ee \begin{eq} c=d \end{eq}") == [
        "a=b",
        "c=d",
    ]


def test_input_files_are_inlined_with_own_line_numbers(tmp_path):
    write_files(
        tmp_path,
        {
            "main.tex": "\\usepackage{amsmath,mine}$a$\n\\input{parts/one}\n$d$ % \\input{gone}",
            "mine.sty": r"\def\k{3}",
            "parts/one.tex": "\n\n$b$ \\include{parts/two}",
            "parts/two.tex": "$c$",
        },
    )
    document = load(tmp_path / "main.tex")
    actual = [(f.text, f.file.removeprefix(f"{tmp_path}/"), f.line) for f in document.formulas]
    assert actual == [
        ("a", "main.tex", 1),
        ("b", "parts/one.tex", 3),
        ("c", "parts/two.tex", 1),
        ("d", "main.tex", 3),
    ]
    assert r"\k" in document.formulas[0].macros
    assert find_documents([tmp_path]) == [tmp_path / "main.tex"]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a.tex": "\n\\input{b}"}, r"a.tex:2: \\input names 'b', but there is no such file"),
        ({"a.tex": r"\input{b}", "b.tex": r"\input a"}, "b.tex:1: a file inputs itself"),
        ({"a.tex": "\0"}, "NUL"),
        ({}, "No such file"),
    ],
)
def test_load_reports_invalid_input_file(tmp_path, files, message):
    write_files(tmp_path, files)
    if "input" in files.get("a.tex", ""):
        (omission,) = load(tmp_path / "a.tex").omissions
        assert re.search(message, omission)
    else:
        with pytest.raises(InputError, match=message):
            load(tmp_path / "a.tex")


def test_load_rejects_non_utf8_file(tmp_path):
    (tmp_path / "a.md").write_bytes("\né".encode("latin-1"))
    with pytest.raises(InputError, match=r"a\.md:2: not UTF-8"):
        load(tmp_path / "a.md")


def test_size_limit_includes_input_files(tmp_path, monkeypatch):
    monkeypatch.setattr(loader, "MAX_BYTES", 100)
    write_files(tmp_path, {"a.tex": r"\input{b}" + " " * 60, "b.tex": " " * 60})
    with pytest.raises(InputError, match="larger than the limit"):
        load(tmp_path / "a.tex")


def test_find_documents_searches_directories(tmp_path):
    write_files(
        tmp_path, dict.fromkeys(["b.md", "a/c.ipynb", ".git/d.md", "e.py", "empty/f.csv"], "")
    )
    assert find_documents([tmp_path, tmp_path / "b.md"]) == [
        tmp_path / "b.md",
        tmp_path / "a/c.ipynb",
    ]
    with pytest.raises(InputError, match="contains no documents"):
        find_documents([tmp_path / "empty"])


EQUATION = r"\begin{equation} a=b \end{equation}"


@pytest.mark.parametrize(
    ("text", "labels"),
    [
        (
            rf"{EQUATION} \[c\] \begin{{equation*}} d \end{{equation*}} {EQUATION}",
            "(1) (2)",
        ),
        (r"\begin{align} a \\ b \nonumber \\ c \tag{x} \\ d \end{align}", "(1) (x) (2)"),
        (
            r"\begin{gather} \begin{matrix} a \\ b \end{matrix} \\ \substack{c \\ d} \end{gather}",
            "(1) (2)",
        ),
        (r"\begin{multline} \label{k} a \\ b \end{multline}" + EQUATION, "k (1) (2)"),
        (
            rf"\begin{{subequations}} {EQUATION} {EQUATION} \end{{subequations}} {EQUATION}",
            "(1a) (1b) (2)",
        ),
        (
            rf"\section{{A}} {EQUATION} \setcounter{{equation}}{{7}} \section{{B}} {EQUATION}",
            "(1) (8)",
        ),
        (
            rf"\numberwithin{{equation}}{{section}} \section{{A}} {EQUATION} "
            rf"\section*{{B}} {EQUATION}"
            rf"\section{{C}} \subsection{{D}} {EQUATION} \appendix \section{{E}} {EQUATION}",
            "(1.1) (1.2) (2.1) (A.1)",
        ),
        (
            rf"\documentclass{{book}} \chapter{{A}} {EQUATION} \section{{B}} {EQUATION}",
            "(1.1) (1.2)",
        ),
    ],
)
def test_equation_numbers_match_latex_numbering(text, labels):
    formulas = parse(text, "a.tex").formulas
    assert [label for formula in formulas for _, label in formula.labels] == labels.split()
