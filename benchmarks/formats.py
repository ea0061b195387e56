"""Compare the verdicts on converted documents with those on their LaTeX source.

Usage: python benchmarks/formats.py CORPUS
"""

import json
import re
import sys
import tempfile
from functools import cache
from pathlib import Path

import pypandoc

import ungarble
from ungarble.documents import load

# The file name and pandoc's options for each format.
FORMATS = {
    "HTML, MathJax source": ("mathjax.html", "--mathjax"),
    "HTML, TeX annotations": ("annotated.html", "--mathml"),
    "HTML, MathML alone": ("mathml.html", "--mathml"),
    "reStructuredText": ("document.rst",),
    "Word": ("document.docx",),
}


def load_cases(corpus):
    """Return (latex, assumptions, is_true) for the identities and both forms of each erratum."""
    return [
        (row[key], tuple(row["assume"]), key != "wrong")
        for name in ("true.jsonl", "errata.jsonl")
        for row in map(json.loads, (corpus / name).read_text(encoding="utf-8").splitlines())
        for key in ("latex", "wrong", "right")
        if key in row
    ]


@cache
def get_verdict(latex, assumptions):
    return ungarble.check(latex, assumptions, repair="none").verdict


def write_document(cases, path, options):
    markdown = "".join(f"# Case\n\n$${latex.strip()}$$\n\n" for latex, _, _ in cases)
    # pandoc writes a binomial in this notation as an ordinary fraction.
    markdown = markdown.replace(r"\genfrac{(}{)}{0.0pt}{}", r"\binom")
    pypandoc.convert_text(
        markdown, path.suffix[1:], "markdown", outputfile=path, extra_args=["--quiet", *options]
    )
    if path.stem == "mathml":
        html = re.sub(r"(?s)<annotation.*?</annotation>", "", path.read_text(encoding="utf-8"))
        path.write_text(html, encoding="utf-8")


def main():
    cases = load_cases(Path(sys.argv[1]))
    print("| Format | Formulas | Same verdict | False verdicts |\n|---|---:|---:|---:|")
    for title, (name, *options) in FORMATS.items():
        with tempfile.TemporaryDirectory() as directory:
            write_document(cases, Path(directory, name), options)
            texts = {f.section - 1: f.text for f in load(Path(directory, name)).formulas}
        same_count = false_count = 0
        for index, (latex, assumptions, is_true) in enumerate(cases):
            verdict = get_verdict(texts[index], assumptions) if index in texts else None
            same_count += verdict == get_verdict(latex, assumptions)
            false_count += verdict == ("wrong" if is_true else "holds")
        print(f"| {title} | {len(cases)} | {same_count} | {false_count} |", flush=True)


if __name__ == "__main__":
    main()
