r"""The syntax tree of a formula: immutable, unsimplified, with a source span on each node.

| kind | children | value |
|---|---|---|
| formula | chains | |
| chain | sides | a Link |
| error | | the error message |
| number | | its digits as printed: ``0.50``, ``3.14…`` or ``0.1(6)`` |
| name | the items of its subscript | a Name |
| constant | | its spelling: ``\pi``, ``e``, ``\infty``... |
| opaque | script items, arguments and conditions: see ``split_opaque`` | an Opaque |
| add, multiply | two or more | for multiply, the sign between factors, or "" |
| plus, minus, plusminus, minusplus | one | |
| divide, fraction, binomial, kronecker, hadamard | two | |
| power | base, exponent | the exponent's spelling, if the base is a name |
| root | radicand, and the index if one is shown | |
| group, abs, floor, ceiling, conjugate, transpose, adjoint, percent, degrees | one | |
| norm | one, and its subscript if any | |
| factorial, prime | one | the number of marks |
| entry | a matrix or a rising factorial's base, then indices | |
| inner | two vectors | |
| call | arguments, then the order of a derivative if ``Call.derived`` | a Call |
| apply | a function's name, then as for call | a Call |
| sum, product, integral | body, lower, upper; only the body without limits | the variable |
| set_sum, set_product | body, then its range's chains: ``x ∈ X``, ``k ≤ n``; or none | a Binder |
| region_integral | body, then a region, a path's two ends, or nothing | a Binder |
| limit | body, point | the variable and the direction |
| derivative | body, then a name and an order for each variable | whether a Jacobian is transposed |
| iterated | body, a name, a count n and a factor c, for (c d/dx)ⁿ | |
| jacobian | body, then each expression it is differentiated by: ∂f/∂(a, b), ∂f/∂vec(A) | |
| gradient, divergence, curl | body, and the variable if shown | |
| laplacian | as for gradient. It is ∇², which may also denote the Hessian | |
| order | the bound of O(·), o(·) or Θ(·) | ``O``, ``o`` or ``\Theta`` |
| at | a derivative, then the arguments it is taken at | |
| evaluated | body, then a point, or lower and upper | the variable |
| matrix | rows | |
| cases | rows of a value and, except in the default case, a condition | |
| row, list, tuple, enumeration, all, any | items | |
| dots | | |
| parity | one | odd or even |
| set | | R, Z, N, Q or C |
| shaped | a set, then dimensions | |
| restricted | a set, a bound | the relation of members to the bound |
| interval | two ends | its brackets, such as ``(]`` |
| builder | the element expression, and the domain of its variable | the variable |
| setminus, union, intersection | two | |

An opaque node is notation whose operands are parsed but whose meaning is not built in. Its
canonical spelling identifies it, and lowering raises InterpretationError unless that spelling is
bound. An event is a chain; an operand that is no expression is an opaque symbol.

| form | examples | head | parts |
|---|---|---|---|
| symbol | ``\foo``, ``(*)``, words, a declared phrase | its spelling | |
| call | E_q[X], Var(X), p(y ∣ θ), KL[P‖Q] | ``E``, ``\mathrm{Var}``, ``p``... | any |
| | g⁻¹(y), and N(0, 1) or χ²ₙ after ∼ | ``g``, ``\mathcal{N}``, ``\chi`` | any |
| prefix | ⋃ᵢ Aᵢ, maxₓ f, ∂Ω, an accent on a product | the operator | scripts, an argument |
| infix | A ⊕ B, a ∧ b | the operator | two arguments |
| postfix | F⁺, h^{(1:n)}, a bar with a size | empty, or a bar | scripts, an argument |
| brackets | ⟨x⟩_q, {x ∣ x > 0}, X ∣ Y before ∼ | both brackets | subscript, arguments, conditions |
| | a block matrix with empty cells | ``[]`` | the matrix as its argument |
"""

from collections.abc import Iterator
from enum import StrEnum, auto
from typing import TYPE_CHECKING, NamedTuple, cast

from ungarble.findings import Span
from ungarble.reader.node_kinds import NodeKind

if TYPE_CHECKING:
    from ungarble.reader.names import Name

type NodeValue = str | int | Name | Call | Link | Opaque | Binder | tuple[str, ...] | None


class Node(NamedTuple):
    """A syntax tree node with its source span."""

    kind: NodeKind
    span: Span
    children: tuple[Node, ...] = ()
    value: NodeValue = None

    @property
    def name(self) -> Name:
        """The payload of a name node."""
        if self.kind == NodeKind.NAME:
            return cast("Name", self.value)
        raise self._make_payload_error("name")

    @property
    def call(self) -> Call:
        """The payload of a call or an apply node."""
        if isinstance(value := self.value, Call):
            return value
        raise self._make_payload_error("call")

    @property
    def link(self) -> Link:
        """The payload of a chain node."""
        if isinstance(value := self.value, Link):
            return value
        raise self._make_payload_error("link")

    @property
    def text(self) -> str:
        """A string payload: digits, a spelling, brackets, a bound variable or an error message."""
        if isinstance(value := self.value, str):
            return value
        if isinstance(value, Opaque):
            return value.spelling
        raise self._make_payload_error("text")

    @property
    def opaque(self) -> Opaque:
        """The payload of an opaque node."""
        if isinstance(value := self.value, Opaque):
            return value
        raise self._make_payload_error("opaque")

    @property
    def binder(self) -> Binder:
        """The payload of a sum or a product over a set, or of an integral over a region."""
        if isinstance(value := self.value, Binder):
            return value
        raise self._make_payload_error("binder")

    @property
    def mark_count(self) -> int:
        """The number of marks of a factorial or a prime node."""
        if type(value := self.value) is int:
            return value
        raise self._make_payload_error("mark_count")

    @property
    def approach(self) -> tuple[str, str]:
        """The variable and the direction of a limit node."""
        if self.kind == NodeKind.LIMIT:
            return cast("tuple[str, str]", self.value)
        raise self._make_payload_error("approach")

    @property
    def exponent_tokens(self) -> tuple[str, ...]:
        """The tokens of a power's exponent, or () if the parser did not record them."""
        if self.kind == NodeKind.POWER:
            return cast("tuple[str, ...]", self.value or ())
        raise self._make_payload_error("exponent_tokens")

    def _make_payload_error(self, accessor: str) -> TypeError:
        return TypeError(
            f"a node of kind {self.kind} has no {accessor}: its value is {self.value!r}"
        )


class Call(NamedTuple):
    """The target of a call: a registered function, a matrix operator or a user-defined function."""

    function: str
    spelling: str
    derived: bool = False


class Binder(NamedTuple):
    r"""An operator such as ``\sum`` or ``\oint``, and the variables that it is known to bind."""

    sign: str
    variables: tuple[str, ...]


class OpaqueForm(StrEnum):
    """The position of an opaque node's head relative to its arguments."""

    SYMBOL = auto()
    CALL = auto()
    PREFIX = auto()
    INFIX = auto()
    POSTFIX = auto()
    BRACKETS = auto()


class Opaque(NamedTuple):
    """The canonical spelling and head of an opaque node, and the layout of its children."""

    spelling: str
    form: OpaqueForm
    head: str
    subscript_count: int = 0
    superscript_count: int = 0
    argument_count: int = 0  # the remaining children are conditions
    is_unknown_command: bool = False  # the head is neither built in nor a macro of the document

    def __str__(self) -> str:
        return self.spelling


class OpaqueParts(NamedTuple):
    """The children of an opaque node, by role. ``conditions`` follow a bar or a colon."""

    head: str
    subscript: tuple[Node, ...]
    superscript: tuple[Node, ...]
    arguments: tuple[Node, ...]
    conditions: tuple[Node, ...]


class Link(NamedTuple):
    """The relations between a chain's sides, and its connection to the preceding chain."""

    relations: tuple[str, ...]
    is_condition: bool = False
    connective: str | None = None
    lead: str | None = None


class Chain(NamedTuple):
    """Sides joined by relations. A bare expression is a chain of one side."""

    node: Node
    span: Span
    sides: tuple[Node, ...]
    relations: tuple[str, ...]
    is_condition: bool
    connective: str | None  # "for", "where", "and", "implies", "iff", "note", or other words
    lead: str | None  # the leading relation, if the chain continues an earlier display


class ParseError(Exception):
    """A syntax error. The parser converts it to an error node and never propagates it."""

    def __init__(self, message: str, start: int, end: int) -> None:
        self.node = Node(NodeKind.ERROR, Span(start, max(start, end)), (), message)


def list_chains(node: Node) -> list[Chain]:
    """Return the chains of the formula ``node``, in source order."""
    parts = node.children if node.kind == NodeKind.FORMULA else (node,)
    return [
        Chain(part, part.span, part.children, *part.link)
        if part.kind == NodeKind.CHAIN
        else Chain(part, part.span, (part,), *Link(()))
        for part in parts
    ]


def split_opaque(node: Node) -> OpaqueParts:
    """Return the head and the children of the opaque ``node``, by role."""
    value, children = node.opaque, node.children
    arguments_start = value.subscript_count + value.superscript_count
    conditions_start = arguments_start + value.argument_count
    return OpaqueParts(
        value.head,
        children[: value.subscript_count],
        children[value.subscript_count : arguments_start],
        children[arguments_start:conditions_start],
        children[conditions_start:],
    )


def walk_tree(node: Node) -> Iterator[Node]:
    """Yield ``node`` and all its descendants in pre-order."""
    stack = [node]
    while stack:
        node = stack.pop()
        yield node
        stack.extend(reversed(node.children))


def first_error(node: Node) -> Node | None:
    """Return the first error node under ``node``, or None. Its ``text`` is the error message."""
    return next((part for part in walk_tree(node) if part.kind == NodeKind.ERROR), None)


def has_decimal(node: Node) -> bool:
    """Return whether a number under ``node`` has a decimal point."""
    return any(part.kind == NodeKind.NUMBER and "." in part.text for part in walk_tree(node))


def strip_groups(node: Node) -> Node:
    """Return ``node`` without its enclosing group nodes."""
    while node.kind == NodeKind.GROUP:
        node = node.children[0]
    return node
