"""Grammar rules for derivatives in Leibniz notation and for the operators ∂ and ∇."""

from typing import TYPE_CHECKING

from ungarble.findings import Span
from ungarble.reader.alternatives import MATRIX_LAYOUT, Alternative
from ungarble.reader.grammar import opaque
from ungarble.reader.lexer import DIGIT, LETTER, WORD, Token
from ungarble.reader.names import Name, find_argument_end, normalize_script
from ungarble.reader.node_kinds import NodeKind
from ungarble.reader.tree import Node, ParseError, strip_groups

if TYPE_CHECKING:
    from ungarble.reader.grammar.parser import Parser

_DIFFERENTIAL_SIGNS = ("d", r"\partial")
_TRANSPOSES = (["T"], [r"\top"], [r"\mathsf{T}"])
_VECTOR_LAYOUT = Alternative("a derivative by a vector has the other layout")
_DEVIATION_LETTERS = (r"\sigma", r"\tau", "s")  # their squares are variables (variances)


def _strip_leading_braces(tokens: list[Token]) -> list[Token]:
    """Return ``tokens`` without the braces around a leading sign: ``{d}^2``, ``{dx}^2``."""
    while tokens and tokens[0].text == "{":
        depth = 0
        for position, token in enumerate(tokens):
            depth += (token.text == "{") - (token.text == "}")
            if depth == 0:
                tokens = tokens[1:position] + tokens[position + 1 :]
                break
        else:
            break
    return tokens


def _parse_variables(parser: Parser) -> list[Node]:
    """Parse a denominator such as ``∂x ∂y^2`` into alternating variable and order nodes."""
    variables: list[Node] = []
    while parser.token.text in _DIFFERENTIAL_SIGNS and (
        parser.peek_token().kind == LETTER or parser.peek_token().text == "{"
    ):
        parser.consume_token()
        start = parser.token.start
        letter, *remaining = parser.consume_argument() or [parser.token]
        inner = parser.make_subparser(remaining)
        subscript, superscript = inner.consume_scripts() if remaining else parser.consume_scripts()
        if remaining and not superscript:
            superscript = parser.consume_scripts()[1]
        if letter.kind != LETTER or inner.token.text:
            return []
        marks = "".join(token.text for token in superscript or () if token.text in "*'")
        superscript = [token for token in superscript or () if token.text not in "*'"]
        if variables and [token.text for token in superscript] in _TRANSPOSES:  # ∂x ∂xᵀ
            superscript = []
        notation = parser.state.notation
        name = notation.resolve_name(Name(letter.text, normalize_script(subscript or ()), marks))
        full_name = notation.resolve_name(name._replace(superscript=normalize_script(superscript)))
        if superscript and (notation.is_declared(str(full_name)) or superscript[0].text == "("):
            name, superscript = full_name, []
        is_index = subscript and all(
            token.kind in (LETTER, DIGIT) or token.text == "," for token in subscript
        )
        indices = parser.make_subparser(subscript).parse_indices() if subscript and is_index else []
        variable = parser.make_node(NodeKind.NAME, start, indices, name)
        one = Node(NodeKind.NUMBER, Span(variable.span.end, variable.span.end), (), "1")
        variables += [variable, parser.parse_tokens(superscript) if superscript else one]
    return variables


def _check_order(
    parser: Parser, superscript: list[Token] | None, variables: list[Node], start: int
) -> None:
    numerator_order = "".join(token.text for token in superscript) if superscript else "1"
    orders = variables[1::2]
    digits = [str(order.value) for order in orders]
    if (
        numerator_order.isdecimal()
        and all(map(str.isdecimal, digits))
        and int(numerator_order) != sum(map(int, digits))
    ):
        raise ParseError(
            "the orders above and below differ", start, parser.tokens[parser.position - 1].end
        )


def is_derivative_operator(parts: list[Token]) -> bool:
    r"""Return whether ``parts`` is exactly the two arguments of an operator like
    ``\frac{d}{dx}``.
    """
    middle = find_argument_end(parts, 0)
    numerator = [token.text for token in parts[:middle] if token.text not in "{}"]
    denominator = [token.text for token in parts[middle:] if token.text not in "{}"]
    is_sign = (
        len(denominator) > 1
        and numerator[:1] == denominator[:1]
        and numerator[0] in _DIFFERENTIAL_SIGNS
    )
    return (
        is_sign
        and numerator[1:2] in ([], ["^"])
        and len(numerator) < 4
        and find_argument_end(parts, middle) == len(parts)
    )


def parse_fraction_derivative(parser: Parser) -> Node | None:
    r"""Parse ``\frac{d}{dx} f`` or ``\frac{\partial^2 f}{\partial x \partial y}``, or
    return None.
    """
    if not any(parser.peek_token(offset).text in _DIFFERENTIAL_SIGNS for offset in (1, 2, 3)):
        return None
    position, start = parser.position, parser.consume_token().start
    numerator = parser.make_subparser(_strip_leading_braces(parser.consume_argument()))
    denominator = parser.make_subparser(_strip_leading_braces(parser.consume_argument()))
    variables = _parse_variables(denominator) if numerator.token.text in _DIFFERENTIAL_SIGNS else []
    if not variables or denominator.token.text:
        jacobian = _parse_jacobian(parser, position, numerator, denominator)
        if not jacobian:
            parser.set_position(position)
        return jacobian
    numerator.consume_token()
    superscript = numerator.consume_argument() if numerator.accept_symbol("^") else None
    if (
        not superscript
        and len(variables) == 2
        and variables[1].value == "2"
        and variables[0].name.base in _DEVIATION_LETTERS
    ):
        deviation, two = variables
        derivative = _make_derivative_node(
            parser,
            start,
            numerator.parse_all_tokens()
            if numerator.token.text
            else _parse_operand(parser, position),
            [deviation, two._replace(value="1")],
        )
        return parser.make_node(
            NodeKind.DIVIDE,
            start,
            (derivative, Node(NodeKind.MULTIPLY, two.span, (two, deviation), "")),
        )
    _check_order(parser, superscript, variables, start)
    if not numerator.token.text:
        return _make_derivative_node(parser, start, _parse_operand(parser, position), variables)
    standalone_names = set(parser.state.standalone_names)
    body = numerator.parse_all_tokens()
    if body.kind == NodeKind.NAME:
        parser.state.standalone_names &= standalone_names
    return _parse_evaluation_point(
        parser, _make_derivative_node(parser, start, body, variables), body
    )


def _parse_jacobian(
    parser: Parser, first: int, numerator: Parser, denominator: Parser
) -> Node | None:
    """Parse a derivative by a list or an expression, such as ∂f/∂(a, b), or return None."""
    sign_count = sum(token.text == r"\partial" for token in denominator.tokens)
    if not (numerator.token.text == denominator.tokens[0].text == r"\partial" and sign_count == 1):
        return None
    if numerator.peek_token().text == "^":
        return None
    denominator.set_position(1)
    variables = strip_groups(denominator.parse_all_tokens())
    numerator.consume_token()
    body = numerator.parse_all_tokens() if numerator.token.text else _parse_operand(parser, first)
    is_list = variables.kind in (NodeKind.LIST, NodeKind.TUPLE, NodeKind.ENUMERATION)
    children = (body, *variables.children) if is_list else (body, variables)
    return parser.make_node(NodeKind.JACOBIAN, parser.tokens[first].start, children)


def parse_iterated_operator(parser: Parser, opener: Token) -> Node | None:
    r"""Parse the remainder of ``\left(x \frac{d}{dx}\right)^n f`` after ``opener``, or
    return None.
    """
    end = parser.pairs.get(parser.position - 1, parser.position)
    texts = [token.text for token in parser.tokens[parser.position : end]]
    if texts[:3] in (["d", "/", "d"], [r"\partial", "/", r"\partial"]) and len(texts) == 4:
        variables = _parse_variables(parser.make_subparser(parser.tokens[end - 2 : end]))
        if variables and parser.tokens[end + 1].text != "^":
            first = parser.position - 1
            parser.set_position(end + 1)
            return _make_derivative_node(
                parser, opener.start, _parse_operand(parser, first), variables
            )
    last = next(
        (
            position
            for position in range(end - 1, parser.position - 1, -1)
            if parser.tokens[position].text == r"\frac"
        ),
        end,
    )
    if last == end or not is_derivative_operator(parser.tokens[last + 1 : end]):
        return None
    first, parts = parser.position - 1, parser.make_subparser(parser.tokens[last + 1 : end])
    parts.consume_argument()
    variables = _parse_variables(
        parser.make_subparser(_strip_leading_braces(parts.consume_argument()))
    )
    one = Node(NodeKind.NUMBER, Span(opener.end, opener.end), (), "1")
    factor_tokens = parser.tokens[parser.position : last]
    if factor_tokens and factor_tokens[-1].text in ("+", "-", r"\cdot"):
        factor_tokens = [
            *factor_tokens,
            Token(DIGIT, "1", factor_tokens[-1].end, factor_tokens[-1].end),
        ]
    factor = parser.parse_tokens(factor_tokens) if factor_tokens else one
    if (
        len(variables) != 2
        or variables[1].value != "1"
        or factor.kind in (NodeKind.ADD, NodeKind.DERIVATIVE)
    ):
        raise parser.make_error("this operator is not read", opener)
    parser.set_position(end + 1)
    count = parser.parse_tokens(parser.consume_argument()) if parser.accept_symbol("^") else one
    operand = _parse_operand(parser, first)
    if not factor_tokens:
        return _make_derivative_node(parser, opener.start, operand, [variables[0], count])
    return parser.make_node(NodeKind.ITERATED, opener.start, (operand, variables[0], count, factor))


def parse_slash_derivative(parser: Parser) -> Node | None:
    """Parse ``dy/dx`` or ``d/dx``, or return None."""
    lookahead = [token.text for token in parser.tokens[parser.position : parser.position + 16]]
    slash = lookahead.index("/") if "/" in lookahead else 0
    if (
        not slash
        or lookahead[slash + 1 : slash + 2] != lookahead[:1]
        or {"+", "-", ")"} & set(lookahead[:2])
    ):
        return None
    position, start = parser.position, parser.token.start
    numerator = parser.make_subparser(parser.tokens[position + 1 : position + slash])
    superscript = numerator.consume_argument() if numerator.accept_symbol("^") else None
    parser.set_position(position + slash + 1)
    variables = (
        _parse_variables(parser)
        if numerator.token.kind in (LETTER, WORD) or numerator.token.text in ("", "(")
        else []
    )
    if not variables or any(
        text in ("+", "-") for text in lookahead[1:slash] if "(" not in lookahead[:slash]
    ):
        parser.set_position(position)
        return None
    _check_order(parser, superscript, variables, start)
    return _make_derivative_node(
        parser,
        start,
        numerator.parse_all_tokens() if numerator.token.text else _parse_operand(parser, position),
        variables,
    )


def _make_derivative_node(parser: Parser, start: int, body: Node, variables: list[Node]) -> Node:
    names = [str(node.value) for node in variables[::2]]
    if body.kind == NodeKind.NAME and str(body.value) not in names:
        known = parser.state.differentiated.get(str(body.value), ())
        parser.state.differentiated[str(body.value)] = tuple(dict.fromkeys((*known, *names)))
    is_bold = any("bf" in node.name.base or "bold" in node.name.base for node in variables[::2])
    is_matrix = variables[0].name.base.rstrip("}")[-1].isupper()
    transposed = is_bold and parser.state.query_alternative(
        MATRIX_LAYOUT if is_matrix else _VECTOR_LAYOUT
    )
    return parser.make_node(NodeKind.DERIVATIVE, start, (body, *variables), transposed)


def _parse_evaluation_point(parser: Parser, derivative: Node, body: Node) -> Node:
    r"""Parse ``(a, b)`` in ``\frac{\partial f}{\partial x}(a, b)`` as a point, not a factor."""
    end = (
        parser.pairs.get(parser.position)
        if parser.token.text == "(" and body.kind == NodeKind.NAME
        else None
    )
    if end is None or not (
        end == parser.position + 2
        or any(t.text == "," for t in parser.tokens[parser.position : end])
    ):
        return derivative
    point = parser.parse_primary()
    return parser.make_node(NodeKind.AT, derivative.span.start, (derivative, *point.children))


def _parse_operand(parser: Parser, first: int) -> Node:
    """Parse a differential operator's operand: the rest of the term, or only the next bracket."""
    is_term_of_operator = (
        parser.peek_token().kind == DIGIT and parser.peek_token(2).text == ")"
    )  # as in (d/dx - 1)
    if not parser.is_at_factor() and (parser.token.text != "-" or is_term_of_operator):
        raise parser.make_error("this derivative has nothing to act on", parser.tokens[first])
    spans_side = first == 0 and not any(
        token.text in _DIFFERENTIAL_SIGNS
        for token in parser.tokens[parser.pairs.get(parser.position, parser.position) :]
    )
    if parser.token.text not in ("(", "[", r"\{"):
        return parser.parse_signed(
            parser.parse_product if spans_side else parser.parse_juxtaposition
        )
    operand = parser.parse_factor()
    if parser.is_at_factor() or parser.token.text in (r"\cdot", "/"):
        alternative = Alternative(
            f"a derivative acts on {'its bracket only' if spans_side else 'the whole term'}"
        )
        if spans_side != parser.state.query_alternative(alternative):
            return parser.parse_product(operand)
    return operand


def parse_differential_operator(parser: Parser) -> Node:
    r"""Parse ``\partial_x f``, ``D_x f`` or ``\nabla_x f``."""
    first, sign = parser.position, parser.consume_token()
    subscript, superscript = parser.consume_scripts()
    variable = [parser.parse_tokens(subscript)] if subscript else []
    if sign.text == r"\nabla":
        return _parse_nabla(parser, first, variable, superscript)
    is_boundary = first == 0 and parser.token.kind == LETTER and not parser.peek_token().text
    if not variable and not is_boundary:
        raise parser.make_error("this ∂ does not say by which variable", sign)
    if not variable or variable[0].kind != NodeKind.NAME:  # ∂Ω, or by the coordinate i in ∂ᵢ
        operand = _parse_operand(parser, first)
        return opaque.make_prefix_node(parser, sign, operand, subscript, superscript)
    one = Node(NodeKind.NUMBER, Span(sign.end, sign.end), (), "1")
    order = parser.parse_tokens(superscript) if superscript else one
    return _make_derivative_node(
        parser, sign.start, _parse_operand(parser, first), [*variable, order]
    )


def _parse_nabla(
    parser: Parser, first: int, variable: list[Node], superscript: list[Token] | None
) -> Node:
    """Parse a gradient, a divergence, a curl or ∇² after the scripts of the sign at ``first``."""
    sign, texts = parser.tokens[first], [token.text for token in superscript or ()]
    if (variable and variable[0].kind != NodeKind.NAME) or texts not in ([], ["2"]):
        parser.set_position(first)
        return opaque.parse_prefix_operator(parser)
    kind = NodeKind.LAPLACIAN if texts else NodeKind.GRADIENT
    if not texts and parser.token.text in (r"\cdot", r"\times"):
        kind = NodeKind.DIVERGENCE if parser.consume_token().text == r"\cdot" else NodeKind.CURL
    if not parser.is_at_factor() and parser.token.text != "-":  # the operator itself: (v·∇)v
        return opaque.make_symbol_node(parser.tokens[first : parser.position])
    operand = _parse_operand(parser, first)
    if texts and variable:  # the Hessian
        operand = parser.make_node(NodeKind.GRADIENT, sign.start, (operand, *variable))
        kind = NodeKind.GRADIENT
    return parser.make_node(kind, sign.start, (operand, *variable))
