"""Plot of the misallocation models."""

from typing import Any

import numpy as np

from .allocation import misallocation
from .model import CLASSES, LETTERS, MODELS, alpha1, alpha2, delta, paper, phi, u, z

COLOURS = dict(zip(MODELS, ("C0", "C1", "C2"), strict=True))
TITLES = {model: f"{LETTERS[model]} {model}" for model in MODELS}


@paper.plot(
    r"The three misallocation models at $\alpha_1 = \alpha_2 = 0.2$, $\Delta = 2$ and "
    r"$u = 1/2$. The coloured curves are the chances $g_i(z)$ of misallocation, and the grey "
    r"ones the densities of the classes. Each model misallocates the same share, shown shaded."
)
def plot_misallocation_models(figure: Any) -> None:
    figure.set_figheight(2.4)
    z_values = np.linspace(-4, 4, 801)
    for axes, model in zip(figure.subplots(1, 3, sharey=True), MODELS, strict=True):
        curves = [misallocation[1](z), misallocation[2](z), phi(z + delta / 2), phi(z - delta / 2)]
        compiled = paper.compile([z, delta, alpha1, alpha2, u], curves, model=model)
        *probabilities, first, second = compiled(z_values, 2, 0.2, 0.2, 0.5)
        for i, probability, density, style in zip(
            CLASSES, probabilities, (first, second), ("-", "--"), strict=True
        ):
            axes.plot(z_values, probability, style, color=COLOURS[model], label=f"$g_{i}$")
            axes.plot(z_values, density, style, color="0.6", linewidth=0.7)
            axes.fill_between(z_values, probability * density, color="0.6", alpha=0.4, linewidth=0)
        axes.set(title=TITLES[model], xlabel="$z$", ylim=(0, 1.25), yticks=(0, 0.5, 1))
        axes.legend(loc="upper center", handlelength=1.5, ncols=2)
