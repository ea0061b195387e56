import multiprocessing
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ungarble import check, workers
from ungarble.checker import formula
from ungarble.checker.context.tracker import FormulaContext
from ungarble.checker.formula import check_job
from ungarble.errors import InputError
from ungarble.functions.table import Function, Spelling, register

CORPUS_PATH = Path(__file__).parents[2] / "benchmarks" / "checking_formulas.txt"
LINES = [line for line in CORPUS_PATH.read_text("utf-8").splitlines() if line[:1] not in ("", "#")]
VERDICTS = {"T": "holds", "F": "wrong", "S": "skipped", "U": "undecided"}


def check_in_process(latex, *assume):
    context = FormulaContext(is_standalone=True, assumed=assume)
    return check_job((latex, context, "none")).findings[0]


@pytest.mark.slow
@pytest.mark.parametrize("line", LINES, ids=range(len(LINES)))
def test_corpus_formula_has_expected_verdict(line):
    finding = check_in_process(*line[2:].split(" @ "))
    assert finding.verdict == VERDICTS[line[0]], (line, finding.reason)


def test_check_locates_and_repairs_failing_step():
    latex = "(x+1)^2 - 1 = x^2 + 2x = x(x - 2)"
    finding = check(latex)
    assert finding.reason.startswith("step 2 of 2")
    assert latex[slice(*finding.fault)] == "x^2 + 2x = x(x - 2)"
    assert finding.repairs[0].latex == "(x+1)^2 - 1 = x^2 + 2x = x(x + 2)"


def test_check_reports_inferred_domain_and_keeps_stated_domain():
    guessed = check_in_process(r"\sqrt{x^2} = x")
    assert (guessed.verdict, guessed.domain, guessed.domain_guessed) == ("holds", "x > 0", True)
    assert check_in_process(r"\sqrt{x^2} = x", r"x \in \mathbb{R}").verdict == "wrong"
    assert not check_in_process(r"\sqrt{x^2} = |x|").domain_guessed


def test_missing_condition_is_undecided():
    finding = check_in_process(r"\int_0^1 |a - b| dx = a - b")
    assert finding.verdict == "undecided"
    assert "states no domain" in finding.reason


def test_reading_is_set_only_for_alternative_parse():
    assert check_in_process(r"\sin^{-1} x = 1/\sin x").reading
    assert check_in_process(r"\sin^{-1} x = \arcsin x").reading is None


def test_chain_with_unchecked_equation_is_skipped():
    assert check_in_process("x^2 - 1 = (x - 1)(x + 1) = 0").verdict == "skipped"


def test_unrefuted_inequality_is_undecided():
    assert check_in_process(r"e^x \ge 1 + x", r"x \in \mathbb{R}").verdict == "undecided"


def test_rounded_operands_are_undecided():
    assert check_in_process(r"2\sqrt{3} = 2 \cdot 1.732").verdict == "undecided"
    assert check_in_process(r"2\sqrt{3} = 2 \cdot 1.372").verdict == "wrong"


def test_condition_redeclares_constant_as_variable():
    assert check_in_process(r"\sqrt{(1 - \pi)^2} = 1 - \pi", r"0 < \pi < 1").verdict == "holds"


def test_wrong_step_is_reported_despite_unreadable_side():
    assert check_in_process(r"1 + 1 = \frac{ = 2").verdict == "unreadable"
    assert check_in_process(r"1 + 1 = 3 = \nosuchcommand").verdict == "wrong"


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        (
            r"\frac{\partial \ln \det \mathbf{X}}{\partial \mathbf{X}} = \mathbf{X}^{-1}",
            "transpose",
        ),
        (r"(-8)^{1/3} = -2", "negative number is real"),
        (r"P_1^1(\cos t) = \sin t @ 0 < t < \pi", "lack the factor"),
        (r"J_\nu(z e^{m\pi i}) = e^{m\nu\pi i} J_\nu(z) @ m \in \mathbb{Z}", "other sheets"),
        (r"\mathrm{P.V.}\int_{-1}^1 \frac{dx}{x} = 0", "principal value"),
        (r"\sum_{i=1}^n (x_i - y_i) = \sum_{i=1}^n |x_i - y_i| @ x_i > y_i", "not understood"),
    ],
)
def test_convention_dependent_formula_is_undecided_or_unreadable(line, reason):
    finding = check_in_process(*line.split(" @ "))
    assert finding.verdict in ("undecided", "unreadable")
    assert reason in finding.reason


@pytest.mark.slow
def test_check_reports_inferred_data_range():
    finding = check_in_process(r"\sum_{i=1}^n \sqrt{x_i^2} = \sum_{i=1}^n x_i")
    assert (finding.verdict, finding.domain_guessed) == ("holds", True)
    assert "0 < x_i < 1" in finding.domain


def test_spawned_worker_is_reused_and_has_user_functions(monkeypatch):
    for module in (formula, workers):
        monkeypatch.setattr(module, "can_fork", lambda: False)
    register(Function("thrice", spellings=(Spelling("thrice"),), definition=lambda x: x + x + x))
    before = set(multiprocessing.active_children())
    assert check(r"\operatorname{thrice}(2) = 6").verdict == "holds"
    (worker,) = set(multiprocessing.active_children()) - before
    assert check(r"\operatorname{thrice}(2) = 7", repair="none").verdict == "wrong"
    assert set(multiprocessing.active_children()) - before == {worker}
    worker.kill()
    worker.join()


def test_check_is_undecided_on_timeout():
    finding = check(r"\int_0^1\int_0^1\int_0^1 \Gamma(1+xyz)\,dx\,dy\,dz = 1", timeout=1e-3)
    assert (finding.verdict, "out of time" in finding.reason) == ("undecided", True)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"latex": 3}, "must be a string"),
        ({"assume": ["x >"]}, "cannot read"),
        ({"assume": [1]}, "string of LaTeX"),
        ({"assume": ["x > 1", "x < 0"]}, "no point"),
        ({"repair": "all"}, "repair must be"),
    ],
)
def test_check_rejects_invalid_arguments(options, message):
    with pytest.raises(InputError, match=message):
        check(**{"latex": "x = x", **options})


LATEX_FRAGMENTS = st.sampled_from(
    r"""x y n 2 0 1.5 + - = = < , \pm ^2 _n ( ) | ! ' \sin \ln f(x) \pi e i \infty \frac{x}{n}
    \bar{x} \sum_{k=1}^n \frac{d}{dx} \mathbf{A} ^T \quad \in \mathbb{N} \cdots \Gamma(x)
    \\ \sum x_i [ ] \{ \} \mathbf{1} \circ ^+ ^{(n)} ^{2/3} \pmod{n} \sum_{i<j} W""".split()  # noqa: SIM905
)


@given(st.lists(LATEX_FRAGMENTS, max_size=6), st.lists(LATEX_FRAGMENTS, max_size=6))
def test_arbitrary_input_gets_verdict_with_evidence(left, right):
    finding = check_in_process(" ".join([*left, "=", *right]))
    assert "bug" not in (finding.reason or "")
    assert finding.verdict == "holds" or finding.reason
    assert (finding.witness is not None) >= (finding.verdict == "wrong")


@pytest.mark.parametrize("assumed", [r"\bar{X}", r"\overline{X}"])
@pytest.mark.parametrize("printed", [r"\bar{X}", r"\overline{X}"])
def test_bar_and_overline_are_one_name(assumed, printed):
    latex = rf"\sum_{{i=1}}^n (X_i - {printed}) = 0"
    assert check_in_process(latex, r"n \ge 1").verdict == "holds"
    assert check_in_process(latex, r"n \ge 1", rf"{assumed} \in \mathbb{{R}}").verdict != "holds"


@pytest.mark.parametrize(
    ("latex", "assumed", "verdict"),
    [
        (r"\int_0^{2\pi} \cos(nx) dx = 0", [r"n \in \mathbb{N}"], "holds"),
        (r"0^n + 0^m = 0^{n+m}", [r"m, n \in \mathbb{N}"], "holds"),
        (r"\int_0^{2\pi} \cos(nx) dx = 0", [r"n \in \mathbb{N}_0"], "wrong"),
        (r"\int_0^{2\pi} \cos(nx) dx = 0", [r"n \in \mathbb{N}", r"n \ge 0"], "wrong"),
        (r"\int_0^{2\pi} \cos(nx) \cos(x) dx = 0", [r"n \in \mathbb{N}"], "wrong"),
    ],
)
def test_failure_only_at_zero_selects_naturals_from_one(latex, assumed, verdict):
    finding = check_in_process(latex, *assumed)
    assert finding.verdict == verdict
    assert verdict == "wrong" or (finding.domain_guessed and r"\ge 1" in finding.domain)


@pytest.mark.parametrize(
    ("latex", "verdict"),
    [
        (r"|e^{2it}| = e^{2it}", "wrong"),
        (r"\cosh^2 t - \sinh^2 t = e^{2t}", "wrong"),
        (r"|t + 1| = e^{t}", "skipped"),
    ],
)
def test_constant_left_side_is_a_simplification(latex, verdict):
    assert check_in_process(latex).verdict == verdict


@pytest.mark.parametrize("latex", [r"\nosuch = 2", r"y = \nosuch{x} + 1", r"\nosuch(x) = 2"])
def test_equation_with_unknown_command_is_undecided(latex):
    finding = check_in_process(latex)
    assert (finding.verdict, finding.reason.split()[0]) == ("undecided", r"\nosuch")


@pytest.mark.slow
def test_transposed_command_is_repaired():
    context = FormulaContext(is_standalone=True)
    (finding,) = check_job((r"\sni^2 x + \cos^2 x = 1", context, "quick")).findings
    assert finding.repairs[0].latex == r"\sin^2 x + \cos^2 x = 1"


def test_divergent_term_below_the_tolerance_refutes_a_series():
    finding = check_in_process(r"\sum_{n=1}^\infty (2^{-n} + \frac{1}{10^{80} n}) = 1")
    assert finding.witness.kind == "divergence"


@pytest.mark.slow
def test_spherical_bessel_function_is_integrated_to_infinity():
    assert check_in_process(r"\int_0^\infty j_1(t)^2 dt = \frac{\pi}{6}").verdict == "holds"
    both_tails = check_in_process(r"\int_{-\infty}^\infty j_2(t)^2 dt = \frac{\pi}{5}")
    assert both_tails.verdict in ("holds", "undecided") and "spherical j" in both_tails.reading


def test_possible_wirtinger_derivative_is_undecided():
    latex = r"\frac{\partial}{\partial w} |w|^4 = 2 |w|^2 \bar{w}"
    assert check_in_process(latex).verdict == "undecided"
    assert check_in_process(latex, r"w \in \mathbb{R}").verdict == "wrong"


def test_bounded_i_is_a_variable():
    assert check_in_process("(i + 1)^2 - i^2 = 2i + 1", r"1 \le i \le n").verdict == "holds"
