"""The notation of expectations, variances and covariances."""

import re
from collections.abc import Iterator
from enum import Enum, auto
from functools import cache

from ungarble.reader import Node
from ungarble.reader.node_kinds import NodeKind
from ungarble.theories.probability.notation import parse_invocation


class Operator(Enum):
    """An operator on random variables."""

    MEAN = auto()
    VARIANCE = auto()
    DEVIATION = auto()
    COVARIANCE = auto()
    CORRELATION = auto()


_SPELLINGS = {
    Operator.MEAN: r"E|\\langle\\rangle",
    Operator.VARIANCE: r"V|(?i:var)",
    Operator.DEVIATION: r"(?i:sd|std)",
    Operator.COVARIANCE: r"(?i:cov)",
    Operator.CORRELATION: r"(?i:corr?)",
}
_BINARY = {Operator.COVARIANCE: (1, 2), Operator.CORRELATION: (2,)}


def parse_operator(node: Node) -> Operator | None:
    """Return the operator that ``node`` applies, if it is one on random variables."""
    if node.kind not in (NodeKind.OPAQUE, NodeKind.APPLY, NodeKind.CALL):
        return None
    head, arguments, conditions, _, superscript = parse_invocation(node)
    operator = _find_operator(head)
    if operator is None or len(arguments) not in _BINARY.get(operator, (1,)) or superscript:
        return None
    if node.kind != NodeKind.OPAQUE and head in ("V", "sd"):
        return None  # a potential, or an elliptic function
    is_inner_product = head.startswith("\\") and bool(conditions)
    return None if is_inner_product else operator


@cache
def _find_operator(head: str) -> Operator | None:
    return next((op for op, names in _SPELLINGS.items() if re.fullmatch(names, head)), None)


def iterate_names(node: Node, *, is_outside: bool = False) -> Iterator[Node]:
    """Yield the names of values under ``node``; with ``is_outside``, those under no operator."""
    if node.kind == NodeKind.NAME:
        yield node
    elif not (is_outside and parse_operator(node)):
        invocation = parse_invocation(node)
        is_call = node.kind in (NodeKind.APPLY, NodeKind.OPAQUE) and invocation.head
        for child in (*invocation.arguments, *invocation.conditions) if is_call else node.children:
            yield from iterate_names(child, is_outside=is_outside)
