import pytest

from ungarble.checker.context import prose_cues
from ungarble.checker.documents import check_documents, list_formulas
from ungarble.checker.formula import check_job
from ungarble.documents import parse
from ungarble.errors import InputError
from ungarble.settings import Settings, load_settings


def check_last_formula(text):
    last = list_formulas(parse(text, "notes.md"))[-1]
    return check_job((last.formula.text, last.context, "none")).findings[0].verdict


@pytest.mark.parametrize(
    ("verdict", "text"),
    [
        ("holds", "Let $f(x) = x^3$. Then $f'(x) = 3x^2$."),
        ("wrong", "Let $f(x) = x^3$. Then $f'(x) = 3x$."),
        ("skipped", "Let $f(x) = x^3 - x$. Setting $f'(x) = 0$."),
        ("holds", "Let $f(x) = x^2$. Solve $f(x) = 0$. Now $f(3) = 9$."),
        ("wrong", "Let $a = 3$ and $b = 4$. Then $ab = 13$."),
        ("skipped", "If $x = 2$, stop. We know $3x = 9$."),
        ("skipped", "Let $f(x) = x^2$.\n\n# Later\n\nWe have $f(2) = 7$."),
        ("holds", r"Let $\Gamma(x) = x + 1$. Then $\Gamma(3) = 4$."),
        ("holds", r"$$\Gamma(s) = \int_0^\infty t^{s-1}e^{-t}dt$$ So $\Gamma(-1/2) = -2\sqrt\pi$."),
        ("wrong", r"Let $S_n = \sum_{k=1}^n k$. Then $S_n = n(n-1)/2$."),
        ("wrong", "$$I = \\int_0^1 x e^x dx$$\n\nBy parts we get\n\n$$I = e - 1$$"),
        ("holds", r"Put $u = x^2$. Then $$\int 2x\cos(x^2)dx = \int \cos u\,du = \sin u + C$$"),
        ("holds", r"Put $u = x^2$, so that $du = 2x\,dx$."),
        ("wrong", "$$t^2 + 3t + 2 = (t-1)(t+2) = 0$$"),
        ("holds", "$$(x+1)^2$$\n\n$$= x^2 + 2x + 1$$"),
        ("wrong", "$$(x+1)^2$$\n\n$$= x^2 + 2x - 1$$"),
        ("wrong", r"For x > -1 we have $\sqrt{x^2} = x$."),
        ("holds", r"It fails for $p < 1$, but for $p > 1$, $$\int_1^\infty x^{-p}dx = 1/(p-1)$$"),
        ("wrong", r"We use $\cos 2x = 1 - \sin^2 x$."),
        ("skipped", r"Solve $\cos 2x = 1 - \sin^2 x$."),
        ("undecided", "Factoring gives $(x-2)(x-3) = 0$."),
        ("undecided", "Take $p + q = 1$. We see $(p+q)^2 = p + q$."),
        ("undecided", r"For small $x$, $\sin 2x = 2\sin x$."),
        ("skipped", r"The wave has $\psi(1) = 0$."),
        ("skipped", r"The falling factorial is $$(x)_n = x(x-1)\cdots(x-n+1)$$"),
        ("undecided", "Modulo 2 we have $1 + 1 = 0$."),
        (
            "undecided",
            r"Take $\mathbf{A}$ symmetric. "
            r"$$\nabla_{\mathbf{x}} \mathbf{x}^T \mathbf{A x} = 2\mathbf{A x}$$",
        ),
        ("wrong", r"$$\frac{d}{dx_1} \left(\sum_i x_i\right)^2 = \sum_i x_i$$"),
    ],
)
def test_verdict_uses_document_context(verdict, text):
    assert check_last_formula(text) == verdict


@pytest.mark.slow
@pytest.mark.parametrize(
    "text",
    [
        "It is a common mistake to write $(a+b)^2 = a^2+b^2$.",
        r"Is $\sqrt{x^2+y^2} = x + y$?",
        "Solve the following.\n\n1. $2x = 4$\n2. $(x+1)^2 = x^2 + 1$",
        "Which are correct?\n\n- $2a = a + a$\n- $(a+b)^2 = a^2+b^2$",
        r"By partial fractions, $$\frac{1}{x^2-1} = \frac{A}{x-1} + \frac{B}{x+1}$$",
        r"$$0 = \frac{d}{dp} p^2(1-p) = 2p - 3p^2$$",
        r"$$1 = \int_0^L A^2 x\,dx = A^2 L^2/2$$",
        "Squaring, $$x + 2 = (x-4)^2 = x^2 - 8x + 16$$",
        r"The Jacobian is $|r \cos^2 t + r \sin^2 t| = r$.",
        r"$$a^\dagger a = (x - p)(x + p) = x^2 - p^2 - 1$$",
        r"For an orthogonal $\mathbf{Q}$, $\mathbf{Q}^T \mathbf{Q A} = \mathbf{A Q Q}^T$.",
        r"Take $\mathbf{A}$ skew-symmetric. Now $\mathbf{A}^T \mathbf{B} = -\mathbf{A B}$.",
        r"$$\int (x+1) dx = \frac{(x+1)^2}{2} + C = \frac{x^2}{2} + x + C$$",
        "$$y = e^{kt + C} = Ce^{kt}$$",
        r"$$I = \int e^x\sin x\,dx = e^x\sin x - e^x\cos x - I$$",
        r"$$t = \frac{100}{v} = \frac{120}{v + 5}$$",
        r"$$r = 2\cos\theta = 1 + \cos\theta$$",
        r"$$\int_0^m e^{-x} dx = \int_m^\infty e^{-x}dx$$",
        r"$$\sum_{i=1}^n (y_i - c) x_i = \sum_{i=1}^n y_i x_i$$",
        r"$$\|\mathbf{a}+\mathbf{b}\|^2 = \|\mathbf{a}\|^2 + \|\mathbf{b}\|^2$$",
        r"$$\mathbf{x}^T \mathbf{A y} = \mathbf{y}^T \mathbf{A x}$$",
        "$$M = (I - P)(I - P) = I - P - P + P^2 = I - P$$",
        r"$$\sum_i (a_i + e_i)^2 = "
        r"\sum_i (a_i^2 + e_i^2) + 2\sum_i a_i e_i = \sum_i (a_i^2 + e_i^2)$$",
        "The loop does $i = i + 1$.",
        "The interest rate $i$ gives $(1+i)^2 = 1.21$.",
        r"$$\begin{aligned} w &= 0, \quad t < s \\ &= 1, \quad t \ge s \end{aligned}$$",
        r"$$k! \equiv 0, \quad k < 0$$",
        r"We set $0 \log 0 = 0$.",
        r"We define $\binom{n}{k} = 0$ for $k > n$ in all cases",
        r"$\lim_{x\to0} \frac{\sin x}{x} = \frac{0}{0}$",
        r"The principal value is $\int_{-1}^{2} \frac{dx}{x} = \ln 2$.",
        r"We get $2/3 = 0.66$.",
        r"We get $\ln 2 / 0.05 = 14$.",
        r"We get $2^{32} = 4 \times 10^9$.",
        r"We use $\pi = 22/7$.",
        r"With $\theta = 30$, $\cos\theta = 0.866$.",
        r"In $\mathbb{Z}_5$ we have $3 + 4 = 2$.",
        "The last row says $0 = 1$.",
        "The gcd is $(12, 18) = 6$.",
        "The whole part is $[2.5] = 2$.",
        "We have $(-8)^{1/3} = -2$.",
        r"For $h \ll 1$, $(1+h)^n = 1 + nh$.",
        r"For large $n$, let $I = \int_0^1 x^n dx$. Roughly, $I = 1/n$.",
        "Let $f(x) = x^3$. An even function has $f(-x) = f(x)$.",
        "Let $y = e^{x}$. The next equation is $y' = x + y$.",
        r"It is defined as $$\Gamma(a; x) = \frac{1}{\Gamma(a)} \int_0^x t^{a-1} e^{-t} dt$$",
        r"$$\sum_{k=a}^{b-1} t^k = \frac{t^b - t^a}{t - 1}$$",
        "$$x^2 + 1$$\n\nThe weight is $= x^2 - 1$.",
        "(a) Let $f(x) = x^2$.\n\n(b) Here $f(3) = 8$.",
        r"Let $X$ be an $n \times p$ matrix and $y$ an $n \times 1$ vector. "
        r"$$(y - Xb)^T (y - Xb) = y^T y - 2 b^T X^T y + b^T X^T X b$$",
    ],
)
def test_non_identity_is_not_reported_wrong(text):
    findings = check_documents([parse(text, "n.md")], settings=Settings(workers=1)).findings
    assert findings
    assert [f.reason for f in findings if f.verdict == "wrong" or "bug" in (f.reason or "")] == []


@pytest.mark.parametrize(
    ("text", "right", "wrong"),
    [
        ("Let $y = x^3 + x$. Then $y' = 3x^2 ? 1$.", "+", "-"),
        (r"Let $x = A\cos\omega t$. Then $\dot{x} = ?A\omega\sin\omega t$.", "-", ""),
        ("Let $f(x,y) = x^2 y$. Then $f_x(x,y) = ?xy$.", "2", ""),
        (r"Put $u = x^2$, so $du = ?x\,dx$.", "2", ""),
        ("Let $f(x) = x^2$.\n\n(a) $f(2) = 4$\n\n(b) $f(3) = ?$", "9", "8"),
        ("Let $f(x) = x^2$. By the Chain Theorem, $f(3) = ?$.", "9", "8"),
        (r"Let $f(x) = e^{x - m}/s$. Then $f(m) = ?/s$ and so on.", "1", "-1"),
        (r"$$\sigma^2 = \frac{2}{k^2} - \left(\frac{1}{k}\right)^2 = \frac{?}{k^2}$$", "1", "3"),
        (r"Formally, $\frac{d}{dx} x^3 = ?x^2$.", "3", "2"),
        (r"$$m = -\frac{\ln(1/2)}{k} = \frac{\ln ?}{k}$$", "2", "3"),
        (r"$$h = a(\psi(a) - b) + b = a\psi(a) ? (1-a)b$$", "+", "-"),
        (r"Take $n = 2^k$. Now $$\sum_{i=1}^{n-1}(n-i) = \frac{n(n ? 1)}{2}$$", "-", "+"),
        (
            r"With $\mathbf{S}$ symmetric, $(\mathbf{Sx})^T = ?\mathbf{x}^T \mathbf{S}^T$.",
            "",
            "-",
        ),
        (r"$$\int (x+1) dx = \frac{(x+1)^2}{2} + C = \frac{x^2}{2} ? x + \frac12 + C$$", "+", "-"),
        ("So $10/3 = ?$.", "3.33", "3.34"),
        ("So $1/2 + 1/3 = ?$.", "5/6", "1"),
    ],
)
def test_typo_is_wrong_and_correct_text_holds(text, right, wrong):
    assert check_last_formula(text.replace("?", right)) == "holds"
    assert check_last_formula(text.replace("?", wrong)) == "wrong"


@pytest.mark.parametrize(
    ("words", "conditions"),
    [
        ("where n is a positive integer", {"n > 0", r"n \in \mathbb{Z}"}),
        ("for a > 0 and 0 < x < 1", {"a > 0", "0 < x < 1"}),
        ("for all real $x$, $y$", {r"x \in \mathbb{R}", r"y \in \mathbb{R}"}),
        (r"$X$ is an $n \times m$ matrix", {r"X \in \mathbb{R}^{n \times m}"}),
        ("a positive answer, where $f$ is an even function", set()),
    ],
)
def test_extract_conditions_parses_phrases(words, conditions):
    assert set(prose_cues.extract_conditions(words)) == conditions


NOTES = r"""With $x$ in mind:
$$
\begin{aligned}
(x+2)^2 &= x^2 + 4x + 4 \\
        &= x(x+4) - 4
\end{aligned}
$$
<!-- ungarble: ignore -->
$$2 + 2 = 5$$
So $1 + 2 = 3$.
"""


def test_findings_report_failing_line_for_any_worker_count():
    runs = [check_documents([parse(NOTES, "n.md")], settings=Settings(workers=n)) for n in (1, 2)]
    assert runs[0] == runs[1]
    actual = [(finding.line, finding.verdict) for finding in runs[0].findings]
    assert actual == [(5, "wrong"), (9, "skipped"), (10, "holds")]


def test_check_reports_each_wrong_chain_of_display():
    text = "\\begin{align}\n2^3 &= 6 \\\\\n2^4 &= 16 \\\\\n2^5 &= 10\n\\end{align}"
    run = check_documents([parse(text, "n.md")], repair="none")
    assert [finding.line for finding in run.findings] == [2, 4]


@pytest.mark.parametrize(
    ("line", "message"),
    [("asume = []", "did you mean assume"), ("timeout = 0", "positive"), ("[", "pyproject.toml")],
)
def test_load_settings_rejects_invalid_settings(tmp_path, line, message):
    (tmp_path / "pyproject.toml").write_text(f"[tool.ungarble]\n{line}")
    with pytest.raises(InputError, match=message):
        load_settings(tmp_path)
