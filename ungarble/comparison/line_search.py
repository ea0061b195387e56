"""Root finding along a coordinate line of a domain, in float arithmetic."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import pairwise

from ungarble.comparison.float_terms import compile_float_function, convert_to_float, evaluate_float
from ungarble.comparison.point_evaluation import COMPARISONS, Exact, ExactPoint
from ungarble.ir.ops import Op
from ungarble.ir.terms import Term, iterate_subterms

RealFunction = Callable[[float], float]

_MAX_BISECTIONS = 80
_MAX_CONSTANTS = 12


@dataclass(frozen=True)
class Line:
    """The points that differ from ``base`` in the real or the imaginary part of ``name``."""

    base: ExactPoint
    name: str
    is_imaginary: bool = False

    def compile_term(self, term: Term) -> RealFunction:
        """Return the real part of ``term`` as a function of the coordinate."""
        function = compile_float_function(term, self.name, self.base)
        origin = convert_to_float(self.base.get(self.name, 0))
        if self.is_imaginary:
            return lambda t: function(complex(origin.real, t)).real
        if origin.imag:
            return lambda t: function(complex(t, origin.imag)).real
        return lambda t: function(t).real

    def build_point(self, coordinate: int | Fraction) -> dict[str, Exact]:
        value = self.base[self.name]
        real, imaginary = value if isinstance(value, tuple) else (value, Fraction(0))
        if self.is_imaginary:
            imaginary = Fraction(coordinate)
        else:
            real = coordinate
        return {**self.base, self.name: (Fraction(real), imaginary) if imaginary else real}


def collect_constants(terms: Iterable[Term]) -> list[float]:
    """Return the distinct non-zero magnitudes of the constant operands in ``terms``."""
    operands = dict.fromkeys(
        arg for term in iterate_subterms(terms) if term.free for arg in term.args if not arg.free
    )
    magnitudes = {abs(evaluate_float(operand, {})) for operand in operands}
    nonzero = sorted(magnitude for magnitude in magnitudes if magnitude > 0)
    return sorted(nonzero, key=lambda magnitude: -abs(math.log(magnitude)))[:_MAX_CONSTANTS]


def build_grid(magnitudes: Iterable[float]) -> list[float]:
    """Return 0 and both signs of each of ``magnitudes``, in increasing order."""
    return sorted({0.0, *(sign * magnitude for magnitude in magnitudes for sign in (1, -1))})


def get_sign(value: float) -> int:
    return 1 if value > 0 else -1


def iter_level_changes(
    function: RealFunction, grid: Sequence[float], get_level: Callable[[float], int] = get_sign
) -> Iterator[float]:
    """Yield a coordinate where the level of ``function`` changes, per interval of ``grid``.

    Intervals nearest to 0 come first.
    """
    levels = [(x, get_level(value)) for x in grid if not math.isnan(value := function(x))]
    brackets = [
        sorted(pair, key=lambda end: abs(end[0]))
        for pair in pairwise(levels)
        if pair[0][1] != pair[1][1]
    ]
    for (near, level), (far, _) in sorted(brackets, key=lambda pair: abs(pair[0][0])):
        for _ in range(_MAX_BISECTIONS):
            # The first step from 0 tests for a root at 0; distant ends bisect the exponent.
            middle = (near + far) / 2 if near else far * 1e-200
            if near and far / near > 4:
                middle = near * math.sqrt(far / near)
            if middle in (near, far):
                break
            value = function(middle)
            if not math.isnan(value) and get_level(value) == level:
                near = middle
            else:
                far = middle
                if not near:
                    break
        yield far if near else 0.0


def find_feasible_intervals(
    conditions: Sequence[Term], line: Line, grid: Sequence[float]
) -> list[tuple[float, float]]:
    """Return the intervals of ``line``, within ``grid``, that the inequalities may allow."""
    relevant = [condition for condition in conditions if line.name in condition.free]
    margins = {
        term: line.compile_term(term.args[1] - term.args[0])
        for term in iterate_subterms(relevant)
        if term.op in COMPARISONS
        and line.name in term.free
        and term.free <= {*line.base, line.name}
    }
    edges = {x for margin in margins.values() for x in iter_level_changes(margin, grid)}
    required = [margins[term] for term in relevant if term in margins and term.op in (Op.LT, Op.LE)]
    return [
        (low, high)
        for low, high in pairwise(sorted({grid[0], *edges, grid[-1]}))
        if not any(margin(low / 2 + high / 2) < 0 for margin in required)
    ]


def round_to_decimal(value: Fraction, size: Fraction | float, digits: int = 4) -> Fraction:
    """Round ``value`` to ``digits`` significant digits relative to ``size``."""
    if not size:
        return value
    numerator, denominator = abs(Fraction(size)).as_integer_ratio()
    exponent = math.floor(math.log10(numerator) - math.log10(denominator))
    return round(value, digits - 1 - exponent)
