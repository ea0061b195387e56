import io
import json
import re
import sys
from dataclasses import fields, replace
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ungarble.findings import (
    Cell,
    Conclusion,
    Edit,
    Finding,
    Repair,
    Run,
    Span,
    Uncovered,
    Verdict,
    Witness,
)
from ungarble.render.json import serialise_runs
from ungarble.render.progress import show_progress_bar
from ungarble.render.terminal import format_diagnostic, print_runs


def build_repair(text, span, replacement, **options):
    edit = Edit(span=Span(*span), replacement=replacement, rule="wrong exponent")
    return Repair(latex=text[: span[0]] + replacement + text[span[1] :], edits=(edit,), **options)


PRINTED = "m_2 =\r\n  2/\\lambda^3"
WRONG = Finding(
    id="(3)",
    verdict=Verdict.WRONG,
    reason="it differs from the derived formula",
    file="scan.md",
    line=9,
    printed=PRINTED,
    read_as=r"m_2 = \frac{2}{\lambda^3}",
    derived=r"m_2 = \frac{2}{\lambda^2}",
    witness=Witness(point={r"\lambda": "2"}, left="0.25", right="0.5"),
    cause="scan",
    why="The table follows the right formula.",
    expected=True,
    repairs=(build_repair(PRINTED, (19, 20), "2", safe=True),),
    paper="moments",
)
HOLDS = Finding(id="(1)", verdict=Verdict.HOLDS, digits=50, points=8, paper="moments")


def capture_output(capsys, *findings, verbose=False, **run_fields):
    print_runs([Run(title="Moments", findings=findings, **run_fields)], verbose=verbose)
    return capsys.readouterr().out


def build_cell_finding(row, column, **overrides):
    table_cell = Cell(table="Table 1", row=(f"n={row}",), column=(column,), judgement="right")
    judgement = {"judgement": overrides.pop("judgement", "right")}
    verdict = Verdict.WRONG if overrides else Verdict.HOLDS
    defaults = {"id": f"{row}{column}", "kind": "cell", "line": row + 1, "printed": "25"}
    return Finding(verdict=verdict, cell=replace(table_cell, **judgement), **defaults | overrides)


def test_finding_is_formatted_as_compiler_diagnostic():
    assert format_diagnostic(WRONG).splitlines() == [
        "wrong (3) [known erratum]: it differs from the derived formula",
        "     --> scan.md:9",
        "    9 | m_2 =",
        r"   10 |   2/\lambda^3",
        "      |             ^",
        r"      = read as:  m_2 = \frac{2}{\lambda^3}",
        r"      = at:       λ = 2",
        "      = printed:  0.25",
        "      = derived:  0.5",
        r"      = correct:  m_2 = \frac{2}{\lambda^2}",
        "      = cause:    probably the scan. The table follows the right formula.",
        "repair: wrong exponent",
        r"   10 -   2/\lambda^3",
        "      |             ^",
        r"   10 +   2/\lambda^2",
        "      |             ^",
    ]


def test_math_in_prose_and_keys_is_rendered_as_unicode(capsys):
    why = r"The sign of $\pi_1^*/\sigma_\tau^2$ is lost, as in $\input{x}$."
    table_cell = Cell(
        table="Table 1", row=(r"\rho=0.6",), column=(r"\text{Delta}",), judgement=None
    )
    out = capture_output(
        capsys,
        replace(WRONG, why=why),
        replace(build_cell_finding(1, "a", value="2"), cell=table_cell),
    )
    assert r"The sign of π₁*/σ_τ² is lost, as in \input{x}." in out
    assert "ρ=0.6, Delta: 25" in out


def test_long_explanation_is_printed_once(capsys):
    first = replace(WRONG, why="It is printed this way throughout. " * 3)
    out = capture_output(capsys, first, replace(first, id="(4)"))
    assert out.count("It is printed") == 3
    assert "probably the scan. See “(3)”." in out


def test_long_derived_formula_is_omitted_or_truncated_unless_verbose(capsys):
    long = replace(WRONG, derived="m_2 = " + "x + " * 200 + "oops")
    assert "correct:" not in format_diagnostic(long)
    assert "(--verbose shows the rest)" in " ".join(
        format_diagnostic(replace(long, repairs=())).split()
    )
    assert "oops" in capture_output(capsys, long, verbose=True)
    assert "must be:  2" in format_diagnostic(replace(WRONG, derived="2", repairs=()))
    assert "read as" not in format_diagnostic(replace(WRONG, read_as="m_2 = ?"))


def test_quoted_number_value_is_printed_once():
    text_fields = {"reason": "79 is printed; the value is 77.4", "printed": "79", "value": "77.4"}
    witness = Witness(left="79", right="77.4")
    figure = Finding(id="γ", kind="figure", verdict=Verdict.WRONG, witness=witness, **text_fields)
    assert format_diagnostic(figure).count("77.4") == 1


def test_passing_claims_are_only_counted_unless_verbose(capsys):
    assert capture_output(capsys, HOLDS).splitlines()[0] == (
        "Moments: 1 holds, 0 wrong, 0 undecided, 0 unreadable, 0 skipped"
    )
    assert "holds (1): 8 points, 50 digits agree" in capture_output(capsys, HOLDS, verbose=True)


def test_summary_counts_guessed_domains_separately(capsys):
    guessed = replace(HOLDS, domain="x > 0", domain_guessed=True)
    assert "2 holds (1 of them only on a guessed domain)" in capture_output(capsys, HOLDS, guessed)


def test_new_failures_are_labelled_and_printed_after_known_errata(capsys):
    new, mended = replace(WRONG, id="(2)", expected=False), replace(HOLDS, mended=True)
    out = capture_output(capsys, new, WRONG, mended)
    assert out.index("(3) [known erratum]") < out.index("(1) [mended]") < out.index("(2) [new]")
    assert out.endswith("1 known erratum, 1 mended, 1 failure\n")


def test_all_tied_repairs_are_printed_with_tie_count():
    tied_repairs = tuple(build_repair(PRINTED, (19, 20), digit, cost=1.0) for digit in "2456")
    out = format_diagnostic(
        replace(WRONG, repairs=(*tied_repairs, build_repair(PRINTED, (19, 20), "7", cost=2.0)))
    )
    assert out.count("(one of 4 equally likely)") == 4
    assert "^7" not in out


def test_damage_to_entire_column_is_reported_once(capsys):
    damaged = [
        build_cell_finding(row, "a", damage=("lost decimal point",), value="2.5")
        for row in range(30)
    ]
    undamaged = [build_cell_finding(row, "b") for row in range(29)]
    out = capture_output(
        capsys,
        *damaged,
        *undamaged,
        build_cell_finding(29, "b", judgement="unexplained", value="31"),
    )
    assert out.count("lost decimal point") == 1
    assert "lost decimal point: 30 cells, in all of column a" in out
    assert "line 30, n=29, b: 25, true value 31" in out
    assert len(out.splitlines()) < 10
    assert capture_output(capsys, *damaged, verbose=True).count("true value 2.5") == 30


@pytest.mark.parametrize("verbose", [False, True])
def test_output_includes_conclusions_and_uncovered_displays(capsys, verbose):
    out = capture_output(
        capsys,
        conclusions=(Conclusion(statement="It grows", stands=False, evidence="It shrinks."),),
        uncovered=(Uncovered(file="scan.md", line=4, printed="x = y", label="(7)"),),
        verbose=verbose,
    )
    for expected in ("conclusion falls: It grows", "It shrinks.", "1 display uncovered"):
        assert expected in out
    assert ("uncovered (7)" in out, "scan.md:4" in out) == (verbose, verbose)


def test_long_excerpt_is_truncated_around_fault_span():
    text = "x + " * 5000 + "oops" + " + x" * 5000
    finding = Finding(id="1", verdict=Verdict.UNREADABLE, printed=text, fault=Span(20000, 20004))
    lines = format_diagnostic(finding).splitlines()
    assert len(lines) < 15
    (row,) = (index for index, line in enumerate(lines) if "oops" in line)
    assert lines[row].index("oops") == lines[row + 1].index("^^^^")


@given(st.text(), st.integers(0, 20), st.integers(0, 20))
def test_diagnostic_contains_no_control_characters(text, start, length):
    witness = Witness(point={text: text}, left=text, right=text)
    text_fields = dict.fromkeys(
        ("id", "reason", "file", "printed", "read_as", "derived", "why"), text
    )
    finding = Finding(verdict=Verdict.WRONG, fault=Span(start, start + length), **text_fields)
    assert format_diagnostic(replace(finding, witness=witness)).replace("\n", "").isprintable()


def test_rich_markup_is_printed_literally(capsys):
    text = "[bold]x[/oops] :smile: \x1b[2J"
    out = capture_output(capsys, replace(WRONG, printed=text, reason=text, repairs=()))
    assert out.count("[bold]x[/oops] :smile: <U+001B>[2J") == 2


def test_ascii_console_prints_backslash_escapes(monkeypatch):
    stream = io.TextIOWrapper(io.BytesIO(), encoding="ascii")
    monkeypatch.setattr(sys, "stdout", stream)
    print_runs([Run(findings=(replace(WRONG, id="χ"),))])
    assert rb"wrong \u03c7" in stream.buffer.getvalue()


def test_json_fields_are_complete_and_documented():
    document = json.loads(serialise_runs([Run(findings=(WRONG,)), Run(findings=(HOLDS,))]))
    assert document["version"] == 1
    assert document["counts"] == dict.fromkeys(Verdict, 0) | {"holds": 1, "wrong": 1}
    wrong = document["findings"][0]
    assert list(wrong) == [field.name for field in fields(Finding)]
    assert wrong["repairs"][0]["edits"][0]["span"] == [19, 20]
    manual = (Path(__file__).parents[2] / "docs" / "findings.md").read_text(encoding="utf-8")
    kinds = (Finding, Witness, Repair, Edit, Cell, Conclusion, Uncovered)
    names = {field.name for kind in kinds for field in fields(kind)}
    assert names <= set(re.findall(r"`(\w+)`", manual))


def test_progress_bar_is_drawn_only_on_terminal(capsys, monkeypatch):
    with show_progress_bar("checking") as advance:
        advance(1, 2)
    assert capsys.readouterr() == ("", "")
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    with show_progress_bar("[checking]") as advance:
        advance(1, 2)
    out, err = capsys.readouterr()
    assert (out, "[checking]" in err, "1/2" in err) == ("", True, True)
