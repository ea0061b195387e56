"""Float evaluation of a term as a function of one variable, to search for points.

The results only select points. Every verdict is computed on balls.
"""

import cmath
import math
import operator
from collections.abc import Callable, Mapping
from fractions import Fraction
from functools import partial

from ungarble.comparison.point_evaluation import Exact, ExactPoint, evaluate_complex
from ungarble.ir.ops import Op
from ungarble.ir.terms import Term, make_call, make_variable

FloatFunction = Callable[[complex], complex]

_NAN = complex(math.nan)
_MAX_SPECIAL_ARGUMENT = 200  # special functions are slow at larger magnitudes
_CONSTANTS = {"pi": math.pi, "e": math.e, "i": 1j, "euler": 0.5772156649015329}
_ANALYTIC_NAMES = [
    "exp",
    "log",
    "sin",
    "cos",
    "tan",
    "sinh",
    "cosh",
    "tanh",
    "asin",
    "acos",
    "atan",
    "asinh",
    "acosh",
    "atanh",
]
FLOAT_FUNCTIONS: Mapping[str, Callable[..., complex]] = {
    **{name: getattr(cmath, name) for name in _ANALYTIC_NAMES},
    "abs": abs,
    "arg": cmath.phase,
    "re": lambda z: z.real,
    "im": lambda z: z.imag,
    "conjugate": lambda z: z.conjugate(),
    "sign": lambda z: z and z / abs(z),
    "floor": lambda z: float(math.floor(z.real)),
    "ceiling": lambda z: float(math.ceil(z.real)),
    "minimum": lambda a, b: min(a.real, b.real),
    "maximum": lambda a, b: max(a.real, b.real),
    "log_gamma": lambda z: math.lgamma(z.real),  # only its growth rate is used
}
_OPERATORS: Mapping[Op, Callable[..., complex]] = {
    Op.ADD: lambda *values: sum(values),
    Op.MUL: lambda *values: math.prod(values),
    Op.NEG: partial(operator.sub, 0),  # -0.0 would select the other side of a branch cut
    Op.DIV: operator.truediv,
    Op.POW: operator.pow,
}


def convert_to_float(value: Exact) -> complex:
    """Return ``value`` as a float or a complex number; NaN on overflow."""
    try:
        return complex(*map(float, value)) if isinstance(value, tuple) else float(value)
    except OverflowError:
        return math.nan


def evaluate_float(term: Term, point: ExactPoint) -> complex:
    """Evaluate ``term`` at ``point``; NaN if it is undefined or overflows."""
    return compile_float_function(term, "", point)(0)


def compile_float_function(term: Term, name: str, point: ExactPoint) -> FloatFunction:
    """Return ``term`` as a function of ``name``, with the other variables fixed at ``point``."""
    try:
        function = _compile_subterm(term, name, point)
    except ArithmeticError, ValueError:
        function = _NAN

    def evaluate_at(value: complex) -> complex:
        try:
            result = function(value) if callable(function) else function
        except ArithmeticError, ValueError:
            return _NAN
        return result if cmath.isfinite(result) else _NAN

    return evaluate_at


def _compile_subterm(term: Term, name: str, point: ExactPoint) -> FloatFunction | complex:
    """Return a function of ``name``, or a number if ``term`` does not depend on it."""
    if term.op == Op.NUMBER:
        return float(term.rational)
    if term.op == Op.CONSTANT:
        return _CONSTANTS.get(term.name, _NAN)
    if term.op == Op.VARIABLE:
        return operator.pos if term.name == name else convert_to_float(point[term.name])
    if term.op == Op.CALL:
        operation = FLOAT_FUNCTIONS.get(term.name) or partial(_call_on_balls, term.name)
    elif term.op in _OPERATORS:
        operation = _OPERATORS[term.op]
    else:
        return _NAN
    operands = [_compile_subterm(arg, name, point) for arg in term.args]
    if name not in term.free:
        return operation(*operands)
    return lambda x: operation(*[part(x) if callable(part) else part for part in operands])


def _call_on_balls(function_name: str, *arguments: complex) -> complex:
    if not all(abs(argument) < _MAX_SPECIAL_ARGUMENT for argument in arguments):
        return _NAN
    point: dict[str, Exact] = {
        f"x{index}": (Fraction(z.real), Fraction(z.imag)) if z.imag else Fraction(z.real)
        for index, z in enumerate(arguments)
    }
    value = evaluate_complex(make_call(function_name, *map(make_variable, point)), point)
    return _NAN if value is None else convert_to_float(value)
