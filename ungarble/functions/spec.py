"""The specification of a registered function and of its spellings."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from importlib import import_module
from typing import Any

from ungarble.ir.terms import Term, make_call


@dataclass(frozen=True)
class Spelling:
    """One notation for a function.

    Its arguments are the subscripts, then the superscripts, then the bracketed arguments, each in
    source order, whether separated by commas, semicolons or bars.
    """

    head: str  # a word ("sin", for \sin and \operatorname{sin}) or a symbol (r"\Gamma", "J")
    subscripts: int = 0
    superscripts: int = 0
    guess: bool = False  # ambiguous: also a variable, or another function's default name
    bracketed: bool = False  # the superscripts are parenthesized, as in L_n^{(a)}

    @property
    def is_word(self) -> bool:
        return len(self.head) > 1 and self.head.isalnum()


@dataclass(frozen=True)
class Function:
    """A function, implemented by exactly one of ``definition``, ``ball`` and ``mpmath``."""

    name: str
    arity: int | None = 1  # None: any number of arguments
    spellings: tuple[Spelling, ...] = ()
    definition: Callable[..., Term] | None = None  # in terms of other functions
    ball: Callable[..., Any] | None = None  # an enclosure, on flint.acb arguments
    mpmath: Callable[..., Any] | None = None  # a value at mpmath's working precision
    real: str | None = None  # a faster method of flint.arb, not finite where the value is complex
    exact: Callable[..., Any] | None = None  # on flint.fmpq arguments; None where not rational
    slope: Callable[..., Term] | None = None  # the derivative in the last argument
    # Tests that a complex box contains no branch cut. None: box enclosures are unsupported.
    is_cut_free: Callable[[Any], bool] | None = None
    at_infinity: Mapping[int, Term] = field(default_factory=dict)  # by the last argument's sign
    numpy: str | None = None  # code over ``np`` and ``special``, with {0}, {1}... for arguments
    sympy: str | None = None  # the name of the SymPy class that takes the same arguments
    inverse: str | None = None  # the function that a superscript -1 denotes
    is_elementary: bool = False  # its float64 code takes constant time
    prime_index: int = -1  # index of the argument that a prime differentiates by

    def build_term(self, *arguments: Term) -> Term:
        """Apply the function to ``arguments``: expand its ``definition``, or else build a call
        term.
        """
        return self.definition(*arguments) if self.definition else make_call(self.name, *arguments)


def parse_words(heads: str) -> tuple[Spelling, ...]:
    """Return an unambiguous spelling for each whitespace-separated name in ``heads``."""
    return tuple(map(Spelling, heads.split()))


def parse_letters(heads: str, subscripts: int = 0, superscripts: int = 0) -> tuple[Spelling, ...]:
    """Return an ambiguous spelling (``guess=True``) for each whitespace-separated name in
    ``heads``.
    """
    return tuple(Spelling(head, subscripts, superscripts, guess=True) for head in heads.split())


def wrap_method(name: str, **options: Any) -> Callable[..., Any]:
    """Return a function that calls the FLINT ball method ``name`` on its last argument."""
    return lambda *arguments: getattr(arguments[-1], name)(*arguments[:-1], **options)


def load_routine(name: str) -> Callable[..., Any]:
    """Return a proxy for ``flint_implementations.<name>`` that imports FLINT on the first call."""
    cache: list[Callable[..., Any]] = []

    def call_routine(*arguments: Any) -> Any:
        if not cache:
            cache.append(getattr(import_module("ungarble.functions.flint_implementations"), name))
        return cache[0](*arguments)

    return call_routine


def accept_any_box(box: Any) -> bool:
    return True


def avoids_negative_axis(box: Any) -> bool:
    return bool(box.real > 0 or not box.imag.contains(0))


def avoids_outer_real_axis(box: Any) -> bool:
    """Return whether ``box`` is disjoint from the real intervals (-∞, -1] and [1, ∞)."""
    return bool(abs(box.real) < 1 or not box.imag.contains(0))


def avoids_outer_imaginary_axis(box: Any) -> bool:
    return bool(abs(box.imag) < 1 or not box.real.contains(0))
