"""Claims for the printed formulas of Appendix B, up to (B-6)."""

from typing import Any

from .allocation import derive_expectation, moment, y
from .authors import authors_beta_covariance, rates_covariance, theta_covariance
from .boundary import log_odds
from .causes import INVERTED_LOG_ODDS, build_original_erratum, build_scan_erratum
from .gaussian import w
from .jacobians import MEANS, SPREAD, rates_by_theta
from .model import EACH, axis, paper, to_matrix_symbol
from .variances import unit_covariance


def _derive_cross_covariance() -> Any:
    return to_matrix_symbol(theta_covariance) * to_matrix_symbol(rates_by_theta).T


paper.notation(
    "§B σ⁽¹⁾",
    text=r"g^{(1)} = \chi \sigma",
    reason=r"it defines $\sigma^{(1)} = \gamma\sigma$, in letters that the scan mistook",
)
paper.notation(
    "§B σ⁽²⁾",
    text=r"g^{(2)} = (\sigma_{22}, \sigma_{23}, \cdots, \sigma_{pp})",
    reason="it names the rest of the covariance matrix",
)
paper.notation(
    "§B ζ", text=r"\zeta = \log \pi_1/\pi_2", reason="it defines a parameter that is held fixed"
)
paper.formula(
    "§B ζ*",
    log_odds,
    text=r"\zeta^* = \log \pi_1^*/\pi_2^*",
    within=r"\pi_1/\pi_2$, $\zeta^* = \log \pi_1^*/\pi_2^*$",
    **INVERTED_LOG_ODDS,
)
paper.notation(
    "(B-1) θ",
    text=r"\frac{\theta}{\alpha} = (c, \mu_1, \mu_2, \alpha^{(1)})",
    reason=r"it names $\theta = (\zeta, \mu_1, \mu_2, \sigma^{(1)})$",
)
paper.notation(
    "(B-1) α",
    text=r"\alpha = (\alpha_1, \alpha_2, \alpha_1^{m_1}, \alpha_2^{m_2})",
    reason=r"it names $\alpha = (\alpha_1, \alpha_2, \alpha_1 m_1, \alpha_2 m_2)$",
)
paper.notation(
    "(B-1) ψ", text=r"\psi = (\frac{\theta}{\alpha})", reason=r"it stacks $\theta$ on $\alpha$"
)
paper.notation(
    "(B-2)",
    text=r"\hat{\theta}^{*'} = (c^*, \mu_1^*, \mu_2^*, g^{*(1)})",
    reason=r"it names $\theta^* = (\zeta^*, \mu_1^*, \mu_2^*, \sigma^{*(1)})$",
)
paper.formula(
    "(B-3)",
    authors_beta_covariance,
    text=r"\underline{v}_{\hat{\mathcal{E}}} = (\frac{\partial \underline{\mathcal{E}}}{\partial "
    r"\underline{\mathcal{E}}^{*}})(\frac{\partial \underline{\mathcal{E}}^{*}}{\partial "
    r"\underline{\mathcal{V}}}) \underbrace{v}_{\hat{\mathcal{V}}}(\frac{\partial "
    r"\underline{\mathcal{E}}^{*}}{\partial \underline{\mathcal{V}}}) (\frac{\partial "
    r"\underline{\mathcal{E}}^{*}}{\partial \underline{\mathcal{E}}^{*}})",
    **build_scan_erratum(
        r"The underlined $\beta$, $\theta$ and $\psi$ were read as script letters, and the "
        r"primes were lost."
    ),
)
paper.notation(
    "(B-3) blocks",
    text=r"\mathbf{y}_{\hat{\mathbf{y}}} = \begin{bmatrix} \mathbf{y}_{\hat{\mathbf{g}}} & "
    r"\mathbf{v}_{\hat{\mathbf{g}}\hat{\mathbf{g}}} \\ "
    r"\mathbf{v}_{\hat{\mathbf{g}}\hat{\mathbf{g}}} & \mathbf{v}_{\hat{\mathbf{g}}} \end{bmatrix}",
    reason=r"it names the four blocks of $V_{\hat\psi}$",
)


def _declare_moment_claim(label: str, left_side: str, derived: Any, **options: Any) -> None:
    """Claim that the text equals ``derived``, which is the meaning of ``left_side``."""
    paper.formula(
        label, derived, **options | {"names": {left_side: derived, **options.get("names", {})}}
    )


_declare_moment_claim(
    "(B-4) μᵢ",
    r"V[\hat{\mu}_i]",
    lambda i: theta_covariance()[MEANS[i], MEANS[i]],
    text=r"V[\hat{\mu}_i] = \frac{1}{\pi_i} I",
    each=EACH,
)
paper.formula(
    "(B-4) σ⁽¹⁾",
    theta_covariance[SPREAD, SPREAD],
    text=r"I + E_{11}",
    **build_original_erratum(
        r"This is the covariance of the first row of $\hat\Sigma$, whose first entry is "
        r"$\sigma^2$. (B-7) and (B-9) differentiate by $\sigma$, which needs $I - E_{11}/2$, and "
        r"Table 1 was computed with that."
    ),
)
paper.formula(
    "(B-4) E₁₁",
    lambda: to_matrix_symbol(axis) * to_matrix_symbol(axis).T,
    text=r"\xi_{11} = \xi_1 \xi_1",
    correction={r"\xi_{11}": "E_{11}", r"\xi_1 \xi_1": "e_1 e_1'"},
    **build_scan_erratum(r"The underlined $E$ and $e$ were read as $\xi$, and the prime was lost."),
)
paper.notation(
    "§B y", text=r"y = \begin{cases} 0,", reason="it defines the indicator of misallocation"
)

SECOND_MOMENT_NAMES = {"v_2": moment[2][1]}
_declare_moment_claim("§B E[y]", "E[y]", lambda: derive_expectation(1, y), text=r"E[y] = \alpha_1")
_declare_moment_claim(
    "§B V[y]", "V[y]", unit_covariance[1][2, 2], text=r"V[y] = \alpha_1 (1 - \alpha_1)"
)
_declare_moment_claim(
    "§B E[yz]", "E[yz]", lambda: derive_expectation(1, y * w), text=r"E[yz] = \alpha_1 m_1"
)
_declare_moment_claim(
    "§B E[yz²]",
    "E[yz^2]",
    lambda: derive_expectation(1, (y * w) ** 2),
    text=r"E[yz^2] = \alpha_1 v_2",
    names=SECOND_MOMENT_NAMES,
)

MISSING_PRIOR_FACTOR = build_original_erratum(
    r"The factor $1/\pi_i$ is missing from all three lines: the means are over the $n\pi_i$ "
    r"units of one class. (B-4) has it, and Table 1 was computed with it."
)
_declare_moment_claim(
    "(B-5) αᵢ",
    r"V[\hat{\alpha}_i]",
    lambda i: rates_covariance()[i - 1, i - 1],
    text=r"V[\hat{\alpha}_{i}] = V[y] = \alpha_{i}(1 - \alpha_{i})",
    correction={"V[y]": r"V[y]/\pi_i", r"\alpha_{i})": r"\alpha_{i})/\pi_i"},
    each=EACH,
    names={"V[y]": lambda i: unit_covariance[i]()[2, 2]},
    **MISSING_PRIOR_FACTOR,
)
_declare_moment_claim(
    "(B-5) αᵢmᵢ",
    r"V[\hat{\alpha}_i\hat{m}_i]",
    lambda i: rates_covariance()[i + 1, i + 1],
    text=r"V[\hat{\alpha}_{i}] = V[yz] = \alpha_{i}v_{2} - (\alpha_{i}m_{i})^{2}",
    correction={
        r"\hat{\alpha}_{i}": r"\hat{\alpha}_{i}\hat{m}_{i}",
        r"V[yz] = \alpha": r"V[yz]/\pi_i = [\alpha",
        "^{2}": r"^{2}]/\pi_i",
    },
    each=EACH,
    names={"V[yz]": lambda i: unit_covariance[i]()[3, 3], "v_2": lambda i: moment[2][i]},
    **MISSING_PRIOR_FACTOR,
)
_declare_moment_claim(
    "(B-5) covariance",
    r"Cov[\hat{\alpha}_i,\hat{\alpha}_i\hat{m}_i]",
    lambda i: rates_covariance()[i - 1, i + 1],
    text=r"Cov[\hat{\alpha}_{i}, \hat{\alpha}_{i}] = Cov[y, yz] = \alpha_{i}(1 - \alpha_{i})m_{i}",
    correction={r"{i}]": r"{i}\hat{m}_{i}]", "yz]": r"yz]/\pi_i", ")m_{i}": r")m_{i}/\pi_i"},
    each=EACH,
    names={"Cov[y,yz]": lambda i: unit_covariance[i]()[2, 3]},
    **MISSING_PRIOR_FACTOR,
)
paper.notation(
    "§B dα",
    text=r"dg = (\frac{\partial g}{\partial \theta})d\theta",
    reason=r"it defines the differential of $\alpha$, which the scan spells $g$",
)
paper.formula(
    "§B dθ dα′",
    _derive_cross_covariance,
    text=r"d\theta(dg) = d\theta(d\theta) = (\frac{\partial g}{\partial \theta})",
    **build_scan_erratum(
        r"The step to (B-6), with $\alpha$ read as $g$, its primes lost and a stray equals sign."
    ),
)
paper.formula(
    "(B-6)",
    _derive_cross_covariance,
    text=r"V_{\hat{\Omega}} = E[d\hat{\theta}(d\hat{\omega})^{\hat{\Omega}}] = "
    r"V_{\hat{\Omega}}(\frac{3\hat{\theta}}{3\hat{\omega}})^{\hat{\Omega}}",
    **build_scan_erratum(r"$\partial$ was read as 3, and the subscripts and primes as $\Omega$."),
)
