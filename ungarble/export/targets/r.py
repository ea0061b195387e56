"""The R target, which needs only base R."""

import json
from collections.abc import Iterable, Iterator, Sequence

from ungarble.compiler.python.printer import Code, NameAllocator, indent_lines
from ungarble.derivation.quantity import to_python_identifier
from ungarble.export.description import describe_function, wrap_paragraphs
from ungarble.export.targets.base import Signature, wrap_arguments
from ungarble.export.targets.float64 import (
    Branch,
    Float64Target,
    TargetPrinter,
    build_function_table,
)
from ungarble.ir.ops import Op
from ungarble.ir.program import Instruction


class RPrinter(TargetPrinter):
    def format_assignment(self, name: str, text: str) -> str:
        return f"{name} <- {text}"

    def format_loop(
        self, routine: str, step: Instruction, limits: list[str], captured: list[str]
    ) -> str:
        parameters, lines, result = self.print_body(step)
        name = self.names.allocate_numbered_name("body")
        head = f"{name} <- function({', '.join(parameters)}) {{"
        self.lines += [head, *indent_lines([*lines, result]), "}"]
        lists = ", ".join(f"list({', '.join(items)})" for items in (limits, captured))
        return f"ungarble_map({routine}, {name}, {lists})"

    def _print_instruction(self, step: Instruction, args: list[Code]) -> Code:
        if step.op == Op.PART:
            return Code(f"{args[0].text}${'offset' if step.data else 'anchor'}")
        return super()._print_instruction(step, args)


class RTarget(Float64Target):
    title, suffix, printer, runtime_files = "R", ".r", RPrinter, ("r.txt",)
    usage = (
        "It needs only base R. An argument holds one point or many; the points of a vector or "
        "matrix lie along a leading dimension. An argument outside its domain is an error."
    )
    constants = frozendict(inf="Inf", nan="NaN", true="TRUE", false="FALSE")
    functions = frozendict(
        build_function_table(
            "{}",
            "exp expm1 log log1p sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh "
            "floor ceiling abs sign gamma factorial digamma",
            sqrt="({0}^0.5)",  # sqrt() warns in a branch that is not selected
            pow="({0}^{1})",
            select="ungarble_select({0}, {1}, {2})",
            atan2="atan2({0}, {1})",
            maximum="pmax({0}, {1})",
            minimum="pmin({0}, {1})",
            root="ungarble_select({0} %% 2 == 1, sign({1}) * abs({1})^(1 / {0}), {1}^(1 / {0}))",
            sinc="ungarble_select({0} == 0, 1, sin({0}) / {0})",
            sin_pi="sinpi({0})",
            cos_pi="cospi({0})",
            expit="stats::plogis({0})",
            log_gamma="ungarble_select({0} > 0, lgamma({0}), NaN)",
            log_of_gamma="ungarble_select({0} > 0 | floor({0}) %% 2 == 0, lgamma({0}), NaN)",
            polygamma="ungarble_select({0} %% 1 == 0, psigamma({1}, {0}), NaN)",
            beta="beta({0}, {1})",
            binomial="ungarble_select({1} %% 1 == 0, choose({0}, round({1})), "
            "gamma({0} + 1) / gamma({1} + 1) / gamma({0} - {1} + 1))",
            regularized_lower_beta="stats::pbeta({2}, {0}, {1})",
            lower_gamma="(stats::pgamma({1}, {0}) * gamma({0}))",
            upper_gamma="(stats::pgamma({1}, {0}, lower.tail = FALSE) * gamma({0}))",
            erf="ungarble_erf({0})",
            erfc="(2 * stats::pnorm(-1.4142135623730951 * {0}))",
            erfcinv="(-0.7071067811865476 * stats::qnorm({0} / 2))",
            normal_cdf="stats::pnorm({0})",
            log_normal_cdf="stats::pnorm({0}, log.p = TRUE)",
            normal_quantile="stats::qnorm({0})",
            **{f"bessel_{k}": f"bessel{k.upper()}({{1}}, {{0}})" for k in "jyik"},
        )
        | {"not": "(!{0})"}
    )
    keywords = "function repeat next TRUE FALSE NULL Inf NaN NA NA_real_ NA_integer_ pi stats list"

    def format_header(self, paragraphs: Sequence[str]) -> str:
        return "\n".join(_format_comment(paragraphs))

    def format_function(
        self, name: str, signature: Signature, branches: Sequence[Branch], names: NameAllocator
    ) -> Iterator[str]:
        spec, count = signature.spec, names.allocate_name("point_count")
        body = [
            f'ungarble_require_option("{code}", {code}, c({_format_strings(spec.choices[choice])}))'
            for choice, code in signature.choices.items()
        ]
        for parameter, shape, entries in signature.list_array_parameters():
            sizes = ", ".join(map(str, shape))
            body.append(f'{parameter} <- ungarble_split("{parameter}", {parameter}, c({sizes}))')
            body += [f"{entry} <- {parameter}[, {k}]" for k, entry in enumerate(entries, 1)]
        body += [f"{code} <- {code} * 1.0" for code in signature.parameters]  # integers overflow
        body.append(f"{count} <- ungarble_count_points({', '.join(signature.variables.values())})")
        for branch in branches:
            body += _format_branch(signature, branch, count)
        if spec.refused_cases:
            body.append('stop("no oracle has confirmed this case")')
        yield from _format_comment(describe_function(spec))
        parameters = [*signature.parameters, *signature.choices.values()]
        yield from wrap_arguments(f"{name} <- function(", parameters, ") {", 100)
        yield from (*indent_lines(body), "}")


def _format_branch(signature: Signature, branch: Branch, count: str) -> list[str]:
    values = [
        f"ungarble_stack({count}, c({', '.join(map(str, shape))}), list({', '.join(entries)}))"
        for _, shape, entries in branch.outputs
    ]
    items = (
        f'"{to_python_identifier(output[0])}" = {value}'
        for output, value in zip(branch.outputs, values, strict=True)
    )
    lines = [
        *branch.check_lines,
        *(f"ungarble_require({code}, {_format_strings([text])})" for code, text in branch.checks),
        *branch.lines,
        f"return(list({', '.join(items)}))" if values[1:] else f"return({values[0]})",
    ]
    if not signature.choices:
        return lines
    tests = (
        " && ".join(f"{signature.choices[c]} == {_format_strings([v])}" for c, v in case.items())
        for case in branch.options
    )
    return [f"if ({' || '.join(f'({test})' for test in tests)}) {{", *indent_lines(lines), "}"]


def _format_strings(values: Iterable[object]) -> str:
    return ", ".join(json.dumps(str(value)) for value in values)


def _format_comment(paragraphs: Iterable[str]) -> list[str]:
    # R parses a comment that starts with "#line" as a directive, and roxygen evaluates "#'".
    return [f"# {line}".rstrip() for line in wrap_paragraphs(paragraphs, 96)]
