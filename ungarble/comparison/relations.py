"""The table of relations between the sides of a chain, keyed by the reader's names."""

from enum import Enum, auto
from typing import NamedTuple


class RelationKind(Enum):
    """What a relation states about its two sides."""

    EQUALITY = auto()
    INEQUALITY = auto()
    DEFINITION = auto()
    MEMBERSHIP = auto()
    APPROXIMATION = auto()


class RelationSpec(NamedTuple):
    """A relation's kind, its name in messages, and the signs of left minus right that it allows."""

    kind: RelationKind
    description: str
    allowed_signs: frozenset[int] = frozenset()


def _build_inequality(*allowed_signs: int) -> RelationSpec:
    return RelationSpec(RelationKind.INEQUALITY, "an inequality", frozenset(allowed_signs))


RELATIONS = {
    "=": RelationSpec(RelationKind.EQUALITY, "an equality", frozenset({0})),
    "equiv": RelationSpec(RelationKind.EQUALITY, "an equality", frozenset({0})),
    "define": RelationSpec(RelationKind.DEFINITION, "a definition", frozenset({0})),
    "defines": RelationSpec(RelationKind.DEFINITION, "a definition", frozenset({0})),
    "<": _build_inequality(-1),
    "le": _build_inequality(-1, 0),
    ">": _build_inequality(1),
    "ge": _build_inequality(0, 1),
    "ne": _build_inequality(-1, 1),
    "in": RelationSpec(RelationKind.MEMBERSHIP, "no equality"),
    "notin": RelationSpec(RelationKind.MEMBERSHIP, "no equality"),
    "approx": RelationSpec(RelationKind.APPROXIMATION, "an approximation"),
    "sim": RelationSpec(RelationKind.APPROXIMATION, "an asymptotic relation, or a distribution"),
    "propto": RelationSpec(RelationKind.APPROXIMATION, "a proportionality"),
}


def select_relations(*kinds: RelationKind) -> frozenset[str]:
    """Return the names of the relations whose kind is in ``kinds``."""
    return frozenset(name for name, spec in RELATIONS.items() if spec.kind in kinds)


def describe_relation(relation: str) -> str:
    """Return the noun phrase for ``relation`` in a finding's reason."""
    return RELATIONS[relation].description if relation in RELATIONS else "no equality"


EQUALITIES = select_relations(RelationKind.EQUALITY)
INEQUALITIES = select_relations(RelationKind.INEQUALITY)
# A derivation supplies the value of a defined name, so `verify` checks definitions too.
EQUALITIES_AND_DEFINITIONS = select_relations(RelationKind.EQUALITY, RelationKind.DEFINITION)
CONDITION_RELATIONS = select_relations(RelationKind.INEQUALITY, RelationKind.MEMBERSHIP)
