"""The standard normal distribution function and its inverse, for SymPy.

Expressed with ``erf``, the distribution function is exactly 0 at -9 in float64. These classes
preserve tail accuracy on every target.
"""

from typing import Any

import mpmath
import sympy


def _build_density(x: Any) -> Any:
    return sympy.exp(-(x**2) / 2) / sympy.sqrt(2 * sympy.pi)


def _format_latex_call(head: str, argument: str, power: str | None) -> str:
    applied = rf"{head}\left({argument}\right)"
    return applied if power is None else f"{{{applied}}}^{{{power}}}"


class Phi(sympy.Function):  # type: ignore[misc]
    """The probability that a standard normal variable is below ``x``.

    >>> Phi(-9).evalf(5)
    1.1286e-19
    """

    nargs = 1

    @classmethod
    def eval(cls, x: Any) -> Any:
        if isinstance(x, PhiInverse):
            return x.args[0]
        if isinstance(-x, PhiInverse):
            return 1 - (-x).args[0]
        special_values = {
            sympy.S.Zero: sympy.S.Half,
            sympy.oo: sympy.S.One,
            -sympy.oo: sympy.S.Zero,
        }
        return special_values.get(x)

    def fdiff(self, argindex: int = 1) -> Any:
        return _build_density(self.args[0])

    def inverse(self, argindex: int = 1) -> Any:
        return PhiInverse

    def _eval_mpmath(self) -> tuple[Any, Any]:
        return lambda x: mpmath.erfc(-x / mpmath.sqrt(2)) / 2, self.args

    def _eval_is_real(self) -> bool | None:
        return self.args[0].is_extended_real or None

    def _eval_is_positive(self) -> bool | None:
        return self.args[0].is_real or None

    def _eval_rewrite_as_erf(self, x: Any, **hints: Any) -> Any:
        return (1 + sympy.erf(x / sympy.sqrt(2))) / 2

    def _eval_rewrite_as_erfc(self, x: Any, **hints: Any) -> Any:
        return sympy.erfc(-x / sympy.sqrt(2)) / 2

    def _eval_rewrite_as_tractable(self, x: Any, **hints: Any) -> Any:
        return self._eval_rewrite_as_erf(x).rewrite("tractable", deep=True, **hints)

    def _latex(self, printer: Any, exp: str | None = None) -> str:
        return _format_latex_call(r"\Phi", printer._print(self.args[0]), exp)


class PhiInverse(sympy.Function):  # type: ignore[misc]
    """The standard normal quantile of a probability ``p``."""

    nargs = 1

    @classmethod
    def eval(cls, p: Any) -> Any:
        if isinstance(p, Phi) and p.args[0].is_extended_real:
            return p.args[0]
        special_values = {
            sympy.S.Half: sympy.S.Zero,
            sympy.S.One: sympy.oo,
            sympy.S.Zero: -sympy.oo,
        }
        return special_values.get(p)

    def fdiff(self, argindex: int = 1) -> Any:
        return 1 / _build_density(self)

    def inverse(self, argindex: int = 1) -> Any:
        return Phi

    def _eval_evalf(self, prec: int) -> Any:
        if not self.args[0].is_number:
            return None
        # To avoid cancellation, evaluate 1 - p near 1, and p - 1/2 near 1/2.
        p = self.args[0]
        lower, upper, offset = (part._evalf(prec + 20) for part in (p, 1 - p, 2 * p - 1))
        if not (lower.is_positive and upper.is_positive):
            return None
        with mpmath.workprec(prec + 20):
            if abs(offset) < 0.5:
                value = mpmath.erfinv(offset)
            else:
                tail = mpmath.mpf(min(lower, upper))
                with mpmath.extraprec(-mpmath.mag(tail)):
                    value = mpmath.sign(offset) * mpmath.erfinv(1 - 2 * tail)
            return sympy.Expr._from_mpmath(mpmath.sqrt(2) * value, prec)

    def _eval_is_real(self) -> bool | None:
        p = self.args[0]
        return (p.is_positive and (1 - p).is_positive) or None

    def _eval_rewrite_as_erfinv(self, p: Any, **hints: Any) -> Any:
        return sympy.sqrt(2) * sympy.erfinv(2 * p - 1)

    def _latex(self, printer: Any, exp: str | None = None) -> str:
        return _format_latex_call(r"\Phi^{-1}", printer._print(self.args[0]), exp)
