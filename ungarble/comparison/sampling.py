"""Sample exact points of a domain: simple, generic and boundary values of varied sign and size."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum
from fractions import Fraction
from itertools import chain, cycle
from random import Random
from typing import Literal, NamedTuple

from ungarble.comparison.line_search import (
    Line,
    build_grid,
    collect_constants,
    find_feasible_intervals,
    round_to_decimal,
)
from ungarble.comparison.point_evaluation import (
    Exact,
    ExactPoint,
    evaluate_condition,
    evaluate_rational,
    evaluate_real,
)
from ungarble.ir.ops import Op
from ungarble.ir.terms import Term

Kind = Literal["integer", "real", "complex"]


class SampleStyle(Enum):
    """The category of value that a variable is sampled from."""

    SIMPLE = "simple"  # a witness that can be checked by hand
    GENERIC = "generic"  # avoids accidental equalities
    EDGE = "edge"
    WIDE = "wide"
    SMALL = "small"
    SPECIAL = "special"  # 0, 1, -1 and closed ends
    LARGE = "large"
    MIXED = "mixed"  # a random style per variable
    CELL = "cell"  # the only point on its side of a switch
    CRITICAL = "critical"  # chosen by the structure of the formula


class Sample(NamedTuple):
    point: dict[str, Exact]
    style: SampleStyle


# Sign bias of a style: positive, negative, random, or opposite to the previous point.
_POSITIVE, _NEGATIVE, _RANDOM_SIGN, _OPPOSITE = 1, -1, 0, 2
_INITIAL_SCHEDULE = (
    (SampleStyle.SIMPLE, _POSITIVE),
    (SampleStyle.GENERIC, _RANDOM_SIGN),
    (SampleStyle.GENERIC, _OPPOSITE),
    (SampleStyle.EDGE, _NEGATIVE),
    (SampleStyle.EDGE, _POSITIVE),
    (SampleStyle.SIMPLE, _NEGATIVE),
    (SampleStyle.GENERIC, _NEGATIVE),
    (SampleStyle.GENERIC, _POSITIVE),
    (SampleStyle.SPECIAL, _RANDOM_SIGN),
    (SampleStyle.SMALL, _RANDOM_SIGN),
    (SampleStyle.WIDE, _RANDOM_SIGN),
    (SampleStyle.LARGE, _POSITIVE),
)
_REPEATED_SCHEDULE = (
    (SampleStyle.SIMPLE, _RANDOM_SIGN),
    (SampleStyle.MIXED, _RANDOM_SIGN),
    (SampleStyle.GENERIC, _RANDOM_SIGN),
    (SampleStyle.GENERIC, _OPPOSITE),
    (SampleStyle.WIDE, _RANDOM_SIGN),
    (SampleStyle.EDGE, _RANDOM_SIGN),
    (SampleStyle.LARGE, _RANDOM_SIGN),
    (SampleStyle.SPECIAL, _RANDOM_SIGN),
)
_MIXED_STYLES = (
    SampleStyle.SIMPLE,
    SampleStyle.GENERIC,
    SampleStyle.GENERIC,
    SampleStyle.EDGE,
    SampleStyle.WIDE,
    SampleStyle.SMALL,
)
_SIMPLE_VALUES = tuple(
    Fraction(*pair)
    for pair in ((2, 1), (3, 1), (1, 2), (5, 1), (1, 3), (3, 4), (3, 2), (1, 4), (2, 3), (1, 10))
)
_MAGNITUDES = {
    SampleStyle.GENERIC: (0.2, 3.5),
    SampleStyle.WIDE: (4.0, 16.0),
    SampleStyle.SMALL: (0.004, 0.04),
    SampleStyle.LARGE: (40.0, 400.0),
}
_MODERATE_MAGNITUDES = {
    **_MAGNITUDES,
    SampleStyle.WIDE: (3.0, 7.0),
    SampleStyle.SMALL: (0.08, 0.2),
    SampleStyle.LARGE: (7, 14),
}
_INTEGER_MAGNITUDES = {
    SampleStyle.SIMPLE: (2, 4),
    SampleStyle.GENERIC: (2, 8),
    SampleStyle.SMALL: (1, 1),
    SampleStyle.SPECIAL: (0, 0),
    SampleStyle.WIDE: (7, 12),
    SampleStyle.LARGE: (13, 24),
}
_MODERATE_INTEGER_MAGNITUDES = {
    **_INTEGER_MAGNITUDES,
    SampleStyle.GENERIC: (2, 5),
    SampleStyle.WIDE: (4, 6),
    SampleStyle.LARGE: (6, 7),
}
_MAX_ATTEMPTS_IN_STYLE = 6
_MAX_ATTEMPTS = 80
_MAX_FIRST_POINT_ATTEMPTS = 1500
_SEARCH_ATTEMPTS = range(200, 212)  # for the first point; these solve nonlinear bounds numerically
_SEARCH_MAGNITUDES = tuple(1.1 * 10.0**k for k in (*range(-300, 301, 20), *range(-6, 7)))
_REMOTE_BOUND = 1000  # beyond it, distances from a bound scale with the bound


@dataclass
class _Interval:
    """The open interval of one variable, given the earlier ones. None means unbounded."""

    low: Fraction | None = None
    high: Fraction | None = None

    def __contains__(self, value: Fraction) -> bool:
        return (self.low is None or value > self.low) and (self.high is None or value < self.high)


class Sampler:
    """Samples variables sequentially, each within the bounds implied by the earlier ones."""

    def __init__(
        self,
        kinds: Mapping[str, Kind],
        conditions: Sequence[Term],
        *,
        seed: int,
        avoid_extremes: bool = False,
    ) -> None:
        self._kinds = kinds
        self._random = Random(seed)
        self._avoid_extremes = avoid_extremes
        # A variable that an equation fixes is drawn last, and integers first.
        fixed = {
            min(c.free, key=lambda n: (c.args[0].data != n, n))
            for c in _filter_equations(conditions)
        }
        self._names = sorted(kinds, key=lambda n: (n in fixed, kinds[n] != "integer", n))
        self._constant_conditions = [c for c in conditions if not c.free]
        self._conditions_by_name: dict[str, list[Term]] = {name: [] for name in self._names}
        for condition in conditions:
            if condition.free:
                self._conditions_by_name[max(condition.free, key=self._names.index)].append(
                    condition
                )
        self._sign_biases = dict.fromkeys(self._names, _POSITIVE)
        self._is_retry = False
        self._searches_bounds = False

    def iter_samples(self) -> Iterator[Sample]:
        """Yield distinct samples until repeated attempts find no new point."""
        if not all(evaluate_condition(condition, {}) for condition in self._constant_conditions):
            return
        seen: set[tuple[Exact, ...]] = set()
        failure_count = 0
        for style, sign_bias in chain(_INITIAL_SCHEDULE, cycle(_REPEATED_SCHEDULE)):
            if failure_count > (3 if self._names and seen else 0):
                return
            self._set_sign_biases(sign_bias)
            for attempt in range(
                _MAX_ATTEMPTS if seen else _MAX_FIRST_POINT_ATTEMPTS if self._names else 1
            ):
                if attempt >= _MAX_ATTEMPTS_IN_STYLE:
                    self._set_sign_biases(_RANDOM_SIGN)
                effective_style = (
                    style
                    if attempt < _MAX_ATTEMPTS_IN_STYLE
                    else _select_fallback_style(style, attempt)
                )
                self._is_retry = attempt > 0
                if not seen:
                    self._searches_bounds = attempt in _SEARCH_ATTEMPTS
                point = self._draw_point(effective_style)
                if point is not None and (key := tuple(point.values())) not in seen:
                    seen.add(key)
                    yield Sample(point, effective_style)
                    break
                if not self._names:
                    return
            else:
                failure_count += 1

    def _set_sign_biases(self, sign_bias: int) -> None:
        for name, previous_sign in self._sign_biases.items():
            random_sign = self._random.choice((_POSITIVE, _NEGATIVE))
            self._sign_biases[name] = {_RANDOM_SIGN: random_sign, _OPPOSITE: -previous_sign}.get(
                sign_bias, sign_bias
            )

    def _draw_point(self, style: SampleStyle) -> dict[str, Exact] | None:
        point: dict[str, Exact] = {}
        for name in self._names:
            variable_style = (
                self._random.choice(_MIXED_STYLES) if style is SampleStyle.MIXED else style
            )
            point[name] = self._draw_value(name, variable_style, point)
            if not all(
                evaluate_condition(condition, point) for condition in self._conditions_by_name[name]
            ):
                return None
        return point

    def _draw_value(self, name: str, style: SampleStyle, point: dict[str, Exact]) -> Exact:
        interval, choices = _compute_bounds(name, self._conditions_by_name[name], point)
        sign = self._sign_biases[name]
        if choices:
            return self._random.choice(choices)
        if self._searches_bounds and (found := self._search_interval(name, point)):
            interval = found
            if self._kinds[name] == "complex" and found.low is not None and found.high is not None:
                radius = (found.high - found.low) / 2
                imaginary = self._draw_from_interval(-radius, radius, SampleStyle.GENERIC, 0)
                return self._draw_real(found, style, sign, point), imaginary
        if self._kinds[name] == "integer":
            return self._draw_integer(interval, style, sign)
        if self._kinds[name] == "complex" and interval == _Interval():
            return self._draw_complex(style, sign, point)
        return self._draw_real(interval, style, sign, point)

    def _search_interval(self, name: str, point: ExactPoint) -> _Interval | None:
        """Return a feasible interval of ``name``, for a domain too small or remote to hit."""
        conditions = self._conditions_by_name[name]
        constants = collect_constants(conditions)
        roots = [math.sqrt(constant) for constant in constants]
        grid = build_grid([*_SEARCH_MAGNITUDES, *constants, *roots])
        intervals = find_feasible_intervals(conditions, Line(point, name), grid)
        if not intervals:
            return None
        ends = self._random.choice(intervals)
        return _Interval(*(None if abs(end) == grid[-1] else Fraction(end) for end in ends))

    def _draw_integer(self, interval: _Interval, style: SampleStyle, sign: int) -> int:
        # An open endpoint is also drawn; the conditions then reject it.
        low = -math.inf if interval.low is None else math.ceil(interval.low)
        high = math.inf if interval.high is None else math.floor(interval.high)
        if style is SampleStyle.EDGE and math.isfinite(end := high if sign > 0 else low):
            is_offset = self._random.random() < 0.3 and self._is_retry  # the end itself comes first
            return int(end) - sign * is_offset
        sizes = _MODERATE_INTEGER_MAGNITUDES if self._avoid_extremes else _INTEGER_MAGNITUDES
        size = self._random.randint(*sizes.get(style, sizes[SampleStyle.WIDE]))
        for value in (sign * size, -sign * size):
            if low < value < high or (size < 2 and low <= value <= high):
                return value
        if math.isfinite(low) and math.isfinite(high):
            return self._random.randint(int(low), int(max(low, high)))
        return int(low + size if math.isfinite(low) else high - size)

    def _draw_complex(self, style: SampleStyle, sign: int, point: dict[str, Exact]) -> Exact:
        if style is SampleStyle.EDGE:  # the axes, where the cuts of log, sqrt and the inverses lie
            size = self._draw_real(_Interval(), SampleStyle.GENERIC, sign, point)
            return size if sign < 0 else (Fraction(0), size * self._random.choice((1, -1)))
        real = self._draw_real(_Interval(), style, sign, point)
        if style is SampleStyle.SPECIAL or self._random.random() < 0.15:
            return real
        size_style = SampleStyle.WIDE if style is SampleStyle.LARGE else style
        return real, self._draw_real(_Interval(), size_style, self._random.choice((1, -1)), point)

    def _draw_real(
        self, interval: _Interval, style: SampleStyle, sign: int, point: dict[str, Exact]
    ) -> Fraction:
        if style is SampleStyle.SPECIAL:
            ends = [
                e for e in (interval.low, interval.high) if e is not None and e.denominator < 10**6
            ]
            inside = [Fraction(v) for v in (0, 0, 1, -1) if Fraction(v) in interval]
            if ends or inside:
                return self._random.choice(ends + inside)
        if style is SampleStyle.SIMPLE:
            simple = [s * v for s in (sign, -sign) for v in _SIMPLE_VALUES if s * v in interval]
            unused = [value for value in simple if value not in point.values()]
            if unused:
                return unused[int(min(len(unused), 4) * self._random.random() ** 3)]
        if interval.low is not None and interval.high is not None:
            return self._draw_from_interval(interval.low, interval.high, style, sign)
        end = interval.low if interval.low is not None else interval.high
        inward = 1 if interval.low is not None else -1
        sizes = _MODERATE_MAGNITUDES if self._avoid_extremes else _MAGNITUDES
        if style is SampleStyle.EDGE:
            style = SampleStyle.SMALL if end is not None and sign != inward else SampleStyle.WIDE
        elif end is not None and Fraction(0) in interval:
            if sign != inward:
                low, high = sorted((end, Fraction(0)))
                return self._draw_from_interval(low, high, SampleStyle.GENERIC, 0)
            end = None
        smallest, largest = sizes.get(style, sizes[SampleStyle.GENERIC])
        if end is not None and style is SampleStyle.GENERIC:
            smallest, largest = (1.0, largest) if sign == inward else (smallest, 1.0)
        size = smallest * (largest / smallest) ** self._random.random()
        start = Fraction(0) if end is None else end
        step = Fraction(size) * (sign if end is None else inward)
        step *= max(Fraction(1), abs(start) / _REMOTE_BOUND)
        return round_to_decimal(start + step, step)

    def _draw_from_interval(
        self, low: Fraction, high: Fraction, style: SampleStyle, sign: int
    ) -> Fraction:
        fraction = self._random.uniform(0.06, 0.5 if sign else 0.94)
        if style is SampleStyle.EDGE:
            fraction = self._random.uniform(
                *((0.04, 0.08) if self._avoid_extremes else (0.001, 0.01))
            )
        elif style is SampleStyle.SMALL:
            fraction, sign = fraction / 4, self._random.choice((1, -1))
        step = (high - low) * Fraction(fraction)
        value = high - step if sign > 0 else low + step
        return round_to_decimal(value, step, digits=1 if style is SampleStyle.SIMPLE else 4)


def _select_fallback_style(style: SampleStyle, attempt: int) -> SampleStyle:
    """Return the style for ``attempt`` after sampling in ``style`` has failed."""
    if attempt % 2 and style in (SampleStyle.SIMPLE, SampleStyle.GENERIC):
        return style
    return SampleStyle.LARGE if attempt % 10 == 8 else SampleStyle.MIXED


def _filter_equations(conditions: Sequence[Term]) -> list[Term]:
    return [c for c in conditions if c.op == Op.EQ and len(c.free) > 1]


def _compute_bounds(
    name: str, conditions: Sequence[Term], point: Mapping[str, Exact]
) -> tuple[_Interval, list[Fraction]]:
    """Return the interval that linear conditions allow ``name``, and the roots of equations."""
    interval = _Interval()
    choices: list[Fraction] = []
    for condition in conditions:
        if condition.op in (Op.LT, Op.LE) and (boundary := find_boundary(condition, name, point)):
            value, is_upper = boundary
            if is_upper and (interval.high is None or value < interval.high):
                interval.high = value
            elif not is_upper and (interval.low is None or value > interval.low):
                interval.low = value
        options = condition.args if condition.op == Op.OR else (condition,)
        if all(option.op == Op.EQ for option in options):
            roots = [
                find_linear_root(option.args[0] - option.args[1], name, point) for option in options
            ]
            choices += [root[0] for root in roots if root]
    return interval, choices


def find_boundary(
    condition: Term, name: str, point: Mapping[str, Exact]
) -> tuple[Fraction, bool] | None:
    """Return the bound that ``condition`` puts on ``name``, and whether it is an upper bound."""
    small, large = condition.args
    for side, other, is_upper in ((small, large, True), (large, small, False)):
        if side.op == Op.VARIABLE and side.data == name and name not in other.free:
            value = evaluate_real(other, point)
            return None if value is None else (value, is_upper)
    return find_linear_root(small - large, name, point)


def find_linear_root(
    term: Term, name: str, point: Mapping[str, Exact]
) -> tuple[Fraction, bool] | None:
    """Return the root of ``term`` if linear in ``name``, and whether its slope is positive."""
    values = []
    for probe in (0, 1, 7):
        value = evaluate_rational(term, {**point, name: probe})
        if value is None:
            return None
        values.append(value)
    slope = values[1] - values[0]
    if slope == 0 or values[2] != values[0] + 7 * slope:
        return None
    return -values[0] / slope, slope > 0
