"""Formulas that are false only in a small part of their domain, and their true restrictions."""

from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ungarble.comparison.compare import compare_values
from ungarble.comparison.domain import Domain
from ungarble.comparison.inequalities import check_inequality
from ungarble.reader import list_chains, read
from ungarble.semantics.lowering import interpret_node

INTEGER = r"n \in \mathbb{Z}"
COMPLEX = r"z \in \mathbb{C}"


def parse_sides(latex):
    return map(interpret_node, list_chains(read(latex))[0].sides)


def compare_latex(latex, conditions, **options):
    domain = Domain.from_conditions(conditions)
    return compare_values(*parse_sides(latex), domain, seed=0, **options)


# Each row: the formula, a domain on which it is false, and a domain on which it is true.
CLOSED_FORMS = [
    (r"\sqrt{1-\cos^2 x} = \sin x", ["0 < x < 3.142"], ["0 < x < 3.141"]),
    (r"\arccos(2x^2-1) = 2\arccos x", ["-0.0001 < x < 1"], ["0 < x < 1"]),
    (r"\arcsin(3x-4x^3) = 3\arcsin x", ["0 < x < 0.5002"], ["0 < x < 0.5"]),
    (r"|x^2 - 82x + 1680.99| = x^2 - 82x + 1680.99", [], ["x < 40"]),
    (r"\max(xy, 10^7) = 10^7", ["x, y > 0"], ["0 < x < 100", "0 < y < 100"]),
    (r"\operatorname{sgn}(e^x - 5)^2 = 1", [], ["x < 1"]),
    (r"\lceil x/37 \rceil = \lfloor x/37 \rfloor + 1", ["x > 1"], ["1 < x < 37"]),
    (r"\arctan x + \arctan\frac{900-x}{1+900x} = \arctan 900", ["x > -0.002"], ["x > 0"]),
    (
        r"\lceil \log_3 n \rceil = \lfloor \log_3 n \rfloor + 1",
        [INTEGER, "n > 30"],
        [INTEGER, "30 < n < 81"],
    ),
    (r"\gcd(n, 53) = 1", [INTEGER, "n > 0"], [INTEGER, "0 < n < 53"]),
    (
        r"\lfloor (n+3)/500 \rfloor = \lfloor n/500 \rfloor",
        [INTEGER, "n > 0"],
        [INTEGER, "0 < n < 497"],
    ),
    (r"\sqrt{(z+60)^2} = z + 60", [COMPLEX, r"\Re z > -60.1"], [COMPLEX, r"\Re z > -60"]),
    (r"\ln e^z = z", [COMPLEX, r"|\Im z| < 3.15"], [COMPLEX, r"|\Im z| < 3.14"]),
    (
        r"\sqrt{z-7i}\sqrt{z-7.05i} = (z-7i)\sqrt{\frac{z-7.05i}{z-7i}}",
        [COMPLEX],
        [COMPLEX, r"\Re z > 0"],
    ),
]
INTEGRALS_AND_SERIES = [
    (r"\int_0^\pi \sin(nx)\sin(19x) dx = 0", [INTEGER], [INTEGER, "-19 < n < 19"]),
    (r"\int_0^{2\pi} e^{i(n+11)x} dx = 0", [INTEGER], [INTEGER, "n > -11"]),
    (r"\int_0^\infty e^{tx} e^{-25x} dx = \frac{1}{25-t}", [], ["t < 25"]),
    (r"\int_0^1 x^{30-a} dx = \frac{1}{31-a}", ["a > 0"], ["0 < a < 31"]),
    (r"\int_1^\infty x^{a/9-4} dx = \frac{9}{27-a}", ["a > 0"], ["0 < a < 27"]),
    (
        r"\int_0^\infty \frac{x^{s-1}}{1+x} dx = \frac{\pi}{\sin \pi s}",
        ["0 < s < 1.01"],
        ["0 < s < 1"],
    ),
    (r"\sum_{n=1}^\infty \frac{x^n}{n 40^n} = -\ln|1-x/40|", ["x > 0"], ["0 < x < 40"]),
    (
        r"\sum_{n=1}^\infty \frac{\cos nx}{n^2} = \frac{\pi^2}{6}-\frac{\pi x}{2}+\frac{x^2}{4}",
        ["0 < x < 6.3"],
        [r"0 < x < 2\pi"],
    ),
    (r"\sum_{k=1}^{23} \cos(2\pi kn/23) = 0", [INTEGER, "n > 0"], [INTEGER, "0 < n < 23"]),
    (r"\lim_{n\to\infty} (x/70)^n = 0", ["x > 0"], ["0 < x < 70"]),
    (
        r"\int_0^1 \frac{2z\,dt}{1+zt} = \ln((1+z)^2)",
        [COMPLEX, r"\Re z > -1.05", r"\Im z > 0"],
        [COMPLEX, r"\Re z > -1", r"\Im z > 0"],
    ),
]


@pytest.mark.parametrize(
    ("latex", "false_domain", "true_domain"),
    CLOSED_FORMS + [pytest.param(*row, marks=pytest.mark.slow) for row in INTEGRALS_AND_SERIES],
)
def test_verdict_follows_domain(latex, false_domain, true_domain):
    refutation = compare_latex(latex, false_domain)
    assert refutation.verdict == "wrong"
    assert Domain.from_conditions(false_domain).contains_point(refutation.witness_point)
    assert compare_latex(latex, true_domain).verdict == "holds"


@settings(max_examples=25)
@given(st.integers(-5000, 5000), st.integers(1, 4))
def test_narrow_interval_is_found_at_any_position(centre, exponent):
    inner = f"(x - ({centre}))^2 - 10^{{-{2 * exponent}}}"
    refutation = compare_latex(f"|{inner}| = {inner}", [])
    assert abs(refutation.witness_point["x"] - centre) < Fraction(1, 10**exponent)


def test_small_point_count_omits_critical_points():
    comparison = compare_latex("|x - 700| = 700 - x", [], points=3)
    assert (comparison.verdict, comparison.points) == ("holds", 3)


def test_inequality_is_refuted_near_a_minimum():
    sides = parse_sides("x^2 + 2024.99 > 90x")
    assert check_inequality(*sides, ">", Domain(), seed=0).verdict == "wrong"


@pytest.mark.parametrize(
    "conditions",
    [
        ["0 < x < 10^{-40}"],
        ["0 < x < 10^{-400}"],
        ["0 < x < e^{-200}"],
        ["x > e^{200}"],
        ["|x - 5000| < 0.001"],
        ["x^2 < 10^{-50}", r"x \ne 0"],
        [r"\ln x > 100"],
        [r"x \in \mathbb{C}", "|x - 900| < 1"],
    ],
)
def test_tiny_or_remote_domain_is_not_empty(conditions):
    assert compare_latex("(x+1)^2 = x^2 + 2x + 1", conditions).verdict == "holds"
    assert compare_latex("(x+1)^2 = x^2 + x + 1", conditions).verdict == "wrong"
