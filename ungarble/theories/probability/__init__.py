"""Random variables, distributions, densities and events."""
