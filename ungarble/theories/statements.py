"""Statements, which a document makes, and the equations between terms that they lower to."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import Flag, auto
from functools import cached_property
from typing import NamedTuple

from ungarble.documents.scopes import DocumentScope
from ungarble.ir.terms import Term
from ungarble.reader import Chain, Node, Notation


class Role(Flag):
    """What the structure and the prose of a document say about a formula."""

    NONE = 0
    DERIVED = auto()  # it is said to follow
    ASSERTED = auto()  # it is claimed for all values, or was passed directly
    GOAL = auto()  # the conclusion of a theorem
    GIVEN = auto()  # a definition or an assumption
    SUPPOSED = auto()  # "if", "when"
    NEW_CASE = auto()  # "instead", "similarly"
    APPROXIMATE = auto()  # an approximation, possibly written with "="
    DENIED = auto()  # quoted as false, or in another arithmetic
    STATIONARY = auto()  # it locates an extremum


@dataclass(frozen=True, eq=False, kw_only=True)
class ParsedFormula:
    """A formula of a section, with what the document says about it."""

    id: str
    index: int  # in document order
    label: str  # how a message refers to it
    text: str
    notation: Notation
    chains: tuple[Chain, ...]
    is_display: bool
    is_imported: bool  # from another section: it is a premise only
    roles: Role
    scope_path: tuple[DocumentScope, ...]
    cited_ids: frozenset[str]
    conditions: tuple[str, ...]  # LaTeX, from the formula, its sentence, its section and the user
    prose: str  # the text around it, with inline formulas
    offset_in_prose: int | None = None  # where the formula stands in ``prose``
    sentence: str = ""  # the part of the prose that is in its own sentence
    matrix_names: frozenset[str] = frozenset()  # the letters that the prose calls matrices
    last_user_index: int | None = None  # of the last formula for which a supposition holds


@dataclass(frozen=True, eq=False, kw_only=True)
class Statement:
    """One relation between two sides of a chain."""

    index: int  # in document order
    formula: ParsedFormula
    chain_index: int
    position: int  # of the relation in its chain, from 1; 0 for the first side against the last
    left: Node
    right: Node
    relation: str
    is_condition: bool = False  # it follows "where" or "for"
    continues: bool = False  # ``left`` is in an earlier formula

    def shares_chain(self, other: Statement) -> bool:
        return self.formula is other.formula and self.chain_index == other.chain_index


class Criterion(NamedTuple):
    """Marks an equation that tests a relation such as ≈ or ≡. It is never a premise."""

    note: str  # what is compared, for the finding's reason
    needs_edit: bool  # a failure is evidence of an error only if one edit removes it
    # For a number: whether the solved premises put it further off than rounding explains.
    is_significant: Callable[[Mapping[str, Term], Sequence[Statement]], bool] | None = None


type Sides = tuple[tuple[Term, ...], tuple[Term, ...]]
type Transform = Callable[[Sides], Sides]


@dataclass(frozen=True)
class SourcedTransform:
    """A transform that substitutes the definitions ``sources``."""

    function: Transform
    sources: frozenset[Statement]

    def __call__(self, sides: Sides) -> Sides:
        return self.function(sides)


@dataclass(frozen=True, eq=False, kw_only=True)
class Equation:
    """A statement in one variant, as scalar equations ``left[k] = right[k]``."""

    statement: Statement
    left: tuple[Term, ...]
    right: tuple[Term, ...]
    variant: str | None = None  # the alternative lowering that was selected
    column_count: int = 0  # of a matrix equation
    sources: frozenset[Statement] = frozenset()  # the definitions that lowering substituted
    criterion: Criterion | None = None
    transforms: tuple[Transform, ...] = ()  # that derived it from the statement as printed

    @cached_property
    def names(self) -> frozenset[str]:
        """The unknowns of both sides."""
        return frozenset().union(*(term.free for term in (*self.left, *self.right)))

    def apply_transform(self, transform: Transform) -> Equation:
        """Return the consequence of this equation that ``transform`` derives."""
        left, right = transform((self.left, self.right))
        sources = transform.sources if isinstance(transform, SourcedTransform) else frozenset()
        return replace(
            self,
            left=left,
            right=right,
            sources=self.sources | sources,
            transforms=(*self.transforms, transform),
        )


def map_sides(function: Callable[[Term], Term]) -> Transform:
    """Return the transform that applies ``function`` to each term of both sides."""
    return lambda sides: (tuple(map(function, sides[0])), tuple(map(function, sides[1])))
