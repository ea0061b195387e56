"""Find the units that follow numbers, and convert each to a factor times powers of base units."""

import re
from collections.abc import Iterator
from fractions import Fraction
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple

from ungarble.findings import Span

if TYPE_CHECKING:
    from pint import UnitRegistry

lazy import pint

_SPACE = r"(?:\s|~|\\[,;:! ])*+"
_GROUP = r"\{(?:[^{}]|\{[^{}]*\})*\}"
_UPRIGHT = rf"(?:\\mu{_SPACE})?(?:\\(?:mathrm|text|textrm|si|unit)\s*{_GROUP}|\{{\\rm\b[^{{}}]*\}})"
_FACTOR = rf"(?:{_UPRIGHT}|\\Omega\b)(?:\^(?:\d|\{{-?\d\}}))?"
_QUANTITY = re.compile(
    rf"(?:10\^(?:\d|\{{[-+]?\d+\}})|(?<![\d.^_])\d[\d.]*){_SPACE}"
    rf"(?P<unit>{_FACTOR}(?:{_SPACE}(?:(?:/|\\cdot){_SPACE})?{_FACTOR})*)"
)
_REPLACEMENTS = (
    (r"\\(?:mathrm|text|textrm|si|unit|rm)\b", ""),
    (r"\\mu\s*(?:\\[,;])?\s*", "µ"),
    (r"\\Omega", "Ω"),
    (r"[{}]", ""),
    (r"\\cdot|\\[,;:! ]|~", " "),
)
_UNIT_FACTOR = re.compile(r"\s*(/?)\s*([A-Za-zµΩ]+)(?:\^(-?\d))?\s*")
# Pint knows these as units, but after a number they are more often words or operators.
_OTHER_MEANINGS = frozenset(
    "a as at c d e i in j k u B E P R U Pr Re Tr pi are bit bits count point".split()  # noqa: SIM905
)


class Unit(NamedTuple):
    """``factor`` times the product of the base units in ``powers``, each to its exponent."""

    factor: Fraction
    powers: tuple[tuple[str, Fraction], ...]


def find_units(text: str) -> Iterator[tuple[Span, Unit]]:
    """Yield each unit that follows a number in the formula ``text``."""
    for match in _QUANTITY.finditer(text):
        if not text.startswith(("(", "[", "_"), match.end()) and (
            unit := parse_unit(match["unit"])
        ):
            yield Span(*match.span("unit")), unit


@lru_cache(maxsize=1024)
def parse_unit(latex: str) -> Unit | None:
    """Return the unit that ``latex`` spells, or None if it is none or has an offset, as °C has."""
    text = latex
    for pattern, replacement in _REPLACEMENTS:
        text = re.sub(pattern, replacement, text)
    matches = list(_UNIT_FACTOR.finditer(text))
    if not matches or sum(len(match[0]) for match in matches) != len(text):
        return None
    if any(match[2] in _OTHER_MEANINGS for match in matches):
        return None
    registry = _load_registry()
    quantity, sign = registry.Quantity(Fraction(1)), 1
    try:
        for slash, name, exponent in (match.groups() for match in matches):
            sign = -1 if slash else sign  # J/kg K is per kilogram and per kelvin.
            quantity *= registry.Quantity(1, registry.get_name(name)) ** (sign * int(exponent or 1))
        base = quantity.to_base_units()
    except pint.PintError:
        return None
    powers = (
        (registry.get_symbol(name), Fraction(str(power))) for name, power in base.unit_items()
    )
    return Unit(_snap_factor(base.magnitude), tuple(sorted(p for p in powers if p[0] != "rad")))


def _snap_factor(magnitude: float | Fraction) -> Fraction:
    """Return ``magnitude`` without the binary rounding error of Pint's negative powers."""
    return Fraction(f"{magnitude:.15g}") if isinstance(magnitude, float) else Fraction(magnitude)


@cache
def _load_registry() -> UnitRegistry[Any]:
    return pint.UnitRegistry(non_int_type=Fraction)
