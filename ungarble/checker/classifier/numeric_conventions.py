"""Recognise numeric statements that are literally false but conventional."""

from fractions import Fraction

from ungarble.checker import tree_queries
from ungarble.checker.classifier.residual import Residual
from ungarble.findings import Witness
from ungarble.reader import Node
from ungarble.reader.node_kinds import NodeKind
from ungarble.reader.tree import strip_groups, walk_tree

_TRIGONOMETRIC_FUNCTIONS = frozenset({"sin", "cos", "tan", "cot", "sec", "csc"})
_MIN_ROUNDED_INTEGER = 10  # "= 1" is never treated as a rounded value


def find_numeric_convention(
    sides: tuple[Node, Node], residual: Residual, witness: Witness, in_chain: bool
) -> str | None:
    """Describe the convention that explains a false constant relation, or return None."""
    operator_free_sides = [side for side in sides if not tree_queries.has_operator(side)]
    if witness.kind == "shape":
        is_pair = any(
            strip_groups(side).kind == NodeKind.TUPLE for side in sides
        ) and "scalar" in str(witness)
        return "its brackets are a notation of the text's own" if is_pair else None
    if witness.kind == "undefined" and any(map(_is_indeterminate, operator_free_sides)):
        return "an indeterminate form, or a convention for one"
    if not in_chain and all(_is_numeral(side) for side in sides):
        return "a contradiction, or an equation that lost its unknowns"
    if any(
        side.kind == NodeKind.GROUP and side.text in "([" and _is_bracketed_atom(side)
        for side in sides
    ):
        return "its brackets are a notation of the text's own"
    if _is_rounded(sides, residual):
        return "an approximation, to the digits shown"
    bodies = [definition.body for definition in residual.interpretation.used_definitions]
    if _may_be_in_degrees([*operator_free_sides, *bodies]) and len(operator_free_sides) == 2:
        return "its angles may be in degrees"
    if (
        "i" in witness.left + witness.right
        and "i" not in residual.interpretation.metadata.constants
    ):
        is_power = any(
            node.kind == NodeKind.POWER for side in operator_free_sides for node in walk_tree(side)
        )
        return "it may mean a real root" if is_power and witness.kind == "values" else None
    return None


def _is_numeral(side: Node) -> bool:
    return (side.children[0] if side.kind == NodeKind.MINUS else side).kind == NodeKind.NUMBER


def _is_bracketed_atom(group: Node) -> bool:
    """Return whether ``group`` has redundant brackets, as in [2.5] or a Legendre symbol."""
    inner = group.children[0]
    return _is_numeral(inner) or (
        inner.kind == NodeKind.FRACTION and all(map(_is_numeral, inner.children))
    )


def _is_indeterminate(side: Node) -> bool:
    parts = (part for part in walk_tree(side) if part is not side)
    return any(tree_queries.is_zero(part) or part.value == r"\infty" for part in parts)


def _is_rounded(sides: tuple[Node, Node], residual: Residual) -> bool:
    """Return whether the right side is the left side truncated or rounded to an integer."""
    value, printed_value = residual.evaluate_sides()
    if value is None or printed_value is None:
        return False
    if sides[0].value == r"\pi" and residual.is_within_tolerance(Fraction(1, 1000)):
        return sides[1].kind != NodeKind.NUMBER and tree_queries.is_arithmetic(sides[1])  # 22/7
    if tolerance := tree_queries.compute_rounding_tolerance(sides[1]):
        is_truncated = (
            0 < (value - printed_value) * (1 if printed_value > 0 else -1) < 2 * tolerance
        )
        return is_truncated and tree_queries.count_min_significant_digits(sides[1]) is None
    if tree_queries.has_operator(sides[0]) or abs(printed_value) < _MIN_ROUNDED_INTEGER:
        return False
    if _is_numeral(sides[1]):
        return value.denominator > 1 and abs(value - printed_value) <= Fraction(1, 2)
    power = tree_queries.get_power_of_ten(sides[1])
    return power is not None and abs(value - printed_value) <= power / 2


def _may_be_in_degrees(nodes: list[Node]) -> bool:
    parts = [part for node in nodes for part in walk_tree(node)]
    if any(part.value == r"\pi" or part.kind == NodeKind.DEGREES for part in parts):
        return False
    is_large = any(p.kind == NodeKind.NUMBER and len(p.text.partition(".")[0]) > 1 for p in parts)
    return is_large and any(
        p.kind == NodeKind.CALL and p.call.function in _TRIGONOMETRIC_FUNCTIONS for p in parts
    )
