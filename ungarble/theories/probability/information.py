"""The theory of entropy, mutual information and the Kullback-Leibler divergence."""

import re
from collections.abc import Sequence
from functools import cached_property

from ungarble.functions.table import apply
from ungarble.ir.algebra import add_terms, multiply_terms
from ungarble.ir.constants import ONE, TWO, ZERO
from ungarble.ir.ops import Op
from ungarble.ir.terms import Term, Value, get_entries, make_variable
from ungarble.reader import Node, to_latex
from ungarble.theories.probability.declarations import Law, lower_distribution, parse_distribution
from ungarble.theories.probability.expectations import ExpectationTheory
from ungarble.theories.probability.laws import OUTCOME, GaussianLaw, ScalarLaw
from ungarble.theories.probability.moments import Expectation
from ungarble.theories.probability.notation import (
    Invocation,
    get_base,
    group_call,
    is_capital,
    parse_invocation,
    remove_fonts,
)
from ungarble.theories.probability.polynomials import PolynomialExpander, expand_logarithm
from ungarble.theories.theory import StatementInterpreter, Theory

JOINT_ENTROPIES = "it is a sum of joint entropies"

_ENTROPY_HEADS = frozenset({"H", "h"})
_ENTROPY_CUE = re.compile(r"\bentrop|mutual information", re.IGNORECASE)
_BITS = re.compile(r"\\log_\{?2\b")


class InformationTheory(Theory):
    """Lowers these quantities to expectations under declared laws, or to joint entropies."""

    @cached_property
    def _has_entropy(self) -> bool:
        return any(_ENTROPY_CUE.search(s.formula.prose) for s in self.model.statements)

    def lower_node(self, interpreter: StatementInterpreter, node: Node) -> Value | None:
        invocation = parse_invocation(node)
        subscript = remove_fonts("".join(map(to_latex, invocation.subscript))).replace(" ", "")
        operands = (*invocation.arguments, *invocation.conditions)
        if (invocation.head, subscript) in (("KL", ""), ("D", "KL")) and len(operands) == 2:
            first, second = (self._find_law(interpreter, operand) for operand in operands)
            value = _compute_divergence(first, second) if first and second else None
            self.model.rewritten_statements.add(interpreter.statement)
            return None if value is None else _convert_unit(interpreter, value)
        if not self._has_entropy:
            return None
        if invocation.head in (*_ENTROPY_HEADS, "I") and not subscript and operands:
            return self._lower_entropy(interpreter, invocation)
        grouped = group_call(node, _ENTROPY_HEADS)
        return grouped and interpreter.lower_node(grouped)

    def _lower_entropy(
        self, interpreter: StatementInterpreter, invocation: Invocation
    ) -> Term | None:
        head, arguments, conditions, _, _ = invocation
        is_marginal = head != "I" and len(arguments) == 1 and not conditions
        if is_marginal and (law := self._find_law(interpreter, arguments[0])):
            value = _compute_cross_entropy(law, law)
            self.model.rewritten_statements.add(interpreter.statement)
            return value and _convert_unit(interpreter, value)
        bases = [get_base(node) for node in (*arguments, *conditions)]
        # H(P, Q) is a cross-entropy, and no joint entropy.
        if not all(map(is_capital, bases)) or not {"P", "Q"}.isdisjoint(bases):
            return None
        if any(
            not self.model.bound_names.isdisjoint(n.name.subscript)
            for n in (*arguments, *conditions)
        ):
            return None

        def get_entropy(nodes: Sequence[Node]) -> Term:
            spellings = sorted(set(map(to_latex, (*nodes, *conditions))))
            name = f"H({', '.join(spellings)})"
            self.model.opaque_heads.add(name)
            return make_variable(name) if spellings else ZERO

        if head != "I" and not conditions:
            return get_entropy(arguments)
        if (head == "I" and len(arguments) != 2) or not interpreter.prefers(JOINT_ENTROPIES):
            return None
        if head != "I":
            return get_entropy(arguments) - get_entropy(())
        marginals = get_entropy(arguments[:1]) + get_entropy(arguments[1:])
        return marginals - get_entropy(arguments) - get_entropy(())

    def _find_law(self, interpreter: StatementInterpreter, node: Node) -> Law | None:
        """Return the law that ``node`` is, or labels, or is the variable of."""
        space = self.model.get_theory(ExpectationTheory).space
        if distribution := parse_distribution(node, is_declared=parse_invocation(node).head == "N"):
            return lower_distribution(
                interpreter, distribution, 0, interpreter.statement.formula.prose
            )
        for declaration in space.registry.iterate_declarations(interpreter.statement):
            spellings = (declaration.label, to_latex(declaration.statement.left))
            if declaration.label and to_latex(node) in spellings:
                size = len(get_entries(interpreter.lower_node(declaration.variables[0])))
                return space.registry.lower_law(interpreter, declaration, size)
        variable = get_entries(interpreter.lower_node(node))[0] if get_base(node) else ONE
        if variable.op != Op.VARIABLE:
            return None
        return Expectation(space, interpreter, {variable.name}).find_law(variable.name)[0]


def _convert_unit(interpreter: StatementInterpreter, nats: Term) -> Term:
    is_binary = _BITS.search(interpreter.statement.formula.text)
    return nats / apply("log", TWO) if is_binary else nats


def _compute_divergence(first: Law, second: Law) -> Term | None:
    cross, own = _compute_cross_entropy(first, second), _compute_cross_entropy(first, first)
    return cross and own and cross - own


def _compute_cross_entropy(first: Law, second: Law) -> Term | None:
    """Return minus the expectation, under ``first``, of the log density of ``second``."""
    if isinstance(first, GaussianLaw) and isinstance(second, GaussianLaw):
        return second.compute_cross_entropy(first) if len(first.mean) == len(second.mean) else None
    if not isinstance(first, ScalarLaw) or not isinstance(second, ScalarLaw):
        return None
    if first.is_discrete != second.is_discrete:
        return None
    expander = PolynomialExpander(lambda term: OUTCOME.name in term.free)
    terms, rest = [], []
    for monomial, coefficient in expander.expand_term(expand_logarithm(second.density)).items():
        is_power = set(monomial) <= {OUTCOME}
        moment = first.compute_moment(len(monomial)) if monomial else ONE
        if is_power and moment is not None:
            terms.append(coefficient * moment)
        else:
            rest.append(multiply_terms(coefficient, *monomial))
    return -add_terms([*terms, first.integrate_term(add_terms(rest))] if rest else terms)
