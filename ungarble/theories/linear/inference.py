"""Infer the shape of each expression of a section, by unification of dimensions."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from math import prod

from ungarble.reader import Node
from ungarble.reader.node_kinds import NodeKind
from ungarble.reader.tree import OpaqueForm, split_opaque, strip_groups, walk_tree
from ungarble.semantics.scope import ShapeError
from ungarble.theories.linear import notation
from ungarble.theories.linear.declarations import SQUARE_STRUCTURES, Structure, read_size
from ungarble.theories.linear.dimensions import Dimension, DimensionTable, Shape
from ungarble.theories.linear.notation import get_shape_key, is_bold, is_capital
from ungarble.theories.linear.usage import NameUsage
from ungarble.theories.probability.declarations import NamedDistribution, parse_distribution
from ungarble.theories.probability.distributions import NORMAL
from ungarble.theories.statements import Statement

SCALAR: Shape = (1, 1)

_MAX_PASS_COUNT = 6
_FIELD_KINDS = (NodeKind.DIVERGENCE, NodeKind.CURL)
_MATRIX_KINDS = (
    *_FIELD_KINDS,
    NodeKind.MATRIX,
    NodeKind.JACOBIAN,
    NodeKind.GRADIENT,
    NodeKind.TRANSPOSE,
)
# Whether a gradient is a row, and whether a Jacobian has a row for each variable.
_LAYOUTS = ((False, False), (True, False), (False, True))
_MEAN_HEADS = frozenset({"E", r"\mathrm{E}", r"\mathbb{E}", r"\mathbf{E}", r"\langle\rangle"})
_COVARIANCE_HEADS = frozenset({r"\mathrm{Cov}", r"\mathrm{cov}", r"\mathrm{Var}", r"\mathrm{var}"})
_TRANSPARENT_KINDS = (
    *notation.SIGN_KINDS,
    *(NodeKind.GROUP, NodeKind.CONJUGATE, NodeKind.LIMIT, NodeKind.EVALUATED, NodeKind.PRIME),
    *(NodeKind.SUM, NodeKind.SET_SUM, NodeKind.INTEGRAL, NodeKind.PRODUCT, NodeKind.ROOT),
    *(NodeKind.FRACTION, NodeKind.DIVIDE, NodeKind.AT),
)


class ShapeInference:
    """One pass over a section. It may add names to ``usage.kinds``, which calls for another."""

    def __init__(self, usage: NameUsage) -> None:
        self.usage = usage
        self.table = DimensionTable()
        self.shapes: dict[str, Shape] = {}  # by shape key
        self.node_shapes: dict[int, Shape] = {}  # by the identity of a node
        self.orderings: list[Shape] = []  # an inverse exists only if the second is no smaller
        self.exponentiated: list[Dimension] = []
        self.failures: set[Statement] = set()
        self._statement: Statement
        self._has_row_gradients, self._is_denominator_layout = _LAYOUTS[0]
        self._promotions: list[tuple[Node, Shape]] = []
        self._rules: dict[NodeKind, Callable[[Node], Shape]] = {
            NodeKind.NAME: self._infer_name,
            NodeKind.ADD: lambda node: self._infer_sum(node.children),
            NodeKind.HADAMARD: lambda node: self._infer_sum(node.children),
            NodeKind.MULTIPLY: self._infer_product,
            NodeKind.POWER: self._infer_power,
            NodeKind.ADJOINT: lambda node: self.infer_shape(node.children[0])[::-1],
            NodeKind.INNER: self._infer_inner_product,
            NodeKind.KRONECKER: self._infer_kronecker_product,
            NodeKind.CALL: self._infer_call,
            NodeKind.APPLY: self._infer_application,
            NodeKind.OPAQUE: self._infer_opaque,
            NodeKind.REGION_INTEGRAL: self._infer_region_integral,
            NodeKind.ABS: self._infer_bars,
            **dict.fromkeys((NodeKind.MATRIX, NodeKind.TUPLE), self._infer_literal),
            **dict.fromkeys(notation.DERIVATIVE_KINDS, self._infer_derivative),
            **dict.fromkeys(_FIELD_KINDS, self._infer_field_operator),
        }
        for key, kind in usage.kinds.items():
            self._declare_shape(key, kind)

    def _declare_shape(self, key: str, kind: Structure) -> None:
        declarations, table = self.usage.declarations, self.table
        shape = (
            table.create_variable(),
            1 if kind is Structure.VECTOR else table.create_variable(),
        )
        self.shapes[key] = shape
        with suppress(ShapeError):
            for dimension, size in zip(shape, declarations.sizes.get(key, ()), strict=False):
                is_large = isinstance(size, int) and size > 7
                table.unify(dimension, f"size {size}" if is_large else size)
            stated = declarations.structures.get(key, Structure.NONE)
            if stated & SQUARE_STRUCTURES and kind is Structure.MATRIX:
                table.unify(*shape)

    def infer_statement(self, statement: Statement) -> None:
        """Unify the sides of ``statement``, or else record it as a failure and change nothing."""
        self._statement = statement
        parents = dict(self.table.parents)
        scalar_count = sum(map(self.is_scalar, self.shapes.values()))
        for layout in _LAYOUTS:
            self._has_row_gradients, self._is_denominator_layout = layout
            self._promotions = []
            with suppress(ShapeError):
                self._infer_sum((statement.left, statement.right), may_transpose=True)
                if sum(map(self.is_scalar, self.shapes.values())) == scalar_count:
                    for node, shape in self._promotions:
                        is_column = self.table.is_one(shape[1])
                        kind = Structure.VECTOR if is_column else Structure.MATRIX
                        self.usage.kinds.setdefault(get_shape_key(node), kind)
                    return
            self.table.parents = dict(parents)
        self.failures.add(statement)

    def is_scalar(self, shape: Shape) -> bool:
        return all(map(self.table.is_one, shape))

    def _is_column(self, shape: Shape) -> bool:
        return self.table.is_one(shape[1]) and not self.table.is_one(shape[0])

    def _is_vector(self, shape: Shape) -> bool:
        return self._is_column(shape) or self._is_column(shape[::-1])

    def _get_length(self, shape: Shape) -> Dimension:
        return shape[self.table.is_one(shape[0])]

    def _create_shape(self) -> Shape:
        return self.table.create_variable(), self.table.create_variable()

    def infer_shape(self, node: Node) -> Shape:
        if (inner := notation.strip_size_label(node)) is not node:
            shape = self.infer_shape(inner)
        elif product := self.usage.rewrite_product(node):
            shape = self._infer_product(product)
        elif operand := self.usage.get_transposed(node):
            shape = self.infer_shape(operand)[::-1]
        elif (normal := parse_distribution(node)) and normal.family is NORMAL:
            shape = self._infer_normal(normal)
        elif rule := self._rules.get(node.kind):
            shape = rule(node)
        else:
            shapes = [self.infer_shape(child) for child in node.children]
            shape = shapes[0] if node.kind in _TRANSPARENT_KINDS else SCALAR
            if node.kind in (NodeKind.FRACTION, NodeKind.DIVIDE):
                self.table.unify_shapes(shapes[1], SCALAR)
        self.node_shapes[id(node)] = shape
        return shape

    def _infer_normal(self, normal: NamedDistribution) -> Shape:
        """Return the shape of a normal variable, or that of its density."""
        *vectors, covariance = filter(None, (normal.point, *normal.parameters))
        shapes = [self.infer_shape(node) for node in (*vectors, covariance)]
        size = next((shape[0] for shape in shapes if not self.is_scalar(shape)), None)
        if size is None:
            return SCALAR
        for node, shape in zip((*vectors, covariance), shapes, strict=True):
            expected = size, size if node is covariance else 1
            if not self.is_scalar(shape):
                self.table.unify_shapes(shape, expected)
            elif node is not covariance or node.kind != NodeKind.POWER:
                self._promote_term(node, expected)
        if covariance.kind == NodeKind.NAME:
            structures, key = self.usage.declarations.structures, get_shape_key(covariance)
            structures[key] = structures.get(key, Structure.NONE) | Structure.SYMMETRIC
        self._unify_normalizer(size)
        return SCALAR if normal.point else (size, 1)

    def _infer_region_integral(self, node: Node) -> Shape:
        shape = self.infer_shape(node.children[0])
        for variable in node.binder.variables if node.children[-1].kind == NodeKind.SHAPED else ():
            with suppress(ShapeError, KeyError):
                self.table.unify(self.shapes[variable][0], read_size(node.children[-1].children[1]))
        return shape

    def _unify_normalizer(self, size: Dimension) -> None:
        """Name ``size`` by the n of (2π)ⁿ in the current statement."""
        for name in notation.list_normalizer_sizes(self._statement.right):
            with suppress(ShapeError):
                self.table.unify(size, name)

    def _infer_name(self, node: Node) -> Shape:
        is_ones = notation.is_ones(node)
        if not is_ones and not self.is_identity(node):
            return self.shapes.get(get_shape_key(node), SCALAR)
        size = self.table.create_variable()
        if len(node.children) == 1:
            label = node.children[0]
            self.table.unify(
                size, read_size(label.children[0] if label.value == notation.CROSS else label)
            )
        return size, 1 if is_ones else size

    def is_identity(self, node: Node) -> bool:
        """Return whether ``node`` is an identity matrix, unlike a moment of inertia I."""
        if not notation.is_identity(node) or get_shape_key(node) in self.usage.defined_keys:
            return False
        return is_bold(node) or (
            Structure.MATRIX in self.usage.kinds.values() and "I" not in self.usage.scalars
        )

    def _infer_sum(self, terms: Sequence[Node], *, may_transpose: bool = False) -> Shape:
        shapes = [self.infer_shape(term) for term in terms]
        result = next((shape for shape in shapes if not self.is_scalar(shape)), SCALAR)
        for term, shape in zip(terms, shapes, strict=True):
            if not self.is_scalar(shape):
                is_flipped = may_transpose and self._is_column(result) != self._is_column(shape)
                is_flipped &= self._is_vector(result) and self._is_vector(shape)
                self.table.unify_shapes(result, shape[::-1] if is_flipped else shape)
            elif result is not SCALAR and not self._promote_term(term, result):
                raise ShapeError("a number is added to a matrix")
        return result

    def _promote_term(self, node: Node, shape: Shape) -> bool:
        """Find the names that give ``node`` its ``shape``, and return whether there are any."""
        if node.kind in (NodeKind.NUMBER, NodeKind.DOTS):
            return node.value in ("0", None)
        if node.kind == NodeKind.ADD:
            return all(self._promote_term(child, shape) for child in node.children)
        if node.kind == NodeKind.MULTIPLY:
            return any(self._promote_term(child, shape) for child in node.children[::-1])
        if node.kind in (*_TRANSPARENT_KINDS, NodeKind.POWER, NodeKind.DERIVATIVE):
            return self._promote_term(node.children[0], shape)
        if node.kind == NodeKind.CALL:
            return node.call.function not in ("det", "trace") and self._promote_term(
                node.children[0], shape
            )
        if node.kind == NodeKind.OPAQUE and node.opaque.head in _MEAN_HEADS:
            return any(self._promote_term(a, shape) for a in split_opaque(node).arguments)
        if node.kind == NodeKind.OPAQUE and node.opaque.head in _COVARIANCE_HEADS:
            pairs = zip(split_opaque(node).arguments, shape, strict=False)
            return all(self._promote_term(argument, (size, 1)) for argument, size in pairs)
        if (normal := parse_distribution(node)) and normal.family is NORMAL and not normal.point:
            return self._promote_term(normal.parameters[0], shape)
        if node.kind not in (NodeKind.NAME, NodeKind.APPLY, NodeKind.OPAQUE):
            return node.kind in (NodeKind.GRADIENT, NodeKind.JACOBIAN, NodeKind.LAPLACIAN)
        if get_shape_key(node) in self.shapes or not self._may_be_promoted(node):
            return False
        self._promotions.append((node, shape))
        return True

    def _may_be_promoted(self, node: Node) -> bool:
        """Return whether ``node`` may be a vector or a matrix, although it is not bold."""
        if get_shape_key(node) in self.usage.scalars or notation.is_identity(node):
            return False
        if node.kind != NodeKind.NAME or node.name.base.startswith(r"\hat"):
            return True
        sides = self._statement.left, self._statement.right
        if not any(is_bold(part) for side in sides for part in walk_tree(side)):
            return True
        is_matrix = self.usage.mentions_matrices or Structure.MATRIX in self.usage.kinds.values()
        return is_capital(node) and is_matrix

    def _infer_product(self, node: Node) -> Shape:
        factors = node.children
        signs = ["", *notation.list_product_signs(node, self._statement.formula.text)]
        shapes = [self.infer_shape(factor) for factor in factors]
        if all(map(self.is_scalar, shapes)):
            return SCALAR
        result, is_dotted = SCALAR, False
        for index, (factor, shape, sign) in enumerate(zip(factors, shapes, signs, strict=True)):
            if self.is_scalar(shape):
                self._promote_factor(factor, result, is_last=index == len(factors) - 1)
            elif self.is_scalar(result):
                result = shape
            elif sign and self._is_vector(result) and not self._is_column(result[::-1]):
                self.table.unify(self._get_length(result), self._get_length(shape))
                if not self._is_vector(shape):
                    self.table.unify(shape[1], 1)
                if sign == notation.CROSS:
                    self.table.unify(result[0], 3)
                is_dotted |= sign == notation.DOT
            elif sign and self._is_vector(result) and self._is_column(shape[::-1]):
                self.table.unify_shapes(result, shape)
                is_dotted |= sign == notation.DOT
            else:
                self.table.unify(result[1], shape[0])
                result = result[0], shape[1]
        return SCALAR if is_dotted else result

    def _promote_factor(self, factor: Node, preceding: Shape, *, is_last: bool) -> None:
        """Promote a capital in a product of matrices, and the x of Ax."""
        base = strip_groups(factor.children[0] if factor.kind == NodeKind.POWER else factor)
        if base.kind in (NodeKind.ADD, NodeKind.MULTIPLY) or base.kind in notation.SIGN_KINDS:
            for child in base.children:
                self._promote_factor(
                    child, preceding, is_last=is_last and base.kind != NodeKind.MULTIPLY
                )
        elif base.kind == NodeKind.NAME and self._may_be_promoted(base):
            if is_capital(base):
                self._promotions.append((base, self._create_shape()))
            elif is_last and not self.table.is_one(preceding[1]) and str(base.name) != "t":
                self._promotions.append((base, (preceding[1], 1)))

    def _infer_power(self, node: Node) -> Shape:
        base, exponent = map(self.infer_shape, node.children)
        if not self.is_scalar(exponent):
            return self._infer_exponential(exponent)
        if self._is_vector(base):
            if node.children[1].value not in ("2", "4"):
                raise ShapeError("a vector has no such power")
            return SCALAR
        self.table.unify(*base)
        product = strip_groups(node.children[0])
        if product.kind == NodeKind.MULTIPLY and not self.is_scalar(base):
            inner = (self.node_shapes[id(factor)][1] for factor in product.children)
            self.orderings += [(base[0], size) for size in inner if not self.table.is_one(size)]
        return base

    def _infer_exponential(self, shape: Shape) -> Shape:
        if not self._is_vector(shape):
            self.table.unify(*shape)
            self.exponentiated.append(shape[0])
        return shape

    def _infer_bars(self, node: Node) -> Shape:
        shape = self.infer_shape(node.children[0])
        if not self._is_vector(shape):
            self.table.unify(*shape)
        return SCALAR

    def _infer_inner_product(self, node: Node) -> Shape:
        self._infer_sum(node.children, may_transpose=True)
        return SCALAR

    def _infer_kronecker_product(self, node: Node) -> Shape:
        first, second = map(self.infer_shape, node.children)
        rows, columns = (
            self.table.combine_dimensions(prod, pair) for pair in zip(first, second, strict=True)
        )
        return rows, columns

    def _infer_call(self, node: Node) -> Shape:
        shapes = [self.infer_shape(child) for child in node.children]
        shape = next((shape for shape in shapes if not self.is_scalar(shape)), SCALAR)
        function = node.call.function
        if function == "diag":
            if shape is SCALAR:
                has_dots = any(child.kind == NodeKind.DOTS for child in node.children)
                size = len(shapes) if shapes[1:] and not has_dots else self.table.create_variable()
                return size, size
            return (self._get_length(shape),) * 2 if self._is_vector(shape) else (shape[0], 1)
        if function == "vec":
            return self.table.combine_dimensions(prod, shape), 1
        if function in ("det", "trace", "adj"):
            self.table.unify(*shape)
            return shape if function == "adj" else SCALAR
        if function == "exp" and shape is not SCALAR:
            return self._infer_exponential(shape)
        return self.shapes.get(node.call.spelling, shape if len(node.call.spelling) > 1 else SCALAR)

    def _infer_application(self, node: Node) -> Shape:
        shapes = [self.infer_shape(child) for child in node.children]
        if notation.split_postfix(node):
            return self._infer_opaque(node)
        return shapes[self.usage.is_elementwise(node)]

    def _infer_opaque(self, node: Node) -> Shape:
        key = get_shape_key(node)
        if postfix := notation.split_postfix(node):
            shape = self.infer_shape(postfix[1])
            if postfix[0] == notation.EXPONENTIAL:
                return self._infer_exponential(shape)
            if postfix[0] == notation.PSEUDOINVERSE:
                return (
                    shape[::-1]
                    if self.usage.is_pseudoinverted(get_shape_key(postfix[1]))
                    else shape
                )
            if postfix[0] == notation.HAT and self.is_scalar(shape):
                return 2, 2
            self.table.unify_shapes(shape, (3, 1) if postfix[0] == notation.HAT else (3, 3))
            return (3, 3) if postfix[0] == notation.HAT else (3, 1)
        parts = split_opaque(node)
        shapes = [self.infer_shape(argument) for argument in parts.arguments]
        if parts.head in _MEAN_HEADS and shapes:
            return shapes[0]
        if parts.head in _COVARIANCE_HEADS and shapes and not self.is_scalar(shapes[0]):
            for shape in shapes:
                self.table.unify(shape[1], 1)
            return shapes[0][0], shapes[-1][0]
        is_operator = node.opaque.form in (OpaqueForm.INFIX, OpaqueForm.POSTFIX)
        if key not in self.shapes and is_operator and not all(map(self.is_scalar, shapes)):
            self.shapes[key] = self._create_shape()
        return self.shapes.get(key, SCALAR)

    def _infer_literal(self, node: Node) -> Shape:
        rows = [
            row.children for row in (node.children if node.kind == NodeKind.MATRIX else (node,))
        ]
        cells = [(i, j, cell) for i, row in enumerate(rows) for j, cell in enumerate(row)]
        shapes = {(i, j): self.infer_shape(cell) for i, j, cell in cells}
        if any(cell.kind == NodeKind.DOTS for _, _, cell in cells):
            rows_size, columns_size = self._create_shape()
            return rows_size if rows[1:] else 1, columns_size if rows[0][1:] else 1
        if all(map(self.is_scalar, shapes.values())):
            return len(rows), len(rows[0])
        heights = [self.table.create_variable() for _ in rows]
        widths = [self.table.create_variable() for _ in max(rows, key=len)]
        for i, j, cell in cells:
            if not notation.is_zero(cell):
                shape = shapes[i, j]
                if self.is_scalar(shape) and cell.kind == NodeKind.NAME and is_capital(cell):
                    self._promote_factor(cell, SCALAR, is_last=False)
                else:
                    self.table.unify_shapes((heights[i], widths[j]), shape)
        return self.table.combine_dimensions(sum, heights), self.table.combine_dimensions(
            sum, widths
        )

    def _infer_derivative(self, node: Node) -> Shape:
        body = self.infer_shape(node.children[0])
        variables = [self.infer_shape(v) for v in notation.list_derivative_variables(node)]
        if not variables:
            variables = self._infer_implicit_variables(node)
        elif node.kind == NodeKind.JACOBIAN and variables[1:]:
            variables = [
                (self.table.combine_dimensions(sum, [*map(self._get_length, variables)]), 1)
            ]
        variables = [shape for shape in variables if not self.is_scalar(shape)]
        if not variables:
            return body
        if node.kind == NodeKind.LAPLACIAN and not self.usage.declarations.mentions("hessian"):
            return body
        is_second = node.kind == NodeKind.DERIVATIVE and node.children[2].value == "2"
        if variables[1:] or is_second or node.kind == NodeKind.LAPLACIAN:
            return variables[0][0], variables[-1][0]
        if self.is_scalar(body):
            is_row = self._has_row_gradients and self._is_vector(variables[0])
            return variables[0][::-1] if is_row != (node.value is True) else variables[0]
        rows, columns = (self.table.combine_dimensions(prod, s) for s in (body, variables[0]))
        shape = rows, columns
        return shape[::-1] if self._is_denominator_layout else shape

    def _infer_field_operator(self, node: Node) -> Shape:
        """Return the shape of a divergence or a curl. Its operand is a vector in space."""
        shape = self.infer_shape(node.children[0])
        if self.is_scalar(shape):
            shape = 3, 1
            self._promote_term(node.children[0], shape)
        is_plane = self.table.find_root(self._get_length(shape)) == 2
        if not is_plane:
            self.table.unify(self._get_length(shape), 3)
        return SCALAR if is_plane or node.kind == NodeKind.DIVERGENCE else shape

    def _infer_implicit_variables(self, node: Node) -> list[Shape]:
        """Return the shape of the variables of ∇f, which are those of the function f."""
        call = self.usage.called_keys.get(get_shape_key(node.children[0]))
        shapes = [self.infer_shape(argument) for argument in call.children[1:]] if call else []
        if len(shapes) > 1 and all(map(self.is_scalar, shapes)):
            return [(len(shapes), 1)]
        return shapes[:1] if call else [(self.table.create_variable(), 1)]


def infer_shapes(usage: NameUsage) -> ShapeInference:
    """Infer shapes in passes, until no further name turns out to be a vector or a matrix."""
    usage.classify_names()
    inference = ShapeInference(usage)
    if not usage.kinds and not any(
        node.kind in _MATRIX_KINDS or notation.is_ones(node) for node in usage.nodes
    ):
        return inference
    for remaining_count in reversed(range(_MAX_PASS_COUNT)):
        kind_count = len(usage.kinds)
        for statement in usage.statements:
            inference.infer_statement(statement)
        if len(usage.kinds) == kind_count or not remaining_count:
            break
        inference = ShapeInference(usage)
    return inference
