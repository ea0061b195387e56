from fractions import Fraction

import mpmath
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ungarble.oracles.simulation import Estimate
from ungarble.tables.printed_numbers import read_number


@pytest.mark.parametrize(
    ("text", "value", "unit"),
    [
        ("-.221", "-0.221", "0.001"),
        ("−2.50", "-2.5", "0.01"),
        ("$-$0.5", "-0.5", "0.1"),
        ("12", "12", "1"),
        ("1,234.5", "1234.5", "0.1"),
        ("0,933", "0.933", "0.001"),
        ("0·933", "0.933", "0.001"),
        ("0.12345 67890", "0.123456789", "1e-10"),
        ("$0 . 5 2$", "0.52", "0.01"),
        (r"31\%", "0.31", "0.01"),
        ("1.5e-3", "0.0015", "1e-4"),
        (r"$1.5 \times 10^{-3}$", "0.0015", "1e-4"),
        (r"1.5$\times10^{3}$", "1500", "100"),
        ("1.5×10⁻³", "0.0015", "1e-4"),
        ("1.5 × 10<sup>-3</sup>", "0.0015", "1e-4"),
        ("**0.52**", "0.52", "0.01"),
        (r"$\mathbf{0.52}^{*}$", "0.52", "0.01"),
        ("<b>0.52</b><sup>a</sup>", "0.52", "0.01"),
        ("≈ 0.52 ms", "0.52", "0.01"),
        (r"$0.52\,\mathrm{m/s}$", "0.52", "0.01"),
        ("0.52 ± 0.01", "0.52", "0.01"),
        ("0.52 (0.01)", "0.52", "0.01"),
    ],
)
def test_read_number_returns_value_and_unit(text, value, unit):
    number = read_number(text)
    assert (number.value, number.unit) == (Fraction(value), Fraction(unit))


@pytest.mark.parametrize(
    "text", ["", ".", "-", "1.1.6", "O.5", "2^3", "1/3", "1e99999", "9" * 5000]
)
def test_read_number_returns_none_for_invalid_text(text):
    assert read_number(text) is None


def test_rounding_interval_is_closed_and_tight():
    assert all(read_number(text).matches_value(Fraction(1, 8)) for text in ("0.12", "0.13"))
    assert not read_number("0.12").matches_value(0.125001)
    assert read_number("0.12").matches_value(0.1349, slack=1)
    assert not read_number("0.12").matches_value(float("nan"))


@pytest.mark.parametrize(
    ("text", "inside", "outside"),
    [("<0.001", 1e-9, 0.0011), (r"$\ge .99$", 1, 0.989), ("-0.66…", -0.669, -0.671)],
)
def test_bounds_and_truncated_numbers_match_their_intervals(text, inside, outside):
    assert read_number(text).matches_value(inside)
    assert not read_number(text).matches_value(outside)


@pytest.mark.parametrize(
    ("template", "value", "formatted"),
    [
        ("1.5e-03", 0.00234, "2.3e-03"),
        ("1.5e-3", -9.97e-7, "-1.0e-6"),
        (r"1.5 \times 10^3", 0.02, r"2.0 \times 10^{-2}"),
        ("1.5×10⁻³", 9.94e11, "9.9×10¹¹"),
    ],
)
def test_format_value_normalizes_scientific_notation(template, value, formatted):
    assert read_number(template).format_value(value) == formatted


def test_matches_value_uses_full_precision():
    with mpmath.workdps(40):
        assert read_number("3.141592653589793238462643").matches_value(+mpmath.pi)
        assert not read_number("3.141592653589793238462644").matches_value(+mpmath.pi)


def test_estimate_tolerance_increases_with_comparison_count():
    estimate = Estimate(0.5, 0.01)
    assert not read_number("0.540").matches_value(estimate)
    assert read_number("0.540").matches_value(estimate, comparisons=100)


@given(st.fractions(-1000, 1000), st.sampled_from(["-.221", "0,93", "7", "3.1%", "0.15e-3"]))
def test_format_value_round_trips(value, template):
    formatted = read_number(template).format_value(value)
    assert read_number(formatted).matches_value(value)
    assert read_number(formatted).unit == read_number(template).unit
