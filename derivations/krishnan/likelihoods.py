"""Section 3, first part: the likelihoods of a unit whose label may be wrong."""

from typing import Any

from sympy import Dummy, expand_log, factor, log, logcombine, solve

from ungarble import Quantity

from .algebra import derive_label_probability
from .asymptotic_error import supervised_likelihood
from .model import PRIORS, Sigma, alpha, densities, means, paper, pi0, pi1, y, z

paper.section(
    "Section 3: the likelihoods",
    r"""Only $x$ and the label $z$ are seen. Summing over the hidden group gives their likelihood,
    and Bayes' theorem the posterior of the group. That posterior is logistic, with the label as
    one more regressor, which is what makes the information tractable.""",
)

w = paper.define("w", 1 - 2 * z)


def _declare_labelled_density(group: int) -> Quantity:
    return paper.quantity(f"f_{group}(x,z)")(
        lambda: densities[group] * derive_label_probability(z, group)
    )


labelled_densities = [_declare_labelled_density(group) for group in (0, 1)]
_with_label = [prior * f for prior, f in zip(PRIORS, labelled_densities, strict=True)]
_without_label = [prior * f for prior, f in zip(PRIORS, densities, strict=True)]


def _derive_group_log_likelihood(values: list[Any]) -> Any:
    return (1 - y) * log(values[0]) + y * log(values[1])


@paper.quantity("f(x,z)")
def mixture() -> Any:
    """The density of what is seen."""
    return sum(_with_label)


@paper.quantity("l(x,z,y)", spellings=["l(x,y,z)"])
def complete_likelihood() -> Any:
    """The log likelihood if the group were seen too."""
    return _derive_group_log_likelihood(_with_label)


@paper.quantity("l(x,z)")
def noisy_likelihood() -> Any:
    """The log likelihood of the error-prone scheme."""
    return log(mixture())


@paper.quantity("l(x)")
def unlabelled_likelihood() -> Any:
    """The log likelihood of a unit with no label."""
    return log(sum(_without_label))


def _declare_posterior(group: int, given: str, joint: list[Any]) -> Quantity:
    return paper.quantity(rf"\pi_{group}({given})")(lambda: joint[group] / sum(joint))


posteriors_with_label = [_declare_posterior(group, "x,z", _with_label) for group in (0, 1)]
posteriors = [_declare_posterior(group, "x", _without_label) for group in (0, 1)]


@paper.quantity("l(y|x,z)")
def conditional_likelihood() -> Any:
    """The log likelihood of the group, given all that is seen."""
    return _derive_group_log_likelihood(posteriors_with_label)


@paper.quantity("l(y|x)")
def logistic_likelihood() -> Any:
    """The log likelihood of logistic regression."""
    return _derive_group_log_likelihood(posteriors)


def _derive_label_log_ratio(label: Any) -> Any:
    """Return the term that ``label`` adds to the log odds of group 1."""
    return expand_log(
        log(derive_label_probability(label, 1) / derive_label_probability(label, 0)), force=True
    )


@paper.quantity(r"\delta")
def label_weight() -> Any:
    """The coefficient of $w$ in the log odds."""
    return logcombine(_derive_label_log_ratio(z).diff(z) / w().diff(z), force=True)


@paper.quantity("u")
def overall_mean() -> Any:
    """The mean of $x$ over both groups."""
    return PRIORS[0] * means[0] + PRIORS[1] * means[1]


@paper.quantity("R")
def overall_covariance() -> Any:
    """The covariance of $x$ over both groups: that within them, and that of their means."""
    difference = means[1] - means[0]
    between = factor(pi1 - pi1**2).subs(pi1 - 1, -pi0)  # the variance of y, as y² = y
    return Sigma + between * difference * difference.T


def solve_uninformative_rate() -> Any:
    """Return the flip rate α at which the label is independent of the group."""
    (rate,) = solve(derive_label_probability(1, 1) - derive_label_probability(1, 0), alpha)
    return rate


def _solve_error_free_rate() -> Any:
    rate = Dummy()
    return solve(derive_label_probability(1, 0).subs(alpha, rate), rate)[0]


_SMALL_HALF = "It is a small ½, at which the paper itself finds the labels useless."
paper.formula(
    "The largest α",
    solve_uninformative_rate,
    text="4",
    within="a from 0 to 4",
    correction={"4": "1/2"},
    erratum="scan",
    why=_SMALL_HALF,
)
paper.figure("α of perfect supervision", _solve_error_free_rate, text="0", within="a = 0 implies")
paper.formula(
    "α of no supervision",
    solve_uninformative_rate,
    text="1",
    within="and o« = 1",
    erratum="scan",
    why=_SMALL_HALF,
)
paper.notation("The sign w", text="w:1—2z", reason="defines $w$")
paper.notation("The flip rate", text="Pz#ylyy=ua", reason="defines α")
paper.formula(
    "f₀(x, z)",
    labelled_densities[0],
    text="=)ot =o'~",
    erratum="scan",
    why="The density and both exponents are lost.",
)
paper.formula(
    "f₁(x, z)",
    labelled_densities[1],
    text="fl x) 1 __a)z 1- -z",
    transcription=r"f_1(x) (1 - \alpha)^z \, {}^{1-z}",
    correction={r"\, {}": r"\alpha"},
    erratum="scan",
    why="The second exponent is there, but its base α is lost.",
)
_MIXTURE = r"\pi_0 f_0(x,z) + \pi_1 f_1(x,z)"
paper.formula("The mixture", mixture, text="Nofo(%: 2) + mfilx, 2)", transcription=_MIXTURE)
paper.formula(
    "l(x, z, y)",
    complete_likelihood,
    text='I(x, 2, y) = log {[m fi(x, )1 [Mefo(x, 21"~}',
    transcription=r"l(x,z,y) = \log\{[\pi_1 f_1(x,z)] [\pi_0 f_0(x,z)]^{1-y}\}",
    correction={"] [": "]^y ["},
    erratum="scan",
    why="The exponent $y$ is lost. The next line, of the same form, has a mark in its place.",
)
paper.formula(
    "l(x, y)",
    supervised_likelihood,
    text="I(x, y) = log { [, fi(x)1* [ yo()]' ~*}",
    transcription=r"l(x,y) = \log\{[\pi_1 f_1(x)]^y [\pi_0 f_0(x)]^{1-y}\}",
)
paper.formula(
    "l(x, z)",
    noisy_likelihood,
    text="l(x, 2) = log [, /i(x, 2) + nafo(x, 2)]",
    transcription=r"l(x,z) = \log[\pi_1 f_1(x,z) + \pi_0 f_0(x,z)]",
)
paper.formula(
    "l(x)",
    unlabelled_likelihood,
    text="I(x) = log [, /i(x) + o fo()]",
    transcription=r"l(x) = \log[\pi_1 f_1(x) + \pi_0 f_0(x)]",
)
paper.formula(
    "l(y | x, z)",
    conditional_likelihood,
    text="I(y|x,2) = log{[m(x,2)1\" [no(x, 2]' 7}",
    transcription=r"l(y|x,z) = \log\{[\pi_1(x,z)]^y [\pi_0(x,z)]^{1-y}\}",
)
paper.formula(
    "π₀(x, z)",
    posteriors_with_label[0],
    text="ny(x,z) = 1 —n,(x, 2)",
    transcription=r"\pi_0(x,z) = 1 - \pi_1(x,z)",
)
paper.formula(
    "π₀(x, z) by Bayes' theorem",
    posteriors_with_label[0],
    text="’70fo(x, Z) — 1\n\n nofo%2) F mfil%z)",
    transcription=rf"\frac{{\pi_0 f_0(x,z)}}{{{_MIXTURE}}}",
)
paper.formula(
    "π₀(x, z) by the densities",
    posteriors_with_label[0],
    text="Lm0 —af ol\no) 1 —a)\n\nPR 21:2-H",
    erratum="scan",
    why="The two levels of a nested fraction are run together.",
)
paper.formula(
    "π₀(x, z) by the odds",
    posteriors_with_label[0],
    text="_ 1\n(L—af o'~ soupe\nz(l—d)l z",
    erratum="scan",
    why="The leading 1 of the denominator and its exponential are lost.",
)
paper.formula(
    "π₀(x, z) in logistic form",
    posteriors_with_label[0],
    text="= 1/[1+exp(Bo + f'x + ow)]",
    transcription=r"1/[1 + \exp(\beta_0 + \beta^T x + \delta w)]",
)
paper.formula(
    "δ",
    label_weight,
    text="log[/(1 — a)]",
    transcription=r"\log[/(1 - \alpha)]",
    correction={"/": r"\alpha/"},
    erratum="scan",
    why="The numerator α is lost.",
)
paper.formula(
    "l(y | x)",
    logistic_likelihood,
    text="log {[m(x)1’ [no(x)1~*}",
    transcription=r"\log\{[\pi_1(x)]^y [\pi_0(x)]^{1-y}\}",
)
paper.formula(
    "π₀(x)",
    posteriors[0],
    text="1/[1+exp(Bo+ Fx)] = 1= ny(x)",
    transcription=r"1/[1 + \exp(\beta_0 + \beta^T x)] = 1 = \pi_1(x)",
    correction={r"= \pi_1": r"- \pi_1"},
    erratum="scan",
    why="The minus sign of $1 - \\pi_1(x)$ was read as an equals sign.",
)
paper.formula(
    "π₀(x) in logistic form",
    posteriors[0],
    text="1/[1+exp(Bo+ Fx)]",
    transcription=r"1/[1 + \exp(\beta_0 + \beta^T x)]",
)
paper.notation(
    "The sample's likelihood",
    text="i I(x;, z).\ni=1",
    reason="defines the sum that the estimate maximises",
)
paper.formula(
    "u",
    overall_mean,
    text="u=n -+ Mot",
    transcription=r"u = \pi_1 + \pi_0 \mu_0",
    correction={r"\pi_1": r"\pi_1 \mu_1"},
    erratum="scan",
    why=r"$\mu_1$ is lost, which leaves a number added to a vector.",
)
paper.formula(
    "R",
    overall_covariance,
    text="R = Z + o (s — pol(ps — 4o’",
    transcription=r"R = \Sigma + \pi_0 (\mu_1 - \mu_0)(\mu_1 - \mu_0)^T",
    erratum="scan",
    why=r"One letter is left of the product $\pi_0\pi_1$.",
)
paper.notation("The other new parameters", text="By, B and 6", reason="lists parameters")
paper.formula(
    "l(x, y, z) in two parts",
    complete_likelihood,
    text="Ix, y, 2) = I(x, 2) + 1(y]x, 2)",
    transcription=r"l(x,y,z) = l(x,z) + l(y|x,z)",
)
