"""The theory of claims about a whole distribution: N(…) = N(…), and aX + b ∼ N(…)."""

from fractions import Fraction

from ungarble.functions.table import apply
from ungarble.ir.algebra import add_terms
from ungarble.ir.terms import Term, Value, get_entries, make_variable
from ungarble.reader.node_kinds import NodeKind
from ungarble.semantics.matrices import build_column
from ungarble.theories.probability.declarations import (
    NamedDistribution,
    lower_distribution,
    parse_distribution,
)
from ungarble.theories.probability.expectations import ExpectationTheory
from ungarble.theories.probability.laws import GaussianLaw
from ungarble.theories.probability.moments import Expectation
from ungarble.theories.statements import Statement
from ungarble.theories.theory import StatementInterpreter, Theory

_ARGUMENT_RANGE = Fraction(1, 200), Fraction(1, 50)  # where generating functions exist


class EqualityInLawTheory(Theory):
    """Compares parameters within a family, and otherwise moment generating functions."""

    def lower_relation(
        self, interpreter: StatementInterpreter, statement: Statement
    ) -> tuple[Value, Value] | None:
        if statement.relation not in ("=", "sim"):
            return None
        relations = statement.formula.chains[statement.chain_index].relations
        is_declared = "sim" in relations[: statement.position]
        right = parse_distribution(statement.right, is_declared=is_declared)
        if not right or right.point:
            return None
        if statement.relation == "sim":
            return self._lower_generating_functions(interpreter, statement, right)
        left = parse_distribution(statement.left, is_declared=is_declared)
        if not left or left.point or left.family is not right.family:
            return None
        self.model.rewritten_statements.add(interpreter.statement)
        return _lower_parameters(interpreter, left), _lower_parameters(interpreter, right)

    def _lower_generating_functions(
        self, interpreter: StatementInterpreter, statement: Statement, target: NamedDistribution
    ) -> tuple[Value, Value] | None:
        """Return the generating functions of both sides, if other laws determine the left one."""
        space, node = self.model.get_theory(ExpectationTheory).space, statement.left
        if node.kind in (NodeKind.LIST, NodeKind.OPAQUE, NodeKind.MATRIX):
            return None
        entries = get_entries(interpreter.lower_node(node))
        heads = space.variables.collect_heads(interpreter, node)
        expectation = Expectation(space, interpreter, heads)
        expanded = tuple(map(expectation.expand_definitions, entries))
        if node.kind == NodeKind.NAME and expanded == entries:
            return None  # It is a declaration.
        arguments = [self._get_argument(index) for index in range(len(entries))]
        law = lower_distribution(interpreter, target, len(entries), statement.formula.prose)
        right = (
            law.compute_mgf(arguments)
            if isinstance(law, GaussianLaw)
            else law.compute_moment(0, arguments[0])
        )
        exponent = add_terms(t * entry for t, entry in zip(arguments, expanded, strict=True))
        left = expectation.compute_mean(apply("exp", exponent))
        if right is None or expectation.is_generic or not interpreter.sources:
            return None
        return left, right

    def _get_argument(self, index: int) -> Term:
        name = rf"\tau_{{\mathrm{{mgf}},{index + 1}}}"
        self.unknowns.structural_heads.add(name)
        self.unknowns.ranges[name] = _ARGUMENT_RANGE
        return make_variable(name)


def _lower_parameters(interpreter: StatementInterpreter, distribution: NamedDistribution) -> Value:
    values = map(interpreter.lower_node, distribution.parameters)
    return build_column(term for value in values for term in get_entries(value))
