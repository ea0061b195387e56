"""Solve a matrix equation for all the entries of one unknown vector or matrix at once."""

from collections import defaultdict
from collections.abc import Container, Sequence
from itertools import islice

from ungarble.comparison.screening import SolvedPoint
from ungarble.ir.algebra import add_terms, multiply_terms, negate_term
from ungarble.ir.constants import ONE, ZERO
from ungarble.ir.terms import (
    Term,
    TermMatrix,
    get_entries,
    iterate_subterms,
    make_number,
    substitute_value,
)
from ungarble.theories.unknowns import UnknownTable

_MAX_TERM_COUNT = 2500
_MAX_EQUATION_COUNT = 9
_MAX_CANDIDATES = 4


def solve_linear_system(
    unknowns: UnknownTable, residuals: Sequence[Term], pivots: Container[str] | None
) -> dict[str, Term] | None:
    """Return the entries of a matrix in which ``residuals`` = 0 is a regular linear system."""
    term_count = sum(1 for _ in islice(iterate_subterms(residuals), _MAX_TERM_COUNT))
    if len(residuals) > _MAX_EQUATION_COUNT or term_count == _MAX_TERM_COUNT:
        return None
    groups: dict[object, list[str]] = defaultdict(list)
    for name in sorted(frozenset().union(*(residual.free for residual in residuals))):
        head, arguments, derivatives = unknowns.get_application(name)
        is_allowed = not unknowns.is_structural(name) and (pivots is None or name in pivots)
        if is_allowed and head in unknowns.matrix_names:
            groups[unknowns.matrix_names[head], arguments, derivatives].append(name)
    candidates = [names for names in groups.values() if len(names) == len(residuals)]
    for names in candidates[:_MAX_CANDIDATES]:
        if not _is_affine(unknowns, residuals, names):
            continue
        solutions = _eliminate_unknowns(unknowns, residuals, names)
        if solutions is None:
            continue
        point, zeros = SolvedPoint(unknowns.points[0], solutions), [ZERO] * len(names)
        # A zero matrix satisfies a homogeneous equation, and would prove anything.
        if point.are_equal(residuals, zeros) and not point.are_equal(solutions.values(), zeros):
            return solutions
    return None


def _is_affine(unknowns: UnknownTable, residuals: Sequence[Term], names: Sequence[str]) -> bool:
    """Return whether the second differences along a line vanish. This builds no terms."""
    points = [
        SolvedPoint(
            unknowns.points[0], {name: make_number(step * i) for i, name in enumerate(names, 1)}
        )
        for step in range(3)
    ]
    rows = ([point.evaluate(residual) for point in points] for residual in residuals)
    differences = (first - 2 * middle + last for first, middle, last in rows)
    return all(value.is_finite() and value.contains(0) for value in differences)


def _eliminate_unknowns(
    unknowns: UnknownTable, residuals: Sequence[Term], names: Sequence[str]
) -> dict[str, Term] | None:
    """Solve by Gauss-Jordan elimination, on the assumption that ``residuals`` are affine."""
    point = SolvedPoint(unknowns.points[0], {})

    def evaluate_at(unit: str | None) -> Sequence[Term]:
        values = {name: ONE if name == unit else ZERO for name in names}
        return list(get_entries(substitute_value(TermMatrix((tuple(residuals),)), values)))

    def is_pivot(term: Term) -> bool:
        value = point.evaluate(term)
        return bool(value.is_finite() and not value.contains(0))

    rows = []
    columns = {unit: evaluate_at(unit) for unit in (None, *names)}
    for position, residual in enumerate(residuals):
        constant = negate_term(columns[None][position])
        slopes = (columns[n][position] + constant if n in residual.free else ZERO for n in names)
        rows.append([*slopes, constant])
    for column in range(len(names)):
        index = next((i for i in range(column, len(rows)) if is_pivot(rows[i][column])), None)
        if index is None:
            return None
        pivot_row = [multiply_terms(entry, ONE / rows[index][column]) for entry in rows[index]]
        rows[index] = rows[column]
        rows = [
            [
                add_terms((entry, negate_term(multiply_terms(row[column], pivot))))
                for entry, pivot in zip(row, pivot_row, strict=True)
            ]
            for row in rows
        ]
        rows[column] = pivot_row
    return {name: row[-1] for name, row in zip(names, rows, strict=True)}
