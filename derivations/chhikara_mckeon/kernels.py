"""Kernels of ``ungarble.numeric.misallocation``, with numerically stable float64 forms.

The kernels are chained through the moments m, the only values that depend on the model.
"""

from functools import partial
from typing import Any

from sympy import (
    Dummy,
    Piecewise,
    cancel,
    collect,
    expand,
    factor,
    log,
    powsimp,
    sqrt,
    tanh,
    together,
)

from ungarble import Kernel

from . import error_rates as rates
from . import general_form as general
from . import jacobians
from .allocation import moment
from .boundary import distance, intercept, log_odds, slope, tau
from .mixture import (
    DIRECTION,
    alpha_star,
    derive_indicator_variance,
    eta,
    mu_star,
    pi_star,
    psi,
    shift,
    xi,
)
from .model import (
    CLASSES,
    MODELS,
    alpha1,
    alpha2,
    delta,
    n,
    p,
    paper,
    phi,
    pi1,
    prior,
    to_matrix_symbol,
    u,
)
from .variances import beta_covariance, bias, separation, var_omega, var_tau


def _combine_fractions(expr: Any) -> Any:
    """Rewrite ``expr`` over one denominator, because α_i* is near 1 when one class is rare."""
    numerator, denominator = together(paper.expand(expr, only=alpha_star.values())).as_numer_denom()
    return factor(paper.expand(numerator, only=pi_star.values())) / denominator


def _derive_stable_separation() -> Any:
    expanded = expand(paper.expand(separation(), only=mu_star.values()))
    return collect(expanded, [delta, shift.symbol], _combine_fractions)


def _derive_stable_log_odds() -> Any:
    """Return the log odds from π₂* − π₁*, which is more accurate than the ratio π₂*/π₁*."""
    excess = collect(expand(pi_star[2]() - pi_star[1]()), list(prior.values()))
    branches = log(1 + excess / pi_star[1]), -log(1 - excess / pi_star[2])
    return Piecewise((branches[0], excess > 0), (branches[1], True))


def _derive_stable_tau() -> Any:
    """Return τ in terms of the groups' midpoint, avoiding the difference of squared means."""
    midpoint = Dummy()
    means = {mu_star[i].symbol: midpoint - DIRECTION[i] * slope * (1 + xi) / 2 for i in CLASSES}
    simplified = cancel(tau().subs(intercept.symbol, intercept()).subs(means))
    return expand(simplified).subs(midpoint, (mu_star[1] + mu_star[2]) / 2)


def _derive_stable_deviation(i: int) -> Any:
    """Return SD[R_i] with the density outside the square root, so its square cannot underflow."""
    density = phi(distance[i])
    return density * sqrt(rates.variance_of[i]().subs(density, 1))


def _derive_stable_average_deviation() -> Any:
    """Return SD[R] from the sum and relative difference of the nearly cancelling class terms."""
    weights = {i: prior[i] * phi(distance[i]) for i in CLASSES}
    ratio = powsimp(
        paper.expand(weights[1] / weights[2] * prior[2] / prior[1], only=[phi, *distance.values()])
    )
    tilt = tanh((log(prior[1] / prior[2]) + expand(ratio.exp)) / 2)
    relative_difference, transverse_count = Dummy(), Dummy()
    expanded = paper.expand(rates.variance(), only=[*rates.variance_of.values(), rates.covariance])
    substitutions = {
        phi(distance[i]): (1 + DIRECTION[i] * relative_difference) / (2 * prior[i]) for i in CLASSES
    }
    relative = collect(
        expand(expanded.subs(substitutions).subs(p, transverse_count + 1)), n, factor
    )
    return (weights[1] + weights[2]) * sqrt(
        relative.subs({relative_difference: tilt, transverse_count: p - 1})
    )


STABLE = {
    separation: _derive_stable_separation,
    eta: lambda: sum(
        _combine_fractions(pi_star[i] * derive_indicator_variance(i)) for i in CLASSES
    ),
    psi: lambda: _combine_fractions(psi()),
    slope: lambda: slope().subs(mu_star[2].symbol, mu_star[1] + separation),
    log_odds: _derive_stable_log_odds,
    tau: _derive_stable_tau,
    intercept: lambda: -tau * slope,
}

RATES = {"alpha1": alpha1, "alpha2": alpha2}
MOMENTS = {f"m{i}_{r}": moment[r][i] for r in moment for i in CLASSES}
CANONICAL = {"pi1": pi1, "delta": delta, **RATES, **MOMENTS}
BOUNDARY = {"slope": slope, "tau": tau, "var_tau": var_tau, "var_omega": var_omega}

# Entries 2 and (2, 3) of the general form represent every entry, including the first row.
GENERAL = {"pi1": pi1, **RATES, **MOMENTS, "sigma": general.sigma}
FIRST = {"mu1_j": general.mu[1][2], "mu2_j": general.mu[2][2], "cov_1j": general.entry[1, 2]}
SECOND = {"mu1_k": general.mu[1][3], "mu2_k": general.mu[2][3], "cov_1k": general.entry[1, 3]}
COVARIANCES = {
    "cov1_star": general.covariance_of[1],
    "cov2_star": general.covariance_of[2],
    "cov_star": general.pooled_covariance,
}

KERNELS = [
    Kernel("moments", {**RATES, "u": u}, MOMENTS, cases={"model": MODELS}),
    Kernel(
        "mixture",
        CANONICAL,
        {"pi1_star": pi_star[1], "mu1_star": mu_star[1], "mu2_star": mu_star[2], "xi": xi},
        STABLE,
    ),
    Kernel("boundary", CANONICAL, BOUNDARY, STABLE),
    Kernel("biased_boundary", {**CANONICAL, "p": p}, {**BOUNDARY, "bias": bias}, STABLE),
    Kernel(
        "error_rates",
        {
            "pi1": pi1,
            "delta": delta,
            "n": n,
            "p": p,
            "tau": tau,
            "var_tau": var_tau,
            "var_omega": var_omega,
            "bias": bias,
        },
        {
            "mean1": rates.mean1,
            "mean2": rates.mean2,
            "mean": rates.mean,
            "sd1": rates.sd1,
            "sd2": rates.sd2,
            "sd": rates.sd,
        },
        {
            rates.sd1: partial(_derive_stable_deviation, 1),
            rates.sd2: partial(_derive_stable_deviation, 2),
            rates.sd: _derive_stable_average_deviation,
        },
    ),
    Kernel(
        "coefficients",
        CANONICAL,
        {"intercept": intercept, "slope": slope, "covariance": beta_covariance},
        STABLE,
    ),
    Kernel(
        "jacobians",
        CANONICAL,
        {
            "rates_by_theta": jacobians.rates_by_theta,
            "beta_by_star": jacobians.beta_by_star,
            "star_by_theta": jacobians.star_by_theta,
            "star_by_rates": jacobians.star_by_rates,
            "xi_by_mass1": jacobians.xi_by_mass[1],
            "xi_by_mass2": jacobians.xi_by_mass[2],
        },
        STABLE,
    ),
    Kernel("share", {"pi1": pi1, **RATES}, {"pi1_star": pi_star[1]}),
    Kernel(
        "general_means",
        GENERAL | FIRST,
        {f"mu{i}_star": partial(general.derive_mean_entry, i, 2) for i in CLASSES},
    ),
    Kernel(
        "general_covariances",
        GENERAL | FIRST | SECOND | {"cov_jk": general.entry[2, 3]},
        {name: partial(lambda q: to_matrix_symbol(q)[1, 2], q) for name, q in COVARIANCES.items()},
        STABLE,
        cases={"dimension": ["3"]},
    ),
]
