"""Extraction of formulas and tables from documents. registry.py lists the formats."""

from ungarble.documents.loader import MAX_BYTES, convert_file, find_documents, load, parse
from ungarble.documents.model import Document, Formula, Table, TableCell
from ungarble.documents.notebook import is_edit_applicable, map_edit_to_file
from ungarble.documents.registry import DocumentLoader
from ungarble.reader.macro_definitions import Macro

__all__ = [
    "MAX_BYTES",
    "Document",
    "DocumentLoader",
    "Formula",
    "Macro",
    "Table",
    "TableCell",
    "convert_file",
    "find_documents",
    "is_edit_applicable",
    "load",
    "map_edit_to_file",
    "parse",
]
