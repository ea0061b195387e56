"""Sections 4 to 6: claims for the numbers in the text, and checks of the conclusions."""

from functools import cache
from itertools import product
from types import SimpleNamespace
from typing import Any

import numpy as np
from sympy import S

from . import error_rates as rates
from .allocation import separation_rate
from .boundary import log_odds, tau
from .causes import (
    INVERTED_LOG_ODDS,
    INVERTED_PRIOR_RATIO,
    build_original_erratum,
    build_scan_erratum,
)
from .discriminant import size
from .experiment import simulate_statistic
from .mixture import alpha_star, pi_star, xi
from .model import EACH, LETTERS, MODELS, alpha1, alpha2, delta, n, p, paper, pi1, u
from .variances import var_omega, var_tau

paper.section(
    "4. Numerical results",
    r"The paper's figures are for fixed true class sizes and $u = 1/2$. Its conclusions are tried "
    r"here on the same settings, with the exact variances and with the bias in the means.",
)

RATES = np.linspace(0, 0.4, 5)
SETTINGS = list(product((2, 4), (0.5, 0.7)))
SMALL_SAMPLE: dict[str, Any] = {"pi1": 0.69, "delta": 2, "alpha1": 0.087, "alpha2": 0.226}
NO_MISALLOCATION = SMALL_SAMPLE | {"alpha1": 0, "alpha2": 0}
STATISTICS = ("mean1", "mean2", "sd1", "sd2")

_SMALL_SAMPLE_POINT = {pi1: "0.69", alpha1: "0.087", alpha2: "0.226"}
_SETTING = "it states a setting"
INDEX_AS_ONE = build_scan_erratum("The index $i$ was read as 1, as it often is in this scan.") | {
    "correction": {"R_1": "R_i"}
}
_RESULTS = {
    "xi": xi,
    "log_odds": log_odds,
    "tau": tau,
    "var_tau": var_tau,
    "var_omega": var_omega,
} | {name: getattr(rates, name) for name in (*STATISTICS, "mean", "sd")}

paper.notation("§4 π₁", text=r"\pi_1 = .5, .7", reason=_SETTING)
paper.notation("§4 Δ", text=r"\Delta = 2, 4", reason=_SETTING)
paper.notation("§4 α", text=r"\alpha_1 = 0, .1, .2, .3, .4", reason=_SETTING)
paper.notation("§4 u", text="u =.5", reason=_SETTING)
paper.figure("§4 π₁/π₂", pi1 / (1 - pi1), at={pi1: "0.5"}, text="1", within="$ =1")


def _take_large_sample_limit(mean: Any) -> Any:
    return mean().subs(n, S.Infinity)


paper.formula(
    "§4 E[Rᵢ] in the limit",
    lambda i: _take_large_sample_limit(rates.mean_of[i]),
    text="R_1^0",
    within="E[R_i]=R_1^0",
    each=EACH,
    **INDEX_AS_ONE,
)
paper.formula(
    "§3 E[Rᵢ] in the limit",
    lambda i: _take_large_sample_limit(rates.mean_of[i]),
    text="R_1^0",
    within="approaches R_1^0",
    each=EACH,
    **INDEX_AS_ONE,
)
paper.formula(
    "§4 E[R] in the limit",
    lambda: _take_large_sample_limit(rates.mean),
    text="R^0",
    within="E[R]=R^0",
)
paper.notation("§5 sizes", text="p=2, Δ =2, 4, and n=20, 50, 100", reason=_SETTING)
paper.notation("§5 rates", text="π_1 =.69, α_1 =.087, α_2 =.226", reason=_SETTING)
paper.figure("§5 π₁*", pi_star[1], at=_SMALL_SAMPLE_POINT, text=".7", within="π_1^* =.7")
paper.figure("§5 α₁*", alpha_star[1], at=_SMALL_SAMPLE_POINT, text=".1", within="α_1^* =.1")
paper.figure("§5 α₂*", alpha_star[2], at=_SMALL_SAMPLE_POINT, text=".2", within="α_2^* =.2")
paper.formula("§6 ζ*", log_odds, text=r"\zeta^*=\log \pi_1^*/\pi_2^*", **INVERTED_LOG_ODDS)
paper.formula(
    "§6 ζ*, estimated",
    lambda: log_odds().subs({pi_star[i].symbol: size[i] for i in size}),
    text=r"\log n_1/n_2",
    transcription=r"\log(n_1/n_2)",
    correction={"n_1/n_2": "n_2/n_1"},
    **build_original_erratum(INVERTED_PRIOR_RATIO),
)
paper.notation(
    "§6 rates", text=r"\pi_1=.69$, $\alpha_1=.087$, $\alpha_2=.226$ and n=100", reason=_SETTING
)
paper.figure("§6 π₁*", pi_star[1], at=_SMALL_SAMPLE_POINT, text=".7", within=r"\pi_1^{\pm}=.7")


@cache
def _compile_results(model: str, rule: str) -> Any:
    arguments = [pi1, delta, alpha1, alpha2, u, n, p]
    return paper.compile(arguments, list(_RESULTS.values()), model=model, design="fixed", rule=rule)


def compute_exact_results(
    model: str,
    pi1: Any,
    delta: Any,
    alpha1: Any,
    alpha2: Any = 0,
    u: Any = 0.5,
    rule: str = "bayes",
) -> Any:
    """Return the derived results for n = 100 and p = 2, as a namespace keyed like ``_RESULTS``."""
    values = _compile_results(model, rule)(pi1, delta, alpha1, alpha2, u, 100, 2)
    return SimpleNamespace(**dict(zip(_RESULTS, values, strict=True)))


def _is_increasing(values: Any) -> bool:
    return bool((np.diff(values) > 0).all())


def _format_series(values: Any) -> str:
    return ", ".join(f"{value:.3f}" for value in values)


@paper.conclusion(
    r"$\sigma_\tau^2$ grows with $\alpha_1$, except for model (c) at $\Delta = 2$, $\pi_1 = .7$."
)
def check_shift_variance_increases() -> tuple[bool, str]:
    exceptions = [
        (model, distance, prior)
        for model, (distance, prior) in product(MODELS, SETTINGS)
        if not _is_increasing(compute_exact_results(model, prior, distance, RATES).var_tau)
    ]
    listed = "; ".join(rf"{LETTERS[m]} at $\Delta = {d}$, $\pi_1 = {s}$" for m, d, s in exceptions)
    return exceptions == [("exponential", 2, 0.7)], (
        f"It grows at every step in {12 - len(exceptions)} of the 12 columns of Table 1. "
        f"The exceptions: {listed or 'none'}."
    )


@paper.conclusion(r"$\sigma_\omega^2$ does not depend on $\alpha_1$ under random misallocation.")
def check_tilt_variance_is_constant() -> tuple[bool, str]:
    values = compute_exact_results("random", 0.5, 2, RATES).var_omega
    return bool(
        np.ptp(values) < 1e-3
    ), rf"At $\pi_1 = .5$, $\Delta = 2$ it goes {_format_series(values)}."


@paper.conclusion(
    r"In models (b) and (c), $\sigma_\omega^2$ falls as $\alpha_1$ grows when $\Delta = 2$, "
    r"and first falls and then rises when $\Delta = 4$."
)
def check_tilt_variance_decreases() -> tuple[bool, str]:
    columns = {
        (m, d, s): compute_exact_results(m, s, d, RATES).var_omega
        for m, (d, s) in product(MODELS[1:], SETTINGS)
    }
    match_count = sum(
        _is_increasing(-values)
        if distance == 2
        else bool(values[1] < values[0] and values[-1] > values.min())
        for (_, distance, _), values in columns.items()
    )
    return match_count == len(columns), (
        f"{match_count} of the {len(columns)} columns behave so. For model (c) at "
        rf"$\pi_1 = .5$, $\Delta = 4$ it goes {_format_series(columns['exponential', 4, 0.5])}."
    )


@paper.conclusion("Random misallocation makes the boundary vary more than the other two models do.")
def check_random_model_has_largest_variance() -> tuple[bool, str]:
    ratios = [
        getattr(compute_exact_results("random", s, d, RATES[1:]), name)
        / getattr(compute_exact_results(model, s, d, RATES[1:]), name)
        for name, model, (d, s) in product(("var_tau", "var_omega"), MODELS[1:], SETTINGS)
    ]
    low, high = np.min(ratios), np.max(ratios)
    return bool(
        low > 1
    ), f"Over Table 1 its two variances are {low:.2f} to {high:.1f} times theirs."


@paper.conclusion(
    r"$\sigma_\tau^2$ grows faster with $\alpha_1$ at $\Delta = 4$ than at $\Delta = 2$."
)
def check_separation_amplifies_variance_increase() -> tuple[bool, str]:
    def compute_increase(model: str, prior: float, distance: float) -> float:
        values = compute_exact_results(model, prior, distance, RATES).var_tau
        return float(values[-1] - values[0])

    ratios = [
        compute_increase(m, s, 4) / abs(compute_increase(m, s, 2))
        for m, s in product(MODELS, (0.5, 0.7))
    ]
    return min(ratios) > 1, (
        rf"From $\alpha_1 = 0$ to .4 it changes {min(ratios):.2f} to {max(ratios):.1f} times "
        rf"as much."
    )


@paper.conclusion(
    r"Under complete separation the groups are tighter than the true classes, and "
    r"$\sigma_\tau^2$ may be smaller than with no misallocation."
)
def check_complete_separation_reduces_variance() -> tuple[bool, str]:
    rate = float(paper.value(separation_rate, {delta: 2}))
    result, baseline = (
        compute_exact_results("truncated", 0.5, 2, rate, rate, u=1),
        compute_exact_results("random", 0.5, 2, 0),
    )
    return bool(result.xi < 0 and result.var_tau < baseline.var_tau), (
        rf"At $\pi_1 = .5$, $\Delta = 2$ the pooled variance is {1 + result.xi:.3f}, and "
        rf"$\sigma_\tau^2$ is {result.var_tau:.3f} against {baseline.var_tau:.3f}."
    )


@paper.conclusion(
    r"Misallocating class 1 alone makes $\pi_1^*/\pi_2^* < \pi_1/\pi_2$, and moves the "
    r"boundary toward class 1."
)
def check_boundary_shift() -> tuple[bool, str]:
    results = [compute_exact_results(model, 0.5, 2, RATES) for model in MODELS]
    holds = all(_is_increasing(f.log_odds) and _is_increasing(-f.tau) for f in results)
    return (
        holds,
        rf"In Table 2, $\tau$ goes from 0 to {_format_series(f.tau[-1] for f in results)} in the "
        rf"three models.",
    )


@paper.conclusion(
    "Misallocating class 1 raises its mean error rate and the average one, and their "
    "spreads, and lowers the mean error rate of class 2."
)
def check_error_rates_increase() -> tuple[bool, str]:
    results = [compute_exact_results(model, 0.5, 2, RATES) for model in MODELS]
    holds = all(all(map(_is_increasing, (f.mean1, f.sd1, f.mean, f.sd, -f.mean2))) for f in results)
    final_means = _format_series(f.mean[-1] for f in results)
    return (
        holds,
        rf"In Table 2, $E[R]$ goes from {results[0].mean[0]:.3f} to {final_means} "
        "in the three models.",
    )


@paper.conclusion("Misallocating class 1 lowers the spread of the error rate of class 2.")
def check_class_2_deviation_decreases() -> tuple[bool, str]:
    deviations = {model: compute_exact_results(model, 0.5, 2, RATES).sd2 for model in MODELS}
    decreasing = [LETTERS[model] for model, values in deviations.items() if _is_increasing(-values)]
    return len(decreasing) == len(MODELS), (
        f"It falls at every step in {' and '.join(decreasing) or 'no model'}. "
        f"In (a) it goes {_format_series(deviations['random'])}."
    )


@paper.conclusion("At $n = 100$, (3.12) and (3.13) agree with sampling to two decimals.")
def check_asymptotics_match_simulation() -> tuple[bool, str]:
    printed = rates.derive_printed_moments(var_tau, var_omega)
    residuals: dict[str, list[float]] = {"printed": [], "corrected": []}
    for model in MODELS:
        point = _SMALL_SAMPLE_POINT | {
            delta: 2,
            u: "0.5",
            n: 100,
            p: 2,
            "model": model,
            "design": "fixed",
            "rule": "bayes",
        }
        for name in STATISTICS:
            sampled = simulate_statistic(
                name, **SMALL_SAMPLE, n=100, model=model, rule="bayes"
            ).value
            residuals["printed"].append(abs(float(paper.value(printed[name], point)) - sampled))
            residuals["corrected"].append(
                abs(getattr(compute_exact_results(model, **SMALL_SAMPLE), name) - sampled)
            )
    before, after = map(max, residuals.values())
    return before < 0.005, (
        f"Even with the exact variances they miss our simulation by up to {before:.3f}. "
        f"With the bias the largest gap is {after:.3f}."
    )


def _compute_max_change(model: str, distance: float, rule: str) -> float:
    """Return the largest change that misallocation causes in a statistic of Table 4."""
    result, baseline = (
        compute_exact_results(model, **setting | {"delta": distance}, rule=rule)
        for setting in (SMALL_SAMPLE, NO_MISALLOCATION)
    )
    return float(max(abs(getattr(result, name) - getattr(baseline, name)) for name in STATISTICS))


@paper.conclusion(
    "In the setting of Table 3, models (b) and (c) do little harm, and random misallocation "
    "does much."
)
def check_nonrandom_models_have_small_effect() -> tuple[bool, str]:
    random, *others = changes = [_compute_max_change(model, 2, "bayes") for model in MODELS]
    return max(others) < random / 4, (
        f"The means and standard deviations move by at most {_format_series(changes)} "
        "in (a), (b) and (c)."
    )


def _compute_max_changes_by_rule(model: str) -> tuple[list[float], list[float]]:
    fisher, bayes = (
        [_compute_max_change(model, d, rule) for d in (2, 4)] for rule in ("fisher", "bayes")
    )
    return fisher, bayes


@paper.conclusion("Random misallocation disturbs the Fisher rule less than the Bayes rule.")
def check_fisher_robustness_in_random_model() -> tuple[bool, str]:
    fisher, bayes = _compute_max_changes_by_rule("random")
    return bool(np.less(fisher, bayes).all()), (
        rf"The largest changes in Table 4, at $\Delta = 2$ and 4, are {_format_series(fisher)} "
        f"against {_format_series(bayes)}."
    )


@paper.conclusion("Models (b) and (c) also disturb the Fisher rule less than the Bayes rule.")
def check_fisher_robustness_in_nonrandom_models() -> tuple[bool, str]:
    fisher, bayes = np.hstack([_compute_max_changes_by_rule(model) for model in MODELS[1:]])
    return bool((fisher < bayes).all()), (
        f"That is so in {(fisher < bayes).sum()} of their 4 settings in Table 4. The changes are "
        f"small for both rules: at most {fisher.max():.3f} and {bayes.max():.3f}."
    )
