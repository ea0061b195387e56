"""Section 1: the fitted discriminant function, in two dimensions."""

from typing import Any

from mpmath import mp
from sympy import Matrix, Trace, ZeroMatrix, log

from ungarble import Point

from .causes import INVERTED_PRIOR_RATIO, build_original_erratum, build_scan_erratum
from .model import BAYES, CLASSES, paper, to_matrix_symbol

paper.section(
    "1. The discriminant function",
    r"The training units labelled 1 and 2 number $n_1$ and $n_2$, and have the means $\bar X_1^*$ "
    r"and $\bar X_2^*$ and the pooled covariance matrix $S^*$. The discriminant is the log odds "
    r"of class 2 when these are taken for the parameters of two normal classes.",
)

size = {i: paper.symbol(f"n_{i}", rf"n_{i} \in \mathbb{{N}}", f"n_{i} > 0") for i in CLASSES}
_coordinates = [paper.symbol(f"x_{j}") for j in (1, 2)]
_means = {i: [paper.symbol(rf"\bar{{x}}_{{{i}{j}}}") for j in (1, 2)] for i in CLASSES}
_s11 = paper.symbol("s_{11}", "s_{11} > 0")
_s22 = paper.symbol("s_{22}", "s_{22} > 0")
_s12 = paper.symbol("s_{12}")
paper.assume("s_{12}^2 < s_{11} s_{22}")

observation = paper.define("x", Matrix(_coordinates))
sample_mean = {i: paper.define(rf"\bar{{X}}_{i}^*", Matrix(_means[i])) for i in CLASSES}
sample_covariance = paper.define("S^*", Matrix([[_s11, _s12], [_s12, _s22]]))


def _derive_log_density_ratio(x: Any) -> Any:
    squares = {}
    for i in CLASSES:
        offset = x - to_matrix_symbol(sample_mean[i])
        squares[i] = offset.T * to_matrix_symbol(sample_covariance).I * offset
    return (squares[1] - squares[2]) / 2


@paper.quantity(r"\hat{\beta}")
def fitted_slopes() -> Any:
    """The gradient of the log odds."""
    x = to_matrix_symbol(observation)
    return (
        _derive_log_density_ratio(x)
        .diff(x)
        .subs(to_matrix_symbol(sample_covariance).T, to_matrix_symbol(sample_covariance))
        .doit()
        .expand()
    )


def _derive_log_ratio_at_origin() -> Any:
    return Trace(_derive_log_density_ratio(ZeroMatrix(2, 1)).doit())


@paper.quantity(r"\hat{\beta}_0")
def fitted_intercept() -> Any:
    """The log odds at the origin."""
    return log(size[2] / size[1]) + _derive_log_ratio_at_origin()


@paper.quantity(r"\hat{\lambda}(x)", key="discriminant")
def discriminant() -> Any:
    """The quadratic terms of the two densities cancel, so these two make up the log odds."""
    return fitted_intercept + Trace(
        to_matrix_symbol(fitted_slopes).T * to_matrix_symbol(observation)
    )


@paper.oracle(fitted_slopes, fitted_intercept, discriminant, method="the ratio of the densities")
def density_ratio(at: Point) -> Any:
    covariance = mp.matrix([[at[_s11], at[_s12]], [at[_s12], at[_s22]]])

    def compute_log_odds(*x: Any) -> Any:
        weighted = []
        for i in CLASSES:
            offset = mp.matrix(x) - mp.matrix([at[entry] for entry in _means[i]])
            whitened = mp.inverse(mp.cholesky(covariance)) * offset
            weighted.append(at[size[i]] * mp.fprod(map(mp.npdf, whitened)))
        return mp.log(weighted[1] / weighted[0])

    origin = compute_log_odds(0, 0)
    slopes = [compute_log_odds(1, 0) - origin, compute_log_odds(0, 1) - origin]
    return slopes, origin, compute_log_odds(*(at[entry] for entry in _coordinates))


MISSING_INVERSE = build_scan_erratum(
    r"$S^*$ lost its exponent $-1$, which stood above the star. Appendix B has the inverse."
)

paper.notation("§1 n₂", text=r"n_2=n-n_1")
paper.formula(
    "(1.1)",
    discriminant,
    correction={r"\underline{g}}^{\dagger}": r"\underline{\beta}}'"},
    **build_scan_erratum(r"An underlined $\beta$ was read as $g$, and its prime as a dagger."),
)
paper.formula(
    "(1.2) β₀, priors",
    lambda: fitted_intercept() - _derive_log_ratio_at_origin(),
    text=r"\log(n_{1}/n_{2})",
    within=r"\hat{\beta}_{0} = \log(n_{1}/n_{2})",
    correction={"n_{1}/n_{2}": "n_{2}/n_{1}"},
    **build_original_erratum(INVERTED_PRIOR_RATIO, headline=True),
)
paper.formula(
    "(1.2) β₀, means",
    _derive_log_ratio_at_origin,
    text=r"- (1/2)(\bar{X}_{2}^{*} - \bar{X}_{1}^{*})^{*} S^{*}(\bar{X}_{2}^{*} + \bar{X}_{1}^{*})",
    **MISSING_INVERSE,
)
paper.formula(
    "(1.2) β",
    fitted_slopes,
    text=r"\hat{\beta} = S^{*}(\bar{X}_{2}^{*} - \bar{X}_{1}^{*})",
    **MISSING_INVERSE,
)
paper.notation(
    "(1.3) R₁",
    text=r"R_{1} = \text{Prob} \{ \hat{\lambda}(\underline{X}) > 0 \mid \underline{X} \in C_{1}, "
    r"\underline{X}_{1}^{*}, \underline{X}_{2}^{*}, \underline{S}^{*} \}",
    reason="it defines the error rate of class 1",
)
paper.notation(
    "(1.3) R₂",
    text=r"R_{2} = \text{Prob} \{ \hat{\lambda}(\underline{X}) < 0 \mid \underline{X} \in C_{2}, "
    r"\underline{X}_{1}^{*}, \underline{X}_{2}^{*}, \underline{S}^{*} \}",
    reason="it defines the error rate of class 2",
)
paper.formula("(1.4)", cases=BAYES)
