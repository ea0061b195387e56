"""Lowering of sums, products, integrals, limits, derivatives and evaluation bars."""

from itertools import pairwise
from typing import TYPE_CHECKING

from ungarble.functions.derivatives import build_nth_derivative, differentiate_term
from ungarble.ir.algebra import fold_integer
from ungarble.ir.constants import ONE, ZERO
from ungarble.ir.ops import Op
from ungarble.ir.terms import (
    Abstraction,
    Term,
    TermMatrix,
    Value,
    get_entries,
    make_constant,
    make_number,
    make_variable,
    substitute_value,
    substitute_variables,
)
from ungarble.reader.grammar.big_operators import DEFAULT_VARIABLES
from ungarble.reader.node_kinds import NodeKind
from ungarble.reader.tree import Node, walk_tree
from ungarble.semantics import impulses, matrices, name_resolution
from ungarble.semantics.scope import ORIGIN, InterpretationError, UnknownCount, UnknownName

if TYPE_CHECKING:
    from ungarble.semantics.lowering import Interpreter

_INFINITY = make_constant("inf")
_MAX_UNROLLED_TERMS = 64
_MAX_ITERATIONS = 6
_DEFAULT_DATA_LENGTH = 3  # for a sum without limits


def lower_sum_or_product(interpreter: Interpreter, node: Node) -> Value:
    body, name = node.children[0], node.text
    limits = [interpreter.lower_scalar(limit) for limit in node.children[1:]]
    interpreter.record_integer_variables(*limits)
    subscripted = [
        part
        for part in walk_tree(body)
        if part.kind in (NodeKind.NAME, NodeKind.ENTRY, NodeKind.OPAQUE)
    ]
    indexes_data = any(
        part.kind != NodeKind.NAME or name in part.name.subscript + part.name.superscript
        for part in subscripted
    )
    if indexes_data and _omits_free_index(interpreter, node):
        raise InterpretationError("the index of the term that it omits has no value")
    if not limits:
        limits = _infer_limits(interpreter, node, subscripted if indexes_data else [])
    has_free_upper_limit = limits[1].op == Op.VARIABLE and not (
        limits[1].data in interpreter.bound or interpreter.scope.closed
    )
    if (
        indexes_data
        and has_free_upper_limit
        and (length := _find_index_length(interpreter, subscripted, name))
    ):
        raise UnknownCount(limits[1].name, (length,))
    if term := _lower_strided_series(interpreter, node, limits) or impulses.sift_series(
        interpreter, node, limits
    ):
        return term
    lower, upper = map(fold_integer, limits)
    if (
        indexes_data
        and lower is not None
        and upper is not None
        and upper - lower < _MAX_UNROLLED_TERMS
    ):
        values = []
        for index in range(lower, upper + 1):
            with interpreter.bind_variable(name, index):
                values.append(interpreter.lower_node(body))
        if len(values) < 2:
            return values[0] if values else ZERO if node.kind == NodeKind.SUM else ONE
        return (
            matrices.add_values(values)
            if node.kind == NodeKind.SUM
            else matrices.multiply_values(values)
        )
    with interpreter.bind_variable(name):
        lowered_body = (
            interpreter.lower_node(body)
            if node.kind == NodeKind.SUM
            else interpreter.lower_scalar(body)
        )
    return matrices.map_entries(
        lambda term: Term(Op(node.kind), (term, *limits), name), lowered_body
    )


def _omits_free_index(interpreter: Interpreter, node: Node) -> bool:
    """Return whether the range of ``node`` has a condition j ≠ i in which i is a free variable."""
    body = node.children[0]
    if body.kind != NodeKind.CASES or body.span != node.span or interpreter.scope.closed:
        return False
    chains = (c for c in body.children[0].children[1].children if c.kind == NodeKind.CHAIN)
    sides = (side for c in chains if c.link.relations == ("ne",) for side in c.children)
    names = {str(side.value) for side in sides if side.kind in (NodeKind.NAME, NodeKind.CONSTANT)}
    return not names <= {node.text, *interpreter.bound, *interpreter.indices}


def _infer_limits(interpreter: Interpreter, node: Node, subscripted: list[Node]) -> list[Term]:
    """Return limits that cover all the data, or every index at which a binomial is nonzero."""
    if subscripted and not interpreter.scope.closed:
        return [
            ONE,
            make_number(
                _find_index_length(interpreter, subscripted, node.text) or _DEFAULT_DATA_LENGTH
            ),
        ]
    lower = [
        part.children[1]
        for part in walk_tree(node)
        if part.kind == NodeKind.BINOMIAL
        or (part.kind == NodeKind.CALL and "stirling" in part.call.function)
    ]
    if node.kind != NodeKind.SUM or not lower:
        raise InterpretationError(f"this {node.kind} has no limits")
    return [ZERO if any(str(k.value) == node.value for k in lower) else -_INFINITY, _INFINITY]


def _lower_strided_series(interpreter: Interpreter, node: Node, limits: list[Term]) -> Term | None:
    """Lower an infinite sum over 1, 3, 5... or one parity by reindexing it to a step of 1."""
    body, name = node.children[0], node.text
    if body.kind != NodeKind.CASES or limits[1] is not _INFINITY or body.span != node.span:
        return None
    term, conditions = body.children[0].children
    (condition, *others), first = conditions.children, fold_integer(limits[0])
    if others or str(condition.children[0].value) != name:
        return None
    if condition.kind == NodeKind.PARITY:
        step, odd = 2, int(condition.value == "odd")
        start = make_number(odd if first is None else first + (first + odd) % 2)
    elif condition.kind == NodeKind.CHAIN and condition.children[1].kind in (
        NodeKind.LIST,
        NodeKind.ENUMERATION,
    ):
        listed_values = [
            fold_integer(interpreter.lower_scalar(n))
            for n in condition.children[1].children
            if n.kind != NodeKind.DOTS
        ]
        steps = {b - a for a, b in pairwise(n for n in listed_values if n is not None)} or {1}
        if len(steps) > 1:
            raise InterpretationError("the terms shown do not make the rest evident")
        step, start = steps.pop(), limits[0]
    else:
        return None
    if limits[0].free:
        return None
    with interpreter.bind_variable(name):
        general_term = substitute_variables(
            interpreter.lower_scalar(term), {name: start + make_number(step) * make_variable(name)}
        )
    return Term(
        Op(node.kind), (general_term, limits[0] if first is None else ZERO, _INFINITY), name
    )


def _find_index_length(interpreter: Interpreter, subscripted: list[Node], index: str) -> int | None:
    """Return the length of the matrix axis that ``index`` subscripts, or None if there is none."""
    for part in subscripted:
        if part.kind == NodeKind.ENTRY:
            indexed_value: Value | Abstraction | None = interpreter.lower_node(part.children[0])
        elif part.kind == NodeKind.NAME and part.children:
            indexed_value = interpreter.scope.values.get(part.name.base)
        else:
            continue
        items = [str(item.value) for item in name_resolution.split_index_items(part)]
        if isinstance(indexed_value, TermMatrix) and index in items[:2]:
            return (
                len(get_entries(indexed_value))
                if len(items) == 1
                else indexed_value.shape[items.index(index)]
            )
    return None


def lower_integral(interpreter: Interpreter, node: Node) -> Value:
    name = node.text
    limits = [interpreter.lower_scalar(limit) for limit in node.children[1:]]
    if not limits:
        limits = [make_variable(ORIGIN), make_variable(name)]
        if name not in interpreter.metadata.indefinite:
            interpreter.metadata.indefinite.append(name)
    if isinstance(interpreter.scope.values.get(name), TermMatrix):
        raise InterpretationError("an integral over a vector is not evaluated")
    if sifted := impulses.sift_integral(interpreter, node, limits):
        return sifted
    with interpreter.bind_variable(name):
        body = interpreter.lower_node(node.children[0])
    return matrices.map_entries(lambda term: Term(Op.INTEGRAL, (term, *limits), name), body)


def lower_limit(interpreter: Interpreter, node: Node) -> Value:
    point = interpreter.lower_scalar(node.children[1])
    with interpreter.bind_variable(node.approach[0]):
        body = interpreter.lower_node(node.children[0])
    return matrices.map_entries(lambda term: Term(Op.LIMIT, (term, point), node.approach), body)


def lower_evaluation_bar(interpreter: Interpreter, node: Node) -> Value:
    name = node.text
    points = [interpreter.lower_scalar(point) for point in node.children[1:]]
    with interpreter.bind_variable(name):
        body = interpreter.lower_node(node.children[0])

    def evaluate_at_point(term: Term, point: Term, side: str) -> Term:
        if interpreter.is_singular(term, name, point):
            return Term(Op.LIMIT, (term, point), (name, side))
        return substitute_variables(term, {name: point})

    if len(points) == 1:
        return matrices.map_entries(lambda term: evaluate_at_point(term, points[0], "+-"), body)
    return matrices.map_entries(
        lambda term: (
            evaluate_at_point(term, points[1], "-") - evaluate_at_point(term, points[0], "+")
        ),
        body,
    )


def lower_leibniz_derivative(interpreter: Interpreter, node: Node) -> Value:
    body, *rest = node.children
    names = [
        str(next(name_resolution.generate_name_candidates(interpreter, part))) for part in rest[::2]
    ]
    orders = [interpreter.lower_scalar(order) for order in rest[1::2]]
    interpreter.record_integer_variables(*orders)
    points = [
        interpreter.lower_node(part._replace(value=part.name._replace(depends=())))
        for part in rest[::2]
    ]
    if isinstance(points[0], TermMatrix) and len(points) == 1 and orders[0] is ONE:
        return _differentiate_by_matrix(interpreter.lower_node(body), points[0], bool(node.value))
    if isinstance(points[0], TermMatrix) and points[1:] == points[:1] and orders == [ONE, ONE]:
        return _differentiate_by_matrix(
            _differentiate_by_matrix(interpreter.lower_node(body), points[0], False),
            points[0],
            False,
        )
    points_by_name = {
        name: point for name, point in zip(names, points, strict=True) if isinstance(point, Term)
    }
    if len(points_by_name) < len(set(names)):
        raise InterpretationError("only first derivatives by a vector or a matrix are evaluated")
    for index, part in enumerate(rest[::2]):
        point = points_by_name[names[index]]
        if part.children and point.op == Op.VARIABLE:
            names[index] = point.name  # A matrix entry has its own variable name.
            points_by_name[point.name] = point
        if _is_family_member(part, body) and not isinstance(
            interpreter.scope.values.get(part.name.base), TermMatrix
        ):
            raise InterpretationError("a derivative by one member of a family is not evaluated")
    value = _lower_with_bound_names(interpreter, body, names)
    for name, order in zip(names, orders, strict=True):
        if (fold_integer(order) or 0) < 0:
            raise InterpretationError("a derivative's order cannot be negative")
        depends = any(name in term.free for term in get_entries(value))
        if (
            not depends
            and name not in interpreter.bound
            and points_by_name[name] is not make_variable(name)
        ):
            raise InterpretationError(
                f"${name}$ is itself defined, so nothing says what is held fixed"
            )
        value = _differentiate_value(value, name, order)
    return substitute_value(value, points_by_name)


def lower_iterated_operator(interpreter: Interpreter, node: Node) -> Value:
    """Expand the operator (c d/dx)ⁿ by applying it n times."""
    body, variable_node, count_node, factor = node.children
    name, count = str(variable_node.value), fold_integer(interpreter.lower_count(count_node))
    if count is None or not 0 <= count <= _MAX_ITERATIONS:
        raise InterpretationError(f"an operator is applied only up to {_MAX_ITERATIONS} times")
    with interpreter.bind_variable(name):
        value, scale = interpreter.lower_scalar(body), interpreter.lower_scalar(factor)
    for _ in range(count):
        value = scale * differentiate_term(value, name)
    return substitute_variables(value, {name: interpreter.lower_scalar(variable_node)})


def _is_family_member(name: Node, body: Node) -> bool:
    families = {n.name.base for n in walk_tree(body) if n.kind == NodeKind.NAME and n.name.indexed}
    return bool(name.name.subscript) and name.name.base in families


def _differentiate_value(value: Value, name: str, order: Term) -> Value:
    return matrices.map_entries(lambda term: build_nth_derivative(term, name, order), value)


def _lower_with_bound_names(interpreter: Interpreter, body: Node, names: list[str]) -> Value:
    if not names:
        return interpreter.lower_node(body)
    with interpreter.bind_variable(names[0]):
        return _lower_with_bound_names(interpreter, body, names[1:])


def lower_derivative_call(interpreter: Interpreter, node: Node) -> Value:
    """Lower the derivative of a defined function, evaluated at a point."""
    inner, *arguments = node.children
    function = name_resolution.find_binding(interpreter, inner.children[0])
    if not isinstance(function, Abstraction) or len(function.parameters) != len(arguments):
        raise UnknownName(str(inner.children[0].value))
    value: Value = function.body
    for part, order in zip(inner.children[1::2], inner.children[2::2], strict=True):
        value = _differentiate_value(value, str(part.value), interpreter.lower_scalar(order))
    return Abstraction(function.parameters, value)(*map(interpreter.lower_scalar, arguments))


def _differentiate_by_matrix(value: Value, variables: TermMatrix, is_transposed: bool) -> Value:
    if any(term.op != Op.VARIABLE for term in get_entries(variables)):
        raise InterpretationError("a derivative is taken only by a matrix of free entries")
    if isinstance(value, Term):
        derivatives = matrices.build_matrix(
            *variables.shape, lambda i, j: differentiate_term(value, variables.rows[i][j].name)
        )
    elif matrices.is_vector(value) and matrices.is_vector(variables):
        outputs, inputs = get_entries(value), get_entries(variables)
        derivatives = matrices.build_matrix(
            len(outputs), len(inputs), lambda i, j: differentiate_term(outputs[i], inputs[j].name)
        )
    else:
        raise InterpretationError("the derivative of a matrix by a matrix is not evaluated")
    return matrices.transpose_matrix(derivatives) if is_transposed else derivatives


def lower_gradient(interpreter: Interpreter, node: Node) -> Value:
    body = node.children[0]
    if len(node.children) == 1:
        callee = body.children[0] if body.kind == NodeKind.APPLY else body
        function = (
            name_resolution.find_binding(interpreter, callee)
            if callee.kind == NodeKind.NAME
            else None
        )
        if not isinstance(function, Abstraction) or not isinstance(function.body, Term):
            raise InterpretationError("this gradient does not say by which variables")
        partial_derivatives = matrices.build_column(
            differentiate_term(function.body, name) for name in function.parameters
        )
        gradient_function = Abstraction(
            function.parameters, matrices.collapse_to_scalar(partial_derivatives)
        )
        if body.kind == NodeKind.APPLY:
            return interpreter.apply_function(
                gradient_function, body.children[1:], str(callee.value)
            )
        return interpreter.apply_to_parameters(gradient_function)
    variables = interpreter.lower_node(node.children[1])
    if isinstance(variables, Term):
        one = Node(NodeKind.NUMBER, node.span, (), "1")
        return lower_leibniz_derivative(
            interpreter, Node(NodeKind.DERIVATIVE, node.span, (*node.children, one), False)
        )
    value = interpreter.lower_node(body)
    return _differentiate_by_matrix(value, variables, isinstance(value, TermMatrix))


def lower_prime(interpreter: Interpreter, node: Node) -> Value:
    """Lower primes after a bracket to a transpose, or to a derivative in the default variable."""
    value = interpreter.lower_node(node.children[0])
    if isinstance(value, TermMatrix):
        return matrices.transpose_matrix(value) if node.mark_count % 2 else value
    name = next((name for name in DEFAULT_VARIABLES if name in value.free), None)
    if interpreter.scope.closed or name is None or name not in ("x", "t", "z", r"\theta"):
        raise InterpretationError("this prime does not say by which variable to differentiate")
    return build_nth_derivative(value, name, make_number(node.mark_count))
