"""Meet-in-the-middle matching: find rows with equal values in the sides' tables by sorting."""

from collections.abc import Iterator
from heapq import nsmallest
from itertools import product

import numpy as np

from ungarble.repair.candidate_evaluation import SideTable
from ungarble.repair.screening.array_operations import Array
from ungarble.repair.screening.batch import NO_EDIT, Rows

_MAX_MATCHES = 300

_MAX_MATCHES_PER_VALUE = 40
_MAX_ZERO_VALUE_COST = 6.0


def find_matching_edit_sets(
    tables: list[SideTable], tolerance: float, cost_limit: float
) -> list[tuple[int, ...]]:
    """Return the lowest-cost edit sets, one row from each of ``tables``, with equal values."""
    printed = np.array([[abs(value[:, 0]) for value in table.values] for table in tables])
    is_finite = np.isfinite(printed)
    printed = np.where(is_finite, printed, 0)
    has_zero = bool(
        (is_finite & (printed <= 1e-15 * min(printed.max(), 10))).all(axis=(1, 2)).any()
    )
    scales = printed[-1].max(axis=0)
    scales = np.where(scales > 0, scales, np.maximum(printed.max(axis=(0, 1)), 1e-300))
    weights = np.random.default_rng(0).uniform(0.5, 1, printed.shape[1:]) / np.where(
        scales > 1e-300, scales, 1
    )
    keys, tolerances = [], []
    with np.errstate(all="ignore"):
        for table in tables:
            key = sum(
                w @ (v.real + 0.7 * v.imag if v.dtype.kind == "c" else v)
                for w, v in zip(weights, table.values, strict=True)
            )
            keys.append(np.clip(key, -1e300, 1e300))
            tolerances.append(tolerance * (abs(keys[-1]) + 1e-2 * has_zero))
    pivot = min(range(len(tables)), key=lambda index: len(keys[index]))
    rows = np.flatnonzero(~np.isnan(keys[pivot]))
    windows = {}
    for side, key in enumerate(keys):
        order = np.argsort(key)
        ordered, key_tolerance = key[order], tolerances[pivot]
        start = np.searchsorted(ordered, keys[pivot] - key_tolerance, "left")
        end = np.searchsorted(ordered, keys[pivot] + key_tolerance, "right")
        windows[side] = order, start, end
        rows = rows[end[rows] > start[rows]]
    # Keep one representative row per value: rows with an equal value are in its window.
    rows = rows[np.argsort(tables[pivot].costs[rows], kind="stable")]
    rows = rows[np.sort(np.unique(windows[pivot][1][rows], return_index=True)[1])]
    cost_lower_bounds = sum(
        _compute_window_minima(tables[side].costs[order], start[rows], end[rows])
        for side, (order, start, end) in windows.items()
    )
    # A few edits reduce any formula to 0 = 0, and such matches would displace the others.
    is_trivial = (abs(keys[pivot][rows]) < 1e-9) & (not has_zero)
    cost_lower_bounds = np.where(
        is_trivial & (cost_lower_bounds > _MAX_ZERO_VALUE_COST), np.inf, cost_lower_bounds
    )
    best = np.argsort(cost_lower_bounds, kind="stable")[: _MAX_MATCHES // 3]
    combinations = (
        choice
        for row in rows[best[np.asarray(cost_lower_bounds)[best] <= cost_limit]]
        for choice in _combine_window_rows(tables, windows, row, cost_limit)
    )
    return [
        tuple(
            int(edit_index)
            for table, row in zip(tables, choice, strict=True)
            for edit_index in table.rows[:, row]
            if edit_index != NO_EDIT
        )
        for _, choice in nsmallest(_MAX_MATCHES, set(combinations))
    ]


def _compute_window_minima(costs: Array, starts: Rows, ends: Rows) -> Array:
    """Return the minimum of ``costs`` in each window from ``starts`` to ``ends``."""
    if not len(starts):
        return np.zeros(0)
    order = np.argsort(starts)
    minima = np.empty(len(starts))
    bounds = np.column_stack((starts[order], ends[order])).ravel()
    minima[order] = np.minimum.reduceat(np.append(costs, 0), bounds)[::2]
    return minima


def _combine_window_rows(
    tables: list[SideTable],
    windows: dict[int, tuple[Rows, Rows, Rows]],
    row: int,
    cost_limit: float,
) -> Iterator[tuple[float, tuple[int, ...]]]:
    prefixes: list[tuple[float, tuple[int, ...]]] = [(0.0, ())]
    for (_, costs, *_), (order, start, end) in zip(tables, windows.values(), strict=True):
        window_rows = np.sort(order[start[row] : end[row]])
        window_rows = window_rows[
            np.argsort(costs[window_rows], kind="stable")[:_MAX_MATCHES_PER_VALUE]
        ]
        options = zip(costs[window_rows].tolist(), window_rows.tolist(), strict=True)
        extended = (
            (total_cost + cost, (*rows, next_row))
            for (total_cost, rows), (cost, next_row) in product(prefixes, options)
        )
        prefixes = nsmallest(
            _MAX_MATCHES_PER_VALUE, (item for item in extended if item[0] <= cost_limit)
        )
    yield from prefixes
