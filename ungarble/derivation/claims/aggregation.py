"""Aggregate comparison results over the cases of a claim."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

from ungarble.comparison.compare import Comparison
from ungarble.comparison.domain import Domain
from ungarble.comparison.obligation import Obligation, discharge
from ungarble.comparison.point_evaluation import Exact
from ungarble.comparison.sampling import SampleStyle
from ungarble.derivation.cases import ChoiceAssignment, iterate_cases
from ungarble.derivation.model import Model
from ungarble.errors import InputError
from ungarble.findings import Verdict
from ungarble.ir.traversal import get_free_variables

Options = Mapping[str, Any]


@dataclass(frozen=True)
class Evidence:
    """A verdict and the associated ``Finding`` fields."""

    verdict: Verdict
    fields: dict[str, Any]

    @classmethod
    def from_comparison(
        cls, comparison: Comparison, case: ChoiceAssignment, **fields: Any
    ) -> Evidence:
        """Convert ``comparison`` to evidence, adding the options of ``case`` to its witness."""
        witness = comparison.witness
        if witness:
            case_options = {
                _format_choice_name(name, option): str(option) for name, option in case.items()
            }
            witness = replace(witness, point={**case_options, **witness.point})
        comparison_fields = {
            "reason": comparison.reason,
            "digits": comparison.digits,
            "points": comparison.points,
        }
        return cls(comparison.verdict, {**comparison_fields, "witness": witness, **fields})

    @classmethod
    def aggregate_results(cls, all_evidence: Iterable[Evidence]) -> Evidence:
        """Return the first wrong or unreadable result, else the first undecided one.

        If there is neither, merge the results that hold.
        """
        results = []
        for evidence in all_evidence:
            if evidence.verdict in (Verdict.WRONG, Verdict.UNREADABLE):
                return evidence
            results.append(evidence)
        undecided = [evidence for evidence in results if evidence.verdict is Verdict.UNDECIDED]
        holding = [evidence.fields for evidence in results if evidence.verdict is Verdict.HOLDS]
        if undecided or not holding:
            return (undecided or results)[0]
        digits = min((f["digits"] for f in holding if f.get("digits") is not None), default=None)
        points = sum(fields.get("points") or 0 for fields in holding)
        proved = all(fields.get("proved") for fields in holding)
        return cls(
            Verdict.HOLDS, holding[0] | {"digits": digits, "points": points, "proved": proved}
        )


def discharge_in_case(obligation: Obligation, case: ChoiceAssignment, seed: int) -> Evidence:
    """Return the evidence on ``obligation``. An empty domain is a derivation error, and raises."""
    names, domain = get_free_variables(obligation.left, obligation.right), obligation.domain
    comparison = discharge(obligation, seed=seed, prove=True)
    if comparison.verdict is Verdict.UNDECIDED:
        domain.sample_points(names, seed, 1)
    return Evidence.from_comparison(
        comparison,
        case,
        domain=domain.format_conditions(names) or None,
        proved=comparison.proved,
        fault=obligation.span if comparison.verdict is Verdict.WRONG else None,
    )


def iterate_claim_cases[T](
    model: Model,
    compute: Callable[[ChoiceAssignment], T],
    cases: Options | None = None,
    indices: Options | None = None,
) -> Iterator[tuple[ChoiceAssignment, T]]:
    """Yield ``(case, result)`` for each combination of ``cases`` and ``indices``.

    Unlisted choices that ``compute`` reads are enumerated too.
    """
    for name in (cases or {}).keys() - model.choices.keys():
        raise InputError(f"{name!r} is not a choice: declare it with paper.choice(...)")
    listed = {
        name: _to_option_tuple(options)
        for name, options in {**(cases or {}), **(indices or {})}.items()
    }
    for name in (name for name, options in listed.items() if not options):
        raise InputError(f"no value is listed for {name!r}, so nothing would be checked")
    for combination in product(*listed.values()):
        start = model.validate_case(dict(zip(listed, combination, strict=True)))
        yield from iterate_cases(compute, model.choices, start)


def sample_typical_points(
    domain: Domain, names: Iterable[str], seed: int, count: int
) -> list[dict[str, Exact]]:
    """Sample ``count`` points for expensive checks, generic first: simple values mask errors."""
    samples = domain.draw_samples(names, seed, max(8, 2 * count), avoid_extremes=True)
    order: Sequence[SampleStyle] = (
        SampleStyle.GENERIC,
        SampleStyle.SIMPLE,
        SampleStyle.MIXED,
        SampleStyle.EDGE,
    )
    samples.sort(key=lambda s: order.index(s.style) if s.style in order else len(order))
    return [sample.point for sample in samples[:count]]


def _to_option_tuple(options: Any) -> tuple[Any, ...]:
    return (options,) if isinstance(options, str | int) else tuple(options)


def _format_choice_name(name: str, option: Any) -> str:
    return rf"\text{{{name.replace('_', ' ')}}}" if isinstance(option, str) else name
