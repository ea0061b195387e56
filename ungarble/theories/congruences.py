"""The theory of congruences between numbers."""

from math import factorial, prod

from ungarble.ir.algebra import fold_integer
from ungarble.ir.ops import Op
from ungarble.ir.terms import Term, Value, make_number
from ungarble.reader.node_kinds import NodeKind
from ungarble.reader.tree import walk_tree
from ungarble.semantics.scope import InterpretationError
from ungarble.theories.statements import Criterion, Statement
from ungarble.theories.theory import StatementInterpreter, Theory

_MAX_BIT_COUNT = 2000  # of a power that is a modulus or an exponent
_MAX_FACTORIAL = 1000


class CongruenceTheory(Theory):
    """Computes in the integers modulo a printed number."""

    def lower_relation(
        self, interpreter: StatementInterpreter, statement: Statement
    ) -> tuple[Value, Value] | None:
        """Lower a congruence between numbers to the equality of their residues."""
        if statement.relation != "congruent":
            return None
        later = statement.formula.chains[statement.chain_index + 1 :]
        nodes = (statement.left, statement.right, *(chain.sides[0] for chain in later[:1]))
        if (
            not later
            or later[0].relations
            or any(part.kind == NodeKind.NAME for node in nodes for part in walk_tree(node))
        ):
            return None
        left, right, modulus = map(interpreter.lower_scalar, nodes)
        divisor = _compute_integer(modulus, None)
        interpreter.criterion = Criterion(f"the residues modulo {divisor} are compared", False)
        if divisor < 1:
            raise InterpretationError(f"the modulus {divisor} is not positive")
        return (
            make_number(_compute_integer(left, divisor)),
            make_number(_compute_integer(right, divisor)),
        )


def _compute_integer(term: Term, modulus: int | None) -> int:
    """Return the residue of ``term``, or its value if ``modulus`` is None."""
    value = fold_integer(term)
    if value is None:
        try:
            value = _apply_integer_operator(term, modulus)
        except ValueError as error:
            raise InterpretationError("it is no integer arithmetic in this modulus") from error
    return value % modulus if modulus else value


def _apply_integer_operator(term: Term, modulus: int | None) -> int:
    if term.op == Op.POW:
        base, exponent = (
            _compute_integer(term.args[0], modulus),
            _compute_integer(term.args[1], None),
        )
        if modulus or 0 <= exponent * base.bit_length() <= _MAX_BIT_COUNT:
            return int(pow(base, exponent, modulus))
    elif term.op == Op.CALL and term.name == "factorial":
        if (count := _compute_integer(term.args[0], None)) <= _MAX_FACTORIAL:
            return factorial(count)
    elif term.op in (Op.ADD, Op.MUL, Op.NEG, Op.DIV):
        parts = [_compute_integer(argument, modulus) for argument in term.args]
        if term.op != Op.DIV:
            return {Op.ADD: sum(parts), Op.MUL: prod(parts), Op.NEG: -parts[0]}[term.op]
        if modulus:
            return parts[0] * pow(parts[1], -1, modulus)
    raise ValueError(term.op)
