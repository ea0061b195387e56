"""A derivation's symbols, conditions, choices and quantities, and its name resolution."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import sympy
from sympy.core.function import AppliedUndef

from ungarble.call_site import CallSite
from ungarble.comparison.domain import Domain
from ungarble.derivation.cases import CaseCache, ChoiceAssignment, merge_current_case
from ungarble.derivation.closed_form import OPERATIONS
from ungarble.derivation.dependencies import record_dependencies, track_dependencies
from ungarble.derivation.quantity import MatrixEntry, Quantity, resolve_expression
from ungarble.errors import InputError
from ungarble.ir.terms import Abstraction, Value, get_entries, make_variable
from ungarble.reader import Notation, canonical
from ungarble.semantics.scope import Scope
from ungarble.symbolic.from_sympy import from_sympy

MAX_MATRIX_SIZE = 9  # each index is one digit of a subscript


class Model:
    """The mathematical model of a derivation, independent of any document."""

    def __init__(self) -> None:
        self.symbols: dict[str, Any] = {}
        self.quantities: dict[str, Quantity] = {}
        self.array_symbols: dict[str, tuple[int, ...]] = {}  # the shape of each
        self.aliases: dict[str, str] = {}
        self.conditions: dict[str, CallSite] = {}
        self.choices: dict[str, dict[str, tuple[str, ...]]] = {}
        self.eager_dependencies: set[str] = set()  # quantities read outside any claim
        self._domains: dict[tuple[str, ...], CaseCache[Domain]] = {}
        self._in_progress: list[Quantity] = []
        self._validated_count = 0

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_domains": {}}

    def declare_name(self, name: str, binding: Any, spellings: Iterable[str]) -> Any:
        """Bind ``name`` to ``binding``, and return the binding that it replaces, if any.

        A quantity may replace a symbol, and any binding may replace an adopted definition.
        """
        replaced = None
        if name in self.symbols and isinstance(binding, Quantity):
            replaced = self.symbols.pop(name)
        elif name in self.quantities and self.quantities[name].is_adopted:
            replaced = self.quantities.pop(name)
        elif name in self.symbols or name in self.quantities:
            raise InputError(f"{name} is declared twice; paper.assume(...) adds a condition")
        (self.quantities if isinstance(binding, Quantity) else self.symbols)[name] = binding
        self.aliases.update(dict.fromkeys(spellings, name))
        self._domains.clear()
        return replaced

    def validate_case(self, case: ChoiceAssignment) -> ChoiceAssignment:
        """Return ``case``; raise InputError if it assigns an undeclared option to a choice."""
        for name, option in case.items():
            if name in self.choices and option not in self.choices[name]:
                options = ", ".join(map(repr, self.choices[name]))
                raise InputError(f"{name} must be one of {options}, not {option!r}")
        return case

    @contextmanager
    def guard_recursion(self, quantity: Quantity) -> Iterator[None]:
        """Raise if ``quantity`` is defined circularly. One case may depend on another case."""
        if self._in_progress.count(quantity) > 1 + sum(map(len, self.choices.values())):
            raise quantity.origin.build_error(f"{quantity.name} is defined in terms of itself")
        self._in_progress.append(quantity)
        try:
            yield
        finally:
            self._in_progress.pop()

    @contextmanager
    def track_eager_reads(self) -> Iterator[None]:
        """Add the quantities that the block reads outside any claim to ``eager_dependencies``.

        A value computed at import time may reach any claim that is declared later.
        """
        with track_dependencies() as names:
            yield
        if not record_dependencies(names):
            self.eager_dependencies |= names

    def build_notation(self, local: Mapping[str, Any] | None = None) -> Notation:
        """Return the parser notation for the declared names, overridden by the ``local``
        bindings.
        """
        is_function = dict.fromkeys(self.symbols, False)
        is_function |= {name: bool(q.parameters) for name, q in self.quantities.items()}
        is_function |= {name: _is_function(binding) for name, binding in (local or {}).items()}
        return Notation(
            symbols=frozenset(name for name, function in is_function.items() if not function),
            functions=frozenset(name for name, function in is_function.items() if function),
            aliases={old: new for old, new in self.aliases.items() if old not in (local or {})},
        )

    def lower_expression(
        self, expr: Any, case: ChoiceAssignment, parameters: Sequence[Any] = ()
    ) -> Value:
        """Lower ``expr`` to terms in the declared symbols."""
        value = from_sympy(expr, NameResolver(self, case))
        free = frozenset().union(*(term.free for term in get_entries(value)))
        self._require_declared_symbols(free - {parameter.name for parameter in parameters})
        return value

    def lower_source(self, source: Any, case: ChoiceAssignment) -> Value:
        """Lower ``source``, which may be lazy, in the running case overridden by ``case``."""
        case = self.validate_case(merge_current_case(case))
        parameters = source.parameters if isinstance(source, Quantity) else ()
        with self.track_eager_reads():
            return self.lower_expression(resolve_expression(source, case, self), case, parameters)

    def get_domain(self, case: ChoiceAssignment, given: Sequence[str] = ()) -> Domain:
        """Return the domain of the declared conditions, those of ``case``, and ``given``."""
        assigned_choices = [name for name in self.choices if name in case]
        case_conditions = [
            text for name in assigned_choices for text in self.choices[name][case[name]]
        ]
        conditions = (*self.conditions, *case_conditions, *given)
        if conditions not in self._domains:
            self._domains[conditions] = CaseCache(
                lambda case: Domain.from_conditions(
                    conditions, self.build_notation(), Scope(NameResolver(self, case))
                )
            )
        return self._domains[conditions](case)

    def find_referenced_quantities(self, expr: Any) -> list[Quantity]:
        """Return the quantities that ``expr`` references directly."""
        names = {atom.name for atom in expr.atoms(sympy.Symbol, sympy.MatrixSymbol, AppliedUndef)}
        return [quantity for name, quantity in self.quantities.items() if name in names]

    def find_dependencies(self, sources: Iterable[Any], case: ChoiceAssignment) -> list[Quantity]:
        """Return the quantities in or referenced by ``sources``, and their transitive
        dependencies.
        """
        dependencies: list[Quantity] = []
        for source in sources:
            if isinstance(source, Quantity | MatrixEntry):
                dependencies.append(source if isinstance(source, Quantity) else source.quantity)
            elif isinstance(source, sympy.Basic):
                dependencies += self.find_referenced_quantities(source)
        for quantity in dependencies:  # a worklist, extended during iteration
            dependencies += [other for other in quantity.uses(case) if other not in dependencies]
        return dependencies

    def get_required_conditions(
        self, sources: Iterable[Any], case: ChoiceAssignment
    ) -> tuple[str, ...]:
        """Return the ``given`` conditions of all quantities that ``sources`` depend on."""
        conditions = {
            text for quantity in self.find_dependencies(sources, case) for text in quantity.given
        }
        return tuple(sorted(conditions))

    def validate_conditions(self) -> None:
        """Raise if a condition is unparsable, uses an undeclared symbol, or empties the domain."""
        if self._validated_count == len(self.conditions):
            return
        notation, domain = self.build_notation(), Domain()
        scope = Scope(NameResolver(self, {name: next(iter(o)) for name, o in self.choices.items()}))
        for text, origin in self.conditions.items():
            with origin.attribute_errors():
                added = Domain.from_conditions([text], notation, scope)
                names = frozenset().union(*(term.free for term in added.terms))
                self._require_declared_symbols(names)
                domain &= added
                domain.sample_points(names, 0, 1)
        self._validated_count = len(self.conditions)

    def _require_declared_symbols(self, names: frozenset[str]) -> None:
        if unknown := ", ".join(sorted(names - self.symbols.keys())):
            raise InputError(f"undeclared symbol {unknown}: declare it with paper.symbol(...)")

    def expand_quantities(
        self, expr: Any, only: Collection[Quantity] | None, case: ChoiceAssignment
    ) -> Any:
        """Substitute formulas for the quantities in ``expr``: all of them, or those in ``only``."""
        for quantity in self.find_referenced_quantities(expr):
            if only is None or quantity in only:
                with self.guard_recursion(quantity):
                    formula = self.expand_quantities(quantity.formula(case), only, case)
                expr = _substitute_quantity(expr, quantity, formula)
        return expr

    def expose_bound_variables(self, expr: Any, case: ChoiceAssignment) -> Any:
        """Expand the quantities that depend on the variable of an enclosing operation in ``expr``.

        The operations are those in ``OPERATIONS``.
        """
        if not expr.has(*OPERATIONS):
            return expr

        def expand_operation(operation: Any) -> Any:
            body, *rest = operation.args
            is_limit = isinstance(operation, sympy.Limit)
            bound = {v.name for v in (rest[:1] if is_limit else operation.variables)}
            dependents = self._find_dependents(bound, body, case)
            return (
                operation.func(self.expand_quantities(body, dependents, case), *rest)
                if dependents
                else operation
            )

        return expr.replace(lambda part: isinstance(part, OPERATIONS), expand_operation)

    def _find_dependents(self, names: set[str], expr: Any, case: ChoiceAssignment) -> set[Quantity]:
        """Return the dependencies of ``expr`` that have parameters or depend on ``names``."""
        depends: dict[Quantity, bool] = {}

        def visit_quantity(quantity: Quantity) -> bool:
            if quantity.name in names:
                return False
            if quantity not in depends:
                with self.guard_recursion(quantity):
                    formula = quantity.formula(case)
                    inner = [
                        visit_quantity(other) for other in self.find_referenced_quantities(formula)
                    ]
                direct = any(symbol.name in names for symbol in formula.free_symbols)
                depends[quantity] = direct or any(inner) or bool(quantity.parameters)
            return depends[quantity]

        for quantity in self.find_referenced_quantities(expr):
            visit_quantity(quantity)
        return {quantity for quantity, is_dependent in depends.items() if is_dependent}


class NameResolver(Mapping[str, Value | Abstraction]):
    """A lazy mapping from each declared name to its lowered value in one ``case``."""

    def __init__(
        self, model: Model, case: ChoiceAssignment, local: Mapping[str, Any] | None = None
    ) -> None:
        self._model, self._case, self.local = model, case, local or {}
        self.used: list[Quantity] = []

    def __getitem__(self, name: str) -> Value | Abstraction:
        if name in self.local:
            return self._lower_binding(self.local[name])
        if name in self._model.symbols:
            return make_variable(name)
        return self._lower_binding(self._model.quantities[name])

    def __contains__(self, name: object) -> bool:
        return name in self.local or name in self._model.symbols or name in self._model.quantities

    def __iter__(self) -> Iterator[str]:
        return iter(dict.fromkeys([*self.local, *self._model.symbols, *self._model.quantities]))

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def _lower_binding(self, binding: Any) -> Value | Abstraction:
        if isinstance(binding, Quantity):
            self.used.append(binding)
            return binding.lowered(self._case)
        if isinstance(binding, sympy.Lambda):
            body = self._model.lower_expression(binding.expr, self._case, binding.variables)
            return Abstraction(tuple(v.name for v in binding.variables), body)
        return self._model.lower_expression(
            resolve_expression(binding, self._case, self._model), self._case
        )


def canonicalize_name(latex: str) -> str:
    """Return the canonical form of ``latex``; a non-name such as E[R] is returned unchanged."""
    try:
        return canonical(latex)
    except InputError:
        return latex


def build_entry_names(name: str, shape: Sequence[int]) -> list[list[str]]:
    """Return the rows of entry names of the vector or matrix ``name``: A_{12}, or A_{k,12}."""
    is_valid = isinstance(shape, Sequence) and len(shape) in (1, 2)
    if not (is_valid and all(isinstance(n, int) and 1 <= n <= MAX_MATRIX_SIZE for n in shape)):
        raise InputError(
            f"shape must be one or two integers from 1 to {MAX_MATRIX_SIZE}: {shape!r}"
        )
    parsed = Notation(symbols=frozenset([name])).names.get(name)
    if parsed is None:
        raise InputError(f"shape= requires a name that can take a subscript, not {name}")
    prefix = (*parsed.subscript, ",") if parsed.subscript else ()
    height, width = (*shape, 1)[:2]
    return [
        [
            str(parsed._replace(subscript=(*prefix, *map(str, (row, column)[: 1 + (width > 1)]))))
            for column in range(1, width + 1)
        ]
        for row in range(1, height + 1)
    ]


def _is_function(binding: Any) -> bool:
    is_quantity = isinstance(binding, Quantity)
    return bool(binding.parameters) if is_quantity else isinstance(binding, sympy.Lambda)


def _substitute_quantity(expr: Any, quantity: Quantity, formula: Any) -> Any:
    if not quantity.parameters:
        symbols = expr.atoms(sympy.Symbol, sympy.MatrixSymbol)
        return expr.xreplace({atom: formula for atom in symbols if atom.name == quantity.name})
    return expr.replace(sympy.Function(quantity.name), sympy.Lambda(quantity.parameters, formula))
