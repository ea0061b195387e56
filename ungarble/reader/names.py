"""Canonical forms of names, and the notation that a document or a derivation declares."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import NamedTuple

from ungarble.errors import InputError
from ungarble.functions.table import SPELLINGS
from ungarble.reader import symbol_tables as v
from ungarble.reader.alternatives import Alternative
from ungarble.reader.lexer import (
    BEGIN,
    LETTER,
    SYMBOL,
    TEXT,
    WORD,
    Token,
    format_tokens,
    join_latex,
    tokenize_formula,
)
from ungarble.reader.macro_definitions import Macro
from ungarble.reader.tree import ParseError

MARKS = {"*": "*", "'": "'", r"\dagger": "†"}

_WORD_COMMANDS = frozenset({*v.OPERATORS, *v.OPAQUE_WORDS, "lim", "sup", "inf"})
_COMPLEX_PART_COMMANDS = {r"\mathfrak{R}": "Re", r"\mathfrak{I}": "Im"}
_FONT_WRAPPER_PATTERN = re.compile(r"\\(?:underline|mathbf|boldsymbol)\{((?:[^{}]|\{[^{}]*\})*)\}")


class Name(NamedTuple):
    """A base letter or word with its subscript, marks and superscript."""

    base: str
    subscript: tuple[str, ...] = ()  # one item per token
    marks: str = ""  # characters from * ' †
    superscript: tuple[str, ...] = ()  # only if part of the name, not an exponent
    indexed: bool = False  # a member of a family indexed by a sum
    depends: tuple[str, ...] = ()  # its differentiation variables, if it has no arguments

    def __str__(self) -> str:
        return _format_name(self.base, self.subscript, self.marks, self.superscript)


@lru_cache(maxsize=4096)
def _format_name(
    base: str, subscript: tuple[str, ...], marks: str, superscript: tuple[str, ...]
) -> str:
    text = base + _format_script("_", subscript)
    if not superscript and not marks.strip("'"):
        return text + marks
    mark_commands = ({"'": r"\prime", "†": r"\dagger"}.get(mark, mark) for mark in marks)
    return text + _format_script("^", (*mark_commands, *superscript))


def _format_script(sign: str, parts: tuple[str, ...]) -> str:
    if len(parts) == 1 and "{" not in parts[0]:
        return sign + parts[0]
    normalized = re.sub(r"([_^])\{(\w)\}", r"\1\2", join_latex(parts))
    return f"{sign}{{{normalized}}}" if parts else ""


def get_name_base(token: Token) -> str:
    """Return the base of the name that starts with the letter or word ``token``."""
    return token.text if token.kind == LETTER else rf"\mathrm{{{token.text}}}"


def normalize_script(tokens: Sequence[Token]) -> tuple[str, ...]:
    """Return the texts of ``tokens``, with words split into letters and redundant braces
    removed.
    """
    parts: list[str] = []
    retained_braces: list[bool] = []
    for token in tokens:
        if token.text == "{":
            retained_braces.append(bool(parts) and parts[-1] in ("^", "_", "}", r"\frac", r"\sqrt"))
            parts += "{" * retained_braces[-1]
        elif token.text == "}":
            parts += "}" * (bool(retained_braces) and retained_braces.pop())
        elif token.kind in (WORD, TEXT):
            parts += token.text.replace(" ", "")
        else:
            parts.append(token.text)
    return tuple(parts)


def find_argument_end(tokens: Sequence[Token], start: int) -> int:
    """Return the end index of the token or braced group at ``start``, or ``start`` if none
    exists.
    """
    depth = 0
    for position in range(start, len(tokens)):
        depth += (tokens[position].text == "{") - (tokens[position].text == "}")
        if depth <= 0:
            return position + 1 if depth == 0 and tokens[position].text else start
    return start


def _parse_simple_name(tokens: Sequence[Token]) -> tuple[Name, int] | None:
    """Return the name at the start of ``tokens``, including its scripts, and its end index."""
    if not tokens or tokens[0].kind not in (LETTER, WORD):
        return None
    scripts: dict[str, tuple[str, ...]] = {"_": (), "^": ()}
    index = 1
    while index < len(tokens):
        text = tokens[index].text
        if text in MARKS:
            scripts["^"] += (text,)
            index += 1
        elif text in scripts and (end := find_argument_end(tokens, index + 1)) > index + 1:
            scripts[text] += normalize_script(tokens[index + 1 : end])
            index = end
        else:
            break
    marks = "".join(MARKS[part] for part in scripts["^"] if part in MARKS)
    superscript = tuple(part for part in scripts["^"] if part not in MARKS)
    return Name(get_name_base(tokens[0]), scripts["_"], marks, superscript), index


@lru_cache(maxsize=4096)
def _parse_declaration(latex: str) -> Name | tuple[Token, ...]:
    r"""Parse ``latex`` into a Name, or into the tokens of a phrase such as ``d\\tau`` or
    ``V[R_1]``.
    """
    try:
        tokens = tokenize_formula(latex, {})
    except ParseError:
        tokens = []
    while tokens and tokens[0].text == "{" and (end := find_argument_end(tokens, 0)):
        tokens = tokens[1 : end - 1] + tokens[end:]
    word = re.match(r"(?!d.\b)[A-Za-z]{2,}", _extract_letters(tokens))
    tokens = merge_words(
        tokens, _compile_word_pattern([*v.PLAIN_WORDS, *([word[0]] if word else [])])
    )
    texts = [token.text for token in tokens]
    if any(t.kind == BEGIN or (t.kind == SYMBOL and t.text in "#&") for t in tokens):
        texts = []
    if texts and (parsed := _parse_simple_name(tokens)):
        name, end = parsed
        if end == len(tokens):
            return name
        if (texts[end], texts[-1]) in (("(", ")"), ("[", "]"), (r"\{", r"\}")):
            return tuple(tokens)
    is_increment = texts[:1] in (["d"], [r"\Delta"], [r"\delta"]) and (
        rest := _parse_simple_name(tokens[1:])
    )
    if (is_increment and rest and rest[1] == len(tokens) - 1) or texts[:3] == [
        r"\frac",
        "{",
        r"\partial",
    ]:
        return tuple(tokens)
    raise InputError(f"{latex!r} is not a name: expected a LaTeX letter with accents and scripts")


def canonical(latex: str) -> str:
    r"""Return the canonical form of the name ``latex``, which is itself normalized LaTeX.

    >>> canonical(r"\pi_{1}^{\star}") == canonical("π₁*") == r"\pi_1^*"
    True
    """
    parsed = _parse_declaration(latex)
    return str(parsed) if isinstance(parsed, Name) else format_phrase(parsed)


def split_name(latex: str) -> Name | None:
    """Return the components of the name ``latex``, or None if it is a multi-token phrase."""
    parsed = _parse_declaration(latex)
    return parsed if isinstance(parsed, Name) else None


def format_phrase(tokens: Sequence[Token]) -> str:
    """Return the canonical form of ``tokens``, a phrase that denotes one value."""
    return format_tokens(tokens).replace(r"\mathbb{E}", "E").replace(r"\mathbb{P}", "P")


def _extract_letters(tokens: Iterable[Token]) -> str:
    return "".join(t.text if t.kind == LETTER and len(t.text) == 1 else " " for t in tokens)


def _compile_word_pattern(words: Iterable[str]) -> re.Pattern[str]:
    return re.compile("|".join(sorted(words, key=lambda word: (-len(word), word))))


def merge_words(tokens: list[Token], pattern: re.Pattern[str]) -> list[Token]:
    r"""Merge a function's command or letters into one word token: ``\sin``, ``sin``, ``s i n``."""
    for token in tokens:
        if token.text in _COMPLEX_PART_COMMANDS:
            token.kind, token.text = WORD, _COMPLEX_PART_COMMANDS[token.text]
        elif token.kind == SYMBOL and token.text[0] == "\\":
            word = token.text[1:]
            if word in _WORD_COMMANDS or (word in SPELLINGS and word[1:] and word != "sqrt"):
                token.kind, token.text = WORD, word
    merged: list[Token] = []
    consumed = 0
    for match in pattern.finditer(_extract_letters(tokens)):
        first, last = tokens[match.start()], tokens[match.end() - 1]
        if match.start() and tokens[match.start() - 1].text in ("^", "_"):
            continue
        merged += tokens[consumed : match.start()]
        merged.append(Token(WORD, match[0], first.start, last.end, first.gap))
        consumed = match.end()
    return merged + tokens[consumed:] if consumed else tokens


@dataclass(frozen=True)
class Notation:
    """The declarations of a document or a derivation, keyed by canonical name.

    Declared names take precedence over constants and registered functions.
    """

    symbols: frozenset[str] = frozenset()
    functions: frozenset[str] = frozenset()
    aliases: Mapping[str, str] = field(default_factory=dict)  # spelling -> name
    macros: Mapping[str, Macro | str] = field(default_factory=dict)  # by command, with backslash
    conventions: frozenset[Alternative] = frozenset()  # always selected

    @cached_property
    def _parsed(self) -> dict[str, Name | tuple[Token, ...]]:
        parsed = {}
        for name in sorted({*self.symbols, *self.functions, *self.aliases}):
            try:
                parsed[name] = _parse_declaration(name)
            except InputError:
                continue  # It cannot occur in a formula, so the parser does not need it.
        return parsed

    @cached_property
    def names(self) -> dict[str, Name]:
        """The declared simple names, parsed into their components."""
        return {text: name for text, name in self._parsed.items() if isinstance(name, Name)}

    @cached_property
    def _bases(self) -> frozenset[str]:
        return frozenset(name.base for name in self.names.values())

    @cached_property
    def _families(self) -> frozenset[str]:
        return frozenset(name.base for name in self.names.values() if name.subscript)

    @cached_property
    def _function_bases(self) -> frozenset[str]:
        return frozenset(name.base for text, name in self.names.items() if text in self.functions)

    @cached_property
    def words(self) -> re.Pattern[str]:
        """A pattern that matches the letter sequences to merge into one word token."""
        heads = [
            parsed.base if isinstance(parsed, Name) else get_name_base(parsed[0])
            for parsed in self._parsed.values()
        ]
        declared = re.findall(r"\\mathrm\{(\w+)\}", " ".join(heads))
        return _compile_word_pattern({*v.PLAIN_WORDS, *declared})

    @cached_property
    def phrases(self) -> dict[str, list[tuple[str, ...]]]:
        """The declared phrases without braces, keyed by first token and sorted longest first."""
        by_head: dict[str, list[tuple[str, ...]]] = {}
        for tokens in self._parsed.values():
            if not isinstance(tokens, Name):
                texts = tuple(token.text for token in tokens if token.text not in ("{", "}"))
                by_head.setdefault(texts[0], []).append(texts)
        return {head: sorted(group, key=len, reverse=True) for head, group in by_head.items()}

    def is_declared(self, text: str) -> bool:
        return text in self.symbols or text in self.functions or text in self.aliases

    def is_function(self, name: Name) -> bool:
        """Return whether ``name`` is a declared function or an indexed form of one (``g_i``,
        ``g_1``).
        """
        text = str(name)
        if text in self.functions or text in self.symbols:
            return text in self.functions
        return bool(name.subscript) and name.base in self._function_bases

    def has_family(self, base: str) -> bool:
        """Return whether any declared name is ``base`` with a subscript."""
        return base in self._families

    def resolve_name(self, name: Name) -> Name:
        """Return the declared name that ``name`` denotes, or ``name`` if there is none."""
        if not self._bases:
            return name
        if (alias := self.aliases.get(str(name))) and (target := split_name(alias)):
            return target
        if str(name) in self.symbols or str(name) in self.functions:
            return name
        if (alias := self.aliases.get(name.base)) and str(split_name(alias)) == alias:
            target = split_name(alias)
            if target and target.base == alias:
                return name._replace(base=alias)
        if name.base in self._bases:
            return name
        unstyled = name.base
        while (
            r"\underline" in name.base
            and (stripped := _FONT_WRAPPER_PATTERN.sub(r"\1", unstyled)) != unstyled
        ):
            unstyled = stripped
        for base in (unstyled, v.GLYPH_VARIANTS.get(unstyled)):
            if base in self._bases:
                return self.resolve_name(name._replace(base=base))
        return name


NO_NOTATION = Notation()
