"""Verifies each paper once, and the tutorial's claims through the pytest plugin."""

from pathlib import Path

import pytest

import ungarble
from ungarble.derivation.loader import load_derivation
from ungarble.findings import Verdict
from ungarble.render.terminal import format_diagnostic
from ungarble.report.compose import compute_run_fingerprint

ROOT = Path(__file__).parent.parent

pytestmark = pytest.mark.slow
tutorial = load_derivation(ROOT / "docs" / "tutorial" / "note_derivation.py")


@pytest.fixture(scope="module", params=["chhikara-mckeon", "krishnan"])
def verified_paper(request):
    """Return a paper's name and its run. Under ``--dist loadscope`` one worker runs the module."""
    return request.param, ungarble.verify(request.param, repair="none")


def test_every_claim_holds_or_is_recorded_erratum(verified_paper):
    _, run = verified_paper
    assert any(finding.verdict is Verdict.HOLDS for finding in run.findings)
    failures = [f for f in run.findings if f.fails or f.verdict is Verdict.UNDECIDED]
    assert not failures, "\n\n".join(map(format_diagnostic, failures))


def test_committed_reports_match_current_fingerprint(verified_paper):
    name, run = verified_paper
    expected_marker = f"Findings: {compute_run_fingerprint(run)}"
    for suffix in ("tex", "html"):
        header = (ROOT / "reports" / f"{name}.{suffix}").read_text(encoding="utf-8")[:100]
        assert expected_marker in header, "the reports are out of date: run `make reports`"
