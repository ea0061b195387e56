"""The input of a repair search, shared by ``verify`` and ``check``."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import StrEnum, auto

from ungarble.comparison.domain import Domain
from ungarble.findings import Span
from ungarble.ir.terms import Value
from ungarble.reader import Node, Notation
from ungarble.reader.alternatives import Alternative
from ungarble.semantics.scope import Scope


class FormulaRole(StrEnum):
    """How a document uses a formula, which limits its repairs."""

    STATEMENT = auto()  # a typo in the question is possible, but is only reported
    EXERCISE = auto()  # the question is given, so only answers are searched
    QUOTATION = auto()  # possibly to be solved or refuted, so no repair is safe


@dataclass(frozen=True, kw_only=True)
class RepairCase:
    """A scope and domain in which the repaired text must hold, such as one model or index."""

    scope: Scope
    domain: Domain
    derived: Value | None = None  # expected value; None compares the sides
    assumed_positive: frozenset[str] = frozenset()  # by the search, not by the document


@dataclass(frozen=True, kw_only=True)
class RepairProblem:
    """A wrong or unparseable text, and the predicate that validates a repair of it."""

    text: str
    notation: Notation
    cases: Sequence[RepairCase]
    holds: Callable[[str], bool]  # reparses and fully checks a text at new points
    seed: int
    label_span: Span | None = None  # a left side that is only a name; not evaluated
    fault_span: Span | None = None  # the first failing step
    chain_span: Span | None = None  # the identity, if the chain also has conditional equations
    recorded_text: str | None = None  # the formula in the derivation's reference scan
    declared_names: frozenset[str] = frozenset()  # named in conditions, so not OCR errors
    role: FormulaRole = FormulaRole.STATEMENT
    parse_alternatives: frozenset[Alternative] = frozenset()  # those of the parse that was checked
    # Returns the cases of a recovered text or an alternative parse, if they differ from ``cases``.
    build_cases: Callable[[Node], Sequence[RepairCase]] | None = None

    @property
    def is_derived(self) -> bool:
        return any(case.derived is not None for case in self.cases)
