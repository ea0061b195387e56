"""Brace matching and masking in LaTeX text that has not been tokenized."""

import re
from functools import cached_property

from ungarble.findings import Span

# The mask character: whitespace that creates neither a blank line nor a tab.
MASK_CHARACTER = "\x1f"
_TOKEN = re.compile(r"\\.|[{}]", re.DOTALL)


class BraceGroups:
    """An index of the matching braces in a text."""

    def __init__(self, text: str) -> None:
        self.text = text

    @cached_property
    def _closers(self) -> dict[int, int]:
        closers, open_braces = {}, []
        for token in _TOKEN.finditer(self.text):
            if token[0] == "{":
                open_braces.append(token.start())
            elif token[0] == "}" and open_braces:
                closers[open_braces.pop()] = token.start()
        return closers

    def get_group_at(self, offset: int) -> Span | None:
        """Return the content span of the group that opens at ``offset``, skipping whitespace."""
        while self.text[offset : offset + 1].isspace():
            offset += 1
        return Span(offset + 1, self._closers[offset]) if offset in self._closers else None


def replace_mask_with_spaces(text: str) -> str:
    """Return ``text`` with each mask character replaced by a space."""
    return text.replace(MASK_CHARACTER, " ")
