"""The candidate edits of a formula, and the choice graph that represents them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence, Set
from functools import cache
from itertools import groupby

from ungarble.functions.derivatives import differentiate_term
from ungarble.ir.constants import ZERO
from ungarble.ir.ops import Op
from ungarble.ir.terms import (
    Term,
    TermMatrix,
    Value,
    get_entries,
    iterate_subterms,
    make_call,
    make_constant,
    make_variable,
    substitute_variables,
)
from ungarble.reader import Node
from ungarble.reader.node_kinds import NodeKind
from ungarble.reader.tree import walk_tree
from ungarble.repair.costs import PREMISE_EDIT_COST, REPETITION_COST
from ungarble.repair.edits import grouping, operators, symbols
from ungarble.repair.edits.model import (
    CandidateEdit,
    EditTarget,
    Layer,
    NodeContext,
    NodeReplacement,
)
from ungarble.semantics import matrices
from ungarble.semantics.lowering import Interpreter
from ungarble.semantics.scope import InterpretationError, Scope, UnknownName

_NAN = make_constant("nan")


class CandidateSet:
    """A formula's candidate edits in order of cost. Regroupings are parsed lazily."""

    def __init__(self, formula: EditTarget, fixed_sides: Set[int], *, has_premise: bool) -> None:
        """Collect candidate edits for all sides of ``formula`` except ``fixed_sides``."""
        self._formula = formula
        self._pending: list[tuple[float, CandidateEdit | grouping.Regrouping]] = []
        subexpressions = operators.collect_subexpressions(formula)
        for side, contexts in enumerate(formula.node_contexts):
            if side in fixed_sides:
                continue
            extra_cost = PREMISE_EDIT_COST * (has_premise and side == 0)
            candidate_edits = [
                candidate_edit
                for context in contexts
                for proposal in (
                    symbols.propose_symbol_edits(formula, context),
                    operators.propose_operator_edits(formula, context, subexpressions),
                )
                for candidate_edit in proposal
            ]
            regroupings = [
                proposal
                for context in contexts
                for proposal in grouping.propose_regroupings(formula, context)
            ]
            self._pending += [
                (proposed_edit.cost + extra_cost, proposed_edit)
                for proposed_edit in (
                    *candidate_edits,
                    *_propose_repeated_edits(candidate_edits, contexts),
                )
            ]
            self._pending += [
                (regrouping[0] + extra_cost, regrouping) for regrouping in regroupings
            ]
        self._pending.sort(key=lambda item: item[0])
        self._pending.reverse()
        self._originals = {
            (
                node_context.node.kind,
                formula.get_source(node_context.node),
                node_context.node.span.start,
            ): node_context.node
            for side in formula.node_contexts
            for node_context in side
        }
        self.generated_edits: list[CandidateEdit] = []

    def get_lowest_cost_edits(
        self, max_count: int, cost_limit: float
    ) -> tuple[list[CandidateEdit], float]:
        """Return up to ``max_count`` edits within ``cost_limit``, and the first omitted cost."""
        while (
            self._pending
            and len(self.generated_edits) <= max_count
            and self._pending[-1][0] <= cost_limit
        ):
            cost, proposal = self._pending.pop()
            candidate_edit = (
                proposal
                if isinstance(proposal, CandidateEdit)
                else grouping.parse_regrouping(self._formula, proposal, self._originals)
            )
            if candidate_edit:
                self.generated_edits.append(candidate_edit._replace(cost=cost))
        selected_edits = [
            candidate_edit
            for candidate_edit in self.generated_edits[:max_count]
            if candidate_edit.cost <= cost_limit
        ]
        if len(selected_edits) < len(self.generated_edits):
            return selected_edits, self.generated_edits[len(selected_edits)].cost
        return selected_edits, self._pending[-1][0] if self._pending else float("inf")


def _propose_repeated_edits(
    candidate_edits: list[CandidateEdit], contexts: list[NodeContext]
) -> Iterator[CandidateEdit]:
    """Yield edits that apply one substitution throughout a side, a term or a fraction operand."""
    edits_by_key: dict[str, list[CandidateEdit]] = defaultdict(list)
    for candidate_edit in candidate_edits:
        for key in filter(None, candidate_edit.substitution_key.split(";")):
            edits_by_key[key].append(candidate_edit)
    regions = [
        node_context.node.span
        for node_context in contexts
        if node_context.node.children and (node_context.is_term or node_context.is_delimited)
    ]
    seen: set[tuple[int, ...]] = set()
    for group in edits_by_key.values():
        if len(group) < 2:
            continue
        for start, end in regions:
            edits_in_region = {
                id(member.replacements[0].old): member
                for member in group[::-1]
                if start <= member.replacements[0].old.span.start < end
            }
            if (
                len(edits_in_region) > 1
                and (group_id := tuple(map(id, edits_in_region.values()))) not in seen
            ):
                seen.add(group_id)
                parts = list(edits_in_region.values())[::-1]
                replacements = tuple(
                    replacement for part in parts for replacement in part.replacements
                )
                changes = tuple(change for part in parts for change in part.changes)
                extra_cost = REPETITION_COST if parts[0].cost < 4.5 else 2 * REPETITION_COST
                yield CandidateEdit(
                    max(part.cost for part in parts) + extra_cost,
                    parts[0].rule,
                    replacements,
                    changes,
                )


class ChoiceInterpreter(Interpreter):
    """Interpreter that lowers each node to a ``choice`` of its original and edited values."""

    def __init__(self, scope: Scope, candidate_edits: Sequence[CandidateEdit]) -> None:
        super().__init__(scope)
        self._replacements: dict[int, list[tuple[int, NodeReplacement]]] = defaultdict(list)
        for edit_index, candidate_edit in enumerate(candidate_edits):
            for replacement in candidate_edit.replacements:
                self._replacements[id(replacement.old)].append((edit_index, replacement))
        self._memo: dict[object, tuple[Node, Value]] = {}
        self._frozen: dict[int, Node] = {}
        self._literal_parents: set[int] = set()  # later children must be literals
        self._is_speculative = False

    def lower_node(self, node: Node) -> Value:
        if id(node) in self._frozen:
            return self._lower_unedited(node)
        if node.kind == NodeKind.UNKNOWN:
            return make_variable(node.text)
        key = (
            (id(node), *self.indices.items(), *self.bound)
            if self.bound or self.indices
            else id(node)
        )
        if key in self._memo:
            self.matrix_count += isinstance(self._memo[key][1], TermMatrix)
            return self._memo[key][1]
        self.step_count = 0
        value = self._lower_original(node)
        if node.kind == NodeKind.INTEGRAL and len(node.children) == 3:
            value = matrices.map_entries(_split_at_breakpoint, value)
        replacements = [*self._replacements.get(id(node), ()), *self._lift_literal_edits(node)]
        replacements.sort(key=lambda item: item[1].layer)
        for _, layer in groupby(replacements, key=lambda item: item[1].layer):
            self._memo[key] = node, value
            value = self._build_choice(value, list(layer))
        self._memo[key] = node, value
        return value

    def _lower_unedited(self, node: Node) -> Value:
        interpreter = Interpreter(self.scope)
        interpreter.bound, interpreter.indices = self.bound, self.indices
        return interpreter.lower_node(node)

    def _lower_original(self, node: Node) -> Value:
        """Lower ``node``, with NaN for an unknown name.

        Operands that must be literals, such as a matrix exponent, are lowered without choices.
        """
        try:
            return super().lower_node(node)
        except UnknownName:
            if self._is_speculative:
                raise
            return _NAN
        except InterpretationError:
            if self._is_speculative or not node.children[1:] or id(node) in self._literal_parents:
                raise
        self._literal_parents.add(id(node))
        self._frozen.update((id(child), child) for child in node.children[1:])
        return super().lower_node(node)

    def _lift_literal_edits(self, node: Node) -> Iterator[tuple[int, NodeReplacement]]:
        """Yield the edits inside the literal operands of ``node`` as replacements of ``node``."""
        for index, child in enumerate(node.children if id(node) in self._literal_parents else ()):
            for part in walk_tree(child) if index else ():
                for edit_index, replacement in self._replacements.get(id(part), ()):
                    literal = _apply_replacement(child, replacement)
                    self._frozen[id(literal)] = literal
                    children = (*node.children[:index], literal, *node.children[index + 1 :])
                    yield (
                        edit_index,
                        NodeReplacement(node, node._replace(children=children), Layer.NODE),
                    )

    def _build_choice(
        self, printed: Value, replacements: list[tuple[int, NodeReplacement]]
    ) -> Value:
        options: dict[int, Value] = {}
        was_speculative, self._is_speculative = self._is_speculative, True
        for edit_index, replacement in replacements:
            try:
                option = self.lower_node(replacement.new)
            except InterpretationError:
                continue
            if printed is _NAN and not options:
                printed = matrices.map_entries(lambda _: _NAN, option)
            if isinstance(printed, TermMatrix) and replacement.new.value == "0":
                option = matrices.conform_shapes(printed, option)[1]
            if getattr(option, "shape", None) == getattr(printed, "shape", None):
                options[edit_index] = option
        self._is_speculative = was_speculative
        if not options:
            return printed
        columns = zip(get_entries(printed), *map(get_entries, options.values()), strict=True)
        terms = [Term(Op.CHOICE, column, tuple(options)) for column in columns]
        if isinstance(printed, Term):
            return terms[0]
        width = printed.shape[1]
        return matrices.build_matrix(*printed.shape, lambda i, j: terms[i * width + j])

    def is_singular(self, term: Term, name: str, point: Term) -> bool:
        return super().is_singular(strip_choices(term), name, strip_choices(point))


def _apply_replacement(node: Node, replacement: NodeReplacement) -> Node:
    """Return a copy of ``node`` with ``replacement`` applied."""
    result = replacement.new if node is replacement.old else node
    children = (
        result.children
        if node is replacement.old
        else (_apply_replacement(part, replacement) for part in node.children)
    )
    return result._replace(children=tuple(children))


def _split_at_breakpoint(integral: Term) -> Term:
    """Split ``integral`` at one explicit discontinuity or nondifferentiable point, if any."""
    if integral.op != Op.INTEGRAL:
        return integral
    (body, lower, upper), name = integral.args, integral.bound
    boundaries = {
        part.args[0] - part.args[1] if part.op != Op.CALL else part.args[0]: None
        for part in iterate_subterms([strip_choices(body)])
        if name in part.free and (part.op in (Op.LT, Op.LE) or part.data == "abs")
    }
    for boundary in boundaries:
        derivative = differentiate_term(boundary, name)
        if name not in derivative.free and boundary.free <= integral.free | {name}:
            root = -substitute_variables(boundary, {name: ZERO}) / derivative
            split_point = make_call("maximum", lower, make_call("minimum", root, upper))
            return Term(Op.INTEGRAL, (body, lower, split_point), name) + Term(
                Op.INTEGRAL, (body, split_point, upper), name
            )
    return integral


def strip_choices(graph: Term) -> Term:
    """Return ``graph`` with each ``choice`` replaced by its original term."""

    @cache
    def strip_term(term: Term) -> Term:
        if term.op == Op.CHOICE:
            return strip_term(term.args[0])
        return Term(term.op, tuple(map(strip_term, term.args)), term.data)

    return strip_term(graph)
