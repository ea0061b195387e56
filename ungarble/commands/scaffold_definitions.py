"""Find the definitions and premises that a template adopts as printed."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress

import sympy

from ungarble.commands.scaffold_claims import (
    AdoptedDefinition,
    ParsedChain,
)
from ungarble.derivation.model import canonicalize_name
from ungarble.errors import UngarbleError
from ungarble.ir.terms import Term
from ungarble.reader import (
    Node,
    Notation,
    get_definition_signature,
)
from ungarble.reader.node_kinds import NodeKind
from ungarble.reader.tree import walk_tree
from ungarble.semantics.lowering import interpret_node
from ungarble.semantics.scope import InterpretationMetadata, Scope
from ungarble.symbolic.to_sympy import to_sympy

_DEFINED_KINDS = (NodeKind.NAME, NodeKind.APPLY)


def iterate_names(node: Node) -> Iterator[str]:
    if node.kind == NodeKind.NAME:
        if canonicalize_name(str(node.value)) == str(node.value) and _is_name(str(node.value)):
            yield str(node.value)
    else:
        for child in node.children[1:] if node.kind == NodeKind.APPLY else node.children:
            yield from iterate_names(child)


def _is_name(text: str) -> bool:
    return text in Notation(symbols=frozenset([text])).names


def find_definitions(parsed_chains: list[ParsedChain]) -> dict[str, AdoptedDefinition]:
    """Return the names defined exactly once, in topological order."""
    stated: list[tuple[str, tuple[str, ...], ParsedChain]] = []
    worked_out: list[tuple[str, tuple[str, ...], ParsedChain]] = []  # the Q of Q = a/b = c
    for parsed in parsed_chains:
        chain = parsed.chain
        signature = get_definition_signature(chain.sides[0])
        if not signature or chain.lead or chain.sides[0].kind not in _DEFINED_KINDS:
            continue
        if not all(map(_is_name, (signature[0], *signature[1]))):
            continue
        is_assumed = parsed.is_premise and not parsed.is_decided
        is_stated = (parsed.is_definition and not chain.is_condition) or is_assumed
        if chain.relations == ("define",) or (is_stated and chain.relations == ("=",)):
            stated.append((*signature, parsed))
        elif chain.relations[:2] in (("=", "="), ("define", "=")) and parsed.is_decided:
            worked_out.append((*signature, parsed))
    stated_names = {name for name, _, _ in stated}
    candidates = [*stated, *(item for item in worked_out if item[0] not in stated_names)]
    counts = Counter(name for name, _, _ in candidates)
    pending = {
        name: AdoptedDefinition(value, parameters, parsed)
        for name, parameters, parsed in candidates
        if counts[name] == 1 and (value := _lower_definition(parsed.chain.sides[1])) is not None
    }
    ordered: dict[str, AdoptedDefinition] = {}
    while ready := [name for name in pending if pending.keys().isdisjoint(pending[name].names)]:
        ordered |= {name: pending.pop(name) for name in ready}
    # A parameter must be a symbol, and a function cannot be used without its arguments.
    functions = {name for name, definition in ordered.items() if definition.parameters}
    return {
        name: definition
        for name, definition in ordered.items()
        if ordered.keys().isdisjoint(definition.parameters)
        and functions.isdisjoint(definition.names)
    }


def _lower_definition(side: Node) -> Term | None:
    """Return the value of ``side``, if it has variables and can be written in SymPy."""
    with suppress(UngarbleError, TypeError, ValueError):
        metadata = InterpretationMetadata()
        value = interpret_node(side, Scope(arbitrary=None), metadata)
        is_exact = not (metadata.letters or metadata.families or metadata.signs)
        if isinstance(value, Term) and value.free and is_exact and all(map(_is_name, value.free)):
            to_sympy(value, {name: sympy.Symbol(name) for name in iterate_names(side)})
            return value
    return None


def select_used_definitions(
    definitions: dict[str, AdoptedDefinition], nodes: list[Node]
) -> dict[str, AdoptedDefinition]:
    parts = (part for node in nodes for part in walk_tree(node))
    used = {str(part.value) for part in parts if part.kind == NodeKind.NAME}
    for name, definition in reversed(definitions.items()):
        if name in used:
            used.update(definition.names)
    return {name: definition for name, definition in definitions.items() if name in used}
