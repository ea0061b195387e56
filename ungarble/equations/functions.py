"""Compile an equation to a Python function, or to source code in a target language."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ungarble.derivation.quantity import to_python_identifier
from ungarble.equations.source import Resolution
from ungarble.errors import InputError
from ungarble.export.generation import build_function
from ungarble.export.specification import Argument, Case, FunctionSpec
from ungarble.findings import Verdict
from ungarble.ir.terms import Term, TermMatrix
from ungarble.reader import get_definition_signature, to_latex
from ungarble.render.messages import format_evidence

if TYPE_CHECKING:
    from ungarble.equations.equation import Arguments, Equation

_MAX_NAME_LENGTH = 24  # a longer left side is an expression, so the label names the function


class _SizeSource(NamedTuple):
    """The argument and the axis whose length gives a size."""

    position: int
    axis: int
    offset: int = 0  # the length minus the size, as for the n + 1 entries x₀, ..., xₙ


def build_function_spec(equation: Equation, resolution: Resolution) -> FunctionSpec:
    """Return the specification of ``resolution``, with the provenance of ``equation``."""
    signature = get_definition_signature(equation.source.chain.left)
    name = to_python_identifier(signature[0]) if signature else ""
    if not 0 < len(name) <= _MAX_NAME_LENGTH:
        name = to_python_identifier(f"equation {equation.label}" if equation.citation else "f")
    own = equation.source.chain.statements
    definitions = (
        f"where {to_latex(s.left)} = {to_latex(s.right)}, by {s.formula.label}"
        for s in resolution.statements
        if s not in own
    )
    return FunctionSpec(
        name=name,
        arguments=[Argument(p.name, p.entries, p.shape) for p in resolution.parameters],
        cases=[
            Case(
                {name: resolution.value},
                resolution.domain,
                "\n    ".join([equation.latex, *definitions]),
            )
        ],
        summary=f"Compute the right side of {equation.label}.",
        citation=equation.citation,
        evidence=_describe_evidence(equation),
    )


def _describe_evidence(equation: Equation) -> list[str]:
    finding = equation.finding
    if finding.verdict is Verdict.SKIPPED:
        return []
    details = [finding.reason, format_evidence(finding)]
    if finding.domain_guessed:
        details.append(f"on the guessed domain {finding.domain}")
    return [f"{finding.verdict}: {'; '.join(filter(None, details))}"]


def compile_equation(equation: Equation, args: Arguments, target: str) -> Callable[..., Any]:
    """Return the function of ``equation``. A symbolic size is read from its arguments."""
    example = equation.resolve(args)
    example_function = build_function(build_function_spec(equation, example), target)
    if not example.sizes:
        return example_function
    sources = {name: _find_size_source(equation, args, example, name) for name in example.sizes}
    signature = inspect.signature(example_function)

    @cache
    def compile_sizes(sizes: tuple[int, ...]) -> Callable[..., Any]:
        if sizes == tuple(example.sizes.values()):
            return example_function
        resolution = equation.resolve(args, dict(zip(sources, sizes, strict=True)))
        # The result keeps its number of axes where a size is 1.
        if isinstance(example.value, TermMatrix) and isinstance(resolution.value, Term):
            resolution = replace(resolution, value=TermMatrix(((resolution.value,),)))
        is_column = isinstance(example.value, TermMatrix) and example.value.shape[1] == 1
        spec = replace(build_function_spec(equation, resolution), flattens_columns=is_column)
        return build_function(spec, target)

    def call_function(*arguments: Any, **keywords: Any) -> Any:
        values = list(signature.bind(*arguments, **keywords).arguments.values())
        return compile_sizes(_read_sizes(sources, example, values))(*values)

    call_function.__name__ = call_function.__qualname__ = example_function.__name__
    call_function.__doc__ = f"Compute {equation.latex}, for the sizes of the arguments."
    call_function.__signature__ = signature  # type: ignore[attr-defined]
    return call_function


def _find_size_source(
    equation: Equation, args: Arguments, example: Resolution, name: str
) -> _SizeSource:
    """Return the argument that grows with the size ``name``."""
    size = example.sizes[name]
    larger = equation.resolve(args, {**example.sizes, name: size + 1})
    for position, (first, second) in enumerate(
        zip(example.parameters, larger.parameters, strict=False)
    ):
        for axis, (before, after) in enumerate(zip(first.shape, second.shape, strict=False)):
            if after == before + 1:
                return _SizeSource(position, axis, before - size)
    raise InputError(f'no argument has the size {name}: give it, as in assume="{name} = 3"')


def _read_sizes(
    sources: Mapping[str, _SizeSource], example: Resolution, values: Sequence[Any]
) -> tuple[int, ...]:
    sizes = []
    for position, axis, offset in sources.values():
        parameter, shape = example.parameters[position], np.shape(values[position])
        if len(shape) != len(parameter.shape) or shape[axis] - offset < 1:
            raise InputError(
                f"{parameter.name} must be a non-empty array with {len(parameter.shape)} axes, "
                f"not one of the shape {tuple(shape)}"
            )
        sizes.append(shape[axis] - offset)
    return tuple(sizes)
