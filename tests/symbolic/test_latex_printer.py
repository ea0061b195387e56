import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st
from sympy import Function, Matrix, MatrixSymbol, Symbol, Trace, exp, symbols

from ungarble.comparison.compare import compare_values
from ungarble.comparison.domain import Domain
from ungarble.findings import Verdict
from ungarble.reader import Notation, read
from ungarble.render.typeset.box_parser import parse_layout
from ungarble.semantics.lowering import interpret_node
from ungarble.semantics.scope import Scope
from ungarble.symbolic.from_sympy import from_sympy
from ungarble.symbolic.latex_printer import render_latex

alpha, star, variance = NAMES = symbols(r"\alpha \pi_1^* \sigma_\tau^2")
n = Symbol("n", integer=True)
g, V = MatrixSymbol("g^*", 2, 1), MatrixSymbol("V", 2, 2)


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        (star**2, r"{\pi_1^*}^2"),
        (variance**2, r"(\sigma_\tau^2)^2"),
        (star - alpha, r"\pi_1^* - \alpha"),
        (-star * (alpha - 1), r"\pi_1^* (1 - \alpha)"),
        ((2 * alpha - 1) ** 2, r"(1 - 2 \alpha)^2"),
        ((n - 1) ** 2, "(n - 1)^2"),
        (exp(-alpha), r"e^{-\alpha}"),
        (Symbol("e") * exp(alpha), r"e \exp(\alpha)"),
        (Function("gamma")(alpha) ** 2, r"\gamma(\alpha)^2"),
        (alpha * star * (1 - alpha), r"\alpha (1 - \alpha) \pi_1^*"),
        (1 / Symbol("a_2") + 1 / Symbol("a_1"), r"\frac{1}{a_1} + \frac{1}{a_2}"),
        ((g.T - MatrixSymbol("h", 2, 1).T) * V, "(g^* - h)^{T} V"),
        (alpha > star, r"\pi_1^* < \alpha"),
        (Symbol("rate"), r"\mathrm{rate}"),
        (Trace(g.T * V.inv() * g), "{g^*}^{T} V^{-1} g^*"),
        (Matrix([alpha, -star]), r"\begin{pmatrix}\alpha\\-\pi_1^*\end{pmatrix}"),
    ],
)
def test_render_latex_uses_conventional_notation(expression, expected):
    assert render_latex(expression) == expected


def combine_expressions(operands):
    pairs = st.tuples(operands, operands)
    return st.one_of(
        pairs.map(lambda pair: pair[0] - pair[1]),
        pairs.map(lambda pair: pair[0] * pair[1]),
        pairs.map(lambda pair: (pair[0] - 1) * (pair[1] - 1)),
        st.tuples(operands, st.sampled_from([-3, -2, -1, 2, 3])).map(lambda p: (p[0] - 1) ** p[1]),
    )


@given(
    st.recursive(
        st.sampled_from([*NAMES, sympy.Rational(-3, 2)]), combine_expressions, max_leaves=7
    )
)
def test_rendered_latex_parses_to_equal_expression(expression):
    if expression.has(sympy.zoo, sympy.nan):
        return
    notation = Notation(symbols=frozenset(name.name for name in NAMES))
    parsed_term = interpret_node(read(render_latex(expression), notation), Scope({}))
    domain = Domain.from_conditions([f"{name} > 2" for name in NAMES], notation)
    assert (
        compare_values(parsed_term, from_sympy(expression), domain, seed=0).verdict is Verdict.HOLDS
    )
    assert parse_layout(render_latex(expression))
