"""The conventions that differ between books, and the prose that states them."""

import re

from ungarble.reader.alternatives import (
    CONTINUOUS_ARCCOTANGENT,
    ELLIPTIC_PARAMETER,
    IMAGINARY_UNIT_J,
    LOG_BASE_2,
    LOG_BASE_10,
    Alternative,
)

IMAGINARY_UNIT_TOPIC = "imaginary unit i"

# The reader's alternative parses that are a book's convention, each with its topic.
CONVENTION_TOPICS = {
    LOG_BASE_2: "logarithm",
    LOG_BASE_10: "logarithm",
    ELLIPTIC_PARAMETER: "elliptic integrals",
    CONTINUOUS_ARCCOTANGENT: "inverse cotangent",
}

_MARKUP = re.compile(r"\\[()]|\\(?:mathrm|text|operatorname)\b|[$\\{}*]")
_LOG = r"log(?:arithm)?s?\b"


def _compile_logarithm_pattern(base: str) -> re.Pattern[str]:
    """Return the pattern of "log is the ``base`` logarithm" and "we use ``base`` logarithms"."""
    return re.compile(
        rf"\b{_LOG}(?: x| here| below)? (?:is|are|will|denotes?|means?|stands|refers)"
        rf"(?: (?!not\b)\w+){{0,5}}? (?:{base})\b"
        rf"|\b(?:we|will|always) use(?: the)? (?:{base}) {_LOG}",
        re.IGNORECASE,
    )


def _compile_unit_pattern(letter: str) -> re.Pattern[str]:
    return re.compile(
        rf"\b{letter} (?:\w+ ){{1,3}}imaginary unit|imaginary unit,? (?:is |by )?{letter}\b"
        rf"|\b{letter} ?= ?sqrt ?-1|\b{letter}\^2 ?= ?-1\b"
    )


_STATEMENTS = (
    (_compile_logarithm_pattern("natural|base[ -]e"), "logarithm", None),
    (_compile_logarithm_pattern("binary|base[ -](?:2|two)"), "logarithm", LOG_BASE_2),
    (_compile_logarithm_pattern("common(?= log)|base[ -](?:10|ten)"), "logarithm", LOG_BASE_10),
    (re.compile(r"elliptic[^.]{0,80}\bmodulus k\b"), "elliptic integrals", None),
    (re.compile(r"elliptic[^.]{0,80}\bparameter m\b"), "elliptic integrals", ELLIPTIC_PARAMETER),
    (_compile_unit_pattern("i"), IMAGINARY_UNIT_TOPIC, None),
    (_compile_unit_pattern("j"), "imaginary unit j", IMAGINARY_UNIT_J),
)
_KEYWORD = re.compile(r"[Ll]og|elliptic|imaginary|-\s*1")


def find_stated_conventions(prose: str) -> dict[str, Alternative | None]:
    """Map each topic that ``prose`` settles to its alternative parse, or to None by default.

    A topic with two contradictory statements in ``prose`` is omitted.
    """
    if not _KEYWORD.search(prose):
        return {}
    words = " ".join(_MARKUP.sub("", prose).replace("~", " ").split())
    stated = [(topic, choice) for pattern, topic, choice in _STATEMENTS if pattern.search(words)]
    topics = [topic for topic, _ in stated]
    return {topic: choice for topic, choice in stated if topics.count(topic) == 1}
