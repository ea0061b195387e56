"""Compare two sides on inferred domains when the text states none or only part of one."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cache, partial
from itertools import islice

from ungarble.checker.context.stated_constraints import StatedDomain
from ungarble.checker.interpretation import Interpretation
from ungarble.comparison.compare import Comparison
from ungarble.comparison.constraints import Condition
from ungarble.comparison.domain import Domain, EmptyDomainError, format_membership
from ungarble.comparison.obligation import Obligation, discharge
from ungarble.comparison.pointwise import PointStatus, TermPairs
from ungarble.comparison.sampling import SampleStyle
from ungarble.findings import Verdict
from ungarble.ir.ops import Op
from ungarble.ir.terms import Term, get_entries, iterate_subterms, make_number, make_variable

UNSTATED_DOMAIN_REASON = (
    "it holds for some values and fails for others, and the text states no domain"
)
_INDEX_NAME = re.compile(r"(?:[ijklmnNM]|\\ell)(?:_\w|')?")
_REAL_AND_FINITE = r"\text{where both sides are real and finite}"
_PROBE_COUNT = 16
_MAX_UNEVALUATED_DOMAINS = 2  # domains on which no integral could be evaluated


@dataclass(frozen=True)
class DomainComparison:
    """A comparison, and the domain on which it was made."""

    comparison: Comparison
    domain: Domain
    is_inferred: bool = False
    where_real: bool = False
    # Whether an omitted condition explains a wrong verdict. Deferred: most need no verdict.
    agrees_elsewhere: Callable[[], bool] = bool

    def format_domain(self, interpretation: Interpretation) -> str:
        parts = [
            self.domain.format_conditions(interpretation.variables[0] | interpretation.variables[1])
        ]
        parts += [condition.latex for condition in interpretation.inferred_ranges]
        return r",\ ".join(filter(None, parts + [_REAL_AND_FINITE] * self.where_real))


def compare_in_context(
    interpretation: Interpretation,
    stated: StatedDomain,
    *,
    seed: int,
    tolerance: Fraction | None,
    is_sign_sensitive: bool,
) -> DomainComparison:
    """Compare on the ``stated`` domain, then on each inferred domain until one holds.

    If ``is_sign_sensitive``, as with absolute values, variables are not assumed positive.
    """

    def compare_on_domain(domain: Domain, is_inferred: bool, where_real: bool) -> DomainComparison:
        comparison = _compare_all_pairs(interpretation, domain, seed, tolerance, where_real)
        return DomainComparison(
            comparison, domain, is_inferred or bool(interpretation.inferred_ranges), where_real
        )

    candidates = list(_iter_candidate_domains(interpretation, stated, is_sign_sensitive))
    widest = candidates[0]
    if interpretation.depth and len(candidates) > 2 and candidates[1][2] and not candidates[2][2]:
        # Detecting a divergent integral is slow, so try positive values first.
        candidates = [*candidates[2:], *candidates[:2]]
    attempts: list[DomainComparison] = []
    for domain, is_inferred, where_real in candidates:
        if any(_has_witness_in_domain(attempt, domain, where_real) for attempt in attempts):
            continue
        attempts.append(compare_on_domain(domain, is_inferred, where_real))
        comparison = attempts[-1].comparison
        if comparison.verdict is Verdict.HOLDS:
            if len(attempts) == 1 and candidates[0] is not widest:
                wider = compare_on_domain(*widest)
                return wider if wider.comparison.verdict is Verdict.HOLDS else attempts[0]
            return attempts[-1]
        if comparison.witness and comparison.witness.kind == "shape":
            break
        unevaluated = {attempt.domain for attempt in attempts if not attempt.comparison.points}
        is_partially_agreeing = any(
            f.comparison.points and not f.comparison.witness for f in attempts
        )
        if (
            interpretation.depth
            and len(unevaluated) > _MAX_UNEVALUATED_DOMAINS
            and not is_partially_agreeing
        ):
            break
    return (
        _select_failed_comparison(attempts, interpretation, stated, seed, is_sign_sensitive)
        if candidates[1:]
        else attempts[0]
    )


def _select_failed_comparison(
    attempts: Sequence[DomainComparison],
    interpretation: Interpretation,
    stated: StatedDomain,
    seed: int,
    is_sign_sensitive: bool,
) -> DomainComparison:
    """Select the result when no domain holds; wrong only if no condition explains the witness."""
    wrong = [attempt for attempt in attempts if attempt.comparison.verdict is Verdict.WRONG]
    undecided_attempts = [
        attempt for attempt in attempts if attempt.comparison.verdict is not Verdict.WRONG
    ]
    partially_agreeing = [
        attempt for attempt in undecided_attempts if attempt.comparison.points > 1
    ]
    if partially_agreeing or not wrong:
        return (partially_agreeing or undecided_attempts)[0]
    best = max(
        wrong,
        key=lambda attempt: (
            _has_finite_witness(attempt),
            _has_real_witness(attempt),
            _has_positive_witness(attempt),
        ),
    )
    holds_partially = not _has_finite_witness(best) and any(
        attempt.comparison.points > 1 for attempt in wrong
    )
    if holds_partially:
        undecided = replace(
            best.comparison, verdict=Verdict.UNDECIDED, reason=UNSTATED_DOMAIN_REASON
        )
        return DomainComparison(undecided, best.domain)
    result = DomainComparison(best.comparison, best.domain, best.is_inferred)
    if is_sign_sensitive:
        return result
    probe = partial(_agrees_at_other_points, interpretation, stated, best, seed)
    return replace(result, agrees_elsewhere=cache(probe))


def _compare_all_pairs(
    interpretation: Interpretation,
    domain: Domain,
    seed: int,
    tolerance: Fraction | None,
    where_real: bool,
) -> Comparison:
    comparisons: list[Comparison] = []
    for scope, (left, right) in zip(interpretation.scopes, interpretation.pairs, strict=True):
        if scope.sign < 0 and any(map(_is_plus_minus_bound, domain.conditions)):
            continue
        obligation = Obligation(
            left, right, "=", domain, tolerance=tolerance, where_real=where_real
        )
        comparison = discharge(obligation, seed=seed)
        if comparison.verdict is not Verdict.HOLDS:
            case_descriptions = [f"${index} = {value}$" for index, value in scope.indices.items()]
            case_descriptions += [
                f"the {'upper' if scope.sign > 0 else 'lower'} signs"
            ] * interpretation.metadata.signs
            reason = (
                f"{comparison.reason} with {', '.join(case_descriptions)}"
                if case_descriptions
                else comparison.reason
            )
            return replace(comparison, reason=reason)
        comparisons.append(comparison)
    return min(comparisons, key=lambda comparison: comparison.digits or 0)


def _is_plus_minus_bound(condition: Condition) -> bool:
    """Return whether ``condition`` is a bound with ±, which applies to the upper signs only."""
    is_bound = any(term.op in (Op.LT, Op.LE) for term in condition.terms)
    return (
        is_bound
        and "dots" not in condition.latex
        and bool(re.search(r"\\(pm|mp)", condition.latex))
    )


def _has_positive_witness(attempt: DomainComparison) -> bool:
    values = attempt.comparison.witness_point.values()
    return all(isinstance(value, tuple) or value > 0 for value in values)


def _has_finite_witness(attempt: DomainComparison) -> bool:
    witness = attempt.comparison.witness
    return witness is not None and witness.kind in ("values", "shape")


def _has_real_witness(attempt: DomainComparison) -> bool:
    witness = attempt.comparison.witness
    return witness is not None and "i" not in witness.left + witness.right


def _has_witness_in_domain(attempt: DomainComparison, domain: Domain, where_real: bool) -> bool:
    """Return whether the witness of ``attempt`` also lies in ``domain``."""
    is_usable = (
        _has_finite_witness(attempt) and _has_real_witness(attempt)
        if where_real
        else attempt.comparison.witness
    )
    return bool(is_usable) and domain.contains_point(attempt.comparison.witness_point)


def _find_unconstrained_variables(
    interpretation: Interpretation, stated: StatedDomain
) -> list[str]:
    """Return the variables without a local bound or kind.

    Excluding one value is not a bound, except x ≠ 0, which implies that x may be negative.
    """
    bounded = {
        name
        for condition in stated.domain.conditions
        if condition.kinds or any(term.op != Op.NE or _is_nonzero(term) for term in condition.terms)
        for name in condition.names
    }
    return sorted(interpretation.free - (bounded & stated.local_names))


def _is_nonzero(condition: Term) -> bool:
    return condition.args[0].op == Op.VARIABLE and condition.args[1] is make_number(0)


def _iter_candidate_domains(
    interpretation: Interpretation, stated: StatedDomain, is_sign_sensitive: bool
) -> Iterator[tuple[Domain, bool, bool]]:
    """Yield ``(domain, is_inferred, where_real)`` for each candidate, in a fixed order."""
    kinds = stated.domain.kinds
    unstated = _find_unconstrained_variables(interpretation, stated)
    integer_names = sorted(
        ((interpretation.metadata.integers | interpretation.degrees) & interpretation.free)
        - kinds.keys()
    )
    base = (
        stated.domain
        & _build_integer_domain(integer_names)
        & _build_positive_domain([n for n in integer_names if n in unstated], strict=False)
    )
    yield base, bool(integer_names), False
    unconstrained = [name for name in unstated if kinds.get(name) != "complex"]
    is_real = (
        bool(unconstrained)
        and "i" not in interpretation.metadata.constants
        and "complex" not in kinds.values()
    )
    if is_real:
        yield base, True, True
    positive = (
        base if is_sign_sensitive else base & _build_positive_domain(unconstrained, strict=True)
    )
    if unconstrained and not is_sign_sensitive:
        yield positive, True, False
        if is_real:
            yield positive, True, True
    index_names = [
        n
        for n in sorted(interpretation.free - {*kinds, *integer_names})
        if _INDEX_NAME.fullmatch(n)
    ]
    if index_names:
        unbounded = [name for name in index_names if name in unstated]
        yield (
            base
            & _build_integer_domain(index_names)
            & _build_positive_domain(unbounded, strict=False),
            True,
            False,
        )
        positive &= _build_integer_domain(index_names)
        yield positive, True, is_real
    unit_interval_names = [
        n
        for n in unconstrained
        if kinds.get(n) != "integer" and n not in integer_names + index_names
    ]
    if unit_interval_names and not is_sign_sensitive:
        yield positive & _build_below_one_domain(unit_interval_names), True, is_real
    real_names = [n for n in unconstrained if kinds.get(n) != "integer" and n not in integer_names]
    if index_names and real_names and not is_sign_sensitive:  # a modulus k is not an index
        yield (
            base
            & _build_positive_domain(unconstrained, strict=True)
            & _build_below_one_domain(unit_interval_names or real_names),
            True,
            is_real,
        )
    if interpretation.degrees.intersection(integer_names) - interpretation.metadata.integers:
        yield from islice(
            _iter_candidate_domains(
                replace(interpretation, degrees=frozenset()), stated, is_sign_sensitive
            ),
            2,
        )


def _build_integer_domain(names: Sequence[str]) -> Domain:
    condition = Condition(
        format_membership(names, "integer"), kinds=dict.fromkeys(names, "integer")
    )
    return Domain((condition,) if names else ())


def _build_positive_domain(names: Sequence[str], *, strict: bool) -> Domain:
    terms = tuple(
        Term(Op.LT if strict else Op.LE, (make_number(0), make_variable(name))) for name in names
    )
    relation = ">" if strict else r"\ge"
    return Domain((Condition(f"{', '.join(names)} {relation} 0", terms),) if names else ())


def _build_below_one_domain(names: Sequence[str]) -> Domain:
    terms = tuple(Term(Op.LT, (make_variable(name), make_number(1))) for name in names)
    return Domain((Condition(f"{', '.join(names)} < 1", terms),))


def _agrees_at_other_points(
    interpretation: Interpretation, stated: StatedDomain, wrong: DomainComparison, seed: int
) -> bool:
    """Return whether varying only the unconstrained real variables makes the sides agree.

    A typo fails at every generic point; a formula with an omitted condition does not.
    """
    kinds = wrong.domain.kinds
    real_names = [
        name
        for name in _find_unconstrained_variables(interpretation, stated)
        if kinds.get(name) != "integer"
    ]
    has_cases = any(term.op in (Op.LT, Op.LE) for term in iterate_subterms(interpretation.terms))
    if not real_names or has_cases or len(interpretation.pairs) > 1:
        return False
    pairs = TermPairs(*map(get_entries, interpretation.pairs[0]))
    if (
        not set(pairs.names) <= wrong.comparison.witness_point.keys()
        or not wrong.comparison.witness_point
    ):
        return False  # the witness has no point, as in a shape mismatch
    try:
        samples = stated.domain.draw_samples(
            real_names, seed, _PROBE_COUNT * 2, avoid_extremes=True
        )
    except EmptyDomainError:
        return False
    generic = [s.point for s in samples if s.style in (SampleStyle.GENERIC, SampleStyle.WIDE)]
    points = [
        {**wrong.comparison.witness_point, **{name: p[name] for name in real_names}}
        for p in generic
    ]
    return any(
        (result := pairs.compare_at(point)).state is PointStatus.AGREE
        and pairs.recheck_at_high_precision(point, result).state is PointStatus.AGREE
        for point in points[: _PROBE_COUNT // (1 + 3 * pairs.depth)]
        if stated.domain.contains_point(point)
    )
