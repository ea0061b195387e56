"""Choices, such as a paper's three models, and detection of those that a result depends on.

A computation starts with no choice assigned. When it reads an unassigned choice it raises
``UnassignedChoice`` and is rerun with that choice assigned, so it never runs once per option of a
choice that it does not read.
"""

import inspect
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextvars import ContextVar
from typing import Any

from ungarble.derivation.dependencies import record_dependencies, track_dependencies
from ungarble.errors import DerivationError

ChoiceAssignment = Mapping[str, Any]

# The case of the running derivation function, inherited by the quantities that it calls.
_current_case: ContextVar[ChoiceAssignment | None] = ContextVar("case", default=None)


class UnassignedChoice(DerivationError):
    """A result depends on the choice ``name``, which has no assigned option."""

    def __init__(self, name: str) -> None:
        super().__init__(f"the result depends on the choice {name!r}: specify its option")
        self.name = name


class CaseCache[T]:
    """Memoizes ``compute`` for each assignment of the choices that it reads.

    Each call records the quantities that ``compute`` read, also on a cache hit.
    """

    def __init__(self, compute: Callable[[ChoiceAssignment], T]) -> None:
        self._compute = compute
        self._results: dict[frozenset[tuple[str, Any]], T | UnassignedChoice] = {}
        self._dependencies: dict[frozenset[tuple[str, Any]], set[str]] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return CaseCache, (self._compute,)

    def __call__(self, case: ChoiceAssignment) -> T:
        assigned: dict[str, Any] = {}
        while True:
            key = frozenset(assigned.items())
            if key not in self._results:
                try:
                    with track_dependencies() as self._dependencies[key]:
                        self._results[key] = self._compute(dict(assigned))
                except UnassignedChoice as unassigned:
                    self._results[key] = unassigned
            result = self._results[key]
            if not isinstance(result, UnassignedChoice):
                record_dependencies(self._dependencies[key])
                return result
            if result.name not in case:
                raise UnassignedChoice(result.name)
            assigned[result.name] = case[result.name]


def iterate_cases[T](
    compute: Callable[[ChoiceAssignment], T],
    options: Mapping[str, Iterable[Any]],
    case: ChoiceAssignment,
) -> Iterator[tuple[ChoiceAssignment, T]]:
    """Yield ``(case, result)`` for each extension of ``case`` that ``compute`` depends on."""
    try:
        result = compute(case)
    except UnassignedChoice as unassigned:
        if unassigned.name in case:
            raise
        for option in options[unassigned.name]:
            yield from iterate_cases(compute, options, {**case, unassigned.name: option})
    else:
        yield case, result


def call_with_case[T](
    case: ChoiceAssignment, function: Callable[..., T], choices: Iterable[str]
) -> T:
    """Call ``function``, passing the choices and indices of ``case`` that its parameters name."""
    arguments = {}
    for name in inspect.signature(function).parameters:
        if name in case:
            arguments[name] = case[name]
        elif name in choices:
            raise UnassignedChoice(name)
    token = _current_case.set(case)
    try:
        return function(**arguments)
    finally:
        _current_case.reset(token)


def merge_current_case(case: ChoiceAssignment) -> ChoiceAssignment:
    """Return the running function's choice assignment, overridden by ``case``."""
    return {**(_current_case.get() or {}), **case}


def to_string_tuple(texts: str | Iterable[str]) -> tuple[str, ...]:
    """Return ``texts`` as a tuple; a single string becomes a one-element tuple."""
    return (texts,) if isinstance(texts, str) else tuple(texts)
