"""The global namespace of generated code, and the execution of its source.

The routines themselves may import only NumPy and SciPy, so that compiled functions, exported
modules and the committed kernels all share one implementation.
"""

import hashlib
import linecache
import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from scipy import special

from ungarble.ir.ops import Op
from ungarble.runtime import quadrature

# For each binder, its routine and the name of its body in generated code.
LOOPS = {
    Op.INTEGRAL: ("integrate_tanh_sinh", "integrand"),
    Op.TRAPEZOID: ("integrate_trapezoid", "integrands"),
    Op.SUM: ("compute_sum", "summand"),
    Op.PRODUCT: ("compute_product", "factor"),
    Op.ROOT: ("find_root", "residual"),
}
ROUTINES = (*(name for name, _ in LOOPS.values()), "compute_exp_on_nodes")


def build_namespace() -> dict[str, Any]:
    """Return the global names available to generated code."""
    routines = {name: getattr(quadrature, name) for name in ROUTINES}
    return {"np": np, "special": special, "math": math, "Block": Any, **routines}


def compile_template(template: str, arity: int) -> Callable[..., Any]:
    """Return the function of ``arity`` arguments that the NumPy code ``template`` computes.

    ``template`` comes from the function table and contains no document input.
    """
    parameters = [f"x{index}" for index in range(arity)]
    source = f"def call({', '.join(parameters)}):\n    return {template.format(*parameters)}\n"
    return define_function("call", source, {})


def define_function(name: str, source: str, objects: Mapping[str, Any]) -> Callable[..., Any]:
    """Execute ``source`` with the globals ``objects``, and return its function ``name``.

    The source is registered in ``linecache``, for tracebacks and ``inspect``.
    """
    file = f"<ungarble {hashlib.sha256(source.encode()).hexdigest()[:12]}>"
    linecache.cache[file] = (len(source), None, source.splitlines(keepends=True), file)
    scope = {"__name__": "ungarble.compiled", **build_namespace(), **objects}
    exec(compile(source, file, "exec"), scope)
    function: Callable[..., Any] = scope[name]
    return function
