"""A document's equations as SymPy expressions, functions and source code."""
