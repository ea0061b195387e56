"""Scans an integrand with enclosures for singularities and peaks that nodes could miss."""

import heapq
import math
import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from operator import gt
from typing import Any

from flint import acb, arb, ctx, fmpq

from ungarble.balls.arithmetic import MAX_LOG_SIZE, compute_log_size, from_log_size
from ungarble.balls.methods.budget import Body, EvaluationContext, Sampler, Values

_MAX_EXCESS_BITS = 14  # by which an off-axis bound may exceed the values on the axis

_MAX_PHASE_CHANGE = 100  # radians, in half a band


@dataclass(frozen=True)
class TailScan:
    """The result of scanning geometric bands towards a singular or infinite endpoint."""

    first_regular: int  # the index of the band that starts the regular tail
    tail_bounds: list[float]  # for each integrand, a log bound on the tail
    analytic: bool  # every enclosure in the tail was tight
    is_negligible: bool  # relative to the preceding bands
    is_oscillatory: bool  # the tail oscillates too fast for quadrature nodes


class IntegrandScanner:
    """Bounds ``body`` over intervals. All sizes are binary logarithms."""

    def __init__(self, body: Body, context: EvaluationContext) -> None:
        self._body, self._context = body, context
        self._sampler = Sampler(body, context)
        self._bound: dict[int, Callable[[Any], Values]] = {}

    def compute_bounds(
        self, centre: Any, half_width: Any, real_radius: float = 1, imaginary_radius: float = 0
    ) -> list[float]:
        """Return log bounds over the box at ``centre``, whose radii are in units of
        ``half_width``.
        """
        assert self._body.bind_boxes is not None
        centre, half_width = arb(centre), arb(half_width)
        depth = compute_log_size(centre) - compute_log_size(half_width)
        precision = ctx.prec
        ctx.prec = box_precision = 64 if depth < 12 else 64 * (int(depth) // 32 + 2)
        try:
            if box_precision not in self._bound:
                self._bound[box_precision] = self._body.bind_boxes()
            self._context.charge_evaluations(self._body, 4)
            # The imaginary radius is never zero, so that the box is not narrowed to a real ball.
            box = acb(
                centre + arb(0, half_width * real_radius),
                arb(0, half_width * (imaginary_radius or 2.0**-900)),
            )
            return [compute_log_size(value) for value in self._bound[box_precision](box)]
        finally:
            ctx.prec = precision

    def sample_sizes(
        self, centre: Any, half_width: Any, offsets: Sequence[float] = (-0.618, 0.447)
    ) -> list[float]:
        """Return each column's maximum log size at ``offsets``, in half-widths from ``centre``.

        The default offsets are asymmetric, to avoid zeros caused by symmetry.
        """
        half_width = arb(half_width)
        rows = [self._sampler(centre + half_width * offset) for offset in offsets]
        return [max(map(_compute_sample_size, column)) for column in zip(*rows, strict=True)]

    def is_analytic(self, a: Any, b: Any) -> bool:
        if self._body.bind_boxes is None:
            return True
        with ctx.workprec(64 + _count_common_bits(a, b)):
            return max(self.compute_bounds((a + b) / 2, (b - a) / 2, 1.001)) < math.inf

    def compute_frequencies(self, x: Any) -> list[Any]:
        """Return the nonzero derivatives of the phases at ``x``, in absolute value."""
        if self._body.phases is None:
            return []
        with ctx.workprec(128):
            midpoint = arb(x).mid()
            step = midpoint.abs_upper() * from_log_size(-40)
            before, after = self._body.phases(midpoint), self._body.phases(midpoint + step)
            rates = [abs(b - a) / step for a, b in zip(before, after, strict=False)]
            return [rate.mid() for rate in rates if rate > 0]

    def scan_tail(self, edges: Sequence[Any], tolerances: Sequence[float], bits: int) -> TailScan:
        """Scan the bands between ``edges``, ignoring log sizes below ``tolerances``."""
        bands = [_Band(a, b) for a, b in pairwise(edges)]
        first_oscillatory = len(bands)  # the first band that oscillates too fast
        if self._body.phases is not None:
            while (
                first_oscillatory
                and self._compute_phase_change(bands[first_oscillatory - 1]) > _MAX_PHASE_CHANGE
            ):
                first_oscillatory -= 1
        if not self._body.has_size_bounds:
            return self._scan_by_samples(
                bands[:first_oscillatory] or bands[:1],
                tolerances,
                bits,
                first_oscillatory < len(bands),
            )
        for k, band in enumerate(bands):
            with ctx.extraprec(band.depth):
                box_height = 0.5 if k < first_oscillatory else 0
                band.bound = band.scale_by_width(
                    self.compute_bounds(band.centre, band.half, 1.1, box_height)
                )
                band.typical = band.bound
                if _exceeds_thresholds(band.bound, tolerances):
                    band.typical = band.scale_by_width(self.sample_sizes(band.centre, band.half))
                    if k >= first_oscillatory:
                        self._resample_oscillating_band(band)
                    tolerances = _raise_tolerances(tolerances, band.typical, bits + 8)
                elif k + 2 < len(bands) and self._body.bounded:
                    # A single enclosure often proves the whole remainder negligible.
                    remainder = _Band(edges[k], edges[-1])
                    bound = remainder.scale_by_width(
                        self.compute_bounds(remainder.centre, remainder.half)
                    )
                    if 0 < k <= first_oscillatory and not _exceeds_thresholds(bound, tolerances):
                        return TailScan(k, [s + 1 for s in bound], True, True, False)
        is_irregular = [
            _exceeds_thresholds(
                band.bound, _raise_tolerances(tolerances, band.typical, -_MAX_EXCESS_BITS)
            )
            for band in bands
        ]
        # Enclosures that are loose up to the endpoint are uninformative, so search for a peak.
        first_loose = first_oscillatory
        while first_loose and is_irregular[first_loose - 1] and first_oscillatory == len(bands):
            first_loose -= 1

        def is_singular(band: _Band) -> bool:
            return not self.is_analytic(band.centre - band.half, band.centre + band.half)

        ends_smooth = (
            self._body.piecewise and first_loose < len(bands) and not is_singular(bands[-1])
        )
        for k in range(first_loose, len(bands)):
            typical_sizes = [
                max(c) for c in zip(*(b.typical for b in bands[max(k - 1, 0) : k + 2]), strict=True)
            ]
            has_peak = self._has_peak(bands[k], _raise_tolerances(tolerances, typical_sizes, -3))
            is_irregular[k] = has_peak or (ends_smooth and is_singular(bands[k]))
        first_negligible = _find_index_after_last(
            [_exceeds_thresholds(band.typical, tolerances) for band in bands]
        )
        if (
            first_oscillatory < first_negligible < len(bands)
            and self._compute_phase_change(bands[first_negligible - 1]) < 40 * _MAX_PHASE_CHANGE
        ):
            is_irregular[first_negligible - 1] = True  # it decays soon enough for direct quadrature
        for k in self._find_irregular_amplitudes(bands, first_oscillatory, tolerances):
            is_irregular[k] = True
        first_regular = _find_index_after_last(is_irregular)
        tails = [
            max(column[first_regular:], default=math.inf) + 4 if _is_decaying(column) else math.inf
            for column in zip(*(band.bound for band in bands), strict=True)
        ]
        return TailScan(
            first_regular,
            tails,
            first_loose == len(bands),
            not _exceeds_thresholds(tails, tolerances),
            first_oscillatory < first_negligible > first_regular,
        )

    def _resample_oscillating_band(self, band: _Band) -> None:
        """Raise ``band.typical`` if its samples may have fallen near zeros of the oscillation."""
        if _exceeds_thresholds(band.bound, [size + 3 for size in band.typical]):
            offsets = [math.sin(k) for k in range(1, 7)]
            sizes = band.scale_by_width(self.sample_sizes(band.centre, band.half, offsets))
            band.typical = _raise_tolerances(band.typical, sizes, 0)

    def _compute_phase_change(self, band: _Band) -> float:
        return float(max(self.compute_frequencies(band.centre), default=0) * band.half)

    def _scan_by_samples(
        self, bands: Sequence[_Band], tolerances: Sequence[float], bits: int, is_oscillatory: bool
    ) -> TailScan:
        """Scan ``bands`` without enclosures, until two consecutive samples are negligible."""
        rows: list[list[float]] = []
        for band in bands:
            with ctx.extraprec(band.depth):
                rows.append(band.scale_by_width(self.sample_sizes(band.centre, band.half, (0.1,))))
            tolerances = _raise_tolerances(tolerances, rows[-1], bits + 8)
            if (
                len(rows) > 2
                and max(tolerances) > -math.inf
                and not any(_exceeds_thresholds(r, tolerances) for r in rows[-2:])
            ):
                break
        is_irregular = [
            any(
                max(a, b) > tolerance and abs(a - b) > _MAX_EXCESS_BITS
                for a, b, tolerance in zip(*pair, tolerances, strict=True)
            )
            for pair in pairwise(rows)
        ]
        first_regular = _find_index_after_last([False, *is_irregular])
        tail_bounds = [
            max(column[max(first_regular - 1, 0) :]) + 4 if _is_decaying(column) else math.inf
            for column in zip(*rows, strict=True)
        ]
        if _exceeds_thresholds(tail_bounds, tolerances):
            return TailScan(
                first_regular, [math.inf] * len(tail_bounds), False, False, is_oscillatory
            )
        return TailScan(first_regular, tail_bounds, False, True, is_oscillatory)

    def _has_peak(self, band: _Band, thresholds: Sequence[float]) -> bool:
        """Return whether a sample in ``band`` exceeds ``thresholds``, bisecting the largest
        cells.
        """
        cells, resolved_bounds = [(0.0, 0, band.centre, band.half)], [-math.inf] * len(thresholds)
        for iteration in range(1, 60):
            if not cells:
                band.bound = resolved_bounds
                break
            _, _, centre, half = heapq.heappop(cells)
            with ctx.extraprec(_count_common_bits(centre - half, centre + half)):
                bound = band.scale_by_width(self.compute_bounds(centre, half))
                if not _exceeds_thresholds(bound, thresholds):
                    resolved_bounds = _raise_tolerances(resolved_bounds, bound, 0)
                    continue
                if _exceeds_thresholds(
                    band.scale_by_width(self.sample_sizes(centre, half, (0.01,))), thresholds
                ):
                    return True
            excess = max(
                b - threshold
                for b, threshold in zip(bound, thresholds, strict=True)
                if b > threshold
            )
            if excess < math.inf or iteration < 4:
                for side in (-1, 1):
                    heapq.heappush(
                        cells, (-excess, side * iteration, centre + side * half / 2, half / 2)
                    )
            else:
                break
        return False

    def _find_irregular_amplitudes(
        self, bands: Sequence[_Band], first: int, tolerances: Sequence[float]
    ) -> list[int]:
        """Return the indices of the oscillatory ``bands`` with a pole or a peak near the
        real axis.
        """
        growths = {}
        for k, band in enumerate(bands[first:], first):
            if _exceeds_thresholds(band.typical, tolerances):
                with ctx.extraprec(band.depth):
                    axis_bound, off_axis_bound = (
                        max(self.compute_bounds(band.centre, band.half, 1, imaginary_radius))
                        for imaginary_radius in (
                            0,
                            40 / min(self._compute_phase_change(band), 1e300),
                        )
                    )
                growths[k] = off_axis_bound - axis_bound if axis_bound < math.inf else math.inf
        median_growth = statistics.median_high(growths.values()) if growths else 0
        last = max(growths, default=0)
        return [
            k
            for k, growth in growths.items()
            if growth > max(median_growth, growths[last]) + _MAX_EXCESS_BITS
        ]


class _Band:
    def __init__(self, a: Any, b: Any) -> None:
        self.centre, self.half = (a + b) / 2, abs(b - a) / 2
        self._width = compute_log_size(self.half) + 1
        self.depth = (
            max(0, int(compute_log_size(self.centre) - self._width)) // 32 * 32
            if self.centre
            else 0
        )
        self.bound: list[float] = []
        self.typical: list[float] = []

    def scale_by_width(self, sizes: Sequence[float]) -> list[float]:
        return [s + self._width for s in sizes]


def _exceeds_thresholds(sizes: Sequence[float], thresholds: Sequence[float]) -> bool:
    return any(map(gt, sizes, thresholds, strict=False))


def _raise_tolerances(
    tolerances: Sequence[float], sizes: Sequence[float], margin: float
) -> list[float]:
    return [max(tolerance, s - margin) for tolerance, s in zip(tolerances, sizes, strict=True)]


def _find_index_after_last(flags: Sequence[bool]) -> int:
    return max((k + 1 for k, flag in enumerate(flags) if flag), default=0)


def _is_decaying(sizes: Sequence[float]) -> bool:
    return sizes[-1] <= -MAX_LOG_SIZE or (len(sizes) > 1 and sizes[-1] < sizes[-2] - 1)


def _compute_sample_size(value: Any) -> float:
    """Return the log size of ``value``, or -inf if it contains zero or is not finite."""
    log_size = compute_log_size(value)
    if log_size == math.inf or (type(value) is not fmpq and value.contains(0)):
        return -math.inf
    return log_size


def _count_common_bits(a: Any, b: Any) -> int:
    """Return the number of leading bits common to ``a`` and ``b``, rounded down to 16."""
    return int(max(0, compute_log_size(a) - compute_log_size(b - a))) // 16 * 16
