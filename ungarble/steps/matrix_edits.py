"""The typos that only a product of matrices can have: in its order, and in its transposes."""

from collections.abc import Callable, Iterator, Sequence
from itertools import combinations, pairwise

from ungarble.reader import Node
from ungarble.reader.node_kinds import NodeKind
from ungarble.reader.tree import walk_tree
from ungarble.repair.edits.model import CandidateEdit, Change, Layer, NodeReplacement
from ungarble.theories.linear.notation import is_identity, is_minus_one
from ungarble.theories.linear.theory import LinearTheory

_TRANSPOSE_COST = 5.0
_ORDER_COST = 6.0
_FACTOR_COST = 6.4
_MAX_FACTOR_COUNT = 6


class MatrixEditor:
    """Proposes edits of the matrices in ``text``."""

    def __init__(self, theory: LinearTheory, text: str) -> None:
        self._usage = theory.usage
        self._is_matrix: Callable[[Node], bool] = theory.is_matrix
        self._text = text

    def propose_edits(self, sides: Sequence[Node]) -> Iterator[CandidateEdit]:
        nodes = [node for side in sides for node in walk_tree(side) if self._is_matrix(node)]
        products = [n for side in sides for n in walk_tree(side) if n.kind == NodeKind.MULTIPLY]
        for product in products:
            yield from self._move_transposes(product)
        # An unstated symmetry or commutation would explain the other edits as well as a typo.
        if self._usage.declarations.has_unmodelled_restriction:
            return
        bases = {id(n.children[0]) for n in nodes if n.kind in (NodeKind.POWER, NodeKind.TRANSPOSE)}
        names = {str(n.name): n for n in nodes if n.kind == NodeKind.NAME and not is_identity(n)}
        for node in nodes:
            if id(node) not in bases:
                yield from self._toggle_superscripts(node)
        for product in products:
            yield from self._swap_factors(product)
            yield from self._insert_factors(product, list(names.values())[:_MAX_FACTOR_COUNT])

    def _get_source(self, node: Node) -> str:
        return self._text[slice(*node.span)]

    def _toggle_transpose(self, node: Node) -> tuple[Node, Change] | None:
        operand = self._usage.get_transposed(node)
        if operand and operand.span != node.span:
            return operand, (*node.span, self._get_source(operand))
        if not operand and node.kind == NodeKind.NAME and not node.name.superscript:
            sign = r"^{\top}" if r"\top" in self._text else "^{T}"
            transposed = Node(NodeKind.TRANSPOSE, node.span, (node,))
            return transposed, (node.span.end, node.span.end, sign)
        return None

    def _toggle_superscripts(self, node: Node) -> Iterator[CandidateEdit]:
        if toggled := self._toggle_transpose(node):
            rule = "lost transpose" if node.kind == NodeKind.NAME else "stray transpose"
            yield _build_edit(_TRANSPOSE_COST, rule, node, *toggled)
        if node.kind == NodeKind.POWER and is_minus_one(node.children[1]):
            base = node.children[0]
            change = (*node.span, self._get_source(base))
            yield _build_edit(_TRANSPOSE_COST, "stray inverse", node, base, change)
        elif node.kind in (NodeKind.NAME, NodeKind.GROUP):
            one = Node(NodeKind.NUMBER, node.span, (), "1")
            inverse = Node(
                NodeKind.POWER, node.span, (node, Node(NodeKind.MINUS, node.span, (one,)))
            )
            change = node.span.end, node.span.end, "^{-1}"
            yield _build_edit(_TRANSPOSE_COST, "lost inverse", node, inverse, change)

    def _move_transposes(self, product: Node) -> Iterator[CandidateEdit]:
        """Propose HPHᵀ for HᵀPH, and vᵀAu for uᵀAv."""
        factors = [factor for factor in product.children if self._is_matrix(factor)]
        for pair in combinations(factors, 2):
            operands = [self._usage.get_transposed(factor) for factor in pair]
            first, second = (o or factor for o, factor in zip(operands, pair, strict=True))
            if operands.count(None) != 1 or not first.kind == second.kind == NodeKind.NAME:
                continue
            if self._get_source(first) == self._get_source(second):
                yield self._exchange_nodes("misplaced transpose", *pair)
            else:
                yield self._exchange_nodes("swapped factors", first, second)

    def _swap_factors(self, product: Node) -> Iterator[CandidateEdit]:
        for pair in pairwise(product.children):
            if all(map(self._is_matrix, pair)):
                yield self._exchange_nodes("swapped factors", *pair)

    def _exchange_nodes(self, rule: str, first: Node, second: Node) -> CandidateEdit:
        pairs = (first, second), (second, first)
        return CandidateEdit(
            _ORDER_COST,
            rule,
            tuple(
                NodeReplacement(old, new._replace(span=old.span), Layer.NODE) for old, new in pairs
            ),
            tuple((*old.span, self._get_source(new)) for old, new in pairs),
        )

    def _insert_factors(self, product: Node, names: Sequence[Node]) -> Iterator[CandidateEdit]:
        for index, factor in enumerate(product.children):
            for name in names if self._is_matrix(factor) and not product.value else ():
                children = (*product.children[: index + 1], name, *product.children[index + 1 :])
                change = factor.span.end, factor.span.end, f" {self._get_source(name)} "
                edited = product._replace(children=children)
                yield _build_edit(_FACTOR_COST, "lost factor", product, edited, change)


def _build_edit(cost: float, rule: str, old: Node, new: Node, change: Change) -> CandidateEdit:
    return CandidateEdit(cost, rule, (NodeReplacement(old, new, Layer.NODE),), (change,))
