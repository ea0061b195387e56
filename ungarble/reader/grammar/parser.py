"""Recursive-descent parser for one side: sums, products, powers and primary expressions."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from ungarble.findings import Span
from ungarble.reader import symbol_tables as v
from ungarble.reader.alternatives import Alternative
from ungarble.reader.grammar import (
    big_operators,
    brackets,
    calls,
    derivatives,
    environments,
    integrals,
    numerals,
    opaque,
    registered_calls,
    shorthand_notation,
    signals,
    symbols,
)
from ungarble.reader.grammar.formula_features import FormulaFeatures, detect_features
from ungarble.reader.lexer import BEGIN, DIGIT, END, LETTER, SYMBOL, TEXT, WORD, Token
from ungarble.reader.names import Notation
from ungarble.reader.node_kinds import NodeKind
from ungarble.reader.statement_splitter import (
    TokenStatement,
    split_statements,
)
from ungarble.reader.token_stream import FACTOR_TERMINATORS, Cursor
from ungarble.reader.tree import Link, Node, OpaqueForm, ParseError, walk_tree

_BIG_OPERATORS = frozenset({r"\sum", r"\prod", r"\int", r"\iint", r"\iiint", r"\oint", "lim"})
_BINARY_OPERATORS = frozenset(
    {"/", r"\div", r"\otimes", r"\bmod", r"\mod", *v.ENTRYWISE, *v.MULTIPLICATIVE_OPERATORS}
)


@dataclass
class ParseState:
    """The inputs of one parsing pass, and the name usage that it collects for the next pass."""

    notation: Notation
    selected_alternatives: frozenset[Alternative] = frozenset()
    factor_names: frozenset[str] = frozenset()  # factors even before a bracket
    functions: frozenset[str] = frozenset()
    families: frozenset[str] = frozenset()
    conjugated: frozenset[str] = frozenset()
    dependent: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    features: FormulaFeatures = field(default_factory=FormulaFeatures)

    alternatives: dict[Alternative, None] = field(default_factory=dict)  # in source order
    standalone_names: set[str] = field(default_factory=set)  # not followed by a bracket
    called: set[str] = field(default_factory=set)
    multiplied: set[str] = field(default_factory=set)  # names used as factors before a bracket
    indexed: set[str] = field(default_factory=set)
    primed: set[str] = field(default_factory=set)
    barred: set[str] = field(default_factory=set)
    differentiated: dict[str, tuple[str, ...]] = field(default_factory=dict)
    bound: list[str] = field(default_factory=list)
    differentials: list[str] = field(default_factory=list)
    depth: int = 0

    def query_alternative(self, alternative: Alternative) -> bool:
        """Record ``alternative`` as a possible parse and return whether this pass selects it."""
        self.alternatives[alternative] = None
        return alternative in self.selected_alternatives or alternative in self.notation.conventions

    def parse_formula(self, tokens: list[Token], span: Span) -> Node:
        self.features = detect_features(tokens)
        return Node(NodeKind.FORMULA, span, tuple(map(self.parse_chain, split_statements(tokens))))

    def parse_chain(self, statement: TokenStatement) -> Node:
        """Parse each side of ``statement`` separately, so that an error affects only its side."""
        sides, signs = statement.sides, statement.relations
        leading_relation = signs[0] if signs and not sides[0] else None
        if leading_relation:
            sides, signs = sides[1:], signs[1:]
        nodes = []
        for side, sign, next_sign in zip(
            sides, [leading_relation, *signs], [*signs, None], strict=True
        ):
            depth, bound_count = self.depth, len(self.bound)
            try:
                if sign and not side:
                    raise ParseError(f"nothing follows {sign.text}", sign.start, sign.end)
                nodes.append(Parser(self, side).parse_side(sign, next_sign))
            except ParseError as error:
                error_span = error.node.span
                side_span = Span(side[0].start, side[-1].end) if side else error_span
                nodes.append(
                    Node(NodeKind.GROUP, side_span, (error.node,))
                    if side_span != error_span
                    else error.node
                )
                self.depth = depth
                del self.bound[bound_count:]
        link = Link(
            tuple(v.RELATIONS[sign.text] for sign in signs),
            statement.is_condition,
            statement.connective,
            v.RELATIONS[leading_relation.text] if leading_relation else None,
        )
        start = leading_relation.start if leading_relation else nodes[0].span.start
        return Node(NodeKind.CHAIN, Span(start, max(start, nodes[-1].span.end)), tuple(nodes), link)


class Parser(Cursor):
    """The grammar rules, applied to the tokens of one side, script or cell."""

    def __init__(self, state: ParseState, tokens: Sequence[Token]) -> None:
        super().__init__(tokens)
        self.state = state
        self.open_bars: tuple[str, ...] = ()  # of absolute values and norms
        self.integrating = 0  # 1 in an integrand; 2 where a differential may be a factor
        self.pending_differentials: list[Node] = []  # parsed among an integrand's factors

    def increase_depth(self, levels: int = 1) -> None:
        self.state.depth += levels
        if self.state.depth > v.MAX_DEPTH:
            raise self.make_error(f"it is nested past the limit of {v.MAX_DEPTH} levels")

    @contextmanager
    def enter_brackets(self, bars: tuple[str, ...] = (), integrating: int = 0) -> Iterator[None]:
        """Replace the open bars and the integrand mode while the contents of brackets are
        parsed.
        """
        outer = self.open_bars, self.integrating
        self.open_bars, self.integrating = bars, integrating
        yield
        self.open_bars, self.integrating = outer

    def parse_side(self, relation: Token | None, next_relation: Token | None) -> Node:
        """Parse all tokens as the side between ``relation`` and ``next_relation``."""
        node = None
        if relation and relation.text == r"\sim":
            node = opaque.parse_distribution(self)
        elif (next_relation and next_relation.text in (r"\sim", r"\perp")) or (
            relation and relation.text == r"\perp"
        ):
            node = opaque.parse_conditioned_variable(self)
        return node or self.parse_all_tokens()

    def parse_all_tokens(self) -> Node:
        """Parse all remaining tokens as one expression or a list of expressions."""
        if not self.token.text:
            raise self.make_error("a value is missing")
        items = self.parse_items()
        if self.token.text:
            raise self.make_token_error()
        return (
            items[0]
            if len(items) == 1
            else self.make_node(NodeKind.LIST, items[0].span.start, items)
        )

    def parse_items(self) -> list[Node]:
        items = [self.parse_expression()]
        while self.accept_symbol(",") or self.accept_symbol(";"):
            items.append(self.parse_expression())
        return items

    def parse_remaining_items(self) -> list[Node]:
        node = self.parse_all_tokens()
        return list(node.children) if node.kind == NodeKind.LIST else [node]

    def parse_indices(self) -> list[Node]:
        """Parse the items of a subscript, in which ``i`` is never the imaginary unit."""
        self.state.bound.append("i")
        try:
            return self.parse_remaining_items()
        finally:
            self.state.bound.pop()

    def make_subparser(self, tokens: Sequence[Token]) -> Parser:
        """Return a parser for the ``tokens`` of a script or a cell, sharing this parser's state."""
        return Parser(self.state, tokens)

    def parse_expression(self) -> Node:
        start, depth = self.token.start, self.state.depth
        node = self.parse_sum()
        while self.token.text in v.SET_OPERATORS or self.token.text in v.ADDITIVE_OPERATORS:
            sign = self.consume_token().text
            self.increase_depth()
            operands = (node, self.parse_sum())
            node = (
                self.make_node(v.SET_OPERATORS[sign], start, operands)
                if sign in v.SET_OPERATORS
                else opaque.make_opaque_node(OpaqueForm.INFIX, sign, self.get_span(start), operands)
            )
        self.state.depth = depth
        return brackets.parse_infix_fraction(self, node, start)

    def parse_sum(self, should_continue: Callable[[], bool] | None = None) -> Node:
        terms = [self.parse_signed()]
        while True:
            if self.is_at_evaluation_bar():
                terms = big_operators.parse_evaluation_bar(self, terms)
            if self.token.text not in v.SIGNS or (should_continue and not should_continue()):
                break
            terms.append(self.parse_signed())
        return (
            terms[0]
            if len(terms) == 1
            else self.make_node(NodeKind.ADD, terms[0].span.start, terms)
        )

    def parse_signed(self, parse_operand: Callable[[], Node] | None = None) -> Node:
        if self.token.text not in v.SIGNS:
            return (parse_operand or self.parse_product)()
        sign = self.consume_token()
        self.increase_depth(nested := self.token.text in v.SIGNS)
        inner = self.parse_signed(parse_operand)
        self.state.depth -= nested
        return self.make_node(v.SIGNS[sign.text], sign.start, (inner,))

    def parse_product(self, first: Node | None = None) -> Node:
        start, depth = first.span.start if first else self.token.start, self.state.depth
        factors, sign = [first or self.parse_juxtaposition()], ""
        while True:
            text = self.token.text
            if text in v.TIMES:
                self.consume_token()
                sign = text if sign in ("", text) else r"\cdot"
                factors.append(self.parse_signed(self.parse_juxtaposition))
            elif text in _BINARY_OPERATORS or self.is_at_word("mod"):
                left = self.make_product_node(factors, start, sign)
                self.increase_depth()
                factors, sign = [self.parse_binary_operation(left, self.consume_token())], ""
            elif self.is_at_factor():
                factors.append(self.parse_juxtaposition())
            else:
                self.state.depth = depth
                return self.make_product_node(factors, start, sign)

    def parse_binary_operation(self, left: Node, sign: Token) -> Node:
        start = left.span.start
        if sign.text in v.MULTIPLICATIVE_OPERATORS:
            operands = (left, self.parse_signed(self.parse_juxtaposition))
            span = self.get_span(start)
            return opaque.make_opaque_node(OpaqueForm.INFIX, sign.text, span, operands)
        if sign.text == r"\otimes":
            return self.make_node(
                NodeKind.KRONECKER, start, (left, self.parse_signed(self.parse_juxtaposition))
            )
        if sign.text in v.ENTRYWISE:
            return self.make_node(
                NodeKind.HADAMARD, start, (left, self.parse_signed(self.parse_juxtaposition))
            )
        if sign.text not in ("/", r"\div"):
            return calls.make_call_node(self, "mod", start, (left, self.parse_juxtaposition()))
        divisor = self.parse_signed(self.parse_divisor)
        return self.make_node(NodeKind.DIVIDE, start, (left, divisor))

    def parse_divisor(self) -> Node:
        """Parse a divisor. Juxtaposition binds tighter than the slash: ``a/2n`` is ``a/(2n)``."""

        def should_continue(_: list[Node]) -> bool:
            alternative = Alternative("a slash divides by one factor only")
            return self.token.text not in _BIG_OPERATORS and not self.state.query_alternative(
                alternative
            )

        return self.parse_juxtaposition(should_continue)

    def make_product_node(self, factors: list[Node], start: int, sign: str = "") -> Node:
        if len(factors) == 1:
            return factors[0]
        return Node(
            NodeKind.MULTIPLY, Span(start, max(start, factors[-1].span.end)), tuple(factors), sign
        )

    def parse_juxtaposition(
        self, should_continue: Callable[[list[Node]], bool] | None = None
    ) -> Node:
        start = self.token.start
        if (
            self.integrating == 2
            and integrals.consume_differentials(self)
            and not self.is_at_factor()
        ):
            return self.make_node(NodeKind.NUMBER, start, (), "1")._replace(span=Span(start, start))
        factors = [self.parse_factor()]
        while True:
            if self.integrating == 2:
                integrals.consume_differentials(self)
            if not self.is_at_factor() or (should_continue and not should_continue(factors)):
                return self.make_product_node(factors, start)
            previous, factor = factors[-1], self.parse_factor()
            if (
                previous.kind == NodeKind.NUMBER
                and factor.kind == NodeKind.NUMBER
                and self.tokens[self.position - 1].kind == DIGIT
            ):
                raise ParseError("two numbers stand side by side", start, factor.span.end)
            if brackets.is_mixed_number(self, previous, factor):
                factors[-1] = self.make_node(NodeKind.ADD, previous.span.start, (previous, factor))
            else:
                factors.append(factor)

    def is_at_evaluation_bar(self) -> bool:
        is_bar = self.token.text == "|" and "|" not in self.open_bars
        return is_bar and self.peek_token().text in ("_", "^")

    def is_at_factor(self) -> bool:
        token = self.token
        if token.kind == SYMBOL:
            if token.text in ("|", r"\|"):
                return token.text not in self.open_bars and not self.is_at_evaluation_bar()
            return token.text not in FACTOR_TERMINATORS
        if token.kind == LETTER:
            return not (self.integrating and integrals.is_at_differential(self))
        return token.kind not in (TEXT, END) and not self.is_at_word("mod")

    def parse_factor(self) -> Node:
        depth = self.state.depth
        self.increase_depth()
        start = self.token.start
        node = self.parse_postfix(self.parse_primary(), start)
        self.state.depth = depth
        return node

    def parse_postfix(self, node: Node, start: int) -> Node:
        while self.token.kind == SYMBOL:
            text = self.token.text
            if text in ("^", "_"):
                node = brackets.parse_scripts(self, node, start)
            elif text in ("!", "'"):
                count = 0
                while (count < 2 or text == "'") and self.accept_symbol(text):
                    count += 1
                node = self.make_node(
                    NodeKind.FACTORIAL if text == "!" else NodeKind.PRIME, start, (node,), count
                )
            elif text in (r"\%", r"\degree"):
                self.consume_token()
                node = self.make_node(
                    NodeKind.PERCENT if text == r"\%" else NodeKind.DEGREES, start, (node,)
                )
            else:
                break
            self.increase_depth()
        return node

    def parse_primary(self) -> Node:
        token = self.token
        if token.text in self.state.notation.phrases and (
            phrase := symbols.parse_declared_phrase(self)
        ):
            return phrase
        if token.text in shorthand_notation.START_TOKENS and (
            node := shorthand_notation.parse_shorthand(self)
        ):
            return node
        if token.text in signals.START_TOKENS and (node := signals.parse_signal(self)):
            return node
        if token.kind == DIGIT or (token.text == "." and self.peek_token().kind == DIGIT):
            return numerals.parse_number(self)
        if token.kind == WORD and token.text == "lim":
            return big_operators.parse_limit(self)
        if opaque.is_at_prefix_operator(self):
            return opaque.parse_prefix_operator(self)
        if token.text in ("d", r"\partial") and (node := derivatives.parse_slash_derivative(self)):
            return node
        if token.text == "D" and self.is_at_euler_operator():
            return derivatives.parse_differential_operator(self)
        if token.kind in (LETTER, WORD):
            return symbols.parse_name_or_call(self)
        if token.kind == BEGIN:
            return environments.parse_environment(self)
        if token.kind == SYMBOL and (rule := _PRIMARY_RULES.get(token.text)):
            return rule(self)
        return opaque.parse_unknown_symbol(self)

    def is_at_euler_operator(self) -> bool:
        """Return whether the next tokens are an undeclared ``D_x`` or ``D_t`` with an operand."""
        texts = [self.peek_token(offset).text for offset in range(1, 6)]
        texts = [text for text in texts if text not in ("{", "}")]
        if texts[:2] not in (["_", "x"], ["_", "t"]) or "".join(texts[2:3]) in FACTOR_TERMINATORS:
            return False
        return not self.state.notation.is_declared(f"D_{texts[1]}")

    def parse_argument(self, integrating: int = 0) -> Node:
        """Parse a command's argument: one token, or a group in braces."""
        if self.token.text != "{":
            return self.parse_tokens(self.consume_argument())
        opener = self.consume_token()
        with self.enter_brackets(integrating=integrating):
            node = self.parse_expression()
        brackets.expect_closing_bracket(self, opener, "}")
        return node

    def parse_tokens(self, tokens: Sequence[Token]) -> Node:
        if not tokens:
            raise self.make_error("these braces are empty", self.tokens[self.position - 1])
        return self.make_subparser(tokens).parse_all_tokens()

    def has_free_name(self, node: Node, name: str) -> bool:
        """Return whether ``name`` occurs free in ``node``."""
        if node.kind in (
            NodeKind.SUM,
            NodeKind.PRODUCT,
            NodeKind.INTEGRAL,
            NodeKind.LIMIT,
        ) and name == big_operators.get_bound_variable(node):
            return any(self.has_free_name(child, name) for child in node.children[1:])
        if node.kind in (NodeKind.NAME, NodeKind.CONSTANT) and str(node.value) == name:
            return True
        return any(self.has_free_name(child, name) for child in node.children)

    def collect_names(self, node: Node) -> list[str]:
        return list(
            dict.fromkeys(str(part.value) for part in walk_tree(node) if part.kind == NodeKind.NAME)
        )


_PRIMARY_RULES: dict[str, Callable[[Parser], Node]] = {
    **dict.fromkeys(v.BRACKETS, brackets.parse_brackets),
    **dict.fromkeys((r"\sum", r"\prod"), big_operators.parse_sum_or_product),
    **dict.fromkeys((r"\int", r"\iint", r"\iiint", r"\oint"), integrals.parse_integral),
    **dict.fromkeys(v.ACCENTS, opaque.parse_accented_expression),
    **dict.fromkeys(("|", r"\|"), brackets.parse_bars),
    **dict.fromkeys((r"\overline", r"\bar"), brackets.parse_conjugate),
    **dict.fromkeys((r"\underbrace", r"\overbrace"), brackets.parse_annotated_brace),
    **dict.fromkeys((r"\sqrt", r"\surd"), brackets.parse_root),
    **dict.fromkeys(("{}", "_"), registered_calls.parse_hypergeometric),
    **dict.fromkeys((r"\partial", r"\nabla"), derivatives.parse_differential_operator),
    "{": brackets.parse_braces,
    r"\frac": brackets.parse_fraction,
    **dict.fromkeys((r"\binom", r"\stirlingI", r"\stirlingII"), brackets.parse_binomial),
    r"\infty": lambda parser: parser.make_node(
        NodeKind.CONSTANT, parser.consume_token().start, (), r"\infty"
    ),
    **dict.fromkeys(
        (r"\dots", r"\vdots", r"\ddots"),
        lambda parser: parser.make_node(NodeKind.DOTS, parser.consume_token().start),
    ),
    "?": lambda parser: opaque.make_symbol_node([parser.consume_token()]),
}
