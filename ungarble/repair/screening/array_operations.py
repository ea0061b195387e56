"""Budgeted array arithmetic and function calls, real-valued where possible."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache, reduce
from time import monotonic
from typing import Any

import flint
import mpmath
import numpy as np
from numpy.typing import NDArray

from ungarble.errors import CompileError
from ungarble.functions.table import FUNCTIONS, Function
from ungarble.ir.constants import CONSTANTS
from ungarble.ir.ops import Op
from ungarble.ir.terms import Term
lazy from ungarble.compiler.python import namespace

Array = NDArray[Any]

NAN = np.full((1, 1), np.nan)

# Work is measured in array elements. These are the equivalent costs of other operations.
OPERATION_OVERHEAD = 3000  # fixed cost of one array operation
_SPECIAL_FUNCTION_COST = 30  # per value of a SciPy function
_BALL_EVALUATION_COST = 10_000  # per value of a unary function with only a ball implementation
_MPMATH_COST_FACTOR = 20
_MAX_BALL_ARGUMENT = 200  # some ball functions are very slow above this magnitude

_REAL_ONLY = frozenset({"root", "lambert_w", "minimum", "maximum", "floor", "ceiling", "sign"})


class BudgetExhausted(Exception):
    """Raised when the work budget or the deadline is exceeded."""


@dataclass
class WorkBudget:
    """The remaining work budget of a search, in array elements."""

    remaining: float
    max_ball_evaluations: int  # scalar evaluations per function call
    reserved: float = 0
    deadline: float = np.inf  # prevents a slow search from timing out the verdict

    def consume_work(self, element_count: float) -> None:
        self.remaining = (
            self.remaining - element_count - OPERATION_OVERHEAD
            if monotonic() < self.deadline
            else -1
        )
        if self.remaining < self.reserved:
            raise BudgetExhausted

    @contextmanager
    def limit_work(self, element_count: float) -> Iterator[None]:
        """Abort the ``with`` block once it has consumed ``element_count`` work units."""
        self.reserved = max(self.remaining - element_count, 0)
        try:
            yield
        except BudgetExhausted:
            if self.remaining < 0:
                raise
        finally:
            self.reserved = 0


def evaluate_operation(term: Term, args: Sequence[Array], work: WorkBudget) -> Array:
    """Evaluate the non-binder operation ``term`` on ``args``. Booleans are 1.0 and 0.0."""
    match term.op:
        case Op.NUMBER:
            return np.full((1, 1), float(term.rational) if abs(term.rational) < 1e300 else np.nan)
        case Op.CONSTANT:
            return np.full((1, 1), 1.0 * CONSTANTS[term.name].value)
        case Op.ADD:
            return reduce(np.add, args)
        case Op.MUL | Op.AND:
            return reduce(np.multiply, args)
        case Op.OR:
            return reduce(np.maximum, args)
        case Op.NEG:
            return 0.0 - args[0]
        case Op.NOT:
            return 1.0 - args[0]
        case Op.DIV:
            return np.divide(args[0], args[1])
        case Op.POW:
            return _evaluate_power(args[0], args[1], work)
        case Op.CALL:
            return _evaluate_call(term.name, args, work)
        case Op.BRANCH:
            return reduce(
                lambda rest, index: np.where(args[index] == 1, args[index + 1], rest),
                range(len(args) - 2, -1, -2),
                NAN,
            )
    if term.op not in (Op.LT, Op.LE, Op.EQ, Op.NE):
        raise CompileError(f"the operator {term.op} has no array code")
    left, right = args
    comparisons = {
        Op.LT: left.real < right.real,
        Op.LE: left.real <= right.real,
        Op.EQ: left == right,
        Op.NE: left != right,
    }
    return np.asarray(comparisons[term.op], dtype=float)


def _evaluate_power(base: Array, exponent: Array, work: WorkBudget) -> Array:
    if exponent.size == 1 and exponent.item() in (2, 3):
        return base * base if exponent.item() == 2 else base * base * base
    if base.dtype.kind != "c" and exponent.dtype.kind != "c":
        result: Array = np.power(base, exponent)
        work.consume_work(2 * result.size)
        needs_complex = np.isnan(result) & (base < 0) & np.isfinite(exponent)
        return _recompute_as_complex(result, needs_complex, np.power, (base, exponent))
    result = np.power(base + 0j, exponent)
    work.consume_work(10 * result.size)
    return result


def _recompute_as_complex(
    result: Array, needs_complex: Array, function: Callable[..., Array], args: Sequence[Array]
) -> Array:
    """Recompute ``result`` with complex ``args`` where ``needs_complex`` is true."""
    if not needs_complex.any():
        return result
    result = result.astype(complex)
    result[needs_complex] = function(
        *(np.broadcast_to(arg, result.shape)[needs_complex] + 0j for arg in args)
    )
    return result


@cache
def _compile_vectorised_function(name: str, arity: int) -> Callable[..., Array] | None:
    template = FUNCTIONS[name].numpy
    return namespace.compile_template(template, arity) if template else None


def _evaluate_call(name: str, args: Sequence[Array], work: WorkBudget) -> Array:
    shape = np.broadcast_shapes(*(arg.shape for arg in args))
    function = _compile_vectorised_function(name, len(args))
    if function is None:
        return _evaluate_elementwise(
            name, [np.broadcast_to(arg, shape).ravel() for arg in args], work
        ).reshape(shape)
    is_special = not FUNCTIONS[name].is_elementary
    work.consume_work(
        int(np.prod(shape)) * (_SPECIAL_FUNCTION_COST * len(args) ** 2 if is_special else 3)
    )
    if is_special and len(args) > 1:
        # The iteration count of some SciPy routines is proportional to an argument's magnitude.
        bounds = [1e3] * (len(args) - 1) + [1e6 if len(args) > 2 else np.inf]
        args = [np.where(abs(a) <= bound, a, np.nan) for a, bound in zip(args, bounds, strict=True)]

    def evaluate_complex(*flat_args: Array) -> Array:
        narrowed = [
            arg if arg.imag.any() or arg is flat_args[-1] else arg.real for arg in flat_args
        ]
        try:
            if name not in _REAL_ONLY:
                return function(*narrowed)
        except TypeError:
            pass  # SciPy implements this function only for real arguments.
        return _evaluate_elementwise(name, flat_args, work)

    result = np.broadcast_to(function(*(arg.real for arg in args)), shape)
    is_complex = reduce(np.logical_or, (arg.imag != 0 for arg in args))
    is_finite = reduce(np.logical_and, map(np.isfinite, args))
    return _recompute_as_complex(
        result, (np.isnan(result) | is_complex) & is_finite, evaluate_complex, args
    )


def _evaluate_elementwise(name: str, args: Sequence[Array], work: WorkBudget) -> Array:
    """Evaluate function ``name`` at up to ``work.max_ball_evaluations`` distinct arguments."""
    evaluation_cost = _BALL_EVALUATION_COST * len(args) ** 2
    evaluation_cost *= _MPMATH_COST_FACTOR if FUNCTIONS[name].mpmath else 1
    cached_values: dict[tuple[complex, ...], complex] = {}
    result = np.full(len(args[0]), np.nan, complex)
    is_in_range = reduce(np.logical_and, (abs(arg) < _MAX_BALL_ARGUMENT for arg in args))
    valid_indices = np.flatnonzero(is_in_range)[: 50 * work.max_ball_evaluations]
    points = zip(*(arg[valid_indices].tolist() for arg in args), strict=True)
    for index, point in zip(valid_indices, points, strict=True):
        if point not in cached_values and len(cached_values) < work.max_ball_evaluations:
            work.consume_work(evaluation_cost)
            cached_values[point] = _evaluate_scalar(FUNCTIONS[name], point)
        result[index] = cached_values.get(point, np.nan)
    return result


def _evaluate_scalar(entry: Function, point: tuple[complex, ...]) -> complex:
    with suppress(ArithmeticError, ValueError), flint.ctx.workprec(80):
        if entry.exact and all(value == int(value.real) for value in point):
            exact = entry.exact(*(flint.fmpq(int(value.real)) for value in point))
            if exact is not None:
                return complex(flint.acb(exact))
        if entry.mpmath:
            return complex(entry.mpmath(*map(mpmath.mpmathify, point)))
        if entry.ball:
            ball = flint.acb(entry.ball(*map(flint.acb, point)))
            if ball.is_finite() and ball.rad() <= 1e-12 * abs(ball).mid() + 1e-20:
                return complex(ball)
    return np.nan
