"""Lower both sides of a relation to values, using the context's definitions and shapes."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice, product
from typing import NamedTuple

from ungarble.checker import tree_queries
from ungarble.checker.context.definitions import Definition
from ungarble.checker.indexed_data import IndexedData, find_count_families
from ungarble.checker.shapes import (
    build_symbolic_matrices,
    count_subscript_indices,
    find_free_indices,
    find_summed_families,
    get_bold_letter,
    infer_shape,
    is_entrywise,
)
from ungarble.comparison.constraints import Condition
from ungarble.comparison.domain import Domain
from ungarble.comparison.pointwise import compute_nesting_depth
from ungarble.comparison.sides import iter_signs, normalize_pair
from ungarble.ir.terms import Abstraction, Term, Value, get_entries
from ungarble.reader import Node
from ungarble.reader.tree import walk_tree
from ungarble.semantics import matrices
from ungarble.semantics.generic_functions import select_generic_functions
from ungarble.semantics.lowering import interpret_node
from ungarble.semantics.scope import (
    InterpretationError,
    InterpretationMetadata,
    Scope,
    ShapeError,
    UnknownCount,
    UnknownShape,
)

_MAX_INDEX_VALUES = 16
_MAX_COUNTS = 4


@dataclass(frozen=True, kw_only=True)
class InterpretationOptions:
    """The options that select one interpretation of a relation."""

    definitions: Mapping[str, Definition]
    use_unit_range: bool = False  # indexed data lie between 0 and 1
    all_vectors: bool = False  # with a matrix present, lowercase Latin letters are vectors
    matrix_names: frozenset[str] = frozenset()  # matrices even where a scalar would fit


@dataclass(frozen=True, kw_only=True)
class Interpretation:
    """The lowered values of both sides of a relation."""

    pairs: tuple[tuple[Value, Value], ...]  # one per sign of ± and value of the free indices
    metadata: InterpretationMetadata
    scopes: tuple[Scope, ...]  # of each pair
    used_definitions: tuple[Definition, ...]
    shapes: Mapping[str, Condition]  # of each matrix
    inferred_shapes: frozenset[str]
    inferred_ranges: tuple[
        Condition, ...
    ]  # ranges assumed for data families, not stated in the text
    variables: tuple[frozenset[str], frozenset[str]]  # of each side; a matrix counts as one
    degrees: frozenset[str]  # of special functions; most likely integers
    options: InterpretationOptions

    @cached_property
    def terms(self) -> tuple[Term, ...]:
        return (*get_entries(self.pairs[0][0]), *get_entries(self.pairs[0][1]))

    @cached_property
    def depth(self) -> int:
        """The nesting depth of integrals, series and limits."""
        return compute_nesting_depth(self.terms)

    @property
    def free(self) -> frozenset[str]:
        """The scalar variables."""
        return (self.variables[0] | self.variables[1]).difference(self.shapes)


class _ShapeBindings(NamedTuple):
    """The shapes, aliases and counts that must be fixed before lowering."""

    shapes: dict[str, Condition]
    inferred_names: frozenset[str]  # names with an inferred shape
    aliases: Mapping[str, str]
    counts: Mapping[str, tuple[int, ...]]


@dataclass
class _LazyBindings(Mapping[str, Value | Abstraction]):
    """Matrices and definitions by name. A definition is lowered on first access."""

    definitions: Mapping[str, Definition]
    fixed: dict[str, Value]
    scope: Scope
    metadata: InterpretationMetadata
    used: dict[str, Definition] = field(default_factory=dict)
    in_progress: tuple[str, ...] = ()
    cache: dict[str, Value | Abstraction] = field(default_factory=dict)

    def __contains__(self, name: object) -> bool:
        return name in self.definitions or name in self.fixed

    def __iter__(self) -> Iterator[str]:
        return iter({**self.definitions, **self.fixed})

    def __len__(self) -> int:
        return len(self.definitions.keys() | self.fixed.keys())

    def __getitem__(self, name: str) -> Value | Abstraction:
        if name not in self.definitions:
            return self.fixed[name]
        if name in self.in_progress:
            raise InterpretationError(f"${name}$ is defined by way of itself")
        if name not in self.cache:
            definition = self.used[name] = self.definitions[name]
            parameters = definition.parameters
            visible_definitions = {n: d for n, d in self.definitions.items() if n not in parameters}
            cache = {} if parameters else self.cache
            inner = replace(
                self,
                definitions=visible_definitions,
                in_progress=(*self.in_progress, name),
                cache=cache,
            )
            if not self.fixed.keys().isdisjoint(parameters):
                raise InterpretationError(
                    f"${name}$ is a function of a vector, which is not evaluated"
                )
            body = interpret_node(definition.body, replace(self.scope, values=inner), self.metadata)
            self.cache[name] = Abstraction(parameters, body) if parameters else body
        return self.cache[name]


def interpret_relation(
    sides: tuple[Node, Node], declared: Domain, options: InterpretationOptions
) -> Interpretation:
    """Lower both ``sides``, inferring the shape of each matrix that has none declared.

    Lowering errors propagate.
    """
    shapes = {name: condition for condition in declared.conditions for name in condition.shapes}
    bodies = (definition.body for definition in options.definitions.values())
    mentioned = set().union(
        *(tree_queries.collect_names(node, stems=True) for node in (*sides, *bodies))
    )
    mentioned -= options.definitions.keys()
    shapes |= _transfer_shapes_to_bold(shapes, mentioned)
    stems = count_subscript_indices(sides) if is_entrywise(sides) else {}
    aliases = _find_matrix_aliases(
        mentioned, stems or find_summed_families(sides), [*sorted(mentioned), *shapes]
    )
    if not stems:
        aliases = {alias: name for alias, name in aliases.items() if name in mentioned}
    declared_shapes = {
        name: shapes[name] for name in shapes if name in {*mentioned, *aliases.values()}
    }
    unsized = [
        name for name in aliases.values() if name not in declared_shapes and name in mentioned
    ]
    inferred_shapes = {name: infer_shape(name) for name in unsized}
    for stem in sorted(
        stems.keys() - aliases.keys() - declared_shapes.keys() - options.definitions.keys()
    ):
        inferred_shapes[stem] = infer_shape(stem, stems[stem])
    counts: dict[str, tuple[int, ...]] = {}
    while True:
        try:
            bindings = _ShapeBindings(
                {**declared_shapes, **inferred_shapes}, frozenset(inferred_shapes), aliases, counts
            )
            interpretation = _lower_sides(sides, bindings, declared, options)
            if not (matrix_names := sorted(options.matrix_names & interpretation.free)):
                return interpretation
            inferred_shapes |= {name: infer_shape(name, 2) for name in matrix_names}
        except UnknownCount as error:
            if error.name in counts:
                raise
            counts[error.name] = _select_count_values(error, declared)
        except UnknownShape as error:
            if error.name in {*declared_shapes, *inferred_shapes, *options.definitions}:
                raise
            letters = (
                mentioned
                - matrices.IDENTITIES
                - declared_shapes.keys()
                - aliases.keys()
                - counts.keys()
            )
            pattern = r"[A-Za-z]|\\(?:theta|beta|mu)" if options.all_vectors else "[A-Z]"
            for name in (error.name, *sorted(n for n in letters if re.fullmatch(pattern, n))):
                inferred_shapes[name] = infer_shape(name)
        except ShapeError as error:
            if inferred_shapes:
                message = f"the text gives no sizes, and with square ones {error}"
                raise InterpretationError(message) from None
            raise


def _transfer_shapes_to_bold(
    shapes: Mapping[str, Condition], mentioned: set[str]
) -> dict[str, Condition]:
    """Give **A** the shape declared for A, if only the bold letter is ``mentioned``."""
    return {
        name: replace(shapes[letter], shapes={name: shapes[letter].shapes[letter]})
        for name in sorted(mentioned - shapes.keys())
        if (letter := get_bold_letter(name)) and letter in shapes and letter not in mentioned
    }


def _select_count_values(error: UnknownCount, declared: Domain) -> tuple[int, ...]:
    """Return the values to test for the integer ``error.name``, which must be concrete."""
    name = error.name
    allowed = [value for value in error.values if declared.contains_point({name: value})]
    if not allowed or declared.find_connected_variables([name]) != {name}:
        raise error
    return tuple(allowed[:_MAX_COUNTS])


def _find_matrix_aliases(
    mentioned: set[str], stems: Mapping[str, int], names: Sequence[str]
) -> dict[str, str]:
    """Map non-bold letters to the bold matrix they denote: A, or the entry stem a, to **A**."""
    aliases = {}
    for name in names:
        if letter := get_bold_letter(name):
            if letter.isupper() and letter in mentioned and name in mentioned:
                aliases[letter] = name
            if stems.get(letter.lower()) == (2 if letter.isupper() else 1):
                aliases[letter.lower()] = name
    return aliases


def _lower_sides(
    sides: tuple[Node, Node],
    bindings: _ShapeBindings,
    declared: Domain,
    options: InterpretationOptions,
) -> Interpretation:
    shapes = bindings.shapes
    grids, sizes = build_symbolic_matrices(
        {name: shapes[name].shapes[name] for name in sorted(shapes)}, declared
    )
    fixed = {**sizes, **grids, **{alias: grids[name] for alias, name in bindings.aliases.items()}}
    metadata, used, pairs = InterpretationMetadata(), dict[str, Definition](), []
    data = IndexedData(declared, find_count_families(sides), use_unit_range=options.use_unit_range)
    counts = [
        dict(zip(bindings.counts, c, strict=True)) for c in product(*bindings.counts.values())
    ]
    scopes = []
    cases = list(product(_enumerate_index_values(sides), counts[:_MAX_INDEX_VALUES]))
    for sign, (indices, count) in ((s, c) for s in iter_signs(sides, metadata) for c in cases):
        base_scope = Scope(
            indices={**indices, **count},
            sign=sign,
            data=data,
            has_matrices=bool(grids),
            arbitrary=select_generic_functions(sides, (c.latex for c in declared.conditions)),
        )
        scopes.append(
            replace(
                base_scope,
                values=_LazyBindings(options.definitions, fixed, base_scope, metadata, used),
            )
        )
        left, right = (interpret_node(side, scopes[-1], metadata) for side in sides)
        pairs.append(normalize_pair(left, right, sides, metadata, scopes[-1]))
    owners = {term.data: name for name, grid in grids.items() for term in get_entries(grid)}
    variables = [
        {owners.get(name, name) for term in get_entries(value) for name in term.free}
        for value in pairs[0]
    ]
    # Restore the variables that differentiation eliminated from a side.
    all_variables = variables[0] | variables[1]
    for side, side_variables in zip(sides, variables, strict=True):
        if metadata.indefinite or any(tree_queries.is_derivative(node) for node in walk_tree(side)):
            side_variables |= (
                tree_queries.collect_names(side) | set(metadata.indefinite)
            ) & all_variables
    return Interpretation(
        pairs=tuple(pairs),
        metadata=metadata,
        scopes=tuple(scopes),
        used_definitions=tuple(used.values()),
        shapes=shapes,
        inferred_shapes=bindings.inferred_names,
        inferred_ranges=data.get_inferred_ranges(metadata.families),
        variables=(frozenset(variables[0]), frozenset(variables[1])),
        degrees=frozenset().union(*map(tree_queries.find_degree_variables, sides)),
        options=options,
    )


def _enumerate_index_values(sides: tuple[Node, Node]) -> list[dict[str, int]]:
    """Return assignments of 1 and 2 to the free indices of an entrywise relation."""
    if not is_entrywise(sides):
        return [{}]
    left, right = map(find_free_indices, sides)
    if left != right:
        index = min(left ^ right)
        raise InterpretationError(
            f"the index ${index}$ is on one side only, and may be summed over"
        )
    choices = islice(product((1, 2), repeat=len(left)), _MAX_INDEX_VALUES)
    return [dict(zip(sorted(left), values, strict=True)) for values in choices]
