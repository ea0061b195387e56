import math

import numpy as np
import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st

from ungarble.errors import InputError
from ungarble.testing import Mismatch, Undecided, assert_jacobian

r, t = sp.symbols("r t", real=True)

# These use ``math``, which rejects complex steps, so only finite differences decide.
DERIVATIVE_CASES = {
    "smooth": (math.atan, lambda x: 1 / (1 + x * x), 0.7),
    "at zero": (math.exp, math.exp, 0.0),
    "near a bound": (math.log, lambda x: 1 / x, 1e-12),
    "near a bound at 1": (lambda x: math.sqrt(1 - x), lambda x: -0.5 / math.sqrt(1 - x), 1 - 1e-9),
    "on a bound": (lambda x: math.sqrt(x) ** 8 + math.sin(x), lambda x: 1.0, 0.0),
    "huge": (math.sqrt, lambda x: 0.5 / math.sqrt(x), 1e200),
    "tiny": (math.sqrt, lambda x: 0.5 / math.sqrt(x), 1e-200),
    "tiny, but smooth at 0": (math.exp, math.exp, 1e-40),
    "slow": (lambda x: math.exp(x / 1e9), lambda x: math.exp(x / 1e9) / 1e9, 1.0),
    "fast": (lambda x: math.sin(4096 * x), lambda x: 4096 * math.cos(4096 * x), 0.3),
    "near a corner": (lambda x: max(x, 0) * 3 + x, lambda x: 4.0, 1e-7),
    "a narrow step": (lambda x: x + math.tanh(1e6 * x) / 1e6, lambda x: 2.0, 0.0),
    "absorbed": (lambda x: math.log(1 + x) + x, lambda x: 1 / (1 + x) + 1, 1e-5),
}


@pytest.mark.parametrize(("f", "derivative", "x"), DERIVATIVE_CASES.values(), ids=DERIVATIVE_CASES)
def test_correct_derivative_passes_and_relative_error_1e_8_fails(f, derivative, x):
    assert_jacobian(f, derivative, x)
    for factor in (1 + 1e-8, 1 - 1e-8):
        with pytest.raises(Mismatch):
            assert_jacobian(f, lambda x, factor=factor: derivative(x) * factor, x)


@pytest.mark.slow
@settings(max_examples=25)
@given(st.floats(-6, 6), st.integers(-30, 30), st.integers(-30, 30), st.integers(0, 12))
def test_correct_derivative_never_raises_mismatch(u, x_exponent, y_exponent, offset):
    a, b, c = 10.0**x_exponent, 10.0**y_exponent, 10.0**offset
    try:
        assert_jacobian(
            lambda x: b * ((math.sin(x / a) + c) - c), lambda x: b / a * math.cos(x / a), u * a
        )
    except Undecided:
        assert offset > 2 or abs(math.cos(u)) < 0.01 or abs(u) < 1e-3


def polar_to_cartesian(r, t):
    return np.array([r * np.cos(t), r * np.sin(t)])


def compute_polar_jacobian(r, t):
    return np.array([[np.cos(t), -r * np.sin(t)], [np.sin(t), r * np.cos(t)]])


POLAR = sp.Matrix([r * sp.cos(t), r * sp.sin(t)])
FORMS = [polar_to_cartesian, POLAR, [r"r\cos t", r"r\sin t"]]


@pytest.mark.parametrize("at", [None, [2.0, 0.5], {"r": 1, "t": np.pi / 2}])
@pytest.mark.parametrize("f", FORMS, ids=["numpy", "sympy", "latex"])
def test_assert_jacobian_accepts_numpy_sympy_and_latex(f, at):
    for jacobian in (compute_polar_jacobian, POLAR.jacobian([r, t])):
        assert_jacobian(f, jacobian, at, args=[r, t])
    with pytest.raises(Mismatch, match=r"entry \[0, 1\] at r = .*t = "):
        assert_jacobian(
            f, lambda r, t: compute_polar_jacobian(r, t) * [[1, -1], [1, 1]], at, args=[r, t]
        )


def test_assert_jacobian_supports_matrix_argument():
    point = np.array([[2.0, 0.3], [0.1, 1.0]])
    assert_jacobian(np.linalg.det, lambda a: np.linalg.det(a) * np.linalg.inv(a).T, point)
    with pytest.raises(Mismatch, match=r"entry \[0, 1\]"):
        assert_jacobian(np.linalg.det, lambda a: np.linalg.det(a) * np.linalg.inv(a), point)


def test_assert_jacobian_supports_complex_constant_jacobian():
    assert_jacobian(lambda x: np.exp(1j * x), 1j * np.exp(0.4j), 0.4)
    with pytest.raises(Mismatch, match="imaginary part"):
        assert_jacobian(lambda x: np.exp(1j * x), -np.sin(0.4), 0.4)


def test_transposed_jacobian_raises_shape_mismatch():
    with pytest.raises(Mismatch, match="shapes differ"):
        assert_jacobian(lambda v: v[:2], lambda v: np.eye(3, 2), [1, 2, 3])


def test_undecided_message_reports_resolvable_rtol():
    def compute_offset_sine(x):
        return 1e9 + math.sin(x)

    with pytest.raises(Undecided, match=r"cannot resolve.*rtol=0\.000?1"):
        assert_jacobian(compute_offset_sine, math.cos, 0.4)
    assert_jacobian(compute_offset_sine, math.cos, 0.4, rtol=1e-3)
    with pytest.raises(Mismatch):
        assert_jacobian(compute_offset_sine, math.sin, 0.4)


def test_complex_step_confirms_when_differences_are_imprecise():
    assert_jacobian(lambda x: 1e9 + np.sin(x), np.cos, 0.4)


@pytest.mark.parametrize(
    ("f", "message"),
    [
        (abs, "no derivative"),
        (lambda x: float(np.float32(x + 1)), "resolve|converge"),
        (lambda x: np.nan, "not finite"),
    ],
)
def test_undefined_derivative_raises_undecided(f, message):
    with pytest.raises(Undecided, match=message):
        assert_jacobian(f, lambda x: 1.0, 0.0)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((POLAR, POLAR), "args must name"),
        ((polar_to_cartesian, compute_polar_jacobian, [1.0]), "one number for each"),
        ((np.exp, np.exp, np.inf), "finite real point"),
        ((np.exp, "e^y", 1.0), "has y"),
    ],
)
def test_assert_jacobian_rejects_invalid_arguments(arguments, message):
    with pytest.raises(InputError, match=message):
        assert_jacobian(*arguments)


@pytest.mark.parametrize(
    "f", [np.sin, np.tanh, np.exp, lambda x: 1e6 + x, lambda x: 1 / (1 + x**2)]
)
def test_zero_entry_for_nonzero_derivative_raises_mismatch(f):
    with pytest.raises(Mismatch):
        assert_jacobian(f, 0.0, 0.4)
