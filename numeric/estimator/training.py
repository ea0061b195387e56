"""Training: from features and noisy labels to class probabilities and a decision rule."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from .calibration import CALIBRATION_ITERATIONS, calibrate_membership, passes_normality_tests
from .mixture import (
    Array,
    FitResult,
    LabelNoise,
    Mixture,
    align_classes_with_labels,
    compute_posterior,
)
from .whitening import Whitening, fit_whitening

# A flip rate of 0 is a fixed point of EM, so the initial rate is positive.
INITIAL_FLIP_RATE = 0.15


@dataclass(frozen=True, kw_only=True)
class TrainingOptions:
    """The classifier options that affect training."""

    shrinkage: float | Literal["auto"] | None
    assume_normal: bool | None  # None: decide by normality tests
    max_steps: int
    tolerance: float


@dataclass(frozen=True)
class TrainedModel:
    """A fit, with the whitening transform that it was computed in."""

    whitening: Whitening
    mixture: Mixture
    fit: FitResult
    normal: bool

    def compute_scores(self, features: Array) -> Array:
        """Return the class log odds of ``features``, of shape (classes, n)."""
        query_mixture = replace(self.mixture, rows=self.whitening.transform_features(features))
        return query_mixture.compute_scores(self.mixture.estimate_parameters(self.fit.membership))[
            0
        ]


def train_model(features: Array, noise: LabelNoise, options: TrainingOptions) -> TrainedModel:
    """Fit the model to ``features``, initialised from the labels in ``noise``."""
    initial_membership = _compute_initial_membership(features, noise, options)
    trained = _train_whitened(
        fit_whitening(features, initial_membership, options.shrinkage),
        features,
        noise,
        initial_membership,
        options,
    )
    if not trained.whitening.shrinkage:
        return trained
    # Wrong labels inflate the shrinkage target's variances, so re-estimate them.
    whitening = fit_whitening(features, trained.fit.membership, options.shrinkage)
    return _train_whitened(whitening, features, noise, initial_membership, options)


def _compute_initial_membership(
    features: Array, noise: LabelNoise, options: TrainingOptions
) -> Array:
    """Return the labels, with unlabelled rows predicted by a fit to the labelled rows."""
    labelled = noise.label_indicators.any(axis=0)
    labelled_features = features[labelled]
    if (
        labelled.all()
        or len(labelled_features) <= len(noise.label_indicators)
        or not np.ptp(labelled_features, axis=0).any()
    ):
        return np.where(labelled, noise.label_indicators, 1 / len(noise.label_indicators))
    pilot = train_model(
        labelled_features,
        replace(noise, label_indicators=noise.label_indicators[:, labelled]),
        options,
    )
    initial_membership, _ = compute_posterior(pilot.compute_scores(features))
    initial_membership[:, labelled] = pilot.fit.membership
    return initial_membership


def _train_whitened(
    whitening: Whitening,
    features: Array,
    noise: LabelNoise,
    initial_membership: Array,
    options: TrainingOptions,
) -> TrainedModel:
    mixture = Mixture(whitening.transform_features(features), whitening.shrinkage, noise)
    # In wide data every labelling is separable, so EM would only memorise the labels.
    if options.assume_normal or (options.assume_normal is None and not whitening.wide):
        smoothed = (1 - INITIAL_FLIP_RATE) * initial_membership + INITIAL_FLIP_RATE * (
            1 - initial_membership
        ) / (len(initial_membership) - 1)
        fit = mixture.run_em(smoothed, max_steps=options.max_steps, tolerance=options.tolerance)
        if noise.known_rates is None:
            fit = fit._replace(membership=align_classes_with_labels(fit.membership, noise))
        if options.assume_normal or passes_normality_tests(
            mixture, fit.membership, initial_membership
        ):
            return TrainedModel(whitening, mixture, fit, normal=True)
    fit = FitResult(
        calibrate_membership(mixture, initial_membership),
        steps=CALIBRATION_ITERATIONS,
        converged=True,
    )
    return TrainedModel(whitening, mixture, fit, normal=False)
