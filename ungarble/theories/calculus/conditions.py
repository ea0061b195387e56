"""The theory of initial and boundary conditions that name their point: "x = a at t = 0"."""

import re
from functools import cached_property, partial
from itertools import pairwise

from ungarble.ir.terms import Value, get_entries
from ungarble.reader.node_kinds import NodeKind
from ungarble.semantics.matrices import map_entries
from ungarble.theories.statements import Statement
from ungarble.theories.theory import StatementInterpreter, Theory

_AT = r"\b(?:[Aa]t|[Ww]hen)\s+(?:time\s+)?"
_AT_IN_FORMULA = re.compile(r"\\(?:text|mbox|mathrm)\s*\{[\s~\\]*(?:at|when)\b")


class BoundaryConditionTheory(Theory):
    """Evaluates a condition at its point, so that it is not taken to hold everywhere."""

    @cached_property
    def _points(self) -> dict[Statement, Statement]:
        """The statement such as t = 0 that locates each condition."""
        points = {}
        for first, second in pairwise(self.model.statements):
            if self._is_point(second) and _precedes_point(first, second):
                points[first] = second
            elif self._is_point(first) and first not in points.values():
                points |= {second: first} if _follows_point(second, first) else {}
        return points

    def _is_point(self, statement: Statement) -> bool:
        left = statement.left
        is_variable = left.kind == NodeKind.NAME and str(left.name) in self.model.bound_names
        return is_variable and statement.relation == "=" and statement.position == 1

    def lower_relation(
        self, interpreter: StatementInterpreter, statement: Statement
    ) -> tuple[Value, Value] | None:
        point = self._points.get(interpreter.statement) if self.model.is_declared else None
        if point is None or statement.relation != "=":
            return None
        name = str(point.left.name)
        left, right = map(interpreter.lower_node, (statement.left, statement.right))
        if not any(self.unknowns.find_dependent_unknowns(t, name) for t in get_entries(left)):
            return None
        values = {name: self.model.get_interpreter(point).lower_scalar(point.right)}
        evaluate = partial(self.unknowns.substitute, values=values)
        return map_entries(evaluate, left), map_entries(evaluate, right)


def _precedes_point(condition: Statement, point: Statement) -> bool:
    """Return whether the text reads "``condition`` at ``point``"."""
    if condition.formula is point.formula:
        gap = condition.right.span.end, point.left.span.start
        return bool(_AT_IN_FORMULA.search(point.formula.text, *gap))
    return _is_in_prose(point, rf"{_quote_formula(condition)}[\s,]*{_AT}\n")


def _follows_point(condition: Statement, point: Statement) -> bool:
    """Return whether the text reads "at ``point``, ``condition``"."""
    return _is_in_prose(condition, rf"{_AT}{_quote_formula(point)}[\s,]*(?:we have\s+)?\n")


def _quote_formula(statement: Statement) -> str:
    return rf"\$\s*{re.escape(statement.formula.text.strip())}\s*\$"


def _is_in_prose(statement: Statement, pattern: str) -> bool:
    """Return whether ``pattern`` matches the prose, where a newline stands for the formula."""
    return re.search(pattern, statement.formula.prose) is not None
