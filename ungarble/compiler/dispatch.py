"""The function that ``lambdify`` returns, which dispatches on its arguments' types.

A scalar call takes well under a microsecond, so the fast paths are generated code too.
"""

import math
from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

import numpy as np

from ungarble.compiler.python.block_evaluator import Array, Evaluator
from ungarble.compiler.python.namespace import define_function
from ungarble.compiler.python.printer import (
    NameAllocator,
    ScalarPrinter,
    format_tuple,
    indent_lines,
)
from ungarble.compiler.signature import Outputs, Parameters

_SCALAR_TYPES = (float, int, np.float64, np.int64)
_MAX_SINGLE_BLOCK_SIZE = 8192
_OBJECTS = {
    "float64": np.float64,
    "double": np.dtype(float),
    "empty": np.empty,
    "array": np.array,
    "is_finite": math.isfinite,
    "dot": np.vdot,
}
# The generated code's global names, which no parameter may shadow.
RESERVED = (*_OBJECTS, "paths", "general", "compiled", "shape", "block", "sum", "ArithmeticError")


def build_entry_point(
    evaluator: Evaluator, parameters: Parameters, outputs: Outputs, names: NameAllocator
) -> Callable[..., Any]:
    paths = _DispatchTable(evaluator, list(parameters.leaves.values()), outputs, names)
    argument_list = ", ".join(paths.leaves)
    body = list(parameters.unpacking)
    if evaluator.is_real_arithmetic:
        are_floats = " and ".join(f"type({leaf}) is float" for leaf in paths.leaves)
        body += [f"if {are_floats or True}:", *indent_lines(paths.generate_scalar_path())]
    types = format_tuple([f"type({leaf})" for leaf in paths.leaves])
    return paths.define_function(
        parameters.signature, [*body, f"return paths[{types}]({argument_list})"]
    )


class _DispatchTable(dict[tuple[type, ...], Callable[..., Any]]):
    """Maps argument types to a function of the flattened arguments, generated on first use."""

    def __init__(
        self, evaluator: Evaluator, leaves: list[str], outputs: Outputs, names: NameAllocator
    ) -> None:
        self._evaluator, self.leaves, self._outputs, self._names = evaluator, leaves, outputs, names
        self._variables = dict(zip(evaluator.inputs, leaves, strict=True))
        self._fallback_statement = f"return general({', '.join(leaves)})"
        self._results = [names.allocate_numbered_name("result") for _ in outputs.shapes]
        self._pack = self.define_function(
            self._results, [f"return {outputs.format_packing_code(self._results, names)}"]
        )

    def __missing__(self, types: tuple[type, ...]) -> Callable[..., Any]:
        kinds = list(zip(self.leaves, types, strict=True))
        numbers = [leaf for leaf, kind in kinds if kind in _SCALAR_TYPES]
        arrays = [leaf for leaf, kind in kinds if kind is np.ndarray]
        if not self._evaluator.is_real_arithmetic or len(numbers) + len(arrays) < len(types):
            self[types] = self._evaluate_general_path
        else:
            body = (
                self._generate_block_path(numbers, arrays)
                if arrays
                else self.generate_scalar_path(numbers)
            )
            self[types] = self.define_function(self.leaves, body)
        return self[types]

    def define_function(
        self, signature: Sequence[str], body: list[str], **extra_globals: Any
    ) -> Callable[..., Any]:
        source = "\n".join([f"def compiled({', '.join(signature)}):", *indent_lines(body), ""])
        dispatch_globals = {"paths": self, "general": self._evaluate_general_path, **extra_globals}
        return define_function(
            "compiled", source, _OBJECTS | self._names.objects | dispatch_globals
        )

    def _wrap_with_fallback(self, numbers: Sequence[str], lines: list[str]) -> list[str]:
        """Wrap ``lines`` of float arithmetic in a handler that falls back to NumPy on errors."""
        lines = [*(f"{leaf} = float({leaf})" for leaf in numbers), *lines]
        handler = [
            "except (ArithmeticError, ValueError):",
            *indent_lines([self._fallback_statement]),
        ]
        return ["try:", *indent_lines(lines), *handler] if lines else []

    def generate_scalar_path(self, numbers: Sequence[str] = ()) -> list[str]:
        printer = ScalarPrinter(self._names)
        entries = printer.print_terms(self._evaluator.terms, self._variables)
        for position, code in enumerate(entries):
            if not code.isidentifier():
                entries[position] = self._names.allocate_numbered_name("t")
                printer.lines.append(f"{entries[position]} = {code}")
        # The general path recomputes a value that overflowed.
        printer.lines += self._generate_finiteness_check(entries)
        leaves = [
            f"array({_format_nested_list(shape, codes)}, double)"
            if shape
            else f"float64({codes[0]})"
            for shape, codes in self._outputs.group_by_leaf(entries)
        ]
        packed = self._outputs.format_packing_code(leaves, self._names)
        return self._wrap_with_fallback(numbers, [*printer.lines, f"return {packed}"])

    def _generate_finiteness_check(self, numbers: Sequence[str]) -> list[str]:
        total = " + ".join(numbers) if len(numbers) < 8 else f"sum({format_tuple(numbers)})"
        return [f"if not is_finite({total or 0}):", *indent_lines([self._fallback_statement])]

    def _generate_block_path(self, numbers: list[str], arrays: list[str]) -> list[str]:
        evaluator = self._evaluator
        plan = evaluator.get_plan(
            frozenset(n for n, leaf in self._variables.items() if leaf in numbers)
        )
        checks = [f"1 < {arrays[0]}.size <= {_MAX_SINGLE_BLOCK_SIZE}"]
        checks += [f"{leaf}.dtype is double" for leaf in arrays]
        checks += [f"{leaf}.shape == shape" for leaf in arrays[1:]]
        if evaluator.target == "native":
            checks += [f"{leaf}.flags.c_contiguous" for leaf in arrays]
        printer = ScalarPrinter(self._names)
        operands = printer.print_terms(plan.operands, self._variables)
        for position, code in enumerate(operands):
            if code not in self.leaves:
                operands[position] = self._names.allocate_numbered_name("t")
                printer.lines.append(f"{operands[position]} = {code}")
        allocations, entries = [], []
        for result, shape in zip(self._results, self._outputs.shapes, strict=True):
            allocations.append(f"{result} = empty({f'{shape} + ' if shape else ''}shape)")
            entries += [f"{result}{list(index) or ''}" for index in np.ndindex(shape)]
        run = plan.code.run
        if evaluator.has_branches and plan.code.warns:
            run = np.errstate(all="ignore")(run)
        return [
            f"shape = {arrays[0]}.shape",
            f"if not ({' and '.join(checks)}):",
            *indent_lines([self._fallback_statement]),
            *self._wrap_with_fallback(numbers, printer.lines),
            *allocations,
            f"{self._names.register_object('block', run)}({', '.join([*operands, *entries])})",
            *self._generate_finiteness_check([f"dot({r}, {r})" for r in self._results]),
            f"return {self._outputs.format_packing_code(self._results, self._names)}",
        ]

    def _evaluate_general_path(self, *values: Any) -> Any:
        leaves: list[Any] = []

        def allocate_results(points: tuple[int, ...], dtypes: Sequence[Any]) -> list[Array]:
            # One allocation is paged in several times faster than many.
            is_uniform = len(set(dtypes)) == 1
            shared_array = np.empty((len(dtypes), *points), dtypes[0]) if is_uniform else None
            entries: list[Array] = []
            for shape, leaf_dtypes in self._outputs.group_by_leaf(dtypes):
                if shared_array is None:
                    leaves.append(np.empty(shape + points, np.result_type(bool, *set(leaf_dtypes))))
                else:
                    leaves.append(
                        shared_array[len(entries) :][: len(leaf_dtypes)].reshape(shape + points)
                    )
                entries += [leaves[-1][(*index, ...)] for index in np.ndindex(shape)]
            return entries

        self._evaluator.fill_results(values, self.leaves, allocate_results)
        if masks := [np.ma.getmaskarray(v) for v in values if isinstance(v, np.ma.MaskedArray)]:
            mask = reduce(np.logical_or, masks)
            leaves = [np.ma.array(x, mask=np.broadcast_to(mask, x.shape).copy()) for x in leaves]
        return self._pack(*(leaf if leaf.ndim else leaf[()] for leaf in leaves))


def _format_nested_list(shape: tuple[int, ...], entries: list[str]) -> str:
    if len(shape) == 1:
        return f"[{', '.join(entries)}]"
    size = len(entries) // max(shape[0], 1)
    rows = (
        _format_nested_list(shape[1:], entries[k * size : (k + 1) * size]) for k in range(shape[0])
    )
    return f"[{', '.join(rows)}]"
