"""The limits of the flip rate: error-free labels (α = 0) and uninformative labels (α = ½)."""

from typing import Any

from sympy import Add, Dummy, Matrix, S, Symbol, cancel, exp, factor, factor_terms

from ungarble import Quantity

from .algebra import CENTRES, build_normal_density
from .appendix import D00, D01, D11, D, noisy_information
from .asymptotic_error import supervised_likelihood
from .integrals import (
    B,
    F,
    derive_joint_probabilities,
    derive_overlap_integrand,
    get_label_sign,
    group_probabilities,
    label_probabilities,
)
from .likelihoods import noisy_likelihood, solve_uninformative_rate
from .model import HALF, alpha, delta, expand_to_scalars, paper, pi0, pi1, x1, y, z
from .partly_labelled import derive_scaled_logistic_information

paper.section(
    "The limits α = ½ and α = 0",
    r"""At $\alpha = 1/2$ the labels are coin tosses, $D$ is logistic regression's information, and
    the scheme is the unlabelled one. At $\alpha = 0$ the likelihood is the supervised one. But an
    $\alpha$ that has to be estimated costs something however small it is: the information on it
    tends to a finite $J^0$, and $D$ to a matrix $D^0$ that is not zero. So Eff₁ does not tend to 1,
    unless $\pi_1 = 1/2$, though the gap is tiny at the separations of Table 1. The paper does not
    remark on this.""",
)

AT_HALF = [r"\alpha = 1/2"]


def _substitute_half_rate(expr: Any) -> Any:
    expanded = paper.expand(expr, only=[*F, *B, *group_probabilities, *label_probabilities, pi0])
    return expanded.subs(alpha, HALF)


paper.identity("D at α = ½", D, lambda: derive_scaled_logistic_information()[:2, :2], given=AT_HALF)


def _substitute_correct_labels(likelihood: Quantity) -> Any:
    expanded = expand_to_scalars(likelihood)
    return Matrix([expanded.subs({y: group, z: group}).subs(alpha, 0) for group in (0, 1)])


paper.identity(
    "l(x, z) at α = 0",
    lambda: _substitute_correct_labels(noisy_likelihood),
    lambda: _substitute_correct_labels(supervised_likelihood),
)


def _integrate_normal_terms(integrand: Any) -> Any:
    """Integrate a sum of terms c x₁^i exp(k x₁) φ(x₁) over x₁, by the moment generating
    function.
    """

    def derive_term_mean(term: Any) -> Any:
        constant, rest = term.as_independent(x1)
        power = rest.as_powers_dict()[x1]
        t, tilt = Dummy(), cancel((rest / x1**power).diff(x1) / (rest / x1**power))
        return constant * exp(t**2 / 2).diff(t, power).subs(t, tilt)

    return Add(
        *map(derive_term_mean, Add.make_args((integrand / build_normal_density(x1)).expand()))
    ).expand()


def _derive_probabilities_at_zero_rate(label: int) -> list[Any]:
    return [cell.subs(alpha, 0) for cell in derive_joint_probabilities(label)]


@paper.quantity("J^0")
def rate_information_at_zero() -> Any:
    r"""The information on $\alpha$ at $\alpha = 0$, the other parameters being known."""
    densities = [build_normal_density(x1 - centre).expand() for centre in CENTRES]
    observed_densities = [
        Matrix(derive_joint_probabilities(label)).dot(densities) for label in (0, 1)
    ]
    information = Add(*((f.diff(alpha) ** 2 / f).subs(alpha, 0) for f in observed_densities))
    return _integrate_normal_terms(information).collect(exp(delta**2)).subs(pi0 + pi1, 1)


rate_information = Symbol("J", positive=True)


def substitute_rate_information(entry: Any) -> Any:
    """Substitute B₃₃ = α²(1 − α)² J for the cancelling difference in ``entry`` of D."""
    vanishing = alpha * (1 - alpha) * rate_information
    terms = Add.make_args(entry.expand(deep=False))
    return Add(*(term.subs(1 - pi0 * pi1 * F[0], vanishing) for term in terms))


@paper.quantity("D^0")
def D_at_zero(rate: str) -> Any:
    r"""The limit of $D$ as $\alpha$ tends to 0."""

    def derive_integral(i: int) -> Any:
        parts = (
            get_label_sign(label)
            * derive_overlap_integrand(_derive_probabilities_at_zero_rate(label))
            for label in (0, 1)
        )
        return factor(_integrate_normal_terms(x1**i * Add(*parts))).subs(pi0 + pi1, 1)

    limits = {alpha: S.Zero, rate_information: rate_information_at_zero.symbol}
    limits |= {B[i].symbol: derive_integral(i) for i in (0, 1)}
    formulas = D().xreplace({entry.symbol: entry(rate=rate) for entry in (D00, D01, D11)})
    return formulas.applyfunc(
        lambda e: factor_terms(substitute_rate_information(e).xreplace(limits))
    )


paper.figure(
    "The special α",
    solve_uninformative_rate,
    text="§",
    within="a = §, we have",
    erratum="scan",
    why="It is a small ½.",
)
paper.formula(
    "a₀ and a₁ at α = ½",
    lambda: _substitute_half_rate(label_probabilities[0]),
    text="ay =a, =4",
    transcription="a_0 = a_1 = 4",
    given=AT_HALF,
    erratum="scan",
    why="The 4 is a small ½: the two shares add up to 1.",
)
paper.formula(
    "p₀ and p₁ at α = ½",
    lambda: _substitute_half_rate(group_probabilities[0]),
    text="py = py = 14",
    transcription="p_0 = p_1 = 14",
    correction={"14": r"\pi_1"},
    given=AT_HALF,
    erratum="scan",
    why=r"A probability cannot be 14: the scan has read $\pi_1$ as two digits.",
)
paper.formula(
    "Fᵢ at α = ½",
    lambda i: _substitute_half_rate(F[i]),
    text="F;’s are exactly Efron’s 4;",
    transcription=r"F_i = A_i(\pi_1, \Delta)",
    each={"i": (0, 1, 2)},
    given=AT_HALF,
    erratum="original",
    why=r"It is said in words, and is true of $\alpha(1-\alpha)F_i$. That product is what $D$ "
    "holds, so what the paper draws from it is right.",
)
paper.formula(
    "Bᵢ at α = ½",
    lambda i: _substitute_half_rate(B[i]),
    text="B,=0fori=0, 1",
    transcription="B_i = 0",
    each={"i": (0, 1)},
    given=AT_HALF,
)
paper.formula(
    "I_UC* at α = ½",
    noisy_information,
    text="IUC* = IC* —ILig=1Ic—1Ix",
    transcription="I_{UC}^* = I_C^* - I_{LR} = I_C - I_{LR}",
    given=AT_HALF,
)
