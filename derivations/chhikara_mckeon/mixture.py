"""Appendix A: the moments of the two labelled groups along the axis, in canonical form."""

from typing import Any

from mpmath import mp
from sympy import Add, expand, factor

from ungarble import Point

from .allocation import declare_per_class, density, derive_expectation, misallocation, moment, y
from .gaussian import w
from .model import CLASSES, centre, delta, paper, prior, z
from .population import POINTS, QUADRATURE, Population

paper.section(
    "Appendix A.1. The mixtures in canonical form",
    r"Write a unit of class $i$ as $\mu_i + \gamma\sigma w$ plus a residual that its label does "
    r"not see, with $w$ standard normal. Among the units labelled $i$, let $c$ be 1 for those "
    r"that came from the other class. The group's mean and covariance then need only the means "
    r"and covariances of $c$ and $w$, which hold for any $g_i$: $\alpha_i^*$, $\chi_i$ and "
    r"$\psi_i$ name them.",
)

DIRECTION = {1: 1, 2: -1}  # the sign of the direction from a class to the other class


def build_label_indicator(i: int, label: int) -> Any:
    """Return the indicator expression that a unit of class ``i`` has ``label``."""
    return 1 - y if i == label else y


def _derive_label_total(label: int, correct_value: Any, misallocated_value: Any) -> Any:
    """Return the mean under ``label`` times its probability, of a value set by the true class."""
    values = {label: correct_value, 3 - label: misallocated_value}
    return Add(
        *(
            prior[i] * derive_expectation(i, build_label_indicator(i, label) * values[i])
            for i in CLASSES
        )
    )


def _derive_label_probability(label: int) -> Any:
    """The probability of label $i$."""
    return _derive_label_total(label, 1, 1)


def derive_mixture_density(label: int) -> Any:
    """Return (A-2), the frequency function of z under ``label``."""
    probabilities = {
        i: build_label_indicator(i, label).subs(y, misallocation[i](z)) for i in CLASSES
    }
    return Add(*(density[i](z) * probabilities[i] for i in CLASSES))


second_moment = {i: paper.define(f"V_{i}", moment[2][i].symbol) for i in CLASSES}
pi_star = declare_per_class(r"\pi_#^*", _derive_label_probability)


@paper.quantity("t")
def shift() -> Any:
    """The total standard score that label 1 gains, and label 2 loses."""
    return expand(_derive_label_total(1, w, w))


def _derive_misallocated_fraction(label: int) -> Any:
    """The share of the units labelled $i$ that belong to the other class: the mean of $c$."""
    return _derive_label_total(label, 0, 1) / pi_star[label]


alpha_star = declare_per_class(r"\alpha_#^*", _derive_misallocated_fraction)


def derive_mean_score(label: int) -> Any:
    """Return the mean of w under ``label``."""
    return expand(_derive_label_total(label, w, w)).subs(shift(), shift.symbol) / pi_star[label]


def _derive_excess_variance(label: int) -> Any:
    r"""The variance of $w$ under label $i$ is $(\pi_i + \chi_i)/\pi_i^*$."""
    squares = (
        _derive_label_total(label, w**2, w**2) - pi_star[label] * derive_mean_score(label) ** 2
    )
    return expand(squares - prior[label]).subs(
        {moment[2][i].symbol: second_moment[i].symbol for i in CLASSES}
    )


def _derive_cross_covariance(label: int) -> Any:
    r"""The covariance of $c$ and $w$ under label $i$ is $\psi_i/\pi_i^*$."""
    products = _derive_label_total(label, 0, w) - pi_star[label] * alpha_star[
        label
    ] * derive_mean_score(label)
    return DIRECTION[label] * products


chi_of = declare_per_class(r"\chi_#", _derive_excess_variance)
psi_of = declare_per_class(r"\psi_#", _derive_cross_covariance)


def derive_indicator_variance(label: int) -> Any:
    """Return the variance of the indicator c under ``label``, using c² = c."""
    return alpha_star[label] * (1 - alpha_star[label])


@paper.quantity(r"\eta")
def eta() -> Any:
    """The pooled variance of $c$."""
    return Add(*(pi_star[label] * derive_indicator_variance(label) for label in CLASSES))


@paper.quantity(r"\chi")
def chi() -> Any:
    """Pooled over the labels, the second moments $V_i$ cancel."""
    return chi_of[1]() + chi_of[2]()


@paper.quantity(r"\psi")
def psi() -> Any:
    """The pooled covariance of $c$ and $w$."""
    return factor(expand(psi_of[1]() + psi_of[2]()).subs(shift(), shift.symbol))


def derive_mixture_mean(label: int, class_mean: Any, mean_difference: Any, scale: Any) -> Any:
    """Return (A-6) for ``mean_difference`` δ and ``scale`` γσ, as scalars or as vectors."""
    return (
        class_mean
        + DIRECTION[label] * alpha_star[label] * mean_difference
        + derive_mean_score(label) * scale
    )


def derive_pooled_excess(difference: Any, scale: Any, difference_row: Any, scale_row: Any) -> Any:
    """Return the term that misallocation adds to the pooled covariance (A-11).

    ``difference`` is δ and ``scale`` is γσ; the ``_row`` arguments are their transposes.
    """
    cross = difference * scale_row + scale * difference_row
    return eta * difference * difference_row + chi * scale * scale_row + psi * cross


def _derive_axial_mean(label: int) -> Any:
    """The mean along the axis of the units labelled $i$."""
    return derive_mixture_mean(label, centre[label], delta, 1)


mu_star = declare_per_class(r"\mu_{#1}^*", _derive_axial_mean)


@paper.quantity(r"\xi")
def xi() -> Any:
    r"""The pooled variance along the axis is $1 + \xi$. Across it, it stays 1."""
    return derive_pooled_excess(delta, 1, delta, 1)


@paper.oracle(*pi_star.values(), *mu_star.values(), xi, method=QUADRATURE, points=POINTS)
def canonical_moments(at: Point) -> Any:
    mass, mean, covariance = Population.from_point(at).compute_canonical_moments()
    pooled = sum(mass[label] * covariance[label][0, 0] for label in CLASSES)
    return mass[1], mass[2], mean[1][0], mean[2][0], pooled - 1


@paper.oracle(
    shift,
    *alpha_star.values(),
    *chi_of.values(),
    *psi_of.values(),
    eta,
    chi,
    psi,
    method=QUADRATURE,
    points=POINTS,
)
def coefficients(at: Point) -> Any:
    # With δ and γ as the two axes, each coefficient is an entry of the groups' moments.
    population = Population.from_point(at)
    mass, mean, covariance = population.compute_mixture_moments(
        {1: mp.matrix([0, 0]), 2: mp.matrix([0, 1])}, mp.eye(2)
    )
    chis = [mass[label] * covariance[label][0, 0] - population.prior[label] for label in CLASSES]
    psis = [mass[label] * covariance[label][0, 1] for label in CLASSES]
    pooled = sum(mass[label] * (covariance[label][1, 1] - 1) for label in CLASSES)
    fractions = mean[1][1], 1 - mean[2][1]
    return mass[1] * mean[1][0], *fractions, *chis, *psis, pooled, sum(chis), sum(psis)
