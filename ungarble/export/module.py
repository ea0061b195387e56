"""Export a derivation's validated quantities as one stand-alone module."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches

from ungarble.derivation.api import Derivation
from ungarble.derivation.loader import Source
from ungarble.derivation.quantity import Quantity
from ungarble.derivation.verify import VerificationSession, verify_sessions
from ungarble.errors import CompileError, InputError
from ungarble.export.dependency_graph import DependencyGraph
from ungarble.export.description import format_cases
from ungarble.export.generation import AccuracyError, create_target, validate_function
from ungarble.export.quantities import build_quantity_spec
from ungarble.export.specification import FunctionSpec
from ungarble.export.targets.base import Target
from ungarble.export.targets.numpy import NumpyTarget
from ungarble.export.validation import Validation, find_all_dependencies
from ungarble.findings import Finding
from ungarble.workers import ProgressCallback


@dataclass
class ExportResult:
    """The result of an export. ``source`` is None if any quantity was rejected."""

    source: str | None = None
    functions: list[str] = field(default_factory=list)
    rejected: dict[str, str] = field(default_factory=dict)  # the reason, by quantity key
    failures: list[Finding] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def export_derivation(
    source: Source,
    only: Sequence[str] = (),
    progress: ProgressCallback | None = None,
    language: str = "numpy",
) -> ExportResult:
    """Run the oracles of ``source``, and export all quantities, or those whose key is in
    ``only``.
    """
    session = VerificationSession(source, repair="none")
    paper = session.paper
    selected = _select_quantities(paper, only)
    # SymPy may not terminate, so without a selection no formula is derived before the workers run.
    required = (
        {dependency for q in selected for dependency in find_all_dependencies(q)}
        if only
        else set(selected)
    )
    (run,) = verify_sessions(
        [session],
        only=lambda claim: not required.isdisjoint(claim.quantities),
        progress=progress,
    )
    validation = Validation(paper, run.findings)
    result = ExportResult(
        failures=[f for q in paper.quantities if q in required for f in validation.get_failures(q)]
    )
    specs: list[FunctionSpec] = []
    target = (
        NumpyTarget(DependencyGraph(paper.model))
        if language == "numpy"
        else create_target(language)
    )
    has_job_failure = any(finding.quantity is None for finding in result.failures)
    for quantity in selected:
        failures = validation.get_failures(quantity)
        if any(not finding.premises for finding in failures):
            result.rejected[quantity.key] = "it has not passed its checks"
        elif has_job_failure:
            continue
        elif invalid_keys := [
            q.key for q in find_all_dependencies(quantity)[1:] if validation.get_failures(q)
        ]:
            result.rejected[quantity.key] = f"it is built on {', '.join(invalid_keys)}"
        elif failures:  # it reads a failed quantity that its formula no longer names
            result.rejected[quantity.key] = str(failures[0].reason)
        else:
            spec = build_quantity_spec(quantity, paper, validation)
            specs += _validate_quantity(spec, target, result, is_requested=bool(only))
    if not result.rejected and not has_job_failure:
        if not specs:
            raise CompileError(f"nothing can be exported: {result.notes[0]}")
        module = target.generate_module(
            specs, [paper.title, paper.citation, "\n".join(result.notes)]
        )
        result.source, result.functions = module.source, module.function_names
    return result


def _select_quantities(paper: Derivation, only: Sequence[str]) -> list[Quantity]:
    keys = [quantity.key for quantity in paper.quantities]
    if not keys:
        raise InputError("the derivation declares no quantity, so there is nothing to export")
    for key in only:
        if key not in keys:
            suggestions = ", ".join(get_close_matches(key, keys) or keys)
            raise InputError(f"no quantity has the key {key!r}; try {suggestions}")
    if only:
        return [quantity for quantity in paper.quantities if quantity.key in only]
    return [q for q in paper.quantities if q.name not in paper.model.array_symbols]


def _validate_quantity(
    spec: FunctionSpec, target: Target, result: ExportResult, *, is_requested: bool
) -> Iterator[FunctionSpec]:
    """Yield ``spec`` with its measured accuracy, or record in ``result`` why it is omitted."""
    if not spec.cases:
        result.rejected[spec.name] = "in no case is all that it is built on confirmed"
        return
    try:
        yield validate_function(spec, target)
    except CompileError as error:
        if isinstance(error, AccuracyError) and (is_requested or target.has_high_precision):
            result.rejected[spec.name] = str(error)
        elif is_requested:
            raise CompileError(f"{spec.name}: {error}") from None
        else:
            result.notes.append(f"{spec.name} is left out: {error}")
        return
    if spec.refused_cases:
        cases = format_cases(spec, spec.refused_cases)
        result.notes.append(f"{spec.name} refuses {cases}, which no oracle has tried")
