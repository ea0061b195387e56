"""Immutable, picklable result types shared by all commands and renderers."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Literal, NamedTuple

lazy from ungarble.report.jupyter import render_finding_html, render_run_html

Kind = Literal["formula", "cell", "figure", "quantity"]
Cause = Literal["scan", "original", "cannot tell"]


class Span(NamedTuple):
    """Character offsets into a text, as in ``text[start:end]``."""

    start: int
    end: int


class Box(NamedTuple):
    """A rectangle on a page, in points (pixels in an image) from the top left corner."""

    left: float
    top: float
    right: float
    bottom: float


class Verdict(StrEnum):
    """The outcome of checking the unmodified text."""

    HOLDS = "holds"
    WRONG = "wrong"
    UNDECIDED = "undecided"
    UNREADABLE = "unreadable"
    SKIPPED = "skipped"


class StepRule(StrEnum):
    """The rule that gave a formula its verdict in the step checker."""

    IDENTITY = "identity"
    FOLLOWS = "follows"
    SOLUTION = "solution"
    TYPO = "one-edit"
    DETERMINED = "contradicts-cited"
    COUNTEREXAMPLE = "counterexample"
    CRITERION = "criterion"
    NOT_ENTAILED = "does-not-follow"
    UNCHECKED = "no-premises"
    PREMISE = "premise"


@dataclass(frozen=True, kw_only=True)
class Witness:
    """A counterexample to a claim that can be verified by hand."""

    kind: Literal["values", "undefined", "divergence", "shape"] = "values"
    point: Mapping[str, str] = field(default_factory=dict)  # LaTeX name -> exact value
    left: str = ""  # the printed side's value, or the first of two printed sides
    right: str = ""  # the derived value, the oracle's, or the second printed side's
    entry: tuple[int, int] | None = None  # of a matrix, counted from 1
    other_entries: tuple[tuple[int, int], ...] = ()  # of the same matrix, which are wrong too


@dataclass(frozen=True, kw_only=True)
class Edit:
    """One replacement in a finding's ``printed`` text."""

    span: Span
    replacement: str
    rule: str  # the category of typo corrected, such as "wrong subscript"


@dataclass(frozen=True, kw_only=True)
class Repair:
    """A change to the printed text that makes it hold."""

    latex: str  # the full repaired source text
    edits: tuple[Edit, ...] = ()
    cost: float = 0.0  # lower is likelier
    safe: bool = False  # no runner-up has a similar cost, so ``--fix`` may apply it
    manual_only: bool = False  # it edits a question, a macro or a quotation, so is never safe
    cause: Cause | None = None  # origin of the typo, if it differs from the finding's


@dataclass(frozen=True, kw_only=True)
class Cell:
    """A cell's table coordinates, and how its printed value compares with the expected one."""

    table: str
    row: tuple[str, ...]  # keys as LaTeX, outermost first
    column: tuple[str, ...]
    recovered: str | None = None  # the printed number after correcting OCR errors
    judgement: Literal["right", "last digit", "variant", "unexplained"] | None = None
    variant: str | None = None  # the flawed formula that gives the printed number
    placed_by_value: bool = False  # located by its value, since the scan is ambiguous


@dataclass(frozen=True, kw_only=True)
class Finding:
    """The result of checking one claim. docs/findings.md describes each field."""

    id: str
    kind: Kind = "formula"
    verdict: Verdict
    reason: str | None = None
    file: str | None = None
    line: int | None = None
    first_line: int | None = None  # of ``printed``, when ``line`` is that of a later step
    span: Span | None = None  # of ``printed``, in the file's text or converted Markdown
    page: int | None = None  # of a PDF, counted from 1
    box: Box | None = None  # of ``printed``, on ``page``
    printed: str | None = None
    fault: Span | None = None  # the failing step or the parse error, in ``printed``
    transcribed: bool = False
    read_as: str | None = None
    derived: str | None = None
    value: str | None = None
    digits: int | None = None
    proved: bool = False
    domain: str | None = None
    domain_guessed: bool = False  # the domain was inferred, not stated
    reading: str | None = None  # the alternative parse used, if not the first
    witness: Witness | None = None
    damage: tuple[str, ...] = ()
    cause: Cause | None = None
    why: str | None = None  # the evidence for the cause
    expected: bool = False  # a recorded erratum, on the text that it was recorded on
    mended: bool = False  # an erratum was recorded, but the text has changed and now holds
    repairs: tuple[Repair, ...] = ()
    cell: Cell | None = None
    claim: str | None = None  # the id of the claim that gave it, within ``paper``
    quantity: str | None = None  # the key of the quantity that an oracle checked
    paper: str | None = None
    method: str | None = None  # how it was checked
    points: int | None = None
    seed: int | None = None
    rule: str | None = None  # the name of the rule that classified it
    premises: tuple[str, ...] = ()  # the ids of the findings that it rests on

    @property
    def is_fault(self) -> bool:
        """Whether the verdict is wrong or unreadable."""
        return self.verdict in (Verdict.WRONG, Verdict.UNREADABLE)

    @property
    def fails(self) -> bool:
        """Whether this fails ``verify``: an unexpected fault, or a recorded erratum that holds."""
        return self.verdict is Verdict.HOLDS if self.expected else self.is_fault

    def _repr_html_(self) -> str:
        return render_finding_html(self)


@dataclass(frozen=True, kw_only=True)
class Conclusion:
    """One of a paper's conclusions, evaluated against the derived values."""

    statement: str
    stands: bool | None  # None if it could not be evaluated
    evidence: str
    paper: str | None = None


@dataclass(frozen=True, kw_only=True)
class Uncovered:
    """A displayed formula or a table that no claim covers."""

    file: str
    line: int
    printed: str
    label: str | None = None


@dataclass(frozen=True, kw_only=True)
class Run:
    """The results for one derivation or one set of documents."""

    title: str = ""
    findings: tuple[Finding, ...] = ()
    conclusions: tuple[Conclusion, ...] = ()
    uncovered: tuple[Uncovered, ...] = ()
    errors: tuple[str, ...] = ()  # one message for each input or claim that was not checked

    @property
    def counts(self) -> dict[Verdict, int]:
        """The number of findings for each verdict."""
        verdict_counts = Counter(finding.verdict for finding in self.findings)
        return {verdict: verdict_counts[verdict] for verdict in Verdict}

    @property
    def failures(self) -> tuple[Finding, ...]:
        """The findings that fail ``verify``."""
        return tuple(finding for finding in self.findings if finding.fails)

    def _repr_html_(self) -> str:
        return render_run_html(self)
