"""Generic vectors and matrices with a stated structure, built from unknown entries."""

from collections.abc import Callable

from ungarble.functions.table import apply
from ungarble.ir.algebra import add_terms, multiply_terms, negate_term
from ungarble.ir.constants import ONE, TWO, ZERO
from ungarble.ir.terms import Term, TermMatrix
from ungarble.semantics import matrices
from ungarble.theories.linear.declarations import Structure

type EntrySource = Callable[[int, int], Term]

SIGN_INDEX = -1, 0  # of the parameter whose sign is an orthogonal matrix's determinant


def is_parametrized(structure: Structure) -> bool:
    """Return whether the unknowns of such an instance are parameters, and not its entries."""
    return bool(structure & (Structure.ORTHOGONAL | Structure.UNIT | Structure.SINGULAR))


def build_instance(
    height: int, width: int, structure: Structure, get_unknown: EntrySource
) -> TermMatrix:
    """Return the general ``height``×``width`` matrix that has ``structure``."""
    if Structure.UNIT in structure:
        return _build_unit_vector(height, get_unknown)
    if Structure.ORTHOGONAL in structure:
        square = _build_orthogonal(max(height, width), structure, get_unknown)
        return matrices.build_matrix(height, width, lambda i, j: square.rows[i][j])
    if Structure.SINGULAR in structure:
        rank = min(height, width) - 1
        return matrices.build_matrix(
            height,
            width,
            lambda i, j: add_terms(
                get_unknown(i, k) * get_unknown(height + j, k) for k in range(rank)
            ),
        )

    def get_entry(i: int, j: int) -> Term:
        if Structure.SKEW in structure:
            return ZERO if i == j else get_unknown(i, j) if i < j else -get_unknown(j, i)
        if (i < j and structure & (Structure.DIAGONAL | Structure.LOWER)) or (
            i > j and structure & (Structure.DIAGONAL | Structure.UPPER)
        ):
            return ZERO
        return (
            get_unknown(*sorted((i, j))) if Structure.SYMMETRIC in structure else get_unknown(i, j)
        )

    return matrices.build_matrix(height, width, get_entry)


def _build_unit_vector(length: int, get_unknown: EntrySource) -> TermMatrix:
    """Return a point of the unit sphere, by stereographic projection."""
    parameters = [get_unknown(i, 0) for i in range(length - 1)]
    square = add_terms(parameter * parameter for parameter in parameters)
    numerators = [*(TWO * parameter for parameter in parameters), ONE - square]
    return matrices.build_column(numerator / (ONE + square) for numerator in numerators)


def _build_orthogonal(order: int, structure: Structure, get_unknown: EntrySource) -> TermMatrix:
    """Return the Cayley transform 2(I - S)⁻¹ - I of a skew S, reflected unless it is a rotation."""
    skew = build_instance(order, order, Structure.SKEW, get_unknown)
    inverse = matrices.invert_matrix(
        matrices.build_matrix(
            order, order, lambda i, j: ONE if i == j else negate_term(skew.rows[i][j])
        )
    )
    sign = ONE if Structure.ROTATION in structure else apply("sign", get_unknown(*SIGN_INDEX))

    def get_entry(i: int, j: int) -> Term:
        doubled = TWO * inverse.rows[i][j]
        return multiply_terms(doubled - ONE if i == j else doubled, ONE if j else sign)

    return matrices.build_matrix(order, order, get_entry)
