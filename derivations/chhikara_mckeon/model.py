"""The paper's parameters and cases, and its two classes in canonical form."""

from typing import Any

from sympy import Matrix, MatrixSymbol, exp, eye, pi, sqrt

from ungarble import Derivation, Quantity

paper = Derivation(
    "scan.md",
    title="Linear discriminant analysis with misallocation in training samples",
    citation="R. S. Chhikara and J. McKeon, NASA report SR-L3-04388 (JSC-18590), 1982",
    summary=r"The paper's mixture moments, its boundary $\tau$ and its main advice are sound, "
    r"misprints apart. Its variances are wrong wherever units are misallocated, through two slips "
    r"in Appendix B: $\sigma_\omega^2$ is too small, in one cell of Table 1 by a factor of over a "
    r"thousand. Its expected error rates leave out the bias of the boundary. We saw only a scan "
    r"of the paper, so the cause of each fault is an inference.",
)
paper.section(
    "",
    r"Two normal classes with priors $\pi_1$ and $\pi_2$ share a covariance matrix and lie a "
    r"Mahalanobis distance $\Delta$ apart. A fraction $\alpha_i$ of the training units of class "
    r"$i$ carries the other label. Starred quantities describe the two groups that the labels "
    r"form. Vectors of the canonical form are shown in two dimensions: the axis through the "
    r"means, and one that stands for all the others.",
)

pi1 = paper.symbol(r"\pi_1", r"0 < \pi_1 < 1")
delta = paper.symbol(r"\Delta", r"\Delta > 0")
alpha1 = paper.symbol(r"\alpha_1", r"0 \le \alpha_1 < 1")
alpha2 = paper.symbol(r"\alpha_2", r"0 \le \alpha_2 < 1")
u = paper.symbol("u", r"0 < u \le 1")
n = paper.symbol("n", r"n \in \mathbb{N}", r"n \ge 3")
p = paper.symbol("p", r"p \in \mathbb{N}", r"p \ge 1")
z = paper.symbol("z")
paper.assume(r"\alpha_1 + \alpha_2 < 1")

MODELS = ("random", "truncated", "exponential")
LETTERS = dict(zip(MODELS, ("(a)", "(b)", "(c)"), strict=True))
paper.choice(
    "model",
    {
        "random": [],
        "truncated": [r"\alpha_1 < u", r"\alpha_2 < u"],
        "exponential": [r"\alpha_1 < 1/2", r"\alpha_2 < 1/2"],
        # Not in the paper: it tests the formulas that must hold for any misallocation function.
        "ramp": [r"\alpha_1 < 1/3", r"\alpha_2 < 1/3"],
    },
    reported={model: f"model {letter}" for model, letter in LETTERS.items()},
)
paper.choice(
    "design", ["fixed", "iid"], reported={"fixed": "fixed class sizes", "iid": "random class sizes"}
)
paper.choice("rule", ["bayes", "fisher"], reported={"bayes": "Bayes rule", "fisher": "Fisher rule"})

CLASSES = (1, 2)
EACH = {"i": CLASSES}
BAYES = {"rule": ["bayes"]}
PAPER_CASES = {"design": ["fixed"], **BAYES}
TRUNCATED = {"model": ["truncated"]}
SOME_MISALLOCATED = [r"\alpha_1 > 0", r"\alpha_2 > 0"]

pi2 = paper.define(r"\pi_2", 1 - pi1)
phi = paper.define(r"\phi", exp(-(z**2) / 2) / sqrt(2 * pi), parameters=(z,))
axis = paper.define("e_1", Matrix([1, 0]))
identity = paper.define("I", eye(2))
corner = paper.define("E_{11}", lambda: axis() * axis().T)

prior = {1: pi1, 2: pi2.symbol}
alpha = {1: alpha1, 2: alpha2}
centre = {1: -delta / 2, 2: delta / 2}


def to_matrix_symbol(quantity: Quantity) -> Any:
    """Return a MatrixSymbol for ``quantity``, so that formulas do not expand its entries."""
    return MatrixSymbol(quantity.name, *quantity().shape)
