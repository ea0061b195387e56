"""Section 3, second part: the integrals that express the information loss."""

from functools import cache
from typing import Any

from sympy import Add, Dummy, Integral, S, cancel, exp, factor, factor_terms, log, oo

from ungarble import Quantity

from .algebra import CENTRES, build_normal_density, derive_label_probability
from .likelihoods import w
from .model import PRIORS, delta, expand_to_scalars, paper, pi1, x1, y, z

paper.section(
    "Section 3: the integrals",
    r"""A logistic likelihood has curvature $\pi_0(x)\pi_1(x)$ in its log odds. $A_i$ is the mean
    of $x_1^i$ times that curvature, over $\pi_0\pi_1$; it has no closed form. The units labelled
    $z$ are a share $a_z$ of all, and are again a mixture of the two groups, with a share $p_z$
    from group 1. So the same means with the label as a regressor reduce to $A_i$: $F_i$ is the
    mean of $x_1^i$ times the curvature, and $B_i$ that of $w x_1^i$, each over
    $\pi_0\pi_1\alpha(1-\alpha)$.""",
)


def derive_joint_probabilities(label: int) -> list[Any]:
    """Return P(y = 0, z = ``label``) and P(y = 1, z = ``label``)."""
    return [PRIORS[group] * derive_label_probability(label, group) for group in (0, 1)]


@cache
def derive_logistic_curvature() -> tuple[Any, Any]:
    """Return a symbol for the odds, and minus the log likelihood's second derivative in the
    logit.
    """
    logit, odds = Dummy(real=True), Dummy(positive=True)
    likelihood = y * logit - log(1 + exp(logit))
    return odds, factor(-likelihood.diff(logit, 2).subs(logit, log(odds)))


_DENSITIES = (Dummy(positive=True), Dummy(positive=True))


def _derive_weighted_curvature(weights: list[Any]) -> Any:
    """Return the curvature times the mixture density, divided by the product of ``weights``."""
    unknown = (Dummy(positive=True), Dummy(positive=True))
    parts = [weight * density for weight, density in zip(unknown, _DENSITIES, strict=True)]
    odds, curvature = derive_logistic_curvature()
    general = factor(curvature.subs(odds, parts[1] / parts[0]) * sum(parts))
    return (general / (unknown[0] * unknown[1])).xreplace(dict(zip(unknown, weights, strict=True)))


def derive_overlap_integrand(weights: list[Any]) -> Any:
    """Return the integrand of A₀ in canonical form, for a mixture with the two ``weights``."""
    unknown = [Dummy(positive=True), Dummy(positive=True)]
    tilts = [
        (build_normal_density(x1 - centre) / build_normal_density(x1)).expand()
        for centre in CENTRES
    ]
    tilted = _derive_weighted_curvature(unknown).xreplace(dict(zip(_DENSITIES, tilts, strict=True)))
    denominator = factor_terms((1 / tilted).expand())
    return build_normal_density(x1) / denominator.xreplace(dict(zip(unknown, weights, strict=True)))


def _declare_overlap_integral(i: int) -> Quantity:
    declare = paper.quantity(f"A_{i}", parameters=(pi1, delta), evaluate=lambda integral: integral)
    return declare(
        lambda: Integral(x1**i * derive_overlap_integrand([1 - pi1, pi1]), (x1, -oo, oo))
    )


A = [_declare_overlap_integral(i) for i in range(3)]


def _declare_label_probability(label: int) -> Quantity:
    return paper.quantity(f"a_{label}")(lambda: sum(derive_joint_probabilities(label)))


label_probabilities = [_declare_label_probability(label) for label in (0, 1)]


def _declare_group_probability(label: int) -> Quantity:
    return paper.quantity(f"p_{label}")(
        lambda: derive_joint_probabilities(label)[1] / label_probabilities[label]
    )


group_probabilities = [_declare_group_probability(label) for label in (0, 1)]


def derive_curvature_scale() -> Any:
    """Return π₀π₁α(1 − α), the product of the two joint probabilities of either label."""
    (scale,) = {first * second for first, second in map(derive_joint_probabilities, (0, 1))}
    return scale


@cache
def _derive_label_coefficient(label: int) -> Any:
    """Return the coefficient of the integrand of A(p_z, Δ) for the units with ``label``."""
    label_probability, group_probability = label_probabilities[label], group_probabilities[label]
    ratio = _derive_weighted_curvature(
        derive_joint_probabilities(label)
    ) / _derive_weighted_curvature([1 - group_probability, group_probability.symbol])
    return cancel(expand_to_scalars(ratio * label_probability)) / label_probability


def get_label_sign(label: int) -> Any:
    """Return the value of w at z = ``label``."""
    return w().subs(z, S(label))


def _declare_sum_over_labels(name: str, i: int, power_of_w: int) -> Quantity:
    def derive_term(label: int) -> Any:
        return (
            get_label_sign(label) ** power_of_w
            * _derive_label_coefficient(label)
            * A[i](group_probabilities[label], delta)
        )

    return paper.quantity(f"{name}_{i}")(lambda: Add(derive_term(0), derive_term(1)))


F = [_declare_sum_over_labels("F", i, 0) for i in range(3)]
B = [_declare_sum_over_labels("B", i, 1) for i in range(2)]

paper.formula(
    "Aᵢ",
    lambda i: A[i](),
    text="@«\n\nLet 4;(n;, A j\n\n-0\n\n—A2/8 l¢ (x)dx\n\n2 4 poe 2 i=0,1,2",
    each={"i": (0, 1, 2)},
    erratum="scan",
    why="The integral's sign, limits, numerator and denominator are scattered over five lines, "
    "and most of the denominator is lost.",
)
paper.formula(
    "a₀",
    label_probabilities[0],
    text="ao = no(1 — &) + 15",
    transcription=r"a_0 = \pi_0 (1 - \alpha) + \pi_1",
    erratum="scan",
    why="The last factor α is lost: $a_0$ and $a_1$ must add up to 1.",
)
paper.formula(
    "a₁",
    label_probabilities[1],
    text="@, = noax + 1, (1 — o)",
    transcription=r"a_1 = \pi_0 \alpha + \pi_1 (1 - \alpha)",
)
paper.formula(
    "p₀", group_probabilities[0], text="Po = mo/ag", transcription=r"p_0 = \pi_1 \alpha / a_0"
)
paper.formula(
    "p₁",
    group_probabilities[1],
    text="py = m(1 — a)/a,",
    transcription=r"p_1 = \pi_1 (1 - \alpha) / a_1",
)
paper.formula(
    "Fᵢ",
    lambda i: F[i](),
    text="F;=[A{po A)/ag] + [Alp;, A)/a;], i=0,1,2",
    transcription=r"F_i = [A_i(p_0, \Delta)/a_0] + [A_i(p_1, \Delta)/a_1]",
    each={"i": (0, 1, 2)},
)
paper.formula(
    "Bᵢ",
    lambda i: B[i](),
    text="B; = [A{po A)/as] — [ALp1, A)/a;],i =0, 1",
    transcription=r"B_i = [A_i(p_0, \Delta)/a_0] - [A_i(p_1, \Delta)/a_1]",
    each={"i": (0, 1)},
)
