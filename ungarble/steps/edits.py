"""The cheap edits of a statement, which are evidence that it was meant to follow."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from ungarble.findings import Edit
from ungarble.reader import Node
from ungarble.reader.names import Name
from ungarble.reader.node_kinds import NodeKind
from ungarble.reader.parse import parse_with_alternatives
from ungarble.reader.tree import split_opaque, strip_groups, walk_tree
from ungarble.repair.edits import operators, symbols
from ungarble.repair.edits.model import CandidateEdit, EditTarget, Layer, NodeReplacement
from ungarble.repair.text_edits import normalise_edits
from ungarble.semantics.scope import Scope
from ungarble.steps.matrix_edits import MatrixEditor
from ungarble.theories.linear.theory import LinearTheory
from ungarble.theories.statements import Statement

# A dropped term or a changed symbol is often deliberate, so it is no evidence of an error.
_TYPO_RULES = frozenset(
    {
        "flipped sign",
        "lost minus",
        "stray minus",
        "look-alike digit",
        "wrong digit",
        "distant digit",
        "wrong subscript",
        "wrong function",
        "lost square",
        "lost exponent",
        "stray exponent",
        "lost factor",
        "stray factor",
        "inverted fraction",
        "swapped factors",
    }
)
_MAX_COST = 6.5
_SHIFT_COST = 4.5
_MAX_EDIT_COUNT = 700
_COUNTING_KINDS = (NodeKind.POWER, NodeKind.SUM, NodeKind.PRODUCT)
_LABEL_KINDS = (NodeKind.NAME, NodeKind.APPLY, NodeKind.OPAQUE)


class StatementEdit(NamedTuple):
    """One edit of a formula's text, and the statement that results."""

    cost: float
    rule: str
    edits: tuple[Edit, ...]
    statement: Statement


def list_statement_edits(
    statement: Statement, names: Sequence[Name], linear: LinearTheory
) -> list[StatementEdit]:
    """Return the cheap edits of ``statement``, cheapest first. Its section has ``names``."""
    candidates = sorted(
        _propose_edits(statement, names, linear), key=lambda candidate: candidate.cost
    )
    results = []
    for candidate in candidates[:_MAX_EDIT_COUNT]:
        if edits := normalise_edits(statement.formula.text, candidate.edits):
            left, right = statement.left, statement.right
            for replacement in candidate.replacements:
                left, right = _replace_node(left, replacement), _replace_node(right, replacement)
            edited = replace(statement, left=left, right=right)
            results.append(StatementEdit(candidate.cost, candidate.rule, tuple(edits), edited))
    return results


def _propose_edits(
    statement: Statement, names: Sequence[Name], linear: LinearTheory
) -> Iterator[CandidateEdit]:
    formula = statement.formula
    is_left_fixed = statement.continues or statement.left.kind in _LABEL_KINDS
    sides = [statement.right] if is_left_fixed else [statement.left, statement.right]
    if statement in linear.matrix_statements:
        yield from MatrixEditor(linear, formula.text).propose_edits(sides)
    sides += _list_operands(statement)
    parse_state = parse_with_alternatives(formula.text, formula.notation, frozenset())[1]
    nodes = (node for side in sides for node in walk_tree(side) if node.kind == NodeKind.NAME)
    bases = {node.name.base for node in nodes if node.name.subscript}
    siblings = {str(name) for name in names if name.base in bases and name.subscript}
    target = EditTarget(formula.text, sides, parse_state, Scope(), siblings)
    yield from _propose_shift_edits(sides)
    yield from _propose_offset_removals(sides)
    subexpressions = operators.collect_subexpressions(target)
    for context in (context for side in target.node_contexts for context in side):
        for candidate in (
            *symbols.propose_symbol_edits(target, context),
            *operators.propose_operator_edits(target, context, subexpressions),
        ):
            drops_term = any("0" in (r.old.value, r.new.value) for r in candidate.replacements)
            if candidate.rule in _TYPO_RULES and candidate.cost <= _MAX_COST and not drops_term:
                yield candidate
            elif candidate.rule == "wrong symbol" and _is_renumbering(candidate.replacements[0]):
                yield candidate._replace(rule="wrong subscript", cost=_MAX_COST)


def _is_renumbering(replacement: NodeReplacement) -> bool:
    """Return whether ``replacement`` turns a name such as x_1 into a sibling such as x_2."""
    names = [n.name for n in (replacement.old, replacement.new) if n.kind == NodeKind.NAME]
    is_numbered = len(names) == 2 and all("".join(name.subscript).isdecimal() for name in names)
    return is_numbered and len({name._replace(subscript=()) for name in names}) == 1


def _list_operands(statement: Statement) -> Iterator[Node]:
    """Yield the compound arguments of operators such as E[·], which edits treat as atoms."""
    for side in [statement.right] if statement.continues else [statement.left, statement.right]:
        for node in walk_tree(side):
            arguments = split_opaque(node).arguments if node.kind == NodeKind.OPAQUE else ()
            is_distribution = statement.relation == "sim" and node is statement.right
            yield from (
                a for a in arguments if is_distribution or (a.children and a.kind != NodeKind.NAME)
            )


def _propose_shift_edits(sides: Sequence[Node]) -> Iterator[CandidateEdit]:
    """Yield each change by one, or in sign, of a shift in a subscript such as t - 2."""
    names = (node for side in sides for node in walk_tree(side) if node.kind == NodeKind.NAME)
    shifts = (item.children[-1] for n in names for item in n.children if item.kind == NodeKind.ADD)
    for shift in shifts:
        if shift.kind not in (NodeKind.PLUS, NodeKind.MINUS):
            continue
        number = shift.children[0]
        if number.kind != NodeKind.NUMBER or not number.text.isdecimal():
            continue
        value = int(number.text) * (1 if shift.kind == NodeKind.PLUS else -1)
        for other in filter(None, (value - 1, value + 1, -value)):
            kind = NodeKind.PLUS if other > 0 else NodeKind.MINUS
            new = Node(kind, shift.span, (number._replace(value=str(abs(other))),))
            replacement = NodeReplacement(shift, new, min(Layer))
            change = (*shift.span, f"{other:+}")
            yield CandidateEdit(_SHIFT_COST, "wrong subscript", (replacement,), (change,))


def _propose_offset_removals(sides: Sequence[Node]) -> Iterator[CandidateEdit]:
    """Yield the removal of each ±1 that ends an exponent, or a limit of a sum or a product."""
    owners = (node for side in sides for node in walk_tree(side) if node.kind in _COUNTING_KINDS)
    for count in (strip_groups(child) for node in owners for child in node.children[1:]):
        if count.kind != NodeKind.ADD:
            continue
        *rest, offset = count.children
        if offset.kind in (NodeKind.PLUS, NodeKind.MINUS) and offset.children[0].value == "1":
            new = count._replace(children=tuple(rest)) if rest[1:] else rest[0]
            change = (rest[-1].span.end, offset.span.end, "")
            replacement = NodeReplacement(count, new, min(Layer))
            yield CandidateEdit(_SHIFT_COST, "off by one", (replacement,), (change,))


def _replace_node(node: Node, replacement: NodeReplacement) -> Node:
    """Return ``node`` with ``replacement`` applied. Unchanged subtrees keep their identity."""
    old = replacement.old
    if node is old:
        return replacement.new
    if not node.span.start <= old.span.start <= old.span.end <= node.span.end:
        return node
    children = tuple(_replace_node(child, replacement) for child in node.children)
    is_unchanged = all(new is child for new, child in zip(children, node.children, strict=True))
    return node if is_unchanged else node._replace(children=children)
