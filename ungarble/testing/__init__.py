"""Assertions about formulas, for any test suite.

Each takes SymPy expressions, LaTeX and NumPy functions alike. It raises ``Mismatch`` if the formula
is wrong and ``Undecided`` if the numerical comparison is inconclusive: both fail a test.
"""

from ungarble.testing.errors import Mismatch, Undecided
from ungarble.testing.identities import assert_identity
from ungarble.testing.implementations import assert_implements
from ungarble.testing.integrals import assert_integral
from ungarble.testing.jacobians import assert_jacobian
from ungarble.testing.tables import assert_table

__all__ = [
    "Mismatch",
    "Undecided",
    "assert_identity",
    "assert_implements",
    "assert_integral",
    "assert_jacobian",
    "assert_table",
]
