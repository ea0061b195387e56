"""The NumPy target, whose code bounds its own error and falls back to mpmath."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ungarble.compiler.passes.pipeline import apply_accuracy_passes, prepare_terms
from ungarble.compiler.passes.strength_reduction import reduce_arithmetic
from ungarble.compiler.python.namespace import ROUTINES, build_namespace, define_function
from ungarble.compiler.python.printer import NameAllocator, Printer, format_tuple, indent_lines
from ungarble.export.dependency_graph import DependencyGraph, generate_branches
from ungarble.export.description import (
    describe_function,
    format_docstring,
    format_option_literal,
    format_string_literal,
)
from ungarble.export.domain_checks import build_domain_checks
from ungarble.export.estimate_printer import EstimatePrinter, bind_functions
from ungarble.export.formulas import pack_entries
from ungarble.export.inlining import (
    collect_runtime_dependencies,
    get_reserved_global_names,
    get_reserved_local_names,
    load_runtime_namespace,
    privatize_runtime_names,
)
from ungarble.export.specification import Case, FunctionSpec, get_output_terms
from ungarble.export.targets.base import MODULE_MARKER, Module, Signature, Target, wrap_arguments
from ungarble.ir.terms import Value, get_entries
from ungarble.runtime.point import evaluate_with_precisions

_USAGE = (
    f"{MODULE_MARKER}; it needs NumPy and SciPy. Each function states its formula, its domain and "
    "the evidence for it. Arguments broadcast, with the axes of a vector or matrix last, and one "
    "outside its domain raises DomainError. Points at which float64 would lose accuracy are "
    "computed with mpmath, and raise DomainError if it is not installed."
)


class NumpyTarget(Target):
    """With ``graph``, each function is a derivation's quantity, and they share formulas."""

    title, suffix, has_high_precision = "NumPy", ".py", True

    def __init__(self, graph: DependencyGraph | None = None) -> None:
        self._graph = graph
        self._math_functions = graph.function_definitions if graph else {}

    def check_support(self, spec: FunctionSpec) -> None:
        if self._graph:
            self._graph.add_quantity(self._graph.quantities[spec.name])
        else:
            apply_accuracy_passes([term for c in spec.cases for term in get_output_terms(c)])

    def generate_module(self, specs: Sequence[FunctionSpec], header: Collection[str]) -> Module:
        function_names, code = self._generate_code(specs)
        imports, runtime = collect_runtime_dependencies("\n".join(code))
        preamble = [
            *format_docstring([*header, _USAGE], 0),
            "",
            "from __future__ import annotations",
            "",
            *imports,
            "",
            "__all__ = [",
            *indent_lines(f'"{name}",' for name in ["DomainError", *sorted(function_names)]),
            "]",
        ]
        parts = ["\n".join(preamble), code[0], "# The runtime.", *runtime, code[1]]
        return Module("\n\n\n".join(filter(None, parts)) + "\n", function_names)

    def build_evaluator(
        self, spec: FunctionSpec, case: Case, use_mpmath: bool
    ) -> Callable[..., Any]:
        (name,), code = self._generate_code([replace(spec, cases=[case], refused_cases=())])
        namespace = dict(load_runtime_namespace())
        if not use_mpmath:
            namespace["_evaluate_formulas"] = partial(evaluate_with_precisions, ())
        function = define_function(name, "\n".join(code), namespace)
        keywords = {
            code: case.options.get(choice, spec.choices[choice][0])
            for choice, code in self._build_signature(spec).choices.items()
        }

        def evaluate_entries(*numbers: complex) -> Any:
            remaining = iter(numbers)
            arguments = [
                np.reshape([next(remaining) for _ in a.variables], a.shape) for a in spec.arguments
            ]
            result = function(*arguments, **keywords)
            return np.concatenate(result if isinstance(result, tuple) else [result], axis=None)

        return evaluate_entries

    def _generate_code(self, specs: Sequence[FunctionSpec]) -> tuple[list[str], tuple[str, str]]:
        """Return the names of ``specs``, their source, and the source of their functions."""
        graph = self._graph
        reserved = {*get_reserved_global_names(), *(graph.names.values() if graph else ())}
        names = NameAllocator({*reserved, *self._math_functions}, allowed=ROUTINES)
        function_names = [names.allocate_name(spec.name.lstrip("_")) for spec in specs]
        definitions = []
        for spec, name in zip(specs, function_names, strict=True):
            signature = self._build_signature(spec)
            if graph:
                formulas = [graph.names[graph.quantities[spec.name]]]
            else:
                formulas = [names.allocate_name(f"_{name}_formula") for _ in spec.cases[0].outputs]
                definitions += [
                    self._generate_formula(formula, signature, key)
                    for formula, key in zip(formulas, spec.cases[0].outputs, strict=True)
                ]
            definitions.append(_generate_function(name, signature, formulas))
        if graph:
            definitions += graph.get_sources(graph.quantities[spec.name] for spec in specs).values()
        code = "\n\n\n".join(definitions)
        math_functions = [f"{n} = {s}" for n, s in self._math_functions.items() if f"{n}(" in code]
        return function_names, (code, "\n".join(math_functions))

    def _build_signature(self, spec: FunctionSpec) -> Signature:
        if not (graph := self._graph):
            return Signature.allocate_names(spec, _create_local_names())
        return Signature(
            spec,
            [graph.variables[argument.name] for argument in spec.arguments],
            {name: graph.variables[name] for name in spec.variables},
            {choice: graph.choices[choice] for choice in spec.choices},
        )

    def _generate_formula(self, name: str, signature: Signature, output_name: str) -> str:
        def generate_body(value: Value) -> list[str]:
            has_complex_input = bool(signature.spec.complex_variables)
            terms = apply_accuracy_passes(get_entries(value), complex_input=has_complex_input)
            terms = bind_functions(reduce_arithmetic(terms, for_speed=False), self._math_functions)
            printer = EstimatePrinter(_create_local_names(signature))
            inputs = {variable: f"at.{code}" for variable, code in signature.variables.items()}
            (result,) = pack_entries([value], printer.print_terms(terms, inputs), printer)
            return [*printer.lines, f"return {result}"]

        bodies = [(c.options, generate_body(c.outputs[output_name])) for c in signature.spec.cases]
        lines = indent_lines(generate_branches(bodies, signature.choices, "at."))
        body = privatize_runtime_names("\n".join(lines))
        return f"def {name}(at: ScalarArguments) -> Block:\n{body}"


def _create_local_names(signature: Signature | None = None) -> NameAllocator:
    reserved = {*get_reserved_local_names(), *build_namespace(), "check_domain", "at", "results"}
    if signature:
        reserved |= {*signature.variables.values(), *signature.choices.values()}
    return NameAllocator(reserved)


def _generate_function(name: str, signature: Signature, formulas: Sequence[str]) -> str:
    spec, codes = signature.spec, list(signature.variables.values())
    parameters = [f"{code}: ArrayLike" for code in signature.parameters]
    parameters += ["*"] if signature.choices else []
    parameters += [f"{code}: object" for code in signature.choices.values()]
    body = [
        f'require_option("{code}", {code}, '
        f"{format_tuple(list(map(format_option_literal, spec.choices[choice])))})"
        for choice, code in signature.choices.items()
    ]
    body += [
        f'{format_tuple(entries)} = split_entries("{parameter}", {parameter}, {shape})'
        for parameter, shape, entries in signature.list_array_parameters()
    ]
    complex_codes = tuple(signature.variables[variable] for variable in spec.complex_variables)
    choices = ", ".join(f'"{code}": {code}' for code in signature.choices.values())
    arguments = [format_tuple(formulas), f"{{{choices}}}", "check_domain", repr(complex_codes)]
    arguments += [f"{code}={code}" for code in codes]
    refusal = ['raise DomainError("no oracle has confirmed this case")']
    checks = [(case.options, list(_generate_checks(signature, case))) for case in spec.cases]
    checks += [(options, refusal) for options in spec.refused_cases]
    results = [
        f"results[{index}]{'[..., 0]' if len(shape) == 1 else ''}"
        for index, shape in enumerate(spec.get_output_shapes(spec.cases[0]).values())
    ]
    body += [
        "",
        *wrap_arguments(
            "def check_domain(", [f"{code}: Block" for code in codes], ") -> None:", 96
        ),
        *indent_lines(list(generate_branches(checks, signature.choices)) or ["pass"]),
        "",
        *wrap_arguments("results = evaluate_formulas(", arguments, ")", 95),
        f"return {', '.join(results)}",
    ]
    lines = [
        *format_docstring(describe_function(spec), 4),
        *privatize_runtime_names("\n".join(body)).split("\n"),
    ]
    tail = ") -> tuple[Real, ...]:" if results[1:] else ") -> Real:"
    return "\n".join([*wrap_arguments(f"def {name}(", parameters, tail, 100), *indent_lines(lines)])


def _generate_checks(signature: Signature, case: Case) -> Iterator[str]:
    variables: Mapping[str, str] = signature.variables
    names = _create_local_names(signature)
    for condition, text in build_domain_checks(case.domain, variables).items():
        printer = Printer(names)
        is_complex = not condition.free.isdisjoint(signature.spec.complex_variables)
        reduced = prepare_terms([condition], for_speed=False, complex_input=is_complex)
        (test,) = printer.print_terms(reduced, variables)
        yield from printer.lines
        message = format_string_literal(f"it is required that {text or test}")
        values = [f"{code}={code}" for name, code in variables.items() if name in condition.free]
        yield from wrap_arguments("require_condition(", [test, message, *values], ")", 88)
