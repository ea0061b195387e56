"""Decide which claims of a template need no more input, from the findings of ``check``."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise

from ungarble.checker.shapes import build_symbolic_matrices
from ungarble.commands.scaffold_matrices import MatrixDeclarations
from ungarble.comparison.domain import Domain
from ungarble.comparison.obligation import Obligation, discharge
from ungarble.comparison.relations import EQUALITIES_AND_DEFINITIONS
from ungarble.errors import UngarbleError
from ungarble.findings import Finding, Span, Verdict
from ungarble.ir.terms import Abstraction, Term, Value, make_number, make_variable
from ungarble.reader import Chain
from ungarble.semantics.lowering import interpret_node
from ungarble.semantics.matrices import build_identity, conform_shapes
from ungarble.semantics.scope import Scope

_POINT_COUNT = 6


@dataclass(frozen=True, kw_only=True)
class ParsedChain:
    """A relation chain of the document that parsed without errors."""

    chain: Chain
    text: str
    span: Span  # in the concatenated text
    line: int
    display: bool
    is_definition: bool  # according to the preceding prose
    is_premise: bool  # another formula was checked against it
    finding: Finding | None

    @property
    def is_decided(self) -> bool:
        return self.finding is not None and self.finding.verdict in (Verdict.HOLDS, Verdict.WRONG)


@dataclass(frozen=True)
class AdoptedDefinition:
    """A name's value as printed in ``source``."""

    value: Term
    parameters: tuple[str, ...]
    source: ParsedChain

    @property
    def names(self) -> list[str]:
        return sorted(self.value.free.union(self.parameters))


def build_template_scope(
    names: Iterable[str], definitions: Mapping[str, AdoptedDefinition], matrices: MatrixDeclarations
) -> Scope:
    """Return the values that the template gives to its names. ``definitions`` are sorted."""
    values: dict[str, Value | Abstraction] = {name: make_variable(name) for name in names}
    values |= build_symbolic_matrices(matrices.shapes)[0]
    values |= {name: build_identity(order) for name, order in matrices.identities.items()}
    values |= {name: make_number(size) for name, size in matrices.sizes.items()}
    for name in matrices.oversized:
        values.pop(name, None)
    for name, definition in definitions.items():
        with suppress(UngarbleError):
            values.pop(name, None)
            own = {parameter: make_variable(parameter) for parameter in definition.parameters}
            body = interpret_node(
                definition.source.chain.sides[1], Scope(values | own, closed=True)
            )
            values[name] = Abstraction(definition.parameters, body) if own else body
    return Scope(values, closed=True)


def find_claim_conditions(
    chains: Sequence[ParsedChain], scope: Scope, conditions: Sequence[str]
) -> list[str] | None:
    """Return the further conditions under which the template reproduces the verdict on ``chains``.

    Return None if it does not, as when a premise is no definition.
    """
    claims = [parsed for parsed in chains if not parsed.chain.is_condition]
    findings = [parsed.finding for parsed in claims if parsed.finding and parsed.is_decided]
    if not claims or len(findings) < len(claims):
        return None
    is_wrong = any(finding.verdict is Verdict.WRONG for finding in findings)
    domains = list(dict.fromkeys(finding.domain for finding in findings if finding.domain))
    for given in ([], domains) if domains and not is_wrong else (domains,):
        with suppress(UngarbleError):
            domain = Domain.from_conditions([*conditions, *given], scope=scope)
            verdicts = {v for parsed in claims for v in _compare_sides(parsed.chain, scope, domain)}
            if Verdict.WRONG in verdicts if is_wrong else verdicts == {Verdict.HOLDS}:
                return given
    return None


def _compare_sides(chain: Chain, scope: Scope, domain: Domain) -> list[Verdict]:
    if chain.lead or not chain.relations or not {*chain.relations} <= EQUALITIES_AND_DEFINITIONS:
        return [Verdict.UNDECIDED]
    values = [interpret_node(side, scope) for side in chain.sides]
    obligations = (Obligation(*conform_shapes(*pair), domain=domain) for pair in pairwise(values))
    return [discharge(o, seed=0, point_count=_POINT_COUNT).verdict for o in obligations]
