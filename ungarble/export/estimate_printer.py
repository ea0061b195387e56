"""Print formulas over ``Estimate``s, so that one source runs in float64 and in mpmath."""

import re
from collections.abc import Sequence
from fractions import Fraction
from typing import Any

from ungarble.compiler.passes.pipeline import (
    get_code_template,
    is_restricted_call,
)
from ungarble.compiler.python.printer import COMPARISON, PRODUCT, SUM, Code, Printer
from ungarble.functions.float64_domains import COMPLEX_LAST_ARGUMENT, REAL_DOMAINS
from ungarble.functions.mpmath_templates import get_mpmath_template
from ungarble.ir.ops import Op
from ungarble.ir.program import Instruction
from ungarble.ir.terms import Term, make_call
from ungarble.ir.traversal import transform_terms

_EXACT_FUNCTIONS = frozenset(
    {"floor", "ceiling", "re", "im", "conjugate", "maximum", "minimum", "as_complex", "as_real"}
    | {"beside_real_cuts", "beside_imaginary_cuts"}
)
_ULPS = dict.fromkeys(_EXACT_FUNCTIONS, 0) | {"expit": 4}
_RELATIONS = {Op.LT: "<", Op.LE: "<=", Op.EQ: "==", Op.NE: "!="}


def _format_lambda(template: str, arity: int, *leading_parameters: str) -> str:
    """Return the source of a function that evaluates the code ``template``."""
    parameters = [f"x{index}" for index in range(arity)]
    return f"lambda {', '.join([*leading_parameters, *parameters])}: {template.format(*parameters)}"


def _format_restricted_function(name: str, arity: int) -> str:
    """Return the source of the ``RestrictedFunction`` for the function ``name``."""
    code = _format_lambda(get_code_template(name), arity)
    condition = _format_lambda(REAL_DOMAINS.get(name, "True"), arity)
    return f"RestrictedFunction({code}, {condition}, {name in COMPLEX_LAST_ARGUMENT})"


def _format_function_definition(name: str, arity: int, is_restricted: bool) -> str:
    """Return the source of the ``MathFunction`` for the function ``name``."""
    template = get_code_template(name)
    float64 = (
        _format_restricted_function(name, arity)
        if is_restricted
        else _format_lambda(template, arity)
    )
    mpmath = _format_lambda(get_mpmath_template(name, arity), arity, "mp")
    ulps = _ULPS.get(name, 32 if "special." in template else 2)
    return f"MathFunction(\n    {name!r},\n    {float64},\n    {mpmath},\n    ulps={ulps},\n)"


def bind_functions(terms: Sequence[Term], definitions: dict[str, str]) -> list[Term]:
    """Rename each call in ``terms`` to a global ``MathFunction``, added to ``definitions``."""
    names: dict[Term, str] = {}

    def bind_call(term: Term) -> Term:
        if term.op != Op.CALL:
            return term
        # The arguments are already renamed, and the restriction depends on their casts.
        last = term.args[-1]
        original = make_call(names[last], *last.args) if last in names else last
        is_restricted = is_restricted_call(make_call(term.name, *term.args[:-1], original))
        identifier = f"_{term.name}_restricted" if is_restricted else f"_{term.name}"
        definitions[identifier] = _format_function_definition(
            term.name, len(term.args), is_restricted
        )
        bound = make_call(identifier, *term.args)
        names[bound] = term.name
        return bound

    return transform_terms(terms, bind_call)


class EstimatePrinter(Printer):
    """Prints terms after ``bind_functions``. Only small integers remain Python numbers."""

    def _print_instruction(self, step: Instruction, args: list[Code]) -> Code:
        code_needs_estimate = step.op in (Op.DIV, Op.POW, Op.CALL, Op.MUL, *_RELATIONS)
        if code_needs_estimate and all(map(_is_integer_literal, args)):
            args = [Code(f"at.math.convert({args[0].text})"), *args[1:]]
        return super()._print_instruction(step, args)

    def _assign_temporary(self, code: Code) -> Code:
        return code if _is_integer_literal(code) else super()._assign_temporary(code)

    def _print_number(self, value: Fraction) -> Code:
        numerator, denominator = (
            str(n) if n < 10**15 else f'at.math.parse("{n}")' for n in value.as_integer_ratio()
        )
        if value.denominator == 1:
            return Code(numerator)
        return Code(f"at.math.convert({numerator}) / {denominator}", PRODUCT)

    def _print_constant(self, name: str) -> Code:
        if name in ("true", "false"):
            return super()._print_constant(name)
        return Code(f'at.math.get_constant("{name}")')

    def _print_comparison(self, op: Op, left: Code, right: Code) -> Code:
        left_text = (
            f"at.math.convert({left.text})"
            if _is_integer_literal(left)
            else left.parenthesise_for(SUM)
        )
        return Code(f"{left_text} {_RELATIONS[op]} {right.parenthesise_for(SUM)}", COMPARISON)

    def _print_select(self, condition: Code, if_true: Code, if_false: Code) -> Code:
        return Code(f"at.math.select({condition.text}, {if_true.text}, {if_false.text})")

    def _print_call(self, function: Any, *args: Code) -> Code:
        return Code(f"{function}({', '.join(arg.text for arg in args)})")

    def _print_loop(self, step: Instruction, args: list[Code]) -> Code:
        routine, _, arguments = super()._print_loop(step, args).text.partition("(")
        return Code(f'at.math.run_loop("{step.op}", {routine}, {arguments}')


def _is_integer_literal(code: Code) -> bool:
    return re.fullmatch(r"[-+() \d]+", code.text) is not None
