"""Parse LaTeX and OCR output into syntax trees with source spans."""

from ungarble.reader.latex_printer import to_latex
from ungarble.reader.names import Notation, canonical
from ungarble.reader.parse import get_definition_signature, read, readings
from ungarble.reader.tree import Chain, Node, first_error, list_chains

__all__ = [
    "Chain",
    "Node",
    "Notation",
    "canonical",
    "first_error",
    "get_definition_signature",
    "list_chains",
    "read",
    "readings",
    "to_latex",
]
