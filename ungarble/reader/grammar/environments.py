"""Grammar rules for matrices, cases and the conditions of cases."""

from typing import TYPE_CHECKING

from ungarble.findings import Span
from ungarble.reader import symbol_tables as v
from ungarble.reader.alternatives import Alternative
from ungarble.reader.grammar import opaque
from ungarble.reader.lexer import BEGIN, LETTER, TEXT, WORD, Token
from ungarble.reader.node_kinds import NodeKind
from ungarble.reader.statement_splitter import (
    ROW,
    get_environment_name,
    match_brackets,
    split_statements,
)
from ungarble.reader.tree import Node, OpaqueForm, ParseError

if TYPE_CHECKING:
    from ungarble.reader.grammar.parser import Parser


def parse_environment(parser: Parser) -> Node:
    begin = parser.token
    name = get_environment_name(begin)
    if name not in v.CASES and name not in v.MATRICES:
        raise parser.make_error(f"the environment {name} is not read inside an expression")
    rows = consume_rows(parser)
    if name in v.CASES:
        return parse_cases(parser, begin.start, rows)
    row_nodes = []
    has_ellipsis = any(
        len(cell) == 1 and cell[0].text.endswith("dots") for row in rows for cell in row
    )
    empty_count = 0 if has_ellipsis else sum(not cell for cells in rows for cell in cells)
    if empty_count == 1:
        raise parser.make_error("this matrix has an empty cell", begin)
    empty_cell = opaque.make_symbol_node([begin], r"\cdot")
    for cells in rows:
        if len(cells) != len(rows[0]) and not (has_ellipsis or empty_count):
            raise parser.make_error("this matrix has rows of different lengths", begin)
        entries = tuple(
            parser.parse_tokens(_strip_punctuation(cell)) if cell else empty_cell
            for cell in cells
            if cell or empty_count
        )
        row_nodes.append(
            Node(
                NodeKind.ROW, Span(entries[0].span.start, max(e.span.end for e in entries)), entries
            )
        )
    brackets = v.MATRICES[name]
    matrix = parser.make_node(NodeKind.MATRIX, begin.start, row_nodes, brackets)
    if empty_count:  # An empty cell is a zero or a part of a larger block.
        matrix = opaque.make_opaque_node(OpaqueForm.BRACKETS, "[]", matrix.span, (matrix,))
    if brackets in ("abs", "norm"):
        return parser.make_node(NodeKind(brackets), begin.start, (matrix,))
    is_pair = brackets == "(" and len(rows) == 2 and len(rows[0]) == 1
    if is_pair and parser.state.query_alternative(
        Alternative("two entries in parentheses are a binomial")
    ):
        return parser.make_node(
            NodeKind.BINOMIAL, begin.start, [row.children[0] for row in row_nodes]
        )
    return matrix


def consume_rows(parser: Parser) -> list[list[list[Token]]]:
    begin = parser.token
    if (
        parser.position not in parser.pairs
        or parser.tokens[parser.pairs[parser.position]].text == "}"
    ):
        raise parser.make_error(f"{begin.text} is never closed")
    end = parser.pairs[parser.position]
    rows: list[list[list[Token]]] = [[[]]]
    position = parser.position + 1
    while position < end:
        token = parser.tokens[position]
        last = (
            parser.pairs.get(position, position)
            if token.text == "{" or token.kind == BEGIN
            else position
        )
        if token.text == ROW:
            rows.append([[]])
        elif token.text == "&":
            rows[-1].append([])
        else:
            rows[-1][-1] += parser.tokens[position : last + 1]
        position = last + 1
    parser.set_position(end + 1)
    rows = [cells for cells in rows if any(cells)]
    if not rows:
        raise parser.make_error("this environment is empty", begin)
    return rows


def _strip_punctuation(tokens: list[Token]) -> list[Token]:
    while tokens and tokens[0].text == "{" and match_brackets(tokens).get(0) == len(tokens) - 1:
        tokens = tokens[1:-1]
    end = len(tokens)
    while end and tokens[end - 1].text in (",", ".", ";", r"\quad", ":"):
        end -= 1
    return tokens[:end]


def parse_cases(parser: Parser, start: int, rows: list[list[list[Token]]]) -> Node:
    row_nodes = []
    for cells in rows:
        value, *rest = [cell for cell in map(_strip_punctuation, cells) if cell] or [[]]
        tail = [token for cell in rest for token in cell]
        pairs, position = match_brackets(value), 0
        while (
            position < len(value)
            and value[position].kind != TEXT
            and value[position].text not in (",", r"\quad")
        ):
            position = pairs.get(position, position) + 1
        value, tail = value[:position], value[position:] + tail
        parts = [parser.parse_tokens(value)]
        words = "".join(token.text for token in tail if token.kind in (TEXT, WORD, LETTER)).lower()
        if v.CONNECTIVES.get(words) != "otherwise":
            if not tail:
                raise ParseError("this case has no condition", *parts[0].span)
            parts.append(parse_condition(parser, tail))
        row_nodes.append(
            Node(NodeKind.ROW, Span(parts[0].span.start, parts[-1].span.end), tuple(parts))
        )
    return parser.make_node(NodeKind.CASES, start, row_nodes)


def parse_condition(parser: Parser, tokens: list[Token]) -> Node:
    """Parse ``tokens`` as relations joined by commas, "and" or "or", or as a parity word."""
    span = Span(tokens[0].start, tokens[-1].end)
    parity_tokens = [
        t for t in tokens if t.kind in (TEXT, WORD) and t.text.split()[-1] in ("odd", "even")
    ]
    if parity_tokens:
        subject = [
            t
            for t in tokens
            if t.kind != TEXT and t is not parity_tokens[0] and t.text not in (",", r"\quad")
        ]
        letters = [word for word in parity_tokens[0].text.split() if len(word) == 1]
        subject = subject or [Token(LETTER, letter, *span) for letter in letters]
        return Node(
            NodeKind.PARITY,
            span,
            (parser.parse_tokens(subject),),
            parity_tokens[0].text.split()[-1],
        )
    statements = split_statements(tokens)
    unknown = [
        t for t in tokens if t.kind == TEXT and t.text.replace(" ", "").lower() not in v.CONNECTIVES
    ]
    if unknown or not statements or not all(s.relations and s.sides[0] for s in statements):
        raise ParseError("this condition is no relation that the reader knows", *span)
    disjuncts: list[list[Node]] = []
    for statement in statements:
        if statement.connective == "or" or not disjuncts:
            disjuncts.append([])
        disjuncts[-1].append(parser.state.parse_chain(statement))
    return Node(
        NodeKind.ANY, span, tuple(Node(NodeKind.ALL, span, tuple(parts)) for parts in disjuncts)
    )
