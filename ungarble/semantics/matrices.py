"""Matrix algebra, expanded into one term per entry."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache

from ungarble.ir.algebra import add_terms, fold_integer, multiply_terms, negate_term
from ungarble.ir.constants import ONE, ZERO
from ungarble.ir.ops import Op
from ungarble.ir.terms import Term, TermMatrix, Value, get_entries, substitute_variables
from ungarble.semantics.scope import InterpretationError, ShapeError

IDENTITIES = frozenset({"I", r"\mathbf{I}", r"\mathbb{I}", r"\underline{I}", r"\mathsf{I}"})
ONES = frozenset({r"\mathbf{1}", r"\mathbb{1}"})
MAX_INVERSE_ORDER = 8
MAX_ENTRIES = 4096


def build_matrix(height: int, width: int, get_entry: Callable[[int, int], Term]) -> TermMatrix:
    if height * width > MAX_ENTRIES:
        raise InterpretationError(f"a matrix may have at most {MAX_ENTRIES} entries")
    return TermMatrix(tuple(tuple(get_entry(i, j) for j in range(width)) for i in range(height)))


def build_column(terms: Iterable[Term]) -> TermMatrix:
    return TermMatrix(tuple((term,) for term in terms))


def map_entries(function: Callable[[Term], Term], value: Value) -> Value:
    """Apply ``function`` to ``value`` if it is a term, and otherwise to each of its entries."""
    if isinstance(value, Term):
        return function(value)
    return TermMatrix(tuple(tuple(map(function, row)) for row in value.rows))


def collapse_to_scalar(value: TermMatrix) -> Value:
    """Return the entry of ``value`` if its shape is 1×1, and otherwise ``value``."""
    return value.rows[0][0] if value.shape == (1, 1) else value


def describe_shape(value: Value) -> str:
    return "a number" if isinstance(value, Term) else "a {}×{} matrix".format(*value.shape)


def is_vector(value: Value) -> bool:
    return isinstance(value, TermMatrix) and 1 in value.shape


def build_identity(order: int, scale: Term = ONE) -> TermMatrix:
    return build_matrix(order, order, lambda i, j: scale if i == j else ZERO)


def _extract_identity_coefficient(term: Term) -> Term:
    """Return the scalar coefficient of ``term``, a multiple of the identity matrix."""
    return substitute_variables(term, dict.fromkeys(term.free & IDENTITIES, ONE))


def _broadcast_term(term: Term, height: int, width: int) -> TermMatrix | None:
    """Expand ``term`` to ``height``×``width`` if it is zero or a multiple of the identity."""
    if fold_integer(term) == 0:
        return build_matrix(height, width, lambda i, j: ZERO)
    if height == width and term.free & IDENTITIES:
        return build_identity(height, _extract_identity_coefficient(term))
    return None


def conform_shapes(left: Value, right: Value) -> tuple[Value, Value]:
    """Return ``left`` and ``right`` with matching shapes where possible.

    A scalar 0 or I takes the other operand's shape. If one operand is a row vector and the other a
    column vector, ``right`` is transposed.
    """
    if isinstance(left, Term):
        return (
            (left, right)
            if isinstance(right, Term)
            else (_broadcast_term(left, *right.shape) or left, right)
        )
    if isinstance(right, Term):
        return left, _broadcast_term(right, *left.shape) or right
    if is_vector(left) and left.shape == right.shape[::-1]:
        return left, transpose_matrix(right)
    return left, right


def add_values(values: Sequence[Value]) -> Value:
    first = next((value for value in values if isinstance(value, TermMatrix)), None)
    if first is None:
        return Term(Op.ADD, tuple(value for value in values if isinstance(value, Term)))
    operands = []
    for value in values:
        operand = _broadcast_term(value, *first.shape) if isinstance(value, Term) else value
        if operand is None or operand.shape != first.shape:
            raise ShapeError(f"{describe_shape(first)} and {describe_shape(value)} cannot be added")
        operands.append(operand)
    return build_matrix(*first.shape, lambda i, j: add_terms(part.rows[i][j] for part in operands))


def multiply_values(values: Sequence[Value], sign: str = "") -> Value:
    scalars = [value for value in values if isinstance(value, Term)]
    if len(scalars) == len(values):
        return Term(Op.MUL, tuple(scalars))
    scalars = [_extract_identity_coefficient(scalar) for scalar in scalars]
    product: TermMatrix | None = None
    for value in values:
        if isinstance(value, TermMatrix):
            product = value if product is None else multiply_matrices(product, value, sign)
            if product.shape == (1, 1):
                scalars.append(product.rows[0][0])
                product = None
    scale = multiply_terms(*scalars)
    return (
        scale
        if product is None
        else map_entries(lambda entry: multiply_terms(scale, entry), product)
    )


def multiply_matrices(left: TermMatrix, right: TermMatrix, sign: str = "") -> TermMatrix:
    a, b = get_entries(left), get_entries(right)
    if is_vector(left) and is_vector(right) and len(a) == len(b):
        if sign == r"\cdot" and (left.shape == right.shape or left.shape[0] == 1):
            return build_column([add_terms(map(multiply_terms, a, b, strict=True))])
        if sign == r"\times" and left.shape == right.shape and len(a) == 3:
            cross = build_column(a[i - 2] * b[i - 1] - a[i - 1] * b[i - 2] for i in range(3))
            return cross if left.shape[1] == 1 else transpose_matrix(cross)
    if left.shape[1] != right.shape[0]:
        raise ShapeError(f"{describe_shape(left)} cannot multiply {describe_shape(right)}")
    columns = transpose_matrix(right).rows
    return build_matrix(
        len(left.rows),
        len(columns),
        lambda i, j: add_terms(map(multiply_terms, left.rows[i], columns[j], strict=True)),
    )


def compute_inner_product(left: TermMatrix, right: TermMatrix) -> Term:
    if len(get_entries(left)) != len(get_entries(right)):
        raise ShapeError(
            f"{describe_shape(left)} and {describe_shape(right)} have no inner product"
        )
    return add_terms(map(multiply_terms, get_entries(left), get_entries(right), strict=True))


def transpose_matrix(value: TermMatrix) -> TermMatrix:
    return TermMatrix(tuple(zip(*value.rows, strict=True)))


def require_square(value: TermMatrix, operation_name: str) -> int:
    if value.shape[0] != value.shape[1]:
        raise ShapeError(f"{describe_shape(value)} has no {operation_name}")
    return value.shape[0]


def _make_minor_function(
    value: TermMatrix, operation_name: str
) -> Callable[[tuple[int, ...], tuple[int, ...]], Term]:
    if require_square(value, operation_name) > MAX_INVERSE_ORDER:
        raise InterpretationError(
            f"the {operation_name} is written out only up to order {MAX_INVERSE_ORDER}"
        )

    @cache
    def compute_minor(rows: tuple[int, ...], columns: tuple[int, ...]) -> Term:
        if not rows:
            return ONE
        terms = []
        for position, j in enumerate(columns):
            if (entry := value.rows[rows[0]][j]) is not ZERO:
                term = multiply_terms(
                    entry, compute_minor(rows[1:], columns[:position] + columns[position + 1 :])
                )
                terms.append(negate_term(term) if position % 2 else term)
        return add_terms(terms)

    return compute_minor


def compute_determinant(value: TermMatrix) -> Term:
    all_indices = tuple(range(len(value.rows)))
    return _make_minor_function(value, "determinant")(all_indices, all_indices)


def compute_adjugate(value: TermMatrix) -> TermMatrix:
    compute_minor, order = _make_minor_function(value, "inverse"), len(value.rows)

    def compute_cofactor(i: int, j: int) -> Term:
        minor = compute_minor(
            *(tuple(k for k in range(order) if k != excluded) for excluded in (j, i))
        )
        return negate_term(minor) if (i + j) % 2 else minor

    return build_matrix(order, order, compute_cofactor)


def invert_matrix(value: TermMatrix) -> TermMatrix:
    """Invert ``value`` blockwise, splitting it into independent blocks at its literal zeros."""
    order = len(value.rows)
    inverse = [[ZERO] * order for _ in range(order)]
    remaining = list(range(order))
    while remaining:
        block = [remaining.pop(0)]
        for i in block:  # extended during iteration
            linked = [
                j for j in remaining if value.rows[i][j] is not ZERO or value.rows[j][i] is not ZERO
            ]
            block += linked
            remaining = [j for j in remaining if j not in linked]
        submatrix = TermMatrix(tuple(tuple(value.rows[i][j] for j in block) for i in block))
        scale = ONE / compute_determinant(submatrix)
        for i, row in zip(block, compute_adjugate(submatrix).rows, strict=True):
            for j, entry in zip(block, row, strict=True):
                inverse[i][j] = multiply_terms(entry, scale)
    return TermMatrix(tuple(map(tuple, inverse)))


def compute_matrix_power(base: TermMatrix, exponent: Term) -> Value:
    count = fold_integer(exponent)
    if count is None or abs(count) > 16:
        raise InterpretationError("a matrix is raised only to whole powers, up to 16")
    order = require_square(base, "powers")
    factor: Value = base
    if count < 0:
        factor = invert_matrix(base)
    return multiply_values([factor] * abs(count)) if count else build_identity(order)


def compute_trace(value: TermMatrix) -> Term:
    return add_terms(value.rows[i][i] for i in range(require_square(value, "trace")))


def apply_diag(value: TermMatrix) -> TermMatrix:
    """Return the diagonal matrix of a vector ``value``, or a matrix's diagonal as a column."""
    if not is_vector(value):
        return build_column(value.rows[i][i] for i in range(require_square(value, "diagonal")))
    terms = get_entries(value)
    return build_matrix(len(terms), len(terms), lambda i, j: terms[i] if i == j else ZERO)


def compute_kronecker_product(left: TermMatrix, right: TermMatrix) -> TermMatrix:
    (m, n), (p, q) = left.shape, right.shape
    return build_matrix(
        m * p,
        n * q,
        lambda i, j: multiply_terms(left.rows[i // p][j // q], right.rows[i % p][j % q]),
    )


def compute_hadamard_product(left: TermMatrix, right: TermMatrix) -> TermMatrix:
    if left.shape != right.shape:
        raise ShapeError(
            f"{describe_shape(left)} and {describe_shape(right)} have no product entry by entry"
        )
    return build_matrix(*left.shape, lambda i, j: multiply_terms(left.rows[i][j], right.rows[i][j]))


def assemble_blocks(cells: Sequence[Sequence[Value]]) -> Value:
    """Build a matrix from the entries or blocks in ``cells``.

    The shape of a 0 or I block is inferred from the other blocks.
    """
    heights: list[int | None] = [None] * len(cells)
    widths: list[int | None] = [None] * len(cells[0])
    indexed_cells = [(i, j, cell) for i, row in enumerate(cells) for j, cell in enumerate(row)]
    if not any(isinstance(cell, TermMatrix) for _, _, cell in indexed_cells):
        return collapse_to_scalar(
            TermMatrix(tuple(tuple(get_entries(cell)[0] for cell in row) for row in cells))
        )
    for i, j, cell in indexed_cells:
        if isinstance(cell, TermMatrix):
            heights[i], widths[j] = cell.shape
    for i, j, cell in indexed_cells:
        if isinstance(cell, Term) and cell.free & IDENTITIES:
            heights[i], widths[j] = heights[i] or widths[j], widths[j] or heights[i]
    rows: list[list[Term]] = []
    for row, height in zip(cells, heights, strict=True):
        block_rows: list[list[Term]] = [[] for _ in range(height or 1)]
        for cell, width in zip(row, widths, strict=True):
            shape = (height or 1, width or 1)
            block = (
                cell
                if isinstance(cell, TermMatrix)
                else _broadcast_term(cell, *shape) or build_column([cell])
            )
            if block.shape != shape:
                raise ShapeError(
                    f"{describe_shape(cell)} stands where a {shape[0]}×{shape[1]} block belongs"
                )
            for line, part in zip(block_rows, block.rows, strict=True):
                line += part
        rows += block_rows
    return TermMatrix(tuple(map(tuple, rows)))
