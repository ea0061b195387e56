"""Section 2: the misallocation models, and the moments (A-4) of the misallocated units."""

from collections.abc import Callable
from functools import partial
from typing import Any

from mpmath import mp
from sympy import (
    Add,
    Dummy,
    Eq,
    Integral,
    Piecewise,
    Poly,
    Pow,
    exp,
    expand_mul,
    factor,
    factor_terms,
    integrate,
    oo,
    solve,
    sqrt,
)

from ungarble import Phi, PhiInverse, Point, Quantity

from .gaussian import derive_normal_moment, evaluate_normal_integrals, w
from .model import (
    CLASSES,
    SOME_MISALLOCATED,
    TRUNCATED,
    alpha,
    centre,
    delta,
    paper,
    phi,
    prior,
    u,
    z,
)
from .population import QUADRATURE, Population, solve_model_constant

paper.section(
    "2. Misallocation models",
    r"A unit of class $i$ whose first coordinate is $z$ gets the wrong label with probability "
    r"$g_i(z)$. That is a constant in the random model (a), a step of height $u$ in the "
    r"truncated model (b), and a smooth rise from the class mean in the exponential model (c). "
    r"Each model has one constant, which its rate $\alpha_i$ fixes. The frequency function $f_i$ "
    r"has mass $\pi_i$. All later results depend on a model only through the moments "
    r"$m_i^{(r)}$. Formulas that are meant for any $g_i$ are also checked on a fourth model, a "
    r"lopsided ramp.",
)

y = Dummy("y")  # 1 for a misallocated unit, else 0

ROOT_METHOD = "a root of the rate (2.2), by mpmath quadrature"

density = {
    i: paper.define(f"f_{i}", prior[i] * phi(z - centre[i]), parameters=(z,)) for i in CLASSES
}


def _build_misallocation_function(model: str, i: int, constant: Any) -> Any:
    """Return g_i as a Piecewise in increasing z. Class 2 is the reflection of class 1."""
    score = z - centre[i]
    signed_score = score if i == 1 else -score
    values, breakpoints = {
        "random": ([constant], []),
        "truncated": ([0, u], [constant]),
        "exponential": ([0, 1 - exp(-constant * score**2 / 2)], [centre[i]]),
        "ramp": (
            [0, constant * (signed_score + 1) / 3, constant],
            [centre[i] + (boundary if i == 1 else -boundary) for boundary in (-1, 2)],
        ),
    }[model]
    if i == 2:
        values, breakpoints = values[::-1], breakpoints[::-1]
    return Piecewise(*zip(values, [*(z < boundary for boundary in breakpoints), True], strict=True))


def derive_misallocation_rate(model: str, i: int, constant: Any) -> Any:
    """Return the misallocation rate (2.2) of ``model`` as a function of ``constant``."""
    integrand = _build_misallocation_function(model, i, constant) * phi().subs(z, z - centre[i])
    return evaluate_normal_integrals(centre[i], Integral(integrand, (z, -oo, oo)))


def _solve_threshold(i: int) -> Any:
    """Where the step of model (b) stands, from solving (2.2)."""
    # Solving for the argument of the tail probability keeps small rates accurate.
    quantile, tail = Dummy(real=True), Dummy()
    position = centre[i] + (-quantile if i == 1 else quantile)
    rate = derive_misallocation_rate("truncated", i, position).subs(
        Phi(-quantile), 1 - Phi(quantile)
    )
    (probability,) = solve(rate.subs(Phi(quantile), tail) - alpha[i], tail)
    return position.subs(quantile, PhiInverse(probability))


def _solve_steepness(i: int) -> Any:
    """How fast model (c) rises, from solving (2.2)."""
    k = Dummy(positive=True)
    (solution,) = solve(
        derive_misallocation_rate("exponential", i, k) - alpha[i], k, check=False, simplify=False
    )
    return solution


def declare_per_class(
    name: str, source: Callable[..., Any], declare: Any = paper.quantity, **options: Any
) -> dict[int, Quantity]:
    """Declare one quantity per class, substituting the class index for # in ``name``."""
    quantities = {}
    for i in CLASSES:
        quantities[i] = declare(name.replace("#", str(i)), **options)(partial(source, i))
    quantities[1].doc = source.__doc__ or ""
    return quantities


threshold = declare_per_class("a_#", _solve_threshold, given=SOME_MISALLOCATED)
steepness = declare_per_class("k_#", _solve_steepness)


@paper.quantity("h")
def level() -> Any:
    """The ramp, which rises over three standard deviations, levels off at $h \\alpha_i$."""
    return 1 / derive_misallocation_rate("ramp", 1, 1)


def _derive_misallocation_probability(i: int, model: str) -> Any:
    solved = {"truncated": threshold[i].symbol, "exponential": steepness[i].symbol}
    return _build_misallocation_function(
        model, i, {"random": alpha[i], "ramp": level * alpha[i], **solved}[model]
    )


misallocation = {
    i: paper.define(
        f"g_{i}",
        partial(_derive_misallocation_probability, i),
        parameters=(z,),
    )
    for i in CLASSES
}
misallocation[1].doc = "The chance that a unit of class $i$ is misallocated."


@paper.oracle(
    *threshold.values(), method="a root of the rate (2.2)", cases=TRUNCATED, given=SOME_MISALLOCATED
)
def thresholds(at: Point) -> Any:
    population = Population.from_point(at)
    quantile = {i: solve_model_constant(*population.get_model_parameters(i)) for i in CLASSES}
    return population.centre[1] + quantile[1], population.centre[2] - quantile[2]


@paper.oracle(*steepness.values(), method=ROOT_METHOD, cases={"model": ["exponential"]})
def steepnesses(at: Point) -> Any:
    return tuple(
        solve_model_constant(*Population.from_point(at).get_model_parameters(i)) for i in CLASSES
    )


@paper.oracle(level, method=QUADRATURE, points=[{}])
def ramp_level(at: Point) -> Any:
    return solve_model_constant("ramp", mp.one, mp.one)


def _build_moment_integral(power: int, i: int) -> Any:
    """Return the mean of the standard score to ``power`` over class ``i``'s misallocated units."""
    integrand = (z - centre[i]) ** power * misallocation[i](z) * density[i](z)
    return Integral(integrand, (z, -oo, oo)) / (prior[i] * alpha[i])


def _derive_closed_form(i: int, definition: Any) -> Any:
    """Integrate the moment ``definition`` and substitute the model's constant."""
    result = evaluate_normal_integrals(centre[i], definition)
    if result.has(steepness[i].symbol):
        complement = Dummy(positive=True)  # 1 - 2α; positive, so its square roots simplify
        result = result.subs(steepness[i].symbol, steepness[i]())
        result = result.subs(alpha[i], (1 - complement) / 2).replace(
            Pow, lambda x, e: factor(x) ** e
        )
        return factor(result.subs(complement, 1 - 2 * alpha[i]))
    if result.has(threshold[i].symbol):
        result = expand_mul(result.subs(threshold[i].symbol, threshold[i]()))
        # At a rate of 0 the moment is undefined, but it occurs only multiplied by the rate.
        return Piecewise((0, Eq(alpha[i], 0)), (result, True))
    return factor_terms(result)


moment = {
    power: {
        i: paper.quantity(
            f"m_{i}" if power == 1 else f"m_{i}^{{({power})}}",
            evaluate=partial(_derive_closed_form, i),
        )(partial(_build_moment_integral, power, i))
        for i in CLASSES
    }
    for power in (1, 2, 3)
}
moment[1][1].doc = (
    r"The mean standard score of the misallocated units of class $i$; $m_i^{(r)}$ is the mean of "
    r"its $r$-th power."
)


@paper.oracle(
    *(moment[r][i] for r in moment for i in CLASSES), method=QUADRATURE, given=SOME_MISALLOCATED
)
def moments(at: Point) -> Any:
    population = Population.from_point(at)
    return tuple(
        population.compute_misallocated_moment(i, r) / population.compute_misallocated_moment(i, 0)
        for r in moment
        for i in CLASSES
    )


def derive_expectation(i: int, polynomial: Any) -> Any:
    """Return the mean of ``polynomial`` in the score w and the indicator y over class ``i``."""
    return Add(
        *(
            coefficient
            * (_get_partial_moment(i, power) if is_misallocated else derive_normal_moment(power))
            for (power, is_misallocated), coefficient in Poly(polynomial, w, y, domain="EX").terms()
        )
    )


def _get_partial_moment(i: int, power: int) -> Any:
    return alpha[i] * moment[power][i] if power else alpha[i]


@paper.quantity(r"\alpha^{s}", key="separation_rate")
def separation_rate() -> Any:
    """Lachenbruch's complete separation relabels every unit that lies past the midpoint.

    It is model (b) with $u = 1$, at this rate in both classes.
    """
    return derive_misallocation_rate("truncated", 1, 0).subs(u, 1)


tail = paper.symbol("q", "0 < q < 1")


@paper.quantity(r"\alpha^{c}", key="chi_square_rate")
def chi_square_rate() -> Any:
    r"""His other model, as this paper reads it, is model (b) with $u = 1$ at this rate.

    The squared distance from the class mean to the threshold is the point that a $\chi^2$
    variable on two degrees of freedom exceeds with probability $q$.
    """
    x, point = Dummy(positive=True), Dummy(positive=True)
    (solution,) = solve(1 - integrate(exp(-x / 2) / 2, (x, 0, point)) - tail, point, check=False)
    return derive_misallocation_rate("truncated", 1, centre[1] + point).subs(
        {u: 1, point: sqrt(solution)}
    )


@paper.oracle(separation_rate, chi_square_rate, method="mpmath's incomplete gamma function")
def lachenbruch_rates(at: Point) -> Any:
    def compute_tail_probability(degrees_of_freedom: int, square: Any) -> Any:
        return mp.gammainc(mp.mpf(degrees_of_freedom) / 2, square / 2, regularized=True)

    point = mp.findroot(lambda square: mp.log(compute_tail_probability(2, square) / at[tail]), 1)
    return compute_tail_probability(1, at[delta] ** 2 / 4) / 2, compute_tail_probability(
        1, point
    ) / 2
