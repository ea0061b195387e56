"""Cancellation-free float64 forms of the noisy information, used only by the kernels.

When Δ is small or one group is rare, label errors remove nearly all the information, and H − D is
the small difference of two large matrices. The same matrix is the mean square of the efficient
scores, which involves no subtraction. A unit's score has two orthogonal parts: the score of x minus
its regression on the scores of u and R, and the score of z given x minus its regression on the
score of α.
"""

from functools import cache
from typing import Any

from sympy import (
    Add,
    Dummy,
    Integral,
    Matrix,
    Piecewise,
    Poly,
    Symbol,
    exp,
    factor,
    factorial,
    horner,
    oo,
)

from .algebra import (
    CENTRES,
    build_normal_density,
    derive_label_probability,
    derive_second_moments,
    rewrite_in_priors,
)
from .appendix import REGRESSORS
from .integrals import B
from .limits import rate_information
from .model import PRIORS, alpha, delta, pi0, pi1, x1, x2, y

# Using β₁ + shear·β₀ as the slope separates two nearly collinear scores.
shear = Symbol("s", real=True)

_TILT = delta * x1  # the log odds minus their value at the origin
_DENSITY = Add(
    *(
        prior * build_normal_density(x1 - centre)
        for prior, centre in zip(PRIORS, CENTRES, strict=True)
    )
)
_POSTERIORS = (1 / (1 + pi1 / pi0 * exp(_TILT)), 1 / (1 + pi0 / pi1 * exp(-_TILT)))
_MAX_SERIES_DEGREE = 20  # of exp; the remainder is below rounding for arguments up to 1


@cache
def _expand_posterior_series() -> tuple[list[Any], Any]:
    """Return the first three terms of the posterior's Taylor series in Δx₁, and the remainder."""
    u, exponential, tail = Dummy(), Dummy(), Dummy()
    numerator, denominator = pi1 * exponential, 1 - pi1 + pi1 * exponential
    posterior = (numerator / denominator).subs(exponential, exp(u))
    terms = [factor(posterior.diff(u, k).subs(u, 0)) * u**k / factorial(k) for k in range(3)]
    # Splitting exp(u) into three terms and a tail makes the cancellation symbolic.
    split = (numerator - Add(*terms) * denominator).subs(exponential, 1 + u + u**2 / 2 + tail)
    residual = Add(*(factor(c) * u**i * tail**j for (i, j), c in Poly(split, u, tail).terms()))
    series = horner(Add(*(u**k / factorial(k) for k in range(3, _MAX_SERIES_DEGREE + 1))))
    near_zero = residual.subs(tail, series) / denominator.subs(exponential, exp(u))
    terms = [term.xreplace({u: _TILT}) for term in terms]
    remainder = Piecewise(
        (near_zero.xreplace({u: _TILT}), _TILT**2 < 1), (_POSTERIORS[1] - Add(*terms), True)
    )
    return terms, remainder


def _derive_x_scores() -> list[Any]:
    """Return the mean, given x, of y(1, x₁, x₂) minus its regression on the quadratics in x."""
    quadratics, regressors = [1, x1, x2, x1**2, x1 * x2, x2**2], list(REGRESSORS[:3])
    size = len(quadratics)
    moments = derive_second_moments([*quadratics, *(y * regressor for regressor in regressors)])
    fitted = (moments[size:, :size] * moments[:size, :size].inv()).to_Matrix() * Matrix(quadratics)
    terms, remainder = _expand_posterior_series()
    scores = []
    for regressor, fit in zip(regressors, fitted, strict=True):
        absorbed = 3 if regressor == 1 else 2  # terms whose product has degree ≤ 2
        residual = Poly(regressor * Add(*terms[:absorbed]) - fit, x1, x2)
        residual_term = Add(
            *(rewrite_in_priors(c) * x1**i * x2**j for (i, j), c in residual.terms())
        )
        scores.append(regressor * Add(remainder, *terms[absorbed:]) + residual_term)
    return scores


def _derive_label_probabilities() -> list[Any]:
    """Return P(z | x) for z = 0 and z = 1, as sums of positive terms."""
    return [Add(*(derive_label_probability(z, g) * _POSTERIORS[g] for g in (0, 1))) for z in (0, 1)]


def _differentiate_label_probability() -> tuple[Any, Any]:
    """Return the derivatives of P(z = 1 | x) with respect to the log odds and to α."""
    increment = Dummy()  # posterior minus prior
    probability = derive_label_probability(1, 0) * (pi0 - increment) + derive_label_probability(
        1, 1
    ) * (pi1 + increment)
    terms, remainder = _expand_posterior_series()
    by_rate = probability.diff(alpha).subs(increment, Add(remainder, *terms[1:]))
    return probability.diff(increment) * _POSTERIORS[0] * _POSTERIORS[1], by_rate


def _build_expectation_integral(integrand: Any) -> Any:
    # Each score is even or odd in x₂ and at most linear in it, and x₂² has mean 1.
    return Integral(_DENSITY * integrand.xreplace({x2: 1}), (x1, -oo, oo))


def derive_rate_information() -> Any:
    """Return J, the information on α when the other parameters are known."""
    probabilities = _derive_label_probabilities()
    return _build_expectation_integral(
        _differentiate_label_probability()[1] ** 2 / (probabilities[0] * probabilities[1])
    )


@cache
def derive_retained_information() -> list[Any]:
    """Return entries 00, 01, 11 and 22 of I_UC* divided by π₀π₁, in the sheared parameters."""
    by_odds, by_rate = _differentiate_label_probability()
    # Block 2,3 of B is minus that of C, and dα/dδ = α(1 − α).
    rate_coefficients = [-pi0 * pi1 * entry / rate_information for entry in B] + [0]
    z_scores = [
        by_odds * r - c * by_rate for r, c in zip(REGRESSORS[:3], rate_coefficients, strict=True)
    ]
    x_scores, probabilities = _derive_x_scores(), _derive_label_probabilities()
    for scores in (x_scores, z_scores):
        scores[0] -= shear * scores[1]
    return [
        _build_expectation_integral(
            x_scores[i] * x_scores[j]
            + z_scores[i] * z_scores[j] / (probabilities[0] * probabilities[1])
        )
        / (pi0 * pi1)
        for i, j in ((0, 0), (0, 1), (1, 1), (2, 2))
    ]
