"""Generators of candidate edits."""
