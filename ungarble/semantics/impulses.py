"""The sifting property: integrals with a Dirac delta, and series with a Kronecker delta."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from ungarble.functions.derivatives import differentiate_term
from ungarble.functions.table import apply
from ungarble.ir.algebra import fold_integer, multiply_terms
from ungarble.ir.constants import HALF, ONE, ZERO
from ungarble.ir.terms import Term, make_constant, substitute_variables
from ungarble.reader.node_kinds import NodeKind
from ungarble.reader.tree import Node, split_opaque, strip_groups
from ungarble.semantics.scope import InterpretationError

if TYPE_CHECKING:
    from ungarble.semantics.lowering import Interpreter

_INFINITY = make_constant("inf")


def sift_integral(interpreter: Interpreter, node: Node, limits: Sequence[Term]) -> Term | None:
    """Return the value of the definite integral ``node`` if δ(·) is a factor, or else None."""
    parts = _split_impulse(node.children[0], _is_dirac_delta)
    if parts is None or not node.children[1:]:
        return None
    (argument,) = split_opaque(parts[0]).arguments
    name = node.text
    with interpreter.bind_variable(name):
        root, slope = _solve_linear(interpreter.lower_scalar(argument), name)
        weight = multiply_terms(*map(interpreter.lower_scalar, parts[1]))
    if any(root is limit or fold_integer(root - limit) == 0 for limit in limits):
        raise InterpretationError("books differ on a Dirac delta at a limit of integration")
    lower, upper = (_compute_step(limit, root) for limit in limits)
    return (upper - lower) * substitute_variables(weight, {name: root}) / apply("abs", slope)


def sift_series(interpreter: Interpreter, node: Node, limits: Sequence[Term]) -> Term | None:
    """Return the value of the infinite sum ``node`` if δ[·] is a factor, or else None."""
    parts = _split_impulse(node.children[0], _is_kronecker_delta)
    if parts is None or node.kind != NodeKind.SUM or limits[1] is not _INFINITY:
        return None
    name = node.text
    with interpreter.bind_variable(name):
        left, right = map(interpreter.lower_scalar, parts[0].children)
        if name not in left.free | right.free:
            return None
        root, slope = _solve_linear(left - right, name)
        weight = multiply_terms(*map(interpreter.lower_scalar, parts[1]))
    if fold_integer(slope) not in (1, -1):
        return None
    interpreter.record_integer_variables(root)
    return (ONE - _compute_step(limits[0], root + HALF)) * substitute_variables(
        weight, {name: root}
    )


def _is_dirac_delta(node: Node) -> bool:
    return node.kind == NodeKind.OPAQUE and node.opaque.head == r"\delta" and not node.children[1:]


def _is_kronecker_delta(node: Node) -> bool:
    return node.kind == NodeKind.CALL and node.call.function == "kronecker"


def _split_impulse(
    body: Node, is_impulse: Callable[[Node], bool]
) -> tuple[Node, list[Node]] | None:
    """Return the first factor of ``body`` that satisfies ``is_impulse``, and the other factors."""
    factors = _list_factors(body)
    index = next((index for index, factor in enumerate(factors) if is_impulse(factor)), None)
    return None if index is None else (factors.pop(index), factors)


def _list_factors(node: Node) -> list[Node]:
    node = strip_groups(node)
    if node.kind != NodeKind.MULTIPLY:
        return [node]
    return [factor for child in node.children for factor in _list_factors(child)]


def _solve_linear(term: Term, name: str) -> tuple[Term, Term]:
    """Return the root and the slope of ``term``, which must be linear in the variable ``name``."""
    slope = differentiate_term(term, name)
    if name in slope.free or fold_integer(slope) == 0:
        raise InterpretationError(
            f"a delta is evaluated only if its argument is linear in ${name}$"
        )
    return -substitute_variables(term, {name: ZERO}) / slope, slope


def _compute_step(limit: Term, point: Term) -> Term:
    """Return 1 where ``limit`` exceeds ``point``, and 0 where it is smaller."""
    if limit is _INFINITY:
        return ONE
    return ZERO if limit is -_INFINITY else apply("heaviside", limit - point)
