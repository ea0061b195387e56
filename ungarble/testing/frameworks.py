"""Call a function that computes with NumPy, JAX or PyTorch, and read the precision it returns."""

import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ungarble.comparison.float_derivatives import EPSILON, Array
from ungarble.errors import InputError
from ungarble.testing.operands import call_ignoring_fp_errors, to_float_array


@dataclass(frozen=True)
class ArrayFunction:
    """A user's ``function``, with the conversion of arguments that it accepts."""

    function: Callable[..., Any]
    convert_argument: Callable[[Any], Any]
    epsilon: float  # of the least precise dtype that it returns
    max_value: float

    def __call__(self, *arguments: Any) -> Array:
        converted = (a if isinstance(a, int) else self.convert_argument(a) for a in arguments)
        return to_float_array(_convert_result(call_ignoring_fp_errors(self.function, *converted)))


def adapt_function(function: Callable[..., Any], arguments: Sequence[Any]) -> ArrayFunction:
    """Call ``function`` with each imported library's arrays, until it accepts ``arguments``."""
    errors = []
    for convert in _list_converters():
        try:
            converted = (a if isinstance(a, int) else convert(a) for a in arguments)
            result = call_ignoring_fp_errors(function, *converted)
        except (TypeError, AttributeError, RuntimeError) as error:
            errors.append(error)
            continue
        if result is None:
            raise InputError("the function returned None, where numbers are needed")
        limits = max(_list_float_limits(result), default=(EPSILON, sys.float_info.max))
        return ArrayFunction(function, convert, *limits)
    for other in errors[1:]:
        errors[0].add_note(f"With another library's arrays: {type(other).__name__}: {other}")
    raise errors[0]


def _list_converters() -> Iterator[Callable[[Any], Any]]:
    yield lambda value: value
    if torch := sys.modules.get("torch"):
        yield torch.as_tensor
        yield lambda value: torch.as_tensor(value).to(torch.get_default_dtype())
    if jax := sys.modules.get("jax"):
        yield jax.numpy.asarray


def _is_tensor(value: Any) -> bool:
    return "torch" in sys.modules and isinstance(value, sys.modules["torch"].Tensor)


def _convert_result(result: Any) -> Any:
    if isinstance(result, list | tuple):
        return list(map(_convert_result, result))
    return result.detach().cpu().tolist() if _is_tensor(result) else result


def _list_float_limits(result: Any) -> Iterator[tuple[float, float]]:
    """Yield the machine epsilon and the largest value of each float array in ``result``."""
    info: Any = None
    if isinstance(result, list | tuple):
        yield from (limits for part in result for limits in _list_float_limits(part))
    elif _is_tensor(result):
        if result.is_floating_point() or result.is_complex():
            info = sys.modules["torch"].finfo(result.dtype)
    elif hasattr(result, "dtype"):
        library = sys.modules.get("jax.numpy", np)  # which also knows bfloat16
        if library.issubdtype(result.dtype, library.inexact):
            info = library.finfo(result.dtype)
    if info is not None and float(info.eps) >= EPSILON:
        yield float(info.eps), float(info.max)
