from fractions import Fraction

import pytest

from ungarble.comparison.domain import Domain
from ungarble.comparison.obligation import Obligation, Premise, discharge
from ungarble.comparison.sides import group_equal_sides, pair_sides
from ungarble.findings import Verdict
from ungarble.reader import first_error, list_chains, read, to_latex
from ungarble.semantics.lowering import interpret_node


def build_obligation(text, **fields):
    [chain] = list_chains(read(text))
    return Obligation(*map(interpret_node, chain.sides), chain.relations[0], **fields)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("(x+1)^2 = x^2+2x+1", Verdict.HOLDS),
        ("(x+1)^2 = x^2+1", Verdict.WRONG),
        (r"\pi < 22/7", Verdict.HOLDS),
        (r"x^2 \ge x", Verdict.WRONG),
        (r"x^2 \ge 0", Verdict.UNDECIDED),
        (r"\pi \approx 3", Verdict.SKIPPED),
    ],
)
def test_discharge_dispatches_on_relation(text, expected):
    assert discharge(build_obligation(text), seed=1).verdict is expected


def test_premises_restrict_sample_points():
    premise = Premise("(1)", *Domain.from_conditions(["y = 2x"]).conditions)
    assert discharge(build_obligation("y^2 = 4x^2"), seed=1).verdict is Verdict.WRONG
    obligation = build_obligation("y^2 = 4x^2", premises=(premise,))
    assert discharge(obligation, seed=1).verdict is Verdict.HOLDS


def test_tolerance_accepts_rounded_side():
    obligation = build_obligation(r"\pi = 3.14", tolerance=Fraction(1, 200))
    assert discharge(obligation, seed=1).verdict is Verdict.HOLDS


def test_proof_runs_only_on_request():
    obligation = build_obligation("(x+1)^2 = x^2+2x+1")
    assert not discharge(obligation, seed=1).proved
    assert discharge(obligation, seed=1, prove=True).proved
    assert not discharge(build_obligation(r"\sin 2x = 2\sin x\cos x"), seed=1, prove=True).proved


def test_excluded_side_joins_only_equalities():
    [chain] = list_chains(read("a = b = c < d = f"))

    def is_excluded(side):
        return to_latex(side) in ("b", "d")

    assert group_equal_sides(chain.sides, chain.relations, is_excluded) == [[0, 2], [4]]
    [(sides, relation)] = pair_sides(chain.sides, chain.relations, is_excluded)
    assert (*map(to_latex, sides), relation) == ("a", "c", "=")
    relations = [relation for _, relation in pair_sides(chain.sides, chain.relations, first_error)]
    assert relations == ["=", "=", "<", "="]
