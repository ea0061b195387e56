"""Pointwise comparison of terms, with precision escalation to rule out cancellation."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from enum import Enum
from fractions import Fraction
from functools import cached_property
from typing import Any

from flint import acb, arb, fmpq

from ungarble.balls.evaluate import Outcome, Status, evaluate_program
from ungarble.comparison.point_evaluation import ExactPoint
from ungarble.functions.table import FUNCTIONS
from ungarble.ir.ops import Op
from ungarble.ir.program import Program, lower_terms
from ungarble.ir.terms import Term, iterate_subterms

REQUIRED_DIGITS = 50
REQUIRED_DIGITS_APPROXIMATE = 20  # if an integral, series or limit was evaluated

_PRECISIONS = (70, 300, 1400)
_PRECISIONS_APPROXIMATE = (26, 52, 110)
_PRECISIONS_NESTED = (24,)
_RECHECK_PRECISIONS = (60, 130, 280)
_MAX_RECHECK_WORK = 6000
_CONFIRMATION_DIGITS = 13  # beyond the digits common to both sides
# Two balls that contain 0 agree at this many digits relative to the largest subterm.
_ZERO_DIGITS = 250
_ZERO_DIGITS_APPROXIMATE = 40
_ERROR_MARGIN = 1000  # factor by which a difference must exceed a non-rigorous error estimate
_MAX_DIGITS = 10**4


class PointStatus(Enum):
    """The outcome at one point, in increasing order of evidence against the claim."""

    AGREE = 0
    BOTH_UNDEFINED = 1  # neither side has a value
    INCONCLUSIVE = 2  # not converged or imprecise; not counted
    UNDEFINED = 3  # one side has a value and the other has none
    DIFFER = 4


@dataclass(frozen=True)
class PointComparison:
    """The result of comparing one pair of terms at one point."""

    state: PointStatus
    left: Outcome
    right: Outcome
    digits: int = 0
    index: int = 0


def compute_nesting_depth(terms: Sequence[Term]) -> int:
    """Return the nesting depth of integrals, series and limits; 0 for a closed form."""
    depths: dict[Term, int] = {}
    for term in iterate_subterms(terms):
        depths[term] = max((depths[arg] for arg in term.args), default=0)
        if _is_approximated(term):
            depths[term] = max(depths[term], depths[term.args[0]] + 1)
    return max(depths[term] for term in terms)


def _is_approximated(term: Term) -> bool:
    if term.op in (Op.SUM, Op.PRODUCT):
        return any(subterm.data == "inf" for subterm in iterate_subterms(term.args[1:]))
    return term.op in (Op.INTEGRAL, Op.LIMIT)


class TermPairs:
    """Pairs of terms expected to be equal, compiled for evaluation at many points."""

    def __init__(
        self,
        left_terms: Sequence[Term],
        right_terms: Sequence[Term],
        *,
        tolerance: Fraction | None = None,
    ) -> None:
        self._sides = (tuple(left_terms), tuple(right_terms))
        self.terms = (*left_terms, *right_terms)
        self.names = sorted(frozenset().union(*(term.free for term in self.terms)))
        self._depths = [compute_nesting_depth(side) for side in self._sides]
        self.depth = max(self._depths)
        self.is_expensive = self.depth > 0 or any(
            t.op == Op.DERIVATIVE for t in iterate_subterms(self.terms)
        )
        self.tolerance = tolerance
        self._joint_program = lower_terms(self.terms, self.names)

    @cached_property
    def _side_programs(self) -> list[Program]:
        return [lower_terms(side, self.names) for side in self._sides]

    def compare_at(self, point: ExactPoint, *, escalate_precision: bool = True) -> PointComparison:
        """Return the result of the pair with the worst status at ``point``.

        If ``escalate_precision`` is false, fewer precision levels are used, which suffices for a
        supplementary point.
        """
        point = {name: point[name] for name in self.names}
        schedules = [_get_precision_schedule(depth) for depth in self._depths]
        if (
            not self.names and not self.is_expensive
        ):  # only one point, so start at a higher precision
            schedules = [_PRECISIONS[1:]] * 2
        elif not escalate_precision:
            single_level_flags = [
                depth > 0 or self.is_expensive > self.depth for depth in self._depths
            ]
            schedules = [
                schedule[: 2 - is_single_level]
                for schedule, is_single_level in zip(schedules, single_level_flags, strict=True)
            ]
        if schedules[0] == schedules[1]:
            joint_outcomes, left_count = (
                evaluate_program(self._joint_program, point, schedules[0][0]),
                len(self._sides[0]),
            )
            outcomes = [joint_outcomes[:left_count], joint_outcomes[left_count:]]
        else:
            outcomes = [
                evaluate_program(self._side_programs[s], point, schedules[s][0]) for s in (0, 1)
            ]
        levels = [0, 0]
        while True:
            is_exhausted = [levels[side] + 1 == len(schedules[side]) for side in (0, 1)]
            results = [
                _compare_outcomes(left, right, index, self.tolerance, final=False)
                for index, (left, right) in enumerate(zip(*outcomes, strict=True))
            ]
            worst = _select_worst_result(results)
            if worst.state is PointStatus.DIFFER:
                return self._confirm_difference(
                    worst, point, [schedules[s][levels[s]] for s in (0, 1)]
                )
            imprecise_sides = {
                s
                for result in results
                if result.state is PointStatus.INCONCLUSIVE
                for s in _find_imprecise_sides(result)
            }
            escalated_sides = [side for side in sorted(imprecise_sides) if not is_exhausted[side]]
            if not escalated_sides:
                break
            for side in escalated_sides:
                levels[side] += 1
                refined_outcomes = evaluate_program(
                    self._side_programs[side], point, schedules[side][levels[side]]
                )
                outcomes[side] = [
                    old if new.status is Status.UNCONVERGED and old.status is Status.OK else new
                    for old, new in zip(outcomes[side], refined_outcomes, strict=True)
                ]
        return _select_worst_result(
            _compare_outcomes(f.left, f.right, f.index, self.tolerance, final=True) for f in results
        )

    def recheck_at_high_precision(
        self, point: ExactPoint, result: PointComparison
    ) -> PointComparison:
        """Recheck the agreeing ``result`` at higher precisions, within ``_MAX_RECHECK_WORK``.

        This distinguishes tanh 1000 from 1, and a series from a value very close to its sum.
        """
        if self.tolerance is not None or self.depth > 1 or result.digits >= _MAX_DIGITS:
            return result
        calls = (
            FUNCTIONS[term.name] for term in iterate_subterms(self.terms) if term.op == Op.CALL
        )
        is_cheap = not self.is_expensive and all(function.is_cut_free for function in calls)
        point = {name: point[name] for name in self.names}
        latest, left_count = result, len(self._sides[0])
        for digits in (
            _PRECISIONS[-1:]
            if is_cheap
            else _RECHECK_PRECISIONS
            if self.depth and not point
            else ()
        ):
            has_priority = digits == _RECHECK_PRECISIONS[0] or latest.left.ball.contains(0)
            if latest.left.work + latest.right.work > _MAX_RECHECK_WORK * (
                10 if has_priority else 1
            ):
                break
            joint_outcomes = evaluate_program(self._joint_program, point, digits)
            pairs = enumerate(
                zip(joint_outcomes[:left_count], joint_outcomes[left_count:], strict=True)
            )
            latest = _select_worst_result(
                _compare_outcomes(*pair, index, None, final=True) for index, pair in pairs
            )
            if latest.state is PointStatus.DIFFER:
                latest = self._confirm_difference(latest, point, [digits, digits])
            if latest.state is not PointStatus.AGREE:
                break
        return latest if latest.state is PointStatus.DIFFER else result

    def _confirm_difference(
        self, result: PointComparison, point: ExactPoint, digits: Sequence[int]
    ) -> PointComparison:
        """Confirm a difference by rigorous enclosures, or by two methods that agree."""
        sides = [result.left, result.right]
        difference = abs(result.left.ball - result.right.ball)
        for side, outcome in enumerate(sides):
            if outcome.rigorous:
                continue
            required_digits = digits[side]
            if difference.is_finite():
                required_digits = min(
                    required_digits,
                    _count_accurate_digits(difference, outcome.scale) + _CONFIRMATION_DIGITS,
                )
            second_outcome = evaluate_program(
                self._side_programs[side], point, required_digits, confirm=True
            )[result.index]
            sides[side] = second_outcome
            if second_outcome.status is not outcome.status or not second_outcome.ball.overlaps(
                outcome.ball
            ):
                return PointComparison(PointStatus.INCONCLUSIVE, sides[0], sides[1])
        confirmed_result = _compare_outcomes(
            sides[0], sides[1], result.index, self.tolerance, final=True
        )
        return (
            confirmed_result
            if confirmed_result.state is PointStatus.DIFFER
            else replace(confirmed_result, state=PointStatus.INCONCLUSIVE)
        )


def _select_worst_result(results: Iterable[PointComparison]) -> PointComparison:
    return max(results, key=lambda result: (result.state.value, -result.digits))


def _get_precision_schedule(depth: int) -> tuple[int, ...]:
    return (_PRECISIONS, _PRECISIONS_APPROXIMATE, _PRECISIONS_NESTED)[min(depth, 2)]


def _compare_outcomes(
    left: Outcome, right: Outcome, index: int, tolerance: Fraction | None, *, final: bool
) -> PointComparison:
    statuses = {left.status, right.status}
    digits = 0
    if statuses & {Status.UNCONVERGED, Status.IMPRECISE}:
        state = PointStatus.INCONCLUSIVE
    elif statuses == {Status.OK}:
        state, digits = _compare_balls(left, right, tolerance, final=final)
    elif Status.OK in statuses:
        state = PointStatus.UNDEFINED
    elif statuses == {Status.DIVERGENT} and left.direction and right.direction:
        state = PointStatus.AGREE if left.direction == right.direction else PointStatus.DIFFER
    else:
        state = PointStatus.BOTH_UNDEFINED
    return PointComparison(state, left, right, digits, index)


def _compare_balls(
    left: Outcome, right: Outcome, tolerance: Fraction | None, *, final: bool
) -> tuple[PointStatus, int]:
    """Compare two finite balls."""
    approximate = left.approximate or right.approximate
    required_digits = REQUIRED_DIGITS_APPROXIMATE if approximate else REQUIRED_DIGITS
    if tolerance is None and left.exact is not None and right.exact is not None:
        return (
            (PointStatus.AGREE, _MAX_DIGITS)
            if left.exact == right.exact
            else (PointStatus.DIFFER, 0)
        )
    difference = abs(
        acb(left.ball.mid() - right.ball.mid()).mid()
    )  # rounded only after subtracting
    radius = left.ball.rad() + right.ball.rad()
    magnitude = abs(left.ball).lower().max(abs(right.ball).lower())
    margin = 2 if left.rigorous and right.rigorous else _ERROR_MARGIN
    if tolerance is not None:
        max_difference = arb(fmpq(tolerance.numerator, tolerance.denominator)) * (
            1 + arb(10) ** -12
        )
        if difference + radius < max_difference:
            return PointStatus.AGREE, max(1, _count_accurate_digits(max_difference, magnitude))
        return (
            PointStatus.DIFFER
            if difference - margin * radius > max_difference
            else PointStatus.INCONCLUSIVE
        ), 0
    if difference > margin * radius:
        return PointStatus.DIFFER, 0
    if magnitude > 0:
        digits = _count_accurate_digits(difference + radius, magnitude)
        return (
            PointStatus.AGREE if digits >= required_digits else PointStatus.INCONCLUSIVE
        ), digits
    digits = _count_accurate_digits(difference + radius, left.scale.max(right.scale))
    required_zero_digits = (
        required_digits if final else _ZERO_DIGITS_APPROXIMATE if approximate else _ZERO_DIGITS
    )
    return (
        PointStatus.AGREE if digits >= required_zero_digits else PointStatus.INCONCLUSIVE
    ), digits


def _find_imprecise_sides(result: PointComparison) -> list[int]:
    """Return the indices of the sides for which higher precision may decide ``result``."""
    sides = (result.left, result.right)
    if any(outcome.status is Status.UNCONVERGED for outcome in sides):
        return []
    if imprecise := [s for s in (0, 1) if sides[s].status is Status.IMPRECISE]:
        return imprecise
    radii = [outcome.ball.rad() for outcome in sides]
    return [side for side in (0, 1) if radii[side] > 0 and radii[side] * 10**10 > radii[1 - side]]


def _count_accurate_digits(error: Any, magnitude: Any) -> int:
    """Return the number of decimal digits of ``magnitude`` unaffected by ``error``."""
    if error.is_zero():
        return _MAX_DIGITS
    if not magnitude > 0:
        return 0
    exponent = float((magnitude.mid() / error.upper()).log().mid()) / math.log(10)
    return int(max(0, min(exponent, _MAX_DIGITS)))
