"""Vectorised erf, normal CDF and their inverses, accurate in the extreme tails."""

import math
from typing import Any

from scipy import special

from ungarble.compiler.native.elementary import emit_exp, emit_log
from ungarble.compiler.native.ir_builder import Vector
from ungarble.compiler.native.polynomials import ChebyshevFit, mp

_PIVOT = 3.75
_TAIL = 6.25


def _compute_scaled_erfc(q: Any) -> Any:
    """Return (1 + 2a) exp(a²) erfc(a), which is near 1, for ``q`` = (a - pivot) / (a + pivot)."""
    a = _PIVOT * (1 + q) / (1 - q)
    return (1 + 2 * a) * mp.exp(a * a) * mp.erfc(a)


def _compute_quantile_ratio(w: Any) -> Any:
    """Return Φ⁻¹(p) / (p - ½), where ``w`` = -log(4p(1 - p))."""
    y = mp.sqrt(-mp.expm1(-w))
    log_p = -w - mp.log(2 * (1 + y))
    x = mp.mpf(special.ndtri_exp(float(log_p)))
    for _ in range(2):  # Newton's method doubles SciPy's digits
        x -= (mp.log(mp.ncdf(x)) - log_p) * mp.ncdf(x) / mp.npdf(x)
    return -2 * x / y


def _compute_tail_quantile_ratio(v: Any) -> Any:
    return _compute_quantile_ratio(mp.exp(v)) / mp.exp(v / 2)


_ERF = ChebyshevFit(lambda z: mp.erf(mp.sqrt(z)) / mp.sqrt(z), 0, 1, 12)
_ERFC = ChebyshevFit(_compute_scaled_erfc, -1, 0.77, 22)
_CENTRAL = ChebyshevFit(_compute_quantile_ratio, 0, _TAIL, 23, centre=_TAIL / 2)
_NEAR = ChebyshevFit(_compute_tail_quantile_ratio, 1.8, 3.51, 25, centre=2.625)
_FAR = ChebyshevFit(_compute_tail_quantile_ratio, 3.49, 6.62, 18, centre=5)


def _emit_upper_tail(x: Vector, variance: float) -> Vector:
    """Emit erfc(|x| / √(2 variance)), squaring ``x`` exactly since exp amplifies the error."""
    magnitude = abs(x).clamp_maximum(28 * math.sqrt(2 * variance))
    a = magnitude * math.sqrt(0.5 / variance)
    shifted, scale = a + _PIVOT, a.emit_multiply_add(2, 1)
    inverse = 1 / (shifted * scale)
    scaled = _ERFC((a - _PIVOT) * scale * inverse) * (shifted * inverse)
    half = magnitude * (-0.5 / variance)
    exponent = half * magnitude
    return x.equals(0).select_lanes(
        1, scaled * emit_exp(exponent, half.emit_fma(magnitude, -exponent))
    )


def emit_erfc(x: Vector) -> Vector:
    tail = _emit_upper_tail(x, 0.5)
    return (x < 0).select_lanes(2 - tail, tail)


def emit_erf(x: Vector) -> Vector:
    return (abs(x) < 1).select_lanes(x * _ERF(x * x), (1 - _emit_upper_tail(x, 0.5)).copy_sign(x))


def emit_normal_cdf(x: Vector) -> Vector:
    tail = 0.5 * _emit_upper_tail(x, 1)
    return (x > 0).select_lanes(1 - tail, tail)


def _emit_quantile_ratio(product: Vector) -> Vector:
    w = -emit_log(product)

    def emit_tail_ratio() -> Vector:
        v = emit_log(w)
        return (w < math.inf).select_lanes(
            (v < 3.5).select_lanes(_NEAR(v), _FAR(v)) * w.emit_sqrt(), w
        )

    return w.emitter.select_with_fallback(~(w > _TAIL), _CENTRAL(w), emit_tail_ratio)


def emit_normal_quantile(p: Vector) -> Vector:
    return (p - 0.5) * _emit_quantile_ratio(4 * p * (1 - p))


def emit_erfinv(y: Vector) -> Vector:
    return y * (_emit_quantile_ratio((-y).emit_fma(y, 1)) * math.sqrt(0.125))
