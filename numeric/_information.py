"""Information loss from error-prone labels, computed for one block of points.

The formulas are in the generated kernels. This module validates the arguments, and selects per
point between the fast forms and the cancellation-free forms.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ungarble.runtime.arguments import Block, require_condition

from . import _krishnan_kernels as kernels

# A difference is used directly while it is at least this fraction of its terms.
_MIN_UNEXPLAINED_FRACTION, _MIN_RETAINED_FRACTION = 1 / 4, 1 / 32


class InformationLoss(NamedTuple):
    """The entries D₀₀, D₀₁, D₁₁ and D₂₂, and the B₀, B₁ and J they were computed from."""

    entries: tuple[Block, Block, Block, Block]
    rate_terms: tuple[Block, Block, Block]


def check_group_parameters(pi1: Block, delta: Block) -> None:
    require_condition((pi1 > 0) & (pi1 < 1), "pi1 must lie strictly between 0 and 1", pi1=pi1)
    require_condition(delta > 0, "delta must be positive", delta=delta)
    require_condition(delta <= 1e6, "delta must be at most 1e6", delta=delta)


def check_noise_parameters(pi1: Block, delta: Block, alpha: Block) -> None:
    check_group_parameters(pi1, delta)
    require_condition(
        (alpha >= 0) & (alpha <= 0.5), "alpha must lie between 0 and 1/2", alpha=alpha
    )
    require_condition(pi1 >= 1e-30, "pi1 must be at least 1e-30 for float64", pi1=pi1)
    require_condition(delta >= 1e-3, "delta must be at least 0.001 for float64", delta=delta)


def check_dimension(p: Block) -> None:
    require_condition((p >= 1) & (p == np.floor(p)), "p must be an integer of at least 1", p=p)


def compute_information_loss(
    pi1: Block, delta: Block, alpha: Block, alpha_known: bool
) -> InformationLoss:
    """Return the information loss. ``alpha_known`` sets the information J on α to infinity."""
    noisy = alpha > 0
    alpha = np.where(noisy, alpha, 0.25)[()]  # placeholder rate where the result is unused
    F0, F1, F2, B0, B1, unexplained, J = kernels.noisy_moments(pi1, delta, alpha)
    if alpha_known:
        J = np.float64(np.inf)
    else:
        cancelled = noisy & (unexplained < _MIN_UNEXPLAINED_FRACTION)
        (J,) = _recompute_where(cancelled, (J,), kernels.rate_information, pi1, delta, alpha)
    entries = kernels.lost(pi1, alpha, F0, F1, F2, B0, B1, J)
    D00, D01, D11, D22 = (np.where(noisy, entry, 0.0)[()] for entry in entries)
    return InformationLoss((D00, D01, D11, D22), (B0, B1, J))


def compute_excess_error(
    pi1: Block, delta: Block, alpha: Block, p: Block, alpha_known: bool
) -> Block:
    """Return the asymptotic error rate added by label noise, per dimension, for ``pi1`` ≤ ½."""
    information_loss = compute_information_loss(pi1, delta, alpha, alpha_known)
    *retained, retained_fraction = kernels.kept_directly(pi1, delta, *information_loss.entries)
    K00, K01, K11, K22, shear = _recompute_where(
        retained_fraction < _MIN_RETAINED_FRACTION,
        (*retained, 0.0),
        _compute_retained_information,
        pi1,
        delta,
        alpha,
        *information_loss.rate_terms,
    )
    return kernels.excess(pi1, delta, *information_loss.entries, K00, K01, K11, K22, shear, 1 / p)[
        0
    ]


def get_minority_prior(pi1: Block) -> Block:
    """Return min(``pi1``, 1 - ``pi1``). Efficiencies are invariant under swapping the groups."""
    return np.minimum(pi1, 1 - pi1)


def _compute_retained_information(
    pi1: Block, delta: Block, alpha: Block, B0: Block, B1: Block, J: Block
) -> tuple[Block, ...]:
    """Compute the retained information from the scores in two passes, as in Gram-Schmidt.

    The first pass finds the shear that orthogonalises the two scores.
    """
    arguments = (pi1, delta, alpha, B0, B1, J)
    _, cross_term, slope_term, _ = kernels.kept_by_scores(*arguments, np.float64(0))
    return *kernels.kept_by_scores(*arguments, cross_term / slope_term), cross_term / slope_term


def _recompute_where(
    mask: Block,
    values: tuple[Block, ...],
    kernel: Callable[..., tuple[Block, ...]],
    *arguments: Block,
) -> tuple[Block, ...]:
    """Return ``values`` with the entries selected by ``mask`` recomputed by ``kernel``."""
    if not np.any(mask):
        return values
    if np.all(mask):
        return kernel(*arguments)
    masked_arguments = [np.broadcast_to(argument, mask.shape)[mask] for argument in arguments]
    results = tuple(np.array(np.broadcast_to(value, mask.shape)) for value in values)
    for result, recomputed in zip(results, kernel(*masked_arguments), strict=True):
        result[mask] = recomputed
    return results
