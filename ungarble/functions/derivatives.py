"""Symbolic differentiation. A term without a rule becomes a ``derivative`` term."""

from ungarble.errors import CompileError
from ungarble.functions.table import FUNCTIONS
from ungarble.ir.algebra import add_terms, fold_integer, multiply_terms, negate_term
from ungarble.ir.constants import ONE, TWO, ZERO
from ungarble.ir.ops import Op
from ungarble.ir.terms import (
    BINDERS,
    Term,
    iterate_subterms,
    make_call,
    make_constant,
    make_number,
    make_variable,
    substitute_variables,
)

_MAX_SUBTERMS = 4000  # above this, finite differences are cheaper
_MAX_SYMBOLIC_ORDER = 4  # above this, a numerical derivative is cheaper
_LINEAR = frozenset({"re", "im", "conjugate"})
_COMPARISONS = frozenset({Op.LT, Op.LE, Op.EQ, Op.NE})
_NON_ARITHMETIC = _COMPARISONS | {Op.AND, Op.OR, Op.NOT, Op.CHOICE}


def differentiate_term(term: Term, name: str) -> Term:
    """Return the derivative of ``term`` with respect to the variable ``name``.

    It is undefined at discontinuities and at the boundaries between branches.
    """
    derivatives: dict[Term, Term] = {}
    for part in iterate_subterms([term]):
        if name in part.free:
            derivatives[part] = _apply_derivative_rule(
                part, name, [derivatives.get(arg, ZERO) for arg in part.args]
            )
    return derivatives.get(term, ZERO)


def build_nth_derivative(term: Term, name: str, order: Term) -> Term:
    """Return the derivative of ``term`` of the given ``order``, expanded if the order is low."""
    count = fold_integer(order)
    if count is None:
        return Term(Op.DERIVATIVE, (term, make_variable(name), order), (name, None))
    if count > _MAX_SYMBOLIC_ORDER:
        return Term(Op.DERIVATIVE, (term, make_variable(name)), (name, count))
    for _ in range(count):
        term = differentiate_term(term, name)
    return term


def expand_derivative(derivative: Term) -> Term:
    """Expand the term ``derivative`` symbolically, order by order, up to ``_MAX_SUBTERMS``."""
    body, point = derivative.args[:2]
    name, order = derivative.bound, derivative.order
    if order is None:
        return derivative
    while order and sum(1 for _ in iterate_subterms([body])) < _MAX_SUBTERMS:
        body, order = differentiate_term(body, name), order - 1
    if order:
        return Term(Op.DERIVATIVE, (body, point), (name, order))
    return substitute_variables(body, {name: point})


def force_finite_differences(term: Term) -> Term:
    """Rewrite ``term`` so that its derivatives are computed by finite differences.

    Derivatives in an integrand or a summand are unchanged: no single step size suits every node
    near a singular endpoint.
    """
    rewritten: dict[Term, Term] = {}
    for part in iterate_subterms([term]):
        args, data = tuple(rewritten[arg] for arg in part.args), part.data
        if part.op == Op.DERIVATIVE and part.order is not None:
            # Symbolic rules apply only to constant orders, so pass the order as an argument.
            args, data = (*args, make_number(part.order)), (part.bound, None)
        elif part.op in (Op.INTEGRAL, Op.SUM):
            args = (part.args[0], *args[1:])
        rewritten[part] = Term(part.op, args, data)
    return rewritten[term]


def _apply_derivative_rule(term: Term, name: str, derivatives: list[Term]) -> Term:
    args = term.args
    match term.op:
        case Op.VARIABLE:
            return ONE
        case Op.ADD:
            return add_terms(derivatives)
        case Op.NEG:
            return negate_term(derivatives[0])
        case Op.MUL:
            return add_terms(
                multiply_terms(*args[:k], s, *args[k + 1 :]) for k, s in enumerate(derivatives)
            )
        case Op.DIV:
            return (
                add_terms([derivatives[0], negate_term(multiply_terms(term, derivatives[1]))])
                / args[1]
            )
        case Op.POW:
            return _differentiate_power(term, *derivatives)
        case Op.CALL:
            return _apply_chain_rule(term, name, derivatives)
        case Op.BRANCH:
            return _differentiate_piecewise(term, name, derivatives)
        case Op.INTEGRAL if name not in args[0].free - {term.bound}:
            lower, upper = (substitute_variables(args[0], {term.bound: end}) for end in args[1:])
            return add_terms(
                [
                    multiply_terms(upper, derivatives[2]),
                    negate_term(multiply_terms(lower, derivatives[1])),
                ]
            )
        case Op.SUM if derivatives[1] is derivatives[2] is ZERO and make_constant(
            "inf"
        ) not in iterate_subterms(args[1:]):
            return Term(Op.SUM, (derivatives[0], *args[1:]), term.data)
        case Op.DERIVATIVE if term.order and name not in args[0].free - {term.bound}:
            return multiply_terms(Term(term.op, args, (term.bound, term.order + 1)), derivatives[1])
        case _ if term.op in BINDERS or term.op in _NON_ARITHMETIC:
            # Differentiating under a binder is not always valid, so use finite differences.
            return _make_unevaluated_derivative(term, name)
    raise CompileError(f"the operator {term.op} has no derivative rule")


def _make_unevaluated_derivative(term: Term, name: str) -> Term:
    return Term(Op.DERIVATIVE, (term, make_variable(name)), (name, 1))


def _differentiate_power(term: Term, base_derivative: Term, exponent_derivative: Term) -> Term:
    base, exponent = term.args
    if base is make_constant("e"):
        return multiply_terms(term, exponent_derivative)
    if exponent is ZERO:
        return ZERO
    reduced_exponent = (
        make_number(exponent.rational - 1) if exponent.op == Op.NUMBER else exponent - ONE
    )
    power = (
        ONE
        if reduced_exponent is ZERO
        else base
        if reduced_exponent is ONE
        else base**reduced_exponent
    )
    base_contribution = multiply_terms(exponent, power, base_derivative)
    return add_terms(
        [base_contribution, multiply_terms(term, make_call("log", base), exponent_derivative)]
    )


def _apply_chain_rule(term: Term, name: str, derivatives: list[Term]) -> Term:
    function, last, last_derivative = term.name, term.args[-1], derivatives[-1]
    if function in _LINEAR:
        return make_call(function, last_derivative)
    if function == "abs":
        return make_call("re", multiply_terms(make_call("conjugate", last), last_derivative)) / term
    if function == "arg":
        return make_call("im", last_derivative / last)
    if function == "atan2":
        y, x = term.args
        return (multiply_terms(x, derivatives[0]) - multiply_terms(y, last_derivative)) / (
            x**TWO + y**TWO
        )
    if function in ("maximum", "minimum"):
        larger, smaller = derivatives if function == "maximum" else derivatives[::-1]
        above, below = Term(Op.LT, term.args[::-1]), Term(Op.LT, term.args)
        return Term(Op.BRANCH, (above, larger, below, smaller))
    if function in ("floor", "ceiling"):
        return Term(Op.BRANCH, (Term(Op.NE, (term, last)), ZERO))
    rule = FUNCTIONS[function].slope
    if rule is None or any(other is not ZERO for other in derivatives[:-1]):
        return _make_unevaluated_derivative(term, name)
    return multiply_terms(rule(*term.args), last_derivative)


def _differentiate_piecewise(term: Term, name: str, derivatives: list[Term]) -> Term:
    tests = [t for t in iterate_subterms(term.args[::2]) if t.op in _COMPARISONS and name in t.free]
    breakpoints = [
        part for test in tests for part in (Term(Op.EQ, test.args), make_constant("nan"))
    ]
    pieces = [part for pair in zip(term.args[::2], derivatives[1::2], strict=True) for part in pair]
    return Term(Op.BRANCH, (*breakpoints, *pieces))
