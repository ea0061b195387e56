"""Token stream: lookahead, consumption of arguments and scripts, and parse errors."""

from collections.abc import Sequence
from dataclasses import replace

from ungarble.findings import Span
from ungarble.reader import symbol_tables as v
from ungarble.reader.lexer import BEGIN, END, SYMBOL, TEXT, WORD, Token
from ungarble.reader.names import MARKS, find_argument_end
from ungarble.reader.node_kinds import NodeKind
from ungarble.reader.statement_splitter import SOFT_SEPARATORS, get_environment_name, match_brackets
from ungarble.reader.tree import Node, NodeValue, ParseError

FACTOR_TERMINATORS = frozenset(
    {"", "}", ",", ";", ":", "&", "\\\\", r"\bmod", r"\mod", r"\over", r"\choose", r"\atop"}
    | {*v.RELATIONS, *v.INFIX, *v.CLOSERS, *v.LOGIC, r"\brace", r"\brack", *v.ENTRYWISE}
    | v.MULTIPLICATIVE_OPERATORS
)


def _strip_alignment_tokens(tokens: Sequence[Token]) -> list[Token]:
    """Return ``tokens`` without alignment tokens, except those in matrices and subscripts."""
    result: list[Token] = []
    protected_groups: list[bool] = []
    for token in tokens:
        is_environment_boundary = token.kind in (BEGIN, END)
        follows_brace = bool(result) and result[-1].text == r"\{"
        if (
            is_environment_boundary
            and get_environment_name(token) in v.LAYOUTS
            and not (protected_groups or follows_brace)
        ):
            continue
        if token.kind == BEGIN or (
            token.text == "{" and (protected_groups or (result and result[-1].text == "_"))
        ):
            protected_groups.append(True)
        elif (token.kind == END or token.text == "}") and protected_groups:
            protected_groups.pop()
        elif token.text in SOFT_SEPARATORS and not protected_groups:
            continue
        result.append(token)
    return result


class Cursor:
    """A position in a sequence of tokens."""

    def __init__(self, tokens: Sequence[Token]) -> None:
        end = tokens[-1].end if tokens else 0
        self.tokens = _strip_alignment_tokens(tokens) + [Token(SYMBOL, "", end, end)] * 2
        self.position = 0
        self.token = self.tokens[0]
        self._pairs: dict[int, int] | None = None

    @property
    def pairs(self) -> dict[int, int]:
        if self._pairs is None:
            self._pairs = match_brackets(self.tokens)
        return self._pairs

    def peek_token(self, offset: int = 1) -> Token:
        return self.tokens[min(self.position + offset, len(self.tokens) - 1)]

    def consume_token(self) -> Token:
        token = self.token
        self.set_position(self.position + bool(token.text))
        return token

    def set_position(self, position: int) -> None:
        self.position = position
        self.token = self.tokens[position]

    def remove_braces(self) -> None:
        """Remove the braces at the current position and extend their contents to their span.

        The indices of later tokens do not change.
        """
        end = self.pairs.pop(self.position)
        contents = self.tokens[self.position + 1 : end]
        contents[0] = replace(contents[0], start=self.token.start, gap=self.token.gap)
        contents[-1] = replace(contents[-1], end=self.tokens[end].end)
        inner_openers = [index for index in range(self.position + 1, end) if index in self.pairs]
        self.pairs.update({index + 1: self.pairs.pop(index) + 1 for index in inner_openers})
        self.tokens[self.position + 2 : end + 1] = contents
        self.set_position(self.position + 2)

    def accept_symbol(self, text: str) -> bool:
        is_match = self.token.text == text and self.token.kind == SYMBOL
        if is_match:
            self.consume_token()
        return is_match

    def get_span(self, start: int) -> Span:
        """Return the span from the offset ``start`` to the last consumed token."""
        return Span(start, max(start, self.tokens[self.position - 1].end))

    def make_node(
        self, kind: NodeKind, start: int, children: Sequence[Node] = (), value: NodeValue = None
    ) -> Node:
        """Return a node whose span runs from the offset ``start`` to the last consumed token."""
        return Node(kind, self.get_span(start), tuple(children), value)

    def make_error(self, message: str, token: Token | None = None) -> ParseError:
        token = token or self.token
        if not token.text and self.position:
            token = self.tokens[self.position - 1]
        return ParseError(message, token.start, token.end)

    def make_token_error(self) -> ParseError:
        token = self.token
        if not token.text:
            return self.make_error("it ends where a value should follow")
        if token.kind == TEXT:
            return self.make_error(f"the words “{token.text}” stand inside an expression")
        if token.text in v.CLOSERS or token.text == "}":
            return self.make_error(f"{token.text} closes nothing, or comes too soon")
        if (
            token.text[0] == "\\"
            and token.text[1:].isalpha()
            and token.text not in FACTOR_TERMINATORS
        ):
            return self.make_error(f"{token.text} is not a command that the reader knows")
        return self.make_error(f"{token.text} cannot stand here")

    def is_at_word(self, word: str) -> bool:
        return self.token.kind == WORD and self.token.text == word

    def consume_argument(self) -> list[Token]:
        """Consume a script or an argument and return its tokens without the enclosing braces."""
        start = self.position
        end = self.pairs.get(start, start - 1) + 1 if self.token.text == "{" else start + 1
        if self.token.text == "(" and start in self.pairs and self.tokens[start - 1].text == "^":
            self.set_position(self.pairs[start] + 1)  # plain-text syntax: e^(-x)
            return self.tokens[start + 1 : self.position - 1]
        if self.token.text in (r"\frac", r"\sqrt", r"\binom"):
            for _ in range(1 if self.token.text == r"\sqrt" else 2):
                end = find_argument_end(self.tokens, end)
        if end == start:
            raise self.make_error("this { is never closed")
        if self.token.text in ("", "}", "^", "_"):
            raise self.make_error("an argument is missing", self.tokens[start - 1])
        self.set_position(end)
        while self.tokens[start].text == "{" and self.pairs.get(start) == end - 1:
            start, end = start + 1, end - 1
        return self.tokens[start:end]

    def consume_scripts(self) -> tuple[list[Token] | None, list[Token] | None]:
        """Consume and return the subscript and superscript, written in either order.

        Primes are part of the superscript.
        """
        subscript = superscript = None
        primes: list[Token] = []
        while self.token.kind == SYMBOL:
            if subscript is None and self.accept_symbol("_"):
                subscript = self.consume_argument()
            elif superscript is None and self.accept_symbol("^"):
                superscript = self.consume_argument()
            elif self.token.text == "'" and (
                superscript is None or all(t.text in MARKS for t in superscript)
            ):
                primes.append(self.consume_token())
            else:
                break
        return subscript or None, primes + (superscript or []) or None
