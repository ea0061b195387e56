"""Validated functions from the papers, generated from their derivations. They need no SymPy.

``misallocation`` is Chhikara and McKeon's discriminant analysis with misallocated training units,
``efficiency`` and ``planning`` are Krishnan's imperfect supervision, and ``estimator`` needs
scikit-learn. Each submodule is imported on first access.
"""

from importlib import import_module
from types import ModuleType

from ungarble.runtime.arguments import DomainError

__all__ = ["DomainError", "efficiency", "misallocation", "planning"]


def __getattr__(name: str) -> ModuleType:
    if name not in (*__all__, "estimator"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return import_module(f"{__name__}.{name}")
