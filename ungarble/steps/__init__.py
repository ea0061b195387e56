"""The step checker: whether each statement of a section follows from the others."""
