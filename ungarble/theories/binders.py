"""The theory of sums, products, integrals, limits and evaluation bars that contain unknowns."""

from collections import defaultdict
from contextlib import suppress
from fractions import Fraction
from functools import cached_property, partial

from ungarble.functions.table import apply
from ungarble.ir.ops import Op
from ungarble.ir.terms import (
    Term,
    Value,
    get_entries,
    iterate_subterms,
    make_constant,
    make_variable,
)
from ungarble.reader import Node, to_latex
from ungarble.reader.node_kinds import NodeKind
from ungarble.reader.tree import walk_tree
from ungarble.semantics.matrices import map_entries
from ungarble.semantics.name_resolution import split_index_items
from ungarble.semantics.scope import InterpretationError
from ungarble.theories.functions import EVALUATED
from ungarble.theories.measures import Measure, build_measure, integrate_term
from ungarble.theories.sums import Reduction
from ungarble.theories.theory import StatementInterpreter, Theory

_OPS = {NodeKind.SUM: Op.SUM, NodeKind.PRODUCT: Op.PRODUCT, NodeKind.INTEGRAL: Op.INTEGRAL}
_SET_KINDS = (NodeKind.SET_SUM, NodeKind.SET_PRODUCT)
_SIZE_RANGE = Fraction(7), Fraction(12)
_WIDE_PRODUCT = "a product takes every factor after its sign"
_INFINITY = make_constant("inf")
_SHIFTED = "the index of a sum is shifted"


class BinderTheory(Theory):
    """Lowers a binder over a generic measure by default, and to its value as a variant."""

    def declare_unknowns(self) -> None:
        for _, node in self.model.nodes:
            if node.kind in (*_OPS, NodeKind.EVALUATED) and isinstance(node.value, str):
                self.model.bound_names.add(node.value)
            elif node.kind in _SET_KINDS:
                self.model.bound_names.update(node.binder.variables)

            if node.kind in (NodeKind.SUM, NodeKind.PRODUCT):
                parts = (part for limit in node.children[1:] for part in walk_tree(limit))
                self.unknowns.integers.update(str(p.name) for p in parts if p.kind == NodeKind.NAME)
        for statement, node in self.model.nodes:
            if node.kind in (NodeKind.SUM, NodeKind.PRODUCT) and node.children[1:]:
                with suppress(InterpretationError):
                    interpreter = self.model.get_interpreter(statement)
                    self.model.sums.declare_range(*map(interpreter.lower_scalar, node.children[1:]))

    def lower_node(self, interpreter: StatementInterpreter, node: Node) -> Value | None:
        if node.kind == NodeKind.PRODUCT and (narrowed := self._narrow_product(interpreter, node)):
            return interpreter.lower_node(narrowed)
        if node.kind in _OPS and isinstance(node.value, str):
            limits = [interpreter.lower_scalar(limit) for limit in node.children[1:]]
            if node.kind == NodeKind.PRODUCT:
                body: Value = interpreter.lower_scalar(node.children[0])
            else:
                body = interpreter.lower_node(node.children[0])
            return map_entries(
                lambda term: self._lower_binder(interpreter, node, term, limits), body
            )
        if node.kind in _SET_KINDS and node.binder.variables:
            return self._lower_set_binder(interpreter, node)
        if node.kind == NodeKind.LIMIT:
            point, name = interpreter.lower_scalar(node.children[1]), node.approach[0]
            body = self._expand_body(interpreter, node, name)
            return map_entries(lambda term: Term(Op.LIMIT, (term, point), node.approach), body)
        if node.kind == NodeKind.EVALUATED:
            return self._lower_evaluation(interpreter, node)
        return None

    def _narrow_product(self, interpreter: StatementInterpreter, node: Node) -> Node | None:
        """Return ``node`` with the trailing factors that lack its index moved out of it."""
        factors = _list_factors(node.children[0])
        values = [get_entries(interpreter.lower_node(factor)) for factor in factors]
        end = len(factors)
        while end and not any(
            node.text in self.unknowns.get_dependencies(t) for t in values[end - 1]
        ):
            end -= 1
        if not 0 < end < len(factors) or interpreter.prefers(_WIDE_PRODUCT):
            return None
        body = Node(NodeKind.MULTIPLY, node.span, tuple(factors[:end]), "")
        product = node._replace(children=(body, *node.children[1:]))
        return Node(NodeKind.MULTIPLY, node.span, (product, *factors[end:]), "")

    def _lower_binder(
        self, interpreter: StatementInterpreter, node: Node, body: Term, limits: list[Term]
    ) -> Term:
        name, op, sums = node.text, _OPS[node.kind], self.model.sums
        reduction = Reduction(op, body, name)
        if op != Op.INTEGRAL and limits and (written := sums.write_terms(reduction, *limits)):
            return written
        if limits and interpreter.prefers(EVALUATED):
            expanded = self.model.expand_definitions(interpreter, body, name)
            if expanded is not None and not _contains_integral(expanded):
                return Term(op, (expanded, *limits), name)
        if op != Op.INTEGRAL:
            return self._lower_reduction(interpreter, reduction, node)
        is_finite = limits and _INFINITY not in iterate_subterms(limits)
        total = limits[1] - limits[0] if is_finite else None
        measure = build_measure(
            self.unknowns, r"\int" if limits else rf"\int {name}", limits, total
        )
        return integrate_term(self.unknowns, body, name, measure)

    def _lower_reduction(
        self, interpreter: StatementInterpreter, reduction: Reduction, node: Node
    ) -> Term:
        """Lower a sum or a product over the range of ``node``, or that of its index elsewhere."""
        sums, name = self.model.sums, reduction.name
        if not node.children[1:]:
            name, node = self._omitted_ranges.get(name, (name, node))
        if node.kind in _SET_KINDS or not node.children[1:]:
            is_joint = node.kind in _SET_KINDS and len(node.binder.variables) > 1
            measure = self._build_set_measure(name, list(node.children[1:]), is_joint=is_joint)
            reduce = partial(sums.reduce_measure, measure=measure)
            return sums.reduce_filtered(reduction, reduce, [measure[0][0]])
        lower, upper = map(interpreter.lower_scalar, node.children[1:])
        is_shifted = sums.has_shifted_index(reduction) and interpreter.prefers(_SHIFTED)
        method = sums.reduce_shifted if is_shifted else sums.reduce_range
        return sums.reduce_filtered(
            reduction, partial(method, lower=lower, upper=upper), [lower, upper]
        )

    def _lower_set_binder(self, interpreter: StatementInterpreter, node: Node) -> Value:
        op, body = Op.SUM if node.kind == NodeKind.SET_SUM else Op.PRODUCT, node.children[0]

        def lower_term(term: Term) -> Term:
            for name in reversed(node.binder.variables):
                term = self._lower_reduction(interpreter, Reduction(op, term, name), node)
            return term

        value = interpreter.lower_node(body) if op == Op.SUM else interpreter.lower_scalar(body)
        return map_entries(lower_term, value)

    @cached_property
    def _omitted_ranges(self) -> dict[str, tuple[str, Node]]:
        """For each index, the index and the binder whose range a sum without one has.

        Indices of the same position of a family run over the same values.
        """
        binders: dict[str, list[Node]] = defaultdict(list)
        for _, node in self.model.nodes:
            if node.kind in (NodeKind.SUM, NodeKind.PRODUCT) and isinstance(node.value, str):
                binders[node.value].append(node)
            elif node.kind in _SET_KINDS and len(node.binder.variables) == 1:
                binders[node.binder.variables[0]].append(node)
        groups = {name: {name} for name in binders}
        first_indices: dict[tuple[str, int], str] = {}
        for node in (node for _, node in self.model.nodes if node.kind == NodeKind.NAME):
            for position, item in enumerate(split_index_items(node)):
                if (name := str(item.value)) in groups:
                    other = first_indices.setdefault((node.name.base, position), name)
                    merged = groups[name] | groups[other]
                    groups |= dict.fromkeys(merged, merged)
        return {name: self._select_range(sorted(group), binders) for name, group in groups.items()}

    def _select_range(self, names: list[str], binders: dict[str, list[Node]]) -> tuple[str, Node]:
        """Return the only range that ``names`` are shown to have, or else a binder with none."""
        members = [(name, node) for name in names for node in binders[name]]
        shown = {
            tuple(to_latex(p.children[-1] if p.kind == NodeKind.CHAIN else p) for p in limits): (
                name,
                node,
            )
            for name, node in members
            if (limits := node.children[1:])
        }
        for name, node in shown.values() if len(shown) == 1 else ():
            used = {str(part.value) for limit in node.children[1:] for part in walk_tree(limit)}
            if used & binders.keys() <= {name}:  # It depends on no other index.
                return name, node
        return names[0], members[0][1]._replace(children=members[0][1].children[:1])

    def _build_set_measure(self, name: str, conditions: list[Node], *, is_joint: bool) -> Measure:
        if not conditions:
            return build_measure(self.unknowns, rf"\Sigma {name}", (), None)
        first = conditions[0]
        is_membership = first.kind == NodeKind.CHAIN and first.link.relations == ("in",)
        if is_membership and len(conditions) == 1 and not is_joint:
            members = self.model.lower_opaque(first.children[1])
            self.unknowns.ranges.setdefault(members.name, _SIZE_RANGE)
            return build_measure(self.unknowns, r"\in", [members], apply("abs", members))
        # The range may depend on the index of an enclosing sum, but not on its own.
        own = {name: make_variable(rf"\cdot_{{{name}}}")}
        keys = [self.unknowns.substitute(self.model.lower_opaque(c), own) for c in conditions]
        return build_measure(self.unknowns, rf"\Sigma {name}", keys, None)

    def _expand_body(self, interpreter: StatementInterpreter, node: Node, name: str) -> Value:
        def expand_term(term: Term) -> Term:
            expanded = self.model.expand_definitions(interpreter, term, name)
            if expanded is None:
                raise InterpretationError(f"it contains an unknown function of ${name}$")
            return expanded

        return map_entries(expand_term, interpreter.lower_node(node.children[0]))

    def _lower_evaluation(self, interpreter: StatementInterpreter, node: Node) -> Value | None:
        name, body = node.text, interpreter.lower_node(node.children[0])
        if not any(self.unknowns.find_dependent_unknowns(t, name) for t in get_entries(body)):
            return None
        points = [interpreter.lower_scalar(point) for point in node.children[1:]]

        def evaluate_term(term: Term) -> Term:
            values = [self.unknowns.substitute(term, {name: point}) for point in points]
            return values[1] - values[0] if values[1:] else values[0]

        return map_entries(evaluate_term, body)


def _list_factors(node: Node) -> list[Node]:
    if node.kind != NodeKind.MULTIPLY:
        return [node]
    return [factor for child in node.children for factor in _list_factors(child)]


def _contains_integral(term: Term) -> bool:
    """Return whether ``term`` has an integral: nested quadrature is too slow for a search."""
    return any(part.op == Op.INTEGRAL for part in iterate_subterms([term]))
