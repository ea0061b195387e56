"""Index notation: entries, δᵢⱼ and εᵢⱼₖ. Each index runs over the values of a small dimension."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from itertools import combinations, product
from math import prod

from ungarble.comparison.relations import EQUALITIES_AND_DEFINITIONS
from ungarble.ir.algebra import add_terms, fold_integer
from ungarble.ir.ops import Op
from ungarble.ir.terms import Term, TermMatrix, Value, make_number, make_variable
from ungarble.reader import Node
from ungarble.reader.node_kinds import NodeKind
from ungarble.reader.tree import walk_tree
from ungarble.semantics import matrices
from ungarble.semantics.name_resolution import select_entry, split_index_items
from ungarble.semantics.scope import ShapeError
from ungarble.theories.linear import notation
from ungarble.theories.linear.declarations import Structure
from ungarble.theories.linear.theory import LinearTheory
from ungarble.theories.model import SectionModel
from ungarble.theories.statements import Statement
from ungarble.theories.theory import StatementInterpreter, Theory

_SIZE = 3
_MAX_ASSIGNMENTS = 243
_MAX_DEFINITION_DEPTH = 4
_EPSILONS = (r"\epsilon", r"\varepsilon")
_AXES = "xyz"


class IndexTheory(Theory):
    """Writes out the statements whose indices select entries, or compare with each other."""

    def __init__(self, model: SectionModel) -> None:
        super().__init__(model)
        self._ranges: dict[Statement, dict[str, int]] = {}
        self._depth = 0

    @cached_property
    def _linear(self) -> LinearTheory:
        return self.model.get_theory(LinearTheory)

    def _find_matrix(self, node: Node) -> Node | None:
        """Return the name of the vector or the matrix of which the name ``node`` is an entry."""
        usage = self._linear.usage
        if (
            not node.children
            or notation.get_shape_key(node) in usage.kinds
            or notation.is_bold(node)
        ):
            return None
        base, count = node.name.base, len(split_index_items(node))
        letters = (base, base.upper()) if count == 2 and len(base) == 1 else (base,)
        kind = {1: Structure.VECTOR, 2: Structure.MATRIX}.get(count)
        for letter, font in product(letters, (r"\mathbf{@}", r"\boldsymbol{@}", r"\vec{@}", "@")):
            name = node.name._replace(base=font.replace("@", letter), subscript=())
            has_family = str(name._replace(subscript=node.name.subscript)) in usage.kinds
            is_listed = count == 1 and str(name) in usage.listed_keys
            if kind and usage.kinds.get(str(name)) is kind and not has_family and not is_listed:
                return Node(NodeKind.NAME, node.span, (), name)
        return None

    def _get_ranges(self, statement: Statement) -> dict[str, int]:
        """Return the number of values of each index, or nothing if none is written out."""
        if statement not in self._ranges:
            nodes = [*walk_tree(statement.left), *walk_tree(statement.right)]
            indexed = [node for node in nodes if node.kind == NodeKind.NAME and _list_indices(node)]
            has_entries = statement in self._linear.matrix_statements or (
                any(_list_indices(node)[1:] for node in indexed)
                and all(map(self._find_matrix, indexed))
            )
            ranges = dict(p for n in nodes for p in self._find_ranges(n)) if has_entries else {}
            if ranges or any(map(_compares_indices, nodes)):
                ranges = {i: _SIZE for node in nodes for i in _list_indices(node)} | ranges
            is_matrix = any(map(self._linear.is_matrix, (statement.left, statement.right)))
            if ranges and has_entries:
                self._linear.matrix_statements.add(statement)
            self._ranges[statement] = {} if is_matrix else ranges
        return self._ranges[statement]

    def _find_ranges(self, node: Node) -> Iterator[tuple[str, int]]:
        linear, shape = self._linear, None
        if node.kind == NodeKind.NAME and (matrix := self._find_matrix(node)):
            shape = linear.names.find_shape(matrix)
        elif node.kind == NodeKind.ENTRY and notation.strip_size_label(node) is node:
            shape = linear.inference.node_shapes.get(id(node.children[0]))
        sizes = [size for size in linear.names.get_size(shape) if size > 1] if shape else []
        for item, size in zip(split_index_items(node) if sizes else (), sizes, strict=False):
            if _is_index(item):
                yield str(item.value), size

    def lower_relation(
        self, interpreter: StatementInterpreter, statement: Statement
    ) -> tuple[Value, Value] | None:
        ranges = self._get_ranges(interpreter.statement)
        if not ranges or statement.relation not in EQUALITIES_AND_DEFINITIONS:
            return None
        self.model.rewritten_statements.add(interpreter.statement)
        sides = statement.left, statement.right
        counts = [_count_indices(term) for side in sides for term in _list_terms(side)]
        letters = sorted({index for count in counts for index in count} & ranges.keys())
        free = [index for index in letters if any(count[index] == 1 for count in counts)]
        if free != letters and not self._is_summation_implied(interpreter):
            free = letters
        if prod(ranges[index] for index in letters) > _MAX_ASSIGNMENTS:
            raise ShapeError("it has too many indices to write out")
        left, right = (
            matrices.build_column(
                self._sum_repeated(interpreter, side, values)
                for values in _iterate_assignments(free, ranges)
            )
            for side in sides
        )
        return left, right

    def _is_summation_implied(self, interpreter: StatementInterpreter) -> bool:
        """Return whether a repeated index is summed. If the text is silent, both are tried."""
        mentions, statement = self._linear.usage.declarations.mentions, interpreter.statement
        if mentions(r"\bno sum|not summed"):
            return False
        nodes = (*walk_tree(statement.left), *walk_tree(statement.right))
        if mentions("einstein|summation convention") or any(map(_is_levi_civita, nodes)):
            return True
        return interpreter.prefers("a repeated index is summed")

    def _sum_repeated(
        self, interpreter: StatementInterpreter, side: Node, values: Mapping[str, int]
    ) -> Term:
        ranges, terms = self._get_ranges(interpreter.statement), []
        for term in _list_terms(side):
            dummies = sorted((_count_indices(term).keys() & ranges.keys()) - values.keys())
            for assignment in _iterate_assignments(dummies, ranges):
                with _bind_indices(interpreter, {**values, **assignment}):
                    value = interpreter.lower_node(term)
                if isinstance(value, TermMatrix):
                    raise ShapeError("an equation between entries has a matrix as a term")
                terms.append(value)
        return add_terms(terms)

    def lower_node(self, interpreter: StatementInterpreter, node: Node) -> Value | None:
        statement = interpreter.statement
        if not self._get_ranges(statement):
            is_entry = node.kind == NodeKind.NAME and statement in self._linear.matrix_statements
            return self._lower_entry(interpreter, node) if is_entry else None
        match node.kind:
            case NodeKind.NAME | NodeKind.CONSTANT if str(node.value) in interpreter.indices:
                return make_number(interpreter.indices[str(node.value)])
            case NodeKind.NAME if size := self._find_limit_value(statement, node):
                return make_number(size)
            case NodeKind.NAME if node.children:
                return self._lower_entry(interpreter, node) or self._lower_member(interpreter, node)
            case NodeKind.CALL if node.call.function == "kronecker":
                first, second = (fold_integer(interpreter.lower_scalar(n)) for n in node.children)
                return None if None in (first, second) else make_number(int(first == second))
            case NodeKind.SUM:
                return self._lower_sum(interpreter, node)
            case NodeKind.DERIVATIVE if node.children[2].value == "1" and not node.children[3:]:
                body, variable = map(interpreter.lower_node, node.children[:2])
                if isinstance(body, Term) and isinstance(variable, Term):
                    return self._differentiate(body, variable)
        return None

    def _find_limit_value(self, statement: Statement, node: Node) -> int | None:
        """Return the number of terms of a sum of ``statement`` whose upper limit is ``node``."""
        for part in (*walk_tree(statement.left), *walk_tree(statement.right)):
            if (
                part.kind == NodeKind.SUM
                and part.children[2:]
                and part.children[2].value == node.name
            ):
                return self._get_ranges(statement).get(str(part.value), _SIZE)
        return None

    def _differentiate(self, body: Term, variable: Term) -> Term:
        """Return the derivative of ``body``, which must contain the family of ``variable``."""
        stems = {name.partition("_")[0] for name in body.free}
        if variable.op != Op.VARIABLE or variable.name.partition("_")[0] not in stems:
            raise ShapeError("nothing shows how it depends on this entry")
        return self.unknowns.differentiate(body, variable.name)

    def _lower_sum(self, interpreter: StatementInterpreter, node: Node) -> Value:
        limits = node.children[1:]
        size = self._get_ranges(interpreter.statement).get(str(node.value), _SIZE)
        is_whole = not limits or (
            limits[0].value == "1"
            and (limits[1].kind == NodeKind.NAME or limits[1].value == str(size))
        )
        if not is_whole:
            raise ShapeError("an index runs over part of its range")
        terms = []
        for index in range(1, size + 1):
            with _bind_indices(interpreter, {str(node.value): index}):
                terms.append(interpreter.lower_node(node.children[0]))
        return matrices.add_values(terms)

    def _lower_entry(self, interpreter: StatementInterpreter, node: Node) -> Term | None:
        if (matrix := self._find_matrix(node)) is None:
            return None
        value, items = interpreter.lower_node(matrix), split_index_items(node)
        if isinstance(value, Term):
            return None
        labels = [str(item.value) if value.shape[0] <= _SIZE else "" for item in items]
        indices = [
            _AXES.index(label) + 1 if label in (*_AXES,) else _evaluate_index(interpreter, item)
            for label, item in zip(labels, items, strict=True)
        ]
        sizes = [size for size in value.shape if size > 1]
        if len(sizes) != len(indices) or not all(
            0 < (i or 0) <= n for i, n in zip(indices, sizes, strict=True)
        ):
            return None
        numbers = tuple(Node(NodeKind.NUMBER, node.span, (), str(index)) for index in indices)
        return select_entry(interpreter, value, node._replace(children=numbers))

    def _lower_member(self, interpreter: StatementInterpreter, node: Node) -> Value | None:
        """Lower aᵢ for known i: by its definition if it has one, and else to an unknown."""
        optional = [_evaluate_index(interpreter, item) for item in split_index_items(node)]
        indices = [index for index in optional if index is not None]
        if len(indices) < len(optional) or self._linear.names.find_shape(node):
            return None
        if _is_levi_civita(node):
            return make_number(prod((b > a) - (b < a) for a, b in combinations(indices, 2)))
        definition = self._find_definition(interpreter.statement, node)
        if definition and self._depth < _MAX_DEFINITION_DEPTH:
            self._depth += 1
            try:
                values = dict(zip(_list_indices(definition.left), indices, strict=True))
                with _bind_indices(interpreter, values):
                    interpreter.sources.add(definition)
                    return interpreter.lower_node(definition.right)
            finally:
                self._depth -= 1
        name = str(node.name._replace(subscript=tuple(",".join(map(str, indices)))))
        return make_variable(name)

    def _find_definition(self, user: Statement, node: Node) -> Statement | None:
        count = len(split_index_items(node))
        for statement in reversed(self.model.statements[: user.index]):
            left = statement.left
            if (
                left.kind == NodeKind.NAME
                and statement.position == 1
                and statement.relation in EQUALITIES_AND_DEFINITIONS
            ):
                is_same = (
                    left.name._replace(subscript=())[:4] == node.name._replace(subscript=())[:4]
                )
                if (
                    is_same
                    and len(set(_list_indices(left))) == count
                    and not statement.shares_chain(user)
                ):
                    return statement
        return None


@contextmanager
def _bind_indices(interpreter: StatementInterpreter, values: Mapping[str, int]) -> Iterator[None]:
    outer = interpreter.indices
    interpreter.indices = {**outer, **values}
    try:
        yield
    finally:
        interpreter.indices = outer


def _evaluate_index(interpreter: StatementInterpreter, item: Node) -> int | None:
    if item.kind == NodeKind.NUMBER and item.text.isdecimal():
        return int(item.text)
    return interpreter.indices.get(str(item.value))


def _iterate_assignments(
    names: Sequence[str], ranges: Mapping[str, int]
) -> Iterator[dict[str, int]]:
    for values in product(*(range(1, ranges[name] + 1) for name in names)):
        yield dict(zip(names, values, strict=True))


def _is_index(item: Node) -> bool:
    return item.kind in (NodeKind.NAME, NodeKind.CONSTANT) and str(item.value) in (*"ijklmnpqrs",)


def _list_indices(node: Node) -> list[str]:
    """Return the index letters in the subscript of ``node``."""
    if node.kind == NodeKind.CALL and node.call.function == "kronecker":
        items = node.children
    else:
        items = split_index_items(node) if node.kind in (NodeKind.NAME, NodeKind.ENTRY) else ()
    return [str(item.value) for item in items if _is_index(item)]


def _is_levi_civita(node: Node) -> bool:
    is_epsilon = node.kind == NodeKind.NAME and node.name.base in _EPSILONS
    return is_epsilon and len(_list_indices(node)) == _SIZE


def _compares_indices(node: Node) -> bool:
    """Return whether ``node`` is δᵢⱼ, or a product with εᵢⱼₖ, which is otherwise a noise term."""
    if node.kind == NodeKind.MULTIPLY:
        return any(map(_is_levi_civita, node.children))
    return node.kind == NodeKind.CALL and len(_list_indices(node)) == 2


def _list_terms(side: Node) -> tuple[Node, ...]:
    return side.children if side.kind == NodeKind.ADD else (side,)


def _count_indices(node: Node) -> Counter[str]:
    """Return how often each index that no sum binds occurs in one product of ``node``."""
    counts = Counter(_list_indices(node))
    for child in node.children:
        if node.kind == NodeKind.ADD:
            counts |= _count_indices(child)
        else:
            counts += _count_indices(child)
    if node.kind in (NodeKind.SUM, NodeKind.PRODUCT):
        del counts[str(node.value)]
    return counts
