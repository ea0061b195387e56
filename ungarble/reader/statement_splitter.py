"""Split a formula into statements and sides at row breaks, commas, wide spaces and text."""

import re
from collections.abc import Container
from dataclasses import dataclass, field, replace
from itertools import zip_longest

from ungarble.functions.table import SPELLINGS
from ungarble.reader import symbol_tables as v
from ungarble.reader.labels import WORD_SPACE, remove_labels
from ungarble.reader.lexer import BEGIN, DIGIT, END, LETTER, SYMBOL, TEXT, WORD, Token
from ungarble.reader.text_conditions import rewrite_text_conditions
from ungarble.reader.tree import ParseError

ROW = "\\\\"
SOFT_SEPARATORS = frozenset({ROW, "&", r"\quad"})

_SEPARATORS = SOFT_SEPARATORS | {",", ";", ".", ":", *v.LOGIC}
_EQUATION_ROW = re.compile(r"(?:a+:)?&?a+&?=")  # unlike a case, which starts with a value
_INTERVAL_CLOSERS = {"(": ")]", "[": "])"}  # half-open intervals mix bracket types


@dataclass
class TokenStatement:
    """The token list of each side of a statement, and the relation tokens between the sides."""

    sides: list[list[Token]] = field(default_factory=lambda: [[]])
    relations: list[Token] = field(default_factory=list)
    connective: str | None = None
    is_condition: bool = False
    starts_row: bool = False


@dataclass
class _Segment:
    """A token sequence that contains no separator, with the separators that precede it."""

    separators: list[Token]
    statement: TokenStatement


def match_brackets(tokens: list[Token]) -> dict[int, int]:
    """Map the index of each opening brace, bracket or environment to its closing index.

    Unmatched openers are omitted.
    """
    pairs: dict[int, int] = {}
    stack: list[int] = []
    barriers: list[int] = []  # stack depths that brackets cannot match across
    for index, token in enumerate(tokens):
        text = token.text
        if len(stack) > 2 * v.MAX_DEPTH:
            message = f"it is nested past the limit of {v.MAX_DEPTH} levels"
            raise ParseError(message, token.start, token.end)
        if text == "{" or token.kind == BEGIN:
            barriers.append(len(stack))
            stack.append(index)
        elif (text == "}" or token.kind == END) and barriers:
            pairs[stack[barriers[-1]]] = index
            del stack[barriers.pop() :]
        elif text in v.BRACKETS:
            stack.append(index)
        elif text in v.CLOSERS and len(stack) > (barriers[-1] + 1 if barriers else 0):
            opener = tokens[stack[-1]].text
            if text == v.BRACKETS[opener] or text in _INTERVAL_CLOSERS.get(opener, ""):
                pairs[stack.pop()] = index
    return pairs


def get_environment_name(token: Token) -> str:
    return token.text[token.text.index("{") + 1 : -1]


def _find_top_level_indices(pairs: dict[int, int], start: int, end: int) -> list[int]:
    """Return the indices from ``start`` to ``end`` that are not nested in any of ``pairs``."""
    positions = []
    while start < end:
        positions.append(start)
        start = pairs.get(start, start) + 1
    return positions


def list_top_level_indices(tokens: list[Token]) -> list[int]:
    """Return the indices of the ``tokens`` that are neither in brackets nor a bare script."""
    indices = _find_top_level_indices(match_brackets(tokens), 0, len(tokens))
    return [index for index in indices if not _is_script(tokens, index)]


def _is_script(tokens: list[Token], index: int) -> bool:
    return index > 0 and tokens[index - 1].text in ("^", "_")


def find_top_level_token(tokens: list[Token], texts: Container[str]) -> int | None:
    """Return the index of the first top-level token whose text is in ``texts``, or None."""
    return next((i for i in list_top_level_indices(tokens) if tokens[i].text in texts), None)


def _remove_wrappers(tokens: list[Token]) -> list[Token]:
    """Remove the environments and braces that only enclose complete statements."""
    pairs = match_brackets(tokens)
    result: list[Token] = []
    wrapper_ends: dict[int, bool] = {}  # closing index -> whether it ends a row
    index = 0
    while index < len(tokens):
        token, end = tokens[index], pairs.get(index, index)
        is_layout_boundary = token.kind in (BEGIN, END) and get_environment_name(token) in v.LAYOUTS
        if index in wrapper_ends or is_layout_boundary:
            if is_layout_boundary or wrapper_ends[index]:
                result.append(Token(SYMBOL, ROW, token.start, token.end))
        elif system_end := _find_system_end(tokens, pairs, index):
            wrapper_ends[system_end] = True
            index += token.kind != BEGIN
        elif end > index and _wraps_statements(tokens, pairs, index):
            wrapper_ends[end] = token.kind == BEGIN
        else:
            result += tokens[index : end + 1]
            index = end
        index += 1
    return result


def _find_system_end(tokens: list[Token], pairs: dict[int, int], index: int) -> int | None:
    """Return the end of the rows at ``index`` if they are a system of equations in a brace."""
    has_brace = tokens[index].text == r"\{" and index not in pairs
    begin = index + has_brace
    if begin not in pairs or tokens[begin].kind != BEGIN:
        return None
    if not (has_brace or get_environment_name(tokens[begin]) in v.CASES):
        return None
    end = pairs[begin]
    before = [token for token in tokens[:index] if token.text not in SOFT_SEPARATORS][-1:]
    is_operand = any(
        token.text not in _SEPARATORS and token.kind not in (TEXT, BEGIN, END)
        for token in (*before, *tokens[end + 1 : end + 2])
    )
    indices = _find_top_level_indices(pairs, begin + 1, end)
    is_equation = _EQUATION_ROW.match("".join(_classify_row_token(tokens[i]) for i in indices))
    return end if is_equation and not is_operand else None


def _classify_row_token(token: Token) -> str:
    if token.text in v.RELATIONS:
        return "="
    if token.kind == TEXT or token.text in (",", ROW):
        return ","
    return token.text if token.text in ("&", ":") else "a"


def _wraps_statements(tokens: list[Token], pairs: dict[int, int], index: int) -> bool:
    opener, end = tokens[index], pairs[index]
    before = tokens[index - 1].text if index else ""
    if opener.kind == BEGIN:
        if (
            get_environment_name(opener) not in ("array", "darray", "matrix")
            or before in v.BRACKETS
        ):
            return False
    elif opener.text != "{" or before in ("^", "_", r"\frac"):
        return False
    for inner in _find_top_level_indices(pairs, index + 1, end):
        token = tokens[inner]
        if token.text in v.RELATIONS or (
            token.kind == BEGIN and get_environment_name(token) in v.LAYOUTS
        ):
            return True
        if token.text == "{" and inner in pairs and _wraps_statements(tokens, pairs, inner):
            return True
    # An array cell that an OCR engine has enclosed in braces.
    return before in SOFT_SEPARATORS and end > index + 1 and tokens[index + 1].text in v.SIGNS


def _is_separator(tokens: list[Token], index: int) -> bool:
    token = tokens[index]
    if _is_script(tokens, index):
        return False
    if token.kind == TEXT:
        return not _is_text_operand(tokens, index)
    if token.text not in _SEPARATORS:
        return False
    if token.text in (r"\land", r"\lor"):
        return _joins_relations(tokens)
    after = tokens[index + 1 : index + 5]
    if token.text == ".":
        starts_digits = after and (after[0].kind == DIGIT or after[0].text == r"\overline")
        return not starts_digits or after[0].gap
    return not (token.text == "," and index and is_thousands_separator(tokens, index))


def _is_text_operand(tokens: list[Token], index: int) -> bool:
    """Return whether the words at ``index`` are a value or an operator, not a remark."""
    words = tokens[index].text.lower().split()
    if any(word in v.CONNECTIVES for word in ("".join(words), words[0])):
        return False
    previous = tokens[index - 1].text if index else ""
    following = tokens[index + 1] if index + 1 < len(tokens) else None
    if previous in v.INFIX or (following and following.text in ("_", "^")):
        return True
    return previous in v.RELATIONS and not (following and following.kind in (LETTER, DIGIT))


def _joins_relations(tokens: list[Token]) -> bool:
    """Return whether every ∧ and ∨ in ``tokens`` is a connective, not a product such as a ∧ b."""
    texts = (tokens[index].text for index in list_top_level_indices(tokens))
    classes = "".join("&" if t in (r"\land", r"\lor") else "=" * (t in v.RELATIONS) for t in texts)
    return all(classes.split("&"))


def is_thousands_separator(tokens: list[Token], index: int) -> bool:
    """Return whether the comma at ``index`` follows a digit and directly precedes exactly three."""
    after = [token.kind == DIGIT for token in tokens[index + 1 : index + 5]]
    return (
        tokens[index - 1].kind == DIGIT
        and after in ([True] * 3, [True] * 3 + [False])
        and tokens[index].end == tokens[index + 1].start
    )


def _mark_joining_words(tokens: list[Token]) -> list[Token]:
    """Convert each upright word that stands apart between two relations to text: "e", "und"."""
    relations = [index for index, token in enumerate(tokens) if token.text in v.RELATIONS]
    result = tokens.copy()
    for index in range(relations[0] + 2, relations[-1] - 1) if relations else ():
        before, token, after = tokens[index - 1 : index + 2]
        if not token.upright or not token.text.isalpha() or token.text in SPELLINGS:
            continue
        is_spaced = (before.text in _SEPARATORS or token.gap_width >= WORD_SPACE) and (
            after.text == r"\quad" or after.gap_width >= WORD_SPACE
        )
        is_operand = any(t.text in (*v.INFIX, *v.RELATIONS, "^", "_") for t in (before, after))
        if (
            is_spaced
            and not is_operand
            and token.text != "d"
            and index in list_top_level_indices(tokens)
        ):
            result[index] = replace(token, kind=TEXT)
    return result


def _expand_text_conditions(tokens: list[Token]) -> list[Token]:
    """Rewrite text about a variable as conditions, except in cases, where it selects the branch."""
    if not any(token.kind in (TEXT, WORD) for token in tokens):
        return tokens
    start = max((index + 1 for index, token in enumerate(tokens) if token.kind == END), default=0)
    return tokens[:start] + rewrite_text_conditions(tokens[start:])


def _split_segments(tokens: list[Token]) -> list[_Segment]:
    pairs = match_brackets(tokens)
    segments = [_Segment([], TokenStatement())]
    for index in _find_top_level_indices(pairs, 0, len(tokens)):
        token, end = tokens[index], pairs.get(index, index)
        statement = segments[-1].statement
        started = bool(statement.relations or statement.sides[0])
        if _is_separator(tokens, index):
            if started:
                segments.append(_Segment([], TokenStatement()))
            segments[-1].separators.append(token)
        elif token.text in v.RELATIONS and not _is_script(tokens, index):
            if not started and segments[1:] and all(t.text == "&" for t in segments[-1].separators):
                segments.pop()  # The ampersand only aligns the relation.
                statement = segments[-1].statement
            statement.relations.append(token)
            statement.sides.append([])
        elif token.text in ("(", "[") and _is_parenthetical(tokens, pairs, index, statement):
            inner = _split_segments(_remove_wrappers(tokens[index + 1 : end]))
            if inner:
                inner[0].separators.insert(0, Token(TEXT, "for", token.start, token.end))
            segments += [
                *inner,
                _Segment([Token(SYMBOL, ";", token.end, token.end)], TokenStatement()),
            ]
        else:
            statement.sides[-1] += tokens[index : end + 1]
    return [
        segment
        for segment, following in zip_longest(segments, segments[1:])
        if _has_content(segment, following.separators if following else [])
    ]


def _is_parenthetical(
    tokens: list[Token], pairs: dict[int, int], index: int, statement: TokenStatement
) -> bool:
    """Return whether the brackets at ``index`` contain a condition or text: ``x = 1 (n > 0)``."""
    if index not in pairs or (index and tokens[index - 1].text in ("(", *v.INFIX, *v.RELATIONS)):
        return False
    end, side = pairs[index], statement.sides[-1]
    if end + 1 < len(tokens) and not _is_separator(tokens, end + 1):
        return False
    if side and not tokens[index].gap and side[-1].kind not in (DIGIT, SYMBOL):
        return False  # possibly an event: P(X > 0)
    contents = (tokens[position] for position in _find_top_level_indices(pairs, index + 1, end))
    return any(token.text in v.RELATIONS or token.kind == TEXT for token in contents)


def _has_content(segment: _Segment, following_separators: list[Token]) -> bool:
    """Return whether ``segment`` is neither empty nor a word that labels a colon: ``exp:``."""
    statement = segment.statement
    if statement.relations:
        return True
    side = statement.sides[0]
    has_colon = any(token.text == ":" for token in following_separators[:1])
    return bool(side) and not (has_colon and len(side) == 1 and side[0].kind == WORD)


def _find_connective(separators: list[Token]) -> str | None:
    for token in reversed(separators):
        if token.text in v.LOGIC:
            return v.LOGIC[token.text]
        if token.kind == TEXT:
            words = token.text.lower().split()
            candidates = (v.CONNECTIVES.get(word) for word in ("".join(words), words[0], words[-1]))
            return next((connective for connective in candidates if connective), " ".join(words))
    return None


def _is_continuation(previous: TokenStatement, segment: _Segment) -> bool:
    """Return whether ``segment`` continues ``previous`` across a row break or a wide space."""
    current, separators = segment.statement, [token.text for token in segment.separators]
    if not current.sides[0]:
        return (
            all(text in SOFT_SEPARATORS or text in ",." for text in separators) or ROW in separators
        )
    if not SOFT_SEPARATORS.issuperset(separators):
        return False
    first = current.sides[0][0].text
    if not previous.sides[-1] or previous.sides[-1][-1].text in v.INFIX:
        return True
    if first in v.INFIX:
        return not (
            first == "-" and current.relations and previous.relations and separators[-1] != "&"
        )
    if ROW in separators:
        return first in v.BRACKETS and not current.relations
    return not (current.relations and previous.relations) and separators.count("&") < 2


def _merge_statements(
    previous: TokenStatement, current: TokenStatement, separator: Token | None = None
) -> None:
    tail, head = previous.sides[-1], current.sides[0]
    if separator:
        tail.append(separator)
    elif tail and head and tail[-1].text == head[0].text and head[0].text in ("+", r"\times"):
        head = head[1:]  # the operator is repeated after the line break
    elif head:
        head[0].gap = True
    tail += head
    previous.sides += current.sides[1:]
    previous.relations += current.relations


def _is_list_start(segments: list[_Segment], index: int) -> bool:
    """Return whether the segment at ``index`` starts a list that shares a relation: ``a, b
    > 0``.
    """
    first = segments[index].statement.sides[0][0]
    if first.kind != LETTER or (index and segments[index - 1].statement.sides[-1][-1:] == []):
        return False
    if index and segments[index - 1].statement.sides[-1][-1].text == r"\dots":
        return False
    for segment in segments[index + 1 : index + 12]:
        if [token.text for token in segment.separators] != [","]:
            return False
        if segment.statement.relations:
            return bool(segment.statement.sides[0])
    return False


def split_statements(tokens: list[Token]) -> list[TokenStatement]:
    """Split ``tokens`` into statements, dropping trailing punctuation and equation numbers."""
    tokens = _mark_joining_words(remove_labels(_remove_wrappers(tokens)))
    segments = _split_segments(_expand_text_conditions(tokens))
    statements: list[TokenStatement] = []
    main_statement: TokenStatement | None = None  # the last statement that is not a condition
    is_open_list = False
    for index, segment in enumerate(segments):
        current, separators = segment.statement, [token.text for token in segment.separators]
        comma = next((token for token in segment.separators if token.text == ","), None)
        connective = _find_connective(segment.separators)
        previous = (
            main_statement
            if ROW in separators and main_statement and not current.sides[0]
            else statements[-1]
            if statements
            else None
        )
        if previous and is_open_list:
            _merge_statements(previous, current, comma)
            is_open_list = not current.relations
        elif (
            previous
            and (connective is None or not current.sides[0])
            and _is_continuation(previous, segment)
        ):
            if connective and previous is not main_statement:
                continue
            _merge_statements(previous, current)
        elif (
            previous
            and comma
            and not (
                connective
                or current.relations
                or ROW in separators
                or _is_list_start(segments, index)
            )
        ):
            _merge_statements(previous, current, comma)
        else:
            is_open_list = not current.relations and _is_list_start(segments, index)
            current.connective = connective or (
                "note" if _is_annotation_column(separators) else None
            )
            current.starts_row = ROW in separators
            statements.append(current)
        statements[-1].is_condition = _is_condition(statements)
        main_statement = next((s for s in reversed(statements[-40:]) if not s.is_condition), None)
    return statements


def _is_annotation_column(separators: list[str]) -> bool:
    return separators.count("&") > 1 and ROW not in separators


def _is_condition(statements: list[TokenStatement]) -> bool:
    current = statements[-1]
    if current.connective in ("for", "where", "note", "as"):
        return True
    if len(statements) == 1 or current.connective in ("implies", "iff"):
        return False
    relations = {token.text for token in current.relations}
    if relations & {"=", r"\equiv", r"\approx", r"\coloneqq", r"\sim"}:
        is_range = len(current.sides) == 2 and _has_top_level_comma(current.sides[1][:40])
        return is_range or (
            statements[-2].is_condition and not current.starts_row and len(current.sides[0]) == 1
        )
    return bool(relations) or statements[-2].is_condition


def _has_top_level_comma(tokens: list[Token]) -> bool:
    positions = _find_top_level_indices(match_brackets(tokens), 0, len(tokens))
    return any(
        tokens[index].text == "," and not is_thousands_separator(tokens, index)
        for index in positions
    )
