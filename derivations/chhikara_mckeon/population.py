"""The labelled population as weighted quadrature nodes, for the oracles' integrals.

This module is independent of the derived formulas. It integrates the densities with Gauss-Legendre
panels, and computes each model's constant as the root of its rate (2.2).
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from typing import Any, Self

import numpy as np
from mpmath import mp
from mpmath.calculus.quadrature import GaussLegendre

from ungarble import Point

from .model import CLASSES, alpha1, alpha2, delta, n, p, pi1, u

QUADRATURE = "mpmath quadrature of the densities"

_DIGITS = 50
_CUTOFF = 14  # standard deviations; beyond it the density is below 1e-42
_PANEL_WIDTH = 7  # the maximum for which 48 nodes give 45 digits
_exp = np.frompyfunc(mp.exp, 1, 1)
_density = np.frompyfunc(mp.npdf, 1, 1)

# Points for the expensive oracles: generic, small Δ with high error rates, and α = 0.
POINTS = [
    dict(zip((pi1, delta, alpha1, alpha2, u, n, p), row.split(), strict=True))
    for row in (
        "0.69 2 0.087 0.226 0.5 100 3",
        "0.15 0.6 0.31 0.02 1 50 2",
        "0.5 5 0.2 0 0.3 20 2",
        "0.98 3 0 0 0.5 1000 2",
    )
]


def compute_misallocation_probability(model: str, constant: Any, height: Any, score: Any) -> Any:
    """Return g_i at ``score``, in standard deviations in the direction of the other class."""
    if model == "truncated":
        return np.where(score > constant, height, 0)
    if model == "exponential":
        exp = _exp if score.dtype == object else np.exp
        return 1 - exp(score * np.maximum(score, 0) * (constant / -2))
    if model == "ramp":
        return np.clip((score + 1) / 3, 0, 1) * constant
    return score * 0 + constant


@cache
def _compute_legendre_nodes() -> Any:
    return np.array(GaussLegendre(mp).calc_nodes(5, 4 * _DIGITS), dtype=object).T


@cache
def _build_panel(lower: Any, upper: Any) -> Any:
    nodes, weights = _compute_legendre_nodes()
    half_width = mp.mpf(upper - lower) / 2
    positions = (nodes + 1) * half_width + lower
    return np.array([positions, weights * _density(positions) * half_width])


def _build_normal_quadrature(*breakpoints: Any) -> Any:
    """Return standard normal quadrature nodes and weights, with panels split at ``breakpoints``."""
    cutoff = _CUTOFF + _PANEL_WIDTH * any(abs(end) > 4 for end in breakpoints)
    endpoints = sorted({*range(-cutoff, cutoff + 1, _PANEL_WIDTH), *breakpoints})
    return np.hstack([_build_panel(lower, upper) for lower, upper in pairwise(endpoints)])


def _build_misallocation_quadrature(model: str, constant: Any, height: Any) -> tuple[Any, Any]:
    """Return quadrature nodes, and weights multiplied by the misallocation probability."""
    breakpoints = {"truncated": [constant], "ramp": [-1, 2]}.get(model, [])
    if model == "exponential" and constant > 1:
        breakpoints = [steps * _PANEL_WIDTH / mp.sqrt(1 + constant) for steps in (1, 2)]
    nodes, weights = _build_normal_quadrature(*breakpoints)
    return nodes, weights * compute_misallocation_probability(model, constant, height, nodes)


@cache
def solve_model_constant(model: str, rate: Any, height: Any) -> Any:
    """Return the threshold, steepness or level at which ``model`` misallocates at ``rate``."""

    def compute_rate(constant: Any) -> Any:
        return mp.fsum(_build_misallocation_quadrature(model, constant, height)[1])

    def find_root(rate_function: Callable[[Any], Any], max_rate: Any, start: Any) -> Any:
        def compute_log_odds(value: Any) -> Any:
            return mp.log(value / (max_rate - value))

        return mp.findroot(
            lambda x: compute_log_odds(rate_function(x)) - compute_log_odds(rate), start, tol=1e-36
        )

    with mp.workdps(_DIGITS):
        if model == "truncated" and rate:
            return find_root(lambda a: height * mp.ncdf(-a), height, 0)
        if model == "exponential" and rate:
            return mp.exp(
                find_root(lambda k: compute_rate(mp.exp(k)), mp.mpf(1) / 2, mp.log(4 * rate))
            )
        return mp.inf if model == "truncated" else rate / compute_rate(mp.one)


@cache
def discretise_misallocated_units(model: str, rate: Any, height: Any) -> tuple[Any, Any]:
    """Return the scores (positive toward the other class) and weights of misallocated units."""
    with mp.workdps(_DIGITS):
        if not rate:
            return _build_misallocation_quadrature("random", rate, height)
        return _build_misallocation_quadrature(
            model, solve_model_constant(model, rate, height), height
        )


@cache
def _compute_partial_moment(model: str, rate: Any, height: Any, power: int) -> Any:
    nodes, weights = discretise_misallocated_units(model, rate, height)
    with mp.workdps(_DIGITS):
        # Remove the rounding error from an odd moment that is exactly 0.
        return mp.chop(mp.fdot(weights, nodes**power), rate * mp.mpf(10) ** -45)


def compute_normal_moment(power: int) -> Any:
    """Return the moment of order ``power`` of the standard normal distribution, by quadrature."""
    return _compute_partial_moment("random", mp.one, mp.one, power)


@dataclass(frozen=True)
class Population:
    """The two true classes and their misallocation model."""

    name: str
    first_prior: Any
    separation: Any
    rates: tuple[Any, Any]
    height: Any

    @classmethod
    def from_point(cls, point: Point) -> Self:
        name = point.case["model"]
        height = point[u] if name == "truncated" else mp.one
        return cls(name, point[pi1], point[delta], (point[alpha1], point[alpha2]), height)

    @property
    def prior(self) -> dict[int, Any]:
        return {1: self.first_prior, 2: 1 - self.first_prior}

    @property
    def centre(self) -> dict[int, Any]:
        return {1: -self.separation / 2, 2: self.separation / 2}

    def get_model_parameters(self, i: int) -> tuple[str, Any, Any]:
        return self.name, self.rates[i - 1], self.height

    def compute_misallocated_moment(self, i: int, power: int) -> Any:
        """Return E[y·w**power] in class ``i``, for the score w and the misallocation
        indicator y.
        """
        return (-1) ** (power * (i - 1)) * _compute_partial_moment(
            *self.get_model_parameters(i), power
        )

    def compute_labelled_moment(self, i: int, label: int, power: int) -> Any:
        """Return the partial moment of order ``power`` over class ``i``'s units with ``label``."""
        return (
            compute_normal_moment(power) - self.compute_misallocated_moment(i, power)
            if i == label
            else self.compute_misallocated_moment(i, power)
        )

    def compute_mixture_moments(self, means: dict[int, Any], covariance: Any) -> tuple[Any, ...]:
        """Return the probabilities, mean vectors and covariance matrices, each keyed by label."""
        root = mp.cholesky(covariance)
        axial = root[:, 0]
        transverse = root[:, 1:] * root[:, 1:].T * compute_normal_moment(2)
        mass, mean, covariances = {}, {}, {}
        for label in CLASSES:
            zeroth, first, second = 0, 0 * axial, 0 * covariance
            for i in CLASSES:
                m0, m1, m2 = (
                    self.prior[i] * self.compute_labelled_moment(i, label, r) for r in range(3)
                )
                cross = means[i] * axial.T
                zeroth += m0
                first += means[i] * m0 + axial * m1
                second += (means[i] * means[i].T + transverse) * m0 + (cross + cross.T) * m1
                second += axial * axial.T * m2
            mass[label], mean[label] = zeroth, first / zeroth
            covariances[label] = second / zeroth - mean[label] * mean[label].T
        return mass, mean, covariances

    def compute_canonical_moments(self) -> tuple[Any, ...]:
        """Return the mixture moments in canonical form, in two dimensions."""
        return self.compute_mixture_moments(
            {i: mp.matrix([self.centre[i], 0]) for i in CLASSES}, mp.eye(2)
        )
