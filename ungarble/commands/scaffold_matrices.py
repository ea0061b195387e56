"""Find the vectors and matrices of a document, and small sizes for them, for its template."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import pairwise

from ungarble.checker.context.prose_cues import (
    extract_conditions_after,
    extract_conditions_before,
    extract_section_constraints,
)
from ungarble.checker.interpretation import InterpretationOptions, interpret_relation
from ungarble.checker.shapes import build_symbolic_matrices, get_bold_letter, infer_shape
from ungarble.comparison.constraints import Condition, Size, lower_condition
from ungarble.comparison.domain import Domain
from ungarble.derivation.model import MAX_MATRIX_SIZE, build_entry_names
from ungarble.documents.anchoring.concatenated_text import ConcatenatedText
from ungarble.errors import UngarbleError
from ungarble.ir.terms import Term, TermMatrix
from ungarble.reader import Chain
from ungarble.reader.node_kinds import NodeKind
from ungarble.semantics.matrices import IDENTITIES
from ungarble.semantics.scope import Scope

type Shapes = dict[str, tuple[Size, ...]]


@dataclass
class MatrixDeclarations:
    """The concrete shapes of a document's matrices, its identities, and its symbolic sizes."""

    shapes: dict[str, tuple[int, ...]] = field(default_factory=dict)
    identities: dict[str, int] = field(default_factory=dict)
    sizes: dict[str, int] = field(default_factory=dict)
    oversized: set[str] = field(default_factory=set)  # left undeclared

    def is_matrix(self, name: str) -> bool:
        return name in self.shapes or name in self.identities or name in self.oversized

    def get_entry_names(self) -> set[str]:
        """Return the names that declaring the matrices binds too."""
        rows = (
            row for name, shape in self.shapes.items() for row in build_entry_names(name, shape)
        )
        return {name for row in rows for name in row}


def find_matrices(
    document_text: ConcatenatedText, chains: Sequence[Chain], names: Sequence[str]
) -> MatrixDeclarations:
    """Return the matrices among ``names``: stated in the text, used as such, or set in bold."""
    shapes = _find_stated_shapes(document_text, chains)
    for chain in chains:
        shapes = _infer_shapes(chain, shapes) | shapes
    for name in names:
        if get_bold_letter(name.partition("_")[0].partition("^")[0]):
            shapes = {**infer_shape(name).shapes, **shapes}
    identities = [name for name in names if name in IDENTITIES] if shapes else []
    oversized = {
        name
        for name, shape in shapes.items()
        if len(shape) > 2 or any(isinstance(size, int) and size > MAX_MATRIX_SIZE for size in shape)
    }
    shapes = {n: shapes[n] for n in names if n in shapes and n not in {*oversized, *identities}}
    size_terms = build_symbolic_matrices(shapes)[1]
    sizes = {name: int(t.rational) for name, t in size_terms.items() if isinstance(t, Term)}
    concrete = {
        name: tuple(sizes[size] if isinstance(size, str) else size for size in shape)
        for name, shape in shapes.items()
    }
    order = next((shape[0] for shape in concrete.values() if shape[:1] == shape[1:]), 3)
    declarations = MatrixDeclarations(concrete, dict.fromkeys(identities, order), sizes, oversized)
    for name in declarations.get_entry_names() & concrete.keys():
        # x₁ cannot be both an entry of x and a vector, so it is left undeclared.
        del declarations.shapes[name]
    return declarations


def _find_stated_shapes(document_text: ConcatenatedText, chains: Sequence[Chain]) -> Shapes:
    shapes: Shapes = {}
    for formula in document_text.formulas:
        for text in (
            *extract_section_constraints(formula.before),
            *extract_conditions_before(formula.before),
            *extract_conditions_after(formula.after),
        ):
            with suppress(UngarbleError):
                shapes = {**Domain.from_conditions([text]).shapes, **shapes}
    for chain in (chain for chain in chains if chain.relations == ("in",)):
        with suppress(UngarbleError):
            condition = lower_condition(chain, Scope())
            shapes = {**(condition.shapes if condition else {}), **shapes}
    return shapes


def _infer_shapes(chain: Chain, known: Shapes) -> Shapes:
    """Return the shapes that ``check`` infers for ``chain``, and those of names that it equates."""
    declared = Domain(tuple(Condition("", shapes={name: shape}) for name, shape in known.items()))
    shapes: Shapes = {}
    for sides in pairwise(chain.sides):
        with suppress(UngarbleError):
            result = interpret_relation(sides, declared, InterpretationOptions(definitions={}))
            used_names = result.variables[0] | result.variables[1]  # not the T of a transpose
            shapes |= {n: c.shapes[n] for n, c in result.shapes.items() if n in used_names}
            for side, other in zip(sides, result.pairs[0][::-1], strict=True):
                if side.kind == NodeKind.NAME and isinstance(other, TermMatrix):
                    shapes.setdefault(str(side.value), other.shape)
    return shapes
