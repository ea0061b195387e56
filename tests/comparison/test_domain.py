from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ungarble.comparison.domain import Domain, EmptyDomainError
from ungarble.errors import InputError
from ungarble.ir.terms import make_variable
from ungarble.reader import Notation
from ungarble.semantics.scope import Scope


def sample_points(conditions, names, count=12, seed=0):
    return Domain.from_conditions(conditions).sample_points(names, seed, count)


@given(st.integers(0, 2**32))
def test_samples_satisfy_coupled_bounds(seed):
    points = sample_points(
        [r"0 < \alpha < u < 1", r"\alpha + \beta < 1", r"\beta > 0"], ["u"], seed=seed
    )
    assert len(points) == 12
    for p in points:
        assert 0 < p[r"\alpha"] < p["u"] < 1
        assert 0 < p[r"\beta"] < 1 - p[r"\alpha"]


@given(st.integers(0, 2**32))
def test_samples_cover_signs_and_magnitudes(seed):
    values = [p["x"] for p in sample_points([], ["x"], seed=seed)]
    assert values[0].denominator <= 10
    assert min(values) < 0 < max(values)
    assert max(values) > 30
    assert min(map(abs, values)) < Fraction(1, 20)


@given(st.integers(0, 2**32))
def test_samples_approach_both_bounds(seed):
    values = [p["x"] for p in sample_points(["3 < x < 4"], ["x"], seed=seed)]
    assert 3 < min(values) < 3.02
    assert 3.98 < max(values) < 4


def test_complex_samples_lie_on_and_off_branch_cuts():
    values = [p["z"] for p in sample_points([r"z \in \mathbb{C}"], ["z"], 24)]
    assert any(not isinstance(z, tuple) and z < 0 for z in values)
    assert any(isinstance(z, tuple) and z[0] == 0 for z in values)
    assert {(z[0] > 0, z[1] > 0) for z in values if isinstance(z, tuple)} >= {(1, 1), (0, 0)}


def test_finite_domain_yields_each_point_once():
    assert sorted(p["k"] for p in sample_points(["k = 1, 2, 3"], ["k"])) == [1, 2, 3]


def test_samples_satisfy_equality_constraint():
    points = sample_points(["p + q = 1", "p > 0", "q > 0"], ["p"])
    assert len(points) > 8
    assert all(p["p"] + p["q"] == 1 for p in points)


def test_bound_on_defined_name_constrains_its_variables():
    scope = Scope({"s": make_variable("a") + make_variable("b")})
    domain = Domain.from_conditions(["s < 1", "a > 0", "b > 0"], Notation(), scope)
    points = list(domain.sample_points(["a"], 0, 12))
    assert len(points) == 12
    assert all(0 < p["a"] + p["b"] < 1 for p in points)


def test_contains_point_checks_kinds_and_bounds():
    domain = Domain.from_conditions([r"n \in \mathbb{N}", r"x \in (0, n]"])
    assert domain.contains_point({"n": 2, "x": 2})
    assert not domain.contains_point({"n": 2, "x": 0})
    assert not domain.contains_point({"n": Fraction(5, 2), "x": 1})
    assert not domain.contains_point({"n": 2, "x": (Fraction(1), Fraction(1))})


@pytest.mark.parametrize(
    ("condition", "expected"),
    [
        ("0 < x < 1", {"real": True, "positive": True}),
        (r"x \le 0", {"real": True, "nonpositive": True}),
        ("x > -1", {"real": True}),
        (r"x \in \mathbb{N}", {"integer": True, "nonnegative": True}),
        (r"\operatorname{Re} x > 0", {"complex": True}),
    ],
)
def test_sympy_assumptions_match_condition(condition, expected):
    assert Domain.from_conditions([condition]).get_sympy_assumptions("x") == expected


def test_contradictory_conditions_raise_empty_domain_error():
    with pytest.raises(EmptyDomainError, match="no point"):
        sample_points(["x > 1", "x < 0"], ["x"])


@pytest.mark.parametrize(
    ("text", "message"), [("x >", "cannot read"), ("x + 1", "not a condition")]
)
def test_from_conditions_rejects_non_condition(text, message):
    with pytest.raises(InputError, match=message):
        Domain.from_conditions([text])


@pytest.mark.parametrize(
    ("words", "inside", "outside"),
    [
        ("K is a positive integer", {"K": 3}, {"K": 0}),
        ("$n_1$ is a non-negative integer", {"n_1": 0}, {"n_1": -1}),
        ("a and b are strictly positive", {"a": 1, "b": 2}, {"a": 1, "b": -2}),
        (r"n is odd and n \ge 2", {"n": 3}, {"n": 1}),
        (r"n = 0, 1, 2, \ldots", {"n": 9}, {"n": -1}),
        (r"x \notin \{2k + 1 : k \in \mathbb{Z}\}", {"x": 4}, {"x": -3}),
    ],
)
def test_from_conditions_parses_phrases_and_set_builders(words, inside, outside):
    domain = Domain.from_conditions([words])
    assert (domain.contains_point(inside), domain.contains_point(outside)) == (True, False)


def test_from_conditions_rejects_partially_parsed_phrase():
    with pytest.raises(InputError, match="not a condition"):
        Domain.from_conditions(["x is positive and less than 1"])
