"""Masking of text that is neither prose nor mathematics: code, comments and front matter."""

import html
import re
from html.entities import html5

from ungarble.documents.markdown_blocks import MaskedText, mask_blocks
from ungarble.documents.source_map import (
    BLANK_LINE,
    NEWLINE,
    CachedSearcher,
    mask_spans,
)
from ungarble.findings import Span

_IGNORE_COMMENT = re.compile(r"(?:<!--|%{1,3})\s*ungarble\s*:\s*ignore\b")
_FRONT_MATTER = re.compile(r"\s*(---|\+\+\+)[ \t]*[\r\n]+[#\w\"'][^\r\n]*[:=]")
_FRONT_MATTER_END = re.compile(r"(?<=[\r\n])(?:---|\+\+\+|\.\.\.)[ \t]*(?![^\r\n])")
_ENTITY = re.compile(r"&(?:amp;)*(#\d{1,7}|#[xX][\da-fA-F]{1,6}|[A-Za-z][A-Za-z\d]{1,30});")
# In Markdown, % after a number is a percent sign, unless a word other than "of" follows it.
_MATH_COMMENT = re.compile(r"\\.|\d[ \t]*%(?![ \t]*(?:%|(?!of\b)[A-Za-z]{2}))|(%[^\r\n]*)")
_MARKDOWN = re.compile(
    r"\\[\\`]|<!--|(?<!\$)`+|\$`[^`\r\n]+`\$|%[ \t]*ungarble\s*:"
    r"|<(pre|code|script|style)(?:\s[^<>]*)?>|\]\([^\s()]*[/.#][^\s()$\\]*\$[^\s()]*\)"
    r"|https?://[^\s<>]+|\{%-? *(highlight|comment)\b"
)
_LATEX = re.compile(
    r"%|\\begin\s*\{((?:[vVBL]|Bv|Lv)erbatim\*?|lstlisting|minted|comment|alltt|filecontents\*?)\}"
    r"|\\(?:verb\*?|lstinline(?:\[[^\]\r\n]*\])?|mintinline\{\w+\})([^A-Za-z\s])"
    r"|\\(?:url|href)\{[^{}\r\n]*\}|\\(iffalse|endinput)(?![A-Za-z])|\\(end\s*\{document\})"
    r"|\\let\s*\\[A-Za-z@]+\s*=?\s*\\iffalse|\\."
)
_CONDITIONAL = re.compile(r"\\(if(?!f\b|thenelse)[a-z@]*|fi|else)(?![A-Za-z])|\\.|%[^\r\n]*")


def mask_latex(text: str) -> MaskedText:
    """Mask the comments, verbatim blocks and regions that TeX skips in ``text``."""
    finder, masked_spans, masked = CachedSearcher(text), [], MaskedText(text)
    position = 0
    while match := _LATEX.search(text, position):
        start, position = match.span()
        if match[0] == "%":
            position = finder.find_offset(NEWLINE, position)
            if _IGNORE_COMMENT.match(text, start, position):
                masked.ignore_offsets.append(start)
        elif match[1]:
            position = _find_closer_end(
                finder, rf"\\end\s*\{{{re.escape(match[1])}\}}", position, len(text)
            )
        elif match[2]:
            closer = re.escape("}" if match[2] == "{" else match[2])
            position = _find_closer_end(finder, rf"{closer}|(?=[\r\n])", position, len(text))
        elif match[3] == "iffalse":
            position = _find_branch_end(text, position)
        elif match[3] or match[4]:
            # \endinput may occur in a definition or conditional; obey it only after whitespace.
            if text[max(start - 1, 0) : start].strip() and match[3]:
                continue
            position = len(text)
        elif len(match[0]) == 2:
            continue
        masked_spans.append(Span(start, position))
    masked.text = mask_spans(text, masked_spans)
    return masked


def _find_branch_end(text: str, start: int) -> int:
    depth = 1
    for token in _CONDITIONAL.finditer(text, start):
        if token[1] == "fi" or (token[1] == "else" and depth == 1):
            depth -= 1
        elif token[1] and token[1] != "else":
            depth += 1
        if depth == 0:
            return token.end()
    return len(text)


def _find_closer_end(finder: CachedSearcher, closer: str, start: int, default: int) -> int:
    match = finder.find_match(re.compile(closer), start)
    return match.end() if match else default


def mask_markdown(text: str, *, indented_code: bool) -> MaskedText:
    """Mask the front matter, code, comments and block quote markers in ``text``.

    ``indented_code`` is false for plain text, where only fenced blocks are code.
    """
    if (front_matter := _FRONT_MATTER.match(text)) and (
        end := _FRONT_MATTER_END.search(text, front_matter.end())
    ):
        text = _replace_with_spaces(text[: end.end()]) + text[end.end() :]
    masked = mask_blocks(text, indented_code=indented_code)
    text = masked.text
    finder, masked_spans = CachedSearcher(text), []
    position = 0
    while match := _MARKDOWN.search(text, position):
        start, position = match.span()
        if match[0][0] in "\\$":
            continue
        if _IGNORE_COMMENT.match(text, start):
            masked.ignore_offsets.append(start)
        if match[0] == "<!--":
            position = _find_closer_end(finder, "-->", position, position)
        elif match[0][0] == "%":
            position = finder.find_offset(NEWLINE, position)
        elif match[0][0] == "`":
            end_of_code = _find_closer_end(
                finder, rf"(?<!`){match[0]}(?!`)", position, len(text) + 1
            )
            is_tex_quote = (
                match[0] == "``" and finder.find_offset(re.compile("''"), start) < end_of_code
            )
            if end_of_code > finder.find_offset(BLANK_LINE, position) or is_tex_quote:
                continue
            if text.endswith((":eqlabel:", "{math}", ":math:"), 0, start):
                position = end_of_code
                continue
            position = end_of_code
        elif match[1]:
            position = _find_closer_end(finder, f"</{match[1]}>", position, position)
        elif match[2]:
            position = _find_closer_end(finder, rf"end{match[2]} *-?%\}}", position, position)
        masked_spans.append(Span(start, position))
    masked.text = mask_spans(text, masked_spans)
    return masked


def _replace_with_spaces(text: str) -> str:
    return re.sub(r"[^\r\n]", " ", text)


def mask_math_comments(body: str) -> str:
    """Mask the % comments in ``body``, a formula in Markdown."""
    return mask_spans(body, (Span(*m.span(1)) for m in _MATH_COMMENT.finditer(body) if m[1]))


def decode_entities(text: str) -> str:
    """Decode the HTML entities in ``text``. Each is padded with spaces to preserve offsets."""
    return _ENTITY.sub(_decode_entity, text)


def _decode_entity(entity: re.Match[str]) -> str:
    name = entity[1]
    character = html.unescape(f"&{name};") if name[0] == "#" else html5.get(f"{name};", "")
    if len(character) != 1:
        return entity[0]
    # Keep the character adjacent to the token that it may belong to, as in \{ and <=.
    is_escaped = entity.string.endswith("\\", 0, entity.start())
    character = " " if character.isspace() else character
    return character.ljust(len(entity[0])) if is_escaped else character.rjust(len(entity[0]))
