"""Rejoin a word that an equation editor stored as separate upright letters."""

import re

_LETTER = r"\\mathrm\{([A-Za-z])\}"
# Pandoc wraps the last letter in braces if it has a script.
_RUN = re.compile(rf"(\d\s*\\[, ]\s*)?((?:{_LETTER} ?)+(?:{_LETTER}|\{{{_LETTER}\}}))")
_MIN_WORD_LENGTH = 3


def join_upright_letters(latex: str) -> str:
    """Return ``latex`` with V a r as one name. Two letters stay factors, except in a unit."""

    def join_run(run: re.Match[str]) -> str:
        word = "".join(re.findall(_LETTER, run[2]))
        is_word = len(word) >= _MIN_WORD_LENGTH and not word.isupper() and word[0] not in "deij"
        is_unit = bool(run[1]) and word[0] not in "deij"
        return rf"{run[1] or ''}\mathrm{{{word}}}" if is_word or is_unit else run[0]

    return _RUN.sub(join_run, latex)
