"""Search budgets. They count work units, so results do not depend on machine speed."""

from dataclasses import dataclass
from typing import NamedTuple


class Tier(NamedTuple):
    """The limits of one search pass: candidate edits, combination depth and rows per side."""

    max_edits: int
    max_depth: int
    max_rows: int = 0
    max_variants: int = 1  # parseable variants of the text to search
    work_fraction: float = 0.25  # maximum fraction of the work budget per side
    rotates_points: bool = False  # retry unrepaired binders at another point

    def subsumes_tier(self, other: Tier) -> bool:
        return (
            self.max_edits >= other.max_edits
            and self.max_depth >= other.max_depth
            and self.max_rows >= other.max_rows
        )


@dataclass(frozen=True, kw_only=True)
class SearchBudget:
    """A search's passes and resource limits. Later passes skip candidates that cannot rank
    first.
    """

    tiers: tuple[Tier, ...]
    max_work: float  # array elements; 1e8 take about a quarter of a second
    max_ball_evaluations: int  # scalar evaluations per special-function call
    max_precise_evaluations: int  # of integrals and series
    max_parse_attempts: int  # during syntax recovery
    max_confirmations: int


# For deciding whether an ambiguous step is an identity with a single typo.
SINGLE_EDIT_BUDGET = SearchBudget(
    tiers=(Tier(100, 1, work_fraction=0.5), Tier(400, 1, work_fraction=0.5)),
    max_work=4e7,
    max_ball_evaluations=40,
    max_precise_evaluations=2,
    max_parse_attempts=0,
    max_confirmations=4,
)
# For comparison with a derived value, which is reported regardless. Many formulas of a low-quality
# scan are not repairable.
DERIVED_VALUE_BUDGET = SearchBudget(
    tiers=(
        Tier(100, 1, max_variants=4, work_fraction=0.5),
        Tier(250, 1, work_fraction=0.7),
        Tier(400, 3, 40_000, max_variants=2, work_fraction=1),
    ),
    max_work=7e7,
    max_ball_evaluations=40,
    max_precise_evaluations=2,
    max_parse_attempts=60,
    max_confirmations=4,
)
DEFAULT_BUDGET = SearchBudget(
    tiers=(
        Tier(100, 1, max_variants=4),
        Tier(400, 3, 40_000, max_variants=1),
        Tier(1200, 1, max_variants=1, rotates_points=True),
        Tier(300, 2, 10_000, max_variants=8, work_fraction=0.1),
        Tier(700, 3, 400_000, max_variants=2, rotates_points=True),
    ),
    max_work=4e8,
    max_ball_evaluations=150,
    max_precise_evaluations=10,
    max_parse_attempts=150,
    max_confirmations=12,
)
DEEP_BUDGET = SearchBudget(
    tiers=(
        *DEFAULT_BUDGET.tiers[:4],
        Tier(100, 1, max_variants=30),
        Tier(2500, 1, max_variants=3),
        Tier(1200, 4, 1_200_000, max_variants=2, rotates_points=True),
    ),
    max_work=1e9,
    max_ball_evaluations=300,
    max_precise_evaluations=30,
    max_parse_attempts=400,
    max_confirmations=16,
)
