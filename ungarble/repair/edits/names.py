"""Candidate edits that turn a name into a known one: its subscript, accent or marks."""

import re
from collections.abc import Iterator

from ungarble.reader import Node
from ungarble.reader.lexer import join_latex
from ungarble.reader.names import Name
from ungarble.reader.node_kinds import NodeKind
from ungarble.repair.costs import (
    COST_PER_NODE,
    HOMOGLYPH_GROUPS,
    RULE_COSTS,
    get_confusables,
)
from ungarble.repair.edits.model import (
    CandidateEdit,
    Change,
    EditTarget,
    Layer,
    NodeContext,
)

_BASE_LETTER = re.compile(r"(?:\\[a-z]+\{)*([^{}]*)")
_STAR = r"(?:\*|\\star|\\ast)"
_MARK = {"*": _STAR, "'": r"(?:'|\\prime)", "†": r"\\dagger"}
_ACCENTS = (r"\hat", r"\bar", r"\tilde")


def is_known_name(formula: EditTarget, name: Name) -> bool:
    text, scope = str(name), formula.scope
    if (
        (text in formula.leaves and not scope.closed)
        or text in scope.values
        or text in scope.indices
    ):
        return True
    if scope.indices.keys().isdisjoint(name.subscript):
        return False
    resolved_subscript = tuple(str(scope.indices.get(part, part)) for part in name.subscript)
    # For an arithmetic subscript, test any member of the indexed family.
    return (
        str(name._replace(subscript=("1",) if "-" in resolved_subscript else resolved_subscript))
        in scope.values
    )


def _strip_accents(base: str) -> str:
    match = _BASE_LETTER.match(base)
    return match[1] if match else base


def _generate_name_variants(formula: EditTarget, name: Name) -> Iterator[tuple[str, Name]]:
    """Yield each name that differs from ``name`` in one component, with its edit rule."""
    base_letter = _strip_accents(name.base)
    for other in get_confusables(HOMOGLYPH_GROUPS, base_letter):
        if not other.isdecimal() and other != r"\infty":
            yield (
                "look-alike symbol",
                name._replace(
                    base=name.base.replace(f"{{{base_letter}}}", f"{{{other}}}")
                    if base_letter != name.base
                    else other
                ),
            )
    for accent in _ACCENTS:
        if name.base.startswith(accent + "{"):
            yield "stray mark", name._replace(base=name.base[len(accent) + 1 : -1])
        else:
            yield "lost mark", name._replace(base=f"{accent}{{{name.base}}}")
    for marks in ("", "*", "'"):
        if marks != name.marks:
            rule = "wrong mark" if marks and name.marks else "lost mark" if marks else "stray mark"
            yield rule, name._replace(marks=marks)
    related_names = [
        other for other in formula.parse_state.notation.names.values() if other.base == name.base
    ]
    if formula.scope.indices:
        related_names += [
            node.name for node in formula.leaves.values() if node.kind == NodeKind.NAME
        ]
    else:
        related_names += [
            n.name
            for n in formula.leaves.values()
            if n.kind == NodeKind.NAME and n.name.base == name.base
        ]
    # In μ_{ij}, a single index may be wrong as well as the entire subscript.
    original_subscript, indices = name.subscript, [*formula.scope.indices, "1", "2"]
    positions = [
        position
        for position, part in enumerate(original_subscript)
        if part in indices and original_subscript[1:]
    ]
    partial_variants = [
        (*original_subscript[:position], index, *original_subscript[position + 1 :])
        for position in positions
        for index in indices
    ]
    for subscript in dict.fromkeys(
        ((), *partial_variants, *(other.subscript for other in related_names))
    ):
        if subscript != name.subscript:
            rule = "wrong" if subscript and name.subscript else "lost" if subscript else "stray"
            yield f"{rule} subscript", name._replace(subscript=subscript)
    if name.subscript or name.superscript:
        used = [node.name for node in formula.leaves.values() if node.kind == NodeKind.NAME]
        declared = (
            () if is_known_name(formula, name) else formula.parse_state.notation.names.values()
        )
        for base in dict.fromkeys(other.base for other in (*used, *declared)):
            if base != name.base and base not in get_confusables(HOMOGLYPH_GROUPS, base_letter):
                yield "wrong symbol", name._replace(base=base)
    for superscript in dict.fromkeys(other.superscript for other in related_names):
        if superscript != name.superscript:
            yield (
                "lost exponent" if superscript else "stray exponent",
                name._replace(superscript=superscript),
            )


def propose_name_edits(formula: EditTarget, context: NodeContext) -> Iterator[CandidateEdit]:
    name: Name = context.node.name._replace(indexed=False, depends=())
    variants = {variant: (rule, 0.0) for rule, variant in _generate_name_variants(formula, name)}
    if not is_known_name(formula, name) or formula.scope.closed:
        for intermediate, (first_rule, _) in list(variants.items()):
            if intermediate.base == name.base or not (
                is_known_name(formula, name) or first_rule == "wrong symbol"
            ):
                for rule, variant in _generate_name_variants(formula, intermediate):
                    variants.setdefault(variant, (first_rule, RULE_COSTS[rule] - 1))
    for variant, (rule, extra_cost) in variants.items():
        if variant == name or not is_known_name(formula, variant):
            continue
        replacement = formula.parse_fragment(str(variant))
        if replacement and formula.is_in_scope(replacement, context):
            substitution_key = f"{name} {variant};{_build_substitution_key(name, variant)}"
            changes = _build_rename_changes(formula, context.node, name, variant)
            changed_index_count = sum(
                a != b for a, b in zip(name.subscript, variant.subscript, strict=False)
            )
            cost = extra_cost + COST_PER_NODE * (changed_index_count > 1)
            yield context.build_edit(
                rule,
                replacement,
                Layer.NODE,
                *changes,
                extra_cost=cost,
                substitution_key="" if extra_cost else substitution_key,
            )


def _build_substitution_key(old: Name, new: Name) -> str:
    """Return a key for the components that differ between ``old`` and ``new``."""
    if old.base != new.base:
        return f"{old.base} {new.base}"
    return " ".join(f"{a}>{b}" for a, b in zip(old, new, strict=True) if a != b)


def _build_rename_changes(formula: EditTarget, node: Node, old: Name, new: Name) -> list[Change]:
    """Return the minimal text changes that rename ``node`` from ``old`` to ``new``."""
    (start, end), source = node.span, formula.get_source(node)
    head = re.match(r"(?:[^_^'{}]|\{(?:[^{}]|\{[^{}]*\})*\})*", source)
    base_end = start + len(head[0].rstrip()) if head else end
    subscript_match = re.search(r"\s*_\s*(\{(?:[^{}]|\{[^{}]*\})*\}|\\[a-zA-Z]+|\S)", source)
    changes: list[Change] = []
    if new.base != old.base:
        changes.append((start, base_end, new.base))
    if new.subscript != old.subscript:
        text = join_latex(new.subscript)
        if not subscript_match:
            changes.append((base_end, base_end, formula.format_script("_", text)))
        elif not text:
            changes.append((start + subscript_match.start(), start + subscript_match.end(), ""))
        elif subscript_match[1][0] == "{":
            changes.append(
                (start + subscript_match.start(1) + 1, start + subscript_match.end(1) - 1, text)
            )
        else:
            changes.append(
                (
                    start + subscript_match.start(1),
                    start + subscript_match.end(1),
                    text if len(text) == 1 else f"{{{text}}}",
                )
            )
    if new.superscript != old.superscript:
        return [(start, end, str(new))]
    if new.marks != old.marks:
        changes += _build_mark_changes(formula, node, old.marks, new.marks)
    return changes


def _build_mark_changes(formula: EditTarget, node: Node, old: str, new: str) -> list[Change]:
    (start, end), text = node.span, formula.text
    if old:
        mark = _MARK[old[0]]
        script_match = re.compile(rf"\s*\^\s*(?:\{{\s*{mark}\s*\}}|{mark})|'").search(
            text, start, end
        )
        mark_match = re.compile(mark).search(text, start, end)
        if script_match:
            return [(*script_match.span(), formula.format_script("^", "*") if new == "*" else new)]
        return [(*mark_match.span(), r"\prime" if new == "'" else new)] if mark_match else []
    power = re.compile(r"\^\s*(\{|\w)").search(text, start, end) or re.compile(
        r"\s*\^\s*(\{|\w)"
    ).match(text, end)
    if new == "'" and not power:
        return [(end, end, "'")]
    mark = r"\prime " if new == "'" else "*"
    if not power:
        return [(end, end, formula.format_script("^", mark))]
    offset = power.start(1)
    return (
        [(offset + 1, offset + 1, mark)]
        if power[1] == "{"
        else [(offset, offset, "{" + mark), (offset + 1, offset + 1, "}")]
    )
