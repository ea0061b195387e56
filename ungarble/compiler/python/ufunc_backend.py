"""The NumPy backend: one ufunc call per instruction, into a few cache-resident buffers."""

from collections.abc import Callable, Collection
from typing import Any, NamedTuple

import numpy as np

from ungarble.compiler.passes.pipeline import get_code_template
from ungarble.compiler.python.namespace import build_namespace, define_function
from ungarble.compiler.python.printer import (
    DIRECT_CALL,
    NameAllocator,
    indent_lines,
    to_float,
)
from ungarble.ir.constants import get_real_constant
from ungarble.ir.ops import Op
from ungarble.ir.program import Instruction, Program
from ungarble.ir.traversal import CONDITIONS

_UFUNCS = {
    Op.ADD: np.add,
    Op.SUB: np.subtract,
    Op.MUL: np.multiply,
    Op.DIV: np.divide,
    Op.NEG: np.negative,
    Op.POW: np.power,
    Op.LT: np.less,
    Op.LE: np.less_equal,
    Op.EQ: np.equal,
    Op.NE: np.not_equal,
    Op.AND: np.logical_and,
    Op.OR: np.logical_or,
    Op.NOT: np.logical_not,
}


class BlockCode(NamedTuple):
    """Compiled code: ``run(*inputs, *results, *buffers)`` fills the results.

    All arrays have one shape. Inputs declared uniform are floats. The buffers are optional.
    """

    run: Callable[..., None]
    buffer_count: int
    block_size: int  # the maximum number of points per call
    warns: bool = True  # emits NumPy's floating-point warnings


def compile_numpy_code(program: Program, uniform: Collection[int] = ()) -> BlockCode:
    """Compile ``program`` to ufunc calls.

    ``program`` must be real and straight-line, and each instruction must depend on an array.
    """
    names = NameAllocator()
    slots = [names.allocate_numbered_name("x") for _ in program.inputs]
    results = [names.allocate_numbered_name("result") for _ in program.outputs]
    parameters = [*slots, *results]
    result_by_slot = dict(zip(program.outputs, results, strict=True))
    last_use = {slot: position for position, step in enumerate(program.steps) for slot in step.args}
    buffers: list[str] = []
    free: list[str] = []
    lines = []
    for position, step in enumerate(program.steps):
        args = [slots[slot] for slot in step.args]
        dead_names = (
            slots[slot] for slot in dict.fromkeys(step.args) if last_use[slot] == position
        )
        free += [name for name in dead_names if name in buffers]
        if not step.args:
            slots.append(names.register_object("constant", np.array(get_literal_value(step))))
        elif step.op in CONDITIONS:
            slots.append(names.allocate_numbered_name("condition"))
            lines.append(f"{slots[-1]} = {_register_ufunc(step, names)}({', '.join(args)})")
        else:
            if len(slots) not in result_by_slot and not free:
                buffers.append(names.allocate_numbered_name("buffer"))
                free.append(buffers[-1])
            slots.append(result_by_slot.get(len(slots)) or free.pop())
            lines.append(f"{slots[-1]} = {_format_in_place_call(slots[-1], step, args, names)}")
    copies = zip(results, (slots[slot] for slot in program.outputs), strict=True)
    lines += [f"{result}[...] = {value}" for result, value in copies if result != value]
    signature = ", ".join([*parameters, *(f"{buffer}=None" for buffer in buffers)])
    source = "\n".join([f"def block({signature}):", *indent_lines(lines or ["pass"]), ""])
    # The block size amortises the call overhead while the buffers still fit in cache.
    return BlockCode(define_function("block", source, names.objects), len(buffers), 16384)


def get_literal_value(step: Instruction) -> float | bool:
    """Return the value of ``step``, an instruction without operands."""
    if step.op == Op.NUMBER:
        return to_float(step.rational)
    return get_real_constant(step.name)


def _find_ufunc(step: Instruction) -> Any:
    if step.op == Op.MUL and step.args[0] == step.args[1]:
        return np.square
    if step.op == Op.CALL and (call_match := DIRECT_CALL.fullmatch(get_code_template(step.name))):
        module, name = call_match[1].split(".")
        function = getattr(build_namespace()[module], name)
        return function if isinstance(function, np.ufunc) and function.nout == 1 else None
    return _UFUNCS.get(step.op)


def _register_ufunc(step: Instruction, names: NameAllocator) -> str:
    ufunc = _find_ufunc(step)
    names.objects[ufunc.__name__] = ufunc
    return str(ufunc.__name__)


def _format_in_place_call(
    target: str, step: Instruction, args: list[str], names: NameAllocator
) -> str:
    if ufunc := _find_ufunc(step):
        return f"{_register_ufunc(step, names)}({', '.join(args[: ufunc.nin])}, out={target})"
    template = "np.where({0}, {1}, {2})" if step.op == Op.SELECT else get_code_template(step.name)
    return f"np.positive({template.format(*args)}, out={target})"
