"""Grammar rules for binders: sums, products, limits and evaluation bars."""

from typing import TYPE_CHECKING

from ungarble.findings import Span
from ungarble.reader import symbol_tables as v
from ungarble.reader.alternatives import Alternative
from ungarble.reader.grammar import opaque
from ungarble.reader.grammar.ranges import get_variable_name, parse_ranges, parse_set_range
from ungarble.reader.lexer import Token
from ungarble.reader.node_kinds import NodeKind
from ungarble.reader.statement_splitter import find_top_level_token
from ungarble.reader.tree import Binder, Node, walk_tree

if TYPE_CHECKING:
    from ungarble.reader.grammar.parser import Parser

DEFAULT_VARIABLES = ("x", "t", "u", "y", "z", r"\theta", "r", "s", "v", "w", r"\phi", r"\varphi")

_BINDERS = (NodeKind.SUM, NodeKind.PRODUCT, NodeKind.INTEGRAL, NodeKind.LIMIT)


def get_bound_variable(node: Node) -> str:
    """Return the variable bound by ``node``: a sum, a product, an integral or a limit."""
    return str(node.approach[0] if node.kind == NodeKind.LIMIT else node.value)


def _parse_body(parser: Parser, variables: list[str]) -> tuple[Node, list[Node], Node | None]:
    """Parse a binder's body and return it with the trailing factors and divisor outside its
    scope.
    """

    def is_next_term_in_body() -> bool:
        position, has_variable = parser.position + 1, False
        while (
            (text := parser.tokens[position].text)
            and text not in v.SIGNS
            and text not in v.CLOSERS
            and text != "}"
        ):
            end = parser.pairs.get(position, position) + 1
            texts = {token.text for token in parser.tokens[position:end]}
            if texts & {r"\sum", r"\prod", r"\int", "lim", "|"}:
                return False
            has_variable |= not texts.isdisjoint(variables)
            position = end
        return has_variable and parser.state.bound.count(variables[-1]) == 1

    def is_independent_binder(node: Node) -> bool:
        return node.kind in _BINDERS and not any(
            parser.has_free_name(node, name) for name in variables
        )

    parser.state.bound += variables
    parser.increase_depth(len(variables) - 1)
    body = parser.parse_sum(is_next_term_in_body)
    del parser.state.bound[-len(variables) :]
    if body.kind == NodeKind.DIVIDE and is_independent_binder(body.children[1]):
        return body.children[0], [], body.children[1]
    if body.kind == NodeKind.MULTIPLY and is_independent_binder(body.children[-1]):
        return (
            parser.make_product_node(list(body.children[:-1]), body.span.start, body.text),
            [body.children[-1]],
            None,
        )
    return body, [], None


def _attach_trailing_factors(
    parser: Parser, node: Node, factors: list[Node], divisor: Node | None
) -> Node:
    if divisor:
        return parser.make_node(NodeKind.DIVIDE, node.span.start, (node, divisor))
    return parser.make_product_node([node, *factors], node.span.start)


def parse_sum_or_product(parser: Parser) -> Node:
    sign = parser.consume_token()
    kind = NodeKind.SUM if sign.text == r"\sum" else NodeKind.PRODUCT
    subscript, superscript = parser.consume_scripts()
    if not (ranges := parse_ranges(parser, sign, subscript, superscript)):
        return _parse_set_reduction(parser, sign, subscript, superscript)
    index_ranges, conditions = ranges
    body, factors, divisor = _parse_body(parser, [name for name, _ in index_ranges])
    span = Span(sign.start, max(sign.start, body.span.end))
    if conditions:
        neutral = Node(
            NodeKind.NUMBER, Span(span.end, span.end), (), "0" if kind == NodeKind.SUM else "1"
        )
        conditional_row = Node(
            NodeKind.ROW, span, (body, Node(NodeKind.ALL, span, tuple(conditions)))
        )
        body = Node(NodeKind.CASES, span, (conditional_row, Node(NodeKind.ROW, span, (neutral,))))
    for name, limits in reversed(index_ranges):
        body = Node(kind, span, (body, *limits), name)
    return _attach_trailing_factors(parser, body, factors, divisor)


def _parse_set_reduction(
    parser: Parser, sign: Token, subscript: list[Token] | None, superscript: list[Token] | None
) -> Node:
    """Parse the body of a sum or a product whose range has no numeric limits."""
    variables, conditions = parse_set_range(parser, sign, subscript, superscript)
    body, factors, divisor = (
        _parse_body(parser, variables) if variables else (parser.parse_signed(), [], None)
    )
    node = Node(
        NodeKind.SET_SUM if sign.text == r"\sum" else NodeKind.SET_PRODUCT,
        Span(sign.start, max(sign.start, body.span.end)),
        (body, *conditions),
        Binder(sign.text, tuple(variables)),
    )
    return _attach_trailing_factors(parser, node, factors, divisor)


def parse_bound(parser: Parser, tokens: list[Token]) -> tuple[str | None, Node]:
    """Parse a bound such as ``0`` or ``x=0`` into its optional variable name and its value."""
    split_index = find_top_level_token(tokens, ("=", r"\to"))
    if split_index is None:
        return None, parser.parse_tokens(_split_direction(tokens)[0])
    return get_variable_name(parser.parse_tokens(tokens[:split_index])), parser.parse_tokens(
        _split_direction(tokens[split_index + 1 :])[0]
    )


def _split_direction(tokens: list[Token]) -> tuple[list[Token], str]:
    """Split the ``tokens`` of a limit point into the point and its direction of approach."""
    texts = [token.text for token in tokens]
    for side in "+-":
        for ending in (
            ["^", "{", side, "}"],
            ["_", "{", side, "}"],
            ["^", side],
            ["_", side],
            [side],
            [side, "0"],
        ):
            if len(texts) > len(ending) and texts[-len(ending) :] == ending:
                return tokens[: -len(ending)], side
        if texts == [side, "0"]:
            return tokens[1:], side
    return tokens, "+-"


def parse_limit(parser: Parser) -> Node:
    sign = parser.consume_token()
    subscript = parser.consume_scripts()[0] or []
    arrows = {r"\to": "", r"\downarrow": "+", r"\searrow": "+", r"\uparrow": "-", r"\nearrow": "-"}
    split_index = find_top_level_token(subscript, arrows)
    if split_index is None:
        raise parser.make_error("this limit does not say what tends to what", sign)
    name = get_variable_name(parser.parse_tokens(subscript[:split_index]))
    tokens, side = _split_direction(subscript[split_index + 1 :])
    point = parser.parse_tokens(tokens)
    body, factors, divisor = _parse_body(parser, [name])
    span = Span(sign.start, max(sign.start, body.span.end))
    node = Node(
        NodeKind.LIMIT, span, (body, point), (name, arrows[subscript[split_index].text] or side)
    )
    return _attach_trailing_factors(parser, node, factors, divisor)


def parse_evaluation_limits(
    parser: Parser,
    body: Node,
    start: int,
    subscript: list[Token] | None,
    superscript: list[Token] | None,
) -> Node:
    """Parse the scripts of an evaluation bar: ``body`` at one point, or its difference at two."""
    if not subscript:
        raise parser.make_error("this bar has no lower limit", parser.tokens[parser.position - 1])
    if superscript and [token.text for token in superscript if token.text not in "{}"] == [r"\top"]:
        node = parse_evaluation_limits(parser, body, start, subscript, None)
        return parser.make_node(NodeKind.TRANSPOSE, start, (node,))
    has_many_relations = sum(token.text in v.RELATIONS for token in subscript) > 1
    is_size = not opaque.has_relation(subscript) and find_top_level_token(subscript, (r"\times",))
    if has_many_relations or (is_size and not superscript):
        return opaque.attach_scripts(
            parser, body, start, subscript=subscript, superscript=superscript, head="|"
        )
    points = [parse_bound(parser, script) for script in (subscript, superscript) if script]
    variable = next((name for name, _ in points if name), None)
    if variable is None:
        limit_names = {name for _, point in points for name in parser.collect_names(point)}
        body_names = parser.collect_names(body)
        free = [name for name in body_names if name not in limit_names] or body_names
        candidates = [
            name for name in (*parser.state.differentials[::-1], *DEFAULT_VARIABLES) if name in free
        ]
        if not candidates and len(free) != 1:
            return opaque.attach_scripts(
                parser, body, start, subscript=subscript, superscript=superscript, head="|"
            )
        variable = (candidates or free)[0]
    parser.increase_depth()
    return parser.make_node(
        NodeKind.EVALUATED, start, (body, *(point for _, point in points)), variable
    )


def parse_evaluation_bar(parser: Parser, terms: list[Node]) -> list[Node]:
    """Parse an unpaired evaluation bar after ``terms``.

    It applies to the trailing terms that contain a variable and are not already evaluated.
    """

    def is_covered(term: Node) -> bool:
        kinds = {part.kind for part in walk_tree(term)}
        return NodeKind.NAME in kinds and kinds.isdisjoint((NodeKind.EVALUATED, NodeKind.INTEGRAL))

    first = len(terms) - 1
    while first and is_covered(terms[first - 1]):
        first -= 1
    if first < len(terms) - 1 and parser.state.query_alternative(
        Alternative("an evaluation bar covers one term only")
    ):
        first = len(terms) - 1
    start = terms[first].span.start
    body = (
        terms[-1]
        if first == len(terms) - 1
        else parser.make_node(NodeKind.ADD, start, terms[first:])
    )
    parser.consume_token()
    return [
        *terms[:first],
        parser.parse_product(
            parse_evaluation_limits(parser, body, start, *parser.consume_scripts())
        ),
    ]
