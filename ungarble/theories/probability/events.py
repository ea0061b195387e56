"""The theory of events: a probability is a sum of probabilities of intersections."""

from collections import Counter
from fractions import Fraction
from functools import cached_property, reduce

from ungarble.ir.algebra import add_terms, multiply_terms
from ungarble.ir.constants import ONE, ZERO
from ungarble.ir.ops import Op
from ungarble.ir.terms import Term, Value, make_number, make_variable
from ungarble.reader import Node, to_latex
from ungarble.reader.node_kinds import NodeKind
from ungarble.reader.tree import OpaqueForm, strip_groups, walk_tree
from ungarble.theories.model import SectionModel
from ungarble.theories.probability.expectations import ExpectationTheory
from ungarble.theories.probability.independence import DISJOINT, INDEPENDENT
from ungarble.theories.probability.laws import ScalarLaw
from ungarble.theories.probability.moments import Expectation
from ungarble.theories.probability.notation import get_base, is_capital, parse_invocation
from ungarble.theories.theory import StatementInterpreter, Theory
from ungarble.theories.unknowns import INDEX_MARK

type Indicator = dict[frozenset[str], int]  # the coefficient of each intersection of basic events

_CERTAIN: Indicator = {frozenset(): 1}
_COMPLEMENT_MARKS = frozenset({"c", "C", r"\complement", r"\mathrm{c}", r"\mathsf{c}"})
_COMPLEMENT_ACCENTS = (r"\bar{", r"\overline{")
_NEGATIONS = {">": "le", "ge": "<", "ne": "="}
_SET_KINDS = (NodeKind.UNION, NodeKind.INTERSECTION, NodeKind.SETMINUS, NodeKind.CHAIN)
_MAX_OPERAND_NODES = 30


class EventTheory(Theory):
    """Lowers P(·) by inclusion and exclusion, and P(X = k) by the law of X."""

    def __init__(self, model: SectionModel) -> None:
        super().__init__(model)
        self._indices: dict[str, set[str]] = {}  # the bound names in each basic event
        self._heads: set[str] = set()

    def is_generic(self, name: str) -> bool:
        return name in self._heads and self.model.get_theory(ExpectationTheory).is_unconstrained

    @cached_property
    def _has_events(self) -> bool:
        """Whether P is a probability here, and not a pressure or a polynomial."""
        invocations = (parse_invocation(node) for _, node in self.model.nodes)
        return any(
            invocation.head == "Pr"
            or invocation.conditions
            or any(a.kind in _SET_KINDS or _remove_complement(a) for a in invocation.arguments)
            for invocation in invocations
            if invocation.head in ("P", "Pr")
        )

    def lower_node(self, interpreter: StatementInterpreter, node: Node) -> Value | None:
        head, arguments, conditions, subscript, superscript = parse_invocation(node)
        if head not in ("P", "Pr") or subscript or superscript or not self._has_events:
            return None
        operands = (*arguments, *conditions)
        if not arguments or not all(map(_is_event, operands)):
            return None
        if sum(1 for operand in operands for _ in walk_tree(operand)) > _MAX_OPERAND_NODES:
            return None
        if len(operands) == 1 and (value := self._lower_by_law(interpreter, operands[0])):
            return value
        joint, given = (
            self._measure_event(
                interpreter, reduce(_intersect_events, map(self._parse_event, nodes), _CERTAIN)
            )
            for nodes in (operands, conditions)
        )
        return joint / given if conditions else joint

    def _lower_by_law(self, interpreter: StatementInterpreter, event: Node) -> Term | None:
        """Return the probability that a variable with a law is equal to, below or above a value."""
        if event.kind != NodeKind.CHAIN or len(event.children) != 2:
            return None
        space, (relation,) = self.model.get_theory(ExpectationTheory).space, event.link.relations
        if not get_base(event.children[0]) or space.variables.is_random(event.children[1]):
            return None
        variable, point = map(interpreter.lower_scalar, event.children)
        if variable.op != Op.VARIABLE:
            return None
        law = Expectation(space, interpreter, {variable.name}).find_law(variable.name)[0]
        if not isinstance(law, ScalarLaw):
            return None
        basic = _NEGATIONS.get(relation, relation)
        if basic == "=" and law.is_discrete:
            value = law.evaluate_density(point)
        elif basic in ("le", "<"):
            value = law.evaluate_cdf(point - ONE if law.is_discrete and basic == "<" else point)
        else:
            return None
        if law.is_discrete:
            self.unknowns.integers.update(point.free)
        return value if basic == relation else ONE - value

    def _parse_event(self, node: Node) -> Indicator:
        node = strip_groups(node)
        if (operand := _remove_complement(node)) is not None:
            return _complement_event(self._parse_event(operand))
        if node.kind in (NodeKind.UNION, NodeKind.INTERSECTION, NodeKind.SETMINUS):
            first, second = map(self._parse_event, node.children)
            if node.kind == NodeKind.UNION:
                neither = _intersect_events(_complement_event(first), _complement_event(second))
                return _complement_event(neither)
            is_difference = node.kind == NodeKind.SETMINUS
            return _intersect_events(first, _complement_event(second) if is_difference else second)
        if node.kind == NodeKind.MULTIPLY:
            return reduce(_intersect_events, map(self._parse_event, node.children))
        spelling = to_latex(node).replace(INDEX_MARK, "")
        if spelling in (r"\Omega", r"\emptyset", r"\varnothing"):
            return _CERTAIN if spelling == r"\Omega" else {}
        names = {str(part.value) for part in walk_tree(node) if part.kind != NodeKind.CHAIN}
        self._indices[spelling] = names & self.model.bound_names
        return {frozenset([spelling]): 1}

    def _measure_event(self, interpreter: StatementInterpreter, event: Indicator) -> Term:
        return add_terms(
            multiply_terms(
                make_number(count), self._measure_intersection(interpreter, sorted(basics))
            )
            for basics, count in event.items()
        )

    def _measure_intersection(self, interpreter: StatementInterpreter, basics: list[str]) -> Term:
        space, user = self.model.get_theory(ExpectationTheory).space, interpreter.statement
        if not basics:
            return ONE
        if len(basics) > 1 and all(len(basic.split("_")[0]) == 1 for basic in basics):
            if space.get_relation(INDEPENDENT).relates(user, basics):
                return multiply_terms(
                    *(self._measure_intersection(interpreter, [b]) for b in basics)
                )
            if space.get_relation(DISJOINT).relates(user, basics):
                return ZERO
        head = f"P({r' \cap '.join(basics)})"
        self._heads.add(head)
        self.model.opaque_heads.add(head)
        typical = Fraction(2, 5) ** len(basics)
        self.unknowns.ranges[head] = typical * Fraction(7, 8), typical * Fraction(9, 8)
        for name in sorted(set().union(*(self._indices[basic] for basic in basics))):
            self.unknowns.declare_parameter(head, make_variable(name))
        return make_variable(head)


def _is_event(node: Node) -> bool:
    node = strip_groups(node)
    if node.kind == NodeKind.MULTIPLY:
        return all(map(_is_event, node.children))
    is_constant = to_latex(node) in (r"\Omega", r"\emptyset", r"\varnothing")
    is_compound = node.kind in _SET_KINDS or _remove_complement(node) is not None
    return is_constant or is_compound or is_capital(get_base(node))


def _remove_complement(node: Node) -> Node | None:
    """Return the event whose complement ``node`` is, or None."""
    match node.kind:
        case NodeKind.POWER if to_latex(node.children[1]) in _COMPLEMENT_MARKS:
            return node.children[0]
        case NodeKind.CONJUGATE:
            return node.children[0]
        case NodeKind.OPAQUE if node.opaque[1:3] == (OpaqueForm.PREFIX, r"\neg"):
            return node.children[0]
        case NodeKind.NAME if node.name.base.startswith(_COMPLEMENT_ACCENTS):
            base = node.name.base.partition("{")[2][:-1]
            return node._replace(value=node.name._replace(base=base))
        case NodeKind.CHAIN if len(node.children) == 2 and node.link.relations[0] in _NEGATIONS:
            return node._replace(
                value=node.link._replace(relations=(_NEGATIONS[node.link.relations[0]],))
            )
        case _:
            return None


def _complement_event(event: Indicator) -> Indicator:
    counts = Counter(_CERTAIN)
    counts.subtract(event)
    return {basics: count for basics, count in counts.items() if count}


def _intersect_events(first: Indicator, second: Indicator) -> Indicator:
    counts = Counter[frozenset[str]]()
    for left, a in first.items():
        for right, b in second.items():
            counts[left | right] += a * b
    return {basics: count for basics, count in counts.items() if count}
