"""Compilation of a program to one SIMD loop over arrays, for the host CPU."""

import ctypes
import operator
import threading
from collections.abc import Callable, Collection
from functools import cache
from typing import Any

import llvmlite.binding as llvm

from ungarble.compiler.native import elementary, normal
from ungarble.compiler.native.ir_builder import DOUBLE, MASK, Emitter, Vector
from ungarble.compiler.python.ufunc_backend import get_literal_value
from ungarble.errors import CompileError
from ungarble.ir.ops import Op
from ungarble.ir.program import Instruction, Program

OPERATIONS: dict[Op, Callable[..., Vector]] = {
    Op.ADD: operator.add,
    Op.SUB: operator.sub,
    Op.MUL: operator.mul,
    Op.NEG: operator.neg,
    Op.LT: operator.lt,
    Op.LE: operator.le,
    Op.DIV: operator.truediv,
    Op.POW: elementary.emit_power,
    Op.EQ: Vector.equals,
    Op.NE: Vector.differs,
    Op.AND: operator.and_,
    Op.OR: operator.or_,
    Op.NOT: operator.invert,
    Op.SELECT: Vector.select_lanes,
}
FUNCTIONS: dict[str, Callable[..., Vector]] = {
    **{
        name: getattr(elementary, f"emit_{name}")
        for family in (
            ("exp", "expm1", "expit", "log", "log1p"),
            ("sin", "cos", "tan", "asin", "acos", "atan", "atan2"),
            ("sinh", "cosh", "tanh", "asinh", "acosh", "atanh"),
        )
        for name in family
    },
    **{
        n: getattr(normal, f"emit_{n}")
        for n in ("erf", "erfc", "erfinv", "normal_cdf", "normal_quantile")
    },
    "abs": abs,
    "sqrt": Vector.emit_sqrt,
    "floor": lambda x: x.emitter.call_intrinsic("floor", x),
    "ceiling": lambda x: x.emitter.call_intrinsic("ceil", x),
    "sign": lambda x: (x > 0).select_lanes(1, (x < 0).select_lanes(-1, abs(x))),
    "maximum": lambda a, b: ((a > b) | a.differs(a)).select_lanes(a, b),
    "minimum": lambda a, b: ((a < b) | a.differs(a)).select_lanes(a, b),
}

# The entry point reads its operands directly from a tuple of arrays and floats, which is several
# times faster than ctypes' conversions. An array's data pointer and a float's value each follow the
# object header. ctypes releases the GIL for the call.
_ITEMS, _PAYLOAD = tuple.__basicsize__, object.__basicsize__
_ENTRY = ctypes.CFUNCTYPE(None, ctypes.py_object, ctypes.c_int64)
_LLVM_LOCK = threading.Lock()


def _get_operation(step: Instruction) -> Callable[..., Vector]:
    if step.op == Op.CALL:
        return FUNCTIONS[step.name]
    if step.op not in OPERATIONS:
        raise CompileError(f"the operator {step.op} has no native code")
    return OPERATIONS[step.op]


def compile_loop(program: Program, uniform: Collection[int]) -> Callable[..., None]:
    """Compile ``program`` to a function of its inputs followed by its result arrays.

    The arrays must be contiguous, float64 and of one size. ``uniform`` indexes the scalar inputs.
    """
    with _LLVM_LOCK:
        cpu, features = _detect_host_cpu()
        lanes = 8 if "+avx512f" in features else 4 if "+avx," in features else 2
        module = llvm.parse_assembly(
            _generate_module(program, uniform, _choose_vector_width(program, lanes))
        )
        module.verify()
        target = llvm.Target.from_triple(llvm.get_process_triple())
        machine = target.create_target_machine(cpu=cpu, features=features, opt=2, jit=True)
        engine = llvm.create_mcjit_compiler(module, machine)
        engine.finalize_object()
        entry: Any = _ENTRY(engine.get_function_address("entry"))
    entry.engine = engine  # which owns the code

    def run_loop(*operands: Any) -> None:
        entry(operands, operands[-1].size)

    return run_loop


@cache
def _detect_host_cpu() -> tuple[str, str]:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    return llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()


def _choose_vector_width(program: Program, lanes: int) -> int:
    """Return a multiple of ``lanes`` that hides the latency of polynomial evaluation.

    A long ``program`` already has enough independent instructions, and would spill registers.
    """
    has_polynomials = any(step.op in (Op.CALL, Op.POW) for step in program.steps)
    return lanes * (4 if has_polynomials and len(program.steps) < 100 else 2)


def _generate_module(program: Program, uniform: Collection[int], width: int) -> str:
    count = len(program.inputs) + len(program.outputs)
    kinds = [DOUBLE if position in uniform else "ptr noalias" for position in range(count)]
    parameters = "".join(f"{kind} %operand{position}, " for position, kind in enumerate(kinds))
    emitter = _emit_loop(program, uniform, width)
    return "\n".join(
        [
            f"define internal void @loop({parameters}i64 %size) noinline {{",
            *emitter.lines,
            "}",
            *_generate_entry_point(kinds, len(program.inputs), width),
            *emitter.declarations,
        ]
    )


def _emit_loop(program: Program, uniform: Collection[int], width: int) -> Emitter:
    """Emit a loop over at least ``width`` points. The last vector overlaps the previous one."""
    emitter = Emitter(width)
    emitter.begin_block("start")
    splats = {position: emitter.emit_splat(f"%operand{position}") for position in uniform}
    emitter.lines += [f"  %last = sub i64 %size, {width}", "  br label %body"]
    emitter.begin_block("body")
    emitter.lines.append("  %index = phi i64 [0, %start], [%next, %onward]")

    def emit_address(position: int) -> str:
        return emitter.emit_instruction(f"getelementptr double, ptr %operand{position}, i64 %index")

    slots = [
        splats.get(k)
        or emitter.emit_vector(
            f"load {emitter.format_type(DOUBLE)}, ptr {emit_address(k)}, align 1"
        )
        for k in range(len(program.inputs))
    ]

    def store_outputs(slot: int) -> None:
        for position, output in enumerate(program.outputs, len(program.inputs)):
            if output == slot:
                emitter.lines.append(
                    f"  store {slots[slot]}, ptr {emit_address(position)}, align 1"
                )

    for slot in range(len(slots)):
        store_outputs(slot)
    for step in program.steps:
        if step.args:
            function = _get_operation(step)
            slots.append(function(*(slots[slot] for slot in step.args)))
        else:
            value = get_literal_value(step)
            slots.append(emitter.make_constant(value, MASK if isinstance(value, bool) else DOUBLE))
        store_outputs(len(slots) - 1)
    emitter.lines += [
        "  %finished = icmp eq i64 %index, %last",
        "  br i1 %finished, label %end, label %onward",
        "onward:",
        f"  %ahead = add i64 %index, {width}",
        "  %fits = icmp slt i64 %ahead, %last",
        "  %next = select i1 %fits, i64 %ahead, i64 %last",
        "  br label %body",
        "end:",
        "  ret void",
    ]
    return emitter


def _generate_entry_point(kinds: list[str], input_count: int, width: int) -> list[str]:
    """Return the IR that unpacks the operands, padding fewer than ``width`` points on the stack."""
    start, before, after, direct, padded = [], [], [], "", ""
    for k, kind in enumerate(kinds):
        kind = kind.split()[0]
        start += [
            f"%item{k} = getelementptr i8, ptr %tuple, i64 {_ITEMS + k * tuple.__itemsize__}",
            f"%object{k} = load ptr, ptr %item{k}",
            f"%field{k} = getelementptr i8, ptr %object{k}, i64 {_PAYLOAD}",
            f"%given{k} = load {kind}, ptr %field{k}",
        ]
        direct += f"{kind} %given{k}, "
        padded += f"{kind} %{'given' if kind == DOUBLE else 'spare'}{k}, "
        if kind != DOUBLE:
            start.append(f"%spare{k} = alloca double, i64 {width}")
            copy = "call void @llvm.memcpy.p0.p0.i64(ptr %{}, ptr %{}, i64 %bytes, i1 false)"
            if k < input_count:
                before.append(f"store <{width} x double> zeroinitializer, ptr %spare{k}, align 8")
                before.append(copy.format(f"spare{k}", f"given{k}"))
            else:
                after.append(copy.format(f"given{k}", f"spare{k}"))
    return [
        "declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)",
        "define void @entry(ptr %tuple, i64 %size) {",
        *start,
        f"%is_short = icmp slt i64 %size, {width}",
        "br i1 %is_short, label %short, label %long",
        "long:",
        f"call void @loop({direct}i64 %size)",
        "ret void",
        "short:",
        "%bytes = mul i64 %size, 8",
        *before,
        f"call void @loop({padded}i64 {width})",
        *after,
        "ret void",
        "}",
    ]
