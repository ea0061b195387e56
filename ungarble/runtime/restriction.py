"""Restriction of float64 code to the arguments at which it is accurate."""

from collections.abc import Callable

import numpy as np

from ungarble.runtime.arguments import Block


class RestrictedFunction:
    """Calls ``code`` where ``is_accurate`` holds. The result is NaN elsewhere, and on underflow.

    Arguments must have no imaginary part, except the last if ``accepts_complex``.
    """

    def __init__(
        self, code: Callable[..., Block], is_accurate: Callable[..., Block], accepts_complex: bool
    ) -> None:
        self._code, self._is_accurate, self._accepts_complex = code, is_accurate, accepts_complex

    def __call__(self, *arguments: Block) -> Block:
        arrays = [array * 1.0 for array in np.broadcast_arrays(*map(np.atleast_1d, arguments))]
        result = np.full(arrays[0].shape, np.nan, np.result_type(*arrays))
        operands, mask = list(arrays), np.ones(result.shape, bool)
        for index in range(len(arrays) - self._accepts_complex):
            operands[index] = arrays[index].real
            mask &= arrays[index].imag == 0
        with np.errstate(all="ignore"):
            is_limit = np.isinf(operands[-1])  # higher precision has no value to offer there
            mask &= self._is_accurate(*operands) | is_limit
            result[mask] = self._code(*(operand[mask] for operand in operands))
        result[(np.abs(result) < 1e-290) & ~is_limit] = np.nan
        return result.reshape(np.broadcast_shapes(*map(np.shape, arguments)))[()]
