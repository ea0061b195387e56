"""Sums, products and integrals over a generic finite measure.

A step that uses only linearity holds for every measure, so it is tested on one with three nodes,
whose positions and weights are unknowns. The weights add up to the number of terms, or to the
length of the interval, which therefore stays symbolic.
"""

import re
from collections.abc import Collection, Mapping, Sequence
from fractions import Fraction
from itertools import product

from ungarble.ir.algebra import add_terms, multiply_terms
from ungarble.ir.constants import ONE
from ungarble.ir.ops import Op
from ungarble.ir.terms import Term, make_number
from ungarble.theories.affine import simplify_affine, solve_index
from ungarble.theories.unknowns import INDEX_MARK, Application, UnknownTable

type Measure = Sequence[tuple[Term, Term]]

NODE_COUNT = 3

_WEIGHT_RANGE = Fraction(1, 10), Fraction(2, 5)
_NODE_HEAD = re.compile(r"(\\mathrm\{node\}\^\{)\d(\}.*)", re.DOTALL)
_FIRST_WEIGHT = r"\mathrm{weight}^{1}"
_MAX_ASSIGNMENTS = NODE_COUNT**2


def build_measure(
    unknowns: UnknownTable, label: str, limits: Sequence[Term], total: Term | None
) -> list[tuple[Term, Term]]:
    """Return the (node, weight) pairs of the measure that ``label`` and ``limits`` identify.

    The weights add up to ``total``, unless it is None.
    """
    subscript = ",".join([label, *INDEX_MARK * len(limits)])

    def build_variable(kind: str, number: int) -> Term:
        head = rf"\mathrm{{{kind}}}^{{{number}}}_{{{subscript}}}"
        unknowns.structural_heads.add(head)
        if kind == "weight":
            unknowns.ranges[head] = _WEIGHT_RANGE
        return unknowns.get_variable(Application(head, tuple(limits)))

    numbers = range(1, NODE_COUNT + 1)
    weights = [build_variable("weight", number) for number in numbers]
    if total is not None:
        weights[-1] = total - add_terms(weights[:-1])
    return [(build_variable("node", n), weight) for n, weight in zip(numbers, weights, strict=True)]


def find_measure(unknowns: UnknownTable, weights: Sequence[Term]) -> Measure | None:
    """Return the measure of a sum that has ``weights``, or None if they are no such weights."""
    if any(weight.op != Op.VARIABLE for weight in weights[:2]):
        return None
    head = unknowns.get_application(weights[0].name).head
    if not head.startswith(_FIRST_WEIGHT) or r"\int" in head:
        return None
    if weights[1] is not _get_sibling(unknowns, weights[0].name, "weight", 2):
        return None
    nodes = (_get_sibling(unknowns, weights[0].name, "node", n + 1) for n in range(NODE_COUNT))
    return list(zip(nodes, weights, strict=True))


def find_unit_weights(unknowns: UnknownTable, names: Collection[str]) -> dict[str, Term]:
    """Return values that make each sum in ``names`` one of three consecutive terms."""
    values: dict[str, Term] = {}
    for name in sorted(names):
        head, limits, _ = unknowns.get_application(name)
        if not head.startswith(_FIRST_WEIGHT) or not re.search(r"_\{\\(?:Sigma|in\b)", head):
            continue
        first, size = ONE, make_number(NODE_COUNT)
        if len(limits) == 2 and limits[1].free and ":" not in head:
            first, count_name = limits[0], min(limits[1].free)
            if count := solve_index(limits[1] - first + ONE, count_name, size):
                values.setdefault(count_name, count)
        elif len(limits) == 1 and limits[0].op == Op.VARIABLE:
            values[limits[0].name] = size
        for step in range(NODE_COUNT):
            values[_get_sibling(unknowns, name, "weight", step + 1).name] = ONE
            node = _get_sibling(unknowns, name, "node", step + 1)
            values[node.name] = simplify_affine(first + make_number(step))
    return values if not any(value.free for value in values.values()) else {}


def _get_sibling(unknowns: UnknownTable, first_weight: str, kind: str, number: int) -> Term:
    """Return a node or a weight of the measure that has ``first_weight``."""
    head, limits, _ = unknowns.get_application(first_weight)
    head = rf"\mathrm{{{kind}}}^{{{number}}}{head.removeprefix(_FIRST_WEIGHT)}"
    return unknowns.get_variable(Application(head, limits))


def integrate_term(unknowns: UnknownTable, body: Term, name: str, measure: Measure) -> Term:
    """Return the weighted sum of ``body``, with ``name`` at each node of ``measure``."""
    return add_terms(
        multiply_terms(weight, unknowns.substitute(body, {name: node})) for node, weight in measure
    )


def multiply_over_measure(unknowns: UnknownTable, body: Term, name: str, measure: Measure) -> Term:
    """Return the product of ``body`` at each node of ``measure``, raised to the node's weight."""
    return multiply_terms(
        *(unknowns.substitute(body, {name: node}) ** weight for node, weight in measure)
    )


def find_sibling_nodes(unknowns: UnknownTable, values: Mapping[str, Term]) -> list[dict[str, Term]]:
    """Return ``values`` for each choice of the measures' nodes in it.

    A premise that is needed at one node of a measure is needed at all of them.
    """
    choices = []
    for value in values.values():
        siblings = [value]
        for name in value.free:
            head, limits, _ = unknowns.get_application(name)
            if match := _NODE_HEAD.fullmatch(head):
                heads = (f"{match[1]}{n}{match[2]}" for n in range(1, NODE_COUNT + 1))
                nodes = (unknowns.get_variable(Application(other, limits)) for other in heads)
                siblings = [unknowns.substitute(value, {name: node}) for node in nodes]
        choices.append(siblings)
    assignments = [dict(zip(values, choice, strict=True)) for choice in product(*choices)]
    return assignments if len(assignments) <= _MAX_ASSIGNMENTS else [dict(values)]
