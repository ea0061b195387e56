"""``ungarble export``: a derivation's quantities or a document's equations as source code."""

import sys
from collections.abc import Sequence
from pathlib import Path

from ungarble.equations.document import load_document
from ungarble.equations.export import export_document
from ungarble.errors import InputError
from ungarble.export.generation import select_language
from ungarble.export.module import export_derivation
from ungarble.export.targets.base import MODULE_MARKER
from ungarble.files import write_atomically
from ungarble.render.messages import escape_unprintable, format_count
from ungarble.render.progress import show_progress_bar
from ungarble.render.terminal import format_diagnostic


def run_export(
    paper: str,
    output_path: Path,
    only: Sequence[str] = (),
    language: str | None = None,
    assume: Sequence[str] = (),
) -> int:
    """Write the module to ``output_path``; return 1 instead if a quantity is not validated."""
    _validate_output_path(paper, output_path)
    language = select_language(output_path, language)
    if Path(paper).suffix != ".py" and Path(paper).is_file():
        result = export_document(load_document(paper, assume), only, language)
    elif assume:
        raise InputError("--assume applies to a document: a derivation uses paper.assume")
    else:
        with show_progress_bar("Running the oracles") as advance:
            result = export_derivation(paper, only, advance, language)
    if result.source is None:
        for finding in dict.fromkeys(map(format_diagnostic, result.failures)):
            print(finding, end="\n\n", file=sys.stderr)
        for key, reason in result.rejected.items():
            print(escape_unprintable(f"refused {key}: {reason}"), file=sys.stderr)
        print("Nothing was written. --only selects what to export.", file=sys.stderr)
        return 1
    write_atomically(output_path, result.source.encode())
    for note in result.notes:
        print(escape_unprintable(f"note: {note}"), file=sys.stderr)
    print(f"Wrote {format_count(len(result.functions), 'function')} to {output_path}")
    return 0


def _validate_output_path(paper: str, output_path: Path) -> None:
    if output_path.exists() and Path(paper).exists() and output_path.samefile(paper):
        raise InputError(f"--out {output_path} is the derivation itself")
    if output_path.is_dir() or not output_path.absolute().parent.is_dir():
        raise InputError(f"--out {output_path} must name a file in an existing directory")
    if output_path.exists() and not output_path.is_file():  # a device or a pipe
        return
    content = output_path.read_bytes() if output_path.exists() else b""
    if content and MODULE_MARKER.encode() not in content:
        raise InputError(
            f"--out {output_path} exists and was not written by export: delete it, or choose "
            "another path"
        )
