"""Track the definitions, constraints and cues in effect at each formula of a document."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import pairwise

from ungarble.checker import tree_queries
from ungarble.checker.context import prose_cues
from ungarble.checker.context.conventions import find_stated_conventions
from ungarble.checker.context.definitions import Definition, extract_definition
from ungarble.checker.context.prose_cues import Cue
from ungarble.checker.context.visibility import (
    ScopePath,
    is_enclosing,
    is_same_section,
    is_same_topic,
    strip_items,
)
from ungarble.checker.shapes import get_letter_key
from ungarble.documents import Document, Formula, Macro
from ungarble.functions.table import FUNCTIONS, SPELLINGS
from ungarble.reader import (
    Chain,
    Node,
    Notation,
    first_error,
    get_definition_signature,
    list_chains,
    read,
)
from ungarble.reader.alternatives import Alternative
from ungarble.reader.node_kinds import NodeKind
from ungarble.reader.tree import walk_tree
from ungarble.repair.problem import FormulaRole

_MAX_SECTION_CONSTRAINTS = 24  # on the names of one formula; later ones override earlier ones

_RELATION_SYMBOL = re.compile(
    r"[=<>≡≤≥≠≈≔]|\\(?:[lg]e|[lg]t|ne|approx|equiv|[cC]olon|triangleq)"
    r"|(?:∼|\\sim\b)[\s}]*(?:\\(?:math|operatorname|text|chi|Gamma)|t_|[A-Z]\w*(?:\\left)?[(\[])"
)
_ITEM = re.compile(r"\\item\b|\n[ \t]*(?:\d{1,2}\.|[-*+])\s|(?:^|\s)\(?[a-h]\)\s")
_CONTINUATION = re.compile(r"(?:\$|\\\()\s*=")
_OPERATORS = re.compile(r"\\dagger|\[[^\[\],=]{1,30},[^\[\],=]{1,30}\][\s&]*=")
_FIRST_ITEM = re.compile(r"\s*(?:1\.|\(?a\))")
_LIST_OPENER = re.compile(r"\\begin\{\w+\}(?:\[[^\]]*\]|\{\d\})?")

_OPEN_QUESTION = re.compile(r".*\b(?:What|How (?:much|many|long|far|fast))\b", re.DOTALL)


@dataclass(frozen=True, kw_only=True)
class FormulaContext:
    """All inputs to a formula's check other than its own text."""

    is_standalone: bool = False  # passed directly, not extracted from a document
    macros: Mapping[str, Macro] = field(default_factory=dict)
    definitions: Mapping[str, Definition] = field(default_factory=dict)
    assumed: tuple[str, ...] = ()  # conditions from the user
    sentence_constraints: tuple[str, ...] = ()  # conditions in the same sentence
    section_constraints: tuple[str, ...] = ()  # most recent first
    cues: Cue = Cue.NONE
    mentioned_functions: frozenset[str] = frozenset()  # special functions named in the prose
    symbols: frozenset[str] = frozenset()  # constant symbols that the prose redeclares as variables
    previous_side: Node | None = None  # last side of the previous display
    matrix_names: frozenset[str] = frozenset()  # names that the prose calls matrices
    conventions: Mapping[str, Alternative | None] = field(default_factory=dict)  # by topic
    role: FormulaRole = FormulaRole.STATEMENT

    def build_notation(self, symbols: Iterable[str] = ()) -> Notation:
        functions = frozenset(
            name for name, d in self.definitions.items() if _is_function_definition(d)
        )
        return Notation(
            symbols=self.symbols.union(symbols),
            functions=functions,
            macros=self.macros,
            conventions=frozenset(filter(None, self.conventions.values())),
        )


@dataclass(frozen=True, kw_only=True)
class LocatedFormula:
    """A document's formula, with the id and context needed to check it independently."""

    id: str
    formula: Formula
    context: FormulaContext
    document_name: str = ""


def extract_formulas(document: Document, assumed: Sequence[str] = ()) -> list[LocatedFormula]:
    """Return each display, and each inline formula with a relation, without checking them."""
    tracker = _ContextTracker(tuple(assumed))
    located_formulas: list[LocatedFormula] = []
    counts: dict[str, int] = {}
    for formula in document.formulas:
        context = tracker.process_formula(formula)
        if context is not None:
            location = f"{formula.file}:{formula.line}"
            counts[location] = count = counts.get(location, 0) + 1
            formula_id = location if count == 1 else f"{location}#{count}"
            located_formulas.append(
                LocatedFormula(
                    id=formula_id, formula=formula, context=context, document_name=document.name
                )
            )
    return located_formulas


def _is_function_definition(definition: Definition) -> bool:
    """Return whether ``definition.name`` parses as a user function, not a registered one."""
    if definition.name in SPELLINGS:
        return bool(definition.parameters) and not tree_queries.has_operator(definition.body)
    return bool(definition.parameters) and definition.in_scope


def _drop_name_collisions(used: dict[str, Definition], formula: Formula) -> dict[str, Definition]:
    """Drop out-of-scope definitions that only share a letter: E(m) with Eₙ, γ(a, x) with γ."""
    if all(definition.in_scope or not definition.shadowed_function for definition in used.values()):
        return used
    nodes = walk_tree(read(formula.text, Notation(macros=formula.macros)))
    called = {node.call.function for node in nodes if node.kind == NodeKind.CALL}
    return {
        name: definition
        for name, definition in used.items()
        if definition.in_scope or definition.shadowed_function in (None, *called)
    }


def _collect_name_keys(node: Node) -> frozenset[str]:
    return frozenset(map(get_letter_key, tree_queries.collect_names(node, stems=True)))


@lru_cache(maxsize=1024)
def _collect_condition_keys(condition: str) -> frozenset[str]:
    return _collect_name_keys(read(condition))


class _ContextTracker:
    """Accumulates context while a document's formulas are visited in order.

    Each declaration is stored with its scope path, which alone decides where it applies.
    """

    def __init__(self, assumed: tuple[str, ...]) -> None:
        self._assumed = assumed
        self._path: ScopePath = ()
        self._definitions: dict[str, Definition] = {}
        self._constraints: dict[str, ScopePath] = {}
        self._matrix_names: dict[str, ScopePath] = {}
        self._symbols: dict[str, ScopePath] = {}
        self._section_cues: dict[Cue, ScopePath] = {}
        self._conventions: dict[str, Alternative | None] = {}
        self._mentioned_functions: frozenset[str] = frozenset()
        self._previous_side: Node | None = None
        self._hypotheses: dict[str, str] = {}  # name defined by an "if" -> its formula
        self._list_cues = Cue.NONE  # applied to each list item
        self._families = {name.partition("_")[0] for name in FUNCTIONS}

    def process_formula(self, formula: Formula) -> FormulaContext | None:
        """Return the context of ``formula``, or None if it is inline and has no relation."""
        self._enter_scope(formula)
        self._record_prose(formula)
        leading = prose_cues.get_sentence_before(formula.before)
        if not formula.display and not _RELATION_SYMBOL.search(formula.text):
            self._record_constraints(
                f"{leading[-80:]} ${formula.text}$ {prose_cues.get_sentence_after(formula.after)}"
            )
            return None
        for name, text in list(self._hypotheses.items()):
            if text not in leading:
                del self._hypotheses[name]
                self._definitions.pop(name, None)
        cues = self._collect_cues(formula, leading)
        if formula.display:
            self._record_constraints(formula.before.removesuffix(leading))
        context = FormulaContext(
            macros=formula.macros,
            definitions={
                name: self._get_definition(name)
                for name, definition in self._definitions.items()
                if definition.parameters
            },
            assumed=self._assumed,
            sentence_constraints=prose_cues.extract_conditions_after(formula.after)
            + prose_cues.extract_conditions_before(leading)[::-1],
            cues=cues,
            mentioned_functions=self._mentioned_functions,
            symbols=frozenset(
                name for name, path in self._symbols.items() if is_same_section(path, self._path)
            ),
            matrix_names=frozenset(self._matrix_names),
            conventions=self._conventions,
        )
        node = read(formula.text, context.build_notation())
        formula_chains = list_chains(node)
        is_adjacent = formula.display or not any(map(str.isalpha, formula.preceding_text))
        previous = (
            self._previous_side
            if is_adjacent and formula_chains and formula_chains[0].lead
            else None
        )
        nodes = [node, previous] if previous else [node]
        used = _drop_name_collisions(self._collect_used_definitions(nodes), formula)
        context = replace(
            context,
            definitions=used,
            previous_side=previous,
            section_constraints=self._select_constraints(
                [*nodes, *(definition.body for definition in used.values())]
            ),
        )
        self._record_constraints(
            leading if formula.display else f"{leading[-80:]} ${formula.text}$"
        )
        self._record_definitions(formula_chains, cues, formula)
        claim_chains = [chain for chain in formula_chains if not chain.is_condition]
        if formula.display or previous or _CONTINUATION.match(formula.after):
            self._previous_side = claim_chains[-1].sides[-1] if claim_chains else None
        is_related = any(chain.relations or chain.lead for chain in formula_chains)
        return context if formula.display or is_related or first_error(node) else None

    def _enter_scope(self, formula: Formula) -> None:
        """Move to the scope of ``formula``, and drop the declarations of closed scopes."""
        previous_path, self._path = self._path, formula.scope_path
        if self._path == previous_path:
            return
        self._constraints, self._matrix_names = (
            {key: path for key, path in declarations.items() if is_enclosing(path, self._path)}
            for declarations in (self._constraints, self._matrix_names)
        )
        is_new_topic = strip_items(self._path) != strip_items(previous_path)
        if is_new_topic:
            self._previous_side = None
        if is_new_topic or self._path == strip_items(self._path):
            self._list_cues = Cue.NONE
        prose = formula.preceding_text
        if self._path != strip_items(self._path) and (item := _ITEM.search(prose)):
            is_new_list = is_new_topic or previous_path == strip_items(previous_path)
            if is_new_list or _FIRST_ITEM.match(item[0]) or r"\begin" in prose:
                introduction = _LIST_OPENER.sub("", prose[: item.start()])
                self._list_cues = prose_cues.find_list_cues(introduction)

    def _record_prose(self, formula: Formula) -> None:
        """Record what the prose around ``formula`` declares, other than constraints."""
        path, prose = strip_items(self._path), formula.preceding_text
        trailing = prose_cues.get_sentence_after(formula.after)
        if formula.display and trailing[:1].isupper():
            trailing = ""
        paragraph = f"{formula.before} ${formula.text}$ {trailing}"
        for name in prose_cues.find_matrix_names(paragraph):
            self._matrix_names.setdefault(name, path)
        self._symbols |= dict.fromkeys(prose_cues.find_redeclared_constants(formula.before), path)
        if conventions := find_stated_conventions(prose) | find_stated_conventions(paragraph):
            self._conventions = self._conventions | conventions
        cues = prose_cues.find_section_cues(prose)
        if _OPERATORS.search(formula.text):
            cues |= Cue.NONCOMMUTING
        for cue in cues:
            if not self._has_section_cue(cue):
                self._section_cues[cue] = path
        words = set(re.findall(r"[a-z]+", f"{prose} {formula.after[:120]}".lower()))
        if new_functions := (words & self._families) - self._mentioned_functions:
            self._mentioned_functions |= new_functions

    def _has_section_cue(self, cue: Cue) -> bool:
        return cue in self._section_cues and is_same_section(self._section_cues[cue], self._path)

    def _collect_cues(self, formula: Formula, leading: str) -> Cue:
        cues = prose_cues.find_cues_before(leading) | prose_cues.find_cues_after(formula.after)
        if _OPEN_QUESTION.match(leading):  # It asks for a value, and doubts none of its data.
            cues &= ~Cue.DENIES | prose_cues.find_cues_before(leading)
        for cue in filter(self._has_section_cue, self._section_cues):
            cues |= cue
        if Cue.FOLLOWS in cues:  # "Then" refers to the previous sentence
            earlier = prose_cues.get_sentence_before(formula.before.removesuffix(leading))
            cues |= prose_cues.find_cues_before(earlier) & Cue.RESTRICTS
        return cues | self._list_cues

    def _record_constraints(self, text: str) -> None:
        for condition in prose_cues.extract_section_constraints(text):
            # A repeated condition becomes the most recent, and keeps its wider scope.
            self._constraints[condition] = self._constraints.pop(condition, strip_items(self._path))

    def _select_constraints(self, nodes: Iterable[Node]) -> tuple[str, ...]:
        """Return the open constraints on the names in ``nodes``, most recent first."""
        keys = frozenset[str]().union(*map(_collect_name_keys, nodes))
        relevant = [c for c in reversed(self._constraints) if keys & _collect_condition_keys(c)]
        return tuple(relevant[:_MAX_SECTION_CONSTRAINTS])

    def _get_definition(self, name: str) -> Definition:
        """Return the definition of ``name``, with ``in_scope`` as seen from the current scope."""
        definition = self._definitions[name]
        is_visible = is_same_topic(definition.scope_path or (), self._path)
        return definition if is_visible else replace(definition, in_scope=False)

    def _collect_used_definitions(self, nodes: Iterable[Node]) -> dict[str, Definition]:
        """Return the definitions that ``nodes`` reference, transitively.

        A number that is out of scope is omitted: a value such as 0 makes many formulas hold.
        """
        used: dict[str, Definition] = {}
        stack = list(nodes)
        while stack:
            names = tree_queries.collect_names(stack.pop(), stems=True)
            for name in sorted((names - used.keys()) & self._definitions.keys()):
                definition = self._get_definition(name)
                if definition.in_scope or not definition.is_numeric:
                    used[name] = definition
                    stack.append(definition.body)
        return used

    def _record_definitions(
        self, formula_chains: Sequence[Chain], cues: Cue, formula: Formula
    ) -> None:
        for chain, next_chain in pairwise([*formula_chains, None]):
            assert chain is not None
            new = extract_definition(chain, self._definitions, cues)
            if new is None and chain.relations[:1] == ("=",) and first_error(chain.node):
                head = get_definition_signature(chain.sides[0])
                self._definitions.pop(head[0] if head else "", None)  # redefined, but unparsed
            if new is None or (chain.is_condition and chain.connective == "for"):
                continue
            old = self._get_definition(new.name) if new.name in self._definitions else None
            if old and old.parameters and not new.in_scope:
                # A value at a point, or an equation for the zeros, does not redefine the function.
                if tree_queries.is_zero(new.body):
                    continue
                new = replace(old, in_scope=False)
            elif (
                next_chain
                and next_chain.is_condition
                and next_chain.connective != "where"
                and new.parameters
            ):
                new = replace(new, in_scope=False)  # possibly one piecewise branch
            self._definitions[new.name] = replace(new, scope_path=self._path)
            self._hypotheses.pop(new.name, None)
            if Cue.SUPPOSES in cues and not (formula.display or new.parameters):
                self._hypotheses[new.name] = " ".join(formula.text.split())
