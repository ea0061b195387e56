"""An OCR error model: the edits that transform a printed number into its scanned text."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

from ungarble.tables.printed_numbers import MINUS

LOST_SIGN = "lost sign"
LOST_POINT = "lost decimal point"
LOST_DIGIT = "lost digit"
CONFUSED_CHARACTER = "confused character"
STRAY_CHARACTER = "stray character"
STRAY_SPACE = "stray space"
MOVED_POINT = "misplaced decimal point"
ROW_SHIFT = "slipped row"

MAX_NUMBER_LENGTH = 40  # characters; longer texts are not treated as damaged numbers

_CONFUSABLE_CHARACTERS = {
    "0": "OoQDC°",
    "1": "lIi|!]/",
    "2": "Zz",
    "3": "З",
    "4": "A",
    "5": "Ss",
    "6": "bG",
    "7": "T/?",
    "8": "B&",
    "9": "gq",
    ".": ",•·∙:'",
    "-": "~_=—",
}
_CONFUSABLE_DIGIT_PAIRS = {
    frozenset(pair) for pair in ("38", "56", "17", "08", "68", "06", "09", "89", "49", "35")
}


class ErrorPattern(NamedTuple):
    """A single-character OCR error."""

    name: str
    cost: float  # lower is more probable
    infers_digit: bool = False  # the text does not determine the original digit
    is_ambiguous: bool = False  # indistinguishable from an author's typo


_SPACE_ADDED = ErrorPattern(STRAY_SPACE, 0.3)
_POINT_LOST = ErrorPattern(LOST_POINT, 1)
_SIGN_LOST = ErrorPattern(LOST_SIGN, 1.1)
_HOMOGLYPH = ErrorPattern(CONFUSED_CHARACTER, 1)
_MARK_ADDED = ErrorPattern(STRAY_CHARACTER, 2)
_ILLEGIBLE_DIGIT = ErrorPattern(CONFUSED_CHARACTER, 2.5, infers_digit=True)
_DIGIT_LOST = ErrorPattern(LOST_DIGIT, 3, infers_digit=True)
_SIGN_ADDED = ErrorPattern(STRAY_CHARACTER, 3.5, is_ambiguous=True)
_DIGIT_CONFUSED = ErrorPattern(CONFUSED_CHARACTER, 4.5, infers_digit=True, is_ambiguous=True)
_DIGIT_ADDED = ErrorPattern(STRAY_CHARACTER, 5, infers_digit=True, is_ambiguous=True)
_POINT_MOVED = ErrorPattern(MOVED_POINT, 3, is_ambiguous=True)
# Costs more than an unexplained number, so it is selected only on another scan's evidence.
_ARBITRARY_SUBSTITUTION = ErrorPattern(
    CONFUSED_CHARACTER, 7.5, infers_digit=True, is_ambiguous=True
)


@dataclass(frozen=True)
class Damage:
    """The most probable OCR errors that transform one text into another."""

    errors: tuple[ErrorPattern, ...] = ()

    @property
    def cost(self) -> float:
        return sum(error.cost for error in self.errors)

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(error.name for error in self.errors))

    @property
    def inferred_digit_count(self) -> int:
        return sum(error.infers_digit for error in self.errors)

    @property
    def is_ambiguous(self) -> bool:
        return any(error.is_ambiguous for error in self.errors)

    def mark_ambiguous(self) -> Damage:
        """Return a copy with every error ambiguous, for a text whose format shows no damage."""
        return Damage(tuple(error._replace(is_ambiguous=True) for error in self.errors))


def infer_damage(printed: str, text: str) -> Damage:
    """Return the minimum-cost OCR errors that transform ``printed`` into ``text``."""
    Path = tuple[float, tuple[ErrorPattern, ...]]

    def extend_path(path: Path, error: ErrorPattern | None) -> Path:
        return path if error is None else (path[0] + error.cost, (*path[1], error))

    previous_row: list[Path] = [(0, ())]
    for scanned_char in text:
        previous_row.append(extend_path(previous_row[-1], _classify_insertion(scanned_char)))
    for printed_char in printed:
        deletion = (
            _SIGN_LOST
            if printed_char in MINUS
            else _DIGIT_LOST
            if printed_char.isdigit()
            else _POINT_LOST
        )
        row = [extend_path(previous_row[0], deletion)]
        for index, scanned_char in enumerate(text):
            candidates = (
                extend_path(
                    previous_row[index], _classify_substitution(printed_char, scanned_char)
                ),
                extend_path(previous_row[index + 1], deletion),
                extend_path(row[-1], _classify_insertion(scanned_char)),
            )
            row.append(min(candidates))
        previous_row = row
    errors = list(previous_row[-1][1])
    if _POINT_LOST in errors and _MARK_ADDED in errors and "." in text:
        errors.remove(_MARK_ADDED)
        errors[errors.index(_POINT_LOST)] = _POINT_MOVED
    return Damage(tuple(errors))


def _classify_insertion(scanned_char: str) -> ErrorPattern:
    if scanned_char.isspace():
        return _SPACE_ADDED
    return (
        _DIGIT_ADDED
        if scanned_char.isdigit()
        else _SIGN_ADDED
        if scanned_char in MINUS
        else _MARK_ADDED
    )


def _classify_substitution(printed_char: str, scanned_char: str) -> ErrorPattern | None:
    if printed_char == scanned_char or (printed_char in MINUS and scanned_char in MINUS):
        return None
    if scanned_char in _CONFUSABLE_CHARACTERS.get(printed_char, ""):
        return _HOMOGLYPH
    if printed_char in ".," and scanned_char.isspace():
        return _POINT_LOST
    if printed_char.isdigit() and not scanned_char.isdigit() and scanned_char not in MINUS:
        return _ILLEGIBLE_DIGIT
    return (
        _DIGIT_CONFUSED
        if are_confusable_digits(printed_char, scanned_char)
        else _ARBITRARY_SUBSTITUTION
    )


def are_confusable_digits(first: str, second: str) -> bool:
    """Return whether OCR commonly confuses the digits ``first`` and ``second``."""
    return frozenset((first, second)) in _CONFUSABLE_DIGIT_PAIRS


def generate_restorations(text: str, point: str = ".") -> Iterator[str]:
    """Yield candidate originals of ``text``, using only its characters and no expected value."""
    options = [
        [
            printed_char
            for printed_char, scanned_char in _CONFUSABLE_CHARACTERS.items()
            if character in scanned_char
        ]
        or [character]
        for character in text.replace(point, ".")
        if not character.isspace()
    ]
    if len(text) > MAX_NUMBER_LENGTH or sum(len(option) > 1 for option in options) > 3:
        return
    for characters in product(*options):
        restored = "".join(characters)
        body = restored.lstrip(MINUS + "+")
        if not (body.isascii() and body.replace(".", "", 1).isdigit()):
            continue
        point_positions = () if "." in body else range(len(body))
        for digits in (
            body,
            *(f"{body[:position]}.{body[position:]}" for position in point_positions),
        ):
            if digits.startswith("0") and digits[1:2].isdigit():
                continue
            signs = [restored[: -len(body)]] if restored != body else ["", "-"]
            yield from (sign + digits.replace(".", point) for sign in signs)
