"""Parse a printed formula, and determine the equalities to check for its sides."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import sympy

from ungarble.comparison.domain import Domain
from ungarble.comparison.obligation import Obligation
from ungarble.comparison.relations import EQUALITIES_AND_DEFINITIONS, INEQUALITIES
from ungarble.comparison.sides import group_equal_sides, iter_signs, normalize_pair
from ungarble.derivation.cases import ChoiceAssignment
from ungarble.derivation.claims.aggregation import Evidence
from ungarble.derivation.claims.chain_obligations import (
    ChainObligations,
    ClaimStep,
    Obligations,
    build_undecided_evidence,
)
from ungarble.derivation.claims.labels import is_label, is_new_name, is_opaque_label
from ungarble.derivation.claims.moments import matches_moment
from ungarble.derivation.model import Model, NameResolver, canonicalize_name
from ungarble.derivation.quantity import Quantity, resolve_expression
from ungarble.errors import InputError
from ungarble.findings import Span, Verdict, Witness
from ungarble.ir.terms import Term, Value
from ungarble.ir.traversal import get_free_variables
from ungarble.reader import Chain, Node, Notation, first_error, list_chains, read, to_latex
from ungarble.reader.node_kinds import NodeKind
from ungarble.reader.tree import strip_groups, walk_tree
from ungarble.semantics.lowering import interpret_node
from ungarble.semantics.name_resolution import substitute_subscript_indices
from ungarble.semantics.scope import (
    InterpretationError,
    InterpretationMetadata,
    Scope,
    ShapeError,
    UnknownName,
)
from ungarble.symbolic.latex_printer import render_latex
from ungarble.tables.printed_numbers import read_number

if TYPE_CHECKING:
    from ungarble.derivation.claims.formula import FormulaClaim

_CONSTANT_LETTERS = {
    r"\gamma": sympy.EulerGamma,
    r"\phi": sympy.GoldenRatio,
    r"\varphi": sympy.GoldenRatio,
    "G": sympy.Catalan,
}


@dataclass(frozen=True)
class Target:
    """The expected value of the printed sides."""

    value: Value
    latex: str | None
    name: str | None = None
    formula: Any = None
    source: Any = None  # as given to the claim


class ParsedClaim:
    """A claim's parsed ``text``. ``recorded`` is the text that the claim was written for."""

    def __init__(self, claim: FormulaClaim, text: str, recorded: str, notation: Notation) -> None:
        self.claim, self.text, self.recorded, self.notation = claim, text, recorded, notation
        self.tree = read(text, notation)
        self.chains = _get_asserted_chains(self.tree)

    @property
    def read_as(self) -> str | None:
        return to_latex(self.tree) if self.chains else None

    @cached_property
    def _recorded_chains(self) -> list[Chain]:
        is_same = self.recorded == self.text
        return self.chains if is_same else _get_asserted_chains(read(self.recorded, self.notation))

    def select_faults(self, evidence_by_chain: Mapping[int, Evidence]) -> dict[int, Evidence]:
        """Return the faulty chains, except fragments with no left side that follow a fault."""
        faults = {
            index: evidence
            for index, evidence in evidence_by_chain.items()
            if evidence.verdict in (Verdict.WRONG, Verdict.UNREADABLE)
        }
        return {
            index: evidence
            for index, evidence in faults.items()
            if index - 1 not in faults
            or (self.chains[index].relations and not first_error(self.chains[index].sides[0]))
            or isinstance(self.claim.derived, tuple)
        }

    def build_obligations(self, case: ChoiceAssignment) -> Obligations:
        claim, model = self.claim, self.claim.model
        sources = claim.derived if isinstance(claim.derived, tuple) else (claim.derived,)
        targets = [
            None if source is None else _build_target(source, case, model) for source in sources
        ]
        explicit_targets = [target for target in targets if target]
        indices = {index: case[index] for index in claim.each}
        indexed = {substitute_subscript_indices(n, indices): v for n, v in claim.names.items()}
        constants = _bind_constants(explicit_targets, model)
        names = NameResolver(model, case, constants | indexed | claim.names)
        scope = claim.build_scope(names, case)
        obligations = Obligations(
            bindings=names.local,
            derived=r",\qquad ".join(t.latex for t in explicit_targets if t.latex) or None,
        )
        if not self.chains or 1 < len(targets) != len(self.chains):
            count = "no formula" if not self.chains else f"not the {len(targets)} formulas claimed"
            evidence = _build_unreadable_evidence(f"there is {count} here", None)
            obligations.chains[0] = ChainObligations([evidence])
        else:
            targets_by_chain = self._assign_targets(targets[0]) if len(targets) == 1 else None
            assigned_targets = targets_by_chain or dict(enumerate(targets))
            for chain_index, target in assigned_targets.items():
                self._add_chain_steps(obligations, chain_index, target, scope, names, case)
            is_applied = explicit_targets and any(
                _is_target_application(c.sides[0], explicit_targets[0]) for c in self.chains
            )
            if (
                len(targets) == 1
                and explicit_targets
                and all(assigned_targets.values())
                and not is_applied
            ):
                obligations.target = explicit_targets[0].value
            if len(assigned_targets) < len(self.chains):
                obligations.remark = (
                    f"the claim is about {len(assigned_targets)} of the formulas here"
                )
        used = [*sources, *(target.formula for target in explicit_targets), *names.used]
        conditions = (*claim.given, *model.get_required_conditions(used, case))
        obligations.domain = model.get_domain(case, conditions) & self._parse_inline_constraints(
            scope
        )
        return obligations

    def _assign_targets(self, target: Target | None) -> dict[int, Target | None]:
        """Map chain indices to ``target``; other quantities' chains map to None
        (self-consistency).
        """
        all_chains: dict[int, Target | None] = dict.fromkeys(range(len(self.chains)), target)
        left_names = [_get_left_name(chain) for chain in self._recorded_chains]
        distinct = set(left_names) - {None}
        if target is None or len(distinct) < 2 or len(left_names) != len(self.chains):
            return all_chains
        if target.name not in distinct:
            raise InputError(
                f"the text of {self.claim.id} has formulas for "
                f"{', '.join(filter(None, left_names))}: "
                "give a tuple with a quantity for each, or quote one of them with text="
            )
        quantities = self.claim.model.quantities
        return {
            chain_index: target if left == target.name else None
            for chain_index, left in enumerate(left_names)
            if left == target.name or left in quantities
        }

    def _add_chain_steps(
        self,
        obligations: Obligations,
        chain_index: int,
        target: Target | None,
        scope: Scope,
        names: NameResolver,
        case: ChoiceAssignment,
    ) -> None:
        chain = self.chains[chain_index]
        steps = obligations.chains[chain_index] = ChainObligations()
        sides, is_derived = list(chain.sides), target is not None
        if target and len(sides) > 1 and _is_target_application(sides[0], target):
            target = None  # the printed formula supplies the function's arguments
        steps.target = target.value if target else None
        if target and len(sides) > 1 and not chain.lead and not self.claim.reads_left:
            if chain.relations[0] in ("approx", "to"):
                obligations.remark = "only what follows its first relation was checked"
                steps.label = sides.pop(0).span
            elif self._has_label(chain_index, scope):
                if not _is_confirmed_label(sides[0], target, scope, self.claim.model, case):
                    steps.unconfirmed.append(to_latex(sides[0]))
                steps.label = sides.pop(0).span
            if steps.label:
                steps.parts += self._check_label_unchanged(chain_index, chain)
        sides = self._select_equal_sides(chain, sides, obligations, steps)
        if not sides:
            return
        for side in sides[:-1] if is_derived else ():
            if side is not chain.sides[0] and self._is_inner_label(side, scope, steps, target):
                sides = [other for other in sides if other is not side]
                if not (
                    target and _is_confirmed_label(side, target, scope, self.claim.model, case)
                ):
                    steps.unconfirmed.append(to_latex(side))
        if skip_evidence := self._find_skip_reason(chain, sides, target):
            steps.parts.append(skip_evidence)
            return
        derived = self._add_side_steps(steps, sides, target, scope, names, case)
        obligations.derived = obligations.derived or derived

    def _select_equal_sides(
        self, chain: Chain, sides: list[Node], obligations: Obligations, steps: ChainObligations
    ) -> list[Node]:
        """Return the leading equal ``sides``; if none can be checked, add evidence to ``steps``."""
        relations = chain.relations[len(chain.sides) - len(sides) :]
        groups = group_equal_sides(sides, relations, lambda _: False, EQUALITIES_AND_DEFINITIONS)
        if len(groups) == 1:
            return sides
        if error_node := first_error(chain.node):
            steps.parts.append(_build_unreadable_evidence(error_node.text, error_node.span))
            return []
        if len(groups[0]) == 1 and len(sides) == len(chain.sides):
            reason = "only equations can be checked against a model"
            steps.parts.append(build_undecided_evidence(reason))
            return []
        obligations.remark = "only its leading equalities were checked, not what follows them"
        return sides[: len(groups[0])]

    def _add_side_steps(
        self,
        steps: ChainObligations,
        sides: Sequence[Node],
        target: Target | None,
        scope: Scope,
        names: NameResolver,
        case: ChoiceAssignment,
    ) -> str | None:
        """Compare each side with ``target``, or else with the first, whose LaTeX is returned."""
        derived = None
        metadata = InterpretationMetadata()
        for sign in iter_signs(sides, metadata):
            used_count = len(names.used)
            values = [self._lower_side(side, replace(scope, sign=sign), metadata) for side in sides]
            reference = target
            if target is None and not isinstance(values[0], Evidence):
                reference = Target(
                    values[0],
                    _format_named_quantity(sides[0], values[0], names.used[used_count:], case),
                )
                derived = derived or reference.latex
            for position, (side, value) in enumerate(zip(sides, values, strict=True)):
                if isinstance(value, Evidence):
                    steps.parts.append(value)
                elif reference and (target or position):
                    pair = [side] if target else [sides[0], side]
                    steps.parts.append(self._build_step(pair, value, reference, metadata, scope))
        return derived

    def _find_skip_reason(
        self, chain: Chain, sides: Sequence[Node], target: Target | None
    ) -> Evidence | None:
        if target is None and len(sides) < 2 and not first_error(chain.node):
            return build_undecided_evidence(
                "it is one expression: give the claim a quantity to compare it with"
            )
        quantity = self.claim.model.quantities.get(_get_left_name(chain) or "")
        if target is None and len(sides) == 2 and quantity and quantity.is_adopted:
            reason = f"the derivation adopts this as the definition of ${quantity.name}$"
            return Evidence(Verdict.SKIPPED, {"reason": reason})
        return None

    def _lower_side(
        self, side: Node, scope: Scope, metadata: InterpretationMetadata
    ) -> Value | Evidence:
        if error_node := first_error(side):
            return _build_unreadable_evidence(error_node.text, error_node.span)
        try:
            return interpret_node(side, scope, metadata)
        except ShapeError as error:
            fields = {"reason": str(error), "fault": error.span or side.span}
            return Evidence(Verdict.WRONG, fields | {"witness": Witness(kind="shape")})
        except UnknownName as error:
            reason = f"${error.name}$ is not declared in the derivation"
            return _build_unreadable_evidence(reason, error.span or side.span)
        except InterpretationError as error:
            return _build_unreadable_evidence(str(error), error.span or side.span)

    def _build_step(
        self,
        sides: Sequence[Node],
        value: Value,
        reference: Target,
        metadata: InterpretationMetadata,
        scope: Scope,
    ) -> ClaimStep | Evidence:
        """Return the step that compares ``value``, of the last of ``sides``, with ``reference``."""
        side = sides[-1]
        try:
            value, expected = normalize_pair(value, reference.value, sides, metadata, scope)
        except InterpretationError as error:
            return build_undecided_evidence(str(error))
        kinds = {part.kind for part in walk_tree(side)}
        rounded = kinds <= {NodeKind.MINUS, NodeKind.NUMBER} and read_number(
            self.text[slice(*side.span)]
        )
        is_result = rounded and rounded.decimals and not get_free_variables(expected)
        tolerance = rounded.unit / 2 if rounded and is_result else None
        obligation = Obligation(value, expected, tolerance=tolerance, span=side.span)
        return ClaimStep(obligation, reference.latex)

    def _has_label(self, chain_index: int, scope: Scope) -> bool:
        """Return whether the chain's left side has no value, here and in the recorded text."""
        if not is_label(self.chains[chain_index].sides[0], scope):
            return False
        recorded = (c.sides[0] for c in self._recorded_chains[chain_index : chain_index + 1])
        return all(first_error(side) or is_label(side, scope) for side in recorded)

    def _is_inner_label(
        self, side: Node, scope: Scope, steps: ChainObligations, target: Target | None
    ) -> bool:
        """Return whether ``side`` is an opaque term or a second name in the recorded text."""
        recorded = {to_latex(s) for chain in self._recorded_chains for s in chain.sides}
        if to_latex(side) not in recorded or self.claim.reads_left:
            return False
        is_definition = steps.label and target and not target.name and side.kind != NodeKind.NAME
        return is_opaque_label(side, scope) or bool(is_definition and is_new_name(side, scope))

    def _check_label_unchanged(self, chain_index: int, chain: Chain) -> Iterator[Evidence]:
        """Yield unreadable evidence if the label differs from the trusted one in the
        recorded text.
        """
        for recorded in self._recorded_chains[chain_index : chain_index + 1]:
            recorded_label, current_label = recorded.sides[0], chain.sides[0]
            is_trusted = not self.claim.erratum and not first_error(recorded_label)
            if (
                is_trusted
                and len(recorded.sides) > 1
                and to_latex(recorded_label) != to_latex(current_label)
            ):
                reason = (
                    f"the claim is about ${to_latex(recorded_label)}$, which is not what "
                    f"stands here"
                )
                yield _build_unreadable_evidence(reason, current_label.span)

    def _parse_inline_constraints(self, scope: Scope) -> Domain:
        """Return the domain of the parsable inequalities printed with the formula."""
        domain = Domain()
        for chain in list_chains(self.tree):
            is_bound = (
                chain.is_condition and chain.relations and set(chain.relations) <= INEQUALITIES
            )
            if is_bound and not isinstance(
                self._lower_side(chain.node, scope, InterpretationMetadata()), Evidence
            ):
                text = self.text[slice(*chain.span)]
                domain &= Domain.from_conditions([text], self.notation, scope)
        return domain


def _get_asserted_chains(tree: Node) -> list[Chain]:
    """Return the chains of ``tree`` except valid conditions; an invalid one may be a
    garbled term.
    """
    return [c for c in list_chains(tree) if not c.is_condition or first_error(c.node)]


def _bind_constants(targets: Sequence[Target], model: Model) -> dict[str, Any]:
    """Bind the undeclared letters of the constants that occur in ``targets``, such as γ."""
    return {
        letter: constant
        for letter, constant in _CONSTANT_LETTERS.items()
        if letter not in model.symbols.keys() | model.quantities.keys()
        and any(target.formula.has(constant) for target in targets)
    }


def _build_target(source: Any, case: ChoiceAssignment, model: Model) -> Target:
    quantity = source if isinstance(source, Quantity) else None
    formula = resolve_expression(source, case, model)
    value = quantity.get_body(case) if quantity else model.lower_expression(formula, case)
    named = quantity or (
        model.quantities.get(formula.name) if getattr(formula, "is_Symbol", False) else None
    )
    return Target(
        value, _format_equation(quantity, formula), named.name if named else None, formula, source
    )


def _is_confirmed_label(
    side: Node, target: Target, scope: Scope, model: Model, case: ChoiceAssignment
) -> bool:
    """Return whether ``side`` names ``target``, or is a moment that equals it."""
    side = strip_groups(side)
    if side.kind == NodeKind.OPAQUE and isinstance(target.value, Term):
        sources = [target.source, target.formula]
        return matches_moment(side, target.value, sources, model, case)
    if target.name is None:
        return is_new_name(side, scope)
    # Parsing drops decorations such as underlines, which prevent a match with a declared phrase.
    return canonicalize_name(to_latex(side)) == target.name


def _is_target_application(side: Node, target: Target) -> bool:
    return (
        side.kind == NodeKind.APPLY and not side.call.derived and side.call.function == target.name
    )


def _get_left_name(chain: Chain) -> str | None:
    is_name = len(chain.sides) > 1 and chain.sides[0].kind == NodeKind.NAME
    return str(chain.sides[0].value) if is_name else None


def _format_named_quantity(
    side: Node, value: Value, used: Sequence[Quantity], case: ChoiceAssignment
) -> str | None:
    """Return the LaTeX equation of the quantity in ``used`` that ``side`` names, or None."""
    if strip_groups(side).kind in (NodeKind.NAME, NodeKind.APPLY, NodeKind.OPAQUE):
        for quantity in used:
            if quantity.get_body(case) == value or (
                quantity.parameters and side.kind == NodeKind.APPLY
            ):
                return _format_equation(quantity, quantity.formula(case))
    return None


def _format_equation(quantity: Quantity | None, formula: Any) -> str:
    return f"{quantity.head} = {render_latex(formula)}" if quantity else render_latex(formula)


def _build_unreadable_evidence(reason: str, fault: Span | None) -> Evidence:
    return Evidence(Verdict.UNREADABLE, {"reason": reason, "fault": fault})
