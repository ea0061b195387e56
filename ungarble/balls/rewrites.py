"""Value-preserving rewrites that make ball evaluation exact or faster."""

from collections.abc import Sequence

from ungarble.balls.aliasing import reduce_frequencies
from ungarble.balls.breakpoints import split_at_breakpoints
from ungarble.functions.derivatives import expand_derivative
from ungarble.ir.algebra import fold_integer
from ungarble.ir.constants import ONE, PI, ZERO, I
from ungarble.ir.ops import Op
from ungarble.ir.program import Program
from ungarble.ir.terms import (
    BINDERS,
    Term,
    iterate_subterms,
    make_call,
    make_constant,
    make_variable,
    substitute_variables,
)


def decompile_slots(program: Program, inputs: Sequence[Term], depth: int = 0) -> list[Term]:
    """Return the term for each slot of ``program``, given the terms of its ``inputs``."""
    slots = list(inputs)
    for step in program.steps:
        args = [slots[slot] for slot in step.args]
        captured = [slots[slot] for slot in step.captured]
        data = step.data
        if step.op in BINDERS:
            name = f"#bound{depth}{step.bodies[0].inputs[0].rstrip('#')}"
            args.insert(
                0, _decompile_output(step.bodies[0], [make_variable(name), *captured], depth + 1)
            )
            data = step.rename_bound(name)
        elif step.op == Op.BRANCH:
            args = [_decompile_output(body, captured, depth) for body in step.bodies]
        slots.append(Term(step.op, tuple(args), data))
    return slots


def _decompile_output(body: Program, inputs: Sequence[Term], depth: int) -> Term:
    return decompile_slots(body, inputs, depth)[body.outputs[0]]


def rewrite_terms(terms: Sequence[Term], *, by_rules: bool = True) -> list[Term]:
    """Apply every rewrite to ``terms``; if ``by_rules``, expand derivatives symbolically."""
    memo: dict[Term, Term] = {}
    for part in iterate_subterms(terms):
        args = tuple(memo[arg] for arg in part.args)
        term = part if args == part.args else Term(part.op, args, part.data)
        if term.op == Op.DERIVATIVE and by_rules:
            term = expand_derivative(term)
        elif term.op == Op.POW and term.args[0] is make_constant("e"):
            term = _rewrite_pi_multiple(make_call("exp", term.args[1]))
        elif term.op == Op.CALL:
            term = _rewrite_pi_multiple(term)
        elif term.op == Op.DIV and (inverse := _invert_gamma_product(term.args[1])):
            term = term.args[0] * inverse
        elif term.op == Op.LIMIT:
            term = _rewrite_improper_limit(term)
        elif term.op == Op.SUM and make_constant("inf") in term.args[1:]:
            term = reduce_frequencies(term)
        elif term.op == Op.INTEGRAL:
            term = _split_at_integers(term) or split_at_breakpoints(term, _hoist_outer_factors)
        memo[part] = term
    return [memo[term] for term in terms]


def _divide_out_factor(factor: Term, term: Term) -> Term | None:
    """Return ``term`` divided by ``factor``, or None unless it is a factor of every addend."""
    if term is factor:
        return ONE
    if term.op == Op.ADD:
        parts = [_divide_out_factor(factor, arg) for arg in term.args]
        return Term(Op.ADD, tuple(filter(None, parts))) if all(parts) else None
    candidates = term.args if term.op in (Op.MUL, Op.NEG) else term.args[: term.op == Op.DIV]
    for position, arg in enumerate(candidates):
        if quotient := _divide_out_factor(factor, arg):
            return Term(term.op, (*term.args[:position], quotient, *term.args[position + 1 :]))
    return None


def _rewrite_pi_multiple(term: Term) -> Term:
    """Factor pi out of the argument of ``term``, so that sin(pi n) and exp(i pi) are exact."""
    if term.data not in ("sin", "cos", "tan", "exp") or not (
        multiple := _divide_out_factor(PI, term.args[0])
    ):
        return term
    if term.data == "exp":
        real = _divide_out_factor(I, multiple)
        return (-ONE) ** real if real else term
    sine, cosine = make_call("sin_pi", multiple), make_call("cos_pi", multiple)
    return sine if term.data == "sin" else cosine if term.data == "cos" else sine / cosine


def _invert_gamma_product(divisor: Term) -> Term | None:
    """Return 1 / ``divisor`` using rgamma, which is 0 at the poles; None if it has no gamma."""
    if divisor.op == Op.CALL and divisor.data in ("gamma", "factorial"):
        return make_call(
            "rgamma", divisor.args[0] + ONE if divisor.data == "factorial" else divisor.args[0]
        )
    if (
        divisor.op == Op.POW
        and (power := divisor.args[1]).op == Op.NUMBER
        and power.rational.denominator == 1
    ):
        base = _invert_gamma_product(divisor.args[0])
        return base and base**power
    if divisor.op == Op.MUL and any(inverses := list(map(_invert_gamma_product, divisor.args))):
        pairs = zip(inverses, divisor.args, strict=True)
        return Term(Op.MUL, tuple(inverse or ONE / factor for inverse, factor in pairs))
    return None


def _rewrite_improper_limit(limit: Term) -> Term:
    """Rewrite ``limit`` as an improper integral or series, if it varies only one endpoint."""
    body, point = limit.args
    dependent = [term for term in iterate_subterms([body]) if limit.bound in term.free]
    if len(dependent) < 2 or any(term.op not in (Op.ADD, Op.MUL, Op.NEG) for term in dependent[2:]):
        return limit
    end, binder = dependent[:2]
    if binder.op not in (Op.INTEGRAL, Op.SUM, Op.PRODUCT) or binder.args.count(end) != 1:
        return limit
    if binder.args[0] is end or sum(end in term.args for term in dependent) > 1:
        return limit
    if binder.op != Op.INTEGRAL and point is not make_constant("inf"):
        return limit
    return substitute_variables(body, {limit.bound: point})


def _split_at_integers(integral: Term) -> Term | None:
    """Rewrite an unbounded ``integral`` containing ⌊x⌋ as a series over unit intervals."""
    body, lower, upper = integral.args
    x, k = make_variable(integral.bound), make_variable(f"{integral.bound}#whole")
    floor = make_call("floor", x)
    if (
        upper is not make_constant("inf")
        or fold_integer(lower) is None
        or floor not in iterate_subterms([body])
    ):
        return None
    memo = {floor: k, x: k + x}
    for term in iterate_subterms([body]):
        if term.op in BINDERS:
            return None
        memo.setdefault(term, Term(term.op, tuple(memo[arg] for arg in term.args), term.data))
    piece = Term(Op.INTEGRAL, (memo[body], ZERO, ONE), integral.data)
    return Term(Op.SUM, (piece, lower, upper), k.data)


def _expand_addends(term: Term) -> list[Term]:
    """Return the addends of ``term``, distributing factors over a single sum."""
    if term.op == Op.ADD:
        return [addend for arg in term.args for addend in _expand_addends(arg)]
    if term.op in (Op.MUL, Op.NEG, Op.DIV):
        for position, arg in enumerate(term.args[:1] if term.op == Op.DIV else term.args):
            if len(parts := _expand_addends(arg)) > 1:
                before, after = term.args[:position], term.args[position + 1 :]
                return [Term(term.op, (*before, part, *after)) for part in parts]
    return [term]


def _separate_factors(term: Term, name: str) -> tuple[list[Term], Term]:
    """Return the factors of ``term`` independent of the variable ``name``, and the cofactor."""
    if name not in term.free:
        return [term], ONE
    if term.op == Op.CALL and term.data == "exp":
        addends = _expand_addends(term.args[0])
        outer = [make_call("exp", addend) for addend in addends if name not in addend.free]
        inner = tuple(addend for addend in addends if name in addend.free)
        return outer, make_call("exp", Term(Op.ADD, (*inner, ZERO))) if outer else term
    if term.op in (Op.MUL, Op.NEG, Op.DIV):
        parts = [_separate_factors(arg, name) for arg in term.args]
        if term.op == Op.DIV:
            parts[1] = [ONE / factor for factor in parts[1][0]], parts[1][1]
        rest = tuple(inner for _, inner in parts)
        if term.op == Op.MUL:
            rest = tuple(inner for inner in rest if inner is not ONE)
        dependent = rest[0] if term.op == Op.MUL and len(rest) == 1 else Term(term.op, rest)
        return [factor for outer, _ in parts for factor in outer], dependent
    return [], term


def _hoist_outer_factors(integral: Term) -> Term:
    """Hoist outer variables' factors out of ``integral``, to unnest a separable integral."""
    body, *limits = integral.args
    if not any(name.startswith("#bound") for name in integral.free):
        return integral
    factors, inner = _separate_factors(body, integral.bound)
    return Term(Op.MUL, (*factors, Term(Op.INTEGRAL, (inner, *limits), integral.data), ONE))
