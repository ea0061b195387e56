"""The theory of worked numbers: a unit is a factor, and a rounded number is an interval."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from fractions import Fraction
from functools import cached_property, partial
from typing import NamedTuple

from ungarble.comparison.screening import resolve_solutions
from ungarble.functions.table import apply
from ungarble.ir.algebra import multiply_terms
from ungarble.ir.constants import ONE, PI
from ungarble.ir.ops import Op
from ungarble.ir.terms import Term, Value, iterate_subterms, make_number, make_variable
from ungarble.ir.traversal import replace_terms
from ungarble.reader import Node
from ungarble.reader.node_kinds import NodeKind
from ungarble.reader.tree import strip_groups, walk_tree
from ungarble.semantics.lowering import parse_decimal
from ungarble.semantics.predicates import TRUE
from ungarble.theories.approximation.units import Unit, find_units
from ungarble.theories.model import SectionModel
from ungarble.theories.statements import Criterion, Role, Statement
from ungarble.theories.theory import StatementInterpreter, Theory

ROUNDED = "its number is rounded"

_NOTE = "the number is compared to the digits shown"
_MIN_WRONG_ULPS = 1.5
_INTERMEDIATE_ROUNDING = 0.01  # relative error that unprinted, rounded intermediate values explain
_ROUGH_INTEGER_ERROR = 0.25  # relative error of a round figure, as in π² ≈ 10
_TRIGONOMETRIC_FUNCTIONS = frozenset({"sin", "cos", "tan", "cot", "asin", "acos", "atan"})
_LITERAL_KINDS = frozenset({NodeKind.MULTIPLY, NodeKind.DIVIDE, NodeKind.PERCENT, NodeKind.DEGREES})


class _Literal(NamedTuple):
    """A printed number: ``digits`` times ``scale``, which has its sign, exponent and unit."""

    digits: str
    scale: Term

    @property
    def ulp(self) -> Fraction:
        """The unit in the last place of ``digits``."""
        return _compute_ulp(self.digits)


class NumberTheory(Theory):
    """Lowers a unit to powers of base units, which are structural unknowns.

    A dimensionally inconsistent result therefore has no single value, and gets no verdict.
    """

    def __init__(self, model: SectionModel) -> None:
        super().__init__(model)
        self._base_units: set[str] = set()

    def find_display_values(self, names: Collection[str]) -> dict[str, Term]:
        return dict.fromkeys(self._base_units.intersection(names), ONE)

    @cached_property
    def _unit_nodes(self) -> dict[int, Term]:
        """The value of each node of a unit, by id. The first node has the whole unit."""
        values, units = {}, []
        for formula in dict.fromkeys(statement.formula for statement in self.model.statements):
            for span, unit in find_units(formula.text):
                pending, value = (
                    [chain.node for chain in formula.chains][::-1],
                    self._lower_unit(unit),
                )
                while pending:
                    node = pending.pop()
                    if span.start <= node.span.start < span.end:
                        values[id(node)], value = value, ONE
                        units.append(node)
                    else:
                        pending += node.children[::-1]
        # Ω is a variable, and no ohm, in a section that also has it outside a unit.
        omegas = {
            id(node)
            for _, node in self.model.nodes
            if node.kind == NodeKind.NAME and str(node.name) == r"\Omega"
        }
        if omegas <= {id(part) for node in units for part in walk_tree(node)}:
            return values
        return {key: value for key, value in values.items() if key not in omegas}

    def _lower_unit(self, unit: Unit) -> Term:
        factors = [make_number(unit.factor)]
        for symbol, power in unit.powers:
            name = rf"\text{{{symbol}}}"
            self.unknowns.structural_heads.add(name)
            self._base_units.add(name)
            factors.append(make_variable(name) ** make_number(power))
        return multiply_terms(*factors)

    def lower_node(self, interpreter: StatementInterpreter, node: Node) -> Value | None:
        return self._unit_nodes.get(id(node))

    def lower_relation(
        self, interpreter: StatementInterpreter, statement: Statement
    ) -> tuple[Value, Value] | None:
        if statement.relation not in ("=", "approx") or not statement.position:
            return None
        number = self._find_mantissa(statement.right)
        if number is None or not parse_decimal(number.text) or self._find_mantissa(statement.left):
            return None
        left = interpreter.lower_node(statement.left)
        if not isinstance(left, Term):
            return None
        if statement.relation == "=":
            # The identity pass compares closed sides. An exact reading is the one for a premise.
            formula = statement.formula
            signs = (formula.is_display, Role.DERIVED in formula.roles, statement.position > 1)
            is_result = sum(signs) >= 2  # Inline, "a = 0.5" most often sets a parameter.
            if not (
                is_result and left.free and "." in number.text and interpreter.prefers(ROUNDED)
            ):
                return None
        value = make_number(parse_decimal(number.text))
        literal = _Literal(number.text, interpreter.lower_scalar(statement.right) / value)
        exact = left / literal.scale
        # The interval of the numbers that round or truncate to the printed one.
        width = literal.ulp if "." in number.text else min(literal.ulp, value.rational / 5)
        distance = apply("abs", exact - value - make_number(width / 4))
        is_inside = Term(Op.LE, (distance, make_number(width * 3 / 4)))
        is_significant = partial(self._is_significant, statement, exact, literal)
        interpreter.criterion = Criterion(_NOTE, False, is_significant)
        return Term(Op.BRANCH, (is_inside, value, TRUE, exact)), value

    def _find_mantissa(self, node: Node) -> Node | None:
        """Return the only number of ``node`` that is no power of ten, if it is a literal."""
        numbers, pending = [], [node]
        while pending:
            part = strip_groups(pending.pop())
            if part.kind == NodeKind.NUMBER:
                numbers.append(part)
            elif id(part) in self._unit_nodes or _is_power_of_ten(part):
                continue
            elif part.kind in (*_LITERAL_KINDS, NodeKind.MINUS):
                if part.kind == NodeKind.DIVIDE and id(part.children[1]) not in self._unit_nodes:
                    return None
                pending += part.children
            else:
                return None
        return numbers[0] if len(numbers) == 1 and "(" not in numbers[0].text else None

    def _is_significant(
        self,
        statement: Statement,
        exact: Term,
        literal: _Literal,
        solutions: Mapping[str, Term],
        premises: Sequence[Statement],
    ) -> bool:
        """Return whether the premises fix ``exact``, further from ``literal`` than rounding is."""
        term = resolve_solutions(exact, solutions)
        first, second = (point.evaluate(term) for point in self.unknowns.points)
        if not first.is_finite() or not first.overlaps(second) or not first.imag.contains(0):
            return False
        nodes = [
            node
            for side in (statement.left, *(s for p in premises for s in (p.left, p.right)))
            for node in walk_tree(side)
        ]
        if _has_convention(nodes, term) or any(
            self._restates_premise(statement, p) for p in premises
        ):
            return False
        value, printed = float(first.real), float(parse_decimal(literal.digits))
        tolerance = _MIN_WRONG_ULPS * float(literal.ulp) + sum(self._propagate_errors(term, nodes))
        tolerance += _INTERMEDIATE_ROUNDING * printed * bool(premises)
        tolerance += _ROUGH_INTEGER_ERROR * printed * ("." not in literal.digits)
        is_percentage = abs(100 * value - printed) <= tolerance
        return abs(value - printed) > tolerance and not is_percentage

    def _restates_premise(self, statement: Statement, premise: Statement) -> bool:
        """Return whether ``premise`` is another printed value of the same quantity."""
        left, other = (
            self.model.get_interpreter(s).lower_node(s.left) for s in (statement, premise)
        )
        return left is other and self._find_mantissa(premise.right) is not None

    def _propagate_errors(self, term: Term, nodes: Sequence[Node]) -> Iterator[float]:
        """Yield the change in ``term`` that the rounding of each decimal in ``nodes`` allows."""
        point = self.unknowns.points[0]
        for digits in sorted({node.text for node in nodes if node.kind == NodeKind.NUMBER}):
            if "." in digits and len(digits.replace(".", "").lstrip("0")) > 1:
                value = parse_decimal(digits)
                shifted = {make_number(value): make_number(value + _compute_ulp(digits) / 2)}
                yield float(abs(point.evaluate(replace_terms([term], shifted)[0] - term)))


def _compute_ulp(digits: str) -> Fraction:
    whole, point, decimals = digits.rstrip("…").partition(".")
    if point:
        return Fraction(1, 10 ** len(decimals))
    # Trailing zeros may be placeholders, but two digits are significant.
    return Fraction(10 ** max(len(whole) - max(len(whole.rstrip("0")), 2), 0))


def _is_power_of_ten(node: Node) -> bool:
    if node.kind != NodeKind.POWER or node.children[0].value != "10":
        return False
    return all(p.kind in (NodeKind.NUMBER, NodeKind.MINUS) for p in walk_tree(node.children[1]))


def _has_convention(nodes: Sequence[Node], term: Term) -> bool:
    """Return whether the value depends on the base of log, or on the unit of angles."""
    calls = [node.call for node in nodes if node.kind == NodeKind.CALL]
    has_angles = any(call.function in _TRIGONOMETRIC_FUNCTIONS for call in calls)
    has_log = any(
        node.call.spelling.lstrip("\\") == "log" and len(node.children) == 1
        for node in nodes
        if node.kind == NodeKind.CALL
    )
    return has_log or (has_angles and PI not in iterate_subterms([term]))
