"""Tests that batch evaluation with shared subtrees equals per-candidate evaluation."""

from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ungarble.comparison.domain import Domain
from ungarble.reader import list_chains, read
from ungarble.reader.names import Notation
from ungarble.reader.parse import parse_with_alternatives
from ungarble.repair import RepairCase
from ungarble.repair.candidate_evaluation import ChainEvaluator, SearchCounters
from ungarble.repair.candidates import CandidateSet
from ungarble.repair.edits.model import EditTarget
from ungarble.repair.screening.array_operations import BudgetExhausted, WorkBudget
from ungarble.repair.screening.batch import NO_EDIT, Combinations
from ungarble.semantics.scope import Scope

CASE = RepairCase(scope=Scope(), domain=Domain.from_conditions(["0 < x < 1"]))


def create_evaluator(text, work=np.inf):
    return ChainEvaluator(
        list_chains(read(text))[0].sides, CASE, 1, SearchCounters(WorkBudget(work, 100), 0)
    )


@given(st.lists(st.integers(1, 6), min_size=1, max_size=7), st.integers(1, 14))
def test_combinations_enumerate_all_sets_within_cost_limit(costs, cost_limit):
    costs = np.array(sorted(costs), float)
    trie = Combinations(np.arange(len(costs)), costs, cost_limit, 3)
    sets = [c for size in range(4) for c in combinations(range(len(costs)), size)]
    rows = [tuple(edit for edit in row if edit != NO_EDIT) for row in trie.rows.T]
    assert rows == [c for c in sets if costs[list(c)].sum() <= cost_limit]
    assert trie.find_indices(trie.rows).tolist() == list(range(len(rows)))


@pytest.mark.parametrize("text", [r"\frac{x^2 - 3}{\sin x + 2} - x", r"1 + \int_0^x t e^{-t} dt"])
def test_tabulated_values_equal_per_row_values(text):
    tree, parse_state = parse_with_alternatives(text, Notation(), frozenset())
    sides = list(list_chains(tree)[0].sides)
    candidate_edits, _ = CandidateSet(
        EditTarget(text, sides, parse_state, Scope()), set(), has_premise=False
    ).get_lowest_cost_edits(40, 99)
    evaluator = ChainEvaluator(sides, CASE, 1, SearchCounters(WorkBudget(np.inf, 100), 0))
    (terms,) = evaluator.build_terms(candidate_edits)
    batch = evaluator.create_batch(candidate_edits, 2, terms, cost_limit=9.5, depth=3)
    rows = batch.get_combinations(batch.compute_edit_mask(terms[0])).rows
    (tabulated,) = batch.evaluate_terms(terms, rows)
    assert rows.shape[1] > 100
    np.testing.assert_allclose(
        tabulated, evaluator.evaluate_rows(candidate_edits, rows, 2)[0, 0], rtol=1e-9
    )


@pytest.mark.parametrize(
    "identity",
    [
        r"\int_0^1 t^{-1/2} dt = 2",
        r"\int_{-\infty}^\infty e^{-t^2} dt = \sqrt\pi",
        r"\int_{-\infty}^x e^t dt = e^x",
        r"\int_{-1}^2 |t - x| dt = x^2 - x + 5/2",
        r"\sum_{k=1}^\infty k^{-2} = \pi^2/6",
        r"\sum_{k=0}^\infty x^k/k! = e^x",
        r"\prod_{k=2}^\infty (1 - k^{-2}) = 1/2",
        r"\lim_{n\to\infty} (1 + x/n)^n = e^x",
        r"\frac{d^6}{dx^6} \sin x = -\sin x",
    ],
)
def test_fixed_rules_accept_identity_and_reject_perturbation(identity):
    assert not create_evaluator(identity).fails
    assert create_evaluator(identity + "+ 0.001").fails


def test_evaluator_raises_when_budget_is_exhausted():
    with pytest.raises(BudgetExhausted):
        create_evaluator(r"\int_0^1 x t dt = x/2", work=1000)
