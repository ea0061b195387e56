"""Compilation of SymPy expressions and lowered programs to float64 functions."""

import os
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from numbers import Number
from types import ModuleType
from typing import Any, Literal

import numpy as np
import sympy
from scipy import special
from sympy.core.function import AppliedUndef

from ungarble.compiler.dispatch import RESERVED, build_entry_point
from ungarble.compiler.passes.constant_folding import fold_constants
from ungarble.compiler.python.block_evaluator import Array, Evaluator
from ungarble.compiler.python.printer import NameAllocator
from ungarble.compiler.signature import Outputs, Parameters
from ungarble.errors import CompileError, InputError
from ungarble.functions import table
from ungarble.ir.ops import Op
from ungarble.ir.program import Program
from ungarble.ir.terms import Term, Value, get_entries, make_call, make_variable
from ungarble.ir.traversal import decompile_program
from ungarble.symbolic.from_sympy import Translator

Target = Literal["numpy", "native"]

_FLOAT64_MODULES = ("numpy", "scipy", "scipy.special", "math", "cmath")


def lambdify(
    args: Any,
    expr: Any,
    modules: Any = None,
    printer: None = None,
    use_imps: bool = True,
    dummify: bool = False,
    cse: Any = True,
    docstring_limit: int | None = 1000,
    *,
    target: Target = "numpy",
    threads: int | None = None,
) -> Callable[..., Any]:
    """Compile an expression to a function of numbers and arrays, as ``sympy.lambdify`` does.

    Parameters
    ----------
    args
        A symbol, or a sequence of them that may nest. Names, applied functions, derivatives,
        indexed entries and matrix symbols are accepted too.
    expr
        An expression or a matrix, or lists, tuples and dicts of them.
    modules
        Dicts that map the expression's function names to Python functions. The names of
        NumPy, SciPy and ``math`` are accepted and ignored.
    printer, dummify, cse, docstring_limit
        For compatibility with SymPy. Subexpressions are always shared, and names never collide.
    use_imps
        Whether to call the implementations of ``implemented_function``.
    target
        "numpy", or "native" for SIMD machine code, which needs llvmlite.
    threads
        The native target's thread count on large arrays; by default, the CPU count
        or ``OMP_NUM_THREADS``.

    Returns
    -------
    A function that computes in double precision. Every result has the shape that the arguments
    broadcast to, after the axes of a matrix.

    Raises
    ------
    CompileError
        If a subexpression has no float64 implementation, or a symbol is not in ``args``.

    Examples
    --------
    >>> from sympy import erf, sqrt, symbols
    >>> x = symbols("x")
    >>> print(f"{lambdify(x, (1 + erf(x / sqrt(2))) / 2)(-9.0):.6e}")  # SymPy's gives 0
    1.128588e-19
    """
    if printer is not None:
        raise InputError("printer must be None: pass custom functions in modules={name: function}")
    if threads is not None and (not isinstance(threads, int | np.integer) or threads < 1):
        raise InputError(f"threads must be a positive integer, not {threads!r}")
    outputs, names = Outputs(expr), NameAllocator(RESERVED)
    expressions = list(map(_unroll_loops_over_entries, outputs.expressions))
    parameters = Parameters(args, expressions, names)
    inputs = [f"#{position}" for position in range(len(parameters.leaves))]
    input_terms = dict(zip(parameters.leaves, map(make_variable, inputs), strict=True))
    translate = _Translator(input_terms, _collect_implementations(modules), use_imps)
    terms = [term for expression in expressions for term in get_entries(translate(expression))]
    if missing := frozenset().union(*(term.free for term in terms)).difference(inputs):
        missing_names = ", ".join(sorted(name.partition("#")[0] for name in missing))
        raise CompileError(f"the expression needs {missing_names} as an argument too")
    evaluator = Evaluator(
        fold_constants(terms), inputs, target, threads or _get_default_thread_count()
    )
    function = build_entry_point(evaluator, parameters, outputs, names)
    function.__doc__ = f"A function of ({', '.join(parameters.signature)}), compiled by ungarble."
    return function


def compile_program(program: Program, target: Target = "numpy") -> Callable[..., list[Array]]:
    """Compile ``program`` for ``target`` to a function that returns one array per output."""
    evaluator = Evaluator(decompile_program(program), program.inputs, target)

    def evaluate_outputs(*values: Any) -> list[Array]:
        results: list[Array] = []

        def allocate_results(shape: tuple[int, ...], dtypes: Sequence[Any]) -> list[Array]:
            results.extend(np.empty(shape, dtype) for dtype in dtypes)
            return results

        with np.errstate(all="ignore"):
            evaluator.fill_results(values, program.inputs, allocate_results)
        return results

    return evaluate_outputs


class _Translator(Translator):
    """A translator that resolves arguments, by identity or by name, and user functions."""

    def __init__(
        self, input_terms: Mapping[Any, Term], implementations: Mapping[str, Any], use_imps: bool
    ) -> None:
        named = {
            str(getattr(arg, "name", arg)): term
            for arg, term in input_terms.items()
            if not isinstance(arg, sympy.Dummy | AppliedUndef)
        }
        numbers = {
            name: Translator()(value)
            for name, value in implementations.items()
            if not callable(value)
        }
        known = {arg: term for arg, term in input_terms.items() if not isinstance(arg, str)}
        super().__init__(numbers | named, known)
        self._implementations, self._use_imps = implementations, use_imps

    def _translate_function(self, expr: Any) -> Value:
        name = type(expr).__name__
        function = self._implementations.get(name) or (
            self._use_imps and getattr(expr, "_imp_", None)
        )
        if callable(function):
            return Term(Op.CALL, self._translate_scalars(expr.args), function)
        if isinstance(expr, sympy.LambertW) and len(expr.args) == 2 and expr.args[1].is_Integer:
            branch = partial(special.lambertw, k=int(expr.args[1]))
            return Term(Op.CALL, self._translate_scalars(expr.args[:1]), branch)
        if isinstance(expr, sympy.Mod):
            return make_call("remainder", *self._translate_scalars(expr.args))
        if isinstance(expr, AppliedUndef) and (
            entry := table.find_by_sympy_class(name, len(expr.args))
        ):
            return entry.build_term(*self._translate_scalars(expr.args))
        if isinstance(expr, sympy.AlgebraicNumber | sympy.CRootOf):
            return self(expr.evalf(30))
        return super()._translate_function(expr)

    def _translate_derivative(self, expr: Any) -> Value:
        if opaque_arguments := [
            arg for arg in self._known if expr.expr.has(arg) and arg.is_Function
        ]:
            raise CompileError(
                f"{expr} must be an argument too, since {opaque_arguments[0]} is one"
            )
        evaluated = expr.doit(deep=False)
        if evaluated.has(expr):
            raise CompileError(f"SymPy cannot evaluate {expr}")
        return self(evaluated)


def _unroll_loops_over_entries(expr: Any) -> Any:
    """Unroll the sums and products in ``expr`` over array entries, which are separate inputs."""
    loops = (sympy.Sum, sympy.Product)
    if not isinstance(expr, sympy.Basic) or not expr.has(*loops):
        return expr

    def is_over_entries(part: Any) -> bool:
        is_fixed = isinstance(part, loops) and all(e.is_Integer for e in part.limits[-1][1:])
        return bool(is_fixed and part.has(sympy.Indexed, sympy.MatrixSymbol))

    def unroll_loop(loop: Any) -> Any:
        *inner_limits, (index, first, last) = loop.limits
        if last < first:
            return loop.doit(deep=False)
        body = loop.func(loop.function, *inner_limits) if inner_limits else loop.function
        parts = (body.subs(index, k) for k in range(first, last + 1))
        combine = sympy.Add if isinstance(loop, sympy.Sum) else sympy.Mul
        return combine(*map(_unroll_loops_over_entries, parts))

    return expr.replace(is_over_entries, unroll_loop)


def _collect_implementations(modules: Any) -> dict[str, Any]:
    """Merge the dicts in ``modules``; earlier ones take precedence."""
    implementations: dict[str, Any] = {}
    for module in modules if isinstance(modules, list | tuple) else [modules]:
        name = module.__name__ if isinstance(module, ModuleType) else module
        if isinstance(module, Mapping):
            implementations = {**module, **implementations}
        elif module is not None and name not in _FLOAT64_MODULES:
            raise CompileError(f"ungarble compiles to float64 only, not for the module {name!r}")
    return {
        name: value
        for name, value in implementations.items()
        if callable(value) or isinstance(value, Number)
    }


def _get_default_thread_count() -> int:
    limit = os.environ.get("OMP_NUM_THREADS", "")
    cpu_count = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return int(limit) if limit.isdecimal() and int(limit) else cpu_count or 1
