from fractions import Fraction
from math import factorial

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ungarble
from ungarble.theories.approximation.units import parse_unit

# A formula with @ for a slot, the right value of the slot, and a wrong one.
FORMULAS = [
    (r"e \approx @", "2.71828", "2.71882"),
    (r"\sqrt{5} \approx @", "2.236", "2.449"),
    (r"e^{-10} \approx 4.54\times 10^{@}", "-5", "-4"),
    (r"\ln\frac12 \approx @0.693", "-", ""),
    (r"\frac{2}{7} \approx @\%", "28.6", "26.8"),
    (r"2^{20} \approx @", "1050000", "2100000"),
    (r"\cos x = 1 - \frac{x^2}{2} + \frac{x^4}{@} + O(x^6)", "24", "12"),
    (r"\ln(1+x) = x - \frac{x^2}{2} + O(x^@)", "3", "4"),
    (r"\frac{1}{1-x} = 1 + @x + O(x^2)", "", "2"),
    (r"\tan x = x + o(x^@)", "2", "3"),
    (r"\frac{n(n+1)}{2} = \frac{n^2}{@} + O(n)", "2", "3"),
    (r"\sqrt{n^2+n} = n + \frac{1}{@} + O(1/n)", "2", "4"),
    (r"\ln x = (x-1) @ \frac{(x-1)^2}{2} + O((x-1)^3)", "-", "+"),
    (r"(1+x)^a \approx 1 + ax + \frac{a(a@1)}{2}x^2", "-", "+"),
    (r"\frac{1-\cos x}{x^2} \to @ \quad (x \to 0)", r"\frac12", "1"),
    (r"(1+2/n)^n \to @ \text{ as } n \to \infty", "e^2", "1"),
    (r"x\ln x + 1 \to @ \text{ as } x \to 0^+", "1", "0"),
    (r"\sqrt{x+1}-\sqrt{x} \sim \frac{1}{@\sqrt{x}} \quad (x \to \infty)", "2", "4"),
    (r"\binom{2n}{n} \sim \frac{4^n}{\sqrt{@\pi n}}", "", "2"),
    (r"\frac{f(x+h)-f(x-h)}{2h} = f'(x) + \frac{h^2}{@}f'''(x) + O(h^4)", "6", "3"),
]
DOCUMENTS = [
    (
        "The energy is\n$$W = \\frac{mc^2}{\\sqrt{1 - v^2/c^2}}.$$\n"
        "For $v \\ll c$,\n$$W \\approx mc^2 + \\frac{1}{@}mv^2.$$\n",
        "2",
        "4",
    ),
    (
        "The rate is\n$$r(s) = \\frac{Vs}{K + s}.$$\n"
        "It saturates:\n$$r(s) \\to @ \\quad\\text{as } s \\to \\infty.$$\n",
        "V",
        "-V",
    ),
    (
        "The time constant is\n$$\\tau = L/R.$$\nWith\n"
        "$$L = 33\\,\\mathrm{mH}, \\qquad R = 1.20\\,\\mathrm{k\\Omega},$$\n"
        "we get\n$$\\tau \\approx @\\,\\mu\\mathrm{s}.$$\n",
        "27.5",
        "2.75",
    ),
    (
        "Let $m = 2.00\\,\\text{kg}$ and $a = 9.81\\,\\text{m/s}^2$. Since\n$$F = ma,$$\n"
        "we find\n$$F = @\\,\\text{N}.$$\n",
        "19.6",
        "16.9",
    ),
]
HARMLESS_DOCUMENTS = [
    r"$$\pi^2 \approx 10$$",
    r"$$\pi \approx \frac{22}{7}$$",
    r"$$\log 2 \approx 0.301$$",
    r"$$\sin 30 \approx 0.5$$",
    r"$$\frac{1.414 - 1.412}{2} \approx 0.0011$$",
    r"$$\frac{3}{0.002} \approx 1.5\,\mathrm{kHz}$$",
    r"$$x^2 + 3x = O(x^2)$$",
    r"$$e^x = O(x^2)$$",
    r"$$T(n) = 2T(n/2) + O(n)$$",
    r"A good fit on the unit interval is $$\sqrt{1+x} \approx 1 + 0.43x$$",
    r"For large $x$, $$\frac{x}{3x^3 + 1} \sim \frac{1}{x^2}$$",
    "The speed is $$v = d/t.$$ With $d = 3.0$ and $t = 2.0\\,\\mathrm{h}$, we get "
    "$$v \\approx 1.5\\,\\mathrm{km/h}.$$",
    "We have $$p = 0.25.$$ After the update we get $$p = 0.35.$$",
]


def list_verdicts(findings):
    return [str(finding.verdict) for finding in findings]


@pytest.mark.parametrize(("formula", "right", "wrong"), FORMULAS)
def test_formula_is_decided(formula, right, wrong):
    assert ungarble.check(formula.replace("@", right)).verdict == "holds"
    assert ungarble.check(formula.replace("@", wrong)).verdict == "wrong"


@pytest.mark.parametrize(("text", "right", "wrong"), DOCUMENTS)
def test_last_formula_is_decided(check_text, text, right, wrong):
    verdicts = list_verdicts(check_text(text.replace("@", right)))
    assert "wrong" not in verdicts
    assert verdicts[-1] == "holds"
    assert list_verdicts(check_text(text.replace("@", wrong)))[-1] == "wrong"


@pytest.mark.parametrize("text", HARMLESS_DOCUMENTS)
def test_loose_approximation_raises_no_alarm(check_text, text):
    assert "wrong" not in list_verdicts(check_text(text))


def test_exact_step_after_approximate_step_is_checked(check_text):
    text = r"Approximately, $$u \approx \sum_i (a_i + 1)a_i = \sum_i a_i^2 - \sum_i a_i.$$"
    assert list_verdicts(check_text(text)) == ["wrong"]


def test_expansion_is_no_exact_premise(check_text):
    findings = check_text("Let $$y = 1 + h + O(h^2).$$ Hence $$y - O(h^2) - 1 = h.$$")
    assert "holds" not in list_verdicts(findings)


def test_repair_of_approximation_keeps_left_side_and_is_not_applied():
    finding = ungarble.check(r"\sqrt{2} \approx 1.732")
    assert finding.verdict == "wrong"
    assert all(r"\sqrt{2}" in repair.latex and not repair.safe for repair in finding.repairs)


@pytest.mark.parametrize(
    ("latex", "factor"),
    [(r"\mathrm{km/h}", Fraction(5, 18)), (r"\text{cm}^2", Fraction(1, 10**4))],
)
def test_unit_has_its_si_factor(latex, factor):
    assert parse_unit(latex).factor == pytest.approx(factor, rel=1e-14)


@pytest.mark.parametrize("latex", [r"\mathrm{d}", r"\mathrm{Var}", r"\text{ and }", r"\text{degC}"])
def test_other_upright_text_is_no_unit(latex):
    assert parse_unit(latex) is None


@settings(max_examples=6, derandomize=True, deadline=None)
@given(st.integers(2, 5), st.integers(2, 4))
def test_taylor_polynomial_has_exactly_its_order(rate, degree):
    terms = (rf"\frac{{{rate**k}}}{{{factorial(k)}}}x^{k}" for k in range(1, degree + 1))
    claim = f"e^{{{rate}x}} = 1 + {' + '.join(terms)} + O(x^@)"
    assert ungarble.check(claim.replace("@", str(degree + 1))).verdict == "holds"
    assert ungarble.check(claim.replace("@", str(degree + 2))).verdict == "wrong"
