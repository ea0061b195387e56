"""Detect assumptions unavailable to the checker that could make a failing relation true."""

from ungarble.checker import tree_queries
from ungarble.checker.classifier.features import StepFeatures
from ungarble.checker.context.prose_cues import Cue
from ungarble.reader.node_kinds import NodeKind
from ungarble.reader.tree import walk_tree

WIRTINGER_REASON = ", but the derivative may be Wirtinger's"
_DEFAULT_VARIABLES = ("x", "t", r"\theta", "u", "y", "z")


def differs_by_integration_constant(features: StepFeatures) -> bool:
    """Return whether an explicit or implicit integration constant explains the difference."""
    constants = set.intersection(
        *(tree_queries.find_arbitrary_constants(side) for side in features.sides)
    )
    shared = (
        features.interpretation.variables[0] & features.interpretation.variables[1]
    ) - constants
    if Cue.INTEGRATES in features.cues and not features.interpretation.metadata.indefinite:
        default_variables = [name for name in _DEFAULT_VARIABLES if name in shared]
        return any(map(features.residual.is_constant_in, default_variables[:1] or shared))
    if (
        not constants
        or features.context.is_standalone
        or features.interpretation.metadata.indefinite
    ):
        return False
    is_added = all(side.kind == NodeKind.ADD for side in features.sides)
    return any(features.residual.is_constant_in(name, as_ratio=not is_added) for name in shared)


def describe_missing_assumption(features: StepFeatures) -> str | None:
    """Return a suffix for "the sides differ" that names a missing assumption, or None."""
    is_regularised = Cue.REGULARISES in features.cues and features.witness.kind != "values"
    if Cue.REDEFINES_ARITHMETIC in features.cues or is_regularised:
        return ", but the text may mean them to"
    if not features.stated.is_complete:
        return ", but a condition was not understood"
    if _may_be_wirtinger_derivative(features):
        return WIRTINGER_REASON
    if features.interpretation.shapes:
        return (
            " for matrices with no special form" if _may_need_matrix_structure(features) else None
        )
    if min(map(len, features.interpretation.variables)) < 2 or features.context.is_standalone:
        return None
    if not all(map(tree_queries.is_algebraic, features.sides)):
        return None
    if "I" in features.variables and all(name.isupper() for name in features.variables):
        return ", but its letters may be matrices of a special form"
    return ", but its letters may not commute" if Cue.NONCOMMUTING in features.cues else None


def _may_be_wirtinger_derivative(features: StepFeatures) -> bool:
    """Return whether a variable of differentiation is conjugated and not declared real."""
    nodes = [node for side in features.sides for node in walk_tree(side)]
    conjugated: set[str] = set()
    variables: set[str] = set()
    for node in nodes:
        if node.kind == NodeKind.CONJUGATE:
            conjugated |= tree_queries.collect_names(node)
        elif node.kind == NodeKind.DERIVATIVE:
            variables.update(*map(tree_queries.collect_names, node.children[1:]))
    return any(
        features.stated.domain.kinds.get(n) != "real" and n[0] in "zw"
        for n in conjugated & variables
    )


def _may_need_matrix_structure(features: StepFeatures) -> bool:
    if Cue.RESTRICTS_MATRICES in features.cues:
        return (
            Cue.EXCLUDES_IDENTITY_MATRIX in features.cues
            or not features.residual.differs_for_identity_matrices()
        )
    is_claimed = features.context.is_standalone or Cue.ASSERTS in features.cues
    return (
        not is_claimed
        and features.witness.kind == "values"
        and features.residual.agrees_for_symmetric_matrices()
    )
