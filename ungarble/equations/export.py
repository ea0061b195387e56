"""Export a document's equations as one stand-alone module."""

from collections.abc import Sequence

from ungarble.equations.document import Document
from ungarble.equations.equation import WrongEquationError
from ungarble.equations.functions import build_function_spec
from ungarble.errors import CompileError, InputError
from ungarble.export.generation import create_target, validate_function
from ungarble.export.module import ExportResult
from ungarble.export.specification import FunctionSpec


def export_document(document: Document, only: Sequence[str], language: str) -> ExportResult:
    """Export the equations labelled ``only``; by default each numbered one that has a value."""
    target, result = create_target(language), ExportResult()
    for label in only:
        document.find_formula(label)  # an unknown label fails before the check runs
    specs: list[FunctionSpec] = []
    for label in dict.fromkeys(only or document.list_labels()):
        try:
            specs += [validate_function(spec, target) for spec in _build_specs(document, label)]
        except WrongEquationError as error:
            result.rejected[label] = str(error).partition("\n")[0].removeprefix(f"{label} ")
            result.failures += filter(None, [error.finding])
        except (CompileError, InputError) as error:
            if only:
                result.rejected[label] = str(error)
            else:
                result.notes.append(f"{label} is left out: {str(error).splitlines()[0]}")
    if not result.rejected:
        if not specs:
            heading = f"{document.content.name} has no numbered equation that can be exported"
            raise InputError("\n".join([heading, *result.notes]))
        module = target.generate_module(
            specs, [f"Equations of {specs[0].citation.partition(',')[0]}."]
        )
        result.source, result.functions = module.source, module.function_names
    return result


def _build_specs(document: Document, label: str) -> list[FunctionSpec]:
    specs = []
    for equation in document.list_equations(label):
        resolution = equation.resolve()
        resolution.require_fixed_sizes()
        specs.append(build_function_spec(equation, resolution))
    return specs
