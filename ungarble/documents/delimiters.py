"""Matching of math delimiters. A missing delimiter affects at most one formula."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from ungarble.documents.source_map import BLANK_LINE, NEWLINE, CachedSearcher
from ungarble.findings import Span
from ungarble.reader.macro_definitions import Macro

# The body of a display environment is a formula. An inner environment is a formula including its
# \begin and \end.
_DISPLAY_ENVIRONMENTS = frozenset({
    "equation", "align", "alignat", "xalignat", "flalign", "gather", "multline", "eqnarray",
    "displaymath", "math", "dmath", "IEEEeqnarray", "empheq",
})  # fmt: skip
_INNER_ENVIRONMENTS = frozenset({
    "aligned", "alignedat", "gathered", "split", "cases", "array", "matrix", "pmatrix",
    "bmatrix", "vmatrix", "Vmatrix", "Bmatrix",
})  # fmt: skip
_WITH_ARGUMENT = frozenset({"alignat", "xalignat", "IEEEeqnarray", "empheq"})
_ARGUMENT = re.compile(r"(?:\s*\[[^\]\r\n]*\])?\s*\{[^{}]*\}")
_BEGIN = re.compile(r"\\begin\s*\{([A-Za-z]+)\*?\}")
_DOLLAR = re.compile(r"(?<!\\)(?:\\\\)*\$")
_DOLLARS = re.compile(r"(?<!\\)(?:\\\\)*\$\$")
_TEXT_ARGUMENT = re.compile(r"\\(?:text\w*|mbox|hbox|intertext|mathrm|label|tag)\s*\{[^{}]*\}")
_PROSE_LINE = re.compile(r"(?m)^[ \t#*_]*[A-Za-z]{3,}(?:[ ,]+[A-Za-z]+)*[ \t.,:;*_]*\r?$")
_SENTENCE = re.compile(r"(?<![\\\w])[A-Za-z]{2,}(?:[,.]? +[A-Za-z]{2,}){3}")
_WORD = re.compile(r"(?<!\S)[A-Za-z]{2,}[,.;:]?(?!\S)")
_JOINING_WORDS = re.compile(r"[ ,.;]*(?:[A-Za-z]{2,}[ ,.;:]+)*\$\$")  # as in "$$ and $$"
_MATHEMATICAL = re.compile(r"[\\^_=<>{}+≤≥≈]")
_MAX_NESTED_DOLLARS = 16  # as in $x \text{ if $y$}$


@dataclass(frozen=True)
class FormulaMatch:
    """The spans of a formula, including and excluding its delimiters."""

    outer: Span
    inner: Span
    display: bool
    environment: str | None = None
    numbered: bool = False  # automatically numbered by LaTeX


class DelimiterMatcher:
    """Finds the closing delimiter for an opening math delimiter."""

    def __init__(self, text: str, *, is_latex: bool) -> None:
        self._text = text
        self._is_latex = is_latex
        self._finder = CachedSearcher(text)

    def match_formula(
        self, opener: re.Match[str], macros: Mapping[str, Macro]
    ) -> FormulaMatch | None:
        """Return the formula that starts at ``opener``, or None."""
        start, end = opener.span()
        token = "".join(opener[0].split()) if opener[0].startswith(r"\begin") else opener[0]
        if token in macros:
            return self._match_macro_display(start, end, macros[token], macros)
        if token == "$$":
            return self._match_double_dollar(start, end)
        if token == "$":
            return self._match_single_dollar(start, end)
        if token in ("$`", "{math}`", ":math:`"):
            return self._match_until("`\\$" if token == "$`" else "`", start, end, display=False)
        if token.startswith(("<math", "<eq")):
            formula = self._match_until("</(?:math|eq)>", start, end, display="block" in token)
            is_mathml = formula and re.match(r"\s*<[a-z]", self._text[end : formula.inner.end])
            return None if is_mathml else formula
        if token[-1] in "[(" and token[0] == "\\":
            return self._match_bracket(token, start, end)
        return self._match_environment(token, start, end, macros)

    def _match_until(
        self, closer: str, start: int, end: int, *, display: bool
    ) -> FormulaMatch | None:
        match = self._finder.find_match(re.compile(closer), end)
        if match is None or match.start() > self._finder.find_offset(BLANK_LINE, end):
            return None
        return FormulaMatch(Span(start, match.end()), Span(end, match.start()), display)

    def _match_display(
        self, start: int, end: int, closer: Span | None, next_opener_offset: int
    ) -> FormulaMatch | None:
        """Match a display up to ``closer`` or, if that is missing, to the end of its paragraph."""
        text = self._text
        if closer is not None and closer.start <= next_opener_offset:
            has_blank_line = self._finder.find_offset(BLANK_LINE, end) < closer.start
            if not (has_blank_line and _has_prose(text[end : closer.start])):
                return FormulaMatch(Span(start, closer.end), Span(end, closer.start), True)
        stop = min(self._finder.find_offset(BLANK_LINE, end), next_opener_offset)
        body = text[end:stop]
        if prose := _PROSE_LINE.search(body, len(NEWLINE.split(body, maxsplit=1)[0]) + 1):
            body = body[: prose.start()]
        if not _MATHEMATICAL.search(body) or _has_prose(body):
            return None
        return FormulaMatch(Span(start, end + len(body)), Span(end, end + len(body)), True)

    def _match_double_dollar(self, start: int, end: int) -> FormulaMatch | None:
        text = self._text
        match = self._finder.find_match(_DOLLARS, end)
        if match is None:
            return self._match_display(start, end, None, len(text))
        closer = Span(match.end() - 2, match.end())
        body = text[end : closer.start]
        last_line = NEWLINE.split(body)[-1]
        line_end = self._finder.find_offset(NEWLINE, closer.end)
        # A $$ at the start of a line that is paired later on that line is not a closer.
        is_opener = (
            last_line != body
            and not last_line.strip()
            and text.count("$$", closer.end, line_end) % 2 == 1
            and not _JOINING_WORDS.match(text, closer.end)
        )
        if not is_opener and not _MATHEMATICAL.search(body) and _SENTENCE.search(body):
            return None
        return self._match_display(start, end, None if is_opener else closer, closer.start)

    def _find_dollar_offsets(self, position: int) -> Iterator[int]:
        limit = self._finder.find_offset(BLANK_LINE, position)
        for _ in range(_MAX_NESTED_DOLLARS):
            match = _DOLLAR.search(self._text, position, limit)
            if match is None:
                return
            position = match.end()
            yield position - 1

    def _match_single_dollar(self, start: int, end: int) -> FormulaMatch | None:
        text = self._text
        stop = None
        for candidate in self._find_dollar_offsets(end):
            body = text[end:candidate]
            stop = candidate if stop is None else stop
            depth = body.count("{") - body.count(r"\{") - body.count("}") + body.count(r"\}")
            if depth <= 0:
                stop = candidate
            if depth <= 0 or not re.search(r"\\(?:text|[mh]box)", body):
                break
        if stop is None:
            return None
        body, following = text[end:stop], text[stop + 1 : stop + 2]
        if not body.strip() or _SENTENCE.search(_TEXT_ARGUMENT.sub("", body)):
            return None
        if not self._is_latex:
            padded = body[-1].isspace()
            if following.isdigit() and (padded or body[0].isdigit() or body[-1] in "(-–/"):
                return None
            if padded and not body[0].isspace() and re.match(r"[\w\\$]", following):
                return None
            is_ambiguous = padded or body[0].isspace() or body[0].isdigit()
            if is_ambiguous and not _MATHEMATICAL.search(body) and _WORD.search(body):
                return None
        return FormulaMatch(Span(start, stop + 1), Span(end, stop), False)

    def _match_bracket(self, token: str, start: int, end: int) -> FormulaMatch | None:
        doubled = token.startswith("\\\\")  # for Markdown that consumes one backslash
        if doubled and self._is_latex:
            return None
        slash = r"\\\\" if doubled else r"(?<!\\)\\"
        if token.endswith("("):
            formula = self._match_until(slash + r"\)", start, end, display=False)
            next_opener_offset = self._finder.find_offset(re.compile(slash + r"\("), end)
            return formula if formula and formula.inner.end <= next_opener_offset else None
        match = self._finder.find_match(re.compile(slash + r"\]"), end)
        next_opener_offset = self._finder.find_offset(
            re.compile(slash + r"\[(?!-?[\d.]+ ?[a-z]{2}\])"), end
        )
        if doubled and (match is None or match.start() > next_opener_offset):
            return None
        formula = self._match_display(start, end, match and Span(*match.span()), next_opener_offset)
        if formula and not self._is_latex:
            body = self._text[formula.inner.start : formula.inner.end]
            if not _MATHEMATICAL.search(body) and not NEWLINE.search(body):
                return None  # escaped Markdown brackets, as in a citation
        return formula

    def _match_environment(
        self, token: str, start: int, end: int, macros: Mapping[str, Macro]
    ) -> FormulaMatch | None:
        begin = _BEGIN.match(token)
        name = begin[1] if begin else ""
        if name not in _DISPLAY_ENVIRONMENTS and (
            self._is_latex or name not in _INNER_ENVIRONMENTS
        ):
            return None
        closer = rf"\\end\s*\{{{name}\*?\}}"
        if name in _INNER_ENVIRONMENTS:
            environment_match = self._match_until(closer, start, end, display=True)
            return environment_match and FormulaMatch(
                environment_match.outer, environment_match.outer, True
            )
        if name in _WITH_ARGUMENT and (argument := _ARGUMENT.match(self._text, end)):
            end = argument.end()
        match = self._finder.find_match(_compile_closer_pattern(closer, macros), end)
        next_opener_offset = self._finder.find_offset(
            re.compile(rf"\\begin\s*\{{{name}\*?\}}"), end
        )
        formula: FormulaMatch | None
        if match and match.start() <= next_opener_offset:
            formula = FormulaMatch(
                Span(start, match.end()), Span(end, match.start()), name != "math"
            )
        elif not (formula := self._match_display(start, end, None, next_opener_offset)):
            return None
        numbered = (
            self._is_latex and f"{name}*" not in token and name not in ("math", "displaymath")
        )
        return replace(formula, environment=name, numbered=numbered)

    def _match_macro_display(
        self, start: int, end: int, macro: Macro, macros: Mapping[str, Macro]
    ) -> FormulaMatch | None:
        """Match a display opened by a ``macro`` that is an alias of an opening delimiter."""
        if macro.parameters or not macro.body.startswith((r"\begin", r"\[", "$$")):
            return None
        if macro.body in (r"\[", "$$"):
            closer = _compile_closer_pattern(r"\\\]|\$\$", macros)
            return self._match_until(closer.pattern, start, end, display=True)
        if r"\end" in macro.body:
            return None
        return self._match_environment(macro.body, start, end, macros)


def _compile_closer_pattern(closer: str, macros: Mapping[str, Macro]) -> re.Pattern[str]:
    pattern = re.compile(closer)
    aliases = [
        re.escape(name) + "(?![A-Za-z])"
        for name, macro in macros.items()
        if r"\begin" not in macro.body and pattern.search(macro.body)
    ]
    return re.compile("|".join([closer, *aliases]))


def _has_prose(body: str) -> bool:
    body = _TEXT_ARGUMENT.sub("?", body)
    return bool(_SENTENCE.search(body) or _PROSE_LINE.search(body))
