"""Implementations of the functions that require more than one FLINT call.

The prefix ``enclose_`` marks a routine that maps ``acb`` arguments to an enclosure. The prefix
``compute_exact_`` marks one that maps ``fmpq`` arguments to a rational value, or to None if the
value is irrational or too large.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

from flint import acb, arb, ctx, fmpq, fmpz

_MAX_INDEX = 600  # for factorial-like functions; balls are faster above it
_MAX_COUNT = 5000  # for functions without a ball implementation


def _to_index(x: Any, limit: int = _MAX_INDEX) -> int | None:
    return int(x.p) if x.q == 1 and 0 <= x <= limit else None


def _to_integer(z: Any) -> int | None:
    integer = z.unique_fmpz() if z.is_exact() and abs(z) < 2**60 else None
    return None if integer is None else int(integer)


def _make_nan_ball() -> Any:
    return acb(arb.nan(), arb.nan())


def _restrict_to_reals(function: Callable[..., Any]) -> Callable[..., Any]:
    def call_on_reals(*arguments: Any) -> Any:
        if all(z.imag.is_zero() for z in arguments):
            return acb(function(*(z.real for z in arguments)))
        return _make_nan_ball()

    return call_on_reals


def enclose_integer_only(*arguments: Any) -> Any:
    """Return a NaN ball, for a function that has only an exact implementation."""
    return _make_nan_ball()


def _return_argument(x: Any) -> Any:
    return x


compute_exact_abs, compute_exact_maximum, compute_exact_minimum = abs, max, min
compute_exact_re = compute_exact_conjugate = _return_argument
compute_exact_floor, compute_exact_ceiling = fmpq.floor, fmpq.ceil
enclose_abs, enclose_sign, enclose_arg, enclose_conjugate = abs, acb.sgn, acb.arg, acb.conjugate
enclose_floor, enclose_ceiling = _restrict_to_reals(arb.floor), _restrict_to_reals(arb.ceil)
enclose_maximum, enclose_minimum = _restrict_to_reals(arb.max), _restrict_to_reals(arb.min)
enclose_atan2, enclose_erfcinv = _restrict_to_reals(arb.atan2), _restrict_to_reals(arb.erfcinv)


def enclose_re(z: Any) -> Any:
    return z.real


def enclose_im(z: Any) -> Any:
    return z.imag


def compute_exact_im(x: Any) -> int:
    return 0


def compute_exact_sign(x: Any) -> int:
    return int(x > 0) - int(x < 0)


def compute_exact_arg(x: Any) -> int | None:
    return 0 if x >= 0 else None


def compute_exact_sin_pi(x: Any) -> Any:
    if x.q not in (1, 2, 6):
        return None
    sixths = int((6 * x).p % 12)
    return fmpq((0, 1, 0, 2, 0, 1)[sixths % 6], 2 if sixths < 6 else -2)


def compute_exact_cos_pi(x: Any) -> Any:
    return compute_exact_sin_pi(x + fmpq(1, 2))


def compute_exact_root(n: Any, x: Any) -> Any:
    degree = _to_index(n)
    if not degree or (x < 0 and degree % 2 == 0):
        return None
    root = fmpq(abs(x.p).root(degree), x.q.root(degree)) * compute_exact_sign(x)
    return root if root**degree == x else None


def enclose_root(n: Any, z: Any) -> Any:
    degree = _to_integer(n)
    if degree and degree % 2 and z.imag.is_zero() and not z.real > 0:
        if z.real < 0:
            return -((-z) ** (1 / n))
        return acb(arb(0, (acb(z.abs_upper()) ** (1 / n)).abs_upper()))
    return z ** (1 / n)


def compute_exact_factorial(x: Any) -> Any:
    n = _to_index(x)
    return None if n is None else fmpz.fac_ui(n)


def compute_exact_rgamma(x: Any) -> Any:
    if x.q == 1 and x <= 0:
        return 0
    factorial = compute_exact_factorial(x - 1)
    return None if factorial is None else fmpq(1, factorial)


def compute_exact_double_factorial(x: Any) -> Any:
    n = _to_index(x + 1)
    return None if n is None else math.prod(range(n - 1, 0, -2))


def enclose_double_factorial(z: Any) -> Any:
    return 2 ** (z / 2) * (2 / acb.pi()) ** ((1 - z.cos_pi()) / 4) * (z / 2 + 1).gamma()


def compute_exact_pochhammer(x: Any, n: Any) -> Any:
    count = _to_index(n)
    if count is None or count * x.height_bits() > 6000:
        return None
    return fmpq(math.prod(range(int(x.p), int(x.p + count * x.q), int(x.q))), x.q**count)


def enclose_pochhammer(z: Any, n: Any) -> Any:
    start, count = _to_integer(z), _to_integer(n)
    if count is not None and count < 0:
        return 1 / (z + n).rising(-n)
    if start is not None and start <= 0 and count is not None and count > -start:
        return acb(0)
    return z.rising(n)


def compute_exact_binomial(x: Any, k: Any) -> Any:
    if k.q != 1:
        return None
    natural = x.q == 1 and x >= 0
    if k < 0 or (natural and k > x):
        return 0
    if natural:
        k = min(k, x - k)
    falling = compute_exact_pochhammer(x - k + 1, k)
    return None if falling is None else falling / compute_exact_factorial(k)


def enclose_binomial(z: Any, k: Any) -> Any:
    count = _to_integer(k)
    if count is not None and count < 0:
        return acb(0)
    if count is not None and (count <= _MAX_INDEX or z.real < 0):
        return (-1) ** (count % 2) * (-z).rising(k) * (k + 1).rgamma()
    return (z + 1).gamma() * (k + 1).rgamma() * (z - k + 1).rgamma()


def enclose_normal_cdf(z: Any) -> Any:
    return (-z / arb(2).sqrt()).erfc() / 2


def enclose_normal_quantile(p: Any) -> Any:
    return -arb(2).sqrt() * enclose_erfcinv(2 * p)


def enclose_lambert_w(branch: Any, z: Any) -> Any:
    k = _to_integer(branch)
    if k == -1 and z.imag.is_zero() and (real := z.real.lambertw(-1)).is_finite():
        return acb(real)
    return _make_nan_ball() if k is None else z.lambertw(k)


def compute_exact_bernoulli(x: Any) -> Any:
    n = _to_index(x)
    return None if n is None else fmpq.bernoulli(n)


def enclose_bernoulli(n: Any) -> Any:
    index = _to_integer(n)
    return _make_nan_ball() if index is None or index < 0 else acb(arb.bernoulli(index))


def enclose_bernoulli_polynomial(n: Any, z: Any) -> Any:
    degree = _to_integer(n)
    if degree is None or not 0 <= degree <= _MAX_COUNT:
        return _make_nan_ball()
    return z.bernoulli_poly(degree)


def _restrict_to_indices(function: Callable[..., Any]) -> Callable[..., Any]:
    def call_on_indices(*arguments: Any) -> Any:
        indices = [_to_index(x, _MAX_COUNT) for x in arguments]
        return None if None in indices else function(*indices)

    return call_on_indices


def _restrict_to_integers(function: Callable[..., int]) -> Callable[..., int | None]:
    return lambda *xs: function(*(int(x.p) for x in xs)) if all(x.q == 1 for x in xs) else None


compute_exact_euler_number, compute_exact_bell = (
    _restrict_to_indices(fmpz.euler_number),
    _restrict_to_indices(fmpz.bell_number),
)
compute_exact_stirling_first = _restrict_to_indices(fmpz.stirling_s1)
compute_exact_stirling_second = _restrict_to_indices(fmpz.stirling_s2)
compute_exact_fibonacci = _restrict_to_indices(fmpz.fib_ui)
compute_exact_gcd, compute_exact_lcm = (
    _restrict_to_integers(math.gcd),
    _restrict_to_integers(math.lcm),
)


def enclose_fibonacci(z: Any) -> Any:
    power = acb((1 + arb(5).sqrt()) / 2) ** z
    return (power - z.cos_pi() / power) / arb(5).sqrt()


def compute_exact_harmonic(x: Any) -> Any:
    n = _to_index(x)
    return None if n is None else fmpq.harmonic(n)


def enclose_harmonic(z: Any) -> Any:
    return (z + 1).digamma() + arb.const_euler()


def enclose_generalized_harmonic(n: Any, s: Any) -> Any:
    return enclose_harmonic(n) if s == 1 else s.zeta() - s.zeta(n + 1)


def _make_struve(sign: int) -> Callable[[Any, Any], Any]:
    def enclose_struve(n: Any, z: Any) -> Any:
        series = (sign * z * z / 4).hypgeom([1], [acb(1.5), n + 1.5], regularized=True)
        return (z / 2) ** (n + 1) * series

    return enclose_struve


enclose_struve_h, enclose_struve_l = _make_struve(-1), _make_struve(1)


def enclose_gegenbauer(n: Any, order: Any, z: Any) -> Any:
    degree = _to_integer(n)
    is_inside = z.imag.is_zero() and abs(z) < 1 and order.imag.is_zero() and order.real > 0
    if is_inside and degree is not None and 40 < degree <= _MAX_COUNT:
        # Use the Fourier series, which avoids the cancellation of the polynomial form.
        angle = z.acos()
        series = acb(0, -2 * angle.real).exp().hypgeom([-n, order], [1 - n - order], n=degree + 1)
        if series.is_finite():
            fourier_sum = acb(0, degree * angle.real).exp() * series
            return order.rising(n) / (n + 1).gamma() * fourier_sum.real
    if degree is None and _to_integer(order - 0.5) is not None and order.real > 0:
        # FLINT cannot prove that a + b - c is an integer for an inexact n, and then takes seconds.
        series = ((1 - z) / 2).hypgeom_2f1(-n, n + 2 * order, order + 0.5, abc=True)
        return (2 * order).rising(n) * (n + 1).rgamma() * series
    return acb(0) if degree == -1 else z.gegenbauer_c(n, order)


def _select_legendre_type(z: Any) -> int:
    return 2 if z.imag.is_zero() and abs(z.real) < 1 else 3


def enclose_legendre_p(n: Any, m: Any, z: Any) -> Any:
    return z.legendre_p(n, m, type=_select_legendre_type(z))


def enclose_legendre_q(n: Any, m: Any, z: Any) -> Any:
    return z.legendre_q(n, m, type=_select_legendre_type(z))


def enclose_hyper(p: Any, *arguments: Any) -> Any:
    count = int(p.unique_fmpz())
    upper, lower, z = list(arguments[:count]), list(arguments[count:-1]), arguments[-1]
    terminates = any((n := _to_integer(a)) is not None and n <= 0 for a in upper)
    if (count, len(lower)) == (2, 0) and not terminates and not z.contains(0):
        a, b = upper  # The series diverges and denotes Tricomi's function.
        return (-1 / z) ** a * (-1 / z).hypgeom_u(a, 1 + a - b)
    return z.hypgeom(upper, lower)


def enclose_hyp2f1(a: Any, b: Any, c: Any, z: Any, regularized: bool = False) -> Any:
    # If 1 - z has lost precision, Arb would integrate for minutes without improving the result.
    if (
        not (1 - z).contains(0)
        and (1 - z).rel_accuracy_bits() < min(z.rel_accuracy_bits(), ctx.prec) * 0.6
    ):
        return _make_nan_ball()
    return z.hypgeom_2f1(a, b, c, regularized=regularized)


enclose_olver_f = partial(enclose_hyp2f1, regularized=True)


def compute_exact_hyp2f1(a: Any, b: Any, c: Any, z: Any) -> Any:
    degrees = [n for n in (_to_index(-a, 60), _to_index(-b, 60)) if n is not None]
    if not degrees:
        return None
    term = total = fmpq(1)
    for k in range(min(degrees)):
        if c + k == 0:
            return None
        term *= (a + k) * (b + k) * z / ((c + k) * (k + 1))
        total += term
    return total


def _is_expensive_third_kind(*factors: Any) -> bool:
    """Return whether any of ``factors`` may have a negative real part.

    Beyond a pole or a branch point Arb integrates numerically, which can take minutes.
    """
    return not all(factor.real >= 0 for factor in factors)


def enclose_elliptic_pi(n: Any, m: Any) -> Any:
    return _make_nan_ball() if _is_expensive_third_kind(1 - n, 1 - m) else acb.elliptic_pi(n, m)


def enclose_elliptic_pi_incomplete(n: Any, phi: Any, m: Any) -> Any:
    square = phi.sin() ** 2 if abs(phi.real) < arb.pi() / 2 else acb(1)
    if _is_expensive_third_kind(1 - n * square, 1 - m * square):
        return _make_nan_ball()
    return acb.elliptic_pi_inc(n, phi, m)


def _make_jacobi(position: int) -> Callable[[Any, Any], Any]:
    """Return the routine for sn, cn or dn (``position`` 0, 1 or 2) of the parameter m.

    It computes a quotient of theta functions (DLMF 22.2).
    """

    def enclose_jacobi(m: Any, z: Any) -> Any:
        if m.is_zero():
            return (z.sin(), z.cos(), acb(1))[position]
        if m == 1:
            return z.sech() if position else z.tanh()
        with ctx.extraprec(16):
            quarter = m.elliptic_k()
            tau = acb(0, 1) * (1 - m).elliptic_k() / quarter
            _, two, three, four = acb(0).modular_theta(tau)
            thetas = (z / (2 * quarter)).modular_theta(tau)
            quotient = (three / two, four / two, four / three)[position] * thetas[position]
            quotient /= thetas[3]
        return acb(quotient.real) if m.imag.is_zero() and z.imag.is_zero() else quotient

    return enclose_jacobi


enclose_sn, enclose_cn, enclose_dn = map(_make_jacobi, range(3))


def enclose_theta_of_periods(kind: Any, z: Any, tau: Any) -> Any:
    """Return θ(``z`` | ``tau``). θ₁ and θ₂ have the factor exp(iπτ/4), which the nome loses."""
    j = _to_integer(kind)
    if j not in (1, 2, 3, 4):
        return _make_nan_ball()
    value = (z / acb.pi()).modular_theta(tau)[j - 1]
    return acb(value.real) if z.imag.is_zero() and tau.real.is_zero() else value


def enclose_theta(kind: Any, z: Any, nome: Any) -> Any:
    return enclose_theta_of_periods(kind, z, nome.log() * acb(0, -1) / arb.pi())


def enclose_spherical_j(n: Any, z: Any) -> Any:
    """Return √(π/2z) J_{n+½}(``z``). Near 0 and the cut, use its power series, which is regular."""
    if z.real > 1:
        return (arb.pi() / 2 / z).sqrt() * z.bessel_j(n + 0.5)
    if z.real < -1 and (order := _to_integer(n)) is not None:
        return (-1 if order % 2 else 1) * enclose_spherical_j(n, -z)
    series = (-z * z / 4).hypgeom_0f1(n + 1.5, regularized=True)
    return arb.pi().sqrt() / 2 * (z / 2) ** n * series


def enclose_spherical_y(n: Any, z: Any) -> Any:
    if (order := _to_integer(n)) is not None:
        return (1 if order % 2 else -1) * enclose_spherical_j(-n - 1, z)
    return (arb.pi() / 2).sqrt() / z.sqrt() * z.bessel_y(n + 0.5)


enclose_carlson_rf, enclose_carlson_rg = acb.elliptic_rf, acb.elliptic_rg
enclose_carlson_rd = acb.elliptic_rd


def _has_pole_on_path(pole: Any, *others: Any) -> bool:
    """Return whether Carlson's integral is real, with a pole at the positive point -``pole``."""
    are_real = all(z.imag.is_zero() for z in (pole, *others))
    return are_real and pole.real < 0 and all(z.real >= 0 for z in others)


def enclose_carlson_rc(x: Any, y: Any) -> Any:
    """Return R_C, as a Cauchy principal value for a negative ``y`` (DLMF 19.2.20)."""
    if _has_pole_on_path(y, x):
        return (x / (x - y)).sqrt() * acb.elliptic_rc(x - y, -y)
    return acb.elliptic_rc(x, y)


def enclose_carlson_rj(x: Any, y: Any, z: Any, p: Any) -> Any:
    """Return R_J, as a Cauchy principal value for a negative ``p`` (DLMF 19.20.14)."""
    if any(map(_has_pole_on_path, (x, y, z))) and not all(w.imag.is_zero() for w in (x, y, z, p)):
        return _make_nan_ball()  # Arb would integrate past a branch point, for minutes
    if not _has_pole_on_path(p, x, y, z):
        return acb.elliptic_rj(x, y, z, p)
    x, y, z = sorted((x, y, z), key=lambda argument: argument.real.mid())
    q = -p
    shifted = (z * (x + y + q) - x * y) / (z + q)
    total = x * y + shifted * q
    return (
        (shifted - z) * acb.elliptic_rj(x, y, z, shifted)
        - 3 * acb.elliptic_rf(x, y, z)
        + 3 * (x * y * z / total).sqrt() * acb.elliptic_rc(total, shifted * q)
    ) / (z + q)
