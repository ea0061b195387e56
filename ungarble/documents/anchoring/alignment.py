"""Align the lines of one text with another scan of the same pages.

Whitespace is ignored. Lines that occur exactly once in both texts are anchors; the others are
matched between their anchors, exactly and then approximately, preserving order.
"""

import re
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, pairwise
from typing import NamedTuple

from rapidfuzz import fuzz
from rapidfuzz.distance import Indel, LCSseq, Levenshtein

from ungarble.findings import Span

_MIN_ANCHOR_LENGTH = 10
_MAX_OCCURRENCES = 50
# Minimum similarity, in percent, of a match between a line's anchors, and of one anywhere.
_MIN_LOCAL_SIMILARITY, _MIN_GLOBAL_SIMILARITY = 60, 80
_MASK = "\0"


class CompactText:
    """A text with whitespace removed, and the mapping to its original offsets."""

    def __init__(self, original: str) -> None:
        self.offsets = [offset for offset, char in enumerate(original) if not char.isspace()]
        self.text = remove_whitespace(original)
        lines = re.finditer(r"\S[^\r\n]*", original)
        self.lines = [self.to_compact_span(Span(*line.span())) for line in lines]

    def to_compact_span(self, span: Span) -> Span:
        return Span(bisect_left(self.offsets, span.start), bisect_left(self.offsets, span.end))

    def to_original_span(self, span: Span) -> Span:
        return Span(self.offsets[span.start], self.offsets[span.end - 1] + 1)

    def find_span(self, needle: str, within: Span | None = None) -> Span | None:
        """Return the span of the first occurrence of ``needle``, in original offsets, or None."""
        compact_needle = remove_whitespace(needle)
        start = self.text.find(compact_needle, *(self.to_compact_span(within) if within else ()))
        return (
            self.to_original_span(Span(start, start + len(compact_needle)))
            if compact_needle and start >= 0
            else None
        )


def remove_whitespace(text: str) -> str:
    return "".join(text.split())


class _Match(NamedTuple):
    line: int
    start: int
    end: int
    weight: float


class Alignment:
    """Maps spans of ``source`` to spans of ``target`` that do not overlap ``excluded``."""

    def __init__(self, source: str, target: CompactText, excluded: Iterable[Span] = ()) -> None:
        self._source, self._target = CompactText(source), target
        self._spans = self._source.lines
        self._lines = [self._source.text[start:end] for start, end in self._spans]
        self._matches: dict[int, _Match] = {}
        self._align_lines(_mask_spans(target.text, map(target.to_compact_span, excluded)))

    def map_span(self, span: Span) -> Span | None:
        """Return the target span for the source ``span``, or None if none of its lines matched."""
        start, end = self._source.to_compact_span(span)
        starts = [line.start for line in self._spans]
        lines = range(bisect_right(starts, start) - 1, bisect_left(starts, end))
        matched_lines = [line for line in lines if line in self._matches]
        if not matched_lines:
            return None
        first, last = (
            self._map_offset(matched_lines[0], start, False),
            self._map_offset(matched_lines[-1], end, True),
        )
        return self._target.to_original_span(Span(first, last)) if first < last else None

    def _align_lines(self, text: str) -> None:
        counts = Counter(self._lines)
        unique = [
            _Match(index, text.find(line), text.find(line) + len(line), len(line))
            for index, line in enumerate(self._lines)
            if len(line) >= _MIN_ANCHOR_LENGTH
            and counts[line] == text.count(line) == self._source.text.count(line) == 1
        ]
        self._matches = {match.line: match for match in unique}
        text = _mask_spans(text, (Span(match.start, match.end) for match in unique))
        sentinels = _Match(-1, 0, 0, 0), _Match(len(self._lines), len(text), len(text), 0)
        anchors = [sentinels[0], *_select_ordered_matches(unique), sentinels[1]]
        for before, after in pairwise(anchors):
            lines = [i for i in range(before.line + 1, after.line) if i not in self._matches]
            candidates = self._find_candidates(lines, text, Span(before.end, after.start))
            self._matches |= {match.line: match for match in _select_ordered_matches(candidates)}
        # Search the entire text for unmatched lines, which may have been reordered.
        text = _mask_spans(text, (Span(match.start, match.end) for match in self._matches.values()))
        for index, line in enumerate(self._lines):
            if index not in self._matches and len(line) >= 2 * _MIN_ANCHOR_LENGTH:
                for match in _find_approximate_match(index, line, text, 0, _MIN_GLOBAL_SIMILARITY):
                    self._matches[index] = match
                    text = _mask_spans(text, [Span(match.start, match.end)])

    def _find_candidates(self, lines: Sequence[int], text: str, search_span: Span) -> list[_Match]:
        window = text[search_span.start : search_span.end]
        exact = {index: list(_find_occurrences(self._lines[index], window)) for index in lines}
        joined_lines = "".join(self._lines[index] for index in lines)
        long_spans = (
            s for spans in exact.values() for s in spans if s.end - s.start > _MIN_ANCHOR_LENGTH
        )
        masked_window = _mask_spans(window, long_spans)
        target_lines = {
            s
            for s in self._target.lines
            if search_span.start <= s.start and s.end <= search_span.end
        }
        candidates = []
        for index in lines:
            line = self._lines[index]
            for a, b in exact[index]:  # break ties in favour of a complete target line
                span = Span(search_span.start + a, search_span.start + b)
                candidates.append(_Match(index, *span, b - a + (span in target_lines) / 100))
            if len(exact[index]) < joined_lines.count(line):
                candidates += _find_approximate_match(
                    index, line, masked_window, search_span.start, _MIN_LOCAL_SIMILARITY
                )
                # If adjacent lines have all changed, the best substring may belong to another line.
                for start, end in sorted(target_lines):
                    other = masked_window[start - search_span.start : end - search_span.start]
                    similarity = Indel.normalized_similarity(line, other)
                    if 100 * similarity >= _MIN_LOCAL_SIMILARITY and _MASK not in other:
                        candidates.append(_Match(index, start, end, similarity * len(line)))
        return candidates

    def _map_offset(self, line: int, offset: int, is_end: bool) -> int:
        """Map the span boundary ``offset`` to the target, including any insertion at it."""
        match, source = self._matches[line], self._lines[line]
        line_offset = min(max(offset - self._spans[line].start, 0), len(source))
        target = self._target.text[match.start : match.end]
        target_offsets: list[int] = []
        for edit in Levenshtein.opcodes(source, target):
            if not edit.src_start <= line_offset <= edit.src_end:
                continue
            if edit.tag in ("equal", "replace"):
                target_offsets.append(edit.dest_start + line_offset - edit.src_start)
            else:
                target_offsets += [edit.dest_start, edit.dest_end]
        return match.start + (max(target_offsets) if is_end else min(target_offsets))


def _find_occurrences(line: str, text: str) -> Iterator[Span]:
    matches = islice(re.finditer(re.escape(line), text), _MAX_OCCURRENCES)
    return (Span(*match.span()) for match in matches)


def _find_approximate_match(
    index: int, line: str, text: str, shift: int, cutoff: int
) -> list[_Match]:
    """Return the substring of ``text`` most similar to ``line``, if it reaches ``cutoff``."""
    # RapidFuzz searches the longer string for the shorter, so pad the text.
    padded = text.ljust(len(line) + 1, _MASK)
    initial_match = fuzz.partial_ratio_alignment(line, padded, score_cutoff=cutoff - 15)
    if initial_match is None:
        return []
    start, end = initial_match.dest_start, min(initial_match.dest_end, len(text))
    search_radius = 10 + len(line) // 2

    def compute_distance(a: int, b: int) -> tuple[int, int]:
        # Rewarding common characters extends the match past an insertion to the next delimiter.
        # Ties favour a substituted last character over a deleted one.
        common_length = LCSseq.similarity(line, text[a:b])
        return Levenshtein.distance(line, text[a:b]) - 2 * common_length, abs(b - a - len(line))

    for _ in range(2):
        ends = range(max(start + 1, end - search_radius), min(len(text), end + search_radius) + 1)
        end = min(ends, key=lambda b: compute_distance(start, b), default=end)
        starts = range(max(0, start - search_radius), min(end, start + search_radius + 1))
        start = min(starts, key=lambda a: compute_distance(a, end), default=start)
    # A match must not overlap a line that is already matched.
    segments = re.finditer(f"[^{_MASK}]+", text[start:end])
    segment = max(segments, key=lambda segment: len(segment[0]), default=None)
    similarity = Indel.normalized_similarity(line, segment[0]) if segment else 0
    if segment is None or 100 * similarity < cutoff:
        return []
    first = shift + start + segment.start()
    return [_Match(index, first, first + len(segment[0]), similarity * len(line))]


def _select_ordered_matches(matches: Sequence[_Match]) -> list[_Match]:
    """Return the maximum-weight subsequence of ``matches`` in line order, one per line."""
    totals: list[tuple[float, int | None]] = []
    for match in matches:
        earlier = (
            (totals[index][0], -index)
            for index, other in enumerate(matches[: len(totals)])
            if other.line < match.line and other.end <= match.start
        )
        best = max(earlier, default=None)
        totals.append((match.weight + best[0], -best[1]) if best else (match.weight, None))
    chain = []
    last = max(range(len(totals)), key=lambda index: totals[index][0], default=None)
    while last is not None:
        chain.append(matches[last])
        last = totals[last][1]
    return chain[::-1]


def _mask_spans(text: str, spans: Iterable[Span]) -> str:
    chars = list(text)
    for start, end in spans:
        chars[start:end] = _MASK * (end - start)
    return "".join(chars)
