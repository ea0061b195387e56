"""The precision of a corrected number."""

from decimal import Decimal
from fractions import Fraction

_MIN_SIGNIFICANT_DIGITS = 2


def count_required_decimals(value: float | Fraction, printed: str) -> int:
    """Return the number of decimals for ``value`` when it replaces the decimal ``printed``.

    This is the count of ``printed``, increased until ``value`` keeps as many significant digits as
    ``printed`` has, and at least two. Added trailing zeros are omitted.

    >>> [count_required_decimals(value, "5") for value in (0.05, 0.0512, 7.0, 2.54, 31.4)]
    [2, 3, 0, 1, 0]
    """
    decimal_count = len(printed.partition(".")[2])
    digit_count = max(len(printed.replace(".", "").lstrip("0")), _MIN_SIGNIFICANT_DIGITS)
    rounded = Decimal(f"{Fraction(value):.{digit_count - 1}e}").normalize()
    return max(decimal_count, -int(rounded.as_tuple().exponent))
