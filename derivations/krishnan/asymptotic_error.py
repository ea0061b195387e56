"""Section 2: the excess error rate of an estimated rule, with correct labels."""

from functools import cache
from typing import Any

from sympy import Add, Lambda, Matrix, diag, exp, eye, factor, log, powsimp, sqrt

from ungarble import Phi, Quantity

from .algebra import CENTRES, build_normal_density, derive_asymptotic_covariance, rewrite_in_priors
from .model import (
    CANONICAL,
    PARAMETERS,
    PRIORS,
    densities,
    expand_to_scalars,
    intercept,
    paper,
    pi0,
    pi1,
    slope,
    x1,
    y,
)

paper.section(
    "Section 2: the asymptotic error rate",
    r"""A linear map of $x$ takes the means to $\mp\Delta e_1/2$ and $\Sigma$ to the identity, and
    changes no error rate. The error rate is least at the Bayes rule, so an estimate that misses
    that rule by $(z_0, z_1, z_2)/\sqrt{n}$ loses a quadratic form in the $z_j$, divided by $n$.
    The mean of that form is Efron's asymptotic error rate, AER, and one scheme's efficiency
    against another is the inverse ratio of their AERs. All that a scheme contributes is the
    covariance $M$ of its estimate, the inverse of its Fisher information.""",
)

# A matrix over the rule's coefficients has one block for (β₀, β₁) and one for the transverse slope.
RULE_BLOCKS = ((2, 1), (2, 1))

lam = paper.define(r"\lambda", log(pi1 / pi0), key="log_prior_odds")
rule = [paper.symbol("b_0"), paper.symbol("b_1", "b_1 > 0"), paper.symbol("b_2")]
estimation_error = [paper.symbol(f"z_{j}") for j in range(3)]
m00, m01, m11, m22 = (paper.symbol(f"m_{{{index}}}") for index in ("00", "01", "11", "22"))


@cache
def derive_rule_coefficients() -> list[Any]:
    """Return β₀ and the entries of β in general form."""
    return [expand_to_scalars(intercept), *expand_to_scalars(slope)]


@cache
def derive_canonical_rule() -> Any:
    """Return (β₀, β) in canonical form."""
    rule = Matrix(derive_rule_coefficients()).xreplace(CANONICAL).expand(log=False)
    return rule.subs(lam.expanded(), lam.symbol)


@paper.quantity("ER")
def error_rate() -> Any:
    """The error rate of the rule $b_0 + b'x > 0$, whose left side is normal in each group."""
    b0, b1, b2 = rule
    standardised = [(b0 + b1 * centre) / sqrt(b1**2 + b2**2) for centre in CENTRES]
    return pi0 * Phi(standardised[0]) + pi1 * Phi(-standardised[1])


def _substitute_bayes_rule(expr: Any) -> Any:
    return expr.xreplace(dict(zip(rule, derive_canonical_rule(), strict=True)))


@paper.quantity("R_B")
def bayes_error() -> Any:
    """The least error rate, that of the Bayes rule."""
    return _substitute_bayes_rule(error_rate()).replace(
        Phi, lambda argument: Phi(argument.expand())
    )


def _derive_boundary_density() -> Any:
    b0, b1, _ = rule
    return PRIORS[1] * build_normal_density(_substitute_bayes_rule(-b0 / b1) - CENTRES[1])


@cache
def _derive_scaled_hessian() -> Any:
    """Return half the error rate's Hessian at the Bayes rule, divided by the boundary density."""
    gradient = Matrix([error_rate()]).jacobian(rule)
    half_hessian = _substitute_bayes_rule(gradient.jacobian(rule)) / (
        2 * _derive_boundary_density()
    )
    half_hessian = half_hessian.subs(pi0.symbol, pi1 * exp(-lam))
    return half_hessian.applyfunc(lambda entry: factor(powsimp(entry.expand())))


@paper.quantity(r"\kappa")
def kappa() -> Any:
    """The loss for a unit miss in the intercept: half the error rate's second derivative."""
    return _derive_scaled_hessian()[0, 0] * _derive_boundary_density()


@paper.quantity("W", blocks=RULE_BLOCKS)
def loss_weights() -> Any:
    r"""Half the Hessian of the error rate at the Bayes rule, in units of $\kappa$."""
    return _derive_scaled_hessian() / _derive_scaled_hessian()[0, 0]


def derive_expected_loss(covariance: Any) -> Any:
    """Return the mean loss divided by κ, given ``covariance`` of (β₀, β₁) or (β₀, β₁, β₂)."""
    size = covariance.rows
    return Add(*loss_weights()[:size, :size].multiply_elementwise(covariance))


@paper.quantity("Q")
def limiting_loss() -> Any:
    """The limit of $n$ times the estimated rule's excess error rate."""
    return kappa * derive_expected_loss(Matrix(estimation_error) * Matrix(estimation_error).T)


@paper.quantity("AER")
def asymptotic_error_rate() -> Any:
    """The mean of that limit, when the miss has covariance $M = (m_{ij})$."""
    return kappa * derive_expected_loss(diag(Matrix([[m00, m01], [m01, m11]]), m22))


@paper.quantity("l(x,y)")
def supervised_likelihood() -> Any:
    """The log likelihood of one unit whose group is known."""
    return y * log(pi1 * densities[1]) + (1 - y) * log(pi0 * densities[0])


@cache
def _derive_supervised_covariance() -> Any:
    return derive_asymptotic_covariance(
        supervised_likelihood, PARAMETERS, derive_rule_coefficients()
    )


@paper.quantity("V", blocks=RULE_BLOCKS)
def V() -> Any:
    r"""$\pi_0\pi_1$ times the covariance of the supervised estimate of $(\beta_0, \beta)$: the
    information on $\pi_1$, $\mu_0$, $\mu_1$ and $\Sigma$, inverted and carried through the
    derivatives of (1.2). Its leading block is $H^{-1}$."""
    scaled = _derive_supervised_covariance().to_Matrix() * expand_to_scalars(pi0 * pi1)
    return scaled.applyfunc(rewrite_in_priors)


@cache
def _derive_scaled_information() -> Any:
    scaled = _derive_supervised_covariance().inv().to_Matrix() / expand_to_scalars(pi0 * pi1)
    return scaled.applyfunc(rewrite_in_priors)


def _declare_information_entry(row: int, column: int) -> Quantity:
    return paper.quantity(f"H_{{{row}{column}}}")(lambda: _derive_scaled_information()[row, column])


H00, H01, H11, H22 = (
    _declare_information_entry(*index) for index in ((0, 0), (0, 1), (1, 1), (2, 2))
)
H00.doc = r"The entries of its inverse, which is the supervised information over $\pi_0\pi_1$."


@paper.define("H")
def H() -> Any:
    r"""The paper's $H$ has those for $(\beta_0, \beta_1)$. Each other slope has $H_{22}$, and is
    orthogonal to the rest."""
    return Matrix([[H00, H01], [H01, H11]])


@paper.quantity("I_C", blocks=RULE_BLOCKS)
def supervised_information() -> Any:
    r"""The information on $(\beta_0, \beta)$ in one correctly classified unit."""
    return pi0 * pi1 * diag(H(), H22.symbol)


paper.notation(
    "The canonical form",
    text="(%el, Il,) and ( — %e,, I,,)",
    reason="defines the canonical form; the scan does not show which group is which",
)
paper.formula(
    "λ",
    lambda: derive_canonical_rule()[0],
    text="4 = log (m | 7)",
    transcription=r"\lambda = \log(\pi_1/\pi_0)",
)
paper.notation(
    "The limit of the estimate",
    text="Val (2)=(5) |2 e",
    reason="a premise: it names the limit $z$ of the scaled miss",
)
paper.formula(
    "The limit of the excess error",
    limiting_loss,
    text="m (A /1)[2 (21)\n\n—_— —_——— 26— — ZoZ1 +\n\n2A¢<2 AL \\a/™\n(i)zéz+z§+...+z{|\nA) ! ’",
    transcription=r"\frac{\pi_1}{2\Delta} \phi\left(\frac{\Delta}{2}"
    r" - \frac{\lambda}{\Delta}\right)\left[z_0^2 - \frac{2\lambda}{\Delta} z_0 z_1"
    r" + \left(\frac{\lambda}{\Delta}\right)^2 z_1^2 + z_2^2\right]",
    names={r"\phi": Lambda(x1, build_normal_density(x1))},
    erratum="cannot tell",
    why=r"The print is off by a factor $\pi_1/\pi_0$, which cancels from every efficiency. "
    r"Either the sign in $\phi$ or the prior's subscript is wrong: the scan has only dashes for "
    r"the one, and its usual glyph for $\pi_1$ for the other.",
    headline=True,
)
paper.notation(
    "The law of z",
    text="2 = (24, Zp5- .-, 2,) ~ N, ,1(0, M)",
    reason="names the covariance $M$",
)
paper.formula(
    "AER",
    asymptotic_error_rate,
    text="Ay\n\n2A A A\nm“+m22+...+mpp",
    erratum="scan",
    why="Only three denominators and the last terms are left of the display.",
)
paper.notation("The entries of M", text="((m;)) = M", reason="names the entries of $M$")
paper.formula(
    "(2.2) I_C",
    lambda: pi0 * pi1 * diag(H(), 1 / V()[2, 2]),
    text="H 0\n1. = [non] [0 (1 +Anony) =, ]",
    transcription=r"I_C = \pi_0\pi_1 \begin{pmatrix} H & 0 \\"
    r" 0 & (1 + \Delta\pi_0\pi_1)^{-1} I_{p-1} \end{pmatrix}",
    names={"I_{p-1}": eye(1)},
    erratum="scan",
    why=r"$\Delta$ has lost its square, which the same factor keeps in $q$ and in Eff∞.",
)
paper.formula(
    "(2.2) left side",
    lambda: V()[:2, :2],
    text="woef",
    erratum="scan",
    why="The name of the matrix is past reading. Its entries are those of $H^{-1}$, not of $H$.",
)
paper.formula("(2.2) entry 1,1", V[0, 0], text="1+ AY4", transcription=r"1 + \Delta^2/4")
paper.formula(
    "(2.2) entry 1,2",
    V[0, 1],
    text="—(no\n\n- ’71)A/2",
    transcription=r"-(\pi_0 - \pi_1)\Delta/2",
)
paper.formula(
    "(2.2) entry 2,1",
    V[1, 0],
    text="(o — N1) A2",
    transcription=r"(\pi_0 - \pi_1)\Delta 2",
    erratum="scan",
    why="The matrix in (2.2), which is $H^{-1}$, has lost a minus sign and a stroke. It is "
    "symmetric, and entry 1,2 has both.",
    headline=True,
)
paper.formula(
    "(2.2) entry 2,2",
    V[1, 1],
    text="1+ 2191, A",
    transcription=r"1 + 2\pi_0\pi_1\Delta",
    erratum="scan",
    why=r"$\Delta$ has lost its square. With it, the formulas give Eff₁ as Table 1 prints it.",
)
