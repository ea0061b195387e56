"""Unification of matrix dimensions, and the choice of a small size for each."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import cycle

from ungarble.semantics.scope import ShapeError

type Dimension = int | str  # a number, a size's name such as "n", or a variable that starts with ?
type Shape = tuple[Dimension, Dimension]

MAX_SIZE = 12

type _Combination = Callable[[Iterable[int]], int]


class DimensionTable:
    """A union-find structure whose roots are numbers or names wherever a class has one."""

    def __init__(self) -> None:
        self.parents: dict[Dimension, Dimension] = {}
        self._count = 0
        self._derivations: list[tuple[Dimension, _Combination, Sequence[Dimension]]] = []

    def create_variable(self) -> Dimension:
        self._count += 1
        return f"?{self._count}"

    def combine_dimensions(self, combine: _Combination, parts: Sequence[Dimension]) -> Dimension:
        """Return the dimension that is the sum or the product of ``parts``."""
        roots = [root for root in map(self.find_root, parts) if root != combine(())]
        numbers = [root for root in roots if isinstance(root, int)]
        if len(numbers) == len(roots):
            return combine(numbers)
        if not roots[1:]:
            return roots[0]
        self._derivations.append((self.create_variable(), combine, parts))
        return self._derivations[-1][0]

    def is_constrained(self, dimension: Dimension) -> bool:
        """Return whether ``dimension`` is a number, a stated size, or a combination of others."""
        root = self.find_root(dimension)
        parts = (
            self.find_root(d) for whole, _, parts in self._derivations for d in (whole, *parts)
        )
        return bool(_get_specificity(root)) or root in parts

    def find_root(self, dimension: Dimension) -> Dimension:
        while dimension in self.parents:
            dimension = self.parents[dimension]
        return dimension

    def is_one(self, dimension: Dimension) -> bool:
        return self.find_root(dimension) == 1

    def unify(self, first: Dimension, second: Dimension) -> None:
        """Make two dimensions equal. Raise ShapeError if they are different numbers or names."""
        general, specific = sorted(map(self.find_root, (first, second)), key=_get_specificity)
        if general == specific:
            return
        if _get_specificity(general) == _get_specificity(specific) > 0:
            raise ShapeError(f"the sizes {general} and {specific} would have to be equal")
        self.parents[general] = specific

    def unify_shapes(self, first: Shape, second: Shape) -> None:
        self.unify(first[0], second[0])
        self.unify(first[1], second[1])

    def assign_sizes(
        self,
        dimensions: Iterable[Dimension],
        orderings: Sequence[Shape],
        choices: Sequence[int],
        preferred: Mapping[Dimension, int],
    ) -> dict[Dimension, int]:
        """Return a size for the root of each of ``dimensions``: the preferred, or the next choice.

        In each pair of ``orderings`` the second size exceeds the first, if it is free to.
        """
        roots = dict.fromkeys(map(self.find_root, dimensions))
        cycled = cycle(choices)
        sizes = {r: r if isinstance(r, int) else preferred.get(r) or next(cycled) for r in roots}
        for pair in orderings:
            smaller, larger = map(self.find_root, pair)
            if smaller == larger or sizes.get(smaller, 0) < sizes.get(larger, MAX_SIZE):
                continue
            if isinstance(smaller, str):
                sizes[smaller] = max(sizes[larger] - 1, 2)
            if isinstance(larger, str):
                sizes[larger] = max(sizes[larger], sizes[smaller] + 1)
        for dimension, combine, parts in self._derivations:
            root, part_roots = self.find_root(dimension), list(map(self.find_root, parts))
            if isinstance(root, str) and root not in part_roots:
                sizes[root] = combine(sizes.get(part, choices[0]) for part in part_roots)
        return sizes


def _get_specificity(dimension: Dimension) -> int:
    return 2 if isinstance(dimension, int) else int(not dimension.startswith("?"))
