"""Table declarations: keys, layouts, and incorrect formula variants."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from fractions import Fraction
from itertools import product
from typing import Any

from ungarble.documents import TableCell
from ungarble.errors import InputError


@dataclass(frozen=True)
class Key:
    """A row or column heading, and the values that it assigns to names."""

    label: str  # as it is printed
    display_text: str  # LaTeX, used in findings
    settings: Mapping[str, Any] = field(default_factory=dict)
    cell: TableCell | None = None  # the source cell, if read from the table


@dataclass(frozen=True)
class Place:
    """A cell's keys. ``at[symbol]`` is a Fraction or infinite, and ``at["model"]`` an option."""

    row: tuple[Key, ...]
    column: tuple[Key, ...]
    fixed: Mapping[str, Any] = field(default_factory=dict)
    index: int = 0  # the index into a list of quantities

    @property
    def labels(self) -> tuple[str, ...]:
        """The row and column headings, as written in the layout."""
        return tuple(key.label for key in (*self.row, *self.column))

    @property
    def settings(self) -> dict[str, Any]:
        """The value of each name: ``fixed``, overridden by the row and column keys."""
        settings = dict(self.fixed)
        for key in (*self.row, *self.column):
            settings |= key.settings
        return settings

    @property
    def name(self) -> str:
        """The row and column keys, as formatted in a finding's id."""
        sides = (", ".join(key.display_text for key in keys) for keys in (self.row, self.column))
        return "; ".join(filter(None, sides))

    def __getitem__(self, name: Any) -> Any:
        return self.settings[get_key_name(name)]


@dataclass(frozen=True)
class TableEntry:
    """The scanned cell at one table location."""

    location: Place
    cell: TableCell | None
    error_message: str | None = None  # why the cell is missing or its keys are invalid
    heading: TableCell | None = None  # the innermost row key on the cell's own line
    is_shifted: bool = False  # ``heading`` belongs to another row
    is_summary: bool = False  # its key is a word such as "Total"


class Keys:
    """One level of row or column headings, in printed order.

    ``Keys(n, [20, 50])`` lists the values of a symbol or a choice. ``Keys("model", {"(a)":
    "random"})`` also specifies each printed label. ``Keys(("model", alpha), {"(o)": ("random",
    0)})`` assigns several names at once. A list of labels is a level that only selects the
    quantity.
    """

    def __init__(self, names: Any, values: Mapping[str, Any] | Iterable[Any]) -> None:
        has_multiple_names = isinstance(names, tuple)
        if not isinstance(values, Mapping):
            values = {_format_key_label(value): value for value in values}
        self.keys = []
        for label, value in values.items():
            if has_multiple_names and len(value) != len(names):
                raise InputError(f"the key {label} needs {len(names)} values, one for each name")
            settings = normalize_settings(
                dict(zip(names, value, strict=True)) if has_multiple_names else {names: value}
            )
            is_symbol = not has_multiple_names and not isinstance(names, str)
            display_text = (
                f"{get_key_name(names)}={_format_key_label(value)}" if is_symbol else label
            )
            self.keys.append(Key(label, display_text, settings))


@dataclass(frozen=True, kw_only=True)
class Layout:
    """The declared structure of a table whose keys are missing or displaced in the scan.

    ``rows`` and ``columns`` list levels of headings, outermost first. Cells are located by their
    order only, never by their values.
    """

    rows: Sequence[Keys | Sequence[str]]
    columns: Sequence[Keys | Sequence[str]]
    panels: Sequence[int] = ()  # the row count of each side-by-side panel
    omit: Callable[[Place], bool] | None = None  # true for locations with no printed cell
    stray: Sequence[str] = ()  # excerpts to ignore; [brackets] select a substring
    header: int = 0  # the number of numeric header rows to skip

    def __post_init__(self) -> None:
        if isinstance(self.stray, str):
            raise InputError("stray must be a list of excerpts")
        if not self.row_keys or not self.column_keys:
            raise InputError("each level of a layout's rows and columns needs at least one key")
        if self.panels and sum(self.panels) != len(self.row_keys):
            rows = len(self.row_keys)
            raise InputError(f"panels= totals {sum(self.panels)} rows, but rows= has {rows}")

    @property
    def row_keys(self) -> list[tuple[Key, ...]]:
        return _combine_levels(self.rows)

    @property
    def column_keys(self) -> list[tuple[Key, ...]]:
        return _combine_levels(self.columns)


@dataclass(frozen=True)
class Variant:
    """An incorrect formula that may explain wrong cells. It never changes a verdict.

    ``value`` has the same form as the table's, and may omit cells; None selects the table's
    ``value``. ``at`` overrides the keys.
    """

    name: str
    value: Any = None
    _: KW_ONLY
    at: Mapping[Any, Any] = field(default_factory=dict)


def normalize_heading(label: str) -> str:
    """Return ``label`` without markup or whitespace, for comparison."""
    text = re.sub(r"\\(?:text\w*|math\w+|emph)\b|</?[a-z]+>|\*\*|[\s${}]", "", label)
    return text.casefold() if text.isalpha() and len(text) > 1 else text


def get_key_name(name: Any) -> str:
    """Return the string name of ``name``, a symbol or a choice."""
    if not isinstance(name, str) and not getattr(name, "is_Symbol", False):
        raise InputError(f"a table's key must be a symbol or the name of a choice, not {name!r}")
    return name if isinstance(name, str) else str(name.name)


def normalize_settings(settings: Mapping[Any, Any]) -> dict[str, Any]:
    """Key ``settings`` by name, with exact values for symbols: 0.1 and ".1" both become 1/10."""
    return {
        get_key_name(name): value if isinstance(name, str) else _parse_key_value(name, value)
        for name, value in settings.items()
    }


def _parse_key_value(symbol: Any, value: Any) -> Fraction | float:
    text = str(value.evalf(60) if getattr(value, "is_irrational", False) else value)
    if text.lstrip("-") in ("oo", "inf"):
        return float(text.replace("oo", "inf"))
    try:
        return Fraction(text)
    except ValueError, ZeroDivisionError:
        raise InputError(f"{value!r} is invalid for {symbol}: expected a real number") from None


def _format_key_label(value: Any) -> str:
    if isinstance(value, tuple):
        return f"({', '.join(map(_format_key_label, value))})"
    return r"\infty" if str(value) in ("oo", "inf") else str(value)


def _combine_levels(levels: Sequence[Keys | Sequence[str]]) -> list[tuple[Key, ...]]:
    if isinstance(levels, Keys) or any(isinstance(level, str) for level in levels):
        raise InputError("a layout's rows and columns are lists of levels: [Keys(...), ['label']]")
    keys = (
        level.keys if isinstance(level, Keys) else [Key(label, label) for label in level]
        for level in levels
    )
    return list(product(*keys))
