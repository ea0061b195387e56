"""The closed forms of the table of distributions agree with quadrature of its densities."""

from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ungarble.balls.evaluate import evaluate_program
from ungarble.ir.constants import ONE
from ungarble.ir.program import lower_terms
from ungarble.ir.terms import make_number
from ungarble.theories.probability.distributions import FAMILIES
from ungarble.theories.probability.laws import OUTCOME, build_scalar_law

DISCRETE_PARAMETERS = {1: ["2/5"], 2: [4, "2/5"], 3: [4, 2, 3]}


def evaluate_terms(*terms):
    outcomes = evaluate_program(lower_terms(terms, []), {}, 10)
    return [complex(outcome.ball.mid()) for outcome in outcomes]


def build_law(family, offset):
    values = [6 + offset, 8 + offset][: family.parameter_count]
    if family.is_discrete:
        is_range = family.support == ("a", "b")
        values = [2, 7] if is_range else DISCRETE_PARAMETERS[family.parameter_count]
    elif family.names.startswith("log-"):
        values = [offset, "1/4"]
    return build_scalar_law(family, [make_number(value) for value in values])


@pytest.mark.parametrize("family", FAMILIES, ids=lambda family: family.names)
@settings(max_examples=2, derandomize=True, deadline=None)
@given(offset=st.integers(0, 4).map(lambda numerator: Fraction(numerator, 2)))
def test_closed_forms_match_the_density(family, offset):
    law = build_law(family, offset)
    pairs = [(ONE, law.integrate_term(ONE))]
    if moment := law.compute_moment(2):
        pairs.append((moment, law.integrate_term(OUTCOME * OUTCOME)))
    if law.cdf:
        point = law.compute_moment(1) * make_number("19/20")
        pairs.append((law.evaluate_cdf(point), law.integrate_term(ONE, point)))
    for pair in pairs:
        actual, expected = evaluate_terms(*pair)
        assert actual == pytest.approx(expected, rel=1e-7)
