"""The exceptions raised by failed assertions."""

from collections.abc import Mapping
from typing import Any

from ungarble.errors import UngarbleError


class Mismatch(UngarbleError, AssertionError):
    """The formula is wrong. The message names the entry, the point and both values."""


class Undecided(UngarbleError, AssertionError):
    """The numerical comparison was inconclusive."""


def format_location(point: Mapping[str, Any], entry: tuple[int, ...] | None = None) -> str:
    """Format ``point`` and the zero-based ``entry``, as in " in entry [0, 1] at x = 2"."""
    entry_text = f" in entry [{', '.join(map(str, entry))}]" if entry else ""
    assignments = ", ".join(f"{name} = {value}" for name, value in point.items())
    return entry_text + (f" at {assignments}" if assignments else "")
