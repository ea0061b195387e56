"""Infer vector and matrix shapes, build their entries, and detect entrywise formulas."""

import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice, product

from ungarble.comparison.constraints import Condition, Size
from ungarble.comparison.domain import Domain
from ungarble.ir.terms import TermMatrix, Value, make_number, make_variable
from ungarble.reader import Node
from ungarble.reader.node_kinds import NodeKind
from ungarble.reader.tree import walk_tree
from ungarble.semantics import matrices
from ungarble.semantics.scope import InterpretationError

_DEFAULT_SIZES = (3, 2, 4)  # assigned to symbolic sizes in order of occurrence
_MAX_SIZE = 12
_UNCONSTRAINED = Domain()
_BOLD_NAME = re.compile(r"\\(?:mathbf|boldsymbol|vec)\{(\\?[A-Za-z]+)\}")


def infer_shape(name: str, indices: int | None = None) -> Condition:
    """Infer the shape of ``name``: square if uppercase, a column vector if lowercase."""
    letter = "a" if name in matrices.ONES else re.findall(r"[^\W\d]+", name.partition("_")[0])[-1]
    size = (_DEFAULT_SIZES[0],) * (indices or 1 + letter[0].isupper())
    dimensions = r" \times ".join(map(str, size))
    return Condition(rf"{name} \in \mathbb{{R}}^{{{dimensions}}}", shapes={name: size})


def get_bold_letter(name: str) -> str | None:
    """Return the letter of a bold or arrowed ``name``, or None."""
    match = _BOLD_NAME.fullmatch(name)
    return match[1] if match else None


def get_letter_key(name: str) -> str:
    """Return ``name`` without boldface or case, so that the entries a match the matrix **A**."""
    return (get_bold_letter(name) or name).lower()


def _assign_sizes(names: Sequence[str], conditions: Domain) -> dict[str, int]:
    """Assign ``names`` small sizes that satisfy ``conditions``, distinct if possible."""
    default_sizes = {
        name: _DEFAULT_SIZES[index % len(_DEFAULT_SIZES)] for index, name in enumerate(names)
    }
    if conditions.contains_point(default_sizes):
        return default_sizes
    choices = islice(product((*_DEFAULT_SIZES, 5, 6, 1), repeat=len(names)), 1000)
    ranked = sorted(choices, key=lambda sizes: -len(set(sizes)))
    assignments = (dict(zip(names, sizes, strict=True)) for sizes in ranked)
    if sizes := next(filter(conditions.contains_point, assignments), None):
        return sizes
    raise InterpretationError("no small sizes of its matrices meet the conditions")


def build_symbolic_matrices(
    shapes: Mapping[str, Sequence[Size]], conditions: Domain = _UNCONSTRAINED
) -> tuple[dict[str, Value], dict[str, Value]]:
    """Return a matrix of variables for each name, and a number for each symbolic size."""
    size_names = dict.fromkeys(s for shape in shapes.values() for s in shape if isinstance(s, str))
    sizes = _assign_sizes(list(size_names), conditions)
    grids: dict[str, Value] = {}
    for name, shape in shapes.items():
        height, width, *extra_dimensions = (
            *(sizes[s] if isinstance(s, str) else s for s in shape),
            1,
        )
        if len(extra_dimensions) > 1 or max(height, width) > _MAX_SIZE:
            raise InterpretationError(f"${name}$ is too large a matrix to write out")
        if name in matrices.ONES:
            grids[name] = matrices.build_column([make_number(1)] * height)
            continue
        stem = f"({name})" if "_" in name or "^" in name else name
        subscripts = [
            [f"{row},{column}" if width > 1 else str(row) for column in range(1, width + 1)]
            for row in range(1, height + 1)
        ]
        grids[name] = TermMatrix(
            tuple(tuple(make_variable(f"{stem}_{{{p}}}") for p in r) for r in subscripts)
        )
    return grids, {name: make_number(size) for name, size in sizes.items()}


def is_entrywise(sides: Iterable[Node]) -> bool:
    """Return whether ``sides`` index a matrix's entries, or differentiate by an entry."""
    for node in (node for side in sides for node in walk_tree(side)):
        if (
            node.kind == NodeKind.ENTRY
            and _collect_letters(node.children[1:])
            and node.children[0].value != "("
        ):
            return True
        if node.kind == NodeKind.ENTRY and len(_collect_letters(node.children[1:])) == 2:
            return True
        if node.kind == NodeKind.DERIVATIVE and node.children[1].name.subscript:
            inner = list(walk_tree(node.children[0]))
            if any(
                p.kind in (NodeKind.NORM, NodeKind.TRANSPOSE) or _is_sum_without_limits(p)
                for p in inner
            ):
                return True
            if node.children[1].name.base in find_summed_families(node.children[:1]):
                return True
    return False


def count_subscript_indices(sides: Iterable[Node]) -> dict[str, int]:
    """Map each subscripted letter in ``sides`` to its number of indices."""
    nodes = (node for side in sides for node in walk_tree(side) if node.kind == NodeKind.NAME)
    return {
        node.name.base: len([index for index in node.name.subscript if index != ","])
        for node in nodes
        if node.name.subscript
    }


def find_summed_families(sides: Sequence[Node]) -> dict[str, int]:
    """Return the index counts of the subscripted letters that a sum or product iterates over."""
    nodes = (node for side in sides for node in walk_tree(side) if node.kind == NodeKind.NAME)
    families = {node.name.base for node in nodes if node.name.indexed}
    return {
        stem: count for stem, count in count_subscript_indices(sides).items() if stem in families
    }


def find_free_indices(side: Node) -> set[str]:
    """Return the subscript letters in ``side`` that no sum or product binds."""
    direct_indices = set()
    if side.kind == NodeKind.NAME:
        direct_indices = _collect_letters(side.children)
    elif side.kind == NodeKind.ENTRY:
        direct_indices = _collect_letters(side.children[1:])
    indices = direct_indices.union(*map(find_free_indices, side.children))
    return indices - {side.value} if side.kind in (NodeKind.SUM, NodeKind.PRODUCT) else indices


def _is_sum_without_limits(node: Node) -> bool:
    return node.kind == NodeKind.SUM and len(node.children) == 1


def _collect_letters(items: Iterable[Node]) -> set[str]:
    return {
        str(node.value) for item in items for node in walk_tree(item) if node.kind == NodeKind.NAME
    }
