import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ungarble

# A document with @ for a slot in its last formula, the right value of the slot, and a wrong one.
DOCUMENTS = {
    "set": (
        r"Then $$\sum_{s\in S}(f(s) + c) = \sum_{u\in S} f(u) @ c|S|.$$",
        "+",
        "-",
    ),
    "split": (
        r"Then $$\sum_{i=1}^{n+1} x_i^2 = \sum_{i=1}^{n} x_i^2 + x_{n+1}^@.$$",
        "2",
        "3",
    ),
    "split at an index": (
        r"Then $$\sum_{i=1}^{n} x_i = \sum_{i=1}^{m} x_i @ \sum_{i=m+1}^{n} x_i.$$",
        "+",
        "-",
    ),
    "telescoping": (r"Then $$\sum_{k=0}^{n-1}(a_{k+1} - a_k) = a_n @ a_0.$$", "-", "+"),
    "reversed": (
        r"Then $$\sum_{k=0}^{t-1} b^k g_{t-k} = \sum_{i=1}^{t} b^{t@i} g_i.$$",
        "-",
        "+",
    ),
    "omitted term": (r"Then $$\sum_{j\ne i} w_j = \sum_j w_j @ w_i.$$", "-", "+"),
    "omitted range": (r"Then $$\sum_{i=1}^n (x_i + 1) = \sum_j x_j @ n.$$", "+", "-"),
    "ellipsis": (
        r"Then $$(x_1 - c)^2 + \dots + (x_n - c)^2"
        r" = \sum_{i=1}^n x_i^2 - @c\sum_{i=1}^n x_i + nc^2.$$",
        "2",
        "3",
    ),
    "product ellipsis": (
        r"Then $$\prod_{i=1}^n (2 a_i) = @^n a_1 a_2 \cdots a_n.$$",
        "2",
        "3",
    ),
    "derivative by a member": (
        r"Then $$\frac{\partial}{\partial z_k}\ln\sum_{j=1}^n e^{2z_j}"
        r" = \frac{@e^{2z_k}}{\sum_{j=1}^n e^{2z_j}}.$$",
        "2",
        "4",
    ),
    "derivative of a defined sum": (
        "The energy is\n$$U = \\frac12\\sum_{i=1}^{n}(q_{i+1} - q_i)^2.$$\nHence\n"
        r"$$\frac{\partial U}{\partial q_k} = @q_k - q_{k-1} - q_{k+1}.$$",
        "2",
        "3",
    ),
    "closed form": (
        "Let\n$$u_{n+1} = 3u_n + 2, \\qquad u_0 = 1.$$\nThen\n$$u_n = @\\cdot 3^n - 1.$$",
        "2",
        "4",
    ),
    "unrolled recurrence": (
        "Let\n$$v_t = \\rho v_{t-1} + d_t, \\qquad v_0 = 0.$$\nThen\n"
        r"$$v_t = \sum_{s=1}^{t}\rho^{t@s} d_s.$$",
        "-",
        "+",
    ),
    "shifted recurrence": (
        "Let\n$$y_t = a y_{t-1} + u_t.$$\nThen\n$$y_t = a^2 y_{t-2} + u_t + a u_{t-@}.$$",
        "1",
        "2",
    ),
    "iterates": (
        "Let\n$$w^{(t+1)} = w^{(t)} - \\eta\\lambda w^{(t)}.$$\nThen\n"
        r"$$w^{(t+2)} = (1 - \eta\lambda)^@ w^{(t)}.$$",
        "2",
        "3",
    ),
    "steady state": (
        "Let\n$$k_{t+1} = s + (1 - d)k_t.$$\nThe steady state is\n$$k^* = @\\frac{s}{d}.$$",
        "",
        "-",
    ),
}


def list_verdicts(findings):
    return [str(finding.verdict) for finding in findings]


@pytest.mark.parametrize(("text", "right", "wrong"), DOCUMENTS.values(), ids=DOCUMENTS)
def test_last_formula_is_decided(check_text, text, right, wrong):
    verdicts = list_verdicts(check_text(text.replace("@", right)))
    assert verdicts[-1] == "holds"
    assert "wrong" not in verdicts
    assert list_verdicts(check_text(text.replace("@", wrong)))[-1] == "wrong"


@pytest.mark.parametrize(
    "formula",
    [
        r"\sum_{j\ne i} w_j = \sum_j w_j",
        r"\sum_{j=1, j<i}^n w_j = \sum_{j=1}^n w_j",
        r"\sum_{i\in A} x_i = \sum_{i\in B} x_i",
        r"\sum_{i=0}^{n} x_i = \sum_{i=1}^{n} x_i",
        r"x_1 + x_3 + \dots + x_n = x_1 + \sum_{i=3}^n x_i",
    ],
)
def test_sums_over_different_ranges_are_not_equal(check_text, formula):
    assert "holds" not in list_verdicts(check_text(f"Then $${formula}$$"))


def test_witness_of_sum_has_three_terms(check_text):
    text = r"Let $$\sum_{i=1}^n x_i = nm.$$ Then $$\sum_{i=1}^n (x_i - c) = nm + nc.$$"
    finding = check_text(text)[-1]
    assert finding.witness.point.keys() == {"c", "m", "n", "x_{1}", "x_{2}", "x_{3}"}
    assert finding.witness.point["n"] == "3"


@pytest.mark.parametrize(
    ("formula", "verdict"),
    [
        (r"3^{-1} \equiv 5 \pmod{7}", "holds"),
        (r"10! \equiv -1 \pmod{11}", "holds"),
        (r"7^{7^{7}} \equiv 3 \pmod{10}", "holds"),
        (r"7^{7^{7}} \equiv 7 \pmod{10}", "wrong"),
        (r"x \equiv 3 \pmod{5}", "skipped"),
    ],
)
def test_congruence_is_decided(formula, verdict):
    assert ungarble.check(formula).verdict == verdict


@settings(max_examples=5, derandomize=True, deadline=None)
@given(st.integers(2, 50), st.integers(2, 10**6), st.integers(2, 97))
def test_power_is_congruent_only_to_its_residue(base, exponent, modulus):
    residue = pow(base, exponent, modulus)
    claim = rf"{base}^{{{exponent}}} \equiv @ \pmod{{{modulus}}}"
    assert ungarble.check(claim.replace("@", str(residue + modulus))).verdict == "holds"
    assert ungarble.check(claim.replace("@", str(residue + 1))).verdict == "wrong"
