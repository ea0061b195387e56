"""Appendix A for arbitrary means and covariance, checked in three and four dimensions."""

from functools import partial
from typing import Any

from mpmath import mp
from sympy import Dummy, Matrix, solve

from ungarble import Point

from .allocation import declare_per_class
from .mixture import (
    chi_of,
    derive_indicator_variance,
    derive_mixture_mean,
    derive_pooled_excess,
    pi_star,
    psi_of,
)
from .model import CLASSES, paper, prior, to_matrix_symbol, z
from .population import POINTS, QUADRATURE, Population

paper.section(
    "Appendix A.2. The mixtures in general form",
    r"The same coefficients serve for any means and any covariance matrix $\Sigma$, whose first "
    r"entry is $\sigma^2$. The vector $\gamma$ holds the regression of each coordinate on the "
    r"first, $\Sigma^0$ is the residual covariance, and $g_i$ is applied to the standard score "
    r"of the first coordinate. The formulas are checked in three and four dimensions, and written "
    r"out here in three.",
)
paper.choice("dimension", ["3", "4"], reported={"3": "dimension 3"})

AXES = (1, 2, 3, 4)
sigma = paper.symbol(r"\sigma", r"\sigma > 0")
mu = {i: {j: paper.symbol(rf"\mu_{{{i}{j}}}") for j in AXES} for i in CLASSES}
entry = {(j, k): paper.symbol(rf"\Sigma_{{{j}{k}}}") for j in AXES for k in AXES[1:] if j <= k}
entry[1, 1] = sigma**2

step_of = {j: paper.define(rf"\delta_{j}", mu[2][j] - mu[1][j]) for j in AXES}
slope_of = {j: paper.define(rf"\gamma_{j}", entry[1, j] / sigma**2) for j in AXES}


def _build_vector(parts: dict[int, Any], dimension: str) -> Any:
    return Matrix([parts[j] for j in AXES[: int(dimension)]])


mean = {i: paper.define(rf"\mu_{i}", partial(_build_vector, mu[i])) for i in CLASSES}
step = paper.define(r"\delta", partial(_build_vector, step_of), key="step")
slope = paper.define(r"\gamma", partial(_build_vector, slope_of))


@paper.define(r"\Sigma", key="Sigma")
def covariance(dimension: str) -> Any:
    size = int(dimension)
    return Matrix(size, size, lambda j, k: entry[min(j, k) + 1, max(j, k) + 1])


@paper.quantity(r"\Sigma^0")
def residual_covariance() -> Any:
    """The covariance given the first coordinate."""
    return (
        to_matrix_symbol(covariance)
        - sigma**2 * to_matrix_symbol(slope) * to_matrix_symbol(slope).T
    )


def derive_conditional_mean(i: int, j: int) -> Any:
    """Return (A-1), the mean of coordinate ``j`` in class ``i`` given the first coordinate.

    It is the stationary point of the exponent of the bivariate normal density.
    """
    other = Dummy()
    joint = Matrix([[entry[1, 1], entry[1, j]], [entry[1, j], entry[j, j]]])
    offset = Matrix([z - mu[i][1], other - mu[i][j]])
    (mode,) = solve((offset.T * joint.adjugate() * offset)[0].diff(other), other, simplify=False)
    return mode


def _derive_conditional_mean_vector(i: int) -> Any:
    """The mean of class $i$ given that its first coordinate is $z$."""
    return Matrix([z, *(derive_conditional_mean(i, j) for j in AXES[1 : len(step())])])


regression = declare_per_class(r"\mu_{#|z}", _derive_conditional_mean_vector)


def _derive_label_mean(label: int) -> Any:
    """The mean vector of the units labelled $i$."""
    return derive_mixture_mean(
        label,
        to_matrix_symbol(mean[label]),
        to_matrix_symbol(step),
        sigma * to_matrix_symbol(slope),
    )


def derive_mean_entry(label: int, j: int) -> Any:
    return derive_mixture_mean(label, mu[label][j], step_of[j], sigma * slope_of[j])


def _derive_label_covariance(label: int) -> Any:
    """The covariance matrix of the units labelled $i$."""
    d, g = to_matrix_symbol(step), to_matrix_symbol(slope)
    return (
        to_matrix_symbol(residual_covariance)
        + derive_indicator_variance(label) * d * d.T
        + (prior[label] + chi_of[label]) * sigma**2 / pi_star[label] * g * g.T
        + psi_of[label] * sigma / pi_star[label] * (d * g.T + g * d.T)
    )


mean_star = declare_per_class(r"\mu_#^*", _derive_label_mean)
covariance_of = declare_per_class(r"\Sigma_#^*", _derive_label_covariance)


@paper.quantity(r"\Sigma^*")
def pooled_covariance() -> Any:
    """The two groups' covariance matrices, weighted by their probabilities."""
    d, g = to_matrix_symbol(step), sigma * to_matrix_symbol(slope)
    return to_matrix_symbol(covariance) + derive_pooled_excess(d, g, d.T, g.T)


_GEOMETRY = {
    sigma: "1.7",
    z: "0.9",
    **dict(zip(mu[1].values(), ["-0.4", "1.2", "-2", "0.3"], strict=True)),
    **dict(zip(mu[2].values(), ["2.1", "-0.6", "0.7", "3"], strict=True)),
    **dict(
        zip(
            entry.values(),
            ["0.8", "-1.1", "0.45", "2", "0.3", "-0.5", "3", "0.9", "1.6"],
            strict=False,
        )
    ),
}


@paper.oracle(
    residual_covariance,
    *regression.values(),
    *mean_star.values(),
    *covariance_of.values(),
    pooled_covariance,
    method=QUADRATURE,
    points=[point | _GEOMETRY for point in POINTS[:2]],
)
def general_moments(at: Point) -> Any:
    axes = AXES[: int(at.case["dimension"])]
    means = {i: mp.matrix([at[mu[i][j]] for j in axes]) for i in CLASSES}
    full = mp.matrix(len(axes))
    for (j, k), symbol in entry.items():
        if k in axes:
            full[j - 1, k - 1] = full[k - 1, j - 1] = at[symbol] if k > 1 else at[sigma] ** 2
    root = mp.cholesky(full)
    given_z = [means[i] + root[:, 0] * (at[z] - means[i][0]) / root[0, 0] for i in CLASSES]
    mass, centres, covariances = Population.from_point(at).compute_mixture_moments(means, full)
    pooled = mass[1] * covariances[1] + mass[2] * covariances[2]
    return root[:, 1:] * root[:, 1:].T, *given_z, *centres.values(), *covariances.values(), pooled
