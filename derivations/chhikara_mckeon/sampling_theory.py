"""An oracle for the rule's asymptotic moments, by numerical differentiation.

The fitted rule is a smooth function of the sample's raw moments. Their mean and covariance are
computed by quadrature, and the function's derivatives by high-precision finite differences. This
confirms the variances and the bias to many digits, independently of the symbolic derivation.
"""

from collections.abc import Iterator
from functools import cache
from itertools import combinations_with_replacement
from typing import Any, NamedTuple

import numpy as np
from mpmath import mp

from ungarble import Point

from .model import CLASSES
from .model import p as dimensions
from .population import Population, compute_normal_moment

DELTA_METHOD = "quadrature of the raw moments and finite differences of the fitted rule"
RULES = ("bayes", "fisher")

_STEP = mp.mpf(10) ** -25
_DIGITS = 100


class Expansion(NamedTuple):
    """A vector statistic's limit, and the limits of n times its bias and its covariance."""

    value: Any
    bias: Any
    covariance: Any


def _list_monomials(p: int) -> list[tuple[int, tuple[int, ...]]]:
    """Return each raw moment as (1 if restricted to label 1 else 0, coordinate indices)."""
    linear = [(j,) for j in range(p)]
    products = combinations_with_replacement(range(p), 2)
    return [(1, axes) for axes in [(), *linear]] + [(0, axes) for axes in [*linear, *products]]


def _compute_class_moments(population: Population, i: int, p: int) -> tuple[Any, Any]:
    """Return the mean and covariance of one unit's monomials in class ``i``."""

    @cache
    def compute_axial_moment(is_label_1_only: int, power: int) -> Any:
        scores = (
            population.compute_labelled_moment(i, 1, r)
            if is_label_1_only
            else compute_normal_moment(r)
            for r in range(5)
        )
        terms = zip(range(power + 1), scores, strict=False)
        return sum(
            mp.binomial(power, r) * population.centre[i] ** (power - r) * m for r, m in terms
        )

    def compute_monomial_mean(is_label_1_only: int, axes: tuple[int, ...]) -> Any:
        transverse_moments = (compute_normal_moment(axes.count(j)) for j in set(axes) - {0})
        return compute_axial_moment(is_label_1_only, axes.count(0)) * mp.fprod(transverse_moments)

    monomials = _list_monomials(p)
    first = np.array([compute_monomial_mean(*monomial) for monomial in monomials])
    second = np.array(
        [[compute_monomial_mean(a | b, x + y) for b, y in monomials] for a, x in monomials]
    )
    return first, second - np.outer(first, first)


def _compute_raw_moments(population: Population, p: int, design: str) -> tuple[Any, Any]:
    """Return the mean of the raw moments, and n times their covariance under ``design``."""
    means, covariances = zip(
        *(_compute_class_moments(population, i, p) for i in CLASSES), strict=True
    )
    weights = np.array(list(population.prior.values()))
    mean = weights @ np.array(means)
    within = covariances[0] * weights[0] + covariances[1] * weights[1]
    if design == "fixed":
        return mean, within
    offsets = np.array(means) - mean
    return mean, within + offsets.T @ np.diag(weights) @ offsets


def _iterate_cholesky_columns(covariance: Any) -> Iterator[Any]:
    """Yield vectors whose outer products sum to ``covariance``, which may be singular."""
    for k in range(len(covariance)):
        if covariance[k, k] > 1e-36:
            column = covariance[:, k] / mp.sqrt(covariance[k, k])
            covariance = covariance - np.outer(column, column)
            yield column


def _solve_linear_system(matrix: Any, vector: Any) -> Any:
    """Solve ``matrix`` x = ``vector`` by Gauss-Jordan elimination; needs positive definiteness."""
    rows = np.column_stack([matrix, vector])
    for k in range(len(rows)):
        pivot = rows[k] / rows[k, k]
        rows = rows - np.outer(rows[:, k], pivot)
        rows[k] = pivot
    return rows[:, -1]


def _fit_rules(moments: Any, p: int, divisor: Any) -> tuple[dict[str, Any], Any]:
    """Return each rule's intercept, and the slopes, pooling the covariance over n·``divisor``."""
    proportion, first, total = moments[0], moments[1 : p + 1], moments[p + 1 : 2 * p + 1]
    squares = np.empty((p, p), dtype=object)
    squares[np.triu_indices(p)] = squares.T[np.triu_indices(p)] = moments[2 * p + 1 :]
    first_mean, second_mean = first / proportion, (total - first) / (1 - proportion)
    pooled = (
        squares - np.outer(first_mean, first) - np.outer(second_mean, total - first)
    ) / divisor
    slopes = _solve_linear_system(pooled, second_mean - first_mean)
    intercept = -(slopes @ (first_mean + second_mean)) / 2
    return {"fisher": intercept, "bayes": intercept + mp.log((1 - proportion) / proportion)}, slopes


def compute_error_probabilities(intercept: Any, slopes: Any, delta: Any) -> tuple[Any, Any]:
    """Return (1.3), each true class's misclassification probability under a linear rule."""
    length = mp.sqrt(slopes @ slopes)
    half = slopes[0] * delta / 2
    return mp.ncdf((intercept - half) / length), mp.ncdf(-(intercept + half) / length)


@cache
def _compute_expansions(population: Population, p: int, design: str) -> dict[str, Expansion]:
    def compute_statistics(intercept: Any, slopes: Any) -> list[Any]:
        boundary = -intercept / slopes[0], slopes[1] / slopes[0]
        rates = compute_error_probabilities(intercept, slopes, population.separation)
        return [intercept, *slopes[:2], *boundary, *rates]

    def evaluate_rules(moments: Any, divisor: Any = 1) -> Any:
        intercepts, slopes = _fit_rules(moments, p, divisor)
        return np.array([compute_statistics(intercepts[rule], slopes) for rule in RULES])

    with mp.workdps(_DIGITS):
        mean, covariance = _compute_raw_moments(population, p, design)
        value = evaluate_rules(mean)
        # The divisor is (n - 2)/n.
        bias = (evaluate_rules(mean, 1 - 2 * _STEP) - evaluate_rules(mean, 1 + 2 * _STEP)) / (
            2 * _STEP
        )
        slopes = []
        for direction in _iterate_cholesky_columns(covariance):
            forward, backward = (
                evaluate_rules(mean + direction * _STEP),
                evaluate_rules(mean - direction * _STEP),
            )
            slopes.append((forward - backward) / (2 * _STEP))
            bias += (forward - 2 * value + backward) / (2 * _STEP**2)
        by_rule = np.moveaxis(np.array(slopes), 1, 0)
        return {
            rule: Expansion(value[k], bias[k], by_rule[k].T @ by_rule[k])
            for k, rule in enumerate(RULES)
        }


def compute_expansion(point: Point) -> Expansion:
    """Return the expansion of the fitted (β₀, β₁, β₂, τ, ω₂, R₁, R₂) at ``point``, for p ≥ 2."""
    expansions = _compute_expansions(
        Population.from_point(point), int(point[dimensions]), point.case["design"]
    )
    return expansions[point.case["rule"]]
