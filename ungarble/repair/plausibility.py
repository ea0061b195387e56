"""Triviality checks and plausibility scores for repaired formulas."""

from collections import Counter
from collections.abc import Sequence
from itertools import combinations

import numpy as np

from ungarble.ir.terms import get_entries
from ungarble.reader import Node, list_chains, to_latex
from ungarble.reader.grammar.big_operators import get_bound_variable as bound_by
from ungarble.reader.node_kinds import NodeKind
from ungarble.reader.tree import strip_groups, walk_tree
from ungarble.repair.candidate_evaluation import ChainEvaluator
from ungarble.repair.costs import RARITY, SCALED_OPERATOR_COST, UNSHARED_VARIABLE_COST
from ungarble.repair.edits.model import BINDER_KINDS, SIGN_KINDS
from ungarble.repair.screening.batch import NO_EDIT
from ungarble.semantics.lowering import interpret_node
from ungarble.semantics.scope import InterpretationError

Equations = Sequence[Sequence[Node]]  # each is a sequence of sides that must be equal


def _collect_side_names(side: Node) -> set[str]:
    return {str(node.value) for node in walk_tree(side) if node.kind == NodeKind.NAME}


def collect_names(equations: Equations) -> set[str]:
    return {
        name for equation in equations for side in equation for name in _collect_side_names(side)
    }


def is_weaker_statement(before: Equations, after: Equations) -> bool:
    """Return whether ``after`` drops or duplicates a side, or drops a shared variable."""
    if sum(map(len, after)) < sum(map(len, before)) or _count_duplicate_sides(
        after
    ) > _count_duplicate_sides(before):
        return True
    side_counts = Counter(
        name for equation in before for side in equation for name in _collect_side_names(side)
    )
    remaining_names = collect_names(after)
    removed_names = [
        name for name, count in side_counts.items() if count > 1 and name not in remaining_names
    ]
    return bool(removed_names) and remaining_names <= side_counts.keys()


def is_circular(before: Node, after: Node) -> bool:
    """Return whether ``after`` adds a use of a name that is itself a side of the same chain."""

    def count_self_references(formula: Node) -> int:
        count = 0
        for chain in list_chains(formula):
            standalone_names = {
                str(side.value)
                for side in chain.sides
                if side.kind in (NodeKind.NAME, NodeKind.OPAQUE)
            }
            name_nodes = (
                n
                for side in chain.sides
                for n in walk_tree(side)
                if n.kind in (NodeKind.NAME, NodeKind.OPAQUE)
            )
            count += sum(str(node.value) in standalone_names for node in name_nodes) - len(
                standalone_names
            )
        return count

    return count_self_references(after) > count_self_references(before)


def _count_duplicate_sides(equations: Equations) -> int:
    return sum(
        a == b
        for equation in equations
        for a, b in combinations(map(_compute_commutative_key, equation), 2)
    )


def find_degenerate_nodes(evaluators: Sequence[ChainEvaluator]) -> list[str]:
    """Return the kinds of the nodes that are degenerate at every point of all ``evaluators``.

    A node is degenerate if a factor, numerator, exponent or inner sum is 0, a base is 1, or its
    range is empty or has one term.
    """
    return [
        node.kind
        for side in evaluators[0].sides
        for node in walk_tree(side)
        if _has_degenerate_range(node)
        or any(
            all(_is_identically_equal(evaluator, *probe) for evaluator in evaluators)
            for probe in _list_absorbing_values(node)
        )
    ]


def _list_absorbing_values(node: Node) -> list[tuple[Node, int]]:
    """Return pairs of a child of ``node`` and the value at which it makes ``node`` degenerate."""
    parts = node.children
    if node.kind == NodeKind.POWER:
        return [(parts[1], 0), (parts[0], 1)]
    factors = {
        NodeKind.MULTIPLY: parts,
        NodeKind.DIVIDE: parts[:1],
        NodeKind.FRACTION: parts[:1],
    }.get(node.kind)
    return [(part, 0) for part in factors or (part for part in parts if part.kind == NodeKind.ADD)]


def _has_degenerate_range(node: Node) -> bool:
    if node.kind not in BINDER_KINDS or len(node.children) != 3:
        return False
    first, last = (to_latex(strip_groups(part)) for part in node.children[1:])
    has_integer_limits = (
        node.kind in (NodeKind.SUM, NodeKind.PRODUCT) and first.isdecimal() and last.isdecimal()
    )
    return int(first) >= int(last) if has_integer_limits else first == last


def _is_identically_equal(evaluator: ChainEvaluator, node: Node, constant: int) -> bool:
    if any(part.kind in BINDER_KINDS for part in walk_tree(node)):
        return False
    try:
        terms = get_entries(interpret_node(node, evaluator.case.scope))
    except InterpretationError:
        return False
    values = evaluator.create_batch([], 3, terms).evaluate_terms(terms, np.full((1, 1), NO_EDIT))
    tolerance = 1e-14 * (strip_groups(node).kind in (NodeKind.ADD, NodeKind.CALL))
    return all(np.all(abs(value - constant) <= tolerance) for value in values)


def count_anomalies(equations: Equations) -> float:
    """Count the unsimplified constructs in ``equations``, such as ``x^1``, ``1x`` or ``a/a``."""
    sides = [side for equation in equations for side in equation]
    count = sum(_count_node_anomalies(node) for side in sides for node in walk_tree(side))
    count += sum(
        all(strip_groups(side).kind == NodeKind.MINUS for side in equation)
        for equation in equations
        if equation[1:]
    )
    count += _count_duplicate_sides(equations)
    return count + sum(_has_redundant_plus(side) for side in sides)


def count_unfolded_numbers(equations: Equations) -> int:
    """Count the products and powers of number literals in ``equations``."""
    return sum(
        sum(strip_groups(child).kind == NodeKind.NUMBER for child in node.children) > 1
        for equation in equations
        for side in equation
        for node in walk_tree(side)
        if node.kind in (NodeKind.MULTIPLY, NodeKind.POWER)
    )


def _compute_commutative_key(node: Node) -> str:
    """Return a key for ``node`` that is invariant under reordering of terms and factors."""
    node = strip_groups(node)
    if node.kind == NodeKind.PLUS:
        return _compute_commutative_key(node.children[0])
    if node.kind in (NodeKind.ADD, NodeKind.MULTIPLY):
        return f"{node.kind}{sorted(map(_compute_commutative_key, node.children))}"
    return to_latex(node)


def compute_rarity_cost(equations: Equations) -> float:
    """Return the cost of rare digits, rare letters and atypical first sides in ``equations``."""
    numbers = (
        n.text
        for equation in equations
        for side in equation
        for n in walk_tree(side)
        if n.kind == NodeKind.NUMBER
    )
    digit_cost = sum(RARITY.get(number[0], 0) + 0.3 * min(len(number) - 1, 2) for number in numbers)
    side_counts = Counter(
        name for equation in equations for side in equation for name in _collect_side_names(side)
    )
    bound = {
        bound_by(n)
        for equation in equations
        for side in equation
        for n in walk_tree(side)
        if n.kind in BINDER_KINDS
    }
    unshared_count = sum(count == 1 and name not in bound for name, count in side_counts.items())
    letter_cost = sum(RARITY.get(name, 0) for name in side_counts)
    scaled_operator_count = sum(
        _is_scaled_operator(equation[0]) or 0.5 * (equation[0].kind == NodeKind.MINUS)
        for equation in equations
    )
    return (
        digit_cost
        + letter_cost
        + UNSHARED_VARIABLE_COST * unshared_count
        + SCALED_OPERATOR_COST * scaled_operator_count
    )


def _is_scaled_operator(side: Node) -> bool:
    """Return whether ``side`` is a binder or a derivative with a leading sign or coefficient."""
    is_scaled = side.kind == NodeKind.MULTIPLY and side.children[0].kind == NodeKind.NUMBER
    operands = side.children[is_scaled:] if is_scaled or side.kind == NodeKind.MINUS else ()
    return len(operands) == 1 and operands[0].kind in (*BINDER_KINDS, NodeKind.DERIVATIVE)


def _has_redundant_plus(node: Node) -> bool:
    """Return whether ``node`` starts with a unary plus, other than in +∞."""
    node = strip_groups(node)
    return node.kind == NodeKind.PLUS and node.children[0].value != r"\infty"


def _list_factor_keys(node: Node) -> list[str]:
    node = strip_groups(node)
    parts = map(strip_groups, node.children if node.kind == NodeKind.MULTIPLY else (node,))
    bases = (part.children[0] if part.kind == NodeKind.POWER else part for part in parts)
    kinds = (NodeKind.NAME, NodeKind.CONSTANT, NodeKind.ADD)
    return [
        _compute_sign_invariant_key(base) for base in map(strip_groups, bases) if base.kind in kinds
    ]


def _strip_sign(term: Node) -> Node:
    return term.children[0] if term.kind in SIGN_KINDS else term


def _compute_sign_invariant_key(node: Node) -> str:
    """Return a key for ``node`` that is equal for 1 - q and q - 1, which cancel."""
    if node.kind != NodeKind.ADD:
        return str(node.value)
    terms = sorted(
        (to_latex(_strip_sign(term)), term.kind == NodeKind.MINUS) for term in node.children
    )
    return str([(text, is_negative != terms[0][1]) for text, is_negative in terms])


def _has_redundant_brackets(term: Node) -> bool:
    term = _strip_sign(term)
    return (term.kind, term.value) == (NodeKind.GROUP, "(") and strip_groups(term).kind in (
        NodeKind.NAME,
        NodeKind.NUMBER,
    )


def _has_unfolded_constants(terms: list[str]) -> bool:
    """Return whether ``terms`` mixes several numbers with other terms, as in ``a + 2 - 1``."""
    return 1 < sum(term.isdecimal() for term in terms) < len(terms)


def _count_node_anomalies(node: Node) -> float:
    parts = [strip_groups(child) for child in node.children]
    digits = [part.value for part in parts if part.kind == NodeKind.NUMBER]
    if any(part.value == r"\infty" for part in parts) and node.kind not in (
        *BINDER_KINDS,
        *SIGN_KINDS,
        NodeKind.CALL,
    ):
        return 2
    match node.kind:
        case NodeKind.ROOT:
            is_square = parts[0].kind == NodeKind.POWER and parts[0].children[1].value == "2"
            return parts[0].value in ("0", "1") or 0.5 * is_square
        case NodeKind.INTEGRAL | NodeKind.SUM | NodeKind.PRODUCT if parts[1:]:
            return 2 * bool(parts[1].value == r"\infty") + (parts[2].kind == NodeKind.MINUS)
        case NodeKind.POWER:
            is_nested_power = parts[0].kind == NodeKind.POWER and node.children[0].value == "{"
            is_trivial = parts[1].value in ("0", "1") or parts[0].value in ("0", "1")
            # (x)^2 and (-x)^2 indicate a missing term or a spurious sign.
            has_redundant_base = parts[1].value == "2" and (
                parts[0].kind == NodeKind.MINUS
                or (parts[0].kind == NodeKind.NAME and _has_redundant_brackets(node.children[0]))
            )
            return is_nested_power + (
                is_trivial or has_redundant_base or _has_redundant_plus(parts[1])
            )
        case NodeKind.MULTIPLY:
            names = _list_factor_keys(node)
            has_misplaced_number = (
                any(part.kind == NodeKind.NUMBER for part in node.children[1:]) and not node.value
            )
            has_detached_coefficient = (
                parts[0].kind == NodeKind.NUMBER and parts[1].kind == NodeKind.FRACTION
            )
            return (
                ("1" in digits)
                + has_misplaced_number
                + len(names)
                - len(set(names))
                + 0.5 * has_detached_coefficient
            )
        case NodeKind.DIVIDE | NodeKind.FRACTION:
            common_factors = set(_list_factor_keys(parts[0])) & set(_list_factor_keys(parts[1]))
            return (
                len(common_factors)
                + bool(parts[1].value == "1")
                + (parts[1].kind == NodeKind.MINUS)
            )
        case NodeKind.ADD:
            terms = [to_latex(_strip_sign(part)) for part in parts]
            redundant_count = (
                len(terms) - len(set(terms)) + sum(map(_has_redundant_brackets, node.children))
            )
            return (
                redundant_count
                + ("0" in terms)
                + (parts[0].kind == NodeKind.PLUS)
                + _has_unfolded_constants(terms)
            )
        case NodeKind.MINUS if parts[0].kind == NodeKind.CALL and parts[0].call.function == "log":
            return strip_groups(parts[0].children[-1]).kind in (NodeKind.DIVIDE, NodeKind.FRACTION)
        case NodeKind.CALL:
            return sum(
                _has_redundant_plus(part) for part in node.children if part.kind != NodeKind.GROUP
            )
        case NodeKind.GROUP if node.value != "{":
            return any(map(_has_redundant_plus, node.children))
    return node.kind in SIGN_KINDS and (
        node.children[0].kind in SIGN_KINDS or parts[0].value == "0"
    )
