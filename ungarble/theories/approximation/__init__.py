"""Approximations: expansions along a path to a limit, rounded numbers, and units."""
