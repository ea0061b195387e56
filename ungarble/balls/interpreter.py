"""Executes programs on balls: interpreted at top level, as generated code inside loops."""

import math
import operator
from collections.abc import Callable, Sequence
from functools import cache, cached_property, lru_cache, partial, reduce
from typing import Any, assert_never

from flint import acb, arb, fmpq

from ungarble.balls import arithmetic as numbers
from ungarble.balls import body_analysis as traits
from ungarble.balls import enclosures as boxes
from ungarble.balls.arithmetic import ONE, ZERO, Failure, Infinite, Status
from ungarble.balls.methods.budget import Body, EvaluationContext
from ungarble.balls.methods.dispatch import evaluate_binder
from ungarble.errors import CompileError
from ungarble.functions.spec import Function
from ungarble.functions.table import FUNCTIONS
from ungarble.ir.constants import CONSTANTS
from ungarble.ir.ops import Op
from ungarble.ir.program import Instruction, Program, lower_terms

Operation = Callable[..., Any]

_CONSTANTS: dict[str, Operation] = {
    **{name: getattr(arb, constant.arb) for name, constant in CONSTANTS.items() if constant.arb},
    "i": lambda: acb(0, 1),
    "inf": Infinite,
    "nan": lambda: Failure(Status.UNDEFINED, "it is not a number"),
    "true": lambda: ONE,
    "false": lambda: ZERO,
}
_BASIC_OPERATIONS: dict[Op, Operation] = {
    Op.ADD: lambda *terms: numbers.round_long_fraction(reduce(operator.add, terms)),
    Op.MUL: lambda *factors: numbers.round_long_fraction(reduce(operator.mul, factors)),
    Op.NEG: operator.neg,
    Op.DIV: numbers.divide_values,
    Op.NOT: lambda truth: ONE - truth,
    Op.AND: partial(numbers.evaluate_connective, ZERO),
    Op.OR: partial(numbers.evaluate_connective, ONE),
}


class Executable:
    """A program with its operations resolved, for evaluation on points or on boxes."""

    def __init__(self, program: Program, *, on_boxes: bool = False) -> None:
        self.program = program
        self.on_boxes = on_boxes
        self.operations = [self._resolve_operation(step) for step in program.steps]

    def evaluate_slots(self, context: EvaluationContext, inputs: Sequence[Any]) -> list[Any]:
        """Return the value of each slot, given ``inputs``."""
        slots = list(inputs)
        for step, operation in zip(self.program.steps, self.operations, strict=True):
            if step.bodies:
                operands = [slots[slot] for slot in (*step.args, *step.captured)]
                slots.append(operation(context, *operands))
            else:
                slots.append(operation(*[slots[slot] for slot in step.args]))
        return slots

    def evaluate_output(self, context: EvaluationContext, inputs: Sequence[Any]) -> Any:
        return self.evaluate_slots(context, inputs)[self.program.outputs[0]]

    def _resolve_operation(self, step: Instruction) -> Operation:
        arithmetic = boxes if self.on_boxes else numbers
        match step.op:
            case Op.NUMBER:
                value = numbers.from_python(step.rational)
                return lambda: value
            case Op.CONSTANT:
                return _CONSTANTS[step.name]
            case Op.CALL:
                return _resolve_function(step.name, self.on_boxes)
            case Op.POW:
                return boxes.enclose_power if self.on_boxes else numbers.compute_power
            case Op.LT | Op.LE | Op.EQ | Op.NE:
                return partial(arithmetic.compare_values, step.op)
            case Op.BRANCH:
                return partial(
                    _evaluate_branch,
                    [Executable(body, on_boxes=self.on_boxes) for body in step.bodies],
                )
            case Op.INTEGRAL | Op.SUM | Op.PRODUCT | Op.ROOT | Op.LIMIT | Op.DERIVATIVE:
                if self.on_boxes:
                    return boxes.get_placeholder_value
                return partial(
                    _run_binder, step, LoopBody(step.bodies[0], exact=step.op != Op.INTEGRAL)
                )
            case Op.ADD | Op.MUL | Op.NEG | Op.DIV | Op.NOT | Op.AND | Op.OR:
                return _BASIC_OPERATIONS[step.op]
            case (
                Op.VARIABLE
                | Op.TRAPEZOID
                | Op.SUB
                | Op.SELECT
                | Op.TUPLE
                | Op.PART
                | Op.TOGETHER
                | Op.CHOICE
            ):
                raise CompileError(f"the operator {step.op} has no high-precision code")
        assert_never(step.op)

    def compile_factory(self, exact: bool, outputs: Sequence[int]) -> Operation:
        """Compile a factory that returns the slots ``outputs`` as a function of the first input.

        The factory takes an evaluation context and the remaining inputs. Unless ``exact``, the
        variable is a ball, and fractions are converted to balls once, outside the function.
        """
        program = self.program
        first = len(program.inputs)
        varying = {0}
        hoisted_lines: list[str] = []
        body_lines: list[str] = []
        rounded: set[int] = set()
        operations: list[Operation] = []

        def format_operand(slot: int) -> str:
            if exact or slot in varying:
                return f"v{slot}"
            if slot not in rounded:
                rounded.add(slot)
                hoisted_lines.append(f"b{slot} = ball(v{slot})")
            return f"b{slot}"

        for slot, step in enumerate(program.steps, first):
            dependencies = (*step.args, *step.captured)
            varies = not varying.isdisjoint(dependencies)
            literal = None
            if step.op == Op.POW and step.args[1] >= first:
                exponent = program.steps[step.args[1] - first]
                literal = exponent.data if exponent.op == Op.NUMBER else None
            if varies and step.op in (Op.ADD, Op.MUL):
                text = (" + " if step.op == Op.ADD else " * ").join(map(format_operand, step.args))
                if len(step.args) > 100:  # Python's compiler recurses on a long expression
                    text = f"{step.op}({', '.join(map(format_operand, step.args))})"
            elif varies and step.op == Op.NEG:
                text = f"-v{step.args[0]}"
            elif varies and step.op == Op.DIV and not exact:
                text = "{} / {}".format(*map(format_operand, step.args))
            elif varies and literal == 2:
                text = ("square(v{0})" if self.on_boxes else "v{0} * v{0}").format(step.args[0])
            elif varies and literal == 0.5:
                text = f"sqrt(v{step.args[0]})"
            else:
                as_balls = varies and step.op == Op.POW and not self.on_boxes
                operands = [
                    format_operand(dependency) if as_balls else f"v{dependency}"
                    for dependency in dependencies
                ]
                text = (
                    f"f{len(operations)}({', '.join(['context'] * bool(step.bodies) + operands)})"
                )
                operations.append(self.operations[slot - first])
            if varies:
                varying.add(slot)
            (body_lines if varies else hoisted_lines).append(f"v{slot} = {text}")
        results = "".join(f"v{slot}, " for slot in outputs)
        parameters = ["sqrt", *(f"f{k}" for k in range(len(operations))), "context"]
        lines = [
            f"def make({', '.join(parameters + [f'v{slot}' for slot in range(1, first)])}):",
            *(f" {line}" for line in hoisted_lines),
            " def body(v0):",
            "  try:",
            *(f"   {line}" for line in body_lines),
            f"   return ({results})",
            "  except ZeroDivisionError:",
            f"   return (undefined,) * {len(outputs)}",
            " return body",
        ]
        root = boxes.enclose_square_root if self.on_boxes else numbers.compute_square_root
        return partial(_compile_source("\n".join(lines)), root, *operations)


@lru_cache(maxsize=4096)
def _compile_source(source: str) -> Operation:
    """Execute ``source`` and return its factory.

    ``source`` contains only slot indices and operators, never a user-supplied name or number.
    """
    namespace: dict[str, Any] = {
        "ball": lambda value: arb(value) if type(value) is fmpq else value,
        "undefined": numbers.DIVISION_BY_ZERO,
        "square": boxes.enclose_square,
        Op.ADD: _BASIC_OPERATIONS[Op.ADD],
        Op.MUL: _BASIC_OPERATIONS[Op.MUL],
    }
    exec(compile(source, "<ungarble body>", "exec"), namespace)
    return namespace["make"]  # type: ignore[no-any-return]


class LoopBody:
    """The body of a binder: a program whose first input is the bound variable.

    It has several outputs if they follow the variable in a ``together`` term.
    """

    def __init__(self, program: Program, *, exact: bool) -> None:
        if program.steps and program.steps[-1].op == Op.TOGETHER:
            program = Program(program.inputs, program.steps[:-1], program.steps[-1].args[1:])
        self._program, self._exact = program, exact
        self._code = Executable(program)
        self._traits = traits.analyse_body(program)
        self._factory = self._code.compile_factory(exact, program.outputs)

    @cached_property
    def _box_factory(self) -> Operation:
        return Executable(self._program, on_boxes=True).compile_factory(
            False, self._program.outputs
        )

    @cached_property
    def _oscillation_factory(self) -> Operation:
        return self._code.compile_factory(
            self._exact, [slot for slot, _ in self._traits.oscillations]
        )

    def build_body(self, context: EvaluationContext, captured: Sequence[Any]) -> Body:
        body_traits = self._traits
        log_sizes = [
            abs(log_size)
            for value in captured
            if math.isfinite(log_size := numbers.compute_log_size(value))
        ]

        def bind_boxes() -> Operation:
            bound = self._box_factory(context, *captured)
            return lambda box: list(map(boxes.to_box, bound(box)))

        def compute_phases(x: Any) -> list[Any]:
            arguments = self._oscillation_factory(context, *captured)(x)
            pairs = zip(body_traits.oscillations, arguments, strict=True)
            return [phase(acb(z)) for (_, phase), z in pairs if numbers.is_finite(z)]

        return Body(
            bind=partial(self._factory, context, *captured),
            bind_boxes=bind_boxes,
            count=len(self._program.outputs),
            cost=body_traits.cost,
            log_range=max([body_traits.log_range, *log_sizes]),
            bounded=body_traits.bounded,
            has_size_bounds=not body_traits.nested,
            degree=body_traits.degree,
            piecewise=body_traits.piecewise,
            has_loops=body_traits.has_loops,
            phases=compute_phases
            if body_traits.oscillations
            and (not body_traits.oscillates_only_if_complex or acb in map(type, captured))
            else None,
        )


def _run_binder(
    step: Instruction, loop: LoopBody, context: EvaluationContext, *operands: Any
) -> Any:
    limits, captured = operands[: len(step.args)], operands[len(step.args) :]
    return evaluate_binder(step, loop.build_body(context, captured), limits, context)


def _evaluate_branch(
    parts: Sequence[Executable], context: EvaluationContext, *captured: Any
) -> Any:
    for condition, value in zip(parts[::2], parts[1::2], strict=True):
        truth = condition.evaluate_output(context, captured)
        if type(truth) is Failure:
            return truth
        if truth == 1:
            return value.evaluate_output(context, captured)
    return Failure(Status.UNDEFINED, "none of its cases applies")


@cache
def _resolve_function(name: str, on_boxes: bool) -> Operation:
    function = FUNCTIONS.get(name)
    if function is None or function.definition is not None:
        raise CompileError(f"the table of functions has no high-precision code for {name}")
    if on_boxes:
        return boxes.build_box_function(function, _resolve_function(name, False))
    return numbers.build_point_function(function, _evaluate_at_infinity)


def _evaluate_at_infinity(function: Function, *arguments: Any) -> Any:
    *others, last = arguments
    if function.name in ("maximum", "minimum"):
        ordered = numbers.compare_values(Op.LT, *arguments)
        if type(ordered) is Failure:
            return ordered
        return arguments[(ordered == 1) == (function.name == "maximum")]
    if function.name == "abs":
        return Infinite(ONE, last.reason)
    if function.name == "exp":
        return numbers.compute_power(arb.const_e(), last)
    if type(last) is not Infinite or last.sign is None or Infinite in map(type, others):
        return numbers.INDETERMINATE
    if function.name in ("sign", "floor", "ceiling", "re"):
        return last.direction if function.name == "sign" else last
    if (limit := function.at_infinity.get(last.sign)) is None:
        return numbers.INDETERMINATE
    return Executable(lower_terms([limit], [])).evaluate_output(EvaluationContext(0), [])
