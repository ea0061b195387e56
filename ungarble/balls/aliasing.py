"""Reduces the frequencies of a trigonometric series modulo their period."""

from ungarble.functions.derivatives import differentiate_term
from ungarble.ir.constants import PI, TWO, ZERO
from ungarble.ir.ops import Op
from ungarble.ir.terms import (
    BINDERS,
    Term,
    iterate_subterms,
    make_call,
    make_number,
    make_variable,
    substitute_variables,
)

_PERIODS = {"sin": TWO * PI, "cos": TWO * PI, "sin_pi": TWO, "cos_pi": TWO}
_ROUNDING_OFFSET = make_number("0.2371")  # no simple frequency lies at the resulting jump


def reduce_frequencies(series: Term) -> Term:
    """Rewrite sin(nx) in ``series`` as sin(n(x - 2πk)), which is equal at every integer n.

    For x near 2πk the terms are then smooth in n, as Gregory's formula requires.
    """
    body, index = series.args[0], series.bound
    subterms = list(iterate_subterms([body]))
    if any(term.op in BINDERS for term in subterms):
        return series
    rewritten: dict[Term, Term] = {}
    for term in subterms:
        arguments = tuple(rewritten[arg] for arg in term.args)
        if term.op == Op.CALL and term.name in _PERIODS and index in term.free:
            rate, period = differentiate_term(term.args[0], index), _PERIODS[term.name]
            if index not in rate.free and _is_polynomial(term.args[0], index):
                turns = make_call("floor", make_call("re", rate) / period + _ROUNDING_OFFSET)
                phase = substitute_variables(term.args[0], {index: ZERO})
                arguments = (phase + make_variable(index) * (rate - turns * period),)
        rewritten[term] = Term(term.op, arguments, term.data)
    return Term(Op.SUM, (rewritten[body], *series.args[1:]), series.data)


def _is_polynomial(term: Term, name: str) -> bool:
    return all(
        part.op in (Op.VARIABLE, Op.ADD, Op.MUL, Op.NEG, Op.DIV)
        for part in iterate_subterms([term])
        if name in part.free
    )
