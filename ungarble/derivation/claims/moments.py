"""Confirm a printed E[g(X)] or Var(g(X)) against a density in the derivation's definitions."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any

import sympy

from ungarble.comparison.domain import Domain
from ungarble.comparison.obligation import Obligation, discharge
from ungarble.derivation.cases import ChoiceAssignment
from ungarble.derivation.model import Model
from ungarble.findings import Verdict
from ungarble.ir.terms import BINDERS, Term, make_number, make_variable, substitute_variables
from ungarble.reader import Node
from ungarble.semantics.lowering import interpret_node
from ungarble.semantics.scope import InterpretationError

_OPERATOR = re.compile(r"(?:\\[a-z]+\{)?(E|V|[Vv]ar)\}?")
_MAX_POWER = 4  # of the variable, in a definition's integrand
_POINT_COUNT = 3


def matches_moment(
    side: Node, expected: Term, sources: Sequence[Any], model: Model, case: ChoiceAssignment
) -> bool:
    """Return whether ``side`` is a moment that equals ``expected`` under a density of ``sources``.

    A density is the body of an integral or sum in their definitions, divided by the power of its
    variable that normalizes it.
    """
    match = _OPERATOR.fullmatch(side.opaque.head)
    operand = match and _lower_operand(side)
    if not match or not operand:
        return False
    domain = model.get_domain(case, model.get_required_conditions(sources, case))
    for variable, total in _iter_candidate_densities(sources, model, case):
        random_names = [name for name in operand.free if name.lower() == variable.lower()]
        if len(random_names) != 1 or not _is_equal(total, make_number(1), domain):
            continue
        value = substitute_variables(operand, {random_names[0]: make_variable(total.bound)})
        moment = _build_expectation(value, total)
        if match[1] != "E":
            moment = _build_expectation(value * value, total) - moment * moment
        if _is_equal(moment, expected, domain):
            return True
    return False


def _lower_operand(side: Node) -> Term | None:
    """Return the only argument of ``side``; None if it has scripts, conditions or no value."""
    if not side.opaque.argument_count == len(side.children) == 1:
        return None
    try:
        value = interpret_node(side.children[0])
    except InterpretationError:
        return None
    return value if isinstance(value, Term) else None


def _iter_candidate_densities(
    sources: Sequence[Any], model: Model, case: ChoiceAssignment
) -> Iterator[tuple[str, Term]]:
    """Yield the variable's name and the total mass of each candidate density."""
    definitions = [quantity.definition(case) for quantity in model.find_dependencies(sources, case)]
    definitions += [source for source in sources if isinstance(source, sympy.Basic)]
    for definition in definitions:
        if isinstance(definition, sympy.Integral | sympy.Sum) and len(definition.limits) == 1:
            (variable,), limits = definition.variables, definition.limits
            for power in range(1, _MAX_POWER + 1):
                body = definition.function / variable**power
                total = model.lower_expression(definition.func(body, *limits), case)
                if isinstance(total, Term) and total.op in BINDERS:
                    yield variable.name, total


def _build_expectation(value: Term, total: Term) -> Term:
    return Term(total.op, (value * total.args[0], *total.args[1:]), total.data)


@lru_cache(maxsize=128)
def _is_equal(left: Term, right: Term, domain: Domain) -> bool:
    obligation = Obligation(left, right, domain=domain)
    return discharge(obligation, seed=0, point_count=_POINT_COUNT).verdict is Verdict.HOLDS
