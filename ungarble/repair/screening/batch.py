"""Batch evaluation of edit combinations in floating point, with shared subtrees.

A formula is a term graph with the additional op ``choice``, whose ``args`` are the original term
and its alternatives, and whose ``data`` lists the edit that selects each alternative. A candidate
is a *row* of edit indices. Arrays index rows on the last axis and points on the second to last;
each sum or integral prepends an axis for its bound variable.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import reduce
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ungarble.ir.ops import Op
from ungarble.ir.terms import BINDERS, Term
from ungarble.repair.screening import array_operations, fixed_rules
from ungarble.repair.screening.array_operations import OPERATION_OVERHEAD, Array, WorkBudget

Rows = NDArray[np.intp]  # one column per candidate, padded with NO_EDIT

NO_EDIT = -1

_MAX_ELEMENTS = 8_000_000  # per array


class Combinations:
    """A trie of all sets of up to ``depth`` edits with a total cost within ``cost_limit``."""

    def __init__(self, edits: Rows, costs: Array, cost_limit: float, depth: int) -> None:
        edit_costs = costs[edits]  # ascending: edits are indexed by cost
        self._rank = np.full(len(costs) + 1, NO_EDIT)
        self._rank[edits] = np.arange(len(edits))
        columns, total_costs, last_rank = (
            np.full((depth, 1), NO_EDIT),
            np.zeros(1),
            np.full(1, NO_EDIT),
        )
        levels, level_costs, bases, size = [columns], [total_costs], [], 1
        for level in range(depth):
            counts = np.maximum(
                np.searchsorted(edit_costs, cost_limit - total_costs, "right") - last_rank - 1, 0
            )
            starts = np.cumsum(counts) - counts
            bases.append(size + starts - last_rank - 1)
            parent = np.repeat(np.arange(len(counts)), counts)
            last_rank = np.arange(len(parent)) - (starts - last_rank - 1)[parent]
            columns, total_costs = columns[:, parent], total_costs[parent] + edit_costs[last_rank]
            columns[level] = edits[last_rank]
            levels.append(columns)
            level_costs.append(total_costs)
            size += len(parent)
            if not len(parent):
                break
        self.rows: Rows = np.concatenate(levels, axis=1)
        self.costs: Array = np.concatenate(level_costs)
        self._base = np.concatenate(bases)

    def find_indices(self, rows: Rows) -> Rows:
        """Return the trie index of each of ``rows``, ignoring edits that are not in the trie."""
        ranks = self._rank[rows]
        indices: Rows = ranks[0] + 1
        for rank in ranks[1:]:
            indices = np.where(
                rank == NO_EDIT, indices, self._base.take(indices, mode="clip") + rank
            )
        return indices


def compute_cost_limit(costs: Array, depth: int, combination_count: float) -> float:
    """Return the highest cost limit that admits about ``combination_count`` edit sets."""
    cost_histogram = np.bincount(np.rint(costs * 4).astype(int), minlength=1).astype(float)
    total, level = np.zeros(depth * len(cost_histogram) + 1), np.ones(1)
    for size in range(1, depth + 1):
        level = np.convolve(level, cost_histogram) / size
        total[: len(level)] += level
    return float(np.searchsorted(np.cumsum(total), combination_count, "right") - 1) / 4


@dataclass
class Frame:
    """Variable bindings. Choices are tabulated unless the bindings differ between rows."""

    values: Mapping[str, Array]
    is_tabulated: bool
    outer: Frame | None = None  # evaluates terms independent of ``bound``
    bound: str = ""
    invariant_values: dict[Term, Array] = field(default_factory=dict)
    tables: dict[Term, tuple[Combinations, Array]] = field(default_factory=dict)
    inner_frames: dict[object, tuple[Frame, Any]] = field(default_factory=dict)

    def select_rows(self, row_indices: Rows) -> Frame:
        """Return this frame restricted to ``row_indices``."""
        if self.is_tabulated or all(value.shape[-1] == 1 for value in self.values.values()):
            return self
        values = {name: _take_rows(value, row_indices) for name, value in self.values.items()}
        return Frame(values, False, self.outer and self.outer.select_rows(row_indices), self.bound)


def _take_rows(value: Array, row_indices: Rows) -> Array:
    return value if value.shape[-1] == 1 else value.take(row_indices, axis=-1)


class BatchEvaluator:
    """Evaluator of terms for many rows of edits at once."""

    def __init__(
        self,
        points: Mapping[str, Array],
        costs: Array,
        work: WorkBudget,
        evaluate_precisely: Callable[[Term], Array | None],
        *,
        cost_limit: float | None = None,
        depth: int = 1,
    ) -> None:
        """If ``cost_limit`` is set, requested rows must not exceed it, and share subtrees."""
        self.costs, self.cost_limit, self.depth = costs, cost_limit, depth
        self.work = work
        self.evaluate_precisely = evaluate_precisely
        self.root_frame = Frame(points, cost_limit is not None)
        self._masks: dict[Term, int] = {}
        self._combinations: dict[int, Combinations] = {}

    def compute_edit_mask(self, term: Term) -> int:
        """Return the bit mask of the edits that affect ``term``."""
        mask = self._masks.get(term)
        if mask is None:
            mask = 0
            for arg in term.args:
                mask |= self.compute_edit_mask(arg)
            for edit in term.edit_indices if term.op == Op.CHOICE else ():
                mask |= 1 << edit
            self._masks[term] = mask
        return mask

    def get_edit_indices(self, mask: int) -> Rows:
        bits = np.frombuffer(mask.to_bytes(len(self.costs) // 8 + 1, "little"), np.uint8)
        return np.flatnonzero(np.unpackbits(bits, bitorder="little"))

    def get_combinations(self, mask: int) -> Combinations:
        if mask not in self._combinations:
            self._combinations[mask] = Combinations(
                self.get_edit_indices(mask), self.costs, self.cost_limit or 0, self.depth
            )
            self.work.consume_work(3 * self._combinations[mask].rows.size + 8 * OPERATION_OVERHEAD)
        return self._combinations[mask]

    def evaluate_terms(self, terms: tuple[Term, ...], rows: Rows) -> list[Array]:
        """Evaluate ``terms`` for ``rows``; NaN where undefined or not computable in floats."""
        memo: dict[Term, Array] = {}
        with np.errstate(all="ignore"):
            return [self.evaluate_term(term, rows, self.root_frame, memo) for term in terms]

    def evaluate_term(self, term: Term, rows: Rows, frame: Frame, memo: dict[Term, Array]) -> Array:
        result = memo.get(term)
        if result is not None:
            return result
        while frame.outer and frame.bound not in term.free:
            frame = frame.outer
        is_invariant = not self.compute_edit_mask(term)
        result = frame.invariant_values.get(term) if is_invariant else None
        if result is None:
            result = self._evaluate_uncached(term, rows, frame, memo)
            self.work.consume_work(result.size)
            if is_invariant and result.shape[-1] == 1:
                frame.invariant_values[term] = result
        memo[term] = result
        return result

    def _evaluate_uncached(
        self, term: Term, rows: Rows, frame: Frame, memo: dict[Term, Array]
    ) -> Array:
        if term.op == Op.VARIABLE:
            return frame.values[term.name]
        if term.op == Op.CHOICE:
            return (
                self._evaluate_choice(term, rows, frame)
                if not frame.is_tabulated
                else self._look_up_choice(term, rows, frame)
            )
        if term.op in BINDERS:
            return self._evaluate_binder(term, rows, frame, memo)
        return array_operations.evaluate_operation(
            term, [self.evaluate_term(arg, rows, frame, memo) for arg in term.args], self.work
        )

    def _look_up_choice(self, term: Term, rows: Rows, frame: Frame) -> Array:
        if term not in frame.tables:
            combinations = self.get_combinations(self.compute_edit_mask(term))
            frame.tables[term] = combinations, self._evaluate_choice(term, combinations.rows, frame)
        combinations, table = frame.tables[term]
        return (
            table if table.shape[-1] == 1 else table.take(combinations.find_indices(rows), axis=-1)
        )

    def _evaluate_choice(self, term: Term, rows: Rows, frame: Frame) -> Array:
        """Evaluate each alternative of ``term`` only for the ``rows`` that select it."""
        option = np.zeros(len(self.costs) + 1, np.int16)
        option[list(term.edit_indices)] = np.arange(1, len(term.args))
        selected = option[rows].max(axis=0)
        ends = np.cumsum(np.bincount(selected, minlength=len(term.args))).tolist()
        order = np.argsort(selected, kind="stable")
        parts = []
        for arg, start, end in zip(term.args, [0, *ends], ends, strict=False):
            if end - start == rows.shape[1]:
                return self.evaluate_term(arg, rows, frame, {})
            if end > start:
                row_indices = order[start:end]
                value = self.evaluate_term(
                    arg, rows[:, row_indices], frame.select_rows(row_indices), {}
                )
                parts.append((row_indices, value))
        self.work.consume_work(len(parts) * OPERATION_OVERHEAD + 4 * rows.shape[1])
        return _merge_rows(parts, rows.shape[1])

    def _evaluate_binder(
        self, term: Term, rows: Rows, frame: Frame, memo: dict[Term, Array]
    ) -> Array:
        """Evaluate a binder. Rows with unedited limits share its nodes and its body's tables."""
        limit_mask = reduce(int.__or__, map(self.compute_edit_mask, term.args[1:]))
        affects_limits = np.zeros(len(self.costs) + 1, bool)
        affects_limits[self.get_edit_indices(limit_mask)] = True
        has_edited_limits = affects_limits[rows].any(axis=0)
        parts = []
        for row_indices, is_shared in (
            (np.flatnonzero(~has_edited_limits), True),
            (np.flatnonzero(has_edited_limits), False),
        ):
            if len(row_indices):
                inner = frame.select_rows(row_indices)
                parts.append(
                    (
                        row_indices,
                        self._estimate_binder(term, rows[:, row_indices], inner, is_shared),
                    )
                )
        result = _merge_rows(parts, rows.shape[1])
        return (
            self._apply_precise_fallback(term, rows, result) if frame is self.root_frame else result
        )

    def _estimate_binder(self, term: Term, rows: Rows, frame: Frame, is_shared: bool) -> Array:
        is_shared &= frame.is_tabulated
        key = (term.op, term.args[1:], term.data)
        if not (is_shared and key in frame.inner_frames):
            limit_rows = rows[:, :1] if is_shared else rows
            limits = [self.evaluate_term(limit, limit_rows, frame, {}) for limit in term.args[1:]]
            axes = max(value.ndim for value in (*limits, *frame.values.values()))
            if axes > 4 or max(limit.size for limit in limits) > _MAX_ELEMENTS / 100:
                return array_operations.NAN
            nodes, reduce_body = fixed_rules.build_rule(term, limits, axes)
            self.work.consume_work(12 * nodes.size + 15 * OPERATION_OVERHEAD)
            frame_and_reducer = (
                Frame({**frame.values, term.bound: nodes}, is_shared, frame, term.bound),
                reduce_body,
            )
            if is_shared:
                frame.inner_frames[key] = frame_and_reducer
        inner, reduce_body = frame.inner_frames[key] if is_shared else frame_and_reducer
        size = (
            prod(np.broadcast_shapes(*(v.shape[:-1] for v in inner.values.values())))
            * rows.shape[1]
        )
        if size > _MAX_ELEMENTS and self.compute_edit_mask(term):
            return array_operations.NAN
        self.work.consume_work(6 * size * bool(self.compute_edit_mask(term)))
        estimate: Array = reduce_body(self.evaluate_term(term.args[0], rows, inner, {}))
        return estimate

    def _apply_precise_fallback(self, term: Term, rows: Rows, values: Array) -> Array:
        """Replace NaN in ``values`` by the precise evaluator's result where ``term`` is
        unedited.
        """
        affects_term = np.zeros(len(self.costs) + 1, bool)
        affects_term[self.get_edit_indices(self.compute_edit_mask(term))] = True
        is_unedited = ~affects_term[rows].any(axis=0) if values.shape[-1] > 1 else np.ones(1, bool)
        if np.isnan(values[..., is_unedited]).any() and (
            values.shape[-1] > 1 or not affects_term[rows].any()
        ):
            exact = self.evaluate_precisely(term)
            if exact is not None:
                return np.where(is_unedited, exact, values)
        return values


def _merge_rows(parts: list[tuple[Rows, Array]], row_count: int) -> Array:
    if len(parts) == 1:
        return parts[0][1]
    shapes = {value.shape[:-1] for _, value in parts}
    shape = shapes.pop() if len(shapes) == 1 else np.broadcast_shapes(*shapes)
    is_complex = any(value.dtype.kind == "c" for _, value in parts)
    merged = np.empty((*shape, row_count), complex if is_complex else float)
    for row_indices, value in parts:
        merged[..., row_indices] = value
    return merged
