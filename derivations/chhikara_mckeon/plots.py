"""Plots of the variances and the error rates."""

from typing import Any

import numpy as np

from .allocation_plot import COLOURS, TITLES
from .authors import authors_var_omega, authors_var_tau
from .conclusions import RATES, compute_exact_results
from .experiment import build_population, draw_samples, estimate_scaled_variance, fit_rules
from .model import MODELS, alpha1, alpha2, delta, paper, pi1, u

_RATE_GRID = np.linspace(0, 0.4, 81)


@paper.plot(
    r"The variances at $\pi_1 = .5$, $\Delta = 4$ and $\alpha_2 = 0$: exact; by the authors' "
    r"method, which gives the figures printed in Table 1; and simulated (2000 samples of 1000 "
    r"units, with bars of two standard errors). The scales are logarithmic."
)
def plot_variances(figure: Any) -> None:
    figure.set_figheight(4)
    panels = figure.subplots(2, 3, sharex=True, sharey="row")
    rng = np.random.default_rng(1982)
    for column, model in zip(panels.T, MODELS, strict=True):
        arguments, authors_variances = (
            [pi1, delta, alpha1, alpha2, u],
            [authors_var_tau, authors_var_omega],
        )
        printed = paper.compile(arguments, authors_variances, model=model, rule="bayes")(
            0.5, 4, RATES, 0, 0.5
        )
        result = compute_exact_results(model, 0.5, 4, _RATE_GRID)
        fits = [
            fit_rules(
                draw_samples(build_population(model, 0.5, 4, rate, 0), 1000, 2, "fixed", 2000, rng)
            )
            for rate in RATES
        ]
        samples = (
            [f.compute_boundary_position("bayes") for f in fits],
            [f.compute_tilt() for f in fits],
        )
        for axes, curve, printed_values, series in zip(
            column, (result.var_tau, result.var_omega), printed, samples, strict=True
        ):
            estimates = [estimate_scaled_variance(values, 1000) for values in series]
            axes.plot(_RATE_GRID, curve, color=COLOURS[model], label="exact")
            axes.plot(RATES, printed_values, "x:", color="0.35", label="the authors' method")
            centres, errors = (
                [e.value for e in estimates],
                [2 * e.standard_error for e in estimates],
            )
            axes.errorbar(
                RATES, centres, errors, fmt="o", color="black", markersize=2.5, label="simulated"
            )
            axes.set_yscale("log")
        column[0].set_title(TITLES[model])
        column[1].set_xlabel(r"$\alpha_1$")
    panels[0, 0].set_ylabel(r"$\sigma_\tau^2$")
    panels[1, 0].set_ylabel(r"$\sigma_\omega^2$")
    panels[1, 0].legend(loc="lower left")


@paper.plot(
    r"The mean error rates at $\pi_1 = .5$, $\Delta = 2$, $n = 100$ and $p = 2$ when class 1 "
    r"alone is misallocated. Solid lines are the Bayes rule and dashed lines the Fisher rule."
)
def plot_error_rates(figure: Any) -> None:
    figure.set_figheight(2.6)
    panels = figure.subplots(1, 3)
    for axes, name, title in zip(
        panels, ("mean1", "mean2", "mean"), ("R_1", "R_2", "R"), strict=True
    ):
        for model in MODELS:
            bayes, fisher = (
                getattr(compute_exact_results(model, 0.5, 2, _RATE_GRID, rule=rule), name)
                for rule in ("bayes", "fisher")
            )
            axes.plot(_RATE_GRID, bayes, color=COLOURS[model], label=TITLES[model])
            axes.plot(_RATE_GRID, fisher, "--", color=COLOURS[model])
        axes.set(title=f"$E[{title}]$", xlabel=r"$\alpha_1$")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
