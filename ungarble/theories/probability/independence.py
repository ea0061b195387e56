"""The relations between random variables or events that a section states."""

import re
from collections.abc import Iterable
from itertools import combinations

from ungarble.theories.statements import ParsedFormula, Statement

INDEPENDENT = re.compile(
    r"(?<!not )(?<!linearly )(?<!conditionally )(?<!necessarily )(?<!not be )(?<!pairwise )"
    r"\b(?:independent(?:ly)?|i\.?i\.?d|ind(?=\.?\})|random sample)\b|\\perp",
    re.IGNORECASE,
)
UNCORRELATED = re.compile(r"(?<!not )\b(?:uncorrelated|pairwise independent)\b", re.IGNORECASE)
DISJOINT = re.compile(r"(?<!not )\b(?:disjoint|mutually exclusive)\b", re.IGNORECASE)

_DEPENDENT = re.compile(
    r"\b(?:dependent(?! variable)|correlated|not (?:necessarily |be )?independent|in general)\b",
    re.IGNORECASE,
)
_LINK_TARGET = re.compile(r"\]\([^()]*\)|\[(?=[a-z])")
_SENTENCE_END = re.compile(r"(?<=[a-z$)]{2}[.;])\s+|(?<=\$\.)\s+|\n\s*\n")
_INLINE_FORMULA = re.compile(r"\$([^$]+)\$|\\\((.+?)\\\)")
_SYMBOL = re.compile(r"\\[A-Za-z]+|[A-Za-z]")
_DECORATION = re.compile(r"\\(?:math[a-z]+|boldsymbol|vec|hat|bar|tilde)\b")


def get_letter(name: str) -> str:
    """Return the letter of the unknown ``name``, without fonts, accents and scripts."""
    match = _SYMBOL.search(_DECORATION.sub("", name))
    return match[0] if match else name


def list_letter_groups(formula: ParsedFormula, cue: re.Pattern[str]) -> list[frozenset[str]]:
    """Return the letters of each sentence up to that of ``formula`` that matches ``cue``.

    A sentence without formulas is about ``formula`` itself.
    """
    own = frozenset(_SYMBOL.findall(formula.text))
    groups = [own] if cue.search(formula.text) else []
    prose = f"{formula.prose[: formula.offset_in_prose]}\n\n{formula.sentence}"
    for sentence in _SENTENCE_END.split(_LINK_TARGET.sub("", prose)):
        if cue.search(sentence):
            inline = " ".join(map("".join, _INLINE_FORMULA.findall(sentence)))
            letters = frozenset(_SYMBOL.findall(inline))
            groups.append(letters if letters and formula.is_display else letters | own)
    return groups


class StatedRelation:
    """The relation that the words ``cue`` state between the letters of their sentence."""

    def __init__(self, statements: Iterable[Statement], cue: re.Pattern[str]) -> None:
        self._groups = [
            (formula.index, group, pattern is cue)
            for formula in dict.fromkeys(statement.formula for statement in statements)
            for pattern in (cue, _DEPENDENT)
            for group in list_letter_groups(formula, pattern)
        ]

    def relates(self, user: Statement, names: Iterable[str]) -> bool:
        """Return whether the latest sentence about each two of ``names`` relates them."""
        groups = [item[1:] for item in reversed(self._groups) if item[0] <= user.formula.index]
        return all(
            next((is_related for group, is_related in groups if group.issuperset(pair)), False)
            for pair in combinations(map(get_letter, names), 2)
        )
