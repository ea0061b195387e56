"""Error bounds that hold over whole ranges of arguments, so that most points need none."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ungarble.runtime.estimates import Float64Math, MathFunction

_ROUNDOFF = 2.0**-53


class Range:
    """Values from ``low`` to ``high``, each in error by at most relative·|value| + absolute.

    An operation that has no bound raises ArithmeticError, TypeError, ValueError or KeyError.
    The bounds are of first order, and assume no overflow or underflow.
    """

    def __init__(self, low: float, high: float, relative: float = 0, absolute: float = 0) -> None:
        if not (low <= high and relative < 1e-8 and absolute < math.inf):
            raise ArithmeticError("the error is not bounded")
        self.low, self.high, self.relative, self.absolute = low, high, relative, absolute
        self.largest, self.smallest = max(-low, high), max(low, -high, 0)

    def get_absolute_error(self) -> float:
        return _scale_error(self.relative, self.largest) + self.absolute

    def get_relative_error(self) -> float:
        return self.relative + (self.absolute and self.absolute / self.smallest)

    def __neg__(self) -> Range:
        return Range(-self.high, -self.low, self.relative, self.absolute)

    def __add__(self, other: Any) -> Range:
        a, b = self, _to_range(other)
        low, high = a.low + b.low, a.high + b.high
        if min(a.low, b.low) >= 0 or max(a.high, b.high) <= 0:
            relative = max(a.relative, b.relative) + _ROUNDOFF
            return Range(low, high, relative, a.absolute + b.absolute)
        a, b = (a, b) if a.largest >= b.largest else (b, a)  # |a| ≤ |a + b| + |b|
        absolute = _scale_error(a.relative, b.largest) + a.absolute + b.get_absolute_error()
        return Range(low, high, a.relative + _ROUNDOFF, absolute)

    def __sub__(self, other: Any) -> Any:
        return self + -other

    def __rsub__(self, other: Any) -> Any:
        return -self + other

    def __mul__(self, other: Any) -> Range:
        a, b = self, _to_range(other)
        ends = [x and y and x * y for x in (a.low, a.high) for y in (b.low, b.high)]
        absolute = _scale_error(a.absolute, b.largest + b.absolute)
        absolute += _scale_error(b.absolute, a.largest)
        low = a.smallest**2 if a is b else min(ends)
        return Range(low, max(ends), a.relative + b.relative + _ROUNDOFF, absolute)

    def __truediv__(self, other: Any) -> Range:
        b = _to_range(other)
        ends = (1 / b.high, 1 / b.low) if b.smallest else (-math.inf, math.inf)
        return self * Range(*ends, b.get_relative_error())

    def __rtruediv__(self, other: Any) -> Any:
        return _to_range(other) / self

    def __pow__(self, other: Any) -> Range:
        if isinstance(other, int) and other == 2:
            return self * self
        b = _to_range(other)
        logarithm = max(abs(math.log(self.low)), abs(math.log(self.high)))
        ends = [x**y for x in (self.low, self.high) for y in (b.low, b.high)]
        relative = b.largest * self.get_relative_error() + logarithm * b.get_absolute_error()
        return Range(min(ends), max(ends), relative + 4 * _ROUNDOFF)

    def __rpow__(self, other: Any) -> Any:
        return _to_range(other) ** self

    def apply_function(self, function: MathFunction) -> Range:
        relative, absolute = _ERROR_RULES[function.name](self)
        zero = min(max(self.low, 0.0), self.high)
        ends = [float(function.float64(x)) for x in (self.low, zero, self.high)]
        if not math.isfinite(sum(ends)):
            raise ArithmeticError("the function is not finite on the range")
        ends = [-1, 1] if function.name in ("sin", "cos") else ends
        # SciPy's functions underflow without a floating-point exception.
        absolute += 1e-300 * (function.ulps > 2)
        return Range(min(ends), max(ends), relative + 2 * function.ulps * _ROUNDOFF, absolute)

    __radd__, __rmul__ = __add__, __mul__


def _scale_error(error: float, factor: float) -> float:
    return error and error * factor


def _to_range(number: Any) -> Range:
    return number if isinstance(number, Range) else Range(float(number), float(number))


def _bound_tail_error(x: Range) -> tuple[float, float]:
    return 2 * (1 + x.largest) * (x.get_absolute_error() + 2 * _ROUNDOFF * x.largest), 0


# The relative and absolute error that each function inherits from its argument.
_ERROR_RULES: dict[str, Callable[[Range], tuple[float, float]]] = {
    "exp": lambda x: (x.get_absolute_error(), 0),
    "expm1": lambda x: (x.relative * (1 + max(x.high, 0)), x.absolute * math.exp(x.high)),
    "log": lambda x: (0, x.get_relative_error()),
    "log1p": lambda x: (x.relative / min(1 + x.low, 1), x.absolute / (1 + x.low)),
    "sqrt": lambda x: (x.get_relative_error() / 2, 0),
    "sinh": lambda x: (x.relative * (1 + x.largest), x.absolute * math.cosh(x.largest)),
    **dict.fromkeys(("cosh", "expit"), lambda x: (x.get_absolute_error(), 0)),
    **dict.fromkeys(("sin", "cos"), lambda x: (0, x.get_absolute_error())),
    **dict.fromkeys(
        ("abs", "tanh", "atan", "asinh", "erf"), lambda x: (x.relative, 2 * x.absolute)
    ),
    **dict.fromkeys(("erfc", "normal_cdf"), _bound_tail_error),
}


class PlainMath(Float64Math):
    """The arithmetic of arrays without error bounds."""

    def convert(self, number: Any) -> Any:
        return number

    def parse(self, decimal: str) -> Any:
        return float(decimal)


class RangeMath(Float64Math):
    """The arithmetic of ranges. It has no branches and no loops."""

    def convert(self, number: Any) -> Any:
        return _to_range(number)

    def parse(self, decimal: str) -> Any:
        return Range(float(decimal), float(decimal), _ROUNDOFF)

    def select(self, condition: Any, if_true: Any, if_false: Any) -> Any:
        raise TypeError("a range has no branches")

    def run_loop(self, *arguments: Any, **keywords: Any) -> Any:
        raise TypeError("a range has no loops")


class ExtendedMath(Float64Math):
    """The arithmetic of estimates in long double, for NumPy's elementary functions only."""

    epsilon = float(np.finfo(np.longdouble).eps)
    dtype = np.longdouble

    def get_implementation(self, function: MathFunction) -> Callable[..., Any]:
        if function.name not in _ERROR_RULES or function.ulps > 4:
            raise TypeError(f"{function.name} has no long double code")
        return function.float64

    def run_loop(self, *arguments: Any, **keywords: Any) -> Any:
        raise TypeError("the loops have no long double code")
