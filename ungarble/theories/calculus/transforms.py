"""The theory of Laplace and Fourier transforms: as operators, as integrals, and of equations."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property, partial

from ungarble.functions.table import apply
from ungarble.ir.algebra import multiply_terms
from ungarble.ir.constants import ONE, PI, TWO, ZERO, I
from ungarble.ir.ops import Op
from ungarble.ir.terms import Term, Value, iterate_subterms, make_constant, make_variable
from ungarble.reader import Node
from ungarble.reader.node_kinds import NodeKind
from ungarble.reader.tree import strip_groups, walk_tree
from ungarble.semantics.matrices import multiply_values
from ungarble.semantics.scope import InterpretationError
from ungarble.theories.calculus.inverses import is_inverse_power
from ungarble.theories.calculus.transform_rules import IMPULSE_HEAD, TransformRules
from ungarble.theories.statements import Equation, Sides, Statement, Transform, map_sides
from ungarble.theories.theory import StatementInterpreter, Theory
from ungarble.theories.unknowns import TIME, Application

TRANSFORMED = "its integrals are Laplace or Fourier transforms"
OPPOSITE_KERNEL = "the Fourier kernel has the opposite sign"

_LAPLACE_SIGNS = frozenset({r"\mathcal{L}", r"\mathscr{L}"})
_FOURIER_SIGNS = frozenset({r"\mathcal{F}", r"\mathscr{F}"})
_STEP_NAMES = frozenset({"H", "u", r"\theta", r"\Theta"})
_ANGULAR_FREQUENCIES = (r"\omega", "k")
_FREQUENCIES = (*_ANGULAR_FREQUENCIES, r"\xi", r"\nu")
_LAPLACE = re.compile(r"Laplace.transform|transfer function|\b[Tt]ransform(?:ing|ed|s)?\b")
_FOURIER = re.compile("Fourier")
_STEP = re.compile(r"unit.step|step function|Heaviside")
_AT_REST = re.compile(r"zero initial|initially at rest|transfer function")
_INFINITY = make_constant("inf")
_RATE = make_variable("s")


class TransformTheory(Theory):
    """Reduces each transform to those of unknown functions, such as Y(s) for y(t)."""

    def declare_unknowns(self) -> None:
        if self._has_laplace or self._has_fourier:
            for statement, node in self.model.nodes:
                with suppress(InterpretationError):
                    self._declare_operand(statement, node)

    def _declare_operand(self, statement: Statement, node: Node) -> None:
        """Make the f of ℒ{f} or ℒ{f'} a function of time."""
        factors = node.children if node.kind == NodeKind.MULTIPLY else ()
        for index in range(len(factors) - 1):
            operand = strip_groups(factors[index + 1])
            if self._is_operator(factors, index) and operand.kind == NodeKind.NAME:
                head = str(operand.name._replace(marks=""))
                if not self.unknowns.get_parameters(head):
                    self.unknowns.declare_parameter(head, TIME)

    @cached_property
    def _names(self) -> set[str]:
        return {str(node.name) for _, node in self.model.nodes if node.kind == NodeKind.NAME}

    @cached_property
    def _has_laplace(self) -> bool:
        """Whether ℒ is a transform here, and no loss or Lagrangian."""
        if _RATE.name not in self._names:
            return False
        is_braced = any(
            re.search(r"\\math(?:cal|scr)\s*\{?L\}?(?:\^\{-1\})?\s*(?:\\left)?\\\{", s.formula.text)
            for s in self.model.statements
        )
        return is_braced or self.model.has_prose(_LAPLACE)

    @cached_property
    def _has_fourier(self) -> bool:
        has_frequency = not self._names.isdisjoint(_FREQUENCIES)
        return (
            has_frequency
            and not self._names.isdisjoint(_FOURIER_SIGNS)
            and (self.model.has_prose(_FOURIER) or self._names.isdisjoint({"P", r"\mathbb{P}"}))
        )

    def _is_operator(self, factors: Sequence[Node], index: int) -> bool:
        sign = factors[index]
        if sign.kind != NodeKind.NAME or factors[index + 1].kind != NodeKind.GROUP:
            return False
        return (str(sign.name) in _LAPLACE_SIGNS and self._has_laplace) or (
            str(sign.name) in _FOURIER_SIGNS and self._has_fourier
        )

    def lower_node(self, interpreter: StatementInterpreter, node: Node) -> Value | None:
        if node.kind == NodeKind.INTEGRAL and len(node.children) == 3:
            return self._lower_integral(interpreter, node)
        if node.kind not in (NodeKind.MULTIPLY, NodeKind.APPLY):
            return None
        if not (self._has_laplace or self._has_fourier):
            return None
        factors = node.children
        for index in range(len(factors) - 1):
            if node.kind == NodeKind.MULTIPLY and self._is_operator(factors, index):
                value, length = self._lower_operator(interpreter, factors[index:])
            elif singular := self._lower_singularity(interpreter, node, index):
                value, length = singular, 2
            else:
                continue
            rest = (*factors[:index], *factors[index + length :])
            if len(rest) > 1:
                rest = (node._replace(children=rest),)
            return multiply_values([*map(interpreter.lower_node, rest), value])
        return None

    def _lower_singularity(
        self, interpreter: StatementInterpreter, node: Node, index: int
    ) -> Term | None:
        """Lower the unit step or the impulse that starts at the child ``index`` of ``node``."""
        callee, argument = node.children[index : index + 2]
        if node.kind == NodeKind.APPLY:
            is_call = len(node.children) == 2
        else:
            is_call = argument.kind == NodeKind.GROUP
        name = str(callee.name) if is_call and callee.kind == NodeKind.NAME else None
        if name != IMPULSE_HEAD and not (name in _STEP_NAMES and self.model.has_prose(_STEP)):
            return None
        value = interpreter.lower_scalar(argument)
        if TIME.name not in value.free or (name == "u" and "U" in self._names):
            return None
        if name == IMPULSE_HEAD:
            return self.unknowns.get_variable(Application(IMPULSE_HEAD, (value,)))
        return apply("heaviside", value)

    def _lower_operator(
        self, interpreter: StatementInterpreter, factors: Sequence[Node]
    ) -> tuple[Term, int]:
        """Return the transform with which ``factors`` start, and its number of factors."""
        sign, operand, *rest = factors
        self.model.rewritten_statements.add(interpreter.statement)
        body = interpreter.lower_scalar(operand)
        is_laplace = str(sign.name) in _LAPLACE_SIGNS
        frequency = next((name for name in _FREQUENCIES if name in self._names), _RATE.name)
        point, length = _RATE if is_laplace else make_variable(frequency), 2
        if rest and rest[0].kind == NodeKind.GROUP and rest[0].value == "(":
            point, length = interpreter.lower_scalar(rest[0]), 3
        names = self.unknowns.get_dependencies(body)
        variable = "x" if "x" in names and TIME.name not in names else TIME.name
        if is_laplace:
            return self._build_rules(variable).transform_term(body, point), length
        unit = self._find_kernel_unit(interpreter, frequency)
        rules = TransformRules(
            unknowns=self.unknowns,
            variable=variable,
            is_bilateral=True,
            get_image=lambda function, position, rate: self._get_image(
                self._find_spectrum_head(function.head), function, position, rate / unit
            ),
        )
        # The factor of the transform is a convention, and cancels only between unknown functions.
        if IMPULSE_HEAD in (self.unknowns.get_application(name).head for name in body.free):
            raise InterpretationError("the normalization of the Fourier transform is not stated")
        return rules.transform_term(body, unit * point), length

    def _find_kernel_unit(self, interpreter: StatementInterpreter, frequency: str) -> Term:
        """Return κ for the kernel e^{-κωt}: as the section prints it, or else by convention."""
        for _, node in self.model.nodes:
            if node.kind != NodeKind.INTEGRAL or node.value not in (TIME.name, "x"):
                continue
            for part in iterate_subterms([interpreter.lower_scalar(node.children[0])]):
                if (
                    part.op == Op.CALL
                    and part.name == "exp"
                    and part.free == {node.text, frequency}
                ):
                    return -self.unknowns.substitute(part.args[0], dict.fromkeys(part.free, ONE))
        unit = I if frequency in _ANGULAR_FREQUENCIES else multiply_terms(TWO, PI, I)
        return -unit if interpreter.prefers(OPPOSITE_KERNEL) else unit

    def _lower_integral(self, interpreter: StatementInterpreter, node: Node) -> Term | None:
        if not isinstance(node.value, str):
            return None
        lower, upper = map(interpreter.lower_scalar, node.children[1:])
        if upper is not _INFINITY or lower not in (ZERO, -_INFINITY):
            return None
        body = interpreter.lower_node(node.children[0])
        if not isinstance(body, Term) or not self.unknowns.find_dependent_unknowns(body, node.text):
            return None
        kernels = (p for p in iterate_subterms([body]) if p.op == Op.CALL and p.name == "exp")
        if not any(node.text in kernel.free for kernel in kernels):
            return None
        with suppress(InterpretationError):
            rules = self._build_rules(node.text, is_bilateral=lower is not ZERO)
            image = rules.transform_term(body, ZERO)
            return image if interpreter.prefers(TRANSFORMED) else None
        return None

    def _build_rules(self, variable: str, *, is_bilateral: bool = False) -> TransformRules:
        def get_image(function: Application, position: int, rate: Term) -> Term:
            head = function.head
            image = rf"\mathcal{{B}}\{{{head}\}}" if is_bilateral else self._find_image_head(head)
            return self._get_image(image, function, position, rate)

        return TransformRules(
            unknowns=self.unknowns,
            variable=variable,
            is_bilateral=is_bilateral,
            get_image=get_image,
        )

    def _get_image(self, head: str, function: Application, position: int, point: Term) -> Term:
        arguments = (*function.arguments[:position], point, *function.arguments[position + 1 :])
        self._originals[head] = function.head
        return self.unknowns.get_variable(Application(head, arguments, function.derivatives))

    @cached_property
    def _originals(self) -> dict[str, str]:
        """The head of the function of time for each head of a transform."""
        heads = (name for name in self._names if self.unknowns.get_parameters(name))
        return {self._find_image_head(head): head for head in sorted(heads)}

    @cached_property
    def _defined_heads(self) -> set[str]:
        """The functions that are defined by an integral, and so by no naming convention."""
        return {
            str(s.left.children[0].value)
            for s in self.model.statements
            if s.left.kind == NodeKind.APPLY
            and any(node.kind == NodeKind.INTEGRAL for node in walk_tree(s.right))
        }

    def _find_image_head(self, head: str) -> str:
        """Return the section's name for the Laplace transform of ``head``, or a new one."""
        names = (n for n in _list_image_names(head) if n not in self._defined_heads)
        found = (name for name in names if name in self._names and self._has_laplace)
        return next(found, rf"\mathcal{{L}}\{{{head}\}}")

    def _find_spectrum_head(self, head: str) -> str:
        found = (name for name in _list_image_names(head) if name in self._names)
        return next(found, rf"\mathcal{{F}}\{{{head}\}}")

    def lower_relation(
        self, interpreter: StatementInterpreter, statement: Statement
    ) -> tuple[Value, Value] | None:
        """Lower ℒ⁻¹{F} = f as F = ℒ{f}."""
        for side, other in ((statement.left, statement.right), (statement.right, statement.left)):
            if side.kind != NodeKind.MULTIPLY or statement.relation != "=":
                continue
            sign, operand, *rest = side.children
            is_inverse = is_inverse_power(sign) and str(sign.children[0].name) in _LAPLACE_SIGNS
            is_complete = all(interpreter.lower_node(n) is TIME for n in rest if is_inverse)
            if is_inverse and is_complete and self._has_laplace:
                with suppress(InterpretationError):
                    original = interpreter.lower_scalar(other)
                    if TIME.name in self.unknowns.get_dependencies(original):
                        image = self._build_rules(TIME.name).transform_term(original, _RATE)
                        self.model.rewritten_statements.add(interpreter.statement)
                        return interpreter.lower_scalar(operand), image
        return None

    def find_related_heads(self, name: str) -> Iterator[str]:
        head = self.unknowns.get_application(name).head
        if self._has_laplace and head in self._originals:
            yield self._originals[head]

    def find_transforms(self, equation: Equation, name: str) -> Iterator[Transform]:
        """Yield the Laplace transform of an equation in time, if ``name`` is a transform."""
        application = self.unknowns.get_application(name)
        if not self._has_laplace or application.head not in self._originals:
            return
        terms = (*equation.left, *equation.right)
        if any(self.unknowns.find_dependent_unknowns(term, TIME.name) for term in terms):
            yield partial(self._transform_sides, _RATE)

    def _transform_sides(self, rate: Term, sides: Sides) -> Sides:
        rules = self._build_rules(TIME.name)

        def transform_term(term: Term) -> Term:
            image = rules.transform_term(term, rate)
            if not self.model.has_prose(_AT_REST):
                return image
            starts = (n for n in image.free - term.free if self._is_initial_value(n))
            return self.unknowns.substitute(image, dict.fromkeys(starts, ZERO))

        with suppress(InterpretationError):
            return map_sides(transform_term)(sides)
        return (ZERO,), (ZERO,)

    def _is_initial_value(self, name: str) -> bool:
        application = self.unknowns.get_application(name)
        return ZERO in application.arguments and name not in self._printed_starts

    @cached_property
    def _printed_starts(self) -> frozenset[str]:
        equations = (e for s in self.model.statements for e in self.model.get_equations(s))
        return frozenset().union(*(equation.names for equation in equations))


def _list_image_names(head: str) -> list[str]:
    """Return the conventional names for a transform of ``head``: Y, ŷ, ỹ and ȳ for y."""
    base, separator, subscript = head.partition("_")
    capital = re.sub("[A-Za-z]", lambda match: match[0].upper(), base, count=1)
    bases = [capital, *(rf"\{accent}{{{base}}}" for accent in ("hat", "tilde", "bar"))]
    return [name + separator + subscript for name in bases if name != base]
