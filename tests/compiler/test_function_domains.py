"""Test the compiled code of every table function against the balls, over its whole domain."""

import cmath
import random

import mpmath
import numpy as np
import pytest

from ungarble.compiler.lambdify import compile_program
from ungarble.compiler.passes.ball_fallback import evaluate_to_double
from ungarble.compiler.python.namespace import build_namespace
from ungarble.errors import ConvergenceError
from ungarble.export.estimate_printer import bind_functions
from ungarble.functions.table import FUNCTIONS
from ungarble.ir.program import lower_terms
from ungarble.ir.terms import make_call, make_variable
from ungarble.runtime.estimates import MathFunction
from ungarble.runtime.high_precision import MpmathMath
from ungarble.runtime.restriction import RestrictedFunction

POINT_COUNT = 40
MPMATH_CONTEXT = mpmath.MPContext()
NAMES = [name for name, function in FUNCTIONS.items() if function.numpy]
MAGNITUDES = [1e-12, 1e-4, 0.03, 0.25, 0.5, 0.8, 0.999, 1, 1.5, 2, 3, 4.7, 8, 20, 45.5, 130]
REALS = [0, *MAGNITUDES, *(-magnitude for magnitude in MAGNITUDES)]
EXTREMES = [1e-200, 700, -700, 3e4 + 0.5, -3e4 - 0.5, 1e9]
COMPLEX = [2j, -2j, 0.5j, 1 + 2j, -0.3 - 0.4j, -7 + 0.01j, 12 - 30j, 1e-9 + 1e-9j]


def generate_points(name, is_complex):
    """Return all values for a unary function, and otherwise a sample of their combinations."""
    rng, arity = random.Random(name), FUNCTIONS[name].arity
    values = REALS + COMPLEX * is_complex
    if arity == 1:
        return [(value,) for value in values + EXTREMES]
    pools = [values, MAGNITUDES, [0, 1, 2, 3, 8, 20]]
    pools = [[1, 2, 3, 8, 21]] if name in ("root", "polygamma") else pools
    last_pool = values + (EXTREMES if arity == 2 else []) + 3 * COMPLEX * is_complex
    return [
        (*(rng.choice(rng.choice(pools)) for _ in range(arity - 1)), rng.choice(last_pool))
        for _ in range(POINT_COUNT)
    ]


def compute_reference(term, point):
    try:
        return evaluate_to_double([term], {f"x{k}": z for k, z in enumerate(point)})[0]
    except ConvergenceError:
        return None


def is_accurate(actual, expected, term, point):
    """Allow 11 digits, less what a relative change of 1e-14 in an argument would cost."""
    error = abs(actual - expected)
    if actual == expected or error <= 1e-11 * abs(expected) + 1e-290:
        return True
    neighbours = [(*point[:k], z * (1 + 1e-14), *point[k + 1 :]) for k, z in enumerate(point)]
    values = [compute_reference(term, neighbour) for neighbour in neighbours]
    return any(v is not None and error <= abs(v - expected) < 1e-3 * max(abs(v), 1) for v in values)


def find_inaccurate_points(name, is_complex, evaluate, stride=1):
    names = [f"x{k}" for k in range(FUNCTIONS[name].arity)]
    term, points = make_call(name, *map(make_variable, names)), generate_points(name, is_complex)
    points = points[::stride]
    columns = np.array(points, complex if is_complex else float).T
    for point, actual in zip(points, evaluate(term, names, columns), strict=True):
        expected = compute_reference(term, point)
        if expected is None or actual is None:
            continue
        if cmath.isinf(expected):
            is_correct = not cmath.isfinite(actual)
        elif not is_complex and expected.imag and cmath.isnan(actual):
            is_correct = True
        else:
            is_correct = is_accurate(complex(actual), expected, term, point)
        if not is_correct:
            yield point, actual, expected


def evaluate_compiled(term, names, columns):
    return compile_program(lower_terms([term], names))(*columns)[0]


@pytest.mark.parametrize("is_complex", [False, True], ids=["real", "complex"])
@pytest.mark.parametrize("name", NAMES)
def test_compiled_function_matches_balls(name, is_complex):
    assert not list(find_inaccurate_points(name, is_complex, evaluate_compiled))


def evaluate_exported(term, names, columns):
    """Evaluate the mpmath code of an exported module, with None where it has no value."""
    (call,) = bind_functions([term], definitions := {})
    classes = {"MathFunction": MathFunction, "RestrictedFunction": RestrictedFunction}
    function = eval(definitions[call.name], build_namespace() | classes)
    math = MpmathMath(MPMATH_CONTEXT, 128)
    for point in columns.T.tolist():
        estimate = function(*map(math.convert, point))
        yield complex(estimate.value) if estimate.error <= 1e-11 * abs(estimate.value) else None


@pytest.mark.parametrize("name", NAMES)
def test_exported_function_matches_balls(name):
    assert not list(find_inaccurate_points(name, True, evaluate_exported, stride=4))
