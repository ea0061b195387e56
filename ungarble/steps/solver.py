"""Solve premises for some of their unknowns, so that every point of the rest satisfies them."""

from collections.abc import Container, Iterator, Mapping, Sequence
from fractions import Fraction
from itertools import islice, pairwise

from ungarble.comparison.screening import Ball, SolvedPoint, resolve_solutions
from ungarble.functions.table import FUNCTIONS, apply
from ungarble.ir.algebra import add_terms, multiply_terms
from ungarble.ir.constants import ONE, ZERO
from ungarble.ir.ops import Op
from ungarble.ir.terms import (
    BINDERS,
    Term,
    iterate_subterms,
    make_number,
    make_variable,
    substitute_variables,
)
from ungarble.steps.linear_systems import solve_linear_system
from ungarble.theories.model import SectionModel
from ungarble.theories.statements import Equation

type Solutions = dict[str, Term]

_MAX_CANDIDATES = 6  # unknowns of one equation that are tried by interpolation
_ABSCISSAS = tuple(make_number(Fraction(numerator, 13)) for numerator in (3, 5, 7, 9))
_MAX_TERM_COUNT = 1500  # of an implicit equation, with earlier solutions substituted
_MAX_TERM_DEPTH = 60  # solving doubles it, and evaluation is recursive
_MAX_BRACKETED_TERM_COUNT = 60
_BRACKET_ENDS = [Fraction(1, 1000), Fraction(1, 10), *map(Fraction, (1, 3, 10, 1000))]
_INVERSES = {"exp": "log", "log": "exp"}


def solve_premises(
    model: SectionModel, premises: Sequence[Equation], pivots: Container[str] | None = None
) -> Solutions | None:
    """Return a term for one unknown of each independent equation, or None if there is none.

    None is also returned if the premises meet only at a degenerate point, as y = x and y = -x do.
    ``pivots`` restricts the unknowns that an implicit equation is solved for.
    """
    pairs = [pair for premise in premises for pair in zip(premise.left, premise.right, strict=True)]
    pairs.sort(key=lambda pair: (pair[0].op != Op.VARIABLE, bool(pair[1].free)))
    has_values = any(left.op == Op.VARIABLE and not right.free for left, right in pairs)
    systems = {(p.left[0], p.right[0]): p for p in premises if p.left[1:]}
    solutions: Solutions = {}
    for left, right in pairs:
        if _is_explicit(model, left, right, solutions):
            solutions[left.name] = right
        elif _is_explicit(model, right, left, solutions):
            solutions[right.name] = left
        elif not is_satisfied(model, solutions, [left], [right]):
            if system := _solve_matrix_premise(
                model, systems.get((left, right)), solutions, pivots
            ):
                solutions |= system
                continue
            sides = resolve_solutions(left, solutions), resolve_solutions(right, solutions)
            may_be_special = has_values or len(left.free | right.free) == 1
            solution = _solve_equation(model, *sides, pivots, may_be_special=may_be_special)
            if solution is None:
                return None
            solutions.update([solution])
    return solutions


def _solve_matrix_premise(
    model: SectionModel,
    premise: Equation | None,
    solutions: Solutions,
    pivots: Container[str] | None,
) -> Solutions | None:
    if premise is None or not model.unknowns.matrix_names:
        return None
    pairs = zip(premise.left, premise.right, strict=True)
    residuals = [resolve_solutions(left - right, solutions) for left, right in pairs]
    system = solve_linear_system(model.unknowns, residuals, pivots)
    zeros = (ZERO,) * len(premise.left)
    if system is None or zeros in (premise.left, premise.right):
        return system
    # a v = b v holds at v = 0 for any a and b, and so would every claim about v.
    return None if is_satisfied(model, solutions | system, premise.left, zeros) else system


def is_satisfied(
    model: SectionModel, solutions: Solutions, left: Sequence[Term], right: Sequence[Term]
) -> bool:
    """Return whether the sides agree at the first screening point that satisfies ``solutions``."""
    return bool(SolvedPoint(model.unknowns.points[0], solutions).are_equal(left, right))


def _is_explicit(model: SectionModel, side: Term, other: Term, solutions: Solutions) -> bool:
    if side.op != Op.VARIABLE or side.name in solutions or model.unknowns.is_structural(side.name):
        return False
    return side.name not in _find_reachable_names(other, solutions)


def _find_reachable_names(term: Term, solutions: Mapping[str, Term]) -> set[str]:
    names, pending = set(term.free), list(term.free)
    while pending:
        if (solution := solutions.get(pending.pop())) is not None:
            pending += solution.free - names
            names |= solution.free
    return names


def _solve_equation(
    model: SectionModel,
    left: Term,
    right: Term,
    pivots: Container[str] | None,
    *,
    may_be_special: bool,
) -> tuple[str, Term] | None:
    names = sorted(
        name for name in left.free | right.free if not model.unknowns.is_structural(name)
    )
    # An independent variable or a count is solved for only if nothing else can be.
    dependent = [
        n for n in names if n not in model.bound_names and n not in model.unknowns.integers
    ]
    candidates = [name for name in dependent or names if pivots is None or name in pivots]
    for name, term in _propose_solutions(model, left - right, candidates):
        if not is_satisfied(model, {name: term}, [left], [right]):
            continue
        is_special = any(is_satisfied(model, {}, [term], [value]) for value in (ZERO, ONE, -ONE))
        if not is_special or (may_be_special and len(names) == 1):
            return name, term
    return None


def _propose_solutions(
    model: SectionModel, residual: Term, names: Sequence[str]
) -> Iterator[tuple[str, Term]]:
    """Yield candidate solutions of ``residual`` = 0, those that are unique before the others."""
    parts = list(islice(iterate_subterms([residual]), _MAX_TERM_COUNT))
    depths: dict[Term, int] = {}
    for part in parts:
        depths[part] = 1 + max((depths[argument] for argument in part.args), default=0)
    if len(parts) == _MAX_TERM_COUNT or depths[residual] > _MAX_TERM_DEPTH:
        return
    branches = []
    for name in names:
        match _isolate_variable(residual, name):
            case (term, True):
                yield name, term
            case (term, False):
                branches.append((name, term))
    if any(part.op in BINDERS for part in parts):
        yield from branches
        return
    transcendental = set[str]().union(*(part.free for part in parts if part.op == Op.CALL))
    for name in [name for name in names if name not in transcendental][:_MAX_CANDIDATES]:
        yield from ((name, term) for term in _interpolate_root(model, residual, name))
    yield from branches
    for name in names[:1] if len(parts) < _MAX_BRACKETED_TERM_COUNT else ():
        if root := _bracket_root(model, residual, name):
            yield name, root


def _isolate_variable(residual: Term, name: str) -> tuple[Term, bool] | None:
    """Invert the operations above the single occurrence of ``name`` in ``residual`` = 0.

    Return the solution, and whether it is the only one.
    """
    side, value, is_unique = residual, ZERO, True
    while side.op != Op.VARIABLE:
        positions = [index for index, argument in enumerate(side.args) if name in argument.free]
        inverted = _invert_operation(side, positions[0], value) if len(positions) == 1 else None
        if inverted is None:
            return None
        is_unique &= side.op not in (Op.POW, Op.CALL)
        side, value = side.args[positions[0]], inverted
    return value, is_unique


def _invert_operation(term: Term, position: int, value: Term) -> Term | None:
    """Return the argument of ``term`` at ``position`` for which ``term`` equals ``value``."""
    others = (*term.args[:position], *term.args[position + 1 :])
    match term.op:
        case Op.ADD:
            return value - add_terms(others)
        case Op.NEG:
            return -value
        case Op.MUL:
            return value / multiply_terms(*others)
        case Op.DIV:
            return others[0] / value if position else value * others[0]
        case Op.POW if position:
            return apply("log", value) / apply("log", others[0])
        case Op.POW:
            return value ** (ONE / others[0])
        case Op.CALL if not others:
            inverse = _INVERSES.get(term.name) or FUNCTIONS[term.name].inverse
            return apply(inverse, value) if inverse else None
        case _:
            return None


def _interpolate_root(model: SectionModel, residual: Term, name: str) -> Iterator[Term]:
    """Yield the root of ``residual`` if it is linear in ``name``, or a Möbius map of it."""

    def evaluate_at(value: Term) -> Ball:
        return SolvedPoint(model.unknowns.points[0], {name: value}).evaluate(residual)

    x1, x2, _, x4 = _ABSCISSAS
    v1, v2, v3, v4 = map(evaluate_at, _ABSCISSAS)
    # A Möbius map preserves cross-ratios, and that of the abscissas is 4/3.
    if not (3 * (v1 - v3) * (v2 - v4) - 4 * (v2 - v3) * (v1 - v4)).contains(0) or v1.overlaps(v2):
        return
    y1, y2 = (substitute_variables(residual, {name: x}) for x in (x1, x2))
    if (v1 + v3 - 2 * v2).contains(0):
        yield x1 - y1 * (x2 - x1) / (y2 - y1)
    else:
        y4 = substitute_variables(residual, {name: x4})
        ratio = y1 * (y2 - y4) * (x2 - x1) / (y4 * (y2 - y1) * (x2 - x4))
        yield (x1 - ratio * x4) / (ONE - ratio)


def _bracket_root(model: SectionModel, residual: Term, name: str) -> Term | None:
    """Return the positive root of ``residual``, which balls certify, if a sign change shows one."""

    def get_sign(value: Fraction) -> int:
        ball = SolvedPoint(model.unknowns.points[0], {name: make_number(value)}).evaluate(residual)
        is_real = ball.is_finite() and ball.imag.contains(0)
        return int(ball.real > 0) - int(ball.real < 0) if is_real else 0

    signs = [(end, sign) for end in _BRACKET_ENDS if (sign := get_sign(end))]
    if sum(first != second for (_, first), (_, second) in pairwise(signs)) != 1:
        return None
    bound = f"{name}#root"
    body = substitute_variables(residual, {name: make_variable(bound)})
    return Term(Op.ROOT, (body, make_number(signs[0][0]), make_number(signs[-1][0])), bound)
