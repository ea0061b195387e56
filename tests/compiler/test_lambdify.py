"""Tests the arguments, return values and errors of ``lambdify``."""

import inspect
import sys
import tracemalloc
import warnings
from fractions import Fraction

import numpy as np
import pytest
import sympy
from numpy.testing import assert_allclose, assert_array_equal
from sympy import Function, Matrix, Piecewise, Symbol, exp, sin, sqrt, symbols
from sympy.codegen import cfunctions
from sympy.utilities.lambdify import implemented_function

from ungarble import Phi, lambdify
from ungarble.errors import CompileError, InputError

x, y, z = symbols("x y z")
f = Function("f")
A, v, w = sympy.MatrixSymbol("A", 2, 2), sympy.IndexedBase("v"), sympy.DeferredVector("w")
i = sympy.Idx("i")
dummies = sympy.Dummy("d"), sympy.Dummy("d")
sample_points = np.linspace(0.5, 2, 7)


def assert_results_equal(actual, expected):
    if isinstance(expected, dict):
        assert list(actual) == list(expected)
        actual, expected = list(actual.values()), list(expected.values())
    if isinstance(expected, list | tuple):
        assert type(actual) is type(expected)
        for pair in zip(actual, expected, strict=True):
            assert_results_equal(*pair)
    else:
        assert np.shape(actual) == np.shape(expected)
        assert_allclose(actual, expected, rtol=1e-14)


@pytest.mark.parametrize(
    ("args", "expr", "values"),
    [
        (x, sin(x), (0.5,)),
        ([], sympy.pi, ()),
        ("x", x + 1, (2,)),
        (["x", y], x - y, (2, sample_points)),
        ((x, (y, [z])), [x, (y * z, [z])], (1.0, (2.0, [3.0]))),
        ([[x, y]], x / y, (np.array([1.0, 4.0]),)),
        (Matrix([x, y]), x / y, (1.0, 4.0)),
        ([Matrix([x, y])], x / y, ([1.0, 4.0],)),
        ({x: 1, y: 2}.keys(), x / y, (1.0, 4.0)),
        ((x, y), Matrix([[x, y], [x * y, x - y]]), (2.0, 3.0)),
        ((x, y), Matrix([[x, y, x + y]]), (sample_points, sample_points**2)),
        ((x, y), sympy.Array([[[x], [y]]]), (2.0, 3.0)),
        ((x, y), sympy.Tuple(x, y), (2.0, 3.0)),
        (dummies, dummies[0] - 2 * dummies[1], (5.0, 1.0)),
        ((x, f(x), f(x).diff(x)), x * f(x) + f(x).diff(x), (2.0, 3.0, 4.0)),
        ((v[0], v[1]), v[0] - v[1], (5.0, 1.0)),
        ([v], v[0] * v[2], (sample_points,)),
        ([v], sympy.Sum(v[i] ** 2, (i, 0, 3)), (sample_points,)),
        ([w], w[0] - w[1], (sample_points,)),
        ([A, x], A * A.T + x * A.I, (np.array([[1.0, 2.0], [3.0, 5.0]]), 2.0)),
        (Symbol("x", positive=True), x + 1, (2.0,)),
        ((x, y), (x > y) & (x < 3), (sample_points, 1.0)),
        ((x, y), sympy.And(x, y), (np.array([True, True]), np.array([True, False]))),
        ((x, y), sympy.Mod(x, y), (1e22, 7.0)),
        (x, exp(sympy.I * x), (sample_points,)),
        (x, abs(x) + sqrt(x), (sample_points * 1j,)),
        ((x, y), Piecewise((x > y, x < 1.5), (x < y, True)), (sample_points, 1.0)),
        (x, [sympy.LambertW(-x / 9, -1), sympy.hankel2(1, x)], (sample_points,)),
        (x, sympy.betainc_regularized(2, x, 0.25, 0.75), (sample_points,)),
        (
            (x, y),
            [cfunctions.hypot(x, y), cfunctions.exp2(x), cfunctions.log10(y)],
            (sample_points, sample_points),
        ),
        (x, Function("sin")(x), (1.0,)),
        (x, implemented_function("g", np.cbrt)(x + 1), (sample_points,)),
    ],
)
def test_lambdify_matches_sympy(args, expr, values, target):
    assert_results_equal(
        lambdify(args, expr, target=target)(*values), sympy.lambdify(args, expr)(*values)
    )


def test_lambdify_supports_dicts_keywords_and_sympy_options():
    function = lambdify((x, y), {"{sum}": x + y, x: [x]}, ["numpy", np, "math"], cse=False)
    assert function(y=2, x=1) == {"{sum}": 3, x: [1]}
    assert lambdify(x, sin(x) + f(x) + y, [{"sin": np.sqrt, "f": np.square, "y": 1}])(4) == 19


@pytest.mark.parametrize(
    "name",
    [
        "pi",
        "e",
        "np",
        "math",
        "float",
        "type",
        "lambda",
        "t0",
        "shape",
        "result0",
        r"\mu_{1}^*",
        "1",
        "",
        "ϕ",
        "x); import os #",
        "general",
        "paths",
        "empty",
    ],
)
def test_lambdify_accepts_any_symbol_name(name, target):
    symbol, phi = Symbol(name), Symbol("φ")
    function = lambdify(
        (symbol, phi),
        [sympy.pi * symbol + sympy.E * phi, exp(symbol) * exp(symbol * phi)],
        target=target,
    )
    for value in (2.0, sample_points):
        assert_results_equal(function(value, 3.0), [np.pi * value + np.e * 3, np.exp(4 * value)])


def test_integers_do_not_overflow(target):
    function = lambdify(x, [x**20, x**-2, 10**30 * x], target=target)
    for inputs in (100, np.int8(100), np.full(3, 100), np.full(5000, 100, np.uint8)):
        assert_allclose([np.max(r) for r in function(inputs)], [1e40, 1e-4, 1e32], rtol=1e-15)


def test_constant_entries_broadcast(target):
    matrix, constant = lambdify(x, [Matrix([[x, 1], [0, x]]), 7], target=target)(sample_points)
    assert_array_equal(matrix, [[sample_points, np.ones(7)], [np.zeros(7), sample_points]])
    assert_array_equal(constant, np.full(7, 7.0), strict=True)


def test_float_literals_preserve_precision():
    assert lambdify(x, x * sympy.Float(0.1 + 0.2))(1.0) == 0.1 + 0.2


def test_constants_are_folded_in_high_precision():
    near_zero = exp(sympy.pi * sqrt(163)) - 262537412640768744
    assert lambdify(x, sin(x * near_zero))(1.0) == pytest.approx(
        -7.499274028018143e-13, rel=1e-14, abs=0
    )


def test_quotient_at_discontinuity_is_exact(target):
    function = lambdify(
        (x, y), [sympy.floor(k * x / y) for k in (1, 2, 3)] + [x / 49], target=target
    )
    assert_array_equal(
        function(np.full(3, 49.0), np.full(3, 49.0)), np.outer([1, 2, 3, 1], [1, 1, 1])
    )


def test_scalar_path_falls_back_to_numpy_on_error():
    with np.errstate(all="ignore"):
        actual = lambdify(x, [1 / (x + 1), sqrt(x), exp(-1000 * x), x ** sympy.Rational(1, 3)])(
            -1.0
        )
    assert_array_equal(actual, [np.inf, np.nan, np.inf, np.nan])


def test_complex_expression_uses_principal_roots():
    assert lambdify(x, sympy.I * sqrt(-x) + sympy.floor(sqrt(x)))(4.0) == 0


def test_piecewise_suppresses_warnings_and_defaults_to_nan(target):
    function = lambdify(x, Piecewise((sympy.log(x), x > 0), (1 / x, x < 0)), target=target)
    with warnings.catch_warnings(action="error"):
        for repeats in (1, 3000):
            actual = function(np.tile([-2.0, 0.0, 1.0], repeats))
            assert_array_equal(actual, np.tile([-0.5, np.nan, 0], repeats))


@pytest.mark.parametrize(
    "make",
    [
        lambda a: (a[:0], 1.0),
        lambda a: (np.array(0.5), a[:1]),
        lambda a: (a[:5].tolist(), Fraction(1, 4)),
        lambda a: (a[:20:2], a[:10][::-1]),
        lambda a: (a[:6].reshape(2, 3).T, a[:6].reshape(3, 2)),
        lambda a: (a[:9].astype(">f8"), a[:9].astype(np.float32)),
        lambda a: (a, 2),
        lambda a: (a[::2], a[1::2].astype(np.float32)),
        lambda a: (a[:300, None], a[:301]),
        lambda a: (a.reshape(2, 1, -1), a[:3, None]),
        lambda a: (np.asfortranarray(a.reshape(700, -1)), a.reshape(700, -1)),
    ],
)
def test_lambdify_broadcasts_any_memory_layout(make, target):
    inputs = make(np.random.default_rng(0).uniform(0.5, 2, 140_000))
    copies = [np.array(value, dtype=float) for value in inputs]
    outputs = [exp(x) * sqrt(y) + x / y, x, sympy.gamma(x * y) + sympy.re(x * y), sin(y)]
    actual = lambdify((x, y), outputs, target=target, threads=2)(*inputs)
    expected = sympy.lambdify((x, y), outputs)(*np.broadcast_arrays(*copies))
    for actual_array, expected_array in zip(actual, expected, strict=True):
        assert_allclose(actual_array, expected_array, rtol=1e-14, strict=True)
        assert not np.shares_memory(actual_array, inputs[0])
    for value, copy in zip(inputs, copies, strict=True):
        assert_array_equal(np.array(value, dtype=float), copy)


def test_deep_nesting_does_not_recurse():
    expr, expected = x, 1.0
    for _ in range(200):
        expr, expected = sin(expr, evaluate=False) + y, np.sin(expected) + 2
    assert lambdify((x, y), expr)(1, 2) == pytest.approx(expected)


def test_lambdify_preserves_masks():
    assert lambdify(x, x + 1)(np.ma.array([1, 2], mask=[0, 1])).tolist() == [2, None]


@pytest.mark.parametrize("dtype", [float, np.int32, complex])
def test_lambdify_uses_bounded_memory(dtype, target):
    function = lambdify(
        (x, y), sin(x) * Phi(x * y) + (x + y) ** 3 / (x + 2), target=target, threads=1
    )

    def measure_memory_overhead(size):
        inputs = np.ones(size, dtype)
        function(inputs[:10_000], 0.5)
        tracemalloc.start()
        result = function(inputs, 0.5)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak - result.nbytes

    assert measure_memory_overhead(500_000) < measure_memory_overhead(50_000) + 50_000


@pytest.mark.parametrize(
    ("args", "expr", "message"),
    [
        (x, x + y + z, "needs y, z as an argument"),
        (dummies[0], dummies[1], "needs d as an argument"),
        (x, f(x), "f has no definition"),
        (x, sympy.polylog(3, x), "polylog has no float64 code"),
        (x, sympy.Limit(sin(x * y) / y, y, 0), "unevaluated limit"),
        (x, sympy.Product(1 + x / y**2, (y, 1, sympy.oo)), "infinite product"),
        ((x, f(x)), f(x).diff(x), "must be an argument too"),
        ((v, x), sympy.Sum(v[i], (i, 0, x)), "fixed indices"),
        (x, [x, None], "not a SymPy expression"),
    ],
)
def test_unsupported_expression_raises_at_compile_time(args, expr, message, target):
    with pytest.raises(CompileError, match=message):
        lambdify(args, expr, target=target)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: lambdify({x, y}, x), "no order"),
        (lambda: lambdify((x, x), x), "given twice"),
        (lambda: lambdify([1], x), "must be a symbol"),
        (lambda: lambdify(x, "x + 1"), "is text"),
        (lambda: lambdify(x, x, target="gpu"), "target must be"),
        (lambda: lambdify(x, x, threads=0), "threads must be"),
        (lambda: lambdify(x, x, printer=str), "printer must be"),
        (lambda: lambdify(x, x)("1"), "x must be a number"),
        (lambda: lambdify(x, x)(None), "x must be a number"),
        (lambda: lambdify(x, x)(y), "x must be a number"),
        (lambda: lambdify((x, y), x)(sample_points, sample_points[1:]), r"x \(7,\), y \(6,\)"),
        (lambda: lambdify([A], A)(np.eye(3)), "A must have the shape"),
    ],
)
def test_invalid_input_raises_input_error(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_unsupported_module_raises_compile_error():
    with pytest.raises(CompileError, match="'torch'"):
        lambdify(x, x, "torch")


def test_missing_llvmlite_error_names_native_extra(monkeypatch):
    for name in [name for name in sys.modules if name.startswith("ungarble.compiler.native.")]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, "llvmlite", None)
    with pytest.raises(CompileError, match="native extra"):
        lambdify(x, x, target="native")


def test_inspect_returns_generated_source():
    assert "math.expm1(x)" in inspect.getsource(lambdify(x, exp(x) - 1))


@pytest.mark.parametrize("order", [2.5, 0, -0.5, -3])
def test_upper_gamma_accepts_any_real_order(order):
    a, z = sympy.symbols("a z")
    points = np.array([1e-5, 0.7, 30.0])
    expected = [float(sympy.uppergamma(order, point)) for point in points]
    actual = lambdify((a, z), sympy.uppergamma(a, z))(order, points)
    assert actual == pytest.approx(expected, rel=1e-11)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("shape", [(), (2,), (3, 3000)])
@pytest.mark.parametrize(
    ("expression", "argument", "expected"),
    [
        (sqrt(x**2 + 1), 1e200, 1e200),
        (sympy.binomial(2 * x, x) / 4**x, 600.0, sympy.binomial(1200, 600) / 4**600),
        (exp(-x) / (exp(-x) + x * exp(-x - 1)), 800.0, 1 / (1 + 800 / sympy.E)),
        (2 * exp(x), 800.0, np.inf),
        (1 / (x - 1), 1.0, np.inf),
        (sqrt(x) + 1, -1.0, np.nan),
    ],
)
def test_intermediate_overflow_is_recomputed(expression, argument, expected, shape):
    result = lambdify(x, expression)(np.full(shape, argument) if shape else argument)
    assert_allclose(result, np.full(shape, float(expected)), rtol=1e-14)
