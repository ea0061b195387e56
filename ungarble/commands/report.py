"""``ungarble report``: a derivation, or a checked document, as LaTeX, PDF and HTML."""

import sys
from dataclasses import replace
from pathlib import Path

from ungarble import documents
from ungarble.checker.documents import check_documents, refine_scans
from ungarble.commands.results import report_errors
from ungarble.derivation.loader import get_installed_derivations
from ungarble.derivation.verify import VerificationSession, verify_sessions
from ungarble.documents.registry import find_loader, get_loader
from ungarble.errors import InputError
from ungarble.files import write_atomically
from ungarble.findings import Run
from ungarble.render import terminal
from ungarble.render.progress import show_progress_bar
from ungarble.report import html, tex
from ungarble.report.blocks import Report
from ungarble.report.compose import ReportContext, compose_report
from ungarble.report.derivation_section import build_derivation_section, format_table_settings
from ungarble.report.pdf import ENGINES, build_pdf, find_engine
from ungarble.settings import load_settings
lazy from ungarble.documents.pdf.files import open_pdf
lazy from ungarble.report.annotated_pdf import annotate_pdf
lazy from ungarble.report.crops import insert_crops

_GENERATED_MARKER = b"Written by ungarble."


def run_report(
    source: str,
    output_directory: Path,
    *,
    document: Path | None = None,
    pdf: bool = True,
    workers: int | None = None,
) -> int:
    """Write the report's files into ``output_directory``, and print their paths."""
    if output_directory.exists() and not output_directory.is_dir():
        raise InputError(f"--out must be a directory, and {output_directory} is a file")
    path = Path(source)
    annotated_pdf = None
    is_name = source in get_installed_derivations() or not (path.suffix or path.exists())
    if is_name or path.suffix == ".py" or path.is_dir():
        run, report = _build_derivation_report(source, document, workers)
    elif document:
        raise InputError(f"--document needs a derivation, and {source} is a document itself")
    else:
        run, report, annotated_pdf = _build_document_report(path, workers)
    _write_report_files(report, output_directory, pdf, annotated_pdf)
    terminal.print_run_summary(run)
    return report_errors(run.errors)


def _build_derivation_report(
    source: str, document: Path | None, workers: int | None
) -> tuple[Run, Report]:
    session = VerificationSession(source, document)
    paper = session.paper
    with show_progress_bar("checking") as advance:
        (run,) = verify_sessions([session], workers=workers, progress=advance)
    with show_progress_bar("typesetting") as advance:
        derivation = list(build_derivation_section(session, run, workers=workers, progress=advance))
    background = ReportContext(
        citation=paper.citation,
        summary=paper.summary,
        steps=derivation,
        headlines={claim.id for claim in paper.claims if claim.headline},
        names={quantity.key: quantity.name for quantity in paper.quantities},
        settings=format_table_settings(paper),
        reported=paper.reported,
    )
    return run, compose_report(session.name, run, background)


def _build_document_report(path: Path, workers: int | None) -> tuple[Run, Report, bytes | None]:
    """Return the run, its report and, for a PDF, the annotated copy."""
    settings = load_settings(path)
    settings = replace(settings, workers=workers or settings.workers)
    document = refine_scans(documents.load(path), settings)
    with show_progress_bar("checking") as advance:
        run = check_documents([document], settings=settings, progress=advance)
    run = replace(run, title=path.name)
    report = compose_report(f"{path.stem}-report", run, ReportContext())
    conversion = document.sources[document.name].conversion
    if conversion and find_loader(path) is get_loader("image"):
        return run, insert_crops(report, run.findings, conversion, None), None
    if conversion is None or find_loader(path) is not get_loader("pdf"):
        return run, report, None
    with open_pdf(path.read_bytes(), str(path)) as pdf:
        report = insert_crops(report, run.findings, conversion, pdf)
        return run, report, annotate_pdf(pdf, run.findings, conversion)


def _write_report_files(
    report: Report, output_directory: Path, pdf: bool, annotated_pdf: bytes | None
) -> None:
    source, pictures = tex.render_document(report), tex.collect_figure_files(report)
    pages = {
        f"{report.name}.tex": source.encode(),
        f"{report.name}.html": html.render_page(report).encode(),
    }
    # A derivation is often named after its paper, whose own files must not be replaced.
    target = output_directory / f"{report.name}.pdf"
    conflicts = [
        output_directory / name
        for name in pages
        if (output_directory / name).exists() and not _is_generated_report(output_directory / name)
    ]
    pdf_paths = [target]
    if annotated_pdf is not None:
        pdf_paths.append(output_directory / f"{report.name}-annotated.pdf")
        pages[pdf_paths[-1].name] = annotated_pdf
    if not _is_generated_report(target.with_suffix(".tex")):
        conflicts += [path for path in pdf_paths if path.exists()]
    if conflicts:
        raise InputError(f"{conflicts[0]} is not a report and is not overwritten: change --out")
    for name, data in (pictures | pages).items():
        (output_directory / name).parent.mkdir(parents=True, exist_ok=True)
        write_atomically(output_directory / name, data)
    print(*(output_directory / name for name in pages), sep="\n")
    # Remove any earlier PDF, which would be out of date.
    target.unlink(missing_ok=True)
    if pdf and (engine := find_engine()):
        write_atomically(target, build_pdf(engine, source, pictures).pdf)
        print(target)
    elif pdf:
        engines = ", ".join(ENGINES)
        print(f"No PDF was made: no TeX engine ({engines}) is on the PATH.", file=sys.stderr)


def _is_generated_report(path: Path) -> bool:
    return path.is_file() and _GENERATED_MARKER in path.read_bytes()[:80]
