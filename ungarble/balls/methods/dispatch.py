"""Dispatches each integral, sum, product, root, limit and derivative to its method."""

from collections.abc import Sequence
from typing import Any

from flint import ctx

from ungarble.balls.arithmetic import Failure, Infinite
from ungarble.balls.methods import integration, limits, loops, roots
from ungarble.balls.methods.budget import GUARD_BITS, Body, EvaluationContext, MethodAborted
from ungarble.ir.ops import Op
from ungarble.ir.program import Instruction


def evaluate_binder(
    step: Instruction, body: Body, operands: Sequence[Any], context: EvaluationContext
) -> Any:
    """Evaluate the binder ``step`` over ``body``, with the limit values ``operands``."""
    for operand in operands:
        if type(operand) is Failure:
            return operand
    depth, outer_scale = context.depth, context.scale
    try:
        if step.op == Op.ROOT:
            return roots.find_root(body, operands[0], operands[1], context)
        if step.op in (Op.SUM, Op.PRODUCT) and Infinite not in map(type, operands):
            return loops.evaluate_finite_loop(step.op, body, operands[0], operands[1], context)
        bits = context.target_bits
        context.approximate = True
        context.depth += 1
        with ctx.workprec(ctx.prec if depth else bits + GUARD_BITS):
            value, scale = _approximate_binder(step, body, operands, bits, context)
        context.scale = outer_scale if depth else max(outer_scale, scale)
        return value
    except MethodAborted as stop:
        context.rigorous = False
        return stop.result
    finally:
        context.depth = depth


def _approximate_binder(
    step: Instruction, body: Body, operands: Sequence[Any], bits: int, context: EvaluationContext
) -> tuple[Any, float]:
    """Return the approximate value of the binder ``step``, and the log size of its largest term."""
    if step.op == Op.INTEGRAL:
        values, scales = integration.integrate_path(body, operands, bits, context)
        return values[0], scales[0]
    context.rigorous = False
    if step.op == Op.LIMIT:
        return limits.compute_limit(
            body, operands[0], step.direction, _is_integer_name(step.bound), bits, context
        )
    if step.op == Op.DERIVATIVE:
        order = operands[1] if step.order is None else step.order
        return limits.compute_derivative(body, operands[0], order, bits, context)
    method = loops.compute_infinite_sum if step.op == Op.SUM else loops.compute_infinite_product
    return method(body, operands[0], operands[1], bits, context)


def _is_integer_name(name: str) -> bool:
    return name.removeprefix("#bound").lstrip("#0123456789")[:1] in tuple("ijklmnJKMN")
