"""A formula that was recognized from an image, with every reading of it."""

from dataclasses import dataclass, field

# The number of ways in which ocr/recognizer.py can read an image.
MAX_READING_COUNT = 3


@dataclass(frozen=True)
class Reading:
    """The LaTeX of one pass of the model."""

    latex: str
    uncertain_offsets: frozenset[int] = frozenset()  # of the characters of low probability


@dataclass(frozen=True, kw_only=True)
class ScannedFormula:
    """A formula's crop and its readings, cheapest first."""

    png: bytes = field(repr=False)
    readings: tuple[Reading, ...] = ()
    selected_index: int = 0  # of the reading that is in the Markdown

    @property
    def selected_reading(self) -> Reading:
        return self.readings[self.selected_index]
