"""Allowlist of LaTeX commands. Any other, such as ``\\input``, is rendered as literal text."""

from string import ascii_letters
from typing import NamedTuple


class SymbolSpec(NamedTuple):
    """A symbol's math class, LaTeX command and Unicode text."""

    kind: str
    tex: str
    text: str


def _parse_pairs(table: str) -> list[tuple[str, str]]:
    tokens = table.split()
    return list(zip(tokens[::2], tokens[1::2], strict=True))


_SYMBOL_TABLES = {
    "ord": r"""\alpha α \beta β \gamma γ \delta δ \epsilon ϵ \varepsilon ε \zeta ζ \eta η \theta θ
        \vartheta ϑ \iota ι \kappa κ \varkappa ϰ \lambda λ \mu μ \nu ν \xi ξ \pi π \varpi ϖ \rho ρ
        \varrho ϱ \sigma σ \varsigma ς \tau τ \upsilon υ \phi ϕ \varphi φ \chi χ \psi ψ \omega ω
        \ell ℓ \hbar ℏ \imath ı \jmath ȷ \wp ℘""",
    "upright": r"""\Gamma Γ \Delta Δ \Theta Θ \Lambda Λ \Xi Ξ \Pi Π \Sigma Σ \Upsilon Υ \Phi Φ
        \Psi Ψ \Omega Ω \infty ∞ \partial ∂ \nabla ∇ \prime ′ \Re ℜ \Im ℑ \aleph ℵ \emptyset ∅
        \varnothing ∅ \forall ∀ \exists ∃ \neg ¬ \top ⊤ \bot ⊥ \angle ∠ \triangle △ \square □
        \surd √ \ldots … \dots … \dotsc … \dotsb ⋯ \cdots ⋯ \vdots ⋮ \ddots ⋱ \backslash \
        / / . . \% % \# # \& & \$ $ \_ _ @ @ | | \vert | \| ‖ \Vert ‖ ! ! ? ?""",
    "bin": r"""+ + - − * ∗ \ast ∗ \star ⋆ \pm ± \mp ∓ \times × \cdot ⋅ \div ÷ \circ ∘ \bullet ∙
        \cup ∪ \cap ∩ \setminus ∖ \wedge ∧ \land ∧ \vee ∨ \lor ∨ \oplus ⊕ \otimes ⊗ \odot ⊙
        \dagger † \ddagger ‡ \bmod mod""",
    "rel": r"""= = < < > > : : \leq ≤ \le ≤ \geq ≥ \ge ≥ \leqslant ⩽ \geqslant ⩾ \neq ≠ \ne ≠
        \approx ≈ \sim ∼ \simeq ≃ \cong ≅ \equiv ≡ \doteq ≐ \triangleq ≜ \propto ∝ \asymp ≍
        \ll ≪ \gg ≫ \lesssim ≲ \gtrsim ≳ \in ∈ \notin ∉ \ni ∋ \subset ⊂ \subseteq ⊆ \supset ⊃
        \supseteq ⊇ \mid ∣ \nmid ∤ \parallel ∥ \perp ⊥ \to → \rightarrow → \leftarrow ←
        \longrightarrow ⟶ \leftrightarrow ↔ \Rightarrow ⇒ \Leftarrow ⇐ \Leftrightarrow ⇔
        \implies ⟹ \iff ⟺ \mapsto ↦ \uparrow ↑ \downarrow ↓ \succ ≻ \prec ≺""",
    "open": r"( ( [ [ \{ { \lbrace { \langle ⟨ \lfloor ⌊ \lceil ⌈ \lvert | \lVert ‖",
    "close": r") ) ] ] \} } \rbrace } \rangle ⟩ \rfloor ⌋ \rceil ⌉ \rvert | \rVert ‖",
    "punct": r", , ; ; \colon :",
    "large": r"\sum ∑ \prod ∏ \bigcup ⋃ \bigcap ⋂ \int ∫ \iint ∬ \iiint ∭ \oint ∮",
}
SYMBOLS = {
    tex: SymbolSpec(kind, tex, text)
    for kind, table in _SYMBOL_TABLES.items()
    for tex, text in _parse_pairs(table)
}
SYMBOLS |= {letter: SymbolSpec("ord", letter, letter) for letter in ascii_letters}
SYMBOLS |= {r"\lt": SYMBOLS["<"], r"\gt": SYMBOLS[">"], r"\intercal": SYMBOLS[r"\top"]}
# Unicode aliases. Where two commands share a character, the first takes precedence.
SYMBOLS |= {sign.text: sign for sign in reversed(SYMBOLS.values()) if not sign.text[0].isascii()}
SYMBOLS |= {"µ": SYMBOLS[r"\mu"], "·": SYMBOLS[r"\cdot"], "–": SYMBOLS["-"], "—": SYMBOLS["-"]}

DELIMITERS = {"open", "close"}
BARS = {"|", "‖", "/", "."}

OPERATOR_NAMES = frozenset(
    """sin cos tan cot sec csc sinh cosh tanh coth arcsin arccos arctan exp log ln lg det dim
    ker deg arg gcd Pr lim limsup liminf max min sup inf mod""".split()  # noqa: SIM905
)
# Operators whose subscripts are set beneath them in display style.
LIMIT_OPERATORS = frozenset(
    {"lim", "limsup", "liminf", "max", "min", "sup", "inf", "∑", "∏", "⋃", "⋂"}
)

# Widths in ems.
SPACES = {r"\,": 0.17, r"\:": 0.22, r"\;": 0.28, "\\ ": 0.33, "~": 0.33, r"\quad": 1, r"\qquad": 2}

ACCENTS = dict(
    _parse_pairs(r"""\hat ^ \widehat ^ \bar ¯ \overline ‾ \tilde ~ \widetilde ~ \vec → \dot ˙
        \ddot ¨ \check ˇ \breve ˘ \underline _""")
)

# Each style's name in Unicode's mathematical alphabets.
FONTS = {
    r"\mathbf": "BOLD",
    r"\boldsymbol": "BOLD ITALIC",
    r"\bm": "BOLD ITALIC",
    r"\mathbb": "DOUBLE-STRUCK",
    r"\mathcal": "SCRIPT",
    r"\mathscr": "SCRIPT",
    r"\mathfrak": "FRAKTUR",
    r"\mathsf": "SANS-SERIF",
    r"\mathit": "ITALIC",
    r"\mathrm": "",
}
TEXT_COMMANDS = frozenset({r"\text", r"\textrm", r"\textit", r"\textbf", r"\mbox", r"\hbox"})
FRACTIONS = frozenset({r"\frac", r"\dfrac", r"\tfrac", r"\cfrac"})
BINOMIALS = frozenset({r"\binom", r"\dbinom", r"\tbinom"})

# Each environment's brackets, and the alignment of its columns.
ARRAYS = {
    "matrix": (".", ".", "c"),
    "smallmatrix": (".", ".", "c"),
    "array": (".", ".", "c"),
    "pmatrix": ("(", ")", "c"),
    "bmatrix": ("[", "]", "c"),
    "Bmatrix": (r"\{", r"\}", "c"),
    "vmatrix": ("|", "|", "c"),
    "Vmatrix": (r"\|", r"\|", "c"),
    "cases": (r"\{", ".", "l"),
}
MULTILINE_ENVIRONMENTS = frozenset(
    {"aligned", "align", "gathered", "gather", "split", "equation", "eqnarray"}
)

# Commands that only size, position or number a formula. The renderer recomputes these.
IGNORED = frozenset(
    r"""$ \( \) \[ \] \! \displaystyle \textstyle \scriptstyle \limits \nolimits \nonumber \notag
    \middle \big \Big \bigg \Bigg \bigl \Bigl \biggl \Biggl \bigr \Bigr \biggr \Biggr
    \rm \it \bf""".split()  # noqa: SIM905
)
IGNORED_WITH_ARGUMENT = frozenset({r"\tag", r"\label", r"\hspace", r"\phantom"})
