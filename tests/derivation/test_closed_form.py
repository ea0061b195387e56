"""Closed forms are simplified, preserve quantity names, and fall back on timeout."""

import pytest
from sympy import (
    Derivative,
    Integral,
    Piecewise,
    Sum,
    Symbol,
    cos,
    exp,
    gamma,
    log,
    loggamma,
    oo,
    pi,
    sin,
    sqrt,
)

from ungarble import Phi
from ungarble.derivation import closed_form
from ungarble.errors import InputError


def test_chain_rule_preserves_quantity_names(example):
    paper, x, rate = example.paper, example.x, example.rate
    u = paper.define("u", x**2 * rate)
    w = paper.define("w", sin(u))
    derivative = paper.quantity("s")(lambda: Derivative(w, x))
    assert derivative() == 2 * x * rate * cos(u)
    assert example.verify_claims("quantity s")[0].verdict == "holds"


def test_derivative_by_quantity_is_partial(example):
    u = example.paper.define("u", example.x**2)
    derivative = example.paper.quantity("s")(lambda: Derivative(u**3 * example.rate, u.symbol))
    assert derivative() == 3 * u**2 * example.rate


def test_convergence_guard_is_removed_only_if_domain_satisfies_it(example):
    paper, n = example.paper, Symbol("n", integer=True)
    ratio = paper.define("q", example.x / example.rate)
    series = Sum(ratio**n, (n, 0, oo))
    assert paper.quantity("a", given=[r"x < \lambda"])(lambda: series)() == 1 / (1 - ratio)
    assert isinstance(paper.quantity("b")(lambda: series)(), Piecewise)


def test_normal_tail_simplifies_to_phi(example):
    z, rate = Symbol("z", real=True), example.rate
    tail = example.paper.quantity("t")(lambda: Integral(exp(-(z**2) / 2), (z, rate, oo)))
    assert tail() == sqrt(2 * pi) * Phi(-rate)


def test_definition_is_checked_after_sympy_timeout(example, monkeypatch):
    def loop_forever(*_):
        while True:
            pass

    monkeypatch.setattr(closed_form, "EVALUATION_TIMEOUT", 0.01)
    monkeypatch.setattr(closed_form, "_evaluate_definition", loop_forever)
    assert example.moments[3]().has(Integral)
    for label, order in ("(1)", 1), ("(3)", 3):
        example.paper.formula(label, example.moments[order])
    assert [f.verdict for f in example.verify_text().values()] == ["holds", "wrong"]


def test_value_and_table_accept_assigned_quantity(example_factory):
    example = example_factory(
        "Table 1.\n\n| q | odds |\n|---|---|\n| 0.2 | 0.250 |\n| 0.5 | 1.500 |\n"
    )
    ratio = example.paper.define("q", example.x / example.rate)
    odds = example.paper.define("o", ratio / (1 - ratio))
    assert example.paper.value(odds, {ratio: 0.75}) == 3
    assert example.paper.value(odds * example.x, {ratio: 0.75, example.x: 2}) == 6
    with pytest.raises(InputError, match="q follows from the other values"):
        example.paper.value(odds, {ratio: 0.75, example.x: 1, example.rate: 2})
    example.paper.table("Table 1", odds, rows=ratio)
    assert [f.verdict for f in example.verify_text().values()] == ["holds", "wrong"]


def test_assigned_quantity_is_not_substituted_under_integral(example):
    paper, x = example.paper, example.x
    ratio = paper.define("q", x / example.rate)
    area = paper.define("A", ratio + Integral(ratio, (x, 0, 2)), evaluate=lambda same: same)
    assert paper.value(area, {ratio: 10, example.rate: 1}) == pytest.approx(12, rel=1e-25)


def test_fisher_information_integral_holds(example):
    x, shape = example.x, example.rate
    log_density = (shape - 1) * log(x) - x - loggamma(shape)
    density = x ** (shape - 1) * exp(-x) / gamma(shape)
    definition = -Integral(Derivative(log_density, shape, 2) * density, (x, 0, oo))
    example.paper.quantity("J")(lambda: definition)
    finding = example.verify_claims("quantity J")[0]
    assert (finding.verdict, finding.method) == (
        "holds",
        "quadrature and differentiation without SymPy",
    )


def test_simplification_does_not_introduce_overflow(example):
    paper, x, rate = example.paper, example.x, example.rate
    derivative = paper.quantity("s")(lambda: Derivative(x * rate * log(x / rate) + x * exp(-x), x))
    assert paper.compile([x, rate], derivative)(1000.0, 1000.0) == pytest.approx(1000)
