"""Declarations of the functions that are generated into ``ungarble.numeric``."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple


class Trapezoid(NamedTuple):
    """A trapezoid rule for integrals over the real line, in terms of a kernel's arguments.

    Its error decays as exp(-2πd / step), where d is the distance from the axis to the nearest pole.
    Points share nodes, so an integrand must remain finite slightly beyond its own limits.
    """

    lower: Any
    upper: Any
    step: Any


@dataclass(frozen=True)
class Kernel:
    """A float64 function to generate, once for each case of the choices that it depends on.

    ``arguments`` maps Python names to symbols, or to quantities that the caller supplies.
    ``outputs`` maps names to quantities or expressions. ``stable`` maps quantities to equivalent,
    numerically stable forms. Outputs and forms may be functions of the choices; a form may be None.
    ``cases`` restricts a choice to a subset of its options.
    """

    name: str
    arguments: Mapping[str, Any]
    outputs: Mapping[str, Any]
    stable: Mapping[Any, Any] = field(default_factory=dict)
    rule: Trapezoid | None = None
    cases: Mapping[str, Sequence[Any]] = field(default_factory=dict)
