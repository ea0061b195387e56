"""Claims for Appendix A: the covariance matrices and the canonical form."""

from functools import partial
from typing import Any

from sympy import factor_terms

from .allocation import derive_expectation, moment, y
from .causes import build_original_erratum, build_scan_erratum, build_undetermined_erratum
from .gaussian import w
from .general_form import (
    covariance,
    covariance_of,
    pooled_covariance,
    residual_covariance,
    slope,
    step,
)
from .mean_claims import GENERAL
from .mixture import (
    chi,
    chi_of,
    derive_mean_score,
    eta,
    mu_star,
    pi_star,
    psi,
    psi_of,
    second_moment,
    xi,
)
from .model import (
    CLASSES,
    EACH,
    SOME_MISALLOCATED,
    TRUNCATED,
    alpha,
    axis,
    identity,
    paper,
    prior,
    to_matrix_symbol,
)

# The scan has a star for the transpose prime. For a real vector the two are equivalent.
TRANSPOSES = {
    r"\delta^*": lambda: to_matrix_symbol(step).T,
    r"\gamma^*": lambda: to_matrix_symbol(slope).T,
}


def _derive_class_2_contribution() -> Any:
    """Return the contribution of the misallocated units of class 2 to χ₁."""
    return prior[2] * factor_terms(derive_expectation(2, y * (w - derive_mean_score(1)) ** 2)).subs(
        moment[2][2].symbol, second_moment[2].symbol
    )


paper.formula(
    "§A Σ₁*",
    covariance_of[1],
    text=r"\underline{\boldsymbol{\varepsilon}}_{1}^{\star} = "
    r"\boldsymbol{\boldsymbol{\boldsymbol{\varepsilon}}}_{\underline{\boldsymbol{\boldsymbol{"
    r"\chi}}}} [(\underline{\boldsymbol{\boldsymbol{\chi}}} - "
    r"\underline{\boldsymbol{\boldsymbol{\mu}}}_{1}^{\star})(\underline{\boldsymbol{\boldsymbol{"
    r"\chi}}} - \boldsymbol{\boldsymbol{\boldsymbol{\mu}}}_{1}^{\star})^{'}]",
    **build_scan_erratum(
        r"This is the definition $\Sigma_1^* = E[(X - \mu_1^*)(X - \mu_1^*)']$, with "
        r"$\Sigma$ and $E$ read as $\varepsilon$ and $X$ as $\chi$."
    ),
)
paper.formula(
    "(A-8) by conditioning",
    lambda: pi_star[1] * covariance_of[1](),
    text=r"\pi_{1}^{*} \mathcal{E}_{1}^{*} = \int_{-\infty}^{\infty} E_{X|z} [(X - "
    r"\mu_{1}^{*})(X - \mu_{1}^{*})^{2}] f_{1}^{*}(z) dz",
    **build_scan_erratum(
        r"$\Sigma$ was read as a script E, and the prime of a transpose as a square."
    ),
)
paper.formula(
    "(A-8)",
    lambda: pi_star[1] * covariance_of[1](),
    text=r"\int_{-\infty}^{\infty} \left[\mathcal{E}_{X|z} + (\mu_{1|z} - \mu_{1}^{*})(\mu_{1|z} "
    r"- \mu_{1}^{*})^{2} \right] [1 - g_{1}(z)] f_{1}(z) dz$$ $$+ \int_{-\infty}^{\infty} "
    r"\left[\mathcal{E}_{X|z} + (\mu_{2|z} - \mu_{1}^{*})(\mu_{2|z} - \mu_{1}^{*})^{2} \right] "
    r"g_{2}(z) f_{2}(z) dz",
    names=GENERAL
    | {r"\mathcal{E}_{X|z}": residual_covariance, r"\Sigma_{X|z}": residual_covariance},
    given=SOME_MISALLOCATED,
    cases=TRUNCATED | {"dimension": ["3"]},
    **build_scan_erratum(
        r"Each square should be an outer product, as in $(\mu_{1|z} - \mu_1^*)(\mu_{1|z} - "
        r"\mu_1^*)'$: the prime was read as a 2."
    ),
)
SIGMA_AS_Z = {
    "names": GENERAL | {r"\Sigma_{X|z}": residual_covariance},
    "each": EACH,
    "correction": {r"\tilde{z}": r"\Sigma"},
    "given": SOME_MISALLOCATED,
    "cases": TRUNCATED | {"dimension": ["3"]},
    **build_scan_erratum(r"An underlined $\Sigma$ was read as $\tilde z$."),
}
paper.formula(
    "§A Σ⁰",
    lambda i: prior[i] * to_matrix_symbol(residual_covariance),
    text=r"\pi_{i} \, \tilde{z}^{0} = \int_{-\infty}^{\infty} \tilde{z}_{X|z} f_{i}(z) dz",
    **SIGMA_AS_Z,
)
paper.formula(
    "§A Σ⁰, misallocated",
    lambda i: prior[i] * alpha[i] * to_matrix_symbol(residual_covariance),
    text=r"\pi_{i} \alpha_{i} \tilde{z}^{0} = \int_{-\infty}^{\infty} \tilde{z}_{X|z} g_{i}(z) "
    r"f_{i}(z) dz",
    **SIGMA_AS_Z,
)
paper.formula(
    "(A-9) Σ₁*",
    covariance_of[1],
    text=r"\Sigma_{1}^{*} = \Sigma^{0} + \alpha_{1}^{*}(1 - \alpha_{1}^{*}) "
    r"\underline{\delta}\underline{\delta}^{*} + (\pi_{1} + \chi_{1}) "
    r"\underline{\gamma}\underline{\gamma}^{*}\sigma^{2}/\pi_{1}^{*} \\ + "
    r"\psi_{1}(\underline{\delta}\underline{\gamma}^{*} + "
    r"\underline{\gamma}\underline{\delta}^{*})\sigma/\pi_{1}^{*}",
    names=TRANSPOSES,
)
paper.formula(
    "(A-9) χ₁",
    chi_of[1],
    text=r"\chi_{1} = \pi_{1}(t|\pi_{1}^{*})^{2} - \pi_{1}\alpha_{1}[V_{1} + (t|\pi_{1}^{*})^{2} "
    r"- 2 m_{1}(t|\pi_{1}^{*})]$$ $$+ \pi_{2}\alpha_{2}[V_{2} + (t/\pi_{1}^{*})^{2} - 2 "
    r"m_{1}(t/\pi_{1}^{*})]",
    **build_scan_erratum(
        r"Three strokes of division were read as bars. The last subscript is wrong as well: "
        r"see the second line."
    ),
)
paper.formula(
    "(A-9) χ₁, second line",
    _derive_class_2_contribution,
    text=r"\pi_{2}\alpha_{2}[V_{2} + (t/\pi_{1}^{*})^{2} - 2 m_{1}(t/\pi_{1}^{*})]",
    within=r"+ \pi_{2}\alpha_{2}[V_{2} + (t/\pi_{1}^{*})^{2} - 2 m_{1}(t/\pi_{1}^{*})]",
    **build_undetermined_erratum(
        r"The $m_1$ should be $m_2$, to mirror that of $\chi_2$. A typist or the "
        r"scan may have slipped. Tables 1 and 2 have $\alpha_2 = 0$, which hides it.",
        headline=True,
    ),
)
paper.formula(
    "(A-9) ψ₁",
    psi_of[1],
    text=r"\psi_{1} = \alpha_{1}^{*}[(1 - \alpha_{1}^{*}) t + \pi_{1}\alpha_{1}m_{1}] + (1 - "
    r"\alpha_{1}^{*})[-\alpha_{1}^{*}t + \pi_{1}\alpha_{1}m_{1}]",
    **build_original_erratum(
        r"The last term should be $\pi_2\alpha_2 m_2$, to mirror that of $\psi_2$. "
        r"Three subscripts changed together point to the typist. The values of $\tau$ in Table 1 "
        r"follow the right form.",
        headline=True,
    ),
)
paper.formula(
    "(A-10) Σ₂*",
    covariance_of[2],
    text=r"\Sigma_{2}^{*} = \Sigma^{0} + \alpha_{2}^{*}(1 - "
    r"\alpha_{2}^{*})\underline{\delta\delta}^{*} + (\pi_{2} + "
    r"\chi_{2})\underline{\gamma}\underline{\gamma}^{*}\sigma^{2}/\pi_{2}^{*} \\ + "
    r"\psi_{2}(\underline{\delta}\underline{\gamma}^{*} + "
    r"\underline{\gamma}\underline{\delta}^{*})\sigma/\pi_{2}^{*}",
    names=TRANSPOSES,
)
paper.formula(
    "(A-10) χ₂",
    chi_of[2],
    text=r"\begin{aligned} \chi_2 &= \pi_2 (t/\pi_2^*)^2 - \pi_2 \alpha_2 \left[V_2 + "
    r"(t/\pi_2^*)^2 + 2 \, m_2 (t/\pi_2^*) \right] \\ &+ \pi_1 \alpha_1 \left[V_1 + "
    r"(t/\pi_2^*)^2 + 2 \, m_1 (t/\pi_2^*) \right] \end{aligned}",
)
paper.formula(
    "(A-10) ψ₂",
    psi_of[2],
    text=r"\psi_2 &= \alpha_2^* \left[(1 - \alpha_2^*) \, t - \pi_2 \alpha_2 m_2 \right] - (1 - "
    r"\alpha_2^*) \left[\alpha_2^* t + \pi_1 \alpha_1 m_1 \right]",
)
paper.formula(
    "§A Σ*, pooled",
    lambda: (
        pi_star[1] * to_matrix_symbol(covariance_of[1])
        + pi_star[2] * to_matrix_symbol(covariance_of[2])
    ),
    text=r"\sum_{n=1}^{\infty} \pi_n \pi_1^n \sum_{n=1}^{\infty} + \pi_2^n \sum_{n=1}^{\infty} "
    r"\pi_n^n",
    **build_scan_erratum(r"Each $\Sigma$ was read as a sum, and given limits."),
)
paper.formula(
    "(A-11) Σ*",
    pooled_covariance,
    text=r"\Sigma^* = \Sigma + \eta \delta \delta + \chi \gamma \gamma \sigma^2 + \psi (\delta "
    r"\gamma + \gamma \delta) \sigma",
    **build_scan_erratum(
        "All four primes were lost. (A-9) and (A-10) have a mark in each of these places."
    ),
)
paper.formula(
    "(A-11) η",
    eta,
    text=r"\eta = \alpha_1^* (1 - \alpha_1^*) \pi_1^* + \alpha_2^* (1 - \alpha_2^*) \pi_2^*",
)
paper.formula("(A-11) χ", chi, text=r"\chi = \chi_1 + \chi_2")
paper.formula("(A-11) ψ", psi, text=r"\psi = \psi_1 + \psi_2")
paper.formula(
    "§A Σ",
    covariance,
    text=r"\Sigma^0 + \gamma \gamma^* \sigma^2 = \Sigma",
    names=TRANSPOSES,
    left=True,
)

ON_AXIS = {
    rf"\mu_{i}^*": partial(lambda i: mu_star[i] * to_matrix_symbol(axis), i) for i in CLASSES
}
paper.formula(
    "§A canonical μ₁*",
    lambda: mu_star[1]() * to_matrix_symbol(axis),
    text=r"\mu_{1}^{*} = [-(1 - 2 \alpha_{1}^{*})(\Delta/2) + t/\pi_{1}^{*}] \underline{e}_{1}",
    names=ON_AXIS,
)
paper.formula(
    "§A canonical μ₂*",
    lambda: mu_star[2]() * to_matrix_symbol(axis),
    text=r"\mu_{2}^{*} = [(1 - 2 \alpha_{2}^{*})(\Delta/2) - t/\pi_{2}^{*}] \underline{e}_{1}",
    names=ON_AXIS,
)


def _derive_canonical_covariance() -> Any:
    return to_matrix_symbol(identity) + xi * to_matrix_symbol(axis) * to_matrix_symbol(axis).T


paper.formula(
    "§A canonical Σ*",
    _derive_canonical_covariance,
    text=r"\underline{e}_{1}^{*} = I + \underline{e}_{1}\underline{e}_{1}^{*}",
    correction={r"\underline{e}_{1}^{*} = I +": r"\Sigma^{*} = I + \xi"},
    names={"e_1^*": lambda: to_matrix_symbol(axis).T, r"\Sigma^*": _derive_canonical_covariance},
    **build_scan_erratum(
        r"$\Sigma^*$ was read as $e_1^*$, and the factor $\xi$, which the next line defines, "
        r"was lost."
    ),
)
paper.notation(
    "§A e₁",
    text=r"g_1 = (1, 0, \dots, 0)",
    reason=r"it defines the unit vector $e_1$, which the scan spells $g_1$",
)
paper.formula("§A ξ", xi, text=r"\xi = \eta \Delta^2 + \chi + 2 \Delta \psi")
paper.notation(
    "§A canonical form",
    text=r"\delta_1 = \Delta$, $\gamma_1 = 1$ and $\sigma^2 = 1$, $\Sigma = I$, and $\delta_j = "
    r"0$ and $\gamma_j = 0",
    reason="it restates the canonical form (2.1)",
)
