"""Tests of the typed payload accessors and of the properties of programs."""

from fractions import Fraction

import pytest

from ungarble.ir.constants import ONE, PI, ZERO
from ungarble.ir.ops import Op
from ungarble.ir.program import lower_terms
from ungarble.ir.terms import Term, make_number, make_variable
from ungarble.reader import list_chains, read

x = make_variable("x")


def test_term_accessors_return_payloads():
    limit, derivative = (
        Term(Op.LIMIT, (x, ZERO), ("x", "+")),
        Term(Op.DERIVATIVE, (x, ONE), ("x", 2)),
    )
    assert (make_number("2/3").rational, PI.name) == (Fraction(2, 3), "pi")
    assert (limit.bound, limit.direction, derivative.order) == ("x", "+", 2)
    assert (limit.rename_bound("y"), derivative.rename_bound("y")) == (("y", "+"), ("y", 2))


@pytest.mark.parametrize(
    "accessor", ["rational", "name", "bound", "direction", "order", "edit_indices"]
)
def test_term_accessor_rejects_other_operator(accessor):
    for owner in (x + x, *lower_terms([x + x], ["x"]).steps):
        with pytest.raises(TypeError, match=f"operator add has no {accessor}"):
            getattr(owner, accessor)


def test_node_accessors_return_payloads():
    (chain,) = list_chains(read(r"\sin x_1 < 3!"))
    call, factorial = chain.sides
    assert (chain.node.link.relations, call.call.function) == (("<",), "sin")
    assert call.children[0].name.subscript == ("1",)
    assert (factorial.mark_count, factorial.children[0].text) == (1, "3")


@pytest.mark.parametrize(
    "accessor", ["name", "call", "link", "text", "mark_count", "approach", "exponent_tokens"]
)
def test_node_accessor_rejects_other_kind(accessor):
    (chain,) = list_chains(read("a + b"))
    with pytest.raises(TypeError, match=f"kind add has no {accessor}"):
        getattr(chain.sides[0], accessor)


def test_has_loop_finds_binder_inside_branch():
    condition, integral = Term(Op.LT, (x, ONE)), Term(Op.INTEGRAL, (x, ZERO, x), "x")
    terms = [x + x, Term(Op.BRANCH, (condition, x)), Term(Op.BRANCH, (condition, integral))]
    programs = [lower_terms([term], ["x"]) for term in terms]
    assert [program.has_loop for program in programs] == [False, False, True]
    assert [program.has_bodies for program in programs] == [False, True, True]
