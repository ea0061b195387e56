"""Segmentation, caching and steering, with scripted output in place of the formula model."""

import re
from io import BytesIO

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw, ImageFilter

from ungarble import load_document
from ungarble.checker.documents import check_documents
from ungarble.commands.convert import run_convert
from ungarble.commands.report import run_report
from ungarble.documents import find_documents, load
from ungarble.documents.conversion import MarkdownBuilder
from ungarble.documents.loader import scan_conversion
from ungarble.documents.ocr import cache, conversion, recognizer, requirements
from ungarble.documents.ocr.recognizer import build_reading
from ungarble.documents.scanned_formula import ScannedFormula
from ungarble.errors import InputError
from ungarble.findings import Verdict
from ungarble.settings import Settings

TRUE, FALSE = "(a+b)^{2}=a^{2}+2ab+b^{2}", "(a+b)^{2}=a^{2}+3ab+b^{2}"
OTHER_FALSE = "(a+b)^{2}=a^{2}+5ab+b^{2}"
SECTION = r"""\section{Sums} We begin with a short account of the facts that are needed in the rest
of the paper, most of which are known. For every integer $n > 1$ we have
\begin{equation}\sum_{k=1}^n k^2 = \frac{n(n+1)(2n+1)}{6},\end{equation}
which is proved by induction, and which the reader will have seen before. Also
\begin{align*}(a+b)^2 &= (a+b)(a+b)\\ &= a^2+2ab+b^2.\end{align*}"""


class ScriptedModel:
    """Returns ``outputs`` in order, repeating the last. "?" lowers the next token's probability."""

    def __init__(self):
        self.outputs = ["x=x"]
        self.call_count = 0

    def decode_images(self, repository, images, tiling, max_tokens):
        return [self.decode_next() for _ in images]

    def decode_next(self):
        output = self.outputs[min(self.call_count, len(self.outputs) - 1)]
        self.call_count += 1
        return [(t[-1], 0.4 if t[1:] else 1.0) for t in re.findall(r"\??.", output)]


@pytest.fixture(autouse=True)
def model(monkeypatch, tmp_path):
    scripted = ScriptedModel()
    monkeypatch.setitem(vars(recognizer), "decode_images", scripted.decode_images)
    monkeypatch.setattr(requirements, "_MODULES", ())
    monkeypatch.setattr(cache, "_get_path", lambda key: tmp_path / "cache" / key)
    return scripted


def check_scan(template):
    """Return the findings of ``template``, in which each @ is a scanned formula."""
    builder = MarkdownBuilder()
    for index, text in enumerate(template.split("@")):
        if index:
            png = cache.encode_png(Image.new("L", (300, 40), index))
            builder.append_text("?", page=1, scan=ScannedFormula(png=png))
        builder.append_text(text)
    document = scan_conversion(conversion.read_new_formulas(builder.build_conversion()), "a.png")
    return check_documents([document], settings=Settings(workers=1)).findings


@pytest.mark.parametrize(
    ("outputs", "verdict", "call_count"),
    [
        ([TRUE], Verdict.HOLDS, 1),
        ([FALSE, TRUE], Verdict.HOLDS, 2),
        ([r"\frac{a", TRUE], Verdict.HOLDS, 2),
        ([r"\frac{a"], Verdict.UNDECIDED, 2),
        ([FALSE], Verdict.WRONG, 3),
        ([FALSE, FALSE + r"\,.", FALSE.replace("^{2}", "^2")], Verdict.WRONG, 3),
        ([OTHER_FALSE, FALSE], Verdict.UNDECIDED, 3),
        ([FALSE.replace("3", "?3")], Verdict.UNDECIDED, 3),
        # An uncertain reading that holds may have corrected the print.
        ([TRUE.replace("2a", "?2a"), FALSE], Verdict.UNDECIDED, 3),
        # The reading that holds has lost the failing step.
        ([TRUE + "=a^{2}+b^{2}", TRUE], Verdict.UNDECIDED, 3),
        # The readings differ only in a step that holds.
        (["(b+a)^{2}=(a+b)(a+b)=" + FALSE, "(a+b)^{2}=(a+b)(a+b)=" + FALSE], Verdict.WRONG, 3),
    ],
)
def test_verdict_depends_on_agreement_of_readings(model, outputs, verdict, call_count):
    model.outputs = outputs
    (finding,) = check_scan("We have\n$$\n@\n$$\n")
    assert (finding.verdict, model.call_count) == (verdict, call_count)


def test_misread_definition_is_read_again(model):
    claim = "f(x)+f(x)=4x"
    model.outputs = ["f(x)=3x", claim, "f(x)=2x", claim]
    assert check_scan("Let $@$. Then\n$$\n@\n$$\n")[-1].verdict is Verdict.HOLDS


def test_fault_on_an_uncertain_definition_is_undecided(model):
    claim = "f(x)+f(x)=4x"
    model.outputs = ["f(x)=3x", claim, "f(x)=5x", claim, "f(x)=3x", claim]
    finding = check_scan("Let $@$. Then\n$$\n@\n$$\n")[-1]
    assert finding.verdict is Verdict.UNDECIDED
    assert "rests on a.png:1" in finding.reason


def test_readings_are_cached(model):
    model.outputs = [FALSE]
    assert check_scan("$$\n@\n$$\n") == check_scan("$$\n@\n$$\n")
    assert model.call_count == 3


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        (r" <loc_0><loc_500>\sin x + 1 2 \alpha _ { n }", r"\sin x+12\alpha_{n}"),
        (r"a & = b \\ & = c", r"\begin{aligned}a&=b\\&=c\end{aligned}"),
        (r"x \text { for all } y", r"x\text { for all }y"),
        ("a $$ b", r"\unrecognizedlayout"),
        ("", r"\unrecognizedlayout"),
    ],
)
def test_model_output_is_compacted(output, expected):
    assert build_reading([(output, 1.0)]).latex == expected


@given(st.lists(st.sampled_from(["$", "\\", "\n", " ", "x", "{", "}", "%", "&", r"\text"])))
def test_model_output_stays_one_formula(tokens):
    latex = build_reading([(token, 1.0) for token in tokens]).latex
    assert len(scan_conversion(conversion.Conversion(f"a ${latex}$ b $y$"), "a.png").formulas) == 2


def degrade_page(image):
    image = image.rotate(0.8, Image.Resampling.BICUBIC, fillcolor=255)
    ImageDraw.Draw(image).rectangle((0, 0, 25, image.height), fill=0)
    pixels = np.asarray(image.filter(ImageFilter.GaussianBlur(0.6))) * 0.9
    return Image.fromarray(np.random.default_rng(0).normal(pixels, 8).clip(0, 255).astype("u1"))


@pytest.mark.slow
def test_scanned_pdf_has_prose_formulas_and_boxes(render_page, tmp_path):
    render_page(SECTION).save(tmp_path / "scan.pdf", resolution=150)
    document = load(tmp_path / "scan.pdf")
    assert document.text.startswith("## 1 Sums\n\nWe begin with a short account")
    assert "For every integer $x=x$ we have\n$$\n" in document.text
    assert [(f.display, f.label) for f in document.formulas] == [
        (False, None),
        (True, "(1)"),
        (True, None),
    ]
    # The display is centered in the text, between 134 and 478 points, and excludes its number.
    box = document.formulas[1].box
    assert (box.left + box.right) / 2 == pytest.approx(306, abs=4)


@pytest.mark.slow
def test_columns_of_a_degraded_page_are_read_in_order(render_page, tmp_path):
    title = r"\centerline{A note on some classical sums}\bigskip"
    body = rf"\twocolumn[{title}]{SECTION}\newpage{SECTION}"
    degrade_page(render_page(body)).save(tmp_path / "scan.png")
    document = load(tmp_path / "scan.png")
    assert document.text.startswith("A note on some classical sums\n")
    assert [f.label for f in document.formulas if f.display] == ["(1)", None, "(2)", None]


@pytest.mark.slow
def test_commands_use_the_refined_readings(model, render_page, tmp_path):
    model.outputs = [OTHER_FALSE, FALSE]
    gray = render_page(r"\[(a+b)^2 = a^2+3ab+b^2\]").crop((400, 200, 900, 400))
    transparent = Image.new("RGBA", gray.size)
    transparent.putalpha(gray.point(lambda value: 255 - value))
    transparent.save(tmp_path / "a.png")
    run_convert(tmp_path / "a.png", tmp_path / "a.md", force=False)
    assert (tmp_path / "a.md").read_text() == f"$$\n{FALSE}\n$$\n"
    assert load_document(tmp_path / "a.png").formulas[0].formula.text.strip() == FALSE
    run_report(str(tmp_path / "a.png"), tmp_path / "out", pdf=False, workers=1)
    _, section = (tmp_path / "out/a-report.html").read_text().rsplit("Uncertain readings", 1)
    assert "<img" in section and "readings disagree" in section


@pytest.mark.parametrize("length", [0, 20, 60])
def test_damaged_image_is_refused(monkeypatch, length):
    monkeypatch.setattr(requirements.shutil, "which", str)
    buffer = BytesIO()
    Image.linear_gradient("L").save(buffer, "PNG")
    with pytest.raises(InputError, match=r"a\.png: the image is damaged"):
        conversion.convert_image(buffer.getvalue()[:length], "a.png")


def test_image_without_tesseract_is_refused_with_advice(monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(InputError, match=r"needs the tesseract program.*Marker or MinerU"):
        conversion.convert_image(b"", "a.png")


def test_images_beside_a_pdf_are_not_documents(tmp_path):
    for name in ("paper.pdf", "figure.png"):
        (tmp_path / name).touch()
    assert find_documents([tmp_path]) == [tmp_path / "paper.pdf"]
