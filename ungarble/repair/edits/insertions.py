"""Candidate edits that insert a missing factor or term."""

import re
from collections.abc import Iterator

from ungarble.reader import Node
from ungarble.reader.node_kinds import NodeKind
from ungarble.reader.tree import strip_groups
from ungarble.repair.costs import (
    ATYPICAL_SYMBOL_COST,
    COST_PER_NODE,
)
from ungarble.repair.edits.model import (
    SIGN_KINDS,
    CandidateEdit,
    Change,
    EditTarget,
    Layer,
    NodeContext,
    build_node,
    build_number_node,
    count_nodes,
)

_ONE, _TWO = build_number_node(1), build_number_node(2)


def _contains_node(outer: Node, inner: Node) -> bool:
    return outer.span.start <= inner.span.start and inner.span.end <= outer.span.end


def _get_insertion_text(formula: EditTarget, node: Node) -> str:
    source = formula.get_source(node)
    return str(node.value) if node.kind == NodeKind.NAME and "^" in source else source


def parenthesise_sum(source: str, node: Node) -> str:
    return f"({source})" if node.kind == NodeKind.ADD or node.kind in SIGN_KINDS else source


def build_factor_insertion(formula: EditTarget, context: NodeContext, latex: str) -> Change:
    """Return the change that inserts the factor ``latex`` into the term at ``context``."""
    node = context.node
    first = node
    while first.kind in (NodeKind.MULTIPLY, NodeKind.DIVIDE):
        first = first.children[0]
    start, end = first.span
    if first.kind == NodeKind.NUMBER and first.value == "1":
        return start, end, latex
    if first.kind == NodeKind.NUMBER and not re.match(r"\d|\\frac", latex):
        return end, end, latex
    needs_operator = re.match(r"[\d.]", formula.text[start:]) or (
        first.kind == NodeKind.GROUP
        and re.search(r"[a-zA-Z]$", latex)
        and len(strip_groups(first).children) == 0
    )
    if re.match(r"\\(?:sin|cos|tan|ln|log|exp)\b.*[^)\]]$", latex):
        needs_operator = True
    return (
        start,
        start,
        latex
        + (
            r" \cdot "
            if needs_operator
            else " " * (" " in formula.get_source(node) or len(latex) > 1)
        ),
    )


def propose_missing_factor_edits(
    formula: EditTarget, context: NodeContext, subexpressions: list[Node]
) -> Iterator[CandidateEdit]:
    node = context.node
    if node.value in ("0", r"\infty"):
        return
    common_factors = [
        (_TWO, "2", -0.5),
        *((build_number_node(digit), digit, 0.5) for digit in "34"),
    ]
    common_factors += [
        (build_node(NodeKind.CONSTANT, value=text), text, ATYPICAL_SYMBOL_COST)
        for text in (r"\pi", "i")
        if text not in formula.leaves
    ]
    common_factors += [
        (variable_node, name, ATYPICAL_SYMBOL_COST)
        for name, variable_node in formula.absent_variables.items()
    ]
    for index in (
        context.bound[-1:] if context.parent and context.parent.kind == NodeKind.SUM else ()
    ):
        for power in (index, f"{index}+1"):
            latex = "(-1)" + formula.format_script("^", power)
            if sign := formula.parse_fragment(latex):
                common_factors.append((sign, latex, COST_PER_NODE * (1 + (power != index))))
    copied_factors = [
        (
            subexpression,
            _get_insertion_text(formula, subexpression),
            COST_PER_NODE * (count_nodes(subexpression) - 1) + (count_nodes(subexpression) > 1),
        )
        for subexpression in subexpressions
        if formula.is_in_scope(subexpression, context)
        and (count_nodes(subexpression) == 1 or not _contains_node(subexpression, node))
    ]
    can_divide = node.kind not in (
        NodeKind.FRACTION,
        NodeKind.DIVIDE,
        NodeKind.SUM,
        NodeKind.PRODUCT,
        NodeKind.INTEGRAL,
        NodeKind.LIMIT,
    )
    for factor, latex, extra_cost in common_factors + copied_factors:
        if node.kind != NodeKind.NUMBER or factor.kind != NodeKind.NUMBER:
            change = build_factor_insertion(formula, context, latex)
            yield context.build_edit(
                "lost factor",
                build_node(NodeKind.MULTIPLY, factor, node),
                Layer.FACTOR,
                change,
                extra_cost=extra_cost,
                substitution_key=f"×{latex}" if count_nodes(factor) == 1 else "",
            )
        if can_divide and count_nodes(factor) == 1:
            end = node.span.end
            yield context.build_edit(
                "lost factor",
                build_node(NodeKind.DIVIDE, node, factor),
                Layer.FACTOR,
                (end, end, f"/{latex}"),
                extra_cost=extra_cost + ATYPICAL_SYMBOL_COST,
            )


def propose_missing_term_edits(
    formula: EditTarget, context: NodeContext, subexpressions: list[Node]
) -> Iterator[CandidateEdit]:
    node, end = context.node, context.node.span.end
    space = " " * bool(re.search(r" [-+] ", formula.text))
    terms = [
        (_ONE, "1", 0.0),
        (_TWO, "2", ATYPICAL_SYMBOL_COST),
        *((build_number_node(d), d, 2.0) for d in "34"),
    ]
    terms += [
        (
            subexpression,
            _get_insertion_text(formula, subexpression),
            COST_PER_NODE * count_nodes(subexpression) + 1 + (count_nodes(subexpression) > 1),
        )
        for subexpression in subexpressions
        if formula.is_in_scope(subexpression, context)
        and (count_nodes(subexpression) == 1 or node.kind == NodeKind.ADD or context.parent is None)
    ]
    if node.value == r"\infty":
        return
    for term, latex, extra_cost in terms:
        if node.kind == NodeKind.NUMBER and term.kind == NodeKind.NUMBER:
            continue
        for sign, signed in (("+", term), ("-", build_node(NodeKind.MINUS, term))):
            change = (end, end, f"{space}{sign}{space}{latex}")
            yield context.build_edit(
                "lost term",
                build_node(NodeKind.ADD, node, signed),
                Layer.TERM,
                change,
                extra_cost=extra_cost,
            )
