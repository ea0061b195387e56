"""The theory of Lagrangians: the definition of one implies its Euler-Lagrange equations."""

import re
from collections.abc import Iterator, Mapping
from functools import cached_property, partial

from ungarble.ir.constants import ZERO
from ungarble.ir.ops import Op
from ungarble.ir.terms import Term, make_variable, substitute_variables
from ungarble.reader.node_kinds import NodeKind
from ungarble.theories.statements import Equation, Sides, SourcedTransform, Statement, Transform
from ungarble.theories.theory import Theory
from ungarble.theories.unknowns import TIME

_HEADS = ("L", r"\mathcal{L}", r"\mathscr{L}")
_LAGRANGIAN = re.compile(r"[Ll]agrang")
_MOMENTUM = re.compile(r"\\partial\s*\{?\s*\\dot")
_MAX_DEFINITION_DEPTH = 4


class LagrangianTheory(Theory):
    """Derives d/dt ∂L/∂q̇ = ∂L/∂q for each coordinate q of a Lagrangian L."""

    @cached_property
    def _has_lagrangian(self) -> bool:
        return self.model.has_prose(_LAGRANGIAN) or any(
            _MOMENTUM.search(statement.formula.text) for statement in self.model.statements
        )

    def _is_acceleration(self, name: str) -> bool:
        return self._get_time_order(name) == 2 and self._has_lagrangian

    def _get_time_order(self, name: str) -> int:
        """Return the order of ``name`` if it is a derivative by time alone, or else 0."""
        application = self.unknowns.get_application(name)
        arguments = self.unknowns.get_arguments(application)
        is_by_time = all(arguments[position] is TIME for position in application.derivatives)
        return len(application.derivatives) * is_by_time

    def _get_coordinate(self, name: str) -> Term:
        return self.unknowns.get_variable(
            self.unknowns.get_application(name)._replace(derivatives=())
        )

    def find_related_heads(self, name: str) -> tuple[str, ...]:
        return _HEADS if self._is_acceleration(name) else ()

    def find_transforms(self, equation: Equation, name: str) -> Iterator[Transform]:
        left = equation.left[0]
        if left.op != Op.VARIABLE or len(equation.left) != 1 or not self._is_acceleration(name):
            return
        if self.unknowns.get_application(left.name).head not in _HEADS:
            return
        definitions = self._collect_definitions(equation.statement, equation.right[0])
        values = {defined: term for defined, (_, term) in definitions.items()}
        lagrangian = self._expand_term(equation.right[0], values)
        velocities = sorted(v for v in lagrangian.free if self._get_time_order(v) == 1)
        differentiate = self.unknowns.differentiate
        # An angular momentum is also called L, but is linear in the velocities.
        if all(differentiate(differentiate(lagrangian, v), v) is ZERO for v in velocities):
            return
        sources = frozenset(statement for statement, _ in definitions.values())
        for velocity in velocities:
            yield SourcedTransform(partial(self._derive_motion, velocity, values), sources)

    def _derive_motion(self, velocity: str, values: Mapping[str, Term], sides: Sides) -> Sides:
        lagrangian = self._expand_term(sides[1][0], values)
        momentum = self.unknowns.differentiate(lagrangian, velocity)
        force = self.unknowns.differentiate(lagrangian, self._get_coordinate(velocity).name)
        return (self.unknowns.differentiate(momentum, TIME.name),), (force,)

    def _collect_definitions(
        self, user: Statement, term: Term
    ) -> dict[str, tuple[Statement, Term]]:
        """Return the definitions, at any depth, of the energies and positions in ``term``."""
        definitions: dict[str, tuple[Statement, Term]] = {}
        pending = sorted(term.free)
        for name in pending:  # grows during iteration
            coordinate = self._get_coordinate(name).name
            if coordinate not in definitions and (found := self._find_definition(coordinate, user)):
                definitions[coordinate] = found
                pending += sorted(found[1].free)
        return definitions

    def _find_definition(self, name: str, user: Statement) -> tuple[Statement, Term] | None:
        """Return the nearest definition of ``name`` in terms of other functions of time."""
        statements = (s for s in self.model.statements if s.position < 2 and s is not user)
        for statement in sorted(statements, key=lambda s: abs(s.index - user.index)):
            if statement.left.kind not in (NodeKind.NAME, NodeKind.APPLY):
                continue
            for equation in self.model.get_equations(statement)[:1]:
                if equation.left != (make_variable(name),):
                    continue
                right = equation.right[0]
                names = {self._get_coordinate(other).name for other in right.free}
                is_moving = self.unknowns.find_dependent_unknowns(right, TIME.name)
                if is_moving and names.isdisjoint({name, *_HEADS}):
                    return statement, right
        return None

    def _expand_term(self, term: Term, values: Mapping[str, Term]) -> Term:
        """Substitute the definitions ``values`` for their names and their time derivatives."""
        for _ in range(_MAX_DEFINITION_DEPTH):
            replacements = {}
            for name in term.free:
                coordinate, order = self._get_coordinate(name).name, self._get_time_order(name)
                if coordinate in values and (order or coordinate == name):
                    replacements[name] = values[coordinate]
                    for _ in range(order):
                        replacements[name] = self.unknowns.differentiate(
                            replacements[name], TIME.name
                        )
            term = substitute_variables(term, replacements)
        return term
