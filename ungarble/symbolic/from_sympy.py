"""Translation of SymPy expressions to terms, without evaluation or simplification."""

import math
from collections.abc import Callable, Mapping, Sequence
from copy import copy
from fractions import Fraction
from operator import methodcaller
from typing import Any

import sympy
from sympy.core.function import AppliedUndef
from sympy.matrices.expressions.matexpr import MatrixElement

from ungarble.errors import CompileError
from ungarble.functions import table
from ungarble.ir.constants import CONSTANTS
from ungarble.ir.ops import Op
from ungarble.ir.terms import (
    Abstraction,
    Term,
    TermMatrix,
    Value,
    make_constant,
    make_number,
    make_variable,
    substitute_value,
)

Names = Mapping[str, Value | Abstraction]

_EMPTY_MAPPING: Mapping[Any, Any] = frozendict()
_CONSTANTS = {
    **{getattr(sympy, c.sympy): make_constant(name) for name, c in CONSTANTS.items()},
    -sympy.oo: -make_constant("inf"),
    sympy.zoo: make_constant("nan"),
}
_RELATIONS = {"<": Op.LT, "<=": Op.LE, "==": Op.EQ, "!=": Op.NE}
_CONNECTIVES = {sympy.And: Op.AND, sympy.Or: Op.OR, sympy.Not: Op.NOT}
_LOOPS = {sympy.Integral: Op.INTEGRAL, sympy.Sum: Op.SUM, sympy.Product: Op.PRODUCT}
# Exact SymPy rewrites to try for a function that is not in the function table.
_SYMPY_REWRITES = (
    *(
        methodcaller("rewrite", form, deep=False)
        for form in (sympy.Piecewise, sympy.gamma, sympy.erf, sympy.log, sympy.exp)
    ),
    methodcaller("expand", func=True, deep=False, mul=False, multinomial=False),
)


def from_sympy(expr: Any, names: Names = _EMPTY_MAPPING) -> Value:
    """Translate ``expr`` to a ``Term``, or to a ``TermMatrix`` if it is a matrix.

    A symbol or an undefined function is looked up in ``names``; any other symbol becomes a
    variable. As in mathematical notation, an integral or a derivative also binds its variable
    inside the values of ``names``.
    """
    return Translator(names)(expr)


class Translator:
    """Translates SymPy expressions to terms, with memoisation across calls.

    ``known`` maps subexpressions to terms, and takes precedence over ``names``.
    """

    def __init__(
        self, names: Names = _EMPTY_MAPPING, known: Mapping[Any, Term] = _EMPTY_MAPPING
    ) -> None:
        self._names = names
        self._known = known
        self._memo: dict[Any, Value] = dict(known)
        self._dummies: dict[Any, str] = {}

    def __call__(self, expr: Any) -> Value:
        try:
            expr = sympy.sympify(expr, strict=True)
        except sympy.SympifyError:
            raise CompileError(f"{expr!r} is not a SymPy expression or a number") from None
        stack = [(expr, False)]  # an explicit stack avoids the recursion limit
        while stack:
            part, is_ready = stack.pop()
            if part in self._memo:
                continue
            if is_ready or not _is_arithmetic(part):
                self._memo[part] = self._translate_node(part)
            else:
                stack += [(part, True), *((arg, False) for arg in reversed(part.args))]
        return self._memo[expr]

    def translate_scalar(self, expr: Any) -> Term:
        value = self(expr)
        if isinstance(value, TermMatrix):
            raise CompileError(f"{_format_expression(expr)} must be a scalar, but is a matrix")
        return value

    def _translate_scalars(self, exprs: Sequence[Any]) -> tuple[Term, ...]:
        return tuple(map(self.translate_scalar, exprs))

    def _translate_node(self, expr: Any) -> Value:
        if isinstance(expr, sympy.Symbol | sympy.MatrixSymbol):
            return self._translate_symbol(expr)
        if isinstance(expr, sympy.MatrixBase | sympy.MatrixExpr):
            return self._translate_matrix(expr)
        if expr in _CONSTANTS:
            return _CONSTANTS[expr]
        if isinstance(expr, sympy.Rational | sympy.Float):
            return make_number(_to_fraction(expr))
        for kinds, method in _METHODS:
            if isinstance(expr, kinds):
                return method(self, expr)
        return self._translate_function(expr)

    def _get_symbol_name(self, symbol: Any) -> str:
        if isinstance(symbol, sympy.Dummy):
            return self._dummies.setdefault(symbol, f"{symbol.name}#{len(self._dummies)}")
        return str(symbol.name)

    def _translate_symbol(self, symbol: Any) -> Value:
        name = self._get_symbol_name(symbol)
        if name not in self._names:
            return (
                self._translate_matrix(_to_explicit_matrix(symbol))
                if symbol.is_Matrix
                else make_variable(name)
            )
        value = self._names[name]
        if isinstance(value, Abstraction):
            raise CompileError(f"{name} is a function, but is used without arguments")
        return value

    def _translate_matrix(self, matrix: Any) -> TermMatrix:
        rows = self._expand_matrix(matrix).tolist()
        if not rows or not rows[0]:
            raise CompileError("an empty matrix cannot be compiled")
        return TermMatrix(tuple(map(self._translate_scalars, rows)))

    def _expand_matrix(self, matrix: Any) -> Any:
        """Expand ``matrix`` to explicit entries, with placeholders for those of named matrices."""
        if isinstance(matrix, sympy.MatrixBase):
            return matrix
        if isinstance(matrix, sympy.MatrixSymbol):
            value = self(matrix)
            rows = value.rows if isinstance(value, TermMatrix) else ((value,),)
            return sympy.ImmutableMatrix([list(map(self._make_placeholder, row)) for row in rows])
        if type(matrix) not in _MATRIX_ALGEBRA:
            symbols = matrix.atoms(sympy.MatrixSymbol)
            return _to_explicit_matrix(
                matrix.xreplace({s: self._expand_matrix(s) for s in symbols})
            )
        parts = [self._expand_matrix(arg) if arg.is_Matrix else arg for arg in matrix.args]
        return _MATRIX_ALGEBRA[type(matrix)](*parts)

    def _make_placeholder(self, term: Term) -> Any:
        if term.op == Op.NUMBER:
            return sympy.Rational(term.rational.numerator, term.rational.denominator)
        # SymPy sorts by name, so the order of operations is deterministic.
        symbol = sympy.Dummy(f"entry{len(self._memo):09}")
        self._memo[symbol] = term
        return symbol

    def _translate_entry(self, entry: Any) -> Term:
        matrix, row, column = entry.args
        if not (row.is_Integer and column.is_Integer):
            raise CompileError(f"the entry {_format_expression(entry)} needs fixed indices")
        if isinstance(matrix, sympy.MatrixSymbol) and matrix.name not in self._names:
            return self.translate_scalar(sympy.Symbol(str(entry)))
        value = self(matrix)
        return value.rows[row][column] if isinstance(value, TermMatrix) else value

    def _translate_indexed(self, expr: Any) -> Term:
        if not all(index.is_Integer for index in expr.indices):
            raise CompileError(f"{_format_expression(expr)} needs fixed indices")
        return self.translate_scalar(sympy.Symbol(str(expr)))

    def _translate_trace_or_determinant(self, expr: Any) -> Value:
        matrix = self._expand_matrix(expr.arg)
        is_trace = isinstance(expr, sympy.Trace)
        return self(matrix.trace() if is_trace else matrix.det(method="berkowitz"))

    def _translate_add(self, expr: Any) -> Term:
        return Term(Op.ADD, self._translate_scalars(expr.args))

    def _translate_mul(self, expr: Any) -> Term:
        numerator, denominator, is_negative = [], [], False
        for factor in expr.args:
            if factor.is_Number and factor.is_negative:
                factor, is_negative = -factor, not is_negative
            if factor.is_Pow and factor.exp.is_Rational and factor.exp < 0:
                denominator.append(self._build_power(factor.base, -factor.exp))
            elif factor is not sympy.S.One:
                numerator.append(self.translate_scalar(factor))
        term = (
            _build_product(numerator) / _build_product(denominator)
            if denominator
            else _build_product(numerator)
        )
        return -term if is_negative else term

    def _translate_pow(self, expr: Any) -> Term:
        if expr.exp.is_Rational and expr.exp < 0:
            return make_number(1) / self._build_power(expr.base, -expr.exp)
        return self._build_power(expr.base, expr.exp)

    def _build_power(self, base: Any, exponent: Any) -> Term:
        if exponent is sympy.S.One:
            return self.translate_scalar(base)
        return self.translate_scalar(base) ** self.translate_scalar(exponent)

    def _translate_relation(self, expr: Any) -> Term:
        if expr.rel_op not in _RELATIONS:
            expr = expr.reversed
        return Term(_RELATIONS[expr.rel_op], self._translate_scalars(expr.args))

    def _translate_connective(self, expr: Any) -> Value:
        if expr.func in _CONNECTIVES:
            return Term(_CONNECTIVES[expr.func], self._translate_scalars(expr.args))
        return self(expr.to_nnf(simplify=False))

    def _translate_piecewise(self, expr: Any) -> Term:
        parts = [part for value, condition in expr.args for part in (condition, value)]
        return Term(Op.BRANCH, self._translate_scalars(parts))

    def _translate_application(self, expr: Any) -> Value:
        name = expr.func.__name__
        if name not in self._names:
            return self._translate_function(expr)
        function = self._names[name]
        if not isinstance(function, Abstraction):
            raise CompileError(f"{name} is not a function, but {_format_expression(expr)} calls it")
        if len(function.parameters) != len(expr.args):
            count = len(function.parameters)
            raise CompileError(
                f"{name} takes {count} arguments: invalid call {_format_expression(expr)}"
            )
        return function(*self._translate_scalars(expr.args))

    def _translate_function(self, expr: Any) -> Value:
        if isinstance(expr, AppliedUndef):
            raise CompileError(f"the function {expr.func.__name__} has no definition")
        if entry := table.find_by_sympy_class(type(expr).__name__, len(expr.args)):
            return entry.build_term(*self._translate_scalars(expr.args))
        if definition := _DEFINITIONS.get(type(expr).__name__):
            return definition(*self._translate_scalars(expr.args))
        for rewrite in _SYMPY_REWRITES if isinstance(expr, sympy.Function) else ():
            if not (rewritten := rewrite(expr)).has(expr.func):
                return self(rewritten)
        raise CompileError(
            f"{type(expr).__name__} cannot be compiled, in {_format_expression(expr)}"
        )

    def _translate_hypergeometric(self, expr: Any) -> Term:
        z = expr.argument
        if len(expr.ap) <= len(expr.bq):  # an entire function: the Riemann sheet is irrelevant
            z = z.replace(sympy.exp_polar, sympy.exp)
        return table.build_hypergeometric(
            self._translate_scalars(expr.ap),
            self._translate_scalars(expr.bq),
            self.translate_scalar(z),
        )

    def _enter_scope(self, symbols: Sequence[Any]) -> tuple[list[str], Translator]:
        """Return the names of the bound ``symbols``, and a translator for their scope."""
        if invalid := [s for s in symbols if not isinstance(s, sympy.Symbol | sympy.Idx)]:
            raise CompileError(
                f"{_format_expression(invalid[0])} is used as a variable, but is not a symbol"
            )
        names = [self._get_symbol_name(symbol) for symbol in symbols]
        known = {e: term for e, term in self._known.items() if not e.has(*symbols)}
        inner = copy(self)
        inner._known = known | dict(zip(symbols, map(make_variable, names), strict=True))
        inner._memo = dict(inner._known)
        return names, inner

    def _build_binder(
        self, body: Any, symbol: Any, op: Op, limit_exprs: Sequence[Any], detail: Any = None
    ) -> Value:
        (name,), inner = self._enter_scope([symbol])
        limits = self._translate_scalars(limit_exprs)
        data = name if detail is None else (name, detail)
        value = inner(body)
        if isinstance(value, Term):
            return Term(op, (value, *limits), data)
        return TermMatrix(
            tuple(tuple(Term(op, (t, *limits), data) for t in row) for row in value.rows)
        )

    def _translate_loop(self, expr: Any) -> Value:
        *inner_limits, (symbol, *ends) = expr.limits
        if len(ends) != 2:
            raise CompileError(f"{_format_expression(expr)} needs both of its limits")
        kind = next(kind for kind in _LOOPS if isinstance(expr, kind))
        body = kind(expr.function, *inner_limits) if inner_limits else expr.function
        return self._build_binder(body, symbol, _LOOPS[kind], ends)

    def _translate_derivative(self, expr: Any) -> Value:
        *inner_limits, (symbol, order) = expr.variable_count
        if not order.is_Integer:
            raise CompileError(f"{_format_expression(expr)} needs a fixed order")
        body = sympy.Derivative(expr.expr, *inner_limits) if inner_limits else expr.expr
        return self._build_binder(body, symbol, Op.DERIVATIVE, [symbol], int(order))

    def _translate_limit(self, expr: Any) -> Value:
        body, symbol, point, side = expr.args
        return self._build_binder(body, symbol, Op.LIMIT, [point], str(side))

    def _translate_subs(self, expr: Any) -> Value:
        names, inner = self._enter_scope(expr.variables)
        values = dict(zip(names, self._translate_scalars(expr.point), strict=True))
        return substitute_value(inner(expr.expr), values)


_METHODS: tuple[tuple[Any, Callable[[Translator, Any], Value]], ...] = (
    (sympy.Add, Translator._translate_add),
    (sympy.Mul, Translator._translate_mul),
    (sympy.Pow, Translator._translate_pow),
    (sympy.Rel, Translator._translate_relation),
    (sympy.logic.boolalg.BooleanFunction, Translator._translate_connective),
    (sympy.Piecewise, Translator._translate_piecewise),
    (AppliedUndef, Translator._translate_application),
    (sympy.hyper, Translator._translate_hypergeometric),
    (tuple(_LOOPS), Translator._translate_loop),
    (sympy.Derivative, lambda translate, expr: translate._translate_derivative(expr)),
    (sympy.Limit, Translator._translate_limit),
    (sympy.Subs, Translator._translate_subs),
    (MatrixElement, Translator._translate_entry),
    (sympy.Indexed, Translator._translate_indexed),
    ((sympy.Trace, sympy.Determinant), Translator._translate_trace_or_determinant),
    (sympy.UnevaluatedExpr, lambda translate, expr: translate(expr.args[0])),
    (sympy.Poly, lambda translate, expr: translate(expr.as_expr())),
    (sympy.Idx, lambda translate, expr: translate(expr.label)),
    (sympy.Contains, lambda translate, expr: translate(expr.args[1].as_relational(expr.args[0]))),
    (sympy.NumberSymbol, lambda translate, expr: translate(expr.rewrite(sympy.sqrt))),
)


def _build_incomplete_beta(name: str, a: Term, b: Term, lower: Term, upper: Term) -> Term:
    if upper is make_number(1):  # the upper tail, without cancellation
        return table.apply(name, b, a, upper - lower)
    upper_value = table.apply(name, a, b, upper)
    return upper_value if lower is make_number(0) else upper_value - table.apply(name, a, b, lower)


def _build_hankel_parts(n: Term, z: Term) -> tuple[Term, Term]:
    return table.apply("bessel_j", n, z), make_constant("i") * table.apply("bessel_y", n, z)


# SymPy functions whose signatures match no entry of the function table.
_DEFINITIONS: dict[str, Callable[..., Term]] = {
    "log": lambda x, base: table.apply("log_base", base, x),
    "Cbrt": lambda x: table.apply("root", make_number(3), x),
    "betainc": lambda *args: _build_incomplete_beta("lower_beta", *args),
    "betainc_regularized": lambda *args: _build_incomplete_beta("regularized_lower_beta", *args),
    "hankel1": lambda n, z: Term.__add__(*_build_hankel_parts(n, z)),
    "hankel2": lambda n, z: Term.__sub__(*_build_hankel_parts(n, z)),
}


def _is_arithmetic(expr: Any) -> bool:
    if isinstance(expr, sympy.Function):
        return all(isinstance(arg, sympy.Expr) for arg in expr.args)
    return type(expr) in (sympy.Add, sympy.Mul, sympy.Pow)


def _invert_matrix(matrix: Any) -> Any:
    return matrix.adjugate(method="berkowitz") / matrix.det(method="berkowitz")


def _compute_matrix_power(matrix: Any, exponent: Any = sympy.S.NegativeOne) -> Any:
    if not exponent.is_Integer:
        raise CompileError(
            f"a matrix's power must be a fixed integer, not {_format_expression(exponent)}"
        )
    return (_invert_matrix(matrix) if exponent < 0 else matrix) ** abs(exponent)


_MATRIX_ALGEBRA: dict[type, Callable[..., Any]] = {
    sympy.MatAdd: lambda first, *others: sum(others, first),
    sympy.MatMul: lambda first, *others: math.prod(others, start=first),
    sympy.MatPow: _compute_matrix_power,
    sympy.Inverse: _compute_matrix_power,
    sympy.Transpose: lambda matrix: matrix.T,
}


def _to_explicit_matrix(matrix: Any) -> Any:
    if not all(isinstance(size, int | sympy.Integer) for size in matrix.shape):
        raise CompileError(f"the matrix {_format_expression(matrix)} needs a fixed size")
    return matrix if isinstance(matrix, sympy.MatrixBase) else matrix.as_explicit()


def _to_fraction(value: Any) -> Fraction:
    """Convert ``value`` to a Fraction. A Float becomes its shortest round-trip decimal."""
    if value.is_Rational:
        return Fraction(int(value.p), int(value.q))
    if value._prec == 53 and sympy.Float(float(value)) == value:
        return Fraction(repr(float(value)))
    return Fraction(str(value))


def _build_product(factors: Sequence[Term]) -> Term:
    if len(factors) > 1:
        return Term(Op.MUL, tuple(factors))
    return factors[0] if factors else make_number(1)


def _format_expression(expr: Any) -> str:
    text = str(expr)
    return text if len(text) <= 80 else f"{text[:77]}..."
