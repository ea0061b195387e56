"""JSON serialisation of runs. docs/findings.md describes the format."""

import json
from collections.abc import Sequence
from dataclasses import asdict

from ungarble.findings import Run

FORMAT_VERSION = 1


def serialise_runs(runs: Sequence[Run]) -> str:
    """Serialise ``runs`` as one JSON object, in ASCII so that any console can print it."""
    merged_run = Run(findings=tuple(finding for run in runs for finding in run.findings))
    document = {
        "version": FORMAT_VERSION,
        "findings": [asdict(finding) for finding in merged_run.findings],
        "conclusions": [asdict(conclusion) for run in runs for conclusion in run.conclusions],
        "uncovered": [asdict(display) for run in runs for display in run.uncovered],
        "errors": [error for run in runs for error in run.errors],
        "counts": merged_run.counts,
    }
    return json.dumps(document, indent=1, allow_nan=False)
