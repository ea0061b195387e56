"""A progress bar for long runs."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

lazy from rich import progress
lazy from rich.console import Console

from ungarble.render.messages import escape_unprintable


@contextmanager
def show_progress_bar(title: str) -> Iterator[Callable[[int, int], None]]:
    """Yield an ``advance(done, total)`` callback that draws on stderr if it is a terminal."""
    if not sys.stderr.isatty():
        yield lambda done, total: None
        return

    with progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeElapsedColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
        auto_refresh=False,  # its thread would make forking workers unsafe
    ) as bar:
        task = bar.add_task(escape_unprintable(title), total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total, refresh=True)
