"""What to export, independent of its origin and of the target language."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ungarble.comparison.domain import Domain
from ungarble.ir.terms import Term, Value, get_entries

type Options = Mapping[str, Any]  # the option of each choice


@dataclass(frozen=True)
class Argument:
    """A parameter. ``name`` may be LaTeX; ``variables`` are its entries in row-major order."""

    name: str
    variables: tuple[str, ...]
    shape: tuple[int, ...] = ()

    @classmethod
    def from_variable(cls, name: str) -> Argument:
        """Return the scalar argument for the variable ``name``."""
        return cls(name, (name,))

    @classmethod
    def from_value(cls, name: str, value: Value) -> Argument:
        """Return the argument for ``value``: a variable, or a vector or matrix of variables."""
        return cls(name, tuple(term.name for term in get_entries(value)), get_shape(value, True))


@dataclass(frozen=True)
class Case:
    """The named ``outputs`` of a function, on ``domain``, when its choices equal ``options``."""

    outputs: Mapping[str, Value]
    domain: Domain = field(default_factory=Domain)
    formula: str = ""  # LaTeX, for the documentation
    options: Options = field(default_factory=dict)


@dataclass(frozen=True)
class FunctionSpec:
    """One function. With no ``evidence``, it is documented as only a definition."""

    name: str
    arguments: Sequence[Argument]
    cases: Sequence[Case]
    summary: str = ""
    citation: str = ""
    evidence: Sequence[str] = ()
    choices: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    refused_cases: Sequence[Options] = ()
    flattens_columns: bool = True  # an n by 1 output has the shape (n,)

    @property
    def variables(self) -> list[str]:
        return [name for argument in self.arguments for name in argument.variables]

    @property
    def complex_variables(self) -> list[str]:
        return [
            name
            for name in self.variables
            if any(case.domain.kinds.get(name) == "complex" for case in self.cases)
        ]

    def get_output_shapes(self, case: Case) -> dict[str, tuple[int, ...]]:
        return {name: get_shape(v, self.flattens_columns) for name, v in case.outputs.items()}


def get_shape(value: Value, flattens_columns: bool) -> tuple[int, ...]:
    if isinstance(value, Term):
        return ()
    return value.shape[:1] if flattens_columns and value.shape[1] == 1 else value.shape


def get_output_terms(case: Case) -> list[Term]:
    """Return the entries of all outputs of ``case``, in order."""
    return [term for value in case.outputs.values() for term in get_entries(value)]
