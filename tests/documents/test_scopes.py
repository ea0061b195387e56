"""Scope paths from the structure of Markdown, MyST, LaTeX and notebook documents."""

import json

import pytest

from ungarble import documents
from ungarble.documents.scopes import get_scope_paths


def format_paths(document):
    return [
        "/".join(f"{scope.kind}{scope.index}" for scope in path)
        for path in get_scope_paths(document)
    ]


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        (
            "a.md",
            "$a$\n# A\n$b$\n## B\n$c$\n\n---\n\n$d$\n\nC\n===\n$e$",
            ["", "section0", "section0/section1", "section0/section1/section2", "section3"],
        ),
        (
            "a.md",
            "**Theorem:** $a$\n\n*Proof.* $b$ ∎\n\n$c$\n\n**Example 2.** $d$\n\n**Remark.** $e$",
            ["theorem0", "theorem0/proof1", "", "example2", ""],
        ),
        ("a.md", "## Exercise 1\n$a$\n## Solution\n$b$", ["exercise0", "exercise0/proof1"]),
        ("a.md", "as shown in\nTheorem 2. Then $a$\n\n```\n# code\n```\n$b$", ["", ""]),
        (
            "a.md",
            "1. $a$\n   - $b$\n2. Next\n\n$$\nc\n- d\n$$\nso $e$\n\nThen $f$",
            ["item0", "item0/item1", "item2", "item2", ""],
        ),
        (
            "a.md",
            "````{prf:lemma}\n```python\nx\n```\n$a$\n````\n$b$\n\n:::{prf:proof}\n$c$\n:::\n$d$",
            ["theorem0", "", "theorem0/proof1", ""],
        ),
        (
            "a.md",
            "```{exercise-start}\n```\n$a$\n```{exercise-end}\n```\n$b$",
            ["exercise0", ""],
        ),
        (
            "a.tex",
            r"\newtheorem{bsp}{Example}\section{A}\begin{bsp}$a$\end{bsp}\begin{thm}$b$\end{thm}"
            r"\begin{proof}\begin{itemize}\item $c$\item $d$\end{itemize}\end{proof}$e$",
            [
                "section0/example1",
                "section0/theorem2",
                "section0/theorem2/proof3/item4",
                "section0/theorem2/proof3/item5",
                "section0",
            ],
        ),
    ],
)
def test_scope_paths_follow_structure(name, text, expected):
    assert format_paths(documents.parse(text, name)) == expected


def test_scopes_continue_across_notebook_cells():
    cells = [{"cell_type": "markdown", "source": text} for text in ("# A", "$a$", "# B", "$b$")]
    document = documents.parse(json.dumps({"cells": cells}), "a.ipynb")
    assert format_paths(document) == ["section0", "section1"]


def test_scopes_continue_into_input_files(tmp_path):
    (tmp_path / "part.tex").write_text("$a$")
    (tmp_path / "main.tex").write_text(r"\section{A}\input{part}\section{B}$b$")
    assert format_paths(documents.load(tmp_path / "main.tex")) == ["section0", "section1"]
