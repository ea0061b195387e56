"""Levin's u-transformation, for sequences whose high-index terms are too slow to compute."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from flint import acb, arb

from ungarble.balls.arithmetic import add_error, compute_log_size, from_log_size, narrow_to_real


def count_required_terms(bits: int) -> int:
    return bits // 2 + 12


def extrapolate_limit(sequence: Sequence[Any], first: int, bits: int) -> Any:
    """Return the limit of ``sequence``, whose index starts at ``first``, or None.

    The transformation also assigns values to divergent sequences, so the differences must decay
    faster than 1/n. The values need a precision of three times ``bits``.
    """
    steps = [b - a for a, b in pairwise(sequence)]
    last, half = len(steps) - 1, len(steps) // 2
    scale = max(map(compute_log_size, sequence))
    if max(map(compute_log_size, steps[half:])) < scale - bits - 8:
        return add_error(sequence[-1], from_log_size(scale - bits))
    if any(acb(step).contains(0) for step in steps):
        return None
    log_index_ratio = math.log2((first + last + 1) / (first + half + 1))
    if compute_log_size(steps[last]) > compute_log_size(steps[half]) - 1.15 * log_index_ratio:
        return None

    def apply_transformation(order: int) -> Any:
        weights = [
            (-1) ** j * math.comb(order, j) * arb(first + j + 1) ** (order - 2) / steps[j]
            for j in range(order + 1)
        ]
        return sum(w * s for w, s in zip(weights, sequence[1:], strict=False)) / sum(weights)

    best = apply_transformation(last)
    error = max(
        compute_log_size(best - apply_transformation(last - order_offset))
        for order_offset in (1, 3)
    )
    return (
        narrow_to_real(add_error(best, from_log_size(error + 2)))
        if error < scale - bits + 8
        else None
    )
