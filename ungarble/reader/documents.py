"""The public functions that extract formulas and tables from files."""

lazy from ungarble.documents import find_documents, load, parse

__all__ = ["find_documents", "load", "parse"]
