"""Tests of the repair of injected typos, through ``check`` and against a derived value."""

from dataclasses import replace
from types import SimpleNamespace

import pytest

import ungarble
from ungarble.checker.documents import list_formulas
from ungarble.checker.formula import check_job
from ungarble.comparison.compare import compare_values
from ungarble.comparison.domain import Domain
from ungarble.documents import parse
from ungarble.findings import Verdict
from ungarble.ir.terms import make_variable
from ungarble.reader import Notation, list_chains, read
from ungarble.repair import RepairCase, RepairProblem, find_repairs
from ungarble.repair.edits.operators import _propose_reordering_edits
from ungarble.repair.text_edits import apply_edits
from ungarble.semantics.lowering import interpret_node
from ungarble.semantics.scope import InterpretationError, Scope, ShapeError


def get_repairs(text, *assume):
    finding = ungarble.check(text, assume=assume)
    assert finding.is_fault
    assert all(apply_edits(text, repair.edits) == repair.latex for repair in finding.repairs)
    return finding.repairs


@pytest.mark.slow
@pytest.mark.parametrize(
    ("expected", "old", "new", "rule"),
    [
        ("(a+b)^2 = a^2 + 2ab + b^2", "2ab", "ab", "lost factor"),
        ("(a+b)^2 = a^2+b^2 + 2ab", " + 2ab", "", "lost term"),
        (r"\cos 2x = \cos^2 x - \sin^2 x", "- ", "+ ", "flipped sign"),
        (r"(x-y)(x+y) = x^{2} - y^{2}", "y^{2}", "y", "lost square"),
        (r"(u-\mu)(u+2\mu) = u^2 + u\mu - 2\mu^2", r"2\mu^2", "2u^2", "look-alike symbol"),
        (r"(x+1)^2 - 1 = x(x+2)", "x(x+2)", "xx+2", "lost brackets"),
        (r"\sum_{k=0}^n k^2 = \frac{n(n+1)(2n+1)}{6}", "{6}", "{37}", "wrong constant"),
        (r"\sum_{k=1}^\infty 1/k^2 = \pi^2/6", "k=1", "k=0", "wrong digit"),
        (r"\int_0^\infty x^3 e^{-x} dx = \Gamma(4)", "e^{-x}", "e^{x}", "lost minus"),
        (r"\frac{d}{dt} \sin(t^5) = 5t^4 \cos(t^5)", r"\cos", r"\sin", "wrong function"),
        (r"\pi = 3.1416", "416", "516", "wrong digit"),
        ("(a/b)^2 = a^2/b^2", "/", "|", "bar for slash"),
        ("(a+b)^2 = a^2+2ab+b^2", ")", "", "lost bracket"),
        (r"\sqrt{4} + 1 = 3", r"\sqrt", r"\sqr", "misspelt command"),
    ],
)
def test_repair_corrects_single_typo_and_preserves_formatting(expected, old, new, rule):
    best = get_repairs(expected.replace(old, new))[0]
    assert (best.latex, best.edits[0].rule) == (expected, rule)


def test_repair_corrects_three_typos():
    best = get_repairs("(a+b)^3 = a^3 - 3a^2b + 3ab + b^2")[0]
    assert best.latex == "(a+b)^3 = a^3 + 3a^2b + 3ab^2 + b^3"


def test_repair_reorders_matrix_factors():
    shapes = [rf"{name} \in \mathbb{{R}}^{{2 \times 2}}" for name in "AB"]
    assert get_repairs("(AB)^T = A^T B^T", *shapes)[0].latex == "(AB)^T = B^T A^T"


def test_repairs_with_similar_costs_are_listed_as_unsafe():
    first, second, *_ = get_repairs(r"\lim_{n\to\infty} (1+2/n)^n = e^3")
    assert first.latex.endswith("(1+2/n)^n = e^2")
    assert second.latex.endswith("(1+3/n)^n = e^3")
    assert not first.safe
    assert not second.safe


NAMES = (r"\pi_1", r"\pi_2", r"\pi_1^*", r"\pi_2^*", "m_1", "m_2", "t")
NOTATION = Notation(symbols=frozenset(NAMES))
SCOPE = Scope({name: make_variable(name) for name in NAMES}, closed=True)


def build_problem(text, expected, *, confirms=True):
    derived = interpret_node(read(expected, NOTATION), SCOPE)

    def is_valid_repair(repaired_text):
        try:
            value = interpret_node(list_chains(read(repaired_text, NOTATION))[0].sides[-1], SCOPE)
        except InterpretationError:
            return False
        return (
            confirms and compare_values(value, derived, Domain(), seed=2).verdict is Verdict.HOLDS
        )

    case = RepairCase(scope=SCOPE, domain=Domain(), derived=derived)
    return RepairProblem(text=text, notation=NOTATION, cases=[case], holds=is_valid_repair, seed=1)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (r"\pi_{2}[t - 2 m_{1}(t|\pi_{1}^{*})]", r"\pi_{2}[t - 2 m_{2}(t/\pi_{1}^{*})]"),
        (r"\frac{t}{\pi_1\pi_2} + \pi_1", r"\frac{t}{\pi_1^*\pi_2^*} + \pi_1"),
        (r"\pi_1 m_1 - t \pi_1 m_1", r"\pi_1 m_1 - t \pi_2 m_2"),
        (r"t \pi_1^{m_1}", r"t \pi_1 m_1"),
        (r"\tau + \pi_1^{2}", r"t + \pi_1^{*2}"),
    ],
)
def test_repair_matches_derived_value(text, expected):
    (repair,) = find_repairs(build_problem(text, expected))
    assert (repair.latex, repair.safe) == (expected, True)
    assert apply_edits(text, repair.edits) == expected


def test_repeated_substitution_cost_is_discounted():
    (once,) = find_repairs(build_problem(r"t + \pi_1", r"t + \pi_2"))
    (twice,) = find_repairs(build_problem(r"t + \pi_1 m_1", r"t + \pi_2 m_2"))
    assert once.cost < twice.cost < 1.5 * once.cost


def test_find_repairs_returns_empty_without_low_cost_edit():
    assert find_repairs(build_problem("t + m_1", r"e^{t m_2} \sqrt{\pi_1^2 + 7}")) == ()


def test_find_repairs_omits_unconfirmed_candidates():
    assert find_repairs(build_problem("t + m_1", "t - m_1"))
    assert find_repairs(build_problem("t + m_1", "t - m_1", confirms=False)) == ()


def test_repair_does_not_introduce_zero_factor():
    repairs = find_repairs(
        build_problem(r"t + (m_1 - m_2) e^{\pi_1 \pi_2 + t^2 \pi_1^* \pi_2^*}", "t")
    )
    assert repairs == ()
    # The term is short enough to delete here, and that is still the only repair.
    repairs = find_repairs(build_problem(r"t + (m_1 - m_2) e^{\pi_1}", "t"))
    assert [repair.latex for repair in repairs] == ["t"]


def test_repair_does_not_duplicate_side():
    repairs = get_repairs(r"\sin(x + \pi/2) = \sin(x - \pi/2)")
    assert repairs
    assert all(len(set(repair.latex.split(" = "))) == 2 for repair in repairs)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("corrupted", "expected"),
    [
        (r"\ln 2 = \sum_{n=1}^\infty 1/n", r"\ln 2 = \sum_{n=1}^\infty (-1)^{n+1}/n"),
        ("(a-b)(a+2b) = -a^2 - ab + 2b^2", "(a-b)(a+2b) = a^2 + ab - 2b^2"),
        (r"\frac{d}{dx} \cos 3x = 3\sin 3x", r"\frac{d}{dx} \cos 3x = -3\sin 3x"),
        (r"e^{\pi i} + 1 = 9", r"e^{\pi i} + 1 = 0"),
        (r"\frac{}{x} + 1/y = \frac{x+y}{xy}", r"\frac{1}{x} + 1/y = \frac{x+y}{xy}"),
        (r"\frac{x(x+1}{x+1)(x+2)} = \frac{x}{x+2}", r"\frac{x(x+1)}{(x+1)(x+2)} = \frac{x}{x+2}"),
        (r"\int_0^1 3a x+1^2 dx = 7a", r"\int_0^1 3a (x+1)^2 dx = 7a"),
    ],
)
def test_most_probable_repair_ranks_first(corrupted, expected):
    assert get_repairs(corrupted)[0].latex == expected


@pytest.mark.parametrize("text", ["r^2+3r+2 = (r?1)(r+2) = 0", "y = (x+1)^2 - 1 = x^2?2x = 0"])
def test_repair_preserves_conditional_equations_in_chain(text):
    assert get_repairs(text.replace("?", "-"))[0].latex == text.replace("?", "+")


def test_propagated_typo_is_not_attributed_to_premise():
    repairs = get_repairs("(x+1)^2 = x^2+3x+1 = x(x+3)+1")
    assert "(x+1)^2 = x^2+2x+1 = x(x+2)+1" in [repair.latex for repair in repairs]
    assert not repairs[0].safe


@pytest.mark.slow
def test_continuation_display_is_repaired_against_previous_display():
    text = "$$\\frac{d}{dx}(x^2 \\sin x)$$\n\n$$= 2x \\sin x - x^2 \\cos x$$"
    last = list_formulas(parse(text, "notes.md"))[-1]
    (finding,) = check_job((last.formula.text, last.context, "quick")).findings
    assert finding.repairs[0].latex == r"= 2x \sin x + x^2 \cos x"


@pytest.mark.slow
def test_repair_does_not_make_sum_range_empty():
    repairs = get_repairs(r"\sum_{n=1}^\infty \frac{(-1)^{n-1} x^n}{n} = \ln(1)", "0 < x < 1")
    assert repairs[0].latex.endswith(r"\ln(1+x)")
    assert all(r"^\infty" in repair.latex for repair in repairs)


def test_repair_inverts_log_quotient_instead_of_negating():
    (repair,) = find_repairs(build_problem(r"\log(\pi_1^2/\pi_2^2)", r"\log(\pi_2^2/\pi_1^2)"))
    assert repair.latex == r"\log(\pi_2^2/\pi_1^2)"


@pytest.mark.slow
def test_repair_falls_back_to_recorded_text():
    recorded = r"t+\arctan(m_1 m_2)"
    corrupted = build_problem(r"t  + \zeta(m_1 m_2)", recorded)
    assert find_repairs(corrupted) == ()
    (repair,) = find_repairs(replace(corrupted, recorded_text=recorded))
    assert repair.latex == r"t  + \arctan(m_1 m_2)"
    assert find_repairs(replace(corrupted, recorded_text=r"t+\sinh(m_1 m_2)")) == ()


def test_repair_with_cancellable_factor_is_unsafe():
    finding = ungarble.check(r"\sum_{k=1}^\infty k q^k = -\frac{q(1+q)}{(1-q)^3}", ["0<q<1"])
    assert finding.verdict == "wrong"
    assert any("-1+q" in repair.latex for repair in finding.repairs)
    assert not any(repair.safe for repair in finding.repairs)


@pytest.mark.slow
@pytest.mark.parametrize("square", ["(a)^2", "(-a)^2"])
def test_repair_with_redundant_brackets_in_square_is_unsafe(square):
    text = rf"\int_0^a (\cos x + 2x) \, dx = \cos a + {square}"
    assert ungarble.check(text.replace(square, "a^2")).repairs[0].safe
    first = ungarble.check(text).repairs[0]
    assert square in first.latex
    assert not first.safe


@pytest.mark.slow
def test_every_repair_satisfies_all_chain_steps():
    chain = (
        r"\int_0^2 \int_{-\gamma}^y e^{y^2} dx dy = \int_0^2 2y e^{y^2} dy"
        r" = e^{\gamma^2} \biggl|_{y=0}^{y=2} = e^4 - 1"
    )
    finding = ungarble.check(chain)
    assert finding.verdict == "wrong"
    assert [r.latex for r in finding.repairs if ungarble.check(r.latex).verdict != "holds"] == []
    # Changing the last side to x(x+3) + 1 would repair the second step, but not the first.
    repairs = ungarble.check("(x+1)^2 = x^2 + 3x + 1 = x(x+2) + 1").repairs
    assert [repair.latex for repair in repairs] == ["(x+1)^2 = x^2 + 2x + 1 = x(x+2) + 1"]


def test_reordering_ignores_a_definition_that_cannot_be_lowered():
    class UnlowerableValues(dict):
        def get(self, name):
            raise ShapeError("a 2×3 matrix cannot be squared")

    formula = SimpleNamespace(scope=Scope(UnlowerableValues()), leaves=["A", "B"])
    context = SimpleNamespace(node=list_chains(read("AB"))[0].sides[0])
    assert list(_propose_reordering_edits(formula, context)) == []
