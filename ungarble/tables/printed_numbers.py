"""Printed numbers, each denoting the interval of values that round to it.

>>> printed = read_number("$-.221$")
>>> printed.matches_value(-0.2206), printed.matches_value(-0.2216)
(True, False)
>>> printed.format_value(-0.2216)
'-.222'
>>> read_number("31%").matches_value(0.3128)
True
"""

import math
import re
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

from ungarble.findings import Span
from ungarble.oracles.simulation import Estimate, compute_critical_z_score

Real = Fraction | float  # a float only if it is not finite

# A value on an interval boundary may round either way, and has finite accuracy.
_BOUNDARY_TOLERANCE = Fraction(1, 10**9)
MINUS = "-−–"
_TO_SUPERSCRIPT = str.maketrans("0123456789-", "⁰¹²³⁴⁵⁶⁷⁸⁹⁻")
_FROM_SUPERSCRIPT = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻⁺−–", "0123456789-+--")
_LEADING_MARKUP = re.compile(
    r"(?:[\s$*_{~≈€£]|\\[(,;! $]|\\approx\b|<[a-z][^<>]*>|&nbsp;|\\phantom\{[^{}]*\}"
    r"|\\(?:math[a-z]{2}|text(?:[a-z]{2})?|boldsymbol|bm|emph|num|underline)\s*\{|\\(?:bf|it)\b)*"
)
_TRAILING_MARKUP = re.compile(
    r"(?:(?<=\d)[\s$]*(?:±|\\pm|\+/-).*|(?<=\d)\s*\(\s*[\d.]+\s*\)"  # an uncertainty
    r"|(?<=\d)\$?(?:\s+[a-zA-Zµμ/]+|(?:\s|\\[, ])*\\(?:mathrm|text)\{[ a-zA-Z/]+\}))?"  # a unit
    r"(?:[\s$*_}†‡~]|\\[),;! ]|<sup>[^<>\d]*</sup>|</[a-z]+>|&nbsp;|\\phantom\{[^{}]*\}"
    r"|\^\{?(?:[*a-z]+|\\d?dagger|\\ast)\}?)*$"
)
SCALE = re.compile(
    r"(?:(?<=[\d.])[eE](?P<e>[-+−]?\d{1,3})"
    r"|[\s$]*(?:\\times|\\cdot|[×x·*])[\s$]*1 ?0\s*"
    r"(?:\^\s*\{(?P<braced>\s*[-+−]?(?:\s*\d){1,3})\s*\}"
    r"|\^(?P<bare>[-+−]?\d{1,3})|(?P<raised>[⁻⁺]?[⁰¹²³⁴-⁹]{1,3})"
    r"|<sup>(?P<html>[-+−]?\d{1,3})</sup>))?"
    r"(?P<cut>\s*(?:…|\.{3}|\\[lc]?dots))?(?P<percent>\s*\\?%)?$"
)
_BOUND = re.compile(r"(?:(<|≤|&lt;|\\l(?:t|eq?))|(>|≥|&gt;|\\g(?:t|eq?)))?[\s$]*")
_EXPONENT = re.compile(r"(?<=[eE^{>])[-+−\s]*\d[\d ]*|[⁻⁺]?[⁰¹²³⁴-⁹]+")
_DIGIT_SEPARATOR = r"(?:[ \u00a0\u2009\u202f]|\\,)"
_MANTISSA = (
    r"(?P<sign>[-+−–]?)[\s$]*(?P<whole>{whole})?(?:\s*(?P<point>{point})\s*(?P<part>{part})?)?"
)
_DIGITS = rf"[0-9](?:{_DIGIT_SEPARATOR}?[0-9])*"
_WITH_POINT = re.compile(
    _MANTISSA.format(
        whole=rf"[1-9][0-9]{{0,2}}(?:(?:,|\{{,\}})[0-9]{{3}})+|{_DIGITS}",
        point="[.·]",
        part=_DIGITS,
    )
)
_WITH_COMMA = re.compile(_MANTISSA.format(whole=_DIGITS, point=r",|\{,\}", part=_DIGITS))
_MAX_TEXT_LENGTH = 400


@dataclass(frozen=True, kw_only=True)
class PrintedNumber:
    """A decimal number and its printed format."""

    value: Fraction
    decimals: int
    scale: Fraction = Fraction(1)  # the multiplier of its power of ten or percent sign
    suffix: str = ""  # that power or sign, as printed
    point: str = "."
    minus: str = "-"
    leading_zero: bool = True
    scientific: bool = False  # one digit before the point, and a power of ten
    is_truncated: bool = False  # ends in an ellipsis, so it may be truncated, not rounded
    bound: int = 0  # -1 for "< 0.001", 1 for "> 0.999"

    @property
    def unit(self) -> Fraction:
        """The value of one unit in the last digit."""
        return self.scale / Fraction(10) ** self.decimals

    def matches_value(self, expected: Any, *, comparisons: int = 1, slack: int = 0) -> bool:
        """Return whether ``expected`` rounds to this number, within ``slack`` last-digit units.

        For an ``Estimate``, the tolerance includes the standard errors allowed for ``comparisons``
        simultaneous tests.
        """
        tolerance = self.unit * (Fraction(1, 2) + slack + _BOUNDARY_TOLERANCE)
        if isinstance(expected, Estimate):
            tolerance += Fraction(expected.standard_error * compute_critical_z_score(comparisons))
            expected = expected.value
        difference = to_exact_real(expected) - self.value
        if self.bound:
            return difference * self.bound >= self.unit / 2 - tolerance
        matches_truncated = (
            self.is_truncated and 0 <= (-difference if self.value < 0 else difference) < self.unit
        )
        return matches_truncated or -tolerance <= difference <= tolerance

    def format_value(self, expected: Any) -> str:
        """Round and format ``expected`` in this number's format."""
        value = to_exact_real(expected.value if isinstance(expected, Estimate) else expected)
        if isinstance(value, float):
            return str(value)
        if self.scientific and value:
            return self._rescale_exponent(value).format_value(value)
        units = math.floor(abs(value) / self.unit + Fraction(1, 2))
        integer_part, fractional_part = divmod(units, 10**self.decimals)
        sign = self.minus if value < 0 and units else ""
        if not self.decimals:
            return f"{sign}{integer_part}{self.suffix}"
        integer_text = integer_part if integer_part or self.leading_zero else ""
        return f"{sign}{integer_text}{self.point}{fractional_part:0{self.decimals}}{self.suffix}"

    def _rescale_exponent(self, value: Fraction) -> PrintedNumber:
        power = len(str(abs(value.numerator))) - len(str(value.denominator)) + 1
        while abs(value) < Fraction(10) ** power * (1 - Fraction(1, 20 * 10**self.decimals)):
            power -= 1

        def format_exponent(old: re.Match[str]) -> str:
            if not old[0][-1].isascii():
                return str(power).translate(_TO_SUPERSCRIPT)
            needs_braces = self.suffix[: old.start()].endswith("^") and not 0 <= power < 10
            return f"{{{power}}}" if needs_braces else str(power)

        scale = Fraction(10) ** power
        suffix = self.suffix if scale == self.scale else _EXPONENT.sub(format_exponent, self.suffix)
        return replace(self, scale=scale, suffix=suffix, scientific=False)


def to_exact_real(number: Any) -> Real:
    """Convert a Python, NumPy, mpmath or SymPy real ``number`` without loss of precision."""
    if isinstance(number, int | Fraction):
        return Fraction(number)
    if getattr(number, "is_Rational", False):
        return Fraction(number.p, number.q)
    if hasattr(number, "_mpf_") and number._mpf_[1]:
        sign, mantissa, exponent, _ = number._mpf_
        return Fraction(-int(mantissa) if sign else int(mantissa)) * Fraction(2) ** int(exponent)
    value = float(number)
    return Fraction(value) if math.isfinite(value) else value


def find_number_span(text: str) -> Span:
    """Return the span of the number in ``text``, excluding markup, footnotes and uncertainty."""
    if len(text) > _MAX_TEXT_LENGTH:
        return Span(0, len(text))
    opening = _LEADING_MARKUP.match(text)
    assert opening is not None
    closing = _TRAILING_MARKUP.search(text, opening.end())
    assert closing is not None
    start, end = opening.end(), closing.start()
    # The closing brace or tag of an exponent belongs to the number.
    while text.count("{", start, end) > text.count("}", start, end) and "}" in text[end:]:
        end = text.index("}", end) + 1
    if (
        text.count("<sup>", start, end) > text.count("</sup>", start, end)
        and "</sup>" in text[end:]
    ):
        end = text.index("</sup>", end) + len("</sup>")
    return Span(start, end)


def read_number(text: str, *, decimal_comma: bool = False) -> PrintedNumber | None:
    """Parse ``text`` as a printed number, or return None.

    A comma is a decimal separator where it cannot be a thousands separator, and always with
    ``decimal_comma``.
    """
    start, end = find_number_span(text)
    if end - start > _MAX_TEXT_LENGTH:
        return None
    bound = _BOUND.match(text, start, end)
    assert bound is not None
    start = bound.end()
    scaled = SCALE.search(text, start, end)
    assert scaled is not None
    patterns = (_WITH_COMMA, _WITH_POINT) if decimal_comma else (_WITH_POINT, _WITH_COMMA)
    match = next(filter(None, (p.fullmatch(text, start, scaled.start()) for p in patterns)), None)
    if match is None or not (match["whole"] or match["part"]):
        return None
    integer_part, fractional_part = (
        re.sub(r"[^0-9]", "", match[name] or "") for name in ("whole", "part")
    )
    power = next(filter(None, scaled.group("e", "braced", "bare", "raised", "html")), None)
    scale = Fraction(10) ** int("".join((power or "0").translate(_FROM_SUPERSCRIPT).split()))
    scale /= 100 if scaled["percent"] else 1
    negative = match["sign"] not in ("", "+")
    return PrintedNumber(
        value=Fraction(int(integer_part + fractional_part), 10 ** len(fractional_part))
        * scale
        * (-1 if negative else 1),
        decimals=len(fractional_part),
        scale=scale,
        suffix=scaled[0],
        point=match["point"] or ("," if decimal_comma else "."),
        minus=match["sign"] if negative else "-",
        leading_zero=bool(integer_part),
        scientific=bool(power)
        and len(integer_part) == 1
        and integer_part != "0"
        and not scaled["percent"],
        is_truncated=bool(scaled["cut"]),
        bound=bool(bound[2]) - bool(bound[1]),
    )
