"""Finite-difference derivatives of a float64 function, with reliable error estimates.

No single step size suits every function, so the step sizes range geometrically from the float
spacing to the magnitude of the argument. High-order differences across them measure the rounding
noise and locate where curvature dominates. Richardson extrapolation then gives many estimates with
errors, and a larger step's estimate is accepted only while it agrees with all smaller ones.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

Array = np.ndarray[Any, Any]
EPSILON = 2.0**-52

_STEP_RATIO = 1.93  # not a power of 2, whose steps round identically and alias with periods
_MAX_ORDER = 6
_SAFETY_FACTOR = 3.0
_GROWTH_LEVELS = 4  # consecutive levels of growth that indicate curvature, not noise


@dataclass(frozen=True)
class DerivativeEstimate:
    """The derivative of each output with respect to one argument."""

    value: Array
    error: Array  # infinite where the differences are uninformative
    typical_magnitude: Array  # of the nearby derivatives
    value_scale: Array  # |f(x)| / max(|x|, 1)
    nondifferentiable: Array  # the one-sided derivatives differ
    quotients: Array  # central difference quotients, per step size
    large_step_value: Array  # where the small steps contradict it; otherwise NaN


def estimate_derivatives(
    f: Callable[[float], Array], x: float, *, use_large_steps: bool = False
) -> DerivativeEstimate:
    """Estimate the derivative at ``x`` of ``f``, which returns a flat real array.

    ``f`` returns NaN outside its domain. With ``use_large_steps`` the steps exceed the magnitude of
    ``x``, for a slowly varying function.
    """
    unit = max(abs(x), 1.0)
    min_step = 8 * math.ulp(x) if x else 1e-45
    max_step = (
        unit * (1e25 if use_large_steps else 0.5)
        if use_large_steps or abs(x) > 1e-6 or not x
        else abs(x) * 1e3
    )
    span = math.log(min(max_step, 1e307)) - math.log(min_step)
    levels = np.arange(int(span / math.log(_STEP_RATIO)) + 1)
    steps = (abs(x) + np.exp(math.log(min_step) + levels * math.log(_STEP_RATIO))) - abs(x)
    base_value = f(x)
    right, left = (_evaluate_at_steps(f, x, sign * steps, base_value) for sign in (1, -1))
    h = steps[:, None]
    with np.errstate(all="ignore"):
        magnitudes = np.fmax(np.fmax(abs(right), abs(left)), abs(base_value))
        magnitudes = (
            magnitudes
            + np.fmax(
                _estimate_quantisation(right - base_value),
                _estimate_quantisation(left - base_value),
            )
            / EPSILON
        )
        is_small_step = steps <= unit * 2.0**-14
        quotients = (right - left) / (2 * h)
        central, forward, backward = (
            _extrapolate_quotients(ratios, steps, power, magnitudes, is_small_step)
            for ratios, power in (
                (quotients, 2),
                ((right - base_value) / h, 1),
                ((base_value - left) / h, 1),
            )
        )
        nondifferentiable = abs(forward[0] - backward[0]) > 10 * (forward[1] + backward[1])
        best = central
        for side in (forward, backward):
            better = (side[1] < best[1] / 4) & ~(abs(side[0] - best[0]) > side[1] + best[1])
            best = np.where(better, side, best)
        secant_slopes = np.fmax(abs(right - base_value), abs(left - base_value)) / h
        secant_slopes = np.where(
            np.isfinite(secant_slopes) & (h <= unit) & (h >= 1e-4 * (abs(x) or 1)), secant_slopes, 0
        )
    return DerivativeEstimate(
        best[0],
        best[1],
        np.median(secant_slopes[secant_slopes.any(axis=1)], axis=0)
        if secant_slopes.any()
        else 0 * base_value,
        abs(base_value) / unit,
        nondifferentiable,
        quotients,
        best[2],
    )


def _evaluate_at_steps(
    f: Callable[[float], Array], x: float, steps: Array, base_value: Array
) -> Array:
    """Evaluate ``f`` at ``x`` plus each of ``steps``, up to the first non-finite value."""
    values = np.full((len(steps), base_value.size), np.nan)
    for k, step in enumerate(steps):
        values[k] = f(x + step)
        if not np.isfinite(values[k]).any():
            break
    return np.where(np.logical_and.accumulate(np.isfinite(values)), values, np.nan)


def _estimate_quantisation(changes: Array) -> Array:
    """Return the quantisation step of outputs whose ``changes`` are 0 and then discrete."""
    has_changed = np.nan_to_num(changes) != 0
    first = np.minimum(has_changed.argmax(axis=0), len(changes) - 3)
    first_change, *later = (changes[first + k, np.arange(changes.shape[1])] for k in range(3))
    is_multiple = np.all(
        [
            abs(2 * change / first_change - np.round(2 * change / first_change)) < 1e-3
            for change in later
        ],
        axis=0,
    )
    return np.where(is_multiple & (first > 0), abs(first_change), 0)


def _extrapolate_quotients(
    quotients: Array, steps: Array, power: int, magnitudes: Array, is_small_step: Array
) -> Array:
    """Return the value, error and contradicted value from ``quotients`` with O(h**power) error."""
    h = steps[:, None]
    tableau, gains = [quotients], [np.ones_like(h) / power / h]
    for order in range(1, _MAX_ORDER + 3 - power):
        ratio = (h[order:] / h[:-order]) ** power
        last, gain = tableau[-1], gains[-1]
        tableau.append(last[:-1] + (last[:-1] - last[1:]) / (ratio - 1))
        gains.append((gain[:-1] * ratio + gain[1:]) / (ratio - 1))
    probe = 2 if power == 2 else 4
    residuals = (tableau[probe - 1][1:] - tableau[probe - 1][:-1]) / gains[probe - 1][:-1]
    noise, onset = _estimate_noise(residuals, probe + 1, magnitudes, is_small_step)
    levels = np.arange(len(steps))[:, None]
    values, errors = np.full(quotients.shape, np.nan), np.full(quotients.shape, np.inf)
    for order in range(1, len(tableau)):
        estimates, count = tableau[order][:-1], len(tableau[order]) - 1
        change = np.maximum(
            abs(estimates - tableau[order][1:]) / 2, abs(estimates - tableau[order - 1][:count])
        )
        error = _SAFETY_FACTOR * (change + noise[order : order + count] * gains[order][:count])
        better = (error < errors[:count]) & (levels[:count] <= onset + 8)
        values[:count] = np.where(better, estimates, values[:count])
        errors[:count] = np.where(better, error, errors[:count])
    best = np.array([values[0] * np.nan, errors[0] + np.inf, values[0] * np.nan])
    for value, error in zip(values, errors, strict=True):
        contradicted = abs(value - best[0]) > error + best[1]
        better = error < best[1]
        best[2] = np.where(better & contradicted, value, best[2])
        best[:2] = np.where(better & ~contradicted, [value, error], best[:2])
    return best


def _estimate_noise(
    residuals: Array, width: int, magnitudes: Array, is_small_step: Array
) -> tuple[Array, Array]:
    """Return a rounding error bound per level, and the level at which curvature dominates."""
    count = len(residuals)
    rounding = EPSILON * np.fmax.accumulate(np.nan_to_num(magnitudes)) / 2
    residual_sizes = np.nan_to_num(abs(residuals), posinf=0)
    above_rounding = residual_sizes > 4 * rounding[len(rounding) - count :]
    growth = np.where(above_rounding[1:], residuals[1:] / residuals[:-1], 0)
    rising, constant = (
        np.logical_and.reduce(
            [flags[k : count - _GROWTH_LEVELS + k] for k in range(_GROWTH_LEVELS)]
        )
        for flags in (growth > 1.3, abs(growth - 1) < 0.01)
    )
    # Noise is erratic. Steady growth indicates curvature, and a constant residual a nearby
    # derivative discontinuity.
    steady = constant | (
        rising
        & (
            residual_sizes[_GROWTH_LEVELS:]
            > 8 * np.maximum.accumulate(residual_sizes)[:-_GROWTH_LEVELS]
        )
    )
    onset = np.where(steady.any(axis=0), steady.argmax(axis=0), count + width)
    levels = np.arange(count)[:, None]
    observed_noise = np.maximum.accumulate(
        np.where(above_rounding & (levels < onset - width), residual_sizes, 0)
    )
    # Part of a function may not change under the smallest steps, so those use the noise of larger
    # steps.
    lookahead = np.minimum(
        np.maximum(np.arange(len(magnitudes)) + 2, is_small_step.sum()), count - 1
    )
    return rounding + observed_noise[lookahead], onset
