"""The step checker's linear algebra, with given sizes and a variable for every entry."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from ungarble.errors import CompileError
from ungarble.ir.terms import Term, TermMatrix, Value
from ungarble.reader import Node
from ungarble.reader.node_kinds import NodeKind
from ungarble.semantics.matrices import MAX_ENTRIES, add_values, collapse_to_scalar
from ungarble.theories.linear.declarations import Structure
from ungarble.theories.linear.dimensions import Dimension, Shape
from ungarble.theories.linear.inference import ShapeInference
from ungarble.theories.linear.names import MatrixNames
from ungarble.theories.linear.notation import get_shape_key
from ungarble.theories.linear.theory import LinearTheory
from ungarble.theories.theory import StatementInterpreter
from ungarble.theories.unknowns import UnknownTable

if TYPE_CHECKING:
    from ungarble.equations.lowering import ExactModel

_STATED_SIZE_PREFIX = "size "  # of a stated size that the step checker replaces by a small one


class ExactLinearTheory(LinearTheory):
    """Infers shapes as the step checker does, and then uses the sizes of its model."""

    def __init__(self, model: ExactModel) -> None:
        super().__init__(model)
        self.names = _GeneralMatrixNames(self.inference, self.unknowns, model.sizes)

    def lower_node(self, interpreter: StatementInterpreter, node: Node) -> Value | None:
        if node.kind == NodeKind.ADD and 1 in self.names.sizes.values():
            # A product of 1×1 matrices lowers to a number, so the other terms must too.
            values = map(interpreter.lower_node, node.children)
            return add_values([v if isinstance(v, Term) else collapse_to_scalar(v) for v in values])
        return super().lower_node(interpreter, node)

    def get_array_shape(self, node: Node, value: TermMatrix) -> tuple[int, ...]:
        """Return the shape of ``value`` without the axes whose length is always 1."""
        dimensions = self.names.find_shape(node) or value.shape
        pairs = zip(dimensions, value.shape, strict=True)
        return tuple(size for d, size in pairs if not self.inference.table.is_one(d)) or (1,)

    def get_named_sizes(self) -> dict[str, int]:
        """Return the value of each symbolic size, such as the n of an n by n matrix."""
        table = self.inference.table
        names = (name for name in (*self.names.sizes, *table.parents) if isinstance(name, str))
        return {name: self.names.get_size((name, 1))[0] for name in names}

    def list_free_sizes(self, node: Node) -> list[str]:
        """Return the sizes of the name ``node`` that the document gives no number."""
        roots = map(self.inference.table.find_root, self.names.find_shape(node) or ())
        return [r for r in roots if isinstance(r, str) and not r.startswith(_STATED_SIZE_PREFIX)]

    def get_structure(self, node: Node) -> Structure:
        """Return the stated properties of the name ``node``, such as symmetry."""
        return self.usage.declarations.structures.get(get_shape_key(node), Structure.NONE)


class _GeneralMatrixNames(MatrixNames):
    def __init__(
        self, inference: ShapeInference, unknowns: UnknownTable, sizes: Mapping[str, int]
    ) -> None:
        super().__init__(inference, unknowns)
        stated: dict[Dimension, int] = {
            root: int(root.removeprefix(_STATED_SIZE_PREFIX))
            for root in self.sizes
            if isinstance(root, str) and root.startswith(_STATED_SIZE_PREFIX)
        }
        roots = {inference.table.find_root(name): size for name, size in sizes.items()}
        self.sizes |= stated | {root: size for root, size in roots.items() if root in self.sizes}

    def get_size(self, shape: Shape) -> tuple[int, int]:
        """Return the size of ``shape``, which may exceed what the step checker works with."""
        height, width = (
            self.sizes.get(root) or MatrixNames.get_size(self, (root, 1))[0]
            for root in map(self.inference.table.find_root, shape)
        )
        if height * width > MAX_ENTRIES:
            raise CompileError(f"a {height}×{width} matrix has more than {MAX_ENTRIES} entries")
        return height, width

    def _choose_structures(self) -> dict[str, Structure]:
        return {}  # The caller supplies each entry, whatever the structure.
