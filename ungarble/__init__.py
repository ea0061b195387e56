"""Check a paper's formulas by computation, repair the garbled ones, and export the right ones.

Names load on first use, so that ``ungarble.numeric`` and the pytest plugin import no SymPy.
"""

lazy import ungarble.numeric as numeric  # type: ignore[import-not-found]  # noqa: F401
lazy import ungarble.testing as testing  # noqa: F401
lazy from ungarble.checker.formula import check
lazy from ungarble.compiler.lambdify import lambdify
lazy from ungarble.derivation.api import Derivation
lazy from ungarble.derivation.claims.oracle import Point
lazy from ungarble.derivation.quantity import Quantity
lazy from ungarble.derivation.verify import verify
lazy from ungarble.equations.document import Document, load_document, parse_equation
lazy from ungarble.equations.equation import Equation, WrongEquationError
lazy from ungarble.errors import UngarbleError
lazy from ungarble.export.kernel_spec import Kernel, Trapezoid
lazy from ungarble.findings import Finding, Run, Verdict
lazy from ungarble.oracles.finite_differences import finite_differences
lazy from ungarble.oracles.quad import quad
lazy from ungarble.oracles.simulation import Estimate
lazy from ungarble.symbolic.normal import Phi, PhiInverse

__all__ = [
    "Derivation",
    "Document",
    "Equation",
    "Estimate",
    "Finding",
    "Kernel",
    "Phi",
    "PhiInverse",
    "Point",
    "Quantity",
    "Run",
    "Trapezoid",
    "UngarbleError",
    "Verdict",
    "WrongEquationError",
    "check",
    "finite_differences",
    "lambdify",
    "load_document",
    "parse_equation",
    "quad",
    "verify",
]
