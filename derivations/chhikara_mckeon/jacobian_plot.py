"""Plot of the error of a finite difference against its step size."""

from collections.abc import Callable
from fractions import Fraction
from typing import Any

from mpmath import mp

from .jacobians import star_by_theta
from .mixture import xi
from .model import alpha1, alpha2, delta, paper, pi1, u


@paper.plot(
    r"The relative error of a central difference for $\partial(1+\xi)^{-1}/\partial\mu_{21}$ "
    r"in (B-9), in the truncated model at the setting of Table 3. Rounding stops float64 at "
    r"about eleven digits, which is why the oracle differences at high precision."
)
def plot_error_by_step_size(figure: Any) -> None:
    figure.set_figheight(2.4)
    point = {pi1: "0.69", alpha1: "0.087", alpha2: "0.226", u: "0.5", "model": "truncated"}
    derived = paper.value(star_by_theta[5, 3], point | {delta: 2}, 60)
    in_float64 = paper.compile([delta, pi1, alpha1, alpha2, u], 1 / (1 + xi), model="truncated")
    steps = [Fraction(1, 10**power) for power in range(1, 21)]
    evaluators: dict[str, Callable[[Fraction], Any]] = {
        "float64": lambda position: float(in_float64(float(position), 0.69, 0.087, 0.226, 0.5)),
        "60 digits": lambda position: paper.value(1 / (1 + xi), point | {delta: position}, 60),
    }
    axes = figure.subplots()
    with mp.workdps(60):
        for (label, evaluate), style in zip(evaluators.items(), ("o-", "s-"), strict=True):
            derivatives = [
                (evaluate(2 + step) - evaluate(2 - step)) * step.denominator / 2 for step in steps
            ]
            errors = [float(abs(derivative / derived - 1)) for derivative in derivatives]
            axes.loglog(list(map(float, steps)), errors, style, markersize=3, label=label)
    axes.set(xlabel="step", ylabel="relative error")
    axes.legend()
