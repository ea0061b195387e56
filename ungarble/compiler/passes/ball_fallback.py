"""Passes that recompute on balls the values that float64 code cannot give."""

import cmath
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from fractions import Fraction
from functools import cache, lru_cache
from typing import Any

import numpy as np

from ungarble.compiler.passes.pipeline import get_code_template, is_restricted_call
from ungarble.compiler.python.namespace import compile_template
from ungarble.errors import ConvergenceError, UngarbleError
from ungarble.functions import table
from ungarble.functions.float64_domains import COMPLEX_LAST_ARGUMENT, REAL_DOMAINS
from ungarble.ir.ops import Op
from ungarble.ir.terms import BINDERS, Term, iterate_subterms, make_call, make_variable
from ungarble.ir.traversal import find_outermost, replace_terms, transform_terms
from ungarble.runtime.arguments import Block
from ungarble.runtime.restriction import RestrictedFunction
lazy from ungarble.balls.evaluate import evaluate_terms


def evaluate_to_double(terms: Sequence[Term], point: Mapping[str, complex]) -> list[complex]:
    """Evaluate ``terms`` on balls and round to float64. Raise ConvergenceError on failure."""
    exact = {name: (Fraction(z.real), Fraction(z.imag)) for name, z in point.items()}
    values = evaluate_terms(terms, exact, 17)
    loops = {term.op for term in iterate_subterms(terms)} & BINDERS
    if loops == {Op.SUM} and not all(values):
        # A series that seems to be 0 may cancel over the whole exponent range of float64.
        with suppress(ConvergenceError):
            values = evaluate_terms(terms, exact, 170)
    return list(map(complex, values))


def guard_restricted_calls(terms: Sequence[Term]) -> list[Term]:
    """Evaluate each call in ``terms`` on balls wherever its float64 code is not accurate."""

    def guard_call(term: Term) -> Term:
        if not is_restricted_call(term):
            return term
        return Term(Op.CALL, term.args, _build_guarded_function(term.name, len(term.args)))

    return transform_terms(terms, guard_call)


def guard_loops(terms: Sequence[Term]) -> list[Term]:
    """Evaluate each outermost integral or sum on balls wherever its float64 value is NaN or 0.

    A value of 0 may mean that no node came near a peak.
    """
    replacements = {}
    for loop in find_outermost(terms, lambda term: term.op in BINDERS):
        calls = (term for term in iterate_subterms([loop]) if term.op == Op.CALL)
        if loop.op in (Op.INTEGRAL, Op.SUM) and all(c.data in table.FUNCTIONS for c in calls):
            names = sorted(loop.free)
            arguments = (loop, *map(make_variable, names))
            replacements[loop] = Term(Op.CALL, arguments, _build_fallback(loop, names))
    return replace_terms(terms, replacements)


def build_overflow_fallback(term: Term, names: Sequence[str]) -> Callable[..., Block] | None:
    """Return a function that recomputes values of ``term`` on balls, or None if it cannot.

    The integrals and sums of a term are left to ``guard_loops``.
    """
    is_supported = not any(
        part.op in BINDERS or (part.op == Op.CALL and part.data not in table.FUNCTIONS)
        for part in iterate_subterms([term])
    )
    return _build_fallback(term, names) if is_supported else None


@cache
def _build_guarded_function(name: str, arity: int) -> Callable[..., Block]:
    names = [f"x{index}" for index in range(arity)]
    restricted = RestrictedFunction(
        compile_template(get_code_template(name), arity),
        compile_template(REAL_DOMAINS.get(name, "True"), arity),
        name in COMPLEX_LAST_ARGUMENT,
    )
    recompute = _build_fallback(make_call(name, *map(make_variable, names)), names)
    return lambda *arguments: recompute(restricted(*arguments), *arguments)


def _is_real(value: complex) -> bool:
    return not value.imag or abs(value.imag) < 1e-17 * abs(value.real)


def _build_fallback(term: Term, names: Sequence[str]) -> Callable[..., Block]:
    """Return a function that corrects float64 values of ``term``, given those of ``names``."""

    @lru_cache(maxsize=1024)
    def evaluate_point(*numbers: complex) -> complex | None:
        try:
            return evaluate_to_double([term], dict(zip(names, numbers, strict=True)))[0]
        except UngarbleError:
            return None

    def recompute_values(values: Block, *arguments: Block) -> Block:
        if np.all(np.isfinite(values) & (values != 0)):
            return values
        values, *arrays = np.broadcast_arrays(values, *arguments)
        result: Any = values.copy()
        for index in np.flatnonzero(~np.isfinite(values) | (values == 0)):
            numbers = [complex(array.flat[index]) for array in arrays]
            if not all(map(cmath.isfinite, numbers)):
                continue
            if (value := evaluate_point(*numbers)) is None:
                result.flat[index] = result.flat[index] or np.nan  # a pole stays infinite
            elif np.iscomplexobj(result):
                result.flat[index] = value
            else:
                result.flat[index] = value.real if _is_real(value) else np.nan
        return result[()]

    return recompute_values
