"""Lowering of superscripts: powers, transposes and adjoints."""

from typing import TYPE_CHECKING

from ungarble.functions.table import apply
from ungarble.ir.algebra import fold_integer
from ungarble.ir.constants import HALF
from ungarble.ir.ops import Op
from ungarble.ir.terms import Term, TermMatrix, Value, get_entries, make_constant, make_number
from ungarble.reader.node_kinds import NodeKind
from ungarble.reader.tree import Node, strip_groups
from ungarble.semantics import matrices, name_resolution
from ungarble.semantics.scope import InterpretationError

if TYPE_CHECKING:
    from ungarble.semantics.lowering import Interpreter


def _is_product_of_capitals(node: Node) -> bool:
    product = strip_groups(node)
    are_capitals = (f.kind == NodeKind.NAME and f.name.base.isupper() for f in product.children)
    return product.kind == NodeKind.MULTIPLY and all(are_capitals)


def _lower_inverse_transpose(interpreter: Interpreter, node: Node) -> Value | None:
    """Lower the power ``node`` if it is A^{-T} or A^{-H} of a matrix, or else return None."""
    base, exponent = node.children
    if exponent.kind != NodeKind.MINUS or str(exponent.children[0].value) not in ("T", "H"):
        return None
    transposed = interpreter.lower_node(node._replace(children=(base, exponent.children[0])))
    if not isinstance(transposed, TermMatrix):
        return None
    return matrices.compute_matrix_power(transposed, make_number(-1))


def lower_power(interpreter: Interpreter, node: Node) -> Value:
    base, exponent = node.children
    if node.value and base.kind == NodeKind.NAME:
        declared_value = name_resolution.find_binding(interpreter, base, node.exponent_tokens)
        if isinstance(declared_value, Term | TermMatrix):
            return declared_value
    if inverse := _lower_inverse_transpose(interpreter, node):
        return inverse
    letter = str(exponent.value) if exponent.kind == NodeKind.NAME else ""
    if letter == "T" and base.kind != NodeKind.CONSTANT and letter not in interpreter.scope.values:
        is_capital = any(
            name.isupper() for name in get_entries(interpreter.lower_node(base))[0].free
        )
        if is_capital:
            return matrices.collapse_to_scalar(
                matrices.transpose_matrix(interpreter.lower_matrix(base))
            )
    if letter == "H" and letter not in interpreter.scope.values and _is_product_of_capitals(base):
        interpreter.lower_matrix(base)
    matrix_count = interpreter.matrix_count
    value = interpreter.lower_node(base)
    if isinstance(value, TermMatrix) and letter in ("T", "t", "H"):
        return (
            lower_adjoint(interpreter, node) if letter == "H" else matrices.transpose_matrix(value)
        )
    if letter == "T" and interpreter.matrix_count > matrix_count:
        return value
    if isinstance(value, TermMatrix):
        return matrices.compute_matrix_power(value, interpreter.lower_count(exponent))
    exponent_term = interpreter.lower_scalar(exponent)
    if value is make_constant("e"):
        return apply("exp", exponent_term)
    if value.op == Op.POW and value.args[1] is HALF and base.kind in (NodeKind.NAME, NodeKind.NORM):
        count = fold_integer(exponent_term)
        if count and count % 2 == 0:  # σ⁴ where σ² is declared, or a squared norm
            return value.args[0] if count == 2 else value.args[0] ** make_number(count // 2)
    return value**exponent_term


def conjugate_value(value: Value) -> Value:
    return matrices.map_entries(lambda term: apply("conjugate", term), value)


def lower_adjoint(interpreter: Interpreter, node: Node) -> Value:
    if interpreter.scope.closed:
        raise InterpretationError("a star after a bracket means nothing here")
    value = interpreter.lower_node(node.children[0])
    return conjugate_value(
        matrices.transpose_matrix(value) if isinstance(value, TermMatrix) else value
    )
