"""The common part of the targets that have no higher precision: C, R, JAX and PyTorch."""

import math
import re
from abc import abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from importlib.resources import files
from typing import Any, ClassVar

import numpy as np

from ungarble.compiler.passes.constant_folding import fold_constants
from ungarble.compiler.passes.pipeline import apply_accuracy_passes, is_complex
from ungarble.compiler.passes.strength_reduction import reduce_arithmetic
from ungarble.compiler.python.namespace import define_function
from ungarble.compiler.python.printer import (
    ATOM,
    Code,
    NameAllocator,
    Printer,
    format_tuple,
    indent_lines,
    to_float,
)
from ungarble.derivation.quantity import to_python_identifier
from ungarble.errors import CompileError
from ungarble.export.domain_checks import build_domain_checks
from ungarble.export.specification import Case, FunctionSpec, Options, get_output_terms
from ungarble.export.targets.base import MODULE_MARKER, Module, Signature, Target
from ungarble.ir.algebra import fold_integer
from ungarble.ir.constants import get_real_constant
from ungarble.ir.ops import Op
from ungarble.ir.program import Instruction
from ungarble.ir.terms import BINDERS, Term, iterate_subterms, make_number, substitute_variables
from ungarble.ir.traversal import join_terms, transform_terms

_MAX_UNROLLED_TERM_COUNT = 256
_ARGUMENT_LIST = re.compile(r"[\w.]+\(\{0\}(, \{\d\})*\)")
_LOOP_NAMES = {
    Op.SUM: "a sum with variable or distant limits",
    Op.PRODUCT: "a product with variable or distant limits",
    Op.ROOT: "an implicitly defined root",
}


def build_function_table(pattern: str, names: str, **templates: str) -> dict[str, str]:
    """Return ``templates``, and ``pattern`` applied to each of the unary functions ``names``."""
    return {name: pattern.format(name) + "({0})" for name in names.split()} | templates


class TargetPrinter(Printer):
    """Prints terms with the tables of ``target``. Subclasses define the statement syntax."""

    def __init__(self, names: NameAllocator, target: Float64Target, definitions: list[str]) -> None:
        super().__init__(names)
        self.target = target
        self.definitions = definitions  # top-level functions, for a language without closures

    def format_assignment(self, name: str, text: str) -> str:
        return f"{name} = {text}"

    def format_loop(
        self, routine: str, step: Instruction, limits: list[str], captured: list[str]
    ) -> str:
        """Emit the body of ``step``, and return the call of ``routine`` on it."""
        raise NotImplementedError

    def print_body(self, step: Instruction) -> tuple[list[str], list[str], str]:
        """Return the parameters, statements and result of the body of the binder ``step``."""
        (body,) = step.bodies
        bound = self.names.allocate_name(to_python_identifier(body.inputs[0].partition("#")[0]))
        parameters = [bound, *(self.names.allocate_numbered_name("c") for _ in step.captured)]
        inner = type(self)(self.names, self.target, self.definitions)
        (result,) = inner._print_program(body, parameters, {})
        return parameters, inner.lines, result

    def _emit_assignment(self, code: Code, name: str) -> Code:
        self.lines.append(self.format_assignment(name, code.text))
        return Code(name)

    def _is_square(self, step: Instruction) -> bool:
        return False

    def _print_number(self, value: Fraction) -> Code:
        rounded = to_float(value)
        return self._print_constant("inf") if rounded == math.inf else Code(repr(rounded))

    def _print_constant(self, name: str) -> Code:
        return Code(self.target.constants.get(name) or repr(get_real_constant(name)))

    def _print_not(self, x: Code) -> Code:
        return self._print_call("not", x)

    def _print_pow(self, base: Code, exponent: Code) -> Code:
        return self._print_call("pow", base, exponent)

    def _print_select(self, condition: Code, if_true: Code, if_false: Code) -> Code:
        return self._print_call("select", condition, if_true, if_false)

    def _print_call(self, function: Any, *args: Code) -> Code:
        template = self.target.functions[function]
        if _ARGUMENT_LIST.fullmatch(template):
            return Code(template.format(*(arg.text for arg in args)))
        operands = [
            self._assign_temporary(arg) if template.count(f"{{{index}}}") > 1 else arg
            for index, arg in enumerate(args)
        ]
        return Code(template.format(*(arg.parenthesise_for(ATOM) for arg in operands)))

    def _print_loop(self, step: Instruction, args: list[Code]) -> Code:
        texts, limit_count = [arg.text for arg in args], len(step.args)
        routine = self.target.loops[step.op]
        return Code(self.format_loop(routine, step, texts[:limit_count], texts[limit_count:]))


@dataclass(frozen=True)
class Branch:
    """The code that a function runs when its choices equal one of ``options``."""

    options: list[Options]
    check_lines: list[str]
    checks: list[tuple[str, str]]  # the code of a condition, and its text
    lines: list[str]
    outputs: list[tuple[str, tuple[int, ...], list[str]]]  # the name, shape and entries of each


class Float64Target(Target):
    """A target that computes in the language's floating point, on real numbers."""

    functions: ClassVar[Mapping[str, str]]  # templates, with {0}, {1}... for the arguments
    constants: ClassVar[Mapping[str, str]]
    # The runtime routine of each binder.
    loops: ClassVar[Mapping[Op, str]] = frozendict(
        {
            Op.INTEGRAL: "ungarble_integrate",
            Op.SUM: "ungarble_sum",
            Op.PRODUCT: "ungarble_multiply",
            Op.ROOT: "ungarble_find_root",
        }
    )
    printer: ClassVar[type[TargetPrinter]]
    runtime_files: ClassVar[Sequence[str]]  # definitions, separated by two empty lines
    keywords: ClassVar[str]
    usage: ClassVar[str]

    @abstractmethod
    def format_header(self, paragraphs: Sequence[str]) -> str:
        """Return the module's documentation and imports."""

    @abstractmethod
    def format_function(
        self, name: str, signature: Signature, branches: Sequence[Branch], names: NameAllocator
    ) -> Iterator[str]:
        """Yield the lines of one documented function."""

    def rewrite_terms(self, terms: list[Term]) -> list[Term]:
        """Apply the target's own passes to ``terms``."""
        return terms

    def check_support(self, spec: FunctionSpec) -> None:
        if names := spec.complex_variables:
            raise CompileError(f"the complex argument {names[0]} has no {self.title} code")
        for case in spec.cases:
            checks = build_domain_checks(case.domain, {name: name for name in spec.variables})
            self._prepare_terms([*checks, *get_output_terms(case)])

    def generate_module(self, specs: Sequence[FunctionSpec], header: Collection[str]) -> Module:
        global_names = NameAllocator(self._reserved_names)
        function_names = [global_names.allocate_name(to_python_identifier(s.name)) for s in specs]
        definitions: list[str] = []
        for spec, name in zip(specs, function_names, strict=True):
            names = NameAllocator(self._reserved_names)
            signature = Signature.allocate_names(spec, names)
            branches = self._generate_branches(signature, names, definitions)
            definitions.append("\n".join(self.format_function(name, signature, branches, names)))
        usage = (
            f"{MODULE_MARKER}. Each function states its formula, its domain and the evidence for "
            f"it, with the accuracy measured in float64. {self.usage}"
        )
        parts = [self.format_header([*header, usage]), *self._select_runtime(definitions)]
        return Module("\n\n\n".join([*parts, *definitions]) + "\n", function_names)

    def build_evaluator(
        self, spec: FunctionSpec, case: Case, use_mpmath: bool
    ) -> Callable[..., Any]:
        names = NameAllocator()
        inputs = {name: names.allocate_numbered_name("x") for name in spec.variables}
        printer = Printer(names)
        terms = reduce_arithmetic(self._lower_terms(get_output_terms(case)), for_speed=True)
        results = format_tuple(printer.print_terms(terms, inputs))
        body = indent_lines([*printer.lines, f"return {results}"])
        source = "\n".join([f"def evaluate({', '.join(inputs.values())}):", *body])
        function = np.errstate(all="ignore")(define_function("evaluate", source, {}))
        return lambda *numbers: function(*map(np.float64, numbers))

    def _lower_terms(self, terms: Sequence[Term]) -> list[Term]:
        terms = fold_constants(transform_terms(terms, _unroll_loop))
        if is_complex(terms):
            raise CompileError(f"complex arithmetic has no {self.title} code")
        self._check_operations(terms)
        terms = apply_accuracy_passes(terms)
        self._check_operations(terms)
        return terms

    def _prepare_terms(self, terms: Sequence[Term]) -> list[Term]:
        return self.rewrite_terms(reduce_arithmetic(self._lower_terms(terms), for_speed=True))

    def _check_operations(self, terms: Sequence[Term]) -> None:
        for term in iterate_subterms(terms):
            if term.op == Op.CALL and term.data not in self.functions:
                raise CompileError(f"the function {term.data} has no {self.title} code")
            if term.op in BINDERS and term.op not in self.loops:
                operation = _LOOP_NAMES.get(term.op, f"an unevaluated {term.op}")
                raise CompileError(f"{operation} has no {self.title} code")

    def _generate_branches(
        self, signature: Signature, names: NameAllocator, definitions: list[str]
    ) -> list[Branch]:
        branches: dict[object, Branch] = {}
        spec, variables = signature.spec, signature.variables
        for case in spec.cases:
            checks = build_domain_checks(case.domain, variables)
            key = (*checks, *case.outputs.values())
            if key not in branches:
                checker, printer = (self.printer(names, self, definitions) for _ in range(2))
                tests = checker.print_terms(self._prepare_terms(list(checks)), variables)
                terms = self._prepare_terms(get_output_terms(case))
                entries = iter(printer.print_terms(terms, variables))
                outputs = [
                    (name, shape, [next(entries) for _ in range(math.prod(shape))])
                    for name, shape in spec.get_output_shapes(case).items()
                ]
                texts = [(c, text or c) for c, text in zip(tests, checks.values(), strict=True)]
                branches[key] = Branch([], checker.lines, texts, printer.lines, outputs)
            branches[key].options.append(case.options)
        return list(branches.values())

    @cached_property
    def _runtime(self) -> dict[str, str]:
        """The source of each runtime definition, by name, dependencies first."""
        directory = files(__package__) / "templates"
        text = "\n\n".join((directory / name).read_text("utf-8") for name in self.runtime_files)
        return {
            re.findall(r"\b(?:ungarble)?_\w+", source)[0]: source.strip()
            for source in text.split("\n\n\n")
        }

    @cached_property
    def _reserved_names(self) -> set[str]:
        code = "\n".join([*self.functions.values(), *self._runtime.values()])
        return {*self.keywords.split(), *self._runtime, *re.findall(r"(?<![.\w])(\w+)\(", code)}

    def _select_runtime(self, definitions: Sequence[str]) -> list[str]:
        used_names = set(re.findall(r"\w+", "\n".join(definitions)))
        for name, source in reversed(self._runtime.items()):
            if name in used_names:
                used_names.update(re.findall(r"\w+", source))
        return [source for name, source in self._runtime.items() if name in used_names]


def _unroll_loop(term: Term) -> Term:
    """Expand ``term`` if it is a short sum or product with constant limits."""
    if term.op not in (Op.SUM, Op.PRODUCT):
        return term
    first, last = map(fold_integer, term.args[1:3])
    if first is None or last is None or not -1 <= last - first < _MAX_UNROLLED_TERM_COUNT:
        return term
    indices = map(make_number, range(first, last + 1))
    operands = [substitute_variables(term.args[0], {term.bound: index}) for index in indices]
    return join_terms(Op.ADD if term.op == Op.SUM else Op.MUL, operands)
