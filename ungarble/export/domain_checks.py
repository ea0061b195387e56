"""The conditions that an exported function tests on its arguments."""

from collections.abc import Collection, Mapping

from ungarble.comparison.domain import Domain
from ungarble.ir.ops import Op
from ungarble.ir.terms import Term, make_call, make_number, make_variable


def build_domain_checks(domain: Domain, variables: Mapping[str, str]) -> dict[Term, str]:
    """Map each stated or implied condition on ``variables`` to its text; "" if it is implied."""
    stated = {term: c.latex for c in domain.conditions for term in c.terms}
    groups: dict[str | Term, list[Term]] = {}
    for term in domain.terms:
        if term.free and term.free <= variables.keys() and _is_required(term, stated, variables):
            groups.setdefault(stated.get(term, term), []).append(term)
    for name, identifier in variables.items():
        if domain.kinds.get(name) == "integer":
            variable = make_variable(name)
            groups[f"{identifier} is an integer"] = [
                Term(Op.EQ, (make_call("floor", variable), variable))
            ]
    return {
        Term(Op.AND, tuple(map(_add_rounding_tolerance, terms))): (
            text if isinstance(text, str) else ""
        )
        for text, terms in groups.items()
    }


def _is_required(term: Term, stated: Collection[Term], variables: Mapping[str, str]) -> bool:
    """Return whether ``term`` is stated, or implied through a variable not in ``variables``."""
    if term in stated:
        return True
    links = [link for link in stated if link.op in (Op.LT, Op.LE) and link.args[0] is term.args[0]]
    return any(not link.free <= variables.keys() for link in links)


def _add_rounding_tolerance(term: Term) -> Term:
    """Rewrite an equality ``term`` over real arguments to allow for their rounding error."""
    if term.op != Op.EQ or any(side.op == Op.CALL and side.data == "floor" for side in term.args):
        return term
    magnitudes = [make_call("abs", make_variable(name)) for name in sorted(term.free)]
    tolerance = make_number("1e-14") * Term(Op.ADD, (make_call("abs", term.args[1]), *magnitudes))
    return Term(Op.LE, (make_call("abs", term.args[0] - term.args[1]), tolerance))
