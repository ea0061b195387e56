"""Measure recognition on rendered formulas, and repair on the misreadings. Needs the ocr extra.

python benchmarks/ocr.py FILE... [--true-count N] [--errata-count N]

Each FILE has JSON lines with "id", "assume", and a true "latex" or a published erratum "wrong".
"""

import argparse
import json
import re
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from io import BytesIO
from itertools import batched, islice
from pathlib import Path
from random import Random

import numpy as np
import pypdfium2 as pdfium
from latex_normalization import normalize_latex
from pdf import typeset_pdf
from PIL import Image, ImageFilter, ImageOps

from ungarble import documents
from ungarble.checker.documents import check_documents, refine_scans
from ungarble.checker.formula import SearchDepth
from ungarble.documents.loader import scan_conversion
from ungarble.documents.ocr.conversion import convert_image
from ungarble.findings import Finding
from ungarble.settings import Settings

_PREAMBLE = r"\usepackage[paperwidth=50cm,textwidth=45cm,paperheight=15cm]{geometry}"
_VERDICT_PRIORITY = ("wrong", "unreadable", "undecided", "holds", "skipped")
_ROUND_SIZE = 6  # true formulas


@dataclass(frozen=True)
class Case:
    name: str
    latex: str
    settings: Settings
    is_true: bool


def check_document(
    document: documents.Document, case: Case, repair: SearchDepth = "none"
) -> tuple[str, Sequence[Finding]]:
    """Return the worst verdict of ``document``, and its findings."""
    findings = check_documents([document], settings=case.settings, repair=repair).findings
    verdicts = [str(finding.verdict) for finding in findings]
    return min(verdicts, key=_VERDICT_PRIORITY.index, default="skipped"), findings


def check_latex(
    latex: str, case: Case, repair: SearchDepth = "none"
) -> tuple[str, Sequence[Finding]]:
    return check_document(documents.parse(f"$$\n{latex}\n$$\n", "case.md"), case, repair)


def sample_cases(paths: Sequence[Path], is_true: bool) -> Iterator[Case]:
    """Yield in a seeded random order the cases whose verdict from the source is right."""
    key, expected = ("latex", "holds") if is_true else ("wrong", "wrong")
    rows = [json.loads(line) for path in paths for line in path.read_bytes().splitlines()]
    rows = [row for row in rows if key in row]
    Random(0).shuffle(rows)
    for row in rows:
        case = Case(row["id"], row[key], Settings(assume=tuple(row["assume"]), workers=1), is_true)
        if check_latex(case.latex, case)[0] == expected:
            yield case


def render_case(case: Case, is_degraded: bool) -> Image.Image:
    """Return the formula at 300 dpi, or at 150 dpi with skew, blur and noise."""
    pdf = pdfium.PdfDocument(typeset_pdf(rf"\pagestyle{{empty}}\[{case.latex}\]", _PREAMBLE))
    image = pdf[0].render(300 / 72).to_pil().convert("L")
    image = ImageOps.expand(image.crop(ImageOps.invert(image).getbbox()), 40, 255)
    if not is_degraded:
        return image
    random = np.random.default_rng(list(case.name.encode()))
    image = image.rotate(random.uniform(-1, 1), Image.Resampling.BICUBIC, True, fillcolor=255)
    pixels = np.asarray(image.reduce(2).filter(ImageFilter.GaussianBlur(0.6)), float)
    return Image.fromarray(np.clip(random.normal(pixels * 0.9, 8), 0, 255).astype("u1"))


def encode_tiff(images: Sequence[Image.Image]) -> bytes:
    buffer = BytesIO()
    images[0].copy().save(buffer, "TIFF", save_all=True, append_images=images[1:])
    return buffer.getvalue()


def is_same_formula(actual: str, expected: str) -> bool:
    """Compare up to spacing, synonyms, upright letters and final punctuation."""
    actual, expected = (
        re.sub(r"\\mathrm:|[ .,;]+$", "", normalize_latex(latex)) for latex in (actual, expected)
    )
    return actual == expected


def measure_case(case: Case, image: Image.Image) -> Counter[str]:
    """Return the outcomes of recognizing ``image``, each with a count of 0 or 1."""
    document = scan_conversion(convert_image(encode_tiff([image]), "case.tif"), "case.tif")
    first_reading = " ".join(formula.text for formula in document.formulas)
    document = refine_scans(document, case.settings)
    reading = " ".join(formula.text for formula in document.formulas)
    verdict, findings = check_document(document, case)
    outcomes = Counter({"total": 1, verdict: 1, "exact": int(is_same_formula(reading, case.latex))})
    if case.is_true:
        first_verdict, first_findings = check_latex(first_reading, case, "deep")
        repairs = [finding.repairs[0].latex for finding in first_findings if finding.repairs]
        outcomes["first reading holds"] = int(first_verdict == "holds")
        outcomes["first reading repaired"] = int(
            any(is_same_formula(r, case.latex) for r in repairs)
        )
    if not outcomes["exact"] or verdict != ("holds" if case.is_true else "wrong"):
        reasons = [finding.reason for finding in findings]
        print(f"  {case.name}: {verdict} {reasons}\n    {case.latex}\n    {reading.strip()}")
    return outcomes


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("paths", nargs="+", type=Path)
    parser.add_argument("--true-count", type=int, default=24)
    parser.add_argument("--errata-count", type=int, default=4)
    arguments = parser.parse_args()
    true_cases = islice(sample_cases(arguments.paths, True), arguments.true_count)
    errata = islice(sample_cases(arguments.paths, False), arguments.errata_count)
    round_count = -(-arguments.true_count // _ROUND_SIZE)
    totals: dict[str, Counter[str]] = {}
    # The totals are printed after each round, so that an interrupted run is a smaller sample.
    for batch in batched(true_cases, _ROUND_SIZE, strict=False):
        cases = [*batch, *islice(errata, -(-arguments.errata_count // round_count))]
        for quality in ("clean", "degraded"):
            images = [render_case(case, quality == "degraded") for case in cases]
            convert_image(encode_tiff(images), "batch.tif")  # fills the cache in one batch
            for case, image in zip(cases, images, strict=True):
                group = f"{quality} {'true formulas' if case.is_true else 'errata'}"
                totals.setdefault(group, Counter()).update(measure_case(case, image))
        for group, outcomes in totals.items():
            print(f"{group}: {dict(outcomes)}")
        print(f"{time.process_time():.0f} processor seconds", flush=True)


if __name__ == "__main__":
    main()
