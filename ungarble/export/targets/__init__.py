"""The target languages of ``ungarble export``."""
