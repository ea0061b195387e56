"""Enclosures of a formula over a complex box, finite only where the formula is analytic.

A narrow peak has a very large bound just off the real axis, and a kink, a jump or a pole has no
finite bound. The enclosures therefore detect features that quadrature nodes could miss, and bound
the error of the Gauss rule.
"""

from collections.abc import Callable
from functools import reduce
from typing import Any

from flint import acb, arb, fmpq

from ungarble.balls import arithmetic as numbers
from ungarble.balls.arithmetic import IMPRECISE, ONE, ZERO, Failure, Infinite
from ungarble.functions.spec import Function, accept_any_box, avoids_negative_axis
from ungarble.ir.ops import Op

UNBOUNDED = IMPRECISE
_COMPLEX_ONE, _COMPLEX_ZERO = acb(1), acb(0)
_REAL_ASPECT_RATIO = arb(2) ** -400  # below this, a box is treated as real
_WIDE_RADIUS = arb(0.25)  # above this, an exponential is kept as a Scaled


class Scaled:
    """The value ``factor * exp(exponent)``.

    Unlike the enclosure of a wide exponential, it excludes zero and can be a divisor.
    """

    __slots__ = ("exponent", "factor")

    def __init__(self, factor: Any, exponent: Any) -> None:
        self.factor, self.exponent = factor, exponent

    def __add__(self, other: Any) -> Any:
        if type(other) in (Failure, Infinite):
            return UNBOUNDED
        if type(other) is not Scaled:
            if other == 0:
                return self
            other = Scaled(acb(other), _COMPLEX_ZERO)
        large, small, difference = self, other, other.exponent - self.exponent
        if float(difference.real) > 0:
            large, small, difference = other, self, -difference
        if not difference.real < 2:
            return to_box(large) + to_box(small)
        return Scaled(
            large.factor + small.factor * _enclose_exponential(difference), large.exponent
        )

    def __mul__(self, other: Any) -> Any:
        if type(other) is Scaled:
            return Scaled(self.factor * other.factor, self.exponent + other.exponent)
        if type(other) in (Failure, Infinite):
            return UNBOUNDED
        return Scaled(self.factor * other, self.exponent)

    def __neg__(self) -> Scaled:
        return Scaled(-self.factor, self.exponent)

    def __sub__(self, other: Any) -> Any:
        return self + -other

    def __rsub__(self, other: Any) -> Any:
        return -self + other

    def __truediv__(self, other: Any) -> Any:
        if type(other) is Scaled:
            return Scaled(self.factor / other.factor, self.exponent - other.exponent)
        return self * numbers.divide_values(ONE, other)

    def __rtruediv__(self, other: Any) -> Any:
        return Scaled(1 / self.factor, -self.exponent) * other

    __radd__, __rmul__ = __add__, __mul__


def to_box(value: Any) -> Any:
    return value.factor * _enclose_exponential(value.exponent) if type(value) is Scaled else value


def _enclose_exponential(z: Any) -> Any:
    value = z.exp()
    if value.is_finite():
        return value
    # Arb returns no finite value for an unresolved phase, though the magnitude is bounded.
    return numbers.add_error(_COMPLEX_ZERO, z.real.upper().exp().upper())


def _is_box(value: Any) -> bool:
    return type(value) is acb or type(value) is Scaled


def enclose_exp(z: Any) -> Any:
    if type(z) is not acb:
        if not numbers.is_finite(z := to_box(z)):
            return UNBOUNDED
        z = acb(z)
    return Scaled(_COMPLEX_ONE, z) if z.rad() > _WIDE_RADIUS else z.exp()


def enclose_log(z: Any) -> Any:
    if type(z) is Scaled:
        phase = enclose_log(z.factor)
        if type(phase) is acb and abs((value := phase + z.exponent).imag) < 3.14:
            return value
        z = to_box(z)
    if type(z) is acb:
        return z.log() if avoids_negative_axis(z) else UNBOUNDED
    return acb(z).log() if numbers.is_finite(z) else UNBOUNDED


def enclose_power(base: Any, exponent: Any) -> Any:
    if not (_is_box(base) or _is_box(exponent)):
        return numbers.compute_power(base, exponent)
    integer = None if _is_box(exponent) else numbers.to_rational(exponent)
    if integer is None or integer.q != 1:
        return enclose_exp(enclose_log(base) * exponent)
    if type(base) is Scaled:
        return enclose_power(base.factor, integer) * Scaled(_COMPLEX_ONE, base.exponent * integer)
    if integer == 2:
        return enclose_square(base)
    if (integer > 2 or integer < -1) and not base.contains(0):
        # Repeated squaring of a wide box soon gives an enclosure that contains zero.
        sign = -1 if base.real < 0 else 1
        return enclose_exp((sign * base).log() * integer) * sign ** int(integer.p % 2)
    return base**integer.p


def enclose_square(z: Any) -> Any:
    """Enclose the square of ``z``, more tightly than a product of independent factors."""
    if type(z) is not acb:
        return z * z
    real, imaginary = z.real, z.imag
    return acb(_enclose_real_square(real) - _enclose_real_square(imaginary), 2 * real * imaginary)


def _enclose_real_square(x: Any) -> Any:
    low, high = x.abs_lower(), x.abs_upper()
    return (low * low).union(high * high)


def enclose_square_root(z: Any) -> Any:
    if type(z) is acb:
        return z.sqrt() if avoids_negative_axis(z) else UNBOUNDED
    return enclose_power(z, numbers.HALF)


def compare_values(op: Op, left: Any, right: Any) -> Any:
    difference = to_box(left - right)
    if type(difference) is acb and (op in (Op.LT, Op.LE) or not difference.real.contains(0)):
        difference = difference.real
    return numbers.compare_values(op, difference, ZERO)


# On a box symmetric about the real axis, Schwarz reflection continues a function's conjugate.
def _enclose_abs(z: Any) -> Any:
    for rotated in (z, -z, z * 1j, z * -1j):
        if rotated.real > 0:
            if rotated.imag.abs_upper() < rotated.real.rad() * _REAL_ASPECT_RATIO:
                return rotated
            return (root := rotated.sqrt()) * root.conjugate()
    return UNBOUNDED


def _enclose_arg(z: Any) -> Any:
    value = enclose_log(z)
    return (value - value.conjugate()) / 2j if type(value) is acb else value


def _make_rounding_enclosure(round_function: Callable[[Any], Any]) -> Callable[[Any], Any]:
    def enclose_rounded(z: Any) -> Any:
        integer = round_function(z.real).unique_fmpz()
        return UNBOUNDED if integer is None else fmpq(integer)

    return enclose_rounded


def _enclose_maximum(a: Any, b: Any) -> Any:
    return a if a.real > b.real else b if b.real > a.real else UNBOUNDED


def _enclose_root(n: Any, z: Any) -> Any:
    is_odd = n.is_exact() and n.unique_fmpz() is not None and n.unique_fmpz() % 2
    return (
        -enclose_exp(enclose_log(-z) / n)
        if is_odd and z.real < 0
        else enclose_exp(enclose_log(z) / n)
    )


def _enclose_tanh(z: Any) -> Any:
    return z.tanh() if z.rad() < _WIDE_RADIUS else 1 - 2 / (enclose_exp(2 * z) + ONE)


_PIECEWISE: dict[str, Callable[..., Any]] = {
    "abs": _enclose_abs,
    "sign": lambda z: z / _enclose_abs(z),
    "arg": _enclose_arg,
    "atan2": lambda y, x: _enclose_arg(x + y * 1j),
    "re": lambda z: (z + z.conjugate()) / 2,
    "im": lambda z: (z - z.conjugate()) / 2j,
    "conjugate": acb.conjugate,
    "floor": _make_rounding_enclosure(arb.floor),
    "ceiling": _make_rounding_enclosure(arb.ceil),
    "maximum": _enclose_maximum,
    "minimum": lambda a, b: -_enclose_maximum(-a, -b),
}
_CUSTOM_ENCLOSURES: dict[str, Callable[..., Any]] = {
    **_PIECEWISE,
    "root": _enclose_root,
    "exp": enclose_exp,
    "expm1": lambda z: enclose_exp(z) - ONE if z.rad() > _WIDE_RADIUS else z.expm1(),
    "cosh": lambda z: (
        (enclose_exp(z) + enclose_exp(-z)) / 2 if z.real.rad() > _WIDE_RADIUS else z.cosh()
    ),
    "sinh": lambda z: (
        (enclose_exp(z) - enclose_exp(-z)) / 2 if z.real.rad() > _WIDE_RADIUS else z.sinh()
    ),
    "tanh": _enclose_tanh,
}


def is_piecewise(name: str) -> bool:
    return name in _PIECEWISE


def is_bounded(function: Function) -> bool:
    """Return whether ``function`` has rigorous enclosures. Others are only sampled."""
    return function.name in _CUSTOM_ENCLOSURES or (
        function.is_cut_free is not None and function.ball is not None
    )


def build_box_function(
    function: Function, point_function: Callable[..., Any]
) -> Callable[..., Any]:
    """Extend ``function`` to boxes, given ``point_function``, its implementation on points."""
    if not is_bounded(function):
        return _build_sampled_enclosure(point_function)
    custom = _CUSTOM_ENCLOSURES.get(function.name)
    direct = custom if function.arity == 1 else None
    if not custom and function.is_cut_free is accept_any_box:
        direct = function.ball

    def enclose_call(*arguments: Any) -> Any:
        if direct and type(z := arguments[0]) is acb and z.is_finite():
            return direct(z)
        if not any(map(_is_box, arguments)):
            return point_function(*arguments)
        if function.name == "log":
            return enclose_log(arguments[0])
        boxes = list(map(to_box, arguments))
        if not all(map(numbers.is_finite, boxes)):
            return UNBOUNDED
        if custom is not None:
            return custom(*map(acb, boxes))
        assert function.ball is not None and function.is_cut_free is not None
        return function.ball(*map(acb, boxes)) if function.is_cut_free(boxes[-1]) else UNBOUNDED

    return enclose_call


def _build_sampled_enclosure(point_function: Callable[..., Any]) -> Callable[..., Any]:
    """Approximate an enclosure by sampling ``point_function``.

    This allows the rest of the formula to be analysed.
    """

    def compute_sample_hull(*arguments: Any) -> Any:
        arguments = tuple(map(to_box, arguments))
        if not all(map(numbers.is_finite, arguments)):
            return UNBOUNDED
        middle = point_function(*(_get_sample_point(z, 0) for z in arguments))
        boxes = [z for z in arguments if type(z) is acb]
        if not boxes or not all(z.imag.rad() < z.real.rad() * _REAL_ASPECT_RATIO for z in boxes):
            return middle
        # On the real axis three samples detect a sign change, where |f| or log f is singular.
        samples = [
            middle,
            *(point_function(*(_get_sample_point(z, side) for z in arguments)) for side in (-1, 1)),
        ]
        if not all(map(numbers.is_finite, samples)):
            return UNBOUNDED
        return reduce(acb.union, map(acb, samples))

    return compute_sample_hull


def _get_sample_point(z: Any, side: int) -> Any:
    return numbers.narrow_to_real((z.mid() + side * z.real.rad()).mid()) if type(z) is acb else z


def get_placeholder_value(*arguments: Any) -> Any:
    """Return an arbitrary number in place of an inner integral or sum.

    This allows the singularities of the rest of the formula to be detected.
    """
    return fmpq(1237, 1723)
