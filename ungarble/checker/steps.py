"""Check one relation of a chain: two sides and the operator between them."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from ungarble.checker import tree_queries
from ungarble.checker.classifier.classification import Intent, RuleName
from ungarble.checker.classifier.features import StepFeatures
from ungarble.checker.classifier.rules import classify_intent
from ungarble.checker.context.definitions import (
    Definition,
    add_derivative_definitions,
    expand_differentials,
)
from ungarble.checker.context.implicit_definitions import (
    find_implicit_definitions,
    matches_registered_function,
)
from ungarble.checker.context.prose_cues import Cue, is_consequence, is_premise
from ungarble.checker.context.stated_constraints import (
    StatedDomain,
    build_declared_domain,
    build_stated_domain,
    find_assumed_matrices,
)
from ungarble.checker.context.tracker import FormulaContext
from ungarble.checker.domain_inference import DomainComparison
from ungarble.checker.implicit_assumptions import (
    compare_with_assumptions,
    count_rounded_agreement_digits,
    find_unsized_names,
    interpret_with_inferred_vectors,
)
from ungarble.checker.interpretation import (
    Interpretation,
    InterpretationOptions,
    interpret_relation,
)
from ungarble.checker.matrix_notation import (
    describe_ambiguous_norm,
    holds_only_for_scalars,
)
from ungarble.checker.screening import find_defined_name, find_exclusion, is_unclaimed_inequality
from ungarble.comparison.domain import Domain
from ungarble.comparison.obligation import Obligation, discharge
from ungarble.comparison.relations import EQUALITIES, INEQUALITIES, describe_relation
from ungarble.findings import Verdict, Witness
from ungarble.functions.table import SPELLINGS
from ungarble.reader import Chain, Node, Notation, get_definition_signature, read
from ungarble.reader.node_kinds import NodeKind
from ungarble.reader.tree import walk_tree
from ungarble.semantics.scope import InterpretationError, ShapeError, UnknownName

_INEQUALITY_REASON = "an inequality or a condition"
_ROW_ADDITION = re.compile(r"×(\d+) matrix and a 1×\1 matrix cannot be added")
_CONSTANT_LETTERS = frozenset({r"\gamma", r"\phi", r"\varphi", "G"})


@dataclass(frozen=True, kw_only=True)
class Relation:
    """Two adjacent sides of a chain, with their operator, constraints and definitions."""

    sides: tuple[Node, Node]
    relation: str
    inline_constraints: Sequence[Chain]  # the conditions in the same formula
    definitions: Mapping[str, Definition]
    context: FormulaContext
    notation: Notation
    cues: Cue
    seed: int


@dataclass(frozen=True, kw_only=True)
class RelationResult:
    """The result for one relation. If ``is_ambiguous``, it is wrong if one edit repairs it."""

    verdict: Verdict
    rule: RuleName = RuleName.IDENTITY
    reason: str | None = None
    interpretation: Interpretation | None = None
    domain_comparison: DomainComparison | None = None
    witness: Witness | None = None
    differs: bool = False  # the sides were compared and differ, whatever the verdict
    is_ambiguous: bool = False
    may_be_misparsed: bool = False  # another parse may be checkable
    features: StepFeatures | None = None


def check_relation(step: Relation) -> RelationResult:
    """Compare the sides under each allowed interpretation; intent is classified later."""
    if step.relation not in EQUALITIES | INEQUALITIES:
        return _build_other_relation_result(step)
    if is_unclaimed_inequality(step):
        return _build_unchecked_result(step, RuleName.INEQUALITY, _INEQUALITY_REASON)
    step = replace(step, definitions=add_derivative_definitions(step.sides, step.definitions))
    if all(map(tree_queries.has_differential, step.sides)):
        in_scope = {name: d for name, d in step.definitions.items() if d.in_scope}
        left, right = (expand_differentials(side, in_scope) for side in step.sides)
        step = replace(step, sides=(left, right))
    results: list[RelationResult] = []
    seen: list[object] = []
    for options in _iter_interpretation_options(step, results):
        result = _check_interpretation(step, options, seen)
        if result and result.verdict is Verdict.HOLDS:
            return result
        if result:
            results.append(result)
    # Prefer the last interpretation whose definitions can all refute the relation.
    refuting = [
        result
        for result in results
        if result.interpretation
        and not result.interpretation.options.all_vectors
        and all(d.can_refute(step.cues) for d in result.interpretation.used_definitions)
    ]
    if refuting:
        return refuting[-1]
    with_vectors = (
        result
        for result in results
        if result.interpretation and result.interpretation.options.all_vectors
    )
    return next((r for r in with_vectors if apply_classification(r).is_ambiguous), results[0])


def apply_classification(
    result: RelationResult, *, in_chain: bool = False, has_adjacent_identity: bool = False
) -> RelationResult:
    """Return ``result`` with the verdict implied by the relation's classified intent."""
    if result.features is None:
        return result
    features = replace(
        result.features, in_chain=in_chain, has_adjacent_identity=has_adjacent_identity
    )
    rule, (intent, reason) = classify_intent(features)
    if intent is Intent.IDENTITY:
        return replace(result, rule=rule)
    is_calculation = intent is Intent.AMBIGUOUS and any(
        map(tree_queries.has_nontrivial_operator, features.sides)
    )
    is_derived = intent is not Intent.DEFINITION and is_consequence(features.cues)
    is_claim = intent is Intent.UNKNOWN or is_calculation or is_derived
    return replace(
        result,
        verdict=Verdict.UNDECIDED if is_claim else Verdict.SKIPPED,
        rule=RuleName.DEFINITION
        if rule is RuleName.EQUATION and intent is Intent.DEFINITION
        else rule,
        reason=reason,
        differs=intent is not Intent.DEFINITION,
        is_ambiguous=intent is Intent.AMBIGUOUS,
        may_be_misparsed=True,
    )


def _build_unchecked_result(
    step: Relation, rule: RuleName, reason: str, *, is_claim: bool = False
) -> RelationResult:
    """Return a result that is undecided for a claim, and skipped for a definition or premise."""
    is_claim = rule is not RuleName.DEFINITION and (
        is_consequence(step.cues) or (is_claim and not is_premise(step.cues))
    )
    verdict = Verdict.UNDECIDED if is_claim else Verdict.SKIPPED
    return RelationResult(verdict=verdict, rule=rule, reason=reason)


def _build_other_relation_result(step: Relation) -> RelationResult:
    """Return the result for ≈, ∝, ∼ and other relations that are not compared."""
    reason = describe_relation(step.relation)
    if step.relation in ("define", "defines"):
        return _build_unchecked_result(step, RuleName.DEFINITION, reason)
    if step.relation not in ("approx", "sim", "propto"):
        return RelationResult(verdict=Verdict.SKIPPED, rule=RuleName.NO_EQUALITY, reason=reason)
    rule = RuleName.APPROXIMATION if step.relation == "approx" else RuleName.NO_EQUALITY
    is_claim = get_definition_signature(step.sides[0]) is None or tree_queries.is_named_function(
        step.sides[0]
    )
    return _build_unchecked_result(step, rule, reason, is_claim=is_claim)


def _iter_interpretation_options(
    step: Relation, results: Sequence[RelationResult]
) -> Iterator[InterpretationOptions]:
    """Yield the options to try; each depends on the ``results`` accumulated so far."""
    user_definitions = {
        name: d for name, d in step.definitions.items() if not matches_registered_function(d)
    }
    functions = {
        n: d for n, d in user_definitions.items() if d.parameters and (d.in_scope or n in SPELLINGS)
    }
    in_scope = {name: d for name, d in user_definitions.items() if d.in_scope}
    stated = set().union(
        *(tree_queries.collect_names(chain.node) for chain in step.inline_constraints)
    )
    for text in step.context.assumed:
        stated |= tree_queries.collect_names(read(text, step.notation))
    implicit_definitions = {
        name: d for name, d in find_implicit_definitions(step.sides).items() if name not in stated
    }
    matrix_names = step.context.matrix_names | find_assumed_matrices(step.context.assumed)
    choices = [
        functions,
        {**functions, **in_scope},
        {**implicit_definitions, **in_scope},
        user_definitions,
        {**implicit_definitions, **user_definitions},
    ]
    for definitions in (c for index, c in enumerate(choices) if c not in choices[:index]):
        options = InterpretationOptions(definitions=definitions, matrix_names=matrix_names)
        yield options
        interpretation = results[-1].interpretation if results else None
        if interpretation and interpretation.metadata.families:
            yield replace(options, use_unit_range=True)
        if not interpretation or interpretation.inferred_shapes:
            yield replace(options, all_vectors=True)


def _check_interpretation(
    step: Relation, options: InterpretationOptions, seen: list[object]
) -> RelationResult | None:
    """Return the result under ``options``, or None if its values are already in ``seen``."""
    if name := find_defined_name(step, options):
        is_letter = name.partition("_")[0] in SPELLINGS or name in _CONSTANT_LETTERS
        result = _build_unchecked_result(step, RuleName.DEFINITION, f"a definition of ${name}$")
        return replace(result, may_be_misparsed=is_letter)
    is_standalone = step.context.is_standalone
    declared_domain = build_declared_domain(step.inline_constraints, step.context, step.notation)
    try:
        interpretation = (interpret_relation if is_standalone else interpret_with_inferred_vectors)(
            step.sides, declared_domain, options
        )
    except InterpretationError as error:
        return _build_lowering_error_result(step, options, error)
    if interpretation.pairs in seen:
        return None
    seen.append(interpretation.pairs)
    if step.relation in INEQUALITIES:
        return _check_inequality_relation(step, interpretation)
    if exclusion := find_exclusion(step, interpretation):
        return replace(_build_unchecked_result(step, *exclusion), may_be_misparsed=True)
    if reason := describe_ambiguous_norm(step.sides, interpretation, step.cues):
        return _build_unchecked_result(step, RuleName.AMBIGUOUS_NOTATION, reason, is_claim=True)
    return _compare_sides(step, interpretation, declared_domain)


def _compare_sides(
    step: Relation, interpretation: Interpretation, declared_domain: Domain
) -> RelationResult:
    is_standalone = step.context.is_standalone
    stated = build_stated_domain(
        interpretation, step.inline_constraints, step.context, step.notation
    )
    domain_comparison = compare_with_assumptions(
        step.sides, interpretation, stated, step.seed, is_standalone=is_standalone
    )
    comparison = domain_comparison.comparison
    result = RelationResult(
        verdict=comparison.verdict,
        reason=comparison.reason,
        interpretation=interpretation,
        domain_comparison=domain_comparison,
        witness=comparison.witness,
        differs=comparison.witness is not None,
    )
    if comparison.verdict is Verdict.HOLDS:
        if holds_only_for_scalars(step.sides, interpretation, stated, step.cues, step.seed):
            reason = "it holds for numbers but not for matrices, and the text does not say which"
            return RelationResult(
                verdict=Verdict.UNDECIDED, rule=RuleName.AMBIGUOUS_NOTATION, reason=reason
            )
        return result
    if comparison.witness is None:
        if comparison.verdict is Verdict.UNDECIDED and interpretation.metadata.arbitrary:
            reason = f"it rests on the unknown function ${min(interpretation.metadata.arbitrary)}$"
            return _build_unchecked_result(step, RuleName.EQUATION, reason)
        return replace(result, rule=RuleName.NOT_EVALUATED)
    if comparison.witness.kind == "shape":
        if not is_standalone and (
            names := find_unsized_names(step.sides, declared_domain, interpretation.options)
        ):
            reason = f"the text gives no size for ${names[0]}$"
            return _build_unchecked_result(step, RuleName.NOT_EVALUATED, reason, is_claim=True)
        if interpretation.inferred_shapes or interpretation.used_definitions:
            reason = f"{comparison.reason}, as guessed"
            return replace(
                result, verdict=Verdict.UNDECIDED, rule=RuleName.NOT_EVALUATED, reason=reason
            )
    if digits := count_rounded_agreement_digits(step.sides, interpretation, comparison):
        reason = f"the sides agree to {digits} digits, as far as its rounded numbers allow"
        return replace(
            result,
            verdict=Verdict.UNDECIDED,
            rule=RuleName.APPROXIMATION,
            reason=reason,
            witness=None,
        )
    features = StepFeatures(
        sides=step.sides,
        interpretation=interpretation,
        stated=stated,
        context=step.context,
        cues=step.cues | _get_equivalence_cue(step, interpretation),
        witness=comparison.witness,
        witness_point=comparison.witness_point,
        agrees_elsewhere=domain_comparison.agrees_elsewhere,
    )
    return replace(result, features=features)


def _get_equivalence_cue(step: Relation, interpretation: Interpretation) -> Cue:
    """Return whether the sign ≡ asserts an identity or states a convention."""
    if step.relation != "equiv" or interpretation.metadata.arbitrary:
        return Cue.NONE
    left, right = interpretation.variables
    if left == right and (left or step.context.is_standalone):
        return Cue.ASSERTS
    if step.context.is_standalone or tree_queries.has_nontrivial_operator(step.sides[0]):
        return Cue.NONE
    return Cue.CONVENTION


def _build_lowering_error_result(
    step: Relation, options: InterpretationOptions, error: InterpretationError
) -> RelationResult:
    is_standalone, head = step.context.is_standalone, step.sides[0]
    if step.relation in INEQUALITIES and not is_standalone:
        return _build_unchecked_result(step, RuleName.INEQUALITY, _INEQUALITY_REASON)
    if isinstance(error, ShapeError):
        may_broadcast = _ROW_ADDITION.search(str(error))  # the row is added to every row
        if not is_standalone and (
            may_broadcast or options.definitions or step.cues & (Cue.SOLVES | Cue.DENIES)
        ):
            return _build_unchecked_result(step, RuleName.NOT_EVALUATED, str(error), is_claim=True)
        witness = Witness(kind="shape", left=str(error))
        return RelationResult(
            verdict=Verdict.WRONG, reason=str(error), witness=witness, differs=True
        )
    is_applied = head.kind == NodeKind.APPLY and not head.call.derived and not is_standalone
    if is_applied and isinstance(error, UnknownName) and error.name == head.call.function:
        reason = f"a definition of ${error.name}$"
        result = _build_unchecked_result(step, RuleName.DEFINITION, reason)
    else:
        has_list = any(node.kind == NodeKind.LIST for s in step.sides for node in walk_tree(s))
        is_claim = not has_list and (is_standalone or get_definition_signature(head) is None)
        result = _build_unchecked_result(
            step, RuleName.NOT_EVALUATED, str(error), is_claim=is_claim
        )
    return replace(result, may_be_misparsed=True)


def _is_claimed_inequality(
    step: Relation, interpretation: Interpretation, stated: StatedDomain
) -> bool:
    """Return whether the inequality has no variables or is asserted for all values."""
    metadata, (left, right) = interpretation.metadata, interpretation.variables
    is_standalone = step.context.is_standalone
    if (
        interpretation.used_definitions
        or interpretation.shapes
        or metadata.arbitrary
        or metadata.families
        or not stated.is_complete
    ):
        return False
    if step.cues & (Cue.SOLVES | Cue.REDEFINES_ARITHMETIC) or (
        metadata.letters and not is_standalone
    ):
        return False
    bare_symbols = {
        side.value for side in step.sides if side.kind in (NodeKind.NAME, NodeKind.CONSTANT)
    }
    if not (left or right):
        return is_standalone or bare_symbols <= {r"\pi"}
    if not left | right <= stated.local_names or (bare_symbols and left != right):
        return False
    return is_standalone or (Cue.ASSERTS in step.cues and left == right)


def _check_inequality_relation(step: Relation, interpretation: Interpretation) -> RelationResult:
    stated = build_stated_domain(
        interpretation, step.inline_constraints, step.context, step.notation
    )
    if not _is_claimed_inequality(step, interpretation, stated):
        return _build_unchecked_result(step, RuleName.INEQUALITY, _INEQUALITY_REASON)
    if len(interpretation.pairs) > 1:
        reason = "an inequality that is not between two numbers"
        return _build_unchecked_result(step, RuleName.INEQUALITY, reason, is_claim=True)
    obligation = Obligation(*interpretation.pairs[0], step.relation, stated.domain)
    comparison = discharge(obligation, seed=step.seed)
    return RelationResult(
        verdict=comparison.verdict,
        rule=RuleName.INEQUALITY,
        reason=comparison.reason,
        interpretation=interpretation,
        domain_comparison=DomainComparison(comparison, stated.domain),
        witness=comparison.witness,
    )
