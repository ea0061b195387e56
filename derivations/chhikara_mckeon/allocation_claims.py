"""Claims for the printed formulas of Section 2."""

from functools import partial
from typing import Any

from sympy import Lambda, S

from ungarble import PhiInverse

from .allocation import misallocation, separation_rate, steepness, threshold
from .causes import build_scan_erratum
from .model import (
    CLASSES,
    EACH,
    SOME_MISALLOCATED,
    TRUNCATED,
    alpha,
    axis,
    centre,
    delta,
    identity,
    paper,
    prior,
    u,
    z,
)

EXPONENTIAL = {"model": ["exponential"]}
CANONICAL = {
    r"\mu_1": lambda: centre[1] * axis(),
    r"\mu_2": lambda: centre[2] * axis(),
    r"\Sigma": identity,
}
QUANTILE = {"Z": Lambda(z, PhiInverse(z))}
OUT_OF_SUBSCRIPT = build_scan_erratum(
    r"The division by $u$ belongs inside the subscript of $Z$. The scan set it on the line; "
    r"the tables follow the right form."
)

paper.formula(
    "§2 Δ²",
    delta**2,
    text=r"\Delta^2=(\mu_1-\mu_2)^*$ Σ^{-1} $(\mu_1-\mu_2)",
    names=CANONICAL,
    **build_scan_erratum("The prime of a transpose was read as a star."),
)
paper.formula(
    "(2.1) μ₁",
    CANONICAL[r"\mu_1"],
    text=r"\mu_1 = \begin{bmatrix} -\Delta/2 \\ 0 \end{bmatrix}",
    names=CANONICAL,
)
paper.formula(
    "(2.1) μ₂",
    CANONICAL[r"\mu_2"],
    text=r"\mu_2 = \begin{bmatrix} \Delta/2 \\ 0 \end{bmatrix}",
    names=CANONICAL,
)
paper.formula("(2.1) Σ", identity, text=r"\Sigma = \underline{I}", names=CANONICAL)
paper.formula(
    "§2 πᵢ", lambda i: prior[i], text=r"\pi_i = \int_{-\infty}^{\infty} f_i(z)dz", each=EACH
)
paper.formula(
    "(2.2)",
    lambda i: alpha[i],
    text=r"\alpha_i = (1/\pi_i) \int_{-\pi}^{\pi} g_i(z) f_i(z) dz",
    each=EACH,
    given=SOME_MISALLOCATED,
    **build_scan_erratum(
        r"The limits $\pm\infty$ were read as $\pm\pi$. The display above it has them right."
    ),
)
paper.notation("(2.3) class", text=r"\underline{X} \in C_i", reason="it names the class")
paper.formula(
    "(2.3)",
    lambda i: misallocation[i](),
    text=r"g_i(z) = \alpha_i",
    each=EACH,
    cases={"model": ["random"]},
)
paper.notation("(2.4) class", text=r"X \in C_1", reason="it names the class")
paper.formula(
    "(2.4) g₁",
    misallocation[1],
    text=r"g_1(z) = \begin{cases} 0, z < a_1 \\ u, z > a_1 \end{cases}",
    cases=TRUNCATED,
    given=[*SOME_MISALLOCATED, r"z \ne a_1"],
)
paper.formula(
    "(2.4) g₂",
    misallocation[2],
    text=r"g_2(z) = \begin{cases} u , z < a_2 \\ o , z > a_2 \end{cases}",
    cases=TRUNCATED,
    given=[*SOME_MISALLOCATED, r"z \ne a_2"],
    **build_scan_erratum("A zero was read as the letter o."),
)
paper.formula(
    "§2 a₁",
    threshold[1],
    text=r"a_1 = -(\Delta/2) + Z_{1-\alpha_1}/u",
    correction={"}/u": "/u}"},
    names=QUANTILE,
    cases=TRUNCATED,
    **OUT_OF_SUBSCRIPT,
)
paper.formula(
    "§2 a₂",
    threshold[2],
    text=r"a_2 = \Delta/2 + Z_{\alpha_2}/u",
    correction={"}/u": "/u}"},
    names=QUANTILE,
    cases=TRUNCATED,
    **OUT_OF_SUBSCRIPT,
)


def _derive_separation_threshold(i: int) -> Any:
    return threshold[i]().subs({u: 1, alpha[i]: separation_rate.symbol})


paper.formula(
    "§2 complete separation",
    S.Zero,
    text="a_1=a_2=0",
    names={f"a_{i}": partial(_derive_separation_threshold, i) for i in CLASSES},
)
paper.formula(
    "(2.5) g₁",
    misallocation[1],
    text=r"g_1(z) = \begin{cases} 0, & z < -\Delta/2 \\ 1-e^{-k_1[z+\Delta/2]^2/2}, & z > "
    r"-\Delta/2 \end{cases}",
    cases=EXPONENTIAL,
    given=[r"z \ne -\Delta/2"],
)
paper.formula(
    "(2.5) g₂",
    misallocation[2],
    text=r"g_{2}(z) = \begin{cases} 1-\exp(-k_{2}[z-\Delta/2]^{2}/2), & z < \Delta/2 \\ 0, & z > "
    r"\Delta/2 \end{cases}",
    cases=EXPONENTIAL,
    given=[r"z \ne \Delta/2"],
)
paper.formula("§2 k₁", steepness[1], text=r"k_1 = (1-2\alpha_1)^{-2} - 1", cases=EXPONENTIAL)
