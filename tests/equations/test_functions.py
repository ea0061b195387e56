"""Equations compile to functions and source files, with vector and matrix arguments."""

import inspect
import runpy

import numpy as np
import pytest

from ungarble import parse_equation
from ungarble.commands.export import run_export
from ungarble.errors import InputError
from ungarble.testing import Mismatch, assert_implements

LEAST_SQUARES = r"""
Let $\mathbf{r} = \mathbf{y} - \mathbf{A} \mathbf{x}$. The loss is
$$ L = \frac{1}{2} \mathbf{r}^\top \mathbf{r} \tag{1} $$ and its gradient is
$$ \nabla_{\mathbf{x}} L = -\mathbf{A}^\top \mathbf{r} \tag{2} $$
"""
SCALARS = r"""
Let $u = a + b$. Define $$ y = u^2 \tag{1} $$ We assume $$ a < b \tag{2} $$
Expanding, $$ (a - b)^2 = a^2 + 2 a b + b^2 \tag{3} $$
"""


def test_arguments_default_to_their_order_of_appearance():
    function = parse_equation(r"f(t) = b \, t^2 - a").to_function()
    assert list(inspect.signature(function).parameters) == ["t", "b", "a"]
    assert function(np.array([1, 2]), 3, 1).tolist() == [2, 11]
    assert "only a definition" in function.__doc__


@pytest.mark.slow
def test_open_matrix_sizes_are_read_from_the_arguments(load_text):
    equation = load_text(LEAST_SQUARES).get_equation("(2)")
    gradient, random = equation.to_function(), np.random.default_rng(0)
    for height, width in [(15, 2), (1, 3), (4, 1), (1, 1)]:
        matrix, x, y = (random.normal(size=size) for size in [(height, width), width, height])
        assert gradient(A=matrix, x=x, y=y) == pytest.approx(matrix.T @ (matrix @ x - y))
    assert_implements(lambda A, x, y: A.T @ (A @ x - y), equation)
    assert_implements(lambda A, r: -r @ A, equation)
    with pytest.raises(Mismatch, match="after one edit"):
        assert_implements(lambda A, x, y: -A.T @ (A @ x + y), equation)
    with pytest.raises(InputError, match="has no stated size"):
        equation.to_sympy()


@pytest.mark.slow
def test_stated_structure_holds_at_the_test_points(load_text):
    text = r"Let $S$ be a $4 \times 4$ positive definite matrix. Define $$ d = \det S \tag{1} $$"
    equation = load_text(text).get_equation("(1)")
    assert_implements(lambda S: np.prod(np.diag(np.linalg.cholesky(S))) ** 2, equation)
    assert equation.to_function()(2 * np.eye(4)) == 16


def test_vector_argument_binds_its_named_components(load_text):
    text = r"Let $\mathbf{p} = (a, b)^\top$. Define $$ s = a - 2 b \tag{1} $$"
    assert load_text(text).get_equation(1).to_function([r"\mathbf{p}"])([5, 1]) == 3


def test_sum_over_data_takes_any_length():
    latex = r"m = \frac{1}{n + 1} \sum_{i=0}^n x_i"
    function = parse_equation(latex).to_function()
    assert [function(np.arange(length)) for length in (2, 4, 9)] == [0.5, 1.5, 4]
    with pytest.raises(InputError, match="x must be a non-empty array"):
        function(2.0)
    assert len(parse_equation(latex, assume="n = 5").to_sympy().free_symbols) == 6
    assert_implements(lambda x, n: x.sum() / (n + 1), latex)


@pytest.mark.slow
@pytest.mark.parametrize("target", ["jax", "torch"])
def test_function_is_differentiable(target):
    library = pytest.importorskip(target)
    function = parse_equation(r"y = \sum_{i=1}^n x_i^2").to_function(target=target)
    if target == "jax":
        gradient = library.grad(function)(library.numpy.array([1.0, 2.0]))
    else:
        gradient = library.func.grad(function)(library.tensor([1.0, 2.0]))
    assert gradient.tolist() == [2, 4]


def test_export_writes_selected_equations_and_refuses_wrong_ones(load_text, tmp_path, capsys):
    load_text(SCALARS)
    paper, module = str(tmp_path / "paper.md"), tmp_path / "model.py"
    assert run_export(paper, module) == 1
    assert not module.exists()
    assert "refused (3): is wrong" in capsys.readouterr().err
    assert run_export(paper, module, ["(2)"]) == 1
    assert run_export(paper, module, ["(1)"]) == 0
    function = runpy.run_path(str(module))["y"]
    assert function(1, 2) == 9
    assert "paper.md, line 2" in function.__doc__
    assert "where u = a + b" in function.__doc__


def test_argument_shadows_a_constant():
    latex = r"r = \frac{a (1 - e^2)}{1 + e \cos\theta}"
    assert parse_equation(latex).to_function(["a", "e", r"\theta"])(2, 0.5, 0) == 1
    assert_implements(lambda a, e, theta: a * (1 - e**2) / (1 + e * np.cos(theta)), latex)


def test_free_index_of_summed_data_gives_a_vector():
    shares = parse_equation(r"p_i = \frac{z_i}{\sum_{j=1}^K z_j}").to_function()
    assert shares([1, 3]).tolist() == [0.25, 0.75]


def test_sum_without_data_takes_its_limit_as_an_argument():
    assert parse_equation(r"S = \sum_{k=1}^n k^2").to_function()(3) == 14


def test_export_needs_stated_sizes_and_names_a_function_by_its_label(load_text, tmp_path):
    load_text(r"Define $$ 2 \mathbf{y} = \mathbf{A} \mathbf{x} \tag{7} $$")
    paper, module = str(tmp_path / "paper.md"), tmp_path / "model.py"
    with pytest.raises(InputError, match="has no stated size"):
        run_export(paper, module)
    assert run_export(paper, module, assume=[r"\mathbf{A} \in \mathbb{R}^{2 \times 3}"]) == 0
    function = runpy.run_path(str(module))["equation_7"]
    assert function(np.ones((2, 3)), [1, 2, 3]).tolist() == [6, 6]
