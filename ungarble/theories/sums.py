"""The algebra of sums and products over data: ranges, shifts, and derivatives by one member.

Ranges that differ by a few terms share one measure, and those terms are written out. A sum over
a measure is recognised by its first weight, so it can be rebuilt after a substitution.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

from ungarble.ir.algebra import add_terms, fold_integer, multiply_terms
from ungarble.ir.constants import ONE, ZERO
from ungarble.ir.ops import Op
from ungarble.ir.terms import (
    BINDERS,
    Term,
    iterate_subterms,
    make_constant,
    make_number,
    make_variable,
)
from ungarble.ir.traversal import is_call, replace_terms
from ungarble.theories.affine import find_affine_form, simplify_affine, solve_index
from ungarble.theories.measures import (
    NODE_COUNT,
    Measure,
    build_measure,
    find_measure,
    integrate_term,
    multiply_over_measure,
)
from ungarble.theories.templates import generalise_pair
from ungarble.theories.unknowns import INDEX_MARK, UnknownTable

SUM_LABEL = r"\Sigma"

_INFINITY = make_constant("inf")
_MAX_WRITTEN_TERMS = 12
_MAX_REBUILT_NAMES = 3000  # unknowns in all the terms that one section rebuilds
_MAX_SPLIT_TERMS = 3  # at one end of a range


class Reduction(NamedTuple):
    """The sum or the product of ``body`` over the index ``name``."""

    op: Op
    body: Term
    name: str


class SumAlgebra:
    """Builds the sums and products of one section."""

    def __init__(self, unknowns: UnknownTable) -> None:
        self._unknowns = unknowns
        self._ranges: dict[object, tuple[Term, Term]] = {}  # the first with these symbolic parts
        self._rebuilt: dict[Term, Term] = {}
        self._remaining_name_count = _MAX_REBUILT_NAMES
        unknowns.separate_member = self._separate_member

    def declare_range(self, lower: Term, upper: Term) -> tuple[Term, Term]:
        """Return the range whose measure the range from ``lower`` to ``upper`` shares."""
        return self._ranges.setdefault((_get_stem(lower), _get_stem(upper)), (lower, upper))

    def write_terms(self, reduction: Reduction, lower: Term, upper: Term) -> Term | None:
        """Return ``reduction`` term by term, if the range has a small, known length."""
        count = _count_terms(lower, upper)
        if count is None or count > _MAX_WRITTEN_TERMS:
            return None
        indices = (simplify_affine(lower + make_number(step)) for step in range(count))
        return _combine_terms(reduction.op, [self._evaluate_body(reduction, i) for i in indices])

    def reduce_range(self, reduction: Reduction, lower: Term, upper: Term) -> Term:
        """Return ``reduction`` from ``lower`` to ``upper``."""
        if (written := self.write_terms(reduction, lower, upper)) is not None:
            return written
        if not self._unknowns.find_dependent_unknowns(reduction.body, reduction.name):
            return self.reduce_measure(reduction, self._build_measure(lower, upper))
        whole = self._ranges.get(((), _get_stem(upper)))
        if _get_stem(lower) and whole and ((), _get_stem(lower)) in self._ranges:
            head = self.reduce_range(reduction, whole[0], simplify_affine(lower - ONE))
            return _combine_terms(
                reduction.op, [self.reduce_range(reduction, whole[0], upper)], [head]
            )
        start, end = self.declare_range(lower, upper)
        added, removed = list[Term](), list[Term]()
        for first, last in ((lower, start - ONE), (end + ONE, upper)):
            count = _count_terms(first, last)
            if count is None or abs(count) > _MAX_SPLIT_TERMS:
                return self.reduce_measure(reduction, self._build_measure(lower, upper))
            for step in range(min(count, 0), max(count, 0)):
                term = self._evaluate_body(reduction, simplify_affine(first + make_number(step)))
                (added if count > 0 else removed).append(term)
        shared = self.reduce_measure(reduction, self._build_measure(start, end))
        return _combine_terms(reduction.op, [shared, *added], removed)

    def reduce_measure(self, reduction: Reduction, measure: Measure) -> Term:
        """Return ``reduction`` over ``measure``. A Kronecker delta selects one term."""
        op, body, name = reduction
        for delta in iterate_subterms([body]) if op == Op.SUM else ():
            if not is_call(delta, "kronecker") or name not in delta.free:
                continue
            if (point := solve_index(delta.args[0] - delta.args[1], name, ZERO)) is not None:
                off, on = (
                    reduction._replace(body=replace_terms([body], {delta: value})[0])
                    for value in (ZERO, ONE)
                )
                selected = self._evaluate_body(on, point) - self._evaluate_body(off, point)
                return self.reduce_measure(off, measure) + selected
        combine = integrate_term if op == Op.SUM else multiply_over_measure
        return combine(self._unknowns, body, name, measure)

    def reduce_filtered(
        self, reduction: Reduction, reduce: Callable[[Reduction], Term], limits: Sequence[Term]
    ) -> Term:
        """Apply ``reduce`` to ``reduction``, whose body may have a condition such as j ≠ i."""
        op, body, name = reduction
        neutral = ZERO if op == Op.SUM else ONE
        is_filter = body.op == Op.BRANCH and body.args[3:] == (neutral,)
        if not is_filter or name not in self._unknowns.get_dependencies(condition := body.args[0]):
            return reduce(reduction)
        unfiltered = reduction._replace(body=body.args[1])
        if condition.op == Op.NE and (
            point := solve_index(condition.args[0] - condition.args[1], name, ZERO)
        ):
            omitted = self._evaluate_body(unfiltered, point)
            if (
                self._unknowns.points[0]
                .evaluate(omitted if op == Op.SUM else ONE / omitted)
                .is_finite()
            ):
                return _combine_terms(op, [reduce(unfiltered)], [omitted])
        # The indices that satisfy the condition are a set of their own.
        key = self._unknowns.substitute(condition, {name: make_variable(r"\cdot")})
        parameters = [*limits, *map(make_variable, sorted(key.free))]
        label = f"{SUM_LABEL}:{key!r}".replace(INDEX_MARK, "")
        return self.reduce_measure(
            unfiltered, build_measure(self._unknowns, label, parameters, None)
        )

    def reduce_shifted(self, reduction: Reduction, lower: Term, upper: Term) -> Term:
        """Return ``reduction``, with each summand's index changed to that of its first member."""
        op, body, name = reduction
        groups: dict[Term, list[Term]] = defaultdict(list)
        for summand in _list_summands(body) if op == Op.SUM else [body]:
            groups[next(self._iterate_indices(summand, name), make_variable(name))].append(summand)
        parts = []
        for index, summands in groups.items():
            inverse = solve_index(index, name, make_variable(name))
            part = Reduction(op, _combine_terms(op, summands), name)
            is_reversed = solve_index(index, name, ONE) is not simplify_affine(
                (solve_index(index, name, ZERO) or ZERO) + ONE
            )
            if inverse is None or (is_reversed and upper is _INFINITY):
                parts.append(self.reduce_range(part, lower, upper))
                continue
            ends = [
                end
                if end is _INFINITY
                else simplify_affine(self._unknowns.substitute(index, {name: end}))
                for end in (lower, upper)
            ]
            part = part._replace(body=self._evaluate_body(part, inverse))
            parts.append(self.reduce_range(part, *(ends[::-1] if is_reversed else ends)))
        return _combine_terms(op, parts)

    def has_shifted_index(self, reduction: Reduction) -> bool:
        indices = self._iterate_indices(reduction.body, reduction.name)
        return any(index.op != Op.VARIABLE for index in indices)

    def has_nested_range(self, names: Iterable[str]) -> bool:
        """Return whether ``names`` belong to a sum whose limit is the index of an outer sum."""
        weights = filter(self._unknowns.is_structural, names)
        limits = (a for name in weights for a in self._unknowns.get_application(name).arguments)
        return any(self._unknowns.is_structural(name) for limit in limits for name in limit.free)

    def rebuild_sums(self, term: Term) -> Term:
        """Return ``term``, with the sums whose limits a substitution changed in normal form."""

        def rebuild(reduction: Reduction, measure: Measure) -> Term:
            head, limits, _ = self._unknowns.get_application(measure[0][0].name)
            if head.endswith(f"{{{SUM_LABEL},{INDEX_MARK},{INDEX_MARK}}}"):
                return self.reduce_range(reduction, *limits)
            return self.reduce_measure(reduction, measure)

        if term not in self._rebuilt:
            has_sum = any(map(self._unknowns.is_structural, term.free))
            if not has_sum or self.has_nested_range(term.free) or self._remaining_name_count <= 0:
                return term
            self._remaining_name_count -= len(term.free)
            self._rebuilt[term] = self._rewrite_reductions(term, rebuild)
        return self._rebuilt[term]

    def _separate_member(self, term: Term, member: str) -> tuple[Term, dict[str, Term]]:
        """Return ``term``, with the terms of its sums that contain ``member`` made explicit.

        Each is added, and subtracted again at a copy of its index. The copies' values are returned
        too: they are substituted after differentiation.
        """
        target, copies = self._unknowns.get_application(member), dict[str, Term]()

        def separate(reduction: Reduction, measure: Measure) -> Term:
            points: dict[Term | None, None] = {}
            for name in sorted(self._unknowns.get_dependencies(reduction.body)):
                source = self._unknowns.get_application(name)
                pairs = zip(source.arguments, target.arguments, strict=False)
                if source.head == target.head:
                    points |= {solve_index(a, reduction.name, b): None for a, b in pairs}
            added, removed = [], []
            for point in filter(None, points):
                copy = make_variable(f"{point!r}#copy")
                copies[copy.name] = point
                added.append(self._evaluate_body(reduction, point))
                removed.append(self._evaluate_body(reduction, copy))
            total = self.reduce_measure(reduction, measure)
            return _combine_terms(reduction.op, [total, *added], removed)

        if any(
            map(
                self._unknowns.is_structural, self._unknowns.get_dependencies(make_variable(member))
            )
        ):
            return term, {}
        separated = self._rewrite_reductions(term, separate)
        return (separated, copies) if copies else (term, {})

    def _rewrite_reductions(
        self, root: Term, rule: Callable[[Reduction, Measure], Term], depth: int = 0
    ) -> Term:
        """Apply ``rule`` to each reduction over a measure in ``root``, the inner ones first."""
        index = make_variable(f"index{'#' * (depth + 1)}")

        @cache
        def rewrite(term: Term) -> Term:
            if (
                not term.args
                or term.op in BINDERS
                or not any(map(self._unknowns.is_structural, term.free))
            ):
                return term
            if match := self._match_reduction(term, index):
                reduction, measure = match
                body = self._rewrite_reductions(reduction.body, rule, depth + 1)
                return rule(reduction._replace(body=body), measure)
            return Term(term.op, tuple(map(rewrite, term.args)), term.data)

        return rewrite(root)

    def _match_reduction(self, term: Term, index: Term) -> tuple[Reduction, Measure] | None:
        """Return ``term`` as a reduction over ``index``, if it is one over a measure."""
        inner_op = {Op.ADD: Op.MUL, Op.MUL: Op.POW}.get(term.op)
        if len(term.args) != NODE_COUNT or any(
            part.op != inner_op or len(part.args) != 2 for part in term.args
        ):
            return None
        pairs = [part.args if term.op == Op.ADD else part.args[::-1] for part in term.args]
        measure = find_measure(self._unknowns, [weight for weight, _ in pairs])
        if measure is None:
            return None
        nodes = measure[0][0], measure[1][0]
        body = generalise_pair(
            self._unknowns, pairs[0][1], pairs[1][1], lambda *pair: index if pair == nodes else None
        )
        op = Op.SUM if term.op == Op.ADD else Op.PRODUCT
        return (Reduction(op, body, index.name), measure) if body else None

    def _build_measure(self, lower: Term, upper: Term) -> Measure:
        is_finite = _INFINITY not in iterate_subterms([lower, upper])
        total = upper - lower + ONE if is_finite else None
        return build_measure(self._unknowns, SUM_LABEL, (lower, upper), total)

    def _evaluate_body(self, reduction: Reduction, index: Term) -> Term:
        return self._unknowns.substitute(reduction.body, {reduction.name: index})

    def _iterate_indices(self, term: Term, name: str) -> Iterator[Term]:
        """Yield each argument in ``name`` of the members in ``term``, by their family's name."""
        members = self._unknowns.find_dependent_unknowns(term, name)
        applications = (self._unknowns.get_application(member) for member in members)
        for application in sorted(applications, key=lambda application: application.head):
            if application.head not in self._unknowns.structural_heads:
                yield from (a for a in self._unknowns.get_arguments(application) if name in a.free)


def _count_terms(first: Term, last: Term) -> int | None:
    """Return the signed length of the range from ``first`` to ``last``, if it is a number."""
    if first is last + ONE or last is first - ONE:  # Such a limit need not be affine.
        return 0
    return fold_integer(simplify_affine(last - first + ONE))


def _get_stem(limit: Term) -> object:
    """Return the part of ``limit`` that is no number."""
    form = find_affine_form(limit)
    return limit if form is None else form.slopes


def _list_summands(term: Term) -> list[Term]:
    if term.op == Op.NEG:
        return [-summand for summand in _list_summands(term.args[0])]
    return [s for part in term.args for s in _list_summands(part)] if term.op == Op.ADD else [term]


def _combine_terms(op: Op, terms: Sequence[Term], removed: Sequence[Term] = ()) -> Term:
    if op == Op.SUM:
        return add_terms([*terms, *(-term for term in removed)])
    return multiply_terms(*terms, *(ONE / term for term in removed))
