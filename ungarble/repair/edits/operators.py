"""Candidate edits for signs, factors, terms and limits."""

import re
from collections.abc import Iterator
from itertools import pairwise

from ungarble.ir.terms import TermMatrix
from ungarble.reader import Node, to_latex
from ungarble.reader.node_kinds import NodeKind
from ungarble.reader.tree import Call, walk_tree
from ungarble.repair.costs import (
    COST_PER_NODE,
    INNER_MINUS_COST,
    REPETITION_COST,
)
from ungarble.repair.edits import exponents
from ungarble.repair.edits.insertions import (
    parenthesise_sum,
    propose_missing_factor_edits,
    propose_missing_term_edits,
)
from ungarble.repair.edits.model import (
    BINDER_KINDS,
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
from ungarble.semantics.scope import InterpretationError

_ONE, _ZERO = build_number_node(1), build_number_node(0)
_SIGN = re.compile(r"\{?\s*([-+−–±∓]|\\pm|\\mp)\s*\}?")
_TIMES = re.compile(r"\s*(?:\\cdot|\\times|\*|·|×)?(?:\s|\\[,;!])*")
_MAX_COPIED_NODES = 14  # size of a factor or term copied from within the formula


def propose_operator_edits(
    formula: EditTarget, context: NodeContext, subexpressions: list[Node]
) -> Iterator[CandidateEdit]:
    """Yield the sign, exponent, factor, term and limit edits for the node at ``context``."""
    yield from _propose_sign_edits(formula, context)
    yield from _propose_sum_negation(formula, context)
    yield from exponents.propose_exponent_edits(formula, context)
    yield from _propose_deletion_and_wrapper_edits(formula, context)
    yield from _propose_limit_edits(formula, context)
    yield from _propose_reordering_edits(formula, context)
    if context.is_term:
        yield from propose_missing_factor_edits(formula, context, subexpressions)
    if context.is_delimited and context.node.kind not in (NodeKind.MATRIX, NodeKind.CASES):
        yield from propose_missing_term_edits(formula, context, subexpressions)


def collect_subexpressions(formula: EditTarget) -> list[Node]:
    """Return the distinct factors and terms of ``formula`` that edits may insert."""
    nodes_by_latex: dict[str, Node] = {}
    for context in (context for side in formula.node_contexts for context in side):
        node = context.node
        is_eligible = (
            node.kind not in (NodeKind.NUMBER, NodeKind.ADD, NodeKind.MATRIX, *SIGN_KINDS)
            and node.value != r"\infty"
        )
        is_eligible &= count_nodes(node) <= _MAX_COPIED_NODES and (node.kind, node.value) != (
            NodeKind.GROUP,
            "{",
        )
        is_eligible &= (
            context.parent is not None or count_nodes(node) < 4
        )  # Avoid duplicating a side.
        if is_eligible and not any(
            part.kind in (*BINDER_KINDS, NodeKind.DERIVATIVE) for part in walk_tree(node)
        ):
            nodes_by_latex.setdefault(to_latex(node), _copy_tree(node))
    return list(nodes_by_latex.values())


def _copy_tree(node: Node) -> Node:
    """Return a deep copy of ``node``, unaffected by edits keyed on the original's identity."""
    return node._replace(children=tuple(map(_copy_tree, node.children)))


def _propose_sign_edits(formula: EditTarget, context: NodeContext) -> Iterator[CandidateEdit]:
    node, parent = context.node, context.parent
    start = node.span.start
    is_first = not (parent and parent.kind == NodeKind.ADD and node is not parent.children[0])
    negative = build_node(NodeKind.MINUS, node)
    if node.kind in SIGN_KINDS and (sign := _SIGN.match(formula.text, start)):
        span = sign.span(1)
        if node.kind == NodeKind.MINUS and is_first:
            yield context.build_edit("stray minus", negative, Layer.SIGN, (*sign.span(), ""))
        else:
            new_sign = {
                NodeKind.PLUS: "-",
                NodeKind.MINUS: "+",
                NodeKind.PLUSMINUS: r"\mp",
                NodeKind.MINUSPLUS: r"\pm",
            }[node.kind]
            yield context.build_edit(
                "flipped sign",
                negative,
                Layer.SIGN,
                (*span, new_sign),
                extra_cost=INNER_MINUS_COST * (new_sign == "-"),
                substitution_key=new_sign,
            )
        if node.kind in (NodeKind.PLUS, NodeKind.MINUS) and re.search(r"\\pm|\\mp", formula.text):
            for kind, new_sign in ((NodeKind.PLUSMINUS, r"\pm"), (NodeKind.MINUSPLUS, r"\mp")):
                yield context.build_edit(
                    "wrong operator",
                    build_node(kind, *node.children),
                    Layer.NODE,
                    (*span, new_sign),
                )
    elif context.is_term and is_first and not (parent and parent.kind in SIGN_KINDS):
        if node.value != "0":
            yield context.build_edit(
                "lost minus",
                negative,
                Layer.SIGN,
                (start, start, "-"),
                extra_cost=INNER_MINUS_COST
                * (parent is not None and parent.kind in (NodeKind.CALL, NodeKind.GROUP)),
            )
        if re.search(r"\\pm|\\mp", formula.text):
            for kind, new_sign in ((NodeKind.PLUSMINUS, r"\pm"), (NodeKind.MINUSPLUS, r"\mp")):
                yield context.build_edit(
                    "lost minus", build_node(kind, node), Layer.SIGN, (start, start, new_sign)
                )


def _propose_sum_negation(formula: EditTarget, context: NodeContext) -> Iterator[CandidateEdit]:
    """Yield the edit that negates every term of a sum, as for an undistributed minus."""
    if context.node.kind != NodeKind.ADD:
        return
    changes: list[Change] = []
    terms = context.node.children
    if r"\int" in formula.text and to_latex(terms[-1]).strip("+ ") == "C":
        terms = terms[:-1]  # A constant of integration has no sign.
    for index, term in enumerate(terms):
        start = term.span.start
        sign = _SIGN.match(formula.text, start) if term.kind in SIGN_KINDS else None
        if sign and term.kind in (NodeKind.PLUS, NodeKind.MINUS):
            changes.append(
                (*sign.span(1), "-" if term.kind == NodeKind.PLUS else "+" * bool(index))
            )
        elif index or sign:
            return
        else:
            changes.append((start, start, "-"))
    negative = build_node(NodeKind.MINUS, context.node)
    yield context.build_edit(
        "flipped sign", negative, Layer.SIGN, *changes, extra_cost=2 * REPETITION_COST
    )


def _propose_deletion_and_wrapper_edits(
    formula: EditTarget, context: NodeContext
) -> Iterator[CandidateEdit]:
    node, parent, text = context.node, context.parent, formula.text
    start, end = node.span
    extra_cost = COST_PER_NODE * (count_nodes(node) - 1)
    if parent and parent.kind == NodeKind.MULTIPLY and node.value != "1":
        index = next(index for index, child in enumerate(parent.children) if child is node)
        span = (
            (parent.children[index - 1].span.end, end)
            if index
            else (start, parent.children[1].span.start)
        )
        is_adjacent = (
            _TIMES.fullmatch(text, span[0], start)
            if index
            else _TIMES.fullmatch(text, end, span[1])
        )
        change = (*span, "") if is_adjacent else (start, end, "")
        yield context.build_edit("stray factor", _ONE, Layer.TERM, change, extra_cost=extra_cost)
    if parent and parent.kind == NodeKind.ADD:
        following = parent.children[1]
        if node is not parent.children[0]:
            start = len(text[:start].rstrip())
        elif following.kind == NodeKind.PLUS:
            end = following.children[0].span.start
        extra_cost -= COST_PER_NODE * (node.kind in SIGN_KINDS)
        yield context.build_edit(
            "stray term", _ZERO, Layer.TERM, (start, end, ""), extra_cost=extra_cost
        )
    if node.kind in (NodeKind.DIVIDE, NodeKind.FRACTION):
        numerator, denominator = node.children
        latex = parenthesise_sum(formula.get_source(numerator), numerator)
        yield context.build_edit(
            "stray factor",
            numerator,
            Layer.NODE,
            (start, end, latex),
            extra_cost=COST_PER_NODE * count_nodes(denominator) + 1,
        )
    if len(node.children) == 1 and node.kind in (
        NodeKind.CALL,
        NodeKind.ROOT,
        NodeKind.ABS,
        NodeKind.CONJUGATE,
        NodeKind.FLOOR,
    ):
        inner = node.children[0]
        yield context.build_edit(
            "stray function",
            inner,
            Layer.NODE,
            (start, end, parenthesise_sum(formula.get_source(inner), inner)),
        )
    if node.kind not in (
        NodeKind.NUMBER,
        NodeKind.CONSTANT,
        NodeKind.MATRIX,
        NodeKind.CASES,
        *SIGN_KINDS,
    ) and (context.is_delimited or node.kind == NodeKind.NAME):
        wrappers = [
            (build_node(NodeKind.ABS, node), "|", "|"),
            (build_node(NodeKind.ROOT, node), r"\sqrt{", "}"),
        ]
        for replacement, opener, closer in wrappers:
            yield context.build_edit(
                "lost function",
                replacement,
                Layer.POWER,
                (start, start, opener),
                (end, end, closer),
            )
    if node.kind == NodeKind.NUMBER or (node.kind, node.value) == (NodeKind.CONSTANT, r"\pi"):
        yield context.build_edit(
            "lost function",
            build_node(NodeKind.ROOT, node),
            Layer.POWER,
            (start, start, r"\sqrt{"),
            (end, end, "}"),
        )
    if node.kind == NodeKind.GROUP and node.value != "{":
        for name, command in (
            ("log", r"\ln"),
            ("exp", r"\exp"),
            ("sin", r"\sin"),
            ("cos", r"\cos"),
            ("gamma", r"\Gamma"),
        ):
            replacement = build_node(NodeKind.CALL, node, value=Call(name, command[1:]))
            yield context.build_edit(
                "lost function", replacement, Layer.POWER, (start, start, command)
            )


def _propose_limit_edits(formula: EditTarget, context: NodeContext) -> Iterator[CandidateEdit]:
    node, parent = context.node, context.parent
    if parent is None or parent.kind not in BINDER_KINDS or node is parent.children[0]:
        return
    is_lower = node is parent.children[1]
    for text in (
        "0",
        "1",
        r"-\infty" if is_lower else r"\infty",
        *([r"\infty"] * (parent.kind == NodeKind.LIMIT)),
    ):
        if (replacement := formula.parse_fragment(text)) and text != to_latex(node):
            extra_cost = COST_PER_NODE * (count_nodes(node) - 1)
            yield context.build_edit(
                "wrong limit", replacement, Layer.TERM, (*node.span, text), extra_cost=extra_cost
            )


def _is_matrix_name(formula: EditTarget, name: str) -> bool:
    try:
        return isinstance(formula.scope.values.get(name), TermMatrix)
    except InterpretationError:  # a definition is lowered on first access
        return False


def _propose_reordering_edits(formula: EditTarget, context: NodeContext) -> Iterator[CandidateEdit]:
    node = context.node
    if node.kind == NodeKind.MULTIPLY and any(_is_matrix_name(formula, n) for n in formula.leaves):
        for index, (first, second) in enumerate(pairwise(node.children)):
            replacement = node._replace(
                children=(*node.children[:index], second, first, *node.children[index + 2 :])
            )
            swapped = (
                (*first.span, formula.get_source(second)),
                (*second.span, formula.get_source(first)),
            )
            yield context.build_edit("swapped factors", replacement, Layer.NODE, *swapped)
    if node.kind in (NodeKind.DIVIDE, NodeKind.FRACTION, NodeKind.BINOMIAL):
        rule, (first, second) = "inverted fraction", node.children
    elif node.kind in (NodeKind.INTEGRAL, NodeKind.EVALUATED) and len(node.children) == 3:
        rule, (first, second) = "swapped limits", node.children[1:]
    else:
        if (
            node.kind == NodeKind.NUMBER
            and re.fullmatch(r"[1-9]\d", node.text)
            and node.text[1] != "0"
        ):
            base, exponent = node.text[0], node.text[1]
            change = (*node.span, base + formula.format_script("^", exponent))
            yield context.build_edit(
                "misplaced script",
                build_node(NodeKind.POWER, build_number_node(base), build_number_node(exponent)),
                Layer.NODE,
                change,
                extra_cost=2,
            )
        return
    changes = []
    for old, replacement in ((first, second), (second, first)):
        is_braced = (
            formula.text[: old.span.start].rstrip().endswith("{") or node.kind == NodeKind.DIVIDE
        )
        latex = formula.get_source(replacement)
        changes.append((*old.span, latex if is_braced or len(latex) == 1 else f"{{{latex}}}"))
    if first.span.start < first.span.end:
        yield context.build_edit(
            rule, node._replace(children=(*node.children[:-2], second, first)), Layer.NODE, *changes
        )
