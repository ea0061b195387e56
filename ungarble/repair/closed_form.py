"""Answers computed from the question, for when no small edit of the printed answer holds.

Only computations of bounded work are used: rounding, recognition of a constant, and
differentiation. Like any candidate, the result is confirmed by the checker.
"""

import math
import re
from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction

import numpy as np
lazy import sympy

from ungarble.errors import CompileError
from ungarble.ir.terms import BINDERS, iterate_subterms
from ungarble.reader import Node
from ungarble.reader.node_kinds import NodeKind
from ungarble.reader.tree import walk_tree
from ungarble.repair.candidate_evaluation import ChainEvaluator
from ungarble.repair.coefficients import format_product
from ungarble.repair.question import find_question_indices
lazy from ungarble.symbolic.latex_printer import render_latex
lazy from ungarble.symbolic.to_sympy import to_sympy

_MAX_DENOMINATOR = 100
_MAX_MAGNITUDE = 1e6
_MAX_TERM_COUNT = 80  # of a derivative
_BRACED_ARGUMENT = re.compile(r"(?<=[a-z]{2})(?<!frac)(?<!sqrt)\{(\([^(){}]*\))\}")
_UNITS = {
    "": 1.0,
    r"\pi": math.pi,
    r"\sqrt{\pi}": math.sqrt(math.pi),
    **{rf"\pi^{power}": math.pi**power for power in (2, 3, 4)},
    **{rf"\sqrt{{{radicand}}}": math.sqrt(radicand) for radicand in (2, 3, 5, 6, 7)},
}


def compute_answers(text: str, evaluator: ChainEvaluator) -> Iterator[tuple[Node, str]]:
    """Yield the answer side of the failing chain ``evaluator`` with LaTeX that may replace it."""
    sides, questions = evaluator.sides, find_question_indices(evaluator.sides)
    if len(questions) != 1 or len(sides) < 2 or len(evaluator.original_terms[0]) != 1:
        return
    (question_index,) = questions
    answer = sides[0 if question_index else -1]
    if any(node.kind in (NodeKind.NAME, NodeKind.DOTS) for node in walk_tree(answer)):
        latex = None
    else:
        latex = _recognise_constant(evaluator, question_index)
    if latex is None and sides[question_index].kind == NodeKind.DERIVATIVE:
        latex = _format_derivative(evaluator, question_index)
    if latex:
        yield answer, latex if r"\log" in text else re.sub(r"\\log\b", r"\\ln", latex)


def _recognise_constant(evaluator: ChainEvaluator, side_index: int) -> str | None:
    """Return the side's value as a simple fraction times one of ``_UNITS``, or None."""
    values = evaluator.original_values[side_index].ravel()
    value, tolerance = float(values[0].real), evaluator.tolerance
    if not (abs(value) < _MAX_MAGNITUDE and np.allclose(values, value, rtol=tolerance, atol=1e-12)):
        return None
    for latex, unit in _UNITS.items():
        ratio = Fraction(value / unit).limit_denominator(_MAX_DENOMINATOR)
        if math.isclose(ratio * unit, value, rel_tol=tolerance, abs_tol=1e-12):
            return format_product(ratio, [latex] if latex else [], [])
    return None


def _format_derivative(evaluator: ChainEvaluator, side_index: int) -> str | None:
    """Return the LaTeX of a side that lowering has differentiated symbolically, or None."""
    (term,) = evaluator.original_terms[side_index]
    subterms = list(iterate_subterms([term]))
    if len(subterms) > _MAX_TERM_COUNT or any(subterm.op in BINDERS for subterm in subterms):
        return None
    with suppress(CompileError):
        latex = render_latex(to_sympy(term, {name: sympy.Symbol(name) for name in term.free}))
        return _BRACED_ARGUMENT.sub(r"\1", latex)
    return None
