"""The table of named constants, and terms for the constants that every layer uses."""

import math
from typing import NamedTuple

from ungarble.ir.terms import make_constant, make_number

ZERO, ONE, TWO, HALF = make_number(0), make_number(1), make_number(2), make_number("1/2")
PI, I = make_constant("pi"), make_constant("i")


class Constant(NamedTuple):
    """A named constant in each target."""

    value: complex  # rounded to float64; a bool for a truth value
    numpy: str  # an expression in generated code
    sympy: str  # an attribute of ``sympy``
    arb: str | None = None  # a static method of ``flint.arb``, for an irrational number


CONSTANTS = frozendict(
    pi=Constant(math.pi, "np.pi", "pi", "pi"),
    e=Constant(math.e, "np.e", "E", "const_e"),
    euler=Constant(0.5772156649015329, "np.euler_gamma", "EulerGamma", "const_euler"),
    catalan=Constant(0.915965594177219, "0.915965594177219", "Catalan", "const_catalan"),
    i=Constant(1j, "1j", "I"),
    inf=Constant(math.inf, "np.inf", "oo"),
    nan=Constant(math.nan, "np.nan", "nan"),
    true=Constant(True, "np.True_", "true"),
    false=Constant(False, "np.False_", "false"),
)


def get_real_constant(name: str) -> float:
    """Return the float64 value of the constant ``name``, or its bool if it is a truth value."""
    value = CONSTANTS[name].value
    if not isinstance(value, int | float):
        raise TypeError(f"the constant {name} is not real")
    return value
