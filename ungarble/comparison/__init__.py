"""Domains, sample points and the comparison of two sides."""
