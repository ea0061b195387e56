"""The commands outside formulas that affect reading: macro definitions and file inputs."""

import re
from collections.abc import Callable

from ungarble.reader.macro_definitions import DEFINITION_COMMAND, Macro, parse_macro_definition
from ungarble.reader.raw_text import BraceGroups

COMMAND = (
    rf"(?P<definer>{DEFINITION_COMMAND})"
    r"|\\(?P<input>input|include|subfile|(?:sub)?import|usepackage|(?:Input)?IfFileExists)"
    r"(?![A-Za-z])"
)
_CONTROL_WORD = re.compile(r"\\[A-Za-z]+")
_EXPANDED_TOKEN = re.compile(rf"{COMMAND}|\\[A-Za-z]+|\\.")
_FILE_NAME = re.compile(r"\s*(?:\[[^\]\[]*\]\s*)?\{((?:[^{}#]|\{\})*)\}|[ \t]+([\w./-]+)")
_OPTIONAL_ARGUMENT = re.compile(r"\s*\[([^\]]{0,200})\]")
_SINGLE_TOKEN = re.compile(r"\s*(\\[A-Za-z]+|\\.|[^\s{}]|)")
_COMPUTED_NAME = re.compile(r"\\csname\s*([A-Za-z]+)\s*\\endcsname|\\expandafter(?![A-Za-z])")
_NAME_MACRO = re.compile(r"(\\[A-Za-z]+)\s*(?:\{\})?")
# Limits for one macro call, which end recursive definitions.
_MAX_EXPANSIONS = 100
_MAX_EXPANSION_LENGTH = 20_000

# Called with the command, the file name, and whether the file may be absent.
Include = Callable[[str, str, bool], None]


class CommandInterpreter:
    """Maintains the macro table, and reports the inputs of commands and macro calls."""

    def __init__(self) -> None:
        self.macros: dict[str, Macro] = {}
        self._is_shared = False  # ``macros`` is copied on write
        self._remaining_expansions = 0
        self._guard: tuple[BraceGroups, int] | None = None  # the end of the last \IfFileExists

    def share_macros(self) -> dict[str, Macro]:
        """Return the current macros. Later definitions do not modify the result."""
        self._is_shared = True
        return self.macros

    def define_macro(self, command: re.Match[str], groups: BraceGroups) -> int:
        """Register the definition that starts at ``command``, and return its end offset."""
        defined, end = parse_macro_definition(command, groups, self.macros)
        if defined and self._is_shared:
            self.macros, self._is_shared = dict(self.macros), False
        self.macros.update(defined)
        return end

    def process_input(self, token: re.Match[str], groups: BraceGroups, include: Include) -> None:
        """Call ``include`` for the file that the input command ``token`` names."""
        command = token["input"]
        if command == "IfFileExists":
            self._guard = groups, _parse_arguments(Macro(3, ""), groups, token.end())[1]
            return
        name_match = _FILE_NAME.match(groups.text, token.end())
        if name_match is None:
            return
        name = (name_match[1] or name_match[2] or "").strip()
        if command.endswith("import") and (file := _FILE_NAME.match(groups.text, name_match.end())):
            name = f"{name.rstrip('/') or '.'}/{file[1]}"
        guard = self._guard
        is_guarded = guard is not None and guard[0] is groups and token.start() < guard[1]
        include(command, self._expand_name(name), is_guarded or command == "InputIfFileExists")
        self._guard = guard

    def process_call(self, token: re.Match[str], groups: BraceGroups, include: Include) -> None:
        """Process the definitions and inputs that the call of the macro ``token`` expands to."""
        self._remaining_expansions = _MAX_EXPANSIONS
        self._expand_call(token, groups, include)

    def _expand_call(self, call: re.Match[str], groups: BraceGroups, include: Include) -> None:
        macro = self.macros.get(call[0])
        if macro is None or not self._remaining_expansions or not _CONTROL_WORD.search(macro.body):
            return
        self._remaining_expansions -= 1
        arguments, _ = _parse_arguments(macro, groups, call.end())
        if macro.body.count("#") * max(map(len, arguments), default=0) > _MAX_EXPANSION_LENGTH:
            return
        values = {"##": "#"} | {f"#{index}": value for index, value in enumerate(arguments, 1)}
        body = re.sub(r"#[#\d]", lambda match: values.get(match[0], ""), macro.body)
        body = _COMPUTED_NAME.sub(lambda match: f"\\{match[1]} " if match[1] else "", body)
        body_groups, position = BraceGroups(body), 0
        while token := _EXPANDED_TOKEN.search(body, position):
            position = token.end()
            if token["definer"]:
                position = self.define_macro(token, body_groups)
            elif token["input"]:
                self.process_input(token, body_groups, include)
            else:
                self._expand_call(token, body_groups, include)

    def _expand_name(self, name: str) -> str:
        def expand_macro(match: re.Match[str]) -> str:
            macro = self.macros.get(match[1])
            return macro.body if macro and not macro.parameters else match[0]

        for _ in range(_MAX_EXPANSIONS):
            expanded = _NAME_MACRO.sub(expand_macro, name)
            if expanded == name or len(expanded) > _MAX_EXPANSION_LENGTH:
                break
            name = expanded
        return name


def _parse_arguments(macro: Macro, groups: BraceGroups, position: int) -> tuple[list[str], int]:
    """Return the arguments of a call of ``macro`` at ``position``, and their end offset."""
    text, arguments = groups.text, []
    if macro.default is not None:
        optional = _OPTIONAL_ARGUMENT.match(text, position)
        arguments.append(optional[1] if optional else macro.default)
        position = optional.end() if optional else position
    while len(arguments) < macro.parameters:
        if group := groups.get_group_at(position):
            arguments.append(text[group.start : group.end])
            position = group.end + 1
        else:
            token = _SINGLE_TOKEN.match(text, position)
            assert token is not None
            arguments.append(token[1])
            position = token.end()
    return arguments, position
