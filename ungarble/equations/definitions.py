"""Group statements into chains, and select the chains that can define a name for an equation."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ungarble.checker.context.prose_cues import get_sentence_before
from ungarble.comparison.relations import EQUALITIES_AND_DEFINITIONS
from ungarble.documents.scopes import ScopeKind
from ungarble.reader import Node
from ungarble.reader.node_kinds import NodeKind
from ungarble.reader.tree import strip_groups, walk_tree
from ungarble.theories.statements import ParsedFormula, Role, Statement

VALUE_RELATIONS = EQUALITIES_AND_DEFINITIONS | {"approx"}

_LABEL_KINDS = frozenset(
    {
        NodeKind.NAME,
        NodeKind.APPLY,
        NodeKind.CALL,
        NodeKind.OPAQUE,
        NodeKind.DERIVATIVE,
        NodeKind.JACOBIAN,
        NodeKind.GRADIENT,
    }
)
_WHERE_CLAUSE = re.compile(r"\W*(?:\\noindent\s*)?(?:where|with|in which|[Hh]ere)\b")
_CONJUNCTION = re.compile(r"\W*(?:\\noindent\s*)?(?:and)?\W*")
_LOCAL_SCOPES = frozenset({ScopeKind.EXAMPLE, ScopeKind.EXERCISE, ScopeKind.PROOF, ScopeKind.ITEM})


@dataclass(frozen=True, eq=False)
class StatementChain:
    """The consecutive statements of ``a = b = c``, which may continue over several displays."""

    statements: tuple[Statement, ...]

    @property
    def left(self) -> Node:
        return self.statements[0].left

    @property
    def formula(self) -> ParsedFormula:
        """The formula of the last side."""
        return self.statements[-1].formula

    @property
    def index(self) -> int:
        return self.statements[0].index


def group_chains(statements: Sequence[Statement]) -> list[StatementChain]:
    """Return the chains of equalities and approximations in ``statements``, in document order."""
    groups: list[list[Statement]] = []
    for statement in statements:
        if not statement.position or statement.relation not in VALUE_RELATIONS:
            continue
        if groups and statement.left is groups[-1][-1].right:
            groups[-1].append(statement)
        elif statement.position == 1:
            groups.append([statement])
    return [StatementChain(tuple(group)) for group in groups]


def list_candidate_definitions(
    chains: Sequence[StatementChain], user: StatementChain
) -> Iterator[StatementChain]:
    """Yield the chains that may define a name of ``user``: its "where" clauses, then the latest."""
    earlier = (c for c in reversed(chains) if c.index < user.index and _is_visible(c, user))
    for chain in (*_list_where_clauses(chains, user), *earlier):
        exact: list[Statement] = []
        for statement in chain.statements:
            if statement.relation not in EQUALITIES_AND_DEFINITIONS:
                break
            exact.append(statement)
        if exact and strip_groups(chain.left).kind in _LABEL_KINDS:
            yield chain if len(exact) == len(chain.statements) else StatementChain(tuple(exact))


def _list_where_clauses(
    chains: Sequence[StatementChain], user: StatementChain
) -> Iterator[StatementChain]:
    """Yield the rest of the formula of ``user``, and the definitions that continue its sentence."""
    previous = user.formula
    for chain in (chain for chain in chains if chain.index > user.statements[-1].index):
        formula = chain.formula
        if formula is not previous:
            sentence = get_sentence_before(formula.prose.partition("\n")[0])
            continues = _WHERE_CLAUSE.match(sentence) or (
                previous is not user.formula and _CONJUNCTION.fullmatch(sentence)
            )
            if not continues or formula.index > previous.index + 1:
                return
            previous = formula
        if formula.chains[chain.statements[-1].chain_index].connective != "for":
            yield chain


def _is_visible(chain: StatementChain, user: StatementChain) -> bool:
    """Return whether ``chain`` holds at ``user``, unlike the value in an example or a case."""
    formula = chain.formula
    if formula is user.formula or formula.id in user.formula.cited_ids:
        return True
    if Role.DENIED in formula.roles or Role.STATIONARY in formula.roles:
        return False
    if formula.last_user_index is not None and user.formula.index > formula.last_user_index:
        return False
    local_scopes = {scope for scope in formula.scope_path if scope.kind in _LOCAL_SCOPES}
    if not local_scopes <= set(user.formula.scope_path):
        return False
    if any(node.kind == NodeKind.NAME for node in walk_tree(chain.statements[0].right)):
        return True
    # A number is usually the value at a point, as in "the peak is at x = 2".
    is_given = Role.GIVEN in formula.roles and not chain.statements[0].is_condition
    return not formula.is_imported and is_given
