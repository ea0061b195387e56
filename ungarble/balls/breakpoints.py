"""Splits integrals at the breakpoints of linear conditions, to avoid searching for jumps."""

from collections.abc import Callable

from ungarble.functions.derivatives import differentiate_term
from ungarble.ir.constants import ZERO, I
from ungarble.ir.ops import Op
from ungarble.ir.terms import (
    BINDERS,
    Term,
    iterate_subterms,
    make_call,
    make_constant,
    substitute_variables,
)

_TRUE, _FALSE = make_constant("true"), make_constant("false")
_MAX_CONDITIONS = 2  # each quadruples the number of integrals


def split_at_breakpoints(
    integral: Term, postprocess: Callable[[Term], Term], split_count: int = 0
) -> Term:
    """Split ``integral`` at its breakpoints, and apply ``postprocess`` to each subintegral."""
    body, a, b = integral.args
    if not split_count and all(part is not I for part in iterate_subterms([integral])):
        body = _expand_to_branches(body, integral.bound)
    linear_condition = (
        _find_linear_condition(body, integral.bound) if split_count < _MAX_CONDITIONS else None
    )
    if linear_condition is None:
        return postprocess(integral)
    condition, derivative = linear_condition
    zero = (
        -substitute_variables(condition.args[0] - condition.args[1], {integral.bound: ZERO})
        / derivative
    )
    low, high = make_call("minimum", a, b), make_call("maximum", a, b)
    split_point = make_call("maximum", low, make_call("minimum", zero, high))
    bodies = {truth: _assume_condition(body, condition, truth) for truth in (_TRUE, _FALSE)}

    def build_subintegrals(below: Term, above: Term) -> Term:
        parts = (bodies[below], low, split_point), (bodies[above], split_point, high)
        left, right = (
            split_at_breakpoints(Term(Op.INTEGRAL, p, integral.data), postprocess, split_count + 1)
            for p in parts
        )
        return make_call("sign", b - a) * (left + right)

    rising, falling = Term(Op.LT, (ZERO, derivative)), Term(Op.LT, (derivative, ZERO))
    cases = (
        rising,
        build_subintegrals(_TRUE, _FALSE),
        falling,
        build_subintegrals(_FALSE, _TRUE),
        _TRUE,
        postprocess(integral),
    )
    return Term(Op.BRANCH, cases)


def _expand_to_branches(body: Term, name: str) -> Term:
    """Rewrite as branches the abs, minimum and maximum calls in ``body``.

    Only calls that depend on both ``name`` and an outer integration variable are rewritten.
    """
    memo: dict[Term, Term] = {}
    for term in iterate_subterms([body]):
        args = tuple(memo[arg] for arg in term.args)
        memo[term] = Term(term.op, args, term.data)
        depends_on_outer = name in term.free and len(term.free) > 1
        if (
            term.op != Op.CALL
            or not depends_on_outer
            or not all(n.startswith("#bound") for n in term.free)
        ):
            continue
        if term.data == "abs":
            memo[term] = Term(Op.BRANCH, (Term(Op.LT, (args[0], ZERO)), -args[0], _TRUE, args[0]))
        elif term.data in ("minimum", "maximum"):
            below, above = args if term.data == "minimum" else args[::-1]
            memo[term] = Term(Op.BRANCH, (Term(Op.LT, args), below, _TRUE, above))
    return memo[body]


def _find_linear_condition(body: Term, name: str) -> tuple[Term, Term] | None:
    """Return an inequality in ``body`` linear in ``name``, and the derivative of left - right."""
    terms = list(iterate_subterms([body]))
    if any(term.op in BINDERS and name in term.free for term in terms):
        return None
    for term in terms:
        if term.op in (Op.LT, Op.LE) and name in term.free:
            derivative = differentiate_term(term.args[0] - term.args[1], name)
            if name not in derivative.free:
                return term, derivative
    return None


def _assume_condition(body: Term, condition: Term, truth: Term) -> Term:
    """Replace ``condition`` by ``truth`` in ``body``, and remove the unreachable cases."""
    memo = {condition: truth}
    for term in iterate_subterms([body]):
        if term is condition:
            continue
        args = tuple(memo[arg] for arg in term.args)
        if term.op == Op.BRANCH:
            cases = [
                pair for pair in zip(args[::2], args[1::2], strict=True) if pair[0] is not _FALSE
            ]
            if cases and cases[0][0] is _TRUE:
                memo[term] = cases[0][1]
                continue
            args = tuple(part for pair in cases for part in pair) or args
        memo[term] = Term(term.op, args, term.data)
    return memo[body]
