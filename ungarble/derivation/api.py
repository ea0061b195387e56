"""The public API for writing derivations, documented in docs/derivations.md."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, overload

import sympy

from ungarble.call_site import CallSite
from ungarble.comparison.domain import Domain
from ungarble.derivation import evaluation
from ungarble.derivation.cases import merge_current_case, to_string_tuple
from ungarble.derivation.claims.base import Claim
from ungarble.derivation.claims.formula import FormulaClaim, NotationClaim
from ungarble.derivation.claims.identity import IdentityClaim, QuantityClaim
from ungarble.derivation.claims.oracle import OracleClaim, Point
from ungarble.derivation.claims.quoted_number import FigureClaim
from ungarble.derivation.model import Model, build_entry_names, canonicalize_name
from ungarble.derivation.quantity import Quantity, resolve_expression
from ungarble.errors import InputError
from ungarble.ir.terms import Value
from ungarble.reader import canonical
lazy from ungarble.derivation.claims.table.claim import TableClaim

Decorator = Callable[[Callable[..., Any]], Quantity]


@dataclass(frozen=True)
class Plot:
    """A plot for the report. ``draw`` receives a Matplotlib figure."""

    caption: str
    draw: Callable[[Any], None]
    origin: CallSite


@dataclass(frozen=True)
class ConclusionSpec:
    """A conclusion of the paper. ``test`` returns whether it holds, and the evidence."""

    statement: str
    test: Callable[[], tuple[bool | None, str]]
    origin: CallSite
    eager_dependencies: frozenset[str]


@dataclass
class Section:
    """A section of the paper, with its symbols, quantities, claims and plots in order."""

    title: str
    prose: str = ""
    declarations: list[Any] = field(default_factory=list)


class Derivation:
    """A paper's model in SymPy, and claims that relate its printed text to that model.

    Declarations are lazy; ``ungarble.verify`` evaluates them. ``document`` is the path of the text,
    relative to the calling file. ``summary`` is the report's introduction.
    """

    def __init__(
        self, document: str | Path, *, title: str = "", citation: str = "", summary: str = ""
    ) -> None:
        self.origin = CallSite.from_caller()
        caller = Path(self.origin.file)
        self.document = ((caller.parent if caller.is_file() else Path()) / document).absolute()
        self.title = title or self.document.stem
        self.citation, self.summary = citation, summary
        self.reported: dict[str, Mapping[str, str]] = {}
        self.model = Model()
        self.sections = [Section("")]
        self.conclusions: list[ConclusionSpec] = []
        self._claims: dict[str, Claim] = {}

    def __repr__(self) -> str:
        return f"<derivation {self.title!r}: {len(self._claims)} claims>"

    @property
    def claims(self) -> list[Claim]:
        return list(self._claims.values())

    @property
    def quantities(self) -> list[Quantity]:
        return list(self.model.quantities.values())

    def section(self, title: str, prose: str = "") -> None:
        """Start the report section ``title``, which contains the subsequent declarations."""
        self.sections.append(Section(title, prose))

    # The model

    def symbol(
        self,
        name: str,
        *conditions: str,
        spellings: Sequence[str] = (),
        shape: Sequence[int] | None = None,
    ) -> Any:
        """Declare a variable with the LaTeX ``name``; it is real unless ``conditions`` differ.

        With ``shape``, return a column vector or a matrix whose entries are real variables.
        """
        if shape is not None:
            matrix = self._declare_matrix(name, shape, spellings)
            self.assume(*conditions)
            return matrix
        with CallSite.from_caller().attribute_errors():
            name = canonical(name)
            self._remove_declaration(
                self.model.declare_name(name, None, map(canonicalize_name, spellings))
            )
            domain = Domain.from_conditions(conditions, self.model.build_notation())
            if domain.shapes:
                raise InputError(f"give the size of {name} as shape=, not as a condition")
            self.model.symbols[name] = symbol = sympy.Symbol(
                name, **domain.get_sympy_assumptions(name)
            )
        self.assume(*conditions)
        self.sections[-1].declarations.append(symbol)
        return symbol

    def assume(self, *conditions: str) -> None:
        """Declare LaTeX ``conditions`` that hold throughout the paper."""
        self.model.conditions |= dict.fromkeys(conditions, CallSite.from_caller())

    def choice(
        self,
        name: str,
        options: Mapping[str, Sequence[str]] | Sequence[str],
        *,
        reported: Mapping[str, str] | None = None,
    ) -> None:
        """Declare the choice ``name``, such as a paper's model, with conditions for each option.

        ``reported`` maps options to their descriptions in the report. An omitted option is checked
        but not reported.
        """
        for unknown in (reported or {}).keys() - set(options):
            raise CallSite.from_caller().build_error(
                f"reported= names {unknown!r}, which is not an option of {name}"
            )
        self.reported[name] = reported or {}
        conditions = options if isinstance(options, Mapping) else dict.fromkeys(options, ())
        self.model.choices[name] = {
            case: to_string_tuple(texts) for case, texts in conditions.items()
        }

    def quantity(self, name: str, **options: Any) -> Decorator:
        """Decorate a function that returns the definition of ``name``, for an oracle to confirm."""
        return lambda source: self._declare_quantity(name, source, by_definition=False, **options)

    @overload
    def define(self, name: str, **options: Any) -> Decorator: ...
    @overload
    def define(self, name: str, value: Any, **options: Any) -> Quantity: ...
    def define(self, name: str, value: Any = None, **options: Any) -> Quantity | Decorator:
        """Define ``name`` as ``value``. A definition requires no oracle."""
        if value is None:
            return lambda source: self._declare_quantity(
                name, source, by_definition=True, **options
            )
        return self._declare_quantity(name, value, by_definition=True, **options)

    def adopt(self, name: str, value: Any, **options: Any) -> Quantity:
        """Define ``name`` as ``value``, as printed in the document. A later declaration replaces
        it.
        """
        quantity = self._declare_quantity(name, value, by_definition=True, **options)
        quantity.is_adopted = True
        return quantity

    def oracle[Function: Callable[..., Any]](
        self, *quantities: Quantity, **options: Any
    ) -> Callable[[Function], Function]:
        """Decorate a function that computes ``quantities`` at a ``Point`` by an independent
        method.
        """

        def register_oracle(function: Function) -> Function:
            compute: Callable[[Point], Any] = function
            self._add_claim(OracleClaim, quantities, compute, **options)
            return function

        return register_oracle

    def identity(self, id: str, left: Any, right: Any, **options: Any) -> None:
        """Claim that the derived expressions ``left`` and ``right`` are equal."""
        self._add_claim(IdentityClaim, id, left, right, **options)

    # Claims about the printed text

    def formula(self, label: str, derived: Any = None, **options: Any) -> None:
        """Claim that the printed formula ``label`` equals ``derived``; ``...`` is a placeholder."""
        self._add_claim(FormulaClaim, label, derived, **options)

    def notation(self, label: str, **options: Any) -> None:
        """Mark the printed text ``label`` as a definition or notation, which is skipped."""
        self._add_claim(NotationClaim, label, **options)

    def figure(self, label: str, derived: Any, **options: Any) -> None:
        """Claim that a number in the prose equals ``derived``, rounded to the printed digits."""
        self._add_claim(FigureClaim, label, derived, **options)

    def table(self, label: str, value: Any, **options: Any) -> None:
        """Claim that a printed table's cells are a function of its row and column keys."""
        self._add_claim(TableClaim, label, value, **options)

    def conclusion[Function: Callable[..., Any]](
        self, statement: str
    ) -> Callable[[Function], Function]:
        """Decorate a function that returns whether ``statement`` holds, and the evidence."""

        def register_conclusion(test: Function) -> Function:
            names = frozenset(self.model.eager_dependencies)
            self.conclusions.append(ConclusionSpec(statement, test, CallSite.from_caller(), names))
            return test

        return register_conclusion

    def plot[Function: Callable[..., Any]](self, caption: str) -> Callable[[Function], Function]:
        """Decorate a function that draws on a Matplotlib figure, for the report."""

        def register_plot(draw: Function) -> Function:
            self.sections[-1].declarations.append(Plot(caption, draw, CallSite.from_caller()))
            return draw

        return register_plot

    # Evaluation

    def expand(self, expr: Any, only: Collection[Quantity] | None = None, **case: Any) -> Any:
        """Substitute formulas for the quantities in ``expr``: all of them, or those in ``only``."""
        assignment = self.model.validate_case(merge_current_case(case))
        if isinstance(expr, Quantity) and only is not None and expr not in only:
            return expr.symbol
        with self.model.track_eager_reads():
            return self.model.expand_quantities(
                resolve_expression(expr, assignment, self.model), only, assignment
            )

    def lower_expression(self, expr: Any, **case: Any) -> Value:
        """Lower ``expr`` to compiler terms in the declared symbols."""
        return self.model.lower_source(expr, case)

    def value(self, expr: Any, at: Mapping[Any, Any] | None = None, digits: int = 30) -> Any:
        """Evaluate ``expr`` to an mpmath number or matrix. ``at`` assigns symbols and choices."""
        return evaluation.evaluate_expression(self.model, expr, at or {}, digits)

    def compile(self, args: Sequence[Any], exprs: Any, **case: Any) -> Callable[..., Any]:
        """Compile ``exprs``, an expression or a list, to a NumPy function of the symbols
        ``args``.
        """
        return evaluation.compile_expressions(self.model, args, exprs, case)

    def _declare_matrix(self, name: str, shape: Sequence[int], spellings: Sequence[str]) -> Any:
        with CallSite.from_caller().attribute_errors():
            entry_names = build_entry_names(canonical(name), shape)
        matrix = sympy.ImmutableMatrix([list(map(self.symbol, row)) for row in entry_names])
        quantity = self.define(name, matrix, spellings=spellings)
        self.model.array_symbols[quantity.name] = tuple(shape)
        return matrix

    def _declare_quantity(
        self, name: str, source: Any, *, spellings: Sequence[str] = (), **options: Any
    ) -> Quantity:
        section = self.sections[-1]
        with CallSite.from_caller().attribute_errors():
            quantity = Quantity(
                self.model, canonicalize_name(name), source, section=section.title, **options
            )
            self._remove_declaration(
                self.model.declare_name(quantity.name, quantity, map(canonicalize_name, spellings))
            )
        section.declarations.append(quantity)
        self._add_claim(QuantityClaim, quantity)
        return quantity

    def _remove_declaration(self, replaced: Any) -> None:
        """Remove the declaration ``replaced`` and its claims."""
        if replaced is None:
            return
        removed_claims = [
            c for c in self.claims if replaced is c or replaced is getattr(c, "quantity", None)
        ]
        for claim in removed_claims:
            del self._claims[claim.id]
        for section in self.sections:
            section.declarations[:] = [
                declaration
                for declaration in section.declarations
                if not any(declaration is other for other in (replaced, *removed_claims))
            ]

    def _add_claim(
        self, claim_class: Callable[..., Claim], *arguments: Any, **options: Any
    ) -> None:
        with CallSite.from_caller().attribute_errors():
            claim = claim_class(self.model, *arguments, **options)
        if claim.id in self._claims and self._claims[claim.id].is_pending:
            self._remove_declaration(self._claims[claim.id])
        if claim.id in self._claims:
            first_site = self._claims[claim.id].origin
            raise claim.origin.build_error(f"the id {claim.id!r} is already used at {first_site}")
        self._claims[claim.id] = claim
        self.sections[-1].declarations.append(claim)
