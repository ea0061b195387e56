"""Claims for Section 3, and the differentials (3.8), which only these claims use."""

from typing import Any

from mpmath import mp
from sympy import Dummy, Matrix, atan, factor, sqrt

from ungarble import Point, finite_differences

from .boundary import (
    distance,
    intercept,
    limiting_rate,
    log_odds,
    slope,
    slope_across,
    tau,
)
from .causes import (
    INVERTED_PRIOR_RATIO,
    build_original_erratum,
    build_scan_erratum,
    build_undetermined_erratum,
)
from .error_rates import (
    covariance,
    fitted_distance,
    mean,
    mean_of,
    mean_shift,
    mean_tilt,
    quadratic,
    rate,
    variance,
    variance_of,
    variance_shift,
    variance_tilt,
)
from .model import CLASSES, PAPER_CASES, n, p, paper, to_matrix_symbol
from .population import POINTS
from .sampling_theory import compute_expansion
from .variances import beta_covariance, var_omega, var_tau

d_beta = [paper.symbol(rf"d\beta_{j}") for j in range(4)]


def _derive_perturbed_boundary(errors: list[Any]) -> Any:
    """Return the boundary's axis intercept and tilts, given coefficient ``errors``."""
    first, second, *others = errors
    return Matrix([-(intercept + first), *others]) / (slope + second)


@paper.quantity("T")
def boundary_by_beta() -> Any:
    r"""The Jacobian of $(\tau, \omega)$ in $\beta$."""
    jacobian = (
        _derive_perturbed_boundary(d_beta[:3]).jacobian(d_beta[:3]).subs(dict.fromkeys(d_beta, 0))
    )
    return jacobian.subs(intercept.symbol, -tau * slope)


@paper.quantity(r"d\tau^{(1)}", key="linear_shift")
def linear_shift() -> Any:
    """The shift of the boundary, to first order in the errors of the coefficients."""
    return factor(boundary_by_beta()[0, :].dot(d_beta[:3]))


@paper.quantity(r"d\varepsilon^{(2)}", key="squared_tilt")
def squared_tilt() -> Any:
    """Its squared angle to second order, in three dimensions."""
    scale = Dummy(positive=True)
    length = Dummy(positive=True)
    first_order = atan(length * scale / (slope + scale * d_beta[1])).diff(scale).subs(scale, 0)
    return (first_order**2).subs(length**2, d_beta[2] ** 2 + d_beta[3] ** 2)


@paper.oracle(
    boundary_by_beta,
    linear_shift,
    squared_tilt,
    method="high-precision finite differences",
    points=[POINTS[0] | dict(zip(d_beta, ["0.3", "-0.2", "0.5", "0.7"], strict=True))],
    cases=PAPER_CASES,
)
def differentials(at: Point) -> Any:
    beta, errors = [*compute_expansion(at).value[:3], 0], [at[error] for error in d_beta]

    def compute_shift_and_angle(scale: Any) -> list[Any]:
        first, *slopes = (value + scale * error for value, error in zip(beta, errors, strict=True))
        return [-first / slopes[0], mp.sign(scale) * mp.atan(mp.norm(slopes[1:]) / slopes[0])]

    jacobian = finite_differences(lambda b0, b1, b2: [-b0 / b1, b2 / b1], beta[:3], 35)
    beta[2] = 0
    shift, angle = finite_differences(compute_shift_and_angle, [0], 35)
    return jacobian, shift, angle**2


SMALL_PHI = build_scan_erratum(
    r"The distribution function $\Phi$ was read as the density $\phi$, which (3.7) uses beside it."
)
NO_BIAS = build_original_erratum(
    r"The term in the bias $b/n$ of $d\tau$ is missing, though it has the order of the term "
    r"that is kept. With it $E[R_2]$ for the random model in Table 3 is 0.433, not 0.416; the "
    r"authors' own simulation has 0.434."
)
# Outside this domain the expansion is so inaccurate that a witness could have a negative error
# rate.
EXPANSION_DOMAIN = [r"n \ge 100", r"\Delta \ge 2", r"\alpha_1 \le 1/4", r"\alpha_2 \le 1/4"]
QUADRATIC = {f"R_{i}": quadratic[i] for i in CLASSES}

paper.notation(
    "(3.1) λ", text=r"\lambda(X) = \beta_0 + \beta^* X", reason="it defines the coefficients"
)
paper.formula(
    "(3.1) β₀, priors",
    log_odds,
    text=r"\log(\pi_1^*/\pi_2^*)",
    within=r"\beta_0 = \log(\pi_1^*/\pi_2^*)",
    correction={r"\pi_1^*/\pi_2^*": r"\pi_2^*/\pi_1^*"},
    **build_original_erratum(INVERTED_PRIOR_RATIO),
)
paper.formula(
    "(3.1) β₀, means",
    intercept,
    text=r"- (\mu_{21}^{*2} - \mu_{11}^{*2})/2 (1 + \xi)",
    within=r"- (\mu_{21}^{*2} - \mu_{11}^{*2})/2 (1 + \xi)$$",
    cases={"rule": ["fisher"]},
)
paper.formula("(3.1) β₁", slope, text=r"\beta_1 = (\mu_{21}^* - \mu_{11}^*)/(1 + \xi)")
paper.formula("(3.1) βⱼ", slope_across, text=r"\beta_j=0", names={r"\beta_j": slope_across})
paper.formula("(3.2)", tau, text=r"\tau = -\beta_0/\beta_1")
paper.notation("§3 dτ", text=r"\hat{\tau}=\tau+d\tau", reason=r"it defines $d\tau$")
paper.formula("(3.3) D₁", distance[1], text=r"D_1 = \Delta/2 + \tau")
paper.formula("(3.3) D₂", distance[2], text=r"D_2 = \Delta/2 - \tau")
paper.formula("(3.4) d₁", fitted_distance[1], text=r"d_1 = (D_1 + d\tau) \cos(d\varepsilon)")
paper.formula("(3.4) d₂", fitted_distance[2], text=r"d_2 = (D_2 - d\tau) \cos(d\varepsilon)")
paper.formula("(3.5) R₁⁰", limiting_rate[1], text=r"R_1^0 = \phi(-D_1)", **SMALL_PHI)
paper.formula("(3.5) R₂⁰", limiting_rate[2], text=r"R_2^0 = \phi(-D_2)", **SMALL_PHI)
paper.formula(
    "(3.6) R₁",
    rate[1],
    text=r"R_1 = \phi(-d)",
    **build_scan_erratum(r"$\Phi$ was read as $\phi$, and $d_1$ lost its subscript."),
)
paper.formula("(3.6) R₂", rate[2], text=r"R_2 = \phi(-d_2)", **SMALL_PHI)
paper.formula(
    "(3.7) R₁",
    quadratic[1],
    text=r"R_{1} = R_{1}^{0} - \phi(D_{1})d\tau + (D_{1}/2) \phi(D_{1})[(d\tau)^{2} + "
    r"(d\varepsilon)^{2}]",
    names=QUADRATIC,
)
paper.formula(
    "(3.7) R₂",
    quadratic[2],
    text=r"R_{2} = R_{2}^{0} + \phi(D_{2})d\tau + (D_{2}/2) \phi(D_{2})[(d\tau)^{2} + "
    r"(d\varepsilon)^{2}]",
    names=QUADRATIC,
)
paper.formula(
    "(3.8) dτ",
    linear_shift,
    text=r"d\tau = -(d\beta_0 + \tau d\beta_1)/\beta_1",
    names={r"d\tau": linear_shift},
)
TILT = {r"d\varepsilon": sqrt(squared_tilt), r"d\epsilon": sqrt(squared_tilt), "p": 3}
paper.formula(
    "(3.8) dε",
    squared_tilt,
    text=r"(d\epsilon)^2 = [(d\beta_2)^2 + (d\beta_3)^2 + \dots + (d\beta_p)^2]/\beta_1^2",
    transcription=r"(d\epsilon)^2 = [(d\beta_2)^2 + (d\beta_3)^2]/\beta_1^2",
    names=TILT,
)
paper.notation(
    "§3 dβⱼ", text=r"d\beta_j = (\hat{\beta}_j - \beta_j)", reason="it defines the errors"
)
paper.notation(
    "§3 dβ",
    text=r"d\beta_j^{(1)} = (d\beta_1, d\beta_2, ..., d\beta_p)^r",
    reason="it names their vector",
)
paper.formula(
    "(3.9)",
    beta_covariance,
    text=r"\hat{y}_{\hat{\beta}} = \begin{bmatrix} 0 & 0 & 0 & 0 \\ 0 & 0 & 0 & 0 \end{bmatrix}",
    **build_scan_erratum(
        r"Every $\sigma$ was read as 0, and a row was lost. The sentence after it names the "
        r"entries."
    ),
)
paper.formula(
    "(3.10) definition",
    var_tau.symbol,
    text=r"\sigma_{\tau}^{2} = \tilde{E}[(d\tau)^{2}]",
    names={r"\tilde{E}[(d\tau)^2]": mean_shift},
    correction={r"\tilde{E}": "n E"},
    cases=PAPER_CASES,
    **build_undetermined_erratum(
        r"A factor $n$ is missing: the formulas before (3.12) have "
        r"$E[(d\tau)^2] = \sigma_\tau^2/n$. The tilde may be a speck, or all that is left of it."
    ),
)
paper.formula(
    "(3.10)", var_tau, text=r"(\sigma_{00} + 2\tau\sigma_{01} + \tau^{2}\sigma_{11})/\beta_{1}^{2}"
)
paper.notation(
    "§3 dωⱼ",
    text=r"d\omega_{j} = d\beta_{j}/\beta_{1}, j=2,3,...",
    reason=r"it defines $d\omega_j$",
)
paper.formula(
    "(3.11)",
    var_omega,
    text=r"a_{\omega_{j}}^{2} = \sigma_{22}/\beta_{1}^{2}",
    left=True,
    names={r"\sigma_{\omega_j}^2": var_omega},
    cases=PAPER_CASES,
    **build_scan_erratum(
        r"On the left, $\sigma$ was read as $a$. The right side is repeated below, and holds."
    ),
)
paper.formula(
    "§3 T",
    boundary_by_beta,
    text=r"(1/\beta_1) \quad \begin{bmatrix} 1 & \tau & 0 \\ 0 & 0 & \underline{\mathbf{I}} "
    r"\end{bmatrix}",
    within=r"\underline{\mathbf{I}} = (1/\beta_1) \quad \begin{bmatrix} 1 & \tau & 0 \\ 0 & 0 & "
    r"\underline{\mathbf{I}} \end{bmatrix}",
    names={"I": 1},
    correction={r"1 & \tau": r"-1 & -\tau"},
    **build_original_erratum(
        r"The first row lacks the minus sign of (3.8). The sign drops out of $T V T'$, so "
        r"nothing later is affected."
    ),
)
paper.formula(
    "§3 TVT′",
    lambda: (
        to_matrix_symbol(boundary_by_beta)
        * to_matrix_symbol(beta_covariance)
        * to_matrix_symbol(boundary_by_beta).T
    ),
    text=r"\begin{bmatrix} \sigma_{\tau}^{2} & 0 \\ 0 & \sigma_{\omega}^{2} \end{bmatrix}",
    cases=PAPER_CASES,
)
paper.formula("§3 σ_ω²", var_omega, text=r"\sigma_{\omega}^2 = \sigma_{22}/\beta_1^2")
paper.formula(
    "§3 (dε)²",
    squared_tilt,
    text=r"(d\varepsilon)^2 = \sum_{j=2}^p (d\omega_j)^2",
    transcription=r"(d\varepsilon)^2 = (d\omega_2)^2 + (d\omega_3)^2",
    names=TILT | {rf"d\omega_{j}": d_beta[j] / slope for j in (2, 3)},
)

# The mean of a χ² variable equals its degrees of freedom.
paper.formula(
    "§3 degrees of freedom of dωⱼ",
    lambda: (n * mean_tilt() / var_omega).subs(p, 2),
    text="1",
    within=r"\chi_1^2$, j=2,3,...,p",
    cases=PAPER_CASES,
)
paper.formula(
    "§3 degrees of freedom of dε",
    lambda: n * mean_tilt() / var_omega,
    text="k-1",
    within=r"n(d\epsilon)^2/\sigma_{\omega}^2 \sim \chi_{k-1}^2",
    cases=PAPER_CASES,
    **build_undetermined_erratum(
        "The degrees of freedom are $p - 1$, as the mean and variance below have it. There "
        "is no $k$ in this section."
    ),
)
paper.formula(
    "§3 degrees of freedom of dτ",
    lambda: n * mean_shift() / var_tau,
    text="1",
    within=r"n(d\tau)^2/\sigma_{\tau}^2 \sim \chi_{1}^2",
    cases=PAPER_CASES,
)
paper.formula("§3 E(dτ)²", mean_shift, text=r"E[(d\tau)^2] = \sigma_{\tau}^2/n", cases=PAPER_CASES)
paper.formula(
    "§3 E(dε)²",
    mean_tilt,
    text=r"E[(d\varepsilon)^2] = (p-1) \sigma_{\omega}^2/n",
    cases=PAPER_CASES,
)
paper.formula(
    "§3 V(dτ)²", variance_shift, text=r"V[(d\tau)^2] = 2\sigma_{\tau}^4/n^2", cases=PAPER_CASES
)
paper.formula(
    "§3 V(dε)²",
    variance_tilt,
    text=r"V[(d\epsilon)^2] = 2(p-1)\sigma_{\omega}^6/n^2",
    names={r"V[(d\epsilon)^2]": variance_tilt},
    cases=PAPER_CASES,
    **build_scan_erratum("The exponent 4 was read as 6. (3.13) has the fourth power."),
)
paper.formula(
    "(3.12) E[R₁]",
    mean_of[1],
    text=r"E[R_1] = R_1^0 + (D_1/2n) \phi(D_1) [\sigma_{\tau}^2 + (p-1)\sigma_{\omega}^2]",
    correction={"R_1^0": r"R_1^0 - \phi(D_1) b/n"},
    cases=PAPER_CASES,
    given=EXPANSION_DOMAIN,
    **NO_BIAS,
)
paper.formula(
    "(3.12) E[R₂]",
    mean_of[2],
    text=r"E[R_2] = R_2^0 + (D_2/2n) \phi(D_2) [\sigma_{\tau}^2 + (p-1)\sigma_{\omega}^2]",
    correction={"R_2^0": r"R_2^0 + \phi(D_2) b/n"},
    cases=PAPER_CASES,
    given=EXPANSION_DOMAIN,
    **NO_BIAS | {"headline": True},
)
paper.formula(
    "(3.13) V[R₁]",
    variance_of[1],
    text=r"V[R_1] &= (1/n)\phi^2(D_1) \left\{ \sigma_{\tau}^2 + (D_1^2/2n) \left[\sigma_{\tau}^4 "
    r"+ (p-1)\sigma_{\omega}^4 \right] \right\}",
    cases=PAPER_CASES,
)
paper.formula(
    "(3.13) V[R₂]",
    variance_of[2],
    text=r"V[R_2] &= (1/n)\phi^2(D_2) \left\{ \sigma_{\tau}^2 + (D_2^2/2n) \left[\sigma_{\tau}^4 "
    r"+ (p-1)\sigma_{\omega}^4 \right] \right\}",
    cases=PAPER_CASES,
)
paper.formula(
    "(3.13) Cov",
    covariance,
    text=r"Cov[R_1, R_2] &= (1/n)\phi(D_1)\phi(D_2) \left\{ -\sigma_{\tau}^2 + (D_1D_2/2n) "
    r"\right\} \\ &= \left[\sigma_{\tau}^4 + (p-1)\sigma_{\omega}^4 \right] \right\}",
    correction={r"\right\} \\ &=": ""},
    cases=PAPER_CASES,
    given=EXPANSION_DOMAIN,
    **build_scan_erratum(
        "Where the line broke, the brace was closed and an equals sign added. The real "
        "closing brace is still at the end."
    ),
)
paper.formula(
    "(3.14) E[R]",
    mean,
    text=r"E[R] = R^{0} + (1/2n) [\pi_{1}D_{1} + (D_{1}) + \pi_{2}D_{2} + (D_{2})] "
    r"[\sigma_{\tau}^{2} + (p-1) \sigma_{\omega}^{2}]",
    correction={
        "R^{0}": r"R^{0} + [\pi_{2}\phi(D_{2}) - \pi_{1}\phi(D_{1})] b/n",
        "+ (D_": r"\phi(D_",
    },
    cases=PAPER_CASES,
    given=EXPANSION_DOMAIN,
    **build_original_erratum(
        r"It drops the bias, as (3.12) does. On top of that, the scan read each $\phi$ as a "
        r"plus sign."
    ),
)
paper.formula(
    "(3.14) V[R]",
    variance,
    text=r"V[R] = \pi_{1}^{2} V[R_{1}] + \pi_{2}^{2} V[R_{2}] + 2 \pi_{1} \pi_{2} Cov(R_{1}, "
    r"R_{2})",
    cases=PAPER_CASES,
)
