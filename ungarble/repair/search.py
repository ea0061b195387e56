"""Search for the lowest-cost edit set that makes a formula hold."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from time import monotonic

import numpy as np

from ungarble.comparison.domain import EmptyDomainError
from ungarble.findings import Repair
from ungarble.ir.constants import ZERO
from ungarble.ir.terms import get_entries
from ungarble.reader import Node, first_error
from ungarble.reader.alternatives import Alternative, AlternativeKind
from ungarble.reader.node_kinds import NodeKind
from ungarble.repair.braces import find_braced_variants
from ungarble.repair.budgets import SearchBudget
from ungarble.repair.candidate_evaluation import ChainEvaluator, SearchCounters
from ungarble.repair.chain_search import ChainSearch
from ungarble.repair.closed_form import compute_answers
from ungarble.repair.costs import (
    ALTERNATIVE_PARSE_COST,
    COMPUTED_EXERCISE_ANSWER_COST,
    DISPLAY_COST_WINDOW,
    MAX_COST,
    MAX_SAFE_COST,
    MAX_SAFE_DERIVED_COST,
    RULE_COSTS,
    SAFETY_MARGIN,
)
from ungarble.repair.edits.model import CandidateEdit, EditTarget
from ungarble.repair.equations import ParseCache
from ungarble.repair.problem import FormulaRole, RepairCase, RepairProblem
from ungarble.repair.question import find_name_indices, find_question_indices
from ungarble.repair.ranking import RepairCandidate, RepairRanker
from ungarble.repair.screening.array_operations import BudgetExhausted, WorkBudget
from ungarble.repair.syntax_recovery import Variant, find_parseable_variants
from ungarble.repair.text_edits import (
    apply_edits,
    build_edit,
    compose_edits,
    diff_tokens,
    normalise_edits,
)
from ungarble.semantics.scope import InterpretationError
from ungarble.significant_digits import count_required_decimals

_MAX_LENGTH = 4000
_MAX_CASES = 8
_TIMEOUT_SECONDS = 25
# Errors that prevent the evaluation of one variant but do not abort the search.
_RECOVERABLE_ERRORS = (
    InterpretationError,
    EmptyDomainError,
    ArithmeticError,
    RecursionError,
    MemoryError,
)
_MAX_UNSCREENED_VARIANTS = 3  # passed to the checker regardless of screening


class RepairSearch:
    """The search for one problem. ``counters`` records the number of candidates evaluated."""

    def __init__(self, problem: RepairProblem, budget: SearchBudget) -> None:
        self.problem, self.budget = problem, budget
        work = WorkBudget(
            budget.max_work, budget.max_ball_evaluations, deadline=monotonic() + _TIMEOUT_SECONDS
        )
        self.counters = SearchCounters(work, budget.max_precise_evaluations)
        self._parse_cache = ParseCache(problem)
        self._ranker = RepairRanker(problem, self._parse_cache, budget)
        self._failing_chains: dict[
            tuple[str, frozenset[Alternative]], list[ChainSearch] | None
        ] = {}
        self._computed_candidates: list[RepairCandidate] = []

    @np.errstate(all="ignore")
    def find_repairs(self) -> tuple[Repair, ...]:
        problem, budget = self.problem, self.budget
        if len(problem.text) > _MAX_LENGTH or not problem.cases:
            return ()
        variants = find_parseable_variants(problem, self._parse_cache, budget.max_parse_attempts)
        braced_variants = find_braced_variants(problem.text) if budget.max_parse_attempts else []
        with suppress(BudgetExhausted):
            for variant in (*variants[: max(budget.max_parse_attempts // 3, 1)], *braced_variants):
                with self.counters.work.limit_work(budget.max_work / 4):
                    self._get_failing_chains(variant)
        variants += [
            variant
            for variant in braced_variants
            if self._failing_chains.get((variant.text, frozenset())) == []
        ]
        repairs = self._rank_repairs(variants, SAFETY_MARGIN)
        if budget.max_parse_attempts and variants and not problem.is_derived:
            variants = sorted(
                [*variants, *self._generate_alternative_parses(variants[0])], key=lambda v: v.cost
            )
        for tier in budget.tiers:
            cost_limit = self._compute_cost_limit(repairs[0].cost) if repairs else MAX_COST
            for variant in variants[: tier.max_variants]:
                if variant.cost + RULE_COSTS["flipped sign"] <= cost_limit:
                    with suppress(BudgetExhausted, *_RECOVERABLE_ERRORS):
                        for chain in self._get_failing_chains(variant) or ():
                            chain.run_pass(
                                tier,
                                cost_limit - variant.cost,
                                tier.work_fraction * budget.max_work,
                            )
            repairs = self._rank_repairs(variants, SAFETY_MARGIN)
        self._computed_candidates += self._compute_answer_candidates(repairs)
        repairs = self._rank_repairs(variants, DISPLAY_COST_WINDOW)
        return tuple(_fall_back_to_recorded_text(problem, repairs) or repairs)

    def _compute_answer_candidates(self, repairs: list[Repair]) -> Iterator[RepairCandidate]:
        """Yield the computed answer, unless one of ``repairs`` corrects the answer at less cost."""
        problem, rule = self.problem, "computed answer"
        is_exercise = problem.role is FormulaRole.EXERCISE
        cost = COMPUTED_EXERCISE_ANSWER_COST if is_exercise else RULE_COSTS[rule]
        chains = self._failing_chains.get((problem.text, frozenset())) or ()
        if problem.is_derived or not self.budget.max_parse_attempts or len(chains) != 1:
            return
        if any(repair.cost <= cost and not repair.manual_only for repair in repairs):
            return
        evaluator = chains[0].primary
        for answer, latex in compute_answers(problem.text, evaluator):
            if edits := normalise_edits(problem.text, [build_edit(*answer.span, latex, rule)]):
                (question_index,) = find_question_indices(evaluator.sides)
                yield RepairCandidate(
                    cost,
                    apply_edits(problem.text, edits),
                    edits,
                    evaluator.original_values[question_index].ravel(),
                    Variant(0, problem.text, []),
                )

    def _compute_cost_limit(self, best_cost: float) -> float:
        """Return the maximum cost at which an edit set could outrank ``best_cost`` or make it
        unsafe.
        """
        if self.problem.is_derived:
            return best_cost - 1
        return best_cost + (SAFETY_MARGIN + 1 if best_cost <= MAX_SAFE_COST else 0.5)

    def _generate_alternative_parses(self, variant: Variant) -> Iterator[Variant]:
        """Yield alternative parses of ``variant``: a wrong formula does not identify the intended
        one.
        """
        tree, parse_state = self._parse_cache.parse_text(variant.text)
        for alternative in list(parse_state.alternatives)[:6]:
            alternative_tree = self._parse_cache.parse_text(variant.text, frozenset({alternative}))[
                0
            ]
            if (
                alternative_tree != tree
                and not first_error(alternative_tree)
                and alternative.kind is not AlternativeKind.REJECTS_FUNCTION
            ):
                cost = variant.cost + ALTERNATIVE_PARSE_COST
                yield variant._replace(cost=cost, parse_alternatives=frozenset({alternative}))

    def _get_failing_chains(self, variant: Variant) -> list[ChainSearch] | None:
        """Return the cached failing chains of ``variant``, or None if it cannot be evaluated."""
        key = variant.text, variant.parse_alternatives
        if key not in self._failing_chains:
            self._failing_chains[key] = None
            with suppress(*_RECOVERABLE_ERRORS):
                self._failing_chains[key] = list(self._find_failing_chains(variant))
        return self._failing_chains[key]

    def _find_failing_chains(self, variant: Variant) -> Iterator[ChainSearch]:
        problem, text = self.problem, variant.text
        equations, is_original = (
            self._parse_cache.get_equations(text, variant.parse_alternatives),
            text == problem.text,
        )
        if (fault := problem.fault_span) and is_original and not problem.is_derived:
            equations = [
                equation
                for equation in equations
                if equation[0].span.start <= fault.end and fault.start <= equation[-1].span.end
            ] or equations
        if (span := problem.chain_span) and is_original:
            equations = [
                [side for side in equation if span.start <= side.span.start < span.end]
                for equation in equations
            ]
            equations = [
                equation for equation in equations if len(equation) > (not problem.is_derived)
            ]
        cases = self._parse_cache.get_cases(text, variant.parse_alternatives)[:_MAX_CASES]
        evaluators = [self._select_primary_evaluator(equation, cases) for equation in equations]
        failing = [primary for primary in evaluators if primary.fails]
        if evaluators and not failing and is_original:
            # The error is below the default tolerance.
            failing = [max(evaluators, key=lambda primary: primary.error)]
            failing[0].tolerance = max(failing[0].error * 1e-4, 1e-14)
        parse_state = self._parse_cache.parse_text(text, variant.parse_alternatives)[1]
        for primary in failing:
            case = primary.case
            derived_names = {
                name for term in get_entries(case.derived or ZERO) for name in term.free
            }
            formula = EditTarget(
                text,
                list(primary.sides),
                parse_state,
                case.scope,
                derived_names | problem.declared_names,
            )
            other_cases = [other for other in cases if other is not case]
            yield ChainSearch(
                formula, primary, other_cases, problem.seed, self._find_protected_sides(primary)
            )

    def _find_protected_sides(self, evaluator: ChainEvaluator) -> set[int]:
        """Return the indices of the sides that are not searched: a name, or a given question."""
        if evaluator.case.derived is not None:
            return set()
        names = find_name_indices(evaluator.sides, evaluator.case.scope)
        questions = find_question_indices(evaluator.sides)
        is_given = self.problem.role is FormulaRole.EXERCISE and len(questions) == 1
        return names or (questions if is_given else set())

    def _select_primary_evaluator(
        self, equation: list[Node], cases: Sequence[RepairCase]
    ) -> ChainEvaluator:
        """Return the evaluator of the first of ``cases`` that fails, else with the largest
        error.
        """
        evaluators = []
        for case in cases:
            evaluators.append(ChainEvaluator(equation, case, self.problem.seed, self.counters))
            if evaluators[-1].fails:
                return evaluators[-1]
        return max(evaluators, key=lambda evaluator: evaluator.error)

    def _rank_repairs(self, variants: list[Variant], cost_window: float) -> list[Repair]:
        candidates = [
            candidate
            for index, variant in enumerate(variants)
            for candidate in self._generate_candidates(
                variant, skips_screening=index < _MAX_UNSCREENED_VARIANTS
            )
        ]
        original_chains = self._failing_chains.get((self.problem.text, frozenset())) or ()
        searched_cost_bound = min(
            (
                0 if chain.primary.has_unsearchable_binder else chain.searched_cost_bound
                for chain in original_chains
            ),
            default=np.inf,
        )
        return self._ranker.rank_candidates(
            candidates + self._computed_candidates, cost_window, searched_cost_bound
        )

    def _generate_candidates(
        self, variant: Variant, *, skips_screening: bool
    ) -> Iterator[RepairCandidate]:
        failing = self._failing_chains.get((variant.text, variant.parse_alternatives))
        is_undecided = failing is None or any(
            chain.primary.has_failed_estimate for chain in failing
        )
        if variant.edits and (failing == [] or (is_undecided and skips_screening)):
            yield RepairCandidate(variant.cost, variant.text, variant.edits, np.zeros(0), variant)
        if failing and not variant.edits:
            yield from _propose_rounded_decimal(variant, failing[0])
        if not failing or not all(chain.solutions for chain in failing):
            return
        # If several chains fail, combine each solution of the first with the best of the others.
        ranked = [sorted(chain.solutions, key=lambda solution: solution.cost) for chain in failing]
        for solution in ranked[0]:
            parts = [solution, *(solutions[0] for solutions in ranked[1:])]
            candidate_edits = (
                candidate_edit
                for part in parts
                for candidate_edit in _sort_by_insertion_order(part.candidate_edits)
            )
            if edits := normalise_edits(
                variant.text,
                (
                    text_edit
                    for candidate_edit in candidate_edits
                    for text_edit in candidate_edit.edits
                ),
            ):
                cost = variant.cost + sum(part.cost for part in parts)
                composed_edits = compose_edits(self.problem.text, variant.edits, edits)
                yield RepairCandidate(
                    cost, apply_edits(variant.text, edits), composed_edits, solution.values, variant
                )


def _fall_back_to_recorded_text(problem: RepairProblem, repairs: list[Repair]) -> list[Repair]:
    """Return a repair to ``problem.recorded_text`` if it holds and ``repairs`` has none much
    cheaper.
    """
    rule = "differs from the recorded copy"
    edits = diff_tokens(problem.text, problem.recorded_text or problem.text, rule)
    repaired_text, cost = apply_edits(problem.text, edits), RULE_COSTS[rule] * len(edits)
    if repairs and (
        cost > repairs[0].cost + SAFETY_MARGIN
        or not diff_tokens(repairs[0].latex, repaired_text, rule)
    ):
        return []
    if not edits or cost > MAX_COST or not problem.holds(repaired_text):
        return []
    return [
        Repair(
            latex=repaired_text, edits=tuple(edits), cost=cost, safe=cost <= MAX_SAFE_DERIVED_COST
        )
    ]


def _propose_rounded_decimal(variant: Variant, chain: ChainSearch) -> Iterator[RepairCandidate]:
    """If the last side is a decimal literal, yield it replaced by the rounded expected value."""
    evaluator, last_side = chain.primary, chain.formula.sides[-1]
    number = last_side.children[0] if last_side.kind == NodeKind.MINUS else last_side
    if number.kind != NodeKind.NUMBER or not re.fullmatch(r"\d*\.\d{1,9}", number.text):
        return
    value = evaluator.original_values[0 if evaluator.case.derived is None else -1].flat[0].real
    if np.isfinite(value):
        formatted_value = f"{value:.{count_required_decimals(value, number.text)}f}"
        changed_digit_count = sum(
            a != b for a, b in zip(formatted_value.lstrip("-"), number.text, strict=False)
        )
        rule = "wrong digit" if changed_digit_count < 2 else "wrong constant"
        edits = [build_edit(*last_side.span, formatted_value, rule)]
        yield RepairCandidate(
            RULE_COSTS[rule], apply_edits(variant.text, edits), edits, np.array([value]), variant
        )


def _sort_by_insertion_order(candidate_edits: tuple[CandidateEdit, ...]) -> list[CandidateEdit]:
    """Sort ``candidate_edits`` so that, at equal offsets, a sign is inserted before a factor."""
    return sorted(
        candidate_edits,
        key=lambda candidate_edit: (
            candidate_edit.rule != "lost minus" and 1 + candidate_edit.replacements[0].layer
        ),
    )
