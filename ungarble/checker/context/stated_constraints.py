"""Collect the constraints on a relation: inline, user-supplied, and from the prose."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass

from ungarble.checker import tree_queries
from ungarble.checker.context import prose_cues
from ungarble.checker.context.tracker import FormulaContext
from ungarble.checker.interpretation import Interpretation
from ungarble.comparison.constraints import (
    Condition,
    UnresolvedConditionError,
    lower_condition,
    parse_conditions,
)
from ungarble.comparison.domain import Domain, EmptyDomainError
from ungarble.comparison.relations import INEQUALITIES
from ungarble.errors import InputError
from ungarble.reader import Chain, Notation, list_chains, read
from ungarble.reader.node_kinds import NodeKind
from ungarble.reader.tree import walk_tree
from ungarble.semantics.scope import InterpretationError, Scope

_BARE_COMMAND = re.compile(r"(\$[^$]*\$)|\\(?!times\b)[A-Za-z]+(?:\{[^{}]*\})?")


@dataclass(frozen=True)
class StatedDomain:
    """The part of the domain that the text or the user states explicitly."""

    domain: Domain
    local_names: frozenset[str]  # variables constrained by the user or the same sentence
    is_complete: bool  # every local condition was parsed and usable


def build_declared_domain(
    inline_constraints: Sequence[Chain], context: FormulaContext, notation: Notation
) -> Domain:
    """Return the shapes and data ranges that are known before names are resolved.

    The most local conditions come last, so that their shapes take precedence.
    """
    local_texts = (*context.sentence_constraints, *context.assumed)
    texts = [
        *local_texts,
        *(text for text in context.section_constraints if "^" in text or "_" in text),
    ]
    parsed = [_try_lower_condition(chain, Scope()) for chain in inline_constraints]
    parsed += [c for text in texts for c in _try_parse_conditions(text, notation, Scope()) or ()]
    return Domain(tuple(condition for condition in reversed(parsed) if condition))


def build_stated_domain(
    interpretation: Interpretation,
    inline_constraints: Sequence[Chain],
    context: FormulaContext,
    notation: Notation,
) -> StatedDomain:
    """Return the applicable conditions; prose ones only if consistent with more local ones."""
    scope = interpretation.scopes[0]
    inline_conditions = [
        _try_lower_condition(chain, scope) for chain in inline_constraints if not chain.lead
    ]
    assumed = [_try_parse_conditions(text, notation, scope) for text in context.assumed]
    selected = [c for c in inline_conditions if c] + [c for parsed in assumed for c in parsed or ()]
    selected = [c for c in selected if c.names and not c.shapes]
    unused = (text for text, parsed in zip(context.assumed, assumed, strict=True) if parsed is None)
    unresolved_names = {
        name for text in unused for name in tree_queries.collect_names(read(text, notation))
    }
    is_complete = None not in inline_conditions and unresolved_names.isdisjoint(
        {*interpretation.free, *interpretation.shapes}
    )
    is_complete &= not any(
        _is_coupled_data_constraint(condition, interpretation) for condition in selected
    )
    for text in context.sentence_constraints:
        parsed = _try_parse_conditions(text, notation, scope)
        is_complete &= parsed is not None
        for condition in parsed or ():
            if condition.names and not condition.shapes and _is_satisfiable([*selected, condition]):
                selected.append(condition)
    local_names = frozenset().union(
        *(c.names for c in selected), interpretation.shapes.keys() - interpretation.inferred_shapes
    )
    for text in context.section_constraints:
        for condition in _try_parse_conditions(text, notation, scope) or ():
            is_relevant = condition.names & interpretation.free and not condition.shapes
            if (
                is_relevant
                and not _is_overridden(condition, selected, local_names)
                and _is_satisfiable([*selected, condition])
            ):
                selected.append(condition)
    return StatedDomain(
        Domain((*interpretation.shapes.values(), *selected)), local_names, is_complete
    )


def _is_coupled_data_constraint(condition: Condition, interpretation: Interpretation) -> bool:
    """Return whether ``condition`` couples a data member to another variable (unsupported)."""
    stems = {name.partition("_")[0] for name in condition.names if "_" in name}
    is_coupled = any(len(term.free) > 1 for term in condition.terms)
    return is_coupled and not stems.isdisjoint(interpretation.metadata.families)


def _is_overridden(
    condition: Condition, selected: Sequence[Condition], local_names: frozenset[str]
) -> bool:
    """Return whether a later condition constrains the same variables as ``condition``."""
    if condition.kinds and not condition.terms:
        return any(name in other.kinds for other in selected for name in condition.kinds)
    return condition.names <= local_names


def _is_satisfiable(conditions: Sequence[Condition]) -> bool:
    try:
        Domain(tuple(conditions)).sample_points(conditions[-1].names, 0, 1)
    except EmptyDomainError:
        return False
    return True


def _try_lower_condition(chain: Chain, scope: Scope) -> Condition | None:
    try:
        return lower_condition(chain, scope)
    except InterpretationError:
        return None


def _try_parse_conditions(text: str, notation: Notation, scope: Scope) -> list[Condition] | None:
    try:
        return _parse_statement(text, notation, scope)
    except InputError:
        return None


def _parse_statement(text: str, notation: Notation, scope: Scope) -> list[Condition]:
    """Parse a condition, or a sentence such as "A is an m × n matrix"."""
    texts: Sequence[str] = (text,)
    if find_assumed_matrices(texts):
        texts = prose_cues.extract_conditions(_wrap_commands(text))
    return [condition for part in texts for condition in parse_conditions(part, notation, scope)]


def find_assumed_matrices(assumed: Iterable[str]) -> set[str]:
    """Return the names that the sentences in ``assumed`` call matrices."""
    return {name for text in assumed for name in prose_cues.find_matrix_names(_wrap_commands(text))}


def _wrap_commands(text: str) -> str:
    """Put math delimiters around each LaTeX command of ``text`` that has none."""
    return _BARE_COMMAND.sub(lambda match: match[1] or f"${match[0]}$", text)


def parse_assumptions(assumed: Sequence[str]) -> Domain:
    """Parse ``assumed`` into a domain. Raise InputError if invalid or unsatisfiable."""
    if not all(isinstance(text, str) for text in assumed):
        raise InputError("each condition must be a string of LaTeX")
    notation = Notation(symbols=find_shadowed_constants(assumed))
    conditions: list[Condition] = []
    for text in assumed:
        # A condition on a matrix or a defined name can be resolved only with a formula.
        with suppress(UnresolvedConditionError):
            conditions += _parse_statement(text, notation, Scope())
    domain = Domain(tuple(conditions))
    domain.sample_points(frozenset().union(*(term.free for term in domain.terms)), 0, 1)
    return domain


def find_shadowed_constants(conditions: Iterable[str]) -> frozenset[str]:
    """Return the constant symbols that ``conditions`` use as variables, as in 0 < π < 1."""
    condition_chains = (chain for text in conditions for chain in list_chains(read(text)))
    return frozenset(
        side.text
        for chain in condition_chains
        for side in (chain.sides[:1] if chain.relations[:1] == ("in",) else chain.sides)
        if side.kind == NodeKind.CONSTANT and side.value != r"\infty"
        if chain.relations[:1] == ("in",)
        or (side.text == "i" and "=" not in chain.relations)  # complex numbers have no order
        or all(node.kind != NodeKind.NAME for node in walk_tree(chain.node))
        or (side.text in ("i", "j") and INEQUALITIES.issuperset(chain.relations))
    )
