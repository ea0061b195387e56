"""Extract conditions and intent cues from the prose around a formula."""

import re
from collections.abc import Iterator
from enum import Flag, auto
from functools import lru_cache


class Cue(Flag):
    """A hint in the prose about the intent of a formula."""

    NONE = 0
    DEFINES = auto()  # "let", "define"
    SOLVES = auto()  # "solve", "such that", "if": true for some values only
    SUPPOSES = auto()  # "if", "when": for this sentence only
    RELATES = auto()  # "the curve", "the equation": perhaps true for some values only
    NAMES_EQUATION = auto()  # "the equation", directly before the formula
    ASSERTS = auto()  # "for all", "the identity"
    FOLLOWS = auto()  # "hence", "which gives"
    APPROXIMATES = auto()  # "to first order"
    VARIES = auto()  # "instead", "similarly": a name may be redefined
    GENERALISES = auto()  # "an even function", "a new curve": not the one defined earlier
    REGULARISES = auto()  # "principal value", "formally": a divergent expression has a value
    DENIES = auto()  # "a common mistake", "it is not true that"
    CONVENTION = auto()  # "by convention"
    INTEGRATES = auto()  # its chain has an indefinite integral
    BOUNDS = auto()  # its chain has an inequality
    PIECEWISE = auto()  # each row has its own condition
    REDEFINES_ARITHMETIC = auto()  # "modulo 7", "a contradiction"
    RESTRICTS = auto()  # "a root of unity", "a triangle": variables are constrained
    NONCOMMUTING = auto()  # "the ladder operators"
    EXCLUDES_IDENTITY_MATRIX = auto()  # "skew-symmetric", "nilpotent"
    RESTRICTS_MATRICES = auto()  # "symmetric", "orthogonal"
    MENTIONS_MATRICES = auto()
    MENTIONS_FROBENIUS = auto()


def _compile_word_pattern(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{pattern})\b", re.IGNORECASE)


_CUES = {
    # Matches only if no consequence word follows: in "if a = 1, then b = 2" only a is defined.
    Cue.DEFINES: _compile_word_pattern(
        r"(?:let|letting|defin\w+|denot\w+|set|setting|put|putting|take|taking|given|consider"
        r"|suppose|assum\w+|where|with|substitut\w+|choose|choosing|if)"
        r"(?!.*\b(?:then|so|hence|thus|gives?|yields?|get|obtain|have|find|becomes?)\b)"
    ),
    Cue.SOLVES: _compile_word_pattern(
        r"solv(?:e[sd]?|ing)|satisf(?:y|ies|ying)|such\s+that|subject\s+to|constraints?|impos\w+"
        r"|requir(?:e|ing)|equat(?:e|ing)|for\s+(?:which|what)|whether"
        r"|(?:roots?|zeros?|solutions?)\s+(?:of|to)(?:\s+the)?(?:\s+\w+)?(?=\W*$)"
        r"|(?:if|iff|when|whenever|unless|suppose|assume|assuming|setting|set|let)"
        r"(?:\s+that)?(?=\W*$)"
    ),
    Cue.SUPPOSES: _compile_word_pattern(r"if|when|whenever|unless|either|or|case"),
    Cue.RELATES: _compile_word_pattern(
        r"conditions?|must|determine|curves?|circles?|ellipses?|surfaces?|planes?|locus"
        r"|(?<!\bwe )(?<!\byou )find(?!\s+that)|(?<!real )(?<!previous )(?<!last )(?<!next )lines?"
        r"|intersect\w*|critical|stationary|equilibri\w+|need|laws?|conserv\w+|balanc\w+|graph"
        r"|want|solutions?|(?<!square )roots?|both\s+sides|rearrang\w+|equations?(?!\s*[(\d\\~]\S)"
    ),
    Cue.NAMES_EQUATION: _compile_word_pattern(
        r"(?:equations?|conditions?|curves?)(?:\s+(?:is|are|reads?|becomes?))?(?=[\s:]*$)"
        r"|^\s*(?:find|determine)"
    ),
    Cue.ASSERTS: _compile_word_pattern(
        r"for\s+(?:all|every|any|each)|identit(?:y|ies)(?!\s+(?:matri|elem|oper|map))|identically"
        r"|(?:addition|angle|reflection|duplication)\s+formulae?s?|partial\s+fractions?"
    ),
    Cue.FOLLOWS: _compile_word_pattern(
        r"hence|thus|therefore|so|then|gives?|yields?|becomes?|get|obtain|follows|have|rewrit\w+"
        r"|expand\w*|simplif\w+|factor\w*|evaluat\w+|equivalently|conclude|implies"
        r"|(?:we|one)\s+(?:finds?|sees?)|from\s+which|whence"
    ),
    Cue.APPROXIMATES: _compile_word_pattern(
        r"approximat\w+|roughly|neglect\w*|ignoring|asymptotic\w*|lineari[sz]\w+|truncat\w+"
        r"|(?:first|second|third|leading|lowest)[\s-]+order(?!\s+(?:cond|deriv|diff|part))"
        r"|for\s+(?:very\s+|sufficiently\s+)?(?:small|large)|small[\s-]+angles?"
        r"|drop(?:ping)?|discarding|higher[\s-]+order\s+terms|negligibl[ey]|infinitesimal\w*"
        r"|(?:is|are)\s+(?:very\s+)?(?:small|large|tiny|huge)|limit\s+of\s+(?:small|large|high|low)"
        r"|(?:trapezoid\w*|trapezium|midpoint|simpson\S*|quadrature)\s+(?:rule|formula|method)"
    ),
    Cue.VARIES: _compile_word_pattern(
        r"instead|different(?:ly)?|similarly|likewise|whereas|new"
        r"|alternative\w*|another|other|modif\w+|replac\w+|updat\w+|redefin\w+|rescal\w+|cases?"
    ),
    Cue.GENERALISES: _compile_word_pattern(
        r"new|another|(?:an?|any|every)\s+(?:\w+\s+){0,2}functions?(?!\s+of)|is\s+called"
        r"|said\s+to\s+be|in\s+general|differential\s+equations?|[OP]DEs?"
    ),
    Cue.REGULARISES: _compile_word_pattern(
        r"regulari[sz]\w+|formal(?:ly)?|ces[aà]ro|abel|borel|ramanujan|principal\s+(?:value|part)"
        r"|continuation|finite\s+part|distributional|sense|divergent"
    ),
    Cue.DENIES: _compile_word_pattern(
        r"mistake\w*|incorrect\w*|wrong(?:ly)?|erroneous\w*|nonsens\w+|fallac\w+|tempt\w+|invalid"
        r"|careless\w*|na[iï]vely|bogus|flawed|disprove|counterexamples?|misconceptions?|untrue"
        r"|(?:is|are|or|be)\s+(?:\w+ly\s+)?false(?!\s+(?:posi|nega|alarm))|false\s+that"
        r"|(?:not|never|n[’']t)\s+(?:\w+ly\s+|always\s+|in\s+general\s+)?"
        r"(?:true|correct|valid|the\s+case|follow|write|say|conclude|claim)"
        r"|(?:cannot|can[’']t|isn[’']t|don[’']t)\s+(?:true|write|say|conclude|claim)"
        r"|(?:does\s+not|doesn[’']t|fails\s+to)\s+hold(?=\W*$|\s+in\s+general)"
    ),
    Cue.CONVENTION: _compile_word_pattern(
        r"conventions?|conventionally|we\s+agree|interpret(?:ed|ing)?"
    ),
    Cue.REDEFINES_ARITHMETIC: _compile_word_pattern(
        r"contradict\w+|absurd\w*|impossible|inconsistent|no\s+solutions?|mod|modulo|modular"
        r"|boolean|in\s+binary|binary\s+(?:arithm|notat|addit|digit|number)\w+|base\s+(?:two|\d+)"
        r"|in\s+(?:this|the)\s+(?:group|ring)|finite\s+field|characteristic\s+(?:two|\d+)|p-adic"
        r"|degrees(?!\s+of\s+freedom)|integer\s+division|floating[\s-]point"
        r"|quaternions?"
    ),
    Cue.NONCOMMUTING: _compile_word_pattern(
        r"(?:anti-?|non-?)commut\w+|commutators?|commutation|pauli|lie\s+algebras?|grassmann"
        r"|(?:ladder|creation|annihilation|raising|lowering|position|momentum|spin)\s+operators?"
    ),
    Cue.EXCLUDES_IDENTITY_MATRIX: _compile_word_pattern(
        r"skew|anti-?(?:symm|herm|commut)\w+|nilpotent|singular|traceless|reflections?"
    ),
    Cue.RESTRICTS_MATRICES: _compile_word_pattern(
        r"(?:skew-|anti)?symmetric|orthogonal|orthonormal|hermitian|unitary|diagonal|idempotent"
        r"|(?:semi-?)?definite|covariance|precision|projection|triangular|commut\w+|unit\s+vectors?"
        r"|rotation|stochastic|hessian|eigen\w+"
    ),
    Cue.MENTIONS_MATRICES: _compile_word_pattern("matri(?:x|ces)"),
    Cue.MENTIONS_FROBENIUS: _compile_word_pattern("frobenius"),
    Cue.RESTRICTS: _compile_word_pattern(
        r"roots?\s+of\s+unity|triangles?|groups?|rings?|idempotent|projection|eigen\w+|matri(?:x|ces)"
        r"|operators?|indicators?"
        r"|(?:be|is|are)\s+(?:an?|the)\s+(?:\w+\s+)?(?:roots?|solutions?|zeros?)"
    ),
}

_LEADING_CUES = (
    Cue.DEFINES | Cue.FOLLOWS | Cue.SOLVES | Cue.SUPPOSES | Cue.VARIES
)  # ignored after a formula
_SECTION_CUES = (
    Cue.RESTRICTS_MATRICES
    | Cue.EXCLUDES_IDENTITY_MATRIX
    | Cue.NONCOMMUTING
    | Cue.MENTIONS_MATRICES
    | Cue.MENTIONS_FROBENIUS
)

_MATH = re.compile(r"\$([^$]+)\$|\\\((.+?)\\\)", re.DOTALL)
_SENTENCE_END = re.compile(r"(?<!\be\.g)(?<!\bi\.e)(?<!\bEq)(?<!\beq)(?<!\bcf)[.?!][*_]*(?=\s|$)")
_OTHER_ALGEBRA = _compile_word_pattern(
    r"boolean\s+algebras?|finite\s+fields?|modular\s+arithmetic|quaternions"
)
_MUCH_LESS_OR_GREATER = re.compile(r"\\(?:ll|gg)(?![A-Za-z])|[≪≫]")
_FINITE_RING = re.compile(
    r"\\(?:mathbb|mathbf|Bbb)?\s*\{?\s*[ZF]\s*\}?\s*(?:_\s*\{?\s*[\dpqnm]|/)|GF\W*\("
)
_REDECLARED_CONSTANT = re.compile(
    r"(?:rate|index|current|charge|eccentricity|probability|proportion|error|residual|period|step)"
    r"\s+(?:is\s+)?(?:\$|\\\()\s*(i|e|\\pi)\s*(?:\$|\\\))"
)
_CONTRAST = _compile_word_pattern(
    r"but|while|whereas|otherwise|although|however|diverges|fails|except|unless"
)
_CONDITION_CLAUSE = re.compile(
    r"[\s,(]*(?:and\s+)?(?:(?:which|this|that|it)\s+)?(?:(?:is\s+)?(?:valid|true)\s+|holds?\s+)?"
    r"(?:for|where|if|when|whenever|provided|with|assuming|given|as\s+long\s+as|on|Here)\b"
)
_DECLARATION_WORDS = _compile_word_pattern(
    r"let|assum\w+|suppos\w+|throughout|fix|given|where|with|consider|here"
)
_SOLUTION_CLAUSE = re.compile(
    r"[\s,]*(?:(?:which|that)\s+)?(?:has\b.*\b(?:solutions?|roots?)|only\b|implies|if\s+and|iff|"
    r"(?:is|holds)\s+(?:only|satisfied|solved|equivalent|an?\s+(?:equation|condition))|then\b)"
)
_RELATION = re.compile(r"[<>≤≥≠∈∉]|\\(?:[lg]eq?(?:slant)?|[lg]t|neq?|in|notin)(?![A-Za-z])")
_ENUMERATION = re.compile(r"=\s*-?\d+\s*,.*(?:\\[lc]?dots|…|\.\.\.)")
_OPERAND = r"(?:-?\d+(?:[./]\d+)?|\|?[^\W\d_]\|?)"
_TEXT_INEQUALITY = re.compile(
    rf"(?<![\w^\\])(?:[^\W\d_]\s*,\s*){{0,8}}{_OPERAND}(?:\s*(?:[<>]=?|[≤≥≠])\s*{_OPERAND})+(?![\w(^])"
)

# Each formula is masked as \0, its index and \1, so that phrases can be matched around it.
_NAME = r"(?:\0\d+\x01|(?<![\w'’\\])[^\W\d_](?![\w'’]))"
_NAMES = rf"(?P<names>{_NAME}(?:(?:\s*,\s*(?:and\s+)?|\s+and\s+){_NAME}){{0,8}})"
_ADJECTIVE = (
    r"(?:strictly|positive|negative|non-?\s?negative|non-?\s?positive|non-?\s?zero|even|odd|real"
    r"|complex|natural|whole|fixed|arbitrary|given|any|some|two|three|both|all|an?)"
)
_NOUN = r"(?:integers?|numbers?|reals|constants?|parameters?|values?|scalars?|variables?)"
_KIND = rf"(?P<kind>(?:{_ADJECTIVE}\b,?\s*){{1,5}}(?:{_NOUN}\b)?|{_NOUN}\b)"
_COPULA = r"\s+(?:is|are|be|being|denotes?)\s+"
_SCALAR_LOOKAHEAD = r"(?!\s*(?:-|functions?|definite|matri|semi|vectors?))"
_PHRASES = (
    re.compile(rf"{_NAMES}(?:{_COPULA}|(?<![aAI])\s+){_KIND}{_SCALAR_LOOKAHEAD}"),
    re.compile(rf"\b{_KIND}\s*(?:of\s+)?(?=\0|[b-zB-HJ-Z]\b){_NAMES}"),
)
_DIMENSION = r"(?:\0\d+\x01|\d+|[^\W\d_])"
_TEXT_SIZE = re.compile(
    rf"(?<![\w\\])({_DIMENSION})(?:\s*(?:×|\\times)\s*|[\s-](?:x|by)[\s-])({_DIMENSION})(?!\w)"
)
_QUALIFIERS = r"(?:(?!(?:of|in|for|to|with|by)\b)[\w-]+,?\s+){0,4}"
_SIZE = r"\0(?P<size>\d+)\x01"
_SHAPES = (
    re.compile(rf"{_NAMES}{_COPULA}{_QUALIFIERS}(?:of\s+(?:size|shape|dimension)\s+)?{_SIZE}"),
    re.compile(rf"{_SIZE}\s+(?:[\w-]+\s+){{0,3}}matri(?:x|ces),?\s+{_NAMES}"),
)
_SIZE_FORMULA = re.compile(r"[^=<>^.]+(?:\\times|×)[^=<>^.]+")
_MATRIX_PHRASES = (
    re.compile(rf"{_NAMES}{_COPULA}{_QUALIFIERS}(?:\0\d+\x01\s+{_QUALIFIERS})?matri(?:x|ces)\b"),
    re.compile(rf"\bmatri(?:x|ces)\s+{_NAMES}"),
)
_MATRIX_NAME = re.compile(r"[A-Z]|\\[A-Z][a-z]+|\\(?:mathbf|boldsymbol)\{\\?[A-Z][a-z]*\}")
_CONDITION_TEMPLATES = (
    (r"non-?\s?negative", r"{} \ge 0"),
    (r"non-?\s?positive", r"{} \le 0"),
    (r"non-?\s?zero", r"{} \ne 0"),
    (r"positive", "{} > 0"),
    (r"negative", "{} < 0"),
    (r"natural", r"{} \in \mathbb{{Z}}; {} \ge 1"),  # conventions differ on 0, so exclude it
    (r"whole", r"{} \in \mathbb{{N}}"),
    (r"even", r"{} \in \mathbb{{Z}}; {}/2 \in \mathbb{{Z}}"),
    (r"odd", r"{} \in \mathbb{{Z}}; ({}-1)/2 \in \mathbb{{Z}}"),
    (r"integers?", r"{} \in \mathbb{{Z}}"),
    (r"complex", r"{} \in \mathbb{{C}}"),
    (r"reals?", r"{} \in \mathbb{{R}}"),
)
_BARE_NAME = re.compile(r"[^=<>+()|]{1,40}")


def get_sentence_before(prose: str) -> str:
    """Return the last sentence of ``prose``, complete or not, which precedes a formula."""
    masked = _mask_math(prose.rstrip())
    ends = [m.end() for m in _SENTENCE_END.finditer(masked) if m.end() < len(masked)]
    return prose[ends[-1] if ends else 0 :]


def get_sentence_after(prose: str) -> str:
    """Return ``prose``, which follows a formula, up to the first sentence end."""
    end = _SENTENCE_END.search(_mask_math(prose))
    return prose[: end.start()] if end else prose


def find_cues_before(sentence: str) -> Cue:
    """Return the cues in the ``sentence`` that introduces a formula."""
    words = _MATH.sub("x", sentence)
    cues = Cue.NONE
    for cue, pattern in _CUES.items():
        if pattern.search(words):
            cues |= cue
    if _MUCH_LESS_OR_GREATER.search(sentence):
        cues |= Cue.APPROXIMATES
    if _FINITE_RING.search(sentence):
        cues |= Cue.REDEFINES_ARITHMETIC
    # ASSERTS applies only to the first equation after the cue.
    last_equation_end = max((m.end() for m in _MATH.finditer(sentence) if "=" in m[0]), default=0)
    if last_equation_end and not _CUES[Cue.ASSERTS].search(sentence, last_equation_end):
        cues &= ~Cue.ASSERTS
    return cues


def find_cues_after(prose: str) -> Cue:
    """Return the cues in the remainder of a formula's sentence."""
    if prose[:1].isupper():
        return Cue.NONE
    rest = get_sentence_after(prose)
    cues = find_cues_before(rest + ".") & ~_LEADING_CUES
    if prose[len(rest) :].startswith("?"):
        cues |= Cue.DENIES
    if not _CONDITION_CLAUSE.match(rest):
        cues &= ~Cue.ASSERTS
    return cues | Cue.SOLVES if _SOLUTION_CLAUSE.match(rest) else cues


def is_consequence(cues: Cue) -> bool:
    """Return whether ``cues`` present a formula as a claim: derived, or true for all values."""
    return bool(cues & (Cue.FOLLOWS | Cue.ASSERTS)) and not is_premise(cues)


def is_premise(cues: Cue) -> bool:
    """Return whether ``cues`` present a formula as given, to be solved or quoted."""
    return bool(cues & (Cue.DEFINES | Cue.SOLVES | Cue.DENIES | Cue.CONVENTION | Cue.PIECEWISE))


def find_matrix_names(prose: str) -> set[str]:
    """Return the capital letters that ``prose`` calls matrices, with or without a size."""
    if "matri" not in prose:
        return set()
    words, formulas = _extract_formulas(prose)
    phrases = (phrase for pattern in _MATRIX_PHRASES for phrase in pattern.finditer(words))
    names = (name for phrase in phrases for name in _iter_subject_names(phrase["names"], formulas))
    return set(filter(_MATRIX_NAME.fullmatch, names))


def find_section_cues(prose: str) -> Cue:
    """Return the cues that apply to the rest of a section, such as matrix symmetry."""
    cues = Cue.NONE
    for cue in _SECTION_CUES:
        cues |= cue if _CUES[cue].search(prose) else Cue.NONE
    return cues | Cue.REDEFINES_ARITHMETIC if _OTHER_ALGEBRA.search(prose) else cues


def find_list_cues(introduction: str) -> Cue:
    """Return the cues that ``introduction``, such as "Solve each", applies to all list items."""
    sentence = get_sentence_before(introduction)
    cues = find_cues_before(sentence) & (Cue.SOLVES | Cue.DENIES | Cue.APPROXIMATES)
    return cues | Cue.DENIES if sentence.rstrip(" \n*_").endswith("?") else cues


def find_redeclared_constants(prose: str) -> set[str]:
    """Return the constant symbols that ``prose`` redeclares, as in "the interest rate i"."""
    return set(_REDECLARED_CONSTANT.findall(prose))


def extract_section_constraints(prose: str) -> Iterator[str]:
    """Yield the conditions that ``prose`` declares for later formulas, as in "Let a > 0"."""
    start = 0
    for end in [*(m.end() for m in _SENTENCE_END.finditer(_mask_math(prose))), len(prose)]:
        sentence, start = prose[start:end], end
        conditions = extract_conditions(sentence)
        yield from (
            conditions
            if _DECLARATION_WORDS.search(sentence)
            else (c for c in conditions if "^{" in c)
        )


def extract_conditions_before(prose: str) -> tuple[str, ...]:
    """Return the conditions, as LaTeX, in the clause that precedes a formula."""
    return extract_conditions(_CONTRAST.split(get_sentence_before(prose))[-1])


def extract_conditions_after(prose: str) -> tuple[str, ...]:
    """Return the conditions in a clause such as "for a > 0" that follows a formula."""
    if not _CONDITION_CLAUSE.match(prose):
        return ()
    clause = _CONTRAST.split(get_sentence_after(prose))[0]
    # In "A for x > 0 and B for x < 0", the second condition is B's.
    equations = (m for m in _MATH.finditer(clause) if _is_other_claim(clause, m))
    return extract_conditions(clause[: next((m.start() for m in equations), len(clause))])


@lru_cache(maxsize=256)
def extract_conditions(prose: str) -> tuple[str, ...]:
    """Return the conditions in ``prose`` as LaTeX: formulas, text inequalities and phrases."""
    words, formulas = _extract_formulas(prose)
    conditions = [f for f in formulas if _RELATION.search(f) or _ENUMERATION.search(f)]
    conditions += [
        m[0].replace(">=", "≥").replace("<=", "≤") for m in _TEXT_INEQUALITY.finditer(words)
    ]
    for pattern in _PHRASES:
        for phrase in pattern.finditer(words):
            for name in _iter_subject_names(phrase["names"], formulas):
                conditions += _iter_kind_conditions(phrase["kind"], name)
    for pattern in _SHAPES:
        for phrase in pattern.finditer(words):
            size = formulas[int(phrase["size"])]
            if _SIZE_FORMULA.fullmatch(size):
                names = _iter_subject_names(phrase["names"], formulas)
                conditions += [rf"{name} \in \mathbb{{R}}^{{{size}}}" for name in names]
    return tuple(dict.fromkeys(conditions))


def _extract_formulas(prose: str) -> tuple[str, list[str]]:
    """Replace each formula of ``prose``, and each size such as "n × n", by its index."""
    formulas: list[str] = []

    def mask_formula(text: str) -> str:
        formulas.append(text.strip().rstrip(".,;"))
        return f"\0{len(formulas) - 1}\x01"

    def mask_size(size: re.Match[str]) -> str:
        dimensions = (formulas[int(d[1:-1])] if d[0] == "\0" else d for d in size.groups())
        return mask_formula(r" \times ".join(dimensions))

    words = _MATH.sub(lambda m: mask_formula(m[1] or m[2]), prose.replace("\0", " "))
    words = words.replace("*", "")
    return _TEXT_SIZE.sub(mask_size, words) if "matri" in words else words, formulas


def _mask_math(prose: str) -> str:
    return _MATH.sub(lambda match: "x" * len(match[0]), prose)


def _is_other_claim(clause: str, formula: re.Match[str]) -> bool:
    return "=" in formula[0] and bool(re.match(r"\s*(?:for|if|when)\b", clause[formula.end() :]))


def _iter_subject_names(name_list: str, formulas: list[str]) -> Iterator[str]:
    for name in re.findall(_NAME, name_list):
        text = formulas[int(name[1:-1])] if name[0] == "\0" else name
        subject = _RELATION.split(text)[0]  # "an integer $n \ge 2$"
        if _BARE_NAME.fullmatch(subject) and not subject.strip()[:1].isdigit():
            yield from (part.strip() for part in re.split(r",(?![^{]*\})", subject))


def _iter_kind_conditions(kind: str, name: str) -> Iterator[str]:
    for word, template in _CONDITION_TEMPLATES:
        kind, count = re.subn(rf"\b{word}\b", "", kind)
        if count:
            yield from template.replace("{}", "{0}").format(name).split("; ")
