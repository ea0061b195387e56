"""The features of a relation with unequal sides, used to classify its intent."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

from ungarble.checker import tree_queries
from ungarble.checker.classifier.residual import Residual
from ungarble.checker.context.definitions import Definition, find_restated_definition
from ungarble.checker.context.prose_cues import Cue
from ungarble.checker.context.stated_constraints import StatedDomain
from ungarble.checker.context.tracker import FormulaContext
from ungarble.checker.interpretation import Interpretation
from ungarble.checker.shapes import find_summed_families, get_letter_key, is_entrywise
from ungarble.comparison.point_evaluation import Exact
from ungarble.findings import Witness
from ungarble.reader import Node, get_definition_signature
from ungarble.reader.tree import walk_tree

_UNAMBIGUOUS_SPELLINGS = frozenset({r"\Gamma", r"\zeta"})


@dataclass(frozen=True, kw_only=True, eq=False)
class StepFeatures:
    """The classifier's input for one relation whose sides differ."""

    sides: tuple[Node, Node]
    interpretation: Interpretation
    stated: StatedDomain
    context: FormulaContext
    cues: Cue
    witness: Witness
    witness_point: Mapping[str, Exact]  # exact coordinates
    agrees_elsewhere: Callable[[], bool]  # for other values of the unconstrained variables
    in_chain: bool = False  # the relation is part of a calculation
    has_adjacent_identity: bool = False  # another relation of the chain holds

    @cached_property
    def residual(self) -> Residual:
        return Residual(self.interpretation, self.stated.domain, self.witness_point)

    @property
    def variables(self) -> frozenset[str]:
        return self.residual.variables

    @property
    def has_relation_cue(self) -> bool:
        return Cue.RELATES in self.cues

    @property
    def is_simple_scalar(self) -> bool:
        """Whether the relation has no matrix and no defined name."""
        return not self.interpretation.shapes and not self.interpretation.used_definitions

    @cached_property
    def restated_definition(self) -> Definition | None:
        """The definition of the name that the left side consists of."""
        return find_restated_definition(self.sides[0], self.interpretation.used_definitions)

    @cached_property
    def evaluates_definition(self) -> bool:
        """Whether the right side is a closed form for the integral or sum named on the left."""
        left, right = self.interpretation.variables
        return (
            self.restated_definition is not None
            and not self.cues & (Cue.DEFINES | Cue.VARIES)
            and tree_queries.has_nontrivial_operator(self.restated_definition.body)
            and not tree_queries.has_nontrivial_operator(self.sides[1])
            and left == right
            and not (self.both_sides_use_definitions and self.has_relation_cue)
        )

    @cached_property
    def has_expanded_differentials(self) -> bool:
        """Whether both sides have differentials, and each du was replaced by u′(x) dx."""
        return (
            all(map(tree_queries.has_differential, self.sides))
            and any(map(tree_queries.has_operator, self.sides))
            and self.has_same_variables
            and not self.interpretation.metadata.arbitrary
        )

    @cached_property
    def exclusive_letters(self) -> tuple[set[str], set[str]]:
        """The letters of each side that neither the other side nor a used definition has."""
        shared = {"C", "c"} if self.interpretation.metadata.indefinite else set()
        for definition in self.interpretation.used_definitions:
            shared |= tree_queries.collect_free_letters(definition.body)
            shared.add(definition.name.partition("_")[0])
        left, right = (tree_queries.collect_free_letters(side) - shared for side in self.sides)
        if is_entrywise(self.sides) or find_summed_families(self.sides):
            left, right = set(map(get_letter_key, left)), set(map(get_letter_key, right))
        return left - right, right - left

    @cached_property
    def is_set_to_zero(self) -> bool:
        return any(map(tree_queries.is_zero, self.sides))

    @cached_property
    def is_universal(self) -> bool:
        """Whether the text quantifies every variable over a stated domain."""
        if self.variables and self.variables <= self.stated.local_names:
            return True
        # "For all x" does not quantify the unknown A in A/(x − 1).
        left, right = self.interpretation.variables
        has_unknown = len(self.variables) > 1 and (left ^ right) - self.stated.local_names
        return Cue.ASSERTS in self.cues and not has_unknown

    def is_special_function(self, call: Node) -> bool:
        spelling, family = call.call.spelling, call.call.function.partition("_")[0]
        if spelling in _UNAMBIGUOUS_SPELLINGS or spelling.isdigit():
            return True
        if not self.context.is_standalone:  # a call that is an entire side may be a redefinition
            is_head = any(side is call for side in self.sides) and get_definition_signature(call)
            return family in self.context.mentioned_functions and not is_head
        others = [side for side in self.sides if side is not call]
        is_value = len(others) == 1 and not self.variables and tree_queries.collect_names(others[0])
        return self.is_universal or len(call.children) > 1 or bool(is_value)

    @cached_property
    def treats_calls_as_symbols(self) -> bool:
        """Whether the relation only rearranges calls such as f(x), independent of their values."""
        left, right = map(tree_queries.collect_letter_calls, self.sides)
        return (
            self.in_chain and left == right and not any(map(tree_queries.has_operator, self.sides))
        )

    @cached_property
    def has_same_variables(self) -> bool:
        families = self.interpretation.metadata.families
        left, right = (
            tree_queries.collect_names(side, stems=True) & families for side in self.sides
        )
        return (
            left == right and self.interpretation.variables[0] == self.interpretation.variables[1]
        )

    @cached_property
    def expansion_variables(self) -> frozenset[str]:
        """The variables introduced by expanding a sum."""
        return self.interpretation.free.difference(*map(tree_queries.collect_names, self.sides))

    @cached_property
    def both_sides_use_definitions(self) -> bool:
        """Whether both sides reference defined names, as a general law about them would."""
        explicit_definitions = [d for d in self.interpretation.used_definitions if not d.implicit]
        nodes = (*self.sides, *(definition.body for definition in explicit_definitions))
        is_calculus = any(
            tree_queries.is_derivative(descendant)
            for node in nodes
            for descendant in walk_tree(node)
        )
        used = {d.name for d in explicit_definitions if d.parameters or is_calculus}
        return all(tree_queries.collect_names(side, stems=True) & used for side in self.sides)

    def has_single_occurrence(self, names: Iterable[str]) -> bool:
        """Return whether one of ``names`` occurs exactly once, and so can be solved for."""
        counts = tree_queries.count_names(self.sides[0]) + tree_queries.count_names(self.sides[1])
        return any(counts[name] == 1 for name in names)
