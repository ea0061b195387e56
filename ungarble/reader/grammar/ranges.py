"""Grammar rules for the range of a sum or a product: variables, limits and conditions."""

from itertools import pairwise
from typing import TYPE_CHECKING

from ungarble.findings import Span
from ungarble.reader.alternatives import Alternative
from ungarble.reader.grammar import environments, opaque
from ungarble.reader.lexer import BEGIN, END, LETTER, TEXT, WORD, Token
from ungarble.reader.node_kinds import NodeKind
from ungarble.reader.statement_splitter import match_brackets, split_statements
from ungarble.reader.tree import Node, ParseError, first_error, walk_tree

if TYPE_CHECKING:
    from ungarble.reader.grammar.parser import Parser

Range = tuple[str, tuple[Node, ...]]  # empty limits: the index covers all the data

_DATA_INDICES = ("i", "j", "k", "t")
_VARIABLE_KINDS = (NodeKind.NAME, NodeKind.CONSTANT, NodeKind.LIST)
_INDEX_LETTERS = frozenset((*"abcijklmnpqrs", r"\alpha", r"\beta", r"\mu", r"\nu"))


def get_variable_name(node: Node) -> str:
    if node.kind not in (NodeKind.NAME, NodeKind.CONSTANT) or node.value == r"\infty":
        raise ParseError("a variable should stand here", *node.span)
    return str(node.value)


def make_infinity_node(span: Span, sign: int = 1) -> Node:
    node = Node(NodeKind.CONSTANT, span, (), r"\infty")
    return node if sign > 0 else Node(NodeKind.MINUS, span, (node,))


def parse_ranges(
    parser: Parser, sign: Token, subscript: list[Token] | None, superscript: list[Token] | None
) -> tuple[list[Range], list[Node]] | None:
    """Parse the variables with their limits, outermost first, and any additional conditions.

    Return None if the range has no numeric limits.
    """
    if not subscript:
        if not (index := _infer_data_index(parser)):
            return None
        upper_limits = (parser.parse_tokens(superscript),) if superscript else ()
        return [(index, upper_limits and (_make_number_node(sign, 1), *upper_limits))], []
    lines = _strip_stack(subscript)
    split_index = next(
        (position for position, t in enumerate(lines) if t.text in ("\\\\", r"\atop")), len(lines)
    )
    outer = frozenset(parser.state.bound)
    parser.state.bound.append("i")
    upper = parser.parse_tokens(superscript) if superscript else None
    ranges = _parse_first_line(parser, lines[:split_index], upper, outer)
    if ranges and any(limit.kind == NodeKind.LIST for _, limits in ranges[0] for limit in limits):
        ranges = None
    if ranges and ranges[0] and lines[split_index + 1 :]:
        ranges[1].append(environments.parse_condition(parser, lines[split_index + 1 :]))
    parser.state.bound.pop()
    return ranges if ranges and ranges[0] else None


def parse_set_range(
    parser: Parser, sign: Token, subscript: list[Token] | None, superscript: list[Token] | None
) -> tuple[list[str], list[Node]]:
    """Parse a range such as ``x ∈ X`` or ``x: p(x) > 0`` into its variables and conditions."""
    parts = opaque.split_tokens(_strip_stack(subscript or []), (":",))
    conditions = [node for part in parts for node in opaque.parse_script(parser, part)]
    first = conditions[0] if conditions else None
    is_lower_limit = (
        first
        and first.kind == NodeKind.CHAIN
        and first.link.relations == ("=",)
        and first.children[0].kind == NodeKind.NAME
    )
    if superscript or is_lower_limit or (first and first.kind == NodeKind.NUMBER):
        raise parser.make_error("the reader does not know this range", sign)
    variables = []
    for condition in conditions:
        subject = condition.children[0] if condition.kind == NodeKind.CHAIN else condition
        items = subject.children if subject.kind in (NodeKind.TUPLE, NodeKind.ADD) else (subject,)
        names = (item.children[0] if item.kind == NodeKind.PLUS else item for item in items)
        variables += [str(name.value) for name in names if name.kind == NodeKind.NAME]
    if parts[1:]:  # A variable before the colon is no condition.
        conditions = [node for node in conditions if node.kind != NodeKind.NAME]
    return list(dict.fromkeys(variables)), conditions


def _strip_stack(subscript: list[Token]) -> list[Token]:
    """Return ``subscript`` without the environment or the braces that stack its lines."""
    subscript = [token for token in subscript if token.kind not in (BEGIN, END)]
    if (
        len(subscript) > 2
        and subscript[0].text == "{"
        and match_brackets(subscript).get(0) == len(subscript) - 1
    ):
        return subscript[1:-1]
    return subscript


def _make_number_node(location: Token | Span, value: int) -> Node:
    return Node(NodeKind.NUMBER, Span(location.start, location.end), (), str(value))


def _offset_by_one(node: Node, sign: NodeKind) -> Node:
    one = _make_number_node(Span(node.span.end, node.span.end), 1)
    return Node(NodeKind.ADD, node.span, (node, Node(sign, one.span, (one,))))


def _get_variable_names(node: Node) -> list[str]:
    return [
        get_variable_name(item)
        for item in (node.children if node.kind == NodeKind.LIST else (node,))
    ]


def _infer_data_index(parser: Parser) -> str | None:
    """Return the index of a sum without a subscript: the next one that no other sum binds."""
    texts = [token.text for token in parser.tokens[parser.position :] if token.text != "{"]
    for previous, text in pairwise(texts):
        if previous == "_" and text in _DATA_INDICES and text not in parser.state.bound:
            return text
    return None


def _parse_first_line(
    parser: Parser, subscript: list[Token], upper: Node | None, outer: frozenset[str]
) -> tuple[list[Range], list[Node]] | None:
    if any(token.kind in (TEXT, WORD) for token in subscript):
        return _parse_parity_range(parser, subscript, upper)
    if any(token.text in (":", "|") for token in subscript):
        return None
    if subscript[1:] and all(token.text in _INDEX_LETTERS for token in subscript):
        limits = (_make_number_node(subscript[0], 1), upper) if upper else ()
        return [(token.text, limits) for token in subscript], []
    chains = [parser.state.parse_chain(statement) for statement in split_statements(subscript)]
    for chain in chains:
        if error := first_error(chain):
            raise ParseError(error.text, *error.span)
    if not chains or chains[0].link.lead:
        return None
    chain, *conditions = chains
    if any(side.kind not in _VARIABLE_KINDS for side in chain.children[1:-1] or chain.children[:1]):
        return None
    if bounded := _get_explicit_ranges(chain, upper):
        return bounded, conditions
    filtered = _get_filtered_ranges(chain, upper, outer)
    return (filtered, chains) if filtered else None


def _parse_parity_range(
    parser: Parser, subscript: list[Token], upper: Node | None
) -> tuple[list[Range], list[Node]] | None:
    """Parse a range such as ``n odd``: positive values, or all values in an alternative parse."""
    letters = [token for token in subscript if token.kind == LETTER]
    words = {token.text for token in subscript if token.kind != LETTER} - {","}
    if len(letters) != 1 or words not in ({"odd"}, {"even"}):
        return None
    span = Span(subscript[0].start, subscript[-1].end)
    is_two_sided = not upper and parser.state.query_alternative(
        Alternative("a sum by parity takes negative values too")
    )
    lower = make_infinity_node(span, -1) if is_two_sided else _make_number_node(span, 0)
    return [(letters[0].text, (lower, upper or make_infinity_node(span)))], [
        environments.parse_condition(parser, subscript)
    ]


def _get_explicit_ranges(chain: Node, upper: Node | None) -> list[Range] | None:
    """Return the ranges of ``chain`` if limits alone describe them, and otherwise None."""
    sides, relations, span = chain.children, chain.link.relations, chain.span
    limits: tuple[Node, ...]
    if not relations and sides[0].kind in (NodeKind.NAME, NodeKind.LIST):
        limits = (_make_number_node(span, 1), upper) if upper else ()
    elif relations == ("=",) and upper and sides[1].kind != NodeKind.LIST:
        limits = (sides[1], upper)
    elif relations in (("ge",), (">",)):
        lower = sides[1] if relations == ("ge",) else _offset_by_one(sides[1], NodeKind.PLUS)
        limits = (lower, upper or make_infinity_node(span))
    elif relations == ("in",) and sides[1].kind == NodeKind.SET and sides[1].text in "ZN":
        limits = (
            make_infinity_node(span, -1) if sides[1].value == "Z" else _make_number_node(span, 0),
            make_infinity_node(span),
        )
    elif len(relations) > 1 and {"le", "<"}.issuperset(relations) and not upper:
        last = sides[-1] if relations[-1] == "le" else _offset_by_one(sides[-1], NodeKind.MINUS)
        return [
            (name, (before if relation == "le" else _offset_by_one(before, NodeKind.PLUS), last))
            for before, relation, side in zip(sides, relations, sides[1:-1], strict=False)
            for name in _get_variable_names(side)
        ]
    else:
        return None
    return [(name, limits) for name in _get_variable_names(sides[0])]


def _get_filtered_ranges(
    chain: Node, upper: Node | None, outer: frozenset[str]
) -> list[Range] | None:
    """Return enclosing ranges whose terms ``chain`` filters as a condition, or None."""
    if len(chain.children) != 2 or chain.children[0].kind != NodeKind.NAME:
        return None
    (first, second), (relation,), span = chain.children, chain.link.relations, chain.span
    name, other = str(first.value), str(second.value)
    if relation in ("=", "in") and second.kind in (NodeKind.LIST, NodeKind.ENUMERATION):
        items = second.children
        if items[0].kind == NodeKind.DOTS or not _is_increasing(items):
            return None
        return [
            (
                name,
                (
                    items[0],
                    upper
                    or (make_infinity_node(span) if items[-1].kind == NodeKind.DOTS else items[-1]),
                ),
            )
        ]
    if relation == "ne" and second.kind == NodeKind.NUMBER and not upper:
        return [(name, (make_infinity_node(span, -1), make_infinity_node(span)))]
    if relation not in ("<", "le", "ne") or not {name, other} <= {*_DATA_INDICES, "l"}:
        return None
    limits = (_make_number_node(span, 1), upper) if upper else ()
    # "i ≠ j" iterates over pairs, whereas "j ≠ i" excludes one term.
    names = [name, other] if name < other else [name]
    return [(index, limits) for index in names if index not in outer]


def _is_increasing(items: tuple[Node, ...]) -> bool:
    """Return whether ``items``, up to the first ellipsis, are strictly increasing integers."""
    numbers = []
    for item in items:
        if item.kind == NodeKind.DOTS:
            break
        digits = "".join(
            part.text
            if part.kind == NodeKind.NUMBER
            else "-" * (part.kind == NodeKind.MINUS) or "?"
            for part in walk_tree(item)
        )
        if not digits.removeprefix("-").isdecimal():
            return False
        numbers.append(int(digits))
    return numbers == sorted(set(numbers))
