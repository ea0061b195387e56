"""Parse conditions into variable kinds, matrix shapes and boolean terms."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from ungarble.comparison.point_evaluation import evaluate_rational, iter_conjuncts
from ungarble.comparison.relations import CONDITION_RELATIONS
from ungarble.comparison.sampling import Kind
from ungarble.errors import InputError
from ungarble.ir.ops import Op
from ungarble.ir.terms import Term, get_entries, iterate_subterms, make_call, make_number
from ungarble.reader import Notation, read, to_latex
from ungarble.reader.node_kinds import NodeKind
from ungarble.reader.tree import Chain, Node, first_error, list_chains, strip_groups, walk_tree
from ungarble.semantics.lowering import interpret_node
from ungarble.semantics.scope import InterpretationError, Scope

Size = int | str  # a number, or a name such as the n of an n by n matrix

_KINDS: dict[str, Kind] = {"N": "integer", "Z": "integer", "Q": "real", "R": "real", "C": "complex"}
_RELATIONS = CONDITION_RELATIONS | {"="}
_COMPLEX_PARTS = frozenset({"re", "im", "arg"})
_WORD = (
    r"(?:is|are|an|and|or|any|all|for|non-?\s?[a-z]+|positive|negative|integers?|reals?|complex"
    r"|natural|whole|even|odd|numbers?|strictly)\b"
)
_WORD_SEQUENCE = re.compile(
    rf"(?<![\\\w{{])(?<!\{{ ){_WORD}(?:\s+(?:a\s+(?={_WORD}))?{_WORD})*(?![^{{]*\}})"
)


class UnresolvedConditionError(InputError):
    """A condition was parsed, but a subexpression has no value in the scope."""


@dataclass(frozen=True)
class Condition:
    """One constraint on variables, with its LaTeX source."""

    latex: str
    terms: tuple[Term, ...] = ()
    kinds: Mapping[str, Kind] = field(default_factory=dict, hash=False)
    shapes: Mapping[str, tuple[Size, ...]] = field(default_factory=dict, hash=False)
    natural_names: frozenset[str] = frozenset()  # members of ℕ, which books start at 0 or at 1

    @property
    def names(self) -> frozenset[str]:
        return frozenset().union(self.kinds, self.shapes, *(term.free for term in self.terms))


def parse_conditions(text: str, notation: Notation, scope: Scope) -> list[Condition]:
    """Parse ``text`` into conditions. Raise InputError if it contains anything else."""
    node = read(_wrap_words_as_text(text), notation)
    if error := first_error(node):
        raise InputError(f"cannot read the condition '{text}': {error.text}")
    try:
        conditions = [lower_condition(chain, scope) for chain in list_chains(node)]
    except InterpretationError as error:
        raise UnresolvedConditionError(f"cannot use the condition '{text}': {error}") from None
    if not conditions or None in conditions:
        raise InputError(f"'{text}' is not a condition; write one such as 'a > 0' or 'n \\ge 1'")
    return [condition for condition in conditions if condition is not None]


def _wrap_words_as_text(text: str) -> str:
    """Wrap the English words in ``text``, as in "K is a positive integer", in LaTeX text."""
    marked = _WORD_SEQUENCE.sub(lambda words: rf"\text{{ {words[0]} }}", text.replace("$", " "))
    return r"\quad " + marked if r"\text" in marked else text


def lower_condition(chain: Chain, scope: Scope) -> Condition | None:
    """Convert ``chain`` to a Condition, or return None if it is not one.

    Errors from lowering its sides propagate.
    """
    if len(chain.sides) == 1 and chain.sides[0].kind not in (NodeKind.ALL, NodeKind.ANY):
        return None
    if not _RELATIONS.issuperset(chain.relations):
        return None
    latex = to_latex(chain.node)
    kinds: dict[str, Kind] = {}
    if chain.relations in (("in",), ("=",)):
        members, collection = chain.sides
        names = list(_iter_member_names(members, scope))
        if collection.kind == NodeKind.SHAPED:
            sizes = tuple(_parse_size(size, scope) for size in collection.children[1:])
            return Condition(latex, shapes=dict.fromkeys(names, sizes))
        if kind := _infer_number_kind(collection, scope):
            kinds = dict.fromkeys(names, kind)
            is_unrestricted_set = collection.kind == NodeKind.SET and collection.value != "N"
            if is_unrestricted_set and len(names) == len(_get_list_items(members)):
                return Condition(latex, kinds=kinds)
    terms = tuple(
        conjunct
        for t in get_entries(interpret_node(chain.node, scope))
        for conjunct in iter_conjuncts(t)
    )
    is_natural = chain.sides[-1].kind == NodeKind.SET and chain.sides[-1].value == "N"
    natural_names = frozenset(kinds if is_natural else ())
    return Condition(latex, _convert_to_bounds(terms, kinds), kinds, natural_names=natural_names)


def _convert_to_bounds(terms: tuple[Term, ...], kinds: Mapping[str, Kind]) -> tuple[Term, ...]:
    """Rewrite membership of a real set as simple bounds that the sampler supports."""
    real_parts: dict[Term, Term] = {}
    for term in terms:
        if term.op != Op.EQ:
            continue
        first = term.args[0]
        if first.data == "im" and term.args[1] is make_number(0):
            real_parts[make_call("re", first.args[0])] = first.args[0]
        elif first.data == "floor" and first.args[0] is make_call("re", term.args[1]):
            real_parts[first.args[0]] = term.args[1]
    implied = {
        Term(Op.EQ, (make_call("floor", real_part), operand))
        if kinds[operand.name] == "integer"
        else Term(Op.EQ, (make_call("im", operand), make_number(0)))
        for real_part, operand in real_parts.items()
        if operand.op == Op.VARIABLE and operand.data in kinds
    }
    return tuple(
        Term(term.op, tuple(real_parts.get(side, side) for side in term.args), term.data)
        for term in terms
        if term not in implied
    )


def find_complex_variables(terms: tuple[Term, ...]) -> set[str]:
    """Return the variables whose real part, imaginary part or argument ``terms`` bound."""
    bounds = [term for term in terms if term.op in (Op.LT, Op.LE)]
    parts = (t for t in iterate_subterms(bounds) if t.op == Op.CALL and t.data in _COMPLEX_PARTS)
    return {name for part in parts for name in part.free}


def _get_list_items(node: Node) -> tuple[Node, ...]:
    return node.children if node.kind == NodeKind.LIST else (node,)


def _iter_member_names(members: Node, scope: Scope) -> Iterator[str]:
    for item in _get_list_items(members):
        if strip_groups(item).kind in (NodeKind.NAME, NodeKind.CONSTANT) and (
            name := get_variable_name(item, scope)
        ):
            yield name


def get_variable_name(node: Node, scope: Scope) -> str | None:
    """Return the name of the scalar or matrix variable that ``node`` denotes, or None."""
    try:
        value = interpret_node(node, scope)
    except InterpretationError as error:
        return getattr(error, "name", None)
    return value.name if isinstance(value, Term) and value.op == Op.VARIABLE else None


def _parse_size(node: Node, scope: Scope) -> Size:
    value = interpret_node(node, scope)
    if isinstance(value, Term) and not value.free:
        size = evaluate_rational(value, {})
        if size is not None and size.denominator == 1 and size > 0:
            return int(size)
    return get_variable_name(node, scope) or to_latex(node)


def _infer_number_kind(collection: Node, scope: Scope) -> Kind | None:
    """Return the number kind of the elements of ``collection``, or None if unknown."""
    match collection.kind:
        case NodeKind.SET:
            return _KINDS[collection.text]
        case NodeKind.RESTRICTED | NodeKind.SETMINUS | NodeKind.GROUP:
            return _infer_number_kind(collection.children[0], scope)
        case NodeKind.INTERVAL | NodeKind.TUPLE:
            return "real"
        case NodeKind.UNION | NodeKind.INTERSECTION:
            kinds = {_infer_number_kind(part, scope) for part in collection.children}
            order: tuple[Kind, ...] = ("complex", "real", "integer")
            priority = order if collection.kind == NodeKind.UNION else order[::-1]
            return next((kind for kind in priority if kind in kinds), None)
        case NodeKind.LIST | NodeKind.ENUMERATION:
            numbers = [part.text for part in walk_tree(collection) if part.kind == NodeKind.NUMBER]
            is_integral = not any(
                p.kind in (NodeKind.DIVIDE, NodeKind.FRACTION, NodeKind.CONSTANT)
                for p in walk_tree(collection)
            )
            return "integer" if numbers and is_integral and all(map(str.isdigit, numbers)) else None
    return None
