"""The Appendix: the information on the rule that is lost when the group is unobserved."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

from sympy import Dummy, Matrix, Poly, diag, factor_terms, zeros

from ungarble import Quantity

from .algebra import derive_asymptotic_covariance, derive_normal_moment, rewrite_in_priors
from .asymptotic_error import (
    RULE_BLOCKS,
    derive_canonical_rule,
    derive_rule_coefficients,
    supervised_information,
)
from .integrals import B, F, derive_curvature_scale
from .likelihoods import (
    complete_likelihood,
    label_weight,
    mixture,
    overall_covariance,
    overall_mean,
    posteriors_with_label,
    w,
)
from .model import (
    PAPER_CASES,
    PARAMETERS,
    alpha,
    delta,
    expand_to_scalars,
    paper,
    pi0,
    pi1,
    x1,
    x2,
)

paper.section(
    "Appendix: the information that is lost",
    r"""Take as parameters (1) the overall moments $u$ and $R$, (2) the rule $(\beta_0, \beta)$,
    and (3) $\delta$. The likelihood with the group is that without it times the group's posterior,
    so their information matrices obey $A = B + C$. The posterior is logistic and involves neither
    $u$ nor $R$, which gives $C$; $A$ is in closed form; and what $B$ says about the rule alone is
    its Schur complement. The paper does not use that $A_{12}$ vanishes in these parameters. Where
    $\alpha$ is known, $\delta$ is not eliminated, and the terms in $B_i$ drop out.""",
)

# The row indices of each block of parameters.
BLOCKS = {1: range(5), 2: range(5, 8), 3: range(8, 9)}
REGRESSORS = Matrix([1, x1, x2, w])


@cache
def _derive_complete_information() -> Any:
    R = expand_to_scalars(overall_covariance)
    moments = [*expand_to_scalars(overall_mean), R[0, 0], R[0, 1], R[1, 1]]
    new_parameters = [*moments, *derive_rule_coefficients(), label_weight]
    information = (
        derive_asymptotic_covariance(complete_likelihood, (*PARAMETERS, alpha), new_parameters)
        .inv()
        .to_Matrix()
    )
    return information.applyfunc(rewrite_in_priors).subs(alpha * (alpha - 1), -alpha * (1 - alpha))


def derive_logistic_information(regressors: Any, get_mean: Callable[[int, int], Any]) -> Any:
    """Return the logistic information matrix for ``regressors``.

    ``get_mean(i, k)`` is the mean of x₁^i w^k times the curvature, which is independent of x₂.
    """

    def derive_entry(product: Any) -> Any:
        ((x1_power, x2_power, w_power),) = Poly(product, x1, x2, w.symbol).monoms()
        return derive_normal_moment(x2_power) * get_mean(x1_power, w_power % 2)

    return (regressors * regressors.T).applyfunc(derive_entry)


@cache
def _derive_conditional_information() -> Any:
    logistic = derive_logistic_information(
        REGRESSORS, lambda i, odd: derive_curvature_scale() * (B if odd else F)[i]
    )
    return diag(zeros(len(BLOCKS[1])), logistic)


@cache
def _derive_observed_information() -> Any:
    return (_derive_complete_information() - _derive_conditional_information()).applyfunc(
        _simplify_entry
    )


def _simplify_entry(entry: Any) -> Any:
    return factor_terms(entry) if entry.has(F[0].symbol) and not entry.has(delta) else entry


_MATRICES = {
    "A": _derive_complete_information,
    "B": _derive_observed_information,
    "C": _derive_conditional_information,
}


def _extract_block(letter: str, rows: int, columns: int) -> Any:
    block = _MATRICES[letter]().extract(list(BLOCKS[rows]), list(BLOCKS[columns]))
    return block[0] if len(block) == 1 else block


def _declare_block(letter: str, rows: int, columns: int) -> Quantity:
    return paper.quantity(f"{letter}_{{{rows}{columns}}}")(
        lambda: _extract_block(letter, rows, columns)
    )


# The blocks that are declared as quantities, keyed by (letter, row, column).
named_blocks = {
    key: _declare_block(*key)
    for key in [
        *(("A", 1, 2), ("A", 2, 2), ("A", 3, 3)),
        *(("C", 2, 2), ("C", 2, 3), ("C", 3, 3)),
        ("B", 3, 3),
    ]
}


def eliminate_nuisance_blocks(information: Any, nuisances: Sequence[int]) -> Any:
    """Return the Schur complement of ``information`` that eliminates the blocks ``nuisances``."""
    pivots = [row for block in nuisances for row in BLOCKS[block]]
    indices = [*pivots, *BLOCKS[2]]
    complement = information.extract(indices, indices)
    for _ in pivots:
        complement = complement[1:, 1:] - complement[1:, :1] * complement[:1, 1:] / complement[0, 0]
    return complement


@paper.quantity("I_C^*", blocks=RULE_BLOCKS)
def classified_information() -> Any:
    """The information on the rule when both the group and the label are seen."""
    return eliminate_nuisance_blocks(_derive_complete_information(), (1, 3))


@cache
def _derive_information_loss(rate: str) -> Any:
    nuisances = (3, 1) if rate == "estimated" else (1,)
    loss = classified_information() - eliminate_nuisance_blocks(
        _derive_observed_information(), nuisances
    )
    return loss.applyfunc(lambda entry: factor_terms(entry) / (pi0 * pi1))


def _declare_loss_entry(row: int, column: int) -> Quantity:
    return paper.quantity(f"D_{{{row}{column}}}")(
        lambda rate: _derive_information_loss(rate)[row, column]
    )


D00, D01, D11, D22 = (_declare_loss_entry(*index) for index in ((0, 0), (0, 1), (1, 1), (2, 2)))
D00.doc = r"What is lost when only the label is seen, over $\pi_0\pi_1$, entry by entry."


@paper.define("D")
def D() -> Any:
    r"""The paper's $D$ has those for $(\beta_0, \beta_1)$. Each other slope loses $D_{22}$."""
    return Matrix([[D00, D01], [D01, D11]])


def build_extended_loss_matrix() -> Any:
    """Return D extended by the entry for a transverse slope, so that it has the shape of I_C."""
    return diag(D(), D22.symbol)


@paper.quantity("I_{UC}^*", blocks=RULE_BLOCKS)
def noisy_information() -> Any:
    """The information on the rule in one unit with an error-prone label."""
    return supervised_information() - pi0 * pi1 * build_extended_loss_matrix()


def _defer_inverse_block(letter: str) -> Callable[[], Any]:
    def invert_complement() -> Any:
        complement = eliminate_nuisance_blocks(_MATRICES[letter](), (3, 1))
        unknown = complement.applyfunc(lambda entry: 0 if entry == 0 else Dummy())
        generic = unknown.adjugate(method="laplace") / unknown.det(method="laplace")
        return generic.xreplace(dict(zip(unknown, complement, strict=True)))

    return invert_complement


def _defer_block(letter: str, rows: int, columns: int) -> Callable[[], Any]:
    return lambda: _extract_block(letter, rows, columns)


_NAMES: dict[str, Any] = {
    **_MATRICES,
    "O": zeros(len(BLOCKS[1])),
    **{f"{letter}^{{22}}": _defer_inverse_block(letter) for letter in "AB"},
    **{
        f"{letter}_{{{rows}{columns}}}": _defer_block(letter, rows, columns)
        for letter in _MATRICES
        for rows in BLOCKS
        for columns in BLOCKS
    },
}


def _declare_claim(label: str, derived: Any, **options: Any) -> None:
    paper.formula(label, derived, names=_NAMES, cases=PAPER_CASES, **options)


def _format_pmatrix(*rows: str) -> str:
    return r"\begin{pmatrix} " + r" \\ ".join(rows) + r" \end{pmatrix}"


paper.formula(
    "I_C = I_C*", classified_information, text="Ic = Ic*", transcription="I_C = I_C^*", left=True
)
_declare_claim("A = B + C", _derive_complete_information, text="A=B+C", transcription="A = B + C")
paper.notation(
    "The blocks of A",
    text="Ay A, Ay\nA=Ay Ay Ay\nn An Ay",
    reason="names the blocks",
)
_ZEROS = "A, A, © 00 O\nA=} A, Ap O . C=10 Cp Cy\n0 A 0 Cp Cy"
_declare_claim(
    "The zeros of A",
    lambda: _derive_complete_information()[:-1, :],
    text=_ZEROS,
    transcription=_format_pmatrix("A_{11} & A_{12} & 0", "A_{21} & A_{22} & 0"),
)
_declare_claim(
    "The last row of A",
    lambda: _derive_complete_information()[-1, :],
    text="0 A",
    within="0 A 0 Cp Cy",
    transcription=_format_pmatrix("0 & A_{33}"),
    erratum="scan",
    why="It has lost one of its two zero blocks.",
)
_declare_claim(
    "The zeros of C",
    _derive_conditional_information,
    text=_ZEROS,
    transcription="C = "
    + _format_pmatrix("O & 0 & 0", "0 & C_{22} & C_{23}", "0 & C_{32} & C_{33}"),
)
_declare_claim(
    "A = B + C again", _derive_complete_information, text="4 = B + C", transcription="A = B + C"
)
_declare_claim(
    "B, leading blocks",
    lambda: _derive_observed_information()[:8, :8],
    text="A 11 AlZ 0\nB=| Ay Ap-Cp",
    transcription=_format_pmatrix("A_{11} & A_{12}", "A_{21} & A_{22} - C_{22}"),
)
_declare_claim(
    "B₂₃",
    _defer_block("B", 2, 3),
    text="Cy",
    within="Ap-Cp Cy",
    transcription="C_{23}",
    erratum="original",
    why="$B = A - C$ and $A_{23} = 0$, so the block is $-C_{23}$. The sign is missing again, "
    "twice, where the block is next used. It does no harm, since the block enters squared.",
)
_declare_claim(
    "B₃₂",
    _defer_block("B", 3, 2),
    text="32",
    within="32 A33—C33",
    erratum="scan",
    why="Only the subscript is left.",
)
_declare_claim("B₃₃", named_blocks["B", 3, 3], text="A33—C33", transcription="A_{33} - C_{33}")
_declare_claim(
    "A₃₃ as an expectation",
    named_blocks["A", 3, 3],
    text='2\nA= E< - "L;"ayz’—z))',
    erratum="scan",
    why="The second derivative is run together, and the equals sign after it is lost.",
)
_declare_claim(
    "A₃₃",
    named_blocks["A", 3, 3],
    text="a(l —a)",
    within="’—z))a(l —a).",
    transcription=r"\alpha (1 - \alpha)",
)
_declare_claim(
    "I_C by blocks",
    classified_information,
    text="Ic* = I = (49!\n\n= Ap— ApAj' A, = By + Cy — By By By,",
    transcription="I_C^* = I_C = (A^{22})^{-1}"
    r" = A_{22} - A_{21} A_{11}^{-1} A_{12} = B_{22} + C_{22} - B_{21} B_{11}^{-1} B_{12}",
)
_declare_claim(
    "I_UC* by blocks",
    noisy_information,
    text="Iyc* = (87!\n\nB B -'{B\n= By;; — (B, By) [ B;: B‘:;‘] ( B?z",
    transcription="I_{UC}^* = (B^{22})^{-1} = B_{22} - "
    + _format_pmatrix("B_{21} & B_{23}")
    + _format_pmatrix("B_{11} & B_{13}", "B_{31} & B_{33}")
    + "^{-1}"
    + _format_pmatrix("B_{12}", "B_{32}"),
)
_declare_claim(
    "I_UC* with the zeros",
    noisy_information,
    text="B, 0 |7'(B\n= Bzz - (le Cz}) [0 u B33] ( C‘;)",
    transcription="B_{22} - "
    + _format_pmatrix("B_{21} & C_{23}")
    + _format_pmatrix("B_{11} & 0", "0 & B_{33}")
    + "^{-1}"
    + _format_pmatrix("B_{12}", "C_{32}"),
)
_declare_claim(
    "I_UC* multiplied out",
    noisy_information,
    text="=By — By By' By — C3B3'Cy,\n=By— leBﬁ‘Blz — Culofl — o) — C;g]_‘ Cy",
    transcription="B_{22} - B_{21} B_{11}^{-1} B_{12} - C_{23} B_{33}^{-1} C_{32}"
    r" = B_{22} - B_{21} B_{11}^{-1} B_{12} - C_{23} [\alpha(1 - \alpha) - C_{33}]^{-1} C_{32}",
)
_LOSS_LATEX = r"C_{22} + C_{23} [\alpha(1 - \alpha) - C_{33}]^{-1} C_{32}"
_declare_claim(
    "(A.1)",
    lambda: supervised_information(),
    text="I¢ = Iyc* + Cnp+ Cule(l — ) — C3)7'Cy",
    transcription=f"I_C = I_{{UC}}^* + {_LOSS_LATEX}",
)
paper.notation(
    "The canonical form again",
    text="N —%el,l and N, %e,,l wheree, = (1,0,...,0)",
    reason="defines the canonical form",
)
paper.formula(
    "The canonical β₀",
    lambda: derive_canonical_rule()[0],
    text="f, = A",
    transcription=r"\lambda",
)
paper.formula(
    "The canonical β",
    lambda: derive_canonical_rule()[1:, :],
    text="B’ = Ae,",
    transcription=r"\Delta e_1",
    names={"e_1": Matrix([1, 0])},
)
paper.formula(
    "I_C* = I_C", classified_information, text="I-* = I;", transcription="I_C^* = I_C", left=True
)


def _extract_logistic_blocks() -> Any:
    return _derive_conditional_information()[BLOCKS[2].start :, BLOCKS[2].start :]


paper.formula(
    "C as a limit",
    _extract_logistic_blocks,
    text="1\nC= llm—CovmpT\n\nn—~on",
    erratum="scan",
    why="The subscripts of the covariance, which say what it is conditional on, are past reading.",
)
paper.notation(
    "T",
    text="a i1\nwhere T= Y < x; >,\n=t w,",
    reason="defines the sufficient statistic",
)
paper.formula(
    "The integrand of C",
    lambda: -posteriors_with_label[1] * (posteriors_with_label[1] - 1) * REGRESSORS * REGRESSORS.T,
    text="1\nJ ) {x}(l X' W), (x, w)olx, w) dF (x, w)\nRPW=~L+1] w",
    transcription=_format_pmatrix("1", "x", "w")
    + _format_pmatrix("1 & x^T & w")
    + r" \pi_1(x,z) \pi_0(x,z)",
)
paper.formula(
    "dF",
    mixture,
    text="ngfo(x,2z) + 1, £i(x,2)",
    transcription=r"\pi_0 f_0(x,z) + \pi_1 f_1(x,z)",
)
_declare_claim(
    "C",
    _extract_logistic_blocks,
    text="F, F, 0 ... 0 ' B,\nF, F, 0 ... 0 B\n0 0 A 0\nC C (1] 1\n[c” Cn]=mnoa(l—a) .\n"
    "2 &n 0 0 0 ... Fu0\n(B, B, 0 ... 0'F",
    transcription=_format_pmatrix("C_{22} & C_{23}", "C_{32} & C_{33}")
    + r" = \pi_1 \pi_0 \alpha (1 - \alpha) "
    + _format_pmatrix(
        "F_0 & F_1 & 0 & B_0", "F_1 & F_2 & 0 & B_1", "0 & 0 & F_0 & 0", "B_0 & B_1 & 0 & F_0"
    ),
)
paper.formula(
    "The lost information as D",
    lambda: pi0 * pi1 * build_extended_loss_matrix(),
    text="Cy + Cyfa(l —a) — C;3]7'Cy, as D",
    transcription=f"{_LOSS_LATEX} = D",
    correction={"= D": r"= \pi_1 \pi_0 D"},
    names=_NAMES | {"D": build_extended_loss_matrix},
    cases=PAPER_CASES,
    erratum="original",
    why=r"The expression is $\pi_0\pi_1 D$. The next line has that factor, so nothing comes of it.",
)
for _label, _text in (
    ("I_UC*", "Iyc* = Ic — mneD"),
    ("I_UC* in the Appendix", "Iyc* = I — nneD"),
):
    paper.formula(
        _label,
        noisy_information,
        text=_text,
        transcription=r"I_{UC}^* = I_C - \pi_1 \pi_0 D",
        names={"D": build_extended_loss_matrix},
        cases=PAPER_CASES,
    )

_FLIP_VARIANCE, _DENOMINATOR = r"\alpha (1 - \alpha)", r"(1 - \pi_1 \pi_0 F_0)"
_declare_claim(
    "D entry 1,1",
    D00,
    text="D=a(l - oz)|: Fo+ [mnoBY(1 — nimoFo1",
    transcription=rf"{_FLIP_VARIANCE} (F_0 + [\pi_1 \pi_0 B_0^2 / {_DENOMINATOR}])",
)
_declare_claim(
    "D entry 1,2",
    D01,
    text="Fy + [n:10BeBy/(1 — ’11’70F0)]",
    transcription=rf"{_FLIP_VARIANCE} (F_1 + [\pi_1 \pi_0 B_0 B_1 / {_DENOMINATOR}])",
)
_declare_claim(
    "D entry 2,1",
    D01,
    text="Fy + [nnoBoBi(1 — nynoF )1",
    transcription=rf"{_FLIP_VARIANCE} (F_1 + [\pi_1 \pi_0 B_0 B_1 {_DENOMINATOR}])",
    erratum="scan",
    why="The stroke of the fraction is lost. $D$ is symmetric, and entry 1,2 has it.",
    headline=True,
)
_declare_claim(
    "D entry 2,2",
    D11,
    text="Fz + [minoB(1 — ninoFo)]",
    transcription=rf"{_FLIP_VARIANCE} (F_2 + [\pi_1 \pi_0 B_1 {_DENOMINATOR}])",
    erratum="scan",
    why="The square and the stroke are lost. With them, the formulas give Eff₁ as Table 1 has it.",
    headline=True,
)
