"""Generate a derivation template from a document's symbols, definitions and equations."""

import builtins
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from textwrap import shorten
from typing import Any

import sympy

import ungarble
from ungarble.checker.context.prose_cues import (
    extract_conditions_after,
    extract_conditions_before,
    extract_section_constraints,
    get_sentence_before,
)
from ungarble.commands.scaffold_claims import (
    AdoptedDefinition,
    ParsedChain,
    build_template_scope,
    find_claim_conditions,
)
from ungarble.commands.scaffold_definitions import (
    find_definitions,
    iterate_names,
    select_used_definitions,
)
from ungarble.commands.scaffold_matrices import find_matrices
from ungarble.commands.scaffold_selection import Selection, select_spans
from ungarble.comparison.domain import Domain
from ungarble.derivation.quantity import to_python_identifier
from ungarble.documents import Document
from ungarble.documents.anchoring import labels
from ungarble.documents.anchoring.concatenated_text import ConcatenatedText, has_overlap
from ungarble.errors import UngarbleError
from ungarble.findings import Finding, Span
from ungarble.ir.ops import Op
from ungarble.ir.terms import Term
from ungarble.reader import (
    Notation,
    first_error,
    get_definition_signature,
    list_chains,
    read,
)
from ungarble.render.messages import escape_unprintable
from ungarble.semantics.scope import Scope
from ungarble.symbolic.to_sympy import to_sympy

_DEFINITION_CUE = re.compile(
    r"\b(?:let|letting|defin\w+|denot\w+|put|set|write)\b[^.]{0,60}$", re.I
)
_WHERE_CUE = re.compile(r"\b(?:where|with)\W*$", re.I)
_CONJUNCTION = re.compile(r"[^\w.]*and\W*")
_CONDITIONAL = re.compile(r"\b(?:if|when\w*|unless|case|otherwise|since|because)\b", re.I)
_SIGN_CONDITION = re.compile(r"[^<>=+-]+(?:>|≥|\\geq?)\s*0\s*")
_MARKUP = re.compile(r"\\(?:begin|end)\{.*?\}")
_EXAMPLE = """\
# Derive each quantity from the model, and put it in place of a `...` above, or claim it again:
#
#     @paper.quantity("m_2")
#     def second_moment():
#         return Integral(x**2 * density, (x, 0, oo))
#
#     paper.formula("(3)", second_moment)"""


def generate_scaffold(
    document: Document,
    path: str,
    findings: Sequence[Finding] = (),
    *,
    only: Sequence[str] = (),
    sections: Sequence[str] = (),
) -> str:
    """Return the source of a runnable derivation; ``path`` is its relative path to ``document``.

    ``findings`` are those of ``check``. ``only`` and ``sections`` select by label and by title.
    """
    document_text = ConcatenatedText(document)
    selection = select_spans(document_text, only, sections)
    parsed_chains = list(_parse_chains(document_text, findings))
    claim_spans = _list_claim_spans(document_text, selection)
    claimed = {
        label: [parsed for parsed in parsed_chains if has_overlap(parsed.span, span)]
        for label, span in claim_spans.items()
    }
    nodes = [parsed.chain.node for chains in claimed.values() for parsed in chains]
    names = list(dict.fromkeys(name for node in nodes for name in iterate_names(node)))
    matrices = find_matrices(document_text, [parsed.chain for parsed in parsed_chains], names)
    names = [name for name in names if name not in matrices.get_entry_names()]
    # SymPy's symbols commute, so a definition that involves a matrix is not adopted.
    scalar_chains = [
        parsed
        for parsed in parsed_chains
        if not any(map(matrices.is_matrix, iterate_names(parsed.chain.node)))
    ]
    definitions = find_definitions(scalar_chains)
    if selection.spans:
        definitions = select_used_definitions(definitions, nodes)
    sides = (definition.source.chain.sides[1] for definition in definitions.values())
    referenced = sorted(
        {name for side in sides for name in iterate_names(side)}.union(
            *(d.names for d in definitions.values())
        )
    )
    names += [name for name in referenced if name not in names]
    identifiers = _assign_identifiers([*names, *definitions])
    scalar_names = [name for name in identifiers if not matrices.is_matrix(name)]
    ranges = _find_range_conditions(document_text, parsed_chains, set(scalar_names))
    symbol_conditions = {
        text: condition_names
        for text, condition_names in ranges.items()
        if condition_names.isdisjoint([*definitions, *matrices.sizes])
    }
    symbols = [
        f"{identifiers[name]} = "
        f"paper.symbol("
        f"{_format_arguments(name, *(t for t, n in symbol_conditions.items() if name in n))})"
        for name in scalar_names
        if name not in definitions and name not in matrices.sizes
    ]
    matrix_lines = [
        f"{identifiers[name]} = paper.symbol({_quote_string(name)}, shape={shape})"
        for name, shape in matrices.shapes.items()
        if name in identifiers
    ]
    constants = {name: f"eye({size})" for name, size in matrices.identities.items()}
    constants |= {name: str(size) for name, size in matrices.sizes.items()}
    constant_lines = [
        f"{identifiers[name]} = paper.define({_quote_string(name)}, {value})"
        for name, value in constants.items()
        if name in identifiers and name not in definitions
    ]
    adopted = [_format_adoption(name, value, identifiers) for name, value in definitions.items()]
    scope = build_template_scope(scalar_names, definitions, matrices)
    claims = _generate_claims(
        document_text, claim_spans, claimed, definitions, identifiers, scope, [*ranges]
    )
    assumed = [
        f"paper.assume({_quote_string(text)})" for text in ranges if text not in symbol_conditions
    ]
    parts = [
        '"""A derivation. Run it with `ungarble verify` or with pytest."""',
        _generate_imports([*adopted, *constant_lines], set(identifiers.values())),
        f"paper = Derivation({_quote_string(path)})",
        _format_block(
            'The symbols found. Say where each may range: paper.symbol("x", "x > 0").', symbols
        ),
        _format_block(
            "General matrices of a small size. Build any that has structure with paper.define.",
            [*matrix_lines, *constant_lines],
        ),
        _format_block(
            "Definitions and premises as printed, errors included. A later paper.define wins.",
            adopted,
        ),
        _format_block("What the text says of them.", assumed),
        _format_block(
            "A claim with `...` is undecided until it is given a quantity.",
            [*claims, *_generate_table_claims(document_text, selection)],
        ),
        _EXAMPLE,
    ]
    return "\n\n".join(filter(None, parts)) + "\n"


def _parse_chains(
    document_text: ConcatenatedText, findings: Sequence[Finding]
) -> Iterator[ParsedChain]:
    premise_ids = {premise for finding in findings for premise in finding.premises}
    by_location = {(finding.file, finding.span): finding for finding in reversed(findings)}
    formula_findings = {
        shifted.span: by_location.get((formula.file, formula.span))
        for formula, shifted in zip(
            document_text.document.formulas, document_text.formulas, strict=True
        )
    }
    is_definition, previous_end = False, 0
    for group in labels.group_adjacent_formulas(document_text):
        sentence, start, end = (
            get_sentence_before(group[0].before),
            group[0].span.start,
            group[-1].span.end,
        )
        between, previous_end = _MARKUP.sub("", document_text.text[previous_end:start]), end
        # A numbered equation after "where" is often a result, which must be checked.
        is_definition = bool(
            (is_definition and _CONJUNCTION.fullmatch(between))
            or _DEFINITION_CUE.search(sentence)
            or (_WHERE_CUE.search(sentence) and not group[-1].label)
        )
        text = group[0].text if len(group) == 1 else document_text.text[start:end]
        for chain in list_chains(read(text, Notation(macros=group[0].macros))):
            if not first_error(chain.node):
                line = group[0].line + text.count("\n", 0, chain.span.start)
                finding = formula_findings[group[0].span] if len(group) == 1 else None
                yield ParsedChain(
                    chain=chain,
                    text=text[slice(*chain.span)],
                    span=Span(start + chain.span.start, start + chain.span.end),
                    line=line,
                    display=group[0].display,
                    is_definition=is_definition,
                    is_premise=finding is not None and finding.id in premise_ids,
                    finding=finding,
                )


def _format_adoption(name: str, definition: AdoptedDefinition, identifiers: dict[str, str]) -> str:
    side_names = iterate_names(definition.source.chain.sides[1])
    symbols = {n: sympy.Symbol(identifiers[n]) for n in side_names}
    arguments = [_quote_string(name), _ExactPrinter().doprint(to_sympy(definition.value, symbols))]
    if definition.parameters:
        arguments.append(f"parameters=[{', '.join(identifiers[p] for p in definition.parameters)}]")
    call = f"paper.adopt({', '.join(arguments)})"
    return f"{identifiers[name]} = {call}  # line {definition.source.line}"


def _find_range_conditions(
    document_text: ConcatenatedText, parsed_chains: list[ParsedChain], known_names: set[str]
) -> dict[str, frozenset[str]]:
    """Return the stated conditions and their variables, omitting conflicting conditions."""
    texts = [
        parsed.text for parsed in parsed_chains if parsed.chain.is_condition and parsed.display
    ]
    for formula in document_text.formulas:
        texts += extract_section_constraints(formula.before)
        if _CONDITIONAL.search(get_sentence_before(formula.before)):
            continue
        if formula.display:
            texts += (
                *extract_conditions_before(formula.before),
                *extract_conditions_after(formula.after),
            )
        else:
            texts += filter(_SIGN_CONDITION.fullmatch, [formula.text])
    conditions_by_names: dict[tuple[frozenset[str], bool], dict[Any, str]] = {}
    for text in texts:
        with suppress(UngarbleError):
            domain = Domain.from_conditions([text])
            names = frozenset(domain.kinds).union(*(term.free for term in domain.terms))
            if (
                names
                and names <= known_names
                and not domain.shapes
                and all(map(_is_range, domain.terms))
            ):
                condition_key = (*domain.terms, *domain.kinds.values())
                alternatives = conditions_by_names.setdefault((names, bool(domain.terms)), {})
                alternatives.setdefault(condition_key, " ".join(text.split()))
    ranges: dict[str, frozenset[str]] = {}
    for (names, _), alternatives in conditions_by_names.items():
        with suppress(UngarbleError):
            if len(alternatives) == 1:
                Domain.from_conditions([*ranges, *alternatives.values()]).sample_points(names, 0, 1)
                ranges |= dict.fromkeys(alternatives.values(), names)
    return ranges


def _is_range(condition: Term) -> bool:
    """Return whether ``condition`` contains a bound; a finite list of values is only an example."""
    if condition.op in (Op.AND, Op.OR):
        return any(map(_is_range, condition.args))
    return condition.op in (Op.LT, Op.LE)


def _list_claim_spans(document_text: ConcatenatedText, selection: Selection) -> dict[str, Span]:
    """Return the selected equations by label; without numbered ones, the selected displays."""
    numbered = {
        span: label
        for label, span in reversed(labels.get_equation_spans(document_text).items())
        if selection.includes(span)
    }
    return {label: span for span, label in sorted(numbered.items())} or {
        f"line {formula.line}": document_text.trim_span(formula.span)
        for formula in document_text.formulas
        if formula.display and formula.text.strip() and selection.includes(formula.span)
    }


def _generate_claims(
    document_text: ConcatenatedText,
    spans: dict[str, Span],
    claimed: dict[str, list[ParsedChain]],
    definitions: dict[str, AdoptedDefinition],
    identifiers: dict[str, str],
    scope: Scope,
    conditions: list[str],
) -> Iterator[str]:
    """Yield each claim: notation, bound to the template's names, or a placeholder."""
    numbered = labels.get_equation_spans(document_text)
    adopted = {name: identifiers[name] for name in definitions}
    notation = [d.source for d in definitions.values() if not d.source.is_decided]
    for label, span in spans.items():
        chains, function, arguments = claimed[label], "formula", [_quote_string(label)]
        if chains and all(parsed.is_definition and parsed in notation for parsed in chains):
            function = "notation"
        else:
            arguments += _bind_claim(chains, adopted, scope, conditions)
        if label in numbered:
            text = " ".join(document_text.get_text(span).replace("$$", "").split())
            printed = escape_unprintable(text.removeprefix("\\\\"))
            yield f"# {shorten(printed, 96, placeholder=' …')}"
        else:
            arguments.append(f"text={_quote_string(document_text.text[slice(*span)])}")
        yield f"paper.{function}({', '.join(arguments)})"


def _bind_claim(
    chains: list[ParsedChain], adopted: dict[str, str], scope: Scope, conditions: list[str]
) -> list[str]:
    """Return the arguments of a claim after its label. ``adopted`` maps names to identifiers."""
    given = find_claim_conditions(chains, scope, conditions)
    # Without its quantity, "name = value" would be taken for the adopted definition itself.
    lefts = (get_definition_signature(p.chain.sides[0]) for p in chains if len(p.chain.sides) == 2)
    signatures = [left for left in lefts if left and left[0] in adopted]
    if given is None or (signatures and (len(chains) > 1 or signatures[0][1])):
        return ["..."]
    quantities = [adopted[name] for name, _ in signatures]
    return [*quantities, *[f"given=[{_format_arguments(*given)}]"] * bool(given)]


def _generate_table_claims(document_text: ConcatenatedText, selection: Selection) -> Iterator[str]:
    labelled = labels.get_table_spans(document_text)
    for table in (table for table in document_text.tables if selection.includes(table.span)):
        table_labels = [
            name for name in (table.label, table.key) if name and labelled[name] == table.span
        ]
        if table_labels:
            yield f"paper.table({_quote_string(table_labels[0])}, ...)"
        elif any(re.search(r"\d\.\d|\.\d\d", cell.text) for row in table.rows for cell in row):
            first_line = document_text.text[slice(*table.span)].strip().splitlines()[0]
            name = _quote_string(f"table at line {table.line}")
            yield f"paper.table({name}, ..., text={_quote_string(first_line)})"


def _assign_identifiers(names: list[str]) -> dict[str, str]:
    """Map ``names`` to Python identifiers that shadow no builtin or common SymPy name."""
    reserved = {"paper", "Derivation", "Phi", "oo", "pi", "E", "I", "gamma", "beta", "zeta"}
    identifiers = {}
    for name in dict.fromkeys(names):
        candidate = to_python_identifier(name)
        while (
            candidate in reserved
            or hasattr(builtins, candidate)
            or (candidate[2:] and candidate in sympy.functions.__all__)
        ):
            candidate += "_"
        reserved.add(candidate)
        identifiers[name] = candidate
    return identifiers


class _ExactPrinter(sympy.printing.StrPrinter):  # type: ignore[misc]
    def _print_Rational(self, number: Any) -> str:
        return f"Rational({number.p}, {number.q})"  # in Python, 1/3 would be a float


def _generate_imports(adopted: list[str], defined_names: set[str]) -> str:
    code = " ".join(line.split('", ', 1)[-1].partition("  # ")[0] for line in adopted)
    used_names = set(re.findall(r"[A-Za-z_]\w*", code)) - defined_names
    ungarble_names = sorted({"Derivation"} | used_names.intersection(ungarble.__all__))
    sympy_names = sorted({"Integral", "exp", "oo"} | used_names.intersection(sympy.__all__))
    return (
        f"from sympy import {', '.join(sympy_names)}\n\nfrom ungarble import "
        f"{', '.join(ungarble_names)}"
    )


def _format_block(comment: str, lines: list[str]) -> str:
    return "\n".join([f"# {comment}", *lines]) if lines else ""


def _format_arguments(*texts: str) -> str:
    return ", ".join(map(_quote_string, texts))


def _quote_string(text: str) -> str:
    """Return ``text`` as a Python string literal, raw where that is safe."""
    if text.isprintable() and '"' not in text and not text.endswith("\\"):
        return f'r"{text}"' if "\\" in text else f'"{text}"'
    return repr(text)
