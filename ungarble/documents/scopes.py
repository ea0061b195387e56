"""The nested scopes of a document, derived from its structure alone."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import Enum, StrEnum, auto
from typing import TYPE_CHECKING

from ungarble.documents.source_map import find_line_spans
from ungarble.reader.raw_text import replace_mask_with_spaces

if TYPE_CHECKING:
    from ungarble.documents.model import Document


class ScopeKind(StrEnum):
    """The structural role of a scope. A solution is a ``PROOF`` nested in its exercise."""

    SECTION = auto()
    THEOREM = auto()
    PROOF = auto()
    EXAMPLE = auto()
    EXERCISE = auto()
    ITEM = auto()


@dataclass(frozen=True)
class DocumentScope:
    """One scope. ``index`` is unique in its document and increases in order of opening."""

    kind: ScopeKind
    index: int


def get_scope_paths(document: Document) -> list[tuple[DocumentScope, ...]]:
    """Return the scopes around each of ``document.formulas``, outermost first.

    The path is empty for a formula outside every scope.
    """
    return [formula.scope_path for formula in document.formulas]


# A remark or definition maps to None: it ends a run-in scope and belongs to the enclosing one.
_KINDS: dict[str, ScopeKind | None] = {
    name: kind
    for kind, names in {
        ScopeKind.THEOREM: "theorem thm theo lemma lem proposition prop prp corollary cor coro "
        "claim conjecture fact property satz korollar théorème lemme corollaire teorema lema "
        "теорема лемма 定理 引理",
        ScopeKind.PROOF: "proof pf solution sol soln answer beweis lösung preuve démonstration "
        "demostración solución dimostrazione доказательство решение 证明 証明 解",
        ScopeKind.EXAMPLE: "example exm exmp eg beispiel exemple ejemplo esempio exemplo пример 例",
        ScopeKind.EXERCISE: "exercise exr exer ex problem prob question task aufgabe übung "
        "exercice ejercicio esercizio exercício problema задача упражнение 习题",
        None: "definition defn remark notation bemerkung définition remarque",
    }.items()
    for name in names.split()
}
_LATEX_LEVELS = ("part", "chapter", "section", "subsection", "subsubsection", "paragraph")
_BREAK_LEVEL = 7  # a thematic break starts an untitled section below every heading
_LIST_ENVIRONMENTS = ("itemize", "enumerate", "description", "compactitem", "compactenum")

_HEAD_NUMBER = r"(?:[ ~]*(?:[A-Z]\.?)?\d+(?:[.-]\d+)*[a-z]?| [A-Z]\b)"
_TITLE = re.compile(
    rf"[\s*_\d.]*(?P<name>[^\W\d_]+){_HEAD_NUMBER}?(?:[*_\s]*(?:$|[.:(：–—{{-])| of\b)"
)
_RUN_IN_HEAD = re.compile(
    r"\s*(?:\\(?:noindent|(?:med|big|small)skip|par)\s*)*"
    r"(?P<emphasis>[*_]{1,3}|<(?:b|strong|em|i)>|\\(?:text(?:bf|it|sc)|emph|underline)\{"
    r"|\{\\(?:bf|it|em|sc)\w*\s+|(?:!!!|\?\?\?\+?) )?"
    rf"(?P<name>[^\W\d_]+){_HEAD_NUMBER}?"
    r"(?(emphasis)(?:\s*(?:$|[.:(：*_<}\"–—])| of\b)|(?: \([^()]*\))?(?:[.:：](?!\d)|\s*$))"
)
_ATX_HEADING = re.compile(r" {0,3}(#{1,6})[ \t]+(.*)")
_UNDERLINE = re.compile(r" {0,3}(={3,}|-{3,})\s*")
_THEMATIC_BREAK = re.compile(r" {0,3}(?:([-*_])(?: *\1){2,}|<hr ?/?>)\s*")
_LIST_MARKER = re.compile(r"\s*(?:[-*+]|\d{1,3}[.)]|\(?(?:[a-h]|[ivx]{1,4})\))[ \t]+(?=\S)")
_DISPLAY_START = re.compile(r"\s*(?:\$\$|\\\[|\\begin\b)")
_FENCE = re.compile(r"[ \t>]*(`{3,}|~{3,}|:{3,})([^`]*)")
_DIRECTIVE_NAME = re.compile(r"\s*\{?(?:prf:|[.#])?([A-Za-z]+)(?:-(start|end)\})?")
_END_OF_PROOF = re.compile(r"[∎□■◻]|\\(?:qed|blacksquare)\b|\$\\(?:square|Box)\$|\bQ\.?E\.?D\b")
_LATEX_STRUCTURE = re.compile(
    r"\\(?P<boundary>begin|end)\s*\{(?P<environment>[A-Za-z]+)\*?\}"
    rf"|\\(?P<heading>{'|'.join(_LATEX_LEVELS)})\*?\s*(?:\[[^\]\[]*\]\s*)?\{{(?P<title>[^{{}}]*)"
    r"|\\newtheorem\*?\s*\{(?P<declared>\w+)\}\s*(?:\[\w+\]\s*)?\{(?P<caption>[^{}]*)\}"
    r"|\\(?P<item>item)(?![A-Za-z])|\\\\"
)


class _Action(Enum):
    HEADING = auto()
    RUN_IN_HEAD = auto()
    END_OF_PROOF = auto()
    BEGIN = auto()
    END = auto()
    DECLARE = auto()
    ITEM = auto()
    PARAGRAPH = auto()


@dataclass(frozen=True)
class ScopeMarker:
    """A structural token at ``offset`` in a text segment."""

    offset: int
    action: _Action
    name: str = ""  # of the environment or directive, or the title's first word
    level: int = 0  # of a heading; the indentation of an item or paragraph
    caption: str = ""  # of a declared theorem environment


def find_scope_markers(text: str, masked_text: str, *, is_latex: bool) -> list[ScopeMarker]:
    """Return the markers of ``text`` by offset. ``masked_text`` has code and comments masked."""
    visible = replace_mask_with_spaces(masked_text)
    markers = [
        *_find_latex_markers(visible),
        *(() if is_latex else _find_directive_markers(text)),
        *(() if is_latex else _find_markdown_markers(visible)),
        *_find_run_in_heads(visible),
        *(ScopeMarker(m.start(), _Action.END_OF_PROOF) for m in _END_OF_PROOF.finditer(visible)),
    ]
    return sorted(markers, key=lambda marker: marker.offset)


def _get_title_name(title: str) -> str:
    match = _TITLE.match(title)
    return match["name"].lower() if match else ""


def _find_latex_markers(text: str) -> Iterator[ScopeMarker]:
    for match in _LATEX_STRUCTURE.finditer(text):
        offset = match.start()
        if match["boundary"]:
            action = _Action.BEGIN if match["boundary"] == "begin" else _Action.END
            yield ScopeMarker(offset, action, match["environment"].lower())
        elif match["heading"]:
            level = _LATEX_LEVELS.index(match["heading"])
            yield ScopeMarker(offset, _Action.HEADING, _get_title_name(match["title"]), level)
        elif match["declared"]:
            caption = _get_title_name(match["caption"])
            yield ScopeMarker(offset, _Action.DECLARE, match["declared"].lower(), caption=caption)
        elif match["item"]:
            yield ScopeMarker(offset, _Action.ITEM)


def _find_directive_markers(text: str) -> Iterator[ScopeMarker]:
    """Yield the boundaries of MyST directives and Pandoc divs."""
    open_fences: list[tuple[str, str]] = []
    for start, end in find_line_spans(text):
        if not (match := _FENCE.fullmatch(text, start, end)):
            continue
        fence, info = match[1], match[2].strip()
        if not info and open_fences and fence.startswith(open_fences[-1][0]):
            yield ScopeMarker(start, _Action.END, open_fences.pop()[1])
            continue
        directive = _DIRECTIVE_NAME.match(info)
        name = directive[1].lower() if directive else ""
        is_gated = bool(directive and directive[2])  # as in {exercise-start}
        open_fences.append((fence, "" if is_gated else name))
        yield ScopeMarker(start, _Action.END if "-end}" in info else _Action.BEGIN, name)


def _find_markdown_markers(text: str) -> Iterator[ScopeMarker]:
    previous_line = ""
    for start, end in find_line_spans(text):
        line = text[start:end]
        indentation = len(line) - len(line.lstrip())
        if heading := _ATX_HEADING.match(line):
            yield ScopeMarker(start, _Action.HEADING, _get_title_name(heading[2]), len(heading[1]))
            line = ""
        elif previous_line.strip() and (underline := _UNDERLINE.fullmatch(line)):
            level = 1 if underline[1][0] == "=" else 2
            yield ScopeMarker(start, _Action.HEADING, _get_title_name(previous_line), level)
        elif _THEMATIC_BREAK.fullmatch(line):
            yield ScopeMarker(start, _Action.HEADING, level=_BREAK_LEVEL)
        elif _LIST_MARKER.match(line):
            yield ScopeMarker(start, _Action.ITEM, level=indentation)
        elif line.strip() and not previous_line.strip() and not _DISPLAY_START.match(line):
            yield ScopeMarker(start, _Action.PARAGRAPH, level=indentation)
        previous_line = line


def _find_run_in_heads(text: str) -> Iterator[ScopeMarker]:
    follows_blank_line = True
    for start, end in find_line_spans(text):
        head = _RUN_IN_HEAD.match(text, start, end)
        # Without emphasis, "Theorem 2." may be the end of a wrapped sentence.
        if head and (head["emphasis"] or (follows_blank_line and not head["name"].islower())):
            yield ScopeMarker(start, _Action.RUN_IN_HEAD, head["name"].lower())
        follows_blank_line = not text[start:end].strip()


@dataclass(frozen=True)
class _Frame:
    """An open scope, or with ``scope`` None a list or another container."""

    scope: DocumentScope | None
    opener: _Action
    name: str = ""
    level: int = 0
    statement: DocumentScope | None = None  # the closed theorem or exercise that a proof is in


class ScopeTracker:
    """The stack of open scopes, which persists across the segments of a document."""

    def __init__(self) -> None:
        self._frames: list[_Frame] = []
        self._kinds = dict(_KINDS)
        self._scope_count = 0
        # The last closed theorem, example or exercise, with the path that encloses it.
        self._last_statement: tuple[tuple[DocumentScope, ...], DocumentScope] | None = None

    @property
    def path(self) -> tuple[DocumentScope, ...]:
        """The open scopes, outermost first."""
        return tuple(
            scope for frame in self._frames for scope in (frame.statement, frame.scope) if scope
        )

    def apply_markers(self, markers: list[ScopeMarker], start: int, end: int) -> None:
        """Pop the reversed ``markers`` up to offset ``end``, and apply those from ``start``.

        A marker before ``start`` is inside a formula, where only the end of a proof counts.
        """
        while markers and markers[-1].offset <= end:
            marker = markers.pop()
            if marker.offset >= start or marker.action is _Action.END_OF_PROOF:
                self._apply_marker(marker)

    def _apply_marker(self, marker: ScopeMarker) -> None:
        kind = self._kinds.get(marker.name)
        match marker.action:
            case _Action.DECLARE:
                self._kinds[marker.name] = _KINDS.get(marker.caption, ScopeKind.THEOREM)
            case _Action.HEADING:
                self._close_implicit_frames(marker.level)
                self._open_frame(kind or ScopeKind.SECTION, marker)
            case _Action.RUN_IN_HEAD if marker.name in self._kinds:
                self._close_implicit_frames()
                self._open_frame(kind, marker)
            case _Action.BEGIN if marker.name in self._kinds or marker.name in _LIST_ENVIRONMENTS:
                self._open_frame(kind, marker)
            case _Action.END:
                self._close_environment(marker.name)
            case _Action.END_OF_PROOF if any(scope.kind is ScopeKind.PROOF for scope in self.path):
                self._close_implicit_frames()
            case _Action.ITEM:
                self._close_items(marker.level)
                self._open_frame(ScopeKind.ITEM, marker)
            case _Action.PARAGRAPH:
                self._close_items(marker.level)

    def _open_frame(self, kind: ScopeKind | None, marker: ScopeMarker) -> None:
        frame = _Frame(None, marker.action, marker.name, marker.level)
        if kind is not None:
            frame = replace(frame, scope=DocumentScope(kind, self._scope_count))
            self._scope_count += 1
        if kind is ScopeKind.PROOF and self._last_statement:
            path, statement = self._last_statement
            frame = replace(frame, statement=statement if path == self.path else None)
        self._frames.append(frame)

    def _close_frame(self) -> None:
        scope = self._frames.pop().scope
        if scope and scope.kind in (ScopeKind.THEOREM, ScopeKind.EXAMPLE, ScopeKind.EXERCISE):
            self._last_statement = self.path, scope

    def _close_implicit_frames(self, heading_level: int = _BREAK_LEVEL + 1) -> None:
        """Close the open items and run-in scopes, and headings from ``heading_level`` down."""
        while self._frames:
            frame = self._frames[-1]
            is_outer_heading = frame.opener is _Action.HEADING and frame.level < heading_level
            if is_outer_heading or frame.opener is _Action.BEGIN:
                return
            self._close_frame()

    def _close_items(self, indentation: int) -> None:
        while (
            self._frames
            and self._frames[-1].opener is _Action.ITEM
            and self._frames[-1].level >= indentation
        ):
            self._close_frame()

    def _close_environment(self, name: str) -> None:
        for depth, frame in reversed(list(enumerate(self._frames))):
            if frame.opener is _Action.BEGIN and frame.name == name:
                while len(self._frames) > depth:
                    self._close_frame()
                return
