"""Benchmark of assert_jacobian against scipy.optimize.check_grad and numdifftools.

Each checker receives correct Jacobians, and copies with one nonzero entry perturbed by a relative
1e-8. The baselines return no verdict: check_grad returns a norm, which is divided by the Jacobian's
norm, and numdifftools returns an estimate, which is compared elementwise. Each baseline uses the
threshold that minimises the sum of its two error rates on these cases.
"""

import time
import warnings

import numdifftools
import numpy as np
import sympy as sp
from scipy.optimize import check_grad

from ungarble.testing import Mismatch, Undecided, assert_jacobian

x, y, z = SYMBOLS = sp.symbols("x y z", real=True)
TOTAL = sp.exp(x) + sp.exp(y) + sp.exp(z)
CASES = {
    "ordinary": [
        ([100 * (y - x**2) ** 2 + (1 - x) ** 2], [-1.2, 1.1]),
        ([x * sp.cos(y), x * sp.sin(y)], [2.5, 0.7]),
        ([sp.exp(v) / TOTAL for v in SYMBOLS], [0.3, -1.2, 2.0]),
        ([sp.loggamma(x) + sp.erf(y) * x], [3.7, 0.4]),
        ([sp.atan2(y, x), sp.sqrt(x**2 + y**2)], [-1.5, 0.2]),
        ([sp.Abs(x) ** 3 + sp.Max(x, y)], [-0.8, 0.5]),
        ([sp.sin(1000 * x) * y], [0.37, 2.0]),
        ([sp.cos(x) + y * sp.exp(x)], [0.0, 0.0]),
    ],
    "near an edge": [
        ([sp.log(x)], [1e-9]),
        ([sp.sqrt(x) * y], [1e-14, 3.0]),
        ([sp.log(x / (1 - x))], [1 - 1e-9]),
        ([sp.asin(x)], [0.999999]),
        ([-x * sp.log(x) - y * sp.log(y)], [1e-7, 0.3]),
        ([1 / (x - y)], [1.000001, 1.0]),
        ([sp.tan(x)], [1.5707]),
        ([x ** sp.Rational(5, 2) + sp.exp(x)], [0.0]),
    ],
    "large or small": [
        ([x**3 * y], [1e12, 1e-12]),
        ([sp.exp(-1e9 * x) * y], [2e-9, 1e20]),
        ([6.674e-11 * x * y / z**2], [6e24, 7.3e22, 3.8e8]),
        ([sp.exp(x / 1e8)], [1.0]),
        ([sp.sin(x)], [1e6]),
        ([sp.exp(x), sp.exp(-x)], [300.0]),
        ([1e-200 * sp.sin(x), 1e200 * sp.cos(x)], [0.9]),
        ([sp.exp(x) + sp.log(1 + x)], [1e-13]),
        ([1e9 + sp.sin(x)], [0.4]),
    ],
}
THRESHOLDS = 10.0 ** np.arange(-12, 0, 0.25)


def build_test_jacobians(outputs, point):
    """Return the function for ``outputs``, and (Jacobian, is_correct) pairs at ``point``."""
    symbols = SYMBOLS[: len(point)]
    function = sp.lambdify([symbols], outputs, ["scipy", "numpy"])
    exact = (
        sp.Matrix(outputs)
        .jacobian(symbols)
        .subs(dict(zip(symbols, map(sp.Rational, point), strict=True)))
    )
    correct_jacobian = np.array(exact.evalf(30), dtype=float)
    jacobians = [(correct_jacobian, True)]
    for entry in np.argwhere(correct_jacobian):
        jacobians.append((correct_jacobian.copy(), False))
        jacobians[-1][0][tuple(entry)] *= 1 + 1e-8
    return lambda v: np.array(function(v)), jacobians


def check_with_ungarble(f, jacobian, point):
    try:
        assert_jacobian(f, lambda v: jacobian, point)
    except Mismatch:
        return "fail"
    except Undecided:
        return "undecided"
    return "pass"


def measure_check_grad_error(f, jacobian, point):
    return check_grad(f, lambda v: jacobian.squeeze(), point) / np.linalg.norm(jacobian)


def measure_numdifftools_error(f, jacobian, point):
    estimate = numdifftools.Jacobian(f)(point).reshape(jacobian.shape)
    scale = np.where(jacobian == 0, abs(jacobian).max(), abs(jacobian))
    return np.max(abs(estimate - jacobian) / scale)


def main():
    warnings.simplefilter("ignore")
    checkers = {
        "assert_jacobian": check_with_ungarble,
        "check_grad": measure_check_grad_error,
        "numdifftools": measure_numdifftools_error,
    }
    cases = [
        (kind, f, jacobian, np.array(point), is_correct)
        for kind, kind_cases in CASES.items()
        for outputs, point in kind_cases
        for f, jacobians in [build_test_jacobians(outputs, point)]
        for jacobian, is_correct in jacobians
    ]
    correct_mask = np.array([case[-1] for case in cases])
    print("| Checker | Cases | Right ones passed | Errors caught | Cannot tell | Wrong verdicts |")
    print("|---|---|---|---|---|---|")
    for name, checker in checkers.items():
        start = time.process_time()
        results = np.array([checker(*case[1:4]) for case in cases])
        mean_seconds = (time.process_time() - start) / len(cases)
        if checker is not check_with_ungarble:
            weights = np.where(correct_mask, 1 / correct_mask.sum(), 1 / (~correct_mask).sum())
            best_threshold = THRESHOLDS[
                np.argmin([weights @ ((results <= t) != correct_mask) for t in THRESHOLDS])
            ]
            results, name = (
                np.where(results <= best_threshold, "pass", "fail"),
                f"{name}, threshold {best_threshold:.0e}",
            )
        name += f" ({mean_seconds * 1e3:.1f} ms)"
        for kind in CASES:
            kind_mask = np.array([case[0] == kind for case in cases])
            correct_results, perturbed_results = (
                results[kind_mask & correct_mask],
                results[kind_mask & ~correct_mask],
            )
            print(
                f"| {name} | {kind} | {np.sum(correct_results == 'pass')} of "
                f"{correct_results.size} "
                f"| {np.sum(perturbed_results == 'fail')} of {perturbed_results.size} | "
                f"{np.sum(results[kind_mask] == 'undecided')} "
                f"| {np.sum(correct_results == 'fail') + np.sum(perturbed_results == 'pass')} |"
            )


if __name__ == "__main__":
    main()
