"""The kinds of claim that a derivation declares."""
