"""The ordered rules that classify a relation whose sides differ. See docs/check.md.

A false identity and an equation both have unequal sides, so they are distinguished by syntactic
form and by cues in the prose. The first rule that returns a classification decides.
"""

from collections.abc import Callable

from ungarble.checker import tree_queries
from ungarble.checker.classifier.classification import (
    AMBIGUOUS,
    EQUATION,
    IDENTITY,
    Classification,
    Intent,
    RuleName,
)
from ungarble.checker.classifier.definition_rule import classify_definition
from ungarble.checker.classifier.features import StepFeatures
from ungarble.checker.classifier.forms import classify_form
from ungarble.checker.classifier.missing_assumptions import (
    describe_missing_assumption,
    differs_by_integration_constant,
)
from ungarble.checker.context.prose_cues import Cue
from ungarble.checker.domain_inference import UNSTATED_DOMAIN_REASON
from ungarble.reader import Node
from ungarble.reader.node_kinds import NodeKind
from ungarble.reader.tree import walk_tree

type Rule = Callable[[StepFeatures], Classification | None]


def classify_intent(features: StepFeatures) -> tuple[RuleName, Classification]:
    """Return the first rule that applies to ``features``, and its classification."""
    for name, rule in RULES:
        if classification := rule(features):
            return name, classification
    return RuleName.IDENTITY, IDENTITY


def _classify_quotation(features: StepFeatures) -> Classification | None:
    if Cue.DENIES in features.cues:
        return Classification(Intent.EQUATION, "the surrounding text denies or questions it")
    return None


def _classify_approximation(features: StepFeatures) -> Classification | None:
    if Cue.APPROXIMATES in features.cues and not features.context.is_standalone:
        return Classification(Intent.UNKNOWN, "an approximation, according to the surrounding text")
    return None


def _classify_equation_to_solve(features: StepFeatures) -> Classification | None:
    definitions = features.interpretation.used_definitions
    has_unknowns = features.variables or not all(d.parameters for d in definitions)
    is_supposed = definitions and features.cues & (Cue.SUPPOSES | Cue.DEFINES)
    if Cue.SOLVES not in features.cues or not (has_unknowns or is_supposed):
        return None
    is_evaluation = (
        features.has_same_variables
        and any(map(tree_queries.has_nontrivial_operator, features.sides))
        and not (definitions or features.interpretation.metadata.arbitrary)
    )
    return None if is_evaluation else EQUATION


def _classify_equation(features: StepFeatures) -> Classification | None:
    form = classify_form(features)
    return form if form.intent in (Intent.EQUATION, Intent.DEFINITION) else None


def _classify_earlier_equation(features: StepFeatures) -> Classification | None:
    """Leave open a difference that rests on a definition which may no longer apply."""
    for definition in features.interpretation.used_definitions:
        is_generalised = Cue.GENERALISES in features.cues and not definition.implicit
        # With the function on both sides and a forcing term, it may be a new equation for it.
        is_new_equation = (
            features.both_sides_use_definitions
            and not definition.is_explicit
            and any(_has_forcing_term(side, definition.parameters) for side in features.sides)
        )
        if is_generalised or is_new_equation or not definition.can_refute(features.cues):
            reason = f"${definition.name}$ may no longer mean what it did"
            return Classification(Intent.EQUATION, reason)
    return None


def _has_forcing_term(node: Node, parameters: tuple[str, ...]) -> bool:
    """Return whether ``node`` has one of ``parameters`` outside derivatives and letter calls."""
    is_letter_call = node.kind == NodeKind.CALL and not tree_queries.is_named_function(node)
    if is_letter_call or node.kind in (NodeKind.APPLY, NodeKind.DERIVATIVE):
        return False
    is_parameter = node.kind == NodeKind.NAME and str(node.value) in parameters
    return is_parameter or any(_has_forcing_term(child, parameters) for child in node.children)


def _classify_integration_constant(features: StepFeatures) -> Classification | None:
    if differs_by_integration_constant(features):
        return Classification(Intent.DEFINITION, "the sides differ only by an arbitrary constant")
    return None


def _classify_missing_assumption(features: StepFeatures) -> Classification | None:
    reason = describe_missing_assumption(features)
    return Classification(Intent.UNKNOWN, f"the sides differ{reason}") if reason else None


def _classify_matrix_order(features: StepFeatures) -> Classification | None:
    """Recognise a rewrite that needs matrices to commute which the text declares general."""
    interpretation = features.interpretation
    is_rewrite = (
        len(interpretation.shapes) > 1
        and interpretation.inferred_shapes <= interpretation.options.matrix_names
        and features.has_same_variables
        and not (interpretation.used_definitions or features.has_relation_cue)
        and any(node.kind == NodeKind.GROUP for side in features.sides for node in walk_tree(side))
    )
    return IDENTITY if is_rewrite and features.residual.agrees_for_commuting_matrices() else None


def _classify_possible_typo(features: StepFeatures) -> Classification | None:
    form = classify_form(features)
    if form.intent is Intent.AMBIGUOUS:
        return form
    if Cue.SOLVES in features.cues and features.variables:
        return AMBIGUOUS
    for definition in features.interpretation.used_definitions:
        # A function without "let" may be a solution, subject to equations on its variables.
        is_value = features.evaluates_definition and not features.variables
        if not (definition.is_explicit or definition.implicit or is_value):
            reason = f"it may rest on more than the equation for ${definition.name}$"
            return Classification(Intent.AMBIGUOUS, reason)
    return None


def _classify_unstated_domain(features: StepFeatures) -> Classification | None:
    return (
        Classification(Intent.UNKNOWN, UNSTATED_DOMAIN_REASON)
        if features.agrees_elsewhere()
        else None
    )


RULES: tuple[tuple[RuleName, Rule], ...] = (
    (RuleName.QUOTATION, _classify_quotation),
    (RuleName.TO_BE_SOLVED, _classify_equation_to_solve),
    (RuleName.DEFINITION, classify_definition),
    (RuleName.APPROXIMATION, _classify_approximation),
    (RuleName.EQUATION, _classify_equation),
    (RuleName.EARLIER_EQUATION, _classify_earlier_equation),
    (RuleName.INTEGRATION_CONSTANT, _classify_integration_constant),
    (RuleName.MISSING_ASSUMPTION, _classify_missing_assumption),
    (RuleName.MATRIX_ORDER, _classify_matrix_order),
    (RuleName.POSSIBLE_TYPO, _classify_possible_typo),
    (RuleName.UNSTATED_DOMAIN, _classify_unstated_domain),
)
