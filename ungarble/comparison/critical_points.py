"""Points chosen by the structure of a formula, where random samples could miss an error.

The roots of its switches cut each coordinate line into cells. A point is kept if its signature,
the level of every switch, is one that no earlier point has.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import islice, pairwise
from typing import NamedTuple

from ungarble.comparison.domain import Domain
from ungarble.comparison.float_terms import FLOAT_FUNCTIONS, evaluate_float
from ungarble.comparison.line_search import (
    Line,
    build_grid,
    collect_constants,
    find_feasible_intervals,
    iter_level_changes,
    round_to_decimal,
)
from ungarble.comparison.point_evaluation import Exact, ExactPoint
from ungarble.comparison.pointwise import TermPairs
from ungarble.comparison.sampling import Sample, SampleStyle
from ungarble.comparison.switches import Role, Switch, collect_switches
from ungarble.ir.ops import Op
from ungarble.ir.terms import BINDERS, Term, iterate_subterms

_MAX_CELL_POINTS = (16, 5, 1)  # indexed by nesting depth
_MAX_EDGE_POINTS = (8, 3, 0)
_MAX_INTEGER_POINTS = (12, 4, 0)
_MAX_VARIABLES = 6
_MAX_LINES = 14
_MAX_SCANS = 90  # of one switch along one line
_MAX_ROOTS = 4  # of one switch in one interval
_MAX_LEVEL = 3  # higher levels of a periodic switch have the same signature
_GRID_MAGNITUDES = (
    1e-3,
    0.11,
    0.47,
    0.93,
    1.3,
    2.1,
    3.4,
    5.3,
    8.2,
    13.0,
    37.0,
    170.0,
    1.1e3,
    1.1e6,
)
_NARROW_WIDTH = 0.25  # of a cell that is also searched along the other coordinates
_MAX_DERIVATIVE_ORDER = 5
_LARGE_INTEGER = 127
_ROOT_TOLERANCE = 1e-12

Signature = tuple[int | None, ...]  # None where a switch is undefined


class Jump(NamedTuple):
    """A root of ``switch`` at which the real variable ``name`` is about ``coordinate``."""

    switch: Term
    level: int
    name: str
    coordinate: float
    base: ExactPoint


@dataclass(frozen=True)
class _Candidate:
    point: dict[str, Exact]
    width: float  # of its cell; random samples are least likely to reach a narrow one


class CriticalPointSearch:
    """Finds the critical points of ``pairs`` that ``samples`` do not cover."""

    def __init__(
        self,
        pairs: TermPairs,
        domain: Domain,
        samples: Sequence[Sample],
        extra_terms: Sequence[Term] = (),
    ) -> None:
        self._pairs, self._domain = pairs, domain
        self._depth = min(max(pairs.depth, pairs.is_expensive), 2)
        self._points: list[ExactPoint] = [sample.point for sample in samples]
        generic = [sample.point for sample in samples if sample.style is SampleStyle.GENERIC]
        self._bases = generic[:2] or self._points[:1]
        self._new_bases: list[ExactPoint] = []
        self._kinds = {name: domain.kinds.get(name, "real") for name in pairs.names}
        self._switches = collect_switches([*extra_terms, *pairs.terms], self._kinds)
        self._constants = collect_constants(pairs.terms)
        self._subterms = list(iterate_subterms(pairs.terms))
        self._cell_points: list[ExactPoint] = []
        self._edge_points: list[dict[str, Exact]] = []
        self._remaining_scans = _MAX_SCANS
        self.jumps: dict[Term, Jump] = {}  # filled by ``iter_samples``

    def iter_samples(self) -> Iterator[Sample]:
        """Yield samples in uncovered cells, at special integers, and at the domain's edges."""
        for points, limits in (
            (self._iter_cell_points(), _MAX_CELL_POINTS),
            (self._iter_integer_points(), _MAX_INTEGER_POINTS),
            (self._edge_points, _MAX_EDGE_POINTS),
        ):
            for point in islice(filter(self._is_new_point, points), limits[self._depth]):
                self._points.append(point)
                is_cell = point in self._cell_points
                yield Sample(point, SampleStyle.CELL if is_cell else SampleStyle.CRITICAL)

    def _is_new_point(self, point: ExactPoint) -> bool:
        return point not in self._points and self._domain.contains_point(point)

    def _compute_signature(self, point: ExactPoint) -> Signature:
        return tuple(
            _classify_value(switch, evaluate_float(switch.term, point).real)
            for switch in self._switches
        )

    def _iter_cell_points(self) -> Iterator[dict[str, Exact]]:
        """Yield a point per new signature: first those that give one switch a new level."""
        signatures = set(map(self._compute_signature, self._points))
        levels = {item for signature in signatures for item in enumerate(signature)}
        deferred: list[_Candidate] = []
        for line in islice(self._iter_lines(), _MAX_LINES):
            for candidate in sorted(self._scan_line(line), key=lambda c: c.width):
                signature = self._compute_signature(candidate.point)
                if signature in signatures or not self._is_new_point(candidate.point):
                    continue
                signatures.add(signature)
                new_levels = {item for item in enumerate(signature) if item[1] is not None} - levels
                levels |= new_levels
                if new_levels or 0 < candidate.width < _NARROW_WIDTH:
                    self._new_bases.append(candidate.point)
                if new_levels and candidate.width:
                    self._cell_points.append(candidate.point)
                if new_levels:
                    yield candidate.point
                else:
                    deferred.append(candidate)
        deferred.sort(key=lambda candidate: candidate.width)
        for candidate in deferred[: (_MAX_CELL_POINTS[self._depth] + 1) // 2]:
            yield candidate.point

    def _iter_lines(self) -> Iterator[Line]:
        """Yield the distinct lines through the base points and the points found so far."""
        switched = [name for switch in self._switches for name in sorted(switch.term.free)]
        fixed = {name for term in self._domain.terms if term.op == Op.EQ for name in term.free}
        names = [name for name in dict.fromkeys(switched + self._pairs.names) if name not in fixed]
        # A branch cut may cross only the lines on one side of a branch point.
        bases = self._bases + self._points[: 6 * ("complex" in self._kinds.values())]
        seen: list[tuple[str, bool, ExactPoint]] = []
        while self._new_bases or bases:
            base = (self._new_bases or bases).pop(0)
            for name in names[:_MAX_VARIABLES]:
                for is_imaginary in (False, True)[: 1 + (self._kinds[name] == "complex")]:
                    line = Line(base, name, is_imaginary)
                    key = (name, is_imaginary, line.build_point(0))
                    if key not in seen and (base is self._bases[0] or name in switched):
                        seen.append(key)
                        yield line

    def _get_max_magnitude(self, name: str) -> float:
        """Return the largest |``name``| at which the formula is still cheap to evaluate."""
        scale = max((max(constant, 1 / constant) for constant in self._constants), default=1.0)
        dependent = [term for term in self._subterms if name in term.free]
        is_integer = self._kinds[name] == "integer"
        if is_integer and any(term.op == Op.DERIVATIVE for term in dependent):
            return _MAX_DERIVATIVE_ORDER
        if any(term.op in BINDERS for term in dependent):
            return min(20 + 4 * scale, 130 if is_integer else 1e4)
        if any(
            (term.op == Op.CALL and term.name not in (*FLOAT_FUNCTIONS, "gcd", "lcm"))
            or (term.op == Op.POW and name in term.args[1].free and is_integer)
            for term in dependent
        ):
            return min(200 + 4 * scale, 2e3)
        return max(2e6, 10 * min(scale, 1e50) ** 2)

    def _scan_line(self, line: Line) -> Iterator[_Candidate]:
        limit = self._get_max_magnitude(line.name)
        magnitudes = (*_GRID_MAGNITUDES, *self._constants[:4])
        grid = build_grid([limit, *(m for m in magnitudes if m < limit)])
        switches = [switch for switch in self._switches if line.name in switch.term.free]
        for low, high in find_feasible_intervals(self._domain.terms, line, grid)[:4]:
            margin = min(high - low, 1) * 1e-9
            inner = [low + margin, *(x for x in grid if low < x < high), high - margin]
            if high - low < 20:
                inner = sorted(inner + [low + (high - low) * k / 7 for k in range(1, 7)])
            roots: set[float] = set()
            for switch in switches[: max(0, self._remaining_scans)]:
                self._remaining_scans -= 1
                function = line.compile_term(switch.term)
                for x in islice(iter_level_changes(function, inner, switch.get_level), _MAX_ROOTS):
                    roots.add(x)
                    yield from self._iter_root_candidates(line, switch, x, function(x))
            for start, stop in pairwise([low, *sorted(roots), high]) if roots else ():
                yield from self._iter_cell_candidates(line, start, stop)
            if line.base is self._bases[0]:
                for edge, other in ((low, high), (high, low)):
                    if abs(edge) < limit:
                        self._add_edge_points(line, edge, other)

    def _iter_root_candidates(
        self, line: Line, switch: Switch, root: float, value: float
    ) -> Iterator[_Candidate]:
        exact = _find_short_rational(root)
        if self._kinds[line.name] == "integer":
            if exact is None or exact.denominator != 1:
                return
            yield _Candidate(line.build_point(int(exact)), 0)
        elif switch.role in (Role.POLE, Role.CONVERGENCE):
            return
        elif exact is not None:
            yield _Candidate(line.build_point(exact), 0)
        elif switch.role == Role.EXTREMUM:
            yield _Candidate(line.build_point(round_to_decimal(Fraction(root), root, 9)), 0)
        is_crossing = math.isfinite(value) and abs(value - round(value)) < 1e-9
        if switch.role == Role.JUMP and is_crossing and self._kinds[line.name] != "complex":
            jump = Jump(switch.term, round(value), line.name, root, line.base)
            self.jumps.setdefault(switch.term, jump)

    def _iter_cell_candidates(self, line: Line, low: float, high: float) -> Iterator[_Candidate]:
        near, far = sorted((low, high), key=abs)
        # A convergence switch has approximate roots, and quadrature is slow near a singularity.
        min_width = 1e-4 * max(1, abs(near)) if self._depth else 1e-10 * abs(near)
        if high - low <= min_width:
            return
        step = math.copysign(0.43 * min(high - low, max(1, abs(near))), far - near)
        if self._kinds[line.name] != "integer":
            coordinate = round_to_decimal(Fraction(near + step), step, 2)
            yield _Candidate(line.build_point(coordinate), high - low)
        else:
            first = math.floor(near + 1e-6) + 1 if step > 0 else math.ceil(near - 1e-6) - 1
            yield _Candidate(line.build_point(first), high - low)

    def _add_edge_points(self, line: Line, edge: float, other: float) -> None:
        """Record the point at ``edge``, and one just inside it, towards ``other``."""
        exact = _find_short_rational(edge)
        if self._kinds[line.name] == "integer":
            inward = math.ceil(edge - 1e-6) if other > edge else math.floor(edge + 1e-6)
            self._edge_points.append(line.build_point(inward))
            return
        if exact is not None:
            self._edge_points.append(line.build_point(exact))
        # An integral or a series is slow near an edge at which it is singular.
        if not self._depth or not any(
            not abs(line.compile_term(switch.term)(edge)) > 1e-3 for switch in self._switches
        ):
            offset = min(abs(other - edge), 1) * (1e-2 if self._depth else 1e-6)
            inside = Fraction(edge) + Fraction(math.copysign(offset, other - edge))
            self._edge_points.append(line.build_point(round_to_decimal(inside, offset, 2)))

    def _iter_integer_points(self) -> Iterator[dict[str, Exact]]:
        """Yield points with equal integers, with one dominant, and at the formula's integers."""
        names = [name for name, kind in self._kinds.items() if kind == "integer"][:_MAX_VARIABLES]
        base = self._bases[0]
        if len(names) > 1:
            yield {**base, **dict.fromkeys(names, base[names[0]])}
            small = {name: 1 + index % 2 for index, name in enumerate(names)}
            for name in names[:4] if not self._depth else ():  # else many sums are empty or 0
                yield {**base, **small, name: 9}
        elif names and not any(term.op in BINDERS for term in self._subterms):
            yield {**base, names[0]: _LARGE_INTEGER}
        integers = [int(constant) for constant in self._constants if constant.is_integer()]
        neighbours = [value for n in integers if n > 4 for value in (n - 1, n + 1, -n)]
        for value in (0, 1, *integers, -1, *neighbours):
            for name in names:
                is_covered = any(point[name] == value for point in self._points)
                if not is_covered and abs(value) <= self._get_max_magnitude(name):
                    yield {**base, name: value}


def _classify_value(switch: Switch, value: float) -> int | None:
    """Return 0 at a root of ``switch``, else an odd number that identifies the cell."""
    if math.isnan(value):
        return None
    if abs(value - round(value) * switch.is_periodic) < _ROOT_TOLERANCE:
        return 2 * (switch.is_periodic and round(value) != 0)
    return 2 * max(-_MAX_LEVEL, min(switch.get_level(value), _MAX_LEVEL)) + 1


def _find_short_rational(value: float) -> Fraction | None:
    """Return the short fraction or decimal that equals ``value`` up to rounding, or None."""
    if abs(value) < 1e-15:
        return Fraction(0)
    for guess in (Fraction(value).limit_denominator(1000), Fraction(f"{value:.6g}")):
        if abs(guess - value) <= _ROOT_TOLERANCE * abs(value):
            return guess
    return None
