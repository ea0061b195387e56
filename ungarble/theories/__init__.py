"""Theories, which give a document's unknowns structure. docs/steps.md describes each."""
