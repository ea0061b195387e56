"""``Obligation`` and ``discharge``: the single path from two values to a verdict."""

from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import NamedTuple

from ungarble.comparison.compare import Comparison, compare_values
from ungarble.comparison.constraints import Condition
from ungarble.comparison.domain import Domain
from ungarble.comparison.inequalities import check_inequality
from ungarble.comparison.relations import (
    EQUALITIES_AND_DEFINITIONS,
    INEQUALITIES,
    describe_relation,
)
from ungarble.comparison.witness import list_differing_entries
from ungarble.findings import Span, Verdict
from ungarble.ir.terms import Value
lazy from ungarble.symbolic.rational_proof import prove_equality


class Premise(NamedTuple):
    """A statement that an obligation assumes: its finding's ``id``, and its lowered form."""

    id: str
    condition: Condition


@dataclass(frozen=True)
class Obligation:
    """The claim that ``left relation right`` holds where ``domain`` and ``premises`` do."""

    left: Value
    right: Value
    relation: str = "="  # a key of relations.RELATIONS
    domain: Domain = field(default_factory=Domain)
    premises: tuple[Premise, ...] = ()
    tolerance: Fraction | None = None  # absolute, for a rounded side of an equality
    span: Span | None = None  # the source text that is at fault if the claim is wrong
    where_real: bool = False  # only points at which both sides are real and finite count


def discharge(
    obligation: Obligation, *, seed: int, prove: bool = False, point_count: int | None = None
) -> Comparison:
    """Return the verdict on ``obligation``; skipped if its relation has no numerical test.

    With ``prove``, an equality that holds is also tested as a rational identity, which imports
    SymPy. ``point_count`` overrides the number of sample points of an equality.
    """
    left, right, relation = obligation.left, obligation.right, obligation.relation
    domain = obligation.domain
    if obligation.premises:
        domain &= Domain(tuple(premise.condition for premise in obligation.premises))
    if relation in INEQUALITIES:
        return check_inequality(left, right, relation, domain, seed=seed)
    if relation not in EQUALITIES_AND_DEFINITIONS:
        return Comparison(Verdict.SKIPPED, describe_relation(relation))
    comparison = compare_values(
        left,
        right,
        domain,
        seed=seed,
        points=point_count,
        tolerance=obligation.tolerance,
        where_real=obligation.where_real,
    )
    witness = comparison.witness
    if witness and witness.entry and obligation.tolerance is None:
        entries = list_differing_entries(left, right, comparison.witness_point)
        others = tuple(entry for entry in entries if entry != witness.entry)
        return replace(comparison, witness=replace(witness, other_entries=others))
    if prove and comparison.verdict is Verdict.HOLDS:
        return replace(comparison, proved=prove_equality(left, right))
    return comparison
