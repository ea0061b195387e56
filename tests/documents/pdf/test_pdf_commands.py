"""The commands on a PDF."""

import ctypes
import json
import subprocess
import sys
from io import BytesIO

import pypdfium2 as pdfium
import pypdfium2.raw as raw
import pytest
from PIL import Image

pytestmark = pytest.mark.slow

BODY = r"""For real $a$ and $b$ we have $(a-b)(a+b) = a^2 - b^2$.\newpage We also have
\begin{equation} (a+b)^2 = a^2 + 3ab + b^2 \end{equation} and \[ \frac{2}{4} \smile = \frac12 \]"""


@pytest.fixture
def run_command(typeset, tmp_path):
    (tmp_path / "paper.pdf").write_bytes(typeset(BODY))

    def run_ungarble(command, *options):
        arguments = [sys.executable, "-m", "ungarble", command, "paper.pdf", *options]
        return subprocess.run(arguments, cwd=tmp_path, capture_output=True, text=True)

    return run_ungarble


def test_check_gives_verdicts_with_pages_and_boxes(run_command):
    process = run_command("check", "--output-format", "json", "--workers", "1")
    findings = [f for f in json.loads(process.stdout)["findings"] if f["verdict"] != "skipped"]
    assert [(f["verdict"], f["page"]) for f in findings] == [
        ("holds", 1),
        ("wrong", 2),
        ("unreadable", 2),
    ]
    assert findings[1]["box"][3] < findings[2]["box"][1]
    assert findings[2]["reason"] == "the conversion could not identify one of its symbols"
    assert not findings[2].get("repairs")


def test_report_has_crops_and_an_annotated_copy(run_command, typeset, tmp_path):
    process = run_command("report", "--out", "out", "--workers", "1")
    assert process.returncode == 0, process.stderr
    assert (tmp_path / "paper.pdf").read_bytes() == typeset(BODY)
    html = (tmp_path / "out/paper-report.html").read_text()
    assert html.count("data:image/png") == 2
    assert "Read as" in html
    crop = Image.open(BytesIO((tmp_path / "out/figures/paper-report-crop-1.png").read_bytes()))
    assert crop.convert("L").getextrema()[0] < 50

    annotated = pdfium.PdfDocument(tmp_path / "out/paper-report-annotated.pdf")
    assert [raw.FPDFPage_GetAnnotCount(page) for page in annotated] == [0, 2]
    page = annotated[1]
    annotation = raw.FPDFPage_GetAnnot(page, 0)
    note, rectangle = ctypes.create_string_buffer(2000), raw.FS_RECTF()
    pointer = ctypes.cast(note, ctypes.POINTER(raw.FPDF_WCHAR))
    length = raw.FPDFAnnot_GetStringValue(annotation, b"Contents", pointer, len(note))
    raw.FPDFAnnot_GetRect(annotation, rectangle)
    raw.FPDFPage_CloseAnnot(annotation)
    text = note.raw[:length].decode("utf-16-le")
    assert text.startswith("wrong")
    assert "2ab" in text
    edges = rectangle.left, rectangle.bottom, rectangle.right, rectangle.top
    assert "".join(page.get_textpage().get_text_bounded(*edges).split()) == "(a+b)2=a2+3ab+b2"


def test_report_does_not_replace_a_foreign_file(run_command, tmp_path):
    (tmp_path / "paper-report-annotated.pdf").write_text("my notes")
    process = run_command("report", "--out", ".", "--no-pdf", "--workers", "1")
    assert "is not a report and is not overwritten" in process.stderr
    assert (tmp_path / "paper-report-annotated.pdf").read_text() == "my notes"
