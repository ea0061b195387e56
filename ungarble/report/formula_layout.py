"""Layout of derived formulas: common factors, block matrices and named subexpressions."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import accumulate, pairwise, starmap
from typing import Any

import sympy

from ungarble.symbolic.latex_printer import render_latex

# In characters of LaTeX. A longer formula has its repeated subexpressions named.
MAX_UNABBREVIATED_LENGTH = 700

Partition = tuple[Sequence[int], Sequence[int]]


def typeset_formula(
    formula: Any,
    partition: Partition | None = None,
    named_matrices: Mapping[str, Any] | None = None,
) -> tuple[str, str]:
    """Return ``formula`` as LaTeX, and the lines that define its named subexpressions.

    A block equal to one of ``named_matrices`` is rendered by name.
    """
    if isinstance(formula, sympy.MatrixBase):
        return _render_matrix(formula, partition, named_matrices or {}), ""
    formula, definitions = _extract_common_subexpressions(formula)
    lines = (
        f"{render_latex(name)} = {render_latex(subexpression)}"
        for name, subexpression in definitions
    )
    return render_latex(formula), r" \\ \text{where }" * bool(definitions) + r" \\ ".join(lines)


def _render_matrix(
    matrix: Any, partition: Partition | None, named_matrices: Mapping[str, Any]
) -> str:
    """Render ``matrix`` with the common factor of its entries extracted as a prefix."""
    if partition and tuple(map(sum, partition)) != matrix.shape:
        raise ValueError(f"blocks= must add up to the matrix's shape, {matrix.shape}")
    if not any(matrix):
        return "0"
    products = [set(sympy.Mul.make_args(sympy.factor_terms(e))) for e in matrix if e != 0]
    shared = set.intersection(*products) if len(products) > 1 else set()
    factor, prefix = sympy.Mul(*(part for part in shared if not part.is_number)), ""
    if factor != 1:
        prefix = rf"\left({render_latex(factor)}\right)" if factor.is_Add else render_latex(factor)
        matrix = matrix.applyfunc(lambda entry: sympy.factor_terms(entry) / factor)
    return prefix + (
        _render_block_matrix(matrix, partition, named_matrices)
        if partition
        else render_latex(matrix)
    )


def _render_block_matrix(
    matrix: Any, partition: Partition, named_matrices: Mapping[str, Any]
) -> str:
    """Render ``matrix`` by blocks if any has a short form, or else by entries with rules."""
    heights, widths = partition
    rows, columns = (list(starmap(slice, pairwise(accumulate([0, *sizes])))) for sizes in partition)
    parts = [[matrix[row, column] for column in columns] for row in rows]
    if any(_abbreviate_block(block, named_matrices) for row in parts for block in row):
        cells = [[_render_block(block, named_matrices) for block in row] for row in parts]
        heights, widths = [1] * len(heights), [1] * len(widths)
    else:
        cells = [list(map(render_latex, entries)) for entries in matrix.tolist()]
    starts = set(accumulate(heights))
    lines = (r"\hline " * (index in starts) + " & ".join(row) for index, row in enumerate(cells))
    body, column_spec = r" \\ ".join(lines), "|".join("c" * width for width in widths)
    return rf"\left(\begin{{array}}{{{column_spec}}}{body}\end{{array}}\right)"


def _render_block(block: Any, named_matrices: Mapping[str, Any]) -> str:
    if len(block) == 1 or not any(block):
        return render_latex(block[0])
    if block.is_square and block.is_diagonal():
        entries = ", ".join(map(render_latex, block.diagonal()))
        return (
            _abbreviate_block(block, named_matrices)
            or rf"\operatorname{{diag}}\left({entries}\right)"
        )
    return _abbreviate_block(block, named_matrices) or render_latex(block)


def _abbreviate_block(block: Any, named_matrices: Mapping[str, Any]) -> str | None:
    """Render ``block`` as a multiple of the identity, or a named matrix or its transpose."""
    if len(block) == 1 or not any(block):
        return None
    if block.is_square and block == block[0] * sympy.eye(block.rows):
        return render_latex(block[0] * sympy.MatrixSymbol("I", *block.shape))
    for name, matrix in named_matrices.items():
        if block in (matrix, matrix.T):
            symbol = sympy.MatrixSymbol(name, *matrix.shape)
            return render_latex(symbol if block == matrix else symbol.T)
    return None


def _extract_common_subexpressions(formula: Any) -> tuple[Any, list[tuple[Any, Any]]]:
    """Return ``formula`` with long repeated subexpressions named, and their definitions."""
    definitions: list[tuple[Any, Any]] = []
    while len(render_latex(formula)) > MAX_UNABBREVIATED_LENGTH:
        occurrences: dict[Any, int] = defaultdict(int)
        for subexpression in sympy.preorder_traversal(formula):
            # A subexpression with an integration variable cannot be moved out of its integral.
            if (
                isinstance(subexpression, sympy.Expr)
                and subexpression.free_symbols <= formula.free_symbols
            ):
                occurrences[subexpression] += (
                    subexpression.is_commutative is True and sympy.count_ops(subexpression) > 3
                )
        best = max(
            occurrences,
            key=lambda subexpression: (
                (occurrences[subexpression] - 1) * sympy.count_ops(subexpression)
            ),
        )
        if occurrences[best] < 2:
            break
        name = sympy.Symbol(rf"\mathsf{{P}}_{{{len(definitions) + 1}}}")
        definitions.append((name, best))
        formula = formula.xreplace({best: name})
    return formula, definitions
