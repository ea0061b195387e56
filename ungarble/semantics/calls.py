"""Lowering of calls to registered functions and to user-defined functions."""

import re
from collections.abc import Callable
from typing import TYPE_CHECKING

from ungarble.functions.derivatives import build_nth_derivative
from ungarble.functions.table import FUNCTIONS, apply, build_hypergeometric
from ungarble.ir.constants import PI, I
from ungarble.ir.ops import Op
from ungarble.ir.terms import (
    Abstraction,
    Term,
    TermMatrix,
    Value,
    get_entries,
    iterate_subterms,
    make_variable,
    substitute_value,
)
from ungarble.reader.node_kinds import NodeKind
from ungarble.reader.tree import Node
from ungarble.semantics import matrices, name_resolution
from ungarble.semantics.scope import InterpretationError, UnknownName

if TYPE_CHECKING:
    from ungarble.semantics.lowering import Interpreter

_MATRIX_OPERATORS: dict[str, Callable[[TermMatrix], Value]] = {
    "det": matrices.compute_determinant,
    "trace": matrices.compute_trace,
    "diag": matrices.apply_diag,
    "adj": matrices.compute_adjugate,
    "vec": lambda grid: matrices.build_column(get_entries(matrices.transpose_matrix(grid))),
}


def _lower_derivative_at_point(
    interpreter: Interpreter, function: Callable[[Term], Value], point: Term, order: Node
) -> Value:
    count, name = interpreter.lower_scalar(order), f"#x{len(interpreter.bound)}"
    interpreter.record_integer_variables(count)
    while name in point.free:
        name += "'"
    body = matrices.map_entries(
        lambda term: build_nth_derivative(term, name, count), function(make_variable(name))
    )
    return substitute_value(body, {name: point})


def _has_winding_factor(argument: Term) -> bool:
    """Return whether ``argument`` has a factor such as e^{mπi}.

    Handbooks use this notation for analytic continuation around a branch point.
    """
    for factor in argument.args if argument.op == Op.MUL else ():
        if factor.data == "exp" and factor.free <= {"k", "m", "n"}:
            parts = set(iterate_subterms(factor.args))
            is_integer_multiple = all(part.op not in (Op.DIV, Op.CALL) for part in parts)
            if {PI, I} <= parts and is_integer_multiple and len(parts) > 3:
                return True
    return False


def lower_registered_call(interpreter: Interpreter, node: Node) -> Value:
    name, spelling, is_derivative = node.call
    nodes = node.children[:-1] if is_derivative else node.children
    if name in _MATRIX_OPERATORS:
        operand = nodes[0] if len(nodes) == 1 else Node(NodeKind.TUPLE, node.span, nodes)
        return _MATRIX_OPERATORS[name](interpreter.lower_matrix(operand))
    arguments = [interpreter.lower_scalar(argument) for argument in nodes]
    if (
        not interpreter.scope.closed
        and not spelling[1:].isalpha()
        and _has_winding_factor(arguments[-1])
    ):
        raise InterpretationError("a function's values on other sheets are not evaluated")
    if name in ("gcd", "lcm"):
        interpreter.record_integer_variables(*arguments)
    override = interpreter.scope.values[spelling] if spelling in interpreter.scope.values else None

    argument_index = FUNCTIONS[name].prime_index if name in FUNCTIONS else -1

    def apply_with_argument(varied_argument: Term) -> Value:
        call_arguments = arguments.copy()
        call_arguments[argument_index] = varied_argument
        if isinstance(override, Abstraction) and len(override.parameters) == len(call_arguments):
            return override(*call_arguments)
        if name == "hypergeometric":
            return build_hypergeometric(
                call_arguments[: int(spelling)], call_arguments[int(spelling) : -1], varied_argument
            )
        if not re.fullmatch(r"\w\w+", spelling):
            interpreter.metadata.letters.add(spelling)
        return apply(name, *call_arguments)

    return (
        _lower_derivative_at_point(
            interpreter, apply_with_argument, arguments[argument_index], node.children[-1]
        )
        if is_derivative
        else apply_with_argument(arguments[argument_index])
    )


def lower_user_call(interpreter: Interpreter, node: Node) -> Value:
    callee, *nodes = node.children[:-1] if node.call.derived else node.children
    name = str(next(name_resolution.generate_name_candidates(interpreter, callee)))
    definition = name_resolution.find_binding(interpreter, callee)
    if definition is None and callee.children:
        base_definition = interpreter.scope.values.get(callee.name.base)
        if isinstance(base_definition, Abstraction) or callee.name.indexed:
            definition, name, nodes = base_definition, callee.name.base, [*callee.children, *nodes]
    if isinstance(definition, Term | TermMatrix):
        if len(nodes) > 1 or node.call.derived or not interpreter.scope.closed:
            raise InterpretationError(f"${name}$ is no function, but it is given arguments")
        return matrices.multiply_values([definition, interpreter.lower_node(nodes[0])])
    if definition is None and name.startswith(r"\mathrm{"):
        raise UnknownName(name, callee.span)
    if definition is None and interpreter.scope.closed:
        raise UnknownName(name, callee.span)
    arguments = [
        term for argument in nodes for term in get_entries(interpreter.lower_node(argument))
    ]
    function = definition or interpreter.get_arbitrary_function(name, len(arguments))
    if len(function.parameters) != len(arguments):
        raise InterpretationError(f"${name}$ takes {len(function.parameters)} arguments")
    if not node.call.derived:
        return function(*arguments)
    if len(nodes) > 1 + len(callee.children):
        raise InterpretationError("this prime does not say by which variable to differentiate")
    return _lower_derivative_at_point(
        interpreter, lambda last: function(*arguments[:-1], last), arguments[-1], node.children[-1]
    )
