r"""Lexer that produces tokens with source spans.

Spacing and sizing commands are removed, and ``\hat{\mathbf{x}}`` is one letter token.
"""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import groupby, pairwise

from ungarble.reader import symbol_tables as v
from ungarble.reader.macro_definitions import Macro
from ungarble.reader.macro_expansion import (
    RawToken,
    expand_macros,
    pop_argument,
    pop_if_equal,
    pop_optional_argument,
)
from ungarble.reader.tree import ParseError

LETTER, DIGIT, WORD, TEXT, BEGIN, END, SYMBOL = range(7)

_STYLES = v.FONTS | v.ACCENTS | {r"\mathrm", r"\text"}
_STACKING_COMMANDS = frozenset({r"\stackrel", r"\overset", r"\underset"})
_ANNOTATION_TOKENS = frozenset({r"\text", r"\mathrm", r"\uparrow", r"\downarrow", r"\to", "=", "("})
_SKIPS = frozenset({r"\kern", r"\mkern", r"\hskip", r"\mskip", r"\vskip", r"\raise", r"\lower"})
_SIZE_ARGUMENT_ENVIRONMENTS = frozenset(
    {"array", "darray", "subarray", "alignat", "alignedat", "IEEEeqnarray"}
)
_STANDALONE_SYMBOLS = frozenset(
    {*v.BRACKETS, *v.CLOSERS, *v.RELATIONS, *v.INFIX, "|", r"\|", ",", ".", "!"}
)
_SIZED = {
    r"\left": {"|": r"\lvert", r"\|": r"\lVert", "<": r"\langle", ".": r"\left."},
    r"\right": {"|": r"\rvert", r"\|": r"\rVert", ">": r"\rangle"},
}
_SPECIAL = frozenset(
    {
        *v.SPACES,
        *v.IGNORED,
        *v.DISCARDING,
        *v.PAGE_BREAKS,
        *v.TRANSPARENT,
        *v.SWITCHES,
        *_STYLES,
        *_STACKING_COMMANDS,
    }
    | {
        *_SKIPS,
        *_SIZED,
        "{",
        "}",
        "\\\\",
        r"\begin",
        r"\end",
        r"\not",
        r"\_",
        r"\genfrac",
    }
)
_KINDS = {
    **dict.fromkeys((*v.LETTERS, *"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"), LETTER),
    **dict.fromkeys("0123456789", DIGIT),
}
_NUMBERED_WORDS = frozenset({"atan2", "arctan2", "log1p", "expm1"})
_UNIT = r"pt|mm|cm|em|ex|in|mu|fil+|\\fontdimen \d\\\w+ |\\[a-z]+(?:skip|sep|width) "
_DIMENSION = rf"-?[\d.]*(?:{_UNIT})"
_LENGTH = re.compile(rf"{_DIMENSION}(?:plus{_DIMENSION})?(?:minus{_DIMENSION})?")
_MU_PER_UNIT = {"mu": 1, "pt": 1.8, "mm": 5, "ex": 8, "em": 18, "cm": 51, "in": 130}
_QUAD_WIDTH = 18


@dataclass(slots=True)
class Token:
    """A letter, digit, function name, text run, environment boundary or other symbol."""

    kind: int
    text: str
    start: int
    end: int
    gap: bool = False  # a space was typeset before it
    upright: bool = False
    gap_width: float = 0  # in mu


def tokenize_formula(text: str, macros: Mapping[str, Macro | str]) -> list[Token]:
    """Return the tokens of ``text`` after expanding ``macros``."""
    if len(text) > v.MAX_LENGTH:
        raise ParseError(f"it is longer than the limit of {v.MAX_LENGTH} characters", 0, len(text))
    return _Tokenizer(expand_macros(text, macros)).produce_tokens()


def format_tokens(tokens: Iterable[Token]) -> str:
    """Return ``tokens`` as normalized LaTeX, without redundant braces."""
    parts: list[str] = []
    for token in tokens:
        if token.text == "}" and parts[-3:-1] in (["^", "{"], ["_", "{"]):
            del parts[-2]
        elif token.kind in (WORD, TEXT):
            parts.append(rf"\mathrm{{{token.text}}}")
        else:
            parts.append(token.text)
    return join_latex(parts)


def join_latex(parts: Iterable[str]) -> str:
    """Concatenate the LaTeX ``parts``, inserting a space only where a command requires one."""
    text = previous = ""
    for part in parts:
        if part[:1].isalpha() and previous[:1] == "\\" and previous[-1].isalpha():
            text += " "
        text += part
        previous = part
    return text


class _Tokenizer:
    def __init__(self, raw_tokens: list[RawToken]) -> None:
        self.pending = raw_tokens[::-1]
        self.output: list[Token] = []
        self.styles: list[RawToken] = []  # commands whose argument is pending
        self.groups: list[tuple[int, list[RawToken]]] = []  # index and styles of each open brace
        self.left_delimiters: list[Token] = []
        self.gap = False
        self.gap_width = 0.0

    def produce_tokens(self) -> list[Token]:
        pending, output = self.pending, self.output
        while pending:
            text, start, end = pending.pop()
            text = v.SYNONYMS.get(text, text)
            if text in _SPECIAL:
                self.handle_special_token(text, start, end)
                continue
            if text == "=" and output and output[-1].text == ":":
                text, start = r"\coloneqq", output.pop().start
            self.emit_token(text, start, end, _KINDS.get(text, SYMBOL))
            if self.styles:
                styles, self.styles = self.styles, []
                self.apply_styles(len(output) - 1, styles, end)
        if self.styles:
            raise ParseError(f"{self.styles[-1][0]} lacks its argument", *self.styles[-1][1:])
        if self.groups:
            opener = output[self.groups[-1][0]]
            if self.groups[-1][1]:
                raise ParseError("this { is never closed", opener.start, opener.end)
        for left in self.left_delimiters:
            self.unpair_delimiter(left)
        return [token for token in output if token.text]

    def emit_token(self, text: str, start: int, end: int, kind: int = SYMBOL) -> Token:
        self.output.append(Token(kind, text, start, end, self.gap, gap_width=self.gap_width))
        self.gap, self.gap_width = False, 0
        return self.output[-1]

    def handle_special_token(self, text: str, start: int, end: int) -> None:
        raw_token, pending = (text, start, end), self.pending
        if text == "{":
            self.groups.append((len(self.output), self.styles))
            self.styles = []
            self.emit_token(text, start, end)
            self.check_depth(len(self.groups), raw_token)
        elif text == "}":
            self.close_group(start, end)
        elif text in _SIZED:
            self.handle_sized_delimiter(raw_token)
        elif text in _STYLES:
            pop_if_equal(pending, "*")
            self.styles.append(raw_token)
            self.check_depth(len(self.styles), raw_token)
        elif text in v.SWITCHES:
            self.handle_font_switch(raw_token)
        elif text in (r"\begin", r"\end"):
            self.handle_environment(raw_token)
        elif text == r"\genfrac":
            self.handle_genfrac(raw_token)
        elif text in _STACKING_COMMANDS:
            self.handle_stacking_command(raw_token)
        elif text == r"\not":
            self.handle_negation(raw_token)
        else:
            self.handle_layout_command(raw_token)

    def handle_negation(self, raw_token: RawToken) -> None:
        relation = v.SYNONYMS.get(self.pending[-1][0], self.pending[-1][0]) if self.pending else ""
        negation = {"=": r"\ne", r"\in": r"\notin"}.get(relation, rf"\not{relation}")
        if negation in v.RELATIONS:
            self.emit_token(negation, raw_token[1], self.pending.pop()[2])
        else:
            self.emit_token(*raw_token)

    def handle_layout_command(self, raw_token: RawToken) -> None:
        text, pending = raw_token[0], self.pending
        if text in v.DISCARDING:
            pop_if_equal(pending, "*")
            while pop_optional_argument(pending) is not None:
                pass
            argument, _ = pop_argument(raw_token, pending)
            if text in (r"\hspace", r"\mspace"):
                width = _measure_length("".join(part for part, _, _ in argument))
                if width >= _QUAD_WIDTH:  # It separates equations, as a quad does.
                    self.emit_token(r"\quad", *raw_token[1:])
                else:
                    self.gap_width += width
        elif text in v.PAGE_BREAKS:
            pop_optional_argument(pending)
        elif text == "\\\\":
            pop_if_equal(pending, "*")
            self.drop_length("[", "]")
            self.emit_token(*raw_token)
        elif text == r"\_":  # Markdown's escaped subscript sign, except in a word
            if not any(style[0] in (r"\mathrm", r"\text") for _, s in self.groups for style in s):
                self.emit_token("_", *raw_token[1:])
        elif text in _SKIPS:
            self.gap_width += _measure_length(self.drop_length("", ""))
        elif text in v.SPACES:
            self.gap = True
            self.gap_width += v.SPACES[text]

    def check_depth(self, depth: int, raw_token: RawToken) -> None:
        if depth > v.MAX_DEPTH:
            raise ParseError(f"it is nested past the limit of {v.MAX_DEPTH} levels", *raw_token[1:])

    def drop_length(self, opener: str, closer: str) -> str:
        """Consume and return the length between ``opener`` and ``closer``, if one follows."""
        parts = [text + " " * (len(text) > 1) for text, _, _ in self.pending[:-32:-1]]
        lookahead = "".join(parts)
        match = lookahead.startswith(opener) and _LENGTH.match(lookahead, len(opener))
        if not match or not lookahead.startswith(closer, match.end()):
            return ""
        remaining = match.end() + len(closer)
        for part in parts:
            if remaining > 0:
                self.pending.pop()
            remaining -= len(part)
        return match[0]

    def handle_font_switch(self, raw_token: RawToken) -> None:
        style = (v.SWITCHES[raw_token[0]], *raw_token[1:])
        if self.groups and self.groups[-1][0] == len(self.output) - 1:
            # Keep the braces: they may delimit an argument as well as the switch's scope.
            self.groups[-1][1].append((style[0], -1, -1))
        else:
            self.styles.append(style)

    def close_group(self, start: int, end: int) -> None:
        output = self.output
        if not self.groups:
            self.emit_token("}", start, end)
            return
        index, styles = self.groups.pop()
        opener, content_count = output[index], len(output) - index - 1
        if styles and styles[-1][1] < 0:
            self.apply_styles(
                index + 1,
                [(styles.pop()[0], output[index + 1].start, 0)] if content_count else [],
                start,
            )
            styles[:] = [style for style in styles if style[1] >= 0]
            content_count = len(output) - index - 1
        is_script = index > 0 and output[index - 1].text in ("^", "_")
        if styles:
            del output[index]
            if content_count:
                output[index].gap |= opener.gap
                output[index].gap_width += opener.gap_width
                is_padded = opener.end < output[index].start and output[-1].end < start
                if is_padded and styles[-1][0] == r"\text":
                    output[index].gap_width += v.SPACES["~"]
                    self.gap_width += v.SPACES["~"]
                self.apply_styles(index, styles, end)
        elif content_count == 1 and not is_script and self.is_standalone(output[-1], index):
            del output[index]
            output[index].start, output[index].end = opener.start, end
            output[index].gap |= opener.gap
        elif not content_count and not is_script and not self.is_argument(index):
            del output[index]
            if self.pending and self.pending[-1][0] in ("_", "^"):
                self.emit_token("{}", opener.start, end)
        else:
            self.emit_token("}", start, end)

    def is_argument(self, index: int) -> bool:
        """Return whether the group that opens at ``index`` is the first argument of a command."""
        return index > 0 and self.output[index - 1].text in (r"\frac", r"\sqrt")

    def is_standalone(self, token: Token, index: int) -> bool:
        is_symbol = token.text in _STANDALONE_SYMBOLS or (token.upright and token.text == "d")
        return token.kind in (WORD, TEXT) or (is_symbol and not self.is_argument(index))

    def handle_sized_delimiter(self, raw_token: RawToken) -> None:
        if not self.pending:
            raise ParseError(f"{raw_token[0]} lacks its bracket", *raw_token[1:])
        text, _, end = self.pending.pop()
        text = v.SYNONYMS.get(text, text)
        token = self.emit_token(_SIZED[raw_token[0]].get(text, text), raw_token[1], end)
        if raw_token[0] == r"\left":
            self.left_delimiters.append(token)
            return
        left = self.left_delimiters.pop() if self.left_delimiters else Token(SYMBOL, "", 0, 0)
        next_text = next(
            (raw_token[0] for raw_token in self.pending[:-3:-1] if raw_token[0] != "}"), ""
        )
        is_evaluation_bar = (text == "|" and next_text in ("_", "^")) or (
            text == "]" and next_text == "_"
        )
        if left.text == r"\left." and is_evaluation_bar:
            token.text = r"\rvert"
        elif text == "." or left.text == r"\left.":
            self.unpair_delimiter(left)
            self.unpair_delimiter(token)

    def unpair_delimiter(self, token: Token) -> None:
        """Convert the sized delimiter ``token``, paired with a null delimiter, to an
        unsized one.
        """
        replacements = {r"\left.": "", ".": "", r"\lvert": "|", r"\rvert": "|"}
        token.text = replacements.get(token.text, token.text)

    def handle_environment(self, raw_token: RawToken) -> None:
        argument, end = pop_argument(raw_token, self.pending)
        name = "".join(text for text, _, _ in argument).rstrip("*")
        if raw_token[0] == r"\begin" and name in _SIZE_ARGUMENT_ENVIRONMENTS:
            pop_optional_argument(self.pending)
            _, end = pop_argument(raw_token, self.pending)
        self.emit_token(
            f"{raw_token[0]}{{{name}}}",
            raw_token[1],
            end,
            BEGIN if raw_token[0] == r"\begin" else END,
        )

    def handle_genfrac(self, raw_token: RawToken) -> None:
        """Emit a fraction or a binomial-style command according to the four ``genfrac`` options."""
        options = (pop_argument(raw_token, self.pending)[0] for _ in range(4))
        left, _, rule, _ = ("".join(text for text, _, _ in option) for option in options)
        stacks = {"(": r"\binom", "[": r"\stirlingI", r"\{": r"\stirlingII"}
        has_rule = not rule or rule.strip("0.ptemx")
        self.emit_token(
            r"\frac" if has_rule else stacks.get(v.SYNONYMS.get(left, left), raw_token[0]),
            *raw_token[1:],
        )

    def handle_stacking_command(self, raw_token: RawToken) -> None:
        """Handle an annotation on a relation or a value, or a subscript under an operator.

        Any other use is emitted as an unknown command.
        """
        annotation, _ = pop_argument(raw_token, self.pending)
        base, end = pop_argument(raw_token, self.pending)
        core = [
            v.SYNONYMS.get(t, t) for t, _, _ in base if t not in "{}" and t not in v.TRANSPARENT
        ]
        if len(core) == 1 and (core[0] in v.RELATIONS or core[0] in v.LOGIC):
            annotation_text = "".join(text for text, _, _ in annotation)
            is_definition = core == ["="] and re.search("def|Delta|triangle", annotation_text)
            self.emit_token(r"\coloneqq" if is_definition else core[0], raw_token[1], end)
        elif core in ([r"\lim"], [r"\sum"], [r"\prod"]) and raw_token[0] == r"\underset":
            script = [
                (core[0], *raw_token[1:]),
                ("_", *raw_token[1:]),
                ("{", *raw_token[1:]),
                *annotation,
            ]
            self.pending += [("}", end, end), *reversed(script)]
        elif any(v.SYNONYMS.get(text, text) in _ANNOTATION_TOKENS for text, _, _ in annotation):
            self.pending += [("}", end, end), *reversed(base), ("{", raw_token[1], raw_token[1])]
        else:
            self.emit_token(raw_token[0], raw_token[1], end)

    def apply_styles(self, index: int, styles: list[RawToken], end: int) -> None:
        """Apply the fonts and accents in ``styles``, innermost first, to the tokens from
        ``index``.
        """
        tokens = self.output[index:]
        for style, start, _ in reversed(styles):
            gap, width = tokens[0].gap, tokens[0].gap_width
            tokens = _apply_style(style, tokens, start, end)
            tokens[0].start, tokens[0].gap, tokens[-1].end = start, gap, end
            tokens[0].gap_width = width
        if styles and len(tokens) > 1 and index and self.output[index - 1].text in ("^", "_"):
            tokens = _wrap_in_braces(tokens, tokens[0].start, end)
        self.output[index:] = tokens


def _measure_length(length: str) -> float:
    """Return ``length`` in mu. A length that is not a number with a unit counts as one quad."""
    if match := re.match(r"(-?(?:\d+\.?\d*|\.\d+))(mu|pt|mm|ex|em|cm|in)", length):
        return float(match[1]) * _MU_PER_UNIT[match[2]]
    return _QUAD_WIDTH if length else 0


def _wrap_in_braces(tokens: list[Token], start: int, end: int) -> list[Token]:
    return [Token(SYMBOL, "{", start, start), *tokens, Token(SYMBOL, "}", end, end)]


def _apply_style(style: str, tokens: list[Token], start: int, end: int) -> list[Token]:
    if style in (r"\mathrm", r"\text"):
        return _merge_upright_letters(tokens, split_on_spaces=style == r"\text")
    while len(tokens) > 2 and tokens[0].text == "{" and tokens[2].text == "}":
        tokens = [tokens[1], *tokens[3:]]
    if style in v.FONTS or (style == r"\underline" and all(t.kind == LETTER for t in tokens)):
        if len(tokens) == 1 and tokens[0].text == "1":
            tokens[0].kind = LETTER  # a vector of ones, or an indicator
        for token, previous in zip(tokens, [None, *tokens], strict=False):
            if token.kind == LETTER and not (previous and previous.text in ("_", "^")):
                token.text = _style_letter(style, token.text)
        return tokens
    if tokens[0].kind == LETTER and _is_subscript_only(tokens[1:]):
        tokens[0].text = _style_letter(style, tokens[0].text)
        return tokens
    if style == r"\underline":
        return tokens if len(tokens) == 1 else _wrap_in_braces(tokens, start, end)
    return [Token(SYMBOL, style, start, start), *_wrap_in_braces(tokens, start, end)]


def _is_subscript_only(tokens: list[Token]) -> bool:
    texts = [token.text for token in tokens]
    if len(texts) > 2:
        return texts[:2] == ["_", "{"] and texts.count("}") == 1 and texts[-1] == "}"
    return not texts or (len(texts) == 2 and texts[0] == "_")


def _style_letter(style: str, letter: str) -> str:
    """Return ``letter`` with the font or accent ``style`` applied.

    Fonts nest inside accents, and no style is applied twice.
    """
    style = r"\bar" if style == r"\overline" else style  # one accent over a single letter
    if style + "{" in letter or (style == r"\mathbf" and r"\boldsymbol" in letter):
        return letter
    if style in v.ACCENTS:
        return f"{style}{{{letter}}}"
    split_index = letter.rfind("{") + 1
    core = letter[split_index:].rstrip("}")
    font = r"\boldsymbol" if style == r"\mathbf" and len(core) > 1 else style
    return f"{letter[:split_index]}{font}{{{core}}}{letter[split_index + len(core) :]}"


def _is_roman(token: Token) -> bool:
    return token.kind == LETTER and len(token.text) == 1


def _merge_upright_letters(tokens: list[Token], *, split_on_spaces: bool) -> list[Token]:
    """Merge consecutive upright letters in ``tokens`` into function-name or text tokens."""
    # If an OCR engine has spaced every letter, spaces are not word separators.
    split_on_spaces &= any(a.end == b.start and _is_roman(b) for a, b in pairwise(tokens))
    if (full_text := "".join(token.text for token in tokens)) in _NUMBERED_WORDS:
        return [Token(WORD, full_text, tokens[0].start, tokens[-1].end)]
    if tokens[0].text in '"`“' and tokens[1:]:
        return [Token(TEXT, re.sub(r"\W", "", full_text) or "?", tokens[0].start, tokens[-1].end)]
    output: list[Token] = []
    for is_roman, run in groupby(tokens, _is_roman):
        index = len(output)
        for token in run:
            is_separated = token.gap or (
                split_on_spaces and len(output) > index and output[-1].end < token.start
            )
            if is_roman and len(output) > index and not is_separated:
                output[-1].text, output[-1].end, output[-1].kind = (
                    output[-1].text + token.text,
                    token.end,
                    WORD,
                )
            else:
                token.upright = True
                output.append(token)
    words = [token.text for token in output if token.kind == WORD or _is_roman(token)]
    only_words = all(t.kind == WORD or _is_roman(t) or t.text in ".,;:()-'" for t in output)
    if only_words and "".join(words).lower() in ("pv", "vp"):
        return [Token(WORD, "PV", output[0].start, output[-1].end)]
    if words and only_words and (len(output) > 1 and len("".join(words)) > len(words)):
        return [Token(TEXT, " ".join(words), output[0].start, output[-1].end)]
    if only_words and "".join(words).lower() in v.CONNECTIVES:
        return [Token(TEXT, "".join(words), output[0].start, output[-1].end)]
    return [part for token in output for part in _classify_word(token)]


def _classify_word(token: Token) -> list[Token]:
    if token.kind == WORD and token.text.lower() in v.CONNECTIVES:
        token.kind = TEXT
    elif token.kind == WORD and re.fullmatch("d[rstuvwxyz]", token.text):
        return [Token(LETTER, c, token.start, token.end, upright=True) for c in token.text]
    return [token]
