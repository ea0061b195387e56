"""Evaluate a quantity's definition to a simplified closed form, which an oracle checks."""

import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import product
from typing import TYPE_CHECKING, Any

import sympy
from sympy.core.function import AppliedUndef

from ungarble.comparison.obligation import Obligation, discharge
from ungarble.derivation.cases import ChoiceAssignment, UnassignedChoice
from ungarble.errors import CompileError, UngarbleError
from ungarble.findings import Verdict
from ungarble.symbolic.from_sympy import from_sympy
from ungarble.symbolic.normal import Phi

if TYPE_CHECKING:
    from ungarble.derivation.model import Model

# Operations that SymPy evaluates symbolically and numerical methods can confirm.
OPERATIONS = (sympy.Integral, sympy.Sum, sympy.Product, sympy.Derivative, sympy.Limit)

# CPU seconds. A timeout changes a quantity's form, never its value.
EVALUATION_TIMEOUT, SIMPLIFICATION_TIMEOUT = 15.0, 3.0
_MAX_UNSIMPLIFIED_OPS = 6  # formulas up to this operation count are not simplified
_MAX_ERF_CALLS = 4


def compute_closed_form(
    raw_definition: Any, model: Model, case: ChoiceAssignment, given: Sequence[str]
) -> Any:
    """Return the evaluated ``raw_definition``, or its unevaluated form if that cannot be
    lowered.
    """
    definition = model.expose_bound_variables(raw_definition, case)
    if not definition.has(*OPERATIONS):
        return definition
    formula = _call_with_timeout(
        EVALUATION_TIMEOUT, lambda: _evaluate_definition(raw_definition, model, case), definition
    )
    formula = _remove_convergence_guards(formula, model, case, given)
    if not _is_computable(formula):
        return definition
    if formula.has(*OPERATIONS) or sympy.count_ops(formula) <= _MAX_UNSIMPLIFIED_OPS:
        return formula
    forms = [formula]

    def add_simplified_forms() -> None:
        simple = sympy.expand_log(sympy.simplify(formula))  # not log(x**x), which overflows
        forms.extend([simple, _expand_products(simple)])
        forms.extend(_generate_phi_forms(min(forms, key=_compute_cost)))

    _call_with_timeout(SIMPLIFICATION_TIMEOUT, add_simplified_forms, None)
    return next(filter(_is_computable, sorted(forms, key=_compute_cost)))


def _compute_cost(formula: Any) -> tuple[int, int]:
    """Return the sort key of ``formula``: overflow-prone product count, then operation count.

    A product such as (exp(a) + 1) exp(-a) can evaluate to ∞ · 0.
    """
    overflowing = [
        subexpression
        for subexpression in formula.atoms(sympy.Mul)
        if any(isinstance(factor, sympy.exp) for factor in subexpression.args)
        and any(factor.is_Add and factor.has(sympy.exp) for factor in subexpression.args)
    ]
    return len(overflowing), sympy.count_ops(formula)


def _expand_products(formula: Any) -> Any:
    return sympy.powsimp(sympy.expand_mul(formula), combine="exp")


def _evaluate_definition(raw_definition: Any, model: Model, case: ChoiceAssignment) -> Any:
    def evaluate_derivative(derivative: Any) -> Any:
        result = model.expose_bound_variables(derivative.expr, case).doit()
        for variable in derivative.variables:
            result = _apply_chain_rule(result, variable, model, case)
        return result

    def is_scalar_derivative(subexpression: Any) -> bool:
        return (
            isinstance(subexpression, sympy.Derivative)
            and not subexpression.has(sympy.MatrixSymbol, sympy.MatrixBase)
            and all(v.is_Symbol and count.is_Integer for v, count in subexpression.variable_count)
        )

    return model.expose_bound_variables(
        raw_definition.replace(is_scalar_derivative, evaluate_derivative), case
    ).doit()


def _apply_chain_rule(expr: Any, variable: Any, model: Model, case: ChoiceAssignment) -> Any:
    """Return the total derivative of ``expr`` by ``variable``, keeping intermediate names."""
    expr = model.expand_quantities(
        expr, [q for q in model.quantities.values() if q.parameters], case
    )
    derivative = expr.diff(variable)
    for intermediate in sorted(expr.free_symbols, key=str):
        quantity = model.quantities.get(intermediate.name)
        if quantity and intermediate.name != variable.name:
            inner = _apply_chain_rule(quantity.formula(case), variable, model, case)
            derivative += expr.diff(intermediate) * inner if inner != 0 else 0
    return derivative


def _remove_convergence_guards(
    formula: Any, model: Model, case: ChoiceAssignment, given: Sequence[str]
) -> Any:
    """Remove SymPy's convergence conditions where the closed form holds on the paper's domain."""

    def is_guard(subexpression: Any) -> bool:
        return isinstance(subexpression, sympy.Piecewise) and subexpression.args[-1].expr.has(
            *OPERATIONS
        )

    def remove_guard(guard: Any) -> Any:
        sides = guard.args[0].expr, guard.args[-1].expr
        try:
            closed, unevaluated = (model.lower_expression(side, case) for side in sides)
            domain = model.get_domain(case, (*given, *model.get_required_conditions(sides, case)))
            verdict = discharge(Obligation(closed, unevaluated, domain=domain), seed=0).verdict
        except UnassignedChoice:
            raise
        except UngarbleError:
            return guard
        return sides[0] if verdict is Verdict.HOLDS else guard

    return formula.replace(is_guard, remove_guard)


def _generate_phi_forms(formula: Any) -> Iterator[Any]:
    """Yield forms of ``formula`` with erf rewritten as Φ, for each choice of tails.

    With the correct tails the constants cancel symbolically, which avoids numerical cancellation.
    """
    calls = sorted(formula.atoms(sympy.erf, sympy.erfc), key=str)
    if not 0 < len(calls) <= _MAX_ERF_CALLS:
        return
    for signs in product((1, -1), repeat=len(calls)):
        substitutions = {}
        for call, sign in zip(calls, signs, strict=True):
            erf = sign * (2 * Phi(sympy.expand_mul(sign * sympy.sqrt(2) * call.args[0])) - 1)
            substitutions[call] = erf if isinstance(call, sympy.erf) else 1 - erf
        yield _expand_products(formula.xreplace(substitutions))


def _is_computable(formula: Any) -> bool:
    placeholders = {call: sympy.Dummy() for call in formula.atoms(AppliedUndef)}
    with suppress(CompileError):
        from_sympy(formula.xreplace(placeholders))
        return True
    return False


class _CpuTimeout(BaseException):
    """Derives from BaseException so that SymPy's ``except Exception`` does not catch it."""


def _call_with_timeout(timeout: float, compute: Callable[[], Any], fallback: Any) -> Any:
    """Return ``compute()``, or ``fallback`` after ``timeout`` CPU seconds.

    SymPy may not terminate. Where no interval timer is available, only the claim's timeout applies.
    """
    if not hasattr(signal, "setitimer") or threading.current_thread() != threading.main_thread():
        return compute()

    def raise_timeout(*_: object) -> None:
        raise _CpuTimeout

    handler = signal.signal(signal.SIGVTALRM, raise_timeout)
    timer = signal.setitimer(signal.ITIMER_VIRTUAL, timeout, 1)
    try:
        return compute()
    except _CpuTimeout:
        return fallback
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, *timer)
        signal.signal(signal.SIGVTALRM, handler)
