"""Assertion operands: SymPy expressions, LaTeX, numbers and NumPy functions."""

import inspect
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np
import sympy

from ungarble.balls.evaluate import Exact, evaluate_program
from ungarble.comparison.domain import Domain
from ungarble.comparison.external import sample_float_points
from ungarble.comparison.float_derivatives import EPSILON, Array
from ungarble.comparison.measurement import Measurement, ReferenceValue, get_value_program
from ungarble.errors import InputError
from ungarble.ir.terms import Term, TermMatrix, Value, get_entries, make_variable
from ungarble.reader import Notation, canonical, first_error, list_chains, read
from ungarble.semantics.lowering import interpret_node
from ungarble.semantics.scope import Scope
from ungarble.symbolic.from_sympy import from_sympy

ExactPoint = Mapping[str, Exact]

MAX_ULPS = 64  # rounding error allowed in a float64 formula
REFERENCE_DIGITS = 20


_ASSUMPTIONS = {
    "integer": r"\in \mathbb{Z}",
    "positive": "> 0",
    "negative": "< 0",
    "nonnegative": r"\ge 0",
    "nonpositive": r"\le 0",
    "nonzero": r"\ne 0",
}


def get_canonical_name(symbol: Any) -> str:
    r"""Return one name for ``Symbol("alpha1")``, a parameter ``alpha_1`` and ``\alpha_{1}``."""
    text = str(getattr(symbol, "name", symbol))
    return canonical(sympy.latex(sympy.Symbol(text)) if text.isidentifier() else text)


def is_function(source: Any) -> bool:
    return callable(source) and not hasattr(source, "free_symbols")


def get_required_parameters(function: Callable[..., Any]) -> list[str]:
    """Return the required positional parameters of ``function``; x, y, ... for a ufunc."""
    if isinstance(function, np.ufunc):
        return list("xyzw"[: function.nin])
    try:
        parameters = inspect.signature(function).parameters.values()
    except TypeError, ValueError:
        return []
    return [
        p.name for p in parameters if p.default is p.empty and p.kind <= p.POSITIONAL_OR_KEYWORD
    ]


def has_unnamed_parameters(function: Callable[..., Any]) -> bool:
    """Return whether ``function`` takes its arguments by position only, as ``math.sin`` does."""
    try:
        parameters = inspect.signature(function).parameters.values()
    except TypeError, ValueError:
        return True
    return isinstance(function, np.ufunc) or any(p.kind is p.POSITIONAL_ONLY for p in parameters)


@dataclass(frozen=True)
class Sample:
    """A formula's values at a point, as floats."""

    values: Array
    scale: Array | float = 0.0  # magnitude of the largest terms, if known
    error: Array | float = 0.0


@dataclass(frozen=True)
class SymbolicOperand:
    """A formula that can be evaluated to any number of digits."""

    value: Value

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(sorted(frozenset().union(*(term.free for term in get_entries(self.value)))))

    def evaluate_extended_real(self, point: ExactPoint) -> float:
        """Return the value at ``point`` as a real number or an infinity, or else NaN."""
        (outcome,) = evaluate_program(get_value_program(self.value), point, 20)
        if outcome.direction:
            return outcome.direction * math.inf
        return float(outcome.ball.real) if outcome.ball.imag.is_zero() else math.nan

    def evaluate_at(self, point: ExactPoint) -> Sample | str:
        """Return the values at ``point``, or the reason that evaluation failed."""
        measurement = ReferenceValue(self.value, REFERENCE_DIGITS).measure_at(point, confirm=True)
        if isinstance(measurement, str):
            return measurement
        values = np.array(list(map(complex, measurement.values)))
        return Sample((values if values.imag.any() else values.real).reshape(measurement.shape))


@dataclass(frozen=True)
class NumericOperand:
    """A float64 ``function`` of the variables ``names``, in that order."""

    function: Callable[..., Any]
    names: tuple[str, ...]
    returns_sample: bool = False  # ``function`` returns a Sample or a failure reason
    epsilon: float = EPSILON  # of the precision that ``function`` computes in

    def evaluate_at(self, point: ExactPoint) -> Sample | str:
        result = call_ignoring_fp_errors(
            self.function, *(to_numpy_scalar(point[name]) for name in self.names)
        )
        return result if self.returns_sample else Sample(to_float_array(result))

    def measure_at(self, point: ExactPoint) -> Measurement | str:
        sample = self.evaluate_at(point)
        if isinstance(sample, str):
            return sample
        values, scales, errors = (
            np.broadcast_to(part, sample.values.shape).ravel().tolist()
            for part in (sample.values, sample.scale, sample.error)
        )
        return Measurement(values, sample.values.shape, scales, errors)

    def refine_measurement(self, point: ExactPoint, measurement: Measurement) -> Measurement:
        """Allow for the change in the values when ``point`` is perturbed by a few ulps.

        Third differences over a larger step also measure the function's internal rounding error.
        """
        total = np.zeros(len(measurement.values))
        orders_and_steps = (
            (1, Fraction(min(self.epsilon * MAX_ULPS, self.epsilon ** (2 / 3)))),
            (3, Fraction(math.sqrt(self.epsilon / EPSILON)) / 10**9),
        )
        for name, (order, step) in product(self.names, orders_and_steps):
            if not isinstance(x := point[name], Fraction):
                continue
            samples = [self.evaluate_at({**point, name: x * (1 + k * step)}) for k in range(-3, 4)]
            values = [sample.values.ravel() for sample in samples if isinstance(sample, Sample)]
            if len(values) == len(samples):
                with np.errstate(all="ignore"):
                    differences = abs(np.diff(values, order, axis=0)).max(axis=0)
                total = total + np.where(np.isfinite(differences), differences, 0)
        return replace(measurement, allowances=total.tolist())


def call_ignoring_fp_errors(function: Callable[..., Any], *arguments: Any) -> Any:
    """Call ``function`` with NumPy warnings suppressed; return NaN on ``ArithmeticError``."""
    with np.errstate(all="ignore"):
        try:
            return function(*arguments)
        except ArithmeticError:
            return math.nan


Operand = SymbolicOperand | NumericOperand


def to_float_array(result: Any) -> Array:
    values = np.asarray(result)
    try:
        return values.astype(complex if np.iscomplexobj(values) else float)
    except TypeError, ValueError:
        raise InputError(f"the function returned {result!r}, where numbers are needed") from None


def to_numpy_scalar(value: Exact) -> Any:
    """Convert ``value`` to a NumPy scalar. An int is kept, so it can be a count or an index."""
    if isinstance(value, tuple):
        return np.complex128(complex(*map(float, value)))
    return value if isinstance(value, int) else np.float64(value)


def to_exact(number: Any, *, is_integer: bool = False) -> Exact:
    """Return the exact value of the float nearest to ``number``."""
    z = complex(*map(float, number)) if isinstance(number, tuple) else complex(number)
    if not np.isfinite(z):
        raise InputError(f"a point must be finite, not {number}")
    if z.imag:
        return Fraction(z.real), Fraction(z.imag)
    return int(z.real) if is_integer else Fraction(z.real)


class AssertionContext:
    """The variables of one assertion, and the conditions on them."""

    def __init__(
        self,
        sources: Iterable[Any],
        args: Any = None,
        assume: Any = (),
        declared: Iterable[Any] = (),
    ) -> None:
        self._assumed = _to_list(assume)
        argument_symbols = [] if args is None else _to_list(args)
        leaves = [
            leaf
            for source in (*sources, *argument_symbols, *self._assumed)
            for leaf in _flatten_leaves(source)
        ]
        free_symbols = {s for leaf in leaves for s in getattr(leaf, "free_symbols", ())}
        self._symbols = sorted((s for s in free_symbols if s.is_Symbol), key=str)
        self.args = None if args is None else tuple(map(get_canonical_name, argument_symbols))
        self._notation = Notation(
            symbols=frozenset(
                map(get_canonical_name, [*self._symbols, *argument_symbols, *declared])
            )
        )

    @cached_property
    def domain(self) -> Domain:
        conditions = [c if isinstance(c, str) else sympy.latex(c) for c in self._assumed]
        for symbol in self._symbols:
            facts = symbol.assumptions0
            strict = facts.get("positive") or facts.get("negative")
            for fact, text in _ASSUMPTIONS.items():
                if facts.get(fact) and not (strict and fact.startswith("non")):
                    conditions.append(f"{get_canonical_name(symbol)} {text}")
            if facts.get("complex") and not facts.get("real"):
                conditions.append(rf"{get_canonical_name(symbol)} \in \mathbb{{C}}")
        return Domain.from_conditions(conditions, self._notation)

    def build_operand(self, source: Any, other_names: Sequence[str] = ()) -> Operand:
        """Build an operand from ``source``. A function's parameters may bind to ``other_names``."""
        if not is_function(source):
            if _has_floats(source):
                return NumericOperand(lambda: source, ())
            return SymbolicOperand(self.lower_value(source))
        if self.args is not None:
            return NumericOperand(source, self.args)
        names = tuple(map(get_canonical_name, get_required_parameters(source)))
        if len(names) == len(other_names) == 1 and has_unnamed_parameters(source):
            return NumericOperand(source, tuple(other_names))
        if set(names) - set(other_names) and set(other_names) - set(names):
            raise InputError(
                f"the function takes {', '.join(names)}, but the other formula has "
                f"{', '.join(other_names)}: give the variables in the function's order as args"
            )
        return NumericOperand(source, names)

    def lower_value(self, source: Any) -> Value:
        if isinstance(source, str):
            return self._parse_expression(source)
        if isinstance(source, list | tuple | np.ndarray):
            rows = [get_entries(self.lower_value(row)) for row in source]
            if len(set(map(len, rows))) != 1:
                raise InputError("the rows of a matrix must have the same non-zero length")
            return TermMatrix(tuple(rows))
        return from_sympy(
            source, {s.name: make_variable(get_canonical_name(s)) for s in self._symbols}
        )

    def lower_scalar(self, source: Any) -> Term:
        value = self.lower_value(source)
        if isinstance(value, TermMatrix):
            raise InputError(f"{source} is a matrix, where a number is needed")
        return value

    def _parse_expression(self, latex: str) -> Value:
        tree = read(latex, self._notation)
        if error := first_error(tree):
            raise InputError(f"cannot read {latex}: {error.value}")
        parsed_chains = list_chains(tree)
        if len(parsed_chains) != 1 or len(parsed_chains[0].sides) != 1:
            raise InputError(f"{latex} is not one expression")
        return interpret_node(parsed_chains[0].sides[0], Scope({}))

    def generate_points(
        self, names: Sequence[str], at: Any, count: int, seed: int
    ) -> list[ExactPoint]:
        """Return float-representable points: those in ``at``, or else ``count`` from the domain."""
        kinds = self.domain.kinds

        def round_point(point: Mapping[str, Any]) -> ExactPoint:
            return {n: to_exact(x, is_integer=kinds.get(n) == "integer") for n, x in point.items()}

        if at is None:
            return sample_float_points((), names, self.domain, seed, count)
        explicit_points = [at] if isinstance(at, Mapping) else list(at)
        if not explicit_points or not all(isinstance(point, Mapping) for point in explicit_points):
            raise InputError("at must give each variable a value, as in at={'x': 0.5}")
        points = [
            round_point({get_canonical_name(key): x for key, x in point.items()})
            for point in explicit_points
        ]
        if missing := [name for point in points for name in names if name not in point]:
            raise InputError(f"at gives {missing[0]} no value")
        return points


def format_point(point: ExactPoint) -> dict[str, str]:
    return {name: str(to_numpy_scalar(value)) for name, value in sorted(point.items())}


def require_tolerance(rtol: float) -> None:
    if not 0 < rtol < 1:
        raise InputError(f"rtol must lie between 0 and 1, not {rtol}")


def _to_list(items: Any) -> list[Any]:
    return [items] if isinstance(items, str) or not hasattr(items, "__iter__") else list(items)


def _flatten_leaves(source: Any) -> list[Any]:
    if isinstance(source, list | tuple | np.ndarray):
        return [
            leaf
            for part in (source.flat if isinstance(source, np.ndarray) else source)
            for leaf in _flatten_leaves(part)
        ]
    return [source]


def _has_floats(source: Any) -> bool:
    """Return whether ``source`` is float64 data, which is not compared to 50 digits."""
    leaves = _flatten_leaves(source)
    inexact = [isinstance(leaf, float | complex | np.inexact) for leaf in leaves]
    return any(inexact) and not any(isinstance(leaf, str | sympy.Basic) for leaf in leaves)
