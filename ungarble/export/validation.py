"""Determine which quantities passed their oracles, in which cases, and with which findings."""

from collections.abc import Collection

from ungarble.derivation.api import Derivation
from ungarble.derivation.cases import ChoiceAssignment, iterate_cases
from ungarble.derivation.claims.oracle import OracleClaim
from ungarble.derivation.quantity import Quantity
from ungarble.findings import Finding, Verdict


def find_all_dependencies(quantity: Quantity) -> list[Quantity]:
    """Return ``quantity`` and its transitive dependencies over all cases."""
    model = quantity.model
    results = iterate_cases(
        lambda case: model.find_dependencies([quantity], case), model.choices, {}
    )
    return list(
        dict.fromkeys(dependency for _, dependencies in results for dependency in dependencies)
    )


class Validation:
    """The findings about a derivation's quantities."""

    def __init__(self, paper: Derivation, findings: Collection[Finding]) -> None:
        claims = {claim.id: claim for claim in paper.claims}
        self._oracles = [claim for claim in paper.claims if isinstance(claim, OracleClaim)]
        self.findings: dict[Quantity, list[Finding]] = {q: [] for q in paper.quantities}
        # The exported code has its own accuracy test, and is not limited to plain float64.
        for finding in (f for f in findings if f.premises or not f.id.endswith(" in float64")):
            for quantity in claims[finding.claim or ""].quantities:
                if finding.quantity in (None, quantity.key):  # None: the job failed
                    self.findings[quantity].append(finding)

    def get_failures(self, quantity: Quantity) -> list[Finding]:
        """Return the findings for ``quantity`` that neither hold nor are skipped."""
        passed = (Verdict.HOLDS, Verdict.SKIPPED)
        return [finding for finding in self.findings[quantity] if finding.verdict not in passed]

    def is_confirmed(self, quantity: Quantity, case: ChoiceAssignment) -> bool:
        """Return whether an oracle covers ``case`` for each oracle-checked dependency of
        ``quantity``.
        """
        return all(
            any(self._covers_case(oracle, dependency, case) for oracle in self._oracles)
            for dependency in quantity.model.find_dependencies([quantity], case)
            if dependency.has_oracle
        )

    @staticmethod
    def _covers_case(oracle: OracleClaim, quantity: Quantity, case: ChoiceAssignment) -> bool:
        if quantity not in oracle.quantities:
            return False
        oracle_cases = {
            name: [options] if isinstance(options, str | int) else options
            for name, options in (oracle.cases or {}).items()
        }
        # An identical formula in a covered case counts as confirmed.
        options = {**quantity.model.choices, **oracle_cases}
        return any(
            body == quantity.get_body(case)
            for _, body in iterate_cases(quantity.get_body, options, {})
        )
