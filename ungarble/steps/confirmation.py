"""Turn a claim and its solved premises into obligations, and discharge them."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import lru_cache, partial

from ungarble.balls.evaluate import evaluate_program
from ungarble.comparison.compare import Comparison
from ungarble.comparison.constraints import Condition
from ungarble.comparison.domain import Domain
from ungarble.comparison.obligation import Obligation, discharge
from ungarble.comparison.screening import resolve_solutions
from ungarble.comparison.witness import format_exact, format_outcome
from ungarble.errors import UngarbleError
from ungarble.findings import Verdict, Witness
from ungarble.ir.algebra import fold_integer
from ungarble.ir.constants import ZERO
from ungarble.ir.ops import Op
from ungarble.ir.program import lower_terms
from ungarble.ir.terms import Term, TermMatrix, Value, iterate_subterms, make_number, make_variable
from ungarble.seeds import derive_seed
from ungarble.steps.solver import Solutions
from ungarble.theories.model import SectionModel
from ungarble.theories.statements import Equation, ParsedFormula

type _Range = tuple[int, int] | tuple[Fraction, Fraction]

_RATIONAL_OPS = frozenset({Op.NUMBER, Op.CONSTANT, Op.VARIABLE, Op.ADD, Op.MUL, Op.NEG, Op.DIV})
_SINGLE_VALUED_FUNCTIONS = frozenset({"exp", "sin", "cos", "tan", "sinh", "cosh", "tanh"})
_POINT_COUNT = 6
_EVALUATION_DIGITS = 30
_DISPLAY_DIGITS = 10


@dataclass(frozen=True)
class Confirmation:
    """A comparison at solved points."""

    comparison: Comparison
    guess: str | None  # the conditions that were needed, and that the text does not state


def confirm_claim(
    model: SectionModel, claim: Equation, solutions: Solutions, salt: str = ""
) -> Confirmation | None:
    """Return the widest domain on which ``claim`` holds where the premises do, or None.

    A different ``salt`` gives fresh points.
    """
    left, right = _resolve_sides(claim, solutions)
    for domain, guess in _list_domains(model, claim.statement.formula, [*left, *right]):
        comparison = _compare_sides(claim, left, right, domain, salt)
        if comparison.verdict is Verdict.HOLDS:
            return Confirmation(comparison, guess)
    return None


def find_witness(model: SectionModel, claim: Equation, solutions: Solutions) -> Witness | None:
    """Return a point that satisfies the solved premises, and at which the sides differ."""
    left, right = _resolve_sides(claim, solutions)
    solved = {name: resolve_solutions(term, solutions) for name, term in solutions.items()}
    names = frozenset(solved).union(*(term.free for term in (*left, *right, *solved.values())))
    values = {
        n: v for theory in model.theories for n, v in theory.find_display_values(names).items()
    }
    simplify = partial(model.unknowns.substitute, values=values)
    renamed = {name: simplify(make_variable(name)) for name in names - values.keys()}
    # Two unknowns that the simple values merge could violate a premise.
    if values and values.keys().isdisjoint(solved) and len({*renamed.values()}) == len(renamed):
        shown = {renamed[name].name: simplify(term) for name, term in solved.items()}
        shown |= {n: v for n, v in values.items() if not model.unknowns.is_structural(n)}
        sides = list(map(simplify, left)), list(map(simplify, right))
        if witness := _search_witness(model, claim, *sides, shown):
            return witness
    return _search_witness(model, claim, left, right, solved)


def _search_witness(
    model: SectionModel,
    claim: Equation,
    left: Sequence[Term],
    right: Sequence[Term],
    solved: Solutions,
) -> Witness | None:
    terms = [*left, *right, *solved.values()]
    *_, (narrowest, _) = _list_domains(model, claim.statement.formula, terms)
    comparison = _compare_sides(claim, left, right, narrowest, "")
    if comparison.witness is None or comparison.witness.kind != "values":
        return None
    names = sorted(frozenset().union(*(term.free for term in terms)))
    point = {
        name: model.unknowns.points[0].get_coordinate(name).limit_denominator(9) for name in names
    }
    exact = {**point, **comparison.witness_point}
    outcomes = evaluate_program(
        lower_terms(list(solved.values()), names), exact, _EVALUATION_DIGITS
    )
    values = {name: format_exact(exact[name]) for name in names}
    values |= {n: format_outcome(o, _DISPLAY_DIGITS) for n, o in zip(solved, outcomes, strict=True)}
    return replace(comparison.witness, point=dict(sorted(values.items())))


def _resolve_sides(claim: Equation, solutions: Solutions) -> tuple[list[Term], list[Term]]:
    left, right = (
        [resolve_solutions(t, solutions) for t in side] for side in (claim.left, claim.right)
    )
    return left, right


def _compare_sides(
    claim: Equation, left: Sequence[Term], right: Sequence[Term], domain: Domain, salt: str
) -> Comparison:
    def build_value(terms: Sequence[Term]) -> Value:
        width = claim.column_count or 1
        rows = tuple(tuple(terms[start : start + width]) for start in range(0, len(terms), width))
        return terms[0] if len(terms) == 1 else TermMatrix(rows)

    seed = derive_seed(salt + "".join(claim.statement.formula.text.split()))
    obligation = Obligation(build_value(left), build_value(right), domain=domain)
    return discharge(obligation, seed=seed, point_count=_POINT_COUNT)


def _list_domains(
    model: SectionModel, formula: ParsedFormula, terms: Sequence[Term]
) -> Iterator[tuple[Domain, str | None]]:
    """Yield the stated domain if no branch cut can matter, then ever narrower guesses.

    A guess never narrows the range that the text states for an unknown.
    """
    unknowns = model.unknowns
    names = frozenset().union(*(term.free for term in terms))
    stated = [
        c for c in select_conditions(formula) if c.names and c.names <= names and not c.shapes
    ]
    counts = {name for name in names if unknowns.get_application(name).head in unknowns.integers}
    domain = Domain((*stated, Condition("", kinds=dict.fromkeys(sorted(counts), "integer"))))
    unbounded = sorted(names.difference(*(t.free for t in domain.terms if len(t.free) == 1)))
    if not unbounded or all(map(_is_single_valued, iterate_subterms(terms))):
        yield domain, None
    elif not any(map(unknowns.is_structural, names)):
        positive = tuple(Term(Op.LT, (ZERO, make_variable(name))) for name in unbounded)
        yield domain & Domain((Condition("", positive),)), f"{', '.join(unbounded)} > 0"
    ranges = {name: unknowns.get_range(name) for name in unbounded}
    box = tuple(
        Term(Op.LT, pair)
        for name, (low, high) in ranges.items()
        for pair in (
            (make_number(low), make_variable(name)),
            (make_variable(name), make_number(high)),
        )
    )
    shown = {name: ends for name, ends in ranges.items() if not unknowns.is_structural(name)}
    yield domain & Domain((Condition("", box),)), _format_ranges(shown)


def _format_ranges(ranges: Mapping[str, _Range]) -> str:
    groups: dict[_Range, list[str]] = {}
    for name, ends in ranges.items():
        groups.setdefault(ends, []).append(name)
    return r",\ ".join(
        f"{low} < {', '.join(names)} < {high}" for (low, high), names in groups.items()
    )


def _is_single_valued(term: Term) -> bool:
    if term.op == Op.POW:
        return fold_integer(term.args[1]) is not None
    return term.op in _RATIONAL_OPS or (
        term.op == Op.CALL and term.name in _SINGLE_VALUED_FUNCTIONS
    )


@lru_cache(maxsize=1024)
def _parse_condition(text: str) -> tuple[Condition, ...]:
    with suppress(UngarbleError):
        return Domain.from_conditions([text]).conditions
    return ()


def select_conditions(formula: ParsedFormula) -> list[Condition]:
    """Return the inequalities of ``formula``; of several on the same names, the nearest."""
    nearest: dict[tuple[frozenset[str], bool], tuple[Condition, ...]] = {}
    for conditions in map(_parse_condition, formula.conditions):
        terms = [term for condition in conditions for term in condition.terms]
        if not any(term.op == Op.EQ for term in terms):
            names = frozenset().union(*(condition.names for condition in conditions))
            nearest.setdefault((names, bool(terms)), conditions)
    return [condition for conditions in nearest.values() for condition in conditions]
