"""The source location of a declaration in user code, for error messages."""

import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import FrameType
from typing import NamedTuple

from ungarble.errors import DerivationError, UngarbleError

_INTERNAL_MODULE_PREFIXES = ("ungarble.derivation.", "ungarble.tables.")


class CallSite(NamedTuple):
    """A file and line in a derivation's source code."""

    file: str
    line: int

    def __str__(self) -> str:
        return f"{format_display_path(self.file)}:{self.line}"

    @classmethod
    def from_caller(cls) -> CallSite:
        """Return the location of the innermost stack frame outside the internal modules."""
        frame: FrameType = sys._getframe(1)
        while frame.f_back and frame.f_globals.get("__name__", "").startswith(
            _INTERNAL_MODULE_PREFIXES
        ):
            frame = frame.f_back
        return cls(frame.f_code.co_filename, frame.f_lineno)

    def build_error(self, message: str) -> DerivationError:
        return DerivationError(f"{self}: {message}")

    @contextmanager
    def attribute_errors(self) -> Iterator[None]:
        """Re-raise any exception as a DerivationError that names the user's file and line."""
        try:
            yield
        except DerivationError:
            raise
        except Exception as error:
            is_ungarble_error = isinstance(error, UngarbleError)
            message = str(error) if is_ungarble_error else f"{type(error).__name__}: {error}"
            raise self._find_innermost_site(error).build_error(message) from error

    def _find_innermost_site(self, error: Exception) -> CallSite:
        if isinstance(error, SyntaxError) and error.filename and error.lineno:
            return CallSite(error.filename, error.lineno)
        frames = traceback.walk_tb(error.__traceback__)
        lines = [line for frame, line in frames if frame.f_code.co_filename == self.file and line]
        return CallSite(self.file, lines[-1]) if lines else self


def format_display_path(path: str | Path) -> str:
    """Format ``path`` relative to the working directory, if it is inside that directory."""
    file_path = Path(path)
    return str(
        file_path.relative_to(Path.cwd()) if file_path.is_relative_to(Path.cwd()) else file_path
    )
