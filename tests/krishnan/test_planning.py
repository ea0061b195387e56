"""Tests of ``ungarble.numeric.planning`` against simulation and the Fisher information."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from mpmath import mp
from scipy.special import expit, ndtr
from ungarble.derivations.krishnan.fisher import Experiment
from ungarble.numeric import planning


def simulate_error_rates(n, pi1, delta, alpha, p, replicates):
    """Return the true error rates of rules fitted by EM, with α, to ``replicates`` samples."""
    rng = np.random.default_rng(1)
    y = rng.random((replicates, n)) < pi1
    z = y ^ (rng.random(y.shape) < alpha)
    x = rng.standard_normal((replicates, n, p))
    x[..., 0] += delta * (y - 0.5)
    weights, scatter = np.where(z, 1 - alpha, alpha), x.mT @ x / n
    for _ in range(40 if alpha else 1):
        prior, rate = weights.mean(1), np.abs(weights - z).mean(1)
        mean1, mean0 = (np.vecdot(w[..., None], x, axis=1) / w.sum(1)[:, None]
                        for w in (weights, 1 - weights))  # fmt: skip
        pooled = scatter - np.einsum("r,ri,rj->rij", prior, mean1, mean1)
        pooled -= np.einsum("r,ri,rj->rij", 1 - prior, mean0, mean0)
        slope = np.linalg.solve(pooled, (mean1 - mean0)[..., None])[..., 0]
        intercept = np.log(prior / (1 - prior)) - np.vecdot(slope, mean1 + mean0) / 2
        if alpha:
            evidence = np.log((1 - rate) / rate)[:, None] * (2 * z - 1)
            weights = expit(intercept[:, None] + (x @ slope[..., None])[..., 0] + evidence)
    length, shift = np.linalg.norm(slope, axis=1), slope[:, 0] * delta / 2
    return pi1 * ndtr(-(intercept + shift) / length) + (1 - pi1) * ndtr(
        (intercept - shift) / length
    )


@pytest.mark.slow
@pytest.mark.parametrize("alpha", [0, 0.15])
def test_required_size_meets_target_in_simulation(alpha):
    pi1, delta, p = 0.75, 2.5, 3
    margin = 0.001
    target = planning.bayes_error(pi1, delta) + margin
    n = int(planning.required_size(target, pi1, delta, alpha, p=p))
    errors = simulate_error_rates(n, pi1, delta, alpha, p, replicates=800)
    standard_error = errors.std() / np.sqrt(errors.size)
    assert standard_error < margin / 20
    assert abs(errors.mean() - target) < 3.5 * standard_error


@pytest.mark.parametrize("known", [False, True])
def test_planning_results_match_fisher_information(known):
    with mp.workdps(20):
        experiment = Experiment(mp.mpf("0.2"), mp.mpf("1.5"), mp.mpf("0.1"))
        labels = experiment.noisy_information[:-1, :-1] if known else experiment.noisy_information
        clean, noisy, unlabelled = (
            float(sum(experiment.compute_losses(experiment.compute_rule_covariance(information))))
            for information in (
                experiment.supervised_information,
                labels,
                experiment.unlabelled_information,
            )
        )
        bayes_error = float(experiment.compute_error_rate(*experiment.bayes_rule))
    model = {"pi1": 0.2, "delta": 1.5, "alpha": 0.1, "p": 2, "alpha_known": known}
    assert planning.bayes_error(0.2, 1.5) == pytest.approx(bayes_error, rel=1e-12)
    assert planning.expected_error(50, **model) == pytest.approx(
        bayes_error + noisy / 50, rel=1e-12
    )
    assert planning.equivalent_clean_size(50, **model) == pytest.approx(
        50 * clean / noisy, rel=1e-12
    )
    choice = planning.best_scheme(**model, clean_cost=5, noisy_cost=2, unlabelled_cost=0.1)
    efficiencies = (1 / 5, clean / noisy / 2, clean / unlabelled / 0.1)
    assert choice[1:] == pytest.approx(efficiencies, rel=1e-12)
    assert choice.best == planning.SCHEMES[np.argmax(efficiencies)]


@settings(max_examples=30)
@given(st.floats(0.05, 0.95), st.floats(1.5, 5), st.floats(0, 0.3), st.integers(100, 10**6))
def test_required_size_inverts_expected_error(pi1, delta, alpha, n):
    error = planning.expected_error(n, pi1, delta, alpha, p=3)
    assert planning.required_size(error, pi1, delta, alpha, p=3) == n


def test_required_size_is_at_least_minimum_fit_size():
    assert planning.required_size(0.5, 0.5, 6, 0, p=10) == 12


def test_best_scheme_selects_each_scheme_for_some_costs():
    costs = {"clean_cost": 1, "noisy_cost": [0.9, 0.5, 0.5], "unlabelled_cost": [np.inf, 0.25, 0.1]}
    assert list(planning.best_scheme(0.5, 2.5, 0.05, p=4, **costs).best) == list(planning.SCHEMES)
    tie = planning.best_scheme(0.5, 2, 0, p=1, clean_cost=1, noisy_cost=1, unlabelled_cost=1)
    assert tie.best == "clean"


MODEL = {"pi1": 0.5, "delta": 2, "alpha": 0.1, "p": 2}
COSTS = {"clean_cost": 1, "noisy_cost": 1, "unlabelled_cost": 1}


@pytest.mark.parametrize(
    ("function", "arguments", "message"),
    [
        (planning.equivalent_clean_size, {"n": -1}, "n must not be negative"),
        (planning.equivalent_clean_size, {"n": 1, "alpha": 0.7}, "alpha must"),
        (planning.expected_error, {"n": 0}, "n must be positive"),
        (planning.expected_error, {"n": 1}, "n must be large enough"),
        (planning.expected_error, {"n": 100, "p": np.inf}, "p must be finite"),
        (planning.required_size, {"target_error": 0.1}, r"bayes_error = 0\.158"),
        (planning.required_size, {"target_error": 20}, "target_error must"),
        (planning.best_scheme, COSTS | {"noisy_cost": 0}, "noisy_cost must be positive"),
        (planning.best_scheme, dict.fromkeys(COSTS, np.inf), "must be finite"),
    ],
)
def test_value_error_names_invalid_argument(function, arguments, message):
    with pytest.raises(ValueError, match=message):
        function(**MODEL | arguments)
