"""The cost of each edit rule. The search ranks repairs by the sum of their costs.

A cost approximates the negative natural logarithm of the typo's probability at one position.
"""

RULE_COSTS = {
    # Signs
    "flipped sign": 3.0,
    "lost minus": 4.0,
    "stray minus": 3.0,
    "lost operator": 5.5,
    "wrong operator": 6.0,
    # Digits and constants
    "look-alike digit": 3.5,
    "wrong digit": 4.5,
    "stray digit": 5.0,
    "lost digit": 5.5,
    "lost decimal point": 4.5,
    "wrong constant": 7.5,
    # Symbols
    "look-alike symbol": 3.5,
    "wrong symbol": 5.5,
    "distant digit": 5.0,
    "wrong subscript": 3.5,
    "lost subscript": 4.0,
    "stray subscript": 5.0,
    "lost mark": 3.5,
    "stray mark": 4.5,
    "wrong mark": 3.5,
    "wrong function": 4.0,
    "lost function": 7.0,
    "stray function": 6.5,
    # Exponents
    "lost square": 4.75,
    "lost exponent": 5.5,
    "stray exponent": 3.5,
    "misplaced script": 4.0,
    "lost factorial": 5.0,
    "stray factorial": 6.0,
    # Factors and terms
    "lost factor": 5.5,
    "stray factor": 4.5,
    "lost term": 5.5,
    "stray term": 4.5,
    "inverted fraction": 5.0,
    "swapped factors": 6.0,
    "wrong limit": 5.5,
    "swapped limits": 6.0,
    # Text that does not parse
    "misplaced bracket": 5.0,
    "lost brackets": 5.5,
    "lost braces": 2.0,
    "stray brackets": 6.0,
    "lost bracket": 4.0,
    "stray bracket": 4.5,
    "wrong bracket": 3.5,
    "bar for slash": 2.5,
    "misspelt command": 3.5,
    "stray symbol": 5.0,
    # The whole answer is replaced; in an exercise, COMPUTED_EXERCISE_ANSWER_COST applies
    "computed answer": 11.5,
    # Per difference from the scan that the derivation was recorded against
    "differs from the recorded copy": 4.0,
}

COMPUTED_EXERCISE_ANSWER_COST = 8.0
REPETITION_COST = 1.0  # once, for one substitution throughout a term or a side
COST_PER_NODE = 0.5  # per additional node inserted or deleted
ATYPICAL_SYMBOL_COST = 1.5  # the inserted symbol is atypical and not in the formula
PREMISE_EDIT_COST = 0.5  # for editing a chain's first side, from which the others follow
QUESTION_EDIT_COST = 1.0  # for a changed question with an operator; affects only the order
ANOMALY_COST = 1.5  # per unsimplified construct: added if created, subtracted if removed
INNER_MINUS_COST = 0.5  # for a minus inserted inside brackets or replacing a plus
CONFIRMED_SUBSTITUTION_DISCOUNT = 1.0  # per other confirmed occurrence, at most twice
ALTERNATIVE_PARSE_COST = 1.0  # the repair requires a non-default parse
HOMOGLYPH_VARIABLE_COST = -1.5  # for removing a variable that is another symbol's homoglyph
REMOVED_VARIABLE_COST = 1.0  # for removing any other variable
REMOVED_DECLARED_VARIABLE_COST = 3.0  # for removing a variable that a condition names
SCALED_OPERATOR_COST = 1.5  # for a sign or coefficient on a first side such as an integral
UNFOLDED_NUMBER_COST = 1.5  # per created product or power of literals, such as 2·2 for 4
UNSHARED_VARIABLE_COST = 0.75  # per variable on one side only; subtracted if removed
# Rarity of a digit or letter: added on insertion, subtracted on deletion.
RARITY = dict(zip("0123456789", (0.1, 0, 0, 0.4, 0.5, 0.8, 0.8, 1.1, 0.9, 1.1), strict=True))
RARITY |= dict.fromkeys(("l", "o", "O", r"\chi", r"\kappa", r"\upsilon"), 0.75)

MAX_COST = 17.5  # of any repair
MAX_SIMPLE_FRACTION_COST = 12.0  # sides often equal a simple fraction by chance
DISPLAY_COST_WINDOW = 4.0  # above the best repair's cost
SAFETY_MARGIN = 2.0  # minimum cost difference between a safe repair and the runner-up
MAX_SAFE_COST = 7.75  # of a repair that --fix applies
MAX_SAFE_EXERCISE_COST = 11.0  # higher, because the question is given
MAX_SAFE_DERIVED_COST = 14.0  # higher, because a derived value excludes alternatives

# Groups of symbols that OCR commonly substitutes for each other.
HOMOGLYPH_GROUPS = tuple(
    group.split()
    for group in (
        r"1 l i I",
        r"1 7",
        r"0 o O \theta",
        r"0 6 8 9",
        r"3 8 5",
        r"5 6",
        r"2 z Z",
        r"2 7",
        r"4 9",
        r"5 s S",
        r"9 g q",
        r"6 b",
        r"a \alpha",
        r"a \sigma o",
        r"\alpha d",
        r"b \beta B",
        r"c e \epsilon \varepsilon",
        r"\epsilon \varepsilon \xi \zeta",
        r"\delta \sigma \Delta",
        r"\Delta \lambda A \Lambda",
        r"\gamma y r",
        r"\gamma \nu",
        r"\eta n \pi",
        r"m n",
        r"i j",
        r"k \kappa K",
        r"\mu u",
        r"u v \nu \upsilon",
        r"p \rho",
        r"t \tau r",
        r"w \omega",
        r"x \chi X",
        r"\phi \Phi \varphi",
        r"\phi \psi \Psi",
        r"\theta \Theta \vartheta",
        r"\pi \infty",
        r"\Sigma E",
    )
)
CONFUSABLE_FUNCTION_GROUPS = tuple(
    group.split()
    for group in (
        "sin cos tan",
        "sinh cosh tanh",
        "sin sinh",
        "cos cosh",
        "tan tanh cot",
        "tanh coth",
        "sec csc cos",
        "arcsin arccos arctan",
        "asin acos atan",
        "atan atanh",
        "arctan arctanh",
        "erf erfc erfi",
        "exp ln",
        "exp log",
        "Re Im",
        "sn cn dn",
        "sc sd cs cd ns nc nd ds dc",
        "Ai Bi",
        "Si Ci",
        "min max",
        "J Y I K",
        "K E",
        "S C",
        r"\Gamma \gamma",
        r"\Gamma \psi \zeta",
        r"\Phi \phi \varphi",
    )
)


def get_confusables(groups: tuple[list[str], ...], symbol: str) -> list[str]:
    """Return the other members of all ``groups`` that contain ``symbol``."""
    others = (other for group in groups if symbol in group for other in group if other != symbol)
    return list(dict.fromkeys(others))
