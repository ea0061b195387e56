"""The theory of expectations, variances, covariances and generating functions."""

import re
from collections.abc import Sequence
from functools import cached_property

from ungarble.functions.table import apply
from ungarble.ir.terms import Term, Value, get_entries, make_variable
from ungarble.reader import Node, to_latex
from ungarble.reader.node_kinds import NodeKind
from ungarble.reader.tree import walk_tree
from ungarble.semantics.matrices import build_matrix, collapse_to_scalar, map_entries
from ungarble.theories.model import SectionModel
from ungarble.theories.probability.moments import Expectation, ProbabilitySpace
from ungarble.theories.probability.notation import Invocation, get_base, parse_invocation
from ungarble.theories.probability.operators import Operator, iterate_names, parse_operator
from ungarble.theories.theory import StatementInterpreter, Theory

_AMBIGUOUS_CALL = re.compile(r"(?:\\mathrm\{)?[EV]\}?(?:_\{?\w+\}?)?\s*(?:\\left)?\(")
_PROBABILITY_CUE = re.compile(
    r"(?i:\bexpect(?:ation|ed value)|variance|\brandom (?:var|vec)|\bestimator)|Var\b|Cov\b"
)
_QUALIFIER = re.compile(
    r"\b(?:independen|uncorrelated|orthogonal|zero|cent(?:e?red|ral)|standard|unit|unbiased"
    r"|constant|indicator|binary|symmetric|identical|stationar|normal|gaussian|distribut|mean)",
    re.IGNORECASE,
)


class ExpectationTheory(Theory):
    """Lowers an expectation to moments: those of a declared law, or else unknown ones."""

    def __init__(self, model: SectionModel) -> None:
        super().__init__(model)
        self.space = ProbabilitySpace(model)

    def is_generic(self, name: str) -> bool:
        is_moment = self.unknowns.get_application(name).head in self.space.moment_heads
        return is_moment and self.is_unconstrained

    @cached_property
    def is_unconstrained(self) -> bool:
        """Whether the section is one formula, and its text states no property of a variable."""
        formulas = {statement.formula for statement in self.model.statements}
        return len({statement.chain_index for statement in self.model.statements}) == 1 and (
            len(formulas) == 1 and not any(_QUALIFIER.search(f.prose) for f in formulas)
        )

    @cached_property
    def _has_random_variables(self) -> bool:
        """Whether E(·) is an expectation here, and not an energy or an elliptic integral."""
        formulas = {statement.formula for statement in self.model.statements}
        return any(d.distribution for d in self.space.registry.declarations) or any(
            _PROBABILITY_CUE.search(f"{formula.text} {formula.prose}") for formula in formulas
        )

    def lower_node(self, interpreter: StatementInterpreter, node: Node) -> Value | None:
        if (operator := parse_operator(node)) is None:
            return None
        source = interpreter.statement.formula.text[slice(*node.span)]
        if _AMBIGUOUS_CALL.match(source) and not self._has_random_variables:
            return None
        self.model.rewritten_statements.add(interpreter.statement)
        invocation = parse_invocation(node)
        expectation = self._build_expectation(interpreter, invocation)
        values = [interpreter.lower_node(argument) for argument in invocation.arguments]
        if operator is Operator.MEAN:
            return map_entries(expectation.compute_mean, values[0])
        first, second = get_entries(values[0]), get_entries(values[-1])
        covary = expectation.compute_covariance

        def get_entry(row: int, column: int) -> Term:
            x, y = first[row], second[column]
            if operator is Operator.CORRELATION:
                scales = (apply("sqrt", covary(term, term)) for term in (x, y))
                return covary(x, y) / (next(scales) * next(scales))
            return apply("sqrt", covary(x, y)) if operator is Operator.DEVIATION else covary(x, y)

        return collapse_to_scalar(build_matrix(len(first), len(second), get_entry))

    def _build_expectation(
        self, interpreter: StatementInterpreter, invocation: Invocation
    ) -> Expectation:
        variables = self.space.variables
        heads = {
            h for node in invocation.arguments for h in variables.collect_heads(interpreter, node)
        }
        label, sampled = _parse_subscript(invocation.subscript)
        operands = {get_base(n) for node in invocation.arguments for n in iterate_names(node)}
        if sampled and any(get_base(node) in operands for node in sampled):
            heads = {head for node in sampled for head in variables.list_heads(interpreter, node)}
        conditions = list(invocation.conditions)
        for node in invocation.arguments:
            self._declare_opaque_parameters(node, heads)
        expectation = Expectation(self.space, interpreter, heads, conditions, label)
        # A covariance that is printed in the result is not one that independence cancels.
        expectation.assumes_independence = not any(
            parse_operator(node) is Operator.COVARIANCE
            and len(set(map(to_latex, parse_invocation(node).arguments))) == 2
            for node in walk_tree(interpreter.statement.right)
        )
        return expectation

    def _declare_opaque_parameters(self, operand: Node, heads: set[str]) -> None:
        """Make each opaque unknown under ``operand`` depend on the random variables in it."""
        for node in walk_tree(operand):
            is_opaque = node.kind in (NodeKind.OPAQUE, NodeKind.APPLY) and not parse_operator(node)
            for name in iterate_names(node) if is_opaque else ():
                if str(name.name) in heads:
                    self.unknowns.declare_parameter(to_latex(node), make_variable(str(name.name)))


def _parse_subscript(subscript: Sequence[Node]) -> tuple[str, list[Node]]:
    """Return the law and the variables that the subscript of E_{x∼q} or E_{q(x)} names."""
    if len(subscript) != 1:
        return ",".join(map(to_latex, subscript)), []
    (node,) = subscript
    variables: list[Node] = []
    if node.kind == NodeKind.CHAIN and node.link.relations == ("sim",):
        variables, node = list(iterate_names(node.children[0])), node.children[1]
    elif node.kind != NodeKind.NAME:
        variables = [n for n in parse_invocation(node).arguments if n.kind == NodeKind.NAME]
    invocation = parse_invocation(node)
    is_marginal = invocation.head and not invocation.conditions and not invocation.subscript
    is_marginal = is_marginal and all(map(get_base, invocation.arguments))
    return (invocation.head if is_marginal else to_latex(node)), variables
