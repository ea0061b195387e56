"""Oracle checks detect injected errors, and report inconclusive results as undecided."""

import time

import mpmath
import pytest
from sympy import Derivative, Integral, Matrix, Rational, exp, oo, sin

import ungarble
from ungarble import Estimate


def test_definition_confirms_closed_form(example):
    by_quadrature, compiled = example.verify_claims("m_2")
    assert (by_quadrature.verdict, by_quadrature.method) == ("holds", "quadrature")
    assert (compiled.verdict, compiled.quantity) == ("holds", "m_2")
    assert compiled.digits >= 14


@pytest.mark.parametrize("definition", ["integral", "derivative"])
def test_injected_evaluation_error_is_detected(example, definition):
    x, rate = example.x, example.rate
    source = {
        "integral": Integral(exp(-rate * x), (x, 0, oo)),
        "derivative": Derivative(sin(rate * x), x),
    }[definition]
    evaluate_with_error = lambda defined: defined.doit() * (1 + Rational(1, 10**15))  # noqa: E731
    example.paper.quantity("q", evaluate=evaluate_with_error)(lambda: source)
    assert example.verify_claims("quantity q")[0].verdict == "wrong"


def test_derivative_expands_named_quantities(example):
    first, rate = example.moments[1], example.rate
    derivative = example.paper.quantity("s")(lambda: Derivative(first**2, rate))
    assert derivative.expanded() == -2 / rate**3
    assert example.paper.value(derivative, {rate: "0.5"}) == -16


def test_quantity_without_oracle_is_undecided(example):
    example.paper.quantity("q")(lambda: 24 / example.rate**4)
    finding = example.verify_claims("quantity q")[0]
    assert finding.verdict == "undecided"
    assert "no oracle" in finding.reason


@pytest.mark.parametrize(("error", "verdict"), [(0, "holds"), (Rational(1, 10**25), "wrong")])
def test_oracle_requires_agreement_to_declared_digits(example, error, verdict):
    rate = example.rate
    fourth = example.paper.quantity("q")(lambda: (24 + error) / rate**4)

    @example.paper.oracle(fourth, digits=30)
    def compute_by_gamma(point):
        return mpmath.gamma(5) / point[rate] ** 4

    assert example.verify_claims("compute_by_gamma")[0].verdict == verdict


def test_unconverged_oracle_is_undecided(example):
    rate = example.rate

    @example.paper.oracle(example.moments[1])
    def compute_unconverged_value(point):
        return 1 / point[rate] + mpmath.mpf(1) / mpmath.mp.dps

    @example.paper.oracle(example.moments[2])
    def compute_in_floats(point):
        return float(2 / point[rate] ** 2)

    assert "not converged" in example.verify_claims("compute_unconverged_value")[0].reason
    assert example.verify_claims("compute_in_floats")[0].verdict == "undecided"


def test_oracle_witness_reports_entry_and_case(example):
    paper, rate = example.paper, example.rate
    paper.choice("sign", ["plus", "minus"])
    pair = paper.quantity("P")(lambda: Matrix([[1, rate]]))

    @paper.oracle(pair)
    def compute_matrix(point):
        return [[1, point[rate] if point.case["sign"] == "plus" else -point[rate]]]

    witness = example.verify_claims("compute_matrix")[0].witness
    assert (witness.entry, witness.point[r"\text{sign}"]) == ((1, 2), "minus")


@pytest.mark.parametrize(("bias", "verdict"), [(1, "holds"), (1.05, "wrong")])
def test_simulation_is_compared_by_standard_errors(example, bias, verdict):
    @example.paper.oracle(example.moments[1], points=[{example.rate: 2}])
    def simulate_mean(point):
        samples = bias * point.rng.exponential(1 / float(point[example.rate]), 40_000)
        return Estimate(samples.mean(), samples.std() / 200)

    assert example.verify_claims("simulate_mean")[0].verdict == verdict


@pytest.mark.slow
def test_identity_claim_detects_unequal_expressions(example):
    first, second = example.moments[1], example.moments[2]
    example.paper.identity("same", second, 2 * first**2)
    example.paper.identity("same, wrongly", second, first**2)
    assert [f.verdict for f in example.verify_claims("same")] == ["holds", "wrong"]


def test_claim_timeout_is_undecided_and_run_continues(example):
    example.paper.quantity("q")(lambda: time.sleep(600))
    example.paper.identity("quantity after", example.rate, example.rate)
    selected_ids = {"quantity q", "quantity after"}
    run = ungarble.verify(example.paper, workers=1, seconds=4, only=lambda c: c.id in selected_ids)
    assert [f.verdict for f in run.findings] == ["undecided", "holds"]
    assert "out of time" in run.findings[0].reason


@pytest.mark.slow
def test_verify_evaluates_conclusions(example):
    @example.paper.conclusion("The wait grows with the rate.")
    def check_mean_increases():
        slow, fast = example.paper.compile([example.rate], example.moments[1])([1.0, 2.0])
        return fast > slow, f"{slow} against {fast}"

    (conclusion,) = ungarble.verify(example.paper).conclusions
    assert (conclusion.stands, conclusion.evidence) == (False, "1.0 against 0.5")


@pytest.mark.slow
def test_findings_are_independent_of_worker_count_and_start_method(example, monkeypatch):
    example.paper.formula("(3)")
    serial_run = ungarble.verify(example.paper, workers=1)
    monkeypatch.setattr("ungarble.workers.can_fork", lambda: False)
    assert ungarble.verify(example.paper, workers=2) == serial_run


def test_oscillatory_integral_compiles_through_the_ball_fallback(example):
    x = example.x
    oscillatory_integral = Integral(sin(example.rate * x) / x, (x, 0, oo))
    example.paper.define("w", oscillatory_integral, evaluate=lambda same: same)
    (compiled,) = example.verify_claims("quantity w")
    assert compiled.verdict == "holds"


def test_float64_nonconvergence_is_undecided(example, monkeypatch):
    monkeypatch.setattr("ungarble.compiler.python.block_evaluator.guard_loops", list)
    x = example.x
    oscillatory_integral = Integral(sin(example.rate * x) / x, (x, 0, oo))
    example.paper.define("w", oscillatory_integral, evaluate=lambda same: same)
    (compiled,) = example.verify_claims("quantity w")
    assert (compiled.verdict, "NaN" in compiled.reason) == ("undecided", True)
