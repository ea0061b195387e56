"""The committed kernels are up to date with the derivations."""

from fractions import Fraction
from functools import partial
from importlib import import_module
from pathlib import Path

import mpmath
import numpy as np
import pytest

from ungarble.balls.evaluate import evaluate_terms
from ungarble.compiler.lambdify import compile_program
from ungarble.derivation.cases import iterate_cases
from ungarble.derivation.claims.aggregation import sample_typical_points
from ungarble.derivation.loader import get_installed_derivations, load_derivation
from ungarble.export.fingerprints import collect_sibling_imports, compute_fingerprint
from ungarble.export.formulas import QuantityResolver
from ungarble.export.kernels import (
    find_kernel_papers,
    get_output_path,
    get_variable_names,
    load_kernels,
)
from ungarble.ir.program import lower_terms
from ungarble.ir.terms import get_entries
from ungarble.ir.traversal import get_free_variables

REGENERATE_HINT = "run: python -m ungarble.export.kernels"


def import_committed_kernels(paper):
    return import_module(f"ungarble.numeric.{get_output_path(paper).stem}")


def test_both_papers_have_kernels():
    assert {"chhikara-mckeon", "krishnan"} <= set(find_kernel_papers())


@pytest.mark.parametrize("paper", find_kernel_papers())
def test_source_fingerprints_match_committed_kernels(paper):
    package_directory = Path(import_module(get_installed_derivations()[paper]).__file__).parent
    recorded = import_committed_kernels(paper).SOURCES
    files = collect_sibling_imports(package_directory / name for name in ["kernels.py", *recorded])
    assert {file.name: compute_fingerprint(file) for file in files} == recorded, REGENERATE_HINT


def _lower_original_forms(model, kernel, case):
    """Return the arguments and outputs of ``kernel`` without its stable forms, and the domain."""
    full_resolver, kernel_resolver = (
        QuantityResolver(model, case),
        QuantityResolver(model, case, get_variable_names(kernel)),
    )
    arguments = [full_resolver.lower_source(argument) for argument in kernel.arguments.values()]
    outputs = [kernel_resolver.lower_source(output) for output in kernel.outputs.values()]
    return (
        arguments,
        outputs,
        model.get_domain(
            case, model.get_required_conditions([*full_resolver.used, *kernel_resolver.used], case)
        ),
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("paper", "kernel"),
    [pytest.param(p, k, id=f"{p}-{k.name}") for p in find_kernel_papers() for k in load_kernels(p)],
)
def test_kernel_values_match_derivation(paper, kernel):
    model, function = (
        load_derivation(paper).model,
        getattr(import_committed_kernels(paper), kernel.name),
    )
    options = {**model.choices, **kernel.cases}
    keywords = function.__code__.co_varnames[len(kernel.arguments) :][
        : function.__code__.co_kwonlyargcount
    ]
    for case, (arguments, outputs, domain) in iterate_cases(
        partial(_lower_original_forms, model, kernel), options, {}
    ):
        (point,) = sample_typical_points(domain, sorted(get_free_variables(*arguments)), 1, 1)
        float_arguments = [
            np.float64(mpmath.re(value)) for value in evaluate_terms(arguments, point, 18)
        ]
        exact = dict(zip(get_variable_names(kernel), map(Fraction, float_arguments), strict=True))
        choice_arguments = {name: case.get(name, next(iter(options[name]))) for name in keywords}
        with np.errstate(all="ignore"):
            actual = function(*float_arguments, **choice_arguments)
        terms = [term for output in outputs for term in get_entries(output)]
        if kernel.rule:  # the adaptive rule is independent, and much faster than Arb's
            expected = iter(compile_program(lower_terms(terms, list(exact)))(*float_arguments))
        else:
            expected = iter(evaluate_terms(terms, exact, 14))
        for name, output, result in zip(kernel.outputs, outputs, actual, strict=True):
            expected_entries = np.array([complex(next(expected)) for _ in get_entries(output)])
            error = np.abs(np.ravel(result) - expected_entries).max()
            assert error <= 1e-10 * np.abs(expected_entries).max() + 1e-15, (
                f"{name}, {case}: {REGENERATE_HINT}"
            )


def test_fingerprint_depends_only_on_code(tmp_path):
    def fingerprint_text(text):
        (file := tmp_path / "module.py").write_bytes(text.encode())
        return compute_fingerprint(file)

    baseline = fingerprint_text("def f(x):\n    return g(x, 2)\n")
    assert baseline == fingerprint_text(
        'def f(x):\r\n  """Doc."""\r\n  return g(x,2,)  # note\r\npaper.formula("(1)")'
    )
    assert baseline != fingerprint_text("def f(x):\n    return g(x, 3)\n")
    assert baseline != fingerprint_text("def f(x):\n    return g(2, x)\n")
    assert baseline == "60555f079551a48f"  # detects a change in Python's syntax trees
