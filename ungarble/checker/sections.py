"""Divide a document into sections, each with all that the step checker needs to know about it."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import groupby

from ungarble.checker.context import prose_cues
from ungarble.checker.context.prose_cues import Cue
from ungarble.checker.context.tracker import FormulaContext, LocatedFormula
from ungarble.documents import Formula
from ungarble.documents.scopes import ScopeKind
from ungarble.reader import Notation, first_error, list_chains, read
from ungarble.reader.node_kinds import NodeKind
from ungarble.reader.tree import Node, walk_tree
from ungarble.theories.linear.notation import is_bold
from ungarble.theories.statements import ParsedFormula, Role

_MAX_IMPORTS = 24  # formulas of other sections that one section can use as premises
_IMPORTS_PER_NAME = 2
_CITATION = re.compile(
    r"\\(?:eq|auto|[cC])?ref\{([^{}]+)\}|(?::eqref:|\{eq\})`([^`]+)`|@(eq-[\w-]+)"
    r"|(?<![\w}])(\((?:[A-Z]{1,3}[-.]?)?\d+(?:[-.]\d+)*[a-z]?\))"
)
_CITATION_IN_FORMULA = re.compile(
    r"\\(?:eq)?ref\{([^{}]+)\}|\\(?:overset|stackrel)\{(\([^{}]+\))\}"
)
_STATIONARY = re.compile(
    r"\b(?:m(?:in|ax)im\w+|optim\w+|extrem(?:um|a)|stationary|smallest|largest|best|peak|mode"
    r"|(?:derivative|gradient|slope)\b.*\b(?:zero|vanish\w*))\b",
    re.IGNORECASE,
)
_SENTENCE_END = re.compile(r"[.;](?:\s|$)|\w\s*\n\s*\n")
_CONJUNCTION = re.compile(r"[\s,]*(?:\\noindent\s+)?and\s*")
_NAMED_KINDS = (NodeKind.NAME, NodeKind.APPLY, NodeKind.CALL, NodeKind.OPAQUE)
_GIVEN_BY = re.compile(r"\b(?:is|are)\s+(?:\w+\s+)?given\s+(?:by|as)\b")
_VECTOR_KINDS = (NodeKind.MATRIX, NodeKind.TUPLE, NodeKind.TRANSPOSE, NodeKind.NORM)
_ROLES = {
    Cue.FOLLOWS: Role.DERIVED,
    Cue.ASSERTS: Role.ASSERTED,
    Cue.DEFINES: Role.GIVEN,
    Cue.SUPPOSES: Role.SUPPOSED,
    Cue.VARIES: Role.NEW_CASE,
    Cue.CONVENTION: Role.NEW_CASE,
    Cue.APPROXIMATES: Role.APPROXIMATE,
    Cue.DENIES: Role.DENIED,
    Cue.REDEFINES_ARITHMETIC: Role.DENIED,
}


def split_sections(located_formulas: Sequence[LocatedFormula]) -> Iterator[list[ParsedFormula]]:
    """Yield the formulas of each section of one document, with those that it imports."""
    formulas = [located for located in located_formulas if not located.formula.is_ignored]
    ids = {
        label: located.id
        for located in formulas
        for label in (located.formula.label, *(label for _, label in located.formula.labels))
        if label
    }
    parsed: dict[str, ParsedFormula] = {}
    sections = []
    for _, group in groupby(
        enumerate(formulas), key=lambda item: (item[1].formula.file, item[1].formula.section)
    ):
        members = list(group)
        functions = _find_defined_functions([located for _, located in members])
        sections.append([_parse_formula(formulas, index, functions, ids) for index, _ in members])
        parsed |= {formula.id: formula for formula in sections[-1]}
    definitions: dict[str, list[ParsedFormula]] = {}
    for section in sections:
        imports = _select_imports(section, parsed, definitions)
        imported = (replace(formula, is_imported=True) for formula in imports)
        yield sorted([*section, *imported], key=lambda formula: formula.index)
        for formula in (formula for formula in section if formula.last_user_index is None):
            for name in {_get_stem(chain.sides[0]) for chain in formula.chains if chain.relations}:
                definitions.setdefault(name, []).append(formula)


def parse_standalone_formula(formula_id: str, text: str, context: FormulaContext) -> ParsedFormula:
    """Return the formula ``text``, which a user passed directly, as a section of its own."""
    notation = context.build_notation()
    return ParsedFormula(
        id=formula_id,
        index=0,
        label="this formula",
        text=text,
        notation=notation,
        chains=tuple(list_chains(read(text, notation))),
        is_display=True,
        is_imported=False,
        roles=Role.ASSERTED,
        scope_path=(),
        cited_ids=frozenset(),
        conditions=context.assumed,
        prose="\n".join(context.assumed),
        matrix_names=context.matrix_names,
    )


def _find_defined_functions(formulas: Sequence[LocatedFormula]) -> frozenset[str]:
    """Return the names that a left side applies to arguments, so that x(t + 1) is a call too."""
    names = set()
    for located in formulas:
        for chain in list_chains(read(located.formula.text, located.context.build_notation())):
            head = chain.sides[0]
            if chain.relations and _is_call_form(head) and head.children[0].kind == NodeKind.NAME:
                names.add(str(head.children[0].name))
            elif _defines_vector_function(head, chain.sides[-1]):
                names.add(head.call.spelling)
    return frozenset(names)


def _defines_vector_function(head: Node, body: Node) -> bool:
    """Return whether ``head`` is the F(u, v) of "= (uv, u + v)", and no elliptic integral."""
    if head.kind != NodeKind.CALL or not re.fullmatch(r"\w|\\[A-Z]\w+", head.call.spelling):
        return False
    has_vector = any(node.kind in _VECTOR_KINDS for node in walk_tree(body))
    return has_vector or any(map(is_bold, head.children))


def _is_call_form(node: Node) -> bool:
    """Return whether ``node`` is a call, or a product such as x(t), whose brackets are needless."""
    if node.kind != NodeKind.MULTIPLY or len(node.children) != 2 or node.value:
        return node.kind == NodeKind.APPLY
    group = node.children[1]
    is_bracketed = group.kind == NodeKind.GROUP and group.value == "("
    return is_bracketed and group.children[0].kind in (NodeKind.NAME, NodeKind.NUMBER)


def _parse_formula(
    formulas: Sequence[LocatedFormula],
    index: int,
    functions: frozenset[str],
    ids: Mapping[str, str],
) -> ParsedFormula:
    located = formulas[index]
    formula, context = located.formula, located.context
    notation: Notation = context.build_notation()
    notation = replace(notation, functions=notation.functions | functions)
    chains = tuple(list_chains(read(formula.text, notation)))
    sentence = prose_cues.get_sentence_before(formula.before)
    matches = (*_CITATION.finditer(sentence), *_CITATION_IN_FORMULA.finditer(formula.text))
    labels = (match[match.lastindex or 0] for match in matches)
    cited_ids = frozenset(ids[label] for label in labels if label in ids) - {located.id}
    displays = (n for n in range(index + 1, len(formulas)) if formulas[n].formula.display)
    next_index = next(displays, len(formulas))
    next_display = formulas[next_index].formula if next_index < len(formulas) else None
    roles = _find_roles(located, sentence, next_display) | (
        Role.DERIVED if cited_ids else Role.NONE
    )
    if Cue.FOLLOWS in _find_introduction(formulas, index).context.cues and roles == Role.NONE:
        roles = Role.DERIVED
    last_user_index = next_index if not formula.display and Role.SUPPOSED in roles else None
    own_conditions = (
        formula.text[slice(*chain.span)]
        for chain in chains
        if chain.is_condition and not first_error(chain.node)
    )
    continues = not formula.text.rstrip().endswith(".")
    is_number = bool(formula.label and formula.label.startswith("("))
    return ParsedFormula(
        id=located.id,
        index=index,
        label=str(formula.label) if is_number else f"line {formula.line}",
        text=formula.text,
        notation=notation,
        chains=chains,
        is_display=formula.display,
        is_imported=False,
        roles=roles,
        scope_path=formula.scope_path,
        cited_ids=cited_ids,
        conditions=(
            *own_conditions,
            *context.sentence_constraints,
            *context.assumed,
            *context.section_constraints,
        ),
        prose=f"{formula.before}\n{formula.after}",
        offset_in_prose=len(formula.before),
        sentence=f"{sentence} {_SENTENCE_END.split(formula.after)[0] * continues}",
        matrix_names=context.matrix_names,
        last_user_index=last_user_index,
    )


def _find_introduction(formulas: Sequence[LocatedFormula], index: int) -> LocatedFormula:
    """Return the first of the displays that "and" joins to the one at ``index``."""
    while (
        index
        and all(located.formula.display for located in formulas[index - 1 : index + 1])
        and _CONJUNCTION.fullmatch(formulas[index].formula.before)
    ):
        index -= 1
    return formulas[index]


def _find_roles(located: LocatedFormula, sentence: str, next_display: Formula | None) -> Role:
    formula, roles = located.formula, Role.NONE
    for cue, role in _ROLES.items():
        if cue in located.context.cues:
            roles |= role
    if Cue.SOLVES in located.context.cues and Role.GIVEN in roles:
        roles &= ~Role.DERIVED
    is_item = bool(formula.scope_path) and formula.scope_path[-1].kind == ScopeKind.ITEM
    is_bare = not re.search(r"[^\W\d]{2}", sentence)
    if Cue.SOLVES in located.context.cues and is_item and is_bare:
        roles |= Role.DENIED  # one of a list of equations to solve, so it is not claimed
    if _STATIONARY.search(sentence):
        roles |= Role.STATIONARY
    if _GIVEN_BY.search(sentence):
        roles &= ~Role.GIVEN
    path = [scope for scope in formula.scope_path if scope.kind != ScopeKind.ITEM]
    if path and path[-1].kind == ScopeKind.THEOREM and formula.display:
        is_last = next_display is None or next_display.scope_path != formula.scope_path
        if Role.DERIVED in roles or (is_last and Role.GIVEN not in roles):
            roles |= Role.GOAL
    return roles


def _select_imports(
    section: Sequence[ParsedFormula],
    parsed: Mapping[str, ParsedFormula],
    definitions: Mapping[str, Sequence[ParsedFormula]],
) -> list[ParsedFormula]:
    """Return the formulas that ``section`` cites, then the latest definitions of its names."""
    own_ids = {formula.id for formula in section}
    cited_ids = sorted(set().union(*(formula.cited_ids for formula in section)) - own_ids)
    imports = dict.fromkeys(parsed[cited_id] for cited_id in cited_ids)
    pending = [*section, *imports]
    for formula in pending:  # grows during iteration
        nodes = (node for chain in formula.chains for node in walk_tree(chain.node))
        for name in dict.fromkeys(_get_stem(node) for node in nodes if node.kind in _NAMED_KINDS):
            for definition in definitions.get(name, ())[-_IMPORTS_PER_NAME:]:
                if definition not in imports and len(imports) < _MAX_IMPORTS:
                    imports[definition] = None
                    pending.append(definition)
    return list(imports)


def _get_stem(node: Node) -> str:
    """Return the name that ``node`` is or calls, or an empty string."""
    if node.kind in (NodeKind.APPLY, NodeKind.CALL):
        return node.call.spelling
    return str(node.value) if node.kind in _NAMED_KINDS else ""
