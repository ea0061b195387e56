"""Grammar rules for brackets, bars, fractions, roots and scripts."""

import re
from dataclasses import replace
from typing import TYPE_CHECKING

from ungarble.findings import Span
from ungarble.reader import symbol_tables as v
from ungarble.reader.alternatives import Alternative
from ungarble.reader.grammar import (
    big_operators,
    calls,
    derivatives,
    environments,
    numerals,
    opaque,
    shorthand_notation,
)
from ungarble.reader.lexer import BEGIN, LETTER, WORD, Token
from ungarble.reader.names import MARKS
from ungarble.reader.node_kinds import NodeKind
from ungarble.reader.statement_splitter import (
    find_top_level_token,
)
from ungarble.reader.tree import Node, OpaqueForm, strip_groups

if TYPE_CHECKING:
    from ungarble.reader.grammar.parser import Parser

_NODE_KINDS = {
    r"\lvert": NodeKind.ABS,
    r"\lVert": NodeKind.NORM,
    r"\lfloor": NodeKind.FLOOR,
    r"\lceil": NodeKind.CEILING,
}
_STIRLING_COMMANDS = {
    **dict.fromkeys((r"\brace", r"\stirlingII"), "stirling_second"),
    **dict.fromkeys((r"\brack", r"\stirlingI"), "stirling_cycles"),
}
_OPERATOR_COMMANDS = frozenset(
    {r"\sum", r"\prod", r"\int", r"\iint", r"\iiint", r"\nabla", r"\partial"}
)


def expect_closing_bracket(parser: Parser, opener: Token, *closers: str) -> str:
    """Consume and return one of ``closers``, or raise a parse error."""
    if parser.token.text in closers:
        return parser.consume_token().text
    if not parser.token.text or parser.token.text == "}" or parser.token.text in v.CLOSERS:
        raise parser.make_error(f"this {opener.text} is never closed", opener)
    raise parser.make_token_error()


def _is_at_opaque_brackets(parser: Parser) -> bool:
    """Return whether the next brackets are an average, a general set or a side of relations."""
    opener, end = parser.token.text, parser.pairs.get(parser.position)
    if end is None:
        return False
    contents = parser.tokens[parser.position + 1 : end]
    if opener == r"\langle":
        return find_top_level_token(contents, (",",)) is None or opaque.has_clause_contents(parser)
    if opener == r"\{":
        return opaque.has_clause_contents(parser, (":",)) and not _is_simple_builder(contents)
    is_side = opener == "(" and parser.position == 0 and not parser.tokens[end + 1].text
    return is_side and opaque.has_relation(contents)


def _is_simple_builder(contents: list[Token]) -> bool:
    """Return whether ``contents`` has the form ``f(n) : n ∈ S``."""
    parts = opaque.split_tokens(contents, (":", "|"))
    if len(parts) != 2 or opaque.has_relation(parts[0]) or not parts[1]:
        return False
    sides = opaque.split_tokens(parts[1], (*v.RELATIONS, ","))
    is_membership = [token.text for token in parts[1][1:2]] == [r"\in"]
    return len(sides) == 2 and is_membership and parts[1][0].kind == LETTER


def parse_brackets(parser: Parser) -> Node:
    if _is_at_opaque_brackets(parser):
        return opaque.parse_brackets(parser)
    opener = parser.consume_token()
    if (
        opener.text == r"\{"
        and parser.token.kind == BEGIN
        and parser.position - 1 not in parser.pairs
    ):
        return environments.parse_cases(parser, opener.start, environments.consume_rows(parser))
    if opener.text == "(" and (
        operator_node := derivatives.parse_iterated_operator(parser, opener)
    ):
        return operator_node
    with parser.enter_brackets(bars=("|",) if _is_set_builder(parser, opener) else ()):
        items = parser.parse_items()
    start, first = opener.start, items[0]
    if opener.text == r"\{" and (parser.accept_symbol(":") or parser.accept_symbol("|")):
        return _parse_set_builder(parser, opener, first)
    if opener.text in "([" and len(items) == 2:
        closer = expect_closing_bracket(parser, opener, ")", "]")
        is_pair = closer == v.BRACKETS[opener.text]
        return parser.make_node(
            NodeKind.TUPLE if is_pair else NodeKind.INTERVAL, start, items, opener.text + closer
        )
    if opener.text == r"\lvert" and parser.token.text == "|":
        parser.consume_token()
    else:
        expect_closing_bracket(parser, opener, v.BRACKETS[opener.text])
    return _build_bracket_node(parser, opener, items)


def _build_bracket_node(parser: Parser, opener: Token, items: list[Node]) -> Node:
    start, first = opener.start, items[0]
    if opener.text == r"\langle" and items[1:]:
        if items[2:] or not all(
            map(parser.collect_names, items)
        ):  # vector notation of calculus books
            return parser.make_node(NodeKind.TUPLE, start, items, "()")
        return parser.make_node(NodeKind.INNER, start, items)
    if len(items) > 1:
        if opener.text not in ("(", "[", r"\{"):
            raise parser.make_error(f"{opener.text} takes one value, not a list", opener)
        kind = NodeKind.ENUMERATION if opener.text == r"\{" else NodeKind.TUPLE
        return parser.make_node(kind, start, items, opener.text + v.BRACKETS[opener.text])
    if opener.text == r"\left.":
        return big_operators.parse_evaluation_limits(
            parser, first, start, *parser.consume_scripts()
        )
    if opener.text in _NODE_KINDS:
        return _parse_delimiter_suffix(parser, _NODE_KINDS[opener.text], start, first)
    if first.kind == NodeKind.MATRIX and first.value == "":
        return _build_bracketed_matrix(parser, first, opener)
    return parser.make_node(NodeKind.GROUP, start, items, opener.text)


def _is_set_builder(parser: Parser, opener: Token) -> bool:
    end = (
        parser.pairs.get(parser.position - 1, parser.position)
        if opener.text == r"\{"
        else parser.position
    )
    return any(token.text == r"\in" for token in parser.tokens[parser.position : end])


def _parse_set_builder(parser: Parser, opener: Token, element: Node) -> Node:
    r"""Parse the remainder of a set builder such as ``\{n \pi : n \in \mathbb{Z}\}``."""
    name = parser.parse_primary()
    if name.kind != NodeKind.NAME or not parser.accept_symbol(r"\in"):
        raise parser.make_error("the reader does not know this set", opener)
    collection = parser.parse_expression()
    expect_closing_bracket(parser, opener, r"\}")
    return parser.make_node(NodeKind.BUILDER, opener.start, (element, collection), str(name.value))


def _build_bracketed_matrix(parser: Parser, matrix: Node, opener: Token) -> Node:
    rows = matrix.children
    is_pair = opener.text == "(" and len(rows) == 2 and len(rows[0].children) == 1
    if is_pair and not parser.state.query_alternative(
        Alternative("two entries in parentheses are a column")
    ):
        return parser.make_node(NodeKind.BINOMIAL, opener.start, [row.children[0] for row in rows])
    return parser.make_node(NodeKind.MATRIX, opener.start, rows, opener.text)


def parse_bars(parser: Parser) -> Node:
    opener = parser.consume_token()
    unclosed_error = parser.make_error(f"this {opener.text} is never closed", opener)
    closers = (opener.text, r"\rvert", r"\rangle")
    if not any(token.text in closers for token in parser.tokens[parser.position :]):
        raise unclosed_error
    with parser.enter_brackets(bars=(opener.text,)):
        inner = parser.parse_expression()
    if opener.text == "|" and parser.accept_symbol(r"\rangle"):
        span = parser.get_span(opener.start)
        return opaque.make_opaque_node(OpaqueForm.BRACKETS, r"|\rangle", span, (inner,))
    if not (parser.accept_symbol(opener.text) or parser.accept_symbol(r"\rvert")):
        raise unclosed_error
    is_double = inner.kind == NodeKind.ABS and inner.value == "|" and opener.text == "|"
    if is_double:
        return _parse_delimiter_suffix(parser, NodeKind.NORM, opener.start, inner.children[0])
    return _parse_delimiter_suffix(
        parser,
        NodeKind.ABS if opener.text == "|" else NodeKind.NORM,
        opener.start,
        inner,
        opener.text,
    )


def _parse_delimiter_suffix(
    parser: Parser, kind: NodeKind, start: int, inner: Node, bar: str | None = None
) -> Node:
    if kind != NodeKind.NORM:
        return parser.make_node(kind, start, (inner,), bar)
    node = parser.make_node(kind, start, (inner,))
    subscript, superscript = parser.consume_scripts()
    if subscript:
        node = parser.make_node(kind, start, (inner, *opaque.parse_script(parser, subscript)))
    elif any(name.rstrip("}")[-1].isupper() for name in parser.collect_names(inner)):
        order = Node(NodeKind.NUMBER, Span(node.span.end, node.span.end), (), "2")
        if parser.state.query_alternative(Alternative("a matrix's norm is the spectral norm")):
            node = node._replace(children=(inner, order))
    return parse_superscript(parser, node, start, superscript) if superscript else node


def parse_braces(parser: Parser) -> Node:
    if _is_braced_head(parser) or _is_unfinished_integral(parser):
        parser.remove_braces()
        return parser.parse_primary()
    start = parser.token.start
    contents = parser.tokens[parser.position + 1 : parser.pairs.get(parser.position, 0)]
    if _is_braced_list(contents):
        return parser.make_node(
            NodeKind.GROUP, start, (parser.parse_tokens(parser.consume_argument()),), "{"
        )
    inner = parser.parse_argument(integrating=2 if parser.integrating else 0)
    return parser.make_node(NodeKind.GROUP, start, (inner,), "{")


def _is_unfinished_integral(parser: Parser) -> bool:
    """Return whether the next braces hold an integral whose differential follows them."""
    contents = parser.tokens[parser.position + 1 : parser.pairs.get(parser.position, 0)]
    texts = [token.text for token in contents]
    return texts[:1] == [r"\int"] and texts.count(r"\int") > texts.count("d")


def _is_braced_list(contents: list[Token]) -> bool:
    has_comma = any(token.text == "," for token in contents)
    return has_comma and any(
        item and item[0].kind == LETTER for item in opaque.split_tokens(contents, (",",))[1:]
    )


def _is_braced_head(parser: Parser) -> bool:
    r"""Return whether the next braces contain only a name or an operator with its scripts.

    Examples: ``{x}_1``, ``{\sin^2}x``.
    """
    end = parser.pairs.get(parser.position)
    if end is None or (end - parser.position > 40 and parser.peek_token().text != r"\left."):
        return False
    head, position = parser.peek_token(), parser.position + 2
    if head.text == r"\left.":
        return parser.pairs.get(parser.position + 1) == end - 1
    if head.text in ("{}", "_"):
        return parser.tokens[end - 1].text != ")"
    if head.text == r"\frac":
        return derivatives.is_derivative_operator(parser.tokens[position:end])
    scripts = set()
    while position < end and (sign := parser.tokens[position].text) in ("_", "^", "'"):
        scripts.add(sign)
        position = position + 1 if sign == "'" else parser.pairs.get(position + 1, position + 1) + 1
    is_repeated = parser.tokens[end + 1].text in scripts - {"'"}
    return (
        (head.kind in (LETTER, WORD) or head.text in _OPERATOR_COMMANDS)
        and position == end
        and not is_repeated
    )


def parse_infix_fraction(parser: Parser, numerator: Node, start: int) -> Node:
    r"""Parse an infix command such as ``\over`` or ``\choose`` that follows ``numerator``."""
    command = parser.token.text
    if command not in (r"\over", r"\choose", r"\atop", r"\brace", r"\brack"):
        return numerator
    parser.consume_token()
    with parser.enter_brackets(parser.open_bars):
        parts = (numerator, parser.parse_sum())
    if command == r"\choose":
        lower = strip_groups(parts[1])
        counts = list(lower.children) if lower.kind == NodeKind.LIST else [parts[1]]
        while parser.accept_symbol(","):
            counts.append(parser.parse_sum())
        if counts[1:]:
            return calls.make_call_node(parser, "multinomial", start, (numerator, *counts))
    if command in _STIRLING_COMMANDS:
        return calls.make_call_node(parser, _STIRLING_COMMANDS[command], start, parts)
    if command == r"\atop":
        return parser.make_node(
            NodeKind.MATRIX, start, [Node(NodeKind.ROW, part.span, (part,)) for part in parts], ""
        )
    return parser.make_node(
        NodeKind.FRACTION if command == r"\over" else NodeKind.BINOMIAL, start, parts
    )


def parse_fraction(parser: Parser) -> Node:
    if derivative := derivatives.parse_fraction_derivative(parser):
        return derivative
    start = parser.consume_token().start
    numerator = parser.parse_argument(integrating=2 if parser.integrating else 0)
    return parser.make_node(NodeKind.FRACTION, start, (numerator, parser.parse_argument()))


def is_mixed_number(parser: Parser, integer_part: Node, fractional_part: Node) -> bool:
    r"""Return whether ``integer_part`` and ``fractional_part`` form a mixed number.

    ``2\frac12`` is 2.5 only in an alternative parse.
    """
    if integer_part.kind != NodeKind.NUMBER or fractional_part.kind != NodeKind.FRACTION:
        return False
    are_numbers = all(child.kind == NodeKind.NUMBER for child in fractional_part.children)
    return are_numbers and parser.state.query_alternative(
        Alternative("a number before a fraction is a mixed number")
    )


def parse_binomial(parser: Parser) -> Node:
    command = parser.consume_token()
    parts = (parser.parse_argument(), parser.parse_tokens(parser.consume_argument()))
    if parts[1].kind == NodeKind.LIST:
        return calls.make_call_node(
            parser, "multinomial", command.start, (parts[0], *parts[1].children)
        )
    if command.text in _STIRLING_COMMANDS:
        return calls.make_call_node(parser, _STIRLING_COMMANDS[command.text], command.start, parts)
    return parser.make_node(NodeKind.BINOMIAL, command.start, parts)


def parse_root(parser: Parser) -> Node:
    command = parser.consume_token()
    index = []
    if parser.token.text == "[" and (
        command.text == r"\sqrt" or parser.token.start == command.start
    ):
        opener = parser.consume_token()
        with parser.enter_brackets():
            index.append(parser.parse_expression())
        expect_closing_bracket(parser, opener, "]")
    takes_operand = parser.token.text == "(" or (
        command.text == r"\surd" and parser.token.text != "{"
    )
    parser.increase_depth()
    radicand = parser.parse_primary() if takes_operand else parser.parse_argument()
    return parser.make_node(NodeKind.ROOT, command.start, (radicand, *index))


def parse_conjugate(parser: Parser) -> Node:
    return parser.make_node(
        NodeKind.CONJUGATE, parser.consume_token().start, (parser.parse_argument(),)
    )


def parse_annotated_brace(parser: Parser) -> Node:
    """Parse an overbrace or an underbrace and discard its annotation."""
    command = parser.consume_token()
    inner = parser.parse_argument(integrating=2 if parser.integrating else 0)
    if parser.accept_symbol("_" if command.text == r"\underbrace" else "^"):
        parser.consume_argument()
    return parser.make_node(NodeKind.GROUP, command.start, (inner,), "{")


def parse_scripts(parser: Parser, node: Node, start: int) -> Node:
    """Parse the subscript and superscript of ``node``, which is not a name."""
    sign = parser.token
    subscript, superscript = parser.consume_scripts()
    if subscript:
        is_square = node.kind == NodeKind.GROUP and node.value in ("[", r"\{")
        if (is_square and superscript) or find_top_level_token(subscript, ("=",)):
            return big_operators.parse_evaluation_limits(
                parser, node, start, subscript, superscript
            )
        if shorthand := shorthand_notation.parse_subscript_shorthand(
            parser, node, start, subscript
        ):
            node = shorthand
        elif node.kind in (NodeKind.GROUP, NodeKind.MATRIX, NodeKind.TRANSPOSE):
            node = parser.make_node(
                NodeKind.ENTRY, start, (node, *parser.make_subparser(subscript).parse_indices())
            )
        elif numeral := numerals.apply_radix(parser, node, subscript):
            node = numeral
        elif node.kind not in (NodeKind.NAME, NodeKind.NUMBER) or len(subscript) > 2:
            node = opaque.attach_scripts(parser, node, start, subscript=subscript)
        else:
            raise parser.make_error("a subscript cannot stand here", sign)
    return parse_superscript(parser, node, start, superscript) if superscript else node


def parse_superscript(
    parser: Parser,
    node: Node,
    start: int,
    superscript: list[Token],
    spelling: tuple[str, ...] | None = None,
) -> Node:
    """Parse ``superscript`` as a power, a transpose, primes or a degree sign on ``node``."""
    parser.increase_depth()
    texts = [token.text for token in superscript if token.text not in "{}"]
    if not texts:
        return node
    is_upright = superscript[-1].upright or texts[-1] in (
        r"\mathsf{T}",
        r"\mathbf{T}",
        r"\mathsf{H}",
    )
    if texts[-1] == r"\top" or (is_upright and texts[-1][-2:].strip("}") in ("T", "t")):
        if texts[:-1] == ["-"]:
            one = Node(NodeKind.NUMBER, Span(superscript[0].start, superscript[0].start), (), "1")
            node = parser.make_node(
                NodeKind.POWER,
                start,
                (node, one._replace(kind=NodeKind.MINUS, children=(one,), value=None)),
            )
        if texts[:-1] in ([], ["-"]):
            return parser.make_node(NodeKind.TRANSPOSE, start, (node,))
    if texts == ["+"] and node.kind == NodeKind.GROUP:
        return shorthand_notation.make_positive_part_node(parser, node, start)
    if texts == [r"\circ"]:
        return parser.make_node(NodeKind.DEGREES, start, (node,))
    if len(texts) == 1 and is_upright and "H" in texts[0]:
        return parser.make_node(NodeKind.ADJOINT, start, (node,))
    is_numeric = node.kind in (NodeKind.NUMBER, NodeKind.CONSTANT)
    is_one_sided = (
        texts in (["+"], ["-"]) and node.value in ("0", "1") and not parser.is_at_factor()
    )
    if opaque.is_decoration(superscript) and (is_one_sided or not is_numeric):
        return opaque.attach_scripts(parser, node, start, superscript=superscript)
    if superscript[0].text in MARKS:
        primes = next(
            (position for position, token in enumerate(superscript) if token.text != "'"),
            len(superscript),
        )
        marked_node = (
            parser.make_node(NodeKind.PRIME, start, (node,), primes)
            if primes
            else parser.make_node(NodeKind.ADJOINT, start, (node,))
        )
        return parse_superscript(parser, marked_node, start, superscript[primes or 1 :])
    is_barred = len(superscript) > 3 and superscript[0].text == r"\overline"
    if is_barred and parser.state.query_alternative(
        Alternative("a barred exponent is a rising factorial")
    ):
        return calls.make_call_node(
            parser, "pochhammer", start, (node, parser.parse_tokens(superscript[1:]))
        )
    if len(superscript) == 1 and (
        falling := re.fullmatch(r"\\underline\{(\w)\}", superscript[0].text)
    ):
        count = parser.parse_tokens([replace(superscript[0], text=falling[1])])
        return calls.make_call_node(parser, "falling", start, (node, count))
    exponent = parser.parse_tokens(superscript)
    shorthand = shorthand_notation.parse_superscript_shorthand(parser, node, start, exponent)
    return shorthand or parser.make_node(NodeKind.POWER, start, (node, exponent), spelling)
