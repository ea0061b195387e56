"""Decide from two scope paths whether a declaration applies to a later formula."""

from ungarble.documents.scopes import DocumentScope, ScopeKind

type ScopePath = tuple[DocumentScope, ...]


def is_enclosing(declared: ScopePath, current: ScopePath) -> bool:
    """Return whether every scope of ``declared`` is still open at ``current``."""
    return current[: len(declared)] == declared


def is_same_section(declared: ScopePath, current: ScopePath) -> bool:
    """Return whether ``declared`` encloses ``current`` with no section between them."""
    kinds = {scope.kind for scope in current[len(declared) :]}
    return is_enclosing(declared, current) and ScopeKind.SECTION not in kinds


def is_same_topic(declared: ScopePath, current: ScopePath) -> bool:
    """Return whether ``declared`` encloses ``current`` with only proofs and items between them.

    A section, theorem, example or exercise may reuse a name without redefining it.
    """
    kinds = {scope.kind for scope in current[len(declared) :]}
    return is_enclosing(declared, current) and kinds <= {ScopeKind.PROOF, ScopeKind.ITEM}


def strip_items(path: ScopePath) -> ScopePath:
    """Return ``path`` without its trailing list items."""
    while path and path[-1].kind is ScopeKind.ITEM:
        path = path[:-1]
    return path
