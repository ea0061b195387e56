"""Generate Python statements for a derivation's quantities, preserving their names."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

import sympy

from ungarble.compiler.passes.integrals import merge_into_trapezoid_rule
from ungarble.compiler.passes.pipeline import prepare_terms
from ungarble.compiler.python.printer import NameAllocator, Printer, format_tuple
from ungarble.derivation.cases import ChoiceAssignment, call_with_case
from ungarble.derivation.model import Model
from ungarble.derivation.quantity import Quantity, resolve_expression
from ungarble.ir.terms import Abstraction, Term, Value, get_entries, make_variable
from ungarble.symbolic.from_sympy import from_sympy


class QuantityResolver(Mapping[str, Value | Abstraction]):
    """Maps quantity names to lowered values in one ``case``, recording lookups in ``used``.

    Quantities named in ``given`` remain variables; ``forms`` overrides the formulas of others.
    """

    def __init__(
        self,
        model: Model,
        case: ChoiceAssignment,
        given: Collection[str] = (),
        forms: Mapping[Quantity, Any] | None = None,
    ) -> None:
        self._model, self._case, self._given, self._forms = model, case, given, dict(forms or {})
        self.used: dict[Quantity, Value | Abstraction] = {}

    def __getitem__(self, name: str) -> Value | Abstraction:
        quantity = self._model.quantities[name]
        if name in self._given:
            return make_variable(name)
        if quantity not in self.used:
            form = self._forms.pop(
                quantity, None
            )  # popped, so that it may reference its own quantity
            if callable(form) and not isinstance(form, Quantity | sympy.Basic | sympy.MatrixBase):
                form = call_with_case(self._case, form, self._model.choices)
            with self._model.guard_recursion(quantity):
                value = self.lower_source(quantity.formula(self._case) if form is None else form)
            names = tuple(parameter.name for parameter in quantity.parameters)
            self.used[quantity] = Abstraction(names, value) if names else value
        return self.used[quantity]

    def __contains__(self, name: object) -> bool:
        return name in self._model.quantities

    def __iter__(self) -> Iterator[str]:
        return iter(self._model.quantities)

    def __len__(self) -> int:
        return len(self._model.quantities)

    def lower_source(self, source: Any) -> Value:
        """Lower ``source``: a quantity, an expression or a function of the choices."""
        if isinstance(source, Quantity):
            lowered = self[source.name]
            return lowered.body if isinstance(lowered, Abstraction) else lowered
        return from_sympy(resolve_expression(source, self._case, self._model), self)

    def get_labels(self) -> dict[Term, str]:
        return {value: q.key for q, value in self.used.items() if isinstance(value, Term)}


def generate_statements(
    values: Sequence[Value],
    inputs: Mapping[str, str],
    labels: Mapping[Term, str],
    names: NameAllocator,
    rule: Sequence[Term] = (),
) -> list[str]:
    """Generate a function body that returns ``values`` as a tuple; a matrix is a tuple of rows."""
    outputs = [term for value in values for term in get_entries(value)]
    terms = [*outputs, *labels]
    terms = merge_into_trapezoid_rule(terms, *rule) if rule else terms
    terms = prepare_terms(terms, for_speed=bool(rule))
    rewritten_labels = dict(zip(terms[len(outputs) :], labels.values(), strict=True))
    printer = Printer(names)
    results = pack_entries(
        values, printer.print_terms(terms[: len(outputs)], inputs, rewritten_labels), printer
    )
    return [*printer.lines, f"return {format_tuple(results)}"]


def pack_entries(values: Sequence[Value], codes: list[str], printer: Printer) -> list[str]:
    """Group the entry ``codes`` into one expression per value; long entries become temporaries."""
    for position, code in enumerate(codes):
        if len(codes) > 1 and len(code) > 16 and not code.isidentifier():
            codes[position] = printer.names.allocate_numbered_name("t")
            printer.lines.append(f"{codes[position]} = {code}")
    remaining = iter(codes)
    return [
        next(remaining)
        if isinstance(value, Term)
        else format_tuple([format_tuple([next(remaining) for _ in row]) for row in value.rows])
        for value in values
    ]


def get_required_imports(source: str) -> list[str]:
    """Return the NumPy and SciPy import statements that ``source`` requires."""
    imports_by_prefix = {"np.": "import numpy as np", "special.": "from scipy import special"}
    return [line for prefix, line in imports_by_prefix.items() if prefix in source]
