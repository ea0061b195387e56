"""Efficiency of a linear discriminant trained on error-prone labels.

The model is that of T. Krishnan, "Efficiency of learning with imperfect supervision", Pattern
Recognition, 1988. Two normal groups share a covariance and lie a Mahalanobis distance ``delta``
apart. Group 1, at +Δ/2, has prior ``pi1``. Each label is wrong with probability ``alpha``, and the
rule is fitted by maximum likelihood, allowing for that.

Every numeric argument broadcasts, and one outside its domain raises a ``DomainError`` (a
``ValueError``) that names it. For Δ from 0.1 to 12, π₁ from 1e-4 to 1 − 1e-4 and every α, results
are within 1e-12 of the true value, relative to the largest entry for a matrix. A fraction γ
close to 0 has an absolute error of at most 1e-17 instead.
"""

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

from . import _information as information
from . import _krishnan_kernels as kernels

__all__ = ["A", "D", "H", "equivalent_unlabelled", "relative_efficiency"]


def A(i: ArrayLike, pi1: ArrayLike, delta: ArrayLike) -> Real:
    """Return Efron's integrals, for ``i`` of 0, 1 or 2, 0 < π₁ < 1 and Δ > 0 (Section 3)::

        Aᵢ = ∫ exp(−Δ²/8) xⁱ φ(x) / (π₁ exp(Δx/2) + π₀ exp(−Δx/2)) dx

    Logistic regression's information on (β₀, β₁) is π₀π₁ [[A₀, A₁], [A₁, A₂]]. The scan's display
    is illegible. If ``i`` has its own axis, one quadrature computes all three.

    >>> A([0, 1, 2], 0.9, 2).round(6)
    array([ 0.588707, -0.253184,  0.48651 ])
    """

    def compute_moments(pi1: Block, delta: Block) -> tuple[Block, ...]:
        information.check_group_parameters(pi1, delta)
        return kernels.moments(pi1, delta)

    def select_moment(i: Block, *moments: Block) -> tuple[Block]:
        require_condition((i == 0) | (i == 1) | (i == 2), "i must be 0, 1 or 2", i=i)
        return (np.where(i == 0, moments[0], np.where(i == 1, moments[1], moments[2])),)

    arrays = {
        "i": to_numeric_array("i", i),
        "pi1": to_numeric_array("pi1", pi1),
        "delta": to_numeric_array("delta", delta),
    }
    if compute_broadcast_shape(arrays) == np.broadcast_shapes(
        arrays["pi1"].shape, arrays["delta"].shape
    ):
        return apply_elementwise(
            lambda i, pi1, delta: select_moment(i, *compute_moments(pi1, delta)), **arrays
        )[0]
    A0, A1, A2 = apply_elementwise(compute_moments, pi1=arrays["pi1"], delta=arrays["delta"])
    return apply_elementwise(select_moment, i=arrays["i"], A0=A0, A1=A1, A2=A2)[0]


def H(pi1: ArrayLike, delta: ArrayLike) -> Real:
    """Return the information on (β₀, β₁) per correctly labelled unit, over π₀π₁; shape (..., 2, 2).

    For 0 < π₁ < 1 and Δ > 0. The matrix shown in (2.2) is its inverse, from which the scan has
    dropped a minus sign, a slash and an exponent::

        H⁻¹ = [[1 + Δ²/4,      (π₁ − π₀)Δ/2],
               [(π₁ − π₀)Δ/2,  1 + 2π₀π₁Δ² ]]

    >>> H(0.9, 2).round(6)
    array([[ 0.614286, -0.285714],
           [-0.285714,  0.714286]])
    """

    def compute_block(pi1: Block, delta: Block) -> tuple[Block, ...]:
        information.check_group_parameters(pi1, delta)
        return kernels.supervised(pi1, delta)

    return apply_elementwise(compute_block, pi1=pi1, delta=delta)[0]


def D(pi1: ArrayLike, delta: ArrayLike, alpha: ArrayLike, *, alpha_known: bool = False) -> Real:
    """Return the information loss in ``H`` due to label errors; shape (..., 2, 2). From (A.1)::

        Dᵢⱼ = α(1 − α) (Fᵢ₊ⱼ + π₀π₁ BᵢBⱼ / (1 − π₀π₁F₀))

    Fᵢ and Bᵢ are the sum and the difference of Aᵢ(p_z, Δ)/a_z over the labels z = 0 and 1, where
    a_z = P(z) and p_z = P(y = 1 | z). The scan's second row lacks two slashes and an exponent.
    The term in B is the loss due to estimating α, and ``alpha_known`` drops it.

    For 0 < π₁ < 1, Δ ≥ 0.001 and 0 ≤ α ≤ ½. α = 0 is the supervised case, with D = 0, though an
    estimated α tending to 0 does not give D → 0. Where D is nearly H, their difference has
    few significant digits; ``relative_efficiency`` avoids that subtraction.

    >>> D(0.9, 2, 0.05)[0].round(6)
    array([0.245344, 0.005532])
    """
    require_option("alpha_known", alpha_known, (False, True))

    def compute_block(pi1: Block, delta: Block, alpha: Block) -> tuple[Block, ...]:
        information.check_noise_parameters(pi1, delta, alpha)
        D00, D01, D11, _ = information.compute_information_loss(
            pi1, delta, alpha, alpha_known
        ).entries
        return (((D00, D01), (D01, D11)),)

    return apply_elementwise(compute_block, pi1=pi1, delta=delta, alpha=alpha)[0]


def relative_efficiency(
    pi1: ArrayLike, delta: ArrayLike, alpha: ArrayLike, *, p: ArrayLike, alpha_known: bool = False
) -> Real:
    """Return the efficiency of error-prone labels relative to correct labels, in ``p`` dimensions.

    This is (2.1), the ratio of the two schemes' asymptotic error rates. With v = (1, −λ/Δ) and
    λ = log(π₁/π₀)::

        Eff₁  = v H⁻¹ v' / v (H − D)⁻¹ v'
        Eff∞  = 1 − α(1 − α) F₀ (1 + π₀π₁Δ²)
        Eff_p = (q Eff₁ + (p − 1) Eff∞) / (q + p − 1),   q = v (H − D)⁻¹ v' Eff∞ / (1 + π₀π₁Δ²)

    Table 1 does not follow this Eff∞: it has D₀₀ for α(1 − α)F₀, and so 0.845 below.

    The domain is that of ``D``, and ``p`` is a positive integer or infinity. α = 0 gives 1, and
    α = ½ the efficiency of a sample with no labels.

    >>> relative_efficiency(0.9, 2, 0.01, p=[1, 5, np.inf]).round(4)
    array([0.9439, 0.9194, 0.9093])
    """
    require_option("alpha_known", alpha_known, (False, True))

    def compute_block(pi1: Block, delta: Block, alpha: Block, p: Block) -> tuple[Block, ...]:
        information.check_noise_parameters(pi1, delta, alpha)
        information.check_dimension(p)
        pi1 = information.get_minority_prior(pi1)
        excess = information.compute_excess_error(pi1, delta, alpha, p, alpha_known)
        return kernels.efficiency(pi1, delta, excess, 1 / p)

    return apply_elementwise(compute_block, pi1=pi1, delta=delta, alpha=alpha, p=p)[0]


def equivalent_unlabelled(
    pi1: ArrayLike, delta: ArrayLike, alpha: ArrayLike, *, p: ArrayLike, alpha_known: bool = False
) -> Real:
    """Return the unlabelled fraction γ at which a correctly labelled sample is equally efficient.

    That scheme, O'Neill's, has γ [[A₀, A₁], [A₁, A₂]] for D, and γA₀ for α(1 − α)F₀. γ is the root
    in [0, 1] at which its Eff_p equals ``relative_efficiency`` (Section 4). For infinite ``p`` it
    is α(1 − α)F₀/A₀, where Table 1 has D₀₀/A₀.

    The domain is that of ``relative_efficiency``, with Δ at most 60: beyond, both losses underflow.

    >>> equivalent_unlabelled(0.5, 2.5, [0, 0.05, 0.5], p=1).round(4)
    array([0.    , 0.3106, 1.    ])
    """
    require_option("alpha_known", alpha_known, (False, True))

    def compute_block(pi1: Block, delta: Block, alpha: Block, p: Block) -> tuple[Block, ...]:
        information.check_noise_parameters(pi1, delta, alpha)
        information.check_dimension(p)
        require_condition(delta <= 60, "delta must be at most 60 for float64", delta=delta)
        pi1 = information.get_minority_prior(pi1)
        target = information.compute_excess_error(pi1, delta, alpha, p, alpha_known)
        moments = kernels.moments(pi1, delta)
        # Positive floats sort like their bit patterns, so this bisects to full relative precision.
        bits = np.zeros(np.shape(target), np.int64)
        for bit in range(61, -1, -1):
            candidate_bits = bits | (1 << bit)
            fraction = candidate_bits.view(np.float64)
            (excess,) = kernels.partly_labelled_excess(pi1, delta, *moments, fraction, 1 / p)
            bits = np.where(
                (fraction <= 1) & (excess >= 0) & (excess <= target), candidate_bits, bits
            )
        return (np.select([alpha == 0, alpha == 0.5], [0.0, 1.0], bits.view(np.float64)),)

    return apply_elementwise(compute_block, pi1=pi1, delta=delta, alpha=alpha, p=p)[0]
