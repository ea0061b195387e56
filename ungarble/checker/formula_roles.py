"""The role of a formula in its document, which limits what ``--fix`` may change.

A verdict uses the formula's own sentence. Rewriting needs more caution, so the role uses a wider
window of prose, and the following formulas.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from ungarble.checker import tree_queries
from ungarble.checker.context.prose_cues import Cue, find_cues_before
from ungarble.checker.context.tracker import LocatedFormula
from ungarble.reader import Chain, list_chains, read, to_latex
from ungarble.reader.node_kinds import NodeKind
from ungarble.repair.problem import FormulaRole

# Characters of prose. Formulas do not count, so an instruction applies to a long list of them.
_MAX_PROSE_BEFORE = 400
_MAX_PROSE_AFTER = 200
_MAX_NEIGHBOUR_DISTANCE = 3  # formulas

_HEADING = re.compile(r"^#{1,6} |\\(?:(?:sub)*section|chapter)\b", re.MULTILINE)
_INSTRUCTION = re.compile(
    r"\b(?:(?P<solve>solv(?:e|ed|ing)|roots|for\s+(?:which|what)|satisf(?:y|ies|ying)"
    r"|find\s+(?:all|every|each|the\s+(?:values?|solutions?))|solutions?\s+(?:of|to)\s+the\s+eq\w+)"
    r"|evaluate|compute|calculate|simplify|expand|factori[sz]e|factor|differentiate|integrate)\b",
    re.IGNORECASE,
)
_EXERCISE = re.compile(
    r"\b(?:exercises?|homework|worksheet|quiz|answers?|(?:problem|question)\s+\d+)\b", re.IGNORECASE
)
# Words that attribute a formula to someone else, or refute it, beyond those of ``Cue.DENIES``.
_QUOTATION = re.compile(
    r"\b(?:(?:students?|pupils?|beginners?|learners?|people|many|someone|novices?)\s+(?:\w+\s+){0,2}"
    r"(?:writes?|wrote|thinks?|believes?|assumes?|claims?|says?|expects?)"
    r"|(?:common|typical|classic|frequent|the|an|this)\s+(?:errors?|slips?|blunders?)"
    r"(?!\s+(?:rate|term|func|bound|est|of|in\s+the\s+approx))"
    r"|pitfalls?|myths?|traps?|beware|false|(?:not|n[’']t)\s+(?:right|so|equal|work|hold))\b",
    re.IGNORECASE,
)


def assign_formula_roles(formulas: Sequence[LocatedFormula]) -> list[LocatedFormula]:
    """Return ``formulas``, each with its role in its context."""
    return [
        replace(located, context=replace(located.context, role=role))
        for _, section in groupby(formulas, key=lambda f: (f.formula.file, f.formula.section))
        for located, role in _infer_section_roles(list(section))
    ]


def _infer_section_roles(
    formulas: list[LocatedFormula],
) -> Iterator[tuple[LocatedFormula, FormulaRole]]:
    chains = [list_chains(read(f.formula.text, f.context.build_notation())) for f in formulas]
    prose_before = ""
    for index, located in enumerate(formulas):
        formula = located.formula
        # ``before`` also has the inline formulas without a relation, which are not listed.
        new_prose = max(formula.preceding_text, "" if index else formula.before, key=len)
        prose_before = " ".join(f"{prose_before} {_HEADING.split(new_prose)[-1]}".split())
        prose_before = prose_before[-_MAX_PROSE_BEFORE:]
        prose_after = _HEADING.split(formula.after)[0][:_MAX_PROSE_AFTER]
        earlier = chains[max(index - _MAX_NEIGHBOUR_DISTANCE, 0) : index]
        later = chains[index + 1 : index + 1 + _MAX_NEIGHBOUR_DISTANCE]
        if any(
            _is_solved_by(chain, later) or _is_contradicted_by(chain, [*earlier, *later])
            for chain in chains[index]
            if chain.relations and not chain.is_condition
        ):
            yield located, FormulaRole.QUOTATION
        else:
            yield located, _infer_role_from_prose(prose_before, formula.before, prose_after)


def _infer_role_from_prose(window: str, paragraph: str, prose_after: str) -> FormulaRole:
    prose = f"{window} {paragraph[-_MAX_PROSE_BEFORE:]} {prose_after}"
    if Cue.DENIES in find_cues_before(prose) or _QUOTATION.search(prose):
        return FormulaRole.QUOTATION
    instructions = list(_INSTRUCTION.finditer(paragraph)) or list(_INSTRUCTION.finditer(window))
    if instructions and instructions[-1]["solve"]:
        return FormulaRole.QUOTATION
    is_imperative = any(instruction[0].istitle() for instruction in instructions)
    is_exercise = is_imperative or _EXERCISE.search(window)
    return FormulaRole.EXERCISE if is_exercise else FormulaRole.STATEMENT


def _is_solved_by(chain: Chain, later_formulas: Sequence[list[Chain]]) -> bool:
    """Return whether one of ``later_formulas`` gives a variable of ``chain`` a value."""
    if tree_queries.has_operator(chain.node):
        return False
    names = tree_queries.collect_names(chain.node)
    return any(
        other.sides[0].kind == NodeKind.NAME
        and str(other.sides[0].value) in names
        and set(other.relations) == {"="}
        for formula in later_formulas
        for other in formula
    )


def _is_contradicted_by(chain: Chain, neighbours: Sequence[list[Chain]]) -> bool:
    """Return whether one of ``neighbours`` has the first side of ``chain`` and another answer."""
    if not (chain.sides[0].children and tree_queries.collect_names(chain.sides[0])):
        return False
    question, source = to_latex(chain.sides[0]), to_latex(chain.node)
    return any(
        other.relations and to_latex(other.sides[0]) == question and to_latex(other.node) != source
        for formula in neighbours
        for other in formula
    )
