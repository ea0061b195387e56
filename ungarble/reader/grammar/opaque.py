"""Grammar rules for notation that has operands but no built-in meaning: ⊕, F⁺, ⟨x⟩, E[X | Y]."""

import re
from collections.abc import Container, Sequence
from difflib import get_close_matches
from functools import lru_cache
from typing import TYPE_CHECKING

from ungarble.findings import Span
from ungarble.reader import symbol_tables as v
from ungarble.reader.grammar import calls
from ungarble.reader.latex_printer import format_opaque
from ungarble.reader.lexer import LETTER, SYMBOL, TEXT, WORD, Token
from ungarble.reader.names import format_phrase
from ungarble.reader.node_kinds import NodeKind
from ungarble.reader.statement_splitter import (
    ROW,
    TokenStatement,
    find_top_level_token,
    list_top_level_indices,
)
from ungarble.reader.token_stream import FACTOR_TERMINATORS
from ungarble.reader.tree import Node, Opaque, OpaqueForm, ParseError, first_error

if TYPE_CHECKING:
    from ungarble.reader.grammar.parser import Parser

_CLAUSE_SEPARATORS = frozenset({",", ";", ROW, r"\atop", r"\quad"})
_PREFIX_WORDS = frozenset({"max", "min", "sup", "inf", "argmax", "argmin", "arg max", "arg min"})
_DISTRIBUTION_LETTERS = frozenset({"N", "U", "B", "F", "t", r"\chi", r"\Gamma", r"\beta"})
_FUNCTION_WORDS = frozenset({*v.PLAIN_WORDS, "Li", "li", "max", "min", "Re", "Im"})
# Commands that are misplaced or incomplete, not unknown, where an operand should start.
_STRUCTURAL_COMMANDS = frozenset(
    rf"\{name}" for name in ("stackrel", "overset", "underset", "genfrac", "not", "pmod")
)
_COMMON_COMMANDS = sorted(
    {*v.LETTERS, *v.ACCENTS, *v.FONTS, *v.TIMES, *(rf"\{word}" for word in v.PLAIN_WORDS)}
    | {r"\frac", r"\sum", r"\prod", r"\int", r"\infty", r"\left", r"\right", r"\binom", r"\partial"}
)


def make_opaque_node(
    form: OpaqueForm,
    head: str,
    span: Span,
    arguments: Sequence[Node] = (),
    *,
    conditions: Sequence[Node] = (),
    subscript: Sequence[Node] = (),
    superscript: Sequence[Node] = (),
    spelling: str | None = None,
) -> Node:
    """Return an opaque node. ``spelling`` defaults to the printed form of its parts."""
    value = Opaque(spelling or head, form, head, len(subscript), len(superscript), len(arguments))
    node = Node(NodeKind.OPAQUE, span, (*subscript, *superscript, *arguments, *conditions), value)
    if spelling is None and form != OpaqueForm.SYMBOL:
        return node._replace(value=value._replace(spelling=format_opaque(node)))
    return node


def make_prefix_node(
    parser: Parser,
    sign: Token,
    operand: Node,
    subscript: list[Token] | None,
    superscript: list[Token] | None,
) -> Node:
    """Return the operator ``sign`` with its scripts, applied to the parsed ``operand``."""
    return make_opaque_node(
        OpaqueForm.PREFIX,
        sign.text,
        parser.get_span(sign.start),
        (operand,),
        subscript=parse_script(parser, subscript),
        superscript=parse_script(parser, superscript),
    )


def make_symbol_node(tokens: Sequence[Token], spelling: str | None = None) -> Node:
    """Return an opaque node without operands that covers ``tokens``."""
    span = Span(tokens[0].start, max(tokens[0].start, tokens[-1].end))
    return make_opaque_node(OpaqueForm.SYMBOL, spelling or format_phrase(tokens), span)


def split_tokens(tokens: list[Token], separators: Container[str]) -> list[list[Token]]:
    """Split ``tokens`` at the top-level ``separators``."""
    indices = [i for i in list_top_level_indices(tokens) if tokens[i].text in separators]
    starts = [0, *(index + 1 for index in indices)]
    return [tokens[start:end] for start, end in zip(starts, [*indices, len(tokens)], strict=True)]


def has_relation(tokens: list[Token]) -> bool:
    return find_top_level_token(tokens, v.RELATIONS) is not None


def parse_clauses(
    parser: Parser, tokens: list[Token] | None, *, is_lenient: bool = False
) -> list[Node]:
    """Parse ``tokens`` as a list of expressions and chains, such as ``x, Y > 0``.

    If ``is_lenient``, an item with invalid syntax becomes an opaque symbol.
    """
    nodes = []
    for item in filter(None, split_tokens(tokens or [], _CLAUSE_SEPARATORS)):
        depth, bound_count = parser.state.depth, len(parser.state.bound)
        try:
            parser.increase_depth()
            nodes.append(_parse_clause(parser, item))
        except ParseError:
            if not is_lenient or parser.state.depth > v.MAX_DEPTH:
                raise
            nodes.append(make_symbol_node(item))
        parser.state.depth = depth
        del parser.state.bound[bound_count:]
    return nodes


def _parse_clause(parser: Parser, tokens: list[Token]) -> Node:
    for connective, kind in ((r"\lor", NodeKind.ANY), (r"\land", NodeKind.ALL)):
        parts = split_tokens(tokens, (connective,))
        if parts[1:] and all(map(has_relation, parts)):
            operands = tuple(_parse_clause(parser, part) for part in parts)
            return Node(kind, Span(operands[0].span.start, operands[-1].span.end), operands)
    relations = [tokens[i] for i in list_top_level_indices(tokens) if tokens[i].text in v.RELATIONS]
    if not relations:
        return parser.parse_tokens(tokens)
    chain = parser.state.parse_chain(TokenStatement(split_tokens(tokens, v.RELATIONS), relations))
    if error := first_error(chain):
        raise ParseError(error.text, *error.span)
    return chain


def parse_script(parser: Parser, script: list[Token] | None) -> list[Node]:
    """Parse the items of ``script``, which may be labels rather than expressions."""
    parser.state.bound.append("i")
    nodes = parse_clauses(parser, script, is_lenient=True)
    parser.state.bound.pop()
    return nodes


def find_separator_bar(tokens: list[Token]) -> tuple[int, int] | None:
    """Return the index range of the bar in ``a | b``, ``a || b`` or ``a ‖ b``, or None.

    A separator is the unpaired bar that leaves an even number of bars on each side.
    """
    for bar in ("|", r"\|"):
        indices = [index for index in list_top_level_indices(tokens) if tokens[index].text == bar]
        is_doubled = len(indices) == 2 and indices[1] == indices[0] + 1
        if len(indices) % 2 == 0 and not is_doubled:
            continue
        for start in indices[::2]:
            end = start + 1 + is_doubled
            if not (start and end < len(tokens)) or tokens[end].text in ("_", "^"):
                continue
            if tokens[start - 1].text not in (*v.INFIX, *v.RELATIONS, ","):
                return start, end
    return None


def _parse_bracket_contents(
    parser: Parser, *, is_lenient: bool, allow_colon: bool = False
) -> tuple[list[Node], list[Node]]:
    """Consume the next brackets and return the items before and after their separator."""
    end = parser.pairs[parser.position]
    tokens = parser.tokens[parser.position + 1 : end]
    colon = find_top_level_token(tokens, (":",)) if allow_colon else None
    separator = find_separator_bar(tokens) if colon is None else (colon, colon + 1)
    before, after = separator or (len(tokens), len(tokens))
    parser.set_position(end + 1)
    return (
        parse_clauses(parser, tokens[:before], is_lenient=is_lenient),
        parse_clauses(parser, tokens[after:], is_lenient=is_lenient),
    )


def has_clause_contents(parser: Parser, separators: Container[str] = ()) -> bool:
    """Return whether the next brackets contain a relation, a bar or one of ``separators``."""
    if parser.token.text not in v.BRACKETS or parser.position not in parser.pairs:
        return False
    tokens = parser.tokens[parser.position + 1 : parser.pairs[parser.position]]
    return (
        has_relation(tokens)
        or find_top_level_token(tokens, separators) is not None
        or find_separator_bar(tokens) is not None
    )


def parse_call(
    parser: Parser, first: int, *, is_lenient: bool = False, takes_operand: bool = False
) -> Node:
    """Parse the token at index ``first`` with its scripts and its bracketed arguments, if any.

    If ``takes_operand``, the following factors are the argument where brackets are missing.
    """
    parser.set_position(first)
    head = parser.consume_token()
    subscript, superscript = parser.consume_scripts()
    arguments: list[Node] = []
    conditions: list[Node] = []
    if parser.token.text in calls.OPENERS and parser.position in parser.pairs:
        arguments, conditions = _parse_bracket_contents(
            parser, is_lenient=is_lenient, allow_colon=True
        )
    elif calls.is_at_arguments(parser, allow_square=True):
        arguments = calls.parse_arguments(parser)
    elif takes_operand:
        arguments = [parser.parse_juxtaposition(lambda _: parser.token.text != head.text)]
    spelling = format_phrase(parser.tokens[first : parser.position])
    return make_opaque_node(
        OpaqueForm.CALL,
        format_phrase([head]),
        parser.get_span(head.start),
        arguments,
        conditions=conditions,
        subscript=parse_script(parser, subscript),
        superscript=parse_script(parser, superscript),
        spelling=parser.state.notation.aliases.get(spelling, spelling),
    )


def parse_distribution(parser: Parser) -> Node | None:
    """Parse an entire side after ∼ as a distribution, such as N(0, 1) or χ²ₙ, or return None."""
    head = parser.token
    is_word = head.kind == WORD and head.text not in _FUNCTION_WORDS
    is_script = head.text.startswith((r"\mathcal", r"\mathscr")) and "{O}" not in head.text
    if not (is_word or is_script or head.text in _DISTRIBUTION_LETTERS):
        return None
    parser.consume_token()
    subscript = parser.consume_scripts()[0]
    has_arguments = parser.token.text in calls.OPENERS and parser.position in parser.pairs
    parameters = calls.peek_bracket_contents(parser) if has_arguments else subscript or []
    end = parser.pairs[parser.position] + 1 if has_arguments else parser.position
    parser.set_position(0)
    if parser.tokens[end].text or not parameters:
        return None
    is_ambiguous = head.kind == LETTER and not is_script and head.text not in ("t", r"\chi")
    if is_ambiguous and not any(token.text == "," for token in parameters):
        return None  # An asymptotic equivalent, such as Γ(n) or Fₙ.
    return parse_call(parser, 0, is_lenient=True)


def parse_conditioned_variable(parser: Parser) -> Node | None:
    """Parse an entire side before ∼ as ``X | Y``, or return None."""
    tokens = parser.tokens[:-2]
    if not (bar := find_separator_bar(tokens)):
        return None
    parser.set_position(len(tokens))
    return make_opaque_node(
        OpaqueForm.BRACKETS,
        "()",
        parser.get_span(tokens[0].start),
        parse_clauses(parser, tokens[: bar[0]]),
        conditions=parse_clauses(parser, tokens[bar[1] :]),
    )


def parse_brackets(parser: Parser) -> Node:
    """Parse an average ``⟨x⟩_q``, a set ``{x | x > 0}`` or a list of relations in brackets."""
    opener, closer = parser.token, parser.tokens[parser.pairs[parser.position]]
    arguments, conditions = _parse_bracket_contents(parser, is_lenient=False, allow_colon=True)
    if not arguments:
        raise parser.make_error("these brackets are empty", opener)
    subscript = parser.consume_argument() if parser.accept_symbol("_") else None
    return make_opaque_node(
        OpaqueForm.BRACKETS,
        opener.text + closer.text,
        parser.get_span(opener.start),
        arguments,
        conditions=conditions,
        subscript=parse_script(parser, subscript),
    )


def attach_scripts(
    parser: Parser,
    node: Node,
    start: int,
    *,
    subscript: list[Token] | None = None,
    superscript: list[Token] | None = None,
    head: str = "",
) -> Node:
    """Return ``node`` with scripts that are neither indices nor an exponent, as in F⁺."""
    return make_opaque_node(
        OpaqueForm.POSTFIX,
        head,
        parser.get_span(start),
        (node,),
        subscript=parse_script(parser, subscript),
        superscript=parse_script(parser, superscript),
    )


def is_decoration(superscript: list[Token]) -> bool:
    """Return whether ``superscript`` is a mark, such as + or ⊥, or a range such as (1:n)."""
    texts = [token.text for token in superscript if token.text not in "{}()[]"]
    is_mark = all(text in v.DECORATIONS for text in texts)
    is_tensor_power = texts[:1] in ([r"\otimes"], [r"\odot"], [r"\oplus"], [r"\setminus"])
    return bool(texts) and (is_mark or is_tensor_power or ":" in texts[1:])


def is_at_prefix_operator(parser: Parser) -> bool:
    """Return whether the next tokens are an operator with a range, such as ⋃ᵢ or argmaxₓ."""
    token = parser.token
    if token.kind == SYMBOL:
        return token.text in v.PREFIX_OPERATORS
    offset = int(token.text == "arg" and parser.peek_token().text in ("max", "min"))
    is_operator = token.kind == TEXT or parser.peek_token(offset).text in _PREFIX_WORDS
    return is_operator and (bool(offset) or parser.peek_token().text == "_")


def parse_prefix_operator(parser: Parser) -> Node:
    """Parse an operator with its scripts. The operand is the rest of the term."""
    sign = parser.consume_token()
    word = sign.text + (parser.consume_token().text if sign.text == "arg" else "")
    subscript, superscript = parser.consume_scripts()
    has_operand = sign.kind != TEXT or parser.is_at_factor()
    parse_operand = parser.parse_sum if word.startswith("arg") else parser.parse_signed
    operands = [parse_operand()] if has_operand else []
    return make_opaque_node(
        OpaqueForm.PREFIX,
        word if sign.kind == SYMBOL else rf"\mathrm{{{word.replace(' ', '')}}}",
        parser.get_span(sign.start),
        operands,
        subscript=parse_script(parser, subscript),
        superscript=parse_script(parser, superscript),
    )


def parse_accented_expression(parser: Parser) -> Node:
    r"""Parse an accent over more than a letter, such as ``\vec{AB}``."""
    accent = parser.consume_token()
    operand = parser.parse_argument()
    return make_opaque_node(
        OpaqueForm.PREFIX, accent.text, parser.get_span(accent.start), [operand]
    )


@lru_cache(maxsize=1024)
def _is_misspelled_command(command: str) -> bool:
    r"""Return whether ``command`` is one typing error from a common one, unlike ``\btheta``."""
    if "\\" + command[2:] in v.LETTERS:
        return False
    is_transposed = any(
        command[:k] + command[k + 1] + command[k] + command[k + 2 :] in _COMMON_COMMANDS
        for k in range(1, len(command) - 1)
    )
    return command not in v.SYMBOL_CONSTANTS and (
        is_transposed or bool(get_close_matches(command, _COMMON_COMMANDS, n=1, cutoff=0.8))
    )


def parse_unknown_symbol(parser: Parser) -> Node:
    """Parse words, a placeholder dot or an unknown command as an operand, or raise ParseError."""
    first, token = parser.position, parser.token
    previous = parser.tokens[first - 1].text if first else "("
    if token.text == r"\cdot" and previous in (*v.BRACKETS, ",", ";", "|", r"\|"):
        if parser.peek_token().text not in (*v.CLOSERS, ",", ";", "|", r"\|", ""):
            raise parser.make_token_error()
        return make_symbol_node([parser.consume_token()])
    is_command = (
        re.fullmatch(r"\\(?:[a-zA-Z]+|#)", token.text)
        and token.text not in FACTOR_TERMINATORS
        and token.text not in _STRUCTURAL_COMMANDS
        and not _is_misspelled_command(token.text)
    )
    if not is_command and (token.kind != TEXT or token.text.replace(" ", "") in v.CONNECTIVES):
        raise parser.make_token_error()
    if parser.peek_token().text in ("(", "_"):
        node = parse_call(parser, first)
    else:
        node = _parse_braced_call(parser, takes_arguments=bool(is_command))
    if is_command and node.kind == NodeKind.OPAQUE and token.text not in v.SYMBOL_CONSTANTS:
        return node._replace(value=node.opaque._replace(is_unknown_command=token.text != r"\#"))
    return node


def _parse_braced_call(parser: Parser, *, takes_arguments: bool) -> Node:
    """Parse the current token, and the braced groups after it if it ``takes_arguments``."""
    first, token = parser.position, parser.consume_token()
    arguments = []
    while takes_arguments and parser.token.text == "{":
        arguments += parse_script(parser, parser.consume_argument())
    spelling = format_phrase(parser.tokens[first : parser.position])
    form = OpaqueForm.CALL if arguments else OpaqueForm.SYMBOL
    span = parser.get_span(token.start)
    return make_opaque_node(form, format_phrase([token]), span, arguments, spelling=spelling)
