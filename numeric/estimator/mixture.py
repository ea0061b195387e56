"""Maximum likelihood, by EM, for normal classes with one covariance and labels that may be wrong.

The data are whitened once by their total covariance. The covariance within classes is then the
identity less a term of low rank, so a step costs ``n * rank * classes`` and inverts nothing large.
Arrays over classes and rows have the classes first, where NumPy reduces them fastest.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg.lapack import dsyev
from scipy.optimize import linear_sum_assignment

Array = NDArray[np.float64]

# Keeps logarithms finite when a class empties, a rate vanishes or classes separate exactly.
EPSILON = 1e-12
# Prevents underflow, so that a label known to be correct outweighs any features.
MIN_LOG_ODDS = -600.0


@dataclass(frozen=True)
class LabelNoise:
    """The labels and their noise model: a wrong label is uniform over the other classes."""

    label_indicators: Array  # (classes, n): one-hot; all zeros for an unlabelled row
    known_rates: Array | None  # (classes,): the flip rates, if known
    has_shared_rate: bool  # one estimated rate for all classes

    @cached_property
    def _indicators_with_unlabelled(self) -> Array:
        return np.vstack([self.label_indicators, 1 - self.label_indicators.sum(axis=0)])

    @cached_property
    def other_class_indicators(self) -> Array:
        """Indicators of the classes that differ from each labelled row's label."""
        return np.asarray(self.label_indicators.sum(axis=0) - self.label_indicators)

    def compute_label_probabilities(self, rates: Array) -> Array:
        """Return P(label | true class) for each class and row, given the flip ``rates``."""
        class_count = len(rates)
        transition_matrix = np.ones((class_count, class_count + 1))
        transition_matrix[:, :-1] = rates[:, None] / (class_count - 1)
        transition_matrix.flat[:: class_count + 2] = 1 - rates
        return np.asarray(transition_matrix @ self._indicators_with_unlabelled)

    def estimate_flip_rates(self, membership: Array) -> Array:
        """Return the maximum-likelihood flip rates given ``membership``, or the known rates."""
        if self.known_rates is not None:
            return self.known_rates
        confusion = membership @ self.label_indicators.T
        if self.has_shared_rate:
            rate = 1 - confusion.trace() / confusion.sum()
            return np.full(len(confusion), min(max(rate, EPSILON), 1 - EPSILON))
        rates = 1 - confusion.diagonal() / (confusion.sum(axis=1) + EPSILON)
        return np.asarray(rates.clip(EPSILON, 1 - EPSILON))


class MixtureParameters(NamedTuple):
    """The model parameters, in whitened coordinates."""

    priors: Array  # (classes,)
    means: Array  # (classes, rank)
    rates: Array  # (classes,)


class FitResult(NamedTuple):
    """The final state of an iterative fit."""

    membership: Array  # (classes, n): each row's class probabilities, given its features and label
    steps: int
    converged: bool


@dataclass(frozen=True)
class Mixture:
    """Centred data, whitened by ``(1 - shrinkage) * total covariance + shrinkage * target``."""

    rows: Array  # (rank, n)
    shrinkage: float
    noise: LabelNoise

    def estimate_parameters(self, membership: Array) -> MixtureParameters:
        """Run the M step: estimate the parameters from ``membership``."""
        sizes = membership.sum(axis=1) + EPSILON
        means = membership @ self.rows.T / sizes[:, None]
        return MixtureParameters(
            sizes / sizes.sum(), means, self.noise.estimate_flip_rates(membership)
        )

    def compute_discriminant(self, model: MixtureParameters) -> tuple[Array, Array, float]:
        """Return each class's slopes and offset (excluding log prior), and the covariance cost per
        row.
        """
        weighted_means = np.sqrt((1 - self.shrinkage) * model.priors)[:, None] * model.means
        between, axes, _ = dsyev(
            weighted_means @ weighted_means.T
        )  # eigh's checks dominate at this size
        within = np.maximum(1 - between, EPSILON)
        directions = axes.T @ weighted_means
        slopes = model.means + (model.means @ directions.T / within) @ directions
        cost = (np.log(within) + 1 / within - 1).sum() / (2 * max(1 - self.shrinkage, EPSILON))
        return slopes, -0.5 * (slopes * model.means).sum(axis=1), float(cost)

    def compute_scores(self, model: MixtureParameters) -> tuple[Array, float]:
        """Return each row's class log odds from its features, and the covariance cost per row."""
        slopes, offsets, cost = self.compute_discriminant(model)
        return slopes @ self.rows + (offsets + np.log(model.priors))[:, None], cost

    def compute_membership(self, model: MixtureParameters) -> tuple[Array, float]:
        """Run the E step: return the membership and the penalised log likelihood per row.

        The log likelihood is up to an additive constant.
        """
        scores, cost = self.compute_scores(model)
        membership, evidence = compute_posterior(
            scores, self.noise.compute_label_probabilities(model.rates)
        )
        return membership, float(evidence.sum()) / len(evidence) - cost

    def run_em(self, membership: Array, *, max_steps: int, tolerance: float) -> FitResult:
        """Run EM from ``membership`` until no probability changes by more than ``tolerance``.

        Every second step is extrapolated (Varadhan and Roland's SQUAREM, 2008), and accepted only
        if the likelihood increases, since standard EM converges slowly when the labels are
        uninformative.
        """
        max_step_length, start = 4.0, self.estimate_parameters(membership)
        membership, _ = self.compute_membership(start)
        for step in range(1, max_steps + 1):
            middle = self.estimate_parameters(membership)
            updated, objective = self.compute_membership(middle)
            if np.abs(updated - membership).max() <= tolerance:
                return FitResult(updated, step, True)
            extrapolated, length = self._extrapolate_parameters(
                start, middle, self.estimate_parameters(updated), max_step_length
            )
            start = self.estimate_parameters(self.compute_membership(extrapolated)[0])
            membership, new_objective = self.compute_membership(start)
            if new_objective >= objective:
                max_step_length = max(max_step_length, 4 * length)
            else:
                start, membership, max_step_length = middle, updated, max(length / 4, 1.0)
        return FitResult(membership, max_steps, False)

    def _extrapolate_parameters(
        self,
        start: MixtureParameters,
        middle: MixtureParameters,
        end: MixtureParameters,
        max_step_length: float,
    ) -> tuple[MixtureParameters, float]:
        first, second, third = (
            np.concatenate([model.priors, model.rates, model.means.ravel()])
            for model in (start, middle, end)
        )
        step, second_difference = second - first, third - 2 * second + first
        length = min(
            max(
                float(np.sqrt(step @ step / (second_difference @ second_difference + EPSILON**3))),
                1.0,
            ),
            max_step_length,
        )
        extrapolated = first + 2 * length * step + length**2 * second_difference
        class_count = len(start.priors)
        # Probabilities are kept away from 0 and 1, which are fixed points of EM.
        priors = np.maximum(extrapolated[:class_count], end.priors / 10)
        rates = extrapolated[class_count : 2 * class_count].clip(
            end.rates / 10, 1 - (1 - end.rates) / 10
        )
        means = extrapolated[2 * class_count :].reshape(start.means.shape)
        return MixtureParameters(priors / priors.sum(), means, rates), length


def compute_posterior(scores: Array, likelihoods: Array | float = 1.0) -> tuple[Array, Array]:
    """Return ``exp(scores) * likelihoods`` normalised per column, and each column's log sum."""
    max_score = scores.max(axis=0)
    weights = np.exp(np.maximum(scores - max_score, MIN_LOG_ODDS)) * likelihoods
    totals = weights.sum(axis=0)
    return weights / totals, max_score + np.log(totals)


def align_classes_with_labels(membership: Array, noise: LabelNoise) -> Array:
    """Permute the classes of ``membership`` so that each matches its most frequent label.

    The likelihood is the same for rates ``a`` and for rates ``1 - a`` with the classes swapped.
    """
    confusion = membership @ noise.label_indicators.T
    if not noise.has_shared_rate:
        confusion /= confusion.sum(axis=1, keepdims=True) + EPSILON
    return np.asarray(membership[linear_sum_assignment(confusion.T, maximize=True)[1]])
