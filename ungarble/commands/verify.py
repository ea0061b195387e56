"""``ungarble verify``."""

from collections.abc import Sequence
from pathlib import Path

from ungarble.call_site import format_display_path
from ungarble.commands.results import OutputOptions, report_errors
from ungarble.derivation.claims.base import Claim
from ungarble.derivation.loader import get_installed_derivations
from ungarble.derivation.verify import DEFAULT_CLAIM_TIMEOUT, VerificationSession, verify_sessions
from ungarble.errors import InputError
from ungarble.render.progress import show_progress_bar


def run_verify(
    papers: Sequence[str],
    *,
    document: Path | None,
    only: Sequence[str],
    output: OutputOptions,
    authors_too: bool,
    seed: int,
    workers: int | None,
    timeout: float | None,
) -> int:
    if document and len(papers) != 1:
        raise InputError("--document needs exactly one derivation to read it with")
    if authors_too and not output.needs_repairs:
        raise InputError("--authors-too requires --diff or --fix")
    if (
        output.fix
        and not document
        and any(
            paper in get_installed_derivations() for paper in papers or get_installed_derivations()
        )
    ):
        raise InputError("--fix needs --document: an installed derivation's text is read-only")
    sessions = [
        VerificationSession(paper, document, "deep" if output.needs_repairs else "quick", seed)
        for paper in papers or get_installed_derivations()
    ]

    def is_selected(claim: Claim) -> bool:
        return any(substring in claim.id for substring in only)

    if only and not any(is_selected(claim) for r in sessions for claim in r.claims.values()):
        raise InputError(f"no claim's id has {' or '.join(only)} in it")
    with show_progress_bar("verifying") as advance:
        runs = verify_sessions(
            sessions,
            workers=workers,
            timeout=DEFAULT_CLAIM_TIMEOUT if timeout is None else timeout,
            only=is_selected if only else None,
            progress=advance,
            keep_going=True,
        )
    sources = [item for s in sessions for item in s.locator.document.writable_texts.items()]
    texts = {format_display_path(name): text for name, text in sources}
    remaining = output.emit_results(runs, texts, authors=authors_too)
    errors = [error for run in runs for error in run.errors]
    return report_errors(errors) or int(any(finding.fails for finding in remaining))
