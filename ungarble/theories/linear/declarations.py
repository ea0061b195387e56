"""What the prose says about vectors and matrices: their sizes and their structure."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from enum import Flag, auto
from functools import lru_cache

from ungarble.reader import Node, list_chains, read, to_latex
from ungarble.reader.node_kinds import NodeKind
from ungarble.theories.linear.notation import CROSS, get_shape_key, is_capital
from ungarble.theories.statements import ParsedFormula

type Size = int | str


class Structure(Flag):
    """The properties of a vector or a matrix that its instances have."""

    NONE = 0
    VECTOR = auto()
    MATRIX = auto()
    SQUARE = auto()
    SYMMETRIC = auto()
    SKEW = auto()
    DIAGONAL = auto()
    ORTHOGONAL = auto()
    ROTATION = auto()
    UNIT = auto()
    UPPER = auto()
    LOWER = auto()
    SINGULAR = auto()


SQUARE_STRUCTURES = (
    Structure.SQUARE | Structure.SYMMETRIC | Structure.SKEW | Structure.DIAGONAL
) | (Structure.ROTATION | Structure.UPPER | Structure.LOWER)

_WORDS = {
    r"(?:skew|anti)[- ]?symmetric": Structure.SKEW,
    r"(?<!not )(?<!non-)(?<!necessarily )symmetric|(?:semi-?)?definite"
    r"|(?<!cross-)(?:covariance|precision|correlation)": Structure.SYMMETRIC,
    r"diagonal(?! (?:entr|elem))": Structure.DIAGONAL,
    r"ortho(?:gonal|normal)(?! (?:to|proj))": Structure.ORTHOGONAL,
    r"rotation(?= matri)": Structure.ORTHOGONAL | Structure.ROTATION,
    r"unit(?= vector)": Structure.UNIT,
    r"upper[- ]triangular": Structure.UPPER,
    r"lower[- ]triangular": Structure.LOWER,
    r"square|invertible|non-?singular": Structure.SQUARE,
    r"matri(?:x|ces)": Structure.MATRIX,
    r"vectors?": Structure.VECTOR,
}
_WORD = re.compile("|".join(rf"\b({pattern})\b" for pattern in _WORDS), re.IGNORECASE)
_RESTRICTION = re.compile(
    r"symmetr|definite\b|covarian|precision|diagonal|ortho|rotation|unit(?:ary| vector| length)"
    r"|triangular|hermit|commut|idempot|nilpot|project|eigen|perpendic|parallel|normali[sz]"
    r"|stochastic|permutation|cent(?:e?r)ed|\brank[- ](?:one|1)|hessian|complex|homogeneous",
    re.IGNORECASE,
)
_MATH = re.compile(r"\$\$?([^$]+)\$\$?|\\\((.+?)\\\)")
_MARKUP = re.compile(r"\]\([^()]*\)|\\(?:emph|text\w+)\b|[][*{}]")
_NAME = r"(?:<\d+>|\b[A-Z]\b)"
_NAMES = rf"{_NAME}(?:(?:,|,? and) {_NAME})*"
_QUALIFIER = (
    r"(?!(?:of|in|for|to|with|by|the|is|are|be|an?|where|that|which|if|then"
    r"|and(?! \w+ (?:semi|def)))\b)(?:[\w×-]+|<\d+>),?"
)
_PHRASES = (
    re.compile(
        rf"(?<!of )(?<!of the )(?P<names>{_NAMES}) (?:is|are|be|denotes?) (?:both )?(?:an? |the )?"
        rf"(?P<words>(?:(?:and )?{_QUALIFIER}(?: |\b|(?<=>))){{1,7}})"
    ),
    re.compile(
        rf"(?P<words>(?:{_QUALIFIER} ){{0,5}}(?:matri(?:x|ces)|vectors?)),? "
        r"(?P<names><\d+>(?:(?:,|,? and) <\d+>)*)"
    ),
)
_NOUN = re.compile(r"\b(?:matri(?:x|ces)|vectors?)\b")
_TEXT_SIZE = re.compile(r"\b(\w) ?(?:×|-by-) ?(\w)\b")
_ROTATION_GROUP = re.compile(r"(?:\\\w+\{)?(S?) ?O\}? ?(?:\\left)?\( ?(\w)")


@dataclass
class Declarations:
    """The stated sizes and structure of names, by shape key."""

    prose: str = ""
    sizes: dict[str, tuple[Size, ...]] = field(default_factory=dict)
    structures: dict[str, Structure] = field(
        default_factory=lambda: defaultdict(lambda: Structure.NONE)
    )
    has_unmodelled_restriction: bool = False  # the prose restricts a name that it does not give

    def mentions(self, pattern: str) -> bool:
        return bool(re.search(pattern, self.prose, re.IGNORECASE))


def read_declarations(formulas: Iterable[ParsedFormula]) -> Declarations:
    """Return what the prose and the conditions of ``formulas`` declare."""
    formulas = list(formulas)
    paragraphs = dict.fromkeys(formula.prose for formula in formulas)
    declarations = Declarations("\n".join(paragraphs))
    sources = [match[1] or match[2] for text in paragraphs for match in _MATH.finditer(text)]
    sources += [text for formula in formulas for text in (*formula.conditions, formula.text)]
    for source in dict.fromkeys(sources):
        for key, sizes, structure in _read_memberships(source) if r"\in" in source else ():
            declarations.sizes.setdefault(key, sizes)
            declarations.structures[key] |= structure
    for formula in formulas:
        for name in formula.matrix_names:
            declarations.structures[name] |= Structure.MATRIX
    for paragraph in paragraphs:
        _read_paragraph(paragraph, declarations)
    return declarations


def _read_paragraph(paragraph: str, declarations: Declarations) -> None:
    if not _WORD.search(paragraph) and not _RESTRICTION.search(paragraph):
        return
    sources: list[str] = []

    def mask_formula(match: re.Match[str]) -> str:
        sources.append(match[1] or match[2])
        return f"<{len(sources) - 1}>"

    masked = _MATH.sub(mask_formula, re.sub(r"(?<=<)(?=\d+>)", " ", paragraph))
    text = _TEXT_SIZE.sub(r"\1×\2", " ".join(_MARKUP.sub("", masked).split()))
    unexplained = text
    for phrase in (match for pattern in _PHRASES for match in pattern.finditer(text)):
        words = phrase["words"]
        if noun := _NOUN.search(words):
            words = words[: noun.end()]
        structure, tokens = _read_structure(words), re.findall(_NAME, phrase["names"])
        if noun and not noun[0].endswith("s"):  # A singular noun describes one name.
            tokens = tokens[-1:] if " is " in phrase[0] else tokens[:1]
        names = [
            node
            for token in tokens
            for node in _read_names(sources[int(token[1:-1])] if token[1:] else token)
        ]
        # Without the noun, "symmetric" may describe a function, and "covariance" a number.
        names = [n for n in names if noun or is_capital(n)] if structure else []
        sizes = _read_stated_size(words, sources)
        for key in map(get_shape_key, names):
            declarations.structures[key] |= structure
            if sizes:
                declarations.sizes.setdefault(key, sizes)
        if names:
            unexplained = unexplained.replace(words, _WORD.sub("", words))
    declarations.has_unmodelled_restriction |= bool(_RESTRICTION.search(unexplained))


def _read_structure(words: str) -> Structure:
    structure, values = Structure.NONE, list(_WORDS.values())
    for match in _WORD.finditer(words):
        structure |= values[(match.lastindex or 1) - 1]
    return structure


def _read_stated_size(words: str, sources: list[str]) -> tuple[Size, ...]:
    if match := _TEXT_SIZE.search(words):
        return tuple(int(size) if size.isdecimal() else size for size in match.groups())
    for index in re.findall(r"<(\d+)>", words):
        node = list_chains(read(sources[int(index)]))[0].sides[0]
        if node[::3] == (NodeKind.MULTIPLY, CROSS) and len(node.children) == 2:
            return tuple(map(read_size, node.children))
    return ()


def read_size(node: Node) -> Size:
    """Return the number, or else the spelling, of the dimension ``node``."""
    is_count = node.kind == NodeKind.NUMBER and node.text.isdecimal()
    return int(node.text) if is_count else to_latex(node)


def _list_names(side: Node) -> Iterator[Node]:
    for item in side.children if side.kind == NodeKind.LIST else (side,):
        if item.kind == NodeKind.NAME:
            yield item


@lru_cache(maxsize=2048)
def _read_names(source: str) -> tuple[Node, ...]:
    return tuple(
        name for chain in list_chains(read(source)) for name in _list_names(chain.sides[0])
    )


@lru_cache(maxsize=2048)
def _read_memberships(source: str) -> tuple[tuple[str, tuple[Size, ...], Structure], ...]:
    """Return the key, the sizes and the structure of each name in "x, y ∈ ℝⁿ" or "R ∈ SO(3)"."""
    results = []
    for chain in list_chains(read(source)):
        if chain.relations[-1:] != ("in",):
            continue
        space = chain.sides[-1]
        if space.kind == NodeKind.SHAPED and space.children[0].value == "R":
            sizes = tuple(map(read_size, space.children[1:]))
            structure = Structure.MATRIX if sizes[1:] else Structure.VECTOR
        elif group := _ROTATION_GROUP.match(source[slice(*space.span)]):
            if not all(map(is_capital, _list_names(chain.sides[0]))) or not group[1]:
                continue
            sizes = (int(group[2]) if group[2].isdecimal() else group[2],) * 2
            structure = Structure.MATRIX | Structure.ORTHOGONAL | Structure.ROTATION
        else:
            continue
        if len(sizes) <= 2:
            results += [(get_shape_key(n), sizes, structure) for n in _list_names(chain.sides[0])]
    return tuple(results)
