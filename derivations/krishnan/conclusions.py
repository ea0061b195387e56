"""Checks of the paper's conclusions, and the plots that illustrate them."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from .discussion import (
    COSTS,
    EFFICIENCIES,
    GAMMAS,
    PRIORS,
    RATES,
    SEPARATIONS,
    compute_efficiency_per_cost,
    tabulate_values,
)
from .efficiency import eff_1, eff_inf, eff_inf_tabulated
from .model import alpha, delta, paper, pi1

# The axis indices of the array that ``tabulate_values`` returns.
_BY_PRIOR, _BY_SEPARATION, _BY_RATE = 1, 2, 3
_NAMES = ("Eff₁", "Eff∞")


def _check_monotonicity(axis: int, sign: int, rates: Sequence[float] = RATES) -> tuple[bool, str]:
    """Return whether ``sign`` times each efficiency increases along ``axis``, and the evidence.

    On failure the evidence includes the largest step in the opposite direction.
    """
    values = tabulate_values(*EFFICIENCIES)[..., np.isin(RATES, rates)]
    steps = sign * np.diff(values, axis=axis)
    first, limit = (steps > 0).sum(axis=(1, 2, 3))
    evidence = f"Of {steps[0].size} steps in Table 1, Eff₁ does in {first} and Eff∞ in {limit}."
    if np.all(steps > 0):
        return True, evidence

    def format_cell(kind: int, prior: int, separation: int, rate: int) -> str:
        setting = f"π₁ = {PRIORS[prior]}, Δ = {SEPARATIONS[separation]}, α = {rates[rate]}"
        return f"{values[kind, prior, separation, rate]:.3f} at {setting}"

    before = [int(index) for index in np.unravel_index(np.argmin(steps), steps.shape)]
    after = [index + (k == axis) for k, index in enumerate(before)]
    return (
        False,
        f"{evidence} {_NAMES[before[0]]} is {format_cell(*before)} and {format_cell(*after)}.",
    )


@paper.conclusion("A sample with a moderate share of wrong labels is still worth using")
def check_minimum_efficiency() -> tuple[bool, str]:
    minima = tabulate_values(*EFFICIENCIES).min(axis=(0, _BY_PRIOR, _BY_SEPARATION))
    return bool(minima[1] > 0.5), (
        f"Over Table 1's settings a label is worth at least {minima[0]:.2f} of a correct one at "
        f"α = {RATES[0]}, {minima[1]:.2f} at α = {RATES[1]} and {minima[2]:.2f} at α = {RATES[2]}."
    )


@paper.conclusion("Efficiency falls as α grows")
def check_efficiency_decreases_with_rate() -> tuple[bool, str]:
    return _check_monotonicity(_BY_RATE, -1)


@paper.conclusion("The equivalent γ grows with α, and labels at α = ½ are worth no more than none")
def check_gamma_increases_to_one() -> tuple[bool, str]:
    gammas = tabulate_values(*GAMMAS)
    steps, residual = np.diff(gammas, axis=_BY_RATE), np.abs(gammas[..., -1] - 1).max()
    return bool(np.all(steps > 0) and residual < 1e-9), (
        f"It grows in {np.sum(steps > 0)} of {steps.size} steps, and at α = ½ it is at least "
        f"{1 - residual:.6f}."
    )


@paper.conclusion("Efficiency grows as the groups move apart, where α is 0.2 or more")
def check_efficiency_increases_with_separation() -> tuple[bool, str]:
    return _check_monotonicity(_BY_SEPARATION, 1, RATES[2:])


@paper.conclusion("Efficiency grows as the groups move apart at smaller α too")
def check_efficiency_increases_with_separation_at_small_rates() -> tuple[bool, str]:
    return _check_monotonicity(_BY_SEPARATION, 1, RATES[:2])


@paper.conclusion("Efficiency falls as π₁ moves away from ½")
def check_efficiency_decreases_with_imbalance() -> tuple[bool, str]:
    return _check_monotonicity(_BY_PRIOR, -1)


@paper.conclusion("The equivalent γ changes little with Δ and π₁, mostly upwards with Δ")
def check_gamma_is_nearly_constant() -> tuple[bool, str]:
    gammas = tabulate_values(*GAMMAS)
    by_separation, by_prior, by_rate = (
        np.ptp(gammas, axis=axis).max() for axis in (_BY_SEPARATION, _BY_PRIOR, _BY_RATE)
    )
    rising = np.diff(gammas[..., :-1], axis=_BY_SEPARATION) > 0
    return bool(max(by_separation, by_prior) < by_rate / 5 and rising.mean() > 0.5), (
        f"Over Table 1's grid Δ moves it by at most {by_separation:.2f}, π₁ by {by_prior:.2f} and "
        f"α by {by_rate:.2f}. Below α = ½ it grows with Δ in {rising.sum()} of {rising.size} steps."
    )


@paper.conclusion("At the example's costs, error-prone labels are the best buy")
def check_noisy_labels_are_most_cost_efficient() -> tuple[bool, str]:
    efficiencies = {scheme: float(compute_efficiency_per_cost(scheme)) for scheme in COSTS}
    listed = ", ".join(f"{value:.3f} for {scheme}" for scheme, value in efficiencies.items())
    best = max(efficiencies, key=efficiencies.__getitem__)
    return best == "error-prone", f"The efficiency per unit cost is {listed} units."


@cache
def _compile_efficiencies() -> Any:
    quantities = [eff_1, eff_inf, eff_inf_tabulated]
    return paper.compile([pi1, delta, alpha], quantities, rate="estimated")


@paper.plot(
    "Efficiency against the flip rate and against the separation, at π₁ = 0.9. "
    "Solid lines are Eff₁ and dashed lines Eff∞."
)
def plot_efficiency_curves(figure: Any) -> None:
    left, right = figure.subplots(1, 2, sharey=True)
    rates, separations = np.linspace(0.001, 0.5, 80), np.linspace(1, 5, 60)
    for colour, separation in enumerate((2, 3, 4)):
        first, limit, _ = _compile_efficiencies()(0.9, separation, rates)
        left.plot(rates, first, f"C{colour}-", label=rf"$\Delta = {separation}$")
        left.plot(rates, limit, f"C{colour}--")
    for colour, rate in enumerate((0.05, 0.2, 0.5)):
        first, limit, _ = _compile_efficiencies()(0.9, separations, rate)
        right.plot(separations, first, f"C{colour}-", label=rf"$\alpha = {rate}$")
        right.plot(separations, limit, f"C{colour}--")
    left.set(xlabel=r"$\alpha$", ylabel="efficiency", ylim=(0, 1))
    right.set(xlabel=r"$\Delta$")
    left.legend(frameon=False, loc="lower left")
    right.legend(frameon=False, loc="lower right")


@paper.plot(
    "The true Eff∞ (solid) and the formula behind Table 1 (dashed) at π₁ = 0.9, and how far the "
    "table's falls short. Dots mark the tabulated flip rates."
)
def plot_tabulated_against_derived(figure: Any) -> None:
    left, right = figure.subplots(1, 2)
    rates = np.linspace(0.001, 0.5, 120)
    for colour, separation in enumerate((2, 2.5, 3)):
        _, true, printed = _compile_efficiencies()(0.9, separation, rates)
        _, true_dots, dots = _compile_efficiencies()(0.9, separation, np.array(RATES))
        left.plot(rates, true, f"C{colour}-", label=rf"$\Delta = {separation}$")
        left.plot(rates, printed, f"C{colour}--", RATES, dots, f"C{colour}.")
        right.plot(rates, true - printed, f"C{colour}-", RATES, true_dots - dots, f"C{colour}.")
    left.set(xlabel=r"$\alpha$", ylabel=r"$\mathrm{Eff}_\infty$", ylim=(0, 1))
    right.set(xlabel=r"$\alpha$", ylabel="true less tabulated")
    left.legend(frameon=False, loc="lower left")
