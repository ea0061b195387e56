"""Fisher information by mpmath quadrature of the scores, for the oracles.

This module is independent of the paper's reparametrisation of the likelihood, of Aᵢ and of the
Schur complements. The parameters are π₁, μ₀, μ₁, the upper triangle of Σ, and α last.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import combinations_with_replacement, product
from typing import Any

from mpmath import mp


def iterate_hermite_nodes(dimension: int) -> Iterator[tuple[Any, tuple[Any, ...]]]:
    """Yield Gauss-Hermite weights and nodes in ``dimension`` dimensions, exact to degree 5."""
    rule = [(mp.mpf(1) / 6, -mp.sqrt(3)), (mp.mpf(2) / 3, mp.zero), (mp.mpf(1) / 6, mp.sqrt(3))]
    for choice in product(rule, repeat=dimension):
        yield mp.fprod(weight for weight, _ in choice), tuple(node for _, node in choice)


def build_trapezoid_nodes(step: Any, cutoff: Any) -> list[Any]:
    """Return the nodes of a trapezoid rule with spacing ``step`` over [-cutoff, cutoff]."""
    count = int(cutoff / step)
    return [k * step for k in range(-count, count + 1)]


def _compute_gram_matrix(rows: Sequence[Sequence[Any]]) -> Any:
    columns = list(zip(*rows, strict=True))
    gram = mp.zeros(len(columns))
    for i, j in combinations_with_replacement(range(len(columns)), 2):
        gram[i, j] = gram[j, i] = mp.fdot(columns[i], columns[j])
    return gram


class Experiment:
    """One parameter setting of the model in canonical form, in ``p`` dimensions."""

    def __init__(self, pi1: Any, delta: Any, alpha: Any, p: int = 2) -> None:
        self.priors, self.delta, self.alpha, self.p = (1 - pi1, pi1), delta, alpha, p
        self.centres = (-delta / 2, delta / 2)
        self._pairs = list(combinations_with_replacement(range(p), 2))
        means = [[centre, *[0] * (p - 1)] for centre in self.centres]
        identity = [int(i == j) for i, j in self._pairs]
        self._parameters = [pi1, *means[0], *means[1], *identity]
        first = p + len(self._pairs)
        self.rule = slice(first, first + p + 1)  # indices of (β₀, β) in the new parameters

    def _get_label_probability(self, label: int, group: int) -> Any:
        return 1 - self.alpha if label == group else self.alpha

    def _compute_score(self, group: int, x: Sequence[Any]) -> list[Any]:
        """Return the gradient of log(prior × normal density) of ``group`` at ``x``, for Σ = I."""
        offset, zeros = [x[0] - self.centres[group], *x[1:]], [0] * self.p
        by_means = zeros + offset if group else offset + zeros
        by_covariance = [
            (offset[i] ** 2 - 1) / 2 if i == j else offset[i] * offset[j] for i, j in self._pairs
        ]
        return [(2 * group - 1) / self.priors[group], *by_means, *by_covariance]

    @cached_property
    def complete_information(self) -> Any:
        """The Fisher information of (x, y, z)."""
        rows = []
        for group, label, (weight, offset) in product(
            (0, 1), (0, 1), list(iterate_hermite_nodes(self.p))
        ):
            probability = self._get_label_probability(label, group)
            score = self._compute_score(group, [self.centres[group] + offset[0], *offset[1:]])
            by_rate = (-1 if label == group else 1) / probability
            root = mp.sqrt(weight * self.priors[group] * probability)
            rows.append([root * entry for entry in (*score, by_rate)])
        return _compute_gram_matrix(rows)

    @cached_property
    def _nodes(self) -> list[tuple[list[Any], list[list[Any]]]]:
        """The probability mass and the score of each group at each quadrature node."""
        nepers = (mp.dps - 3) * mp.log(10)  # the last digits are guard digits
        # The scores have poles at distance π/Δ from the real axis. As α → 0, the score of α has
        # mass up to 3Δ/2.
        strip = min(mp.pi / self.delta, mp.sqrt(2 * nepers))
        step = 2 * mp.pi * strip / (nepers + strip**2 / 2)
        cutoff = self.delta * (1 if self.alpha > 1e-3 else 3) / 2 + mp.sqrt(2 * nepers)
        transverse_nodes, nodes = list(iterate_hermite_nodes(self.p - 1)), []
        for x in build_trapezoid_nodes(step, cutoff):
            masses = [step * self.priors[g] * mp.npdf(x, self.centres[g]) for g in (0, 1)]
            for weight, transverse in transverse_nodes:
                scores = [self._compute_score(group, [x, *transverse]) for group in (0, 1)]
                nodes.append(([weight * mass for mass in masses], scores))
        return nodes

    def _compute_observed_information(self, probabilities: Sequence[Sequence[Any]]) -> Any:
        """Return the Fisher information of x and an outcome with per-group ``probabilities``."""
        rows = []
        for (masses, scores), (label, (first, second)) in product(
            self._nodes, enumerate(probabilities)
        ):
            joint = [masses[0] * first, masses[1] * second]
            scale = 1 / mp.sqrt(joint[0] + joint[1])
            weights = [scale * part for part in joint]
            by_rate = scale * (masses[1 - label] - masses[label])
            rows.append([*(mp.fdot(weights, pair) for pair in zip(*scores, strict=True)), by_rate])
        return _compute_gram_matrix(rows)

    @cached_property
    def noisy_information(self) -> Any:
        """The Fisher information of (x, z)."""
        return self._compute_observed_information(
            [[self._get_label_probability(label, group) for group in (0, 1)] for label in (0, 1)]
        )

    @cached_property
    def unlabelled_information(self) -> Any:
        """The Fisher information of x, excluding α."""
        return self._compute_observed_information([[1, 1]])[:-1, :-1]

    @cached_property
    def supervised_information(self) -> Any:
        """The Fisher information of (x, y), excluding α."""
        rows = []
        for group, (weight, offset) in product((0, 1), list(iterate_hermite_nodes(self.p))):
            score = self._compute_score(group, [self.centres[group] + offset[0], *offset[1:]])
            rows.append([mp.sqrt(weight * self.priors[group]) * entry for entry in score])
        return _compute_gram_matrix(rows)

    def _compute_new_parameters(self, pi1: Any, *rest: Any) -> list[Any]:
        """Return (u, R, β₀, β), from the raw moments and the log odds at the unit vectors."""
        p, priors = self.p, (1 - pi1, pi1)
        means, covariance = [mp.matrix(rest[:p]), mp.matrix(rest[p : 2 * p])], mp.zeros(p)
        for (i, j), entry in zip(self._pairs, rest[2 * p :], strict=True):
            covariance[i, j] = covariance[j, i] = entry
        mean = priors[0] * means[0] + priors[1] * means[1]
        raw = covariance + priors[0] * means[0] * means[0].T + priors[1] * means[1] * means[1].T
        central, precision = raw - mean * mean.T, covariance**-1

        def compute_log_odds(x: Any) -> Any:
            squares = [((x - centre).T * precision * (x - centre))[0] for centre in means]
            return mp.log(priors[1] / priors[0]) + (squares[0] - squares[1]) / 2

        origin = compute_log_odds(mp.zeros(p, 1))
        slopes = [compute_log_odds(mp.eye(p)[:, i]) - origin for i in range(p)]
        return [*mean, *(central[pair] for pair in self._pairs), origin, *slopes]

    @cached_property
    def jacobian(self) -> Any:
        """The Jacobian of (u, R, β₀, β) with respect to the parameters other than α."""
        point = mp.matrix(self._parameters)

        def compute_partial_derivative(k: int) -> Any:
            step = mp.eye(len(point))[:, k]
            return mp.diff(
                lambda t: mp.matrix(self._compute_new_parameters(*(point + t * step))), 0
            )

        return mp.matrix([list(compute_partial_derivative(k)) for k in range(len(point))]).T

    def compute_rule_covariance(self, information: Any) -> Any:
        """Return lim n Cov of the estimated (β₀, β). ``information`` may include or exclude α."""
        size, gradient = self.jacobian.cols, self.jacobian[self.rule, :]
        return gradient * (information**-1)[:size, :size] * gradient.T

    @cached_property
    def _inverse_jacobian(self) -> Any:
        return self.jacobian**-1

    def reparametrise_information(self, information: Any) -> Any:
        """Transform ``information`` to the parameters (u, R, β₀, β), and δ if it includes α."""
        size = self.jacobian.cols
        transform = mp.eye(information.rows)
        transform[:size, :size] = self._inverse_jacobian
        if information.rows > size:
            transform[size, size] = mp.diff(mp.sigmoid, mp.log(self.alpha / (1 - self.alpha)))
        return transform.T * information * transform

    def compute_error_rate(self, b0: Any, b1: Any, b2: Any) -> Any:
        """Return the misclassification probability of the rule (``b0``, ``b1``, ``b2``)."""
        scale = mp.hypot(b1, b2)
        error_probabilities = [
            mp.ncdf((1 - 2 * g) * (b0 + b1 * self.centres[g]) / scale) for g in (0, 1)
        ]
        return mp.fdot(self.priors, error_probabilities)

    @cached_property
    def bayes_rule(self) -> list[Any]:
        """The coefficients (β₀, β₁, β₂) of the Bayes rule."""
        return [*self._compute_new_parameters(*self._parameters)[self.rule], mp.zero][:3]

    @cached_property
    def loss_matrix(self) -> Any:
        """Half the Hessian of the error rate at the Bayes rule, by finite differences."""
        half_hessian = mp.zeros(3)
        for i, j in combinations_with_replacement(range(3), 2):
            orders = [(k == i) + (k == j) for k in range(3)]
            half_hessian[i, j] = half_hessian[j, i] = (
                mp.diff(self.compute_error_rate, self.bayes_rule, orders) / 2
            )
        return half_hessian

    def compute_losses(self, covariance: Any) -> tuple[Any, Any]:
        """Return the AER terms from (β₀, β₁) and from one transverse slope, given
        ``covariance``.
        """
        axial_loss = mp.fsum(
            self.loss_matrix[i, j] * covariance[i, j] for i, j in product((0, 1), repeat=2)
        )
        return axial_loss, self.loss_matrix[2, 2] * covariance[2, 2] if self.p > 1 else mp.zero
