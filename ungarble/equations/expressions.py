"""Convert a resolved equation to SymPy."""

from typing import Any

import sympy

from ungarble.equations.source import Resolution
from ungarble.ir.ops import Op
from ungarble.ir.terms import BINDERS, Term, get_entries, iterate_subterms
from ungarble.symbolic.to_sympy import to_sympy


def convert_to_sympy(resolution: Resolution) -> Any:
    """Return an expression or an immutable matrix, in symbols with the document's LaTeX names."""
    resolution.require_fixed_sizes()
    names = {
        term.bound if term.op in BINDERS else term.name
        for term in iterate_subterms(get_entries(resolution.value))
        if term.op == Op.VARIABLE or term.op in BINDERS
    }
    symbols = {name: sympy.Symbol(name) for name in names}
    if isinstance(resolution.value, Term):
        return to_sympy(resolution.value, symbols)
    return sympy.ImmutableMatrix(
        [[to_sympy(term, symbols) for term in row] for row in resolution.value.rows]
    )
