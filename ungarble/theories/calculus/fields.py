"""The theory of fields: gradient, divergence, curl, Laplacian and (u·∇)."""

import re
from contextlib import suppress
from functools import cached_property, partial

from ungarble.ir.algebra import add_terms, multiply_terms
from ungarble.ir.ops import Op
from ungarble.ir.terms import Term, TermMatrix, Value, get_entries, make_variable
from ungarble.reader import Node
from ungarble.reader.node_kinds import NodeKind
from ungarble.reader.tree import strip_groups, walk_tree
from ungarble.semantics.matrices import build_column, collapse_to_scalar, is_vector, map_entries
from ungarble.semantics.scope import InterpretationError
from ungarble.theories.calculus.coordinates import (
    CoordinateSystem,
    build_cylindrical,
    build_spherical,
)
from ungarble.theories.derivatives import DerivativeTheory
from ungarble.theories.functions import FunctionTheory
from ungarble.theories.linear.theory import LinearTheory
from ungarble.theories.statements import Statement
from ungarble.theories.theory import StatementInterpreter, Theory

OTHER_COORDINATES = "the coordinates are the other system with these names"
EXPANDED = "its fields are replaced by their definitions"

_KINDS = (NodeKind.GRADIENT, NodeKind.DIVERGENCE, NodeKind.CURL, NodeKind.LAPLACIAN)
_CARTESIAN = ("x", "y", "z")
_RADII = ("r", r"\rho")
_THETA, _AZIMUTHS = r"\theta", (r"\phi", r"\varphi")
_HESSIAN = re.compile(r"[Hh]essian|[Cc]onvex|Newton's method")
_SPHERICAL, _CYLINDRICAL = re.compile("[Ss]pherical"), re.compile(r"[Cc]ylindrical|[Pp]olar coord")


class FieldTheory(Theory):
    """Differentiates fields by the coordinates that the section uses."""

    @cached_property
    def _operators(self) -> list[tuple[Statement, Node]]:
        """The section's operators ∇, unless they may all be gradients and Hessians by vectors."""
        operators = [
            (statement, node)
            for statement, node in self.model.nodes
            if (node.kind in _KINDS and len(node.children) == 1) or _split_advection(node)
        ]
        kinds = {node.kind for _, node in operators} - {NodeKind.GRADIENT}
        is_hessian = kinds == {NodeKind.LAPLACIAN} and self.model.has_prose(_HESSIAN)
        has_coordinates = bool(operators) and {"x", "y"} <= self._names
        return operators if (kinds and not is_hessian) or (has_coordinates and not kinds) else []

    @cached_property
    def _names(self) -> set[str]:
        return {str(node.name) for _, node in self.model.nodes if node.kind == NodeKind.NAME}

    @cached_property
    def _systems(self) -> list[CoordinateSystem]:
        """The coordinate systems that fit the section's names, the likeliest first."""
        variables = self.model.bound_names | {
            parameter.name
            for name in self._names
            for parameter in self.unknowns.get_parameters(name)
        }
        radius = next((name for name in _RADII if name in variables), "r")
        if not self._names.isdisjoint(("x", "y")) or radius not in self._names:
            is_plane = "y" in self._names and "z" not in self._names
            dimension = 2 if is_plane and not self._has_spatial_vectors() else 3
            return [CoordinateSystem(self.unknowns, _CARTESIAN, dimension=dimension)]
        azimuth = next((name for name in _AZIMUTHS if name in variables), r"\varphi")
        angle = azimuth if azimuth in variables else _THETA
        cylindrical = build_cylindrical(self.unknowns, radius, angle, 2 + ("z" in self._names))
        spherical = build_spherical(self.unknowns, radius, _THETA, azimuth)
        if {_THETA, azimuth} <= variables:
            # Mathematicians and physicists swap the names of the angles.
            return [spherical, build_spherical(self.unknowns, radius, azimuth, _THETA)]
        if self.model.has_prose(_SPHERICAL) != self.model.has_prose(_CYLINDRICAL):
            return [spherical if self.model.has_prose(_SPHERICAL) else cylindrical]
        return [cylindrical] if "z" in variables else [spherical, cylindrical]

    def _has_spatial_vectors(self) -> bool:
        """Return whether a gradient, a divergence or a curl involves three components."""
        inference = self.model.get_theory(LinearTheory).inference
        nodes = (part for _, node in self._operators for part in (node, node.children[-1]))
        shapes = (inference.node_shapes.get(id(node), ()) for node in nodes)
        return any(inference.table.find_root(size) == 3 for shape in shapes for size in shape)

    def declare_unknowns(self) -> None:
        if not self._operators:
            return
        system = self._systems[0]
        names = system.names[: system.dimension]
        # A formula in r alone is about fields that vary with nothing else.
        shown = [name for name in names if name in self._names or system.is_cartesian]
        coordinates = list(map(make_variable, shown))
        self.model.bound_names.update(names)
        for head in self._list_field_heads():
            parameters = self.unknowns.get_parameters(head)
            if head not in system.names and not (
                len(parameters) > 1
                and any(p.name in names for p in parameters)
                and self._is_called(head)
            ):
                for coordinate in coordinates:
                    self.unknowns.declare_parameter(head, coordinate, is_total=True)
        self.model.get_theory(DerivativeTheory).propagate_dependence(coordinates)

    def _is_called(self, head: str) -> bool:
        return any(
            node.kind == NodeKind.APPLY and str(node.children[0].value) == head
            for _, node in self.model.nodes
        )

    def _list_field_heads(self) -> list[str]:
        """Return the radius, the names that ∇ acts on directly, and the vectors under a ∇."""
        terms = [make_variable("r")]
        for statement, node in self._operators:
            operand = strip_groups(node.children[-1])
            for part in (part for part in walk_tree(operand) if part.kind == NodeKind.NAME):
                with suppress(InterpretationError):
                    value = self.model.get_interpreter(statement).lower_node(part)
                    if part is operand or isinstance(value, TermMatrix):
                        terms += get_entries(value)
        names = (term.name for term in terms if term.op == Op.VARIABLE)
        return list(dict.fromkeys(self.unknowns.get_application(name).head for name in names))

    def lower_node(self, interpreter: StatementInterpreter, node: Node) -> Value | None:
        velocity = _split_advection(node)
        if not (velocity or (node.kind in _KINDS and len(node.children) == 1)):
            return None
        if not self._operators or not self.model.is_declared:
            return None
        is_other = len(self._systems) > 1 and interpreter.prefers(OTHER_COORDINATES)
        system, value = self._systems[is_other], interpreter.lower_node(node.children[-1])
        names = frozenset().union(*map(self.unknowns.get_dependencies, get_entries(value)))
        if names.isdisjoint(system.names):
            return None
        self.model.rewritten_statements.add(interpreter.statement)
        if node.kind == NodeKind.CURL and interpreter.prefers(EXPANDED):
            # Six derivatives of one definition are more premises than the search selects.
            expand = partial(self.model.expand_definitions, interpreter, bound_name=system.names[0])
            expanded = map_entries(lambda term: expand(term) or term, value)
            if not self.model.get_theory(FunctionTheory).may_hide_dependence(get_entries(expanded)):
                value = expanded
        if velocity:
            return _apply_advection(system, interpreter.lower_node(velocity), value)
        return _apply_operator(system, node.kind, value)


def _apply_operator(system: CoordinateSystem, kind: NodeKind, value: Value) -> Value | None:
    if kind == NodeKind.GRADIENT:
        return build_column(system.compute_gradient(value)) if isinstance(value, Term) else None
    if kind == NodeKind.LAPLACIAN and (isinstance(value, Term) or system.is_cartesian):
        return map_entries(lambda t: system.compute_divergence(system.compute_gradient(t)), value)
    if not is_vector(value) or kind == NodeKind.LAPLACIAN:
        raise InterpretationError(f"the {kind} of this operand is not evaluated")
    if kind == NodeKind.DIVERGENCE:
        return system.compute_divergence(get_entries(value))
    return collapse_to_scalar(build_column(system.compute_curl(get_entries(value))))


def _apply_advection(system: CoordinateSystem, velocity: Value, value: Value) -> Value:
    components = get_entries(velocity)
    if not system.is_cartesian or not is_vector(velocity) or len(components) < system.dimension:
        raise InterpretationError("(u·∇) is evaluated only for a Cartesian vector u")
    return map_entries(
        lambda t: add_terms(
            map(multiply_terms, components, system.compute_gradient(t), strict=False)
        ),
        value,
    )


def _split_advection(node: Node) -> Node | None:
    """Return the u of the product (u·∇)v, or None if ``node`` is anything else."""
    if node.kind != NodeKind.MULTIPLY or len(node.children) != 2:
        return None
    inner = strip_groups(node.children[0])
    if inner.kind != NodeKind.MULTIPLY or len(inner.children) != 2:
        return None
    velocity, sign = inner.children
    return velocity if sign.kind == NodeKind.OPAQUE and sign.text == r"\nabla" else None
