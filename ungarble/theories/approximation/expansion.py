"""Expand a term as a series along a path to a limit."""

from collections.abc import Mapping
from fractions import Fraction
from functools import reduce
from math import factorial, inf

from ungarble.functions.derivatives import differentiate_term
from ungarble.functions.table import apply
from ungarble.ir.algebra import fold_rational
from ungarble.ir.constants import HALF, ONE, PI, TWO, ZERO
from ungarble.ir.ops import Op
from ungarble.ir.terms import Term, make_constant, make_number, make_variable
from ungarble.semantics.scope import InterpretationError
from ungarble.theories.approximation.series import (
    Series,
    add_series,
    build_monomial,
    build_series,
    compose_series,
    multiply_series,
)
from ungarble.theories.unknowns import INDEX_MARK, Application, UnknownTable

type OrderTerms = Mapping[str, tuple[Term, bool]]  # the bound of each, and whether it is a little o

_LOCAL = make_variable("#offset")
_LITTLE_O_MARGIN = Fraction(1, 1000)  # less than the distance between two exponents
_NEGLIGIBLE_ORDER = Fraction(100)  # of a term that decays exponentially
_MAX_MULTIPLIED_POWER = 6
_MAX_UNKNOWN_DERIVATIVE = 8
_RECIPROCALS = {"cot": "tan", "coth": "tanh", "csc": "sin", "csch": "sinh"}
_ANALYTIC_FUNCTIONS = frozenset(
    """exp log sin cos tan sec sinh cosh tanh sech asin acos atan asinh acosh atanh erf erfc gamma
    factorial log_gamma digamma polygamma normal_cdf normal_pdf logistic softplus log1p expm1 log2
    log10 bessel_j bessel_i lambert_w""".split()  # noqa: SIM905
)


class ExpansionError(InterpretationError):
    """A term has no series in powers of the small variable."""

    def __init__(self) -> None:
        super().__init__("it has no expansion in powers of a small quantity")


class Expander:
    """Expands terms in which each variable of ``path`` is replaced by its series.

    An infinite expansion is cut after ``depth`` terms.
    """

    def __init__(
        self,
        unknowns: UnknownTable,
        path: Mapping[str, Series],
        order_terms: OrderTerms,
        depth: int,
    ) -> None:
        self._unknowns = unknowns
        self._path = path
        self._order_terms = order_terms
        self._depth = depth
        self._memo: dict[Term, Series] = {}
        self._taylor_series: dict[tuple[str, tuple[Term, ...], int, Term], Series] = {}
        self._local: Expander | None = None

    def expand_term(self, term: Term) -> Series:
        """Return the series of ``term``, or raise ExpansionError."""
        if term not in self._memo:
            self._memo[term] = self._expand_uncached(term)
        return self._memo[term]

    def strip_zeros(self, series: Series) -> Series:
        """Return ``series`` without the leading coefficients that cancel."""
        terms = list(series.coefficients.items())
        while terms and self.is_zero(terms[0][1]):
            del terms[0]
        return Series(dict(terms), series.order)

    def is_zero(self, coefficient: Term) -> bool:
        values = (point.evaluate(coefficient) for point in self._unknowns.points)
        return all(value.is_finite() and value.contains(0) for value in values)

    def _is_constant(self, term: Term) -> bool:
        names = self._unknowns.get_dependencies(term)
        return names.isdisjoint(self._path) and names.isdisjoint(self._order_terms)

    def _expand_uncached(self, term: Term) -> Series:
        if self._is_constant(term):
            return build_monomial(term)
        match term.op:
            case Op.VARIABLE:
                return self._expand_variable(term.name)
            case Op.ADD:
                return add_series(*map(self.expand_term, term.args))
            case Op.MUL:
                return reduce(multiply_series, map(self.expand_term, term.args))
            case Op.NEG:
                return self.expand_term(make_number(-1) * term.args[0])
            case Op.DIV:
                return self.expand_term(term.args[0] * term.args[1] ** make_number(-1))
            case Op.POW:
                return self._expand_power(*term.args)
            case Op.CALL:
                return self._expand_call(term)
            case _:
                raise ExpansionError

    def _expand_variable(self, name: str) -> Series:
        if name in self._path:
            return self._path[name]
        if name in self._order_terms:
            bound, is_little = self._order_terms[name]
            order = self._split_leading_term(self.expand_term(bound))[0]
            return Series({}, order + _LITTLE_O_MARGIN * is_little)
        application = self._unknowns.get_application(name)
        arguments = self._unknowns.get_arguments(application)
        if not all(map(self._is_constant, arguments[: application.head.count(INDEX_MARK)])):
            raise ExpansionError
        return self._expand_application(application._replace(arguments=arguments), 0)

    def _expand_application(self, application: Application, position: int) -> Series:
        """Return the Taylor series of an unknown function in its arguments from ``position``."""
        head, arguments, derivatives = application
        if position == len(arguments):
            return build_monomial(self._unknowns.get_variable(application))
        if self._is_constant(arguments[position]):
            return self._expand_application(application, position + 1)
        centre, offset = self._split_constant_term(self.expand_term(arguments[position]))
        arguments = (*arguments[:position], centre, *arguments[position + 1 :])
        count = max(min(self._depth, _MAX_UNKNOWN_DERIVATIVE) - len(derivatives), 1)
        parts, power = [Series({}, count * offset.leading_exponent)], build_monomial(ONE)
        for degree in range(count):
            positions = tuple(sorted((*derivatives, *[position] * degree)))
            inner = self._expand_application(Application(head, arguments, positions), position + 1)
            scale = build_monomial(make_number(Fraction(1, factorial(degree))))
            parts.append(reduce(multiply_series, (scale, power, inner)))
            power = multiply_series(power, offset)
        return add_series(*parts)

    def _expand_power(self, base: Term, exponent: Term) -> Series:
        if base is make_constant("e"):
            return self.expand_term(apply("exp", exponent))
        if not self._is_constant(exponent):
            return self.expand_term(apply("exp", exponent * apply("log", base)))
        series, rational = self.expand_term(base), fold_rational(exponent)
        if rational in range(1, _MAX_MULTIPLIED_POWER + 1):
            return reduce(multiply_series, [series] * int(rational or 0))
        lead, coefficient = self._split_leading_term(series)
        if lead and rational is None:
            raise ExpansionError
        factor = build_monomial(_raise_term(coefficient, exponent), lead * (rational or 0))
        scale = build_monomial(ONE / coefficient, -lead)
        rest = {k: c for k, c in series.coefficients.items() if k > lead}
        binomials = [ONE]
        for degree in range(1, self._depth):
            binomials.append(
                binomials[-1] * (exponent - make_number(degree - 1)) / make_number(degree)
            )
        outer = build_series(((Fraction(k), c) for k, c in enumerate(binomials)), len(binomials))
        offset = multiply_series(scale, Series(rest, series.order))
        return multiply_series(factor, compose_series(outer, offset))

    def _expand_call(self, term: Term) -> Series:
        *parameters, argument = term.args
        if term.name in _RECIPROCALS:
            return self.expand_term(ONE / apply(_RECIPROCALS[term.name], argument))
        if term.name in ("root", "sqrt"):
            return self._expand_power(argument, ONE / parameters[0] if parameters else HALF)
        if term.name not in _ANALYTIC_FUNCTIONS or not all(map(self._is_constant, parameters)):
            raise ExpansionError
        series = self.strip_zeros(self.expand_term(argument))
        if series.coefficients and series.leading_exponent < 0:
            return self._expand_at_infinity(term.name, argument, series)
        centre, offset = self._split_constant_term(series)
        key = term.name, tuple(parameters), self._depth, centre
        if key not in self._taylor_series:
            call = Term(Op.CALL, (*parameters, centre + _LOCAL), term.name)
            value = Term(Op.CALL, (*parameters, centre), term.name)
            self._taylor_series[key] = self._build_taylor_series(call, value)
        return compose_series(self._taylor_series[key], offset)

    def _build_taylor_series(self, call: Term, value: Term) -> Series:
        """Integrate the series of the derivative of ``call``, whose constant term is ``value``."""
        if not self._unknowns.points[0].evaluate(value).is_finite():
            raise ExpansionError
        constant = [] if self.is_zero(value) else [(Fraction(0), value)]
        if self._depth <= 1:
            return build_series(constant, Fraction(1))
        if self._local is None:
            path = {_LOCAL.name: build_monomial(ONE, 1)}
            self._local = Expander(self._unknowns, path, {}, self._depth - 1)
        slope = self._local.expand_term(differentiate_term(call, _LOCAL.name))
        if slope.order < 0 or any(k < 0 or k.denominator > 1 for k in slope.coefficients):
            raise ExpansionError
        terms = ((k + 1, c / make_number(k + 1)) for k, c in slope.coefficients.items())
        return build_series([*constant, *terms], min(slope.order + 1, Fraction(self._depth)))

    def _expand_at_infinity(self, name: str, argument: Term, series: Series) -> Series:
        slope = self._unknowns.points[0].evaluate(self._split_leading_term(series)[1])
        if not slope.imag.contains(0):
            raise ExpansionError
        sign = ONE if slope.real > 0 else make_number(-1)
        if name == "atan":
            return self.expand_term(sign * HALF * PI - apply("atan", ONE / argument))
        limits = {"tanh": sign, "erf": sign, "erfc": ONE - sign, "sech": ZERO}
        limits |= {"logistic": (ONE + sign) / TWO} | ({} if sign is ONE else {"exp": ZERO})
        if name not in limits:
            raise ExpansionError
        return build_series([(Fraction(0), limits[name])], _NEGLIGIBLE_ORDER)

    def _split_leading_term(self, series: Series) -> tuple[Fraction, Term]:
        for term in self.strip_zeros(series).coefficients.items():
            return term
        raise ExpansionError

    def _split_constant_term(self, series: Series) -> tuple[Term, Series]:
        """Return the finite limit of ``series``, and the part of it that tends to zero."""
        series = self.strip_zeros(series)
        if series.leading_exponent < 0 or series.order <= 0:
            raise ExpansionError
        rest = {k: c for k, c in series.coefficients.items() if k > 0}
        if not rest and series.order == inf:
            return series.coefficients.get(Fraction(0), ZERO), Series({}, _NEGLIGIBLE_ORDER)
        return series.coefficients.get(Fraction(0), ZERO), Series(rest, series.order)


def _raise_term(base: Term, exponent: Term) -> Term:
    if base is ONE:
        return ONE
    return ONE / base if fold_rational(exponent) == -1 else base**exponent
