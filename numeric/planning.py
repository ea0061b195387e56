"""Sample-size and labelling-cost planning for a maximum-likelihood linear discriminant.

The model and the arguments are those of ``ungarble.numeric.efficiency``. The expected error rate of
a rule fitted to ``n`` units is the Bayes rate plus AER/n, where AER is Efron's asymptotic error
rate. This large-sample result is reliable once the equivalent clean size is some tens of times
``p``, with enough units in the minority group.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ungarble.runtime.arguments import Block, Real, apply_elementwise, require_condition

from . import _information as information
from . import _krishnan_kernels as kernels
from .efficiency import relative_efficiency

__all__ = [
    "SCHEMES",
    "Choice",
    "bayes_error",
    "best_scheme",
    "equivalent_clean_size",
    "expected_error",
    "required_size",
]

SCHEMES = ("clean", "noisy", "unlabelled")


class Choice(NamedTuple):
    """The best scheme, and each scheme's equivalent clean sample size per unit cost."""

    best: NDArray[np.str_] | np.str_
    clean: Real
    noisy: Real
    unlabelled: Real


def bayes_error(pi1: ArrayLike, delta: ArrayLike) -> Real:
    """Return the minimum error rate, π₁Φ(−Δ/2 − λ/Δ) + π₀Φ(−Δ/2 + λ/Δ), λ = log(π₁/π₀).

    >>> float(bayes_error(0.5, 2.5).round(4))
    0.1056
    """

    def compute_block(pi1: Block, delta: Block) -> tuple[Block, ...]:
        information.check_group_parameters(pi1, delta)
        return kernels.bayes_error(pi1, delta)

    return apply_elementwise(compute_block, pi1=pi1, delta=delta)[0]


def equivalent_clean_size(
    n: ArrayLike,
    pi1: ArrayLike,
    delta: ArrayLike,
    alpha: ArrayLike,
    *,
    p: ArrayLike,
    alpha_known: bool = False,
) -> Real:
    """Return n Eff_p, the clean sample size equivalent to ``n`` units with error-prone labels.

    >>> float(equivalent_clean_size(100, 0.5, 2.5, 0.05, p=5).round(1))
    75.6
    """

    def compute_block(n: Block, pi1: Block, delta: Block, alpha: Block, p: Block) -> tuple[Block]:
        require_condition(n >= 0, "n must not be negative", n=n)
        return (n * relative_efficiency(pi1, delta, alpha, p=p, alpha_known=alpha_known),)

    return apply_elementwise(compute_block, n=n, pi1=pi1, delta=delta, alpha=alpha, p=p)[0]


def expected_error(
    n: ArrayLike,
    pi1: ArrayLike,
    delta: ArrayLike,
    alpha: ArrayLike,
    *,
    p: ArrayLike,
    alpha_known: bool = False,
) -> Real:
    """Return the mean error rate, against the true groups, of the rule fitted to ``n`` units.

    This is the Bayes rate plus AER/(n Eff_p), accurate to order 1/n. An ``n`` for which it exceeds
    ½ raises ``DomainError``. α = 0 is a clean sample, and α = ½ one with no labels.

    >>> expected_error(200, 0.5, 2.5, [0, 0.2], p=5).round(4)
    array([0.1103, 0.1169])
    """

    def compute_block(n: Block, pi1: Block, delta: Block, alpha: Block, p: Block) -> tuple[Block]:
        require_condition(n > 0, "n must be positive", n=n)
        bayes_rate, asymptotic_rate = _compute_error_terms(pi1, delta, alpha, p, alpha_known)
        error = bayes_rate + asymptotic_rate / n
        require_condition(
            error <= 0.5, "n must be large enough for the expansion in 1/n to hold", n=n
        )
        return (error,)

    return apply_elementwise(compute_block, n=n, pi1=pi1, delta=delta, alpha=alpha, p=p)[0]


def required_size(
    target_error: ArrayLike,
    pi1: ArrayLike,
    delta: ArrayLike,
    alpha: ArrayLike,
    *,
    p: ArrayLike,
    alpha_known: bool = False,
) -> Real:
    """Return the minimum integer ``n`` with ``expected_error`` ≤ ``target_error``, as a float.

    The target must lie above the Bayes rate, which no sample reaches. The size is never below
    p + 2, the minimum for which the pooled covariance is invertible.

    >>> required_size(0.11, 0.5, 2.5, [0, 0.2, 0.5], p=5)
    array([ 216.,  516., 1006.])
    """

    def compute_block(
        target: Block, pi1: Block, delta: Block, alpha: Block, p: Block
    ) -> tuple[Block]:
        bayes_rate, asymptotic_rate = _compute_error_terms(pi1, delta, alpha, p, alpha_known)
        require_condition(
            (target > bayes_rate) & (target <= 0.5),
            "target_error must be above the Bayes error rate and at most 1/2",
            target_error=target,
            bayes_error=bayes_rate,
        )
        size = np.ceil(asymptotic_rate / (target - bayes_rate))
        # Rounding error may put the quotient just above an integer that already suffices.
        size -= bayes_rate + asymptotic_rate / (size - 1) <= target
        return (np.maximum(size, p + 2),)

    return apply_elementwise(
        compute_block, target_error=target_error, pi1=pi1, delta=delta, alpha=alpha, p=p
    )[0]


def best_scheme(
    pi1: ArrayLike,
    delta: ArrayLike,
    alpha: ArrayLike,
    *,
    p: ArrayLike,
    clean_cost: ArrayLike,
    noisy_cost: ArrayLike,
    unlabelled_cost: ArrayLike,
    alpha_known: bool = False,
) -> Choice:
    """Return the scheme with the highest Eff_p per cost, which minimises error for a large budget.

    Each cost is the total per unit, including measurement, and is infinite for a scheme that is
    unavailable. Ties favour the more accurate label. An unlabelled sample separates the groups, but
    needs a few labels to identify them.

    >>> costs = {"clean_cost": 1, "noisy_cost": 0.5, "unlabelled_cost": 0.25}
    >>> choice = best_scheme(0.5, 2.5, 0.05, p=5, **costs)
    >>> print(choice.best, choice.noisy.round(3), choice.unlabelled.round(3))
    noisy 1.512 0.856
    """
    costs = {"clean_cost": clean_cost, "noisy_cost": noisy_cost, "unlabelled_cost": unlabelled_cost}

    def compute_block(
        pi1: Block, delta: Block, alpha: Block, p: Block, *cost_blocks: Block
    ) -> tuple[Block, ...]:
        for name, cost in zip(costs, cost_blocks, strict=True):
            require_condition(cost > 0, f"{name} must be positive", **{name: cost})
        min_cost = np.minimum(np.minimum(cost_blocks[0], cost_blocks[1]), cost_blocks[2])
        require_condition(min_cost < np.inf, f"one of {', '.join(costs)} must be finite")
        noisy = relative_efficiency(pi1, delta, alpha, p=p, alpha_known=alpha_known)
        return (
            1 / cost_blocks[0],
            noisy / cost_blocks[1],
            relative_efficiency(pi1, delta, 0.5, p=p) / cost_blocks[2],
        )

    clean, noisy, unlabelled = apply_elementwise(
        compute_block, pi1=pi1, delta=delta, alpha=alpha, p=p, **costs
    )
    scheme_index = np.where(clean >= noisy, np.int8(0), np.int8(1))
    scheme_index = np.where((unlabelled > clean) & (unlabelled > noisy), np.int8(2), scheme_index)
    return Choice(np.array(SCHEMES)[scheme_index], clean, noisy, unlabelled)


def _compute_error_terms(
    pi1: Block, delta: Block, alpha: Block, p: Block, alpha_known: bool
) -> tuple[Block, Block]:
    """Return the Bayes rate and the scheme's asymptotic error rate (AER)."""
    efficiency = relative_efficiency(pi1, delta, alpha, p=p, alpha_known=alpha_known)
    require_condition(p < np.inf, "p must be finite for an error rate", p=p)
    (bayes_rate,), (supervised_rate,) = (
        kernels.bayes_error(pi1, delta),
        kernels.supervised_error(pi1, delta, p),
    )
    return bayes_rate, supervised_rate / efficiency
