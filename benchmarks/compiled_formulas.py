"""The formulas that ``compiled.py`` times, each with the ranges of its arguments."""

from typing import NamedTuple

import sympy
from sympy import Matrix, Piecewise, asin, cos, exp, log, pi, sin, sqrt, symbols, tanh

from ungarble import Phi


class BenchmarkFormula(NamedTuple):
    name: str
    ranges: dict  # symbol -> (minimum, maximum)
    outputs: list


def _build_with_ascii_symbols(name, ranges, outputs):
    """Return a formula with its symbols renamed to ASCII names that every backend can print."""
    ascii_symbols = dict(zip(ranges, symbols(f"a:{len(ranges)}", real=True), strict=True))
    return BenchmarkFormula(
        name,
        {ascii_symbols[s]: r for s, r in ranges.items()},
        [e.xreplace(ascii_symbols) for e in outputs],
    )


def generate_paper_formulas():
    from ungarble.derivations.chhikara_mckeon import boundary, mixture, model, variances
    from ungarble.derivations.krishnan import appendix, efficiency, integrals
    from ungarble.derivations.krishnan import model as krishnan

    paper = model.paper
    ranges = {model.pi1: (0.2, 0.8), model.delta: (1, 4)}
    ranges |= {model.alpha1: (0.01, 0.2), model.alpha2: (0.01, 0.2)}
    for name in model.MODELS:
        expressions = [
            paper.expand(q, model=name, rule="bayes") for q in (boundary.tau, mixture.xi)
        ]
        expressions = Matrix(expressions).subs(model.u, sympy.S.Half)
        yield _build_with_ascii_symbols(
            f"τ, ξ, Jacobian: {name}", ranges, [*expressions, *expressions.jacobian(list(ranges))]
        )
    case = {"model": "exponential", "design": "fixed", "rule": "bayes"}
    expressions = [paper.expand(q, **case).doit() for q in (variances.var_tau, variances.var_omega)]
    yield _build_with_ascii_symbols("σ_τ², σ_ω²: exponential", ranges, expressions)

    # Krishnan's efficiencies, with the integrals as inputs.
    integral_quantities = [*integrals.F, *integrals.B]
    expanded_quantities = [q for q in krishnan.paper.quantities if q not in integral_quantities]
    targets = (efficiency.eff_1, efficiency.eff_inf, appendix.D00, appendix.D01, appendix.D11)
    outputs = [
        krishnan.paper.expand(q, only=expanded_quantities, rate="estimated") for q in targets
    ]
    ranges = {krishnan.pi1: (0.3, 0.7), krishnan.delta: (1, 3), krishnan.alpha: (0.01, 0.2)}
    used = set().union(*(output.free_symbols for output in outputs))
    ranges |= {q.symbol: (0.1, 0.2) for q in integral_quantities if q.symbol in used}
    yield _build_with_ascii_symbols("Eff₁, Eff∞, D", ranges, outputs)


def generate_general_formulas():
    s, k, t, r, v = symbols("s k t r v", real=True)
    d = (log(s / k) + (r + v**2 / 2) * t) / (v * sqrt(t))
    price = s * Phi(d) - k * exp(-r * t) * Phi(d - v * sqrt(t))
    ranges = {s: (80, 120), k: (80, 120), t: (0.2, 2), r: (0.01, 0.05), v: (0.1, 0.5)}
    yield BenchmarkFormula(
        "Black–Scholes, delta, vega", ranges, [price, price.diff(s), price.diff(v)]
    )

    a, b, c, e = symbols("a b c e", real=True)
    haversine = sin((c - a) / 2) ** 2 + cos(a) * cos(c) * sin((e - b) / 2) ** 2
    ranges = {a: (-1.5, 1.5), b: (-3, 3), c: (-1.5, 1.5), e: (-3, 3)}
    yield BenchmarkFormula("great-circle distance", ranges, [12742 * asin(sqrt(haversine))])

    x, y, z = symbols("x y z", real=True)
    square = x**2 + y**2 + z**2
    potential = 4 * (square**-6 - square**-3)
    ranges = dict.fromkeys((x, y, z), (0.5, 2))
    yield BenchmarkFormula(
        "Lennard-Jones, forces", ranges, [potential, *(potential.diff(w) for w in ranges)]
    )

    planck = 2 * x**-5 / (exp(1 / (x * t)) - 1)
    yield BenchmarkFormula("Planck's law", {x: (0.2, 3), t: (0.5, 2)}, [planck])

    gelu = x * (1 + tanh(sqrt(2 / pi) * (x + 0.044715 * x**3))) / 2
    yield BenchmarkFormula("GELU, derivative", {x: (-4, 4)}, [gelu, gelu.diff(x)])

    turbulent_friction = 0.25 / (log(e / 3.7 + 5.74 / r**0.9) / log(10)) ** 2
    friction = Piecewise((64 / r, r < 2300), (turbulent_friction, True))
    yield BenchmarkFormula("pipe friction", {r: (500, 10_000), e: (1e-5, 1e-2)}, [friction])

    first = 1 + (x + y + 1) ** 2 * (19 - 14 * x + 3 * x**2 - 14 * y + 6 * x * y + 3 * y**2)
    second = 18 - 32 * x + 12 * x**2 + 48 * y - 36 * x * y + 27 * y**2
    product = first * (30 + (2 * x - 3 * y) ** 2 * second)
    yield BenchmarkFormula("Goldstein–Price polynomial", {x: (-2, 2), y: (-2, 2)}, [product])
