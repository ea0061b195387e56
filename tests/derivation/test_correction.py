import pytest

from ungarble.errors import UngarbleError


def verify_third_moment(example, correction, scan=None):
    example.paper.formula("(3)", example.moments[3], erratum="scan", correction=correction)
    return example.verify_text(scan)["(3)"]


def test_valid_correction_becomes_repair(example):
    finding = verify_third_moment(example, {r"{ \lambda ^2}": r"{\lambda^3}"})
    assert finding.expected and not finding.fails
    assert finding.repairs[0].latex.startswith(r"m_3 = \frac{6}{\lambda^3}")


def test_invalid_correction_fails_run(example):
    finding = verify_third_moment(example, {"^2": "^4"})
    assert finding.fails and not finding.repairs
    assert "does not hold" in finding.reason


def test_correction_is_not_applied_to_changed_text(example):
    finding = verify_third_moment(example, {"^2": "^3"}, example.note.replace("{6}", "{5}"))
    assert finding.fails and not finding.repairs


def test_correction_with_absent_key_raises(example):
    with pytest.raises(UngarbleError, match="not in the text"):
        verify_third_moment(example, {"x": "y"})
