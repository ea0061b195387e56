"""Section 3, last part: the error rates of the fitted rule, and their moments."""

from functools import cache
from itertools import product
from typing import Any

import numpy as np
from mpmath import mp
from sympy import Abs, Add, Dummy, Matrix, Poly, S, collect, cos, exp, expand, factor, pi, sin, sqrt

from ungarble import Phi, Point

from .allocation import declare_per_class
from .boundary import distance, limiting_average, limiting_rate, tau
from .gaussian import derive_normal_moment
from .mixture import DIRECTION
from .model import CLASSES, PAPER_CASES, delta, n, p, paper, phi, pi1, prior
from .population import POINTS
from .sampling_theory import DELTA_METHOD, compute_error_probabilities, compute_expansion
from .variances import bias, var_omega, var_tau

paper.section(
    "3.3. The error rates",
    r"The fitted boundary cuts the axis at $\tau + d\tau$ and is tilted by the angle "
    r"$d\varepsilon$. Each error rate is expanded to second order in these. In the limit "
    r"$d\tau$ is normal and $(d\varepsilon)^2$ is a multiple of a $\chi^2$ variable, which "
    r"gives the moments. The means are right to order $1/n$ only with the bias $b/n$ of $d\tau$. "
    r"The variances are those of the quadratic expansion, as in the paper: their leading term "
    r"is exact, and the term in $1/n^2$ is complete only where the leading one vanishes.",
)

d_tau = paper.symbol(r"d\tau")
d_angle = paper.symbol(r"d\varepsilon", spellings=[r"d\epsilon"])
_transverse_count = Dummy()  # p - 1, as one symbol so that it is not expanded


def _derive_fitted_distance(i: int) -> Any:
    """The distance from the mean of class $i$ to the fitted boundary."""
    mean, axis_intercept = Matrix([tau - DIRECTION[i] * distance[i], 0]), Matrix([tau + d_tau, 0])
    return factor(DIRECTION[i] * (axis_intercept - mean).dot(Matrix([cos(d_angle), sin(d_angle)])))


fitted_distance = declare_per_class("d_#", _derive_fitted_distance)


def _derive_error_rate(i: int) -> Any:
    """The error rate of the fitted rule in class $i$."""
    return Phi(-fitted_distance[i])


rate = declare_per_class("R_#", _derive_error_rate)
average_rate = paper.define("R", Add(*(prior[i] * rate[i] for i in CLASSES)))


def _derive_quadratic_expansion(i: int) -> Any:
    """That rate to second order."""
    scale = Dummy()
    scaled_rate = Phi(-fitted_distance[i]()).subs({d_tau: scale * d_tau, d_angle: scale * d_angle})
    derivative = scaled_rate.diff(scale)
    value, *terms = (
        term.subs(scale, 0) for term in (scaled_rate, derivative, derivative.diff(scale) / 2)
    )
    density = {exp(-(distance[i] ** 2) / 2): sqrt(2 * pi) * phi(distance[i])}
    limit = value.subs(limiting_rate[i](), limiting_rate[i].symbol)
    return limit + Add(*(factor(term.subs(density)) for term in terms))


quadratic = declare_per_class("R_#^{(2)}", _derive_quadratic_expansion)


def derive_asymptotic_mean(polynomial: Any) -> Any:
    """Return the asymptotic mean of ``polynomial`` in dτ and (dε)², ignoring the bias.

    The degree in (dε)² must be at most 2.
    """
    # n(dε)²/σ_ω² is a sum of p - 1 independent squares.
    square, fourth = derive_normal_moment(2), derive_normal_moment(4)
    squares = [
        1,
        _transverse_count * square,
        _transverse_count * fourth + _transverse_count * (_transverse_count - 1) * square**2,
    ]
    return Add(
        *(
            coefficient
            * derive_normal_moment(r)
            * squares[s // 2]
            * (var_tau / n) ** (r // 2)
            * (var_omega / n) ** (s // 2)
            for (r, s), coefficient in Poly(polynomial, d_tau, d_angle).terms()
        )
    )


def _collect_powers_of_n(expr: Any) -> Any:
    return collect(expand(expr), n, factor).subs(_transverse_count, p - 1)


def _derive_covariance(first: Any, second: Any) -> Any:
    return _collect_powers_of_n(
        derive_asymptotic_mean(first * second)
        - derive_asymptotic_mean(first) * derive_asymptotic_mean(second)
    )


def _derive_mean_error_rate(i: int) -> Any:
    """The mean error rate in class $i$, to order $1/n$."""
    bias_term = Poly(quadratic[i](), d_tau).coeff_monomial(d_tau) * bias / n
    return _collect_powers_of_n(derive_asymptotic_mean(quadratic[i]())) + bias_term


def _derive_error_rate_variance(i: int) -> Any:
    """Its variance."""
    error = quadratic[i]() - limiting_rate[i]
    return _derive_covariance(error, error)


mean_shift = paper.quantity(r"E[(d\tau)^2]")(
    lambda: _collect_powers_of_n(derive_asymptotic_mean(d_tau**2))
)
mean_tilt = paper.quantity(r"E[(d\varepsilon)^2]")(
    lambda: _collect_powers_of_n(derive_asymptotic_mean(d_angle**2))
)
variance_shift = paper.quantity(r"V[(d\tau)^2]")(lambda: _derive_covariance(d_tau**2, d_tau**2))
variance_tilt = paper.quantity(r"V[(d\varepsilon)^2]")(
    lambda: _derive_covariance(d_angle**2, d_angle**2)
)

mean_of = declare_per_class("E[R_#]", _derive_mean_error_rate)
variance_of = declare_per_class("V[R_#]", _derive_error_rate_variance)


@paper.quantity("Cov[R_1,R_2]", spellings=["Cov(R_1,R_2)"])
def covariance() -> Any:
    """A shift of the boundary moves the two rates apart, and a tilt moves them together."""
    return _derive_covariance(*(quadratic[i]() - limiting_rate[i] for i in CLASSES))


@paper.quantity("E[R]")
def mean() -> Any:
    """The mean of the average error rate."""
    return limiting_average + Add(*(prior[i] * (mean_of[i]() - limiting_rate[i]) for i in CLASSES))


@paper.quantity("V[R]")
def variance() -> Any:
    """Its variance."""
    weights = Matrix([prior[1], prior[2]])
    joint = Matrix([[variance_of[1], covariance], [covariance, variance_of[2]]])
    return expand((weights.T * joint * weights)[0])


mean1, mean2 = mean_of.values()
sd1, sd2 = (paper.define(f"SD[R_{i}]", sqrt(variance_of[i])) for i in CLASSES)
sd = paper.define("SD[R]", sqrt(variance))
R1_0, R2_0, R_0 = *limiting_rate.values(), limiting_average


def derive_printed_moments(
    shift_variance: Any, tilt_variance: Any, absolute: bool = False
) -> dict[str, Any]:
    """Return the means and standard deviations by (3.12) to (3.14), which omit the bias.

    ``shift_variance`` replaces σ_τ² and ``tilt_variance`` replaces σ_ω². If ``absolute`` is true,
    the 1/n terms use the absolute value of D₁.
    """
    results = {"mean1": mean1, "mean2": mean2, "mean": mean, "sd1": sd1, "sd2": sd2, "sd": sd}
    parts = [*results.values(), *variance_of.values(), variance, covariance]
    substitutions = {
        bias.symbol: S.Zero,
        var_tau.symbol: S(shift_variance),
        var_omega.symbol: S(tilt_variance),
    }
    if absolute:
        substitutions[distance[1].symbol] = Abs(distance[1])
    return {
        name: paper.expand(q, only=parts).xreplace(substitutions) for name, q in results.items()
    }


def _compute_plane_coefficients(position: Any, angle: Any) -> tuple[Any, Any]:
    slopes = np.array([mp.cos(angle), mp.sin(angle)])
    return -position * slopes[0], slopes


@cache
def _build_taylor_polynomial(separation: Any, position: Any, i: int) -> Any:
    """Return class ``i``'s error rate to second order in shift and tilt, by finite differences."""

    def compute_error_rate(shift: Any, angle: Any) -> Any:
        return compute_error_probabilities(
            *_compute_plane_coefficients(position + shift, angle), separation
        )[i - 1]

    orders = [(0, 0), (1, 0), (0, 1), (2, 0), (1, 1), (0, 2)]
    terms = {
        (r, s): mp.diff(compute_error_rate, (0, 0), (r, s)) / mp.fac(r) / mp.fac(s)
        for r, s in orders
    }
    return lambda shift, angle: sum(c * shift**r * angle**s for (r, s), c in terms.items())


@paper.oracle(
    *fitted_distance.values(),
    *rate.values(),
    *quadratic.values(),
    method="the plane's own equation, and finite differences",
    points=[point | {d_tau: "-0.3", d_angle: "0.2"} for point in POINTS[:2]],
    cases=PAPER_CASES,
)
def fitted_rates(at: Point) -> Any:
    position = compute_expansion(at).value[3]
    rates = compute_error_probabilities(
        *_compute_plane_coefficients(position + at[d_tau], at[d_angle]), at[delta]
    )
    distances = [mp.sqrt(2) * mp.erfinv(1 - 2 * value) for value in rates]
    return (
        *distances,
        *rates,
        *(
            _build_taylor_polynomial(at[delta], position, i)(at[d_tau], at[d_angle])
            for i in CLASSES
        ),
    )


@paper.oracle(mean1, mean2, mean, method=DELTA_METHOD, points=POINTS[:2])
def means(at: Point) -> Any:
    result = compute_expansion(at)
    first_mean, second_mean = result.value[5:] + result.bias[5:] / at[n]
    return first_mean, second_mean, at[pi1] * first_mean + (1 - at[pi1]) * second_mean


@paper.oracle(
    mean_shift,
    mean_tilt,
    variance_shift,
    variance_tilt,
    *variance_of.values(),
    covariance,
    variance,
    method="Gauss-Hermite quadrature of a finite-difference expansion",
    points=POINTS[:2],
    cases=PAPER_CASES,
)
def second_moments(at: Point) -> Any:
    result = compute_expansion(at)
    first_rate, second_rate = (
        _build_taylor_polynomial(at[delta], result.value[3], i) for i in CLASSES
    )
    scales = [mp.sqrt(result.covariance[k, k] / at[n]) for k in (3, 4)]
    rule = {0: mp.mpf(2) / 3, mp.sqrt(3): mp.mpf(1) / 6, -mp.sqrt(3): mp.mpf(1) / 6}
    values, weights = [], []
    for first, *others in product(rule, repeat=int(at[p])):
        shift, angle = scales[0] * first, scales[1] * mp.norm(others)
        rates = first_rate(shift, angle), second_rate(shift, angle)
        values.append([shift**2, angle**2, *rates, mp.fdot([at[pi1], 1 - at[pi1]], rates)])
        weights.append(mp.fprod(rule[node] for node in (first, *others)))
    centres = np.array(weights) @ np.array(values)
    moment_matrix = ((values - centres).T * weights) @ (values - centres)
    return *centres[:2], *moment_matrix.diagonal()[:4], moment_matrix[2, 3], moment_matrix[4, 4]
