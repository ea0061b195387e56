"""An LLVM IR builder for vector operations, using operator overloading."""

import struct
from collections.abc import Callable, Sequence

DOUBLE, INTEGER, MASK = "double", "i64", "i1"

type Operand = "Vector | float"


def to_bit_pattern(value: float) -> int:
    return int(struct.unpack("<q", struct.pack("<d", value))[0])


class Emitter:
    """Builds the body of one IR function, eliminating duplicate instructions."""

    def __init__(self, width: int) -> None:
        self.width = width
        self.lines: list[str] = []
        self.declarations: dict[str, None] = {}
        self.block = ""
        self._written: dict[str, str] = {}

    def format_type(self, kind: str) -> str:
        return f"<{self.width} x {kind}>"

    def begin_block(self, block: str) -> None:
        self.block = block
        self.lines.append(f"{block}:")

    def emit_instruction(self, instruction: str) -> str:
        if instruction not in self._written:
            self._written[instruction] = name = f"%v{len(self.lines)}"
            self.lines.append(f"  {name} = {instruction}")
        return self._written[instruction]

    def emit_vector(self, instruction: str, kind: str = DOUBLE) -> Vector:
        return Vector(self, self.emit_instruction(instruction), kind)

    def make_constant(self, value: Operand, kind: str = DOUBLE) -> Vector:
        if isinstance(value, Vector):
            return value
        text = f"0x{to_bit_pattern(value) % 2**64:016X}" if kind == DOUBLE else str(int(value))
        return Vector(self, f"<{', '.join([f'{kind} {text}'] * self.width)}>", kind)

    def emit_splat(self, scalar: str) -> Vector:
        first = self.emit_vector(
            f"insertelement {self.format_type(DOUBLE)} poison, double {scalar}, i32 0"
        )
        return self.emit_vector(
            f"shufflevector {first}, {first}, {self.format_type('i32')} zeroinitializer"
        )

    def call_intrinsic(self, name: str, *args: Operand) -> Vector:
        kind = self.format_type(DOUBLE)
        function = f"{kind} @llvm.{name}.v{self.width}f64"
        self.declarations[f"declare {function}({', '.join([kind] * len(args))})"] = None
        return self.emit_vector(
            f"call {function}({', '.join(str(self.make_constant(a)) for a in args)})"
        )

    def call_library(self, name: str, *args: Vector) -> Vector:
        """Emit a call to the C library function ``name`` for each lane of ``args``."""
        self.declarations[f"declare double @{name}({', '.join([DOUBLE] * len(args))})"] = None
        result = args[0]
        for lane in range(self.width):
            scalars = [
                f"double {self.emit_instruction(f'extractelement {arg}, i32 {lane}')}"
                for arg in args
            ]
            value = self.emit_instruction(f"call double @{name}({', '.join(scalars)})")
            result = self.emit_vector(f"insertelement {result}, double {value}, i32 {lane}")
        return result

    def select_with_fallback(
        self, is_valid: Vector, fast_result: Vector, fallback: Callable[[], Vector]
    ) -> Vector:
        """Select ``fast_result`` where ``is_valid``; run ``fallback`` only if a lane needs it."""
        lanes = self.emit_instruction(f"bitcast {is_valid} to i{self.width}")
        all_valid = self.emit_instruction(f"icmp eq i{self.width} {lanes}, -1")
        start, slow_block, merge_block = (
            self.block,
            f"rare{len(self.lines)}",
            f"joint{len(self.lines)}",
        )
        self.lines.append(
            f"  br i1 {all_valid}, label %{merge_block}, label %{slow_block}, !prof !0"
        )
        self.declarations['!0 = !{!"branch_weights", i32 2000, i32 1}'] = None
        self.begin_block(slow_block)
        written = dict(self._written)
        merged, end = is_valid.select_lanes(fast_result, fallback()), self.block
        self._written = written
        self.lines.append(f"  br label %{merge_block}")
        self.begin_block(merge_block)
        return self.emit_vector(
            f"phi {self.format_type(DOUBLE)} [{fast_result.name}, %{start}], "
            f"[{merged.name}, %{end}]"
        )


def _make_operator(
    for_doubles: str, for_others: str = "", *, swap: bool = False
) -> Callable[[Vector, Operand], Vector]:
    def emit_operation(self: Vector, other: Operand) -> Vector:
        left, right = (self, self.emitter.make_constant(other, self.kind))[:: -1 if swap else 1]
        op = for_doubles if self.kind == DOUBLE else for_others
        if op in ("fadd", "fmul") and left.name > right.name:  # canonical order, to deduplicate
            left, right = right, left
        return self.emitter.emit_vector(
            f"{op} {left}, {right.name}", MASK if "cmp" in op else self.kind
        )

    return emit_operation


class Vector:
    """A vector value in the IR. Double arithmetic follows IEEE 754, without fast-math flags."""

    def __init__(self, emitter: Emitter, name: str, kind: str) -> None:
        self.emitter, self.name, self.kind = emitter, name, kind

    def __str__(self) -> str:
        return f"{self.emitter.format_type(self.kind)} {self.name}"

    __add__ = __radd__ = _make_operator("fadd", "add")
    __mul__ = __rmul__ = _make_operator("fmul")
    __sub__, __rsub__ = _make_operator("fsub", "sub"), _make_operator("fsub", "sub", swap=True)
    __truediv__, __rtruediv__ = _make_operator("fdiv"), _make_operator("fdiv", swap=True)
    __and__, __or__, __xor__ = (
        _make_operator("", "and"),
        _make_operator("", "or"),
        _make_operator("", "xor"),
    )
    __lshift__, __rshift__ = _make_operator("", "shl"), _make_operator("", "lshr")
    __lt__, __le__ = _make_operator("fcmp olt", "icmp slt"), _make_operator("fcmp ole")
    __gt__, __ge__ = _make_operator("fcmp ogt"), _make_operator("fcmp oge")
    equals, differs = _make_operator("fcmp oeq", "icmp eq"), _make_operator("fcmp une", "icmp ne")

    def __neg__(self) -> Vector:
        return self.emitter.emit_vector(f"fneg {self}")

    def __invert__(self) -> Vector:
        return self ^ 1

    def __abs__(self) -> Vector:
        return self.emitter.call_intrinsic("fabs", self)

    def emit_sqrt(self) -> Vector:
        return self.emitter.call_intrinsic("sqrt", self)

    def copy_sign(self, other: Vector) -> Vector:
        return self.emitter.call_intrinsic("copysign", self, other)

    def emit_fma(self, factor: Operand, addend: Operand) -> Vector:
        """Emit ``self * factor + addend``, rounded once."""
        return self.emitter.call_intrinsic("fma", self, factor, addend)

    def emit_multiply_add(self, factor: Operand, addend: Operand) -> Vector:
        """Emit ``self * factor + addend``, fused if the CPU supports it."""
        return self.emitter.call_intrinsic("fmuladd", self, factor, addend)

    def select_lanes(self, if_true: Operand, if_false: Operand) -> Vector:
        constant = self.emitter.make_constant
        return self.emitter.emit_vector(f"select {self}, {constant(if_true)}, {constant(if_false)}")

    def clamp_maximum(self, limit: Operand) -> Vector:
        """Clamp each lane to at most ``limit``, propagating NaN."""
        return (self > limit).select_lanes(limit, self)

    def clamp_minimum(self, limit: Operand) -> Vector:
        return (self < limit).select_lanes(limit, self)

    def reinterpret_bits(self) -> Vector:
        """Bitcast doubles to integers, or integers to doubles."""
        kind = INTEGER if self.kind == DOUBLE else DOUBLE
        return self.emitter.emit_vector(f"bitcast {self} to {self.emitter.format_type(kind)}", kind)

    def evaluate_polynomial(self, coefficients: Sequence[float]) -> Vector:
        """Evaluate the polynomial with ``coefficients``, highest degree first, by Horner's rule."""
        total = self.emitter.make_constant(coefficients[0])
        for coefficient in coefficients[1:]:
            total = total.emit_multiply_add(self, coefficient)
        return total
