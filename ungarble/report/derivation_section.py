"""The derivation section: prose, symbols, quantities and plots, in the paper's order."""

import math
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import accumulate, count, groupby, takewhile
from typing import Any

from sympy import MatrixBase

from ungarble.derivation.api import Derivation, Plot
from ungarble.derivation.cases import (
    ChoiceAssignment,
    UnassignedChoice,
    iterate_cases,
    to_string_tuple,
)
from ungarble.derivation.claims.table.claim import TableClaim
from ungarble.derivation.closed_form import OPERATIONS
from ungarble.derivation.quantity import Quantity, resolve_expression
from ungarble.derivation.verify import DEFAULT_CLAIM_TIMEOUT, VerificationSession
from ungarble.findings import Finding, Run
from ungarble.render import messages
from ungarble.render.typeset import layout
from ungarble.report import blocks
from ungarble.report.blocks import (
    Block,
    Display,
    Heading,
    LabelledText,
    MathInline,
    Paragraph,
    Picture,
    Text,
    TextRun,
)
from ungarble.report.formula_layout import MAX_UNABBREVIATED_LENGTH, typeset_formula
from ungarble.report.plots import render_plot
from ungarble.symbolic.latex_printer import render_latex
from ungarble.tables.cell_classifier import format_expected_value
from ungarble.workers import JobFailure, ProgressCallback, run_jobs

DISPLAY_WIDTH = blocks.PAGE_WIDTH - 5


@dataclass(frozen=True)
class _Typesetter:
    """Worker job that typesets one declaration: a quantity's SymPy algebra, or a plot."""

    session: VerificationSession

    def __call__(self, job: tuple[int, int]) -> list[Block]:
        paper = self.session.paper
        declaration = paper.sections[job[0]].declarations[job[1]]
        with declaration.origin.attribute_errors():
            if isinstance(declaration, Plot):
                return [
                    Picture(
                        0, blocks.parse_prose(declaration.caption), *render_plot(declaration.draw)
                    )
                ]
            return list(_build_displays(declaration, paper))


def build_derivation_section(
    session: VerificationSession,
    run: Run,
    *,
    workers: int | None,
    progress: ProgressCallback | None,
) -> Iterator[Block]:
    """Yield the blocks of the report's derivation section."""
    paper = session.paper
    jobs = [
        (number, index)
        for number, section in enumerate(paper.sections)
        for index, declaration in enumerate(section.declarations)
        if isinstance(declaration, Quantity | Plot)
    ]
    outputs = run_jobs(
        _Typesetter(session),
        jobs,
        workers=workers,
        timeout=DEFAULT_CLAIM_TIMEOUT,
        progress=progress,
    )
    results = dict(zip(jobs, outputs, strict=True))
    figure_numbers = count(1)
    for number, section in enumerate(paper.sections):
        body: list[Block] = [*blocks.parse_paragraphs(section.prose)]
        rendered = [
            (declaration, results[number, index])
            for index, declaration in enumerate(section.declarations)
            if (number, index) in results
        ]
        group_heads = accumulate((declaration for declaration, _ in rendered), _select_group_head)
        for _, group in groupby(
            zip(group_heads, rendered, strict=True), key=lambda pair: id(pair[0])
        ):
            members = [pair for _, pair in group]
            parts = [
                block
                for pair in members
                for block in _build_declaration_blocks(*pair, run.findings, figure_numbers)
            ]
            body += _build_introduction(_get_docstring(members[0][0]))
            lines = _merge_short_displays(_group_displays_by_case(parts))
            body[-1:] = (
                _merge_short_displays([*body[-1:], *lines])
                if len(lines) == 1
                else body[-1:] + lines
            )
        if body and section.title:
            yield Heading(2, blocks.parse_prose(section.title), [f"section-{number}"])
        yield from body
    if paper.model.symbols:
        yield Heading(2, [TextRun("Variables and cases")], ["variables"])
        yield from _build_assumption_blocks(paper)


def _select_group_head(previous: Quantity | Plot, declaration: Quantity | Plot) -> Quantity | Plot:
    """Return the declaration whose docstring introduces ``declaration``.

    An undocumented m_2 is grouped under a ``previous`` m_1.
    """
    if isinstance(previous, Plot) or isinstance(declaration, Plot) or declaration.doc:
        return declaration
    stems = {re.sub(r"\d", "", quantity.name) for quantity in (previous, declaration)}
    return previous if len(stems) == 1 else declaration


def _get_docstring(declaration: Quantity | Plot) -> str:
    return declaration.doc if isinstance(declaration, Quantity) else ""


def _build_introduction(doc: str) -> list[Paragraph]:
    doc = doc.strip()
    is_phrase = doc.endswith(".") and not re.search(r"[.:]\s", doc)
    text = blocks.parse_prose(f"{doc[:-1]}:" if is_phrase else doc)
    return [Paragraph(text, keep_with_next=True)] if text else []


def _build_declaration_blocks(
    declaration: Quantity | Plot,
    result: list[Block] | JobFailure,
    findings: Sequence[Finding],
    figure_numbers: Iterator[int],
) -> Iterator[Block]:
    if isinstance(result, JobFailure):
        name = declaration.caption if isinstance(declaration, Plot) else f"${declaration.head}$"
        yield from blocks.parse_paragraphs(f"Not shown, since {result.reason}: {name}")
        return
    for block in result:
        yield replace(block, number=next(figure_numbers)) if isinstance(block, Picture) else block
    if isinstance(declaration, Quantity):
        yield from _build_unconfirmed_warnings(declaration, findings)


def format_table_settings(paper: Derivation) -> dict[str, Text]:
    """Return the formatted fixed values of each table of ``paper``, keyed by label."""
    return {
        claim.id: blocks.format_assignments(
            dict(
                (rf"\text{{{name}}}", value)
                if isinstance(value, str)
                else (name, format_expected_value(value))
                for name, value in claim.fixed.items()
            ),
            paper.reported,
        )
        for claim in paper.claims
        if isinstance(claim, TableClaim)
    }


def _build_assumption_blocks(paper: Derivation) -> Iterator[Block]:
    model = paper.model
    text = [TextRun("The variables are "), *_typeset_list(list(model.symbols))]
    if model.conditions:
        text += [TextRun(". The checks range over "), *_typeset_list(list(model.conditions))]
    yield Paragraph([*text, TextRun(".")])
    for choice, options in model.choices.items():
        cases = (
            [
                *blocks.parse_prose(
                    messages.format_case_label(choice, str(option), paper.reported)
                ),
                *([TextRun(", with "), *_typeset_list(conditions)] if conditions else []),
            ]
            for option, conditions in options.items()
        )
        yield LabelledText(
            TextRun(choice.capitalize()), [*blocks.join_texts(cases, "; "), TextRun(".")]
        )


def _typeset_list(formulas: Sequence[str]) -> Text:
    return blocks.join_texts([blocks.typeset_math(formula)] for formula in formulas)


def _build_unconfirmed_warnings(quantity: Quantity, findings: Sequence[Finding]) -> Iterator[Block]:
    for finding in findings:
        if finding.quantity == quantity.key and not messages.is_passing(finding):
            reason = blocks.parse_prose(blocks.format_sentence(finding.reason or finding.verdict))
            yield Paragraph([TextRun("Not confirmed. ", "wrong", bold=True), *reason], small=True)


def _build_displays(quantity: Quantity, paper: Derivation) -> Iterator[Display]:
    """Yield the definition and formula of ``quantity``, once per set of cases that share them."""
    model = paper.model
    choices = {name: paper.reported.get(name) or options for name, options in model.choices.items()}
    cases: dict[tuple[str, str, str], list[ChoiceAssignment]] = defaultdict(list)
    for case, formula in iterate_cases(quantity.formula, choices, {}):
        definition = quantity.definition(case)
        if definition.has(*OPERATIONS):  # as declared, before nested names are expanded
            definition = resolve_expression(quantity.source, case, model)
        definition_latex = render_latex(definition) if definition != formula else ""
        named_matrices = (
            dict(_iter_preceding_matrices(quantity, paper, case)) if quantity.blocks else {}
        )
        rendered = typeset_formula(formula, quantity.blocks, named_matrices)
        cases[
            definition_latex if len(definition_latex) <= MAX_UNABBREVIATED_LENGTH else "", *rendered
        ].append(case)
    definitions = {definition for definition, _, _ in cases}
    shared = definitions.pop() if len(cases) > 1 == len(definitions) else ""
    equations = (
        [(f"{quantity.head} = {shared}", _find_equation_number(quantity, paper, {}))]
        if shared
        else []
    )
    for (definition, formula, definitions_latex), matching_cases in cases.items():
        sides = dict.fromkeys(filter(None, [quantity.head, "" if shared else definition, formula]))
        case_label = (
            _describe_cases(matching_cases, choices, paper.reported) if len(cases) > 1 else ""
        )
        number = _find_equation_number(quantity, paper, matching_cases[0])
        is_repeated = any(tag.endswith(number) for _, tag in equations)
        tag = ", ".join(filter(None, [case_label, "" if is_repeated else number]))
        equations.append((" = ".join(sides) + definitions_latex, tag))
    for equation, tag in equations:
        yield Display(blocks.typeset_math(equation, DISPLAY_WIDTH, display=True), tag)


def _iter_preceding_matrices(
    quantity: Quantity, paper: Derivation, case: ChoiceAssignment
) -> Iterator[tuple[str, Any]]:
    for other in takewhile(lambda other: other is not quantity, paper.quantities):
        with suppress(UnassignedChoice):
            if isinstance(matrix := other.formula(case), MatrixBase):
                yield other.name, matrix


def _find_equation_number(quantity: Quantity, paper: Derivation, case: ChoiceAssignment) -> str:
    """Return the first equation number under which ``paper`` prints ``quantity`` in ``case``."""
    if quantity.by_definition and not getattr(quantity.source, "free_symbols", True):
        return ""  # a constant such as I has no equation of its own
    for claim in paper.claims:
        derived = getattr(claim, "derived", None)
        subjects = derived if isinstance(derived, tuple) else [derived]
        number = re.match(r"\([\w.\-]{1,6}\)", claim.id)
        claim_cases = getattr(claim, "cases", None) or {}
        if any(
            case[name] not in to_string_tuple(claim_cases[name])
            for name in case.keys() & claim_cases
        ):
            continue
        if number and any(getattr(part, "quantity", part) is quantity for part in subjects):
            return number[0]
    return ""


def _describe_cases(
    cases: Sequence[ChoiceAssignment],
    choices: Mapping[str, Collection[str]],
    option_labels: messages.OptionLabels,
) -> str:
    """Describe ``cases``, such as "random model or truncated model, fixed design"."""
    selected_options = {
        name: dict.fromkeys(str(case[name]) for case in cases if name in case) for name in choices
    }
    if math.prod(len(options) for options in selected_options.values() if options) != len(cases):
        return "; ".join(_describe_cases([case], choices, option_labels) for case in cases)
    return ", ".join(
        " or ".join(messages.format_case_label(name, option, option_labels) for option in options)
        for name, options in selected_options.items()
        if 0 < len(options) < len(choices[name])
    )


def _group_displays_by_case(members: Sequence[Block]) -> list[Block]:
    """Reorder the displays in ``members`` so that those of one case are adjacent."""
    tags = [block.tag for block in members if isinstance(block, Display)]
    if len(tags) < len(members):
        return list(members)
    return [members[k] for k in sorted(range(len(tags)), key=lambda k: tags.index(tags[k]))]


def _merge_short_displays(body: Iterable[Block]) -> list[Block]:
    """Merge consecutive short displays in ``body`` into one line."""
    result: list[Block] = []
    for block in body:
        match result[-1:], block:
            case [Display(MathInline([[first]]), tag)], Display(MathInline([[second]]), other_tag):
                merged = layout.join_formulas(first, second)
                if tag == other_tag and layout.estimate_width(merged) < DISPLAY_WIDTH - max(
                    len(tag) / 2 - 3, 0
                ):
                    result[-1] = Display(MathInline([[merged]], display=True), tag)
                    continue
        result.append(block)
    return result
