"""The user-extensible function registry, shared by the parser and every compilation target."""

from collections.abc import Mapping
from dataclasses import replace
from types import MappingProxyType

from ungarble.errors import InputError
from ungarble.functions.composite import COMPOSITE
from ungarble.functions.elementary import ELEMENTARY
from ungarble.functions.spec import Function, Spelling
from ungarble.functions.special import SPECIAL, build_hypergeometric
from ungarble.ir.terms import Term

__all__ = [
    "FUNCTIONS",
    "SPELLINGS",
    "Function",
    "Spelling",
    "apply",
    "build_hypergeometric",
    "find_by_spelling",
    "find_by_sympy_class",
    "get_user_functions",
    "register",
]

_functions: dict[str, Function] = {}
_spellings: dict[str, tuple[tuple[Spelling, Function], ...]] = {}
_sympy: dict[tuple[str, int | None], Function] = {}

FUNCTIONS: Mapping[str, Function] = MappingProxyType(_functions)
SPELLINGS: Mapping[str, tuple[tuple[Spelling, Function], ...]] = MappingProxyType(_spellings)


def register(function: Function) -> None:
    """Register ``function``. It takes precedence over earlier functions with the same spelling."""
    implementations = (function.definition, function.ball, function.mpmath)
    if sum(implementation is not None for implementation in implementations) != 1:
        raise InputError(f"{function.name} needs exactly one of definition, ball and mpmath")
    if function.name in _functions:
        raise InputError(f"the table already has a function named {function.name}")
    _functions[function.name] = function
    for spelling in function.spellings:
        _spellings[spelling.head] = ((spelling, function), *_spellings.get(spelling.head, ()))
    if function.sympy:
        _sympy[function.sympy, function.arity] = function


def find_by_spelling(
    head: str, subscripts: int = 0, superscripts: int = 0, arguments: int = 1
) -> list[tuple[Spelling, Function]]:
    """Return the (spelling, function) pairs for ``head``, the most likely first.

    ``subscripts``, ``superscripts`` and ``arguments`` are the counts that must match.
    """
    return [
        (spelling, function)
        for spelling, function in _spellings.get(head, ())
        if (spelling.subscripts, spelling.superscripts) == (subscripts, superscripts)
        and function.arity in (None, subscripts + superscripts + arguments)
    ]


def find_by_sympy_class(class_name: str, argument_count: int) -> Function | None:
    """Return the function for the SymPy class ``class_name`` with ``argument_count`` arguments."""
    return _sympy.get((class_name, argument_count)) or _sympy.get((class_name, None))


def apply(name: str, *arguments: Term) -> Term:
    """Apply the function ``name`` to ``arguments``, expanding its definition if it has one."""
    return _functions[name].build_term(*arguments)


def get_user_functions() -> list[Function]:
    """Return the functions registered in addition to the built-in ones."""
    return list(_functions.values())[len(_BUILT_IN) :]


_BUILT_IN = (*(replace(f, is_elementary=True) for f in ELEMENTARY), *SPECIAL, *COMPOSITE)
for _function in reversed(_BUILT_IN):
    register(_function)
