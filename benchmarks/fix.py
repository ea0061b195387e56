"""Benchmark of what ``--fix`` changes in wrong answers, correct answers and quoted equations.

python benchmarks/fix.py [--step 1] [--verbose]
"""

import argparse
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from ungarble.checker.documents import list_formulas
from ungarble.checker.formula import check_job
from ungarble.documents import parse
from ungarble.findings import Verdict
from ungarble.repair import rerank_repairs
from ungarble.repair.patch import build_patches

INTRODUCTIONS = {"exercise": "# Exercise 1\n\n", "statement": "Recall that\n\n"}


def load_rows(file_name: str) -> list[str]:
    lines = Path(__file__).with_name(file_name).read_text("utf-8").splitlines()
    return [line for line in lines if not line.startswith("%")]


def fix_text(text: str) -> tuple[str, set[Verdict]]:
    """Return ``text`` as ``--fix`` leaves it, and the verdicts before the fix."""
    findings = [
        replace(finding, file="notes.md", span=located.formula.span)
        for located in list_formulas(parse(text, "notes.md"))
        for finding in check_job((located.formula.text, located.context, "deep")).findings
    ]
    patches = build_patches(rerank_repairs(findings), {"notes.md": text})
    return patches[0].after if patches else text, {finding.verdict for finding in findings}


def classify_fix(introduction: str, template: str, answer: str) -> tuple[str, str]:
    """Return the outcome of ``--fix`` on ``template`` with ``answer``, and the resulting text."""
    prefix, suffix = f"{introduction}$${template}$$\n".split("@")
    text = prefix + answer + suffix
    fixed_text, verdicts = fix_text(text)
    if fixed_text == text:
        return "reported only" if Verdict.WRONG in verdicts else "not flagged", text
    if not (fixed_text.startswith(prefix) and fixed_text.endswith(suffix)):
        return "QUESTION CHANGED", fixed_text
    holds = fix_text(fixed_text)[1] == {Verdict.HOLDS}
    return "answer corrected" if holds else "STILL WRONG", fixed_text


def iterate_outcomes(step: int) -> Iterator[tuple[str, str, str]]:
    """Yield the group, the outcome and the resulting text of every ``step``-th case."""
    for row in load_rows("exercises.txt")[::step]:
        template, wrong_answer, correct_answer = row.split(" ;; ")
        for group, introduction in INTRODUCTIONS.items():
            yield group, *classify_fix(introduction, template, wrong_answer)
        text = f"{INTRODUCTIONS['exercise']}$${template.replace('@', correct_answer)}$$\n"
        yield "correct answer", *classify_preservation(text)
    for row in load_rows("quotations.txt")[::step]:
        yield "quotation", *classify_preservation(row.replace("¶", "\n\n"))


def classify_preservation(text: str) -> tuple[str, str]:
    fixed_text, verdicts = fix_text(text)
    if fixed_text != text:
        return "CHANGED", fixed_text
    return "reported only" if Verdict.WRONG in verdicts else "not flagged", text


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--step", type=int, default=1, help="run every STEP-th case")
    parser.add_argument("--verbose", action="store_true", help="print every outcome")
    options = parser.parse_args()
    counts: Counter[tuple[str, str]] = Counter()
    start = time.process_time()
    for group, outcome, text in iterate_outcomes(options.step):
        counts[group, outcome] += 1
        if options.verbose or outcome.isupper():
            print(f"{group}: {outcome}: {' '.join(text.split())}", flush=True)
    for (group, outcome), count in sorted(counts.items()):
        print(f"| {group} | {outcome} | {count} |")
    print(f"{time.process_time() - start:.0f} processor seconds")


if __name__ == "__main__":
    main()
