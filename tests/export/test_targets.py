from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import sympy
from numpy.testing import assert_allclose
from sympy import Integral, Matrix, Piecewise, Product, Sum, cos, exp, log, oo, sin, sqrt

from ungarble.comparison.domain import Domain
from ungarble.compiler.passes.ball_fallback import evaluate_to_double
from ungarble.errors import CompileError, InputError
from ungarble.export.generation import (
    TARGETS,
    build_function,
    create_target,
    generate_source,
    select_language,
)
from ungarble.export.specification import Argument, Case, FunctionSpec, get_output_terms
from ungarble.functions.table import FUNCTIONS
from ungarble.ir.ops import Op
from ungarble.ir.terms import Term, get_entries, make_call, make_number, make_variable
from ungarble.ir.traversal import get_free_variables
from ungarble.symbolic.from_sympy import from_sympy

a, b, x = sympy.symbols("a b x", real=True)
k = sympy.Symbol("k", integer=True)
AUTODIFF_FORMULA = (
    Piecewise((sqrt(a) * b, a > 0), (a * b**2, True))
    + Integral(exp(-(x**2)) / (exp(a * x) + exp(-a * x)), (x, -oo, oo))
    + Integral(1 / (x**2 + b), (x, 0, a))
)


def build_spec(name, expression, *conditions):
    value = expression if isinstance(expression, Term) else from_sympy(expression)
    arguments = [Argument.from_variable(n) for n in sorted(get_free_variables(value))]
    return FunctionSpec(name, arguments, [Case({name: value}, Domain.from_conditions(conditions))])


def compute_expected(spec, numbers):
    point = dict(zip(spec.variables, numbers, strict=True))
    return np.real(evaluate_to_double(get_output_terms(spec.cases[0]), point))


def assert_matches_balls(run_source, language, examples):
    """Run each spec of ``examples`` at each of its points, without the export's own validation."""
    module = create_target(language).generate_module([spec for spec, _ in examples], ())
    cases = [
        (name, spec, point)
        for name, (spec, points) in zip(module.function_names, examples, strict=True)
        for point in points
    ]
    results = run_source(module.source, language, [(n, point, {}, ()) for n, _, point in cases])
    for actual, (name, spec, point) in zip(results, cases, strict=True):
        assert_allclose(actual, compute_expected(spec, point), rtol=1e-11, err_msg=f"{name}{point}")


@pytest.mark.slow
def test_each_function_of_table_matches_balls(run_source, language):
    points = {
        1: [(0.3,), (0.9,), (1e-9,)],
        2: [(2, 0.7), (3, 2)],
        3: [(2, 1.5, 0.25)],
        "acosh": [(1.5,)],
        **dict.fromkeys(["gamma", "factorial", "erf", "sign", "normal_cdf"], ((-4.5,), (3.25,))),
        "root": [(3, -8), (2, 5)],
    }
    examples = []
    for name in sorted(TARGETS[language.replace("numpy", "r")].functions.keys() & FUNCTIONS.keys()):
        arity = FUNCTIONS[name].arity or 2
        term = FUNCTIONS[name].build_term(*map(make_variable, "abc"[:arity]))
        examples.append((build_spec(name, term), points.get(name, points[arity])))
    assert_matches_balls(run_source, language, examples)


@pytest.mark.slow
def test_branches_rewrites_and_integrals_match_balls(run_source, language):
    formulas = [
        Piecewise((sqrt(a), a > 0), (1 / sympy.S(3), (a < -1) & (b > 0)), (-(a**2), True)) + b,
        log(1 + exp(300 * a)) + sympy.Max(a, 0) + log(sympy.erfc(20 * b)),
        Integral(exp(-b * x) / sqrt(x), (x, 0, oo)) + Integral(abs(x - 1), (x, 0, a)),
        Sum(a**k / b, (k, 0, 4)) + 2**a,
    ]
    points = [(3.0, 2.0), (-2.0, 0.5)]
    examples = [(build_spec(f"f{i}", formula), points) for i, formula in enumerate(formulas)]
    assert_matches_balls(run_source, language, examples)


@pytest.mark.parametrize("language", ["c", "r"])
def test_sums_products_and_roots_match_balls(run_source, language):
    residual = from_sympy(x**3 + x - a)
    formulas = [
        Sum(a**k / sympy.factorial(k), (k, 0, oo)),
        Sum(1 / k, (k, 1, a)) * Product(1 + 1 / k**2, (k, 1, a)),
        Term(Op.ROOT, (residual, make_number(0), make_number(9)), "x"),
    ]
    examples = [(build_spec(f"f{i}", f), [(1,), (12,)]) for i, f in enumerate(formulas)]
    assert_matches_balls(run_source, language, examples)


def test_array_arguments_domain_and_untrusted_text(run_source, language):
    matrix, vector = Matrix(2, 3, sympy.symbols("m:6")), Matrix(sympy.symbols("v:3"))
    value = from_sympy(matrix * vector * vector.T * sqrt(a))
    arguments = [
        Argument.from_value(r"\mathbf{M}", from_sympy(matrix)),
        Argument.from_value("int", from_sympy(vector)),
        Argument.from_variable("a"),
    ]
    text = '*/ stop() /* """ + 1/0 ??/\nquit(status = 3)\r#error é *\\\n/ \\'
    case = Case({"y": value}, Domain.from_conditions(["a > 1"]), formula=text)
    spec = FunctionSpec("product", arguments, [case], summary=text, citation="Author, 1950")
    source = generate_source([spec], language, [text])
    assert all(part in source for part in ("Author, 1950", "a > 1", "only a definition"))
    m, v = np.arange(6.0).reshape(2, 3), np.array([1.0, -2, 5])
    calls = [("product", (m, v, number), {}, (2, 3)) for number in (4.0, 0.5)]
    inside, outside = run_source(source, language, calls)
    assert_allclose(inside, 2 * np.outer(m @ v, v), rtol=1e-14)
    assert np.isnan(outside).all()
    if language != "c":
        calls = [("product", (np.array([m, -m, 2 * m]), v, 4.0), {}, (3, 2, 3))]
        assert_allclose(run_source(source, language, calls)[0], [inside, -inside, 2 * inside])


def test_choice_selects_case(run_source, language):
    cases = [
        Case({"y": from_sympy(formula)}, options={"law": law})
        for law, formula in [("linear", 2 * a), ('qu"??/', a**2), ("constant", sympy.S(7))]
    ]
    choices = {"law": [case.options["law"] for case in cases]}
    spec = FunctionSpec("y", [Argument.from_variable("a")], cases, choices=choices)
    calls = [("y", (3.0,), {"law": law}, ()) for law in ("linear", "constant", "other")]
    assert_allclose(run_source(generate_source([spec], language), language, calls), [6, 7, np.nan])


@pytest.mark.parametrize(
    ("language", "formula", "message"),
    [
        ("c", sympy.besselk(1, a), "the function bessel_k has no C code"),
        ("r", sympy.zeta(a), "the function zeta has no R code"),
        ("jax", Sum(1 / k, (k, 1, a)), "a sum with variable or distant limits has no JAX code"),
        ("torch", exp(sympy.I * a), "complex arithmetic has no PyTorch code"),
    ],
)
def test_missing_operation_is_refused_by_name(language, formula, message):
    with pytest.raises(CompileError, match=message):
        generate_source([build_spec("f", formula)], language)


def test_float64_target_lists_inaccurate_points():
    assert "NOT ACCURATE" in generate_source([build_spec("f", a - sin(a), "a > 0")], "c")
    assert "NOT ACCURATE" not in generate_source([build_spec("f", 1 - cos(a), "a > 0")], "c")
    with pytest.raises(CompileError, match="keeps only"):
        generate_source([build_spec("f", a - sin(a), "0 < a < 10^{-6}")], "c")


def test_built_function_returns_named_outputs_and_checks_shapes():
    vector = from_sympy(Matrix([a, b]))
    case = Case({"swapped": from_sympy(Matrix([b, a])), "first": get_entries(vector)[0]})
    spec = FunctionSpec("f", [Argument.from_value("v", vector)], [case])
    swapped, first = build_function(spec)([[1, 2], [3, 4]])
    assert (swapped.tolist(), first.tolist()) == ([[2, 1], [4, 3]], [1, 3])
    with pytest.raises(ValueError, match=r"must end in \(2,\)"):
        build_function(spec)([1, 2, 3])
    with pytest.raises(CompileError, match="needs a as an argument"):
        build_function(replace(build_spec("f", make_call("exp", make_variable("a"))), arguments=[]))


def test_language_defaults_to_suffix():
    assert [select_language(Path(n)) for n in ("f.py", "f.c", "f.R")] == ["numpy", "c", "r"]
    assert select_language(Path("f.py"), "jax") == "jax"
    with pytest.raises(InputError, match=r"must end in \.c for C"):
        select_language(Path("f.py"), "c")


@pytest.mark.slow
@pytest.mark.parametrize(
    "language", ["jax", pytest.param("torch", marks=pytest.mark.torch)], indirect=True
)
def test_function_works_under_grad_jit_and_vmap(language):
    function = build_function(build_spec("f", AUTODIFF_FORMULA, "b > 0"), language)
    points = np.array([[1.5, -0.7], [2.0, 0.5]])
    if language == "jax":
        import jax

        actual = jax.jit(jax.vmap(jax.grad(function, (0, 1))))(*points)
    else:
        import torch

        gradient = torch.vmap(torch.func.grad(function, (0, 1)))
        actual = torch.compile(gradient, backend="eager", fullgraph=True)(*torch.tensor(points))
    for symbol, derivatives in zip((a, b), actual, strict=True):
        spec = replace(
            build_spec("g", AUTODIFF_FORMULA.diff(symbol)),
            arguments=list(map(Argument.from_variable, "ab")),
        )
        expected = [compute_expected(spec, point)[0] for point in points.T]
        assert_allclose(np.asarray(derivatives), expected, rtol=1e-10)
