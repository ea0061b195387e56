"""Fast symbolic integration of piecewise polynomials against normal densities.

SymPy integrates two kernels once. Higher powers are obtained by differentiating those under the
integral sign, which is about 100 times faster than integrating each.
"""

from functools import cache
from typing import Any

from sympy import (
    Add,
    Dummy,
    Integral,
    Piecewise,
    Poly,
    S,
    erf,
    exp,
    expand,
    expand_mul,
    integrate,
    oo,
    pi,
    powsimp,
    sqrt,
)

from ungarble import Phi

w = Dummy("w", real=True)
_rate = Dummy("c", positive=True)


@cache
def _derive_antiderivative(power: int) -> Any:
    """Return the antiderivative of w**power * exp(-c * w**2 / 2) with respect to w."""
    if power > 1:
        return expand_mul(-2 * _derive_antiderivative(power - 2).diff(_rate))
    return integrate(w**power * exp(-_rate * w**2 / 2), w, manual=power == 0)


def _evaluate_antiderivative(power: int, rate: Any, endpoint: Any) -> Any:
    result = _derive_antiderivative(power)
    if endpoint.is_infinite:
        result = result.replace(exp, lambda _: S.Zero)
    result = result.subs(w, endpoint).replace(erf, lambda x: 2 * Phi(expand_mul(sqrt(2) * x)) - 1)
    return result.subs(_rate, rate)


def _integrate_over_interval(integrand: Any, lower: Any, upper: Any) -> Any:
    total = S.Zero
    for term in Add.make_args(expand_mul(integrand)):
        constant, rest = term.as_independent(w)
        powers, kernel = powsimp(rest).as_independent(exp)
        if constant != 0:
            power, rate = Poly(powers, w).degree(), expand(-2 * kernel.exp / w**2)
            total += constant * (
                _evaluate_antiderivative(power, rate, upper)
                - _evaluate_antiderivative(power, rate, lower)
            )
    return total


def evaluate_normal_integrals(mean: Any, expr: Any) -> Any:
    """Evaluate the integrals over ℝ in ``expr``, whose normal densities are centred at ``mean``.

    An integrand may contain one Piecewise, with its pieces in increasing order.
    """

    def evaluate_integral(integral: Any) -> Any:
        integrand = integral.function.subs(integral.variables[0], w + mean)
        if not integrand.has(Piecewise):
            return _integrate_over_interval(integrand, -oo, oo)
        (pieces,) = integrand.atoms(Piecewise)
        conditions = [Poly(piece.cond.lhs - piece.cond.rhs, w) for piece in pieces.args[:-1]]
        endpoints = [-oo, *(-condition.TC() / condition.LC() for condition in conditions), oo]
        parts = [integrand.xreplace({pieces: piece.expr}) for piece in pieces.args]
        return Add(*map(_integrate_over_interval, parts, endpoints, endpoints[1:], strict=False))

    return expand_mul(expr.replace(lambda part: isinstance(part, Integral), evaluate_integral))


@cache
def derive_normal_moment(power: int) -> Any:
    """Return the moment of order ``power`` of the standard normal distribution."""
    return _integrate_over_interval(w**power * exp(-(w**2) / 2) / sqrt(2 * pi), -oo, oo)
