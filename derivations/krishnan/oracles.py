"""Oracles that compute every quantity from its definition, independently of the derivation."""

from collections.abc import Callable
from fractions import Fraction
from functools import cache
from itertools import product
from typing import Any

from mpmath import mp

from ungarble import Point

from . import appendix, efficiency, integrals, likelihoods, limits, model, partly_labelled
from . import asymptotic_error as error
from .fisher import Experiment, build_trapezoid_nodes, iterate_hermite_nodes
from .model import alpha, delta, p, paper, pi1
from .partly_labelled import gamma

paper.section(
    "The oracles",
    r"""The information matrices are computed a second time in the original parameters, as the mean
    square of the full likelihood's scores: by a trapezoid rule along the axis, and by Gauss-Hermite
    rules, which are exact here, across it. Finite differences carry them to the rule and give the
    error rate's Hessian. The likelihoods are read off a table of joint probabilities.""",
)

_NAMES = (pi1, delta, alpha, p, gamma)
# A setting from the paper, equal priors, a rare group at the largest α, and a small Δ.
_SETTINGS = [
    dict(zip(_NAMES, values, strict=True))
    for values in [
        ("0.9", "2", "0.05", "3", "0.3"),
        ("0.5", "1", "0.2", "1", "1"),
        ("0.02", "3", "0.5", "2", "0.85"),
        ("0.37", "0.6", "0.002", "12", "0"),
    ]
]
_SCORES = "quadrature of the full likelihood's scores"


def _compute_joint_densities(point: Point, x: Any) -> dict[tuple[int, int], Any]:
    """Return the density of (x, y, z) at ``x`` by (group, label), conditioning x₂ on x₁."""
    s11, s12, s22 = point[model.sigma11], point[model.sigma12], point[model.sigma22]
    table = {}
    for group, label in product((0, 1), repeat=2):
        first, second = (point[entry] for entry in model.mean_entries[group])
        density = mp.npdf(x[0], first, mp.sqrt(s11))
        density *= mp.npdf(x[1], second + s12 / s11 * (x[0] - first), mp.sqrt(s22 - s12**2 / s11))
        prior = point[pi1] if group else 1 - point[pi1]
        table[group, label] = (
            prior * density * (1 - point[alpha] if group == label else point[alpha])
        )
    return table


def _build_general_points() -> list[dict[Any, str]]:
    names = (*model.PARAMETERS, alpha, model.x1, model.x2, model.y, model.z)
    rows = [
        "0.3 -1 0.5 2 1.25 2 0.7 1.5 0.1 0.4 -0.8 0 0",
        "0.8 0.2 3 -0.6 1 0.5 -0.3 4 0.35 -1.3 2.1 0 1",
        "0.05 1 1 1.5 -2 9 2.5 0.9 0.01 3 -0.2 1 0",
        "0.5 -4 0 -2.5 0.3 1 0 1 0.5 -3 1 1 1",
    ]
    return [dict(zip(names, row.split(), strict=True)) for row in rows]


@paper.oracle(
    *(model.log_odds, model.intercept, model.slope, likelihoods.label_weight),
    method="differences of the log odds in a table of joint probabilities",
    points=_build_general_points(),
)
def rule_by_differences(at: Point) -> tuple[Any, ...]:
    def compute_log_odds(x: Any, labels: tuple[int, ...] = (0, 1)) -> Any:
        table = _compute_joint_densities(at, x)
        return mp.log(sum(table[1, z] for z in labels) / sum(table[0, z] for z in labels))

    x, origin = (at[model.x1], at[model.x2]), compute_log_odds((0, 0))
    slope = mp.matrix([compute_log_odds((1, 0)) - origin, compute_log_odds((0, 1)) - origin])
    return compute_log_odds(x), origin, slope, compute_log_odds(x, (0,)) - compute_log_odds(x)


@paper.oracle(
    *likelihoods.labelled_densities,
    *likelihoods.posteriors_with_label,
    *likelihoods.posteriors,
    likelihoods.mixture,
    likelihoods.complete_likelihood,
    error.supervised_likelihood,
    likelihoods.noisy_likelihood,
    likelihoods.unlabelled_likelihood,
    likelihoods.conditional_likelihood,
    likelihoods.logistic_likelihood,
    method="sums and ratios in a table of joint probabilities",
    points=_build_general_points(),
)
def likelihoods_by_table(at: Point) -> tuple[Any, ...]:
    table = _compute_joint_densities(at, (at[model.x1], at[model.x2]))
    y, z, priors = int(at[model.y]), int(at[model.z]), (1 - at[pi1], at[pi1])
    by_group = [table[group, 0] + table[group, 1] for group in (0, 1)]
    observed, marginal = table[0, z] + table[1, z], sum(by_group)
    probabilities = (
        table[y, z],
        by_group[y],
        observed,
        marginal,
        table[y, z] / observed,
        by_group[y] / marginal,
    )
    return (
        *(table[group, z] / priors[group] for group in (0, 1)),
        *(table[group, z] / observed for group in (0, 1)),
        *(part / marginal for part in by_group),
        observed,
        *map(mp.log, probabilities),
    )


@paper.oracle(
    *(likelihoods.overall_mean, likelihoods.overall_covariance),
    *integrals.label_probabilities,
    *integrals.group_probabilities,
    method="Gauss-Hermite quadrature over each group and label",
    points=_build_general_points(),
)
def moments_by_quadrature(at: Point) -> tuple[Any, ...]:
    s12 = at[model.sigma12]
    root = mp.cholesky(mp.matrix([[at[model.sigma11], s12], [s12, at[model.sigma22]]]))
    units = []
    for group, flipped, (weight, node) in product((0, 1), (0, 1), list(iterate_hermite_nodes(2))):
        weight *= (at[pi1] if group else 1 - at[pi1]) * (at[alpha] if flipped else 1 - at[alpha])
        x = mp.matrix([at[entry] for entry in model.mean_entries[group]]) + root * mp.matrix(node)
        units.append((weight, x, group, group ^ flipped))
    mean = sum(weight * x for weight, x, _, _ in units)
    covariance = sum(weight * (x - mean) * (x - mean).T for weight, x, _, _ in units)
    label_masses = [sum(weight for weight, _, _, z in units if z == label) for label in (0, 1)]
    group_1_masses = [
        sum(weight * y for weight, _, y, z in units if z == label) for label in (0, 1)
    ]
    return (
        mean,
        covariance,
        *label_masses,
        group_1_masses[0] / label_masses[0],
        group_1_masses[1] / label_masses[1],
    )


@cache
def _build_experiment(digits: int, *setting: Fraction) -> Experiment:
    return Experiment(*(mp.mpf(value.numerator) / value.denominator for value in setting))


def _get_experiment(point: Point) -> Experiment:
    """Return the experiment for ``point``, cached because its quadratures dominate the run time."""
    return _build_experiment(mp.dps, *map(point.exact, (pi1, delta, alpha)))


_RULES = [("0.3", "1", "0.4"), ("-1", "2", "-0.5"), ("2", "0.7", "0"), ("0", "3", "1")]


@paper.oracle(
    error.error_rate,
    error.bayes_error,
    method="quadrature of the densities over the wrong side of the rule",
    points=[
        setting | dict(zip(error.rule, rule, strict=True))
        for setting, rule in zip(_SETTINGS, _RULES, strict=True)
    ],
)
def error_rates_by_quadrature(at: Point) -> tuple[Any, ...]:
    experiment, (b0, b1, b2) = _get_experiment(at), (at[entry] for entry in error.rule)
    (prior0, prior1), (centre0, centre1) = experiment.priors, experiment.centres

    def compute_error_rate(boundary: Any) -> Any:
        return prior0 * mp.ncdf(centre0 - boundary) + prior1 * mp.ncdf(boundary - centre1)

    step = mp.one / 3
    tilted = mp.fsum(
        step * mp.npdf(x) * compute_error_rate(-(b0 + b2 * x) / b1)
        for x in build_trapezoid_nodes(step, 13)
    )
    crossing = mp.findroot(
        lambda x: mp.log(prior0 * mp.npdf(x, centre0) / (prior1 * mp.npdf(x, centre1))), 0
    )
    return tilted, compute_error_rate(crossing)


_COVARIANCE = (error.m00, error.m01, error.m11, error.m22)


@paper.oracle(
    *(error.kappa, error.loss_weights, error.limiting_loss, error.asymptotic_error_rate),
    method="finite differences of the error rate",
    points=[
        setting
        | dict(zip((*error.estimation_error, *_COVARIANCE), (*rule, 3, rule[0], 2, 5), strict=True))
        for setting, rule in zip(_SETTINGS, _RULES, strict=True)
    ],
)
def losses_by_differences(at: Point) -> tuple[Any, ...]:
    experiment, estimation_error = (
        _get_experiment(at),
        mp.matrix([at[entry] for entry in error.estimation_error]),
    )
    m00, m01, m11, m22 = (at[entry] for entry in _COVARIANCE)
    limit = (
        mp.diff(
            lambda t: experiment.compute_error_rate(
                *(mp.matrix(experiment.bayes_rule) + t * estimation_error)
            ),
            0,
            2,
        )
        / 2
    )
    mean = sum(experiment.compute_losses(mp.matrix([[m00, m01, 0], [m01, m11, 0], [0, 0, m22]])))
    return (
        experiment.loss_matrix[0, 0],
        experiment.loss_matrix / experiment.loss_matrix[0, 0],
        limit,
        mean,
    )


def _multiply_priors(experiment: Experiment) -> Any:
    return mp.fprod(experiment.priors)


def _get_distinct_entries(matrix: Any) -> tuple[Any, ...]:
    return matrix[0, 0], matrix[0, 1], matrix[1, 1], matrix[2, 2]


@cache
def _compute_rule_covariance(experiment: Experiment, scheme: str) -> Any:
    """Return the covariance of the estimated rule under ``scheme``.

    ``scheme`` is "complete", "supervised", "unlabelled", or a case of the choice "rate".
    """
    if scheme in paper.model.choices["rate"]:
        return experiment.compute_rule_covariance(
            experiment.noisy_information
            if scheme == "estimated"
            else experiment.noisy_information[:-1, :-1]
        )
    return experiment.compute_rule_covariance(getattr(experiment, f"{scheme}_information"))


@paper.oracle(
    *(error.V, error.H00, error.H01, error.H11, error.H22),
    *(error.supervised_information, appendix.classified_information),
    method=_SCORES,
    points=_SETTINGS,
)
def supervised_by_scores(at: Point) -> tuple[Any, ...]:
    experiment = _get_experiment(at)
    covariance, prior_product = (
        _compute_rule_covariance(experiment, "supervised"),
        _multiply_priors(experiment),
    )
    information = covariance**-1
    with_labels = _compute_rule_covariance(experiment, "complete") ** -1
    return (
        prior_product * covariance,
        *_get_distinct_entries(information / prior_product),
        information,
        with_labels,
    )


@cache
def _compute_logistic_information(experiment: Experiment) -> Any:
    return experiment.reparametrise_information(
        experiment.supervised_information - experiment.unlabelled_information
    )[experiment.rule, experiment.rule]


@paper.oracle(
    *appendix.named_blocks.values(),
    *(*integrals.A, *integrals.F, *integrals.B),
    *(partly_labelled.logistic_information, partly_labelled.unlabelled_information),
    method=_SCORES,
    points=_SETTINGS,
)
def blocks_by_scores(at: Point) -> tuple[Any, ...]:
    experiment = _get_experiment(at)
    matrices = {
        "A": experiment.reparametrise_information(experiment.complete_information),
        "B": experiment.reparametrise_information(experiment.noisy_information),
    }
    matrices["C"] = matrices["A"] - matrices["B"]
    spans = {key: slice(rows.start, rows.stop) for key, rows in appendix.BLOCKS.items()}
    blocks = [matrices[letter][spans[i], spans[j]] for letter, i, j in appendix.named_blocks]
    first = experiment.rule.start
    C = matrices["C"][first:, first:] / (_multiply_priors(experiment) * at[alpha] * (1 - at[alpha]))
    return (
        *(block[0] if block.rows == 1 else block for block in blocks),
        *_get_distinct_entries(
            _compute_logistic_information(experiment) / _multiply_priors(experiment)
        )[:3],
        *(*_get_distinct_entries(C)[:3], C[0, 3], C[1, 3]),
        _compute_logistic_information(experiment),
        _compute_rule_covariance(experiment, "unlabelled") ** -1,
    )


def _compute_information_loss(experiment: Experiment, rate: str) -> Any:
    retained = _compute_rule_covariance(experiment, rate) ** -1
    return (_compute_rule_covariance(experiment, "supervised") ** -1 - retained) / _multiply_priors(
        experiment
    )


def _compute_total_loss(losses: tuple[Any, Any], dimension: Any) -> Any:
    return losses[0] + (dimension - 1) * losses[1]


@paper.oracle(
    *(appendix.D00, appendix.D01, appendix.D11, appendix.D22, appendix.noisy_information),
    *(efficiency.supervised_loss, efficiency.noisy_loss),
    *(efficiency.supervised_error, efficiency.noisy_error),
    *(efficiency.eff_p, efficiency.eff_1, efficiency.eff_inf, efficiency.q),
    method=_SCORES,
    points=_SETTINGS,
)
def efficiency_by_scores(at: Point) -> tuple[Any, ...]:
    experiment, rate = _get_experiment(at), at.case["rate"]
    clean, noisy = (
        experiment.compute_losses(_compute_rule_covariance(experiment, scheme))
        for scheme in ("supervised", rate)
    )
    unit = experiment.loss_matrix[0, 0] / _multiply_priors(experiment)
    errors = _compute_total_loss(clean, at[p]), _compute_total_loss(noisy, at[p])
    return (
        *(
            *_get_distinct_entries(_compute_information_loss(experiment, rate)),
            _compute_rule_covariance(experiment, rate) ** -1,
        ),
        *(clean[0] / unit, noisy[0] / unit, *errors),
        *(errors[0] / errors[1], clean[0] / noisy[0], clean[1] / noisy[1], noisy[0] / noisy[1]),
    )


@cache
def build_partly_labelled_loss_function(experiment: Experiment) -> Callable[[Any], tuple[Any, Any]]:
    """Return the losses as a function of γ, by simultaneous diagonalisation of the informations."""
    whiten = mp.cholesky(experiment.supervised_information) ** -1
    eigenvalues, eigenvectors = mp.eigsy(whiten * experiment.unlabelled_information * whiten.T)
    loadings = experiment.jacobian[experiment.rule, :] * whiten.T * eigenvectors
    parts = [
        experiment.compute_losses(loadings[:, k] * loadings[:, k].T)
        for k in range(len(eigenvalues))
    ]

    def compute_losses(fraction: Any) -> tuple[Any, Any]:
        scales = [1 / (1 - fraction + fraction * value) for value in eigenvalues]
        axial, transverse = (mp.fdot(scales, part) for part in zip(*parts, strict=True))
        return axial, transverse

    return compute_losses


def solve_equivalent_fraction(experiment: Experiment, rate: str, loss: Callable[[Any], Any]) -> Any:
    """Return the γ at which ``loss`` equals its value with error-prone labels, by bisection."""
    target, mixed = (
        loss(experiment.compute_losses(_compute_rule_covariance(experiment, rate))),
        build_partly_labelled_loss_function(experiment),
    )
    fraction = mp.zero
    for bit in range(1, mp.prec):
        if loss(mixed(fraction + mp.ldexp(1, -bit))) <= target:
            fraction += mp.ldexp(1, -bit)
    return fraction


@paper.oracle(
    *(partly_labelled.eff_logistic, partly_labelled.eff_partly_labelled),
    *(partly_labelled.gamma_1, partly_labelled.gamma_inf),
    method=f"{_SCORES}, and bisection",
    points=_SETTINGS,
)
def schemes_by_scores(at: Point) -> tuple[Any, ...]:
    experiment, rate = _get_experiment(at), at.case["rate"]
    clean = _compute_total_loss(
        experiment.compute_losses(_compute_rule_covariance(experiment, "supervised")), at[p]
    )
    return (
        clean
        / _compute_total_loss(
            experiment.compute_losses(_compute_logistic_information(experiment) ** -1), at[p]
        ),
        clean
        / _compute_total_loss(build_partly_labelled_loss_function(experiment)(at[gamma]), at[p]),
        solve_equivalent_fraction(experiment, rate, lambda losses: losses[0]),
        solve_equivalent_fraction(experiment, rate, lambda losses: losses[1]),
    )


@paper.oracle(
    limits.rate_information_at_zero,
    limits.D_at_zero,
    method=f"{_SCORES} at α = 0",
    points=[{pi1: "0.9", delta: "1"}, {pi1: "0.5", delta: "0.5"}, {pi1: "0.2", delta: "1.5"}],
)
def zero_rate_by_scores(at: Point) -> tuple[Any, ...]:
    experiment = _build_experiment(mp.dps, at.exact(pi1), at.exact(delta), Fraction(0))
    last = experiment.noisy_information.rows - 1
    return experiment.noisy_information[last, last], _compute_information_loss(
        experiment, at.case["rate"]
    )[:2, :2]
