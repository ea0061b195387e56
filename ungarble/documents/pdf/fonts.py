"""Classify a font by its name, and decode its characters to symbols."""

import re
import unicodedata
from collections.abc import Callable
from functools import cached_property

from ungarble.documents.conversion import UNMAPPED_GLYPH
from ungarble.documents.pdf import symbol_tables as tables
from ungarble.documents.pdf.nodes import Kind, Style, Symbol

UNMAPPED = Symbol(Kind.ORDINARY, "\ufffd", UNMAPPED_GLYPH)

_EXTENSION_FONT = re.compile(r"(cm|eu|[tp]x|ntx|mt|bl|lm)ex|extension|-ex(-|$)|-ex[a-z]-|esint")
_SYMBOL_FONT = re.compile(r"(cmb?|[tp]xb?|ntxb?|mtb?)sy[sn]?\d*$|mathsymbols|-symbol-|-sy-")
_MATH_ITALIC_FONT = re.compile(
    r"cmmi|mathitalic|[tp]xb?mi|mtmi|--m-(medium|light|bold)?italic|eur[mb]|pazomath-.*italic"
)
# Fonts that hold one alphabet at the codes of the ASCII letters.
_ALPHABET_FONTS = (
    (re.compile(r"msbm|bbm|bbold|dsrom|blackboard|[tp]xb?sy[bm]|-syb-"), Style.BLACKBOARD),
    (re.compile(r"euf[mb]|frak|[tp]xb?mia|kp--m-regular"), Style.FRAKTUR),
    (re.compile(r"rsfs|eus[mb]|calligraph|chancery|chanceri"), Style.CALLIGRAPHIC),
)
_BOLD_FONT = re.compile(r"bold|-medi|demi|^(cm|sf|ec)(ss)?b|cmmib|[tp]xb|eu[rfs]b|t[bz]i?$")
_ITALIC_FONT = re.compile(r"ital|obli|slant|-it$|^(cm|sf|ec)(bx|b)?(ti|sl)|^sfbi|libertine.*i$")
_MONOSPACE_FONT = re.compile(r"mono|courier|monl|consol|cursor|^(cm|sf|ec|tx|t1x)tt|^tt-")
_SANS_FONT = re.compile(r"sans|sanl|helvet|arial|heros|biolinum|^(cm|sf|ec)ss")
# These families have a math italic of their own.
_TEX_TEXT_FONT = re.compile(r"cm|lmroman|sf[a-z]{2}\d")
_STIX_CALLIGRAPHIC_A = 0xE22D  # in the private-use area
_ENCODING_ENTRY = re.compile(rb"dup (\d{1,3}) ?/(\w+)\S* put")
_UNICODE_NAME = re.compile(r"u(?:ni)?([0-9A-F]{4,5})")
_LETTER_NAMES = (
    (re.compile(r"([A-Za-z])cal"), Style.CALLIGRAPHIC),
    (re.compile(r"([A-Za-z])bbb"), Style.BLACKBOARD),
    (re.compile(r"bb([A-Za-z])"), Style.BLACKBOARD),
    (re.compile(r"([gjvwy])1"), Style.MATH),
)
_SIZE_SUFFIX = re.compile(r"((?i:big+)|text|disp(lay)?|small|wide(r|st)?|low)?(\d*|A)$")
_VARIATION_SELECTOR = re.compile("[\ufe00-\ufe0f]")
_UNICODE_STYLES = (
    ("DOUBLE-STRUCK", Style.BLACKBOARD),
    ("SCRIPT", Style.CALLIGRAPHIC),
    ("FRAKTUR", Style.FRAKTUR),
    ("BLACK-LETTER", Style.FRAKTUR),
    ("BOLD ITALIC", Style.BOLD_ITALIC),
    ("BOLD", Style.BOLD),
    ("SANS-SERIF", Style.SANS),
    ("MONOSPACE", Style.MONOSPACE),
)
_GREEK_VARIANTS = {
    "EPSILON SYMBOL": "ϵ",
    "THETA SYMBOL": "ϑ",
    "KAPPA SYMBOL": "ϰ",
    "PHI SYMBOL": "ϕ",
    "RHO SYMBOL": "ϱ",
    "PI SYMBOL": "ϖ",
}


class Font:
    """A font of one page. ``read_program`` returns its embedded font program."""

    def __init__(self, name: str, read_program: Callable[[], bytes]) -> None:
        self.name = name.rpartition("+")[2].lower()
        self._read_program = read_program
        self._symbols: dict[tuple[str, bool], Symbol] = {}
        self.is_extension = bool(_EXTENSION_FONT.search(self.name))
        self.is_bold = bool(_BOLD_FONT.search(self.name))
        self.encoding = ""
        if self.is_extension:
            self.encoding = tables.MATH_EXTENSION_ENCODING
        elif _SYMBOL_FONT.search(self.name):
            self.encoding = tables.MATH_SYMBOL_ENCODING
        elif _MATH_ITALIC_FONT.search(self.name):
            self.encoding = tables.MATH_ITALIC_ENCODING
        self.style, self.is_math = self._classify_letters()

    def _classify_letters(self) -> tuple[Style, bool]:
        """Return the style of the font's letters, and whether they occur in formulas only."""
        for pattern, style in _ALPHABET_FONTS:
            if pattern.search(self.name):
                return style, True
        if self.encoding is tables.MATH_SYMBOL_ENCODING:
            return Style.CALLIGRAPHIC, True
        if self.encoding:
            return Style.BOLD_ITALIC if self.is_bold else Style.MATH, True
        if _MONOSPACE_FONT.search(self.name):
            return Style.MONOSPACE, False
        if _ITALIC_FONT.search(self.name):
            if self.is_bold:
                return Style.BOLD_ITALIC, False
            return Style.ITALIC if _TEX_TEXT_FONT.match(self.name) else Style.SHARED_ITALIC, False
        if self.is_bold:
            return Style.BOLD, False
        return Style.SANS if _SANS_FONT.search(self.name) else Style.UPRIGHT, False

    @cached_property
    def _glyph_names(self) -> dict[int, str]:
        """The built-in encoding of a Type 1 font program."""
        if self.name.startswith("lm"):  # Latin Modern is always re-encoded
            return {}
        entries = _ENCODING_ENTRY.findall(self._read_program())
        return {int(code): name.decode() for code, name in entries}

    def decode(self, text: str, is_unmapped: bool) -> Symbol:
        """Return the symbol of one glyph. If ``is_unmapped``, ``text`` is its character code."""
        key = text, is_unmapped
        if key not in self._symbols:
            # An extension font has no letters: a letter there is a code, as "Z" for an integral.
            is_code = is_unmapped or (self.is_extension and text.isascii() and text.isalnum())
            self._symbols[key] = (
                self._decode_code(ord(text[0])) if is_code else self._decode_text(text)
            )
        return self._symbols[key]

    def _decode_code(self, code: int) -> Symbol:
        name = self._glyph_names.get(code, "")
        if character := tables.GLYPH_NAMES.get(_SIZE_SUFFIX.sub("", name)):
            return self._decode_text(character)
        if code_point := _UNICODE_NAME.fullmatch(name):
            return self._decode_text(chr(int(code_point[1], 16)))
        for pattern, style in _LETTER_NAMES:
            if letter := pattern.fullmatch(name):
                return Symbol(Kind.LETTER, letter[1], letter[1], style)
        if self.encoding[code : code + 1].strip() and self._has_standard_encoding():
            return self._decode_text(self.encoding[code])
        return UNMAPPED

    def _has_swapped_epsilons(self) -> bool:
        """Return whether the font swaps the names of Computer Modern's two epsilons."""
        names = self._glyph_names
        return names.get(15) == "epsilon" or names.get(34) == "epsilon1"

    def _has_standard_encoding(self) -> bool:
        """Tell a family's main math fonts from its supplements, such as txexa and txmia."""
        return not re.search(r"(ex|mi)a|esint|pazo", self.name)

    def _decode_text(self, text: str) -> Symbol:
        text = _VARIATION_SELECTOR.sub("", text) or text
        text = tables.CHARACTER_ALIASES.get(text) or unicodedata.normalize("NFC", text)
        if text == "\x02":  # PDFium's code for a hyphen at the end of a line
            text = "-"
        if text in ("ε", "ϵ") and self.encoding and self._has_swapped_epsilons():
            text = "ϵ" if text == "ε" else "ε"
        if symbol := tables.SYMBOLS.get(text):
            return self._apply_font(symbol)
        if "stix" in self.name and len(text) == 1 and 0 <= ord(text) - _STIX_CALLIGRAPHIC_A < 26:
            text = chr(ord("A") + ord(text) - _STIX_CALLIGRAPHIC_A)
        if len(text) == 1 and unicodedata.decomposition(text).startswith("<font>"):
            return _decode_math_alphanumeric(text)
        if text.isalpha():
            text = unicodedata.normalize("NFKC", text)
            return Symbol(Kind.LETTER, text, text, self.style, self.is_math)
        if not text.isprintable() or text == UNMAPPED.text or self.is_math:
            return UNMAPPED
        # Prose can hold any character, but no formula can.
        is_math = unicodedata.category(text[0]) == "Sm"
        return Symbol(
            Kind.ORDINARY if is_math else Kind.TEXT, text, UNMAPPED_GLYPH, is_math=is_math
        )

    def _apply_font(self, symbol: Symbol) -> Symbol:
        if self.style is Style.MONOSPACE:
            return symbol._replace(kind=Kind.TEXT, style=self.style, is_math=False)
        if self.is_extension and symbol.kind is Kind.ACCENT:
            return tables.SYMBOLS[tables.WIDE_HAT if symbol.latex == r"\hat" else tables.WIDE_TILDE]
        if self.is_bold and (symbol.text in tables.GREEK or symbol.kind is Kind.DIGIT):
            return symbol._replace(style=Style.BOLD if symbol.text.isdigit() else Style.BOLD_ITALIC)
        if self.encoding and symbol.kind in (Kind.PUNCTUATION, Kind.ORDINARY, Kind.DIGIT):
            return symbol._replace(is_math=True)
        return symbol


def _decode_math_alphanumeric(character: str) -> Symbol:
    """Decode a styled letter or digit of a Unicode math font."""
    name = unicodedata.name(character)
    style = next((style for word, style in _UNICODE_STYLES if word in name), Style.MATH)
    variants = (variant for suffix, variant in _GREEK_VARIANTS.items() if name.endswith(suffix))
    base = next(variants, unicodedata.normalize("NFKC", character))
    if name == "MATHEMATICAL SCRIPT SMALL L":
        return tables.SYMBOLS["ℓ"]
    if symbol := tables.SYMBOLS.get(base):
        is_bold_greek = style is Style.BOLD and base in tables.GREEK
        return symbol._replace(style=Style.BOLD_ITALIC if is_bold_greek else style, is_math=True)
    return Symbol(Kind.LETTER, base, base, style) if base.isascii() else UNMAPPED
