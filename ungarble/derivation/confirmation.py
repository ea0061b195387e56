"""Withhold the verdicts and repairs that depend on a quantity which its oracle did not confirm."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace

from ungarble.derivation.claims.identity import FLOAT64_SUFFIX
from ungarble.findings import Conclusion, Finding, Verdict


@dataclass(frozen=True)
class JobResult[T]:
    """The result of a claim or a conclusion, and the names of the quantities that it read."""

    value: T
    dependencies: frozenset[str] = frozenset()
    repair_dependencies: frozenset[str] = frozenset()  # read only by repaired texts


class Confirmations:
    """The oracle findings that do not confirm their quantity, by quantity name."""

    def __init__(self) -> None:
        self._failures: dict[str, Finding] = {}  # the oracle disagrees
        self._unconfirmed: dict[str, Finding] = {}  # it is missing, or gave no value

    def add_finding(self, name: str, finding: Finding) -> None:
        """Record ``finding``, the comparison of the quantity ``name`` with one of its oracles."""
        if finding.id.endswith(FLOAT64_SUFFIX):
            return
        if finding.verdict is Verdict.WRONG or finding.witness:
            self._failures.setdefault(name, finding)
        elif finding.verdict is Verdict.UNDECIDED:
            self._unconfirmed.setdefault(name, finding)

    def restrict_findings(
        self, result: JobResult[list[Finding]], own_names: Collection[str]
    ) -> list[Finding]:
        """Return the findings of ``result`` without the parts that lack confirmation.

        ``own_names`` are the quantities that the claim itself compares with an oracle.
        """
        names = result.dependencies.difference(own_names)
        if failed_names := sorted(names & self._failures.keys()):
            return [
                finding
                if own_names and finding.verdict is not Verdict.HOLDS
                else self._withhold_verdict(finding, failed_names)
                for finding in result.value
            ]
        names |= result.repair_dependencies
        return [self._restrict_repairs(finding, names) for finding in result.value]

    def restrict_conclusion(self, result: JobResult[Conclusion]) -> Conclusion:
        """Return the conclusion of ``result``, undecided if it read a failed quantity."""
        if failed_names := sorted(result.dependencies & self._failures.keys()):
            return replace(result.value, stands=None, evidence=_describe_failure(failed_names))
        return result.value

    def _withhold_verdict(self, finding: Finding, failed_names: list[str]) -> Finding:
        if finding.verdict is Verdict.SKIPPED:
            return finding
        finding = replace(finding, derived=None, value=None, repairs=())
        if finding.verdict is Verdict.UNREADABLE:
            return finding
        cell = finding.cell and replace(finding.cell, recovered=None, judgement=None, variant=None)
        return replace(
            finding,
            verdict=Verdict.UNDECIDED,
            reason=_describe_failure(failed_names),
            premises=tuple(self._failures[name].id for name in failed_names),
            cell=cell,
            fault=None,
            digits=None,
            points=None,
            witness=None,
            damage=(),
            cause=None,
            why=None,
            proved=False,
            expected=False,
            mended=False,
        )

    def _restrict_repairs(self, finding: Finding, names: frozenset[str]) -> Finding:
        if names & self._failures.keys():
            return replace(finding, repairs=())
        if not finding.repairs or not (unconfirmed := sorted(names & self._unconfirmed.keys())):
            return finding
        return replace(
            finding,
            reason=f"{finding.reason}; no oracle confirms {_format_names(unconfirmed)}",
            repairs=tuple(replace(repair, safe=False) for repair in finding.repairs),
        )


def _describe_failure(names: list[str]) -> str:
    clause = "which fail their oracles" if names[1:] else "which fails its oracle"
    return f"it depends on {_format_names(names)}, {clause}"


def _format_names(names: Iterable[str]) -> str:
    return ", ".join(f"${name}$" for name in names)
