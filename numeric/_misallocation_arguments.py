"""Argument validation and kernel dispatch for ``misallocation``."""

from collections.abc import Callable, Sequence
from numbers import Integral
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import ArrayLike

from ungarble.runtime.arguments import (
    Block,
    DomainError,
    Real,
    apply_elementwise,
    compute_broadcast_shape,
    iter_block_indices,
    require_condition,
    require_option,
    to_numeric_array,
)

from . import _chhikara_mckeon_kernels as kernels

Model = Literal["random", "truncated", "exponential"]
Design = Literal["fixed", "iid"]
Rule = Literal["bayes", "fisher"]


def validate_class_parameters(
    mu1: ArrayLike, mu2: ArrayLike, cov: ArrayLike
) -> tuple[Any, Any, Any]:
    mean1, mean2, matrix = (
        to_numeric_array("mu1", mu1),
        to_numeric_array("mu2", mu2),
        to_numeric_array("cov", cov),
    )
    size = mean1.shape[-1:]
    if not size or size == (0,) or mean2.shape[-1:] != size or matrix.shape[-2:] != size * 2:
        raise DomainError(
            "mu1, mu2 and cov must have the shapes (..., p), (..., p) and (..., p, p), "
            f"not {mean1.shape}, {mean2.shape} and {matrix.shape}"
        )
    for name, array in (("mu1", mean1), ("mu2", mean2), ("cov", matrix)):
        require_condition(np.isfinite(array), f"{name} must be finite", **{name: array})
    compute_broadcast_shape({"mu1": mean1, "mu2": mean2})
    first_coordinates = {"mu1[0]": mean1[..., 0], "mu2[0]": mean2[..., 0]}
    require_condition(
        mean1[..., 0] < mean2[..., 0],
        "mu2 must exceed mu1 in the first coordinate",
        **first_coordinates,
    )
    batch_shape = matrix.shape[:-2]
    for index in iter_block_indices(batch_shape, 1024):
        _require_covariance(matrix[index].astype(np.float64))
    return mean1, mean2, matrix


def _require_covariance(matrices: Any) -> None:
    try:
        np.linalg.cholesky(matrices)
    except np.linalg.LinAlgError:
        raise DomainError("cov must be positive definite") from None
    scales = np.sqrt(np.diagonal(matrices, axis1=-2, axis2=-1))
    tolerance = 1e-12 * scales[..., :, None] * scales[..., None, :]
    require_condition(abs(matrices - matrices.mT) <= tolerance, "cov must be symmetric")


def validate_case(design: str, rule: str) -> dict[str, str]:
    require_option("design", design, get_args(Design))
    require_option("rule", rule, get_args(Rule))
    return {"design": design, "rule": rule}


def compute_model_moments(pi1: Block, alpha1: Block, alpha2: Block, model: str, u: Block) -> Any:
    require_condition((pi1 > 0) & (pi1 < 1), "pi1 must lie between 0 and 1", pi1=pi1)
    require_condition((u > 0) & (u <= 1), "u must be above 0 and at most 1", u=u)
    limits = {"random": (1, "1"), "truncated": (u, "u"), "exponential": (0.5, "1/2")}
    upper_bound, bound_text = limits[model]
    for name, rate in (("alpha1", alpha1), ("alpha2", alpha2)):
        condition = f"{name} must be at least 0 and below {bound_text} in the {model} model"
        values = {name: rate, "u": u} if model == "truncated" else {name: rate}
        require_condition((rate >= 0) & (rate < upper_bound), condition, **values)
    return kernels.moments(alpha1, alpha2, u, model=model)


def evaluate_kernel(
    kernel: Callable[..., Any],
    pi1: ArrayLike,
    delta: ArrayLike,
    alpha1: ArrayLike,
    alpha2: ArrayLike,
    model: str,
    u: ArrayLike,
    **extra_arguments: ArrayLike,
) -> tuple[Real, ...]:
    """Apply ``kernel`` blockwise to the canonical parameters and the moments of ``model``."""
    require_option("model", model, get_args(Model))

    def compute_block(
        pi1: Block, delta: Block, alpha1: Block, alpha2: Block, u: Block, *extra_blocks: Block
    ) -> Any:
        require_condition(
            (delta > 0) & (delta < np.inf), "delta must be positive and finite", delta=delta
        )
        scores = compute_model_moments(pi1, alpha1, alpha2, model, u)
        return kernel(
            pi1,
            delta,
            alpha1,
            alpha2,
            *scores,
            **dict(zip(extra_arguments, extra_blocks, strict=True)),
        )

    return apply_elementwise(
        compute_block, pi1=pi1, delta=delta, alpha1=alpha1, alpha2=alpha2, u=u, **extra_arguments
    )


def require_positive_slope(slope: Block, arguments: Sequence[Block]) -> None:
    condition = "alpha1 and alpha2 must leave the labelled groups in order (β₁ > 0)"
    require_condition(slope > 0, condition, alpha1=arguments[2], alpha2=arguments[3])


def build_axis_layout(p: int, vector_count: int) -> list[tuple[int, int]]:
    """Return (index in two dimensions, axis) for a scalar and ``vector_count`` ``p``-vectors."""
    if isinstance(p, bool) or not isinstance(p, Integral) or p < 1:
        raise DomainError(f"p must be one integer, at least 1, not {p!r}")
    return [
        (0, 0),
        *((1 + 2 * k + min(axis, 1), axis) for k in range(vector_count) for axis in range(p)),
    ]


def expand_matrix(
    matrix: Any, rows: Sequence[tuple[int, int]], columns: Sequence[tuple[int, int]]
) -> Any:
    """Expand a two-dimensional model's ``matrix`` to the layouts ``rows`` and ``columns``.

    The axes after the first are identical and uncorrelated.
    """
    return tuple(
        tuple(0.0 if j and k and j != k else matrix[row][column] for column, k in columns)
        for row, j in rows
    )
