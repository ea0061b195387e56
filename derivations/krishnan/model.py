"""Section 1: two normal groups, and the Bayes rule that discriminates between them."""

from typing import Any

from sympy import (
    Determinant,
    ImmutableMatrix,
    MatAdd,
    MatrixSymbol,
    Rational,
    Trace,
    ZeroMatrix,
    exp,
    expand_log,
    log,
    pi,
    sqrt,
)

from ungarble import Derivation

paper = Derivation(
    "scan.md",
    title="Efficiency of learning with imperfect supervision",
    citation="T. Krishnan, Pattern Recognition, 1988, doi:10.1016/0031-3203(88)90026-X",
    summary=r"The paper's formulas for the efficiency agree with the Fisher information of the "
    r"observed likelihood, and its main conclusion stands. The angle efficiency Eff∞ in Table 1 "
    r"does not follow them: it is too low at unequal priors, at worst 0.845 for 0.909. Most of the "
    r"closing ranges are off. We saw only a plain-text scan of the paper, which has lost nearly "
    r"every decimal point of the table, so the cause of each fault is an inference.",
)

paper.section(
    "Section 1: the model",
    r"""A unit belongs to group $y=1$ with probability $\pi_1$ and to group $y=0$ otherwise. Its
    measurements $x$ are normal, with mean $\mu_y$ and a covariance $\Sigma$ that the groups share.
    Its label $z$ is wrong with probability $\alpha$, whatever $x$ and $y$ are. Vectors and matrices
    are written out for $p=2$: one coordinate along the line between the means, and one that stands
    for each of the $p-1$ across it.

    The scan is plain text, so most formulas are read through a model-labelled transcription. It
    restores the layout, and reads a smudge as the letter or script that the paper's notation
    allows in its place. It keeps every legible digit and sign, and adds nothing for which the scan
    has no mark. The priors, which it renders in many ways, are written $\pi_0$ and $\pi_1$.""",
)

pi1 = paper.symbol(r"\pi_1", r"0 < \pi_1 < 1")
delta = paper.symbol(r"\Delta", r"\Delta > 0")
alpha = paper.symbol(r"\alpha", r"0 < \alpha \le 1/2")
p = paper.symbol("p", r"p \in \mathbb{Z}", r"p \ge 1")
y = paper.symbol("y", r"y \in \{0, 1\}")
z = paper.symbol("z", r"z \in \{0, 1\}")
x1, x2 = paper.symbol("x_1"), paper.symbol("x_2")
mean_entries = [[paper.symbol(rf"\mu_{{{group}{j}}}") for j in (1, 2)] for group in (0, 1)]
sigma11 = paper.symbol(r"\sigma_{11}", r"\sigma_{11} > 0")
sigma12 = paper.symbol(r"\sigma_{12}")
sigma22 = paper.symbol(r"\sigma_{22}", r"\sigma_{22} > 0")
paper.assume(r"\sigma_{12}^2 < \sigma_{11} \sigma_{22}")

# Whether the flip rate is estimated jointly with the rule, as in the paper, or known.
paper.choice(
    "rate", ["estimated", "known"], reported={"estimated": "α estimated", "known": "α known"}
)
PAPER_CASES = {"rate": ["estimated"]}

HALF = Rational(1, 2)
pi0 = paper.define(r"\pi_0", 1 - pi1)
PRIORS = (pi0.symbol, pi1)

_ENTRIES: dict[Any, Any] = {}


def _declare_matrix(name: str, entries: list[Any]) -> Any:
    matrix = ImmutableMatrix(entries)
    symbol = MatrixSymbol(paper.define(name, matrix).symbol.name, *matrix.shape)
    _ENTRIES[symbol] = matrix
    return symbol


x = _declare_matrix("x", [x1, x2])
means = [_declare_matrix(rf"\mu_{group}", mean_entries[group]) for group in (0, 1)]
Sigma = _declare_matrix(r"\Sigma", [[sigma11, sigma12], [sigma12, sigma22]])

PARAMETERS = (pi1, *mean_entries[0], *mean_entries[1], sigma11, sigma12, sigma22)
# Error rates are invariant under a linear map of x, so this form loses no generality.
CANONICAL = dict(zip(PARAMETERS[1:], (-delta / 2, 0, delta / 2, 0, 1, 0, 1), strict=True))


def expand_to_scalars(expr: Any) -> Any:
    """Return ``expr`` with every named quantity and matrix expanded into scalar symbols."""
    entries = _ENTRIES[Sigma]
    determinant = entries.det()
    substitutions = {Determinant(Sigma): determinant, Sigma.I: entries.adjugate() / determinant}
    return paper.expand(expr).xreplace(substitutions | _ENTRIES).doit()


def _derive_squared_distance(group: int, point: Any = x) -> Any:
    """Return the squared Mahalanobis distance of ``point`` from ``group``'s mean, as a 1×1
    matrix.
    """
    offset = (point - means[group]).doit()
    return offset.T * Sigma.I * offset


def _derive_density_exponent(group: int, point: Any = x) -> Any:
    return -Trace(_derive_squared_distance(group, point)) / 2


densities = [
    paper.define(
        f"f_{group}(x)", exp(_derive_density_exponent(group)) / (2 * pi * sqrt(Determinant(Sigma)))
    )
    for group in (0, 1)
]


def _derive_log_odds(point: Any) -> Any:
    kernels = [exp(_derive_density_exponent(group, point)) for group in (0, 1)]
    return log(pi1 / pi0) + expand_log(log(kernels[1] / kernels[0]), force=True)


@paper.quantity("L(x)")
def log_odds() -> Any:
    """The Bayes rule allots $x$ to group 1 where the log odds of that group are positive."""
    return _derive_log_odds(x)


@paper.quantity(r"\beta_0")
def intercept() -> Any:
    """The log odds at the origin."""
    return _derive_log_odds(ZeroMatrix(2, 1))


@paper.quantity(r"\beta")
def slope() -> Any:
    """The gradient of the log odds, which is the same at every $x$."""
    terms = (
        _derive_log_odds(x).coeff(Trace(d)) * d.diff(x)
        for d in map(_derive_squared_distance, (0, 1))
    )
    gradient = MatAdd(*terms).subs(Sigma.T.I, Sigma.I)
    return Sigma.I * (Sigma * gradient).doit().expand().doit()


paper.notation(
    "The two groups",
    text="(¢0, Z)and N, (11, Z)\n770 (=17)\nandn, (1 — n)",
    reason="states the model",
)
paper.formula("(1.1)", log_odds, text="Bo+ PBx", transcription=r"\beta_0 + \beta^T x")
paper.formula(
    "(1.2) β₀",
    intercept,
    text='Bo = log(n1lno) — 4 (uy 7" sy — o 7" pao)',
    transcription=r"\beta_0 = \log(\pi_1/\pi_0)"
    r" - 4 (\mu_1^T \Sigma^{-1} \mu_1 - \mu_0^T \Sigma^{-1} \mu_0)",
    correction={"4": r"\frac{1}{2}"},
    erratum="scan",
    why="The 4 is a small ½. The scan makes the same change in the range of α, and in $a_0$ and "
    "$a_1$ at α = ½.",
)
paper.formula(
    "(1.2) β",
    slope,
    text="ﬂ=z_l(#1—ﬂo)- (12",
    transcription=r"\beta = \Sigma^{-1} (\mu_1 - \mu_0)",
)
paper.notation(
    "The rule and its estimate",
    text="o Bo\nB\n\n. a,\nestimates a",
    reason=r"names the vectors $(\beta_0, \beta)$ and $(a_0, a)$",
)
