"""Corrections that a derivation records for errata that the repair search cannot solve."""

import re
from collections.abc import Mapping

from ungarble.errors import InputError
from ungarble.findings import Edit, Repair, Span
from ungarble.repair.text_edits import apply_edits

RULE = "recorded correction"


def build_correction_repair(text: str, correction: Mapping[str, str]) -> Repair:
    """Build the repair that replaces each key of ``correction`` in ``text``, ignoring
    whitespace.
    """
    keys = sorted(correction, key=len, reverse=True)
    patterns = (r"\s*".join(map(re.escape, "".join(key.split()))) for key in keys)
    keys_by_span = {
        Span(*match.span()): keys[match.lastindex - 1]
        for match in re.finditer("|".join(f"({pattern})" for pattern in patterns), text)
        if match[0] and match.lastindex
    }
    for missing in (key for key in keys if key not in keys_by_span.values()):
        raise InputError(f"correction= replaces {missing}, which is not in the text")
    edits = [
        Edit(span=span, replacement=correction[key], rule=RULE)
        for span, key in keys_by_span.items()
    ]
    return Repair(latex=apply_edits(text, edits), edits=tuple(edits), safe=True)
