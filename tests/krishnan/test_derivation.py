"""Tests of the derivation of Krishnan's paper against independent reference values."""

import pytest
from mpmath import mp
from ungarble.derivations.krishnan import (
    appendix,
    asymptotic_error,
    efficiency,
    integrals,
    limits,
    model,
    partly_labelled,
)
from ungarble.derivations.krishnan.fisher import Experiment
from ungarble.derivations.krishnan.model import alpha, delta, p, pi1

from ungarble.derivation.verify import VerificationSession

POINT = {pi1: "0.9", delta: 2, alpha: "0.05", "rate": "estimated"}


def evaluate_float(expr, overrides=None):
    return float(model.paper.value(expr, POINT | (overrides or {}), 20))


@pytest.mark.parametrize(
    ("quantity", "reference"),
    [
        (integrals.A[0], 0.588706638064),
        (integrals.A[1], -0.253184229171),
        (asymptotic_error.H01, -2 / 7),
        (appendix.D00, 0.245343524488),
        (appendix.D01, 0.00553212992902),
        (efficiency.eff_1, 0.764865692827),
        (efficiency.eff_inf, 0.71754469635),
        (partly_labelled.gamma_1, 0.278698412798),
    ],
    ids=repr,
)
def test_derived_values_match_reference(quantity, reference):
    assert evaluate_float(quantity) == pytest.approx(reference, rel=1e-11)


@pytest.mark.parametrize(
    ("separation", "efron"), [(2, 0.899), (2.5, 0.786), (3, 0.641), (3.5, 0.486), (4, 0.343)]
)
@pytest.mark.parametrize("dimension", [1, 7])
def test_logistic_efficiency_matches_efron(separation, efron, dimension):
    overrides = {pi1: "0.5", delta: separation, p: dimension}
    assert round(evaluate_float(partly_labelled.eff_logistic, overrides), 3) == efron


@pytest.mark.slow
@pytest.mark.parametrize("dimension", [1, 3])
def test_efficiency_formula_matches_oracle_in_other_dimensions(dimension):
    with mp.workdps(15):
        experiment = Experiment(mp.mpf("0.9"), mp.mpf(2), mp.mpf("0.05"), dimension)

        def compute_total_loss(information):
            covariance = experiment.compute_rule_covariance(information)
            transverse_loss = sum(
                experiment.loss_matrix[2, 2] * covariance[j, j] for j in range(2, dimension + 1)
            )
            return experiment.compute_losses(covariance)[0] + transverse_loss

        expected = float(
            compute_total_loss(experiment.supervised_information)
            / compute_total_loss(experiment.noisy_information)
        )
    assert evaluate_float(efficiency.eff_p, {p: dimension}) == pytest.approx(expected, rel=1e-10)


@pytest.mark.slow
def test_tabulated_efficiency_differs_from_derived_formula():
    overrides = {alpha: "0.01"}
    assert round(evaluate_float(efficiency.eff_inf_tabulated, overrides), 3) == 0.845
    assert round(evaluate_float(efficiency.eff_inf, overrides), 4) == 0.9093
    for symmetric_setting in ({pi1: "0.5"}, {alpha: "0.5"}):
        expected = evaluate_float(efficiency.eff_inf, symmetric_setting)
        assert evaluate_float(efficiency.eff_inf_tabulated, symmetric_setting) == pytest.approx(
            expected, rel=1e-14
        )


@pytest.mark.slow
def test_estimated_rate_reduces_efficiency_as_alpha_tends_to_zero():
    small_rate = {alpha: "1e-9", delta: 1}
    assert evaluate_float(appendix.D00, small_rate) == pytest.approx(
        evaluate_float(limits.D_at_zero[0, 0], small_rate), rel=1e-6
    )
    assert evaluate_float(efficiency.eff_1, small_rate) < 0.9
    assert evaluate_float(efficiency.eff_1, small_rate | {"rate": "known"}) == pytest.approx(
        1, abs=1e-7
    )
    assert evaluate_float(efficiency.eff_1, small_rate | {pi1: "0.5"}) == pytest.approx(1, abs=1e-7)


def verify_claims(only):
    """Return the selected claims' findings; tests/test_papers.py runs the oracles behind them."""
    session = VerificationSession("krishnan", repair="none")
    claims = filter(only, session.claims.values())
    return [finding for claim in claims for finding in session.check_claim(claim.id).value]


@pytest.mark.slow
def test_every_erratum_has_cause_evidence_and_correction():
    errata = verify_claims(lambda claim: claim.erratum and claim.id != "Table 1")
    assert len(errata) > 40
    assert [f.id for f in errata if not (f.cause and f.why and (f.derived or f.value))] == []


@pytest.mark.slow
@pytest.mark.parametrize(
    ("claim", "verdict", "cause"),
    [
        ("(2.2) entry 1,2", "holds", None),
        ("(2.2) entry 2,1", "wrong", "scan"),
        ("D entry 1,2", "holds", None),
        ("D entry 2,2", "wrong", "scan"),
        ("(A.1)", "holds", None),
        ("Eff∞", "holds", None),
        ("AER", "unreadable", "scan"),
        ("Fᵢ at α = ½", "wrong", "original"),
        ("Efficiency per cost, unlabelled", "wrong", "original"),
        ("Efficiency per cost, correct", "holds", None),
    ],
)
def test_claim_has_expected_verdict_and_cause(claim, verdict, cause):
    (finding,) = verify_claims(lambda candidate: candidate.id == claim)
    assert (finding.verdict, finding.cause) == (verdict, cause)


def test_exactly_two_conclusions_fail():
    assert [
        conclusion.statement for conclusion in model.paper.conclusions if not conclusion.test()[0]
    ] == [
        "Efficiency grows as the groups move apart at smaller α too",
        "Efficiency falls as π₁ moves away from ½",
    ]
