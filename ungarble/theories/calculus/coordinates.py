"""Gradient, divergence and curl in orthogonal coordinates."""

from collections.abc import Sequence
from typing import NamedTuple

from ungarble.functions.table import apply
from ungarble.ir.algebra import add_terms, multiply_terms
from ungarble.ir.constants import ONE, ZERO
from ungarble.ir.terms import Term, make_variable
from ungarble.semantics.scope import InterpretationError
from ungarble.theories.unknowns import UnknownTable


class CoordinateSystem(NamedTuple):
    """Three coordinates with their scale factors. Fields vary along the first ``dimension``."""

    unknowns: UnknownTable
    names: tuple[str, ...]
    scales: tuple[Term, ...] = (ONE, ONE, ONE)
    dimension: int = 3

    @property
    def is_cartesian(self) -> bool:
        return set(self.scales) == {ONE}

    def _differentiate_along_axis(self, term: Term, axis: int, divisor: Term) -> Term:
        derivative = self.unknowns.differentiate(term, self.names[axis])
        return derivative if derivative is ZERO or divisor is ONE else derivative / divisor

    def compute_gradient(self, term: Term) -> list[Term]:
        return [
            self._differentiate_along_axis(term, k, self.scales[k]) for k in range(self.dimension)
        ]

    def compute_divergence(self, components: Sequence[Term]) -> Term:
        if len(components) > len(self.names):
            raise InterpretationError(f"a field has {len(components)} components, and at most 3")
        volume = multiply_terms(*self.scales)
        return add_terms(
            self._differentiate_along_axis(
                multiply_terms(component, *self.scales[:k], *self.scales[k + 1 :]), k, volume
            )
            for k, component in enumerate(components)
        )

    def compute_curl(self, components: Sequence[Term]) -> list[Term]:
        """Return the curl, which for a plane field is its one component normal to the plane."""
        if len(components) not in (2, 3):
            raise InterpretationError(f"a curl needs 2 or 3 components, not {len(components)}")
        scaled = [
            multiply_terms(h, c) for h, c in zip(self.scales, (*components, ZERO)[:3], strict=True)
        ]

        def compute_component(i: int, j: int) -> Term:
            area = multiply_terms(self.scales[i], self.scales[j])
            return self._differentiate_along_axis(
                scaled[j], i, area
            ) - self._differentiate_along_axis(scaled[i], j, area)

        axes = ((1, 2), (2, 0), (0, 1)) if len(components) == 3 else ((0, 1),)
        return [compute_component(i, j) for i, j in axes]


def build_cylindrical(
    unknowns: UnknownTable, radius: str, angle: str, dimension: int
) -> CoordinateSystem:
    scales = ONE, make_variable(radius), ONE
    return CoordinateSystem(unknowns, (radius, angle, "z"), scales, dimension)


def build_spherical(
    unknowns: UnknownTable, radius: str, polar: str, azimuth: str
) -> CoordinateSystem:
    length = make_variable(radius)
    scales = ONE, length, length * apply("sin", make_variable(polar))
    return CoordinateSystem(unknowns, (radius, polar, azimuth), scales)
