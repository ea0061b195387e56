"""Blockwise evaluation of terms over arrays, in constant memory apart from the results."""

import math
from collections.abc import Callable, Collection, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ungarble.compiler.passes.ball_fallback import (
    build_overflow_fallback,
    guard_loops,
    guard_restricted_calls,
)
from ungarble.compiler.passes.pipeline import apply_accuracy_passes, is_complex
from ungarble.compiler.passes.strength_reduction import group_invariants, reduce_arithmetic
from ungarble.compiler.python.namespace import define_function
from ungarble.compiler.python.printer import NameAllocator, Printer, format_tuple, indent_lines
from ungarble.compiler.python.ufunc_backend import BlockCode, compile_numpy_code
from ungarble.errors import CompileError, InputError
from ungarble.ir.ops import Op
from ungarble.ir.program import Program, lower_terms
from ungarble.ir.terms import BINDERS, Term, iterate_subterms, make_variable
from ungarble.ir.traversal import find_outermost, is_condition, replace_terms
from ungarble.runtime import arguments

Array = NDArray[Any]
Allocate = Callable[[tuple[int, ...], Sequence[Any]], Sequence[Array]]  # (shape, dtypes) -> arrays

_SMALL_SIZE = 4096  # points; up to this, unbuffered NumPy expressions are as fast
_MAX_HOISTED_SIZE = 2**16
_MIN_POINTS_PER_THREAD = 2**15


class Plan(NamedTuple):
    """An evaluation plan that hoists the subterms of the smaller inputs."""

    operands: list[Term]  # the full-sized inputs, and the hoisted subterms
    uniform: list[bool]  # for each operand, whether it is a scalar
    prelude: Callable[..., Any]  # computes the operands
    code: BlockCode


class Evaluator:
    """Evaluates ``terms`` as a function of ``inputs`` on one ``target``."""

    def __init__(
        self, terms: Sequence[Term], inputs: Sequence[str], target: str, threads: int = 1
    ) -> None:
        self.inputs = tuple(inputs)
        self.target = target
        self._build = _select_backend(target)
        self._threads = threads if target == "native" else 1
        self._unguarded = terms
        self._original = guard_loops(terms)
        self._rewritten = guard_restricted_calls(apply_accuracy_passes(self._original))
        parts = list(iterate_subterms(self._rewritten))
        # Otherwise unbuffered NumPy expressions are used, on either target.
        self.is_real_arithmetic = not (
            is_complex(terms)
            or any(map(is_condition, self._rewritten))
            or any(term.op in BINDERS or callable(term.data) for term in parts)
        )
        self.has_branches = any(term.op in (Op.SELECT, Op.BRANCH, *BINDERS) for term in parts)
        self._plans: dict[tuple[frozenset[str], ...], Plan] = {}
        self._overflow_handlers: dict[int, Callable[..., Any]] = {}

    @cached_property
    def terms(self) -> list[Term]:
        return reduce_arithmetic(self._rewritten, for_speed=True)

    @cached_property
    def _real_function(self) -> Callable[..., Any]:
        return compile_unbuffered(reduce_arithmetic(self._rewritten, for_speed=False), self.inputs)

    @cached_property
    def _complex_function(self) -> Callable[..., Any]:
        terms = guard_restricted_calls(apply_accuracy_passes(self._original, complex_input=True))
        return compile_unbuffered(reduce_arithmetic(terms, for_speed=True), self.inputs)

    def get_plan(self, uniform: frozenset[str], *smaller: frozenset[str]) -> Plan:
        """Return the cached plan for the scalars ``uniform`` and the array groups ``smaller``."""
        groups = (uniform, *smaller)
        if groups not in self._plans:
            terms = self._rewritten
            for group in filter(None, groups):
                terms = group_invariants(terms, group)
            terms = reduce_arithmetic(terms, for_speed=True) if any(groups) else self.terms

            def is_operand(term: Term) -> bool:
                is_hoisted = bool(term.args) and any(term.free <= group for group in groups)
                return term.op == Op.VARIABLE or (is_hoisted and not is_condition(term))

            operands = find_outermost(terms, is_operand)
            names = [f"#operand{position}" for position in range(len(operands))]
            remaining_terms = replace_terms(
                terms, dict(zip(operands, map(make_variable, names), strict=True))
            )
            flags = [term.free <= uniform for term in operands]
            code = self._build(
                lower_terms(remaining_terms, names), [k for k, flag in enumerate(flags) if flag]
            )
            self._plans[groups] = Plan(
                operands, flags, compile_unbuffered(operands, self.inputs), code
            )
        return self._plans[groups]

    def fill_results(
        self, values: Sequence[Any], labels: Sequence[str], allocate: Allocate
    ) -> None:
        """Evaluate the terms at ``values``, into the arrays that ``allocate`` returns."""
        try:
            pairs = zip(labels, values, strict=True)
            arrays = [arguments.to_numeric_array(label, value, "biufc") for label, value in pairs]
            shape = arguments.compute_broadcast_shape(dict(zip(labels, arrays, strict=True)))
        except arguments.DomainError as error:
            raise InputError(str(error)) from None
        is_real = all(array.dtype.kind != "c" for array in arrays)
        with np.errstate(all="ignore") if self.has_branches else nullcontext():
            if is_real and self.is_real_arithmetic and math.prod(shape) > _SMALL_SIZE:
                results = allocate(shape, [np.float64] * len(self._original))
                self._fill_results_by_plan(arrays, shape, results)
            else:
                function = self._real_function if is_real else self._complex_function
                results = _fill_results_unbuffered(function, arrays, shape, allocate)
        self.recompute_overflows(arrays, results)

    def recompute_overflows(self, arrays: Sequence[Any], results: Sequence[Array]) -> None:
        """Recompute on balls each non-finite result for which an intermediate value overflowed."""
        with np.errstate(all="ignore"):
            for index, result in enumerate(results):
                # The dot product is the fastest test that all values are finite.
                if np.isfinite(np.vdot(result, result)) or not (mask := ~np.isfinite(result)).any():
                    continue
                if index not in self._overflow_handlers:
                    self._overflow_handlers[index] = _build_overflow_handler(
                        self._unguarded[index], self._rewritten[index], self.inputs
                    )
                points = [np.broadcast_to(array, result.shape)[mask] * 1.0 for array in arrays]
                result[mask] = self._overflow_handlers[index](result[mask], *points)

    def _fill_results_by_plan(
        self, arrays: list[Array], shape: tuple[int, ...], results: Sequence[Array]
    ) -> None:
        size = math.prod(shape)
        small = [a for a in arrays if a.size <= min(size // 4, _MAX_HOISTED_SIZE)]
        groups = [
            frozenset(
                name
                for name, a in zip(self.inputs, arrays, strict=True)
                if _is_broadcastable(a, part)
            )
            for part in dict.fromkeys([(), *(a.shape for a in small if a.size > 1)])
        ]
        plan = self.get_plan(*groups)
        hoisted_names = frozenset().union(*groups)
        inputs = (
            _to_double_precision(a) if n in hoisted_names else a
            for n, a in zip(self.inputs, arrays, strict=True)
        )
        sources = [
            float(value) if is_uniform else _broadcast_array(value, shape)
            for value, is_uniform in zip(plan.prelude(*inputs), plan.uniform, strict=True)
        ]
        thread_count = max(1, min(self._threads, size // _MIN_POINTS_PER_THREAD))
        block_size = min(plan.code.block_size, -(-size // thread_count))
        if not all(
            isinstance(s, float) or (s.flags.c_contiguous and s.dtype == float) for s in sources
        ):
            block_size = min(block_size, 2 * _SMALL_SIZE)
        errors = np.geterr()

        def run_thread_blocks(thread_index: int) -> None:
            indices = islice(
                arguments.iter_block_indices(shape, block_size), thread_index, None, thread_count
            )
            with np.errstate(**errors):
                _run_blocks(plan.code, sources, results, indices, block_size)

        if thread_count == 1:
            return run_thread_blocks(0)
        with ThreadPoolExecutor(thread_count - 1) as pool:
            other_results = pool.map(run_thread_blocks, range(1, thread_count))
            run_thread_blocks(0)
            list(other_results)
        return None


def compile_unbuffered(terms: Sequence[Term], inputs: Sequence[str]) -> Callable[..., Any]:
    """Compile the reduced ``terms`` to a NumPy function of ``inputs`` that returns a tuple."""
    printer = Printer(NameAllocator())
    parameters = [printer.names.allocate_numbered_name("x") for _ in inputs]
    results = printer.print_terms(terms, dict(zip(inputs, parameters, strict=True)))
    body = indent_lines([*printer.lines, f"return {format_tuple(results)}"])
    source = "\n".join([f"def formula({', '.join(parameters)}):", *body, ""])
    return define_function("formula", source, printer.names.objects)


def _build_overflow_handler(
    term: Term, rewritten: Term, inputs: Sequence[str]
) -> Callable[..., Any]:
    """Return a function that corrects a vector of non-finite values, given the arguments.

    Only points with an infinite or zero intermediate value are recomputed, so that NaN outside a
    function's real domain stays cheap.
    """
    recompute = build_overflow_fallback(term, inputs)
    (root,) = reduce_arithmetic([rewritten], for_speed=False)
    parts = [
        t for t in iterate_subterms([root]) if t.args and t is not root and not is_condition(t)
    ]
    if recompute is None or not parts:
        return lambda values, *_: values
    evaluate_parts = compile_unbuffered(parts, inputs)

    def correct_values(values: Array, *points: Array) -> Array:
        mask = np.full(values.shape, np.iscomplexobj(values))
        for part in () if mask.all() else evaluate_parts(*points):
            mask |= np.isinf(part) | (part == 0)
        values[mask] = recompute(values[mask], *(point[mask] for point in points))
        return values

    return correct_values


def _select_backend(target: str) -> Callable[[Program, Collection[int]], BlockCode]:
    if target == "numpy":
        return compile_numpy_code
    if target != "native":
        raise InputError(f"target must be 'numpy' or 'native', not {target!r}")
    try:
        from ungarble.compiler.native.stages import compile_native_code
    except ModuleNotFoundError as error:
        hint = "install ungarble with its native extra"
        raise CompileError(f"the native target needs {error.name}: {hint}") from error
    return compile_native_code


def _is_broadcastable(array: Array, shape: tuple[int, ...]) -> bool:
    return array.size == 1 or (bool(shape) and np.broadcast_shapes(array.shape, shape) == shape)


def _broadcast_array(array: Array, shape: tuple[int, ...]) -> Array:
    return array if np.shape(array) == shape else np.broadcast_to(array, shape)


def _to_double_precision(array: Array) -> Any:
    """Convert ``array`` to double precision, since integers overflow; unwrap a single item."""
    array = array.astype(complex if array.dtype.kind == "c" else float, copy=False)
    return array.flat[0] if array.size == 1 else array


def _fill_results_unbuffered(
    function: Callable[..., Any], arrays: list[Array], shape: tuple[int, ...], allocate: Allocate
) -> Sequence[Array]:
    is_one_block = math.prod(shape) <= _SMALL_SIZE
    results: Sequence[Array] | None = None
    for index in arguments.iter_block_indices(shape, _SMALL_SIZE):
        parts = (
            a if is_one_block or a.size == 1 else _broadcast_array(a, shape)[index] for a in arrays
        )
        values = function(*map(_to_double_precision, parts))
        if results is None:
            kinds = (np.asarray(value).dtype.kind for value in values)
            results = allocate(shape, [{"b": bool, "c": complex}.get(k, float) for k in kinds])
        for result, value in zip(results, values, strict=True):
            np.copyto(result[index], value)
    return results or ()


def _run_blocks(
    code: BlockCode,
    sources: Sequence[Any],
    results: Sequence[Array],
    indices: Iterable[tuple[Any, ...]],
    block_size: int,
) -> None:
    pool = _allocate_aligned(code.buffer_count, block_size)
    buffers: list[Array] = []
    length = 0
    for index in indices:
        outputs = [result[index].ravel() for result in results]
        if outputs and outputs[0].size != length:
            length = outputs[0].size
            buffers = list(pool[:, :length])
        inputs = [
            s if isinstance(s, float) else np.ascontiguousarray(s[index], np.float64).ravel()
            for s in sources
        ]
        code.run(*inputs, *outputs, *buffers)


def _allocate_aligned(row_count: int, column_count: int) -> Array:
    """Allocate a matrix whose rows are cache-line aligned and map to different cache sets."""
    column_count += -column_count % 8 + 8
    memory = np.empty(row_count * column_count + 8)
    start = -memory.ctypes.data % 64 // 8
    return memory[start : start + row_count * column_count].reshape(row_count, column_count)
