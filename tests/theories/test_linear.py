"""Steps in vectors and matrices."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ungarble
from ungarble.comparison.screening import SolvedPoint
from ungarble.findings import Verdict
from ungarble.ir.terms import get_entries, make_variable
from ungarble.semantics.matrices import build_identity, multiply_matrices, transpose_matrix
from ungarble.semantics.scope import ShapeError
from ungarble.theories.linear.declarations import Structure
from ungarble.theories.linear.dimensions import DimensionTable
from ungarble.theories.linear.instances import build_instance
from ungarble.theories.linear.operators import compute_pseudoinverse
from ungarble.theories.unknowns import UnknownTable

POLAR = r"""Let $$\mathbf{g}(r,\phi) = \begin{pmatrix} r\cos\phi \\ r\sin\phi \end{pmatrix}.$$
Its Jacobian is
$$\frac{\partial\mathbf{g}}{\partial(r,\phi)} = \begin{pmatrix} @@ \end{pmatrix}$$"""

# The last display holds with the first fragment in place of @@, and is wrong with the second.
STEPS = {
    "jacobian by a list": (
        POLAR,
        r"\cos\phi & -r\sin\phi \\ \sin\phi & r\cos\phi",
        r"\cos\phi & r\sin\phi \\ \sin\phi & r\cos\phi",
    ),
    "jacobian by a listed vector": (
        r"""With $\mathbf{u} = [a, b, c]^T$, a sensor reads
        $$\mathbf{h}(\mathbf{u}) = \begin{bmatrix} \sqrt{a^2+b^2} \\ a c^2 \end{bmatrix}$$ and
        $$\left.\frac{\partial \mathbf{h}}{\partial \mathbf{u}}\right|_{2\times 3} = \begin{bmatrix}
        \frac{a}{\sqrt{a^2+b^2}} & \frac{b}{\sqrt{a^2+b^2}} & 0 \\ c^2 & 0 & @@ \end{bmatrix}$$""",
        "2ac",
        "b c",
    ),
    "jacobian that the prose names": (
        r"""Take $$f(x,y) = \begin{pmatrix} x^2 y \\ 5x + \sin y \end{pmatrix}.$$
        The Jacobian of $f$ is $$J = \begin{pmatrix} 2xy & x^2 \\ 5 & @@ \end{pmatrix}$$""",
        r"\cos y",
        r"-\cos y",
    ),
    "jacobian with a subscript": (
        r"""Take $$F(u,v) = (u v, u^2 - v).$$
        Then $$J_F(u,v) = \begin{pmatrix} v & u \\ @@ & -1 \end{pmatrix}$$""",
        "2u",
        "3u",
    ),
    "hessian": (
        r"""Let $$f(x,y) = x^3 y + y^2.$$ Its Hessian is
        $$\nabla^2 f = \begin{pmatrix} 6xy & 3x^2 \\ @@ & 2 \end{pmatrix}$$""",
        "3x^2",
        "3x",
    ),
    "gradient by a matrix": (
        r"""Let
        $$\Phi(\mathbf{W}) = -\operatorname{tr}(\mathbf{W}^T\mathbf{S}\mathbf{S}^T\mathbf{W}).$$
        Then $$\frac{\partial\Phi(\mathbf{W})}{\partial\mathbf{W}} =
        @@\mathbf{S}\mathbf{S}^T\mathbf{W}$$""",
        "-2",
        "",
    ),
    "gradient through a residual": (
        r"""Let $r = b - Ax$ and $$c(x) = r^T r.$$ Then $$\nabla_x c = @@ A^T r$$""",
        "-2",
        "2",
    ),
    "normal equations": (
        r"""The estimate satisfies $$Z^T Z g = Z^T u,$$ so $$g = (Z^T Z)^{@@} Z^T u$$""",
        "-1",
        "1",
    ),
    "prime as transpose": (
        r"""Let the matrix $$H = X(X'X)^{-1}X'.$$ Then $$(I - H)(I - H) = I @@ H$$""",
        "-",
        "+",
    ),
    "symmetric matrix": (
        r"""Let $S$ be a symmetric matrix and $$f(x) = x^T S x.$$ Then $$\nabla f = @@ S x$$""",
        "2",
        "3",
    ),
    "rotation": (
        r"""Let $R \in SO(3)$ and $$y = R x + t.$$ Then $$x = @@ (y - t)$$""",
        "R^T",
        "R",
    ),
    "matrix before a bracket": (
        r"""Let $P$ be a matrix and $$S = (I - G) P (I - G)^T.$$
        Then $$S = P - G P @@ P G^T + G P G^T$$""",
        "-",
        "+",
    ),
    "angular momentum": (
        r"""Let $$\vec{L} = m\,\vec{r}\times\dot{\vec{r}}.$$
        Then $$\frac{d\vec{L}}{dt} = @@ m\,\vec{r}\times\ddot{\vec{r}}$$""",
        "",
        "-",
    ),
    "centre of mass": (
        r"""Let $$\mathbf{u} = \mathbf{V} + \frac{b}{M}\mathbf{v}.$$
        Then $$\mathbf{u}^2 = \mathbf{V}^2 + @@\frac{b}{M}\mathbf{V}\cdot\mathbf{v}
        + \frac{b^2}{M^2}\mathbf{v}^2$$""",
        "2",
        "",
    ),
    "unit vectors": (
        r"""Let $\vec{a} = p\hat{i} + q\hat{j}$ and $\vec{b} = s\hat{j}$.
        Then $$\vec{a}\times\vec{b} = @@ p s\hat{k}$$""",
        "",
        "-",
    ),
    "kronecker product": (
        r"""The matrices satisfy $$F Y G = D,$$ so
        $$(@@ \otimes F)\operatorname{vec}(Y) = \operatorname{vec}(D)$$""",
        "G^T",
        "G",
    ),
    "hat": (
        r"""Let $$\mathbf{v} = \boldsymbol\omega\times\mathbf{p}.$$
        Then $$\mathbf{v} = @@\mathbf{p}^\wedge\boldsymbol\omega$$""",
        "-",
        "",
    ),
    "block inverse": (
        r"""For the block matrix $$M = \begin{pmatrix} A & B \\ 0 & D \end{pmatrix}$$ we find
        $$M^{-1} = \begin{pmatrix} A^{-1} & @@A^{-1} B D^{-1} \\ 0 & D^{-1} \end{pmatrix}$$""",
        "-",
        "",
    ),
    "elementwise function": (
        r"""Let $$\mathbf{y} = \exp(\mathbf{M}\mathbf{x}).$$
        Then $$\frac{\partial\mathbf{y}}{\partial\mathbf{x}} = @@$$""",
        r"\operatorname{diag}(\mathbf{y})\mathbf{M}",
        r"\mathbf{M}\operatorname{diag}(\mathbf{y})",
    ),
    "indexed family": (
        r"""Let $$w_i = \frac{a_i}{\sum_{k=1}^n a_k}.$$
        Then $$\frac{\partial w_i}{\partial a_j} = \frac{\delta_{ij} - @@}{\sum_{k=1}^n a_k}$$""",
        "w_i",
        "w_j",
    ),
    "entries": (
        r"""Let $$\mathbf{y} = \mathbf{A}^T\mathbf{x}.$$ Then $$y_i = @@\sum_j A_{ji} x_j$$""",
        "",
        "-",
    ),
}

NO_ALARMS = {
    "unstated symmetry": r"""All operators here are symmetric. Let $$f(x) = x^T A x.$$
        Then $$\nabla_x f = 2 A x$$""",
    "stationary point": r"""Let $$f(x) = x^T A^T A x.$$ At a constrained maximum,
        $$\nabla_x f = \lambda x$$""",
    "assumed commutation": r"""Suppose that the matrices satisfy $$AB = BA.$$""",
    "letter reused for a scalar": r"""Let $$s = x^T y.$$ In one dimension, $$u = x^3 / y,$$
        so $$u y = x^3$$""",
    "zero as a subscript": r"""Let $$\mathbf{J} = I_0 \mathbf{A}^T + \mathbf{1}_0.$$""",
    "horizon as an exponent": r"""Let $$V = \gamma^T a$$ for the horizon $T$.
        Then $$V / a = \gamma^T$$""",
    "homogeneous coordinates": r"""We obtain $$\frac{\partial \mathbf{T}\mathbf{p}}
        {\partial \mathbf{T}} = (\mathbf{p}^\top ~~ 1) \otimes \mathbf{I}_3$$""",
}


@pytest.mark.parametrize("name", STEPS)
def test_right_step_holds(check_text, name):
    text, right, _ = STEPS[name]
    findings = check_text(" ".join(text.replace("@@", right).split()))
    assert findings[-1].verdict is Verdict.HOLDS, findings[-1].reason
    assert all(finding.verdict is not Verdict.WRONG for finding in findings)


@pytest.mark.slow
@pytest.mark.parametrize("name", STEPS)
def test_wrong_step_is_wrong(check_text, name):
    text, _, wrong = STEPS[name]
    findings = check_text(" ".join(text.replace("@@", wrong).split()))
    assert findings[-1].verdict is Verdict.WRONG, findings[-1].reason


@pytest.mark.parametrize("name", NO_ALARMS)
def test_sound_text_raises_no_alarm(check_text, name):
    findings = check_text(" ".join(NO_ALARMS[name].split()))
    assert findings
    assert all(finding.verdict is not Verdict.WRONG for finding in findings)


def test_every_wrong_entry_is_listed(check_text):
    text = POLAR.replace("@@", r"\cos\phi & r\sin\phi \\ -\sin\phi & r\cos\phi")
    finding = check_text(text)[-1]
    assert finding.verdict is Verdict.WRONG
    assert {finding.witness.entry, *finding.witness.other_entries} == {(1, 2), (2, 1)}


def test_layout_is_the_same_throughout(check_text):
    transposed = POLAR.replace("@@", r"\cos\phi & \sin\phi \\ -r\sin\phi & r\cos\phi")
    assert check_text(transposed)[-1].verdict is Verdict.HOLDS
    other = r"""
Let $$\mathbf{k}(u,v) = \begin{pmatrix} uv \\ u+3v \end{pmatrix}.$$ Then
$$\frac{\partial\mathbf{k}}{\partial(u,v)} = \begin{pmatrix} v & u \\ 1 & 3 \end{pmatrix}$$"""
    assert check_text(transposed + other)[-1].verdict is Verdict.WRONG


def test_capitals_do_not_commute(check_text):
    findings = check_text(r"Let $$C = A^T B.$$ Then $$C = B A^T$$")
    assert findings[-1].verdict is not Verdict.HOLDS


@pytest.mark.parametrize(
    ("latex", "verdict"),
    [
        (r"\det(e^{2\mathbf{A}}) = e^{2\operatorname{tr}\mathbf{A}}", Verdict.HOLDS),
        (r"e^{\mathbf{A}} e^{\mathbf{B}} = e^{\mathbf{B}} e^{\mathbf{A}}", Verdict.WRONG),
        (r"\mathbf{A}^+\mathbf{A}\mathbf{A}^+ = \mathbf{A}^+", Verdict.HOLDS),
        (r"\|\mathbf{A}^T\|_F = \|\mathbf{A}\|_2", Verdict.WRONG),
        (r"\epsilon_{ijk}\epsilon_{ijl} = 2\delta_{kl}", Verdict.HOLDS),
        (r"\epsilon_{ijk}\epsilon_{ijl} = 3\delta_{kl}", Verdict.WRONG),
    ],
)
def test_standalone_formula(latex, verdict):
    assert ungarble.check(latex).verdict is verdict


def test_pseudoinverse_is_no_left_inverse():
    assert ungarble.check(r"\mathbf{A}^+\mathbf{A} = \mathbf{I}").verdict is not Verdict.HOLDS


def test_stated_sizes_stay_distinct():
    table = DimensionTable()
    variable = table.create_variable()
    table.unify(variable, "n")
    with pytest.raises(ShapeError, match=r"sizes [np] and [np]"):
        table.unify(variable, "p")


def build_generic(height, width, structure, seed):
    return build_instance(height, width, structure, lambda i, j: make_variable(f"{seed} {i} {j}"))


def assert_equal_matrices(first, second):
    point = SolvedPoint(UnknownTable().points[0], {})
    assert point.are_equal(get_entries(first), get_entries(second))


@settings(max_examples=15, derandomize=True, deadline=None)
@given(st.integers(2, 4), st.integers(0, 2), st.integers(0, 99))
def test_orthogonal_instance_has_orthonormal_columns(width, extra_row_count, seed):
    value = build_generic(width + extra_row_count, width, Structure.ORTHOGONAL, seed)
    assert_equal_matrices(multiply_matrices(transpose_matrix(value), value), build_identity(width))


@settings(max_examples=15, derandomize=True, deadline=None)
@given(
    st.integers(2, 3),
    st.integers(2, 3),
    st.sampled_from([Structure.NONE, Structure.SINGULAR]),
    st.integers(0, 99),
)
def test_pseudoinverse_satisfies_penrose_conditions(height, width, structure, seed):
    value = build_generic(height, width, structure, seed)
    inverse = compute_pseudoinverse(UnknownTable().points[0], value)
    for first, second in ((value, inverse), (inverse, value)):
        projection = multiply_matrices(first, second)
        assert_equal_matrices(projection, transpose_matrix(projection))
        assert_equal_matrices(multiply_matrices(projection, first), first)


def test_text_that_names_both_layouts_may_use_both(check_text):
    text = r"""Let
$$\mathbf{v} = \mathbf{M}\mathbf{u}.$$
The denominator layout gives
$$\frac{\partial\mathbf{v}}{\partial\mathbf{u}} = \mathbf{M}^T,$$
whereas the numerator layout gives
$$\frac{\partial\mathbf{v}}{\partial\mathbf{u}} = \mathbf{M}.$$
"""
    assert [finding.verdict for finding in check_text(text)][1:] == ["holds", "holds"]
