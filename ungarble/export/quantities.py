"""Describe a derivation's quantity as a function to export."""

from collections.abc import Iterator

from ungarble.derivation.api import Derivation
from ungarble.derivation.cases import ChoiceAssignment, iterate_cases
from ungarble.derivation.quantity import Quantity
from ungarble.export.specification import Argument, Case, FunctionSpec
from ungarble.export.validation import Validation
from ungarble.findings import Verdict
from ungarble.ir.terms import get_entries
from ungarble.ir.traversal import get_free_variables
from ungarble.render.messages import format_count
from ungarble.symbolic.latex_printer import render_latex


def build_quantity_spec(
    quantity: Quantity, paper: Derivation, validation: Validation
) -> FunctionSpec:
    """Return the specification of ``quantity``, with the cases that an oracle has confirmed."""
    model = quantity.model

    def build_case(options: ChoiceAssignment) -> tuple[Case, bool]:
        value = quantity.get_body(options)
        domain = model.get_domain(options, model.get_required_conditions([quantity], options))
        formula = f"{quantity.head} = {render_latex(quantity.formula(options))}"
        case = Case({quantity.key: value}, domain, formula, dict(options))
        return case, validation.is_confirmed(quantity, options)

    results = [result for _, result in iterate_cases(build_case, model.choices, {})]
    free_names = get_free_variables(*(case.outputs[quantity.key] for case, _ in results))
    arguments = _list_arguments(quantity, free_names)
    labels = [claim.id for claim in paper.claims if getattr(claim, "derived", None) is quantity]
    location = f"In the paper: {', '.join(labels)}." if labels else ""
    return FunctionSpec(
        quantity.key,
        arguments,
        [case for case, is_confirmed in results if is_confirmed],
        summary=quantity.doc or f"The quantity {quantity.head}.",
        citation="\n".join(filter(None, [paper.citation, location])),
        evidence=list(_format_evidence(quantity, validation)),
        choices={
            choice: list(options)
            for choice, options in model.choices.items()
            if any(choice in case.options for case, _ in results)
        },
        refused_cases=[case.options for case, is_confirmed in results if not is_confirmed],
        flattens_columns=any(len(argument.shape) == 1 for argument in arguments),
    )


def _list_arguments(quantity: Quantity, free_names: frozenset[str]) -> list[Argument]:
    """Return the parameters of ``quantity``, then its symbols; an entry stands for its array."""
    model = quantity.model
    arrays: dict[str, Argument] = {}
    for name, shape in model.array_symbols.items():
        entries = tuple(term.name for term in get_entries(model.quantities[name].get_body({})))
        arrays |= dict.fromkeys(entries, Argument(name, entries, shape))
    names = [*(p.name for p in quantity.parameters), *(s for s in model.symbols if s in free_names)]
    return list(dict.fromkeys(arrays.get(name, Argument.from_variable(name)) for name in names))


def _format_evidence(quantity: Quantity, validation: Validation) -> Iterator[str]:
    for finding in validation.findings[quantity]:
        if finding.verdict is Verdict.HOLDS:
            digits = f"to {finding.digits} digits" if finding.digits else finding.reason
            points = format_count(finding.points or 1, "point")
            yield f"{finding.method}: agrees {digits or 'exactly'} at {points}"
