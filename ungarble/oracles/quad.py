"""``ungarble.quad``: integration to a requested accuracy, with an exception on failure."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from numbers import Integral
from typing import Any

import mpmath
from flint import acb, arb, ctx

from ungarble.balls import arithmetic as numbers
from ungarble.balls.arithmetic import Failure, Infinite
from ungarble.balls.interpreter import Executable, LoopBody
from ungarble.balls.methods.budget import (
    BUDGET,
    GUARD_BITS,
    Body,
    EvaluationContext,
    MethodAborted,
    Values,
    convert_digits_to_bits,
)
from ungarble.balls.methods.integration import integrate_path
from ungarble.balls.precision_lock import PRECISION_LOCK
from ungarble.balls.rewrites import rewrite_terms
from ungarble.errors import ConvergenceError, InputError
from ungarble.ir.ops import Op
from ungarble.ir.program import lower_terms
from ungarble.ir.terms import Term, TermMatrix, get_entries, make_variable, substitute_variables
from ungarble.oracles.finite_differences import flatten_numbers
lazy from ungarble.symbolic.from_sympy import from_sympy

Setup = Callable[[EvaluationContext], tuple[Body, Sequence[Any]]]  # returns a body and its path

_MAX_DIGITS = 5000


@dataclass(frozen=True)
class Quadrature:
    """The result of ``quad``: mpmath numbers shaped like the integrands (scalar, list, matrix)."""

    value: Any
    error: Any  # absolute: a bound if ``rigorous``, and an estimate if not
    rigorous: bool
    evaluations: int


def quad(integrands: Any, *ranges: Sequence[Any], digits: int = 50) -> Quadrature:
    """Integrate to ``digits`` significant digits, or raise ConvergenceError.

    ``integrands`` is a SymPy expression, or a list or a matrix of them, which then share their
    nodes. Each range is ``(x, a, b)``, the innermost first. A limit may be infinite or complex.

    >>> from sympy import Symbol, exp, oo
    >>> x = Symbol("x")
    >>> total = quad([exp(-((x - 800) ** 2)), x * exp(-((x - 800) ** 2))], (x, -oo, oo), digits=30)
    >>> print(mpmath.nstr(total.value[1] / total.value[0], 30))
    800.0
    >>> quad(1 / x, (x, 0, 1))
    Traceback (most recent call last):
    ungarble.errors.ConvergenceError: the integral diverges

    ``integrands`` may instead be a function of one mpmath number that returns one or several, with
    the range ``(a, b)``. Such a function can only be sampled, so a kink or a narrow peak has to be
    listed as an additional point of the range: ``(a, peak, b)``.

    An integral that stays indistinguishable from 0 at several times the digits is 0, with the
    absolute error reached.
    """
    if not isinstance(digits, Integral) or not 1 <= digits <= _MAX_DIGITS:
        raise InputError(f"digits must be an integer from 1 to {_MAX_DIGITS}, not {digits!r}")
    is_function = callable(integrands) and not hasattr(integrands, "free_symbols")
    if not ranges or not all(hasattr(limits, "__len__") for limits in ranges):
        raise InputError(f"quad needs a range, such as {'(0, 1)' if is_function else '(x, 0, 1)'}")
    prepare = _prepare_function if is_function else _prepare_expressions
    with PRECISION_LOCK:
        result = _compute_quadrature(*prepare(integrands, ranges), int(digits))
    is_exact_zero = not any(flatten_numbers([result.value, result.error]))
    if is_function and is_exact_zero and len(set(ranges[0])) > 1:
        raise ConvergenceError(
            "the function is 0 at every node: add the ends of its support to the range"
        )
    return result


def _compute_quadrature(setup: Setup, reshape: Callable[..., Any], digits: int) -> Quadrature:
    balls, rigorous, evaluations = _integrate_to_digits(setup, digits)
    with ctx.workprec(32):
        vanishing = [acb(ball).contains(0) for ball in balls]
        pairs = list(zip(balls, vanishing, strict=True))
        errors = [acb(ball).abs_upper() if zero else acb(ball).rad() for ball, zero in pairs]
    values = [numbers.to_mpmath(arb(0) if zero else ball) for ball, zero in pairs]
    error = reshape([numbers.to_mpmath(error) for error in errors])
    return Quadrature(reshape(values), error, rigorous, evaluations)


def _integrate_to_digits(setup: Setup, digits: int) -> tuple[Values, bool, int]:
    """Repeat the integration at increasing precision until it is accurate to ``digits``."""
    required_bits = digits * math.log2(10)
    bits, precision_factor, evaluations = convert_digits_to_bits(digits), 2, 0
    vanishing: tuple[Values, bool] | None = None
    for _ in range(6):
        context = EvaluationContext(bits, budget=BUDGET * (2 + digits / 100))
        with ctx.workprec(precision_factor * bits + 64):
            balls = _integrate_columns(*setup(context), context)
        evaluations += context.evaluations
        failure = next((ball for ball in balls if not numbers.is_finite(ball)), None)
        inaccurate = [ball for ball in balls if numbers.count_accurate_bits(ball) < required_bits]
        if not inaccurate:
            return balls, context.rigorous, evaluations
        if context.needs_more_precision and precision_factor < 32:
            precision_factor *= 4
        elif failure is not None:
            break
        elif all(acb(ball).contains(0) for ball in inaccurate):
            vanishing = balls, context.rigorous
            if bits > 3 * required_bits:
                break
            bits *= 2
        else:
            vanishing = None
            bits += (
                int(required_bits - max(min(map(numbers.count_accurate_bits, inaccurate)), 0)) + 16
            )
    if vanishing is not None:
        return *vanishing, evaluations
    reason = getattr(failure, "reason", f"cancellation leaves fewer than {digits} digits")
    raise ConvergenceError(
        reason if "integra" in reason else f"the integral has no value: {reason}"
    )


def _integrate_columns(body: Body, path: Sequence[Any], context: EvaluationContext) -> Values:
    """Integrate the columns of ``body`` on shared nodes, or separately if that fails."""

    def integrate_body(part: Body) -> Values:
        context.depth = 1
        try:
            with ctx.workprec(context.bits + GUARD_BITS):
                return integrate_path(part, path, context.bits, context)[0]
        except MethodAborted as stop:
            return [stop.result]

    budget = context.remaining
    balls = flatten_numbers(context.run_with_budget(integrate_body, body))
    if body.count == 1 or all(map(numbers.is_finite, balls)):
        return balls
    balls = []
    for column in range(body.count):
        context.remaining = budget
        (ball,) = flatten_numbers(
            context.run_with_budget(integrate_body, body.select_column(column))
        )
        if type(ball) in (Failure, Infinite):
            return [replace(ball, reason=f"integrand {column + 1}: {ball.reason}")]
        balls.append(ball)
    return balls


def _prepare_expressions(
    integrands: Any, ranges: Sequence[Any]
) -> tuple[Setup, Callable[..., Any]]:
    def to_hashable(part: Any) -> Any:
        if isinstance(part, list | tuple):
            return tuple(map(to_hashable, part))
        return part.as_immutable() if hasattr(part, "as_immutable") else part

    key = to_hashable(integrands), to_hashable(ranges)
    try:
        hash(key)
    except TypeError:
        raise InputError("integrands and limits must be SymPy expressions or numbers") from None
    return _compile_integrands(*key)


@lru_cache(maxsize=256)
def _compile_integrands(integrands: Any, ranges: Sequence[Any]) -> tuple[Setup, Callable[..., Any]]:
    for limits in ranges:
        if len(limits) < 3 or not getattr(limits[0], "is_Symbol", False):
            raise InputError(f"a range is a symbol and its limits, as in (x, 0, 1), not {limits!r}")
    is_sequence = isinstance(integrands, list | tuple)
    parts = [from_sympy(part) for part in (integrands if is_sequence else [integrands])]
    terms = [term for part in parts for term in get_entries(part)]
    if not terms:
        raise InputError("integrands is empty")
    named_ranges = [
        (get_entries(from_sympy(symbol))[0].name, [get_entries(from_sympy(x))[0] for x in path])
        for symbol, *path in ranges
    ]
    for depth, (name, path) in enumerate(named_ranges[:-1]):
        if len(path) != 2:
            raise InputError("only the outermost range may have more than two limits")
        inner = f"#bound{depth}{name}"
        bodies = (substitute_variables(term, {name: make_variable(inner)}) for term in terms)
        terms = [Term(Op.INTEGRAL, (body, *path), inner) for body in bodies]
    name, path = named_ranges[-1]
    free_names = frozenset().union(*(t.free - {name} for t in terms), *(x.free for x in path))
    if free_names:
        raise InputError(f"{', '.join(sorted(free_names))} must have a value: use .subs() first")
    if len(named_ranges) > 1:
        terms = [substitute_variables(term, {name: make_variable("#bound")}) for term in terms]
        name = "#bound"
    together = Term(Op.TOGETHER, (make_variable(name), *rewrite_terms(terms)))
    program = lower_terms([Term(Op.INTEGRAL, (together, *path), name)], [])
    step = program.steps[-1]
    loop = LoopBody(step.bodies[0], exact=False)
    constants = Executable(replace(program, steps=program.steps[:-1]))

    def build_body_and_path(context: EvaluationContext) -> tuple[Body, Sequence[Any]]:
        slots = constants.evaluate_slots(context, [])
        captured, limits = ([slots[slot] for slot in part] for part in (step.captured, step.args))
        return loop.build_body(context, captured), limits

    if is_sequence:
        return build_body_and_path, list
    if isinstance(parts[0], TermMatrix):
        return build_body_and_path, partial(_to_matrix, parts[0].shape[1])
    return build_body_and_path, _get_single_value


def _to_matrix(column_count: int, values: list[Any]) -> Any:
    return mpmath.matrix(
        [values[k : k + column_count] for k in range(0, len(values), column_count)]
    )


def _get_single_value(values: list[Any]) -> Any:
    return values[0]


def _prepare_function(
    f: Callable[..., Any], ranges: Sequence[Any]
) -> tuple[Setup, Callable[..., Any]]:
    if len(ranges) != 1 or len(ranges[0]) < 2:
        raise InputError("a function takes one range of at least two limits, as in (0, 1)")

    def call_integrand(x: Any) -> Any:
        with mpmath.workprec(ctx.prec):
            return f(numbers.to_mpmath(x))

    def convert_limits() -> list[Any]:
        with mpmath.workprec(ctx.prec):
            return [numbers.from_python(mpmath.mpmathify(x) + 0) for x in ranges[0]]

    with ctx.workprec(64):
        ends = [
            x.direction * 2**k if type(x) is Infinite else x
            for k, x in enumerate(convert_limits()[:2])
        ]
        first = call_integrand(ends[0] + (ends[1] - ends[0]) * arb(0.382))
    outputs = flatten_numbers(first)
    if all(isinstance(value, float) for value in outputs):
        raise InputError(
            "the function returns floats; write it with mpmath, or as a SymPy expression"
        )

    def evaluate_balls(x: Any) -> Values:
        try:
            results = flatten_numbers(call_integrand(x))
        except ZeroDivisionError:
            return [numbers.IMPRECISE] * len(outputs)
        return [
            arb(y) if type(y) is mpmath.mpf else numbers.narrow_to_real(acb(y)) for y in results
        ]

    body = Body(lambda: evaluate_balls, count=len(outputs), cost=100, trusted=True)
    if isinstance(first, mpmath.matrix):
        return lambda context: (body, convert_limits()), partial(_to_matrix, first.cols)
    return lambda context: (body, convert_limits()), list if hasattr(
        first, "__len__"
    ) else _get_single_value
