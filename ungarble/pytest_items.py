"""The pytest plugin's collectors and items: one item per claim, table or formula."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from fnmatch import fnmatch
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from ungarble.checker.documents import (
    LocatedFormula,
    check_formulas,
    create_document_pool,
    is_check_failure,
    list_formulas,
    refine_scans,
)
from ungarble.documents import load
from ungarble.documents.loader import list_files, remove_included_files, select_documents
from ungarble.errors import InputError, InternalError, UngarbleError
from ungarble.findings import Finding, Verdict
from ungarble.render.terminal import format_diagnostic
from ungarble.settings import load_settings
lazy from ungarble.derivation.verify import (
    DEFAULT_CLAIM_TIMEOUT,
    ClaimScheduler,
    VerificationSession,
)

if TYPE_CHECKING:
    from ungarble.derivation.api import Derivation
    from ungarble.derivation.claims.base import Claim

_MAX_REPORTED_FINDINGS = 20


class _FindingsItem(pytest.Item):
    """An item that reports findings or an UngarbleError message instead of a traceback."""

    def __init__(self, *, file: str | Path, line: int, **node: Any) -> None:
        super().__init__(**node)
        self._source_location = Path(file), line - 1
        self.add_marker("ungarble")

    def reportinfo(self) -> tuple[Path, int, str]:
        return *self._source_location, self.name

    def repr_failure(self, excinfo: pytest.ExceptionInfo[BaseException], style: Any = None) -> Any:
        if isinstance(excinfo.value, UngarbleError) and not isinstance(
            excinfo.value, InternalError
        ):
            return str(excinfo.value)
        return super().repr_failure(excinfo, style)

    def fail_on_findings(self, findings: Sequence[Finding]) -> None:
        if findings:
            descriptions = [
                format_diagnostic(finding) for finding in findings[:_MAX_REPORTED_FINDINGS]
            ]
            omitted_count = len(findings) - len(descriptions)
            pytest.fail(
                "\n\n".join(descriptions + [f"and {omitted_count} more"] * bool(omitted_count)),
                pytrace=False,
            )


class ClaimCollector(pytest.Collector):
    """Collects a derivation's claims, which share one worker pool and its caches."""

    def __init__(self, *, paper: Derivation, **node: Any) -> None:
        super().__init__(**node)
        self._paper = paper

    def collect(self) -> Iterator[pytest.Item]:
        option = self.config.getoption
        try:
            self._verification = VerificationSession(
                self._paper, option("ungarble_scan"), seed=option("ungarble_seed")
            )
            self._scheduler = ClaimScheduler(
                [self._verification],
                timeout=option("ungarble_timeout") or DEFAULT_CLAIM_TIMEOUT,
            )
        except UngarbleError as error:
            raise self.CollectError(str(error)) from None
        self.config.add_cleanup(self._scheduler.close)
        for claim in self._verification.claims.values():
            yield ClaimTest.from_parent(self, name=claim.id, claim=claim)

    def check_claim(self, claim: Claim) -> list[Finding]:
        findings: list[Finding] = self._scheduler.run_jobs([(0, claim.id)])[0]
        return findings


class ClaimTest(_FindingsItem):
    """Passes only if the claim holds. A recorded erratum is a strict expected failure."""

    def __init__(self, *, claim: Claim, **node: Any) -> None:
        super().__init__(file=claim.origin.file, line=claim.origin.line, **node)
        self._claim = claim

    def runtest(self) -> None:
        assert isinstance(self.parent, ClaimCollector)
        findings = self.parent.check_claim(self._claim)
        if self._claim.is_pending:
            pytest.skip(findings[0].reason or "")
        undecided = [f for f in findings if f.verdict is Verdict.UNDECIDED]
        self.fail_on_findings([f for f in findings if f.fails] + undecided)
        if errata := [finding for finding in findings if finding.is_fault]:
            count = f"{len(errata)} recorded errata" if errata[1:] else "recorded erratum"
            pytest.xfail(f"{count}: {errata[0].reason}")
        if all(finding.verdict is Verdict.SKIPPED for finding in findings):
            pytest.skip(findings[0].reason or "" if findings else "there is nothing to check")


def find_document_paths(config: pytest.Config) -> frozenset[Path]:
    """Return the resolved paths of the documents to collect below pytest's path arguments."""
    patterns = config.getini("ungarble_documents")
    documents: list[Path] = []
    for argument in config.args:
        root = Path(os.path.normpath(config.invocation_params.dir / argument.partition("::")[0]))
        files = list_files(root) if root.is_dir() else [root]
        if config.getoption("ungarble_documents"):
            documents += select_documents(files)
        documents += [
            file
            for file in files
            if any(file.match(p) or fnmatch(str(file), str(config.rootpath / p)) for p in patterns)
        ]
    return frozenset(path.resolve() for path in remove_included_files(documents))


class DocumentFile(pytest.File):
    """Collects the formulas of one document, including those of its input files."""

    def collect(self) -> Iterator[pytest.Item]:
        try:
            self.settings = load_settings(self.path)
            if self.settings.is_excluded(self.path) and not self.session.isinitpath(self.path):
                return
            timeout = self.config.getoption("ungarble_timeout") or self.settings.timeout
            self.pool = create_document_pool(replace(self.settings, timeout=timeout))
        except UngarbleError as error:
            raise self.CollectError(str(error)) from None
        # A collection error would stop the session, so an unreadable file is a failing test.
        try:
            document = refine_scans(load(self.path), self.settings)
            self._located_formulas = list_formulas(document, self.settings)
        except InputError as error:
            yield LoadFailure.from_parent(self, name="load", messages=[str(error)])
            return
        if document.omissions:
            yield LoadFailure.from_parent(self, name="load", messages=document.omissions)
        for located_formula in self._located_formulas:
            name = located_formula.id.removeprefix(f"{self.path}:")
            name = name.removeprefix(f"{self.path.parent}{os.sep}")
            yield FormulaTest.from_parent(self, name=name, located_formula=located_formula)

    @cached_property
    def findings(self) -> dict[str, tuple[Finding, ...]]:
        """The findings of every formula, by id: each depends on the others of its section."""
        return check_formulas([self._located_formulas], self.pool)[0]

    def teardown(self) -> None:
        self.pool.close()


class LoadFailure(_FindingsItem):
    """Fails with the messages for the parts of a document that could not be read."""

    def __init__(self, *, messages: Sequence[str], parent: DocumentFile, **node: Any) -> None:
        super().__init__(file=parent.path, line=1, parent=parent, **node)
        self._messages = messages

    def runtest(self) -> None:
        pytest.fail("\n".join(self._messages), pytrace=False)


class FormulaTest(_FindingsItem):
    """Passes only if the formula holds, and fails as ``ungarble check`` would."""

    def __init__(self, *, located_formula: LocatedFormula, **node: Any) -> None:
        super().__init__(
            file=located_formula.formula.file, line=located_formula.formula.line, **node
        )
        self._located_formula = located_formula

    def runtest(self) -> None:
        assert isinstance(self.parent, DocumentFile)
        findings = self.parent.findings[self._located_formula.id]
        self.fail_on_findings(
            [f for f in findings if is_check_failure(f, self.parent.settings.strict)]
        )
        for finding in findings:
            if finding.verdict is not Verdict.HOLDS:
                pytest.skip(f"{finding.verdict}: {finding.reason}")
