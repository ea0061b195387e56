"""Tables 1 to 4: their layouts in the scan, and the methods that reproduce their values."""

from functools import cache, partial
from math import inf
from typing import Any

from ungarble import Estimate
from ungarble.tables import Keys, Layout, Place, Variant

from . import error_rates as rates
from .authors import authors_var_omega, authors_var_tau
from .boundary import tau
from .experiment import simulate_statistic
from .model import LETTERS, alpha1, alpha2, delta, n, p, paper, pi1, u
from .variances import var_omega, var_tau

TAU, VAR_TAU, VAR_OMEGA = r"\tau", r"\sigma_\tau^2", r"\sigma_\omega^2"
STATISTICS = {
    "E[R_1]": "mean1",
    "E[R_2]": "mean2",
    "E[R]": "mean",
    "SD[R_1]": "sd1",
    "SD[R_2]": "sd2",
    "SD[R]": "sd",
}
PER_CLASS_STATISTICS = ["E[R_1]", "E[R_2]", "SD[R_1]", "SD[R_2]"]
SAMPLING, ASYMPTOTIC = r"\text{sampling}", r"\text{asymptotic}"

ALPHA1 = Keys(alpha1, {f"({rate}, 0)": rate for rate in ("0", ".1", ".2", ".3", ".4")})
MODELS = {letter: model for model, letter in LETTERS.items()}
MODELS_AND_NONE = Keys(
    ("model", alpha1, alpha2),
    {label: (model, ".087", ".226") for label, model in MODELS.items()} | {"(o)": ("random", 0, 0)},
)
COMMON_SETTINGS = {u: ".5", p: 2, "design": "fixed", "rule": "bayes"}


def get_statistic_name(at: Place) -> str:
    return next(STATISTICS[label] for label in at.labels if label in STATISTICS)


def get_asymptotic_statistic(at: Place) -> Any:
    if at[n] == inf:
        return {"mean1": rates.R1_0, "mean2": rates.R2_0, "mean": rates.R_0}[get_statistic_name(at)]
    return getattr(rates, get_statistic_name(at))


def simulate_cell(at: Place) -> Estimate:
    return simulate_statistic(
        get_statistic_name(at),
        pi1=float(at[pi1]),
        delta=float(at[delta]),
        alpha1=float(at[alpha1]),
        alpha2=float(at[alpha2]),
        n=int(at[n]),
        model=at["model"],
        rule=at["rule"],
    )


get_printed_moments = cache(rates.derive_printed_moments)


def derive_statistic_without_bias(at: Place, *, authors: bool, absolute: bool = False) -> Any:
    """Return (3.12) to (3.14) as printed, with the authors' variances if ``authors`` is true."""
    if at[n] == inf or SAMPLING in at.labels:
        return None
    variances = (authors_var_tau, authors_var_omega) if authors else (var_tau, var_omega)
    return get_printed_moments(*variances, absolute=absolute)[get_statistic_name(at)]


NO_BIAS = Variant(
    "(3.12) without the boundary's bias", partial(derive_statistic_without_bias, authors=False)
)
AUTHORS = Variant("the authors' method", partial(derive_statistic_without_bias, authors=True))

paper.table(
    "Table 1",
    {TAU: tau, VAR_TAU: var_tau, VAR_OMEGA: var_omega},
    layout=Layout(
        rows=[Keys(delta, [2, 4]), [TAU, VAR_TAU, VAR_OMEGA], ALPHA1],
        columns=[Keys(pi1, [".5", ".7"]), Keys("model", MODELS)],
        # The page is skewed, so the scan duplicated some numbers, in full or in part.
        stray=[
            "• [1 000] [1 000]",
            "[3.475] 7.088",
            "3.1/0 1.0/2",
            ", [1 000]",
            "[1 250] [1 102]",
            "• 055 1.630 • • • • •",
        ],
    ),
    at=COMMON_SETTINGS | {alpha2: 0},
    decimals=3,
    variants=[
        Variant("the authors' method", {VAR_TAU: authors_var_tau, VAR_OMEGA: authors_var_omega})
    ],
    errata="table-1-errata.txt",
    headline=True,
)

paper.table(
    "Table 2",
    get_asymptotic_statistic,
    layout=Layout(
        rows=[list(STATISTICS), ALPHA1],
        columns=[Keys(n, [100, inf]), Keys("model", MODELS)],
        omit=lambda at: at[n] == inf and get_statistic_name(at).startswith("sd"),
    ),
    at=COMMON_SETTINGS | {pi1: ".5", delta: 2, alpha2: 0},
    decimals=3,
    variants=[
        NO_BIAS,
        AUTHORS,
        Variant(
            "the authors' method with $|D_1|$ for $D_1$",
            partial(derive_statistic_without_bias, authors=True, absolute=True),
        ),
    ],
    errata="table-2-errata.txt",
)

paper.table(
    "Table 3",
    {SAMPLING: simulate_cell, ASYMPTOTIC: get_asymptotic_statistic},
    layout=Layout(
        rows=[Keys(n, [100, 50, 20]), PER_CLASS_STATISTICS],
        columns=[[SAMPLING, ASYMPTOTIC], MODELS_AND_NONE],
    ),
    at=COMMON_SETTINGS | {pi1: ".69", delta: 2},
    decimals=3,
    variants=[
        NO_BIAS,
        AUTHORS,
        Variant("(3.12) to (3.14) at π₁ = .7", {"(o)": NO_BIAS.value}, at={pi1: ".7"}),
    ],
    errata="table-3-errata.txt",
)

paper.table(
    "Table 4",
    simulate_cell,
    layout=Layout(
        rows=[Keys(delta, [2, 4]), PER_CLASS_STATISTICS],
        columns=[
            Keys("rule", {r"\text{Fisher}": "fisher", r"\text{Bayes}": "bayes"}),
            MODELS_AND_NONE,
        ],
    ),
    at={u: ".5", p: 2, pi1: ".69", n: 100, "design": "fixed"},
    decimals=3,
)
