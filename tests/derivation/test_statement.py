import pytest
from sympy import Derivative, EulerGamma, Matrix, cos

from ungarble.repair.text_edits import apply_edits


@pytest.mark.parametrize(
    ("left_side", "verdict"),
    [
        (r"\frac{\partial m_1}{\partial \lambda}", "holds"),
        (r"\frac{\partial m_2}{\partial \lambda}", "wrong"),
        (r"\frac{\partial^2 m_1}{\partial \lambda^2}", "wrong"),
        (r"\frac{\partial m_1 m_2}{\partial \lambda}", "wrong"),
        (r"\frac{\partial m_1}{\partial x}", "undecided"),
        (r"\frac{\partial u}{\partial \lambda}", "undecided"),
        ("s", "holds"),
        ("s_1", "undecided"),
        ("2 q", "undecided"),
    ],
)
def test_left_side_is_evaluated_or_undecided(example_factory, left_side, verdict):
    example = example_factory(rf"$$ {left_side} = -\frac{{1}}{{\lambda^2}} \tag{{1}} $$")
    slope = example.paper.quantity("s")(lambda: Derivative(example.moments[1], example.rate))
    example.paper.formula("(1)", slope)
    finding = example.verify_text()["(1)"]
    assert (finding.verdict, finding.proved) == (verdict, verdict == "holds")


@pytest.mark.parametrize(
    ("text", "verdict"),
    [
        (r"\mathrm{E}[X^2] = 2/\lambda^2", "holds"),
        (r"\mathbb{E}(X^2) = 2/\lambda^2", "holds"),
        (r"\mathrm{E}[X^3] = 2/\lambda^2", "undecided"),
        (r"\mathrm{E}[Y^2] = 2/\lambda^2", "undecided"),
        (r"\mathrm{Var}(X) = 2/\lambda^2", "undecided"),
        (r"m_2 = \mathrm{E}[X^3] = 2/\lambda^2", "undecided"),
    ],
)
def test_moment_is_compared_with_density_of_definition(example_factory, text, verdict):
    example = example_factory(rf"$$ {text} \tag{{1}} $$")
    example.paper.formula("(1)", example.moments[2])
    assert example.verify_text()["(1)"].verdict == verdict


def test_variance_is_confirmed_through_its_dependencies(example_factory):
    example = example_factory(r"$$ \mathrm{Var}(X) = 1/\lambda^2 \tag{1} $$")
    variance = example.paper.define("v", example.moments[2] - example.moments[1] ** 2)
    example.paper.formula("(1)", variance)
    assert example.verify_text()["(1)"].verdict == "holds"


def test_repair_beside_unconfirmed_left_side_is_not_safe(example_factory):
    example = example_factory(r"$$ \mathrm{E}[Y_i] = 3/\lambda^2 \tag{1} $$")
    second_moment = example.moments[2]
    example.paper.formula("(1) unbound", second_moment)
    example.paper.formula(
        "(1) bound", second_moment, names={r"\mathrm{E}[Y_i]": second_moment}, each={"i": (1, 2)}
    )
    findings = example.verify_text(repair="quick").values()
    assert [(f.verdict, f.repairs[0].safe) for f in findings] == [("wrong", False), ("wrong", True)]


def test_each_wrong_formula_of_display_has_finding_and_repair(example_factory):
    example = example_factory(r"$$ A = 3x, \qquad B = x, \qquad C = 5x^2 \tag{1} $$")
    x = example.x
    example.paper.formula("(1)", (2 * x, x, 4 * x**2))
    findings = example.verify_text(repair="quick")
    assert list(findings) == ["(1)", "(1) #2"]
    assert [f.printed[slice(*f.fault)] for f in findings.values()] == ["3x", "5x^2"]
    assert "A = 2x" in findings["(1)"].repairs[0].latex
    second = findings["(1) #2"]
    assert apply_edits(second.printed, second.repairs[0].edits) == second.printed.replace("5", "4")


def test_every_wrong_matrix_entry_is_listed(example_factory):
    example = example_factory(r"$$ J = \begin{pmatrix} -x & 2 \\ 1 & -1 \end{pmatrix} \tag{1} $$")
    example.paper.formula("(1)", Matrix([[example.x, 2], [1, 1]]))
    assert example.verify_text()["(1)"].reason.endswith("entries (1, 1), (2, 2)")


@pytest.mark.parametrize(
    "text", [r"D = x - \gamma", r"\mathbf{r} = \mathbf{g}(\mathbf{u}) = x - \gamma"]
)
def test_new_names_and_constants_need_no_declaration(example_factory, text):
    example = example_factory(rf"$$ {text} \tag{{1}} $$")
    example.paper.formula("(1)", example.x - EulerGamma)
    assert example.verify_text()["(1)"].verdict == "holds"


@pytest.mark.parametrize(
    ("text", "verdict", "expected_reason"),
    [
        (r"m_1 = 1/\lambda \approx 3", "holds", "only its leading equalities"),
        (r"\mathrm{E}[X] = 1/\lambda \le 3", "holds", "only its leading equalities"),
        (r"m_1 = 2/\lambda \approx 3", "wrong", "differ"),
        (r"\mathrm{E}[X] = 2/\lambda \le 3", "wrong", "differ"),
        (r"m_1 = 1/\lambda < 3 @", "unreadable", "@"),
        (r"m_1 \le 2/\lambda = 3", "undecided", "only equations"),
    ],
)
def test_leading_equalities_of_chain_are_checked(example_factory, text, verdict, expected_reason):
    example = example_factory(rf"$$ {text} \tag{{1}} $$")
    example.paper.formula("(1)", example.moments[1])
    finding = example.verify_text()["(1)"]
    assert finding.verdict == verdict
    assert expected_reason in finding.reason


@pytest.mark.parametrize(
    ("printed", "coefficient", "expected"),
    [(r"\cos x", 1, r"\lambda^2 \cos x"), (r"-3 \cos x", -3, r"-3 \lambda^2 \cos x")],
)
def test_lost_product_of_powers_is_repaired(example_factory, printed, coefficient, expected):
    example = example_factory(rf"$$ C = {printed} \tag{{1}} $$")
    example.paper.formula("(1)", coefficient * example.rate**2 * cos(example.x))
    assert expected in example.verify_text(repair="quick")["(1)"].repairs[0].latex
