"""Verify derivations: check each claim in a worker, and return findings in declaration order."""

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from typing import Any

from ungarble import documents
from ungarble.derivation.claims.base import Claim, ClaimContext, SearchDepth
from ungarble.derivation.confirmation import Confirmations, JobResult
from ungarble.derivation.dependencies import track_dependencies
from ungarble.derivation.loader import Source, get_derivation_name, load_derivation
from ungarble.documents.anchoring.locator import ClaimLocator
from ungarble.errors import InputError
from ungarble.findings import Conclusion, Finding, Run, Verdict
from ungarble.repair import rerank_repairs
from ungarble.workers import JobFailure, Pool, ProgressCallback

# A fallback only: verdicts are determined by work budgets, not by elapsed time.
DEFAULT_CLAIM_TIMEOUT = 120.0


def verify(
    paper: Source,
    *,
    document: str | Path | None = None,
    workers: int | None = None,
    seconds: float = DEFAULT_CLAIM_TIMEOUT,
    repair: SearchDepth = "quick",
    seed: int = 0,
    only: Callable[[Claim], bool] | None = None,
    progress: ProgressCallback | None = None,
) -> Run:
    """Verify ``paper``, given as a Derivation, a module, a file or an installed name.

    ``document`` is another scan to read the printed text from. ``seconds`` is the timeout for each
    claim. ``seed`` selects the sample points. ``only`` filters the claims, and omits the
    conclusions.
    """
    session = VerificationSession(paper, document, repair, seed)
    return verify_sessions(
        [session], workers=workers, timeout=seconds, only=only, progress=progress
    )[0]


class VerificationSession:
    """A loaded derivation, with each claim located in a document."""

    def __init__(
        self,
        source: Source,
        document: str | Path | None = None,
        repair: SearchDepth = "quick",
        seed: int = 0,
    ) -> None:
        self._arguments = source, document, repair, seed
        self.paper, self.name = load_derivation(source), get_derivation_name(source)
        with self.paper.origin.attribute_errors():
            reference_document = documents.load(self.paper.document)
        self.claims = {claim.id: claim for claim in self.paper.claims}
        excerpts = [claim.excerpt for claim in self.claims.values() if claim.excerpt]
        target_document = documents.load(document) if document else reference_document
        self.locator = ClaimLocator(reference_document, target_document, excerpts)
        self._search_depth, self._seed = repair, seed

    def __reduce__(self) -> tuple[Any, ...]:
        return VerificationSession, self._arguments

    def check_claim(self, id: str) -> JobResult[list[Finding]]:
        """Return the findings of the claim ``id``, before confirmation. Runs in a worker."""
        self.paper.model.validate_conditions()
        claim, context = self.claims[id], ClaimContext(self.locator, self._search_depth, self._seed)
        with track_dependencies() as names:
            findings = claim.compute_findings(context)
        return JobResult(
            findings, claim.eager_dependencies | names, frozenset(context.repair_dependencies)
        )

    def evaluate_conclusion(self, index: int) -> JobResult[Conclusion]:
        spec = self.paper.conclusions[index]
        with spec.origin.attribute_errors(), track_dependencies() as names:
            stands, evidence = spec.test()
            stands = None if stands is None else bool(stands)
        conclusion = Conclusion(statement=spec.statement, stands=stands, evidence=evidence)
        return JobResult(conclusion, spec.eager_dependencies | names)

    def finalize_result(self, item: str | int, result: Any) -> JobResult[Any]:
        """Convert a worker's ``result``, which may be a JobFailure, and tag it with the paper."""
        if isinstance(item, int):
            if isinstance(result, JobFailure):
                statement = self.paper.conclusions[item].statement
                result = JobResult(
                    Conclusion(statement=statement, stands=None, evidence=result.reason)
                )
            conclusion: JobResult[Conclusion] = result
            return replace(conclusion, value=replace(conclusion.value, paper=self.name))
        if isinstance(result, JobFailure):
            claim = self.claims[item]
            located = self.locator.locate_excerpt(claim.excerpt) if claim.excerpt else None
            result = JobResult(
                [claim.build_finding(Verdict.UNDECIDED, located, reason=result.reason)]
            )
        attach_page = self.locator.document.attach_page
        findings = [attach_page(replace(finding, paper=self.name)) for finding in result.value]
        return JobResult(findings, result.dependencies, result.repair_dependencies)


Job = tuple[int, str | int]


@dataclass(frozen=True)
class JobRunner:
    """Runs a job: a session index paired with a claim id or a conclusion index."""

    sessions: Sequence[VerificationSession]

    def __call__(self, job: Job) -> Any:
        session, item = self.sessions[job[0]], job[1]
        return (
            session.check_claim(item)
            if isinstance(item, str)
            else session.evaluate_conclusion(item)
        )


class ClaimScheduler:
    """Runs jobs on one worker pool, then the oracles of the quantities that those jobs read."""

    def __init__(
        self,
        sessions: Sequence[VerificationSession],
        *,
        workers: int | None = None,
        timeout: float,
        keep_going: bool = False,
    ) -> None:
        self.errors: dict[Job, str] = {}  # of the jobs that raised, if ``keep_going`` is true
        self._keep_going = keep_going
        self._sessions = sessions
        self._pool = Pool(JobRunner(sessions), workers=workers, timeout=timeout)
        self._results: dict[Job, JobResult[Any]] = {}
        self._confirmations = [Confirmations() for _ in sessions]

    def close(self) -> None:
        self._pool.close()

    def run_jobs(self, jobs: Sequence[Job], progress: ProgressCallback | None = None) -> list[Any]:
        """Return the findings of each claim job, and the Conclusion of each conclusion job."""
        self._run_missing_jobs(jobs, progress)
        self._run_missing_jobs(self._find_oracle_jobs(jobs), None)
        return [self._restrict_result(job) for job in jobs]

    def _find_oracle_jobs(self, jobs: Sequence[Job]) -> list[Job]:
        required = {
            (job[0], name)
            for job in jobs
            for name in self._results[job].dependencies | self._results[job].repair_dependencies
        }
        return [
            (session_index, claim.id)
            for session_index, session in enumerate(self._sessions)
            for claim in session.claims.values()
            if claim.has_oracle
            and any((session_index, q.name) in required for q in claim.quantities)
        ]

    def _run_missing_jobs(self, jobs: Sequence[Job], progress: ProgressCallback | None) -> None:
        jobs = [job for job in jobs if job not in self._results]
        results = self._pool.run_jobs(jobs, progress, keep_going=self._keep_going)
        for job, result in zip(jobs, results, strict=True):
            session, item = self._sessions[job[0]], job[1]
            if isinstance(result, JobFailure) and result.error:
                job_name = item if isinstance(item, str) else f"conclusion {item + 1}"
                self.errors[job] = result.format_error(f"{session.name} {job_name}")
            self._results[job] = session.finalize_result(item, result)
            if isinstance(item, str) and session.claims[item].has_oracle:
                for finding, quantity in product(
                    self._results[job].value, session.claims[item].quantities
                ):
                    if finding.quantity in (None, quantity.key):  # None: the job failed
                        self._confirmations[job[0]].add_finding(quantity.name, finding)

    def _restrict_result(self, job: Job) -> list[Finding] | Conclusion:
        (session_index, item), result = job, self._results[job]
        confirmations = self._confirmations[session_index]
        if isinstance(item, int):
            return confirmations.restrict_conclusion(result)
        quantities = self._sessions[session_index].claims[item].quantities
        return confirmations.restrict_findings(result, [q.name for q in quantities])


def verify_sessions(
    sessions: Sequence[VerificationSession],
    *,
    workers: int | None = None,
    timeout: float = DEFAULT_CLAIM_TIMEOUT,
    only: Callable[[Claim], bool] | None = None,
    progress: ProgressCallback | None = None,
    keep_going: bool = False,
) -> list[Run]:
    """Verify all ``sessions`` on one worker pool, with ``timeout`` seconds for each job.

    A job's exception is raised, unless ``keep_going`` is true: then it is added to ``Run.errors``.
    """
    jobs: list[Job] = []
    for session_index, session in enumerate(sessions):
        if not session.claims:
            raise InputError(f"{session.name} declares no quantity and makes no claim")
        jobs += [
            (session_index, id) for id, claim in session.claims.items() if not only or only(claim)
        ]
        jobs += [
            (session_index, index) for index in range(0 if only else len(session.paper.conclusions))
        ]
    scheduler = ClaimScheduler(sessions, workers=workers, timeout=timeout, keep_going=keep_going)
    with closing(scheduler):
        results = scheduler.run_jobs(jobs, progress)
    runs = []
    for session_index, session in enumerate(sessions):
        findings: list[Finding] = []
        conclusions = []
        for (job_session_index, item), result in zip(jobs, results, strict=True):
            if job_session_index != session_index or (session_index, item) in scheduler.errors:
                continue
            if isinstance(item, str):
                findings += result
            else:
                conclusions.append(result)
        errors = [error for job, error in scheduler.errors.items() if job[0] == session_index]
        runs.append(
            Run(
                title=session.paper.title,
                findings=tuple(rerank_repairs(findings)),
                conclusions=tuple(conclusions),
                errors=(*session.locator.document.omissions, *dict.fromkeys(errors)),
                uncovered=() if only else session.locator.find_uncovered_displays(),
            )
        )
    return runs
