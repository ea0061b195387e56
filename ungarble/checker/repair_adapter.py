"""Adapt the repair search to the checker, and detect typos that one edit corrects."""

import re
from collections.abc import Set
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from itertools import takewhile
from math import inf

from ungarble.checker import tree_queries
from ungarble.checker.chains import CheckedRelation, check_chains
from ungarble.checker.context.stated_constraints import build_declared_domain, parse_assumptions
from ungarble.checker.context.tracker import FormulaContext
from ungarble.checker.interpretation import InterpretationOptions, interpret_relation
from ungarble.checker.shapes import build_symbolic_matrices
from ungarble.checker.steps import Relation
from ungarble.comparison.domain import Domain
from ungarble.comparison.relations import EQUALITIES
from ungarble.findings import Repair, Span, Verdict
from ungarble.ir.terms import Value
from ungarble.reader import Node, Notation, first_error, list_chains, read, to_latex
from ungarble.reader.alternatives import Alternative
from ungarble.reader.node_kinds import NodeKind
from ungarble.reader.parse import parse_with_alternatives
from ungarble.reader.tree import walk_tree
from ungarble.repair import RepairCase, RepairProblem, find_repairs
from ungarble.repair.costs import HOMOGLYPH_GROUPS, MAX_SAFE_COST, get_confusables
from ungarble.repair.problem import FormulaRole
from ungarble.semantics.scope import InterpretationError, Scope

_MIN_SYMBOLS_FOR_INSERTION = 5
_INDEX_NAME = re.compile(r"[ijklmnNM]")
# If no variable remains, only these substitutions indicate an OCR error: z = 2 may be the solution
# of Γ(z) = 1.
_UNAMBIGUOUS_SUBSTITUTIONS = {"l": "1", "o": "0", "O": "0", "n": r"\pi"}


@dataclass(frozen=True, kw_only=True)
class Repairer:
    """The repair search for one formula. Candidates are rechecked with a different seed."""

    text: str
    context: FormulaContext
    notation: Notation
    seed: int
    deep: bool
    parse_alternatives: frozenset[Alternative] = frozenset()  # of the parse that was checked

    def _parse_text(self, text: str) -> Node:
        return parse_with_alternatives(text, self.notation, self.parse_alternatives)[0]

    def repair_relation(self, relation: CheckedRelation, fault: Span) -> tuple[Repair, ...]:
        """Return the repairs for the chain that contains the wrong ``relation``."""
        problem = self._build_problem(relation, fault)
        repairs = find_repairs(problem, deep=self.deep) if problem else ()
        # The previous display is assumed correct, but is less reliable than a derivation.
        max_safe_cost = MAX_SAFE_COST if relation.continues else inf
        return tuple(
            replace(repair, safe=repair.safe and repair.cost <= max_safe_cost) for repair in repairs
        )

    def repair_unreadable_formula(self) -> tuple[Repair, ...]:
        """Return the repairs that make an unreadable formula parse and hold."""
        if not any(chain.relations for chain in list_chains(read(self.text, self.notation))):
            return ()
        return find_repairs(self._build_deferred_problem(None), deep=self.deep)

    def has_typo(self, relation: CheckedRelation, fault: Span) -> bool:
        """Return whether a single edit turns the ambiguous ``relation`` into an identity."""
        if relation.result.is_ambiguous and (relation.continues or relation.step_count > 1):
            return self._has_typo_in_isolation(relation.step)
        suspect_symbols = self._find_suspect_symbols(relation)
        problem = (
            self._build_problem(relation, fault)
            if relation.result.is_ambiguous or suspect_symbols
            else None
        )
        if problem:  # The role limits repairs; it must not change a verdict.
            problem = replace(problem, role=FormulaRole.STATEMENT)
        return any(
            (relation.result.is_ambiguous and self._is_typo_evidence(repair, relation))
            or self._is_ocr_substitution(repair, suspect_symbols)
            for repair in (find_repairs(problem, single=True) if problem else ())
            if len(repair.edits) == 1
        )

    def _has_typo_in_isolation(self, step: Relation) -> bool:
        """Test ``step`` without its chain, whose other relations may not be identities."""
        left, right = (
            to_latex(side) if side is self.context.previous_side else self.text[slice(*side.span)]
            for side in step.sides
        )
        inline_constraints = tuple(
            self.text[slice(*chain.span)] for chain in step.inline_constraints
        )
        context = replace(step.context, definitions=step.definitions, previous_side=None)
        context = replace(
            context,
            sentence_constraints=(*inline_constraints, *context.sentence_constraints),
            cues=step.cues,
        )
        isolated_repairer = replace(self, text=f"{left} = {right}", context=context)
        checked = check_chains(
            read(isolated_repairer.text, self.notation), context, self.notation, self.seed
        )
        if len(checked) != 1 or not checked[0].result.differs:
            return False
        relation = replace(checked[0], result=replace(checked[0].result, is_ambiguous=True))
        return isolated_repairer.has_typo(relation, Span(0, len(isolated_repairer.text)))

    def _build_problem(self, relation: CheckedRelation, fault: Span) -> RepairProblem | None:
        interpretation, domain_comparison = (
            relation.result.interpretation,
            relation.result.domain_comparison,
        )
        if relation.step.relation not in EQUALITIES:
            return None
        if interpretation is None or domain_comparison is None:
            return None if relation.continues else self._build_deferred_problem(relation)
        is_positive = all(
            isinstance(v, tuple) or v > 0
            for v in domain_comparison.comparison.witness_point.values()
        )
        domain = self._narrow_domain(
            domain_comparison.domain, interpretation.free, is_positive=is_positive
        )
        stated = build_declared_domain(
            relation.step.inline_constraints, self.context, self.notation
        )
        assumed_positive = interpretation.free.difference(
            stated.kinds,
            (name for name in interpretation.free if _INDEX_NAME.fullmatch(name)),
            *(condition.names for condition in stated.conditions),
        )
        cases = [
            RepairCase(
                scope=scope,
                domain=domain,
                derived=left if relation.continues else None,
                assumed_positive=assumed_positive,
            )
            for scope, (left, _) in zip(interpretation.scopes, interpretation.pairs, strict=True)
        ]
        steps = self._collect_adjacent_identities(relation)
        start = steps[0].step.sides[steps[0].continues and not relation.continues].span.start
        search_span = Span(0 if relation.continues else start, steps[-1].step.sides[1].span.end)
        problem = self._build_deferred_problem(relation, {step.number for step in steps})
        return replace(
            problem, cases=cases, build_cases=None, fault_span=fault, chain_span=search_span
        )

    def _collect_adjacent_identities(self, relation: CheckedRelation) -> list[CheckedRelation]:
        """Return ``relation`` and the contiguous relations that may be intended as identities."""
        node = self._parse_text(self.text)
        if max(len(chain.sides) + bool(chain.lead) for chain in list_chains(node)) < 3:
            return [relation]
        steps = check_chains(node, self.context, self.notation, self.seed, relation.chain)
        before = takewhile(
            _is_claimed_identity, (c for c in steps[::-1] if c.number < relation.number)
        )
        after = takewhile(_is_claimed_identity, (c for c in steps if c.number > relation.number))
        return [*list(before)[::-1], relation, *after]

    def _build_deferred_problem(
        self, relation: CheckedRelation | None, numbers: Set[int] | None = None
    ) -> RepairProblem:
        """Build a repair problem whose names are resolved separately for each candidate.

        After a repair, the relations in ``numbers`` (default: all) must not fail, and no other
        relation of the chain may be wrong.
        """
        stated = parse_assumptions(self.context.assumed)

        @cache
        def build_cases(node: Node) -> list[RepairCase]:
            formula_chains = list_chains(node)
            inline_constraints = [chain for chain in formula_chains if chain.is_condition]
            declared_domain = build_declared_domain(inline_constraints, self.context, self.notation)
            for sides in (c.sides for c in formula_chains if not c.is_condition and c.sides[1:]):
                with suppress(InterpretationError):
                    interpretation = interpret_relation(
                        (sides[-2], sides[-1]),
                        declared_domain,
                        InterpretationOptions(definitions={}),
                    )
                    domain = self._narrow_domain(stated, interpretation.free, is_positive=True)
                    return [
                        RepairCase(scope=scope, domain=domain) for scope in interpretation.scopes
                    ]
            return [
                RepairCase(
                    scope=Scope(values=_build_matrix_bindings(declared_domain)), domain=stated
                )
            ]

        def is_valid_repair(text: str) -> bool:
            node, chain_index = self._parse_text(text), relation.chain if relation else None
            if relation is None and first_error(node):
                return False
            checked = check_chains(node, self.context, self.notation, self.seed + 1, chain_index)
            steps = [c for c in checked if relation is None or c.number == relation.number]
            claimed = [
                c
                for c in checked
                if numbers is None or c.number in numbers or c.result.verdict is Verdict.WRONG
            ]
            return not any(map(_is_failing, claimed)) and any(map(_is_identity, steps))

        return RepairProblem(
            text=self.text,
            notation=self.notation,
            cases=[RepairCase(scope=Scope(), domain=stated)],
            build_cases=build_cases,
            holds=is_valid_repair,
            seed=self.seed,
            declared_names=self._get_declared_names(),
            role=self.context.role,
            parse_alternatives=self.parse_alternatives,
        )

    def _get_declared_names(self) -> frozenset[str]:
        """Return the names that occur in this formula's own conditions."""
        inline_constraints = (
            c.node for c in list_chains(read(self.text, self.notation)) if c.is_condition
        )
        given = (
            self.context.assumed
            if self.context.is_standalone
            else self.context.sentence_constraints
        )
        nodes = (*inline_constraints, *(read(text, self.notation) for text in given))
        return frozenset().union(*map(tree_queries.collect_names, nodes))

    def _narrow_domain(self, domain: Domain, names: frozenset[str], *, is_positive: bool) -> Domain:
        """Narrow ``domain`` as domain inference would, since a repair need only hold there."""
        bound = {name for condition in domain.conditions for name in condition.names}
        simple_names = sorted(name for name in names if re.fullmatch(r"\\?[a-zA-Z]+", name))
        inferred_conditions = [
            f"{name} > 0" for name in simple_names if is_positive and name not in bound
        ]
        inferred_conditions += [
            rf"{name} \in \mathbb{{Z}}"
            for name in simple_names
            if _INDEX_NAME.fullmatch(name)
            and name not in {*domain.kinds, *self._get_declared_names()}
        ]
        notation = Notation(symbols=frozenset(simple_names))
        return domain & Domain.from_conditions(inferred_conditions, notation)

    def _is_typo_evidence(self, repair: Repair, relation: CheckedRelation) -> bool:
        """Return whether ``repair`` indicates a typo; dropping a power or symbol does not."""
        printed, repaired = (read(text, self.notation) for text in (self.text, repair.latex))
        removed_names = tree_queries.collect_names(printed) - tree_queries.collect_names(repaired)
        if removed_names and not (
            repair.edits[0].replacement and tree_queries.has_nontrivial_operator(printed)
        ):
            return False
        before, after = (tree_queries.count_names(node).total() for node in (printed, repaired))
        has_data = (
            relation.result.interpretation and relation.result.interpretation.metadata.families
        )
        if (has_data and after != before) or before < min(after, _MIN_SYMBOLS_FOR_INSERTION):
            return False  # a data sum may vanish, and one extra symbol satisfies many equations
        return tree_queries.count_powers(repaired) >= tree_queries.count_powers(printed)

    def _find_suspect_symbols(self, relation: CheckedRelation) -> dict[str, list[str]]:
        """Map each undeclared symbol that occurs once to its visually similar replacements."""
        result, sides = relation.result, relation.step.sides
        if not result.differs or result.verdict is Verdict.WRONG or not result.interpretation:
            return {}
        counts = tree_queries.count_names(sides[0]) + tree_queries.count_names(sides[1])
        nodes = [node for side in sides for node in walk_tree(side)]
        present = {*counts, *(node.value for node in nodes if node.kind == NodeKind.INTEGRAL)}
        is_computed = any(node.kind == NodeKind.CALL for node in nodes) or any(
            map(tree_queries.has_operator, sides)
        )
        suspect_symbols = {}
        for name in result.interpretation.free - self._get_declared_names():
            replacements = [
                other for other in get_confusables(HOMOGLYPH_GROUPS, name) if other in present
            ]
            if name in _UNAMBIGUOUS_SUBSTITUTIONS and (
                is_computed or len(result.interpretation.free) > 1
            ):
                replacements.append(_UNAMBIGUOUS_SUBSTITUTIONS[name])
            if counts[name] == 1 and replacements:
                suspect_symbols[name] = replacements
        return suspect_symbols

    def _is_ocr_substitution(self, repair: Repair, suspect_symbols: dict[str, list[str]]) -> bool:
        (edit,) = repair.edits
        printed = self.text[slice(*edit.span)].strip()
        is_reliable = repair.safe or self.context.is_standalone
        return is_reliable and edit.replacement.strip() in suspect_symbols.get(printed, ())


def _build_matrix_bindings(declared_domain: Domain) -> dict[str, Value]:
    grids, sizes = build_symbolic_matrices(dict(sorted(declared_domain.shapes.items())))
    return {**sizes, **grids}


def _is_claimed_identity(relation: CheckedRelation) -> bool:
    """Return whether ``relation`` is or may be intended as an identity."""
    return relation.result.is_ambiguous or relation.result.verdict in (Verdict.HOLDS, Verdict.WRONG)


def _is_failing(relation: CheckedRelation) -> bool:
    return relation.result.differs or relation.result.verdict is Verdict.WRONG


def _is_identity(relation: CheckedRelation) -> bool:
    left, right = relation.step.sides
    return relation.result.verdict is Verdict.HOLDS and to_latex(left) != to_latex(right)
