"""The statements that a section's formulas make."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from ungarble.comparison.relations import EQUALITIES_AND_DEFINITIONS, INEQUALITIES
from ungarble.comparison.sides import pair_sides
from ungarble.reader import Chain, Node, first_error
from ungarble.reader.node_kinds import NodeKind
from ungarble.theories.statements import ParsedFormula, Statement

_CONDITION_RELATIONS = INEQUALITIES | {"in", "notin"}


def extract_statements(formulas: Sequence[ParsedFormula]) -> list[Statement]:
    """Return the statements of ``formulas``, in document order."""
    statements: list[Statement] = []
    previous: tuple[ParsedFormula, Node] | None = None
    for formula in formulas:
        for chain_index, chain in enumerate(formula.chains):
            is_adjacent = previous and previous[0].index >= formula.index - 1 and chain_index == 0
            left = previous[1] if previous and chain.lead and is_adjacent else None
            statements += _extract_chain(formula, chain_index, chain, left)
            if not chain.is_condition:
                previous = formula, chain.sides[-1]
    return [replace(statement, index=index) for index, statement in enumerate(statements)]


def _extract_chain(
    formula: ParsedFormula, chain_index: int, chain: Chain, previous: Node | None
) -> Iterator[Statement]:
    sides, relations = list(chain.sides), list(chain.relations)
    if previous and chain.lead:
        sides, relations = [previous, *sides], [chain.lead, *relations]

    def build_statement(position: int, left: Node, right: Node, relation: str) -> Statement:
        return Statement(
            index=0,
            formula=formula,
            chain_index=chain_index,
            position=position,
            left=left,
            right=right,
            relation=relation,
            is_condition=chain.is_condition,
            continues=left is previous,
        )

    pairs = list(pair_sides(sides, relations, _has_no_value))
    for position, ((left, right), relation) in enumerate(pairs, start=1):
        if relation not in _CONDITION_RELATIONS:
            yield build_statement(position, left, right, relation)
    if len(pairs) > 1 and EQUALITIES_AND_DEFINITIONS.issuperset(relations):
        yield build_statement(0, pairs[0][0][0], pairs[-1][0][1], "=")


def _has_no_value(side: Node) -> bool:
    return side.kind in (NodeKind.LIST, NodeKind.DOTS) or first_error(side) is not None
