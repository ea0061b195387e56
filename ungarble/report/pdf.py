"""PDF compilation of a report with the first TeX engine on the PATH."""

import os
import shutil
import subprocess
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from ungarble.errors import UngarbleError
from ungarble.render.messages import escape_unprintable

ENGINES = ("pdflatex", "xelatex", "lualatex")
# Pass 1 sizes the table of contents, pass 2 resolves page numbers, and pass 3 typesets them.
PASS_COUNT = 3
TIMEOUT_SECONDS = 300


class BuildResult(NamedTuple):
    pdf: bytes
    log: str


def find_engine() -> str | None:
    """Return the path of the first installed engine in ``ENGINES``, or None."""
    return next(filter(None, map(shutil.which, ENGINES)), None)


def build_pdf(engine: str, source: str, pictures: Mapping[str, bytes]) -> BuildResult:
    """Compile ``source`` in a temporary directory, without shell escape or timestamps."""
    command = [engine, "-no-shell-escape", "-interaction=nonstopmode", "-halt-on-error", "main.tex"]
    environment = os.environ | {"SOURCE_DATE_EPOCH": "0", "FORCE_SOURCE_DATE": "1"}
    with TemporaryDirectory() as name:
        directory = Path(name)
        for path, data in {"main.tex": source.encode(), **pictures}.items():
            (directory / path).parent.mkdir(exist_ok=True)
            (directory / path).write_bytes(data)
        for _ in range(PASS_COUNT):
            try:
                process = subprocess.run(
                    command,
                    cwd=directory,
                    env=environment,
                    stdin=subprocess.DEVNULL,
                    capture_output=True,
                    timeout=TIMEOUT_SECONDS,
                )
            except subprocess.TimeoutExpired:
                raise UngarbleError(f"{engine} did not finish in {TIMEOUT_SECONDS} s") from None
            if process.returncode:
                raise UngarbleError(_format_build_error(engine, process.stdout + process.stderr))
        log = (directory / "main.log").read_text(encoding="utf-8", errors="replace")
        return BuildResult((directory / "main.pdf").read_bytes(), log)


def _format_build_error(engine: str, output: bytes) -> str:
    lines = output.decode(errors="replace").splitlines()
    error_lines = [line for line in lines if line.startswith(("!", "l."))][:2] or lines[-2:]
    return (
        f"{engine} could not build the PDF: {escape_unprintable(' '.join(error_lines))} "
        "(it needs LaTeX's recommended packages and the Latin Modern fonts)"
    )
