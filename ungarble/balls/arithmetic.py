"""The value types of the high-precision runtime, and their arithmetic.

A number is an ``fmpq`` while it is a short rational, an ``arb`` ball while it is real, and
otherwise an ``acb`` ball. A ``Failure`` is also a value: it propagates through arithmetic, and so
invalidates only the results that depend on it.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from fractions import Fraction
from typing import Any

from flint import acb, arb, ctx, fmpq
lazy import mpmath

from ungarble.functions.spec import Function
from ungarble.ir.ops import Op

ZERO, ONE, HALF = fmpq(0), fmpq(1), fmpq(1, 2)
MAX_LOG_SIZE = 2.0**46  # log sizes saturate here, where a float still resolves one bit
_MAX_EXACT_BITS = 4096  # a longer fraction costs more than a ball


class Status(StrEnum):
    """The termination status of an evaluation."""

    OK = "ok"
    UNDEFINED = "undefined"  # proved: a division by zero, a pole, no applicable branch
    DIVERGENT = "divergent"  # infinite, or shown to have no limit
    UNCONVERGED = "unconverged"  # the numerical methods were inconclusive
    IMPRECISE = "imprecise"  # higher precision may succeed


@dataclass(frozen=True)
class Failure:
    """An error value, with a ``status`` and a ``reason``, that propagates through arithmetic."""

    status: Status
    reason: str

    def _propagate_failure(self, other: Any = None) -> Failure:
        return self

    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = _propagate_failure
    __truediv__ = __rtruediv__ = __neg__ = _propagate_failure


def make_unconverged(reason: str) -> Failure:
    return Failure(Status.UNCONVERGED, reason)


DIVISION_BY_ZERO = Failure(Status.UNDEFINED, "it divides by zero")
IMPRECISE = Failure(Status.IMPRECISE, "rounding errors swamp the value")
INDETERMINATE = make_unconverged("it has no plain value at infinity")


@dataclass(frozen=True)
class Infinite:
    """A directed infinity: the limit of the ray from ``offset`` along ``direction``."""

    direction: Any = ONE
    reason: str = "it is infinite"
    offset: Any = ZERO

    @property
    def sign(self) -> int | None:
        return int(self.direction) if type(self.direction) is fmpq else None

    def __add__(self, other: Any) -> Any:
        if type(other) is Infinite:
            return self if self.sign and self.sign == other.sign else INDETERMINATE
        if type(other) is Failure:
            return other
        return Infinite(self.direction, self.reason, self.offset + other)

    def __mul__(self, other: Any) -> Any:
        if type(other) is Failure:
            return other
        is_infinite = type(other) is Infinite
        product = narrow_to_real(self.direction * (other.direction if is_infinite else other))
        if not abs(product) > 0:
            return INDETERMINATE
        unit = product.sgn() if type(product) is acb else ONE if product > 0 else -ONE
        return Infinite(unit, self.reason, ZERO if is_infinite else self.offset * other)

    def __neg__(self) -> Any:
        return self * -ONE

    def __sub__(self, other: Any) -> Any:
        return self + -other

    def __rsub__(self, other: Any) -> Any:
        return -self + other

    def __truediv__(self, other: Any) -> Any:
        return self * divide_values(ONE, other)

    def __rtruediv__(self, other: Any) -> Any:
        return ZERO

    __radd__, __rmul__ = __add__, __mul__


def is_finite(value: Any) -> bool:
    kind = type(value)
    return kind is fmpq or ((kind is arb or kind is acb) and value.is_finite())


def narrow_to_real(value: Any) -> Any:
    """Return ``value`` as a real ball if its imaginary part is exactly zero."""
    return value.real if type(value) is acb and value.imag.is_zero() else value


def round_long_fraction(value: Any) -> Any:
    """Convert ``value`` to a ball if it is a fraction that exceeds the bit limit."""
    if type(value) is fmpq and value.height_bits() > _MAX_EXACT_BITS + 2 * ctx.prec:
        return arb(value)
    return value


def to_rational(value: Any) -> Any:
    """Return ``value`` as an ``fmpq`` if it is exactly rational, otherwise None."""
    value = narrow_to_real(value)
    if (
        type(value) is arb
        and value.is_exact()
        and (value.is_zero() or abs(compute_log_size(value)) < 4096)
    ):
        return value.fmpq()
    return value if type(value) is fmpq else None


def compute_log_size(value: Any) -> float:
    """Return the log size of ``value``: log2 of a bound on its magnitude, inf if not finite."""
    kind = type(value)
    if kind is fmpq:
        value = arb(value)
    elif kind is not arb and kind is not acb:
        return math.inf
    bound = value.abs_upper()
    if 1e-300 < (float_bound := float(bound)) < 1e300:
        return math.log2(float_bound)
    if not bound.is_finite():
        return math.inf
    if bound.is_zero():
        return -math.inf
    mantissa, exponent = map(int, bound.man_exp())
    return (
        math.log2(mantissa) + exponent
        if abs(exponent) < MAX_LOG_SIZE
        else MAX_LOG_SIZE
        if exponent > 0
        else -MAX_LOG_SIZE
    )


def compute_log_radius(value: Any) -> float:
    """Return the log size of the radius of ``value``."""
    if type(value) is fmpq:
        return -math.inf
    return compute_log_size(value.rad()) if is_finite(value) else math.inf


def count_accurate_bits(value: Any) -> float:
    """Return the relative accuracy of ``value``, in bits."""
    if type(value) is fmpq:
        return math.inf
    return float(value.rel_accuracy_bits()) if is_finite(value) else -math.inf


def from_log_size(bits: float) -> Any:
    """Return a number whose log size is at least ``bits``."""
    if math.isinf(bits):
        return arb(0) if bits < 0 else arb.pos_inf()
    return arb((1, math.ceil(bits)))


def add_error(value: Any, error: Any) -> Any:
    """Return the ball ``value`` with ``error`` added to its radius."""
    error_ball = arb(0, error)
    return value + (acb(error_ball, error_ball) if type(value) is acb else error_ball)


def from_python(value: Any) -> Any:
    """Convert ``value``: an int, Fraction, (real, imaginary) pair, float or mpmath number."""
    if isinstance(value, int | Fraction):
        return fmpq(value.numerator, value.denominator)
    if isinstance(value, tuple):
        real, imaginary = map(from_python, value)
        return real if imaginary == 0 else acb(arb(real), arb(imaginary))
    if type(value) is fmpq:
        return value
    if value in (math.inf, -math.inf):
        return Infinite(ONE if value > 0 else -ONE)
    return narrow_to_real(acb(value))


def to_mpmath(value: Any) -> Any:
    """Return the midpoint of the ball ``value`` as an mpmath number, without rounding."""
    if type(value := narrow_to_real(value)) is acb:
        return mpmath.mp.make_mpc((to_mpmath(value.real)._mpf_, to_mpmath(value.imag)._mpf_))
    if not is_finite(value):
        return mpmath.nan
    mantissa, exponent = map(int, arb(value).mid().man_exp())
    return mpmath.mp.make_mpf(mpmath.libmp.from_man_exp(mantissa, exponent))


def divide_values(numerator: Any, denominator: Any) -> Any:
    if (
        denominator == 0
        if type(denominator) is fmpq
        else is_finite(denominator) and denominator.is_zero()
    ):
        return numerator if type(numerator) is Failure else DIVISION_BY_ZERO
    return numerator / denominator


def compute_square_root(x: Any) -> Any:
    if type(x) is arb and (root := x.sqrt()).is_finite():
        return root
    return compute_power(x, HALF)


def compute_power(base: Any, exponent: Any) -> Any:
    """Return the principal value of ``base ** exponent``; 0 ** 0 is 1, as in power series."""
    kind = type(base)
    if kind is arb and type(exponent) is arb and (value := base**exponent).is_finite():
        return value
    for operand in (base, exponent):
        if type(operand) is Failure:
            return operand
    if kind is Infinite or type(exponent) is Infinite:
        return _compute_power_at_infinity(base, exponent)
    if type(exponent) is arb and (rational := to_rational(exponent)) is not None:
        exponent = rational
    if type(exponent) is fmpq and exponent.q == 1:
        return _compute_integer_power(base, exponent.p) if exponent else ONE
    base, exponent = narrow_to_real(base), narrow_to_real(exponent)
    if base == 0:
        real = acb(exponent).real
        return ZERO if real > 0 else DIVISION_BY_ZERO if real < 0 else acb(0) ** exponent
    if kind is fmpq and type(exponent) is fmpq and base > 0 and exponent.q < 64:
        degree = int(exponent.q)
        root = fmpq(base.p.root(degree), base.q.root(degree))
        if root**degree == base:
            return _compute_integer_power(root, exponent.p)
    if type(base) is not acb and type(exponent) is not acb and base > 0:
        return arb(base) ** exponent
    if type(exponent) is fmpq and exponent.q == 2:
        return narrow_to_real(acb(base).sqrt() ** exponent.p)
    if type(exponent) is not acb and exponent > 0 and acb(base).contains(0):
        return add_error(acb(0), (acb(base).abs_upper() ** exponent).abs_upper())
    return narrow_to_real(acb(base) ** exponent)


def _compute_integer_power(base: Any, exponent: Any) -> Any:
    if exponent < 0 and base == 0:
        return DIVISION_BY_ZERO
    if type(base) is fmpq:
        if base.q == 1 and abs(base) <= 1:
            return base ** int(exponent % 2 + 2)
        if base.height_bits() * abs(exponent) <= _MAX_EXACT_BITS:
            return base ** int(exponent)
        base = arb(base)
    value = base**exponent
    if exponent > 0 and base.is_finite() and not value.is_finite():
        # Arb has no real power of a ball around 0.
        return add_error(arb(0), (base.abs_upper() ** exponent).abs_upper())
    return value


def _compute_power_at_infinity(base: Any, exponent: Any) -> Any:
    if type(base) is Infinite:
        if type(exponent) is fmpq and exponent.q == 1 and exponent > 0:
            return Infinite(compute_power(base.direction, exponent), base.reason)
        real = exponent.sign if type(exponent) is Infinite else acb(exponent).real
        if real is not None and real < 0:
            return ZERO
        grows = base.sign == 1 and type(exponent) is not acb and real is not None and real > 0
        return Infinite(ONE, base.reason) if grows else INDETERMINATE
    growth = acb(base).log() * exponent.direction
    if growth.real < 0:
        return ZERO
    return Infinite() if growth.real > 0 and growth.imag.is_zero() else INDETERMINATE


def compare_values(op: Op, left: Any, right: Any) -> Any:
    """Return 1 or 0 for ``left op right``, where ``op`` is "lt", "le", "eq" or "ne"."""
    difference = narrow_to_real(left - right)
    if type(difference) is Infinite:
        difference = difference.direction
    if type(difference) is Failure:
        return difference
    if op in (Op.EQ, Op.NE):
        true, false = (
            (difference == 0, abs(difference) > 0)
            if op == Op.EQ
            else (abs(difference) > 0, difference == 0)
        )
    elif type(difference) is acb:
        unordered = Failure(Status.UNDEFINED, "it orders complex numbers")
        return IMPRECISE if difference.imag.contains(0) else unordered
    else:
        true, false = (
            (difference < 0, difference >= 0) if op == Op.LT else (difference <= 0, difference > 0)
        )
    return ONE if true else ZERO if false else IMPRECISE


def evaluate_connective(absorbing: Any, *operands: Any) -> Any:
    """Return the OR of ``operands`` if ``absorbing`` is 1, or their AND if it is 0.

    An operand equal to ``absorbing`` determines the result even if others are failures.
    """
    if any(type(operand) is fmpq and operand == absorbing for operand in operands):
        return absorbing
    return next((operand for operand in operands if type(operand) is Failure), 1 - absorbing)


def build_point_function(function: Function, at_infinity: Callable[..., Any]) -> Callable[..., Any]:
    """Return an implementation of the table entry ``function`` on the runtime's values."""
    exact, ball = function.exact, function.ball or _from_mpmath(function)
    is_step_function = function.name in ("floor", "ceiling", "sign")

    def evaluate_general_case(*arguments: Any) -> Any:
        kinds = set(map(type, arguments))
        if Failure in kinds:
            return next(value for value in arguments if type(value) is Failure)
        if Infinite in kinds:
            return at_infinity(function, *arguments)
        rational = kinds == {fmpq}
        if rational and exact and (value := exact(*arguments)) is not None:
            return fmpq(value)
        value = narrow_to_real(ball(*map(acb, arguments)))
        if value.is_finite():
            integer = to_rational(value) if is_step_function else None
            return value if integer is None else integer
        return _classify_failure(function, arguments)

    if function.real is None:
        return evaluate_general_case
    fast = getattr(arb, function.real)

    def evaluate_unary_case(x: Any) -> Any:
        if type(x) is arb and (value := fast(x)).is_finite():
            return value
        return evaluate_general_case(x)

    return evaluate_unary_case


# Functions that Arb encloses wherever they are finite, so that a failure at an exact point proves a
# singularity. For other functions a failure may be a limitation of Arb.
_SINGULAR = frozenset(
    "log log1p atan atanh gamma log_gamma factorial digamma zeta ei ci chi li elliptic_k".split()  # noqa: SIM905
)


def _classify_failure(function: Function, arguments: tuple[Any, ...]) -> Failure:
    if function.name in _SINGULAR:
        z = acb(arguments[0])
        if z.is_exact() and abs(z) < 2**20:
            return Failure(Status.UNDEFINED, f"{function.name} is singular there")
    return Failure(Status.IMPRECISE, f"{function.name} could not be evaluated there")


def _from_mpmath(function: Function) -> Callable[..., Any]:
    """Wrap the mpmath implementation of ``function``, assumed accurate, to return balls.

    The radius is estimated from a second evaluation at the arguments' endpoints.
    """

    def evaluate_ball(*arguments: Any) -> Any:
        assert function.mpmath is not None
        endpoints = [z.mid() + z.rad() for z in arguments]
        try:
            with mpmath.workprec(ctx.prec + 20):
                midpoint_value, endpoint_value = (
                    acb(function.mpmath(*map(to_mpmath, point))) for point in (arguments, endpoints)
                )
        except ArithmeticError, ValueError, mpmath.libmp.NoConvergence:
            return arb.nan()
        error = 2 * abs(midpoint_value - endpoint_value) + abs(midpoint_value) * from_log_size(
            -ctx.prec
        )
        return add_error(narrow_to_real(midpoint_value), error.abs_upper())

    return evaluate_ball
