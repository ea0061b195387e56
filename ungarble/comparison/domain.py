"""The domain of a claim: constraints on the values of its variables."""

import itertools
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property, lru_cache
from itertools import islice

from ungarble.comparison.constraints import (
    Condition,
    Size,
    find_complex_variables,
    parse_conditions,
)
from ungarble.comparison.point_evaluation import Exact, ExactPoint, evaluate_condition
from ungarble.comparison.sampling import Kind, Sample, Sampler, find_boundary
from ungarble.errors import InputError
from ungarble.functions.derivatives import differentiate_term
from ungarble.ir.algebra import fold_rational
from ungarble.ir.ops import Op
from ungarble.ir.terms import (
    Term,
    iterate_subterms,
    make_number,
    make_variable,
    substitute_variables,
)
from ungarble.reader import Notation
from ungarble.semantics.scope import Scope

__all__ = ["Domain", "EmptyDomainError", "Exact"]

_NARROWEST_FIRST: tuple[Kind, ...] = ("integer", "real", "complex")
_SETS = {"integer": r"\mathbb{Z}", "real": r"\mathbb{R}", "complex": r"\mathbb{C}"}
_MAX_ORDERINGS = 400
_SAMPLING_LOCK = threading.Lock()


class EmptyDomainError(InputError):
    """Sampling found no point that satisfies the conditions."""


@dataclass(frozen=True)
class Domain:
    """A conjunction of conditions. Variables without a declared kind are real."""

    conditions: tuple[Condition, ...] = ()

    @classmethod
    def from_conditions(
        cls, conditions: Iterable[str], notation: Notation | None = None, scope: Scope | None = None
    ) -> Domain:
        r"""Parse ``conditions`` such as ``0 < \alpha < u`` and ``n \in \mathbb{N}``.

        A name defined in ``scope`` is replaced by its value.
        """
        notation, scope = notation or Notation(), scope or Scope({})
        return cls(tuple(c for text in conditions for c in parse_conditions(text, notation, scope)))

    def __and__(self, other: Domain) -> Domain:
        return Domain(self.conditions + other.conditions)

    @cached_property
    def kinds(self) -> Mapping[str, Kind]:
        """The declared kind of each variable: integer, real or complex."""
        kinds: dict[str, Kind] = {}
        for condition in self.conditions:
            for name, kind in condition.kinds.items():
                kinds[name] = min(kind, kinds.get(name, kind), key=_NARROWEST_FIRST.index)
        for name in find_complex_variables(self.terms):
            kinds.setdefault(name, "complex")
        return kinds

    @cached_property
    def shapes(self) -> Mapping[str, tuple[Size, ...]]:
        """The declared shape of each vector and matrix."""
        return {name: shape for c in self.conditions for name, shape in c.shapes.items()}

    @cached_property
    def terms(self) -> tuple[Term, ...]:
        """The condition terms and their transitive closure: a < c from a < b < c."""
        closure = dict.fromkeys(term for condition in self.conditions for term in condition.terms)
        orderings = [term for term in closure if term.op in (Op.LT, Op.LE)]
        for first in orderings:  # extended during iteration
            for second in orderings[:]:
                if first.args[1] is second.args[0] and first.args[1].free:
                    op = Op.LE if first.op == second.op == Op.LE else Op.LT
                    implied = Term(op, (first.args[0], second.args[1]))
                    if implied not in closure and len(orderings) < _MAX_ORDERINGS:
                        closure[implied] = None
                        orderings.append(implied)
        return tuple(closure)

    def find_connected_variables(self, names: Iterable[str]) -> frozenset[str]:
        """Return ``names`` and all variables transitively linked to them by conditions."""
        connected_names = frozenset(names)
        while adjacent_sets := [
            t.free for t in self.terms if t.free & connected_names and not t.free <= connected_names
        ]:
            connected_names = connected_names.union(*adjacent_sets)
        return connected_names

    def eliminate_variable(self) -> tuple[dict[str, Term], Domain] | None:
        """Solve an irrational equation for one variable; return it and the reduced domain.

        Equations such as α + β + γ = π and z = x + iy have no rational points to sample.
        """
        for equation in (term for term in self.terms if term.op == Op.EQ):
            residual = equation.args[0] - equation.args[1]
            if all(
                subterm.op not in (Op.CONSTANT, Op.CALL) for subterm in iterate_subterms([residual])
            ):
                continue
            for name in sorted(residual.free, key=lambda n: (make_variable(n) in equation.args, n))[
                ::-1
            ]:
                if self.kinds.get(name) != "integer" and (
                    coefficient := fold_rational(differentiate_term(residual, name))
                ):
                    values = {
                        name: -substitute_variables(residual, {name: make_number(0)})
                        / make_number(coefficient)
                    }
                    remaining_terms = (
                        substitute_variables(term, values)
                        for term in self.terms
                        if term is not equation
                    )
                    return values, Domain(
                        (
                            Condition(
                                self.format_conditions(residual.free),
                                tuple(remaining_terms),
                                self.kinds,
                            ),
                        )
                    )
        return None

    def draw_samples(
        self, names: Iterable[str], seed: int, count: int, *, avoid_extremes: bool = False
    ) -> list[Sample]:
        """Return up to ``count`` samples, each a point with its style.

        With ``avoid_extremes``, points stay further from boundaries and have smaller magnitudes.
        """
        return list(islice(self.iter_samples(names, seed, avoid_extremes=avoid_extremes), count))

    def iter_samples(
        self, names: Iterable[str], seed: int, *, avoid_extremes: bool = False
    ) -> Iterator[Sample]:
        """Yield the samples of ``draw_samples`` lazily."""
        connected_names = self.find_connected_variables(names)
        kinds = tuple((name, self.kinds.get(name, "real")) for name in sorted(connected_names))
        terms = tuple(term for term in self.terms if term.free <= connected_names)
        is_empty = True
        for point, style in _get_sample_cache(kinds, terms, seed, avoid_extremes):
            is_empty = False
            yield Sample(dict(point), style)
        if is_empty:
            raise EmptyDomainError(
                f"no point was found that meets ${self.format_conditions(connected_names)}$"
            )

    def sample_points(self, names: Iterable[str], seed: int, count: int) -> list[dict[str, Exact]]:
        """Return up to ``count`` distinct points: simple first, then generic and boundary ones."""
        return [sample.point for sample in self.draw_samples(names, seed, count)]

    def contains_point(self, point: ExactPoint) -> bool:
        """Return whether ``point`` satisfies every condition whose variables it assigns."""
        for name, value in point.items():
            kind = self.kinds.get(name, "real")
            real, imaginary = value if isinstance(value, tuple) else (Fraction(value), 0)
            if (imaginary and kind != "complex") or (kind == "integer" and real.denominator != 1):
                return False
        return all(
            evaluate_condition(term, point) for term in self.terms if term.free <= point.keys()
        )

    def get_sympy_assumptions(self, name: str) -> dict[str, bool]:
        """Return the assumptions on ``name`` as keyword arguments of ``sympy.Symbol``."""
        kind = self.kinds.get(name, "real")
        assumptions: dict[str, bool] = {kind: True}
        for term in self.terms:
            if term.free != {name} or kind == "complex":
                continue
            if term is Term(Op.NE, (make_variable(name), make_number(0))):
                assumptions["nonzero"] = True
            elif term.op in (Op.LT, Op.LE) and (bound := find_boundary(term, name, {})):
                value, is_upper = bound
                if value == 0 and term.op == Op.LE:
                    assumptions["nonpositive" if is_upper else "nonnegative"] = True
                elif value <= 0 if is_upper else value >= 0:
                    assumptions["negative" if is_upper else "positive"] = True
        return assumptions

    def format_conditions(self, names: Iterable[str]) -> str:
        """Format the conditions that constrain ``names`` as LaTeX."""
        connected_names = self.find_connected_variables(names)
        relevant = [c for c in self.conditions if c.names & connected_names or not c.names]
        free = sorted(connected_names.difference(*(condition.names for condition in relevant)))
        parts = list(dict.fromkeys(condition.latex for condition in relevant))
        return r",\ ".join(parts + ([format_membership(free, "real")] if free else []))


@lru_cache(maxsize=512)
def _get_sample_cache(
    kinds: tuple[tuple[str, Kind], ...], terms: tuple[Term, ...], seed: int, avoid_extremes: bool
) -> _SampleCache:
    return _SampleCache(
        Sampler(dict(kinds), terms, seed=seed, avoid_extremes=avoid_extremes).iter_samples()
    )


@dataclass
class _SampleCache:
    """A re-iterable sample sequence that draws each sample once."""

    source: Iterator[Sample]
    cached: list[Sample] = field(default_factory=list)

    def __iter__(self) -> Iterator[Sample]:
        for index in itertools.count():
            with _SAMPLING_LOCK:
                if index == len(self.cached):
                    self.cached += islice(self.source, 1)
            if index == len(self.cached):
                return
            yield self.cached[index]


def format_membership(names: Sequence[str], kind: Kind) -> str:
    """Return LaTeX stating that ``names`` belong to the number set of ``kind``."""
    return rf"{', '.join(names)} \in {_SETS[kind]}"
