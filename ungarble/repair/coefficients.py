r"""Folding of the numeric factors that an edit leaves in a term: ``2 \cdot 3x`` to ``6x``."""

import math
from collections.abc import Iterator, Sequence
from fractions import Fraction

from ungarble.findings import Edit
from ungarble.reader import Node
from ungarble.reader.lexer import join_latex
from ungarble.reader.node_kinds import NodeKind
from ungarble.reader.tree import walk_tree
from ungarble.repair.text_edits import build_edit

_QUOTIENT_KINDS = (NodeKind.FRACTION, NodeKind.DIVIDE)
_SIGN_KINDS = (NodeKind.PLUS, NodeKind.MINUS)
_MAX_EXPONENT = 4
_MAX_DIGITS = 9


def format_product(coefficient: Fraction, factors: Sequence[str], divisors: Sequence[str]) -> str:
    """Return the LaTeX of ``coefficient`` times ``factors`` divided by ``divisors``."""
    numerator, denominator = (
        join_latex([*[str(number)] * (number != 1 or not parts), *parts])
        for number, parts in (
            (abs(coefficient.numerator), factors),
            (coefficient.denominator, divisors),
        )
    )
    sign = "-" * (coefficient < 0)
    return sign + (numerator if denominator == "1" else rf"\frac{{{numerator}}}{{{denominator}}}")


def find_unfolded_terms(side: Node) -> list[Node]:
    """Return the terms of ``side`` whose numeric factors are not one fraction in lowest terms."""
    if side.kind == NodeKind.ADD and _evaluate_rational(side) is not None:
        return [side]
    if side.kind == NodeKind.ADD or side.kind in _SIGN_KINDS:
        return [term for child in side.children for term in find_unfolded_terms(child)]
    return [side] if _is_unfolded(side) else []


def build_folding_edit(text: str, term: Node, rule: str) -> Edit:
    """Return the edit of ``text`` that gives ``term`` a single numeric coefficient."""
    coefficient = Fraction(1)
    factors: list[Node] = []
    divisors: list[Node] = []
    for node, exponent in _iterate_factors(term, 1):
        if (value := _evaluate_rational(node)) is not None and (value or exponent > 0):
            coefficient *= value**exponent
        else:
            (factors if exponent > 0 else divisors).append(node)

    def format_factors(nodes: list[Node], number: int) -> list[str]:
        is_alone = len(nodes) == 1 and number == 1 and (divisors or coefficient.denominator > 1)
        return [
            f"({text[slice(*node.span)]})"
            if node.kind in (NodeKind.ADD, *_SIGN_KINDS) and not is_alone
            else text[slice(*node.span)]
            for node in nodes
        ]

    latex = format_product(
        coefficient,
        format_factors(factors, coefficient.numerator),
        format_factors(divisors, coefficient.denominator),
    )
    return build_edit(*term.span, latex, rule)


def _is_unfolded(term: Node) -> bool:
    numbers = [
        (node, exponent, value)
        for node, exponent in _iterate_factors(term, 1)
        if (value := _evaluate_rational(node)) is not None
    ]
    if term.kind == NodeKind.DIVIDE and numbers and _has_open_argument(term.children[0]):
        return True  # \sin x/2 is ambiguous
    if any(node.kind != NodeKind.NUMBER for node, _, _ in numbers):
        return True
    exponents = [exponent for _, exponent, _ in numbers]
    if len(exponents) != len(set(exponents)):
        return True
    return len(numbers) == 2 and math.gcd(*(int(value) for _, _, value in numbers)) > 1


def _has_open_argument(numerator: Node) -> bool:
    return any(
        node.kind == NodeKind.CALL and node.children[-1].span.end == numerator.span.end
        for node in walk_tree(numerator)
        if node.children and node.children[-1].kind != NodeKind.GROUP
    )


def _iterate_factors(node: Node, exponent: int) -> Iterator[tuple[Node, int]]:
    """Yield the factors of ``node``, each with the exponent 1 or -1."""
    if node.kind in (NodeKind.MULTIPLY, *_QUOTIENT_KINDS) or (
        node.kind == NodeKind.GROUP and node.value == "{"
    ):
        for index, child in enumerate(node.children):
            is_divisor = index == 1 and node.kind in _QUOTIENT_KINDS
            yield from _iterate_factors(child, -exponent if is_divisor else exponent)
    else:
        yield node, exponent


def _evaluate_rational(node: Node) -> Fraction | None:
    """Return the value of ``node`` if it is arithmetic on small integer literals, or else None."""
    if node.kind == NodeKind.NUMBER:
        is_small_integer = node.text.isdecimal() and len(node.text) <= _MAX_DIGITS
        return Fraction(node.text) if is_small_integer else None
    values = [value for child in node.children if (value := _evaluate_rational(child)) is not None]
    if not values or len(values) < len(node.children):
        return None
    match node.kind:
        case NodeKind.ADD | NodeKind.PLUS | NodeKind.GROUP:
            return sum(values, Fraction())
        case NodeKind.MINUS:
            return -values[0]
        case NodeKind.MULTIPLY:
            return math.prod(values, start=Fraction(1))
        case NodeKind.FRACTION | NodeKind.DIVIDE if values[1]:
            return values[0] / values[1]
        case NodeKind.POWER if values[1].is_integer() and abs(values[1]) <= _MAX_EXPONENT:
            is_small = 0 < abs(values[0].numerator) * values[0].denominator < 10**_MAX_DIGITS
            return values[0] ** int(values[1]) if is_small else None
    return None
