"""Simulated efficiencies of the estimator against the derived ones. ``-s`` prints them."""

import numpy as np
import pytest
from threadpoolctl import threadpool_limits
from ungarble.numeric import efficiency
from ungarble.numeric.estimator import NoisyLabelLDA

from ungarble.oracles.simulation import compute_critical_z_score

ROWS, FEATURES, REPLICATES = 4000, 11, 500
# π₁, Δ, α, and Eff∞ as Krishnan's Table 1 prints it.
SETTINGS = [(0.5, 2.5, 0.2, 0.417), (0.9, 2.0, 0.05, 0.666), (0.9, 2.0, 0.01, 0.845)]


def compute_squared_errors(model, boundary):
    """Return the squared errors of the boundary's intercept on the first axis and its angle."""
    first, *others = model.coef_[0]
    return (-model.intercept_[0] / first - boundary) ** 2, np.sum(np.square(others)) / first**2


def simulate_efficiencies(prior, separation, rate):
    """Return Eff₁ and Eff∞ as ratios of paired mean squared errors, and their standard errors."""
    rng = np.random.default_rng(1988)
    boundary = -np.log(prior / (1 - prior)) / separation
    errors = np.empty((2, REPLICATES, 2))
    for replicate in range(REPLICATES):
        truth = rng.random(ROWS) < prior
        X = rng.normal(size=(ROWS, FEATURES))
        X[:, 0] += separation * (truth - 0.5)
        clean = NoisyLabelLDA(0, assume_normal=True).fit(X, truth)
        noisy = NoisyLabelLDA().fit(X, truth ^ (rng.random(ROWS) < rate))
        errors[:, replicate] = (
            compute_squared_errors(clean, boundary),
            compute_squared_errors(noisy, boundary),
        )
    clean, noisy = errors
    ratio = clean.mean(axis=0) / noisy.mean(axis=0)
    return ratio, (clean - ratio * noisy).std(axis=0) / noisy.mean(axis=0) / np.sqrt(REPLICATES)


@pytest.mark.slow
@pytest.mark.parametrize(("prior", "separation", "rate", "printed"), SETTINGS)
def test_simulated_efficiencies_match_derived_values(prior, separation, rate, printed):
    with threadpool_limits(1):  # BLAS threads contend on a loaded machine
        simulated, error = simulate_efficiencies(prior, separation, rate)
    derived = efficiency.relative_efficiency(prior, separation, rate, p=np.array([1, np.inf]))
    print(prior, separation, rate, "derived", derived, "simulated", simulated, "±", error)
    limit = compute_critical_z_score(2 * len(SETTINGS))
    assert (np.abs(simulated - derived) < limit * error).all()
    table_is_wrong = abs(simulated[1] - printed) > limit * error[1]
    assert table_is_wrong == (prior != 0.5)
