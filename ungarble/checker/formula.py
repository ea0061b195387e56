"""Check one formula: select a parse, check its chains, and search for repairs."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from importlib import import_module
from itertools import count
from typing import Any, Literal, get_args

from ungarble.checker.chains import CheckedRelation
from ungarble.checker.classifier.classification import RuleName
from ungarble.checker.context.stated_constraints import find_shadowed_constants, parse_assumptions
from ungarble.checker.context.tracker import FormulaContext
from ungarble.checker.parse_selection import select_parse
from ungarble.checker.repair_adapter import Repairer
from ungarble.checker.sections import parse_standalone_formula
from ungarble.checker.step_findings import (
    HoldingRelations,
    IdentityOutcome,
    SectionJob,
    check_section,
)
from ungarble.documents.conversion import find_conversion_defect
from ungarble.errors import InputError
from ungarble.findings import Finding, Span, Verdict
from ungarble.functions import table
from ungarble.reader import Node, first_error, to_latex
from ungarble.reader.alternatives import describe_alternatives
from ungarble.reader.node_kinds import NodeKind
from ungarble.reader.tree import walk_tree
from ungarble.seeds import derive_seed
from ungarble.settings import DEFAULT_FORMULA_TIMEOUT
from ungarble.workers import JobFailure, Pool, can_fork

SearchDepth = Literal["none", "quick", "deep"]
FormulaJob = tuple[str, FormulaContext, SearchDepth]
CheckerPool = Pool[FormulaJob | SectionJob, Any]

_ID = "formula"
_LAZY_MODULES = (
    "ungarble.repair.search",
    "ungarble.functions.flint_implementations",
    "scipy.special",
    "mpmath",
)

_call_counter = count()
_idle_pools: dict[tuple[int, float, int], CheckerPool] = {}


def check(
    latex: str,
    assume: str | Iterable[str] = (),
    *,
    repair: SearchDepth = "quick",
    timeout: float = DEFAULT_FORMULA_TIMEOUT,
) -> Finding:
    r"""Check one formula, on the domain that ``assume`` and its own conditions give.

    >>> check(r"\int_0^\infty e^{-ax} dx = 1/a", assume=["a > 0"]).verdict
    <Verdict.HOLDS: 'holds'>
    >>> check(r"\sqrt{x^2} = x", assume=["x > -1"]).verdict
    <Verdict.WRONG: 'wrong'>

    ``repair`` is the depth of the repair search. A formula that takes more than
    ``timeout`` seconds is undecided.
    """
    if not isinstance(latex, str):
        raise InputError(f"latex must be a string, not {type(latex).__name__}")
    if repair not in get_args(SearchDepth):
        raise InputError(f"repair must be none, quick or deep, not {repair!r}")
    assumed = (assume,) if isinstance(assume, str) else tuple(assume)
    parse_assumptions(assumed)  # validate in the caller, not in the worker
    job = (latex, FormulaContext(is_standalone=True, assumed=assumed), repair)
    with _acquire_single_worker(timeout) as pool:
        (result,) = pool.run_jobs([job])
    if isinstance(result, JobFailure):
        return build_failure_finding(latex, result)
    outcome: IdentityOutcome = result
    return outcome.findings[0]


def create_checker_pool(workers: int | None, timeout: float) -> CheckerPool:
    """Create a pool that runs ``check_job`` with the user's functions registered."""
    return Pool(
        partial(_check_job_with_functions, table.get_user_functions()),
        workers=workers,
        timeout=timeout,
    )


def _check_job_with_functions(
    user_functions: Sequence[table.Function], job: FormulaJob | SectionJob
) -> IdentityOutcome | dict[str, tuple[Finding, ...]]:
    for function in user_functions:
        if function.name not in table.FUNCTIONS:  # a spawned worker has only the built-in table
            table.register(function)
    return check_section(job) if isinstance(job, SectionJob) else check_job(job)


@contextmanager
def _acquire_single_worker(timeout: float) -> Iterator[CheckerPool]:
    """Yield a one-worker pool that needs no imports from the second call on.

    A forked worker would keep the parent's files open, so it is closed after use and the parent
    preloads ``_LAZY_MODULES``. A spawned worker is cached.
    """
    if can_fork():
        if next(_call_counter) == 1:
            for module in _LAZY_MODULES:
                import_module(module)
        with create_checker_pool(1, timeout) as pool:
            yield pool
        return
    key = (os.getpid(), timeout, len(table.FUNCTIONS))
    idle_pool = _idle_pools.pop(key, None)
    pool = idle_pool or create_checker_pool(1, timeout)
    yield pool
    for other_key in list(_idle_pools):
        if (obsolete_pool := _idle_pools.pop(other_key, None)) and other_key[0] == key[0]:
            obsolete_pool.close()
    _idle_pools[key] = pool


def check_job(job: FormulaJob) -> IdentityOutcome:
    """Return the formula's finding, or one per wrong chain. Runs in a worker process."""
    text, context, repair = job
    if defect := find_conversion_defect(text):  # no error of the document, so nothing to repair
        span, reason = defect
        finding = Finding(
            id=_ID, verdict=Verdict.UNREADABLE, reason=reason, printed=text, fault=span
        )
        return IdentityOutcome((finding,))
    try:
        checker = _FormulaChecker(text, context, deep=repair == "deep")
        outcome = IdentityOutcome(checker.compute_findings(repair != "none"), checker.holding)
        if context.is_standalone and outcome.findings[0].verdict in (
            Verdict.SKIPPED,
            Verdict.UNDECIDED,
        ):
            formula = parse_standalone_formula(_ID, text, context)
            section = SectionJob([formula], {_ID: outcome}, repair != "none")
            return IdentityOutcome(check_section(section)[_ID])
    except RecursionError:
        failure = JobFailure("it is nested too deeply to work out")
        return IdentityOutcome((build_failure_finding(text, failure),))
    return outcome


def build_failure_finding(text: str, failure: JobFailure) -> Finding:
    return Finding(id=_ID, verdict=Verdict.UNDECIDED, reason=failure.reason, printed=text)


def _find_unknown_command(checked: Sequence[CheckedRelation]) -> Node | None:
    """Return an unknown command in an equation of ``checked``. Its meaning could make a claim."""
    equations = (c.step for c in checked if c.step.relation == "=")
    nodes = (node for step in equations for side in step.sides for node in walk_tree(side))
    return next(
        (n for n in nodes if n.kind == NodeKind.OPAQUE and n.opaque.is_unknown_command), None
    )


class _FormulaChecker:
    def __init__(self, text: str, context: FormulaContext, *, deep: bool) -> None:
        self.holding: HoldingRelations = {}
        self._text = text
        self._context = context
        self._notation = context.build_notation(
            find_shadowed_constants((*context.assumed, *context.sentence_constraints))
        )
        # Seed from the text, not the location, so that moving a formula keeps its result.
        self._seed = derive_seed("".join(text.split()))
        self._repairer = Repairer(
            text=text, context=context, notation=self._notation, seed=self._seed, deep=deep
        )

    def compute_findings(self, repair: bool) -> tuple[Finding, ...]:
        alternatives, node, checked = select_parse(
            self._text, self._context, self._notation, self._seed
        )
        for index, relation in enumerate(checked):
            if self._repairer.has_typo(relation, self._get_fault_span(relation)):
                domain_comparison = relation.result.domain_comparison
                reason = domain_comparison.comparison.reason if domain_comparison else None
                result = replace(
                    relation.result,
                    verdict=Verdict.WRONG,
                    rule=RuleName.POSSIBLE_TYPO,
                    reason=reason,
                )
                checked[index] = replace(relation, result=result)
        checked = [c for c in checked if not c.is_transitive or c.result.verdict is Verdict.WRONG]
        self.holding = {
            c.step.sides[1].span.start: _uses_definition(c)
            for c in checked
            if c.result.verdict is Verdict.HOLDS
        }
        base = Finding(
            id=_ID,
            verdict=Verdict.SKIPPED,
            printed=self._text,
            read_as=None if first_error(node) else to_latex(node),
            reading=describe_alternatives(alternatives) or None,
            seed=self._seed,
        )
        wrong_relations = {
            c.chain: c for c in reversed(checked) if c.result.verdict is Verdict.WRONG
        }
        if wrong_relations:
            repairer = replace(self._repairer, parse_alternatives=frozenset(alternatives))
            return tuple(
                replace(
                    self._build_finding(base, relation),
                    repairs=repairer.repair_relation(relation, self._get_fault_span(relation))
                    if repair
                    else (),
                )
                for _, relation in sorted(wrong_relations.items())
            )
        if error := first_error(node):
            unreadable = replace(
                base, verdict=Verdict.UNREADABLE, reason=error.text, fault=error.span
            )
            return (
                replace(unreadable, repairs=self._repairer.repair_unreadable_formula())
                if repair
                else unreadable,
            )
        finding = self._summarise_results(base, checked)
        if finding.verdict is Verdict.SKIPPED and (command := _find_unknown_command(checked)):
            finding = replace(
                finding,
                verdict=Verdict.UNDECIDED,
                rule=RuleName.NOT_EVALUATED.value,
                reason=f"{command.opaque.head} is neither a known command nor a defined macro",
            )
        return (finding,)

    def _build_finding(self, base: Finding, relation: CheckedRelation) -> Finding:
        """Return ``base`` updated with the result of ``relation``."""
        result = relation.result
        reason = result.reason
        if relation.is_transitive:
            reason = f"across the unknown sides of its chain: {reason}"
        elif relation.step_count > 1 and result.verdict is not Verdict.HOLDS:
            reason = f"step {relation.number} of {relation.step_count}: {reason}"
        elif relation.continues and result.verdict is not Verdict.HOLDS:
            reason = f"going on from the display before: {reason}"
        finding = replace(base, verdict=result.verdict, rule=result.rule.value, reason=reason)
        if result.verdict is Verdict.SKIPPED:
            return finding
        if result.verdict is not Verdict.HOLDS:
            finding = replace(finding, fault=self._get_fault_span(relation), witness=result.witness)
        if result.domain_comparison and result.interpretation:
            finding = replace(
                finding,
                domain=result.domain_comparison.format_domain(result.interpretation) or None,
                domain_guessed=result.domain_comparison.is_inferred,
                points=result.domain_comparison.comparison.points or None,
            )
        return finding

    def _get_fault_span(self, relation: CheckedRelation) -> Span:
        """Return the span of both sides, or only of the right one if it starts a new line."""
        left, right = relation.step.sides
        is_on_separate_line = (
            relation.continues or "\n" in self._text[left.span.end : right.span.start]
        )
        return Span(right.span.start if is_on_separate_line else left.span.start, right.span.end)

    def _summarise_results(self, base: Finding, checked: Sequence[CheckedRelation]) -> Finding:
        """Return the finding of a formula that has no wrong relation."""
        if not checked:
            return replace(
                base, rule=RuleName.NO_EQUALITY.value, reason="there is no equation in it"
            )
        holding = [c for c in checked if c.result.verdict is Verdict.HOLDS]
        undecided = [c for c in checked if c.result.verdict is Verdict.UNDECIDED]
        differing = [c for c in checked if c.result.differs]
        if undecided or differing or not holding:
            return self._build_finding(base, (undecided or differing or checked)[0])
        findings = [self._build_finding(base, relation) for relation in holding]
        narrowest = max(findings, key=lambda f: (f.domain_guessed, len(f.domain or "")))
        digits = [
            c.result.domain_comparison.comparison.digits
            for c in holding
            if c.result.domain_comparison
        ]
        partial_coverage = (
            f"{len(holding)} of {len(checked)} steps; the others give nothing to check"
        )
        return replace(
            narrowest,
            digits=min(filter(None, digits), default=None),
            method=partial_coverage if len(holding) < len(checked) else None,
        )


def _uses_definition(relation: CheckedRelation) -> bool:
    interpretation = relation.result.interpretation
    return any(not d.implicit for d in interpretation.used_definitions) if interpretation else False
