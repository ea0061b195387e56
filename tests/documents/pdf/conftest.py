import shutil
import subprocess
from functools import cache

import pytest


@pytest.fixture(scope="session")
def typeset(tmp_path_factory):
    """Return a function that gives the PDF bytes of a LaTeX body."""
    if shutil.which("pdflatex") is None:
        pytest.skip("pdflatex is not installed")

    @cache
    def typeset_body(body, preamble="", options=""):
        directory = tmp_path_factory.mktemp("typeset")
        (directory / "main.tex").write_text(
            rf"\documentclass[{options}]{{article}}\usepackage{{amsmath,amssymb}}{preamble}"
            rf"\begin{{document}}{body}\end{{document}}"
        )
        command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "main.tex"]
        process = subprocess.run(command, cwd=directory, capture_output=True, text=True)
        assert process.returncode == 0, process.stdout[-1000:]
        return (directory / "main.pdf").read_bytes()

    return typeset_body
