r"""Scan text into raw TeX tokens and expand ``\def`` and ``\newcommand`` macros."""

import re
import unicodedata
from collections.abc import Mapping
from functools import lru_cache

from ungarble.reader.macro_definitions import DEFINITION_COMMAND, Macro, parse_macro_definition
from ungarble.reader.raw_text import BraceGroups
from ungarble.reader.symbol_tables import (
    BUILT_IN_MACROS,
    COMBINING,
    MAX_EXPANSION,
    SPACES,
    SYNONYMS,
)
from ungarble.reader.tree import ParseError

RawToken = tuple[str, int, int]  # text, start offset, end offset

_SUPERSCRIPT_CHARACTERS = "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁽⁾⁼ᵃᵇᶜᵈᵉᶠᵍʰⁱʲᵏˡᵐⁿᵒᵖʳˢᵗᵘᵛʷˣʸᶻᴴᴹᴺᵀᵅᵝᵞᵟᶿ"
_SUBSCRIPT_CHARACTERS = "₀₁₂₃₄₅₆₇₈₉₊₋₍₎ₐₑₒₓₕₖₗₘₙₚₛₜᵢⱼᵣᵤᵥ₌ᵦᵧᵨ"
# Outside TeX, a percentage is typed with a bare sign: after a number, and before an operator.
_PERCENT_SIGN = (
    r"(?<=\d)%[ ]*(?:[-+*/×·)\]},.;]|\\(?:cdot|times|right|text|q?quad)\b)"
    r"|(?:(?<=[\d}])|(?<=\d[ ]))%(?:\s*\Z|[ ]*(?:[=<>≈]|\\(?:approx|[lg]eq?)\b))"
)
_RAW_TOKEN_PATTERN = re.compile(
    rf"(?!{_PERCENT_SIGN})%[^\n]*|"  # a comment
    rf"(\\[a-zA-Z]+|\\.|\$\$|:=|=:|<=|>=|<<(?!=)|>>(?!=)|\.\.\.|#\d|[{_SUPERSCRIPT_CHARACTERS}]+|[{_SUBSCRIPT_CHARACTERS}]+|\S)",
    re.DOTALL,
)
_DEFINITION_PATTERN = re.compile(DEFINITION_COMMAND)
_DERIVATIVES = {r"\dv": "d", r"\odv": "d", r"\pdv": r"\partial"}
_EXPANDABLE_COMMANDS = frozenset({*BUILT_IN_MACROS, *_DERIVATIVES})
# A redefinition changes only the width of these commands.
_SPACING_COMMANDS = frozenset({*SPACES, r"\quad", r"\qquad"})
_ROOTS = {"∛": "3", "∜": "4"}
_STYLES = {"BOLD": r"\mathbf", "DOUBLE-STRUCK": r"\mathbb", "SCRIPT": r"\mathcal"}


def scan_raw_tokens(text: str) -> list[RawToken]:
    """Split ``text`` into TeX tokens, converting Unicode mathematical characters to LaTeX."""
    raw_tokens = [(m[1], *m.span()) for m in _RAW_TOKEN_PATTERN.finditer(text) if m[1]]
    if text.isascii():
        return raw_tokens
    converted: list[RawToken] = []
    for raw_token, start, end in raw_tokens:
        if raw_token in COMBINING and converted:
            letter, start, _ = converted.pop()
            converted += [(COMBINING[raw_token], start, end), (letter, start, end)]
        else:
            converted += [(part, start, end) for part in _convert_unicode(raw_token)]
    return converted


@lru_cache(maxsize=1024)
def _convert_unicode(raw_token: str) -> tuple[str, ...]:
    if raw_token.isascii() or raw_token in SYNONYMS or raw_token[0] == "\\":
        return (raw_token,)
    if raw_token in _ROOTS:
        return (r"\surd", "[", _ROOTS[raw_token], "]")
    decomposed = unicodedata.normalize("NFKD", raw_token)
    if raw_token[0] in _SUPERSCRIPT_CHARACTERS or raw_token[0] in _SUBSCRIPT_CHARACTERS:
        return ("^" if raw_token[0] in _SUPERSCRIPT_CHARACTERS else "_", "{", *decomposed, "}")
    if "⁄" in decomposed:
        numerator, denominator = decomposed.split("⁄")
        return (r"\frac", "{", *numerator, "}", "{", *denominator, "}")
    if len(decomposed) == 2 and decomposed[1] in COMBINING:
        return COMBINING[decomposed[1]], decomposed[0]
    name = unicodedata.name(raw_token, "")
    return (*(font for word, font in _STYLES.items() if word in name), *decomposed)


def _extract_definitions(
    text: str, raw_tokens: list[RawToken], macros: Mapping[str, Macro | str]
) -> tuple[list[RawToken], dict[int, dict[str, Macro]]]:
    """Return ``raw_tokens`` with each definition in ``text`` reduced to its first token.

    The second result has the macros of each definition, by its start offset.
    """
    groups, definitions, definition_end = BraceGroups(text), {}, 0
    known = {name: _to_macro(macro) for name, macro in macros.items()}
    remaining = []
    for raw_token in raw_tokens:
        start = raw_token[1]
        if start < definition_end:
            continue
        if command := _DEFINITION_PATTERN.match(text, start):
            definitions[start], definition_end = parse_macro_definition(command, groups, known)
            known |= definitions[start]
        remaining.append(raw_token)
    return remaining, definitions


def expand_macros(text: str, macros: Mapping[str, Macro | str]) -> list[RawToken]:
    """Return the raw tokens of ``text`` after expanding ``macros`` and its own definitions.

    Tokens from a macro's body take the span of its invocation.
    """
    raw_tokens, definitions = scan_raw_tokens(text), dict[int, dict[str, Macro]]()
    if _DEFINITION_PATTERN.search(text):
        raw_tokens, definitions = _extract_definitions(text, raw_tokens, macros)
    elif not any(name in macros or name in _EXPANDABLE_COMMANDS for name, _, _ in raw_tokens):
        return raw_tokens
    local_macros: dict[str, Macro] = {}
    pending = raw_tokens[::-1]
    expanded: list[RawToken] = []
    budget = MAX_EXPANSION
    while pending:
        raw_token = pending.pop()
        name = raw_token[0]
        if raw_token[1] in definitions:
            local_macros |= definitions[raw_token[1]]
            continue
        definition = local_macros.get(name, macros.get(name, BUILT_IN_MACROS.get(name)))
        if name in _DERIVATIVES and name not in local_macros and name not in macros:
            definition = _build_derivative_macro(raw_token, pending)
        if definition is None or name in _SPACING_COMMANDS:
            expanded.append(raw_token)
            continue
        replacement = _substitute_arguments(raw_token, _to_macro(definition), pending)
        if name == r"\ensuremath" and expanded and expanded[-1][0] in ("^", "_"):
            replacement = [("{", *raw_token[1:]), *replacement, ("}", *raw_token[1:])]
        budget -= len(replacement) + 1
        if budget < 0:
            raise ParseError(f"{name} expands to more than {MAX_EXPANSION} tokens", *raw_token[1:])
        pending += reversed(replacement)
    return expanded


def _build_derivative_macro(invocation: RawToken, pending: list[RawToken]) -> str:
    r"""Return the macro body for the physics package's ``\dv[n]{f}{x}``.

    The order and the function are optional.
    """
    sign, order = _DERIVATIVES[invocation[0]], pop_optional_argument(pending)
    power = f"^{{{_join_raw_tokens(order)}}}" if order else ""
    rest, count = pending.copy(), 0
    while rest and rest[-1][0] == "{" and count < (3 if "p" in invocation[0] else 2):
        pop_argument(invocation, rest)
        count += 1
    if count == 3:
        return rf"\frac{{{sign}^2 #1}}{{{sign} #2 {sign} #3}}"
    function, variable = ("#1", "#2") if count == 2 else ("", "#1")
    return rf"\frac{{{sign}{power} {function}}}{{{sign} {variable}{power}}}"


@lru_cache(maxsize=1024)
def _to_macro(macro: Macro | str) -> Macro:
    if isinstance(macro, Macro):
        return macro
    return Macro(max(map(int, re.findall(r"#(\d)", macro)), default=0), macro)


def _substitute_arguments(
    invocation: RawToken, macro: Macro, pending: list[RawToken]
) -> list[RawToken]:
    _, start, end = invocation
    arguments: list[list[RawToken]] = []
    if macro.default is not None:
        optional_argument = pop_optional_argument(pending)
        default = [(text, start, end) for text, _, _ in scan_raw_tokens(macro.default)]
        arguments.append(default if optional_argument is None else optional_argument)
    while len(arguments) < macro.parameters:
        argument, end = pop_argument(invocation, pending)
        arguments.append(argument)
    replacement: list[RawToken] = []
    for text, _, _ in scan_raw_tokens(macro.body):
        if text[0] == "#" and text[1:].isdecimal() and 0 < int(text[1:]) <= len(arguments):
            replacement += arguments[int(text[1:]) - 1]
        else:
            replacement.append((text, start, end))
        if len(replacement) > MAX_EXPANSION:
            break
    return replacement


def _join_raw_tokens(raw_tokens: list[RawToken]) -> str:
    return "".join(t + " " * (t[0] == "\\") for t, _, _ in raw_tokens).strip()


def pop_if_equal(pending: list[RawToken], text: str) -> bool:
    """Pop the top of the stack ``pending`` if it equals ``text``, and return whether it did."""
    is_match = bool(pending) and pending[-1][0] == text
    if is_match:
        pending.pop()
    return is_match


def pop_argument(command: RawToken, pending: list[RawToken]) -> tuple[list[RawToken], int]:
    """Pop the argument of ``command`` and return it, without braces, with its end offset."""
    if pending and pending[-1][0] not in "{}":
        return [pending[-1]], pending.pop()[2]
    depth = 0
    for count, (text, _, end) in enumerate(reversed(pending), 1):
        depth += (text == "{") - (text == "}")
        if depth < 0:
            break
        if depth == 0:
            argument = pending[-2:-count:-1]
            del pending[-count:]
            return argument, end
    raise ParseError(f"{command[0]} lacks its argument", *command[1:])


def pop_optional_argument(pending: list[RawToken]) -> list[RawToken] | None:
    """Pop and return an argument in square brackets, or return None if there is none."""
    if not pop_if_equal(pending, "["):
        return None
    argument = []
    while pending and not pop_if_equal(pending, "]"):
        argument.append(pending.pop())
    return argument
