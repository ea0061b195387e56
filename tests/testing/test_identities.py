import doctest
import math
from importlib import import_module

import numpy as np
import pytest
import sympy as sp

from ungarble.errors import InputError
from ungarble.testing import Mismatch, Undecided, assert_identity, assert_integral, assert_table

x, y = sp.symbols("x y")
alpha = sp.Symbol("alpha", positive=True)
n = sp.Symbol("n", integer=True, nonnegative=True)


@pytest.mark.parametrize("name", ["identities", "integrals", "jacobians", "tables"])
def test_docstring_examples_pass(name):
    assert doctest.testmod(import_module(f"ungarble.testing.{name}"))[0] == 0


@pytest.mark.parametrize(
    ("left", "right", "options"),
    [
        (sp.sin(2 * x), 2 * sp.sin(x) * sp.cos(x), {}),
        (sp.Eq(sp.sqrt(alpha**2 + 2 * alpha + 1), alpha + 1), None, {}),
        (r"\ln(\alpha^2)", 2 * sp.log(alpha), {}),
        (sp.sqrt(x**2), x, {"assume": [x > 0]}),
        (sp.Sum(x, (x, 0, n)), "n(n+1)/2", {}),
        (lambda x: 1 - np.cos(x), r"2\sin^2(x/2)", {}),
        (np.hypot, sp.sqrt(x**2 + y**2), {}),
        (lambda x: math.exp(x), sp.exp(x), {}),
        (lambda a, b: a - b, y - x, {"args": [y, x]}),
        (lambda n: sum(range(n + 1)), n * (n + 1) / 2, {}),
        (lambda x: np.array([[x, 1], [0, x * x]]), sp.Matrix([[x, 1], [0, x**2]]), {}),
        (lambda x: np.cosh(x) - np.sinh(x), lambda x: np.exp(-x), {"assume": "0 < x < 5"}),
        (lambda z: np.exp(1j * z), r"\cos z + i \sin z", {"assume": r"z \in \mathbb{C}"}),
        (sp.sqrt(x**2), x, {"at": {x: 2}}),
        (sp.sqrt(2), math.sqrt(2), {}),
    ],
)
def test_true_identities_pass(left, right, options):
    assert_identity(left, right, **options)


@pytest.mark.parametrize(
    ("left", "right", "message"),
    [
        (sp.sqrt(x**2), x, r"differ at x = -"),
        (r"(x+y)^2 = x^2 + y^2", None, "x"),
        (sp.exp(x) * (1 + sp.Rational(1, 10**40)), sp.exp(x), "left: .*\n.*right: "),
        (lambda x: np.exp(x) * (1 + 1e-9), sp.exp(x), "differ at x = "),
        (lambda x: [[x, 1], [0, x]], sp.Matrix([[x, 1], [1, x]]), r"entry \[1, 0\]"),
        (sp.Matrix([[x, 1], [0, x]]), sp.Matrix([[x, 1], [1, x]]), r"entry \[1, 0\]"),
        (lambda x: [x, x, x], sp.Matrix([x, x]), "shapes differ"),
        (lambda x: np.sqrt(x) ** 2, x, "nan"),
        (lambda x: np.abs(x), lambda x: x, "differ"),
    ],
)
def test_mismatch_message_names_entry_point_and_values(left, right, message):
    with pytest.raises(Mismatch, match=message):
        assert_identity(left, right)


@pytest.mark.parametrize(
    ("function", "latex"),
    [
        (lambda x: 70003 - x, "|x - 70003|"),
        (lambda x: x + 50021, r"\max(x + 50021, 0)"),
    ],
)
def test_formula_structure_selects_points_for_numpy_function(function, latex):
    with pytest.raises(Mismatch, match="differ at x = "):
        assert_identity(function, latex, assume="-50022 < x < 70004")


def test_assert_identity_fails_on_guessed_domain():
    with pytest.raises(AssertionError):
        assert_identity(r"\ln(xy) = \ln x + \ln y")


def test_non_finite_operands_raise_undecided():
    with pytest.raises(Undecided, match="not finite"):
        assert_identity(lambda x: np.nan, lambda x: np.nan)


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        ((x,), {}, "two formulas"),
        ((x, r"\frac{1}{"), {}, "cannot read"),
        ((x, "x = 1"), {}, "not one expression"),
        ((lambda a, b: a + b, x + y), {}, "args"),
        ((x, x), {"rtol": 0}, "rtol"),
        ((x + y, y), {"at": {x: 1}}, "gives y no value"),
        ((x, x), {"at": [1]}, "each variable"),
        ((lambda x: "one", x), {}, "numbers are needed"),
    ],
)
def test_assert_identity_rejects_invalid_arguments(arguments, options, message):
    with pytest.raises(InputError, match=message):
        assert_identity(*arguments, **options)


def evaluate_distant_peak(t):
    return np.exp(-((t - 800) ** 2))


@pytest.mark.parametrize(
    ("integrand", "limits", "expected"),
    [
        (x ** (alpha - 1) * sp.exp(-x), (x, 0, sp.oo), sp.gamma(alpha)),
        (r"\cos t", ("t", 0, "y"), np.sin),
        (sp.Matrix([1, x]), (x, 0, y), sp.Matrix([y, y**2 / 2])),
        (sp.exp(-(x**2)), (x, -sp.oo, sp.oo), math.sqrt(math.pi)),
        (evaluate_distant_peak, (-np.inf, np.inf), sp.sqrt(sp.pi)),
        (lambda t: 1 / math.sqrt(t), (0, 1), 2),
        (lambda t: np.abs(t - 0.3), (1, 0), -0.29),
        (lambda t, alpha: alpha * np.exp(-alpha * t) * t, (0, np.inf), 1 / alpha),
        (lambda t: np.array([t, np.exp(1j * t)]), (0, r"\pi"), [np.pi**2 / 2, 2j]),
        (np.sin, (-1, 1), 0),
    ],
)
def test_true_integrals_pass(integrand, limits, expected):
    assert_integral(integrand, limits, expected)


@pytest.mark.parametrize(
    ("integrand", "limits", "expected"),
    [
        (sp.exp(-((x - 800) ** 2)), (x, -sp.oo, sp.oo), 0),
        (evaluate_distant_peak, (-np.inf, np.inf), 0),
        (lambda t: evaluate_distant_peak(t) + np.exp(-t * t), (-np.inf, np.inf), sp.sqrt(sp.pi)),
        (np.exp, (0, 1), (np.e - 1) * (1 + 1e-8)),
        (1 / x**2, (x, -1, 1), -2),
    ],
)
def test_false_integrals_fail(integrand, limits, expected):
    with pytest.raises(Mismatch, match=r"integral: .*\n.*expected: "):
        assert_integral(integrand, limits, expected)


@pytest.mark.parametrize("integrand", [lambda t: 1 / (1 + t), lambda t: 0 * t])
def test_inconclusive_quadrature_raises_undecided(integrand):
    with pytest.raises(Undecided):
        assert_integral(integrand, (0, np.inf), np.pi / 2)


def test_symbolic_integrand_requires_variable_in_limits():
    with pytest.raises(InputError, match="limits"):
        assert_integral(x, (0, 1), 0.5)


POWERS = """
    | x | n = 2 | n = 3 |
    |---|---|---|
    | 0.5 | 0.250 | 0.125 |
    | 1.1 | 1.210 | 1.331 |
    | 1/3 | 0.111 | - |
"""


@pytest.mark.parametrize("formula", [x**n, "x^n", lambda x, n: x**n])
def test_assert_table_checks_row_and_column_variables(formula):
    assert_table(POWERS, formula, rows=x, columns=n)
    with pytest.raises(Mismatch, match=r"1 of 5 cells.*\n.*x = 1.1, n = 3: printed 1.332.*1.331"):
        assert_table(POWERS.replace("1.331", "1.332"), formula, rows=x, columns=n)


def test_assert_table_accepts_formula_per_column(tmp_path):
    path = tmp_path / "table.md"
    text = "| t | sin | cos |\r\n|--|--|--|\r\n| 1 | .909 | -.416 |\r\n"
    path.write_bytes(text.encode("utf-8-sig"))
    assert_table(path, [r"\sin kt", r"\cos kt"], rows="t", at={"k": 2})
    with pytest.raises(Mismatch, match=r"column 2 at t = 1.*lost sign"):
        assert_table([[1, ".909", ".416"]], [r"\sin 2t", r"\cos 2t"], rows="t")


def test_decimals_option_restores_trailing_zeros():
    assert_table({2: 1.4}, np.sqrt, rows="x")
    with pytest.raises(Mismatch):
        assert_table({2: 1.40}, np.sqrt, rows="x", decimals=2)


def test_undefined_cell_raises_undecided():
    with pytest.raises(Undecided, match="divides by zero"):
        assert_table({0: "1.0"}, "1/x", rows="x")


@pytest.mark.parametrize(
    ("table", "formula", "message"),
    [
        ("no table here\n", "x", "exactly one table"),
        ({1: "1"}, "xy", "gives y no value"),
        ([[1, "1", "2"]], "x", "2 cells"),
        ([["x", "f"]], "x", "no cells"),
        ([[1, "1"], ["one", "1"]], "x", "not a finite value"),
    ],
)
def test_assert_table_rejects_invalid_tables(table, formula, message):
    with pytest.raises(InputError, match=message):
        assert_table(table, formula, rows="x")
