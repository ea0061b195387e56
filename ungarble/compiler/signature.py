"""Unpacking of a compiled function's arguments, and packing of its results."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from typing import Any

import numpy as np
import sympy
from sympy.matrices.expressions.matexpr import MatrixElement

from ungarble.compiler.python.printer import NameAllocator, format_tuple
from ungarble.errors import InputError

_ARRAY_SYMBOL_TYPES = (sympy.MatrixSymbol, sympy.IndexedBase, sympy.DeferredVector)


class Outputs:
    """The expressions in nested lists, tuples and dicts. Each leaf is a scalar or a matrix."""

    def __init__(self, structure: Any) -> None:
        self.expressions: list[Any] = []
        self.shapes: list[tuple[int, ...]] = []
        self._keys: list[Any] = []
        self._template = self._build_template(structure)

    def _build_template(self, part: Any) -> str:
        if isinstance(part, Mapping | sympy.Dict):
            items = []
            for key, value in part.items():
                self._keys.append(int(key) if isinstance(key, sympy.Integer) else key)
                items.append(f"{{keys}}[{len(self._keys) - 1}]: {self._build_template(value)}")
            return f"{{{{{', '.join(items)}}}}}"
        if isinstance(part, tuple | sympy.Tuple):
            return format_tuple(list(map(self._build_template, part)))
        if isinstance(part, list):
            return f"[{', '.join(map(self._build_template, part))}]"
        if isinstance(part, str):
            raise InputError(
                f"{part!r} is text, not an expression: use sympy.sympify if you trust it"
            )
        if isinstance(part, sympy.MatrixExpr) and all(
            size.is_Integer for size in map(sympy.S, part.shape)
        ):
            self.expressions.append(part)
        elif isinstance(part, sympy.MatrixBase | sympy.NDimArray | np.ndarray):
            self.expressions += sympy.flatten([part.tolist()])
        else:
            self.expressions.append(part)
            self.shapes.append(())
            return "{}"
        self.shapes.append(tuple(map(int, part.shape)))
        return "{}"

    def format_packing_code(self, leaves: Sequence[str], names: NameAllocator) -> str:
        """Return the source of an expression that packs ``leaves`` into their containers."""
        keys = names.register_object("keys", self._keys) if self._keys else ""
        return self._template.format(*leaves, keys=keys)

    def group_by_leaf(self, entries: Iterable[Any]) -> Iterator[tuple[tuple[int, ...], list[Any]]]:
        """Yield each leaf's shape and its slice of ``entries``."""
        remaining = iter(entries)
        for shape in self.shapes:
            yield shape, [next(remaining) for _ in range(math.prod(shape))]


class Parameters:
    """A compiled function's parameters, and the statements that unpack them to scalars."""

    def __init__(self, args: Any, expressions: Sequence[Any], names: NameAllocator) -> None:
        self._names = names
        self._expressions = [e for e in expressions if isinstance(e, sympy.Basic)]
        self.unpacking: list[str] = []
        self.leaves: dict[Any, str] = {}  # a symbol, a name or an expression -> its identifier
        if isinstance(args, str):
            args = args.replace(",", " ").split()
        self.signature = list(
            map(self._add_parameter, _get_ordered_items(args) if _is_nested(args) else [args])
        )

    def _add_parameter(self, arg: Any) -> str:
        if _is_nested(arg):
            name, position = self._names.allocate_numbered_name("group"), len(self.unpacking)
            parts = list(map(self._add_parameter, _get_ordered_items(arg)))
            self.unpacking.insert(position, f"[{', '.join(parts)}] = {name}")
            return name
        if not isinstance(arg, str | sympy.Basic) or getattr(arg, "is_number", False):
            raise InputError(f"an argument must be a symbol, not {arg!r}")
        if arg in self.leaves:
            raise InputError(f"the argument {arg} is given twice")
        name = self._names.allocate_name(str(getattr(arg, "name", arg)))
        if not isinstance(arg, _ARRAY_SYMBOL_TYPES):
            self.leaves[arg] = name
            return name
        for entry, index in self._iterate_entries(arg):
            self.leaves[entry] = self._names.allocate_name(str(entry))
            self.unpacking.append(f"{self.leaves[entry]} = {index(name)}")
        return name

    def _iterate_entries(self, array: Any) -> Iterator[tuple[Any, Callable[[str], str]]]:
        """Yield each entry of the argument ``array``, with a formatter of the code to index it."""
        if isinstance(array, sympy.MatrixSymbol):
            if not all(size.is_Integer for size in array.shape):
                raise InputError(f"the matrix argument {array} needs a fixed size")
            shape = tuple(map(int, array.shape))
            shaped = self._names.register_object(
                "matrix", lambda value: _coerce_matrix(value, array.name, shape)
            )
            for i, j in np.ndindex(shape):
                yield MatrixElement(array, i, j), f"{shaped}({{}})[{i}, {j}]".format
            return
        atoms = {a for e in self._expressions for a in e.atoms(sympy.Indexed, sympy.Symbol)}
        for entry in sorted(atoms, key=str):
            stem, _, indices = str(entry).removesuffix("]").partition("[")
            positions = indices.split(", ")
            if stem == str(array) and all(k.lstrip("-").isdecimal() for k in positions):
                yield entry, ("{}" + "".join(f"[{int(k)}]" for k in positions)).format


def _is_nested(arg: Any) -> bool:
    if isinstance(arg, sympy.Basic) and not isinstance(arg, sympy.MatrixBase | sympy.NDimArray):
        return isinstance(arg, sympy.Tuple)
    return isinstance(arg, Iterable | sympy.MatrixBase) and not isinstance(arg, str)


def _get_ordered_items(group: Any) -> list[Any]:
    if isinstance(group, Set) and not isinstance(group, type({}.keys())) and len(group) > 1:
        raise InputError("a set of arguments has no order: pass a list or a tuple")
    return list(group)


def _coerce_matrix(value: Any, name: str, shape: tuple[int, ...]) -> Any:
    matrix = np.asarray(value)
    if 1 in shape and matrix.shape == (math.prod(shape),):
        return matrix.reshape(shape)
    if matrix.shape[:2] != shape:
        raise InputError(f"{name} must have the shape {shape}, not {matrix.shape}")
    return matrix
