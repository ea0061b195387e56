"""Derivations: a paper's model, its claims, and the verification that compares them."""
