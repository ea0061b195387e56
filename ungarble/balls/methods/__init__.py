"""High-precision methods for integrals, series, limits and roots."""
