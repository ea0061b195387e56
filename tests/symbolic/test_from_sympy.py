from fractions import Fraction

import pytest
import sympy
from sympy import Derivative, Function, Integral, Limit, Matrix, MatrixSymbol, Subs, Sum, symbols

from ungarble.balls.evaluate import evaluate_terms
from ungarble.errors import CompileError
from ungarble.ir.program import lower_terms
from ungarble.ir.terms import Abstraction, get_entries, make_number, make_variable
from ungarble.ir.traversal import decompile_program
from ungarble.symbolic.from_sympy import from_sympy

x, y, k, m, size = symbols("x y k m size")


def evaluate_expression(expr, names=(), **point):
    return [
        float(value)
        for value in evaluate_terms(get_entries(from_sympy(expr, dict(names))), point, 20)
    ]


@pytest.mark.parametrize(
    ("expr", "expected"),
    [
        (-x / (2 * y) + sympy.Float(0.1), 0.1 - 1 / 3),
        (Integral(x * y, (x, 0, y), (y, 0, x)), 2),
        (Sum(k * x, (k, 1, y)), 12),
        (Derivative(x**3 * y**2, x, 2, y), 72),
        (Limit(sympy.sin(k * x) / k, k, 0), 2),
        (Subs(k * x, k, y), 6),
        (sympy.Piecewise((1, (x > y) | sympy.Eq(x, 0)), (x, True)), 2),
        (sympy.Heaviside(x - 2), 0.5),
        (sympy.GoldenRatio**2 - sympy.GoldenRatio, 1),
        (sympy.hyper([1], [2], x) * x - sympy.exp(x), -1),
    ],
)
def test_from_sympy_preserves_values(expr, expected):
    assert evaluate_expression(expr, x=2, y=3) == pytest.approx([expected], rel=1e-15)


def test_float_converts_to_shortest_round_trip_decimal():
    assert from_sympy(sympy.Float(0.1)) is make_number("1/10")
    assert float(from_sympy(sympy.Float(0.1 + 0.2)).data) == 0.1 + 0.2
    assert from_sympy(sympy.Float("1e-400")).data == Fraction(1, 10**400)


def test_binder_captures_definitions_and_shadows_names():
    assert evaluate_expression(Integral(m, (x, 0, 3)), {"m": from_sympy(x**2)}) == [9]
    assert evaluate_expression(x + Sum(x, (x, 1, 3)), {"x": make_number(100)}) == [106]


def test_dummies_with_same_name_are_distinct():
    first, second = sympy.Dummy("d"), sympy.Dummy("d")
    assert evaluate_expression(Sum(first * second**2, (first, 1, 2), (second, 1, 3))) == [42]


def test_from_sympy_resolves_named_functions_and_matrices():
    names = {
        "f": Abstraction(("t",), make_variable("t") * make_variable("y")),
        "A": from_sympy(Matrix([[x, 1], [0, y]])),
        "g": from_sympy(Matrix([1, x])),
    }
    A, g = MatrixSymbol("A", size, size), MatrixSymbol("g", size, 1)
    assert evaluate_expression(Function("f")(x + 1), names, x=2, y=4) == [12]
    assert evaluate_expression(A.I * g, names, x=2, y=4) == [0.25, 0.5]
    assert evaluate_expression(
        sympy.Trace(A * A.T + g * g.T) + sympy.Determinant(A), names, x=2, y=4
    ) == [34]


@pytest.mark.parametrize(
    ("expr", "message"),
    [
        (Function("f")(x), "f has no definition"),
        (Integral(x, x), "both of its limits"),
        (Derivative(x, (x, k)), "fixed order"),
        (MatrixSymbol("A", size, size), "fixed size"),
        (sympy.DiracDelta(x), "DiracDelta cannot be compiled"),
        (x + sympy.Order(x**2), "Order cannot be compiled"),
        ("x + 1", "not a SymPy expression"),
    ],
)
def test_unsupported_expression_raises_compile_error(expr, message):
    with pytest.raises(CompileError, match=message):
        from_sympy(expr)


def test_decompile_program_inverts_lowering():
    inner = sympy.Piecewise((Sum(k * x * sympy.exp(y), (k, 1, m)), x > 0), (y, True))
    term = from_sympy(Integral(inner, (x, -1, y)))
    assert decompile_program(lower_terms([term], ["m", "y"])) == [term]
