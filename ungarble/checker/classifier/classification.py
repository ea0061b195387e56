"""The names of the rules, and the outcomes that they give."""

from enum import Enum, StrEnum, auto
from typing import NamedTuple


class RuleName(StrEnum):
    """The values of ``Finding.rule``. docs/check.md describes each."""

    QUOTATION = "quotation"
    DEFINITION = "definition"
    APPROXIMATION = "approximation"
    TO_BE_SOLVED = "to-be-solved"
    EQUATION = "equation"
    EARLIER_EQUATION = "earlier-equation"
    INTEGRATION_CONSTANT = "integration-constant"
    MISSING_ASSUMPTION = "missing-assumption"
    MATRIX_ORDER = "matrix-order"
    POSSIBLE_TYPO = "possible-typo"
    UNSTATED_DOMAIN = "unstated-domain"
    IDENTITY = "identity"
    # These apply without a pair of unequal values.
    INEQUALITY = "inequality"
    NO_EQUALITY = "no-equality"
    NOT_EVALUATED = "not-evaluated"
    AMBIGUOUS_NOTATION = "ambiguous-notation"


class Intent(Enum):
    """What a relation with unequal sides is meant to be."""

    IDENTITY = auto()  # a difference is an error
    AMBIGUOUS = auto()  # an error if a single edit makes it an identity
    EQUATION = auto()  # constrains its variables: a premise, or a consequence of other equations
    DEFINITION = auto()  # assigns a value to a name or an unknown function
    UNKNOWN = auto()  # depends on assumptions unavailable to the checker


class Classification(NamedTuple):
    """A rule's outcome."""

    intent: Intent
    reason: str = ""  # reported if the relation is not an error


IDENTITY = Classification(Intent.IDENTITY)
EQUATION = Classification(Intent.EQUATION, "an equation, true only for some values")
AMBIGUOUS = Classification(Intent.AMBIGUOUS, EQUATION.reason)
