"""Compute the expected value of each cell. Cells at the same point share one evaluation."""

import inspect
import math
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from typing import Any

import numpy as np

from ungarble.balls.evaluate import Outcome, Status, evaluate_program
from ungarble.compiler.lambdify import compile_program
from ungarble.derivation.evaluation import replace_assigned_quantities
from ungarble.derivation.model import Model
from ungarble.errors import CompileError, InputError, UngarbleError
from ungarble.ir.ops import Op
from ungarble.ir.program import Program, lower_terms
from ungarble.ir.terms import Term, make_constant
from ungarble.oracles.simulation import Estimate
from ungarble.reader import first_error, read
from ungarble.semantics.lowering import interpret_node
from ungarble.semantics.scope import Scope
from ungarble.tables.layout import Place, normalize_heading
from ungarble.tables.printed_numbers import Real, to_exact_real

GUARD_DIGITS = 10  # added to the digit count of the longest cell
EXACT_DIGITS = 20  # to which a cell such as \pi/4 must agree

_INFINITY = re.compile(r"([-+−]?)\s*(?:∞|\\infty|inf(?:inity)?)", re.IGNORECASE)
_CLOSED_FORM = re.compile(r"[\\/√π^]")
_PRECISION_STEPS = (1, 3, 9)
# float64 is tried first given this minimum point count, maximum printed digits and tolerance.
_MIN_FLOAT_POINTS, _MAX_FLOAT_DIGITS, _FLOAT_TOLERANCE = 20, 6, 1e-10


@dataclass(frozen=True)
class Unknown:
    """A value that could not be computed."""

    reason: str


ExpectedValue = Real | Estimate | Unknown


def parse_exact_value(text: str) -> Real | None:
    """Parse a non-decimal key or cell ``text``, such as ``1/3`` or ``∞``, or return None."""
    text = text.replace("$", "").strip()
    if infinite := _INFINITY.fullmatch(text):
        return math.inf if infinite[1] in ("", "+") else -math.inf
    if not _CLOSED_FORM.search(text) or first_error(tree := read(text)):
        return None
    try:
        term = interpret_node(tree, Scope({}, closed=True))
    except UngarbleError:
        return None
    if not isinstance(term, Term) or term.op in (Op.EQ, Op.NE, Op.LT, Op.LE, Op.AND, Op.OR):
        return None
    (value,) = _evaluate_precisely(lower_terms([term], []), {}, 3 * EXACT_DIGITS)
    return value if isinstance(value, Fraction) else None


def select_cell_value(value: Any, location: Place) -> Any:
    """Return the element of a table's ``value`` that applies at ``location``, or None."""
    while True:
        if isinstance(value, Mapping):
            labels = {normalize_heading(label) for label in location.labels}
            value = next(
                (item for label, item in value.items() if normalize_heading(label) in labels), None
            )
        elif isinstance(value, list | tuple):
            value = value[location.index] if location.index < len(value) else None
        else:
            return value


def is_cell_function(value: Any) -> bool:
    """Return whether ``value`` is a function with a parameter named ``at``."""
    is_function = inspect.isroutine(value) or isinstance(value, partial)
    return is_function and "at" in inspect.signature(value).parameters


class Evaluator:
    """Evaluates a derivation's expressions at table locations."""

    def __init__(self, model: Model, digits: int) -> None:
        self._model = model
        self._digits = digits
        self.used_floats = False
        self._terms: dict[tuple[Any, ...], Term] = {}
        self._programs: dict[tuple[Term, ...], Program] = {}

    def __call__(
        self, requests: Sequence[tuple[Any, Place]], allow_float64: bool
    ) -> list[ExpectedValue | None]:
        """Evaluate each ``(value, location)`` of ``requests``.

        ``allow_float64`` permits float64 for large batches of integrals or series; its use sets
        ``used_floats``.
        """
        results: list[ExpectedValue | None] = [None] * len(requests)
        points: dict[tuple[Any, ...], list[tuple[int, Term]]] = defaultdict(list)
        for index, (value, location) in enumerate(requests):
            value = value(at=location) if is_cell_function(value) else value
            if value is None or isinstance(value, Estimate):
                results[index] = value
            elif isinstance(value, int | float | Fraction) or _is_library_number(value):
                point_index = to_exact_real(value)
                results[index] = (
                    Unknown("it is not a number") if point_index != point_index else point_index
                )
            else:
                settings = location.settings
                term = self._get_term(value, settings)
                point = ((name, settings[name]) for name in sorted(term.free))
                points[tuple(point)].append((index, term))
        batches: dict[tuple[Term, ...], list[tuple[Any, ...]]] = defaultdict(list)
        for key, indexed_terms in points.items():
            batches[tuple(dict.fromkeys(term for _, term in indexed_terms))].append(key)
        for terms, keys in batches.items():
            if terms not in self._programs:
                self._programs[terms] = lower_terms(terms, [name for name, _ in keys[0]])
            program, batch = self._programs[terms], list(map(dict, keys))
            float_results = (
                _evaluate_in_float64(program, batch, self._digits) if allow_float64 else {}
            )
            for point_index, key in enumerate(keys):
                computed = float_results.get(point_index) or _evaluate_precisely(
                    program, batch[point_index], self._digits
                )
                for index, term in points[key]:
                    results[index] = computed[terms.index(term)]
            self.used_floats |= bool(float_results)
        return results

    def _get_term(self, value: Any, settings: Mapping[str, Any]) -> Term:
        case = {name: settings[name] for name in self._model.choices if name in settings}
        key = (value, *case.items(), *settings)
        if key not in self._terms:
            lowered = self._model.lower_source(value, case)
            lowered = replace_assigned_quantities(settings, lowered, self._model, case)
            if not isinstance(lowered, Term):
                raise InputError(f"a cell is a number, but {value} is a matrix: take one entry")
            self._terms[key] = lowered
        term = self._terms[key]
        if missing := sorted(term.free - settings.keys()):
            raise InputError(f"no key gives {', '.join(missing)} a value: set it with at={{...}}")
        for name in sorted(term.free):
            if isinstance(settings[name], float):
                end = make_constant("inf") if settings[name] > 0 else -make_constant("inf")
                term = Term(Op.LIMIT, (term, end), (name, "-" if settings[name] > 0 else "+"))
        return term


def _is_library_number(value: Any) -> bool:
    """Return whether ``value`` is a NumPy or mpmath number."""
    return type(value).__module__.partition(".")[0] in ("numpy", "mpmath")


def _evaluate_precisely(
    program: Program, point: Mapping[str, Fraction], digits: int
) -> list[Real | Unknown]:
    """Evaluate ``program`` at ``point`` to about ``digits``, or to a negligible absolute error."""
    values: list[Real | Unknown] = []
    for step in _PRECISION_STEPS:
        outcomes = evaluate_program(program, point, digits * step, confirm=True)
        values = [_convert_outcome(outcome, digits) for outcome in outcomes]
        if _IMPRECISE not in values:
            break
    return values


def _evaluate_in_float64(
    program: Program, points: Sequence[Mapping[str, Fraction]], digits: int
) -> dict[int, list[Real | Unknown]]:
    """Return float64 results by point index, or {} if high precision disagrees at the extremes."""
    is_slow = program.has_bodies
    if not is_slow or len(points) < _MIN_FLOAT_POINTS or digits > _MAX_FLOAT_DIGITS + GUARD_DIGITS:
        return {}
    columns = [np.array([float(point[name]) for point in points]) for name in program.inputs]
    try:
        with np.errstate(all="ignore"):
            rows = np.column_stack(np.broadcast_arrays(*compile_program(program)(*columns)))
    except CompileError:
        return {}
    if np.iscomplexobj(rows):
        return {}
    finite = np.flatnonzero(np.isfinite(rows).all(axis=1))
    results: dict[int, list[Real | Unknown]] = {
        int(index): list(map(to_exact_real, rows[index])) for index in finite
    }
    sizes = (*(column[finite] for column in columns), *np.abs(rows[finite]).T)
    extremes = {
        int(finite[end])
        for size in sizes
        if len(size)
        for end in np.argsort(size, kind="stable")[[0, -1]]
    }
    for index in sorted(extremes):
        results[index] = _evaluate_precisely(program, points[index], digits)
        for float_value, value in zip(rows[index], results[index], strict=True):
            if isinstance(value, Unknown) or not math.isclose(
                float_value, value, rel_tol=_FLOAT_TOLERANCE
            ):
                return {}
    return results


_IMPRECISE = Unknown("cancellation leaves too few digits")


def _convert_outcome(outcome: Outcome, digits: int) -> Real | Unknown:
    if outcome.status is Status.IMPRECISE:
        return _IMPRECISE
    if outcome.status is Status.DIVERGENT and outcome.direction:
        return float(outcome.direction) * math.inf
    if outcome.status is not Status.OK:
        return Unknown(outcome.reason or "it has no value")
    if outcome.exact is not None:
        return Fraction(outcome.exact)
    ball = outcome.ball
    if not ball.imag.contains(0):
        return Unknown("it is not real")
    radius = ball.real.rad()
    if ball.real.contains(0):
        return Fraction() if radius * 10 ** (2 * digits) < 1 or outcome.approximate else _IMPRECISE
    if not radius * 10 ** (digits - 4) < abs(ball.real.mid()):
        return _IMPRECISE
    mantissa, exponent = map(int, ball.real.mid().man_exp())
    return Fraction(mantissa) * Fraction(2) ** exponent
