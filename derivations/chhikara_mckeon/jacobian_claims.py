"""Claims for each printed entry of (B-7), (B-8) and (B-9)."""

import re
from functools import partial
from itertools import pairwise, product
from typing import Any

from sympy import Lambda

from .allocation import misallocation, moment
from .causes import MISSING_STARS, WRONG_SIGN_OF_T, build_original_erratum, build_scan_erratum
from .jacobians import (
    MEANS,
    SPREAD,
    beta_by_star,
    rates_by_theta,
    star_by_rates,
    star_by_theta,
    xi_by_mass,
)
from .model import CLASSES, EACH, SOME_MISALLOCATED, TRUNCATED, alpha, centre, paper, z
from .variances import separation

STAR = {"ζ*": 0, "μ₁*": MEANS[1], "μ₂*": MEANS[2], "σ*": SPREAD}
THETA = {"ζ": 0, "μ₁": MEANS[1], "μ₂": MEANS[2], "σ": SPREAD}
RATES = {"α₁": 0, "α₂": 1, "α₁m₁": 2, "α₂m₂": 3}
BETA = {"β₀": 0, "β": slice(1, 3)}


def _extract_block(matrix: Any, rows: Any, columns: Any) -> Any:
    """Return a block of ``matrix`` as printed: 0 if it is zero, and c for a vector c·e₁.

    The scan garbled each underlined e₁, so the text of a claim ends before it. Any other vector is
    returned unchanged, and would fail with a shape mismatch.
    """
    part = matrix()[rows, columns]
    if part.is_Matrix and not any(part[1:]) and (1 in part.shape or part[0] == 0):
        return part[0]
    return part


def _declare_entry_claims(
    label: str,
    matrix: Any,
    rows: dict[str, Any],
    columns: dict[str, Any],
    printed: str,
    errata: dict[str, dict[str, Any]],
    following_text: str = "",
    **options: Any,
) -> None:
    """Declare a claim for each entry of the array ``printed``, in row-major order.

    ``following_text`` is the document text after the array. ``options`` apply to every claim.
    """
    separators = [
        (0, 0),
        *(match.span() for match in _ENTRY_SEPARATOR.finditer(printed)),
        (len(printed), 0),
    ]
    spans = [(before[1], after[0]) for before, after in pairwise(separators)]
    for (row, column), (start, end) in zip(product(rows, columns), spans, strict=True):
        name = f"∂{row}/∂{column}"
        derived = partial(_extract_block, matrix, rows[row], columns[column])
        location = {
            "text": printed[start:end].strip().removesuffix(ROW_UNIT),
            "within": printed[start:] + following_text,
        }
        paper.formula(f"{label} {name}", derived, **location, **options, **errata.get(name, {}))


ROW_UNIT = r" \stackrel{e}{e_{1}}"
_ENTRY_SEPARATOR = re.compile(r"&|\\\\|,? \\qquad|\$\$ \$\$")

M_AS_SUPERSCRIPT = build_scan_erratum(
    r"Throughout (B-7), $m$ was lifted into a superscript or read as $\alpha$."
)


def _build_superscript_erratum(
    i: int, extra_corrections: dict[str, str] | None = None
) -> dict[str, Any]:
    """Return ``M_AS_SUPERSCRIPT`` with a correction for the left side of the entry too."""
    return M_AS_SUPERSCRIPT | {
        "correction": {rf"\alpha_{{{i}}}^{{m}}": rf"\alpha_{{{i}}}", **(extra_corrections or {})}
    }


_THIRD_MOMENT = r"\alpha_{2}^{(3)} - \alpha_{2}^{m}"
_LAST_ROWS = ("α₂m₂", "α₂m₂ (repeated)")
AXIAL = {"μ₁₁": 1, "μ₂₁": 3, "σ": 5}
# The value of each correctly printed left side.
AXIAL_DERIVATIVES = {
    rf"\frac{{\partial {operand}}}{{\partial {variable}}}": rates_by_theta[row, column]
    for row, operand in enumerate((r"\alpha_1", r"\alpha_2", r"\alpha_1 m_1", r"\alpha_2 m_2"))
    for variable, column in zip((r"\mu_{11}", r"\mu_{21}", r"\sigma"), AXIAL.values(), strict=True)
}
LAST_ROW = (
    r"\frac{\partial \alpha_{2}^{m} m_{2}}{\partial \mu_{11}} = 0, \qquad \frac{\partial "
    r"\alpha_{2}^{m} m_{2}}{\partial \mu_{21}} = \alpha_{2}^{m} m_{2}^{(2)}, \qquad \frac{\partial "
    r"\alpha_{2}^{m} m_{2}}{\partial \sigma} = \alpha_{2}^{m} (\alpha_{2}^{(3)} - \alpha_{2}^{m})"
)
_declare_entry_claims(
    "(B-7)",
    rates_by_theta,
    {"α₁": 0, "α₁m₁": 2, "α₂": 1, **dict.fromkeys(_LAST_ROWS, 3)},
    AXIAL,
    r"\frac{\partial \alpha_{1}}{\partial \mu_{11}} = \alpha_{1}^{m} m_{1}, \qquad "
    r"\frac{\partial \alpha_{1}}{\partial \mu_{21}} = 0, \qquad \frac{\partial "
    r"\alpha_{1}}{\partial \sigma} = \alpha_{1}^{m} (\alpha_{1}^{(2)} - 1)$$ $$"
    r"\frac{\partial \alpha_{1}^{m} m_{1}}{\partial \mu_{11}} = \alpha_{1}^{m} m_{1}^{(2)}, "
    r"\qquad \frac{\partial \alpha_{1}^{m} m_{1}}{\partial \mu_{21}} = 0, \qquad \frac{\partial "
    r"\alpha_{1}^{m} m_{1}}{\partial \sigma} = \alpha_{1}^{m} (\alpha_{1}^{(3)} - "
    r"\alpha_{1}^{m})$$ $$"
    r"\frac{\partial \alpha_{2}}{\partial \mu_{11}} = 0, \qquad \frac{\partial "
    r"\alpha_{2}}{\partial \mu_{21}} = \alpha_{2}^{m} m_{2}, \qquad \frac{\partial "
    r"\alpha_{2}^{m}}{\partial \sigma} = \alpha_{2}^{m} (\alpha_{2}^{(3)} - \alpha_{2}^{m})$$ $$"
    f"{LAST_ROW}$$ $${LAST_ROW}",
    {
        "∂α₁/∂μ₁₁": M_AS_SUPERSCRIPT,
        "∂α₁/∂σ": M_AS_SUPERSCRIPT,
        "∂α₁m₁/∂μ₁₁": _build_superscript_erratum(1),
        "∂α₁m₁/∂μ₂₁": _build_superscript_erratum(1),
        "∂α₁m₁/∂σ": _build_superscript_erratum(
            1, {r"\alpha_{1}^{(3)} - \alpha_{1}^{m}": "m_{1}^{(3)} - m_{1}"}
        ),
        "∂α₂/∂μ₂₁": M_AS_SUPERSCRIPT,
        "∂α₂/∂σ": _build_superscript_erratum(2, {_THIRD_MOMENT: "m_{2}^{(2)} - 1"})
        | build_scan_erratum(
            "The entry below it was put here, and that whole line was then repeated."
        ),
        **{
            f"∂{row}/∂{column}": _build_superscript_erratum(2)
            for row, column in product(_LAST_ROWS, ("μ₁₁", "μ₂₁"))
        },
        **{
            f"∂{row}/∂σ": _build_superscript_erratum(2, {_THIRD_MOMENT: "m_{2}^{(3)} - m_{2}"})
            for row in _LAST_ROWS
        },
    },
    following_text=r"$$ $$\alpha_i m_i^{(r)}",
    names=AXIAL_DERIVATIVES,
    left=True,
)
paper.formula(
    "(B-7) moments",
    lambda i, r: alpha[i] * moment[r][i],
    text=r"\int_{-\infty}^{\infty} z^r g_i(z) \phi(z) dz",
    each=EACH | {"r": [3]},
    cases=TRUNCATED,
    given=SOME_MISALLOCATED,
    # In this formula z is relative to the mean of class i.
    names={f"g_{i}": Lambda(z, misallocation[i](z + centre[i])) for i in CLASSES},
)

IDENTITY_AS_HALF = build_scan_erratum(r"An underlined $I$ was read as $\frac{1}{2}$.") | {
    "correction": {r"\frac{1}{2}": "I"}
}
paper.notation(
    "(B-8) blocks",
    text=r"\frac{\partial g}{\partial e^{*}} = \begin{bmatrix} \frac{\partial g}{\partial e^{*}} "
    r"\\ \frac{\partial g}{\partial e^{*}} \end{bmatrix}",
    reason=r"it names the rows of $\partial\beta/\partial\theta^*$",
)
_declare_entry_claims(
    "(B-8)",
    beta_by_star,
    BETA,
    STAR,
    r"1 & \frac{\mu_{11}^{*}}{1+\xi} \stackrel{e}{e_{1}} & -\frac{\mu_{21}^{*}}{1+\xi} "
    r"\stackrel{e}{e_{1}} & -\frac{1}{2}(\mu_{21}^{*2} - \mu_{11}^{*2}) \stackrel{e}{e_{1}} \\ 0 "
    r"& -\frac{1}{2} + \frac{\xi}{1+\xi} \stackrel{e}{e_{11}} & \frac{1}{2} - \frac{\xi}{1+\xi} "
    r"\stackrel{e}{e_{11}} & (\mu_{21}^{*2} - \mu_{11}^{*2}) \stackrel{e}{e_{11}}",
    {
        "∂β/∂μ₁*": IDENTITY_AS_HALF | {"transcription": r"-\frac{1}{2} + \frac{\xi}{1+\xi} E_{11}"},
        "∂β/∂μ₂*": IDENTITY_AS_HALF | {"transcription": r"\frac{1}{2} - \frac{\xi}{1+\xi} E_{11}"},
        "∂β/∂σ*": {
            "transcription": r"(\mu_{21}^{*2} - \mu_{11}^{*2}) E_{11}",
            "correction": {"*2": "*", "E_{11}": "I"},
            **build_scan_erratum(
                r"The squares were carried over from the entry above it, and $E_{11}$ from the "
                r"one beside it."
            ),
        },
    },
    following_text=r" \end{bmatrix}",
)

paper.notation(
    "(B-9) blocks",
    text=r"\frac{\partial \underline{\theta}^*}{\partial \underline{\psi}} = \begin{bmatrix} "
    r"\frac{\partial \underline{\theta}^*}{\partial \underline{\theta}} \\ \frac{\partial "
    r"\underline{\theta}}{\partial \underline{\alpha}} \end{bmatrix}",
    reason=r"it names the two parts of $\partial\theta^*/\partial\psi$",
)
_declare_entry_claims(
    "(B-9)",
    star_by_theta,
    dict(list(STAR.items())[:3]),
    THETA,
    r"0 & 0 & 0 & 0 \\ 0 & (1 - \alpha_{1})\underline{I} & \alpha_{1}\underline{I} & "
    r"-(t/\pi_{1}^{*})\underline{I} \\ 0 & \alpha_{2}\underline{I} & (1 - "
    r"\alpha_{2})\underline{I} & (t/\pi_{2}^{*})\underline{I}",
    {
        **{f"∂μ{row}*/∂μ{column}": MISSING_STARS for row, column in product("₁₂", repeat=2)},
        "∂μ₁*/∂σ": build_original_erratum(WRONG_SIGN_OF_T, headline=True),
        "∂μ₂*/∂σ": build_original_erratum(WRONG_SIGN_OF_T),
    },
    following_text=r" \\ 0 & \frac{\partial e^{*}(1)}{\partial \mu_{1}}",
)
paper.formula(
    "(B-9) ∂σ*/∂ζ",
    partial(_extract_block, star_by_theta, SPREAD, 0),
    text="0",
    within=r"0 & \frac{\partial e^{*}(1)}{\partial \mu_{1}}",
)
paper.notation(
    "(B-9) last row",
    text=r"\frac{\partial e^{*}(1)}{\partial \mu_{1}} & \frac{\partial e^{*}(1)}{\partial "
    r"\mu_{2}} & \frac{\partial e^{*}(1)}{\partial e^{(1)}}",
    reason="it names the three blocks that follow",
)
paper.formula(
    "(B-9) ∂σ*/∂μ₁",
    star_by_theta[SPREAD, MEANS[1]],
    text=r"\frac{2(\eta \Delta + \psi)}{(1 + \xi)^{2}} \underline{E}_{11} + \frac{(\eta \Delta + "
    r"\psi)}{1 + \xi} (\underline{I} - \underline{E}_{11})",
)
paper.formula(
    "(B-9) ∂σ*/∂μ₂",
    star_by_theta[SPREAD, MEANS[2]],
    text=r"\frac{\partial \underline{\sigma}^{*}(1)}{\partial \underline{\mu}_{2}} = "
    r"-\frac{\partial \underline{\sigma}^{*}(1)}{\partial \underline{\mu}_{1}}",
    names={
        rf"\frac{{\partial \underline{{\sigma}}^{{*}}(1)}}{{\partial \underline{{\mu}}_{{{i}}}}}": (
            star_by_theta[SPREAD, MEANS[i]]
        )
        for i in CLASSES
    },
)
paper.formula(
    "(B-9) ∂σ*/∂σ",
    star_by_theta[SPREAD, SPREAD],
    text=r"-\frac{2(1 + \chi + \psi \Delta)}{(1 + \xi)^{2}} \underline{E}_{11} - \frac{(1 + \chi "
    r"+ \psi \Delta)}{1 + \xi} (\underline{I} - \underline{E}_{11})",
)


GAP = r" \qquad "
UNIT = r" \underset{\epsilon_{1}}{e_{1}}"


def _locate_terms(texts: list[str], following_text: str) -> list[dict[str, str]]:
    """Return ``text`` and ``within`` options for a row of ∂θ*/∂α, scanned as the terms
    ``texts``.
    """
    stripped = [re.split(r" \\underset| \\qquad| =", text)[0] for text in texts]
    return [
        {"text": text, "within": "".join(texts[k:]) + following_text}
        for k, text in enumerate(stripped)
    ]


def _declare_row_claims(
    row: str, texts: list[str], errata: list[dict[str, Any]], following_text: str = ""
) -> None:
    for column, location, erratum in zip(
        RATES, _locate_terms(texts, following_text), errata, strict=True
    ):
        derived = partial(_extract_block, star_by_rates, STAR[row.split()[0]], RATES[column])
        paper.formula(f"(B-9) ∂{row}/∂{column}", derived, **location, **erratum)


LAMBDA = build_scan_erratum(r"$\Delta$ was read as $\lambda$, and the denominator lost its star.")
DOUBLED = build_scan_erratum(
    "The fraction was written twice, one over the other, and its stars were lost."
) | {"transcription": r"\frac{\pi_{1}}{\pi_{1}\pi_{2}}"}


def _build_nested_fraction_erratum(numerator_index: int, label: int) -> dict[str, Any]:
    """Return the erratum for a denominator, the probability of ``label``, scanned as a fraction."""
    fraction = rf"\frac{{\pi_{{{numerator_index}}}}}{{\pi_{{{label}}}}}"
    return build_scan_erratum(
        r"$\Delta$ was read as $\lambda$, and the starred denominator as a fraction."
    ) | {"correction": {r"\lambda": r"\Delta", fraction: rf"\pi_{{{label}}}^{{*}}"}}


_declare_row_claims(
    "ζ*",
    [
        r"\frac{\frac{\pi_{1}}{\pi_{1}\pi_{2}}}{\frac{\pi_{1}}{\pi_{1}\pi_{2}}} ",
        r"- \frac{\pi_{2}}{\pi_{1}\pi_{2}} =",
        rf"0{GAP}",
        "0",
    ],
    [DOUBLED, MISSING_STARS, {}, {}],
    following_text=r"$$ $$\frac{\pi_{1}}{\frac{\pi_{1}}{\pi_{1}}}",
)
_declare_row_claims(
    "μ₁*",
    [
        r"\frac{\pi_{1}}{\frac{\pi_{1}}{\pi_{1}}} (\frac{\lambda}{2} + \mu_{11}^{*})" + UNIT + GAP,
        r"\frac{\pi_{2}}{\pi_{1}} (\frac{\lambda}{2} - \mu_{11}^{*})" + UNIT + GAP,
        r"-\frac{\pi_{1}}{\pi_{1}}" + UNIT + GAP,
        r"\frac{\pi_{2}}{\pi_{1}}" + UNIT,
    ],
    [_build_nested_fraction_erratum(1, 1), LAMBDA, MISSING_STARS, MISSING_STARS],
)
_ENDING = [r"\frac{\pi_{1}}{\pi_{2}}" + UNIT, r" - \frac{\pi_{2}}{\pi_{2}}" + UNIT]
_declare_row_claims(
    "μ₂*",
    [
        r"-\frac{\pi_{1}}{\frac{\pi_{1}}{\pi_{2}}} (\frac{\lambda}{2} + \mu_{21}^{*})" + UNIT,
        r" - \frac{\pi_{2}}{\frac{\pi_{2}}{\pi_{2}}} (\frac{\lambda}{2} - \mu_{21}^{*})"
        + UNIT
        + GAP,
        *_ENDING,
    ],
    [
        _build_nested_fraction_erratum(1, 2),
        _build_nested_fraction_erratum(2, 2),
        MISSING_STARS,
        MISSING_STARS,
    ],
    following_text=r"$$ $$-\frac{\pi_{1}}{\pi_{2}}",
)
_declare_row_claims(
    "μ₂* (repeated)",
    [
        r"-\frac{\pi_{1}}{\pi_{2}} (\frac{\lambda}{2} + \mu_{21}^{*})" + UNIT,
        r" - \frac{\pi_{2}}{\pi_{2}} (\frac{\lambda}{2} - \mu_{21}^{*})" + UNIT + GAP,
        *_ENDING,
    ],
    [LAMBDA, LAMBDA, MISSING_STARS, MISSING_STARS],
    following_text=r"$$ $$-\frac{\pi_{1}}{(1 + \xi)^{2}}",
)


def _derive_second_factor(column: int) -> Any:
    return xi_by_mass[column + 1].symbol if column < 2 else separation()


def _derive_first_factor(column: int) -> Any:
    entry = _extract_block(star_by_rates, SPREAD, column)
    return entry / _derive_second_factor(column)


# Each entry of the last row is a product, with one factor on each of two lines.
_FIRST = _locate_terms(
    [
        r"-\frac{\pi_{1}}{(1 + \xi)^{2}}",
        r" - \frac{\pi_{2}}{(1 + \xi)^{2}}" + GAP,
        r"\frac{2\pi_{1}}{(1 + \xi)^{2}}",
        r" - \frac{2\pi_{2}}{(1 + \xi)^{2}}",
    ],
    "",
)
_SECOND = _locate_terms(
    [
        r"\frac{\partial \xi}{\partial M_{1}}" + UNIT + GAP + r"\times ",
        r"\frac{\partial \xi}{\partial M_{2}}" + UNIT + GAP + r"\times ",
        r"(\mu_{21}^{*} - \mu_{11}^{*})" + UNIT + r" \times ",
        r"(\mu_{21}^{*} - \mu_{11}^{*})" + UNIT,
    ],
    following_text=r"$$ $$\begin{split}",
)
for _column, _k in RATES.items():
    _label = f"(B-9) ∂σ*/∂{_column}"
    paper.formula(f"{_label}, first factor", partial(_derive_first_factor, _k), **_FIRST[_k])
    paper.formula(f"{_label}, second factor", partial(_derive_second_factor, _k), **_SECOND[_k])

MASSES = build_original_erratum(
    rf"{WRONG_SIGN_OF_T} On top of that, the scan lost the stars of $\alpha_i^*$ and lifted "
    rf"$\pi_i^*$ into exponents."
)
paper.formula(
    "(B-9) ∂ξ/∂M₁",
    xi_by_mass[1],
    text=r"\frac{\partial \xi}{\partial M_1} &= \Delta^2 (1 - 2\alpha_2 - \alpha_1^2 + "
    r"\alpha_2^2) + 2 \Delta t (\alpha_1^{\pi_2} + (1 - \alpha_2)^{\pi_1}) / \pi_1^{\pi_2} \\ &+ "
    r"t^2 (\pi_1^{\star 2} - \pi_2^{\star 2}) / \pi_1^{\star 2} \pi_2^{\star 2}",
    correction={
        r"_2 - \alpha_1^2 + \alpha_2^2) +": r"_2^* - \alpha_1^{*2} + \alpha_2^{*2}) -",
        r"^{\pi_2} + (1 - \alpha_2)^{\pi_1}": r"^* \pi_2^* + (1 - \alpha_2^*) \pi_1^*",
        r"\pi_1^{\pi_2}": r"\pi_1^* \pi_2^*",
    },
    **MASSES,
)
paper.formula(
    "(B-9) ∂ξ/∂M₂",
    xi_by_mass[2],
    text=r"\frac{\partial \xi}{\partial M_2} &= \Delta^2 (1 - 2\alpha_1 + \alpha_1^2 - "
    r"\alpha_2^2) + 2 \Delta t (\alpha_2^{\pi_1} + (1 - \alpha_1) \pi_2^{\star}) / \pi_1^{\star "
    r"\pi_2} \\ &+ t^2 (\pi_2^{\star 2} - \pi_1^{\star 2}) / \pi_1^{\star 2} \pi_2^{\star 2}",
    correction={
        r"_1 + \alpha_1^2 - \alpha_2^2) +": r"_1^* + \alpha_1^{*2} - \alpha_2^{*2}) -",
        r"^{\pi_1} + (1 - \alpha_1)": r"^* \pi_1^* + (1 - \alpha_1^*)",
        r"\pi_1^{\star \pi_2}": r"\pi_1^{\star} \pi_2^{\star}",
    },
    **MASSES,
)
