"""Emulation of LaTeX's automatic equation numbering."""

import re
from string import ascii_lowercase, ascii_uppercase

_LEVELS = ("chapter", "section", "subsection")
_UNIT = "|".join(_LEVELS)
_COMMAND = re.compile(
    rf"\\(?P<heading>{_UNIT})\s*[\[{{]"
    rf"|\\(?:number|counter)within\s*\{{equation\}}\s*\{{(?P<within>{_UNIT})\}}"
    r"|\\documentclass\s*(?:\[[^\]]*\]\s*)?\{(?P<book>(?:scr)?book|report|scrreprt|memoir)\}"
    rf"|\\(?P<change>set|addto)counter\s*\{{(?P<counter>equation|{_UNIT})\}}"
    r"\s*\{(?P<value>-?\d{1,6})\}"
    r"|\\(?P<group>begin|end)\s*\{subequations\}|\\appendix(?![A-Za-z])"
)
_ROWS = re.compile(r"\\(begin|end)\b|\\.|[{}]", re.DOTALL)
_UNNUMBERED = re.compile(r"\\(?:nonumber|notag|tag)(?![A-Za-z])")
_SINGLE_NUMBER_ENVIRONMENTS = frozenset({"equation", "multline", "dmath"})


class EquationNumbering:
    """LaTeX's section and equation counters, as in the standard classes and amsmath."""

    def __init__(self) -> None:
        self._counts = dict.fromkeys((*_LEVELS, "equation"), 0)
        self._has_chapters = False
        self._parent_counter: str | None = None
        self._in_appendix = False
        self._subequation: int | None = None

    def apply_command(self, text: str, start: int) -> None:
        """Update the counters for the command at offset ``start`` of ``text``, if it
        affects them.
        """
        command = _COMMAND.match(text, start)
        if command is None:
            return
        counts = self._counts
        if heading := command["heading"]:
            counts[heading] += 1
            counts.update(dict.fromkeys(_LEVELS[_LEVELS.index(heading) + 1 :], 0))
            if heading in self._prefix_levels:
                counts["equation"] = 0
        elif command["within"]:
            self._parent_counter = command["within"]
        elif command["book"]:
            self._has_chapters, self._parent_counter = True, "chapter"
        elif counter := command["counter"]:
            counts[counter] *= command["change"] == "addto"
            counts[counter] += int(command["value"])
        elif command["group"]:
            self._subequation = 0 if command["group"] == "begin" else None
            counts["equation"] += command["group"] == "begin"
        else:
            self._in_appendix = True
            counts.update(dict.fromkeys(_LEVELS, 0))

    def number_rows(self, environment: str, body: str) -> list[tuple[int, str]]:
        """Return the end offset and equation number of each numbered row of ``body``."""
        ends = [len(body)] if environment in _SINGLE_NUMBER_ENVIRONMENTS else _find_row_ends(body)
        rows = zip([0, *ends], ends, strict=False)
        return [
            (end, self._allocate_number())
            for start, end in rows
            if not _UNNUMBERED.search(body, start, end)
        ]

    @property
    def _prefix_levels(self) -> tuple[str, ...]:
        """The sectioning levels whose counters prefix an equation number."""
        if self._parent_counter is None:
            return ()
        return _LEVELS[0 if self._has_chapters else 1 : _LEVELS.index(self._parent_counter) + 1]

    def _allocate_number(self) -> str:
        letter = ""
        if self._subequation is None:
            self._counts["equation"] += 1
        else:
            letter = ascii_lowercase[self._subequation % 26]
            self._subequation += 1
        parts = [str(self._counts[unit]) for unit in (*self._prefix_levels, "equation")]
        if self._in_appendix and self._prefix_levels:
            parts[0] = ascii_uppercase[(int(parts[0]) - 1) % 26]
        return f"({'.'.join(parts)}{letter})"


def _find_row_ends(body: str) -> list[int]:
    """Return the end offsets of the top-level rows of ``body``, ignoring nested rows."""
    ends, depth = [], 0
    for token in _ROWS.finditer(body):
        depth += (token[0] == "{" or token[1] == "begin") - (token[0] == "}" or token[1] == "end")
        if token[0] == r"\\" and not depth:
            ends.append(token.start())
    return [*ends, len(body)]
