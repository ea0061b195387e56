"""Test two values for equality over a domain. docs/verdicts.md specifies the rules."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cache
from itertools import islice

from ungarble.balls.evaluate import Status
from ungarble.comparison.critical_points import CriticalPointSearch, Jump
from ungarble.comparison.domain import Domain, EmptyDomainError
from ungarble.comparison.jumps import refute_at_jump
from ungarble.comparison.point_evaluation import Exact, ExactPoint
from ungarble.comparison.pointwise import (
    PointComparison,
    PointStatus,
    TermPairs,
    compute_nesting_depth,
)
from ungarble.comparison.sampling import Sample, SampleStyle
from ungarble.comparison.switches import is_meromorphic
from ungarble.comparison.witness import build_witness, format_exact
from ungarble.findings import Verdict, Witness
from ungarble.ir.terms import (
    BINDERS,
    Term,
    TermMatrix,
    Value,
    get_entries,
    make_variable,
    substitute_value,
)

_POINT_COUNTS = (12, 8, 4)  # indexed by nesting depth
_EXTRA_COMPLEX_POINTS = (84, 2, 0)  # a branch error may be confined to a narrow sector
_MIN_POINTS_FOR_SEARCH = 8  # a smaller explicit count omits the critical points
_MAX_JUMPS = 4
_MAX_FAILURES = 2  # inconclusive typical points that abort an expensive comparison
_MAX_REPORTED_DIGITS = 70
_EXTREME_MAGNITUDE = 10**8
_TYPICAL_STYLES = (SampleStyle.SIMPLE, SampleStyle.GENERIC)
_PERTURBATIONS = (Fraction(137, 100_000), Fraction(-211, 100_000))


@dataclass(frozen=True)
class Comparison:
    """The verdict on two values, with its evidence."""

    verdict: Verdict
    reason: str | None = None
    digits: int | None = None  # minimum number of agreeing digits over all points
    witness: Witness | None = None
    points: int = 0  # number of conclusive points
    witness_point: ExactPoint = field(default_factory=dict)  # exact coordinates
    proved: bool = False  # also proved as a rational identity


def compare_values(
    left: Value,
    right: Value,
    domain: Domain,
    *,
    seed: int,
    points: int | None = None,
    tolerance: Fraction | None = None,
    where_real: bool = False,
) -> Comparison:
    """Compare ``left`` and ``right`` at sample points that cover ``domain``.

    ``tolerance`` is absolute, for a rounded side. With ``where_real``, only points at which both
    sides are real and finite count.
    """
    shapes = [value.shape if isinstance(value, TermMatrix) else (1, 1) for value in (left, right)]
    if shapes[0] != shapes[1]:
        first, second = ("a scalar" if s == (1, 1) else f"{s[0]}×{s[1]}" for s in shapes)
        witness = Witness(kind="shape", left=first, right=second)
        return Comparison(Verdict.WRONG, f"one side is {first}, the other {second}", None, witness)
    if solved := domain.eliminate_variable():
        values, domain = solved
        left, right = (substitute_value(side, values) for side in (left, right))
    pairs = TermPairs(get_entries(left), get_entries(right), tolerance=tolerance)
    if pairs.depth and not (where_real or tolerance) and points is None:
        algebraic_result = _compare_algebraically(left, right, domain, seed)
        if (
            algebraic_result
            and compare_values(left, right, domain, seed=seed, points=2).verdict is Verdict.HOLDS
        ):
            return algebraic_result
    depth = min(pairs.depth, 2)
    searches = (points is None or points >= _MIN_POINTS_FOR_SEARCH) and _has_cells(pairs, domain)
    if points is None:
        is_complex = any(domain.kinds.get(name) == "complex" for name in pairs.names)
        points = _POINT_COUNTS[depth] + is_complex * _EXTRA_COMPLEX_POINTS[depth]
    jumps: list[Jump] = []
    samples = generate_samples(
        pairs, domain, seed, points, include_extra=where_real, searches=searches, jumps=jumps
    )
    try:
        voting = _PointVoting(pairs, domain, shapes[0], where_real)
        comparison = voting.compare_samples(samples, points)
        if comparison.verdict is Verdict.HOLDS and not pairs.is_expensive:
            return voting.refute_at_jumps(jumps) or comparison
        return comparison
    except EmptyDomainError as error:
        return Comparison(Verdict.UNDECIDED, str(error))


def _compare_algebraically(
    left: Value, right: Value, domain: Domain, seed: int
) -> Comparison | None:
    """Compare with integrals and series replaced by variables; return None unless equal."""
    unknowns: dict[Term, Term] = {}

    @cache
    def abstract_binders(term: Term) -> Term:
        if term.op in BINDERS and compute_nesting_depth([term]):
            return unknowns.setdefault(term, make_variable(f"#{len(unknowns)}"))
        return (
            term
            if term.op in BINDERS
            else Term(term.op, tuple(map(abstract_binders, term.args)), term.data)
        )

    rows = [
        TermMatrix((tuple(map(abstract_binders, get_entries(side))),)) for side in (left, right)
    ]
    free = [frozenset().union(*(term.free for term in row.rows[0])) for row in rows]
    if any(unknown.data not in free[0] & free[1] for unknown in unknowns.values()):
        return None
    result = compare_values(rows[0], rows[1], domain, seed=seed)
    return result if result.verdict is Verdict.HOLDS else None


def generate_samples(
    pairs: TermPairs,
    domain: Domain,
    seed: int,
    count: int,
    *,
    include_extra: bool,
    searches: bool = True,
    jumps: list[Jump] | None = None,
) -> Iterator[Sample]:
    """Yield ``count`` default samples, then, if ``searches``, the critical points of ``pairs``.

    The discontinuities that the search finds are appended to ``jumps``.
    """
    if not pairs.names:
        yield Sample({}, SampleStyle.GENERIC)
        return
    stream = domain.iter_samples(pairs.names, seed, avoid_extremes=pairs.is_expensive)
    default_samples = []
    for sample in islice(stream, count):
        default_samples.append(sample)
        yield sample
    if searches:
        search = CriticalPointSearch(pairs, domain, default_samples)
        yield from search.iter_samples()
        if jumps is not None:
            jumps += search.jumps.values()
    yield from islice(stream, 3 * count * include_extra)


def _has_cells(pairs: TermPairs, domain: Domain) -> bool:
    """Return whether the sides could agree on only part of ``domain``."""
    has_integers = any(domain.kinds.get(name) == "integer" for name in pairs.names)
    return has_integers or pairs.tolerance is not None or not is_meromorphic(pairs.terms)


class _PointVoting:
    """Aggregates the pointwise results for one claim into a verdict."""

    def __init__(
        self, pairs: TermPairs, domain: Domain, shape: tuple[int, int], where_real: bool
    ) -> None:
        self._pairs = pairs
        self._domain = domain
        self._shape = shape
        self._where_real = where_real
        self._results: list[tuple[Sample, PointComparison]] = []
        self._unresolved_cell: tuple[Sample, PointComparison] | None = None

    def compare_samples(self, samples: Iterator[Sample], required_count: int) -> Comparison:
        for position, sample in enumerate(samples):
            is_critical = sample.style in (SampleStyle.CELL, SampleStyle.CRITICAL)
            if (
                self._where_real
                and not is_critical
                and position > required_count + 2
                and len(self._get_agreeing_results()) >= required_count
            ):
                break
            result = self._compare_at(
                sample.point,
                escalate_precision=position < 3
                or (not self._pairs.is_expensive and sample.style is not SampleStyle.LARGE),
            )
            if position == 0 and result.state is PointStatus.AGREE:
                result = self._pairs.recheck_at_high_precision(sample.point, result)
            if result.state is PointStatus.DIFFER or (
                result.state is PointStatus.UNDEFINED
                and self._is_undefined_nearby(sample.point, result)
            ):
                return self._build_refutation(sample, result, samples)
            if sample.style is SampleStyle.CELL and _is_unconverged(result):
                self._unresolved_cell = self._unresolved_cell or (sample, result)
            if is_critical and result.state is not PointStatus.AGREE:
                continue  # it lies at or near a singularity by construction
            self._results.append((sample, result))
            failure_count = sum(
                f.state is PointStatus.INCONCLUSIVE and s.style in _TYPICAL_STYLES
                for s, f in self._results
            )
            if self._pairs.is_expensive and failure_count >= _MAX_FAILURES:
                break
        if all(result.state is PointStatus.UNDEFINED for _, result in self._results):
            return self._build_refutation(*self._results[0], ())
        return self._require_resolved_cells(self._aggregate_votes())

    def _require_resolved_cells(self, comparison: Comparison) -> Comparison:
        """Downgrade ``holds`` if a cell's only point did not converge."""
        if comparison.verdict is not Verdict.HOLDS or self._unresolved_cell is None:
            return comparison
        sample, result = self._unresolved_cell
        point = ", ".join(
            f"{name} = {format_exact(sample.point[name])}" for name in self._pairs.names
        )
        reason = f"{_describe_inconclusive_result(result, where_real=False)} at ${point}$"
        return Comparison(Verdict.UNDECIDED, reason, points=comparison.points)

    def refute_at_jumps(self, jumps: Sequence[Jump]) -> Comparison | None:
        for jump in jumps[:_MAX_JUMPS]:
            found = refute_at_jump(self._pairs, self._domain, jump)
            if found and (not self._where_real or _is_real(found[1])):
                point, result, is_rounded = found
                refutation = self._build_refutation(Sample(point, SampleStyle.CRITICAL), result, ())
                if is_rounded:
                    reason = (
                        f"the sides differ exactly at a jump, where ${jump.name}$ is shown rounded"
                    )
                    return replace(refutation, reason=reason)
                return refutation
        return None

    def _compare_at(self, point: ExactPoint, *, escalate_precision: bool = True) -> PointComparison:
        result = self._pairs.compare_at(point, escalate_precision=escalate_precision)
        if (
            self._where_real
            and result.state is not PointStatus.INCONCLUSIVE
            and not _is_real(result)
        ):
            return PointComparison(PointStatus.BOTH_UNDEFINED, result.left, result.right)
        return result

    def _get_agreeing_results(self) -> list[tuple[Sample, PointComparison]]:
        return [vote for vote in self._results if vote[1].state is PointStatus.AGREE]

    def _is_undefined_nearby(self, point: ExactPoint, result: PointComparison) -> bool:
        """Return whether a side is undefined in a neighbourhood of ``point``, not only at it."""
        if not self._pairs.names:
            return True
        is_pole = Status.UNDEFINED in (result.left.status, result.right.status)
        if is_pole and any(self._domain.kinds.get(name) == "integer" for name in self._pairs.names):
            return False  # conventions such as 1/(-1)! = 0 cover ranges of integers
        nearby_results = [
            self._pairs.compare_at(neighbour, escalate_precision=False)
            for neighbour in self._iter_nearby_points(point)
        ]
        return bool(nearby_results) and all(
            neighbour.state is PointStatus.UNDEFINED and neighbour.left.status is result.left.status
            for neighbour in nearby_results
        )

    def _iter_nearby_points(self, point: ExactPoint) -> Iterator[ExactPoint]:
        kinds = self._domain.kinds
        for distance, perturbation in enumerate(_PERTURBATIONS, start=1):
            for sign in (1, -1):
                neighbour: dict[str, Exact] = {}
                for index, (name, value) in enumerate(sorted(point.items()), start=1):
                    step = sign * perturbation * (1 + Fraction(index * index, 17))
                    if kinds.get(name) == "integer":
                        assert not isinstance(value, tuple)
                        neighbour[name] = value + (distance + index % 2) * (1 if value >= 0 else -1)
                    elif isinstance(value, tuple):
                        neighbour[name] = (value[0] + step, value[1] + step / 3)
                    else:
                        neighbour[name] = (
                            (value + step, step) if kinds.get(name) == "complex" else (value + step)
                        )
                if self._domain.contains_point(neighbour):
                    yield neighbour
                    break

    def _build_refutation(
        self, sample: Sample, result: PointComparison, remaining_samples: Iterable[Sample]
    ) -> Comparison:
        for other in islice(remaining_samples, 2 if self._pairs.is_expensive else _POINT_COUNTS[0]):
            quality = _rank_witness(sample, result)
            if all(quality) or (self._pairs.is_expensive and quality[0]):
                break
            if other.style in _TYPICAL_STYLES:
                other_result = self._compare_at(other.point, escalate_precision=False)
                if other_result.state is PointStatus.DIFFER and _rank_witness(
                    other, other_result
                ) > _rank_witness(sample, result):
                    sample, result = other, other_result
        row, column = divmod(result.index, self._shape[1])
        entry = None if self._shape == (1, 1) else (row + 1, column + 1)
        witness = build_witness(result, {n: sample.point[n] for n in self._pairs.names}, entry)
        reason = "the sides differ"
        for name, outcome in (("left", result.left), ("right", result.right)):
            if outcome.status is not Status.OK:
                description = (
                    "is undefined" if outcome.status is Status.UNDEFINED else "is not finite"
                )
                reason = f"the {name} side {description}" + (
                    f": {outcome.reason}" * bool(outcome.reason)
                )
        votes = len(self._get_agreeing_results()) + 1
        return Comparison(Verdict.WRONG, reason, None, witness, votes, sample.point)

    def _aggregate_votes(self) -> Comparison:
        agreeing = self._get_agreeing_results()
        inconclusive = [vote for vote in self._results if vote[1].state is PointStatus.INCONCLUSIVE]
        typical_failures = [sample for sample, _ in inconclusive if sample.style in _TYPICAL_STYLES]
        required_count = min(len(self._results), max(3, min(len(self._results), 12) // 2))
        if self._pairs.names and len(self._results) < 6:  # a small finite domain, or few points
            required_count = max(1, len(self._results) - 1 - len(self._results) // 4)
        if (
            len(agreeing) >= required_count
            and not (self._pairs.is_expensive and len(typical_failures) >= _MAX_FAILURES)
            and 3 * len(typical_failures) <= len(agreeing)
            and _collect_signs(typical_failures)
            <= _collect_signs([sample for sample, _ in agreeing])
        ):
            digits = min(min(result.digits for _, result in agreeing), _MAX_REPORTED_DIGITS)
            return Comparison(Verdict.HOLDS, None, digits or None, None, len(agreeing))
        non_agreeing = [vote for vote in self._results if vote[1].state is not PointStatus.AGREE]
        reason = _describe_inconclusive_result(
            (inconclusive or non_agreeing)[0][1], self._where_real
        )
        if self._pairs.names:
            reason += f" (the sides agree at {len(agreeing)} of {len(self._results)} points)"
        return Comparison(Verdict.UNDECIDED, reason, None, None, len(agreeing))


def _rank_witness(sample: Sample, result: PointComparison) -> tuple[bool, bool, bool]:
    """Return a witness's sort key: moderate magnitude, large difference, simple point."""
    left, right = result.left.ball, result.right.ball
    is_small_difference = abs(left - right) * 1000 < abs(left)
    magnitude = abs(left).max(abs(right))
    return (
        not (magnitude * _EXTREME_MAGNITUDE < 1 or magnitude > _EXTREME_MAGNITUDE),
        not is_small_difference,
        sample.style is SampleStyle.SIMPLE,
    )


def _is_unconverged(result: PointComparison) -> bool:
    return Status.UNCONVERGED in (result.left.status, result.right.status)


def _is_real(result: PointComparison) -> bool:
    sides = (result.left, result.right)
    return all(side.status is Status.OK and side.ball.imag.contains(0) for side in sides)


def _collect_signs(samples: Sequence[Sample]) -> set[tuple[str, bool]]:
    """Return the (variable, is negative) pairs that occur in ``samples``."""
    return {
        (name, (value[0] if isinstance(value, tuple) else value) < 0)
        for sample in samples
        for name, value in sample.point.items()
    }


def _describe_inconclusive_result(result: PointComparison, where_real: bool) -> str:
    for outcome in (result.left, result.right):
        if outcome.status is Status.UNCONVERGED:
            return outcome.reason or "a side did not converge"
    if result.state is PointStatus.INCONCLUSIVE:
        return "the sides could not be computed precisely enough to compare"
    if where_real:
        return "the sides are seldom both real and finite"
    return (
        "neither side has a value"
        if result.state is PointStatus.BOTH_UNDEFINED
        else "a side has no value"
    )
