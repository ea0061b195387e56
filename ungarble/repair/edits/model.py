"""The model of candidate edits, and of the formula nodes that they apply to."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple

from ungarble.findings import Edit, Span
from ungarble.reader import Node
from ungarble.reader.grammar.big_operators import get_bound_variable
from ungarble.reader.grammar.parser import Parser, ParseState
from ungarble.reader.node_kinds import NodeKind
from ungarble.reader.parse import prepare_tokens
from ungarble.reader.tree import NodeValue, ParseError, walk_tree
from ungarble.repair.costs import RULE_COSTS
from ungarble.repair.text_edits import build_edit
from ungarble.semantics.scope import Scope

SIGN_KINDS = (NodeKind.PLUS, NodeKind.MINUS, NodeKind.PLUSMINUS, NodeKind.MINUSPLUS)
BINDER_KINDS = (
    NodeKind.SUM,
    NodeKind.PRODUCT,
    NodeKind.INTEGRAL,
    NodeKind.LIMIT,
    NodeKind.EVALUATED,
)

Change = tuple[int, int, str]  # start offset, end offset, replacement text

_EMPTY_SPAN = Span(0, 0)
_BRACED_ARGUMENT_KINDS = (
    NodeKind.POWER,
    NodeKind.FRACTION,
    NodeKind.ROOT,
    NodeKind.BINOMIAL,
    *BINDER_KINDS,
)
_ATOMIC_KINDS = (
    NodeKind.NAME,
    NodeKind.OPAQUE,
    NodeKind.NUMBER,
    NodeKind.CONSTANT,
    NodeKind.ERROR,
    NodeKind.DOTS,
    NodeKind.CHAIN,
    NodeKind.ALL,
    NodeKind.ANY,
    NodeKind.PARITY,
)


class Layer(IntEnum):
    """Nesting level of an edit. Edits of one node compose across layers, lowest innermost."""

    NODE = 0
    POWER = 1
    FACTOR = 2
    SIGN = 3
    TERM = 4


class NodeReplacement(NamedTuple):
    """A replacement of ``old`` by ``new``. Above the lowest layer, ``new`` contains ``old``."""

    old: Node
    new: Node
    layer: Layer


class CandidateEdit(NamedTuple):
    """The correction of one possible typo, as tree replacements and as text changes."""

    cost: float
    rule: str
    replacements: tuple[NodeReplacement, ...]
    changes: tuple[Change, ...]
    substitution_key: str = ""  # groups repeatable edits; ";" separates several keys

    @property
    def edits(self) -> list[Edit]:
        return [build_edit(*change, self.rule) for change in self.changes]


class NodeContext(NamedTuple):
    """A node with its parent and the variables bound at its position."""

    node: Node
    parent: Node | None
    bound: tuple[str, ...]  # variables of the enclosing binders
    is_unbraced: bool  # a one-token argument, which needs braces if extended

    @property
    def is_delimited(self) -> bool:
        """Whether any expression can replace ``node`` without additional brackets."""
        parent = self.parent
        if parent is None or parent.kind in (
            NodeKind.GROUP,
            NodeKind.ROW,
            NodeKind.ABS,
            NodeKind.FLOOR,
            NodeKind.CEILING,
            NodeKind.INTEGRAL,
        ):
            return True
        is_first = self.node is parent.children[0]
        if parent.kind in (
            NodeKind.POWER,
            NodeKind.SUM,
            NodeKind.PRODUCT,
            NodeKind.LIMIT,
            NodeKind.EVALUATED,
        ):
            return not is_first
        if parent.kind in (NodeKind.CALL, NodeKind.APPLY):
            return self.node.span.end < parent.span.end
        return parent.kind in (NodeKind.FRACTION, NodeKind.ROOT, NodeKind.BINOMIAL)

    @property
    def is_term(self) -> bool:
        """Whether ``node`` is a complete product, excluding its sign."""
        if self.node.kind == NodeKind.ADD or self.node.kind in SIGN_KINDS:
            return False
        parent_kind = self.parent.kind if self.parent else ""
        return self.is_delimited or parent_kind in (
            NodeKind.ADD,
            NodeKind.SUM,
            NodeKind.PRODUCT,
            NodeKind.LIMIT,
            NodeKind.CALL,
            NodeKind.TUPLE,
            *SIGN_KINDS,
        )

    def build_edit(
        self,
        rule: str,
        new: Node,
        layer: Layer,
        *changes: Change,
        extra_cost: float = 0,
        substitution_key: str = "",
    ) -> CandidateEdit:
        start, end = self.node.span
        if self.is_unbraced and not (
            len(changes) == 1 and changes[0][:2] == (start, end) and len(changes[0][2]) == 1
        ):
            changes = ((start, start, "{"), *changes, (end, end, "}"))
        return CandidateEdit(
            RULE_COSTS[rule] + extra_cost,
            rule,
            (NodeReplacement(self.node, new, layer),),
            changes,
            substitution_key,
        )


def build_node(kind: NodeKind, *children: Node, value: NodeValue = None) -> Node:
    """Return a synthetic node of ``kind`` with an empty span."""
    return Node(kind, _EMPTY_SPAN, children, "" if kind == NodeKind.MULTIPLY else value)


def build_number_node(digits: object) -> Node:
    return build_node(NodeKind.NUMBER, value=str(digits))


def count_nodes(node: Node) -> int:
    return (
        1
        if node.kind in _ATOMIC_KINDS
        else sum(map(count_nodes, node.children)) + (node.kind != NodeKind.GROUP)
    )


class EditTarget:
    """A formula under repair: its editable nodes and the symbols available as replacements."""

    def __init__(
        self,
        text: str,
        sides: list[Node],
        parse_state: ParseState,
        scope: Scope,
        external_names: Iterable[str] = (),
    ) -> None:
        """``external_names`` are variables that may be missing from ``text``."""
        self.text, self.sides, self.parse_state, self.scope = text, sides, parse_state, scope
        self._external_names = sorted(external_names)
        self._fragments: dict[str, Node | None] = {}

    def get_source(self, node: Node) -> str:
        return self.text[node.span.start : node.span.end]

    def parse_fragment(self, text: str) -> Node | None:
        """Parse ``text`` with this formula's notation; return None on a syntax error."""
        if text not in self._fragments:
            parse_state = replace(self.parse_state, depth=0, bound=[], alternatives={})
            try:
                self._fragments[text] = Parser(
                    parse_state, prepare_tokens(text, parse_state.notation)
                ).parse_all_tokens()
            except ParseError:
                self._fragments[text] = None
        return self._fragments[text]

    def format_script(self, operator: str, body: str) -> str:
        """Format a sub- or superscript, bracing ``body`` if required or if the author
        usually does.
        """
        return (
            f"{operator}{body}"
            if len(body) == 1 and not self._prefers_braced_scripts
            else f"{operator}{{{body}}}"
        )

    @cached_property
    def _prefers_braced_scripts(self) -> bool:
        return len(re.findall(r"[_^]\s*\{\s*\S\s*\}", self.text)) > len(
            re.findall(r"[_^]\w", self.text)
        )

    @cached_property
    def node_contexts(self) -> list[list[NodeContext]]:
        """The editable node contexts of each side."""
        return [list(self._collect_node_contexts(side, None, ())) for side in self.sides]

    def _collect_node_contexts(
        self, node: Node, parent: Node | None, bound_names: tuple[str, ...]
    ) -> Iterator[NodeContext]:
        start, end = node.span
        if start == end or (
            node.kind in (NodeKind.ADD, NodeKind.MULTIPLY)
            and any(n.kind == NodeKind.DOTS for n in walk_tree(node))
        ):
            return
        is_argument = parent is not None and parent.kind in _BRACED_ARGUMENT_KINDS
        if (
            parent
            and is_argument
            and parent.kind not in (NodeKind.FRACTION, NodeKind.ROOT, NodeKind.BINOMIAL)
        ):
            is_argument = node is not parent.children[0]
        preceding_text = self.text[max(start - 20, 0) : start].rstrip()
        is_unbraced = (
            is_argument
            and bool(re.search(r"[_^}]$|(frac|sqrt|binom)\s*\w?$", preceding_text))
            and self._is_single_token(node, parent)
        )
        if node.kind not in (
            NodeKind.ROW,
            NodeKind.CHAIN,
            NodeKind.ALL,
            NodeKind.ANY,
            NodeKind.PARITY,
        ):
            yield NodeContext(node, parent, bound_names, is_unbraced)
        if node.kind in _ATOMIC_KINDS:
            return
        children = node.children[node.kind == NodeKind.APPLY :]
        if node.kind in (
            NodeKind.DERIVATIVE,
            NodeKind.GRADIENT,
            NodeKind.NORM,
            NodeKind.AT,
            NodeKind.ENTRY,
        ):
            children = children[:1]
        for child in children:
            is_body = node.kind in BINDER_KINDS and child is node.children[0]
            yield from self._collect_node_contexts(
                child, node, (*bound_names, get_bound_variable(node)) if is_body else bound_names
            )

    def _is_single_token(self, node: Node, parent: Node | None) -> bool:
        is_infix = (
            parent is not None
            and parent.kind in (NodeKind.FRACTION, NodeKind.BINOMIAL)
            and self.text[parent.span.start] != "\\"
        )
        return not is_infix and node.kind in (
            NodeKind.NAME,
            NodeKind.NUMBER,
            NodeKind.CONSTANT,
            NodeKind.FRACTION,
            NodeKind.ROOT,
        )

    @cached_property
    def leaves(self) -> dict[str, Node]:
        """The name and constant nodes of the formula, keyed by canonical name."""
        leaf_nodes = (
            node_context.node
            for side in self.node_contexts
            for node_context in side
            if node_context.node.kind in (NodeKind.NAME, NodeKind.CONSTANT, NodeKind.OPAQUE)
        )
        return {str(node.value): node for node in leaf_nodes}

    @cached_property
    def absent_variables(self) -> dict[str, Node]:
        """The external variables not in the formula, also with index names replacing their
        values.
        """
        indexed = [
            name.replace(f"_{value}", f"_{index}")
            for name in self._external_names
            for index, value in self.scope.indices.items()
        ]
        nodes = {
            name: self.parse_fragment(name)
            for name in (*self._external_names, *indexed)
            if name not in self.leaves
        }
        return {name: node for name, node in nodes.items() if node and node.kind == NodeKind.NAME}

    @cached_property
    def dummy_variables(self) -> frozenset[str]:
        """The names that occur only as bound variables."""
        contexts = [context for side in self.node_contexts for context in side]
        free = {
            str(node_context.node.value)
            for node_context in contexts
            if node_context.node.kind == NodeKind.NAME
            and str(node_context.node.value) not in node_context.bound
        }
        indefinite_variables = {
            get_bound_variable(node_context.node)
            for node_context in contexts
            if node_context.node.kind == NodeKind.INTEGRAL and len(node_context.node.children) == 1
        }
        return (
            frozenset(name for context in contexts for name in context.bound)
            - free
            - indefinite_variables
        )

    def is_in_scope(self, node: Node, context: NodeContext) -> bool:
        """Return whether every dummy variable in ``node`` is bound at ``context``."""
        if not self.dummy_variables:
            return True
        out_of_scope = self.dummy_variables.difference(context.bound)
        return not any(
            str(part.value) in out_of_scope
            for part in walk_tree(node)
            if part.kind == NodeKind.NAME
        )
