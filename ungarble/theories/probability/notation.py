"""One view of the call-like notation of probability, whichever way it was parsed."""

import re
from collections.abc import Container
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from ungarble.reader import Node, to_latex
from ungarble.reader.node_kinds import NodeKind
from ungarble.reader.tree import Opaque, OpaqueForm, split_opaque, strip_groups

_FONT = re.compile(r"\\(?:math(?:rm|bb|bf|cal|sf|it|scr)|operatorname|text)\{([^{}]*)\}")
_CALL_FORMS = (OpaqueForm.CALL, OpaqueForm.BRACKETS)
_CALLEE_KINDS = (NodeKind.NAME, NodeKind.CONSTANT)


class Invocation(NamedTuple):
    """``head`` applied to ``arguments``, given ``conditions``. ``head`` has no font command."""

    head: str
    arguments: tuple[Node, ...] = ()
    conditions: tuple[Node, ...] = ()
    subscript: tuple[Node, ...] = ()
    superscript: tuple[Node, ...] = ()


def parse_invocation(node: Node) -> Invocation:
    """Return the parts of the call ``node``. The head is empty if ``node`` is no call."""
    match node.kind:
        case NodeKind.OPAQUE if node.opaque.form in _CALL_FORMS:
            head, subscript, superscript, arguments, conditions = split_opaque(node)
            return Invocation(remove_fonts(head), arguments, conditions, subscript, superscript)
        case NodeKind.CALL if not node.call.derived:
            return Invocation(remove_fonts(node.call.spelling), node.children)
        case NodeKind.APPLY if not node.call.derived:
            return _parse_callee(node.children[0], node.children[1:])
        case NodeKind.MULTIPLY if len(node.children) == 2 and not node.value:
            if node.children[1].kind == NodeKind.GROUP:
                return _parse_callee(node.children[0], node.children[1].children)
    return Invocation("")


def _parse_callee(callee: Node, arguments: tuple[Node, ...]) -> Invocation:
    if callee.kind == NodeKind.CONSTANT:
        return Invocation(callee.text, arguments)
    if callee.kind != NodeKind.NAME or callee.name.marks or callee.name.superscript:
        return Invocation("")
    if callee.name.subscript and not callee.children:
        return Invocation(str(callee.name), arguments)
    return Invocation(remove_fonts(callee.name.base), arguments, subscript=callee.children)


@lru_cache(maxsize=4096)
def remove_fonts(spelling: str) -> str:
    return _FONT.sub(r"\1", spelling)


def group_call(node: Node, heads: Container[str]) -> Node | None:
    """Return the product ``node`` with its first factor pair such as H·(X) parsed as a call."""
    if node.kind != NodeKind.MULTIPLY:
        return None
    for index, (callee, group) in enumerate(pairwise(node.children)):
        if callee.kind not in _CALLEE_KINDS or group.kind != NodeKind.GROUP:
            continue
        head, operand = remove_fonts(str(callee.value)), strip_groups(group)
        is_adjacent = not node.value or group.span.start - callee.span.end <= 1
        if head in heads and is_adjacent and operand.kind in (NodeKind.NAME, NodeKind.CHAIN):
            payload = Opaque(f"{head}({to_latex(operand)})", OpaqueForm.CALL, head, 0, 0, 1)
            call = Node(NodeKind.OPAQUE, node.span, (operand,), payload)
            children = (*node.children[:index], call, *node.children[index + 2 :])
            return node._replace(children=children) if children[1:] else call
    return None


def get_base(node: Node) -> str:
    """Return the letter of the name ``node`` with its accent, or "" for any other node."""
    return node.name.base + node.name.marks if node.kind == NodeKind.NAME else ""


def is_capital(spelling: str) -> bool:
    """Return whether ``spelling`` is a Latin capital, with any font, accent and scripts."""
    return bool(re.match(r"(?:\\[a-z]+\{)*[A-Z](?![A-Za-z])", spelling))
