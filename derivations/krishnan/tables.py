"""Table 1: the intercept and angle efficiencies, each with O'Neill's equivalent proportion."""

from ungarble.tables import Keys, Layout, Variant

from .efficiency import eff_1, eff_inf, eff_inf_tabulated
from .model import alpha, delta, paper, pi1
from .partly_labelled import gamma_1, gamma_inf, gamma_inf_tabulated

EFF_1, GAMMA_1 = r"\mathrm{Eff}_1", r"\gamma_1"
EFF_INF, GAMMA_INF = r"\mathrm{Eff}_\infty", r"\gamma_\infty"

paper.table(
    "Table 1",
    {EFF_1: eff_1, GAMMA_1: gamma_1, EFF_INF: eff_inf, GAMMA_INF: gamma_inf},
    layout=Layout(
        rows=[
            Keys(pi1, ["0.5", "0.667", "0.9"]),
            Keys(delta, ["2.0", "2.5", "3.0", "3.5", "4.0"]),
            Keys(alpha, ["0.01", "0.05", "0.20", "0.35", "0.50"]),
        ],
        columns=[[EFF_1, GAMMA_1, EFF_INF, GAMMA_INF]],
        panels=[40, 35],
    ),
    at={"rate": "estimated"},
    decimals={EFF_1: 3, GAMMA_1: 2, EFF_INF: 3, GAMMA_INF: 2},
    variants=[
        Variant(
            r"$D_{00}$ in place of $\alpha(1-\alpha)F_0$",
            {EFF_INF: eff_inf_tabulated, GAMMA_INF: gamma_inf_tabulated},
        )
    ],
    errata="table-1-errata.txt",
    headline=True,
)
