"""Definitions, constraints and prose cues of a document."""
