"""Grammar rules for impulses, unit steps and the difference operator."""

import re
from typing import TYPE_CHECKING

from ungarble.findings import Span
from ungarble.reader import symbol_tables as v
from ungarble.reader.alternatives import Alternative, AlternativeKind
from ungarble.reader.grammar import calls, opaque
from ungarble.reader.lexer import LETTER, WORD
from ungarble.reader.node_kinds import NodeKind
from ungarble.reader.tree import Node

if TYPE_CHECKING:
    from ungarble.reader.grammar.parser import Parser

STEP_LETTERS = frozenset({"u", "U", "H", r"\theta", r"\Theta", r"\mathcal{U}"})
START_TOKENS = STEP_LETTERS | {r"\delta", r"\Delta"}

_SAMPLE_INDEX = re.compile(r"-?\d*[nkm](?:[-+](?:\d+|\d*[nkmlNML](?:_\w)?))*")
_DIFFERENCE_OPERANDS = frozenset({*calls.OPENERS, r"\frac", r"\binom", r"\sqrt", r"\sum", r"\int"})


def is_at_sample_index(parser: Parser, offset: int = 0) -> bool:
    """Return whether the token at ``offset`` opens a discrete-time index such as ``[n - k]``."""
    opener = parser.position + offset
    if parser.tokens[opener].text != "[" or opener not in parser.pairs:
        return False
    contents = "".join(token.text for token in parser.tokens[opener + 1 : parser.pairs[opener]])
    return bool(_SAMPLE_INDEX.fullmatch(contents.replace("{", "").replace("}", "")))


def parse_signal(parser: Parser) -> Node | None:
    """Parse δ(t), δ[n], a unit step or the operator Δ, or return None for a plain name."""
    head, state = parser.token.text, parser.state
    if state.notation.is_declared(head) or head in state.factor_names or head in state.bound:
        return None
    if head == r"\Delta":
        return _parse_difference(parser)
    is_discrete = is_at_sample_index(parser, 1)
    if head == r"\delta":
        return _parse_unit_sample(parser) if is_discrete else _parse_dirac_delta(parser)
    return _parse_unit_step(parser, is_discrete)


def _peek_argument(parser: Parser, offset: int) -> list[str]:
    """Return the tokens of the single argument in parentheses at ``offset``, if there is one."""
    opener = parser.position + offset
    if parser.tokens[opener].text != "(" or opener not in parser.pairs:
        return []
    texts = [token.text for token in parser.tokens[opener + 1 : parser.pairs[opener]]]
    return texts if {",", ";", "|", *v.RELATIONS}.isdisjoint(texts) else []


def _parse_dirac_delta(parser: Parser) -> Node | None:
    """Parse δ(·) as an opaque call, which has a value only as a factor of an integrand."""
    state = parser.state
    argument = _peek_argument(parser, 1 + (parser.peek_token().text == "'"))
    is_called = state.features.has_integral or len(argument) == 1 or r"\delta" in state.functions
    if not (argument and is_called):
        return None
    if state.query_alternative(
        Alternative(r"$\delta$ is not the Dirac delta", AlternativeKind.REJECTS_FUNCTION)
    ):
        return None
    state.called.add(r"\delta")
    return opaque.parse_call(parser, parser.position)


def _parse_unit_sample(parser: Parser) -> Node:
    start = parser.consume_token().start
    parser.state.called.add(r"\delta")
    (index,) = calls.parse_arguments(parser)
    zero = Node(NodeKind.NUMBER, Span(index.span.end, index.span.end), (), "0")
    return calls.make_call_node(parser, "kronecker", start, (index, zero))


def _parse_unit_step(parser: Parser, is_discrete: bool) -> Node | None:
    """Parse u(t - a) or u[n] as a unit step, which is always an alternative parse."""
    head = parser.token
    if not (is_discrete or (parser.state.features.has_integral and _peek_argument(parser, 1))):
        return None
    if not parser.state.query_alternative(Alternative(f"${head.text}$ is the unit step")):
        return None
    parser.consume_token()
    (argument,) = calls.parse_arguments(parser)
    if is_discrete:  # u[0] is 1
        half = Node(NodeKind.NUMBER, Span(argument.span.end, argument.span.end), (), "0.5")
        argument = Node(NodeKind.ADD, argument.span, (argument, half))
    return calls.make_call_node(parser, "heaviside", head.start, (argument,))


def _parse_difference(parser: Parser) -> Node | None:
    """Parse Δ before a compound operand as an operator: a difference or the Laplacian."""
    position, sign = parser.position, parser.consume_token()
    subscript, superscript = parser.consume_scripts()
    token = parser.token
    is_function = token.kind == WORD or (token.kind == LETTER and token.text in "fgFG")
    is_operand = is_function or (
        token.text in _DIFFERENCE_OPERANDS and len(_peek_argument(parser, 0)) != 1
    )
    features = parser.state.features
    # A factor distributes over a sum as the operator does.
    is_sum = token.text in calls.OPENERS and any(
        inner.text in v.SIGNS for inner in calls.peek_bracket_contents(parser)
    )
    if (
        not is_operand
        or features.has_scalar_delta
        or (is_sum and features.has_increment)
        or parser.state.query_alternative(
            Alternative(r"$\Delta$ is not an operator", AlternativeKind.REJECTS_FUNCTION)
        )
    ):
        parser.set_position(position)
        return None
    operand = parser.parse_factor()
    return opaque.make_prefix_node(parser, sign, operand, subscript, superscript)
