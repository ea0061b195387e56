"""Monte Carlo estimates, which are compared in units of their standard errors."""

from dataclasses import dataclass
from statistics import NormalDist

# The family-wise probability of a false positive when all values are correct.
FALSE_ALARM_RATE = 1e-3


@dataclass(frozen=True)
class Estimate:
    """A simulated ``value`` with its ``standard_error``.

    For a printed simulated value, ``value`` is the true value and ``standard_error`` the sampling
    error around it.
    """

    value: float
    standard_error: float


def compute_critical_z_score(comparison_count: int) -> float:
    """Return the Bonferroni tolerance, in standard errors, for ``comparison_count`` tests."""
    return -NormalDist().inv_cdf(FALSE_ALARM_RATE / (2 * comparison_count))
