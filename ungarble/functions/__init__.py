"""The mathematical functions that formulas may call."""
