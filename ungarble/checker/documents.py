"""Check documents: each formula in its context, in worker processes with a timeout."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from ungarble.checker.context.stated_constraints import parse_assumptions
from ungarble.checker.context.tracker import LocatedFormula, extract_formulas
from ungarble.checker.document_conventions import unify_conventions
from ungarble.checker.formula import (
    CheckerPool,
    FormulaJob,
    SearchDepth,
    build_failure_finding,
    create_checker_pool,
)
from ungarble.checker.formula_roles import assign_formula_roles
from ungarble.checker.recognition import CheckResult, qualify_findings, refine_readings
from ungarble.checker.sections import split_sections
from ungarble.checker.step_findings import HoldingRelations, IdentityOutcome, SectionJob
from ungarble.documents import Document, Formula
from ungarble.findings import Finding, Run, Verdict
from ungarble.repair import rerank_repairs
from ungarble.settings import Settings
from ungarble.workers import JobFailure, ProgressCallback

__all__ = [
    "LocatedFormula",
    "check_documents",
    "check_formulas",
    "create_document_pool",
    "format_run_title",
    "is_check_failure",
    "list_formulas",
    "refine_scans",
]

_DEFAULTS = Settings()
_FORMULAS_PER_TIMEOUT = 20  # of a section's steps


def check_documents(
    documents: Sequence[Document],
    *,
    settings: Settings = _DEFAULTS,
    repair: SearchDepth = "quick",
    progress: ProgressCallback | None = None,
    keep_going: bool = False,
) -> Run:
    """Check every formula in ``documents``. Findings are in source order.

    An internal error is raised, unless ``keep_going`` is true: then it is added to ``Run.errors``.
    """
    errors = [omission for document in documents for omission in document.omissions]
    documents = [refine_scans(document, settings) for document in documents]
    formula_lists = [list_formulas(document, settings) for document in documents]
    with create_document_pool(settings) as pool:
        results = check_formulas(
            formula_lists,
            pool,
            repair=repair,
            progress=progress,
            errors=errors if keep_going else None,
        )
    findings = (
        finding
        for result in results
        for finding in rerank_repairs([f for findings in result.values() for f in findings])
    )
    return Run(title=format_run_title(documents), findings=tuple(findings), errors=tuple(errors))


def refine_scans(document: Document, settings: Settings = _DEFAULTS) -> Document:
    """Return ``document`` with more careful readings of the scanned formulas that fail."""

    def check_document(candidate: Document) -> CheckResult:
        formulas = list_formulas(candidate, settings)
        with create_document_pool(settings) as pool:
            (findings,) = _check_sections([formulas], pool, "none", None, [])
        return formulas, findings

    return refine_readings(document, check_document)


def format_run_title(documents: Sequence[Document]) -> str:
    """Return the title of ``documents`` for a run's summary."""
    return documents[0].name if len(documents) == 1 else f"{len(documents)} documents"


def list_formulas(document: Document, settings: Settings = _DEFAULTS) -> list[LocatedFormula]:
    """Return the checkable formulas of ``document``, without checking them."""
    parse_assumptions(settings.assume)
    return assign_formula_roles(extract_formulas(document, settings.assume))


def create_document_pool(settings: Settings = _DEFAULTS) -> CheckerPool:
    """Create the worker pool for ``check_formulas``."""
    return create_checker_pool(settings.workers, settings.timeout)


def check_formulas(
    formula_lists: Sequence[Sequence[LocatedFormula]],
    pool: CheckerPool,
    *,
    repair: SearchDepth = "quick",
    progress: ProgressCallback | None = None,
    errors: list[str] | None = None,
) -> list[dict[str, tuple[Finding, ...]]]:
    """Return, for each document's formulas, their findings by id: one, or one per wrong chain.

    Each formula is checked as an identity, and then against the others of its section. If
    ``errors`` is given, an exception is appended to it instead of being raised.
    """
    results = _check_sections(formula_lists, pool, repair, progress, errors)
    return list(map(qualify_findings, formula_lists, results, strict=True))


def _check_sections(
    formula_lists: Sequence[Sequence[LocatedFormula]],
    pool: CheckerPool,
    repair: SearchDepth,
    progress: ProgressCallback | None,
    errors: list[str] | None,
) -> list[dict[str, tuple[Finding, ...]]]:
    outcomes = _run_identity_pass(formula_lists, pool, repair, progress, errors)
    findings = [{key: outcome.findings for key, outcome in by_id.items()} for by_id in outcomes]
    jobs = [
        (
            index,
            SectionJob(
                section,
                {f.id: outcomes[index][f.id] for f in section if not f.is_imported},
                repair != "none",
            ),
        )
        for index, formulas in enumerate(formula_lists)
        for section in split_sections(formulas)
    ]
    results = pool.run_jobs(
        [job for _, job in jobs], progress, keep_going=errors is not None, get_weight=_weigh_section
    )
    for (index, job), result in zip(jobs, results, strict=True):
        if not isinstance(result, JobFailure):
            findings[index] |= result
        elif result.error and errors is not None:
            errors.append(result.format_error(next(iter(job.outcomes))))
        else:
            findings[index] |= {
                key: _mark_unchecked(findings[index][key], result) for key in job.outcomes
            }
    return [
        {
            located.id: tuple(
                _attach_location(f, located, n) for n, f in enumerate(by_id[located.id])
            )
            for located in formulas
        }
        for formulas, by_id in zip(formula_lists, findings, strict=True)
    ]


def _run_identity_pass(
    formula_lists: Sequence[Sequence[LocatedFormula]],
    pool: CheckerPool,
    repair: SearchDepth,
    progress: ProgressCallback | None,
    errors: list[str] | None,
) -> list[dict[str, IdentityOutcome]]:
    holding: dict[tuple[str, str], HoldingRelations] = {}

    def run_checks(
        formulas: Sequence[LocatedFormula], callback: ProgressCallback | None = None
    ) -> list[tuple[Finding, ...]]:
        jobs = [(f.formula.text, f.context, repair) for f in formulas if not f.formula.is_ignored]
        results = iter(pool.run_jobs(jobs, callback, keep_going=errors is not None))
        outcomes = [_take_outcome(located, results, errors) for located in formulas]
        for located, outcome in zip(formulas, outcomes, strict=True):
            holding[located.document_name, located.id] = outcome.holding
        return [outcome.findings for outcome in outcomes]

    flat = [located for formulas in formula_lists for located in formulas]
    findings = iter(unify_conventions(flat, run_checks(flat, progress), run_checks))
    return [
        {f.id: IdentityOutcome(next(findings), holding[f.document_name, f.id]) for f in formulas}
        for formulas in formula_lists
    ]


def _take_outcome(
    located: LocatedFormula,
    results: Iterator[IdentityOutcome | JobFailure],
    errors: list[str] | None,
) -> IdentityOutcome:
    text = located.formula.text
    if located.formula.is_ignored:
        return IdentityOutcome((_build_silenced_finding(text),))
    result = next(results)
    if not isinstance(result, JobFailure):
        return result
    if result.error and errors is not None:
        errors.append(result.format_error(located.id))
        return IdentityOutcome(())
    return IdentityOutcome((build_failure_finding(text, result),))


def _weigh_section(job: FormulaJob | SectionJob) -> float:
    formula_count = len(job.formulas) if isinstance(job, SectionJob) else 1
    return max(1, formula_count / _FORMULAS_PER_TIMEOUT)


def _mark_unchecked(findings: Sequence[Finding], failure: JobFailure) -> tuple[Finding, ...]:
    """Return ``findings`` with each skipped one undecided, since its section was not checked."""
    reason = f"the steps of its section were not checked: {failure.reason}"
    return tuple(
        replace(f, verdict=Verdict.UNDECIDED, reason=reason) if f.verdict is Verdict.SKIPPED else f
        for f in findings
    )


def is_check_failure(finding: Finding, strict: bool = False) -> bool:
    """Return whether ``finding`` fails the check; ``strict`` adds undecided and unreadable."""
    strict_verdicts = (Verdict.UNDECIDED, Verdict.UNREADABLE) if strict else ()
    return finding.verdict in (Verdict.WRONG, *strict_verdicts)


def _build_silenced_finding(text: str) -> Finding:
    return Finding(id="", verdict=Verdict.SKIPPED, reason="silenced by a comment", printed=text)


def _attach_location(finding: Finding, located_formula: LocatedFormula, position: int) -> Finding:
    formula = located_formula.formula
    return replace(
        finding,
        id=f"{located_formula.id}+{position}" if position else located_formula.id,
        file=formula.file,
        line=_compute_line_number(formula, finding),
        first_line=formula.line,
        span=formula.span,
        page=formula.page,
        box=formula.box,
    )


def _compute_line_number(formula: Formula, finding: Finding) -> int:
    """Return the line of the first safe edit, or else of the failing relation."""
    offset = (
        finding.fault.start if finding.fault else len(formula.text) - len(formula.text.lstrip())
    )
    if finding.repairs and finding.repairs[0].safe and finding.repairs[0].edits:
        offset = finding.repairs[0].edits[0].span.start
    return formula.line + formula.text.count("\n", 0, offset)
