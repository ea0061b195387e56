"""Evaluation of terms on Arb balls."""
