"""Repair a printed side that differs from its derived value by a product of powers."""

from itertools import islice

import sympy

from ungarble.comparison.obligation import Obligation
from ungarble.errors import CompileError
from ungarble.findings import Edit, Repair, Span
from ungarble.ir.terms import Term, iterate_subterms
from ungarble.repair.costs import RULE_COSTS
from ungarble.repair.text_edits import apply_edits
from ungarble.symbolic.latex_printer import render_latex
from ungarble.symbolic.to_sympy import to_sympy

_RULE = "lost factor"
_MAX_SUBTERMS = 200  # SymPy's conversion time grows quickly beyond this
_MAX_SYMBOLS = 2


def propose_lost_factor(text: str, obligation: Obligation) -> Repair | None:
    """Return ``text`` with a monomial inserted at ``obligation.span``, to be validated, or None."""
    actual, expected, span = obligation.left, obligation.right, obligation.span
    if not (isinstance(actual, Term) and isinstance(expected, Term) and span and actual.free):
        return None
    if any(True for _ in islice(iterate_subterms([actual, expected]), _MAX_SUBTERMS, None)):
        return None
    symbols = {name: sympy.Symbol(name) for name in actual.free | expected.free}
    try:
        ratio = to_sympy(expected, symbols) / to_sympy(actual, symbols)
    except CompileError:
        return None
    powers = ratio.as_powers_dict()
    is_monomial = all(base.is_Symbol and n.is_Integer and n > 0 for base, n in powers.items())
    if not is_monomial or len(powers) > _MAX_SYMBOLS:
        return None
    # The factor follows a leading sign and coefficient, as an author would write it.
    side = text[slice(*span)]
    position = span.end - len(side.lstrip("+-− 0123456789."))
    edit = Edit(span=Span(position, position), replacement=f"{render_latex(ratio)} ", rule=_RULE)
    cost = RULE_COSTS[_RULE] * len(powers)
    return Repair(latex=apply_edits(text, [edit]), edits=(edit,), cost=cost, safe=True)
