"""Candidate edits for wrong constants and missing terms, obtained by solving for them."""

import math
from collections.abc import Iterator
from fractions import Fraction
from itertools import product

import numpy as np

from ungarble.reader.lexer import join_latex
from ungarble.reader.node_kinds import NodeKind
from ungarble.repair.candidate_evaluation import SCREENING_POINT_COUNT, ChainEvaluator
from ungarble.repair.costs import COST_PER_NODE, PREMISE_EDIT_COST
from ungarble.repair.edits.insertions import build_factor_insertion
from ungarble.repair.edits.model import CandidateEdit, EditTarget, Layer, NodeContext, build_node
from ungarble.repair.edits.symbols import build_number_edit
from ungarble.repair.screening.array_operations import Array
from ungarble.repair.screening.batch import NO_EDIT

_MAX_ITERATIONS = 5
_MAX_UNKNOWNS = 60


@np.errstate(all="ignore")
def propose_constant_edits(formula: EditTarget, evaluator: ChainEvaluator) -> list[CandidateEdit]:
    """Solve for each literal and term coefficient of ``formula``, and return the edits."""
    unknowns = [
        (side, context)
        for side, contexts in enumerate(formula.node_contexts)
        for context in contexts
        if context.node.kind == NodeKind.NUMBER
        or (
            context.is_term
            and not (
                context.node.kind == NodeKind.MULTIPLY
                and context.node.children[0].kind == NodeKind.NUMBER
            )
            and (
                context.parent is None
                or context.parent.kind in (NodeKind.ADD, NodeKind.PLUS, NodeKind.MINUS)
            )
        )
    ][:_MAX_UNKNOWNS]
    if not unknowns:
        return []
    proposed_edits = []
    for (side, context), values in zip(
        unknowns, _solve_unknowns(evaluator, unknowns).T, strict=True
    ):
        value = values[0]
        if np.isfinite(values).all() and np.allclose(
            values, value.real, rtol=30 * evaluator.tolerance, atol=evaluator.tolerance
        ):
            extra_cost = PREMISE_EDIT_COST * (side == 0 and evaluator.case.derived is None)
            candidate_edits = _propose_value_edits(
                formula, context, float(value.real), evaluator.tolerance, is_generic=len(values) > 1
            )
            proposed_edits += [
                candidate_edit._replace(cost=candidate_edit.cost + extra_cost)
                for candidate_edit in candidate_edits
            ]
    return proposed_edits


def propose_monomial_edits(formula: EditTarget, evaluator: ChainEvaluator) -> list[CandidateEdit]:
    """Return edits that add a missing monomial to a side of ``formula`` that is a sum."""
    names = [name for name in formula.leaves if name in evaluator.points[0]][:5]
    if len(evaluator.points) < 4 or len(evaluator.original_terms[0]) > 1 or not names:
        return []
    values = evaluator.evaluate_rows([], np.full((1, 1), NO_EDIT))[:, 0, :, 0]
    point_values = evaluator.create_batch([], len(evaluator.points), ()).root_frame.values
    powers = [p for p in product(range(4), repeat=len(names)) if 0 < sum(p) <= 5]
    monomials = np.prod(
        np.hstack([point_values[name] for name in names]) ** np.array(powers)[:, None], axis=2
    )
    proposed_edits = []
    for side, contexts in enumerate(formula.node_contexts):
        if not contexts or contexts[0].node.kind != NodeKind.ADD:
            continue
        is_last = side == len(values) - 1
        with np.errstate(all="ignore"):
            ratios = (values[0 if is_last else -1] - values[side]) / monomials
            nearest_integers = np.rint(ratios[:, :1].real)
            matching_indices = np.flatnonzero(
                (abs(ratios - nearest_integers) < 1e-6).all(axis=1) & (nearest_integers[:, 0] != 0)
            )
        for match_index in matching_indices[:1]:
            coefficient = int(nearest_integers[match_index, 0])
            factors = [
                name + formula.format_script("^", str(p)) * (p > 1)
                for name, p in zip(names, powers[match_index], strict=True)
                if p
            ]
            latex = join_latex([str(abs(coefficient))] * (abs(coefficient) > 1) + factors)
            sign, context = "-" if coefficient < 0 else "+", contexts[0]
            if term := formula.parse_fragment(sign + latex):
                end, extra_cost = (
                    context.node.span.end,
                    1 + COST_PER_NODE * (len(factors) + (abs(coefficient) > 1)),
                )
                change = (end, end, f" {sign} {latex}")
                proposed_edits.append(
                    context.build_edit(
                        "lost term",
                        build_node(NodeKind.ADD, context.node, term),
                        Layer.TERM,
                        change,
                        extra_cost=extra_cost,
                    )
                )
    return proposed_edits


def _solve_unknowns(evaluator: ChainEvaluator, unknowns: list[tuple[int, NodeContext]]) -> Array:
    """Solve for all ``unknowns`` at each point by rational interpolation.

    One iteration is exact for an unknown that occurs only under + − × ÷.
    """
    candidate_edits = []
    for index, (_, context) in enumerate(unknowns):
        unknown = build_node(NodeKind.UNKNOWN, value=f"#c{index}")
        is_number = context.node.kind == NodeKind.NUMBER
        candidate_edits.append(
            context.build_edit(
                "wrong constant",
                unknown if is_number else build_node(NodeKind.MULTIPLY, unknown, context.node),
                Layer.NODE if is_number else Layer.FACTOR,
            )
        )
    sides = evaluator.build_terms(candidate_edits)
    flat_terms = tuple(term for side in sides for term in side)
    point_count = min(SCREENING_POINT_COUNT, len(evaluator.points))
    rows = np.array([[*range(len(candidate_edits)), NO_EDIT]])
    own_sides = np.array([side for side, _ in unknowns])
    reference_sides = np.where(
        (own_sides == 0) | (evaluator.case.derived is not None), len(sides) - 1, 0
    )
    weights = np.linspace(1, 2, len(sides[0])).reshape(-1, 1, 1)

    def compute_residual(guess: Array) -> Array:
        batch = evaluator.create_batch(candidate_edits, point_count, flat_terms)
        batch.root_frame.values = {
            **batch.root_frame.values,
            **{f"#c{index}": column.reshape(-1, 1) for index, column in enumerate(guess.T)},
        }
        values = np.array(
            [
                np.broadcast_to(value, (point_count, len(candidate_edits) + 1))
                for value in batch.evaluate_terms(flat_terms, rows)
            ]
        )
        totals = (values.reshape(len(sides), -1, *values.shape[1:]) * weights).sum(axis=1)
        return (totals[own_sides, :, np.arange(len(own_sides))] - totals[reference_sides, :, -1]).T  # type: ignore[no-any-return]

    initial_values = [
        float(unknown_context.node.text)
        if unknown_context.node.kind == NodeKind.NUMBER
        and unknown_context.node.text.replace(".", "").isdecimal()
        else 1.0
        for _, unknown_context in unknowns
    ]
    guesses = [np.tile(initial_values, (point_count, 1)) + step for step in (2.0, 1.0, 0.0)]
    residuals = [compute_residual(guess) for guess in guesses]
    for _ in range(_MAX_ITERATIONS):
        (a, b, c), (fa, fb, fc) = guesses[-3:], residuals[-3:]
        with np.errstate(all="ignore"):
            step = (
                (c - a)
                * (c - b)
                * fc
                * (fb - fa)
                / ((c - a) * (fc - fb) * fa * -1 + (c - b) * (fc - fa) * fb)
            )
            next_guess = np.where(np.isfinite(step), c - step, c).real
        if np.allclose(next_guess, c, rtol=1e-11):
            break
        guesses.append(np.clip(next_guess, -1e15, 1e15))
        residuals.append(compute_residual(guesses[-1]))
    return np.asarray(guesses[-1])


def _propose_value_edits(
    formula: EditTarget, context: NodeContext, value: float, tolerance: float, *, is_generic: bool
) -> Iterator[CandidateEdit]:
    """Yield edits that write ``value`` as an integer, a decimal or a fraction, possibly with π."""
    node = context.node
    for unit, numerator_symbol, denominator_symbol in (
        (1.0, "", ""),
        (math.pi, r"\pi", ""),
        (1 / math.pi, "", r"\pi"),
    ):
        ratio = Fraction(value / unit).limit_denominator(
            100 if is_generic or "." in str(node.value) else 12
        )
        if ratio <= 0 or abs(ratio * unit - value) > 10 * tolerance * abs(value):
            continue
        if (
            node.kind == NodeKind.NUMBER
            and unit == 1
            and (ratio.denominator == 1 or "." in node.text)
        ):
            digits = f"{float(ratio):.12g}" if ratio.denominator > 1 else str(ratio)
            is_digit_missing = any(
                digits[:index] + digits[index + 1 :] == node.value for index in range(len(digits))
            )
            if digits != node.value:
                yield build_number_edit(
                    formula, context, digits, "lost digit" if is_digit_missing else "wrong constant"
                )
            return
        if (ratio == 1 and unit == 1 and node.kind != NodeKind.NUMBER) or (
            not is_generic and ratio.numerator > 99
        ):
            return
        numerator, denominator = (
            f"{n if n > 1 or not symbol else ''}{symbol}"
            for n, symbol in (
                (ratio.numerator, numerator_symbol),
                (ratio.denominator, denominator_symbol),
            )
        )
        latex = numerator if denominator == "1" else rf"\frac{{{numerator}}}{{{denominator}}}"
        replacement, extra_cost = (
            formula.parse_fragment(latex),
            COST_PER_NODE * ((len(numerator + denominator) > 2) + (node.kind != NodeKind.NUMBER))
            + (unit != 1),
        )
        if replacement and node.kind == NodeKind.NUMBER:
            yield context.build_edit(
                "wrong constant",
                replacement,
                Layer.NODE,
                (*node.span, latex),
                extra_cost=extra_cost + 1,
            )
        elif replacement:
            yield context.build_edit(
                "wrong constant",
                build_node(NodeKind.MULTIPLY, replacement, node),
                Layer.FACTOR,
                build_factor_insertion(formula, context, latex),
                extra_cost=extra_cost,
            )
        return
