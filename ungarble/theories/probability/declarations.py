"""The laws that a section declares: by ∼, or by a density with its support."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from ungarble.ir.constants import ZERO
from ungarble.ir.ops import Op
from ungarble.ir.terms import Term, TermMatrix, get_entries, make_constant, make_variable
from ungarble.reader import Chain, Node, to_latex
from ungarble.reader.node_kinds import NodeKind
from ungarble.semantics.scope import InterpretationError, ShapeError
from ungarble.theories.model import SectionModel
from ungarble.theories.probability.distributions import (
    DISCRETE_UNIFORM,
    NORMAL,
    UNIFORM,
    Family,
    Parametrization,
    find_family,
    instantiate_formula,
)
from ungarble.theories.probability.laws import (
    OUTCOME,
    GaussianLaw,
    ScalarLaw,
    build_gaussian_law,
    build_scalar_law,
)
from ungarble.theories.probability.notation import get_base, parse_invocation
from ungarble.theories.statements import Role, Statement
from ungarble.theories.theory import StatementInterpreter

type Law = ScalarLaw | GaussianLaw

_INFINITY = make_constant("inf")
_INLINE_FORMULA = re.compile(r"\$[^$]*\$")
_DENSITY_CUE = re.compile(r"\b(?:density|mass function|p\.?[dm]\.?f)\b", re.IGNORECASE)


class NamedDistribution(NamedTuple):
    """A family with its printed parameters. ``point`` is the x of a density Gam(x; a, b)."""

    family: Family
    parameters: tuple[Node, ...]
    point: Node | None
    node: Node


class Declaration(NamedTuple):
    """The statement that ``variables`` have a law, given ``conditions``."""

    statement: Statement
    variables: tuple[Node, ...]
    conditions: tuple[Node, ...]
    distribution: NamedDistribution | None  # None if the right side is a density, or unknown
    label: str = ""  # the q of q(z) = …, or the P of "P: X ∼ …"


def parse_distribution(node: Node, *, is_declared: bool = False) -> NamedDistribution | None:
    """Return the distribution that ``node`` names. It ``is_declared`` if it follows ∼."""
    head, arguments, conditions, subscript, superscript = parse_invocation(node)
    if not head:
        return None
    is_word = len(head) > 1 and not head.startswith("\\") and head[0].isupper()
    is_calligraphic = head in ("N", "U") and f"cal{{{head}}}" in to_latex(node)
    is_normal = node.kind == NodeKind.CALL and node.call.function == "normal_density"
    if not (is_declared or is_word or is_calligraphic or is_normal):
        return None
    if node.kind == NodeKind.CALL and not (is_declared or is_normal):
        return None  # a special function
    if [part.value for part in superscript] != (["2"] if head == r"\chi" else []):
        return None
    nodes = (*arguments, *conditions) or subscript
    if not conditions and (family := find_family(head, len(nodes))):
        return NamedDistribution(family, nodes, None, node)
    family = find_family(head, len(nodes) - 1)
    return family and NamedDistribution(family, nodes[1:], nodes[0], node)


def lower_distribution(
    interpreter: StatementInterpreter, distribution: NamedDistribution, size: int, prose: str
) -> Law:
    """Return the law of ``size`` components, in the parametrization that ``prose`` selects.

    With a ``size`` of 0, the first parameter decides it.
    """
    family = distribution.family
    if family is UNIFORM and any(
        "discrete" in s.formula.prose for s in interpreter.model.statements
    ):
        family = DISCRETE_UNIFORM
    values = [interpreter.lower_node(node) for node in distribution.parameters]
    if size == 1 and isinstance(values[0], TermMatrix):
        raise ShapeError("a number has a distribution of vectors")
    size = max(size, len(get_entries(values[0])))
    if family is NORMAL and size > 1:
        return build_gaussian_law(size, *values)
    if size > 1 or any(isinstance(value, TermMatrix) for value in values):
        raise InterpretationError("this distribution has scalar parameters", distribution.node.span)
    parameters = [get_entries(value)[0] for value in values]
    if (other := _select_parametrization(interpreter, distribution, prose)) is None:
        return build_scalar_law(family, parameters)
    converted = [instantiate_formula(latex, parameters) for latex in other.parameters]
    return build_scalar_law(family, converted, instantiate_formula(other.shift, parameters))


def _select_parametrization(
    interpreter: StatementInterpreter, distribution: NamedDistribution, prose: str
) -> Parametrization | None:
    """Return the alternative that the notation or the prose selects, or that the variant does."""
    family = distribution.family
    shown = distribution.parameters[-1:] if family is NORMAL else distribution.parameters
    notation = f"({', '.join(map(to_latex, shown))})"
    if family is NORMAL and re.search(family.cue, notation):
        return None
    text = f"{notation} {_INLINE_FORMULA.sub('', prose)}"
    candidates = [*(other for other in family.alternatives if re.search(other.cue, text)), None]
    if len(candidates) == 1 and not re.search(family.cue, text):
        candidates += (other for other in family.alternatives if not other.requires_cue)
    for candidate in candidates[1:]:
        if interpreter.prefers(f"parametrized by {candidate.label if candidate else 'default'}"):
            return candidate
    return candidates[0]


class LawRegistry:
    """Finds the declaration that is in force for a variable at a statement."""

    def __init__(self, model: SectionModel) -> None:
        self._model = model
        self._unknowns = model.unknowns

    @cached_property
    def declarations(self) -> list[Declaration]:
        statements = (s for s in self._model.statements if Role.DENIED not in s.formula.roles)
        return [found for s in statements if s.position and (found := _parse_declaration(s))]

    def iterate_declarations(self, user: Statement) -> Iterator[Declaration]:
        """Yield the declarations up to the formula of ``user``, the latest first."""
        for declaration in reversed(self.declarations):
            statement = declaration.statement
            if statement.formula.index <= user.formula.index and not statement.shares_chain(user):
                yield declaration

    def find_declaration(
        self, interpreter: StatementInterpreter, name: str, conditions: frozenset[str]
    ) -> tuple[Declaration, tuple[Term, ...], dict[str, Term]] | None:
        """Return the declaration of ``name``, its components and the values of its indices."""
        matches = [
            (declaration, *match)
            for declaration in self.iterate_declarations(interpreter.statement)
            if frozenset(map(to_latex, declaration.conditions)) == conditions
            and (match := self._match_variable(interpreter, declaration, name))
        ]
        formulas = [match[0].statement.formula for match in matches[:2]]
        is_ambiguous = len(formulas) == 2 and formulas[0] is formulas[1]
        return matches[0] if matches and not is_ambiguous else None

    def _match_variable(
        self, interpreter: StatementInterpreter, declaration: Declaration, name: str
    ) -> tuple[tuple[Term, ...], dict[str, Term]] | None:
        variable, target = make_variable(name), self._unknowns.get_application(name)
        is_sequence = any(node.kind == NodeKind.DOTS for node in declaration.variables)
        for node in (n for n in declaration.variables if n.kind != NodeKind.DOTS):
            if is_sequence and name.startswith(f"{get_base(node)}_"):
                return (variable,), {}
            entries = get_entries(interpreter.lower_node(node))
            if variable in entries:
                return entries, {}
            if len(entries) > 1 or entries[0].op != Op.VARIABLE:
                continue
            head, indices, _ = self._unknowns.get_application(entries[0].name)
            is_pattern = bool(indices) and all(index.op == Op.VARIABLE for index in indices)
            if is_pattern and head == target.head and len(indices) == len(target.arguments):
                names = (index.name for index in indices)
                return (variable,), dict(zip(names, target.arguments, strict=True))
        return None

    def lower_law(
        self, interpreter: StatementInterpreter, declaration: Declaration, size: int = 1
    ) -> Law | None:
        """Return the law of ``declaration``, or None if its family or its support is unknown."""
        statement, law = declaration.statement, None
        if declaration.distribution:
            law = lower_distribution(
                interpreter, declaration.distribution, size, statement.formula.prose
            )
        elif statement.relation != "sim":
            point = parse_invocation(statement.left).arguments[0]
            if support := _find_support(interpreter, statement.formula.chains, point):
                density = interpreter.lower_scalar(statement.right)
                law = ScalarLaw(
                    density=self._unknowns.substitute(density, {str(point.name): OUTCOME}),
                    support=support[:2],
                    is_discrete=support[2],
                )
        if law is not None:
            interpreter.sources.add(statement)
        return law


def _parse_declaration(statement: Statement) -> Declaration | None:
    left, right = statement.left, statement.right
    head, arguments, conditions, subscript, _ = parse_invocation(left)
    if statement.relation == "sim":
        distribution = parse_distribution(right, is_declared=True)
        if distribution is None and right.kind != NodeKind.OPAQUE:
            return None
        chains = statement.formula.chains[: statement.chain_index]
        label = get_base(chains[-1].sides[0]) if chains and not chains[-1].relations else ""
        if head == "()":
            return Declaration(statement, arguments, conditions, distribution, label)
        variables = left.children if left.kind == NodeKind.LIST else (left,)
        return Declaration(statement, variables, (), distribution, label)
    if statement.position > 1 or not arguments or arguments[0].kind != NodeKind.NAME:
        return None
    point, distribution = arguments[0], parse_distribution(right)
    capital = point._replace(value=point.name._replace(base=point.name.base.upper()))
    if distribution and distribution.point and to_latex(distribution.point) == to_latex(point):
        return Declaration(statement, (point, capital), conditions, distribution, head)
    is_subscripted = [get_base(node) for node in subscript] == [get_base(capital)]
    if head in ("f", "p") and (is_subscripted or _DENSITY_CUE.search(statement.formula.prose)):
        return Declaration(statement, (capital,), (), None, head)
    return None


def _find_support(
    interpreter: StatementInterpreter, chains: Sequence[Chain], point: Node
) -> tuple[Term, Term, bool] | None:
    """Return the range that ``chains`` give ``point``, and whether it is one of integers."""
    for chain in chains:
        spellings = [to_latex(side) for side in chain.sides]
        if to_latex(point) not in spellings or not chain.relations:
            continue
        position, relations = spellings.index(to_latex(point)), set(chain.relations)
        items = chain.sides[-1].children
        if relations == {"="} and any(item.kind == NodeKind.DOTS for item in items):
            is_infinite = items[-1].kind == NodeKind.DOTS
            last = _INFINITY if is_infinite else interpreter.lower_scalar(items[-1])
            return interpreter.lower_scalar(items[0]), last, True
        if relations <= {"<", "le"} or relations <= {">", "ge"}:
            before, after = chain.sides[:position][-1:], chain.sides[position + 1 :][:1]
            lower, upper = (before, after) if relations <= {"<", "le"} else (after, before)
            return (
                interpreter.lower_scalar(lower[0]) if lower else ZERO - _INFINITY,
                interpreter.lower_scalar(upper[0]) if upper else _INFINITY,
                False,
            )
    return None
