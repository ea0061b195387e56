"""Section 3, first part: the limiting rule of the labelled groups, and its distances."""

from typing import Any

import numpy as np
from mpmath import mp
from sympy import Dummy, factor, log, solve

from ungarble import Phi, Point

from .allocation import declare_per_class
from .mixture import DIRECTION, mu_star, pi_star, xi
from .model import CLASSES, centre, delta, paper, prior, z
from .population import POINTS, QUADRATURE, Population
from .sampling_theory import compute_error_probabilities

paper.section(
    "3.1. The boundary",
    r"With many training units the fitted rule tends to the one that takes the two labelled "
    r"groups for normal classes with their pooled covariance. The Bayes rule includes the log "
    r"ratio of their probabilities, and the Fisher rule leaves it out. Its boundary is the "
    r"plane $x_1 = \tau$, and its errors are counted on the true classes. The groups' "
    r"probabilities $\pi_i^*$, means $\mu_{i1}^*$ and pooled variance $1 + \xi$ are derived in "
    r"Appendix A.1.",
)


@paper.quantity(r"\zeta^*")
def log_odds() -> Any:
    """The log odds of label 2, which positive values of the discriminant stand for."""
    return log(pi_star[2] / pi_star[1])


def get_prior_term(rule: str, odds: Any) -> Any:
    """Return the term that ``rule`` adds to the log density ratio: ``odds`` for Bayes, else 0."""
    return odds if rule == "bayes" else 0


_transverse_coordinate = Dummy()


def _derive_log_density_ratio() -> Any:
    exponent = {
        i: -((z - mu_star[i]) ** 2) / (2 * (1 + xi)) - _transverse_coordinate**2 / 2
        for i in CLASSES
    }
    return exponent[2] - exponent[1]


@paper.quantity(r"\beta_0")
def intercept(rule: str) -> Any:
    """The discriminant at the origin."""
    return get_prior_term(rule, log_odds) + factor(_derive_log_density_ratio().subs(z, 0))


@paper.quantity(r"\beta_1")
def slope() -> Any:
    """Its slope along the axis."""
    return factor(_derive_log_density_ratio().diff(z))


@paper.quantity(r"\beta_2")
def slope_across() -> Any:
    """Its slope in each other direction."""
    return _derive_log_density_ratio().diff(_transverse_coordinate)


@paper.quantity(r"\tau")
def tau() -> Any:
    """Where the discriminant is zero."""
    return solve(intercept + slope * z, z, simplify=False)[0]


def _derive_boundary_distance(i: int) -> Any:
    """The distance from the mean of class $i$ to the boundary: negative if on the wrong side."""
    return DIRECTION[i] * (tau - centre[i])


distance = declare_per_class("D_#", _derive_boundary_distance)


def _derive_limiting_rate(i: int) -> Any:
    """The error rate of class $i$ with unlimited training units."""
    return Phi(-distance[i])


limiting_rate = declare_per_class("R_#^0", _derive_limiting_rate)


@paper.quantity("R^0")
def limiting_average() -> Any:
    """The average error rate with unlimited training units."""
    return sum(prior[i] * limiting_rate[i] for i in CLASSES)


@paper.oracle(
    log_odds,
    intercept,
    slope,
    slope_across,
    tau,
    *distance.values(),
    *limiting_rate.values(),
    limiting_average,
    method=QUADRATURE,
    points=POINTS,
)
def limiting_rule(at: Point) -> Any:
    population = Population.from_point(at)
    mass, mean, covariance = population.compute_canonical_moments()
    slopes = mp.lu_solve(mass[1] * covariance[1] + mass[2] * covariance[2], mean[2] - mean[1])
    odds = mp.log(mass[2]) - mp.log(mass[1])
    constant = odds * (at.case["rule"] == "bayes") - mp.fdot(slopes, mean[1] + mean[2]) / 2
    values = [constant + slopes[0] * population.centre[i] for i in CLASSES]
    distances = -values[0] / mp.norm(slopes), values[1] / mp.norm(slopes)
    rates = compute_error_probabilities(constant, np.array(slopes), at[delta])
    average = mp.fdot(population.prior.values(), rates)
    return odds, constant, *slopes, -constant / slopes[0], *distances, *rates, average
