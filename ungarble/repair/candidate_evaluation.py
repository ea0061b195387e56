"""Evaluation of a chain's sides under candidate edits, at the sample points of one case."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial, reduce
from typing import NamedTuple

import numpy as np

from ungarble.balls import evaluate
from ungarble.ir.ops import Op
from ungarble.ir.program import lower_terms
from ungarble.ir.terms import (
    BINDERS,
    Term,
    TermMatrix,
    Value,
    get_entries,
    iterate_subterms,
    make_variable,
    substitute_variables,
)
from ungarble.reader import Node
from ungarble.reader.node_kinds import NodeKind
from ungarble.reader.tree import walk_tree
from ungarble.repair.candidates import ChoiceInterpreter, strip_choices
from ungarble.repair.edits.model import CandidateEdit
from ungarble.repair.problem import RepairCase
from ungarble.repair.screening.array_operations import Array, WorkBudget
from ungarble.repair.screening.batch import NO_EDIT, BatchEvaluator, Rows, compute_cost_limit
from ungarble.repair.screening.fixed_rules import estimate_node_count
from ungarble.repair.screening.points import select_screening_points, to_column_vector
from ungarble.semantics import matrices
from ungarble.semantics.matrices import conform_shapes
from ungarble.semantics.scope import ORIGIN, InterpretationMetadata, ShapeError

SCREENING_POINT_COUNT = 2
_POINT_COUNT = 5


class Solution(NamedTuple):
    """An edit set that makes the sides equal, and their common values."""

    cost: float
    candidate_edits: tuple[CandidateEdit, ...]
    values: Array


class SideTable(NamedTuple):
    """A side's values by entry, point and row, for all edit sets below ``searched_cost_bound``."""

    rows: Rows
    costs: Array
    values: list[Array]
    searched_cost_bound: float


@dataclass
class SearchCounters:
    """The remaining budgets of a search, and the number of candidates evaluated."""

    work: WorkBudget
    remaining_precise_evaluations: int  # of integrals and series
    candidate_count: int = 0


def interpret_sides(
    sides: Sequence[Node], case: RepairCase, interpreter: ChoiceInterpreter
) -> list[Value]:
    """Return the values of ``sides``, followed by ``case.derived`` if set, in a common shape."""
    values = [interpreter.lower_node(side) for side in sides]
    if case.derived is not None:
        values.append(case.derived)
    shape_reference = next(
        (value for value in values[::-1] if isinstance(value, TermMatrix)), values[-1]
    )
    values = [conform_shapes(shape_reference, value)[1] for value in values]
    if len({getattr(value, "shape", None) for value in values}) > 1:
        raise ShapeError("the sides differ in size")
    return values


class ChainEvaluator:
    """Floating-point evaluator of a chain at sample points in the domain of one case."""

    def __init__(
        self,
        sides: Sequence[Node],
        case: RepairCase,
        seed: int,
        counters: SearchCounters,
        *,
        is_primary: bool = True,
    ) -> None:
        """If ``is_primary``, select the points from a larger sample by the unedited values."""
        self.sides, self.case, self.counters = sides, case, counters
        self._seed = seed
        self._sample_count = _POINT_COUNT if not is_primary else 14 if case.derived is None else 8
        self._precise_values: dict[tuple[Term, int], complex] = {}
        self._metadata = InterpretationMetadata()
        self.original_terms = self.build_terms([])
        all_terms = [term for side in self.original_terms for term in side]
        self.is_estimated = any(term.op in BINDERS for term in iterate_subterms(all_terms))
        # An unedited derivative is expanded symbolically, but one over a choice is numerical.
        self.is_estimated |= any(
            node.kind in (NodeKind.DERIVATIVE, NodeKind.GRADIENT, NodeKind.PRIME)
            or getattr(node.value, "derived", False)
            for side in sides
            for node in walk_tree(side)
        )
        self.tolerance = 2e-6 if self.is_estimated else 1e-9
        # SciPy's functions of several arguments take only real parameters.
        prefer_real = any(
            term.op == Op.CALL and len(term.args) > 1 for term in iterate_subterms(all_terms)
        )
        self._is_real = (
            "i" not in self._metadata.constants and "complex" not in case.domain.kinds.values()
        )
        names = self._collect_free_variables(all_terms)
        self.points = select_screening_points(
            case.domain, names, self._metadata, seed, self._sample_count, prefer_real=prefer_real
        )
        if is_primary:
            self.points = self._rank_points(self.points)

    def build_terms(self, candidate_edits: Sequence[CandidateEdit]) -> list[tuple[Term, ...]]:
        """Return the entries of each side, with a choice per edit, then of the derived value."""
        interpreter = ChoiceInterpreter(self.case.scope, candidate_edits)
        values = interpret_sides(self.sides, self.case, interpreter)
        if not candidate_edits:
            self._metadata = interpreter.metadata
        for name in self._metadata.indefinite[:1]:
            # Antiderivatives are equivalent if their increments between two points are equal.
            values = [
                matrices.map_entries(partial(_build_increment, name), value) for value in values
            ]
        return [get_entries(value) for value in values]

    def _collect_free_variables(self, terms: Sequence[Term]) -> frozenset[str]:
        return frozenset().union(*(term.free for term in terms))

    def create_batch(
        self,
        candidate_edits: Sequence[CandidateEdit],
        point_count: int,
        terms: Sequence[Term],
        cost_limit: float | None = None,
        depth: int = 1,
    ) -> BatchEvaluator:
        """Return a batch evaluator at the first ``point_count`` points."""
        points = self.points[:point_count]
        missing = {
            name
            for name in self._collect_free_variables(terms) - points[0].keys()
            if not name.startswith("#c")
        }
        if missing:
            extra_points = select_screening_points(
                self.case.domain,
                frozenset(missing),
                InterpretationMetadata(),
                self._seed,
                _POINT_COUNT,
            )
            self.points = [
                extra_points[index % len(extra_points)] | point
                for index, point in enumerate(self.points)
            ]
            points = self.points[:point_count]
        arrays = {name: to_column_vector([point[name] for point in points]) for name in points[0]}
        costs = np.array([candidate_edit.cost for candidate_edit in candidate_edits])
        return BatchEvaluator(
            arrays,
            costs,
            self.counters.work,
            lambda term: self._evaluate_precisely(term, points),
            cost_limit=cost_limit,
            depth=depth,
        )

    def _evaluate_precisely(
        self, term: Term, points: list[dict[str, evaluate.Exact]]
    ) -> Array | None:
        original_term = strip_choices(term)
        names = sorted(original_term.free)
        results = []
        for point in points:
            key = (original_term, hash(tuple(point.get(name) for name in names)))
            if key not in self._precise_values:
                if (
                    self.counters.remaining_precise_evaluations <= 0
                    or not original_term.free <= point.keys()
                ):
                    return None
                self.counters.remaining_precise_evaluations -= 1
                (outcome,) = evaluate.evaluate_program(
                    lower_terms([original_term], names), {name: point[name] for name in names}, 12
                )
                self._precise_values[key] = (
                    complex(outcome.ball) if outcome.status == "ok" else np.nan
                )
                if outcome.status != "ok":
                    self.counters.remaining_precise_evaluations = (
                        0  # Failures are slow and tend to recur.
                    )
            results.append(self._precise_values[key])
        return np.array(results).reshape(-1, 1)

    def _rank_points(
        self, points: list[dict[str, evaluate.Exact]]
    ) -> list[dict[str, evaluate.Exact]]:
        """Return the best of ``points``, starting with one where the unedited text fails,
        if any.
        """
        saved_evaluations, self.counters.remaining_precise_evaluations = (
            self.counters.remaining_precise_evaluations,
            0,
        )
        try:
            values = self.evaluate_rows([], np.full((1, 1), NO_EDIT), len(points))
        finally:
            self.counters.remaining_precise_evaluations = saved_evaluations
        is_finite: Array = np.asarray(np.isfinite(values).all(axis=(0, 1, 3)))
        magnitudes = np.nan_to_num(abs(values)).max(axis=(0, 1, 3))
        is_finite &= magnitudes > 1e-13 * np.median(magnitudes)  # smaller values are rounding error
        # A point where a real formula is complex-valued is probably outside its intended domain.
        is_complex = np.asarray(_has_imaginary_part(values).any(axis=(0, 1, 3))) & self._is_real
        order = sorted(
            range(len(points)), key=lambda index: (not is_finite[index], is_complex[index])
        )
        fails = ~self.check_agreement(values, per_point=True)[:, 0]
        first = next((index for index in order if fails[index]), order[0])
        with np.errstate(all="ignore"):
            self.error = float(
                np.max(abs(values - values[-1])[:, :, first]) / abs(values[:, :, first]).max()
            )
        self.fails = bool(fails[first]) and not (
            self.is_estimated and self.check_agreement(values, max_mismatches=0)[0]
        )
        self.has_failed_estimate = (
            self.is_estimated and not is_finite[first]
        )  # the fixed rules fail
        selected_indices = [first, *(index for index in order if index != first)][:_POINT_COUNT]
        self.original_values = values[:, :, selected_indices]
        return [points[index] for index in selected_indices]

    def evaluate_rows(
        self, candidate_edits: Sequence[CandidateEdit], rows: Rows, point_count: int = _POINT_COUNT
    ) -> Array:
        """Return the values for ``rows``, indexed by side, entry, point and row."""
        sides = self.build_terms(candidate_edits) if candidate_edits else self.original_terms
        flat_terms = tuple(term for side in sides for term in side)
        shape = (min(point_count, len(self.points)), rows.shape[1])
        results = [
            np.broadcast_to(value, shape)
            for value in self.create_batch(candidate_edits, point_count, flat_terms).evaluate_terms(
                flat_terms, rows
            )
        ]
        return np.array(results).reshape(len(sides), -1, *shape)

    def check_agreement(
        self,
        values: Array,
        *,
        min_agreeing_points: int = 2,
        max_mismatches: int = 1,
        per_point: bool = False,
    ) -> Array:
        """Return for each row whether the sides agree, ignoring points where evaluation fails.

        Up to ``max_mismatches`` points may disagree, since one may lie on a branch cut or a zero.
        """
        with np.errstate(all="ignore"):
            scale = np.where(np.isfinite(values), abs(values), 0).max(axis=(0, 1))
            absolute_tolerance = self.tolerance * 1e-2 * (np.abs(values).min(axis=(0, 1)) == 0)
            close = (
                abs(values - values[-1]) <= 3 * self.tolerance * scale + absolute_tolerance
            ) | (values == values[-1])
        agrees = close.all(axis=(0, 1))
        if per_point:
            return agrees  # type: ignore[no-any-return]
        is_inconclusive = np.isnan(values).any(axis=(0, 1))
        valid_point_count = (
            np.maximum((~is_inconclusive).sum(axis=0), 1) if self.is_estimated else len(agrees)
        )
        if self._is_real:
            is_inconclusive |= _has_imaginary_part(values).any(axis=(0, 1))
        if self.is_estimated and self.tolerance > 1e-7:
            with np.errstate(all="ignore"):
                is_inconclusive |= (abs(values - values[-1]) <= 3e-2 * scale).all(axis=(0, 1))
        mismatch_counts = (~(agrees | is_inconclusive)).sum(axis=0)
        has_quorum = agrees.sum(axis=0) >= np.minimum(min_agreeing_points, valid_point_count)
        return np.asarray(has_quorum & (mismatch_counts <= max_mismatches * (len(agrees) > 3)))

    def tabulate_side(
        self,
        candidate_edits: Sequence[CandidateEdit],
        side: Sequence[Term],
        max_rows: float,
        depth: int,
        cost_limit: float,
    ) -> SideTable:
        """Tabulate ``side`` at the screening points for its lowest-cost sets of
        ``candidate_edits``.
        """
        batch = self.create_batch(
            candidate_edits, self.screening_point_count, side, cost_limit, depth
        )
        mask = reduce(int.__or__, map(batch.compute_edit_mask, side))
        edit_costs, searched_cost_bound = batch.costs[batch.get_edit_indices(mask)], cost_limit
        if len(edit_costs):
            if depth > 1:
                row_count = max(max_rows / _estimate_candidate_work(batch, side), len(edit_costs))
                batch.cost_limit = min(cost_limit, compute_cost_limit(edit_costs, depth, row_count))
            searched_cost_bound = min(batch.cost_limit or cost_limit, (depth + 1) * edit_costs[0])
        combinations = batch.get_combinations(mask)
        results = batch.evaluate_terms(tuple(side), combinations.rows)
        shape = (self.screening_point_count, len(combinations.costs))
        self.counters.candidate_count += shape[1]
        self.counters.work.consume_work(6 * shape[1])
        values = [np.broadcast_to(value, shape) for value in results]
        return SideTable(combinations.rows, combinations.costs, values, searched_cost_bound)

    @property
    def has_unsearchable_binder(self) -> bool:
        """Whether a binder is evaluable only unedited, so edits inside it cannot be screened."""
        return self.has_failed_estimate and bool(
            np.isfinite(list(self._precise_values.values())).any()
        )

    def differs_when_negated(self, names: Iterable[str]) -> bool:
        """Return whether the sides are real and unequal when one of ``names`` is negative."""
        points = self.points
        try:
            for name in sorted(points[0].keys() & set(names)):
                negated_names = {name, ORIGIN} if name in self._metadata.indefinite else {name}
                self.points = [
                    {
                        key: -value
                        if key in negated_names and not isinstance(value, tuple)
                        else value
                        for key, value in point.items()
                    }
                    for point in points
                ]
                values = self.evaluate_rows([], np.full((1, 1), NO_EDIT))
                is_real = (np.isfinite(values) & ~_has_imaginary_part(values)).all(axis=(0, 1))
                differs = abs(values - values[-1]) > 1e-3 * abs(values).max(axis=(0, 1)) + 1e-9
                if (is_real & differs.any(axis=(0, 1))).sum() > len(points) // 2:
                    return True
        finally:
            self.points = points
        return False

    def rotate_points(self) -> None:
        """Screen at the next point, in case the fixed rules are inaccurate at the current one."""
        self.points = [*self.points[1:], self.points[0]]

    @cached_property
    def original_values(self) -> Array:
        return self.evaluate_rows([], np.full((1, 1), NO_EDIT))

    @property
    def screening_point_count(self) -> int:
        return min(1 if self.is_estimated else SCREENING_POINT_COUNT, len(self.points))

    def find_fixed_sides(self) -> list[int]:
        """Return the indices of the sides excluded from editing: the largest group with equal
        values, or those equal to ``case.derived``.
        """
        values = self.original_values

        def find_equal_sides(side: int) -> list[int]:
            return [
                index
                for index in range(len(values))
                if self.check_agreement(values[[index, side]])[0]
            ]

        if self.case.derived is not None:
            return find_equal_sides(-1)
        largest_group = (
            max(map(find_equal_sides, range(len(values))), key=len) if len(values) > 2 else []
        )
        # Two later sides may agree because an error in the first propagates to the second.
        return (
            largest_group if 1 + (0 not in largest_group) < len(largest_group) < len(values) else []
        )


def _has_imaginary_part(values: Array) -> Array:
    return np.asarray(abs(values.imag) > 1e-9 * abs(values))


def _build_increment(name: str, term: Term) -> Term:
    return term - substitute_variables(term, {name: make_variable(ORIGIN)})


def _estimate_candidate_work(batch: BatchEvaluator, side: Sequence[Term]) -> float:
    """Estimate the mean number of values computed per candidate for ``side``."""

    def count_nested_nodes(term: Term) -> float:
        if term not in node_counts:
            args = term.args[:1] if term.op == Op.CHOICE else term.args
            inner = max(
                (count_nested_nodes(arg) for arg in args if batch.compute_edit_mask(arg)),
                default=1.0,
            )
            node_counts[term] = (
                inner * estimate_node_count(term)
                if term.op in BINDERS and batch.compute_edit_mask(term)
                else inner
            )
        return node_counts[term]

    node_counts: dict[Term, float] = {}
    return max(1.0, max(map(count_nested_nodes, side)) / 6) * len(side)


def filter_solutions(
    evaluators: Iterable[ChainEvaluator],
    candidate_edits: Sequence[CandidateEdit],
    edit_sets: list[tuple[int, ...]],
) -> list[Solution]:
    """Return the ``edit_sets`` for which the sides agree in all ``evaluators``, as solutions."""
    common_values: list[Array] = []
    for evaluator in evaluators if edit_sets else ():
        used_indices = sorted({edit_index for edit_set in edit_sets for edit_index in edit_set})
        rows = np.full((max(1, *map(len, edit_sets)), len(edit_sets)), NO_EDIT)
        for index, edit_set in enumerate(edit_sets):
            rows[: len(edit_set), index] = np.searchsorted(used_indices, edit_set)
        values = evaluator.evaluate_rows(
            [candidate_edits[edit_index] for edit_index in used_indices], rows
        )
        passed = np.flatnonzero(
            evaluator.check_agreement(values, min_agreeing_points=2 * (not common_values))
        )
        if not (edit_sets := [edit_sets[index] for index in passed]):
            break
        common_values = [
            earlier[:, passed]
            for earlier in (*common_values, values[-1].reshape(-1, rows.shape[1]))
        ]
    if not edit_sets:
        return []
    return [
        Solution(
            sum(candidate_edits[edit_index].cost for edit_index in edit_set),
            tuple(candidate_edits[edit_index] for edit_index in edit_set),
            values,
        )
        for edit_set, values in zip(edit_sets, np.concatenate(common_values).T, strict=True)
    ]
