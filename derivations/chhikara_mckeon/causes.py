"""Claim options that record the probable cause of an erratum and the evidence for it."""

from typing import Any


def build_scan_erratum(why: str, headline: bool = False) -> dict[str, Any]:
    return {"erratum": "scan", "why": why, "headline": headline}


def build_original_erratum(why: str, headline: bool = False) -> dict[str, Any]:
    return {"erratum": "original", "why": why, "headline": headline}


def build_undetermined_erratum(why: str, headline: bool = False) -> dict[str, Any]:
    return {"erratum": "cannot tell", "why": why, "headline": headline}


MISSING_STARS = build_scan_erratum("The stars were lost. Other parts of the same scan have them.")
INVERTED_PRIOR_RATIO = (
    r"The log ratio of the priors is upside down, for a discriminant that is positive in class 2. "
    r"It is printed this way throughout, which a scan would not do, while the first row of (B-9) "
    r"and the values of $\tau$ in Table 1 follow the right ratio. Equal group sizes hide it."
)
# Without the parentheses, the logarithm could be parsed as applying to the numerator only.
INVERTED_LOG_ODDS = build_original_erratum(INVERTED_PRIOR_RATIO) | {
    "transcription": r"\zeta^* = \log(\pi_1^*/\pi_2^*)",
    "correction": {r"\pi_1^*/\pi_2^*": r"\pi_2^*/\pi_1^*"},
}
WRONG_SIGN_OF_T = (
    r"The sign of $t$ is opposite to that of (A-5) and (A-6), in all four places where Appendix B "
    r"has it. A scan would not do that. The random model has $t = 0$ and hides it."
)
