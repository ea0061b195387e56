"""Resolve names to values after substituting the values of their indices."""

import re
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

from ungarble.functions.derivatives import differentiate_term
from ungarble.functions.table import apply
from ungarble.ir.algebra import fold_integer
from ungarble.ir.constants import HALF
from ungarble.ir.ops import Op
from ungarble.ir.terms import (
    Abstraction,
    Term,
    TermMatrix,
    Value,
    get_entries,
    make_number,
    make_variable,
)
from ungarble.reader.names import Name
from ungarble.reader.node_kinds import NodeKind
from ungarble.reader.tree import Node
from ungarble.semantics import matrices
from ungarble.semantics.scope import (
    InterpretationError,
    ShapeError,
    UnknownCount,
    UnknownName,
    UnknownShape,
    build_generic_function,
)

if TYPE_CHECKING:
    from ungarble.semantics.lowering import Interpreter

_BOLD = re.compile(r"\\(?:mathbf|boldsymbol|vec)\{")


def generate_name_candidates(interpreter: Interpreter, node: Node) -> Iterator[Name]:
    r"""Yield the name of ``node`` with index values substituted, the most likely form first.

    For example, ``\mu_{i1}`` may resolve to ``\mu_{21}``.
    """
    name = node.name
    if not interpreter.indices or interpreter.indices.keys().isdisjoint(
        name.subscript + name.superscript
    ):
        yield name
        return

    def substitute_indices(parts: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(
            c
            for part in parts
            for c in (str(interpreter.indices[part]) if part in interpreter.indices else (part,))
        )

    name = name._replace(superscript=substitute_indices(name.superscript))
    for items in (split_index_items(node), node.children):
        values = [_evaluate_index(interpreter, item) for item in items]
        if values and None not in values:
            for sign in ("", ",")[: len(values)]:
                yield name._replace(subscript=tuple(sign.join(map(str, values))))
    yield name._replace(subscript=substitute_indices(name.subscript))


def _evaluate_index(interpreter: Interpreter, node: Node) -> int | None:
    try:
        return fold_integer(interpreter.lower_scalar(node))
    except InterpretationError:
        return None


def split_index_items(node: Node, count: int = 2) -> tuple[Node, ...]:
    """Return the subscript items of ``node``, splitting juxtaposed ones: ``a_{ij}``, ``a_{12}``."""
    items = node.children[1:] if node.kind == NodeKind.ENTRY else node.children
    if len(items) != 1 or count == 1:
        return items
    if items[0].kind == NodeKind.MULTIPLY and not items[0].value:
        return items[0].children
    if items[0].kind == NodeKind.NUMBER:
        return tuple(items[0]._replace(value=digit) for digit in items[0].text)
    return items


def find_binding(
    interpreter: Interpreter, node: Node, superscript: tuple[str, ...] = ()
) -> Value | Abstraction | None:
    """Return the value bound to the name of ``node`` with ``superscript``, or None."""
    for name in generate_name_candidates(interpreter, node):
        text = str(name._replace(superscript=superscript) if superscript else name)
        if text in interpreter.bound:
            return interpreter.bound[text]
        if text in interpreter.indices:
            return make_number(interpreter.indices[text])
        if text in interpreter.scope.values:
            return interpreter.scope.values[text]
    return None


def lower_name(interpreter: Interpreter, node: Node) -> Value:
    value = find_binding(interpreter, node)
    if value is None:
        value = _resolve_from_base_name(interpreter, node) or _lower_undefined_name(
            interpreter, node
        )
    if isinstance(value, TermMatrix) and node.name.depends:
        return _make_entries_dependent(interpreter, value, node.name.depends)
    return interpreter.apply_to_parameters(value) if isinstance(value, Abstraction) else value


def _make_entries_dependent(
    interpreter: Interpreter, matrix: TermMatrix, variable_names: tuple[str, ...]
) -> Value:
    """Replace the free entries of ``matrix`` by generic functions of ``variable_names``.

    This applies to a matrix that is differentiated with respect to scalars.
    """
    is_free = all(entry.op == Op.VARIABLE for entry in get_entries(matrix))
    if (
        interpreter.scope.closed
        or not is_free
        or any("_" in n or n in interpreter.scope.values for n in variable_names)
    ):
        return matrix
    point = [interpreter.resolve_variable(name) for name in variable_names]
    return matrices.map_entries(
        lambda t: get_entries(build_generic_function(t.name, len(variable_names))(*point))[0],
        matrix,
    )


def _resolve_from_base_name(interpreter: Interpreter, node: Node) -> Value | Abstraction | None:
    """Resolve ``node`` from a related defined name, e.g. as its transpose, entry or square root."""
    name = node.name
    if name.marks:
        inner = find_binding(interpreter, node._replace(value=name._replace(marks=name.marks[:-1])))
        if isinstance(inner, TermMatrix) and name.marks[-1] == "'":
            return matrices.transpose_matrix(inner)
        if isinstance(inner, TermMatrix) and not interpreter.scope.closed:
            return matrices.map_entries(
                lambda term: apply("conjugate", term), matrices.transpose_matrix(inner)
            )
        if isinstance(inner, Abstraction) and name.marks == "'" and len(inner.parameters) == 1:
            derivative = matrices.map_entries(
                lambda t: differentiate_term(t, inner.parameters[0]), inner.body
            )
            return Abstraction(inner.parameters, derivative)
    elif node.children:
        if name.base in matrices.ONES and (
            length := _evaluate_index(interpreter, node.children[0])
        ):
            return matrices.build_matrix(length, 1, lambda i, j: make_number(1))
        if name.base in matrices.ONES:
            raise UnknownCount(str(node.children[0].value), (3, 2))
        base_value = find_binding(
            interpreter, Node(NodeKind.NAME, node.span, (), name._replace(subscript=()))
        )
        if isinstance(base_value, Abstraction):
            return interpreter.apply_function(
                base_value, split_index_items(node, len(base_value.parameters)), name.base
            )
        if (
            isinstance(base_value, TermMatrix)
            and not interpreter.scope.closed
            and name.base not in matrices.IDENTITIES
        ):
            return select_entry(interpreter, base_value, node)
        if (
            name.base in matrices.IDENTITIES
            and not interpreter.scope.closed
            and len(node.children) == 1
        ):
            order = _evaluate_index(interpreter, node.children[0])
            if _BOLD.match(name.base) or (interpreter.scope.has_matrices and not name.indexed):
                return (
                    matrices.build_identity(order)
                    if order and order > 0
                    else make_variable(name.base)
                )
    if interpreter.scope.closed and isinstance(
        square := find_binding(interpreter, node, ("2",)), Term
    ):
        return square**HALF
    return None


def _lower_undefined_name(interpreter: Interpreter, node: Node) -> Value:
    *_, last = generate_name_candidates(interpreter, node)
    name = node.name
    first = (
        next(generate_name_candidates(interpreter, node))
        if len(split_index_items(node)) < 2
        else last
    )
    text = str(first)
    if interpreter.scope.closed:
        raise UnknownName(text)
    if (
        _BOLD.search(name.base) or name.base in matrices.ONES
    ) and name.base not in matrices.IDENTITIES:
        raise UnknownShape(text)
    if name.indexed:
        return _lower_family_member(interpreter, node)
    if name.depends:
        return interpreter.get_arbitrary_function(text, len(name.depends))(
            *map(interpreter.resolve_variable, name.depends)
        )
    if "'" in name.marks or r"\dot" in name.base or r"\ddot" in name.base:
        interpreter.metadata.arbitrary.add(text)  # It may denote a derivative.
    if not interpreter.bound.keys().isdisjoint(name.subscript):
        raise InterpretationError(f"the subscript of ${text}$ varies, and is no index")
    return make_variable(text)


def _lower_family_member(interpreter: Interpreter, node: Node) -> Term:
    name = node.name
    items = split_index_items(node)
    if not all(item.kind == NodeKind.NAME for item in items):
        items = node.children
    indices = [interpreter.lower_scalar(item) for item in items]
    label = name.superscript[1:-1]
    indices += [
        make_number(part) if part.isdecimal() else interpreter.resolve_variable(part)
        for part in label
    ]
    family = str(Name(name.base, marks=name.marks))
    interpreter.metadata.families.add(family)
    interpreter.record_integer_variables(*indices)
    return interpreter.scope.data(family, tuple(indices))


def select_entry(interpreter: Interpreter, matrix: TermMatrix, node: Node) -> Term:
    """Return the entry of ``matrix`` that the 1-based subscript of ``node`` selects."""
    shape = (len(get_entries(matrix)),) if matrices.is_vector(matrix) else matrix.shape
    indices = [interpreter.lower_scalar(item) for item in split_index_items(node, len(shape))]
    if len(indices) != len(shape):
        raise InterpretationError(
            f"an entry of {matrices.describe_shape(matrix)} takes {len(shape)} indices"
        )
    positions = [fold_integer(index) for index in indices]
    if None in positions:
        raise InterpretationError("an entry's indices must be numbers, or run between numbers")
    flat_index = 0
    for position, length in zip(positions, shape, strict=True):
        if not position or not 1 <= position <= length:
            raise ShapeError(f"{matrices.describe_shape(matrix)} has no such entry")
        flat_index = flat_index * length + position - 1
    return get_entries(matrix)[flat_index]


def substitute_subscript_indices(text: str, indices: Mapping[str, int]) -> str:
    """Replace each letter of ``indices`` in the subscripts of ``text`` by its value."""
    return re.sub(
        r"(?<=_)(?:\w|\{[\w,|]*\})",
        lambda script: "".join(str(indices.get(character, character)) for character in script[0]),
        text,
    )


def lower_opaque(interpreter: Interpreter, node: Node) -> Value:
    """Return the scope's value for an opaque expression such as ``V[R_i]``."""
    text = substitute_subscript_indices(node.text, interpreter.indices)
    if text not in interpreter.scope.values:
        raise UnknownName(text)
    value = interpreter.scope.values[text]
    return interpreter.apply_to_parameters(value) if isinstance(value, Abstraction) else value
