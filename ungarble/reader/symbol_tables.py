"""Tables of the commands, characters and words that the parser recognizes.

Functions are registered separately, in ``ungarble.functions.table``.
"""

from ungarble.reader.node_kinds import NodeKind

MAX_LENGTH = 20_000  # characters in one formula
MAX_DEPTH = 48  # nesting of brackets, arguments and scripts
MAX_EXPANSION = 40_000  # tokens that one formula's macros may produce


def _build_command_set(names: str) -> frozenset[str]:
    return frozenset("\\" + name for name in names.split())


def _build_synonym_map(table: dict[str, str]) -> dict[str, str]:
    return {
        spelling: canonical
        for canonical, synonyms in table.items()
        for spelling in synonyms.split()
    }


_GREEK = dict(
    zip(
        "αβγδϵεζηθϑικϰλμνξπϖρϱσςτυϕφχψωΓΔΘΛΞΠΣΥΦΨΩℓℏ℘",
        r"""\alpha \beta \gamma \delta \epsilon \varepsilon \zeta \eta \theta \vartheta \iota \kappa
        \varkappa \lambda \mu \nu \xi \pi \varpi \rho \varrho \sigma \varsigma \tau \upsilon \phi
        \varphi \chi \psi \omega \Gamma \Delta \Theta \Lambda \Xi \Pi \Sigma \Upsilon \Phi \Psi
        \Omega \ell \hbar \wp""".split(),  # noqa: SIM905
        strict=True,
    )
)
LETTERS = frozenset(_GREEK.values())

# Variant glyphs of a letter are distinct names, unless only one of them is declared.
GLYPH_VARIANTS = {
    one: other
    for name in ("epsilon", "phi", "theta", "rho", "kappa")
    for one, other in ((f"\\{name}", f"\\var{name}"), (f"\\var{name}", f"\\{name}"))
}

SYNONYMS = {
    **_GREEK,
    **{f"\\up{name[1:]}": name for name in LETTERS if name[1].islower()},
    **{f"\\var{name[1:]}": name for name in LETTERS if name[1].isupper()},
    **_build_synonym_map(
        {
            r"\mu": "µ",
            r"\Delta": "∆",
            "i": r"\imath ⅈ",
            "j": r"\jmath",
            "e": "ⅇ",
            "d": "ⅆ",
            "-": r"− – ‐ ‑ — \textendash \textemdash \textminus",
            "*": r"\ast \star ∗ ⋆",
            "'": r"\prime ′ ’",
            "/": r"\slash ∕ ⁄",
            "(": r"\lparen （",
            ")": r"\rparen ）",
            "[": r"\lbrack",
            "]": r"\rbrack",
            ",": "，",
            ":": r"\colon",
            "=": r"＝ \equals",
            "<": r"\lt",
            ">": r"\gt",
            "|": r"\vert \mid ∣",
            r"\|": r"\Vert \parallel ‖ ∥",
            r"\{": r"\lbrace",
            r"\}": r"\rbrace",
            r"\%": "%",
            r"\cdot": r"· ⋅ ∙ • \bullet \cdotp \centerdot",
            r"\times": "×",
            r"\div": "÷",
            r"\pm": r"± \plusmn",
            r"\mp": "∓",
            r"\le": r"\leq \leqslant \leqq ≤ ⩽ ≦ <=",
            r"\ge": r"\geq \geqslant \geqq ≥ ⩾ ≧ >=",
            r"\ne": r"\neq ≠",
            r"\approx": r"\simeq \cong \approxeq \doteq \thickapprox \fallingdotseq ≈ ≃ ≅",
            r"\sim": r"\asymp \thicksim ∼",
            r"\ll": "≪ <<",
            r"\gg": "≫ >>",
            r"\lesssim": r"\lessapprox ≲ ⪅",
            r"\gtrsim": r"\gtrapprox ≳ ⪆",
            r"\perp": r"\bot \Perp \indep ⊥ ⟂",
            r"\preceq": r"\preccurlyeq ⪯",
            r"\succeq": r"\succcurlyeq ⪰",
            r"\subset": r"\subsetneq ⊂",
            r"\subseteq": "⊆",
            r"\leftarrow": r"\gets \longleftarrow ←",
            r"\mapsto": r"\longmapsto ↦",
            r"\leftrightarrow": r"\longleftrightarrow \rightleftharpoons ↔",
            r"\oplus": "⊕",
            r"\ominus": "⊖",
            r"\oint": r"\oiint \ointctrclockwise ∮",
            r"\equiv": "≡",
            r"\propto": "∝",
            r"\coloneqq": r":= \coloneq \triangleq \defeq \eqdef ≔ ≜ ≝",
            r"\eqqcolon": "=:",
            r"\in": r"∈ \isin",
            r"\notin": "∉",
            r"\to": r"\rightarrow \longrightarrow \rarr →",
            r"\Rightarrow": r"\implies \Longrightarrow \therefore ⇒ ⟹ ∴",
            r"\Leftrightarrow": r"\iff \Longleftrightarrow ⇔ ⟺",
            r"\forall": "∀",
            r"\land": r"\wedge ∧",
            r"\lor": r"\vee ∨",
            r"\dots": r"\ldots \cdots \dotsb \dotsc \dotsm \dotsi \dotso \hdots … ⋯ ...",
            r"\infty": r"∞ \infin",
            r"\partial": "∂",
            r"\nabla": "∇",
            r"\sum": "∑",
            r"\prod": "∏",
            r"\int": r"∫ \intop \smallint",
            r"\iint": "∬",
            r"\iiint": "∭",
            r"\surd": "√",
            r"\otimes": "⊗",
            r"\odot": "⊙",
            r"\top": r"\intercal ⊤",
            r"\dagger": r"\dag †",
            r"\circ": "∘",
            r"\degree": r"° \textdegree",
            r"\setminus": r"\backslash \smallsetminus ∖",
            r"\cup": "∪",
            r"\cap": "∩",
            r"\lfloor": "⌊",
            r"\rfloor": "⌋",
            r"\lceil": "⌈",
            r"\rceil": "⌉",
            r"\langle": "⟨",
            r"\rangle": "⟩",
            r"\frac": r"\dfrac \tfrac \cfrac \nicefrac \sfrac \ifrac",
            r"\binom": r"\dbinom \tbinom",
            r"\quad": r"\qquad \hfill \eqno \leqno",
            "\\\\": r"\cr \newline $$ \[ \]",
            r"\hat": r"\widehat",
            r"\tilde": r"\widetilde",
            r"\vec": r"\overrightarrow \vv",
            r"\mathbf": r"\boldsymbol \bm \pmb \bold \textbf \mathbfit \symbf \mathbold",
            r"\mathbb": r"\Bbb \mathds \mathbbm",
            r"\mathrm": r"\operatorname \mathit \mathup \mathtt \operatornamewithlimits",
            r"\text": r"\textrm \textit \textup \textnormal \textsf \texttt \mbox \hbox \emph",
        }
    ),
}

RELATIONS = {
    "=": "=",
    "<": "<",
    ">": ">",
    r"\le": "le",
    r"\ge": "ge",
    r"\ne": "ne",
    r"\approx": "approx",
    r"\sim": "sim",
    r"\ll": "ll",
    r"\gg": "gg",
    r"\propto": "propto",
    r"\equiv": "equiv",
    r"\congruent": "congruent",
    r"\coloneqq": "define",
    r"\eqqcolon": "defines",
    r"\in": "in",
    r"\notin": "notin",
    r"\to": "to",
    r"\mapsto": "mapsto",
    r"\leftarrow": "gets",
    r"\subset": "subset",
    r"\subseteq": "subseteq",
    **{
        command: command[1:]
        for command in _build_command_set(
            """lesssim gtrsim perp prec preceq succ succeq supset supseteq ni nmid leftrightarrow
            rightsquigarrow hookrightarrow models vdash nleq ngeq nsim"""
        )
    },
    **{
        rf"\not\{name}": f"not_{name}"
        for name in ("equiv", "sim", "approx", "subset", "subseteq", "perp", "to", "le", "ge")
    },
}
SIGNS = {
    "+": NodeKind.PLUS,
    "-": NodeKind.MINUS,
    r"\pm": NodeKind.PLUSMINUS,
    r"\mp": NodeKind.MINUSPLUS,
}
TIMES = frozenset({r"\cdot", r"\times", "*"})
SET_OPERATORS = {
    r"\setminus": NodeKind.SETMINUS,
    r"\cup": NodeKind.UNION,
    r"\cap": NodeKind.INTERSECTION,
}
ENTRYWISE = frozenset({r"\circ", r"\odot"})
# Operators without a built-in meaning, by precedence. ∧ and ∨ between relations are connectives.
ADDITIVE_OPERATORS = _build_command_set("oplus ominus boxplus boxminus uplus sqcup dotplus amalg")
MULTIPLICATIVE_OPERATORS = _build_command_set(
    """land lor oslash boxtimes boxdot circledast circledcirc diamond ltimes rtimes sqcap wr
    triangleleft triangleright barwedge lrcorner"""
)
PREFIX_OPERATORS = _build_command_set(
    """bigcup bigcap bigoplus bigotimes bigodot bigwedge bigvee bigsqcup biguplus coprod limsup
    liminf argmax argmin neg lnot exists"""
)
# Superscripts that mark a value and are not exponents.
DECORATIONS = frozenset({*SIGNS, *ADDITIVE_OPERATORS, r"\#"}) | _build_command_set(
    "land lor perp sharp flat natural ddagger times cdot diamond uparrow downarrow to leftarrow |"
)
SYMBOL_CONSTANTS = _build_command_set("emptyset varnothing aleph angle triangle top flat sharp")
INFIX = frozenset({*SIGNS, *TIMES, *SET_OPERATORS, *ADDITIVE_OPERATORS, "/", r"\div", r"\otimes"})

BRACKETS = {
    "(": ")",
    "[": "]",
    r"\{": r"\}",
    r"\lvert": r"\rvert",
    r"\lVert": r"\rVert",
    r"\lfloor": r"\rfloor",
    r"\lceil": r"\rceil",
    r"\langle": r"\rangle",
    r"\left.": r"\rvert",
}
CLOSERS = frozenset(BRACKETS.values())

# The width of each space, in mu.
SPACES = {
    **dict.fromkeys(_build_command_set(", thinspace"), 3),
    **dict.fromkeys(_build_command_set(": > medspace"), 4),
    **dict.fromkeys(_build_command_set("; thickspace"), 5),
    **dict.fromkeys(("\\ ", "\\\n", "\\\r", "\\\t", "~", r"\space", r"\nobreakspace"), 6),
    **dict.fromkeys(_build_command_set("enspace enskip hfil hss"), 9),
}
IGNORED = _build_command_set(
    """! / ( ) displaystyle textstyle scriptstyle scriptscriptstyle limits nolimits nonumber notag
    negthinspace allowbreak nobreak relax strut mathstrut hline middle big Big bigg Bigg bigl Bigl
    biggl Biggl bigr Bigr biggr Biggr bigm Bigm biggm Biggm tiny small footnotesize scriptsize
    normalsize large Large LARGE huge Huge qed qedhere square blacksquare Box checkmark
    boldmath unboldmath protect qty displaylimits xspace noindent centering smallskip medskip
    bigskip negmedspace negthickspace unskip ignorespaces leavevmode normalfont toprule midrule
    bottomrule hdashline vfill null par -"""
) | {"$", "\ufeff", "\u200b", "\u2061", "\u2062"}
# Commands whose argument does not affect the value.
DISCARDING = _build_command_set(
    """tag label color textcolor colorbox phantom hphantom vphantom hspace vspace mspace eqref ref
    cline noalign require cite citep citet cref Cref autoref footnote index raisebox scalebox
    rotatebox cancelto"""
)
# Commands that are ignored with their optional argument.
PAGE_BREAKS = _build_command_set(
    "displaybreak allowdisplaybreaks pagebreak nopagebreak linebreak nolinebreak footnotemark"
)
# Commands that only format their argument.
TRANSPARENT = _build_command_set(
    """boxed fbox cancel bcancel xcancel mathop mathrel mathbin mathord mathopen mathclose mathinner
    mathpunct smash mathclap mathllap mathrlap substack lefteqn shoveleft shoveright
    mathnormal mathsmaller mathlarger vcenter clap llap rlap cramped textsl"""
)
FONTS = _build_command_set("mathbf mathbb mathcal mathscr mathfrak mathsf")
ACCENTS = _build_command_set(
    "hat tilde bar overline underline vec dot ddot check breve acute grave mathring"
)
SWITCHES = {r"\rm": r"\mathrm", r"\it": r"\mathrm", r"\bf": r"\mathbf", r"\cal": r"\mathcal"}
COMBINING = {
    "\u0302": r"\hat",
    "\u0303": r"\tilde",
    "\u0304": r"\bar",
    "\u0305": r"\bar",
    "\u0307": r"\dot",
    "\u0308": r"\ddot",
    "\u0332": r"\underline",
    "\u20d7": r"\vec",
}

# Environments that only arrange rows, and the brackets that matrix environments draw.
LAYOUTS = frozenset(
    """aligned align alignat alignedat split gather gathered equation eqnarray multline multlined
    flalign displaymath math subequations dmath IEEEeqnarray""".split()  # noqa: SIM905
)
MATRICES = {
    "matrix": "",
    "smallmatrix": "",
    "array": "",
    "darray": "",
    "subarray": "",
    "pmatrix": "(",
    "psmallmatrix": "(",
    "bmatrix": "[",
    "bsmallmatrix": "[",
    "Bmatrix": "{",
    "vmatrix": "abs",
    "Vmatrix": "norm",
}
CASES = frozenset({"cases", "dcases", "rcases"})

# Words that join statements, by logical role.
CONNECTIVES = _build_synonym_map(
    {
        "for": """for forall forany forevery foreach if when whenever provided given assuming with
            suchthat st subjectto valid""",
        "where": "where",
        "and": "and also while but",
        "or": "or",
        "implies": "so thus hence therefore then ie giving gives yields",
        "iff": "iff ifandonlyif",
        "otherwise": "otherwise else elsewhere ow",
        "as": "as",
        "note": "by since because using",
    }
)
LOGIC = {
    r"\Rightarrow": "implies",
    r"\Leftrightarrow": "iff",
    r"\forall": "for",
    r"\land": "and",
    r"\lor": "or",
}

# Matrix operators, which the table of scalar functions cannot represent.
OPERATORS = _build_synonym_map(
    {
        "det": "det Det",
        "trace": "tr Tr trace Trace Sp",
        "diag": "diag Diag",
        "vec": "vec",
        "adj": "adj",
    }
)
# Words that are functions even when typed without a backslash.
PLAIN_WORDS = frozenset(
    """sin cos tan cot sec csc sinh cosh tanh coth arcsin arccos arctan exp log ln erf erfc det lim
    sqrt Var Cov Prob""".split()  # noqa: SIM905
)
# Operators, mostly from probability, whose entire call is one opaque symbol.
OPAQUE_WORDS = frozenset(
    "Var var Cov cov Corr corr Pr Prob Bias MSE KL sd SD SE rank dim deg Exp".split()  # noqa: SIM905
)

BUILT_IN_MACROS = {
    r"\abs": r"\left|#1\right|",
    r"\norm": r"\left\|#1\right\|",
    r"\floor": r"\lfloor#1\rfloor",
    r"\ceil": r"\lceil#1\rceil",
    r"\pmatrix": r"\begin{pmatrix}#1\end{pmatrix}",
    r"\cases": r"\begin{cases}#1\end{cases}",
    r"\eqalign": r"\begin{aligned}#1\end{aligned}",
    **dict.fromkeys((r"\intertext", r"\shortintertext"), r"\\\phantom{#1}"),
    **dict.fromkeys((r"\rule", r"\setlength", r"\addtolength"), r"\phantom{#2}"),
    r"\resizebox": "{#3}",
    r"\scaleto": r"{#1}\phantom{#2}",
    r"\ensuremath": "#1",
    r"\xrightarrow": r"\to\phantom{#1}",
    **dict.fromkeys((r"\d", r"\dd", r"\diff", r"\dif", r"\ud", r"\rd"), r"\,\mathrm{d}"),
    **{f"\\{letter}": rf"\mathbb{{{letter}}}" for letter in "RNZQCE"},
    **{f"\\{letter * 2}": rf"\mathbb{{{letter}}}" for letter in "RNZQC"},
}
