"""Extract definitions from chains, and distinguish them from restatements."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import reduce

from ungarble.checker import tree_queries
from ungarble.checker.context.prose_cues import Cue
from ungarble.checker.context.visibility import ScopePath
from ungarble.reader import Chain, Node, first_error, get_definition_signature
from ungarble.reader.node_kinds import NodeKind
from ungarble.reader.tree import walk_tree

_INDICES = frozenset({"k", "m", "n", "N", r"\ell", r"\nu"})


@dataclass(frozen=True, kw_only=True)
class Definition:
    """A name bound to an expression. One that is not ``in_scope`` can only confirm a formula."""

    name: str
    parameters: tuple[str, ...]
    body: Node
    in_scope: bool
    implicit: bool = False  # assumed by convention, not stated
    shadowed_function: str | None = None  # registered function with the same spelling
    is_explicit: bool = False  # introduced by ":=", "let" or "where", so not a solved value
    scope_path: ScopePath | None = None  # None if it is in the formula being checked

    @property
    def is_numeric(self) -> bool:
        """Whether it assigns a number, with no parameter, name or operator in its body."""
        is_simple = not self.parameters and not tree_queries.has_operator(self.body)
        return is_simple and not any(node.kind == NodeKind.NAME for node in walk_tree(self.body))

    def can_refute(self, cues: Cue) -> bool:
        """Return whether a formula with ``cues`` may be reported wrong on this definition.

        Any other equation for a name may be a solved value or a special case.
        """
        if self.implicit or not self.in_scope:
            return self.implicit
        if self.is_numeric:
            return self.is_explicit and (self.scope_path is None or Cue.FOLLOWS in cues)
        return self.is_explicit or bool(self.parameters) or tree_queries.has_operator(self.body)


def extract_definition(
    chain: Chain, definitions: Mapping[str, Definition], cues: Cue
) -> Definition | None:
    """Return the definition in ``chain`` if its first side is a name the others do not use."""
    if chain.lead or chain.relations[:1] not in (("=",), ("define",), ("equiv",)):
        return None
    head = get_definition_signature(chain.sides[0])
    if head is None or tree_queries.is_named_function(chain.sides[0]) or head[0] == r"\pi":
        return None
    name, parameters = head
    if (
        name in definitions
        and definitions[name].parameters
        and _is_point_evaluation(definitions[name], parameters)
    ):
        return None
    count = next(
        (index for index, r in enumerate(chain.relations) if index and r != "="),
        len(chain.relations),
    )
    bodies = [
        side
        for side in chain.sides[1 : count + 1]
        if not first_error(side)
        and side.kind != NodeKind.LIST
        and name not in tree_queries.collect_names(side)
    ]
    if not bodies or (tree_queries.split_derivative_name(name)[0] in definitions.keys() - {name}):
        return None
    # Use the last side, unless it is the 0 of an equation to be solved.
    body = bodies[0] if tree_queries.is_zero(bodies[-1]) or len(bodies) == 1 else bodies[-1]
    used = tree_queries.collect_names(body)
    stem = chain.sides[0].children[0] if chain.sides[0].kind == NodeKind.APPLY else chain.sides[0]
    if stem.kind == NodeKind.NAME and "".join(stem.name.subscript) in _INDICES & used:
        if (
            stem.name.base in tree_queries.collect_names(body, stems=True)
            or stem.name.base == r"\pi"
        ):
            return None  # a recurrence, or one member of an indexed family
        name, parameters = stem.name.base, (*stem.name.subscript, *parameters)
    is_explicit = chain.relations[0] != "=" or chain.is_condition or Cue.DEFINES in cues
    if parameters:
        in_scope = not used.isdisjoint(parameters)
    else:
        in_scope = is_explicit or (bool(used) or tree_queries.has_operator(body))
    in_scope &= is_explicit or Cue.SOLVES not in cues
    in_scope &= not any(
        node.kind in (NodeKind.PLUSMINUS, NodeKind.MINUSPLUS) for node in walk_tree(body)
    )
    shadowed_function = (
        chain.sides[0].call.function if chain.sides[0].kind == NodeKind.CALL else None
    )
    return Definition(
        name=name,
        parameters=parameters,
        body=body,
        in_scope=in_scope,
        is_explicit=is_explicit,
        shadowed_function=shadowed_function,
    )


def find_restated_definition(side: Node, definitions: Iterable[Definition]) -> Definition | None:
    """Return the definition of the name that ``side`` consists of, or None."""
    head = get_definition_signature(side)
    for definition in definitions if head else ():
        indexed = f"{definition.name}_{definition.parameters[0]}" if definition.parameters else None
        if head and head[0] in (definition.name, indexed):
            return None if _is_point_evaluation(definition, head[1]) else definition
    return None


def add_derivative_definitions(
    sides: Iterable[Node], definitions: Mapping[str, Definition]
) -> dict[str, Definition]:
    """Return ``definitions`` extended with each y′, ẋ or fₓ that occurs in ``sides``."""
    extended = dict(definitions)
    for part in (part for side in sides for part in walk_tree(side) if part.kind == NodeKind.NAME):
        name = str(part.value)
        letter, order, default_variables = tree_queries.split_derivative_name(name)
        definition = definitions.get(letter if order else part.name.base)
        if definition is None or name in definitions:
            continue
        body_names = {
            str(node.value): node
            for node in walk_tree(definition.body)
            if node.kind == NodeKind.NAME
        }
        if order:
            candidates = (
                definition.parameters if len(definition.parameters) == 1 else default_variables
            )
            variables = [v for v in candidates if v in body_names][:1] * order
        else:
            variables = (
                list(part.name.subscript)
                if len(definition.parameters) > 1 and _INDICES.isdisjoint(definition.parameters)
                else []
            )
        if (
            variables
            and body_names.keys() >= set(variables)
            and (order or set(variables) <= set(definition.parameters))
        ):
            body = reduce(
                _build_derivative_node,
                (body_names[variable] for variable in variables),
                definition.body,
            )
            extended[name] = replace(definition, name=name, body=body)
    return extended


def _build_derivative_node(body: Node, variable: Node) -> Node:
    group, order = (
        Node(NodeKind.GROUP, body.span, (body,), "("),
        Node(NodeKind.NUMBER, variable.span, (), "1"),
    )
    return Node(NodeKind.DERIVATIVE, body.span, (group, variable, order), False)


def expand_differentials(side: Node, definitions: Mapping[str, Definition]) -> Node:
    """Replace each du in ``side`` by u′(x) dx, where u is defined in terms of x only."""
    children = [expand_differentials(child, definitions) for child in side.children]
    for index in range(len(children) - 1, 0, -1) if side.kind == NodeKind.MULTIPLY else ():
        letter, name = children[index - 1], children[index]
        definition = definitions.get(str(name.value)) if name.kind == NodeKind.NAME else None
        if (
            definition
            and not definition.parameters
            and letter.kind == NodeKind.NAME
            and str(letter.value) == "d"
        ):
            body_names = {
                str(node.value): node
                for node in walk_tree(definition.body)
                if node.kind == NodeKind.NAME
            }
            if len(body_names) == 1 and body_names.keys().isdisjoint(definitions):
                (variable,) = body_names.values()
                children[index : index + 1] = (
                    variable,
                    _build_derivative_node(definition.body, variable),
                )
    return side._replace(children=tuple(children))


def _is_point_evaluation(function: Definition, arguments: Iterable[str]) -> bool:
    """Return whether ``arguments`` are a specific point, such as μ for f(x) = exp(x − μ)."""
    return not (tree_queries.collect_names(function.body) - set(function.parameters)).isdisjoint(
        arguments
    )
