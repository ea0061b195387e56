"""A single-pass scanner that collects formulas, macros and tables in document order."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise

from ungarble.documents.captions import find_tables
from ungarble.documents.continuation import find_seam
from ungarble.documents.delimiters import DelimiterMatcher, FormulaMatch
from ungarble.documents.markdown_blocks import MaskedText
from ungarble.documents.masking import (
    decode_entities,
    mask_latex,
    mask_markdown,
    mask_math_comments,
)
from ungarble.documents.model import Formula, Table
from ungarble.documents.numbering import EquationNumbering
from ungarble.documents.scopes import DocumentScope, ScopeTracker, find_scope_markers
from ungarble.documents.source_map import NEWLINE, TextSegment, mask_spans, trim_span
from ungarble.documents.surrounding_text import (
    extract_following_prose,
    extract_preceding_prose,
    extract_prose_since,
    find_inner_labels,
    find_leading_label,
    find_trailing_label,
)
from ungarble.documents.tex_commands import COMMAND, CommandInterpreter
from ungarble.findings import Span
from ungarble.reader.macro_definitions import DEFINITION_COMMAND, Macro
from ungarble.reader.raw_text import BraceGroups, replace_mask_with_spaces

_DEFINITION_PATTERN = re.compile(DEFINITION_COMMAND)
_TOKEN = re.compile(
    rf"{COMMAND}"
    r"|(?P<heading>\\(?:part|chapter|(?:sub)*section)(?![A-Za-z])"
    r"|(?<![^\r\n])#{1,6}[ \t][^\r\n$\\]*)"
    r"|\\begin\s*\{[A-Za-z]+\*?\}|\\\\?[\[(]|\\[A-Za-z]+|\\.|\$[$`]?|(?:\{math\}|:math:)`"
    r"|<math(?:\s[^<>]*)?>|<eq>"
)
_MATHML = re.compile(r"\s*<(?:m[a-z]+|semantics)\b")

# Called with the segment and offset of an input command, and then the arguments of ``Include``.
IncludeAt = Callable[[TextSegment, int, str, str, bool], None]


@dataclass(frozen=True)
class _ScanItem:
    formula_match: FormulaMatch
    macros: Mapping[str, Macro]
    section: int
    slot: int  # index among the document's formulas
    label: str | None
    numbers: list[tuple[int, str]]  # LaTeX's automatic row numbers
    scope_path: tuple[DocumentScope, ...]
    seams: tuple[Span, ...] = ()  # the delimiters between the parts of a split formula


class Scanner:
    """Scanner state that persists across the segments of a document."""

    def __init__(self, include: IncludeAt | None = None) -> None:
        self.commands = CommandInterpreter()
        self.tables: list[Table] = []
        self.omissions: list[str] = []
        self._slots: list[Formula | None] = []
        self._include = include
        self._section = 0
        self._scopes = ScopeTracker()
        self._numbering = EquationNumbering()
        self._table_count = 0  # LaTeX numbers only tables with a caption

    @property
    def formulas(self) -> tuple[Formula, ...]:
        """The formulas of all segments scanned so far."""
        return tuple(formula for formula in self._slots if formula is not None)

    def scan_segment(self, segment: TextSegment, format: str) -> None:
        """Scan ``segment`` in the given ``format``, including the files that it inputs."""
        is_latex = format == "latex"
        text = segment.text
        masked = (
            mask_latex(text)
            if is_latex
            else mask_markdown(text, indented_code=format == "markdown")
        )
        entries, headings = self._scan_tokens(segment, masked, is_latex)
        entries = _merge_split_formulas(masked.text, entries)
        self._build_formulas(segment, masked, entries, headings, is_latex)

    def _scan_tokens(
        self, segment: TextSegment, masked: MaskedText, is_latex: bool
    ) -> tuple[list[_ScanItem], list[Span]]:
        text = masked.text
        delimiters, groups = DelimiterMatcher(text, is_latex=is_latex), BraceGroups(text)
        tables = find_tables(segment, masked, is_latex=is_latex)[::-1]
        blocks = masked.math_blocks[::-1]
        entries: list[_ScanItem] = []
        headings: list[Span] = []
        markers = find_scope_markers(segment.text, text, is_latex=is_latex)[::-1]
        position = 0
        while True:
            token = _TOKEN.search(text, position)
            token_start = token.start() if token else len(text)
            while tables and tables[-1][0] <= token_start:
                self.tables.append(tables.pop()[1](self._allocate_table_number))
            if blocks and blocks[-1][0].start <= token_start:
                block, label = blocks.pop()
                self._scopes.apply_markers(markers, position, block.start)
                if block.start >= position:
                    entries += self._create_items(FormulaMatch(block, block, True), groups, label)
                    position = block.end
                continue
            self._scopes.apply_markers(markers, position, token_start)
            if token is None:
                return entries, headings
            position = token.end()
            if is_latex:
                self._numbering.apply_command(text, token_start)
            if token["definer"]:
                position = self.commands.define_macro(token, groups)
            elif token["heading"]:
                self._section += 1
                title = groups.get_group_at(position + text.startswith("*", position))
                headings.append(Span(token_start, title.end + 1 if title else position))
            elif formula_match := delimiters.match_formula(token, self.commands.macros):
                position = formula_match.outer.end
                entries += self._create_items(formula_match, groups)
            else:
                self._process_other_token(token, groups, segment)

    def _create_items(
        self, formula_match: FormulaMatch, groups: BraceGroups, label: str | None = None
    ) -> list[_ScanItem]:
        """Return the item for ``formula_match``, or none if it is blank or only defines macros."""
        formula_match = self._extract_definitions(formula_match, groups)
        body = groups.text[slice(*trim_span(groups.text, *formula_match.inner))]
        if not body:
            return []
        numbers = []
        if formula_match.numbered and formula_match.environment:
            numbers = self._numbering.number_rows(formula_match.environment, body)
        self._slots.append(None)
        macros, slot = self.commands.share_macros(), len(self._slots) - 1
        return [
            _ScanItem(formula_match, macros, self._section, slot, label, numbers, self._scopes.path)
        ]

    def _process_other_token(
        self, token: re.Match[str], groups: BraceGroups, segment: TextSegment
    ) -> None:
        if token[0].startswith("<math") and _MATHML.match(groups.text, token.end()):
            self.omissions.append(
                f"{segment.source.name}:{segment.get_line_number(token.start())}: "
                "MathML is read only in a file with the suffix .html"
            )
        elif self._include and token["input"]:
            include = partial(self._include, segment, token.start())
            self.commands.process_input(token, groups, include)
        elif self._include and token[0] in self.commands.macros:
            include = partial(self._include, segment, token.start())
            self.commands.process_call(token, groups, include)

    def _allocate_table_number(self) -> int:
        self._table_count += 1
        return self._table_count

    def _extract_definitions(
        self, formula_match: FormulaMatch, groups: BraceGroups
    ) -> FormulaMatch:
        """Register the macros defined in ``formula_match``, as MathJax does; trim leading ones."""
        start, end = formula_match.inner
        position = start
        while command := _DEFINITION_PATTERN.search(groups.text, position, end):
            position = min(self.commands.define_macro(command, groups), end)
            if not groups.text[start : command.start()].strip():
                start = position
        return replace(formula_match, inner=Span(start, end))

    def _build_formulas(
        self,
        segment: TextSegment,
        masked: MaskedText,
        entries: list[_ScanItem],
        headings: list[Span],
        is_latex: bool,
    ) -> None:
        # Entities are decoded only now, since an escaped dollar sign is not a delimiter.
        text = masked.text if is_latex else decode_entities(masked.text)
        trailing = [
            (None, entry.formula_match.outer.end)
            if is_latex
            else find_trailing_label(text, entry.formula_match)
            for entry in entries
        ]
        # Surrounding prose ends at the nearest display or heading.
        boundaries = headings + [
            Span(entry.formula_match.outer.start, end)
            for entry, (_, end) in zip(entries, trailing, strict=True)
            if entry.formula_match.display
        ]
        min_offsets = sorted([0, *(boundary.end for boundary in boundaries)])
        max_offsets = sorted([len(text), *(boundary.start for boundary in boundaries)])
        ignored_indices = _find_ignored_formulas(
            text, masked.ignore_offsets, [entry.formula_match.outer for entry in entries]
        )
        for index, (entry, (outer_label, resume_offset)) in enumerate(
            zip(entries, trailing, strict=True)
        ):
            formula_match = entry.formula_match
            start, end = trim_span(masked.text, *formula_match.inner)
            seams = (Span(seam.start - start, seam.end - start) for seam in entry.seams)
            body = mask_spans(text[start:end], seams)
            body = replace_mask_with_spaces(body if is_latex else mask_math_comments(body))
            label, labels = (
                find_inner_labels(body, entry.numbers) if formula_match.display else (None, [])
            )
            outer_label = outer_label or entry.label
            if formula_match.display and not (is_latex or label or outer_label):
                outer_label = find_leading_label(
                    text, trailing[index - 1][1] if index else 0, formula_match.outer.start
                )
            if outer_label and not (label or "").startswith("("):
                label, labels = outer_label, [(len(body), outer_label)]
            span = segment.get_file_span(start, end)
            page, box = segment.source.locate_span(span)
            conversion = segment.source.conversion
            self._slots[entry.slot] = Formula(
                text=body,
                span=span,
                page=page,
                box=box,
                scan=conversion.find_scan(span) if conversion else None,
                file=segment.source.name,
                line=segment.get_line_number(start),
                display=formula_match.display,
                environment=formula_match.environment,
                label=label,
                labels=tuple(labels),
                before=extract_preceding_prose(
                    text,
                    formula_match,
                    min_offsets[bisect_right(min_offsets, formula_match.outer.start) - 1],
                ),
                after=extract_following_prose(
                    text,
                    formula_match,
                    resume_offset,
                    max_offsets[bisect_left(max_offsets, resume_offset)],
                ),
                preceding_text=extract_prose_since(
                    text, trailing[index - 1][1] if index else 0, formula_match
                ),
                section=entry.section,
                scope_path=entry.scope_path,
                is_ignored=index in ignored_indices,
                macros=entry.macros,
            )


def _merge_split_formulas(text: str, entries: list[_ScanItem]) -> list[_ScanItem]:
    """Merge each entry that continues the expression of the previous entry into that one."""
    merged = entries[:1]
    for previous, entry in pairwise(entries):
        second = entry.formula_match
        seam = find_seam(text, previous.formula_match, second)
        if seam is None:
            merged.append(entry)
            continue
        head, first = merged[-1], merged[-1].formula_match
        shift = trim_span(text, *second.inner).start - trim_span(text, *first.inner).start
        merged[-1] = replace(
            head,
            formula_match=replace(
                first,
                outer=Span(first.outer.start, second.outer.end),
                inner=Span(first.inner.start, second.inner.end),
                display=first.display or second.display,
            ),
            label=head.label or entry.label,
            numbers=[*head.numbers, *((end + shift, number) for end, number in entry.numbers)],
            seams=(*head.seams, seam),
        )
    return merged


def _find_ignored_formulas(text: str, comments: list[int], formulas: list[Span]) -> set[int]:
    """Return the indices of the ``formulas`` that the ignore ``comments`` apply to.

    A comment applies to the formula that contains it or precedes it on its line, else to the next.
    """
    starts = [formula.start for formula in formulas]
    ignored_indices = set()
    for comment in comments:
        next_index = bisect_right(starts, comment)
        same_line = next_index and not NEWLINE.search(text, formulas[next_index - 1].end, comment)
        ignored_indices.add(next_index - 1 if same_line else next_index)
    return ignored_indices
