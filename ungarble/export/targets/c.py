"""The C99 target."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from ungarble.compiler.python.printer import AND, ATOM, OR, Code, NameAllocator, indent_lines
from ungarble.derivation.quantity import to_python_identifier
from ungarble.errors import CompileError
from ungarble.export.description import describe_function, wrap_paragraphs
from ungarble.export.specification import FunctionSpec, Options
from ungarble.export.targets.base import Signature, wrap_arguments
from ungarble.export.targets.float64 import (
    Branch,
    Float64Target,
    TargetPrinter,
    build_function_table,
)
from ungarble.ir.ops import Op
from ungarble.ir.program import Instruction

_LIBRARY_FUNCTIONS = """cbrt copysign drem exp10 exp2 fdim finite fma fmax fmin fmod frexp gamma
hypot ilogb j0 j1 jn ldexp lgamma llrint llround log10 log2 logb lrint lround modf nan nearbyint
nextafter nexttoward remainder remquo rint round scalb scalbln scalbn significand trunc y0 y1 yn
acos acosh asin asinh atan atan2 atanh ceil cos cosh erf erfc exp expm1 fabs floor log log1p pow sin
sinh sqrt tan tanh tgamma"""


class CPrinter(TargetPrinter):
    def format_assignment(self, name: str, text: str) -> str:
        return f"const double {name} = {text};"

    def format_loop(
        self, routine: str, step: Instruction, limits: list[str], captured: list[str]
    ) -> str:
        (bound, *parameters), lines, result = self.print_body(step)
        name = f"ungarble_body{len(self.definitions)}"
        node = f"const double *{bound}" if step.op == Op.INTEGRAL else f"double {bound}"
        body = [
            *(self.format_assignment(p, f"captured[{k}]") for k, p in enumerate(parameters)),
            f"(void){bound}, (void)captured;",
            *lines,
            f"return {result};",
        ]
        head = f"static double {name}({node}, const double *captured) {{"
        self.definitions.append("\n".join([head, *indent_lines(body), "}"]))
        arrays = [
            f"(const double[]){{{', '.join(items or ['0'])}}}" for items in (limits, captured)
        ]
        return f"{routine}({name}, {len(limits)}, {arrays[0]}, {arrays[1]})"

    def _print_and(self, left: Code, right: Code) -> Code:
        return Code(f"{left.parenthesise_for(AND)} && {right.parenthesise_for(AND)}", AND)

    def _print_or(self, left: Code, right: Code) -> Code:
        return Code(f"{left.parenthesise_for(ATOM)} || {right.parenthesise_for(ATOM)}", OR)


class CTarget(Float64Target):
    title, suffix, printer, runtime_files = "C", ".c", CPrinter, ("c.txt",)
    usage = (
        "It is C99; link it with -lm, and do not use -ffast-math. Arrays are in row-major order, "
        "and array results are written to the last parameters. Outside its domain a function gives "
        "NaN."
    )
    constants = frozendict(inf="INFINITY", nan="NAN", true="1", false="0")
    functions = frozendict(
        build_function_table(
            "{}",
            "exp expm1 log log1p sqrt sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh "
            "floor erf erfc",
            pow="pow({0}, {1})",
            select="({0} ? {1} : {2})",
            abs="fabs({0})",
            ceiling="ceil({0})",
            sign="({0} > 0 ? 1.0 : {0} < 0 ? -1.0 : {0})",
            atan2="atan2({0}, {1})",
            maximum="({0} > {1} || isnan({0}) ? {0} : {1})",
            minimum="({0} < {1} || isnan({0}) ? {0} : {1})",
            root="(fmod({0}, 2) == 1 ? copysign(pow(fabs({1}), 1 / {0}), {1}) : pow({1}, 1 / {0}))",
            sinc="({0} == 0 ? 1.0 : sin({0}) / {0})",
            sin_pi="sin(3.141592653589793 * {0})",
            cos_pi="cos(3.141592653589793 * {0})",
            expit="(1 / (1 + exp(-{0})))",
            gamma="tgamma({0})",
            factorial="tgamma({0} + 1)",
            log_gamma="({0} > 0 ? lgamma({0}) : NAN)",
            log_of_gamma="({0} > 0 || tgamma({0}) > 0 ? lgamma({0}) : NAN)",
            beta="({0} > 0 && {1} > 0 ? exp(lgamma({0}) + lgamma({1}) - lgamma({0} + {1})) : NAN)",
            binomial="ungarble_binomial({0}, {1})",
            normal_cdf="(erfc(-0.7071067811865476 * {0}) / 2)",
            log_normal_cdf="ungarble_log_normal_cdf({0})",
            normal_quantile="ungarble_normal_quantile({0})",
            erfinv="ungarble_erfinv({0})",
            erfcinv="(-0.7071067811865476 * ungarble_normal_quantile({0} / 2))",
        )
        | {"not": "(!{0})"}
    )
    keywords = " ".join(name + end for name in _LIBRARY_FUNCTIONS.split() for end in ("", "f", "l"))
    keywords += """ auto bool case char const default do double enum extern false goto inline long
    main register restrict short signed sizeof static struct switch true typedef typeof union
    unsigned void volatile asm linux unix captured index signgam size_t NULL NAN INFINITY HUGE_VAL
    M_E M_PI M_PI_2 M_PI_4 M_1_PI M_2_PI M_LN2 M_LN10 M_SQRT2 isinf isnormal signbit strcmp strlen
    memcpy memset"""

    def check_support(self, spec: FunctionSpec) -> None:
        super().check_support(spec)
        if len({tuple(spec.get_output_shapes(case).values()) for case in spec.cases}) > 1:
            raise CompileError("a result whose shape depends on a choice has no C code")

    def format_header(self, paragraphs: Sequence[str]) -> str:
        includes = ["#include <math.h>", "#include <string.h>"]
        return "\n".join([*_format_comment(paragraphs), "", *includes])

    def format_function(
        self, name: str, signature: Signature, branches: Sequence[Branch], names: NameAllocator
    ) -> Iterator[str]:
        spec, outputs = signature.spec, branches[0].outputs
        is_scalar = len(outputs) == 1 and not outputs[0][1]
        results = {
            names.allocate_name(to_python_identifier(key) if outputs[1:] else "result"): len(codes)
            for key, _, codes in ([] if is_scalar else outputs)
        }
        parameters = [
            f"const double {code}[{math.prod(a.shape)}]" if a.shape else f"double {code}"
            for a, code in zip(spec.arguments, signature.parameters, strict=True)
        ]
        parameters += [
            f"double {code}" if _is_numeric(spec.choices[choice]) else f"const char *{code}"
            for choice, code in signature.choices.items()
        ]
        parameters += [f"double {result}[{size}]" for result, size in results.items()]
        yield from _format_comment(describe_function(spec))
        head = f"{'double' if is_scalar else 'void'} {name}("
        yield from wrap_arguments(head, parameters or ["void"], ") {", 100)
        body = [line for branch in branches for line in _format_branch(signature, branch, results)]
        used_names = set(re.findall(r"\w+", "\n".join(body)))
        for parameter, _, entries in signature.list_array_parameters():
            for index, entry in enumerate(entries):
                if entry in used_names:
                    yield f"    const double {entry} = {parameter}[{index}];"
        yield from indent_lines(body)
        if signature.choices or branches[0].checks:
            yield from (
                f"    for (int index = 0; index < {size}; index++) {result}[index] = NAN;"
                for result, size in results.items()
            )
            yield from ["    return NAN;"] * is_scalar
        yield "}"


def _format_branch(signature: Signature, branch: Branch, results: dict[str, int]) -> list[str]:
    entries = [entry for _, _, codes in branch.outputs for entry in codes]
    targets = [f"{result}[{index}]" for result, size in results.items() for index in range(size)]
    lines = [*branch.lines, *(f"{t} = {e};" for t, e in zip(targets, entries, strict=False))]
    lines.append("return;" if results else f"return {entries[0]};")
    if branch.checks:
        test = " && ".join(f"({code})" for code, _ in branch.checks)
        lines = [*branch.check_lines, f"if ({test}) {{", *indent_lines(lines), "}"]
    if signature.choices:
        test = " || ".join(f"({_format_test(signature, options)})" for options in branch.options)
        lines = [f"if ({test}) {{", *indent_lines(lines), "}"]
    return lines


def _is_numeric(options: Iterable[Any]) -> bool:
    return all(isinstance(option, int | float) for option in options)


def _format_test(signature: Signature, options: Options) -> str:
    tests = []
    for choice, code in signature.choices.items():
        allowed = signature.spec.choices[choice]
        alternatives = [
            f"{code} == {float(option)}"
            if _is_numeric(allowed)
            else f"!strcmp({code}, {_format_string(str(option))})"
            for option in ([options[choice]] if choice in options else allowed)
        ]
        tests.append(f"({' || '.join(alternatives)})" if alternatives[1:] else alternatives[0])
    return " && ".join(tests)


def _format_string(text: str) -> str:
    escaped = re.sub(rb"[^\w .-]", lambda match: b"\\%03o" % match[0][0], text.encode())
    return f'"{escaped.decode()}"'


def _format_comment(paragraphs: Iterable[str]) -> list[str]:
    """Return a block comment, with each comment delimiter and trigraph in the text split."""
    delimiters = re.compile(r"(?<=\*)(?=/)|(?<=/)(?=\*)|(?<=\?)(?=\?)")
    lines = (delimiters.sub(" ", line) for line in wrap_paragraphs(paragraphs, 96))
    return ["/*", *(f" * {line}".rstrip() for line in lines), " */"]
