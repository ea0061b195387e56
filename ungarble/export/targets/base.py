"""The interface of a target language, and the identifiers of a function in it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from ungarble.compiler.python.printer import NameAllocator
from ungarble.derivation.quantity import to_python_identifier
from ungarble.export.specification import Case, FunctionSpec

MODULE_MARKER = "Written by `ungarble export`"  # identifies a file that may be overwritten


@dataclass(frozen=True)
class Module:
    source: str
    function_names: list[str]


@dataclass(frozen=True)
class Signature:
    """The identifiers of the parameters of ``spec``, and the code for each of its variables."""

    spec: FunctionSpec
    parameters: list[str]
    variables: dict[str, str]
    choices: dict[str, str]

    @classmethod
    def allocate_names(cls, spec: FunctionSpec, names: NameAllocator) -> Signature:
        def allocate_name(latex: str) -> str:
            return names.allocate_name(to_python_identifier(latex))

        choices = {choice: allocate_name(choice) for choice in spec.choices}
        parameters = [allocate_name(argument.name) for argument in spec.arguments]
        variables = {
            name: allocate_name(name) if argument.shape else parameter
            for argument, parameter in zip(spec.arguments, parameters, strict=True)
            for name in argument.variables
        }
        return cls(spec, parameters, variables, choices)

    def list_array_parameters(self) -> list[tuple[str, tuple[int, ...], list[str]]]:
        """Return the identifier, shape and entry identifiers of each vector and matrix."""
        return [
            (parameter, argument.shape, [self.variables[name] for name in argument.variables])
            for argument, parameter in zip(self.spec.arguments, self.parameters, strict=True)
            if argument.shape
        ]


class Target(ABC):
    """A language: its function table, constants, statement printer and runtime."""

    title: ClassVar[str]
    suffix: ClassVar[str]
    has_high_precision: ClassVar[bool] = False

    @abstractmethod
    def check_support(self, spec: FunctionSpec) -> None:
        """Raise CompileError, naming the operation, if the language cannot express ``spec``."""

    @abstractmethod
    def generate_module(self, specs: Sequence[FunctionSpec], header: Collection[str]) -> Module:
        """Return a stand-alone module of ``specs``, documented by the paragraphs ``header``."""

    @abstractmethod
    def build_evaluator(
        self, spec: FunctionSpec, case: Case, use_mpmath: bool
    ) -> Callable[..., Any]:
        """Return a function of the variables of ``spec`` that gives the entries of ``case``.

        It computes as the generated code does, and raises ValueError where that code refuses.
        """


def wrap_arguments(head: str, items: Sequence[str], tail: str, width: int) -> list[str]:
    if len(line := head + ", ".join(items) + tail) <= width:
        return [line]
    return [head, *(f"    {item}," for item in items[:-1]), f"    {items[-1]}", tail]
