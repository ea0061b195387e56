"""``assert_implements``: a function computes the right side of an equation."""

import math
from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from itertools import islice
from typing import Any

import numpy as np

from ungarble.comparison.external import (
    ExternalComparison,
    compare_external,
)
from ungarble.comparison.float_derivatives import EPSILON
from ungarble.comparison.measurement import ReferenceValue, Tolerance
from ungarble.equations.document import parse_equation
from ungarble.equations.equation import Arguments, Equation
from ungarble.equations.source import Resolution
from ungarble.errors import CompileError, InputError
from ungarble.findings import Verdict
from ungarble.ir.constants import ONE
from ungarble.ir.ops import Op
from ungarble.ir.terms import Value, get_entries, iterate_subterms, make_variable
from ungarble.ir.traversal import get_free_variables
from ungarble.reader.node_kinds import NodeKind
from ungarble.reader.tree import walk_tree
from ungarble.semantics.matrices import build_column
from ungarble.steps.edits import StatementEdit, list_statement_edits
from ungarble.testing.binding import bind_parameters
from ungarble.testing.errors import Mismatch, Undecided, format_location
from ungarble.testing.frameworks import adapt_function
from ungarble.testing.identities import format_mismatch
from ungarble.testing.operands import (
    MAX_ULPS,
    REFERENCE_DIGITS,
    ExactPoint,
    NumericOperand,
    require_tolerance,
    to_numpy_scalar,
)
from ungarble.testing.points import sample_points
from ungarble.theories.statements import Statement

_MIN_POINT_COUNT = 8
_MAX_EDIT_COUNT = 1500
_MAGNITUDE_DIGITS = 3
_GROWING_OPS = (Op.MUL, Op.DIV, Op.POW, Op.CALL)
_FLOAT64_RTOL = 1e-10
_EXCERPT_MARGIN = 16  # characters on each side of an edit
_LABELS = "equation", "function"


def assert_implements(
    function: Callable[..., Any],
    equation: Equation | str,
    args: Arguments = None,
    *,
    rtol: float | None = None,
    seed: int = 0,
) -> None:
    r"""Assert that ``function`` computes the right side of ``equation`` throughout its domain.

    >>> assert_implements(lambda x, mu: np.exp(-((x - mu) ** 2)), r"f(x) = e^{-(x - \mu)^2}")

    Parameters bind to symbols by name, or in the order of ``args``. ``function`` may compute with
    NumPy, JAX or PyTorch, and ``rtol`` defaults to a tolerance for the dtype that it returns.
    """
    __tracebackhide__ = True
    if rtol is not None:
        require_tolerance(rtol)
    if isinstance(equation, str):
        equation = parse_equation(equation)
    if not isinstance(equation, Equation):
        raise InputError(f"equation must be an Equation or LaTeX, not {type(equation).__name__}")
    positional, resolution = bind_parameters(function, equation, args)
    points = sample_points(resolution, seed)
    if not points:
        raise Undecided(f"{equation.label} has no real value at any point: state its domain")
    check = _ImplementationCheck(positional, resolution, points, rtol)
    comparison = check.compare(resolution.value)
    if comparison.verdict is Verdict.WRONG:
        lines = [check.describe_mismatch(comparison, equation.label)]
        if match := check.find_matching_edit(comparison.witness_point):
            lines.append(_describe_edit(*match))
        raise Mismatch("\n".join(lines))
    if comparison.verdict is not Verdict.HOLDS:
        location = check.format_location(comparison)
        raise Undecided(
            f"only {comparison.points} points were conclusive: {comparison.reason}{location}"
        )


class _ImplementationCheck:
    """A function and the points to compare it at, both in the precision that it returns."""

    def __init__(
        self,
        function: Callable[..., Any],
        resolution: Resolution,
        points: Sequence[ExactPoint],
        rtol: float | None,
    ) -> None:
        self._resolution = resolution
        self._names = tuple(e for parameter in resolution.parameters for e in parameter.entries)
        first = [to_numpy_scalar(points[0][name]) for name in self._names]
        adapted = adapt_function(function, self._pack_arguments(first))
        epsilon = adapted.epsilon
        self._operand = NumericOperand(
            lambda *values: adapted(*self._pack_arguments(values)), self._names, epsilon=epsilon
        )
        relative = rtol or (_FLOAT64_RTOL if epsilon == EPSILON else epsilon ** (2 / 3))
        self._tolerance = Tolerance(
            relative=relative,
            max_digits=REFERENCE_DIGITS,
            term_rounding=min(MAX_ULPS * epsilon, epsilon ** (2 / 3)),
            is_float64=True,
        )
        self._max_value = None if epsilon == EPSILON else adapted.max_value
        rounded = ({n: _round_mantissa(x, epsilon) for n, x in p.items()} for p in points)
        self._points: list[ExactPoint] = [p for p in rounded if resolution.domain.contains_point(p)]

    def _select_points(self, value: Value) -> list[ExactPoint]:
        """Return the points at which no part of ``value`` overflows or underflows the dtype."""
        if (limit := self._max_value) is None:
            return self._points
        parts = iterate_subterms(get_entries(value))
        terms = [t for t in parts if t.op in _GROWING_OPS and t.free <= set(self._names)]
        column = build_column([*terms, *map(make_variable, self._names), ONE])
        results = map(ReferenceValue(column, _MAGNITUDE_DIGITS).measure_at, self._points)
        return [
            point
            for point, result in zip(self._points, results, strict=True)
            if isinstance(result, str)
            or all(not x or 4 / limit < abs(x) < limit for x in result.values)
        ]

    def _pack_arguments(self, values: Sequence[Any]) -> list[Any]:
        remaining = iter(values)
        return [
            np.array(list(islice(remaining, len(p.entries)))).reshape(p.shape) * 1.0
            if p.shape
            else next(remaining)
            for p in self._resolution.parameters
        ]

    def compare(self, value: Value) -> ExternalComparison:
        points = self._select_points(value)
        comparison = compare_external(
            value,
            self._operand,
            self._resolution.domain,
            tolerance=self._tolerance,
            points=points,
            sufficient_count=len(points),
        )
        required_count = _MIN_POINT_COUNT if self._names else 1
        if comparison.verdict is Verdict.HOLDS and (comparison.points or 0) < required_count:
            reason = "the equation or the function has no finite real value at the others"
            return ExternalComparison(Verdict.UNDECIDED, reason, points=comparison.points)
        return comparison

    def format_location(self, comparison: ExternalComparison) -> str:
        if not (point := comparison.witness_point):
            return format_location({}, comparison.entry)
        arguments = self._pack_arguments([to_numpy_scalar(point[name]) for name in self._names])
        names = (parameter.name for parameter in self._resolution.parameters)
        values = (np.asarray(argument).tolist() for argument in arguments)
        return format_location(dict(zip(names, values, strict=True)), comparison.entry)

    def describe_mismatch(self, comparison: ExternalComparison, label: str) -> str:
        if comparison.witness and comparison.witness.kind == "shape":
            heading = f"the function and {label} differ in shape"
            return format_mismatch(heading, _LABELS, *comparison.values)
        numbers = (z if z.imag else z.real for z in map(complex, comparison.values))
        heading = f"the function differs from {label}{self.format_location(comparison)}"
        return format_mismatch(heading, _LABELS, *numbers)

    def find_matching_edit(self, witness: ExactPoint) -> tuple[Statement, StatementEdit] | None:
        """Return the cheapest edit of the equation or a definition that the function matches."""
        for statement, edit in islice(_list_edits(self._resolution), _MAX_EDIT_COUNT):
            try:
                value = self._resolution.evaluate_edit(statement, edit.statement.right)
            except CompileError:
                continue
            if not get_free_variables(value) <= witness.keys():
                continue
            screening = compare_external(
                value,
                self._operand,
                self._resolution.domain,
                tolerance=self._tolerance,
                points=[witness],
            )
            if screening.verdict is Verdict.HOLDS and self.compare(value).verdict is Verdict.HOLDS:
                return statement, edit
        return None


def _round_mantissa(value: Any, epsilon: float) -> Any:
    """Round the exact ``value`` to a float with the machine epsilon ``epsilon``."""
    if isinstance(value, tuple):
        return tuple(_round_mantissa(part, epsilon) for part in value)
    if isinstance(value, int) or not value:
        return value
    spacing = Fraction(epsilon) * Fraction(2) ** (math.frexp(value)[1] - 1)
    return round(value / spacing) * spacing


def _list_edits(resolution: Resolution) -> Iterator[tuple[Statement, StatementEdit]]:
    nodes = (node for s in resolution.statements for node in walk_tree(s.right))
    names = list(dict.fromkeys(node.name for node in nodes if node.kind == NodeKind.NAME))
    edits = (
        (statement, edit)
        for statement in resolution.statements
        for edit in list_statement_edits(statement, names, resolution.linear)
        if edit.statement.left is statement.left
    )
    return iter(sorted(edits, key=lambda item: item[1].cost))


def _describe_edit(statement: Statement, edit: StatementEdit) -> str:
    text, edits = statement.formula.text, sorted(edit.edits, key=lambda part: part.span)
    start = max(statement.right.span.start, edits[0].span.start - _EXCERPT_MARGIN)
    while 0 < start < edits[0].span.start and (
        text[start - 1].isalnum() or text[start - 1] == "\\"
    ):
        start -= 1
    start = min(start, edits[0].span.start)
    end = max(
        edits[-1].span.end, min(statement.right.span.end, edits[-1].span.end + _EXCERPT_MARGIN)
    )
    while end < statement.right.span.end and text[end].isalnum():
        end += 1
    edited = text[:end]
    for part in reversed(edits):
        edited = edited[: part.span.start] + part.replacement + edited[part.span.end :]
    before, after = (" ".join(excerpt.split()) for excerpt in (text[start:end], edited[start:]))
    heading = f"the function matches {statement.formula.label} after one edit"
    return format_mismatch(heading, ("printed", "computed"), before, after)
