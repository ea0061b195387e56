"""A baseline: the failures that a project accepts, so that only new ones fail a check."""

import json
import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from ungarble.errors import InputError
from ungarble.files import write_atomically
from ungarble.findings import Finding

_FORMAT_VERSION = 1
_FIELDS = ("file", "verdict", "formula")

type _Entry = tuple[str, ...]


def write_baseline(path: Path, failures: Sequence[Finding], checked_files: Sequence[str]) -> None:
    """Record ``failures`` in ``path``, keeping the entries of files not in ``checked_files``."""
    checked = {_get_relative_name(file, path) for file in checked_files}
    kept = [e for e in _read_entries(path) if e[0] not in checked] if path.exists() else []
    entries = sorted([*kept, *(_build_entry(finding, path) for finding in failures)])
    records = [dict(zip(_FIELDS, entry, strict=True)) for entry in entries]
    text = json.dumps({"version": _FORMAT_VERSION, "accepted": records}, indent=1)
    write_atomically(path, f"{text}\n".encode())


def remove_accepted(path: Path, findings: Sequence[Finding]) -> list[Finding]:
    """Return ``findings`` without those that the baseline ``path`` accepts, each once."""
    remaining_counts = Counter(_read_entries(path))
    new_findings = []
    for finding in findings:
        entry = _build_entry(finding, path)
        remaining_counts[entry] -= 1
        if remaining_counts[entry] < 0:
            new_findings.append(finding)
    return new_findings


def _build_entry(finding: Finding, path: Path) -> _Entry:
    """Identify ``finding`` by its text and not by its line, which edits elsewhere would move."""
    formula = " ".join((finding.printed or "").split())
    return _get_relative_name(finding.file or "", path), str(finding.verdict), formula


def _get_relative_name(file: str, path: Path) -> str:
    return Path(os.path.relpath(Path(file).resolve(), path.resolve().parent)).as_posix()


def _read_entries(path: Path) -> list[_Entry]:
    try:
        document = json.loads(path.read_bytes())
        if document["version"] == _FORMAT_VERSION:
            return [tuple(str(record[key]) for key in _FIELDS) for record in document["accepted"]]
    except OSError as error:
        message = f"cannot read the baseline {path}: {error.strerror}; --update-baseline writes it"
        raise InputError(message) from None
    except ValueError, KeyError, TypeError:
        pass
    raise InputError(f"{path} is not a baseline of version {_FORMAT_VERSION}")
