"""Conversion of Presentation MathML to LaTeX that prints the same."""

import re
from collections.abc import Callable, Sequence

from lxml.html import HtmlElement

from ungarble.documents.converters.upright_words import join_upright_letters
from ungarble.reader.symbol_tables import SYNONYMS

STANDARD_OPERATORS = frozenset({
    "sin", "cos", "tan", "cot", "sec", "csc", "sinh", "cosh", "tanh", "coth", "arcsin", "arccos",
    "arctan", "exp", "log", "ln", "lg", "lim", "limsup", "liminf", "max", "min", "sup", "inf",
    "det", "gcd", "arg", "deg", "dim", "ker", "Pr",
})  # fmt: skip
_CHARACTERS = {
    **{character: f"\\{character}" for character in "{}%#&$_"},
    **dict.fromkeys("\u2061\u2062\u2063\u2064\u200b", ""),  # invisible operators
    "\\": r"\backslash", "~": r"\sim", "″": "''", "‴": "'''", "ℜ": r"\Re", "ℑ": r"\Im",
    "∮": r"\oint", "\u2329": r"\langle", "\u232a": r"\rangle", "〈": r"\langle", "〉": r"\rangle",
}  # fmt: skip
_FONTS = {
    "normal": r"\mathrm", "bold": r"\mathbf", "bold-italic": r"\boldsymbol",
    "double-struck": r"\mathbb", "script": r"\mathcal", "fraktur": r"\mathfrak",
    "sans-serif": r"\mathsf", "monospace": r"\mathtt",
}  # fmt: skip
_ACCENTS = {
    character: command
    for command, characters in {
        r"\hat": "^ˆ\u0302", r"\tilde": "~˜∼\u0303", r"\overline": "¯‾―_\u0304\u0305",
        r"\dot": "˙\u0307", r"\ddot": "¨\u0308", r"\vec": "→\u20d7", r"\check": "ˇ\u030c",
        r"\breve": "˘\u0306", r"\overbrace": "⏞︷",
    }.items()
    for character in characters
}  # fmt: skip
_UNDER_ACCENTS = {
    **dict.fromkeys("_¯‾―\u0332", r"\underline"),
    **dict.fromkeys("⏟︸", r"\underbrace"),
}
_OPENERS = frozenset({"(", "[", r"\{", "|", r"\|", r"\lfloor", r"\lceil", r"\langle"})
_CLOSERS = frozenset({")", "]", r"\}", "|", r"\|", r"\rfloor", r"\rceil", r"\rangle"})
_MATRICES = {"()": "pmatrix", "[]": "bmatrix", "||": "vmatrix", r"\|\|": "Vmatrix"}
_CONTAINERS = frozenset({"math", "mrow", "mstyle", "mpadded", "mtd"})
_LARGE_OPERATOR = re.compile(r"\\(?:sum|prod|i+nt|oint|lim\w*|max|min|sup|inf|operatorname)\b|[⋃⋂]")
_ATOM = re.compile(r"\\[A-Za-z]+(?:\{[^{}]*\})?|\\?.|[\d.]+|\\left.*\\right\s*\S+", re.DOTALL)
_UNSUPPORTED = "\ufffd"  # the parser rejects it
_ZERO_LENGTH = re.compile(r"0*\.?0+(?:[a-z]+|%)?")


def convert_mathml(element: HtmlElement) -> str:
    """Return the LaTeX for ``element``. An unsupported element makes it unreadable."""
    tag, children = get_local_name(element), _get_children(element)
    if tag in _CONTAINERS:
        return join_upright_letters(_convert_row(children))
    converter, child_count = _CONVERTERS.get(tag, (None, None))
    if converter is None or child_count not in (None, len(children)):
        return _UNSUPPORTED
    return converter(element, children)


def get_local_name(element: HtmlElement) -> str:
    """Return the tag of ``element`` without a namespace prefix; empty for a comment."""
    return element.tag.rpartition(":")[2] if isinstance(element.tag, str) else ""


def _get_children(element: HtmlElement) -> list[HtmlElement]:
    return [child for child in element if get_local_name(child)]


def _unwrap_element(element: HtmlElement) -> HtmlElement:
    while get_local_name(element) in _CONTAINERS and len(children := _get_children(element)) == 1:
        element = children[0]
    return element


def _convert_characters(text: str) -> str:
    parts = (_CHARACTERS.get(c, c if c.isascii() else SYNONYMS.get(c, c)) for c in text)
    return "".join(f"{part} " if part[1:].isalpha() else part for part in parts).strip()


def _convert_token(element: HtmlElement, _: Sequence[HtmlElement]) -> str:
    text = element.text_content().strip().strip("\u2061")
    name = "".join(text.split())
    if len(name) > 1 and name.isascii() and name.isalpha():
        if name == "mod":
            return r"\bmod"
        return f"\\{name}" if name in STANDARD_OPERATORS else rf"\operatorname{{{name}}}"
    latex = _convert_characters(text)
    font = _FONTS.get(element.get("mathvariant", ""))
    if font is None or not name.isalnum() or (font == r"\mathrm" and not name.isascii()):
        return latex
    return f"{font}{{{latex}}}"


def _convert_text(element: HtmlElement, _: Sequence[HtmlElement]) -> str:
    text = element.text_content()
    if not text.strip():
        return r"\quad" if "\u2003" in text else r"\,"
    escaped = re.sub(r"[{}%#&$_]", r"\\\g<0>", re.sub(r"[\s\\]+", " ", text))
    return rf"\text{{{escaped}}}"


def _convert_space(element: HtmlElement, _: Sequence[HtmlElement]) -> str:
    if element.get("linebreak") == "newline":
        return r"\\"
    width = re.fullmatch(r"(\d*\.?\d+)em", element.get("width", ""))
    return "" if width is None else r"\quad" if float(width[1]) >= 0.9 else r"\,"


def _convert_row(children: Sequence[HtmlElement]) -> str:
    children = [child for child in children if get_local_name(child) != "mo" or child.text]
    parts = [convert_mathml(child) for child in children]
    if len(parts) > 1 and parts[0] in _OPENERS:
        if parts[0] == r"\{" and len(parts) == 2 and parts[1].startswith(r"\begin{aligned}"):
            return _convert_table(_unwrap_element(children[1]), "cases")
        if parts[-1] in _CLOSERS and not (_OPENERS | _CLOSERS) & set(parts[1:-1]):
            return _enclose(parts[0], children[1:-1], parts[1:-1], parts[-1])
    return " ".join(_merge_fenced_stacks(children, parts))


def _merge_fenced_stacks(children: Sequence[HtmlElement], parts: list[str]) -> list[str]:
    """Join each table or binomial in ``parts`` with the fences on its two sides."""
    for index in range(1, len(parts) - 1):
        opener, part, closer = parts[index - 1 : index + 2]
        if opener in _OPENERS and closer in _CLOSERS and part.startswith((r"\begin", r"\genfrac")):
            parts[index - 1 : index + 2] = (
                "",
                _enclose(opener, [children[index]], [part], closer),
                "",
            )
    return [part for part in parts if part]


def _enclose(
    opener: str, children: Sequence[HtmlElement], parts: Sequence[str], closer: str
) -> str:
    """Return ``parts``, the LaTeX of ``children``, between two fences."""
    if len(parts) == 1:
        stack = r"\genfrac{}{}{0pt}{}"
        tag = get_local_name(_unwrap_element(children[0]))
        if tag == "mfrac" and parts[0].startswith(stack) and opener + closer == "()":
            return rf"\binom{parts[0].removeprefix(stack)}"
        if tag == "mtable" and (environment := _MATRICES.get(opener + closer)):
            return _convert_table(_unwrap_element(children[0]), environment)
        if tag == "mtable" and (opener, closer) == (r"\{", ""):
            return _convert_table(_unwrap_element(children[0]), "cases")
    return rf"\left{opener or '.'} {' '.join(parts)} \right{closer or '.'}"


def _convert_fenced(element: HtmlElement, children: Sequence[HtmlElement]) -> str:
    separators = "".join(element.get("separators", ",").split()) or " "
    parts = [convert_mathml(child) for child in children]
    for index in range(len(parts) - 1):
        parts[index] += _convert_characters(separators[min(index, len(separators) - 1)])
    opener, closer = element.get("open", "("), element.get("close", ")")
    return _enclose(_convert_characters(opener), children, parts, _convert_characters(closer))


def _convert_table(table: HtmlElement, environment: str) -> str:
    rows = []
    for row in _get_children(table):
        cells, tag = _get_children(row), ""
        if get_local_name(row) == "mlabeledtr" and cells:
            tag = (
                rf" \tag{{{_convert_characters(cells.pop(0).text_content().strip().strip('()'))}}}"
            )
        rows.append(" & ".join(map(convert_mathml, cells)) + tag)
    return rf"\begin{{{environment}}} {r' \\ '.join(rows)} \end{{{environment}}}"


def _convert_fraction(element: HtmlElement, children: Sequence[HtmlElement]) -> str:
    has_no_rule = _ZERO_LENGTH.fullmatch(element.get("linethickness", "1").strip())
    command = r"\genfrac{}{}{0pt}{}" if has_no_rule else r"\frac"
    return command + "".join(f"{{{convert_mathml(child)}}}" for child in children)


def _attach_scripts(base: str, marks: str, scripts: Sequence[HtmlElement]) -> str:
    return (base if _ATOM.fullmatch(base) else f"{{{base}}}") + _format_scripts(marks, scripts)


def _format_scripts(marks: str, scripts: Sequence[HtmlElement]) -> str:
    pairs = zip(marks, map(convert_mathml, scripts), strict=False)
    return "".join(f"{mark}{{{script}}}" for mark, script in pairs if script)


def _convert_scripts(element: HtmlElement, children: Sequence[HtmlElement]) -> str:
    marks = {"msub": "_", "msup": "^", "msubsup": "_^"}[get_local_name(element)]
    return _attach_scripts(convert_mathml(children[0]), marks, children[1:])


def _convert_limits(element: HtmlElement, children: Sequence[HtmlElement]) -> str:
    marks = {"munder": "_", "mover": "^", "munderover": "_^"}[get_local_name(element)]
    base = convert_mathml(children[0])
    if _LARGE_OPERATOR.match(base) or base.startswith((r"\underbrace", r"\overbrace")):
        return base + _format_scripts(marks, children[1:])
    for mark, script in zip(marks, children[1:], strict=True):
        accents, command = (
            (_ACCENTS, r"\overset") if mark == "^" else (_UNDER_ACCENTS, r"\underset")
        )
        accent = accents.get(script.text_content().strip())
        if accent == r"\overline" and get_local_name(_unwrap_element(children[0])) == "mi":
            accent = r"\bar"
        base = f"{accent or f'{command}{{{convert_mathml(script)}}}'}{{{base}}}"
    return base


def _convert_multiscripts(_: HtmlElement, children: Sequence[HtmlElement]) -> str:
    tags = list(map(get_local_name, children))
    split = tags.index("mprescripts") if "mprescripts" in tags else len(tags)
    prescripts = _format_scripts("_^" * len(tags), children[split + 1 :])
    base = _convert_row(children[:1])
    return (prescripts and f"{{}}{prescripts}") + _attach_scripts(
        base, "_^" * len(tags), children[1:split]
    )


def _convert_enclosure(element: HtmlElement, children: Sequence[HtmlElement]) -> str:
    commands = {"box": r"\boxed", "top": r"\overline", "bottom": r"\underline", "radical": r"\sqrt"}
    notation = element.get("notation", "")
    command = r"\cancel" if "strike" in notation else commands.get(notation, _UNSUPPORTED)
    return f"{command}{{{_convert_row(children)}}}"


type _Converter = Callable[[HtmlElement, Sequence[HtmlElement]], str]

# Each tag's converter, and its number of children if that is fixed.
_CONVERTERS: dict[str, tuple[_Converter, int | None]] = {
    **dict.fromkeys(("mi", "mn", "mo"), (_convert_token, 0)),
    **dict.fromkeys(("mtext", "ms"), (_convert_text, None)),
    **dict.fromkeys(("msub", "msup"), (_convert_scripts, 2)),
    **dict.fromkeys(("munder", "mover"), (_convert_limits, 2)),
    **dict.fromkeys(("mphantom", "none", "maligngroup", "malignmark"), (lambda *_: "", None)),
    **dict.fromkeys(("semantics", "maction"), (lambda _, parts: _convert_row(parts[:1]), None)),
    "msubsup": (_convert_scripts, 3),
    "munderover": (_convert_limits, 3),
    "mmultiscripts": (_convert_multiscripts, None),
    "mfrac": (_convert_fraction, 2),
    "msqrt": (lambda _, parts: rf"\sqrt{{{_convert_row(parts)}}}", None),
    "mroot": (lambda _, parts: r"\sqrt[{1}]{{{0}}}".format(*map(convert_mathml, parts)), 2),
    "mspace": (_convert_space, 0),
    "mfenced": (_convert_fenced, None),
    "menclose": (_convert_enclosure, None),
    "mtable": (lambda table, _: _convert_table(table, "aligned"), None),
}
