"""Benchmark of ``ungarble check`` against two baselines: verdicts, parse time and check time.

    python benchmarks/checking.py [CORPUS] [--peers] [--misses]

CORPUS is a directory with true.jsonl, fungrim.jsonl, errata.jsonl and traps.jsonl. Without
it only checking_formulas.txt is used. The baselines are always timed, and check a sample
of each dataset; with ``--peers`` they check every formula, which takes several minutes.
"""

import argparse
import json
import statistics
import time
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import math_verify
import sympy
from sympy.parsing.latex import parse_latex

from ungarble.checker.context.tracker import FormulaContext
from ungarble.checker.formula import check_job
from ungarble.findings import Verdict
from ungarble.reader import list_chains, read
from ungarble.settings import DEFAULT_FORMULA_TIMEOUT
from ungarble.workers import JobFailure, run_jobs

BASELINE_SAMPLE_SIZE = 8
BASELINE_TIMEOUT = 2
BUNDLED_FORMULAS_PATH = Path(__file__).with_name("checking_formulas.txt")


class BenchmarkCase(NamedTuple):
    latex: str
    assume: tuple[str, ...]
    expected: Verdict


def load_bundled_datasets() -> dict[str, list[BenchmarkCase]]:
    names = {
        "T": "own, true",
        "F": "own, wrong",
        "S": "own, no identity",
        "U": "own, not checkable",
    }
    expected_verdicts = {
        "T": Verdict.HOLDS,
        "F": Verdict.WRONG,
        "S": Verdict.SKIPPED,
        "U": Verdict.UNDECIDED,
    }
    datasets: dict[str, list[BenchmarkCase]] = {name: [] for name in names.values()}
    for line in BUNDLED_FORMULAS_PATH.read_text(encoding="utf-8").splitlines():
        if line and not line.startswith("#"):
            latex, *assume = line[2:].split(" @ ")
            datasets[names[line[0]]].append(
                BenchmarkCase(latex, tuple(assume), expected_verdicts[line[0]])
            )
    return datasets


def load_corpus_datasets(directory: Path) -> dict[str, list[BenchmarkCase]]:
    def load_cases(
        file: str, key: str, expected: Verdict, truth_filter: bool | None = None
    ) -> list[BenchmarkCase]:
        rows = map(json.loads, (directory / file).read_text(encoding="utf-8").splitlines())
        return [
            BenchmarkCase(r[key], tuple(r["assume"]), expected)
            for r in rows
            if r.get("truth") is truth_filter
        ]

    return {
        "true": load_cases("true.jsonl", "latex", Verdict.HOLDS),
        "fungrim": load_cases("fungrim.jsonl", "latex", Verdict.HOLDS),
        "errata, published": load_cases("errata.jsonl", "wrong", Verdict.WRONG),
        "errata, corrected": load_cases("errata.jsonl", "right", Verdict.HOLDS),
        "traps, true": load_cases("traps.jsonl", "latex", Verdict.HOLDS, True),
        "traps, false": load_cases("traps.jsonl", "latex", Verdict.WRONG, False),
    }


def check_with_ungarble(case: BenchmarkCase) -> tuple[Verdict, bool]:
    finding = check_job(
        (case.latex, FormulaContext(is_standalone=True, assumed=case.assume), "none")
    ).findings[0]
    return finding.verdict, finding.verdict is Verdict.HOLDS and finding.domain_guessed


def split_sides(latex: str) -> list[str]:
    """Split ``latex`` into sides without tags or punctuation, as input for the baselines."""
    main_chain = next((chain for chain in list_chains(read(latex)) if not chain.is_condition), None)
    return [latex[slice(*side.span)] for side in main_chain.sides] if main_chain else []


def check_with_sympy(case: BenchmarkCase) -> tuple[Verdict, bool]:
    try:
        sides = [parse_latex(side) for side in split_sides(case.latex)]
    except Exception:
        return Verdict.UNREADABLE, False
    constants = {
        sympy.Symbol("pi"): sympy.pi,
        sympy.Symbol("e"): sympy.E,
        sympy.Symbol("i"): sympy.I,
    }
    try:
        sides = [side.subs(constants).doit() for side in sides]
        answers = {left.equals(right) for left, right in pairwise(sides)}
    except Exception:
        return Verdict.UNDECIDED, False
    if False in answers:
        return Verdict.WRONG, False
    return (Verdict.HOLDS if answers == {True} else Verdict.UNDECIDED), False


def parse_with_math_verify(side: str) -> list[object]:
    return math_verify.parse(
        f"${side}$", fallback_mode="no_fallback", parsing_timeout=BASELINE_TIMEOUT
    )


def check_with_math_verify(case: BenchmarkCase) -> tuple[Verdict, bool]:
    sides = [parse_with_math_verify(side) for side in split_sides(case.latex)]
    if not sides or not all(sides):
        return Verdict.UNREADABLE, False
    equal = all(
        math_verify.verify(a, b, timeout_seconds=BASELINE_TIMEOUT) for a, b in pairwise(sides)
    )
    return (Verdict.HOLDS if equal else Verdict.WRONG), False


def print_verdicts(
    datasets: dict[str, list[BenchmarkCase]], *, full_baselines: bool, list_misses: bool
) -> None:
    print(f"{'set':18} {'checker':12} {'n':>4}", *(f"{v:>10}" for v in Verdict), " guessed  false")
    checkers = (
        ("ungarble", check_with_ungarble),
        ("parse_latex", check_with_sympy),
        ("Math-Verify", check_with_math_verify),
    )
    is_correct: dict[str, list[bool]] = {}
    for name, all_cases in datasets.items():
        for title, checker in checkers:
            is_ungarble = checker is check_with_ungarble
            cases = (
                all_cases
                if is_ungarble or full_baselines
                else all_cases[:: -(-len(all_cases) // BASELINE_SAMPLE_SIZE)]
            )
            results = run_jobs(
                checker, cases, timeout=DEFAULT_FORMULA_TIMEOUT if is_ungarble else BASELINE_TIMEOUT
            )
            outcomes = [
                (Verdict.UNDECIDED, False) if isinstance(r, JobFailure) else r for r in results
            ]
            counts = Counter(verdict for verdict, _ in outcomes)
            false_verdict_count = sum(
                counts[v] for v in {Verdict.HOLDS, Verdict.WRONG} - {cases[0].expected}
            )
            guessed = sum(guessed for _, guessed in outcomes)
            columns = (f"{counts[verdict]:>10}" for verdict in Verdict)
            print(
                f"{name:18} {title:12} {len(cases):>4}",
                *columns,
                f"{guessed:>8} {false_verdict_count:>6}",
            )
            if is_ungarble:
                is_correct[name] = [verdict is cases[0].expected for verdict, _ in outcomes]
                for case, (verdict, _) in zip(cases, outcomes, strict=True) if list_misses else ():
                    if verdict is not case.expected:
                        print(f"    {verdict}: {case.latex}")
    if "errata, published" in is_correct:
        pairs = list(
            zip(is_correct["errata, published"], is_correct["errata, corrected"], strict=True)
        )
        print(
            f"\nerrata wrong as published, right as mended: {sum(map(all, pairs))} of {len(pairs)}"
        )


def print_parsing_speed(cases: Sequence[BenchmarkCase]) -> None:
    sides = [side for case in cases[:: len(cases) // 40] for side in split_sides(case.latex)]
    parsers: dict[str, Callable[[str], object]] = {
        "ungarble": read,
        "parse_latex": parse_latex,
        "Math-Verify": parse_with_math_verify,
    }
    print(f"\nreading {len(sides)} sides for the first time, ms of CPU each:")
    times = {}
    for title, parse_side in parsers.items():
        parse_side(r"\frac{x^2}{3} + \sin y")  # warm-up: loads the grammar
        start = time.process_time()
        for side in sides:
            try:
                parse_side(side)
            except Exception:
                continue  # failed parses count toward the time
        times[title] = 1000 * (time.process_time() - start) / len(sides)
        print(f"  {title:12} {times[title]:8.2f}  {times[title] / times['ungarble']:6.0f}x")


def print_checking_speed(cases: Sequence[BenchmarkCase]) -> None:
    times = []
    for case in cases:
        start = time.process_time()
        check_with_ungarble(case)
        times.append(1000 * (time.process_time() - start))
    median, percentile_90 = (statistics.quantiles(times, n=10)[decile - 1] for decile in (5, 9))
    print(
        f"\nchecking {len(cases)} formulas, ms of CPU: median {median:.0f}, 90% under "
        f"{percentile_90:.0f}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", nargs="?", type=Path)
    parser.add_argument("--peers", action="store_true", help="give the peers every formula")
    parser.add_argument("--misses", action="store_true", help="list the formulas that we miss")
    options = parser.parse_args()
    datasets = (
        load_corpus_datasets(options.corpus) if options.corpus else {}
    ) | load_bundled_datasets()
    print_parsing_speed(next(iter(datasets.values())))
    print_checking_speed(next(iter(datasets.values())))
    print()
    print_verdicts(datasets, full_baselines=options.peers, list_misses=options.misses)


if __name__ == "__main__":
    main()
