"""The float64 kernels of ``ungarble.numeric.efficiency`` and ``ungarble.numeric.planning``."""

from typing import Any

from sympy import (
    Dummy,
    Integral,
    Matrix,
    Max,
    Min,
    Symbol,
    factor,
    factor_terms,
    fraction,
    log,
    oo,
    sqrt,
    symbols,
    together,
)

from ungarble import Kernel, Trapezoid

from .appendix import D00, D01, D11, D22, D
from .asymptotic_error import H22, H, V, bayes_error, lam, loss_weights
from .efficiency import derive_total_loss, derive_transverse_loss, supervised_error, supervised_loss
from .integrals import A, B, F, derive_joint_probabilities, derive_overlap_integrand, get_label_sign
from .limits import rate_information, substitute_rate_information
from .model import alpha, delta, p, pi0, pi1, x1
from .partly_labelled import gamma
from .stable import derive_rate_information, derive_retained_information, shear

# The integrands have poles at distance π/Δ from the real axis, and decay like a normal density
# along it.
_STEP = 1 / sqrt(2 + 3 * delta**2 + delta / 2)
_SQUARED_CUTOFF = 81  # adding this to x² takes a normal density below rounding error


def _build_overlap_rule(log_odds: list[Any]) -> Trapezoid:
    """Return a trapezoid rule for the integrand of A, valid for each of ``log_odds``.

    On each side of the boundary the integrand decays like the density of the farther group.
    """

    def derive_cutoff(odds: Any) -> Any:
        from_mean = Max(delta / 2 + odds / delta, 0)
        decay_limit = Max(odds / delta, -delta / 2) + _SQUARED_CUTOFF / (
            sqrt(from_mean**2 + _SQUARED_CUTOFF) + from_mean
        )
        return Min(decay_limit, delta / 2 + sqrt(_SQUARED_CUTOFF))

    return Trapezoid(-derive_cutoff(Max(*log_odds)), derive_cutoff(-Min(*log_odds)), _STEP)


_SCORE_CUTOFF = 3 * delta / 2 + 10
_SCORE_RULE = Trapezoid(-_SCORE_CUTOFF, _SCORE_CUTOFF, 1 / sqrt(4 + 4 * delta**2 + delta))


def _derive_stable_integral(i: int, power_of_w: int) -> Any:
    """Return Fᵢ or Bᵢ without p_z, because 1 − p_z loses precision.

    One label's term is reflected in x₁, so that the integrals that vanish at equal priors have the
    explicit factor π₁ − π₀.
    """
    first, second = (
        get_label_sign(z) ** power_of_w
        * x1**i
        * derive_overlap_integrand(derive_joint_probabilities(z))
        for z in (0, 1)
    )
    integrand = first + second.subs(x1, -x1)
    if (i + power_of_w) % 2 == 0:
        return Integral(factor_terms(integrand), (x1, -oo, oo))
    numerator, denominator = fraction(together(integrand))
    return Integral(factor(numerator) / denominator, (x1, -oo, oo))


_RETAINED = symbols("K_{00} K_{01} K_{11} K_{22}", real=True)
_MOMENTS = symbols("M_0:3", real=True)
_per_dimension = Symbol("r", nonnegative=True)  # 1/p, so that p may be infinite
_excess = Symbol("E", nonnegative=True)


def _build_symmetric_matrix(entries: Any) -> Any:
    return Matrix([[entries[0], entries[1]], [entries[1], entries[2]]])


def _average_over_dimensions(axial_loss: Any, transverse_loss: Any) -> Any:
    parts = Dummy(), Dummy()
    mean = (derive_total_loss(parts[0], 1 / parts[1]) / p).subs(p, 1 / _per_dimension).expand()
    return mean.collect(parts).xreplace(
        dict(zip(parts, (axial_loss, transverse_loss), strict=True))
    )


def _derive_excess_loss(loss: Any, retained: Any, shear_factor: Any) -> Any:
    """Return the loss in excess of the supervised loss, per dimension, as a sum of positive terms.

    Uses (H − D)⁻¹ − H⁻¹ = H⁻¹DH⁻¹ + H⁻¹D(H − D)⁻¹DH⁻¹.
    """
    first = V()[:2, :2] * loss_weights()[:2, 0]
    second = _build_symmetric_matrix(loss) * first
    sheared = second[0] - shear_factor * second[1]
    ratio = retained[1] / retained[2]
    remainder = second[1] ** 2 / retained[2] + (sheared - ratio * second[1]) ** 2 / (
        retained[0] - ratio * retained[1]
    )
    return _average_over_dimensions(
        first.dot(second) + remainder, loss[3] * derive_transverse_loss(H22) / retained[3]
    )


def _subtract_information_loss(loss: Any) -> list[Any]:
    return [*(H()[index] - loss[k] for k, index in enumerate([0, 1, 3])), H22 - loss[3]]


def _derive_partly_labelled_excess() -> Any:
    loss = [gamma * moment for moment in (*_MOMENTS, _MOMENTS[0])]
    return _derive_excess_loss(loss, _subtract_information_loss(loss), 0)


def _derive_efficiency() -> Any:
    supervised = _average_over_dimensions(supervised_loss.symbol, derive_transverse_loss(H22))
    return supervised / (supervised + _excess)


def _derive_retained_fraction_bound() -> Any:
    """Return a lower bound on the fraction of the information retained in any direction."""
    ratio = (H() - D()).det(method="laplace") / H().det(method="laplace")
    return Min(ratio, 1 - D22 / H22)


def _defer_item(function: Any, index: int) -> Any:
    return lambda: function()[index]


def _defer_estimated_entry(entry: Any) -> Any:
    return lambda: substitute_rate_information(entry(rate="estimated"))


_MODEL = {"pi1": pi1, "delta": delta}
_NOISY = {**_MODEL, "alpha": alpha}
_F = {f"F{i}": F[i] for i in range(3)}
_B = {f"B{i}": B[i] for i in range(2)}
_LOSS_ENTRIES = {"D00": D00, "D01": D01, "D11": D11, "D22": D22}
_RETAINED_NAMES = ("K00", "K01", "K11", "K22")
_unexplained = 1 - pi0 * pi1 * F[0]

KERNELS = [
    Kernel(
        "moments",
        _MODEL,
        {f"A{i}": A[i](pi1, delta) for i in range(3)},
        rule=_build_overlap_rule([lam.symbol]),
    ),
    Kernel("supervised", _MODEL, {"H": H}),
    Kernel(
        "noisy_moments",
        _NOISY,
        {**_F, **_B, "unexplained": _unexplained, "J": _unexplained / (alpha * (1 - alpha))},
        stable={F[i]: _derive_stable_integral(i, 0) for i in range(3)}
        | {B[i]: _derive_stable_integral(i, 1) for i in (0, 1)},
        rule=_build_overlap_rule(
            [
                get_label_sign(z)
                * (log(derive_joint_probabilities(z)[1]) - log(derive_joint_probabilities(z)[0]))
                for z in (0, 1)
            ]
        ),
    ),
    Kernel("rate_information", _NOISY, {"J": derive_rate_information}, rule=_SCORE_RULE),
    Kernel(
        "lost",
        {"pi1": pi1, "alpha": alpha, **_F, **_B, "J": rate_information},
        {name: _defer_estimated_entry(entry) for name, entry in _LOSS_ENTRIES.items()},
    ),
    Kernel(
        "kept_directly",
        {**_MODEL, **_LOSS_ENTRIES},
        {
            name: _defer_item(
                lambda: _subtract_information_loss(
                    [entry.symbol for entry in _LOSS_ENTRIES.values()]
                ),
                k,
            )
            for k, name in enumerate(_RETAINED_NAMES)
        }
        | {"share": _derive_retained_fraction_bound},
    ),
    Kernel(
        "kept_by_scores",
        {**_NOISY, **_B, "J": rate_information, "shear": shear},
        {
            name: _defer_item(derive_retained_information, k)
            for k, name in enumerate(_RETAINED_NAMES)
        },
        rule=_SCORE_RULE,
    ),
    Kernel(
        "excess",
        {
            **_MODEL,
            **_LOSS_ENTRIES,
            **dict(zip(_RETAINED_NAMES, _RETAINED, strict=True)),
            "shear": shear,
            "per_dimension": _per_dimension,
        },
        {
            "excess": lambda: _derive_excess_loss(
                [entry.symbol for entry in _LOSS_ENTRIES.values()], _RETAINED, shear
            )
        },
    ),
    Kernel(
        "partly_labelled_excess",
        {
            **_MODEL,
            **{f"A{i}": moment for i, moment in enumerate(_MOMENTS)},
            "gamma": gamma,
            "per_dimension": _per_dimension,
        },
        {"excess": _derive_partly_labelled_excess},
    ),
    Kernel(
        "efficiency",
        {**_MODEL, "excess": _excess, "per_dimension": _per_dimension},
        {"efficiency": _derive_efficiency},
    ),
    Kernel("bayes_error", _MODEL, {"error": bayes_error}),
    Kernel("supervised_error", {**_MODEL, "p": p}, {"AER": supervised_error}),
]
