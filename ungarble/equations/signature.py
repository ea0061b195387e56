"""Group the variables of a resolved equation into scalar and array parameters."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import product

from ungarble.equations.lowering import ExactModel
from ungarble.equations.matrices import ExactLinearTheory
from ungarble.errors import CompileError, InputError
from ungarble.ir.algebra import fold_integer
from ungarble.ir.ops import Op
from ungarble.ir.terms import TermMatrix, Value, get_entries, make_number, make_variable
from ungarble.reader import Node, canonical
from ungarble.reader.node_kinds import NodeKind
from ungarble.reader.tree import OpaqueForm
from ungarble.semantics.matrices import build_column
from ungarble.semantics.scope import InterpretationError
from ungarble.theories.linear.declarations import Structure
from ungarble.theories.statements import Statement
from ungarble.theories.unknowns import INDEX_MARK, Application

type Argument = str | tuple[str, ...]  # a name, or the names of a vector's entries

_NAMED_KINDS = (NodeKind.NAME, NodeKind.APPLY, NodeKind.CALL, NodeKind.OPAQUE)


@dataclass(frozen=True)
class Parameter:
    """A symbol of the document. ``entries`` are its variables, in row-major order."""

    name: str
    shape: tuple[int, ...]
    entries: tuple[str, ...]
    free_sizes: tuple[str, ...] = ()  # of a matrix, those that the document gives no number
    structure: Structure = Structure.NONE


def parse_arguments(args: str | Sequence[str | Sequence[str]]) -> tuple[Argument, ...]:
    """Return ``args`` with canonical names. Raise InputError for an invalid or repeated one."""

    def parse_name(name: object) -> str:
        if not isinstance(name, str):
            raise InputError(f"args must contain LaTeX names, not {name!r}")
        with suppress(InputError):
            return canonical(name)
        return name

    if not isinstance(args, str | list | tuple):
        raise InputError(f"args must be a list of LaTeX names, not {type(args).__name__}")
    arguments = tuple(
        tuple(map(parse_name, item)) if isinstance(item, list | tuple) else parse_name(item)
        for item in ([args] if isinstance(args, str) else args)
    )
    names = flatten_arguments(arguments)
    if repeated := [name for name in names if names.count(name) > 1]:
        raise InputError(f"args contains {repeated[0]} more than once")
    return arguments


def flatten_arguments(arguments: Sequence[Argument]) -> list[str]:
    return [name for item in arguments for name in ([item] if isinstance(item, str) else item)]


def list_symbols(
    model: ExactModel, nodes: Sequence[tuple[Statement, Node]], variables: frozenset[str]
) -> dict[str, Parameter]:
    """Return the symbols of ``nodes`` in order of appearance, then the rest of ``variables``."""
    arrays = {array.name: array for array in _list_indexed_arrays(model, variables)}
    symbols: dict[str, Parameter] = {}
    for statement, side in nodes:
        for node in _iterate_named_nodes(side):
            if node.kind == NodeKind.NAME and node.name.indexed and node.name.base in arrays:
                symbols.setdefault(node.name.base, arrays[node.name.base])
            elif symbol := _build_symbol(model, statement, node):
                symbols.setdefault(symbol.name, symbol)
    symbols |= arrays
    covered = {entry for symbol in symbols.values() for entry in symbol.entries}
    return symbols | {name: Parameter(name, (), (name,)) for name in sorted(variables - covered)}


def _iterate_named_nodes(node: Node) -> Iterator[Node]:
    """Yield the names and calls of ``node`` in source order, but not the letters of a subscript."""
    if node.kind in _NAMED_KINDS:
        yield node
    for child in () if node.kind == NodeKind.NAME else node.children:
        yield from _iterate_named_nodes(child)


def _build_symbol(model: ExactModel, statement: Statement, node: Node) -> Parameter | None:
    try:
        value = model.get_interpreter(statement).lower_node(node)
    except InterpretationError, CompileError:
        return None
    if any(entry.op != Op.VARIABLE for entry in get_entries(value)):
        return None
    entries = tuple(entry.name for entry in get_entries(value))
    if not isinstance(value, TermMatrix):
        return Parameter(entries[0], (), entries)
    linear, head = model.get_theory(ExactLinearTheory), _get_matrix_head(model, entries[0])
    if node.kind != NodeKind.NAME and head is None:
        return None
    return Parameter(
        str(node.name) if node.kind == NodeKind.NAME else str(head),
        linear.get_array_shape(node, value),
        entries,
        tuple(linear.list_free_sizes(node)),
        linear.get_structure(node),
    )


def _get_matrix_head(model: ExactModel, entry: str) -> str | None:
    return model.unknowns.matrix_names.get(model.unknowns.get_application(entry).head)


def _list_indexed_arrays(model: ExactModel, variables: frozenset[str]) -> Iterator[Parameter]:
    """Yield an array for each family such as x_i. It starts at index 1, or 0 if that occurs."""
    applications = [model.unknowns.get_application(name) for name in sorted(variables)]
    for head in sorted(model.array_heads):
        rank = head.count(INDEX_MARK)
        members = (a for a in applications if a.head == head and len(a.arguments) == rank)
        indices = [
            integers
            for member in members
            if len(integers := [i for i in map(fold_integer, member.arguments) if i is not None])
            == rank
        ]
        if not indices:
            continue
        axes = [range(min(1, *axis), max(axis) + 1) for axis in zip(*indices, strict=True)]
        entries = (
            model.unknowns.get_variable(Application(head, tuple(map(make_number, index)))).name
            for index in product(*axes)
        )
        name = head.replace(f"_{{{','.join(INDEX_MARK * rank)}}}", "").replace(INDEX_MARK, "i")
        yield Parameter(name, tuple(map(len, axes)), tuple(entries))


def expand_free_index(model: ExactModel, left: Node, value: Value) -> Value:
    """Return the vector of all p_i, where ``value`` has both x_i and a sum over the array x."""
    if isinstance(value, TermMatrix) or left.kind != NodeKind.NAME:
        return value
    index, unknowns = "".join(left.name.subscript), model.unknowns
    members = [a for a in map(unknowns.get_application, value.free) if a.head in model.array_heads]
    heads = {a.head for a in members if a.arguments == (make_variable(index),)}
    numbers = {a.arguments[0] for a in members if a.head in heads}
    positions = sorted({n for n in map(fold_integer, numbers) if n is not None})
    if not positions:
        return value
    return build_column(unknowns.substitute(value, {index: make_number(n)}) for n in positions)


def select_parameters(
    symbols: Mapping[str, Parameter],
    variables: frozenset[str],
    arguments: Sequence[Argument] | None,
) -> tuple[Parameter, ...]:
    """Return a parameter for each of ``arguments``; by default, those that ``variables`` need."""
    if arguments is None:
        entries = {entry for symbol in symbols.values() if symbol.shape for entry in symbol.entries}
        return tuple(
            symbol
            for symbol in symbols.values()
            if not variables.isdisjoint(symbol.entries)
            and (symbol.shape or symbol.name not in entries)
        )
    parameters = tuple(
        symbols.get(item, Parameter(item, (), (item,)))
        if isinstance(item, str)
        else Parameter(", ".join(item), (len(item),), item)
        for item in arguments
    )
    missing = variables.difference(*(parameter.entries for parameter in parameters))
    if missing:
        names = ", ".join(p.name for p in select_parameters(symbols, missing, None))
        raise InputError(f"args lacks {names}, which the equation depends on")
    return parameters


def require_named_variables(model: ExactModel, variables: frozenset[str]) -> None:
    """Raise CompileError if one of ``variables`` stands for notation that was not evaluated."""
    if any(map(model.unknowns.is_structural, variables)):
        raise CompileError("a sum, product or integral has no limits, so it has no value")
    for name in sorted(variables):
        head = _get_matrix_head(model, name) or model.unknowns.get_application(name).head
        node = model.opaque_nodes.get(head)
        if node is None:
            continue
        # E[X] and p(y|x) name values that a caller can supply.
        is_name = node.kind == NodeKind.APPLY or (
            node.kind == NodeKind.OPAQUE and node.opaque.form == OpaqueForm.CALL
        )
        if not is_name:
            raise CompileError(f"{head} has no definition, and cannot be evaluated")
