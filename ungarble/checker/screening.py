"""Recognise, without evaluation, the relations whose comparison can give no verdict."""

from typing import TYPE_CHECKING

from ungarble.checker import tree_queries
from ungarble.checker.classifier.classification import (
    RuleName,
)
from ungarble.checker.context.definitions import Definition, find_restated_definition
from ungarble.checker.context.prose_cues import Cue
from ungarble.checker.interpretation import Interpretation, InterpretationOptions
from ungarble.checker.shapes import is_entrywise
from ungarble.comparison.relations import EQUALITIES, INEQUALITIES
from ungarble.reader import Node, get_definition_signature, to_latex
from ungarble.reader.node_kinds import NodeKind
from ungarble.reader.tree import walk_tree

if TYPE_CHECKING:
    from ungarble.checker.steps import Relation

type Exclusion = tuple[RuleName, str]  # the rule, and the reason shown


def is_unclaimed_inequality(step: Relation) -> bool:
    """Return whether ``step`` bounds variables in a document that does not assert it for all."""
    return (
        step.relation in INEQUALITIES
        and not (step.context.is_standalone or Cue.ASSERTS in step.cues)
        and any(map(tree_queries.collect_free_letters, step.sides))
    )


def find_exclusion(step: Relation, interpretation: Interpretation) -> Exclusion | None:
    """Return why comparing the sides is uninformative, or None."""
    restated_definition = find_restated_definition(step.sides[0], interpretation.used_definitions)
    if restated_definition and to_latex(restated_definition.body) == to_latex(step.sides[1]):
        return RuleName.DEFINITION, f"the definition of ${restated_definition.name}$ again"
    is_zero = any(map(tree_queries.is_zero, step.sides))
    if interpretation.depth and (
        exclusion := _find_evaluation_exclusion(step, interpretation, restated_definition)
    ):
        return exclusion
    if not (is_zero and step.context.is_standalone):
        for node in (node for side in step.sides for node in walk_tree(side)):
            if node.kind == NodeKind.DERIVATIVE and (
                implicit_variable := _find_implicit_dependence(node, interpretation)
            ):
                return RuleName.EQUATION, f"nothing shows how it depends on ${implicit_variable}$"
    return None


def _find_evaluation_exclusion(
    step: Relation, interpretation: Interpretation, restated_definition: Definition | None
) -> Exclusion | None:
    """Return why evaluating integrals and series gives no verdict, or None."""
    left_variables, right_variables = interpretation.variables
    if restated_definition and (
        not restated_definition.in_scope
        or Cue.DEFINES in step.cues
        or (left_variables != right_variables and Cue.FOLLOWS not in step.cues)
        or tree_queries.has_nontrivial_operator(step.sides[1])
    ):
        return RuleName.DEFINITION, f"a new definition of ${restated_definition.name}$"
    if out_of_scope := [
        d.name
        for d in interpretation.used_definitions
        if not d.in_scope and tree_queries.has_operator(d.body)
    ]:
        return RuleName.EARLIER_EQUATION, f"${out_of_scope[0]}$ may no longer mean what it did"
    stems = {name.rstrip("'") for name in interpretation.metadata.arbitrary}
    left, right = (tree_queries.collect_names(side, stems=True) & stems for side in step.sides)
    is_unbounded = (
        r"\infty" in interpretation.metadata.constants and not interpretation.metadata.indefinite
    )
    if stems and (left != right or not left or is_unbounded):
        return (
            RuleName.EQUATION,
            f"it says something about the unknown function ${min(left ^ right or stems)}$",
        )
    return None


def _find_implicit_dependence(derivative: Node, interpretation: Interpretation) -> str | None:
    """Return a differentiation variable absent from the operand, such as t in d(mv)/dt."""
    body = derivative.children[0]
    body_names = tree_queries.collect_names(body, stems=True)
    has_variable = any(node.kind == NodeKind.NAME for node in walk_tree(body))
    depends = any(node.kind == NodeKind.NAME and node.name.depends for node in walk_tree(body))
    if (
        not has_variable
        or interpretation.shapes
        or (depends and body_names & interpretation.metadata.arbitrary)
    ):
        return None
    if body_names & {definition.name for definition in interpretation.used_definitions}:
        for definition in interpretation.used_definitions:
            body_names |= tree_queries.collect_names(definition.body)
    variables = (str(name.value) for name in derivative.children[1::2])
    return next((name for name in variables if name not in body_names), None)


def find_defined_name(step: Relation, options: InterpretationOptions) -> str | None:
    """Return the unbound name that forms one side and is absent from the other, or None."""
    if step.relation not in EQUALITIES:
        return None
    for side, other in (step.sides, step.sides[::-1]):
        head = get_definition_signature(side)
        if head is None or side.kind == NodeKind.CALL:
            continue
        name = head[0]
        side_names, other_names = (
            tree_queries.collect_names(side, stems=True),
            tree_queries.collect_names(other, stems=True),
        )
        if side.kind == NodeKind.CONSTANT:
            if (
                name != r"\pi"
                and any(p.kind == NodeKind.NAME for p in walk_tree(other))
                and not tree_queries.has_operator(other)
            ):
                return name
        elif name not in other_names and (
            name not in step.definitions or name not in options.definitions
        ):
            is_disjoint = side.kind != NodeKind.APPLY or (side_names - set(head[1])).isdisjoint(
                other_names
            )
            if is_disjoint and not _is_derived(side, options) and not is_entrywise(step.sides):
                return name
    return None


def _is_derived(side: Node, options: InterpretationOptions) -> bool:
    """Return whether ``side`` is a member or derivative of a definition, such as a_3 or f'."""
    stem = side.children[0] if side.kind == NodeKind.APPLY else side
    return stem.kind == NodeKind.NAME and bool(
        (definition := options.definitions.get(stem.name.base)) and definition.parameters
    )
