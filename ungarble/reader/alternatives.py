"""The alternatives of an ambiguous parse, and the readings that select them."""

from collections.abc import Iterable
from enum import Enum, auto
from typing import NamedTuple

from ungarble.reader.tree import Node


class AlternativeKind(Enum):
    """The change that an alternative makes to the default parse."""

    NOTATION = auto()  # another extent of an operator, or another meaning of a mark
    RARE = auto()  # could mask a typo: it may suppress an alarm, but never makes a formula hold
    CONSTANT = auto()  # a constant becomes a variable, or the reverse
    SELECTS_FUNCTION = auto()  # a letter or a word denotes a registered function
    REJECTS_FUNCTION = auto()  # a letter does not denote its default function or operator


class Alternative(NamedTuple):
    """One departure from the default parse. ``description`` is shown in a finding."""

    description: str
    kind: AlternativeKind = AlternativeKind.NOTATION
    is_low_priority: bool = False


class Reading(NamedTuple):
    """A parse of a formula and the alternatives that produce it, which are none by default."""

    alternatives: tuple[Alternative, ...]
    tree: Node


def describe_alternatives(alternatives: Iterable[Alternative]) -> str:
    return "; ".join(alternative.description for alternative in alternatives)


def make_function_alternative(
    spelling: str, function_name: str, *, is_rejected: bool = False
) -> Alternative:
    """Return the alternative in which ``spelling`` is, or is not, the registered function."""
    title = function_name.replace("_", " ")
    return Alternative(
        f"${spelling}$ is {'not ' * is_rejected}the function “{title}”",
        AlternativeKind.REJECTS_FUNCTION if is_rejected else AlternativeKind.SELECTS_FUNCTION,
        is_low_priority=function_name in ("log10", "log2"),
    )


LOG_BASE_2 = make_function_alternative("log", "log2")
LOG_BASE_10 = make_function_alternative("log", "log10")
ELLIPTIC_PARAMETER = Alternative("elliptic integrals take the parameter, not the modulus")
ELLIPTIC_DERIVATIVE = Alternative("a prime on an elliptic integral is a derivative")
CONTINUOUS_ARCCOTANGENT = Alternative("the inverse cotangent lies in (0, π)")
IMAGINARY_UNIT_J = Alternative("j is the imaginary unit", AlternativeKind.CONSTANT, True)
MATRIX_LAYOUT = Alternative(
    "a derivative by a matrix is laid out as its transpose", AlternativeKind.RARE
)
REAL_ROOTS = Alternative("a fractional power of a negative number is real", AlternativeKind.RARE)
NO_PHASE = Alternative(
    "the associated Legendre functions lack the factor $(-1)^m$", AlternativeKind.RARE
)
