"""Tests the argument handling shared by the numeric API and exported modules."""

import subprocess
import sys
import tracemalloc
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from ungarble.runtime.arguments import (
    DomainError,
    apply_elementwise,
    iter_block_indices,
    require_condition,
    require_option,
)


@given(st.lists(st.integers(0, 6), max_size=4).map(tuple), st.integers(1, 40))
def test_blocks_partition_array_in_order(shape, size):
    array = np.arange(np.prod(shape, dtype=int)).reshape(shape)
    pieces = [array[index] for index in iter_block_indices(shape, size)]
    assert all(piece.size <= size and piece.flags.c_contiguous for piece in pieces)
    assert_array_equal(np.concatenate([piece.ravel() for piece in pieces]), array.ravel())


@pytest.mark.parametrize("shapes", [((), ()), ((1,), ()), ((0, 1), (3,)), ((90, 1), (100,))])
def test_elementwise_broadcasts_with_matrix_axes_last(shapes):
    a, b = (np.arange(np.prod(shape, dtype=int)).reshape(shape) + 1 for shape in shapes)
    inverse, matrix = apply_elementwise(lambda a, b: (a**-1, ((a, 1, b), (0, a * b, 2))), a=a, b=b)
    a, b = np.broadcast_arrays(a, b)
    assert_array_equal(inverse, 1 / a, strict=True)
    assert isinstance(inverse, float) == (shapes == ((), ()))
    expected = np.array([[a, a * 0 + 1, b], [a * 0, a * b, a * 0 + 2]], dtype=float)
    assert_array_equal(matrix, np.moveaxis(expected, (0, 1), (-2, -1)), strict=True)


def test_elementwise_accepts_fractions_and_large_integers():
    assert apply_elementwise(lambda a: (a,), a=[Fraction(1, 4), 10**30])[0].tolist() == [0.25, 1e30]


@pytest.mark.parametrize("value", ["0.5", None, 1j, [1, [2]], [Fraction(1), "2"], {}])
def test_elementwise_rejects_non_real_argument(value):
    with pytest.raises(DomainError, match=r"^rate must be a"):
        apply_elementwise(lambda rate: (rate,), rate=value)


def test_elementwise_rejects_masked_values():
    with pytest.raises(DomainError, match="rate has masked values"):
        apply_elementwise(lambda rate: (rate,), rate=np.ma.array([1.0, 2.0], mask=[0, 1]))


def test_domain_error_reports_first_invalid_values():
    with pytest.raises(DomainError, match=r"^a must be below u, but a = nan, u = 0.5$"):
        a = np.array([0.1, np.nan, 0.9])
        require_condition(a < 0.5, "a must be below u", a=a, u=0.5)
    with pytest.raises(DomainError, match="model must be one of 'a', 'b', not 'c'"):
        require_option("model", "c", ("a", "b"))


@pytest.mark.slow
def test_elementwise_uses_bounded_memory():
    points = np.ones(10**6, dtype=np.int32)
    tracemalloc.start()
    (result,) = apply_elementwise(lambda a: ((a + 1) * (a + 2),), a=points)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak - result.nbytes < 600_000


def test_numeric_imports_neither_sympy_nor_compiler():
    code = (
        "import sys, ungarble.numeric as numeric\n"
        "[getattr(numeric, name) for name in numeric.__all__]\n"
        "print([m for m in sys.modules if m.startswith(('sympy', 'mpmath', 'flint', 'ungarble.'))"
        " and not m.startswith(('ungarble.numeric', 'ungarble.runtime'))])"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"
