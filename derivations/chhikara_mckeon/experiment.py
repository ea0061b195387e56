"""Section 5: the authors' sampling experiment, seeded and vectorised."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from mpmath import mp
from scipy.special import ndtr

from ungarble import Estimate, Point

from .model import CLASSES, MODELS, n, p, paper
from .population import POINTS, Population, compute_misallocation_probability, solve_model_constant
from .variances import bias, var_omega, var_tau

paper.section(
    "5. The sampling experiment",
    r"Training samples are drawn from the true classes and labelled by the model, and the rule "
    r"(1.2) is fitted to each. Its error rates are then known exactly. Large samples confirm the "
    r"variances and the bias. Small ones repeat the experiment behind Tables 3 and 4, whose "
    r"figures scatter as if each came from about 100 samples.",
)

AUTHORS_REPLICATES = 100
_UNITS_PER_BATCH = 200_000


@dataclass(frozen=True)
class FittedRules:
    """The coefficients of the rule (1.2) for each of many training samples."""

    log_odds: Any
    fisher_intercept: Any
    slopes: Any

    def compute_intercept(self, rule: str) -> Any:
        return self.fisher_intercept + self.log_odds * (rule == "bayes")

    def compute_boundary_position(self, rule: str) -> Any:
        """Return the axis intercept of each fitted boundary under ``rule``."""
        return -self.compute_intercept(rule) / self.slopes[:, 0]

    def compute_tilt(self) -> Any:
        return self.slopes[:, 1] / self.slopes[:, 0]

    def compute_error_rates(self, rule: str, delta: float) -> tuple[Any, Any]:
        length, half = np.linalg.norm(self.slopes, axis=1), self.slopes[:, 0] * delta / 2
        intercept = self.compute_intercept(rule)
        return ndtr((intercept - half) / length), ndtr(-(intercept + half) / length)


def build_population(
    model: str, pi1: Any, delta: Any, alpha1: Any, alpha2: Any, u: Any = 0.5
) -> Any:
    pi1, delta, alpha1, alpha2, u = (mp.mpf(float(x)) for x in (pi1, delta, alpha1, alpha2, u))
    return Population(model, pi1, delta, (alpha1, alpha2), u)


def draw_samples(
    population: Population, n: int, p: int, design: str, replicates: int, rng: Any
) -> Any:
    """Draw ``replicates`` samples of ``n`` units; return each label's sum of (1, x)(1, x)ᵀ."""
    prior, half = float(population.first_prior), float(population.separation) / 2
    constants = {
        i: float(solve_model_constant(*population.get_model_parameters(i))) for i in CLASSES
    }
    batches = []
    for start in range(0, replicates, batch := max(1, _UNITS_PER_BATCH // n)):
        size = min(batch, replicates - start)
        counts = rng.binomial(n, prior, (size, 1)) if design == "iid" else round(n * prior)
        is_first = np.arange(n) < counts
        units = np.ones((size, p + 1, n))
        units[:, 1:] = rng.standard_normal((size, p, n))
        constant = np.where(is_first, constants[1], constants[2])
        probability = compute_misallocation_probability(
            population.name, constant, float(population.height), units[:, 1]
        )
        has_label_1 = is_first ^ (rng.random((size, n)) < probability)
        units[:, 1] = (units[:, 1] - half) * np.where(is_first, 1, -1)
        first = (units * has_label_1[:, None]) @ units.mT
        batches.append(np.stack([first, units @ units.mT - first], axis=1))
    return np.concatenate(batches)


def fit_rules(sums: Any) -> FittedRules:
    """Fit the rule (1.2) to each sample in ``sums`` that contains both labels."""
    sums = sums[(sums[:, :, 0, 0] > 0).all(axis=1)]
    counts, totals = sums[:, :, 0, 0], sums[:, :, 0, 1:]
    means = totals / counts[:, :, None]
    squares = sums[:, :, 1:, 1:].sum(axis=1) - totals.mT @ means
    pooled = squares / (counts.sum(axis=1) - 2)[:, None, None]
    slopes = np.linalg.solve(pooled, (means[:, 1] - means[:, 0])[..., None])[..., 0]
    intercept = -(slopes * means.mean(axis=1)).sum(axis=1)
    return FittedRules(np.log(counts[:, 1] / counts[:, 0]), intercept, slopes)


def estimate_mean(values: Any) -> Estimate:
    return Estimate(float(values.mean()), float(values.std(ddof=1) / np.sqrt(len(values))))


def estimate_scaled_variance(values: Any, n: int) -> Estimate:
    return estimate_mean(n * (values - values.mean()) ** 2)


@cache
def _fit_small_samples(population: Population, n: int) -> FittedRules:
    return fit_rules(
        draw_samples(
            population, n, 2, "fixed", 80 * AUTHORS_REPLICATES, np.random.default_rng(1982)
        )
    )


def simulate_statistic(
    statistic: str, *, pi1: Any, delta: Any, alpha1: Any, alpha2: Any, n: Any, model: str, rule: str
) -> Estimate:
    """Estimate ``statistic`` and its standard error for a run of ``AUTHORS_REPLICATES`` samples.

    ``statistic`` is "mean1", "mean2", "sd1" or "sd2".
    """
    fits = _fit_small_samples(build_population(model, pi1, delta, alpha1, alpha2), int(n))
    rates = fits.compute_error_rates(rule, float(delta))[int(statistic[-1]) - 1]
    runs = rates[: len(rates) - len(rates) % AUTHORS_REPLICATES].reshape(-1, AUTHORS_REPLICATES)
    results = {"mean": runs.mean(axis=1), "sd": runs.std(axis=1, ddof=1)}[statistic[:-1]]
    standard_error = results.std(ddof=1) * np.sqrt(1 + 1 / len(runs))
    return Estimate(float(results.mean()), float(standard_error))


@paper.oracle(
    var_tau,
    var_omega,
    bias,
    method="the sampling experiment",
    points=[POINTS[0] | {n: "1000", p: "2"}],
    cases={"model": MODELS},
)
def large_samples(at: Point) -> Any:
    size, rule = int(at[n]), at.case["rule"]
    sums = draw_samples(
        Population.from_point(at), size, int(at[p]), at.case["design"], 1200, at.rng
    )
    single, joined = fit_rules(sums), fit_rules(sums[::2] + sums[1::2])
    # Pooling two samples halves the bias and preserves their mean first-order error.
    excess = single.compute_boundary_position(rule).reshape(-1, 2).mean(
        axis=1
    ) - joined.compute_boundary_position(rule)
    variances = (
        estimate_scaled_variance(single.compute_boundary_position(rule), size),
        estimate_scaled_variance(single.compute_tilt(), size),
    )
    return *variances, estimate_mean(2 * size * excess)
