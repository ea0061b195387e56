"""Matrix functions whose closed form depends on a rank or a structure that screening detects."""

from collections.abc import Sequence

from ungarble.comparison.screening import ScreeningPoint, SolvedPoint
from ungarble.functions.table import apply
from ungarble.ir.algebra import add_terms, multiply_terms, negate_term
from ungarble.ir.constants import HALF, ONE, TWO, ZERO
from ungarble.ir.terms import Term, TermMatrix, Value, get_entries, make_number
from ungarble.semantics import matrices
from ungarble.semantics.matrices import multiply_matrices
from ungarble.semantics.scope import InterpretationError, ShapeError
from ungarble.theories.linear.notation import CROSS, DOT


def multiply_factors(values: Sequence[Value], signs: Sequence[str]) -> Value:
    """Multiply ``values``, with ``signs`` between them. A cross product is taken first."""
    factors, other_signs = [values[0]], list[str]()
    for sign, value in zip(signs, values[1:], strict=True):
        if sign == CROSS and matrices.is_vector(factors[-1]):
            factors[-1] = matrices.multiply_values([factors[-1], value], CROSS)
        else:
            factors.append(value)
            other_signs.append(sign)
    if not factors[1:]:
        return factors[0]
    return matrices.multiply_values(factors, DOT if DOT in other_signs else "")


def apply_hat(value: Value) -> TermMatrix:
    """Return the matrix of the cross product with ``value``, or a planar rotation's generator."""
    if isinstance(value, Term):
        return TermMatrix(((ZERO, -value), (value, ZERO)))
    if not matrices.is_vector(value) or len(get_entries(value)) != 3:
        raise ShapeError(f"{matrices.describe_shape(value)} has no cross-product matrix")
    x, y, z = get_entries(value)
    rows = (ZERO, negate_term(z), y), (z, ZERO, negate_term(x)), (negate_term(y), x, ZERO)
    return TermMatrix(rows)


def apply_vee(value: Value) -> TermMatrix:
    """Return the vector whose cross-product matrix is ``value``."""
    if isinstance(value, Term) or value.shape != (3, 3):
        raise ShapeError(f"{matrices.describe_shape(value)} is no cross-product matrix")
    return matrices.build_column((value.rows[2][1], value.rows[0][2], value.rows[1][0]))


def _is_zero(point: ScreeningPoint, value: Value) -> bool:
    entries = get_entries(value)
    return bool(SolvedPoint(point, {}).are_equal(entries, [ZERO] * len(entries)))


def _combine_matrices(*parts: tuple[Term, TermMatrix]) -> TermMatrix:
    """Return the sum of the matrices of ``parts``, each times its coefficient."""
    return matrices.build_matrix(
        *parts[0][1].shape,
        lambda i, j: add_terms(multiply_terms(scale, part.rows[i][j]) for scale, part in parts),
    )


def compute_pseudoinverse(point: ScreeningPoint, value: TermMatrix) -> TermMatrix:
    """Return the Moore-Penrose inverse, by Decell's formula at the rank that ``point`` shows."""
    transposed = matrices.transpose_matrix(value)
    if value.shape[0] > value.shape[1]:
        return matrices.transpose_matrix(compute_pseudoinverse(point, transposed))
    gram, identity = multiply_matrices(value, transposed), matrices.build_identity(len(value.rows))
    polynomial, inverse = identity, _combine_matrices((ZERO, transposed))
    for degree in range(1, len(value.rows) + 1):  # the Faddeev-LeVerrier recurrence
        product = multiply_matrices(gram, polynomial)
        coefficient = matrices.compute_trace(product) / make_number(degree)
        if _is_zero(point, coefficient):
            break
        inverse = _combine_matrices((ONE / coefficient, multiply_matrices(transposed, polynomial)))
        polynomial = _combine_matrices((ONE, product), (-coefficient, identity))
    return inverse


def compute_exponential(point: ScreeningPoint, value: TermMatrix) -> TermMatrix:
    """Return e to the power ``value``, if it is diagonal, nilpotent, 2×2, or a rigid motion's."""
    order = matrices.require_square(value, "exponential")
    identity, indices = matrices.build_identity(order), range(order)
    if all(value.rows[i][j] is ZERO for i in indices for j in indices if i != j):
        return matrices.apply_diag(
            matrices.build_column(apply("exp", value.rows[i][i]) for i in indices)
        )
    powers, coefficients = [identity], [ONE]
    for degree in range(1, max(order, 4) + 1):
        powers.append(multiply_matrices(powers[-1], value))
        if _is_zero(point, powers[-1]):
            return _combine_matrices(*zip(coefficients, powers, strict=False))
        coefficients.append(coefficients[-1] / make_number(degree))
    if order == 2:
        mean = matrices.compute_trace(value) / TWO
        traceless = _combine_matrices((ONE, value), (-mean, identity))
        root, scale = (-matrices.compute_determinant(traceless)) ** HALF, apply("exp", mean)
        return _combine_matrices(
            (scale * apply("cosh", root), identity), (scale * apply("sinh", root) / root, traceless)
        )
    square = -matrices.compute_trace(powers[2]) / TWO  # of the angle of rotation
    if not _is_zero(point, _combine_matrices((ONE, powers[4]), (square, powers[2]))):
        raise InterpretationError(f"the exponential of a general {order}×{order} matrix is unknown")
    angle = square**HALF
    coefficients[2:] = (
        (ONE - apply("cos", angle)) / square,
        (angle - apply("sin", angle)) / (square * angle),
    )
    return _combine_matrices(*zip(coefficients, powers, strict=False))
