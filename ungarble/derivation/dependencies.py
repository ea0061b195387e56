"""Record which quantities a computation reads, including reads behind a cache."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_current_names: ContextVar[set[str] | None] = ContextVar("dependencies", default=None)


@contextmanager
def track_dependencies() -> Iterator[set[str]]:
    """Yield a set that collects the names of the quantities read in the block.

    An enclosing block does not receive them; pass them to ``record_dependencies`` for that.
    """
    names: set[str] = set()
    token = _current_names.set(names)
    try:
        yield names
    finally:
        _current_names.reset(token)


def record_dependencies(names: Iterable[str]) -> bool:
    """Add ``names`` to the innermost ``track_dependencies`` block; return False if none exists."""
    current_names = _current_names.get()
    if current_names is not None:
        current_names.update(names)
    return current_names is not None
