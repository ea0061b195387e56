"""The theory of ∝: proportional sides have the same logarithmic derivatives."""

import re

from ungarble.ir.constants import ZERO
from ungarble.ir.ops import Op
from ungarble.ir.terms import Value, get_entries
from ungarble.reader.node_kinds import NodeKind
from ungarble.semantics.matrices import build_column, collapse_to_scalar
from ungarble.theories.probability.notation import get_base, parse_invocation
from ungarble.theories.statements import Statement
from ungarble.theories.theory import StatementInterpreter, Theory

LIKELIHOOD = "it is proportional as a function of its parameters"

_BEFORE_SEPARATOR = re.compile(r"\(([^()]*?)(?:(?<!\\);|\||\\mid|\\vert)")


class ProportionalityTheory(Theory):
    """The variables of ∝ are the arguments of the function that its chain starts with."""

    def lower_relation(
        self, interpreter: StatementInterpreter, statement: Statement
    ) -> tuple[Value, Value] | None:
        if statement.relation != "propto":
            return None
        left, right = (interpreter.lower_scalar(side) for side in (statement.left, statement.right))
        arguments, parameters = self._find_variables(interpreter, statement)
        dependencies = self.unknowns.get_dependencies(right)
        choices = [names for names in (arguments, parameters) if dependencies.intersection(names)]
        if not choices:
            return None
        names = choices[len(choices) > 1 and interpreter.prefers(LIKELIHOOD)]
        # A side that lacks every variable hides them in a name.
        slopes = [[self.unknowns.differentiate(side, n) for n in names] for side in (left, right)]
        if all(slope is ZERO for slope in slopes[0]):
            return None
        first, second = (
            collapse_to_scalar(build_column(slope / side for slope in side_slopes))
            for side, side_slopes in zip((left, right), slopes, strict=True)
        )
        return first, second

    def _find_variables(
        self, interpreter: StatementInterpreter, statement: Statement
    ) -> tuple[list[str], list[str]]:
        """Return the names before and after the bar or the semicolon of the chain's first side."""
        first = statement.formula.chains[statement.chain_index].sides[0]
        _, arguments, conditions, _, _ = parse_invocation(first)
        if first.kind == NodeKind.MULTIPLY and not all(map(get_base, arguments)):
            return [], []
        if match := _BEFORE_SEPARATOR.search(statement.formula.text[slice(*first.span)]):
            count = match[1].count(",") + 1
            arguments, conditions = arguments[:count], (*arguments[count:], *conditions)
        before, after = (
            [
                term.name
                for node in filter(get_base, nodes)
                for term in get_entries(interpreter.lower_node(node))
                if term.op == Op.VARIABLE
            ]
            for nodes in (arguments, conditions)
        )
        return before, after
