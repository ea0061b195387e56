"""Parse a formula's text into its syntax tree and its alternative parses."""

from ungarble.findings import Span
from ungarble.reader.alternatives import (
    ELLIPTIC_DERIVATIVE,
    ELLIPTIC_PARAMETER,
    Alternative,
    AlternativeKind,
    Reading,
    describe_alternatives,
)
from ungarble.reader.grammar.parser import ParseState
from ungarble.reader.lexer import DIGIT, SYMBOL, Token, tokenize_formula
from ungarble.reader.names import NO_NOTATION, Name, Notation, merge_words
from ungarble.reader.node_kinds import NodeKind
from ungarble.reader.norms import resolve_two_norms
from ungarble.reader.statement_splitter import is_thousands_separator
from ungarble.reader.tree import Link, Node, ParseError, first_error, walk_tree

MAX_PARSES = 8

_FUNCTION_LETTERS = frozenset("fghuvwy")
_COMPLEX_LETTERS = ("z", "w", "s", r"\zeta", r"\xi")


def prepare_tokens(text: str, notation: Notation) -> list[Token]:
    """Tokenize ``text`` and normalize the tokens for the parser."""
    tokens = merge_words(tokenize_formula(text, notation.macros), notation.words)
    # The variable of a limit such as Δx → 0 is a single name in the entire formula.
    increment_letters = {
        b.text
        for a, b, c in zip(tokens, tokens[1:], tokens[2:], strict=False)
        if (a.text, c.text) == (r"\Delta", r"\to")
    }
    for index in range(len(tokens) - 2, -1, -1) if increment_letters else ():
        if tokens[index].text == r"\Delta" and tokens[index + 1].text in increment_letters:
            letter = tokens.pop(index + 1)
            tokens[index].text, tokens[index].end = rf"\Delta {letter.text}", letter.end
    if "{,}" in text:
        _mark_decimal_commas(tokens)
    return _rewrite_congruence(tokens) if "mod" in text.replace(" ", "") else tokens


def _mark_decimal_commas(tokens: list[Token]) -> None:
    """Convert each braced comma between digits to a decimal point, unless it groups thousands."""
    for index in range(1, len(tokens) - 1):
        before, comma, after = tokens[index - 1 : index + 2]
        if comma.text == "," and comma.end - comma.start > 1 and before.kind == after.kind == DIGIT:
            is_zero = before.text == "0" and (index == 1 or tokens[index - 2].kind != DIGIT)
            comma.text = "." if is_zero or not is_thousands_separator(tokens, index) else ","


def _rewrite_congruence(tokens: list[Token]) -> list[Token]:
    """Separate a modulus from its formula, and convert equality signs to congruence signs."""
    is_equivalence = any(token.text == r"\equiv" for token in tokens)
    result: list[Token] = []
    for token in tokens:
        is_mod = token.text in (r"\mod", r"\bmod", "mod")
        is_enclosed = is_mod and bool(result) and result[-1].text == "("
        if token.text == r"\pmod" or is_enclosed or (is_mod and is_equivalence):
            result.insert(len(result) - is_enclosed, Token(SYMBOL, ";", token.start, token.start))
        else:
            result.append(token)
    for token in result if result != tokens else ():
        if token.text in ("=", r"\equiv"):
            token.text = r"\congruent"
    return result


def read(text: str, notation: Notation = NO_NOTATION) -> Node:
    r"""Parse ``text`` into a syntax tree. Invalid syntax produces error nodes, never an exception.

    >>> [side.kind for side in read(r"\frac{a}{2} = a/2").children[0].children]
    ['fraction', 'divide']
    """
    return parse_with_alternatives(text, notation, frozenset())[0]


def parse_with_alternatives(
    text: str, notation: Notation, selected_alternatives: frozenset[Alternative]
) -> tuple[Node, ParseState]:
    """Parse ``text`` with ``selected_alternatives`` and return the tree and the parse state."""
    node, state = _parse_in_passes(text, notation, selected_alternatives)
    return resolve_two_norms(node), state


def _parse_in_passes(
    text: str, notation: Notation, selected_alternatives: frozenset[Alternative]
) -> tuple[Node, ParseState]:
    """Parse ``text``, twice if the first pass collects usage information about names."""
    full_span, first = Span(0, len(text)), ParseState(notation, selected_alternatives)
    try:
        node = first.parse_formula(prepare_tokens(text, notation), full_span)
        factor_names = first.called & first.standalone_names
        functions = (first.called & first.multiplied) - factor_names
        seen = first.standalone_names | first.multiplied
        conjugated = {
            name for name in first.barred & seen if name.partition("_")[0] in _COMPLEX_LETTERS
        }
        if first.primed and any(_is_default_variable_derivative(part) for part in walk_tree(node)):
            # In (uv)' = u'v + uv', the conventional function letters denote functions.
            variable = "t" if "t" in seen and "x" not in seen else "x"
            for name in sorted((seen | first.primed) & _FUNCTION_LETTERS):
                first.differentiated.setdefault(name, (variable,))
        if not (factor_names or functions or first.indexed or conjugated or first.differentiated):
            return node, first
        second = ParseState(
            notation,
            selected_alternatives,
            frozenset(factor_names),
            frozenset(functions),
            frozenset(first.indexed),
            frozenset(conjugated),
            first.differentiated,
        )
        return second.parse_formula(prepare_tokens(text, notation), full_span), second
    except ParseError as error:
        chain = Node(NodeKind.CHAIN, full_span, (error.node,), Link(()))
        return Node(NodeKind.FORMULA, full_span, (chain,)), first


def _is_default_variable_derivative(node: Node) -> bool:
    if node.kind == NodeKind.DERIVATIVE and len(node.children) == 3:
        return str(node.children[1].value) in ("x", "t")
    return node.kind == NodeKind.PRIME


def readings(text: str, notation: Notation = NO_NOTATION) -> list[tuple[str, Node]]:
    """Return the bounded, ranked list of parses of ``text``, as (description, tree) pairs.

    The first is the result of ``read`` and has an empty description.
    """
    return [
        (describe_alternatives(alternatives), tree)
        for alternatives, tree in list_readings(text, notation)
    ]


def list_readings(text: str, notation: Notation = NO_NOTATION) -> list[Reading]:
    """Return the parses that ``readings`` describes, each with the alternatives it selects."""
    node, first = parse_with_alternatives(text, notation, frozenset())
    parses = [Reading((), node)]
    ranked = sorted(first.alternatives, key=lambda alternative: alternative.is_low_priority)
    choices: list[tuple[Alternative, ...]] = [(alternative,) for alternative in ranked]
    if {ELLIPTIC_PARAMETER, ELLIPTIC_DERIVATIVE} <= {*ranked}:
        choices.insert(0, (ELLIPTIC_PARAMETER, ELLIPTIC_DERIVATIVE))
    functions = tuple(a for a in ranked if a.kind is AlternativeKind.SELECTS_FUNCTION)
    if 1 < len(functions) <= 3:
        choices.append(functions)
    for choice in choices[: 2 * MAX_PARSES]:
        candidate = parse_with_alternatives(text, notation, frozenset(choice))[0]
        if not first_error(candidate) and all(candidate != parse.tree for parse in parses):
            parses.append(Reading(choice, candidate))
    return parses[:MAX_PARSES]


def get_definition_signature(side: Node) -> tuple[str, tuple[str, ...]] | None:
    """Return the name and parameters that the left-hand ``side`` would define, or None.

    The accepted forms are ``a``, ``f(x, y)`` and ``P_n(x)``.
    """
    while side.kind == NodeKind.GROUP and side.value == "{":
        side = side.children[0]
    if side.kind in (NodeKind.NAME, NodeKind.OPAQUE, NodeKind.CONSTANT):
        return None if side.value == r"\infty" else (str(side.value), ())
    if side.kind == NodeKind.APPLY and not side.call.derived:
        name, arguments = side.call.function, side.children[1:]
    elif side.kind == NodeKind.CALL and not side.call.derived:
        name, arguments = side.call.spelling, side.children
        if name.isalpha() and len(name) > 1:
            name = str(Name(rf"\mathrm{{{name}}}"))
    else:
        return None
    parameters = tuple(
        str(node.value) for node in arguments if node.kind in (NodeKind.NAME, NodeKind.CONSTANT)
    )
    return (name, parameters) if len(set(parameters)) == len(arguments) else None
