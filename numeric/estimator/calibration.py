"""Normality tests, and label-error calibration that does not assume normal classes.

On non-normal data, maximum likelihood clusters the features instead of following the labels.
Calibration takes only the discriminant direction from the normal model, and fits the log-odds slope
and the flip rates to leave-one-out predictions of the labels.
"""

from typing import Any

import numpy as np
from scipy.linalg import eigh
from scipy.optimize import minimize
from scipy.special import chdtri, expit, logit

from .mixture import EPSILON, Array, LabelNoise, Mixture, MixtureParameters, compute_posterior

# Of each of the three tests in ``passes_normality_tests``.
SIGNIFICANCE_LEVEL = 1e-3
# More iterations change little, and leak a row's label into its own prediction via other rows.
CALIBRATION_ITERATIONS = 8
# The prior keeps the log odds finite when the labels are separable.
LOG_ODDS_PRIOR_SD = 10.0
MIN_FLIP_RATE = 1e-4


def passes_normality_tests(mixture: Mixture, membership: Array, initial_membership: Array) -> bool:
    """Return whether the fit passes the residual-shape tests and the label-likelihood test."""
    model = mixture.estimate_parameters(membership)
    return _passes_residual_tests(mixture.rows, model, membership) and _passes_label_test(
        mixture, model, initial_membership
    )


def calibrate_membership(mixture: Mixture, membership: Array) -> Array:
    """Return each row's calibrated class probabilities, given its features and its label."""
    for _ in range(CALIBRATION_ITERATIONS):
        scores = _compute_leave_one_out_scores(mixture, membership)
        scores -= scores.mean(axis=0)
        scores /= scores.std() + EPSILON
        membership = _fit_calibration(scores, mixture.noise, _compute_min_slope(scores, membership))
    return membership


def _passes_residual_tests(rows: Array, model: MixtureParameters, membership: Array) -> bool:
    """Test Mardia's kurtosis and Móri-Rohatgi-Székely skewness, weighted by ``membership``."""
    (rank, row_count), class_count = rows.shape, len(membership)
    within = rows @ rows.T / row_count - model.means.T * model.priors @ model.means
    variances, axes = eigh(within)
    if variances[0] < np.sqrt(EPSILON) * variances[-1] or variances[-1] < EPSILON:
        return False
    standardise = axes.T / np.sqrt(variances)[:, None]
    skewness, kurtosis = np.zeros(rank), 0.0
    for mean, weights in zip(model.means, membership, strict=True):
        residuals = standardise @ (rows - mean[:, None])
        squares = (residuals**2).sum(axis=0)
        skewness += residuals @ (weights * squares) / row_count
        kurtosis += weights @ squares**2 / row_count
    normal_kurtosis = rank * (rank + 2)
    excess = kurtosis - normal_kurtosis * (row_count - class_count) / (row_count - class_count + 2)
    return bool(
        row_count * excess**2 / (8 * normal_kurtosis) < chdtri(1, SIGNIFICANCE_LEVEL)
        and row_count * skewness @ skewness / (2 * (rank + 2)) < chdtri(rank, SIGNIFICANCE_LEVEL)
    )


def _passes_label_test(
    mixture: Mixture, model: MixtureParameters, initial_membership: Array
) -> bool:
    """Run a likelihood ratio test against standard LDA, to reject a fit to other clusters."""
    noise = mixture.noise
    standard_lda = mixture.estimate_parameters(
        np.where(noise.label_indicators.any(axis=0), noise.label_indicators, initial_membership)
    )

    def compute_label_log_likelihood(model: MixtureParameters, rates: Array) -> float:
        scores, _ = mixture.compute_scores(model)
        return float(
            (
                compute_posterior(scores, noise.compute_label_probabilities(rates))[1]
                - compute_posterior(scores)[1]
            ).sum()
        )

    # A user-supplied rate applies to standard LDA too, or a wrong rate would count as
    # non-normality.
    rates = np.zeros_like(model.rates) if noise.known_rates is None else noise.known_rates
    log_likelihood_ratio = compute_label_log_likelihood(
        standard_lda, rates
    ) - compute_label_log_likelihood(model, model.rates)
    return bool(
        2 * log_likelihood_ratio
        < chdtri((len(model.priors) - 1) * (len(mixture.rows) + 1) + 1, SIGNIFICANCE_LEVEL)
    )


def _compute_leave_one_out_scores(mixture: Mixture, membership: Array) -> Array:
    """Return each row's leave-one-out discriminant scores.

    LDA is a regression of the classes on the features, so the leave-one-out predictions follow from
    the leverages.
    """
    row_count = membership.shape[1]
    model = mixture.estimate_parameters(membership)
    regression = model.priors[:, None] * model.means
    fitted = regression @ mixture.rows
    squares = (mixture.rows**2).sum(axis=0)
    leverage = (1 + (1 - mixture.shrinkage) * squares) / row_count
    self_influence = (membership - model.priors[:, None]) * squares / (row_count - 1)
    held_out = (fitted - self_influence) / np.maximum(1 - leverage, np.sqrt(EPSILON))
    held_out = held_out.clip(fitted.min(axis=1, keepdims=True), fitted.max(axis=1, keepdims=True))
    slopes, offsets, _ = mixture.compute_discriminant(model)
    mixing = slopes @ np.linalg.pinv(regression, rcond=np.sqrt(EPSILON))
    return np.asarray(mixing @ held_out + offsets[:, None])


def _compute_min_slope(scores: Array, membership: Array) -> float:
    """Return half the log-odds slope of normal classes with these ``scores``.

    When the scores form distant clusters, the labels alone cannot distinguish flips from overlap.
    """
    sizes = membership.sum(axis=1) + EPSILON
    means = membership @ scores.T / sizes[:, None]
    within = ((scores**2).sum() - sizes @ (means**2).sum(axis=1)) / scores.shape[1]
    return float(np.clip(means.trace() / max(within, EPSILON), 0, LOG_ODDS_PRIOR_SD) / 2)


def _fit_calibration(scores: Array, noise: LabelNoise, min_slope: float) -> Array:
    """Fit a slope, intercepts and flip rates to the labels, and return class probabilities."""
    class_count, label_count = len(scores), noise.label_indicators.sum()
    free_rates = 0 if noise.known_rates is not None else 1 if noise.has_shared_rate else class_count

    def unpack_parameters(vector: Array) -> tuple[Array, Array]:
        estimated = np.resize(expit(vector[1 + class_count :]), class_count)
        rates = estimated if noise.known_rates is None else noise.known_rates
        return vector[0] * scores + vector[1 : 1 + class_count, None], rates

    def compute_loss_and_gradient(vector: Array) -> tuple[float, Array]:
        odds, rates = unpack_parameters(vector)
        prior_membership, log_total = compute_posterior(odds)
        posterior_membership, log_matching = compute_posterior(
            odds, noise.compute_label_probabilities(rates)
        )
        membership_change = posterior_membership - prior_membership
        gradient: list[Any] = [
            [(membership_change * scores).sum() - vector[0] / LOG_ODDS_PRIOR_SD**2],
            membership_change.sum(axis=1),
        ]
        if free_rates:
            flipped, unflipped = (
                (posterior_membership * noise.other_class_indicators).sum(axis=1),
                (posterior_membership * noise.label_indicators).sum(axis=1),
            )
            rate_gradient = flipped * (1 - rates) - unflipped * rates
            gradient.append(rate_gradient.reshape(free_rates, -1).sum(axis=1))
        penalty = (vector[0] / LOG_ODDS_PRIOR_SD) ** 2 / 2
        # Averaged over rows, so that the first step is too short to reach a slope of 0.
        return (penalty - (log_matching - log_total).sum()) / label_count, -np.concatenate(
            gradient
        ) / label_count

    slope, sizes = max(min_slope, 2.0), noise.label_indicators.sum(axis=1)
    start = np.concatenate([[slope], np.log(sizes / label_count), [logit(0.1)] * free_rates])
    rate_bounds = logit([MIN_FLIP_RATE, 0.98 * (class_count - 1) / class_count])
    bounds = [(min_slope, None), *[(None, None)] * class_count, *[rate_bounds] * free_rates]
    solution = minimize(
        compute_loss_and_gradient, start, jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-8
    )
    odds, rates = unpack_parameters(solution.x)
    return compute_posterior(odds, noise.compute_label_probabilities(rates))[0]
