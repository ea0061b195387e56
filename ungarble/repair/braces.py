"""Variants that brace a script of several tokens, as in ``2^10`` or ``e^-x``."""

import re

from ungarble.repair.costs import COST_PER_NODE, RULE_COSTS
from ungarble.repair.syntax_recovery import Variant
from ungarble.repair.text_edits import apply_edits, build_edit

_RULE = "lost braces"
_MAX_VARIANTS = 12
_MAX_ATOMS = 3
_SCRIPT = re.compile(r"(?<!\\)[\^_]")
# A space ends the script: the author would not have typed one inside it.
_ATOM = re.compile(r"[-+/]?(?:\d+(?:\.\d+)?|[a-zA-Z]|\\(?!right|left|cdot|times|end)[a-zA-Z]+)")
_SINGLE_TOKEN = re.compile(r"\\[a-zA-Z]+|.")


def find_braced_variants(text: str) -> list[Variant]:
    """Return ``text`` with one script braced, or with all occurrences of one script braced."""
    spans_by_script: dict[str, list[tuple[int, int]]] = {}
    for script in _SCRIPT.finditer(text):
        start = end = script.end()
        for _ in range(_MAX_ATOMS):
            if not (atom := _ATOM.match(text, end)):
                break
            end = atom.end()
            if not _SINGLE_TOKEN.fullmatch(text, start, end):
                spans_by_script.setdefault(text[start:end], []).append((start, end))
    number_spans = sorted(
        span
        for script, spans in spans_by_script.items()
        if script.removeprefix("-").isdecimal()
        for span in spans
    )
    groups = [
        number_spans,
        *spans_by_script.values(),
        *([span] for spans in spans_by_script.values() for span in spans),
    ]
    variants = (_build_variant(text, spans) for spans in dict.fromkeys(map(tuple, groups)) if spans)
    return sorted(variants, key=lambda variant: variant.cost)[:_MAX_VARIANTS]


def _build_variant(text: str, spans: tuple[tuple[int, int], ...]) -> Variant:
    edits = [build_edit(start, end, f"{{{text[start:end]}}}", _RULE) for start, end in spans]
    atom_count = len(_ATOM.findall(text, *spans[0]))
    cost = RULE_COSTS[_RULE] + 2 * COST_PER_NODE * (atom_count - 1)
    return Variant(cost, apply_edits(text, edits), edits)
