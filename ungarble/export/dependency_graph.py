"""The private formula functions of an exported module, one per quantity, and their dependencies."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial

from ungarble.compiler.passes.pipeline import apply_accuracy_passes, is_complex
from ungarble.compiler.passes.strength_reduction import reduce_arithmetic
from ungarble.compiler.python.printer import NameAllocator, indent_lines
from ungarble.derivation.cases import ChoiceAssignment, iterate_cases
from ungarble.derivation.model import Model
from ungarble.derivation.quantity import Quantity, to_python_identifier
from ungarble.export.description import format_option_literal
from ungarble.export.estimate_printer import EstimatePrinter, bind_functions
from ungarble.export.formulas import pack_entries
from ungarble.export.inlining import (
    get_reserved_global_names,
    get_reserved_local_names,
    privatize_runtime_names,
)
from ungarble.ir.terms import Abstraction, Term, Value, get_entries, make_variable
from ungarble.ir.traversal import get_free_variables, replace_terms


def generate_branches(
    bodies: Sequence[tuple[ChoiceAssignment, Sequence[str]]],
    choices: Mapping[str, str],
    prefix: str = "",
) -> Iterator[str]:
    """Yield ``if`` branches that run each case's lines in ``bodies``, hoisting common lines."""
    if len({tuple(lines) for _, lines in bodies}) == 1:
        yield from bodies[0][1]
        return
    while len(first_lines := {tuple(lines[:1]) for _, lines in bodies}) == 1:
        ((first,),) = first_lines
        if not first or first.endswith(("(", ":")):
            break
        yield first
        bodies = [(case, lines[1:]) for case, lines in bodies]
    choice = next(iter(bodies[0][0]))  # cases list their choices in assignment order
    groups: dict[tuple[str, ...], list[str]] = {}
    for option in dict.fromkeys(case[choice] for case, _ in bodies):
        remaining_bodies = [
            ({name: assigned for name, assigned in case.items() if name != choice}, lines)
            for case, lines in bodies
            if case[choice] == option
        ]
        groups.setdefault(tuple(generate_branches(remaining_bodies, choices, prefix)), []).append(
            format_option_literal(option)
        )
    if len(groups) == 1:
        yield from next(iter(groups))
        return
    count = len(groups)
    groups.pop((), None)
    for position, (lines, options) in enumerate(groups.items(), 1):
        test = f"== {options[0]}" if len(options) == 1 else f"in ({', '.join(options)})"
        head = f"{'if' if position == 1 else 'elif'} {prefix}{choices[choice]} {test}:"
        yield "else:" if position == count else head
        yield from indent_lines(lines)


class DependencyGraph:
    """The Python names of a model's variables, choices and formulas, and the formulas' code."""

    def __init__(self, model: Model) -> None:
        self._model = model
        quantities = model.quantities.values()
        formulas = NameAllocator(get_reserved_global_names())
        self.names = {
            q: formulas.allocate_name(f"_{NameAllocator().allocate_name(f'{q.key}_formula')}")
            for q in quantities
        }
        self.quantities = {quantity.key: quantity for quantity in quantities}
        self._reserved_names = {
            *get_reserved_local_names(),
            *self.names.values(),
            "check_domain",
            "at",
            "results",
        }
        names = NameAllocator(self._reserved_names)
        symbols = [*model.symbols, *(p.name for q in quantities for p in q.parameters)]
        symbols += model.array_symbols
        self.choices = {choice: names.allocate_name(choice) for choice in model.choices}
        self.variables = {
            name: names.allocate_name(to_python_identifier(name)) for name in dict.fromkeys(symbols)
        }
        self.complex = {name for name, s in model.symbols.items() if not s.is_extended_real}
        self.function_definitions: dict[str, str] = {}  # by identifier
        self._sources: dict[Quantity, str] = {}
        self._dependencies: dict[Quantity, list[Quantity]] = {}

    def create_local_names(self) -> NameAllocator:
        return NameAllocator(
            {*self._reserved_names, *self.choices.values(), *self.variables.values()}
        )

    def add_quantity(self, quantity: Quantity) -> None:
        """Generate the code for ``quantity`` and its dependencies. Raises CompileError if
        unsupported.
        """
        if quantity in self._sources:
            return
        dependencies: list[Quantity] = []
        bodies = list(
            iterate_cases(
                partial(self._generate_body, quantity, dependencies), self._model.choices, {}
            )
        )
        for other in dependencies:
            self.add_quantity(other)
        body = privatize_runtime_names(
            "\n".join(indent_lines(generate_branches(bodies, self.choices, "at.")))
        )
        self._sources[quantity] = (
            f"def {self.names[quantity]}(at: ScalarArguments) -> Block:\n{body}"
        )
        self._dependencies[quantity] = dependencies

    def get_sources(self, quantities: Iterable[Quantity]) -> dict[Quantity, str]:
        """Return the formula source of each of ``quantities`` and of their transitive
        dependencies.
        """
        required = list(quantities)
        for quantity in required:  # a worklist, extended during iteration
            required += [
                other
                for other in dict.fromkeys(self._dependencies[quantity])
                if other not in required
            ]
        return {quantity: self._sources[quantity] for quantity in required}

    def _generate_body(
        self, quantity: Quantity, dependencies: list[Quantity], case: ChoiceAssignment
    ) -> list[str]:
        value = quantity.get_body(case)
        complex_input = not self.complex.isdisjoint(get_free_variables(value))
        is_real = not (complex_input or is_complex(get_entries(value)))
        others = self._model.find_dependencies([quantity], case)[1:] if is_real else []
        others = [other for other in others if other.name not in self._model.array_symbols]
        parts = list(
            _iterate_entries(
                {other: other.lowered(case) for other in others}, get_free_variables(value)
            )
        )
        # Rewrite before substituting placeholders: a rewrite may match inside another quantity.
        terms = apply_accuracy_passes(
            [*get_entries(value), *(p[0] for p in parts)], complex_input=complex_input
        )
        count = len(get_entries(value))
        placeholders = {
            term: make_variable(f"#{k}")
            for k, term in enumerate(terms[count:])
            if term.args and term.free
        }
        terms = reduce_arithmetic(replace_terms(terms[:count], placeholders), for_speed=False)
        terms = bind_functions(terms, self.function_definitions)
        printer = EstimatePrinter(self.create_local_names())
        inputs = {name: f"at.{code}" for name, code in self.variables.items()}
        used = frozenset().union(*(term.free for term in terms))
        local: dict[Quantity, str] = {}
        for k, (_, other, index) in enumerate(parts):
            if f"#{k}" in used:
                if other not in local:
                    local[other] = printer.names.allocate_name(other.key)
                    printer.lines.append(f"{local[other]} = at[{self.names[other]}]")
                inputs[f"#{k}"] = local[other] + index
        dependencies += local
        (result,) = pack_entries([value], printer.print_terms(terms, inputs), printer)
        return [*printer.lines, f"return {result}"]


def _iterate_entries(
    values: Mapping[Quantity, Value | Abstraction], available: frozenset[str]
) -> Iterator[tuple[Term, Quantity, str]]:
    """Yield ``(term, quantity, subscript)`` for the entries of ``values``, preferred names last."""
    ordered = list(values.items())[::-1]
    for quantity, value in ordered:
        if not isinstance(value, Term | Abstraction) and get_free_variables(value) <= available:
            for i, row in enumerate(value.rows):
                yield from ((term, quantity, f"[{i}][{j}]") for j, term in enumerate(row))
    yield from ((value, quantity, "") for quantity, value in ordered if isinstance(value, Term))
