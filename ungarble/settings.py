"""The ``[tool.ungarble]`` table of the nearest pyproject.toml."""

import tomllib
from dataclasses import dataclass, fields
from difflib import get_close_matches
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from ungarble.errors import InputError

DEFAULT_FORMULA_TIMEOUT = 60.0  # seconds


@dataclass(frozen=True, kw_only=True)
class Settings:
    """How documents are checked. docs/check.md describes each setting."""

    assume: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    strict: bool = False
    timeout: float = DEFAULT_FORMULA_TIMEOUT
    workers: int | None = None
    root: Path = Path()  # directory of pyproject.toml; ``exclude`` is relative to it

    def is_excluded(self, path: Path) -> bool:
        """Return whether an ``exclude`` pattern matches ``path``, an ancestor, or their names."""
        resolved = path.resolve()
        if not resolved.is_relative_to(self.root.resolve()):
            return False
        relative = resolved.relative_to(self.root.resolve())
        names = [relative.as_posix(), *(p.as_posix() for p in relative.parents), *relative.parts]
        patterns = [pattern.removeprefix("./").rstrip("/") for pattern in self.exclude]
        return any(fnmatchcase(name, pattern) for pattern in patterns for name in names)


def load_settings(start: Path | None = None) -> Settings:
    """Load the settings for the path ``start`` (default: the working directory)."""
    start = (start or Path()).resolve()
    for directory in (start, *start.parents):
        file = directory / "pyproject.toml"
        if file.is_file() and (table := _read_settings_table(file)) is not None:
            values = {key: _validate_setting(file, key, value) for key, value in table.items()}
            return Settings(root=directory, **values)
    return Settings()


def _read_settings_table(file: Path) -> dict[str, Any] | None:
    try:
        tools = tomllib.loads(file.read_text(encoding="utf-8-sig")).get("tool")
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{file}: {error}") from None
    table = tools.get("ungarble") if isinstance(tools, dict) else None
    if table is not None and not isinstance(table, dict):
        raise InputError(f"{file}: tool.ungarble must be a table")
    return table


def _validate_setting(file: Path, key: str, value: Any) -> Any:
    match key:
        case "assume" | "exclude":
            if isinstance(value, list) and all(isinstance(item, str) for item in value):
                return tuple(value)
            expected = "a list of strings"
        case "strict":
            if isinstance(value, bool):
                return value
            expected = "true or false"
        case "timeout":
            if type(value) in (int, float) and value > 0:
                return float(value)
            expected = "a positive number of seconds"
        case "workers":
            if type(value) is int and value > 0:
                return value
            expected = "a positive integer"
        case _:
            valid_keys = [field.name for field in fields(Settings) if field.name != "root"]
            close_matches = get_close_matches(key, valid_keys, n=1)
            hint = (
                f"did you mean {close_matches[0]}?"
                if close_matches
                else f"there are {', '.join(valid_keys)}"
            )
            raise InputError(f"{file}: [tool.ungarble] has no setting {key}; {hint}")
    raise InputError(f"{file}: [tool.ungarble] {key} must be {expected}, not {value!r}")
