"""The value of each name that is a vector or a matrix."""

import re
from contextlib import suppress
from fractions import Fraction
from itertools import pairwise

from ungarble.ir.constants import ONE, ZERO
from ungarble.ir.terms import Term, TermMatrix, get_entries
from ungarble.reader import Node
from ungarble.reader.node_kinds import NodeKind
from ungarble.reader.tree import walk_tree
from ungarble.semantics import matrices
from ungarble.semantics.scope import ShapeError
from ungarble.theories.linear import instances, notation
from ungarble.theories.linear.declarations import Structure
from ungarble.theories.linear.dimensions import MAX_SIZE, Dimension, Shape
from ungarble.theories.linear.inference import ShapeInference
from ungarble.theories.linear.notation import get_shape_key
from ungarble.theories.unknowns import Application, UnknownTable

_DIAGONAL_RANGE = Fraction(3), Fraction(4)  # A dominant diagonal makes a matrix definite.
_SIGN_RANGE = Fraction(-1), Fraction(1)
_SIMPLE_HEAD = re.compile(r"[^_^ ']+")
_DEFAULT_SIZE = 3


class MatrixNames:
    """Chooses the sizes of a section's matrices, and builds their entries."""

    def __init__(self, inference: ShapeInference, unknowns: UnknownTable) -> None:
        self.inference = inference
        self.usage = inference.usage
        self.generic_heads: set[str] = set()
        self._unknowns = unknowns
        self._unify_related_vectors()
        self.sizes = self._choose_sizes()
        self._structures = self._choose_structures()

    def _unify_related_vectors(self) -> None:
        """Give x, x̂ and x₀ one length, if nothing says otherwise."""
        vectors = sorted(
            (notation.get_letter(node), key)
            for key, node in self.usage.names.items()
            if self.usage.kinds.get(key) is Structure.VECTOR and key in self.inference.shapes
        )
        table, shapes = self.inference.table, self.inference.shapes
        for (first_letter, first), (second_letter, second) in pairwise(vectors):
            pair = [table.find_root(shapes[key][0]) for key in (first, second)]
            if first_letter == second_letter and not any(map(table.is_constrained, pair)):
                with suppress(ShapeError):
                    table.unify(*pair)

    def _choose_sizes(self) -> dict[Dimension, int]:
        inference, table = self.inference, self.inference.table
        dimensions = [size for shape in inference.shapes.values() for size in shape]
        dimensions += [size for shape in inference.node_shapes.values() for size in shape]
        choices = (3, 2, 4) if Structure.MATRIX in self.usage.kinds.values() else (3,)
        if any(node.kind == NodeKind.KRONECKER for node in self.usage.nodes):
            choices = (2,)  # The size of the I in I ⊗ A follows from no single equality.
        preferred = dict.fromkeys(map(table.find_root, inference.exponentiated), 2)
        return table.assign_sizes(dimensions, inference.orderings, choices, preferred)

    def _choose_structures(self) -> dict[str, Structure]:
        """Return the structures to build in. A definition by other matrices takes precedence."""
        usage = self.usage
        structures = dict(usage.declarations.structures)
        for key in usage.orthogonal_keys:
            structures[key] = structures.get(key, Structure.NONE) | Structure.ORTHOGONAL
        has_inverse = any(map(notation.is_minus_one, usage.nodes))
        if not has_inverse and not usage.declarations.mentions("rank|independent|invertible"):
            for postfix in filter(None, map(notation.split_postfix, usage.nodes)):
                key = get_shape_key(postfix[1])
                if postfix[0] == notation.PSEUDOINVERSE and usage.is_pseudoinverted(key):
                    structures[key] = Structure.SINGULAR
        for statement in usage.statements:
            is_explicit = not any(n.kind == NodeKind.OPAQUE for n in walk_tree(statement.right))
            key = get_shape_key(statement.left) if statement.left.kind == NodeKind.NAME else ""
            if is_explicit and not usage.get_transposed(statement.left):
                structures.pop(key, None)
        if not any(n.kind == NodeKind.ABS or n.kind == NodeKind.CALL for n in usage.nodes):
            for key in structures:  # Without a determinant, a reflection adds nothing.
                structures[key] |= Structure.ROTATION
        return structures

    def get_size(self, shape: Shape) -> tuple[int, int]:
        roots = map(self.inference.table.find_root, shape)
        height, width = (
            r if isinstance(r, int) else self.sizes.get(r, _DEFAULT_SIZE) for r in roots
        )
        if not 0 < min(height, width) <= max(height, width) <= MAX_SIZE:
            raise ShapeError(f"a matrix of unknowns must have 1 to {MAX_SIZE} rows and columns")
        return height, width

    def find_shape(self, node: Node) -> Shape | None:
        """Return the shape of the name or the call ``node``, or None if it is a scalar."""
        return self.inference.shapes.get(get_shape_key(node))

    def build_constant(self, node: Node) -> TermMatrix | None:
        """Return the identity matrix, the vector of ones or the unit vector that ``node`` names."""
        if (axis := self.usage.basis.get(str(node.name))) is not None:
            height = self.get_size(self.inference.shapes[get_shape_key(node)])[0]
            return matrices.build_column(ONE if i == axis else ZERO for i in range(height))
        if not notation.is_ones(node) and not self.inference.is_identity(node):
            return None
        shape = self.inference.node_shapes.get(id(node), (_DEFAULT_SIZE, _DEFAULT_SIZE))
        if notation.is_ones(node):
            return matrices.build_matrix(*self.get_size(shape), lambda i, j: ONE)
        return matrices.build_identity(self.get_size(shape)[0])

    def build_value(self, key: str, application: Application, shape: Shape) -> TermMatrix:
        """Return the matrix that ``application`` denotes, with the structure of ``key``."""
        height, width = self.get_size(shape)
        structure = self._structures.get(key, Structure.NONE)
        if width == 1 or height == 1:
            structure &= Structure.UNIT
        elif height != width:
            structure &= Structure.ORTHOGONAL | Structure.ROTATION | Structure.SINGULAR
        stem = (
            application.head
            if _SIMPLE_HEAD.fullmatch(application.head)
            else f"({application.head})"
        )

        def get_unknown(i: int, j: int) -> Term:
            head = f"{stem}_{{{i + 1},{j + 1}}}" if width > 1 else f"{stem}_{{{i + 1}}}"
            if instances.is_parametrized(structure):
                head = rf"\mathrm{{parameter}}\,{head}"
                self._unknowns.structural_heads.add(head)
                if (i, j) == instances.SIGN_INDEX:
                    self._unknowns.ranges[head] = _SIGN_RANGE
            elif i == j and width > 1:
                self._unknowns.ranges[head] = _DIAGONAL_RANGE
            self._unknowns.matrix_names[head] = application.head
            if key in self.usage.names and self.usage.is_unrestricted(key):
                self.generic_heads.add(head)
            return self._unknowns.get_variable(application._replace(head=head))

        return instances.build_instance(height, width, structure, get_unknown)

    def expand_opaque(self, term: Term, shape: Shape) -> TermMatrix:
        """Return a matrix of unknowns in place of the one unknown ``term``."""
        application = self._unknowns.get_application(term.name)
        value = self.build_value("", application, shape)
        for entry in get_entries(value):
            head = self._unknowns.get_application(entry.name).head
            for parameter in self._unknowns.get_parameters(application.head):
                self._unknowns.declare_parameter(head, parameter)
        return value
