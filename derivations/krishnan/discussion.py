"""Section 4: the worked example, the costs, and the ranges that the paper quotes."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ungarble import Quantity

from .efficiency import eff_1, eff_inf, eff_inf_tabulated
from .model import alpha, delta, p, paper, pi1
from .partly_labelled import eff_partly_labelled, gamma, gamma_1, gamma_inf, gamma_inf_tabulated

paper.section(
    "Section 4: the values",
    r"""The worked example has $\pi_1 = 0.5$, $\Delta = 2.5$ and $\alpha = 0.05$. At equal priors
    Eff₁ and Eff∞ agree, so it holds for every $p$. Its efficiency per unit cost is the efficiency
    over the cost of one unit. The closing ranges are compared with the least and the greatest true
    value over the settings of Table 1, taking both kinds of efficiency together.""",
)

PRIORS, SEPARATIONS = (0.5, 0.667, 0.9), (2, 2.5, 3, 3.5, 4)
RATES = (0.01, 0.05, 0.2, 0.35, 0.5)
EFFICIENCIES, GAMMAS = (eff_1, eff_inf), (gamma_1, gamma_inf)
_TABULATED = (*EFFICIENCIES, *GAMMAS, eff_inf_tabulated, gamma_inf_tabulated)


@cache
def _evaluate_on_grid() -> dict[Quantity, NDArray[np.float64]]:
    function = paper.compile([pi1, delta, alpha], list(_TABULATED), rate="estimated")
    values = function(*np.meshgrid(PRIORS, SEPARATIONS, RATES, indexing="ij"))
    return dict(zip(_TABULATED, values, strict=True))


def tabulate_values(*quantities: Quantity) -> NDArray[np.float64]:
    """Return ``quantities`` at the settings of Table 1, indexed by quantity, π₁, Δ and α."""
    return np.stack([_evaluate_on_grid()[quantity] for quantity in quantities])


EXAMPLE = {pi1: "0.5", delta: "2.5", alpha: "0.05", p: 1, "rate": "estimated"}
COSTS = {"unlabelled": 4, "error-prone": 2, "correct": 1}  # sample units per unit cost


def compute_efficiency_per_cost(scheme: str) -> Any:
    """Return the efficiency per unit cost of ``scheme`` in the worked example.

    The unlabelled and correct schemes are O'Neill's at γ = 1 and γ = 0.
    """
    efficiency = eff_1 if scheme == "error-prone" else eff_partly_labelled
    point = EXAMPLE | {gamma: int(scheme == "unlabelled")}
    return COSTS[scheme] * paper.value(efficiency, point)


def _find_nearest_rate(efficiency: float) -> float:
    """Return the tabulated α whose median efficiency is nearest to ``efficiency``."""
    medians = np.median(tabulate_values(*EFFICIENCIES), axis=(0, 1, 2))
    return RATES[int(np.argmin(abs(medians - efficiency)))]


paper.figure(
    "The example's α",
    lambda: _find_nearest_rate(0.756),
    text="5",
    within="rate is 5, r; = 0.5",
    erratum="scan",
    why="The per cent sign is lost: a few lines on, the rate is 0.05.",
)
for _label, _text in {
    "The example's π₁ and Δ": "r; = 0.5,\nA = 2.5",
    "The example's π₁ again": "x, = 0.5",
    "The table's π₁": "n, = 0.5, 0.667, 0.9",
    "The table's α": "a = 0.01,0.05,0.20, 0.35,0.50",
    "The range of Δ": "2 to 4",
    "The example's size and α": "sample of 100\nrate of 0.05",
    "The costs": "0.25, 0.5 and 1",
}.items():
    paper.notation(_label, text=_text, reason="gives settings, not results")
paper.figure(
    "The table's first Δ",
    SEPARATIONS[0],
    text="20",
    within="A =20(0.5)4.0",
    erratum="scan",
    why="The point of 2.0 is lost, as in nearly all of the table.",
)
paper.figure("The example's efficiency", eff_1, at=EXAMPLE, text="0.756", within="is 0.756")
paper.figure("The example's γ", gamma_1, at=EXAMPLE, text="0.31", within="y = 0.31")
paper.figure("Correct units", 100 * eff_1, at=EXAMPLE, text="76", within="sample of 76 or")
paper.figure("Classified units", 100 * (1 - gamma_1), at=EXAMPLE, text="69", within="of 69 corr")
paper.figure("Unclassified units", 100 * gamma_1, at=EXAMPLE, text="31", within="and 31 unclass")
paper.figure(
    "Efficiency per cost, unlabelled",
    lambda: compute_efficiency_per_cost("unlabelled"),
    at=EXAMPLE,
    text="0.84",
    within="tively 0.84",
    erratum="original",
    why="It is 0.21/0.25: the efficiency, 0.214 in Table 1, was rounded before it was divided.",
)
paper.figure(
    "Efficiency per cost, error-prone",
    lambda: compute_efficiency_per_cost("error-prone"),
    at=EXAMPLE,
    text="1.5",
    within="0.84, 1.5 and",
)
paper.figure(
    "Efficiency per cost, correct",
    lambda: compute_efficiency_per_cost("correct"),
    at=EXAMPLE,
    text="1",
    within="and 1 for",
)
_UNINFORMATIVE_SETTING = EXAMPLE | {pi1: "0.9", alpha: "0.5"}
paper.figure(
    "γ at α = ½, per cent", 100 * gamma_1, at=_UNINFORMATIVE_SETTING, text="100", within="to 100 at"
)
paper.figure("γ at α = ½", gamma_inf, at=_UNINFORMATIVE_SETTING, text="1", within="to y = 1,")
paper.figure(
    "The first range's α",
    lambda: _find_nearest_rate(0.945),
    text="109,",
    within="rate of 109, the",
    transcription="10%",
    erratum="cannot tell",
    why="Efficiencies of 0.93 to 0.96 belong to α = 0.01, and Table 1 has no α = 0.10. The scan "
    'renders "50%" as "509,", so this is "10%"; but it also loses most decimal points, and the '
    'page may have had "1.0%".',
    headline=True,
)


def _defer_range_endpoint(
    quantities: tuple[Quantity, ...], rate: float, endpoint_index: int, scale: int
) -> Callable[[], float]:
    extreme = (np.min, np.max)[endpoint_index]
    return lambda: scale * float(extreme(tabulate_values(*quantities)[..., RATES.index(rate)]))


# Each row: α, the quantity, the text around the range, its two endpoints, and whether each endpoint
# is wrong.
_RANGES = [
    (0.01, "Efficiency", "from 0.93 to 0.96", ("0.93", "0.96"), (True, False)),
    (0.01, "γ", "between 7 and\n12.", ("7", "12"), (False, True)),
    (0.05, "Efficiency", "74-90%", ("74", "90"), (True, True)),
    (0.05, "γ", "30-45%", ("30", "45"), (True, True)),
    (0.2, "Efficiency", "35-80%", ("35", "80"), (True, True)),
    (0.2, "γ", "74-79%", ("74", "79"), (True, True)),
    (0.35, "Efficiency", "18-70%", ("18", "70"), (True, True)),
    (0.35, "γ", "94-95%", ("94", "95"), (True, False)),
    (0.5, "Efficiency", "13—-75%", ("13", "75"), (True, False)),
]
_RANGE_ERRATUM = {
    "erratum": "original",
    "why": "The digits are clear, and the ranges follow no one rule: they are not those of the "
    "true values, nor of Table 1 as printed, nor of any one of its priors or columns.",
}
for _rate, _kind, _within, _texts, _wrong in _RANGES:
    for _index, _name in enumerate(("least", "greatest")):
        _scale = 1 if "." in _texts[_index] else 100
        paper.figure(
            f"{_kind} at α = {_rate}, {_name}" + " (%)" * (_scale == 100),
            _defer_range_endpoint(GAMMAS if _kind == "γ" else EFFICIENCIES, _rate, _index, _scale),
            text=_texts[_index],
            within=_within,
            **(_RANGE_ERRATUM if _wrong[_index] else {}),
        )
paper.figure(
    "γ at α = 0.5, least",
    _defer_range_endpoint(GAMMAS, 0.5, 0, 1),
    text="100%",
    within="and 100%,.",
)
for _label, _text in {"5%": "for 5%,", "20%": "; 20%", "35%": "; 35%,", "50%": "and 509,"}.items():
    paper.notation(f"The range for {_label}", text=_text, reason="names a flip rate of Table 1")
