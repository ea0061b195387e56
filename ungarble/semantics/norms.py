"""Lowering of vector and matrix norms."""

from collections.abc import Iterable, Sequence
from functools import reduce
from typing import TYPE_CHECKING

from ungarble.functions.table import apply
from ungarble.ir.algebra import add_terms, fold_integer, multiply_terms
from ungarble.ir.constants import HALF, ONE, TWO
from ungarble.ir.terms import Term, TermMatrix, get_entries, make_constant, make_number
from ungarble.reader.tree import Node
from ungarble.semantics import matrices
from ungarble.semantics.scope import InterpretationError

if TYPE_CHECKING:
    from ungarble.semantics.lowering import Interpreter

_FROBENIUS_SUBSCRIPTS = frozenset({"F", r"\mathsf{F}", r"\mathrm{Fro}", r"\mathrm{HS}"})
_SPECTRAL_SUBSCRIPT = r"\mathrm{op}"
_MAX_SPECTRAL_ORDER = 3  # Eigenvalues are computed in closed form.


def lower_norm(interpreter: Interpreter, node: Node) -> Term:
    operand, *subscript = node.children
    value = interpreter.lower_matrix(operand)
    if subscript[1:]:
        raise InterpretationError("a norm with two indices is not evaluated")
    label = str(subscript[0].value) if subscript else None
    is_numeric = not any(entry.free for entry in get_entries(value))
    if label is None and is_numeric and not matrices.is_vector(value):
        raise InterpretationError("this matrix norm has no subscript that says which it is")
    if label is None or label in _FROBENIUS_SUBSCRIPTS:
        return compute_entrywise_norm(get_entries(value), TWO)
    order = TWO if label == _SPECTRAL_SUBSCRIPT else interpreter.lower_scalar(subscript[0])
    if matrices.is_vector(value):
        return compute_entrywise_norm(get_entries(value), order)
    return _compute_operator_norm(value, order)


def compute_entrywise_norm(entries: Sequence[Term], order: Term) -> Term:
    """Return the p-norm of ``entries`` for p = ``order``."""
    magnitudes = [apply("abs", entry) for entry in entries]
    if order is make_constant("inf"):
        return _compute_maximum(magnitudes)
    if order is ONE:
        return add_terms(magnitudes)
    root_exponent = HALF if order is TWO else ONE / order
    return add_terms(magnitude**order for magnitude in magnitudes) ** root_exponent


def _compute_maximum(terms: Iterable[Term]) -> Term:
    return reduce(lambda left, right: apply("maximum", left, right), terms)


def _compute_operator_norm(value: TermMatrix, order: Term) -> Term:
    """Return the norm of ``value`` that the vector norm of ``order`` 1, 2 or ∞ induces."""
    transposed = matrices.transpose_matrix(value)
    if fold_integer(order) == 2:
        return _compute_spectral_norm(value if value.shape[0] <= value.shape[1] else transposed)
    if order is not make_constant("inf") and fold_integer(order) != 1:
        raise InterpretationError("a matrix's p-norm is evaluated only for p = 1, 2 and ∞")
    lines = transposed.rows if fold_integer(order) == 1 else value.rows
    return _compute_maximum(compute_entrywise_norm(line, ONE) for line in lines)


def _compute_spectral_norm(value: TermMatrix) -> Term:
    """Return the largest singular value of ``value``, which has no more rows than columns."""
    rows = value.rows
    if len(rows) > _MAX_SPECTRAL_ORDER:
        raise InterpretationError(
            f"the spectral norm is evaluated only up to order {_MAX_SPECTRAL_ORDER}"
        )
    conjugates = [[apply("conjugate", entry) for entry in row] for row in rows]
    gram = matrices.build_matrix(
        len(rows),
        len(rows),
        lambda i, j: add_terms(map(multiply_terms, rows[i], conjugates[j], strict=True)),
    )
    return _compute_largest_eigenvalue(gram) ** HALF


def _compute_largest_eigenvalue(hermitian: TermMatrix) -> Term:
    """Return the largest eigenvalue of a 2×2 or 3×3 ``hermitian`` matrix."""
    order = len(hermitian.rows)
    mean = apply("re", matrices.compute_trace(hermitian)) / make_number(order)
    traceless = matrices.build_matrix(
        order, order, lambda i, j: hermitian.rows[i][j] - mean if i == j else hermitian.rows[i][j]
    )
    spread = compute_entrywise_norm(get_entries(traceless), TWO)
    if order == 2:
        return mean + spread / TWO**HALF
    # The trigonometric solution of the characteristic cubic.
    scale, three = spread / make_number(6) ** HALF, make_number(3)
    cosine = apply("re", matrices.compute_determinant(traceless)) / (TWO * scale**three)
    return mean + TWO * scale * apply("re", apply("cos", apply("acos", cosine) / three))
