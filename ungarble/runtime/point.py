"""Evaluation of an exported formula to a guaranteed accuracy."""

from __future__ import annotations

import importlib
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import reduce
from typing import Any

import numpy as np

from ungarble.runtime.arguments import Block, DomainError, apply_elementwise, to_numeric_array
from ungarble.runtime.estimates import Estimate, Float64Math
from ungarble.runtime.high_precision import MpmathMath
from ungarble.runtime.ranges import ExtendedMath, PlainMath, Range, RangeMath

_TOLERANCE = 1e-10
_LOOP_TOLERANCE = 1e-9
_PRECISIONS = (128, 512, 2048, 8192)  # bits


class ScalarArguments:
    """Named arguments. ``at[formula]`` evaluates ``formula`` on them, and caches the result."""

    def __init__(
        self, math: Float64Math, numbers: Mapping[str, Block], choices: Mapping[str, object]
    ) -> None:
        vars(self).update(choices, **{name: math.convert(x) for name, x in numbers.items()})
        self.math = math
        self._values: dict[object, Any] = {}

    def __getitem__(self, formula: Callable[..., Any]) -> Any:
        if formula not in self._values:
            value = formula(self)
            self._values[formula] = (
                tuple(tuple(map(self.math.convert, row)) for row in value)
                if isinstance(value, tuple)
                else self.math.convert(value)
            )
        return self._values[formula]


def evaluate_formulas(
    formulas: Sequence[Callable[..., Any]],
    choices: Mapping[str, object],
    check_domain: Callable[..., None],
    complex_names: Collection[str],
    /,
    **arguments: Any,
) -> tuple[Block, ...]:
    """Return the value of each of ``formulas`` at the broadcast ``arguments``.

    Each point takes the first method whose error bound is small enough: float64 with one bound
    for all points, float64 and long double with a bound for each, then mpmath.
    """
    return evaluate_with_precisions(
        _PRECISIONS, formulas, choices, check_domain, complex_names, **arguments
    )


def evaluate_with_precisions(
    precisions: Sequence[int],
    formulas: Sequence[Callable[..., Any]],
    choices: Mapping[str, object],
    check_domain: Callable[..., None],
    complex_names: Collection[str],
    /,
    **arguments: Any,
) -> tuple[Block, ...]:
    """Do as ``evaluate_formulas``, with mpmath limited to the bit counts ``precisions``."""
    fast_path = FastPath(formulas, choices)

    def evaluate_slowly(*blocks: Block) -> tuple[Block, ...]:
        numbers = dict(zip(arguments, blocks, strict=True))
        return tuple(_evaluate_formula(f, choices, numbers, precisions) for f in formulas)

    def evaluate_block(*blocks: Block) -> tuple[Block, ...]:
        check_domain(*blocks)
        values = fast_path.evaluate_block(dict(zip(arguments, blocks, strict=True)))
        return evaluate_slowly(*blocks) if values is None else values

    results = apply_elementwise(evaluate_block, complex_names, 16384, **arguments)
    if fast_path.deferred_indices:
        arrays = np.broadcast_arrays(*(to_numeric_array(*item) for item in arguments.items()))
        index = np.unravel_index(np.concatenate(fast_path.deferred_indices), arrays[0].shape)
        points = {name: array[index] for name, array in zip(arguments, arrays, strict=True)}
        corrections = apply_elementwise(evaluate_slowly, (), 8192, **points)
        for result, correction in zip(results, corrections, strict=True):
            np.asarray(result)[index] = correction
    return results


class FastPath:
    """Evaluates consecutive blocks in plain float64, given error bounds over their ranges.

    ``deferred_indices`` collects the flat indices of the values too small for those bounds.
    """

    def __init__(
        self, formulas: Sequence[Callable[..., Any]], choices: Mapping[str, object]
    ) -> None:
        self._formulas, self._choices = formulas, choices
        self._ranges: dict[str, tuple[float, float]] = {}
        self._thresholds: list[float] | None = None
        self._point_count = 0
        self.deferred_indices: list[Block] = []

    def evaluate_block(self, numbers: Mapping[str, Block]) -> tuple[Block, ...] | None:
        """Return the formulas' values at ``numbers``, or None if their errors have no bound."""
        size, offset = max((x.size for x in numbers.values()), default=0), self._point_count
        self._point_count += size
        if size < 2 or any(x.dtype != float or not x.size for x in numbers.values()):
            return None
        try:
            thresholds = self._get_thresholds(numbers)
            with np.errstate(all="raise"):
                at = ScalarArguments(PlainMath(), numbers, self._choices)
                values = tuple(at[formula] for formula in self._formulas)
        except ArithmeticError, TypeError, ValueError, KeyError:
            return None
        entries = (entry for value in values for entry in _get_entries(value))
        masks = [np.abs(x) < limit for x, limit in zip(entries, thresholds, strict=True) if limit]
        if masks and (mask := reduce(np.logical_or, masks)).any():
            self.deferred_indices.append(offset + np.flatnonzero(np.broadcast_to(mask, size)))
        return values

    def _get_thresholds(self, numbers: Mapping[str, Block]) -> list[float]:
        """Return the least magnitude at which each entry is accurate, over all blocks so far."""
        ranges = {}
        for name, block in numbers.items():
            low, high = float(block.min()), float(block.max())
            if not np.isfinite(high - low):
                raise ArithmeticError(f"{name} is not finite")
            previous = self._ranges.get(name, (low, high))
            ranges[name] = min(low, previous[0]), max(high, previous[1])
        if self._thresholds is None or ranges != self._ranges:
            self._ranges, self._thresholds = {}, None  # after a failure, the ranges start again
            at = ScalarArguments(
                RangeMath(), {n: Range(*r) for n, r in ranges.items()}, self._choices
            )
            bounds: list[Any] = [e for formula in self._formulas for e in _get_entries(at[formula])]
            if any(bound.relative > _TOLERANCE / 4 for bound in bounds):
                raise ArithmeticError("the relative error is too large")
            limits = [(2 * bound.absolute / _TOLERANCE, bound.smallest) for bound in bounds]
            self._thresholds = [limit * (limit > smallest) for limit, smallest in limits]
            self._ranges = ranges
        return self._thresholds


def _evaluate_formula(
    formula: Callable[..., Any],
    choices: Mapping[str, object],
    numbers: Mapping[str, Block],
    precisions: Sequence[int],
) -> Block:
    """Evaluate ``formula`` in float64, and in higher precision where its bound is too large."""
    math = Float64Math()
    result = ScalarArguments(math, numbers, choices)[formula]
    entries = _get_entries(result)
    shape = np.broadcast_shapes((1,), *map(np.shape, numbers.values()))
    values = [np.array(np.broadcast_to(entry.value, shape)) for entry in entries]
    arrays = {name: np.broadcast_to(number, shape) for name, number in numbers.items()}
    is_accurate = np.broadcast_to(_is_accurate(entries, math), shape)
    # At an infinite argument the bound is NaN, and the float64 value is the limit.
    is_limit = np.any([np.isinf(a) for a in arrays.values()], axis=0) & ~np.isnan(
        np.array(values)
    ).any(axis=0)
    indices = np.flatnonzero(~(is_accurate | is_limit))
    if indices.size and not math.has_loop:
        indices = _correct_in_long_double(formula, choices, arrays, values, indices)
    mp = None
    for index in indices:
        point = {name: array[index].item() for name, array in arrays.items()}
        mp = mp or _create_mpmath_context(point)
        precise_values = _evaluate_precisely(formula, point, choices, mp, precisions)
        for array, number in zip(values, precise_values, strict=True):
            if not np.iscomplexobj(array) and abs(number.imag) > _TOLERANCE * abs(number.real):
                raise DomainError(f"the value is not real at {_format_point(point)}")
            array[index] = number if np.iscomplexobj(array) else number.real
    remaining = iter(values)
    if isinstance(result, tuple):
        return tuple(tuple(next(remaining) for _ in row) for row in result)
    return values[0]


def _correct_in_long_double(
    formula: Callable[..., Any],
    choices: Mapping[str, object],
    arrays: Mapping[str, Block],
    values: Sequence[Block],
    indices: Block,
) -> Block:
    """Recompute ``values`` at ``indices``, and return the indices that are still inaccurate."""
    math, numbers = ExtendedMath(), {name: array[indices] for name, array in arrays.items()}
    try:
        entries = _get_entries(ScalarArguments(math, numbers, choices)[formula])
    except TypeError:
        return indices
    for array, entry in zip(values, entries, strict=True):
        array[indices] = entry.value
    return indices[~np.broadcast_to(_is_accurate(entries, math), indices.shape)]


def _get_entries(result: Any) -> list[Any]:
    return [entry for row in result for entry in row] if isinstance(result, tuple) else [result]


def _is_accurate(entries: list[Estimate], math: Float64Math) -> Block:
    """Compare each error with its entry, or with the largest entry if a loop was evaluated."""
    sizes = [abs(entry.value) for entry in entries]
    if math.has_loop:
        sizes = [reduce(np.maximum, sizes)] * len(sizes)
    tolerance = _LOOP_TOLERANCE if math.has_loop else _TOLERANCE
    return reduce(
        np.logical_and,
        [
            (e.error <= tolerance * size + 1e-310) & (size < np.inf)
            for e, size in zip(entries, sizes, strict=True)
        ],
    )


def _format_point(point: Mapping[str, complex]) -> str:
    return ", ".join(f"{name} = {value}" for name, value in point.items())


def _create_mpmath_context(point: Mapping[str, complex]) -> Any:
    try:
        return importlib.import_module("mpmath").MPContext()
    except ModuleNotFoundError:
        raise DomainError(
            f"float64 is not accurate at {_format_point(point)}: install mpmath to evaluate there"
        ) from None


def _evaluate_precisely(
    formula: Callable[..., Any],
    point: Mapping[str, complex],
    choices: Mapping[str, object],
    mp: Any,
    precisions: Sequence[int],
) -> list[complex]:
    previous_error = mp.inf
    for bits in precisions:
        math = MpmathMath(mp, bits)
        entries = _get_entries(ScalarArguments(math, point, choices)[formula])
        if _is_accurate(entries, math):
            return [0j if abs(e.value) <= e.error else complex(e.value) for e in entries]
        # Integrals that cancel each other leave a quadrature error that precision cannot reduce.
        error = sum(entry.error for entry in entries)
        is_zero = math.has_loop and all(abs(e.value) <= e.error < 1e-15 for e in entries)
        if is_zero and error > 1e-20 * previous_error:
            return [0j] * len(entries)
        previous_error = error
        if math.is_exhausted:
            break
    raise DomainError(f"no accurate finite value was found at {_format_point(point)}")
