"""Vectorised elementary functions, accurate to a few ulp, with a C library fallback."""

import math
import sys

from ungarble.compiler.native.ir_builder import Vector, to_bit_pattern
from ungarble.compiler.native.polynomials import ChebyshevFit, mp, split_into_doubles

_ROUNDER = 1.5 * 2.0**52  # adding it leaves the nearest integer in the lowest bits
_LN2_HIGH, _LN2_LOW = split_into_doubles(
    mp.ln2, 2, first_bits=40
)  # the first times an exponent is exact
_HALF_PI = [piece / 2 for piece in split_into_doubles(mp.pi, 3)]
_SMALLEST_NORMAL = sys.float_info.min

_EXP = ChebyshevFit(lambda r: (mp.expm1(r) - r) / r**2 if r else mp.mpf(0.5), -0.35, 0.3501, 10)
_ATANH = ChebyshevFit(lambda z: 2 * (mp.atanh(mp.sqrt(z)) / mp.sqrt(z) - 1) / z, 0, 0.0295, 6)
_ATANH_REST = ChebyshevFit(lambda z: (_ATANH.function(z) - mp.mpf(2) / 3) / z, 0, 0.0295, 7)
_SIN = ChebyshevFit(lambda z: (mp.sinc(mp.sqrt(z)) - 1) / z, 0, 0.62, 5)
_COS = ChebyshevFit(lambda z: (mp.cos(mp.sqrt(z)) - 1) / z, 0, 0.62, 6)
_ATAN = ChebyshevFit(lambda z: (mp.atan(mp.sqrt(z)) / mp.sqrt(z) - 1) / z, 0, 0.172, 10)


def _reduce_exp_argument(x: Vector, bias: int, low: Vector | None = None) -> tuple[Vector, Vector]:
    """Return k + ``bias``, in an integer's low bits, and q, where exp(x + low) = 2^k (1 + q)."""
    rounded = x.emit_multiply_add(1 / math.log(2), _ROUNDER + bias)
    k = rounded - (_ROUNDER + bias)
    high = k.emit_multiply_add(-_LN2_HIGH, x)
    if low is None:
        r = k.emit_multiply_add(-_LN2_LOW, high)
        return rounded.reinterpret_bits(), (r * r).emit_multiply_add(_EXP(r), r)
    low = k.emit_multiply_add(-_LN2_LOW, low)
    r = high + low
    return rounded.reinterpret_bits(), r + (r * r).emit_multiply_add(_EXP(r), (high - r) + low)


def emit_exp(x: Vector, low: Vector | None = None) -> Vector:
    """Emit exp(x + low), where ``low`` is the optional low-order part of ``x``."""
    q, first, second = _emit_exp_factors(
        x.clamp_maximum(710), low and (abs(x) < 746).select_lanes(low, 0)
    )
    return (q + 1) * first * second


def _emit_exp_factors(x: Vector, low: Vector | None = None) -> tuple[Vector, Vector, Vector]:
    """Return q, and 2^k as two factors since it may be out of range, for exp(x + low)."""
    k, q = _reduce_exp_argument(x.clamp_minimum(-746), 2046, low)
    return q, ((k >> 1) << 52).reinterpret_bits(), ((k - (k >> 1)) << 52).reinterpret_bits()


def emit_expm1(x: Vector) -> Vector:
    k, q = _reduce_exp_argument(x.clamp_maximum(710).clamp_minimum(-40), 1022)
    half = (k << 52).reinterpret_bits()
    return (abs(x) < 1e-20).select_lanes(x, 2 * half.emit_multiply_add(q, half - 0.5))


def emit_expit(x: Vector) -> Vector:
    q, first, second = _emit_exp_factors(-abs(x))
    small = (q + 1) * first * second
    return (x < 0).select_lanes(small, 1) / (1 + small)


def _is_normal(x: Vector) -> Vector:
    return (x >= _SMALLEST_NORMAL) & (x < math.inf)


def _split_exponent(x: Vector) -> tuple[Vector, Vector]:
    """Return k and f such that ``x`` = 2^k (1 + f), with 1 + f between √½ and √2."""
    lowest = to_bit_pattern(math.sqrt(0.5))
    bits = x.reinterpret_bits() + (to_bit_pattern(1) - lowest)
    k = ((bits >> 52) | to_bit_pattern(2.0**52)).reinterpret_bits() - (2.0**52 + 1023)
    return k, ((bits & (2**52 - 1)) + lowest).reinterpret_bits() - 1


def _emit_reduced_log(k: Vector, f: Vector) -> Vector:
    s = f / (f + 2)
    z = s * s
    rest = s.emit_multiply_add(z.emit_multiply_add(_ATANH(z), -f), k * _LN2_LOW)
    return k.emit_multiply_add(_LN2_HIGH, f + rest)


def emit_log(x: Vector) -> Vector:
    def emit_special_cases() -> Vector:
        k, f = _split_exponent(x * 2.0**54)
        special = x.equals(0).select_lanes(-math.inf, (x > 0).select_lanes(x, math.nan))
        return ((x > 0) & (x < 1)).select_lanes(_emit_reduced_log(k - 54, f), special)

    return x.emitter.select_with_fallback(
        _is_normal(x), _emit_reduced_log(*_split_exponent(x)), emit_special_cases
    )


def emit_log1p(x: Vector) -> Vector:
    u = 1 + x
    corrected = (_is_normal(u)).select_lanes(emit_log(u) + (x - (u - 1)) / u, emit_log(u))
    return x.equals(0).select_lanes(x, corrected)


def emit_power(x: Vector, y: Vector) -> Vector:
    """Emit exp(y log x), with a double-double logarithm, since ``y`` amplifies its error."""
    k, f = _split_exponent(x)
    divisor = f + 2
    inverse = 1 / divisor
    s = f * inverse
    s_low = (-s).emit_fma(f, s.emit_multiply_add(-2, f)) * inverse
    z = s * s
    cube = z * s
    cube_low = z.emit_fma(s, -cube) + s.emit_fma(s, -z) * s
    thirds, thirds_low = split_into_doubles(mp.mpf(2) / 3, 2)
    cubic = cube * thirds
    low = cube.emit_fma(thirds, -cubic) + cube_low * thirds
    low = cube.emit_multiply_add(z.emit_multiply_add(_ATANH_REST(z), thirds_low), low)
    low = k.emit_multiply_add(_LN2_LOW, (2 * s_low).emit_multiply_add(1 + z, low))
    high = k * _LN2_HIGH
    for smaller in (2 * s, cubic):
        total = high + smaller
        high, low = total, low + ((high - total) + smaller)
    total = high + low
    low = (high - total) + low
    product = y * total
    fast_result = emit_exp(product, y.emit_multiply_add(low, y.emit_fma(total, -product)))
    is_in_range = _is_normal(x) & (abs(y) < math.inf)
    return x.emitter.select_with_fallback(
        is_in_range, fast_result, lambda: x.emitter.call_library("pow", x, y)
    )


def _reduce_angle(x: Vector) -> tuple[Vector, Vector, Vector]:
    """Return k, in an integer's low bits, and the sine and cosine of ``x`` - kπ/2."""
    rounded = x.emit_multiply_add(2 / math.pi, _ROUNDER)
    r = x
    for piece in _HALF_PI:
        r = (rounded - _ROUNDER).emit_fma(-piece, r)
    z = r * r
    return (
        rounded.reinterpret_bits(),
        (r * z).emit_multiply_add(_SIN(z), r),
        z.emit_multiply_add(_COS(z), 1),
    )


def _apply_quadrant(k: Vector, sine: Vector, cosine: Vector) -> Vector:
    value = ((k << 63) < 0).select_lanes(cosine, sine)
    return (value.reinterpret_bits() ^ ((k >> 1) << 63)).reinterpret_bits()


def _guard_large_angle(name: str, x: Vector, fast_result: Vector) -> Vector:
    return x.emitter.select_with_fallback(
        ~(abs(x) > 1e9), fast_result, lambda: x.emitter.call_library(name, x)
    )


def emit_sin(x: Vector) -> Vector:
    return _guard_large_angle(
        "sin", x, x.equals(0).select_lanes(x, _apply_quadrant(*_reduce_angle(x)))
    )


def emit_cos(x: Vector) -> Vector:
    k, sine, cosine = _reduce_angle(x)
    return _guard_large_angle("cos", x, _apply_quadrant(k + 1, sine, cosine))


def emit_tan(x: Vector) -> Vector:
    k, sine, cosine = _reduce_angle(x)
    is_odd = (k << 63) < 0
    ratio = is_odd.select_lanes(-cosine, sine) / is_odd.select_lanes(sine, cosine)
    return _guard_large_angle("tan", x, x.equals(0).select_lanes(x, ratio))


def emit_sinh(x: Vector) -> Vector:
    t = emit_expm1(abs(x))
    fast_result = (0.5 * (t + t / (t + 1))).copy_sign(x)
    return x.emitter.select_with_fallback(
        abs(x) < 709, fast_result, lambda: x.emitter.call_library("sinh", x)
    )


def emit_cosh(x: Vector) -> Vector:
    t = emit_exp(abs(x))
    return x.emitter.select_with_fallback(
        abs(x) < 709, 0.5 * t + 0.5 / t, lambda: x.emitter.call_library("cosh", x)
    )


def emit_tanh(x: Vector) -> Vector:
    q, first, second = _emit_exp_factors(
        -abs(2 * x)
    )  # shared with expit(2x), which 1 + tanh(x) becomes
    t = (first * second).emit_multiply_add(q, first * second - 1)
    return (t / (t + 2)).copy_sign(x)


def _emit_first_quadrant_angle(y: Vector, x: Vector) -> Vector:
    """Emit atan2(y, x) for non-negative ``y`` and ``x``."""
    is_steep = y > x
    small, large = is_steep.select_lanes(x, y), is_steep.select_lanes(y, x)
    is_wide = small > large * math.tan(math.pi / 8)
    t = is_wide.select_lanes(small - large, small) / is_wide.select_lanes(small + large, large)
    z = t * t
    angle = (t * z).emit_multiply_add(_ATAN(z), t)
    angle = is_wide.select_lanes(angle + _HALF_PI[1] / 2 + _HALF_PI[0] / 2, angle)
    return is_steep.select_lanes(_HALF_PI[1] - angle + _HALF_PI[0], angle)


def _reflect_angle(angle: Vector, x: Vector) -> Vector:
    return (x.reinterpret_bits() < 0).select_lanes(2 * _HALF_PI[1] - angle + math.pi, angle)


def emit_atan(x: Vector) -> Vector:
    return _emit_first_quadrant_angle(abs(x), x.emitter.make_constant(1)).copy_sign(x)


def emit_atan2(y: Vector, x: Vector) -> Vector:
    fast_result = _reflect_angle(_emit_first_quadrant_angle(abs(y), abs(x)), x).copy_sign(y)
    magnitude = abs(x) + abs(y)
    is_in_range = (magnitude > 1e-290) & (magnitude < math.inf)
    return x.emitter.select_with_fallback(
        is_in_range, fast_result, lambda: x.emitter.call_library("atan2", y, x)
    )


def emit_asin(x: Vector) -> Vector:
    return _emit_first_quadrant_angle(abs(x), (-x).emit_fma(x, 1).emit_sqrt()).copy_sign(x)


def emit_acos(x: Vector) -> Vector:
    return _reflect_angle(_emit_first_quadrant_angle((-x).emit_fma(x, 1).emit_sqrt(), abs(x)), x)


def emit_asinh(x: Vector) -> Vector:
    square = x * x
    fast_result = emit_log1p(abs(x) + square / (1 + (1 + square).emit_sqrt())).copy_sign(x)
    return x.emitter.select_with_fallback(
        abs(x) < 1e150, fast_result, lambda: x.emitter.call_library("asinh", x)
    )


def emit_acosh(x: Vector) -> Vector:
    t = x - 1
    fast_result = (x >= 1).select_lanes(emit_log1p(t + (t * (x + 1)).emit_sqrt()), math.nan)
    return x.emitter.select_with_fallback(
        ~(x > 1e150), fast_result, lambda: x.emitter.call_library("acosh", x)
    )


def emit_atanh(x: Vector) -> Vector:
    return (0.5 * emit_log1p(2 * abs(x) / (1 - abs(x)))).copy_sign(x)
