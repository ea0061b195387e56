"""A named quantity: its definition, its closed form, and its lowered terms."""

import inspect
import keyword
import operator
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import sympy

from ungarble.call_site import CallSite
from ungarble.derivation.cases import (
    CaseCache,
    ChoiceAssignment,
    call_with_case,
    merge_current_case,
    to_string_tuple,
)
from ungarble.derivation.closed_form import compute_closed_form
from ungarble.derivation.dependencies import record_dependencies
from ungarble.ir.terms import Abstraction, Value

if TYPE_CHECKING:
    from ungarble.derivation.model import Model


def _build_operator(operation: Callable[[Any, Any], Any]) -> Callable[[SympyOperand, Any], Any]:
    return lambda self, other: operation(self._sympy_(), _unwrap_operand(other))


def _build_reflected_operator(
    operation: Callable[[Any, Any], Any],
) -> Callable[[SympyOperand, Any], Any]:
    return lambda self, other: operation(_unwrap_operand(other), self._sympy_())


def _unwrap_operand(value: Any) -> Any:
    return value._sympy_() if isinstance(value, SympyOperand) else value


class SympyOperand:
    """Mixin that delegates arithmetic operators to the result of ``_sympy_``."""

    def _sympy_(self) -> Any:
        raise NotImplementedError

    __add__, __radd__ = _build_operator(operator.add), _build_reflected_operator(operator.add)
    __sub__, __rsub__ = _build_operator(operator.sub), _build_reflected_operator(operator.sub)
    __mul__, __rmul__ = _build_operator(operator.mul), _build_reflected_operator(operator.mul)
    __truediv__, __rtruediv__ = (
        _build_operator(operator.truediv),
        _build_reflected_operator(operator.truediv),
    )
    __pow__, __rpow__ = _build_operator(operator.pow), _build_reflected_operator(operator.pow)
    __lt__, __le__ = _build_operator(operator.lt), _build_operator(operator.le)
    __gt__, __ge__ = _build_operator(operator.gt), _build_operator(operator.ge)

    def __neg__(self) -> Any:
        return -self._sympy_()

    def __abs__(self) -> Any:
        return abs(self._sympy_())


class Quantity(SympyOperand):
    """A named quantity of a derivation, evaluated lazily.

    In arithmetic it denotes its symbol, so formulas keep the paper's notation. ``q()`` returns its
    formula; with ``parameters`` it is a function, and ``q(x)`` applies it.
    """

    def __init__(
        self,
        model: Model,
        name: str,
        source: Any,
        *,
        by_definition: bool,
        section: str,
        parameters: Sequence[Any] = (),
        evaluate: Callable[[Any], Any] | None = None,
        given: Sequence[str] = (),
        key: str | None = None,
        blocks: tuple[Sequence[int], Sequence[int]] | None = None,
    ) -> None:
        self.model = model
        self.name = name
        self.source = source
        self.by_definition = by_definition
        self.section = section
        self.parameters = tuple(parameters)
        self.evaluate = evaluate
        self.blocks = blocks
        self.given = to_string_tuple(given)
        self.origin = CallSite.from_caller()
        self.symbol = sympy.Symbol(name, real=True)
        has_function_name = inspect.isfunction(source) and source.__name__.strip("_") not in (
            "<lambda>",
            "",
        )
        self.key: str = key or (
            source.__name__ if has_function_name else to_python_identifier(name)
        )
        self.doc = (inspect.getdoc(source) or "") if inspect.isfunction(source) else ""
        self.has_oracle = self.is_adopted = False
        self._raw_definition = CaseCache(self._evaluate_source)
        self.definition = CaseCache(self._compute_definition)
        self.formula = CaseCache(self._derive_formula)
        self.uses = CaseCache(self._find_direct_dependencies)
        self.lowered = CaseCache(self._lower_formula)

    def __repr__(self) -> str:
        return f"<quantity {self.name}>"

    def _sympy_(self) -> Any:
        return self.symbol

    @property
    def head(self) -> str:
        """The left-hand side of the quantity's formula, as LaTeX."""
        names = ", ".join(parameter.name for parameter in self.parameters)
        return f"{self.name}({names})" if names else self.name

    def __call__(self, *arguments: Any, **case: Any) -> Any:
        if not arguments:
            with self.model.track_eager_reads():
                return self.formula(self.model.validate_case(merge_current_case(case)))
        if len(arguments) != len(self.parameters):
            arity = len(self.parameters)
            raise CallSite.from_caller().build_error(f"{self.name} takes {arity} arguments")
        return sympy.Function(self.name)(*map(_unwrap_operand, arguments))

    def __getitem__(self, index: Any) -> MatrixEntry:
        return MatrixEntry(self, index)

    __iter__ = None  # prevents infinite iteration through __getitem__

    def expanded(self, **case: Any) -> Any:
        """Return the formula with every named quantity substituted recursively."""
        with self.model.track_eager_reads():
            return self.model.expand_quantities(self(**case), None, merge_current_case(case))

    def get_body(self, case: ChoiceAssignment) -> Value:
        """Return the lowered formula in ``case``, with any ``parameters`` as free variables."""
        lowered = self.lowered(case)
        return lowered.body if isinstance(lowered, Abstraction) else lowered

    def _evaluate_source(self, case: ChoiceAssignment) -> Any:
        with self.model.guard_recursion(self), self.origin.attribute_errors():
            return resolve_expression(self.source, case, self.model)

    def _compute_definition(self, case: ChoiceAssignment) -> Any:
        raw_definition = self._raw_definition(case)
        with self.model.guard_recursion(self), self.origin.attribute_errors():
            return self.model.expose_bound_variables(raw_definition, case)

    def _derive_formula(self, case: ChoiceAssignment) -> Any:
        record_dependencies([self.name])
        definition = self.definition(case)
        with self.origin.attribute_errors():
            if self.evaluate:
                evaluate = self.evaluate
                return resolve_expression(lambda: evaluate(definition), case, self.model)
            with self.model.guard_recursion(self):
                return compute_closed_form(self._raw_definition(case), self.model, case, self.given)

    def _find_direct_dependencies(self, case: ChoiceAssignment) -> list[Quantity]:
        return self.model.find_referenced_quantities(self.formula(case))

    def _lower_formula(self, case: ChoiceAssignment) -> Value | Abstraction:
        formula = self.formula(case)
        with self.model.guard_recursion(self), self.origin.attribute_errors():
            value = self.model.lower_expression(formula, case, self.parameters)
        names = tuple(parameter.name for parameter in self.parameters)
        return Abstraction(names, value) if names else value


@dataclass(frozen=True, eq=False)
class MatrixEntry:
    """A lazy reference to an entry or block of a matrix quantity."""

    quantity: Quantity
    index: Any


def resolve_expression(source: Any, case: ChoiceAssignment, model: Model) -> Any:
    """Resolve ``source``, which may be lazy, to a SymPy expression or matrix in ``case``."""
    if isinstance(source, Quantity):
        return source.formula(case)
    if isinstance(source, MatrixEntry):
        return resolve_expression(source.quantity.formula(case)[source.index], case, model)
    if callable(source) and not isinstance(source, sympy.Basic | sympy.MatrixBase):
        result = call_with_case(case, source, model.choices)
        if isinstance(result, Quantity) and not result.parameters:
            is_matrix = isinstance(result.formula(case), sympy.MatrixBase)
            return result.formula(case) if is_matrix else result.symbol
        return resolve_expression(result, case, model)
    if isinstance(source, sympy.MatrixBase | list):
        return sympy.ImmutableMatrix(source)
    if source is None or isinstance(source, str):
        raise TypeError(f"expected a SymPy expression, not {source!r}")
    return sympy.sympify(source, strict=True)


def to_python_identifier(latex: str) -> str:
    """Convert the name ``latex`` to a Python identifier."""
    text = re.sub(r"\\(?:math[a-z]+|text[a-z]*|operatorname|boldsymbol)", "", latex)
    words = re.findall(r"[A-Za-z0-9]+", text.replace("*", " star ").replace("'", " prime "))
    name = "_".join(words) or "x"
    return f"{name}_" if keyword.iskeyword(name) else f"x_{name}" if name[0].isdigit() else name
