"""The schemes that the paper compares with: logistic regression, and O'Neill's."""

from functools import cache
from typing import Any

from sympy import Dummy, Poly, diag, fraction, solve, symbols

from ungarble import Quantity

from .appendix import D00, D22, REGRESSORS, derive_logistic_information
from .asymptotic_error import H22, RULE_BLOCKS, H, supervised_information
from .efficiency import (
    derive_axial_loss,
    derive_total_loss,
    derive_transverse_loss,
    noisy_loss,
    supervised_loss,
)
from .integrals import A
from .model import delta, paper, pi0, pi1

paper.section(
    "Logistic regression and partly labelled samples",
    r"""Logistic regression uses only $l(y|x)$, and a unit with no label gives only $l(x)$, so
    their information on the rule adds up to $I_C$. In O'Neill's scheme a share $\gamma$ of the
    units has no label and the rest have correct ones. Table 1 gives the $\gamma$ at which that
    scheme is as efficient as the error-prone one.""",
)

gamma = paper.symbol(r"\gamma", r"0 \le \gamma \le 1")


@cache
def derive_scaled_logistic_information() -> Any:
    """Return I_LR divided by π₀π₁."""
    return derive_logistic_information(REGRESSORS[:3, :], lambda i, _: A[i](pi1, delta))


@paper.quantity("I_{LR}", blocks=RULE_BLOCKS)
def logistic_information() -> Any:
    """The information on the rule that logistic regression uses."""
    return pi0 * pi1 * derive_scaled_logistic_information()


@paper.quantity("I_{UC}", blocks=RULE_BLOCKS)
def unlabelled_information() -> Any:
    """The information on the rule in a unit with no label."""
    return supervised_information() - logistic_information()


def _derive_efficiency(axial_loss: Quantity, transverse_information: Any) -> Any:
    return derive_total_loss(supervised_loss, H22) / derive_total_loss(
        axial_loss, transverse_information
    )


@paper.define("v_{LR}")
def logistic_loss() -> Any:
    """Logistic regression's loss along the axis."""
    return derive_axial_loss(derive_scaled_logistic_information()[:2, :2])


@paper.quantity(r"\mathrm{Eff}_{LR}")
def eff_logistic() -> Any:
    """The efficiency of logistic regression against normal discrimination, in $p$ dimensions."""
    return _derive_efficiency(logistic_loss, derive_scaled_logistic_information()[2, 2])


def _derive_retained_information(unlabelled_fraction: Any) -> Any:
    """Return the scaled information of O'Neill's scheme at γ = ``unlabelled_fraction``."""
    return diag(H(), H22.symbol) - unlabelled_fraction * derive_scaled_logistic_information()


@paper.define(r"v_\gamma")
def partly_labelled_loss() -> Any:
    """The loss along the axis in O'Neill's scheme."""
    return derive_axial_loss(_derive_retained_information(gamma)[:2, :2])


@paper.quantity(r"\mathrm{Eff}_\gamma")
def eff_partly_labelled() -> Any:
    """The efficiency of that scheme, in $p$ dimensions."""
    return _derive_efficiency(partly_labelled_loss, _derive_retained_information(gamma)[2, 2])


@cache
def _derive_gamma_polynomial() -> Any:
    numerator, denominator = fraction(partly_labelled_loss())
    return Poly(noisy_loss * denominator - numerator, gamma)


def _declare_coefficient(power: int) -> Quantity:
    return paper.define(f"c_{power}")(
        lambda: _derive_gamma_polynomial().nth(power).collect(noisy_loss.symbol)
    )


_coefficients = [_declare_coefficient(power) for power in range(3)]
_coefficients[0].doc = r"Equal losses along the axis give $c_2\gamma^2 + c_1\gamma + c_0 = 0$."


@paper.quantity(r"\gamma_1")
def gamma_1() -> Any:
    """The smaller root is the equivalent share in one dimension; the larger is above 1."""
    c = symbols("c:3", positive=True)
    roots = solve(c[2] * gamma**2 + c[1] * gamma + c[0], gamma, check=False, simplify=False)
    smaller = min(roots, key=lambda root: root.subs(zip(c, (1, 3, 1), strict=True)))
    return smaller.xreplace({c[power]: _coefficients[power].symbol for power in range(3)})


@cache
def _solve_equal_transverse_loss() -> Any:
    unlabelled_fraction = Dummy()
    equal = 1 / derive_transverse_loss(
        _derive_retained_information(unlabelled_fraction)[2, 2]
    ) - 1 / derive_transverse_loss(H22 - D22)
    return solve(equal, unlabelled_fraction, check=False, simplify=False)[0]


@paper.quantity(r"\gamma_\infty")
def gamma_inf() -> Any:
    """The equivalent share in many dimensions."""
    return paper.expand(_solve_equal_transverse_loss(), only=[D22])


@paper.define(r"\tilde{\gamma}_\infty")
def gamma_inf_tabulated() -> Any:
    """What Table 1 has for that share, from its own Eff∞."""
    return _solve_equal_transverse_loss().xreplace({D22.symbol: D00.symbol})


paper.formula(
    "O'Neill's Lemma 3",
    unlabelled_information,
    text="Iyc = I — Iz",
    transcription="I_{UC} = I_C - I_{LR}",
)
