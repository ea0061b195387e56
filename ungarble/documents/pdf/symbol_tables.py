"""Tables from Unicode characters, glyph names and TeX character codes to LaTeX."""

from ungarble.documents.pdf.nodes import Kind, Symbol


def _parse_table(kind: Kind, entries: str) -> dict[str, Symbol]:
    """Parse space-separated entries: a character followed by its LaTeX, if that differs."""
    return {entry[0]: Symbol(kind, entry[0], entry[1:] or entry[0]) for entry in entries.split()}


def _parse_words(words: str) -> frozenset[str]:
    return frozenset(words.split())


def _parse_pairs(entries: str) -> dict[str, str]:
    """Parse space-separated ``key:value`` entries."""
    return dict(entry.split(":", 1) for entry in entries.split())


GREEK = _parse_table(
    Kind.ORDINARY,
    r"""α\alpha β\beta γ\gamma δ\delta ϵ\epsilon ε\varepsilon ζ\zeta η\eta θ\theta ϑ\vartheta
    ι\iota κ\kappa ϰ\varkappa λ\lambda μ\mu µ\mu ν\nu ξ\xi οo π\pi ϖ\varpi ρ\rho ϱ\varrho σ\sigma
    ς\varsigma τ\tau υ\upsilon ϕ\phi φ\varphi χ\chi ψ\psi ω\omega Γ\Gamma Δ\Delta ∆\Delta Θ\Theta
    Λ\Lambda Ξ\Xi Π\Pi Σ\Sigma Υ\Upsilon ϒ\Upsilon Φ\Phi Ψ\Psi Ω\Omega ΑA ΒB ΕE ΖZ ΗH ΙI ΚK ΜM ΝN
    ΟO ΡP ΤT ΧX""",
)
_ORDINARY = r"""∞\infty ∂\partial ∇\nabla ℓ\ell ℏ\hbar ħ\hbar ℘\wp ℜ\Re ℑ\Im ℵ\aleph ℶ\beth
    ∅\emptyset ∀\forall ∃\exists ∄\nexists ¬\neg ⊤\top ⊥\perp ⟂\perp ′\prime ∠\angle △\triangle
    ⋯\cdots ⋮\vdots ⋱\ddots ♭\flat ♮\natural ♯\sharp 𝚤\imath 𝚥\jmath ȷ\jmath ♢\diamondsuit
    ♣\clubsuit ♡\heartsuit ♠\spadesuit ∁\complement ð\eth"""
_BINARY = r"""+ −- ±\pm ∓\mp ×\times ÷\div ·\cdot ⋅\cdot ∗* ⋆\star ◦\circ ∘\circ ∙\bullet ⊕\oplus
    ⊖\ominus ⊗\otimes ⊘\oslash ⊙\odot ∩\cap ∪\cup ⊎\uplus ⊓\sqcap ⊔\sqcup ∧\wedge ∨\vee ∖\setminus
    ⧵\setminus ≀\wr ⋄\diamond ⨿\amalg ⋉\ltimes ⋊\rtimes ⊞\boxplus ⊠\boxtimes ◁\triangleleft
    ▷\triangleright ⊺\intercal"""
_RELATIONS = r"""= < > ≠\neq ≤\leq ≥\geq ⩽\leqslant ⩾\geqslant ≦\leqq ≧\geqq ≡\equiv ≢\not\equiv
    ∼\sim ≁\nsim ≃\simeq ≈\approx ≅\cong ≍\asymp ≐\doteq ≜\triangleq ≔:= ≕=: ∝\propto ≪\ll ≫\gg
    ≲\lesssim ≳\gtrsim ≺\prec ≻\succ ⪯\preceq ⪰\succeq ≼\preceq ≽\succeq ⊂\subset ⊃\supset
    ⊆\subseteq ⊇\supseteq ⊊\subsetneq ⊄\not\subset ⊈\nsubseteq ⊑\sqsubseteq ⊒\sqsupseteq ∈\in
    ∉\notin ∋\ni ∤\nmid ≮\nless ≯\ngtr ≰\nleq ≱\ngeq ⊢\vdash ⊣\dashv ⊨\models ⊩\Vdash ⋔\pitchfork
    →\to ←\leftarrow ↔\leftrightarrow ⇒\Rightarrow ⇐\Leftarrow ⇔\Leftrightarrow ↦\mapsto
    ⟶\longrightarrow ⟵\longleftarrow ⟷\longleftrightarrow ⟹\Longrightarrow ⟸\Longleftarrow
    ⟺\Longleftrightarrow ⟼\longmapsto ↪\hookrightarrow ↑\uparrow ↓\downarrow ⇑\Uparrow
    ⇓\Downarrow ↗\nearrow ↘\searrow ↖\nwarrow ↙\swarrow ⇀\rightharpoonup ⇌\rightleftharpoons
    ↠\twoheadrightarrow ⇝\rightsquigarrow ∴\therefore ∵\because"""
_OPERATORS = r"""∑\sum ∏\prod ∐\coprod ∫\int ∬\iint ∭\iiint ∮\oint ⋃\bigcup ⋂\bigcap ⨄\biguplus
    ⨆\bigsqcup ⋀\bigwedge ⋁\bigvee ⨀\bigodot ⨁\bigoplus ⨂\bigotimes"""
# Symbols that prose uses too.
_SHARED = (
    _parse_table(Kind.DIGIT, "0 1 2 3 4 5 6 7 8 9")
    | _parse_table(Kind.OPEN, r"( [ {\{")
    | _parse_table(Kind.CLOSE, r") ] }\}")
    | _parse_table(Kind.PUNCTUATION, ", . ; :")
    | _parse_table(Kind.ORDINARY, r"/ ∕/ ⁄/ ! %\% …\ldots °^{\circ} \\backslash")
    | _parse_table(Kind.ORDINARY, r"½\frac{1}{2} ¼\frac{1}{4} ¾\frac{3}{4} ²^{2} ³^{3}")
    | _parse_table(
        Kind.TEXT,
        r"""- ‐- –- * ? @ ' ’' #\# &\& $\$ _\_ •\bullet †\dagger ‡\ddagger □\square ■\blacksquare
        ∎\blacksquare ✓\checkmark §\S""",
    )
)
# Each accent's combining character, its spacing forms and its command.
_ACCENTS = (
    ("\u0302", "ˆ^", r"\hat"),
    ("\u0303", "˜~", r"\tilde"),
    ("\u0304", "¯ˉ\u0305", r"\bar"),
    ("\u0307", "˙", r"\dot"),
    ("\u0308", "¨", r"\ddot"),
    ("\u030c", "ˇ", r"\check"),
    ("\u0306", "˘", r"\breve"),
    ("\u0301", "´", r"\acute"),
    ("\u0300", "`", r"\grave"),
    ("\u030a", "˚", r"\mathring"),
    ("\u20d7", "", r"\vec"),
    ("\u20db", "", r"\dddot"),
)
COMBINING_ACCENTS = {command: combining for combining, _, command in _ACCENTS}

# Private-use stand-ins for glyphs that have no Unicode character.
MAPSTO_BAR, HOOK, WIDE_HAT, WIDE_TILDE, BAR_PIECE, DOUBLE_BAR_PIECE = map(
    chr, range(0x10FF00, 0x10FF06)
)
RADICAL_PIECE, UPWARD_TIP, DOWNWARD_TIP, BRACE_PIECE = map(chr, range(0x10FF06, 0x10FF0A))
NEGATION_SLASH = "\u0338"
# A piece's ``latex`` is the character of its whole delimiter, or empty for a plain extender.
_PIECES = dict(zip("⎛⎜⎝⎞⎟⎠⎡⎣⎤⎦⎧⎨⎩⎫⎬⎭⎷", "((()))⌈⌊⌉⌋{{{}}}√", strict=True)) | {
    "⎢": "",
    "⎥": "",
    "⎪": "",
    BRACE_PIECE: "",
    "⏐": "|",
    BAR_PIECE: "|",
    DOUBLE_BAR_PIECE: "∥",
    RADICAL_PIECE: "√",
}
# Adobe's private-use characters, from U+F8EB, and the ohm sign.
CHARACTER_ALIASES = dict(
    zip(map(chr, range(0xF8EB, 0xF8FF)), "⎛⎜⎝⎡⎢⎣⎧⎨⎩⎪⎮⎞⎟⎠⎤⎥⎦⎫⎬⎭", strict=True)
) | {
    "∶": ":",
    "\uf8e6": BAR_PIECE,
    "\u2126": "Ω",
    "\u2329": "⟨",
    "\u232a": "⟩",
    "\u3008": "⟨",
    "\u3009": "⟩",
}

SYMBOLS = (
    GREEK
    | _parse_table(Kind.ORDINARY, _ORDINARY)
    | _parse_table(Kind.BINARY, _BINARY)
    | _parse_table(Kind.RELATION, _RELATIONS)
    | _parse_table(Kind.OPERATOR, _OPERATORS)
    | _parse_table(Kind.OPEN, r"⟨\langle ⌊\lfloor ⌈\lceil ⟦\llbracket")
    | _parse_table(Kind.CLOSE, r"⟩\rangle ⌋\rfloor ⌉\rceil ⟧\rrbracket")
    | _parse_table(Kind.BAR, r"| ∣| ∥\| ‖\|")
    | _parse_table(Kind.RADICAL, r"√\sqrt")
    | _parse_table(Kind.BRACE, r"⏟\underbrace ⏞\overbrace")
    | _parse_table(Kind.WIDE_ACCENT, rf"{WIDE_HAT}\widehat {WIDE_TILDE}\widetilde")
    | _parse_table(Kind.BRACE_TIP, rf"{UPWARD_TIP}\underbrace {DOWNWARD_TIP}\overbrace")
    | _parse_table(Kind.RELATION, rf"{NEGATION_SLASH}\not {MAPSTO_BAR}\mapstochar {HOOK}\lhook")
    | {"″": Symbol(Kind.ORDINARY, "″", r"\prime\prime")}
    | {"‴": Symbol(Kind.ORDINARY, "‴", r"\prime\prime\prime")}
    | {piece: Symbol(Kind.PIECE, piece, whole) for piece, whole in _PIECES.items()}
    | {character: symbol._replace(is_math=False) for character, symbol in _SHARED.items()}
    | {
        character: Symbol(Kind.ACCENT, character, command, is_math=False)
        for combining, spacing, command in _ACCENTS
        for character in combining + spacing
    }
)

# Glyph names without their size suffix.
GLYPH_NAMES = _parse_pairs(
    rf"""parenleft:( parenright:) bracketleft:[ bracketright:] braceleft:{{ braceright:}}
    floorleft:⌊ floorright:⌋ ceilingleft:⌈ ceilingright:⌉ angbracketleft:⟨ angbracketright:⟩
    angleleft:⟨ angleright:⟩ slash:/ backslash:\ radical:√ summation:∑ product:∏ coproduct:∐
    integral:∫ contintegral:∮ iintegral:∬ iiintegral:∭ union:⋃ intersection:⋂ unionmulti:⨄
    unionsq:⨆ logicaland:⋀ logicalor:⋁ circledot:⨀ circleplus:⨁ circlemultiply:⨂ hat:{WIDE_HAT}
    tilde:{WIDE_TILDE} barex:{BAR_PIECE} vextendsingle:{BAR_PIECE} bardblex:{DOUBLE_BAR_PIECE}
    vextenddouble:{DOUBLE_BAR_PIECE} radicalbt:{RADICAL_PIECE} radicalvertex:{RADICAL_PIECE}
    radicaltp:{RADICAL_PIECE} bracehtipupleft:{UPWARD_TIP} bracehtipupright:{UPWARD_TIP}
    bracehtipdownleft:{DOWNWARD_TIP} bracehtipdownright:{DOWNWARD_TIP} mapsto:{MAPSTO_BAR}
    mapstochar:{MAPSTO_BAR} arrowhookleft:{HOOK} negationslash:{NEGATION_SLASH} nequal:≠
    simequal:≅ notelement:∉ nelement:∉ nequivalence:≢ colonequal:≔ equalcolon:≕ bardbl:∥ prime:′
    vector:{"\u20d7"} lscript:ℓ planckover2pi:ℏ iinteg:∬ iiinteg:∭
    bracehext:{BRACE_PIECE} dblbracketleft:⟦ dblbracketright:⟧
    parenlefttp:⎛ parenleftex:⎜ parenleftbt:⎝ parenrighttp:⎞ parenrightex:⎟ parenrightbt:⎠
    vec:{"\u20d7"} bar:| transpose:⊤ emptyset:∅ nexists:∄ parallel:∥ doteq:≐ nsimilar:≁
    lessorequalslant:⩽ greaterorequalslant:⩾
    lessorsimilar:≲ greaterorsimilar:≳ defines:≜ square:□ squaresolid:■"""
)

# TeX's three math encodings, by character code. A space marks a code without a mapping.
MATH_ITALIC_ENCODING = (
    f"ΓΔΘΛΞΠΣΥΦΨΩαβγδϵζηθικλμνξπρστυϕχψωεϑϖϱςφ  ⇀ {HOOK} ▷◁0123456789.,</>⋆"
    "∂ABCDEFGHIJKLMNOPQRSTUVWXYZ♭♮♯  ℓabcdefghijklmnopqrstuvwxyz𝚤𝚥℘\u20d7 "
)
MATH_SYMBOL_ENCODING = (
    "−·×∗÷⋄±∓⊕⊖⊗⊘⊙ ∘∙≍≡⊆⊇≤≥⪯⪰∼≈⊂⊃≪≫≺≻←→↑↓↔↗↘≃⇐⇒⇑⇓⇔↖↙∝"
    f"′∞∈∋△ {NEGATION_SLASH}{MAPSTO_BAR}∀∃¬∅ℜℑ⊤⊥ℵABCDEFGHIJKLMNOPQRSTUVWXYZ∪∩⊎∧∨"
    "⊢⊣⌊⌋⌈⌉{}⟨⟩|∥  ∖≀√⨿∇∫⊔⊓⊑⊒§†‡ ♣♢♡♠"
)
MATH_EXTENSION_ENCODING = (
    f"()[]⌊⌋⌈⌉{{}}⟨⟩{BAR_PIECE}{DOUBLE_BAR_PIECE}/\\()()[]⌊⌋⌈⌉{{}}⟨⟩/\\()[]⌊⌋⌈⌉{{}}⟨⟩/\\/\\"
    "⎛⎞⎡⎤⎣⎦⎢⎥⎧⎫⎩⎭⎨⎬⎪ ⎝⎠⎜⎟⟨⟩⨆⨆∮∮⨀⨀⨁⨁⨂⨂∑∏∫⋃⋂⨄⋀⋁∑∏∫⋃⋂⨄⋀⋁∐∐"
    f"{WIDE_HAT * 3}{WIDE_TILDE * 3}[]⌊⌋⌈⌉{{}}√√√√{RADICAL_PIECE * 3}   "
    f"{DOWNWARD_TIP * 2}{UPWARD_TIP * 2}  "
)
# The codes at which T1, the encoding of TeX's bitmap text fonts, differs from ASCII.
TEXT_ENCODING = dict(enumerate("`´ˆ˜¨˝˚ˇ˘¯˙¸˛‚‹›“”„«»–—")) | {
    25: "ı",
    27: "ff",
    28: "fi",
    29: "fl",
    30: "ffi",
    31: "ffl",
    39: "’",
    96: "‘",
    136: "•",  # from TS1
}

# Pairs of overlapping glyphs from which TeX builds one symbol.
COMPOSED_SYMBOLS = _parse_pairs(
    rf"""{MAPSTO_BAR}→:↦ {MAPSTO_BAR}−:⟼ ⟼→:⟼ ↦→:↦ {HOOK}→:↪ −→:⟶ −⟶:⟶ ←−:⟵ ⟵−:⟵ ←→:⟷ =⇒:⟹ ⇐=:⟸
    ⇐⇒:⟺ |=:⊨ ∼=:≅ .=:≐ /∈:∉ ∈/:∉ −−:− ∫∫:∬ ∬∫:∭ ℏh:ℏ ħh:ℏ"""
)

FUNCTION_NAMES = _parse_words(
    """arccos arcsin arctan arg cos cosh cot coth csc deg det dim exp gcd hom inf ker lg lim liminf
    limsup ln log max min Pr sec sin sinh sup tan tanh"""
)
# Operator names that have no LaTeX command, and are not English words.
OPERATOR_NAMES = _parse_words(
    """arccosh arccot arccsc arcosh arcsec arcsinh arctanh argmax argmin arsinh artanh cosec csch
    diag erf erfc lcm Re Im sech sgn sinc tr Tr"""
)
# Words that are prose even next to an operator, or in the italic of math letters.
COMMON_WORDS = _parse_words(
    """all also an and any are as at be both but by can do each else for from get gives has have
    hence if iff in is it its let may no nor not now of on one or otherwise our per see set
    since so some such than that the then thus to two up us use was we when where which
    while with yields"""
)
