"""Grammar rules for the arguments of a call, with or without brackets."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from ungarble.findings import Span
from ungarble.functions.table import SPELLINGS, find_by_spelling
from ungarble.reader import symbol_tables as v
from ungarble.reader.alternatives import Alternative
from ungarble.reader.grammar import brackets, opaque
from ungarble.reader.lexer import LETTER, WORD, Token
from ungarble.reader.names import format_phrase
from ungarble.reader.node_kinds import NodeKind
from ungarble.reader.tree import Call, Node, OpaqueForm, strip_groups, walk_tree

if TYPE_CHECKING:
    from ungarble.reader.grammar.parser import Parser

Script = list[Token] | None

OPENERS = ("(", "[", r"\{")
FUNCTION_LETTERS = frozenset("fghFG")
_ARGUMENT_TERMINATORS = frozenset(
    {r"\sum", r"\prod", r"\int", r"\iint", r"\partial", r"\nabla", r"\dots"}
)


def make_call_node(parser: Parser, function: str, start: int, arguments: Sequence[Node]) -> Node:
    """Return a call node for the registered ``function``, which has dedicated syntax."""
    return parser.make_node(NodeKind.CALL, start, arguments, Call(function, function))


def peek_bracket_contents(parser: Parser) -> list[Token]:
    """Return the top-level tokens inside the next brackets without consuming them."""
    opener = parser.position + (parser.token.text == "{")
    tokens, position, end = [], opener + 1, parser.pairs.get(opener, opener)
    while position < end:
        tokens.append(parser.tokens[position])
        position = parser.pairs.get(position, position) + 1
    return tokens


def is_at_arguments(parser: Parser, *, allow_square: bool) -> bool:
    token = parser.token
    if token.text == "{" and parser.peek_token().text in OPENERS:
        return parser.pairs.get(parser.position + 1, -1) + 1 == parser.pairs.get(parser.position)
    return token.text == "(" or (allow_square and token.text in OPENERS)


def takes_bar(key: str) -> bool:
    """Return whether the function spelled ``key`` separates a parameter by a bar: sn(u | m)."""
    return bool(re.fullmatch(r"[scnd]{2}|[EF]|\\Pi|\\(?:var)?theta", key))


def has_bar(parser: Parser) -> bool:
    texts = [token.text for token in peek_bracket_contents(parser)]
    return texts.count("|") == 1 and texts[texts.index("|") + 1 :][:1] not in (["_"], ["^"])


def count_arguments(parser: Parser) -> int:
    return 1 + sum(token.text in ",;" for token in peek_bracket_contents(parser)) + has_bar(parser)


def parse_arguments(parser: Parser) -> list[Node]:
    is_conditional = has_bar(parser)
    brace = parser.consume_token() if parser.token.text == "{" else None
    opener = parser.consume_token()
    with parser.enter_brackets(bars=("|",) if is_conditional else ()):
        arguments = parser.parse_items()
        if is_conditional and parser.accept_symbol("|"):
            arguments += parser.parse_items()
    brackets.expect_closing_bracket(parser, opener, v.BRACKETS[opener.text])
    if brace:
        brackets.expect_closing_bracket(parser, brace, "}")
    return arguments


def find_token_index(parser: Parser, token: Token) -> int:
    return next(i for i in range(parser.position, -1, -1) if parser.tokens[i] is token)


def parse_word_arguments(parser: Parser, is_bracketed: bool, count: int) -> list[Node]:
    if not is_bracketed:
        return [parse_unbracketed_argument(parser)]
    next_token = parser.tokens[parser.pairs.get(parser.position, parser.position) + 1]
    if (
        count == 1
        and next_token.text in ("^", "!")
        and parser.state.query_alternative(
            Alternative("a power or a factorial after a function's bracket belongs to its argument")
        )
    ):
        return [parser.parse_factor()]
    can_continue = (
        count == 1 and next_token.kind == LETTER and next_token.text != "d" and not next_token.gap
    )
    if can_continue and parser.state.query_alternative(
        Alternative("a function's argument goes on after its bracket")
    ):
        return [parse_unbracketed_argument(parser)]
    return parse_arguments(parser)


def parse_unbracketed_argument(parser: Parser) -> Node:
    r"""Parse an argument without brackets: ``\sin 2x \cos x`` is ``\sin(2x) \cos(x)``."""
    state = parser.state

    def should_continue(factors: list[Node]) -> bool:
        token = parser.token
        if token.kind == WORD or token.text in _ARGUMENT_TERMINATORS:
            return False
        only_numbers = all(
            part.kind not in (NodeKind.NAME, NodeKind.CALL, NodeKind.APPLY)
            for f in factors
            for part in walk_tree(f)
        )
        is_default = (token.kind == LETTER and not token.gap) or (only_numbers and not token.gap)
        is_called = parser.peek_token().text == "(" and (
            token.text in FUNCTION_LETTERS or token.text in SPELLINGS
        )
        is_default &= not (token.text == "e" and parser.peek_token().text == "^") and not is_called
        is_default &= (
            strip_groups(factors[-1]).kind != NodeKind.CALL and factors[-1].kind != NodeKind.ABS
        )
        alternative = Alternative(
            f"a function without brackets takes {'one factor' if is_default else 'all its factors'}"
        )
        return is_default != state.query_alternative(alternative)

    if parser.token.text == "{":
        return parser.parse_factor()
    argument = parser.parse_signed(lambda: parser.parse_juxtaposition(should_continue))
    is_divided = parser.token.text == "/" and parser.peek_token().kind != WORD
    if is_divided and state.query_alternative(
        Alternative("a function without brackets takes the whole quotient")
    ):
        return parser.parse_binary_operation(argument, parser.consume_token())
    return argument


def apply_call_superscript(
    parser: Parser,
    kind: NodeKind,
    head: Token,
    call: Call,
    children: list[Node],
    primes: int,
    superscript: Script,
) -> Node:
    """Build the call node and apply ``primes``, a parenthesized derivative order or an exponent."""
    if primes:
        order = Node(NodeKind.NUMBER, Span(head.end, head.end), (), str(primes))
        children, call = [*children, order], call._replace(derived=True)
    elif superscript and superscript[0].text == "(" and superscript[-1].text == ")":
        children, call = [*children, parser.parse_tokens(superscript)], call._replace(derived=True)
        superscript = None
    node = parser.make_node(kind, head.start, children, call)
    if not superscript:
        return node
    if kind == NodeKind.APPLY and [token.text for token in superscript] == ["-", "1"]:
        inverses = [f.inverse for _, f in find_by_spelling(head.text) if f.inverse]
        if not inverses:
            callee, *arguments = children[:-1] if call.derived else children
            return opaque.make_opaque_node(
                OpaqueForm.CALL,
                format_phrase([head]),
                node.span,
                arguments,
                subscript=callee.children,
                superscript=[parser.parse_tokens(superscript)],
                spelling=format_phrase(
                    parser.tokens[find_token_index(parser, head) : parser.position]
                ),
            )
        return parser.make_node(
            NodeKind.CALL, head.start, children[1:], Call(inverses[0], call.spelling + "^{-1}")
        )
    if opaque.is_decoration(superscript):
        return opaque.attach_scripts(parser, node, head.start, superscript=superscript)
    return parser.make_node(NodeKind.POWER, head.start, (node, parser.parse_tokens(superscript)))
