"""Search of one failing chain for the edit sets that make its sides equal."""

from collections.abc import Iterator, Sequence, Set
from functools import cache, cached_property, partial
from math import inf

from ungarble.repair import meet_in_the_middle
from ungarble.repair.budgets import Tier
from ungarble.repair.candidate_evaluation import (
    ChainEvaluator,
    SideTable,
    Solution,
    filter_solutions,
)
from ungarble.repair.candidates import CandidateSet
from ungarble.repair.costs import MAX_SAFE_COST, RULE_COSTS, SAFETY_MARGIN
from ungarble.repair.edits.constants import propose_constant_edits, propose_monomial_edits
from ungarble.repair.edits.model import CandidateEdit, EditTarget, count_nodes
from ungarble.repair.problem import RepairCase

_WORK_PER_EDIT = 20_000  # cost of inserting one edit into the term graph
_LOOSE_TOLERANCE = 3e-4


class ChainSearch:
    """Meet-in-the-middle search: tabulates each side over its edit sets, then matches values."""

    def __init__(
        self,
        formula: EditTarget,
        primary: ChainEvaluator,
        other_cases: Sequence[RepairCase],
        seed: int,
        protected_sides: Set[int] = frozenset(),
    ) -> None:
        """Search in ``primary``, where the chain fails; ``other_cases`` only filter the matches.

        The sides at the indices ``protected_sides`` are not edited.
        """
        self._protected_sides = protected_sides
        self.formula, self.primary = formula, primary
        self.solutions: list[Solution] = []
        self._secondary_factories = [
            cache(
                partial(
                    ChainEvaluator, primary.sides, case, seed, primary.counters, is_primary=False
                )
            )
            for case in other_cases
        ]
        self._side_cost_limits = [(side, 8 + count_nodes(side)) for side in formula.sides]
        self._tables: dict[int, SideTable] = {}
        self._single_edit_bound = self._edit_set_bound = 0.0  # all lower costs are searched
        self._completed_tiers: list[Tier] = []
        self._has_solved_constants = False

    @property
    def searched_cost_bound(self) -> float:
        """The cost below which the search has been exhaustive."""
        return min(self._single_edit_bound, self._edit_set_bound)

    def run_pass(self, tier: Tier, cost_limit: float, max_side_work: float) -> None:
        """Search edit sets below ``cost_limit``, spending at most ``max_side_work`` per side."""
        primary = self.primary
        if tier.rotates_points and primary.is_estimated and self._get_min_cost() > MAX_SAFE_COST:
            primary.rotate_points()
            self._tables.clear()
        elif self.searched_cost_bound >= cost_limit or any(
            completed_tier.subsumes_tier(tier) for completed_tier in self._completed_tiers
        ):
            return
        self._screen_candidates(tier, cost_limit, max_side_work)
        runner_up_cost_limit = min(
            self._get_min_cost() + SAFETY_MARGIN * (primary.case.derived is None), cost_limit
        )
        if not self._has_solved_constants and runner_up_cost_limit > RULE_COSTS["lost digit"]:
            self._has_solved_constants = True
            with primary.counters.work.limit_work(max_side_work):
                solved_edits = propose_constant_edits(
                    self.formula, primary
                ) + propose_monomial_edits(self.formula, primary)
                solved_edits = [edit for edit in solved_edits if not self._is_protected(edit)]
                singles: list[tuple[int, ...]] = [(index,) for index in range(len(solved_edits))]
                self.solutions += filter_solutions(
                    self._iterate_evaluators(), solved_edits, singles
                )

    def _screen_candidates(self, tier: Tier, cost_limit: float, max_side_work: float) -> None:
        primary = self.primary
        candidate_edits, first_omitted_cost = self._candidate_set.get_lowest_cost_edits(
            tier.max_edits, cost_limit
        )
        primary.counters.work.consume_work(_WORK_PER_EDIT * len(candidate_edits))
        evaluated_tables = []
        for index, side in enumerate(primary.build_terms(candidate_edits)):
            if index not in self._tables:
                self._tables[index] = primary.tabulate_side(
                    [], primary.original_terms[index], 0, 1, 0
                )
            # A side that exceeds its work limit keeps its previous table; other sides continue.
            with primary.counters.work.limit_work(max_side_work):
                self._tables[index] = primary.tabulate_side(
                    candidate_edits, side, tier.max_rows, tier.max_depth, cost_limit
                )
                evaluated_tables.append(self._tables[index])
        # The edit list is append-only, so the indices in an older table remain valid.
        generated_edits = self._candidate_set.generated_edits
        # Single edits rarely match by chance, so a loose tolerance suffices for integrals.
        is_approximate = tier.max_depth == 1 and primary.is_estimated and primary.tolerance > 1e-7
        tolerance = _LOOSE_TOLERANCE if is_approximate else primary.tolerance
        edit_sets = meet_in_the_middle.find_matching_edit_sets(
            list(self._tables.values()), tolerance, cost_limit
        )
        edit_sets = [
            edit_set
            for edit_set in edit_sets
            if self._is_within_side_limits([generated_edits[index] for index in edit_set])
        ]
        self.solutions += filter_solutions(self._iterate_evaluators(), generated_edits, edit_sets)
        if len(evaluated_tables) == len(self._tables):
            self._completed_tiers.append(tier)
            self._single_edit_bound = max(
                self._single_edit_bound, min(first_omitted_cost, cost_limit)
            )
            omitted_set_cost = first_omitted_cost + (
                candidate_edits[0].cost if candidate_edits else 0
            )
            self._edit_set_bound = max(
                self._edit_set_bound,
                min(omitted_set_cost, *(table.searched_cost_bound for table in evaluated_tables)),
            )

    @cached_property
    def _candidate_set(self) -> CandidateSet:
        fixed_sides = set(self.primary.find_fixed_sides())
        for evaluator in self._iterate_evaluators() if fixed_sides else ():
            fixed_sides &= set(evaluator.find_fixed_sides())
        return CandidateSet(
            self.formula,
            fixed_sides | self._protected_sides,
            has_premise=self.primary.case.derived is None,
        )

    def _is_protected(self, candidate_edit: CandidateEdit) -> bool:
        offset = candidate_edit.replacements[0].old.span.start
        spans = (self.formula.sides[index].span for index in self._protected_sides)
        return any(start <= offset < end for start, end in spans)

    def _get_min_cost(self) -> float:
        return min((solution.cost for solution in self.solutions), default=inf)

    def _iterate_evaluators(self) -> Iterator[ChainEvaluator]:
        yield self.primary
        yield from (create_evaluator() for create_evaluator in self._secondary_factories)

    def _is_within_side_limits(self, candidate_edits: list[CandidateEdit]) -> bool:
        """Return whether the cost of ``candidate_edits`` is within each side's cost limit."""
        return all(
            sum(
                candidate_edit.cost
                for candidate_edit in candidate_edits
                if side.span.start <= candidate_edit.replacements[0].old.span.start <= side.span.end
            )
            <= max_cost
            for side, max_cost in self._side_cost_limits
        )
