"""Rewrites of terms for float64 targets."""
