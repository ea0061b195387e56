"""Passes for float64 quadrature: split points, and nodes shared between integrals."""

from collections.abc import Sequence

from ungarble.ir.constants import HALF, ONE, TWO, ZERO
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
from ungarble.ir.traversal import (
    CONDITIONS,
    Factors,
    find_outermost,
    is_call,
    join_terms,
    replace_terms,
    transform_terms,
)

Polynomial = dict[int, Term]  # coefficients by degree

_INFINITY = make_constant("inf")
_NODE = "x#even"  # the variable of a trapezoid rule


def split_at_critical_points(terms: Sequence[Term]) -> list[Term]:
    """Append to the limits of each integral and infinite sum in ``terms`` its critical points.

    These are the roots and extrema of linear and quadratic subterms, where kinks, jumps, poles and
    narrow peaks occur. An integral is split there, and a sum inspects its terms there.
    """

    def append_critical_points(term: Term) -> Term:
        if term.op == Op.SUM and _INFINITY in iterate_subterms(term.args[1:]):
            points = _find_critical_points(term.args[0], term.bound)
            return Term(Op.SUM, (*term.args, *points), term.bound)
        return _split_integral(term) if term.op == Op.INTEGRAL else term

    return transform_terms(terms, append_critical_points)


def _split_integral(integral: Term) -> Term:
    body, *limits = integral.args
    name = integral.bound
    node = make_variable(f"{name}#node")
    anchor, offset = Term(Op.PART, (node,), 0), Term(Op.PART, (node,), 1)
    shifted = {make_variable(name): anchor + offset}
    for term, polynomial in _find_polynomial_sums(body, name).items():
        c1, c2 = (polynomial.get(degree, ZERO) for degree in (1, 2))
        tests = (Term(Op.EQ, (anchor, root)) for root in _solve_polynomial(polynomial))
        is_at_root = Term(Op.OR, (make_constant("false"), *tests))
        difference = term.args[0] - term.args[1] if term.op in CONDITIONS else term
        start = Term(
            Op.SELECT, (is_at_root, ZERO, substitute_variables(difference, {name: anchor}))
        )
        value = start + offset * (c1 + c2 * (TWO * anchor + offset) if 2 in polynomial else c1)
        shifted[term] = Term(term.op, (value, ZERO)) if term.op in CONDITIONS else value
    splits = dict.fromkeys([ZERO, *_find_critical_points(body, name)])
    return Term(Op.INTEGRAL, (*replace_terms([body], shifted), *limits, *splits), node.name)


def _find_critical_points(body: Term, name: str) -> list[Term]:
    """Return the critical points of polynomials in ``name``, or in its log, exp or power."""
    points = _find_roots_and_extrema(body, name)
    polynomials = _find_polynomials(body, name)
    substitute = make_variable(f"{name}#substitute")
    for term in iterate_subterms([body]):
        inner = polynomials.get(term.args[0], {}) if term.args and term not in polynomials else {}
        if max(inner, default=0) != 1 or _invert_function(term, substitute, polynomials) is None:
            continue
        (substituted,) = replace_terms([body], {term: substitute})
        for value in _find_roots_and_extrema(substituted, substitute.name):
            inverse = _invert_function(term, value, polynomials)
            if inverse is not None and name not in value.free:
                points.append((inverse - inner.get(0, ZERO)) / inner[1])
    return list(dict.fromkeys(points))


def _invert_function(term: Term, value: Term, polynomials: dict[Term, Polynomial]) -> Term | None:
    """Return the first argument at which ``term`` is ±``value``; None if it is not invertible."""
    if is_call(term, "log"):
        return make_call("exp", value)
    if is_call(term, "exp"):
        return make_call("log", make_call("abs", value))
    if term.op == Op.POW and max(polynomials.get(term.args[1], {}), default=1) == 0:
        return make_call("abs", value) ** (ONE / term.args[1])
    return None


def _find_roots_and_extrema(body: Term, name: str) -> list[Term]:
    points = []
    for polynomial in _find_polynomial_sums(body, name).values():
        if 2 in polynomial:
            points.append(-(polynomial.get(1, ZERO) / (TWO * polynomial[2])))
        points += _solve_polynomial(polynomial)
    return points


def _solve_polynomial(polynomial: Polynomial) -> list[Term]:
    c0, c1, c2 = (polynomial.get(degree, ZERO) for degree in range(3))
    if 2 not in polynomial:
        return [-(c0 / c1)]
    discriminant_root = (c1 * c1 - make_number(4) * c0 * c2) ** HALF
    return [(side - c1) / (TWO * c2) for side in (discriminant_root, -discriminant_root)]


def _find_polynomial_sums(body: Term, name: str) -> dict[Term, Polynomial]:
    """Return the sums and comparisons in ``body`` that are linear or quadratic in ``name``."""
    return {
        term: polynomial
        for term, polynomial in _find_polynomials(body, name).items()
        if max(polynomial) > 0 and (term.op in (Op.ADD, Op.SUB) or term.op in CONDITIONS)
    }


def _find_polynomials(body: Term, name: str) -> dict[Term, Polynomial]:
    """Return the subterms of ``body`` of degree at most 2 in ``name``, with their coefficients.

    A comparison maps to the difference of its sides.
    """
    inner_variables = {
        term.bound for term in iterate_subterms([body]) if term.op in BINDERS
    } - body.free
    polynomials: dict[Term, Polynomial] = {}
    for term in iterate_subterms([body]):
        parts = [polynomials[arg] for arg in term.args if arg in polynomials]
        if term.free & inner_variables:
            continue
        if name not in term.free:
            polynomials[term] = {0: term}
        elif len(parts) == len(term.args) and (polynomial := _combine_polynomials(term, parts)):
            polynomials[term] = polynomial
    return polynomials


def _combine_polynomials(term: Term, parts: list[Polynomial]) -> Polynomial | None:
    if term.op == Op.VARIABLE:
        return {1: ONE}
    if term.op in (Op.NEG, Op.SUB, Op.LT, Op.LE):
        parts[-1] = {degree: -coefficient for degree, coefficient in parts[-1].items()}
    if term.op in (Op.ADD, Op.NEG, Op.SUB, Op.LT, Op.LE):
        degrees = sorted({degree for part in parts for degree in part})
        return {k: join_terms(Op.ADD, [part[k] for part in parts if k in part]) for k in degrees}
    if term.op == Op.DIV and max(parts[1]) == 0:
        return {degree: coefficient / term.args[1] for degree, coefficient in parts[0].items()}
    if term.op == Op.POW and term.args[1] is TWO:
        parts[1] = parts[0]
    elif term.op != Op.MUL:
        return None
    if sum(map(max, parts)) > 2:
        return None
    product = parts[0]
    for part in parts[1:]:
        pairs = [(i + j, a * b) for i, a in product.items() for j, b in part.items()]
        product = {
            k: join_terms(Op.ADD, [t for degree, t in pairs if degree == k]) for k, _ in pairs
        }
    return product


def _flatten_factors(term: Term) -> Factors:
    if term.op not in (Op.MUL, Op.DIV, Op.NEG, Op.NUMBER):
        return Factors(ONE.rational, (term,))
    coefficient, *sides = Factors.from_term(term)
    numerator: tuple[Term, ...] = ()
    denominator: tuple[Term, ...] = ()
    for is_denominator, side in enumerate(sides):
        for factor in side:
            part = _flatten_factors(factor) if factor.args else Factors(ONE.rational, (factor,))
            coefficient *= 1 / part.coefficient if is_denominator else part.coefficient
            numerator += part.denominator if is_denominator else part.numerator
            denominator += part.numerator if is_denominator else part.denominator
    return Factors(coefficient, numerator, denominator)


def merge_into_trapezoid_rule(
    terms: Sequence[Term], lower: Term, upper: Term, step: Term
) -> list[Term]:
    """Replace all integrals over the real line in ``terms`` by one trapezoid rule."""
    integrals = find_outermost(
        terms, lambda term: term.op == Op.INTEGRAL and term.args[1:] == (-_INFINITY, _INFINITY)
    )
    constant_factors, integrand_factors = [], []
    for integral in integrals:
        factors = _flatten_factors(
            substitute_variables(integral.args[0], {integral.bound: make_variable(_NODE)})
        )
        groups: list[tuple[list[Term], list[Term]]] = [([], []) for _ in range(3)]
        for side, terms_of_side in enumerate((factors.numerator, factors.denominator)):
            for factor in terms_of_side:
                groups[(_NODE in factor.free) * min(len(factor.free), 2)][side].append(factor)
        fixed, weight, rest = (Factors(ONE.rational, tuple(a), tuple(b)) for a, b in groups)
        constant_factors.append(fixed.scale_coefficient(factors.coefficient))
        integrand_factors += [weight.to_term(), rest.to_term()]
    rule = Term(Op.TRAPEZOID, (Term(Op.TUPLE, tuple(integrand_factors)), lower, upper, step), _NODE)
    sums = [
        fixed.add_factors(Term(Op.PART, (rule,), k)).to_term()
        for k, fixed in enumerate(constant_factors)
    ]
    return replace_terms(terms, dict(zip(integrals, sums, strict=True)))


def use_geometric_progressions(terms: Sequence[Term]) -> list[Term]:
    """Compute each exp(rate·x) in ``terms`` as a geometric progression over the nodes."""
    node, rates = make_variable(_NODE), {}
    for term in iterate_subterms(terms):
        if is_call(term, "exp") and _NODE in term.free and len(term.free) > 1:
            factors = _flatten_factors(term.args[0])
            if (
                node in factors.numerator
                and _NODE not in (rate := factors.remove_factor(node).to_term()).free
            ):
                rates[term] = rate

    def rewrite_exponential(term: Term) -> Term:
        if term not in rates:
            return term
        if rates[term].op == Op.NEG and rates[term].args[0] in rates.values():
            return ONE / make_call("exp_on_nodes", rates[term].args[0], node)
        return make_call("exp_on_nodes", rates[term], node)

    return transform_terms(terms, rewrite_exponential) if rates else list(terms)
