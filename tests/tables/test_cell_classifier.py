from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ungarble.findings import Verdict
from ungarble.oracles.simulation import Estimate
from ungarble.tables.cell_classifier import NumberStyle, classify_number

THREE_DECIMALS = NumberStyle(decimals=3)
SIGN, POINT, DIGIT, CONFUSED = "lost sign", "lost decimal point", "lost digit", "confused character"


def summarize_repairs(result):
    return [(repair.latex, repair.cause, repair.safe) for repair in result.repairs]


@pytest.mark.parametrize(
    ("text", "expected", "damage", "repaired"),
    [
        ("412", -0.4121, (SIGN, POINT), "-.412"),
        ("0412", 0.4121, (POINT,), "0.412"),
        ("1 412", 1.4121, (POINT,), "1.412"),
        ("042", 0.4121, (POINT, DIGIT), "0.412"),
        ("O.4l2", 0.4121, (CONFUSED,), "0.412"),
        ("0.4%2", 0.4121, (CONFUSED,), "0.412"),
        ("0.41#2", 0.4121, ("stray character",), "0.412"),
        ("**0.412**", -0.4121, (SIGN,), "**-0.412**"),
        ("4121e-5", 4.121e-5, (POINT,), "4.121e-5"),
    ],
)
def test_classifier_identifies_ocr_errors_in_correct_number(text, expected, damage, repaired):
    result = classify_number(text, expected, style=THREE_DECIMALS)
    assert result.verdict is not Verdict.HOLDS
    assert (result.damage, result.judgement, result.cause) == (damage, "right", "scan")
    assert summarize_repairs(result) == [(repaired, "scan", True)]


@pytest.mark.parametrize(
    ("text", "judgement", "variant", "cause"),
    [
        ("0.413", "last digit", None, "original"),
        ("0.771", "variant", "a slip", "original"),
        ("0.772", "variant", "a slip", "original"),
        ("2.950", "unexplained", None, "cannot tell"),
    ],
)
def test_wrong_number_classification_is_independent_of_ocr_errors(text, judgement, variant, cause):
    for scanned in (text, text.replace(".", "")):
        result = classify_number(scanned, 0.4121, variants={"a slip": 0.7712}, style=THREE_DECIMALS)
        assert (result.verdict, result.recovered) == (Verdict.WRONG, text)
        assert (result.judgement, result.variant, result.cause) == (judgement, variant, cause)
        restoring = [(text, "scan", True)] * (scanned != text)
        assert summarize_repairs(result) == [("0.412", cause, True), *restoring]


@pytest.mark.parametrize(("text", "expected"), [("0.583", 0.588), ("12.5", 1.25), ("0.15", 0.125)])
def test_possible_typo_has_undetermined_cause(text, expected):
    result = classify_number(text, expected)
    assert result.damage
    assert {result.cause, *(repair.cause for repair in result.repairs)} == {"cannot tell"}


def test_reference_text_determines_recovered_number():
    result = classify_number("0.271", 0.4121, variants={"a slip": 0.7712}, reference_text="0.771")
    assert (result.damage, result.recovered, result.judgement) == ((CONFUSED,), "0.771", "variant")
    assert summarize_repairs(result)[1] == ("0.771", "scan", True)


def test_ambiguous_missing_digit_has_undetermined_repair_cause():
    result = classify_number("041", 0.412, variants={"a slip": 0.417}, style=THREE_DECIMALS)
    assert "taken from the value" in result.why
    assert summarize_repairs(result) == [("0.412", "cannot tell", True)]


def test_integer_zero_uses_declared_decimals():
    assert classify_number("0", 0.0001, style=THREE_DECIMALS).verdict is Verdict.HOLDS
    assert classify_number("0", 0.2, style=THREE_DECIMALS).verdict is Verdict.WRONG
    assert classify_number("0", 0.2).verdict is Verdict.HOLDS


def test_illegible_cell_is_unreadable_with_unsafe_repair():
    result = classify_number("•••", 0.4121, style=THREE_DECIMALS)
    assert (result.verdict, result.recovered) == (Verdict.UNREADABLE, None)
    assert summarize_repairs(result) == [("0.412", "scan", False)]


def test_recovery_infers_no_digits_from_estimate():
    estimate = Estimate(0.41, 0.01)
    assert classify_number(".431", estimate).verdict is Verdict.HOLDS
    assert classify_number("431", estimate, style=THREE_DECIMALS).recovered == ".431"
    assert classify_number(".481", estimate).judgement == "unexplained"


def test_style_is_inferred_from_column_texts():
    assert NumberStyle.from_texts(["0,25", "1,250", "3,125"]) == NumberStyle(
        decimals=3, stated=False, decimal_comma=True
    )
    assert NumberStyle.from_texts(["8", "0.5", "0.125"]).decimals is None


@given(
    st.text("0123456789.-,Ol e%$", max_size=7),
    st.fractions(-20, 20, max_denominator=10**4),
    st.sampled_from([NumberStyle(), THREE_DECIMALS]),
)
def test_first_repair_holds_and_matches_its_edit(text, expected, style):
    result = classify_number(text, Fraction(expected), style=style)
    assert bool(result.repairs) == (result.verdict is not Verdict.HOLDS)
    for repair in result.repairs[:1]:
        (edit,) = repair.edits
        assert text[: edit.span.start] + edit.replacement + text[edit.span.end :] == repair.latex
        assert classify_number(repair.latex, expected, style=style).verdict is Verdict.HOLDS


@pytest.mark.parametrize(
    ("text", "expected", "repaired"),
    [("5", 0.05, "0.05"), ("7", 0.0312, "0.031"), ("0.5", 0.004, "0.004"), ("40", 72.2, "72")],
)
def test_repaired_number_keeps_significant_digits(text, expected, repaired):
    assert classify_number(text, expected).repairs[0].latex == repaired


@given(st.integers(1, 99), st.integers(0, 2), st.floats(1e-6, 1e-3))
def test_repair_of_small_value_is_not_rounded_away(digits, decimals, expected):
    result = classify_number(f"{digits / 10**decimals:.{decimals}f}", expected)
    assert float(result.repairs[0].latex) == pytest.approx(expected, rel=0.06)
