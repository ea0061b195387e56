"""Split a formula's chains into relations and check each under its inline constraints."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest

from ungarble.checker import tree_queries
from ungarble.checker.classifier.classification import RuleName
from ungarble.checker.context.definitions import Definition, extract_definition
from ungarble.checker.context.prose_cues import Cue, find_section_cues, is_premise
from ungarble.checker.context.tracker import FormulaContext
from ungarble.checker.steps import Relation, RelationResult, apply_classification, check_relation
from ungarble.comparison.relations import CONDITION_RELATIONS, INEQUALITIES
from ungarble.comparison.sides import pair_sides
from ungarble.findings import Verdict
from ungarble.reader import (
    Chain,
    Node,
    Notation,
    first_error,
    get_definition_signature,
    list_chains,
)
from ungarble.reader.node_kinds import NodeKind

_LOGICAL_CONNECTIVES = ("implies", "iff", "or")
_NON_CLAIM_RULES = (
    RuleName.DEFINITION,
    RuleName.INTEGRATION_CONSTANT,
    RuleName.NO_EQUALITY,
    RuleName.INEQUALITY,
)


@dataclass(frozen=True)
class CheckedRelation:
    """One relation of a chain, with its result."""

    chain: int  # index among the chains that are not conditions
    number: int  # 1-based position in the chain
    step: Relation
    result: RelationResult
    step_count: int  # number of relations in the chain
    continues: bool = False  # the left side is in the previous display
    is_transitive: bool = False  # its sides are not adjacent; numbered after the chain's relations


def check_chains(
    node: Node,
    context: FormulaContext,
    notation: Notation,
    seed: int,
    chain_index: int | None = None,
) -> list[CheckedRelation]:
    """Check each relation of all chains, or of ``chain_index``, skipping unparsed sides."""
    formula_chains = _reclassify_conditions(list_chains(node))
    claim_positions = [
        position for position, chain in enumerate(formula_chains) if not chain.is_condition
    ]
    checked: list[CheckedRelation] = []
    for index, position in enumerate(claim_positions):
        if chain_index not in (None, index):
            continue
        inline_constraints = _get_inline_constraints(formula_chains, claim_positions, index)
        definitions = _collect_definitions(formula_chains, position, inline_constraints, context)
        inline_constraints = [
            c
            for c in inline_constraints
            if not _is_remark(c) and not extract_definition(c, {}, Cue.NONE)
        ]
        cues = _collect_cues(formula_chains, position, context)
        # In "I = ∫… = … − I", the later steps may use what the first defines.
        own_definition = extract_definition(formula_chains[position], {}, context.cues)
        later_definitions = (
            {**definitions, own_definition.name: own_definition} if own_definition else definitions
        )
        steps = [
            Relation(
                sides=sides,
                relation=relation,
                inline_constraints=inline_constraints,
                definitions=definitions
                if sides[0] is formula_chains[position].sides[0]
                else later_definitions,
                context=context,
                notation=notation,
                cues=cues
                | (Cue.PIECEWISE if _are_piecewise_branches(sides, formula_chains) else Cue.NONE),
                seed=seed,
            )
            for sides, relation in _iter_relations(
                formula_chains[position], context.previous_side if index == 0 else None
            )
        ]
        checked += _check_steps(steps, formula_chains[position], index)
    return checked


def _check_steps(steps: Sequence[Relation], chain: Chain, index: int) -> list[CheckedRelation]:
    """Check and classify the ``steps`` of ``chain``, which is claim number ``index``."""
    results = [check_relation(step) for step in steps]
    has_identity = any(result.verdict is Verdict.HOLDS for result in results)
    checked = []
    for number, (step, result) in enumerate(zip(steps, results, strict=True), start=1):
        continues = step.sides[0] is step.context.previous_side
        is_inner = not step.context.is_standalone and _evaluates_chain_end(chain.sides, step.sides)
        has_adjacent_identity = has_identity or continues
        result = apply_classification(
            result,
            in_chain=has_adjacent_identity or is_inner,
            has_adjacent_identity=has_adjacent_identity,
        )
        if (number > 1 or continues) and _is_unchecked_calculation(step, result):
            result = replace(result, verdict=Verdict.UNDECIDED)
        checked.append(CheckedRelation(index, number, step, result, len(steps), continues))
    for step in list(_iter_transitive_steps(checked)):
        result = apply_classification(check_relation(step))
        if result.verdict is Verdict.WRONG:  # the unknowns between may constrain the variables
            result = replace(result, verdict=Verdict.UNDECIDED, is_ambiguous=True)
        checked.append(
            CheckedRelation(index, len(checked) + 1, step, result, len(steps), is_transitive=True)
        )
    return checked


def _is_unchecked_calculation(step: Relation, result: RelationResult) -> bool:
    """Return whether a later step of a chain was skipped although it rewrites an expression."""
    return (
        result.verdict is Verdict.SKIPPED
        and result.rule not in _NON_CLAIM_RULES
        and not is_premise(step.cues)
        and bool(tree_queries.collect_names(step.sides[1]))
    )


def _iter_transitive_steps(checked: Sequence[CheckedRelation]) -> Iterator[Relation]:
    """Yield a = c for each a = … = c where only the sides between have other unknowns."""
    for start, first in enumerate(checked):
        left = first.step.sides[0]
        names = tree_queries.collect_variables(left)
        if (
            first.continues
            or not names
            or (get_definition_signature(left) and left.kind != NodeKind.CALL)
        ):
            continue
        for relation in checked[start:]:
            right = relation.step.sides[1]
            is_wrong = relation.result.verdict is Verdict.WRONG
            is_direct = relation is first and relation.result.verdict is Verdict.HOLDS
            if relation.step.relation != "=" or is_wrong or is_direct:
                break
            if tree_queries.collect_variables(right) == names:
                if relation is not first:
                    yield replace(first.step, sides=(left, right))
                break


def _collect_cues(formula_chains: Sequence[Chain], position: int, context: FormulaContext) -> Cue:
    """Return the cues of the prose, adjusted by the form of the chain at ``position``."""
    chain = formula_chains[position]
    cues = context.cues | find_section_cues(" ".join(context.assumed))
    if "approx" in (chain.lead, *chain.relations):
        cues &= ~Cue.APPROXIMATES  # the chain marks its approximate steps, so the others are exact
    if not INEQUALITIES.isdisjoint(chain.relations):
        cues |= Cue.BOUNDS
    sides = (*chain.sides, *filter(None, [context.previous_side]))
    if any(map(tree_queries.is_antiderivative, sides)):
        cues |= Cue.INTEGRATES
    return cues | _get_connective_cues(formula_chains, position)


def _iter_relations(chain: Chain, previous: Node | None) -> Iterator[tuple[tuple[Node, Node], str]]:
    sides, relations = list(chain.sides), list(chain.relations)
    if chain.lead and previous:
        sides, relations = [previous, *sides], [chain.lead, *relations]
    return pair_sides(sides, relations, first_error)


def _reclassify_conditions(formula_chains: list[Chain]) -> list[Chain]:
    """Mark hypotheses as conditions, and unmark claims that are merely in a second column."""
    reclassified = []
    for chain, next_chain in zip_longest(formula_chains, formula_chains[1:]):
        if chain.is_condition and set(chain.relations) == {"="} and chain.connective == "note":
            chain = chain._replace(is_condition=bool(get_definition_signature(chain.sides[0])))
        elif next_chain and next_chain.connective in ("implies", None) and _is_bound(chain):
            chain = chain._replace(is_condition=chain.is_condition or "=" in next_chain.relations)
        reclassified.append(chain)
    return reclassified


def _is_bound(chain: Chain) -> bool:
    is_simple = chain.sides[0].kind in (
        NodeKind.NAME,
        NodeKind.NUMBER,
        NodeKind.LIST,
        NodeKind.ABS,
        NodeKind.MINUS,
    )
    return is_simple and bool(chain.relations) and CONDITION_RELATIONS.issuperset(chain.relations)


def _get_inline_constraints(
    formula_chains: Sequence[Chain], claim_positions: Sequence[int], index: int
) -> list[Chain]:
    """Return the leading conditions, plus those after chain ``index`` or else the last."""
    end = claim_positions[index + 1] if index + 1 < len(claim_positions) else len(formula_chains)
    trailing_conditions = (
        formula_chains[claim_positions[index] + 1 : end]
        or formula_chains[claim_positions[-1] + 1 :]
    )
    return [*formula_chains[: claim_positions[0]], *trailing_conditions]


def _is_remark(chain: Chain) -> bool:
    return chain.connective == "note" and not CONDITION_RELATIONS.intersection(chain.relations)


def _collect_definitions(
    formula_chains: Sequence[Chain],
    position: int,
    inline_constraints: Sequence[Chain],
    context: FormulaContext,
) -> dict[str, Definition]:
    """Return ``context.definitions``, overridden by the formula's own for this chain."""
    definitions = dict(context.definitions)
    own_definition = extract_definition(formula_chains[position], {}, context.cues)
    later = [chain for chain in formula_chains[position + 1 :] if not chain.is_condition]
    earlier = [chain for chain in formula_chains[:position] if not chain.is_condition]
    for index, chain in enumerate((*later, *earlier, *inline_constraints)):
        definition = extract_definition(chain, definitions, context.cues)
        is_later = index < len(later)
        if (
            definition
            and is_later
            and (
                definition.name in definitions
                or (own_definition and own_definition.name == definition.name)
            )
        ):
            continue
        if definition:
            is_weak = is_later or chain.connective in _LOGICAL_CONNECTIVES
            definitions[definition.name] = replace(
                definition, in_scope=definition.in_scope and not is_weak
            )
    return definitions


def _evaluates_chain_end(sides: Sequence[Node], step: tuple[Node, Node]) -> bool:
    """Return whether ``step`` evaluates the chain's head, or an expression equated to 0."""
    first, second = map(tree_queries.collect_names, sides[:2]) if sides[1:] else (set(), set())
    if sides[0] is not step[0] and (
        get_definition_signature(sides[0]) or (first and first.isdisjoint(second))
    ):
        return True
    is_set = any(tree_queries.is_zero(end) and end not in step for end in (sides[0], sides[-1]))
    return (
        is_set
        and len(tree_queries.collect_names(step[0]) | tree_queries.collect_names(step[1])) == 1
    )


def _are_piecewise_branches(sides: tuple[Node, Node], formula_chains: Sequence[Chain]) -> bool:
    """Return whether ``sides`` are piecewise branches, as in "f = x, x > 0; = 0 otherwise"."""
    left, right = sides
    starts = [
        c.span.start
        for c in formula_chains
        if c.is_condition and CONDITION_RELATIONS & set(c.relations)
    ]
    if not any(left.span.end <= start < right.span.start for start in starts):
        return False
    return not tree_queries.collect_names(right) or any(start >= right.span.end for start in starts)


def _get_connective_cues(formula_chains: Sequence[Chain], position: int) -> Cue:
    """Return the cue of the connectives: an implication is no claim; "as x → 0" is a limit."""
    next_chains = formula_chains[position + 1 : position + 2]
    if any(chain.connective == "as" for chain in next_chains):
        return Cue.APPROXIMATES
    if any(
        chain.connective in _LOGICAL_CONNECTIVES
        for chain in (formula_chains[position], *next_chains)
    ):
        return Cue.RELATES
    return Cue.NONE
