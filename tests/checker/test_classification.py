"""Scopes, named rules and the limits on readings, on short documents."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ungarble.checker.context import prose_cues
from ungarble.checker.context.conventions import find_stated_conventions
from ungarble.checker.context.tracker import FormulaContext
from ungarble.checker.documents import check_documents, list_formulas
from ungarble.checker.formula import check_job
from ungarble.documents import parse
from ungarble.reader.alternatives import LOG_BASE_2, LOG_BASE_10
from ungarble.settings import Settings


def check_last_formula(text):
    last = list_formulas(parse(text, "notes.md"))[-1]
    return check_job((last.formula.text, last.context, "none")).findings[0]


def check_standalone(latex, *assume):
    context = FormulaContext(is_standalone=True, assumed=assume)
    return check_job((latex, context, "none")).findings[0]


def check_document(text):
    document = parse(text, "notes.md")
    return check_documents([document], settings=Settings(workers=1), repair="none").findings


@pytest.mark.parametrize(
    ("verdict", "rule", "text"),
    [
        ("skipped", "quotation", "A common mistake is $(u-v)^2 = u^2 - v^2$."),
        ("skipped", "to-be-solved", "Solve $t^2 = 5t$."),
        ("skipped", "definition", "The area is $$S = w h$$"),
        ("undecided", "approximation", r"For small $t$, $\tan 2t = 2\tan t$."),
        ("undecided", "approximation", r"$$\tan t \approx t$$"),
        ("skipped", "equation", "$$u^2 + v^2 = 4$$"),
        ("undecided", "equation", "Hence $$u^2 + v^2 = 4$$"),
        ("undecided", "equation", r"Hence $$\frac{d}{dt} (k t^2) = 2 m t$$"),
        ("skipped", "earlier-equation", "$$w(t) = t^2$$\n\n$$w'(t) = 2t - w(t)$$"),
        ("undecided", "missing-assumption", "Modulo 3, $2 + 2 = 1$."),
        ("wrong", "matrix-order", "Let P and Q be invertible matrices. $$(PQ)^2 = P^2 Q^2$$"),
        ("wrong", "possible-typo", "The solution uses $$(u-v)^2 = u^2 - 4uv + v^2$$"),
        ("undecided", "unstated-domain", r"$$\int_0^1 \sqrt{(a - b)^2} dx = a - b$$"),
        ("wrong", "identity", "$$7 \\cdot 8 = 54$$"),
        ("holds", "identity", "$$7 \\cdot 8 = 56$$"),
        ("skipped", "inequality", "$$t > 0$$"),
        ("undecided", "not-evaluated", r"$$\mathbb{E}[2X] + 1 = 2\mathbb{E}[X] + 1$$"),
    ],
)
def test_finding_records_rule(verdict, rule, text):
    finding = check_last_formula(text)
    assert (finding.verdict, finding.rule) == (verdict, rule)


@pytest.mark.parametrize(
    "prose", ["We find that", "On the real line,", "The curve gives", "In the triangle,", "Daher"]
)
def test_prose_does_not_hide_false_identity(prose):
    assert check_last_formula(f"{prose} $$(u-v)^2 = u^2 - 3uv + v^2$$").verdict == "wrong"


def test_named_equation_in_one_unknown_is_not_wrong():
    assert check_last_formula("Take the equation $3(t+1) = 4t + 3$.").verdict == "skipped"
    assert check_last_formula("We find that $(t+1)^2 = t^2 + 3t + 1$.").verdict == "wrong"


@settings(max_examples=8, derandomize=True, deadline=None)
@given(
    count=st.integers(0, 130),
    case=st.sampled_from(
        [
            ("Let $f(x) = x^3$.", "Then $f(2) = 9$.", "wrong"),
            ("Let $a = 3$.", "Then $2a = 6$.", "holds"),
            ("Let $x < 0$.", r"Then $\sqrt{x^2} = -x$.", "holds"),
        ]
    ),
)
@pytest.mark.slow
def test_verdict_is_independent_of_distance(count, case):
    declaration, claim, verdict = case
    filler = [f"Let $q_{{{i}}} = {i}$ and $r_{{{i}}} > 0$." for i in range(count)]
    assert check_last_formula("\n\n".join([declaration, *filler, claim])).verdict == verdict


@pytest.mark.parametrize(
    ("separator", "is_wrong"),
    [
        ("", True),
        ("*Proof.*", True),
        ("- First:", True),
        ("**Beispiel 2.**", False),
        ("---\n\n", False),
        ("## Next\n\n", False),
    ],
)
def test_definition_refutes_only_in_its_topic(separator, is_wrong):
    text = f"**Theorem.** Let $f(x) = x^3$.\n\n{separator} Then $f(2) = 9$."
    assert (check_last_formula(text).verdict == "wrong") is is_wrong


def test_solved_value_raises_no_alarm():
    assert check_last_formula("$$t = 4$$\n\nThen $$3t = 9$$").verdict == "undecided"


@pytest.mark.parametrize(
    ("text", "right", "wrong"),
    [
        (r"Approximately, $$e \approx 2 + \frac12 + \frac16 = \frac{?}{6}$$", "16", "17"),
        (r"$$\tan(\arcsin u) = \tan\psi = \frac{p}{q} = \frac{u}{\sqrt{1 ? u^2}}$$", "-", "+"),
    ],
)
def test_exact_step_in_inexact_chain_is_checked(text, right, wrong):
    assert check_last_formula(text.replace("?", right)).verdict != "wrong"
    assert check_last_formula(text.replace("?", wrong)).verdict == "wrong"


@pytest.mark.parametrize(
    "text",
    [
        r"$$y = \mathbf{W} \mathbf{x} = \mathbf{V} \mathbf{x} + \mathbf{t}$$",
        r"$$S = \sum_{k=0}^n 3^k = \sum_{k=0}^n \Delta \frac{3^k}{2}$$",
        r"$$\int \frac{dy}{y} = t^2 + c$$",
        r"$$z = \ln u = -\int_0^s ds = -s$$",
        r"$$E = \sum_{i<j} w_{ij} = \frac12 \sum_{i \ne j} w_{ij}$$",
        r"Let $X \in \mathbb{R}^{n \times d}$, $b \in \mathbb{R}^{1 \times d}$. $$X + b = b + X$$",
    ],
)
def test_unknown_relationship_raises_no_alarm(text):
    assert check_last_formula(text).verdict != "wrong"


@pytest.mark.parametrize(
    "latex",
    [
        "g(3t) = 3g(t)",
        r"\Gamma(2n) = 2\Gamma(n)",
        r"\psi(a) + \psi(b) = \psi(a+b)",
        r"\overline{x + 2i} = x + 2i",
        "(PQ)^{-1} = P^{-1}Q^{-1}",
        "(A-B)(A+B) = A^2 - B^2",
        r"\|\mathbf{M}\|_2^2 = \operatorname{tr}(\mathbf{M}\mathbf{M}^T)",
    ],
)
def test_no_reading_turns_a_nonscalar_into_a_scalar(latex):
    assert check_standalone(latex).verdict != "holds"


@pytest.mark.parametrize(
    "latex",
    [
        r"\sum_{k=1}^{i} k = \frac{i(i+1)}{2}",
        "f(1 - f) = f - f^2",
        "(PQ)^{-1} = Q^{-1}P^{-1}",
        r"\sin(A+B) = \sin A\cos B + \cos A\sin B",
        r"\frac{GM}{R} \cdot R = MG",
        "(A-B)(A+B) = A^2 - B^2 @ A, B > 0",
    ],
)
def test_scalar_reading_shown_by_context_holds(latex):
    assert check_standalone(*latex.split(" @ ")).verdict == "holds"


@pytest.mark.parametrize(
    ("assumption", "verdict"),
    [
        ("P, Q are n × n matrices", "wrong"),
        (r"$P$ and $Q$ are $n \times n$ matrices", "wrong"),
        ("P and Q are 2-by-2 matrices", "wrong"),
        ("P, Q are square matrices", "wrong"),
        ("P, Q are diagonal n × n matrices", "holds"),
        ("P, Q are symmetric n × n matrices", "wrong"),
        ("P, Q are real", "holds"),
    ],
)
def test_assumption_declares_matrices(assumption, verdict):
    assert check_standalone("(P+Q)^2 = P^2 + 2PQ + Q^2", assumption).verdict == verdict


def test_prose_declares_matrices():
    assert prose_cues.find_matrix_names("where $A$ is the trace of a matrix") == set()
    assert prose_cues.find_matrix_names("the matrices $U$ and V, and a matrix norm") == {"U", "V"}
    assert prose_cues.extract_conditions("for $m$-by-$n$ real matrices X and Y") == (
        r"X \in \mathbb{R}^{m \times n}",
        r"Y \in \mathbb{R}^{m \times n}",
    )


@pytest.mark.parametrize(
    ("prose", "expected"),
    [
        (r"Here $\log$ denotes the natural logarithm.", {"logarithm": None}),
        ("All logarithms are taken to base $2$.", {"logarithm": LOG_BASE_2}),
        ("We use common logarithms.", {"logarithm": LOG_BASE_10}),
        ("Take the natural logarithm of both sides.", {}),
    ],
)
def test_find_stated_conventions(prose, expected):
    assert find_stated_conventions(prose) == expected


def test_stated_convention_binds():
    statement = "Logarithms are to base 2.\n\n# Later\n\n"
    assert check_last_formula(statement + r"$$\log 8 = 3$$").verdict == "holds"
    assert check_last_formula(statement + r"$$\log 1000 = 3$$").verdict == "wrong"


def test_inferred_convention_applies_to_whole_document():
    findings = check_document(r"$$\log 8 = 3$$ $$\log 4 = 2$$ $$\log 100 = 2$$")
    assert [finding.verdict for finding in findings] == ["holds", "holds", "wrong"]
    assert {finding.reading for finding in findings} == {LOG_BASE_2.description}


def test_tied_conventions_leave_one_formula_undecided():
    findings = check_document(r"$$\log e = 1$$ $$\log 100 = 2$$")
    assert [finding.verdict for finding in findings] == ["holds", "undecided"]


def test_differentiated_two_norm_is_frobenius():
    latex = r"\frac{d}{d\mathbf{M}} \|\mathbf{M}\|_2^2 = ?\mathbf{M}"
    assert check_standalone(latex.replace("?", "2")).verdict == "holds"
    assert check_standalone(latex.replace("?", "-2")).verdict == "wrong"
