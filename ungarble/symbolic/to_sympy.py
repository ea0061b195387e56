"""Conversion of terms to SymPy expressions. SymPy auto-simplifies, so it is not invertible."""

from collections.abc import Mapping
from typing import Any

import sympy

from ungarble.errors import CompileError
from ungarble.functions.table import FUNCTIONS
from ungarble.ir.constants import CONSTANTS
from ungarble.ir.ops import Op
from ungarble.ir.terms import Term, iterate_subterms
from ungarble.symbolic import normal

# SymPy raises on a comparison with nan.
_CONSTANTS = {name: getattr(sympy, c.sympy) for name, c in CONSTANTS.items() if name != "nan"}
_OPERATIONS = {
    Op.ADD: sympy.Add,
    Op.MUL: sympy.Mul,
    Op.NEG: lambda x: -x,
    Op.DIV: lambda x, y: x / y,
    Op.POW: sympy.Pow,
    Op.LT: sympy.Lt,
    Op.LE: sympy.Le,
    Op.EQ: sympy.Eq,
    Op.NE: sympy.Ne,
    Op.NOT: sympy.Not,
    Op.AND: sympy.And,
    Op.OR: sympy.Or,
    Op.BRANCH: lambda *parts: sympy.Piecewise(*zip(parts[1::2], parts[::2], strict=True)),
}
_LOOPS = {Op.INTEGRAL: sympy.Integral, Op.SUM: sympy.Sum, Op.PRODUCT: sympy.Product}
_NAMED = frozenset({Op.VARIABLE, Op.CONSTANT, Op.CALL})
_MAX_EXPONENT = 100


def to_sympy(root: Term, symbols: Mapping[str, Any]) -> Any:
    """Convert ``root`` to SymPy, with variables from ``symbols``, or raise CompileError."""
    memo: dict[Term, Any] = {}
    for term in iterate_subterms([root]):
        memo[term] = _convert_term(term, [memo[arg] for arg in term.args], symbols)
    return memo[root]


def _convert_term(term: Term, args: list[Any], symbols: Mapping[str, Any]) -> Any:
    if term.op == Op.NUMBER:
        return sympy.Rational(term.rational.numerator, term.rational.denominator)
    if term.op == Op.VARIABLE and term.data in symbols:
        return symbols[term.name]
    if term.op == Op.CONSTANT and term.data in _CONSTANTS:
        return _CONSTANTS[term.name]
    # SymPy evaluates numbers eagerly, and would hang on 9^{9^9} or (10^9)!.
    if term.op in (Op.POW, Op.CALL) and args[-1].is_Number and abs(args[-1]) > _MAX_EXPONENT:
        raise CompileError(f"an argument exceeds {_MAX_EXPONENT}, the limit for SymPy")
    if term.op in _OPERATIONS:
        return _OPERATIONS[term.op](*args)
    if term.op in _LOOPS and term.bound in symbols:
        return _LOOPS[term.op](args[0], (symbols[term.bound], *args[1:]))
    if term.op == Op.CALL and (name := FUNCTIONS[term.name].sympy):
        function = getattr(normal, name, None) or getattr(sympy, name, None)
        if function:
            return function(*args)
    raise CompileError(f"{term.name if term.op in _NAMED else term.op} has no counterpart in SymPy")
