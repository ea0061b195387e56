"""The estimator's whitening transform, which includes the covariance shrinkage."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.linalg import svd
from sklearn.covariance import ledoit_wolf_shrinkage

from .mixture import EPSILON, Array

# Directions with a smaller relative singular value are collinear, and are dropped.
MIN_SINGULAR_VALUE = 1e-7
# Negligible, but enough to keep the covariance of wide data non-singular.
MIN_WIDE_SHRINKAGE = 1e-3


@dataclass(frozen=True)
class Whitening:
    """The map ``matrix @ (x - centre)``, which makes the shrunk total covariance the identity."""

    centre: Array  # (features,)
    matrix: Array  # (rank, features)
    shrinkage: float
    target: Array  # (features,): standard deviations of the shrinkage target
    wide: bool  # there are too few rows for the unshrunk likelihood to have a maximum

    def transform_features(self, X: Array) -> Array:
        """Return the whitened rows of ``X`` as the columns of a (rank, n) array."""
        return np.asarray(self.matrix @ (X - self.centre).T)


def fit_whitening(
    X: Array, membership: Array, shrinkage: float | Literal["auto"] | None
) -> Whitening:
    """Fit a whitening of ``X`` that shrinks towards each feature's within-class variance.

    This target makes the result independent of the features' units.
    """
    centre = X.mean(axis=0)
    varies = np.ptp(X, axis=0) > 0
    if not varies.any():
        raise ValueError("Every feature of X is constant, so the classes cannot be separated.")
    # Scale before squaring, to avoid overflow and underflow with extreme units.
    ranges = np.ptp(X[:, varies], axis=0)
    centred = (X[:, varies] - centre[varies]) / ranges
    means = membership @ centred / (membership.sum(axis=1, keepdims=True) + EPSILON)
    total = centred.var(axis=0)
    within = total - membership.mean(axis=1) @ means**2
    scale = np.sqrt(np.where(within > MIN_SINGULAR_VALUE * total, within, total))
    _, singular_values, axes = svd(centred / (scale * np.sqrt(len(X))), full_matrices=False)
    retained = singular_values > MIN_SINGULAR_VALUE * singular_values[0]
    wide = bool(retained.sum() > len(X) - len(membership))
    if shrinkage == "auto" or (wide and shrinkage is None):
        residuals = (centred - membership.T @ means) / scale
        shrinkage = float(np.clip(ledoit_wolf_shrinkage(residuals), 0, 1))
    intensity = max(shrinkage or 0.0, MIN_WIDE_SHRINKAGE if wide else 0.0)
    lengths = np.sqrt((1 - intensity) * singular_values[retained] ** 2 + intensity)
    matrix = np.zeros((len(lengths), X.shape[1]))
    target = np.zeros(X.shape[1])
    target[varies] = scale * ranges
    matrix[:, varies] = axes[retained] / lengths[:, None] / target[varies]
    return Whitening(centre, matrix, intensity, target, wide)
