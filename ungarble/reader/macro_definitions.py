r"""Parsing of macro definitions: \newcommand, \def, \DeclareMathOperator and variants."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from ungarble.reader.raw_text import BraceGroups, replace_mask_with_spaces

DEFINITION_COMMAND = (
    r"\\(?:(?:new|renew|provide|DeclareRobust)[cC]ommand|DeclareMathOperator|[gex]?def|let"
    r"|DeclarePairedDelimiter|(?:New|Renew|Provide|Declare)DocumentCommand|(?:re)?newenvironment)"
    r"(?![A-Za-z])\*?"
)
_COMMAND = r"\\(?:[A-Za-z@]+|[^A-Za-z@])"
_NAME = re.compile(rf"\s*(?:\{{\s*({_COMMAND}|[A-Za-z*]+)\s*\}}|({_COMMAND}))")
_OPTIONS = re.compile(r"(?:\s*\[\s*(\d)\s*\](?:\s*\[([^\]]{0,200})\])?)?")
_PARAMETERS = re.compile(r"[^{}]{0,80}(?=\{)")
_TOKEN = re.compile(rf"\s*=?\s*({_COMMAND}|[^\s{{}}])")


@dataclass(frozen=True)
class Macro:
    """A macro definition. ``#1`` in ``body`` denotes the first argument."""

    parameters: int
    body: str
    default: str | None = None  # makes the first argument optional


def parse_macro_definition(
    command: re.Match[str], groups: BraceGroups, macros: Mapping[str, Macro]
) -> tuple[dict[str, Macro], int]:
    r"""Return the macros defined by ``command``, and the end offset of the definition.

    An environment defines the two macros ``\begin{name}`` and ``\end{name}``.
    """
    text, kind = groups.text, command[0].strip("\\*")
    name_match = _NAME.match(text, command.end())
    if name_match is None:
        return {}, command.end()
    name, end = name_match[1] or name_match[2], name_match.end()

    def parse_argument() -> str:
        nonlocal end
        if group := groups.get_group_at(end):
            end = group.end + 1
            return replace_mask_with_spaces(text[group.start : group.end]).strip()
        token = _TOKEN.match(text, end)
        end = token.end() if token else end
        return token[1] if token else ""

    if kind == "let":
        aliased_command = parse_argument()
        return {name: macros.get(aliased_command, Macro(0, aliased_command))}, end
    if kind == "DeclareMathOperator":
        return {name: Macro(0, rf"\operatorname{{{parse_argument()}}}")}, end
    if kind == "DeclarePairedDelimiter":
        return {name: Macro(1, rf"\left{parse_argument()} #1 \right{parse_argument()}")}, end
    if kind.endswith("def"):
        pattern = _PARAMETERS.match(text, end)
        if pattern is None:
            return {}, end
        end = pattern.end()
        body, parameter_text = parse_argument(), "".join(pattern[0].split())
        # Macros with delimited parameters are left undefined to avoid misparsing them.
        is_undelimited = "#1#2#3#4#5#6#7#8#9".startswith(parameter_text)
        return ({name: Macro(len(parameter_text) // 2, body)} if is_undelimited else {}), end
    if kind.endswith("DocumentCommand"):
        signature = re.fullmatch(r"(?:O\{([^{}]*)\})?(m*)", "".join(parse_argument().split()))
        body = parse_argument()
        if signature is None:
            return {}, end
        macro = Macro(len(signature[2]) + (signature[1] is not None), body, signature[1])
    else:
        options = _OPTIONS.match(text, end)
        assert options is not None
        end = options.end()
        macro = Macro(int(options[1] or 0), parse_argument(), options[2])
    if kind.endswith("environment"):
        return {rf"\begin{{{name}}}": macro, rf"\end{{{name}}}": Macro(0, parse_argument())}, end
    return ({} if kind.lower().startswith("provide") and name in macros else {name: macro}), end
