"""``ungarble new``."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from ungarble.checker.documents import check_documents
from ungarble.commands.results import report_errors
from ungarble.commands.scaffold import generate_scaffold
from ungarble.commands.scaffold_selection import select_spans
from ungarble.documents import load
from ungarble.documents.anchoring.concatenated_text import ConcatenatedText
from ungarble.errors import InputError
from ungarble.files import write_atomically
from ungarble.render.progress import show_progress_bar
from ungarble.settings import load_settings


def run_new(
    document: Path, output_path: Path | None, only: Sequence[str], sections: Sequence[str]
) -> int:
    loaded_document = load(document)
    stem = re.sub(r"\W+", "_", document.stem).strip("_").lower()
    output_path = output_path or document.with_name(f"{stem}_derivation.py")
    if output_path.suffix != ".py":
        raise InputError(f"--out must name a Python file, not {output_path}")
    if output_path.exists():
        raise InputError(f"{output_path} exists already: choose another name with --out")
    if not loaded_document.formulas and not loaded_document.tables:
        raise InputError(f"{document} has no formula and no table")
    path = Path(os.path.relpath(document.absolute(), output_path.absolute().parent)).as_posix()
    select_spans(ConcatenatedText(loaded_document), only, sections)  # fail before the check
    with show_progress_bar("checking") as advance:
        run = check_documents(
            [loaded_document],
            settings=load_settings(document.parent),
            repair="none",
            progress=advance,
            keep_going=True,
        )
    source = generate_scaffold(loaded_document, path, run.findings, only=only, sections=sections)
    write_atomically(output_path, source.encode())
    print(f"wrote {output_path}; fill it in, then run: ungarble verify {output_path}")
    return report_errors(run.errors)
