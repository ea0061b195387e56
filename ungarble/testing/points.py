"""The points at which an implementation is compared with an equation."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from fractions import Fraction
from random import Random

from ungarble.comparison.constraints import Condition
from ungarble.comparison.domain import Domain, EmptyDomainError
from ungarble.comparison.external import round_point, sample_float_points
from ungarble.comparison.measurement import ReferenceValue
from ungarble.equations.signature import Parameter
from ungarble.equations.source import Resolution
from ungarble.ir.constants import ONE, ZERO, I
from ungarble.ir.ops import Op
from ungarble.ir.terms import Term, get_entries, iterate_subterms, make_number, make_variable
from ungarble.semantics.matrices import build_column
from ungarble.testing.operands import REFERENCE_DIGITS, ExactPoint
from ungarble.theories.linear.declarations import Structure
from ungarble.theories.linear.instances import build_instance

_POINT_COUNT = 24
_SCREENING_DIGITS = 5
_DENOMINATOR = 64


def sample_points(resolution: Resolution, seed: int) -> list[ExactPoint]:
    """Return points of the domain at which the equation has a value: a real one, unless it has i.

    A paper seldom states that a mass is positive, so positive points are drawn if needed.
    """
    terms, domain = get_entries(resolution.value), resolution.domain
    names = [entry for parameter in resolution.parameters for entry in parameter.entries]
    is_complex = I in iterate_subterms(terms) or "complex" in domain.kinds.values()
    random = Random(seed)
    reference = ReferenceValue(
        build_column([*terms, *_list_roots_and_calls(terms, names)]), _SCREENING_DIGITS
    )

    def has_value(point: ExactPoint) -> bool:
        result = reference.measure_at(point)
        return not isinstance(result, str) and (
            is_complex or not any(v.imag for v in result.values)
        )

    def select_points(candidates: Iterable[ExactPoint]) -> list[ExactPoint]:
        completed = ({**point, **_sample_matrices(resolution, random)} for point in candidates)
        return list(filter(has_value, (round_point(point, domain) for point in completed)))

    points = select_points(sample_float_points(terms, names, domain, seed, _POINT_COUNT))
    variables = [make_variable(name) for name in names if domain.kinds.get(name) != "complex"]
    bounds = [Term(Op.LT, (ZERO, variable)) for variable in variables]
    for extra in ((), [Term(Op.LT, (variable, ONE)) for variable in variables]):
        if names and len(points) < _POINT_COUNT // 2:
            narrower = domain & Domain((Condition("", (*bounds, *extra)),))
            with suppress(EmptyDomainError):
                samples = narrower.sample_points(names, seed, _POINT_COUNT)
                points += select_points(samples)
    return points


def _list_roots_and_calls(terms: Sequence[Term], names: Sequence[str]) -> list[Term]:
    """Return the parts that can be complex where the whole is real, as √x in y√x at y = 0."""
    parts = list(iterate_subterms(terms))
    conditional = set(iterate_subterms(part for part in parts if part.op == Op.BRANCH))
    return [
        part
        for part in parts
        if part.op in (Op.POW, Op.CALL) and part.free <= set(names) and part not in conditional
    ]


def _sample_matrices(resolution: Resolution, random: Random) -> dict[str, Fraction]:
    """Return entries of moderate size for each matrix and unit vector, with its stated structure.

    At extreme points, the rounding error of a correct factorization would exceed any tolerance.
    """
    constrained = frozenset().union(*(term.free for term in resolution.domain.terms))
    entries: dict[str, Fraction] = {}
    for parameter in resolution.parameters:
        is_sampled = len(parameter.shape) == 2 or Structure.UNIT in parameter.structure
        if is_sampled and constrained.isdisjoint(parameter.entries):
            entries |= zip(parameter.entries, _sample_entries(parameter, random), strict=True)
    return entries


def _sample_entries(parameter: Parameter, random: Random) -> list[Fraction]:
    height, width, *_ = (*parameter.shape, 1)
    structure = parameter.structure
    if height != width:
        structure &= Structure.UNIT if width == 1 else Structure.ORTHOGONAL | Structure.ROTATION
    numbers: dict[tuple[int, int], Term] = {}

    def get_number(row: int, column: int) -> Term:
        # A dominant diagonal makes a symmetric matrix positive definite.
        shift = height if row == column and Structure.SYMMETRIC in structure else 0
        number = Fraction(2 * random.randrange(-_DENOMINATOR, _DENOMINATOR) + 1, 2 * _DENOMINATOR)
        return numbers.setdefault((row, column), make_number(shift + number))

    instance = build_instance(height, width, structure, get_number)
    measurement = ReferenceValue(instance, REFERENCE_DIGITS).measure_at({})
    assert not isinstance(measurement, str)
    return [Fraction(float(value.real)) for value in measurement.values]
