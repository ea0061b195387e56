"""The high-precision target: evaluation of programs in Arb ball arithmetic.

A ball encloses the true value, so disjoint balls prove that two values differ. Where an integral, a
series or a limit has no rigorous bound, its ball includes an error estimate.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property, lru_cache
from typing import Any
from weakref import finalize

from flint import acb, arb, ctx, fmpq

from ungarble.balls import arithmetic as numbers
from ungarble.balls.arithmetic import Failure, Infinite, Status
from ungarble.balls.interpreter import Executable
from ungarble.balls.methods.budget import EvaluationContext, convert_digits_to_bits
from ungarble.balls.precision_lock import PRECISION_LOCK
from ungarble.balls.rewrites import decompile_slots, rewrite_terms
from ungarble.errors import ConvergenceError
from ungarble.ir.ops import Op
from ungarble.ir.program import Program, lower_terms
from ungarble.ir.terms import Term, iterate_subterms, make_variable

__all__ = ["Exact", "Outcome", "Status", "evaluate_program", "evaluate_terms"]

Exact = int | Fraction | tuple[Fraction, Fraction]


@dataclass(frozen=True)
class Outcome:
    """The result of evaluating one output of a program at a point."""

    ball: Any  # flint.acb; a Boolean is 1 or 0; finite only if the status is OK
    status: Status = Status.OK
    reason: str | None = None
    scale: Any = None  # flint.arb: the approximate magnitude of the largest term
    rigorous: bool = True  # the ball is a proved enclosure
    approximate: bool = False  # an integral, an infinite series or a limit was evaluated
    exact: Fraction | None = None
    direction: int | None = None  # of a divergence to plus or minus infinity
    work: float = 0  # the cost of its integrals, series and limits, in multiplications

    def to_mpmath(self) -> Any:
        """Return the midpoint of ``ball``: an mpf if it is real, otherwise an mpc."""
        return numbers.to_mpmath(self.ball)


def evaluate_program(
    program: Program, point: Mapping[str, Exact], digits: int, *, confirm: bool = False
) -> list[Outcome]:
    """Evaluate each output of ``program`` at ``point``, to ``digits`` barring cancellation.

    With ``confirm``, each non-rigorous value is recomputed by a second method, and is unconverged
    unless the two agree. Mathematical failures are reported in ``Outcome.status``, never raised.
    """
    with PRECISION_LOCK:
        prepared = _prepare_program(program)
        outcomes = prepared.symbolic_runner.compute_outcomes(point, digits, confirm)
        if not prepared.has_derivatives or all(o.status is Status.OK for o in outcomes):
            return outcomes
        # A differentiation rule may divide by zero where the derivative exists, as for x|x| at 0.
        others = prepared.finite_difference_runner.compute_outcomes(point, digits, confirm)
    return [
        other if outcome.status is not Status.OK and other.status is Status.OK else outcome
        for outcome, other in zip(outcomes, others, strict=True)
    ]


def evaluate_terms(terms: Sequence[Term], point: Mapping[str, Exact], digits: int) -> list[Any]:
    """Evaluate ``terms`` at ``point`` as mpmath numbers accurate to ``digits``.

    A value that remains indistinguishable from zero, far below its largest term, is returned as
    zero. Raise ConvergenceError on failure.
    """
    program = _lower_cached(tuple(terms), tuple(point))
    results: dict[int, Any] = {}
    zeros: set[int] = set()
    for attempt in range(6):
        for position, outcome in enumerate(
            evaluate_program(program, point, (digits + 5) << attempt)
        ):
            if position in results:
                continue
            if outcome.status is not Status.OK:
                if position in zeros:
                    results[position] = numbers.to_mpmath(arb(0))
                elif outcome.status is not Status.IMPRECISE or attempt == 5:
                    raise ConvergenceError(
                        f"the expression has no value at this point: {outcome.reason}"
                    )
            elif numbers.count_accurate_bits(outcome.ball) >= digits * math.log2(10):
                results[position] = outcome.to_mpmath()
            elif outcome.ball.contains(0):
                if numbers.compute_log_size(outcome.ball) < numbers.compute_log_size(
                    outcome.scale
                ) - digits * math.log2(10):
                    zeros.add(position)
                if position in zeros and attempt >= (2 if outcome.approximate else 5):
                    results[position] = numbers.to_mpmath(arb(0))
        if len(results) == len(terms):
            return [results[position] for position in range(len(terms))]
    raise ConvergenceError(f"cancellation leaves fewer than {digits} digits of the expression")


@lru_cache(maxsize=256)
def _lower_cached(terms: tuple[Term, ...], inputs: tuple[str, ...]) -> Program:
    return lower_terms(terms, inputs)


class _PreparedProgram:
    def __init__(self, program: Program) -> None:
        self._inputs = program.inputs
        slots = decompile_slots(program, [make_variable(name) for name in program.inputs])
        self._terms = [slots[slot] for slot in program.outputs]
        self.has_derivatives = any(
            term.op == Op.DERIVATIVE for term in iterate_subterms(self._terms)
        )
        self.symbolic_runner = _Runner(lower_terms(rewrite_terms(self._terms), self._inputs))

    @cached_property
    def finite_difference_runner(self) -> _Runner:
        return _Runner(lower_terms(rewrite_terms(self._terms, by_rules=False), self._inputs))


_prepared_by_id: dict[int, _PreparedProgram] = {}  # hashing is as slow as evaluating


def _prepare_program(program: Program) -> _PreparedProgram:
    if id(program) not in _prepared_by_id:
        _prepared_by_id[id(program)] = _PreparedProgram(program)
        finalize(program, _prepared_by_id.pop, id(program))
    return _prepared_by_id[id(program)]


# The claims of one derivation repeatedly evaluate the same integrals at the same points.
_result_cache: dict[tuple[object, ...], tuple[Any, EvaluationContext]] = {}
_MAX_CACHE_SIZE = 20_000


class _Runner:
    def __init__(self, program: Program) -> None:
        self._program = program
        self._code = Executable(program)
        self._has_bodies = program.has_bodies

    def compute_outcomes(
        self, point: Mapping[str, Exact], digits: int, confirm: bool
    ) -> list[Outcome]:
        bits = convert_digits_to_bits(digits)
        # Near a singular endpoint an integrand needs its limits and constants at higher precision.
        precision = 2 * bits + 64 if self._has_bodies else bits + 32
        for _ in range(3):
            with ctx.workprec(precision):
                slots, contexts = self._evaluate_slots(point, bits, confirm)
            if not any(context.needs_more_precision for context in contexts.values()):
                break
            precision *= 4
        with ctx.workprec(32):
            scales = self._compute_scales(slots, contexts)
        with ctx.workprec(precision):
            return [
                self._build_outcome(k, slots[k], scales[k], contexts) for k in self._program.outputs
            ]

    @cached_property
    def _terms(self) -> list[Term]:
        return decompile_slots(
            self._program, [make_variable(name) for name in self._program.inputs]
        )

    def _evaluate_slots(
        self, point: Mapping[str, Exact], bits: int, confirm: bool
    ) -> tuple[list[Any], dict[int, EvaluationContext]]:
        """Return each slot's value at ``point``, and the context of each slot that has bodies."""
        inputs = [numbers.from_python(point[name]) for name in self._program.inputs]
        if not self._has_bodies:
            return self._code.evaluate_slots(EvaluationContext(bits), inputs), {}
        slots, contexts = inputs, {}
        for step, operation in zip(self._program.steps, self._code.operations, strict=True):
            operands = [slots[slot] for slot in (*step.args, *step.captured)]
            if step.bodies:
                term = self._terms[len(slots)]
                key = (term, *(point[name] for name in sorted(term.free)), bits, ctx.prec, confirm)
                if key not in _result_cache:
                    if len(_result_cache) >= _MAX_CACHE_SIZE:
                        del _result_cache[next(iter(_result_cache))]
                    context = EvaluationContext(bits, confirm=confirm)
                    _result_cache[key] = (
                        context.run_with_budget(operation, context, *operands),
                        context,
                    )
                value, contexts[len(slots)] = _result_cache[key]
                slots.append(value)
            else:
                slots.append(operation(*operands))
        return slots, contexts

    def _compute_scales(
        self, slots: list[Any], contexts: Mapping[int, EvaluationContext]
    ) -> list[Any]:
        magnitudes = [
            abs(arb(x) if type(x) is fmpq else x) if numbers.is_finite(x) else None for x in slots
        ]
        scales = [arb(0) if magnitude is None else magnitude.upper() for magnitude in magnitudes]
        for slot, step in enumerate(self._program.steps, len(self._program.inputs)):
            if (magnitude := magnitudes[slot]) is None or not (step.args or step.bodies):
                continue
            parts = [scales[arg] for arg in step.args]
            if step.bodies:
                scale = numbers.from_log_size(contexts[slot].scale - 1)
            elif step.op in (Op.ADD, Op.NEG):
                scale = max(parts)
            elif step.op == Op.MUL:
                scale = math.prod(parts)
            elif step.op == Op.DIV:
                scale = parts[0] / (magnitudes[step.args[1]] or arb.pos_inf())
            elif magnitude > 0:
                continue
            elif step.op == Op.POW and type(exponent := slots[step.args[1]]) is fmpq:
                scale = parts[0] ** exponent
            else:
                # At a zero of a function, its argument estimates the magnitude of nearby values.
                scale = min(max(parts), arb(1)) if magnitude.rad() > 0 else magnitude
            if scale.is_finite():
                scales[slot] = max(scales[slot], scale.upper())
        return scales

    @cached_property
    def _sources(self) -> list[frozenset[int]]:
        """For each slot, the indices of the instructions with bodies that it depends on."""
        sources: list[frozenset[int]] = [frozenset()] * len(self._program.inputs)
        for slot, step in enumerate(self._program.steps, len(sources)):
            own = frozenset([slot] if step.bodies else [])
            sources.append(own.union(*(sources[k] for k in (*step.args, *step.captured))))
        return sources

    def _build_outcome(
        self, slot: int, value: Any, scale: Any, contexts: Mapping[int, EvaluationContext]
    ) -> Outcome:
        source_contexts = [contexts[source] for source in self._sources[slot]] if contexts else []
        rigorous = all(context.rigorous for context in source_contexts)
        approximate = any(context.approximate for context in source_contexts)
        if numbers.is_finite(value):
            exact = Fraction(int(value.p), int(value.q)) if type(value) is fmpq else None
            work = sum(context.spent for context in source_contexts)
            return Outcome(
                acb(value), Status.OK, None, scale, rigorous, approximate, exact, None, work
            )
        direction = None
        if type(value) is Infinite:
            value, direction = Failure(Status.DIVERGENT, value.reason), value.sign
        elif type(value) is not Failure:
            value = numbers.IMPRECISE
        nan_ball = acb(arb.nan())
        return Outcome(
            nan_ball, value.status, value.reason, scale, rigorous, approximate, None, direction
        )
