"""``assert_implements`` accepts correct code, and names the typo in incorrect code."""

import math

import numpy as np
import pytest

from ungarble import WrongEquationError, parse_equation
from ungarble.errors import InputError
from ungarble.testing import Mismatch, assert_identity, assert_implements

DENSITY = r"f(x) = \frac{1}{\sqrt{2 \pi v}} e^{-\frac{(x - \mu)^2}{2 v}}"
MEAN_SQUARE = r"L = \frac{1}{n} \sum_{i=1}^n (y_i - a x_i)^2"


def build_density(library, sign=1):
    def compute_density(mu, v, x):
        return library.exp(-((x - sign * mu) ** 2) / (2 * v)) / library.sqrt(2 * math.pi * v)

    return compute_density


@pytest.mark.parametrize(
    "module",
    ["numpy", *(pytest.param(name, marks=pytest.mark.slow) for name in ("jax.numpy", "torch"))],
)
def test_each_library_passes_and_its_sign_error_is_named(module):
    library = pytest.importorskip(module)
    assert_implements(build_density(library), DENSITY)
    with pytest.raises(Mismatch, match=r"(?s)at \\mu = .*printed: .*x - \\mu.*computed: .*x \+"):
        assert_implements(build_density(library, -1), DENSITY)


def test_tolerance_follows_the_returned_dtype():
    assert_implements(lambda x: np.sin(np.float32(x)) * np.float32(1 + 1e-6), r"\sin x")
    with pytest.raises(Mismatch):
        assert_implements(lambda x: np.sin(x) * (1 + 1e-6), r"\sin x")
    with pytest.raises(Mismatch):
        assert_implements(lambda x: np.sin(np.float32(x)) * np.float32(1.001), r"\sin x")


def test_indexed_data_are_array_arguments():
    assert_implements(lambda x, y, a: np.mean((y - a * x) ** 2), MEAN_SQUARE)
    with pytest.raises(Mismatch, match=r"at x = \["):
        assert_implements(lambda x, y, a: np.sum((y - a * x) ** 2) / 2, MEAN_SQUARE)


def test_list_in_args_is_one_vector_argument():
    rotation = r"R = \begin{pmatrix} c & -s \\ s & c \end{pmatrix}"
    assert_implements(lambda z: np.array([[z[0], -z[1]], [z[1], z[0]]]), rotation, [["c", "s"]])
    with pytest.raises(Mismatch, match=r"entry \[[01], [01]\]"):
        assert_implements(lambda c, s: np.array([[c, s], [-s, c]]), rotation)
    with pytest.raises(Mismatch, match="differ in shape"):
        assert_implements(lambda c, s: np.array([c, s]), rotation)


def test_stated_domain_selects_the_points():
    assert_implements(lambda x: x, parse_equation(r"y = \sqrt{x^2}", assume="x > 0"))
    with pytest.raises(Mismatch):
        assert_implements(lambda x: x, r"y = \sqrt{x^2}")


def test_parameters_bind_by_name():
    assert_implements(lambda lambda_, *, x_hat, scale=2: lambda_ * x_hat * scale, r"2\lambda\hat x")
    assert_implements(np.cos, r"\cos t")
    assert_implements(lambda first, second: first - second, "a - b", ["a", "b"])


@pytest.mark.parametrize(
    ("function", "latex", "args", "message"),
    [
        (lambda x: x**2, "y = n^2", None, "x matches no symbol"),
        (lambda a: a, "y = a b", None, "lacks b"),
        (np.add, "y = a + b", None, "have no names"),
        (lambda a: a, "y = a b", ["a", "b"], "takes 1 arguments"),
        (lambda a, b: a, "y = a b", ["a", "a"], "more than once"),
    ],
)
def test_ambiguous_binding_is_an_input_error(function, latex, args, message):
    with pytest.raises(InputError, match=message):
        assert_implements(function, latex, args)


def test_assert_identity_does_not_bind_a_parameter_to_another_name():
    with pytest.raises(InputError, match="takes x, but the other formula has n"):
        assert_identity(lambda x: x**2, "n^2")
    assert_identity(lambda x: x**2, "n^2", args=["n"])


def test_wrong_equation_is_no_reference():
    with pytest.raises(WrongEquationError):
        assert_implements(lambda x: x**2 + 1, "(x + 1)^2 = x^2 + 1")


def test_function_is_not_called_where_a_part_of_the_equation_is_complex():
    assert_implements(lambda x, y: y * math.sqrt(x), r"y \sqrt{x}")


def test_constant_equation_takes_no_arguments():
    assert_implements(lambda: math.pi**2 / 6, r"\sum_{k=1}^\infty 1/k^2 = \pi^2/6")
    with pytest.raises(Mismatch):
        assert_implements(lambda: math.pi**2 / 5, r"c = \pi^2/6")
