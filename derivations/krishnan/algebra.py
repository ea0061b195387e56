"""Shared symbolic routines: expectations, Fisher information and simplification."""

from collections.abc import Sequence
from functools import cache
from itertools import product
from typing import Any

from sympy import (
    QQ,
    Add,
    Dummy,
    Matrix,
    Poly,
    S,
    cancel,
    exp,
    expand_log,
    factor,
    fraction,
    pi,
    rem,
    sqrt,
)
from sympy.polys.matrices import DomainMatrix

from .model import (
    CANONICAL,
    PRIORS,
    alpha,
    delta,
    expand_to_scalars,
    mean_entries,
    paper,
    pi0,
    pi1,
    x1,
    x2,
    y,
    z,
)

_FIELD = QQ.frac_field(pi1, delta, alpha)
CENTRES = [CANONICAL[entries[0]] for entries in mean_entries]


def build_normal_density(argument: Any) -> Any:
    """Return the standard normal density at ``argument``."""
    return exp(-(argument**2) / 2) / sqrt(2 * pi)


def derive_label_probability(label: Any, group: int) -> Any:
    """Return P(z = ``label`` | y = ``group``)."""
    is_flipped = 1 - label if group else label
    return alpha**is_flipped * (1 - alpha) ** (1 - is_flipped)


@cache
def derive_normal_moment(order: int, mean: Any = S.Zero) -> Any:
    """Return E[x^order] for a normal x with ``mean`` and unit variance.

    Uses Stein's lemma: E[x g(x)] = mean E[g(x)] + E[g'(x)].
    """
    if order < 2:
        return mean**order
    lower = [derive_normal_moment(order - step, mean) for step in (1, 2)]
    return (mean * lower[0] + (order - 1) * lower[1]).expand()


@cache
def _derive_monomial_mean(x1_power: int, x2_power: int, y_power: int, z_power: int) -> Any:
    terms = (
        PRIORS[group]
        * derive_label_probability(label, group)
        * derive_normal_moment(x1_power, CENTRES[group])
        * derive_normal_moment(x2_power)
        for group, label in product((0, 1), repeat=2)
        if group >= min(y_power, 1) and label >= min(z_power, 1)
    )
    return _FIELD.from_sympy(paper.expand(Add(*terms)))


def derive_second_moments(polynomials: Sequence[Any]) -> Any:
    """Return E[v v'] in canonical form, where v is the vector of ``polynomials`` in x, y and z."""
    terms = [Poly(v, x1, x2, y, z, domain=_FIELD).as_dict(native=True) for v in polynomials]
    powers = sorted(set().union(*terms))
    rows = [[term.get(power, _FIELD.zero) for power in powers] for term in terms]
    coefficients = DomainMatrix(rows, (len(rows), len(powers)), _FIELD).to_sparse()
    means = [
        [_derive_monomial_mean(*map(sum, zip(a, b, strict=True))) for b in powers] for a in powers
    ]
    middle = DomainMatrix(means, (len(powers), len(powers)), _FIELD).to_sparse()
    return coefficients * middle * coefficients.transpose()


def to_domain_matrix(matrix: Any) -> Any:
    """Convert ``matrix`` of rational functions to a sparse DomainMatrix, which inverts quickly."""
    rows = [[_FIELD.from_sympy(entry) for entry in row] for row in matrix.tolist()]
    return DomainMatrix(rows, matrix.shape, _FIELD).to_sparse()


def derive_canonical_jacobian(functions: Sequence[Any], parameters: Sequence[Any]) -> Any:
    """Return the Jacobian of ``functions`` in ``parameters``, evaluated at the canonical form."""

    def derive_partial_derivative(function: Any, parameter: Any) -> Any:
        others = {symbol: value for symbol, value in CANONICAL.items() if symbol != parameter}
        return function.xreplace(others).diff(parameter).xreplace(CANONICAL)

    expanded = [expand_log(expand_to_scalars(function), force=True) for function in functions]
    return Matrix(
        [
            [derive_partial_derivative(function, variable) for variable in parameters]
            for function in expanded
        ]
    )


def derive_asymptotic_covariance(
    log_likelihood: Any, parameters: Sequence[Any], functions: Sequence[Any]
) -> Any:
    """Return lim n Cov of the maximum-likelihood estimates of ``functions`` of ``parameters``."""
    information = derive_second_moments(
        list(derive_canonical_jacobian([log_likelihood], parameters))
    )
    jacobian = to_domain_matrix(derive_canonical_jacobian(functions, parameters))
    return jacobian * information.inv() * jacobian.transpose()


@cache
def rewrite_in_priors(ratio: Any) -> Any:
    """Rewrite ``ratio``, a rational function of π₁, in π₀π₁ and π₁ − π₀ to avoid cancellation."""
    prior_product, difference = Dummy(), Dummy()

    def reduce_polynomial(polynomial: Any) -> Any:
        return rem(
            polynomial.subs(pi1, (1 + difference) / 2),
            difference**2 - 1 + 4 * prior_product,
            difference,
        )

    numerator, denominator = fraction(cancel(ratio))
    factored = factor(reduce_polynomial(numerator) / reduce_polynomial(denominator))
    return factored.xreplace({prior_product: pi0 * pi1, difference: pi1 - pi0})
