"""Section 3, last part: the efficiency of error-prone labels."""

from typing import Any

from sympy import Dummy, Matrix, Poly, diag, factor, fraction, numer, together

from .appendix import D00, D22, D
from .asymptotic_error import H22, H, V, derive_expected_loss, kappa
from .model import PAPER_CASES, p, paper, pi0, pi1

paper.section(
    "Section 3: the efficiency",
    r"""A scheme's AER has one part from the miss in $(\beta_0, \beta_1)$, which moves the boundary
    along the axis, and one from each of the other $p-1$ slopes, which tilt it. Below, $v$ is the
    first part for correct labels and $v^*$ for error-prone ones, in units of $\kappa/\pi_0\pi_1$.
    The efficiency is that of the first part at $p=1$, tends to that of the second as $p$ grows,
    and is a weighted mean of the two between.""",
)


def derive_axial_loss(information: Any) -> Any:
    """Return the loss along the axis, given the scaled ``information`` on (β₀, β₁)."""
    first, mixed, last = Dummy(), Dummy(), Dummy()  # placeholders prevent expansion
    generic = Matrix([[first, mixed], [mixed, last]])
    loss = derive_expected_loss(generic.adjugate()) / generic.det()
    return loss.xreplace(dict(zip(generic, information, strict=True)))


def derive_transverse_loss(information: Any) -> Any:
    """Return the loss from one transverse slope, given the scaled ``information`` on it."""
    return derive_expected_loss(diag(0, 0, 1 / information))


def derive_total_loss(axial_loss: Any, transverse_information: Any, dimension: Any = p) -> Any:
    """Return ``axial_loss`` plus the losses of the ``dimension`` − 1 equal transverse slopes."""
    return axial_loss + (dimension - 1) * derive_transverse_loss(transverse_information)


@paper.quantity("v")
def supervised_loss() -> Any:
    """The loss along the axis with correct labels."""
    return derive_expected_loss(V()[:2, :2])


@paper.quantity("v^*")
def noisy_loss() -> Any:
    """The loss along the axis with error-prone labels."""
    return derive_axial_loss(H() - D())


@paper.quantity("AER_C")
def supervised_error() -> Any:
    """The asymptotic error rate with correct labels."""
    return kappa * derive_total_loss(supervised_loss, H22) / (pi0 * pi1)


@paper.quantity("AER^*")
def noisy_error() -> Any:
    """The asymptotic error rate with error-prone labels."""
    return kappa * derive_total_loss(noisy_loss, H22 - D22) / (pi0 * pi1)


@paper.quantity(r"\mathrm{Eff}_p")
def eff_p() -> Any:
    """The number of correct labels that one error-prone label is worth."""
    return supervised_error() / noisy_error()


def take_dimension_limit(efficiency: Any) -> Any:
    """Return the limit as p → ∞ of ``efficiency``, a ratio of two losses linear in p."""
    numerator, denominator = fraction(efficiency)
    return (numerator.diff(p) / denominator.diff(p)).expand()


@paper.quantity(r"\mathrm{Eff}_1")
def eff_1() -> Any:
    """The efficiency in one dimension: that for the position of the boundary."""
    return eff_p().subs(p, 1)


@paper.quantity(r"\mathrm{Eff}_\infty")
def eff_inf() -> Any:
    """The efficiency in many dimensions: that for the angle of the boundary."""
    return paper.expand(take_dimension_limit(eff_p()), only=[D22, H22])


@paper.quantity("q")
def q() -> Any:
    r"""The weight of Eff₁, against $p-1$ for Eff∞, in the mean that gives the efficiency."""
    weight = Dummy()
    mean = (weight * eff_1() + (p - 1) * take_dimension_limit(eff_p())) / (weight + p - 1)
    constant, slope = reversed(Poly(numer(together(mean - eff_p())), weight).all_coeffs())
    in_terms_of_angle = factor(-constant / slope / take_dimension_limit(eff_p())) * eff_inf
    return paper.expand(in_terms_of_angle, only=[H22])


@paper.define(r"\widetilde{\mathrm{Eff}}_\infty")
def eff_inf_tabulated() -> Any:
    """Not an efficiency, but what Table 1 has for Eff∞: the loss of a slope across the axis is
    taken to be $D_{00}$, the intercept's. The two agree only where $B_0 = 0$."""
    return take_dimension_limit(eff_p()).xreplace({D22.symbol: D00.symbol})


_ROW = r"\begin{pmatrix} 1 & -\lambda/\Delta \end{pmatrix}"
_ANGLE = r"1 - \alpha(1 - \alpha) F_0 (1 + \pi_1 \pi_0 \Delta^2)"

paper.formula(
    "(2.1)",
    eff_p,
    text="Eff, = AER (by, b)/AER (cy, ¢)",
    transcription=r"\mathrm{Eff}_p = AER(b_0,b) / AER(c_0,c)",
    names={"AER(b_0,b)": supervised_error, "AER(c_0,c)": noisy_error},
)
paper.formula(
    "Eff_p",
    eff_p,
    text="Eff, (4, A, o) =\n\nq(4, A, ) Efl; (4,A,a) + (p — Y Ef, (4,A,0)\nqAA ) +p—1",
    transcription=r"\mathrm{Eff}_p = "
    r"\frac{q \mathrm{Eff}_1 + (p - 1) \mathrm{Eff}_\infty}{q + p - 1}",
    cases=PAPER_CASES,
)
paper.formula(
    "The weight q",
    q,
    text="g A, @)= (1, —4/A) (H - D)~' (1, —4/A)\n(1 — a(l — ) Fo(1l + nynoAD))/L1 + minoA7]",
    transcription=rf"q = {_ROW} (H - D)^{{-1}} {_ROW}^T ({_ANGLE}) / [1 + \pi_1 \pi_0 \Delta^2]",
    cases=PAPER_CASES,
)
paper.formula(
    "Eff₁",
    eff_1,
    text="Eff, (A, A,0) = (1, —1/A)\n\nH™'(1, = A/AY 1, — YA H — D)‘1< 1,:A—A)I",
    transcription=rf"\mathrm{{Eff}}_1 = "
    rf"\frac{{{_ROW} H^{{-1}} {_ROW}^T}}{{{_ROW} (H - D)^{{-1}} {_ROW}^T}}",
    cases=PAPER_CASES,
)
paper.formula(
    "Eff∞",
    eff_inf,
    text="Eff,(1,A,0) = 1 —a(t —a)Fo(L +ny10A%",
    transcription=rf"\mathrm{{Eff}}_\infty = {_ANGLE}",
    cases=PAPER_CASES,
)
