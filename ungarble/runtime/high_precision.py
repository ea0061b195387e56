"""The arithmetic of estimates in mpmath, for the points of an exported function that need it."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from ungarble.runtime.estimates import Estimate, Float64Math, MathFunction

_MAX_TERM_COUNT = 3000
_MAX_INTEGRAL_BITS = 2048


class MpmathMath(Float64Math):
    """The arithmetic of estimates whose values are numbers of the mpmath context ``mp``."""

    underflow = 0

    def __init__(self, mp: Any, bits: int) -> None:
        self._mp, mp.prec = mp, bits
        self.epsilon = +mp.eps
        self.is_exhausted = False  # higher precision would not help

    def convert(self, number: Any) -> Estimate:
        if isinstance(number, Estimate):
            return number
        return Estimate(self._mp.convert(number), self._mp.zero, self)

    def parse(self, decimal: str) -> Estimate:
        value = self._mp.mpf(decimal)
        return Estimate(value, self.epsilon * value, self)

    def get_constant(self, name: str) -> Estimate:
        if name in ("i", "inf", "nan"):
            return super().get_constant(name)
        value = +getattr(self._mp, name)
        return Estimate(value, self.epsilon * value, self)

    def get_implementation(self, function: MathFunction) -> Callable[..., Any]:
        return partial(function.mpmath, self._mp)

    def call_safely(self, function: Callable[..., Any], *values: Any) -> Any:
        """Call ``function``, with NaN for an exception: it may be in a branch that is not taken."""
        mp = self._mp
        values = tuple(x if x.imag else x.real for x in values)
        failures = (ArithmeticError, ValueError, TypeError, NotImplementedError, mp.NoConvergence)
        # The cost of exp or sin grows with the argument's exponent.
        if (
            any(mp.isnan(x) or 10_000 < mp.mag(x) < mp.inf for x in values)
            and function.__module__ != "_operator"
        ):
            return mp.nan
        try:
            return mp.convert(function(*values) + 0)
        except failures:
            return mp.nan

    def round_operation(self, operation: Callable[..., Any], a: Any, b: Any) -> tuple[Any, Any]:
        with self._mp.extraprec(self._mp.prec):
            precise = self.call_safely(operation, a, b)
        value = +precise
        return value, 2 * abs(precise - value) if self._mp.isfinite(value) else 0

    def select(self, condition: Any, if_true: Any, if_false: Any) -> Estimate:
        return self.convert(if_true if condition else if_false)

    def run_loop(
        self,
        kind: str,
        routine: Callable[..., Any],
        body: Callable[..., Any],
        limits: Sequence[Any],
        *parameters: Any,
    ) -> Estimate:
        """Evaluate the loop directly, since ``routine`` is for float64; NaN if that fails."""
        self.has_loop = True
        lower, upper, *peaks = (self.convert(limit).value for limit in limits)
        peaks = [peak.real for peak in peaks if self._mp.isfinite(peak)]

        def evaluate_body(node: Any) -> Estimate:
            return self.convert(body(node, *map(self.convert, parameters)))

        if kind == "root" or lower.imag or upper.imag:
            return self.get_constant("nan")
        lower, upper = lower.real, upper.real
        if kind != "integral":
            return self._reduce_terms(kind == "sum", evaluate_body, lower, upper, peaks)
        self.is_exhausted |= self._mp.prec >= _MAX_INTEGRAL_BITS
        first, last = sorted((lower, upper))
        points = sorted({first, last, *(peak for peak in peaks if first < peak < last)})
        pieces = [self._integrate(evaluate_body, *ends) for ends in itertools.pairwise(points)]
        total = sum((integral for integral, _ in pieces), self.convert(0))
        # Quadrature cannot prove a value to be 0, as that of an odd integrand is.
        if abs(total.value) <= total.error <= 1e-20 * sum(magnitude for _, magnitude in pieces):
            return self.convert(0)
        return total if lower <= upper else -total

    def _reduce_terms(
        self,
        is_sum: bool,
        body: Callable[..., Estimate],
        first: Any,
        last: Any,
        peaks: Sequence[Any],
    ) -> Estimate:
        """Add or multiply terms; an infinite sum ends once they are negligible, past ``peaks``."""
        total, negligible_count = self.convert(int(not is_sum)), 0
        is_valid = self._mp.isfinite(first) and last >= first - 1
        for index in (first + offset for offset in range(_MAX_TERM_COUNT if is_valid else 0)):
            if index > last or (negligible_count > 32 and all(index > peak for peak in peaks)):
                return total
            term = body(self.convert(index))
            total = total + term if is_sum else total * term
            is_negligible = self._mp.isinf(last) and abs(term.value) < self.epsilon * abs(
                total.value
            )
            negligible_count = negligible_count + 1 if is_negligible else 0
        self.is_exhausted = True
        return self.get_constant("nan")

    def _integrate(self, body: Callable[..., Estimate], a: Any, b: Any) -> tuple[Estimate, Any]:
        """Return the integrals of ``body`` and of its absolute value, by the tanh-sinh rule."""
        mp, total, magnitude = self._mp, self.convert(0), 0
        previous, truncation = mp.inf, 0
        for level in range(2, 8):
            step = mp.ldexp(1, -level)
            for sign in (-1, 1):
                term = self.get_constant("inf")
                start, stride = (int(sign < 0), 1) if level == 2 else (1, 2)
                for index in range(start, 6 << level, stride):
                    candidate = self._evaluate_node(body, a, b, sign * index * step)
                    if not mp.isfinite(candidate.value):
                        break
                    term = candidate
                    total, magnitude = total + term, magnitude + abs(term.value)
                    if index * step > 2.5 and abs(term.value) < 1e-40 * magnitude:
                        break
                truncation = max(truncation, abs(term.value))
            change, previous = abs(total.value * step - previous), total.value * step
            if change <= (1e-22 * magnitude + total.error) * step:
                error = total.error * step + change + truncation
                return Estimate(previous, error, self), magnitude * step
        self.is_exhausted = True
        return self.get_constant("nan"), 0

    def _evaluate_node(self, body: Callable[..., Estimate], a: Any, b: Any, t: Any) -> Any:
        mp = self._mp
        u, is_bounded = mp.pi * mp.sinh(t), mp.isfinite(b - a)
        fraction = 1 / (1 + mp.exp(abs(u))) if is_bounded else 0
        distance = (b - a) * fraction if is_bounded else mp.exp(u)
        node = (a, distance) if (t < 0 if is_bounded else mp.isfinite(a)) else (b, -distance)
        return body(tuple(map(self.convert, node))) * (
            mp.pi * mp.cosh(t) * distance * (1 - fraction)
        )
