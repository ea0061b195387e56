"""Conversion between terms and SymPy, LaTeX printing and rational proofs."""
