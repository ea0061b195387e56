"""Grammar rules for numbers: digit groups, repeating decimals, exponents and radixes."""

from typing import TYPE_CHECKING

from ungarble.findings import Span
from ungarble.reader.alternatives import Alternative
from ungarble.reader.lexer import DIGIT, LETTER, Token
from ungarble.reader.node_kinds import NodeKind
from ungarble.reader.statement_splitter import is_thousands_separator
from ungarble.reader.tree import Node, ParseError

if TYPE_CHECKING:
    from ungarble.reader.grammar.parser import Parser

_MAX_DIGITS = 4000
_MAX_EXPONENT_DIGITS = 3
_MAX_RADIX = 36


def parse_number(parser: Parser) -> Node:
    start, digits = parser.token.start, _consume_digits(parser)
    if "." in digits and parser.accept_symbol(r"\overline"):
        period = "".join(token.text for token in parser.consume_argument())
        if not (period.isascii() and period.isdecimal()):
            raise parser.make_error("only digits can repeat", parser.tokens[parser.position - 1])
        digits += f"({period})"
    elif "." in digits and parser.accept_symbol(r"\dots"):
        digits += "…"
    if len(digits) > _MAX_DIGITS:
        message = f"the number has more than {_MAX_DIGITS} digits"
        raise ParseError(message, start, parser.token.start)
    return _parse_exponent(parser, parser.make_node(NodeKind.NUMBER, start, (), digits))


def _consume_digits(parser: Parser) -> str:
    digits = ""
    while True:
        token, next_token = parser.token, parser.peek_token()
        if token.kind == DIGIT and (not token.gap or not digits or _is_digit_group(parser, digits)):
            digits += token.text
        elif (
            token.text == "."
            and "." not in digits
            and (next_token.kind == DIGIT or next_token.text == r"\overline")
        ):
            digits += "."
        elif not (token.text == "," and _is_at_thousands_separator(parser, digits)):
            return digits
        parser.consume_token()


def _is_digit_group(parser: Parser, digits: str) -> bool:
    """Return whether the digits after a thin space continue the number ``digits``."""
    kinds = [parser.peek_token(offset).kind == DIGIT for offset in range(4)]
    return len(digits.partition(".")[2]) >= 3 or kinds == [True, True, True, False]


def _is_at_thousands_separator(parser: Parser, digits: str) -> bool:
    tokens, position = parser.tokens, parser.position
    if "." in digits or digits[:1] == "0" or not is_thousands_separator(tokens, position):
        return False
    is_braced = parser.token.end - parser.token.start > 1
    enclosing = (tokens[a].text for a, b in parser.pairs.items() if a < position < b)
    return is_braced or all(opener == "{" for opener in enclosing)


def _make_implicit_number(offset: int, digits: str) -> Node:
    """Return a number that is not printed. Its span is empty, so that no repair edits it."""
    return Node(NodeKind.NUMBER, Span(offset, offset), (), digits)


def _make_scaled_node(mantissa: Node, radix: str, exponent: int, span: Span) -> Node:
    empty_span = Span(span.end, span.end)
    power = _make_implicit_number(span.end, str(abs(exponent)))
    if exponent < 0:
        power = Node(NodeKind.MINUS, empty_span, (power,))
    scale = Node(NodeKind.POWER, empty_span, (_make_implicit_number(span.end, radix), power))
    return Node(NodeKind.MULTIPLY, span, (mantissa, scale), r"\times")


def _parse_exponent(parser: Parser, mantissa: Node) -> Node:
    """Parse the exponent of ``1.5e8`` after ``mantissa``, or return ``mantissa``.

    By default, ``2e-1`` is a difference.
    """
    marker = parser.token
    if marker.text not in ("e", "E") or marker.gap or mantissa.text[-1] in ")…":
        return mantissa
    sign = parser.peek_token().text if parser.peek_token().text in ("+", "-") else ""
    first = end = parser.position + 1 + len(sign)
    while parser.tokens[end].kind == DIGIT:
        end += 1
    digits = "".join(token.text for token in parser.tokens[first:end])
    following = parser.tokens[end]
    is_coefficient = following.text in ("^", "_", ".") or (
        following.kind == LETTER and not (following.gap or following.upright)
    )
    if not 0 < len(digits) <= _MAX_EXPONENT_DIGITS or is_coefficient:
        return mantissa
    if sign:
        is_unspaced = parser.tokens[first].start == marker.end + 1
        is_typical = "." in mantissa.text or mantissa.text == "1" or digits[0] == "0"
        is_default = is_unspaced and is_typical
        alternative = Alternative(
            f"an e after a number {'does not start' if is_default else 'starts'} a power of ten"
        )
        if not is_unspaced or is_default == parser.state.query_alternative(alternative):
            return mantissa
    parser.set_position(end)
    span = parser.get_span(mantissa.span.start)
    return _make_scaled_node(mantissa, "10", int(sign + digits), span)


def apply_radix(parser: Parser, number: Node, subscript: list[Token]) -> Node | None:
    """Return the value of a numeral such as ``212_3``, or None if ``subscript`` is no radix."""
    radix = "".join(token.text for token in subscript)
    if number.kind != NodeKind.NUMBER or not (radix.isascii() and radix.isdecimal()):
        return None
    integer, _, fraction = number.text.partition(".")
    digits = integer + fraction
    if not digits.isdecimal() or len(radix) > 2 or not int(max(digits)) < int(radix) <= _MAX_RADIX:
        return None
    span = parser.get_span(number.span.start)
    terms = tuple(
        _make_scaled_node(
            _make_implicit_number(span.end, digit),
            radix,
            len(integer) - 1 - index,
            Span(span.end, span.end),
        )
        for index, digit in enumerate(digits)
    )
    return Node(NodeKind.ADD, span, terms) if terms[1:] else terms[0]._replace(span=span)
