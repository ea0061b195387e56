"""Extraction of the sides that must be equal, and of errors that prevent their evaluation."""

from collections.abc import Iterator, Sequence
from functools import partial

from ungarble.comparison.relations import EQUALITIES, EQUALITIES_AND_DEFINITIONS
from ungarble.comparison.sides import group_equal_sides
from ungarble.findings import Span
from ungarble.ir.ops import Op
from ungarble.ir.terms import Term
from ungarble.reader import Chain, Node, first_error, get_definition_signature, list_chains
from ungarble.reader.alternatives import Alternative
from ungarble.reader.grammar.parser import ParseState
from ungarble.reader.parse import parse_with_alternatives
from ungarble.repair.candidate_evaluation import interpret_sides
from ungarble.repair.candidates import ChoiceInterpreter
from ungarble.repair.problem import RepairCase, RepairProblem
from ungarble.semantics.lowering import interpret_node
from ungarble.semantics.scope import InterpretationError, ShapeError, UnknownShape


class ParseCache:
    """Memoised parses and equations of the variants of one problem's text."""

    def __init__(self, problem: RepairProblem) -> None:
        self._problem = problem
        self._parses: dict[tuple[str, frozenset[Alternative]], tuple[Node, ParseState]] = {}
        self._equations: dict[tuple[str, frozenset[Alternative]], list[list[Node]]] = {}

    def parse_text(
        self, text: str, parse_alternatives: frozenset[Alternative] = frozenset()
    ) -> tuple[Node, ParseState]:
        if (text, parse_alternatives) not in self._parses:
            self._parses[text, parse_alternatives] = parse_with_alternatives(
                text, self._problem.notation, parse_alternatives | self._problem.parse_alternatives
            )
        return self._parses[text, parse_alternatives]

    def get_equations(
        self, text: str, parse_alternatives: frozenset[Alternative] = frozenset()
    ) -> list[list[Node]]:
        """Return the lists of sides of ``text`` that must be equal, excluding mere labels."""
        if (text, parse_alternatives) not in self._equations:
            self._equations[text, parse_alternatives] = list(
                self._extract_equations(self.parse_text(text, parse_alternatives)[0])
            )
        return self._equations[text, parse_alternatives]

    def get_cases(
        self, text: str, parse_alternatives: frozenset[Alternative] = frozenset()
    ) -> Sequence[RepairCase]:
        problem = self._problem
        return (
            problem.build_cases(self.parse_text(text, parse_alternatives)[0])
            if problem.build_cases
            else problem.cases
        )

    def find_error_span(self, text: str) -> Span | None:
        """Return the span of the first error that prevents evaluating ``text``, or None."""
        equations, tree = self.get_equations(text), self.parse_text(text)[0]
        for side in (side for equation in equations for side in equation):
            if error := first_error(side):
                return error.span
        try:
            case = self.get_cases(text)[0]
            for equation in equations:
                interpret_sides(equation, case, ChoiceInterpreter(case.scope, []))
        except InterpretationError as error:
            return error.span or Span(0, len(text))
        return None if equations else (first_error(tree) or tree).span

    def _extract_equations(self, tree: Node) -> Iterator[list[Node]]:
        is_derived = self._problem.is_derived
        equalities = EQUALITIES_AND_DEFINITIONS if is_derived else EQUALITIES
        for chain in list_chains(tree):
            if chain.is_condition:
                continue
            is_excluded = partial(self._is_excluded, chain)
            groups = group_equal_sides(chain.sides, chain.relations, is_excluded, equalities)
            for index, group in enumerate(filter(None, groups)):
                equation = [chain.sides[position] for position in group]
                # Only the leading equalities are compared with a derived value.
                is_checked = index == 0 if is_derived else len(equation) > 1
                if is_checked or any(map(first_error, equation)):
                    yield equation

    def _is_excluded(self, chain: Chain, side: Node) -> bool:
        if self._problem.label_span is not None and side is chain.sides[0]:
            return len(chain.sides) > 1
        return len(chain.sides) > 2 and self._is_label(side)

    def _is_label(self, side: Node) -> bool:
        if self._problem.is_derived or first_error(side):
            return False
        try:
            value = interpret_node(side, self._problem.cases[0].scope)
        except ShapeError, UnknownShape:
            return False
        except InterpretationError:
            return True
        return (
            bool(get_definition_signature(side))
            and isinstance(value, Term)
            and value.op == Op.VARIABLE
        )
