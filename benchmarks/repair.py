"""Benchmark of repair rate and speed on injected typos, published errata and both papers.

    python benchmarks/repair.py [CORPUS] [--count 60] [--seed 0] [--effort deep] [--only PART]

CORPUS is a directory with true.jsonl, fungrim.jsonl and errata.jsonl. Without it, typos are
injected only into the textbook formulas of identities.txt.
"""

import argparse
import json
import time
from collections import Counter
from pathlib import Path
from random import Random
from statistics import median
from typing import Any

from garbles import inject_typos

import ungarble
from ungarble.checker.context.tracker import FormulaContext
from ungarble.checker.formula import check_job
from ungarble.comparison.domain import Domain
from ungarble.derivation.claims.formula import FormulaClaim
from ungarble.derivation.loader import get_installed_derivations
from ungarble.derivation.loader import load_derivation as load_paper
from ungarble.findings import Finding, Verdict
from ungarble.reader import Notation, first_error, list_chains, read, to_latex
from ungarble.repair import RepairCase, RepairProblem
from ungarble.repair.budgets import DEEP_BUDGET, DEFAULT_BUDGET
from ungarble.repair.edits.model import count_nodes
from ungarble.repair.search import RepairSearch
from ungarble.semantics.scope import Scope
from ungarble.workers import JobFailure, run_jobs

CorpusEntry = dict[str, Any]

TEXTBOOK = Path(__file__).with_name("identities.txt")
CORRECT_FORMULA = r"\frac{(a+b)^2 - 4ab}{a^2 - b^2} + \frac{2b}{a+b} + c^2 = 1 + c^2"
CORRUPTED_FORMULA = r"\frac{(a+b)^2 + 4ab}{a^2 - b} + \frac{2b}{a+b} + c^2 = 1 + c^2"


def load_entries(corpus: Path, *names: str) -> list[CorpusEntry]:
    lines = (line for name in names for line in (corpus / name).read_text("utf-8").splitlines())
    return [json.loads(line) for line in lines]


def check_in_process(latex: str, assume: list[str], search_depth: str) -> Finding:
    """Check ``latex`` like ``ungarble.check``, but in the current process, which is a worker."""
    return check_job(
        (latex, FormulaContext(is_standalone=True, assumed=tuple(assume)), search_depth)
    ).findings[0]


def is_identity(latex: str, assume: list[str]) -> bool:
    return check_in_process(latex, assume, "none").verdict is Verdict.HOLDS


def split_sides(latex: str) -> list[str]:
    parsed_chains = list_chains(read(latex))
    return [
        to_latex(side) for chain in parsed_chains if not chain.is_condition for side in chain.sides
    ]


def is_equivalent(actual: str, expected: str, assume: list[str]) -> bool:
    """Return whether each side of ``actual`` equals the corresponding side of ``expected``."""
    actual_sides, expected_sides = split_sides(actual), split_sides(expected)
    if len(actual_sides) != len(expected_sides) or first_error(read(actual)):
        return False
    return all(
        a == b or is_identity(f"{a} = {b}", assume)
        for a, b in zip(actual_sides, expected_sides, strict=True)
    )


def score_repair(job: tuple[str, str, list[str], str]) -> Counter[str]:
    """Repair the faulty formula of ``job``, and count the outcomes against its correct form."""
    faulty, expected, assume, search_depth = job
    finding = check_in_process(faulty, assume, search_depth)
    if not finding.is_fault:
        return Counter({"still holds" if finding.verdict is Verdict.HOLDS else "not flagged": 1})
    is_restored = [is_equivalent(repair.latex, expected, assume) for repair in finding.repairs]
    is_restored_in_answer = any(is_restored[:1]) and not finding.repairs[0].manual_only
    is_applied = bool(finding.repairs) and finding.repairs[0].safe
    return Counter(
        {
            "flagged": 1,
            "first": any(is_restored[:1]),
            "first three": any(is_restored),
            "offered": len(is_restored),
            "failing": sum(not is_identity(repair.latex, assume) for repair in finding.repairs),
            "fixed": is_applied and is_restored[0],
            "answer only": is_restored_in_answer,
            "misfixed": is_applied and not is_restored[0],
        }
    )


def sum_outcomes(jobs: list[tuple[str, str, list[str], str]]) -> Counter[str]:
    total: Counter[str] = Counter()
    for result in run_jobs(score_repair, jobs, workers=1, timeout=120):
        total.update({"flagged": 1} if isinstance(result, JobFailure) else result)
    return total


def format_ratio(numerator: int, denominator: int) -> str:
    return f"{numerator}/{denominator} ({numerator / max(denominator, 1):.0%})"


def print_injection_results(
    entries: list[CorpusEntry], count: int, seed: int, search_depth: str
) -> None:
    headers = "garbles; flagged; not flagged; first restores; among three; offered that fail"
    print(f"| {headers}; restores in the answer; --fix mends; --fix errs |".replace(";", " |"))
    print("|---" * 9 + "|")
    for typo_count, sample_size in ((1, count), (2, count // 2), (3, count // 3)):
        random = Random(f"{seed} {typo_count}")
        jobs = [
            (mutation[0], entry["latex"], entry["assume"], search_depth)
            for entry in random.sample(entries * (sample_size // len(entries) + 1), sample_size)
            if (mutation := inject_typos(entry["latex"], typo_count, random))
        ]
        counts = sum_outcomes(jobs)
        cells = (
            typo_count,
            counts["flagged"],
            counts["not flagged"],
            format_ratio(counts["first"], counts["flagged"]),
            format_ratio(counts["first three"], counts["flagged"]),
            format_ratio(counts["failing"], counts["offered"]),
            format_ratio(counts["answer only"], counts["flagged"]),
            format_ratio(counts["fixed"], counts["flagged"]),
            format_ratio(counts["misfixed"], counts["fixed"] + counts["misfixed"]),
        )
        print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_errata_results(corpus: Path, search_depth: str) -> None:
    entries = load_entries(corpus, "errata.jsonl")
    counts = sum_outcomes(
        [(entry["wrong"], entry["right"], entry["assume"], search_depth) for entry in entries]
    )
    print("Published corrections, first:", format_ratio(counts["first"], len(entries)))
    print(
        "Published corrections, among the first three:",
        format_ratio(counts["first three"], len(entries)),
    )


def print_paper_results(search_depth: str) -> None:
    """Print the fraction of each paper's errata repaired without its recorded corrections."""
    for name in get_installed_derivations():
        paper = load_paper(name)
        for claim in paper.claims:
            if isinstance(claim, FormulaClaim):
                claim.correction = None
        findings = ungarble.verify(paper, repair=search_depth, workers=1).findings
        for kind in ("formula", "figure", "cell"):
            if faults := [f for f in findings if f.kind == kind and f.is_fault]:
                repaired_count = sum(bool(finding.repairs) for finding in faults)
                print(
                    f"{name}: faulty {kind}s mended:",
                    format_ratio(repaired_count, len(faults)),
                    flush=True,
                )


def print_search_speed() -> None:
    import sympy

    case = RepairCase(scope=Scope(), domain=Domain())
    problem = RepairProblem(
        text=CORRUPTED_FORMULA,
        notation=Notation(),
        cases=[case],
        holds=lambda text: is_identity(text, []),
        seed=0,
    )
    node_count = sum(count_nodes(side) for side in list_chains(read(CORRECT_FORMULA))[0].sides)
    times = []
    for _ in range(6):
        start = time.process_time()
        repairs = RepairSearch(problem, DEFAULT_BUDGET).find_repairs()
        times.append(time.process_time() - start)
    outcome = "restored" if repairs and repairs[0].latex == CORRECT_FORMULA else "NOT restored"
    print(
        f"{node_count} nodes, two garbles: {outcome} in {median(times[1:]):.2f} s, "
        f"confirming included"
    )

    unrepairable = RepairProblem(
        text=CORRUPTED_FORMULA + r" e^{c^2} \ln 7",
        notation=Notation(),
        cases=[case],
        holds=lambda _: False,
        seed=0,
    )
    for name, budget in (("quick", DEFAULT_BUDGET), ("deep", DEEP_BUDGET)):
        search, start = RepairSearch(unrepairable, budget), time.process_time()
        search.find_repairs()
        elapsed = time.process_time() - start
        count = search.counters.candidate_count
        rate = f"{count / elapsed:,.0f} a second"
        print(f"Hopeless, {name}: {count:,} candidates in {elapsed:.2f} s, {rate}")

    a, b, c = symbols = sympy.symbols("a b c")
    start = time.process_time()
    for k in range(200):
        side = ((a + b) ** 2 - k * a * b) / (a**2 - b**2) + 2 * b / (a + b) + 3 * c**2
        sympy.lambdify(symbols, side, "math")(0.3, 0.7, 1.1)
    print(f"sympy.lambdify on each: {200 / (time.process_time() - start):,.0f} a second")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpus", type=Path, nargs="?")
    parser.add_argument("--count", type=int, default=60, help="formulas with one garble")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--effort", choices=("quick", "deep"), default="deep")
    parser.add_argument("--only", choices=("speed", "planted", "textbook", "errata", "papers"))
    options = parser.parse_args()
    if options.only in ("planted", "errata") and not options.corpus:
        parser.error("this part requires the corpus directory")
    if options.only in (None, "speed"):
        print_search_speed()
    if options.corpus and options.only in (None, "planted"):
        entries = load_entries(options.corpus, "true.jsonl", "fungrim.jsonl")
        print_injection_results(entries, options.count, options.seed, options.effort)
    if options.only in (None, "textbook"):
        lines = TEXTBOOK.read_text("utf-8").splitlines()
        rows = (line.split(" ;; ") for line in lines if not line.startswith("%"))
        entries = [{"latex": latex, "assume": assume} for latex, *assume in rows]
        print_injection_results(entries, options.count, options.seed, options.effort)
    if options.corpus and options.only in (None, "errata"):
        print_errata_results(options.corpus, options.effort)
    if options.only in (None, "papers"):
        print_paper_results(options.effort)


if __name__ == "__main__":
    main()
