"""The theory of O terms, ≈, ∼ and →: both sides are expanded, and compared up to some order."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from fractions import Fraction
from functools import cache
from itertools import islice
from math import inf
from typing import NamedTuple

from ungarble.ir.constants import ONE, ZERO
from ungarble.ir.ops import Op
from ungarble.ir.terms import Term, Value, iterate_subterms, make_variable, substitute_variables
from ungarble.reader import Node, to_latex
from ungarble.reader.node_kinds import NodeKind
from ungarble.reader.tree import has_decimal, walk_tree
from ungarble.semantics.scope import InterpretationError
from ungarble.theories.approximation.expansion import Expander, ExpansionError
from ungarble.theories.approximation.regimes import (
    INFINITY,
    Regime,
    find_stated_regimes,
    propose_regimes,
)
from ungarble.theories.approximation.series import Order, Series, build_series, evaluate_series
from ungarble.theories.model import SectionModel
from ungarble.theories.statements import Criterion, Role, Statement
from ungarble.theories.theory import StatementInterpreter, Theory

_RELATIONS = frozenset({"approx", "sim", "to"})
_DEPTHS = (4, 7, 12)
_MAX_REGIMES = 8
_MAX_DEFINITIONS = 12
_MARGIN = Fraction(1, 1000)  # added to the last exponent that is compared


class _Expansions(NamedTuple):
    """The sides of a statement in one regime, truncated at the order that it claims."""

    left: Series
    right: Series
    agreeing_count: int  # of the right side's leading terms
    is_equal: bool
    is_polynomial: bool  # the right side is a finite sum of powers


class _Plan(NamedTuple):
    """How a statement and its edits are lowered."""

    regime: Regime
    definitions: dict[str, Term]
    sources: frozenset[Statement]
    needs_edit: bool
    order: Order = 0  # up to which the sides are compared, as printed
    is_limit: bool = False  # the sides have no series, so a limit is evaluated


class AsymptoticTheory(Theory):
    """Lowers a claim about a limit to the equality of two truncated expansions."""

    def __init__(self, model: SectionModel) -> None:
        super().__init__(model)
        self._order_terms: dict[str, tuple[Term, bool]] = {}
        self._plans: dict[Statement, _Plan | None] = {}
        self._get_expander = cache(self._build_expander)
        self._with_order_terms = {s for s in model.statements if _has_order_term(s.left, s.right)}

    def lower_node(self, interpreter: StatementInterpreter, node: Node) -> Value | None:
        if node.kind != NodeKind.ORDER:
            return None
        bound = interpreter.lower_scalar(node.children[0])
        name = f"{node.text}({bound!r})"
        self._order_terms[name] = bound, node.text == "o"
        return make_variable(name)

    def lower_relation(
        self, interpreter: StatementInterpreter, statement: Statement
    ) -> tuple[Value, Value] | None:
        original = interpreter.statement
        is_order = original in self._with_order_terms
        if not is_order and (statement.relation not in _RELATIONS or statement.is_condition):
            return None
        if original not in self._plans and self.model.is_declared:
            self._plans[original] = None
            with suppress(InterpretationError):
                self._plans[original] = self._select_plan(interpreter)
        if plan := self._plans.get(original):
            return self._lower_by_plan(interpreter, statement, plan)
        if is_order:
            raise InterpretationError("the order of its remainder could not be determined")
        return None

    def _lower_by_plan(
        self, interpreter: StatementInterpreter, statement: Statement, plan: _Plan
    ) -> tuple[Term, Term]:
        terms = self._lower_sides(interpreter, statement)
        left, right = (substitute_variables(term, plan.definitions) for term in terms)
        interpreter.sources |= plan.sources
        limit = plan.regime.format_limit()
        if plan.is_limit:
            if statement is not interpreter.statement:
                raise InterpretationError("a limit is too slow to evaluate for each edit")
            is_ratio = statement.relation == "sim"
            subject = "the ratio of the sides" if is_ratio else "the left side"
            note = f"the limit of {subject} as {limit} is compared"
            interpreter.criterion = Criterion(note, plan.needs_edit)
            point, (name,) = plan.regime.point, plan.regime.names
            approach = name, "-" if point is INFINITY else "+"
            body = left / right if is_ratio else left
            return Term(Op.LIMIT, (body, point), approach), ONE if is_ratio else right
        expansions = self._expand_sides(interpreter.statement, left, right, plan.regime)
        # An unknown function may obey an unstated equation that cancels the last term.
        is_explicit = self.unknowns.get_dependencies(left) == left.free
        if expansions.right.order < plan.order - is_explicit and statement.relation == "=":
            raise InterpretationError("the edited remainder absorbs terms that are shown")
        note = f"the expansions as {limit} are compared, to the order shown"
        interpreter.criterion = Criterion(note, plan.needs_edit)
        variable = plan.regime.build_small_variable()
        return (
            evaluate_series(expansions.left, variable),
            evaluate_series(expansions.right, variable),
        )

    def _lower_sides(
        self, interpreter: StatementInterpreter, statement: Statement
    ) -> tuple[Term, Term]:
        """Lower the sides. A left side such as δ²u(x) is replaced by its earlier definition."""
        left = interpreter.lower_scalar(statement.left)
        if statement.left.kind in (NodeKind.MULTIPLY, NodeKind.POWER) and statement.position == 1:
            spelling = to_latex(statement.left)
            for other in reversed(self.model.statements[: statement.index]):
                is_exact = other.relation in ("=", "define") and other not in self._with_order_terms
                if is_exact and other.position == 1 and to_latex(other.left) == spelling:
                    left = self.model.get_interpreter(other).lower_scalar(other.right)
                    interpreter.sources.add(other)
                    break
        return left, interpreter.lower_scalar(statement.right)

    def _select_plan(self, interpreter: StatementInterpreter) -> _Plan | None:
        """Return the plan of the regime in which the statement holds, or was meant to."""
        statement = interpreter.statement
        nodes = (node for side in (statement.left, statement.right) for node in walk_tree(side))
        if statement.relation not in {"=", *_RELATIONS} or not statement.position:
            return None
        if has_decimal(statement.right) or any(node.value == r"\Theta" for node in nodes):
            return None  # A fit, or a lower bound.
        sides = self._lower_sides(interpreter, statement)
        if INFINITY in iterate_subterms(sides):
            return None
        regimes, is_stated = self._list_regimes(statement, sides)
        failures = []
        for regime in regimes:
            definitions, sources = self._find_definitions(statement, sides, regime)
            left, right = (substitute_variables(side, definitions) for side in sides)
            dependencies = self.unknowns.get_dependencies(left)
            if dependencies.isdisjoint(regime.names) or left.data in regime.names:
                continue
            names = self._list_names(left) | self._list_names(right)
            is_explicit = not sources and not interpreter.sources and names <= set(regime.names)
            is_explicit |= _is_asserted(statement) and self._list_names(left) == names
            plan = _Plan(regime, definitions, sources, not is_explicit)
            try:
                expansions = self._expand_sides(statement, left, right, regime)
            except ExpansionError:
                can_evaluate = _can_evaluate_limit(statement, regime, is_stated)
                failures += [plan._replace(is_limit=True)] * (can_evaluate and len(names) == 1)
                continue
            if not is_stated and not _is_plausible_regime(statement, expansions, len(names)):
                continue
            plan = plan._replace(order=expansions.right.order)
            if expansions.is_equal:
                return plan
            if self._is_meant_exactly(statement, expansions, is_stated):
                is_clear = expansions.agreeing_count > 1 or _is_asserted(statement)
                is_clear |= statement.relation in ("=", "to")
                failures.append(plan if is_clear else plan._replace(needs_edit=True))
        if is_stated and regimes[1:]:  # They may be taken together.
            failures = [plan._replace(needs_edit=True) for plan in failures]
        return failures[0] if failures else None

    def _is_meant_exactly(
        self, statement: Statement, expansions: _Expansions, is_stated: bool
    ) -> bool:
        """Return whether a difference between ``expansions`` contradicts ``statement``."""
        if statement.relation == "sim" and not _is_asserted(statement):
            # ∼ may state only the order of magnitude, and then it shows no numeric factor.
            has_factor = any(
                child.kind == NodeKind.NUMBER and child.text != "1"
                for node in walk_tree(statement.right)
                if node.kind in (NodeKind.MULTIPLY, NodeKind.FRACTION, NodeKind.DIVIDE)
                for child in node.children
            )
            return is_stated and has_factor
        if statement.relation == "=" and expansions.right.coefficients:
            return True
        has_agreement = expansions.agreeing_count > 0 and len(expansions.right.coefficients) > 1
        return is_stated or has_agreement or (statement.relation == "sim")

    def _list_names(self, term: Term) -> frozenset[str]:
        return self.unknowns.get_dependencies(term).difference(self._order_terms)

    def _list_regimes(
        self, statement: Statement, sides: Sequence[Term]
    ) -> tuple[list[Regime], bool]:
        """Return the candidate regimes, and whether the text states them."""
        bounds = [self._order_terms[n][0] for n in sorted(sides[1].free) if n in self._order_terms]
        shown = frozenset().union(*map(self._list_names, bounds))
        own = shown or self._list_names(sides[0]) | self._list_names(sides[1])
        if not shown and statement.left.kind in (NodeKind.NAME, NodeKind.APPLY):
            own |= {str(node.name) for _, node in self.model.nodes if node.kind == NodeKind.NAME}
        if regimes := find_stated_regimes(statement, sorted(own)):
            return regimes, True
        if statement.relation == "to":
            return [], False
        candidates = shown or self._list_names(sides[1]) or self._list_names(sides[0])
        names = sorted(n for n in candidates if not self.unknowns.get_parameters(n))
        names = [name for name in names if self.model.is_plain(name)]
        proposals = dict.fromkeys(propose_regimes(bounds or sides[1:], names))
        regimes = list(islice(proposals, _MAX_REGIMES))
        return regimes + [Regime(tuple(names), ZERO)] * bool(shown and names[1:]), False

    def _find_definitions(
        self, statement: Statement, sides: Sequence[Term], regime: Regime
    ) -> tuple[dict[str, Term], frozenset[Statement]]:
        """Return the value of each unknown of ``sides`` that depends on the regime's names."""
        values: dict[str, Term] = {}
        sources: set[Statement] = set()
        seen = {*regime.names, *self._order_terms}

        def resolve_term(term: Term) -> Term:
            for name in sorted(term.free - seen):
                if name in seen or len(seen) > len(self._order_terms) + _MAX_DEFINITIONS:
                    continue
                seen.add(name)
                definition = self.model.find_definition(name, statement)
                if definition is None or definition.statement.index > statement.index:
                    continue
                value = resolve_term(definition.right[definition.left.index(make_variable(name))])
                if not self.unknowns.get_dependencies(value).isdisjoint(regime.names):
                    values[name] = value
                    sources.add(definition.statement)
            return substitute_variables(term, values)

        for side in sides:
            resolve_term(side)
        return values, frozenset(sources)

    def _build_expander(self, regime: Regime, depth: int) -> Expander:
        return Expander(self.unknowns, regime.build_path(), self._order_terms, depth)

    def _expand_sides(
        self, statement: Statement, left: Term, right: Term, regime: Regime
    ) -> _Expansions:
        for depth in _DEPTHS:
            expander = self._get_expander(regime, depth)
            exact = expander.expand_term(left)
            approximate = expander.strip_zeros(expander.expand_term(right))
            if statement in self._with_order_terms:
                # The order is that of the O terms only if deeper expansion does not raise it.
                order = self._get_expander(regime, depth + 1).expand_term(right).order
            else:
                order = _find_claimed_order(statement.relation, approximate)
            if order <= min(exact.order, approximate.order) and order < inf:
                first, second = (
                    build_series(series.coefficients.items(), order)
                    for series in (exact, approximate)
                )
                differing = next(_find_differences(expander, first, second), inf)
                count = sum(k < differing for k in second.coefficients)
                return _Expansions(first, second, count, differing == inf, approximate.order == inf)
        raise ExpansionError


def _find_differences(expander: Expander, first: Series, second: Series) -> Iterator[Fraction]:
    for exponent in sorted({*first.coefficients, *second.coefficients}):
        left, right = (series.coefficients.get(exponent, ZERO) for series in (first, second))
        if not expander.is_zero(left - right):
            yield exponent


def _find_claimed_order(relation: str, series: Series) -> Order:
    """Return the order of the error that ``relation`` claims for its right side, ``series``."""
    exponents = list(series.coefficients)
    if not exponents:
        return _MARGIN if series.order == inf and relation != "sim" else inf
    if relation == "sim":
        return exponents[0] + _MARGIN
    if series.order == inf:
        return exponents[-1] + _MARGIN
    # An expression that is no polynomial claims its first term that varies.
    varying = [exponent for exponent in exponents if exponent]
    return varying[0] + _MARGIN if varying else inf


def _is_plausible_regime(statement: Statement, expansions: _Expansions, name_count: int) -> bool:
    """Return whether the form of the right side suggests a regime that the text does not state."""
    coefficients = expansions.right.coefficients
    if _has_order_term(statement.right):
        # The remainder is smaller than each term that is shown.
        is_bare = statement.right.kind == NodeKind.ORDER
        return bool(coefficients) or is_bare
    if statement.relation == "sim":
        return name_count == 1 and any(coefficients) and expansions.left.leading_exponent < 0
    return expansions.is_polynomial and any(coefficients)


def _can_evaluate_limit(statement: Statement, regime: Regime, is_stated: bool) -> bool:
    if statement.relation == "to":
        return regime.sign > 0 and not any(
            node.kind == NodeKind.NAME for node in walk_tree(statement.right)
        )
    is_large_count = regime.point is INFINITY and regime.names[0] in "nN"
    return statement.relation == "sim" and _is_asserted(statement) and (is_stated or is_large_count)


def _is_asserted(statement: Statement) -> bool:
    return Role.ASSERTED in statement.formula.roles


def _has_order_term(*sides: Node) -> bool:
    return any(node.kind == NodeKind.ORDER for side in sides for node in walk_tree(side))
