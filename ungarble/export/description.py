"""The documentation of an exported function, and its formatting as inert text."""

import textwrap
from collections.abc import Iterable, Iterator
from typing import Any

from ungarble.compiler.python.printer import indent_lines
from ungarble.export.specification import FunctionSpec, Options
from ungarble.render.messages import escape_unprintable

_MAX_FORMULA_LENGTH = 600  # characters of LaTeX; beyond that the code is easier to read


def format_string_literal(text: str) -> str:
    is_raw_safe = text.isprintable() and '"' not in text and not text.endswith("\\")
    return f'{"r" if chr(92) in text else ""}"{text}"' if is_raw_safe else repr(text)


def format_option_literal(option: Any) -> str:
    return (
        repr(option) if type(option) in (int, float, bool) else format_string_literal(str(option))
    )


def wrap_paragraphs(paragraphs: Iterable[str], width: int) -> list[str]:
    """Return ``paragraphs`` as printable lines, with an empty line between paragraphs."""
    lines: list[str] = []
    for paragraph in filter(None, paragraphs):
        for line in paragraph.splitlines():
            line = escape_unprintable(line.expandtabs())
            margin = " " * (len(line) - len(line.lstrip()))
            lines += textwrap.wrap(
                line,
                width,
                subsequent_indent=margin,
                break_long_words=False,
                break_on_hyphens=False,
            ) or [""]
        lines.append("")
    return lines[:-1]


def format_docstring(paragraphs: Iterable[str], indent: int) -> list[str]:
    """Format ``paragraphs`` as docstring lines, escaped so that no text can become code."""
    text = "\n".join([*wrap_paragraphs(paragraphs, 96 - indent), ""])
    if '"""' in text or text.startswith('"'):
        text = text.replace("\\", "\\\\").replace('"', '\\"')
        return f'"""{text}"""'.split("\n")
    return f'{"r" if chr(92) in text else ""}"""{text}"""'.split("\n")


def format_cases(spec: FunctionSpec, cases: Iterable[Options]) -> str:
    """Format ``cases``, omitting each choice of ``spec`` for which all options are present."""
    remaining = list(cases)
    for choice, options in spec.choices.items():
        reduced = [{name: v for name, v in c.items() if name != choice} for c in remaining]
        merged = [
            r if reduced.count(r) == len(options) else c
            for r, c in zip(reduced, remaining, strict=True)
        ]
        remaining = [case for index, case in enumerate(merged) if case not in merged[:index]]
    return "; ".join(
        ", ".join(f"{n}={format_option_literal(case[n])}" for n in spec.choices if n in case)
        for case in remaining
    )


def describe_function(spec: FunctionSpec) -> Iterator[str]:
    """Yield the paragraphs that give the formula, citation, domain and evidence of ``spec``."""
    yield spec.summary or f"Compute {', '.join(spec.cases[0].outputs)}."
    if all(0 < len(case.formula) <= _MAX_FORMULA_LENGTH for case in spec.cases):
        yield "\n".join(_format_texts_by_case(spec, (case.formula for case in spec.cases)))
    yield spec.citation
    shapes = {argument.name: argument.shape for argument in spec.arguments}
    outputs = spec.get_output_shapes(spec.cases[0])
    shapes |= {"The result" if len(outputs) == 1 else n: shape for n, shape in outputs.items()}
    yield "\n".join(f"{name} has the shape {shape}." for name, shape in shapes.items() if shape)
    if spec.variables:
        domains = (case.domain.format_conditions(spec.variables) for case in spec.cases)
        yield "\n".join(["Domain:", *_format_texts_by_case(spec, domains)])
    if spec.refused_cases:
        yield f"Refused, since no oracle has tried it: {format_cases(spec, spec.refused_cases)}."
    yield "\n".join(["Evidence:", *indent_lines(spec.evidence)])


def _format_texts_by_case(spec: FunctionSpec, texts: Iterable[str]) -> list[str]:
    groups: dict[str, list[Options]] = {}
    for case, text in zip(spec.cases, texts, strict=True):
        groups.setdefault(text, []).append(case.options)
    if len(groups) == 1:
        return [f"    {text}" for text in groups]
    return [f"    {text}    ({format_cases(spec, cases)})" for text, cases in groups.items()]
