"""Tests of ``ungarble.numeric.misallocation``: accuracy, known results, shapes, validation."""

import doctest
import random
import tracemalloc
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.integrate import quad_vec
from scipy.stats import norm
from ungarble.derivations import chhikara_mckeon
from ungarble.derivations.chhikara_mckeon import (
    boundary,
    error_rates,
    jacobians,
    mixture,
    variances,
)
from ungarble.numeric import misallocation as m

from ungarble.balls.evaluate import evaluate_program
from ungarble.ir.program import lower_terms
from ungarble.ir.terms import get_entries

MODELS = ("random", "truncated", "exponential")
CASE = {"model": "truncated", "design": "fixed"}
NAMES = [r"\pi_1", r"\Delta", r"\alpha_1", r"\alpha_2", "u", "n", "p"]
DERIVED = {
    "pi1_star": mixture.pi_star[1],
    "mu1_star": mixture.mu_star[1],
    "mu2_star": mixture.mu_star[2],
    "xi": mixture.xi,
    "tau": boundary.tau,
    "var_tau": variances.var_tau,
    "var_omega": variances.var_omega,
    "covariance": variances.beta_covariance,
    **{name: getattr(error_rates, name) for name in m.ErrorRates._fields},
    **{name: getattr(jacobians, name) for name in m.Jacobians._fields[:4]},
}


def generate_extreme_points(model, count):
    rng = random.Random(model)
    while count:
        u = rng.choice([0.2, 0.5, 1])
        max_rate = {"random": 1, "truncated": u, "exponential": 0.5}[model]
        rates = [
            max_rate * rng.choice([0, 1e-12, 1e-3, 0.1, 0.5, 0.999, rng.random()]) for _ in "12"
        ]
        if sum(rates) < 0.99:
            count -= 1
            pi1 = rng.choice([1e-4, 0.01, 0.5, 1 - 1e-4, rng.random()])
            delta = rng.choice([0.1, 0.5, 2, 4.3, 12])
            yield pi1, delta, *rates, u, rng.choice([1, 2, 10])


def find_min_sample_size(*arguments, p, **options):
    with pytest.raises(ValueError, match="min_n") as error:
        m.error_rates(*arguments, n=p + 2, p=p, **options)
    return float(str(error.value).rpartition("= ")[2])


def estimate_term_magnitudes(result, pi1, delta, n, p):
    """Return the magnitude of the subtracted terms for each entry of ``result`` that cancels."""
    scale = (result["var_tau"] + (p - 1) * result["var_omega"]) * delta / (4 * n)
    first, second = norm.pdf(delta / 2 + np.array([1, -1]) * result["tau"]) * scale
    magnitudes = dict.fromkeys(("mu1_star", "mu2_star", "tau"), delta / 2)
    return magnitudes | {"mean1": first, "mean2": second, "mean": pi1 * first + (1 - pi1) * second}


@pytest.mark.parametrize("rule", ["bayes", "fisher"])
@pytest.mark.parametrize("design", ["fixed", "iid"])
@pytest.mark.parametrize("model", MODELS)
def test_kernels_are_accurate_to_twelve_digits_at_extreme_points(model, design, rule):
    case = {"model": model, "design": design, "rule": rule}
    terms = {
        name: get_entries(chhikara_mckeon.paper.lower_expression(quantity, **case))
        for name, quantity in DERIVED.items()
    }
    program = lower_terms([term for part in terms.values() for term in part], NAMES)
    for point in generate_extreme_points(model, 40):
        *arguments, u, p = point
        n = 2 * find_min_sample_size(*arguments, p=p, u=u, **case)
        point = (*arguments, u, n, p)
        result = {
            **m.mixture_moments(*arguments, model=model, u=u)._asdict(),
            **m.boundary(*arguments, u=u, **case)._asdict(),
            **m.error_rates(*arguments, n=n, p=p, u=u, **case)._asdict(),
            **m.coefficients(*arguments, p=2, u=u, **case)._asdict(),
            **m.jacobians(*arguments, p=2, model=model, u=u)._asdict(),
        }
        sizes = estimate_term_magnitudes(result, *arguments[:2], n, p)
        outcomes = iter(
            evaluate_program(program, dict(zip(NAMES, map(Fraction, point), strict=True)), 80)
        )
        for name, part in terms.items():
            exact = np.array([float(next(outcomes).to_mpmath().real) for _ in part])
            size = max(abs(exact).max(), sizes.get(name, 0), 1e-280)
            assert abs(np.ravel(result[name]) - exact).max() <= 1e-12 * size, (name, point)


def test_doctests_pass():
    results = doctest.testmod(m)
    assert results.attempted and not results.failed


@given(st.floats(0.01, 0.99), st.floats(0.2, 8), st.sampled_from(MODELS))
def test_coefficients_match_efron_without_misallocation(pi1, delta, model):
    product, odds = pi1 * (1 - pi1), np.log(pi1 / (1 - pi1))
    expected = np.array(
        [
            [1 + delta**2 / 4, (1 - 2 * pi1) * delta / 2, 0],
            [0, 1 + 2 * delta**2 * product, 0],
            [0, 0, 1 + delta**2 * product],
        ]
    )
    expected[1, 0] = expected[0, 1]
    result = m.coefficients(pi1, delta, 0, 0, p=2, model=model, design="iid")
    np.testing.assert_allclose(result.beta, [-odds, delta, 0], atol=1e-13)
    np.testing.assert_allclose(result.covariance * product, expected, atol=1e-12)


@given(st.floats(0.05, 0.95), st.floats(0, 0.45), st.floats(0, 0.45), st.sampled_from(MODELS))
def test_error_rates_are_symmetric_under_class_swap(pi1, alpha1, alpha2, model):
    options = {"p": 3, "model": model, "design": "fixed"}
    options["n"] = 2 * find_min_sample_size(pi1, 2, alpha1, alpha2, **options)
    original = m.error_rates(pi1, 2, alpha1, alpha2, **options)
    swapped = m.error_rates(1 - pi1, 2, alpha2, alpha1, **options)
    reordered = swapped.mean2, swapped.mean1, swapped.mean, swapped.sd2, swapped.sd1, swapped.sd
    np.testing.assert_allclose(original, reordered, rtol=1e-9)


@pytest.mark.parametrize(
    ("pi1", "delta", "alpha1", "alpha2", "p"),
    [(0.5, 2, 0.3, 0.3, 3), (0.5, 3, 0.2, 0.05, 1), (0.1, 5, 0, 0.1, 1), (0.3, 1, 0, 0, 2)],
)
def test_error_rates_match_simulation_at_min_sample_size(pi1, delta, alpha1, alpha2, p):
    arguments, options = (pi1, delta, alpha1, alpha2), {"model": "random", "design": "iid"}
    n = int(find_min_sample_size(*arguments, p=p, **options))
    rng = np.random.default_rng(0)
    truth = rng.random((1000, n, 1)) > pi1
    labels = truth ^ (rng.random(truth.shape) < np.where(truth, alpha2, alpha1))
    X = rng.normal(size=(1000, n, p)) + delta * (truth - 0.5) * np.eye(p)[0]
    first, second = (X.mean(axis=1, where=mask, keepdims=True) for mask in (~labels, labels))
    residuals = X - np.where(labels, second, first)
    slopes = np.linalg.solve(residuals.mT @ residuals / (n - 2), (second - first).mT)
    share = labels.mean(axis=(1, 2))
    intercept = np.log(share / (1 - share)) - ((first + second) @ slopes).ravel() / 2
    length, half = np.linalg.norm(slopes, axis=(1, 2)), slopes[:, 0, 0] * delta / 2
    expected = norm.cdf([intercept - half, -intercept - half] / length).mean(axis=1)
    result = m.error_rates(*arguments, n=n, p=p, **options)
    np.testing.assert_allclose(result[:2], expected, atol=0.02)


def test_error_rates_equal_limiting_rates_for_infinite_n():
    result = m.error_rates(0.3, 2, 0.1, 0, n=np.inf, p=5, **CASE)
    tau = m.boundary(0.3, 2, 0.1, 0, **CASE).tau
    assert result[:2] == pytest.approx((norm.cdf(-1 - tau), norm.cdf(tau - 1)), rel=1e-14)
    assert result[3:] == (0, 0, 0)


@pytest.mark.parametrize("p", [1, 4])
def test_general_moments_match_quadrature(p):
    rng = np.random.default_rng(p)
    factor = rng.normal(size=(p, p))
    cov, mu1 = factor @ factor.T + np.eye(p), rng.normal(size=p)
    mu2, root = mu1 + rng.uniform(0.5, 2, p), np.linalg.cholesky(cov)
    steepness = [(1 - 2 * rate) ** -2 - 1 for rate in (0.1, 0.3)]
    residual = np.pad(root[:, 1:] @ root[:, 1:].T, (1, 0))

    def compute_moment_integrands(w):
        probabilities = [
            1 - np.exp(-k * max(s * w, 0) ** 2 / 2) for k, s in zip(steepness, (1, -1), strict=True)
        ]
        one, two = (np.outer(x := np.r_[1, mu + root[:, 0] * w], x) + residual for mu in (mu1, mu2))
        first = 0.4 * (1 - probabilities[0]) * one + 0.6 * probabilities[1] * two
        return np.array([first, 0.4 * one + 0.6 * two - first]) * norm.pdf(w)

    totals = quad_vec(compute_moment_integrands, -12, 12, points=[0], epsabs=1e-14, epsrel=1e-14)[0]
    mass = totals[:, 0, 0]
    means = totals[:, 0, 1:] / mass[:, None]
    covariances = totals[:, 1:, 1:] / mass[:, None, None] - means[:, :, None] * means[:, None]
    expected = mass[0], *means, *covariances, np.tensordot(mass, covariances, 1)
    result = m.general_moments(0.4, mu1, mu2, cov, 0.1, 0.3, model="exponential")
    for actual_part, expected_part in zip(result, expected, strict=True):
        np.testing.assert_allclose(
            actual_part, expected_part, rtol=0, atol=1e-12 * abs(expected_part).max()
        )


def test_jacobian_in_three_dimensions_matches_differences():
    def compute_theta_star(theta):
        cov = np.eye(3)
        cov[0] = cov[:, 0] = theta[7] * theta[7:]
        result = m.general_moments(0.6, theta[1:4], theta[4:7], cov, 0.1, 0.2, model="truncated")
        return np.r_[0, result.mu1_star, result.mu2_star, np.linalg.inv(result.cov_star)[0]]

    theta = np.array([0, -1, 0, 0, 1, 0, 0, 1, 0, 0], float)
    differences = [
        (compute_theta_star(theta + step) - compute_theta_star(theta - step)) / 2e-6
        for step in 1e-6 * np.eye(10)
    ]
    result = m.jacobians(0.6, 2, 0.1, 0.2, p=3, model="truncated")
    np.testing.assert_allclose(result.star_by_theta, np.transpose(differences), atol=1e-8)
    assert [part.shape for part in result] == [(4, 10), (4, 10), (10, 10), (10, 4), (2,)]


def test_arguments_broadcast():
    result = m.error_rates(
        [[0.3], [0.6]], 2, [0, 0.1, 0.2], 0, n=[500, 100, np.inf], p=2, u=[[0.5], [1]], **CASE
    )
    assert result.mean.shape == (2, 3)
    single = m.error_rates(0.6, 2, 0.1, 0, n=100, p=2, u=1, **CASE)
    assert [part[1, 1] for part in result] == pytest.approx(single, rel=1e-14)
    assert m.coefficients([0.3, 0.6], 2, 0, 0, p=3, **CASE).covariance.shape == (2, 4, 4)
    assert m.boundary([], 2, 0, 0, **CASE).tau.shape == (0,)
    stacked = m.general_moments(
        [[0.3], [0.6]], [0, 0], [[1, 0], [2, 1], [3, 2]], np.eye(2), 0.1, 0, model="random"
    )
    assert [part.shape[2:] for part in stacked] == [(), (2,), (2,), (2, 2), (2, 2), (2, 2)]
    assert {part.shape[:2] for part in stacked} == {(2, 3)}


def test_error_rates_memory_overhead_is_constant():
    def measure_memory_overhead(count):
        priors = np.linspace(0.1, 0.9, count)
        tracemalloc.start()
        result = m.error_rates(priors, 2, 0.1, 0.2, n=10_000, p=2, **CASE)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak - sum(part.nbytes for part in result)

    assert measure_memory_overhead(300_000) < measure_memory_overhead(30_000) + 200_000


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"pi1": [0.5, 1]}, "pi1 = 1.0"),
        ({"pi1": np.nan}, "pi1 = nan"),
        ({"delta": 0}, "delta = 0"),
        ({"delta": np.inf}, "delta = inf"),
        ({"delta": "2"}, "delta must be a real number"),
        ({"alpha1": -0.1}, "alpha1 = -0.1"),
        ({"alpha2": 0.5}, "below u in the truncated model, but alpha2 = 0.5"),
        ({"alpha1": 0.5, "model": "exponential"}, "alpha1 must be at least 0 and below 1/2"),
        ({"alpha1": 0.5, "alpha2": 0.5, "model": "random"}, "in order"),
        ({"alpha1": 0.7, "alpha2": 0.6, "model": "random"}, "alpha1 = 0.7, alpha2 = 0.6"),
        ({"u": 1.5}, "u = 1.5"),
        ({"n": 3}, "n must be at least p"),
        ({"n": 15}, "n must be at least min_n"),
        ({"pi1": 0.02, "alpha1": 0}, "n must be at least min_n"),
        ({"alpha1": 0.3, "alpha2": 0.3, "n": 50, "p": 10, "model": "random"}, "n = 50.0, min_n"),
        ({"p": 1.5}, "p = 1.5"),
        ({"p": np.inf, "n": np.inf}, "p must be a finite"),
        ({"model": "ramp"}, "model must be one of"),
        ({"design": "random"}, "design must be one of"),
        ({"rule": "Bayes"}, "rule must be one of"),
    ],
)
def test_error_rates_names_invalid_argument(changes, message):
    arguments = {"pi1": 0.5, "delta": 2, "alpha1": 0.1, "alpha2": 0, "n": 100, "p": 2, **CASE}
    with pytest.raises(ValueError, match=message):
        m.error_rates(**arguments | changes)


@pytest.mark.parametrize(
    ("mu2", "cov", "message"),
    [
        ([1, 0, 0], np.eye(2), "shapes"),
        ([-1, 0], np.eye(2), "mu2 must exceed mu1"),
        ([1, np.nan], np.eye(2), "mu2 must be finite"),
        ([1, 0], [[1, 2], [2, 1]], "positive definite"),
        ([1, 0], [[1, 0.5], [0, 1]], "symmetric"),
    ],
)
def test_general_moments_rejects_invalid_mean_or_covariance(mu2, cov, message):
    with pytest.raises(ValueError, match=message):
        m.general_moments(0.5, [0, 0], mu2, cov, 0.1, 0.1, model="random")


@pytest.mark.parametrize("p", [0, 2.0, [2], True])
def test_jacobians_requires_scalar_integer_dimension(p):
    with pytest.raises(ValueError, match="p must be one integer"):
        m.jacobians(0.5, 2, 0, 0, p=p, model="random")
