"""``assert_table``: each printed number is the rounding of a formula's value."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from typing import Any

from ungarble.balls.evaluate import evaluate_terms
from ungarble.derivation.claims.table.expected_values import parse_exact_value
from ungarble.documents import load, parse
from ungarble.errors import ConvergenceError, InputError
from ungarble.findings import Verdict
from ungarble.ir.terms import get_entries
from ungarble.tables.cell_classifier import NumberStyle, classify_number
from ungarble.tables.printed_numbers import read_number
from ungarble.testing.errors import Mismatch, Undecided, format_location
from ungarble.testing.operands import (
    AssertionContext,
    ExactPoint,
    Operand,
    SymbolicOperand,
    get_canonical_name,
)

_MAX_REPORTED_CELLS = 20
_BLANK = ("", "-", "–", "—")


def assert_table(
    table: Any,
    formula: Any,
    *,
    rows: Any,
    columns: Any = None,
    at: Mapping[Any, Any] | None = None,
    args: Any = None,
    decimals: int | None = None,
) -> None:
    r"""Assert that each number of a table is the value of ``formula``, correctly rounded.

    >>> assert_table({"1": ".841", "2": ".977"}, r"\Phi(z)", rows="z")

    ``table`` is the text of a Markdown, HTML or LaTeX table, a path to a document with one table,
    a list of rows, or a mapping from keys to cells. The first column holds the values of the
    variable ``rows``, and the heading holds those of ``columns``. Without ``columns``, ``formula``
    may be a list with one formula for each column. ``at`` fixes any other variable. Cells that are
    numbers and not text have lost their trailing zeros, which ``decimals`` restores.
    """
    __tracebackhide__ = True
    sources = list(formula) if isinstance(formula, list | tuple) else [formula]
    keys = [key for key in (rows, columns) if key is not None]
    context = AssertionContext([*sources, *keys], args, declared=[*keys, *(at or {})])
    fixed = {
        get_canonical_name(name): _parse_key(str(value), name) for name, value in (at or {}).items()
    }
    names = [*map(get_canonical_name, keys), *fixed]
    formulas = [context.build_operand(source, names) for source in sources]
    if missing := [name for result in formulas for name in result.names if name not in names]:
        raise InputError(f"the table gives {missing[0]} no value: pass it in the at argument")
    mismatches: list[str] = []
    undecided: list[str] = []
    cell_count = 0
    for point, column, text in _iter_cells(_load_table_rows(table), rows, columns, len(formulas)):
        cell_count += 1
        if decimals and re.fullmatch(r"-?\d*\.\d+", text):
            text = text.ljust(text.index(".") + 1 + decimals, "0")
        location = format_location({name: printed for name, (printed, _) in point.items()})
        location = f"column {column + 1}{location}" if len(formulas) > 1 else location.strip()
        expected = _compute_expected_value(
            formulas[column], {**fixed, **{n: key for n, (_, key) in point.items()}}
        )
        if isinstance(expected, str):
            undecided.append(f"{location}: {expected}")
            continue
        result = classify_number(text, expected, style=NumberStyle(decimals=decimals))
        if result.verdict is not Verdict.HOLDS:
            damage = f" ({', '.join(result.damage)})" if result.damage else ""
            line = f"{location}: printed {text}, but the value is {result.value}{damage}"
            (undecided if result.verdict is Verdict.UNDECIDED else mismatches).append(line)
    if not cell_count:
        raise InputError("the table has no cells to check")
    if lines := mismatches or undecided:
        overflow_note = [f"and {len(lines) - _MAX_REPORTED_CELLS} more"] * (
            len(lines) > _MAX_REPORTED_CELLS
        )
        verb = "are wrong" if mismatches else "could not be checked"
        message = "\n  ".join(
            [
                f"{len(lines)} of {cell_count} cells {verb}",
                *lines[:_MAX_REPORTED_CELLS],
                *overflow_note,
            ]
        )
        raise (Mismatch if mismatches else Undecided)(message)


def _load_table_rows(table: Any) -> list[list[str]]:
    if isinstance(table, str | os.PathLike):
        is_path = not isinstance(table, str) or ("\n" not in table and os.path.isfile(table))
        tables = (load(table) if is_path else parse(_strip_indentation(str(table)))).tables
        if len(tables) != 1:
            raise InputError(f"assert_table needs exactly one table, and found {len(tables)}")
        return [[cell.text for cell in row] for row in tables[0].rows]
    if isinstance(table, Mapping):
        table = [[key, *(c if isinstance(c, list | tuple) else [c])] for key, c in table.items()]
    return [["" if cell is None else str(cell) for cell in row] for row in table]


def _strip_indentation(text: str) -> str:
    """Strip the indentation of ``text``, which Markdown would parse as a code block."""
    return "\n".join(line.lstrip(" ") for line in text.splitlines())


def _parse_number(text: str) -> Any:
    """Parse the number in ``text``, which may follow a variable name, as in "n = 5"."""
    text = text.rpartition("=")[2].strip("$ ")
    return printed.value if (printed := read_number(text)) else parse_exact_value(text)


def _parse_key(text: str, name: Any) -> int | Fraction:
    if not isinstance(value := _parse_number(text), int | Fraction):
        raise InputError(f"{text!r} is not a finite value of {name}")
    return int(value) if value.denominator == 1 and "." not in text else value


def _iter_cells(
    grid: Sequence[Sequence[str]], rows: Any, columns: Any, formula_count: int
) -> Iterator[tuple[dict[str, tuple[str, Any]], int, str]]:
    """Yield each cell's keys (as text and as numbers), its formula index, and its text."""
    grid = [row for row in grid if any(row)]
    has_header = bool(grid) and (columns is not None or _parse_number(grid[0][0]) is None)
    for key, *cells in grid[has_header:]:
        if len(cells) != (len(grid[0]) - 1 if columns is not None else formula_count):
            requirement = (
                "a heading for each" if columns is not None else "columns, or a formula for each"
            )
            raise InputError(f"the row for {key} has {len(cells)} cells: give {requirement}")
        for index, text in enumerate(cells):
            point = {get_canonical_name(rows): (key, _parse_key(key, rows))}
            if columns is not None:
                heading = grid[0][index + 1]
                point[get_canonical_name(columns)] = (
                    heading.rpartition("=")[2].strip("$ "),
                    _parse_key(heading, columns),
                )
            if text.strip() not in _BLANK:
                yield point, index if columns is None else 0, text


def _compute_expected_value(formula: Operand, point: ExactPoint) -> Any:
    """Return the real value of ``formula`` at ``point``, or the reason that there is none."""
    if isinstance(formula, SymbolicOperand):
        try:
            results = evaluate_terms(get_entries(formula.value), point, 40)
        except ConvergenceError as error:
            return str(error)
    else:
        sample = formula.evaluate_at(point)
        results = [] if isinstance(sample, str) else list(sample.values.flat)
    if len(results) != 1:
        raise InputError("a table's formula must give one number for each cell")
    return (
        results[0].real
        if results[0].imag == 0 and results[0] == results[0]
        else f"the value is {results[0]}"
    )
