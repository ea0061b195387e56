"""Candidate edits that change grouping: brackets, and missing or spurious operators.

Each edit changes the text of one delimited region, which is then reparsed.
"""

import re
from collections.abc import Iterator
from itertools import pairwise

from ungarble.reader import Node
from ungarble.reader.node_kinds import NodeKind
from ungarble.repair.costs import COST_PER_NODE, RULE_COSTS
from ungarble.repair.edits.model import (
    SIGN_KINDS,
    CandidateEdit,
    Change,
    EditTarget,
    Layer,
    NodeContext,
)
from ungarble.repair.text_edits import apply_edits, build_edit

Regrouping = tuple[float, str, NodeContext, tuple[Change, ...]]

_CLOSER = re.compile(r"(?:\\right\s*|\\[bB]igg?r?\s*)?(?:[)\]}]|\\\})\Z")
_OPENER = re.compile(r"(?:\\left\s*|\\[bB]igg?l?\s*)?(?:[(\[]|\\\{)")


def propose_regroupings(formula: EditTarget, context: NodeContext) -> Iterator[Regrouping]:
    """Yield the text changes to reparse for the delimited region at ``context``."""
    if not context.is_delimited:
        return
    node = context.node
    terms = node.children if node.kind == NodeKind.ADD else (node,)
    for index, term in enumerate(terms):
        for rule, extra_cost, changes in _propose_term_regroupings(
            formula, term, terms[:index], terms[index + 1 :]
        ):
            yield RULE_COSTS[rule] + extra_cost, rule, context, changes


def _flatten_factors(node: Node) -> list[Node]:
    if node.kind in (NodeKind.MULTIPLY, NodeKind.DIVIDE, *SIGN_KINDS):
        return [factor for child in node.children for factor in _flatten_factors(child)]
    return [node]


def _build_bracket_changes(start: int, end: int) -> tuple[Change, ...]:
    return (start, start, "("), (end, end, ")")


def _propose_term_regroupings(
    formula: EditTarget,
    term: Node,
    preceding_terms: tuple[Node, ...],
    following_terms: tuple[Node, ...],
) -> Iterator[tuple[str, float, tuple[Change, ...]]]:
    text, factors = formula.text, _flatten_factors(term)
    for index, factor in enumerate(factors):
        start, end = factor.span
        following_nodes = [*factors[index + 1 :], *following_terms][:3]
        if index or term.kind in SIGN_KINDS[1:]:
            yield from _propose_forward_brackets(start, following_terms)
        base = factor.children[0] if factor.kind in (NodeKind.POWER, NodeKind.FACTORIAL) else None
        ends = [end] * (index + 1 < len(factors)) + (
            [base.span.end] if base and base.span.end < end else []
        )
        for closer_offset in ends:
            for distance, other in enumerate(preceding_terms[::-1][:3]):
                first = other.children[0] if other.kind == NodeKind.PLUS else other
                yield (
                    "lost brackets",
                    COST_PER_NODE * distance,
                    _build_bracket_changes(first.span.start, closer_offset),
                )
        if base and base.span.end < end and (index or term.kind == NodeKind.MINUS):
            yield (
                "lost brackets",
                0,
                _build_bracket_changes(
                    (factors[index - 1] if index else term).span.start, base.span.end
                ),
            )
        call = base or factor
        if call.kind == NodeKind.CALL and call.children[-1].span.end == end:
            # A function argument without brackets.
            for distance, other in enumerate(following_nodes):
                stop = other.span.end
                yield (
                    "lost brackets",
                    COST_PER_NODE * distance,
                    _build_bracket_changes(call.children[-1].span.start, stop),
                )
        if factor.kind == NodeKind.NUMBER:
            for split_match in re.compile(r"(?<=\d)\s*(?=[1-9])").finditer(text, start + 1, end):
                for sign in "-+/":
                    yield (
                        "lost operator",
                        2 * (not split_match[0]) - (sign == "-"),
                        ((*split_match.span(), sign),),
                    )
        yield from _propose_bracket_moves(formula, factor, following_nodes, factors[:index][-2:])
        if base:
            yield from _propose_bracket_moves(formula, base, [], factors[:index][-2:])
    yield from _propose_operator_changes(formula, factors)
    if preceding_terms and term.kind in (NodeKind.PLUS, NodeKind.MINUS):
        gap = (preceding_terms[-1].span.end, factors[0].span.start)
        yield "wrong operator", 0, ((*gap, r" \cdot " if text[gap[1]].isdecimal() else " "),)


def _propose_forward_brackets(
    start: int, following_terms: tuple[Node, ...]
) -> Iterator[tuple[str, float, tuple[Change, ...]]]:
    """Yield brackets that open at ``start`` and close in one of ``following_terms``."""
    for distance, other in enumerate(following_terms[:3]):
        yield (
            "lost brackets",
            COST_PER_NODE * distance,
            _build_bracket_changes(start, other.span.end),
        )
        if (last := _flatten_factors(other)[-1]).kind in (
            NodeKind.POWER,
            NodeKind.FACTORIAL,
        ):
            stop = last.children[0].span.end
            yield (
                "lost brackets",
                COST_PER_NODE * distance,
                _build_bracket_changes(start, stop),
            )
        for inner in _flatten_factors(other)[:-1][:4]:
            yield (
                "lost brackets",
                1 + COST_PER_NODE * distance,
                _build_bracket_changes(start, inner.span.end),
            )


def _propose_operator_changes(
    formula: EditTarget, factors: list[Node]
) -> Iterator[tuple[str, float, tuple[Change, ...]]]:
    """Yield changes of the operator between adjacent ``factors``."""
    text = formula.text
    for left_factor, other in pairwise(factors):
        between = text[left_factor.span.end : other.span.start]
        gap = (left_factor.span.end, other.span.start)
        if re.fullmatch(r"(\s|\\[,;!]|\\cdot|\\times)*", between):
            for extra_cost, sign in ((-1, "-"), (0, "+"), (1, "/")):
                yield (
                    "lost operator",
                    extra_cost + bool(between.strip()),
                    ((*gap, sign.center(3 * (" " in between))),),
                )
            if other.kind in (NodeKind.NUMBER, NodeKind.NAME) and left_factor.kind in (
                NodeKind.NAME,
                NodeKind.GROUP,
                NodeKind.CONSTANT,
            ):
                superscript = formula.format_script("^", formula.get_source(other))
                yield (
                    "misplaced script",
                    other.kind == NodeKind.NAME,
                    ((gap[0], other.span.end, superscript),),
                )
        elif between.strip() == "/":
            yield "wrong operator", 0, ((*gap, " "),)


def _propose_bracket_moves(
    formula: EditTarget, node: Node, following_nodes: list[Node], preceding_nodes: list[Node]
) -> Iterator[tuple[str, float, tuple[Change, ...]]]:
    """Yield changes that move the closing or opening bracket of ``node`` inward or outward."""
    start, end = node.span
    closer = _CLOSER.search(formula.text, start, end)
    if (
        not closer
        or not node.children
        or node.kind in (NodeKind.MATRIX, NodeKind.CASES)
        or (node.kind == NodeKind.NAME and len(node.name.subscript) < 3)  # a label, as in x_{12}
        or node.children[-1].span.end > closer.start()
    ):
        return
    content = node.children[-1]
    terms = list(content.children) if content.kind == NodeKind.ADD else [content]
    parts = [*terms[:-1], *_flatten_factors(terms[-1])[:-1]]
    closer_deletion = (*closer.span(), "")
    for stops in (parts[::-1][:3], following_nodes):
        for distance, stop in enumerate(stops):
            yield (
                "misplaced bracket",
                COST_PER_NODE * distance,
                (closer_deletion, (stop.span.end, stop.span.end, closer[0])),
            )
    opener = _OPENER.match(formula.text, start)
    if node.kind != NodeKind.GROUP or not opener:
        return
    if content.kind in (NodeKind.ADD, NodeKind.MULTIPLY, NodeKind.DIVIDE, NodeKind.MINUS):
        yield "stray brackets", 0, ((*opener.span(), ""), closer_deletion)
    leading_factors = [
        *_flatten_factors(terms[0])[1:2],
        *(_flatten_factors(term)[0] for term in terms[1:2]),
    ]
    for first in (*leading_factors, *preceding_nodes):
        yield (
            "misplaced bracket",
            0,
            ((*opener.span(), ""), (first.span.start, first.span.start, opener[0])),
        )


def parse_regrouping(
    formula: EditTarget, regrouping: Regrouping, originals: dict[tuple[NodeKind, str, int], Node]
) -> CandidateEdit | None:
    """Reparse ``regrouping`` into a candidate edit, reusing unchanged nodes of ``originals``."""
    cost, rule, context, changes = regrouping
    start, end = context.node.span
    if any(not start <= a <= b <= end for a, b, _ in changes):
        return None
    text = apply_edits(formula.text[:end], [build_edit(*change, rule) for change in changes])[
        start:
    ]
    parsed_node = formula.parse_fragment(text)

    def reuse_original_nodes(node: Node) -> Node:
        offset, shift = node.span.start + start, 0
        for a, b, replacement in sorted(changes):
            if a + shift + len(replacement) <= offset:
                shift += len(replacement) - (b - a)
        original = originals.get((node.kind, text[node.span.start : node.span.end], offset - shift))
        if original and original is not context.node:
            return original
        return (
            node
            if node.kind == NodeKind.NAME
            else node._replace(children=tuple(map(reuse_original_nodes, node.children)))
        )

    if parsed_node is None or parsed_node.kind == NodeKind.LIST:
        return None
    return context.build_edit(
        rule,
        reuse_original_nodes(parsed_node),
        Layer.NODE,
        *changes,
        extra_cost=cost - RULE_COSTS[rule],
    )
