"""Benchmark of the step checker: errors planted in real derivations, and alarms without them.

    python benchmarks/steps.py DIRECTORY [--count 30] [--seed 0]

Each subdirectory is a field. A trial changes one sign, exponent or digit in a random display, and
checks that document. A changed definition that nothing uses cannot be detected.
"""

import argparse
import re
from collections import Counter
from collections.abc import Iterator
from os import times
from pathlib import Path
from random import Random

from ungarble.checker.documents import check_documents
from ungarble.documents import Document, Formula, find_documents, load, parse
from ungarble.findings import Finding, Verdict

# The first alternative consumes what is never changed: words, labels and subscripts.
_SITE = re.compile(
    r"\\(?:label|\w*ref|tag|text\w*|math\w+|operatorname|begin|end)\{[^{}]*\}|_\{[^{}]*\}|_\w"
    r"|(?P<sign>[-+])|(?P<square>\^2(?!\d)|\^\{2\})|(?<![\d.])(?P<digit>[234])(?![\d.])"
)
_REPLACEMENTS = {"+": "-", "-": "+", "2": "3", "3": "2", "4": "2"}


def plant_error(document: Document, formula: Formula, random: Random) -> str | None:
    """Return the text of ``document`` with one change in ``formula``, if it has a site for one."""
    sites = [site for site in _SITE.finditer(document.text, *formula.span) if site.lastgroup]
    if not sites:
        return None
    site = random.choice(sites)
    replacement = _REPLACEMENTS.get(site[0]) or random.choice(["", "^3"])
    return document.text[: site.start()] + replacement + document.text[site.end() :]


def draw_trials(
    documents: list[Document], random: Random
) -> Iterator[tuple[Document, Formula, str]]:
    displays = [(d, f) for d in documents for f in d.formulas if f.display and "=" in f.text]
    random.shuffle(displays)
    for document, formula in displays:
        if text := plant_error(document, formula, random):
            yield document, formula, text


def list_alarms(document: Document) -> list[Finding]:
    return [f for f in check_documents([document]).findings if f.verdict is Verdict.WRONG]


def strip_layout(latex: str) -> str:
    return re.sub(r"[\s{}]", "", latex)


def measure_field(directory: Path, count: int, seed: int) -> Counter[str]:
    """Print each alarm on the unchanged documents of ``directory``, and return the counts."""
    documents = [load(path) for path in find_documents([directory])]
    start = sum(times()[:4])
    findings = check_documents(documents).findings
    counts = Counter(str(finding.verdict) for finding in findings)
    counts["milliseconds"] = round(1000 * (sum(times()[:4]) - start))
    counts["displays"] = sum(formula.display for d in documents for formula in d.formulas)
    known = {(f.file, f.first_line) for f in findings if f.verdict is Verdict.WRONG}
    for finding in (f for f in findings if f.verdict is Verdict.WRONG):
        print(f"  alarm {finding.id}: {finding.reason}")
    trials = draw_trials(documents, Random(f"{seed} {directory.name}"))
    for _, (document, formula, text) in zip(range(count), trials, strict=False):
        alarms = [
            f
            for f in list_alarms(parse(text, document.name))
            if (f.file, f.first_line) not in known
        ]
        located = [finding for finding in alarms if finding.first_line == formula.line]
        repaired = (strip_layout(f.repairs[0].latex) for f in located if f.repairs)
        counts.update(
            trials=1,
            detected=bool(alarms),
            located=bool(located),
            restored=strip_layout(formula.text) in repaired,
        )
    return counts


def format_counts(name: str, counts: Counter[str]) -> str:
    return (
        f"{name}: of {counts['trials']} planted errors, {counts['detected']} detected, "
        f"{counts['located']} located, {counts['restored']} restored; "
        f"{counts['displays']} displays, "
        f"{counts['holds']} formulas hold, {counts['wrong']} alarms, "
        f"{counts['unreadable']} unreadable, "
        f"{counts['milliseconds'] / counts['displays']:.0f} processor ms a display"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    parser.add_argument("--count", type=int, default=30, help="planted errors in each field")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    total = Counter[str]()
    for directory in sorted(path for path in options.directory.iterdir() if path.is_dir()):
        counts = measure_field(directory, options.count, options.seed)
        print(format_counts(directory.name, counts), flush=True)
        total += counts
    print(format_counts("all", total))


if __name__ == "__main__":
    main()
