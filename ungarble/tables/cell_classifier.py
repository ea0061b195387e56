"""Classify a number: its OCR errors, and how the recovered text matches the expected value.

>>> result = classify_number("221", -0.22103, style=NumberStyle(decimals=3))
>>> result.damage, result.recovered, result.judgement, result.cause
(('lost sign', 'lost decimal point'), '-.221', 'right', 'scan')
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any, Literal

from rapidfuzz.distance import Postfix, Prefix
lazy import mpmath

from ungarble.findings import Cause, Edit, Repair, Span, Verdict
from ungarble.oracles.simulation import Estimate
from ungarble.significant_digits import count_required_decimals
from ungarble.tables import ocr_errors
from ungarble.tables.ocr_errors import Damage, generate_restorations, infer_damage
from ungarble.tables.printed_numbers import (
    SCALE,
    PrintedNumber,
    find_number_span,
    read_number,
    to_exact_real,
)

MatchKind = Literal["right", "last digit", "variant", "unexplained"]

# The cost of each kind of match, on the same scale as the OCR error costs.
_CORRECT_COST, _VARIANT_COST, _LAST_DIGIT_COST, _UNEXPLAINED_COST = 0.0, 0.5, 1.7, 6.0
_STYLE_MISMATCH_COST = 3.75
_REFERENCE_TEXT_COST = -100.0  # the reference scan's text overrides any inference
_AMBIGUITY_MARGIN = 1.0


@dataclass(frozen=True, kw_only=True)
class NumberStyle:
    """The number format of a column."""

    decimals: int | None = None
    stated: bool = True  # declared by the derivation, not inferred from the column's majority
    decimal_comma: bool = False

    @classmethod
    def from_texts(cls, texts: Iterable[str]) -> NumberStyle:
        """Infer the style from a column's cell ``texts``."""
        texts = list(texts)
        numbers = list(filter(None, map(read_number, texts)))
        points = Counter(number.point for number in numbers if number.decimals)
        comma = points[","] + points["{,}"] > points["."]
        numbers = [n for text in texts if (n := read_number(text, decimal_comma=comma))]
        counts = Counter(number.decimals for number in numbers if number.decimals).most_common(1)
        has_majority = bool(counts) and counts[0][1] >= max(2, len(texts) / 2)
        return cls(
            decimals=counts[0][0] if has_majority else None, stated=False, decimal_comma=comma
        )


@dataclass(frozen=True, kw_only=True)
class Classification:
    """The classification of one printed number. Its fields map to ``Finding`` and ``Cell``."""

    verdict: Verdict
    value: str | None = None
    reason: str | None = None
    damage: tuple[str, ...] = ()
    recovered: str | None = None
    certain: bool = False  # the text determines every digit of ``recovered``
    judgement: MatchKind | None = None
    variant: str | None = None
    cause: Cause | None = None
    why: str | None = None
    repairs: tuple[Repair, ...] = ()


@dataclass(frozen=True)
class _NumberParse:
    """A candidate for the originally printed number."""

    cost: float
    text: str
    number: PrintedNumber
    damage: Damage
    match_kind: MatchKind
    variant: str | None


def classify_number(
    text: str,
    expected: Any,
    *,
    variants: Mapping[str, Any] | None = None,
    style: NumberStyle | None = None,
    comparisons: int = 1,
    reference_text: str | None = None,
) -> Classification:
    """Classify ``text`` against ``expected``, a real number or an ``Estimate``.

    ``variants`` are the values of named incorrect formulas. ``comparisons`` is the number of
    simulated values tested together. ``reference_text`` is the same cell's text in another scan.
    """
    return _CellClassifier(
        text, expected, variants or {}, style or NumberStyle(), comparisons, reference_text
    ).classify_cell()


def format_expected_value(expected: Any, digits: int = 6) -> str:
    """Format ``expected`` to ``digits`` significant digits, for a finding."""
    value = to_exact_real(expected.value if isinstance(expected, Estimate) else expected)
    if isinstance(value, float) or (digits <= 15 and (not value or 1e-300 < abs(value) < 1e300)):
        return f"{float(value):.{min(digits, 15)}g}"
    with mpmath.workdps(digits + 5):
        return str(mpmath.nstr(mpmath.mpf(value.numerator) / value.denominator, digits))


def build_number_repair(text: str, repaired: str, rule: str, **fields: Any) -> Repair:
    """Build the repair that replaces the number in ``text`` by ``repaired``, preserving markup."""
    start, end = find_number_span(text)
    old = text[start:end]
    prefix_length = Prefix.similarity(old, repaired)
    suffix_length = Postfix.similarity(old[prefix_length:], repaired[prefix_length:])
    edit = Edit(
        span=Span(start + prefix_length, end - suffix_length),
        replacement=repaired[prefix_length : len(repaired) - suffix_length],
        rule=rule,
    )
    return Repair(latex=text[:start] + repaired + text[end:], edits=(edit,), **fields)


@dataclass(frozen=True)
class _CellClassifier:
    full_text: str
    expected: Any
    variants: Mapping[str, Any]
    style: NumberStyle
    comparisons: int
    reference_text: str | None

    @property
    def text(self) -> str:
        return self.full_text[slice(*find_number_span(self.full_text))]

    def parse_number(self, text: str) -> PrintedNumber | None:
        number = read_number(text, decimal_comma=self.style.decimal_comma)
        if number and self.style.stated and self.style.decimals and not number.decimals:
            return replace(number, decimals=self.style.decimals)  # an integer 0 or 1 is exact
        return number

    def classify_cell(self) -> Classification:
        literal_number = self.parse_number(self.text)
        digits = sum(map(str.isdigit, self.text))
        value = format_expected_value(self.expected, min(max(6, digits + 2), 30))
        if literal_number and literal_number.matches_value(
            self.expected, comparisons=self.comparisons
        ):
            damage = self._find_benign_damage(literal_number)
            fields: dict[str, Any] = {
                "recovered": self.text,
                "judgement": "right",
                "damage": damage,
            }
            certain = ocr_errors.LOST_DIGIT not in damage
            return Classification(verdict=Verdict.HOLDS, value=value, certain=certain, **fields)
        verdict = Verdict.WRONG if literal_number else Verdict.UNREADABLE
        reason = (
            f"{self.text} is {'printed' if literal_number else 'no number'}; "
            f"{self._describe_expected_value(value)}"
        )
        parses = sorted(self._generate_parses(), key=lambda parse: (parse.cost, parse.text))
        if not parses:
            return self._classify_unrecoverable_cell(value, reason)
        best = parses[0]
        cause, why = self._infer_cause(best, _find_runner_up(best, parses))
        if best.variant:
            reason += (
                f", and {best.variant} gives {format_expected_value(self.variants[best.variant])}"
            )
        return Classification(
            verdict=verdict,
            value=value,
            reason=reason,
            damage=best.damage.names,
            recovered=best.text,
            certain=not (best.damage.inferred_digit_count or best.damage.is_ambiguous),
            judgement=best.match_kind,
            variant=best.variant,
            cause=cause,
            why=why,
            repairs=tuple(self._generate_repairs(parses, cause)),
        )

    def _describe_expected_value(self, value: str) -> str:
        if isinstance(self.expected, Estimate):
            return (
                f"simulation gives {value} with standard error {self.expected.standard_error:.2g}"
            )
        return f"the value is {value}"

    def _find_benign_damage(self, literal_number: PrintedNumber) -> tuple[str, ...]:
        """Return the OCR errors in ``literal_number`` that leave it correct to its own
        precision.
        """
        lacks_digits = self.style.stated and literal_number.decimals < (self.style.decimals or 0)
        has_stray_space = "$" not in self.full_text and (". " in self.text or " ." in self.text)
        return (ocr_errors.LOST_DIGIT,) * lacks_digits + (ocr_errors.STRAY_SPACE,) * has_stray_space

    def _classify_unrecoverable_cell(self, value: str, reason: str) -> Classification:
        decimals = self.style.decimals
        repaired = PrintedNumber(value=Fraction(), decimals=decimals or 0).format_value(
            self.expected
        )
        repair = build_number_repair(
            self.full_text, repaired if decimals else value, "past reading", cause="scan"
        )
        return Classification(
            verdict=Verdict.UNREADABLE,
            value=value,
            reason=reason,
            cause="scan",
            why="too little of it is left to recover what was printed",
            repairs=(repair,),
        )

    def _match_number(self, number: PrintedNumber) -> tuple[float, MatchKind, str | None]:
        if number.matches_value(self.expected, comparisons=self.comparisons):
            return _CORRECT_COST, "right", None
        for name, value in self.variants.items():
            if number.matches_value(value, comparisons=self.comparisons):
                return _VARIANT_COST, "variant", name
        matches: list[tuple[float, MatchKind, str | None]] = [
            (_UNEXPLAINED_COST, "unexplained", None)
        ]
        for source, value in ((None, self.expected), *self.variants.items()):
            if isinstance(value, Estimate) or not number.matches_value(value, slack=1):
                continue
            # Ignore a variant that rounds to the same text as the expected value.
            if source is None or number.format_value(value) != number.format_value(self.expected):
                distance = abs(float((to_exact_real(value) - number.value) / number.unit))
                matches.append(
                    (_LAST_DIGIT_COST + distance, "variant" if source else "last digit", source)
                )
        return min(matches, key=lambda match: match[0])

    def _generate_candidates(self) -> Iterator[tuple[str, bool]]:
        """Yield candidate original texts, each with whether it was derived from an expected
        value.
        """
        text, point = self.text, "," if self.style.decimal_comma else "."
        yield text, False
        scaled = SCALE.search(text)
        assert scaled is not None
        formats = []
        for suffix in dict.fromkeys([scaled[0], ""]):
            for restored in generate_restorations(text.removesuffix(suffix), point):
                yield restored + suffix, False
                formats.append(self.parse_number(restored + suffix))
            if self.style.decimals is not None:
                formats.append(self.parse_number(f"1{point}{'0' * self.style.decimals}{suffix}"))
            elif point in text:
                decimal_count = len(text.removesuffix(suffix).rpartition(point)[2])
                lengths = range(max(decimal_count - 1, 0), decimal_count + 2)
                formats += [
                    self.parse_number(f"1{point}{'0' * length}{suffix}") for length in lengths
                ]
        exact_values = [
            value
            for value in (self.expected, *self.variants.values())
            if not isinstance(value, Estimate)
        ]
        for number_format in dict.fromkeys(replace(s, value=Fraction()) for s in formats if s):
            for value in map(to_exact_real, exact_values):
                for step in (0, -1, 1):
                    for zero in (True, False):
                        template = replace(number_format, leading_zero=zero)
                        yield template.format_value(value + step * number_format.unit), True

    def _generate_parses(self) -> Iterator[_NumberParse]:
        text, style = self.text, self.style
        if len(text) > ocr_errors.MAX_NUMBER_LENGTH:
            return
        printed_decimals = _count_decimals(text, style)
        is_well_formed = (
            printed_decimals is not None
            and style.decimals in (None, printed_decimals)
            and not _is_zero_padded(text)
        )
        candidates: dict[str, bool] = {}
        for candidate, by_value in self._generate_candidates():
            candidates.setdefault(candidate, by_value)
        reference_number = (
            self.reference_text
            and self.reference_text[slice(*find_number_span(self.reference_text))]
        )
        for candidate, by_value in (
            candidates | ({reference_number: False} if reference_number else {})
        ).items():
            number = read_number(candidate, decimal_comma=style.decimal_comma)
            if number is None or len(candidate) > ocr_errors.MAX_NUMBER_LENGTH:
                continue
            if by_value and self._is_below_last_digit(number):
                continue
            damage = infer_damage(candidate, text)
            digits = sum(map(str.isdigit, candidate))
            if by_value and 2 * damage.inferred_digit_count > digits:
                continue
            if is_well_formed and damage.inferred_digit_count:
                damage = damage.mark_ambiguous()
            number = self.parse_number(candidate) if candidate == text else number
            assert number is not None
            cost, match_kind, variant = self._match_number(number)
            if by_value and match_kind == "unexplained":
                continue
            if candidate == reference_number:
                cost += _REFERENCE_TEXT_COST
            elif style.decimals is not None and _count_decimals(candidate, style) != style.decimals:
                if style.stated and candidate != text:
                    continue
                cost += _STYLE_MISMATCH_COST
            elif _is_zero_padded(candidate):
                cost += _STYLE_MISMATCH_COST
            yield _NumberParse(cost + damage.cost, candidate, number, damage, match_kind, variant)

    def _is_below_last_digit(self, number: PrintedNumber) -> bool:
        """Return whether ``number`` is in no column and too coarse to show the expected value."""
        if self.style.decimals is not None or isinstance(self.expected, Estimate):
            return False
        expected = to_exact_real(self.expected)
        return expected != 0 and -number.unit < expected < number.unit

    def _is_from_reference_scan(self, parse: _NumberParse) -> bool:
        return parse.cost < _REFERENCE_TEXT_COST / 2 and bool(parse.damage.errors)

    def _infer_cause(self, best: _NumberParse, runner_up: _NumberParse | None) -> tuple[Cause, str]:
        """Return the probable cause and its evidence, worded identically for similar cells."""
        cause: Cause = "scan"
        evidence = []
        if best.match_kind == "right":
            evidence.append("it is right once the damage is undone")
        elif best.match_kind == "variant":
            cause = "original"
            evidence.append(f"the print is what {best.variant} gives")
        elif best.match_kind == "last digit":
            rounded = best.number.format_value(self.expected)
            is_confusable = any(
                map(ocr_errors.are_confusable_digits, rounded[::-1], best.text[::-1], strict=False)
            )
            cause = "cannot tell" if is_confusable else "original"
            evidence.append("the print is one away in its last digit")
            evidence += ["scans confuse those two digits"] * is_confusable
        else:
            cause = "cannot tell"
            evidence.append("no known damage or variant accounts for the print")
        if self._is_from_reference_scan(best):
            evidence.append("the print is as the derivation's own scan shows it")
        elif best.damage.is_ambiguous:
            cause = "cannot tell" if cause == "scan" else cause
            evidence.append("a misprint would look the same as that damage")
        elif best.damage.inferred_digit_count:
            evidence.append("a digit of the print is taken from the value, not from the scan")
        if runner_up:
            evidence.append(f"it may as well have been {runner_up.text} as {best.text}")
        return cause, "; ".join(evidence)

    def _format_repaired_value(self, parse: _NumberParse) -> str:
        """Format the expected value like ``parse``, with more decimals if it needs them.

        A column's decimals are kept, and so are those of a number that is nearly right.
        """
        number = parse.number
        value = to_exact_real(
            self.expected.value if isinstance(self.expected, Estimate) else self.expected
        )
        is_format_fixed = self.style.decimals is not None or number.scientific
        if not is_format_fixed and parse.match_kind != "right" and isinstance(value, Fraction):
            mantissa = f"{abs(number.value / number.scale):.{number.decimals}f}"
            if not number.matches_value(value, slack=1) or self._is_below_last_digit(number):
                decimals = count_required_decimals(value / number.scale, mantissa)
                number = replace(number, decimals=decimals)
        return number.format_value(self.expected)

    def _generate_repairs(self, parses: list[_NumberParse], cause: Cause) -> Iterator[Repair]:
        """Yield the repair to the expected value and, if different, one that undoes only OCR
        errors.
        """
        best = parses[0]
        unambiguous = [
            r for r in parses if not r.damage.is_ambiguous or self._is_from_reference_scan(r)
        ]
        restored = (
            unambiguous[0]
            if unambiguous
            and (unambiguous[0] is best or not unambiguous[0].damage.inferred_digit_count)
            else None
        )
        safe = restored is not None and _find_runner_up(restored, unambiguous) is None
        cost = best.damage.cost
        if restored is not best or best.match_kind != "right" or not safe:
            if read_number(repaired := self._format_repaired_value(best)):
                repair_cause: Cause = "cannot tell" if cause == "scan" else cause
                yield build_number_repair(
                    self.full_text,
                    repaired,
                    "wrong value",
                    cost=cost,
                    safe=True,
                    cause=repair_cause,
                )
                cost += _AMBIGUITY_MARGIN
            if restored and restored.match_kind == "right":
                return
        if restored and restored.text != self.text:
            rule = ", ".join(restored.damage.names)
            yield build_number_repair(
                self.full_text, restored.text, rule, cost=cost, safe=safe, cause="scan"
            )


def _find_runner_up(parse: _NumberParse, parses: list[_NumberParse]) -> _NumberParse | None:
    """Return a parse with another value and a cost within ``_AMBIGUITY_MARGIN`` of ``parse``."""
    others = (other for other in parses if other.number.value != parse.number.value)
    return next((other for other in others if other.cost < parse.cost + _AMBIGUITY_MARGIN), None)


def _count_decimals(text: str, style: NumberStyle) -> int | None:
    number = read_number(text, decimal_comma=style.decimal_comma)
    return number.decimals if number else None


def _is_zero_padded(text: str) -> bool:
    """Return whether ``text`` has a zero before another leading digit, which indicates damage."""
    digits = text.lstrip("-")
    return digits[:1] == "0" and digits[1:2].isdigit()
