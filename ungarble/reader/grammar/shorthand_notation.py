"""Grammar rules for shorthand notation: indicators, Wronskians and q-symbols."""

from itertools import pairwise
from typing import TYPE_CHECKING

from ungarble.findings import Span
from ungarble.reader import symbol_tables as v
from ungarble.reader.alternatives import REAL_ROOTS, Alternative
from ungarble.reader.grammar import calls, environments, opaque
from ungarble.reader.lexer import DIGIT, LETTER, WORD, Token
from ungarble.reader.node_kinds import NodeKind
from ungarble.reader.statement_splitter import (
    find_top_level_token,
    list_top_level_indices,
    match_brackets,
)
from ungarble.reader.tree import Call, Node, strip_groups, walk_tree

if TYPE_CHECKING:
    from ungarble.reader.grammar.parser import Parser

_INDICATORS = frozenset({r"\mathbf{1}", r"\mathbb{1}", r"\mathbb{I}", r"\mathbf{I}", "I", "1"})
_WRONSKIANS = frozenset({"W", r"\mathscr{W}", r"\mathcal{W}"})
_NORMALS = frozenset({r"\mathcal{N}", "N"})
_ORDERS = {"O": "O", r"\mathcal{O}": "O", r"\mathscr{O}": "O", "o": "o", r"\Theta": r"\Theta"}
START_TOKENS = _INDICATORS | _WRONSKIANS | _NORMALS | {*_ORDERS, "0", "(", "[", r"\{", "{}"}


def parse_shorthand(parser: Parser) -> Node | None:
    """Parse the shorthand notation at the current token, unless that token is a declared name."""
    head = parser.token.text
    if parser.state.notation.is_declared(head):
        return None
    if head in _WRONSKIANS:
        return _parse_wronskian(parser)
    if head in _NORMALS:
        return _parse_normal_density(parser)
    if head in _ORDERS:
        return _parse_order(parser)
    if head == "(":
        return _parse_reference(parser)
    if head == "{}":
        return _parse_combinations(parser)
    if head == r"\{":
        return _parse_fractional_part(parser)
    if head == "[":
        indicator = _parse_indicator(parser, parser.position, parser.token.start)
        return indicator or _parse_spaced_row(parser)
    is_scripted = parser.peek_token().text == "_"
    indicator = (
        None
        if head == "0"
        else _parse_indicator(parser, parser.position + 1 + is_scripted, parser.token.start)
    )
    return indicator or (
        _parse_constant_matrix(parser) if is_scripted and head in ("0", "1") else None
    )


def _parse_order(parser: Parser) -> Node | None:
    """Parse an order term such as ``O(h²)``. Θ is one only of a function of n."""
    position, head = parser.position, parser.consume_token()
    is_bracketed = calls.is_at_arguments(parser, allow_square=True)
    contents = {token.text for token in calls.peek_bracket_contents(parser)}
    is_step_function = head.text == r"\Theta" and "n" not in contents
    if (
        not is_bracketed
        or is_step_function
        or "," in contents
        or opaque.has_clause_contents(parser)
    ):
        parser.set_position(position)
        return None
    bound = calls.parse_arguments(parser)[:1]
    return parser.make_node(NodeKind.ORDER, head.start, bound, _ORDERS[head.text])


def _parse_reference(parser: Parser) -> Node | None:
    """Parse a mark such as ``(*)``, which names an expression of another display."""
    if parser.peek_token().text not in ("*", r"\dagger") or parser.position not in parser.pairs:
        return None
    tokens = parser.tokens[parser.position : parser.pairs[parser.position] + 1]
    if any(token.text != tokens[1].text for token in tokens[1:-1]):
        return None
    parser.set_position(parser.position + len(tokens))
    return opaque.make_symbol_node(tokens)


def _parse_spaced_row(parser: Parser) -> Node | None:
    """Parse ``[1 ~ 0 ~ 0]`` as a row. Entries other than numbers need a transpose sign."""
    end = parser.pairs.get(parser.position, parser.position)
    tokens = parser.tokens[parser.position + 1 : end]
    starts = [0, *(i for i in list_top_level_indices(tokens) if i and tokens[i].gap_width >= 5)]
    cells = [tokens[a:b] for a, b in pairwise([*starts, len(tokens)])]
    if len(cells) < 2 or any(cell[-1].text in (*v.INFIX, ",", ";") for cell in cells):
        return None
    is_numeric = all(token.kind == DIGIT or token.text in "-." for token in tokens)
    suffix = {token.text for token in parser.tokens[end + 2 : end + 4]}
    is_transposed = parser.tokens[end + 1].text == "^" and suffix & {"T", r"\top", r"\mathsf{T}"}
    if not (is_numeric or is_transposed) or any(c[0].text in v.INFIX - {"-"} for c in cells):
        return None
    start, entries = parser.token.start, [parser.parse_tokens(cell) for cell in cells]
    parser.set_position(end + 1)
    row = parser.make_node(NodeKind.ROW, start, entries)
    return parser.make_node(NodeKind.MATRIX, start, (row,), "[")


def _parse_indicator(parser: Parser, opener: int, start: int) -> Node | None:
    """Parse a bracketed condition as cases: 1 where it is true, and 0 otherwise."""
    if parser.tokens[opener].text not in (*calls.OPENERS, "{") or opener not in parser.pairs:
        return None
    tokens = parser.tokens[opener + 1 : parser.pairs[opener]]
    if tokens and tokens[0].text == r"\{" and match_brackets(tokens).get(0) == len(tokens) - 1:
        tokens = tokens[1:-1]
    if find_top_level_token(tokens, {*v.RELATIONS, "odd", "even"}) is None:
        return None
    condition = environments.parse_condition(parser, tokens)
    parser.set_position(parser.pairs[opener] + 1)
    one, zero = (Node(NodeKind.NUMBER, Span(start, start), (), digit) for digit in "10")
    rows = (
        parser.make_node(NodeKind.ROW, start, (one, condition)),
        parser.make_node(NodeKind.ROW, start, (zero,)),
    )
    return parser.make_node(NodeKind.CASES, start, rows)


def _parse_constant_matrix(parser: Parser) -> Node:
    """Parse ``0_{n×p}`` as a zero matrix and ``1_n`` as a vector of ones."""
    if parser.token.text == "1":
        parser.token.kind, parser.token.text = LETTER, r"\mathbf{1}"
        return parser.parse_primary()
    start = parser.consume_token().start
    parser.consume_scripts()
    return parser.make_node(NodeKind.NUMBER, start, (), "0")


def _parse_fractional_part(parser: Parser) -> Node | None:
    r"""Parse ``\{x\}`` as a fractional part, or return None.

    By default, braces around more than one letter are grouping brackets.
    """
    end, previous = (
        parser.pairs.get(parser.position),
        parser.tokens[parser.position - 1] if parser.position else None,
    )
    contents = {token.text for token in calls.peek_bracket_contents(parser)}
    if end is None or contents & {*v.SIGNS, *v.RELATIONS, ",", ":", "|"} or not contents:
        return None
    if previous and (previous.kind in (LETTER, WORD) or previous.text in v.SET_OPERATORS):
        return None
    is_default = (
        bool(previous) and end == parser.position + 2 and parser.peek_token().kind == LETTER
    )
    if is_default == parser.state.query_alternative(
        Alternative(f"braces are {'not ' * is_default}the fractional part")
    ):
        return None
    start = parser.token.start
    return calls.make_call_node(parser, "frac", start, calls.parse_arguments(parser))


def _parse_wronskian(parser: Parser) -> Node | None:
    r"""Parse ``W\{f(z), g(z)\}``, differentiating by a variable that both functions contain."""
    if parser.peek_token().text != r"\{" and (
        parser.token.text == "W" or parser.peek_token().text not in calls.OPENERS
    ):
        return None
    position, head = parser.position, parser.consume_token()
    functions = calls.parse_arguments(parser)
    shared = [
        n for n in parser.collect_names(functions[0]) if n in parser.collect_names(functions[-1])
    ]
    if len(functions) != 2 or not shared:
        parser.set_position(position)
        return None
    variable_name = next((name for name in ("z", "x", "t") if name in shared), shared[-1])
    name = next(
        part
        for part in walk_tree(functions[0])
        if part.kind == NodeKind.NAME and str(part.value) == variable_name
    )
    one = Node(NodeKind.NUMBER, Span(name.span.end, name.span.end), (), "1")
    derivatives = [Node(NodeKind.DERIVATIVE, f.span, (f, name, one), False) for f in functions]
    rows = [parser.make_node(NodeKind.ROW, head.start, row) for row in (functions, derivatives)]
    matrix = parser.make_node(NodeKind.MATRIX, head.start, rows, "[")
    return parser.make_node(NodeKind.CALL, head.start, (matrix,), Call("det", "det"))


def _parse_normal_density(parser: Parser) -> Node | None:
    """Parse the univariate normal density ``N(x | μ, σ²)`` or ``N(x; μ, σ²)``."""
    if parser.peek_token().text != "(" or parser.position + 1 not in parser.pairs:
        return None
    head = parser.consume_token()
    contents = [token.text for token in calls.peek_bracket_contents(parser)]
    is_vector = any("bf" in text or "bold" in text or text == r"\Sigma" for text in contents)
    if is_vector or [text for text in contents if text in "|;,"] not in (["|", ","], [";", ","]):
        parser.set_position(parser.position - 1)
        return None
    return parser.make_node(
        NodeKind.CALL, head.start, calls.parse_arguments(parser), Call("normal_density", head.text)
    )


def _parse_combinations(parser: Parser) -> Node | None:
    """Parse the combinations ``{}^nC_r`` and ``{}_nC_r``, or the permutations written with P."""
    position, start = parser.position, parser.consume_token().start
    scripts: list[list[Token]] = [script for script in parser.consume_scripts() if script]
    letter = parser.consume_token().text
    if len(scripts) != 1 or letter not in ("C", "P") or not parser.accept_symbol("_"):
        parser.set_position(position)
        return None
    parts = (parser.parse_tokens(scripts[0]), parser.parse_tokens(parser.consume_argument()))
    return (
        parser.make_node(NodeKind.BINOMIAL, start, parts)
        if letter == "C"
        else calls.make_call_node(parser, "falling", start, parts)
    )


def parse_subscript_shorthand(
    parser: Parser, node: Node, start: int, subscript: list[Token]
) -> Node | None:
    """Parse ``(x)_+``, ``(∂/∂V ...)_T``, ``(a; q)_n`` or a q-binomial, or return None."""
    texts = [token.text for token in subscript]
    if node.kind == NodeKind.GROUP and texts == ["+"]:
        return make_positive_part_node(parser, node, start)
    inner = node.children[0] if node.kind == NodeKind.GROUP else node
    is_explicit = inner.kind == NodeKind.DERIVATIVE and inner.children[0].kind != NodeKind.NAME
    if is_explicit and not any(text in "ijk" or text.isdecimal() for text in texts):
        return node  # The subscript only names the variables held constant.
    is_binomial = node.kind == NodeKind.BINOMIAL or (
        node.kind == NodeKind.CALL and node.call.function == "stirling_cycles"
    )
    if is_binomial and texts[0] == "q":
        return calls.make_call_node(
            parser, "q_binomial", start, (*node.children, parser.parse_tokens(subscript))
        )
    if (
        node.kind == NodeKind.TUPLE
        and node.value == "()"
        and "q" in parser.collect_names(node.children[-1])
    ):
        *bases, nome = node.children
        count = parser.parse_tokens(subscript)
        return parser.make_product_node(
            [calls.make_call_node(parser, "q_pochhammer", start, (a, nome, count)) for a in bases],
            start,
        )
    return None


def parse_superscript_shorthand(
    parser: Parser, node: Node, start: int, exponent: Node
) -> Node | None:
    """Parse ``(sin x)^{(n)}`` as a derivative, or ``x^{2/3}`` as a power of the real root."""
    if (
        node.kind == NodeKind.GROUP
        and exponent.value == "("
        and node.children[0].kind != NodeKind.NAME
    ):
        variables = [
            n
            for n in walk_tree(node)
            if n.kind == NodeKind.NAME and str(n.value) in ("x", "t", "z")
        ]
        is_order = strip_groups(exponent).kind in (NodeKind.NAME, NodeKind.NUMBER)
        if (
            variables
            and is_order
            and not parser.state.query_alternative(
                Alternative("an exponent in parentheses is a power")
            )
        ):
            return parser.make_node(
                NodeKind.DERIVATIVE, start, (node, variables[0], exponent), False
            )
    ratio = exponent.children[0] if exponent.kind == NodeKind.MINUS else exponent
    if ratio.kind not in (NodeKind.DIVIDE, NodeKind.FRACTION):
        return None
    numerator, denominator = ratio.children
    if (
        denominator.kind != NodeKind.NUMBER
        or not denominator.text.isdecimal()
        or denominator.text[-1] not in "3579"
    ):
        return None
    if not parser.state.query_alternative(REAL_ROOTS):
        return None
    root_exponent = numerator if ratio is exponent else exponent._replace(children=(numerator,))
    return parser.make_node(
        NodeKind.POWER,
        start,
        (parser.make_node(NodeKind.ROOT, start, (node, denominator)), root_exponent),
    )


def make_positive_part_node(parser: Parser, node: Node, start: int) -> Node:
    zero = Node(NodeKind.NUMBER, Span(node.span.end, node.span.end), (), "0")
    return calls.make_call_node(parser, "max", start, (node, zero))
