"""Native compilation of a program, split into stages around calls to SciPy functions."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from ungarble.compiler.native.simd_loop import FUNCTIONS, compile_loop
from ungarble.compiler.python.ufunc_backend import BlockCode, compile_numpy_code
from ungarble.ir.ops import Op
from ungarble.ir.program import Program, lower_terms
from ungarble.ir.terms import Term, iterate_subterms, make_variable
from ungarble.ir.traversal import decompile_program, find_outermost, replace_terms


def compile_native_code(program: Program, uniform: Collection[int] = ()) -> BlockCode:
    """Compile ``program`` to SIMD loops.

    ``program`` must be real and straight-line, and each instruction must depend on an array.
    """
    terms = decompile_program(program)
    if not terms:
        return compile_numpy_code(program)
    if not any(map(_is_foreign, iterate_subterms(terms))):
        return BlockCode(compile_loop(program, uniform), 0, 2**18, warns=False)
    names = list(program.inputs)
    stages = []
    while calls := _find_innermost_foreign_calls(terms):
        operands = [arg for call in calls for arg in call.args if arg.args]
        if operands := list(dict.fromkeys(operands)):
            stages.append(
                (compile_loop(lower_terms(operands, names), uniform), len(names), len(operands))
            )
            calls, terms = _replace_with_inputs(operands, names, calls, terms)
        stages.append((compile_numpy_code(lower_terms(calls, names)).run, len(names), len(calls)))
        (terms,) = _replace_with_inputs(calls, names, terms)
    final_stage = compile_loop(lower_terms(terms, names), uniform)
    inputs, results = len(program.inputs), len(terms)

    def run_stages(*operands: Any) -> None:
        outputs = operands[inputs : inputs + results]
        buffers = operands[inputs + results :] or np.empty((len(names) - inputs, *outputs[0].shape))
        values = [*operands[:inputs], *buffers]
        for stage, input_count, output_count in stages:
            stage(*values[: input_count + output_count])
        final_stage(*values, *outputs)

    return BlockCode(run_stages, len(names) - inputs, 8192)


def _is_foreign(term: Term) -> bool:
    return term.op == Op.CALL and term.data not in FUNCTIONS


def _find_innermost_foreign_calls(terms: Sequence[Term]) -> list[Term]:
    foreign = filter(_is_foreign, iterate_subterms(terms))
    return [call for call in foreign if not find_outermost(call.args, _is_foreign)]


def _replace_with_inputs(
    computed: Sequence[Term], names: list[str], *groups: Sequence[Term]
) -> list[list[Term]]:
    """Append a name to ``names`` for each term in ``computed``, and substitute it in ``groups``."""
    values = {term: make_variable(f"#stage{len(names) + k}") for k, term in enumerate(computed)}
    names += [value.name for value in values.values()]
    return [replace_terms(group, values) for group in groups]
