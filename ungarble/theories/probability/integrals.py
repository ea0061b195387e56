"""The theory of integrals over ℝⁿ and over a named support."""

from functools import cached_property

from ungarble.functions.table import apply
from ungarble.ir.algebra import add_terms, multiply_terms
from ungarble.ir.constants import ONE, PI, TWO, ZERO
from ungarble.ir.ops import Op
from ungarble.ir.terms import Term, Value, get_entries, make_number, make_variable
from ungarble.reader import Node, to_latex
from ungarble.reader.node_kinds import NodeKind
from ungarble.reader.tree import walk_tree
from ungarble.semantics import matrices
from ungarble.theories.measures import build_measure, integrate_term
from ungarble.theories.probability.laws import GaussianLaw
from ungarble.theories.probability.polynomials import PolynomialExpander, get_exponent
from ungarble.theories.theory import StatementInterpreter, Theory
from ungarble.theories.unknowns import INDEX_MARK

_SIGNS = (r"\int", r"\iint", r"\iiint")
_MAX_DIMENSION = 4
_MAX_GENERIC_DIMENSION = 2


class SupportIntegralTheory(Theory):
    """Evaluates Gaussian integrals over ℝⁿ. A support is a generic measure."""

    def declare_unknowns(self) -> None:
        for _, node in self.model.nodes:
            if _is_supported(node):
                self.model.bound_names.update(node.binder.variables)

    @cached_property
    def _dimensions(self) -> dict[str, int]:
        """The size of each variable that is integrated over ℝ², ℝ³ or ℝ⁴."""
        dimensions = {}
        for _, node in self.model.nodes:
            if _is_supported(node) and _is_whole_space(node) and len(node.binder.variables) == 1:
                size = to_latex(node.children[1].children[1])
                if size.isdecimal() and 1 < int(size) <= _MAX_DIMENSION:
                    dimensions[node.binder.variables[0]] = int(size)
        return dimensions

    def lower_node(self, interpreter: StatementInterpreter, node: Node) -> Value | None:
        if node.kind == NodeKind.NAME and (size := self._dimensions.get(str(node.name))):
            return matrices.build_column(make_variable(f"{node.name}_{k + 1}") for k in range(size))
        if not _is_supported(node):
            return None
        self.model.rewritten_statements.add(interpreter.statement)
        body = interpreter.lower_node(node.children[0])
        if _is_whole_space(node):
            names = self._list_components(interpreter, node)
            values = [self._integrate_gaussian(term, names) for term in get_entries(body)]
            if names and None not in values:
                results = dict(zip(get_entries(body), values, strict=True))
                return matrices.map_entries(lambda term: results[term] or ZERO, body)
            return None
        if len(node.binder.variables) > _MAX_GENERIC_DIMENSION:
            return None
        if self._list_components(interpreter, node) != list(node.binder.variables):
            return None
        for name in node.binder.variables:
            regions = [to_latex(region).replace(INDEX_MARK, "") for region in node.children[1:]]
            label = " ".join([r"\int", *regions, *[name] * (len(node.binder.variables) > 1)])
            body = self._integrate_generically(body, name, label)
        return body

    def _integrate_generically(self, body: Value, name: str, label: str) -> Value:
        measure = build_measure(self.unknowns, label, (), None)
        return matrices.map_entries(lambda t: integrate_term(self.unknowns, t, name, measure), body)

    def _list_components(self, interpreter: StatementInterpreter, node: Node) -> list[str]:
        """Return the scalar variables of integration, or [] if the body lacks a variable."""
        parts = {str(p.name): p for p in walk_tree(node.children[0]) if p.kind == NodeKind.NAME}
        if not parts.keys() >= set(node.binder.variables):
            return []
        values = (interpreter.lower_node(parts[name]) for name in node.binder.variables)
        return [t.name for value in values for t in get_entries(value) if t.op == Op.VARIABLE]

    def _integrate_gaussian(self, body: Term, names: list[str]) -> Term | None:
        """Return the integral of ``body`` if it is a polynomial times Gaussian factors."""
        variables = [make_variable(name) for name in names]
        expander = PolynomialExpander(
            lambda t: not self.unknowns.get_dependencies(t).isdisjoint(names)
        )
        terms = []
        for monomial, coefficient in expander.expand_term(body).items():
            exponents = [get_exponent(factor) for factor in monomial if factor not in variables]
            if not exponents or None in exponents:
                return None
            exponent = expander.expand_term(add_terms(filter(None, exponents)))
            if not all(len(m) <= 2 and set(m) <= set(variables) for m in exponent):
                return None
            indices = [variables.index(factor) for factor in monomial if factor in variables]
            keyed = {tuple(sorted(map(variables.index, m))): c for m, c in exponent.items()}
            if (value := self._integrate_monomial(indices, keyed, len(names))) is None:
                return None
            terms.append(multiply_terms(coefficient, value))
        return add_terms(terms)

    def _integrate_monomial(
        self, indices: list[int], exponent: dict[tuple[int, ...], Term], size: int
    ) -> Term | None:
        """Return the integral of the components at ``indices`` times exp(``exponent``)."""

        def get_precision(i: int, j: int) -> Term:
            return -multiply_terms(
                TWO if i == j else ONE, exponent.get((min(i, j), max(i, j)), ZERO)
            )

        minors = [
            matrices.compute_determinant(matrices.build_matrix(order, order, get_precision))
            for order in range(1, size + 1)
        ]
        if not all(self.unknowns.points[0].evaluate(minor).real > 0 for minor in minors):
            return None  # It diverges.
        adjugate = matrices.compute_adjugate(matrices.build_matrix(size, size, get_precision))
        covariance = matrices.build_matrix(
            size, size, lambda i, j: adjugate.rows[i][j] / minors[-1]
        )
        slopes = [exponent.get((index,), ZERO) for index in range(size)]
        mean = tuple(
            add_terms(map(multiply_terms, row, slopes, strict=True)) for row in covariance.rows
        )
        peak = (
            exponent.get((), ZERO) + add_terms(map(multiply_terms, mean, slopes, strict=True)) / TWO
        )
        volume = apply("sqrt", (TWO * PI) ** make_number(size) / minors[-1])
        return apply("exp", peak) * volume * GaussianLaw(mean, covariance).compute_moment(indices)


def _is_supported(node: Node) -> bool:
    """Return whether ``node`` is an integral over ℝⁿ, a calligraphic set, or an omitted support."""
    if node.kind != NodeKind.REGION_INTEGRAL or node.binder.sign not in _SIGNS:
        return False
    regions = node.children[1:]
    is_support = all(to_latex(r).startswith((r"\mathcal", r"\Theta")) for r in regions)
    return (
        bool(node.binder.variables) and len(regions) < 2 and (is_support or _is_whole_space(node))
    )


def _is_whole_space(node: Node) -> bool:
    region = node.children[-1]
    return region.kind == NodeKind.SHAPED and [part.value for part in region.children[:-1]] == ["R"]
