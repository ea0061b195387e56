"""Apply implicit assumptions: vector sizes, non-empty sums, and rounding."""

from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from itertools import islice, product

from ungarble.checker import tree_queries
from ungarble.checker.context.stated_constraints import StatedDomain
from ungarble.checker.domain_inference import DomainComparison, compare_in_context
from ungarble.checker.interpretation import (
    Interpretation,
    InterpretationOptions,
    interpret_relation,
)
from ungarble.comparison.compare import Comparison
from ungarble.comparison.constraints import Condition, Size
from ungarble.comparison.domain import Domain, EmptyDomainError
from ungarble.comparison.point_evaluation import ExactPoint, evaluate_real
from ungarble.errors import InputError
from ungarble.findings import Verdict
from ungarble.ir.ops import Op
from ungarble.ir.terms import Term, make_number, make_variable
from ungarble.reader import Node, Notation, to_latex
from ungarble.reader.node_kinds import NodeKind
from ungarble.reader.tree import walk_tree
from ungarble.semantics.scope import InterpretationError, ShapeError

_MAX_SHAPE_ASSIGNMENTS = 28
_SIGN_SENSITIVE_KINDS = frozenset({NodeKind.ABS, NodeKind.FLOOR, NodeKind.CEILING, NodeKind.CASES})
_PIECEWISE_FUNCTIONS = frozenset({"sign", "max", "min", "relu"})

Sides = tuple[Node, Node]


def find_unsized_names(sides: Sides, declared: Domain, options: InterpretationOptions) -> list[str]:
    """Return the names in ``sides`` that have neither a declared shape nor a definition."""
    letters = set().union(*map(tree_queries.find_matrix_operands, sides))
    return sorted(letters - declared.shapes.keys() - options.definitions.keys())


def interpret_with_inferred_vectors(
    sides: Sides, declared: Domain, options: InterpretationOptions
) -> Interpretation:
    """Interpret ``sides``; on a shape mismatch, retry with unsized names as vectors."""
    try:
        return interpret_relation(sides, declared, options)
    except ShapeError as error:
        if not (names := find_unsized_names(sides, declared, options)):
            raise
        sized = declared.shapes.keys() & set().union(*map(tree_queries.collect_names, sides))
        sizes = {size for name in sized for size in declared.shapes[name]}
        choices = product([None, *sorted(sizes - {1}, key=str)], repeat=len(names))
        for lengths in islice(choices, 1, _MAX_SHAPE_ASSIGNMENTS):
            vectors = {
                n: _build_vector_condition(n, length)
                for n, length in zip(names, lengths, strict=True)
                if length
            }
            with suppress(InterpretationError):
                interpretation = interpret_relation(
                    sides, declared & Domain(tuple(vectors.values())), options
                )
                return replace(
                    interpretation, inferred_shapes=interpretation.inferred_shapes.union(vectors)
                )
        raise InterpretationError(f"the text gives no size for ${names[0]}$, and {error}") from None


def _build_vector_condition(name: str, length: Size) -> Condition:
    return Condition(rf"{name} \in \mathbb{{R}}^{{{length}}}", shapes={name: (length,)})


def compare_with_assumptions(
    sides: Sides,
    interpretation: Interpretation,
    stated: StatedDomain,
    seed: int,
    *,
    is_standalone: bool,
) -> DomainComparison:
    """Compare ``sides``; on failure, retry with non-empty sums or ℕ from 1, then with rounding.

    A document may drop the absolute value of a positive quantity; if ``is_standalone``, the formula
    may not.
    """
    nodes = [node for side in sides for node in walk_tree(side)]
    piecewise_flags = [any(map(_is_piecewise, walk_tree(side))) for side in sides]
    drops_absolute_value = piecewise_flags == [True, False]
    is_sign_sensitive = any(piecewise_flags) and (is_standalone or not drops_absolute_value)
    is_sign_sensitive &= not any(map(tree_queries.has_operator, sides))
    result = compare_in_context(
        interpretation, stated, seed=seed, tolerance=None, is_sign_sensitive=is_sign_sensitive
    )
    narrowed = stated
    while (point := result.comparison.witness_point) and (
        ranges := _build_nonempty_sum_domain(nodes, interpretation, stated, result.comparison)
        or _build_positive_natural_domain(stated.domain, point)
    ):
        if set(ranges.conditions) <= set(narrowed.domain.conditions):
            break
        narrowed = replace(stated, domain=narrowed.domain & ranges)
        result = compare_in_context(
            interpretation, narrowed, seed=seed, tolerance=None, is_sign_sensitive=False
        )
        result = replace(result, is_inferred=True)
    tolerances = [unit for side in sides if (unit := tree_queries.compute_rounding_tolerance(side))]
    if tolerances and not interpretation.free and result.comparison.verdict is not Verdict.HOLDS:
        result = compare_in_context(
            interpretation, stated, seed=seed, tolerance=max(tolerances), is_sign_sensitive=False
        )
    return replace(result, is_inferred=True) if interpretation.inferred_shapes else result


def _is_piecewise(node: Node) -> bool:
    is_called = node.kind == NodeKind.CALL and node.call.function in _PIECEWISE_FUNCTIONS
    return (is_called or node.kind in _SIGN_SENSITIVE_KINDS) and bool(
        tree_queries.collect_names(node)
    )


def _build_positive_natural_domain(domain: Domain, point: ExactPoint) -> Domain | None:
    """Return n ≥ 1 for each n that is 0 at ``point`` and whose only lower bound is n ∈ ℕ."""
    others = [condition for condition in domain.conditions if not condition.natural_names]
    other_terms = {term for condition in others for term in condition.terms}
    names = frozenset(
        name
        for condition in domain.conditions
        for name in condition.natural_names
        if point.get(name) == 0
        and Term(Op.LE, (make_number(0), make_variable(name))) not in other_terms
    )
    bounds = Domain.from_conditions((rf"{n} \ge 1" for n in sorted(names)), Notation(symbols=names))
    with suppress(EmptyDomainError):
        if names and (domain & bounds).sample_points(names, 0, 1):
            return bounds
    return None


def _build_nonempty_sum_domain(
    nodes: list[Node], interpretation: Interpretation, stated: StatedDomain, comparison: Comparison
) -> Domain | None:
    """Return constraints that make each unconstrained sum non-empty, if the witness
    violates them.
    """
    ranges = []
    for node in nodes:
        if node.kind in (NodeKind.SUM, NodeKind.PRODUCT) and node.children[1:]:
            lower, upper = node.children[1:]
            names = tree_queries.collect_names(lower) | tree_queries.collect_names(upper)
            if (
                names <= interpretation.free & comparison.witness_point.keys()
                and not names <= stated.local_names
            ):
                ranges.append(rf"{to_latex(lower)} \le {to_latex(upper)}")
    with suppress(InputError):
        domain = Domain.from_conditions(ranges, Notation(symbols=interpretation.free))
        if ranges and not domain.contains_point(comparison.witness_point):
            return domain
    return None


def count_rounded_agreement_digits(
    sides: Sides, interpretation: Interpretation, comparison: Comparison
) -> int | None:
    """Return the number of agreeing digits if rounded operands explain the difference."""
    left, right = interpretation.pairs[0]
    if any(map(tree_queries.compute_rounding_tolerance, sides)) and not interpretation.free:
        return None
    digits = min(filter(None, map(tree_queries.count_min_significant_digits, sides)), default=None)
    if (
        digits is None
        or not comparison.witness
        or not (isinstance(left, Term) and isinstance(right, Term))
    ):
        return None
    ratio = evaluate_real(left / right, comparison.witness_point)
    return digits - 1 if ratio and abs(ratio - 1) < Fraction(10) ** (1 - digits) else None
