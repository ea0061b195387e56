"""Tests that ``--fix`` corrects answers and preserves questions, quotations and markup."""

import runpy
from dataclasses import replace
from pathlib import Path

import pytest

from ungarble.checker.context.tracker import FormulaContext
from ungarble.checker.formula import check_job
from ungarble.comparison.domain import Domain
from ungarble.findings import Edit, Finding, Repair, Span, Verdict
from ungarble.ir.terms import make_variable
from ungarble.reader import Notation, list_chains, read
from ungarble.repair import RepairCase, RepairProblem, find_repairs, rerank_repairs, search
from ungarble.repair.budgets import DEFAULT_BUDGET
from ungarble.repair.markup import find_equation_numbers
from ungarble.repair.problem import FormulaRole
from ungarble.repair.question import find_question_indices
from ungarble.semantics.scope import Scope

BENCHMARK = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "fix.py"))


def get_repairs(text, role=FormulaRole.STATEMENT):
    (finding,) = check_job((text, FormulaContext(is_standalone=True, role=role), "quick")).findings
    assert finding.is_fault
    return finding.repairs


@pytest.mark.slow
def test_benchmark_sample_has_no_damaging_fix():
    outcomes = list(BENCHMARK["iterate_outcomes"](step=11))
    assert [text for _, outcome, text in outcomes if outcome.isupper()] == []
    assert sum(outcome == "answer corrected" for _, outcome, _ in outcomes) >= 12


@pytest.mark.parametrize("row", BENCHMARK["load_rows"]("quotations.txt")[1::3])
def test_fix_preserves_quoted_equation(row):
    text = row.replace("¶", "\n\n")
    assert BENCHMARK["fix_text"](text)[0] == text


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("(x+1)^2 = x^2 + 2x + 1", {0}),
        (r"\int_0^1 x dx = 1/2", {0}),
        (r"1/2 = \int_0^1 x dx", {1}),
        (r"e^x = \sum_{n=0}^\infty x^n/n!", {0}),
        (r"\Gamma(z) = \int_0^\infty t^{z-1} e^{-t} dt", {0}),
        (r"n(n+1)/2 = \sum_{k=1}^n k", {0, 1}),
    ],
)
def test_question_is_selected_by_form(text, expected):
    assert find_question_indices(list_chains(read(text))[0].sides) == expected


@pytest.mark.parametrize(
    ("question", "answer", "expected"),
    [
        (r"\int e^{7x} dx", "7e^{7x} + C", r"\frac{e^{7x}}{7} + C"),
        (r"\int_0^1 x^8 dx", r"\frac{1}{8}", r"\frac{1}{9}"),
        (r"\int_0^9 \sqrt{x}/27 \, dx", r"\frac{1}{3}", r"\frac{2}{3}"),
        (r"\frac{d}{dx} (4x+1)^2", "2(4x+1)", "8(4x+1)"),
        (r"\frac{1}{4} + \frac{1}{5}", r"\frac{2}{9}", r"\frac{9}{20}"),
        (r"\frac{d}{dx} \sqrt{1+x^2}", r"\frac{1}{2\sqrt{1+x^2}}", r"\frac{x}{\sqrt{1 + x^2}}"),
        (r"\int_0^{0.1} x dx", "0.5", "0.005"),
    ],
)
def test_exercise_answer_is_corrected_in_simplest_form(question, answer, expected):
    best = get_repairs(f"{question} = {answer}", FormulaRole.EXERCISE)[0]
    assert (best.latex, best.safe) == (f"{question} = {expected}", True)


def test_question_edit_is_offered_but_not_safe():
    best = get_repairs("(a-b)^3 = a^3 + 3a^2b + 3ab^2 + b^3")[0]
    assert (best.latex[:7], best.safe, best.manual_only) == ("(a+b)^3", False, True)


def test_reranking_keeps_manual_only_repair_unsafe():
    edit = Edit(span=Span(0, 1), replacement="b", rule="wrong symbol")
    confirmed = Repair(latex="b", edits=(edit,), cost=4, safe=True)
    base = Finding(id="1", verdict=Verdict.WRONG, printed="a", repairs=(confirmed,))
    tied = (replace(confirmed, safe=False, manual_only=True), Repair(latex="c", cost=4.5))
    assert not rerank_repairs([base, base, replace(base, repairs=tied)])[-1].repairs[0].safe


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("3^10 = 59049", "3^{10} = 59049"),
        ("2^10 + 2^11 = 3072", "2^{10} + 2^{11} = 3072"),
        ("4^-1 = 1/4", "4^{-1} = 1/4"),
        (r"\Gamma'(1) = \gamma", r"\Gamma'(1) = -\gamma"),
    ],
)
def test_sign_or_braces_rank_first(text, expected):
    assert get_repairs(text)[0].latex == expected


def test_macro_use_is_not_rewritten():
    text = r"\newcommand{\third}{3} \int_0^1 4x^3 \cdot 2 \, dx = \third"
    assert not any(repair.safe for repair in get_repairs(text, FormulaRole.EXERCISE))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (r"(2.1) \quad a = b", ["(2.1)"]),
        (r"a = b ~~ (3) \\ c = 1 (4a).", ["(3)", "(4a)"]),
        (r"a = \Gamma (4)", []),
        ("a = f(2)", []),
    ],
)
def test_equation_numbers_are_located(text, expected):
    assert [text[slice(*span)] for span in find_equation_numbers(text)] == expected


def build_problem(text, scope):
    case = RepairCase(scope=scope, domain=Domain())
    return RepairProblem(text=text, notation=Notation(), cases=[case], holds=lambda _: True, seed=1)


def test_name_side_is_never_edited():
    a, b = make_variable("a"), make_variable("b")
    scope = Scope({"a": a, "b": b, "y": a + b})
    repairs = find_repairs(build_problem("y = -a - b", scope))
    assert repairs
    assert all(repair.latex.startswith("y = ") for repair in repairs)


@pytest.mark.slow
def test_search_ends_by_counted_work_without_timeout(monkeypatch):
    monkeypatch.setattr(search, "_TIMEOUT_SECONDS", float("inf"))
    text = r"(1-x^2)P_n''(x) + 2xP_n'(x) + n(n+1)P_n(x) = 0"
    repair_search = search.RepairSearch(build_problem(text, Scope()), DEFAULT_BUDGET)
    assert repair_search.find_repairs()[0].latex == text.replace("+ 2x", "- 2x")
