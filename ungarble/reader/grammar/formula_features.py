"""Features of an entire formula that select how one of its ambiguous parts is parsed."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from ungarble.reader.lexer import LETTER, Token

_PHASE = re.compile(r"(?:e\^\{|exp\()(?:-|\\pm)?j\d?[kn]?\\(?:omega|Omega|pi|theta|phi|varphi)")
_SUPERSCRIPT_LABEL = re.compile(r"[^e)]\^\{\((?:\w|\\ell)\)\}")
_BERNOULLI_TERM = re.compile(r"B_(\w|\{[^{}]*\})(\([^-+()]*\))?")
_SCALAR_DELTA = re.compile(r"\\Delta(?:\^(?:\w|\{[^{}]*\}))?(?:$|[-+=/<>,.)\]}]|\\(?:cdot|[lg]e))")


class FormulaFeatures(NamedTuple):
    """The patterns that occur anywhere in a formula."""

    has_engineering_phase: bool = False  # e^{jω}
    has_superscript_label: bool = False  # x^{(t)}
    has_bernoulli_pair: bool = False  # both B₂ and B₂(x)
    has_scalar_delta: bool = False  # a Δ without an operand
    has_increment: bool = False  # Δt
    has_integral: bool = False


def detect_features(tokens: Sequence[Token]) -> FormulaFeatures:
    text = "".join(token.text for token in tokens)
    terms = [(index.strip("{}"), bool(call)) for index, call in _BERNOULLI_TERM.findall(text)]
    return FormulaFeatures(
        has_engineering_phase=bool(_PHASE.search(text)),
        has_superscript_label=bool(_SUPERSCRIPT_LABEL.search(text)),
        has_bernoulli_pair=any((index, False) in terms for index, is_call in terms if is_call),
        has_scalar_delta=bool(_SCALAR_DELTA.search(text)),
        has_increment=any(a.text == r"\Delta" and b.kind == LETTER for a, b in pairwise(tokens)),
        has_integral=r"\int" in text,
    )
