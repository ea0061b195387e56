"""Select among the parses of ambiguous notation, within the limits that the context sets."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from enum import Enum, auto
from typing import NamedTuple

from ungarble.checker import tree_queries
from ungarble.checker.chains import CheckedRelation, check_chains
from ungarble.checker.classifier.classification import RuleName
from ungarble.checker.context.conventions import CONVENTION_TOPICS, IMAGINARY_UNIT_TOPIC
from ungarble.checker.context.tracker import FormulaContext
from ungarble.checker.steps import RelationResult
from ungarble.findings import Verdict
from ungarble.reader import Node, Notation, first_error, read, to_latex
from ungarble.reader.alternatives import Alternative, AlternativeKind, describe_alternatives
from ungarble.reader.node_kinds import NodeKind
from ungarble.reader.parse import list_readings
from ungarble.reader.tree import strip_groups, walk_tree

_HANDBOOK_CONSTANTS = frozenset({r"\gamma", r"\mathbf{C}", r"\mathbf{G}"})
_EULER_CONSTANT_FUNCTIONS = frozenset({"gamma", "zeta", "ei", "ci", "chi", "li", "ein", "cin"})
_NEVER_VARIABLES = frozenset({"i", "f", "g", r"\Gamma", r"\zeta"})
# The index of the first child that must be a real variable or an integer, by node kind.
_INDEX_POSITIONS = {
    NodeKind.NAME: 0,
    NodeKind.BINOMIAL: 0,
    NodeKind.FACTORIAL: 0,
    NodeKind.ENTRY: 1,
    NodeKind.SUM: 1,
    NodeKind.PRODUCT: 1,
    NodeKind.DERIVATIVE: 1,
}


class CheckedParse(NamedTuple):
    """One parse of a formula, with the results of its relations."""

    alternatives: tuple[Alternative, ...]  # empty for the default parse
    node: Node
    relations: list[CheckedRelation]


class _Admissibility(Enum):
    SELECTABLE = auto()
    SUPPRESSES_ALARM = auto()  # can make a wrong relation undecided, but never makes it hold
    EXCLUDED = auto()


def select_parse(text: str, context: FormulaContext, notation: Notation, seed: int) -> CheckedParse:
    """Return the default parse, unless an admissible one makes more relations hold."""
    node = read(text, notation)
    first = check_chains(node, context, notation, seed)
    best = CheckedParse((), node, first)
    failing = {(c.chain, c.number) for c in first if _needs_alternative_parse(c)}
    wrong = {(c.chain, c.number) for c in first if c.result.verdict is Verdict.WRONG}
    if not failing and not first_error(node):
        return best
    for choices, alternative, admissibility in _iter_alternatives(text, best, context, notation):
        checked = check_chains(alternative, context, notation, seed)
        holding = _get_holding_keys(checked)
        if any(map(_prefers_constant_parse, first, checked, strict=False)) or (
            not best.alternatives and any(map(_is_unevaluated_claim, first, checked, strict=False))
        ):
            best = CheckedParse(choices, alternative, checked)
        elif any(map(_is_coincidence, checked)):
            continue
        elif admissibility is _Admissibility.SUPPRESSES_ALARM or any(
            map(_is_partially_agreeing, checked)
        ):
            relations = [
                _downgrade_refutation(c, checked, describe_alternatives(choices))
                for c in best.relations
            ]
            best = best._replace(relations=relations)
        elif holding > _get_holding_keys(best.relations) and wrong <= holding:
            best = CheckedParse(choices, alternative, checked)
            if failing <= holding:
                break
    return best


def _iter_alternatives(
    text: str, default: CheckedParse, context: FormulaContext, notation: Notation
) -> Iterator[tuple[tuple[Alternative, ...], Node, _Admissibility]]:
    """Yield the parses of ``text``, other than ``default``, that can change a verdict."""
    results = [relation.result for relation in default.relations]
    may_alarm = any(r.verdict is Verdict.WRONG or r.is_ambiguous for r in results)
    for choices, alternative in list_readings(text, notation)[1:]:
        admissibility = _get_admissibility(choices, default.node, alternative, context)
        if admissibility is _Admissibility.SELECTABLE or (
            admissibility is _Admissibility.SUPPRESSES_ALARM and may_alarm
        ):
            yield choices, alternative, admissibility


def _get_admissibility(
    choices: Sequence[Alternative], default: Node, alternative: Node, context: FormulaContext
) -> _Admissibility:
    """Return the effect that ``alternative`` may have, judged without evaluating it."""
    if any(CONVENTION_TOPICS.get(part) in context.conventions for part in choices):
        return _Admissibility.EXCLUDED
    indices = _collect_index_names(alternative)
    if IMAGINARY_UNIT_TOPIC in context.conventions:
        indices.discard("i")
    # The functions and constants that become variables, though no other use shows that they are.
    demoted = _collect_fixed_symbols(default) & _collect_plain_names(alternative)
    demoted -= _collect_plain_names(default) | indices
    if demoted & _NEVER_VARIABLES or _has_constant_angle(alternative):
        return _Admissibility.EXCLUDED
    if demoted or any(choice.kind is AlternativeKind.RARE for choice in choices):
        return _Admissibility.SUPPRESSES_ALARM
    return _Admissibility.SELECTABLE


def _has_constant_angle(node: Node) -> bool:
    """Return whether φ is parsed as the golden ratio although it is a sine's or cosine's angle."""
    calls = (part for part in walk_tree(node) if part.kind == NodeKind.CALL)
    angles = (strip_groups(c.children[0]) for c in calls if c.call.function in ("sin", "cos"))
    return any(a.kind == NodeKind.CONSTANT and a.text.endswith("phi") for a in angles)


def _collect_fixed_symbols(node: Node) -> set[str]:
    """Return the constants and the letters of the functions that are called in ``node``."""
    parts = list(walk_tree(node))
    calls = (part for part in parts if part.kind in (NodeKind.CALL, NodeKind.APPLY))
    symbols = {call.call.spelling.partition("_")[0] for call in calls}
    return symbols | {part.text for part in parts if part.kind == NodeKind.CONSTANT}


def _collect_plain_names(node: Node) -> set[str]:
    """Return the base letters of the names in ``node`` that are neither called nor subscripts."""
    if node.kind == NodeKind.NAME:
        return {node.name.base}
    return set().union(*map(_collect_plain_names, node.children[node.kind == NodeKind.APPLY :]))


def _collect_index_names(node: Node) -> set[str]:
    """Return the names used as a subscript, a summation limit or a differentiation variable."""
    return {
        name
        for part in walk_tree(node)
        if part.kind in _INDEX_POSITIONS
        for child in part.children[_INDEX_POSITIONS[part.kind] :]
        for name in tree_queries.collect_names(child)
    }


def _downgrade_refutation(
    relation: CheckedRelation, alternatives: Sequence[CheckedRelation], reading: str
) -> CheckedRelation:
    """Make ``relation`` undecided if it may hold under a rare or partly checked parse."""
    partially_agreeing = _get_holding_keys(alternatives) | {
        (c.chain, c.number) for c in alternatives if _is_partially_agreeing(c)
    }
    if (
        relation.result.witness is None
        or (relation.chain, relation.number) not in partially_agreeing
    ):
        return relation
    result = RelationResult(
        verdict=Verdict.UNDECIDED,
        rule=RuleName.AMBIGUOUS_NOTATION,
        reason=f"it can hold only if {reading}",
    )
    return replace(relation, result=result)


def _is_partially_agreeing(relation: CheckedRelation) -> bool:
    """Return whether the sides agree at all conclusive points, but too few for a verdict."""
    result = relation.result
    is_inconclusive = result.verdict is Verdict.UNDECIDED and not result.differs
    return (
        is_inconclusive
        and result.domain_comparison is not None
        and result.domain_comparison.comparison.points > 3
    )


def _get_holding_keys(checked: Iterable[CheckedRelation]) -> set[tuple[int, int]]:
    return {(c.chain, c.number) for c in checked if c.result.verdict is Verdict.HOLDS}


def _needs_alternative_parse(relation: CheckedRelation) -> bool:
    """Return whether ``relation`` failed or may have been misparsed."""
    result = relation.result
    is_inconclusive = result.verdict is Verdict.UNDECIDED and result.interpretation is not None
    is_failing = result.differs or result.verdict is Verdict.WRONG
    return not relation.is_transitive and (is_failing or is_inconclusive or result.may_be_misparsed)


def _prefers_constant_parse(relation: CheckedRelation, alternative: CheckedRelation) -> bool:
    """Return whether ``alternative`` parses an uncancelled γ, bold C or G as a constant."""
    interpretation, step = alternative.result.interpretation, relation.step
    letters = interpretation.metadata.constants & _HANDBOOK_CONSTANTS if interpretation else set()
    if not (interpretation and letters) or relation.result.verdict is Verdict.HOLDS:
        return False
    condition_text = "".join((*step.context.assumed, *step.context.sentence_constraints))
    condition_text += "".join(to_latex(chain.node) for chain in step.inline_constraints)
    left, right = (letters & tree_queries.collect_names(side) for side in step.sides)
    if left & right or any(letter in condition_text for letter in letters):
        return False
    is_special = bool(interpretation.metadata.letters) or any(
        map(tree_queries.has_nontrivial_operator, step.sides)
    )
    if step.context.is_standalone:
        heads = {
            p.call.function
            for side in step.sides
            for p in walk_tree(side)
            if p.kind == NodeKind.CALL
        }
        is_special |= not heads.isdisjoint(_EULER_CONSTANT_FUNCTIONS)
        return is_special and interpretation.variables[0] == interpretation.variables[1]
    return is_special and relation.result.differs and not (left or any(interpretation.variables))


def _is_unevaluated_claim(relation: CheckedRelation, alternative: CheckedRelation) -> bool:
    """Return whether ``alternative`` names the unknown function of a skipped ``relation``.

    An integral of a special function that did not converge is an undecided claim.
    """
    before, after = relation.result, alternative.result
    return bool(
        (before.verdict, before.rule) == (Verdict.SKIPPED, RuleName.EQUATION)
        and (after.verdict, after.rule) == (Verdict.UNDECIDED, RuleName.NOT_EVALUATED)
        and any(side.kind == NodeKind.INTEGRAL for side in relation.step.sides)
        and after.interpretation
        and after.interpretation.metadata.letters
        and not after.interpretation.metadata.arbitrary
    )


def _is_coincidence(relation: CheckedRelation) -> bool:
    """Return whether a letter parsed as a special function is merely equated to 0 or 1."""
    interpretation = relation.result.interpretation
    is_trivial = (
        relation.step.sides[1].value in ("0", "1") and relation.step.sides[0].kind == NodeKind.CALL
    )
    return bool(
        interpretation
        and interpretation.metadata.letters
        and not interpretation.free
        and is_trivial
    ) and (not relation.step.context.is_standalone)
