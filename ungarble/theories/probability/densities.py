"""The theory of densities: named ones, conditional ones, and the functions of a declared law."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cached_property

from ungarble.functions.table import apply
from ungarble.ir.constants import ONE, I
from ungarble.ir.ops import Op
from ungarble.ir.terms import Term, Value, get_entries, make_variable
from ungarble.reader import Node, to_latex
from ungarble.reader.names import Name
from ungarble.reader.node_kinds import NodeKind
from ungarble.semantics.scope import InterpretationError
from ungarble.theories.probability.declarations import lower_distribution, parse_distribution
from ungarble.theories.probability.expectations import ExpectationTheory
from ungarble.theories.probability.laws import GaussianLaw, ScalarLaw
from ungarble.theories.probability.moments import Expectation
from ungarble.theories.probability.notation import (
    Invocation,
    get_base,
    group_call,
    is_capital,
    parse_invocation,
)
from ungarble.theories.statements import Statement
from ungarble.theories.theory import StatementInterpreter, Theory
from ungarble.theories.unknowns import INDEX_MARK, Application

CHAIN_RULE = "a conditional density is a quotient of joint densities"
DECLARED_LAW = "its functions are those of the declared distribution"

_DENSITY_HEADS = frozenset({"p", "q", "P", "Pr", r"\pi"})
_CONDITIONAL_NAME = re.compile(r"([fp])_\{([A-Z, ]+)(?:\||\\mid)([A-Z, ]+)\}")
_LAW_FUNCTIONS = frozenset({"f", "p", "F", "M", "G", r"\varphi", r"\phi"})


class DensityTheory(Theory):
    """Lowers p(y|θ) to an unknown of y and θ, and as a variant to p(y, θ)/p(θ)."""

    def declare_unknowns(self) -> None:
        for _, node in self.model.nodes:
            if self._is_density(node, invocation := parse_invocation(node)):
                self._get_density(invocation, invocation.arguments, invocation.conditions)
        derivatives = (node for _, node in self.model.nodes if node.kind == NodeKind.DERIVATIVE)
        names = {str(v.name) for node in derivatives for v in node.children[1::2] if get_base(v)}
        for statement in self.model.statements if names else ():
            with suppress(InterpretationError):
                self._declare_model_parameters(statement, names)

    def _declare_model_parameters(self, statement: Statement, names: set[str]) -> None:
        """Make a defined density depend on those of ``names`` that its definition has."""
        invocation = parse_invocation(statement.left)
        if statement.position > 1 or not self._is_density(statement.left, invocation):
            return
        interpreter = self.model.get_interpreter(statement)
        head = self.unknowns.get_application(interpreter.lower_scalar(statement.left).name).head
        definition = interpreter.lower_scalar(statement.right)
        for name in sorted(names & self.unknowns.get_dependencies(definition)):
            self.unknowns.declare_parameter(head, make_variable(name))

    @cached_property
    def _heads(self) -> set[str]:
        """The letters that are densities here: those that are given a condition, or defined."""
        invocations = [
            parse_invocation(n) for _, n in self.model.nodes if n.kind == NodeKind.OPAQUE
        ]
        heads = {invocation.head for invocation in invocations if invocation.conditions}
        for statement in self.model.statements:
            invocation = parse_invocation(statement.left)
            if statement.position == 1 and all(map(get_base, invocation.arguments)):
                is_prime_count = invocation.head == r"\pi" and "exp" not in statement.formula.text
                heads |= set() if is_prime_count else {invocation.head} - {"P", "q"}
        return (heads | {"q"} if "p" in heads else heads) & _DENSITY_HEADS

    def _is_density(self, node: Node, invocation: Invocation) -> bool:
        if invocation.head not in _DENSITY_HEADS or invocation.superscript:
            return False
        operands = (*invocation.arguments, *invocation.conditions)
        is_call = node.kind == NodeKind.OPAQUE or all(map(get_base, operands))
        return bool(operands) and is_call and invocation.head in self._heads

    def lower_node(self, interpreter: StatementInterpreter, node: Node) -> Value | None:
        invocation = parse_invocation(node)
        if self._is_density(node, invocation):
            return self._lower_density(interpreter, invocation)
        if node.kind == NodeKind.MULTIPLY:
            grouped = group_call(node, self._heads)
            return grouped and interpreter.lower_node(grouped)
        if not invocation.head:
            return None
        if (distribution := parse_distribution(node)) and distribution.point:
            self.model.rewritten_statements.add(interpreter.statement)
            point = get_entries(interpreter.lower_node(distribution.point))
            prose = interpreter.statement.formula.prose
            law = lower_distribution(interpreter, distribution, len(point), prose)
            if isinstance(law, GaussianLaw):
                return apply("exp", law.compute_log_density(point))
            return law.evaluate_density(point[0])
        if invocation.head[0] in "fp" and (match := _CONDITIONAL_NAME.match(to_latex(node))):
            return self._lower_subscripted(interpreter, invocation, match)
        return self._lower_law_function(interpreter, invocation)

    def _lower_density(self, interpreter: StatementInterpreter, invocation: Invocation) -> Term:
        _, arguments, conditions, _, _ = invocation
        if conditions and interpreter.prefers(CHAIN_RULE):
            joint = self._get_density(invocation, (*arguments, *conditions))
            return joint / self._get_density(invocation, conditions)
        return self._get_density(invocation, arguments, conditions)

    def _get_density(
        self, invocation: Invocation, arguments: Sequence[Node], conditions: Sequence[Node] = ()
    ) -> Term:
        """Return the unknown density, which the set of its operands' spellings identifies."""
        subscript = f"_{{{_join_spellings(invocation.subscript)}}}" if invocation.subscript else ""
        given = rf" \mid {_join_spellings(conditions)}" if conditions else ""
        head = f"{invocation.head}{subscript}({_join_spellings(arguments)}{given})"
        head = head.replace(INDEX_MARK, "")
        if head not in self.model.opaque_heads:
            self.model.opaque_heads.add(head)
            operands = (*arguments, *conditions, *invocation.subscript)
            for name in sorted({name for node in operands for name in self._list_names(node)}):
                self.unknowns.declare_parameter(head, make_variable(name))
        return make_variable(head)

    def _list_names(self, node: Node) -> list[str]:
        """Return the plain names and the indices under ``node``."""
        if node.kind != NodeKind.NAME:
            return [name for child in node.children for name in self._list_names(child)]
        scripts = (*node.name.subscript, *node.name.superscript)
        return [t for t in scripts if t in self.unknowns.integers] or [str(node.name)]

    def _lower_subscripted(
        self, interpreter: StatementInterpreter, invocation: Invocation, match: re.Match[str]
    ) -> Term | None:
        """Lower f_{Y|X}(y|x) to f_{X,Y}(x, y)/f_X(x)."""
        letters = [c for c in match[2] + match[3] if c.isupper()]
        operands = (*invocation.arguments, *invocation.conditions)
        if len(letters) != len(operands):
            return None
        pairs = list(zip(letters, map(interpreter.lower_scalar, operands), strict=True))

        def apply_density(selected: Sequence[tuple[str, Term]]) -> Term:
            names, terms = zip(*sorted(selected, key=lambda pair: pair[0]), strict=True)
            head = str(Name(match[1], tuple(",".join(names))))
            return self.unknowns.get_variable(Application(head, terms))

        return apply_density(pairs) / apply_density(pairs[sum(map(str.isupper, match[2])) :])

    def _lower_law_function(
        self, interpreter: StatementInterpreter, invocation: Invocation
    ) -> Term | None:
        """Lower f_X(x), F_X(x), M_X(t), G_X(z) or φ_X(t) by the named law of X, as a variant."""
        head, arguments, conditions, subscript, _ = invocation
        if head not in _LAW_FUNCTIONS or conditions or (len(arguments), len(subscript)) != (1, 1):
            return None
        variable = (
            interpreter.lower_node(subscript[0]) if is_capital(get_base(subscript[0])) else ONE
        )
        if not isinstance(variable, Term) or variable.op != Op.VARIABLE:
            return None
        space = self.model.get_theory(ExpectationTheory).space
        match = space.registry.find_declaration(interpreter, variable.name, frozenset())
        if not match or not match[0].distribution or not interpreter.prefers(DECLARED_LAW):
            return None
        point = interpreter.lower_scalar(arguments[0])
        expectation = Expectation(space, interpreter, {variable.name})
        if not isinstance(law := expectation.find_law(variable.name)[0], ScalarLaw):
            return None
        if head in ("f", "p", "F"):
            return law.evaluate_cdf(point) if head == "F" else law.evaluate_density(point)
        rate = point if head == "M" else apply("log", point) if head == "G" else I * point
        return expectation.compute_mean(apply("exp", rate * variable))


def _join_spellings(nodes: Iterable[Node]) -> str:
    return ", ".join(sorted(set(map(to_latex, nodes))))
