"""``ungarble check``."""

import runpy
import sys
from collections.abc import Iterator, Sequence
from contextlib import redirect_stdout
from dataclasses import replace
from functools import cache
from pathlib import Path

from ungarble.call_site import CallSite
from ungarble.checker.documents import check_documents, format_run_title, is_check_failure
from ungarble.checker.formula import SearchDepth
from ungarble.commands.baseline import remove_accepted, write_baseline
from ungarble.commands.results import OutputOptions, report_errors
from ungarble.documents import MAX_BYTES, Document, find_documents, load, parse
from ungarble.documents.conversion import decode_text
from ungarble.documents.loader import list_files
from ungarble.documents.registry import find_loader
from ungarble.errors import InputError
from ungarble.findings import Run, Verdict
from ungarble.functions.table import FUNCTIONS
from ungarble.render.messages import is_unchecked
from ungarble.render.progress import show_progress_bar
from ungarble.render.terminal import format_diagnostic
from ungarble.settings import Settings, load_settings

STANDARD_INPUT = "<stdin>"


def run_check(
    files: Sequence[str],
    *,
    assume: Sequence[str],
    functions: Sequence[Path],
    strict: bool,
    baseline: Path | None,
    update_baseline: bool,
    output: OutputOptions,
    workers: int | None,
    timeout: float | None,
) -> int:
    if output.fix and "-" in files:
        raise InputError("--fix cannot change standard input; use --diff")
    if update_baseline and baseline is None:
        raise InputError("--update-baseline needs --baseline FILE.json")
    for file in functions:
        _load_user_functions(file)
    projects: dict[Settings, list[Document]] = {}
    errors: list[str] = []
    for document, settings in _load_documents(files, errors):
        projects.setdefault(settings, []).append(document)
    runs, strict_files = [], set()
    for project_settings, documents in projects.items():
        settings = replace(
            project_settings,
            assume=(*project_settings.assume, *assume),
            workers=workers or project_settings.workers,
            timeout=project_settings.timeout if timeout is None else timeout,
        )
        with show_progress_bar("checking") as advance:
            repair: SearchDepth = "deep" if output.needs_repairs else "quick"
            runs.append(
                check_documents(
                    documents, settings=settings, repair=repair, progress=advance, keep_going=True
                )
            )
        strict_files |= {
            finding.file for finding in runs[-1].findings if strict or project_settings.strict
        }
    documents = [document for project in projects.values() for document in project]
    findings = tuple(finding for run in runs for finding in run.findings)
    errors += [error for run in runs for error in run.errors]
    if baseline:
        if update_baseline:
            accepted = [f for f in findings if is_check_failure(f, f.file in strict_files)]
            write_baseline(baseline, accepted, [name for d in documents for name in d.sources])
        findings = tuple(remove_accepted(baseline, findings))
    result = Run(title=format_run_title(documents), findings=findings, errors=tuple(errors))
    texts = {name: text for d in documents for name, text in d.writable_texts.items()}
    remaining = output.emit_results([result], texts)
    failures = [f for f in remaining if is_check_failure(f, f.file in strict_files)]
    failed = bool(failures)
    if not (output.output_format == "json" or output.verbose):  # The output only counted these.
        for finding in filter(is_unchecked, failures):
            print(format_diagnostic(finding), file=sys.stderr)
    failed |= len(remaining) == len(result.findings) and _is_all_unreadable(result)
    return report_errors(errors) or int(failed)


def _load_user_functions(file: Path) -> None:
    if not file.is_file():
        raise InputError(f"--functions {file}: no such file")
    initial_count = len(FUNCTIONS)
    with CallSite(str(file), 1).attribute_errors(), redirect_stdout(sys.stderr):
        runpy.run_path(str(file))
    if len(FUNCTIONS) == initial_count:
        raise InputError(f"--functions {file}: it registers no function")


def _load_documents(files: Sequence[str], errors: list[str]) -> Iterator[tuple[Document, Settings]]:
    """Yield each document with its project's settings. Explicit files are never excluded.

    The message for a file that cannot be loaded is appended to ``errors``.
    """
    explicit_paths = [Path(file) for file in files if file != "-"]
    get_settings = cache(load_settings)
    paths = find_documents(explicit_paths)
    _warn_about_generated_files(explicit_paths, paths)
    for path in paths:
        settings = get_settings(path.parent)
        if path not in explicit_paths and settings.is_excluded(path):
            continue
        try:
            document = load(path)
            if path in explicit_paths and not (document.formulas or document.omissions):
                _report_no_formulas(path)
        except InputError as error:
            errors.append(str(error))
        else:
            yield document, settings
    if "-" in files:
        yield _read_standard_input(), load_settings()


def _report_no_formulas(path: Path) -> None:
    """Warn that ``path`` has no formulas; raise InputError if its format is not supported."""
    if path.suffix and not find_loader(path):
        raise InputError(
            f"{path}: no formula found: {path.suffix} is not a supported format, "
            "and the file has no LaTeX math delimiters"
        )
    print(f"warning: {path}: no formula found", file=sys.stderr)


def _warn_about_generated_files(explicit_paths: Sequence[Path], selected: Sequence[Path]) -> None:
    """Warn about the PDF, HTML and Word files that a directory search has passed over."""
    stems = {path.stem for path in selected}
    for directory in filter(Path.is_dir, explicit_paths):
        skipped = [
            file
            for file in list_files(directory)
            if (loader := find_loader(file))
            and not loader.is_source
            and file.stem not in stems
            and loader.name != "image"
        ]
        if skipped:
            others = f" and {len(skipped) - 1} more" if skipped[1:] else ""
            print(f"warning: not checked unless named: {skipped[0]}{others}", file=sys.stderr)


def _read_standard_input() -> Document:
    text = decode_text(sys.stdin.buffer.read(MAX_BYTES + 1), STANDARD_INPUT)
    return parse(text, STANDARD_INPUT)


def _is_all_unreadable(result: Run) -> bool:
    return 0 < result.counts[Verdict.UNREADABLE] == len(result.findings)
