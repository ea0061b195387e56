"""Text edits: application, diffing, and composition back to the original offsets."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from difflib import SequenceMatcher

from ungarble.findings import Edit, Span

TOKEN = re.compile(r"\\(?:left|right|[bB]igg?[lr]?)\s*(?:\\[a-zA-Z]+|\\.|\S)|\\[a-zA-Z]+|\\.|\S")
_ENDS_IN_COMMAND = re.compile(r"\\[a-zA-Z]+\Z")


def build_edit(start: int, end: int, replacement: str, rule: str) -> Edit:
    return Edit(span=Span(start, end), replacement=replacement, rule=rule)


def sort_edits(edits: Iterable[Edit]) -> list[Edit]:
    """Sort ``edits`` by span. Insertions at the same offset keep their order."""
    return sorted(edits, key=lambda edit: edit.span)


def apply_edits(text: str, edits: Iterable[Edit]) -> str:
    """Return ``text`` with the non-overlapping ``edits`` applied."""
    parts, offset = [], 0
    for edit in sort_edits(edits):
        parts += [text[offset : edit.span.start], edit.replacement]
        offset = edit.span.end
    return "".join(parts) + text[offset:]


def map_edits_forward(edits: Iterable[Edit]) -> list[Edit]:
    """Return ``edits``, each with the span of its replacement in the edited text."""
    mapped_edits, shift = [], 0
    for edit in sort_edits(edits):
        start = edit.span.start + shift
        mapped_edits.append(replace(edit, span=Span(start, start + len(edit.replacement))))
        shift += len(edit.replacement) - (edit.span.end - edit.span.start)
    return mapped_edits


def normalise_edits(text: str, edits: Iterable[Edit]) -> list[Edit] | None:
    """Sort ``edits`` and insert spaces between commands and letters; return None on overlap."""
    sorted_edits: list[Edit] = []
    for edit in sort_edits(edits):
        if sorted_edits and edit.span.start < sorted_edits[-1].span.end:
            return None
        sorted_edits.append(edit)
    for index, edit in enumerate(sorted_edits):
        prefix = apply_edits(text[: edit.span.start], sorted_edits[:index])[-40:]
        if edit.replacement[:1].isalpha() and _ENDS_IN_COMMAND.search(prefix):
            edit = replace(edit, replacement=" " + edit.replacement)
        is_last_at_offset = (
            index + 1 == len(sorted_edits) or sorted_edits[index + 1].span.start > edit.span.end
        )
        precedes_letter = is_last_at_offset and text[edit.span.end : edit.span.end + 1].isalpha()
        if precedes_letter and _ENDS_IN_COMMAND.search(prefix + edit.replacement):
            edit = replace(edit, replacement=edit.replacement + " ")
        sorted_edits[index] = edit
    return sorted_edits


def diff_tokens(text: str, target: str, rule: str) -> list[Edit]:
    """Return the edits that give ``text`` the tokens of ``target``, preserving other whitespace."""
    source_tokens, target_tokens = (list(TOKEN.finditer(string)) for string in (text, target))
    matcher = SequenceMatcher(
        None, [t[0] for t in source_tokens], [t[0] for t in target_tokens], autojunk=False
    )
    edits = []
    for tag, source_start, source_end, target_start, target_end in matcher.get_opcodes():
        if tag != "equal":
            end = source_tokens[source_end - 1].end() if source_end else 0
            replacement = (
                target[target_tokens[target_start].start() : target_tokens[target_end - 1].end()]
                if target_end > target_start
                else ""
            )
            edits.append(
                build_edit(
                    source_tokens[source_start].start() if source_end > source_start else end,
                    end,
                    replacement,
                    rule,
                )
            )
    return normalise_edits(text, edits) or []


def compose_edits(text: str, first: Sequence[Edit], second: Sequence[Edit]) -> list[Edit]:
    """Return edits of ``text`` equivalent to applying ``first`` and then ``second``."""
    if not first:
        return list(second)
    intermediate = apply_edits(text, first)
    located_edits = [  # with spans in ``intermediate``
        (mapped.span, edit, True)
        for mapped, edit in zip(map_edits_forward(first), sort_edits(first), strict=True)
    ]
    located_edits += [(edit.span, edit, False) for edit in second]
    groups: list[list[tuple[Span, Edit, bool]]] = []
    for item in sorted(located_edits, key=lambda item: item[0]):
        if groups and item[0].start < max(span.end for span, _, _ in groups[-1]):
            groups[-1].append(item)
        else:
            groups.append([item])
    composed_edits, shift = [], 0
    for group in groups:
        start, end = group[0][0].start, max(span.end for span, _, _ in group)
        second_edits = [edit for _, edit, is_first in group if not is_first]
        result = apply_edits(intermediate[:end], second_edits)[start:]
        origin = start - shift
        shift += sum(
            len(edit.replacement) - (edit.span.end - edit.span.start)
            for _, edit, is_first in group
            if is_first
        )
        composed_edits.append(build_edit(origin, end - shift, result, group[-1][1].rule))
    return composed_edits
