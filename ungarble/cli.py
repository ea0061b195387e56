"""The command-line interface. Commands are imported lazily to keep ``--help`` fast."""

import os
import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Literal
lazy from importlib.metadata import version

import typer

from ungarble.errors import UngarbleError
lazy import ungarble.commands.check as check_command
lazy import ungarble.commands.convert as convert_command
lazy import ungarble.commands.export as export_command
lazy import ungarble.commands.new as new_command
lazy import ungarble.commands.report as report_command
lazy import ungarble.commands.verify as verify_command
lazy from ungarble.commands.results import OutputOptions

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)


class OutputFormat(StrEnum):
    TEXT = "text"
    CONCISE = "concise"
    GITHUB = "github"
    SARIF = "sarif"
    JSON = "json"


Format = Annotated[OutputFormat, typer.Option("--output-format", help="How to print findings.")]
Verbose = Annotated[bool, typer.Option("--verbose", "-v", help="Show passing claims too.")]
Workers = Annotated[
    int | None, typer.Option(min=1, metavar="N", help="Processes to use; by default one a core.")
]
Timeout = Annotated[
    float | None,
    typer.Option(metavar="SECONDS", help="When one claim is given up as undecided."),
]
Diff = Annotated[bool, typer.Option("--diff", help="Print the repairs as a patch.")]
Fix = Annotated[bool, typer.Option("--fix", help="Apply the repairs that have no close rival.")]
Document = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Read the printed side from this scan.")
]


def _build_output_options(
    output_format: OutputFormat, verbose: bool, diff: bool, fix: bool
) -> OutputOptions:
    return OutputOptions(output_format=output_format.value, verbose=verbose, diff=diff, fix=fix)


def _print_version(requested: bool) -> None:
    if requested:
        print(f"ungarble {version('ungarble')}")
        raise typer.Exit


@app.callback()
def _handle_global_options(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Check a paper's formulas by computation, and repair the garbled ones.

    Exit status: 0 clean, 1 findings, 2 bad usage or input.
    """


@app.command()
def verify(
    papers: Annotated[
        list[str] | None,
        typer.Argument(metavar="[PAPER | FILE.py]...", help="By default, all that are installed."),
    ] = None,
    document: Document = None,
    only: Annotated[
        list[str] | None,
        typer.Option(metavar="TEXT", help="Check only the claims whose id has this; repeatable."),
    ] = None,
    output_format: Format = OutputFormat.TEXT,
    verbose: Verbose = False,
    diff: Diff = False,
    fix: Fix = False,
    authors_too: Annotated[
        bool,
        typer.Option("--authors-too", help="With --diff or --fix: repair the authors' errors too."),
    ] = False,
    seed: Annotated[int, typer.Option(metavar="N", help="Try other points.")] = 0,
    workers: Workers = None,
    timeout: Timeout = None,
) -> None:
    """Rebuild a paper's formulas from its model, and compare the print with them."""
    raise typer.Exit(
        verify_command.run_verify(
            papers or [],
            document=document,
            only=only or [],
            output=_build_output_options(output_format, verbose, diff, fix),
            authors_too=authors_too,
            seed=seed,
            workers=workers,
            timeout=timeout,
        )
    )


@app.command()
def check(
    files: Annotated[
        list[str],
        typer.Argument(metavar="FILE...", help="Files or directories; - is standard input."),
    ],
    assume: Annotated[
        list[str] | None,
        typer.Option(metavar="LATEX", help="A condition such as 'a>0'; repeatable."),
    ] = None,
    functions: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE.py", help="Run this first, to add functions; repeatable."),
    ] = None,
    strict: Annotated[
        bool, typer.Option("--strict", help="Fail on undecided and unreadable formulas too.")
    ] = False,
    baseline: Annotated[
        Path | None, typer.Option(metavar="FILE.json", help="Fail only on what this does not list.")
    ] = None,
    update_baseline: Annotated[
        bool, typer.Option("--update-baseline", help="Record the present failures in --baseline.")
    ] = False,
    output_format: Format = OutputFormat.TEXT,
    verbose: Verbose = False,
    diff: Diff = False,
    fix: Fix = False,
    workers: Workers = None,
    timeout: Timeout = None,
) -> None:
    """Find the wrong step in a paper (PDF, LaTeX, Markdown, HTML and more), with no set-up."""
    raise typer.Exit(
        check_command.run_check(
            files,
            assume=assume or [],
            functions=functions or [],
            strict=strict,
            baseline=baseline,
            update_baseline=update_baseline,
            output=_build_output_options(output_format, verbose, diff, fix),
            workers=workers,
            timeout=timeout,
        )
    )


@app.command()
def convert(
    file: Annotated[Path, typer.Argument(help="A PDF, HTML, Word or reStructuredText file.")],
    out: Annotated[
        Path | None, typer.Option(metavar="FILE.md", help="By default, standard output.")
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Overwrite an existing file.")] = False,
) -> None:
    """Write the Markdown that the other commands read from a file."""
    raise typer.Exit(convert_command.run_convert(file, out, force=force))


@app.command()
def new(
    document: Annotated[Path, typer.Argument(help="The text that the derivation is about.")],
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE.py", help="By default NAME_derivation.py, beside the text."),
    ] = None,
    only: Annotated[
        list[str] | None,
        typer.Option(metavar="LABEL", help="Cover this equation or table; repeatable."),
    ] = None,
    section: Annotated[
        list[str] | None, typer.Option(metavar="TITLE", help="Cover this section; repeatable.")
    ] = None,
) -> None:
    """Start a derivation for a document."""
    raise typer.Exit(new_command.run_new(document, out, only or [], section or []))


@app.command()
def report(
    source: Annotated[
        str, typer.Argument(metavar="PAPER | FILE", help="A derivation, or a document to check.")
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The directory to write into.")],
    document: Document = None,
    pdf: Annotated[bool, typer.Option(help="Build the PDF if a TeX engine is on the PATH.")] = True,
    workers: Workers = None,
) -> None:
    """Write a report as LaTeX, PDF and HTML."""
    raise typer.Exit(
        report_command.run_report(source, out, document=document, pdf=pdf, workers=workers)
    )


@app.command()
def export(
    paper: Annotated[
        str, typer.Argument(metavar="PAPER | FILE", help="A derivation or a document.")
    ],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The module to write.")],
    only: Annotated[
        list[str] | None,
        typer.Option(metavar="KEY", help="Export this quantity or equation; repeatable."),
    ] = None,
    language: Annotated[
        Literal["numpy", "jax", "torch", "c", "r"] | None,
        typer.Option(case_sensitive=False, help="By default, from the suffix of --out."),
    ] = None,
    assume: Annotated[
        list[str] | None,
        typer.Option(metavar="LATEX", help="A document's condition or size; repeatable."),
    ] = None,
) -> None:
    """Write a derivation's quantities, or a document's equations, as a stand-alone module."""
    raise typer.Exit(export_command.run_export(paper, out, only or [], language, assume or []))


def main() -> None:
    """Run the CLI, reporting any failure with one message and a nonzero exit status."""
    try:
        try:
            app(prog_name="ungarble")
        finally:
            sys.stdout.flush()
    except SystemExit as system_exit:
        if system_exit.code == 130:
            print("ungarble: interrupted", file=sys.stderr)
        raise
    except (UngarbleError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        # Redirect stdout so that the flush at exit does not retry the failed write.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(2)
    except Exception:
        sys.excepthook(*sys.exc_info())
        print("ungarble: this is a bug of ours, and no verdict on your text", file=sys.stderr)
        sys.exit(2)
