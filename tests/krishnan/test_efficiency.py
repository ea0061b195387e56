"""Tests of ``ungarble.numeric.efficiency`` against the derived formulas at high precision."""

import doctest
import tracemalloc
from functools import cache
from itertools import product

import flint
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from mpmath import mp
from sympy import Add, Matrix, Mul, Pow, log
from sympy.core.function import AppliedUndef
from ungarble.derivations.krishnan import appendix, asymptotic_error, integrals, model
from ungarble.derivations.krishnan import efficiency as derived
from ungarble.derivations.krishnan import partly_labelled as partly
from ungarble.derivations.krishnan.model import alpha, delta, pi1
from ungarble.numeric import efficiency, planning

TOLERANCE, DIGITS = 1e-12, 90
EXTREME_POINTS = [
    *product([1e-4, 0.5], [0.1, 1.5, 12], [1e-12, 0.1, 0.5]),
    (1 - 1e-4, 0.1, 0.499),
    (1 - 1e-4, 3, 0.5),
    (1 - 1e-4, 12, 0.05),
    (0.2113, 0.1, 0.5),  # the posterior's third derivative vanishes here
    (0.49, 0.1, 0.3),
    (0.9, 2, 0.05),
    (0.03, 1, 1e-5),
    (0.6, 5, 1e-30),
]


@cache
def compute_reference_integrals(prior, separation):
    """Return A₀, A₁ and A₂ to 60 digits. Takes and returns mpmath numbers; uses Arb for speed."""
    strip = min(np.pi / float(separation), 16)
    step = 2 * np.pi * strip / (140 + strip**2 / 2)
    count = int((float(separation) / 2 + 17) / step)
    with flint.ctx.workdps(DIGITS):
        prior1, prior0, shift = (flint.arb(str(v)) for v in (prior, 1 - prior, separation / 2))
        sums = [0, 0, 0]
        for k in range(-count, count + 1):
            x = flint.arb(step) * k
            right, left = x + shift, x - shift
            term = 1 / (prior1 * (right * right / 2).exp() + prior0 * (left * left / 2).exp())
            sums = [sums[0] + term, sums[1] + x * term, sums[2] + x * x * term]
        return [mp.mpf(s.mid().str(DIGITS, radius=False)) * step / mp.sqrt(2 * mp.pi) for s in sums]


def evaluate_reference(exprs, point, known=False, **extra_values):
    """Evaluate ``exprs`` at ``point`` to ``DIGITS`` digits, without the kernels' rewrites."""
    case = {"rate": "known" if known else "estimated"}

    @cache
    def evaluate_expression(expr):
        if expr.is_Symbol:
            named = model.paper.model.quantities.get(expr.name)
            return evaluate_expression(named(**case)) if named else mp.mpf(values[expr.name])
        if expr.is_Number:
            return mp.mpf(expr.p) / expr.q
        arguments = [evaluate_expression(argument) for argument in expr.args]
        if isinstance(expr, AppliedUndef):
            return compute_reference_integrals(*arguments)[int(expr.name[-1])]
        operations = {Add: mp.fsum, Mul: mp.fprod, Pow: lambda a: a[0] ** a[1]}
        return operations[expr.func](arguments) if expr.func != log else mp.log(*arguments)

    values = dict(zip((pi1.name, delta.name, alpha.name), point, strict=True)) | extra_values
    with mp.workdps(DIGITS):
        return np.array(
            Matrix(exprs).applyfunc(lambda e: float(evaluate_expression(e))), float
        ).squeeze()


def assert_close(actual, expected):
    assert np.abs(actual - expected).max() <= TOLERANCE * np.abs(expected).max()


@pytest.mark.slow
@pytest.mark.parametrize("point", EXTREME_POINTS, ids=str)
def test_integrals_and_supervised_information_match_reference(point):
    moments = evaluate_reference([A(pi1, delta) for A in integrals.A], point)
    assert_close(efficiency.A([0, 1, 2], *point[:2]), moments)
    assert efficiency.A([0, 2], *point[:2]) == pytest.approx(moments[::2], rel=TOLERANCE, abs=0)
    assert_close(efficiency.H(*point[:2]), evaluate_reference(asymptotic_error.H(), point))


@pytest.mark.slow
@pytest.mark.parametrize("known", [False, True])
@pytest.mark.parametrize("point", EXTREME_POINTS, ids=str)
def test_information_loss_and_efficiency_match_reference(point, known):
    assert_close(
        efficiency.D(*point, alpha_known=known), evaluate_reference(appendix.D(), point, known)
    )
    quantities = [derived.eff_1, derived.eff_p, derived.eff_inf, partly.gamma_1, partly.gamma_inf]
    expected = evaluate_reference([quantity.symbol for quantity in quantities], point, known, p=3)
    actual = [
        *efficiency.relative_efficiency(*point, p=[1, 3, np.inf], alpha_known=known),
        *efficiency.equivalent_unlabelled(*point, p=[1, np.inf], alpha_known=known),
    ]
    assert actual == pytest.approx(expected, rel=TOLERANCE, abs=0)


@pytest.mark.parametrize("point", [(0.9, 2, 0.05), (0.01, 0.1, 0.2), (0.3, 9, 1e-6)], ids=str)
def test_equivalent_unlabelled_equates_efficiencies(point):
    fraction = efficiency.equivalent_unlabelled(*point, p=4)
    residual = [partly.eff_partly_labelled - derived.eff_p]
    below, above = (
        evaluate_reference(residual, point, p=4, **{partly.gamma.name: fraction * (1 + step)})
        for step in (-TOLERANCE, TOLERANCE)
    )
    assert below > 0 > above


def test_direct_subtraction_loses_precision():
    retained = efficiency.H(0.01, 0.1) - efficiency.D(0.01, 0.1, 0.5)
    v = np.array([1, -np.log(0.01 / 0.99) / 0.1])
    naive = v @ np.linalg.solve(efficiency.H(0.01, 0.1), v) / (v @ np.linalg.solve(retained, v))
    assert 1e-10 < abs(naive / efficiency.relative_efficiency(0.01, 0.1, 0.5, p=1) - 1) < 1e-2


def test_results_equal_limits_at_alpha_endpoints():
    priors, separations = np.array([[1e-4], [0.5], [0.9]]), np.array([0.1, 2, 12])
    assert np.all(efficiency.D(priors, separations, 0) == 0)
    assert np.all(efficiency.relative_efficiency(priors, separations, 0, p=3) == 1)
    assert np.all(efficiency.equivalent_unlabelled(priors, separations, 0, p=3) == 0)
    assert np.all(efficiency.equivalent_unlabelled(priors, separations, 0.5, p=3) == 1)
    logistic = efficiency.A([[0, 1], [1, 2]], 0.9, 2)
    assert_close(efficiency.D(0.9, 2, 0.5), logistic)


def test_results_reach_limits_at_large_separation():
    assert np.all(efficiency.relative_efficiency(0.3, [40, 200, 1e6], [[0.1], [0.5]], p=2) == 1)
    limit = 2 * np.sqrt(0.1 * 0.9)
    assert efficiency.equivalent_unlabelled(0.5, 60, 0.1, p=2) == pytest.approx(limit, rel=1e-3)


@settings(max_examples=40)
@given(st.floats(1e-4, 1 - 1e-4), st.floats(0.1, 12), st.floats(0, 0.5), st.integers(1, 50))
def test_efficiency_is_monotonic_in_available_information(prior, separation, rate, dimension):
    unlabelled, estimated = efficiency.relative_efficiency(
        prior, separation, [0.5, rate], p=dimension
    )
    known = efficiency.relative_efficiency(prior, separation, rate, p=dimension, alpha_known=True)
    margin = 1 + 2 * TOLERANCE
    assert 0 < unlabelled <= estimated * margin <= known * margin**2 <= margin**3


@pytest.mark.parametrize(
    "function", [efficiency.relative_efficiency, efficiency.equivalent_unlabelled]
)
def test_array_results_match_scalar_results(function):
    axes = np.ix_([0.01, 0.7], [0.1, 2, 12], [0, 1e-6, 0.5], [1, np.inf])
    elementwise = np.vectorize(lambda *point: function(*point[:3], p=point[3]))(*axes)
    assert function(*axes[:3], p=axes[3]) == pytest.approx(elementwise, rel=TOLERANCE, abs=0)


def test_result_shapes_follow_broadcasting():
    priors = np.full((3, 1), 0.4)
    assert efficiency.H(priors, [1, 2]).shape == efficiency.D(priors, 1, [0, 0.1]).shape
    assert efficiency.H(priors, [1, 2]).shape == (3, 2, 2, 2)
    assert efficiency.A([0, 2], [0.4, 0.5], 1)[1] == pytest.approx(efficiency.A(2, 0.5, 1))
    assert efficiency.A([0, 1, 2], priors, 1).shape == (3, 3)
    assert isinstance(efficiency.relative_efficiency(0.4, 1, 0.1, p=2), float)
    assert efficiency.equivalent_unlabelled([], 1, 0.1, p=2).shape == (0,)
    assert efficiency.D(0.4, [], 0.1).shape == (0, 2, 2)


@pytest.mark.parametrize(
    ("name", "bad"),
    [
        *product(["pi1"], [0, 1, 1e-40, np.nan, "half"]),
        *product(["delta"], [0, -1, 1e-5, np.inf, [2, np.nan]]),
        *product(["alpha"], [-0.1, 0.6, 1j]),
        *product(["p"], [0, 1.5, -np.inf, np.nan]),
        ("alpha_known", "no"),
    ],
)
@pytest.mark.parametrize(
    "function", [efficiency.relative_efficiency, efficiency.equivalent_unlabelled]
)
def test_value_error_names_invalid_argument(function, name, bad):
    with pytest.raises(ValueError, match=f"^{name} must"):
        function(**{"pi1": 0.5, "delta": 2, "alpha": 0.1, "p": 2} | {name: bad})


@pytest.mark.slow
@pytest.mark.parametrize(
    ("call", "name"),
    [
        (lambda: efficiency.A(3, 0.5, 2), "i"),
        (lambda: efficiency.A([0, 0.5], 0.5, 2), "i"),
        (lambda: efficiency.A(0, 1.5, 2), "pi1"),
        (lambda: efficiency.H(0.5, -2), "delta"),
        (lambda: efficiency.D(0.5, 2, 0.7), "alpha"),
        (lambda: efficiency.equivalent_unlabelled(0.5, 61, 0.1, p=1), "delta"),
    ],
)
def test_other_functions_name_invalid_argument(call, name):
    with pytest.raises(ValueError, match=f"^{name} must"):
        call()


def test_relative_efficiency_memory_overhead_is_constant():
    def measure_memory_overhead(size):
        separations = np.tile(np.linspace(2, 3, 1000), size // 1000)
        tracemalloc.start()
        result = efficiency.relative_efficiency(0.7, separations, 0.1, p=3)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak - result.nbytes

    # One more array of the larger size would add 2.9 MB.
    assert measure_memory_overhead(400_000) < measure_memory_overhead(40_000) + 100_000


@pytest.mark.parametrize("module", [efficiency, planning])
def test_doctests_pass(module):
    failed, attempted = doctest.testmod(module)
    assert (failed, attempted > 0) == (0, True)
