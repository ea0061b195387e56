"""Findings as one line each, as GitHub annotations and as SARIF, for editors and CI."""

import json
from collections.abc import Iterator, Sequence
from importlib.metadata import version
from pathlib import Path
from urllib.parse import quote

from ungarble.findings import Finding, Verdict
from ungarble.render import messages
from ungarble.render.typeset.unicode import render_prose

_SARIF_SCHEMA = "https://json.schemastore.org/sarif-2.1.0.json"
_DATA_ESCAPES = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_PROPERTY_ESCAPES = _DATA_ESCAPES | str.maketrans({":": "%3A", ",": "%2C"})


def select_reportable(findings: Sequence[Finding], *, verbose: bool) -> list[Finding]:
    """Return the findings that call for attention; with ``verbose``, unchecked claims too."""
    return [
        finding
        for finding in findings
        if (finding.fails or not (messages.is_passing(finding) or finding.expected))
        and (verbose or not messages.is_unchecked(finding))
    ]


def format_concise(findings: Sequence[Finding]) -> Iterator[str]:
    """Yield ``file:line: verdict: message`` for each of ``findings``."""
    for finding in findings:
        location = f"{finding.file}:{finding.line or 1}" if finding.file else finding.id
        yield messages.escape_unprintable(
            f"{location}: {finding.verdict}: {_describe_finding(finding)}"
        )


def format_github(findings: Sequence[Finding]) -> Iterator[str]:
    """Yield a workflow command that annotates the line of each of ``findings``."""
    for finding in findings:
        properties = {"title": f"ungarble: {finding.verdict}"}
        if finding.file:
            properties |= {"file": _get_relative_path(finding.file), "line": str(finding.line or 1)}
        listed = ",".join(f"{k}={v.translate(_PROPERTY_ESCAPES)}" for k, v in properties.items())
        message = _describe_finding(finding).translate(_DATA_ESCAPES)
        yield f"::{_get_level(finding)} {listed}::{message}"


def format_sarif(findings: Sequence[Finding]) -> Iterator[str]:
    """Yield one SARIF 2.1.0 log of ``findings``."""
    results = [
        {
            "ruleId": str(finding.verdict),
            "level": _get_level(finding),
            "message": {"text": _describe_finding(finding)},
            "locations": [_build_location(finding.file, finding.line)] if finding.file else [],
        }
        for finding in findings
    ]
    rules = [{"id": verdict} for verdict in sorted({str(f.verdict) for f in findings})]
    driver = {"name": "ungarble", "version": version("ungarble"), "rules": rules}
    runs = [{"tool": {"driver": driver}, "results": results}]
    yield json.dumps({"$schema": _SARIF_SCHEMA, "version": "2.1.0", "runs": runs}, indent=1)


def _build_location(file: str, line: int | None) -> dict[str, object]:
    artifact = {"uri": quote(_get_relative_path(file))}
    return {"physicalLocation": {"artifactLocation": artifact, "region": {"startLine": line or 1}}}


def _get_relative_path(file: str) -> str:
    path = Path(file)
    return (path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path).as_posix()


def _get_level(finding: Finding) -> str:
    return "error" if finding.verdict in (Verdict.WRONG, Verdict.HOLDS) else "warning"


def _describe_finding(finding: Finding) -> str:
    parts = [
        finding.id if finding.paper else None,
        render_prose(finding.reason or str(finding.verdict)),
        finding.page and f"page {finding.page}",
        *(f"repair: {repair.latex}" for repair in finding.repairs[:1]),
    ]
    return " ".join("; ".join(part for part in parts if part).split())
