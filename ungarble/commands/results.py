"""Output for ``verify`` and ``check``: print findings or a patch, and apply repairs."""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ungarble.errors import InputError
from ungarble.findings import Finding, Run
from ungarble.render import annotations, json, terminal
from ungarble.render.messages import escape_unprintable
from ungarble.repair.patch import build_patches

_ANNOTATION_FORMATS = {
    "concise": annotations.format_concise,
    "github": annotations.format_github,
    "sarif": annotations.format_sarif,
}


@dataclass(frozen=True, kw_only=True)
class OutputOptions:
    """The command-line options that control how findings are printed and repaired."""

    output_format: str
    verbose: bool
    diff: bool
    fix: bool

    def __post_init__(self) -> None:
        if self.diff and self.output_format != "text":
            option = f"--output-format {self.output_format}"
            raise InputError(f"--diff prints a patch, so it conflicts with {option}")

    @property
    def needs_repairs(self) -> bool:
        return self.diff or self.fix

    def emit_results(
        self, runs: Sequence[Run], texts: Mapping[str, str], *, authors: bool = True
    ) -> list[Finding]:
        """Print ``runs``, apply repairs if ``fix`` is set, and return the unrepaired findings.

        ``texts`` maps each writable file to its contents at the time of the check.
        """
        findings = [finding for run in runs for finding in run.findings]
        changes = (
            build_patches(findings, texts, include_author_errors=authors)
            if self.needs_repairs
            else []
        )
        if self.diff:
            sys.stdout.write("".join(patch.format_diff() for patch in changes))
            print(*map(terminal.format_run_summary, runs), sep="\n", file=sys.stderr)
        elif self.output_format == "json":
            print(json.serialise_runs(runs))
        elif format_findings := _ANNOTATION_FORMATS.get(self.output_format):
            reportable = annotations.select_reportable(findings, verbose=self.verbose)
            sys.stdout.writelines(f"{line}\n" for line in format_findings(reportable))
            print(*map(terminal.format_run_summary, runs), sep="\n", file=sys.stderr)
        elif findings or not any(run.errors for run in runs):
            terminal.print_runs(runs, verbose=self.verbose)
        if self.needs_repairs:
            for file in dict.fromkeys(f.file for f in findings if f.repairs and f.span):
                if file not in texts:
                    print(f"{file}: not patched, since it is a converted file", file=sys.stderr)
        repaired_ids: set[int] = set()
        for patch in changes if self.fix else ():
            patch.write_file()
            repaired_ids.update(map(id, patch.repaired_findings))
            print(f"{patch.file}: mended {len(patch.repaired_findings)}", file=sys.stderr)
        return [finding for finding in findings if id(finding) not in repaired_ids]


def report_errors(errors: Sequence[str]) -> int:
    """Print ``errors`` to standard error. Return the exit status: 2 if there is any, else 0."""
    sys.stdout.flush()
    for error in errors:
        print("error:", "\n".join(map(escape_unprintable, error.split("\n"))), file=sys.stderr)
    return 2 if errors else 0
