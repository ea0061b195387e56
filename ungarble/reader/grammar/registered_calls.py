"""Grammar rules that resolve a spelling to a function of the registry."""

import re
from typing import TYPE_CHECKING, NamedTuple

from ungarble.findings import Span
from ungarble.functions.table import FUNCTIONS, SPELLINGS, Function, Spelling, find_by_spelling
from ungarble.reader import symbol_tables as v
from ungarble.reader.alternatives import (
    CONTINUOUS_ARCCOTANGENT,
    ELLIPTIC_DERIVATIVE,
    ELLIPTIC_PARAMETER,
    NO_PHASE,
    Alternative,
    make_function_alternative,
)
from ungarble.reader.grammar import calls, opaque
from ungarble.reader.grammar.calls import Script
from ungarble.reader.lexer import DIGIT, LETTER, SYMBOL, WORD, Token
from ungarble.reader.names import Name
from ungarble.reader.node_kinds import NodeKind
from ungarble.reader.tree import Call, Node, strip_groups

if TYPE_CHECKING:
    from ungarble.reader.grammar.parser import Parser, ParseState

_COMPLEMENTS = frozenset({"elliptic_k", "elliptic_e", "elliptic_k_modulus", "elliptic_e_modulus"})
_STACKED_ARGUMENT_HEADS = frozenset({"F", "M", r"\mathbf{F}", r"\mathbf{M}"})
_SEQUENCES = frozenset({"B", "F", "H", r"\delta"})  # registered functions even without brackets
_LABEL_SUBSCRIPT = re.compile("[xyzA-LO-Z]")  # a component or a random variable, not an index
_JACOBI_FUNCTION = re.compile("[scnd]{2}")


class _CallSite(NamedTuple):
    """The spelling of a possible call, and the shape of the arguments that follow it."""

    head: Token
    key: str  # in SPELLINGS
    name: Name
    subscript: Script
    superscript: Script
    is_bracketed: bool = False
    argument_count: int = 0

    @property
    def is_word(self) -> bool:
        return self.head.kind == WORD

    def find_candidates(self, argument_count: int) -> list[tuple[Spelling, Function]]:
        return _find_candidate_functions(self.key, self.subscript, self.superscript, argument_count)


def _parse_script_parameters(parser: Parser, script: Script, count: int) -> list[Node] | None:
    """Parse ``script`` as ``count`` parameters, or return None if the count differs."""
    if not script:
        return [] if count == 0 else None
    item_count = 1 + sum(token.text == "," for token in script)
    if count == 2 and len(script) == 2 and all(t.kind in (LETTER, DIGIT) for t in script):
        return _parse_script_indices(parser, [script[0], Token(SYMBOL, ",", 0, 0), script[1]])
    return _parse_script_indices(parser, script) if item_count == count else None


def _parse_script_indices(parser: Parser, script: list[Token]) -> list[Node]:
    subparser = parser.make_subparser(script)
    return subparser.parse_indices() if len(script) <= 3 else subparser.parse_remaining_items()


def _matches_scripts(spelling: Spelling, subscript: Script, superscript: Script) -> bool:
    def count_items(script: Script) -> int:
        return 1 + sum(token.text == "," for token in script) if script else 0

    is_pair = (
        subscript is not None
        and len(subscript) == 2
        and all(t.kind in (LETTER, DIGIT) for t in subscript)
    )
    if count_items(subscript) != spelling.subscripts and not (is_pair and spelling.subscripts == 2):
        return False
    is_bracketed = (
        bool(superscript)
        and superscript is not None
        and (superscript[0].text, superscript[-1].text) == ("(", ")")
    )
    return not spelling.superscripts or (count_items(superscript), is_bracketed) == (
        spelling.superscripts,
        spelling.bracketed,
    )


def parse_registered_call(
    parser: Parser, head: Token, name: Name, subscript: Script, superscript: Script
) -> Node | None:
    """Parse a call of a registered function or a matrix operator, or return None."""
    key = head.text
    if f"{key}_{''.join(name.subscript)}" in SPELLINGS:
        key, subscript = f"{key}_{''.join(name.subscript)}", None
    site = _CallSite(head, key, name, subscript, superscript)
    if name.marks.strip("'") or name.superscript:
        return None
    if site.is_word and key in v.OPERATORS:
        return _parse_matrix_operator(parser, site)
    if key not in SPELLINGS or (subscript and parser.state.notation.has_family(name.base)):
        return None
    is_plain = not (subscript or superscript or name.marks)
    if key in _STACKED_ARGUMENT_HEADS and is_plain and _has_stacked_arguments(parser):
        return _parse_stacked_call(parser, site)
    site, candidates = _match_arguments(parser, site)
    if not candidates or not (site.is_word or _is_letter_called(parser, site, candidates[0][1])):
        return None
    selected = (c for c in candidates[1:] if _query_function(parser.state, key, c[1]))
    return _parse_selected_call(parser, site, *next(selected, candidates[0]))


def _parse_matrix_operator(parser: Parser, site: _CallSite) -> Node:
    arguments = (
        calls.parse_arguments(parser)
        if calls.is_at_arguments(parser, allow_square=True)
        else [calls.parse_unbracketed_argument(parser)]
    )
    call = Call(v.OPERATORS[site.key], site.key)
    return calls.apply_call_superscript(
        parser, NodeKind.CALL, site.head, call, arguments, 0, site.superscript
    )


def _parse_stacked_call(parser: Parser, site: _CallSite) -> Node:
    arguments = parse_stacked_arguments(parser)
    if not (matches := find_by_spelling(site.key, arguments=len(arguments))):
        raise parser.make_error(f"{site.key} does not take {len(arguments)} arguments", site.head)
    call = Call(matches[0][1].name, site.key)
    return parser.make_node(NodeKind.CALL, site.head.start, arguments, call)


def _match_arguments(
    parser: Parser, site: _CallSite
) -> tuple[_CallSite, list[tuple[Spelling, Function]]]:
    """Return ``site`` with the shape of its arguments, and the functions that accept them."""
    key, is_word = site.key, site.is_word
    allow_square = is_word or key in (r"\Gamma", r"\Phi")
    is_bracketed = calls.is_at_arguments(parser, allow_square=allow_square)
    count = calls.count_arguments(parser) if is_bracketed else int(is_word)
    site = site._replace(is_bracketed=is_bracketed, argument_count=count)
    candidates = site.find_candidates(count)
    if is_bracketed and calls.has_bar(parser) and not calls.takes_bar(key):
        bar = next(token for token in calls.peek_bracket_contents(parser) if token.text == "|")
        raise parser.make_error("this | is never closed", bar)
    if not is_word:
        if is_bracketed and (not candidates or _is_bracket_factor(parser, site)):
            return site._replace(is_bracketed=False), site.find_candidates(0)
        return site, candidates
    if count == 1 and not candidates and (key == "am" or _JACOBI_FUNCTION.fullmatch(key)):
        candidates = site.find_candidates(2)  # The modulus is implicit.
    if not candidates and (len(key) > 2 or is_bracketed):
        raise parser.make_error(f"{key} does not take these scripts and arguments", site.head)
    if candidates and not (is_bracketed or parser.is_at_factor() or parser.token.text in v.SIGNS):
        raise parser.make_error(f"{key} lacks its argument", site.head)
    return site, candidates


def _is_letter_called(parser: Parser, site: _CallSite, function: Function) -> bool:
    """Return whether the letter of ``site`` denotes ``function`` rather than a plain name."""
    state, key, count = parser.state, site.key, site.argument_count
    text = str(site.name._replace(marks=""))
    # B₂ beside B₂(x) is a Bernoulli number, and does not make the bracket a factor.
    is_bernoulli = key == "B" and state.features.has_bernoulli_pair
    if site.is_bracketed:
        is_default = (is_bernoulli or text not in state.factor_names) and (
            count > 1 or bool(site.subscript) or key not in "FGN"
        )
        is_default &= not (site.subscript and key in "yjNDh") and not (count == 2 and key in "TUV")
    else:
        is_numbered = "".join(site.name.subscript).isdecimal() and not is_bernoulli
        is_label = key in "BFH" and _LABEL_SUBSCRIPT.fullmatch("".join(site.name.subscript))
        is_default = key in _SEQUENCES and not (is_numbered or is_label or site.name.marks)
    alternative = make_function_alternative(key, function.name, is_rejected=is_default)
    if is_default == state.query_alternative(alternative):
        return False
    state.called.add(text)
    return True


def _parse_selected_call(
    parser: Parser, site: _CallSite, spelling: Spelling, function: Function
) -> Node:
    """Parse the parameters and arguments of ``function``, written as ``spelling`` at ``site``."""
    head, superscript = site.head, site.superscript
    has_bar = site.is_bracketed and calls.has_bar(parser)
    parameters = _parse_script_parameters(parser, site.subscript, spelling.subscripts) or []
    if spelling.superscripts and superscript:
        parameters += _parse_script_indices(
            parser, superscript[1:-1] if spelling.bracketed else superscript
        )
        superscript = None
    if [token.text for token in superscript or ()] == ["-", "1"]:
        if inverse := _select_inverse(parser.state, function):
            function, superscript = inverse, None
        elif _JACOBI_FUNCTION.fullmatch(site.key):
            first = calls.find_token_index(parser, head)
            return opaque.parse_call(parser, first, takes_operand=True)
    if site.is_word:
        parameters += calls.parse_word_arguments(parser, site.is_bracketed, site.argument_count)
    elif site.is_bracketed:
        parameters += calls.parse_arguments(parser)
    function, primes = _apply_handbook_conventions(
        parser, head, function, parameters, len(site.name.marks)
    )
    if has_bar and function.name == "theta":
        function = FUNCTIONS["theta_of_periods"]
    elif (has_bar and site.is_word) or (
        function.name.endswith("modulus") and (has_bar or _is_squared_modulus(parameters[-1]))
    ):
        # The argument after a bar is the parameter, which is the modulus squared.
        parameters[-1] = Node(NodeKind.ROOT, parameters[-1].span, (parameters[-1],))
    if function.arity not in (None, len(parameters)):
        raise parser.make_error(f"{site.key} does not take {len(parameters)} arguments", head)
    return calls.apply_call_superscript(
        parser, NodeKind.CALL, head, Call(function.name, site.key), parameters, primes, superscript
    )


def _is_squared_modulus(argument: Node) -> bool:
    """Return whether ``argument`` is k², which is the parameter in every convention."""
    power = strip_groups(argument)
    parts = [str(strip_groups(part).value) for part in power.children]
    return power.kind == NodeKind.POWER and parts == ["k", "2"]


def _select_inverse(state: ParseState, function: Function) -> Function | None:
    """Return the function that ``function`` to the power -1 denotes, or None for a reciprocal."""
    if not function.inverse or state.query_alternative(
        Alternative("a function to the power -1 is its reciprocal")
    ):
        return None
    if function.inverse == "acot" and state.query_alternative(CONTINUOUS_ARCCOTANGENT):
        return FUNCTIONS["acot_continuous"]
    return FUNCTIONS[function.inverse]


def _has_stacked_arguments(parser: Parser) -> bool:
    if parser.token.text != "(" or parser.position not in parser.pairs:
        return False
    return any(
        t.text in (r"\atop", "\\\\")
        for t in parser.tokens[parser.position : parser.pairs[parser.position]][:40]
    )


def _is_bracket_factor(parser: Parser, site: _CallSite) -> bool:
    """Return whether the bracket after a sequence term is a factor, as in B₂ₙ(2π)²ⁿ."""
    if (
        site.key not in "BEH"
        or not site.subscript
        or len(calls.peek_bracket_contents(parser)) < 2
        or not site.find_candidates(0)
    ):
        return False
    return parser.state.query_alternative(
        Alternative(f"the bracket after ${site.key}$ is a factor")
    )


def _apply_handbook_conventions(
    parser: Parser, head: Token, function: Function, arguments: list[Node], primes: int
) -> tuple[Function, int]:
    """Expand handbook abbreviations and return the function and the remaining prime count."""
    state, first = parser.state, strip_groups(arguments[0])
    if (
        function.name in _COMPLEMENTS
        and primes == 1
        and not state.query_alternative(ELLIPTIC_DERIVATIVE)
    ):
        return FUNCTIONS[f"{function.name}_complement"], 0
    if head.kind == WORD and function.arity == len(arguments) + 1:  # sn u: implicit modulus k
        arguments.append(Node(NodeKind.NAME, Span(first.span.end, first.span.end), (), Name("k")))
    elif (
        function.name == "log"
        and first.kind == NodeKind.CALL
        and first.call.function == "gamma"
        and not first.call.derived
    ):
        if state.query_alternative(
            Alternative("the logarithm of Γ is the branch that is analytic off the axis")
        ):
            arguments[:] = first.children
            return FUNCTIONS["log_gamma"], primes
    elif (
        function.name in ("sin", "cos", "tan", "cot", "sec", "csc")
        and first.kind == NodeKind.NUMBER
    ):
        is_common_angle = (
            first.text.isdecimal() and first.value != "0" and int(first.text) % 15 == 0
        )
        if is_common_angle and state.query_alternative(Alternative("angles are in degrees")):
            arguments[0] = Node(NodeKind.DEGREES, first.span, (first,))
    return function, primes


def _query_function(state: ParseState, key: str, function: Function) -> bool:
    """Record ``function`` as an alternative for ``key``, and return whether it is selected."""
    if function.name.startswith("elliptic"):
        return state.query_alternative(ELLIPTIC_PARAMETER)
    if function.name == "legendre_p_without_phase":
        return state.query_alternative(NO_PHASE)
    return state.query_alternative(make_function_alternative(key, function.name))


def _find_candidate_functions(
    key: str, subscript: Script, superscript: Script, count: int
) -> list[tuple[Spelling, Function]]:
    """Return the functions that ``key`` can denote with these scripts and ``count`` arguments.

    A superscript is a parameter where a spelling accepts one, and otherwise an exponent.
    """
    shapes = dict.fromkeys((s.subscripts, s.superscripts) for s, _ in SPELLINGS[key])
    candidates = [
        (spelling, function)
        for shape in sorted(shapes, key=lambda shape: -shape[1])
        for spelling, function in find_by_spelling(key, *shape, count)
        if _matches_scripts(spelling, subscript, superscript)
    ]
    if superscript and [token.text for token in superscript] == ["2"] and key != "C":
        candidates.sort(key=lambda candidate: candidate[0].superscripts)
    if candidates and candidates[0][0].bracketed and key in "LCP":  # never a derivative order
        return [candidate for candidate in candidates if candidate[0].superscripts]
    return candidates


def parse_hypergeometric(parser: Parser) -> Node:
    """Parse ``{}_pF_q(a; b; z)``, with inline or stacked parameters."""
    first = parser.token
    parser.accept_symbol("{}")
    syntax_error = parser.make_error("a script stands before any symbol", first)
    upper = "".join(token.text for token in parser.consume_scripts()[0] or ())
    if parser.token.text == "{" and parser.pairs.get(parser.position) == parser.position + 2:
        parser.remove_braces()
    if parser.token.text not in ("F", r"\mathbf{F}", r"\tilde{F}"):
        raise syntax_error
    is_regularized = parser.consume_token().text != "F"
    lower = "".join(token.text for token in parser.consume_scripts()[0] or ())
    if (
        not re.fullmatch("[0-9],[0-9]", f"{upper},{lower}")
        or parser.token.text not in "(["
        or parser.position not in parser.pairs
    ):
        raise syntax_error
    arguments = parse_stacked_arguments(parser)
    if len(arguments) != int(upper) + int(lower) + 1:
        raise parser.make_error(
            f"this function takes {int(upper) + int(lower) + 1} arguments", first
        )
    node = parser.make_node(NodeKind.CALL, first.start, arguments, Call("hypergeometric", upper))
    for lower_parameter in arguments[int(upper) : -1] if is_regularized else ():
        gamma = Node(
            NodeKind.CALL, lower_parameter.span, (lower_parameter,), Call("gamma", r"\Gamma")
        )
        node = parser.make_node(NodeKind.DIVIDE, first.start, (node, gamma))
    return node


def parse_stacked_arguments(parser: Parser) -> list[Node]:
    """Parse the arguments in the next brackets, with inline or stacked parameters."""
    end = parser.pairs[parser.position]
    contents = parser.tokens[parser.position + 1 : end]
    items: list[list[Token]] = [[]]
    depth = 0
    for position, token in enumerate(contents):
        is_stack = token.text == "{" and position == 0 and any(t.text == r"\atop" for t in contents)
        if (
            is_stack
            or token.kind not in (LETTER, DIGIT, WORD, SYMBOL)
            or (token.text == "}" and not depth)
        ):
            continue
        depth += (token.text in ("{", "(", "[")) - (token.text in ("}", ")", "]"))
        if not depth and token.text in (",", ";", "|", "&", "\\\\", r"\atop"):
            items.append([])
        else:
            items[-1].append(token)
    parser.set_position(end + 1)
    return [
        parser.parse_tokens(item)
        for item in items
        if item and (item[0].text, len(item)) != ("-", 1)
    ]
