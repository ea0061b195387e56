import os
import re
import shutil
import subprocess
from html import escape
from pathlib import Path

import pytest
import sympy

import ungarble
from ungarble.commands import report
from ungarble.errors import InputError, UngarbleError
from ungarble.findings import Cell, Conclusion, Finding, Repair, Run, Uncovered, Verdict, Witness
from ungarble.render.typeset import allowlist
from ungarble.report import html, tex
from ungarble.report.compose import ReportContext, compose_report, compute_run_fingerprint
from ungarble.report.formula_layout import typeset_formula
from ungarble.report.pdf import build_pdf, find_engine

REPORTS = Path(__file__).parents[2] / "reports"
PAPERS = ["chhikara-mckeon", "krishnan"]
ENGINE = find_engine()
BROWSER = shutil.which("chromium") or shutil.which("chromium-browser")
needs_tex = pytest.mark.skipif(not ENGINE, reason="no TeX engine is on the PATH")
needs_browser = pytest.mark.skipif(not BROWSER, reason="Chromium is not on the PATH")

SCAN = r"""
$$m_2 = 2/\lambda^3 \tag{3}$$

Table 1

| $\lambda$ | $m_2$ |
|---|---|
| 1 | 2.00 |
| 2 | 0.70 |
| 4 | 0.12 |
"""
DERIVATION = r'''
from sympy import Integral, Matrix, exp, oo
from ungarble import Derivation

paper = Derivation("scan.md", title="Moments & 100% of $5", citation="A. N. Other",
                   summary="One exponent is wrong.")
paper.choice("law", ["one", "two", "spare"], reported={"one": "first law", "two": "second law"})
paper.section("The law", r"Its rate is $\lambda$.")
x = paper.symbol("x", "x > 0")
rate = paper.symbol(r"\lambda", r"\lambda > 0")

@paper.quantity("m_2")
def second_moment():
    """The second moment."""
    return Integral(x**2 * rate * exp(-rate * x), (x, 0, oo))

paper.define("M", Matrix([[1, x, 0], [x, 2, 0], [0, 0, rate]]), blocks=((2, 1), (2, 1)))
paper.define("c", lambda law: {"one": x, "two": 2 * x, "spare": 77 * x}[law])
paper.formula("(3)", second_moment, erratum="scan", why="The table has the square.")
paper.table("Table 1", second_moment, rows=rate)

@paper.conclusion("The moment grows with the rate")
def grows():
    return paper.value(second_moment, {rate: 2}) > 2, "It falls."

@paper.plot("The moment against the rate.")
def picture(figure):
    figure.subplots().plot([1, 2], [2, 0.5])
'''

ADVERSARIAL_TEXTS = [
    r"\input{missing} \write18{echo} ^^5cinput \end{document} \iffalse",
    r"\frac{1}{2 }} $ $$ # & _ ^ ~ % \\ [3em] ] -- ?` '' <<",
    "<script>document.title='ran'</script></math><img src=x onerror=alert(1)> -->",
    r"$\text{</mtext><script>\input{missing}}$ and $\operatorname{\% \# x}$ and `\input`",
    "\x00\x1b[2J\r\n\n\u202e\ufeff 漢字 🙂 β̂ ¼ x₁² ﬁ" + "".join(map(chr, range(0xA0, 0x180))),
    "w" * 1500,
    "9" * 900,
    "+".join(["x^{2}"] * 400),
    "x^{" * 20 + "x" + "}" * 20,
    r"\frac{1}{" * 11 + "x" + "}" * 11,
    r"\begin{pmatrix}" + r"\\".join(["[1]&*" + "&2" * 13] * 25) + r"\end{pmatrix}",
    r"\begin{pmatrix}" + r"1\\" * 300 + r"\end{pmatrix}",
    r"{\hat{x}_1^2}^3 \hat{\bar{x}}_1' \sqrt[{]}]{x} \left. x \right| \mathbb{a\Gamma} ^2_3",
    r"\left.\big(" + "a+" * 60 + r"a\right| \left<" + "b+" * 60 + r"b\right>",
    " ".join(sign for sign in allowlist.SYMBOLS),
    " ".join(rf"{style}{{Ax\beta}}" for style in (*allowlist.FONTS, *allowlist.ACCENTS)),
]


@pytest.fixture
def derivation_path(tmp_path):
    (tmp_path / "scan.md").write_text(SCAN, encoding="utf-8")
    (tmp_path / "moments.py").write_text(DERIVATION, encoding="utf-8")
    return str(tmp_path / "moments.py")


@pytest.fixture(scope="module")
def adversarial_report():
    findings = []
    for text in ADVERSARIAL_TEXTS:
        truncated = text[:120]
        text_fields = dict.fromkeys(
            ("printed", "read_as", "derived", "why", "reason", "domain"), text
        )
        identity_fields = {
            "id": truncated,
            "file": truncated,
            "line": 1,
            "cause": "scan",
            "method": truncated,
        }
        witness = Witness(point={truncated: truncated}, left=truncated, right=truncated)
        repairs = (Repair(latex=f"-{text}"), Repair(latex=f"{text}+1"))
        table_cell = Cell(
            table=truncated,
            row=(truncated,),
            column=(truncated, truncated),
            judgement="unexplained",
        )
        findings += [
            Finding(
                verdict=Verdict.WRONG,
                witness=witness,
                repairs=repairs,
                **identity_fields | text_fields,
            ),
            Finding(verdict=Verdict.HOLDS, read_as=text, **identity_fields),
            Finding(
                verdict=Verdict.WRONG,
                kind="cell",
                cell=table_cell,
                printed=truncated,
                **identity_fields,
            ),
        ]
    run = Run(
        title=ADVERSARIAL_TEXTS[0] + ADVERSARIAL_TEXTS[2],
        findings=tuple(findings),
        conclusions=tuple(
            Conclusion(statement=t, stands=None, evidence=t) for t in ADVERSARIAL_TEXTS
        ),
        uncovered=tuple(
            Uncovered(file="scan.md", line=1, printed=text) for text in ADVERSARIAL_TEXTS
        ),
    )
    return compose_report("a name/with %.tex", run, ReportContext(citation=ADVERSARIAL_TEXTS[1]))


def find_tex_warnings(log):
    return re.findall(r"^(?:!|Overfull|Missing character|LaTeX Warning: Reference).*", log, re.M)


def measure_page_in_browser(page, directory):
    """Load a copy of ``page`` in Chromium, and return the layout metrics from a probe script."""
    probe = """<script>onload = () => {
        const all = selector => [...document.querySelectorAll(selector)];
        const stacked = f => f.children[0].getBoundingClientRect().bottom
            <= f.children[1].getBoundingClientRect().top;
        document.title += ` fractions=${all("mfrac").length}`
            + ` flat=${all("mfrac").filter(f => !stacked(f)).length}`
            + ` broken=${all("img").filter(image => !image.naturalWidth).length}`
            + ` loose=${all("a[href]").filter(a => !document.querySelector(a.hash)).length}`
            + ` wide=${+(document.documentElement.scrollWidth > innerWidth)}`
            + ` scripts=${all("script").length - 1}`;
    }</script>"""
    copy = directory / "probed.html"
    page_without_csp = re.sub(r'<meta http-equiv="Content-Security-Policy".*', "", page)
    copy.write_text(page_without_csp.replace("</head>", f"{probe}</head>"), encoding="utf-8")
    as_root = ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    options = ["--headless", "--disable-gpu", "--disable-background-networking", *as_root]
    command = [BROWSER, *options, f"--user-data-dir={directory / 'profile'}", "--dump-dom"]
    process = subprocess.run(
        [*command, copy.as_uri()], capture_output=True, check=True, timeout=180
    )
    title = re.search("<title>(.*)</title>", process.stdout.decode())[1]
    return {name: int(count) for name, count in re.findall(r" (\w+)=(\d+)", title)}


def test_fingerprint_depends_on_verdicts_but_not_digits():
    def fingerprint_finding(**fields):
        return compute_run_fingerprint(Run(findings=(Finding(id="(1)", **fields),)))

    assert fingerprint_finding(verdict=Verdict.HOLDS, digits=50) == fingerprint_finding(
        verdict=Verdict.HOLDS, digits=51, derived="x"
    )
    assert fingerprint_finding(verdict=Verdict.HOLDS) != fingerprint_finding(verdict=Verdict.WRONG)


@pytest.mark.slow
@needs_tex
@pytest.mark.parametrize("paper", PAPERS)
def test_committed_reports_compile_without_warnings(paper):
    source = (REPORTS / f"{paper}.tex").read_text(encoding="utf-8")
    pictures = {
        name: (REPORTS / name).read_bytes() for name in re.findall(r"figures/[^}]+", source)
    }
    assert pictures
    assert find_tex_warnings(build_pdf(ENGINE, source, pictures).log) == []


@pytest.mark.slow
@needs_browser
@pytest.mark.parametrize("paper", PAPERS)
def test_committed_html_reports_render_math_offline(paper, tmp_path):
    page = (REPORTS / f"{paper}.html").read_text(encoding="utf-8")
    assert not re.search(r'(?:src|href)="(?!data:|#)|url\(|@import', page)
    metrics = measure_page_in_browser(page, tmp_path)
    assert metrics.pop("fractions") > 50
    assert metrics == {"flat": 0, "broken": 0, "loose": 0, "wide": 0, "scripts": 0}


@pytest.mark.slow
@needs_tex
def test_adversarial_text_is_escaped_in_tex(adversarial_report):
    source = tex.render_document(adversarial_report)
    assert not re.search(r"\\(?:input|write|iffalse)|\^\^", source)
    assert r"\textbackslash{}input" in source.replace(r"\wrap{}", "")
    assert find_tex_warnings(build_pdf(ENGINE, source, {}).log) == []


@pytest.mark.slow
@needs_browser
def test_adversarial_text_is_escaped_in_html(adversarial_report, tmp_path):
    page = html.render_page(adversarial_report)
    assert escape(ADVERSARIAL_TEXTS[2]) in page
    metrics = measure_page_in_browser(page, tmp_path)
    assert (metrics["scripts"], metrics["broken"], metrics["wide"]) == (0, 0, 0)


@pytest.mark.slow
def test_derivation_report_is_complete_and_deterministic(derivation_path, tmp_path):
    for directory, workers in (("first", 1), ("second", 2)):
        assert (
            report.run_report(derivation_path, tmp_path / directory, pdf=False, workers=workers)
            == 0
        )
    for name in ("moments.tex", "moments.html", "figures/moments-1.pdf"):
        assert (tmp_path / "first" / name).read_bytes() == (tmp_path / "second" / name).read_bytes()
    source = (tmp_path / "first" / "moments.tex").read_text(encoding="utf-8")
    for expected in (
        r"Moments \& 100\% of \$5",
        "The second moment:",
        r"dx = \frac{2}{\lambda^{2}}".replace("dx", "d x"),
        r"\margin{(3)}",
        "One exponent is wrong.",
        r"\margin{second law}",
        "cc|c",
        r"\changed{wrong}{3}",
        r"\changed{right}{2}",
        "Probably the scan. The table has the square.",
        r"(0.70)} \textbf{0.50}",
        r"\textbf{Falls}",
        "quadrature",
        "SymPy 1.",
    ):
        assert expected in source
    assert "77 x" not in source


def test_known_matrix_blocks_are_rendered_by_name():
    a, b = sympy.symbols("a b")
    inner = sympy.ImmutableMatrix([[a, b], [1, a]])
    block_matrix = sympy.diag(inner.T, (1 - a) * sympy.eye(2)) * sympy.Symbol("c")
    rendered, _ = typeset_formula(block_matrix, ((2, 2), (2, 2)), {"H": inner})
    assert (
        rendered == r"c\left(\begin{array}{c|c}H^{T} & 0 \\ \hline 0 & (1 - a) I\end{array}\right)"
    )


@pytest.mark.slow
@needs_tex
def test_long_table_and_errata_list_break_across_pages():
    cells = [
        Finding(
            id=f"{a} {b}",
            kind="cell",
            verdict=Verdict.HOLDS,
            cell=Cell(table="T", row=(f"a={a}", f"b={b}"), column=("c",), judgement="right"),
        )
        for a in (71, 72)
        for b in range(70)
    ]
    faults = [Finding(id=f"({k})", verdict=Verdict.WRONG, printed="x^{2}") for k in range(60)]
    source = tex.render_document(
        compose_report("long", Run(findings=(*cells, *faults)), ReportContext())
    )
    assert find_tex_warnings(build_pdf(ENGINE, source, {}).log) == []
    parts = source.split("T, continued.")[1:]
    assert len(parts) >= 4
    assert all(re.search(r"\\midrule\n7[12] &", part) for part in parts)


@pytest.mark.slow
@needs_tex
def test_document_report_is_written_without_modifying_source(tmp_path, capsys):
    document = tmp_path / "notes.tex"
    text = r"\[ (a+b)^2 = a^2 + 3ab + b^2 \] \[ \sin^2 x + \cos^2 x = 1 \]"
    document.write_text(text, encoding="utf-8")
    for _ in range(2):
        assert report.run_report(str(document), tmp_path, workers=1) == 0
    assert "1 holds, 1 wrong" in capsys.readouterr().out
    assert (tmp_path / "notes-report.pdf").read_bytes().startswith(b"%PDF")
    assert document.read_text(encoding="utf-8") == text


def test_report_warns_when_tex_engine_is_missing(derivation_path, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert report.run_report(derivation_path, tmp_path / "out", workers=1) == 0
    assert "No PDF was made: no TeX engine" in capsys.readouterr().err
    assert sorted(path.suffix for path in (tmp_path / "out").glob("*.*")) == [".html", ".tex"]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["moments.tex", "moments.pdf"])
def test_report_does_not_overwrite_unrelated_file(derivation_path, tmp_path, name):
    (tmp_path / name).write_text("the paper itself")
    with pytest.raises(InputError, match="is not a report"):
        report.run_report(derivation_path, tmp_path, workers=1)
    assert (tmp_path / name).read_text() == "the paper itself"


def test_report_rejects_invalid_arguments(derivation_path, tmp_path):
    with pytest.raises(InputError, match="must be a directory"):
        report.run_report(derivation_path, tmp_path / "scan.md")
    with pytest.raises(InputError, match="--document needs a derivation"):
        report.run_report(str(tmp_path / "scan.md"), tmp_path, document=tmp_path / "scan.md")
    with pytest.raises(InputError, match="installed derivation"):
        report.run_report("krishna", tmp_path)


@needs_tex
def test_build_pdf_error_includes_tex_message():
    with pytest.raises(UngarbleError, match="Undefined control sequence"):
        build_pdf(ENGINE, r"\documentclass{article}\begin{document}\nonsense", {})


def test_repr_html_typesets_findings_and_runs():
    finding = ungarble.check(r"\frac{a}{2} + \frac{a}{3} = \frac{5a}{7}")
    for rendered in (finding._repr_html_(), Run(findings=(finding,))._repr_html_()):
        assert "<mfrac>" in rendered
        assert "Witness" in rendered
