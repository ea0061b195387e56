"""Remove the equation numbers and citations that are typed inside a formula."""

import re

from ungarble.reader import symbol_tables as v
from ungarble.reader.lexer import LETTER, TEXT, WORD, Token

_LABEL = re.compile(
    r"\((?:[A-Z][-.]?)?\d+(?:[.-]\d+)*[a-z']?\)|\((?:\*|\\dagger)+\)|\([ivx]{2,4}\)"
    r"|\[\d+(?:[,-]\d+)*\]"
)
_MAX_LABEL_LENGTH = 16  # tokens
WORD_SPACE = 6  # in mu
_WIDE_SPACE = 9
_ROW_BOUNDARIES = ("", "\\\\")
_SPACERS = (r"\quad", "&")
_PUNCTUATION = (",", ".", ";")


def remove_labels(tokens: list[Token]) -> list[Token]:
    """Return ``tokens`` without the labels, such as (2.1) or [12], at either end of a row."""
    result: list[Token] = []
    index = 0
    while index < len(tokens):
        end = _find_label_end(tokens, index)
        if end and (
            _is_row_mark(tokens, index, end)
            or _is_leading(result, tokens[end:])
            or _is_trailing(result, tokens, index, end)
        ):
            index = end
        else:
            result.append(tokens[index])
            index += 1
    return result


def _find_label_end(tokens: list[Token], index: int) -> int | None:
    if tokens[index].text not in ("(", "["):
        return None
    text = ""
    for end, token in enumerate(tokens[index : index + _MAX_LABEL_LENGTH], index + 1):
        text += token.text
        if token.text in (")", "]"):
            return end if _LABEL.fullmatch(text) else None
    return None


def _get_nearest_text(tokens: list[Token], skipped: tuple[str, ...]) -> str:
    return next((token.text for token in tokens if token.text not in skipped), "")


def _is_row_mark(tokens: list[Token], start: int, end: int) -> bool:
    """Return whether ``tokens[start:end]`` is the only (*), before the relation of a later row."""
    before = [token.text for token in tokens[:start] if token.text not in _SPACERS]
    return (
        tokens[start + 1].text == "*"
        and before[-1:] == ["\\\\"]
        and any(text in v.RELATIONS for text in before)
        and "(*" not in "".join(before)
        and _get_nearest_text(tokens[end:], _SPACERS) in v.RELATIONS
    )


def _is_leading(before: list[Token], after: list[Token]) -> bool:
    """Return whether a label between ``before`` and ``after`` starts a row and is set apart."""
    if not after or _get_nearest_text(before[::-1], _SPACERS) not in _ROW_BOUNDARIES:
        return False
    is_separated = after[0].text in (*_SPACERS, ":") or after[0].gap_width >= WORD_SPACE
    following = _get_nearest_text(after, _SPACERS)
    return is_separated and following not in v.RELATIONS and following not in v.INFIX - {"-"}


def _is_trailing(before: list[Token], tokens: list[Token], start: int, end: int) -> bool:
    """Return whether the label ``tokens[start:end]`` ends a statement and is set apart."""
    previous = _get_nearest_text(before[::-1], _SPACERS)
    if not previous or previous in v.RELATIONS or previous in v.INFIX:
        return False
    following = tokens[end] if end < len(tokens) else None
    separators = (*_ROW_BOUNDARIES, *_SPACERS, *_PUNCTUATION)
    if following and following.text not in separators and following.kind != TEXT:
        return False
    is_citation = tokens[start].text == "["
    is_pair = any(token.text == "," for token in tokens[start:end])
    if is_pair and (previous in _PUNCTUATION or before[-1].kind == TEXT):
        return False  # an interval in a list or after words
    if before[-1].text in (*_SPACERS, *_PUNCTUATION) or before[-1].kind == TEXT:
        return True
    is_callable = before[-1].kind == WORD or (before[-1].kind == LETTER and not is_citation)
    return tokens[start].gap_width >= (_WIDE_SPACE if is_callable else WORD_SPACE)
