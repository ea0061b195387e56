"""The law of a random variable: a density on a support, with any closed forms of its moments."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from ungarble.comparison.screening import ScreeningPoint
from ungarble.functions.derivatives import differentiate_term
from ungarble.functions.table import apply
from ungarble.ir.algebra import add_terms, fold_integer, fold_rational, multiply_terms
from ungarble.ir.constants import ONE, PI, TWO, ZERO
from ungarble.ir.ops import Op
from ungarble.ir.terms import (
    Term,
    TermMatrix,
    Value,
    get_entries,
    make_number,
    make_variable,
    substitute_variables,
)
from ungarble.semantics import matrices
from ungarble.semantics.scope import ShapeError
from ungarble.theories.probability.distributions import Family, instantiate_formula

OUTCOME = make_variable("#outcome")  # the variable of a law's density

_ARGUMENT = make_variable("#argument")
_DEGREE = make_variable("#degree")
_MAX_WRITTEN_TERMS = 12


@dataclass(frozen=True, kw_only=True)
class ScalarLaw:
    """The law of one variable. ``density`` is a term in ``OUTCOME``."""

    density: Term
    support: tuple[Term, Term]
    is_discrete: bool = False
    mgf: Term | None = None
    cdf: Term | None = None
    margin: Term = ONE  # positive where the closed forms exist
    get_moment: Callable[[int], Term] | None = None

    def map_terms(self, function: Callable[[Term], Term]) -> ScalarLaw:
        """Return this law with ``function``, a substitution, applied to its parameters."""
        get_moment = self.get_moment
        return ScalarLaw(
            density=function(self.density),
            support=(function(self.support[0]), function(self.support[1])),
            is_discrete=self.is_discrete,
            mgf=self.mgf and function(self.mgf),
            cdf=self.cdf and function(self.cdf),
            margin=function(self.margin),
            get_moment=get_moment and (lambda degree: function(get_moment(degree))),
        )

    def evaluate_density(self, point: Term) -> Term:
        if self._locate_point(point):
            return ZERO
        return substitute_variables(self.density, {OUTCOME.name: point})

    def _locate_point(self, point: Term) -> int:
        """Return -1 or 1 if the number ``point`` is below or above the support, or else 0."""
        below, above = (fold_rational(point - end) or 0 for end in self.support)
        return (above > 0) - (below < 0)

    def evaluate_cdf(self, point: Term) -> Term:
        """Return the probability of outcomes up to ``point``, a number or one in the support."""
        if side := self._locate_point(point):
            return ONE if side > 0 else ZERO
        if self.cdf is None:
            return self.integrate_term(ONE, point)
        return substitute_variables(self.cdf, {OUTCOME.name: point})

    def integrate_term(self, body: Term, upper: Term | None = None) -> Term:
        """Return the expectation of ``body``, a term in ``OUTCOME``, over outcomes to ``upper``."""
        limits = self.support[0], upper or self.support[1]
        weighted = multiply_terms(body, self.density)
        if not self.is_discrete:
            return Term(Op.INTEGRAL, (weighted, *limits), OUTCOME.name)
        first, last = map(fold_integer, limits)
        if first is None or last is None or last - first > _MAX_WRITTEN_TERMS:
            return Term(Op.SUM, (weighted, *limits), OUTCOME.name)
        outcomes = map(make_number, range(first, last + 1))
        return add_terms(substitute_variables(weighted, {OUTCOME.name: x}) for x in outcomes)

    def compute_moment(self, degree: int, rate: Term = ZERO) -> Term | None:
        """Return the closed form of E[X^degree · exp(rate·X)], or None if there is none."""
        margin = substitute_variables(
            self.margin, {_ARGUMENT.name: rate, _DEGREE.name: make_number(degree)}
        )
        if not margin.free and not ScreeningPoint(0, lambda _: (0, 0), 0).evaluate(margin).real > 0:
            return None
        if self.get_moment and rate is ZERO:
            return self.get_moment(degree)
        if (derivative := self.mgf) is None:
            return None
        for _ in range(degree):
            derivative = differentiate_term(derivative, _ARGUMENT.name)
        return substitute_variables(derivative, {_ARGUMENT.name: rate})


def build_scalar_law(family: Family, parameters: Sequence[Term], shift: Term = ZERO) -> ScalarLaw:
    """Return the law of X + ``shift``, where X is of ``family``."""

    def get_moment(degree: int) -> Term:
        return instantiate_formula(family.moment, parameters, {"r": make_number(degree)})

    lower, upper = (instantiate_formula(end, parameters) for end in family.support)
    mgf = instantiate_formula(family.mgf, parameters, {"t": _ARGUMENT}) if family.mgf else None
    outcome = OUTCOME
    if shift is not ZERO:
        outcome, lower = OUTCOME - shift, lower + shift
        mgf = mgf and mgf * apply("exp", shift * _ARGUMENT)
    return ScalarLaw(
        density=instantiate_formula(family.density, parameters, {"x": outcome}),
        support=(lower, upper),
        is_discrete=family.is_discrete,
        mgf=mgf,
        margin=instantiate_formula(family.margin, parameters, {"t": _ARGUMENT, "r": _DEGREE}),
        cdf=instantiate_formula(family.cdf, parameters, {"x": outcome}) if family.cdf else None,
        get_moment=get_moment if family.moment else None,
    )


@dataclass(frozen=True)
class GaussianLaw:
    """A multivariate normal law."""

    mean: tuple[Term, ...]
    covariance: TermMatrix

    def compute_moment(self, indices: Sequence[int]) -> Term:
        """Return the expected product of the components at ``indices``, by Stein's lemma."""
        if not indices:
            return ONE
        first, *rest = indices
        terms = [multiply_terms(self.mean[first], self.compute_moment(rest))]
        for position, other in enumerate(rest):
            moment = self.compute_moment([*rest[:position], *rest[position + 1 :]])
            terms.append(multiply_terms(self.covariance.rows[first][other], moment))
        return add_terms(terms)

    def compute_mgf(self, arguments: Sequence[Term]) -> Term:
        """Return the expected exponential of the components, weighted by ``arguments``."""
        rows = zip(arguments, self.mean, self.covariance.rows, strict=True)
        terms = (
            t * (mean + add_terms(map(multiply_terms, row, arguments, strict=True)) / TWO)
            for t, mean, row in rows
        )
        return apply("exp", add_terms(terms))

    def condition_on(self, index: int, value: Term) -> GaussianLaw:
        """Return the law given that the component at ``index`` is ``value``."""
        rows, residual = self.covariance.rows, value - self.mean[index]
        gains = [row[index] / rows[index][index] for row in rows]
        return GaussianLaw(
            tuple(mean + gain * residual for mean, gain in zip(self.mean, gains, strict=True)),
            matrices.build_matrix(
                len(rows), len(rows), lambda i, j: rows[i][j] - gains[i] * rows[index][j]
            ),
        )

    def compute_log_density(self, point: Sequence[Term]) -> Term:
        residual = [x - mean for x, mean in zip(point, self.mean, strict=True)]
        form = self._contract_precision(lambda i, j: residual[i] * residual[j])
        determinant = matrices.compute_determinant(self.covariance)
        log_volume = make_number(len(point)) * apply("log", TWO * PI) + apply("log", determinant)
        return -(form + log_volume) / TWO

    def compute_cross_entropy(self, other: GaussianLaw) -> Term:
        """Return minus the expectation, under ``other``, of this law's log density."""
        trace = self._contract_precision(lambda i, j: other.covariance.rows[i][j])
        return trace / TWO - self.compute_log_density(other.mean)

    def _contract_precision(self, get_entry: Callable[[int, int], Term]) -> Term:
        adjugate = matrices.compute_adjugate(self.covariance).rows
        terms = (a * get_entry(i, j) for i, row in enumerate(adjugate) for j, a in enumerate(row))
        return add_terms(terms) / matrices.compute_determinant(self.covariance)


def build_gaussian_law(size: int, mean: Value, covariance: Value) -> GaussianLaw:
    """Return the law of ``size`` components. ``mean`` may be a literal zero."""
    means = (ZERO,) * size if mean is ZERO else get_entries(mean)
    covariance = matrices.conform_shapes(covariance, matrices.build_identity(size))[0]
    if isinstance(covariance, Term) or covariance.shape != (size, size) or len(means) != size:
        raise ShapeError("the mean and the covariance differ in size from the variable")
    return GaussianLaw(means, covariance)
