"""The scaffold adopts stated definitions and conditions, and ignores incidental ones."""

import re

import pytest

from ungarble.commands.new import run_new
from ungarble.commands.scaffold import generate_scaffold
from ungarble.derivation.verify import VerificationSession
from ungarble.documents import load
from ungarble.errors import InputError


@pytest.fixture
def scaffold_factory(tmp_path):
    def generate_source(text):
        (tmp_path / "note.md").write_text(text, encoding="utf-8")
        return generate_scaffold(load(tmp_path / "note.md"), "note.md")

    return generate_source


def test_scaffold_adopts_definitions_joined_by_and(scaffold_factory):
    source = scaffold_factory(
        "Define $$a = x^2$$ and $$b = a + y.$$ Then $$c = a b$$ and $$d = a - b$$"
    )
    assert [line[0] for line in source.splitlines() if "paper.adopt" in line] == ["a", "b"]


@pytest.mark.parametrize(
    ("prose", "line"),
    [
        ("Let $x > y > 0$.", 'y = paper.symbol("y", "x > y > 0")'),
        ("Let $y$ be a positive integer.", r'y = paper.symbol("y", "y > 0", r"y \in \mathbb{Z}")'),
        (r"For $y = 0, 1, \ldots$ we have", r'y = paper.symbol("y", r"y = 0, 1, \ldots")'),
        ("A rod has length $y > 0$.", 'y = paper.symbol("y", "y > 0")'),
        ("It sinks when $y > 0$.", 'y = paper.symbol("y")'),
        ("For $y = 2, 4$ we have", 'y = paper.symbol("y")'),
        ("The curve falls if $y > 3$. We have", 'y = paper.symbol("y")'),
        ("Let $y > 3$. Now let $y < 1$.", 'y = paper.symbol("y")'),
        ("Let $q = x/y$. Assume $q < 1$.", 'paper.assume("q < 1")'),
    ],
)
def test_scaffold_extracts_conditions_from_prose(scaffold_factory, prose, line):
    assert line in scaffold_factory(f"{prose}\n\n$$ z = x + y \\tag{{1}} $$").splitlines()


@pytest.mark.parametrize(
    ("prose", "formula", "verdict"),
    [
        ("", r"\mathbf{A}\mathbf{B} = \mathbf{B}\mathbf{A}", "wrong"),
        (r"Let $A$ and $B$ be $n \times n$ matrices.", "(AB)^{-1} = A^{-1}B^{-1}", "wrong"),
        (r"Let $A$ and $B$ be $n \times n$ matrices.", "(AB)^{-1} = B^{-1}A^{-1}", "holds"),
        (r"Let $A$ be an $n \times n$ matrix.", r"\det(cA) = c^n \det A", "holds"),
        (r"Let $A$ be a $2 \times 2$ matrix.", r"\operatorname{tr} A = A_{11} + A_{22}", "holds"),
        (r"Let $A$ be an $n \times n$ matrix.", "A A^{-1} = I", "holds"),
        ("", r"(AB)^\top = A^\top B^\top", "wrong"),
        ("", r"(AB)^\top = B^\top A^\top", "holds"),
        (r"Let $A$ and $B$ be $n \times n$ matrices. Let $C = AB - BA$.", "C = 0", "wrong"),
    ],
)
def test_scaffold_keeps_matrices_noncommutative(
    scaffold_factory, tmp_path, prose, formula, verdict
):
    source = scaffold_factory(f"{prose}\n\n$$ {formula} \\tag{{1}} $$\n")
    (tmp_path / "draft.py").write_text(source.replace(", ...)", ")"), encoding="utf-8")
    session = VerificationSession(tmp_path / "draft.py", repair="none")
    assert [finding.verdict for finding in session.check_claim("(1)").value] == [verdict]


PAPER = r"""# Model

The energy is $$ W = m v^2 / 2 \tag{1} $$ and the momentum is $$ p = m v \tag{2} $$

## Results

Substituting (2) into (1) gives $$ W = \frac{p^2}{2m} \tag{3} $$

Hence $$ W = \frac{p v}{3} \tag{4} $$

# Appendix

Let $u = 2 y$. It is known that $$ z = u + w \tag{5} $$
"""


@pytest.mark.slow
def test_new_adopts_premises_and_binds_decided_claims(tmp_path):
    (tmp_path / "note.md").write_text(PAPER, encoding="utf-8")
    assert run_new(tmp_path / "note.md", tmp_path / "draft.py", [], ["results"]) == 0
    session = VerificationSession(tmp_path / "draft.py", repair="none")
    verdicts = [session.check_claim(label).value[0].verdict for label in ("(3)", "(4)")]
    assert verdicts == ["holds", "wrong"]
    assert sorted(session.paper.model.symbols) == ["m", "v"]


def test_scaffold_covers_only_the_selection(tmp_path):
    (tmp_path / "note.md").write_text(PAPER, encoding="utf-8")
    document = load(tmp_path / "note.md")

    def list_claims(**selection):
        source = generate_scaffold(document, "note.md", **selection)
        return re.findall(r'^paper\.\w+\("\((\d)\)"', source, re.MULTILINE)

    assert list_claims(sections=["Model"]) == ["1", "2", "3", "4"]
    assert list_claims(only=["5", "(2)"]) == ["2", "5"]
    assert 'adopt("u"' not in generate_scaffold(document, "note.md", only=["(2)"])
    with pytest.raises(InputError, match="candidates: Model; Results; Appendix"):
        list_claims(sections=["Methods"])
    with pytest.raises(InputError, match=r"--only \(9\)"):
        list_claims(only=["(9)"])
