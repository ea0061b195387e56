"""Select the sets of premises from which a claim could follow.

An unknown that occurs only once in a claim and its premises can take any value, so the claim
cannot follow from them. The search adds, for such a dangling unknown, each premise that has it.
"""

import heapq
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import count, islice
from typing import NamedTuple

from ungarble.ir.constants import ZERO
from ungarble.ir.ops import Op
from ungarble.ir.terms import Term, iterate_subterms, make_variable
from ungarble.reader.node_kinds import NodeKind
from ungarble.reader.tree import walk_tree
from ungarble.theories.model import SectionModel
from ungarble.theories.statements import Equation, Role, Statement
from ungarble.theories.unknowns import INDEX_MARK

_MAX_EXPANSIONS = 120
_MAX_STATEMENTS = 6
_MAX_EQUATIONS = 10
_MAX_BRANCHES = 7  # premises that are tried for one unknown
_MAX_VANISHING_UNKNOWNS = 2  # that may dangle beside a premise such as x = 0
_RANK_COST = 0.2
_CITED_COST = 0.3
_INSTANCE_COST = 0.4  # of a further instance of a statement that is in the set
_DANGLING_COST = 0.5
_EXTENSION_COST = 0.8  # of a premise that no dangling unknown asks for


class PremiseSet(NamedTuple):
    """Premises for a claim. If ``is_closed``, every unknown occurs in two sides at least."""

    equations: tuple[Equation, ...]
    is_closed: bool


class _Member(NamedTuple):
    """An equation of a set, with the unknown for which it was selected."""

    equation: Equation
    name: str | None


class _State(NamedTuple):
    """A claim with some premises, and the unknowns that occur in only one of their sides."""

    premises: tuple[Equation, ...]
    cost: float
    mentioned: frozenset[str]
    single: frozenset[str]  # these occur once
    repeated: frozenset[str]  # these occur several times in their side, and may cancel


type _Candidates = Callable[[str], list[tuple[float, Equation]]]


def list_statements(equations: Sequence[Equation]) -> list[Statement]:
    """Return the statements that ``equations`` rest on, in document order."""
    statements = {s for equation in equations for s in (equation.statement, *equation.sources)}
    return sorted(statements, key=lambda statement: statement.index)


class PremiseSelector:
    """Enumerates premise sets for the claims of one section."""

    def __init__(self, model: SectionModel) -> None:
        self._model = model
        self._find_dangling = cache(self._find_dangling_uncached)

    def iterate_sets(
        self, claim: Equation, is_available: Callable[[Statement], bool]
    ) -> Iterator[PremiseSet]:
        """Yield sets of available premises, the small, cited and near ones first."""
        find_candidates = cache(lambda name: self._find_candidates(claim, name, is_available))
        order = count()
        queue = [
            (
                0.0,
                next(order),
                _State((), 0, claim.names, *self._find_dangling(_Member(claim, None))),
            )
        ]
        seen: set[frozenset[object]] = set()
        for _ in range(_MAX_EXPANSIONS):
            if not queue:
                return
            state = heapq.heappop(queue)[2]
            has_zero = any(map(_is_zero_value, state.premises))
            is_near = self._may_ignore_dangling(claim, state)
            if (
                is_near
                or not state.single
                or (has_zero and len(state.single) <= _MAX_VANISHING_UNKNOWNS)
            ):
                yield PremiseSet(state.premises, not state.single and not state.repeated)
            used = {premise.statement for premise in state.premises}
            for cost, member in self._list_branches(state, find_candidates):
                key = frozenset((e.left, e.right) for e in (*state.premises, member.equation))
                is_new = member.equation.statement not in used
                if key not in seen and not (is_new and len(used) >= _MAX_STATEMENTS):
                    seen.add(key)
                    extended = self._extend_state(state, member, cost if is_new else _INSTANCE_COST)
                    estimate = extended.cost + _DANGLING_COST * min(len(extended.single), 4)
                    heapq.heappush(queue, (estimate, next(order), extended))

    def _may_ignore_dangling(self, claim: Equation, state: _State) -> bool:
        """Return whether the dangling unknowns may vanish, or be due to a wrong index."""
        if not state.premises:
            return claim.criterion is not None or _are_operands(claim.statement, state.single)
        first_premise, *others = state.premises
        if not others and first_premise.transforms and first_premise.left == claim.left:
            # A closed form at its first index, where most of its terms are zero.
            return self._model.unknowns.is_initial_value(claim.left[0])
        if len(state.single) != 2 or len(state.single & claim.names) != 1:
            return False
        first, second = map(self._model.unknowns.get_application, state.single)
        return first.head == second.head and INDEX_MARK in first.head

    def _extend_state(self, state: _State, member: _Member, cost: float) -> _State:
        names = member.equation.names
        single, repeated = self._find_dangling(member)
        return _State(
            (*state.premises, member.equation),
            state.cost + cost,
            state.mentioned | names,
            (state.single - names) | (single - state.mentioned),
            (state.repeated - names) | (repeated - state.mentioned),
        )

    def _list_branches(
        self, state: _State, find_candidates: _Candidates
    ) -> list[tuple[float, _Member]]:
        def list_options(name: str, extra_cost: float = 0) -> list[tuple[float, _Member]]:
            options = (
                (cost + extra_cost, _Member(equation, name))
                for cost, equation in find_candidates(name)
                if all(_is_compatible(equation, premise) for premise in state.premises)
            )
            return list(islice(options, _MAX_BRANCHES))

        if len(state.premises) >= _MAX_EQUATIONS:
            return []
        names = [n for n in sorted(state.mentioned) if not self._model.unknowns.is_structural(n)]
        if state.single:
            rarest = min(
                sorted(state.single), key=lambda name: self._rank_unknown(name, find_candidates)
            )
            zeros = (
                (cost, _Member(equation, name))
                for name in (names if len(state.single) <= _MAX_VANISHING_UNKNOWNS + 1 else ())
                for cost, equation in find_candidates(name)[:2]
                if _is_zero_value(equation) and equation not in state.premises
            )
            return [*list_options(rarest), *zeros]
        costs = {name: 0 if name in state.repeated else _EXTENSION_COST for name in names}
        return [option for name, cost in costs.items() for option in list_options(name, cost)]

    def _rank_unknown(self, name: str, find_candidates: _Candidates) -> tuple[int, ...]:
        """Order unknowns for branching: a dead end, one with instances, a function, the rarest.

        A derivative or an instance of a premise is found only through the unknown that asks for it.
        """
        candidates, unknowns = find_candidates(name), self._model.unknowns
        has_instances = any(equation.transforms for _, equation in candidates)
        is_function = bool(unknowns.get_arguments(unknowns.get_application(name)))
        variable = make_variable(name)
        # A member that nothing defines, such as a data point, arrives with other premises.
        is_data = INDEX_MARK in unknowns.get_application(name).head and not any(
            variable in equation.left for _, equation in candidates
        )
        is_start = bool(candidates) and unknowns.is_initial_value(variable)
        return (
            is_data,
            not is_start,
            bool(candidates),
            not has_instances,
            not is_function,
            len(candidates),
        )

    def _find_candidates(
        self, claim: Equation, name: str, is_available: Callable[[Statement], bool]
    ) -> list[tuple[float, Equation]]:
        def get_rank(equation: Equation) -> tuple[bool, bool, bool, int]:
            statement = equation.statement
            is_cited = statement.formula.id in claim.statement.formula.cited_ids
            is_definition = any(t.op == Op.VARIABLE and t.name == name for t in equation.left)
            distance = abs(statement.index - claim.statement.index)
            return not is_cited, not is_definition, bool(equation.transforms), distance

        equations = [
            equation
            for equation in self._model.find_instances(name)
            if is_available(equation.statement) and all(map(is_available, equation.sources))
        ]
        equations.sort(key=get_rank)
        return [
            (1 + _RANK_COST * rank if get_rank(equation)[0] else _CITED_COST, equation)
            for rank, equation in enumerate(equations)
        ]

    def _find_dangling_uncached(self, member: _Member) -> tuple[frozenset[str], frozenset[str]]:
        """Return the one-sided unknowns of the needed entry: the single and the repeated."""
        equation = member.equation
        pairs = list(zip(equation.left, equation.right, strict=True))
        if member.name is not None:
            pairs = [next(pair for pair in pairs if member.name in pair[0].free | pair[1].free)]
        left, right = (
            frozenset().union(*(t.free for t in side)) for side in (equation.left, equation.right)
        )
        counts = _count_occurrences([term for pair in pairs for term in pair])
        names = {
            n for n in counts.keys() - (left & right) if not self._model.unknowns.is_structural(n)
        }
        # The a of G(a) recurs in any instance that determines G(a).
        unknowns = self._model.unknowns
        arguments = (a.free for n in counts for a in unknowns.get_application(n).arguments)
        single = frozenset(name for name in names if counts[name] == 1).difference(*arguments)
        return single, frozenset(names) - single


def _count_occurrences(roots: Sequence[Term]) -> dict[str, int]:
    """Return, for each variable, the number of paths to it, counted up to 2."""
    paths = Counter(roots)
    for term in reversed(list(iterate_subterms(roots))):
        for argument in term.args:
            paths[argument] = min(paths[argument] + paths[term], 2)
    free = frozenset().union(*(root.free for root in roots))
    return {t.name: n for t, n in paths.items() if t.op == Op.VARIABLE and t.name in free}


def _are_operands(statement: Statement, names: frozenset[str]) -> bool:
    """Return whether an asserted ``statement`` cannot define ``names``: they are inside E[·]."""
    if Role.ASSERTED not in statement.formula.roles:
        return False
    nodes = (node for side in (statement.left, statement.right) for node in walk_tree(side))
    parts = (part for node in nodes if node.kind == NodeKind.OPAQUE for part in walk_tree(node))
    return names <= {str(part.name) for part in parts if part.kind == NodeKind.NAME}


def _is_zero_value(equation: Equation) -> bool:
    return equation.right == (ZERO,) and equation.left[0].op == Op.VARIABLE


def _is_compatible(first: Equation, second: Equation) -> bool:
    """Return whether two equations say different things, and in no conflicting variants."""
    if first.statement is second.statement:
        is_same = (first.left, first.right) == (second.left, second.right)
        return first.variant == second.variant and not is_same
    has_shortcut = 0 in (first.statement.position, second.statement.position)
    return not (has_shortcut and first.statement.shares_chain(second.statement))
