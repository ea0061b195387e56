"""The Python source printer, for ``lambdify``, exported modules and the kernels."""

import keyword
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from typing import Any, NamedTuple, assert_never

from ungarble.compiler.passes.pipeline import get_code_template
from ungarble.compiler.python.namespace import LOOPS, build_namespace
from ungarble.errors import CompileError
from ungarble.ir.constants import CONSTANTS, get_real_constant
from ungarble.ir.ops import Op
from ungarble.ir.program import Instruction, Program, lower_terms
from ungarble.ir.terms import Term, iterate_subterms

CHOICE, OR, AND, COMPARISON, SUM, PRODUCT, SIGN, POWER, ATOM = range(9)

_INFIX = {Op.ADD: ("+", SUM), Op.SUB: ("-", SUM), Op.MUL: ("*", PRODUCT), Op.DIV: ("/", PRODUCT)}
_COMPARISONS = {Op.LT: "<", Op.LE: "<=", Op.EQ: "==", Op.NE: "!="}
_BUILTINS = ("abs", "float", "int", "type", "tuple", "str", "Block", "ValueError")

# Matches a template that only calls one function on the arguments, in order.
DIRECT_CALL = re.compile(r"((?:np|special)\.\w+)\(\{0\}(?:, \{1\})?(?:, \{2\})?(?:, \{3\})?\)")


def to_float(value: Fraction) -> float:
    try:
        return float(value)
    except OverflowError:
        return math.inf if value > 0 else -math.inf


class Code(NamedTuple):
    text: str
    precedence: int = ATOM

    def parenthesise_for(self, precedence: int) -> str:
        return self.text if self.precedence >= precedence else f"({self.text})"


class NameAllocator:
    """Allocates unique identifiers that do not collide with the runtime's global names."""

    def __init__(self, reserved: Iterable[str] = (), allowed: Iterable[str] = ()) -> None:
        self._used = {
            *build_namespace(),
            *_BUILTINS,
            *keyword.kwlist,
            "__debug__",
            *reserved,
        } - set(allowed)
        self._counts: Counter[str] = Counter()
        self.objects: dict[str, Any] = {}

    def allocate_name(self, preferred_name: str) -> str:
        preferred_name = unicodedata.normalize("NFKC", preferred_name)
        if not preferred_name.isidentifier():
            preferred_name = "_".join(re.findall(r"[A-Za-z0-9]+", preferred_name))
            preferred_name = (
                preferred_name if preferred_name.isidentifier() else f"x{preferred_name}"
            )
        while preferred_name in self._used:
            preferred_name += "_"
        self._used.add(preferred_name)
        return preferred_name

    def allocate_numbered_name(self, prefix: str) -> str:
        while (name := f"{prefix}{self._counts[prefix]}") in self._used:
            self._counts[prefix] += 1
        self._used.add(name)
        return name

    def register_object(self, prefix: str, value: Any) -> str:
        """Register ``value`` as a global of the generated code, and return its name."""
        name = self.allocate_numbered_name(prefix)
        self.objects[name] = value
        return name


def indent_lines(lines: Iterable[str], levels: int = 1) -> list[str]:
    return [f"{'    ' * levels}{line}" if line else line for line in lines]


def format_tuple(items: Sequence[str]) -> str:
    return f"({items[0]},)" if len(items) == 1 else f"({', '.join(items)})"


class Printer:
    """Prints readable NumPy expressions. ``lines`` accumulates the statements."""

    width = 72  # the maximum length of an expression

    def __init__(self, names: NameAllocator) -> None:
        self.names = names
        self.lines: list[str] = []

    def print_terms(
        self,
        outputs: Sequence[Term],
        inputs: Mapping[str, str],
        labels: Mapping[Term, str] | None = None,
    ) -> list[str]:
        """Return the code for each of ``outputs``.

        ``inputs`` maps variables to code, and ``labels`` maps subterms to preferred names.
        """
        labels = labels or {}
        parts = [term for term in iterate_subterms(outputs) if term in labels and term.args]
        parts = [term for term in parts if term.free.issubset(inputs)]
        program = lower_terms([*outputs, *parts], list(inputs))
        slots = program.outputs[len(outputs) :]
        preferred_names = {slot: labels[term] for slot, term in zip(slots, parts, strict=True)}
        program = Program(program.inputs, program.steps, program.outputs[: len(outputs)])
        return self._print_program(program, list(inputs.values()), preferred_names)

    def _print_program(
        self, program: Program, inputs: Sequence[str], preferred_names: Mapping[int, str]
    ) -> list[str]:
        use_counts = Counter(program.outputs)
        for step in program.steps:
            use_counts.update(dict.fromkeys(step.args, 1) if self._is_square(step) else step.args)
            use_counts.update(step.captured)
        slots = [Code(text) for text in inputs]
        for step in program.steps:
            operands = step.args + step.captured
            while sum(len(slots[k].text) + 4 for k in operands) > self.width:
                longest = max(operands, key=lambda k: len(slots[k].text))
                if slots[longest].text.isidentifier():
                    break
                slots[longest] = self._emit_assignment(
                    slots[longest], self.names.allocate_numbered_name("t")
                )
            code = self._print_instruction(step, [slots[k] for k in operands])
            if len(slots) in preferred_names:
                code = self._emit_assignment(
                    code, self.names.allocate_name(preferred_names[len(slots)])
                )
            elif use_counts[len(slots)] > 1 and (step.args or step.bodies):
                code = self._assign_temporary(code)
            slots.append(code)
        return [slots[slot].text for slot in program.outputs]

    def _emit_assignment(self, code: Code, name: str) -> Code:
        self.lines.append(f"{name} = {code.text}")
        return Code(name)

    def _assign_temporary(self, code: Code) -> Code:
        is_simple = re.fullmatch(r"[\w.]+", code.text)
        return (
            code
            if is_simple
            else self._emit_assignment(code, self.names.allocate_numbered_name("t"))
        )

    def _is_square(self, step: Instruction) -> bool:
        return step.op == Op.MUL and step.args[0] == step.args[1]

    def _print_instruction(self, step: Instruction, args: list[Code]) -> Code:
        if self._is_square(step):
            return Code(f"{args[0].parenthesise_for(ATOM)} ** 2", POWER)
        match step.op:
            case Op.NUMBER:
                return self._print_number(step.rational)
            case Op.CONSTANT:
                return self._print_constant(step.name)
            case Op.ADD | Op.SUB | Op.MUL | Op.DIV:
                return self._print_infix(step.op, *args)
            case Op.LT | Op.LE | Op.EQ | Op.NE:
                return self._print_comparison(step.op, *args)
            case Op.INTEGRAL | Op.TRAPEZOID | Op.SUM | Op.PRODUCT | Op.ROOT:
                return self._print_loop(step, args)
            case Op.NEG:
                return self._print_neg(*args)
            case Op.POW:
                return self._print_pow(*args)
            case Op.AND | Op.OR:
                return self._print_and(*args) if step.op == Op.AND else self._print_or(*args)
            case Op.NOT:
                return self._print_not(*args)
            case Op.SELECT:
                return self._print_select(*args)
            case Op.TUPLE | Op.PART:
                items = [arg.text for arg in args]
                return Code(
                    format_tuple(items) if step.op == Op.TUPLE else f"{items[0]}[{step.data}]"
                )
            case Op.CALL:
                return self._print_call(step.data, *args)
            case Op.VARIABLE | Op.BRANCH | Op.LIMIT | Op.DERIVATIVE | Op.TOGETHER | Op.CHOICE:
                raise CompileError(f"the operator {step.op} has no NumPy code")
        assert_never(step.op)

    def _print_infix(self, op: Op, left: Code, right: Code) -> Code:
        sign, precedence = _INFIX[op]
        return Code(
            f"{left.parenthesise_for(precedence)} {sign} {right.parenthesise_for(precedence + 1)}",
            precedence,
        )

    def _print_number(self, value: Fraction) -> Code:
        if value.denominator == 1 and value < 10**15:
            return Code(str(value))
        rounded = to_float(value)
        if len(repr(rounded)) > 12 and len(str(value)) < 12:
            return Code(f"{value.numerator} / {value.denominator}", PRODUCT)
        return (
            self._print_constant("inf")
            if rounded == math.inf
            else Code(repr(rounded).replace("+", ""))
        )

    def _print_constant(self, name: str) -> Code:
        return Code(CONSTANTS[name].numpy)

    def _print_neg(self, x: Code) -> Code:
        # Negating a product's first factor gives a bit-identical result.
        return Code(f"-{x.parenthesise_for(PRODUCT)}", PRODUCT if x.precedence == PRODUCT else SIGN)

    def _print_pow(self, base: Code, exponent: Code) -> Code:
        return Code(f"{base.parenthesise_for(ATOM)} ** {exponent.parenthesise_for(SIGN)}", POWER)

    def _print_comparison(self, op: Op, left: Code, right: Code) -> Code:
        sign = _COMPARISONS[op]
        if left.text[0].isdigit() or left.text.startswith(("-", "np.")):
            left, right, sign = right, left, sign.replace("<", ">")
        return Code(
            f"{left.parenthesise_for(SUM)} {sign} {right.parenthesise_for(SUM)}", COMPARISON
        )

    def _print_and(self, left: Code, right: Code) -> Code:
        return Code(f"{left.parenthesise_for(ATOM)} & {right.parenthesise_for(ATOM)}", AND)

    def _print_or(self, left: Code, right: Code) -> Code:
        return Code(f"{left.parenthesise_for(ATOM)} | {right.parenthesise_for(ATOM)}", OR)

    def _print_not(self, x: Code) -> Code:
        return Code(f"np.logical_not({x.text})")

    def _print_select(self, condition: Code, if_true: Code, if_false: Code) -> Code:
        # Integer literals would give an integer array, which overflows and rejects negative powers.
        values = [
            f"{x.text}.0" if x.text.lstrip("-").isdigit() else x.text for x in (if_true, if_false)
        ]
        return Code(f"np.where({condition.text}, {values[0]}, {values[1]})")

    def _print_call(self, function: Any, *args: Code) -> Code:
        if not isinstance(function, str):
            name = self.names.register_object("function", function)
            return Code(f"{name}({', '.join(arg.text for arg in args)})")
        template = get_code_template(function)
        if DIRECT_CALL.fullmatch(template):
            return Code(template.format(*(arg.text for arg in args)))
        repeated = [template.count(f"{{{k}}}") > 1 for k in range(len(args))]
        named = [
            self._assign_temporary(arg) if is_repeated else arg
            for arg, is_repeated in zip(args, repeated, strict=True)
        ]
        return Code(template.format(*(arg.parenthesise_for(ATOM) for arg in named)))

    def _print_loop(self, step: Instruction, args: list[Code]) -> Code:
        routine, body_name = LOOPS[step.op]
        (body,) = step.bodies
        limits, captured = (
            args[: len(step.args)],
            [self._assign_temporary(a) for a in args[len(step.args) :]],
        )
        bound = self.names.allocate_name(body.inputs[0].partition("#")[0])
        parameters = [bound]
        for arg in captured:
            is_usable = arg.text.isidentifier() and arg.text not in parameters
            parameters.append(arg.text if is_usable else self.names.allocate_numbered_name("t"))
        inner = type(self)(self.names)
        (result,) = inner._print_program(body, parameters, {})
        name = self.names.allocate_name(body_name)
        self.lines += [
            "",
            f"def {name}({', '.join(f'{p}: Block' for p in parameters)}) -> Block:",
            *indent_lines([*inner.lines, f"return {result}"]),
            "",
        ]
        call_arguments = [
            name,
            format_tuple([limit.text for limit in limits]),
            *(a.text for a in captured),
        ]
        return Code(f"{routine}({', '.join(call_arguments)})")


class ScalarPrinter(Printer):
    """Prints scalar code with floats and ``math``, which raises where NumPy returns inf or nan."""

    width = 300

    _MATH = frozenset(
        {"sqrt", "exp", "expm1", "log", "log1p", "sin", "cos", "tan", "sinh", "cosh", "tanh"}
        | {"asin", "acos", "atan", "atan2", "asinh", "acosh", "atanh", "erf", "erfc", "gamma"}
    )

    def _is_square(self, step: Instruction) -> bool:
        return False

    def _print_number(self, value: Fraction) -> Code:
        rounded = to_float(value)
        return self._print_constant("inf") if rounded == math.inf else Code(repr(rounded))

    def _print_constant(self, name: str) -> Code:
        if name in ("true", "false"):
            return Code(name.capitalize())
        return Code(f"math.{name}" if name in ("inf", "nan") else repr(get_real_constant(name)))

    def _print_pow(self, base: Code, exponent: Code) -> Code:
        return Code(f"math.pow({base.text}, {exponent.text})")

    def _print_and(self, left: Code, right: Code) -> Code:
        return Code(f"{left.parenthesise_for(AND)} and {right.parenthesise_for(AND)}", AND)

    def _print_or(self, left: Code, right: Code) -> Code:
        return Code(f"{left.parenthesise_for(OR)} or {right.parenthesise_for(OR)}", OR)

    def _print_not(self, x: Code) -> Code:
        return Code(f"not {x.parenthesise_for(COMPARISON)}", AND)

    def _print_select(self, condition: Code, if_true: Code, if_false: Code) -> Code:
        return Code(
            f"{if_true.parenthesise_for(OR)} if {condition.parenthesise_for(OR)} else "
            f"{if_false.text}",
            CHOICE,
        )

    def _print_call(self, function: Any, *args: Code) -> Code:
        if function in self._MATH:
            return Code(f"math.{function}({', '.join(arg.text for arg in args)})")
        if function == "abs":
            return Code(f"abs({args[0].text})")
        if function in ("maximum", "minimum"):
            a, b = (self._assign_temporary(arg).text for arg in args)
            sign = ">" if function == "maximum" else "<"
            return Code(f"{a} if {a} {sign} {b} or {a} != {a} else {b}", CHOICE)
        return Code(f"float({super()._print_call(function, *args).text})")
