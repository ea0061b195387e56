r"""The unknowns of a section: a variable for each thing that has no value.

``x(0)``, ``\dot x``, ``x_{n+1}`` and ``E[X_i]`` are all applications of an unknown function, and
each becomes a variable. Substitution and differentiation see through these variables.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from fractions import Fraction
from typing import NamedTuple

from ungarble.comparison.screening import ScreeningPoint
from ungarble.functions.derivatives import differentiate_term
from ungarble.ir.algebra import add_terms, multiply_terms
from ungarble.ir.constants import ONE, ZERO
from ungarble.ir.ops import Op
from ungarble.ir.terms import Term, make_variable, substitute_variables
from ungarble.theories.affine import simplify_affine

INDEX_MARK = "#"  # in a head, the position of an index
TIME = make_variable("t")

_POINT_COUNT = 2
_ARITHMETIC_OPS = frozenset({Op.ADD, Op.MUL, Op.DIV, Op.NEG, Op.POW, Op.CALL})
_MAX_BINDER_COUNT = 60  # integrals and series screened at each point of one section
_UNIT_RANGE = Fraction(1, 8), Fraction(7, 8)
_COUNT_RANGE = Fraction(7), Fraction(12)
_COUNT_NAME = re.compile(r"(?:[nN]|\\nu)(?:_.+)?")
_BASE = re.compile(r"(\\[A-Za-z]+\{.*?\}+|\\[A-Za-z]+|\w)(.*)", re.DOTALL)


class Application(NamedTuple):
    """The unknown function ``head``, or one of its partial derivatives, at some arguments."""

    head: str
    arguments: tuple[Term, ...] = ()  # the indices first; trailing own parameters are omitted
    derivatives: tuple[int, ...] = ()  # the positions that it is differentiated by, sorted


class UnknownTable:
    """Maps applications to variables and back."""

    def __init__(self) -> None:
        self.integers: set[str] = set()
        self.curve_parameters: set[str] = set()  # the x of each derivative that is written d/dx
        self.ranges: dict[str, tuple[Fraction, Fraction]] = {}  # of screening values, by head
        # Heads that belong to a theory's instance, such as a measure's weights. No premise is
        # needed for one, and none is solved for one.
        self.structural_heads: set[str] = set()
        self.matrix_names: dict[str, str] = {}  # the vector or matrix of each entry, by head
        self.points = [
            ScreeningPoint(seed, self.get_range, _MAX_BINDER_COUNT) for seed in range(_POINT_COUNT)
        ]
        # Makes explicit the terms of sums that contain a member: see ``SumAlgebra``.
        self.separate_member: Callable[[Term, str], tuple[Term, dict[str, Term]]] | None = None
        self._parameters: dict[str, list[Term]] = defaultdict(list)
        self._total_parameters: set[tuple[str, Term]] = set()
        self._applications: dict[str, Application] = {}
        self._variables: dict[object, Term] = {}
        self._dependencies: dict[str, frozenset[str]] = {}
        self._substitutions: dict[tuple[str, frozenset[tuple[str, Term]]], Term] = {}
        self._derivatives: dict[tuple[Term, str], Term] = {}

    def get_range(self, name: str) -> tuple[int, int] | tuple[Fraction, Fraction]:
        """Return a typical range of ``name``, in which logarithms and roots tend to be real."""
        head = self.get_application(name).head
        if head in self.integers:
            return 5, 11
        return self.ranges.get(head) or (
            _COUNT_RANGE if _COUNT_NAME.fullmatch(head) else _UNIT_RANGE
        )

    def is_structural(self, name: str) -> bool:
        return self.get_application(name).head in self.structural_heads

    def declare_parameter(self, head: str, parameter: Term, *, is_total: bool = False) -> None:
        """Record that ``head`` depends on the variable ``parameter``, unless that is circular.

        With ``is_total``, the dependence may be indirect, through another parameter.
        """
        heads = {self.get_application(name).head for name in self.get_dependencies(parameter)}
        if head in heads:
            return
        if parameter not in self._parameters[head]:
            self._parameters[head].append(parameter)
            self._dependencies.clear()
            self._derivatives.clear()
            self._substitutions.clear()
            if is_total:
                self._total_parameters.add((head, parameter))
        elif not is_total:
            self._total_parameters.discard((head, parameter))

    def mark_total(self, head: str, parameter: Term) -> None:
        """Record that ``head`` may depend on its ``parameter`` indirectly, through another one."""
        self._total_parameters.add((head, parameter))
        self._derivatives.clear()

    def get_parameters(self, head: str) -> Sequence[Term]:
        return self._parameters.get(head, ())

    def get_application(self, name: str) -> Application:
        return self._applications.get(name) or Application(name)

    def get_arguments(self, application: Application) -> tuple[Term, ...]:
        """Return all arguments of ``application``, including the omitted own parameters."""
        given = len(application.arguments) - application.head.count(INDEX_MARK)
        return (*application.arguments, *self.get_parameters(application.head)[given:])

    def get_variable(self, application: Application) -> Term:
        """Return the variable of ``application``. Equal arguments give the same variable."""
        head, arguments, derivatives = application
        arguments = tuple(map(simplify_affine, arguments))
        index_count, parameters = head.count(INDEX_MARK), self.get_parameters(head)
        while 0 < (given := len(arguments) - index_count) <= len(parameters):
            argument, parameter = arguments[-1], parameters[given - 1]
            if self._compute_fingerprint(argument) != self._compute_fingerprint(parameter):
                break
            arguments = arguments[:-1]
        if not arguments and not derivatives:
            return make_variable(head)
        key = head, tuple(map(self._compute_fingerprint, arguments)), derivatives
        if key not in self._variables:
            application = Application(head, arguments, derivatives)
            name = self._format_application(application)
            while name in self._applications:
                name += "{}"
            self._applications[name] = application
            self._variables[key] = make_variable(name)
        return self._variables[key]

    def get_dependencies(self, term: Term) -> frozenset[str]:
        """Return the variables of ``term``, and of their arguments at any depth."""
        return frozenset().union(*map(self._get_name_dependencies, term.free))

    def find_dependent_unknowns(self, term: Term, name: str) -> list[str]:
        """Return the variables of ``term`` that have ``name`` in an argument."""
        return sorted(v for v in term.free - {name} if name in self._get_name_dependencies(v))

    def is_initial_value(self, term: Term) -> bool:
        """Return whether ``term`` is a member of a family at a numeric index, as x₀ is."""
        if term.op != Op.VARIABLE:
            return False
        head, arguments, _ = self.get_application(term.name)
        return INDEX_MARK in head and not any(argument.free for argument in arguments)

    def has_dependence(self, term: Term, name: str) -> bool:
        """Return whether ``term`` depends on ``name``, or has a sum over the family of ``name``."""
        names, head = self.get_dependencies(term), self.get_application(name).head
        return name in names or (
            INDEX_MARK in head
            and any(map(self.is_structural, names))
            and any(self.get_application(other).head == head for other in names)
        )

    def substitute(self, term: Term, values: Mapping[str, Term]) -> Term:
        """Substitute ``values`` into ``term``, and into the arguments of its unknowns."""
        replacements = {}
        for name in sorted(term.free):
            if name in values:
                replacements[name] = values[name]
            elif not self._get_name_dependencies(name).isdisjoint(values):
                replacements[name] = self._substitute_arguments(name, values)
        result = substitute_variables(term, replacements)
        return self._fold_zeros(result, {}) if ZERO in values.values() else result

    def _substitute_arguments(self, name: str, values: Mapping[str, Term]) -> Term:
        key = name, frozenset(values.items())
        if key not in self._substitutions:
            application = self.get_application(name)
            arguments = tuple(self.substitute(a, values) for a in self.get_arguments(application))
            self._substitutions[key] = self.get_variable(application._replace(arguments=arguments))
        return self._substitutions[key]

    def _fold_zeros(self, term: Term, memo: dict[Term, Term]) -> Term:
        """Replace products with a zero factor by zero, so that e^{-kt} at t = 0 has no k."""
        if term.op not in _ARITHMETIC_OPS:
            return term
        if term not in memo:
            arguments = tuple(self._fold_zeros(argument, memo) for argument in term.args)
            folded = Term(term.op, arguments, term.data)
            factors = {Op.MUL: arguments, Op.DIV: arguments[:1]}.get(term.op, ())
            is_zero = (ZERO in factors or not folded.free) and (
                self.points[0].evaluate(folded).is_zero()
            )
            memo[term] = ZERO if is_zero else folded
        return memo[term]

    def differentiate(self, term: Term, name: str) -> Term:
        """Return the derivative of ``term`` by ``name``, with the chain rule through unknowns."""
        if (term, name) not in self._derivatives:
            body, copies = term, dict[str, Term]()
            if self.separate_member and INDEX_MARK in self.get_application(name).head:
                body, copies = self.separate_member(term, name)
            derivative = add_terms(
                multiply_terms(
                    differentiate_term(body, inner), self._differentiate_name(inner, name)
                )
                for inner in sorted(body.free)
                if name in self._get_name_dependencies(inner)
            )
            self._derivatives[term, name] = self.substitute(derivative, copies)
        return self._derivatives[term, name]

    def differentiate_position(self, application: Application, position: int) -> Term:
        """Return the partial derivative of ``application`` by its argument at ``position``."""
        derivatives = tuple(sorted((*application.derivatives, position)))
        return self.get_variable(application._replace(derivatives=derivatives))

    def _differentiate_name(self, inner: str, name: str) -> Term:
        if inner == name:
            return ONE
        application = self.get_application(inner)
        terms = []
        for position, argument in enumerate(self.get_arguments(application)):
            factor = self.differentiate(argument, name)
            if factor is not ZERO and not self.is_indirect(application.head, position):
                terms.append(
                    multiply_terms(self.differentiate_position(application, position), factor)
                )
        return add_terms(terms)

    def is_indirect(self, head: str, position: int) -> bool:
        """Return whether ``head`` depends on a parameter only through another, as V(x) on t."""
        parameters, offset = self.get_parameters(head), position - head.count(INDEX_MARK)
        if not 0 <= offset < len(parameters):
            return False
        parameter = parameters[offset]
        return (head, parameter) in self._total_parameters and any(
            other is not parameter and parameter.name in self.get_dependencies(other)
            for other in parameters
        )

    def _get_name_dependencies(self, name: str) -> frozenset[str]:
        if name not in self._dependencies:
            arguments = self.get_arguments(self.get_application(name))
            self._dependencies[name] = frozenset([name]).union(
                *map(self.get_dependencies, arguments)
            )
        return self._dependencies[name]

    def _compute_fingerprint(self, term: Term) -> object:
        value = self.points[0].evaluate(term)
        if not value.is_finite():
            return term
        # A screening value can be shared by two integer variables, so their names count too.
        integers = frozenset(n for n in term.free if self.get_application(n).head in self.integers)
        midpoint = complex(value.mid())
        return integers, round(midpoint.real, 11), round(midpoint.imag, 11)

    def _format_application(self, application: Application) -> str:
        head, arguments, derivatives = application
        index_count = head.count(INDEX_MARK)
        text = head
        for index in arguments[:index_count]:
            text = text.replace(INDEX_MARK, format_term(index), 1)
        parameters = self.get_parameters(head)
        variables = [
            parameters[offset]
            if 0 <= (offset := position - index_count) < len(parameters)
            else None
            for position in derivatives
        ]
        if 0 < len(variables) < 3 and set(variables) == {TIME} and (base := _BASE.fullmatch(text)):
            text = rf"\{'d' * len(variables)}ot{{{base[1]}}}{base[2]}"
        elif derivatives and len(self.get_arguments(application)) == 1:
            text += "'" * len(derivatives)
        elif derivatives:
            labels = (
                v.name if v else str(p + 1) for v, p in zip(variables, derivatives, strict=True)
            )
            text = "".join(rf"\partial_{{{label}}}" for label in labels) + f" {text}"
        if len(arguments) > index_count:
            text += f"({_format_terms(self.get_arguments(application)[index_count:], ', ')})"
        return text


def format_term(term: Term) -> str:
    """Return LaTeX for the short ``term`` that is an index or an argument."""
    match term.op:
        case Op.VARIABLE:
            return term.name
        case Op.NUMBER:
            return str(term.rational)
        case Op.CONSTANT:
            return {"pi": r"\pi", "inf": r"\infty"}.get(term.name, term.name)
        case Op.ADD:
            return _format_terms(term.args, "+").replace("+-", "-")
        case Op.NEG:
            return f"-{_format_factor(term.args[0])}"
        case Op.MUL | Op.DIV:
            return (" " if term.op == Op.MUL else "/").join(map(_format_factor, term.args))
        case Op.POW:
            return f"{_format_factor(term.args[0])}^{{{format_term(term.args[1])}}}"
        case _:
            head = term.name if term.op == Op.CALL else term.op
            return rf"\mathrm{{{head.replace('_', ' ')}}}({_format_terms(term.args, ', ')})"


def _format_terms(terms: Iterable[Term], separator: str) -> str:
    return separator.join(map(format_term, terms))


def _format_factor(term: Term) -> str:
    text = format_term(term)
    return f"({text})" if term.op in (Op.ADD, Op.NEG, Op.DIV) else text
