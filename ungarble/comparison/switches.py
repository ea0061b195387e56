"""Switches: real functions of the variables at whose roots a formula can stop being analytic.

An identity between analytic functions holds on a whole cell between switches or almost nowhere in
it, so one point per cell suffices.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum
from itertools import combinations, islice

from ungarble.comparison.float_terms import FLOAT_FUNCTIONS
from ungarble.comparison.line_search import get_sign
from ungarble.comparison.point_evaluation import COMPARISONS, get_infinity_sign
from ungarble.comparison.sampling import Kind
from ungarble.functions.derivatives import differentiate_term
from ungarble.ir.algebra import add_terms, fold_integer
from ungarble.ir.constants import ONE, PI, TWO, ZERO, I
from ungarble.ir.ops import Op
from ungarble.ir.terms import (
    BINDERS,
    Term,
    iterate_subterms,
    make_call,
    make_constant,
    make_number,
    substitute_variables,
)

_E = make_constant("e")
_MAX_SWITCHES = 24
_MAX_TREE_SIZE = 120
_MAX_RATES = 4
_FAR = make_number(10**6)  # where the growth rate of a body is measured

_OSCILLATING = frozenset({"sin", "cos", "sinc", "bessel_j", "bessel_y"})
_EXPONENTIAL = frozenset({"exp", "sinh", "cosh"})
_MEROMORPHIC = _EXPONENTIAL | frozenset(
    [
        "sin",
        "cos",
        "tan",
        "tanh",
        "sinc",
        "sin_pi",
        "cos_pi",
        "expm1",
        "erf",
        "erfc",
        "erfi",
        "normal_cdf",
        "fresnel_c",
        "fresnel_s",
        "si",
        "shi",
        "airy_ai",
        "airy_bi",
        "airy_ai_prime",
        "airy_bi_prime",
        "gamma",
        "rgamma",
        "factorial",
        "beta",
        "binomial",
        "pochhammer",
        "digamma",
        "zeta",
        "conjugate",
        "re",
        "im",
    ]
)
_GAMMA_SHIFTS = {"gamma": ZERO, "factorial": ONE}
# Branch points in the last argument. Any other function that is not meromorphic has one at 0.
_BRANCH_POINTS: Mapping[str, tuple[Term, ...]] = {
    **dict.fromkeys(
        [
            "asin",
            "acos",
            "atanh",
            "acosh",
            "erfinv",
            "legendre_p",
            "legendre_q",
            "ferrers_p",
            "ferrers_q",
        ],
        (ONE, -ONE),
    ),
    **dict.fromkeys(("atan", "asinh"), (I, -I)),
    **dict.fromkeys(["hyp2f1", "hyper", "polylog", "elliptic_k", "elliptic_e", "li"], (ZERO, ONE)),
    **dict.fromkeys(("lambert_w", "lambert_w_branch"), (-ONE / _E,)),
    "log1p": (-ONE,),
}


class Role(IntEnum):
    """What happens at a root of a switch, in decreasing order of priority."""

    JUMP = 0  # the value at the root can differ from both one-sided limits
    CONVERGENCE = 1  # the root is approximate
    RESONANCE = 2  # a frequency or a decay rate vanishes
    BRANCH = 3  # a kink, a branch point or a branch cut
    POLE = 4
    EXTREMUM = 5  # of a function's argument, which may reach a branch point without crossing it


@dataclass(frozen=True)
class Switch:
    """The real part of ``term``, with roots at 0, or at every integer if ``is_periodic``."""

    term: Term
    role: Role
    is_periodic: bool = False

    def get_level(self, value: float) -> int:
        """Return the index of the interval between roots that contains ``value``."""
        return math.floor(value) if self.is_periodic else get_sign(value)


def is_meromorphic(terms: Sequence[Term]) -> bool:
    """Return whether ``terms`` have no singularities other than poles."""
    return not any(
        term.op in BINDERS or any(switch.role != Role.POLE for switch in _iter_own_switches(term))
        for term in iterate_subterms(terms)
        if term.free
    )


def collect_switches(terms: Sequence[Term], kinds: Mapping[str, Kind]) -> list[Switch]:
    """Return the switches of ``terms`` in the variables of ``kinds``, by priority."""
    switches: dict[tuple[Term, bool], Switch] = {}
    found = dict.fromkeys(s for s in _iter_switches(terms) if s.term.free)
    usable = (s for s in found if s.term.free <= kinds.keys() and _is_cheap(s))
    for switch in sorted(islice(usable, 4 * _MAX_SWITCHES), key=lambda s: s.role):
        for part in _expand_switch(switch, kinds):
            if part.term.free and _is_cheap(part):
                switches.setdefault((part.term, part.is_periodic), part)
    return sorted(switches.values(), key=lambda switch: switch.role)[:_MAX_SWITCHES]


def _is_cheap(switch: Switch) -> bool:
    """Return whether ``switch`` is small and closed; only kinks may call special functions."""
    sizes: dict[Term, int] = {}
    for term in iterate_subterms([switch.term]):
        sizes[term] = 1 + sum(sizes[arg] for arg in term.args)
        is_special = term.op == Op.CALL and term.name not in FLOAT_FUNCTIONS and bool(term.free)
        if term.op in BINDERS or sizes[term] > _MAX_TREE_SIZE:
            return False
        if is_special and switch.role not in (Role.JUMP, Role.BRANCH):
            return False
    return True


def _expand_switch(switch: Switch, kinds: Mapping[str, Kind]) -> Iterator[Switch]:
    """Yield ``switch`` with its imaginary part, or else its factors and their derivatives."""
    term = switch.term
    if switch.is_periodic or switch.role == Role.CONVERGENCE:
        yield switch
    elif any(kinds[name] == "complex" for name in term.free) or I in iterate_subterms([term]):
        yield switch
        yield Switch(make_call("im", term), switch.role)
    else:
        for factor in _iter_factors(term):
            yield Switch(factor, switch.role)
            if switch.role in (Role.JUMP, Role.BRANCH, Role.POLE):
                for name in sorted(factor.free)[:3]:
                    yield Switch(differentiate_term(factor, name), Role.EXTREMUM)


def _iter_factors(term: Term) -> Iterator[Term]:
    if term.op in (Op.MUL, Op.DIV, Op.NEG) or term.data == "abs":
        for arg in term.args:
            yield from _iter_factors(arg)
    elif term.op == Op.POW:
        yield from _iter_factors(term.args[0])
    elif term.free:
        yield term


def _iter_switches(terms: Sequence[Term]) -> Iterator[Switch]:
    for term in iterate_subterms(terms):
        if term.free:
            yield from _iter_own_switches(term)
            if term.op in (Op.INTEGRAL, Op.SUM, Op.PRODUCT, Op.LIMIT):
                yield from _iter_binder_switches(term)


def _iter_own_switches(term: Term) -> Iterator[Switch]:
    """Yield the switches of the outermost operation of ``term``."""
    if term.op in COMPARISONS:
        yield Switch(term.args[0] - term.args[1], Role.JUMP)
    elif term.op == Op.DIV:
        yield Switch(term.args[1], Role.POLE)
    elif term.op == Op.POW and term.args[0].free:
        exponent = fold_integer(term.args[1])
        if exponent is None or exponent < 0:
            yield Switch(term.args[0], Role.BRANCH if exponent is None else Role.POLE)
    elif term.op == Op.CALL:
        yield from _iter_call_switches(term.name, term.args)


def _iter_call_switches(name: str, arguments: Sequence[Term]) -> Iterator[Switch]:
    last = arguments[-1]
    if name in ("sign", "floor", "ceiling"):
        yield Switch(last, Role.JUMP, is_periodic=name != "sign")
    elif name in ("minimum", "maximum"):
        yield Switch(arguments[0] - last, Role.BRANCH)
    elif name == "tan":
        yield Switch(make_call("cos", last), Role.POLE)
    elif name in _GAMMA_SHIFTS:
        yield Switch(last + _GAMMA_SHIFTS[name], Role.POLE)
    elif name not in _MEROMORPHIC:
        for point in _BRANCH_POINTS.get(name, (ZERO,)):
            yield Switch(last if point is ZERO else last - point, Role.BRANCH)
        for parameter in arguments[:-1]:
            yield Switch(parameter, Role.POLE)


def _iter_binder_switches(binder: Term) -> Iterator[Switch]:
    """Yield the convergence limits and resonances, and the body's switches at finite limits."""
    body, *limits = binder.args
    for index, limit in enumerate(limits):
        if sign := get_infinity_sign(limit):
            far = _FAR * make_number(sign)
            yield _build_convergence_switch(binder, far, far * TWO)
            continue
        for term in iterate_subterms([body]):
            for switch in _iter_own_switches(term) if binder.bound in term.free else ():
                at_limit = substitute_variables(switch.term, {binder.bound: limit})
                yield Switch(at_limit, switch.role, switch.is_periodic)
        if binder.op in (Op.INTEGRAL, Op.LIMIT):
            step = make_number(-1 if index else 1) / _FAR
            yield _build_convergence_switch(binder, limit + step * TWO, limit + step)
    if len(limits) == 2 and not any(map(get_infinity_sign, limits)):
        yield Switch(limits[1] - limits[0], Role.POLE)
    rates = list(islice(dict.fromkeys(_iter_rates(body, binder.bound)), _MAX_RATES))
    beats = [beat for a, b in combinations(rates, 2) for beat in (a - b, a + b)]
    for rate in rates + beats:
        yield Switch(rate, Role.RESONANCE)
    if binder.op == Op.SUM:  # an integer index aliases frequencies
        for frequency in _iter_rates(body, binder.bound, _OSCILLATING):
            yield Switch(frequency / PI, Role.RESONANCE, is_periodic=True)


def _get_exponent(term: Term) -> Term | None:
    is_exponential = term.data == "exp" or (term.op == Op.POW and term.args[0] is _E)
    return term.args[-1] if is_exponential else None


def _iter_rates(
    body: Term, name: str, functions: frozenset[str] = _OSCILLATING | _EXPONENTIAL
) -> Iterator[Term]:
    """Yield the coefficient of ``name`` in each linear argument of ``functions`` in ``body``."""
    for term in iterate_subterms([body]):
        function = "exp" if _get_exponent(term) else term.data if term.op == Op.CALL else None
        if function in functions and name in term.args[-1].free:
            rate = differentiate_term(term.args[-1], name)
            if name not in rate.free:
                yield rate


def _build_convergence_switch(binder: Term, near: Term, nearer: Term) -> Switch:
    """Return the log ratio of the contributions at two points that approach a limit."""
    log_size = _build_log_size(binder.args[0], binder.bound)
    first, second = (substitute_variables(log_size, {binder.bound: x}) for x in (near, nearer))
    if binder.op == Op.LIMIT:
        return Switch(second - first, Role.CONVERGENCE)
    log_width_ratio = make_call("log", TWO if nearer is near * TWO else ONE / TWO)
    return Switch(second - first + log_width_ratio, Role.CONVERGENCE)


def _build_log_size(term: Term, name: str) -> Term:
    """Return log |``term``| without overflow, omitting factors that are constant in ``name``."""
    if name not in term.free or term.data in ("sin", "cos"):
        return ZERO
    if exponent := _get_exponent(term):
        return exponent
    if term.op in (Op.MUL, Op.NEG):
        return add_terms(_build_log_size(arg, name) for arg in term.args)
    if term.op == Op.DIV:
        return _build_log_size(term.args[0], name) - _build_log_size(term.args[1], name)
    if term.op == Op.POW:
        return term.args[1] * make_call("log", make_call("abs", term.args[0]))
    if term.op == Op.CALL and term.name in _GAMMA_SHIFTS:
        return make_call("log_gamma", term.args[0] + _GAMMA_SHIFTS[term.name])
    return make_call("log", make_call("abs", term))
