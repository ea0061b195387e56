"""The exact asymptotic variances and bias of the fitted boundary, which the paper omits."""

from functools import cache, partial
from typing import Any

from sympy import (
    Add,
    Dummy,
    MatAdd,
    Matrix,
    Poly,
    S,
    Trace,
    diag,
    factor,
    log,
    sqrt,
    symbols,
    zeros,
)

from ungarble import Point

from .allocation import declare_per_class, derive_expectation, y
from .boundary import get_prior_term, log_odds, slope
from .gaussian import w
from .mixture import build_label_indicator, mu_star, pi_star, xi
from .model import CLASSES, centre, p, paper, prior, to_matrix_symbol
from .population import POINTS
from .sampling_theory import DELTA_METHOD, compute_expansion

paper.section(
    "3.2. Exact variances and bias of the fitted boundary",
    r"Along the axis the fitted rule depends on four sample means $s$: of the indicator of label "
    r"1, of each label's deviations from $\mu_{i1}^*$, and of the squared deviations. For a unit "
    r"of class $i$ these are linear in $(w, w^2, y, yw)$, where $w$ is its standard score and $y$ "
    r"is 1 if it is misallocated. Across the axis it depends on three more: each label's sum of "
    r"a coordinate, and that coordinate's products with the deviations. The delta method on "
    r"these gives the variances, and its second-order term the bias. The paper fixes the true "
    r"class sizes at $n\pi_i$; we also let them be random. The covariance is "
    r"pooled over $n - 2$, and every variance and bias here is the limit of $n$ times itself.",
)

BASIS = Matrix([w, w**2, y, y * w])


@paper.define(r"\Delta^*")
def separation() -> Any:
    """The distance between the means of the two labelled groups."""
    return mu_star[2] - mu_star[1]


def _derive_unit_contribution(i: int) -> Any:
    """Return the coefficients of the contribution of one unit of class ``i`` to the four sums."""
    offset = {label: Dummy() for label in CLASSES}
    parts = [(build_label_indicator(i, label), w + offset[label]) for label in CLASSES]
    sums = [
        parts[0][0],
        *(indicator * deviation for indicator, deviation in parts),
        sum(indicator * deviation**2 for indicator, deviation in parts),
    ]
    values = {offset[label]: centre[i] - mu_star[label] for label in CLASSES}
    polynomials = [Poly(total, w, y) for total in sums]
    rows = [[poly.coeff_monomial(term) for term in (1, *BASIS)] for poly in polynomials]
    return Matrix(rows).xreplace(values)


def _derive_basis_covariance(i: int) -> Any:
    """The covariance of $(w, w^2, y, yw)$ in class $i$."""
    means = BASIS.applyfunc(partial(derive_expectation, i))
    products = (BASIS * BASIS.T).applyfunc(partial(derive_expectation, i))
    return (products - means * means.T).applyfunc(factor)


def _derive_loadings(i: int) -> Any:
    """The coefficients of $(w, w^2, y, yw)$ in what a unit of class $i$ adds to the four sums."""
    return _derive_unit_contribution(i)[:, 1:]


def _derive_class_mean(i: int) -> Any:
    """The mean of what a unit of class $i$ adds."""
    return _derive_unit_contribution(i) * Matrix(
        [1, *BASIS.applyfunc(partial(derive_expectation, i))]
    )


# Factors of V_s. The oracles confirm them indirectly, through the variances.
unit_covariance = declare_per_class("K_#", _derive_basis_covariance, declare=paper.define)
loadings = declare_per_class("L_#", _derive_loadings, declare=paper.define)
class_mean = declare_per_class("s_#", _derive_class_mean, declare=paper.define)


@paper.define("V_s")
def sums_covariance(design: str) -> Any:
    """The covariance of the four means. Random class sizes add that between the classes."""
    within = [
        prior[i]
        * to_matrix_symbol(loadings[i])
        * to_matrix_symbol(unit_covariance[i])
        * to_matrix_symbol(loadings[i]).T
        for i in CLASSES
    ]
    difference = to_matrix_symbol(class_mean[1]) - to_matrix_symbol(class_mean[2])
    between = [prior[1] * prior[2] * difference * difference.T] if design == "iid" else []
    return MatAdd(*within, *between)


ALONG = count, sum1, sum2, squares = symbols("N U_1 U_2 Q", cls=Dummy)
ACROSS = across1, across2, products = symbols("W_1 W_2 P", cls=Dummy)
inflation = Dummy()  # 2/n, from pooling over n - 2


def _weight_transverse_variances(weights: Any) -> list[Any]:
    """Return ``weights`` times the variances of the three transverse means.

    A transverse coordinate is standard normal and independent of the label and of z, so the means
    are uncorrelated and each variance is the mean square of the coordinate's multiplier.
    """
    variances = pi_star[1], pi_star[2], 1 + xi
    return [weight * variance for weight, variance in zip(weights, variances, strict=True)]


@cache
def _derive_fitted_rule(rule: str, variables: tuple[Any, ...]) -> dict[str, Any]:
    """Return the rule (1.2) for p = 2 as a function of ``variables``, errors in the means."""
    proportion = {1: pi_star[1] + count, 2: pi_star[2] - count}
    error = {1: Matrix([sum1, across1]) / proportion[1], 2: Matrix([sum2, across2]) / proportion[2]}
    totals = Matrix([[1 + xi + squares, products], [products, 1]])
    pooled = totals - sum((proportion[i] * error[i] * error[i].T for i in CLASSES), zeros(2))
    difference = Matrix([separation, 0]) + error[2] - error[1]
    midpoint = Matrix([(mu_star[1] + mu_star[2]) / 2, 0]) + (error[1] + error[2]) / 2
    odds = get_prior_term(
        rule, log_odds + log(proportion[2] / pi_star[2]) - log(proportion[1] / pi_star[1])
    )

    fixed_values = {v: S.Zero for v in (*ALONG, *ACROSS, inflation) if v not in variables}
    pooled, difference, midpoint = (
        part.xreplace(fixed_values) for part in (pooled, difference, midpoint)
    )
    odds, scale = S(odds).xreplace(fixed_values), (1 + inflation).xreplace(fixed_values)
    first, second = pooled.adjugate() * difference / (pooled.det(method="berkowitz") * scale)
    return {
        "intercept": odds - first * midpoint[0] - second * midpoint[1],
        "slope": first,
        "across": second,
        "tau": midpoint[0] + second / first * midpoint[1] - odds / first,
    }


def _substitute_zero_errors(expr: Any) -> Any:
    return expr.xreplace(dict.fromkeys((*ALONG, *ACROSS, inflation), S.Zero))


def _derive_gradient(name: str, rule: str, variables: tuple[Any, ...]) -> Any:
    return Matrix(
        [
            [
                _substitute_zero_errors(_derive_fitted_rule(rule, (v,))[name].diff(v))
                for v in variables
            ]
        ]
    )


def _derive_second_derivative(rule: str, first: Any, second: Any) -> Any:
    return _substitute_zero_errors(
        _derive_fitted_rule(rule, (first, second))["tau"].diff(first).diff(second)
    )


@paper.define(r"J_\tau")
def tau_gradient(rule: str) -> Any:
    r"""The gradient of $\hat\tau$ in the four means."""
    return _derive_gradient("tau", rule, ALONG)


@paper.define(r"J_\beta")
def beta_gradient(rule: str) -> Any:
    r"""The gradients of $\hat\beta_0$ and $\hat\beta_1$ in them."""
    return Matrix([_derive_gradient(name, rule, ALONG) for name in ("intercept", "slope")])


@paper.define(r"H_\tau")
def tau_hessian(rule: str) -> Any:
    r"""The second derivatives of $\hat\tau$ in them."""
    return Matrix(
        4, 4, lambda j, k: _derive_second_derivative(rule, ALONG[min(j, k)], ALONG[max(j, k)])
    )


@paper.define(r"V_{\beta_0\beta_1}")
def axis_covariance() -> Any:
    r"""The covariance of $\hat\beta_0$ and $\hat\beta_1$."""
    return (
        to_matrix_symbol(beta_gradient)
        * to_matrix_symbol(sums_covariance)
        * to_matrix_symbol(beta_gradient).T
    )


sigma_00 = paper.define(r"\sigma_{00}", lambda: to_matrix_symbol(axis_covariance)[0, 0])
sigma_01 = paper.define(r"\sigma_{01}", lambda: to_matrix_symbol(axis_covariance)[0, 1])
sigma_11 = paper.define(r"\sigma_{11}", lambda: to_matrix_symbol(axis_covariance)[1, 1])


@paper.quantity(r"\sigma_{22}")
def sigma_22() -> Any:
    """The variance of each slope across the axis. Random class sizes do not change it."""
    gradient = _derive_gradient("across", "fisher", ACROSS)
    return Add(
        *map(factor, _weight_transverse_variances(gradient.applyfunc(lambda entry: entry**2)))
    )


@paper.quantity(r"V_{\hat\beta}", key="beta_covariance", blocks=((2, 1), (2, 1)))
def beta_covariance() -> Any:
    """The covariance of the intercept, the slope along the axis and one slope across it."""
    return diag(Matrix([[sigma_00, sigma_01], [sigma_01, sigma_11]]), sigma_22.symbol)


@paper.quantity(r"\sigma_\tau^2")
def var_tau() -> Any:
    """The variance of the place where the fitted boundary cuts the axis."""
    return Trace(
        to_matrix_symbol(tau_gradient)
        * to_matrix_symbol(sums_covariance)
        * to_matrix_symbol(tau_gradient).T
    )


@paper.quantity(r"\sigma_\omega^2")
def var_omega() -> Any:
    r"""The variance of its tilt $\hat\beta_j/\hat\beta_1$ toward one other coordinate."""
    return sigma_22 / slope**2


paper.define(r"\sigma_\tau", sqrt(var_tau))
paper.define(r"\sigma_\omega", sqrt(var_omega))


@paper.quantity("b")
def bias(rule: str) -> Any:
    r"""The bias of $\hat\tau$, which (3.12) leaves out.

    Its terms come from the curvature along the axis, from pooling over $n - 2$, and from the
    curvature in each of the other $p - 1$ coordinates.
    """
    axial_term = Trace(to_matrix_symbol(tau_hessian) * to_matrix_symbol(sums_covariance)) / 2
    pooling = 2 * _derive_gradient("tau", rule, (inflation,))[0]
    transverse_term = Add(
        *map(
            factor,
            _weight_transverse_variances(
                [_derive_second_derivative(rule, v, v) / 2 for v in ACROSS]
            ),
        )
    )
    return axial_term + pooling + (p - 1) * transverse_term


@paper.oracle(
    beta_covariance, sigma_22, var_tau, var_omega, bias, method=DELTA_METHOD, points=POINTS
)
def exact_moments(at: Point) -> Any:
    result = compute_expansion(at)
    covariance = result.covariance
    return (
        covariance[:3, :3].tolist(),
        covariance[2, 2],
        covariance[3, 3],
        covariance[4, 4],
        result.bias[3],
    )
