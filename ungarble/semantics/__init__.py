"""Lowering of syntax trees to terms."""
