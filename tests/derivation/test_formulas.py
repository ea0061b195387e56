"""Formula and figure claims, with passing and failing inputs for each check."""

from fractions import Fraction

import pytest
from sympy import Matrix, Rational, exp

import ungarble
from ungarble.errors import DerivationError


def test_correct_formula_holds_and_wrong_formula_has_witness(example):
    example.paper.formula("(1)")
    example.paper.formula("(2)", example.moments[2])
    example.paper.formula("(3)")
    findings = example.verify_text()
    assert [f.verdict for f in findings.values()] == ["holds", "holds", "wrong"]
    assert findings["(1)"].proved
    assert findings["(1)"].digits >= 50
    assert not findings["(2)"].proved
    wrong = findings["(3)"]
    rate = Fraction(wrong.witness.point[r"\lambda"])
    assert Fraction(wrong.witness.left) == 6 / rate**2
    assert Fraction(wrong.witness.right) == 6 / rate**3
    assert wrong.derived == r"m_3 = \frac{6}{\lambda^3}"
    assert wrong.printed[slice(*wrong.fault)] == r"\frac{6}{\lambda^2}"
    assert (wrong.line, wrong.fails) == (13, True)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("old", "new", "verdict"),
    [
        (r"\frac{2}{\lambda^2}", r"\frac{2}{\lambda^3}", "wrong"),
        (r"\frac{2}{\lambda^2}", r"\frac{2}{\lambda^2} + 1", "wrong"),
        (r"\frac{2}{\lambda^2}", r"-\frac{2}{\lambda^2}", "wrong"),
        (r"x^2 \lambda e", r"x \lambda e", "wrong"),
        (r"\frac{2}{\lambda^2}", r"\frac{2}{\chi^2}", "unreadable"),
        (r"\frac{2}{\lambda^2}", r"\frac{2}{\lambda^2", "unreadable"),
        (r"[X^2]", r"[X^3]", "unreadable"),
        (r"\frac{2}{\lambda^2}", r"\frac { 2 } { \lambda ^ { 2 } }", "holds"),
        (r"\frac{2}{\lambda^2}", r"2 \lambda^{-2}", "holds"),
    ],
)
def test_verdict_uses_text_of_other_scan(example, old, new, verdict):
    example.paper.formula("(2)", example.moments[2])
    finding = example.verify_text("A title page.\n\n" + example.note.replace(old, new))["(2)"]
    assert (finding.verdict, finding.line) == (verdict, 11)
    assert new in finding.printed


def test_changed_left_side_is_not_treated_as_label(example):
    example.paper.formula("(1)", example.moments[1])
    assert example.verify_text(example.note.replace("m_1", "m_2"))["(1)"].verdict == "wrong"
    assert example.verify_text(example.note.replace("m_1", "m_7"))["(1)"].verdict == "unreadable"


@pytest.mark.slow
def test_left_side_integral_is_not_treated_as_label(example_factory):
    example = example_factory(r"$$ \int_0^\infty x \mu e^{-\lambda x} dx = 1/\lambda \tag{1} $$")
    example.paper.formula("(1)", example.moments[1])
    assert example.verify_text()["(1)"].verdict == "unreadable"


def test_erratum_applies_only_to_recorded_text(example):
    example.paper.formula("(3)", erratum="scan", why="the power is one too low")
    known = example.verify_text()["(3)"]
    assert (known.expected, known.fails, known.cause) == (True, False, "scan")
    repaired = example.verify_text(example.note.replace(r"{6}{\lambda^2}", r"{6}{\lambda^3}"))[
        "(3)"
    ]
    assert (repaired.verdict, repaired.mended, repaired.fails) == ("holds", True, False)
    other = example.verify_text(example.note.replace(r"{6}{\lambda^2}", r"{5}{\lambda^2}"))["(3)"]
    assert (other.expected, other.fails) == (False, True)


def test_erratum_on_correct_formula_fails(example):
    example.paper.formula("(1)", erratum="original")
    assert example.verify_text()["(1)"].fails


def test_deleted_formula_is_unreadable_and_not_matched_to_another(example):
    example.paper.formula("(1)")
    example.paper.formula("(3)")
    scan = example.note.replace(r"$$ m_1 = \frac{1}{\lambda} \tag{1} $$", "")
    finding = example.verify_text(scan)["(1)"]
    assert (finding.verdict, finding.fails) == ("unreadable", True)
    assert finding.derived is None or "m_3" not in finding.derived
    assert "not found" in finding.reason


def test_verdicts_ignore_missing_labels_and_line_endings(example):
    for number in "123":
        example.paper.formula(f"({number})", example.moments[int(number)])
    scan = "\ufeff" + example.note.replace("\n", "\r\n")
    for number in "123":
        scan = scan.replace(rf" \tag{{{number}}}", "")
    findings = example.verify_text(scan).values()
    assert [(f.verdict, f.line) for f in findings] == [("holds", 5), ("holds", 9), ("wrong", 13)]


def test_quoted_text_extends_to_appended_terms(example_factory):
    example = example_factory(r"$$ m_1 = 1/\lambda + 1 $$")
    example.paper.formula("mean", text=r"m_1 = 1/\lambda")
    assert example.verify_text()["mean"].verdict == "wrong"


def test_quoted_text_is_located_in_repaired_document(example_factory):
    example = example_factory(r"First $$ m_2 = 2/\lambda^2 $$ then $$ m_3 = 6/\lambda^3 $$")
    example.paper.formula("second", text=r"m_2 = 2/\lambda^2")
    example.paper.formula("third", text=r"m_3 = 6/\lambda^2", erratum="scan")
    assert example.verify_text()["third"].mended


def test_transcription_applies_only_to_unchanged_text(example_factory):
    example = example_factory("the mean is\n\nm, = 1/A over all time\n")
    example.paper.formula("mean", text="m, = 1/A", transcription=r"m_1 = 1/\lambda")
    finding = example.verify_text()["mean"]
    assert (finding.verdict, finding.transcribed, finding.printed) == ("holds", True, "m, = 1/A")
    changed = example.verify_text("the mean is\n\nm, = 2/A over all time\n")["mean"]
    assert (changed.verdict, changed.transcribed) == ("unreadable", False)


def test_formula_claim_checks_each_index_and_case(example_factory):
    example = example_factory(r"$$ m_i = i/\lambda^i \tag{1} $$ and $$ w = \lambda^2 \tag{2} $$")
    paper = example.paper
    paper.choice("law", {"square": [], "cube": [r"\lambda > 1"]})
    paper.define("w", lambda law: example.rate ** {"square": 2, "cube": 3}[law])
    paper.formula("(1) low", each={"i": (1, 2)})
    paper.formula("(1) all", each={"i": (1, 2, 3)})
    paper.formula("(2) square", cases={"law": ["square"]})
    paper.formula("(2) all")
    findings = example.verify_text()
    assert [f.verdict for f in findings.values()] == ["holds", "wrong", "holds", "wrong"]
    assert findings["(1) all"].witness.point["i"] == "3"
    assert findings["(2) all"].witness.point[r"\text{law}"] == "cube"


def test_matrix_witness_reports_wrong_entry_or_shape(example_factory):
    text = r"$$ M = \begin{pmatrix} 1 & \lambda \\ \lambda & 2 \end{pmatrix} \tag{1} $$"
    example = example_factory(text)
    rate = example.rate
    example.paper.formula("(1) right", Matrix([[1, rate], [rate, 2]]))
    example.paper.formula("(1) entry", Matrix([[1, rate], [-rate, 2]]))
    example.paper.formula("(1) shape", Matrix([[1, rate]]))
    findings = example.verify_text()
    assert findings["(1) right"].verdict == "holds"
    assert findings["(1) entry"].witness.entry == (2, 1)
    assert findings["(1) shape"].witness.kind == "shape"


def test_function_is_checked_at_printed_arguments(example_factory):
    example = example_factory(r"$$ f(2x) = \lambda e^{-2 \lambda x} \tag{1} $$")
    x, rate = example.x, example.rate
    example.paper.formula("(1)", example.paper.define("f", rate * exp(-rate * x), parameters=[x]))
    assert example.verify_text()["(1)"].verdict == "holds"


def test_equation_label_covers_split_displays(example_factory):
    example = example_factory("$$m_1 = 1/\\lambda$$\n\n$$m_2 = 3/\\lambda^2$$\n(4)\n")
    example.paper.formula("(4)", example.moments[1])
    finding = example.verify_text()["(4)"]
    assert (finding.verdict, finding.derived) == ("wrong", r"m_2 = \frac{2}{\lambda^2}")


def test_decimal_result_is_compared_by_rounding_interval(example_factory):
    example = example_factory(r"$$ c = 0.667 \tag{1} $$ or $$ c = 0.666 \tag{2} $$")
    example.paper.define("c", Rational(2, 3))
    example.paper.formula("(1)")
    example.paper.formula("(2)")
    assert [f.verdict for f in example.verify_text().values()] == ["holds", "wrong"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("printed", "verdict"),
    [("0.333", "holds"), ("0.3338", "wrong"), ("10.333", "wrong"), ("0.338", "wrong")],
)
def test_figure_claim_reads_complete_number(example, printed, verdict):
    example.paper.figure("mean", example.moments[1], at={example.rate: 3}, text="0.333")
    finding = example.verify_text(example.note.replace("0.333", printed))["mean"]
    assert (finding.kind, finding.verdict, finding.printed) == ("figure", verdict, printed)
    assert float(finding.value) == pytest.approx(1 / 3, abs=1e-5)


def test_notation_is_skipped_and_unclaimed_displays_are_listed(example):
    example.paper.notation("(1)")
    example.paper.formula("(2)", ...)
    run = ungarble.verify(example.paper, workers=1)
    assert [f.verdict for f in run.findings if f.kind == "formula"] == ["skipped", "undecided"]
    assert [display.line for display in run.uncovered] == [13]


def test_formula_is_located_in_included_file(tmp_path):
    (tmp_path / "main.tex").write_text("\\newcommand{\\two}{2}\n\\input{part}\n")
    (tmp_path / "part.tex").write_text(
        "\n\\begin{equation} y = \\two x \\label{eq:y} \\end{equation}"
    )
    paper = ungarble.Derivation(tmp_path / "main.tex")
    paper.formula("eq:y", 2 * paper.symbol("x"))
    (finding,) = ungarble.verify(paper, workers=1).findings
    assert (finding.verdict, finding.file[-8:], finding.line) == ("holds", "part.tex", 2)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("chain", "verdict"),
    [
        (r"m_2 = \mathrm{E}[X^2] = 2/\lambda^2", "holds"),
        (r"m_2 = -\mathbb{E}[-X^2] = 2/\lambda", "wrong"),
        (r"m_2 = \mathrm{E}[X^2] + 1 = 2/\lambda^2", "unreadable"),
        (r"m_2 = q = 2/\lambda^2", "unreadable"),
        (r"m_2 = 2/\lambda^2 = \mathrm{E}[X^2]", "unreadable"),
    ],
)
def test_expectation_inside_chain_is_a_moment_or_has_no_value(example_factory, chain, verdict):
    example = example_factory(rf"$$ {chain} \tag{{1}} $$")
    example.paper.formula("(1)", example.moments[2])
    assert example.verify_text()["(1)"].verdict == verdict


@pytest.mark.parametrize("shape", [(), (0,), (10, 2), (2, 2, 2), 3, ("n",)])
def test_symbol_rejects_invalid_shape(example, shape):
    with pytest.raises(DerivationError, match="shape must be one or two integers"):
        example.paper.symbol("A", shape=shape)


def test_symbol_with_shape_has_named_entries(example):
    matrix = example.paper.symbol("A_k", "A_{k,12} > 0", shape=(1, 2))
    assert [entry.name for entry in matrix] == ["A_{k,11}", "A_{k,12}"]
    example.paper.identity("positive entry", abs(matrix[1]), matrix[1])
    assert example.verify_claims("positive entry")[0].verdict == "holds"
