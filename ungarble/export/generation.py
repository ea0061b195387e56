"""Turn function specifications into validated source code, or into a Python callable."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ungarble.compiler.python.namespace import define_function
from ungarble.errors import CompileError, InputError
from ungarble.export.accuracy import measure_accuracy
from ungarble.export.specification import FunctionSpec
from ungarble.export.targets.autodiff import JaxTarget, TorchTarget
from ungarble.export.targets.base import Target
from ungarble.export.targets.c import CTarget
from ungarble.export.targets.numpy import NumpyTarget
from ungarble.export.targets.r import RTarget
from ungarble.ir.traversal import get_free_variables

TARGETS: frozendict[str, type[Target]] = frozendict(
    numpy=NumpyTarget, jax=JaxTarget, torch=TorchTarget, c=CTarget, r=RTarget
)


class AccuracyError(CompileError):
    """Generated code disagrees with the high-precision value."""


def create_target(language: str) -> Target:
    if language not in TARGETS:
        raise InputError(f"the language must be one of {', '.join(TARGETS)}, not {language!r}")
    return TARGETS[language]()


def select_language(path: Path, language: str | None = None) -> str:
    """Return ``language``, by default that of the suffix of ``path``, which must agree with it."""
    candidates = [name for name, target in TARGETS.items() if target.suffix == path.suffix.lower()]
    if path.exists() and not path.is_file():  # a device or a pipe
        return language or "numpy"
    if language is None and not candidates:
        raise InputError(f"--out {path} must end in .py, .c or .R")
    if language is not None and language not in candidates:
        target = create_target(language)
        raise InputError(f"--out {path} must end in {target.suffix} for {target.title}")
    return language or candidates[0]


def validate_function(spec: FunctionSpec, target: Target) -> FunctionSpec:
    """Return ``spec`` with the accuracy of its code for ``target`` added to its evidence.

    Raises CompileError if ``target`` lacks an operation, and AccuracyError if the code is wrong.
    """
    values = (value for case in spec.cases for value in case.outputs.values())
    if missing := sorted(get_free_variables(*values).difference(spec.variables)):
        raise CompileError(f"{spec.name} needs {', '.join(missing)} as an argument too")
    target.check_support(spec)
    accuracy = measure_accuracy(spec, target)
    if reason := accuracy.get_rejection_reason():
        raise AccuracyError(reason)
    evidence = spec.evidence or ["only a definition: there is no claim to check"]
    return replace(spec, evidence=[*evidence, *accuracy.format_evidence()])


def generate_source(
    specs: Sequence[FunctionSpec], language: str = "numpy", header: Collection[str] = ()
) -> str:
    """Return a stand-alone module of ``specs``, whose documentation starts with ``header``."""
    target = create_target(language)
    return target.generate_module([validate_function(s, target) for s in specs], header).source


def build_function(spec: FunctionSpec, language: str = "numpy") -> Callable[..., Any]:
    """Return ``spec`` as a function of NumPy arrays, JAX arrays or PyTorch tensors."""
    target = create_target(language)
    if target.suffix != ".py":
        raise InputError(f"{target.title} code is not callable from Python: export it to a file")
    module = target.generate_module([validate_function(spec, target)], ())
    try:
        return define_function(module.function_names[0], module.source, {})
    except ModuleNotFoundError as error:
        raise InputError(f"the target {language} needs the package {error.name}") from None
