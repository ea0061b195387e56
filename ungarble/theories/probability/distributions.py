"""The table of named distributions: density, support, moments and parametrizations."""

import re
from collections.abc import Mapping, Sequence
from functools import cache
from typing import NamedTuple

from ungarble.ir.terms import Term, get_entries, substitute_variables
from ungarble.reader import list_chains, read
from ungarble.semantics.lowering import interpret_node

PARAMETER_NAMES = "abc"


class Parametrization(NamedTuple):
    """Another meaning of the printed parameters, which the regular expression ``cue`` selects."""

    label: str
    cue: str
    parameters: tuple[str, ...]  # the table's parameters, in terms of the printed ones
    shift: str = "0"  # that is added to the variable
    requires_cue: bool = False  # it is too rare to be tried where the text is silent


class Family(NamedTuple):
    """A family of distributions of x, with the parameters a, b and c. Formulas are LaTeX."""

    names: str  # a regular expression, in lower case; a single letter only counts after ∼
    parameter_count: int
    density: str
    support: tuple[str, str]
    mgf: str = ""  # E[exp(tx)]
    moment: str = ""  # E[x^r]
    cdf: str = ""  # P(X ≤ x) on the support
    margin: str = "1"  # positive where the mgf exists at t, and the moment at r
    is_discrete: bool = False
    cue: str = ""  # selects the table's own parametrization
    alternatives: tuple[Parametrization, ...] = ()


_REALS, _POSITIVE = (r"-\infty", r"\infty"), ("0", r"\infty")
_SCALE_CUE = r"\bscale\b|\\theta"
_RATE_CUE = r"\brate\b|\\lambda"

# fmt: off
NORMAL = Family(
    "n|norm(al)?|gauss(ian)?|mvn", 2,
    r"\frac{1}{\sqrt{2 \pi b}} \exp(-\frac{(x-a)^2}{2 b})", _REALS,
    mgf=r"\exp(a t + b t^2 / 2)", cue=r"\^\{?(2|-1)|\bvariances?\b",
    cdf=r"\frac{1}{2} + \frac{1}{2} \operatorname{erf}(\frac{x-a}{\sqrt{2 b}})",
    alternatives=(
        Parametrization("standard deviation", "standard deviation", ("a", "b^2")),
        Parametrization("precision", r"\bprecision\b", ("a", "1/b"), requires_cue=True),
    ),
)
UNIFORM = Family(
    "u|unif(orm)?", 2, r"\frac{1}{b-a}", ("a", "b"), cdf=r"\frac{x-a}{b-a}",
    mgf=r"\frac{\exp(t b) - \exp(t a)}{(b-a) t}", moment=r"\frac{b^{r+1} - a^{r+1}}{(r+1) (b-a)}",
)
DISCRETE_UNIFORM = Family(
    "d(iscrete)?-?unif(orm)?", 2, r"\frac{1}{b-a+1}", ("a", "b"), is_discrete=True
)
FAMILIES = (
    NORMAL,
    Family("log-?n(orm(al)?)?|ln", 2,
           r"\frac{1}{x \sqrt{2 \pi b}} \exp(-\frac{(\ln x-a)^2}{2 b})", _POSITIVE,
           moment=r"\exp(a r + b r^2 / 2)", cue=r"\^\{?2",
           alternatives=(Parametrization("standard deviation", "deviation", ("a", "b^2")),)),
    UNIFORM,
    Family("exp(o|on|onential)?", 1, r"a \exp(-a x)", _POSITIVE, mgf=r"\frac{a}{a-t}",
           cdf=r"1 - \exp(-a x)",
           cue=_RATE_CUE, alternatives=(Parametrization("scale", _SCALE_CUE, ("1/a",)),),
           margin="a - t"),
    Family(r"g|ga|gam|\\?gamma|erlang", 2, r"\frac{b^a}{\Gamma(a)} x^{a-1} \exp(-b x)", _POSITIVE,
           mgf=r"(1 - t/b)^{-a}", cdf=r"1 - \frac{\Gamma(a, b x)}{\Gamma(a)}", cue=_RATE_CUE,
           alternatives=(Parametrization("scale", _SCALE_CUE, ("a", "1/b")),), margin="b - t"),
    Family("inv(erse)?-?gam(ma)?", 2, r"\frac{b^a}{\Gamma(a)} x^{-a-1} \exp(-b/x)", _POSITIVE,
           moment=r"b^r \frac{\Gamma(a-r)}{\Gamma(a)}", margin="a - r"),
    Family(r"\\chi|chi-?(sq|squared?)", 1,
           r"\frac{x^{a/2-1} \exp(-x/2)}{2^{a/2} \Gamma(a/2)}", _POSITIVE, mgf=r"(1 - 2 t)^{-a/2}",
           margin="1 - 2 t"),
    Family("beta?", 2, r"\frac{\Gamma(a+b)}{\Gamma(a) \Gamma(b)} x^{a-1} (1-x)^{b-1}", ("0", "1"),
           moment=r"\frac{\Gamma(a+r) \Gamma(a+b)}{\Gamma(a) \Gamma(a+b+r)}", cdf="I_x(a, b)"),
    Family("t|student(-?t)?", 1,
           r"\frac{\Gamma((a+1)/2)}{\sqrt{a \pi} \Gamma(a/2)} (1 + x^2/a)^{-(a+1)/2}", _REALS,
           moment=r"\frac{1 + (-1)^r}{2} a^{r/2}"
                  r"\frac{\Gamma((r+1)/2) \Gamma((a-r)/2)}{\sqrt{\pi} \Gamma(a/2)}",
           margin="a - r"),
    Family("f", 2,
           r"\frac{\Gamma((a+b)/2)}{\Gamma(a/2) \Gamma(b/2)} (a/b)^{a/2} x^{a/2-1}"
           r"(1 + a x/b)^{-(a+b)/2}", _POSITIVE,
           moment=r"(b/a)^r \frac{\Gamma(a/2+r) \Gamma(b/2-r)}{\Gamma(a/2) \Gamma(b/2)}",
           margin="b - 2 r"),
    Family("cauchy", 2, r"\frac{b}{\pi \cdot (b^2 + (x-a)^2)}", _REALS),
    Family("lap(lace)?", 2, r"\frac{1}{2 b} \exp(-|x-a|/b)", _REALS,
           mgf=r"\frac{\exp(a t)}{1 - b^2 t^2}", margin="1 - b^2 t^2"),
    Family("logistic", 2, r"\frac{\exp(-(x-a)/b)}{b \cdot (1 + \exp(-(x-a)/b))^2}", _REALS,
           mgf=r"\exp(a t) \Gamma(1 - b t) \Gamma(1 + b t)", margin="1 - b^2 t^2"),
    Family("gumbel", 2, r"\frac{1}{b} \exp(-(x-a)/b - \exp(-(x-a)/b))", _REALS,
           mgf=r"\exp(a t) \Gamma(1 - b t)", margin="1 - b t"),
    Family("weib(ull)?", 2, r"\frac{b}{a} (x/a)^{b-1} \exp(-(x/a)^b)", _POSITIVE,
           moment=r"a^r \Gamma(1 + r/b)", cue=r"\(\s*\\lambda",
           alternatives=(Parametrization("shape first", r"\(\s*k", ("b", "a")),)),
    Family("rayleigh", 1, r"\frac{x}{a^2} \exp(-\frac{x^2}{2 a^2})", _POSITIVE,
           moment=r"a^r 2^{r/2} \Gamma(1 + r/2)"),
    Family("pareto", 2, r"\frac{b a^b}{x^{b+1}}", ("a", r"\infty"), moment=r"\frac{b a^r}{b-r}",
           cue=r"\(\s*x",
           alternatives=(Parametrization("shape first", r"\(\s*\\alpha", ("b", "a")),),
           margin="b - r"),
    Family("wald|inv(erse)?-?gauss(ian)?", 2,
           r"\sqrt{\frac{b}{2 \pi x^3}} \exp(-\frac{b \cdot (x-a)^2}{2 a^2 x})", _POSITIVE,
           mgf=r"\exp(\frac{b}{a} (1 - \sqrt{1 - 2 a^2 t/b}))"),
    Family("ber(n|noulli)?", 1, r"a^x (1-a)^{1-x}", ("0", "1"), mgf=r"1 - a + a \exp(t)",
           is_discrete=True),
    Family("b|bin(om|omial)?", 2, r"\binom{a}{x} b^x (1-b)^{a-x}", ("0", "a"),
           mgf=r"(1 - b + b \exp(t))^a", is_discrete=True),
    Family("po(i|is|iss|isson)?", 1, r"\frac{a^x \exp(-a)}{x!}", _POSITIVE,
           mgf=r"\exp(a \cdot (\exp(t) - 1))", is_discrete=True),
    Family("geo(m|metric)?", 1, r"a \cdot (1-a)^{x-1}", ("1", r"\infty"),
           mgf=r"\frac{a \exp(t)}{1 - (1-a) \exp(t)}", is_discrete=True,
           cue="number of (trials|attempts)",
           alternatives=(Parametrization("failures", "number of failures", ("a",), "-1"),),
           margin=r"1 - (1-a) \exp(t)"),
    Family("nb(in)?|neg(ative)?-?bin(om|omial)?", 2, r"\binom{x+a-1}{x} b^a (1-b)^x", _POSITIVE,
           mgf=r"(\frac{b}{1 - (1-b) \exp(t)})^a", is_discrete=True, cue="number of failures",
           alternatives=(Parametrization("trials", "number of trials", ("a", "b"), "a"),
                         Parametrization("successes", "number of successes", ("a", "1-b"),
                                         requires_cue=True)), margin=r"1 - (1-b) \exp(t)"),
    Family("bet(a)?-?bin(omial)?", 3,
           r"\binom{a}{x} \frac{\Gamma(x+b) \Gamma(a-x+c) \Gamma(b+c)}"
           r"{\Gamma(a+b+c) \Gamma(b) \Gamma(c)}", ("0", "a"), is_discrete=True),
    DISCRETE_UNIFORM,
)
# fmt: on


@cache
def find_family(head: str, parameter_count: int) -> Family | None:
    """Return the family that is called ``head`` and has ``parameter_count`` parameters."""
    matches = (family for family in FAMILIES if re.fullmatch(family.names, head.lower()))
    return next((family for family in matches if family.parameter_count == parameter_count), None)


def instantiate_formula(
    latex: str, parameters: Sequence[Term], values: Mapping[str, Term] = frozendict()
) -> Term:
    """Return the table's formula ``latex`` at ``parameters``, and at ``values`` of x, t or r."""
    assignment = dict(zip(PARAMETER_NAMES, parameters, strict=False))
    return substitute_variables(_parse_formula(latex), {**assignment, **values})


@cache
def _parse_formula(latex: str) -> Term:
    return get_entries(interpret_node(list_chains(read(latex))[0].sides[0]))[0]
