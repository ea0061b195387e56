"""Fast evaluation of terms and conditions at a point, for sampling."""

import operator
from collections.abc import Iterator, Mapping
from fractions import Fraction
from functools import lru_cache, reduce
from typing import Any

from ungarble.balls.evaluate import Status, evaluate_program
from ungarble.ir.ops import Op
from ungarble.ir.program import Program, lower_terms
from ungarble.ir.terms import Term

Exact = int | Fraction | tuple[Fraction, Fraction]
ExactPoint = Mapping[str, Exact]

COMPARISONS = frozenset({Op.LT, Op.LE, Op.EQ, Op.NE})
_DIGITS = 40
_TOLERANCE = Fraction(1, 10**30)  # for equations; relative for irrational bounds
_MAX_EXPONENT = 64
_MAX_BITS = 2000


def iter_conjuncts(condition: Term) -> Iterator[Term]:
    """Yield the operands of ``condition``, flattening nested conjunctions."""
    if condition.op == Op.AND:
        for operand in condition.args:
            yield from iter_conjuncts(operand)
    else:
        yield condition


def evaluate_condition(condition: Term, point: ExactPoint) -> bool:
    """Evaluate ``condition`` at ``point``; false if undefined or ordering non-real values."""
    match condition.op:
        case Op.CONSTANT:
            return bool(condition.data == "true")
        case Op.AND:
            return all(evaluate_condition(operand, point) for operand in condition.args)
        case Op.OR:
            return any(evaluate_condition(operand, point) for operand in condition.args)
        case Op.NOT:
            return not evaluate_condition(condition.args[0], point)
        case Op.EQ | Op.NE:
            difference = evaluate_complex(condition.args[0] - condition.args[1], point)
            if difference is None:
                return False
            return (
                max(map(abs, difference)) < _TOLERANCE if condition.op == Op.EQ else any(difference)
            )
        case op if op not in COMPARISONS:
            return evaluate_real(condition, point) == 1
    small, large = condition.args
    if get_infinity_sign(small) or get_infinity_sign(large):
        finite = [side for side in condition.args if not get_infinity_sign(side)]
        ordered = get_infinity_sign(small) < get_infinity_sign(large)
        return ordered and all(evaluate_real(side, point) is not None for side in finite)
    return _evaluate_ordering(condition, point)


def _evaluate_ordering(condition: Term, point: ExactPoint) -> bool:
    low, high = (evaluate_rational(side, point) for side in condition.args)
    tolerance = Fraction(0)
    if low is None or high is None:
        low, high = (evaluate_real(side, point) for side in condition.args)
        if low is None or high is None:
            return False
        tolerance = _TOLERANCE * max(abs(low), abs(high))
    return high - low > tolerance if condition.op == Op.LT else high - low >= -tolerance


def evaluate_real(term: Term, point: ExactPoint) -> Fraction | None:
    """Evaluate ``term`` at ``point``, exactly if rational; None unless real and finite."""
    parts = evaluate_complex(term, point)
    return parts[0] if parts is not None and not parts[1] else None


def evaluate_rational(term: Term, point: ExactPoint) -> Fraction | None:
    """Evaluate ``term`` at ``point`` in exact rational arithmetic, or return None."""
    try:
        return _compute_fraction(term, point)
    except _NotRationalError, ZeroDivisionError:
        return None


class _NotRationalError(Exception):
    pass


def _compute_fraction(term: Term, point: ExactPoint) -> Fraction:
    if term.op in (Op.NUMBER, Op.VARIABLE):
        value = term.rational if term.op == Op.NUMBER else point[term.name]
        if isinstance(value, tuple):
            raise _NotRationalError
        return value if isinstance(value, Fraction) else Fraction(value)
    if term.op not in (Op.ADD, Op.MUL, Op.NEG, Op.DIV, Op.POW):
        raise _NotRationalError
    values = [_compute_fraction(arg, point) for arg in term.args]
    if term.op == Op.NEG:
        return -values[0]
    if term.op == Op.POW:
        base, exponent = values
        bits = base.numerator.bit_length() + base.denominator.bit_length()
        if exponent.denominator != 1 or abs(exponent) > _MAX_EXPONENT or bits > _MAX_BITS:
            raise _NotRationalError
        return base**exponent.numerator
    combine = {Op.ADD: operator.add, Op.MUL: operator.mul, Op.DIV: operator.truediv}[term.op]
    return reduce(combine, values)


def evaluate_complex(term: Term, point: ExactPoint) -> tuple[Fraction, Fraction] | None:
    """Return the real and imaginary parts of ``term`` at ``point``; None unless finite."""
    exact = evaluate_rational(term, point)
    if exact is not None:
        return exact, Fraction(0)
    (outcome,) = evaluate_program(
        _compile_term(term), {name: point[name] for name in term.free}, _DIGITS
    )
    if outcome.status is not Status.OK or not outcome.ball.is_finite():
        return None
    return _get_midpoint(outcome.ball.real), _get_midpoint(outcome.ball.imag)


@lru_cache(maxsize=512)
def _compile_term(term: Term) -> Program:
    return lower_terms([term], sorted(term.free))


def _get_midpoint(ball: Any) -> Fraction:
    if ball.contains(0):
        return Fraction(0)
    mantissa, exponent = map(int, ball.mid().man_exp())
    return Fraction(mantissa) * Fraction(2) ** max(-_MAX_BITS, min(exponent, _MAX_BITS))


def get_infinity_sign(term: Term) -> int:
    """Return 1 if ``term`` is ∞, -1 if it is -∞, and otherwise 0."""
    if term.op == Op.NEG:
        return -get_infinity_sign(term.args[0])
    return int(term.op == Op.CONSTANT and term.data == "inf")
