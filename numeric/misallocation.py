"""Linear discriminant analysis when some training units carry the wrong label.

After R. S. Chhikara and J. McKeon, *Linear Discriminant Analysis with Misallocation in Training
Samples*, NASA report SR-L3-04388 (1982), whose equation numbers these are. The values are the
corrected ones: each docstring states where the printed formula differs.

Two normal classes have unit covariance and means -Δ/2 and +Δ/2 on the first axis. The functions
share these arguments, and the numeric ones broadcast:

pi1
    The prior of the class at -Δ/2, with 0 < pi1 < 1.
delta
    The Mahalanobis distance Δ > 0.
alpha1, alpha2
    The fraction of each true class that is mislabelled: at least 0, and below 1 in the random
    model, below ``u`` in the truncated one and below 1/2 in the exponential one.
model
    The mislabelling model. "random": any unit, (2.3). "truncated": with probability ``u``, past a
    threshold toward the other class, (2.4). "exponential": with a probability rising from the
    class mean toward the other class, (2.5).
u
    The height of the truncated model's step, with 0 < u ≤ 1.
design
    The true class sizes are "fixed" at nπ₁ and nπ₂, as in the paper, or drawn at random, "iid".
rule
    "bayes" has the log ratio of the labels' frequencies in its intercept; "fisher" has not.

A value outside the domain raises a ``DomainError``, a subclass of ``ValueError``, that names it.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple, get_args

import numpy as np
from numpy.typing import ArrayLike

from ungarble.runtime.arguments import (
    Block,
    Real,
    apply_elementwise,
    compute_broadcast_shape,
    require_condition,
    require_option,
    to_numeric_array,
)

from . import _chhikara_mckeon_kernels as kernels
from ._misallocation_arguments import (
    Design,
    Model,
    Rule,
    build_axis_layout,
    compute_model_moments,
    evaluate_kernel,
    expand_matrix,
    require_positive_slope,
    validate_case,
    validate_class_parameters,
)

__all__ = [
    "Boundary",
    "Coefficients",
    "ErrorRates",
    "GeneralMoments",
    "Jacobians",
    "MixtureMoments",
    "boundary",
    "coefficients",
    "error_rates",
    "general_moments",
    "jacobians",
    "mixture_moments",
]


class MixtureMoments(NamedTuple):
    """Moments of the two labelled groups along the first axis."""

    pi1_star: Real
    mu1_star: Real
    mu2_star: Real
    xi: Real


class GeneralMoments(NamedTuple):
    """Moments of the labelled groups: means of shape (..., p), covariances (..., p, p)."""

    pi1_star: Real
    mu1_star: Real
    mu2_star: Real
    cov1_star: Real
    cov2_star: Real
    cov_star: Real


class Boundary(NamedTuple):
    """The limit of the fitted boundary, and the limits of n times its variances."""

    tau: Real
    var_tau: Real
    var_omega: Real


class Coefficients(NamedTuple):
    """The limit of the fitted (β₀, β₁, ..., β_p), and of n times its covariance matrix."""

    beta: Real
    covariance: Real


class ErrorRates(NamedTuple):
    """Means and standard deviations of each class's error rate, and of their average."""

    mean1: Real
    mean2: Real
    mean: Real
    sd1: Real
    sd2: Real
    sd: Real


class Jacobians(NamedTuple):
    """The Jacobians of Appendix B, with one row per output component."""

    rates_by_theta: Real
    beta_by_star: Real
    star_by_theta: Real
    star_by_rates: Real
    xi_by_mass: Real


def mixture_moments(
    pi1: ArrayLike,
    delta: ArrayLike,
    alpha1: ArrayLike,
    alpha2: ArrayLike,
    *,
    model: Model,
    u: ArrayLike = 0.5,
) -> MixtureMoments:
    """Return the probability of label 1, each label's mean, and ξ (pooled variance 1 + ξ).

    By (A-3), (A-6) and (A-11) in canonical form, with mᵢ the mean standard score of the
    mislabelled units of class i::

        π₁* = (1 - α₁)π₁ + α₂π₂      α₁* = π₂α₂/π₁*      t = π₂α₂m₂ - π₁α₁m₁
        μ₁* = -Δ/2 + α₁*Δ + t/π₁*    μ₂* = Δ/2 - α₂*Δ - t/π₂*
        ξ = ηΔ² + χ + 2Δψ            χ = -t²/(π₁*π₂*)    ψ = t(1 - α₁* - α₂*)

    The paper has wrong subscripts in χ₁ and ψ₁, which add up to χ and ψ. The domain is the
    module's.

    >>> round(float(mixture_moments(0.69, 2, 0.087, 0.226, model="random").xi), 9)
    0.444260364
    """
    return MixtureMoments(*evaluate_kernel(kernels.mixture, pi1, delta, alpha1, alpha2, model, u))


def boundary(
    pi1: ArrayLike,
    delta: ArrayLike,
    alpha1: ArrayLike,
    alpha2: ArrayLike,
    *,
    model: Model,
    design: Design,
    u: ArrayLike = 0.5,
    rule: Rule = "bayes",
) -> Boundary:
    """Return the fitted boundary's first-axis intercept, and its position and angle variances.

    By (3.2), (3.10) and (3.11), with the σⱼₖ of ``coefficients``::

        τ = -β₀/β₁      var_tau = (σ₀₀ + 2τσ₀₁ + τ²σ₁₁)/β₁²      var_omega = σ₂₂/β₁²

    The second variance is for one coordinate. Both are exact limits of n·Var; those in the
    paper's Table 1 are wrong wherever units are mislabelled. β₁ ≤ 0 raises ``DomainError``.

    >>> result = boundary(0.5, 4, 0.3, 0, model="exponential", design="fixed")
    >>> round(float(result.var_omega), 3)  # Table 1 has .002
    2.557
    """
    case = validate_case(design, rule)

    def compute_block(*arguments: Block) -> Sequence[Block]:
        slope, *results = kernels.boundary(*arguments, **case)
        require_positive_slope(slope, arguments)
        return results

    return Boundary(*evaluate_kernel(compute_block, pi1, delta, alpha1, alpha2, model, u))


def error_rates(
    pi1: ArrayLike,
    delta: ArrayLike,
    alpha1: ArrayLike,
    alpha2: ArrayLike,
    *,
    n: ArrayLike,
    p: ArrayLike,
    model: Model,
    design: Design,
    u: ArrayLike = 0.5,
    rule: Rule = "bayes",
) -> ErrorRates:
    """Return the true-class error rates of the rule fitted to ``n`` units in ``p`` dimensions.

    By (3.12) to (3.14), with D₁ = Δ/2 + τ and D₂ = Δ/2 - τ, and the upper sign for class 1::

        E[Rᵢ] = Φ(-Dᵢ) + φ(Dᵢ) {Dᵢ[σ_τ² + (p - 1)σ_ω²]/2 ∓ b}/n
        V[Rᵢ] = φ(Dᵢ)² {σ_τ² + Dᵢ²[σ_τ⁴ + (p - 1)σ_ω⁴]/(2n)}/n

    The paper omits b/n, the bias of the fitted τ when the covariance is pooled over n - 2.
    With it the means are accurate to order 1/n. An ``n`` that is too small for this expansion
    raises ``DomainError``, which gives the minimum.

    ``p`` is a positive integer, and n ≥ p + 2, or the pooled covariance is singular. ``n``
    may be infinite. ``p`` may not, as there is no such limit. Rates that give β₁ ≤ 0 are
    rejected.

    >>> result = error_rates(0.69, 2, 0.087, 0.226, n=100, p=2, model="random", design="fixed")
    >>> round(float(result.mean2), 3)  # Table 3 has .416, and .434 by simulation
    0.433
    """
    case = validate_case(design, rule)

    def compute_block(*arguments: Block, n: Block, p: Block) -> Any:
        is_integer = (p >= 1) & (p < np.inf) & (p == np.floor(p))
        require_condition(is_integer, "p must be a finite integer, at least 1", p=p)
        require_condition(n >= p + 2, "n must be at least p + 2", n=n, p=p)
        slope, *results = kernels.biased_boundary(*(*arguments, p), **case)
        require_positive_slope(slope, arguments)
        pi1, delta, alpha1, alpha2 = arguments[:4]
        (pi1_star,) = kernels.share(pi1, alpha1, alpha2)
        min_n = _compute_min_sample_size(pi1_star, delta, p, *results[:3])
        message = "n must be at least min_n for the expansion in 1/n to hold"
        require_condition(n >= min_n, message, n=n, min_n=min_n)
        return kernels.error_rates(pi1, delta, n, p, *results)

    return ErrorRates(
        *evaluate_kernel(compute_block, pi1, delta, alpha1, alpha2, model, u, n=n, p=p)
    )


def _compute_min_sample_size(
    pi1_star: Block, delta: Block, p: Block, tau: Block, var_tau: Block, var_omega: Block
) -> Block:
    """Return the least n at which the expansion of ``error_rates`` agrees with simulation."""
    # var_omega counts once even for p = 1, where it indicates a slope of uncertain sign.
    for_boundary_variance = 4 * (var_tau + np.maximum(p - 1, 1) * var_omega)
    for_tail_curvature = 2 * (delta / 2 + np.abs(tau)) ** 2 * var_tau
    for_group_size = 10 / np.minimum(pi1_star, 1 - pi1_star)
    return np.ceil(
        np.maximum(np.maximum(for_boundary_variance, for_tail_curvature), for_group_size)
    )


def coefficients(
    pi1: ArrayLike,
    delta: ArrayLike,
    alpha1: ArrayLike,
    alpha2: ArrayLike,
    *,
    p: int,
    model: Model,
    design: Design,
    u: ArrayLike = 0.5,
    rule: Rule = "bayes",
) -> Coefficients:
    """Return the discriminant's coefficients β, of shape (..., p + 1), and their covariance V_β.

    By (3.1), with βⱼ = 0 for j ≥ 2, and no logarithm for the Fisher rule::

        β₀ = log(π₂*/π₁*) - (μ₂*² - μ₁*²)/(2(1 + ξ))      β₁ = (μ₂* - μ₁*)/(1 + ξ)

    The paper inverts the ratio. V_β, (3.9), is the exact limit of n·Cov: a 2 × 2 block,
    and then σ₂₂ = 1/(π₁*π₂*) + β₁²(1 + ξ) on the diagonal. The route of (B-3) gives it only once
    its two typos are corrected. ``p`` is one integer, as it sets the shape. Rates that give
    β₁ ≤ 0 are rejected.

    >>> coefficients(0.5, 2, 0, 0, p=1, model="random", design="fixed").covariance
    array([[ 4.,  0.],
           [ 0., 12.]])
    """
    case, axes = validate_case(design, rule), build_axis_layout(p, 1)

    def compute_block(*arguments: Block) -> Any:
        intercept, slope, covariance = kernels.coefficients(*arguments, **case)
        require_positive_slope(slope, arguments)
        return (intercept, slope, *[0.0] * (p - 1)), expand_matrix(covariance, axes, axes)

    return Coefficients(*evaluate_kernel(compute_block, pi1, delta, alpha1, alpha2, model, u))


def jacobians(
    pi1: ArrayLike,
    delta: ArrayLike,
    alpha1: ArrayLike,
    alpha2: ArrayLike,
    *,
    p: int,
    model: Model,
    u: ArrayLike = 0.5,
) -> Jacobians:
    """Return the Jacobians of Appendix B in ``p`` dimensions, at the canonical form.

    The true classes have θ = (ζ, μ₁, μ₂, γσ), the labelled groups θ* = (log(π₂*/π₁*), μ₁*, μ₂*,
    the first row of Σ*⁻¹), and the misallocation α = (α₁, α₂, α₁m₁, α₂m₂).

    ==============  ===========================================  =====================
    rates_by_theta  (B-7): ∂α/∂θ, the functions gᵢ held fixed    (..., 4, 3p + 1)
    beta_by_star    (B-8): ∂β/∂θ*                                (..., p + 1, 3p + 1)
    star_by_theta   (B-9): ∂θ*/∂θ                                (..., 3p + 1, 3p + 1)
    star_by_rates   (B-9): ∂θ*/∂α                                (..., 3p + 1, 4)
    xi_by_mass      ∂ξ/∂Mᵢ, with Mᵢ = πᵢαᵢ and t held fixed      (..., 2)
    ==============  ===========================================  =====================

    The priors are held fixed, and the derivative is by σ, not σ². The paper has the wrong sign of
    t in (B-9) and in ∂ξ/∂Mᵢ. ``p`` is one integer, as it sets the shapes.

    >>> result = jacobians(0.69, 2, 0.087, 0.226, p=1, model="truncated")
    >>> result.star_by_theta[1].round(4)
    array([ 0.    ,  0.8999,  0.1001, -0.2143])
    """
    theta, beta = build_axis_layout(p, 3), build_axis_layout(p, 1)
    rates = [(k, 0) for k in range(4)]
    layouts = (rates, theta), (beta, theta), (theta, theta), (theta, rates)

    def compute_block(*arguments: Block) -> Any:
        *matrices, first, second = kernels.jacobians(*arguments)
        pairs = zip(matrices, layouts, strict=True)
        return *(expand_matrix(matrix, *axes) for matrix, axes in pairs), (first, second)

    return Jacobians(*evaluate_kernel(compute_block, pi1, delta, alpha1, alpha2, model, u))


def general_moments(
    pi1: ArrayLike,
    mu1: ArrayLike,
    mu2: ArrayLike,
    cov: ArrayLike,
    alpha1: ArrayLike,
    alpha2: ArrayLike,
    *,
    model: Model,
    u: ArrayLike = 0.5,
) -> GeneralMoments:
    """Return the labelled groups' moments for means (..., p) and covariance ``cov`` (..., p, p).

    The model acts on the standard score of the first coordinate, in which ``mu2`` must exceed
    ``mu1``. By (A-6) and (A-9) to (A-11), with δ = μ₂ - μ₁, σ² = Σ₁₁ and γ = Σe₁/σ²::

        μ₁* = μ₁ + α₁*δ + γσt/π₁*
        Σ₁* = Σ - γγ'σ² + α₁*(1 - α₁*)δδ' + [(π₁ + χ₁)γγ'σ² + ψ₁(δγ' + γδ')σ]/π₁*
        Σ* = π₁*Σ₁* + π₂*Σ₂* = Σ + ηδδ' + χγγ'σ² + ψ(δγ' + γδ')σ

    The paper has wrong subscripts in χ₁ and ψ₁, and no square in (A-4). ``cov`` must be
    symmetric and positive definite.

    >>> result = general_moments(0.5, [0, 0], [2, 1], np.eye(2), 0.25, 0.25, model="random")
    >>> result.mu1_star
    array([0.5 , 0.25])
    """
    require_option("model", model, get_args(Model))
    scalar_arguments = {"pi1": pi1, "alpha1": alpha1, "alpha2": alpha2, "u": u}
    scalars = {name: to_numeric_array(name, value) for name, value in scalar_arguments.items()}
    mean1, mean2, matrix = validate_class_parameters(mu1, mu2, cov)
    shape = compute_broadcast_shape(
        scalars | {"mu1": mean1[..., 0], "mu2": mean2[..., 0], "cov": matrix[..., 0, 0]}
    )

    def apply_entrywise(kernel: Callable[..., Any], depth: int, **entries: Any) -> tuple[Real, ...]:
        def compute_block(
            pi1: Block,
            alpha1: Block,
            alpha2: Block,
            u: Block,
            variance: Block,
            *entry_blocks: Block,
        ) -> Any:
            scores = compute_model_moments(pi1, alpha1, alpha2, model, u)
            return kernel(pi1, alpha1, alpha2, *scores, np.sqrt(variance), *entry_blocks)

        leading = scalars | {"cov": np.broadcast_to(matrix[..., 0, 0], shape)}
        padded = {name: array[(..., *[None] * depth)] for name, array in leading.items()}
        return apply_elementwise(compute_block, **padded, **entries)

    # The kernels compute one generic entry, which is broadcast to every entry in any dimension.
    vectors = {"mu1": mean1, "mu2": mean2, "row": matrix[..., 0, :]}
    column_vectors = {f"{name}_j": array[..., :, None] for name, array in vectors.items()}
    row_vectors = {f"{name}_k": array[..., None, :] for name, array in vectors.items()}
    return GeneralMoments(
        *apply_entrywise(lambda *arguments: kernels.share(*arguments[:3]), 0),
        *apply_entrywise(kernels.general_means, 1, **vectors),
        *apply_entrywise(
            partial(kernels.general_covariances, dimension="3"),
            2,
            **column_vectors,
            **row_vectors,
            entry=matrix,
        ),
    )
