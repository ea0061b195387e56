"""Benchmark of ``ungarble check`` on documents: reported errors, injected errors and scaling.

    python benchmarks/documents.py [FILE | DIRECTORY]... [--plant]

Each reported error is listed for comparison with the known errors. With ``--plant``, a sign or a
digit is changed in each step that holds, one at a time, to test that the step is reported.
"""

import argparse
import re
import resource
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from random import Random

from ungarble.checker.chains import check_chains
from ungarble.checker.documents import LocatedFormula, check_documents, list_formulas
from ungarble.checker.formula import check_job
from ungarble.documents import Document, find_documents, load
from ungarble.findings import Span, Verdict
from ungarble.reader import read
from ungarble.settings import Settings

SIGN = re.compile(r"[-+](?!\s*(?:\\infty|C\b|\\[cl]?dots))")
DIGIT = re.compile(r"(?<![_=\d])(?<!_\{)\d(?!\d)")


def print_reported_errors(document: Document) -> None:
    run = check_documents([document], settings=Settings(workers=1), repair="none")
    counts = ", ".join(f"{count} {verdict}" for verdict, count in run.counts.items())
    print(f"{Path(document.name).name}: {counts}")
    for finding in run.findings:
        if finding.verdict is Verdict.WRONG:
            print(f"  line {finding.line}: {finding.reason}")


def inject_typos(statement: LocatedFormula) -> Iterator[tuple[str, Span]]:
    """For each valid step of ``statement``, yield the text with a typo and the edited
    side's span.
    """
    text, context = statement.formula.text, statement.context
    checked = check_chains(
        read(text, context.build_notation()), context, context.build_notation(), 0
    )
    if any(step.result.verdict is Verdict.WRONG for step in checked):
        return
    for step in (c.step for c in checked if c.result.verdict is Verdict.HOLDS):
        side = step.sides[1].span
        for pattern in (SIGN, DIGIT):
            if matches := list(pattern.finditer(text, *side)):
                old = Random(text[slice(*side)]).choice(matches)
                new = {"+": "-", "-": "+"}.get(old[0]) or str(int(old[0]) % 9 + 1)
                yield text[: old.start()] + new + text[old.end() :], side


def print_injection_results(documents: list[Document]) -> None:
    outcomes: Counter[str] = Counter()
    for statement in (
        located_formula for document in documents for located_formula in list_formulas(document)
    ):
        for text, side in inject_typos(statement):
            finding = check_job((text, statement.context, "none")).findings[0]
            outcome = str(finding.verdict)
            if finding.verdict is Verdict.WRONG and finding.fault:
                is_at_step = finding.fault.start <= side.start < finding.fault.end
                outcome = "wrong at that step" if is_at_step else "wrong at the next step"
            outcomes[outcome] += 1
    summary = ", ".join(f"{count} {outcome}" for outcome, count in outcomes.most_common())
    print(f"\n{outcomes.total()} planted slips, of which some change no value: {summary}")


def generate_section(number: int) -> str:
    """Return a section with formulas unique to ``number``; every tenth contains a typo."""
    return rf"""
# Section {number}

Let $f(x) = x^3 + {number}x$. Then $f'(x) = 3x^2 {"+" if number % 10 else "-"} {number}$, and
$$(a + {number})^2 - a^2 = {number}(2a + {number}) = {2 * number}a + {number**2}.$$
Solve $x^2 = {number} - x$, where $x$ is real.
"""


def measure_resource_usage(section_count: int) -> tuple[float, float]:
    """Return the CPU seconds to check ``section_count`` sections, and the peak child RSS in MB."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    with tempfile.TemporaryDirectory() as directory:
        file = Path(directory, "generated.md")
        file.write_text(
            "".join(map(generate_section, range(1, section_count + 1))), encoding="utf-8"
        )
        command = [sys.executable, "-m", "ungarble", "check", "--workers", "1", str(file)]
        summary = subprocess.run(command, capture_output=True, text=True).stdout.splitlines()[-1]
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    assert f"{section_count // 10} wrong" in summary, summary
    return sum(after[:2]) - sum(before[:2]), after.ru_maxrss / 1024


def print_scaling() -> None:
    print("sections  formulas  CPU s  peak MB")
    for sections in (1, 30, 300, 3000):
        seconds, megabytes = measure_resource_usage(sections)
        print(f"{sections:8} {4 * sections:9} {seconds:6.1f} {megabytes:8.0f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="*", type=Path)
    parser.add_argument("--plant", action="store_true", help="plant slips instead of scaling")
    options = parser.parse_args()
    if not options.plant:
        print_scaling()  # first, because peak RSS covers all child processes
    documents = [load(path) for path in find_documents(options.paths)]
    for document in documents:
        print_reported_errors(document)
    if options.plant:
        print_injection_results(documents)


if __name__ == "__main__":
    main()
