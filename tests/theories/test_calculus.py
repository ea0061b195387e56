"""Each case is a document with a gap, a right entry for the gap, and a wrong one."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ungarble.findings import Verdict

CASES = {
    "initial condition": (
        r"""A body cools as $$\dot T = -k (T - S), \qquad T(0) = T_0.$$
        The solution is $$T(t) = S + (T_0 @@ S) e^{-kt}.$$""",
        "-",
        "+",
    ),
    "initial condition in prose": (
        r"""Consider $$\ddot x = -w^2 x,$$ with $x = a$ at $t = 0$.
        A solution is $$x = @@ a \cos wt.$$""",
        "",
        "2",
    ),
    "boundary condition in a display": (
        r"""Consider $$\frac{d^2 u}{dx^2} = -2,$$ $$u = 0 \quad \text{at } x = L.$$
        A solution is $$u = x (L @@ x).$$""",
        "-",
        "+",
    ),
    "special function": (
        r"""Hence $$x^2 J_1''(x) + x J_1'(x) + (x^2 @@ 1) J_1(x) = 0.$$""",
        "-",
        "+",
    ),
    "first-order primes": (
        r"""The differential equation $$y' + 3y = 6$$ has the solution $$y = 2 + C e^{@@ x}.$$""",
        "-3",
        "3",
    ),
    "characteristic equation": (
        r"""Put $x = A e^{rt}$ into $$\ddot x + 2 b \dot x + w^2 x = 0.$$
        This gives $$r^2 @@ 2 b r + w^2 = 0.$$""",
        "+",
        "-",
    ),
    "implicit derivative": (
        r"""On the curve $$x^3 + y^3 = 3 x y$$ we get
        $$\frac{dy}{dx} = \frac{y @@ x^2}{y^2 - x}.$$""",
        "-",
        "+",
    ),
    "inverse derivative": (
        r"""Let $$y = x^3 + x, \qquad \frac{dy}{dx} = 3x^2 + 1.$$
        Hence $$\frac{dx}{dy} = \frac{1}{@@ x^2 + 1}.$$""",
        "3",
        "2",
    ),
    "total derivative": (
        r"""For $f(x, t)$ along a path, $$\frac{df}{dt} = \frac{\partial f}{\partial t}
        @@ \frac{\partial f}{\partial x} \dot x.$$""",
        "+",
        "-",
    ),
    "chain rule": (
        r"""Let $$x = r \cos\theta, \qquad y = r \sin\theta.$$ Then
        $$\frac{\partial u}{\partial r} = \cos\theta \frac{\partial u}{\partial x}
        @@ \sin\theta \frac{\partial u}{\partial y}.$$""",
        "+",
        "-",
    ),
    "scaled time": (
        r"""The equation is $$\frac{d^2 x}{dt^2} + b \frac{dx}{dt} + w^2 x(t) = 0.$$
        With $\tau = w t$ it becomes
        $$\frac{d^2 x}{d\tau^2} + \frac{b}{@@} \frac{dx}{d\tau} + x(\tau) = 0.$$""",
        "w",
        "w^2",
    ),
    "subscript derivatives": (
        r"""The equation $$u_t = k u_{xx}$$ is solved by $$u(x, t) = e^{-@@ k t} \sin 3x.$$""",
        "9",
        "3",
    ),
    "separated variables": (
        r"""The speed obeys $$\frac{dv}{dt} = g - c v^2(t).$$
        Separating the variables gives $$\frac{dv}{g @@ c v^2} = dt.$$""",
        "-",
        "+",
    ),
    "total differential": (
        r"""An ideal gas has $$P V = n R T.$$ Hence $$P\,dV @@ V\,dP = n R\,dT.$$""",
        "+",
        "-",
    ),
    "line element": (
        r"""Let $$x = r \cos\theta, \qquad y = r \sin\theta.$$
        Then $$dx^2 + dy^2 = dr^2 + @@\,d\theta^2.$$""",
        "r^2",
        "r",
    ),
    "integration by parts": (
        r"""Hence $$\int x f'(x)\,dx = x f(x) @@ \int f(x)\,dx.$$""",
        "-",
        "+",
    ),
    "substitution": (
        r"""Let $u = x^2$. Then $$\int x f(x^2)\,dx = \frac{1}{@@} \int f(u)\,du.$$""",
        "2",
        "3",
    ),
    "separated integrals": (
        r"""From $$\frac{dN}{dt} = -k N$$ we get $$\int \frac{dN}{N} = @@ \int k\,dt.$$""",
        "-",
        "",
    ),
    "fundamental theorem": (
        r"""Let $$F'(x) = f(x).$$ Then $$\int_a^b f(x)\,dx = F(b) @@ F(a).$$""",
        "-",
        "+",
    ),
    "lagrangian": (
        r"""A pendulum has $$x = l \sin\theta, \qquad y = -l \cos\theta,$$
        $$T = \frac{m}{2} (\dot x^2 + \dot y^2), \qquad V = m g y.$$
        Its Lagrangian is $$L = T - V,$$ which gives $$l \ddot\theta @@ g \sin\theta = 0.$$""",
        "+",
        "-",
    ),
    "inverse function": (
        r"""Let $$f(x) = 1 - e^{-k x}.$$ Then $$f^{-1}(u) = -\frac{\ln(1 @@ u)}{k}.$$""",
        "-",
        "+",
    ),
    "composition with the inverse": (
        r"""Let $M$ be strictly decreasing. Then $$M^{-1}(M@@(y)) = y.$$""",
        "",
        "^{-1}",
    ),
    "derivative of the inverse": (
        r"""Hence $$(f^{-1})'(y) = @@\frac{1}{f'(f^{-1}(y))}.$$""",
        "",
        "-",
    ),
    "laplace derivative rule": (
        r"""Hence $$\mathcal{L}\{f''(t)\} = s^2 F(s) - s f(0) @@ f'(0).$$""",
        "-",
        "+",
    ),
    "laplace pair": (
        r"""Thus $$\mathcal{L}\{t e^{-at} \sin bt\}
        = \frac{2 b (s @@ a)}{((s + a)^2 + b^2)^2}.$$""",
        "+",
        "-",
    ),
    "laplace delay": (
        r"""With the unit step $H$ we get $$\mathcal{L}\{f(t - a) H(t - a)\} = e^{@@ as} F(s).$$""",
        "-",
        "",
    ),
    "inverse laplace": (
        r"""Thus $$\mathcal{L}^{-1}\left\{\frac{1}{s (s + 2)}\right\}
        = \frac{1 @@ e^{-2t}}{2}.$$""",
        "-",
        "+",
    ),
    "transformed equation": (
        r"""Consider $$\ddot y + 4 y = \delta(t - 1), \qquad y(0) = 1, \qquad \dot y(0) = 0.$$
        The Laplace transform gives $$Y(s) = \frac{s + e^{-s}}{s^2 @@ 4}.$$""",
        "+",
        "-",
    ),
    "transfer function": (
        r"""The plant $$m \ddot x + c \dot x + k x = f(t)$$ has the transfer function
        $$\frac{X(s)}{F(s)} = \frac{1}{m s^2 + @@ + k}.$$""",
        "c s",
        "c s^2",
    ),
    "fourier rule": (
        r"""The Fourier transform gives
        $$\mathcal{F}\{f''(x)\}(k) = @@ k^2 \hat f(k).$$""",
        "-",
        "",
    ),
    "fourier integral": (
        r"""Define $$F(\omega) = \int_{-\infty}^{\infty} f(t) e^{-i \omega t}\,dt.$$ Then
        $$\int_{-\infty}^{\infty} f(t - a) e^{-i \omega t}\,dt = e^{@@ i \omega a} F(\omega).$$""",
        "-",
        "",
    ),
    "field divergence": (
        r"""Let $$\mathbf{F} = (x y, y z, x z).$$ Then $$\nabla \cdot \mathbf{F} = x + y @@ z.$$""",
        "+",
        "-",
    ),
    "field curl": (
        r"""Let $$\mathbf{F} = (x y, y z, x z).$$
        Then $$\nabla \times \mathbf{F} = (-y, @@ z, -x).$$""",
        "-",
        "",
    ),
    "field product rule": (
        r"""Hence $$\nabla \cdot (f \mathbf{A}) = f \nabla \cdot \mathbf{A}
        @@ \mathbf{A} \cdot \nabla f.$$""",
        "+",
        "-",
    ),
    "field double curl": (
        r"""Hence $$\nabla \times (\nabla \times \mathbf{E})
        = \nabla (\nabla \cdot \mathbf{E}) @@ \nabla^2 \mathbf{E}.$$""",
        "-",
        "+",
    ),
    "field advection": (
        r"""Hence $$(\mathbf{u} \cdot \nabla) \mathbf{u} = \frac{1}{2} \nabla (\mathbf{u} \cdot
        \mathbf{u}) @@ \mathbf{u} \times (\nabla \times \mathbf{u}).$$""",
        "-",
        "+",
    ),
    "field without bold": (
        r"""Hence $$\nabla \times (\nabla \times A) = \nabla (\nabla \cdot A) @@ \nabla^2 A.$$""",
        "-",
        "+",
    ),
    "field in the plane": (
        r"""Let $$\mathbf{v} = (x^2 y, x y^2).$$ Then $$\nabla \cdot \mathbf{v} = @@ x y.$$""",
        "4",
        "2",
    ),
    "field laplacian": (
        r"""Let $$u = x^3 y + y^2.$$ Then $$\nabla^2 u = @@ x y + 2.$$""",
        "6",
        "3",
    ),
    "field in polar coordinates": (
        r"""In polar coordinates $$\nabla^2 u = \frac{\partial^2 u}{\partial r^2}
        + \frac{1}{r} \frac{\partial u}{\partial r}
        + \frac{1}{@@} \frac{\partial^2 u}{\partial \theta^2}.$$""",
        "r^2",
        "r",
    ),
    "field with spherical symmetry": (
        r"""In spherical coordinates $$\nabla^2 f = \frac{1}{r^2} \frac{d}{dr}
        \left(@@ \frac{df}{dr}\right).$$""",
        "r^2",
        "r^3",
    ),
}

NO_ALARM = {
    "hessian": r"""Let $$f(x, y) = x^2 y.$$ Its Hessian is
        $$\nabla^2 f = \begin{pmatrix} 2 y & 2 x \\ 2 x & 0 \end{pmatrix}.$$""",
    "loss": r"""The loss is $$\mathcal{L}(s) = s^2.$$ Hence $$\mathcal{L}(2 s) = 4 s^2.$$""",
    "involution": r"""Suppose that $$f^{-1}(x) = f(x).$$ Then $$f(f(x)) = x.$$""",
    "fourier convention": r"""The Fourier transform gives
        $$\mathcal{F}\{f'(t)\} = -i \omega F(\omega).$$""",
    "d is a variable": r"""Let $$d = 2 h.$$ Then $$d x + d y = 2 h (x + y).$$""",
    "entropy": r"""Let $$H(x) = -\int p(x) \log p(x)\,dx.$$ Then $$G = 2 H(x).$$""",
    "components": r"""Let $$v(x, y) = x^2 y.$$ We take $$v_x = 3 x y.$$""",
    "angular momentum": r"""Lagrange's equations conserve $$L = m r^2 \dot\phi.$$
        Thus $$m \ddot r = -m r \dot\phi^2.$$""",
}


@pytest.mark.parametrize(
    "text",
    [
        r"Let $$v = \dot x.$$ Then $$\frac{dv}{dx} = 0.$$",
        r"Let $$p = m v.$$ Then $$\dot p = 0.$$",
        r"Let $$\mathbf{B} = \mu \mathbf{H}.$$ Then $$\nabla \times \mathbf{B} = 0.$$",
        r"Let $$dS = S\,dW_t, \qquad Y = \ln S.$$ Then $$dY = dW_t.$$",
        r"Take $$y'' + y = 0, \quad y(0) = 1, \quad y'(0) = 0.$$ So $$y = \cos x + \sin x.$$",
        r"Consider $$\dot x = -x.$$ The solution is $$x = 3 e^{-t},$$ where $x(0) = 2$.",
    ],
)
def test_unfounded_step_does_not_hold(check_text, text):
    assert Verdict.HOLDS not in list_verdicts(check_text(format_document(text)))


def list_verdicts(findings):
    return [finding.verdict for finding in findings]


@pytest.mark.parametrize("name", CASES)
def test_right_step_holds(check_text, name):
    text, right, _ = CASES[name]
    verdicts = list_verdicts(check_text(format_document(text, right)))
    assert verdicts[-1] is Verdict.HOLDS
    assert Verdict.WRONG not in verdicts


@pytest.mark.parametrize("name", CASES)
def test_wrong_step_is_flagged(check_text, name):
    text, _, wrong = CASES[name]
    assert list_verdicts(check_text(format_document(text, wrong))).count(Verdict.WRONG) == 1


@pytest.mark.parametrize("name", NO_ALARM)
def test_similar_notation_raises_no_alarm(check_text, name):
    assert Verdict.WRONG not in list_verdicts(check_text(format_document(NO_ALARM[name])))


@pytest.mark.slow
@settings(max_examples=8)
@given(rate=st.integers(1, 9), start=st.integers(1, 9), printed=st.integers(1, 9))
def test_solution_holds_only_with_its_initial_value(check_text, rate, start, printed):
    text = (
        rf"Consider $$\dot x = -{rate} x, \qquad x(0) = {start}.$$"
        rf" The solution is $$x(t) = {printed} e^{{-{rate} t}}.$$"
    )
    verdict = check_text(format_document(text))[-1].verdict
    assert (verdict is Verdict.HOLDS) == (printed == start)


def format_document(text, entry=""):
    """Return ``text`` with ``entry`` in its gap, and each display on its own line."""
    parts = " ".join(text.replace("@@", entry).split()).split("$$")
    return "\n".join(
        f"$${part}$$" if index % 2 else part.strip() for index, part in enumerate(parts)
    )
