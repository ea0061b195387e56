"""The layout nodes of a page: glyphs, rules, and the structures built from them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

# Height of the math axis above the baseline, in em. Common fonts have 0.25 to 0.28.
AXIS_HEIGHT = 0.25
# Marks where each of a node's ``parts`` goes in its symbol's ``latex``.
SLOT = "\0"


class Kind(Enum):
    """The syntactic class of a symbol."""

    LETTER = auto()
    DIGIT = auto()
    ORDINARY = auto()
    BINARY = auto()
    RELATION = auto()
    OPEN = auto()
    CLOSE = auto()
    BAR = auto()
    PUNCTUATION = auto()
    OPERATOR = auto()  # a big operator, such as a sum
    ACCENT = auto()
    WIDE_ACCENT = auto()
    RADICAL = auto()
    PIECE = auto()  # of an extensible delimiter or radical
    BRACE_TIP = auto()
    BRACE = auto()  # horizontal
    RULE = auto()
    TEXT = auto()  # occurs in prose only: quotation marks, dashes
    STRUCTURE = auto()


class Style(Enum):
    """The alphabet of a letter. The value is its LaTeX command."""

    MATH = ""
    UPRIGHT = r"\mathrm"
    ITALIC = r"\mathit"
    # A text italic that may supply the math letters too, as in mathptmx.
    SHARED_ITALIC = r"\mathnormal"
    BOLD = r"\mathbf"
    BOLD_ITALIC = r"\boldsymbol"
    SANS = r"\mathsf"
    MONOSPACE = r"\mathtt"
    CALLIGRAPHIC = r"\mathcal"
    FRAKTUR = r"\mathfrak"
    BLACKBOARD = r"\mathbb"


class Symbol(NamedTuple):
    """What a glyph denotes, independent of its position."""

    kind: Kind
    text: str  # as written in prose
    latex: str
    style: Style = Style.MATH
    is_math: bool = True  # occurs in formulas only


class Bounds(NamedTuple):
    """A rectangle in PDF user space: points, with y increasing upwards."""

    left: float
    bottom: float
    right: float
    top: float


@dataclass(slots=True, eq=False)
class Node:
    """A positioned symbol. Its width is the advance width, and its height is that of the ink."""

    symbol: Symbol
    left: float
    bottom: float
    right: float
    top: float
    axis: float
    size: float
    # Centered on the axis, like a fraction or a big delimiter: ``size`` is then only approximate.
    is_centered: bool = False
    overhang: float = 0.0  # of the ink beyond ``right``
    parts: Sequence[Sequence[Node]] = ()

    @property
    def baseline(self) -> float:
        return self.axis - AXIS_HEIGHT * self.size

    @property
    def center(self) -> float:
        return (self.left + self.right) / 2

    @property
    def middle(self) -> float:
        return (self.bottom + self.top) / 2

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def height(self) -> float:
        return self.top - self.bottom


def compute_bounds(items: Iterable[Node | Bounds]) -> Bounds:
    """Return the smallest box that contains ``items``, which must not be empty."""
    lefts, bottoms, rights, tops = zip(
        *[(item.left, item.bottom, item.right, item.top) for item in items], strict=True
    )
    return Bounds(min(lefts), min(bottoms), max(rights), max(tops))


def merge_nodes(
    symbol: Symbol, members: Iterable[Node], reference: Node, parts: Sequence[Sequence[Node]] = ()
) -> Node:
    """Return a node that covers ``members``, with the axis and size of ``reference``."""
    return Node(
        symbol,
        *compute_bounds(members),
        reference.axis,
        reference.size,
        reference.is_centered,
        parts=parts,
    )


def make_bold(symbol: Symbol) -> Symbol:
    """Return the bold form of the letter ``symbol``. Any other symbol keeps its meaning."""
    if not symbol.text.isalpha():
        return symbol
    if symbol.style in (Style.MATH, Style.SHARED_ITALIC, Style.ITALIC):
        return symbol._replace(style=Style.BOLD_ITALIC)
    return symbol._replace(style=Style.BOLD) if symbol.style is Style.UPRIGHT else symbol


def make_structure(template: str, kind: Kind = Kind.STRUCTURE) -> Symbol:
    """Return the symbol of a structure. Each ``#`` in ``template`` is the slot of one part."""
    return Symbol(kind, "", template.replace("#", SLOT))
