"""Scoring, confirmation and ranking of the candidates that pass floating-point screening."""

from collections import Counter
from contextlib import suppress
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from ungarble.comparison.domain import EmptyDomainError
from ungarble.findings import Edit, Repair
from ungarble.reader import Node, first_error
from ungarble.repair import markup, plausibility
from ungarble.repair.budgets import SearchBudget
from ungarble.repair.candidate_evaluation import ChainEvaluator, SearchCounters
from ungarble.repair.coefficients import build_folding_edit, find_unfolded_terms
from ungarble.repair.costs import (
    ANOMALY_COST,
    HOMOGLYPH_VARIABLE_COST,
    MAX_COST,
    MAX_SAFE_COST,
    MAX_SAFE_DERIVED_COST,
    MAX_SAFE_EXERCISE_COST,
    MAX_SIMPLE_FRACTION_COST,
    QUESTION_EDIT_COST,
    REMOVED_DECLARED_VARIABLE_COST,
    REMOVED_VARIABLE_COST,
    SAFETY_MARGIN,
    UNFOLDED_NUMBER_COST,
)
from ungarble.repair.equations import ParseCache
from ungarble.repair.problem import FormulaRole, RepairProblem
from ungarble.repair.question import has_operator, has_question_edit
from ungarble.repair.screening.array_operations import Array, WorkBudget
from ungarble.repair.syntax_recovery import Variant
from ungarble.repair.text_edits import (
    apply_edits,
    compose_edits,
    map_edits_forward,
    normalise_edits,
)
from ungarble.semantics.scope import InterpretationError

_MAX_SCORED_CANDIDATES = 24
_MAX_REPAIRS = 3


class RepairCandidate(NamedTuple):
    """An edited text that passed floating-point screening."""

    cost: float
    text: str
    edits: list[Edit]
    values: Array
    variant: Variant  # the parseable text that the edits were applied to


def _get_max_cost(candidate: RepairCandidate) -> float:
    values = candidate.values
    if len(values) and np.isfinite(values).all() and np.allclose(values, values[0].real):
        value = float(values[0].real)
        if abs(value - Fraction(value).limit_denominator(100)) < 1e-7:
            return MAX_SIMPLE_FRACTION_COST
    return MAX_COST


class RepairRanker:
    """Ranks candidates, caching the checker's verdicts and limiting the calls to it."""

    def __init__(
        self, problem: RepairProblem, parse_cache: ParseCache, budget: SearchBudget
    ) -> None:
        self._problem, self._parse_cache = problem, parse_cache
        self._remaining_confirmations = budget.max_confirmations
        # A search that only detects a typo needs its edit unchanged.
        self._folds_coefficients = bool(budget.max_parse_attempts) and not (
            problem.is_derived or markup.find_macro_uses(problem.text, problem.notation)
        )
        self._verdicts: dict[str, bool] = {}
        self._cost_adjustments: dict[str, float] = {}
        self._conditional_flags: dict[str, bool] = {}
        self._equation_numbers = markup.find_equation_numbers(problem.text)

    def rank_candidates(
        self, candidates: list[RepairCandidate], cost_window: float, searched_cost_bound: float
    ) -> list[Repair]:
        """Return the best non-trivial ``candidates`` that hold, one per distinct set of values.

        ``searched_cost_bound`` is the cost below which the search was exhaustive.
        """
        refuted_count, accepted, runner_up_cost = -1, list[RepairCandidate](), np.inf
        while not accepted and refuted_count < (
            refuted_count := list(self._verdicts.values()).count(False)
        ):
            accepted, runner_up_cost = self._confirm_candidates(
                self._shortlist_candidates(candidates), cost_window
            )
        return [
            Repair(
                latex=candidate.text,
                edits=tuple(candidate.edits),
                cost=round(candidate.cost, 2),
                safe=candidate is accepted[0]
                and self._is_safe(candidate, runner_up_cost, searched_cost_bound),
                manual_only=self._is_manual_only(candidate),
            )
            for candidate in accepted
        ]

    def _shortlist_candidates(self, candidates: list[RepairCandidate]) -> list[RepairCandidate]:
        """Return the lowest-cost unrefuted ``candidates`` per set of values, by adjusted cost."""
        selected: dict[str, RepairCandidate] = {}
        for candidate in sorted(candidates, key=lambda candidate: candidate.cost):
            if self._verdicts.get(candidate.text) is False or self._misreads_equation_number(
                candidate
            ):
                continue
            equivalents = [
                other for other in selected.values() if self._is_equivalent(candidate, other)
            ]
            if len(equivalents) < 4 and not (
                equivalents and candidate.cost > equivalents[0].cost + 2 * ANOMALY_COST
            ):
                selected.setdefault(candidate.text, candidate)
            if len(selected) >= _MAX_SCORED_CANDIDATES:
                break
        folded = map(self._fold_coefficients, selected.values())
        scored = (self._adjust_cost(c) for c in folded if self._verdicts.get(c.text) is not False)
        within_limit = (
            candidate for candidate in scored if candidate.cost <= _get_max_cost(candidate)
        )
        return sorted(
            within_limit,
            key=lambda candidate: (
                round(candidate.cost, 2),
                self._changes_question(candidate),
                len(candidate.text),
            ),
        )

    def _fold_coefficients(self, candidate: RepairCandidate) -> RepairCandidate:
        """Return ``candidate`` with one coefficient in each term that its edits left unfolded."""
        if not self._folds_coefficients or candidate.text == candidate.variant.text:
            return candidate
        before, after = (
            [term for sides in equations for side in sides for term in find_unfolded_terms(side)]
            for equations in self._get_equations_before_and_after(candidate)
        )
        if len(after) <= len(before):
            return candidate
        edited_spans = [edit.span for edit in map_edits_forward(candidate.edits)]
        edits = normalise_edits(
            candidate.text,
            (
                build_folding_edit(candidate.text, term, candidate.edits[0].rule)
                for term in after
                if any(
                    start <= term.span.end and term.span.start <= end for start, end in edited_spans
                )
            ),
        )
        if not edits:
            return candidate
        return candidate._replace(
            text=apply_edits(candidate.text, edits),
            edits=compose_edits(self._problem.text, candidate.edits, edits),
        )

    def _fails_for_negative_values(self, candidate: RepairCandidate) -> bool:
        """Return whether ``candidate`` holds only because a variable was assumed positive."""
        case = self._parse_cache.get_cases(candidate.text, candidate.variant.parse_alternatives)[0]
        counters = SearchCounters(WorkBudget(np.inf, 200), 0)
        with suppress(InterpretationError, EmptyDomainError):
            return bool(case.assumed_positive) and any(
                ChainEvaluator(
                    sides, case, self._problem.seed, counters, is_primary=False
                ).differs_when_negated(case.assumed_positive)
                for sides in self._get_equations_before_and_after(candidate)[1]
            )
        return False

    def _confirm_candidates(
        self, candidates: list[RepairCandidate], cost_window: float
    ) -> tuple[list[RepairCandidate], float]:
        """Return the ``candidates`` that hold, and the cost of the runner-up."""
        accepted: list[RepairCandidate] = []
        runner_up_cost = np.inf
        for candidate in candidates:
            if accepted and candidate.cost >= accepted[0].cost + cost_window:
                break
            if any(self._is_equivalent(candidate, other) for other in accepted):
                continue
            if candidate.text not in self._verdicts:
                if not self._is_nontrivial(candidate):
                    self._verdicts[candidate.text] = False
                elif self._remaining_confirmations and len(accepted) < _MAX_REPAIRS:
                    self._remaining_confirmations -= 1
                    self._verdicts[candidate.text] = self._problem.holds(candidate.text)
            verdict = self._verdicts.get(candidate.text)
            if accepted and verdict is not False:
                question_cost = self._compute_question_cost(candidate)
                runner_up_cost = min(runner_up_cost, candidate.cost - question_cost)
            if verdict and len(accepted) < _MAX_REPAIRS:
                accepted.append(candidate)
            elif verdict is None:
                break
        return accepted, runner_up_cost

    def _is_safe(
        self, best: RepairCandidate, runner_up_cost: float, searched_cost_bound: float
    ) -> bool:
        """Return whether ``best`` leads every found or unsearched alternative by a safe margin.

        With a derived value or a given question, all alternatives have the same value.
        """
        if self._is_manual_only(best):
            return False
        if self._problem.is_derived:
            return best.cost <= MAX_SAFE_DERIVED_COST
        before, after = self._get_equations_before_and_after(best)
        if self._problem.role is FormulaRole.EXERCISE:
            is_simplified = plausibility.count_anomalies(after) < 1 + sum(
                plausibility.count_anomalies([equation[:1]]) for equation in before
            )
            return is_simplified and best.cost <= MAX_SAFE_EXERCISE_COST
        # Purely numeric formulas often match by chance, so they require a larger margin.
        if best.cost + SAFETY_MARGIN + (len(best.values) == 1) > runner_up_cost:
            return False
        if (
            plausibility.count_anomalies(after) >= 1
            or self._compute_removed_variable_cost(best) > 0
        ):
            return False  # Anomalies remain, or the variables may be missing elsewhere.
        return best.cost <= min(MAX_SAFE_COST, searched_cost_bound)

    def _changes_question(self, candidate: RepairCandidate) -> bool:
        """Return whether ``candidate`` edits a question. With a derived value, no side is one."""
        problem = self._problem
        if problem.is_derived:
            return False
        before, after = self._get_equations_before_and_after(candidate)
        if candidate.variant.edits:  # The original text may have no parse.
            equations, edits = after, map_edits_forward(candidate.edits)
        else:
            equations, edits = before, candidate.edits
            if span := problem.chain_span:
                equations = [
                    [side for side in sides if span.start <= side.span.start < span.end]
                    for sides in equations
                ]
        return any(has_question_edit(sides, edits) for sides in equations if sides)

    def _compute_question_cost(self, candidate: RepairCandidate) -> float:
        """Return the cost of changing a posed computation. In other identities, a typo is about
        equally likely on each side.
        """
        equations = self._get_equations_before_and_after(candidate)[0]
        is_computation = any(has_operator(sides[0]) for sides in equations)
        return QUESTION_EDIT_COST * (is_computation and self._changes_question(candidate))

    def _is_manual_only(self, candidate: RepairCandidate) -> bool:
        """Return whether ``candidate`` edits a quotation, a question or the use of a macro, or
        needs an assumption that the document does not make.
        """
        problem, edits = self._problem, candidate.edits
        return (
            problem.role is FormulaRole.QUOTATION
            or self._changes_question(candidate)
            or markup.has_edit_inside(markup.find_macro_uses(problem.text, problem.notation), edits)
            or markup.has_command_deletion(problem.text, edits)
            or self._is_conditional(candidate)
        )

    def _is_conditional(self, candidate: RepairCandidate) -> bool:
        if candidate.text not in self._conditional_flags:
            self._conditional_flags[candidate.text] = self._fails_for_negative_values(candidate)
        return self._conditional_flags[candidate.text]

    def _misreads_equation_number(self, candidate: RepairCandidate) -> bool:
        """Return whether ``candidate`` edits an equation number, or evaluates it as a factor."""
        if markup.has_edit_inside(self._equation_numbers, candidate.edits):
            return True
        if self._problem.is_derived or not self._equation_numbers:
            return False
        return any(
            side.span.start <= number.start < side.span.end and candidate.text[number.start] == "("
            for number in markup.find_equation_numbers(candidate.text)
            for equation in self._get_equations_before_and_after(candidate)[1]
            for side in equation
        )

    def _is_equivalent(self, candidate: RepairCandidate, other: RepairCandidate) -> bool:
        if self._problem.is_derived or set(other.edits) <= set(candidate.edits):
            return True
        a, b = candidate.values, other.values
        return len(a) == len(b) > 0 and not (abs(a - b) > 1e-5 * abs(a) + 1e-14).any()

    def _get_equations_before_and_after(
        self, candidate: RepairCandidate
    ) -> tuple[list[list[Node]], list[list[Node]]]:
        """Return the equations before and after the edits of ``candidate``."""
        variant = candidate.variant
        before = self._parse_cache.get_equations(variant.text, variant.parse_alternatives)
        return before, self._parse_cache.get_equations(candidate.text, variant.parse_alternatives)

    def _adjust_cost(self, candidate: RepairCandidate) -> RepairCandidate:
        """Return ``candidate`` with its cost adjusted by the change in plausibility."""
        if candidate.text not in self._cost_adjustments:
            before, after = self._get_equations_before_and_after(candidate)
            adjustment = ANOMALY_COST * max(
                plausibility.count_anomalies(after) - plausibility.count_anomalies(before), -1.5
            )
            unfolded_before, unfolded_after = map(
                plausibility.count_unfolded_numbers, (before, after)
            )
            adjustment += UNFOLDED_NUMBER_COST * max(unfolded_after - unfolded_before, 0)
            if not self._problem.is_derived:
                adjustment += plausibility.compute_rarity_cost(
                    after
                ) - plausibility.compute_rarity_cost(before)
                adjustment += self._compute_removed_variable_cost(candidate)
                adjustment += self._compute_question_cost(candidate)
            self._cost_adjustments[candidate.text] = adjustment
        return candidate._replace(
            cost=max(candidate.cost + self._cost_adjustments[candidate.text], 0.5)
        )

    def _compute_removed_variable_cost(self, candidate: RepairCandidate) -> float:
        """Return the cost of the variables that ``candidate`` removes.

        Only a homoglyph substitution is likely to have introduced a spurious variable.
        """
        before, after = self._get_equations_before_and_after(candidate)
        homoglyph_text = "".join(
            self._problem.text[slice(*edit.span)]
            for edit in candidate.edits
            if edit.rule == "look-alike symbol"
        )
        return sum(
            REMOVED_DECLARED_VARIABLE_COST
            if name in self._problem.declared_names
            else HOMOGLYPH_VARIABLE_COST
            if name.partition("_")[0] in homoglyph_text
            else REMOVED_VARIABLE_COST
            for name in plausibility.collect_names(before) - plausibility.collect_names(after)
        )

    def _is_nontrivial(self, candidate: RepairCandidate) -> bool:
        """Return whether ``candidate`` neither duplicates nor drops a side, nor annuls a
        subterm.
        """
        before, after = self._get_equations_before_and_after(candidate)
        variant = candidate.variant
        if any(first_error(side) for equation in after for side in equation):
            return False
        if plausibility.is_weaker_statement(
            [] if candidate.text == variant.text else before, after
        ):
            return False
        trees = (self._parse_cache.parse_text(text)[0] for text in (variant.text, candidate.text))
        if self._problem.is_derived and plausibility.is_circular(*trees):
            return False

        def count_degenerate_nodes(text: str) -> Counter[str]:
            counters, seed = SearchCounters(WorkBudget(np.inf, 200), 0), self._problem.seed
            cases = self._parse_cache.get_cases(text, variant.parse_alternatives)[:8]
            return Counter(
                kind
                for equation in self._parse_cache.get_equations(text, variant.parse_alternatives)
                for kind in plausibility.find_degenerate_nodes(
                    [
                        ChainEvaluator(equation, case, seed, counters, is_primary=False)
                        for case in cases
                    ]
                )
            )

        with suppress(InterpretationError, EmptyDomainError):
            return not (
                count := count_degenerate_nodes(candidate.text)
            ) or count <= count_degenerate_nodes(variant.text)
        return candidate.text == variant.text
