"""Implicit definitions, and detection of definitions that restate a registered function."""

from collections.abc import Sequence
from functools import lru_cache

from ungarble.checker import tree_queries
from ungarble.checker.context.definitions import Definition
from ungarble.comparison.constraints import Condition
from ungarble.comparison.domain import Domain
from ungarble.comparison.obligation import Obligation, discharge
from ungarble.findings import Verdict
from ungarble.functions.table import SPELLINGS
from ungarble.ir.ops import Op
from ungarble.ir.terms import Term, make_number, make_variable
from ungarble.reader import Node, list_chains, read
from ungarble.reader.node_kinds import NodeKind
from ungarble.reader.tree import walk_tree
from ungarble.semantics.lowering import interpret_node
from ungarble.semantics.scope import InterpretationError

_REDUCTION_KINDS = (NodeKind.SUM, NodeKind.PRODUCT)
_ELLIPTIC_DEFINITIONS = {
    "k'": r"\sqrt{1-k^2}",
    "K": r"\mathbf{K}(k)",
    "K'": r"\mathbf{K}(\sqrt{1-k^2})",
    "E": r"\mathbf{E}(k)",
    "E'": r"\mathbf{E}(\sqrt{1-k^2})",
}
_JACOBI = frozenset(p + q for p in "scdn" for q in "scdn")


def find_implicit_definitions(sides: Sequence[Node]) -> dict[str, Definition]:
    """Return the conventional definitions: x̄ in data sums, k' = √(1-k²) with elliptic calls."""
    nodes = [node for side in sides for node in walk_tree(side)]
    bodies: dict[str, Node] = {}
    for reduction in (node for node in nodes if node.kind in _REDUCTION_KINDS):
        bodies = _build_mean_definitions(reduction) | bodies
    called = {node.call.function for node in nodes if node.kind == NodeKind.CALL}
    if called & _JACOBI or any("modulus" in function for function in called):
        named = {str(node.value) for node in nodes if node.kind == NodeKind.NAME}
        bodies |= {
            name: _parse_expression(text)
            for name, text in _ELLIPTIC_DEFINITIONS.items()
            if name in named
        }
    return {
        name: Definition(name=name, parameters=(), body=body, in_scope=True, implicit=True)
        for name, body in bodies.items()
    }


def _parse_expression(text: str) -> Node:
    return list_chains(read(text))[0].sides[0]


def _build_mean_definitions(reduction: Node) -> dict[str, Node]:
    """Define the mean of each family in ``reduction``, and the count n if it has no limits."""
    limits = reduction.children[1:]
    members = [
        node
        for node in walk_tree(reduction.children[0])
        if node.kind == NodeKind.NAME and reduction.value in node.name.subscript
    ]
    count = limits[1] if limits else _parse_expression("3")
    bodies = {"n": count} if members and not limits else {}
    for node in (node for node in members if len(node.name.subscript) == 1):
        sum_node = reduction._replace(kind=NodeKind.SUM, children=(node, *limits))
        mean = Node(NodeKind.FRACTION, reduction.span, (sum_node, count))
        for subscript in ("", f"_{count.value}"):
            bodies[rf"\bar{{{node.name.base}}}{subscript}"] = mean
    return bodies


@lru_cache(maxsize=64)
def matches_registered_function(definition: Definition) -> bool:
    """Return whether ``definition`` equals a registered function, whose domain is wider."""
    arguments = [make_variable(name) for name in definition.parameters]
    registered = [f for _, f in SPELLINGS.get(definition.name, ()) if f.arity == len(arguments)]
    if not arguments or not registered or not tree_queries.has_operator(definition.body):
        return False
    try:
        body = interpret_node(definition.body)
    except InterpretationError:
        return False
    above_one = tuple(Term(Op.LT, (make_number(1), argument)) for argument in arguments)
    domain = Domain((Condition("", above_one),))
    obligation = Obligation(registered[0].build_term(*arguments), body, domain=domain)
    comparison = discharge(obligation, seed=0, point_count=3)
    return comparison.verdict is Verdict.HOLDS
