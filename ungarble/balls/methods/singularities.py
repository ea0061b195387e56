"""Locates an integrand's kinks, jumps and poles: the points with no finite enclosure."""

from itertools import groupby
from typing import Any

from flint import ctx, fmpq

from ungarble.balls.arithmetic import compute_log_size, make_unconverged
from ungarble.balls.methods.budget import MethodAborted
from ungarble.balls.methods.integrand_scan import IntegrandScanner

Singularity = tuple[Any, Any]  # a rational position and its uncertainty

_MAX_CELLS = 1200
_MAX_ISOLATED_RUN_LENGTH = 8


class SingularitySearch:
    """Locates the singularities between ``a`` and ``b`` by bisecting unbounded cells."""

    def __init__(
        self, scanner: IntegrandScanner, a: Any, b: Any, bits: int, max_exponent: int
    ) -> None:
        self._scanner, self._a, self._b, self._max_exponent = scanner, a, b, max_exponent
        unit = min(b - a, 1)
        # A kink must be located to `bits` bits, and a pole to several times as many.
        self._kink_resolution, self._pole_resolution = (
            fmpq(unit) / 2**k for k in (bits + 24, 4 * bits + 40)
        )
        # An endpoint such as pi/2 is a rational approximation, so its neighbourhood is tested.
        self._ends = [
            end
            for end in (a, b)
            if self._is_singular(end, abs(end) / 2**bits or self._pole_resolution)
        ]

    def _is_singular(self, point: Any, radius: Any) -> bool:
        return not self._scanner.is_analytic(point - radius, point + radius)

    def find_singularities(self) -> list[Singularity]:
        singularities: list[Singularity] = []
        cells, width, level = [0], self._b - self._a, 0
        while cells:
            width, level = width / 2, level + 1
            halves = (half for cell in cells for half in (2 * cell, 2 * cell + 1))
            cells = [
                k for k in halves if self._is_singular(self._a + k * width + width / 2, width / 2)
            ]
            if len(cells) > _MAX_CELLS:
                raise MethodAborted(make_unconverged("the integrand has too many singular points"))
            if level < 9:
                continue
            runs, cells = _group_consecutive_cells(cells), []
            for run in runs:
                low, high = self._a + run[0] * width, self._a + (run[-1] + 1) * width
                if len(run) > _MAX_ISOLATED_RUN_LENGTH:
                    singularities += self._resolve_unbounded_region(low, high, width)
                elif singularity := self._locate_singularity(low, high, level):
                    singularities.append(singularity)
                else:
                    cells += run
        return singularities

    def _locate_singularity(self, low: Any, high: Any, level: int) -> Singularity | None:
        """Return the singularity between ``low`` and ``high``, or None if not yet resolved."""
        for end in self._ends:
            if low <= end <= high and level >= 12 + self._max_exponent:
                return end, 0
        if level % 12:
            return None
        point, middle, radius = (
            _find_simplest_fraction(low, high),
            (low + high) / 2,
            (high - low) / 2,
        )
        if point.q**2 * radius < fmpq(1, 128) and self._is_singular(point, self._pole_resolution):
            return point, 0
        if radius < self._pole_resolution or (
            radius < self._kink_resolution and not self._is_unbounded_near(middle, radius)
        ):
            return middle, radius
        return None

    def _is_unbounded_near(self, point: Any, radius: Any) -> bool:
        with ctx.extraprec(int(-2 * compute_log_size(radius))):
            near, far = (self._scanner.sample_sizes(point, radius * 2**k) for k in (4, 40))
        return any(a > b + 3 for a, b in zip(near, far, strict=True))

    def _resolve_unbounded_region(self, low: Any, high: Any, width: Any) -> list[Singularity]:
        """Narrow the unbounded region from ``low`` to ``high`` to a point, or locate its
        boundaries.

        It narrows to a point if the enclosures only overestimate, as near the zero of x^2 - 2x + 1.
        """
        spans, level = [high - low], 0
        while len(spans) < 9 or spans[-1] < spans[-9] * fmpq(3, 4):
            width, level = min(width / 2, (high - low) / 16), level + 1
            inside = next((end for end in self._ends if low <= end <= high), (low + high) / 2)
            if not self._is_singular(inside, width):
                return [(low, 0), (high, 0)]
            low, high = (
                self._bisect_boundary(x, inside, width, (high - low) / 64)[0] for x in (low, high)
            )
            if singularity := self._locate_singularity(low, high, level):
                return [singularity]
            spans.append(high - low)
        middle = (low + high) / 2
        edges = [
            self._bisect_boundary(x, middle, self._kink_resolution / 8, self._kink_resolution)
            for x in (low, high)
        ]
        singularities = [
            self._locate_singularity(min(edge), max(edge), 12 * (12 + self._max_exponent))
            for edge in edges
        ]
        return [
            singularity or (edge[0], self._kink_resolution)
            for singularity, edge in zip(singularities, edges, strict=True)
        ]

    def _bisect_boundary(
        self, outside: Any, inside: Any, width: Any, resolution: Any
    ) -> tuple[Any, Any]:
        while abs(outside - inside) > resolution:
            middle = (outside + inside) / 2
            outside, inside = (
                (outside, middle) if self._is_singular(middle, width) else (middle, inside)
            )
        return outside, inside


def _group_consecutive_cells(cells: list[int]) -> list[list[int]]:
    pairs = groupby(enumerate(cells), lambda pair: pair[1] - pair[0])
    return [[cell for _, cell in run] for _, run in pairs]


def _find_simplest_fraction(low: Any, high: Any) -> Any:
    """Return the fraction of least denominator in [``low``, ``high``], by continued fractions."""
    p, q, p_previous, q_previous = 1, 0, 0, 1
    while low.ceil() > high:
        integer_part = low.floor()
        p, q, p_previous, q_previous = (
            integer_part * p + p_previous,
            integer_part * q + q_previous,
            p,
            q,
        )
        low, high = 1 / (high - integer_part), 1 / (low - integer_part)
    return fmpq(low.ceil() * p + p_previous, low.ceil() * q + q_previous)
