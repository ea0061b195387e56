import shutil
import subprocess
from functools import cache

import pypdfium2 as pdfium
import pytest


@pytest.fixture(scope="session")
def render_page(tmp_path_factory):
    """Return a function that gives the grayscale image of a LaTeX body."""
    if not (shutil.which("pdflatex") and shutil.which("tesseract")):
        pytest.skip("pdflatex or tesseract is not installed")

    @cache
    def render_body(body, dpi=150):
        directory = tmp_path_factory.mktemp("page")
        (directory / "main.tex").write_text(
            rf"\documentclass{{article}}\usepackage{{amsmath}}\begin{{document}}{body}\end{{document}}"
        )
        command = ["pdflatex", "-interaction=batchmode", "main.tex"]
        subprocess.run(command, cwd=directory, capture_output=True, check=True)
        return pdfium.PdfDocument(directory / "main.pdf")[0].render(dpi / 72).to_pil().convert("L")

    return render_body
