"""Recognise a relation that gives a name, a function or a notation its meaning."""

from ungarble.checker import tree_queries
from ungarble.checker.classifier.classification import (
    Classification,
    Intent,
)
from ungarble.checker.classifier.features import StepFeatures
from ungarble.checker.context.prose_cues import Cue
from ungarble.reader import get_definition_signature, to_latex
from ungarble.reader.node_kinds import NodeKind
from ungarble.reader.tree import walk_tree

# Functions whose definition does not vary between references.
_STANDARD_FUNCTIONS = frozenset({"gamma", "zeta", "beta", "exp", "log", "sin", "cos"})


def classify_definition(features: StepFeatures) -> Classification | None:
    """Return the classification if the relation is a definition, else None."""
    head = features.sides[0]
    if Cue.PIECEWISE in features.cues:
        return Classification(Intent.DEFINITION, "one case of a definition by cases")
    if Cue.CONVENTION in features.cues:
        return Classification(Intent.DEFINITION, "a convention")
    if restated := features.restated_definition:
        if features.evaluates_definition or _rewrites_definition(features):
            return None
        return Classification(Intent.DEFINITION, f"a new definition of ${restated.name}$")
    is_given = Cue.DEFINES in features.cues and not any(
        map(tree_queries.has_operator, features.sides)
    )
    if (
        is_given
        and head.kind in (NodeKind.BINOMIAL, NodeKind.FACTORIAL)
        and tree_queries.is_zero(features.sides[1])
    ):
        return Classification(Intent.DEFINITION, "a convention")
    letters = tree_queries.collect_names(head)
    if tree_queries.is_compound_name(
        head
    ) and letters <= features.variables - tree_queries.collect_names(features.sides[1]):
        return Classification(Intent.DEFINITION, f"a definition of ${to_latex(head)}$")
    if all(map(tree_queries.has_differential, features.sides)):
        if features.has_expanded_differentials:
            return None
        return Classification(Intent.DEFINITION, "it relates differentials")
    if not features.context.is_standalone and any(
        map(tree_queries.is_factorial_power, features.sides)
    ):
        return Classification(Intent.DEFINITION, "it explains a notation")
    is_letter = (
        head.kind == NodeKind.CONSTANT
        and head.value in ("i", "e")
        and not features.context.is_standalone
    )
    if is_letter and tree_queries.is_arithmetic(features.sides[1]):
        return Classification(Intent.DEFINITION, f"it gives ${head.value}$ a value")
    return _classify_function_redefinition(features)


def _rewrites_definition(features: StepFeatures) -> bool:
    """Return whether the text derives a defined name again, in the same variables."""
    left, right = features.interpretation.variables
    restated = features.restated_definition
    has_names = bool(left or (restated and tree_queries.collect_names(restated.body)))
    is_derived = features.cues & (Cue.FOLLOWS | Cue.DEFINES | Cue.VARIES) == Cue.FOLLOWS
    return is_derived and left == right and has_names


def _classify_function_redefinition(features: StepFeatures) -> Classification | None:
    """Classify a relation that may redefine a registered function, such as ψ."""
    head, body = features.sides
    if (
        head.kind != NodeKind.CALL
        or not get_definition_signature(head)
        or features.interpretation.used_definitions
    ):
        return None
    spelling = head.call.spelling
    if any(
        p.kind == NodeKind.CALL and p.call.function == head.call.function for p in walk_tree(body)
    ):
        return None
    reason = f"a definition of ${spelling}$"
    is_explicit = Cue.DEFINES in features.cues
    if features.interpretation.variables[0] - features.interpretation.variables[
        1
    ] and not features.is_special_function(head):
        return Classification(Intent.DEFINITION, reason)  # the X of F_X(x) is not an argument
    if (
        is_explicit
        and tree_queries.has_nontrivial_operator(body)
        and head.call.function not in _STANDARD_FUNCTIONS
    ):
        return Classification(Intent.UNKNOWN, f"{reason} that is not the usual one")
    if tree_queries.is_named_function(head):
        return None
    is_ambiguous = (
        is_explicit or not features.is_special_function(head)
    ) and not tree_queries.has_nontrivial_operator(body)
    is_user_defined = is_ambiguous or tree_queries.is_collected_polynomial(body)
    return Classification(Intent.DEFINITION, reason) if is_user_defined else None
