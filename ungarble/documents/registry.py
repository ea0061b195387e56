"""The registry of file formats. A new format is one entry of ``LOADERS``."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import PurePath
from typing import Literal

from ungarble.documents.conversion import Conversion
from ungarble.errors import InputError
lazy from ungarble.documents.converters.html import convert_html
lazy from ungarble.documents.converters.rst import convert_rst
lazy from ungarble.documents.converters.word import convert_word
lazy from ungarble.documents.ocr.conversion import convert_image
lazy from ungarble.documents.pdf.conversion import convert_pdf

# What the scanner reads. "text" is Markdown in which indented lines are not code.
Syntax = Literal["markdown", "text", "latex", "notebook"]


@dataclass(frozen=True, kw_only=True)
class DocumentLoader:
    """How the files of one format are read.

    ``convert(data, name)`` returns the Markdown for a file's bytes, or raises InputError with a
    message that starts with ``name``. Without it the file is scanned as it is, and is writable.
    """

    name: str
    suffixes: tuple[str, ...]
    syntax: Syntax = "text"
    convert: Callable[[bytes, str], Conversion] | None = None
    is_source: bool = True  # false for a format that is usually generated from another document


# Import each converter lazily and wrap it in a lambda, so that its libraries load on first use.
LOADERS = (
    DocumentLoader(
        name="markdown", suffixes=(".md", ".markdown", ".mdx", ".qmd", ".rmd"), syntax="markdown"
    ),
    # Nougat and Mathpix (.mmd) indent text that is not code.
    DocumentLoader(name="text", suffixes=(".mmd", ".txt")),
    DocumentLoader(name="latex", suffixes=(".tex", ".ltx", ".latex"), syntax="latex"),
    DocumentLoader(name="notebook", suffixes=(".ipynb",), syntax="notebook"),
    DocumentLoader(
        name="pdf",
        suffixes=(".pdf",),
        convert=lambda data, name: convert_pdf(data, name),
        is_source=False,
    ),
    DocumentLoader(
        name="image",
        suffixes=(".png", ".jpg", ".jpeg", ".tif", ".tiff", ".webp", ".bmp"),
        convert=lambda data, name: convert_image(data, name),
        is_source=False,
    ),
    DocumentLoader(
        name="rst", suffixes=(".rst", ".rest"), convert=lambda data, name: convert_rst(data, name)
    ),
    DocumentLoader(
        name="html",
        suffixes=(".html", ".htm", ".xhtml"),
        convert=lambda data, name: convert_html(data, name),
        is_source=False,
    ),
    DocumentLoader(
        name="word",
        suffixes=(".docx",),
        convert=lambda data, name: convert_word(data, name),
        is_source=False,
    ),
)


def find_loader(path: str | PurePath) -> DocumentLoader | None:
    """Return the loader that is registered for the suffix of ``path``, or None."""
    suffix = PurePath(path).suffix.lower()
    return next((loader for loader in LOADERS if suffix in loader.suffixes), None)


def get_loader(format: str) -> DocumentLoader:
    """Return the loader whose name is ``format``."""
    for loader in LOADERS:
        if loader.name == format:
            return loader
    names = ", ".join(loader.name for loader in LOADERS)
    raise InputError(f"format must be one of {names}, not {format!r}")
