"""``load_document`` and ``parse_equation``: the entry points that give equations."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from difflib import get_close_matches
from functools import cached_property
from pathlib import Path

from ungarble import documents
from ungarble.checker.context.stated_constraints import find_shadowed_constants
from ungarble.checker.context.tracker import FormulaContext, LocatedFormula
from ungarble.checker.documents import check_documents, list_formulas, refine_scans
from ungarble.checker.formula import check
from ungarble.checker.sections import parse_standalone_formula, split_sections
from ungarble.documents.anchoring.labels import normalize_label
from ungarble.equations.definitions import group_chains
from ungarble.equations.equation import Equation
from ungarble.equations.source import EquationSource
from ungarble.errors import InputError
from ungarble.findings import Finding, Run, Span
from ungarble.reader import first_error, list_chains, read, readings, to_latex
from ungarble.render.terminal import format_diagnostic
from ungarble.settings import Settings, load_settings
from ungarble.theories.extraction import extract_statements
from ungarble.theories.statements import ParsedFormula

_CHAIN_SUFFIX = re.compile(r"\+\d+$")  # of the id of a formula's second finding


def load_document(path: str | os.PathLike[str], assume: str | Iterable[str] = ()) -> Document:
    """Load the file at ``path``, in any supported format, with its project's settings.

    ``assume`` adds LaTeX conditions that hold throughout it.
    """
    content, settings = documents.load(path), load_settings(Path(path).parent)
    return Document(content, replace(settings, assume=(*settings.assume, *_to_tuple(assume))))


def parse_equation(
    latex: str, assume: str | Iterable[str] = (), left: str | None = None
) -> Equation:
    r"""Return the equation or expression ``latex``, on the domain that ``assume`` gives.

    >>> parse_equation(r"f(x) = a x^2").to_sympy()
    a*x**2
    """
    assumed = _to_tuple(assume)
    finding = check(latex, assumed)
    context = FormulaContext(
        is_standalone=True, assumed=assumed, symbols=find_shadowed_constants(assumed)
    )
    formula = _apply_reading(parse_standalone_formula(finding.id, latex, context), [finding])
    offsets = _list_offsets([formula], formula, Span(0, len(latex)), finding, latex)
    sources = (EquationSource([formula], formula.id, offset, None) for offset in offsets)
    equations = [Equation(s, {formula.id: [finding]}, label="the equation") for s in sources]
    return _select_equation(equations, left)


class Document:
    """A loaded file. It is checked once, when a finding or an equation is first needed."""

    def __init__(self, content: documents.Document, settings: Settings) -> None:
        self.content = refine_scans(content, settings)
        self._settings = settings
        self.formulas = list_formulas(self.content, settings)

    def __repr__(self) -> str:
        return f"<document {self.content.name!r}: {len(self.formulas)} formulas>"

    def check(self) -> Run:
        """Return the findings that ``ungarble check`` gives."""
        return self._run

    @cached_property
    def _run(self) -> Run:
        return check_documents([self.content], settings=self._settings)

    @cached_property
    def findings_by_formula(self) -> Mapping[str, Sequence[Finding]]:
        findings: dict[str, list[Finding]] = {}
        for finding in self._run.findings:
            findings.setdefault(_CHAIN_SUFFIX.sub("", finding.id), []).append(finding)
        return findings

    @cached_property
    def _sections(self) -> list[list[ParsedFormula]]:
        return [
            [_apply_reading(formula, self.findings_by_formula[formula.id]) for formula in section]
            for section in split_sections(self.formulas)
        ]

    def get_equation(self, label: str | int, left: str | None = None) -> Equation:
        """Return the equation with the printed number or LaTeX label ``label``, or at "line N".

        Where a label covers several equations, ``left`` is the LaTeX of the required left side.
        """
        return _select_equation(self.list_equations(label), left)

    def list_labels(self) -> list[str]:
        """Return one label for each numbered or labelled row, in document order."""
        return [
            label
            for located in self.formulas
            if not located.formula.is_ignored
            for label in dict(sorted(located.formula.labels, key=_rank_label)).values()
            or filter(None, [located.formula.label])
        ]

    def list_equations(self, label: str | int) -> list[Equation]:
        """Return each equation that ``label`` covers."""
        located, span = self.find_formula(str(label))
        name = f"({label})" if str(label)[:1].isdigit() else str(label)
        if located.formula.is_ignored:
            raise InputError(f"{name} is silenced by a comment, so it has not been checked")
        section, formula = next(
            (section, formula)
            for section in self._sections
            for formula in section
            if formula.id == located.id and not formula.is_imported
        )
        findings = self.findings_by_formula
        families = located.context.mentioned_functions
        citation = f"{Path(located.formula.file).name}, line {located.formula.line}"
        return [
            Equation(
                EquationSource(section, formula.id, offset, families),
                findings,
                label=name,
                citation=citation,
            )
            for offset in _list_offsets(section, formula, span, findings[formula.id][0], name)
        ]

    def find_formula(self, label: str) -> tuple[LocatedFormula, Span]:
        """Return the formula with ``label``, and the span of the rows that it labels."""
        labelled = [
            (name, located, span)
            for located in self.formulas
            for name, span in _list_labels(located.formula)
        ]
        matches = {
            located.id: (located, span)
            for name, located, span in reversed(labelled)
            if normalize_label(name) == normalize_label(label)
        }
        if len(matches) == 1:
            return next(iter(matches.values()))
        if matches:
            locations = ", ".join(reversed(matches))
            raise InputError(f'{label} matches {locations}: select one as "line N" or by its label')
        names = list(dict.fromkeys(name for name, _, _ in labelled))
        suggestions = ", ".join(get_close_matches(label, names) or names[:5])
        hint = f"; try {suggestions}" if suggestions else ""
        raise InputError(f"{self.content.name} has no equation {label}{hint}")


def _rank_label(row: tuple[int, str]) -> tuple[int, bool]:
    """Order a row's printed number after its key."""
    return row[0], row[1].startswith("(")


def _list_labels(formula: documents.Formula) -> list[tuple[str, Span]]:
    """Return each name of ``formula`` with its rows. Unlabelled rows belong to the next label."""
    whole = Span(0, len(formula.text))
    ends = sorted({end for end, _ in formula.labels})
    rows = dict(
        zip(ends, map(Span, [0, *ends], [*ends[:-1], whole.end], strict=False), strict=False)
    )
    labels = [(label, rows[end]) for end, label in formula.labels]
    if formula.label:
        labels.append((formula.label, whole))
    return [*labels, (f"line {formula.line}", whole)]


def _apply_reading(formula: ParsedFormula, findings: Sequence[Finding]) -> ParsedFormula:
    """Return ``formula`` in the parse that was checked, such as log to base 10."""
    for finding in (finding for finding in findings[:1] if finding.reading):
        for description, tree in readings(formula.text, formula.notation):
            if description == finding.reading:
                return replace(formula, chains=tuple(list_chains(tree)))
    return formula


def _list_offsets(
    section: Sequence[ParsedFormula],
    formula: ParsedFormula,
    span: Span,
    finding: Finding,
    label: str,
) -> list[int]:
    """Return the offset of the last side of each equation in ``span`` of ``formula``."""
    if any(first_error(chain.node) for chain in formula.chains) or not formula.chains:
        raise InputError(f"{label} cannot be parsed\n{format_diagnostic(finding)}")
    offsets = {
        chain: statement.right.span.start
        for chain in group_chains(extract_statements(section))
        for statement in chain.statements
        if statement.formula is formula
        and span.start <= statement.right.span.start < span.end
        and not statement.is_condition
    }
    (side, *others), lead = formula.chains[0].sides, formula.chains[0].lead
    if not offsets and (others or lead):
        raise InputError(f"{label} has no equality, so it gives no value")
    return list(offsets.values()) or [side.span.start]


def _select_equation(equations: Sequence[Equation], left: str | None) -> Equation:
    lefts = [to_latex(equation.source.chain.left) for equation in equations]
    expected = left and to_latex(read(left, equations[0].source.formula.notation))
    matches = [
        equation
        for equation, latex in zip(equations, lefts, strict=True)
        if expected in (None, latex, latex.partition("(")[0])
    ]
    if len(matches) != 1:
        choices = "; ".join(lefts)
        raise InputError(
            f"{equations[0].label} has the left sides {choices}: select one with left="
        )
    return matches[0]


def _to_tuple(conditions: str | Iterable[str]) -> tuple[str, ...]:
    return (conditions,) if isinstance(conditions, str) else tuple(conditions)
