"""Lowering of relations, set membership and cases to Boolean and branch terms."""

from collections.abc import Iterable
from itertools import pairwise
from typing import TYPE_CHECKING

from ungarble.functions.derivatives import differentiate_term
from ungarble.functions.table import apply
from ungarble.ir.algebra import multiply_terms
from ungarble.ir.constants import ONE, TWO, ZERO
from ungarble.ir.ops import Op
from ungarble.ir.terms import Term, Value, get_entries, make_constant, substitute_variables
from ungarble.reader.node_kinds import NodeKind
from ungarble.reader.tree import Node
from ungarble.semantics import matrices
from ungarble.semantics.scope import InterpretationError, ShapeError

if TYPE_CHECKING:
    from ungarble.semantics.lowering import Interpreter

TRUE = make_constant("true")

_SETS = frozenset({NodeKind.SET, NodeKind.RESTRICTED, NodeKind.INTERVAL, NodeKind.TUPLE})
_COMPARISONS = {
    "=": Op.EQ,
    "equiv": Op.EQ,
    "ne": Op.NE,
    "<": Op.LT,
    "le": Op.LE,
    ">": Op.LT,
    "ge": Op.LE,
}


def join_conditions(op: Op, terms: Iterable[Term]) -> Term:
    parts = tuple(terms)
    return Term(op, parts) if len(parts) > 1 else parts[0] if parts else TRUE


def _build_comparison(relation: str, left: Term, right: Term) -> Term:
    if relation not in _COMPARISONS:
        raise InterpretationError(f"the relation “{relation}” is neither true nor false at a point")
    return Term(_COMPARISONS[relation], (right, left) if relation in (">", "ge") else (left, right))


def _get_list_items(node: Node) -> tuple[Node, ...]:
    return node.children if node.kind == NodeKind.LIST else (node,)


def lower_chain(interpreter: Interpreter, node: Node) -> Value:
    if len(node.children) == 1:
        return interpreter.lower_node(node.children[0])
    parts = []
    for relation, (left, right) in zip(node.link.relations, pairwise(node.children), strict=True):
        if relation == "=" and NodeKind.LIST not in (left.kind, right.kind):
            parts += _build_entry_equations(
                *matrices.conform_shapes(
                    interpreter.lower_node(left), interpreter.lower_node(right)
                )
            )
            continue
        for item in map(interpreter.lower_scalar, _get_list_items(left)):
            if relation in ("=", "ne") and right.kind == NodeKind.LIST:
                member = _build_enumeration_test(interpreter, item, right.children)
                parts.append(member if relation == "=" else Term(Op.NOT, (member,)))
            elif relation in ("in", "notin"):
                member = _build_membership_test(interpreter, item, right)
                parts.append(member if relation == "in" else Term(Op.NOT, (member,)))
            else:
                parts += [
                    _build_comparison(relation, item, interpreter.lower_scalar(other))
                    for other in _get_list_items(right)
                ]
    return join_conditions(Op.AND, parts)


def _build_entry_equations(left: Value, right: Value) -> list[Term]:
    """Return one equation per entry, omitting trivial and duplicate ones (half of A = Aᵀ)."""
    if len(get_entries(left)) != len(get_entries(right)):
        raise InterpretationError(
            f"{matrices.describe_shape(left)} cannot equal {matrices.describe_shape(right)}"
        )
    pairs = zip(get_entries(left), get_entries(right), strict=True)
    unique_pairs = {frozenset(pair): pair for pair in pairs}
    return [Term(Op.EQ, pair) for operands, pair in unique_pairs.items() if len(operands) > 1]


def _build_integer_test(term: Term) -> Term:
    return Term(Op.EQ, (apply("floor", apply("re", term)), term))


def _build_real_test(term: Term) -> Term:
    return Term(Op.EQ, (apply("im", term), ZERO))


def _build_membership_test(interpreter: Interpreter, term: Term, node: Node) -> Term:
    parts = node.children
    match node.kind:
        case NodeKind.SET if node.value == "N":
            return join_conditions(
                Op.AND,
                (_build_integer_test(term), _build_comparison("ge", apply("re", term), ZERO)),
            )
        case NodeKind.SET:
            return (
                TRUE
                if node.value == "C"
                else (_build_integer_test if node.value == "Z" else _build_real_test)(term)
            )
        case NodeKind.RESTRICTED:
            subject = term if node.value == "ne" else apply("re", term)
            bound = _build_comparison(node.text, subject, interpreter.lower_scalar(parts[1]))
            return join_conditions(
                Op.AND, (_build_membership_test(interpreter, term, parts[0]), bound)
            )
        case NodeKind.INTERVAL | NodeKind.TUPLE if len(parts) == 2:
            real, (lower, upper) = apply("re", term), map(interpreter.lower_scalar, parts)
            lower_test = _build_comparison("<" if node.text[0] == "(" else "le", lower, real)
            upper_test = _build_comparison("<" if node.text[1] == ")" else "le", real, upper)
            return join_conditions(Op.AND, (_build_real_test(term), lower_test, upper_test))
        case NodeKind.GROUP if node.value != r"\{":
            return _build_membership_test(interpreter, term, parts[0])
        case NodeKind.ENUMERATION | NodeKind.GROUP:
            return _build_enumeration_test(interpreter, term, parts)
        case NodeKind.MULTIPLY if len(sets := [part for part in parts if part.kind in _SETS]) == 1:
            scale = multiply_terms(
                *(interpreter.lower_scalar(part) for part in parts if part is not sets[0])
            )
            return _build_membership_test(interpreter, term / scale, sets[0])
        case NodeKind.BUILDER:
            return _build_set_builder_test(interpreter, term, node)
        case NodeKind.SETMINUS | NodeKind.UNION | NodeKind.INTERSECTION:
            first, second = (_build_membership_test(interpreter, term, part) for part in parts)
            second = Term(Op.NOT, (second,)) if node.kind == NodeKind.SETMINUS else second
            return Term(Op.OR if node.kind == NodeKind.UNION else Op.AND, (first, second))
    raise InterpretationError("this is no set of numbers that the reader knows", node.span)


def _build_set_builder_test(interpreter: Interpreter, term: Term, node: Node) -> Term:
    """Return the condition that ``term`` is in a linear set builder such as {nπ : n ∈ ℤ}."""
    with interpreter.bind_variable(node.text):
        element = interpreter.lower_scalar(node.children[0])
    step = differentiate_term(element, node.text)
    if node.value in step.free:
        raise InterpretationError("this is no set of numbers that the reader knows", node.span)
    start = substitute_variables(element, {node.text: ZERO})
    return _build_membership_test(interpreter, (term - start) / step, node.children[1])


def _build_enumeration_test(interpreter: Interpreter, term: Term, items: tuple[Node, ...]) -> Term:
    """Return the condition that ``term`` is in ``items``.

    An ellipsis continues with the preceding step, or with a step of 1.
    """
    ellipsis_indices = [index for index, item in enumerate(items) if item.kind == NodeKind.DOTS]
    signed = [
        index
        for index, item in enumerate(items)
        if item.kind in (NodeKind.PLUSMINUS, NodeKind.MINUSPLUS)
    ]
    if signed:
        unsigned = tuple(
            item.children[0] if index in signed else item for index, item in enumerate(items)
        )
        return Term(
            Op.OR,
            (
                _build_enumeration_test(interpreter, term, unsigned),
                _build_enumeration_test(interpreter, -term, unsigned),
            ),
        )
    disjuncts = [
        Term(Op.EQ, (term, interpreter.lower_scalar(item)))
        for item in items
        if item.kind != NodeKind.DOTS
    ]
    for index in ellipsis_indices:
        listed, end = (items[index - 1 :: -1], items[index + 1 :]) if index else (items[1:], ())
        if not listed:
            raise InterpretationError("these dots go on from nothing", items[index].span)
        start = interpreter.lower_scalar(listed[0])
        step = (
            start - interpreter.lower_scalar(listed[1])
            if len(listed) > 1 and listed[1].kind != NodeKind.DOTS
            else ONE
        )
        count = apply("re", (term - start) / step)
        parts = [_build_integer_test((term - start) / step), _build_comparison("ge", count, ZERO)]
        if end:
            parts.append(
                _build_comparison("le", count, (interpreter.lower_scalar(end[0]) - start) / step)
            )
        disjuncts.append(join_conditions(Op.AND, parts))
    return join_conditions(Op.OR, disjuncts)


def lower_parity(interpreter: Interpreter, node: Node) -> Term:
    term = interpreter.lower_scalar(node.children[0])
    interpreter.record_integer_variables(term)
    return _build_integer_test((term if node.value == "even" else term + ONE) / TWO)


def lower_cases(interpreter: Interpreter, node: Node) -> Value:
    values = [interpreter.lower_node(row.children[0]) for row in node.children]
    conditions = [
        interpreter.lower_scalar(row.children[1]) if row.children[1:] else TRUE
        for row in node.children
    ]

    def build_branch(options: Iterable[Term]) -> Term:
        pairs = zip(conditions, options, strict=True)
        return Term(Op.BRANCH, tuple(term for pair in pairs for term in pair))

    first = next((value for value in values if not isinstance(value, Term)), None)
    if first is None:
        return build_branch(value for value in values if isinstance(value, Term))
    conformed = [matrices.conform_shapes(first, value)[1] for value in values]
    matrix_values = [
        value for value in conformed if not isinstance(value, Term) and value.shape == first.shape
    ]
    if len(matrix_values) < len(values):
        raise ShapeError("these cases differ in size")
    return matrices.build_matrix(
        *first.shape, lambda i, j: build_branch(matrix.rows[i][j] for matrix in matrix_values)
    )
