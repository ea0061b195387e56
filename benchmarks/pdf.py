"""Measure the PDF converter: exact displays, verdicts after typesetting, and speed.

python benchmarks/pdf.py displays DIRECTORY   pages of pdf-parse-bench: NAME.pdf and NAME.json
python benchmarks/pdf.py verdicts FILE...     JSON lines of formulas or derivations
python benchmarks/pdf.py speed
"""

import argparse
import json
import re
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory

import pypdfium2 as pdfium
from latex_normalization import normalize_latex

from ungarble import documents
from ungarble.checker.documents import check_documents
from ungarble.documents.pdf.conversion import convert_pdf
from ungarble.settings import Settings

FONT_PACKAGES = {
    "Computer Modern": "",
    "txfonts": r"\usepackage{txfonts}",
    "mathptmx": r"\usepackage{mathptmx}",
    "mathpazo": r"\usepackage{mathpazo}",
    "Latin Modern": r"\usepackage[T1]{fontenc}\usepackage{lmodern}",
}
_DISPLAY = re.compile(r"\$\$(.*?)\$\$", re.DOTALL)
_MEASURE_SPEED = """
import resource, sys, time
from ungarble.documents.pdf.conversion import convert_pdf
data = open(sys.argv[1], "rb").read()
start = time.process_time()
convert_pdf(data, "paper.pdf")
print(time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024)
"""
_SPEED_PARAGRAPH = r"""
The variance of the estimator $\hat\theta_n$ decreases with the sample size $n \geq 1$, and the
bound that follows holds for every $\alpha \in (0, 1)$, if the observations are independent
and their common distribution has a finite second moment, which we assume from here on.
\begin{equation}
\sum_{k=1}^{n} \frac{(x_k - \bar x)^2}{n - 1} \leq \int_0^\infty \sqrt{1 + t^2} e^{-\alpha t}\,dt
\end{equation}
"""


def typeset_pdf(body: str, preamble: str) -> bytes:
    """Return the PDF of the LaTeX ``body``. Two passes resolve its references."""
    source = (
        rf"\documentclass{{article}}\usepackage{{amsmath,amssymb}}{preamble}\usepackage{{bm}}"
        rf"\begin{{document}}{body}\end{{document}}"
    )
    with TemporaryDirectory() as directory:
        Path(directory, "main.tex").write_text(source, encoding="utf-8")
        for _ in range(1 + (r"\eqref" in body)):
            command = ["pdflatex", "-interaction=batchmode", "main.tex"]
            subprocess.run(command, cwd=directory, capture_output=True, check=False)
        log = Path(directory, "main.log").read_text(errors="replace")
        if errors := re.findall(r"^! .*(?:\n.*){3}", log, re.MULTILINE):
            raise SystemExit("\n".join(errors[:5]))
        return Path(directory, "main.pdf").read_bytes()


def measure_displays(directory: Path, verbose: bool) -> None:
    """Print the share of displays that are rebuilt exactly. Every third page is held out."""
    exact: Counter[str] = Counter()
    total: Counter[str] = Counter()
    for index, path in enumerate(sorted(directory.glob("*.pdf"))):
        split = "held out" if index % 3 == 2 else "development"
        markdown = convert_pdf(path.read_bytes(), path.name).markdown
        actual = Counter(map(normalize_latex, _DISPLAY.findall(markdown)))
        for block in json.loads(path.with_suffix(".json").read_bytes()):
            if block["type"] == "display-formula":
                expected = normalize_latex(block["data"].removeprefix("$$").removesuffix("$$"))
                total[split] += 1
                exact[split] += actual[expected] > 0
                if verbose and actual[expected] <= 0:
                    print(path.name, block["data"])
                actual[expected] -= 1
    for split, count in total.items():
        print(f"{split}: {exact[split]} of {count} displays exact ({exact[split] / count:.1%})")


def load_cases(path: Path) -> Iterator[tuple[str, str, bool]]:
    """Yield the id, the Markdown and the truth of each case in the JSON-lines file ``path``."""
    for row in map(json.loads, path.read_text(encoding="utf-8").splitlines()):
        for key in ("latex", "right", "wrong"):
            if key not in row or (key == "wrong" and row[key] is None):
                continue
            if "text" in row:
                text = row["text"].replace("@@", row[key] or "")
            else:
                conditions = " and ".join(f"${condition}$" for condition in row["assume"])
                text = f"{f'For {conditions} we' if conditions else 'We'} have\n$$ {row[key]} $$\n"
            yield f"{row['id']}:{key}", text, key != "wrong"


def convert_to_latex(markdown: str) -> str:
    """Return the LaTeX body that prints ``markdown``."""
    parts = re.split(
        r"(\$\$.*?\$\$|\$.*?\$|\\begin.*?\\end\{(?:equation|align)\})", markdown, flags=re.S
    )
    for index, part in enumerate(parts):
        if part.startswith("$$"):
            parts[index] = rf"\[{part[2:-2].strip()}\]"
        elif index % 2 == 0:
            text = re.sub(r"\*\*(.+?)\*\*", r"\\textbf{\1}", part.replace("%", r"\%"))
            parts[index] = re.sub(r"\*(.+?)\*", r"\\emph{\1}", text)
    return "".join(parts)


def typeset_cases(texts: Sequence[str], preamble: str) -> Iterator[str]:
    """Typeset each of ``texts`` on a page of its own, and yield that page's Markdown."""
    pages = (
        r"\setcounter{equation}{0}"
        + re.sub(r"(\\(?:label|eqref)\{)", rf"\g<1>{index}", convert_to_latex(text))
        for index, text in enumerate(texts)
    )
    # The page is wide because a formula that runs off it is lost.
    geometry = r"\usepackage[paperwidth=40cm,textwidth=16cm]{geometry}"
    document = pdfium.PdfDocument(typeset_pdf("\n\\clearpage\n".join(pages), preamble + geometry))
    if len(document) != len(texts):
        raise SystemExit(f"{len(texts)} cases took {len(document)} pages")
    for index in range(len(texts)):
        single_page, buffer = pdfium.PdfDocument.new(), BytesIO()
        single_page.import_pages(document, [index])
        single_page.save(buffer)
        yield convert_pdf(buffer.getvalue(), "case.pdf").markdown


@cache
def compute_verdicts(markdown: str) -> list[str]:
    """Return the verdicts of ``markdown`` in order, without "skipped"."""
    document = documents.parse(markdown, "case.md")
    run = check_documents([document], settings=Settings(workers=1), repair="none")
    return [str(finding.verdict) for finding in run.findings if finding.verdict != "skipped"]


def measure_verdicts(paths: Sequence[Path], fonts: Sequence[str], verbose: bool) -> None:
    """Print how many cases have the same verdicts from their PDF as from their source."""
    cases = [case for path in paths for case in load_cases(path)]
    for font in fonts:
        equal_count = false_count = 0
        converted = typeset_cases([text for _, text, _ in cases], FONT_PACKAGES[font])
        for (name, text, is_true), markdown in zip(cases, converted, strict=True):
            expected, actual = compute_verdicts(text), compute_verdicts(markdown)
            equal_count += actual == expected
            is_false_alarm = is_true and "wrong" in actual and "wrong" not in expected
            is_masked = (
                not is_true
                and actual.count("holds") > expected.count("holds")
                and "wrong" not in actual
            )
            false_count += is_false_alarm or is_masked
            if verbose and actual != expected:
                print(f"{name}: expected {expected}, actual {actual}\n{text}\n{markdown}")
        print(f"{font}: {equal_count} of {len(cases)} equal, {false_count} false", flush=True)


def measure_speed() -> None:
    """Print the processor time and the peak memory of a new process, by page count."""
    for paragraph_count in (300, 3_000):
        data = typeset_pdf(_SPEED_PARAGRAPH * paragraph_count, "")
        with TemporaryDirectory() as directory:
            path = Path(directory, "paper.pdf")
            path.write_bytes(data)
            output = subprocess.check_output([sys.executable, "-c", _MEASURE_SPEED, path])
        seconds, megabytes = map(float, output.split())
        print(f"{len(pdfium.PdfDocument(data))} pages: {seconds:.1f} s, {megabytes:.0f} MB")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("measure", choices=("displays", "verdicts", "speed"))
    parser.add_argument("paths", nargs="*", type=Path)
    parser.add_argument("--font", action="append", choices=FONT_PACKAGES)
    parser.add_argument("--verbose", action="store_true", help="print each miss")
    arguments = parser.parse_args()
    if arguments.measure == "speed":
        measure_speed()
    elif not arguments.paths:
        parser.error(f"{arguments.measure} needs a path")
    elif arguments.measure == "displays":
        measure_displays(arguments.paths[0], arguments.verbose)
    else:
        measure_verdicts(arguments.paths, arguments.font or list(FONT_PACKAGES), arguments.verbose)


if __name__ == "__main__":
    main()
