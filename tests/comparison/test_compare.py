from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ungarble.comparison.compare import compare_values
from ungarble.comparison.domain import Domain
from ungarble.reader import list_chains, read
from ungarble.seeds import derive_seed
from ungarble.semantics.lowering import interpret_node


def compare_latex(latex, *conditions, seed=0):
    left, right = map(interpret_node, list_chains(read(latex))[0].sides)
    return compare_values(left, right, Domain.from_conditions(conditions), seed=seed)


def test_holds_reports_required_digits():
    assert compare_latex(r"\sin 2x = 2 \sin x \cos x").digits >= 50
    assert compare_latex(r"\int_0^\infty e^{-ax} dx = 1/a", "a > 0").digits >= 20


@pytest.mark.parametrize(
    ("latex", "conditions"),
    [
        (r"(x^2 - 1)/(x - 1) = x + 1", []),
        (r"\cosh^2 x - \sinh^2 x - 1 = 0", []),
        (r"(10^{80} + x) - 10^{80} = x", []),
        (r"1 - \operatorname{erf} x = \operatorname{erfc} x", ["10 < x < 25"]),
        (r"\binom{n}{k} k! = n!/(n-k)!", [r"n, k \in \mathbb{N}"]),
    ],
)
def test_compare_holds_despite_cancellation_and_removable_singularities(latex, conditions):
    assert compare_latex(latex, *conditions).verdict == "holds"


@pytest.mark.parametrize(
    ("latex", "conditions"),
    [
        (r"1 - \operatorname{erf} x = 0", ["15 < x < 20"]),
        (r"(10^{80} + x) - 10^{80} = 0", []),
        (r"\sqrt{2} + 10^{-200} = \sqrt{2}", []),
        (r"|x - 700| = 700 - x", ["x > 0"]),
        (r"\sqrt{z^2} = z", [r"z \in \mathbb{C}"]),
        (r"2 \int_0^1 t^a dt = 3 \int_0^1 t^a dt", ["a > 0"]),
    ],
)
def test_compare_detects_small_or_local_error(latex, conditions):
    assert compare_latex(latex, *conditions).verdict == "wrong"


@given(st.integers(0, 2**32))
def test_witness_uses_small_exact_fractions(seed):
    witness = compare_latex("(a + b)^2 = a^2 + b^2", seed=seed).witness
    a, b = (Fraction(witness.point[name]) for name in "ab")
    assert max(a.denominator, b.denominator) <= 10
    assert (Fraction(witness.left), Fraction(witness.right)) == ((a + b) ** 2, a**2 + b**2)


@pytest.mark.parametrize(
    ("latex", "kind"),
    [
        (r"x + \frac{1}{x - x} = x", "undefined"),
        (r"\int_0^\infty e^{-ax} dx = 1/a", "divergence"),
        (r"\begin{pmatrix} 1 & 2 \\ 3 & 4 \end{pmatrix} = 5", "shape"),
    ],
)
def test_witness_kind_matches_failure(latex, kind):
    assert compare_latex(latex).witness.kind == kind


def test_witness_reports_differing_matrix_entry():
    latex = (
        r"\begin{matrix} a & b \\ b & a \end{matrix} = \begin{matrix} a & b \\ a & a \end{matrix}"
    )
    assert compare_latex(latex).witness.entry == (2, 1)


def test_compare_is_undecided_without_valid_points():
    assert compare_latex(r"\frac{1}{x - x} = \frac{2}{x - x}").verdict == "undecided"
    assert "no point" in compare_latex("x = 2x", "x > 1", "x < 0").reason


def test_derive_seed_is_deterministic():
    assert derive_seed("") == 0xE3B0C442  # first four bytes of SHA-256 of the empty string


def test_compare_samples_smallest_integer_for_any_seed():
    mean = r"\sum_{i=0}^{n-1} (a + i b)/n = (2a + (n-1) b)/2"  # the empty sum is 0
    verdicts = {compare_latex(mean, r"n \in \mathbb{N}", seed=seed).verdict for seed in range(60)}
    assert verdicts == {"wrong"}


def test_compare_detects_branch_error_in_narrow_sector():
    roots = r"\sqrt{z + c z^3} = \sqrt{z} \sqrt{1 + c z^2}"
    domain = r"z \in \mathbb{C}", r"c \ge 0"
    assert {compare_latex(roots, *domain, seed=seed).verdict for seed in range(40)} == {"wrong"}
