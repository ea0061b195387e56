"""The built-in derivations in C and R, against ``ungarble.numeric``."""

import pytest
from numpy.testing import assert_allclose
from ungarble.numeric import efficiency, misallocation

from ungarble.derivation.loader import load_derivation
from ungarble.export.generation import create_target
from ungarble.export.quantities import build_quantity_spec
from ungarble.export.validation import Validation

pytestmark = [pytest.mark.slow, pytest.mark.parametrize("language", ["c", "r"])]


def generate_module(paper_name, keys, language):
    """Return the specs of ``keys`` and their source, without running the oracles."""
    paper = load_derivation(paper_name)
    quantities = {quantity.key: quantity for quantity in paper.quantities}
    specs = [build_quantity_spec(quantities[key], paper, Validation(paper, [])) for key in keys]
    return specs, create_target(language).generate_module(specs, ()).source


def test_efficiency_matches_numeric(run_source, language):
    _, source = generate_module("krishnan", ["eff_p"], language)
    points = [(0.5, 2, 0.1, 1), (0.9, 2, 0.01, 5), (0.2, 0.5, 0.5, 3), (0.05, 6, 0.3, 20)]
    calls = [("eff_p", x, {"rate": rate}, ()) for x in points for rate in ("estimated", "known")]
    expected = [
        efficiency.relative_efficiency(*x[:3], p=x[3], alpha_known=case["rate"] == "known")
        for _, x, case, _ in calls
    ]
    assert_allclose(run_source(source, language, calls), expected, rtol=1e-10)


def test_boundary_and_variance_inflation_match_numeric(run_source, language):
    specs, source = generate_module("chhikara-mckeon", ["tau", "xi"], language)
    calls, expected = [], []
    for model in ("random", "truncated", "exponential"):
        for point in [(0.69, 2, 0.087, 0.226), (0.3, 4, 0.3, 0), (0.1, 0.5, 0.01, 0.2)]:
            case = {"model": model, "rule": "bayes"}
            calls += [(s.name, (*point, 0.5), {c: case[c] for c in s.choices}, ()) for s in specs]
            expected += [
                misallocation.boundary(*point, model=model, design="fixed").tau,
                misallocation.mixture_moments(*point, model=model).xi,
            ]
    assert_allclose(run_source(source, language, calls), expected, rtol=1e-10)
