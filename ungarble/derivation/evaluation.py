"""Evaluate a derivation's expressions at high precision, or compile them to NumPy."""

from collections.abc import Callable, Collection, Mapping, Sequence
from fractions import Fraction
from typing import TYPE_CHECKING, Any

import mpmath
import sympy
lazy import numpy as np

from ungarble.balls import evaluate
from ungarble.derivation.cases import ChoiceAssignment
from ungarble.derivation.dependencies import record_dependencies, track_dependencies
from ungarble.derivation.model import Model, canonicalize_name
from ungarble.errors import InputError
from ungarble.ir.program import lower_terms
from ungarble.ir.terms import (
    BINDERS,
    Term,
    TermMatrix,
    Value,
    get_entries,
    iterate_subterms,
    make_variable,
)
from ungarble.ir.traversal import get_free_variables
lazy from ungarble.compiler.lambdify import compile_program

if TYPE_CHECKING:
    from ungarble.comparison.point_evaluation import Exact


def to_exact_number(value: Any) -> Exact:
    """Convert ``value`` to an exact number through its decimal text: 0.1 becomes 1/10."""
    if isinstance(value, complex):
        return Fraction(str(value.real)), Fraction(str(value.imag))
    if isinstance(value, tuple | int | Fraction):
        return value
    if isinstance(value, sympy.Expr) and not value.is_Number:
        value = value.evalf(120)
    try:
        return Fraction(str(value))
    except ValueError:
        raise InputError(f"{value!r} is not a finite number") from None


def split_assignment(
    model: Model, assignment: Mapping[Any, Any]
) -> tuple[dict[str, Exact], dict[str, Any]]:
    """Split ``assignment`` into exact values by symbol name and options by choice name."""
    point, case = {}, {}
    for key, value in assignment.items():
        name = canonicalize_name(key) if isinstance(key, str) else key.name
        if key in model.choices:
            case[key] = value
        else:
            point[name] = to_exact_number(value)
    return point, dict(model.validate_case(case))


def evaluate_expression(model: Model, expr: Any, assignment: Mapping[Any, Any], digits: int) -> Any:
    point, case = split_assignment(model, assignment)
    return evaluate_at_point(
        replace_assigned_quantities(point, model.lower_source(expr, case), model, case),
        point,
        digits,
    )


def replace_assigned_quantities(
    assigned_names: Collection[str], lowered: Value, model: Model, case: ChoiceAssignment
) -> Value:
    """Return ``lowered`` with each quantity in ``assigned_names`` replaced by a variable."""
    replacements = {}
    for name in sorted(model.quantities.keys() & assigned_names):
        term = model.quantities[name].lowered(case)
        if not isinstance(term, Term):
            raise InputError(f"{name} is a function or a matrix, and cannot be given a value")
        if term.free <= set(assigned_names):
            raise InputError(f"{name} follows from the other values, and cannot be given its own")
        replacements[term] = make_variable(name)
    return _replace_subterms(lowered, replacements) if replacements else lowered


def _replace_subterms(value: Value, replacements: Mapping[Term, Term]) -> Value:
    rewritten = dict(replacements)
    for term in iterate_subterms(get_entries(value)):
        args = [rewritten[arg] for arg in term.args]
        if term.op in BINDERS and any(term.bound in subterm.free for subterm in replacements):
            args[0] = term.args[0]  # the variable is bound here, so the assignment does not apply
        rewritten.setdefault(term, Term(term.op, tuple(args), term.data))
    if isinstance(value, Term):
        return rewritten[value]
    return TermMatrix(tuple(tuple(rewritten[term] for term in row) for row in value.rows))


def evaluate_at_point(lowered: Value, point: Mapping[str, Exact], digits: int) -> Any:
    """Return ``lowered`` at ``point`` as an mpmath number or matrix, accurate to ``digits``."""
    if missing := sorted(get_free_variables(lowered) - point.keys()):
        raise InputError(f"no value is given for {', '.join(missing)}")
    numbers = evaluate.evaluate_terms(get_entries(lowered), point, digits)
    return (
        mpmath.matrix(_split_rows(numbers, lowered))
        if isinstance(lowered, TermMatrix)
        else numbers[0]
    )


def compile_expressions(
    model: Model, args: Sequence[Any], exprs: Any, case: Mapping[str, Any]
) -> Callable[..., Any]:
    is_sequence = isinstance(exprs, list | tuple)
    with model.track_eager_reads():
        with track_dependencies() as dependencies:
            values = [model.lower_source(e, case) for e in (exprs if is_sequence else [exprs])]
        record_dependencies(dependencies)
    terms = [term for value in values for term in get_entries(value)]
    program = compile_program(lower_terms(terms, [arg.name for arg in args]))

    def evaluate_program(*arguments: Any) -> Any:
        record_dependencies(dependencies)  # the caller may have cached this function
        flat = iter(program(*arguments))
        results = []
        for value in values:
            components = [next(flat) for _ in get_entries(value)]
            if isinstance(value, TermMatrix):
                stacked = np.stack(np.broadcast_arrays(*components), axis=-1)
                results.append(stacked.reshape(*stacked.shape[:-1], *value.shape))
            else:
                results.append(components[0])
        return results if is_sequence else results[0]

    return evaluate_program


def _split_rows(flat: Sequence[Any], matrix: TermMatrix) -> list[list[Any]]:
    width = matrix.shape[1]
    return [list(flat[start : start + width]) for start in range(0, len(flat), width)]
