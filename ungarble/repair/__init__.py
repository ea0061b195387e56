"""Search for the minimal edits that make a formula hold, and apply them to files."""

from ungarble.findings import Repair
from ungarble.repair.problem import RepairCase, RepairProblem
from ungarble.repair.reranking import rerank_repairs
lazy from ungarble.repair import budgets, search

__all__ = ["RepairCase", "RepairProblem", "find_repairs", "rerank_repairs"]


def find_repairs(
    problem: RepairProblem, *, deep: bool = False, single: bool = False
) -> tuple[Repair, ...]:
    """Return up to three repairs in order of cost, each confirmed by ``problem.holds``.

    The result is empty if no low-cost edit set holds. ``deep`` multiplies the work budget, and
    ``single`` restricts the search to one likely edit.
    """
    default_budget = budgets.DERIVED_VALUE_BUDGET if problem.is_derived else budgets.DEFAULT_BUDGET
    return search.RepairSearch(
        problem,
        budgets.SINGLE_EDIT_BUDGET if single else budgets.DEEP_BUDGET if deep else default_budget,
    ).find_repairs()
