"""Recover the general term of a sum from two of its terms."""

from collections.abc import Callable
from functools import cache

from ungarble.ir.constants import ONE
from ungarble.ir.ops import Op
from ungarble.ir.terms import Term
from ungarble.theories.unknowns import UnknownTable

type Unifier = Callable[[Term, Term], Term | None]


def generalise_pair(
    unknowns: UnknownTable, first: Term, second: Term, unify: Unifier
) -> Term | None:
    """Return the term that ``first`` and ``second`` are instances of, or None.

    ``unify`` is asked first for each pair of corresponding subterms that differ.
    """

    @cache
    def generalise(a: Term, b: Term) -> Term | None:
        if a is b:
            return a
        if (unified := unify(a, b)) is not None:
            return unified
        if a.op == b.op == Op.VARIABLE:
            x, y = unknowns.get_application(a.name), unknowns.get_application(b.name)
            if (x.head, x.derivatives) != (y.head, y.derivatives):
                return None
            arguments = generalise_all(unknowns.get_arguments(x), unknowns.get_arguments(y))
            return unknowns.get_variable(x._replace(arguments=arguments)) if arguments else None
        if b.op == Op.POW and a is b.args[0]:
            return generalise(a**ONE, b)
        if a.op == Op.POW and b is a.args[0]:
            return generalise(a, b**ONE)
        arguments = generalise_all(a.args, b.args) if (a.op, a.data) == (b.op, b.data) else ()
        return Term(a.op, arguments, a.data) if arguments else None

    def generalise_all(left: tuple[Term, ...], right: tuple[Term, ...]) -> tuple[Term, ...]:
        parts = tuple(filter(None, map(generalise, left, right, strict=False)))
        return parts if len(parts) == len(left) == len(right) else ()

    return generalise(first, second)
