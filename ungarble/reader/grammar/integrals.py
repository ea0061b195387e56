"""Grammar rules for integrals: limits, regions and differentials."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from ungarble.findings import Span
from ungarble.reader.grammar import big_operators, opaque
from ungarble.reader.grammar.ranges import make_infinity_node
from ungarble.reader.lexer import LETTER, Token
from ungarble.reader.names import Name, normalize_script
from ungarble.reader.node_kinds import NodeKind
from ungarble.reader.token_stream import FACTOR_TERMINATORS
from ungarble.reader.tree import Binder, Node, ParseError, strip_groups, walk_tree

if TYPE_CHECKING:
    from ungarble.reader.grammar.parser import Parser

Limits = tuple[Node, ...]

_LIMIT_KINDS = (NodeKind.NUMBER, NodeKind.MINUS, NodeKind.FRACTION)  # never a region
_MEASURE_LETTERS = (r"\mu", r"\nu", r"\Phi", "f", "g")


def is_at_differential(parser: Parser) -> bool:
    if parser.token.text != "d":
        return False
    next_token = parser.peek_token()
    if next_token.text == "{":
        return parser.peek_token(2).kind == LETTER and parser.peek_token(3).text == "}"
    is_quotient = parser.peek_token(2).text == "/" and parser.peek_token(3).text == "d"
    is_primed = [parser.peek_token(n).text for n in (3, 4)].count("'") > 0
    return (
        next_token.kind == LETTER
        and next_token.text != "d"
        and (parser.peek_token(2).text != "^" or is_primed)
        and not is_quotient
    )


def _parse_differential(parser: Parser) -> Node:
    """Parse ``dx`` as a name, or a measure such as ``dF(x)`` as an opaque node."""
    start = parser.consume_token().start
    first = parser.position
    letter = parser.consume_argument()[0]
    subscript = parser.consume_argument() if parser.accept_symbol("_") else []
    primes = ""
    while parser.accept_symbol("'"):
        primes += "'"
    if parser.token.text == "^" and "'" in (parser.peek_token().text, parser.peek_token(2).text):
        parser.consume_token()
        primes += "".join(token.text for token in parser.consume_argument())
    name = parser.state.notation.resolve_name(
        Name(letter.text, normalize_script(subscript), primes)
    )
    if parser.token.text == "(" and (letter.text.isupper() or letter.text in _MEASURE_LETTERS):
        return opaque.parse_call(parser, first)
    parser.state.differentials.append(str(name))
    return parser.make_node(NodeKind.NAME, start, (), name)


def consume_differentials(parser: Parser) -> bool:
    """Consume and record the differentials at the current position; return whether any exist."""
    count = len(parser.pending_differentials)
    while is_at_differential(parser):
        parser.pending_differentials.append(_parse_differential(parser))
    return len(parser.pending_differentials) > count


def parse_integral(parser: Parser) -> Node:
    sign = parser.consume_token()
    if _is_principal_value(parser.tokens[max(0, parser.position - 6) : parser.position - 1]):
        raise parser.make_error("a principal value is not taken", sign)
    nested_limits, region = _parse_integration_limits(parser, sign)
    outer, parser.pending_differentials = parser.pending_differentials, []
    is_nested = bool(parser.integrating)
    with parser.enter_brackets(parser.open_bars, integrating=1):
        body = _parse_integrand(parser, sign)
        count = len(nested_limits) or sign.text.count("i")
        variables = _take_differentials(
            parser, None if not nested_limits and not is_nested else count
        )
        span = parser.get_span(sign.start)
        body, trailing = _parse_trailing_factors(parser, body, variables, nested_limits)
    span = span if trailing else parser.get_span(sign.start)
    if len(variables) == len(nested_limits) > 0 and all(v.kind == NodeKind.NAME for v in variables):
        for variable, limits in zip(variables, reversed(nested_limits), strict=True):
            body = Node(NodeKind.INTEGRAL, span, (body, *limits), str(variable.value))
    elif variables or _has_differential_factor(body) or (region and not nested_limits):
        binder = Binder(sign.text, tuple(str(variable.value) for variable in variables))
        body = parser.make_node(NodeKind.REGION_INTEGRAL, sign.start, (body, *region), binder)
    else:
        raise parser.make_error("this integral has no differential, such as dx", sign)
    if parser.pending_differentials and not parser.integrating:
        raise ParseError(
            "this differential belongs to no integral", *parser.pending_differentials[0].span
        )
    parser.pending_differentials = outer + parser.pending_differentials
    return parser.make_product_node([body, *trailing], sign.start)


def _parse_trailing_factors(
    parser: Parser, body: Node, variables: list[Node], nested_limits: list[Limits]
) -> tuple[Node, list[Node]]:
    r"""Return the integrand, and the parsed factors after the differential that are outside it.

    In ``\int_0^1 r dr e^{-r}``, a factor that uses the variable belongs to the integrand.
    """
    limits = [limit for pair in nested_limits for limit in pair]
    names = {str(variable.value) for variable in variables}
    names.difference_update(*map(parser.collect_names, limits))
    if not limits or not parser.is_at_factor() or names.isdisjoint(_peek_term(parser)):
        return body, []
    factor = parser.parse_juxtaposition()
    if any(parser.has_free_name(factor, name) for name in names):
        return parser.make_product_node([body, factor], body.span.start), []
    return body, [factor]


def _peek_term(parser: Parser) -> Iterator[str]:
    """Yield the texts of the tokens from the current position to the end of the product."""
    position = parser.position
    while parser.tokens[position].text not in FACTOR_TERMINATORS:
        end = parser.pairs.get(position, position) + 1
        yield from (token.text for token in parser.tokens[position:end])
        position = end


def _parse_integrand(parser: Parser, sign: Token) -> Node:
    if not consume_differentials(parser):
        return parser.parse_sum(lambda: not parser.pending_differentials)
    one = Node(NodeKind.NUMBER, Span(sign.end, sign.end), (), "1")
    return parser.parse_product(
        one if parser.token.text == "/" or not parser.is_at_factor() else None
    )


def _take_differentials(parser: Parser, count: int | None) -> list[Node]:
    """Return the next ``count`` differentials, or all of them if ``count`` is None."""
    variables: list[Node] = []
    while len(variables) != count and (parser.pending_differentials or is_at_differential(parser)):
        pending = parser.pending_differentials
        variables.append(pending.pop(0) if pending else _parse_differential(parser))
    return variables


def _has_differential_factor(body: Node) -> bool:
    """Return whether ``body`` is a differential form such as ``(f dx + g dy)`` or ``f d³x``."""
    factors = (
        factor.children[0] if factor.kind == NodeKind.POWER else factor
        for part in walk_tree(body)
        if part.kind == NodeKind.MULTIPLY
        for factor in part.children[:-1]
    )
    return any(f.kind == NodeKind.NAME and str(f.name) == "d" for f in factors)


def _is_principal_value(preceding_tokens: list[Token]) -> bool:
    letters = "".join(token.text for token in preceding_tokens).replace(".", "").replace(" ", "")
    return letters.lower().endswith(("pv", "vp")) or letters.endswith(r"\mathcal{P}")


def _parse_integration_limits(parser: Parser, sign: Token) -> tuple[list[Limits], Limits]:
    """Return the limits of each nested integral, outermost first, and the scripts as written.

    The list is empty if the region is not a product of intervals.
    """
    subscript, superscript = parser.consume_scripts()
    count = 0 if sign.text == r"\oint" else sign.text.count("i")
    if not subscript and not superscript:
        return [()] * (count == 1), ()
    if subscript and superscript:
        limits = tuple(big_operators.parse_bound(parser, s)[1] for s in (subscript, superscript))
        return [limits] * (count == 1), limits
    items = opaque.parse_script(parser, subscript)
    if not items or strip_groups(items[0]).kind in _LIMIT_KINDS or items[0].value == r"\infty":
        raise parser.make_error("this integral has one limit only", sign)
    region = items[0]
    if items[1:]:
        region = Node(NodeKind.LIST, Span(region.span.start, items[-1].span.end), tuple(items))
    parts = region.children if region.kind == NodeKind.MULTIPLY else (region,)
    is_power = region.kind in (NodeKind.SHAPED, NodeKind.POWER)
    if is_power and region.children[1].value == str(count):
        parts = region.children[:1] * count
    nested_limits = [_get_interval_bounds(part) for part in reversed(parts)]
    return nested_limits if len(parts) == count and all(nested_limits) else [], (region,)


def _get_interval_bounds(node: Node) -> Limits:
    if node.kind in (NodeKind.INTERVAL, NodeKind.TUPLE) and len(node.children) == 2:
        return node.children
    if node.kind == NodeKind.SET and node.value == "R":
        return make_infinity_node(node.span, -1), make_infinity_node(node.span)
    if (
        node.kind == NodeKind.RESTRICTED
        and node.value in (">", "ge")
        and node.children[0].value == "R"
    ):
        return node.children[1], make_infinity_node(node.span)
    return ()
