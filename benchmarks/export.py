"""Time exported NumPy against ``sympy.lambdify``, and exported C against ``sympy.ccode``.

Usage: ``python benchmarks/export.py``. Needs gcc. Each time is the least processor time of two
calls on 10⁶ points; a ratio below 1 means that SymPy's code is faster.
"""

import ctypes
import subprocess
import tempfile
import time
from pathlib import Path
from statistics import geometric_mean

import numpy as np
import sympy
from compiled_formulas import BenchmarkFormula, generate_general_formulas

from ungarble import Phi
from ungarble.compiler.python.namespace import define_function
from ungarble.export.generation import create_target
from ungarble.export.specification import Argument, Case, FunctionSpec
from ungarble.symbolic.from_sympy import from_sympy

POINT_COUNT = 10**6
LOOP = """
void run(long count, const double *x, double *y) {{
    for (long i = 0; i < count; i++) f({arguments}, y + i * {size});
}}
"""


def generate_matrix_formulas():
    w, x, y, z = parts = sympy.symbols("w x y z", real=True)
    rotation = sympy.Quaternion(w, x, y, z).to_rotation_matrix()
    yield BenchmarkFormula("rotation of a quaternion", dict.fromkeys(parts, (-1, 1)), rotation)
    offset = sympy.Matrix([x, y, z])
    gravity = (-offset / offset.dot(offset) ** sympy.Rational(3, 2)).jacobian(offset)
    yield BenchmarkFormula("gravity gradient", dict.fromkeys(offset, (0.5, 2)), gravity)


def measure_time(function, *arguments):
    times = []
    for _ in range(2):
        start = time.process_time()
        function(*arguments)
        times.append(time.process_time() - start)
    return min(times)


def build_spec(symbols, outputs):
    arguments = [Argument.from_variable(symbol.name) for symbol in symbols]
    return FunctionSpec("f", arguments, [Case({"f": from_sympy(outputs)})])


def compare_numpy(symbols, outputs, plain_outputs, points):
    if outputs.shape == (1, 1):
        outputs, plain_outputs = outputs[0], plain_outputs[0]
    source = create_target("numpy").generate_module([build_spec(symbols, outputs)], ()).source
    exported = define_function("f", source, {})
    peer = sympy.lambdify(symbols, plain_outputs, cse=True)
    sample = [p[:1000] for p in points]
    actual, expected = exported(*sample).reshape(1000, -1), peer(*sample).reshape(-1, 1000).T
    np.testing.assert_allclose(actual, expected, rtol=1e-7, atol=1e-9)
    return measure_time(peer, *points) / measure_time(exported, *points)


def generate_peer_c(symbols, outputs):
    temporaries, results = sympy.cse(list(outputs), sympy.numbered_symbols("tmp"))
    lines = [f"const double {name} = {sympy.ccode(value)};" for name, value in temporaries]
    lines += [f"out[{index}] = {sympy.ccode(value)};" for index, value in enumerate(results)]
    parameters = ", ".join(f"double {symbol}" for symbol in symbols)
    return "\n".join(["#include <math.h>", f"void f({parameters}, double *out) {{", *lines, "}"])


def run_c(source, points, size):
    arguments = ", ".join(f"x[{k} * count + i]" for k in range(len(points)))
    with tempfile.TemporaryDirectory() as directory:
        library = Path(directory, "f.so")
        flags = ["-O2", "-shared", "-fPIC", "-fno-semantic-interposition", "-xc"]
        code = source + LOOP.format(arguments=arguments, size=size)
        subprocess.run(["gcc", *flags, "-", "-o", library, "-lm"], input=code.encode(), check=True)
        function = ctypes.CDLL(str(library)).run
    inputs, results = np.array(points), np.zeros((POINT_COUNT, size))
    return measure_time(
        function, ctypes.c_long(POINT_COUNT), inputs.ctypes, results.ctypes
    ), results


def compare_c(symbols, outputs, plain_outputs, points):
    source = create_target("c").generate_module([build_spec(symbols, outputs)], ()).source
    exported_time, actual = run_c(source, points, len(outputs))
    peer_time, expected = run_c(generate_peer_c(symbols, plain_outputs), points, len(outputs))
    np.testing.assert_allclose(actual[:1000], expected[:1000], rtol=1e-7, atol=1e-9)
    return peer_time / exported_time


def main():
    generator, ratios = np.random.default_rng(0), []
    print(f"{'Times as fast as SymPy':32}{'NumPy':>8}{'C':>8}")
    for name, ranges, outputs in (*generate_general_formulas(), *generate_matrix_formulas()):
        outputs = sympy.Matrix(outputs)
        plain_outputs = outputs.replace(Phi, lambda x: sympy.erfc(-x / sympy.sqrt(2)) / 2)
        points = [generator.uniform(*limits, POINT_COUNT) for limits in ranges.values()]
        arguments = list(ranges), outputs, plain_outputs, points
        ratios.append((compare_numpy(*arguments), compare_c(*arguments)))
        print(f"{name:32}{ratios[-1][0]:8.2f}{ratios[-1][1]:8.2f}", flush=True)
    means = [geometric_mean(column) for column in zip(*ratios, strict=True)]
    print(f"{'geometric mean':32}{means[0]:8.2f}{means[1]:8.2f}")


if __name__ == "__main__":
    main()
