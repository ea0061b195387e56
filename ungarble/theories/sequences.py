"""The theory of sequences: sums with an ellipsis, and steady states."""

import re
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property, partial

from ungarble.ir.algebra import add_terms, multiply_terms
from ungarble.ir.constants import ONE
from ungarble.ir.ops import Op
from ungarble.ir.terms import Term, Value, make_number, make_variable
from ungarble.reader import Node
from ungarble.reader.node_kinds import NodeKind
from ungarble.semantics.lowering import flatten_factors, is_ellipsis
from ungarble.semantics.scope import InterpretationError
from ungarble.theories.affine import find_affine_form, simplify_affine
from ungarble.theories.measures import find_unit_weights
from ungarble.theories.statements import Equation, Transform, map_sides
from ungarble.theories.sums import Reduction
from ungarble.theories.templates import generalise_pair
from ungarble.theories.theory import StatementInterpreter, Theory
from ungarble.theories.unknowns import INDEX_MARK

_INDEX = make_variable("index#ellipsis")
_STEADY_NAME = re.compile(
    r"(?P<limit>.+)_\{?\\infty\}?|(?P<starred>.+)\^\{?(?:\*|\\star|\\ast)\}?"
    r"|\\(?:bar|overline|hat)\{(?P<accented>.+)\}|(?P<labelled>.+)_\{(?:\\mathrm\{)?(?:ss|eq)\}+"
)
_STEADY_STATE = re.compile(
    r"\b(?:steady[\s-]state|fixed[\s-]point|equilibri|long[\s-]run|converge|settle)", re.IGNORECASE
)


class SequenceTheory(Theory):
    """Relates the members of a family to a sum with an ellipsis, and to their limit."""

    def lower_node(self, interpreter: StatementInterpreter, node: Node) -> Value | None:
        if node.kind not in (NodeKind.ADD, NodeKind.MULTIPLY):
            return None
        parts = node.children if node.kind == NodeKind.ADD else flatten_factors(node)
        gaps = [position for position, part in enumerate(parts) if is_ellipsis(part)]
        if len(gaps) != 1 or not 0 < gaps[0] < len(parts) - 1:
            return None
        before, after = (
            [interpreter.lower_scalar(part) for part in group]
            for group in (parts[: gaps[0]], parts[gaps[0] + 1 :])
        )
        op = Op.SUM if node.kind == NodeKind.ADD else Op.PRODUCT
        if (middle := self._lower_ellipsis(op, before, after[0])) is None:
            return None
        terms = (*before[:-1], middle, *after[1:])
        return add_terms(terms) if op == Op.SUM else multiply_terms(*terms)

    def _lower_ellipsis(self, op: Op, before: Sequence[Term], last: Term) -> Term | None:
        """Return the terms from the last of ``before`` to ``last``, if they are data."""
        ends: list[Term] = []

        def unify(first: Term, final: Term) -> Term | None:
            gap = find_affine_form(final - first)
            if gap is None or not all(self.model.is_plain(name) for name in (first + final).free):
                return None
            if not ends and gap.slopes and abs(gap.slopes[0][1]) == 1:
                is_ascending = all(slope > 0 for _, slope in gap.slopes)
                ends.extend((first, final) if is_ascending else (final, first))
                ends.append(ONE if is_ascending else make_number(-1))
            for sign in (ONE, make_number(-1)) if ends else ():
                if gap == find_affine_form(sign * (ends[2] * (ends[1] - ends[0]))):
                    origin = ends[0] if ends[2] is ONE else ends[1]
                    return simplify_affine(first + sign * (_INDEX - origin))
            return None

        body = generalise_pair(self.unknowns, before[-1], last, unify)
        if body is None or not self.unknowns.find_dependent_unknowns(body, _INDEX.name):
            return None
        lower, upper, step = ends
        if before[1:] and self._list_heads(before[-2]) == self._list_heads(body):
            origin = lower if step is ONE else upper
            expected = self.unknowns.substitute(body, {_INDEX.name: origin - step})
            if not self.unknowns.points[0].evaluate(expected - before[-2]).contains(0):
                raise InterpretationError("the terms shown do not make the rest evident")
        return self.model.sums.reduce_range(Reduction(op, body, _INDEX.name), lower, upper)

    def _list_heads(self, term: Term) -> set[str]:
        heads = (self.unknowns.get_application(name).head for name in term.free)
        return {head for head in heads if INDEX_MARK in head}

    def find_display_values(self, names: Collection[str]) -> dict[str, Term]:
        return find_unit_weights(self.unknowns, names)

    @cached_property
    def _steady_states(self) -> dict[str, str]:
        """The family of each name that denotes its limit, such as x_# for x*."""
        families = {}
        for statement, node in self.model.nodes:
            match = node.kind == NodeKind.NAME and _STEADY_NAME.fullmatch(str(node.name))
            if match and (match["limit"] or _STEADY_STATE.search(statement.formula.prose)):
                families[match[0]] = f"{match[match.lastindex or 0]}_{{{INDEX_MARK}}}"
        return families

    def find_related_heads(self, name: str) -> Iterator[str]:
        if name in self._steady_states:
            yield self._steady_states[name]

    def find_transforms(self, equation: Equation, name: str) -> Iterator[Transform]:
        """Yield the replacement of each member in a recurrence by its family's limit."""
        if name not in self._steady_states or equation.transforms:
            return
        limits = {family: limit for limit, family in self._steady_states.items()}
        limits[self._steady_states[name]] = name
        members = {n: self.unknowns.get_application(n) for n in equation.names}
        members = {n: member for n, member in members.items() if INDEX_MARK in member.head}
        indices = frozenset().union(*(a.free for m in members.values() for a in m.arguments))
        is_autonomous = indices.isdisjoint(equation.names) and all(
            member.head in limits and member.arguments[0].free for member in members.values()
        )
        if is_autonomous:
            values = {n: make_variable(limits[member.head]) for n, member in members.items()}
            yield map_sides(partial(self.unknowns.substitute, values=values))
