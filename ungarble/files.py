"""Atomic file writes."""

import os
import shutil
from pathlib import Path
from uuid import uuid4

from ungarble.errors import InputError


def write_atomically(path: str | Path, data: bytes) -> None:
    """Atomically replace ``path`` with ``data``, preserving its mode and symbolic links."""
    target = Path(path).resolve()
    temporary_path = target.with_name(f".{target.name}.{uuid4().hex}")
    try:
        if target.exists() and not target.is_file():
            target.write_bytes(data)  # a device or a pipe cannot be replaced
            return
        with temporary_path.open("xb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, temporary_path)
        temporary_path.replace(target)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from error
    finally:
        if os.path.lexists(temporary_path):
            temporary_path.unlink()
