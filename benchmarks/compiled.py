"""Benchmark of compiled formulas against SymPy, SymEngine, JAX, Numba and SciPy's quadrature.

    python benchmarks/compiled.py [--threads N] [--only TEXT]

Every backend runs on the same cores, allocates its own outputs, and must agree with SymPy.
"""

import argparse
import math
import os
import statistics
import time
import tracemalloc
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("corpus", nargs="?", help="not needed")
parser.add_argument("--threads", type=int, default=1)
parser.add_argument("--only", default="", help="time only the formulas with this in their name")
options = parser.parse_args()

# Must run before the libraries create thread pools. JAX is limited only by CPU affinity.
os.environ |= dict.fromkeys(["OMP_NUM_THREADS", "NUMBA_NUM_THREADS"], str(options.threads))
if hasattr(os, "sched_setaffinity"):
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[-options.threads :])

import jax  # noqa: E402
import numba  # noqa: E402
import numpy as np  # noqa: E402
import symengine  # noqa: E402
import sympy  # noqa: E402
from compiled_formulas import generate_general_formulas, generate_paper_formulas  # noqa: E402
from scipy import integrate, special  # noqa: E402
from ungarble.numeric import efficiency  # noqa: E402

import ungarble  # noqa: E402

jax.config.update("jax_enable_x64", True)
CLOCK = time.process_time if options.threads == 1 else time.perf_counter
MAX_POINT_COUNT = 10**6


def measure_seconds(call):
    """Return the minimum time of ``call`` over seven rounds of at least 5 ms (fewer if slow)."""
    repeats, times = 1, []
    while len(times) < 7 and (len(times) < 2 or sum(times) < 0.4):
        start = CLOCK()
        for _ in range(repeats):
            call()
        times.append(CLOCK() - start)
        if times[-1] < 0.005 and len(times) == 1:
            repeats, times = 4 * repeats, []
    return min(times) / repeats


def substitute_scipy_functions(outputs):
    """Replace Φ and Φ⁻¹ in ``outputs`` by SciPy's function names, which the baselines accept."""
    ndtr, ndtri = sympy.Function("ndtr"), sympy.Function("ndtri")
    return [e.replace(ungarble.Phi, ndtr).replace(ungarble.PhiInverse, ndtri) for e in outputs]


class CseFormula:
    """A formula after SymPy's ``cse``. SciPy computes Φ⁻¹ for SymEngine and Numba, which
    lack it.
    """

    def __init__(self, formula):
        self.symbols = list(formula.ranges)
        self.steps, self.outputs = sympy.cse(substitute_scipy_functions(formula.outputs))
        calls = set().union(*(e.atoms(ungarble.PhiInverse) for e in formula.outputs))
        calls = sorted(calls, key=str)
        self.compute_probabilities = sympy.lambdify(self.symbols, [call.args[0] for call in calls])
        extra = sympy.symbols(f"q:{len(calls)}")
        outputs = [e.xreplace(dict(zip(calls, extra, strict=True))) for e in formula.outputs]
        outputs = [e.replace(ungarble.Phi, lambda x: sympy.erfc(-x / 2**0.5) / 2) for e in outputs]
        self.portable = (
            sympy.cse(outputs)
            if calls or outputs != formula.outputs
            else (self.steps, self.outputs)
        )
        self.portable_symbols = [*self.symbols, *extra]

    def lambdify_outputs(self, *modules):
        return sympy.lambdify(
            self.symbols, self.outputs, list(modules), cse=lambda e: (self.steps, e)
        )


def select_piecewise(conditions, values, default):
    """Select from ``values`` by nested ``where``: faster than JAX's ``select``, which
    stacks them.
    """
    if len(values) == 1:
        return values[0]
    return jax.numpy.where(
        conditions[0], values[0], select_piecewise(conditions[1:], values[1:], default)
    )


def compile_with_jax(cse_formula, arrays):
    names = {name: getattr(jax.scipy.special, name) for name in ("ndtr", "ndtri")}
    names["select"] = select_piecewise
    function = jax.jit(cse_formula.lambdify_outputs(names, "jax"))
    on_device = list(map(jax.numpy.asarray, arrays))
    return lambda: jax.block_until_ready(function(*on_device))


def compile_with_symengine(cse_formula, arrays):
    values, conditions = {}, {}  # SymEngine symbols cannot denote conditions
    for symbol, step in cse_formula.plain[0]:
        step = step.xreplace(conditions)
        if step.is_Relational or step.is_Boolean:
            conditions[symbol] = step
        else:
            values[symengine.sympify(symbol)] = symengine.sympify(step).xreplace(values)
    outputs = [
        symengine.sympify(e.xreplace(conditions)).xreplace(values) for e in cse_formula.plain[1]
    ]
    function = symengine.Lambdify(
        cse_formula.portable_symbols, outputs, backend="llvm", cse=True, opt_level=3
    )
    points = np.column_stack(
        [*arrays, *cse_formula.compute_probabilities(*arrays)]
    )  # layout conversion, not timed
    parts = np.array_split(points, options.threads)
    pool = ThreadPoolExecutor(options.threads)

    def evaluate_outputs():
        for column, level in enumerate(cse_formula.compute_probabilities(*arrays), len(arrays)):
            points[:, column] = special.ndtri(level)
        results = [function(points)] if len(parts) == 1 else list(pool.map(function, parts))
        return results[0].reshape(-1, len(outputs)).T

    return evaluate_outputs


def compile_with_numba(cse_formula, arrays):
    steps, outputs = cse_formula.plain
    code = sympy.printing.pycode
    lines = [f"{s} = array_{s}[i]" for s in cse_formula.portable_symbols]
    lines += [f"{symbol} = {code(step)}" for symbol, step in steps]
    lines += [f"result[{k}, i] = {code(output)}" for k, output in enumerate(outputs)]
    source = f"def loop(result, {', '.join(f'array_{s}' for s in cse_formula.portable_symbols)}):\n"
    source += "    for i in numba.prange(result.shape[1]):\n"
    scope = {"math": math, "numba": numba}
    exec(source + "".join(f"        {line}\n" for line in lines), scope)
    loop = numba.njit(fastmath=True, error_model="numpy", parallel=options.threads > 1)(
        scope["loop"]
    )

    def evaluate_outputs():
        result = np.empty((len(outputs), arrays[0].size))
        loop(result, *arrays, *map(special.ndtri, cse_formula.compute_probabilities(*arrays)))
        return result

    return evaluate_outputs


def time_formula(formula):
    """Return the seconds by backend and point count, the compiled functions and the inputs."""
    rng = np.random.default_rng(0)
    arrays = [rng.uniform(*bounds, MAX_POINT_COUNT) for bounds in formula.ranges.values()]
    cse_formula = CseFormula(formula)
    functions = {
        target: ungarble.lambdify(
            cse_formula.symbols, formula.outputs, target=target, threads=options.threads
        )
        for target in ("native", "numpy")
    }
    functions["sympy"] = cse_formula.lambdify_outputs(
        {"ndtr": special.ndtr, "ndtri": special.ndtri}, "scipy", "numpy"
    )
    inputs = {
        1: [float(a[0]) for a in arrays],
        1000: [a[:1000].copy() for a in arrays],
        MAX_POINT_COUNT: arrays,
    }
    calls = {
        (name, size): lambda f=function, arguments=arguments: f(*arguments)
        for name, function in functions.items()
        for size, arguments in inputs.items()
    }
    for name, build in (
        ("symengine", compile_with_symengine),
        ("jax", compile_with_jax),
        ("numba", compile_with_numba),
    ):
        calls[name, MAX_POINT_COUNT] = build(cse_formula, arrays)
    expected = np.array(calls["sympy", 1000]())
    for (name, size), call in calls.items():
        actual = np.array([np.atleast_1d(output)[:1000] for output in call()])
        error = np.abs(actual - expected[:, :size]) / np.abs(expected).max(axis=1, keepdims=True)
        assert error.max() < 1e-9, f"{name} disagrees on {formula.name} by {error.max():.1e}"
    return {key: measure_seconds(call) for key, call in calls.items()}, functions, arrays


def time_quadrature():
    """Time Krishnan's A₀, A₁, A₂ at 10⁴ points; return (seconds, error) for ungarble and
    quad_vec.
    """
    rng = np.random.default_rng(0)
    pi1, delta = rng.uniform(0.05, 0.95, 10**4), rng.uniform(0.5, 4, 10**4)
    scale = np.exp(-(delta**2) / 8) / math.sqrt(2 * math.pi)
    half, pi0 = delta / 2, 1 - pi1

    def evaluate_integrands(x):
        exponential = np.exp(half * x)
        return np.outer(
            math.exp(-x * x / 2) * x ** np.arange(3),
            exponential / (pi1 * exponential * exponential + pi0),
        )

    def integrate_with_scipy(tolerance):
        return (
            scale
            * integrate.quad_vec(
                evaluate_integrands, -9, 9, epsabs=0, epsrel=tolerance, norm="max"
            )[0]
        )

    def integrate_with_ungarble():
        return efficiency.A(np.arange(3)[:, None], pi1, delta)

    nodes = np.arange(-1200, 1201) / 100
    reference = scale * (sum(evaluate_integrands(x).astype(np.longdouble) for x in nodes) / 100)

    def compute_error(values):
        return float(np.max(np.abs(values - reference) / np.abs(reference).max(axis=0)))

    # Use the loosest tolerance that reaches the accuracy: quad_vec overestimates its error.
    tolerance = next(
        t for t in 10.0 ** -np.arange(3, 15) if compute_error(integrate_with_scipy(t)) < 1e-13
    )
    return (measure_seconds(integrate_with_ungarble), compute_error(integrate_with_ungarble())), (
        measure_seconds(lambda: integrate_with_scipy(tolerance)),
        compute_error(integrate_with_scipy(tolerance)),
    )


def measure_extra_megabytes(function, arrays):
    tracemalloc.start()
    results = function(*arrays)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return (peak - sum(result.nbytes for result in results)) / 1e6


def main():
    backends = ("native", "symengine", "jax", "numba", "numpy", "sympy")
    print(f"Milliseconds at 10⁶ points, on {options.threads} thread(s)\n")
    print(f"| formula | {' | '.join(backends)} |\n|---|{'---:|' * len(backends)}")
    ratios, memory = defaultdict(list), defaultdict(list)
    for formula in (*generate_paper_formulas(), *generate_general_formulas()):
        if options.only not in formula.name:
            continue
        times, functions, arrays = time_formula(formula)
        large_input_times = {name: times[name, MAX_POINT_COUNT] for name in backends}
        print(
            f"| {formula.name} | "
            f"{' | '.join(f'{1e3 * t:.1f}' for t in large_input_times.values())} |",
            flush=True,
        )
        large_input_times["the faster of SymEngine and JAX"] = min(
            large_input_times["symengine"], large_input_times["jax"]
        )
        for baseline in ("the faster of SymEngine and JAX", "symengine", "jax", "numba"):
            ratios["native, 10⁶ points", baseline].append(
                large_input_times[baseline] / large_input_times["native"]
            )
        ratios["numpy, 10⁶ points", "sympy"].append(
            large_input_times["sympy"] / large_input_times["numpy"]
        )
        for target in ("numpy", "native"):
            for size, workload in ((1, "1 point"), (1000, "10³ points")):
                ratios[f"{target}, {workload}", "sympy"].append(
                    times["sympy", size] / times[target, size]
                )
        for name, function in functions.items():
            for size in (MAX_POINT_COUNT // 10, MAX_POINT_COUNT):
                memory[name, size].append(
                    measure_extra_megabytes(function, [a[:size] for a in arrays])
                )
    print("\n| work | peer | times as fast (geom. mean) | least | most |\n|---|---|---:|---:|---:|")
    for (workload, baseline), speedups in ratios.items():
        mean = statistics.geometric_mean(speedups)
        print(
            f"| {workload} | {baseline} | {mean:.2f} | {min(speedups):.2f} | {max(speedups):.2f} |"
        )
    (ungarble_seconds, ungarble_error), (baseline, baseline_error) = time_quadrature()
    print(f"| A₀, A₁, A₂, 10⁴ points | quad_vec | {baseline / ungarble_seconds:.1f} | | |")
    print(f"\nA₀, A₁, A₂: {1e3 * ungarble_seconds:.1f} ms, error {ungarble_error:.1e}; ", end="")
    print(f"quad_vec {1e3 * baseline:.1f} ms, error {baseline_error:.1e}")
    print("\n| most MB beyond the results | 10⁵ points | 10⁶ points |\n|---|---:|---:|")
    for name in ("native", "numpy", "sympy"):
        print(
            f"| {name} | {max(memory[name, MAX_POINT_COUNT // 10]):.2f} | "
            f"{max(memory[name, MAX_POINT_COUNT]):.2f} |"
        )


if __name__ == "__main__":
    main()
