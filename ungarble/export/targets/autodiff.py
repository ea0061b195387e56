"""The JAX and PyTorch targets: code without control flow on values, for grad, jit and vmap."""

import re
from collections.abc import Iterator, Sequence
from typing import Any, ClassVar

from ungarble.compiler.python.printer import Code, NameAllocator, format_tuple, indent_lines
from ungarble.export.description import describe_function, format_docstring, format_option_literal
from ungarble.export.targets.base import Signature, wrap_arguments
from ungarble.export.targets.float64 import (
    Branch,
    Float64Target,
    TargetPrinter,
    build_function_table,
)
from ungarble.ir.ops import Op
from ungarble.ir.program import Instruction
from ungarble.ir.terms import Term, iterate_subterms, make_call, make_constant
from ungarble.ir.traversal import find_outermost, replace_terms, transform_terms

_COMMON_FUNCTIONS = build_function_table(
    "xp.{}",
    "exp expm1 log log1p sqrt sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh floor "
    "abs sign",
    pow="({0} ** {1})",
    select="xp.where({0}, {1}, {2})",
    detach_unless="_detach_unless({0}, {1})",
    ceiling="xp.ceil({0})",
    atan2="xp.atan2({0}, {1})",
    maximum="xp.maximum({0}, {1})",
    minimum="xp.minimum({0}, {1})",
    root="_compute_root({0}, {1})",
    sinc="xp.sinc({0} / math.pi)",
    sin_pi="xp.sin(math.pi * {0})",
    cos_pi="xp.cos(math.pi * {0})",
    gamma="_compute_gamma({0})",
    factorial="_compute_gamma({0} + 1)",
    binomial="_compute_binomial({0}, {1})",
    log_gamma="xp.where({0} > 0, special.gammaln({0}), math.nan)",
    log_of_gamma="xp.where(({0} > 0) | (xp.floor({0}) % 2 == 0), special.gammaln({0}), math.nan)",
    normal_cdf="(special.erfc(-0.7071067811865476 * {0}) / 2)",
    log_normal_cdf="special.log_ndtr({0})",
    normal_quantile="special.ndtri({0})",
    erfcinv="(-0.7071067811865476 * special.ndtri({0} / 2))",
    **build_function_table("special.{}", "erf erfc erfinv expit digamma"),
) | {"not": "xp.logical_not({0})"}


class ArrayPrinter(TargetPrinter):
    def format_loop(
        self, routine: str, step: Instruction, limits: list[str], captured: list[str]
    ) -> str:
        parameters, lines, result = self.print_body(step)
        name = self.names.allocate_numbered_name("integrand")
        body = indent_lines([*lines, f"return {result}"])
        self.lines += ["", f"def {name}({', '.join(parameters)}):", *body, ""]
        return f"{routine}({', '.join([name, format_tuple(limits), *captured])})"


class TorchPrinter(ArrayPrinter):
    def _print_call(self, function: Any, *args: Code) -> Code:
        # PyTorch's functions reject Python numbers, and `where` rounds two of them to float32.
        operands = [
            Code(f"_to_constant({arg.text})")
            if function != "pow" and re.fullmatch(r"([-+*/(). \de]|math\.\w+)+", arg.text)
            else arg
            for arg in args
        ]
        return super()._print_call(function, *operands)


class AutodiffTarget(Float64Target):
    imports: ClassVar[str]
    suffix, keywords = ".py", "xp jax torch special math len"
    usage = (
        "Arguments broadcast, with the axes of a vector or matrix last, and results have their "
        "dtype. Outside its domain a function gives NaN."
    )
    constants = frozendict(inf="math.inf", nan="math.nan", true="True", false="False")
    loops = frozendict({Op.INTEGRAL: "_integrate"})

    def rewrite_terms(self, terms: list[Term]) -> list[Term]:
        return transform_terms(terms, _guard_gradients)

    def format_header(self, paragraphs: Sequence[str]) -> str:
        return "\n".join([*format_docstring(paragraphs, 0), "", "import math", "", self.imports])

    def format_function(
        self, name: str, signature: Signature, branches: Sequence[Branch], names: NameAllocator
    ) -> Iterator[str]:
        spec, parameters = signature.spec, signature.parameters
        body = format_docstring(describe_function(spec), 4)
        for choice, code in signature.choices.items():
            options = format_tuple(list(map(format_option_literal, spec.choices[choice])))
            body.append(f'_require_option("{code}", {code}, {options})')
        if parameters:
            body.append(f"{format_tuple(parameters)} = _to_floats({', '.join(parameters)})")
        for parameter, shape, entries in signature.list_array_parameters():
            body.append(f'{format_tuple(entries)} = _split("{parameter}", {parameter}, {shape})')
        valid = names.allocate_name("is_valid")
        for branch in branches:
            body += _format_branch(signature, branch, valid)
        if spec.refused_cases:
            body.append('raise ValueError("no oracle has confirmed this case")')
        keywords = ["*", *signature.choices.values()] if signature.choices else []
        yield from wrap_arguments(f"def {name}(", [*parameters, *keywords], "):", 100)
        yield from indent_lines(body)


class JaxTarget(AutodiffTarget):
    title, printer, runtime_files = "JAX", ArrayPrinter, ("jax.txt", "autodiff.txt")
    imports = "import jax\nimport jax.numpy as xp\nfrom jax.scipy import special"
    functions = frozendict(
        _COMMON_FUNCTIONS,
        beta="special.beta({0}, {1})",
        lower_gamma="(special.gammainc({0}, {1}) * special.gamma({0}))",
        upper_gamma="(special.gammaincc({0}, {1}) * special.gamma({0}))",
    )


class TorchTarget(AutodiffTarget):
    title, printer, runtime_files = "PyTorch", TorchPrinter, ("torch.txt", "autodiff.txt")
    imports = "import torch as xp\nfrom torch import special"
    functions = frozendict(_COMMON_FUNCTIONS)


def _format_branch(signature: Signature, branch: Branch, valid: str) -> list[str]:
    inputs = format_tuple(list(signature.variables.values()))
    values = [
        f"_stack({valid}, {inputs}, {shape}, {format_tuple(entries)})"
        for _, shape, entries in branch.outputs
    ]
    lines = [
        *branch.check_lines,
        f"{valid} = {' & '.join(f'({code})' for code, _ in branch.checks) or None}",
        *branch.lines,
        f"return {', '.join(values)}",
    ]
    if not signature.choices:
        return lines
    tests = (
        " and ".join(f"{signature.choices[c]} == {format_option_literal(v)}" for c, v in o.items())
        for o in branch.options
    )
    return [f"if {' or '.join(f'({test})' for test in tests)}:", *indent_lines(lines)]


def _guard_gradients(term: Term) -> Term:
    """Stop the NaN gradient of an unselected branch or an undefined split point of ``term``."""
    if term.op == Op.SELECT:
        condition, if_true, if_false = term.args
        negation = Term(Op.NOT, (condition,))
        branches = _detach_unless(condition, if_true), _detach_unless(negation, if_false)
        return Term(Op.SELECT, (condition, *branches))
    if term.op == Op.INTEGRAL:
        splits = (
            _detach_unless(Term(Op.LT, (make_call("abs", split), make_constant("inf"))), split)
            for split in term.args[3:]
        )
        return Term(Op.INTEGRAL, (*term.args[:3], *splits), term.data)
    return term


def _detach_unless(condition: Term, value: Term) -> Term:
    if not any(term.op in (Op.DIV, Op.POW, Op.CALL) for term in iterate_subterms([value])):
        return value
    leaves = find_outermost([value], lambda term: term.op in (Op.VARIABLE, Op.PART))
    guarded = {
        leaf: make_call("detach_unless", condition, leaf)
        for leaf in leaves
        if leaf.free <= value.free
    }
    return replace_terms([value], guarded)[0]
