"""Benchmark of ungarble.quad against mpmath.quad and acb.integral, at 30 to 100 digits.

Both use cached nodes. ungarble starts from the SymPy expression on each run. mpmath receives a
Python function, and is timed with the fastest rule that reaches the precision, with the interval
unsplit or split at 0. python-flint's acb.integral takes only finite ranges.
"""

import time
from functools import partial
from statistics import geometric_mean

import mpmath
from flint import acb, arb, ctx
from sympy import Rational, Symbol, atan, cos, cosh, erf, exp, lambdify, log, oo, pi, sin, sqrt

import ungarble

x = Symbol("x")
KERNEL = exp(-(x**2) / 2) / (exp(x) / 3 + 2 * exp(-x) / 3)
CASES = {
    "exp(-x^2) on (0, 1)": ([exp(-(x**2))], 0, 1),
    "x log(1+x) on (0, 1)": ([x * log(1 + x)], 0, 1),
    "exp(x) cos x on (0, pi/2)": ([exp(x) * cos(x)], 0, pi / 2),
    "Ahmed's integral": ([atan(sqrt(2 + x**2)) / ((1 + x**2) * sqrt(2 + x**2))], 0, 1),
    "Runge's function": ([1 / (1 + 25 * x**2)], -1, 1),
    "an ellipse's arc": ([sqrt(1 - Rational(3, 4) * sin(x) ** 2)], 0, pi / 2),
    "Bessel's integral": ([cos(3 * x - 20 * sin(x))], 0, pi),
    "erf(x) exp(-x) on (0, 3)": ([erf(x) * exp(-x)], 0, 3),
    "x^2 exp(-x^2/2) on the line": ([x**2 * exp(-(x**2) / 2)], -oo, oo),
    "exp(-x) cos x on (0, oo)": ([exp(-x) * cos(x)], 0, oo),
    "x^2 / cosh x on (0, oo)": ([x**2 / cosh(x)], 0, oo),
    "1 / (1+x^4) on (0, oo)": ([1 / (1 + x**4)], 0, oo),
    "Krishnan's A0, A1, A2": ([KERNEL, x * KERNEL, x**2 * KERNEL], -oo, oo),
}
DIGITS = (30, 50, 100)
FLINT_NAMESPACE = {
    **{name: getattr(acb, name) for name in ("exp", "sin", "cos", "atan", "erf")},
    "sqrt": lambda z: z.sqrt(analytic=True),
    "log": lambda z: z.log(analytic=True),
}


def measure_seconds(run):
    """Return the minimum CPU time of several calls of ``run``, after one warm-up call."""
    run()
    times = []
    while len(times) < 2 or (sum(times) < 0.05 and len(times) < 20):
        start = time.process_time()
        run()
        times.append(time.process_time() - start)
    return min(times)


def is_accurate(values, expected_values, digits):
    pairs = zip(values, expected_values, strict=True)
    return all(
        abs(value - expected) <= abs(expected) * mpmath.mpf(10) ** -digits
        for value, expected in pairs
    )


def integrate_with_mpmath(functions, path, method):
    return [mpmath.quad(function, path, method=method) for function in functions]


def measure_mpmath(integrands, a, b, digits, expected_values):
    """Return mpmath's minimum time, and whether it was accurate to ``digits`` - 2 digits."""
    functions = [lambdify(x, integrand, "mpmath") for integrand in integrands]
    with mpmath.workdps(digits):
        endpoints = [lambdify([], end, "mpmath")() for end in (a, b)]
        paths = [endpoints, [endpoints[0], 0, endpoints[1]]] if a < 0 else [endpoints]
        methods = (
            ["tanh-sinh"] if oo in (-a, b) and digits > 50 else ["tanh-sinh", "gauss-legendre"]
        )
        runs = [
            partial(integrate_with_mpmath, functions, path, method)
            for path in paths
            for method in methods
        ]
        accurate_runs = [run for run in runs if is_accurate(run(), expected_values, digits - 2)]
        return min(map(measure_seconds, accurate_runs or runs[:1])), bool(accurate_runs)


def measure_flint(integrand, a, b, digits, expected_value):
    """Return the minimum time of acb.integral over the finite range from ``a`` to ``b``."""
    function = lambdify(x, integrand, [FLINT_NAMESPACE])
    with ctx.workdps(digits + 3):
        endpoints = [lambdify([], end, [{"pi": arb.pi()}])() for end in (a, b)]
        run = partial(acb.integral, lambda z, analytic: function(z), *endpoints)
        with mpmath.workdps(140):
            assert is_accurate([mpmath.mpf(run().real.mid())], [expected_value], digits - 2)
        return measure_seconds(run)


def format_means(ratios):
    return " | ".join(f"{geometric_mean(ratios[digits]):.1f}x" for digits in DIGITS)


def main():
    print(f"mpmath's backend: {mpmath.libmp.BACKEND}. Times in ms, as ungarble / mpmath (ratio).\n")
    print(f"| Integral | {' | '.join(f'{digits} digits' for digits in DIGITS)} |")
    print("|---" * (len(DIGITS) + 1) + "|")
    ratios = {digits: [] for digits in DIGITS}
    flint_ratios = {digits: [] for digits in DIGITS}
    for name, (integrands, a, b) in CASES.items():
        expected_values = ungarble.quad(integrands, (x, a, b), digits=130).value
        cells = []
        for digits in DIGITS:
            run = partial(ungarble.quad, integrands, (x, a, b), digits=digits)
            with mpmath.workdps(140):
                assert is_accurate(run().value, expected_values, digits)
            ungarble_seconds, (mpmath_seconds, reached_precision) = (
                measure_seconds(run),
                measure_mpmath(integrands, a, b, digits, expected_values),
            )
            ratios[digits].append(mpmath_seconds / ungarble_seconds)
            if b != oo:
                flint_seconds = measure_flint(integrands[0], a, b, digits, expected_values[0])
                flint_ratios[digits].append(flint_seconds / ungarble_seconds)
            mark = "" if reached_precision else "*"
            cells.append(
                f"{ungarble_seconds * 1e3:.2f} / {mpmath_seconds * 1e3:.1f}{mark} "
                f"({mpmath_seconds / ungarble_seconds:.1f}x)"
            )
        print(f"| {name} | {' | '.join(cells)} |", flush=True)
    print(f"| geometric mean | {format_means(ratios)} |")
    print(f"| against acb.integral, on the finite ranges | {format_means(flint_ratios)} |")
    print("\n* mpmath did not reach the digits.")
    print(f"Over all: {geometric_mean(r for column in ratios.values() for r in column):.1f}x")


if __name__ == "__main__":
    main()
