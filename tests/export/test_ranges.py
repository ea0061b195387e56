import numpy as np
import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sympy import cos, erf, erfc, exp, log, sin, sqrt, tanh

from ungarble.compiler.passes.ball_fallback import evaluate_to_double
from ungarble.export.specification import Argument, Case, FunctionSpec
from ungarble.export.targets.numpy import NumpyTarget
from ungarble.symbolic.from_sympy import from_sympy

x, y = sympy.symbols("x y", real=True)
FORMULAS = [
    exp(x) - 1 - x,
    x * x - 2 * x * y + y * y,
    sin(x / 3) * cos(y / 3) - cos(x / 3) * sin(y / 3),
    sqrt(x + y * y) - y,
    log(x / y) / (1 + tanh(x)),
    erf(x) - x * erfc(y) + x**y,
    sympy.atan2(1, x) * sympy.besselj(0, y),
]


def compile_formula(formula):
    arguments = list(map(Argument.from_variable, "xy"))
    spec = FunctionSpec("f", arguments, [Case({"f": from_sympy(formula)})])
    namespace = {}
    exec(NumpyTarget().generate_module([spec], ()).source, namespace)
    return namespace


@pytest.mark.parametrize("formula", FORMULAS, ids=str)
def test_arrays_are_accurate_near_cancellation(formula):
    function, term = compile_formula(formula)["f"], from_sympy(formula)

    @settings(max_examples=15, derandomize=True, deadline=None)
    @given(st.floats(-12, 1), st.floats(-14, 0))
    def check_points(log_scale, log_gap):
        xs = 10**log_scale * np.array([1, 1.5, 2])
        ys = xs * (1 + 10**log_gap)
        points = [{"x": a, "y": b} for a, b in zip(xs, ys, strict=True)]
        expected = [evaluate_to_double([term], point)[0].real for point in points]
        assert_allclose(function(xs, ys), expected, rtol=1e-10)

    check_points()


def test_only_ill_conditioned_points_of_later_block_leave_fast_path():
    module = compile_formula(FORMULAS[0] * y)
    slow_path, sizes = module["_evaluate_formula"], []

    def record_size(formula, choices, numbers, precisions):
        sizes.append(numbers["x"].size)
        return slow_path(formula, choices, numbers, precisions)

    module["_evaluate_formula"] = record_size
    xs = np.ones((3, 20_000))
    xs[2, 7] = 1e-10
    result = module["f"](xs, 2)
    assert sizes == [1]
    assert_allclose(result[2, 6:8], [2 * (np.e - 2), 1e-20 + 1e-30 / 3], rtol=1e-10)
