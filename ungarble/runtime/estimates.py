"""Numbers that carry an error bound, and their arithmetic in float64. For exported modules."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ungarble.runtime.arguments import Block

_CONSTANTS = {
    "pi": "3.141592653589793238462643383279502884",
    "e": "2.718281828459045235360287471352662498",
    "euler": "0.577215664901532860606512090082402431",
    "catalan": "0.915965594177219015054603514932384111",
}


class Estimate:
    """A ``value`` and a bound on its ``error``, which the operations propagate."""

    def __init__(self, value: Block, error: Block, math: Any) -> None:
        self.value, self.error, self.math = value, error, math

    def __neg__(self) -> Estimate:
        return Estimate(-self.value, self.error, self.math)

    def __add__(self, other: Any) -> Estimate:
        other = self.math.convert(other)
        a, b = self.value, other.value
        total = a + b
        rounded_b = total - a
        rounding = abs((a - (total - rounded_b)) + (b - rounded_b))  # exact, by Knuth's TwoSum
        return Estimate(total, self.error + other.error + rounding, self.math)

    def __sub__(self, other: Any) -> Any:
        return self + -other

    def __rsub__(self, other: Any) -> Any:
        return -self + other

    def __mul__(self, other: Any) -> Estimate:
        other = self.math.convert(other)
        value, rounding = self.math.round_operation(operator.mul, self.value, other.value)
        error = abs(self.value) * other.error + (abs(other.value) + other.error) * self.error
        return Estimate(value, error + rounding, self.math)

    def __truediv__(self, other: Any) -> Estimate:
        other = self.math.convert(other)
        value, rounding = self.math.round_operation(operator.truediv, self.value, other.value)
        margin = abs(other.value) - other.error
        error = self.math.call_safely(
            operator.truediv, self.error + abs(value) * other.error, (margin + abs(margin)) / 2
        )
        return Estimate(value, error + rounding, self.math)

    def __rtruediv__(self, other: Any) -> Any:
        return self.math.convert(other) / self

    def __pow__(self, other: Any) -> Estimate:
        if isinstance(other, int) and other == 2:
            return self * self
        return propagate_error(operator.pow, [self, self.math.convert(other)], 2)

    def __rpow__(self, other: Any) -> Any:
        return self.math.convert(other) ** self

    def _compare(self, relation: Callable[..., Any], other: Any) -> Block:
        return np.asarray(
            self.math.call_safely(relation, self.value, getattr(other, "value", other)) == 1
        )

    def __lt__(self, other: Any) -> Block:
        return self._compare(operator.lt, other)

    def __le__(self, other: Any) -> Block:
        return self._compare(operator.le, other)

    def __eq__(self, other: object) -> Block:
        return self._compare(operator.eq, other)

    def __ne__(self, other: object) -> Block:
        return self._compare(operator.ne, other)

    __radd__, __rmul__ = __add__, __mul__


def propagate_error(
    function: Callable[..., Any], arguments: Sequence[Estimate], ulps: int
) -> Estimate:
    """Apply ``function``, whose own error is ``ulps``, and vary each argument by its error."""
    math, values = arguments[0].math, [argument.value for argument in arguments]
    value = math.call_safely(function, *values)
    error = ulps * (math.epsilon * abs(value) + math.underflow)
    for index, argument in enumerate(arguments):
        if not np.any(is_inexact := argument.error != 0):
            continue
        x = argument.value
        step = argument.error + math.epsilon * abs(x) * is_inexact
        if np.any(is_complex := x.imag != 0):
            step = step * (1 + 0.618j * is_complex)
        for varied in (x - step, x + step):
            others = [*values[:index], varied, *values[index + 1 :]]
            error = error + abs(math.call_safely(function, *others) - value)
    return Estimate(value, error, math)


class MathFunction:
    """A function of estimates, implemented in float64 and in mpmath, with an error of ``ulps``."""

    def __init__(
        self, name: str, float64: Callable[..., Any], mpmath: Callable[..., Any], ulps: int
    ) -> None:
        self.name, self.float64, self.mpmath, self.ulps = name, float64, mpmath, ulps

    def __call__(self, *arguments: Any) -> Any:
        if ranges := [x for x in arguments if hasattr(x, "apply_function")]:
            return ranges[0].apply_function(self)
        math = next((x.math for x in arguments if isinstance(x, Estimate)), None)
        if math is None:
            return self.float64(*arguments)
        *estimates, last = map(math.convert, arguments)
        if self.ulps > 4:  # near a zero, a special function's error is not relative to its value
            last = Estimate(last.value, last.error + math.epsilon * abs(last.value), math)
        return propagate_error(math.get_implementation(self), [*estimates, last], self.ulps)


class Float64Math:
    """The arithmetic of estimates whose values are float64 arrays."""

    epsilon: Any = 2.0**-52
    underflow: Any = 5e-324
    dtype: Any = np.float64
    has_loop = False

    def convert(self, number: Any) -> Estimate:
        if isinstance(number, Estimate):
            return number
        return Estimate(np.multiply(number, self.dtype(1)), np.float64(0), self)

    def parse(self, decimal: str) -> Estimate:
        value = self.dtype(decimal)
        return Estimate(value, self.epsilon * value, self)

    def get_constant(self, name: str) -> Estimate:
        if name in _CONSTANTS:
            return self.parse(_CONSTANTS[name])
        return self.convert(1j if name == "i" else float(name))

    def get_implementation(self, function: MathFunction) -> Callable[..., Any]:
        return function.float64

    def call_safely(self, function: Callable[..., Any], *values: Block) -> Block:
        return function(*values)

    def round_operation(
        self, operation: Callable[..., Any], a: Block, b: Block
    ) -> tuple[Block, Block]:
        """Return a product or a quotient, and a bound on its rounding error."""
        value = operation(a, b)
        return value, self.epsilon / 2 * abs(value) + self.underflow * ((a != 0) & (b != 0))

    def select(self, condition: Block, if_true: Any, if_false: Any) -> Estimate:
        a, b = self.convert(if_true), self.convert(if_false)
        return Estimate(
            np.where(condition, a.value, b.value), np.where(condition, a.error, b.error), self
        )

    def run_loop(
        self,
        kind: str,
        routine: Callable[..., Block],
        body: Callable[..., Any],
        limits: Sequence[Any],
        *parameters: Any,
    ) -> Estimate:
        """Run ``routine`` on the values of ``body``, then on values shifted by their errors."""
        self.has_loop = True
        lower, upper, *_ = ends = [self.convert(limit) for limit in limits]
        blocks = [b for p in map(self.convert, parameters) for b in (p.value, p.error)]

        terms: dict[tuple[bytes, ...], Estimate] = {}  # both runs visit the same nodes

        def run_routine(shift: int) -> Block:
            def evaluate_body(node: Any, *parts: Block) -> Block:
                nodes = node if kind == "integral" else (node,)
                key = tuple(np.asarray(array).tobytes() for array in (*nodes, *parts))
                if (term := terms.get(key)) is None:
                    estimates = tuple(map(self.convert, nodes))
                    node = estimates if kind == "integral" else estimates[0]
                    pairs = zip(parts[::2], parts[1::2], strict=True)
                    term = self.convert(body(node, *(Estimate(*pair, self) for pair in pairs)))
                    if len(terms) < 64:
                        terms[key] = term
                if not shift:
                    return term.value
                error = term.error + self.epsilon * abs(term.value)
                return term.value + shift * error * (
                    np.sign(term.value) if kind == "product" else 1
                )

            return routine(evaluate_body, [end.value for end in ends], *blocks)

        # A tail that underflows is negligible, though its bound times a far node's weight is not.
        underflow, self.underflow = self.underflow, 0
        value, shifted = run_routine(0), run_routine(8)
        error = abs(shifted - value) / 8 + 4 * self.epsilon * abs(value) + 1e4 * underflow
        self.underflow = underflow
        if kind == "integral":
            width = abs(upper.value - lower.value)
            error = error + np.nan_to_num(abs(value) * (lower.error + upper.error) / width)
            # If every node gave 0, the rule may have missed a peak.
            error = np.where((value == 0) & (shifted == 0) & (width > 0), np.inf, error)
        return Estimate(value, error, self)
