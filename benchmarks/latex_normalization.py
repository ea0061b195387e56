"""A normal form of LaTeX that ignores spacing, sizing, redundant braces and synonyms."""

import re

_TOKEN = re.compile(r"\\(?:begin|end) ?\{[a-zA-Z*]+\}|\\[a-zA-Z]+|\\.|\S", re.DOTALL)
_IGNORED = re.compile(
    r"\\(?:[bB]igg?[lrm]?|left|right|middle|(?:display|text|script|scriptscript)style|q?quad"
    r"|(?:no)?limits|math(?:op|rel|bin|ord|open|close)|nonumber)(?![a-zA-Z])"
    r"(?:(?<=left)\.|(?<=right)\.)?"
    r"|(?<!\\)\\[,;:! ]|~|(?<=\\\\)\[[\d.]+[a-z]{2}\]|\\[hv]?(?:space|phantom) ?\{[^{}]*\}"
)
_SYNONYM_PAIRS = r"""
\le→\leq \ge→\geq \ne→\neq \rightarrow→\to \gets→\leftarrow \dfrac→\frac \tfrac→\frac \cfrac→\frac
\tbinom→\binom \dbinom→\binom \mid→| \vert→| \lvert→| \rvert→| \Vert→\| \lVert→\| \rVert→\|
\parallel→\| \ast→* \colon→: \land→\wedge \lor→\vee \lnot→\neg \lbrace→\{ \rbrace→\} \lbrack→[
\rbrack→] \implies→\Longrightarrow \iff→\Longleftrightarrow \bot→\perp \varnothing→\emptyset
\backslash→\setminus \smallsetminus→\setminus \dots→\ldots \cdots→\ldots \dotsc→\ldots
\dotsb→\ldots \dotsm→\ldots \dotso→\ldots \stackrel→\overset \widehat→\hat \widetilde→\tilde
\overline→\bar \bm→\boldsymbol \mathscr→\mathcal \dag→\dagger \text→\mathrm \textrm→\mathrm
\mbox→\mathrm \operatorname→\mathrm \textbf→\mathbf \textit→\mathit \texttt→\mathtt
\textsf→\mathsf \Bbb→\mathbb \hslash→\hbar \lt→< \gt→> \mod→\bmod
"""
_FUNCTION_NAMES = """
arccos arcsin arctan arg cos cosh cot coth csc deg det dim exp gcd hom inf ker lg lim liminf
limsup ln log max min Pr sec sin sinh sup tan tanh
"""
_ALPHABET_NAMES = """
mathrm mathbf mathit mathsf mathtt mathcal mathbb mathfrak boldsymbol
"""
_UNARY_COMMANDS = """
sqrt hat tilde bar dot ddot vec check breve acute grave underline underbrace overbrace
overrightarrow substack
"""
_SYNONYMS = dict(pair.split("→") for pair in _SYNONYM_PAIRS.split())
_FUNCTIONS = frozenset(_FUNCTION_NAMES.split())
_ALPHABETS = frozenset(rf"\{name}" for name in _ALPHABET_NAMES.split())
_SWITCHES = {r"\rm": r"\mathrm", r"\bf": r"\mathbf", r"\it": r"\mathit", r"\cal": r"\mathcal"}
_INFIX = {r"\over": r"\frac", r"\choose": r"\binom"}
_ARITY = dict.fromkeys((r"\frac", r"\binom", r"\overset", r"\underset"), 2) | {
    rf"\{name}": 1 for name in _UNARY_COMMANDS.split()
}
_DELIMITERS = {
    "pmatrix": "( )",
    "bmatrix": "[ ]",
    "Bmatrix": r"\{ \}",
    "vmatrix": "| |",
    "Vmatrix": r"\| \|",
    "cases": r"\{ ",
}
_ALIGNMENTS = ("aligned", "alignedat", "gathered", "split")


def normalize_latex(latex: str) -> str:
    """Return a string that is equal for two spellings of the same printed formula."""
    latex = _IGNORED.sub(" ", re.sub(r"(?<!\\)\\\\(?!\[)", r"\\\\ ", latex))
    latex = re.sub(r"\.\s*\.\s*\.", r"\\ldots ", latex).replace(r"\operatorname*", r"\mathrm")
    tokens = [_SYNONYMS.get(token, token) for token in _TOKEN.findall(latex)]
    tokens.reverse()
    output = []
    while tokens:
        output += _parse_sequence(tokens, "")
    return " ".join(output)


def _parse_sequence(tokens: list[str], alphabet: str) -> list[str]:
    output: list[str] = []
    while tokens and (token := tokens.pop()) != "}" and not token.startswith(r"\end"):
        if token in _INFIX:
            denominator = _parse_sequence(tokens, alphabet)
            return [_INFIX[token], "{", *output, "}", "{", *denominator, "}"]
        if token in _SWITCHES:
            alphabet = _SWITCHES[token]
            continue
        tokens.append(token)
        output += (_parse_scripts if token in "_^'" else _parse_atom)(tokens, alphabet)
    return output


def _parse_scripts(tokens: list[str], alphabet: str) -> list[str]:
    scripts: dict[str, list[str]] = {"_": [], "^": []}
    while tokens and tokens[-1] in "_^'":
        operator = tokens.pop()
        if operator == "'":
            scripts["^"].append(r"\prime")
        else:
            scripts[operator] += _parse_atom(tokens, alphabet)
    return [token for key, body in scripts.items() if body for token in (key, "{", *body, "}")]


def _parse_atom(tokens: list[str], alphabet: str) -> list[str]:
    token = tokens.pop() if tokens else "{"
    if token == "{":
        return _parse_sequence(tokens, alphabet)
    if token in _ALPHABETS:
        return _parse_atom(tokens, "" if token == r"\mathit" else token)
    if token.startswith(r"\begin"):
        return _parse_environment(token[token.index("{") + 1 : -1], tokens, alphabet)
    if token == r"\pmod":
        return ["(", r"\bmod", *_parse_atom(tokens, alphabet), ")"]
    if token[1:] in _FUNCTIONS:
        return [rf"\mathrm:{letter}" for letter in token[1:]]
    output = [f"{alphabet}:{token}" if _is_styled(token, alphabet) else token]
    if token == r"\sqrt" and tokens[-1:] == ["["]:
        while tokens and output[-1] != "]":
            output += _parse_atom(tokens, alphabet)
    for _ in range(_ARITY.get(token, 0)):
        output += ["{", *_parse_atom(tokens, alphabet), "}"]
    return output


def _is_styled(token: str, alphabet: str) -> bool:
    """Return whether ``alphabet`` changes how ``token`` is printed."""
    if alphabet == r"\boldsymbol" or (alphabet == r"\mathbf" and token.isdigit()):
        return token[-1].isalnum()
    return bool(alphabet) and token.isalpha()


def _parse_environment(name: str, tokens: list[str], alphabet: str) -> list[str]:
    if name in ("array", "alignedat"):
        _parse_atom(tokens, alphabet)
    body = _parse_sequence(tokens, alphabet)
    if name in _ALIGNMENTS:
        body = [token for token in body if token != "&"]
    while body[-1:] == ["\\\\"]:
        body.pop()
    left, right = _DELIMITERS.get(name, " ").split(" ")
    return [token for token in (left, *body, right) if token]
