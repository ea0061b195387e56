"""Appendix B: the Jacobians (B-7), (B-8) and (B-9), at the canonical form."""

from functools import cache, partial
from typing import Any

import numpy as np
from mpmath import mp
from sympy import Dummy, Matrix, S, collect, diag, exp, expand, factor, factor_terms, symbols

from ungarble import Point, finite_differences

from .allocation import declare_per_class, derive_expectation, moment, y
from .boundary import log_odds
from .gaussian import w
from .mixture import (
    alpha_star,
    chi,
    derive_mixture_mean,
    derive_pooled_excess,
    eta,
    mu_star,
    pi_star,
    psi,
    shift,
    xi,
)
from .model import CLASSES, alpha, centre, delta, paper, prior
from .population import POINTS, Population, discretise_misallocated_units

paper.section(
    "Appendix B.1. The Jacobians",
    r"The true classes have the parameters $\theta = (\zeta, \mu_1, \mu_2, \gamma\sigma)$, and "
    r"the misallocation has $\alpha = (\alpha_1, \alpha_2, \alpha_1 m_1, \alpha_2 m_2)$. The "
    r"labelled groups have $\theta^* = (\zeta^*, \mu_1^*, \mu_2^*, \sigma^{*(1)})$, whose last "
    r"part is the first row of the inverse of $\Sigma^*$. The print fits one convention: the "
    r"priors are held fixed, the derivative is by $\sigma$ and not its square, $\alpha_i$ and "
    r"$\alpha_i m_i$ are coordinates of their own, and $M_i = \pi_i\alpha_i$.",
)

DIFFERENCES = "high-precision finite differences"

# The slices of the vectors within θ and θ*.
MEANS, SPREAD = {1: slice(1, 3), 2: slice(3, 5)}, slice(5, 7)
PARTS = (1, 2, 2, 2)

_odds = Dummy()
_means = {i: Matrix(symbols("along across", cls=Dummy)) for i in CLASSES}
spread = Matrix(symbols("along across", cls=Dummy))  # γσ
_scores = {i: Dummy() for i in CLASSES}  # α_i m_i
THETA = (_odds, *_means[1], *_means[2], *spread)
ALPHA = (*alpha.values(), *_scores.values())
_CANONICAL = dict(zip(THETA[1:], map(S, (centre[1], 0, centre[2], 0, 1, 0)), strict=True))


@paper.quantity(
    r"\frac{\partial\alpha}{\partial \theta}", key="rates_by_theta", blocks=((4,), PARTS)
)
def rates_by_theta() -> Any:
    r"""(B-7): how $\alpha$ follows the true classes when the functions $g_i$ stay in place.

    The score $m_i$ is still measured from the unmoved mean, in the unmoved $\sigma$.
    """

    def derive_row(i: int, power: int) -> list[Any]:
        density = exp(-(((w + centre[i] - _means[i][0]) / spread[0]) ** 2) / 2) / spread[0]
        scores = [(density.diff(v) / density).xreplace(_CANONICAL) for v in THETA]
        return [factor(derive_expectation(i, y * w**power * score)) for score in scores]

    return Matrix([derive_row(i, power) for power in (0, 1) for i in CLASSES])


@paper.quantity(
    r"\frac{\partial\beta}{\partial \theta^*}", key="beta_by_star", blocks=((1, 2), PARTS)
)
def beta_by_star() -> Any:
    """(B-8): how the rule's coefficients follow the labelled groups."""
    first, second = row = symbols("first second", cls=Dummy)
    slopes = Matrix([[first, second], [second, 1]]) * (_means[2] - _means[1])
    beta = Matrix([_odds - slopes.dot(_means[1] + _means[2]) / 2, *slopes])
    values = (mu_star[1], 0, mu_star[2], 0, 1 / (1 + xi), 0)
    variables = (*THETA[:5], *row)
    substitutions = dict(zip(variables[1:], map(S, values), strict=True))
    return beta.jacobian(variables).xreplace(substitutions).applyfunc(factor)


@cache
def _differentiate_by_chain_rule(expr: Any, variable: Any) -> Any:
    """Differentiate ``expr`` by ``variable``, a coordinate of α, through the named coefficients."""
    total = expr.diff(variable)
    for quantity in (*pi_star.values(), *alpha_star.values(), shift, eta, chi, psi):
        if expr.has(quantity.symbol):
            formula = quantity().subs({moment[1][i].symbol: _scores[i] / alpha[i] for i in CLASSES})
            total += expr.diff(quantity.symbol) * _differentiate_by_chain_rule(formula, variable)
    return total.subs({fraction(): fraction.symbol for fraction in alpha_star.values()})


def _differentiate_xi_by_mass(i: int) -> Any:
    r"""How $\xi$ follows the misallocated mass of class $i$ when $t$ stays fixed."""
    polynomial = expand(_differentiate_by_chain_rule(xi(), alpha[i]) / prior[i])
    return collect(polynomial, [delta**2, delta, shift**2], factor_terms)


xi_by_mass = declare_per_class(r"\frac{\partial\xi}{\partial M_#}", _differentiate_xi_by_mass)


def differentiate_theta_star(derivative: Any, excess_only: bool = False) -> Any:
    """Apply the operator ``derivative`` to θ*. If ``excess_only``, hold the true Σ fixed."""
    step = _means[2] - _means[1]
    means = [derive_mixture_mean(i, _means[i], step, spread) for i in CLASSES]
    pooled = derive_pooled_excess(step, spread, step.T, spread.T)
    if not excess_only:
        pooled += Matrix([[spread[0] ** 2, spread[0] * spread[1]], [spread[0] * spread[1], 1]])
    derivatives = [part.applyfunc(derivative).xreplace(_CANONICAL) for part in (*means, pooled)]
    inverse = _build_pooled_inverse()
    row = -(inverse * derivatives[2].applyfunc(factor_terms) * inverse)[0, :]
    return Matrix([derivative(log_odds()), *derivatives[0], *derivatives[1], *row])


def _build_pooled_inverse() -> Any:
    return diag(1 / (1 + xi), 1)


@paper.quantity(
    r"\frac{\partial\theta^*}{\partial \theta}", key="star_by_theta", blocks=(PARTS, PARTS)
)
def star_by_theta() -> Any:
    """(B-9), first part: how the labelled groups follow the true classes."""
    return Matrix.hstack(*(differentiate_theta_star(lambda e, v=v: e.diff(v)) for v in THETA))


@paper.quantity(
    r"\frac{\partial\theta^*}{\partial \alpha}", key="star_by_rates", blocks=(PARTS, (4,))
)
def star_by_rates() -> Any:
    """(B-9), second part: how they follow the misallocation."""
    columns = [
        differentiate_theta_star(partial(_differentiate_by_chain_rule, variable=v)) for v in ALPHA
    ]
    jacobian = Matrix.hstack(*columns).as_mutable()
    jacobian[:5, :] = jacobian[:5, :].applyfunc(factor).subs(pi_star[1] + pi_star[2], 1)
    for i in CLASSES:
        jacobian[5, i - 1] = (
            _build_pooled_inverse()[0, 0].diff(xi.symbol) * prior[i] * xi_by_mass[i]
        )
    return jacobian


def _compute_theta_star(population: Population, theta: Any, rates: Any) -> list[Any]:
    """Compute θ* from per-label totals; the pooled covariance is total minus between-group."""
    means = {1: np.array(theta[1:3]), 2: np.array(theta[3:5])}
    scale_vector = np.array(theta[5:])
    total = np.array(
        [
            [scale_vector[0] ** 2, scale_vector[0] * scale_vector[1]],
            [scale_vector[0] * scale_vector[1], 1],
        ]
    )
    mass, sums = dict.fromkeys(CLASSES, mp.zero), dict.fromkeys(CLASSES, 0 * scale_vector)
    for i, weight in population.prior.items():
        misallocated_sum = means[i] * rates[i - 1] + scale_vector * rates[i + 1]
        mass[i] += weight * (1 - rates[i - 1])
        mass[3 - i] += weight * rates[i - 1]
        sums[i], sums[3 - i] = (
            sums[i] + (means[i] - misallocated_sum) * weight,
            sums[3 - i] + misallocated_sum * weight,
        )
        total = total + np.outer(means[i], means[i]) * weight
    pooled = total - sum(np.outer(sums[i], sums[i]) / mass[i] for i in CLASSES)
    precision = mp.inverse(pooled.tolist())
    return [mp.log(mass[2] / mass[1]), *sums[1] / mass[1], *sums[2] / mass[2], *precision[0, :]]


def _compute_beta(*star: Any) -> list[Any]:
    precision = mp.matrix([star[5:], [star[6], 1]])

    def evaluate_discriminant(*x: Any) -> Any:
        first_offset, second_offset = (
            mp.matrix(x) - mp.matrix(mean) for mean in (star[1:3], star[3:5])
        )
        return (
            star[0]
            + (
                mp.fdot(first_offset, precision * first_offset)
                - mp.fdot(second_offset, precision * second_offset)
            )
            / 2
        )

    origin = evaluate_discriminant(0, 0)
    return [origin, evaluate_discriminant(1, 0) - origin, evaluate_discriminant(0, 1) - origin]


def compute_canonical_coordinates(population: Population) -> tuple[list[Any], list[Any]]:
    """Return θ and α of ``population`` in canonical form."""
    theta = [mp.zero, population.centre[1], mp.zero, population.centre[2], mp.zero, mp.one, mp.zero]
    return theta, [
        population.compute_misallocated_moment(i, power) for power in (0, 1) for i in CLASSES
    ]


def compute_rule_coefficients(population: Population) -> list[Any]:
    """Return the coefficients β of the Bayes rule for ``population``."""
    return _compute_beta(
        *_compute_theta_star(population, *compute_canonical_coordinates(population))
    )


@cache
def approximate_jacobians(population: Population) -> tuple[Any, Any]:
    """Return ∂β/∂θ* and ∂θ*/∂(θ, α) for ``population`` by finite differences."""
    theta, rates = compute_canonical_coordinates(population)
    star = finite_differences(
        lambda *x: _compute_theta_star(population, x[:7], x[7:]), theta + rates, 35
    )
    return finite_differences(
        _compute_beta, _compute_theta_star(population, theta, rates), 35
    ), star


@paper.oracle(
    beta_by_star,
    star_by_theta,
    star_by_rates,
    *xi_by_mass.values(),
    method=DIFFERENCES,
    points=POINTS,
)
def jacobians(at: Point) -> Any:
    population = Population.from_point(at)
    beta, star = approximate_jacobians(population)
    precision = _compute_theta_star(population, *compute_canonical_coordinates(population))[5]
    masses = [-star[5, 6 + i] / precision**2 / population.prior[i] for i in CLASSES]
    return beta, star[:, :7], star[:, 7:], *masses


@paper.oracle(rates_by_theta, method=f"{DIFFERENCES} of mpmath quadratures", points=POINTS[:2])
def rates_differenced(at: Point) -> Any:
    population = Population.from_point(at)
    jacobian = mp.zeros(4, 7)
    for i in CLASSES:
        signed_scores, weights = discretise_misallocated_units(*population.get_model_parameters(i))
        scores = signed_scores * (1 if i == 1 else -1)

        def compute_rates(
            offset: Any, scale: Any, scores: Any = scores, weights: Any = weights
        ) -> Any:
            ratios = [mp.exp((x * x - ((x - offset) / scale) ** 2) / 2) / scale for x in scores]
            return [mp.fdot(weights, ratios), mp.fdot(weights * scores, ratios)]

        block = finite_differences(compute_rates, [0, 1], 35)
        for power in (0, 1):
            jacobian[2 * power + i - 1, 2 * i - 1], jacobian[2 * power + i - 1, 5] = block[power, :]
    return jacobian
