"""The limit in which an approximation is claimed: stated by the text, or suggested by its form."""

import re
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from typing import NamedTuple

from ungarble.ir.constants import ONE, PI, ZERO
from ungarble.ir.ops import Op
from ungarble.ir.terms import Term, iterate_subterms, make_constant, make_number, make_variable
from ungarble.theories.approximation.series import Series, add_series, build_monomial
from ungarble.theories.statements import Statement
from ungarble.theories.unknowns import format_term

INFINITY = make_constant("inf")
SCALE = make_variable(r"\text{scale}")

_COUNT_NAME = re.compile(r"[nN](?:_.+)?")
_START = r"(?:^|[$(\[]|\\xrightarrow\{|\\underset\{|\\overset\{|\\stackrel\{)\s*"
_FACTOR_START = r"(?<![-+/^_\\])(?<![-+/] )"
_END = r"\s*(?=$|[$,.;)\]}]|\\[),;]|\\quad)"
_POINT = (
    r"\s*(?P<point>[-+]?\s*\\infty|-?\d+(?:\.\d+)?|\\?[A-Za-z]+(?:_\w|_\{\w+\})?)"
    r"(?:\^?\{?(?P<side>[-+])\}?|\^(?P<mark>[-+]))??" + _END
)
_ARROW = r"\s*\\(?:to|(?:long)?rightarrow|downarrow|searrow)(?![a-z])"
_OPEN, _CLOSE = r"(?:\$|\\\()\|?", r"\|?(?:\$|\\\))"


class Regime(NamedTuple):
    """The limit in which ``names`` tend to ``point``. Several names tend to zero together."""

    names: tuple[str, ...]
    point: Term
    sign: int = 1  # of the difference from the point, or of the infinity

    def build_path(self) -> dict[str, Series]:
        """Return each name as a series in the small variable."""
        if self.names[1:]:
            return {name: build_monomial(make_variable(name), 1) for name in self.names}
        if self.point is INFINITY:
            return {self.names[0]: build_monomial(make_number(self.sign), -1)}
        offset = build_monomial(make_number(self.sign), 1)
        return {self.names[0]: add_series(build_monomial(self.point), offset)}

    def build_small_variable(self) -> Term:
        """Return the small variable, in terms of the names."""
        if self.names[1:]:
            return SCALE
        variable = make_variable(self.names[0])
        if self.point is INFINITY:
            return make_number(self.sign) / variable
        offset = variable if self.point is ZERO else variable - self.point
        return offset if self.sign > 0 else -offset

    def format_limit(self) -> str:
        sign = "-" * (self.point is INFINITY and self.sign < 0)
        return rf"${', '.join(self.names)} \to {sign}{format_term(self.point)}$"


def find_stated_regimes(statement: Statement, names: Iterable[str]) -> list[Regime]:
    """Return the limits of ``names`` that the formula of ``statement``, or its sentence, states."""
    formula = statement.formula
    others = (c for i, c in enumerate(formula.chains) if i != statement.chain_index)
    own = [formula.text[slice(*chain.span)] for chain in others]
    own.append(formula.text[statement.left.span.end : statement.right.span.start])
    # A limit such as 0^+ is no expression, so its chain's span may end early.
    own += [formula.text[chain.span.start :] for chain in formula.chains if chain.is_condition]
    for texts in (own, [formula.sentence]):
        matches = (_match_regime(name, text) for text in texts for name in names)
        if regimes := list(dict.fromkeys(filter(None, matches))):
            return regimes
    return []


def _match_regime(name: str, text: str) -> Regime | None:
    if name not in text:
        return None
    symbol = re.escape(name) + r"(?![A-Za-z_])"
    near = rf"(?:near|about|around|close to)\s+{_OPEN}{symbol}\s*="
    pattern = rf"(?:{_START}{symbol}(?:{_ARROW}|\s*\\approx(?=\s*0))|{near}){_POINT}"
    if match := re.search(pattern, text):
        point, side = match["point"].replace(" ", ""), match["side"] or match["mark"]
        if point.endswith(r"\infty"):
            return Regime((name,), INFINITY, -1 if point[0] == "-" else 1)
        value = PI if point == r"\pi" else make_variable(point)
        if point[-1].isdigit() and "_" not in point:
            value = make_number(Fraction(point))
        return Regime((name,), value, -1 if side == "-" else 1)
    for point, word, less, more in ((ZERO, "small", "ll", "gg"), (INFINITY, "large", "gg", "ll")):
        alternatives = (
            rf"{_FACTOR_START}(?<![A-Za-z]{{2}}){symbol}\|?\s*\\{less}\b",
            rf"\\{more}\s+\|?{symbol}\|?{_END}",
            rf"\b{word}(?:\s+(?:enough|values?\s+of))?\s+{_OPEN}{symbol}{_CLOSE}",
            rf"{_OPEN}{symbol}{_CLOSE}\s+(?:(?:is|very|sufficiently)\s+)*{word}\b",
        )
        if re.search("|".join(alternatives), text):
            return Regime((name,), point)
    return None


def propose_regimes(terms: Sequence[Term], names: Sequence[str]) -> Iterator[Regime]:
    """Yield the limits of ``names`` that an expansion in ``terms`` may be about."""
    for term in iterate_subterms(terms):
        if term.op == Op.ADD and len(term.args) == 2 and term.args[1].op == Op.NEG:
            variable, point = term.args[0], term.args[1].args[0]
            if variable.op == Op.VARIABLE and variable.name in names and not point.args:
                yield Regime((variable.name,), point)
            elif variable is ONE and point.op == Op.VARIABLE and point.name in names:
                yield Regime((point.name,), ONE, -1)
    for name in names:
        if not _COUNT_NAME.fullmatch(name):
            yield Regime((name,), ZERO)
    yield from (Regime((name,), INFINITY) for name in names)
