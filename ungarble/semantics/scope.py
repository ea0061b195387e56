"""Name bindings, interpretation metadata and interpretation errors."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from functools import lru_cache
from random import Random

from ungarble.errors import UngarbleError
from ungarble.findings import Span
from ungarble.ir.ops import Op
from ungarble.ir.terms import Abstraction, Term, Value, make_call, make_number, make_variable

ORIGIN = "#origin"  # the lower-limit variable of an indefinite integral


class InterpretationError(UngarbleError):
    """A parsed formula cannot be lowered to a value. ``span`` locates the failing node."""

    def __init__(self, message: str, span: Span | None = None) -> None:
        super().__init__(message)
        self.span = span


class UnknownName(InterpretationError):
    """``name`` is undefined in a context that does not allow a free variable."""

    def __init__(self, name: str, span: Span | None = None) -> None:
        super().__init__(f"${name}$ is not defined", span)
        self.name = name


class UnknownShape(InterpretationError):
    """``name`` is used as a vector or a matrix, but its shape is undefined."""

    def __init__(self, name: str, span: Span | None = None) -> None:
        super().__init__(f"${name}$ is used as a vector or a matrix of unstated size", span)
        self.name = name


class UnknownCount(InterpretationError):
    """Expanding the formula requires an integer value for ``name``. ``values`` lists candidates."""

    def __init__(self, name: str, values: Sequence[int] = (2, 3, 1, 4, 5, 6)) -> None:
        super().__init__(f"it can be written out only for a known ${name}$")
        self.name, self.values = name, values


class ShapeError(InterpretationError):
    """Matrix operands have incompatible shapes."""


def _build_random_affine_term(random: Random, arguments: tuple[Term, ...], scale: int) -> Term:
    def sample_coefficient() -> Term:
        return make_number(Fraction(random.randrange(40, 130), scale))

    return Term(
        Op.ADD, (sample_coefficient(), *(sample_coefficient() * argument for argument in arguments))
    )


@lru_cache(maxsize=256)
def build_generic_function(name: str, arity: int, *, is_positive: bool = False) -> Abstraction:
    """Return a smooth, asymmetric function of ``arity`` arguments, seeded by ``name``.

    It is not monotone on [0, 1], and changes sign there unless ``is_positive``.
    """
    random = Random(name)
    parameters = tuple(f"#{position}" for position in range(arity))
    point = tuple(map(make_variable, parameters))
    # The phase passes π/2 and reaches at least 4 as an argument goes from 0 to 1.
    shifts = (make_number("7/2") * argument for argument in point)
    phase = Term(Op.ADD, (_build_random_affine_term(random, point, 151), *shifts))
    slow_wave = make_call("cos", _build_random_affine_term(random, point, 101))
    exponential = make_call("exp", _build_random_affine_term(random, point, 293))
    terms = (make_number(3) * make_call("sin", phase), (slow_wave + exponential) / make_number(2))
    return Abstraction(parameters, Term(Op.ADD, (*terms, *[make_number(4)] * is_positive)))


def build_generic_data(name: str, indices: tuple[Term, ...]) -> Term:
    """Return a pseudorandom real term in (-2, 2) for the family ``name`` at ``indices``."""
    random = Random(name)
    phase = _build_random_affine_term(random, indices, 37) * _build_random_affine_term(
        random, indices, 53
    )
    return make_number("19/10") * make_call("sin", phase)


@dataclass(frozen=True)
class Scope:
    r"""The bindings of names and indices.

    With ``indices={"i": 1}``, ``\alpha_{3-i}`` is ``\alpha_2`` and ``\mu_{i1}`` is ``\mu_{11}``. An
    unbound name is a free variable, unless ``closed`` is true.
    """

    values: Mapping[str, Value | Abstraction] = field(default_factory=dict)
    indices: Mapping[str, int] = field(default_factory=dict)
    closed: bool = False
    has_matrices: bool = False  # if true, a subscripted I is an identity matrix
    sign: int = 1  # the sign substituted for ±
    arbitrary: Callable[[str, int], Abstraction] | None = build_generic_function
    data: Callable[[str, tuple[Term, ...]], Term] = build_generic_data


@dataclass
class InterpretationMetadata:
    """The assumptions made while lowering a formula. ``interpret_node`` updates it."""

    signs: bool = False  # the formula contains ± or ∓
    indefinite: list[str] = field(default_factory=list)  # the variables of indefinite integrals
    arbitrary: set[str] = field(default_factory=set)  # undefined functions
    families: set[str] = field(default_factory=set)  # indexed data
    integers: set[str] = field(default_factory=set)  # variables that must be integers
    letters: set[str] = field(default_factory=set)  # letters parsed as special functions
    constants: set[str] = field(default_factory=set)  # letters parsed as constants
