"""Test lowered formulas against values computed manually or with the math module."""

import math
from fractions import Fraction

import pytest

from ungarble.balls.evaluate import evaluate_terms
from ungarble.functions.derivatives import differentiate_term
from ungarble.ir.terms import Abstraction, TermMatrix, get_entries, make_number, make_variable
from ungarble.reader import Notation, read
from ungarble.semantics.lowering import interpret_node
from ungarble.semantics.matrices import conform_shapes
from ungarble.semantics.scope import (
    InterpretationError,
    InterpretationMetadata,
    Scope,
    ShapeError,
    UnknownName,
    UnknownShape,
)

POINT = {"x": Fraction(1, 2), "n": 4, "k": 2}


def make_matrix(*rows):
    return TermMatrix(tuple(tuple(map(make_number, row)) for row in rows))


MATRICES = Scope(
    {
        "A": make_matrix((1, 2), (3, 4)),
        "B": make_matrix((0, 1), (1, 1)),
        "v": make_matrix((3,), (4,)),
    }
)


def evaluate_entries(value):
    return [complex(result) for result in evaluate_terms(get_entries(value), POINT, 15)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (r"2^{-x} + e^{i\pi}", 2**-0.5 - 1),
        (r"0.1\overline{6} + 50\% + \sin 30^\circ", 1 / 6 + 1),
        (r"\sqrt[3]{-8} + 5!! + \lfloor 2.5 \rfloor + 7 \bmod 4", -2 + 15 + 2 + 3),
        (r"(x)_3 + \binom{n}{k} + n^{\underline{k}}", 0.5 * 1.5 * 2.5 + 6 + 12),
        (r"B_{n} + H_n + \delta_{nk}", -1 / 30 + 25 / 12),
        (r"\operatorname{sn}(x | 1)", math.tanh(0.5)),
        (r"{}_1F_0(2; -; x)", 4),
        (r"\frac{d^2}{dx^2} x^3 + \Gamma'(1)", 3 - 0.5772156649015329),
        (r"\frac{d^k}{dx^k} e^{2x}", 4 * math.e),
        (r"(x \sin x)'", math.sin(0.5) + 0.5 * math.cos(0.5)),
        (r"\frac{d}{dx} \int_0^{x^2} \cos t \, dt", math.cos(0.25)),
        (r"\left[ t \ln t - t \right]_0^1 + [e^{-t}]_0^\infty", -2),
        (r"\sum_{1 \le i < j \le n} i j", 35),
        (r"\sum_{\substack{j=1 \\ j \ne k}}^n j", 8),
        (r"\lim_{t \to 0^-} \frac{|t|}{t}", -1),
        (r"1 + 3 + \cdots + (2n-1)", 16),
        (r"n(n-1)\cdots(n-k+1)", 12),
        (r"\frac1{n+1} + \frac1{n+2} + \dots + \frac1{2n}", 1 / 5 + 1 / 6 + 1 / 7 + 1 / 8),
        (r"1 + x + x^2 + \cdots", 2),
        (r"1 - \frac{x^2}{2!} + \frac{x^4}{4!} - \cdots", math.cos(0.5)),
        (r"\frac12 + \frac14 + \frac18 + \cdots", 1),
        (r"1 + 2 + \dots + 100", 5050),
        (r"\begin{cases} 1 & n \text{ odd} \\ 2 & x > 1 \text{ or } k = 2 \end{cases}", 2),
    ],
)
def test_scalar_formula_evaluates_to_expected_value(text, expected):
    assert evaluate_entries(interpret_node(read(text))) == pytest.approx([expected])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("A B - 2I", [0, 3, 4, 5]),
        ("A^{-1}", [-2, 1, 1.5, -0.5]),
        ("v' A^T v", [133]),
        (r"\det A + \operatorname{tr}(A) + \|v\| + \|v\|_1 + v \cdot v", [-2 + 5 + 5 + 7 + 25]),
        (r"[AB]_{21} + v_2 + \sum_i v_i", [4 + 4 + 7]),
        (r"v \otimes v", [9, 12, 12, 16]),
        (r"\begin{bmatrix} 1 & 0 \\ v & I \end{bmatrix}", [1, 0, 0, 3, 1, 0, 4, 0, 1]),
    ],
)
def test_matrix_formula_evaluates_to_expected_entries(text, expected):
    assert evaluate_entries(interpret_node(read(text), MATRICES)) == pytest.approx(expected)


def test_gradient_expands_to_partial_derivatives():
    scope = Scope(
        {**MATRICES.values, "w": TermMatrix(((make_variable("x"),), (make_variable("n"),)))}
    )
    assert evaluate_entries(interpret_node(read(r"\nabla_w w^\top A w"), scope)) == [
        2 * 0.5 + 5 * 4,
        5 * 0.5 + 8 * 4,
    ]


def test_conform_shapes_broadcasts_zero_and_identity():
    assert conform_shapes(make_matrix((1, 0), (0, 1)), make_variable("I"))[1] == make_matrix(
        (1, 0), (0, 1)
    )
    assert conform_shapes(make_number(0), make_matrix((1, 2)))[0] == make_matrix((0, 0))


def test_scope_indices_resolve_subscripted_names():
    names = {
        r"\alpha_2": make_number(5),
        r"\mu_{11}": make_number(7),
        r"\sigma_1^2": make_number(3),
    }
    scope = Scope(names, {"i": 1}, closed=True)
    assert evaluate_entries(
        interpret_node(read(r"\alpha_{3-i} + \mu_{i1} + i + \sigma_i^4"), scope)
    ) == [22]


def test_scope_overrides_constants_and_registered_functions():
    scope = Scope(
        {
            r"\pi": make_number(3),
            "J": Abstraction(("m", "t"), make_variable("m") * make_variable("t")),
        }
    )
    assert evaluate_entries(
        interpret_node(read(r"\pi + J_2(5)", Notation(functions=frozenset("J"))), scope)
    ) == [13]


def test_metadata_records_interpretation_assumptions():
    metadata = InterpretationMetadata()
    node = read(r"\pm \int f(x) dx + \sum_{j=1}^n a_j + K(x)")
    interpret_node(node, Scope(), metadata)
    assert metadata == InterpretationMetadata(True, ["x"], {"f"}, {"a"}, {"n"}, {"K"})
    assert evaluate_entries(interpret_node(read(r"1 \pm 2 \mp 4"), Scope(sign=-1))) == [3]


def test_derivative_of_indefinite_integral_equals_integrand():
    assert evaluate_entries(differentiate_term(interpret_node(read(r"\int x^2 dx + C")), "x")) == [
        0.25
    ]


def test_indexed_data_is_consistent_inside_and_outside_sum():
    difference = interpret_node(read(r"\sum_{j=1}^k a_j - a_1 - a_2 + 1"))
    assert evaluate_entries(difference) == pytest.approx([1])
    assert evaluate_entries(interpret_node(read(r"\sum_{j=1}^k a_j - 2 a_1"))) != pytest.approx(
        [0], abs=1e-3
    )


@pytest.mark.parametrize(
    ("text", "scope", "error", "expected_source"),
    [
        ("1 + y", Scope(closed=True), UnknownName, "y"),
        ("1 + E[X]", Scope(), UnknownName, "E[X]"),
        ("1 + f(x)", Scope(arbitrary=None), UnknownName, "f(x)"),
        (r"(PQ)^\top", Scope(), UnknownShape, "(PQ)"),
        ("v^T M v", MATRICES, UnknownShape, "v^T M v"),
        ("2 (A + v)", MATRICES, ShapeError, "A + v"),
        ("v A", MATRICES, ShapeError, "v A"),
        (r"2 + 7 + 3 + \cdots", Scope(), InterpretationError, r"2 + 7 + 3 + \cdots"),
    ],
)
def test_interpretation_error_reports_failing_span(text, scope, error, expected_source):
    with pytest.raises(error) as caught:
        interpret_node(read(text), scope)
    assert text[slice(*caught.value.span)] == expected_source
