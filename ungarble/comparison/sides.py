"""Select the sides of a chain that must be equal, and normalize ± and antiderivatives."""

from collections.abc import Callable, Collection, Iterator, Sequence
from functools import partial
from itertools import pairwise

from ungarble.comparison.relations import EQUALITIES
from ungarble.functions.derivatives import differentiate_term
from ungarble.ir.terms import Term, Value, get_entries, substitute_value
from ungarble.reader import Node
from ungarble.reader.node_kinds import NodeKind
from ungarble.reader.tree import strip_groups, walk_tree
from ungarble.semantics.matrices import conform_shapes, map_entries
from ungarble.semantics.scope import ORIGIN, InterpretationError, InterpretationMetadata, Scope


def group_equal_sides(
    sides: Sequence[Node],
    relations: Sequence[str],
    is_excluded: Callable[[Node], object],
    equalities: Collection[str] = EQUALITIES,
) -> list[list[int]]:
    """Return the indices of ``sides``, in maximal groups joined by ``equalities``.

    An excluded side, such as a label, is omitted but still joins its neighbours, so a group may
    be empty.
    """
    groups: list[list[int]] = [[]]
    for index, side in enumerate(sides):
        if index and relations[index - 1] not in equalities:
            groups.append([])
        if not is_excluded(side):
            groups[-1].append(index)
    return groups


def pair_sides(
    sides: Sequence[Node], relations: Sequence[str], is_excluded: Callable[[Node], object]
) -> Iterator[tuple[tuple[Node, Node], str]]:
    """Yield each two consecutive sides that are adjacent or equal, with their relation."""
    groups = group_equal_sides(sides, relations, is_excluded)
    members = [(index, group) for group in groups for index in group]
    for (left, left_group), (right, right_group) in pairwise(members):
        between = set(relations[left:right])
        # Across an excluded side, ≡ may define that side instead of asserting an identity.
        if right == left + 1 or (left_group is right_group and between == {"="}):
            yield (sides[left], sides[right]), between.pop()


def iter_signs(sides: Sequence[Node], metadata: InterpretationMetadata) -> Iterator[int]:
    """Yield the values of ``Scope.sign`` to check. Lower ``sides`` into ``metadata`` after each."""
    yield 1
    if has_ambiguous_root_sign(sides):
        metadata.signs = False
    elif metadata.signs:
        yield -1


def normalize_pair(
    left: Value, right: Value, sides: Sequence[Node], metadata: InterpretationMetadata, scope: Scope
) -> tuple[Value, Value]:
    """Return two values of one shape that are equal exactly if the printed ``sides`` are.

    Antiderivatives are differentiated, and both sides of a = ±√b are squared.
    """
    left, right = conform_shapes(*_differentiate_antiderivatives(left, right, metadata, scope))
    if has_ambiguous_root_sign(sides):
        return _square_entries(left), _square_entries(right)
    return left, right


def has_ambiguous_root_sign(sides: Sequence[Node]) -> bool:
    """Return whether ``sides`` have the form a = ±√b, whose sign may depend on the point."""
    nodes = [node for side in sides for node in walk_tree(side)]
    signs = [node for node in nodes if node.kind == NodeKind.PLUSMINUS]
    if len(signs) != 1 or any(node.kind == NodeKind.MINUSPLUS for node in nodes):
        return False
    has_root = any(node.kind in (NodeKind.ROOT, NodeKind.POWER) for node in walk_tree(signs[0]))
    has_root |= any(strip_groups(side).kind == NodeKind.ROOT for side in sides)
    return has_root and signs[0] in map(strip_groups, sides)


def _square_entries(value: Value) -> Value:
    return map_entries(lambda term: term * term, value)


def _differentiate_antiderivatives(
    left: Value, right: Value, metadata: InterpretationMetadata, scope: Scope
) -> tuple[Value, Value]:
    """Differentiate both sides if they are antiderivatives, equal only up to a constant."""
    variables = set(metadata.indefinite)
    for name in metadata.indefinite:
        if (
            isinstance(substitution := scope.values.get(name), Term) and len(substitution.free) == 1
        ):  # u = x²
            left, right = (substitute_value(side, {name: substitution}) for side in (left, right))
            variables = variables - {name} | substitution.free
    if len(variables) > 1:
        raise InterpretationError("its indefinite integrals are in different variables")
    if variables:
        slope = partial(differentiate_term, name=variables.pop())
        left, right = map_entries(slope, left), map_entries(slope, right)
        if any(ORIGIN in term.free for term in (*get_entries(left), *get_entries(right))):
            raise InterpretationError("its value depends on a constant of integration")
    return left, right
