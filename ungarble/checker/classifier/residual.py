"""Analyse how two unequal sides differ at points other than the witness."""

from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from itertools import count

from ungarble.checker.interpretation import Interpretation
from ungarble.comparison.domain import Domain
from ungarble.comparison.point_evaluation import ExactPoint, evaluate_real
from ungarble.comparison.pointwise import PointStatus, TermPairs
from ungarble.comparison.sampling import SampleStyle
from ungarble.ir.terms import Term, TermMatrix, get_entries, make_variable, substitute_variables

_EPSILON = Fraction(1, 10**9)


@dataclass(frozen=True)
class Residual:
    """A relation's interpretation, its domain, and a point at which its sides differ."""

    interpretation: Interpretation
    domain: Domain
    witness_point: ExactPoint

    @cached_property
    def variables(self) -> frozenset[str]:
        return self.interpretation.variables[0] | self.interpretation.variables[1]

    @cached_property
    def _generic_point(self) -> dict[str, Fraction]:
        return {
            name: Fraction(31 + 6 * index, 29) for index, name in enumerate(sorted(self.variables))
        }

    @cached_property
    def _scalar_sides(self) -> tuple[Term, Term] | None:
        left, right = self.interpretation.pairs[0]
        return (left, right) if isinstance(left, Term) and isinstance(right, Term) else None

    def evaluate_sides(
        self, point: ExactPoint | None = None
    ) -> tuple[Fraction | None, Fraction | None]:
        """Return each side's real value, or None, at ``point`` (default: the witness)."""
        if self._scalar_sides is None:
            return None, None
        left, right = (
            evaluate_real(term, point or self.witness_point) for term in self._scalar_sides
        )
        return left, right

    def is_within_tolerance(
        self, relative_tolerance: Fraction, point: ExactPoint | None = None
    ) -> bool:
        left, right = self.evaluate_sides(point)
        return (
            left is not None
            and right is not None
            and abs(left - right) < relative_tolerance * abs(left)
        )

    def is_independent_of(self, name: str) -> bool:
        """Return whether neither side depends on ``name``, as with b in a + b − b."""
        original, perturbed = (
            self.evaluate_sides(),
            self.evaluate_sides({**self.witness_point, name: self._generic_point[name]}),
        )
        return all(
            a is not None and b is not None and abs(a - b) <= _EPSILON**2 * abs(a) and a != 0
            for a, b in zip(original, perturbed, strict=True)
        )

    def has_constant_left_side(self) -> bool:
        """Return whether the left side has one value at points of both signs, like |e^{ix}|."""
        scales = (Fraction(1, 7), Fraction(-2, 3), Fraction(5), Fraction(-13))
        points = ({n: scale * v for n, v in self._generic_point.items()} for scale in scales)
        first, *others = (self.evaluate_sides(point)[0] for point in points)
        return first is not None and all(
            value is not None and abs(value - first) < _EPSILON**2 * abs(first) for value in others
        )

    def is_constant_in(self, name: str, *, as_ratio: bool = False) -> bool:
        """Return whether the difference, or with ``as_ratio`` the ratio, is constant in
        ``name``.
        """
        residuals = []
        for scale in (Fraction(1, 3), Fraction(3, 7), Fraction(5, 7)):
            left, right = self.evaluate_sides(
                {**self.witness_point, name: scale * self._generic_point[name]}
            )
            if left is None or not right:
                return False
            residuals.append(left / right if as_ratio else left - right)
        return max(residuals) - min(residuals) <= _EPSILON**2 * max(map(abs, residuals))

    def is_linear(self) -> bool:
        """Return whether both sides are linear along a ray through the origin."""
        points = ({n: scale * v for n, v in self._generic_point.items()} for scale in (1, 2, 3))
        return all(
            a is not None and b is not None and c is not None and abs(a - 2 * b + c) < _EPSILON**2
            for a, b, c in zip(*map(self.evaluate_sides, points), strict=True)
        )

    def agrees_for_commuting_matrices(self) -> bool:
        """Return whether the sides agree for distinct diagonal matrices."""
        point = {
            term.name: Fraction(7 + 4 * index + 13 * i, 5) * (i == j)
            for index, grid in enumerate(self._matrices)
            for i, row in enumerate(grid.rows)
            for j, term in enumerate(row)
        }
        return self._compute_status_at(point) is PointStatus.AGREE

    def differs_for_identity_matrices(self) -> bool:
        """Return whether the sides differ even for identity matrices and orthonormal vectors.

        An identity matrix is symmetric, orthogonal, diagonal, definite and idempotent.
        """
        return self._compute_status_at(self._build_identity_point()) is PointStatus.DIFFER

    def agrees_for_symmetric_matrices(self) -> bool:
        """Return whether the sides agree for symmetric matrices, or else orthogonal vectors."""
        matrices = [grid for grid in self._matrices if grid.shape[1] > 1]
        if not matrices:
            doubled = {name: 2 * value for name, value in self._build_identity_point().items()}
            is_zero = self.evaluate_sides({**self.witness_point, **doubled})[0] in (0, None)
            return not is_zero and self._compute_status_at(doubled) is PointStatus.AGREE
        symmetric_point = {
            term.name: self.witness_point.get(grid.rows[j][i].name, 1)
            for grid in matrices
            if grid.shape[0] == grid.shape[1]
            for i, row in enumerate(grid.rows)
            for j, term in enumerate(row[: i + 1])
        }
        return self._compute_status_at(symmetric_point) is PointStatus.AGREE

    @cached_property
    def _matrices(self) -> list[TermMatrix]:
        values = (
            self.interpretation.scopes[0].values[name]
            for name in sorted(self.interpretation.shapes)
        )
        return [grid for grid in values if isinstance(grid, TermMatrix)]

    def _build_identity_point(self) -> dict[str, int]:
        point, vectors = dict[str, int](), count()
        for grid in self._matrices:
            shift = next(vectors) % grid.shape[0] if grid.shape[1] == 1 else 0
            for i, row in enumerate(grid.rows):
                point |= {term.name: int(i == j + shift) for j, term in enumerate(row)}
        return point

    def _compute_status_at(self, overrides: ExactPoint) -> PointStatus | None:
        left, right = map(get_entries, self.interpretation.pairs[0])
        point, pairs = {**self.witness_point, **overrides}, TermPairs(left, right)
        is_evaluable = len(left) == len(right) and point.keys() >= set(pairs.names)
        return pairs.compare_at(point).state if is_evaluable else None

    def has_different_growth(self) -> bool:
        """Return whether the sides' growth rates differ, as for polynomials of unequal degree."""
        ratios = []
        for scale in (10**4, 10**8):
            left, right = self.evaluate_sides(
                {name: value * scale for name, value in self._generic_point.items()}
            )
            if not (left and right):
                return False
            ratios.append(abs(left / right))
        return max(ratios) > 10 * min(ratios)

    def has_constant_difference(self) -> bool:
        """Return whether the difference of the sides is the same at all sampled points."""
        if self._scalar_sides is None:
            return False
        residual = self._scalar_sides[0] - self._scalar_sides[1]
        renamed_residual = substitute_variables(
            residual, {name: make_variable(f"{name}#") for name in residual.free}
        )
        pairs = TermPairs([residual], [renamed_residual])
        points = self.domain.sample_points(residual.free, 1, 8)
        states = {
            pairs.compare_at(
                {**self.witness_point, **{f"{name}#": value for name, value in point.items()}}
            ).state
            for point in points
        }
        return PointStatus.AGREE in states and PointStatus.DIFFER not in states and len(points) > 2

    def holds_in_subregion(self) -> bool:
        """Return whether the sides agree at a generic point, and therefore in an open region."""
        if self._scalar_sides is None or "integer" in map(self.domain.kinds.get, self.variables):
            return False
        pairs = TermPairs(self._scalar_sides[:1], self._scalar_sides[1:])
        generic = (
            s for s in self.domain.draw_samples(pairs.names, 1, 8) if s.style is SampleStyle.GENERIC
        )
        return any(pairs.compare_at(sample.point).state is PointStatus.AGREE for sample in generic)

    def agrees_in_limit(self, *, include_infinity: bool) -> bool:
        """Return whether the sides converge in a limit, as those of an incorrect expansion do."""
        generic = self._generic_point
        small = {name: value * _EPSILON for name, value in generic.items()}
        limits = [{**generic, name: _EPSILON} for name in generic if len(generic) > 1]
        if (
            self._scalar_sides
            and abs(float(evaluate_real(self._scalar_sides[0], small) or 1)) < 1e-3
        ):
            limits.append(small)
        if include_infinity:
            limits.append({name: value * 10**5 for name, value in generic.items()})
        return any(self.is_within_tolerance(Fraction(1, 1000), point) for point in limits)
