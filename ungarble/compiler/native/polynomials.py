"""Polynomial approximations for the vector functions, fitted on first use at 40 digits."""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import mpmath

from ungarble.compiler.native.ir_builder import Vector

mp = mpmath.MPContext()
mp.dps = 40


class ChebyshevFit(NamedTuple):
    """The Chebyshev interpolant of ``function``, in powers of x - ``centre``."""

    function: Callable[[Any], Any]
    lower: float
    upper: float
    degree: int
    centre: float = 0.0

    def __call__(self, x: Vector) -> Vector:
        return (x - self.centre if self.centre else x).evaluate_polynomial(
            _compute_coefficients(self)
        )


@cache
def _compute_coefficients(fit: ChebyshevFit) -> list[float]:
    shifted = cache(lambda x: fit.function(x + fit.centre))
    interval = [fit.lower - fit.centre, fit.upper - fit.centre]
    return [float(c) for c in mp.chebyfit(shifted, interval, fit.degree + 1)]


def split_into_doubles(value: Any, count: int, first_bits: int = 53) -> list[float]:
    """Return ``count`` doubles whose sum is ``value``, the first with ``first_bits`` bits."""
    with mp.workprec(first_bits):
        doubles = [float(+value)]
    with mp.workprec(53 * count + 20):
        while len(doubles) < count:
            doubles.append(float(value - mp.fsum(doubles)))
    return doubles
