"""The interface of a theory, and the interpreter that lowers notation through the theories."""

from collections.abc import Collection, Iterable
from typing import TYPE_CHECKING

from ungarble.ir.terms import Term, TermMatrix, Value
from ungarble.reader import Node
from ungarble.semantics.lowering import Interpreter
from ungarble.semantics.scope import InterpretationError, Scope, ShapeError, UnknownShape
from ungarble.theories.statements import Criterion, Equation, Statement, Transform

if TYPE_CHECKING:
    from ungarble.theories.model import SectionModel

LOWER_SIGNS = "the lower signs"


class Theory:
    """Gives some of a section's unknowns structure. A theory never reaches a verdict."""

    def __init__(self, model: SectionModel) -> None:
        self.model = model
        self.unknowns = model.unknowns

    def declare_parameters(self) -> None:
        """Declare what must precede every theory's ``declare_unknowns``."""

    def declare_unknowns(self) -> None:
        """Declare shapes, parameters and ranges, before any statement is lowered."""

    def lower_node(self, interpreter: StatementInterpreter, node: Node) -> Value | None:
        """Return the value of ``node``, or None to leave it to the next theory."""
        return None

    def conform_value(self, interpreter: StatementInterpreter, node: Node, value: Value) -> Value:
        """Return ``value``, which any theory may have given ``node``, in the shape of ``node``."""
        return value

    def lower_relation(
        self, interpreter: StatementInterpreter, statement: Statement
    ) -> tuple[Value, Value] | None:
        """Return two values that are equal if ``statement`` is true, or None to pass it on."""
        return None

    def is_generic(self, name: str) -> bool:
        """Return whether the unknown ``name`` belongs to a fully generic instance of this theory.

        No unstated relation then binds it, so a failure in such unknowns is a counterexample.
        """
        return False

    def find_display_values(self, names: Collection[str]) -> dict[str, Term]:
        """Return simple values for some of ``names``, which a witness has if it can."""
        return {}

    def find_related_heads(self, name: str) -> Iterable[str]:
        """Yield the heads, besides its own, of unknowns whose equations may determine ``name``."""
        return ()

    def find_transforms(self, equation: Equation, name: str) -> Iterable[Transform]:
        """Yield transforms that derive, from ``equation``, an equation in the unknown ``name``."""
        return ()


class StatementInterpreter(Interpreter):
    """Lowers the sides of one statement, in one variant.

    Values are memoized by node, so an edited copy of a side costs only its changed path.
    """

    def __init__(self, model: SectionModel, statement: Statement, variant: str | None) -> None:
        super().__init__(Scope(sign=-1 if variant == LOWER_SIGNS else 1, arbitrary=None))
        self.model = model
        self.statement = statement
        self.variant = variant
        self.offered_variants: dict[str, None] = {}
        self.sources: set[Statement] = set()  # the definitions that were substituted
        self.criterion: Criterion | None = None  # of the relation that was lowered last
        self._memo: dict[object, tuple[Node, Value]] = {}

    def prefers(self, variant: str) -> bool:
        """Offer ``variant`` as another lowering, and return whether it is the selected one."""
        self.offered_variants[variant] = None
        return variant == self.variant

    def lower_node(self, node: Node) -> Value:
        key = (id(node), *self.indices.items())
        if key in self._memo:
            value = self._memo[key][1]
            self.matrix_count += isinstance(value, TermMatrix)
            return value
        self.step_count = 0
        try:
            value = self._lower_by_theories(node)
        except ShapeError, UnknownShape:
            raise  # A scalar unknown in place of a matrix would commute.
        except InterpretationError:
            value = self.model.lower_opaque(node)
        for theory in self.model.theories:
            value = theory.conform_value(self, node, value)
        self._memo[key] = node, value
        return value

    def lower_without_theories(self, node: Node) -> Value:
        """Lower ``node`` by the standard rule. Its children still pass through the theories."""
        return super().lower_node(node)

    def _lower_by_theories(self, node: Node) -> Value:
        for theory in self.model.theories:
            if (value := theory.lower_node(self, node)) is not None:
                self.matrix_count += isinstance(value, TermMatrix)
                return value
        return self.lower_without_theories(node)
