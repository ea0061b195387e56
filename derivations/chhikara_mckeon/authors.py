"""Appendix B: the authors' derivation of the variances, its two errors, and their correction.

The authors' variances are derived only to reproduce their tables.
"""

from itertools import product
from typing import Any

import numpy as np
from mpmath import mp
from sympy import Add, Dummy, Matrix, Poly, cancel, diag, eye, log, symbols, zeros

from ungarble import Point, finite_differences

from .allocation import moment
from .boundary import slope, tau
from .gaussian import derive_normal_moment, w
from .jacobians import (
    PARTS,
    approximate_jacobians,
    beta_by_star,
    compute_rule_coefficients,
    differentiate_theta_star,
    rates_by_theta,
    spread,
    star_by_rates,
    star_by_theta,
)
from .mixture import DIRECTION, chi, psi, shift
from .model import BAYES, CLASSES, PAPER_CASES, alpha, paper, prior, to_matrix_symbol
from .population import POINTS, Population, compute_normal_moment
from .variances import beta_covariance, unit_covariance

paper.section(
    "Appendix B.2. The authors' variances",
    r"The paper finds $V_{\hat\beta}$ from the covariance of $(\hat\theta, \hat\alpha)$ and the "
    r"Jacobians, with the true class sizes fixed. That has two slips. (B-5) and (B-7) measure "
    r"the misallocated units from the true mean in the true $\sigma$, but (B-9) is right only if "
    r"they are measured with the estimates. And the sums of the misallocated units across the "
    r"axis are treated as free of noise. Quantities marked $A$ follow the authors, and explain "
    r"their tables. With both slips mended, their route gives the exact result.",
)


@paper.quantity(r"V_{\hat\theta}", key="theta_covariance", blocks=(PARTS, PARTS))
def theta_covariance() -> Any:
    r"""(B-4): the inverse of the Fisher information, and no variance for $\zeta$."""
    across = Dummy()
    along_mean, across_mean, scale, tilt = parameters = symbols("a b c d", cls=Dummy)
    joint = Matrix([[scale**2, scale * tilt], [scale * tilt, 1]])
    offset = Matrix([w - along_mean, across - across_mean])
    determinant = joint.det(method="berkowitz")
    log_density = -log(determinant) / 2 - (offset.T * joint.adjugate() * offset)[0] / (
        2 * determinant
    )
    canonical = dict(zip(parameters, (0, 0, 1, 0), strict=True))
    score = Matrix([log_density.diff(v).subs(canonical) for v in parameters])

    def derive_normal_expectation(polynomial: Any) -> Any:
        terms = Poly(polynomial, w, across).terms()
        return Add(*(c * derive_normal_moment(r) * derive_normal_moment(s) for (r, s), c in terms))

    information = (score * score.T).applyfunc(derive_normal_expectation)
    mean_block, scale_block = information[:2, :2].inv(), information[2:, 2:].inv()
    return diag(0, mean_block / prior[1], mean_block / prior[2], scale_block)


@paper.quantity(r"V_{\hat\alpha}", key="rates_covariance")
def rates_covariance() -> Any:
    r"""(B-5): the covariance of the means of $y$ and $yw$ over the $n\pi_i$ units of a class."""
    joint = zeros(4)
    for i in CLASSES:
        for j, k in product(range(2), repeat=2):
            joint[2 * j + i - 1, 2 * k + i - 1] = unit_covariance[i]()[2 + j, 2 + k] / prior[i]
    return joint


@paper.quantity(r"V_{\hat\theta\hat\alpha}", key="cross_covariance", blocks=(PARTS, (4,)))
def cross_covariance() -> Any:
    """(B-6): the covariance between the two."""
    return theta_covariance() * rates_by_theta().T


@paper.define(r"V_{\hat\psi}", blocks=((7, 4), (7, 4)))
def joint_covariance() -> Any:
    r"""The covariance of $(\hat\theta, \hat\alpha)$, and the Jacobian of $\theta^*$ in them."""
    upper = theta_covariance().row_join(cross_covariance())
    return upper.col_join(cross_covariance().T.row_join(rates_covariance()))


star_by_psi = paper.define(
    r"\frac{\partial\theta^*}{\partial \psi}",
    lambda: star_by_theta().row_join(star_by_rates()),
    key="star_by_psi",
    blocks=((7,), (7, 4)),
)


@paper.quantity(r"V_{\hat\beta}^A", key="authors_beta_covariance")
def authors_beta_covariance() -> Any:
    """(B-3) as the authors use it."""
    chain = to_matrix_symbol(beta_by_star) * to_matrix_symbol(star_by_psi)
    return chain * to_matrix_symbol(joint_covariance) * chain.T


@paper.quantity(r"(\sigma_\tau^2)^A")
def authors_var_tau() -> Any:
    """(3.10) with their covariance."""
    joint = to_matrix_symbol(authors_beta_covariance)
    return (joint[0, 0] + 2 * tau * joint[0, 1] + tau**2 * joint[1, 1]) / slope**2


@paper.quantity(r"(\sigma_\omega^2)^A")
def authors_var_omega() -> Any:
    """(3.11) with their covariance."""
    return to_matrix_symbol(authors_beta_covariance)[2, 2] / slope**2


@paper.define("J_m", blocks=((7, 4), (7, 4)))
def restandardised() -> Any:
    r"""The first slip mended: the Jacobian of measuring $\alpha_i m_i$ with the estimates."""
    error, scale = Dummy(), Dummy()
    jacobian = eye(11)
    for i in CLASSES:
        measured = alpha[i] * (moment[1][i] - error) / scale
        for column, variable in ((2 * i - 1, error), (5, scale)):
            jacobian[8 + i, column] = measured.diff(variable).subs({error: 0, scale: 1})
    return jacobian


@paper.define("J_r")
def star_by_residual() -> Any:
    r"""The second slip mended: the effect on $\theta^*$ of the residuals that change label.

    Their sum across the axis adds to $t\gamma_2\sigma$.
    """

    def differentiate_by_misallocated_sum(expr: Any) -> Any:
        return cancel(paper.expand(expr.diff(spread[1]), only=[chi, psi]) / shift)

    return differentiate_theta_star(differentiate_by_misallocated_sum, excess_only=True)


@paper.define(r"\sigma_r^2")
def residual_variance() -> Any:
    """That sum's variance: what the class and $w$ leave unexplained of the signed indicator."""
    total = Add(*(prior[i] * unit_covariance[i]()[2, 2] for i in CLASSES))
    explained = Add(*(DIRECTION[i] * prior[i] * unit_covariance[i]()[0, 2] for i in CLASSES))
    return total - explained**2


def derive_corrected_beta_covariance() -> Any:
    chain = (
        to_matrix_symbol(beta_by_star)
        * to_matrix_symbol(star_by_psi)
        * to_matrix_symbol(restandardised)
    )
    effect = to_matrix_symbol(beta_by_star) * to_matrix_symbol(star_by_residual)
    return (
        chain * to_matrix_symbol(joint_covariance) * chain.T + residual_variance * effect * effect.T
    )


paper.identity(
    "(B-3) with both slips mended is exact",
    derive_corrected_beta_covariance,
    beta_covariance,
    cases=PAPER_CASES,
)


def _compute_estimator_covariance(population: Population) -> Any:
    """Return the covariance of the estimators of (θ, α).

    Each estimator is linear in the per-class means of w, v, w², wv, y and yw.
    """
    monomials = [(0, 1, 0), (0, 0, 1), (0, 2, 0), (0, 1, 1), (1, 0, 0), (1, 1, 0)]
    joint = mp.zeros(11)
    for i, weight in population.prior.items():

        def compute_monomial_mean(
            is_misallocated: int, axial_power: int, transverse_power: int, i: int = i
        ) -> Any:
            first = (
                population.compute_misallocated_moment(i, axial_power)
                if is_misallocated
                else compute_normal_moment(axial_power)
            )
            return first * compute_normal_moment(transverse_power)

        unit = [
            [
                compute_monomial_mean(*map(int, np.add(a, b)))
                - compute_monomial_mean(*a) * compute_monomial_mean(*b)
                for b in monomials
            ]
            for a in monomials
        ]
        effects = mp.zeros(11, 6)
        rows = (2 * i - 1, 2 * i, 5, 6, 6 + i, 8 + i)
        for column, (row, coefficient) in enumerate(
            zip(rows, (1, 1, weight / 2, weight, 1, 1), strict=True)
        ):
            effects[row, column] = coefficient
        joint += effects * mp.matrix(unit) * effects.T / weight
    return joint


@paper.oracle(
    theta_covariance,
    rates_covariance,
    cross_covariance,
    authors_beta_covariance,
    authors_var_tau,
    authors_var_omega,
    method="quadrature of the estimators' moments, and finite differences",
    points=POINTS,
    cases=BAYES,
)
def authors_route(at: Point) -> Any:
    population = Population.from_point(at)
    joint = _compute_estimator_covariance(population)
    outer, inner = approximate_jacobians(population)
    chain = outer * inner
    beta = chain * joint * chain.T
    value = compute_rule_coefficients(population)
    boundary = finite_differences(lambda b0, b1, b2: [-b0 / b1, b2 / b1], value, 35)
    variances = boundary * beta * boundary.T
    return joint[:7, :7], joint[7:, 7:], joint[:7, 7:], beta, variances[0, 0], variances[1, 1]
