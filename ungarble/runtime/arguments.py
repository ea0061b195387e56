"""Argument validation and broadcasting, and blockwise evaluation of formulas."""

import math
from collections.abc import Callable, Collection, Iterator
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

Real: TypeAlias = NDArray[np.float64] | np.float64
Block: TypeAlias = Any  # a float64 scalar or array; blocks broadcast together


class DomainError(ValueError):
    """An argument is outside the domain of the formula."""


def require_condition(satisfied: Block, message: str, /, **values: Block) -> None:
    """Raise ``DomainError`` with ``values`` at the first index where ``satisfied`` is false."""
    if np.all(satisfied):
        return
    satisfied, *arrays = np.broadcast_arrays(satisfied, *values.values())
    first_index = np.argmin(satisfied)
    assignments = [
        f"{name} = {array.flat[first_index]}" for name, array in zip(values, arrays, strict=True)
    ]
    raise DomainError(f"{message}, but {', '.join(assignments)}" if assignments else message)


def require_option(name: str, value: object, allowed: Collection[object]) -> None:
    """Raise ``DomainError`` unless ``value`` is in ``allowed``."""
    if isinstance(value, np.ndarray) or value not in tuple(allowed):
        raise DomainError(f"{name} must be one of {', '.join(map(repr, allowed))}, not {value!r}")


def to_numeric_array(name: str, value: object, dtype_kinds: str = "biuf") -> NDArray[Any]:
    """Convert ``value`` to an array with a dtype in ``dtype_kinds``, copying only if needed."""
    try:
        array = np.asarray(value)
        if array.dtype.kind == "O":  # fractions, big integers, SymPy and mpmath numbers
            array = np.asarray(np.vectorize(_to_complex, otypes=[np.complex128])(array))
            array = array if array.imag.any() else array.real
    except (TypeError, ValueError, OverflowError) as error:
        raise DomainError(f"{name} must be a number or an array of numbers: {error}") from None
    if array.dtype.kind not in dtype_kinds:
        expected = "a number" if "c" in dtype_kinds else "a real number"
        raise DomainError(f"{name} must be {expected} or an array of them, not {value!r:.60}")
    return array


def split_entries(name: str, value: object, shape: tuple[int, ...]) -> list[NDArray[Any]]:
    """Return the entries, in row-major order, of ``value``, whose last axes have ``shape``."""
    array = (
        value if isinstance(value, np.ma.MaskedArray) else to_numeric_array(name, value, "biufc")
    )
    if array.shape[-len(shape) :] != shape:
        raise DomainError(f"the shape of {name} must end in {shape}, but is {array.shape}")
    return [array[(..., *index)] for index in np.ndindex(shape)]


def _to_complex(value: Any) -> complex:
    if isinstance(value, str):
        raise TypeError(f"{value!r} is a string")
    return complex(value)


def compute_broadcast_shape(arrays: dict[str, NDArray[Any]]) -> tuple[int, ...]:
    """Return the broadcast shape of ``arrays``, or raise ``DomainError``."""
    try:
        return np.broadcast_shapes(*{array.shape for array in arrays.values()})
    except ValueError:
        shapes = ", ".join(f"{name} {a.shape}" for name, a in arrays.items() if a.ndim)
        raise DomainError(f"the arguments' shapes do not broadcast together: {shapes}") from None


def iter_block_indices(shape: tuple[int, ...], max_size: int) -> Iterator[tuple[Any, ...]]:
    """Yield indices that split ``shape`` into contiguous blocks of at most ``max_size``
    elements.
    """
    if math.prod(shape) <= max_size:
        yield (...,)
        return
    axis = next(axis for axis in range(len(shape)) if math.prod(shape[axis + 1 :]) <= max_size)
    row_count = max_size // math.prod(shape[axis + 1 :])
    for outer_index in np.ndindex(shape[:axis]):
        for start in range(0, shape[axis], row_count):
            yield (*outer_index, slice(start, start + row_count))


def apply_elementwise(
    function: Callable[..., Any],
    complex_names: Collection[str] = (),
    block_size: int = 8192,
    /,
    **arguments: ArrayLike,
) -> tuple[Real, ...]:
    """Apply ``function`` block by block to the broadcast ``arguments``.

    Arguments are real unless listed in ``complex_names``. ``function`` returns a tuple of results;
    a matrix result is a tuple of rows, and its axes come last. A function with few intermediate
    values may be faster with a larger ``block_size``.
    """
    for name in (name for name, value in arguments.items() if np.ma.is_masked(value)):
        raise DomainError(f"{name} has masked values: fill or remove them")
    dtypes = [complex if name in complex_names else float for name in arguments]
    arrays = {
        name: to_numeric_array(name, value, "biufc" if name in complex_names else "biuf")
        for name, value in arguments.items()
    }
    shape = compute_broadcast_shape(arrays)
    sources = [
        array.reshape(()) if array.size == 1 else np.broadcast_to(array, shape)
        for array in arrays.values()
    ]
    results: list[NDArray[Any]] = []
    for index in iter_block_indices(shape, block_size):
        input_blocks = [
            source[index].astype(dtype).ravel() if source.ndim else source.astype(dtype)[()]
            for source, dtype in zip(sources, dtypes, strict=True)
        ]
        with np.errstate(all="ignore"):
            values = function(*input_blocks)
        results = results or [_allocate_result(shape, value) for value in values]
        for result, value in zip(results, values, strict=True):
            _store_result(result[index], value)
    return tuple(result[()] for result in results)


def _allocate_result(shape: tuple[int, ...], value: Any) -> NDArray[Any]:
    entries = [value]
    while isinstance(entries[0], tuple):
        shape = (*shape, len(entries[0]))
        entries = [entry for row in entries for entry in row]
    return np.empty(shape, complex if any(map(np.iscomplexobj, entries)) else np.float64)


def _store_result(result: NDArray[Any], value: Any) -> None:
    if not isinstance(value, tuple):
        result[...] = np.reshape(value, result.shape) if np.size(value) != 1 else value
        return
    has_rows = isinstance(value[0], tuple)
    for index, element in enumerate(value):
        _store_result(result[..., index, :] if has_rows else result[..., index], element)
