"""Generate values for indexed data, such as the xᵢ in a sum, that satisfy the conditions."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

from ungarble.comparison.constraints import Condition
from ungarble.comparison.domain import Domain, EmptyDomainError
from ungarble.ir.terms import Term, make_call, make_number
from ungarble.reader import Node
from ungarble.reader.node_kinds import NodeKind
from ungarble.reader.tree import walk_tree
from ungarble.semantics.scope import build_generic_data

_MEMBER = re.compile(r"(.+)_(?:[a-z]|\{[a-z](?:,?[a-z])+\})")
_GENERIC_DATA_WIDTH = 4  # slightly exceeds the range of the generic values
_UNIT_RANGE, _COUNT_RANGE = (Fraction(0), Fraction(1)), (Fraction(1), Fraction(4))


@dataclass(frozen=True)
class IndexedData:
    """Maps a family name and indices to the value of that member."""

    declared: Domain
    count_families: frozenset[str]  # integer families used as limits of sums
    use_unit_range: bool  # families with no stated range lie in (0, 1)

    def __call__(self, family: str, indices: tuple[Term, ...]) -> Term:
        generic = build_generic_data(family, indices)
        member = self._member_names.get(family)
        is_integer = (
            family in self.count_families or self.declared.kinds.get(member or "") == "integer"
        )
        if member:
            low, high = self._estimate_range(member)
        elif is_integer or self.use_unit_range:
            low, high = _COUNT_RANGE if is_integer else _UNIT_RANGE
        else:
            return generic
        fraction = make_number("1/2") + generic / make_number(_GENERIC_DATA_WIDTH)
        if is_integer:
            return make_call("floor", make_number(low) + make_number(high - low + 1) * fraction)
        return make_number(low) + make_number(high - low) * fraction

    def get_inferred_ranges(self, families: Iterable[str]) -> tuple[Condition, ...]:
        """Return the range conditions that come only from ``use_unit_range``."""
        unstated = (
            sorted({*families} - self._member_names.keys() - self.count_families)
            if self.use_unit_range
            else ()
        )
        return tuple(Condition(f"0 < {family}_i < 1") for family in unstated)

    @cached_property
    def _member_names(self) -> dict[str, str]:
        """Map each constrained family to the member name that its conditions use."""
        names = sorted(name for condition in self.declared.conditions for name in condition.names)
        return {match[1]: name for name in names if (match := _MEMBER.fullmatch(name))}

    def _estimate_range(self, member: str) -> tuple[Fraction, Fraction]:
        try:
            samples = self.declared.draw_samples([member], 0, 8, avoid_extremes=True)
        except EmptyDomainError:
            return _UNIT_RANGE
        sampled_values = (sample.point[member] for sample in samples)
        values = [
            Fraction(value[0] if isinstance(value, tuple) else value) for value in sampled_values
        ]
        return min(values), max(values)


def find_count_families(sides: Iterable[Node]) -> frozenset[str]:
    """Return the families whose members, such as nᵢ, are limits of sums or products."""
    reductions = (
        node
        for side in sides
        for node in walk_tree(side)
        if node.kind in (NodeKind.SUM, NodeKind.PRODUCT)
    )
    limits = (
        node
        for reduction in reductions
        for limit in reduction.children[1:]
        for node in walk_tree(limit)
    )
    return frozenset(
        node.name.base for node in limits if node.kind == NodeKind.NAME and node.name.indexed
    )
