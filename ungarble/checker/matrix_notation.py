"""Detect notation whose meaning depends on whether, and how, letters are matrices."""

import re
from contextlib import suppress
from dataclasses import replace

from ungarble.checker import tree_queries
from ungarble.checker.context.prose_cues import Cue
from ungarble.checker.context.stated_constraints import StatedDomain
from ungarble.checker.interpretation import Interpretation, interpret_relation
from ungarble.comparison.obligation import Obligation, discharge
from ungarble.findings import Verdict
from ungarble.ir.terms import TermMatrix
from ungarble.reader import Node
from ungarble.reader.node_kinds import NodeKind
from ungarble.reader.tree import strip_groups, walk_tree
from ungarble.semantics import matrices
from ungarble.semantics.lowering import interpret_node
from ungarble.semantics.scope import InterpretationError

_CAPITAL = re.compile("[A-Z]")
_CONVENTIONAL_MATRICES = frozenset("ABCD")
_RING_OPERATIONS = frozenset(
    {NodeKind.ADD, NodeKind.MULTIPLY, NodeKind.PLUS, NodeKind.MINUS, NodeKind.GROUP}
)


def holds_only_for_scalars(
    sides: tuple[Node, Node],
    interpretation: Interpretation,
    stated: StatedDomain,
    cues: Cue,
    seed: int,
) -> bool:
    """Return whether capitals that were read as scalars may be matrices, for which it fails."""
    constrained = {name for condition in stated.domain.conditions for name in condition.names}
    capitals = frozenset(filter(_CAPITAL.fullmatch, interpretation.free - constrained))
    capitals = capitals.difference(matrices.IDENTITIES, *map(_find_scalar_operands, sides))
    if len(capitals) < 2 or interpretation.depth or interpretation.shapes:
        return False
    has_inverse = any(_is_inverse(node, capitals) for side in sides for node in walk_tree(side))
    is_conventional = interpretation.free <= capitals and len(capitals & _CONVENTIONAL_MATRICES) > 1
    if not (has_inverse or is_conventional or cues & (Cue.MENTIONS_MATRICES | Cue.NONCOMMUTING)):
        return False
    try:
        options = replace(interpretation.options, matrix_names=capitals)
        left, right = interpret_relation(sides, stated.domain, options).pairs[0]
    except InterpretationError:
        return False
    obligation = Obligation(left, right, domain=stated.domain)
    return discharge(obligation, seed=seed).verdict is not Verdict.HOLDS


def _find_scalar_operands(node: Node) -> set[str]:
    """Return the names in a position that needs a scalar, such as a denominator or an argument."""
    if node.kind in _RING_OPERATIONS:
        return set().union(*map(_find_scalar_operands, node.children))
    if node.kind in (NodeKind.POWER, NodeKind.FRACTION, NodeKind.DIVIDE):
        first, second = node.children
        return _find_scalar_operands(first) | tree_queries.collect_names(second)
    return set().union(*map(tree_queries.collect_names, node.children))


def _is_inverse(node: Node, capitals: frozenset[str]) -> bool:
    return (
        node.kind == NodeKind.POWER
        and strip_groups(node.children[1]).kind == NodeKind.MINUS
        and not capitals.isdisjoint(tree_queries.collect_names(node.children[0]))
    )


def describe_ambiguous_norm(
    sides: tuple[Node, Node], interpretation: Interpretation, cues: Cue
) -> str | None:
    """Return a reason if ``sides`` have ‖A‖₂ of a matrix that may not be the spectral norm.

    Authors also use it for Frobenius's where the section names that norm.
    """
    nodes = [node for side in sides for node in walk_tree(side)]
    if Cue.MENTIONS_FROBENIUS not in cues:
        return None
    for node in nodes:
        if node.kind == NodeKind.NORM and strip_groups(node.children[-1]).value == "2":
            with suppress(InterpretationError):  # the operand may use a bound variable
                operand = interpret_node(node.children[0], interpretation.scopes[0])
                if isinstance(operand, TermMatrix) and not matrices.is_vector(operand):
                    return "the 2-norm of a matrix may be the spectral norm or Frobenius's here"
    return None
