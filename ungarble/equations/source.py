"""An equation's position in its section, and its resolution to a function of parameters."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial

from ungarble.comparison.constraints import Condition
from ungarble.comparison.domain import Domain
from ungarble.equations.definitions import StatementChain, group_chains
from ungarble.equations.lowering import ExactModel, MissingSize
from ungarble.equations.matrices import ExactLinearTheory
from ungarble.equations.resolver import Resolver
from ungarble.equations.signature import (
    Argument,
    Parameter,
    expand_free_index,
    flatten_arguments,
    list_symbols,
    require_named_variables,
    select_parameters,
)
from ungarble.errors import CompileError, InputError, UngarbleError
from ungarble.ir.algebra import fold_integer
from ungarble.ir.ops import Op
from ungarble.ir.terms import (
    Term,
    Value,
    get_entries,
    iterate_subterms,
    make_number,
    make_variable,
    substitute_value,
)
from ungarble.ir.traversal import get_free_variables
from ungarble.reader import Node
from ungarble.steps.confirmation import select_conditions
from ungarble.theories.extraction import extract_statements
from ungarble.theories.statements import ParsedFormula, Statement

_EXAMPLE_SIZES = (3, 4, 2, 5, 6)  # distinct, so that a confusion of two axes shows


@dataclass(frozen=True, kw_only=True)
class Resolution:
    """The right side of an equation, as a function of ``parameters``."""

    value: Value
    parameters: tuple[Parameter, ...]
    symbols: Mapping[str, Parameter]  # those that definitions replace too
    statements: tuple[Statement, ...]  # the equation's own, then its definitions
    sizes: Mapping[str, int]  # the values of the sizes that the document leaves open
    domain: Domain
    linear: ExactLinearTheory  # the shapes of the section
    evaluate_edit: Callable[[Statement, Node], Value]  # with one statement's right side replaced

    def require_fixed_sizes(self) -> None:
        """Raise InputError if a size is only an example."""
        for parameter in (parameter for parameter in self.parameters if parameter.free_sizes):
            if not self.sizes.keys().isdisjoint(parameter.free_sizes):
                shape = r" \times ".join(map(str, parameter.shape))
                example = rf"{parameter.name} \in \mathbb{{R}}^{{{shape}}}"
                raise InputError(
                    f"{parameter.name} has no stated size: assume one, as in {example}"
                )
        for name in self.sizes:
            raise InputError(f"the size {name} has no value: assume one, as in {name} = 3")


@dataclass(frozen=True)
class EquationSource:
    """The chain that ends at the side starting at ``offset`` of the formula ``formula_id``."""

    formulas: Sequence[ParsedFormula]
    formula_id: str
    offset: int
    families: frozenset[str] | None  # see ``ExactModel``

    @cached_property
    def formula(self) -> ParsedFormula:
        return next(formula for formula in self.formulas if formula.id == self.formula_id)

    @cached_property
    def _statements(self) -> list[Statement]:
        statements = extract_statements(self.formulas)
        chain = self.formula.chains[0]
        if len(chain.sides) == 1 and not chain.lead:  # a bare expression equals itself
            side = chain.sides[0]
            bare = Statement(
                index=-1,
                formula=self.formula,
                chain_index=0,
                position=1,
                left=side,
                right=side,
                relation="=",
            )
            return [bare, *statements]
        return statements

    @cached_property
    def _chains(self) -> list[StatementChain]:
        return group_chains(self._statements)

    @cached_property
    def chain(self) -> StatementChain:
        return next(
            StatementChain(chain.statements[:count])
            for chain in self._chains
            for count, statement in enumerate(chain.statements, start=1)
            if statement.formula is self.formula and statement.right.span.start == self.offset
        )

    @cached_property
    def _stated_sizes(self) -> dict[str, int]:
        """The integers that conditions such as n = 5 give to names."""
        sizes: dict[str, int] = {}
        for text in self.formula.conditions:
            with suppress(UngarbleError):
                for term in (t for t in Domain.from_conditions([text]).terms if t.op == Op.EQ):
                    name, size = term.args[0], fold_integer(term.args[1])
                    if name.op == Op.VARIABLE and size and size > 0:
                        sizes.setdefault(name.name, size)
        return sizes

    def resolve(
        self, arguments: Sequence[Argument] | None = None, sizes: Mapping[str, int] | None = None
    ) -> Resolution:
        """Resolve the equation down to ``arguments``. A size not in ``sizes`` gets an example."""
        given = {**self._stated_sizes, **(sizes or {})}
        names = frozenset(flatten_arguments(arguments or ()))
        model = ExactModel(self._statements, self.families, given, names)
        linear = model.get_theory(ExactLinearTheory)
        matrix_sizes = linear.get_named_sizes()
        fixed_symbols = self._find_argument_symbols(model, arguments)
        counts: dict[str, int] = {}  # the limits of indexed sums
        while True:
            try:
                evaluate = partial(self._evaluate, model, fixed_symbols, matrix_sizes | counts)
                value, statements = evaluate({})
                break
            except MissingSize as error:
                if error.name in counts:
                    raise CompileError(f"an indexed sum's limit varies with {error.name}") from None
                example = _EXAMPLE_SIZES[len(counts) % len(_EXAMPLE_SIZES)]
                counts[error.name] = given.get(error.name, example)
        variables = get_free_variables(value)
        require_named_variables(model, variables)
        symbols = list_symbols(model, list(self._list_sides(statements)), variables)
        symbols = {s.name: s for s in fixed_symbols if s.shape} | symbols
        parameters = select_parameters(symbols, variables, arguments)
        free_sizes = {name: matrix_sizes[name] for p in parameters for name in p.free_sizes}
        fixed_sizes = {n: size for n, size in (matrix_sizes | counts).items() if n in symbols}
        return Resolution(
            value=value,
            parameters=parameters,
            symbols=symbols,
            statements=tuple(statements),
            sizes={n: s for n, s in (free_sizes | counts).items() if n not in self._stated_sizes},
            domain=self._build_domain(model, statements, parameters, fixed_sizes)
            & _build_limit_domain(value),
            linear=linear,
            evaluate_edit=lambda statement, side: evaluate({statement: side})[0],
        )

    def _find_argument_symbols(
        self, model: ExactModel, arguments: Sequence[Argument] | None
    ) -> list[Parameter]:
        """Return the symbol of each name in ``arguments``, wherever the section uses it."""
        if not (names := flatten_arguments(arguments or ())):
            return []
        nearest = sorted(self._statements, key=lambda s: abs(s.formula.index - self.formula.index))
        sides = [(s, side) for s in nearest for side in (s.left, s.right)]
        symbols = list_symbols(model, sides, frozenset())
        return [symbols.get(name, Parameter(name, (), (name,))) for name in names]

    def _evaluate(
        self,
        model: ExactModel,
        fixed_symbols: Sequence[Parameter],
        sizes: Mapping[str, int],
        edited_sides: Mapping[Statement, Node],
    ) -> tuple[Value, list[Statement]]:
        names = frozenset(n for symbol in fixed_symbols for n in (symbol.name, *symbol.entries))
        resolver = Resolver(
            model,
            self._chains,
            self.chain,
            argument_names=names,
            sizes=sizes,
            edited_sides=edited_sides,
        )
        value, statements = resolver.resolve_target()
        value = expand_free_index(model, self.chain.left, value)
        for symbol in (symbol for symbol in fixed_symbols if symbol.shape):
            components = resolver.find_components(symbol.entries)
            if names.isdisjoint(components):
                value = substitute_value(value, components)
        return value, statements

    def _list_sides(self, statements: Sequence[Statement]) -> Iterator[tuple[Statement, Node]]:
        yield self.chain.statements[0], self.chain.left
        yield from ((statement, statement.right) for statement in statements)

    def _build_domain(
        self,
        model: ExactModel,
        statements: Sequence[Statement],
        parameters: Sequence[Parameter],
        sizes: Mapping[str, int],
    ) -> Domain:
        """Return the conditions on ``parameters``; of several on one name, the nearest."""
        names = frozenset(entry for parameter in parameters for entry in parameter.entries)
        texts = dict.fromkeys(text for s in statements for text in s.formula.conditions)
        stated = select_conditions(replace(self.formula, conditions=tuple(texts)))
        conditions = [c for c in stated if c.names and c.names <= names and not c.shapes]
        for name in sorted(names & sizes.keys()):
            equality = Term(Op.EQ, (make_variable(name), make_number(sizes[name])))
            conditions.append(Condition(f"{name} = {sizes[name]}", (equality,)))
        if integers := sorted(names & (model.unknowns.integers | sizes.keys())):
            latex = rf"{', '.join(integers)} \in \mathbb{{Z}}"
            conditions.append(Condition(latex, kinds=dict.fromkeys(integers, "integer")))
        return Domain(tuple(conditions))


def _build_limit_domain(value: Value) -> Domain:
    """Return the condition that a sum or product up to a variable has at least zero terms."""
    names, conditions = get_free_variables(value), {}
    for term in iterate_subterms(get_entries(value)):
        if term.op in (Op.SUM, Op.PRODUCT):
            first, last = fold_integer(term.args[1]), term.args[2]
            if first is not None and last.op == Op.VARIABLE and last.name in names:
                bound = Term(Op.LE, (make_number(first - 1), last))
                conditions[bound] = Condition(rf"{last.name} \ge {first - 1}", (bound,))
    return Domain(tuple(conditions.values()))
