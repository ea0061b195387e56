r"""Rewrite text that constrains a variable, such as ``n \text{ even}``, as conditions."""

import re
from dataclasses import replace

from ungarble.reader import symbol_tables as v
from ungarble.reader.lexer import DIGIT, LETTER, SYMBOL, TEXT, WORD, Token, tokenize_formula

_INTEGER_TEMPLATE = r"# \in \mathbb{Z}"
_CONDITION_TEMPLATES = {
    "nonnegative": r"# \ge 0",
    "nonzero": r"# \ne 0",
    "positive": "# > 0",
    "negative": "# < 0",
    "integer": _INTEGER_TEMPLATE,
    "whole": _INTEGER_TEMPLATE,
    "natural": r"# \in \mathbb{N}",
    "even": _INTEGER_TEMPLATE + ", (-1)^{#} > 0",
    "odd": _INTEGER_TEMPLATE + ", (-1)^{#} < 0",
    "real": r"# \in \mathbb{R}",
    "complex": r"# \in \mathbb{C}",
}
_STOP_WORDS = frozenset("a an is are all any every each number numbers and strictly".split())  # noqa: SIM905
_NAME = r"a(?:_(?:[a0]|\{[a0]+\}))?"
_NAMES = rf"{_NAME}(?:,{_NAME})*"
_SEPARATORS = frozenset({",", ";", "(", "&", r"\quad", "\\\\"})


def _parse_description(token: Token) -> tuple[list[str], list[list[Token]]]:
    """Return the condition templates and the variables in the text of ``token``.

    Both lists are empty if the text contains an unrecognized word.
    """
    words = token.text.replace("non ", "non").split()
    kinds = [word.lower().removesuffix("s") for word in words]
    letters = [word for word in words if len(word) == 1 and word != "a"]
    known = (*_CONDITION_TEMPLATES, *_STOP_WORDS, *v.CONNECTIVES, *letters)
    if not all(word in known or kind in known for word, kind in zip(words, kinds, strict=True)):
        return [], []
    templates = [_CONDITION_TEMPLATES[kind] for kind in kinds if kind in _CONDITION_TEMPLATES]
    return templates, [[replace(token, kind=LETTER, text=letter)] for letter in letters]


def _match_names(tokens: list[Token], *, backwards: bool) -> tuple[list[list[Token]], int]:
    """Return the names at the start of ``tokens`` (the end if ``backwards``) and their token count.

    Names are separated by commas or "and".
    """
    token_classes = "".join(_classify_token(token) for token in tokens)
    match = re.search(rf"(?:^|(?<=[,;])){_NAMES}$" if backwards else f"^{_NAMES}", token_classes)
    if not match:
        return [], 0
    spans = (name.span() for name in re.compile(_NAME).finditer(token_classes, *match.span()))
    return [tokens[start:end] for start, end in spans], len(match[0])


def _classify_token(token: Token) -> str:
    if token.kind in (LETTER, DIGIT):
        return "a" if token.kind == LETTER else "0"
    if token.text in (",", "and"):
        return ","
    if token.kind == TEXT or token.text in _SEPARATORS:
        return ";"
    return token.text if token.text in ("_", "{", "}") else "?"


def rewrite_text_conditions(tokens: list[Token]) -> list[Token]:
    """Return ``tokens`` with descriptive text and its variables rewritten as conditions."""
    result: list[Token] = []
    index = 0
    while index < len(tokens):
        token = tokens[index]
        index += 1
        templates, letters = _parse_description(token) if token.kind in (TEXT, WORD) else ([], [])
        if not templates or (result and result[-1].text in ("_", "^", "{")):
            result.append(token)
            continue
        preceding_names, preceding_count = _match_names(result[-24:], backwards=True)
        starts_with_connective = token.text.split()[0].lower() in v.CONNECTIVES
        if not letters and 0 < preceding_count < len(result[-24:]) and not starts_with_connective:
            letters = preceding_names
            del result[-preceding_count:]
        elif not letters:
            letters, following_count = _match_names(tokens[index : index + 24], backwards=False)
            is_compared = any(
                t.text in v.RELATIONS
                for t in tokens[index + following_count : index + following_count + 1]
            )
            index += following_count * (not is_compared)
        if not letters:
            result.append(token)
            continue
        result.append(replace(token, kind=TEXT, text="for"))
        for letter in letters:
            for part in tokenize_formula(",".join(templates), {}):
                substituted = letter if part.text == "#" else [part]
                result += [
                    replace(new_token, start=token.start, end=token.end)
                    for new_token in substituted
                ]
            result.append(replace(token, kind=SYMBOL, text=";"))
    return result
