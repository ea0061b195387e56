"""Candidate edits for exponents, factorials and root indices."""

import re
from collections.abc import Iterator

from ungarble.reader import Node, to_latex
from ungarble.reader.node_kinds import NodeKind
from ungarble.repair.costs import ATYPICAL_SYMBOL_COST, COST_PER_NODE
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

_BASE_KINDS = (
    NodeKind.NAME,
    NodeKind.CONSTANT,
    NodeKind.NUMBER,
    NodeKind.GROUP,
    NodeKind.CALL,
    NodeKind.APPLY,
    NodeKind.ABS,
    NodeKind.OPAQUE,
    NodeKind.NORM,
    NodeKind.FACTORIAL,
)


def _find_exponent_offset(formula: EditTarget, node: Node) -> int:
    """Return the offset for an exponent of ``node``: after a trig or log name, else at its end."""
    if node.kind == NodeKind.CALL and (
        head := re.compile(r"\\(?:sin|cos|tan|sec|csc|cot|ln|log)h?").match(
            formula.text, node.span.start
        )
    ):
        return head.end()
    return node.span.end


def _build_exponent_changes(formula: EditTarget, node: Node, exponent: str) -> list[Change]:
    start, end = node.span
    if node.kind == NodeKind.NAME and node.name.marks == "*":
        star = re.compile(r"(\{\s*)?(\*|\\star|\\ast)").search(formula.text, start, end)
        if star and star[1]:
            return [(star.end(), star.end(), exponent)]
        if star:
            return [(star.start(), star.end(), f"{{{star[0]}{exponent}}}")]
    offset = _find_exponent_offset(formula, node)
    return [(offset, offset, formula.format_script("^", exponent))]


def propose_exponent_edits(formula: EditTarget, context: NodeContext) -> Iterator[CandidateEdit]:
    node, parent = context.node, context.parent
    is_base = (
        parent is not None
        and parent.kind in (NodeKind.POWER, NodeKind.TRANSPOSE)
        and node is parent.children[0]
    )
    if node.kind in _BASE_KINDS and not is_base and node.value not in ("0", "1", r"\infty"):
        variable_names = [
            text
            for text, leaf in formula.leaves.items()
            if len(text) == 1 and leaf.kind == NodeKind.NAME
        ]
        for text in ("2", "3", "-1", "4", *variable_names):
            exponent = formula.parse_fragment(text)
            if exponent and formula.is_in_scope(exponent, context):
                is_typical = text in ("2", "3") or text in context.bound or text in "nkm"
                is_typical |= bool(re.search(rf"\^[\s{{]*{re.escape(text)}\b", formula.text))
                extra_cost = ATYPICAL_SYMBOL_COST * (not is_typical) + COST_PER_NODE * (
                    node.kind == NodeKind.NUMBER
                )
                rule = "lost square" if text == "2" else "lost exponent"
                changes = _build_exponent_changes(formula, node, text)
                substitution_key = (
                    f"{to_latex(node)}^" if text == "2" and node.kind == NodeKind.NAME else ""
                )
                yield context.build_edit(
                    rule,
                    build_node(NodeKind.POWER, node, exponent),
                    Layer.POWER,
                    *changes,
                    extra_cost=extra_cost,
                    substitution_key=substitution_key,
                )
        if node.kind in (NodeKind.NAME, NodeKind.GROUP, NodeKind.NUMBER) and (
            "!" in formula.text or context.bound or "Gamma" in formula.text
        ):
            end = node.span.end
            yield context.build_edit(
                "lost factorial",
                build_node(NodeKind.FACTORIAL, node, value=1),
                Layer.POWER,
                (end, end, "!"),
            )
    if node.kind == NodeKind.FRACTION and not is_base:
        start, end = node.span
        changes = [
            (start, start, r"\left("),
            (end, end, r"\right)" + formula.format_script("^", "2")),
        ]
        yield context.build_edit(
            "lost square",
            build_node(NodeKind.POWER, node, build_number_node(2)),
            Layer.POWER,
            *changes,
            extra_cost=COST_PER_NODE,
        )
    if node.kind == NodeKind.POWER:
        yield from _propose_spurious_exponent_edits(formula, context)
    if node.kind == NodeKind.FACTORIAL:
        inner, end = node.children[0], node.span.end
        reduced_factorial = (
            inner if node.value == 1 else build_node(NodeKind.FACTORIAL, inner, value=1)
        )
        yield context.build_edit(
            "stray factorial", reduced_factorial, Layer.NODE, (end - 1, end, "")
        )
        if node.value == 1:
            yield context.build_edit(
                "lost factorial",
                build_node(NodeKind.FACTORIAL, inner, value=2),
                Layer.NODE,
                (end, end, "!"),
            )
    if (
        node.kind == NodeKind.ROOT
        and len(node.children) == 1
        and formula.get_source(node).startswith(r"\sqrt")
    ):
        offset = node.span.start + len(r"\sqrt")
        for index in "34":
            replacement = build_node(NodeKind.ROOT, *node.children, build_number_node(index))
            yield context.build_edit(
                "lost exponent", replacement, Layer.NODE, (offset, offset, f"[{index}]")
            )


def _propose_spurious_exponent_edits(
    formula: EditTarget, context: NodeContext
) -> Iterator[CandidateEdit]:
    """Yield edits that delete an exponent, or convert it to a factor, a subscript or a mark."""
    base, exponent = context.node.children
    text, (start, end) = formula.text, exponent.span
    opening = re.compile(r"\s*\^\s*(\{\s*)?\Z").search(text, max(start - 12, 0), start)
    closing = re.compile(r"\s*\}").match(text, end)
    span = (start, end)
    if opening and (closing or not opening[1]):
        span = (opening.start(), closing.end() if closing and opening[1] else end)
    elif base.kind != NodeKind.NAME:
        return
    extra_cost = COST_PER_NODE * (count_nodes(exponent) - 1)
    source = formula.get_source(exponent)
    yield context.build_edit(
        "stray exponent",
        base,
        Layer.NODE,
        (*span, ""),
        extra_cost=extra_cost,
        substitution_key=f"^{source}",
    )
    if base.kind not in (NodeKind.NAME, NodeKind.GROUP) or not opening:
        return
    if exponent.kind not in (NodeKind.NUMBER, NodeKind.ADD, *SIGN_KINDS):
        product = build_node(NodeKind.MULTIPLY, base, exponent)
        yield context.build_edit(
            "misplaced script", product, Layer.NODE, (*span, f" {source}"), substitution_key="^"
        )
        if (
            exponent.kind == NodeKind.NAME
            and base.kind == NodeKind.NAME
            and not exponent.name.subscript
        ):
            # The factor became an exponent and lost the subscript that it shares with the base.
            subscripted_name = str(exponent.name._replace(subscript=base.name.subscript))
            if base.name.subscript and (factor := formula.parse_fragment(subscripted_name)):
                replacement = build_node(NodeKind.MULTIPLY, base, factor)
                yield context.build_edit(
                    "misplaced script",
                    replacement,
                    Layer.NODE,
                    (*span, f" {subscripted_name}"),
                    extra_cost=1,
                    substitution_key="^_",
                )
    if base.kind == NodeKind.NAME and not base.name.marks:
        for candidate_name, change in (
            (f"{base.value}_{{{source}}}", text[slice(*span)].replace("^", "_", 1)),
            (f"{base.value}^*", formula.format_script("^", "*")),
            (f"{base.value}'", "'"),
        ):
            name_node = formula.parse_fragment(candidate_name)
            if (
                name_node
                and name_node.kind == NodeKind.NAME
                and (
                    str(name_node.value) in formula.leaves
                    or str(name_node.value) in formula.scope.values
                )
            ):
                rule = "misplaced script" if "_" in change else "wrong mark"
                yield context.build_edit(
                    rule,
                    name_node,
                    Layer.NODE,
                    (*span, change),
                    extra_cost=1,
                    substitution_key=change,
                )
