"""Tests that the search repairs a real scan's errata without recorded corrections."""

import pytest

from ungarble.derivation.verify import VerificationSession


@pytest.fixture(scope="module")
def session():
    return VerificationSession("chhikara-mckeon")


@pytest.mark.parametrize(
    ("claim", "expected"),
    [
        ("(A-9) χ₁", r"- 2 m_{2}(t/\pi_{1}^{*})]"),
        ("(A-9) ψ₁", r"t + \pi_{2}\alpha_{2}m_{2}]"),
        ("(A-4) Vᵢ", r"\left(\frac{z - \mu_{i1}}{\sigma}\right)^2"),
        ("(B-9) ∂ζ*/∂α₂", r"{\pi_{1}^{*}\pi_{2}^{*}}"),
        ("(B-9) ∂μ₂*/∂σ", r"-(t/\pi_{2}^{*})"),
        ("(B-9) ∂μ₁*/∂α₂", r"\frac{\Delta}{2}"),
        ("§2 a₁", r"Z_{1-\alpha_1/u}"),
    ],
)
def test_search_repairs_erratum_without_recorded_correction(session, monkeypatch, claim, expected):
    monkeypatch.setattr(session.claims[claim], "correction", None)
    (finding,) = session.check_claim(claim).value
    assert expected not in finding.printed
    assert expected in finding.repairs[0].latex
    assert finding.repairs[0].safe
