"""Static analysis of the body of an integral, a sum or a limit."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import product
from typing import Any

from flint import acb, arb

from ungarble.balls import enclosures as boxes
from ungarble.functions.table import FUNCTIONS
from ungarble.ir.ops import Op
from ungarble.ir.program import Instruction, Program

Phase = Callable[[Any], Any]


def _get_imaginary_part(z: Any) -> Any:
    return z.imag


# The asymptotic phase of each oscillating function, as a function of its last argument.
_PHASES: dict[str, Phase] = {
    **dict.fromkeys(
        (
            "sin",
            "cos",
            "tan",
            "sinc",
            "si",
            "ci",
            "bessel_j",
            "bessel_y",
            "struve_h",
            "spherical_j",
            "spherical_y",
        ),
        lambda z: z.real,
    ),
    **dict.fromkeys(("exp", "sinh", "cosh"), _get_imaginary_part),
    **dict.fromkeys(("sin_pi", "cos_pi"), lambda z: arb.pi() * z.real),
    **dict.fromkeys(("fresnel_s", "fresnel_c"), lambda z: (arb.pi() * z * z / 2).real),
    **dict.fromkeys(
        ("airy_ai", "airy_bi", "airy_ai_prime", "airy_bi_prime"),
        lambda z: (2 * acb(-z).sqrt() ** 3 / 3).real,
    ),
}
_MAX_DEGREE = 200
_MAX_FEATURE_EXPONENT = Fraction(200)


@dataclass(frozen=True)
class Traits:
    """Static properties of a body. See ``Body`` for the fields that both have."""

    cost: int
    log_range: float
    bounded: bool
    nested: bool
    degree: int | None
    piecewise: bool
    has_loops: bool
    oscillations: tuple[tuple[int, Phase], ...]  # (slot, phase function) pairs
    oscillates_only_if_complex: bool  # that is, if it captures a complex number


def analyse_body(program: Program) -> Traits:
    steps = list(_iterate_instructions(program))
    functions = [FUNCTIONS[step.name] for step in steps if step.op == Op.CALL]
    literals = [abs(step.rational) for step in steps if step.op == Op.NUMBER and step.data]
    degrees = _compute_degrees(program, [1] + [0] * (len(program.inputs) - 1))
    degree = max(degrees[slot] for slot in program.outputs)
    nested = program.has_loop
    oscillations = tuple(_find_oscillations(program, degrees))
    return Traits(
        cost=3 + sum(map(_estimate_cost, program.steps)),
        log_range=max(
            [0, *map(_compute_log_magnitude, literals), *_estimate_feature_exponents(program)]
        ),
        bounded=all(map(boxes.is_bounded, functions)) and not nested,
        nested=nested,
        degree=int(degree) if degree <= _MAX_DEGREE else None,
        piecewise=any(boxes.is_piecewise(function.name) for function in functions)
        or any(step.op == Op.BRANCH for step in steps),
        has_loops=any(step.op in (Op.SUM, Op.PRODUCT) for step in steps),
        oscillations=oscillations,
        oscillates_only_if_complex=all(phase is _get_imaginary_part for _, phase in oscillations)
        and all(step.data != "i" for step in steps),
    )


def _compute_log_magnitude(x: Fraction) -> float:
    return abs(math.log2(x.numerator) - math.log2(x.denominator))


def _estimate_feature_exponents(program: Program) -> Iterator[float]:
    """Yield |log2 x| at the zero of each log(x) - c or x^p - c, which may be far beyond c."""
    steps = dict(enumerate(program.steps, len(program.inputs)))

    def get_operands(step: Instruction) -> list[Instruction]:
        operands = [steps[slot] for slot in step.args if slot in steps]
        return [x for o in operands for x in (get_operands(o) if o.op == Op.NEG else [o])]

    def get_literals(step: Instruction) -> list[Fraction]:
        return [abs(o.rational) for o in get_operands(step) if o.op == Op.NUMBER and o.data]

    for total in (step for step in program.steps if step.op == Op.ADD):
        for shift, operand in product(get_literals(total), get_operands(total)):
            if operand.op == Op.CALL and operand.name == "log":
                yield float(min(shift, _MAX_FEATURE_EXPONENT)) / math.log(2)
            elif operand.op == Op.POW and operand.args[0] == 0:
                for power in get_literals(operand):
                    exponent = Fraction(_compute_log_magnitude(shift)) / power
                    yield float(min(exponent, _MAX_FEATURE_EXPONENT))


def _iterate_instructions(program: Program) -> Iterator[Instruction]:
    for step in program.steps:
        yield step
        for body in step.bodies:
            yield from _iterate_instructions(body)


def _estimate_cost(step: Instruction) -> int:
    """Estimate the execution time of ``step``, in multiplications."""
    if step.op == Op.CALL:
        function = FUNCTIONS[step.name]
        if function.mpmath:
            return 1000
        if function.name.startswith(("jacobi_", "theta", "carlson", "elliptic_pi", "lerch")):
            return 800
        if function.name.startswith(("erf", "normal")):
            return 30
        return 4 if boxes.is_bounded(function) else 30 if function.exact or function.real else 200
    if step.op == Op.BRANCH:
        return sum(3 + sum(map(_estimate_cost, body.steps)) for body in step.bodies)
    return 100 if step.bodies else 6 if step.op == Op.POW else 1 if step.args else 0


def _find_oscillations(program: Program, degrees: Sequence[float]) -> Iterator[tuple[int, Phase]]:
    first = len(program.inputs)
    for step in program.steps:
        if step.op == Op.CALL and step.data in _PHASES and degrees[step.args[-1]]:
            yield step.args[-1], _PHASES[step.name]
        elif step.op == Op.POW and degrees[step.args[1]] and not degrees[step.args[0]]:
            base = program.steps[step.args[0] - first] if step.args[0] >= first else None
            if base is not None and base.op == Op.NUMBER and base.rational < 0:
                yield step.args[1], _PHASES["cos_pi"]


def _compute_degrees(program: Program, inputs: Sequence[float]) -> list[float]:
    """Bound the polynomial degree of each slot of ``program``, given the degrees ``inputs``."""
    degrees = list(inputs)
    first = len(inputs)
    for step in program.steps:
        args = [degrees[slot] for slot in step.args]
        captured = [degrees[slot] for slot in step.captured]
        degree = math.inf
        if not any(args) and not any(captured):
            degree = 0
        elif step.op in (Op.ADD, Op.NEG) or (step.op == Op.DIV and not args[1]):
            degree = max(args)
        elif step.op == Op.MUL:
            degree = sum(args)
        elif step.op == Op.POW and step.args[1] >= first:
            exponent = program.steps[step.args[1] - first]
            if (
                exponent.op == Op.NUMBER
                and exponent.rational.denominator == 1
                and exponent.rational > 0
            ):
                degree = args[0] * min(int(exponent.rational), _MAX_DEGREE + 1)
        elif step.op == Op.INTEGRAL:
            body = step.bodies[0]
            degree = _compute_degrees(body, [max(1, *args), *captured])[body.outputs[0]] + max(args)
        degrees.append(degree)
    return degrees
