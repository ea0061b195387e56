"""Seeded typo injection into formulas, independent of the search's rules and costs."""

import re
from collections.abc import Callable
from random import Random

Change = tuple[int, int, str]

# Commands and their literal arguments, which are excluded from mutation.
_PROTECTED = re.compile(
    r"\\(?:begin|end|label|tag|operatorname|mathrm|mathbb|text\w*|def)\s*\{[^{}]*\}(?:\{[lcr]+\})?"
    r"|\\def.*\n|\[\d+pt\]|\{0\.0pt\}"
)
_LETTER = r"(?<![\\a-zA-Z])[a-ce-z](?![a-zA-Z])|\\(?:alpha|beta|nu|mu|theta|rho|pi)(?![a-zA-Z])"
_HOMOGLYPHS = {
    "a": r"\alpha ",
    "b": "6",
    "i": "1",
    "k": r"\kappa ",
    "m": "n",
    "n": "m",
    "p": r"\rho ",
    "s": "5",
    "t": r"\tau ",
    "u": r"\mu ",
    "v": r"\nu ",
    "x": r"\chi ",
    "y": r"\gamma ",
    "z": "2",
    "1": "l",
    "0": "o",
    r"\alpha": "a",
    r"\beta": "B",
    r"\nu": "v",
    r"\mu": "u",
    r"\rho": "p",
    r"\pi": "n",
}
_FUNCTIONS = {"sin": "cos", "cos": "sin", "sinh": "sin", "cosh": "cos", "tan": "tanh", "exp": "ln"}


def _build_mutator(
    pattern: str, build_replacement: Callable[[re.Match[str], Random], str]
) -> Callable[[str, Random], list[Change]]:
    return lambda text, random: [
        (*m.span(), build_replacement(m, random)) for m in re.finditer(pattern, text)
    ]


def _choose_other_letter(match: re.Match[str], random: Random) -> str:
    letters = sorted(set(re.findall(_LETTER, _PROTECTED.sub("", match.string))) - {match[0]})
    return f" {random.choice(letters)} " if letters else match[0]


def _propose_bracket_deletions(text: str, random: Random) -> list[Change]:
    pairs = re.finditer(r"(?:\\left)?\(([^()]*[-+][^()]*?)(?:\\right)?\)", text)
    return [(*m.span(), f" {m[1]} ") for m in pairs]


MUTATORS: dict[str, Callable[[str, Random], list[Change]]] = {
    "flipped sign": _build_mutator(r"[-+]", lambda m, _: "+" if m[0] == "-" else "-"),
    "lost sign": _build_mutator(r"-", lambda m, _: " "),
    "added sign": _build_mutator(r"(?<=[=(])(?!\s*[-+\d])", lambda m, _: "-"),
    "wrong digit": _build_mutator(
        r"\d", lambda m, r: r.choice([d for d in "123456789" if d != m[0]])
    ),
    "lost exponent": _build_mutator(r"\^\s*(?:\{\s*\w\s*\}|\w)", lambda m, _: " "),
    "stray exponent": _build_mutator(rf"(?:{_LETTER}|\))(?!\s*[_^'])", lambda m, _: m[0] + "^2"),
    "look-alike": _build_mutator(
        rf"{_LETTER}|(?<!\d)[01](?!\d)", lambda m, _: _HOMOGLYPHS.get(m[0], m[0])
    ),
    "wrong letter": _build_mutator(_LETTER, _choose_other_letter),
    "wrong function": _build_mutator(
        r"\\(sinh?|cosh?|tan|exp)\b", lambda m, _: "\\" + _FUNCTIONS[m[1]]
    ),
    "lost factor": _build_mutator(
        rf"(?<=[-+=({{])\s*(?:\d+|{_LETTER})\s*(?=[a-z(]|\\(?!right|[,;]|choose|to))",
        lambda m, _: "",
    ),
    "stray factor": _build_mutator(
        r"(?<=[-+=])(?=\s*[a-z(\\])", lambda m, r: r.choice("223") + " "
    ),
    "lost term": _build_mutator(
        rf"(?<=[\w)}}])\s*[-+]\s*(?:\d+|{_LETTER})\s*(?=[-+=)}}]|\\right|$)", lambda m, _: ""
    ),
    "stray term": _build_mutator(r"(?<=\w)(?<!right)(?=\s*(?:\\right)?\))", lambda m, _: "+1"),
    "lost factorial": _build_mutator(r"(?<!\\)!", lambda m, _: ""),
    "bar for slash": _build_mutator(r"/", lambda m, _: "|"),
    "lost bracket": _build_mutator(r"(?:\\left|\\right)?[()]", lambda m, _: " "),
    "lost pair of brackets": _propose_bracket_deletions,
}


def inject_typos(text: str, typo_count: int, random: Random) -> tuple[str, list[str]] | None:
    """Return ``text`` with ``typo_count`` disjoint typos, and their uniformly sampled kinds."""
    protected_spans = [match.span() for match in _PROTECTED.finditer(text)]
    selected: list[tuple[Change, str]] = []
    for _ in range(typo_count):
        excluded_spans = [*protected_spans, *(change[:2] for change, _ in selected)]
        options = {
            kind: [
                (start, end, replacement)
                for start, end, replacement in mutator(text, random)
                if replacement != text[start:end]
                and not any(start <= b and a <= end for a, b in excluded_spans)
            ]
            for kind, mutator in MUTATORS.items()
        }
        applicable_kinds = [kind for kind, changes in options.items() if changes]
        if not applicable_kinds:
            return None
        kind = random.choice(applicable_kinds)
        selected.append((random.choice(options[kind]), kind))
    for (start, end, replacement), _ in sorted(selected, reverse=True):
        text = text[:start] + replacement + text[end:]
    return text, [kind for _, kind in selected]
