"""Classify a relation whose sides differ by its syntactic form and its residual."""

from fractions import Fraction
from functools import lru_cache

from ungarble.checker import tree_queries
from ungarble.checker.classifier.classification import (
    AMBIGUOUS,
    EQUATION,
    IDENTITY,
    Classification,
    Intent,
)
from ungarble.checker.classifier.features import StepFeatures
from ungarble.checker.classifier.numeric_conventions import find_numeric_convention
from ungarble.checker.context.prose_cues import Cue
from ungarble.checker.shapes import find_summed_families
from ungarble.reader import Node
from ungarble.reader.node_kinds import NodeKind
from ungarble.reader.tree import strip_groups, walk_tree


@lru_cache(maxsize=1)  # several rules read it in turn
def classify_form(features: StepFeatures) -> Classification:
    """Return the intent that the form suggests, weakened by any name of unknown meaning."""
    if features.has_expanded_differentials:
        return IDENTITY
    functions = _classify_unknown_functions(features)
    if features.evaluates_definition:
        return functions or _classify_data_relation(features) or IDENTITY
    if (restated := features.restated_definition) and features.variables:
        intent = (
            Intent.AMBIGUOUS if restated.is_explicit or restated.parameters else Intent.EQUATION
        )
        return Classification(intent, f"it may follow from the equation for ${restated.name}$")
    if functions and functions.intent is Intent.DEFINITION:
        return functions
    if _is_substitution(features):
        return Classification(Intent.EQUATION, "it relates different variables")
    classification = _classify_by_form(features)
    if classification.intent is Intent.EQUATION:
        return classification
    return (
        functions
        or _classify_function_letters(features)
        or _classify_data_relation(features)
        or classification
    )


def _is_substitution(features: StepFeatures) -> bool:
    """Return whether letters are exchanged for others, or Δ may be an operator on one side."""
    if features.context.is_standalone or features.is_universal:
        return False
    left, right = features.exclusive_letters
    return bool(left and right) or (
        not {r"\delta", r"\Delta"}.isdisjoint(left | right)
        and any(map(tree_queries.has_differential, features.sides))
    )


def _classify_by_form(features: StepFeatures) -> Classification:
    if not features.variables:
        return _classify_constant_relation(features)
    if any(map(tree_queries.has_operator, features.sides)):
        return _classify_evaluation(features)
    return _classify_rewrite(features)


def _classify_constant_relation(features: StepFeatures) -> Classification:
    """Classify a relation without variables, where a constant symbol may be an unknown."""
    counts = tree_queries.count_names(features.sides[0]) + tree_queries.count_names(
        features.sides[1]
    )
    letters = features.interpretation.metadata.constants - {r"\infty"}
    if (
        features.interpretation.used_definitions
        and features.is_set_to_zero
        and not features.in_chain
        and not any(d.parameters for d in features.interpretation.used_definitions)
    ):
        return EQUATION
    if not features.context.is_standalone and (
        reason := find_numeric_convention(
            features.sides, features.residual, features.witness, features.in_chain
        )
    ):
        return Classification(Intent.EQUATION, reason)
    if not letters or features.residual.is_within_tolerance(Fraction(1, 20)):
        return IDENTITY
    is_arithmetic = (
        all(map(tree_queries.is_arithmetic, features.sides))
        and not features.interpretation.used_definitions
    )
    if is_arithmetic and any(counts[name] == 1 for name in letters):
        return Classification(Intent.EQUATION, f"it gives ${min(letters)}$ a value")
    bare_constants = [side.value for side in features.sides if side.kind == NodeKind.CONSTANT]
    if not features.context.is_standalone and set(bare_constants) & (letters - {r"\pi"}):
        return Classification(Intent.AMBIGUOUS, f"it gives ${bare_constants[0]}$ a value")
    return IDENTITY


def _classify_evaluation(features: StepFeatures) -> Classification:
    """Classify a relation that evaluates an integral, sum, limit or derivative."""
    left, right = features.interpretation.variables
    is_nested = (left <= right or right <= left) and (
        (left and right) or features.residual.has_constant_difference()
    )
    # In a document, a new letter on the right may be an abbreviation that the prose defines.
    is_calculation = features.in_chain and (
        features.context.is_standalone or (is_nested and not features.exclusive_letters[1])
    )
    if features.is_universal:
        return IDENTITY
    if (is_calculation or left == right) and not features.both_sides_use_definitions:
        is_balance = not features.in_chain and tree_queries.have_same_operator(*features.sides)
        is_implicit = any(map(tree_queries.may_have_implicit_dependence, features.sides))
        is_ambiguous = (is_balance or is_implicit) and not features.context.is_standalone
        return AMBIGUOUS if is_ambiguous else IDENTITY
    one_sided = left ^ right
    nodes = (node for side in features.sides for node in walk_tree(side))
    if one_sided & {
        node.value for node in nodes if node.kind == NodeKind.INTEGRAL and node.children[1:]
    }:
        return IDENTITY  # an integration variable occurs outside its integral
    if not (left and right):
        if all(features.has_single_occurrence([n]) for n in one_sided) or features.is_set_to_zero:
            return EQUATION
    elif features.context.is_standalone and (left < right or right < left):
        return IDENTITY
    elif left - right and right - left and features.interpretation.metadata.indefinite:
        return Classification(Intent.EQUATION, "it relates different variables")
    return Classification(Intent.AMBIGUOUS, _describe_one_sided_variables(one_sided))


def _classify_rewrite(features: StepFeatures) -> Classification:
    """Classify an operator-free relation; an identity needs an expression to rewrite."""
    left, right = features.interpretation.variables
    if features.is_simple_scalar and all(map(tree_queries.is_collected_polynomial, features.sides)):
        is_result = (
            features.in_chain and left == right and tree_queries.are_like_terms(*features.sides)
        )
        return IDENTITY if is_result else EQUATION
    is_constant = not (left and right)
    is_algebraic = all(map(tree_queries.is_algebraic, features.sides))
    if len(features.variables) == 1 or left == right:
        if features.residual.has_constant_difference():
            return IDENTITY
        if features.is_universal and features.residual.holds_in_subregion():
            return IDENTITY
        if is_constant and is_algebraic and Cue.ASSERTS not in features.cues:
            return EQUATION
    if _is_asserted_identity(features) or _is_simplification(features):
        return IDENTITY
    if features.in_chain and not is_constant and (left <= right or right <= left):
        is_unrelated = is_algebraic and (
            Cue.RESTRICTS in features.cues or features.residual.has_different_growth()
        )
        is_identity = features.context.is_standalone or (
            left == right and features.has_adjacent_identity and not is_unrelated
        )
        return IDENTITY if is_identity else AMBIGUOUS
    if features.has_single_occurrence(features.variables) and not (
        features.in_chain or features.is_universal
    ):
        return EQUATION
    if left != right:
        is_zero_set = is_constant and features.is_set_to_zero and not features.is_universal
        return EQUATION if is_zero_set else AMBIGUOUS
    return _classify_same_variables(features)


def _is_asserted_identity(features: StepFeatures) -> bool:
    """Return whether the relation is claimed for all values and cannot be solved directly."""
    is_asserted = features.context.is_standalone or Cue.ASSERTS in features.cues
    is_solvable = (
        not all(features.interpretation.variables)
        and len(features.variables) == 1
        and not features.stated.domain.kinds
        and features.has_single_occurrence(features.variables)
    )
    return features.is_universal and is_asserted and not is_solvable


def _is_simplification(features: StepFeatures) -> bool:
    """Return whether a defined function is evaluated, or a variable is meant to cancel."""
    left, right = features.interpretation.variables
    if features.has_relation_cue or not right <= left:
        return False
    is_applied = (
        features.sides[0].kind == NodeKind.APPLY
        and bool(features.interpretation.used_definitions)
        and not features.both_sides_use_definitions
    )
    if (is_applied or left != right) and all(
        map(features.residual.is_independent_of, left - right)
    ):
        return True
    # A bound is simplified to a constant, as in "… ≤ x²/x² = 1".
    return (
        Cue.BOUNDS in features.cues
        and features.has_adjacent_identity
        and not (right or features.cues & (Cue.RESTRICTS | Cue.RESTRICTS_MATRICES))
        and not features.has_single_occurrence(left)
        and strip_groups(features.sides[0]).kind in (NodeKind.FRACTION, NodeKind.DIVIDE)
    )


def _classify_same_variables(features: StepFeatures) -> Classification:
    """Classify an operator-free relation with the same variables on both sides."""
    is_multivariate = len(features.variables) > 1
    if not features.is_universal:
        if Cue.RESTRICTS in features.cues and not features.interpretation.shapes:
            is_algebraic = all(map(tree_queries.is_algebraic, features.sides))
            return EQUATION if is_algebraic and not is_multivariate else AMBIGUOUS
        if features.has_relation_cue:
            # One edit turns many equations in one unknown into identities, but few others.
            is_equation = not is_multivariate and (
                Cue.NAMES_EQUATION in features.cues or features.residual.is_linear()
            )
            return EQUATION if is_equation else AMBIGUOUS
    if (
        is_multivariate
        and (features.context.is_standalone or features.is_universal)
        and not features.interpretation.used_definitions
    ):
        return IDENTITY
    if any(strip_groups(side).kind == NodeKind.NAME for side in features.sides):
        return EQUATION
    if features.is_simple_scalar and not is_multivariate and _is_constant_call(features):
        return IDENTITY
    is_expansion = features.is_simple_scalar and features.residual.agrees_in_limit(
        include_infinity=features.context.is_standalone
    )
    return IDENTITY if is_expansion else AMBIGUOUS


def _is_constant_call(features: StepFeatures) -> bool:
    """Return whether the left side is transcendental in form but constant, as no equation's is."""
    is_algebraic = tree_queries.is_algebraic(features.sides[0])
    return not is_algebraic and features.residual.has_constant_left_side()


def _classify_unknown_functions(features: StepFeatures) -> Classification | None:
    """Classify a relation on arbitrary functions: a calculus rule or a functional equation."""
    arbitrary = features.interpretation.metadata.arbitrary
    if not arbitrary or features.treats_calls_as_symbols:
        return None
    reason = f"it says something about the unknown function ${min(arbitrary)}$"
    stems = {name.rstrip("'") for name in arbitrary}
    left, right = (tree_queries.collect_names(side, stems=True) & stems for side in features.sides)
    if not (left and right) and not any(map(tree_queries.is_zero, features.sides)):
        return Classification(Intent.DEFINITION, reason)
    is_same = features.interpretation.variables[0] == features.interpretation.variables[1]
    is_about_any_function = (Cue.ASSERTS | Cue.GENERALISES) in features.cues
    is_calculation = any(map(tree_queries.has_nontrivial_operator, features.sides)) or (
        is_about_any_function and all(map(_is_calculus, features.sides))
    )
    if left != right or not (left and is_same and is_calculation):
        return Classification(Intent.EQUATION, reason)
    is_rule = features.context.is_standalone and all(map(_is_calculus, features.sides))
    return IDENTITY if is_rule else Classification(Intent.AMBIGUOUS, reason)


def _classify_function_letters(features: StepFeatures) -> Classification | None:
    """Classify calls of letters such as B or ψ that may not denote special functions."""
    calls = [
        node
        for side in features.sides
        for node in walk_tree(side)
        if node.kind == NodeKind.CALL
        and node.call.spelling in features.interpretation.metadata.letters
    ]
    ambiguous_calls = [call for call in calls if not features.is_special_function(call)]
    if not ambiguous_calls or features.treats_calls_as_symbols:
        return None
    reason = f"${ambiguous_calls[0].call.spelling}$ may be a function of the text's own"
    is_calculation = (
        any(map(tree_queries.has_nontrivial_operator, features.sides)) or len(calls) > 1
    )
    return Classification(Intent.AMBIGUOUS if is_calculation else Intent.EQUATION, reason)


def _classify_data_relation(features: StepFeatures) -> Classification | None:
    """Classify a relation on data or matrices, which may have implicit constraints."""
    if features.context.is_standalone and (features.is_universal or features.has_same_variables):
        return None
    families = features.interpretation.metadata.families
    if (
        features.in_chain
        and len(families) == 1
        and find_summed_families(features.sides).get(min(families), 1) == 1  # aᵢⱼ may be symmetric
        and features.variables <= features.interpretation.metadata.integers
    ):
        return None
    if families or any("_" in n for n in features.expansion_variables):
        return Classification(Intent.AMBIGUOUS, "it may rest on a property of the data")
    if features.interpretation.shapes and not any(map(tree_queries.has_operator, features.sides)):
        return Classification(Intent.AMBIGUOUS, "it may rest on a property of the matrices")
    return None


def _is_calculus(side: Node) -> bool:
    return tree_queries.has_operator(side) or any(
        "'" in name for name in tree_queries.collect_names(side)
    )


def _describe_one_sided_variables(names: frozenset[str]) -> str:
    if not names:
        return "it may be a general law, not one about the functions defined earlier"
    return f"${min(names)}$ is on one side only, so it may be an equation for ${min(names)}$"
