"""Grammar rules that start at a letter or a word: names, constants, sets and calls."""

import re
from typing import TYPE_CHECKING

from ungarble.findings import Span
from ungarble.functions.table import SPELLINGS
from ungarble.reader import symbol_tables as v
from ungarble.reader.alternatives import IMAGINARY_UNIT_J, Alternative, AlternativeKind
from ungarble.reader.grammar import brackets, calls, opaque, registered_calls, signals
from ungarble.reader.grammar.calls import Script
from ungarble.reader.lexer import DIGIT, LETTER, TEXT, WORD, Token
from ungarble.reader.names import MARKS, Name, format_phrase, get_name_base, normalize_script
from ungarble.reader.node_kinds import NodeKind
from ungarble.reader.tree import Call, Node, ParseError

if TYPE_CHECKING:
    from ungarble.reader.grammar.parser import Parser

_EXPECTATIONS = frozenset(
    {"E", "P", "V", r"\mathbb{E}", r"\mathbb{P}", r"\mathbb{V}", r"\mathbf{E}"}
)

_SETS = {rf"\mathbb{{{letter}}}": letter for letter in "RZNQC"}

_CONSTANTS = {  # True: constant by default; False: only in an alternative parse
    True: {"e": "e is a variable", "i": "i is a variable", r"\pi": "π is a variable"},
    False: {
        r"\gamma": "γ is Euler's constant",
        "j": IMAGINARY_UNIT_J.description,
        "G": "G is Catalan's constant",
        r"\mathbf{G}": "G is Catalan's constant",
        r"\mathbf{C}": "C is Euler's constant",
        r"\varphi": "φ is the golden ratio",
        r"\phi": "φ is the golden ratio",
    },
}


def parse_declared_phrase(parser: Parser) -> Node | None:
    """Parse a declared multi-token name. An index letter matches a digit in its subscript."""
    for texts in parser.state.notation.phrases[parser.token.text]:
        position, depth, matched = parser.position, 0, 0
        while matched < len(texts) or depth > 0:
            token = parser.tokens[position]
            is_index = token.kind == LETTER and token.text in "ijk" and "_" in texts[:matched]
            if token.text in ("{", "}"):
                depth += 1 if token.text == "{" else -1
            elif matched < len(texts) and (
                token.text == texts[matched] or (is_index and texts[matched].isdecimal())
            ):
                matched += 1
            else:
                break
            position += 1
        else:
            if depth == 0 and parser.tokens[position].text != "_":
                return _parse_opaque(parser, parser.position, position)
    return None


def _parse_opaque(parser: Parser, first: int, end: int) -> Node:
    spelling = format_phrase(parser.tokens[first:end])
    parser.set_position(end)
    aliases = parser.state.notation.aliases
    return opaque.make_symbol_node(parser.tokens[first:end], aliases.get(spelling, spelling))


def parse_name_or_call(parser: Parser) -> Node:
    first, head = parser.position, parser.consume_token()
    notation = parser.state.notation
    if head.text in _SETS and not notation.is_declared(head.text):
        return _parse_number_set(parser, head)
    name, subscript, superscript = _consume_name_scripts(parser, head)
    text = str(name)
    if text in notation.symbols and text not in notation.functions:
        return _parse_name(parser, head, name, subscript, superscript)
    unprimed_name = (
        name._replace(marks=name.marks.rstrip("'")) if text not in notation.functions else name
    )
    if notation.is_function(unprimed_name):
        is_called = calls.is_at_arguments(parser, allow_square=True)
        # The bar of p(a | b) is no comma: p(a, b) is another function.
        is_conditional = is_called and head.text in ("p", "P", "q") and calls.has_bar(parser)
        if is_conditional or (
            is_called and opaque.has_relation(calls.peek_bracket_contents(parser))
        ):
            return opaque.parse_call(parser, first)
    elif node := _parse_opaque_call(parser, first, subscript, superscript) or (
        registered_calls.parse_registered_call(parser, head, name, subscript, superscript)
    ):
        return node
    else:
        is_called = _is_user_call(parser, head, name, superscript)
    if not is_called:
        return _parse_name(parser, head, name, subscript, superscript)
    callee = _make_name_node(parser, head, unprimed_name, subscript)
    parser.state.called.add(str(unprimed_name))
    children = [callee, *calls.parse_arguments(parser)]
    call = Call(str(unprimed_name), str(unprimed_name))
    primes = len(name.marks) - len(unprimed_name.marks)
    return calls.apply_call_superscript(
        parser, NodeKind.APPLY, head, call, children, primes, superscript
    )


def _consume_name_scripts(parser: Parser, head: Token) -> tuple[Name, Script, Script]:
    """Return the name at ``head``, its subscript, and the superscript that is no part of it."""
    notation = parser.state.notation
    subscript, superscript = parser.consume_scripts()
    name = Name(get_name_base(head), normalize_script(subscript) if subscript else ())
    marks, exponent = "", []
    for token in superscript or ():
        if token.text in MARKS and _is_name_mark(superscript, token):
            marks += MARKS[token.text]
        else:
            exponent.append(token)
    if parser.token.text == "*" and not superscript and _is_inline_star_mark(parser, name):
        parser.consume_token()
        marks, exponent = "*", parser.consume_scripts()[1] or []
    name = name._replace(marks=marks)
    if exponent:
        full_name = notation.resolve_name(name._replace(superscript=normalize_script(exponent)))
        if notation.is_declared(str(full_name)):
            name, exponent = full_name, []
    return notation.resolve_name(name), subscript, exponent or None


def _parse_opaque_call(
    parser: Parser, first: int, subscript: Script, superscript: Script
) -> Node | None:
    """Parse the call at index ``first`` if its arguments are not numbers, or return None."""
    head = parser.tokens[first]
    if not _is_inverse_or_transpose(superscript) and _is_probability_call(parser, head):
        return opaque.parse_call(parser, first, is_lenient=True)
    if head.text == r"\mathbb{E}" and parser.is_at_factor():
        return opaque.parse_call(parser, first, takes_operand=True)
    return opaque.parse_call(parser, first) if _is_opaque_call(parser, head, subscript) else None


def _is_name_mark(superscript: Script, token: Token) -> bool:
    """Return whether the star or prime ``token`` is a mark of the name.

    It must be at either end of ``superscript`` and must not follow a letter.
    """
    texts = [t.text for t in superscript or ()]
    index = next(position for position, t in enumerate(superscript or ()) if t is token)
    if all(text in MARKS for text in texts[:index]):
        return True
    return (
        token.text == "*" and index == len(texts) - 1 and all(t.isdecimal() for t in texts[:index])
    )


def _is_inline_star_mark(parser: Parser, name: Name) -> bool:
    """Return whether an inline star is a mark on ``name`` rather than a multiplication sign.

    It is a mark if no operand follows it, or if the starred name is declared.
    """
    next_token = parser.peek_token()
    ends_operand = (
        not next_token.text
        or next_token.text in v.CLOSERS
        or next_token.text in ("}", "+", "/", ",", "^")
    )
    is_adjacent = parser.tokens[parser.position - 1].end == parser.token.start
    return ends_operand or (
        is_adjacent and parser.state.notation.is_declared(str(name._replace(marks="*")))
    )


def _make_name_node(parser: Parser, head: Token, name: Name, subscript: Script) -> Node:
    state = parser.state
    items: list[Node] = []
    if subscript and all(token.kind == DIGIT for token in subscript):
        digits = "".join(token.text for token in subscript)
        items = [Node(NodeKind.NUMBER, Span(subscript[0].start, subscript[-1].end), (), digits)]
    elif subscript and not any(token.kind == WORD for token in subscript):
        depth, bound_count = state.depth, len(state.bound)
        try:
            items = parser.make_subparser(subscript).parse_indices()
        except ParseError:
            items = []  # The subscript is a label, such as X|z.
        state.depth = depth
        del state.bound[bound_count:]
    if state.bound and any(part in state.bound for part in (*name.subscript, *name.superscript)):
        state.indexed.add(name.base)
    if name.base in state.families and (items or name.superscript):
        name = name._replace(indexed=True)
    if state.dependent:
        name = name._replace(depends=state.dependent.get(str(name), ()))
    return parser.make_node(NodeKind.NAME, head.start, items, name)


def _parse_name(
    parser: Parser, head: Token, name: Name, subscript: Script, superscript: Script
) -> Node:
    state = parser.state
    is_label = (
        superscript
        and len(superscript) == 3
        and (superscript[0].text, superscript[2].text) == ("(", ")")
    )
    if superscript and is_label and name.base != "e":
        name, superscript = name._replace(superscript=normalize_script(superscript)), None
    if superscript and _is_shifted_label(parser, name, superscript):
        node = _make_name_node(parser, head, name, subscript)
        return opaque.attach_scripts(parser, node, head.start, superscript=superscript)
    text = str(name)
    (state.multiplied if parser.token.text == "(" else state.standalone_names).add(text)
    node = _parse_constant(parser, head, text, bool(superscript)) or _make_name_node(
        parser, head, name, subscript
    )
    if barred := re.fullmatch(r"\\bar\{(.*)\}", name.base):
        unbarred_name = name._replace(base=barred[1])
        state.barred.add(str(unbarred_name))
        is_default = str(unbarred_name) in state.conjugated
        alternative = Alternative(
            f"a bar over a letter is {'part of its name' if is_default else 'the conjugate'}"
        )
        if not state.notation.is_declared(text) and is_default != state.query_alternative(
            alternative
        ):
            node = parser.make_node(
                NodeKind.CONJUGATE, head.start, (node._replace(value=unbarred_name),)
            )
    unmarked_name = name._replace(marks="")
    if name.marks and not name.marks.strip("'") and node.kind == NodeKind.NAME:
        state.primed.add(str(unmarked_name))
        if state.dependent.get(str(unmarked_name)) in (
            ("x",),
            ("t",),
        ) and not state.notation.is_declared(text):
            node = parser.make_node(
                NodeKind.PRIME,
                head.start,
                (_make_name_node(parser, head, unmarked_name, subscript),),
                len(name.marks),
            )
    if superscript and _is_transposed(parser, name, superscript):
        return parser.make_node(NodeKind.TRANSPOSE, head.start, (node,))
    if not superscript:
        return node
    if not subscript or subscript[0].start < superscript[0].start:
        caret = next(
            position
            for position in range(parser.position - 1, -1, -1)
            if parser.tokens[position] is superscript[0]
        )
        while caret > 1 and parser.tokens[caret].text != "^":
            caret -= 1
        if not name.marks:
            node = node._replace(span=Span(head.start, max(head.end, parser.tokens[caret - 1].end)))
    return brackets.parse_superscript(
        parser, node, head.start, superscript, normalize_script(superscript)
    )


def _is_shifted_label(parser: Parser, name: Name, superscript: list[Token]) -> bool:
    """Return whether ``superscript`` is an index such as (t+1) rather than an exponent.

    It is an index on a bold letter, or if the formula has a plain one, such as (t).
    """
    if name.base == "e" or (superscript[0].text, superscript[-1].text) != ("(", ")"):
        return False
    return "bf" in name.base or "bold" in name.base or parser.state.features.has_superscript_label


def _is_transposed(parser: Parser, name: Name, superscript: list[Token]) -> bool:
    """Return whether a lowercase ``name`` with superscript T starts a product like ``x^T A x``."""
    if [token.text for token in superscript] != ["T"] or not re.fullmatch("[a-df-ps-z]", name.base):
        return False
    is_open = (
        not parser.state.notation.is_declared("T") and "T" not in parser.state.standalone_names
    )
    return (
        is_open
        and parser.is_at_factor()
        and not parser.state.query_alternative(Alternative("T is an exponent"))
    )


def _parse_constant(parser: Parser, head: Token, text: str, has_power: bool) -> Node | None:
    state = parser.state
    is_default = text in _CONSTANTS[True]
    alternative = _CONSTANTS[is_default].get(text)
    if text == "j" and state.features.has_engineering_phase:
        is_default, alternative = True, "j is a variable"
    if alternative is None or text in state.bound:
        return None
    is_certain = is_default and head.upright
    if not is_certain and state.notation.is_declared(text):
        return None
    is_certain |= text == "e" and has_power and parser.tokens[parser.position - 1].kind != DIGIT
    is_low_priority = is_default or text in ("j", r"\varphi", r"\phi")
    choice = Alternative(alternative, AlternativeKind.CONSTANT, is_low_priority)
    if is_certain or is_default != state.query_alternative(choice):
        return parser.make_node(NodeKind.CONSTANT, head.start, (), text)
    return None


def _parse_number_set(parser: Parser, head: Token) -> Node:
    node = parser.make_node(NodeKind.SET, head.start, (), _SETS[head.text])
    subscript, superscript = parser.consume_scripts()
    for script in filter(None, (subscript, superscript)):
        texts = "".join(token.text for token in script)
        zero = Node(NodeKind.NUMBER, Span(script[0].start, script[0].start), (), "0")
        signs = {"+": ">", "++": ">", "-": "<", "0": "ge", "*": "ne", r"\times": "ne"}
        if script[0].text in v.RELATIONS and script[1:]:
            bound = parser.parse_tokens(script[1:])
            node = parser.make_node(
                NodeKind.RESTRICTED, head.start, (node, bound), v.RELATIONS[script[0].text]
            )
        elif node.kind == NodeKind.RESTRICTED and node.value == "ge" and texts == "+":
            continue
        elif texts in signs:
            node = parser.make_node(NodeKind.RESTRICTED, head.start, (node, zero), signs[texts])
        elif script is subscript:
            node = parser.make_node(
                NodeKind.RESTRICTED, head.start, (node, parser.parse_tokens(script)), "ge"
            )
        else:
            size = parser.parse_tokens(script)
            sizes = (
                size.children
                if size.kind == NodeKind.MULTIPLY and size.value == r"\times"
                else (size,)
            )
            node = parser.make_node(NodeKind.SHAPED, head.start, (node, *sizes))
    return node


def _is_inverse_or_transpose(superscript: Script) -> bool:
    return "".join(token.text for token in superscript or ()) in ("-1", "T", r"\top")


def _is_probability_call(parser: Parser, head: Token) -> bool:
    """Return whether ``head`` starts a probability operator, whose argument is not a number."""
    if parser.token.text not in calls.OPENERS or parser.position not in parser.pairs:
        return False
    if head.kind == WORD:
        return head.text in v.OPAQUE_WORDS and not (
            head.text == "sd" and "," in [t.text for t in calls.peek_bracket_contents(parser)]
        )
    texts = [token.text for token in calls.peek_bracket_contents(parser)]
    if head.text in _EXPECTATIONS:
        has_capital = any(re.fullmatch(r"(\\\w+\{)*[A-Z]\}*", text) for text in texts)
        if parser.token.text != "(" or "mathbb" in head.text or has_capital:
            return True
    is_event = texts.count("|") == 1 or any(text in v.RELATIONS for text in texts)
    is_event |= any(token.kind == TEXT for token in calls.peek_bracket_contents(parser))
    return is_event and head.text in ("P", "p", "q", "f", "E", "L", "H", "I", r"\ell")


def _is_opaque_call(parser: Parser, head: Token, subscript: Script) -> bool:
    """Return whether the next brackets hold a relation or a bar: ``v(t = 0)``, ``h(Y | X)``."""
    if head.text == "ker" and not subscript:
        return parser.token.text == "("
    if parser.token.text not in ("(", "[") or not opaque.has_clause_contents(parser):
        return False
    if opaque.has_relation(calls.peek_bracket_contents(parser)):
        return parser.token.text == "(" and head.text not in v.PLAIN_WORDS
    if head.text in ("Beta", "Gamma"):  # a density
        return True
    is_registered = head.text in SPELLINGS and (head.kind == WORD or head.text == r"\Gamma")
    return not (is_registered or calls.takes_bar(head.text))


def _is_user_call(parser: Parser, head: Token, name: Name, superscript: Script) -> bool:
    """Return whether the undeclared ``name`` is a function here rather than a factor."""
    state = parser.state
    is_sample = signals.is_at_sample_index(parser)
    allow_square = head.kind == WORD or is_sample
    if not calls.is_at_arguments(parser, allow_square=allow_square) or name.base in ("e", "i"):
        return False
    text = str(name._replace(marks=name.marks.rstrip("'")))
    contents = calls.peek_bracket_contents(parser)
    if head.kind == WORD or any(token.text in ",;" for token in contents):
        return True
    is_single = len(contents) == 1 or (len(contents) == 3 and contents[1].text == "_")
    is_ordered = bool(superscript) and superscript is not None and superscript[0].text == "("
    if text == r"\pi" or (
        superscript and not is_ordered and name.base not in calls.FUNCTION_LETTERS
    ):
        return False
    if text in state.factor_names:
        is_default = is_single and name.base in "fg"
    else:
        is_default = is_single or name.base in calls.FUNCTION_LETTERS or text in state.functions
        is_default |= is_sample or (text in signals.STEP_LETTERS and bool(parser.integrating))
    is_default |= (name.marks[-1:] == "'" or is_ordered) and (is_single or text in state.functions)
    return is_default != state.query_alternative(
        Alternative(f"${text}$ is {'a factor' if is_default else 'a function'}")
    )
