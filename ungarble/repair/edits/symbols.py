"""Candidate edits within one symbol: its letter, subscript, marks, digits or function name."""

import re
from collections.abc import Iterator

from ungarble.functions.table import find_by_spelling
from ungarble.reader.grammar.big_operators import get_bound_variable
from ungarble.reader.names import split_name
from ungarble.reader.node_kinds import NodeKind
from ungarble.reader.tree import Call, walk_tree
from ungarble.repair.costs import (
    ATYPICAL_SYMBOL_COST,
    CONFUSABLE_FUNCTION_GROUPS,
    COST_PER_NODE,
    HOMOGLYPH_GROUPS,
    get_confusables,
)
from ungarble.repair.edits.model import (
    BINDER_KINDS,
    CandidateEdit,
    EditTarget,
    Layer,
    NodeContext,
    build_node,
    build_number_node,
)
from ungarble.repair.edits.names import propose_name_edits


def propose_symbol_edits(formula: EditTarget, context: NodeContext) -> Iterator[CandidateEdit]:
    """Yield the candidate edits for the symbol at ``context``."""
    node = context.node
    if node.kind == NodeKind.NUMBER:
        yield from _propose_digit_edits(formula, context)
    if node.kind in (NodeKind.NAME, NodeKind.CONSTANT, NodeKind.OPAQUE) or (
        node.kind == NodeKind.NUMBER and len(node.text) == 1
    ):
        yield from _propose_letter_edits(formula, context)
    if node.kind == NodeKind.NAME:
        yield from propose_name_edits(formula, context)
    if node.kind in (
        NodeKind.INTEGRAL,
        NodeKind.SUM,
        NodeKind.PRODUCT,
        NodeKind.LIMIT,
        NodeKind.DERIVATIVE,
    ):
        yield from _propose_bound_variable_edits(formula, context)
    if node.kind in (NodeKind.CALL, NodeKind.APPLY):
        yield from _propose_function_edits(formula, context)


def build_number_edit(
    formula: EditTarget, context: NodeContext, digits: str, rule: str
) -> CandidateEdit:
    """Return the edit that replaces the number at ``context`` by ``digits``, keeping its
    spacing.
    """
    spacing = " " * bool(re.search(r"\d \d", formula.get_source(context.node)))
    substitution_key = f"{context.node.value} {digits}" if rule == "look-alike digit" else ""
    change = (*context.node.span, spacing.join(digits))
    return context.build_edit(
        rule, build_number_node(digits), Layer.NODE, change, substitution_key=substitution_key
    )


def _propose_digit_edits(formula: EditTarget, context: NodeContext) -> Iterator[CandidateEdit]:
    digits = context.node.text
    if not re.fullmatch(r"[\d.]{1,8}", digits):
        return
    # An exponent or factor of 0 or 1 is never written; deletion edits cover that case.
    parent = context.parent
    omits_zero_and_one = parent is not None and (
        parent.kind == NodeKind.MULTIPLY
        or (parent.kind == NodeKind.POWER and context.node is parent.children[1])
    )
    rules_by_number: dict[str, str] = {}
    for index, digit in enumerate(digits):
        if len(digits) > 1:
            rules_by_number[digits[:index] + digits[index + 1 :]] = "stray digit"
        if index and "." not in digits and len(digits) < 5:
            rules_by_number[f"{digits[:index]}.{digits[index:]}"] = "lost decimal point"
        if digit != ".":
            homoglyphs = {
                replacement: "look-alike digit"
                for replacement in get_confusables(HOMOGLYPH_GROUPS, digit)
                if replacement.isdecimal()
            }
            adjacent_digits = {str(int(digit) + step): "wrong digit" for step in (-1, 1)}
            for replacement, rule in (
                dict.fromkeys("0123456789", "distant digit") | adjacent_digits | homoglyphs
            ).items():
                if replacement != digit and len(replacement) == 1:
                    rules_by_number[digits[:index] + replacement + digits[index + 1 :]] = rule
    for replacement, rule in rules_by_number.items():
        if not re.match(r"0\d|\.$", replacement) and not (
            omits_zero_and_one and replacement in ("0", "1")
        ):
            yield build_number_edit(formula, context, replacement, rule)


def _propose_letter_edits(formula: EditTarget, context: NodeContext) -> Iterator[CandidateEdit]:
    """Yield edits that replace a symbol by a homoglyph or by another symbol of ``formula``."""
    node, original = context.node, str(context.node.value)
    if node.kind == NodeKind.NAME and "^" in formula.get_source(node) and "^" not in original:
        return  # The span includes an exponent.
    homoglyphs = get_confusables(HOMOGLYPH_GROUPS, original)
    common_symbols = [
        text for text in homoglyphs if text in ("e", "i", r"\pi", r"\infty") or text.isdecimal()
    ]
    absent_names = formula.absent_variables if node.kind == NodeKind.NAME else ()
    basic_constants = ["1", "2", r"\pi"] if node.kind != NodeKind.NUMBER else []
    if (
        context.parent
        and context.parent.kind == NodeKind.POWER
        and node is context.parent.children[0]
    ):
        basic_constants.append("e")
    for text in dict.fromkeys(
        (
            *common_symbols,
            *context.bound,
            *formula.leaves,
            *formula.scope.indices,
            *basic_constants,
            *absent_names,
        )
    ):
        replacement = formula.leaves.get(text) or formula.parse_fragment(text)
        if text == original or replacement is None or not formula.is_in_scope(replacement, context):
            continue
        if node.kind == NodeKind.NUMBER and replacement.kind == NodeKind.NUMBER:
            continue
        latex = (
            formula.get_source(replacement)
            if text in formula.leaves and replacement.kind != NodeKind.NAME
            else text
        )
        rule = "look-alike symbol" if text in homoglyphs else "wrong symbol"
        if text == r"\infty" and not (
            context.parent
            and (context.parent.kind in BINDER_KINDS or context.parent.kind == NodeKind.MINUS)
        ):
            continue
        is_atypical = text not in (*formula.leaves, *context.bound) and not text.isdecimal()
        is_atypical |= text not in homoglyphs and (node.kind == NodeKind.NUMBER) != (
            replacement.kind == NodeKind.NUMBER
        )
        if text.isdecimal() and re.search(r"\d\s*$", formula.text[: node.span.start]):
            latex = rf"\cdot {text}"
        yield context.build_edit(
            rule,
            replacement._replace(span=node.span),
            Layer.NODE,
            (*node.span, latex),
            extra_cost=(COST_PER_NODE if text in common_symbols else ATYPICAL_SYMBOL_COST)
            * is_atypical,
            substitution_key=f"{original} {text}",
        )


def _propose_bound_variable_edits(
    formula: EditTarget, context: NodeContext
) -> Iterator[CandidateEdit]:
    """Yield edits that replace the variable of an integral, sum, product, limit or derivative."""
    node, body = context.node, context.node.children[0]
    original = (
        str(node.children[1].value)
        if node.kind == NodeKind.DERIVATIVE
        else get_bound_variable(node)
    )
    letter = rf"({re.escape(original)})(?![a-zA-Z])"
    pattern = (
        rf"(?:d|partial)[\s{{}}]*{letter}"
        if node.kind in (NodeKind.INTEGRAL, NodeKind.DERIVATIVE)
        else rf"_[\s{{]*{letter}"
    )
    matches = [
        m
        for m in re.compile(pattern).finditer(formula.text, *node.span)
        if not body.span.start <= m.start(1) < body.span.end
    ]
    for name_node in {
        part.value: part for part in walk_tree(body) if part.kind == NodeKind.NAME and matches
    }.values():
        text = str(name_node.value)
        if node.kind == NodeKind.DERIVATIVE:
            replacement = node._replace(
                children=(body, name_node._replace(span=node.span), *node.children[2:])
            )
        else:
            replacement = node._replace(
                value=(text, node.approach[1]) if node.kind == NodeKind.LIMIT else text
            )
        rule = (
            "look-alike symbol"
            if text in get_confusables(HOMOGLYPH_GROUPS, original)
            else "wrong symbol"
        )
        if text != original and name_node.name.base == text:
            yield context.build_edit(rule, replacement, Layer.NODE, (*matches[0].span(1), text))


def _propose_function_edits(formula: EditTarget, context: NodeContext) -> Iterator[CandidateEdit]:
    node = context.node
    call = node.call
    callee = node.children[0] if node.kind == NodeKind.APPLY else None
    if callee:
        callee_context = NodeContext(callee, node, context.bound, False)
        for candidate_edit in propose_name_edits(formula, callee_context):
            replacement = node._replace(
                children=(candidate_edit.replacements[0].new, *node.children[1:])
            )
            yield context.build_edit(
                candidate_edit.rule,
                replacement,
                Layer.NODE,
                *candidate_edit.changes,
                substitution_key=candidate_edit.substitution_key,
            )
    head = callee.name.base if callee else call.spelling
    pattern = re.escape(head) if head[0] == "\\" else rf"\\?{' ?'.join(map(re.escape, head))}"
    match = re.compile(pattern).search(formula.text, *node.span)
    if not match or call.function == head == "hypergeometric":
        return
    arguments = node.children[bool(callee) :]
    argument_count = len(arguments) - call.derived
    for other_name in get_confusables(CONFUSABLE_FUNCTION_GROUPS, head):
        overloads = [
            m
            for subscript_count in (0, 1)
            for m in find_by_spelling(
                other_name, subscript_count, 0, argument_count - subscript_count
            )
            if argument_count > subscript_count
        ]
        declared_name = split_name(other_name) if other_name in formula.scope.values else None
        if declared_name and callee:
            replacement = node._replace(
                children=(build_node(NodeKind.NAME, value=declared_name), *arguments)
            )
        elif overloads:
            replacement = build_node(
                NodeKind.CALL,
                *arguments,
                value=Call(overloads[0][1].name, other_name, call.derived),
            )
        else:
            continue
        latex = "\\" * (match[0][0] == "\\" and other_name[0] != "\\") + other_name
        rule = (
            "look-alike symbol"
            if other_name in get_confusables(HOMOGLYPH_GROUPS, head)
            else "wrong function"
        )
        yield context.build_edit(
            rule,
            replacement,
            Layer.NODE,
            (*match.span(), latex),
            substitution_key=f"{head} {other_name}",
        )
