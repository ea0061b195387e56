"""Claims for Appendix A: the probabilities and the means."""

from functools import partial
from typing import Any

from sympy import Lambda, S, expand_mul, oo

from .allocation import density, misallocation, moment
from .causes import build_scan_erratum
from .general_form import (
    AXES,
    derive_conditional_mean,
    derive_mean_entry,
    mu,
    sigma,
    slope_of,
    step_of,
)
from .mixture import (
    alpha_star,
    derive_mixture_density,
    pi_star,
    shift,
)
from .model import (
    CLASSES,
    EACH,
    SOME_MISALLOCATED,
    TRUNCATED,
    centre,
    paper,
    z,
)

TRANSVERSE_AXES = {"j": AXES[1:3]}
EVERY_AXIS = {"j": AXES[:3]}
_SCORE = r"\frac{z - \mu_{i1}}{\sigma}"


def _rescale_to_class(function: Any, i: int) -> Any:
    """Apply ``function`` of the canonical coordinate at the mean and scale of class ``i``."""
    return function((z - mu[i][1]) / sigma + centre[i])


def _derive_general_mixture_density(label: int) -> Any:
    parts = {f(z): _rescale_to_class(f, i) for i in CLASSES for f in (density[i], misallocation[i])}
    return derive_mixture_density(label).xreplace(parts) / sigma


# The definitions of the canonical-form names for general means and variance.
GENERAL: dict[str, Any] = {}
for _i in CLASSES:
    GENERAL[f"f_{_i}"] = Lambda(z, _rescale_to_class(density[_i], _i) / sigma)
    GENERAL[f"g_{_i}"] = Lambda(z, _rescale_to_class(misallocation[_i], _i))
    GENERAL[f"f_{_i}^*"] = Lambda(z, _derive_general_mixture_density(_i))
    for _j in AXES:
        GENERAL[rf"\mu_{{{_i}{_j}}}^*"] = partial(derive_mean_entry, _i, _j)
        GENERAL[rf"\mu_{{{_i}{_j}|z}}"] = partial(derive_conditional_mean, _i, _j)

INTEGRALS = {"names": GENERAL, "given": SOME_MISALLOCATED, "cases": TRUNCATED}


def _get_moment_formula(power: int, i: int) -> Any:
    return moment[power][i]()


def _derive_weighted_mean(label: int, j: int) -> Any:
    return expand_mul(pi_star[label] * derive_mean_entry(label, j))


paper.formula(
    "(A-1)",
    derive_conditional_mean,
    text=r"\mu_{ij|x_1} = \mu_{ij} + \gamma_j (x_1 - \mu_{i1})",
    each=EACH | TRANSVERSE_AXES,
    names={"x_1": z},
)
paper.formula(
    "(A-2)",
    lambda i: derive_mixture_density(i),
    text=r"f_{i}^{*}(z) = [1 - g_{i}(z)] f_{i}(z) + g_{3-i}(z) f_{3-i}(z)",
    each=EACH,
    given=SOME_MISALLOCATED,
)
paper.formula(
    "(A-3) integral",
    lambda i: pi_star[i](),
    text=r"\pi_{i}^{*} = \int_{-\infty}^{\pi} f_{i}^{*}(z) dz",
    each=EACH,
    names={f"f_{i}^*": Lambda(z, derive_mixture_density(i)) for i in CLASSES},
    given=SOME_MISALLOCATED,
    **build_scan_erratum(r"The limit $\infty$ was read as $\pi$, as in (2.2)."),
)
paper.formula(
    "(A-3) πᵢ*",
    lambda i: pi_star[i](),
    text=r"(1 - \alpha_{i}) \pi_{i} + \alpha_{3-i} \pi_{3-i}",
    each=EACH,
)
paper.formula("(A-3) sum", S.One, text=r"\pi_{1}^{*} + \pi_{2}^{*} = 1", left=True)
paper.formula(
    "(A-4) mᵢ",
    partial(_get_moment_formula, 1),
    text=r"m_{i} = \frac{1}{\pi_{i}\alpha_{i}} \int_{-\infty}^{\infty} \left(\frac{z - "
    r"\mu_{i1}}{\sigma}\right) g_{i}(z) f_{i}(z) dz",
    each=EACH,
    **INTEGRALS,
)
paper.formula(
    "(A-4) Vᵢ",
    partial(_get_moment_formula, 2),
    text=r"V_i = \frac{1}{\pi_i \alpha_i} \int_{z_0}^{\infty} \frac{z - \mu_{i1}}{\sigma} g_i(z) "
    r"f_i(z) dz",
    correction={"z_0": r"-\infty", _SCORE: rf"\left({_SCORE}\right)^2"},
    each=EACH,
    **INTEGRALS | {"names": GENERAL | {"z_0": -oo}},
    **build_scan_erratum(
        r"The square was lost, with the brackets that held it, and the limit was read as $z_0$. "
        r"As it stands this is $m_i$ again; (A-9) needs the second moment.",
        headline=True,
    ),
)
paper.formula(
    "§A μ₁₁*",
    partial(derive_mean_entry, 1, 1),
    text=r"\mu_{11}^{*} = \frac{1}{\pi_{1}^{*}} \int_{-\infty}^{\infty} z f_{1}^{*}(z) dz",
    **INTEGRALS | {"cases": {"model": ["random"]}},
)
paper.formula(
    "§A π₁*μ₁₁*",
    partial(_derive_weighted_mean, 1, 1),
    text=r"\pi_{1}^{*}\mu_{11}^{*} = \pi_{1}\mu_{11} - \pi_{1}\alpha_{1}(\mu_{11} + m_{1}\sigma) "
    r"+ \pi_{2}\alpha_{2}(\mu_{21} + m_{2}\sigma)",
    names=GENERAL,
)
paper.formula(
    "§A π₁*μ₁₁*, collected",
    partial(_derive_weighted_mean, 1, 1),
    text=r"\pi_{1}^{*}\mu_{11} + \pi_{2}\alpha_{2}(\mu_{21} - \mu_{11}) + "
    r"(\pi_{2}\alpha_{2}m_{2} - \pi_{1}\alpha_{1}m_{1})\sigma",
    names=GENERAL,
)
M_AS_SUPERSCRIPT = build_scan_erratum(
    r"The factor $m_i$ was lifted into a superscript. The line for label 1 has it right."
)
paper.formula(
    "§A π₂*μ₂₁*",
    partial(_derive_weighted_mean, 2, 1),
    text=r"\pi_{2}^{\star}\mu_{21}^{\star} = \pi_{2}^{\star}\mu_{21} - \pi_{1}\alpha_{1} "
    r"(\mu_{21} - \mu_{11}) - (\pi_{2}\alpha_{2}^{m} - \pi_{1}\alpha_{1}^{m})\sigma",
    correction={"_{2}^{m}": "_{2}m_{2}", "_{1}^{m}": "_{1}m_{1}"},
    names=GENERAL,
    **M_AS_SUPERSCRIPT,
)
paper.formula(
    "§A π₁*μ₁ⱼ*, integral",
    partial(_derive_weighted_mean, 1),
    text=r"\pi_{1}^{\star} \mu_{ij}^{\star} = \int_{-\infty}^{\infty} \mu_{ij|z} [1 - g_{1}(z)] "
    r"f_{1}(z) dz + \int_{-\infty}^{\infty} \mu_{2j|z} g_{2}(z) f_{2}(z) dz",
    correction={"{ij": "{1j"},
    each={"i": (2, 1), "j": [2]},
    left=True,
    **INTEGRALS,
    **build_scan_erratum("The subscript 1 was read as $i$, twice. It is right for $i = 1$ only."),
)
paper.formula(
    "§A π₁*μ₁ⱼ*",
    partial(_derive_weighted_mean, 1),
    text=r"\pi_{1}^{*}\mu_{1j}^{*} = \pi_{1}^{*}\mu_{1j}^{*} + "
    r"\pi_{2}\alpha_{2}^{*}(\mu_{2j}^{*} - \mu_{1j}^{*}) + "
    r"\gamma_{j}(\pi_{2}\alpha_{2}^{*}m_{2}^{*} - \pi_{1}\alpha_{1}^{*}m_{1}^{*})\sigma",
    correction={
        starred: starred.replace("^{*}", "")
        for starred in (
            r"\mu_{1j}^{*} + \pi_{2}\alpha_{2}^{*}(\mu_{2j}^{*} - \mu_{1j}^{*})",
            r"\alpha_{2}^{*}m_{2}^{*} - \pi_{1}\alpha_{1}^{*}m_{1}^{*}",
        )
    },
    each=TRANSVERSE_AXES,
    names=GENERAL,
    **build_scan_erratum("Eight symbols have a star that they lack in the line for label 2."),
)
paper.formula(
    "§A π₂*μ₂ⱼ*",
    partial(_derive_weighted_mean, 2),
    text=r"\pi_{2}^{*}\mu_{2j}^{*} = \pi_{2}^{*}\mu_{2j} - \pi_{1}\alpha_{1} (\mu_{2j} - "
    r"\mu_{1j}) - \gamma_{j} (\pi_{2}\alpha_{2}m_{2} - \pi_{1}\alpha_{1}m_{1})\sigma",
    each=TRANSVERSE_AXES,
    names=GENERAL,
)
paper.formula(
    "(A-5) δⱼ", lambda j: step_of[j](), text=r"\delta_{j} = \mu_{2j} - \mu_{1j}", each=EVERY_AXIS
)
paper.formula(
    "(A-5) t",
    shift,
    text=r"t = \pi_{2} \alpha_{2}^{m_{2}} - \pi_{1} \alpha_{1}^{m_{1}}",
    given=SOME_MISALLOCATED,
    **build_scan_erratum(
        r"The factors $m_i$ were lifted into exponents. The lines above have the products."
    ),
)
paper.formula(
    "(A-5) α₁*",
    alpha_star[1],
    text=r"\alpha_{1}^{*} = \pi_{2} \alpha_{2}^{2} / \pi_{1}^{*}",
    **build_scan_erratum(
        r"A stray square: $\alpha_2^*$ beside it has none, and the figures of Section 5 fit "
        r"the right form."
    ),
)
paper.formula("(A-5) α₂*", alpha_star[2], text=r"\alpha_{2}^{*} = \pi_{1} \alpha_{1} / \pi_{2}^{*}")
for _label, _text in (
    (
        "(A-6) μ₁ⱼ*",
        r"\mu_{1j}^{*} = \mu_{1j} + \alpha_{1}^{*} \delta_{j} + \gamma_{j} t \sigma / \pi_{1}^{*}",
    ),
    (
        "(A-6) μ₂ⱼ*",
        r"\mu_{2j}^{*} = \mu_{2j} - \alpha_{2}^{*} \delta_{j} - \gamma_{j} t \sigma / \pi_{2}^{*}",
    ),
    (
        "(A-7) μ₁ⱼ*",
        r"\mu_{1j}^{*} = \mu_{2j} - (1 - \alpha_{1}^{*}) \delta_{j} + \gamma_{j} t \sigma / "
        r"\pi_{1}^{*}",
    ),
    (
        "(A-7) μ₂ⱼ*",
        r"\mu_{2j}^{*} = \mu_{1j} + (1 - \alpha_{2}^{*}) \delta_{j} - \gamma_{j} t \sigma / "
        r"\pi_{2}^{*}",
    ),
):
    paper.formula(
        _label,
        partial(derive_mean_entry, 1 if "₁" in _label else 2),
        text=_text,
        each=EVERY_AXIS,
        names=GENERAL,
    )
paper.notation("(A-6) range", text=r"j=1, \dots, p", reason="the range of an index")
paper.formula("(A-6) γ₁", slope_of[1], text="γ_1 = 1")
